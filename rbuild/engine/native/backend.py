"""The entry points of the native back end. Its state stays in this process for the next build."""

from __future__ import annotations

import os

from rbuild.compiler.api import (
    SYSROOT_OWNER,
    set_ir_verification,
)
from rbuild.engine.context import BuildContext
from rbuild.engine.native.api import CompileReport, CompileRequest
from rbuild.engine.native.crate_usage import CrateUsage
from rbuild.engine.native.metadata import restore_sysroot
from rbuild.engine.native.session import NativeSession
from rbuild.store.local import Store

_SESSION = NativeSession()
_USAGE = CrateUsage(_SESSION)


def preload_sysroot(store: Store) -> None:
    """Load the sysroot's metadata, and the sysroot code that builds have stored since the last call."""
    set_ir_verification(bool(os.environ.get("RBUILD_VERIFY_IR")))
    restore_sysroot(store)
    _SESSION.pack_files.load_packs(store, SYSROOT_OWNER, is_inherited=True)


def compile_request(request: CompileRequest, context: BuildContext) -> CompileReport:
    _USAGE.record_request(request, context)
    return _SESSION.build(request, context)


def prepare_next_build() -> None:
    """Do the deferred work that would otherwise delay the next build."""
    _SESSION.prepare_next_build()
    _USAGE.evict_if_above_budget()

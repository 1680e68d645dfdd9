"""Evicts the crates that were used least recently, such as those of another profile, when a project is too large."""

from __future__ import annotations

import os
from typing import Final, final

from rbuild.compiler.api import find_crate
from rbuild.engine.context import BuildContext
from rbuild.engine.memory import release_memory
from rbuild.engine.native.api import CompileRequest
from rbuild.engine.native.session import NativeSession
from rbuild.system import read_resident_bytes


@final
class CrateUsage:
    def __init__(self, session: NativeSession) -> None:
        self._session: Final = session
        self._last_commands: Final[dict[str, int]] = {}  # by identity, the serial of the last command that compiled it
        self._command_serial = 0
        self._context: BuildContext | None = None

    def record_request(self, request: CompileRequest, context: BuildContext) -> None:
        """Record that the command of `context` uses the crates of `request`. A command can make several requests."""
        if context is not self._context:
            self._context = context
            self._command_serial += 1
        for spec in request.crates:
            self._last_commands[spec.identity] = self._command_serial

    def evict_if_above_budget(self) -> None:
        """Above half of the budget, evict the crates of the oldest command that later ones did not use.

        The other half is for workers. No build may be running.
        """
        context = self._context
        if context is None or read_resident_bytes(os.getpid()) <= context.memory_budget // 2:
            return
        oldest_serial = min(self._last_commands.values(), default=self._command_serial)
        if oldest_serial == self._command_serial:
            return
        identities = [identity for identity, serial in self._last_commands.items() if serial == oldest_serial]
        crates = [crate for identity in identities if (crate := find_crate(identity)) is not None]
        if crates:
            identities += self._session.evict_crates(crates, context.store)
            crates.clear()
            release_memory()
        for identity in identities:
            self._last_commands.pop(identity, None)

"""Locates rustc, and queries its version and configuration."""

from __future__ import annotations

import functools
import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass

from rbuild.engine.cache.files import Stamp, read_stamp
from rbuild.errors import UsageError
from rbuild.project.platform import Cfg, parse_cfg

NOT_INSTALLED = "rustc is not installed; see https://rustup.rs"
_CACHING_WRAPPERS = ("sccache", "cachepot", "ccache", "buildcache", "kache")


@dataclass(frozen=True)
class Toolchain:
    rustc: str
    version: str  # all of `rustc -vV`
    wrapper: tuple[str, ...]
    workspace_wrapper: tuple[str, ...] = ()
    configured_rustdoc: str = ""

    def get_wrappers(self, is_member: bool) -> tuple[str, ...]:
        return self.wrapper + self.workspace_wrapper if is_member else self.wrapper

    @property
    def release(self) -> tuple[int, ...]:
        release_match = re.search(r"release: (\d+)\.(\d+)\.(\d+)", self.version)
        return tuple(map(int, release_match.groups())) if release_match else (0, 0, 0)

    @property
    def minor(self) -> int:
        return self.release[1]

    @property
    def rustdoc(self) -> str:
        sibling = os.path.join(os.path.dirname(self.rustc), "rustdoc")
        return self.configured_rustdoc or (sibling if os.path.exists(sibling) else "rustdoc")

    def query_cfg(self, triple: str, flags: tuple[str, ...]) -> frozenset[Cfg]:
        lines = _run_rustc_query([self.rustc, "--print=cfg", f"--target={triple}", *flags], "/").splitlines()
        return frozenset(map(parse_cfg, lines))


def is_caching_wrapper(wrapper: str) -> bool:
    """Return whether `wrapper` is known to leave rustc's output unchanged."""
    return os.path.basename(wrapper) in _CACHING_WRAPPERS


def find_rustc(env: Mapping[str, str], configured: str = "") -> str:
    """Return the path of rustc, or an empty string. RUSTC is ignored if it names rbuild, as it may in a Makefile."""
    name = env.get("RUSTC") or configured
    path = shutil.which(name if name and "rbuild" not in os.path.basename(name) else "rustc", path=env.get("PATH"))
    return os.path.abspath(path) if path else ""


def load_toolchain(rustc: str, cwd: str, channel: str, wrapper: str = "") -> Toolchain:
    """Return the toolchain of `rustc`. `channel` is the one that rustup would choose in `cwd`."""
    if not rustc:
        raise UsageError(NOT_INSTALLED)
    resolved_rustc = _resolve_rustup_proxy(rustc, read_stamp(rustc), cwd, channel)
    return Toolchain(
        resolved_rustc,
        _query_version(resolved_rustc, read_stamp(resolved_rustc), cwd, channel),
        (wrapper,) if wrapper else (),
    )


@functools.cache
def _resolve_rustup_proxy(rustc: str, stamp: Stamp, cwd: str, channel: str) -> str:
    """Return the real path of `rustc`. rustup's proxy adds milliseconds per call, and could choose another toolchain in
    a dependency's directory.
    """
    if read_stamp(os.path.join(os.path.dirname(rustc), "rustup")) != stamp:
        return rustc
    return os.path.join(_run_rustc_query([rustc, "--print=sysroot"], cwd).strip(), "bin/rustc")


@functools.cache
def _query_version(rustc: str, stamp: Stamp, cwd: str, channel: str) -> str:
    return _run_rustc_query([rustc, "-vV"], cwd)


def _run_rustc_query(argv: list[str], cwd: str) -> str:
    process = subprocess.run(argv, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if process.returncode:
        raise UsageError(f"`{' '.join(argv)}` failed:\n{process.stderr.rstrip()}")
    return process.stdout

"""Queries rustc about its installation and the host CPU."""

from __future__ import annotations

import functools
import os
import subprocess

from rbuild.engine.compilation import Compilation
from rbuild.engine.job import BuildJob
from rbuild.engine.rustc.toolchain import Toolchain
from rbuild.project.platform import HOST_TRIPLE


def describe_native_cpu(job: BuildJob, toolchain: Toolchain, crate: Compilation) -> str:
    """Return the model and the features that `-Ctarget-cpu=native` selects, or an empty string without that option."""
    if crate.flags.codegen.get("target-cpu") != "native":
        return ""
    args = ("-Ctarget-cpu=native", "--print=cfg", "--print=target-cpus")
    return _run_query(toolchain.rustc, toolchain.version, args, frozenset(job.env.items()))


def find_library_directory(job: BuildJob, toolchain: Toolchain, triple: str = HOST_TRIPLE) -> str:
    """Return the directory of the standard library for `triple`."""
    sysroot = os.path.dirname(os.path.dirname(toolchain.rustc))
    if not os.path.isdir(f"{sysroot}/lib/rustlib"):  # `rustc` is a script, or a link into the toolchain
        sysroot = _run_query(
            toolchain.rustc, toolchain.version, ("--print=sysroot",), frozenset(job.env.items())
        ).strip()
    return f"{sysroot}/lib/rustlib/{triple}/lib"


@functools.lru_cache(maxsize=16)
def _run_query(rustc: str, version: str, args: tuple[str, ...], env: frozenset[tuple[str, str]]) -> str:
    process = subprocess.run([rustc, *args], env=dict(env), stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return process.stdout

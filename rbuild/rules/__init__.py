"""Rust tasks for a `dodo.py`. Each function returns a task to `return` or `yield`.

A task's inputs are discovered during its build, and compared by content hash.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

from rbuild.engine.cache.files import FileCache, get_modification_time
from rbuild.engine.depfile import FORMAT_VARIABLE
from rbuild.store.digest import compute_key

__all__ = ["rust_binary", "rust_library", "rust_project", "rust_test"]

DoitTask = dict[str, Any]
StrPath = str | os.PathLike[str]
_RBUILD = (sys.executable, "-P", "-m", "rbuild")
# As in rust.mk: the variables that configure a build.
_SETTING_PREFIXES = tuple(
    """RBUILD_BACKEND RUSTFLAGS RUSTC RUSTUP_TOOLCHAIN CARGO_BUILD_ CARGO_PROFILE_ CARGO_TARGET_ CARGO_HOME
    CARGO_ENCODED_RUSTFLAGS LIBRARY_PATH LD_RUN_PATH""".split()
)
_SUFFIXES = {"lib": "rlib", "staticlib": "a", "cdylib": "so"}


def rust_binary(
    name: str,
    source: StrPath,
    *,
    output: StrPath | None = None,
    edition: int = 2021,
    externs: Mapping[str, StrPath] | None = None,
    flags: Sequence[str] = (),
) -> DoitTask:
    """Compile `source` into the program `output`, which defaults to `name`. `flags` are those of `rbuild compile`."""
    libraries = {crate: os.fspath(path) for crate, path in (externs or {}).items()}
    target = os.fspath(output or name)
    argv = ["compile", os.path.join(os.curdir * os.fspath(source).startswith("-"), source), "-o", target]
    argv += [f"--edition={edition}", f"--crate-name={name.replace('-', '_')}", *flags]
    for crate, path in libraries.items():
        argv += [f"--extern={crate}={path}", f"-Ldependency={os.path.dirname(path) or os.curdir}"]
    return _create_task(name, argv, "--emit=link,dep-info=", target) | {
        "file_dep": [os.fspath(source), *libraries.values()]
    }


def rust_library(
    name: str,
    source: StrPath,
    *,
    kind: str = "lib",
    output: StrPath | None = None,
    flags: Sequence[str] = (),
    **options: Any,
) -> DoitTask:
    """Compile a library: `lib` for the `externs` of other tasks, `staticlib` or `cdylib` for C."""
    if kind not in _SUFFIXES:
        raise ValueError(f"kind must be one of {', '.join(_SUFFIXES)}, not {kind!r}")
    output = output or f"lib{name.replace('-', '_')}.{_SUFFIXES[kind]}"
    return rust_binary(name, source, output=output, flags=[f"--crate-type={kind}", *flags], **options)


def rust_test(name: str, source: StrPath, *, flags: Sequence[str] = (), **options: Any) -> DoitTask:
    """Compile the tests in `source`, and run them. They are rerun after a failure or a change to an input."""
    task = rust_binary(name, source, flags=["--test", *flags], **options)
    task["actions"].append([os.path.abspath(task["targets"][0])])
    return task


def rust_project(
    name: str, directory: StrPath, *, output: StrPath | None = None, flags: Sequence[str] = ()
) -> DoitTask:
    """Build the package in `directory`, and copy its program or C library to `output`. `flags` are those of `rbuild build`."""
    target = os.fspath(output or name)
    return _create_task(
        name, ["build", "-C", os.fspath(directory), f"--artifact={target}", *flags], "--dep-info=", target
    )


def _create_task(name: str, argv: list[str], depfile_option: str, target: str) -> DoitTask:
    return {
        "basename": name,
        "actions": [(_run_rbuild, [argv, depfile_option])],
        "targets": [target],
        "uptodate": [(_is_up_to_date, [argv])],
        "clean": True,
    }


def _run_rbuild(argv: list[str], depfile_option: str) -> dict[str, Any] | bool:
    """Run rbuild with `argv`. Return False on failure; otherwise, the values that doit saves for `_is_up_to_date`."""
    with tempfile.TemporaryDirectory() as temporary_directory:
        command = [*_RBUILD, *argv, f"{depfile_option}{temporary_directory}/deps"]
        if subprocess.run(command, env=os.environ | {FORMAT_VARIABLE: "json"}).returncode:
            return False
        with open(f"{temporary_directory}/deps", "rb") as file:
            dependencies: dict[str, Any] = json.load(file)
    return dependencies | {"settings": _hash_settings(argv)}


def _is_up_to_date(task: object, values: dict[str, Any], argv: list[str]) -> bool:
    files = FileCache()
    return (
        values.get("settings") == _hash_settings(argv)
        and not values["is_always_dirty"]
        and all(
            compute_key(os.environ.get(name)) == expected_digest
            for name, expected_digest in values["variables"].items()
        )
        and all(
            get_modification_time(path) == expected_digest
            for path, expected_digest in values["modification_times"].items()
        )
        and all(files.get_artifact_digest(path) == expected_digest for path, expected_digest in values["files"].items())
    )


def _hash_settings(argv: list[str]) -> str:
    return compute_key(argv, sorted(item for item in os.environ.items() if item[0].startswith(_SETTING_PREFIXES)))

"""Compiles the hot packages with mypyc whenever a wheel is built. An editable install stays interpreted."""

from __future__ import annotations

import contextlib
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import xxhash
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# Hidden symbols make calls between modules direct.
C_FLAGS = ["-g0", "-fvisibility=hidden", "-w"]


class MypycHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        self._scratch = tempfile.TemporaryDirectory(prefix="rbuild-wheel-")
        root, scratch = Path(self.root), Path(self._scratch.name)
        (scratch / "STAMP").write_text(_hash_sources(root / "rbuild"))
        build_data["force_include"][str(scratch / "STAMP")] = "rbuild/STAMP"
        if sys.platform != "linux" or os.uname().machine not in ("x86_64", "aarch64"):
            return  # the compiled modules are those of the native back end
        modules = {path for pattern in self.config["compile"] for path in root.glob(pattern)}
        modules -= {path for pattern in self.config["interpret"] for path in root.glob(pattern)}
        with contextlib.chdir(root):
            _compile(sorted(str(path.relative_to(root)) for path in modules), scratch)
        for library in (scratch / "lib").rglob("*.so"):
            build_data["force_include"][str(library)] = str(library.relative_to(scratch / "lib"))
        build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        if version != "editable":
            self._scratch.cleanup()


def _hash_sources(package: Path) -> str:
    state = xxhash.xxh3_128()
    for path in sorted(path for path in package.rglob("*") if path.suffix in (".py", ".rs")):
        state.update(f"{path.relative_to(package)}\0{xxhash.xxh3_128_hexdigest(path.read_bytes())}\0".encode())
    return state.hexdigest()


def _compile(modules: list[str], scratch: Path) -> None:
    from mypyc.build import mypycify
    from setuptools import Distribution
    from setuptools.command.build_ext import build_ext

    class ParallelBuild(build_ext):
        """setuptools compiles the C files of one library one after another."""

        def build_extensions(self) -> None:
            compile_files = self.compiler.compile

            def compile_each(sources: list[str], **options: Any) -> list[str]:
                largest_first = sorted(sources, key=os.path.getsize, reverse=True)
                return [
                    name for names in pool.map(lambda s: compile_files([s], **options), largest_first) for name in names
                ]

            self.compiler.compile = compile_each
            with ThreadPoolExecutor(self.parallel) as pool:
                super().build_extensions()

    extensions = mypycify(
        ["--follow-imports=silent", f"--cache-dir={scratch / 'mypy'}", *modules],
        opt_level="1",
        debug_level="0",
        multi_file=True,
        group_name="rbuild.compiled",
        target_dir=str(scratch / "c"),
    )
    for extension in extensions:
        extension.extra_compile_args = [*extension.extra_compile_args, *C_FLAGS]
        extension.include_dirs.append(str(scratch / "c/rbuild"))  # where the group's headers are written
    command = ParallelBuild(Distribution({"ext_modules": extensions}))
    command.build_lib, command.build_temp = str(scratch / "lib"), str(scratch / "objects")
    command.parallel = len(os.sched_getaffinity(0))
    command.ensure_finalized()
    command.run()

"""The C toolchain of a target: its binutils, its start files and its library directories."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache
from typing import Final

from rbuild.link.tools import ToolNotFoundError, find_tool
from rbuild.system import get_host_architecture

HOST_ARCHITECTURE: Final = get_host_architecture()
_GCC_DIRECTORIES: Final = ("/usr/lib/gcc", "/usr/lib64/gcc")
_ASSEMBLER_OPTIONS: Final = {"x86_64": ["--64"], "aarch64": ["-mcpu=all"]}
_LINKER_OPTIONS: Final = {
    "x86_64": ["-m", "elf_x86_64"],
    # A patch reads the slots of imports, and a lazily bound one could only be called through the PLT.
    "aarch64": ["-m", "aarch64linux", "--fix-cortex-a53-843419", "-z", "now"],
}
_DYNAMIC_LINKERS: Final = {"x86_64": "/lib64/ld-linux-x86-64.so.2", "aarch64": "/lib/ld-linux-aarch64.so.1"}


@dataclass(frozen=True)
class CToolchain:
    architecture: str = HOST_ARCHITECTURE
    cross_compiler: str = ""  # a gcc whose name has the prefix of its binutils; empty for the host

    def find_tool(self, *names: str) -> str:
        """Return the path of the first of `names` that this toolchain has."""
        prefix = re.sub(r"[^-/]*(-[\d.]+)?$", "", self.cross_compiler, count=1)
        return find_tool(*[prefix + name for name in names])

    def get_assembler_command(self, output: str) -> list[str]:
        return [self.find_tool("as"), *_ASSEMBLER_OPTIONS[self.architecture], "-o", output]

    def get_linker_options(self) -> list[str]:
        return _LINKER_OPTIONS[self.architecture]

    def get_dynamic_linker(self) -> str:
        return _DYNAMIC_LINKERS[self.architecture]

    def find_libc_directory(self) -> str:
        """Return the directory that contains `crt1.o` and `libc.so`."""
        return _query_directory(self.cross_compiler, "crt1.o") if self.cross_compiler else _find_host_libc_directory()

    def find_gcc_directory(self) -> str:
        """Return the directory that contains `crtbegin.o` and `libgcc_s.so`."""
        compiler = self.cross_compiler
        return _query_directory(compiler, "crtbegin.o") if compiler else _find_host_gcc_directory()

    def list_library_directories(self, library_path: str) -> list[str]:
        """Return the directories that gcc would search. A cross compiler ignores LIBRARY_PATH, whose value is given."""
        own_directories = [self.find_gcc_directory(), self.find_libc_directory()]
        if self.cross_compiler:
            return [*own_directories, f"/usr/lib/{self.architecture}-linux-gnu"]
        user_directories = [directory for directory in library_path.split(":") if directory]
        return list(dict.fromkeys([*user_directories, *own_directories, *_list_host_directories(), "/usr/local/lib"]))


HOST_TOOLCHAIN: Final = CToolchain()


def is_c_compiler(program: str, architecture: str) -> bool:
    """Return whether `program` is named like a C compiler for `architecture`, whose link rbuild can reproduce."""
    prefix = rf"{architecture}-(\w+-)?linux-gnu-"
    if architecture == HOST_ARCHITECTURE:
        pattern = rf"({prefix})?(cc|gcc|clang|[cg]\+\+|clang\+\+)"
    else:
        pattern = rf"{prefix}(cc|gcc|[cg]\+\+)"
    return re.fullmatch(pattern + r"(-[\d.]+)?", os.path.basename(program)) is not None


def select_toolchain(architecture: str, linker: str) -> CToolchain:
    """Return the toolchain for `architecture`, given the value `linker` of `-C linker`."""
    if architecture == HOST_ARCHITECTURE:
        return HOST_TOOLCHAIN
    return CToolchain(architecture, linker if is_c_compiler(linker, architecture) else f"{architecture}-linux-gnu-gcc")


def _list_host_directories() -> list[str]:
    multiarch = f"lib/{HOST_ARCHITECTURE}-linux-gnu"
    return [f"/usr/{multiarch}", f"/{multiarch}", "/usr/lib64", "/lib64", "/usr/lib"]


@cache
def _find_host_libc_directory() -> str:
    for directory in _list_host_directories():
        if os.path.exists(f"{directory}/crt1.o"):
            return directory
    return _query_directory("cc", "crt1.o")


@cache
def _find_host_gcc_directory() -> str:
    """Search for the directory, which is several milliseconds faster than running `cc`."""
    candidates = [
        (int(major), f"{root}/{target}/{version}")
        for root in _GCC_DIRECTORIES
        for target in _list_directory(root)
        if target.startswith(f"{HOST_ARCHITECTURE}-") and "linux" in target
        for version in _list_directory(f"{root}/{target}")
        if (major := version.partition(".")[0]).isdigit() and os.path.exists(f"{root}/{target}/{version}/crtbegin.o")
    ]
    return max(candidates)[1] if candidates else _query_directory("cc", "crtbegin.o")


def _list_directory(directory: str) -> list[str]:
    return os.listdir(directory) if os.path.isdir(directory) else []


@cache
def _query_directory(compiler: str, name: str) -> str:
    if shutil.which(compiler) is not None:
        path = subprocess.run([compiler, f"-print-file-name={name}"], capture_output=True, text=True).stdout.strip()
        if os.path.isabs(path):
            return os.path.realpath(os.path.dirname(path))
    raise ToolNotFoundError(
        f"the start file `{name}` was not found: the native back end needs `{compiler}` and glibc's headers"
    )

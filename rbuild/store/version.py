"""Version fingerprints of the compiler and the sysroot, for cache keys.

A wheel stores the hash of its sources in the file `STAMP`, so all installations of it share cache entries. In a
checkout, file sizes and modification times are hashed instead of the contents.
"""

import functools
import os
from collections.abc import Iterator

from rbuild.store.digest import compute_key
from rbuild.system import get_host_triple

PACKAGE_DIRECTORY = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
STAMP_PATH = os.path.join(PACKAGE_DIRECTORY, "STAMP")
_TOOLCHAIN_DIRECTORIES = ("compiler", "link", "engine/native")


def get_sysroot_directory() -> str:
    """Return the directory that contains `core`, `alloc` and `std`."""
    return os.path.abspath(os.environ.get("RBUILD_SYSROOT") or os.path.join(PACKAGE_DIRECTORY, "sysroot"))


@functools.cache
def get_toolchain_version() -> str:
    """Return a fingerprint of the compiler, the linker and the sysroot. It is computed once per process."""
    directories = [os.path.join(PACKAGE_DIRECTORY, directory) for directory in _TOOLCHAIN_DIRECTORIES]
    return compute_key(_compute_version(directories), get_host_triple())  # the host is the default target


def compute_installation_fingerprint() -> str:
    """Return a fingerprint of all of rbuild's sources. A server must be replaced when it changes."""
    return _compute_version([PACKAGE_DIRECTORY])


def _compute_version(code_directories: list[str]) -> str:
    try:
        with open(STAMP_PATH, encoding="ascii") as file:
            stamp = file.read()
    except FileNotFoundError:
        return compute_key(
            [sorted(_iter_source_stats(directory)) for directory in [*code_directories, get_sysroot_directory()]]
        )
    return compute_key(
        stamp, sorted(_iter_source_stats(get_sysroot_directory())) if os.environ.get("RBUILD_SYSROOT") else ""
    )


def _iter_source_stats(directory: str) -> Iterator[tuple[str, int, int]]:
    if not os.path.isdir(directory):
        return
    for entry in os.scandir(directory):
        if entry.name.endswith((".py", ".rs", ".so")):
            stat_result = entry.stat()
            yield entry.name, stat_result.st_size, stat_result.st_mtime_ns
        elif entry.name != "__pycache__" and entry.is_dir():
            yield from _iter_source_stats(entry.path)

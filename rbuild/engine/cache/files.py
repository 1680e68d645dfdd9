"""The build's cached view of the file system.

Invariants: between two calls of `refresh`, a path always yields the same bytes; and while a file's contents are
unchanged it yields the identical object, so callers compare with `is`. Changes are detected by contents. A file's stamp
only avoids rereading it, and is not trusted if the file was so recent that a second write could leave the stamp equal.
A path that ends in a slash represents the visible names in that directory, and one that ends in `/.` all names.

cargo never checks the sources that it downloaded. Here only their manifests are checked in every epoch, and their other
files after `recheck_downloads`.
"""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Callable, Iterable
from typing import Final, final

from rbuild.compiler.light_api import FileLoader
from rbuild.project.reader import list_visible_names
from rbuild.store.digest import digest_bytes, digest_file

Stamp = tuple[int, ...]
MISSING_DIGEST: Final = ""  # the digest of a missing file
PACKAGE_BOUNDARIES = ("Cargo.toml", "build.toml", "CACHEDIR.TAG", "rbuild/CACHEDIR.TAG")
SYSTEM_LIBRARY_PREFIXES: Final = ("/usr/lib/", "/usr/lib64/", "/lib/", "/lib64/")

_ABSENT: Final[Stamp] = ()
_UNTRUSTED: Final[Stamp] = (-1,)
_SECOND_NS: Final = 1_000_000_000
_KERNEL_TICK_NS: Final = 30_000_000


@final
class _CachedFile:
    def __init__(self, data: bytes | None, stamp: Stamp, epoch: int) -> None:
        self.data = data
        self.stamp = stamp
        self.epoch = epoch
        self.digest: str | None = None


@final
class FileCache(FileLoader):
    def __init__(self) -> None:
        self.has_torn_read = False  # two workers saw different contents of one file since `refresh`
        self._epoch = 0
        self._files: dict[str, _CachedFile] = {}
        self.download_epoch = 0  # a downloaded file that was checked in or after this epoch is not checked again
        self._download_prefixes: tuple[str, ...] = ()
        self._generations: dict[str, str] = {}
        self._newly_loaded: list[str] = []
        self._artifacts: dict[str, tuple[Stamp, str]] = {}
        self._system_libraries: dict[str, str] = {}  # their digests since `refresh`
        self._overlay: dict[str, _CachedFile] = {}  # by real path
        self._real_paths: dict[str, str] = {}

    def set_overlay(self, contents: dict[str, bytes]) -> None:
        """Read `contents`, by real path, instead of those files on disk."""
        self._overlay = {path: _CachedFile(data, _UNTRUSTED, 0) for path, data in contents.items()}

    def _find_overlay_entry(self, path: str) -> _CachedFile | None:
        if self.is_downloaded(path) or "\0" in path:
            return None
        if path not in self._real_paths:
            self._real_paths[path] = os.path.realpath(path)
        return self._overlay.get(self._real_paths[path])

    def refresh(self) -> None:
        """Start a new epoch, in which files are checked again. Call it when a build starts or a step may have written
        sources.
        """
        self._epoch += 1
        self._system_libraries.clear()
        self._newly_loaded.clear()
        self.has_torn_read = False

    def set_download_prefixes(self, prefixes: tuple[str, ...]) -> None:
        if prefixes != self._download_prefixes:
            self._download_prefixes = prefixes
            self.recheck_downloads()

    def is_downloaded(self, path: str) -> bool:
        return path.startswith(self._download_prefixes) and not path.endswith("/Cargo.toml")

    def recheck_downloads(self) -> None:
        self.download_epoch = self._epoch

    def set_generation(self, output_directory: str, token: str) -> None:
        """Recheck the downloaded files if `token` shows that `output_directory` was cleaned."""
        if self._generations.get(output_directory) != token:
            self._generations[output_directory] = token
            self.recheck_downloads()

    def read_file(self, path: str) -> bytes | None:
        return self._get_entry(path).data

    def invalidate(self, path: str) -> None:
        if path in self._files:
            self._files[path].epoch = -1

    def get_source_digest(self, path: str) -> str:
        """Return the digest of the cached contents of `path`."""
        file = self._get_entry(path)
        if file.digest is None:
            file.digest = MISSING_DIGEST if file.data is None else digest_bytes(file.data)
        return file.digest

    def get_source_digests(self, paths: Iterable[str]) -> dict[str, str]:
        return {path: self.get_source_digest(path) for path in paths}

    def get_input_digest(self, path: str) -> str:
        """Return the digest of `path`, which is a source file or a link input."""
        return self.get_file_digest(path) if is_link_input(path) else self.get_source_digest(path)

    def get_file_digest(self, path: str) -> str:
        """Like `get_artifact_digest`, but a system library, which every link reads, is checked once per `refresh`."""
        if not path.startswith(SYSTEM_LIBRARY_PREFIXES):
            return self.get_artifact_digest(path)
        cached = self._system_libraries.get(path)
        if cached is None:
            cached = self.get_artifact_digest(path)
            self._system_libraries[path] = cached
        return cached

    def revalidate_all(self) -> None:
        """Revalidate every cached file, which pins its contents until the next `refresh`."""
        for path in self._files:
            self._get_entry(path)

    def get_artifact_digest(self, path: str) -> str:
        """Return the digest of `path` as it is on disk now, without caching its bytes. It suits outputs and libraries."""
        cached = self._artifacts.get(path)
        if cached is not None and cached[0] == read_stamp(path):
            return cached[1]
        hashed, stamp = _load_file(path, digest_only=True)
        result = MISSING_DIGEST if hashed is None else hashed.decode()
        self._artifacts[path] = (stamp, result)
        return result

    def take_loaded_files(self) -> list[tuple[str, bytes | None]]:
        """Return the files that this worker has read from disk since the last call."""
        loaded = [(path, self._files[path].data) for path in self._newly_loaded]
        self._newly_loaded.clear()
        return loaded

    def merge_loaded_files(self, loaded: list[tuple[str, bytes | None]]) -> None:
        """Add the files that a worker has `loaded`, so that results are keyed by the bytes that were compiled."""
        for path, data in loaded:
            file = self._files.get(path)
            if file is None or file.epoch != self._epoch:
                self._update_entry(path, data, _UNTRUSTED)
            elif file.data != data:
                self.has_torn_read = True

    def _get_entry(self, path: str) -> _CachedFile:
        if self._overlay:
            unsaved = self._find_overlay_entry(path)
            if unsaved is not None:
                return unsaved
        file = self._files.get(path)
        if file is not None:
            if file.epoch == self._epoch or (file.epoch >= self.download_epoch and self.is_downloaded(path)):
                return file
            if _has_stamp(path, file.stamp):
                file.epoch = self._epoch
                return file
            if path.startswith(self._download_prefixes):  # its package was removed or extracted again
                self.recheck_downloads()
        self._newly_loaded.append(path)
        return self._update_entry(path, *_load_file(path))

    def _update_entry(self, path: str, data: bytes | None, stamp: Stamp) -> _CachedFile:
        file = self._files.get(path)
        if file is not None and file.data == data:
            file.stamp, file.epoch = stamp, self._epoch
            return file
        file = self._files[path] = _CachedFile(data, stamp, self._epoch)
        return file


@final
class InputDigests:
    """The digests of the files that a result was computed from. Checking them costs nothing for downloaded files."""

    def __init__(self, digests: dict[str, str], files: FileCache) -> None:
        self.digests: Final = digests
        self.editable = {path: digest for path, digest in digests.items() if not files.is_downloaded(path)}
        self._download_epoch = files.download_epoch

    def find_changes(self, files: FileCache) -> list[str]:
        """Return the paths whose digests are no longer the recorded ones."""
        is_complete = self._download_epoch != files.download_epoch
        digests = self.digests if is_complete else self.editable
        changes = [path for path, digest in digests.items() if files.get_input_digest(path) != digest]
        if is_complete and not changes:
            self.editable = {path: digest for path, digest in digests.items() if not files.is_downloaded(path)}
            self._download_epoch = files.download_epoch
        return changes


def is_link_input(path: str) -> bool:
    return (
        path.endswith(".a") or path.endswith(".so") or path.endswith(".o") or path.startswith(SYSTEM_LIBRARY_PREFIXES)
    )


def read_stamp(path: str) -> Stamp:
    try:
        return _make_stamp(os.stat(path))
    except (OSError, ValueError):
        return _ABSENT


def _has_stamp(path: str, stamp: Stamp) -> bool:
    """Return whether `path` has `stamp`. Every module has a second, missing candidate path, so this avoids the
    exception of a failed `stat`.
    """
    return stamp == read_stamp(path) if stamp or "\0" in path else not os.access(path, os.F_OK)


def _make_stamp(stat_result: os.stat_result) -> Stamp:
    return stat_result.st_mtime_ns, stat_result.st_ctime_ns, stat_result.st_size, stat_result.st_ino, stat_result.st_dev


def _load_file(path: str, digest_only: bool = False) -> tuple[bytes | None, Stamp]:
    now = time.time_ns()
    try:
        stat_result = os.stat(path)
    except (OSError, ValueError):
        return None, _ABSENT
    try:
        if stat.S_ISREG(stat_result.st_mode):
            with open(path, "rb", buffering=0) as file:
                data = digest_file(file).encode() if digest_only else file.read()
        elif path.endswith("/") or path.endswith("/."):
            names = list_visible_names(path) if path.endswith("/") else [".", *sorted(os.listdir(path))]
            data = os.fsencode("/".join(names))
            data = digest_bytes(data).encode() if digest_only else data
        else:
            return None, _make_stamp(stat_result)
    except (FileNotFoundError, PermissionError):
        return None, _UNTRUSTED
    return data, _make_stamp(stat_result) if _is_ctime_reliable(stat_result.st_ctime_ns, now) else _UNTRUSTED


def _is_ctime_reliable(ctime_ns: int, now: int) -> bool:
    return ctime_ns < now - (_KERNEL_TICK_NS if ctime_ns % _SECOND_NS else 2 * _SECOND_NS)


def get_trusted_stamp(path: str, time_ns: int) -> Stamp:
    """Return the stamp of `path`, or one that equals no stamp if the file may have been written since `time_ns`."""
    stamp = read_stamp(path)
    return stamp if not stamp or _is_ctime_reliable(stamp[1], time_ns) else _UNTRUSTED


def get_modification_time(path: str) -> int:
    """Return the modification time of `path` in nanoseconds, or 0 if it does not exist."""
    stamp = read_stamp(path)
    return stamp[0] if stamp else 0


def has_changed_since(path: str, time_ns: int) -> bool:
    stamp = read_stamp(path)
    return bool(stamp) and stamp[1] >= (time_ns if stamp[1] % _SECOND_NS else time_ns - 2 * _SECOND_NS)


def list_paths_recursively(directory: str, boundaries: tuple[str, ...] = ()) -> list[str]:
    """Return the listing of `directory` and all paths under it, skipping directories that contain one of `boundaries`."""
    paths = [f"{directory}/"]
    for path in (f"{directory}/{name}" for name in list_visible_names(directory)):
        if not os.path.isdir(path):
            paths.append(path)
        elif not os.path.islink(path) and not any(os.path.exists(f"{path}/{name}") for name in boundaries):
            paths += list_paths_recursively(path, boundaries)
    return paths


def walk_tree(root: str, is_listed: Callable[[str, bool], bool]) -> tuple[list[str], list[str]]:
    """Return the files and the directories, from `root` down, that `is_listed(path, is_directory)` accepts.

    Hidden names are included, and symbolic links are followed unless they form a cycle.
    """
    files: list[str] = []
    directories: list[str] = []
    pending: list[tuple[str, list[Stamp]]] = [(root, [])]
    while pending:
        directory, parents = pending.pop()
        inode = read_stamp(directory)[3:]
        if inode in parents:
            continue
        directories.append(directory)
        try:
            names = sorted(os.listdir(directory))
        except OSError:
            continue
        for name in names:
            path = f"{directory}/{name}"
            if os.path.isdir(path):
                if is_listed(path, True):
                    pending.append((path, [*parents, inode]))
            elif is_listed(path, False):
                files.append(path)
    return files, directories

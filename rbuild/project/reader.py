"""The project model's only access to the file system. It records every result, so a model can be reused while they are
unchanged.
"""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Callable


class ProjectReader:
    def __init__(self, read: Callable[[str], bytes | None]) -> None:
        """Create a reader over `read`, which must return the identical object while a file is unchanged."""
        self.warnings: list[str] = []
        self._read = read
        self._contents: dict[str, bytes | None] = {}
        self._existence: dict[str, bool] = {}
        self._listings: dict[str, list[str]] = {}

    def read(self, path: str) -> bytes | None:
        data = self._contents[path] = self._read(path)
        return data

    def is_file(self, path: str) -> bool:
        exists = self._existence[path] = os.path.isfile(path)
        return exists

    def list_directory(self, directory: str) -> list[str]:
        names = self._listings[directory] = list_visible_names(directory)
        return names

    def expand_glob(self, directory: str, pattern: str) -> list[str]:
        """Return the paths that match `pattern`, relative to `directory`. Components without wildcards need not exist."""
        paths = ["/" if pattern.startswith("/") else directory]
        for part in filter(None, pattern.split("/")):
            if part == "**":
                paths = [descendant for path in paths for descendant in self._walk_directories(path)]
            elif is_glob_pattern(part):
                paths = [
                    os.path.join(path, name)
                    for path in paths
                    for name in fnmatch.filter(self.list_directory(path), part)
                ]
            else:
                paths = [os.path.join(path, part) for path in paths]
        return [os.path.normpath(path) for path in paths]

    def is_up_to_date(self) -> bool:
        return self.confirms_accesses(self)

    def confirms_accesses(self, other: ProjectReader) -> bool:
        """Return whether every access that `other` has recorded would give the same result now."""
        return (
            all(self._read(path) is data for path, data in other._contents.items())
            and all(os.path.isfile(path) if exists else _is_absent(path) for path, exists in other._existence.items())
            and all(list_visible_names(directory) == names for directory, names in other._listings.items())
        )

    def create_sibling(self) -> ProjectReader:
        """Return a reader of the same files, with no access recorded."""
        return ProjectReader(self._read)

    def merge_accesses(self, other: ProjectReader) -> None:
        self.warnings += other.warnings
        self._contents |= other._contents
        self._existence |= other._existence
        self._listings |= other._listings

    def list_accessed_paths(self) -> list[str]:
        """Return every accessed path. The path of a listed directory ends in a slash."""
        return [*self._contents, *self._existence, *(directory + "/" for directory in self._listings)]

    def _walk_directories(self, directory: str) -> list[str]:
        children = (os.path.join(directory, name) for name in self.list_directory(directory) if name != "target")
        subdirectories = (path for path in children if os.path.isdir(path) and not os.path.islink(path))
        return [directory, *(descendant for path in subdirectories for descendant in self._walk_directories(path))]


def _is_absent(path: str) -> bool:
    """Return whether `path` is not a file, avoiding the exception of a failed `stat` where possible."""
    return "\0" in path or not os.access(path, os.F_OK) or not os.path.isfile(path)


def is_glob_pattern(text: str) -> bool:
    return any(wildcard in text for wildcard in "*?[")


def list_visible_names(directory: str) -> list[str]:
    try:
        return sorted(name for name in os.listdir(directory) if not name.startswith("."))
    except OSError:
        return []


def list_ancestors(directory: str) -> list[str]:
    """Return the absolute `directory` and all its ancestors, innermost first."""
    parent = os.path.dirname(directory)
    return [directory] if parent == directory else [directory, *list_ancestors(parent)]


def read_file(path: str) -> bytes | None:
    """Return the contents of `path`, or None if it is not a file. This is uncached, so it suits a single-use
    `ProjectReader`.
    """
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as file:
        return file.read()

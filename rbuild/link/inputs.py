"""Extracts the files that a linker opened or searched for from its output."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import Final

from rbuild.link.archive import is_thin_archive, list_members

# What gold and GNU ld print with `--verbose`.
_ATTEMPT: Final = re.compile(r"(?m)^(?:.*?: Attempt|attempt) to open (.+) (?:succeeded|failed)$")
_SCRIPT: Final = re.compile(r"(?m)^(?:opened|cannot find) script file (.+)$")
_GOLD_TRACE: Final = re.compile(r"(?m)^.*?: (?:Attempt to open |(?:Unl|L)ocking file |\w+ (?:\w+ )?descriptor \d).*\n?")


def parse_trace(output: str, working_directory: str) -> list[str]:
    """Return the absolute paths in a linker's verbose `output`, including those that it failed to open."""
    return [_resolve_path(path, working_directory) for path in _ATTEMPT.findall(output) + _SCRIPT.findall(output)]


def remove_trace(output: str) -> str:
    return _GOLD_TRACE.sub("", output)


def read_dependency_file(path: str, working_directory: str) -> list[str]:
    """Return the absolute paths in the `--dependency-file` output at `path`, whose first rule lists one per line."""
    if not os.path.exists(path):
        return []
    with open(path, "rb") as file:
        lines = os.fsdecode(file.read()).partition("\n\n")[0].split("\n")[1:]
    paths = [_resolve_path(line.removesuffix(" \\").lstrip(" "), working_directory) for line in lines if line]
    # lld escapes names for make; the GNU linkers do not.
    return [
        candidate if os.path.exists(candidate) else re.sub(r"\\([ #])", r"\1", candidate).replace("$$", "$")
        for candidate in paths
    ]


def list_thin_members(paths: Iterable[str]) -> list[str]:
    return [member.path for path in paths if is_thin_archive(path) for member in list_members(path)]


def list_search_candidates(opened: Iterable[str], directories: list[str], working_directory: str) -> list[str]:
    """Return the paths that could shadow those in `opened`, for a linker that does not report failed searches."""
    candidates: list[str] = []
    for path in opened:
        parent, _, base_name = path.rpartition("/")
        stem, extension = os.path.splitext(base_name)
        if base_name.startswith("lib") and extension in (".a", ".so"):
            candidates += [
                f"{search_directory}/{stem}{suffix}"
                for search_directory in (*directories, parent)
                for suffix in (".so", ".a")
            ]
        for directory in directories:
            if path.startswith(f"{directory}/"):
                candidates += [
                    search_directory + path[len(directory) :] for search_directory in (working_directory, *directories)
                ]
    return candidates


def _resolve_path(path: str, working_directory: str) -> str:
    return os.path.join(working_directory, path.removeprefix("./"))

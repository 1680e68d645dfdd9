"""Extracts the machine-applicable suggestions from diagnostics, and applies them to source files."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from rbuild.engine.observer import Diagnostic
from rbuild.errors import UsageError
from rbuild.store.atomic import write_atomically


class Replacement(NamedTuple):
    path: str
    start: int  # in bytes
    end: int
    text: str

    def conflicts_with(self, other: Replacement) -> bool:
        """Return whether the two overlap, or start together so that their order would be ambiguous."""
        is_overlapping = self.start < other.end and other.start < self.end
        return self.path == other.path and (is_overlapping or self.start == other.start)


Fix = tuple[Replacement, ...]  # applied together or not at all


def extract_fix(diagnostic: Diagnostic, base_directory: str) -> Fix:
    """Return the first machine-applicable suggestion of `diagnostic`, or an empty fix. Any others are alternatives."""
    for child in diagnostic["children"]:
        spans = [span for span in child["spans"] if span.get("suggested_replacement") is not None]
        if spans and all(span["suggestion_applicability"] == "MachineApplicable" for span in spans):
            fix = tuple(
                Replacement(
                    os.path.realpath(os.path.join(base_directory, span["file_name"])),
                    span["byte_start"],
                    span["byte_end"],
                    span["suggested_replacement"],
                )
                for span in spans
            )
            if not any(left.conflicts_with(right) for index, left in enumerate(fix) for right in fix[:index]):
                return fix
    return ()


def drop_conflicting_fixes(fixes: Iterable[Fix]) -> list[Fix]:
    """Return `fixes` without those that repeat or overlap an earlier one."""
    compatible: list[Fix] = []
    taken: dict[str, list[Replacement]] = {}
    for fix in fixes:
        if not any(new.conflicts_with(old) for new in fix for old in taken.get(new.path, ())):
            compatible.append(fix)
            for replacement in fix:
                taken.setdefault(replacement.path, []).append(replacement)
    return compatible


def apply_fixes(contents: Mapping[str, bytes], fixes: Iterable[Fix]) -> dict[str, bytes]:
    """Return `contents`, by path, after the compatible `fixes`. New lines end as the file's first line does."""
    result = dict(contents)
    for path, start, end, text in sorted((replacement for fix in fixes for replacement in fix), reverse=True):
        newline = "\r\n" if contents[path].partition(b"\n")[0].endswith(b"\r") else "\n"
        result[path] = result[path][:start] + text.replace("\n", newline).encode() + result[path][end:]
    return result


class SourceWriter:
    """Rewrites source files, unless another program has changed them since this object read or wrote them."""

    def __init__(self) -> None:
        self.contents: dict[str, bytes] = {}  # by path

    def track_file(self, path: str) -> bytes:
        if path not in self.contents:
            self.contents[path] = Path(path).read_bytes()
        return self.contents[path]

    def write_files(self, contents: Mapping[str, bytes]) -> None:
        """Write each file that can be written, and then raise UsageError if one could not."""
        errors = []
        for path, data in contents.items():
            if data == self.contents[path]:
                continue
            if Path(path).read_bytes() != self.contents[path]:
                errors.append(f"{path} was modified while `rbuild fix` ran, and is left as it is")
                continue
            mode = stat.S_IMODE(os.stat(path).st_mode)
            write_atomically(path, data, mode)
            self.contents[path] = data
            os.chmod(path, mode)  # restores the bits that the umask cleared
        if errors:
            raise UsageError("\n".join(errors))

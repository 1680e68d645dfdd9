"""Compares successive versions of a patched executable, to bring a process that runs an earlier one up to date."""

from __future__ import annotations

import os
import re
from typing import Final, final

from rbuild.link.elf import HEADER, PT_LOAD, SECTION, SEGMENT, Section

_CHUNK_SIZE: Final = 1 << 15
_PF_WRITE: Final = 2
_PROTECTIONS: Final = [0, 4, 2, 6, 1, 5, 3, 7]  # of `mprotect`, by the flags of a segment
_EXACT_RUN: Final = re.compile(rb"[^\0]+")
_MERGED_RUN: Final = re.compile(rb"[^\0](?:\0{0,256}[^\0]+)*")


@final
class MemoryWrite:
    def __init__(self, address: int, data: bytes, protection: int) -> None:
        self.address: Final = address
        self.data: Final = data
        self.protection: Final = protection


@final
class ExecutableVersion:
    """An executable's file, which stays open after its path is replaced."""

    def __init__(self, path: str) -> None:
        self.descriptor: Final = os.open(path, os.O_RDONLY)
        self.header: Final = self.read_bytes(0, HEADER.size)
        fields = HEADER.unpack(self.header)
        self.machine: Final[int] = fields[2]
        self.segments: Final = list(SEGMENT.iter_unpack(self.read_bytes(fields[5], fields[10] * SEGMENT.size)))
        sections = [
            Section("", row) for row in SECTION.iter_unpack(self.read_bytes(fields[6], fields[12] * SECTION.size))
        ]
        names = self.read_bytes(sections[fields[13]].offset, sections[fields[13]].size)
        self.sections: Final = {os.fsdecode(names[s.name_offset :].partition(b"\0")[0]): s for s in sections}

    def read_bytes(self, offset: int, size: int) -> bytes:
        return os.pread(self.descriptor, size, offset)

    def close(self) -> None:
        os.close(self.descriptor)


def find_memory_writes(old: ExecutableVersion, new: ExecutableVersion) -> list[MemoryWrite]:
    """Return the writes that turn the memory of `old` into that of `new`. Variables that both define are not written."""
    writes: list[MemoryWrite] = []
    for kind, flags, offset, address, _, size, _, _ in new.segments:
        if kind == PT_LOAD:
            for position, data in find_differences(old, new, offset, size, flags & _PF_WRITE != 0):
                writes.append(MemoryWrite(address + position, data, _PROTECTIONS[flags & 7]))
    return writes


def find_differences(
    old: ExecutableVersion, new: ExecutableVersion, offset: int, size: int, is_exact: bool
) -> list[tuple[int, bytes]]:
    """Return the runs of bytes that differ in the `size` bytes at `offset`, each as its distance from there and its
    new contents. Unless `is_exact` is set, a run may include equal bytes.
    """
    runs: list[tuple[int, bytes]] = []
    for start in range(0, size, _CHUNK_SIZE):
        length = min(_CHUNK_SIZE, size - start)
        before, after = old.read_bytes(offset + start, length), new.read_bytes(offset + start, length)
        if before != after:
            difference = (int.from_bytes(before, "little") ^ int.from_bytes(after, "little")).to_bytes(length, "little")
            for match in (_EXACT_RUN if is_exact else _MERGED_RUN).finditer(difference):
                first, end = match.span()
                runs.append((start + first, after[first:end]))
    return runs

"""Keeps cached results and crate metadata out of the heap, in an unnamed file that is read on demand.

Files of the store cannot be read in place: they can be evicted or damaged while a project stays loaded. A forked
process reads its parent's file through the inherited descriptor, and appends to one of its own.
"""

from __future__ import annotations

import contextlib
import os
import tempfile
from typing import Final, final

from rbuild.compiler.api import Blob, MemoryBlob
from rbuild.link.image import write_at
from rbuild.store.local import Store


@final
class FileBlob(Blob):
    def __init__(self, descriptor: int, offset: int) -> None:
        self.descriptor: Final = descriptor
        self.offset: Final = offset

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self.descriptor, size, self.offset + offset)


@final
class _ScratchFile:
    def __init__(self) -> None:
        self.owner_pid = 0
        self.descriptor = -1
        self.size = 0


_FILE: Final = _ScratchFile()


def open_scratch_file(store: Store) -> int:
    """Return the descriptor of this process's file, which is created on the first call, or -1 if that failed."""
    if _FILE.owner_pid != os.getpid():
        _FILE.owner_pid, _FILE.descriptor, _FILE.size = os.getpid(), -1, 0
        with contextlib.suppress(OSError), tempfile.TemporaryFile(dir=store.root) as file:
            _FILE.descriptor = os.dup(file.fileno())
    return _FILE.descriptor


def create_blobs(store: Store, data: bytes, offsets: list[int]) -> list[Blob]:
    """Return the parts of `data` between consecutive `offsets`. They stay in the heap if the disk is full or read-only."""
    descriptor, start = open_scratch_file(store), _FILE.size
    try:
        write_at(descriptor, start, data)
    except OSError:
        return split_in_memory(data, offsets)
    _FILE.size += len(data)
    return [FileBlob(descriptor, start + offset) for offset in offsets[:-1]]


def split_in_memory(data: bytes, offsets: list[int]) -> list[Blob]:
    return [MemoryBlob(data[offsets[index] : offsets[index + 1]]) for index in range(len(offsets) - 1)]


def create_blob(store: Store, data: bytes) -> Blob:
    return create_blobs(store, data, [0, len(data)])[0]

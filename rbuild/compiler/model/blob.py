"""Blobs: immutable byte strings that are read in parts, so that they need not be in the heap."""

from __future__ import annotations

import marshal
from typing import Any, Final, final

_SIZE_BITS: Final = 31


class Blob:
    """The caller of the compiler may subclass this to keep the bytes in a file."""

    def read(self, offset: int, size: int) -> bytes:
        raise NotImplementedError

    def load_part(self, location: int) -> Any:
        """Unmarshal the part at `location`, which `BlobWriter.add_part` returned."""
        return marshal.loads(self.read(location >> _SIZE_BITS, location & (1 << _SIZE_BITS) - 1))

    def load_root(self) -> Any:
        """Unmarshal the value that was passed to `BlobWriter.finish`."""
        return self.load_part(int.from_bytes(self.read(0, 8), "little"))


@final
class MemoryBlob(Blob):
    def __init__(self, data: bytes) -> None:
        self._data: Final = data

    def read(self, offset: int, size: int) -> bytes:
        return self._data[offset : offset + size]


@final
class BlobWriter:
    """Writes a blob of marshalled parts. The root part holds the locations of the others."""

    def __init__(self) -> None:
        self._chunks: Final[list[bytes]] = [b""]  # the first becomes the location of the root
        self.size = 8

    def add_bytes(self, data: bytes) -> None:
        self._chunks.append(data)
        self.size += len(data)

    def add_part(self, value: Any) -> int:
        """Append `value`, and return its location."""
        data = marshal.dumps(value)
        location = self.size << _SIZE_BITS | len(data)
        self.add_bytes(data)
        return location

    def finish(self, root: Any) -> bytes:
        self._chunks[0] = self.add_part(root).to_bytes(8, "little")
        return b"".join(self._chunks)

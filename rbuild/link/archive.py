"""Reads the `ar` format, including thin archives."""

from __future__ import annotations

import os
from typing import Final, final

from rbuild.link.tools import ToolError

_MAGIC: Final = b"!<arch>\n"
_THIN_MAGIC: Final = b"!<thin>\n"
_HEADER_SIZE: Final = 60
_SYMBOL_TABLES: Final = (b"/", b"/SYM64/", b"__.SYMDEF", b"__.SYMDEF SORTED")


@final
class ArchiveMember:
    def __init__(self, name: str, path: str, offset: int, size: int) -> None:
        self.name: Final = name
        self.path: Final = path  # the file that contains its bytes, which is external for a thin archive
        self.offset: Final = offset
        self.size: Final = size

    def read_bytes(self) -> bytes:
        with open(self.path, "rb") as file:
            file.seek(self.offset)
            return file.read(self.size if self.offset else -1)


def is_thin_archive(path: str) -> bool:
    return _read_magic(path) == _THIN_MAGIC


def is_archive(path: str) -> bool:
    return _read_magic(path) in (_MAGIC, _THIN_MAGIC)


def _read_magic(path: str) -> bytes:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return b""
    with open(path, "rb", buffering=0) as file:
        return file.read(len(_MAGIC))


def list_defined_symbols(path: str) -> list[bytes]:
    """Return the names in the index of the archive `path`, which is its first member."""
    with open(path, "rb") as file:
        header = file.read(len(_MAGIC) + _HEADER_SIZE)[len(_MAGIC) :]
        word_size = {b"/": 4, b"/SYM64/": 8}.get(header[:16].rstrip())
        if word_size is None:
            return []
        index = file.read(int(header[48:58]))
    names_offset = word_size * (1 + int.from_bytes(index[:word_size], "big"))
    return index[names_offset:].split(b"\0")


def list_members(path: str, max_count: int = -1) -> list[ArchiveMember]:
    members: list[ArchiveMember] = []
    long_names = b""
    with open(path, "rb") as file:
        magic = file.read(len(_MAGIC))
        if magic != _MAGIC and magic != _THIN_MAGIC:
            raise ToolError(f"{path} is not an archive")
        while len(members) != max_count:
            header = file.read(_HEADER_SIZE)
            if not header:
                break
            if header[58:] != b"`\n" or not header[48:58].strip().isdigit():
                raise ToolError(f"the archive {path} has a malformed member header")
            name_field, size, offset = header[:16].rstrip(), int(header[48:58]), file.tell()
            if name_field == b"//":
                long_names = file.read(size)
            elif name_field not in _SYMBOL_TABLES:
                if name_field[:1] == b"/" and name_field[1:].rstrip(b" /").isdigit():
                    start = int(name_field[1:].rstrip(b" /"))
                    name_field = long_names[start : long_names.find(b"\n", start)]
                name = os.fsdecode(name_field.removesuffix(b"/"))
                if magic == _THIN_MAGIC:
                    members.append(ArchiveMember(name, os.path.join(os.path.dirname(path), name), 0, size))
                    continue
                members.append(ArchiveMember(name, path, offset, size))
            file.seek(offset + size + size % 2)
    return members

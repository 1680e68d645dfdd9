"""The symbols and line tables of every version of a running program's code, for its backtraces and for stack checks.

A patched executable describes only the latest version of each function, but frames of earlier ones may still be
running. This in-memory ELF file starts with the executable's tables and only ever appends to them.
"""

from __future__ import annotations

import os
from bisect import bisect_left
from typing import Final, final

from rbuild.link.elf import HEADER, SECTION, SHT_PROGBITS, SHT_SYMTAB, STT_FUNC, SYMBOL, Section
from rbuild.link.image import DEBUG_LINE, PatchError, write_at
from rbuild.link.live_image import ExecutableVersion, find_differences
from rbuild.system import create_memory_file

_SYMBOLS: Final = ".symtab"
_STRINGS: Final = ".strtab"
_SPARE_CAPACITY: Final = 64 << 20  # of each table; unused pages take no memory
_MAX_NAME_SIZE: Final = 1 << 14
_NAMES: Final = b"\0" + DEBUG_LINE.encode() + b"\0"
_TABLES_OFFSET: Final = 4096


@final
class SymbolFile:
    def __init__(self, executable: ExecutableVersion) -> None:
        """Create the file at its final size. It has no contents before `append_tables`."""
        self.descriptor: Final = create_memory_file("symbols")
        self._tables: Final[dict[str, Section]] = {}
        self._starts: list[int] = []  # of the functions, in ascending order
        self._functions: Final[dict[int, tuple[int, int]]] = {}  # by start: the size, and the offset of the name
        offset = _TABLES_OFFSET
        for name, name_offset, kind in [
            (_STRINGS, 0, SHT_PROGBITS),
            (_SYMBOLS, 0, SHT_SYMTAB),
            (DEBUG_LINE, 1, SHT_PROGBITS),
        ]:
            table = Section(name, (name_offset, kind, 0, 0, offset, 0, 1, 0, 1, 0))
            source = executable.sections.get(name)
            table.capacity = (0 if source is None else source.size & -8) + _SPARE_CAPACITY
            offset += table.capacity
            self._tables[name] = table
        os.ftruncate(self.descriptor, offset)

    def append_tables(self, previous: ExecutableVersion | None, current: ExecutableVersion) -> None:
        """Append what `current` adds to the version `previous`."""
        for name in (_STRINGS, DEBUG_LINE):
            source = current.sections.get(name)
            if source is not None:
                size = self._tables[name].size
                self._append_bytes(name, current.read_bytes(source.offset + size, source.size - size))
        symbols = current.sections[_SYMBOLS]
        if previous is None:
            entries = current.read_bytes(symbols.offset, symbols.size)
        else:
            indices: set[int] = set()
            for position, data in find_differences(previous, current, symbols.offset, symbols.size, True):
                indices.update(range(position // SYMBOL.size, (position + len(data) - 1) // SYMBOL.size + 1))
            entries = b"".join([current.read_bytes(symbols.offset + i * SYMBOL.size, SYMBOL.size) for i in indices])
        self._append_bytes(_SYMBOLS, entries)
        for name_offset, info, _, _, address, size in SYMBOL.iter_unpack(entries):
            if info & 15 == STT_FUNC and size > 0:
                self._functions[address] = (size, name_offset)
                self._starts.append(address)
        self._starts.sort()
        self._write_headers(current)

    def _append_bytes(self, name: str, data: bytes) -> None:
        table = self._tables[name]
        if table.size + len(data) > table.capacity:
            raise PatchError(f"{name} is full")
        write_at(self.descriptor, table.offset + table.size, data)
        table.size += len(data)

    def _write_headers(self, executable: ExecutableVersion) -> None:
        names_offset = _TABLES_OFFSET - len(_NAMES)
        names = Section("", (0, SHT_PROGBITS, 0, 0, names_offset, len(_NAMES), 0, 0, 1, 0))
        sections = [names, *self._tables.values()]
        header = list(HEADER.unpack(executable.header))
        header[5:7] = [0, HEADER.size]
        header[10:14] = [0, SECTION.size, len(sections), 0]
        write_at(self.descriptor, names_offset, _NAMES)
        write_at(self.descriptor, 0, HEADER.pack(*header) + b"".join([section.pack_header() for section in sections]))

    def find_function(self, address: int) -> tuple[str, int] | None:
        """Return the name and start of the function that a frame which continues at `address` has begun to execute."""
        index = bisect_left(self._starts, address) - 1
        if index < 0:
            return None
        start = self._starts[index]
        size, name_offset = self._functions[start]
        if address >= start + size:
            return None
        name = os.pread(self.descriptor, _MAX_NAME_SIZE, self._tables[_STRINGS].offset + name_offset)
        return os.fsdecode(name.partition(b"\0")[0]), start

    def find_address(self, name_prefix: bytes) -> int:
        """Return the address of the symbol whose name starts with `name_prefix`, or 0 if there is none."""
        strings, symbols = self._tables[_STRINGS], self._tables[_SYMBOLS]
        expected = os.pread(self.descriptor, strings.size, strings.offset).find(name_prefix)
        for name_offset, _, _, _, address, _ in SYMBOL.iter_unpack(
            os.pread(self.descriptor, symbols.size, symbols.offset)
        ):
            if name_offset == expected:
                return int(address)
        return 0

    def close(self) -> None:
        os.close(self.descriptor)

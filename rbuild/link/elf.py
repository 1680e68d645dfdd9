"""The parts of the ELF format that patching reads and writes, for little-endian 64-bit files."""

from __future__ import annotations

import struct
from typing import Final, final

HEADER: Final = struct.Struct("<16sHHIQQQIHHHHHH")
SECTION: Final = struct.Struct("<IIQQQQIIQQ")
SEGMENT: Final = struct.Struct("<IIQQQQQQ")
SYMBOL: Final = struct.Struct("<IBBHQQ")
RELOCATION: Final = struct.Struct("<QIIq")  # offset, type, symbol, addend

SHT_PROGBITS: Final = 1
SHT_SYMTAB: Final = 2
SHT_RELA: Final = 4
SHT_NOBITS: Final = 8
SHT_DYNSYM: Final = 11

SHF_WRITE: Final = 1
SHF_ALLOC: Final = 2
SHF_EXECINSTR: Final = 4
SHF_TLS: Final = 0x400

PT_LOAD: Final = 1
PT_NOTE: Final = 4
PT_TLS: Final = 7
PT_GNU_EH_FRAME: Final = 0x6474E550

STT_FUNC: Final = 2
SHN_UNDEF: Final = 0
_STV_HIDDEN: Final = 2


@final
class Section:
    def __init__(self, name: str, fields: tuple[int, ...]) -> None:
        self.name = name
        self.name_offset, self.kind, self.flags, self.address, self.offset = fields[:5]
        self.size, self.link, self.info, self.align, self.entry_size = fields[5:]
        self.capacity = self.size  # the size that it can reach without moving

    def pack_header(self, skipped_size: int = 0) -> bytes:
        extent = (self.address + skipped_size, self.offset + skipped_size, self.size - skipped_size)
        return SECTION.pack(
            self.name_offset, self.kind, self.flags, *extent, self.link, self.info, self.align, self.entry_size
        )


@final
class ElfFile:
    def __init__(self, data: bytes) -> None:
        self.data: Final = data
        header = HEADER.unpack_from(data)
        self.machine: Final[int] = header[2]
        self.segments_offset: Final[int] = header[5]
        self.string_table_index: Final[int] = header[13]
        table = data[header[5] : header[5] + header[10] * SEGMENT.size]
        self.segments: Final[list[list[int]]] = [list(fields) for fields in SEGMENT.iter_unpack(table)]
        table = data[header[6] : header[6] + header[12] * SECTION.size]
        self.sections: Final = [Section("", fields) for fields in SECTION.iter_unpack(table)]
        for section in self.sections:
            section.name = self.read_string(self.sections[self.string_table_index], section.name_offset)

    def read_section(self, section: Section) -> bytes:
        return (
            bytes(section.size)
            if section.kind == SHT_NOBITS
            else self.data[section.offset : section.offset + section.size]
        )

    def read_string(self, table: Section, offset: int) -> str:
        start = table.offset + offset
        return self.data[start : self.data.index(0, start)].decode("utf-8", "surrogateescape")

    def read_symbols(self, table: Section) -> list[ElfSymbol]:
        string_table = self.sections[table.link]
        return [
            ElfSymbol(self.read_string(string_table, name), info, visibility, section, value, size)
            for name, info, visibility, section, value, size in SYMBOL.iter_unpack(self.read_section(table))
        ]

    def find_section_by_kind(self, kind: int) -> Section | None:
        for section in self.sections:
            if section.kind == kind:
                return section
        return None


@final
class ElfSymbol:
    def __init__(self, name: str, info: int, visibility: int, section: int, value: int, size: int) -> None:
        self.name: Final = name
        self.info: Final = info
        self.is_hidden: Final = visibility & 3 == _STV_HIDDEN  # global in its object, though the linker made it local
        self.section: Final = section
        self.value: Final = value
        self.size: Final = size

    @property
    def is_global(self) -> bool:
        return self.info >> 4 != 0

    @property
    def is_function(self) -> bool:
        return self.info & 15 == STT_FUNC


def align_up(value: int, align: int) -> int:
    return -(-value // align) * align if align > 1 else value

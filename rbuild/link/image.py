"""An executable laid out with spare capacity for patches.

The linker's output is copied with two more segments, whose program headers replace those of notes: an executable one
for patches, and a writable one for their variables. Each table that a patch appends to is padded. The unwinder's search
table moves to the start of the executable segment. Patches have ascending addresses, so that table stays sorted as it grows.
"""

from __future__ import annotations

import os
import struct
from array import array
from typing import Final, final

from rbuild.link.debug_entries import find_debug_entries
from rbuild.link.elf import (
    PT_GNU_EH_FRAME,
    PT_LOAD,
    PT_NOTE,
    PT_TLS,
    RELOCATION,
    SHF_ALLOC,
    SHF_EXECINSTR,
    SHF_WRITE,
    SHN_UNDEF,
    SHT_DYNSYM,
    SHT_NOBITS,
    SHT_PROGBITS,
    SHT_RELA,
    SHT_SYMTAB,
    ElfFile,
    Section,
    align_up,
)
from rbuild.link.valgrind import LINKED_CODE, create_code_span, erase_variable_types

DEBUG_LINE: Final = ".debug_line"
DEBUG_INFO: Final = ".debug_info"
SEARCH_TABLE_HEADER_SIZE: Final = 12
# Linked into a patchable executable, so that a patch can add thread-local statics.
SPARE_THREAD_LOCALS: Final = "__rbuild_spare_thread_locals"
THREAD_LOCAL_ALIGN: Final = 16
SPARE_THREAD_LOCALS_ASSEMBLY: Final = f"""\
.section .tdata,"awT",@progbits
.balign {THREAD_LOCAL_ALIGN}
.globl {SPARE_THREAD_LOCALS}
.hidden {SPARE_THREAD_LOCALS}
{SPARE_THREAD_LOCALS}: .zero 512
.size {SPARE_THREAD_LOCALS},512
.text
"""
_DYNAMIC_SECTIONS: Final = (".dynamic", ".dynstr", ".dynsym", ".rela.dyn", ".gnu.version", ".gnu.version_r")
_SEARCH_TABLE_FORMAT: Final = b"\x01\x1b\x03\x3b"  # version 1; 32-bit entries, relative to the table
_GOT_RELOCATIONS: Final = (6, 7, 1025, 1026)  # GLOB_DAT and JUMP_SLOT, of x86-64 and of aarch64
_STT_GNU_IFUNC: Final = 10
_MIN_CODE_CAPACITY: Final = 256 << 10
_VARIABLE_CAPACITY: Final = 64 << 10
_MAX_SINGLE_PATCH_RESERVE: Final = 1 << 20  # all code of a file is appended when its lines move
_PADDING_DIVISORS: Final = {DEBUG_INFO: 1, DEBUG_LINE: 4, ".debug_frame": 8}  # of the code capacity


class PatchError(Exception):
    """Raised when a full link is required. The message gives the reason."""


@final
class SymbolDefinition:
    def __init__(self, address: int, size: int, index: int, section: int) -> None:
        self.address: Final = address  # the original address, which all references use
        self.size: Final = size
        self.index: Final = index  # in the symbol table
        self.section: Final = section
        self.current_address = address  # for a function, the address of its latest code


@final
class PatchableImage:
    def __init__(self, linked: bytes, path: str) -> None:
        """Write a copy of the executable `linked` to `path`, with spare capacity for patches."""
        elf = ElfFile(linked)
        symbols = elf.find_section_by_kind(SHT_SYMTAB)
        if symbols is None:
            raise PatchError("it has no symbol table")
        self.sections: Final = list(elf.sections)
        self.symbols: Final = symbols
        self.definitions: Final = {
            symbol.name: SymbolDefinition(symbol.value, symbol.size, index, symbol.section)
            for index, symbol in enumerate(elf.read_symbols(symbols))
            if symbol.section != SHN_UNDEF and (symbol.is_global or symbol.is_hidden or symbol.name.startswith("_ZN"))
            if symbol.info & 15 != _STT_GNU_IFUNC  # its value is the address of a resolver
        }
        self.debug_entries: Final[dict[int, tuple[int, int]]] = {}  # by address: offsets in .debug_line and .debug_info
        debug = {
            section.name: elf.read_section(section) for section in elf.sections if section.name.startswith(".debug_")
        }
        sizes = {definition.address: definition.size for definition in self.definitions.values() if definition.size > 0}
        for address, line, entry in find_debug_entries(debug.get(DEBUG_LINE, b""), debug.get(DEBUG_INFO, b""), sizes):
            self.debug_entries[address] = (line, entry)
        self.import_slots: Final = _find_import_slots(elf)
        self.dynamic_tables: Final = {s.name: elf.read_section(s) for s in elf.sections if s.name in _DYNAMIC_SECTIONS}
        self.thread_locals: Final = _locate_spare_thread_locals(elf, self.definitions.get(SPARE_THREAD_LOCALS))
        self.thread_local_size: Final = sum([segment[6] for segment in elf.segments if segment[0] == PT_TLS])
        self.thread_local_align: Final = sum([segment[7] for segment in elf.segments if segment[0] == PT_TLS])
        self._page_size: Final = max([segment[7] for segment in elf.segments if segment[0] == PT_LOAD])
        self.patches: Final = Section(
            ".text.patches", (0, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, 0, 0, 0, 0, 0, 16, 0)
        )
        self.variables: Final = Section(".data.patches", (0, SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, 0, 0, 0, 0, 0, 16, 0))
        self.unwind_entry_count = 0
        self.unwind_capacity = 0
        self.headers_offset = 0
        self._code_capacity = 0
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o777)
        try:
            self._write_layout(elf, descriptor)
        finally:
            os.close(descriptor)

    def get_section(self, name: str) -> Section:
        for section in self.sections:
            if section.name == name:
                return section
        raise PatchError(f"it has no section {name}")

    def pack_section_headers(self) -> bytes:
        # The search table is a section of its own, so the header of the patches begins after it.
        table_size = SEARCH_TABLE_HEADER_SIZE + 8 * self.unwind_capacity
        return b"".join(
            [section.pack_header(table_size if section is self.patches else 0) for section in self.sections]
        )

    def _write_layout(self, elf: ElfFile, descriptor: int) -> None:
        loads = [segment for segment in elf.segments if segment[0] == PT_LOAD]
        loaded_size = max([segment[2] + segment[5] for segment in loads])
        write_at(descriptor, 0, elf.data[:loaded_size])
        patches = self.patches
        patches.offset = align_up(loaded_size, self._page_size)
        patches.address = align_up(max([segment[3] + segment[6] for segment in loads]), self._page_size)
        write_at(descriptor, patches.offset, self._relocate_search_table(elf))
        patches.size = SEARCH_TABLE_HEADER_SIZE + 8 * self.unwind_capacity
        self._code_capacity = _MIN_CODE_CAPACITY + min(loaded_size, _MAX_SINGLE_PATCH_RESERVE) + loaded_size // 16
        patches.capacity = align_up(patches.size + self._code_capacity, self._page_size)
        table = self.get_section(".eh_frame_hdr")  # perf finds it by name, not by its program header
        table.address, table.offset, table.size = patches.address, patches.offset, patches.size
        variables = self.variables
        variables.offset = patches.offset + patches.capacity
        variables.address = patches.address + patches.capacity
        write_at(descriptor, elf.segments_offset, self._build_segment_table(elf))
        symbol_tables = {s: elf.read_section(s) for s in elf.sections if s.kind == SHT_SYMTAB or s.kind == SHT_DYNSYM}
        self.sections.extend([patches, variables])
        self._write_unallocated_sections(elf, descriptor, variables.offset + variables.capacity)
        for section, symbols in symbol_tables.items():
            write_at(descriptor, section.offset, erase_variable_types(symbols, elf.sections))
        write_at(descriptor, self.headers_offset, self.pack_section_headers())
        write_at(descriptor, 40, struct.pack("<Q", self.headers_offset))
        write_at(descriptor, 60, struct.pack("<H", len(self.sections)))

    def _relocate_search_table(self, elf: ElfFile) -> bytes:
        section = self.get_section(".eh_frame_hdr")
        table = elf.read_section(section)
        if not table.startswith(_SEARCH_TABLE_FORMAT):
            raise PatchError("its unwind table has an unknown format")
        displacement = section.address - self.patches.address
        words = array("i", table[4:])
        self.unwind_entry_count = words[1]
        self.unwind_capacity = self.unwind_entry_count + self.unwind_entry_count // 8 + 4096
        relocated = array("i", [word + displacement for word in words])
        relocated[1] = self.unwind_entry_count
        return _SEARCH_TABLE_FORMAT + relocated.tobytes()

    def _build_segment_table(self, elf: ElfFile) -> bytes:
        segments = elf.segments
        notes = [segment for segment in segments if segment[0] == PT_NOTE]
        if not notes:
            raise PatchError("it has no program header to spare")
        segments.remove(notes[-1])
        patches = self.patches
        location = [patches.offset, patches.address, patches.address]
        last_load = max([index for index, segment in enumerate(segments) if segment[0] == PT_LOAD])
        segments.insert(last_load + 1, [PT_LOAD, 5, *location, patches.capacity, patches.capacity, self._page_size])
        if len(notes) > 1:
            variables = self.variables
            variables.capacity = _VARIABLE_CAPACITY
            extent = [variables.offset, variables.address, variables.address, variables.capacity, variables.capacity]
            segments.insert(last_load + 2, [PT_LOAD, 6, *extent, self._page_size])
            segments.remove(notes[-2])
        for segment in segments:
            if segment[0] == PT_GNU_EH_FRAME:
                segment[2:7] = [*location, patches.size, patches.size]
        return b"".join([struct.pack("<IIQQQQQQ", *segment) for segment in segments])

    def _write_unallocated_sections(self, elf: ElfFile, descriptor: int, offset: int) -> None:
        contents = {section: elf.read_section(section) for section in elf.sections[1:] if not section.flags & SHF_ALLOC}
        string_table = elf.sections[elf.string_table_index]
        added = [self.patches, self.variables]
        if not [section for section in self.sections if section.name == ".debug_frame"]:
            # A debugger reads only the one `.eh_frame`, so patches describe their frames to it here.
            added.append(Section(".debug_frame", (0, SHT_PROGBITS, 0, 0, 0, 0, 0, 0, 8, 0)))
            self.sections.append(added[-1])
            contents[added[-1]] = b""
        for linked_code in [section for section in self.sections if section.name == ".text"]:
            self.sections.append(create_code_span(linked_code, self.patches))
            linked_code.name = LINKED_CODE
            added += [linked_code, self.sections[-1]]
        for section in added:
            section.name_offset = len(contents[string_table])
            contents[string_table] += section.name.encode() + b"\0"
        for section, data in contents.items():
            is_growable = section.name.startswith((".debug_", ".symtab", ".strtab"))
            section.offset = align_up(offset, 8)
            section.size = len(data)
            section.capacity = len(data) + (
                self._code_capacity // _PADDING_DIVISORS.get(section.name, 16) if is_growable else 0
            )
            if section.kind != SHT_NOBITS:
                write_at(descriptor, section.offset, data)
            offset = section.offset + section.capacity
        self.headers_offset = align_up(offset, 8)


def _find_import_slots(elf: ElfFile) -> dict[str, int]:
    """Return the address of the GOT slot of each symbol imported from a shared library, by name."""
    table = elf.find_section_by_kind(SHT_DYNSYM)
    imported = [] if table is None else elf.read_symbols(table)
    slots: dict[str, int] = {}
    for section in elf.sections:
        if section.kind == SHT_RELA and section.flags & SHF_ALLOC:
            for address, kind, symbol, _ in RELOCATION.iter_unpack(elf.read_section(section)):
                if kind in _GOT_RELOCATIONS:
                    slots.setdefault(imported[symbol].name, address)
    return slots


def _locate_spare_thread_locals(elf: ElfFile, definition: SymbolDefinition | None) -> Section:
    """Return the spare part of the TLS segment as an empty section, whose addresses are offsets in that segment."""
    section = Section(".tdata", (0,) * 10)
    if definition is not None:
        section.address, section.capacity = definition.address, definition.size
        section.offset = sum([segment[2] for segment in elf.segments if segment[0] == PT_TLS]) + definition.address
    return section


def reserve_space(section: Section, size: int, align: int) -> int:
    start = align_up(section.address + section.size, align)
    section.size = start + size - section.address
    if section.size > section.capacity:
        raise PatchError(f"{section.name} is full")
    return start


def append_bytes(descriptor: int, section: Section, data: bytes, align: int) -> int:
    """Write `data` at the end of `section`, and return its address."""
    address = reserve_space(section, len(data), align)
    write_at(descriptor, section.offset + address - section.address, data)
    return address


def write_at(descriptor: int, offset: int, data: bytes) -> None:
    remaining = memoryview(data)
    while len(remaining) > 0:
        byte_count = os.pwrite(descriptor, remaining, offset)
        remaining = remaining[byte_count:]
        offset += byte_count

"""Reads from a procedural macro's executable what its process must observe: its imports and its mutable memory."""

from __future__ import annotations

import re
from typing import Final

from rbuild.compiler.api import (
    encode_import_frame,
    encode_range_frame,
)
from rbuild.link.elf import (
    PT_TLS,
    SHF_ALLOC,
    SHF_WRITE,
    SHT_SYMTAB,
    SYMBOL,
    ElfFile,
    Section,
)
from rbuild.link.import_slots import PURE_IMPORT, list_function_imports
from rbuild.link.relocations import get_instruction_set

_SHF_TLS: Final = 0x400
# The state in these statics never affects a macro's output. `4core4shim` is the prefix of anonymous data.
_SYSROOT_STATIC: Final = re.compile(r"_ZN(3std|5alloc|10proc_macro|4core(?!4shim))")
# Operations on descriptors, whose opening is observed, and on the process.
_HARMLESS_IMPORT: Final = re.compile(r"_?exit|signal|close|p?read|readv|writev|lseek|getdents64|isatty")


def encode_layout(executable: bytes) -> bytes:
    """Return the records of the setup message, without the last one."""
    elf = ElfFile(executable)
    records = [
        encode_import_frame(name, slot)
        for name, slot in list_function_imports(elf)
        if not PURE_IMPORT.fullmatch(name) and not _HARMLESS_IMPORT.fullmatch(name)
    ]
    for index, section in enumerate(elf.sections):
        if section.flags & (SHF_WRITE | SHF_ALLOC) != SHF_WRITE | SHF_ALLOC or section.name.startswith(".got"):
            continue
        is_thread_local, origin, base = False, 0, 0
        if section.flags & _SHF_TLS:
            segment = next(segment for segment in elf.segments if segment[0] == PT_TLS)
            is_thread_local, base = True, segment[3]
            origin = base - get_instruction_set(elf.machine).get_first_thread_local_offset(segment[6], segment[7])
        for start, end in _list_user_ranges(elf, index, section, base):
            records.append(encode_range_frame(is_thread_local, abs(start - origin), end - start))
    return b"".join(records)


def _list_user_ranges(elf: ElfFile, index: int, section: Section, base: int) -> list[tuple[int, int]]:
    """Return the address ranges of `section` without the sysroot's statics, whose values are relative to `base`."""
    excluded = [(section.address + section.size, 0)]
    table = elf.find_section_by_kind(SHT_SYMTAB)
    if table is not None:
        for name, _, _, owner, value, size in SYMBOL.iter_unpack(elf.read_section(table)):
            if owner == index and _SYSROOT_STATIC.match(elf.read_string(elf.sections[table.link], name)):
                excluded.append((base + value, size))
    ranges: list[tuple[int, int]] = []
    start = section.address
    for address, length in sorted(excluded):
        if address > start:
            ranges.append((start, address))
        start = max(start, address + length)
    return ranges

"""Makes the lines of patched functions visible to valgrind, which looks up lines only inside the section `.text`.

The linked code is renamed, and an unallocated section of that name spans it and the patches. Other tools ignore it.
"""

from __future__ import annotations

from typing import Final

from rbuild.link.elf import SHF_WRITE, SHT_NOBITS, SYMBOL, Section

LINKED_CODE: Final = ".text.linked"
_STT_OBJECT: Final = 1
_INFO_OFFSET: Final = 4


def create_code_span(linked_code: Section, patches: Section) -> Section:
    size = patches.address + patches.capacity - linked_code.address
    return Section(".text", (0, SHT_NOBITS, 0, linked_code.address, linked_code.offset, size, 0, 0, 1, 0))


def erase_variable_types(symbol_table: bytes, sections: list[Section]) -> bytes:
    """Return `symbol_table` with STT_NOTYPE for the symbols in writable `sections`, which lie inside the span.

    valgrind takes an STT_OBJECT in `.text` for code, and aborts if its address is not executable.
    """
    writable = {index for index, section in enumerate(sections) if section.flags & SHF_WRITE}
    result = bytearray(symbol_table)
    for index, fields in enumerate(SYMBOL.iter_unpack(symbol_table)):
        if fields[1] & 15 == _STT_OBJECT and fields[3] in writable:
            result[index * SYMBOL.size + _INFO_OFFSET] = fields[1] - _STT_OBJECT
    return bytes(result)

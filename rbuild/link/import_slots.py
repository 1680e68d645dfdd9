"""The functions that an executable imports from shared libraries, whose calls an observer can redirect."""

from __future__ import annotations

import re
from typing import Final

from rbuild.link.elf import RELOCATION, SHT_DYNSYM, SHT_RELA, ElfFile

_STT_OBJECT: Final = 1
_ADDRESS_RELOCATIONS: Final = (1, 6, 7, 257, 1025, 1026)  # a word, GLOB_DAT and JUMP_SLOT, of x86-64 and of aarch64
# Functions of their arguments, locks and unwinding.
PURE_IMPORT: Final = re.compile(
    r"mem(cpy|move|set|cmp|r?chr|mem)|bcmp|str(len|n?cmp|toul|error)|__errno_location|__tls_get_addr|__gcc_personality_v0"
    r"|__cxa_thread_atexit_impl|__libc_start_main|pthread_((mutex|rwlock)_\w+|self)|_Unwind_\w+|abort|getpagesize"
    r"|__\w+[ts][if][234]"
    r"|(a?(sin|cos|tan)h?|atan2|exp(2|m1)?|log(2|10|1p)?|pow|sqrt|cbrt|hypot|fmod|fma|fmin|fmax|fdim"
    r"|floor|ceil|trunc|round(even)?|rint|nearbyint)f?"
)


def list_function_imports(elf: ElfFile) -> list[tuple[str, int]]:
    """Return the name and slot address of each imported function."""
    table = elf.find_section_by_kind(SHT_DYNSYM)
    symbols = [] if table is None else elf.read_symbols(table)
    imports: list[tuple[str, int]] = []
    for section in elf.sections:
        if section.kind == SHT_RELA:
            for slot, kind, index, _ in RELOCATION.iter_unpack(elf.read_section(section)):
                if kind in _ADDRESS_RELOCATIONS and symbols[index].info & 15 != _STT_OBJECT:
                    imports.append((symbols[index].name, slot))
    return imports

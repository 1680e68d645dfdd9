"""Locates each function's address in the debug sections, so that a replaced function can be erased from them.

A debugger ignores entries at address 0, which is how linkers mark discarded code. Each function with line numbers has
its own line sequence, and the functions' debug entries are in the order of those sequences.
"""

from __future__ import annotations

import re
import struct
from typing import Final

_SET_ADDRESS: Final = re.compile(rb"\x00\x09\x02(.{4}\x00{4})", re.DOTALL)


def find_debug_entries(debug_line: bytes, debug_info: bytes, sizes: dict[int, int]) -> list[tuple[int, int, int]]:
    """Return (address, offset in `debug_line`, offset in `debug_info`) for each function in `sizes`, which is keyed by
    address.
    """
    offsets: list[tuple[int, int, int]] = []
    search_start = 0
    for match in _SET_ADDRESS.finditer(debug_line):
        address = int.from_bytes(match[1], "little")
        size = sizes.get(address)
        offset = -1 if size is None else debug_info.find(struct.pack("<QI", address, size), search_start)
        if offset >= 0:
            offsets.append((address, match.start(1), offset))
            search_start = offset
    return offsets

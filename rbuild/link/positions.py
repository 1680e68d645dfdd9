"""Updates the source positions of a function whose code is unchanged, without replacing it.

Rows of a line sequence are relative to the previous one, so moving a whole function changes only the first advance.
"""

from __future__ import annotations

import os
import struct
from typing import Final

from rbuild.link.image import DEBUG_LINE, PatchableImage, write_at

_ADVANCE_LINE: Final = 3  # DW_LNS_advance_line, which is followed by a signed LEB128 number
_ADDRESS_SIZE: Final = 8
_LOCATION_SIZE: Final = 24  # a file name's address and length, then the line and the column
_MAX_ADVANCE_SIZE: Final = 5


def shift_lines(image: PatchableImage, descriptor: int, symbol: str, distance: int) -> bool:
    """Move the function `symbol` by `distance` lines, and return whether its line sequence has room for that."""
    definition = image.definitions.get(symbol)
    offsets = None if definition is None else image.debug_entries.get(definition.current_address)
    if offsets is None:
        return False
    offset = image.get_section(DEBUG_LINE).offset + offsets[0] + _ADDRESS_SIZE
    data = os.pread(descriptor, 1 + _MAX_ADVANCE_SIZE, offset)
    if data[0] != _ADVANCE_LINE:
        return False
    size = 1
    while data[size] & 0x80:
        size += 1
    advance = distance
    for index in range(size):
        advance += (data[1 + index] & 0x7F) << (7 * index)
    if not 0 <= advance < 1 << (7 * size - 1):
        return False
    digits = [advance >> (7 * index) & 0x7F | (0x80 if index < size - 1 else 0) for index in range(size)]
    write_at(descriptor, offset + 1, bytes(digits))
    return True


def write_locations(image: PatchableImage, descriptor: int, symbol: str, locations: list[tuple[str, int, int]]) -> bool:
    """Write the lines and columns of `locations` to the table `symbol`, and return whether it was found."""
    definition = image.definitions.get(symbol)
    if definition is None:
        return False
    section = image.sections[definition.section]
    offset = section.offset + definition.address - section.address
    table = bytearray(os.pread(descriptor, _LOCATION_SIZE * len(locations), offset))
    for index, (_, line, column) in enumerate(locations):
        struct.pack_into("<II", table, _LOCATION_SIZE * (index + 1) - 8, line, column)
    write_at(descriptor, offset, bytes(table))
    return True

"""The instruction encodings that patching needs, for each architecture: relocations, jumps and calls of imports."""

from __future__ import annotations

import struct
from typing import Final, final

from rbuild.link.elf import align_up
from rbuild.link.image import PatchError

# What a relocation refers to.
TARGET_ADDRESS: Final = 0
TARGET_CALL: Final = 1  # the symbol, or a stub that jumps to it
TARGET_GOT_SLOT: Final = 2  # a word that holds the symbol's address
TARGET_TLS_OFFSET: Final = 3  # from the thread pointer
TARGET_TLS_SLOT: Final = 4  # a word that holds that offset

_EM_AARCH64: Final = 183


class InstructionSet:
    def __init__(self, targets: dict[int, int], slot_relocation: int) -> None:
        self.targets: Final = targets  # by relocation type
        self.slot_relocation: Final = slot_relocation  # GLOB_DAT

    def write_relocation(self, kind: int, data: bytearray, offset: int, value: int, address: int) -> None:
        """Apply a relocation of type `kind` to `data` at `offset`, which is at `address`. `value` includes the addend."""
        raise NotImplementedError

    def get_first_thread_local_offset(self, size: int, align: int) -> int:
        """Return the offset from the thread pointer of an executable's TLS segment of `size` and `align`."""
        raise NotImplementedError

    def encode_jump(self, source: int, target: int) -> bytes:
        raise NotImplementedError

    def encode_import_stub(self, slot: int) -> bytes:
        """Return position-independent code that jumps to the address in the word at `slot`."""
        raise NotImplementedError


@final
class _X86InstructionSet(InstructionSet):
    def write_relocation(self, kind: int, data: bytearray, offset: int, value: int, address: int) -> None:
        is_absolute = kind == 1 or kind == 10 or kind == 11 or kind == 23
        struct.pack_into("<q" if kind == 1 else "<i", data, offset, value if is_absolute else value - address)

    def get_first_thread_local_offset(self, size: int, align: int) -> int:
        return -align_up(size, align)

    def encode_jump(self, source: int, target: int) -> bytes:
        return b"\xe9" + struct.pack("<i", target - source - 5)

    def encode_import_stub(self, slot: int) -> bytes:
        return b"\xff\x24\x25" + struct.pack("<I", slot)  # jmp *slot


_X86_TARGETS: Final = {
    1: TARGET_ADDRESS,  # 64
    2: TARGET_ADDRESS,  # PC32
    4: TARGET_CALL,  # PLT32
    9: TARGET_GOT_SLOT,  # GOTPCREL
    10: TARGET_ADDRESS,  # 32
    11: TARGET_ADDRESS,  # 32S
    22: TARGET_TLS_SLOT,  # GOTTPOFF
    23: TARGET_TLS_OFFSET,  # TPOFF32
    41: TARGET_GOT_SLOT,  # GOTPCRELX
    42: TARGET_GOT_SLOT,  # REX_GOTPCRELX
}

# The forms of aarch64's relocations. For the low 12 bits of an address, the form is the log2 of the access size.
_ABSOLUTE_64: Final = 5
_ABSOLUTE_32: Final = 6
_RELATIVE_64: Final = 7
_RELATIVE_32: Final = 8
_PAGE: Final = 9
_BRANCH: Final = 10
_AARCH64_RELOCATIONS: Final = {
    257: (TARGET_ADDRESS, _ABSOLUTE_64),  # ABS64
    258: (TARGET_ADDRESS, _ABSOLUTE_32),  # ABS32
    260: (TARGET_ADDRESS, _RELATIVE_64),  # PREL64
    261: (TARGET_ADDRESS, _RELATIVE_32),  # PREL32
    275: (TARGET_ADDRESS, _PAGE),  # ADR_PREL_PG_HI21
    277: (TARGET_ADDRESS, 0),  # ADD_ABS_LO12_NC
    278: (TARGET_ADDRESS, 0),  # LDST8_ABS_LO12_NC
    282: (TARGET_CALL, _BRANCH),  # JUMP26
    283: (TARGET_CALL, _BRANCH),  # CALL26
    284: (TARGET_ADDRESS, 1),  # LDST16_ABS_LO12_NC
    285: (TARGET_ADDRESS, 2),  # LDST32_ABS_LO12_NC
    286: (TARGET_ADDRESS, 3),  # LDST64_ABS_LO12_NC
    299: (TARGET_ADDRESS, 4),  # LDST128_ABS_LO12_NC
    311: (TARGET_GOT_SLOT, _PAGE),  # ADR_GOT_PAGE
    312: (TARGET_GOT_SLOT, 3),  # LD64_GOT_LO12_NC
    541: (TARGET_TLS_SLOT, _PAGE),  # TLSIE_ADR_GOTTPREL_PAGE21
    542: (TARGET_TLS_SLOT, 3),  # TLSIE_LD64_GOTTPREL_LO12_NC
}
_DATA_FORMATS: Final = {_ABSOLUTE_64: "<q", _ABSOLUTE_32: "<I", _RELATIVE_64: "<q", _RELATIVE_32: "<i"}
_THREAD_CONTROL_BLOCK_SIZE: Final = 16


@final
class _Aarch64InstructionSet(InstructionSet):
    def write_relocation(self, kind: int, data: bytearray, offset: int, value: int, address: int) -> None:
        form = _AARCH64_RELOCATIONS[kind][1]
        if form in _DATA_FORMATS:
            struct.pack_into(_DATA_FORMATS[form], data, offset, value - address if form >= _RELATIVE_64 else value)
            return
        if form == _BRANCH:
            immediate = _encode_branch_offset(value - address)
        elif form == _PAGE:
            page_count = (value >> 12) - (address >> 12)
            immediate = (page_count & 3) << 29 | (page_count >> 2 & 0x7FFFF) << 5
        else:
            immediate = (value & 0xFFF) >> form << 10
        struct.pack_into("<I", data, offset, struct.unpack_from("<I", data, offset)[0] | immediate)

    def get_first_thread_local_offset(self, size: int, align: int) -> int:
        return align_up(_THREAD_CONTROL_BLOCK_SIZE, align)

    def encode_jump(self, source: int, target: int) -> bytes:
        return struct.pack("<I", 0x14000000 | _encode_branch_offset(target - source))

    def encode_import_stub(self, slot: int) -> bytes:
        return struct.pack("<IIII", 0x18000070, 0xF9400210, 0xD61F0200, slot)  # ldr w16,.+12; ldr x16,[x16]; br x16


def _encode_branch_offset(distance: int) -> int:
    if not -(1 << 27) <= distance < 1 << 27:
        raise PatchError("a branch cannot reach the patch")
    return distance >> 2 & 0x3FFFFFF


_X86: Final = _X86InstructionSet(_X86_TARGETS, 6)
_AARCH64: Final = _Aarch64InstructionSet({kind: entry[0] for kind, entry in _AARCH64_RELOCATIONS.items()}, 1025)


def get_instruction_set(machine: int) -> InstructionSet:
    """Return the instruction set of an ELF file whose `e_machine` is `machine`."""
    return _AARCH64 if machine == _EM_AARCH64 else _X86

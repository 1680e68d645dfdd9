"""The x86-64 registers. General-purpose ones are numbered as in instruction encodings, and vector registers from 16."""

from typing import Final

RAX: Final = 0
RCX: Final = 1
RDX: Final = 2
RBX: Final = 3
RBP: Final = 5
RSI: Final = 6
RDI: Final = 7
R11: Final = 11
XMM0: Final = 16
XMM14: Final = 30
XMM15: Final = 31
NO_REGISTER: Final = -1  # the initial `Value.register`
FIRST_ON_STACK: Final = 32  # an argument location is a register, or this plus a stack offset

# RAX, R11, XMM14 and XMM15 are never allocated: the emitter may use them within any one instruction.
INTEGER_ARGUMENTS: Final = [RDI, RSI, RDX, RCX, 8, 9]
MICROSOFT_ARGUMENTS: Final = [RCX, RDX, 8, 9]
MICROSOFT_EXTRA_CALLEE_SAVED: Final = [RSI, RDI, *range(XMM0 + 6, XMM0 + 16)]
INTEGER_RESULTS: Final = [RAX, RDX]
FLOAT_ARGUMENT_COUNT: Final = 8
CALLEE_SAVED_ORDER: Final = [RBP, RBX, 12, 13, 14, 15]
CALLEE_SAVED: Final = 0xF028
CALLER_SAVED: Final = 0x3FFF07C6
ALLOCATABLE_INTEGERS: Final = 0xF7EE
ALLOCATABLE_FLOATS: Final = 0x3FFF0000

_VECTOR_NAMES: Final = [f"%xmm{number}" for number in range(16)]
QUAD_NAMES: Final = [
    "%" + name for name in "rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15".split()
] + _VECTOR_NAMES
LONG_NAMES: Final = (
    ["%e" + name[2:] for name in QUAD_NAMES[:8]] + [name + "d" for name in QUAD_NAMES[8:16]] + _VECTOR_NAMES
)
WORD_NAMES: Final = ["%" + name[2:] for name in QUAD_NAMES[:8]] + [name + "w" for name in QUAD_NAMES[8:16]]
BYTE_NAMES: Final = "%al %cl %dl %bl %spl %bpl %sil %dil".split() + [name + "b" for name in QUAD_NAMES[8:16]]
NAMES_BY_SIZE: Final = [
    BYTE_NAMES,
    BYTE_NAMES,
    WORD_NAMES,
    WORD_NAMES,
    LONG_NAMES,
    LONG_NAMES,
    LONG_NAMES,
    LONG_NAMES,
    QUAD_NAMES,
]  # by size
SIZE_SUFFIXES: Final = ["", "b ", "w ", "", "l ", "", "", "", "q "]
DWARF_NUMBERS: Final = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15]

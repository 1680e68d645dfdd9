"""The low-level IR: one instance as operations on machine words, without types or layouts.

Every value is a 64-bit word. An operation of `size` bytes ignores the higher bits of its operands and leaves those of
its result unspecified, so truncation and transmutation are free. A float is represented by its bits.

Invariants:
- A TEMP is defined once, before its uses. A VARIABLE may be assigned anywhere.
- Calls and checks do not end a block. They unwind to their `landing_pad`, which starts with LANDING_PAD.
- The first block has no predecessors.

Memory is untyped, and an access may be unaligned unless it is atomic. The ATOMIC_ operations, which return the previous
value, and FENCE are sequentially consistent. Other volatile and atomic accesses have an `ordering`, and no pass removes
or moves one unless its memory is a slot whose address does not escape. A division by zero, or one that overflows, is
undefined: lowering checks for it first.

Unwinding follows the Itanium C++ ABI. A landing pad is a cleanup: LANDING_PAD yields the exception, and the path ends in
a call of `_Unwind_Resume` or of a function that aborts. It sees the values that variables had before the instruction
that unwound. A CALL or a check without a `landing_pad` unwinds into the caller.

A thread-local static is only used as the operand of THREAD_LOCAL, with the initial-exec model or a more general one.

The fields marked as scratch carry no meaning. A pass or a back end that owns the function may use them.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.lir.signature import EMPTY_SIGNATURE

# Symbols.
DEFINED: Final = 0  # by generated code: `target` is its instance, or None for a routine of the runtime
EXTERNAL: Final = 1  # possibly in a shared library
LITERAL: Final = 2  # read-only data that is emitted with each user and may be merged: `name` is a hash of `data`
LOCATION: Final = 3  # the address of the panic Location of `span`; `name` is empty


@final
class Symbol:
    def __init__(self, kind: int, name: str, target: object = None) -> None:
        self.kind: Final = kind
        self.name: Final = name
        self.target: Final = target
        self.data: Data | None = None
        self.span = 0


# Kinds of sections.
SECTION_READ_ONLY: Final = 0  # once relocated
SECTION_WRITABLE: Final = 1
SECTION_THREAD_LOCAL: Final = 2  # the initial value of each thread's copy


@final
class Data:
    """An object of `size` bytes: `content`, then zeros. Each of `relocations`, in ascending order, is an offset in
    `content` and the SYMBOL value that replaces the word there.
    """

    def __init__(
        self, content: bytes, size: int, align: int, relocations: list[tuple[int, Value]], section_kind: int
    ) -> None:
        self.content: Final = content
        self.size: Final = size
        self.align: Final = align
        self.relocations: Final = relocations
        self.section_kind: Final = section_kind
        self.section_name = ""  # from `#[link_section]`


@final
class StackSlot:
    """A range of bytes in the stack frame."""

    def __init__(self, size: int, align: int) -> None:
        self.size: Final = size
        self.align: Final = align
        self.is_pinned = False  # a debugger reads it, so no store to it is removed
        # Scratch.
        self.accesses: list[Instr] | None = None  # only while promoting
        self.variables_by_offset: dict[int, Value] | None = None  # once promoted: the variable for each offset
        self.offset = -1  # in the frame, once a back end has placed it
        self.first_line = 0  # the row of the line table that follows its first use
        self.replacement: StackSlot | None = None


@final
class WordPart:
    """One word of a larger value."""

    def __init__(self, offset: int, size: int, is_float: bool) -> None:
        self.offset: Final = offset
        self.size: Final = size
        self.is_float: Final = is_float


# Values.
IMMEDIATE: Final = 0  # number, as a signed word
FRAME: Final = 1  # the address of slot, plus number
SYMBOL: Final = 2  # the address of symbol, plus number
TEMP: Final = 3
VARIABLE: Final = 4


@final
class Value:
    def __init__(self, kind: int, number: int, is_float: bool = False) -> None:
        self.kind = kind
        self.number = number
        self.is_float = is_float  # a preference for a vector register, not a requirement
        self.slot: StackSlot | None = None  # of a FRAME; otherwise scratch
        self.symbol: Symbol | None = None
        self.definition: Instr | None = None  # of a TEMP: its definition, if the builder can use that
        self.use_count = 0  # of a TEMP or a VARIABLE, once optimized; a result with no uses may be discarded
        # Scratch.
        self.replacement: Value | None = None  # set by inlining and by propagation
        self.version = 0
        self.replacement_version = 0
        self.is_read_in_cleanup = False
        self.live_range: object = None
        self.register = -1


NONE: Final = Value(IMMEDIATE, 0)  # no operand
UNDEFINED: Final = Value(IMMEDIATE, 0)  # any bit pattern is valid
NO_VALUES: Final[list[Value]] = []
_SMALL_IMMEDIATES: Final = [Value(IMMEDIATE, number) for number in range(256)]
ZERO_WORD: Final = _SMALL_IMMEDIATES[0]
ONE_WORD: Final = _SMALL_IMMEDIATES[1]


def to_unsigned(number: int, size: int) -> int:
    return number if 0 <= number < 256 else number & ((1 << size * 8) - 1)


def to_signed(number: int, size: int) -> int:
    if -128 <= number < 128 or (size >= 4 and -0x80000000 <= number <= 0x7FFFFFFF):
        return number
    half = 1 << size * 8 - 1
    return ((number + half) & (half + half - 1)) - half


def make_immediate(number: int) -> Value:
    return _SMALL_IMMEDIATES[number] if 0 <= number < 256 else Value(IMMEDIATE, to_signed(number, 8))


def make_frame_address(slot: StackSlot, offset: int = 0) -> Value:
    value = Value(FRAME, offset)
    value.slot = slot
    return value


def expect_symbol(address: Value) -> Symbol:
    symbol = address.symbol
    assert symbol is not None
    return symbol


def make_symbol_address(symbol: Symbol, offset: int = 0) -> Value:
    value = Value(SYMBOL, offset)
    value.symbol = symbol
    return value


# Operations that only compute `dest`. The first group, up to ROTATE_RIGHT, is `a op b` on integers.
ADD: Final = 0
MULTIPLY: Final = 1
AND: Final = 2
OR: Final = 3
XOR: Final = 4
LAST_COMMUTATIVE: Final = XOR
SUBTRACT: Final = 5
MULTIPLY_HIGH: Final = 6  # unsigned, size 8
DIVIDE: Final = 7  # divisions and shifts have size 4 or 8
REMAINDER: Final = 8
SIGNED_DIVIDE: Final = 9
SIGNED_REMAINDER: Final = 10
SHIFT_LEFT: Final = 11  # the amount is taken modulo the width
SHIFT_RIGHT: Final = 12
SIGNED_SHIFT_RIGHT: Final = 13
ROTATE_LEFT: Final = 14
ROTATE_RIGHT: Final = 15
MOVE: Final = 16
LOAD: Final = 17  # from a + number
ZERO_EXTEND: Final = 18  # from `size` to a word
SIGN_EXTEND: Final = 19
COMPARE: Final = 20  # a byte, 0 or 1; number: the condition
INDEX: Final = 21  # the pointer a + b * number, which is 2, 4 or 8 except in code for LLVM
SELECT: Final = 22  # b if the byte a is not 0, else extra_operands[0]
SWAP_BYTES: Final = 23  # size 4 or 8
HIGHEST_BIT: Final = 24  # of a word: its position, or b if a is 0
LOWEST_BIT: Final = 25
FLOAT_ADD: Final = 26
FLOAT_MULTIPLY: Final = 27
FLOAT_SUBTRACT: Final = 28
FLOAT_DIVIDE: Final = 29
SQUARE_ROOT: Final = 30
FLOAT_RESIZE: Final = 31  # to `size`, from the other one
INT_TO_FLOAT: Final = 32  # from a signed word
BUILTIN: Final = 33  # number: which of the BUILTIN_ functions of the word a
THREAD_LOCAL: Final = 34  # this thread's address of the symbol a
ADD_OVERFLOW: Final = 35  # dest2: whether it overflowed; number: 1 if signed
MULTIPLY_OVERFLOW: Final = 36  # size 8, or 4 if signed
SUBTRACT_OVERFLOW: Final = 37
# Operations with effects.
FIRST_EFFECT: Final = 38
ADD_CHECKED: Final = 38  # as the three above, but they trap
MULTIPLY_CHECKED: Final = 39
SUBTRACT_CHECKED: Final = 40
CHECK: Final = 41  # traps if a and b meet the condition in number
STORE: Final = 42  # b to a + number
COPY: Final = 43  # `size` bytes from b + extra to a + number; detail: the WordParts to copy, or None for all bytes
CALL: Final = 44  # dest, dest2 = a(extra_operands); detail: its Signature
VOLATILE_LOAD: Final = 45  # a LOAD that is performed even if its result is unused
ATOMIC_SWAP: Final = 46  # at a, with b
ATOMIC_ADD: Final = 47
ATOMIC_COMPARE_EXCHANGE: Final = 48  # stores b if it finds extra_operands[0]
FENCE: Final = 49
SPIN_HINT: Final = 50
ESCAPE: Final = 51  # may read and write any memory, including that at a, and emits no instruction
ASSUME: Final = 52  # behavior is undefined unless a and b meet the condition in number; only in code for LLVM
LANDING_PAD: Final = 53  # dest: the exception
ASSEMBLY: Final = 54  # detail: an InlineAssembly; a: a slot with the operands
VECTOR: Final = 55  # detail: a VectorOperation; a and extra_operands: the addresses of its result and operands
# Terminators.
JUMP: Final = 56
BRANCH: Final = 57  # to the first target if a and b meet the condition in number
SWITCH: Final = 58  # on a; detail: the unsigned cases, one for each target but the last
RETURN: Final = 59  # returns extra_operands
UNREACHABLE: Final = 60

# A check traps by calling the routine that `detail` names (see `codegen.traps`), with the Location extra_operands[0]. With
# this in `extra`, it does so only in a program that is built with overflow checks, and otherwise continues and wraps.
TRAP_INHERITED: Final = 1

# The functions of BUILTIN. A conversion to an integer truncates and saturates, and gives 0 for NaN.
BUILTIN_COUNT_ONES: Final = 0
BUILTIN_F64_TO_I64: Final = 1
BUILTIN_F64_TO_U64: Final = 2
BUILTIN_U64_TO_F32: Final = 3  # this and the next have a float result
BUILTIN_U64_TO_F64: Final = 4

# Orderings of a load, a STORE or a COPY.
ORDER_NONE: Final = 0
ORDER_VOLATILE: Final = 1
ORDER_ATOMIC: Final = 2  # a sequentially consistent load, or a release store

# Conditions. `condition ^ 1` is the opposite.
EQUAL: Final = 0
NOT_EQUAL: Final = 1
BELOW: Final = 2
NOT_BELOW: Final = 3
ABOVE: Final = 4
NOT_ABOVE: Final = 5
LESS: Final = 6
NOT_LESS: Final = 7
GREATER: Final = 8
NOT_GREATER: Final = 9
FLOAT_EQUAL: Final = 10
FLOAT_NOT_EQUAL: Final = 11
FLOAT_GREATER: Final = 12
FLOAT_NOT_GREATER: Final = 13
FLOAT_AT_LEAST: Final = 14
FLOAT_NOT_AT_LEAST: Final = 15


@final
class Instr:
    def __init__(self, op: int, size: int, dest: Value, a: Value, b: Value, number: int, span: int) -> None:
        self.op = op
        self.size = size
        self.dest = dest
        self.dest2 = NONE
        self.a = a
        self.b = b
        self.extra_operands = NO_VALUES  # shared, so never mutated
        self.number = number
        self.extra = 0
        self.ordering = ORDER_NONE
        self.detail: object = None
        self.landing_pad: LirBlock | None = None
        self.span = span  # 0 without debug info

    def convert_to_move(self, source: Value) -> None:
        self.op = MOVE
        self.a = source
        self.b = NONE
        self.extra_operands = NO_VALUES
        self.landing_pad = None


NO_BLOCKS: Final[list[LirBlock]] = []


@final
class LirBlock:
    def __init__(self, loop_depth: int, is_cleanup: bool) -> None:
        self.instrs: list[Instr] = []  # the last one is the terminator
        self.targets = NO_BLOCKS
        self.landing_pads = NO_BLOCKS  # of its instructions
        self.loop_depth: Final = loop_depth
        self.is_cleanup: Final = is_cleanup
        self.predecessor_count = 0
        self.visit_serial = 0
        self.replacement: LirBlock | None = None
        self.index = 0

    def add_landing_pad(self, landing_pad: LirBlock) -> None:
        if self.landing_pads is NO_BLOCKS:
            self.landing_pads = [landing_pad]
        elif self.landing_pads[-1] is not landing_pad:
            self.landing_pads.append(landing_pad)


@final
class LirFunction:
    def __init__(self) -> None:
        self.blocks: list[LirBlock] = [LirBlock(0, False)]  # once ordered: those that can be reached, definitions first
        self.values: Final[list[Value]] = []  # every TEMP and VARIABLE
        self.slots: list[StackSlot] = []
        self.params: Final[list[Value]] = []
        self.signature = EMPTY_SIGNATURE
        self.has_variables = False
        self.has_loops = False
        self.has_landing_pads = False
        self.may_unwind = False  # set by `compute_inline_cost`
        self.last_visit_serial = 0

    def new_temp(self, is_float: bool = False) -> Value:
        value = Value(TEMP, 0, is_float)
        self.values.append(value)
        return value

    def new_variable(self, is_float: bool = False) -> Value:
        value = Value(VARIABLE, 0, is_float)
        self.values.append(value)
        self.has_variables = True
        return value

    def clear_analysis_state(self) -> None:
        """Clear the analysis state of the passes. It has reference cycles, and the garbage collector is disabled during
        a build.
        """
        for value in self.values:
            value.definition = None
            value.replacement = None
            value.live_range = None

    def new_visit_serial(self) -> int:
        self.last_visit_serial += 1
        return self.last_visit_serial

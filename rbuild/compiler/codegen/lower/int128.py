"""Lowering of 128-bit integer operations to a low and a high word."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.codegen.data import get_library_function
from rbuild.compiler.codegen.target.abi import get_rust_signature
from rbuild.compiler.lir.builder import LirBuilder
from rbuild.compiler.lir.ir import (
    ABOVE,
    ADD,
    AND,
    BELOW,
    DIVIDE,
    EQUAL,
    IMMEDIATE,
    LESS,
    MULTIPLY,
    MULTIPLY_HIGH,
    NO_VALUES,
    NOT_EQUAL,
    OR,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    SIGNED_SHIFT_RIGHT,
    SUBTRACT,
    XOR,
    ZERO_WORD,
    Instr,
    Value,
    WordPart,
    make_immediate,
)

TWO_WORDS: Final = [WordPart(0, 8, False), WordPart(8, 8, False)]
_SIGN_BIT: Final = make_immediate(63)


def emit_library_call(
    builder: LirBuilder, name: str, arguments: list[Value], float_mask: int, results: list[WordPart]
) -> list[Value]:
    """Emit a call of the libc or libgcc function `name`, which takes words and does not unwind."""
    call = builder.emit_call(
        get_library_function(name), arguments, get_rust_signature(len(arguments), float_mask, results), None
    )
    return define_call_results(builder, call, results)


def define_call_results(builder: LirBuilder, call: Instr, results: list[WordPart]) -> list[Value]:
    if len(results) == 0:
        return NO_VALUES
    first = builder.define_result(call, results[0].is_float)
    if len(results) == 1:
        return [first]
    call.dest2 = builder.function.new_temp(results[1].is_float)
    return [first, call.dest2]


def emit_sign_word(builder: LirBuilder, word: Value) -> Value:
    return builder.emit_binary(SIGNED_SHIFT_RIGHT, 8, word, _SIGN_BIT)


def emit_int128_binary(builder: LirBuilder, op: int, a: list[Value], b: list[Value]) -> list[Value]:
    """Emit the wrapping low-level operation `op`, from ADD to SIGNED_REMAINDER, on `a` and `b`."""
    if op >= DIVIDE:
        name = ["__udivti3", "__umodti3", "__divti3", "__modti3"][op - DIVIDE]
        return emit_library_call(builder, name, a + b, 0, TWO_WORDS)
    low = builder.emit_binary(op, 8, a[0], b[0])
    if op == MULTIPLY:
        cross_terms = builder.emit_binary(
            ADD, 8, builder.emit_binary(op, 8, a[0], b[1]), builder.emit_binary(op, 8, a[1], b[0])
        )
        return [low, builder.emit_binary(ADD, 8, builder.emit_binary(MULTIPLY_HIGH, 8, a[0], b[0]), cross_terms)]
    high = builder.emit_binary(op, 8, a[1], b[1])
    if op == ADD or op == SUBTRACT:
        carry = builder.emit_compare(BELOW, 8, low if op == ADD else a[0], b[0])
        high = builder.emit_binary(op, 8, high, builder.emit_extend(1, carry, False))
    return [low, high]


def emit_int128_shift(builder: LirBuilder, op: int, a: list[Value], amount: Value) -> list[Value]:
    amount = builder.emit_binary(AND, 4, amount, make_immediate(127))
    if amount.kind != IMMEDIATE and builder.is_for_llvm:
        return _emit_variable_shift(builder, op, a, amount)
    if amount.kind != IMMEDIATE:
        name = ["__ashlti3", "__lshrti3", "__ashrti3"][op - SHIFT_LEFT]
        return emit_library_call(builder, name, [a[0], a[1], amount], 0, TWO_WORDS)
    if amount.number == 0:
        return a
    source_word, dest_word = (a[0], a[1]) if op == SHIFT_LEFT else (a[1], a[0])  # the direction in which bits move
    if amount.number >= 64:
        dest_word = builder.emit_binary(op, 8, source_word, make_immediate(amount.number - 64))
        source_word = emit_sign_word(builder, source_word) if op == SIGNED_SHIFT_RIGHT else ZERO_WORD
    else:
        carried_bits = builder.emit_binary(
            SHIFT_RIGHT if op == SHIFT_LEFT else SHIFT_LEFT, 8, source_word, make_immediate(64 - amount.number)
        )
        dest_word = builder.emit_binary(
            OR, 8, builder.emit_binary(min(op, SHIFT_RIGHT), 8, dest_word, amount), carried_bits
        )
        source_word = builder.emit_binary(op, 8, source_word, amount)
    return [source_word, dest_word] if op == SHIFT_LEFT else [dest_word, source_word]


def _emit_variable_shift(builder: LirBuilder, op: int, a: list[Value], amount: Value) -> list[Value]:
    """Shift `a` by `amount`, which is below 128, without a call."""
    source_word, dest_word = (a[0], a[1]) if op == SHIFT_LEFT else (a[1], a[0])
    opposite = SHIFT_RIGHT if op == SHIFT_LEFT else SHIFT_LEFT
    # This takes two steps, since a word cannot be shifted by 64.
    remainder = builder.emit_binary(XOR, 4, amount, make_immediate(63))
    carried_bits = builder.emit_binary(
        opposite, 8, builder.emit_binary(opposite, 8, source_word, make_immediate(1)), remainder
    )
    merged = builder.emit_binary(OR, 8, builder.emit_binary(min(op, SHIFT_RIGHT), 8, dest_word, amount), carried_bits)
    shifted = builder.emit_binary(op, 8, source_word, amount)
    fill = emit_sign_word(builder, source_word) if op == SIGNED_SHIFT_RIGHT else ZERO_WORD
    is_large = builder.emit_binary(AND, 4, amount, make_immediate(64))
    words = [builder.emit_select(is_large, fill, shifted), builder.emit_select(is_large, shifted, merged)]
    return words if op == SHIFT_LEFT else [words[1], words[0]]


def emit_int128_compare(builder: LirBuilder, condition: int, a: list[Value], b: list[Value]) -> Value:
    if condition <= NOT_EQUAL:
        difference = emit_int128_binary(builder, XOR, a, b)
        return builder.emit_compare(condition, 8, builder.emit_binary(OR, 8, difference[0], difference[1]), ZERO_WORD)
    low = builder.emit_compare(condition if condition < LESS else condition - LESS + BELOW, 8, a[0], b[0])
    return builder.emit_select(
        builder.emit_compare(EQUAL, 8, a[1], b[1]), low, builder.emit_compare(condition, 8, a[1], b[1])
    )


def emit_int128_overflow_flag(
    builder: LirBuilder, op: int, is_signed: bool, a: list[Value], b: list[Value], result: list[Value]
) -> Value:
    """Return a flag for whether `op`, which is ADD, SUBTRACT or MULTIPLY, overflowed in computing `result`."""
    if op == MULTIPLY:
        return (
            _emit_signed_multiply_overflow(builder, a, b)
            if is_signed
            else _emit_unsigned_multiply_overflow(builder, a, b)
        )
    if not is_signed:
        return emit_int128_compare(builder, BELOW, result if op == ADD else a, b)
    changed = builder.emit_binary(XOR, 8, a[1], result[1])
    other = builder.emit_binary(XOR, 8, b[1], result[1] if op == ADD else a[1])
    return builder.emit_compare(LESS, 8, builder.emit_binary(AND, 8, changed, other), ZERO_WORD)


def _emit_unsigned_multiply_overflow(builder: LirBuilder, a: list[Value], b: list[Value]) -> Value:
    both_high = builder.emit_binary(
        AND, 1, builder.emit_compare(NOT_EQUAL, 8, a[1], ZERO_WORD), builder.emit_compare(NOT_EQUAL, 8, b[1], ZERO_WORD)
    )
    left = builder.emit_overflowing(MULTIPLY, 8, False, a[1], b[0])
    right = builder.emit_overflowing(MULTIPLY, 8, False, a[0], b[1])
    cross_terms = builder.emit_binary(ADD, 8, left[0], right[0])
    high = builder.emit_overflowing(ADD, 8, False, builder.emit_binary(MULTIPLY_HIGH, 8, a[0], b[0]), cross_terms)
    return builder.emit_binary(
        OR, 1, builder.emit_binary(OR, 1, both_high, high[1]), builder.emit_binary(OR, 1, left[1], right[1])
    )


def _emit_signed_multiply_overflow(builder: LirBuilder, a: list[Value], b: list[Value]) -> Value:
    negative = builder.emit_binary(SHIFT_RIGHT, 8, builder.emit_binary(XOR, 8, a[1], b[1]), _SIGN_BIT)
    max_magnitude = emit_int128_binary(
        builder, ADD, [make_immediate(-1), make_immediate((1 << 63) - 1)], [negative, ZERO_WORD]
    )
    a = _emit_absolute_value(builder, a)
    b = _emit_absolute_value(builder, b)
    too_large = emit_int128_compare(builder, ABOVE, emit_int128_binary(builder, MULTIPLY, a, b), max_magnitude)
    return builder.emit_binary(OR, 1, _emit_unsigned_multiply_overflow(builder, a, b), too_large)


def _emit_absolute_value(builder: LirBuilder, a: list[Value]) -> list[Value]:
    sign = emit_sign_word(builder, a[1])
    return emit_int128_binary(builder, SUBTRACT, emit_int128_binary(builder, XOR, a, [sign, sign]), [sign, sign])

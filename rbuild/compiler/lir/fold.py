"""Constant folding of operations. NONE means that the result is not known."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.lir.ir import (
    ABOVE,
    ADD,
    AND,
    BELOW,
    BRANCH,
    DIVIDE,
    EQUAL,
    FLOAT_EQUAL,
    GREATER,
    IMMEDIATE,
    LESS,
    MULTIPLY,
    MULTIPLY_HIGH,
    NONE,
    OR,
    REMAINDER,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    SIGN_EXTEND,
    SIGNED_DIVIDE,
    SIGNED_REMAINDER,
    SIGNED_SHIFT_RIGHT,
    SUBTRACT,
    TEMP,
    XOR,
    ZERO_WORD,
    Instr,
    Value,
    make_immediate,
    to_signed,
    to_unsigned,
)

UNKNOWN: Final = -1


def fold_binary(op: int, size: int, a: Value, b: Value) -> Value:
    """Return the folded value of `a op b`, which may be one of the operands, or NONE."""
    if b.kind != IMMEDIATE:
        return NONE
    right = to_signed(b.number, size)
    if a.kind == IMMEDIATE:
        return _fold_immediates(op, size, to_signed(a.number, size), right)
    if right == 0:
        if op == MULTIPLY or op == AND or op == MULTIPLY_HIGH:
            return ZERO_WORD
        return NONE if DIVIDE <= op <= SIGNED_REMAINDER else a
    if (right == 1 and (op == MULTIPLY or op == DIVIDE or op == SIGNED_DIVIDE)) or (right == -1 and op == AND):
        return a
    if op == ADD and a.kind < TEMP and is_small_offset(a.number + right):
        return displace_address(a, right)
    return NONE


def is_small_offset(offset: int) -> bool:
    """Return whether `offset` is small enough that the sum of a few such offsets fits an instruction's displacement."""
    return -0x10000000 < offset < 0x10000000


def displace_address(address: Value, distance: int) -> Value:
    result = Value(address.kind, address.number + distance)
    result.slot = address.slot
    result.symbol = address.symbol
    return result


def _fold_immediates(op: int, size: int, left: int, right: int) -> Value:
    if op == ADD:
        return make_immediate(left + right)
    if op == SUBTRACT:
        return make_immediate(left - right)
    if op == MULTIPLY:
        return make_immediate(left * right)
    if op == AND:
        return make_immediate(left & right)
    if op == OR:
        return make_immediate(left | right)
    if op == XOR:
        return make_immediate(left ^ right)
    if op == SHIFT_LEFT:
        return make_immediate(left << (right & size * 8 - 1))
    if op == SHIFT_RIGHT:
        return make_immediate(to_unsigned(left, size) >> (right & size * 8 - 1))
    if op == SIGNED_SHIFT_RIGHT:
        return make_immediate(left >> (right & size * 8 - 1))
    if op == MULTIPLY_HIGH:
        return make_immediate(to_unsigned(left, 8) * to_unsigned(right, 8) >> 64)
    if op == DIVIDE and right != 0:
        return make_immediate(to_unsigned(left, size) // to_unsigned(right, size))
    if op == REMAINDER and right != 0:
        return make_immediate(to_unsigned(left, size) % to_unsigned(right, size))
    return NONE


def fold_extend(op: int, size: int, a: Value) -> Value:
    if a.kind != IMMEDIATE:
        return NONE
    return make_immediate(to_signed(a.number, size) if op == SIGN_EXTEND else to_unsigned(a.number, size))


def fold_checked(op: int, size: int, is_signed: bool, a: Value, b: Value) -> Value:
    """Return the result of `op`, which is ADD, SUBTRACT or MULTIPLY, if it is known not to overflow, and otherwise
    NONE.
    """
    if b.kind != IMMEDIATE:
        return NONE
    right = to_signed(b.number, size) if is_signed else to_unsigned(b.number, size)
    if a.kind != IMMEDIATE:
        return a if right == (1 if op == MULTIPLY else 0) else NONE
    left = to_signed(a.number, size) if is_signed else to_unsigned(a.number, size)
    exact = left + right if op == ADD else left - right if op == SUBTRACT else left * right
    return (
        make_immediate(exact) if exact == (to_signed(exact, size) if is_signed else to_unsigned(exact, size)) else NONE
    )


def fold_condition(condition: int, size: int, a: Value, b: Value) -> int:
    """Return 1 if `condition` is known to hold for `a` and `b`, 0 if it is known not to, and otherwise UNKNOWN."""
    if b.kind != IMMEDIATE or condition >= FLOAT_EQUAL:
        return UNKNOWN
    test = condition & ~1
    outcome = False
    if a.kind == IMMEDIATE:
        left = to_signed(a.number, size) if test >= LESS else to_unsigned(a.number, size)
        right = to_signed(b.number, size) if test >= LESS else to_unsigned(b.number, size)
        outcome = left == right if test == EQUAL else left < right if test == BELOW or test == LESS else left > right
    elif b.number != 0 or not (test == BELOW or (test == EQUAL and size == 8 and a.kind < TEMP and a.number == 0)):
        return UNKNOWN
    return (1 if outcome else 0) ^ (condition & 1)


def swap_condition_operands(condition: int) -> int:
    """Return the integer condition that is equivalent to `condition` with its operands swapped."""
    if condition < BELOW:
        return condition
    return condition + 2 if condition < ABOVE or LESS <= condition < GREATER else condition - 2


def fold_branch_target(terminator: Instr, a: Value) -> int:
    """Return the index of the target that the BRANCH or SWITCH `terminator` takes for `a`, or UNKNOWN."""
    if terminator.op == BRANCH:
        outcome = fold_condition(terminator.number, terminator.size, a, terminator.b)
        return UNKNOWN if outcome == UNKNOWN else 1 - outcome
    if a.kind != IMMEDIATE:
        return UNKNOWN
    cases = terminator.detail
    assert isinstance(cases, list)
    key = to_unsigned(a.number, terminator.size)
    return cases.index(key) if key in cases else len(cases)

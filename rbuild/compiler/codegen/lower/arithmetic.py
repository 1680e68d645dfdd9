"""Lowering of the built-in operators, with their run-time checks."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.codegen.lower.constants import make_integer_words
from rbuild.compiler.codegen.lower.context import FunctionContext
from rbuild.compiler.codegen.lower.int128 import (
    emit_int128_binary,
    emit_int128_compare,
    emit_int128_overflow_flag,
    emit_int128_shift,
    emit_library_call,
)
from rbuild.compiler.codegen.traps import (
    TRAP_ADD,
    TRAP_DIVIDE,
    TRAP_DIVIDE_BY_ZERO,
    TRAP_MULTIPLY,
    TRAP_NEGATE,
    TRAP_REMAINDER,
    TRAP_REMAINDER_BY_ZERO,
    TRAP_SHIFT_LEFT,
    TRAP_SHIFT_RIGHT,
    TRAP_SUBTRACT,
)
from rbuild.compiler.lir.builder import LirBuilder, Trap
from rbuild.compiler.lir.ir import (
    ABOVE,
    ADD,
    AND,
    BELOW,
    DIVIDE,
    EQUAL,
    FLOAT_ADD,
    FLOAT_AT_LEAST,
    FLOAT_DIVIDE,
    FLOAT_EQUAL,
    FLOAT_GREATER,
    FLOAT_MULTIPLY,
    FLOAT_NOT_EQUAL,
    FLOAT_SUBTRACT,
    GREATER,
    IMMEDIATE,
    LESS,
    MULTIPLY,
    NOT_ABOVE,
    NOT_BELOW,
    NOT_EQUAL,
    NOT_GREATER,
    NOT_LESS,
    OR,
    REMAINDER,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    SIGNED_DIVIDE,
    SIGNED_SHIFT_RIGHT,
    SUBTRACT,
    XOR,
    ZERO_WORD,
    Value,
    WordPart,
    make_immediate,
    to_signed,
)
from rbuild.compiler.mir.ir import DIV, EQ, LE, LT, MUL, NOT, REM, SHL, UNCHECKED, Statement
from rbuild.compiler.mono.layout import REPR_SCALAR_PAIR, Layout
from rbuild.compiler.types.ty.kinds import BOOL, FLOAT, is_signed

# Indexed by the MIR operator.
_INTEGER_OPS: Final = [ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER, AND, OR, XOR]
_FLOAT_OPS: Final = [FLOAT_ADD, FLOAT_SUBTRACT, FLOAT_MULTIPLY, FLOAT_DIVIDE]
_OVERFLOW_TRAPS: Final = [TRAP_ADD, TRAP_SUBTRACT, TRAP_MULTIPLY, TRAP_DIVIDE, TRAP_REMAINDER]
_UNSIGNED_CONDITIONS: Final = [EQUAL, NOT_EQUAL, BELOW, NOT_ABOVE, ABOVE, NOT_BELOW]
_SIGNED_CONDITIONS: Final = [EQUAL, NOT_EQUAL, LESS, NOT_GREATER, GREATER, NOT_LESS]
_FLOAT_CONDITIONS: Final = [FLOAT_EQUAL, FLOAT_NOT_EQUAL, FLOAT_GREATER, FLOAT_AT_LEAST, FLOAT_GREATER, FLOAT_AT_LEAST]


def lower_binary(cx: FunctionContext, statement: Statement) -> list[Value]:
    builder = cx.builder
    layout = cx.substitution.get_layout(statement.operands[0].ty)
    lhs = cx.lower_operand_words(statement.operands[0])
    rhs = cx.lower_operand_words(statement.operands[1])
    op = statement.op
    size = layout.size
    if op >= EQ:
        return [_lower_comparison(builder, op, layout, lhs, rhs)]
    if layout.ty.kind == FLOAT:
        if op == REM:
            return emit_library_call(builder, "fmod" if size == 8 else "fmodf", lhs + rhs, 3, [WordPart(0, size, True)])
        return [builder.emit_op(_FLOAT_OPS[op], size, lhs[0], rhs[0], True)]
    has_sign = is_signed(layout.ty)
    if op >= SHL:
        if statement.overflow_check != UNCHECKED:
            amount_size = cx.substitution.get_layout(statement.operands[1].ty).size
            trap = cx.make_trap(TRAP_SHIFT_LEFT if op == SHL else TRAP_SHIFT_RIGHT, statement)
            _emit_bound_check(builder, NOT_BELOW, amount_size, rhs, size * 8, trap)
        return emit_shift(builder, op == SHL, size, has_sign, lhs, rhs[0])
    if statement.overflow_check != UNCHECKED:
        if op <= MUL:
            return _emit_checked_op(
                builder, _INTEGER_OPS[op], size, has_sign, lhs, rhs, cx.make_trap(_OVERFLOW_TRAPS[op], statement)
            )
        if op <= REM:
            _emit_division_checks(cx, statement, size, has_sign, lhs, rhs)
    return emit_wrapping_op(builder, _INTEGER_OPS[op], size, has_sign, lhs, rhs)


def lower_unary(cx: FunctionContext, statement: Statement) -> list[Value]:
    builder = cx.builder
    layout = cx.substitution.get_layout(statement.operands[0].ty)
    lhs = cx.lower_operand_words(statement.operands[0])
    size = layout.size
    if statement.op == NOT:
        return emit_wrapping_op(
            builder, XOR, size, False, lhs, make_integer_words(1 if layout.ty.kind == BOOL else -1, size)
        )
    if layout.ty.kind == FLOAT:
        return [builder.emit_binary(XOR, size, lhs[0], make_immediate(1 << size * 8 - 1))]
    if statement.overflow_check != UNCHECKED:
        _emit_bound_check(builder, EQUAL, size, lhs, 1 << size * 8 - 1, cx.make_trap(TRAP_NEGATE, statement))
    return emit_wrapping_op(builder, SUBTRACT, size, True, make_integer_words(0, size), lhs)


def emit_wrapping_op(
    builder: LirBuilder, op: int, size: int, has_sign: bool, lhs: list[Value], rhs: list[Value]
) -> list[Value]:
    """Emit the low-level operation `op` with wrapping semantics. DIVIDE and REMAINDER are signed if `has_sign`."""
    is_division = op == DIVIDE or op == REMAINDER
    if is_division and has_sign:
        op += SIGNED_DIVIDE - DIVIDE
    if size == 16:
        return emit_int128_binary(builder, op, lhs, rhs)
    if is_division and size < 4:
        return [
            builder.emit_binary(
                op, 4, builder.emit_extend(size, lhs[0], has_sign), builder.emit_extend(size, rhs[0], has_sign)
            )
        ]
    return [builder.emit_binary(op, size, lhs[0], rhs[0])]


def emit_overflowing_op(
    builder: LirBuilder, op: int, size: int, has_sign: bool, lhs: list[Value], rhs: list[Value]
) -> list[Value]:
    """Emit `op`, and return the words of the wrapped result followed by the overflow flag."""
    if size < 16:
        return builder.emit_overflowing(op, size, has_sign, lhs[0], rhs[0])
    result = emit_int128_binary(builder, op, lhs, rhs)
    return [result[0], result[1], emit_int128_overflow_flag(builder, op, has_sign, lhs, rhs, result)]


def emit_shift(
    builder: LirBuilder, is_left: bool, size: int, has_sign: bool, lhs: list[Value], amount: Value
) -> list[Value]:
    op = SHIFT_LEFT if is_left else SIGNED_SHIFT_RIGHT if has_sign else SHIFT_RIGHT
    if size == 16:
        return emit_int128_shift(builder, op, lhs, amount)
    amount = make_immediate(amount.number & size * 8 - 1) if amount.kind == IMMEDIATE else amount
    if size >= 4:
        return [builder.emit_binary(op, size, lhs[0], amount)]
    value = lhs[0] if is_left else builder.emit_extend(size, lhs[0], has_sign)
    return [builder.emit_binary(op, 4, value, builder.emit_binary(AND, 4, amount, make_immediate(size * 8 - 1)))]


def emit_word_comparison(builder: LirBuilder, condition: int, size: int, lhs: list[Value], rhs: list[Value]) -> Value:
    return (
        emit_int128_compare(builder, condition, lhs, rhs)
        if size == 16
        else builder.emit_compare(condition, size, lhs[0], rhs[0])
    )


def _lower_comparison(builder: LirBuilder, op: int, layout: Layout, lhs: list[Value], rhs: list[Value]) -> Value:
    if layout.ty.kind == FLOAT:
        if op == LT or op == LE:
            lhs, rhs = rhs, lhs
        return builder.emit_compare(_FLOAT_CONDITIONS[op - EQ], layout.size, lhs[0], rhs[0])
    if layout.repr_kind == REPR_SCALAR_PAIR:  # wide pointers: by address, then by metadata
        return emit_int128_compare(builder, _UNSIGNED_CONDITIONS[op - EQ], [lhs[1], lhs[0]], [rhs[1], rhs[0]])
    conditions = _SIGNED_CONDITIONS if is_signed(layout.ty) else _UNSIGNED_CONDITIONS
    return emit_word_comparison(builder, conditions[op - EQ], layout.size, lhs, rhs)


def _emit_checked_op(
    builder: LirBuilder, op: int, size: int, has_sign: bool, lhs: list[Value], rhs: list[Value], trap: Trap
) -> list[Value]:
    if size < 16:
        return [builder.emit_checked(op, size, has_sign, lhs[0], rhs[0], trap)]
    result = emit_overflowing_op(builder, op, size, has_sign, lhs, rhs)
    builder.emit_check(NOT_EQUAL, 1, result[2], ZERO_WORD, trap)
    return result[:2]


def _emit_bound_check(builder: LirBuilder, condition: int, size: int, lhs: list[Value], bound: int, trap: Trap) -> None:
    if size == 16:
        builder.emit_check(
            NOT_EQUAL, 1, emit_int128_compare(builder, condition, lhs, make_integer_words(bound, 16)), ZERO_WORD, trap
        )
    else:
        builder.emit_check(condition, size, lhs[0], make_immediate(bound), trap)


def _emit_division_checks(
    cx: FunctionContext, statement: Statement, size: int, has_sign: bool, lhs: list[Value], rhs: list[Value]
) -> None:
    builder = cx.builder
    if len(rhs) == 1 and rhs[0].kind == IMMEDIATE and to_signed(rhs[0].number, size) > 0:
        return
    by_zero = TRAP_DIVIDE_BY_ZERO if statement.op == DIV else TRAP_REMAINDER_BY_ZERO
    _emit_bound_check(builder, EQUAL, size, rhs, 0, cx.make_trap(by_zero, statement, False))
    if has_sign:
        is_min = emit_word_comparison(builder, EQUAL, size, lhs, make_integer_words(1 << size * 8 - 1, size))
        overflows = builder.emit_binary(
            AND, 1, is_min, emit_word_comparison(builder, EQUAL, size, rhs, make_integer_words(-1, size))
        )
        builder.emit_check(
            NOT_EQUAL, 1, overflows, ZERO_WORD, cx.make_trap(_OVERFLOW_TRAPS[statement.op], statement, False)
        )

"""Operators and numeric casts on the unsigned bits of scalars, with the same results as the target processor."""

from __future__ import annotations

import math
import struct
from fractions import Fraction
from typing import Final

from rbuild.compiler.consteval.memory import EvalError
from rbuild.compiler.mir.ir import ADD, BIT_AND, BIT_OR, BIT_XOR, DIV, EQ, GT, LE, LT, MUL, NE, NOT, REM, SHL, SHR, SUB
from rbuild.compiler.types.ty.kinds import BOOL, CHAR, FLOAT, INT, Ty, get_int_size, is_signed

_OPERATOR_SYMBOLS: Final = ["+", "-", "*", "/", "%"]
_F32_DIGITS: Final = 24
_FAST_PATH_LIMIT: Final = 1 << 31
_MASKS: Final = [(1 << 8 * size) - 1 for size in range(17)]


def get_bit_width(ty: Ty) -> int:
    if ty.kind == INT or ty.kind == FLOAT:
        return get_int_size(ty) * 8
    return 8 if ty.kind == BOOL else 32 if ty.kind == CHAR else 64


def truncate_to_type(value: int, ty: Ty) -> int:
    return value & _MASKS[get_bit_width(ty) >> 3]


def bits_to_int(bits: int, ty: Ty) -> int:
    if is_signed(ty):
        width = get_bit_width(ty)
        if bits >> (width - 1):
            return bits - (1 << width)
    return bits


def get_integer_range(ty: Ty) -> tuple[int, int]:
    width = get_bit_width(ty)
    return (-(1 << (width - 1)), (1 << (width - 1)) - 1) if is_signed(ty) else (0, (1 << width) - 1)


def bits_to_float(bits: int, size: int) -> float:
    value: float = struct.unpack("<f" if size == 4 else "<d", bits.to_bytes(size, "little"))[0]
    return value


def float_to_bits(value: float, size: int) -> int:
    if math.isnan(value):
        return 0x7FC00000 if size == 4 else 0x7FF8000000000000
    try:
        return int.from_bytes(struct.pack("<f" if size == 4 else "<d", value), "little")
    except OverflowError:
        return 0x7F800000 if value > 0 else 0xFF800000


def evaluate_fused_multiply_add(left: float, right: float, addend: float, size: int) -> int:
    """Return the bits of `left * right + addend`, rounded once."""
    if not math.isfinite(left) or not math.isfinite(right) or left == 0 or right == 0:
        return float_to_bits(left * right + addend, size)
    if not math.isfinite(addend):
        return float_to_bits(addend, size)
    exact = Fraction(left) * Fraction(right) + Fraction(addend)
    try:
        nearest = float(exact)
    except OverflowError:
        nearest = math.inf if exact > 0 else -math.inf
    if (
        size == 4 and nearest != exact and float_to_bits(nearest, 8) & 1 == 0
    ):  # round to odd, so that rounding again is exact
        nearest = math.nextafter(nearest, math.inf if exact > nearest else -math.inf)
    return float_to_bits(nearest, size)


def evaluate_binary(op: int, left: int, right: int, ty: Ty, right_ty: Ty, is_checked: bool) -> int:
    if ty.kind == FLOAT:
        return _evaluate_float_binary(op, bits_to_float(left, ty.value), bits_to_float(right, ty.value), ty.value)
    if op == BIT_AND:
        return left & right
    if op == BIT_OR:
        return left | right
    if op == BIT_XOR:
        return left ^ right
    if op == EQ:
        return 1 if left == right else 0
    if op == NE:
        return 1 if left != right else 0
    if (
        left < _FAST_PATH_LIMIT
        and right < _FAST_PATH_LIMIT
        and ty.kind == INT
        and get_int_size(ty) >= 4
        and op != SHL
        and op != SHR
    ):
        result = _evaluate_small_binary(op, left, right)
        if 0 <= result < _FAST_PATH_LIMIT:
            return result
    lhs = bits_to_int(left, ty)
    rhs = bits_to_int(right, right_ty)
    if op > NE:
        return (
            1 if (lhs < rhs if op == LT else lhs <= rhs if op == LE else lhs > rhs if op == GT else lhs >= rhs) else 0
        )
    if op == SHL or op == SHR:
        width = get_bit_width(ty)
        if is_checked and not 0 <= rhs < width:
            raise EvalError(f"attempt to shift {'left' if op == SHL else 'right'} by `{rhs}`, which would overflow")
        return truncate_to_type(lhs << (rhs & (width - 1)) if op == SHL else lhs >> (rhs & (width - 1)), ty)
    exact = evaluate_exact(op, lhs, rhs, ty)
    bits = truncate_to_type(exact, ty)
    if is_checked and bits_to_int(bits, ty) != exact:
        raise EvalError(f"attempt to compute `{lhs} {_OPERATOR_SYMBOLS[op]} {rhs}`, which would overflow")
    return bits


def _evaluate_small_binary(op: int, lhs: int, rhs: int) -> int:
    """Evaluate `op` on small non-negative operands, which need no sign extension or truncation. A negative result means
    that the general path must be used.
    """
    if op > NE:
        return (
            1 if (lhs < rhs if op == LT else lhs <= rhs if op == LE else lhs > rhs if op == GT else lhs >= rhs) else 0
        )
    if op == DIV or op == REM:
        return -1 if rhs == 0 else lhs // rhs if op == DIV else lhs % rhs
    return lhs + rhs if op == ADD else lhs - rhs if op == SUB else lhs * rhs


def evaluate_exact(op: int, lhs: int, rhs: int, ty: Ty) -> int:
    if op == ADD:
        return lhs + rhs
    if op == SUB:
        return lhs - rhs
    if op == MUL:
        return lhs * rhs
    if rhs == 0:
        if op == DIV:
            raise EvalError(f"attempt to divide `{lhs}` by zero")
        raise EvalError(f"attempt to calculate the remainder of `{lhs}` with a divisor of zero")
    if rhs == -1 and lhs == get_integer_range(ty)[0]:
        raise EvalError(f"attempt to compute `{lhs} {_OPERATOR_SYMBOLS[op]} {rhs}`, which would overflow")
    quotient = abs(lhs) // abs(rhs)
    if (lhs < 0) != (rhs < 0):
        quotient = -quotient
    return quotient if op == DIV else lhs - quotient * rhs


def _evaluate_float_binary(op: int, lhs: float, rhs: float, size: int) -> int:
    """Evaluate `op` in `f64`. It has more than twice the precision of `f32`, so rounding twice gives the correctly
    rounded result.
    """
    if op >= EQ:
        if op == EQ or op == NE:
            return 1 if (lhs == rhs) == (op == EQ) else 0
        return (
            1 if (lhs < rhs if op == LT else lhs <= rhs if op == LE else lhs > rhs if op == GT else lhs >= rhs) else 0
        )
    if op == REM:
        result = math.nan if rhs == 0 or math.isinf(lhs) else math.fmod(lhs, rhs)
    elif op == DIV:
        result = lhs / rhs if rhs != 0 else lhs * math.copysign(math.inf, rhs)
    else:
        result = lhs + rhs if op == ADD else lhs - rhs if op == SUB else lhs * rhs
    return float_to_bits(result, size)


def evaluate_unary(op: int, bits: int, ty: Ty, is_checked: bool) -> int:
    if op == NOT:
        return bits ^ 1 if ty.kind == BOOL else truncate_to_type(~bits, ty)
    if ty.kind == FLOAT:
        return bits ^ (1 << (get_bit_width(ty) - 1))
    value = bits_to_int(bits, ty)
    if is_checked and value != 0 and value == get_integer_range(ty)[0]:
        raise EvalError(f"attempt to negate `{value}`, which would overflow")
    return truncate_to_type(-value, ty)


def evaluate_numeric_cast(bits: int, source: Ty, target: Ty) -> int:
    if source.kind != FLOAT:
        value = bits_to_int(bits, source)
        if target.kind != FLOAT:
            return truncate_to_type(value, target)
        return float_to_bits(float(_apply_sticky_bit(value) if target.value == 4 else value), target.value)
    number = bits_to_float(bits, source.value)
    if target.kind == FLOAT:
        return bits if source is target else float_to_bits(number, target.value)
    if math.isnan(number):
        return 0
    low, high = get_integer_range(target)
    if math.isinf(number):
        return truncate_to_type(high if number > 0 else low, target)
    return truncate_to_type(max(low, min(high, int(number))), target)


def _apply_sticky_bit(value: int) -> int:
    """Return `value` with its low bits folded into one sticky bit, so that converting through `f64` to `f32` rounds
    correctly.
    """
    magnitude = abs(value)
    excess = magnitude.bit_length() - 2 * _F32_DIGITS
    if excess > 0 and magnitude & ((1 << excess) - 1):
        magnitude = (magnitude >> excess | 1) << excess
    return magnitude if value >= 0 else -magnitude

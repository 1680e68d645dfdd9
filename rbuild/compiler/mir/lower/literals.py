"""Lowering of literals to constants."""

from __future__ import annotations

import struct

from rbuild.compiler.mir.ir import Const, make_bytes_const, make_scalar_const
from rbuild.compiler.syntax import ast
from rbuild.compiler.types.ty.kinds import FLOAT, INT, Ty, get_int_size, is_signed


def lower_literal(literal: ast.Literal, ty: Ty, negated: bool = False) -> Const:
    if literal.kind == ast.LIT_STR:
        return make_bytes_const(ty, literal.text.encode())
    if literal.kind == ast.LIT_BYTE_STR or literal.kind == ast.LIT_C_STR:
        return make_bytes_const(ty, literal.data)
    if ty.kind == FLOAT:
        bits = _parse_f64_bits(literal.text) if ty.value == 8 else _parse_f32_bits(literal.text)
        return make_scalar_const(ty, bits | 1 << (ty.value * 8 - 1) if negated else bits)
    value = -literal.int_value if negated else literal.int_value
    return make_scalar_const(ty, wrap_to_int_type(value, ty) if ty.kind == INT and not 0 <= value < 128 else value)


def wrap_to_int_type(value: int, ty: Ty) -> int:
    bits = get_int_size(ty) * 8
    value &= (1 << bits) - 1
    return value - (1 << bits) if is_signed(ty) and value >> (bits - 1) else value


def _parse_f64_bits(text: str) -> int:
    return int.from_bytes(struct.pack("<d", float(text)), "little")


def _parse_f32_bits(text: str) -> int:
    """Return the bits of the `f32` nearest to the decimal `text`. It is rounded once; converting through `f64` would
    round twice.
    """
    approximation = float(text)
    if approximation < 1e-50 or approximation > 1e39:
        return 0 if approximation < 1 else 0x7F800000
    mantissa, _, exponent = text.lower().partition("e")
    integer_part, _, fraction = mantissa.partition(".")
    power = int(exponent or "0") - len(fraction)
    numerator: int = int(integer_part + fraction) * 10 ** max(power, 0)
    denominator: int = 10 ** max(-power, 0)
    scale = max(numerator.bit_length() - denominator.bit_length() - 24, -149)
    if numerator << max(-scale, 0) >= denominator << max(scale, 0) + 24:
        scale += 1
    divisor = denominator << max(scale, 0)
    significand, remainder = divmod(numerator << max(-scale, 0), divisor)
    if 2 * remainder > divisor or (2 * remainder == divisor and significand & 1):
        significand += 1
    return min(((scale + 149) << 23) + significand, 0x7F800000)

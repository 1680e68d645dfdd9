"""Arithmetic and memory at compile time."""

import random

import pytest

from rbuild.compiler.consteval.arithmetic import (
    bits_to_int,
    evaluate_binary,
    evaluate_numeric_cast,
    float_to_bits,
    truncate_to_type,
)
from rbuild.compiler.consteval.memory import Allocation, EvalError, Pointer, to_bits
from rbuild.compiler.mir.ir import ADD, DIV, MUL, REM, SHL
from rbuild.compiler.types.ty.kinds import TY_F32, TY_F64, TY_I8, TY_I32, TY_I128, TY_U8, TY_U64


@pytest.mark.parametrize(
    ("op", "left", "right"), [(ADD, 127, 1), (MUL, -128, -1), (DIV, -128, -1), (REM, 1, 0), (SHL, 1, 8), (SHL, 1, -1)]
)
def test_overflow_is_an_error(op, left, right):
    with pytest.raises(EvalError):
        evaluate_binary(op, truncate_to_type(left, TY_I8), truncate_to_type(right, TY_I8), TY_I8, TY_I8, True)


def test_division_identity():
    rng = random.Random(1)
    for ty in (TY_I8, TY_I32, TY_U64, TY_I128) * 200:
        left, right = truncate_to_type(rng.getrandbits(128), ty), rng.randrange(2, 200)
        quotient, remainder = (bits_to_int(evaluate_binary(op, left, right, ty, ty, True), ty) for op in (DIV, REM))
        assert quotient * bits_to_int(right, ty) + remainder == bits_to_int(left, ty)
        assert remainder * bits_to_int(left, ty) >= 0


@pytest.mark.parametrize(
    ("number", "byte"), [(300.0, 255), (-1.0, 0), (float("nan"), 0), (float("inf"), 255), (7.9, 7)]
)
def test_floats_saturate(number, byte):
    assert evaluate_numeric_cast(float_to_bits(number, 8), TY_F64, TY_U8) == byte


def test_integer_to_f32_rounds_once():
    above_midpoint = (1 << 60) + (1 << 36) + 1
    assert evaluate_numeric_cast(above_midpoint, TY_U64, TY_F32) == float_to_bits(float((1 << 60) + (1 << 37)), 4)


def test_partial_copy_invalidates_pointer():
    memory = Allocation(16, 8)
    pointer = Pointer(memory, 3)
    memory.store_value(0, 8, pointer)
    assert memory.load_copy(0, 8, 8).load_scalar(0, 8) is pointer
    with pytest.raises(EvalError):
        to_bits(memory.load_scalar(0, 4))
    memory.store_value(2, 1, 0)
    with pytest.raises(EvalError):
        to_bits(memory.load_scalar(0, 8))

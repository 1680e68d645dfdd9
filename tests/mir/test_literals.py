"""Conversion of literals to constant values."""

import random
import struct
from fractions import Fraction

import pytest

from rbuild.compiler.mir.lower.literals import lower_literal
from rbuild.compiler.syntax.ast import LIT_FLOAT, LIT_INT, Literal
from rbuild.compiler.types.ty.kinds import TY_F32, TY_I8, TY_U8


def parse_f32(text):
    literal = Literal(LIT_FLOAT, 0)
    literal.text = text
    return lower_literal(literal, TY_F32).value


def to_fraction(bits):
    return Fraction(struct.unpack("<f", struct.pack("<I", bits))[0])


@pytest.mark.parametrize(
    ("text", "bits"),
    [
        ("0.0", 0),
        ("1.", 0x3F800000),
        ("1e-45", 1),
        ("3.4028235e38", 0x7F7FFFFF),
        ("3.4028236e38", 0x7F800000),
        ("16777217.0", 0x4B800000),
        ("1.00000005960464477539062500000001", 0x3F800001),  # a double would round this down to a tie
    ],
)
def test_f32_edge_cases(text, bits):
    assert parse_f32(text) == bits


def test_f32_rounds_to_nearest():
    rng = random.Random(1)
    for _ in range(500):
        text = f"{rng.randrange(1, 10)}.{rng.randrange(10**12)}e{rng.randrange(-44, 38)}"
        bits, expected = parse_f32(text), Fraction(text)
        assert abs(to_fraction(bits) - expected) <= min(
            abs(to_fraction(bits - 1) - expected), abs(to_fraction(bits + 1) - expected)
        )


def test_integers_wrap_to_their_type():
    literal = Literal(LIT_INT, 0)
    literal.int_value = 128
    assert [lower_literal(literal, TY_I8, True).value, lower_literal(literal, TY_I8).value] == [-128, -128]
    assert lower_literal(literal, TY_U8).value == 128

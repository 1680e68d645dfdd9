"""Layouts of random nested types keep the invariants that code generation relies on."""

import random

import pytest

from rbuild.compiler.mono.field_layout import (
    LayoutOptions,
    compute_enum_layout,
    compute_struct_layout,
    make_scalar_layout,
)
from rbuild.compiler.mono.layout import FLOAT_SCALAR, NO_TAG, REPR_SCALAR, REPR_SCALAR_PAIR, REPR_ZERO_SIZED, Niche
from rbuild.compiler.types.ty.kinds import TY_UNIT

BOOL = make_scalar_layout(TY_UNIT, 1, Niche(0, 1, 0, 1))
REFERENCE = make_scalar_layout(TY_UNIT, 8, Niche(0, 8, 1, 2**64 - 1))
U8, U16, U32, U64, U128, F64 = (make_scalar_layout(TY_UNIT, size, None) for size in (1, 2, 4, 8, 16, 8 | FLOAT_SCALAR))


def make_struct(*fields):
    return compute_struct_layout(TY_UNIT, list(fields), LayoutOptions())


def make_enum(*variants):
    return compute_enum_layout(
        TY_UNIT, [list(fields) for fields in variants], list(range(len(variants))), LayoutOptions()
    )


def generate_layout(rng, depth):
    if depth == 0 or rng.random() < 0.25:
        return rng.choice([BOOL, REFERENCE, U8, U16, U32, U64, U128, F64, make_struct(), make_enum()])
    variants = [[generate_layout(rng, depth - 1) for _ in range(rng.randrange(4))] for _ in range(rng.randrange(1, 4))]
    return make_struct(*variants[0]) if rng.random() < 0.5 else make_enum(*variants)


@pytest.mark.parametrize(
    ("layout", "size", "repr_kind"),
    [
        (make_enum([], [REFERENCE]), 8, REPR_SCALAR),
        (make_enum([], [make_enum([], [BOOL])]), 1, REPR_SCALAR),
        (make_enum([], [U32]), 8, REPR_SCALAR_PAIR),
        (make_enum([U64], [make_enum()]), 8, REPR_SCALAR),
        (make_enum([REFERENCE, U64], [U64]), 16, REPR_SCALAR_PAIR),
        (make_struct(U8, U32), 8, REPR_SCALAR_PAIR),
        (make_enum([]), 0, REPR_ZERO_SIZED),
    ],
)
def test_common_layouts(layout, size, repr_kind):
    assert (layout.size, layout.repr_kind) == (size, repr_kind)


def test_none_is_null():
    assert make_enum([], [REFERENCE]).get_tag_value(0) == 0


@pytest.mark.parametrize("seed", range(4))
def test_fields_and_tags_never_overlap(seed):
    rng = random.Random(seed)
    for _ in range(300):
        layout = generate_layout(rng, 3)
        assert layout.size % layout.align == 0
        for variant, fields in enumerate(layout.variants):
            if fields.is_uninhabited:
                continue
            used_offsets = []
            for field, offset in zip(fields.layouts, fields.offsets, strict=True):
                assert offset % field.align == 0
                assert offset + field.size <= layout.size
                used_offsets += range(offset, offset + field.size)
            if layout.tag_kind != NO_TAG and layout.get_tag_value(variant) >= 0:
                used_offsets += range(layout.tag_offset, layout.tag_offset + layout.tag_size)
                assert layout.find_variant_by_tag(layout.get_tag_value(variant)) == variant
            assert len(used_offsets) == len(set(used_offsets))

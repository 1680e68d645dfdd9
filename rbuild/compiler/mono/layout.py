"""Layouts: the size, alignment and field offsets of concrete types. `type_layout.get_layout` computes them.

A *scalar* is described by one int: its size in bytes (1, 2, 4, 8 or 16), plus FLOAT_SCALAR if it is a float.

Invariant: if a layout is REPR_SCALAR or REPR_SCALAR_PAIR, each field of each variant is zero-sized, exactly one of
those scalars, or both, and so is the tag. Such a value can therefore be kept in registers, whatever is projected from
it.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.types.ty.kinds import Ty

REPR_ZERO_SIZED: Final = 0  # no bytes
REPR_SCALAR: Final = 1  # `first_scalar`, without padding
REPR_SCALAR_PAIR: Final = 2  # `first_scalar` at offset 0 and `second_scalar` at `second_offset`
REPR_MEMORY: Final = 3
REPR_UNSIZED: Final = 4

FLOAT_SCALAR: Final = 32
SCALAR_SIZE_MASK: Final = 31  # the mask of a scalar's size

NO_TAG: Final = 0  # the variant is always `untagged_variant`
DIRECT_TAG: Final = 1  # the tag holds the discriminant, truncated to `tag_size`
NICHE_TAG: Final = 2  # variant v is `niche_start + v - niche_first`, wrapping; any other value is untagged

METADATA_NONE: Final = 0  # the metadata of a pointer to the type
METADATA_LENGTH: Final = 1
METADATA_VTABLE: Final = 2


@final
class Niche:
    """An integer within a value whose valid range is `start..=end`, which may wrap around."""

    def __init__(self, offset: int, size: int, start: int, end: int) -> None:
        self.offset: Final = offset
        self.size: Final = size
        self.start: Final = start
        self.end: Final = end
        self.available: Final = (start - end - 1) & ((1 << size * 8) - 1)

    def with_offset(self, distance: int) -> Niche:
        return self if distance == 0 else Niche(self.offset + distance, self.size, self.start, self.end)


@final
class VariantLayout:
    """The fields of a struct or of one variant, in declaration order. Offsets count from the start of the value."""

    def __init__(self, layouts: list[Layout], offsets: list[int]) -> None:
        self.layouts: Final = layouts
        self.offsets: Final = offsets
        self.is_uninhabited = False
        for layout in layouts:
            if layout.is_uninhabited:
                self.is_uninhabited = True


@final
class Layout:
    """The layout of a type. It is never mutated once `get_layout` has returned it.

    For an unsized struct, `size` is the offset of its last field and `align` is its minimum alignment. If `metadata` is
    METADATA_VTABLE, that offset must be rounded up at run time to the field's alignment, which `pack` limits.
    """

    def __init__(self, ty: Ty, size: int, align: int, repr_kind: int) -> None:
        self.ty: Final = ty
        self.size = size
        self.align = align
        self.repr_kind = repr_kind
        self.first_scalar = 0
        self.second_scalar = 0
        self.second_offset = 0
        self.variants: list[
            VariantLayout
        ] = []  # one for a struct, union, tuple or closure; none for a primitive or array
        self.element: Layout | None = None  # of an array, a slice or `str`
        self.count = 0  # of an array
        self.metadata = METADATA_NONE
        self.pack = 0  # N of `repr(packed(N))`
        self.is_uninhabited = False
        self.niche: Niche | None = None
        self.discriminants: list[int] = []  # of an enum, by variant, as signed values
        self.tag_kind = NO_TAG
        self.tag_offset = 0
        self.tag_size = 0
        self.is_tag_signed = False
        self.untagged_variant = 0
        self.niche_first = 0  # the variants that are stored in the niche; the untagged one may be among them
        self.niche_last = 0
        self.niche_start = 0
        self.backend_repr: object = None  # cached by code generation on first use

    def get_field_layout(self, index: int, variant: int = 0) -> Layout:
        return self.variants[variant].layouts[index]

    def get_field_offset(self, index: int, variant: int = 0) -> int:
        return self.variants[variant].offsets[index]

    def get_tag_value(self, variant: int) -> int:
        """Return the unsigned bits of the tag for `variant`, or -1 if no tag is stored for it."""
        mask = (1 << self.tag_size * 8) - 1
        if self.tag_kind == DIRECT_TAG:
            return self.discriminants[variant] & mask
        if self.tag_kind == NO_TAG or variant == self.untagged_variant:
            return -1
        return (self.niche_start + variant - self.niche_first) & mask

    def find_variant_by_tag(self, bits: int) -> int:
        """Return the variant whose tag is `bits`, or -1 if there is none. This is the inverse of `get_tag_value`."""
        mask = (1 << self.tag_size * 8) - 1
        if self.tag_kind == NICHE_TAG:
            variant = ((bits - self.niche_start) & mask) + self.niche_first
            return variant if variant <= self.niche_last else self.untagged_variant
        if self.tag_kind == NO_TAG:
            return self.untagged_variant
        discriminants = self.discriminants
        if bits < len(discriminants) and discriminants[bits] == bits:
            return bits
        for variant in range(len(discriminants)):
            if discriminants[variant] & mask == bits:
                return variant
        return -1


def align_up(offset: int, align: int) -> int:
    return (offset + align - 1) & -align

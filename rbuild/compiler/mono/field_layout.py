"""The assignment of offsets to fields and tags, given the layouts of the fields. Nothing here inspects a type."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.mono.layout import (
    DIRECT_TAG,
    NICHE_TAG,
    REPR_MEMORY,
    REPR_SCALAR,
    REPR_SCALAR_PAIR,
    REPR_UNSIZED,
    REPR_ZERO_SIZED,
    SCALAR_SIZE_MASK,
    Layout,
    Niche,
    VariantLayout,
    align_up,
)
from rbuild.compiler.types.ty.kinds import Ty

ORDER_DECLARED: Final = 0  # orders of fields
ORDER_DESCENDING_ALIGN: Final = 1
ORDER_NICHE_LAST: Final = 2
ORDER_ASCENDING_ALIGN: Final = 3


@final
class LayoutOptions:
    """The constraints that `repr` and the kind of type put on a layout."""

    def __init__(self) -> None:
        self.is_repr_c = False
        self.may_be_unsized = False  # the last field may be unsized in another instance, which must agree with this one
        self.align = 1
        self.pack = 0
        self.tag_size = 0  # of `repr(int)`
        self.is_tag_signed = False


@final
class _FieldOffsets:
    def __init__(self, count: int) -> None:
        self.offsets = [0] * count
        self.end = 0
        self.align = 1
        self.niche: Niche | None = None


def make_scalar_layout(ty: Ty, scalar: int, niche: Niche | None) -> Layout:
    layout = Layout(ty, scalar & SCALAR_SIZE_MASK, scalar & SCALAR_SIZE_MASK, REPR_SCALAR)
    layout.first_scalar = scalar
    layout.niche = niche
    return layout


def compute_struct_layout(ty: Ty, fields: list[Layout], options: LayoutOptions) -> Layout:
    field_offsets = _assign_struct_offsets(fields, options)
    align = max(field_offsets.align, options.align)
    layout = Layout(ty, align_up(field_offsets.end, align), align, REPR_MEMORY)
    layout.variants = [VariantLayout(fields, field_offsets.offsets)]
    layout.is_uninhabited = layout.variants[0].is_uninhabited
    layout.pack = options.pack
    if len(fields) > 0 and fields[-1].repr_kind == REPR_UNSIZED:
        layout.repr_kind = REPR_UNSIZED
        layout.size = field_offsets.offsets[-1]
        layout.metadata = fields[-1].metadata
    else:
        layout.niche = field_offsets.niche
        _assign_backend_repr(layout)
    return layout


def compute_overlapping_offsets(fields: list[Layout], scopes: list[int], start: int) -> list[int]:
    """Return an offset for each of `fields`, after the earlier fields whose scopes overlap its own. `scopes` has a
    start and an end per field, sorted by start.
    """
    offsets: list[int] = []
    for index in range(len(fields)):
        min_offset = start
        for previous_index in range(index):
            if scopes[2 * index] < scopes[2 * previous_index + 1]:
                min_offset = max(min_offset, offsets[previous_index] + fields[previous_index].size)
        offsets.append(align_up(min_offset, fields[index].align))
    return offsets


def compute_union_layout(ty: Ty, fields: list[Layout], options: LayoutOptions) -> Layout:
    size = 0
    align = options.align
    for field in fields:
        size = max(size, field.size)
        align = max(align, _apply_pack(field.align, options.pack))
    layout = Layout(ty, align_up(size, align), align, REPR_MEMORY)
    layout.variants = [VariantLayout(fields, [0] * len(fields))]
    layout.variants[0].is_uninhabited = False  # only one field need exist
    layout.pack = options.pack
    _assign_backend_repr(layout)
    return layout


def compute_enum_layout(
    ty: Ty, variants: list[list[Layout]], discriminants: list[int], options: LayoutOptions
) -> Layout:
    has_fixed_tag = options.is_repr_c or options.tag_size != 0
    present = [index for index in range(len(variants)) if has_fixed_tag or not _is_absent(variants[index])]
    if len(present) == 0 or (len(present) == 1 and not has_fixed_tag):
        layout = _compute_single_variant_layout(ty, variants, present, options)
    else:
        layout = _compute_tagged_layout(ty, variants, [discriminants[index] for index in present], options)
        niche_layout = None if has_fixed_tag else _compute_niche_layout(ty, variants, present, options)
        if niche_layout is not None and (
            niche_layout.size < layout.size
            or (
                niche_layout.size == layout.size
                and _count_niche_values(niche_layout.niche) > _count_niche_values(layout.niche)
            )
        ):
            layout = niche_layout
    layout.discriminants = discriminants
    layout.is_uninhabited = True
    for fields in layout.variants:
        if not fields.is_uninhabited:
            layout.is_uninhabited = False
    _assign_backend_repr(layout)
    return layout


def _count_niche_values(niche: Niche | None) -> int:
    return 0 if niche is None else niche.available


def _apply_pack(align: int, pack: int) -> int:
    return pack if 0 < pack < align else align


def _is_absent(fields: list[Layout]) -> bool:
    """Return whether a variant with `fields` is uninhabited and needs no space even when partially initialized."""
    uninhabited = False
    for field in fields:
        if field.size != 0 or field.align != 1:
            return False
        uninhabited = uninhabited or field.is_uninhabited
    return uninhabited


def _assign_offsets(fields: list[Layout], start: int, order: int, options: LayoutOptions) -> _FieldOffsets:
    count = len(fields)
    indices = list(range(count))
    movable = count - 1 if options.may_be_unsized else count
    if order != ORDER_DECLARED and movable > 1:
        ranked: list[tuple[int, int, int]] = []
        for index in range(movable):
            align = _apply_pack(fields[index].align, options.pack)
            niche_count = _count_niche_values(fields[index].niche)
            ranked.append(
                (
                    align if order == ORDER_ASCENDING_ALIGN else -align,
                    -niche_count if order == ORDER_DESCENDING_ALIGN else niche_count,
                    index,
                )
            )
        ranked.sort()
        for position in range(movable):
            indices[position] = ranked[position][2]
    field_offsets = _FieldOffsets(count)
    offset = start
    for index in indices:
        field = fields[index]
        align = _apply_pack(field.align, options.pack)
        offset = align_up(offset, align)
        field_offsets.offsets[index] = offset
        if align > field_offsets.align:
            field_offsets.align = align
        niche = field.niche
        if niche is not None:
            best = _count_niche_values(field_offsets.niche)
            if niche.available > best or (niche.available == best and order == ORDER_NICHE_LAST):
                field_offsets.niche = niche.with_offset(offset)
        offset += field.size
    field_offsets.end = offset
    return field_offsets


def _assign_struct_offsets(fields: list[Layout], options: LayoutOptions) -> _FieldOffsets:
    """Assign offsets to `fields`, moving the niche toward either end, so that another variant of an enclosing enum has
    one large contiguous range.
    """
    if options.is_repr_c:
        return _assign_offsets(fields, 0, ORDER_DECLARED, options)
    field_offsets = _assign_offsets(fields, 0, ORDER_DESCENDING_ALIGN, options)
    niche = field_offsets.niche
    if niche is None or niche.offset == 0 or options.may_be_unsized:
        return field_offsets
    niche_last = _assign_offsets(fields, 0, ORDER_NICHE_LAST, options)
    last_niche = niche_last.niche
    if last_niche is not None and last_niche.offset > max(niche.offset, field_offsets.end - niche.offset - niche.size):
        return niche_last
    return field_offsets


def _compute_single_variant_layout(
    ty: Ty, variants: list[list[Layout]], present: list[int], options: LayoutOptions
) -> Layout:
    layout = Layout(ty, 0, options.align, REPR_MEMORY)
    layout.variants = [VariantLayout(fields, [0] * len(fields)) for fields in variants]
    if present:
        only_variant = present[0]
        field_offsets = _assign_struct_offsets(variants[only_variant], options)
        layout.variants[only_variant] = VariantLayout(variants[only_variant], field_offsets.offsets)
        layout.align = max(layout.align, field_offsets.align)
        layout.size = align_up(field_offsets.end, layout.align)
        layout.niche = field_offsets.niche
        layout.untagged_variant = only_variant
    return layout


def _compute_tagged_layout(
    ty: Ty, variants: list[list[Layout]], present_discriminants: list[int], options: LayoutOptions
) -> Layout:
    low = min(present_discriminants)
    high = max(present_discriminants)
    tag_size = options.tag_size
    if tag_size == 0:
        tag_size = 4 if options.is_repr_c else 1
        while not _fits_in_tag(low, high, tag_size):
            tag_size *= 2
    start = tag_size
    if options.is_repr_c:
        for fields in variants:
            for field in fields:
                start = align_up(start, field.align)
    has_fixed_tag = options.is_repr_c or options.tag_size != 0
    layout = Layout(ty, 0, max(options.align, tag_size), REPR_MEMORY)
    end = tag_size
    first_offset = 0
    for fields in variants:
        field_offsets = _assign_offsets(
            fields, start, ORDER_DECLARED if has_fixed_tag else ORDER_ASCENDING_ALIGN, options
        )
        layout.variants.append(VariantLayout(fields, field_offsets.offsets))
        layout.align = max(layout.align, field_offsets.align)
        end = max(end, field_offsets.end)
        for index in range(len(fields)):
            if fields[index].size != 0 and (first_offset == 0 or field_offsets.offsets[index] < first_offset):
                first_offset = field_offsets.offsets[index]
    if not has_fixed_tag and first_offset in (2, 4, 8) and first_offset <= layout.align:
        tag_size = first_offset  # fills the padding, so that a copy reads back what one store wrote
    layout.size = align_up(end, layout.align)
    layout.tag_kind = DIRECT_TAG
    layout.tag_size = tag_size
    layout.is_tag_signed = options.is_tag_signed if options.tag_size != 0 else low < 0
    mask = (1 << tag_size * 8) - 1
    if high - low < mask:
        layout.niche = Niche(0, tag_size, low & mask, high & mask)
    return layout


def _fits_in_tag(low: int, high: int, size: int) -> bool:
    limit = 1 << size * 8
    return high < limit if low >= 0 else -limit <= 2 * low and 2 * high < limit


def _compute_niche_layout(
    ty: Ty, variants: list[list[Layout]], present: list[int], options: LayoutOptions
) -> Layout | None:
    """Return the layout that encodes the other variants in the niche of the largest one, with their fields beside it,
    or None.
    """
    variant_offsets = [_assign_struct_offsets(fields, options) for fields in variants]
    align = options.align
    largest = present[0]
    for index in present:
        field_offsets = variant_offsets[index]
        align = max(align, field_offsets.align)
        best = variant_offsets[largest]
        if field_offsets.end > best.end or (
            field_offsets.end == best.end and _count_niche_values(field_offsets.niche) > _count_niche_values(best.niche)
        ):
            largest = index
    niche = variant_offsets[largest].niche
    other_variants = [index for index in present if index != largest]
    count = other_variants[-1] - other_variants[0] + 1
    if niche is None or niche.available < count:
        return None
    layout = Layout(ty, align_up(variant_offsets[largest].end, align), align, REPR_MEMORY)
    for index in range(len(variants)):
        field_offsets = variant_offsets[index]
        shift = 0
        if index != largest and field_offsets.end > niche.offset:
            shift = align_up(niche.offset + niche.size, field_offsets.align)
            if shift + field_offsets.end > layout.size:
                return None
        layout.variants.append(VariantLayout(variants[index], [offset + shift for offset in field_offsets.offsets]))
    layout.tag_kind = NICHE_TAG
    layout.tag_offset = niche.offset
    layout.tag_size = niche.size
    layout.untagged_variant = largest
    layout.niche_first = other_variants[0]
    layout.niche_last = other_variants[-1]
    mask = (1 << niche.size * 8) - 1
    is_near_zero = niche.size == 8 and (niche.start > niche.end or (niche.start == 0 and niche.end >> 31 != 0))
    if count <= niche.start <= niche.end or is_near_zero:  # so that `None` is null, or at least a short immediate
        layout.niche_start = (niche.start - count) & mask
        remaining_niche = Niche(niche.offset, niche.size, layout.niche_start, niche.end)
    else:
        layout.niche_start = (niche.end + 1) & mask
        remaining_niche = Niche(niche.offset, niche.size, niche.start, (niche.end + count) & mask)
    layout.niche = remaining_niche if remaining_niche.available > 0 else None
    return layout


def _assign_backend_repr(layout: Layout) -> None:
    """Set the representation of `layout` to REPR_ZERO_SIZED, REPR_SCALAR or REPR_SCALAR_PAIR if all its variants have
    the same scalars.
    """
    if layout.size == 0:
        layout.repr_kind = REPR_ZERO_SIZED
        return
    if layout.size > 32:
        return
    scalars: dict[int, int] = {}
    if layout.tag_size != 0:
        scalars[layout.tag_offset] = layout.tag_size
    for fields in layout.variants:
        for index in range(len(fields.layouts)):
            field = fields.layouts[index]
            if field.repr_kind == REPR_ZERO_SIZED:
                continue
            offset = fields.offsets[index]
            if field.repr_kind == REPR_MEMORY or scalars.setdefault(offset, field.first_scalar) != field.first_scalar:
                return
            if (
                field.repr_kind == REPR_SCALAR_PAIR
                and scalars.setdefault(offset + field.second_offset, field.second_scalar) != field.second_scalar
            ):
                return
    first = scalars.get(0, 0)
    first_size = first & SCALAR_SIZE_MASK
    if first == 0 or len(scalars) > 2:
        return
    if len(scalars) == 1:
        if layout.size == first_size and layout.align == first_size:
            layout.repr_kind = REPR_SCALAR
            layout.first_scalar = first
        return
    offset = max(scalars)
    second_size = scalars[offset] & SCALAR_SIZE_MASK
    align = max(first_size, second_size)
    if layout.align == align and offset == align and layout.size == 2 * align:
        layout.repr_kind = REPR_SCALAR_PAIR
        layout.first_scalar = first
        layout.second_scalar = scalars[offset]
        layout.second_offset = offset

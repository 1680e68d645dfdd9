"""The numbering of regions.

A type is *numbered* when its erased regions are replaced with RE_VAR 0, 1, .. in order. It is used with a *base* that
is added to each number, so one numbered type serves every local of that type. A remaining erased region is a wildcard,
which is in no constraint. The named regions of the item's signature have negative numbers.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.query.database import register_table
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    CLOSURE,
    COROUTINE,
    FN_DEF,
    HAS_ERASED_REGION,
    HAS_FREE_REGION,
    RE_ERASED,
    RE_FN,
    RE_PARAM,
    RE_STATIC,
    RE_VAR,
    REF,
    SLICE,
    STATIC,
    TUPLE,
    Ty,
    mk_leaf,
    mk_ty,
)

STATIC_REGION: Final = -1  # `'static`
BODY_REGION: Final = -2  # outlives the body, and is outlived by every named region
WILDCARD_REGION: Final = -(1 << 30)


@final
class NumberedType:
    def __init__(self, ty: Ty, count: int) -> None:
        self.ty: Final = ty
        self.count: Final = count


@final
class _RegionNumberer:
    def __init__(self) -> None:
        self.count = 0

    def number_regions(self, ty: Ty) -> Ty:
        if ty.flags & HAS_ERASED_REGION == 0:
            return ty
        if ty.kind == RE_ERASED:
            self.count += 1
            return mk_region_var(self.count - 1)
        parent_arg_count = (
            len(ty.args) - 2 if ty.kind == CLOSURE or ty.kind == COROUTINE else 0
        )  # its parent's arguments
        return mk_ty(
            ty.kind,
            ty.item,
            (*ty.args[:parent_arg_count], *[self.number_regions(arg) for arg in ty.args[parent_arg_count:]]),
            ty.value,
        )


_NUMBERED_TYPES: Final[dict[Ty, NumberedType]] = register_table("numbered types", {})


def get_numbered_type(ty: Ty) -> NumberedType:
    numbered_ty = _NUMBERED_TYPES.get(ty)
    if numbered_ty is None:
        numberer = _RegionNumberer()
        result = numberer.number_regions(ty)
        numbered_ty = NumberedType(result, numberer.count)
        _NUMBERED_TYPES[ty] = numbered_ty
    return numbered_ty


_CONTAINS_FN_ITEM: Final[dict[Ty, bool]] = register_table("types with function items", {})


def contains_fn_item(ty: Ty) -> bool:
    """Return whether `ty` is a FN_DEF, or a reference, tuple, array, slice or ADT with one among its arguments."""
    kind = ty.kind
    if kind != ADT and kind != REF and kind != TUPLE and kind != ARRAY and kind != SLICE:
        return kind == FN_DEF
    result = _CONTAINS_FN_ITEM.get(ty)
    if result is None:
        result = _CONTAINS_FN_ITEM[ty] = any(contains_fn_item(arg) for arg in ty.args)
    return result


def mk_region_var(number: int) -> Ty:
    return mk_leaf(RE_VAR, number)


def get_region_number(region: Ty, base: int) -> int:
    kind = region.kind
    if kind == RE_VAR:
        return region.value + base
    if kind == RE_STATIC:
        return STATIC_REGION
    if kind == RE_PARAM:
        return -3 - 2 * region.value
    return -4 - 2 * region.value if kind == RE_FN else WILDCARD_REGION


def get_named_region(number: int) -> Ty:
    if number >= BODY_REGION:
        return STATIC
    return mk_leaf(RE_PARAM, (-3 - number) // 2) if number & 1 else mk_leaf(RE_FN, (-4 - number) // 2)


def rebase_regions(ty: Ty, base: int) -> Ty:
    """Return `ty` with `base` added to its region variables, so that its base is 0."""
    if base == 0 or ty.flags & HAS_FREE_REGION == 0:
        return ty
    if ty.kind >= RE_ERASED:
        return mk_region_var(ty.value + base) if ty.kind == RE_VAR else ty
    return mk_ty(ty.kind, ty.item, tuple([rebase_regions(arg, base) for arg in ty.args]), ty.value)


def collect_region_numbers(ty: Ty, base: int, regions: list[int]) -> list[int]:
    if ty.flags & HAS_FREE_REGION:
        if ty.kind >= RE_ERASED:
            regions.append(get_region_number(ty, base))
        for arg in ty.args:
            collect_region_numbers(arg, base, regions)
    return regions

"""Substitution of the regions that a binder or a function declares."""

from __future__ import annotations

from rbuild.compiler.types.ty.kinds import (
    DEBRUIJN_STRIDE,
    ERASED,
    HAS_BOUND_REGION,
    HAS_FREE_REGION,
    PROJECTION,
    RE_BOUND,
    RE_ERASED,
    RE_FN,
    Ty,
    is_binder,
    mk_ty,
    shallow_resolve,
)


def replace_fn_regions(ty: Ty, regions: dict[int, Ty]) -> Ty:
    """Replace each RE_FN in `ty` with its entry in `regions`, and erase those that have no entry."""
    if ty.flags & HAS_FREE_REGION == 0:
        return ty
    if ty.kind == RE_FN:
        return regions.get(ty.value, ERASED)
    return mk_ty(ty.kind, ty.item, tuple([replace_fn_regions(arg, regions) for arg in ty.args]), ty.value)


def replace_bound_regions(binder: Ty, regions: dict[int, Ty]) -> Ty:
    """Replace each region that `binder` itself binds with its entry in `regions`, and erase those that have no entry."""
    if binder.flags & HAS_BOUND_REGION == 0:
        return binder
    args = tuple([_replace_bound_at_depth(arg, regions, 0) for arg in binder.args])
    return mk_ty(binder.kind, binder.item, args, binder.value)


def _replace_bound_at_depth(ty: Ty, regions: dict[int, Ty], depth: int) -> Ty:
    if ty.flags & HAS_BOUND_REGION == 0:
        return ty
    if ty.kind == RE_BOUND:
        return regions.get(ty.value % DEBRUIJN_STRIDE, ERASED) if ty.value // DEBRUIJN_STRIDE >= depth else ty
    inner_depth = depth + 1 if is_binder(ty) else depth
    return mk_ty(
        ty.kind, ty.item, tuple([_replace_bound_at_depth(arg, regions, inner_depth) for arg in ty.args]), ty.value
    )


def match_regions(pattern: Ty, actual: Ty, kind: int, region_map: dict[int, Ty]) -> None:
    """Record in `region_map` the region of `actual` at each position where `pattern` has a region of `kind` (RE_FN or
    RE_BOUND).
    """
    actual = shallow_resolve(actual)
    if pattern.kind == kind:
        if actual.kind >= RE_ERASED and pattern.value < DEBRUIJN_STRIDE:
            region_map.setdefault(pattern.value, actual)
    elif pattern.kind == actual.kind and len(pattern.args) == len(actual.args) and not is_binder(pattern):
        for index in range(len(pattern.args)):
            match_regions(pattern.args[index], actual.args[index], kind, region_map)


def collect_regions(ty: Ty, regions: list[Ty]) -> None:
    """Append to `regions` each region in `ty` that `ty` does not bind, without duplicates."""
    if ty.kind >= RE_ERASED:
        if ty not in regions:
            regions.append(ty)
        return
    start = len(regions)
    for arg in ty.args:
        collect_regions(arg, regions)
    if is_binder(ty):
        regions[start:] = [region for region in regions[start:] if region.kind != RE_BOUND]


def collect_bound_region_indices(types: tuple[Ty, ...], constrained_only: bool, depth: int = 0) -> set[int]:
    """Return the indices of the enclosing binder's regions that occur in `types`. With `constrained_only`, ignore those
    inside projections.
    """
    indices: set[int] = set()
    for ty in types:
        if ty.kind == RE_BOUND and ty.value // DEBRUIJN_STRIDE == depth:
            indices.add(ty.value % DEBRUIJN_STRIDE)
        elif ty.flags & HAS_BOUND_REGION and not (constrained_only and ty.kind == PROJECTION):
            indices |= collect_bound_region_indices(ty.args, constrained_only, depth + 1 if is_binder(ty) else depth)
    return indices


def have_same_bound_regions(pattern: Ty, actual: Ty, depth: int = 0) -> bool:
    """Return whether the canonical, unifiable types `pattern` and `actual` have the same bound regions, under `depth`
    binders.
    """
    if (pattern.flags | actual.flags) & HAS_BOUND_REGION == 0:
        return True
    if pattern.kind >= RE_ERASED:
        return pattern is actual
    if pattern.kind != actual.kind or len(pattern.args) != len(actual.args):  # a parameter cannot name a bound region
        return not any(
            collect_bound_region_indices((actual,), False, debruijn_index) for debruijn_index in range(depth)
        )
    inner_depth = depth + 1 if is_binder(pattern) else depth
    return all(
        have_same_bound_regions(component, actual.args[index], inner_depth)
        for index, component in enumerate(pattern.args)
    )


def shift_bound_region(region: Ty, binder_count: int) -> Ty:
    """Return `region` with its De Bruijn index shifted by `binder_count`."""
    if region.kind != RE_BOUND or binder_count == 0:
        return region
    return mk_ty(RE_BOUND, None, (), region.value + binder_count * DEBRUIJN_STRIDE)

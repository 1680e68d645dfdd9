"""Restoration of the regions that a signature binds.

Inference ignores them, but the borrow checker must know that a closure or a function pointer accepts references of any
lifetime.
"""

from __future__ import annotations

from rbuild.compiler.types.ty.kinds import (
    DYN,
    ERASED,
    HAS_BOUND_REGION,
    HAS_ERASED_REGION,
    HAS_FREE_REGION,
    HAS_PARAM,
    HAS_PROJECTION,
    RE_BOUND,
    RE_FN,
    REF,
    Ty,
    is_binder,
    mk_leaf,
    shallow_resolve,
    with_args,
)
from rbuild.compiler.types.ty.regions import shift_bound_region


def rebind_regions(signature: Ty, declared: tuple[Ty, ...], depth: int = 0) -> Ty:
    """Return `signature` with a bound region at each position where the types in `declared` have a bound region or an
    RE_FN.
    """
    return with_args(
        signature,
        tuple([_rebind_type(signature.args[index], declared[index], depth) for index in range(len(declared))]),
    )


def _rebind_type(ty: Ty, declared: Ty, depth: int) -> Ty:
    if declared.flags & (HAS_BOUND_REGION | HAS_FREE_REGION) == 0:
        return ty
    if declared.kind == RE_BOUND:
        return declared
    if declared.kind == RE_FN:
        return shift_bound_region(mk_leaf(RE_BOUND, declared.value), depth)
    ty = shallow_resolve(ty)
    if ty.kind != declared.kind or ty.item is not declared.item or len(ty.args) != len(declared.args):
        return ty
    if is_binder(declared) and declared.flags & (HAS_FREE_REGION | HAS_PARAM | HAS_PROJECTION) == 0:
        return declared
    return rebind_regions(ty, declared.args, depth + 1 if is_binder(declared) else depth)


def bind_elided_regions(declared: Ty, bound_regions: list[Ty]) -> Ty:
    """Replace each elided lifetime in the closure parameter type `declared` with a new bound region, and append those
    to `bound_regions`.
    """
    if declared is ERASED:
        bound_regions.append(mk_leaf(RE_BOUND, len(bound_regions)))
        return bound_regions[-1]
    if declared.flags & HAS_ERASED_REGION == 0 or is_binder(declared) or declared.kind == DYN:
        return declared
    args = tuple([bind_elided_regions(arg, bound_regions) for arg in declared.args])
    if declared.kind == REF and args[1].kind == DYN and args[1].args[0] is ERASED:
        args = (args[0], with_args(args[1], (args[0], *args[1].args[1:])))
    return with_args(declared, args)

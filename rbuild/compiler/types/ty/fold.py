"""Type folding: substitution, region erasure and resolution of inference variables."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.query.fingerprint import fingerprint_text
from rbuild.compiler.types.ty.kinds import (
    DEBRUIJN_STRIDE,
    DYN,
    DYN_SELF,
    ERASED,
    HAS_BOUND_REGION,
    HAS_DYN_SELF,
    HAS_FREE_REGION,
    HAS_PARAM,
    HAS_RE_PARAM,
    HAS_VAR,
    PARAM,
    RE_BOUND,
    RE_ERASED,
    RE_PARAM,
    Ty,
    is_binder,
    mk_leaf,
    mk_ty,
    shallow_resolve,
)

_NEEDS_SUBST: Final = HAS_PARAM | HAS_RE_PARAM


def subst(ty: Ty, args: tuple[Ty, ...]) -> Ty:
    """Replace the generic parameters in `ty` with `args`."""
    if ty.flags & _NEEDS_SUBST == 0:
        return ty
    kind = ty.kind
    if kind == PARAM or kind == RE_PARAM:
        return args[ty.value]
    return mk_ty(kind, ty.item, subst_all(ty.args, args), ty.value)


def subst_shifting(ty: Ty, args: tuple[Ty, ...]) -> Ty:
    """Like `subst`, but `args` may contain regions bound outside `ty`. Their De Bruijn indices are shifted under the
    binders of `ty`.
    """
    if (
        ty.flags & _NEEDS_SUBST == 0
        or len(ty.args) == 0
        or True not in [arg.flags & HAS_BOUND_REGION != 0 for arg in args]
    ):
        return subst(ty, args)
    if is_binder(ty):
        args = tuple([_shift_escaping_regions(arg, 0) for arg in args])
    return mk_ty(ty.kind, ty.item, tuple([subst_shifting(component, args) for component in ty.args]), ty.value)


def _shift_escaping_regions(ty: Ty, depth: int) -> Ty:
    if ty.flags & HAS_BOUND_REGION == 0:
        return ty
    if ty.kind == RE_BOUND:
        return mk_leaf(RE_BOUND, ty.value + DEBRUIJN_STRIDE) if ty.value // DEBRUIJN_STRIDE >= depth else ty
    inner_depth = depth + 1 if is_binder(ty) else depth
    return mk_ty(ty.kind, ty.item, tuple([_shift_escaping_regions(arg, inner_depth) for arg in ty.args]), ty.value)


def subst_all(types: tuple[Ty, ...], args: tuple[Ty, ...]) -> tuple[Ty, ...]:
    if len(types) == 1:
        return (subst(types[0], args),)
    if len(types) == 2:
        return (subst(types[0], args), subst(types[1], args))
    return tuple([subst(ty, args) for ty in types])


def resolve_vars(ty: Ty) -> Ty:
    """Replace each bound inference variable in `ty` with its value. The result is interned if no variable remains."""
    if ty.flags & HAS_VAR == 0:
        return ty
    ty = shallow_resolve(ty)
    if ty.flags & HAS_VAR == 0 or len(ty.args) == 0:
        return ty
    args = resolve_vars_in_all(ty.args)
    return ty if args is ty.args else mk_ty(ty.kind, ty.item, args, ty.value)


def resolve_vars_in_all(types: tuple[Ty, ...]) -> tuple[Ty, ...]:
    """Apply `resolve_vars` to each of `types`. Return the same tuple object if nothing changes."""
    resolved_types: list[Ty] | None = None
    for index in range(len(types)):
        ty = types[index]
        if ty.flags & HAS_VAR:
            resolved = resolve_vars(ty)
            if resolved is not ty:
                if resolved_types is None:
                    resolved_types = list(types)
                resolved_types[index] = resolved
    return types if resolved_types is None else tuple(resolved_types)


def erase_regions(ty: Ty) -> Ty:
    """Erase the free regions in `ty`."""
    if ty.flags & HAS_FREE_REGION == 0:
        return ty
    erased = ty.erased
    if erased is None:
        erased = ERASED if ty.kind >= RE_ERASED else mk_ty(ty.kind, ty.item, erase_regions_in_all(ty.args), ty.value)
        ty.erased = erased
    return erased


def erase_regions_in_all(types: tuple[Ty, ...]) -> tuple[Ty, ...]:
    return tuple([erase_regions(ty) for ty in types])


def erase_all_regions(ty: Ty) -> Ty:
    """Erase every region in `ty`, including bound regions."""
    if ty.flags & HAS_BOUND_REGION == 0:
        return erase_regions(ty)
    if ty.kind == RE_BOUND:
        return ERASED
    return mk_ty(ty.kind, ty.item, tuple([erase_all_regions(arg) for arg in ty.args]), ty.value)


def canonicalize_regions(ty: Ty) -> Ty:
    """Return the form of `ty` that keys layouts and instances. There is one such form per `TypeId`.

    Only regions bound inside `ty` are kept, and they are renumbered in order of appearance.
    """
    if ty.flags & HAS_BOUND_REGION == 0:
        return erase_regions(ty)
    canonical_ty = ty.canonical
    if canonical_ty is None:
        canonical_ty = _renumber_bound_regions(ty, [])
        if ty.flags & HAS_VAR == 0:
            ty.canonical = canonical_ty
    return canonical_ty


def _renumber_bound_regions(ty: Ty, binders: list[dict[int, int]]) -> Ty:
    if ty.flags & HAS_BOUND_REGION == 0:
        return erase_regions(ty)
    if ty.kind == RE_BOUND:
        debruijn_index = ty.value // DEBRUIJN_STRIDE
        if debruijn_index >= len(binders):
            return ERASED
        index_map = binders[-1 - debruijn_index]
        return mk_ty(
            RE_BOUND,
            None,
            (),
            debruijn_index * DEBRUIJN_STRIDE + index_map.setdefault(ty.value % DEBRUIJN_STRIDE, len(index_map)),
        )
    if is_binder(ty):
        binders = [*binders, {}]
    return mk_ty(ty.kind, ty.item, tuple([_renumber_bound_regions(arg, binders) for arg in ty.args]), ty.value)


def erase_binder_regions(binder: Ty) -> Ty:
    """Erase the regions that `binder` itself binds, so that its arguments can be used outside it."""
    if binder.flags & HAS_BOUND_REGION == 0:
        return binder
    return mk_ty(
        binder.kind, binder.item, tuple([_erase_escaping_regions(arg, 0) for arg in binder.args]), binder.value
    )


def _erase_escaping_regions(ty: Ty, depth: int) -> Ty:
    if ty.flags & HAS_BOUND_REGION == 0:
        return ty
    if ty.kind == RE_BOUND:
        return ERASED if ty.value // DEBRUIJN_STRIDE >= depth else ty
    inner_depth = depth + 1 if is_binder(ty) else depth
    return mk_ty(ty.kind, ty.item, tuple([_erase_escaping_regions(arg, inner_depth) for arg in ty.args]), ty.value)


def with_self_type(bound: Ty, self_ty: Ty) -> Ty:
    """Return the trait object's `bound` as a predicate on `self_ty`."""
    if bound.kind == DYN_SELF:
        return self_ty
    if bound.flags & HAS_DYN_SELF == 0 or bound.kind == DYN:
        return bound
    return mk_ty(bound.kind, bound.item, tuple([with_self_type(arg, self_ty) for arg in bound.args]), bound.value)


def contains_type(ty: Ty, needle: Ty) -> bool:
    ty = shallow_resolve(ty)
    if ty is needle:
        return True
    for arg in ty.args:
        if arg.flags & needle.flags == needle.flags and contains_type(arg, needle):
            return True
    return False


def get_stable_hash(ty: Ty) -> str:
    """Return a hash of the interned `ty` that is stable across processes."""
    if not ty.stable_hash:
        item = ty.item
        constructor = str(ty.value) if item is None else item.path
        ty.stable_hash = fingerprint_text(
            chr(65 + ty.kind) + constructor + ":" + "".join([get_stable_hash(arg) for arg in ty.args])
        )
    return ty.stable_hash

"""Built-in impls: `Sized`, `Copy`, auto traits, unsizing and the `Fn` traits."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import SYSROOT, WORKSPACE
from rbuild.compiler.model.defs import STRUCT, Def
from rbuild.compiler.model.providers import get_providers
from rbuild.compiler.query.engine import Query
from rbuild.compiler.resolve.api import find_member
from rbuild.compiler.types import lang_items
from rbuild.compiler.types.lower.adt_views import AdtView, get_nonscalar_field_types
from rbuild.compiler.types.lower.items import get_adt_def, get_fn_sig, is_auto_trait
from rbuild.compiler.types.ty.fold import (
    contains_type,
    erase_binder_regions,
    erase_regions,
    get_stable_hash,
    subst,
    with_self_type,
)
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    CLOSURE,
    CLOSURE_FN_ONCE,
    CONST,
    COROUTINE,
    DYN,
    FN_DEF,
    FN_PTR,
    HAS_PARAM,
    OPAQUE,
    PARAM,
    PROJECTION,
    PROJECTION_EQ,
    PTR,
    RE_BOUND,
    RE_FN,
    REF,
    SLICE,
    STR,
    TRAIT_REF,
    TUPLE,
    VAR,
    Ty,
    get_pointee,
    mk_tuple,
    mk_ty,
    shallow_resolve,
    with_args,
)
from rbuild.compiler.types.ty.regions import match_regions, replace_bound_regions, replace_fn_regions
from rbuild.compiler.types.ty.unify import unify

NO: Final = 0
MAYBE: Final = 1
YES: Final = 2
NOT_BUILT_IN: Final = 3

ROLE_ORDINARY: Final = 0
ROLE_AUTO: Final = 1
ROLE_SIZED: Final = 2
ROLE_COPY_OR_CLONE: Final = 3
ROLE_UNSIZE: Final = 4
ROLE_COERCE_UNSIZED: Final = 5
ROLE_TUPLE: Final = 6
ROLE_FN_PTR: Final = 7
ROLE_FUTURE: Final = 8
ROLE_CALL: Final = 9  # plus the closure kind
ROLE_ASYNC_CALL: Final = 12  # plus the closure kind

_ROLES: Final = {
    "Sized": (lang_items.SIZED, ROLE_SIZED),
    "Copy": (lang_items.COPY, ROLE_COPY_OR_CLONE),
    "Clone": (lang_items.CLONE, ROLE_COPY_OR_CLONE),
    "Unsize": (lang_items.UNSIZE, ROLE_UNSIZE),
    "CoerceUnsized": (lang_items.COERCE_UNSIZED, ROLE_COERCE_UNSIZED),
    "Tuple": (lang_items.TUPLE_TRAIT, ROLE_TUPLE),
    "FnPtr": (lang_items.FN_PTR_TRAIT, ROLE_FN_PTR),
    "Future": (lang_items.FUTURE, ROLE_FUTURE),
    "Fn": (lang_items.FN, ROLE_CALL),
    "FnMut": (lang_items.FN_MUT, ROLE_CALL + 1),
    "FnOnce": (lang_items.FN_ONCE, ROLE_CALL + 2),
    "AsyncFn": (lang_items.ASYNC_FN, ROLE_ASYNC_CALL),
    "AsyncFnMut": (lang_items.ASYNC_FN_MUT, ROLE_ASYNC_CALL + 1),
    "AsyncFnOnce": (lang_items.ASYNC_FN_ONCE, ROLE_ASYNC_CALL + 2),
}


@final
class _TraitRoleQuery(Query[Def, int]):
    def compute(self, key: Def) -> int:
        if key.crate.origin != SYSROOT:
            return ROLE_ORDINARY
        entry = _ROLES.get(key.name)
        if entry is not None and entry[0].item is key:
            return entry[1]
        return ROLE_AUTO if is_auto_trait(key) else ROLE_ORDINARY


_TRAIT_ROLE: Final = _TraitRoleQuery()


def get_trait_role(trait: Def) -> int:
    return _TRAIT_ROLE.get(trait) if trait.crate.origin == SYSROOT else ROLE_ORDINARY


def confirm_builtin_impl(role: int, trait: Def, args: tuple[Ty, ...], nested: list[Ty]) -> int:
    """Apply the built-in impl of `trait` for `args[0]`, which is not an unresolved variable, and append its conditions
    to `nested`.
    """
    ty = shallow_resolve(args[0])
    kind = ty.kind
    if role == ROLE_SIZED:
        return _confirm_sized(ty, trait, nested)
    if role == ROLE_COPY_OR_CLONE:
        if kind == TUPLE:
            _require_trait_for_each(trait, ty.args, nested)
        elif kind == CLOSURE:
            _require_trait_for_each(trait, ty.args[-1:], nested)
        elif kind != FN_DEF and kind != FN_PTR and kind < VAR:
            return NOT_BUILT_IN
        return YES
    if role >= ROLE_CALL:
        return _confirm_fn_trait(role, ty, args[1], nested)
    if role == ROLE_UNSIZE:
        return _confirm_unsize(ty, shallow_resolve(args[1]), nested)
    if role == ROLE_COERCE_UNSIZED:
        return _confirm_coerce_unsized(ty, shallow_resolve(args[1]), nested)
    required_kind = TUPLE if role == ROLE_TUPLE else FN_PTR if role == ROLE_FN_PTR else COROUTINE
    return YES if kind == required_kind else NOT_BUILT_IN


def _require_trait_for_each(trait: Def, types: tuple[Ty, ...], nested: list[Ty]) -> None:
    for ty in types:
        nested.append(mk_ty(TRAIT_REF, trait, (ty,)))


def is_trivially_sized(ty: Ty) -> bool:
    """Return whether the shallowly resolved `ty` is known to be sized without trait selection. This holds for most
    sized types.
    """
    kind = ty.kind
    if kind == ADT:
        return _get_unsized_tail(ty.owner) is None
    if kind == TUPLE:
        return len(ty.args) == 0 or is_trivially_sized(shallow_resolve(ty.args[-1]))
    return kind not in (STR, SLICE, DYN, PARAM, PROJECTION, OPAQUE, VAR)


def _confirm_sized(ty: Ty, trait: Def, nested: list[Ty]) -> int:
    if is_trivially_sized(ty):
        return YES
    if ty.kind == TUPLE:
        _require_trait_for_each(trait, ty.args[-1:], nested)
        return YES
    tail = _get_unsized_tail(ty.owner) if ty.kind == ADT else None
    if tail is None:
        return NOT_BUILT_IN
    nested.append(mk_ty(TRAIT_REF, trait, (subst(tail, ty.args),)))
    return YES


@final
class _UnsizedTailQuery(Query[Def, Ty | None]):
    """Computes the type of a struct's last field, or None if it is sized for all generic arguments."""

    def __init__(self) -> None:
        super().__init__()
        self.depth = 0  # views must not nest, since the inner one may be stale

    def compute(self, key: Def) -> Ty | None:
        self.depth += 1
        try:
            return self._find_tail(key)
        finally:
            self.depth -= 1

    def _find_tail(self, key: Def) -> Ty | None:
        definition = get_adt_def(key)
        if not definition.is_struct or not definition.variants[0].fields:
            return None
        last_field_ty = erase_regions(definition.variants[0].fields[-1].ty)
        if last_field_ty.kind == ADT:
            inner = self.get(last_field_ty.owner)
            if inner is None:
                return None
            return None if is_trivially_sized(subst(inner, last_field_ty.args)) else last_field_ty
        return None if is_trivially_sized(last_field_ty) else last_field_ty

    def recover_from_cycle(self, key: Def) -> Ty | None:
        return None


@final
class _UnsizedTailView(AdtView[Ty | None]):
    def compute_value(self, adt: Def, argument: str) -> Ty | None:
        return _UNSIZED_TAIL.get(adt)

    def serialize_value(self, value: Ty | None) -> str:
        return "" if value is None else get_stable_hash(value)


@final
class _NarrowUnsizedTailQuery(Query[Def, Ty | None]):
    def compute(self, key: Def) -> Ty | None:
        return _UNSIZED_TAIL_VIEW.get_value(key, "")

    def recover_from_cycle(self, key: Def) -> Ty | None:
        return None


def _get_unsized_tail(adt: Def) -> Ty | None:
    if adt.crate.origin != WORKSPACE or _UNSIZED_TAIL.depth > 0:
        return _UNSIZED_TAIL.get(adt)
    return _NARROW_UNSIZED_TAIL.get(adt) if adt.kind == STRUCT else None


_UNSIZED_TAIL: Final = _UnsizedTailQuery()
_UNSIZED_TAIL_VIEW: Final = _UnsizedTailView("unsized tail")
_NARROW_UNSIZED_TAIL: Final = _NarrowUnsizedTailQuery()


def confirm_auto_impl(trait: Def, ty: Ty, nested: list[Ty]) -> int:
    """Append to `nested` the goals that each constituent type of `ty` implements the auto `trait`. This applies when
    `ty` has no explicit impl.
    """
    kind = ty.kind
    if kind == ADT:
        if lang_items.PHANTOM_DATA.is_adt_of(ty):
            _require_trait_for_each(trait, ty.args, nested)
        for field_ty in get_nonscalar_field_types(ty.owner):
            nested.append(mk_ty(TRAIT_REF, trait, (subst(erase_regions(field_ty), ty.args),)))
    elif kind == REF or kind == PTR or kind == SLICE or kind == ARRAY:
        _require_trait_for_each(trait, (get_pointee(ty),), nested)
    elif kind == TUPLE:
        _require_trait_for_each(trait, ty.args, nested)
    elif kind == CLOSURE:
        _require_trait_for_each(trait, ty.args[-1:], nested)
    elif kind == COROUTINE:
        if trait is lang_items.UNPIN.item:
            return NO
        _require_trait_for_each(trait, ty.args[-1:], nested)
        for witness_ty in get_providers().get_coroutine_witness_types(ty, trait):
            nested.append(mk_ty(TRAIT_REF, trait, (subst(witness_ty, ty.args),)))
    elif kind == OPAQUE:
        hidden = get_providers().get_hidden_type(ty.owner)
        if hidden is not None:
            nested.append(mk_ty(TRAIT_REF, trait, (subst(hidden, ty.args),)))
    elif kind == DYN or kind == PARAM or kind == PROJECTION:
        return NO
    return YES


def get_callable_signature(ty: Ty, arguments: Ty, keeps_regions: bool) -> Ty | None:
    """Return the FN_PTR with which `ty` is called through the `Fn` traits, with its late-bound regions taken from
    `arguments`.
    """
    if ty.kind == FN_DEF:
        signature = get_fn_sig(ty.owner)
    elif ty.kind == FN_PTR or ty.kind == CLOSURE:
        signature = ty if ty.kind == FN_PTR else shallow_resolve(ty.args[-2])
    else:
        return None
    if signature.kind != FN_PTR or (signature.value != 0 and ty.kind != CLOSURE):
        return None
    if not keeps_regions:
        return subst(erase_regions(signature), ty.args) if ty.kind == FN_DEF else erase_binder_regions(signature)
    region_map: dict[int, Ty] = {}
    match_regions(mk_tuple(signature.args[:-1]), arguments, RE_FN if ty.kind == FN_DEF else RE_BOUND, region_map)
    if ty.kind == FN_DEF:
        return subst(replace_fn_regions(signature, region_map), ty.args)
    return replace_bound_regions(signature, region_map)


def leaks_bound_region(condition: Ty, impl_args: tuple[Ty, ...]) -> bool:
    """Return whether the impl's `condition`, such as `F: for<'a> Fn(&'a T)`, would give a closure's parameter of
    unknown type a region that `condition` binds. No inference variable can name such a region.
    """
    if condition.kind != TRAIT_REF or get_trait_role(condition.owner) < ROLE_CALL:
        return False
    callee = shallow_resolve(subst(condition.args[0], impl_args))
    signature = shallow_resolve(callee.args[-2]) if callee.kind == CLOSURE else callee
    if signature.kind != FN_PTR or condition.args[1].kind != TUPLE:
        return False
    declared, erased = condition.args[1].args, erase_binder_regions(condition).args[1].args
    for index in range(min(len(declared), len(signature.args) - 1)):
        if declared[index] is not erased[index] and shallow_resolve(signature.args[index]).kind == VAR:
            return True
    return False


def _confirm_fn_trait(role: int, ty: Ty, arguments: Ty, nested: list[Ty]) -> int:
    signature = get_callable_signature(ty, arguments, False)
    if signature is None:
        return NOT_BUILT_IN
    inputs = mk_tuple(signature.args[:-1])
    if ty.kind == FN_DEF:
        nested.append(mk_equality_goal(inputs, arguments))  # the signature is not normalized yet
    elif not unify(inputs, arguments):
        return NO
    required_kind = (role - ROLE_CALL) % 3
    if ty.kind == CLOSURE and required_kind != CLOSURE_FN_ONCE:
        closure_kind = shallow_resolve(ty.args[-3])
        if closure_kind.kind != CONST:
            return MAYBE
        if closure_kind.value > required_kind:
            return NO
        if role < ROLE_ASYNC_CALL and ty.owner.name == "async":
            # Its future borrows what the closure owns or mutates, which only the `AsyncFn` traits allow.
            captures = shallow_resolve(ty.args[-1])
            if captures.kind == VAR:
                return MAYBE
            for capture in captures.args:
                if shallow_resolve(capture).kind != REF or shallow_resolve(capture).value == 1:
                    return NO
    if role >= ROLE_ASYNC_CALL:
        nested.append(lang_items.FUTURE.make_trait_ref(signature.args[-1]))
    return YES


def mk_equality_goal(unnormalized: Ty, ty: Ty) -> Ty:
    """Return the goal that `unnormalized` normalizes to `ty`."""
    return mk_ty(PROJECTION_EQ, None, (unnormalized, ty))


def project_builtin(role: int, item: Def, args: tuple[Ty, ...], keeps_regions: bool) -> Ty | None:
    """Return the unnormalized value of the associated type `item` in a built-in impl, or None if there is no such impl."""
    ty = shallow_resolve(args[0])
    if role == ROLE_FUTURE:
        return ty.args[-2] if ty.kind == COROUTINE else None
    signature = get_callable_signature(ty, args[1], keeps_regions) if role >= ROLE_CALL else None
    if signature is None:
        return None
    if ty.kind != FN_DEF:
        unify(mk_tuple(signature.args[:-1]), args[1])
    if item.name == "CallOnceFuture" and ty.kind == CLOSURE and ty.owner.name == "async":
        return mk_ty(ADT, lang_items.CALL_ONCE_FUTURE.item, (ty, args[1], signature.args[-1]))
    if role < ROLE_ASYNC_CALL or item.name != "Output":
        return signature.args[-1]
    return mk_ty(PROJECTION, find_member(lang_items.FUTURE.item, "Output", True), signature.args[-1:])


def _confirm_coerce_unsized(source: Ty, target: Ty, nested: list[Ty]) -> int:
    if source.kind != REF and source.kind != PTR:
        return NOT_BUILT_IN
    if target.kind == VAR:
        return MAYBE
    if (target.kind != PTR and target.kind != source.kind) or target.value > source.value:
        return NO
    nested.append(mk_ty(TRAIT_REF, lang_items.UNSIZE.item, (get_pointee(source), get_pointee(target))))
    return YES


def _confirm_unsize(source: Ty, target: Ty, nested: list[Ty]) -> int:
    if target.kind == VAR:
        return MAYBE
    if target.kind == DYN:
        for bound in target.args[1:]:
            nested.append(erase_binder_regions(with_self_type(bound, source)))
        nested.append(lang_items.SIZED.make_trait_ref(source))
        return YES
    if source.kind == ARRAY and target.kind == SLICE:
        return YES if unify(source.args[0], target.args[0]) else NO
    if source.kind == ADT and target.item is source.item:
        return _confirm_struct_unsize(source, target, nested)
    return NOT_BUILT_IN


def _confirm_struct_unsize(source: Ty, target: Ty, nested: list[Ty]) -> int:
    tail = _UNSIZED_TAIL.get(source.owner)
    if tail is None or tail.flags & HAS_PARAM == 0:
        return NO
    prefix_field_types = [field.ty for field in get_adt_def(source.owner).variants[0].fields[:-1]]
    unsized_args: list[Ty] = []
    for index in range(len(source.args)):
        param = mk_ty(PARAM, None, (), index)
        only_in_tail = contains_type(tail, param) and not contains_type(mk_tuple(tuple(prefix_field_types)), param)
        unsized_args.append(target.args[index] if only_in_tail else source.args[index])
    if not unify(with_args(source, tuple(unsized_args)), target):
        return NO
    nested.append(mk_ty(TRAIT_REF, lang_items.UNSIZE.item, (subst(tail, source.args), subst(tail, target.args))))
    return YES

"""The contents of vtables."""

from __future__ import annotations

from rbuild.compiler.model.defs import Def
from rbuild.compiler.mono.dispatch import resolve_call, resolve_function_pointer
from rbuild.compiler.mono.instance import BY_VALUE_SHIM, VTABLE, Instance, intern_instance
from rbuild.compiler.mono.vtable_layout import get_vtable_slots, remove_auto_traits
from rbuild.compiler.resolve.api import get_attribute
from rbuild.compiler.types.lower.items import get_fn_sig, get_predicates
from rbuild.compiler.types.traits.param_env import MONO_ENV
from rbuild.compiler.types.traits.solver import monomorphize, predicate_holds
from rbuild.compiler.types.ty.kinds import ERASED, FN_DEF, PARAM, TRAIT_REF, TY_DYN_SELF, Ty, mk_dyn, mk_ty, with_args


def get_vtable_instance(ty: Ty, object_ty: Ty) -> Instance:
    return intern_instance(VTABLE, None, (ty, remove_auto_traits(object_ty)))


def get_vtable_entries(vtable: Instance) -> list[Instance | None]:
    """Return the entries of `vtable` after its header. A method's entry is None if its `where` clause does not hold."""
    ty = vtable.args[0]
    object_ty = vtable.args[1]
    entries: list[Instance | None] = []
    for slot in get_vtable_slots(object_ty):
        trait_args = slot.trait_ref.args[1:]
        method = slot.method
        if method is None:
            principal = with_args(slot.trait_ref, (TY_DYN_SELF, *trait_args))
            entries.append(get_vtable_instance(ty, mk_dyn(ERASED, principal, list(object_ty.args[2:]))))
        else:
            entries.append(_resolve_method_entry(method, (ty, *trait_args)))
    return entries


def _resolve_method_entry(method: Def, args: tuple[Ty, ...]) -> Instance | None:
    trait = method.parent
    assert trait is not None
    inherited = get_predicates(trait)
    for predicate in get_predicates(method):
        is_own = predicate.kind == TRAIT_REF and predicate.item is not trait and predicate not in inherited
        if is_own and not predicate_holds(MONO_ENV, monomorphize(predicate, args)):
            return None
    if get_fn_sig(method).args[0].kind == PARAM:
        return intern_instance(BY_VALUE_SHIM, method, args)
    callee = mk_ty(FN_DEF, method, args)
    # A caller passes its location only if the trait's method is `#[track_caller]`.
    return resolve_function_pointer(callee) if get_attribute(method, "track_caller") is None else resolve_call(callee)

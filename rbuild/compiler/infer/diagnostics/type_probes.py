"""Speculative checks of whether a suggested expression would have a type. None leaves a variable bound."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.infer import lang_items
from rbuild.compiler.infer.context import InferenceContext
from rbuild.compiler.infer.expr.autoderef import deref_once
from rbuild.compiler.infer.instantiate import expect_parent, get_erased_signature, get_type_scheme
from rbuild.compiler.infer.method.probe import get_adjusted_receiver_type, probe_method
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import TRAIT
from rbuild.compiler.resolve.api import get_traits_in_scope
from rbuild.compiler.types.lang_items import FUTURE, UNSIZE
from rbuild.compiler.types.traits.builtin import NO, YES
from rbuild.compiler.types.traits.select import SolverOverflowError
from rbuild.compiler.types.ty.fold import erase_binder_regions, resolve_vars, subst
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    DYN,
    PROJECTION,
    PTR,
    REF,
    SLICE,
    TRAIT_REF,
    VAR,
    Ty,
    get_pointee,
    mk_ty,
)
from rbuild.compiler.types.ty.unify import can_unify, rollback_to, take_snapshot, unify

_MAX_SUGGESTED_DEREFS: Final = 4


def is_sysroot_adt(ty: Ty, name: str) -> bool:
    return ty.kind == ADT and ty.owner.name == name and ty.owner.crate.origin == SYSROOT


def is_option_or_result(ty: Ty) -> bool:
    return is_sysroot_adt(ty, "Option") or is_sysroot_adt(ty, "Result")


def list_deref_steps(cx: InferenceContext, ty: Ty) -> list[Ty]:
    """Return the types that `ty` dereferences to, nearest first."""
    snapshot_index = take_snapshot()
    steps: list[Ty] = []
    step = deref_once(cx.env, ty)
    while step is not None and len(steps) < _MAX_SUGGESTED_DEREFS:
        steps.append(resolve_vars(step))
        step = deref_once(cx.env, steps[-1])
    rollback_to(snapshot_index)
    return steps


def can_coerce(cx: InferenceContext, source: Ty, target: Ty) -> bool:
    source, target = resolve_vars(source), resolve_vars(target)
    if can_unify(source, target):
        return True
    if source.kind != REF or target.kind not in (REF, PTR) or target.value > source.value:
        return False
    source_pointee, target_pointee = get_pointee(source), get_pointee(target)
    if target_pointee.kind == DYN or (target_pointee.kind == SLICE and source_pointee.kind == ARRAY):
        if cx.solver.evaluate_predicate(mk_ty(TRAIT_REF, UNSIZE.item, (source_pointee, target_pointee))) == YES:
            return True
    steps = list_deref_steps(cx, source) if target.kind == REF else [source_pointee]
    return any(can_unify(step, target_pointee) for step in steps)


def find_future_output(cx: InferenceContext, ty: Ty) -> Ty | None:
    """Return the type of `.await` on a value of `ty`, or None if it is not a future."""
    if ty.kind >= VAR or not cx.may_hold(FUTURE.make_trait_ref(ty)):
        return None
    snapshot_index = take_snapshot()
    goals: list[Ty] = []
    output = cx.env.normalize(mk_ty(PROJECTION, lang_items.FUTURE_OUTPUT.item, (ty,)), goals)
    is_valid = _solve_goals(cx, goals)
    output = resolve_vars(output)
    rollback_to(snapshot_index)
    return output if is_valid else None


def find_method_output(cx: InferenceContext, receiver: Ty, name: str, expected: Ty | None = None) -> Ty | None:
    """Return the type of `receiver.name()`, or None if that call is invalid or its type cannot be `expected`."""
    snapshot_index = take_snapshot()
    try:
        traits = tuple(get_traits_in_scope(cx.scope, name))
        probe_result = probe_method(cx.env, receiver, name, traits, cx.body.edition, cx.scope)
        method = probe_result.item
        if method is None or len(get_erased_signature(method).args) != 2:
            return None
        type_scheme = get_type_scheme(method)
        args = type_scheme.make_fresh_args(0, type_scheme.count)
        self_ty, output = subst(get_erased_signature(method), args).args
        goals = [erase_binder_regions(subst(bound, args)) for bound in type_scheme.bounds]
        if expect_parent(method).kind == TRAIT:
            goals.append(mk_ty(TRAIT_REF, method.parent, args[: type_scheme.parent_count]))
        if not unify(cx.env.normalize(self_ty, goals), get_adjusted_receiver_type(probe_result)):
            return None
        output = cx.env.normalize(resolve_vars(output), goals)
        if expected is not None and not unify(output, expected):
            return None
        return resolve_vars(output) if _solve_goals(cx, goals) else None
    finally:
        rollback_to(snapshot_index)


def _solve_goals(cx: InferenceContext, goals: list[Ty]) -> bool:
    try:
        return cx.env.solve_goals(goals) != NO
    except SolverOverflowError:
        return False


def can_propagate(cx: InferenceContext, ty: Ty) -> bool:
    """Return whether `?` on the `Option` or `Result` `ty` is valid in the current function or closure."""
    coercion = cx.return_coercion
    if coercion is None or coercion.merged_ty is None:
        return False
    return_ty = resolve_vars(coercion.merged_ty)
    if return_ty.kind != ADT or return_ty.item is not ty.item:
        return False
    return len(ty.args) == 1 or can_convert(cx, ty.args[1], return_ty.args[1])


def can_convert(cx: InferenceContext, source: Ty, target: Ty) -> bool:
    """Return whether `target` may implement `From<source>`."""
    return cx.may_hold(mk_ty(TRAIT_REF, lang_items.FROM.item, (target, source)))

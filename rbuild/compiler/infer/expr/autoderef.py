"""Autoderef, and the conversion of a place's overloaded dereferences to mutable ones once it is known to be mutated."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.infer.context import InferenceContext
from rbuild.compiler.infer.lang_items import (
    DEREF_METHOD,
    DEREF_MUT_METHOD,
    DEREF_MUT_TRAIT,
    DEREF_TARGET,
    DEREF_TRAIT,
    INDEX_MUT_METHOD,
    INDEX_MUT_TRAIT,
)
from rbuild.compiler.infer.results import BORROW, DEREF, OVERLOADED_DEREF, UNSIZE, Adjustment
from rbuild.compiler.model.defs import UNION, Def, get_root_def
from rbuild.compiler.resolve.api import get_attribute
from rbuild.compiler.syntax import ast
from rbuild.compiler.syntax.ast import Expr, FieldAccess, Index, Unary
from rbuild.compiler.types.lang_items import BOX, MANUALLY_DROP
from rbuild.compiler.types.traits.builtin import NO, YES
from rbuild.compiler.types.traits.impls import get_candidate_impls
from rbuild.compiler.types.traits.param_env import ParamEnv
from rbuild.compiler.types.ty.fold import resolve_vars
from rbuild.compiler.types.ty.kinds import (
    ADT,
    DYN,
    FN_DEF,
    HAS_VAR,
    OPAQUE,
    PARAM,
    PROJECTION,
    REF,
    TRAIT_REF,
    TY_ERROR,
    Ty,
    mk_ref,
    mk_ty,
    shallow_resolve,
)
from rbuild.compiler.types.ty.unify import rollback_to, take_snapshot, unify

MAX_DEREFS: Final = 128


def is_builtin_pointer(ty: Ty) -> bool:
    return ty.kind == REF or (ty.kind == ADT and ty.owner.name == "Box" and ty.item is BOX.item)


def deref_once(env: ParamEnv, ty: Ty) -> Ty | None:
    """Return the type that the shallowly resolved `ty` implicitly dereferences to, or None."""
    kind = ty.kind
    if kind == REF:
        return shallow_resolve(ty.args[1])
    if kind != ADT and kind != PARAM and kind != PROJECTION and kind != OPAQUE and kind != DYN:
        return None
    if is_builtin_pointer(ty):
        return shallow_resolve(ty.args[0])
    if kind == ADT and len(get_candidate_impls(DEREF_TRAIT.item, (ty,), env.visible_crates)) == 0:
        return None
    ty = resolve_vars(ty)
    if ty.flags & HAS_VAR == 0:
        if env.evaluate_goal(DEREF_TRAIT.make_trait_ref(ty)) != YES:
            return None
        return env.normalize_ground(mk_ty(PROJECTION, DEREF_TARGET.item, (ty,)))
    snapshot_index = take_snapshot()
    nested = [DEREF_TRAIT.make_trait_ref(ty)]
    target = env.project_type(DEREF_TARGET.item, (ty,), nested)
    if target is None or env.solve_goals(nested) == NO:
        rollback_to(snapshot_index)
        return None
    return shallow_resolve(target)


def push_autoderef_step(cx: InferenceContext, steps: list[Ty], span: int) -> bool:
    """Append the type that the last of `steps` dereferences to, and return whether there is one."""
    target = deref_once(cx.env, steps[-1])
    if target is None and steps[-1].flags & HAS_VAR:
        target = deref_once(cx.env, cx.resolve_with_obligations(steps[-1]))  # its arguments may choose among impls
    if target is None:
        return False
    if exceeds_deref_limit(len(steps), cx.item):
        report_autoderef_limit(cx, steps[0], span)
        target = TY_ERROR
    steps.append(cx.try_structurally_resolve(target))
    return True


def report_autoderef_limit(cx: InferenceContext, ty: Ty, span: int) -> None:
    message = f"reached the recursion limit while auto-dereferencing `{cx.format_type(ty)}`"
    cx.report_error("E0055", message, span, "deref recursion limit reached")


def build_deref_adjustments(cx: InferenceContext, steps: list[Ty], count: int, span: int) -> list[Adjustment]:
    """Return the adjustments that dereference `steps[0]` to `steps[count]`."""
    if count > 1 and count > get_recursion_limit(cx.item):
        report_autoderef_limit(cx, steps[0], span)
    adjustments: list[Adjustment] = []
    for index in range(count):
        source = steps[index]
        if is_builtin_pointer(source):
            adjustments.append(Adjustment(DEREF, steps[index + 1]))
        else:
            if source.flags & HAS_VAR:
                cx.register_predicate(DEREF_TRAIT.make_trait_ref(source), span)
                if steps[index + 1].flags & HAS_VAR:  # `deref_once` drops the goals that determine these variables
                    unify(cx.normalize_projection(DEREF_TARGET.item, (source,), span), steps[index + 1])
            method = mk_ty(FN_DEF, DEREF_METHOD.item, (source,))
            adjustments.append(Adjustment(OVERLOADED_DEREF, steps[index + 1], False, method))
    return adjustments


def exceeds_deref_limit(step_count: int, item: Def | None) -> bool:
    """Return whether autoderef in `item` must stop. The crate's limit is read only beyond the default."""
    return step_count > MAX_DEREFS and (item is None or step_count > get_recursion_limit(item))


def get_recursion_limit(item: Def) -> int:
    limit = get_attribute(get_root_def(item.crate), "recursion_limit")
    return int(limit.value) if limit is not None and limit.value.isdecimal() else MAX_DEREFS


def convert_place_to_mutable(cx: InferenceContext, place: Expr) -> None:
    """Use `DerefMut` and `IndexMut` in the projections of `place`. The borrow checker reports any that is not
    implemented.
    """
    while True:
        adjustments = cx.results.adjustments[place.id]
        if adjustments is not None:
            for index in range(len(adjustments) - 1, -1, -1):
                adjustment = adjustments[index]
                method = adjustment.method
                if (
                    method is not None
                    and not adjustment.mutable
                    and cx.may_hold(DEREF_MUT_TRAIT.make_trait_ref(method.args[0]))
                ):
                    cx.register_predicate(DEREF_MUT_TRAIT.make_trait_ref(method.args[0]), place.span)
                    adjustment.method = mk_ty(FN_DEF, DEREF_MUT_METHOD.item, method.args)
                    adjustment.mutable = True
                    if index == 0 and _is_manually_dropped_union_field(cx, place):
                        message = "not automatically applying `DerefMut` on `ManuallyDrop` union field"
                        cx.report_error("", message, place.span).add_help(
                            "writing to it drops the old value; add a `*` for that"
                        )
                elif adjustment.kind == DEREF:
                    source_ty = cx.results.types[place.id] if index == 0 else adjustments[index - 1].target
                    if _is_dereferenced_by_copy(source_ty):
                        return
        if isinstance(place, FieldAccess):
            place = place.operand
        elif isinstance(place, Index):
            if not _convert_operator_to_mutable(cx, place, place.operand, True):
                return
            place = place.operand
        elif isinstance(place, Unary) and place.op == ast.DEREF:
            if cx.results.targets[place.id] is None and _is_dereferenced_by_copy(cx.results.types[place.operand.id]):
                return
            if not _convert_operator_to_mutable(cx, place, place.operand, False):
                return
            place = place.operand
        else:
            return


def _is_manually_dropped_union_field(cx: InferenceContext, place: Expr) -> bool:
    if not isinstance(place, FieldAccess) or not MANUALLY_DROP.is_adt_of(shallow_resolve(cx.results.types[place.id])):
        return False
    base = shallow_resolve(cx.results.types[place.operand.id])
    return base.kind == ADT and base.owner.kind == UNION


def _is_dereferenced_by_copy(pointer: Ty) -> bool:
    """Return whether `pointer` is a raw pointer or a shared reference, which is only read to reach its pointee."""
    pointer = shallow_resolve(pointer)
    return pointer.kind != ADT and (pointer.kind != REF or pointer.value == 0)


def _convert_operator_to_mutable(cx: InferenceContext, place: Expr, base: Expr, is_index: bool) -> bool:
    method = cx.results.targets[place.id]
    if method is None:
        return True
    predicate = mk_ty(TRAIT_REF, INDEX_MUT_TRAIT.item if is_index else DEREF_MUT_TRAIT.item, method.args)
    if not cx.may_hold(predicate):
        return False
    cx.register_predicate(predicate, place.span)
    cx.results.targets[place.id] = mk_ty(
        FN_DEF, INDEX_MUT_METHOD.item if is_index else DEREF_MUT_METHOD.item, method.args
    )
    adjustments = cx.results.adjustments[base.id]
    if adjustments is not None:
        for adjustment in adjustments:
            if adjustment.kind == BORROW or adjustment.kind == UNSIZE:
                adjustment.mutable = True
                adjustment.target = mk_ref(adjustment.target.args[1], True)
    return True

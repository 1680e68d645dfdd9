"""Coercions, and the common type of several branches."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.infer.closure.binders import rebind_regions
from rbuild.compiler.infer.context import CoerceMany, InferenceContext
from rbuild.compiler.infer.expr.autoderef import build_deref_adjustments, convert_place_to_mutable, push_autoderef_step
from rbuild.compiler.infer.instantiate import instantiate_signature
from rbuild.compiler.infer.opaques import reveal_defined_opaques
from rbuild.compiler.infer.results import (
    BORROW,
    CLOSURE_TO_POINTER,
    DEREF,
    NEVER_TO_ANY,
    OPAQUE_CAST,
    RAW_BORROW,
    REIFY,
    RETYPE,
    UNSIZE,
    Adjustment,
)
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import FN, Def
from rbuild.compiler.query.engine import Query
from rbuild.compiler.resolve.api import get_attribute
from rbuild.compiler.syntax.ast import Block, Expr
from rbuild.compiler.types import lang_items
from rbuild.compiler.types.lower.items import get_fn_sig, get_generics
from rbuild.compiler.types.traits.builtin import YES, is_trivially_sized
from rbuild.compiler.types.traits.impls import get_candidate_impls, get_impl_conditions
from rbuild.compiler.types.ty.fold import erase_binder_regions, resolve_vars
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    CLOSURE,
    DYN,
    ERROR,
    FN_DEF,
    FN_PTR,
    FN_UNSAFE,
    HAS_OPAQUE,
    NEVER,
    OPAQUE,
    PARAM,
    PTR,
    REF,
    SLICE,
    TRAIT_REF,
    TY_ERROR,
    TY_NEVER,
    TY_UNIT,
    VAR,
    Ty,
    get_pointee,
    mk_ptr,
    mk_ref,
    mk_ty,
    new_infer_var,
    shallow_resolve,
    with_args,
)
from rbuild.compiler.types.ty.unify import can_unify, rollback_to, take_snapshot, unify

_NO_ADJUSTMENTS: Final[list[Adjustment]] = []


def check_coercible_to(cx: InferenceContext, expr: Expr, target: Ty) -> None:
    coerce_expr(cx, expr, cx.check_expr(expr, target), target)


def check_value_expr(cx: InferenceContext, expr: Expr, expected: Ty | None) -> Ty:
    """Check `expr` where no type is required. A `!` result is coerced to a new variable, so that it can become any
    type.
    """
    ty = cx.check_expr(expr, expected)
    if ty is not TY_NEVER:
        return ty
    variable = new_infer_var()
    coerce_expr(cx, expr, ty, variable)
    return variable


def coerce_expr(cx: InferenceContext, expr: Expr, source: Ty, target: Ty, allows_two_phase: bool = False) -> None:
    if not try_coerce(cx, expr, source, target, allows_two_phase):
        cx.report_mismatch(target, source, get_value_span(expr))


def get_value_span(expr: Expr) -> int:
    while isinstance(expr, Block) and expr.tail is not None:
        expr = expr.tail
    return expr.span


def try_coerce(cx: InferenceContext, expr: Expr, source: Ty, target: Ty, allows_two_phase: bool = False) -> bool:
    if source is target and (source.kind != REF or (source.value == 0 and cx.closure_depth == 0)):
        return True
    adjustments = _compute_coercion(cx, source, target, expr.span)
    if adjustments is None:
        return False
    if len(adjustments) > 0:
        cx.apply_adjustments(expr, adjustments)
        for adjustment in adjustments:
            if adjustment.mutable:
                adjustment.is_two_phase = allows_two_phase and adjustment.kind == BORROW
                convert_place_to_mutable(cx, expr)
    return True


def _compute_coercion(cx: InferenceContext, source: Ty, target: Ty, span: int) -> list[Adjustment] | None:
    source = cx.try_structurally_resolve(source)
    target = cx.try_structurally_resolve(target)
    if source.kind == NEVER:
        if target.kind == VAR:
            cx.diverging_vars.append(target)
        return _NO_ADJUSTMENTS if target.kind == NEVER else [Adjustment(NEVER_TO_ANY, target)]
    if len(cx.hidden_type_vars) == 0 or (resolve_vars(source).flags | resolve_vars(target).flags) & HAS_OPAQUE == 0:
        return _coerce_by_kind(cx, source, target, span)
    adjustments = (
        None if _would_define_recursive_opaque(cx, source, target) else _coerce_by_kind(cx, source, target, span)
    )
    if adjustments is None and unify(reveal_defined_opaques(cx, source), reveal_defined_opaques(cx, target)):
        return [Adjustment(OPAQUE_CAST, target)]
    return adjustments


def _coerce_by_kind(cx: InferenceContext, source: Ty, target: Ty, span: int) -> list[Adjustment] | None:
    kind = source.kind
    target_kind = target.kind
    if target_kind == REF or target_kind == PTR:
        if kind == REF or (kind == PTR and target_kind == PTR):
            return _coerce_pointer(cx, source, target, span)
    elif target_kind == ADT:
        if source.item is target.item and _try_unsize_smart_pointer(cx, source, target, span):
            return [Adjustment(UNSIZE, target)]
    elif target_kind == FN_PTR and (kind in (FN_DEF, CLOSURE, FN_PTR)):
        return _coerce_to_fn_pointer(cx, source, target, span)
    return _NO_ADJUSTMENTS if unify(source, target) else None


def _would_define_recursive_opaque(cx: InferenceContext, source: Ty, target: Ty) -> bool:
    """Return whether unifying `source` and `target` would make an opaque type of this body its own hidden type."""
    snapshot_index = take_snapshot()
    is_circular = False
    if unify(source, target):
        for item, variable in cx.hidden_type_vars.items():
            is_circular = is_circular or (
                shallow_resolve(variable).kind == OPAQUE and shallow_resolve(variable).item is item
            )
    rollback_to(snapshot_index)
    return is_circular


def _coerce_pointer(cx: InferenceContext, source: Ty, target: Ty, span: int) -> list[Adjustment] | None:
    if target.value > source.value:
        return None
    mutable = target.value == 1
    source_pointee = cx.try_structurally_resolve(get_pointee(source))
    target_pointee = cx.try_structurally_resolve(get_pointee(target))
    if _try_unsize(cx, source_pointee, target_pointee, span, mutable):
        if source.kind == PTR:
            unsize = Adjustment(UNSIZE, target)
            return [unsize] if source.value == target.value else [Adjustment(RETYPE, mk_ptr(source_pointee)), unsize]
        return [
            Adjustment(DEREF, source_pointee),
            _make_borrow_adjustment(source_pointee, target),
            Adjustment(UNSIZE, target),
        ]
    if target.kind == PTR:
        if not unify(source_pointee, target_pointee):
            return None
        if source.kind == REF:
            return [Adjustment(DEREF, source_pointee), Adjustment(RAW_BORROW, target, mutable)]
        return _NO_ADJUSTMENTS if source.value == target.value else [Adjustment(RETYPE, target)]
    if unify(source_pointee, target_pointee):
        if source.value == 0 and cx.closure_depth == 0:  # in a closure, even a shared reborrow changes what is captured
            return _NO_ADJUSTMENTS
        return [Adjustment(DEREF, source_pointee), Adjustment(BORROW, target, mutable)]
    steps = [source, source_pointee]
    while push_autoderef_step(cx, steps, span):
        if unify(steps[-1], target_pointee):
            adjustments = build_deref_adjustments(cx, steps, len(steps) - 1, span)
            adjustments.append(Adjustment(BORROW, target, mutable))
            return adjustments
    return None


def _make_borrow_adjustment(pointee_ty: Ty, pointer_ty: Ty) -> Adjustment:
    mutable = pointer_ty.value == 1
    if pointer_ty.kind == PTR:
        return Adjustment(RAW_BORROW, mk_ptr(pointee_ty, mutable), mutable)
    return Adjustment(BORROW, mk_ref(pointee_ty, mutable), mutable)


def _try_unsize(cx: InferenceContext, source_pointee: Ty, target_pointee: Ty, span: int, is_invariant: bool) -> bool:
    """Return whether a pointer to `source_pointee` unsizes to one to `target_pointee`. If so, register the required
    obligations.
    """
    kind = target_pointee.kind
    if kind == SLICE and source_pointee.kind == ARRAY:
        return unify(source_pointee.args[0], target_pointee.args[0])
    if (
        kind != DYN
        and source_pointee.kind != PARAM
        and (kind != ADT or source_pointee.item is not target_pointee.item or is_trivially_sized(target_pointee))
    ):
        return False
    goal = mk_ty(TRAIT_REF, lang_items.UNSIZE.item, (source_pointee, target_pointee))
    if kind == DYN and source_pointee.kind != DYN:
        if source_pointee.kind == ERROR or (source_pointee.kind == VAR and not cx.must_be_sized(source_pointee)):
            return False
    elif kind == DYN and can_unify(source_pointee, target_pointee):
        return is_invariant and unify(source_pointee, target_pointee)  # only to shorten the object's lifetime bound
    elif source_pointee is target_pointee or kind == VAR:
        return False
    elif kind == ADT:
        if can_unify(source_pointee, target_pointee) or not cx.may_hold(goal):
            return False
    elif cx.solver.evaluate_predicate(goal) != YES:
        return False
    cx.register_predicate(goal, span)
    cx.solver.solve_pending()
    return True


@final
class _CoercedParameterQuery(Query[Def, tuple[int, bool]]):
    """Computes the index of the struct's argument that its `CoerceUnsized` impl changes, or -1, and whether that
    argument is itself a pointer.
    """

    def compute(self, key: Def) -> tuple[int, bool]:
        ty = mk_ty(ADT, key, get_generics(key).identity_args)
        for impl in get_candidate_impls(lang_items.COERCE_UNSIZED.item, (ty, ty), 0):
            source, target = impl.trait_ref.args
            for index in range(len(source.args) if source.item is key else 0):
                if source.args[index].kind == PARAM and source.args[index] is not target.args[index]:
                    traits = [condition.item for condition in get_impl_conditions(impl.item)]
                    return index, lang_items.UNSIZE.item not in traits
        return -1, False


_COERCED_PARAMETER: Final = _CoercedParameterQuery()


def _try_unsize_smart_pointer(cx: InferenceContext, source: Ty, target: Ty, span: int) -> bool:
    if len(source.args) == 0 or source.owner.crate.origin != SYSROOT:
        return False
    index, holds_pointer = _COERCED_PARAMETER.get(source.owner)
    if index < 0:
        return False
    source_pointee = cx.try_structurally_resolve(source.args[index])
    target_pointee = shallow_resolve(target.args[index])
    if not holds_pointer:
        unsizes = _try_unsize(cx, source_pointee, target_pointee, span, False)
    elif source_pointee.kind == ADT:
        unsizes = source_pointee.item is target_pointee.item and _try_unsize_smart_pointer(
            cx, source_pointee, target_pointee, span
        )
    elif (
        (source_pointee.kind == REF or source_pointee.kind == PTR)
        and source_pointee.kind == target_pointee.kind
        and source_pointee.value >= target_pointee.value
    ):
        unsizes = _try_unsize(
            cx, shallow_resolve(get_pointee(source_pointee)), shallow_resolve(get_pointee(target_pointee)), span, False
        )
    else:
        return False
    return unsizes and unify(
        with_args(source, (*source.args[:index], target_pointee, *source.args[index + 1 :])), target
    )


def _get_fn_pointer_type(cx: InferenceContext, callable_ty: Ty, span: int) -> Ty:
    if callable_ty.kind == FN_DEF:
        item = callable_ty.owner
        signature = rebind_regions(instantiate_signature(cx, callable_ty, span), get_fn_sig(item).args)
        if item.kind == FN and item.crate.origin != SYSROOT and get_attribute(item, "target_feature") is not None:
            return (
                signature
                if get_attribute(cx.item, "target_feature") is not None
                else _make_unsafe_fn_pointer(signature)
            )
        return signature
    return shallow_resolve(callable_ty.args[-2]) if callable_ty.kind == CLOSURE else callable_ty


def _make_unsafe_fn_pointer(signature: Ty) -> Ty:
    return mk_ty(FN_PTR, None, signature.args, signature.value | FN_UNSAFE)


def _coerce_to_fn_pointer(cx: InferenceContext, source: Ty, target: Ty, span: int) -> list[Adjustment] | None:
    if source.kind == CLOSURE and source.owner in cx.capturing_closures:
        return None
    signature = _get_fn_pointer_type(cx, source, span)
    if not unify(
        erase_binder_regions(_make_unsafe_fn_pointer(signature) if target.value & FN_UNSAFE else signature),
        erase_binder_regions(target),
    ):
        return None
    if source.kind == FN_PTR:
        return _NO_ADJUSTMENTS if source.value == target.value else [Adjustment(RETYPE, target)]
    return [Adjustment(REIFY if source.kind == FN_DEF else CLOSURE_TO_POINTER, target)]


def coerce_branch(
    cx: InferenceContext, coerce_many: CoerceMany, expr: Expr, ty: Ty, message: str = "mismatched types"
) -> None:
    """Add the branch `expr` of type `ty`. If only the previous branches coerce to `ty`, and not the reverse, they are
    adjusted instead.
    """
    merged_ty = coerce_many.merged_ty
    is_first = not coerce_many.has_branches
    coerce_many.has_branches = True
    if merged_ty is None:
        if ty is not TY_NEVER:
            coerce_many.merged_ty = ty
            coerce_many.exprs.append(expr)
            return
        merged_ty = new_infer_var()
        coerce_many.merged_ty = merged_ty
    if try_coerce(cx, expr, ty, merged_ty) or (
        not is_first
        and _try_coerce_previous_branches(cx, coerce_many, shallow_resolve(merged_ty), expr, shallow_resolve(ty))
    ):
        coerce_many.exprs.append(expr)
        return
    cx.report_mismatch(merged_ty, ty, get_value_span(expr), message, _get_expectation_span(coerce_many))
    if not coerce_many.has_expected_type:
        coerce_many.merged_ty = TY_ERROR


def _get_expectation_span(coerce_many: CoerceMany) -> int:
    return (
        coerce_many.expectation_span
        if coerce_many.has_expected_type or len(coerce_many.exprs) == 0
        else get_value_span(coerce_many.exprs[0])
    )


def _try_coerce_previous_branches(
    cx: InferenceContext, coerce_many: CoerceMany, merged_ty: Ty, expr: Expr, ty: Ty
) -> bool:
    if coerce_many.has_expected_type:
        return False
    common_ty = ty
    if (merged_ty.kind == FN_DEF or merged_ty.kind == CLOSURE) and (ty.kind == FN_DEF or ty.kind == CLOSURE):
        common_ty = _get_fn_pointer_type(cx, ty, expr.span)
        if _get_fn_pointer_type(cx, merged_ty, expr.span).value & FN_UNSAFE:
            common_ty = _make_unsafe_fn_pointer(common_ty)
    if _compute_coercion(cx, merged_ty, common_ty, expr.span) is None or not try_coerce(cx, expr, ty, common_ty):
        return False
    for previous_expr in coerce_many.exprs:
        try_coerce(cx, previous_expr, merged_ty, common_ty)
    coerce_many.merged_ty = common_ty
    return True


def coerce_unit_branch(coerce_many: CoerceMany) -> bool:
    """Add a branch without an expression, and return whether `()` unifies with the merged type."""
    coerce_many.has_branches = True
    merged_ty = coerce_many.merged_ty
    if merged_ty is None:
        coerce_many.merged_ty = TY_UNIT
    return merged_ty is None or unify(merged_ty, TY_UNIT)


def get_merged_type(coerce_many: CoerceMany) -> Ty:
    merged_ty = coerce_many.merged_ty
    return shallow_resolve(merged_ty) if coerce_many.has_branches and merged_ty is not None else TY_NEVER

"""The signatures of closures and async blocks, deduced from the bounds that they are expected to satisfy."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.infer import lang_items
from rbuild.compiler.infer.annotations import lower_type_annotation
from rbuild.compiler.infer.closure.binders import bind_elided_regions, rebind_regions
from rbuild.compiler.infer.context import InferenceContext, get_expected_or_hinted_type
from rbuild.compiler.infer.expr.control_flow import check_returning_body
from rbuild.compiler.infer.expr.patterns import check_pattern
from rbuild.compiler.infer.instantiate import expect_parent
from rbuild.compiler.infer.results import ClosureInfo
from rbuild.compiler.syntax import ast
from rbuild.compiler.syntax.ast import ASYNC_CLOSURE, AsyncBlock
from rbuild.compiler.types.lower.items import get_generics
from rbuild.compiler.types.traits.builtin import ROLE_ASYNC_CALL, ROLE_CALL, get_trait_role
from rbuild.compiler.types.traits.elaborate import elaborate_predicates
from rbuild.compiler.types.traits.param_env import get_region_env
from rbuild.compiler.types.ty.fold import (
    contains_type,
    erase_binder_regions,
    erase_regions,
    erase_regions_in_all,
    resolve_vars,
    with_self_type,
)
from rbuild.compiler.types.ty.kinds import (
    CLOSURE,
    CLOSURE_FN_ONCE,
    COROUTINE,
    DYN,
    FN_PTR,
    HAS_BOUND_REGION,
    HAS_PROJECTION,
    PROJECTION_EQ,
    TRAIT_REF,
    TUPLE,
    TY_ERROR,
    TY_UNIT,
    VAR,
    Ty,
    mk_const,
    mk_tuple,
    mk_ty,
    new_infer_var,
    shallow_resolve,
    with_args,
)
from rbuild.compiler.types.ty.unify import bind_variables_to_error, rollback_to, take_snapshot, unify

_NO_KIND: Final = 3


@final
class _DeducedSignature:
    def __init__(self) -> None:
        self.inputs: tuple[Ty, ...] | None = None
        self.output: Ty | None = None
        self.future_output: Ty | None = None  # from an `AsyncFn` bound
        self.declared_future_output: Ty | None = None  # the same, with the regions that the bound binds
        self.kind = _NO_KIND
        self.declared: tuple[Ty, ...] | None = None  # the inputs and the output, with the regions that the bound binds


def check_closure(cx: InferenceContext, expr: ast.Closure, expected: Ty | None) -> Ty:
    item = expr.item
    assert item is not None
    deduced = _deduce_signature(cx, get_expected_or_hinted_type(expected), expr.span)
    expected_inputs = deduced.inputs
    if expected_inputs is not None and len(expected_inputs) != len(expr.params):
        message = f"closure is expected to take {len(expected_inputs)} arguments, but it takes {len(expr.params)}"
        cx.report_error("E0593", message, expr.span)
        for param in expr.params:
            check_pattern(cx, param.pat, TY_ERROR)
        return TY_ERROR
    inputs: list[Ty] = []
    for param in expr.params:
        if param.ty is None:
            inputs.append(new_infer_var() if expected_inputs is None else expected_inputs[len(inputs)])
        else:
            ty = lower_type_annotation(cx, param.ty, param.pat.id)
            if expected_inputs is not None:
                unify(expected_inputs[len(inputs)], ty)  # if they differ, the bound fails later and reports it
            inputs.append(ty)
    output = deduced.output
    if expr.output is not None:
        annotated_ty = lower_type_annotation(cx, expr.output, expr.id)
        if output is not None:
            unify(output, annotated_ty)
        output = annotated_ty
    elif output is None:
        output = new_infer_var()
    if deduced.future_output is not None:
        cx.register_predicate(
            mk_ty(PROJECTION_EQ, lang_items.FUTURE_OUTPUT.item, (output, deduced.future_output)), expr.span
        )
    kind = new_infer_var() if deduced.kind == _NO_KIND else mk_const(deduced.kind)
    signature = rebind_regions(mk_ty(FN_PTR, None, (*inputs, output)), _get_declared_signature(cx, expr, deduced))
    closure = ClosureInfo(item, mk_ty(CLOSURE, item, (*_get_parent_args(cx), kind, signature, new_infer_var())))
    closure.inputs = inputs
    closure.output = output
    outer_min_depth = _enter_closure(cx)
    for index in range(len(inputs)):
        check_pattern(cx, expr.params[index].pat, inputs[index])
        cx.require_sized(inputs[index], expr.params[index].span)
    check_returning_body(cx, expr.body, output, False)
    cx.require_sized(output, expr.span)
    if expr.is_async and deduced.declared_future_output is not None:
        closure.ty = _rebind_future_output(closure.ty, _normalize_with_regions(cx, deduced.declared_future_output))
    return _leave_closure(cx, expr, closure, outer_min_depth)


def _rebind_future_output(closure: Ty, declared: Ty) -> Ty:
    """Return `closure` with the bound regions of `declared` in its future's output, which may then borrow from the
    arguments.
    """
    signature = closure.args[-2]
    future = shallow_resolve(signature.args[-1])
    if future.kind != COROUTINE or declared.flags & HAS_BOUND_REGION == 0:
        return closure
    future_output = rebind_regions(mk_tuple((future.args[-2],)), (declared,)).args[0]
    future = with_args(future, (*future.args[:-2], future_output, future.args[-1]))
    signature = with_args(signature, (*signature.args[:-1], future))
    return with_args(closure, (*closure.args[:-2], signature, closure.args[-1]))


def _get_declared_signature(cx: InferenceContext, expr: ast.Closure, deduced: _DeducedSignature) -> tuple[Ty, ...]:
    declared = deduced.declared
    if declared is not None and len(declared) == len(expr.params) + 1:
        return tuple([_normalize_with_regions(cx, ty) for ty in declared])
    bound_regions: list[Ty] = []
    inputs: list[Ty] = []
    for param in expr.params:
        uses_annotation = param.ty is not None and deduced.inputs is None
        inputs.append(
            erase_regions(bind_elided_regions(cx.results.annotations[param.pat.id], bound_regions))
            if uses_annotation
            else TY_UNIT
        )
    return (*inputs, TY_UNIT)


def _normalize_with_regions(cx: InferenceContext, declared: Ty) -> Ty:
    """Normalize `declared`, preserving bound regions. In `for<'a> FnMut(Self::Item<'a>)`, only the impl determines
    where `'a` occurs.
    """
    if declared.flags & HAS_PROJECTION == 0 or declared.flags & HAS_BOUND_REGION == 0:
        return declared
    snapshot_index = take_snapshot()
    normalized = erase_regions(resolve_vars(get_region_env(cx.item).normalize(resolve_vars(declared), [])))
    rollback_to(snapshot_index)
    return normalized


def _get_parent_args(cx: InferenceContext) -> tuple[Ty, ...]:
    return erase_regions_in_all(get_generics(cx.item).identity_args)


def _enter_closure(cx: InferenceContext) -> int:
    outer_min_depth = cx.min_referenced_depth
    cx.closure_depth += 1
    cx.min_referenced_depth = cx.closure_depth
    return outer_min_depth


def _leave_closure(
    cx: InferenceContext, expr: ast.Closure | AsyncBlock, closure: ClosureInfo, outer_min_depth: int
) -> Ty:
    if cx.min_referenced_depth < cx.closure_depth:
        cx.capturing_closures.add(closure.item)
    cx.closures.append((expr, cx.closure_depth))
    cx.results.closures[closure.item] = closure
    cx.closure_depth -= 1
    cx.min_referenced_depth = min(outer_min_depth, cx.min_referenced_depth)
    return closure.ty


def _get_elaborated_pending_bounds(cx: InferenceContext, variable: Ty) -> list[Ty]:
    """Return the pending predicates on `variable`, and those that they imply."""
    bounds = cx.solver.get_pending_bounds(variable)
    return bounds + [
        erase_regions(erase_binder_regions(implied))
        for implied in elaborate_predicates(bounds)
        if implied not in bounds
    ]


def _deduce_signature(cx: InferenceContext, expected: Ty | None, span: int) -> _DeducedSignature:
    deduced = _DeducedSignature()
    if expected is None:
        return deduced
    expected = cx.try_structurally_resolve(expected)
    if expected.kind == FN_PTR:
        signature = erase_binder_regions(expected).args
        deduced.inputs = signature[:-1]
        deduced.output = signature[-1]
        deduced.declared = expected.args
    elif expected.kind == DYN:
        for bound in elaborate_predicates([with_self_type(bound, expected) for bound in expected.args[1:]]):
            _deduce_from_predicate(cx, deduced, erase_regions(erase_binder_regions(bound)), span)
            _deduce_bound_regions(deduced, bound)
    elif expected.kind == VAR:
        for bound in _get_elaborated_pending_bounds(cx, expected):
            if shallow_resolve(bound.args[0]) is expected:
                _deduce_from_predicate(cx, deduced, bound, span)
        cx.higher_ranked_predicates[:] = [
            bound for bound in cx.higher_ranked_predicates if shallow_resolve(bound.args[0]).kind == VAR
        ]
        for bound in elaborate_predicates(
            [bound for bound in cx.higher_ranked_predicates if shallow_resolve(bound.args[0]) is expected]
        ):
            _deduce_bound_regions(deduced, erase_regions(bound))
        if deduced.declared is None and deduced.inputs is not None:  # the binder may be in a supertrait
            for bound in elaborate_predicates(cx.solver.get_pending_bounds(expected)):
                if bound.flags & HAS_BOUND_REGION and shallow_resolve(bound.args[0]) is expected:
                    _deduce_bound_regions(deduced, erase_regions(bound))
    return deduced


def _deduce_bound_regions(deduced: _DeducedSignature, bound: Ty) -> None:
    if bound.kind == PROJECTION_EQ and bound.item is lang_items.ASYNC_CALL_OUTPUT.item:
        deduced.declared_future_output = bound.args[-1]
    if (
        bound.kind == PROJECTION_EQ
        and deduced.declared is None
        and get_trait_role(expect_parent(bound.owner)) >= ROLE_CALL
    ):
        output = bound.args[-1] if bound.item is lang_items.CALL_OUTPUT.item else TY_UNIT
        deduced.declared = (*shallow_resolve(bound.args[1]).args, output)


def _deduce_from_predicate(cx: InferenceContext, deduced: _DeducedSignature, bound: Ty, span: int) -> None:
    if bound.kind == TRAIT_REF:
        role = get_trait_role(bound.owner)
        if role >= ROLE_CALL:
            deduced.kind = min(deduced.kind, role - (ROLE_ASYNC_CALL if role >= ROLE_ASYNC_CALL else ROLE_CALL))
    elif bound.kind == PROJECTION_EQ and deduced.inputs is None and bound.owner.name == "Output":
        is_async = bound.item is not lang_items.CALL_OUTPUT.item
        if (is_async and bound.item is not lang_items.ASYNC_CALL_OUTPUT.item) or shallow_resolve(
            bound.args[1]
        ).kind != TUPLE:
            return
        if contains_type(bound.args[1], shallow_resolve(bound.args[0])):
            cx.report_error("E0644", "closure type that references itself", span, "cyclic type of infinite size")
            bind_variables_to_error(bound)
            return
        deduced.inputs = cx.normalize(shallow_resolve(bound.args[1]), span).args
        if is_async:
            deduced.future_output = cx.normalize(bound.args[2], span)
        else:
            deduced.output = cx.normalize(bound.args[2], span)


def check_async_block(cx: InferenceContext, expr: AsyncBlock, expected: Ty | None) -> Ty:
    item = expr.item
    assert item is not None
    output = _deduce_future_output(cx, get_expected_or_hinted_type(expected), expr.span)
    if expr.output is not None and expr.origin == ASYNC_CLOSURE:
        annotated_ty = lower_type_annotation(cx, expr.output, expr.id)
        unify(output, annotated_ty)
        output = annotated_ty
    closure = ClosureInfo(item, mk_ty(COROUTINE, item, (*_get_parent_args(cx), output, new_infer_var())))
    closure.kind = CLOSURE_FN_ONCE
    closure.output = output
    outer_min_depth = _enter_closure(cx)
    check_returning_body(cx, expr.body, output, True)
    cx.require_sized(output, expr.span)
    return _leave_closure(cx, expr, closure, outer_min_depth)


def _deduce_future_output(cx: InferenceContext, expected: Ty | None, span: int) -> Ty:
    bounds: list[Ty] = []
    if expected is not None and expected.kind == VAR:
        bounds = _get_elaborated_pending_bounds(cx, expected)
    elif expected is not None and expected.kind == DYN:
        bounds = list(expected.args[1:])
    for bound in bounds:
        if bound.kind == PROJECTION_EQ and bound.item is lang_items.FUTURE_OUTPUT.item:
            return cx.normalize(bound.args[-1], span)
    return new_infer_var()

"""Capture analysis: which places a closure or an async block captures, in which mode, and hence which `Fn` traits it
implements.

It runs once all types are known, on inner closures first. A *use* is a place rooted in an upvar, with the weakest
capture mode that permits it. Each use is truncated to a place that can be captured, and overlapping uses are merged.
"""

from __future__ import annotations

from rbuild.compiler.infer.closure.use_visitor import ExprUseVisitor, may_be_copy
from rbuild.compiler.infer.context import InferenceContext
from rbuild.compiler.infer.expr.calls import resolve_deferred_closure_call
from rbuild.compiler.infer.results import (
    CAPTURE_MUT,
    CAPTURE_REF,
    CAPTURE_UNIQUE,
    CAPTURE_VALUE,
    DEREF_PROJECTION,
    Capture,
    ClosureInfo,
)
from rbuild.compiler.model.defs import UNION
from rbuild.compiler.syntax import ast
from rbuild.compiler.syntax.ast import ASYNC_CLOSURE, AsyncBlock
from rbuild.compiler.types.lower.items import get_repr_options
from rbuild.compiler.types.traits.builtin import ROLE_CALL, get_trait_role
from rbuild.compiler.types.traits.solver import find_drop_impl
from rbuild.compiler.types.ty.kinds import (
    ADT,
    CLOSURE_FN,
    CLOSURE_FN_MUT,
    CLOSURE_FN_ONCE,
    CONST,
    PTR,
    REF,
    TRAIT_REF,
    mk_const,
    mk_ref,
    mk_tuple,
    shallow_resolve,
)
from rbuild.compiler.types.ty.unify import unify


def analyze_captures(cx: InferenceContext) -> None:
    index = 0
    while index < len(cx.closures):
        expr, depth = cx.closures[index]
        index += 1
        assert expr.item is not None
        closure = cx.results.closures[expr.item]
        visitor = ExprUseVisitor(cx, depth)
        if expr.item in cx.capturing_closures:
            visitor.visit_closure_body(expr)
        if isinstance(expr, ast.Closure):
            _analyze_closure(cx, expr, closure, visitor)
        elif expr.origin == ASYNC_CLOSURE:
            _analyze_async_closure_future(cx, expr, depth, closure, visitor, cx.closures[index][0])
        else:
            _compute_min_captures(cx, closure, _get_captured_uses(visitor, expr.edition), expr.is_move, expr.edition)


def _get_captured_uses(visitor: ExprUseVisitor, edition: int) -> list[Capture]:
    """Return the uses to capture. Before edition 2021 a closure also captures every local that it mentions, as a whole."""
    return visitor.uses if edition >= 2021 else visitor.mentioned_upvars + visitor.uses


def _analyze_closure(cx: InferenceContext, expr: ast.Closure, closure: ClosureInfo, visitor: ExprUseVisitor) -> None:
    unify(closure.ty.args[-3], mk_const(_infer_closure_kind(visitor.uses)))
    closure.kind = shallow_resolve(closure.ty.args[-3]).value
    _compute_min_captures(cx, closure, _get_captured_uses(visitor, expr.edition), expr.is_move, expr.edition)
    if expr.is_async and expr.is_move:
        _reject_non_async_calls(cx, expr, closure)
    for call in cx.deferred_closure_calls.pop(closure.item, []):
        resolve_deferred_closure_call(cx, call)


def _reject_non_async_calls(cx: InferenceContext, expr: ast.Closure, closure: ClosureInfo) -> None:
    """Reject `Fn` and `FnMut` bounds on an async closure whose future borrows a reference that the closure owns. The
    solver cannot detect that from types alone.
    """
    assert isinstance(expr.body, AsyncBlock) and expr.body.item is not None
    borrowed = [capture for capture in cx.results.closures[expr.body.item].captures if capture.mode != CAPTURE_VALUE]
    if not [capture for capture in borrowed if DEREF_PROJECTION not in capture.projections]:
        return
    for obligation in cx.solver.pending:
        goal = obligation.predicate
        if goal.kind == TRAIT_REF and shallow_resolve(goal.args[0]).item is closure.item:
            if ROLE_CALL <= get_trait_role(goal.owner) < ROLE_CALL + CLOSURE_FN_ONCE:
                message = f"async closure does not implement `{goal.owner.name}` because it captures state"
                cx.report_error("", f"{message} from its environment", obligation.span)
                return


def _infer_closure_kind(uses: list[Capture]) -> int:
    kind = CLOSURE_FN
    for use in uses:
        if use.mode != CAPTURE_REF:
            kind = max(kind, CLOSURE_FN_ONCE if use.mode == CAPTURE_VALUE else CLOSURE_FN_MUT)
    return kind


def _analyze_async_closure_future(
    cx: InferenceContext,
    expr: AsyncBlock,
    depth: int,
    future: ClosureInfo,
    visitor: ExprUseVisitor,
    owner: ast.Closure | AsyncBlock,
) -> None:
    """Compute the captures of an async closure's `future`. It owns the parameters, and borrows the rest from the
    closure if that outlives it.
    """
    assert owner.item is not None
    captured_uses = _get_captured_uses(visitor, expr.edition)
    upvar_uses = [use for use in captured_uses if cx.local_depths[use.local] < depth - 1]
    expected = shallow_resolve(cx.results.closures[owner.item].ty.args[-3])
    is_once = _infer_closure_kind(upvar_uses) == CLOSURE_FN_ONCE or (
        expected.kind == CONST and expected.value == CLOSURE_FN_ONCE
    )
    for use in captured_uses:
        if cx.local_depths[use.local] >= depth - 1:
            _truncate_capture(use, 0)
            use.mode = CAPTURE_VALUE
    _compute_min_captures(cx, future, captured_uses, is_once and owner.is_move, expr.edition)


def _compute_min_captures(
    cx: InferenceContext, closure: ClosureInfo, uses: list[Capture], is_move: bool, edition: int
) -> None:
    by_local: dict[int, list[Capture]] = {}
    for use in uses:
        if edition < 2021:
            _truncate_capture(use, 0)
        _restrict_capture_precision(cx, use, is_move)
        _insert_min_capture(by_local.setdefault(use.local, []), use)
    for captures in by_local.values():
        if len(captures) > 1:
            captures.sort(key=_get_projections)
        closure.captures.extend(captures)
    fields = [
        capture.projection_types[-1]
        if capture.mode == CAPTURE_VALUE
        else mk_ref(capture.projection_types[-1], capture.mode != CAPTURE_REF)
        for capture in closure.captures
    ]
    unify(closure.ty.args[-1], mk_tuple(tuple(fields)))


def _get_projections(capture: Capture) -> list[int]:
    return capture.projections


def _restrict_capture_precision(cx: InferenceContext, use: Capture, is_move: bool) -> None:
    last_deref = -1
    for index in range(len(use.projections)):
        ty = use.projection_types[index]
        is_packed = (
            ty.kind == ADT and get_repr_options(ty.owner).packed != 0 and use.mode != CAPTURE_VALUE and not is_move
        )
        if ty.kind == PTR or is_packed or (ty.kind == ADT and ty.owner.kind == UNION):
            _truncate_capture(use, index)
            break
        if use.projections[index] == DEREF_PROJECTION:
            last_deref = index
    if last_deref >= 0 and use.projection_types[last_deref].kind == REF and use.projection_types[last_deref].value == 0:
        _truncate_capture(use, last_deref + 1)  # more precision is useless behind a shared reference
    if not is_move and use.mode != CAPTURE_VALUE:
        return
    use.mode = CAPTURE_VALUE
    if DEREF_PROJECTION in use.projections:
        _truncate_capture(use, use.projections.index(DEREF_PROJECTION))
    if len(use.projections) > 0 and not may_be_copy(cx, use.projection_types[-1]):
        for index in range(len(use.projections)):
            ty = use.projection_types[index]
            if ty.kind == ADT and find_drop_impl(ty.owner) is not None:
                _truncate_capture(use, index)
                break


def _truncate_capture(use: Capture, length: int) -> None:
    for index in range(length, len(use.projections)):
        if use.mode == CAPTURE_MUT and use.projection_types[index].kind == REF:
            use.mode = CAPTURE_UNIQUE
    use.projections = use.projections[:length]
    use.projection_types = use.projection_types[: length + 1]


def _insert_min_capture(captures: list[Capture], use: Capture) -> None:
    for capture in list(captures):
        if use.projections[: len(capture.projections)] == capture.projections:
            _merge_into_ancestor(capture, use)
            return
        if capture.projections[: len(use.projections)] == use.projections:
            _merge_into_ancestor(use, capture)
            captures.remove(capture)
    captures.append(use)


def _merge_into_ancestor(ancestor: Capture, descendant: Capture) -> None:
    _truncate_capture(descendant, len(ancestor.projections))
    if descendant.mode > ancestor.mode:
        ancestor.mode = descendant.mode
        ancestor.span = descendant.span

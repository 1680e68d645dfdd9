"""The final steps of inference for a body, in a fixed order: fallback, casts, captures, deferred obligations and
writeback.
"""

from __future__ import annotations

from rbuild.compiler.infer.closure.captures import analyze_captures
from rbuild.compiler.infer.context import InferenceContext
from rbuild.compiler.infer.diagnostics.fulfillment_errors import report_ambiguity, report_fulfillment_errors
from rbuild.compiler.infer.expr.casts import check_deferred_casts
from rbuild.compiler.infer.expr.inline_asm import finalize_inline_asm
from rbuild.compiler.infer.expr.operators import finalize_builtin_operators
from rbuild.compiler.infer.expr.places import finalize_builtin_indexing
from rbuild.compiler.infer.privacy import check_type_privacy
from rbuild.compiler.infer.unreferenced_crates import solve_without_unreferenced_crates
from rbuild.compiler.infer.writeback import write_back
from rbuild.compiler.model.crate import SYSROOT, WORKSPACE
from rbuild.compiler.model.spans import EXPANDED
from rbuild.compiler.resolve.api import get_item_span, get_signature
from rbuild.compiler.resolve.lint_levels import emit_lint
from rbuild.compiler.syntax.ast import PathExpr
from rbuild.compiler.types.lang_items import COPY, SIZED
from rbuild.compiler.types.traits.builtin import is_trivially_sized
from rbuild.compiler.types.ty.kinds import (
    ARRAY,
    CONST,
    FLOAT_VAR,
    FN_DEF,
    INT_VAR,
    PROJECTION_EQ,
    TRAIT_REF,
    TY_F64,
    TY_I32,
    TY_NEVER,
    TY_UNIT,
    UNEVALUATED,
    VAR,
    Ty,
    shallow_resolve,
    with_args,
)
from rbuild.compiler.types.ty.unify import bind_variable


def finalize_inference(cx: InferenceContext) -> None:
    solver = cx.solver
    solver.solve_pending()
    _check_repeat_exprs(cx)
    still_deferred = [entry for entry in cx.deferred_predicates if shallow_resolve(entry[0].args[0]).kind >= VAR]
    for predicate, span in cx.deferred_predicates:
        if shallow_resolve(predicate.args[0]).kind < VAR:
            cx.register_predicate(predicate, span)
    cx.deferred_predicates[:] = still_deferred
    solver.solve_pending()
    report_fulfillment_errors(cx)
    _apply_fallback(cx)
    solver.solve_pending()
    check_deferred_casts(cx)
    solver.solve_pending()
    if len(solver.pending) > 0:
        solve_without_unreferenced_crates(cx)
    report_fulfillment_errors(cx)
    if not cx.results.is_tainted:
        finalize_builtin_operators(cx)
        finalize_builtin_indexing(cx)
        finalize_inline_asm(cx)
        analyze_captures(cx)
    _register_deferred_predicates(cx)
    solver.solve_pending()
    report_fulfillment_errors(cx)
    if not cx.results.is_tainted and len(solver.pending) > 0:
        _report_remaining_ambiguity(cx)
    if not cx.results.is_tainted:
        write_back(cx)
    if not cx.results.is_tainted and cx.item.crate.origin == WORKSPACE:
        check_type_privacy(cx)


def _check_repeat_exprs(cx: InferenceContext) -> None:
    for expr in cx.deferred_repeat_exprs:
        array = shallow_resolve(cx.results.types[expr.id])
        target = cx.results.targets[expr.element.id]
        is_constant = isinstance(expr.element, PathExpr) and target is not None and target.kind == UNEVALUATED
        if array.kind == ARRAY and not is_constant:
            length = shallow_resolve(array.args[1])
            if length.kind != CONST or length.value > 1:
                cx.register_predicate(COPY.make_trait_ref(array.args[0]), expr.element.span)


def _apply_fallback(cx: InferenceContext) -> None:
    for variable in cx.numeric_vars:
        variable = shallow_resolve(variable)
        if variable.kind == INT_VAR:
            bind_variable(variable, TY_I32)
        elif variable.kind == FLOAT_VAR:
            bind_variable(variable, TY_F64)
    if cx.item.crate.origin == WORKSPACE and not cx.results.is_tainted:
        _lint_fallback_into_unsafe(cx)
    for variable in cx.diverging_vars:
        variable = shallow_resolve(variable)
        if variable.kind == VAR:
            if cx.body.edition < 2024 and cx.item.crate.origin == WORKSPACE and not cx.results.is_tainted:
                _check_unit_fallback(cx, variable)
            bind_variable(variable, TY_NEVER if cx.body.edition >= 2024 else TY_UNIT)


def _lint_fallback_into_unsafe(cx: InferenceContext) -> None:
    """Lint each unsafe function that has a generic argument which only the never type's fallback determines."""
    variables = [shallow_resolve(variable) for variable in cx.diverging_vars if shallow_resolve(variable).kind == VAR]
    for ty in cx.results.types if variables else []:
        if ty.kind == FN_DEF and any(shallow_resolve(arg) in variables for arg in ty.args):
            spans = [path.span for path in cx.body.paths if path.item is ty.item and not path.span & EXPANDED]
            if spans and get_signature(ty.owner).is_unsafe:
                message = "never type fallback affects this call to an `unsafe` function"
                emit_lint("never_type_fallback_flowing_into_unsafe", cx.item, message, spans[0], "", cx.body)


def _check_unit_fallback(cx: InferenceContext, variable: Ty) -> None:
    """Emit a lint if `variable` has a bound that `()` satisfies and `!` does not."""
    for bound in cx.solver.get_pending_bounds(variable):
        if bound.kind == TRAIT_REF and (bound.owner.crate.origin != SYSROOT or bound.owner.name == "Default"):
            with_unit, with_never = [with_args(bound, (ty, *bound.args[1:])) for ty in (TY_UNIT, TY_NEVER)]
            if cx.may_hold(with_unit) and not cx.may_hold(with_never):
                message = "this function depends on never type fallback being `()`"
                diagnostic = emit_lint(
                    "dependency_on_unit_never_type_fallback", cx.item, message, get_item_span(cx.item)
                )
                diagnostic.add_help(f"specify the type that must implement `{bound.owner.name}` explicitly")
                return


def _register_deferred_predicates(cx: InferenceContext) -> None:
    for predicate, span in cx.deferred_predicates:
        cx.register_predicate(predicate, span)
    seen: set[Ty] = set()
    for ty, span in cx.deferred_sized_types:
        ty = shallow_resolve(ty)
        if ty.kind != VAR and ty not in seen and not is_trivially_sized(ty):
            seen.add(ty)
            cx.register_predicate(SIZED.make_trait_ref(ty), span)


def _report_remaining_ambiguity(cx: InferenceContext) -> None:
    """Report the pending obligation that rustc would report."""
    pending = [obligation for obligation in cx.solver.pending if obligation.predicate.item is not SIZED.item]
    for obligation in pending:
        predicate = obligation.predicate
        is_output_projection = (
            predicate.kind == PROJECTION_EQ and predicate.item is not None and predicate.owner.name == "Output"
        )
        if is_output_projection and shallow_resolve(predicate.args[0]).kind != VAR:
            report_ambiguity(cx, obligation)
            return
    first = (pending or list(cx.solver.pending))[0]
    if first.span in cx.trait_path_spans and shallow_resolve(first.predicate.args[0]).kind == VAR:
        message = "cannot use an associated item of a trait without specifying the corresponding `impl` type"
        cx.report_error("E0790", message, first.span)
    else:
        report_ambiguity(cx, first)

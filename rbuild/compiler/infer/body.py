"""The entry point of type inference, and the dispatch on expression kinds.

Operands are visited in rustc's order, because that order determines which programs are valid.
"""

from __future__ import annotations

from typing import final

from rbuild.compiler.infer.closure.signatures import check_async_block, check_closure
from rbuild.compiler.infer.context import InferenceContext
from rbuild.compiler.infer.diagnostics import conversions
from rbuild.compiler.infer.expr import aggregates, control_flow, operators, places
from rbuild.compiler.infer.expr.calls import check_call
from rbuild.compiler.infer.expr.casts import check_cast
from rbuild.compiler.infer.expr.coercion import check_coercible_to
from rbuild.compiler.infer.expr.inline_asm import check_inline_asm
from rbuild.compiler.infer.expr.literals import check_literal
from rbuild.compiler.infer.expr.paths import check_path_expr
from rbuild.compiler.infer.expr.patterns import check_pattern
from rbuild.compiler.infer.finalize import finalize_inference
from rbuild.compiler.infer.instantiate import get_erased_signature
from rbuild.compiler.infer.method.confirm import check_method_call
from rbuild.compiler.infer.opaques import replace_opaques_with_vars
from rbuild.compiler.infer.results import InferenceResult
from rbuild.compiler.model.crate import WORKSPACE
from rbuild.compiler.model.defs import FN, GLOBAL_ASM, Def
from rbuild.compiler.model.diagnostic import Diagnostic
from rbuild.compiler.resolve.api import get_item_span, get_signature, has_unresolved_bound
from rbuild.compiler.syntax import ast
from rbuild.compiler.syntax.ast import Expr, ResolvedBody
from rbuild.compiler.types.lower.items import get_type_of
from rbuild.compiler.types.ty.fold import erase_regions
from rbuild.compiler.types.ty.kinds import DYN, HAS_ERROR, TY_ERROR, TY_NEVER, TY_UNIT, Ty, shallow_resolve
from rbuild.compiler.types.ty.unify import commit_snapshot, take_snapshot


def infer_body(item: Def, body: ResolvedBody) -> InferenceResult:
    """Infer the types in `body`. `item` is a function, a constant, a static, an anonymous constant or a `global_asm!`."""
    cx = _ExprChecker(item, body)
    if item.crate.origin == WORKSPACE and has_unresolved_bound(item):
        cx.results.is_tainted = True
        return cx.results
    cx.results.is_tainted = body.has_errors
    snapshot_index = take_snapshot()
    try:
        if item.kind == FN:
            _check_function(cx)
        elif item.kind == GLOBAL_ASM:
            cx.check_expr(body.value, None)
        else:
            cx.results.return_type = cx.normalize(erase_regions(get_type_of(item)), body.value.span)
            cx.require_sized(cx.results.return_type, body.value.span)
            check_coercible_to(cx, body.value, cx.results.return_type)
        finalize_inference(cx)
    finally:
        commit_snapshot(snapshot_index)
    return cx.results


def _check_function(cx: InferenceContext) -> None:
    body = cx.body
    declared = get_erased_signature(cx.item)
    if declared.flags & HAS_ERROR:
        cx.results.is_tainted = True
    for index in range(len(body.params)):
        pat = body.params[index]
        ty = cx.normalize(declared.args[index], pat.span)
        cx.results.param_types.append(ty)
        check_pattern(cx, pat, ty)
        cx.require_sized(ty, pat.span)
    output = cx.normalize(replace_opaques_with_vars(cx, declared.args[-1]), body.value.span)
    cx.results.return_type = output
    return_type_syntax = get_signature(cx.item).ty
    if return_type_syntax is not None and output is not TY_UNIT:
        cx.return_type_span = return_type_syntax.span
    if output.kind == DYN:
        cx.report_error(
            "E0746", "return type cannot be a trait object without pointer indirection", get_item_span(cx.item)
        )
        output = TY_ERROR
    cx.require_sized(output, body.value.span)
    control_flow.check_returning_body(cx, body.value, output, False)


@final
class _ExprChecker(InferenceContext):
    def check_expr(self, expr: Expr, expected: Ty | None) -> Ty:
        already_diverges = self.diverges
        self.diverges = False
        ty = shallow_resolve(self._check_expr_kind(expr, expected))
        self.results.types[expr.id] = ty
        self.spans[expr.id] = expr.span
        if already_diverges or ty is TY_NEVER:
            self.diverges = True
        return ty

    def suggest_conversion(self, diagnostic: Diagnostic, expected: Ty, actual: Ty) -> None:
        conversions.suggest_conversion(self, diagnostic, expected, actual)

    def _check_expr_kind(self, expr: Expr, expected: Ty | None) -> Ty:
        if isinstance(expr, ast.PathExpr):
            return check_path_expr(self, expr)
        if isinstance(expr, ast.Literal):
            return check_literal(self, expr, expected)
        if isinstance(expr, ast.MethodCall):
            return check_method_call(self, expr, expected)
        if isinstance(expr, ast.Block):
            return control_flow.check_block(self, expr, expected)
        if isinstance(expr, ast.Call):
            return check_call(self, expr, expected)
        if isinstance(expr, ast.FieldAccess):
            return places.check_field(self, expr)
        if isinstance(expr, ast.Binary):
            return operators.check_binary(self, expr)
        if isinstance(expr, ast.Borrow):
            return places.check_borrow(self, expr, expected)
        if isinstance(expr, ast.If):
            return control_flow.check_if(self, expr, expected)
        if isinstance(expr, ast.Unary):
            return (
                places.check_deref(self, expr) if expr.op == ast.DEREF else operators.check_unary(self, expr, expected)
            )
        if isinstance(expr, ast.Assign):
            return operators.check_assign(self, expr)
        if isinstance(expr, ast.AssignOp):
            return operators.check_assign_op(self, expr)
        if isinstance(expr, ast.Cast):
            return check_cast(self, expr)
        if isinstance(expr, ast.Match):
            return control_flow.check_match(self, expr, expected)
        if isinstance(expr, ast.Index):
            return places.check_index(self, expr)
        return self._check_uncommon_expr_kind(expr, expected)

    def _check_uncommon_expr_kind(self, expr: Expr, expected: Ty | None) -> Ty:
        if isinstance(expr, ast.TupleExpr):
            return aggregates.check_tuple(self, expr, expected)
        if isinstance(expr, ast.StructExpr):
            return aggregates.check_struct(self, expr, expected)
        if isinstance(expr, ast.FormatArgs):
            return aggregates.check_format_args(self, expr)
        if isinstance(expr, ast.Return):
            return control_flow.check_return(self, expr)
        if isinstance(expr, ast.Let):
            return control_flow.check_let_condition(self, expr)
        if isinstance(expr, ast.Closure):
            return check_closure(self, expr, expected)
        if isinstance(expr, ast.Try):
            return control_flow.check_try(self, expr, expected)
        if isinstance(expr, ast.Range):
            return aggregates.check_range(self, expr, expected)
        if isinstance(expr, ast.For):
            return control_flow.check_for(self, expr)
        if isinstance(expr, ast.While):
            return control_flow.check_while(self, expr)
        if isinstance(expr, ast.Loop):
            return control_flow.check_loop(self, expr, expected)
        if isinstance(expr, ast.Break):
            return control_flow.check_break(self, expr)
        if isinstance(expr, ast.Continue):
            return TY_NEVER
        if isinstance(expr, ast.ArrayExpr):
            return aggregates.check_array(self, expr, expected)
        if isinstance(expr, ast.Repeat):
            return aggregates.check_repeat(self, expr, expected)
        if isinstance(expr, ast.Await):
            return control_flow.check_await(self, expr)
        if isinstance(expr, ast.AsyncBlock):
            return check_async_block(self, expr, expected)
        if isinstance(expr, ast.ConstBlock):
            return control_flow.check_const_block(self, expr, expected)
        if isinstance(expr, ast.OffsetOf):
            return places.check_offset_of(self, expr)
        if isinstance(expr, ast.InlineAsm):
            return check_inline_asm(self, expr)
        self.results.is_tainted = True
        return TY_ERROR

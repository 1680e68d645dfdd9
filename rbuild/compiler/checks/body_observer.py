"""The events of the traversal of a typed body, through which the lints share that traversal with the checks."""

from __future__ import annotations

from rbuild.compiler.model.defs import Def
from rbuild.compiler.syntax import ast
from rbuild.compiler.syntax.ast import Expr
from rbuild.compiler.types.ty.kinds import (
    Ty,
)


class BodyObserver:
    """Receives the events of one body in evaluation order, then `finish_body`."""

    def on_method_call(self, expr: ast.MethodCall, method: Ty) -> None:
        raise NotImplementedError

    def on_binding(self, pat: ast.BindingPat) -> None:
        raise NotImplementedError

    def on_cast(self, cast: ast.Cast) -> None:
        raise NotImplementedError

    def on_field_use(self, ty: Ty, variant: int, field: int, span: int) -> None:
        raise NotImplementedError

    def on_inline_asm(self, asm: ast.InlineAsm) -> None:
        raise NotImplementedError

    def on_match(self, expr: ast.Match) -> None:
        raise NotImplementedError

    def on_uncommon_expr(self, expr: Expr) -> None:
        raise NotImplementedError

    def on_implicit_deref_pattern(self, pat: ast.Pat) -> None:
        raise NotImplementedError

    def on_return(self, expr: ast.Return) -> None:
        raise NotImplementedError

    def on_local_assignment(self, local: int) -> None:
        raise NotImplementedError

    def on_local_use(self, local: int, is_operand: bool) -> None:
        raise NotImplementedError

    def on_index(self, expr: ast.Index) -> None:
        raise NotImplementedError

    def on_for_loop(self, expr: ast.For) -> None:
        raise NotImplementedError

    def on_while_loop(self, expr: ast.While) -> None:
        raise NotImplementedError

    def on_field_pattern(self, field: ast.FieldPat) -> None:
        raise NotImplementedError

    def on_let(self, statement: ast.LetStmt) -> None:
        raise NotImplementedError

    def on_branch_condition(self, condition: Expr, construct: str) -> None:
        raise NotImplementedError

    def on_literal(self, literal: ast.Literal, negated: bool, span: int) -> None:
        raise NotImplementedError

    def on_tested_value(self, condition: Expr) -> None:
        raise NotImplementedError

    def on_builtin_operator(self, op: int, left: Expr, right: Expr, span: int) -> None:
        raise NotImplementedError

    def on_header_expr(self, expr: Expr, position_name: str, enclosing_span: int) -> None:
        raise NotImplementedError

    def on_delimited_expr(self, expr: Expr | None, position_name: str, enclosing_span: int) -> None:
        raise NotImplementedError

    def on_statement_expr(self, expr: Expr, position_name: str, enclosing_span: int) -> None:
        raise NotImplementedError

    def on_jump(self, label: ast.Label | None, target: int) -> None:
        raise NotImplementedError

    def on_label(self, label: ast.Label | None, node_id: int) -> None:
        raise NotImplementedError

    def on_negation(self, expr: ast.Unary) -> None:
        raise NotImplementedError

    def on_comparison(self, expr: ast.Binary) -> None:
        raise NotImplementedError

    def on_mutation(self, place: Expr, span: int) -> None:
        raise NotImplementedError

    def on_assignment(self, assign: ast.Assign) -> None:
        raise NotImplementedError

    def on_call(self, call: ast.Call, callee: Ty) -> None:
        raise NotImplementedError

    def on_raw_deref(self, deref: ast.Unary) -> None:
        raise NotImplementedError

    def on_item_use(self, referenced: Def, span: int) -> None:
        raise NotImplementedError

    def on_discarded_value(self, statement: ast.ExprStmt) -> None:
        raise NotImplementedError

    def on_unreachable_code(self, description: str, span: int, cause: Expr) -> None:
        raise NotImplementedError

    def enter_nested_body(self) -> None:
        raise NotImplementedError

    def leave_nested_body(self) -> None:
        raise NotImplementedError

    def finish_body(self) -> None:
        raise NotImplementedError

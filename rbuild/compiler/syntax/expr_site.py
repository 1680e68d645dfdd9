"""Finds the expression at a span, and builds edits around it that respect precedence. Only diagnostics use this."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.edits import Edit, surround_span
from rbuild.compiler.model.spans import (
    ANCHOR_SHIFT,
    EXPANDED,
    get_call_site,
    get_first_token_index,
    get_last_token_index,
    get_macro_body_span,
    get_token_text,
)
from rbuild.compiler.syntax import ast
from rbuild.compiler.syntax.ast import Expr

_OPERATOR_KINDS: Final = (ast.Binary, ast.Range, ast.Assign, ast.AssignOp, ast.Closure, ast.Return, ast.Break)


@final
class ExprSite:
    """An expression and its ancestors."""

    def __init__(self, expr: Expr, parent: ExprSite | None) -> None:
        self.expr: Final = expr
        self.parent: Final = parent

    def get_parent_expr(self) -> Expr | None:
        return None if self.parent is None else self.parent.expr

    def get_source_span(self) -> int:
        """Return the span of the text that evaluates to this expression, which may be a whole macro call.

        It has EXPANDED set if there is no such text, so that a suggestion with it is dropped.
        """
        span = self.expr.span
        if not span & EXPANDED and not get_macro_body_span(span):
            is_format_capture = isinstance(self.expr, ast.PathExpr) and '"' in get_token_text(span)
            return span | EXPANDED if is_format_capture else span
        span = _get_text_span(span)
        site = self
        while site.parent is not None and _get_text_span(site.parent.expr.span) == span:
            parent = site.parent.expr
            if not isinstance(parent, ast.Block) or parent.tail is not site.expr:
                return span | EXPANDED
            site = site.parent
        return span if _has_balanced_delimiters(span) else span | EXPANDED

    def wrap(self, prefix: str, suffix: str) -> list[Edit]:
        """Return the edits that put `prefix` and `suffix` around the expression, and expand a field shorthand."""
        parent = self.get_parent_expr()
        for field in parent.fields if isinstance(parent, ast.StructExpr) else []:
            if field.value is self.expr and field.is_shorthand:
                prefix = f"{field.name}: {prefix}"
        return surround_span(self.get_source_span(), prefix, suffix)

    def add_prefix_operator(self, operator: str) -> list[Edit]:
        prefix, suffix = (operator + "(", ")") if self._is_bare(isinstance(self.expr, ast.Cast)) else (operator, "")
        return self.wrap("(" + prefix, suffix + ")") if self._is_postfix_operand() else self.wrap(prefix, suffix)

    def add_postfix(self, text: str) -> list[Edit]:
        is_statement_like = isinstance(self.expr, (ast.If, ast.Match, ast.Block, ast.Loop))
        if self._is_bare(is_statement_like or isinstance(self.expr, (ast.Cast, ast.Unary, ast.Borrow))):
            return self.wrap("(", ")" + text)
        return self.wrap("", text)

    def add_cast(self, type_name: str) -> list[Edit]:
        prefix, suffix = ("(", f") as {type_name}") if self._is_bare(False) else ("", f" as {type_name}")
        parent = self.get_parent_expr()
        precedes_angle = isinstance(parent, ast.Binary) and parent.left is self.expr and parent.op in (ast.LT, ast.SHL)
        if precedes_angle or self._is_postfix_operand() or isinstance(parent, (ast.Unary, ast.Borrow)):
            return self.wrap("(" + prefix, suffix + ")")
        return self.wrap(prefix, suffix)

    def _is_bare(self, binds_weakly: bool) -> bool:
        """Return whether the expression needs parentheses to be an operand. An operator does, and one that `binds_weakly`."""
        is_macro_call = get_token_text(self.get_source_span(), 1) == "!" and self.expr.span & EXPANDED != 0
        if self.expr.has_parentheses or (is_macro_call and not isinstance(self.expr, (ast.Binary, ast.Cast))):
            return False
        return binds_weakly or isinstance(self.expr, _OPERATOR_KINDS)

    def _is_postfix_operand(self) -> bool:
        parent = self.get_parent_expr()
        is_postfix = isinstance(parent, (ast.MethodCall, ast.Call, ast.FieldAccess, ast.Index, ast.Try, ast.Await))
        return parent is not None and is_postfix and list_subexpressions(parent)[0] is self.expr


def find_expr_site(root: Expr, span: int) -> ExprSite | None:
    """Return the innermost expression of `root` whose span is `span`, or else the smallest one that contains it."""
    exact: ExprSite | None = None
    enclosing: ExprSite | None = None
    pending = [ExprSite(root, None)]
    for site in pending:
        expr = site.expr
        if expr.span == span:
            is_tail = exact is not None and isinstance(exact.expr, ast.Block) and exact.expr.tail is expr
            if exact is None or is_tail or not span & EXPANDED:  # every node of an expansion may have the call's span
                exact = site
        elif _contains_span(expr.span, span):
            if enclosing is None or _contains_span(enclosing.expr.span, expr.span):
                enclosing = site
        elif site.parent is not None and not expr.span & EXPANDED and not isinstance(expr, ast.Block):
            continue
        pending.extend([ExprSite(child, site) for child in list_subexpressions(expr)])
    return exact or enclosing


def find_matched_value(parent: Expr, span: int) -> Expr | None:
    """Return the value that is matched against the pattern of `parent` that contains `span`."""
    if isinstance(parent, ast.For):
        return parent.iterable
    if isinstance(parent, ast.Match):
        return parent.scrutinee
    if isinstance(parent, ast.Let):
        return parent.value
    for stmt in parent.stmts if isinstance(parent, ast.Block) else []:
        if isinstance(stmt, ast.LetStmt) and _contains_span(stmt.pat.span, span):
            return stmt.value
    return None


def _get_text_span(span: int) -> int:
    return get_call_site(span) & ~EXPANDED


def _contains_span(outer: int, inner: int) -> bool:
    outer, inner = get_call_site(outer), get_call_site(inner)
    return (
        (outer ^ inner) >> ANCHOR_SHIFT == 0
        and get_first_token_index(outer) <= get_first_token_index(inner)
        and get_last_token_index(inner) <= get_last_token_index(outer)
    )


def _has_balanced_delimiters(span: int) -> bool:
    depth = 0
    for distance in range(get_last_token_index(span) - get_first_token_index(span) + 1):
        text = get_token_text(span, distance)
        depth += 1 if text in ("(", "[", "{") else -1 if text in (")", "]", "}") else 0
        if depth < 0:
            return False
    return depth == 0


def list_subexpressions(expr: Expr) -> list[Expr]:
    """Return the direct subexpressions of the resolved `expr`, in source order."""
    return [child for child in _list_optional_subexpressions(expr) if child is not None]


def _list_optional_subexpressions(expr: Expr) -> list[Expr | None]:
    children: list[Expr | None] = []
    if isinstance(expr, ast.Block):
        for stmt in expr.stmts:
            if isinstance(stmt, ast.LetStmt):
                children.extend([stmt.value, stmt.else_block])
            elif isinstance(stmt, ast.ExprStmt):
                children.append(stmt.value)
        children.append(expr.tail)
    elif isinstance(expr, ast.Match):
        children.append(expr.scrutinee)
        for arm in expr.arms:
            children.extend([arm.guard, arm.body])
    elif isinstance(expr, ast.StructExpr):
        children = [*[field.value for field in expr.fields], expr.base]
    elif isinstance(expr, ast.MethodCall):
        children = [expr.receiver, *expr.args]
    elif isinstance(expr, ast.Call):
        children = [expr.callee, *expr.args]
    elif isinstance(expr, ast.FormatArgs):
        children.extend(expr.args)
    elif isinstance(expr, (ast.TupleExpr, ast.ArrayExpr)):
        children.extend(expr.elements)
    elif isinstance(expr, (ast.Unary, ast.Borrow, ast.Cast, ast.FieldAccess, ast.Try, ast.Await)):
        children = [expr.operand]
    elif isinstance(expr, ast.Binary):
        children = [expr.left, expr.right]
    elif isinstance(expr, (ast.Assign, ast.AssignOp)):
        children = [expr.target, expr.value]
    elif isinstance(expr, ast.Index):
        children = [expr.operand, expr.index]
    elif isinstance(expr, ast.Range):
        children = [expr.low, expr.high]
    elif isinstance(expr, ast.Repeat):
        children = [expr.element]
    elif isinstance(expr, (ast.Let, ast.Break, ast.Return)):
        children = [expr.value]
    elif isinstance(expr, ast.If):
        children = [expr.condition, expr.then_branch, expr.else_branch]
    elif isinstance(expr, ast.While):
        children = [expr.condition, expr.body]
    elif isinstance(expr, ast.For):
        children = [expr.iterable, expr.body]
    elif isinstance(expr, (ast.Loop, ast.Closure, ast.AsyncBlock, ast.ConstBlock)):
        children = [expr.body]
    return children

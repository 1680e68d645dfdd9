"""Desugarings that remove cases from later stages. They run before name resolution and introduce hygienic names."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.spans import EXPANDED
from rbuild.compiler.syntax.ast import (
    ArrayExpr,
    Assign,
    AsyncBlock,
    BindingPat,
    Block,
    Call,
    Expr,
    ExprStmt,
    FieldPat,
    LetStmt,
    Pat,
    Path,
    PathExpr,
    Range,
    RestPat,
    Segment,
    SlicePat,
    Stmt,
    StructExpr,
    StructPat,
    TupleExpr,
    TuplePat,
    TupleStructPat,
    Underscore,
    WildPat,
)
from rbuild.compiler.syntax.tokens import SyntaxContext


def _make_variable_expr(name: str, context: SyntaxContext, span: int) -> Expr:
    return PathExpr(Path([Segment(name, span)], span, context), span)


def desugar_async_body(params: list[Pat], value: Expr, origin: int, is_move: bool, edition: int) -> AsyncBlock:
    """Wrap `value` in an async block that captures every parameter, used or not. `params` are replaced by simple
    bindings.
    """
    stmts: list[Stmt] = []
    for index, pattern in enumerate(params):
        span = pattern.span | EXPANDED
        context = SyntaxContext(edition, None, None, None)
        is_simple_binding = isinstance(pattern, BindingPat) and not pattern.by_ref and pattern.subpattern is None
        name = pattern.name if isinstance(pattern, BindingPat) and is_simple_binding else f"__arg{index}"
        params[index] = BindingPat(name, context, False, False, None, span)
        if not is_simple_binding:
            argument_binding = BindingPat(name, context, False, True, None, span)
            stmts.append(LetStmt(argument_binding, None, _make_variable_expr(name, context, span), None, span))
        stmts.append(LetStmt(pattern, None, _make_variable_expr(name, context, span), None, span))
    stmts.append(ExprStmt(value, False, value.span))
    future = AsyncBlock(Block(stmts, None, edition, value.span), is_move, edition, value.span)
    future.origin = origin
    return future


def is_destructuring(target: Expr) -> bool:
    return isinstance(target, (TupleExpr, ArrayExpr, Underscore)) or (
        isinstance(target, StructExpr) and target.base is None
    )


@final
class AssignmentDesugarer:
    """Desugars `(a, b) = v` to `{ let (x, y) = v; a = x; b = y; }`."""

    def __init__(self, constructors: list[Path]) -> None:
        self.constructors: Final = constructors  # the callees in the target that are tuple structs or variants
        self.assignments: Final[list[Stmt]] = []

    def desugar_assignment(self, assign: Assign) -> Block:
        let_stmt = LetStmt(self._convert_to_pattern(assign.target), None, assign.value, None, assign.span)
        return Block([let_stmt, *self.assignments], None, 2021, assign.span)

    def _convert_to_pattern(self, target: Expr) -> Pat:
        span = target.span
        if isinstance(target, Underscore):
            return WildPat(span)
        if isinstance(target, Range) and target.low is None and target.high is None:
            return RestPat(span)
        if isinstance(target, TupleExpr):
            return TuplePat([self._convert_to_pattern(element) for element in target.elements], span)
        if isinstance(target, ArrayExpr):
            return SlicePat([self._convert_to_pattern(element) for element in target.elements], span)
        if isinstance(target, StructExpr) and target.base is None:
            fields = [
                FieldPat(field.name, self._convert_to_pattern(field.value), False, field.span)
                for field in target.fields
            ]
            return StructPat(target.path, fields, target.has_rest, span)
        if isinstance(target, Call) and isinstance(target.callee, PathExpr) and target.callee.path in self.constructors:
            return TupleStructPat(target.callee.path, [self._convert_to_pattern(arg) for arg in target.args], span)
        context = SyntaxContext(2021, None, None, None)
        assign = Assign(target, _make_variable_expr("lhs", context, span | EXPANDED), span)
        self.assignments.append(ExprStmt(assign, True, span))
        return BindingPat("lhs", context, False, False, None, span | EXPANDED)


def collect_callee_paths(target: Expr, paths: list[Path]) -> None:
    """Append to `paths` the callee paths in the assignment target `target`, which may be constructors."""
    parts: list[Expr] = []
    if isinstance(target, TupleExpr):
        parts = target.elements
    elif isinstance(target, ArrayExpr):
        parts = target.elements
    elif isinstance(target, StructExpr):
        parts = [field.value for field in target.fields]
    elif isinstance(target, Call) and isinstance(target.callee, PathExpr):
        paths.append(target.callee.path)
        parts = target.args
    for part in parts:
        collect_callee_paths(part, paths)

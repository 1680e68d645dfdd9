"""Temporary lifetime extension: the temporaries of an initializer that live as long as the variable it initializes."""

from __future__ import annotations

from rbuild.compiler.mir.lower.builder import (
    Builder,
)
from rbuild.compiler.mir.lower.constants import is_constructor_call
from rbuild.compiler.syntax import ast


def extend_expr_temporaries(builder: Builder, expr: ast.Expr | None, scope: int) -> None:
    """Extend the temporaries that the extending expression `expr` borrows directly to the end of `scope`."""
    if isinstance(expr, ast.Borrow):
        extend_expr_temporaries(builder, expr.operand, scope)
        extend_place_temporaries(builder, expr.operand, scope)
    elif isinstance(expr, ast.Call):
        if is_constructor_call(builder, expr):
            for arg in expr.args:
                extend_expr_temporaries(builder, arg, scope)
    elif isinstance(expr, ast.StructExpr):
        for field in expr.fields:
            extend_expr_temporaries(builder, field.value, scope)
    elif isinstance(expr, ast.TupleExpr | ast.ArrayExpr):
        for element in expr.elements:
            extend_expr_temporaries(builder, element, scope)
    elif isinstance(expr, ast.Cast):
        extend_expr_temporaries(builder, expr.operand, scope)
    elif isinstance(expr, ast.Block):
        extend_expr_temporaries(builder, expr.tail, scope)
    elif isinstance(expr, ast.If):
        extend_expr_temporaries(builder, expr.then_branch, scope)
        extend_expr_temporaries(builder, expr.else_branch, scope)
    elif isinstance(expr, ast.Match):
        for arm in expr.arms:
            extend_expr_temporaries(builder, arm.body, scope)
    elif isinstance(expr, ast.Range):
        if not expr.inclusive or expr.low is None:  # `a..=b` is a call
            extend_expr_temporaries(builder, expr.low, scope)
            extend_expr_temporaries(builder, expr.high, scope)
    elif isinstance(expr, ast.FormatArgs):
        builder.extended_scopes[expr.id] = scope
        for arg in expr.args:
            extend_expr_temporaries(builder, arg, scope)
            extend_place_temporaries(builder, arg, scope)


def extend_place_temporaries(builder: Builder, expr: ast.Expr, scope: int) -> None:
    while True:
        builder.extended_scopes[expr.id] = scope
        if isinstance(expr, ast.FieldAccess | ast.Index | ast.Borrow):
            expr = expr.operand
        elif isinstance(expr, ast.Unary) and expr.op == ast.DEREF:
            expr = expr.operand
        else:
            return


def is_extending_pattern(pat: ast.Pat | None) -> bool:
    """Return whether `pat` binds a reference into the matched value itself, with an explicit `ref`."""
    if isinstance(pat, ast.BindingPat):
        return pat.by_ref
    if pat is None or isinstance(pat, ast.RefPat):
        return False
    for subpattern in list_subpatterns(pat):
        if is_extending_pattern(subpattern):
            return True
    return False


def collect_bindings(pat: ast.Pat) -> list[ast.BindingPat]:
    nested_bindings = [binding for subpattern in list_subpatterns(pat) for binding in collect_bindings(subpattern)]
    return [pat, *nested_bindings] if isinstance(pat, ast.BindingPat) else nested_bindings


def list_subpatterns(pat: ast.Pat) -> list[ast.Pat]:
    if isinstance(pat, ast.TupleStructPat | ast.TuplePat):
        return pat.elements
    if isinstance(pat, ast.StructPat):
        return [field.pat for field in pat.fields]
    if isinstance(pat, ast.RefPat):
        return [pat.pat]
    if isinstance(pat, ast.SlicePat):
        return pat.prefix + pat.suffix if pat.rest is None else [*pat.prefix, pat.rest, *pat.suffix]
    if isinstance(pat, ast.OrPat):
        return pat.alternatives
    return [pat.subpattern] if isinstance(pat, ast.BindingPat) and pat.subpattern is not None else []

"""Lints on patterns: the endpoints of ranges, and the syntax that edition 2024 rejects."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.checks.context import BodyCheckContext
from rbuild.compiler.consteval.arithmetic import get_integer_range
from rbuild.compiler.lints.syntax_walk import list_subpatterns
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.syntax import ast
from rbuild.compiler.types.ty.kinds import CHAR, INT

_MAX_CHAR: Final = 0x10FFFF


@final
class _Interval:
    """The values `low..=high` that `pat` matches."""

    def __init__(self, pat: ast.Pat, low: int, high: int, max_value: int, is_guarded: bool) -> None:
        self.pat: Final = pat
        self.low: Final = low
        self.high: Final = high
        self.max_value: Final = max_value  # of the type
        self.is_guarded: Final = is_guarded


def lint_range_endpoints(context: BodyCheckContext, arms: list[ast.Arm]) -> None:
    """Lint the range patterns in `arms` that are off by one."""
    if not any(_has_range(arm.pat) for arm in arms):
        return
    columns: dict[str, list[_Interval]] = {}
    for arm in arms:
        _collect_intervals(context, arm.pat, "", arm.guard is not None, columns)
    for position, intervals in columns.items():
        for index, interval in enumerate(intervals):
            _lint_gap(context, interval, intervals)
            if position == "":  # in a field, the other fields may tell the arms apart
                _lint_overlap(context, interval, intervals[:index])


def _has_range(pat: ast.Pat) -> bool:
    return isinstance(pat, ast.RangePat) or any(_has_range(inner) for _, inner in list_subpatterns(pat))


def _collect_intervals(
    context: BodyCheckContext, pat: ast.Pat, position: str, is_guarded: bool, columns: dict[str, list[_Interval]]
) -> None:
    for field, inner in list_subpatterns(pat):
        _collect_intervals(context, inner, position + field, is_guarded, columns)
    ty = context.inference.types[pat.id]
    if (ty.kind != INT and ty.kind != CHAR) or not isinstance(pat, ast.RangePat | ast.LiteralPat | ast.PathPat):
        return
    min_value, max_value = get_integer_range(ty) if ty.kind == INT else (0, _MAX_CHAR)
    low = high = _find_endpoint(pat.value, min_value, max_value) if isinstance(pat, ast.LiteralPat) else None
    if isinstance(pat, ast.RangePat):
        low = min_value if pat.low is None else _find_endpoint(pat.low, min_value, max_value)
        high = max_value if pat.high is None else _find_endpoint(pat.high, min_value, max_value)
        if high is not None and pat.high is not None and not pat.inclusive:
            high -= 1
    if low is None or high is None:  # a constant may have any value
        low, high, is_guarded = min_value, max_value, True
    columns.setdefault(position, []).append(_Interval(pat, low, high, max_value, is_guarded))


def _find_endpoint(expr: ast.Expr, min_value: int, max_value: int) -> int | None:
    if isinstance(expr, ast.Literal):
        return expr.int_value
    if isinstance(expr, ast.Unary) and isinstance(expr.operand, ast.Literal):
        return -expr.operand.int_value
    if isinstance(expr, ast.PathExpr) and (expr.path.item is None or expr.path.item.crate.origin == SYSROOT):
        if expr.path.res == ast.RES_PRIMITIVE or expr.path.res == ast.RES_DEF:
            return {"MIN": min_value, "MAX": max_value}.get(expr.path.segments[-1].name)
    return None


def _lint_gap(context: BodyCheckContext, interval: _Interval, intervals: list[_Interval]) -> None:
    pat, excluded = interval.pat, interval.high + 1
    if not isinstance(pat, ast.RangePat) or pat.inclusive or pat.high is None or excluded > interval.max_value:
        return
    if any(other.low <= excluded <= other.high for other in intervals):
        return
    if excluded == interval.max_value or any(other.low == excluded + 1 for other in intervals):
        message = f"this exclusive range omits only `{excluded}`, which no other pattern matches"
        context.emit_lint("non_contiguous_range_endpoints", message, pat.span).add_help("use an inclusive range")


def _lint_overlap(context: BodyCheckContext, interval: _Interval, earlier: list[_Interval]) -> None:
    if interval.low < interval.high and any(
        other.low < other.high and not other.is_guarded and (other.high == interval.low or other.low == interval.high)
        for other in earlier
    ):
        message = "multiple patterns overlap on their endpoints"
        context.emit_lint("overlapping_range_endpoints", message, interval.pat.span)


def lint_implicitly_borrowing_pattern(context: BodyCheckContext, pat: ast.Pat) -> None:
    """Lint `ref`, `mut` and `&` inside `pat`, which matches through a reference without naming it."""
    for _, inner in list_subpatterns(pat):
        if isinstance(inner, ast.RefPat) or (isinstance(inner, ast.BindingPat) and (inner.by_ref or inner.mutable)):
            message = "edition 2024 rejects `ref`, `mut` and `&` inside an implicitly borrowing pattern"
            context.emit_lint("rust_2024_incompatible_pat", message, inner.span)
        else:
            lint_implicitly_borrowing_pattern(context, inner)

"""Lints on values that are known at compile time: literals out of range, and arithmetic that always panics."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.checks.context import BodyCheckContext
from rbuild.compiler.consteval.arithmetic import bits_to_int, evaluate_binary, get_integer_range, truncate_to_type
from rbuild.compiler.consteval.constants import evaluate_type_level_const
from rbuild.compiler.consteval.memory import EvalError
from rbuild.compiler.syntax.ast import (
    BIT_AND,
    DIV,
    LIT_FLOAT,
    LIT_INT,
    NEG,
    REM,
    RES_LOCAL,
    SHL,
    SHR,
    Binary,
    BindingPat,
    Cast,
    Expr,
    Index,
    LetStmt,
    Literal,
    PathExpr,
    Unary,
)
from rbuild.compiler.types.ty.kinds import ARRAY, BOOL, CONST, FLOAT, HAS_PARAM, INT, TY_F32, UNEVALUATED, Ty

_F32_LIMIT: Final = 2.0**128 - 2.0**103  # the smallest number that rounds to infinity


@final
class _PendingLint:
    def __init__(self, lint_name: str, label: str, span: int, locals: list[int]) -> None:
        self.lint_name: Final = lint_name
        self.label: Final = label
        self.span: Final = span
        self.locals: Final = locals


@final
class KnownValueLints:
    """Propagates constants in one body. As in rustc, it ignores a variable that is ever borrowed, and a branch that
    cannot be taken.
    """

    def __init__(self, context: BodyCheckContext) -> None:
        self._context: Final = context
        self._initializers: Final[dict[int, Expr]] = {}
        self._escaped: Final[set[int]] = set()
        self._pending_lints: Final[list[_PendingLint]] = []
        self._locals_read: list[int] = []
        self.is_enabled = True

    def check_literal(self, literal: Literal, negated: bool, span: int) -> None:
        ty = self._context.inference.types[literal.id]
        if literal.kind == LIT_INT and ty.kind == INT:
            low, high = get_integer_range(ty)
            if literal.int_value > (-low if negated and low < 0 else high):
                name = self._context.format_type(ty)
                diagnostic = self._context.emit_lint("overflowing_literals", f"literal out of range for `{name}`", span)
                diagnostic.add_note(f"the literal does not fit into the type `{name}` whose range is `{low}..={high}`")
        elif literal.kind == LIT_FLOAT and ty.kind == FLOAT:
            if float(literal.text) >= (_F32_LIMIT if ty is TY_F32 else float("inf")):
                self._context.emit_lint(
                    "overflowing_literals", f"literal out of range for `{self._context.format_type(ty)}`", span
                )

    def record_let(self, statement: LetStmt) -> None:
        pat = statement.pat
        value = statement.value
        if value is not None and isinstance(pat, BindingPat) and not pat.mutable and self._is_known(value):
            self._initializers[pat.local] = value

    def record_escape(self, local: int) -> None:
        if local in self._initializers:
            self._escaped.add(local)

    def visit_condition(self, condition: Expr) -> None:
        if self.is_enabled and self._is_known(condition):
            self.is_enabled = False

    def check_arithmetic(self, op: int, left: Expr, right: Expr, span: int) -> None:
        if op > SHR or BIT_AND <= op < SHL or not self.is_enabled or not self._is_known(right):
            return
        ty = self._context.inference.types[left.id]
        needs_left = op < DIV
        if ty.kind != INT or (needs_left and not self._is_known(left)):
            return
        self._locals_read = []
        right_value = self._evaluate_expr(right)
        left_value = self._evaluate_expr(left) if self._is_known(left) else None
        if right_value is None or (left_value is None and needs_left):
            return
        right_ty = self._context.inference.types[right.id]
        try:
            evaluate_binary(
                op, truncate_to_type(left_value or 0, ty), truncate_to_type(right_value, right_ty), ty, right_ty, True
            )
        except EvalError as eval_error:
            label = eval_error.message if left_value is not None else eval_error.message.replace("`0` ", "`_` ", 1)
            lint_name = "unconditional_panic" if op == DIV or op == REM else "arithmetic_overflow"
            self._pending_lints.append(_PendingLint(lint_name, label, span, self._locals_read))

    def check_index(self, expr: Index) -> None:
        ty = self._context.get_adjusted_type(expr.operand)
        if ty.kind != ARRAY or ty.args[1].kind != CONST or not self.is_enabled or not self._is_known(expr.index):
            return
        self._locals_read = []
        position = self._evaluate_expr(expr.index)
        if position is not None and position >= ty.args[1].value:
            label = f"index out of bounds: the length is {ty.args[1].value} but the index is {position}"
            self._pending_lints.append(_PendingLint("unconditional_panic", label, expr.span, self._locals_read))

    def emit_pending_lints(self) -> None:
        for pending in self._pending_lints:
            if self._escaped.isdisjoint(pending.locals):
                overflows = pending.lint_name == "arithmetic_overflow"
                message = (
                    "this arithmetic operation will overflow" if overflows else "this operation will panic at runtime"
                )
                self._context.emit_lint(pending.lint_name, message, pending.span, pending.label)

    def _is_known(self, expr: Expr) -> bool:
        inference = self._context.inference
        kind = inference.types[expr.id].kind
        if kind != INT and kind != BOOL:
            return False
        if isinstance(expr, PathExpr):
            target = inference.targets[expr.id]
            if expr.path.res == RES_LOCAL:
                return expr.path.index in self._initializers
            return target is not None and target.kind == UNEVALUATED and target.flags & HAS_PARAM == 0
        if isinstance(expr, Binary):
            return self._is_known(expr.right) and self._is_known(expr.left)
        if isinstance(expr, Unary) or isinstance(expr, Cast):
            return self._is_known(expr.operand)
        return isinstance(expr, Literal)

    def _evaluate_expr(self, expr: Expr) -> int | None:
        """Return the value of `expr`, which satisfies `_is_known`, or None if evaluation fails. The failing operation
        reports that itself.
        """
        inference = self._context.inference
        ty = inference.types[expr.id]
        if isinstance(expr, Literal):
            return _wrap_to_type(expr.int_value, ty)
        if isinstance(expr, PathExpr):
            target = inference.targets[expr.id]
            if target is None:
                self._locals_read.append(expr.path.index)
                return (
                    self._evaluate_expr(self._initializers[expr.path.index]) if len(self._locals_read) < 100 else None
                )
            constant = evaluate_type_level_const(target.owner, target.args)
            return constant.value if constant.kind == CONST else None
        if isinstance(expr, Unary) or isinstance(expr, Cast):
            operand = self._evaluate_expr(expr.operand)
            if operand is None or ty.kind != INT:
                return None
            return _wrap_to_type(operand if isinstance(expr, Cast) else -operand if expr.op == NEG else ~operand, ty)
        assert isinstance(expr, Binary)
        left = self._evaluate_expr(expr.left)
        right = self._evaluate_expr(expr.right)
        if left is None or right is None or ty.kind != INT:
            return None
        right_ty = inference.types[expr.right.id]
        try:
            return bits_to_int(
                evaluate_binary(
                    expr.op, truncate_to_type(left, ty), truncate_to_type(right, right_ty), ty, right_ty, True
                ),
                ty,
            )
        except EvalError:
            return None


def _wrap_to_type(value: int, ty: Ty) -> int:
    return bits_to_int(truncate_to_type(value, ty), ty)

"""Lints on the syntax of expressions, such as unnecessary parentheses and unused labels."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.checks.context import BodyCheckContext
from rbuild.compiler.mir.source_info import get_first_token_span
from rbuild.compiler.model.diagnostic import MACHINE_APPLICABLE
from rbuild.compiler.model.edits import Edit, replace_span, replace_token, surround_span
from rbuild.compiler.model.spans import EXPANDED, get_first_token_index, get_last_token_span, join_spans, locate_span
from rbuild.compiler.resolve.api import get_tracked_position
from rbuild.compiler.syntax import ast
from rbuild.compiler.syntax.ast import AND, LIT_BOOL, NEG, Expr


@final
class StyleLints:
    def __init__(self, context: BodyCheckContext) -> None:
        self._context: Final = context
        self._unused_labels: Final[dict[int, ast.Label]] = {}  # by the `id` of the labeled expression

    def check_parentheses(self, expr: Expr | None, position_name: str, enclosing_span: int) -> None:
        """Lint parentheses around `expr`, which the construct at `enclosing_span` already delimits."""
        if (
            expr is not None
            and expr.has_parentheses
            and not (expr.span | enclosing_span) & EXPANDED
            and expr.attrs is None
        ):
            message = f"unnecessary parentheses around {position_name}"
            self._context.emit_lint("unused_parens", message, expr.span).add_suggestion(
                "remove these parentheses", remove_delimiters(expr.span, "(", ")"), MACHINE_APPLICABLE
            )

    def check_braces(self, block: ast.Block, position_name: str, enclosing_span: int) -> None:
        """Lint the braces of `block` if it is one expression on one line."""
        tail = block.tail
        if tail is None or block.stmts or block.is_unsafe or block.label is not None or block.attrs or tail.attrs:
            return
        if (block.span | tail.span | enclosing_span) & EXPANDED or block.parenthesized:
            return
        if get_first_token_index(tail.span) != get_first_token_index(block.span) + 1:
            return  # it declares items
        if block.edition >= 2024 and not isinstance(tail, ast.Literal):
            return  # the block drops the temporaries of its tail
        first_line = get_tracked_position(block.span)[1]
        if first_line == get_tracked_position(get_last_token_span(block.span))[1]:
            diagnostic = self._context.emit_lint(
                "unused_braces", f"unnecessary braces around {position_name}", block.span
            )
            diagnostic.add_suggestion(
                "remove these braces", remove_delimiters(block.span, "{", "}"), MACHINE_APPLICABLE
            )

    def check_condition_parentheses(self, expr: Expr, position_name: str, enclosing_span: int) -> None:
        """Lint parentheses around `expr`, which is followed by a block."""
        if isinstance(expr, ast.Let):
            expr, position_name = expr.value, "`let` scrutinee expression"
            if expr.has_parentheses and _has_low_precedence(expr):
                return
        if expr.has_parentheses and not _is_ambiguous_before_block(expr):
            self.check_parentheses(expr, position_name, enclosing_span)

    def check_statement_parentheses(self, expr: Expr, position_name: str, enclosing_span: int) -> None:
        """Lint parentheses around `expr`, which is in statement position, where a leading block would end it."""
        if expr.has_parentheses and not _starts_with_block(expr):
            self.check_parentheses(expr, position_name, enclosing_span)

    def check_while_loop(self, loop: ast.While) -> None:
        condition = loop.condition
        self.check_condition_parentheses(condition, "`while` condition", loop.span)
        if isinstance(condition, ast.Literal) and condition.kind == LIT_BOOL and condition.int_value == 1:
            if not condition.parenthesized:
                span = join_spans(get_first_token_span(loop.span), condition.span)
                diagnostic = self._context.emit_lint("while_true", "denote infinite loops with `loop { ... }`", span)
                if loop.label is None:
                    diagnostic.add_suggestion("use `loop`", [replace_span(span, "loop")], MACHINE_APPLICABLE)

    def check_negation(self, expr: ast.Unary) -> None:
        operand = expr.operand
        if isinstance(operand, ast.Unary) and operand.op == NEG and not operand.parenthesized:
            diagnostic = self._context.emit_lint("double_negations", "use of a double negation", expr.span)
            diagnostic.add_note("the prefix `--` is no decrement operator; use `-= 1` to decrement")
        receiver = operand
        while isinstance(receiver, ast.MethodCall) and not receiver.parenthesized:
            receiver = receiver.receiver
        if receiver is not operand and isinstance(receiver, ast.Literal) and not receiver.parenthesized:
            message = "`-` has lower precedence than the method call on this literal"
            self._context.emit_lint("ambiguous_negative_literals", message, expr.span)

    def check_break(self, expr: ast.Break) -> None:
        value = expr.value
        if value is None or value.parenthesized or expr.label is None:
            return
        is_plain_block = isinstance(value, ast.Block) and value.label is None and not value.is_unsafe
        if is_plain_block or (isinstance(value, ast.Loop | ast.While | ast.For) and value.label is None):
            if not value.span & EXPANDED:
                message = "this labeled `break` looks like an unlabeled `break` with a labeled value"
                self._context.emit_lint("break_with_label_and_loop", message, expr.span).add_suggestion(
                    "wrap the value in parentheses", surround_span(value.span, "(", ")"), MACHINE_APPLICABLE
                )

    def check_closure(self, closure: ast.Closure) -> None:
        body = closure.body
        if closure.output is None and not isinstance(body, ast.Closure) and not _starts_with_block(body):
            self.check_parentheses(body, "closure body", closure.span)
        while isinstance(body, ast.Block) and not body.stmts and body.tail is not None:
            body = body.tail
        if isinstance(body, ast.AsyncBlock) and not closure.is_async and closure.output is None:
            message = "closure returning async block can be made into an async closure"
            self._context.emit_lint("closure_returning_async_block", message, closure.span)

    def check_field_pattern(self, field: ast.FieldPat) -> None:
        pat = field.pat
        if (
            not field.is_shorthand
            and isinstance(pat, ast.BindingPat)
            and pat.name == field.name
            and pat.subpattern is None
        ):
            message = f"the `{pat.name}:` in this pattern is redundant"
            self._context.emit_lint(
                "non_shorthand_field_patterns", message, field.span, "help: use a shorthand pattern"
            )

    def record_label(self, label: ast.Label | None, node_id: int) -> None:
        if label is not None and not label.name.startswith("'_"):
            self._unused_labels[node_id] = label

    def record_label_use(self, label: ast.Label | None, target: int) -> None:
        if label is not None:
            self._unused_labels.pop(target, None)

    def report_unused_labels(self) -> None:
        for label in self._unused_labels.values():
            self._context.emit_lint("unused_labels", "unused label", label.span)


def remove_delimiters(span: int, opener: str, closer: str) -> list[Edit]:
    """Return the edits that remove the first and the last token of `span`, and keep an adjacent word separate."""
    location = locate_span(span)
    if location is None:
        return []
    file, start, end = location
    return [
        replace_token(get_first_token_span(span), opener, " " if file.text[start - 1].isalnum() else ""),
        replace_token(get_last_token_span(span), closer, " " if file.text[end : end + 1].isalnum() else ""),
    ]


def _has_low_precedence(expr: Expr) -> bool:
    return (isinstance(expr, ast.Binary) and expr.op >= AND) or isinstance(expr, (ast.Range, ast.Assign, ast.AssignOp))


def _is_ambiguous_before_block(expr: Expr) -> bool:
    if isinstance(expr, (ast.StructExpr, ast.Return, ast.Break, ast.Closure)):
        return True
    if isinstance(expr, ast.Range) and expr.high is None:
        return True
    return any(
        _is_ambiguous_before_block(operand)
        for operand in _get_undelimited_operands(expr)
        if not operand.has_parentheses
    )


def _starts_with_block(expr: Expr) -> bool:
    operands = _get_undelimited_operands(expr)
    if not operands or operands[0].has_parentheses:
        return False
    first = operands[0]
    if first.span & EXPANDED or isinstance(first, (ast.Block, ast.If, ast.Match, ast.Loop, ast.While, ast.For)):
        return True
    return isinstance(first, (ast.ConstBlock, ast.AsyncBlock)) or _starts_with_block(first)


def _get_undelimited_operands(expr: Expr) -> list[Expr]:
    """Return the operands of `expr` that are not enclosed in delimiters."""
    if isinstance(expr, ast.Binary):
        return [expr.left, expr.right]
    if isinstance(expr, ast.Assign | ast.AssignOp):
        return [expr.target, expr.value]
    if isinstance(expr, ast.Range):
        return [bound for bound in (expr.low, expr.high) if bound is not None]
    if isinstance(expr, ast.Unary | ast.Borrow | ast.Cast | ast.FieldAccess | ast.Index | ast.Try | ast.Await):
        return [expr.operand]
    if isinstance(expr, ast.MethodCall):
        return [expr.receiver]
    return [expr.callee] if isinstance(expr, ast.Call) else []

"""The lints on a typed body, run from the events of `check_body`."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.checks.bodies import is_value_expr
from rbuild.compiler.checks.body_observer import BodyObserver
from rbuild.compiler.checks.context import BodyCheckContext, is_external_expansion
from rbuild.compiler.checks.patterns.check_match import (
    is_trivially_irrefutable,
)
from rbuild.compiler.lints import misuse
from rbuild.compiler.lints.calls import lint_function_call, lint_method_receiver, lint_pointer_formatting
from rbuild.compiler.lints.casts import lint_cast, lint_pointer_comparison, lint_returned_pointer
from rbuild.compiler.lints.deprecated import checks_deprecation, lint_deprecated_field, lint_deprecated_use
from rbuild.compiler.lints.expectations import has_local_macro_call, record_expectations
from rbuild.compiler.lints.inline_asm import lint_inline_asm
from rbuild.compiler.lints.known_panics import KnownValueLints
from rbuild.compiler.lints.nonstandard_style import lint_snake_case
from rbuild.compiler.lints.paths import lint_paths, list_constant_paths
from rbuild.compiler.lints.patterns import lint_implicitly_borrowing_pattern, lint_range_endpoints
from rbuild.compiler.lints.style import StyleLints
from rbuild.compiler.lints.unused_results import lint_let_underscore, lint_unit_binding, lint_unused_result
from rbuild.compiler.model.defs import CONST, FN, STATIC, Def
from rbuild.compiler.model.diagnostic import MACHINE_APPLICABLE
from rbuild.compiler.model.edits import Edit, replace_span, replace_token
from rbuild.compiler.model.spans import EXPANDED, get_last_token_span
from rbuild.compiler.syntax import ast
from rbuild.compiler.syntax.ast import Expr
from rbuild.compiler.types.lower.adt_views import get_field, get_variant_item
from rbuild.compiler.types.traits.solver import needs_drop
from rbuild.compiler.types.ty.kinds import (
    ADT,
    Ty,
)


@final
class BodyLints(BodyObserver):
    def __init__(self, context: BodyCheckContext) -> None:
        self.context: Final = context
        self.inference: Final = context.inference
        self.known_value_lints: Final = KnownValueLints(context)
        self.style_lints: Final = StyleLints(context)
        # Other bodies are const-evaluated, which detects more.
        self.known_value_lints.is_enabled = context.item.kind == FN
        self.shorthand_locals: Final[set[int]] = set()  # locals that are named after a field
        self.shorthand_spans: Final[set[int]] = set()
        self.binding_spans: Final[dict[int, list[int]]] = {}  # of unused locals, one for each alternative of a pattern
        self.is_read: Final = [False] * len(context.body.locals)
        self.checks_deprecation: Final = checks_deprecation(context.levels)
        self.has_reported_unreachable = False
        self.outer_enabled_flags: Final[list[bool]] = []  # `is_enabled` outside each enclosing nested body

    def on_method_call(self, expr: ast.MethodCall, method: Ty) -> None:
        self.on_item_use(method.owner, expr.method.span)
        misuse.lint_method_call(self.context, expr, method.owner)
        lint_method_receiver(self.context, expr, method.owner)

    def on_local_assignment(self, local: int) -> None:
        if self.outer_enabled_flags:
            self.is_read[local] = True  # a closure that assigns to a variable borrows it

    def on_local_use(self, local: int, is_operand: bool) -> None:
        self.is_read[local] = True
        if not is_operand:
            self.known_value_lints.record_escape(local)

    def on_index(self, expr: ast.Index) -> None:
        self.known_value_lints.check_index(expr)
        self.style_lints.check_parentheses(expr.index, "index expression", expr.span)
        if self.inference.targets[expr.id] is not None:
            misuse.lint_overloaded_index(self.context, expr)

    def on_for_loop(self, expr: ast.For) -> None:
        self.style_lints.record_label(expr.label, expr.id)
        self.style_lints.check_condition_parentheses(expr.iterable, "`for` iterator expression", expr.span)
        misuse.lint_for_loop_iterable(self.context, expr.iterable)

    def on_while_loop(self, expr: ast.While) -> None:
        self.style_lints.record_label(expr.label, expr.id)
        self.style_lints.check_while_loop(expr)

    def on_field_pattern(self, field: ast.FieldPat) -> None:
        self.style_lints.check_field_pattern(field)
        if field.is_shorthand and isinstance(field.pat, ast.BindingPat):
            self.shorthand_locals.add(field.pat.local)
            self.shorthand_spans.add(field.pat.span)

    def on_let(self, statement: ast.LetStmt) -> None:
        self.known_value_lints.record_let(statement)
        lint_unit_binding(self.context, statement)
        self.style_lints.check_parentheses(statement.value, "assigned value", statement.span)
        if isinstance(statement.pat, ast.WildPat) and statement.value is not None and is_value_expr(statement.value):
            lint_let_underscore(self.context, statement.value, statement.pat.span)

    def on_branch_condition(self, condition: Expr, construct: str) -> None:
        self.known_value_lints.visit_condition(condition)
        if isinstance(condition, ast.Let) and is_trivially_irrefutable(condition.pat):
            self.context.emit_lint("irrefutable_let_patterns", f"irrefutable `{construct}` pattern", condition.span)

    def on_literal(self, literal: ast.Literal, negated: bool, span: int) -> None:
        self.known_value_lints.check_literal(literal, negated, span)

    def on_tested_value(self, condition: Expr) -> None:
        self.known_value_lints.visit_condition(condition)

    def on_builtin_operator(self, op: int, left: Expr, right: Expr, span: int) -> None:
        self.known_value_lints.check_arithmetic(op, left, right, span)

    def on_header_expr(self, expr: Expr, position_name: str, enclosing_span: int) -> None:
        self.style_lints.check_condition_parentheses(expr, position_name, enclosing_span)

    def on_delimited_expr(self, expr: Expr | None, position_name: str, enclosing_span: int) -> None:
        self.style_lints.check_parentheses(expr, position_name, enclosing_span)
        if isinstance(expr, ast.Block):
            self.style_lints.check_braces(expr, position_name, enclosing_span)

    def on_statement_expr(self, expr: Expr, position_name: str, enclosing_span: int) -> None:
        self.style_lints.check_statement_parentheses(expr, position_name, enclosing_span)

    def on_jump(self, label: ast.Label | None, target: int) -> None:
        self.style_lints.record_label_use(label, target)

    def on_label(self, label: ast.Label | None, node_id: int) -> None:
        self.style_lints.record_label(label, node_id)

    def on_negation(self, expr: ast.Unary) -> None:
        self.style_lints.check_negation(expr)

    def on_comparison(self, expr: ast.Binary) -> None:
        misuse.lint_comparison(self.context, expr)
        lint_pointer_comparison(self.context, expr)

    def on_mutation(self, place: Expr, span: int) -> None:
        misuse.lint_mutated_place(self.context, place, span)

    def on_assignment(self, assign: ast.Assign) -> None:
        misuse.lint_assignment(self.context, assign)

    def on_call(self, call: ast.Call, callee: Ty) -> None:
        misuse.lint_call(self.context, call, callee)
        lint_function_call(self.context, call, callee)

    def on_raw_deref(self, deref: ast.Unary) -> None:
        misuse.lint_raw_deref(self.context, deref)

    def on_item_use(self, referenced: Def, span: int) -> None:
        if self.checks_deprecation:
            lint_deprecated_use(self.context.item, referenced, span, self.context.body)

    def on_field_use(self, ty: Ty, variant: int, field: int, span: int) -> None:
        if self.checks_deprecation and ty.kind == ADT:
            owner = get_variant_item(ty.owner, variant)
            lint_deprecated_field(self.context.body, owner, get_field(ty.owner, variant, field), span)

    def on_binding(self, pat: ast.BindingPat) -> None:
        if not self.context.body.locals[pat.local].is_used and pat.subpattern is None:
            self.binding_spans.setdefault(pat.local, []).append(pat.span)

    def on_cast(self, cast: ast.Cast) -> None:
        lint_cast(self.context, cast)

    def on_inline_asm(self, asm: ast.InlineAsm) -> None:
        lint_inline_asm(self.context, asm)

    def on_match(self, expr: ast.Match) -> None:
        lint_range_endpoints(self.context, expr.arms)

    def on_uncommon_expr(self, expr: Expr) -> None:
        if isinstance(expr, ast.FormatArgs):
            lint_pointer_formatting(self.context, expr)
        elif isinstance(expr, ast.Let):
            lint_range_endpoints(self.context, [ast.Arm(expr.pat, None, expr.value, expr.span)])
        elif isinstance(expr, ast.Break):
            self.style_lints.check_break(expr)
            if expr.label is None:
                self.on_delimited_expr(expr.value, "`break` value", expr.span)
        elif isinstance(expr, ast.Closure):
            self.style_lints.check_closure(expr)
            lint_returned_pointer(self.context, expr.body, expr)

    def on_implicit_deref_pattern(self, pat: ast.Pat) -> None:
        if self.context.levels.is_enabled("rust_2024_incompatible_pat"):
            lint_implicitly_borrowing_pattern(self.context, pat)

    def on_return(self, expr: ast.Return) -> None:
        self.on_delimited_expr(expr.value, "`return` value", expr.span)
        if expr.value is not None and not self.outer_enabled_flags:
            lint_returned_pointer(self.context, expr.value, None)

    def on_discarded_value(self, statement: ast.ExprStmt) -> None:
        lint_unused_result(self.context, statement.value, statement.is_macro_value)

    def on_unreachable_code(self, description: str, span: int, cause: Expr) -> None:
        self.known_value_lints.is_enabled = False
        if is_external_expansion(span):
            span &= ~EXPANDED
        if not self.has_reported_unreachable and cause.span & ~EXPANDED != span:
            self.has_reported_unreachable = True
            diagnostic = self.context.emit_lint(
                "unreachable_code", f"unreachable {description}", span, f"unreachable {description}"
            )
            diagnostic.add_label(cause.span, "any code following this expression is unreachable")

    def enter_nested_body(self) -> None:
        self.outer_enabled_flags.append(self.known_value_lints.is_enabled)
        self.known_value_lints.is_enabled = False

    def leave_nested_body(self) -> None:
        self.known_value_lints.is_enabled = self.outer_enabled_flags.pop()

    def finish_body(self) -> None:
        context = self.context
        item = context.item
        body = context.body
        self.known_value_lints.emit_pending_lints()
        self.style_lints.report_unused_labels()
        if item.kind == FN:
            lint_returned_pointer(context, body.value, None)
        elif item.kind == CONST or item.kind == STATIC:
            self.style_lints.check_parentheses(body.value, "assigned value", body.value.span)
        for name, message, span in body.buffered_lints:
            context.emit_lint(name, message, span)
        lint_paths(item, context.levels, body.paths + list_constant_paths(body.referenced_items), body)
        for _, attrs in body.lint_scopes:
            record_expectations(item, attrs, has_local_macro_call(body))
        is_naked = isinstance(body.value, ast.Block) and _is_naked_asm(body.value)
        for index, local in enumerate(body.locals):
            if is_external_expansion(local.span) or not local.name or local.name == "self":
                continue
            if not local.is_used and not local.name.startswith("_") and not is_naked:
                suggested_name = f"{local.name}: _" if index in self.shorthand_locals else f"_{local.name}"
                diagnostic = context.emit_lint("unused_variables", f"unused variable: `{local.name}`", local.span)
                edits = [
                    self.suggest_ignoring(local.name, span) for span in self.binding_spans.get(index, [local.span])
                ]
                diagnostic.add_suggestion(
                    f"if this is intentional, write `{suggested_name}`", edits, MACHINE_APPLICABLE
                )
            elif not (self.is_read[index] or local.name.startswith("_") or is_naked or self.has_destructor(index)):
                message = f"variable `{local.name}` is assigned to, but never used"
                context.emit_lint("unused_variables", message, local.span).add_note(
                    f"consider using `_{local.name}` instead"
                )
            if index not in self.shorthand_locals:
                lint_snake_case(item, "variable", local.name, local.span, body)

    def suggest_ignoring(self, name: str, binding_span: int) -> Edit:
        if binding_span in self.shorthand_spans:
            return replace_span(binding_span, f"{name}: _")
        return replace_token(get_last_token_span(binding_span), name, f"_{name}")

    def has_destructor(self, local: int) -> bool:
        return needs_drop(self.context.env, self.inference.local_types[local])


def _is_naked_asm(block: ast.Block) -> bool:
    first = block.stmts[0] if block.stmts else None
    value = first.value if isinstance(first, ast.ExprStmt) else block.tail
    return isinstance(value, ast.InlineAsm) and value.macro == "naked_asm"

"""Lints on the rules of a `macro_rules!` definition."""

from __future__ import annotations

from rbuild.compiler.checks.context import emit_lint_unless_expanded
from rbuild.compiler.expand.rules import MacroRule, RuleElement
from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.diagnostic import MACHINE_APPLICABLE
from rbuild.compiler.model.edits import replace_span
from rbuild.compiler.resolve.def_map.macros import get_macro_rules
from rbuild.compiler.resolve.lint_levels import LintLevels
from rbuild.compiler.resolve.metadata.model import ItemData
from rbuild.compiler.resolve.metadata.registry import get_item_syntax
from rbuild.compiler.syntax.items import ItemSyntax
from rbuild.compiler.syntax.tokens import IDENT, ParseError, Token, find_token_tree_end


def lint_macro_definition(macro_data: ItemData, levels: LintLevels) -> None:
    macro = macro_data.item
    try:
        rules = get_macro_rules(macro_data)
        for rule in rules if levels.is_enabled("meta_variable_misuse") else []:
            operators: dict[int, list[str]] = {}
            _collect_operators(rule.matcher, [], operators)
            _lint_repetitions(macro, rule.get_template(), [], operators)
            _lint_unknown_variables(macro, rule)
    except ParseError:  # reported where the macro is defined or called
        return
    if macro.crate.edition < 2024:
        for matcher in list_matchers(get_item_syntax(macro_data)):
            _lint_fragment_specifiers(macro, matcher)


def list_matchers(definition: ItemSyntax) -> list[list[Token]]:
    """Return the tokens of each matcher of the well-formed `definition`, with their delimiters."""
    tokens = definition.tokens
    matchers: list[list[Token]] = []
    index = definition.body_start + 1
    while index < definition.body_start + tokens[definition.body_start].extent:
        arrow_index = find_token_tree_end(tokens, index)
        matchers.append(tokens[index:arrow_index])
        index = find_token_tree_end(tokens, arrow_index + 1) + 1
    return matchers


def _lint_fragment_specifiers(macro: Def, matcher: list[Token]) -> None:
    for index in range(3, len(matcher) - 1):
        token = matcher[index]
        if matcher[index - 1].word != ":" or matcher[index - 3].word != "$":
            continue
        if token.text == "expr":
            name, replacement = "edition_2024_expr_fragment_specifier", "expr_2021"
        elif token.text == "pat" and matcher[index + 1].word == "|" and macro.crate.edition < 2021:
            name, replacement = "rust_2021_incompatible_or_patterns", "pat_param"
        else:
            continue
        message = f"the `{token.text}` fragment specifier matches more in the next edition"
        emit_lint_unless_expanded(name, macro, message, token.span).add_suggestion(
            f"use `{replacement}` to keep its meaning", [replace_span(token.span, replacement)], MACHINE_APPLICABLE
        )


def _collect_operators(elements: list[RuleElement], enclosing: list[str], operators: dict[int, list[str]]) -> None:
    """Map the slot of each metavariable to the operators of the repetitions around it, outermost first."""
    for element in elements:
        if element.inner is not None:
            _collect_operators(element.inner, [*enclosing, element.kleene_operator], operators)
        elif element.slot >= 0:
            operators[element.slot] = enclosing


def _lint_repetitions(
    macro: Def, elements: list[RuleElement], enclosing: list[str], operators: dict[int, list[str]]
) -> None:
    for element in elements:
        if element.inner is not None:
            _lint_repetitions(macro, element.inner, [*enclosing, element.kleene_operator], operators)
        elif element.slot >= 0 and operators[element.slot] != enclosing[: len(operators[element.slot])]:
            is_too_shallow = len(enclosing) < len(operators[element.slot])
            problem = "is still repeating at this depth" if is_too_shallow else "repeats with a different operator"
            message = f"variable `{element.token.text}` {problem}"
            emit_lint_unless_expanded("meta_variable_misuse", macro, message, element.token.span)


def _lint_unknown_variables(macro: Def, rule: MacroRule) -> None:
    body = rule.body
    uses = [index for index in range(1, len(body)) if body[index - 1].word == "$" and body[index].kind == IDENT]
    known = set(rule.metavariables)
    if any(token.text == "macro_rules" for token in body):  # a nested definition declares its own
        known.update([body[index].text for index in uses if index + 1 < len(body) and body[index + 1].word == ":"])
    for index in uses:
        if body[index].text not in known:
            message = f"unknown macro variable `{body[index].text}`"
            emit_lint_unless_expanded("meta_variable_misuse", macro, message, body[index].span)

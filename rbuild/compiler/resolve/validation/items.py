"""Validates an item using only its item tree node and its attributes. Only workspace crates are validated."""

from __future__ import annotations

from rbuild.compiler.expand.rules import check_follow_sets, get_macro_body_tokens, parse_macro_rules
from rbuild.compiler.model.defs import CONST, ENUM, FN, IMPL, MACRO, STATIC, TRAIT, TYPE_ALIAS, Def
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.resolve.metadata.registry import report_parse_error
from rbuild.compiler.resolve.validation.attributes import check_attributes
from rbuild.compiler.syntax.ast import Attr
from rbuild.compiler.syntax.items import FOREIGN_BLOCK, MACRO_CALL, ItemSyntax
from rbuild.compiler.syntax.signatures import get_header_span
from rbuild.compiler.syntax.tokens import ParseError


def validate_item(
    syntax: ItemSyntax, attrs: list[Attr], parent: Def | None, is_in_trait_impl: bool, is_foreign: bool
) -> None:
    """Validate `syntax`. `parent` is its impl or trait, if any; `is_foreign` is true inside an `extern` block."""
    kind = syntax.kind
    inherits_visibility = parent is not None and (parent.kind != IMPL or is_in_trait_impl)
    if attrs:
        check_attributes(attrs, kind)
    if inherits_visibility or kind == IMPL or kind == FOREIGN_BLOCK:
        _reject_visibility(syntax, "E0449", "visibility qualifiers are not permitted here")
    elif kind == MACRO or kind == MACRO_CALL:
        _reject_visibility(syntax, "", "can't qualify a macro with `pub`")
    if is_foreign:
        _check_foreign_item(syntax)
    elif (kind == FN or kind == CONST or kind == STATIC) and not syntax.has_body():
        if parent is None or parent.kind != TRAIT:
            description = "function" if kind == FN else "constant item" if kind == CONST else "static item"
            report_error(
                "",
                f"{'free' if parent is None else 'associated'} {description} without a body",
                get_header_span(syntax),
            )
    elif kind == ENUM:
        for variant in syntax.children:
            _reject_visibility(variant, "E0449", "visibility qualifiers are not permitted here")
    elif kind == FOREIGN_BLOCK and syntax.get_edition() >= 2024 and syntax.tokens[syntax.header_start].word != "unsafe":
        report_error("", "extern blocks must be unsafe", get_header_span(syntax))
    elif kind == FOREIGN_BLOCK and syntax.tokens[syntax.header_start].word != "unsafe":
        for member in syntax.children:
            first = member.tokens[member.header_start]
            if member.kind != MACRO_CALL and (first.text == "safe" or first.word == "unsafe"):
                report_error("", "only items in an `unsafe extern` block can have safety qualifiers", first.span)
    elif kind == MACRO:
        _check_macro_definition(syntax)


def _reject_visibility(syntax: ItemSyntax, code: str, message: str) -> None:
    for index in range(syntax.visibility_start, syntax.header_start):
        if syntax.tokens[index].word == "pub":
            report_error(code, message, syntax.tokens[index].span)


def _check_foreign_item(syntax: ItemSyntax) -> None:
    if syntax.kind == TYPE_ALIAS:
        report_error("E0658", "extern types are experimental", get_header_span(syntax))
    elif syntax.kind != FN and syntax.kind != STATIC and syntax.kind != MACRO_CALL:
        report_error("", "this kind of item is not supported in `extern` blocks", get_header_span(syntax))
    elif syntax.kind != MACRO_CALL and syntax.has_body():
        report_error(
            "", f"`{syntax.name}` is inside an `extern` block, so it cannot have a body", syntax.get_name_span()
        )


def _check_macro_definition(syntax: ItemSyntax) -> None:
    try:
        for rule in parse_macro_rules(get_macro_body_tokens(syntax), syntax.get_name_span()):
            check_follow_sets(rule.matcher, [])
    except ParseError as parse_error:
        report_parse_error(parse_error)

"""Lints on unstable syntax in an item that `cfg` disables. In an enabled item it is an error."""

from __future__ import annotations

from rbuild.compiler.checks.context import emit_lint_unless_expanded
from rbuild.compiler.model.defs import FN, MACRO, TRAIT, Def
from rbuild.compiler.syntax.items import FOREIGN_BLOCK, MACRO_CALL, ItemSyntax
from rbuild.compiler.syntax.tokens import OPEN, find_token_tree_end


def lint_disabled_item(parent: Def, syntax: ItemSyntax, is_foreign: bool) -> None:
    tokens = syntax.tokens
    header = tokens[syntax.header_start : syntax.body_start]
    feature = syntax.unstable_feature
    if syntax.kind == TRAIT and any(token.text == "auto" for token in tokens[syntax.header_start : syntax.name_index]):
        feature = "`auto trait`"
    if feature:
        _emit_unstable_syntax(parent, feature, tokens[syntax.header_start].span)
    for child in syntax.children:
        lint_disabled_item(parent, child, syntax.kind == FOREIGN_BLOCK)
    if syntax.children or syntax.kind == MACRO or syntax.kind == MACRO_CALL:
        return
    if syntax.kind == FN and not is_foreign:
        for previous, token in zip(header, header[1:]):
            if token.word == "..." and previous.word in ("(", ","):
                message = "missing pattern for `...` argument"
                emit_lint_unless_expanded("varargs_without_pattern", parent, message, token.span)
    index = syntax.body_start
    while index + 1 < syntax.end:
        word, following = tokens[index].word, tokens[index + 1]
        if word == "box" or (word == "try" and following.word == "{"):
            _emit_unstable_syntax(parent, f"`{word}`", tokens[index].span)
        index = find_token_tree_end(tokens, index + 1) if word == "!" and following.kind == OPEN else index + 1


def _emit_unstable_syntax(parent: Def, feature: str, span: int) -> None:
    message = f"{feature} is unstable, and a later version may reject it even in disabled code"
    emit_lint_unless_expanded("unstable_syntax_pre_expansion", parent, message, span)

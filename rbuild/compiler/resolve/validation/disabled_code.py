"""Finds syntax errors in an item that `cfg` disables, which nothing else parses."""

from __future__ import annotations

import re
from typing import Final

from rbuild.compiler.model.defs import CONST, FN, STATIC
from rbuild.compiler.syntax.expressions import ExpressionParser
from rbuild.compiler.syntax.items import USE, ItemSyntax
from rbuild.compiler.syntax.signatures import create_header_parser
from rbuild.compiler.syntax.tokens import DOC, LITERAL, ParseError

# Disabled code may use unstable syntax, which the parser does not know.
_UNSTABLE_SYNTAX: Final = re.compile(
    r"(?<!\S)(yield|box|try|become|do|gen|builtin|~|\.\.\.|unsafe <|super let|for await|\. (match|use)|use \||& pin"
    r"|(const|static) (\]|\||\|\||move|async|trait|impl)|impl (< .* > )?const|[:+] (const|async|!)|(impl|dyn) (const|async)"
    r"|const \w+ <|\( \.\. \)|trait \w+ (< .* > )?=|unsafe \w+ :|! (,|=>|\)))(?!\S)"
)


def check_disabled_item(syntax: ItemSyntax) -> None:
    """Raise the first syntax error in `syntax`, if there is one."""
    parse_error = None if syntax.has_valid_syntax else find_syntax_error(syntax)
    if parse_error is not None:
        raise parse_error
    syntax.has_valid_syntax = True


def find_syntax_error(syntax: ItemSyntax) -> ParseError | None:
    """Return the first syntax error in the disabled item `syntax` or in its children."""
    try:
        _parse_item(syntax)
    except ParseError as parse_error:
        tokens = syntax.tokens[syntax.header_start : syntax.end]
        text = " ".join([token.text for token in tokens if token.kind != DOC and token.kind != LITERAL])
        # The parser also reports some semantic errors, which disabled code may have.
        if parse_error.message.startswith("expected") and not _UNSTABLE_SYNTAX.search(text):
            return parse_error
    for child in syntax.children:
        child_error = find_syntax_error(child)
        if child_error is not None:
            return child_error
    return None


def _parse_item(syntax: ItemSyntax) -> None:
    kind = syntax.kind
    if kind == USE:
        create_header_parser(syntax).parse_use_item()
    elif kind == FN and syntax.has_body():
        create_header_parser(syntax).parse_signature(syntax, [])
        _create_body_parser(syntax).parse_block()
    elif (kind == CONST or kind == STATIC) and syntax.has_body():
        _create_body_parser(syntax).parse_expression()


def _create_body_parser(syntax: ItemSyntax) -> ExpressionParser:
    return ExpressionParser(syntax.tokens, syntax.body_start, syntax.end, syntax.get_name_span())

"""Conversion of tokens to text, for `stringify!` and the message of a failed `assert!`."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.syntax.literals import quote_string
from rbuild.compiler.syntax.tokens import (
    CLOSE,
    DOC,
    IDENT,
    KEYWORD,
    LITERAL,
    OPEN,
    PUNCT,
    Token,
    is_fragment,
)

_NO_SPACE_BEFORE: Final = frozenset((",", ";", ".", ")", "]"))
_NO_SPACE_AFTER: Final = frozenset(("(", "[", ".", "$"))
_BINARY_OPERATORS: Final = frozenset("+ - * / % ^ & && || == != <= >= = += -= *= /= => ->".split())


def format_tokens(tokens: list[Token], normalize_spacing: bool = False) -> str:
    """Return `tokens` as text. Spacing follows the source, except in a macro's body. With `normalize_spacing`,
    operators get conventional spaces.
    """
    parts: list[str] = []
    previous: Token | None = None
    has_space = False
    for token in tokens:
        if is_fragment(token):
            continue
        if token.word == "$end":
            has_space = has_space or token.has_trailing_space or not normalize_spacing
            previous = previous if normalize_spacing or previous is None else token
            continue
        is_operator = (
            normalize_spacing
            and token.word in _BINARY_OPERATORS
            and previous is not None
            and _can_end_expression(previous)
        )
        if previous is not None and not normalize_spacing:
            has_space = has_space or _is_spaced_by_macro(previous, token)
        if previous is not None and (is_operator or _needs_space(previous, token, has_space)):
            parts.append(" ")
        parts.append(_format_token(token))
        has_space = token.has_trailing_space or is_operator or (normalize_spacing and token.word in (",", ";"))
        previous = token
    return "".join(parts)


def _is_spaced_by_macro(left: Token, right: Token) -> bool:
    if left.context.macro is None:
        return right.context.macro is not None and left.kind <= LITERAL
    return left.kind != OPEN and left.kind != CLOSE


def _can_end_expression(token: Token) -> bool:
    return token.kind == IDENT or token.kind == LITERAL or token.kind == CLOSE or token.word == "self"


def _needs_space(left: Token, right: Token, has_space: bool) -> bool:
    if left.kind <= LITERAL and right.kind <= LITERAL:
        return True
    if not has_space or (left.word == "{" and right.word == "}"):
        return False
    if left.word in _NO_SPACE_AFTER and (left.kind == OPEN or right.kind != PUNCT):
        return False
    if right.word in _NO_SPACE_BEFORE and (right.kind == CLOSE or left.kind != PUNCT):
        return False
    is_callee = left.kind == IDENT or (left.kind == KEYWORD and left.text in ("fn", "Self", "pub"))
    return not ((is_callee and right.word == "(") or (left.word == "#" and right.word == "["))


def _format_token(token: Token) -> str:
    if token.kind == DOC:
        attribute_prefix = "#![doc = " if token.text[0] == "!" else "#[doc = "
        return " ".join([attribute_prefix + quote_string(line) + "]" for line in token.text[1:].split("\0")])
    return "r#" + token.text if token.kind == IDENT and token.extent else token.text

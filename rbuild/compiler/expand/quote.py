"""Quasi-quoting: builds the tokens of generated code from source text."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.model.crate import Crate
from rbuild.compiler.model.spans import EXPANDED
from rbuild.compiler.query.database import register_cache
from rbuild.compiler.syntax.lexer import KEYWORD_EDITIONS, lex_fragment
from rbuild.compiler.syntax.tokens import (
    DOLLAR_CRATE,
    KEYWORD,
    LITERAL,
    ROOT_CONTEXTS,
    SyntaxContext,
    Token,
    recompute_group_extents,
)

_MAX_CACHE_SIZE: Final = 500
_LEX_CACHE: Final[dict[str, list[Token]]] = register_cache("lexed templates", {})


def quote_tokens(text: str, crate: Crate, span: int, splices: list[list[Token]]) -> list[Token]:
    """Return the tokens of `text` as if a macro of `crate` produced them. `$crate` refers to `crate`, and `$0` to
    `splices[0]`.
    """
    return quote_tokens_in_context(text, SyntaxContext(2021, crate, None, None), span, splices)


def quote_tokens_in_context(text: str, context: SyntaxContext, span: int, splices: list[list[Token]]) -> list[Token]:
    tokens: list[Token] = []
    after_dollar = False
    span |= EXPANDED
    for token in _lex_cached(text):
        if token.word == "$":
            after_dollar = True
            continue
        if not after_dollar:
            tokens.append(Token(token.kind, token.text, span, context, token.extent))
        elif token.kind == LITERAL:
            tokens.extend(splices[int(token.text)])
        else:
            tokens.append(Token(KEYWORD, DOLLAR_CRATE, span, context))
        after_dollar = False
    return recompute_group_extents(tokens)


def _lex_cached(text: str) -> list[Token]:
    """Lex `text` with memoization. Generated text repeats often, and copying tokens is faster than lexing."""
    tokens = _LEX_CACHE.get(text)
    if tokens is None:
        if len(_LEX_CACHE) >= _MAX_CACHE_SIZE:
            _LEX_CACHE.clear()
        tokens = _LEX_CACHE[text] = lex_fragment(text, 0, ROOT_CONTEXTS[2021])
    return tokens


def escape_identifier(name: str) -> str:
    """Return `name`, as a raw identifier if it is a keyword."""
    return "r#" + name if name in KEYWORD_EDITIONS else name

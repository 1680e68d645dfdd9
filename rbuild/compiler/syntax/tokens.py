"""Tokens. A token stream is a flat list in which each opening delimiter stores the distance to its closing delimiter."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import Crate
from rbuild.compiler.model.diagnostic import ERROR, MACHINE_APPLICABLE, Diagnostic
from rbuild.compiler.model.edits import Edit

IDENT: Final = 0  # text: the name, without `r#`
KEYWORD: Final = 1  # reserved in the token's edition; `_` too
LIFETIME: Final = 2  # text: with the quote
LITERAL: Final = 3  # text: the source text
PUNCT: Final = 4  # the longest operator, such as `>>=`
OPEN: Final = 5  # text: a bracket, or for a captured fragment `$` and its kind, such as `$expr`
CLOSE: Final = 6
DOC: Final = 7  # a run of doc comments. text: `/` (outer) or `!` (inner), then each comment, with NUL between
EOF: Final = 8

DOLLAR_CRATE: Final = "$crate"  # a KEYWORD; its context identifies the crate
_MAX_PARSE_ERRORS: Final = 20


@final
class SyntaxContext:
    """The hygiene information of a token: its edition, and the macro expansions that produced it."""

    def __init__(self, edition: int, crate: Crate | None, parent: SyntaxContext | None, macro: object) -> None:
        self.edition: Final = edition
        self.crate: Final = crate  # the crate whose macro supplied the token; None if no macro did
        self.parent: Final = parent  # the token's context in that macro's definition
        self.macro: Final = macro
        self.panic_edition = edition  # that of the first caller outside the sysroot, which decides what `panic!` is
        self.hygiene_context: SyntaxContext | None = None  # the context whose variables and labels are also this one's
        self.next_edition: SyntaxContext | None = None  # a linked list of the results of `with_edition`

    def get_hygiene_context(self) -> SyntaxContext:
        return self.hygiene_context or self

    def with_edition(self, edition: int) -> SyntaxContext:
        """Return the context for a procedural macro's call-site tokens: names resolve as in this context, but `edition`
        applies.
        """
        if edition == self.edition:
            return self
        context = self.get_hygiene_context()
        while context.edition != edition:  # contexts are compared by identity, so each is created once
            other = context.next_edition
            if other is None:
                other = context.next_edition = SyntaxContext(edition, self.crate, self.parent, self.macro)
                other.hygiene_context = self.get_hygiene_context()
            context = other
        return context


ROOT_CONTEXTS: Final = {edition: SyntaxContext(edition, None, None, None) for edition in (2015, 2018, 2021, 2024)}


@final
class Token:
    def __init__(self, kind: int, text: str, span: int, context: SyntaxContext, extent: int = 0) -> None:
        self.kind: Final = kind
        self.text: Final = text
        self.span = span
        self.context: Final = context
        self.extent = extent  # OPEN: the distance to its CLOSE. IDENT: 1 if raw
        self.has_trailing_space = True  # whether white space follows
        # The text that the parser matches on: that of a keyword, operator or delimiter, otherwise empty.
        self.word: Final = text if kind == KEYWORD or PUNCT <= kind <= CLOSE else ""

    def __repr__(self) -> str:
        return self.text


NO_TOKENS: Final[list[Token]] = []


class ParseError(Exception):
    """Raised for text or tokens that do not match the grammar. The caller of the parser reports it."""

    def __init__(self, message: str, span: int, code: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.span = span
        self.code = code
        self.labels: list[tuple[int, str]] = []
        self.suggestions: list[tuple[str, Edit]] = []  # machine-applicable
        self.subsequent_errors: list[ParseError] = []  # reported after recovering from this one

    def append_errors(self, others: list[ParseError]) -> ParseError:
        self.subsequent_errors = [
            *self.subsequent_errors,
            *[nested for other in others for nested in (other, *other.subsequent_errors)],
        ][:_MAX_PARSE_ERRORS]
        return self

    def to_diagnostics(self) -> list[Diagnostic]:
        diagnostics: list[Diagnostic] = []
        for parse_error in (self, *self.subsequent_errors):
            diagnostics.append(Diagnostic(ERROR, parse_error.code, parse_error.message, parse_error.span))
            diagnostics[-1].secondary_labels.extend(parse_error.labels)
            for message, edit in parse_error.suggestions:
                diagnostics[-1].add_suggestion(message, [edit], MACHINE_APPLICABLE)
            diagnostics[-1].is_exact = not isinstance(parse_error, ProcMacroCallError)
        return diagnostics


class ProcMacroCallError(ParseError):
    """Raised when a procedural macro panics, exits or times out, which it may not do when rustc compiles it."""


def find_token_tree_end(tokens: list[Token], index: int) -> int:
    """Return the index after the token at `index`, or after the whole group that it opens."""
    token = tokens[index]
    return index + token.extent + 1 if token.kind == OPEN else index + 1


def split_at_commas(tokens: list[Token]) -> list[list[Token]]:
    """Split `tokens` at top-level commas. A trailing comma adds no element."""
    parts: list[list[Token]] = []
    start = index = 0
    while index < len(tokens):
        if tokens[index].word == ",":
            parts.append(tokens[start:index])
            start = index + 1
        index = find_token_tree_end(tokens, index)
    if start < len(tokens):
        parts.append(tokens[start:])
    return parts


def is_fragment(token: Token) -> bool:
    return token.kind == OPEN and len(token.text) > 1


def unwrap_fragments(tokens: list[Token]) -> list[Token]:
    """Return the contents of `tokens` if they are a single captured fragment, and otherwise `tokens`."""
    while tokens and is_fragment(tokens[0]) and tokens[0].extent == len(tokens) - 1:
        tokens = tokens[1:-1]
    return tokens


def recompute_group_extents(tokens: list[Token]) -> list[Token]:
    """Recompute the extents in the balanced, concatenated list `tokens`. Tokens are shared, so they are replaced and
    not mutated.
    """
    open_indices: list[int] = []
    for index, token in enumerate(tokens):
        if token.kind == OPEN:
            open_indices.append(index)
        elif token.kind == CLOSE:
            start = open_indices.pop()
            open_token = tokens[start]
            if open_token.extent != index - start:
                tokens[start] = Token(OPEN, open_token.text, open_token.span, open_token.context, index - start)
                tokens[start].has_trailing_space = open_token.has_trailing_space
    return tokens

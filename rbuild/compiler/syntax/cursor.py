"""The base class of the parsers: a position in a token range, with lookahead, error construction and attribute parsing."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.model.edits import insert_after
from rbuild.compiler.model.spans import join_spans
from rbuild.compiler.syntax.ast import ATTR_LIST, ATTR_LITERAL, ATTR_VALUE, ATTR_WORD, NO_ATTRS, Attr
from rbuild.compiler.syntax.lexer import KEYWORD_EDITIONS
from rbuild.compiler.syntax.literals import decode_string_literal
from rbuild.compiler.syntax.tokens import (
    CLOSE,
    DOC,
    EOF,
    IDENT,
    KEYWORD,
    LITERAL,
    OPEN,
    PUNCT,
    ROOT_CONTEXTS,
    ParseError,
    Token,
    find_token_tree_end,
    is_fragment,
    split_at_commas,
    unwrap_fragments,
)

MAX_NESTING: Final = 1500
MAX_CHAIN_LENGTH: Final = 10_000
_EOF_TOKEN: Final = Token(EOF, "<eof>", 0, ROOT_CONTEXTS[2021])


class Cursor:
    def __init__(self, tokens: list[Token], start: int, end: int, span: int = 0) -> None:
        self.tokens: Final = tokens
        self.position = start
        self.end: Final = end
        self.token = tokens[start] if start < end else _EOF_TOKEN
        self.word = self.token.word
        self.last_span = span  # the span of the previous token
        self.depth = 0
        self.skips_groups = False  # set when only the end of a fragment is needed

    def bump(self) -> Token:
        token = self.token
        self.last_span = token.span
        self.position += 1
        self.token = self.tokens[self.position] if self.position < self.end else _EOF_TOKEN
        self.word = self.token.word
        return token

    def seek(self, position: int) -> None:
        self.position = position
        self.last_span = self.tokens[position - 1].span
        self.token = self.tokens[position] if position < self.end else _EOF_TOKEN
        self.word = self.token.word

    def skip_token_tree(self) -> None:
        """Skip one token or one delimited group."""
        self.seek(find_token_tree_end(self.tokens, self.position))

    def take_group(self) -> list[Token]:
        """Consume the group that opens at the current token, and return the tokens between its delimiters."""
        start = self.position
        self.skip_token_tree()
        return self.tokens[start + 1 : self.position - 1]

    def peek(self, distance: int = 1) -> Token:
        index = self.position + distance
        return self.tokens[index] if index < self.end else _EOF_TOKEN

    def is_at_end(self) -> bool:
        return self.position >= self.end

    def eat(self, word: str) -> bool:
        if self.word == word:
            self.bump()
            return True
        return False

    def eat_operator_prefix(self, char: str) -> bool:
        """Consume `char`, splitting a longer operator that starts with it, such as `>>`. Return whether it was present."""
        if self.word == char:
            self.bump()
            return True
        token = self.token
        if token.kind != PUNCT or token.text[0] != char:
            return False
        self.last_span = token.span
        self.token = Token(PUNCT, token.text[1:], token.span, token.context)
        self.word = self.token.word
        return True

    def is_at_contextual_keyword(self, name: str) -> bool:
        return self.token.kind == IDENT and self.token.extent == 0 and self.token.text == name

    def expect(self, word: str) -> None:
        if self.word != word:
            raise self.make_unexpected_error(f"`{word}`")
        self.bump()

    def expect_end(self) -> None:
        if not self.is_at_end():
            raise ParseError(f"unexpected token: {describe_token(self.token)}", self.token.span)

    def expect_identifier(self) -> Token:
        if self.token.kind != IDENT:
            raise self.make_unexpected_error("identifier")
        return self.bump()

    def parse_lifetime_declaration(self) -> Token:
        """Consume the name of a lifetime parameter or a label, and reject keywords."""
        token = self.bump()
        name = token.text[1:]
        if token.extent == 0 and KEYWORD_EDITIONS.get(name, 9999) <= token.context.edition:
            if name != "static" and name != "_":  # these have errors of their own
                raise ParseError("lifetimes and labels cannot use keyword names", token.span)
        return token

    def eat_list_separator(self, close_delimiter: str) -> bool:
        """Consume the comma after a list element, and return whether another element follows. `close_delimiter` is not
        consumed.
        """
        if self.word == close_delimiter:
            return False
        if self.word != ",":
            raise self.make_unexpected_error(f"one of `,` or `{close_delimiter}`")
        self.bump()
        return self.word != close_delimiter

    def make_unexpected_error(self, expected: str) -> ParseError:
        token = self.token
        if token.kind == DOC:
            return ParseError("found a documentation comment that doesn't document anything", token.span, "E0585")
        span = self.last_span if token.kind == EOF else token.span
        return ParseError(f"expected {expected}, found {describe_token(token)}", span)

    def make_missing_semicolon_error(self) -> ParseError:
        """Return the error for a statement or an item that should have ended with the previous token."""
        parse_error = self.make_unexpected_error("`;`")
        if self.token.kind == DOC and self.peek().kind not in (CLOSE, EOF):
            parse_error = ParseError("expected `;`, found doc comment", self.last_span)
        if not parse_error.code and (self.token.kind != PUNCT or self.word == "#"):
            parse_error.span = self.last_span
            parse_error.suggestions.append(("add `;` here", insert_after(self.last_span, ";")))
        return parse_error

    def make_unstable_error(self, feature: str) -> ParseError:
        return ParseError(f"{feature} is experimental", self.token.span, "E0658")

    def get_span_from(self, start: int) -> int:
        return join_spans(start, self.last_span)

    def increase_depth(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise ParseError("the code is nested too deeply", self.token.span)

    def increase_chain_length(self, chain_length: int) -> int:
        """Return `chain_length` plus one operator, call or `else if`. Chains are parsed iteratively, but are limited
        because later stages recurse on them.
        """
        if chain_length > MAX_CHAIN_LENGTH:
            raise ParseError("the code is nested too deeply", self.token.span)
        return chain_length + 1

    def skip_attributes(self) -> None:
        while True:
            if self.token.kind == DOC:
                if self.token.text[0] == "!":
                    raise ParseError("expected outer doc comment", self.token.span, "E0753")
                self.bump()
            elif self.word == "#":
                self.bump()
                if self.word == "!":
                    raise ParseError("an inner attribute is not permitted in this context", self.token.span)
                if self.word != "[":
                    raise self.make_unexpected_error("`[`")
                self.skip_token_tree()
            else:
                return

    def skip_inner_attributes(self) -> None:
        while True:
            if self.token.kind == DOC and self.token.text[0] == "!":
                self.bump()
            elif self.word == "#" and self.peek().word == "!" and self.peek(2).word == "[":
                self.seek(self.position + 2)
                self.skip_token_tree()
            else:
                return

    def parse_outer_attributes(self) -> list[Attr]:
        if self.word != "#" and self.token.kind != DOC:
            return NO_ATTRS
        start = self.position
        self.skip_attributes()
        return parse_attribute_range(self.tokens, start, self.position)

    def parse_inner_attributes(self) -> list[Attr]:
        if self.word != "#" and self.token.kind != DOC:
            return NO_ATTRS
        start = self.position
        self.skip_inner_attributes()
        return parse_attribute_range(self.tokens, start, self.position)

    def skip_visibility(self) -> None:
        if self.word == "$vis":
            self.skip_token_tree()
        elif self.word == "pub":
            self.bump()
            if self.word == "(":
                restriction = self.peek().word
                if restriction == "in" or (self.token.extent == 2 and restriction in ("crate", "self", "super")):
                    self.skip_token_tree()


def describe_token(token: Token) -> str:
    if token.kind == KEYWORD:
        return "reserved identifier `_`" if token.text == "_" else f"keyword `{token.text}`"
    if is_fragment(token):
        return f"`{token.text[1:]}` metavariable"
    return "doc comment" if token.kind == DOC else f"`{token.text}`"


def parse_attribute_range(tokens: list[Token], start: int, end: int) -> list[Attr]:
    """Parse `tokens[start:end]`, which must contain only attributes and doc comments."""
    attrs = NO_ATTRS
    index = start
    while index < end:
        token = tokens[index]
        if token.kind == OPEN:
            is_inner = tokens[index - 1].word == "!"
            span = join_spans(tokens[index - (2 if is_inner else 1)].span, tokens[index + token.extent].span)
            attr = parse_attribute(tokens[index + 1 : index + token.extent], span)
            attr.is_inner = is_inner
            attr.bracket_context = token.context
            if attrs is NO_ATTRS:
                attrs = []
            attrs.append(attr)
            index += token.extent
        index += 1
    return attrs


def parse_attribute(tokens: list[Token], span: int) -> Attr:
    """Parse the `tokens` between an attribute's square brackets. `is_well_formed` is false if they match no standard
    form.
    """
    tokens = unwrap_fragments(tokens)
    if len(tokens) > 2 and tokens[0].word == "unsafe" and tokens[1].word == "(":
        attr = parse_attribute(tokens[2:-1], span)
        attr.is_unsafe = True
        return attr
    if len(tokens) == 1 and (tokens[0].kind == LITERAL or tokens[0].word in ("true", "false")):
        attr = Attr(ATTR_LITERAL, "", span)
        attr.tokens = tokens
        attr.value = _get_literal_text(tokens[0])
        return attr
    name = ""
    index = 0
    while index < len(tokens):
        token = tokens[index]
        if token.word == "::" or (token.kind <= KEYWORD and (not name or name.endswith("::"))):
            name += token.text
        elif token.word != "$path" and token.word != "$ty" and token.word != "$end":
            break
        index += 1
    attr = Attr(ATTR_WORD, name, span)
    attr.tokens = tokens
    attr.is_well_formed = name != ""
    if index == len(tokens):
        return attr
    token = tokens[index]
    if token.word == "=":
        attr.form = ATTR_VALUE
        value = unwrap_fragments(tokens[index + 1 :])
        if len(value) == 1 and (value[0].kind == LITERAL or value[0].word in ("true", "false")):
            attr.value = _get_literal_text(value[0])
        else:
            attr.is_well_formed = False
    elif token.kind == OPEN and index + token.extent == len(tokens) - 1:
        attr.form = ATTR_LIST
        attr.args = []
        for part in split_at_commas(tokens[index + 1 : -1]):
            attr.args.append(parse_attribute(part, join_spans(part[0].span, part[-1].span) if part else span))
    else:
        attr.is_well_formed = False
    return attr


def _get_literal_text(token: Token) -> str:
    value = decode_string_literal(token)
    return token.text if value is None else value

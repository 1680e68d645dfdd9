"""The lexer, which converts source text to tokens."""

from __future__ import annotations

import unicodedata
from sys import intern
from typing import Final, final

from rbuild.compiler.model.spans import NEXT_TOKEN
from rbuild.compiler.syntax.tokens import (
    CLOSE,
    DOC,
    IDENT,
    KEYWORD,
    LIFETIME,
    LITERAL,
    OPEN,
    PUNCT,
    ParseError,
    SyntaxContext,
    Token,
)

_KEYWORDS_2015: Final = (
    "_ as break const continue crate else enum extern false fn for if impl in let loop match mod move mut pub ref "
    "return self Self static struct super trait true type unsafe use where while "
    "abstract become box do final macro override priv typeof unsized virtual yield"
)
KEYWORD_EDITIONS: Final = {
    **dict.fromkeys(_KEYWORDS_2015.split(), 2015),
    **dict.fromkeys(("async", "await", "dyn", "try"), 2018),
    "gen": 2024,
}
COMPOUND_OPERATORS: Final = frozenset(
    ":: -> => == != <= >= && || += -= *= /= %= ^= &= |= << >> .. <<= >>= ... ..=".split()
)
_SINGLE_OPERATORS: Final = "+-*/%^!&|=<>@.,;:#$?~"
_OPEN_DELIMITERS: Final = {")": "(", "]": "[", "}": "{"}
_OTHER_WHITE_SPACE: Final = "\x0b\x0c\x85\u200e\u200f\u2028\u2029"
MAX_DELIMITER_DEPTH: Final = 2000
_PADDING: Final = "\0\0\0\0"  # so that lookahead needs no bounds check


def lex_fragment(text: str, span: int, context: SyntaxContext) -> list[Token]:
    """Lex the generated `text`, giving every token the same `span`."""
    lexer = Lexer(text, span, 0, context)
    lexer.run()
    return lexer.tokens


def make_word_token(text: str, span: int, context: SyntaxContext) -> Token:
    kind = KEYWORD if KEYWORD_EDITIONS.get(text, 9999) <= context.edition else IDENT
    return Token(kind, text, span, context)


def create_file_lexer(text: str, first_span: int, context: SyntaxContext) -> Lexer:
    lexer = Lexer(text, first_span, NEXT_TOKEN, context)
    if text.startswith("#!") and not text[2:].lstrip().startswith(("[", "//", "/*")):
        lexer.start_offset = len(text.partition("\n")[0])
    return lexer


def _is_identifier_continue(code: int) -> bool:
    if code < 128:
        return 97 <= code <= 122 or code == 95 or 65 <= code <= 90 or 48 <= code <= 57
    return ("a" + chr(code)).isidentifier()


def _is_identifier_start(code: int) -> bool:
    if code < 128:
        return 97 <= code <= 122 or code == 95 or 65 <= code <= 90
    return chr(code).isidentifier()


@final
class Lexer:
    """A lexer for one text. After an error, `token_starts` and `token_ends` still cover the error's span."""

    def __init__(self, text: str, first_span: int, span_increment: int, context: SyntaxContext) -> None:
        self.text: Final = text + _PADDING
        self.size: Final = len(text)
        self.start_offset = 0
        self.span = first_span
        self.span_increment: Final = span_increment
        self.context: Final = context
        self.tokens: Final[list[Token]] = []
        self.token_starts: Final[list[int]] = []
        self.token_ends: Final[list[int]] = []

    def run(self) -> None:
        text = self.text
        size = self.size
        tokens = self.tokens
        open_indices: list[int] = []
        offset = self.start_offset
        while offset < size:
            code = ord(text[offset])
            if code == 32 or code == 10 or code == 9 or code == 13:
                offset += 1
            elif 97 <= code <= 122 or code == 95 or 65 <= code <= 90:
                offset = self._lex_identifier(offset)
            elif code == 40 or code == 91 or code == 123:
                open_indices.append(len(tokens))
                offset = self._push_token(OPEN, text[offset], offset, offset + 1)
                if len(open_indices) > MAX_DELIMITER_DEPTH:
                    raise ParseError("the code is nested too deeply", tokens[-1].span)
            elif code == 41 or code == 93 or code == 125:
                self._close_group(open_indices, offset)
                offset = self._push_token(CLOSE, text[offset], offset, offset + 1)
            elif code == 44 or code == 59:
                offset = self._push_token(PUNCT, text[offset], offset, offset + 1)
            elif 48 <= code <= 57:
                offset = self._lex_number(offset)
            elif code == 34:
                offset = self._push_literal(offset, self._scan_quoted(offset, offset, "E0765", "double quote string"))
            elif code == 39:
                offset = self._lex_lifetime_or_char(offset)
            elif code == 47 and ord(text[offset + 1]) == 47:
                offset = self._lex_line_comment(offset)
            elif code == 47 and ord(text[offset + 1]) == 42:
                offset = self._lex_block_comment(offset)
            else:
                offset = self._lex_operator_or_unicode(offset)
        if open_indices:
            raise ParseError("this file contains an unclosed delimiter", tokens[open_indices[-1]].span)

    def _push_token(self, kind: int, text: str, start: int, end: int) -> int:
        token = Token(kind, text, self.span, self.context)
        next_code = ord(self.text[end])
        token.has_trailing_space = next_code <= 32
        self.tokens.append(token)
        self.token_starts.append(start)
        self.token_ends.append(end)
        self.span += self.span_increment
        return end

    def _make_error(self, message: str, start: int, end: int, code: str = "") -> ParseError:
        self.token_starts.append(start)
        self.token_ends.append(min(end, self.size))
        return ParseError(message, self.span, code)

    def _close_group(self, open_indices: list[int], offset: int) -> None:
        close_delimiter = self.text[offset]
        if not open_indices:
            raise self._make_error(f"unexpected closing delimiter: `{close_delimiter}`", offset, offset + 1)
        index = open_indices.pop()
        open_token = self.tokens[index]
        if open_token.text != _OPEN_DELIMITERS[close_delimiter]:
            raise self._make_error(f"mismatched closing delimiter: `{close_delimiter}`", offset, offset + 1)
        open_token.extent = len(self.tokens) - index

    def _lex_operator_or_unicode(self, offset: int) -> int:
        text = self.text
        char = text[offset]
        if char in _SINGLE_OPERATORS:
            next_code = ord(text[offset + 1])
            if next_code > 32 and text[offset : offset + 2] in COMPOUND_OPERATORS:
                end = offset + 3 if text[offset : offset + 3] in COMPOUND_OPERATORS else offset + 2
                return self._push_token(PUNCT, intern(text[offset:end]), offset, end)
            if char == "#" and self.context.edition >= 2024 and (next_code == 34 or next_code == 35):
                raise self._make_error(
                    "invalid string literal: this syntax is reserved since Rust 2024", offset, offset + 2
                )
            return self._push_token(PUNCT, char, offset, offset + 1)
        if char in _OTHER_WHITE_SPACE:
            return offset + 1
        if _is_identifier_start(ord(char)):
            return self._lex_identifier(offset)
        raise self._make_error(
            f"unknown start of token: {char if char.isprintable() else ascii(char)}", offset, offset + 1
        )

    def _scan_identifier(self, offset: int) -> int:
        text = self.text
        while True:
            code = ord(text[offset])
            if 97 <= code <= 122 or code == 95 or 65 <= code <= 90 or 48 <= code <= 57:
                offset += 1
            elif code >= 128 and _is_identifier_continue(code):
                offset += 1
            else:
                return offset

    def _intern_name(self, start: int, end: int) -> str:
        name = self.text[start:end]
        return intern(name if name.isascii() else unicodedata.normalize("NFC", name))

    def _lex_identifier(self, start: int) -> int:
        end = self._scan_identifier(start + 1)
        name = self._intern_name(start, end)
        next_code = ord(self.text[end])
        if next_code == 34 or next_code == 35 or next_code == 39:
            token_end = self._lex_prefixed(name, start, end)
            if token_end >= 0:
                return token_end
        keyword_edition = KEYWORD_EDITIONS.get(name)
        return self._push_token(
            KEYWORD if keyword_edition is not None and keyword_edition <= self.context.edition else IDENT,
            name,
            start,
            end,
        )

    def _lex_prefixed(self, prefix: str, start: int, offset: int) -> int:
        """Lex a literal or raw identifier that starts with `prefix` and return its end, or -1 if `prefix` is a plain
        identifier.
        """
        text = self.text
        char = text[offset]
        is_2021_or_later = self.context.edition >= 2021
        if prefix == "r" and char == "#" and _is_identifier_start(ord(text[offset + 1])):
            end = self._scan_identifier(offset + 1)
            name = self._intern_name(offset + 1, end)
            if name in ("self", "Self", "super", "crate", "_"):
                raise self._make_error(f"`{name}` cannot be a raw identifier", start, end)
            self._push_token(IDENT, name, start, end)
            self.tokens[-1].extent = 1
            return end
        if char != "'" and (prefix == "r" or prefix == "br" or (prefix == "cr" and is_2021_or_later)):
            return self._push_literal(start, self._scan_raw_string(start, offset))
        if char == '"' and prefix == "b":
            return self._push_literal(start, self._scan_quoted(start, offset, "E0766", "double quote byte string"))
        if char == '"' and prefix == "c" and is_2021_or_later:
            return self._push_literal(start, self._scan_quoted(start, offset, "", "C string"))
        if char == "'" and prefix == "b":
            return self._push_literal(start, self._scan_quoted(start, offset, "E0763", "byte constant"))
        if is_2021_or_later:
            raise self._make_error(f"prefix `{prefix}` is unknown", start, offset)
        return -1

    def _push_literal(self, start: int, end: int) -> int:
        if _is_identifier_start(ord(self.text[end])):
            end = self._scan_identifier(end)
        return self._push_token(LITERAL, self.text[start:end], start, end)

    def _scan_quoted(self, start: int, offset: int, code: str, description: str) -> int:
        text = self.text
        quote = ord(text[offset])
        offset += 1
        while offset < self.size:
            char = ord(text[offset])
            if char == quote:
                return offset + 1
            if char == 10 and quote == 39:
                break
            offset += 2 if char == 92 else 1
        raise self._make_error(f"unterminated {description}", start, start + 1, code)

    def _scan_raw_string(self, start: int, offset: int) -> int:
        hash_count = 0
        while self.text[offset + hash_count] == "#":
            hash_count += 1
        if self.text[offset + hash_count] != '"':
            raise self._make_error(
                "found invalid character; only `#` is allowed in raw string delimitation", start, offset + 1
            )
        end = self.text.find('"' + "#" * hash_count, offset + hash_count + 1)
        if end < 0:
            raise self._make_error("unterminated raw string", start, offset + hash_count + 1, "E0748")
        return end + hash_count + 1

    def _lex_lifetime_or_char(self, start: int) -> int:
        text = self.text
        if _is_identifier_start(ord(text[start + 1])) and text[start + 2] != "'":
            first = start + 1
            if text[first : first + 2] == "r#" and self.context.edition >= 2021:
                first += 2
            end = self._scan_identifier(first)
            if text[end] != "'":
                if text[end] == "#" and self.context.edition >= 2021:
                    raise self._make_error(f"prefix `{text[start:end]}` is unknown", start, end)
                self._push_token(LIFETIME, intern("'" + self._intern_name(first, end)), start, end)
                self.tokens[-1].extent = 0 if first == start + 1 else 1
                return end
        return self._push_literal(start, self._scan_quoted(start, start, "E0762", "character literal"))

    def _scan_digits(self, offset: int) -> int:
        while True:
            code = ord(self.text[offset])
            if not (48 <= code <= 57 or code == 95):
                return offset
            offset += 1

    def _lex_number(self, start: int) -> int:
        text = self.text
        if text[start] == "0" and text[start + 1] in "xob":
            return self._push_literal(start, self._scan_identifier(start))
        end = self._scan_digits(start)
        if text[end] == "." and text[end + 1] != "." and not _is_identifier_start(ord(text[end + 1])):
            end += 1
            if not 48 <= ord(text[end]) <= 57:
                return self._push_token(LITERAL, text[start:end], start, end)
            end = self._scan_digits(end)
        if text[end] in "eE" and text[end + 1] in "+-":
            end = self._scan_digits(end + 2)
        return self._push_literal(start, self._scan_identifier(end))

    def _lex_line_comment(self, start: int) -> int:
        text = self.text
        end = text.find("\n", start)
        if end < 0:
            end = self.size
        marker = text[start + 2]
        if marker == "!" or (marker == "/" and text[start + 3] != "/"):
            self._push_doc_comment(marker, text[start + 3 : end], start, end)
        return end

    def _lex_block_comment(self, start: int) -> int:
        text = self.text
        marker = text[start + 2]
        is_doc = marker == "!" or (marker == "*" and text[start + 3] not in "*/")
        depth = 1
        offset = start + 2
        while depth > 0:
            closing = text.find("*/", offset)
            if closing < 0:
                raise self._make_error("unterminated block comment", start, start + 2, "E0758")
            opening = text.find("/*", offset, closing + 1)
            depth += 1 if opening >= 0 else -1
            offset = (opening if opening >= 0 else closing) + 2
        if is_doc:
            self._push_doc_comment("!" if marker == "!" else "/", text[start + 3 : offset - 2], start, offset)
        return offset

    def _push_doc_comment(self, marker: str, comment: str, start: int, end: int) -> None:
        """Append a doc comment. Consecutive ones are merged into one token, so that adding a line shifts no token index
        in the documented item.
        """
        if self.tokens:
            last = self.tokens[-1]
            if last.kind == DOC and last.text[0] == marker:
                self.tokens[-1] = Token(DOC, last.text + "\0" + comment, last.span, last.context)
                self.token_ends[-1] = end
                return
        self._push_token(DOC, marker + comment, start, end)

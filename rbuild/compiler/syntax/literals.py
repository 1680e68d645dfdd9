"""Conversion between literal tokens and their values."""

from __future__ import annotations

import re
from typing import Final

from rbuild.compiler.syntax.ast import (
    LIT_BYTE,
    LIT_BYTE_STR,
    LIT_C_STR,
    LIT_CHAR,
    LIT_FLOAT,
    LIT_INT,
    LIT_STR,
    Literal,
)
from rbuild.compiler.syntax.tokens import LITERAL, ParseError, SyntaxContext, Token

INT_SUFFIXES: Final = frozenset("u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize".split())
_DECIMAL: Final = re.compile(r"([0-9_]+)((?:\.[0-9_]*)?(?:[eE][+-]?[0-9_]*)?)(.*)")
_RADIX: Final = re.compile(r"0(?:x([0-9a-fA-F_]*)|[ob]([0-9_]*))(.*)")
_UNICODE_ESCAPE: Final = re.compile(r"\{((?:[0-9a-fA-F]_*){1,6})\}")
_HEX_ESCAPE: Final = re.compile(r"[0-9a-fA-F]{2}")
_ESCAPES: Final = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", "0": "\0", "'": "'", '"': '"'}
_ESCAPE_TABLE: Final = str.maketrans({"\n": "\\n", "\r": "\\r", "\t": "\\t", "\\": "\\\\", "\0": "\\0", '"': '\\"'})
_RAW_BYTE: Final = 0xDC00  # a `\x` escape above 127 is stored as the surrogate that encodes to that byte
_INCLUDED_BYTES: Final = "b\0"  # starts a token, which no source text can, with one character for each byte


def decode_literal(token: Token) -> Literal:
    text = token.text
    if 48 <= ord(text[0]) <= 57:
        return _decode_number(text, token.span)
    if text.startswith(_INCLUDED_BYTES):
        literal = Literal(LIT_BYTE_STR, token.span)
        literal.data = text[len(_INCLUDED_BYTES) :].encode("latin-1")
        return literal
    return _decode_quoted(text, token.span)


def decode_string_literal(token: Token) -> str | None:
    if token.kind != LITERAL or token.text[0] not in ('"', "r"):
        return None
    return _decode_quoted(token.text, token.span).text


def quote_string(value: str) -> str:
    return '"' + value.translate(_ESCAPE_TABLE) + '"'


def make_string_token(value: str, span: int, context: SyntaxContext) -> Token:
    return Token(LITERAL, quote_string(value), span, context)


def make_included_bytes_token(data: bytes, span: int, context: SyntaxContext) -> Token:
    """Return a byte string literal without escapes. It is only valid as a whole expansion, which no macro receives."""
    return Token(LITERAL, _INCLUDED_BYTES + data.decode("latin-1"), span, context)


def _decode_number(text: str, span: int) -> Literal:
    literal = Literal(LIT_INT, span)
    if len(text) < 20 and text.isdecimal():
        literal.int_value = int(text)
        return literal
    match = _RADIX.fullmatch(text)
    if match is not None:
        base = 16 if text[1] == "x" else 8 if text[1] == "o" else 2
        digits = (match.group(1) or match.group(2) or "").replace("_", "")
    else:
        match = _DECIMAL.fullmatch(text)
        assert match is not None
        base = 10
        digits = match.group(1).replace("_", "")
    suffix = literal.suffix = match.group(3)
    if base == 10 and (match.group(2) or suffix == "f32" or suffix == "f64"):
        literal.kind = LIT_FLOAT
        literal.text = digits + match.group(2).replace("_", "")
        if literal.text[-1] in "eE+-":
            raise ParseError("expected at least one digit in exponent", span)
        if suffix not in ("", "f32", "f64"):
            literal.error_message = f"invalid suffix `{suffix}` for float literal"
        return literal
    if not digits:
        raise ParseError("no valid digits found for number", span, "E0768")
    if suffix and suffix not in INT_SUFFIXES:
        literal.error_message = f"invalid suffix `{suffix}` for number literal"
    if base < 10 and int(max(digits)) >= base:
        raise ParseError(f"invalid digit for a base {base} literal", span)
    digits = digits.lstrip("0") or "0"
    literal.int_value = int(digits[:200], base)
    if literal.int_value >> 128:
        literal.error_message = "integer literal is too large"
    return literal


def _decode_quoted(text: str, span: int) -> Literal:
    start = 0
    while text[start] not in "\"'":
        start += 1
    quote = text[start]
    end = text.rfind(quote)
    prefix = text[:start]
    if text[end + 1 :] != "#" * prefix.count("#"):
        raise ParseError("suffixes on string and character literals are invalid", span)
    value = text[start + 1 : end]
    type_prefix = prefix[:1] if prefix[:1] != "r" else ""
    if type_prefix == "b" and not value.isascii():
        raise ParseError("non-ASCII character in byte literal", span)
    if "\r" in value:
        raise ParseError("bare CR not allowed in a literal, use `\\r` instead", span)
    if "r" not in prefix and "\\" in value:
        value = _unescape(value, type_prefix, span)
    if quote == "'":
        if len(value) != 1:
            message = "character literal may only contain one codepoint" if value else "empty character literal"
            raise ParseError(message, span)
        literal = Literal(LIT_BYTE if type_prefix else LIT_CHAR, span)
        literal.int_value = ord(value) & 255 if type_prefix else ord(value)
    elif not type_prefix:
        literal = Literal(LIT_STR, span)
        literal.text = value
    else:
        literal = Literal(LIT_BYTE_STR if type_prefix == "b" else LIT_C_STR, span)
        literal.data = value.encode("utf-8", "surrogateescape")
        if type_prefix == "c":
            if "\0" in value:
                raise ParseError("null characters in C string literals are not supported", span)
            literal.data += b"\0"
    return literal


def _unescape(text: str, type_prefix: str, span: int) -> str:
    parts: list[str] = []
    offset = 0
    while True:
        backslash_index = text.find("\\", offset)
        if backslash_index < 0:
            parts.append(text[offset:])
            return "".join(parts)
        parts.append(text[offset:backslash_index])
        char = text[backslash_index + 1]
        offset = backslash_index + 2
        if char in _ESCAPES:
            parts.append(_ESCAPES[char])
        elif char == "\n":
            while offset < len(text) and text[offset] in " \t\n\r":
                offset += 1
        elif char == "x":
            if _HEX_ESCAPE.match(text, offset) is None:
                raise ParseError("invalid character in numeric character escape", span)
            code = int(text[offset : offset + 2], 16)
            if code > 127 and not type_prefix:
                raise ParseError("out of range hex escape", span)
            parts.append(chr(code if code < 128 else _RAW_BYTE + code))
            offset += 2
        elif char == "u":
            match = _UNICODE_ESCAPE.match(text, offset)
            if type_prefix == "b":
                raise ParseError("unicode escape in byte string", span)
            if match is None:
                raise ParseError("incorrect unicode escape sequence", span)
            code = int(match.group(1).replace("_", ""), 16)
            if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
                raise ParseError("invalid unicode character escape", span)
            parts.append(chr(code))
            offset = match.end()
        else:
            raise ParseError(f"unknown character escape: `{char}`", span)

"""Decoding of byte strings."""

import pytest

from rbuild.compiler.syntax.literals import decode_literal
from rbuild.compiler.syntax.tokens import LITERAL, ROOT_CONTEXTS, ParseError, Token


def decode_bytes(text):
    return decode_literal(Token(LITERAL, f'b"{text}"', 0, ROOT_CONTEXTS[2021])).data


def test_hex_escapes_decode_to_their_bytes():
    assert decode_bytes("".join(f"\\x{byte:02x}" for byte in range(256))) == bytes(range(256))
    assert decode_bytes(r"\\x4") == b"\\x4"


def test_invalid_hex_escape_is_rejected():
    with pytest.raises(ParseError):
        decode_bytes(r"\x41\x4g")

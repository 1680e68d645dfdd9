"""The wire protocol with a procedural macro's process, which `docs/internals/procedural-macros.md` specifies.

Spans and syntax contexts are indices into tables built from one invocation's input, so a request contains no source
position: equal tokens encode to equal bytes anywhere, and one cached reply serves every such invocation.
"""

from __future__ import annotations

from struct import Struct
from typing import Final, final

from rbuild.compiler.expand.matcher import desugar_doc_comments
from rbuild.compiler.model.spans import EXPANDED, NEXT_TOKEN, join_spans
from rbuild.compiler.syntax.lexer import COMPOUND_OPERATORS, make_word_token
from rbuild.compiler.syntax.tokens import (
    CLOSE,
    DOLLAR_CRATE,
    IDENT,
    KEYWORD,
    LIFETIME,
    LITERAL,
    OPEN,
    PUNCT,
    SyntaxContext,
    Token,
)

_IDENT: Final = 0
_RAW_IDENT: Final = 1
_LITERAL: Final = 2
_ALONE: Final = 3
_JOINT: Final = 4
_OPEN: Final = 5
_CLOSE: Final = 6
_EXPAND: Final = 7
DONE: Final = 8
FAILED: Final = 9
LEX: Final = 10
DESCRIBE: Final = 11
READ_FILE: Final = 12
READ_VARIABLE: Final = 13
WRITE_FILE: Final = 14
IMPURE: Final = 15
IMPORT: Final = 16
STATIC_RANGE: Final = 17
THREAD_LOCAL_RANGE: Final = 18
TERMINATED: Final = 19  # never sent: it represents the reply of a process that crashed or timed out
_NO_TRAILING_SPACE: Final = 128
_WHOLE_GROUP: Final = 1 << 31  # added to the span index of an opening delimiter

_HEADER: Final = Struct("<BIII")
_HEADER_SIZE: Final = 13
_DELIMITED_FRAGMENTS: Final = ("$expr", "$ty")  # without their invisible delimiters these could parse differently


def encode_frame(kind: int, text: str = "", span_index: int = 0, context_index: int = 0) -> bytes:
    data = text.encode("utf-8", "surrogateescape")
    return _HEADER.pack(kind, span_index, context_index, len(data)) + data


def encode_import_frame(name: str, slot: int) -> bytes:
    return encode_frame(IMPORT, name, slot)


def encode_range_frame(is_thread_local: bool, start: int, size: int) -> bytes:
    return encode_frame(THREAD_LOCAL_RANGE if is_thread_local else STATIC_RANGE, "", start, size)


def encode_start_frame(must_be_pure: bool) -> bytes:
    """Return the frame that ends the first message to a macro's process, after its imports and ranges."""
    return encode_frame(DONE if must_be_pure else IMPURE)


def is_final_reply(message: bytes) -> bool:
    return message[0] == DONE or message[0] == FAILED


def decode_first_frame(message: bytes) -> tuple[int, int, str]:
    """Return the kind, span index and text of the first frame of `message`."""
    kind, span_index, _, size = _HEADER.unpack_from(message)
    return kind, span_index, message[_HEADER_SIZE : _HEADER_SIZE + size].decode("utf-8", "surrogateescape")


def has_token(message: bytes, text: str) -> bool:
    """Return whether `message` may contain a frame with `text`."""
    data = text.encode()
    return len(data).to_bytes(4, "little") + data in message


@final
class TokenStreamCodec:
    """Encodes and decodes the tokens of one invocation. Span 0 is the call; context 0 is the call site and 1 the mixed
    site.
    """

    def __init__(self, span: int, call_site: SyntaxContext, mixed_site: SyntaxContext) -> None:
        self.spans: Final = [span]
        self.texts: Final = [""]  # the token text for each span index
        self.contexts: Final = [call_site, mixed_site]
        self.context_indices: Final = {call_site: 0}
        self.fragments: Final[dict[int, str]] = {}  # keyed by the span index of the opening invisible delimiter
        self.close_span_indices: Final[dict[int, int]] = {}  # keyed by the span index of the opening delimiter

    def get_span(self, span_index: int) -> int:
        opener = span_index & ~_WHOLE_GROUP
        span = self.spans[opener]
        return (
            join_spans(span, self.spans[self.close_span_indices.get(opener, opener)]) if span_index != opener else span
        )

    def encode_request(self, name: str, inputs: list[list[Token]]) -> bytes:
        frames = [encode_frame(_EXPAND, name), encode_frame(_EXPAND, "", 0, 1)]
        for tokens in inputs:
            self._encode_tokens(tokens, frames, True)
        return b"".join(frames)

    def encode_lex_reply(self, tokens: list[Token]) -> bytes:
        frames = [encode_frame(DONE)]
        self._encode_tokens(tokens, frames, False)
        return b"".join(frames)

    def _encode_tokens(self, input_tokens: list[Token], frames: list[bytes], has_spans: bool) -> None:
        tokens = desugar_doc_comments(input_tokens, False)
        is_encoded: list[bool] = []  # for each open delimiter
        openers: list[int] = []
        span_index = context_index = 0
        for index, token in enumerate(tokens):
            if has_spans:
                span_index = len(self.spans)
                self.spans.append(token.span)
                self.texts.append(token.text)
                context_index = self.context_indices.setdefault(token.context, len(self.contexts))
                if context_index == len(self.contexts):
                    self.contexts.append(token.context)
            kind, text = token.kind, token.text
            spacing_flag = 0 if token.has_trailing_space else _NO_TRAILING_SPACE
            if kind == PUNCT:
                for char in text[:-1]:
                    frames.append(encode_frame(_JOINT, char, span_index, context_index))
                is_joint = index + 1 < len(tokens) and _are_adjacent(token, tokens[index + 1])
                frames.append(
                    encode_frame((_JOINT if is_joint else _ALONE) | spacing_flag, text[-1], span_index, context_index)
                )
            elif kind == OPEN:
                openers.append(span_index)
                is_encoded.append(len(text) == 1 or text in _DELIMITED_FRAGMENTS)
                if len(text) > 1:
                    self.fragments[span_index] = text
                if is_encoded[-1]:
                    frames.append(encode_frame(_OPEN, text if len(text) == 1 else "", span_index, context_index))
            elif kind == CLOSE:
                self.close_span_indices[openers.pop()] = span_index
                if is_encoded.pop():
                    frames.append(
                        encode_frame(_CLOSE | spacing_flag, text if len(text) == 1 else "", span_index, context_index)
                    )
            elif kind == LIFETIME:
                frames.append(
                    encode_frame(_JOINT, "'", span_index, context_index)
                    + encode_frame(_IDENT | spacing_flag, text[1:], span_index, context_index)
                )
            else:
                wire_kind = _LITERAL if kind == LITERAL else _RAW_IDENT if kind == IDENT and token.extent else _IDENT
                frames.append(encode_frame(wire_kind | spacing_flag, text, span_index, context_index))
        frames.append(encode_frame(_CLOSE))

    def decode_tokens(self, reply: bytes) -> list[Token]:
        tokens: list[Token] = []
        open_indices: list[int] = []  # -1 for an invisible delimiter that is omitted
        joint = ""  # the previous punctuation token, if the next one may extend it
        offset = _HEADER_SIZE
        while offset < len(reply):
            kind_and_flags, span_index, context_index, size = _HEADER.unpack_from(reply, offset)
            offset += _HEADER_SIZE + size
            text = reply[offset - size : offset].decode()
            kind = kind_and_flags & ~_NO_TRAILING_SPACE
            span_index &= ~_WHOLE_GROUP
            span, context = self.spans[span_index], self.contexts[context_index]
            if text not in self.texts[span_index]:
                span |= EXPANDED  # a generated token that reuses an input span
            previous_joint, joint = joint, ""
            if kind == _ALONE or kind == _JOINT:
                if previous_joint and previous_joint + text in COMPOUND_OPERATORS:
                    text, span = previous_joint + text, tokens.pop().span
                token = Token(PUNCT, text, span, context)
                joint = text if kind == _JOINT else ""
            elif kind == _OPEN:
                text = text or self.fragments.get(span_index, "")
                open_indices.append(len(tokens) if text else -1)
                if not text:
                    continue
                token = Token(OPEN, text, span, context)
            elif kind == _CLOSE:
                start = open_indices.pop()
                if start < 0:
                    continue
                tokens[start].extent = len(tokens) - start
                token = Token(CLOSE, text or "$end", span, context)
            elif kind == _LITERAL:
                if text[0] == "-":
                    tokens.append(Token(PUNCT, "-", span, context))
                    tokens[-1].has_trailing_space = False
                token = Token(LITERAL, text.removeprefix("-"), span, context)
            elif previous_joint == "'":
                tokens.pop()
                token = Token(LIFETIME, "'" + text, span, context)
            elif kind == _RAW_IDENT:
                token = Token(IDENT, text, span, context, 1)
            else:
                token = (
                    Token(KEYWORD, text, span, context)
                    if text == DOLLAR_CRATE
                    else make_word_token(text, span, context)
                )
            token.has_trailing_space = kind_and_flags < _NO_TRAILING_SPACE and kind != _JOINT
            tokens.append(token)
        return tokens


def _are_adjacent(left: Token, right: Token) -> bool:
    """Return whether `right` is punctuation that directly follows `left` in the source, not merely in a macro's output."""
    return not left.has_trailing_space and right.kind == PUNCT and right.span in (left.span, left.span + NEXT_TOKEN)

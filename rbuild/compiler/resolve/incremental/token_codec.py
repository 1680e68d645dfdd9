"""Encodes tokens as marshallable values for a snapshot. Hygiene is preserved within one item."""

from __future__ import annotations

from typing import Any, Final, final

from rbuild.compiler.model.crate import CRATES
from rbuild.compiler.model.defs import Def, get_def_by_path
from rbuild.compiler.model.spans import ANCHOR_OFFSET_MASK, ANCHOR_SHIFT, NEXT_TOKEN, get_anchor, intern_anchor
from rbuild.compiler.syntax.tokens import CLOSE, OPEN, ROOT_CONTEXTS, SyntaxContext, Token

_KIND_MASK: Final = 15
_HAS_TRAILING_SPACE: Final = 16
_IS_RAW: Final = 32
_SAME_SPAN: Final = 64  # as the previous token; with neither span flag, the span after it
_EXPLICIT_SPAN: Final = 128


def encode_span(span: int) -> tuple[str, int]:
    return get_anchor(span).name, span & ANCHOR_OFFSET_MASK


def decode_span(serialized: Any) -> int:
    relative_span: int = serialized[1]
    return intern_anchor(serialized[0]).index << ANCHOR_SHIFT | relative_span


@final
class TokenDecoder:
    """Decodes the tokens of one item. They must all use one decoder, so that they share their syntax contexts."""

    def __init__(self) -> None:
        self.contexts: Final[dict[int, SyntaxContext]] = {}

    def decode_tokens(self, serialized: Any) -> list[Token]:
        texts: list[str] = serialized[0]
        flags: bytes = serialized[1]
        spans: list[Any] = serialized[2]
        context_changes: dict[int, Any] = serialized[3]
        tokens: list[Token] = []
        open_indices: list[int] = []
        context = ROOT_CONTEXTS[2021]
        span = 0
        next_span_index = 0
        for index, text in enumerate(texts):
            flag = flags[index]
            if flag & _EXPLICIT_SPAN:
                span = decode_span(spans[next_span_index])
                next_span_index += 1
            elif not flag & _SAME_SPAN:
                span += NEXT_TOKEN
            if index in context_changes:
                context = self._decode_context(context_changes[index])
            kind = flag & _KIND_MASK
            token = Token(kind, text, span, context, 1 if flag & _IS_RAW else 0)
            token.has_trailing_space = flag & _HAS_TRAILING_SPACE != 0
            if kind == OPEN:
                open_indices.append(index)
            elif kind == CLOSE:
                start = open_indices.pop()
                tokens[start].extent = index - start
            tokens.append(token)
        return tokens

    def _decode_context(self, serialized: Any) -> SyntaxContext:
        if isinstance(serialized, int):
            return ROOT_CONTEXTS[serialized]
        if len(serialized) == 2:
            return self._decode_context(serialized[0]).with_edition(serialized[1])
        context_index, edition, panic_edition, crate, macro, parent = serialized
        context = self.contexts.get(context_index)
        if context is None:
            context = self.contexts[context_index] = SyntaxContext(
                edition,
                CRATES.get(crate),
                None if parent is None else self._decode_context(parent),
                get_def_by_path(macro) if macro else None,
            )
            context.panic_edition = panic_edition
        return context


@final
class TokenEncoder:
    def __init__(self) -> None:
        self.contexts: Final[list[SyntaxContext]] = []

    def encode_tokens(self, tokens: list[Token]) -> object:
        flags = bytearray()
        spans: list[tuple[str, int]] = []
        context_changes: dict[int, object] = {}
        context: SyntaxContext | None = None
        span = 0
        for index, token in enumerate(tokens):
            flag = (
                token.kind
                | (_HAS_TRAILING_SPACE if token.has_trailing_space else 0)
                | (_IS_RAW if token.kind != OPEN and token.extent else 0)
            )
            if token.span == span:
                flag |= _SAME_SPAN
            elif token.span != span + NEXT_TOKEN:
                flag |= _EXPLICIT_SPAN
                spans.append(encode_span(token.span))
            span = token.span
            if token.context is not context:
                context = token.context
                context_changes[index] = self._encode_context(context)
            flags.append(flag)
        return [token.text for token in tokens], bytes(flags), spans, context_changes

    def _encode_context(self, context: SyntaxContext) -> object:
        if context is ROOT_CONTEXTS[context.edition]:
            return context.edition
        if context.hygiene_context is not None:
            return self._encode_context(context.hygiene_context), context.edition
        if context not in self.contexts:
            self.contexts.append(context)
        crate = "" if context.crate is None else context.crate.identity
        macro = context.macro.path if isinstance(context.macro, Def) else ""
        parent = None if context.parent is None else self._encode_context(context.parent)
        return self.contexts.index(context), context.edition, context.panic_edition, crate, macro, parent

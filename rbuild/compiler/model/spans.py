"""Spans: source locations that are stable under edits elsewhere.

A span is an int that packs an *anchor* and a range of tokens relative to the anchor's first token. Each item declared
in a file, associated items included, is an anchor with a stable name. Moving an item changes only the start of its
anchor, so no result is invalidated.

A token that comes from a macro's body has EXPANDED set, and is located at the outermost macro call. If the macro is
defined in the calling crate, the token's anchor is an *expansion*: the pair of that call and the anchor of the macro's
body, which its token indices are relative to. Only diagnostics use the body.
"""

from __future__ import annotations

from array import array
from bisect import bisect_right
from codecs import BOM_UTF8
from typing import Final, final

from rbuild.compiler.model.providers import get_providers
from rbuild.compiler.query.database import Eviction, register_table

NO_SPAN: Final = 0
EXPANDED: Final = 1
_COUNT_SHIFT: Final = 1
_MAX_COUNT: Final = (1 << 15) - 1
_FIRST_SHIFT: Final = 16
_MAX_FIRST: Final = (1 << 22) - 1
ANCHOR_SHIFT: Final = 38
ANCHOR_OFFSET_MASK: Final = (1 << 38) - 1
NEXT_TOKEN: Final = 1 << 16  # added to a span, advances it by one token
_SEPARATOR: Final = "\0"  # between the parts of an expansion's name


def normalize_source(text: str) -> str:
    """Return `text` without a byte order mark, and with CRLF replaced by LF."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def decode_source(data: bytes) -> str | None:
    """Return the normalized text of `data`, or None if it is not UTF-8."""
    try:
        return normalize_source(data.decode())
    except UnicodeDecodeError:
        return None


@final
class SourceFile:
    """One version of a file's text, with the character offsets of its tokens."""

    def __init__(self, path: str, data: bytes, token_starts: array[int], token_ends: array[int]) -> None:
        self.path: Final = path  # as printed in diagnostics
        self.data: Final = data
        self.token_starts: Final = token_starts
        self.token_ends: Final = token_ends
        self._text: str | None = None
        self._line_starts: array[int] | None = None
        self._line_byte_starts: list[int] = []

    @property
    def text(self) -> str:
        """The result of `decode_source`, or "" for invalid UTF-8. Most files never need it after they are lexed."""
        text = self._text
        if text is None:
            text = self._text = decode_source(self.data) or ""
        return text

    def get_line_starts(self) -> array[int]:
        line_starts = self._line_starts
        if line_starts is None:
            offsets: list[int] = []
            offset = 0
            for line in (self._text or decode_source(self.data) or "").split("\n"):
                offsets.append(offset)
                offset += len(line) + 1
            line_starts = self._line_starts = array("I", offsets)
        return line_starts

    def get_line_and_column(self, offset: int) -> tuple[int, int]:
        """Return the 1-based line and column of the character `offset`."""
        starts = self.get_line_starts()
        line = bisect_right(starts, offset)
        return line, offset - starts[line - 1] + 1

    def get_byte_offset(self, offset: int) -> int:
        """Return the offset in `data` of the character at `offset` in `text`."""
        if not self._line_byte_starts:
            byte_offset = len(BOM_UTF8) if self.data.startswith(BOM_UTF8) else 0
            for line_data in self.data[byte_offset:].split(b"\n"):
                self._line_byte_starts.append(byte_offset)
                byte_offset += len(line_data) + 1
        line, column = self.get_line_and_column(offset)
        return self._line_byte_starts[line - 1] + len(self.text[offset - column + 1 : offset].encode())

    def get_token_text(self, index: int) -> str:
        """Return the text of the token at `index`, or "" if there is none."""
        if not 0 <= index < len(self.token_ends):
            return ""
        return self.text[self.token_starts[index] : self.token_ends[index]]


@final
class Anchor:
    def __init__(self, name: str, index: int) -> None:
        self.name: Final = name  # stable across processes: crate identity, "|", file, "|", the item within it
        self.index: Final = index  # specific to this process
        self.file: SourceFile | None = None
        self.first_token = 0
        self.call_site = NO_SPAN  # set only for an expansion
        self.macro_body: Anchor | None = None  # set only for an expansion


def _evict_anchors(eviction: Eviction) -> None:
    """Replace the evicted anchors with the empty one, since spans contain the indices of the others."""
    for anchor in _ANCHORS:
        if eviction.includes(anchor.name):
            _ANCHORS[anchor.index] = _ANCHORS[0]


_ANCHORS: Final[list[Anchor]] = register_table("anchor indices", [Anchor("", 0)], _evict_anchors)
_ANCHORS_BY_NAME: Final[dict[str, Anchor]] = register_table("anchors", {"": _ANCHORS[0]})


def intern_anchor(name: str) -> Anchor:
    anchor = _ANCHORS_BY_NAME.get(name)
    if anchor is None:
        anchor = Anchor(name, len(_ANCHORS))
        _ANCHORS.append(anchor)
        _ANCHORS_BY_NAME[name] = anchor
        if _SEPARATOR in name:
            caller, offset, body = name.split(_SEPARATOR)
            anchor.call_site = intern_anchor(caller).index << ANCHOR_SHIFT | int(offset)
            anchor.macro_body = intern_anchor(body)
    return anchor


def get_expansion_offset(call: int, body_span: int) -> int:
    """Return the offset that maps a span in the anchor of `body_span` to a span of the expansion at `call`."""
    call = get_call_site(call) | EXPANDED
    anchor = get_anchor(body_span)
    name = _SEPARATOR.join([get_anchor(call).name, str(call & ANCHOR_OFFSET_MASK), (anchor.macro_body or anchor).name])
    return intern_anchor(name).index - anchor.index << ANCHOR_SHIFT


def get_call_site(span: int) -> int:
    """Return the span of the outermost macro call if `span` is in an expansion, and otherwise `span`."""
    return get_anchor(span).call_site or span


def get_macro_body_span(span: int) -> int:
    """Return the span in the macro's body that `span` was expanded from, or NO_SPAN if it is not in an expansion."""
    body = get_anchor(span).macro_body
    return NO_SPAN if body is None else body.index << ANCHOR_SHIFT | span & ANCHOR_OFFSET_MASK & ~EXPANDED


def get_anchor(span: int) -> Anchor:
    return _ANCHORS[span >> ANCHOR_SHIFT]


def make_token_span(anchor: Anchor, index: int) -> int:
    """Return the span of the single token at `index`, relative to the first token of `anchor`."""
    return anchor.index << ANCHOR_SHIFT | index << _FIRST_SHIFT


def get_first_token_index(span: int) -> int:
    return span >> _FIRST_SHIFT & _MAX_FIRST


def get_last_token_index(span: int) -> int:
    return (span >> _FIRST_SHIFT & _MAX_FIRST) + (span >> _COUNT_SHIFT & _MAX_COUNT)


def get_first_token_span(span: int) -> int:
    return span & ~(_MAX_COUNT << _COUNT_SHIFT)


def get_last_token_span(span: int) -> int:
    return span & ~ANCHOR_OFFSET_MASK | get_last_token_index(span) << _FIRST_SHIFT | span & EXPANDED


def join_spans(start: int, stop: int) -> int:
    """Return the span from the beginning of `start` to the end of `stop`, or `start` if they are not in that order."""
    if (start ^ stop) >> ANCHOR_SHIFT != 0:
        return start if get_anchor(stop).macro_body is None else start | EXPANDED
    count = get_last_token_index(stop) - get_first_token_index(start)
    if count <= start >> _COUNT_SHIFT & _MAX_COUNT:
        return start
    if count > _MAX_COUNT:
        count = _MAX_COUNT
    return start >> _FIRST_SHIFT << _FIRST_SHIFT | count << _COUNT_SHIFT | (start | stop) & EXPANDED


def locate_span(span: int) -> tuple[SourceFile, int, int] | None:
    """Return the current file and character range of `span`.

    This records no dependency, so the result must not be stored in a query result.
    """
    span = get_call_site(span)
    anchor = get_anchor(span)
    if anchor.file is None and span != NO_SPAN:
        get_providers().load_anchor(anchor)
    file = anchor.file
    if file is None or not file.token_starts:
        return None
    limit = len(file.token_starts) - 1
    first = min(anchor.first_token + get_first_token_index(span), limit)
    return file, file.token_starts[first], file.token_ends[min(anchor.first_token + get_last_token_index(span), limit)]


def get_token_text(span: int, distance: int = 0) -> str:
    """Return the text of the token `distance` tokens after the first of `span`, or "" if `span` is in an expansion.

    This records no dependency, so a query may only read tokens that it already depends on.
    """
    location = None if span & EXPANDED else locate_span(span)
    if location is None:
        return ""
    return location[0].get_token_text(get_anchor(span).first_token + get_first_token_index(span) + distance)


def get_source_position(span: int) -> tuple[str, int, int]:
    """Return the current path, line and column of the start of `span`. Like `locate_span`, this records no dependency."""
    location = locate_span(span)
    if location is None:
        return "<unknown>", 0, 0
    line, column = location[0].get_line_and_column(location[1])
    return location[0].path, line, column


def get_span_crate_identity(span: int) -> str:
    """Return the identity of the crate whose file contains `span`, or "" for NO_SPAN."""
    return get_anchor(span).name.partition("|")[0]

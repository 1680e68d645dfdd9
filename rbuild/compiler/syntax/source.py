"""A source file of a crate: its tokens, its item tree, and the anchors that keep its items' spans stable under edits."""

from __future__ import annotations

import re
from array import array
from typing import Any, Final, final

from rbuild.compiler.model.defs import ENUM, IMPL
from rbuild.compiler.model.spans import (
    NEXT_TOKEN,
    Anchor,
    SourceFile,
    decode_source,
    get_anchor,
    intern_anchor,
    make_token_span,
)
from rbuild.compiler.query.database import register_table
from rbuild.compiler.query.fingerprint import fingerprint_text
from rbuild.compiler.query.stages import LEX, PARSE, switch_stage
from rbuild.compiler.syntax.item_tree import parse_item_tree
from rbuild.compiler.syntax.items import USE, ItemSyntax
from rbuild.compiler.syntax.lexer import Lexer, create_file_lexer
from rbuild.compiler.syntax.recovery import collect_parse_errors, label_mismatched_brace
from rbuild.compiler.syntax.tokens import NO_TOKENS, ROOT_CONTEXTS, ParseError

_ANCHORS_BY_FILE: Final[dict[str, list[Anchor]]] = register_table("anchors by file", {})

TEXT_DIRECTION_CODE_POINT: Final = re.compile("[\u202a-\u202e\u2066-\u2069]")


@final
class ParsedFile:
    """A parsed file. It is treated as empty if `parse_error` is set. Without `has_items` it is only lexed, for
    `include!`.
    """

    def __init__(self, anchor_name: str, display_path: str, data: bytes, edition: int, has_items: bool) -> None:
        self.data = data
        self.tokens = NO_TOKENS
        self.module = ItemSyntax(NO_TOKENS, 0)
        self.parse_error: ParseError | None = None
        self._anchors: list[Anchor] = []
        anchor = intern_anchor(anchor_name)
        self.span: Final = make_token_span(anchor, 0)
        text = decode_source(data)
        if text is None:
            text = ""
            self.parse_error = ParseError(f"couldn't read `{display_path}`: stream did not contain valid UTF-8", 0)
        self.line_count: Final = text.count("\n")
        previous_stage = switch_stage(LEX)
        lexer = create_file_lexer(text, self.span, ROOT_CONTEXTS[edition])
        lex_error = _run_lexer(lexer)
        self.source: Final = SourceFile(
            display_path, data, array("I", lexer.token_starts), array("I", lexer.token_ends)
        )
        anchor.file = self.source
        if lex_error is not None:
            self.parse_error = label_mismatched_brace(lex_error, lexer.tokens, self.source)
        else:
            self.tokens = lexer.tokens
            if has_items:
                switch_stage(PARSE)
                self._parse_items(anchor_name)
        switch_stage(previous_stage)

    def _parse_items(self, anchor_name: str) -> None:
        try:
            self.module = parse_item_tree(self.tokens, self.span)
        except ParseError as parse_error:
            self.parse_error = collect_parse_errors(self.tokens, parse_error)
            return
        self._anchors = _replace_anchors(anchor_name)
        self._assign_anchors(self.module.children, anchor_name)

    def encode_positions(self) -> object:
        """Return what `restore_positions` needs to locate spans in this file without lexing it."""
        prefix_length = len(get_anchor(self.span).name)
        first_tokens = {anchor.name[prefix_length:]: anchor.first_token for anchor in self._anchors}
        return self.source.token_starts.tobytes(), self.source.token_ends.tobytes(), first_tokens

    def _assign_anchors(self, items: list[ItemSyntax], prefix: str) -> None:
        segment_counts: dict[str, int] = {}
        for item, segment in zip(items, _compute_anchor_segments(items)):
            count = segment_counts.get(segment, 0)
            segment_counts[segment] = count + 1
            name = f"{prefix}/{segment}#{count}" if count else f"{prefix}/{segment}"
            if item.children and item.kind != ENUM:
                self._assign_anchor(name, item.start, item.children[0].start)
                self._assign_anchors(item.children, name)
                self._assign_anchor(name + "/}", item.end - 1, item.end)
            else:
                self._assign_anchor(name, item.start, item.end)

    def _assign_anchor(self, name: str, start: int, end: int) -> None:
        anchor = intern_anchor(name)
        anchor.file = self.source
        anchor.first_token = start
        self._anchors.append(anchor)
        tokens = self.tokens
        span = make_token_span(anchor, 0)
        for index in range(start, end):
            tokens[index].span = span
            span += NEXT_TOKEN


def _compute_anchor_segments(items: list[ItemSyntax]) -> list[str]:
    """Return a name for each of `items` that most edits of the others preserve.

    Of the impls with one header, the longest is named by that alone, and the others also by their first member.
    """
    segments: list[str] = []
    longest_impls: dict[str, ItemSyntax] = {}
    for item in items:
        is_unnamed = item.kind == IMPL or item.kind == USE
        segment = f"{item.kind}{fingerprint_text(item.get_header_text())[:8] if is_unnamed else item.name}"
        segments.append(segment)
        if item.kind == IMPL:
            longest = longest_impls.get(segment)
            if longest is None or item.end - item.start > longest.end - longest.start:
                longest_impls[segment] = item
    for index, item in enumerate(items):
        if item.kind == IMPL and item.children and longest_impls[segments[index]] is not item:
            segments[index] += item.children[0].name
    return segments


def _run_lexer(lexer: Lexer) -> ParseError | None:
    try:
        lexer.run()
    except ParseError as lex_error:
        return lex_error
    return None


def _replace_anchors(anchor_name: str) -> list[Anchor]:
    """Detach the item anchors of the file `anchor_name`, and return the empty list for its new ones."""
    for old_anchor in _ANCHORS_BY_FILE.get(anchor_name, []):
        old_anchor.file = None  # otherwise a deleted item would retain the old file
    anchors: list[Anchor] = []
    _ANCHORS_BY_FILE[anchor_name] = anchors
    return anchors


def restore_positions(anchor_name: str, display_path: str, data: bytes, encoded: Any) -> None:
    """Locate the anchors of the file `anchor_name`, from the result of `ParsedFile.encode_positions` for `data`."""
    token_starts, token_ends, first_tokens = encoded
    source = SourceFile(display_path, data, array("I", token_starts), array("I", token_ends))
    intern_anchor(anchor_name).file = source
    anchors = _replace_anchors(anchor_name)
    for suffix, first_token in first_tokens.items():
        anchor = intern_anchor(anchor_name + suffix)
        anchor.file = source
        anchor.first_token = first_token
        anchors.append(anchor)

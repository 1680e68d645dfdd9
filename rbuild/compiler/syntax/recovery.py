"""Error recovery for a file whose item tree cannot be built. None of this runs for a valid file."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import CONST, FN, STATIC
from rbuild.compiler.model.spans import SourceFile
from rbuild.compiler.syntax.expressions import ExpressionParser
from rbuild.compiler.syntax.item_tree import ItemTreeParser
from rbuild.compiler.syntax.items import MACRO_CALL, USE, ItemSyntax
from rbuild.compiler.syntax.signatures import create_header_parser
from rbuild.compiler.syntax.tokens import CLOSE, EOF, OPEN, ParseError, Token


def collect_parse_errors(tokens: list[Token], first_error: ParseError) -> ParseError:
    """Return an error that includes the syntax errors in the header and body of every item, or `first_error` if
    recovery fails.
    """
    parser = _RecoveringItemParser(tokens)
    try:
        parser.skip_inner_attributes()
    except ParseError:
        return first_error
    parser.parse_items()
    errors = parser.errors
    return errors[0].append_errors(errors[1:]) if errors else first_error


@final
class _RecoveringItemParser(ItemTreeParser):
    def __init__(self, tokens: list[Token]) -> None:
        super().__init__(tokens, 0, len(tokens), tokens[0].span)
        self.errors: Final[list[ParseError]] = []

    def parse_items(self) -> list[ItemSyntax]:
        depth = self.depth
        while self.token.kind != CLOSE and self.token.kind != EOF:
            start = self.position
            try:
                item = self.parse_item()
            except ParseError as parse_error:
                self.errors.append(parse_error)
                self.depth = depth
                self._skip_invalid_item(start)
                continue
            try:
                _parse_signature_and_body(item)
            except ParseError as parse_error:
                self.errors.append(parse_error)
        return []

    def _skip_invalid_item(self, start: int) -> None:
        error_position = self.position
        self.seek(start)
        while self.token.kind != CLOSE and self.token.kind != EOF:
            skipped = self.word
            self.skip_token_tree()
            has_ended = skipped == ";" or skipped == "{" or self.position == error_position
            if has_ended and self.position >= error_position and (self.word == "#" or self.is_at_item()):
                return


def _parse_signature_and_body(item: ItemSyntax) -> None:
    if item.kind == USE:
        create_header_parser(item).parse_use_item()
    elif item.kind != MACRO_CALL:
        create_header_parser(item).parse_signature(item, [])
    if item.has_body() and item.kind in (FN, CONST, STATIC):
        parser = ExpressionParser(item.tokens, item.body_start, item.end, item.get_name_span())
        if item.kind == FN:
            parser.parse_block()
        else:
            parser.parse_expression()


def label_mismatched_brace(parse_error: ParseError, tokens: list[Token], source: SourceFile) -> ParseError:
    """If `parse_error` is about unbalanced delimiters, label the likely cause: the first pair of braces whose
    indentation differs.
    """
    if "delimiter" not in parse_error.message:
        return parse_error
    pairs = [(index + token.extent, index) for index, token in enumerate(tokens) if token.kind == OPEN and token.extent]
    for close_index, open_index in sorted(pairs):
        close_prefix = _get_line_prefix(source, close_index)
        if tokens[open_index].word == "{" and not close_prefix.strip():
            open_prefix = _get_line_prefix(source, open_index)
            if len(open_prefix) - len(open_prefix.lstrip()) != len(close_prefix):
                parse_error.labels.append((tokens[open_index].span, "this delimiter might not be properly closed..."))
                parse_error.labels.append(
                    (tokens[close_index].span, "...as it matches this but it has different indentation")
                )
                break
    return parse_error


def _get_line_prefix(source: SourceFile, token_index: int) -> str:
    offset = source.token_starts[token_index]
    return source.text[source.text.rfind("\n", 0, offset) + 1 : offset]

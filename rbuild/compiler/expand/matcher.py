"""Matches the input of a `macro_rules!` invocation against one rule.

rustc rejects an invocation in which a fragment is ambiguous with any other matcher element. For valid code it therefore
suffices to match left to right, repeat greedily, and discard a partially matched iteration of a repetition.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.expand.rules import RuleElement
from rbuild.compiler.syntax.expressions import ExpressionParser, can_begin_expression
from rbuild.compiler.syntax.literals import quote_string
from rbuild.compiler.syntax.patterns import can_begin_pattern
from rbuild.compiler.syntax.tokens import (
    CLOSE,
    DOC,
    IDENT,
    KEYWORD,
    LIFETIME,
    LITERAL,
    OPEN,
    PUNCT,
    Token,
    find_token_tree_end,
    is_fragment,
    recompute_group_extents,
)
from rbuild.compiler.syntax.types import PATH_STYLE_MODULE, PATH_STYLE_TYPE, can_begin_type

NO_MATCH: Final = -1


@final
class MacroCapture:
    """A range of the input tokens, or one capture for each iteration of a repetition.

    `$($x:tt)*` is stored as one range with `is_tt_sequence` set, and is split into iterations only if a template
    requires it.
    """

    def __init__(self, start: int, end: int) -> None:
        self.start: Final = start
        self.end: Final = end
        self.iterations: list[MacroCapture] | None = None
        self.is_tt_sequence = False


_EMPTY_CAPTURE: Final = MacroCapture(0, 0)


def desugar_doc_comments(tokens: list[Token], is_raw: bool) -> list[Token]:
    """Replace each doc comment in `tokens` by a `doc` attribute. `is_raw` selects the raw string that `macro_rules!`
    receives.
    """
    for token in tokens:
        if token.kind == DOC:
            break
    else:
        return tokens
    result: list[Token] = []
    for token in tokens:
        if token.kind != DOC:
            result.append(token)
            continue
        span = token.span
        context = token.context
        for line in token.text[1:].split("\0"):
            result.append(Token(PUNCT, "#", span, context))
            if token.text[0] == "!":
                result.append(Token(PUNCT, "!", span, context))
            result.append(Token(OPEN, "[", span, context, 4))
            result.append(Token(IDENT, "doc", span, context))
            result.append(Token(PUNCT, "=", span, context))
            result.append(Token(LITERAL, _quote_raw_string(line) if is_raw else quote_string(line), span, context))
            result.append(Token(CLOSE, "]", span, context))
    return recompute_group_extents(result)


def _quote_raw_string(text: str) -> str:
    hashes = ""
    while '"' + hashes in text:
        hashes += "#"
    return f'r{hashes}"{text}"{hashes}'


@final
class RuleMatcher:
    def __init__(self, tokens: list[Token]) -> None:
        self.tokens: Final = tokens
        self.captures: list[MacroCapture] = []
        self.furthest_index = 0  # the first token that no rule matched
        self._backtrack_points: list[int] = []  # ascending ends of the last token-only repetition

    def match_rule(self, elements: list[RuleElement], slot_count: int) -> bool:
        self.captures = [_EMPTY_CAPTURE] * slot_count
        self._backtrack_points = []
        end = self._match_sequence(elements, 0)
        if end > self.furthest_index:
            self.furthest_index = end
        return end == len(self.tokens)

    def _match_sequence(self, elements: list[RuleElement], position: int) -> int:
        for index, element in enumerate(elements):
            inner = element.inner
            if inner is not None and not element.slots:
                return self._match_token_repetition(element, inner, elements[index + 1 :], position)
            if inner is not None:
                next_position = self._match_repetition(element, inner, position)
            elif element.slot >= 0:
                next_position = self._match_fragment(element.fragment, position)
                if next_position != NO_MATCH:
                    self.captures[element.slot] = MacroCapture(position, next_position)
            else:
                next_position = self._match_token(element.token, position)
            if next_position == NO_MATCH:
                if position > self.furthest_index:
                    self.furthest_index = position
                return NO_MATCH
            position = next_position
        return position

    def _match_token(self, expected: Token, position: int) -> int:
        """Match `expected` at `position`, backtracking into a preceding token-only repetition, as in `$(, $x:ident
        $(,)?)*`.
        """
        tokens = self.tokens
        if position < len(tokens) and _is_same_token(tokens[position], expected):
            return position + 1
        backtrack_points = self._backtrack_points
        if len(backtrack_points) > 1 and backtrack_points[-1] == position:
            for index in range(len(backtrack_points) - 2, -1, -1):
                if _is_same_token(tokens[backtrack_points[index]], expected):
                    self._backtrack_points = []
                    return backtrack_points[index] + 1
        return NO_MATCH

    def _match_token_repetition(
        self, element: RuleElement, inner: list[RuleElement], remaining: list[RuleElement], position: int
    ) -> int:
        """Match a repetition without metavariables, backtracking until `remaining` also matches, as in `$(a)* a`."""
        end_positions = [] if element.kleene_operator == "+" else [position]
        separated_inner = inner if element.separator is None else [RuleElement(element.separator), *inner]
        next_position = self._match_sequence(inner, position)
        while next_position > position:
            position = next_position
            end_positions.append(position)
            next_position = (
                NO_MATCH if element.kleene_operator == "?" else self._match_sequence(separated_inner, position)
            )
        if not remaining and end_positions:
            self._backtrack_points = end_positions
            return end_positions[-1]
        while end_positions:
            next_position = self._match_sequence(remaining, end_positions.pop())
            if next_position != NO_MATCH:
                return next_position
        return NO_MATCH

    def _match_repetition(self, element: RuleElement, inner: list[RuleElement], position: int) -> int:
        tokens = self.tokens
        separator = element.separator
        if len(inner) == 1 and inner[0].fragment == "tt" and separator is None and element.kleene_operator != "?":
            end = position
            while end < len(tokens) and tokens[end].kind != CLOSE:
                end = find_token_tree_end(tokens, end)
            sequence = MacroCapture(position, end)
            sequence.is_tt_sequence = True
            self.captures[inner[0].slot] = sequence
            return NO_MATCH if end == position and element.kleene_operator == "+" else end
        collected: list[list[MacroCapture]] = [[] for _ in element.slots]
        count = 0
        while position < len(tokens) and tokens[position].kind != CLOSE:
            backtrack_points = self._backtrack_points
            start = position if count == 0 or separator is None else self._match_token(separator, position)
            next_position = NO_MATCH if start == NO_MATCH else self._match_sequence(inner, start)
            if next_position <= position:
                self._backtrack_points = backtrack_points
                break
            position = next_position
            count += 1
            for index, slot in enumerate(element.slots):
                collected[index].append(self.captures[slot])
            if element.kleene_operator == "?":
                break
        for index, slot in enumerate(element.slots):
            repeated = MacroCapture(0, 0)
            repeated.iterations = collected[index]
            self.captures[slot] = repeated
        return NO_MATCH if count == 0 and element.kleene_operator == "+" else position

    def _match_fragment(self, fragment: str, position: int) -> int:
        """Return the end of the fragment at `position`, or `NO_MATCH`. A parse error inside a fragment aborts the
        invocation.
        """
        tokens = self.tokens
        if position >= len(tokens) or tokens[position].kind == CLOSE:
            return NO_MATCH
        token = tokens[position]
        if fragment == "tt":
            return find_token_tree_end(tokens, position)
        if fragment == "ident":
            return position + 1 if token.kind <= KEYWORD and token.word != "_" else NO_MATCH
        if fragment == "lifetime":
            return position + 1 if token.kind == LIFETIME else NO_MATCH
        if fragment == "literal":
            return self._match_literal(position)
        if fragment == "stmt" and token.word == ";":
            return position + 1  # the empty statement
        if not _can_begin_fragment(fragment, token):
            return NO_MATCH
        parser = ExpressionParser(tokens, position, len(tokens), token.span)
        parser.skips_groups = True
        if fragment == "expr_2021" or fragment == "expr":
            parser.parse_expression()
        elif fragment == "ty":
            parser.parse_type()
        elif fragment == "pat":
            parser.parse_pattern()
        elif fragment == "pat_param":
            parser.parse_pattern_no_top_alt()
        elif fragment == "vis":
            parser.skip_visibility()
        elif token.word == "$" + fragment or fragment == "block":
            parser.skip_token_tree()
        elif fragment == "path":
            parser.parse_path(PATH_STYLE_TYPE)
        elif fragment == "item":
            parser.parse_item()
        elif fragment == "stmt":
            parser.parse_statement(False)
        else:
            _skip_meta(parser)
        if not parser.is_at_end() and parser.token is not tokens[parser.position]:
            self._split_operator(parser.position, parser.token)
            return parser.position + 1
        return parser.position

    def _split_operator(self, position: int, remainder: Token) -> None:
        """Split the compound operator at `position` in which a fragment ended, as `Vec<u8>` does in `Vec<u8>>`."""
        operator = self.tokens[position]
        first = Token(PUNCT, operator.text[: -len(remainder.text)], operator.span, operator.context)
        self.tokens[position : position + 1] = [first, remainder]
        recompute_group_extents(self.tokens)

    def _match_literal(self, position: int) -> int:
        tokens = self.tokens
        if tokens[position].word == "-" and position + 1 < len(tokens):
            position += 1
        token = tokens[position]
        if token.kind == LITERAL or token.word == "true" or token.word == "false":
            return position + 1
        if token.word == "$literal" or (
            token.word == "$expr" and self._match_literal(position + 1) == position + token.extent
        ):
            return position + token.extent + 1
        return NO_MATCH


def _is_same_token(token: Token, expected: Token) -> bool:
    if token.text != expected.text or is_fragment(token):
        return False
    return token.kind > KEYWORD or token.extent == expected.extent


def _can_begin_fragment(fragment: str, token: Token) -> bool:
    word = token.word
    if fragment == "expr_2021" or fragment == "expr":
        if word == "let" or word == "$ty" or (fragment == "expr_2021" and (word == "_" or word == "const")):
            return False
        return can_begin_expression(token)
    if fragment == "ty":
        return can_begin_type(token)
    if fragment == "pat" or fragment == "pat_param":
        return can_begin_pattern(token) or (fragment == "pat" and word == "|")
    if fragment == "block":
        return word == "{" or word == "$block"
    if fragment == "path" or fragment == "meta":
        return (token.kind <= KEYWORD and word != "_") or word in ("::", "$path", "$ty", "$meta")
    if fragment == "vis":
        return token.kind <= KEYWORD or word == "," or is_fragment(token) or can_begin_type(token)
    return True


def _skip_meta(parser: ExpressionParser) -> None:
    if not parser.eat("unsafe"):
        parser.parse_path(PATH_STYLE_MODULE)
    if parser.eat("="):
        parser.parse_expression()
    elif parser.token.kind == OPEN and not is_fragment(parser.token):
        parser.skip_token_tree()

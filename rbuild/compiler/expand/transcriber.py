"""Expands a `macro_rules!` invocation by transcribing the first matching rule with its captures."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.expand.matcher import MacroCapture, RuleMatcher, desugar_doc_comments
from rbuild.compiler.expand.rules import MacroRule, RuleElement
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.spans import ANCHOR_SHIFT, EXPANDED, NEXT_TOKEN, get_expansion_offset, get_first_token_index
from rbuild.compiler.query.engine import record_side_effect
from rbuild.compiler.syntax.ast import MacroCall
from rbuild.compiler.syntax.cursor import describe_token
from rbuild.compiler.syntax.tokens import (
    CLOSE,
    DOLLAR_CRATE,
    KEYWORD,
    OPEN,
    ParseError,
    SyntaxContext,
    Token,
    find_token_tree_end,
)

MAX_EXPANSION_TOKENS: Final = 20_000_000
_INVISIBLE_DELIMITERS: Final = {
    "expr": "$expr", "expr_2021": "$expr", "literal": "$literal", "ty": "$ty", "path": "$path", "pat": "$pat",
    "pat_param": "$pat", "stmt": "$stmt", "block": "$block", "item": "$item", "meta": "$meta", "vis": "$vis",
}  # fmt: skip


def expand_macro_rules(macro: Def, rules: list[MacroRule], call: MacroCall, is_local: bool) -> list[Token]:
    """Return the expansion of `call`. If `is_local` is true, output tokens keep their spans in the macro definition."""
    matcher = RuleMatcher(desugar_doc_comments(call.tokens, True))
    for rule in rules:
        if matcher.match_rule(rule.matcher, rule.slot_count):
            if is_local:
                record_side_effect(make_rule_reference(macro, rules.index(rule)))
            transcriber = _Transcriber(macro, call, matcher, is_local)
            transcriber.transcribe(rule.get_template())
            return transcriber.output
    if matcher.furthest_index >= len(matcher.tokens):
        raise ParseError("unexpected end of macro invocation", call.span)
    token = matcher.tokens[matcher.furthest_index]
    raise ParseError(f"no rules expected {describe_token(token)}", token.span)


def make_rule_reference(macro: Def, index: int) -> str:
    """Return the item reference that records a use of the rule at `index`."""
    return f"{macro.path} rule {index}"


@final
class _Transcriber:
    def __init__(self, macro: Def, call: MacroCall, matcher: RuleMatcher, is_local: bool) -> None:
        self.macro: Final = macro
        self.call: Final = call
        self.span: Final = call.span | EXPANDED
        self.is_local: Final = is_local
        self.anchor = -1  # the anchor of the last emitted template token; its offset is cached
        self.expansion_offset = 0
        self.input: Final = matcher.tokens
        self.captures: Final = matcher.captures
        self.output: Final[list[Token]] = []
        self.open_indices: Final[list[int]] = []
        self.marked_contexts: Final[list[SyntaxContext]] = []

    def transcribe(self, elements: list[RuleElement]) -> None:
        for element in elements:
            inner = element.inner
            if inner is not None:
                self._transcribe_repetition(element, inner)
            elif element.slot >= 0:
                self._substitute_metavariable(element)
            elif element.token.word == DOLLAR_CRATE and not element.fragment:
                self.output.append(Token(KEYWORD, DOLLAR_CRATE, self._map_span(element.token), element.token.context))
            else:
                self._emit_template_token(element.token)

    def _map_span(self, template_token: Token) -> int:
        if not self.is_local:
            return self.span
        if template_token.span >> ANCHOR_SHIFT != self.anchor:
            self.anchor = template_token.span >> ANCHOR_SHIFT
            self.expansion_offset = get_expansion_offset(self.span, template_token.span)
        return template_token.span + self.expansion_offset | EXPANDED

    def _apply_mark(self, template_context: SyntaxContext) -> SyntaxContext:
        for context in self.marked_contexts:
            if context.parent is template_context:
                return context
        context = SyntaxContext(template_context.edition, self.macro.crate, template_context, self.macro)
        if self.macro.crate.origin == SYSROOT:
            context.panic_edition = self.call.path.context.panic_edition
        self.marked_contexts.append(context)
        return context

    def _emit_template_token(self, template_token: Token) -> None:
        output = self.output
        token = Token(
            template_token.kind,
            template_token.text,
            self._map_span(template_token),
            self._apply_mark(template_token.context),
            template_token.extent,
        )
        token.has_trailing_space = template_token.has_trailing_space
        if template_token.kind == OPEN:
            self.open_indices.append(len(output))
        elif template_token.kind == CLOSE:
            start = self.open_indices.pop()
            output[start].extent = len(output) - start
        output.append(token)

    def _substitute_metavariable(self, element: RuleElement) -> None:
        capture = self.captures[element.slot]
        if capture.iterations is not None or capture.is_tt_sequence:
            raise ParseError(f"variable `{element.token.text}` is still repeating at this depth", self.call.span)
        output = self.output
        delimiter = _INVISIBLE_DELIMITERS.get(element.fragment)
        length = capture.end - capture.start
        if length == 1 and (delimiter is None or self.input[capture.start].word == ";"):
            output.append(self.input[capture.start])
            return
        first = self.input[capture.start]
        if delimiter is None:
            output.extend(self.input[capture.start : capture.end])
            return
        # A procedural macro sees the delimiters of these fragments, which have the hygiene of the metavariable.
        is_visible = delimiter == "$expr" or delimiter == "$ty"
        context = self._apply_mark(element.token.context) if is_visible else first.context
        if first.word == delimiter and first.extent == length - 1:
            output.append(Token(OPEN, delimiter, first.span, context, first.extent))
            output.extend(self.input[capture.start + 1 : capture.end])
            return
        last = self.input[capture.end - 1] if length else first
        open_span, close_span = first.span, last.span
        if self.is_local and delimiter == "$expr":  # so that `$a + $b` is an expression of the macro's body
            close_span = self._map_span(element.token)
            open_span = close_span - NEXT_TOKEN if get_first_token_index(close_span) > 0 else close_span
        output.append(Token(OPEN, delimiter, open_span, context, length + 1))
        output.extend(self.input[capture.start : capture.end])
        close_token = Token(CLOSE, "$end", close_span, last.context)
        close_token.has_trailing_space = element.token.has_trailing_space
        output.append(close_token)

    def _transcribe_repetition(self, element: RuleElement, inner: list[RuleElement]) -> None:
        captures = self.captures
        separator = element.separator
        if len(inner) == 1 and inner[0].slot >= 0 and separator is None and captures[inner[0].slot].is_tt_sequence:
            sequence = captures[inner[0].slot]
            self.output.extend(self.input[sequence.start : sequence.end])
        else:
            slots: list[int] = []
            repeated: list[MacroCapture] = []
            count = -1
            for slot in element.slots:
                iterations = self._get_iterations(captures[slot])
                if iterations is not None and slot not in slots:
                    if count >= 0 and count != len(iterations):
                        message = (
                            f"one meta-variable repeats {count} times, but another repeats {len(iterations)} times"
                        )
                        raise ParseError(message, self.call.span)
                    count = len(iterations)
                    slots.append(slot)
                    repeated.append(captures[slot])
            if count < 0:
                message = "attempted to repeat an expression containing no syntax variables matched as repeating at this depth"
                raise ParseError(message, self.call.span)
            for iteration in range(count):
                for index, slot in enumerate(slots):
                    iterations = repeated[index].iterations
                    assert iterations is not None
                    captures[slot] = iterations[iteration]
                if iteration > 0 and separator is not None:
                    self._emit_template_token(separator)
                self.transcribe(inner)
            for index, slot in enumerate(slots):
                captures[slot] = repeated[index]
        if len(self.output) > MAX_EXPANSION_TOKENS:
            raise ParseError("the macro's output is too large", self.call.span)

    def _get_iterations(self, capture: MacroCapture) -> list[MacroCapture] | None:
        if capture.is_tt_sequence and capture.iterations is None:
            capture.iterations = []
            position = capture.start
            while position < capture.end:
                end = find_token_tree_end(self.input, position)
                capture.iterations.append(MacroCapture(position, end))
                position = end
        return capture.iterations

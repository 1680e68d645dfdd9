"""The grammar of patterns."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.syntax.ast import (
    LIT_BOOL,
    NEG,
    BindingPat,
    Expr,
    FieldPat,
    Literal,
    LiteralPat,
    MacroPat,
    OrPat,
    Pat,
    Path,
    PathExpr,
    PathPat,
    RangePat,
    RefPat,
    RestPat,
    Segment,
    SlicePat,
    StructPat,
    TuplePat,
    TupleStructPat,
    Unary,
    WildPat,
)
from rbuild.compiler.syntax.literals import decode_literal
from rbuild.compiler.syntax.tokens import IDENT, LITERAL, OPEN, ParseError, Token
from rbuild.compiler.syntax.types import PATH_STYLE_EXPR, TypeParser, can_begin_path

_PATH_FOLLOW_SET: Final = frozenset(":: ( { ! .. ..= ...".split())
_VALUE_STARTS: Final = frozenset("- true false $literal $expr".split())
_OTHER_STARTS: Final = frozenset("_ & && ( [ .. ..= ... ref mut box $pat".split())


def can_begin_pattern(token: Token) -> bool:
    return _can_begin_pattern_value(token) or token.word in _OTHER_STARTS


def _can_begin_pattern_value(token: Token) -> bool:
    return token.kind == LITERAL or token.word in _VALUE_STARTS or can_begin_path(token)


class PatternParser(TypeParser):
    def parse_pattern(self) -> Pat:
        self.eat("|")
        first = self.parse_pattern_no_top_alt()
        if self.word != "|":
            return first
        alternatives = [first]
        while self.eat("|"):
            alternatives.append(self.parse_pattern_no_top_alt())
        return OrPat(alternatives, self.get_span_from(first.span))

    def parse_pattern_no_top_alt(self) -> Pat:
        self.increase_depth()
        result = self._parse_pattern_kind()
        self.depth -= 1
        return result

    def _parse_pattern_kind(self) -> Pat:
        token = self.token
        word = self.word
        start = token.span
        if (token.kind == IDENT and self.peek().word not in _PATH_FOLLOW_SET) or word == "mut" or word == "ref":
            return self._parse_binding()
        if word == "_":
            self.bump()
            return WildPat(start)
        if word == "(":
            elements = self._parse_pattern_list(")")
            is_parenthesized = len(elements) == 1 and self.tokens[self.position - 2].word != ","
            if is_parenthesized and not isinstance(elements[0], RestPat):
                return elements[0]
            return TuplePat(elements, self.get_span_from(start))
        if word == "&" or word == "&&":
            self.eat_operator_prefix("&")
            mutable = self.eat("mut")
            is_delimited = self.token.kind == OPEN
            inner = self.parse_pattern_no_top_alt()
            if isinstance(inner, RangePat) and not is_delimited and token.context.edition >= 2021:
                raise ParseError("the range pattern here has ambiguous interpretation: add parentheses", inner.span)
            return RefPat(inner, mutable, self.get_span_from(start))
        if word == "[":
            elements = self._parse_pattern_list("]")
            return SlicePat(elements, self.get_span_from(start))
        if word == "$pat":
            self.bump()
            inner = self.parse_pattern()
            self.expect("$end")
            return inner
        if word == ".." and not _can_begin_pattern_value(self.peek()):
            self.bump()
            return RestPat(start)
        if word == ".." or word == "..=":
            return self._parse_range_pattern(None, start)
        if word == "box":
            raise self.make_unstable_error("box pattern syntax")
        if not _can_begin_pattern_value(token):
            raise self.make_unexpected_error("pattern")
        if word == "$expr" and not self._is_range_after_group():
            self.bump()
            inner = self.parse_pattern_no_top_alt()
            if self.word != "$end":
                raise ParseError("arbitrary expressions aren't allowed in patterns", start)
            self.bump()
            return PathPat(convert_binding_to_path(inner), start) if isinstance(inner, BindingPat) else inner
        value = self._parse_pattern_value()
        if self.word == ".." or self.word == "..=" or self.word == "...":
            return self._parse_range_pattern(value, start)
        if isinstance(value, PathExpr):
            return self._parse_path_pattern(value.path)
        return LiteralPat(value, value.span)

    def _is_range_after_group(self) -> bool:
        return self.peek(self.token.extent + 1).word.startswith("..")

    def _parse_binding(self) -> Pat:
        start = self.token.span
        by_ref = self.eat("ref")
        mutable = self.eat("mut")
        if self.word == "$pat" and self.token.extent == 2:
            name = self.take_group()[0]
        else:
            name = self.expect_identifier()
        span = self.get_span_from(start)
        subpattern = self.parse_pattern_no_top_alt() if self.eat("@") else None
        return BindingPat(name.text, name.context, by_ref, mutable, subpattern, span)

    def _parse_pattern_list(self, close_delimiter: str) -> list[Pat]:
        self.bump()
        elements: list[Pat] = []
        while self.word != close_delimiter:
            elements.append(self.parse_pattern())
            if (
                close_delimiter == "]"
                and isinstance(elements[-1], RangePat)
                and self.tokens[self.position - 1].word == ".."
            ):
                raise ParseError("`X..` patterns in slices are experimental", elements[-1].span, "E0658")
            if not self.eat_list_separator(close_delimiter):
                break
        self.bump()
        return elements

    def _parse_pattern_value(self) -> Expr:
        start = self.token.span
        if self.word == "$literal" or self.word == "$expr":
            self.bump()
            value = self._parse_pattern_value()
            self.expect("$end")
            return value
        if self.eat("-"):
            self.increase_depth()
            value = self._parse_pattern_value()
            self.depth -= 1
            if not isinstance(value, Literal):
                raise ParseError("expected a literal after `-` in a pattern", start)
            return Unary(NEG, value, self.get_span_from(start))
        if can_begin_path(self.token):
            path = self.parse_path(PATH_STYLE_EXPR)
            return PathExpr(path, path.span)
        return self.parse_literal()

    def parse_literal(self) -> Literal:
        if self.token.kind == LITERAL:
            return Literal(LIT_BOOL, self.bump().span) if self.skips_groups else decode_literal(self.bump())
        if self.word != "true" and self.word != "false":
            raise self.make_unexpected_error("a literal")
        literal = Literal(LIT_BOOL, self.token.span)
        literal.int_value = 1 if self.bump().word == "true" else 0
        return literal

    def _parse_range_pattern(self, low: Expr | None, start: int) -> Pat:
        operator = self.bump()
        if operator.word == "..." and operator.context.edition >= 2021:
            raise ParseError("`...` range patterns are deprecated", operator.span, "E0783")
        high = self._parse_pattern_value() if _can_begin_pattern_value(self.token) else None
        if high is None and operator.word != "..":
            raise ParseError("inclusive range with no end", operator.span, "E0586")
        return RangePat(low, high, operator.word != "..", self.get_span_from(start))

    def _parse_path_pattern(self, path: Path) -> Pat:
        if self.word == "(":
            elements = self._parse_pattern_list(")")
            return TupleStructPat(path, elements, self.get_span_from(path.span))
        if self.word == "!":
            call = self.parse_macro_call(path)
            return MacroPat(call, call.span)
        if self.word != "{":
            return PathPat(path, path.span)
        self.bump()
        fields: list[FieldPat] = []
        has_rest = False
        while self.word != "}":
            attrs = self.parse_outer_attributes()
            if self.eat(".."):
                has_rest = True
                break
            field = self._parse_field_pattern()
            field.attrs = attrs
            fields.append(field)
            if not self.eat_list_separator("}"):
                break
        self.expect("}")
        return StructPat(path, fields, has_rest, self.get_span_from(path.span))

    def _parse_field_pattern(self) -> FieldPat:
        start = self.token.span
        if self.peek().word == ":":
            name = self.parse_field_name()
            self.bump()
            inner = self.parse_pattern()
            return FieldPat(name, inner, False, self.get_span_from(start))
        binding = self._parse_binding()
        assert isinstance(binding, BindingPat)
        return FieldPat(binding.name, binding, True, binding.span)

    def parse_field_name(self) -> str:
        if self.token.kind == LITERAL and self.token.text.isdecimal():
            return self.bump().text
        return self.expect_identifier().text


def convert_binding_to_path(pattern: BindingPat) -> Path:
    return Path([Segment(pattern.name, pattern.span)], pattern.span, pattern.context)

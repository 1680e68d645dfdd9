"""The grammar of item headers, fields and `use` trees, which the item tree parser skips."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import CONST, ENUM, FN, IMPL, STATIC, STRUCT, TRAIT, TYPE_ALIAS, UNION, VARIANT
from rbuild.compiler.model.spans import join_spans
from rbuild.compiler.syntax.ast import (
    FORM_TUPLE,
    FORM_UNIT,
    BindingPat,
    FieldDecl,
    Lifetime,
    Param,
    Path,
    PathType,
    RefType,
    Segment,
    Signature,
    TupleType,
    Type,
    WildPat,
)
from rbuild.compiler.syntax.expressions import ExpressionParser
from rbuild.compiler.syntax.item_tree import PATH_KEYWORDS, get_angle_depth_delta
from rbuild.compiler.syntax.items import ItemSyntax
from rbuild.compiler.syntax.tokens import CLOSE, DOC, IDENT, LIFETIME, ParseError, SyntaxContext, Token
from rbuild.compiler.syntax.types import PATH_STYLE_MODULE


@final
class UseLeaf:
    """One import of a `use` tree. `name` is empty for a glob."""

    def __init__(self, path: Path, name: str, span: int) -> None:
        self.path: Final = path
        self.name: Final = name
        self.span: Final = span
        self.is_self = False  # `a::{self}` imports only the module or type
        self.is_empty = False  # `a::{}` imports nothing


def get_header_span(item: ItemSyntax) -> int:
    tokens = item.tokens
    if not tokens:
        return 0
    last = item.body_start - 1
    if item.kind == STRUCT or item.kind == UNION or item.kind == ENUM or item.kind == VARIANT:
        last = item.name_index
    elif tokens[last].word == "=":
        last -= 1
    return join_spans(tokens[item.visibility_start].span, tokens[last].span)


def create_header_parser(item: ItemSyntax) -> SignatureParser:
    return SignatureParser(item.tokens, item.header_start, item.body_start, item.get_name_span())


@final
class SignatureParser(ExpressionParser):
    def parse_signature(self, item: ItemSyntax, params: list[Param]) -> Signature:
        """Parse the header of `item`. A function's parameters are appended to `params`, with their attributes, and not
        yet to `Signature.inputs`.
        """
        signature = Signature(get_header_span(item))
        signature.edition = item.get_edition()
        kind = item.kind
        if kind == IMPL:
            self._parse_impl_header(signature)
            return signature
        self._parse_qualifiers(signature, item.name_index)
        self.seek(item.name_index + 1)
        if kind == CONST or kind == STATIC:
            if self.word != ":":
                raise ParseError(f"missing type for `{'const' if kind == CONST else 'static'}` item", self.last_span)
            self.bump()
            signature.ty = self.parse_type()
            self.eat("=")
        elif kind == VARIANT:
            self._parse_fields(signature)
            if self.eat("="):
                signature.ty = self.parse_const_arg_until(self.end)
        elif kind == FN or kind == STRUCT or kind == UNION or kind == ENUM or kind == TRAIT or kind == TYPE_ALIAS:
            signature.generics = self.parse_generic_params()
            if kind == FN:
                self._parse_function_signature(signature, params)
            elif kind != ENUM and self.eat(":"):
                signature.bounds = self.parse_bounds(True)
            self.parse_where_clause(signature.predicates)
            if kind == STRUCT or kind == UNION:
                self._parse_fields(signature)
            elif kind == TYPE_ALIAS and self.eat("="):
                signature.ty = self.parse_type()
            self.parse_where_clause(signature.predicates)
        else:
            return signature
        self.eat(";")
        if not self.is_at_end():
            raise self.make_unexpected_error("`{`") if item.has_body() else self.make_missing_semicolon_error()
        return signature

    def _parse_qualifiers(self, signature: Signature, name_index: int) -> None:
        while self.position < name_index:
            word = self.word
            if word == "extern":
                signature.abi = self.parse_abi()
                continue
            if word == "const":
                signature.is_const = self.position < name_index - 1
            elif word == "async":
                signature.is_async = True
            elif word == "unsafe":
                signature.is_unsafe = True
            elif word == "mut":
                signature.is_mutable = True
            elif self.is_at_contextual_keyword("auto"):
                signature.is_auto = True
            self.bump()

    def _parse_impl_header(self, signature: Signature) -> None:
        signature.is_unsafe = self.eat("unsafe")
        self.expect("impl")
        if self.word == "<" and self._is_at_generic_params():
            signature.generics = self.parse_generic_params()
        if self.word == "const":
            raise self.make_unstable_error("`impl const`")
        if self.word == "!" and self.peek().word != "for" and self.position + 1 < self.end:
            signature.is_negative = self.eat("!")
        first = self.parse_type()
        if self.eat("for"):
            if not isinstance(first, PathType) or first.path.qself is not None:
                raise ParseError("expected a trait, found type", first.span)
            signature.trait = first.path
            first = self.parse_type()
        signature.ty = first
        self.parse_where_clause(signature.predicates)
        if not self.is_at_end():
            raise self.make_unexpected_error("`{`")

    def _is_at_generic_params(self) -> bool:
        """Return whether the `<` after `impl` starts generic parameters rather than a qualified path."""
        first = self.peek()
        if first.kind == IDENT:
            return self.peek(2).word in (">", ",", ":", "=")
        return first.kind == LIFETIME or first.word in (">", "#", "const")

    def _parse_function_signature(self, signature: Signature, params: list[Param]) -> None:
        self.expect("(")
        while self.word != ")":
            if self.token.kind == DOC:
                raise ParseError("documentation comments cannot be applied to function parameters", self.token.span)
            attrs = self.parse_outer_attributes()
            param = self._parse_self_param()
            if param is not None:
                if params:
                    raise ParseError("unexpected `self` parameter in function", param.span)
                signature.has_self = True
            else:
                param = self._parse_param()
            if param is None:
                signature.is_variadic = True
            else:
                param.attrs = attrs
                params.append(param)
            if not self.eat_list_separator(")"):
                break
        self.bump()
        signature.ty = self.parse_type() if self.eat("->") else TupleType([], self.last_span)

    def _parse_self_param(self) -> Param | None:
        is_reference = self.word == "&"
        distance = 1 if is_reference else 0
        lifetime_token = self.peek(distance)
        if is_reference and lifetime_token.kind == LIFETIME:
            distance += 1
        mutable = self.peek(distance).word == "mut"
        if mutable:
            distance += 1
        name = self.peek(distance)
        if name.word != "self" or self.peek(distance + 1).word == "::":
            return None
        start = self.token.span
        self.seek(self.position + distance + 1)
        span = self.get_span_from(start)
        ty: Type = PathType(Path([Segment("Self", name.span)], name.span, name.context))
        if is_reference:
            lifetime = (
                Lifetime(lifetime_token.text, lifetime_token.span)
                if lifetime_token.kind == LIFETIME
                else Lifetime("", start)
            )
            ty = RefType(lifetime, mutable, ty, span)
        elif self.eat(":"):
            ty = self.parse_type()
        return Param(BindingPat("self", name.context, False, mutable and not is_reference, None, span), ty, span)

    def _parse_param(self) -> Param | None:
        """Parse a function parameter. Return None for the variadic `...`."""
        start = self.token.span
        if self.eat("..."):
            return None
        if self.token.context.edition == 2015 and not self._is_at_named_param():
            ty = self.parse_type()
            return Param(WildPat(start), ty, ty.span)
        pattern = self.parse_pattern_no_top_alt()
        if self.word != ":":
            raise self.make_unexpected_error("one of `:`, `@`, or `|`")
        self.bump()
        if self.eat("..."):
            return None
        ty = self.parse_type()
        return Param(pattern, ty, self.get_span_from(start))

    def _is_at_named_param(self) -> bool:
        distance = 0
        angle_depth = 0
        while True:
            token = self.peek(distance)
            if token.kind >= CLOSE or (angle_depth == 0 and (token.word == "," or token.word == ":")):
                return token.word == ":"
            angle_depth += get_angle_depth_delta(token)
            distance += 1 if token.kind <= LIFETIME else token.extent + 1

    def _parse_fields(self, signature: Signature) -> None:
        if self.word != "(" and self.word != "{":
            signature.form = FORM_UNIT
            return
        close_delimiter = ")" if self.bump().word == "(" else "}"
        if close_delimiter == ")":
            signature.form = FORM_TUPLE
        while self.word != close_delimiter:
            attrs = self.parse_outer_attributes()
            if self.word == close_delimiter:
                message = "found a documentation comment that doesn't document anything"
                raise ParseError(message, self.last_span, "E0585")
            start = self.position
            span = self.token.span
            self.skip_visibility()
            visibility = self.tokens[start : self.position]
            name = ""
            if close_delimiter == "}":
                name = self.expect_identifier().text
                self.expect(":")
            ty = self.parse_type()
            field = FieldDecl(name, ty, self.get_span_from(span))
            field.attrs = attrs
            field.visibility = visibility
            signature.fields.append(field)
            if self.word == "=":
                raise self.make_unstable_error("a default value on a field")
            if not self.eat_list_separator(close_delimiter):
                break
        self.bump()

    def parse_use_item(self) -> list[UseLeaf]:
        leaves: list[UseLeaf] = []
        self.bump()
        self._parse_use_tree([], False, self.token.context, leaves)
        self.expect(";")
        return leaves

    def _parse_use_tree(
        self, prefix: list[Segment], is_global: bool, context: SyntaxContext, leaves: list[UseLeaf]
    ) -> None:
        start = self.token.span
        segments = prefix.copy()
        if not prefix and not is_global:
            context = self.token.context
            is_global = self.eat("::")
        while self.word != "{" and self.word != "*":
            if self.word == "$path" or self.word == "$ty":
                fragment_path = self.parse_path(PATH_STYLE_MODULE)
                if not segments:
                    context = fragment_path.context
                    is_global = is_global or fragment_path.is_global
                segments.extend(fragment_path.segments)
            else:
                token = self.bump() if self.word in PATH_KEYWORDS else self.expect_identifier()
                segments.append(Segment(token.text, token.span))
            if not self.eat("::"):
                leaves.append(self._parse_single_import(segments, len(prefix), is_global, context, start))
                return
        path = Path(segments, start, context)
        path.is_global = is_global
        if self.eat("*"):
            leaves.append(UseLeaf(path, "", self.get_span_from(start)))
            return
        self.bump()
        if self.word == "}" and segments:
            leaves.append(UseLeaf(path, "_", start))
            leaves[-1].is_empty = True
        self.increase_depth()
        while self.word != "}":
            self._parse_use_tree(segments, is_global, context, leaves)
            if not self.eat_list_separator("}"):
                break
        self.depth -= 1
        self.bump()

    def _parse_single_import(
        self, segments: list[Segment], prefix_length: int, is_global: bool, context: SyntaxContext, start: int
    ) -> UseLeaf:
        is_self = segments[-1].name == "self" and len(segments) > 1
        if is_self:
            if len(segments) > prefix_length + 1:
                raise ParseError("`self` imports are only allowed within a { } list", self.last_span, "E0429")
            segments.pop()
        name = segments[-1].name
        if is_global and name == "self" and context.edition > 2015:
            raise ParseError("extern prelude cannot be imported", self.last_span)
        if self.eat("as"):
            name = self.parse_import_alias().text
        elif name in PATH_KEYWORDS:
            raise ParseError("imports need to be explicitly named", self.last_span)
        path = Path(segments, self.get_span_from(start), context)
        path.is_global = is_global
        leaf = UseLeaf(path, name, path.span)
        leaf.is_self = is_self
        return leaf

    def parse_import_alias(self) -> Token:
        return self.bump() if self.word == "_" else self.expect_identifier()

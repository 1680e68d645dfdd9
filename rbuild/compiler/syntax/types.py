"""The grammar of paths, types, bounds and generics."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.syntax.ast import (
    NO_PARAMS,
    PARAM_CONST,
    PARAM_LIFETIME,
    PARAM_TYPE,
    ArrayType,
    Bound,
    ConstArg,
    Constraint,
    DynType,
    FnType,
    GenericArgs,
    GenericParam,
    ImplType,
    InferType,
    Lifetime,
    MacroCall,
    MacroType,
    NeverType,
    Path,
    PathType,
    PtrType,
    RefType,
    Segment,
    SliceType,
    TupleType,
    Type,
    WherePredicate,
)
from rbuild.compiler.syntax.item_tree import PATH_KEYWORDS, ItemTreeParser
from rbuild.compiler.syntax.literals import decode_string_literal
from rbuild.compiler.syntax.tokens import (
    IDENT,
    LIFETIME,
    LITERAL,
    OPEN,
    PUNCT,
    ParseError,
    Token,
    is_fragment,
    unwrap_fragments,
)

PATH_STYLE_EXPR: Final = 0  # generic arguments need `::<`
PATH_STYLE_TYPE: Final = 1
PATH_STYLE_MODULE: Final = 2  # no generic arguments

_TYPE_STARTS: Final = frozenset("( [ ! * & && < << :: _ ? for impl dyn fn unsafe extern typeof $ty $path".split())
_BOUND_STARTS: Final = frozenset("( ? :: for use ~ const async $ty $path".split())
_CONST_STARTS: Final = frozenset("{ - true false $expr $literal $block".split())


def can_begin_path(token: Token) -> bool:
    word = token.word
    return token.kind == IDENT or word in PATH_KEYWORDS or word in ("::", "<", "<<", "$path", "$ty")


def can_begin_type(token: Token) -> bool:
    return token.kind == IDENT or token.kind == LIFETIME or token.word in _TYPE_STARTS or token.word in PATH_KEYWORDS


class TypeParser(ItemTreeParser):
    def parse_path(self, style: int) -> Path:
        first = self.token
        if first.kind == OPEN and (first.word == "$path" or first.word == "$ty"):
            return self._parse_path_fragment(style)
        path = Path([], first.span, first.context)
        if first.kind == PUNCT:
            if self.eat("::"):
                path.is_global = True
            elif style != PATH_STYLE_MODULE and self.eat_operator_prefix("<"):
                path = self._parse_qualified_self(first)
        self._parse_segments(path, style)
        path.span = self.get_span_from(first.span)
        return path

    def _parse_path_fragment(self, style: int) -> Path:
        self.bump()
        path = self.parse_path(PATH_STYLE_MODULE if style == PATH_STYLE_MODULE else PATH_STYLE_TYPE)
        self.expect("$end")
        return path

    def _parse_qualified_self(self, first: Token) -> Path:
        qself = self.parse_type()
        path = self.parse_path(PATH_STYLE_TYPE) if self.eat("as") else Path([], first.span, first.context)
        path.qself = qself
        path.resolved_count = len(path.segments)
        if not self.eat_operator_prefix(">"):
            raise self.make_unexpected_error("one of `>` or `as`")
        self.expect("::")
        return path

    def _parse_segments(self, path: Path, style: int) -> None:
        while True:
            token = self.token
            if token.kind != IDENT and token.word not in PATH_KEYWORDS:
                raise self.make_unexpected_error("identifier")
            self.bump()
            segment = Segment(token.text, token.span)
            path.segments.append(segment)
            word = self.word
            if word == "::":
                next_word = self.peek().word
                if style != PATH_STYLE_MODULE and (
                    next_word == "<" or next_word == "<<" or (next_word == "(" and style == PATH_STYLE_TYPE)
                ):
                    self.bump()
                    segment.args = self.parse_generic_args()
            elif style == PATH_STYLE_TYPE and (word == "<" or word == "(" or word == "<<"):
                segment.args = self.parse_generic_args()
            if self.word != "::":
                return
            self.bump()

    def parse_generic_args(self) -> GenericArgs:
        args = GenericArgs(self.token.span)
        if self.word == "(":
            self._parse_parenthesized_args(args)
        else:
            self.eat_operator_prefix("<")
            while not self.eat_operator_prefix(">"):
                self._parse_generic_arg(args)
                if not self.eat(",") and not self.word.startswith(">"):
                    raise self.make_unexpected_error("one of `,` or `>`")
        args.span = self.get_span_from(args.span)
        return args

    def _parse_parenthesized_args(self, args: GenericArgs) -> None:
        self.bump()
        inputs: list[Type] = []
        while self.word != ")":
            inputs.append(self.parse_type())
            if not self.eat_list_separator(")"):
                break
        self.bump()
        span = self.get_span_from(args.span)
        args.parenthesized = True
        args.types.append(TupleType(inputs, span))
        output = self.parse_type(False) if self.eat("->") else TupleType([], span)
        args.constraints.append(Constraint(Segment("Output", output.span), output, []))

    def _parse_generic_arg(self, args: GenericArgs) -> None:
        if self.token.kind == LIFETIME and self.peek().word != "+":
            if args.types:
                raise ParseError("type provided when a lifetime was expected", args.types[0].span, "E0747")
            args.lifetimes.append(self.parse_lifetime())
            return
        argument = self.parse_type_or_const()
        if (self.word == "=" or self.word == ":") and isinstance(argument, PathType):
            segment = argument.path.segments[0]
            if len(argument.path.segments) == 1:
                if self.bump().word == "=":
                    args.constraints.append(Constraint(segment, self.parse_type_or_const(), []))
                else:
                    args.constraints.append(Constraint(segment, None, self.parse_bounds(True)))
                return
        if args.constraints:
            raise ParseError("generic arguments must come before the first constraint", argument.span)
        args.types.append(argument)

    def parse_type_or_const(self) -> Type:
        if self.token.kind != LITERAL and self.word not in _CONST_STARTS:
            return self.parse_type()
        start = self.position
        span = self.token.span
        if self.eat("-") and self.token.kind != LITERAL and not is_fragment(self.token):
            raise self.make_unexpected_error("a literal")
        self.skip_token_tree()
        return ConstArg(None, self.tokens[start : self.position], self.get_span_from(span))

    def parse_const_arg_until(self, end: int) -> Type:
        """Consume the tokens up to `end` as a const argument, whose expression is parsed lazily."""
        if self.position >= end:
            raise self.make_unexpected_error("expression")
        tokens = self.tokens[self.position : end]
        self.seek(end)
        span = self.get_span_from(tokens[0].span)
        return InferType(span) if len(tokens) == 1 and tokens[0].word == "_" else ConstArg(None, tokens, span)

    def parse_lifetime(self) -> Lifetime:
        token = self.bump()
        return Lifetime(token.text, token.span)

    def parse_type(self, allows_plus: bool = True) -> Type:
        self.increase_depth()
        result = self._parse_type_kind(allows_plus)
        self.depth -= 1
        if allows_plus and self.word == "+":
            raise ParseError("expected a path on the left-hand side of `+`", result.span, "E0178")
        return result

    def _parse_type_kind(self, allows_plus: bool) -> Type:
        token = self.token
        word = self.word
        start = token.span
        if token.kind == IDENT:
            if (
                token.text == "dyn"
                and token.extent == 0
                and self._can_begin_bound(self.peek())
                and self.peek().word != "::"
            ):
                return self._parse_dyn_type(allows_plus)
            return self._parse_path_type(allows_plus)
        if word == "&" or word == "&&":
            self.eat_operator_prefix("&")
            lifetime = self.parse_lifetime() if self.token.kind == LIFETIME else Lifetime("", start)
            mutable = self.eat("mut")
            pointee = self.parse_type(False)
            return RefType(lifetime, mutable, pointee, self.get_span_from(start))
        if word == "(":
            return self._parse_tuple_type(allows_plus)
        if word == "$ty":
            self.bump()
            inner = self.parse_type()
            self.expect("$end")
            if allows_plus and self.word == "+" and isinstance(inner, PathType):
                return self._parse_bare_trait_object(Bound(inner.path, None, inner.span))
            return inner
        if word == "[":
            return self._parse_array_type()
        if word == "*":
            self.bump()
            mutable = self.eat("mut")
            if not mutable and not self.eat("const"):
                raise ParseError("expected `mut` or `const` keyword in raw pointer type", start)
            pointee = self.parse_type(False)
            return PtrType(mutable, pointee, self.get_span_from(start))
        if word == "_" or word == "!":
            self.bump()
            return InferType(start) if word == "_" else NeverType(start)
        if word == "dyn":
            return self._parse_dyn_type(allows_plus)
        if word == "impl":
            return self._parse_impl_type(allows_plus)
        if word == "fn" or word == "unsafe" or word == "extern":
            return self._parse_function_type(start)
        if word == "for":
            return self._parse_higher_ranked_type(allows_plus)
        if can_begin_path(token):
            return self._parse_path_type(allows_plus)
        if word == "?" or (token.kind == LIFETIME and self.peek().word == "+"):
            return self._parse_bare_trait_object(self._parse_bound())
        if word == "typeof":
            raise ParseError("`typeof` is a reserved keyword but unimplemented", start, "E0516")
        if word == "...":
            raise ParseError("C-variadic type `...` may not be nested inside another type", start, "E0743")
        raise self.make_unexpected_error("type")

    def _parse_path_type(self, allows_plus: bool) -> Type:
        path = self.parse_path(PATH_STYLE_TYPE)
        if self.word == "!" and self.peek().kind == OPEN and path.qself is None:
            return MacroType(self.parse_macro_call(path))
        if allows_plus and self.word == "+":
            return self._parse_bare_trait_object(Bound(path, None, path.span))
        return PathType(path)

    def parse_macro_call(self, path: Path) -> MacroCall:
        self.bump()
        delimiter = self.word
        if self.token.kind != OPEN or is_fragment(self.token):
            raise self.make_unexpected_error("one of `(`, `[`, or `{`")
        tokens = self.take_group()
        return MacroCall(path, tokens, delimiter, self.get_span_from(path.span))

    def _parse_tuple_type(self, allows_plus: bool) -> Type:
        start = self.bump().span
        elements: list[Type] = []
        while self.word != ")":
            element = self.parse_type()
            if not elements and self.eat(")"):
                if allows_plus and self.word == "+" and isinstance(element, PathType):
                    return self._parse_bare_trait_object(Bound(element.path, None, element.span))
                return element
            elements.append(element)
            if not self.eat_list_separator(")"):
                break
        self.bump()
        return TupleType(elements, self.get_span_from(start))

    def _parse_array_type(self) -> Type:
        close_index = self.position + self.token.extent
        start = self.bump().span
        element = self.parse_type()
        length = self.parse_const_arg_until(close_index) if self.eat(";") else None
        self.expect("]")
        if length is None:
            return SliceType(element, self.get_span_from(start))
        return ArrayType(element, length, self.get_span_from(start))

    def _parse_dyn_type(self, allows_plus: bool) -> Type:
        start = self.bump().span
        bounds = self.parse_bounds(allows_plus)
        return DynType(bounds, self.get_span_from(start))

    def _parse_bare_trait_object(self, first: Bound) -> Type:
        bounds = [first]
        if self.eat("+"):
            bounds.extend(self.parse_bounds(True))
        result = DynType(bounds, self.get_span_from(first.span))
        result.has_keyword = False
        return result

    def _parse_impl_type(self, allows_plus: bool) -> Type:
        keyword = self.bump()
        result = ImplType([], keyword.span, keyword.context.edition)
        while self._can_begin_bound(self.token):
            if self.eat("use"):
                if result.captures is not None:
                    raise ParseError("duplicate `use<...>` precise capturing syntax", self.last_span)
                result.captures = self.parse_generic_args()
            else:
                result.bounds.append(self._parse_bound())
            if not self.eat("+"):
                break
            if not allows_plus:
                raise ParseError("ambiguous `+` in a type: add parentheses", self.get_span_from(keyword.span))
        result.span = self.get_span_from(keyword.span)
        return result

    def _parse_higher_ranked_type(self, allows_plus: bool) -> Type:
        start = self.token.span
        binder = self._parse_binder()
        if self.word == "fn" or self.word == "unsafe" or self.word == "extern":
            function = self._parse_function_type(start)
            function.binder = binder
            return function
        bound = self._parse_bound()
        bound.binder = binder
        return self._parse_bare_trait_object(bound)

    def _parse_function_type(self, start: int) -> FnType:
        is_unsafe = self.eat("unsafe")
        abi = self.parse_abi()
        self.expect("fn")
        self.expect("(")
        inputs: list[Type] = []
        is_variadic = False
        while self.word != ")":
            self.skip_attributes()
            if self.word == "mut" or (self.word == "&" and self.peek(2).word == ":"):
                raise ParseError("patterns aren't allowed in function pointer types", self.token.span, "E0561")
            if (self.token.kind == IDENT or self.word == "_") and self.peek().word == ":":
                self.seek(self.position + 2)
            if self.eat("..."):
                is_variadic = True
            else:
                inputs.append(self.parse_type())
            if not self.eat_list_separator(")"):
                break
        self.bump()
        output = self.parse_type(False) if self.eat("->") else TupleType([], self.last_span)
        result = FnType(inputs, output, self.get_span_from(start))
        result.abi = abi
        result.is_unsafe = is_unsafe
        result.is_variadic = is_variadic
        return result

    def parse_abi(self) -> str:
        if not self.eat("extern"):
            return "Rust"
        if self.token.kind != LITERAL and self.word != "$literal" and self.word != "$expr":
            return "C"
        start = self.position
        self.skip_token_tree()
        name = decode_string_literal(unwrap_fragments(self.tokens[start : self.position])[0])
        if name is None:
            raise ParseError("non-string ABI literal", self.last_span)
        return name

    def _can_begin_bound(self, token: Token) -> bool:
        word = token.word
        return token.kind == IDENT or token.kind == LIFETIME or word in _BOUND_STARTS or word in PATH_KEYWORDS

    def parse_bounds(self, allows_plus: bool) -> list[Bound]:
        bounds: list[Bound] = []
        while self._can_begin_bound(self.token):
            bounds.append(self._parse_bound())
            if not allows_plus or not self.eat("+"):
                break
        return bounds

    def _parse_param_bounds(self, is_lifetime: bool) -> list[Bound]:
        bounds = self.parse_bounds(True)
        for bound in bounds:
            if is_lifetime and bound.lifetime is None:
                raise ParseError("a lifetime can be bounded only by lifetimes", bound.span)
        return bounds

    def _parse_bound(self) -> Bound:
        start = self.token.span
        if self.token.kind == LIFETIME:
            return Bound(None, self.parse_lifetime(), start)
        if self.eat("("):
            self.increase_depth()
            inner = self._parse_bound()
            self.depth -= 1
            self.expect(")")
            return inner
        if self.word == "~" or self.word == "const" or self.word == "async":
            raise self.make_unstable_error("this modifier of a trait bound")
        binder = self._parse_binder()
        is_maybe = self.eat("?")
        path = self.parse_path(PATH_STYLE_TYPE)
        bound = Bound(path, None, self.get_span_from(start))
        bound.binder = binder
        bound.is_maybe = is_maybe
        return bound

    def _parse_binder(self) -> list[GenericParam]:
        return self.parse_generic_params() if self.eat("for") else NO_PARAMS

    def parse_generic_params(self) -> list[GenericParam]:
        params: list[GenericParam] = []
        if not self.eat("<"):
            return params
        while not self.eat_operator_prefix(">"):
            attrs = self.parse_outer_attributes()
            param = self._parse_generic_param()
            param.attrs = attrs
            if param.kind == PARAM_LIFETIME and params and params[-1].kind != PARAM_LIFETIME:
                message = "lifetime parameters must be declared prior to type and const parameters"
                raise ParseError(message, param.span)
            params.append(param)
            if not self.eat(",") and not self.word.startswith(">"):
                raise self.make_unexpected_error("one of `,`, `:`, `=`, or `>`")
        return params

    def _parse_generic_param(self) -> GenericParam:
        if self.eat("const"):
            name = self.expect_identifier()
            param = GenericParam(PARAM_CONST, name.text, name.span)
            self.expect(":")
            param.ty = self.parse_type()
        else:
            name = self.parse_lifetime_declaration() if self.token.kind == LIFETIME else self.expect_identifier()
            param = GenericParam(PARAM_LIFETIME if name.kind == LIFETIME else PARAM_TYPE, name.text, name.span)
            if self.eat(":"):
                param.bounds = self._parse_param_bounds(name.kind == LIFETIME)
        if param.kind != PARAM_LIFETIME and self.eat("="):
            param.default = self.parse_type_or_const()
        return param

    def parse_where_clause(self, predicates: list[WherePredicate]) -> None:
        if not self.eat("where"):
            return
        while can_begin_type(self.token):
            start = self.token.span
            binder = self._parse_binder()
            lifetime = self.parse_lifetime() if self.token.kind == LIFETIME else None
            bounded_type = self.parse_type(False) if lifetime is None else None
            self.expect(":")
            bounds = self._parse_param_bounds(lifetime is not None)
            predicate = WherePredicate(bounded_type, lifetime, bounds, self.get_span_from(start))
            predicate.binder = binder
            predicates.append(predicate)
            if not self.eat(","):
                return

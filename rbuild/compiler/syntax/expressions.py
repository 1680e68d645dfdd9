"""The grammar of expressions, statements and blocks."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.model.spans import join_spans
from rbuild.compiler.syntax.ast import (
    AND,
    DEREF,
    EQ,
    GE,
    NEG,
    NO_ATTRS,
    NOT,
    OPERATORS,
    Arm,
    ArrayExpr,
    Assign,
    AssignOp,
    AsyncBlock,
    Attr,
    Await,
    Binary,
    Block,
    Borrow,
    Break,
    Call,
    Cast,
    Closure,
    ConstBlock,
    Continue,
    ErrorExpr,
    Expr,
    ExprStmt,
    FieldAccess,
    FieldInit,
    For,
    If,
    Index,
    ItemStmt,
    Label,
    Let,
    LetStmt,
    Loop,
    MacroExpr,
    Match,
    MethodCall,
    Param,
    Path,
    PathExpr,
    Range,
    Repeat,
    Return,
    Segment,
    Stmt,
    StructExpr,
    Try,
    TupleExpr,
    Unary,
    Underscore,
    While,
)
from rbuild.compiler.syntax.literals import INT_SUFFIXES
from rbuild.compiler.syntax.patterns import PatternParser
from rbuild.compiler.syntax.tokens import CLOSE, EOF, IDENT, LIFETIME, LITERAL, PUNCT, ParseError, Token
from rbuild.compiler.syntax.types import PATH_STYLE_EXPR, can_begin_path

_ASSIGNMENT: Final = 1
_RANGE: Final = 2
_COMPARISON: Final = 5
_CAST: Final = 12
_PRECEDENCE: Final = {
    "=": 1, "+=": 1, "-=": 1, "*=": 1, "/=": 1, "%=": 1, "^=": 1, "&=": 1, "|=": 1, "<<=": 1, ">>=": 1,
    "..": 2, "..=": 2, "||": 3, "&&": 4, "==": 5, "!=": 5, "<": 5, "<=": 5, ">": 5, ">=": 5,
    "|": 6, "^": 7, "&": 8, "<<": 9, ">>": 9, "+": 10, "-": 10, "*": 11, "/": 11, "%": 11, "as": 12,
}  # fmt: skip
_OPERATOR_CODES: Final = {text: code for code, text in enumerate(OPERATORS)}
_EXPR_STARTS: Final = frozenset(
    "( [ { ! - * & && | || .. ..= ... # true false if match loop while for unsafe async move return break continue "
    "let const static box yield try gen do _ $expr $literal $block".split()
)
_STATEMENT_KEYWORDS: Final = frozenset("if match loop while for return fn".split())
_BLOCK_STARTS: Final = frozenset("{ if match loop while for unsafe const $block".split())


def can_begin_expression(token: Token) -> bool:
    return token.kind == LITERAL or token.kind == LIFETIME or token.word in _EXPR_STARTS or can_begin_path(token)


def attach_attributes(expr: Expr, attrs: list[Attr]) -> Expr:
    if attrs:
        inner = expr.attrs
        expr.attrs = attrs if inner is None else attrs + inner
    return expr


class ExpressionParser(PatternParser):
    """The expression parser. `allows_struct_literal` is whether a `{` after a path starts a struct literal; it is false
    in a condition.
    """

    def parse_expression(self, allows_struct_literal: bool = True) -> Expr:
        return self._parse_binary(_ASSIGNMENT, allows_struct_literal)

    def _parse_binary(self, min_precedence: int, allows_struct_literal: bool) -> Expr:
        if self.word == ".." or self.word == "..=":
            return self._parse_range(None, self.token.span, allows_struct_literal)
        start = self.token.span
        return self._parse_binary_rest(
            self._parse_prefix(allows_struct_literal), start, min_precedence, allows_struct_literal
        )

    def _parse_binary_rest(self, left: Expr, start: int, min_precedence: int, allows_struct_literal: bool) -> Expr:
        chain_length = 0
        while True:
            chain_length = self.increase_chain_length(chain_length)
            word = self.word
            precedence = _PRECEDENCE.get(word, 0)
            if precedence < min_precedence:
                return left
            if precedence == _RANGE:
                left = self._parse_range(left, start, allows_struct_literal)
                continue
            operator = self.bump()
            if precedence == _CAST:
                ty = self.parse_type(False)
                left = Cast(left, ty, self.get_span_from(start))
            elif precedence == _ASSIGNMENT:
                self.increase_depth()
                value = self._parse_binary(_ASSIGNMENT, allows_struct_literal)
                self.depth -= 1
                if word == "=":
                    left = Assign(left, value, self.get_span_from(start))
                else:
                    left = AssignOp(_OPERATOR_CODES[word[:-1]], left, value, self.get_span_from(start))
            else:
                if precedence == _COMPARISON and isinstance(left, Binary) and not left.parenthesized:
                    if EQ <= left.op <= GE:
                        raise ParseError("comparison operators cannot be chained", operator.span)
                right = self._parse_binary(precedence + 1, allows_struct_literal)
                left = Binary(_OPERATOR_CODES[word], left, right, self.get_span_from(start))

    def _parse_range(self, low: Expr | None, start: int, allows_struct_literal: bool) -> Expr:
        inclusive = self.bump().word == "..="
        high: Expr | None = None
        if self._is_at_operand(allows_struct_literal):
            self.increase_depth()
            high = self._parse_binary(_RANGE + 1, allows_struct_literal)
            self.depth -= 1
        elif inclusive:
            raise ParseError("inclusive range with no end", self.last_span, "E0586")
        return Range(low, high, inclusive, self.get_span_from(start))

    def _is_at_operand(self, allows_struct_literal: bool) -> bool:
        return can_begin_expression(self.token) and (allows_struct_literal or self.word != "{")

    def _parse_prefix(self, allows_struct_literal: bool) -> Expr:
        self.increase_depth()
        start = self.token.span
        word = self.word
        result: Expr
        if self.token.kind != PUNCT:
            result = self._parse_postfix(self._parse_primary(allows_struct_literal), start)
        elif word == "&" or word == "&&":
            self.eat_operator_prefix("&")
            is_raw = self.is_at_contextual_keyword("raw") and (self.peek().word == "const" or self.peek().word == "mut")
            if is_raw:
                self.bump()
            mutable = self.bump().word == "mut" if is_raw else self.eat("mut")
            operand = self._parse_binary(_CAST + 1, allows_struct_literal)
            result = Borrow(operand, mutable, is_raw, self.get_span_from(start))
        elif word == "*" or word == "!" or word == "-":
            self.bump()
            operand = self._parse_prefix(allows_struct_literal)
            result = Unary(DEREF if word == "*" else NOT if word == "!" else NEG, operand, self.get_span_from(start))
        elif word == "#":
            attrs = self.parse_outer_attributes()
            result = attach_attributes(self._parse_prefix(allows_struct_literal), attrs)
        else:
            result = self._parse_postfix(self._parse_primary(allows_struct_literal), start)
        self.depth -= 1
        return result

    def _parse_postfix(self, operand: Expr, start: int) -> Expr:
        chain_length = 0
        while True:
            chain_length = self.increase_chain_length(chain_length)
            word = self.word
            if word == ".":
                self.bump()
                operand = self._parse_dot_suffix(operand, start)
            elif word == "(":
                open_paren_index = self.position
                args = self._parse_arguments(")")
                call = Call(operand, args, self.get_span_from(start))
                call.tokens = self.tokens
                call.open_paren_index = open_paren_index
                operand = call
            elif word == "?":
                self.bump()
                operand = Try(operand, self.get_span_from(start))
            elif word == "[":
                bracket_span = self.token.span
                self.bump()
                index = self.parse_expression()
                self.expect("]")
                operand = Index(operand, index, self.get_span_from(bracket_span), self.get_span_from(start))
            else:
                return operand

    def _parse_dot_suffix(self, operand: Expr, start: int) -> Expr:
        if self.eat("await"):
            return Await(operand, self.get_span_from(start))
        token = self.token
        if token.kind == LITERAL or self.word == "$literal" or self.word == "$expr":
            token = self.bump() if token.kind == LITERAL else self.take_group()[0]
            for name in token.text.rstrip(".").split("."):  # `pair.0.1` ends in one float
                if not name.isdecimal() and (not name[:1].isdecimal() or name.endswith(tuple(INT_SUFFIXES))):
                    raise ParseError(f"invalid tuple index `{token.text}`", token.span)
                operand = FieldAccess(operand, name, token.span, self.get_span_from(start))
            return self._parse_dot_suffix(operand, start) if token.text.endswith(".") else operand
        self.expect_identifier()
        if self.word != "(" and self.word != "::":
            return FieldAccess(operand, token.text, token.span, self.get_span_from(start))
        method = Segment(token.text, token.span)
        if self.eat("::"):
            if not self.word.startswith("<"):
                raise self.make_unexpected_error("`<`")
            method.args = self.parse_generic_args()
        if self.word != "(":
            raise ParseError("field expressions cannot have generic arguments", token.span)
        args = self._parse_arguments(")")
        return MethodCall(operand, method, args, token.context.edition, self.get_span_from(start))

    def _parse_arguments(self, close_delimiter: str) -> list[Expr]:
        if self.skips_groups:
            self.skip_token_tree()
            return []
        self.bump()
        return self._parse_list_rest([], close_delimiter)

    def _parse_list_rest(self, elements: list[Expr], close_delimiter: str) -> list[Expr]:
        while self.word != close_delimiter:
            elements.append(self.parse_list_element())
            if not self.eat_list_separator(close_delimiter):
                break
        self.bump()
        return elements

    def parse_list_element(self) -> Expr:
        """Parse an expression in a list, where outer attributes apply to the whole expression."""
        attrs = self.parse_outer_attributes()
        return attach_attributes(self.parse_expression(), attrs)

    def _parse_primary(self, allows_struct_literal: bool) -> Expr:
        token = self.token
        word = self.word
        if token.kind == IDENT or word == "self":
            return self._parse_path_expression(self.parse_path(PATH_STYLE_EXPR), allows_struct_literal)
        if token.kind == LITERAL or word == "true" or word == "false":
            return self.parse_literal()
        if word == "(" or word == "[" or word == "$expr" or word == "$literal":
            if self.skips_groups:
                self.skip_token_tree()
                return ErrorExpr(token.span)
            return (
                self._parse_array()
                if word == "["
                else self._parse_parenthesized()
                if word == "("
                else self._parse_expression_fragment()
            )
        if word == "|" or word == "||" or word == "move":
            return self._parse_closure(token, allows_struct_literal)
        if word in _BLOCK_STARTS or token.kind == LIFETIME:
            return self._parse_block_like()
        if can_begin_path(token):
            return self._parse_path_expression(self.parse_path(PATH_STYLE_EXPR), allows_struct_literal)
        return self._parse_keyword_expression(allows_struct_literal)

    def _parse_expression_fragment(self) -> Expr:
        self.bump()
        inner = self.parse_list_element()
        self.expect("$end")
        inner.parenthesized = True
        inner.has_parentheses = False
        return inner

    def _parse_keyword_expression(self, allows_struct_literal: bool) -> Expr:
        token = self.token
        word = self.word
        start = token.span
        if word == "return":
            self.bump()
            value = self.parse_expression(allows_struct_literal) if can_begin_expression(self.token) else None
            return Return(value, self.get_span_from(start))
        if word == "break" or word == "continue":
            self.bump()
            label = self._parse_label() if self.token.kind == LIFETIME and self.peek().word != ":" else None
            if word == "continue":
                return Continue(label, self.get_span_from(start))
            value = self.parse_expression(allows_struct_literal) if self._is_at_operand(allows_struct_literal) else None
            return Break(label, value, self.get_span_from(start))
        if word == "let":
            self.bump()
            pattern = self.parse_pattern()
            self.expect("=")
            scrutinee = self._parse_binary(_COMPARISON, allows_struct_literal)
            return Let(pattern, scrutinee, self.get_span_from(start))
        if word == "async":
            self.bump()
            next_word = self.peek().word if self.word == "move" else self.word
            if next_word != "{" and next_word != "$block":
                return self._parse_closure(token, allows_struct_literal)
            is_move = self.eat("move")
            body = self.parse_block()
            return AsyncBlock(body, is_move, token.context.edition, self.get_span_from(start))
        if word == "_":
            self.bump()
            return Underscore(start)
        if word == "static" and self.peek().word in ("|", "||", "move"):
            raise ParseError("closures cannot be static", start, "E0697")
        if word == "yield" or word == "gen" or (word == "try" and self.peek().word == "{") or word == "become":
            raise self.make_unstable_error(f"`{word}` syntax")
        raise self.make_unexpected_error("expression")

    def _parse_path_expression(self, path: Path, allows_struct_literal: bool) -> Expr:
        if self.word == "!" and path.qself is None:
            call = self.parse_macro_call(path)
            return MacroExpr(call, call.span)
        if self.word == "{" and not allows_struct_literal and self.peek(2).word == ":" and self.peek().kind == IDENT:
            raise ParseError("struct literals are not allowed here; surround it with parentheses", path.span)
        if self.word != "{" or not allows_struct_literal:
            return PathExpr(path, path.span)
        result = StructExpr(path, [], None, path.span)
        if self.skips_groups:
            self.skip_token_tree()
            return result
        self.bump()
        while self.word != "}":
            if self.eat(".."):
                result.has_rest = self.word == "}"
                result.base = None if result.has_rest else self.parse_expression()
                break
            result.fields.append(self._parse_field_init())
            if not self.eat_list_separator("}"):
                break
        self.expect("}")
        result.span = self.get_span_from(path.span)
        return result

    def _parse_field_init(self) -> FieldInit:
        attrs = self.parse_outer_attributes()
        token = self.token
        name = self.parse_field_name()
        if self.eat(":"):
            field = FieldInit(name, self.parse_expression(), False, token.span)
        elif token.kind != IDENT:
            raise ParseError(f"expected identifier, found `{name}`", token.span)
        else:
            path = Path([Segment(name, token.span)], token.span, token.context)
            field = FieldInit(name, PathExpr(path, token.span), True, token.span)
        field.attrs = attrs
        return field

    def _parse_parenthesized(self) -> Expr:
        start = self.bump().span
        elements: list[Expr] = []
        if self.word != ")":
            first = self.parse_list_element()
            if self.eat(")"):
                first.parenthesized = first.has_parentheses = True
                first.span = self.get_span_from(start)
                return first
            elements.append(first)
            self.eat_list_separator(")")
        self._parse_list_rest(elements, ")")
        return TupleExpr(elements, self.get_span_from(start))

    def _parse_array(self) -> Expr:
        close_index = self.position + self.token.extent
        start = self.bump().span
        elements: list[Expr] = []
        if self.word != "]":
            elements.append(self.parse_list_element())
            if self.eat(";"):
                length = self.parse_const_arg_until(close_index)
                self.bump()
                return Repeat(elements[0], length, self.get_span_from(start))
            self.eat_list_separator("]")
        self._parse_list_rest(elements, "]")
        return ArrayExpr(elements, self.get_span_from(start))

    def _parse_closure(self, first: Token, allows_struct_literal: bool) -> Expr:
        is_move = self.eat("move")
        params: list[Param] = []
        if not self.eat("||"):
            self.expect("|")
            while not self.eat_operator_prefix("|"):
                attrs = self.parse_outer_attributes()
                pattern = self.parse_pattern_no_top_alt()
                param = Param(pattern, self.parse_type() if self.eat(":") else None, pattern.span)
                param.attrs = attrs
                params.append(param)
                if not self.eat(",") and not self.word.startswith("|"):
                    raise self.make_unexpected_error("one of `,` or `|`")
        output = self.parse_type(False) if self.eat("->") else None
        body = self.parse_expression(allows_struct_literal) if output is None else self.parse_block()
        closure = Closure(params, output, body, is_move, first.context.edition, self.get_span_from(first.span))
        closure.is_async = first.word == "async"
        return closure

    def _parse_label(self) -> Label:
        token = self.parse_lifetime_declaration()
        if token.text == "'static" or token.text == "'_":
            raise ParseError("labels cannot use keyword names", token.span)
        return Label(token.text, token.context, token.span)

    def _parse_block_like(self) -> Expr:
        start = self.token.span
        label: Label | None = None
        if self.token.kind == LIFETIME:
            label = self._parse_label()
            self.expect(":")
        word = self.word
        if word == "{" or word == "$block":
            block = self.parse_block()
            block.label = label
            return block
        if word == "loop" or word == "while" or word == "for":
            return self._parse_loop(label, start)
        if label is not None:
            raise ParseError("expected `while`, `for`, `loop` or `{` after a label", self.token.span)
        if word == "if":
            return self._parse_if()
        if word == "match":
            return self._parse_match()
        self.bump()
        block = self.parse_block()
        if word == "const":
            return ConstBlock(block, self.get_span_from(start))
        block.is_unsafe = True
        block.span = self.get_span_from(start)
        return block

    def _parse_loop(self, label: Label | None, start: int) -> Expr:
        word = self.bump().word
        if word == "loop":
            body = self.parse_block()
            loop_expr = Loop(body, self.get_span_from(start))
            loop_expr.label = label
            return loop_expr
        if word == "while":
            condition = self._parse_condition()
            body = self.parse_block()
            while_expr = While(condition, body, self.get_span_from(start))
            while_expr.label = label
            return while_expr
        if self.word == "<" and self.peek().kind == LIFETIME:
            raise self.make_unstable_error("`for<...>` before a closure")
        pattern = self.parse_pattern()
        self.expect("in")
        iterable = self.parse_expression(False)
        body = self.parse_block()
        for_expr = For(pattern, iterable, body, self.get_span_from(start))
        for_expr.label = label
        return for_expr

    def _parse_condition(self) -> Expr:
        edition = self.token.context.edition
        condition = self.parse_expression(False)
        if edition < 2024:
            operand = condition
            while isinstance(operand, Binary) and operand.op == AND:
                if isinstance(operand.left, Let) or isinstance(operand.right, Let):
                    raise ParseError("let chains are only allowed in Rust 2024 or later", condition.span)
                operand = operand.left
        return condition

    def _parse_if(self) -> Expr:
        """Parse an `if` expression iteratively, since an `else if` chain can exceed the nesting limit."""
        chain: list[If] = []
        while True:
            self.increase_chain_length(len(chain))
            keyword = self.bump()
            condition = self._parse_condition()
            if_expr = If(condition, self.parse_block(), None, keyword.context.edition, keyword.span)
            if chain:
                chain[-1].else_branch = if_expr
            chain.append(if_expr)
            if not self.eat("else"):
                break
            if self.word != "if":
                if_expr.else_branch = self.parse_block()
                break
        for if_expr in chain:
            if_expr.span = self.get_span_from(if_expr.span)
        return chain[0]

    def _parse_match(self) -> Expr:
        start = self.bump().span
        result = Match(self.parse_expression(False), [], start)
        if self.skips_groups and self.word == "{":
            self.skip_token_tree()
            return result
        self.expect("{")
        attach_attributes(result, self.parse_inner_attributes())
        while self.word != "}":
            result.arms.append(self._parse_arm())
        self.bump()
        result.span = self.get_span_from(start)
        return result

    def _parse_arm(self) -> Arm:
        attrs = self.parse_outer_attributes()
        pattern = self.parse_pattern()
        guard = self.parse_expression() if self.eat("if") else None
        self.expect("=>")
        start = self.token.span
        block_like = self._try_parse_block_statement(False)
        if block_like is None:
            body = self.parse_expression()
        elif self.word == "." or self.word == "?":
            body = self._parse_expression_rest(block_like, start)
            block_like = None
        else:
            body = block_like
        if not self.eat(",") and self.word != "}" and block_like is None:
            raise self.make_unexpected_error("one of `,` or `}`")
        arm = Arm(pattern, guard, body, join_spans(pattern.span, body.span))
        arm.attrs = attrs
        return arm

    def _try_parse_block_statement(self, allows_macros: bool) -> Expr | None:
        """Parse an expression that ends a statement without a semicolon, or return None if none starts here."""
        word = self.word
        if word in _BLOCK_STARTS or self.token.kind == LIFETIME:
            self.increase_depth()
            result = self._parse_block_like()
            self.depth -= 1
            return result
        if word == "$expr" and self._is_at_block_like_fragment():
            return self._parse_primary(True)
        if allows_macros and (self.token.kind == IDENT or can_begin_path(self.token)):
            distance = 0
            while self.peek(distance + 1).word == "::" or self.peek(distance).word == "::":
                distance += 1
            if self.peek(distance + 1).word == "!" and self.peek(distance + 2).word == "{":
                return self._parse_primary(True)
        return None

    def _is_at_block_like_fragment(self) -> bool:
        next_token = self.peek(self.token.extent + 1)
        is_continued = next_token.kind == PUNCT and next_token.word != "#"
        if is_continued or self.peek(self.token.extent - 1).kind != CLOSE or next_token.word == "as":
            return False
        distance = 1
        while self.peek(distance).word == "$expr":
            distance += 1
        return self.peek(distance).word in _BLOCK_STARTS

    def _parse_expression_rest(self, operand: Expr, start: int) -> Expr:
        return self._parse_binary_rest(self._parse_postfix(operand, start), start, _ASSIGNMENT, True)

    def parse_block(self) -> Block:
        open_token = self.token
        if self.word != "{" and self.word != "$block":
            raise self.make_unexpected_error("`{`")
        block = Block([], None, open_token.context.edition, open_token.span)
        if self.skips_groups:
            self.skip_token_tree()
        elif self.bump().word == "$block":
            block = self.parse_block()
            self.expect("$end")
        else:
            self.increase_depth()
            attach_attributes(block, self.parse_inner_attributes())
            self.parse_statements(block.stmts)
            self.expect("}")
            self.depth -= 1
            block.span = self.get_span_from(open_token.span)
        return block

    def parse_statements(self, stmts: list[Stmt]) -> None:
        """Parse statements into `stmts` up to a closing delimiter. A tail expression remains a statement until macros
        and `cfg` are expanded.
        """
        first_error: ParseError | None = None
        depth = self.depth
        while self.token.kind != CLOSE and self.token.kind != EOF:
            if self.word == ";":
                self.bump()
                last = stmts[-1] if stmts else None
                if isinstance(last, ExprStmt):
                    last.has_semicolon = True
                continue
            start = self.position
            try:
                stmts.append(self.parse_statement(True))
            except ParseError as statement_error:
                first_error = statement_error if first_error is None else first_error.append_errors([statement_error])
                self.depth = depth
                self._skip_invalid_statement(start)
        if first_error is not None:
            raise first_error

    def _skip_invalid_statement(self, start: int) -> None:
        """Skip from `start` to the next certain statement boundary, so that one syntax error is reported once."""
        error_position = self.position
        self.seek(start)
        while self.token.kind != CLOSE and self.token.kind != EOF:
            skipped = self.word
            self.skip_token_tree()
            if self.position < error_position:
                continue
            if skipped == ";" and self.position > error_position:
                return
            if self.word == "let" and skipped not in ("if", "while", "&&", "||", "="):
                return
            if skipped == "{" and self.position > error_position and self.word in _STATEMENT_KEYWORDS:
                return

    def parse_statement(self, requires_semicolon: bool) -> Stmt:
        """Parse one statement, without consuming its semicolon."""
        first = self.position
        attrs = self.parse_outer_attributes()
        start = self.token.span
        if self.word == "let":
            return self._parse_let(attrs, requires_semicolon)
        if self.word == "$stmt":
            tokens = self.tokens[first : self.position] + self.take_group()
            return ExpressionParser(tokens, 0, len(tokens), start).parse_statement(False)
        if self.is_at_item():
            if self.position > first:
                self.seek(first)
            item = self.parse_item()
            return ItemStmt(item, self.get_span_from(start))
        if attrs is NO_ATTRS and self.position > first and self.token.kind == CLOSE:
            raise ParseError("found a documentation comment that doesn't document anything", self.last_span, "E0585")
        value = self._try_parse_block_statement(True)
        if value is None or self.word == "." or self.word == "?":
            value = self.parse_expression() if value is None else self._parse_expression_rest(value, start)
            if requires_semicolon and self.word != ";" and self.token.kind != CLOSE and self.token.kind != EOF:
                raise self.make_missing_semicolon_error()
        return ExprStmt(attach_attributes(value, attrs), False, value.span)

    def _parse_let(self, attrs: list[Attr], requires_semicolon: bool) -> Stmt:
        start = self.bump().span
        pattern = self.parse_pattern_no_top_alt()
        ty = self.parse_type() if self.eat(":") else None
        value = self.parse_expression() if self.eat("=") else None
        else_block: Block | None = None
        if value is not None and self.word == "else":
            if self.tokens[self.position - 1].word == "}":
                message = "right curly brace `}` before `else` in a `let...else` statement not allowed"
                raise ParseError(message, self.last_span)
            if isinstance(value, Binary) and value.op >= AND and not value.parenthesized:
                message = f"a `{OPERATORS[value.op]}` expression cannot be directly assigned in `let...else`"
                raise ParseError(message, value.span)
            self.bump()
            else_block = self.parse_block()
        if requires_semicolon and self.word != ";" and self.token.kind != EOF:
            raise self.make_missing_semicolon_error()
        stmt = LetStmt(pattern, ty, value, else_block, self.get_span_from(start))
        stmt.attrs = attrs
        return stmt

"""The call-site information available to built-in macros, and helpers that parse their arguments."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.model.crate import Crate
from rbuild.compiler.model.diagnostic import AlreadyReportedError
from rbuild.compiler.syntax.ast import LIT_STR, Expr, Literal, MacroCall, MacroExpr
from rbuild.compiler.syntax.expressions import ExpressionParser
from rbuild.compiler.syntax.tokens import ParseError, Token


class ExpansionContext:
    def __init__(self, crate: Crate) -> None:
        self.crate: Final = crate
        self.depth = 0  # macro expansion depth
        self.buffered_lints: Final[list[tuple[str, str, int]]] = []  # emitted once the levels in a body are known

    def expand(self, call: MacroCall) -> list[Token] | None:
        """Return the expansion of `call`, or None if an error was reported."""
        raise NotImplementedError

    def get_module_path(self) -> str:
        raise NotImplementedError

    def get_position(self, span: int) -> tuple[str, int, int]:
        raise NotImplementedError

    def read_env_var(self, name: str) -> str | None:
        raise NotImplementedError

    def read_file_bytes(self, path: str, span: int) -> bytes | None:
        """Return the contents of `path`, which is relative to the file that contains `span`."""
        raise NotImplementedError

    def read_file_tokens(self, path: str, span: int) -> list[Token] | None:
        raise NotImplementedError

    def expand_eagerly(self, value: Expr) -> Expr:
        """Expand `value` repeatedly until it is not a macro call."""
        depth = self.depth
        try:
            while isinstance(value, MacroExpr):
                tokens = self.expand(value.call)
                if tokens is None:
                    raise AlreadyReportedError
                self.depth += 1
                value = parse_expansion_as_expr(tokens, value.span)
        finally:
            self.depth = depth
        return value

    def expand_to_string(self, value: Expr, error_message: str) -> str:
        literal = self.expand_eagerly(value)
        if not isinstance(literal, Literal) or literal.kind != LIT_STR:
            raise ParseError(error_message, value.span)
        return literal.text


def make_argument_parser(call: MacroCall) -> ExpressionParser:
    return ExpressionParser(call.tokens, 0, len(call.tokens), call.span)


def parse_expansion_as_expr(tokens: list[Token], span: int) -> Expr:
    """Parse all of `tokens`, the output of a macro in expression position."""
    parser = ExpressionParser(tokens, 0, len(tokens), span)
    value = parser.parse_list_element()
    parser.eat(";")
    if not parser.is_at_end():
        raise ParseError(f"macro expansion ignores `{parser.token.text}` and any tokens following", parser.token.span)
    return value


def parse_macro_arguments(call: MacroCall) -> list[Expr]:
    parser = make_argument_parser(call)
    values: list[Expr] = []
    while not parser.is_at_end():
        values.append(parser.parse_expression())
        if not parser.is_at_end():
            parser.expect(",")
    return values

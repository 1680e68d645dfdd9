"""Splits the code of a doc test into crate attributes, `extern crate` items and the remaining body."""

from __future__ import annotations

from dataclasses import dataclass, field

from rbuild.compiler.model.defs import FN
from rbuild.compiler.syntax.ast import ExprStmt, ItemStmt, MacroExpr
from rbuild.compiler.syntax.expressions import ExpressionParser
from rbuild.compiler.syntax.items import EXTERN_CRATE
from rbuild.compiler.syntax.lexer import Lexer
from rbuild.compiler.syntax.printer import format_tokens
from rbuild.compiler.syntax.tokens import ROOT_CONTEXTS, ParseError


@dataclass
class DoctestParts:
    crate_attributes: str
    body: str
    extern_crates: list[str] = field(default_factory=list)  # the items that were moved out of `body`
    crate_names: list[str] = field(default_factory=list)  # the crates that those items name
    has_main: bool = False


def split_doctest(code: str, edition: int) -> DoctestParts:
    try:
        return _split_code(code, edition)
    except ParseError:
        return DoctestParts("", code)  # compiling it reports the error


def _split_code(code: str, edition: int) -> DoctestParts:
    lexer = Lexer(code, 0, 0, ROOT_CONTEXTS[edition])
    lexer.run()
    tokens = lexer.tokens
    parser = ExpressionParser(tokens, 0, len(tokens))
    parser.skip_inner_attributes()
    if parser.is_at_end():
        return DoctestParts(f"{code}\n", "")
    offset = lexer.token_starts[parser.position]
    parts = DoctestParts(code[:offset], "")
    has_only_items = True
    while not parser.is_at_end():
        start = parser.position
        statement = None if parser.eat(";") else parser.parse_statement(True)
        if isinstance(statement, ItemStmt):
            syntax = statement.syntax
            parts.has_main |= syntax.kind == FN and syntax.name == "main"
            if syntax.kind == EXTERN_CRATE:
                parts.extern_crates.append(format_tokens(tokens[start : parser.position]))
                parts.crate_names.append(syntax.tokens[syntax.name_index].text)
                begin, end = lexer.token_starts[start], lexer.token_ends[parser.position - 1]
                parts.body += code[offset:begin] + "\n" * code.count("\n", begin, end)
                offset = end
        elif isinstance(statement, ExprStmt) and isinstance(statement.value, MacroExpr):
            words = [token.text for token in statement.value.call.tokens]
            parts.has_main |= ("fn", "main") in zip(words, words[1:])
            parser.eat(";")
        else:
            has_only_items = False
    parts.body += code[offset:]
    parts.has_main &= has_only_items
    return parts

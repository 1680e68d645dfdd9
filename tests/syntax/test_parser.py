"""Tokens, literals and operator precedence."""

import random

import pytest

from rbuild.compiler.expand.context import parse_expansion_as_expr
from rbuild.compiler.model.spans import get_source_position
from rbuild.compiler.syntax import ast
from rbuild.compiler.syntax.lexer import lex_fragment
from rbuild.compiler.syntax.literals import decode_literal, quote_string
from rbuild.compiler.syntax.printer import format_tokens
from rbuild.compiler.syntax.source import ParsedFile
from rbuild.compiler.syntax.tokens import ROOT_CONTEXTS, ParseError


def lex(text, edition=2021):
    return lex_fragment(text, 0, ROOT_CONTEXTS[edition])


def format_tree(expr):
    match expr:
        case ast.Binary():
            return f"({format_tree(expr.left)} {ast.OPERATORS[expr.op]} {format_tree(expr.right)})"
        case ast.PathExpr():
            return "::".join(segment.name for segment in expr.path.segments)
        case ast.FieldAccess():
            return f"{format_tree(expr.operand)}.{expr.name}"
    parts = [format_tree(part) for part in list_children(expr) if isinstance(part, ast.Expr)]
    return f"{type(expr).__name__}({', '.join(parts)})"


def list_children(expr):
    return [getattr(expr, name, None) for name in ("target", "operand", "receiver", "low", "high", "value", "body")]


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("1..2 1.f 1. 1e-3 0x1e-3", "1 .. 2 1 . f 1. 1e-3 0x1e - 3"),
        ("'a 'a' '\\'' b'x' 'static", "'a 'a' '\\'' b'x' 'static"),
        ('r#"a"b"# r#fn br"x" c"y"', 'r#"a"b"# fn br"x" c"y"'),
        ("a/* b /* c */ d */e // f", "a e"),
        (">>= ..= <- &&&", ">>= ..= < - && &"),
        ("cafe\u0301 \u6570", "caf\u00e9 \u6570"),
    ],
)
def test_tokens(text, tokens):
    assert " ".join(token.text for token in lex(text)) == tokens


def test_positions_with_bom_shebang_and_crlf():
    parsed = ParsedFile("x|a.rs|", "a.rs", "\ufeff#!/bin/run\r\n\r\n  fn f() {}\r\n".encode(), 2021, True)
    assert get_source_position(parsed.module.children[0].get_name_span()) == ("a.rs", 3, 6)


def test_string_quoting_round_trip():
    rng = random.Random(1)
    for _ in range(300):
        text = "".join(rng.choices("a\"'\\\n\r\t\0{é😀", k=rng.randrange(8)))
        assert decode_literal(lex(quote_string(text))[0]).text == text


@pytest.mark.parametrize("text", ["0b12", "1e", "'ab'", '"\\q"', '"\\xff"', 'b"é"', 'c"\\0"', "'\\u{d800}'"])
def test_invalid_literals(text):
    with pytest.raises(ParseError):
        decode_literal(lex(text)[0])


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("a - b - c * d", "((a - b) - (c * d))"),
        ("a = b = c || d", "Assign(a, Assign(b, (c || d)))"),
        ("-a as T + b", "(Cast(Unary(a)) + b)"),
        ("&&a.0.1", "Borrow(Borrow(a.0.1))"),
        ("a + b..c", "Range((a + b), c)"),
        ("|x| x + y", "Closure((x + y))"),
        ("<Vec<Vec<T>> as A>::b >> c", "(A::b >> c)"),
        ("!a.b::<C>()?", "Unary(Try(MethodCall(a)))"),
    ],
)
def test_precedence(text, tree):
    assert format_tree(parse_expansion_as_expr(lex(text), 0)) == tree


def test_token_printing_round_trip():
    rng = random.Random(2)
    words = 'a fn 1 \'b "s" . , ; :: < = > & - (x) [y,z] {w}'.split()
    for _ in range(300):
        tokens = lex(" ".join(rng.choices(words, k=8)).replace("1 .", "a .").replace(". 1", ". a"))
        assert [token.text for token in lex(format_tokens(tokens))] == [token.text for token in tokens]


def test_mutated_source_never_crashes_parser():
    source = "match f::<u8>(a, [1; 2]) { S { x: 1..=2, .. } | &[y, ..] if let Z = !b => { let c: &dyn T = |d| d.0?; } }"
    rng = random.Random(3)
    rejected_count = 0
    for _ in range(1500):
        words = [token.text for token in lex(source)]
        first, second = rng.sample(range(len(words)), 2)
        words[first] = rng.choice([words[second], ""])
        try:
            parse_expansion_as_expr(lex(" ".join(words)), 0)
        except ParseError:
            rejected_count += 1
    assert 1000 < rejected_count < 1500

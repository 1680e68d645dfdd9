"""The built-in macros that expand to tokens. Those that expand to dedicated AST nodes are in `format_args` and `asm`."""

from __future__ import annotations

from rbuild.compiler.expand.cfg import evaluate_cfg
from rbuild.compiler.expand.context import ExpansionContext, make_argument_parser, parse_macro_arguments
from rbuild.compiler.expand.quote import quote_tokens_in_context
from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.diagnostic import UnsupportedError
from rbuild.compiler.model.spans import EXPANDED, join_spans
from rbuild.compiler.syntax.ast import (
    LIT_BOOL,
    LIT_CHAR,
    LIT_FLOAT,
    LIT_INT,
    LIT_STR,
    NEG,
    Expr,
    Literal,
    MacroCall,
    OffsetOf,
    Unary,
)
from rbuild.compiler.syntax.cursor import parse_attribute
from rbuild.compiler.syntax.literals import make_included_bytes_token, make_string_token, quote_string
from rbuild.compiler.syntax.printer import format_tokens
from rbuild.compiler.syntax.tokens import (
    CLOSE,
    KEYWORD,
    LITERAL,
    OPEN,
    ParseError,
    SyntaxContext,
    Token,
    split_at_commas,
    unwrap_fragments,
)


def expand_builtin(macro: Def, call: MacroCall, site: ExpansionContext) -> list[Token]:
    name = macro.name
    span = call.span | EXPANDED
    context = SyntaxContext(2021, macro.crate, None, None)
    context.panic_edition = call.path.context.panic_edition
    if name == "panic" or name == "unreachable":
        edition = 2021 if context.panic_edition >= 2021 else 2015
        if edition == 2015:
            _lint_panic_message(call, site)
        return quote_tokens_in_context(f"$crate::__{name}_{edition}!($0)", context, span, [call.tokens])
    if name == "assert":
        return _expand_assert(call, context)
    if name == "stringify":
        return [make_string_token(format_tokens(call.tokens), span, context)]
    if name == "concat":
        text = "".join([_stringify_literal(site.expand_eagerly(value)) for value in parse_macro_arguments(call)])
        return [make_string_token(text, span, context)]
    if name == "cfg":
        parts = split_at_commas(call.tokens)
        if len(parts) != 1:
            raise ParseError("macro requires a cfg-pattern as an argument", call.span)
        return [
            Token(
                KEYWORD, "true" if evaluate_cfg(parse_attribute(parts[0], span), site.crate) else "false", span, context
            )
        ]
    if name == "cfg_select":
        return _expand_cfg_select(call, site)
    if name == "line" or name == "column" or name == "file" or name == "module_path":
        if call.tokens:
            raise ParseError(f"{name}! takes no arguments", call.span)
        if name == "module_path":
            return [make_string_token(site.get_module_path(), span, context)]
        file, line, column = site.get_position(call.span)
        text = quote_string(file) if name == "file" else f"{line if name == 'line' else column}u32"
        return [Token(LITERAL, text, span, context)]
    if name == "env" or name == "option_env":
        return _expand_env(name, call, site, context)
    if name == "compile_error":
        raise ParseError(parse_single_string_argument(call, site), call.span)
    if name == "include" or name == "include_str" or name == "include_bytes":
        return _expand_include(name, call, site, context)
    if name in ("format_args", "format_args_nl", "format_args_after", "asm", "naked_asm", "global_asm", "offset_of"):
        raise ParseError(f"`{name}!` cannot be used here", call.span)
    raise UnsupportedError(f"the built-in macro `{name}!`", call.span)


def _lint_panic_message(call: MacroCall, site: ExpansionContext) -> None:
    """Lint a single argument of `panic!` that edition 2021 would treat as a format string."""
    arguments = split_at_commas(call.tokens)
    tokens = unwrap_fragments(arguments[0]) if len(arguments) == 1 else []
    if not tokens or (len(tokens) > 1 and tokens[1].word == "!" and tokens[0].text != "format"):
        return  # another macro may expand to a literal
    span = join_spans(tokens[0].span, tokens[-1].span)
    text = tokens[0].text
    if len(tokens) > 1 or tokens[0].kind != LITERAL or not text.lstrip("r#").startswith('"'):
        site.buffered_lints.append(("non_fmt_panics", "panic message is not a string literal", span))
    elif "{" in text.replace("\\u{", ""):
        site.buffered_lints.append(("non_fmt_panics", "panic message contains braces, which are not formatted", span))


def parse_single_string_argument(call: MacroCall, site: ExpansionContext) -> str:
    values = parse_macro_arguments(call)
    if len(values) != 1:
        raise ParseError(f"`{call.path.segments[-1].name}!` takes 1 argument", call.span)
    return site.expand_to_string(values[0], "argument must be a string literal")


def _expand_assert(call: MacroCall, context: SyntaxContext) -> list[Token]:
    if not call.tokens:
        raise ParseError("macro requires a boolean expression as an argument", call.span)
    parser = make_argument_parser(call)
    parser.skips_groups = True
    parser.parse_expression()
    condition_length = parser.position
    first = call.tokens[0]
    condition = [Token(OPEN, "$expr", first.span, first.context, condition_length + 1), *call.tokens[:condition_length]]
    condition.append(Token(CLOSE, "$end", parser.last_span, first.context))
    if not parser.is_at_end():
        parser.expect(",")
    if parser.is_at_end():
        panic_call = (
            f"$crate::panicking::panic_str({quote_string('assertion failed: ' + format_tokens(condition, True))})"
        )
    else:
        panic_call = "$crate::__panic_2021!($1)" if context.panic_edition >= 2021 else "panic!($1)"
    return quote_tokens_in_context(
        f"if !$0 {{ {panic_call} }}", context, call.span, [condition, call.tokens[parser.position :]]
    )


def _stringify_literal(value: Expr) -> str:
    if isinstance(value, Unary) and value.op == NEG:
        operand = value.operand
        if isinstance(operand, Literal) and operand.kind <= LIT_FLOAT:
            return "-" + _stringify_literal(operand)
    if not isinstance(value, Literal):
        raise ParseError("expected a literal", value.span)
    if value.error_message:
        raise ParseError(value.error_message, value.span)
    if value.kind == LIT_STR or value.kind == LIT_FLOAT:
        return value.text
    if value.kind == LIT_INT:
        return str(value.int_value)
    if value.kind == LIT_CHAR:
        return chr(value.int_value)
    if value.kind == LIT_BOOL:
        return "true" if value.int_value else "false"
    raise ParseError("cannot concatenate a byte string literal", value.span)


def _expand_cfg_select(call: MacroCall, site: ExpansionContext) -> list[Token]:
    parser = make_argument_parser(call)
    parser.skips_groups = True
    while not parser.is_at_end():
        start = parser.position
        while parser.word != "=>" and not parser.is_at_end():
            parser.skip_token_tree()
        predicate = call.tokens[start : parser.position]
        parser.expect("=>")
        start = parser.position
        if parser.word == "{":
            arm_tokens = parser.take_group()
        else:
            parser.parse_expression()
            arm_tokens = call.tokens[start : parser.position]
        parser.eat(",")
        if (len(predicate) == 1 and predicate[0].word == "_") or evaluate_cfg(
            parse_attribute(predicate, call.span), site.crate
        ):
            return arm_tokens
    raise ParseError("none of the predicates in this `cfg_select` evaluated to true", call.span)


def _expand_env(macro_name: str, call: MacroCall, site: ExpansionContext, context: SyntaxContext) -> list[Token]:
    arguments = [site.expand_to_string(value, "expected string literal") for value in parse_macro_arguments(call)]
    if not 1 <= len(arguments) <= (2 if macro_name == "env" else 1):
        raise ParseError(
            f"`{macro_name}!()` takes {'1 or 2 arguments' if macro_name == 'env' else '1 argument'}", call.span
        )
    value = site.read_env_var(arguments[0])
    if macro_name == "option_env":
        variant = "None::<&'static $crate::primitive::str>" if value is None else f"Some({quote_string(value)})"
        return quote_tokens_in_context("$crate::option::Option::" + variant, context, call.span, [])
    if value is None:
        default_message = f"environment variable `{arguments[0]}` not defined at compile time"
        raise ParseError(arguments[1] if len(arguments) > 1 else default_message, call.span)
    return [make_string_token(value, call.span | EXPANDED, context)]


def _expand_include(macro_name: str, call: MacroCall, site: ExpansionContext, context: SyntaxContext) -> list[Token]:
    path = parse_single_string_argument(call, site)
    span = call.span | EXPANDED
    if macro_name == "include":
        tokens = site.read_file_tokens(path, span)
        if tokens is None:
            raise make_file_not_found_error(path, call.span)
        return tokens
    data = site.read_file_bytes(path, span)
    if data is None:
        raise make_file_not_found_error(path, call.span)
    if macro_name == "include_bytes":
        return [make_included_bytes_token(data, span, context)]
    try:
        return [make_string_token(data.decode(), span, context)]
    except UnicodeDecodeError:
        raise ParseError(f"`{path}` wasn't a utf-8 file", call.span) from None


def make_file_not_found_error(path: str, span: int) -> ParseError:
    return ParseError(f"couldn't read `{path}`: No such file or directory (os error 2)", span)


def parse_offset_of(call: MacroCall) -> OffsetOf:
    parser = make_argument_parser(call)
    container = parser.parse_type()
    parser.expect(",")
    fields: list[str] = []
    while not parser.is_at_end() and parser.word != ",":
        token = parser.bump()
        if token.kind <= LITERAL:
            fields.extend(token.text.rstrip(".").split("."))
        elif token.word != "." and not token.word.startswith("$"):
            raise ParseError("offset_of expects dot-separated field names", token.span)
    return OffsetOf(container, fields, call.span | EXPANDED)

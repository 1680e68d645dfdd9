"""Parses the input of `asm!`, `global_asm!` and `naked_asm!`."""

from __future__ import annotations

import re
from typing import Final, final

from rbuild.compiler.expand.cfg import configure_attributes
from rbuild.compiler.expand.context import ExpansionContext, make_argument_parser
from rbuild.compiler.model.spans import EXPANDED
from rbuild.compiler.syntax.ast import (
    Block,
    ConstBlock,
    Expr,
    ExprStmt,
    InlineAsm,
    InlineAsmOperand,
    MacroCall,
    PathExpr,
)
from rbuild.compiler.syntax.literals import decode_string_literal
from rbuild.compiler.syntax.tokens import KEYWORD, ParseError, split_at_commas, unwrap_fragments

_REGISTER_KINDS: Final = ("in", "out", "lateout", "inout", "inlateout")
_OPTIONS: Final = ("pure", "nomem", "readonly", "preserves_flags", "noreturn", "nostack", "att_syntax", "raw")
_CONFLICTING_OPTIONS: Final = (("nomem", "readonly"), ("pure", "noreturn"))
_PLACEHOLDER_PATTERN: Final = re.compile(r"\{\{|\}\}|\{\s*(\w*)\s*(?::\s*(\w?)\s*)?\}|[{}]")


def parse_asm(macro_name: str, call: MacroCall, site: ExpansionContext) -> InlineAsm:
    return _AsmParser(macro_name, call, site).parse()


@final
class _AsmParser:
    def __init__(self, macro_name: str, call: MacroCall, site: ExpansionContext) -> None:
        self.site: Final = site
        self.parser: Final = make_argument_parser(call)
        self.asm: Final = InlineAsm(macro_name, call.span | EXPANDED)
        self.templates: Final[list[str]] = []
        self.operand_indices: Final[dict[str, int]] = {}

    def parse(self) -> InlineAsm:
        parser = self.parser
        while not parser.is_at_end():
            if configure_attributes(parser.parse_outer_attributes(), self.site.crate) is None:
                while not parser.is_at_end() and parser.word != ",":
                    parser.skip_token_tree()
            else:
                self._parse_argument()
            if not parser.is_at_end():
                parser.expect(",")
        if not self.templates:
            raise ParseError("requires at least a template string argument", self.asm.span)
        self._check_options()
        self._parse_template("\n".join(self.templates))
        return self.asm

    def _parse_argument(self) -> None:
        parser = self.parser
        asm = self.asm
        span = parser.token.span
        if (
            parser.is_at_contextual_keyword("options") or parser.is_at_contextual_keyword("clobber_abi")
        ) and parser.peek().word == "(":
            is_options = parser.bump().text == "options"
            for part in split_at_commas(parser.take_group()):
                token = unwrap_fragments(part)[0] if part else parser.token
                if is_options:
                    asm.options.append(token.text)
                else:
                    asm.clobber_abis.append(decode_string_literal(token) or "")
            return
        name = ""
        if parser.token.kind <= KEYWORD and parser.peek().word == "=":
            name = parser.bump().text
            parser.bump()
        operand = self._parse_operand(span)
        if operand is None:
            if name or asm.operands or asm.options or asm.clobber_abis:
                raise parser.make_unexpected_error("operand, clobber_abi, or options")
            self.templates.append(
                self.site.expand_to_string(parser.parse_expression(), "asm template must be a string literal")
            )
            return
        if asm.macro != "asm" and operand.kind != "const" and operand.kind != "sym":
            raise ParseError(f"the `{operand.kind}` operand cannot be used with `{asm.macro}!`", span)
        if name in self.operand_indices:
            raise ParseError(f"duplicate argument named `{name}`", span)
        if name and operand.is_explicit:
            raise ParseError("explicit register arguments cannot have names", span)
        if name:
            self.operand_indices[name] = len(asm.operands)
        elif not operand.is_explicit and (
            self.operand_indices or True in [other.is_explicit for other in asm.operands]
        ):
            raise ParseError("positional arguments cannot follow named arguments or explicit register arguments", span)
        asm.operands.append(operand)

    def _parse_operand(self, span: int) -> InlineAsmOperand | None:
        parser = self.parser
        kind = parser.token.text if parser.token.kind <= KEYWORD else ""
        if kind in _REGISTER_KINDS and parser.peek().word == "(":
            parser.bump()
            register_tokens = unwrap_fragments(parser.take_group())
            if len(register_tokens) != 1:
                raise ParseError("expected register class or explicit register", span)
            register = decode_string_literal(register_tokens[0])
            operand = InlineAsmOperand(
                kind, register_tokens[0].text if register is None else register, register is not None, span
            )
            if kind == "out" or kind == "lateout":
                operand.place = self._parse_output_place()
                return operand
            operand.value = parser.parse_expression()
            if kind != "in" and parser.eat("=>"):
                operand.is_split = True
                operand.place = self._parse_output_place()
            return operand
        if kind != "const" and kind != "sym" and kind != "label":
            return None
        parser.bump()
        operand = InlineAsmOperand(kind, "", False, span)
        value = parser.parse_block() if kind == "label" else parser.parse_expression()
        if kind == "sym" and not isinstance(value, PathExpr):
            raise ParseError("expected a path for argument to `sym`", value.span)
        operand.value = (
            ConstBlock(Block([ExprStmt(value, False, value.span)], None, 2021, value.span), value.span)
            if kind == "const"
            else value
        )
        return operand

    def _parse_output_place(self) -> Expr | None:
        return None if self.parser.eat("_") else self.parser.parse_expression()

    def _check_options(self) -> None:
        asm = self.asm
        options = asm.options
        for option in options:
            if option not in _OPTIONS or (asm.macro != "asm" and option != "raw" and option != "att_syntax"):
                raise ParseError(f"the `{option}` option cannot be used with `{asm.macro}!`", asm.span)
        for first, second in _CONFLICTING_OPTIONS:
            if first in options and second in options:
                raise ParseError(f"the `{first}` and `{second}` options are mutually exclusive", asm.span)
        outputs = [operand for operand in asm.operands if "out" in operand.kind]
        if "pure" in options:
            if "nomem" not in options and "readonly" not in options:
                raise ParseError("the `pure` option must be combined with either `nomem` or `readonly`", asm.span)
            if not [
                output
                for output in outputs
                if output.place is not None or (output.value is not None and not output.is_split)
            ]:
                raise ParseError("asm with the `pure` option must have at least one output", asm.span)
        if "noreturn" in options and outputs:
            raise ParseError("asm outputs are not allowed with the `noreturn` option", asm.span)
        if asm.clobber_abis:
            if asm.macro != "asm":
                raise ParseError(f"`clobber_abi` cannot be used with `{asm.macro}!`", asm.span)
            if [output for output in outputs if not output.is_explicit]:
                raise ParseError("asm with `clobber_abi` must specify explicit registers for outputs", asm.span)

    def _parse_template(self, template: str) -> None:
        asm = self.asm
        text = ""
        offset = 0
        next_implicit_index = 0
        for match in _PLACEHOLDER_PATTERN.finditer("" if "raw" in asm.options else template):
            text += template[offset : match.start()]
            offset = match.end()
            reference = match.group(1)
            if reference is None:
                if len(match.group()) == 1:
                    raise ParseError("invalid asm template string: unmatched brace", asm.span)
                text += match.group()[0]
                continue
            if reference and not reference.isdecimal():
                if reference not in self.operand_indices:
                    raise ParseError(f"there is no argument named `{reference}`", asm.span)
                index = self.operand_indices[reference]
            else:
                index = int(reference[:20]) if reference else next_implicit_index
                next_implicit_index += 0 if reference else 1
                if index >= len(asm.operands) or asm.operands[index].is_explicit:
                    raise ParseError(f"invalid reference to argument at index {index}", asm.span)
            asm.pieces.append((text, index, match.group(2) or ""))
            text = ""
        asm.pieces.append((text + template[offset:], -1, ""))
        used_indices = {piece[1] for piece in asm.pieces}
        for index, operand in enumerate(asm.operands):
            if index not in used_indices and not operand.is_explicit:
                raise ParseError("argument never used", operand.span)

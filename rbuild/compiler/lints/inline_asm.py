"""Lints on the template of `asm!`: its labels, which the compiler may duplicate, its directives and its operands."""

from __future__ import annotations

import re
from typing import Final

from rbuild.compiler.checks.context import BodyCheckContext
from rbuild.compiler.model.spans import EXPANDED, get_call_site
from rbuild.compiler.resolve.lint_levels import emit_lint
from rbuild.compiler.syntax.ast import InlineAsm, InlineAsmOperand
from rbuild.compiler.types.ty.kinds import FLOAT, INT, get_int_size

_LABEL: Final = re.compile(r"(?:^|[;\n])\s*([A-Za-z_.][\w.$]*|[01]+):(?!:)")
_COMMENT: Final = re.compile(r"//.*")


def lint_inline_asm(context: BodyCheckContext, asm: InlineAsm) -> None:
    template = "".join([text + ("{}" if operand >= 0 else "") for text, operand, _ in asm.pieces])
    span = get_call_site(asm.span) & ~EXPANDED
    for directive in (".intel_syntax", ".att_syntax"):
        if directive in template:
            message = f"avoid using `{directive}`: the syntax is Intel's unless `options(att_syntax)` is given"
            emit_lint("bad_asm_style", context.item, message, span, "", context.body)
    if asm.macro != "asm":
        return
    for _, index, modifier in asm.pieces:
        if index >= 0 and not modifier and _is_narrower_than_register(context, asm.operands[index]):
            message = "this placeholder names a whole register, but its operand is smaller"
            context.emit_lint("asm_sub_register", message, span).add_help("add a modifier, such as `{0:e}` or `{0:r}`")
    for label in _LABEL.findall(_COMMENT.sub("", template)):
        if not label.isdigit():
            message = f"avoid using named labels in inline assembly: `{label}`"
            emit_lint("named_asm_labels", context.item, message, span, "", context.body)
        elif "att_syntax" not in asm.options:
            message = "avoid using labels containing only the digits `0` and `1`"
            emit_lint("binary_asm_labels", context.item, message, span, "", context.body)


def _is_narrower_than_register(context: BodyCheckContext, operand: InlineAsmOperand) -> bool:
    value = operand.value or operand.place
    if value is None or operand.register not in ("reg", "reg_abcd"):
        return False
    ty = context.inference.types[value.id]
    return (ty.kind == INT or ty.kind == FLOAT) and get_int_size(ty) < 8

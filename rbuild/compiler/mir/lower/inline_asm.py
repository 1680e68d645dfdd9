"""Lowering of the operands of `asm!`, `global_asm!` and `naked_asm!`."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.mir import ir
from rbuild.compiler.mir.ir import Asm, AsmOperand, Const, Operand, Place
from rbuild.compiler.mir.lower.builder import (
    Builder,
)
from rbuild.compiler.mir.lower.constants import get_referenced_static
from rbuild.compiler.mir.lower.control_flow import lower_and_discard
from rbuild.compiler.mir.lower.place_exprs import lower_operand, lower_place, make_static_address, stabilize_operand
from rbuild.compiler.mir.lower.scopes import (
    emit_goto,
    emit_statement,
    new_block,
    start_unreachable_block,
    switch_to_block,
    terminate_block,
)
from rbuild.compiler.syntax import ast

_OPERAND_KINDS: Final = {
    "in": ir.ASM_IN,
    "out": ir.ASM_OUT,
    "lateout": ir.ASM_LATE_OUT,
    "inout": ir.ASM_IN_OUT,
    "inlateout": ir.ASM_IN_LATE_OUT,
    "const": ir.ASM_CONST,
    "sym": ir.ASM_SYMBOL,
    "label": ir.ASM_LABEL,
}


def lower_inline_asm(builder: Builder, expr: ast.InlineAsm) -> None:
    values: list[Operand] = []
    operands: list[AsmOperand] = []
    labels: list[ast.Expr] = []
    for asm_operand in expr.operands:
        kind, value, source, result = _OPERAND_KINDS[asm_operand.kind], asm_operand.value, -1, -1
        output = None
        if value is not None and kind == ir.ASM_LABEL:
            labels.append(value)
            source = len(labels)
        elif value is not None:
            source = len(values)
            if kind in (ir.ASM_IN_OUT, ir.ASM_IN_LATE_OUT) and not asm_operand.is_split:
                output = lower_place(builder, value)
                values.append(output)
            else:
                values.append(_lower_input_operand(builder, kind, value))
        if asm_operand.place is not None:
            output = lower_place(builder, asm_operand.place)
        if output is not None:
            result = len(values)
            values.append(output)
        operands.append(AsmOperand(kind, asm_operand.register, asm_operand.is_explicit, source, result))
    options = expr.options if expr.macro == "asm" else [*expr.options, expr.macro]
    emit_statement(builder, ir.ASM, 0, None, values, expr.span).detail = Asm(
        expr.pieces, operands, options, expr.clobber_abis
    )
    falls_through = "noreturn" not in expr.options and expr.macro != "naked_asm"
    if labels:
        targets = [new_block(builder) for _ in range(len(labels) + 1)]
        join_block = targets[0] if falls_through else new_block(builder)
        terminate_block(builder, ir.ASM_GOTO, None, ir.NO_INTS, list(targets), expr.span)
        for label, target in zip(labels, targets[1:]):
            switch_to_block(builder, target)
            lower_and_discard(builder, label, label.span)
            emit_goto(builder, join_block)
        switch_to_block(builder, join_block)
    elif not falls_through:
        start_unreachable_block(builder)


def _lower_input_operand(builder: Builder, kind: int, expr: ast.Expr) -> Operand:
    if isinstance(expr, ast.ConstBlock) and kind == ir.ASM_CONST:
        return builder.dispatcher.lower_inline_constant(builder, expr)
    if kind == ir.ASM_SYMBOL:
        item, ty = get_referenced_static(expr), builder.types[expr.id]
        return Const(ir.C_ZERO_SIZED, ty) if item is None else make_static_address(item, ty)
    value = lower_operand(builder, expr)
    return stabilize_operand(builder, value) if isinstance(value, Place) else value

"""Lowering of `asm!`, `naked_asm!` and `global_asm!` to the form that `lir.asm` describes."""

from __future__ import annotations

from rbuild.compiler.codegen.data import get_instance_address
from rbuild.compiler.codegen.lower.backend_repr import Substitution
from rbuild.compiler.codegen.lower.constants import lower_const_to_words
from rbuild.compiler.codegen.lower.context import FunctionContext, PlaceRef
from rbuild.compiler.lir.asm import (
    OPERAND_CONST,
    OPERAND_LABEL,
    OPERAND_REGISTER,
    OPERAND_STRIDE,
    OPERAND_SYMBOL,
    AssemblyOperand,
    InlineAssembly,
)
from rbuild.compiler.lir.ir import ASSEMBLY, NONE, ZERO_WORD, LirBlock, to_signed, to_unsigned
from rbuild.compiler.mir.ir import (
    ASM,
    ASM_CONST,
    ASM_IN,
    ASM_LABEL,
    ASM_LATE_OUT,
    ASM_SYMBOL,
    Asm,
    AsmOperand,
    Const,
    Place,
    Statement,
)
from rbuild.compiler.mono.dispatch import resolve_function_pointer
from rbuild.compiler.mono.instance import Instance
from rbuild.compiler.mono.shims import get_instance_body
from rbuild.compiler.types.ty.kinds import FN_DEF, is_signed


def lower_asm_statement(cx: FunctionContext, statement: Statement, targets: list[LirBlock]) -> None:
    """Lower the ASM `statement`. `targets` are the successors of its block if it ends that block, and otherwise empty."""
    builder = cx.builder
    assembly = _lower_assembly(cx.substitution, statement)
    operands = _get_source(statement).operands
    operand_area = builder.allocate_temporary(OPERAND_STRIDE * (len(operands) + 1), OPERAND_STRIDE)
    for index, operand in enumerate(operands):
        if assembly.operands[index].has_input:
            builder.emit_store(operand_area, OPERAND_STRIDE * index, 8, ZERO_WORD)
            cx.store_value(
                operand_area, OPERAND_STRIDE * index, cx.lower_operand_place(statement.operands[operand.input_index])
            )
    builder.emit_store(operand_area, OPERAND_STRIDE * len(operands), 1, ZERO_WORD)
    builder.append_instr(ASSEMBLY, 0, operand_area, NONE).detail = assembly
    for index, operand in enumerate(operands):
        if operand.output_index >= 0:
            place = statement.operands[operand.output_index]
            assert isinstance(place, Place)
            cx.assign_from(place, PlaceRef(cx.substitution.get_layout(place.ty), operand_area, OPERAND_STRIDE * index))
    if len(targets) > 0:
        taken = builder.emit_load(operand_area, OPERAND_STRIDE * len(operands), 1)
        builder.emit_switch(1, taken, list(range(1, len(targets))), [*targets[1:], targets[0]])


def lower_raw_assembly(instance: Instance) -> InlineAssembly:
    """Return the assembly of `instance`, a naked function or a `global_asm!`."""
    body, args = get_instance_body(instance)
    statements = [statement for block in body.blocks for statement in block.statements if statement.kind == ASM]
    return _lower_assembly(Substitution(args), statements[0])


def _get_source(statement: Statement) -> Asm:
    source = statement.detail
    assert isinstance(source, Asm)
    return source


def _lower_assembly(substitution: Substitution, statement: Statement) -> InlineAssembly:
    source = _get_source(statement)
    operands = [_lower_operand(substitution, statement, operand) for operand in source.operands]
    return InlineAssembly(source.template, operands, source.options, statement.span)


def _lower_operand(substitution: Substitution, statement: Statement, source: AsmOperand) -> AssemblyOperand:
    if source.kind < ASM_CONST:
        operand = AssemblyOperand(OPERAND_REGISTER)
        operand.register = source.register
        operand.is_explicit = source.is_explicit
        operand.has_input = source.input_index >= 0
        operand.has_output = source.output_index >= 0
        operand.is_early = source.kind != ASM_LATE_OUT
        operand.is_late = source.kind != ASM_IN
        return operand
    if source.kind == ASM_LABEL:
        operand = AssemblyOperand(OPERAND_LABEL)
        operand.label_index = source.input_index
        return operand
    const = statement.operands[source.input_index]
    layout = substitution.get_layout(const.ty)
    if layout.ty.kind == FN_DEF:
        operand = AssemblyOperand(OPERAND_SYMBOL)
        operand.address = get_instance_address(resolve_function_pointer(layout.ty))
        return operand
    assert isinstance(const, Const)
    words = lower_const_to_words(substitution, const, layout)
    if source.kind == ASM_SYMBOL:
        operand = AssemblyOperand(OPERAND_SYMBOL)
        operand.address = words[0]
        return operand
    bits = sum([to_unsigned(word.number, 8) << 64 * index for index, word in enumerate(words)])
    operand = AssemblyOperand(OPERAND_CONST)
    operand.constant = (to_signed if is_signed(layout.ty) else to_unsigned)(bits, layout.size)
    return operand

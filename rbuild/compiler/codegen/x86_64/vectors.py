"""Vector instructions. Each loads its operands into the scratch registers, and stores its result."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.codegen.target.x86_vectors import substitute_operands
from rbuild.compiler.codegen.x86_64.writer import AssemblyWriter
from rbuild.compiler.lir.ir import Instr
from rbuild.compiler.lir.vector import VectorOperation

_REGISTER_TEMPLATES: Final = ["?mm0", "?mm14", "?mm15"]
_OPERAND_REGISTERS: Final = ["mm14", "mm15", "mm0"]
_SAVED_XMM0: Final = "-8(%rsp)"  # in the red zone: register 0 may hold a word, but some instructions require it


def emit_vector_operation(writer: AssemblyWriter, instr: Instr) -> None:
    operation = instr.detail
    assert isinstance(operation, VectorOperation) and operation.instruction
    output = writer.output
    sizes = operation.operand_sizes
    if len(sizes) == 3:
        output.append(f"movq %xmm0,{_SAVED_XMM0}\n")
    for index, address in enumerate(instr.extra_operands):
        register = _OPERAND_REGISTERS[index]
        output.append(f"movups {writer.format_memory(address, 0)},%x{register}\n")
    # The halves are loaded separately, since a load that spans two recent stores stalls.
    for index, address in enumerate(instr.extra_operands):
        register = _OPERAND_REGISTERS[index]
        if sizes[index] == 32:
            output.append(f"vinsertf128 $1,{writer.format_memory(address, 16)},%y{register},%y{register}\n")
    if len(sizes) == 1:
        output.append("vmovaps %ymm14,%ymm15\n" if sizes[0] == 32 else "movaps %xmm14,%xmm15\n")
    for statement in substitute_operands(operation, _REGISTER_TEMPLATES).split("; "):
        output.append(_convert_to_att_syntax(statement))
    if operation.result_size == 32:
        output.append(f"vmovups %ymm14,{writer.format_memory(instr.a, 0)}\n")
    if 32 in sizes or operation.result_size == 32:
        output.append("vzeroupper\n")
    if len(sizes) == 3:
        output.append(f"movq {_SAVED_XMM0},%xmm0\n")
    if operation.result_size < 32:
        store = (
            "movups %xmm14" if operation.result_size == 16 else "mov %rax" if operation.result_size == 8 else "mov %eax"
        )
        output.append(f"{store},{writer.format_memory(instr.a, 0)}\n")


def _convert_to_att_syntax(statement: str) -> str:
    mnemonic, _, operands = statement.partition(" ")
    converted = [("$" if operand.isdigit() else "%") + operand for operand in reversed(operands.split(", "))]
    return f"{mnemonic} {','.join(converted)}\n"

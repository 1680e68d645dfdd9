"""ASSEMBLY and VECTOR instructions as the parts of a GNU C `asm` statement, for the C back end."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.codegen.code import AssemblyFragment
from rbuild.compiler.codegen.x86_64.inline_asm import render_self_contained
from rbuild.compiler.codegen.x86_64.registers import (
    CALLEE_SAVED,
    QUAD_NAMES,
    RAX,
    RCX,
    RDI,
    RDX,
    RSI,
    XMM0,
    XMM14,
    XMM15,
)
from rbuild.compiler.codegen.x86_64.vectors import emit_vector_operation
from rbuild.compiler.codegen.x86_64.writer import AssemblyWriter
from rbuild.compiler.lir.asm import InlineAssembly
from rbuild.compiler.lir.ir import NONE, TEMP, VECTOR, Instr, Value

_ADDRESS_REGISTERS: Final = [RDI, RSI, RDX, RCX]
_ADDRESS_CONSTRAINTS: Final = ["D", "S", "d", "c"]


def render_extended_asm(instr: Instr) -> tuple[str, list[str], list[str]]:
    """Return the text of `instr`, the constraints for its `a` and its `extra_operands`, and the clobbered registers."""
    writer = AssemblyWriter(AssemblyFragment("", 0, ""), 0)
    assembly = instr.detail
    if isinstance(assembly, InlineAssembly):
        text, registers = render_self_contained(writer, assembly)
        clobbers = [index for index in range(len(QUAD_NAMES)) if index in registers or CALLEE_SAVED >> index & 1 == 0]
        return text, ["b"], _format_clobbers(clobbers)
    addresses = [Value(TEMP, 0) for _ in range(len(instr.extra_operands) + 1)]
    for address, register in zip(addresses, _ADDRESS_REGISTERS):
        address.register = register
    allocated = Instr(VECTOR, instr.size, NONE, addresses[0], NONE, 0, 0)
    allocated.extra_operands = addresses[1:]
    allocated.detail = instr.detail
    emit_vector_operation(writer, allocated)
    text = "".join(writer.output)
    if "(%rsp)" in text:  # the red zone belongs to the C compiler
        text = f"lea -128(%rsp),%rsp\n{text}lea 128(%rsp),%rsp\n"
    clobbers = list(range(XMM0, XMM15 + 1)) if "vzeroupper" in text else [XMM0, XMM14, XMM15]
    return text, _ADDRESS_CONSTRAINTS[: len(addresses)], _format_clobbers([RAX, *clobbers])


def _format_clobbers(registers: list[int]) -> list[str]:
    return [QUAD_NAMES[register][1:] for register in registers if QUAD_NAMES[register] != "%rsp"]

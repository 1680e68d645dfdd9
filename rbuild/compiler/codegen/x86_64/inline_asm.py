"""`asm!`, `naked_asm!` and `global_asm!`.

Operands are passed through a stack slot, and the block is treated as a call that also clobbers the registers it uses.
It can therefore use any register, and the allocator needs no other information.
"""

from __future__ import annotations

import re
from typing import Final

from rbuild.compiler.codegen.asm_operands import UNASSIGNED, assign_operand_registers, join_template
from rbuild.compiler.codegen.code import INLINE_ASM_MARKER, AssemblyFragment
from rbuild.compiler.codegen.x86_64.registers import (
    BYTE_NAMES,
    LONG_NAMES,
    QUAD_NAMES,
    R11,
    RAX,
    RBX,
    RCX,
    RDI,
    RDX,
    RSI,
    WORD_NAMES,
    XMM0,
)
from rbuild.compiler.codegen.x86_64.writer import AssemblyWriter
from rbuild.compiler.lir.asm import (
    OPERAND_CONST,
    OPERAND_LABEL,
    OPERAND_STRIDE,
    OPERAND_SYMBOL,
    AssemblyOperand,
    InlineAssembly,
)
from rbuild.compiler.lir.ir import Instr
from rbuild.compiler.model.diagnostic import UnsupportedError

_HIGH_BYTES: Final = ["%ah", "%ch", "%dh", "%bh"]
_INTEGER_CLASS: Final = [RAX, RCX, RDX, RSI, RDI, 8, 9, 10, R11, RBX, 12, 13, 14, 15]
_REGISTER_CLASSES: Final = {
    "reg": _INTEGER_CLASS,
    "reg_byte": _INTEGER_CLASS,
    "reg_abcd": [RAX, RCX, RDX, RBX],
    "xmm_reg": list(range(XMM0, XMM0 + 16)),
}
_MODIFIERS: Final = {"l": BYTE_NAMES, "h": _HIGH_BYTES, "x": WORD_NAMES, "e": LONG_NAMES, "r": QUAD_NAMES}
_NEVER_ALLOCATED: Final = r"[xyz]mm(1[6-9]|[23]\d)|k[0-7]|t?mm[0-7]|st(\([0-7]\))?"


def get_used_registers(assembly: InlineAssembly) -> int:
    """Return the mask of the registers that hold the operands of `assembly`."""
    return sum({1 << register for register in _assign_operand_registers(assembly) if register != UNASSIGNED})


def emit_asm(writer: AssemblyWriter, instr: Instr) -> None:
    assembly = instr.detail
    assert isinstance(assembly, InlineAssembly)
    operands = assembly.operands
    registers = _assign_operand_registers(assembly)
    for index, operand in enumerate(operands):
        if operand.has_input:
            mnemonic, name = _get_transfer(operand, registers[index])
            writer.output.append(f"{mnemonic} {writer.format_memory(instr.a, OPERAND_STRIDE * index)},{name}\n")
    labels = {index: writer.new_label() for index, operand in enumerate(operands) if operand.kind == OPERAND_LABEL}
    writer.output.append(_render_template(writer, assembly, registers, labels))
    if len(labels) > 0:
        end_label = writer.new_label()
        label_index_slot = writer.format_memory(instr.a, OPERAND_STRIDE * len(operands))
        for index, label in labels.items():
            writer.output.append(f"jmp {end_label}\n{label}:movb ${operands[index].label_index},{label_index_slot}\n")
        writer.output.append(end_label + ":")
    for index, operand in enumerate(operands):
        if operand.has_output:
            mnemonic, name = _get_transfer(operand, registers[index])
            writer.output.append(f"{mnemonic} {name},{writer.format_memory(instr.a, OPERAND_STRIDE * index)}\n")


def render_self_contained(writer: AssemblyWriter, assembly: InlineAssembly) -> tuple[str, list[int]]:
    """Return text for `assembly` that needs only the address of its operands in RBX, and the operands' registers."""
    operands = assembly.operands
    registers = _assign_operand_registers(assembly)
    if RBX in registers or any(operand.kind in (OPERAND_SYMBOL, OPERAND_LABEL) for operand in operands):
        raise UnsupportedError("an `asm!` with a `sym`, a `label` or `rbx` as an operand in C output", assembly.span)
    saved_stack_pointer = f"{OPERAND_STRIDE * len(operands) + 8}(%rbx)"
    loads = f"mov %rsp,{saved_stack_pointer}\nlea -128(%rsp),%rsp\nand $-16,%rsp\n"  # skips the red zone
    stores = f"mov {saved_stack_pointer},%rsp\n"
    for index, operand in enumerate(operands):
        if operand.has_input or operand.has_output:
            mnemonic, name = _get_transfer(operand, registers[index])
            loads += f"{mnemonic} {OPERAND_STRIDE * index}(%rbx),{name}\n" if operand.has_input else ""
            stores += f"{mnemonic} {name},{OPERAND_STRIDE * index}(%rbx)\n" if operand.has_output else ""
    text = _render_template(writer, assembly, registers, {})
    return loads + text.removeprefix(INLINE_ASM_MARKER) + stores, registers


def render_raw_assembly(fragment: AssemblyFragment, assembly: InlineAssembly) -> str:
    """Return the text of the `naked_asm!` or `global_asm!` `assembly`, and record its symbols in `fragment`."""
    return _render_template(AssemblyWriter(fragment, 0), assembly, [], {})


def _get_transfer(operand: AssemblyOperand, register: int) -> tuple[str, str]:
    """Return the mnemonic and the name of `register` with which `operand` is loaded and stored."""
    if register >= XMM0:
        return "movups", QUAD_NAMES[register]
    if "%" + operand.register in _HIGH_BYTES:
        return "mov", _HIGH_BYTES[register]
    return "mov", (BYTE_NAMES if operand.register[-1] == "l" else QUAD_NAMES)[register]


def _assign_operand_registers(assembly: InlineAssembly) -> list[int]:
    return assign_operand_registers(assembly, _REGISTER_CLASSES, _parse_register)


def _parse_register(operand: AssemblyOperand, span: int) -> int:
    name = operand.register
    if not operand.has_input and not operand.has_output and re.fullmatch(_NEVER_ALLOCATED, name):
        return UNASSIGNED
    canonical_name = "%" + re.sub(r"^[yz]mm", "xmm", re.sub(r"^(r\d+)l$", r"\1b", name))
    for names in _MODIFIERS.values():
        if canonical_name in names:
            return names.index(canonical_name)
    raise UnsupportedError(f"the register `{name}` as an operand of `asm!`", span)


def _render_template(
    writer: AssemblyWriter, assembly: InlineAssembly, registers: list[int], labels: dict[int, str]
) -> str:
    is_att = "att_syntax" in assembly.options
    pieces: list[str] = []
    for text, index, modifier in assembly.template:
        pieces.append(text)
        if index < 0:
            continue
        operand = assembly.operands[index]
        if operand.kind == OPERAND_SYMBOL:
            pieces.append(writer.format_symbol(operand.address))
        elif operand.kind == OPERAND_CONST:
            pieces.append(str(operand.constant))
        elif operand.kind == OPERAND_LABEL:
            pieces.append(labels[index])
        else:
            register = registers[index]
            if register >= XMM0:
                name = f"%{modifier or 'x'}mm{register - XMM0}"
            else:
                is_byte = operand.register == "reg_byte"
                name = _MODIFIERS[modifier or ("l" if is_byte else "r")][register]
            pieces.append(name if is_att else name[1:])
    text = join_template(writer.fragment, pieces)
    return f"{INLINE_ASM_MARKER}{'' if is_att else '.intel_syntax noprefix'}\n{text}\n.att_syntax\n"

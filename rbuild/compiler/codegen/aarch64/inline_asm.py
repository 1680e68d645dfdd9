"""`asm!`, `naked_asm!` and `global_asm!`.

llvmlite can parse only the host's assembly, so each `asm!` is outlined: it becomes a routine for `as` that takes the
address of the operand slot, and the function calls it. The routine is a weak symbol that is named after its text.
"""

from __future__ import annotations

import re
from typing import Final

from rbuild.compiler.codegen.asm_operands import UNASSIGNED, assign_operand_registers, join_template
from rbuild.compiler.codegen.code import INLINE_ASM_MARKER, AssemblyFragment
from rbuild.compiler.codegen.directives import format_symbol_name, record_symbol_use
from rbuild.compiler.lir import ir
from rbuild.compiler.lir.asm import (
    OPERAND_CONST,
    OPERAND_LABEL,
    OPERAND_STRIDE,
    OPERAND_SYMBOL,
    AssemblyOperand,
    InlineAssembly,
)
from rbuild.compiler.lir.ir import Instr, Symbol
from rbuild.compiler.lir.signature import INTEGER_PARAMETER, Signature
from rbuild.compiler.model.diagnostic import UnsupportedError
from rbuild.compiler.query.fingerprint import fingerprint_text

_V0: Final = 32  # the number of the first vector register; those below are x0 to x30
_REGISTER_CLASSES: Final = {
    "reg": [*range(19), *range(20, 29), 30],
    "vreg": [*range(_V0, _V0 + 8), *range(_V0 + 16, _V0 + 32), *range(_V0 + 8, _V0 + 16)],
    "vreg_low16": list(range(_V0, _V0 + 16)),
}
_ALWAYS_SAVED: Final = (
    "x29 x30 x19 d8 d9 d10 d11 d12 d13 d14 d15".split()
)  # `clobber_abi` includes every vector register
_RESERVED: Final = (19, 29, 31)  # x19 holds the address of the operands
_ROUTINE_SIGNATURE: Final = Signature([INTEGER_PARAMETER], [])
_NAME_MARKER: Final = "\x01"


def outline_assembly(fragment: AssemblyFragment, instr: Instr) -> None:
    """Convert the ASSEMBLY instruction `instr` to a call of a routine, and add that routine to `fragment`."""
    assembly = instr.detail
    assert isinstance(assembly, InlineAssembly)
    text = _format_routine(fragment, assembly)
    name = "__rbuild_asm_" + fingerprint_text(text)[:16]
    fragment.outlined_routines[name] = (
        f".balign 4\n.weak {name}\n.type {name},@function\n{name}:\n{text.replace(_NAME_MARKER, name)}"
        f".size {name},.-{name}\n"
    )
    instr.op = ir.CALL
    instr.extra_operands = [instr.a]
    instr.a = ir.make_symbol_address(Symbol(ir.DEFINED, name))
    instr.detail = _ROUTINE_SIGNATURE


def render_raw_assembly(fragment: AssemblyFragment, assembly: InlineAssembly) -> str:
    """Return the text of the `naked_asm!` or `global_asm!` `assembly`, and record its symbols in `fragment`."""
    return _render_template(fragment, assembly, [])


def _format_routine(fragment: AssemblyFragment, assembly: InlineAssembly) -> str:
    operands = assembly.operands
    registers = assign_operand_registers(assembly, _REGISTER_CLASSES, _parse_register)
    saved_names = [*_ALWAYS_SAVED, *[f"x{register}" for register in range(20, 29) if register in registers]]
    frame_size = (len(saved_names) + 1) // 2 * 16
    lines = [".cfi_startproc", f"sub sp,sp,{frame_size}", f".cfi_def_cfa_offset {frame_size}"]
    for index, name in enumerate(saved_names):
        lines += [f"str {name},[sp,{8 * index}]", f".cfi_offset {name},{8 * index - frame_size}"]
    lines += ["mov x29,sp", "mov x19,x0"]
    lines += [_format_transfer("ldr", registers, index) for index, operand in enumerate(operands) if operand.has_input]
    lines.append(_render_template(fragment, assembly, registers))
    for index, operand in enumerate(operands):
        if operand.kind == OPERAND_LABEL:  # the template has restored x29, which is no operand
            lines += [f"b .L{_NAME_MARKER}_end", f".L{_NAME_MARKER}_{index}:", f"mov w29,{operand.label_index}"]
            lines.append(f"strb w29,[x19,{OPERAND_STRIDE * len(operands)}]")
    lines.append(f".L{_NAME_MARKER}_end:")
    lines += [_format_transfer("str", registers, index) for index, operand in enumerate(operands) if operand.has_output]
    lines += [f"ldr {name},[sp,{8 * index}]" for index, name in enumerate(saved_names)]
    return "\n".join([*lines, f"add sp,sp,{frame_size}", "ret", ".cfi_endproc\n"])


def _format_transfer(mnemonic: str, registers: list[int], index: int) -> str:
    name = _format_register(registers[index], "q" if registers[index] >= _V0 else "x")
    return f"{mnemonic} {name},[x19,{OPERAND_STRIDE * index}]"


def _format_register(register: int, prefix: str) -> str:
    return f"{prefix or ('v' if register >= _V0 else 'x')}{register % _V0}"


def _parse_register(operand: AssemblyOperand, span: int) -> int:
    name = "x30" if operand.register in ("lr", "wlr") else operand.register
    if not operand.has_input and not operand.has_output and re.fullmatch(r"p\d+|ffr", name):
        return UNASSIGNED
    parsed = re.fullmatch(r"([xwvbhsdqz])([12]?\d|3[01])", name)
    if parsed is None or (parsed[1] in "xw" and int(parsed[2]) in _RESERVED):
        raise UnsupportedError(f"the register `{operand.register}` as an operand of `asm!`", span)
    return int(parsed[2]) + (0 if parsed[1] in "xw" else _V0)


def _render_template(fragment: AssemblyFragment, assembly: InlineAssembly, registers: list[int]) -> str:
    pieces: list[str] = []
    for text, index, modifier in assembly.template:
        pieces.append(text)
        if index < 0:
            continue
        operand = assembly.operands[index]
        if operand.kind == OPERAND_SYMBOL:
            symbol = ir.expect_symbol(operand.address)
            record_symbol_use(fragment, symbol, set())
            pieces.append(format_symbol_name(symbol))
        elif operand.kind == OPERAND_CONST:
            pieces.append(str(operand.constant))
        elif operand.kind == OPERAND_LABEL:
            pieces.append(f".L{_NAME_MARKER}_{index}")
        else:
            pieces.append(_format_register(registers[index], modifier))
    return f"{INLINE_ASM_MARKER}{join_template(fragment, pieces)}\n"

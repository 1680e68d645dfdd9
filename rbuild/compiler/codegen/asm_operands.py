"""The parts of inline assembly that do not depend on the instruction set: register assignment and comments."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final

from rbuild.compiler.codegen.code import AssemblyFragment
from rbuild.compiler.lir.asm import OPERAND_REGISTER, AssemblyOperand, InlineAssembly
from rbuild.compiler.model.diagnostic import UnsupportedError

UNASSIGNED: Final = -1
_DIRECTIVE_OR_LABEL: Final = re.compile(r"(?m)(?:^|[;:]|\*/)\s*(?:\.[a-zA-Z]|[a-zA-Z_$\"][\w.$\"]*\s*[:=])")


def assign_operand_registers(
    assembly: InlineAssembly, classes: dict[str, list[int]], parse_register: Callable[[AssemblyOperand, int], int]
) -> list[int]:
    """Return the register of each operand of `assembly`, or UNASSIGNED. `classes` lists the registers of each class.
    `parse_register` takes an explicit operand and a span, and returns UNASSIGNED for a clobber that needs no saving.
    """
    registers = [UNASSIGNED] * len(assembly.operands)
    taken_early = 0  # by inputs, and by outputs that may be written before the inputs are read
    taken_late = 0
    for explicit in (True, False):
        for index, operand in enumerate(assembly.operands):
            if operand.kind != OPERAND_REGISTER or operand.is_explicit != explicit:
                continue
            if explicit:
                register = parse_register(operand, assembly.span)
            elif operand.register in classes:
                avoided = (taken_early if operand.is_early else 0) | (taken_late if operand.is_late else 0)
                register = _find_free_register(
                    classes[operand.register], taken_early | taken_late, avoided, assembly.span
                )
            else:
                raise UnsupportedError(f"the register class `{operand.register}` in `asm!`", assembly.span)
            if register != UNASSIGNED:
                registers[index] = register
                taken_early |= 1 << register if operand.is_early else 0
                taken_late |= 1 << register if operand.is_late else 0
    return registers


def _find_free_register(candidates: list[int], taken: int, avoided: int, span: int) -> int:
    for mask in (taken, avoided):
        for register in candidates:
            if mask >> register & 1 == 0:
                return register
    raise UnsupportedError("an `asm!` with more operands than there are registers", span)


def join_template(fragment: AssemblyFragment, pieces: list[str]) -> str:
    """Return `pieces` as text for GNU `as`, and mark `fragment` as not patchable if they may define symbols."""
    text = re.sub(r'("(?:[^"\\\n]|\\.)*")|//[^\n]*', r"\1", "".join(pieces))  # not every target has such comments
    if _DIRECTIVE_OR_LABEL.search(text):
        fragment.is_patchable = False
    return text

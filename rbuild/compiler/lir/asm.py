"""Inline assembly with its constants evaluated. Only a back end interprets the template and the register names.

An ASSEMBLY instruction passes operands through the stack slot at its `a`. Register operand `i` is loaded from offset
`i * OPERAND_STRIDE` if it has an input, and is stored there afterwards if it has an output. The byte at the offset
after the last operand is zero on entry, and a jump to a label operand sets it to that operand's `label_index`. The
instruction may read and write any memory, clobbers what a call clobbers, and does not unwind.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.lir.ir import NONE

OPERAND_STRIDE: Final = 16

# Kinds of operands.
OPERAND_REGISTER: Final = 0
OPERAND_CONST: Final = 1
OPERAND_SYMBOL: Final = 2
OPERAND_LABEL: Final = 3


@final
class AssemblyOperand:
    def __init__(self, kind: int) -> None:
        self.kind: Final = kind
        self.register = ""  # as in the source: a register if `is_explicit`, and otherwise a register class
        self.is_explicit = False
        self.has_input = False
        self.has_output = False
        self.is_early = False  # the register is in use before the inputs have been read
        self.is_late = False  # the register is written, even if `has_output` is false
        self.constant = 0  # of OPERAND_CONST
        self.address = NONE  # of OPERAND_SYMBOL
        self.label_index = 0  # of OPERAND_LABEL, from 1


@final
class InlineAssembly:
    def __init__(
        self, template: list[tuple[str, int, str]], operands: list[AssemblyOperand], options: list[str], span: int
    ) -> None:
        self.template: Final = template  # text, then the placeholder after it: an index in `operands` or -1, a modifier
        self.operands: Final = operands
        self.options: Final = options
        self.span: Final = span

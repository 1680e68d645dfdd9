"""An LLVM IR fragment as a member of a module."""

from __future__ import annotations

import re
from typing import Final, final

from rbuild.compiler.codegen.code import FRAGMENT_INLINABLE_IR, AssemblyFragment
from rbuild.compiler.codegen.llvm.summary import IS_COLD, FunctionSummary, decode_summary
from rbuild.compiler.codegen.llvm.syntax import SUMMARY_MARKER, escape_name

SYMBOL_USE: Final = re.compile(r'@"([^"]*)"(\(?)')
_EMPTY_SUMMARY: Final = FunctionSummary(0, 0, [], [])


@final
class IrFunction:
    """An LLVM IR fragment with the names that it uses. Only an optimized one has a summary."""

    def __init__(self, fragment: AssemblyFragment) -> None:
        definition, _, summary = fragment.text.partition(SUMMARY_MARKER)
        self.fragment: Final = fragment
        self.definition: Final = definition
        self.summary: Final = decode_summary(summary) if summary else _EMPTY_SUMMARY
        self.name: Final = escape_name(fragment.symbol)
        self.is_inlinable: Final = fragment.kind == FRAGMENT_INLINABLE_IR
        self.is_cold: Final = self.summary.flags & IS_COLD != 0
        self.callees: Final[dict[str, None]] = {}
        self.addressed_names: Final[dict[str, None]] = {}
        for text in [definition, *fragment.shared_data.values()]:
            for name, parenthesis in SYMBOL_USE.findall(text):
                (self.callees if parenthesis else self.addressed_names)[name] = None

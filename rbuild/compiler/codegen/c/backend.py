"""The back end that writes C. `file` joins its fragments."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.backend import Backend
from rbuild.compiler.codegen.c.emit import AssemblyRenderer, CFunctionEmitter
from rbuild.compiler.codegen.c.symbols import SymbolTable
from rbuild.compiler.codegen.c.syntax import OVERFLOW_SETTING_TEST, format_section_attribute, mark_symbol
from rbuild.compiler.codegen.code import FRAGMENT_C, AssemblyFragment
from rbuild.compiler.codegen.lower.function import LoweredFunction
from rbuild.compiler.codegen.traps import (
    NULL_POINTER_MESSAGE,
    PANIC_ABORTS_FLAG,
    TRAP_BOUNDS,
    TRAP_MESSAGES,
    TRAP_MISALIGNED,
    TRAP_NULL,
    RuntimeSpec,
)
from rbuild.compiler.lir.asm import InlineAssembly
from rbuild.compiler.lir.ir import NO_BLOCKS, Data
from rbuild.compiler.model.diagnostic import UnsupportedError
from rbuild.compiler.mono.instance import Instance


@final
class CBackend(Backend):
    def __init__(self, render_assembly: AssemblyRenderer) -> None:
        self._render_assembly: Final = render_assembly

    def emit_function(self, symbol: str, section_name: str, lowered: LoweredFunction) -> AssemblyFragment:
        fragment = AssemblyFragment(symbol, FRAGMENT_C, "")
        CFunctionEmitter(fragment, lowered.function, self._render_assembly).run(format_section_attribute(section_name))
        for block in lowered.function.blocks:
            block.targets = NO_BLOCKS  # breaks cycles: garbage collection is off during a build
        return fragment

    def emit_naked_function(self, symbol: str, section_name: str, assembly: InlineAssembly) -> AssemblyFragment:
        raise UnsupportedError("a naked function in C output", assembly.span)

    def emit_global_assembly(self, symbol: str, assembly: InlineAssembly) -> AssemblyFragment:
        raise UnsupportedError("`global_asm!` in C output", assembly.span)

    def emit_data(self, symbol: str, data: Data) -> AssemblyFragment:
        fragment = AssemblyFragment(symbol, FRAGMENT_C, "")
        fragment.text = SymbolTable(fragment).format_data(mark_symbol(symbol), data)
        return fragment

    def emit_runtime(self, spec: RuntimeSpec) -> AssemblyFragment:
        """Return a fragment whose text is only definitions, which precede those of all functions."""
        fragment = AssemblyFragment(PANIC_ABORTS_FLAG, FRAGMENT_C, "")
        symbols = SymbolTable(fragment)
        lines = [
            f"enum{{PANIC_ABORTS={int(spec.panic_aborts)},OVERFLOW_CHECKS={int(spec.overflow_checks)}}};\n",
            f"static const u8 {PANIC_ABORTS_FLAG}=PANIC_ABORTS;\n",
        ]
        for name, callee in [(TRAP_BOUNDS, spec.panic_bounds_check), (TRAP_MISALIGNED, spec.panic_misaligned)]:
            call = f"{symbols.format_instance(callee)}(a,b,location)"
            lines.append(f"static COLD void {name}(u64 a,u64 b,u64 location){{{call};}}\n")
        lines.append(_define_trap(TRAP_NULL, symbols.format_instance(spec.panic_nounwind), NULL_POINTER_MESSAGE))
        panic_str = symbols.format_instance(spec.panic_str)
        lines.extend([_define_trap(name, panic_str, message) for name, message in TRAP_MESSAGES.items()])
        fragment.text = "".join(lines)
        return fragment

    def emit_entry_point(self, entry: Instance) -> AssemblyFragment:
        """Return a fragment whose text is only the definition of `main`."""
        fragment = AssemblyFragment("main", FRAGMENT_C, "")
        callee = SymbolTable(fragment).format_instance(entry)
        fragment.text = f"int main(int argc,char **argv){{return (int){callee}((u64)argc,(u64)argv);}}\n"
        return fragment

    def invert_overflow_setting(self, text: str) -> str:
        return text.replace(OVERFLOW_SETTING_TEST, OVERFLOW_SETTING_TEST.replace("==", "!="))


def _define_trap(name: str, callee: str, message: str) -> str:
    return f'static COLD void {name}(u64 location){{{callee}((u64)"{message}",{len(message)},location);}}\n'

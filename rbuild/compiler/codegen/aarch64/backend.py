"""The back end for unoptimized aarch64 code. Its functions are LLVM IR that is never inlined, so each can be patched."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.aarch64.inline_asm import outline_assembly, render_raw_assembly
from rbuild.compiler.codegen.aarch64.runtime import define_entry_point, define_runtime
from rbuild.compiler.codegen.backend import Backend
from rbuild.compiler.codegen.code import (
    FRAGMENT_FUNCTION,
    FRAGMENT_UNOPTIMIZED_IR,
    FRAGMENT_VERBATIM,
    AssemblyFragment,
)
from rbuild.compiler.codegen.directives import define_data, format_named_section
from rbuild.compiler.codegen.llvm.backend import emit_ir_function
from rbuild.compiler.codegen.llvm.syntax import escape_bytes
from rbuild.compiler.codegen.lower.function import LoweredFunction
from rbuild.compiler.codegen.traps import RuntimeSpec
from rbuild.compiler.lir.asm import InlineAssembly
from rbuild.compiler.lir.ir import ASSEMBLY, Data
from rbuild.compiler.mono.instance import Instance

_ATTRIBUTES: Final = 'uwtable "probe-stack"="inline-asm" "frame-pointer"="non-leaf"'


@final
class Aarch64Backend(Backend):
    def emit_function(self, symbol: str, section_name: str, lowered: LoweredFunction) -> AssemblyFragment:
        fragment = AssemblyFragment(symbol, FRAGMENT_UNOPTIMIZED_IR, "")
        attributes = _ATTRIBUTES
        if section_name:
            attributes += f' section "{escape_bytes(section_name.encode())}"'
            fragment.is_patchable = False
        if lowered.has_inline_assembly:
            for instr in [instr for block in lowered.function.blocks for instr in block.instrs if instr.op == ASSEMBLY]:
                outline_assembly(fragment, instr)
        emit_ir_function(fragment, lowered, attributes, {})
        return fragment

    def emit_naked_function(self, symbol: str, section_name: str, assembly: InlineAssembly) -> AssemblyFragment:
        fragment = AssemblyFragment(symbol, FRAGMENT_FUNCTION, "")
        fragment.section = format_named_section(section_name or ".text", True) + ".balign 4\n"
        fragment.is_patchable = not section_name
        fragment.text = render_raw_assembly(fragment, assembly)
        return fragment

    def emit_global_assembly(self, symbol: str, assembly: InlineAssembly) -> AssemblyFragment:
        fragment = AssemblyFragment(symbol, FRAGMENT_VERBATIM, "")
        fragment.text = render_raw_assembly(fragment, assembly) + ".text\n.balign 4\n"
        fragment.is_patchable = False
        return fragment

    def emit_data(self, symbol: str, data: Data) -> AssemblyFragment:
        return define_data(symbol, data)

    def emit_runtime(self, spec: RuntimeSpec) -> AssemblyFragment:
        return define_runtime(spec)

    def emit_entry_point(self, entry: Instance) -> AssemblyFragment:
        return define_entry_point(entry)

"""The back end that writes x86-64 assembly for GNU `as`."""

from __future__ import annotations

from typing import final

from rbuild.compiler.codegen.backend import Backend
from rbuild.compiler.codegen.code import FRAGMENT_FUNCTION, FRAGMENT_VERBATIM, AssemblyFragment
from rbuild.compiler.codegen.debuginfo.functions import describe_function
from rbuild.compiler.codegen.debuginfo.types import generate_debug_type
from rbuild.compiler.codegen.directives import define_data, format_named_section
from rbuild.compiler.codegen.lower.function import LoweredFunction
from rbuild.compiler.codegen.traps import RuntimeSpec
from rbuild.compiler.codegen.x86_64.emit import OVERFLOW_SETTING_TEST, PATCH_PADDING, FunctionEmitter
from rbuild.compiler.codegen.x86_64.inline_asm import render_raw_assembly
from rbuild.compiler.codegen.x86_64.runtime import define_entry_point, define_runtime
from rbuild.compiler.lir.asm import InlineAssembly
from rbuild.compiler.lir.ir import Data
from rbuild.compiler.mono.instance import Instance


@final
class AssemblyBackend(Backend):
    def emit_function(self, symbol: str, section_name: str, lowered: LoweredFunction) -> AssemblyFragment:
        fragment = _create_function_fragment(symbol, section_name)
        emitter = FunctionEmitter(fragment, lowered.function, lowered.body.span if lowered.has_debug_info else 0)
        emitter.run()
        if lowered.has_debug_info:
            fragment.debug_info = describe_function(fragment, lowered, emitter)
        emitter.finish_fragment()
        return fragment

    def emit_naked_function(self, symbol: str, section_name: str, assembly: InlineAssembly) -> AssemblyFragment:
        fragment = _create_function_fragment(symbol, section_name)
        fragment.text = render_raw_assembly(fragment, assembly) + PATCH_PADDING
        return fragment

    def emit_global_assembly(self, symbol: str, assembly: InlineAssembly) -> AssemblyFragment:
        fragment = AssemblyFragment(symbol, FRAGMENT_VERBATIM, "")
        fragment.text = render_raw_assembly(fragment, assembly) + ".text\n"
        fragment.is_patchable = False
        return fragment

    def emit_data(self, symbol: str, data: Data) -> AssemblyFragment:
        return define_data(symbol, data)

    def emit_debug_type(self, debug_type: Instance) -> AssemblyFragment:
        return generate_debug_type(debug_type)

    def emit_runtime(self, spec: RuntimeSpec) -> AssemblyFragment:
        return define_runtime(spec)

    def emit_entry_point(self, entry: Instance) -> AssemblyFragment:
        return define_entry_point(entry)

    def invert_overflow_setting(self, text: str) -> str:
        return text.replace(OVERFLOW_SETTING_TEST, OVERFLOW_SETTING_TEST.replace("$0", "$1"))


def _create_function_fragment(symbol: str, section_name: str) -> AssemblyFragment:
    fragment = AssemblyFragment(symbol, FRAGMENT_FUNCTION, "")
    if section_name:
        fragment.section = format_named_section(section_name, True)
        fragment.is_patchable = False
    return fragment

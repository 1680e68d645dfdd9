"""The back end that writes LLVM IR. It defines only functions: data and the runtime are always assembly."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.backend import Backend
from rbuild.compiler.codegen.code import FRAGMENT_INLINABLE_IR, FRAGMENT_IR, AssemblyFragment
from rbuild.compiler.codegen.llvm.attributes import (
    INLINE_NEVER,
    compute_param_attributes,
    compute_summary_flags,
    format_function_attributes,
    get_inline_attribute,
)
from rbuild.compiler.codegen.llvm.emit import IrFunctionEmitter
from rbuild.compiler.codegen.llvm.summary import summarize_function
from rbuild.compiler.codegen.llvm.syntax import OVERFLOW_SETTING_TEST, SUMMARY_MARKER
from rbuild.compiler.codegen.lower.function import LoweredFunction
from rbuild.compiler.lir.inline import compute_inline_cost
from rbuild.compiler.lir.ir import NO_BLOCKS
from rbuild.compiler.mono.symbols import format_instance, is_exported

_MAX_UNHINTED_INLINE_COST: Final = 40  # a larger function is copied into other modules only if it has a hint


@final
class LlvmBackend(Backend):
    def emit_function(self, symbol: str, section_name: str, lowered: LoweredFunction) -> AssemblyFragment:
        assert not section_name and not lowered.has_inline_assembly
        instance = lowered.instance
        function = lowered.function
        has_explicit_symbol = is_exported(instance)
        hint = get_inline_attribute(instance)
        is_inlinable = hint != INLINE_NEVER and (
            hint != "" or compute_inline_cost(function) <= _MAX_UNHINTED_INLINE_COST
        )
        fragment = AssemblyFragment(
            symbol, FRAGMENT_INLINABLE_IR if is_inlinable and not has_explicit_symbol else FRAGMENT_IR, ""
        )
        attributes = format_function_attributes(instance, has_explicit_symbol)
        emit_ir_function(fragment, lowered, attributes, compute_param_attributes(lowered), True)
        return fragment

    def invert_overflow_setting(self, text: str) -> str:
        return text.replace(OVERFLOW_SETTING_TEST, OVERFLOW_SETTING_TEST.replace("ne", "eq"))


def emit_ir_function(
    fragment: AssemblyFragment,
    lowered: LoweredFunction,
    attributes: str,
    param_attributes: dict[int, str],
    is_optimized: bool = False,
) -> None:
    emitter = IrFunctionEmitter(fragment, lowered.function, lowered.body.span if lowered.has_debug_info else 0)
    emitter.run(attributes, param_attributes)
    if is_optimized:
        flags = compute_summary_flags(lowered.instance)
        summary = summarize_function(lowered.function, flags, emitter.calls, emitter.call_blocks)
        fragment.text += SUMMARY_MARKER + summary.encode()
    if lowered.has_debug_info:
        fragment.debug_info = format_instance(lowered.instance)
    for block in lowered.function.blocks:
        block.targets = NO_BLOCKS  # breaks cycles: garbage collection is off during a build

"""The entry points of code generation, which lower a definition and pass it to a back end."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.codegen.aarch64.backend import Aarch64Backend
from rbuild.compiler.codegen.backend import Backend
from rbuild.compiler.codegen.c.backend import CBackend
from rbuild.compiler.codegen.code import FRAGMENT_C, FRAGMENT_IR, AssemblyFragment
from rbuild.compiler.codegen.data import get_link_section, lower_data
from rbuild.compiler.codegen.llvm.backend import LlvmBackend
from rbuild.compiler.codegen.lower.function import LoweredFunction, lower_instance
from rbuild.compiler.codegen.lower.inline_asm import lower_raw_assembly
from rbuild.compiler.codegen.lower.unwinding import resolve_panic_function
from rbuild.compiler.codegen.mentioned_items import add_mentioned_items, check_mentioned_item
from rbuild.compiler.codegen.optimized_instances import (
    get_original_instance,
    is_optimized,
    redirect_to_optimized_copies,
)
from rbuild.compiler.codegen.traps import RuntimeSpec
from rbuild.compiler.codegen.x86_64.backend import AssemblyBackend
from rbuild.compiler.codegen.x86_64.extended_asm import render_extended_asm
from rbuild.compiler.model.architecture import AARCH64, X86_64, get_architecture
from rbuild.compiler.model.defs import FN, GLOBAL_ASM
from rbuild.compiler.mono.instance import C_COPY, DEBUG_TYPE, FUNCTION, MENTION, STATIC_DATA, Instance, strip_c_copy
from rbuild.compiler.mono.symbols import get_symbol_name
from rbuild.compiler.query.stages import EMIT, switch_stage
from rbuild.compiler.resolve.api import get_attribute

_BASELINE_BACKENDS: Final[dict[str, Backend]] = {X86_64: AssemblyBackend(), AARCH64: Aarch64Backend()}
_LLVM_BACKEND: Final = LlvmBackend()
_C_BACKEND: Final = CBackend(render_extended_asm)


def _get_baseline_backend() -> Backend:
    """Return the back end for everything but optimized functions."""
    return _BASELINE_BACKENDS[get_architecture()]


def generate_instance(instance: Instance) -> AssemblyFragment:
    """Generate the code for `instance`: a function with a body, data, or a `global_asm!`, which is a FUNCTION instance
    of that item.
    """
    backend = _get_baseline_backend()  # also records that the result depends on the architecture
    previous_stage = switch_stage(EMIT)
    try:
        if instance.kind == DEBUG_TYPE:
            return backend.emit_debug_type(instance)
        if instance.kind == MENTION:
            return check_mentioned_item(get_symbol_name(instance), instance)
        if instance.index >= C_COPY:
            return _generate_c(get_symbol_name(instance), strip_c_copy(instance))
        if instance.kind >= STATIC_DATA:
            data = lower_data(get_original_instance(instance))
            if is_optimized(instance):
                redirect_to_optimized_copies(data)
            return backend.emit_data(get_symbol_name(instance), data)
        return _generate_function(
            backend, get_symbol_name(instance), get_original_instance(instance), is_optimized(instance)
        )
    finally:
        switch_stage(previous_stage)


def _generate_c(symbol: str, instance: Instance) -> AssemblyFragment:
    if instance.kind >= STATIC_DATA:
        return _C_BACKEND.emit_data(symbol, lower_data(instance))
    return _generate_function(_C_BACKEND, symbol, instance, False)


def _generate_function(backend: Backend, symbol: str, instance: Instance, should_optimize: bool) -> AssemblyFragment:
    item = instance.item if instance.kind == FUNCTION else None
    if item is not None and item.kind == GLOBAL_ASM:
        return backend.emit_global_assembly(symbol, lower_raw_assembly(instance))
    section_name = ""
    if item is not None and item.kind == FN:
        section_name = get_link_section(item)
        if get_attribute(item, "naked") is not None:
            return backend.emit_naked_function(symbol, section_name, lower_raw_assembly(instance))
    if should_optimize and not section_name:
        lowered = lower_instance(instance, True)
        if not lowered.has_inline_assembly:
            return _emit_function(_LLVM_BACKEND, symbol, section_name, lowered)
    return _emit_function(backend, symbol, section_name, lower_instance(instance, isinstance(backend, Aarch64Backend)))


def _emit_function(backend: Backend, symbol: str, section_name: str, lowered: LoweredFunction) -> AssemblyFragment:
    fragment = backend.emit_function(symbol, section_name, lowered)
    add_mentioned_items(fragment, lowered)
    return fragment


def generate_runtime(panic_aborts: bool, overflow_checks: bool, emits_c: bool) -> AssemblyFragment:
    spec = RuntimeSpec(
        panic_aborts,
        overflow_checks,
        resolve_panic_function("panic_str"),
        resolve_panic_function("panic_bounds_check"),
        resolve_panic_function("panic_misaligned"),
        resolve_panic_function("panic_nounwind"),
    )
    return _C_BACKEND.emit_runtime(spec) if emits_c else _get_baseline_backend().emit_runtime(spec)


def generate_entry_point(entry: Instance, emits_c: bool) -> AssemblyFragment:
    """Generate `main`, which runs `entry`, an instance of `std::rt::entry`."""
    return _C_BACKEND.emit_entry_point(entry) if emits_c else _get_baseline_backend().emit_entry_point(entry)


def invert_overflow_setting(fragment: AssemblyFragment) -> str:
    """Return the text of `fragment` for a crate whose `overflow-checks` is the opposite of the program's."""
    if fragment.kind == FRAGMENT_C:
        return _C_BACKEND.invert_overflow_setting(fragment.text)
    backend: Backend = _LLVM_BACKEND if fragment.kind >= FRAGMENT_IR else _get_baseline_backend()
    return backend.invert_overflow_setting(fragment.text)

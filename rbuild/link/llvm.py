"""Optimizes LLVM IR and compiles it with llvmlite. That takes 0.2 s to load, so it is imported on first use."""

from __future__ import annotations

import importlib
from functools import cache
from typing import Any, Final

_SPEED_LEVEL: Final = 3  # a function that is optimized for size says so in its attributes
_LIGHT_PASSES: Final = """sroa simplify_cfg always_inliner global_dead_code_eliminate sroa instruction_combine simplify_cfg
    sroa jump_threading mem_copy_opt dead_store_elimination simplify_cfg""".split()


@cache
def _load_llvm() -> Any:
    llvm = importlib.import_module("llvmlite.binding")
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    llvm.initialize_native_asmparser()
    llvm.set_option("rbuild", "-global-isel=0")  # FastISel compiles unoptimized aarch64 code a third faster
    return llvm


def _create_machine(triple: str, level: int, features: str) -> Any:
    """Return a new target machine. One that outlives a module's context may keep pointers into it."""
    cpu = "x86-64" if triple.startswith("x86_64") else "generic"
    target = _load_llvm().Target.from_triple(triple)
    return target.create_target_machine(cpu=cpu, features=features, opt=level, reloc="pic", codemodel="small")


def compile_module(text: str, emits_assembly: bool = False, is_optimized: bool = True) -> bytes:
    """Return the object file, or the assembly, of the module `text`, which starts with `; PIPELINE FEATURES`."""
    llvm = _load_llvm()
    _, pipeline, features = text[: text.index("\n")].split(" ")
    with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
        module.verify()
        with _create_machine(module.triple, _SPEED_LEVEL if is_optimized else 0, features) as machine:
            if is_optimized:
                (_run_full_pipeline if pipeline == "full" else _run_light_pipeline)(module, machine)
            output: bytes = machine.emit_assembly(module).encode() if emits_assembly else machine.emit_object(module)
            return output


def estimate_compile_cost(text: str) -> int:
    return len(text) * (2 if text.startswith("; full") else 1)


def _create_pass_builder(machine: Any, level: int) -> Any:
    llvm = _load_llvm()
    options = llvm.create_pipeline_tuning_options(level)
    options.slp_vectorization = True
    return llvm.create_pass_builder(machine, options)


def _run_full_pipeline(module: Any, machine: Any) -> None:
    builder = _create_pass_builder(machine, _SPEED_LEVEL)
    builder.getModulePassManager().run(module, builder)


def _run_light_pipeline(module: Any, machine: Any) -> None:
    """Inline the calls that are marked `alwaysinline`, and simplify each remaining function once."""
    manager = _load_llvm().create_new_module_pass_manager()
    for name in _LIGHT_PASSES:
        getattr(manager, f"add_{name}_pass")()
    manager.run(module, _create_pass_builder(machine, _SPEED_LEVEL))

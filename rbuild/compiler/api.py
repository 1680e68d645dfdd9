"""The compiler's interface. The rest of rbuild imports only this module and `light_api`.

The compiler performs no I/O and starts no process: the caller supplies files through a `FileLoader`, runs procedural
macros as a `ProcMacroServer`, and stores the bytes that it is given. A process calls `initialize_compiler` once, and
then each build takes these steps:

1. `attach_new_results` completes the previous build, before any source file is read again.
   `select_architecture` follows, since one build has one target.
2. `declare_crate` and `update_crate` bring each crate's metadata up to date, dependencies first.
3. `take_invalidated_results` returns what the edit invalidated, to be removed from each `CheckedCrate` and `Program`.
   These two persist between builds, and list the items and instances that have no valid result.
4. `encode_batch` and `run_batch` compute the missing results, in this process or in a fork of it.
   `take_written_segments` returns them serialized, and `ingest_segment` registers them in the parent process.
   A segment from an earlier process goes to `register_stored_segment`. This repeats until nothing is missing.
5. `ModulePlan` joins the LLVM IR of a program's `CodegenResult`s, and `build_assembly_file` their assembly.
   `summarize_diagnostics` builds the report.

Between builds, `plan_eviction` and `evict_crate` unload a crate and its dependents.

`Def`, `Instance` and spans are opaque handles, valid only in the process that returned them.
"""

from __future__ import annotations

from collections.abc import Mapping

from rbuild.compiler.codegen.code import (
    FRAGMENT_FUNCTION,
    FRAGMENT_UNOPTIMIZED_IR,
    FRAGMENT_VERBATIM,
    LOCATIONS_SUFFIX,
    AssemblyFragment,
    build_assembly_file,
    collect_binary_data,
)
from rbuild.compiler.codegen.llvm.modules import render_unoptimized_module
from rbuild.compiler.driver.analysis import convert_library_error, format_item_mir, has_mir
from rbuild.compiler.driver.batches import EncodedBatch, encode_batch, run_batch
from rbuild.compiler.driver.c_output import format_c_program
from rbuild.compiler.driver.checked_crate import CheckedCrate
from rbuild.compiler.driver.crate_inputs import count_external_inputs
from rbuild.compiler.driver.crate_variants import get_other_variant, is_test_variant
from rbuild.compiler.driver.hot_reload import RunningProgram
from rbuild.compiler.driver.instance_codegen import (
    INCLUDES_FILES,
    IS_LLVM_IR,
    IS_UNOPTIMIZED_IR,
    NOT_PATCHABLE,
    SYSROOT_CRATES,
    SYSROOT_UNIT,
    ClaimTable,
    get_codegen_unit,
    get_enclosing_module,
)
from rbuild.compiler.driver.ir_modules import ModulePlan, PatchPlanner
from rbuild.compiler.driver.linked_crates import select_linked_crates
from rbuild.compiler.driver.overflow_variants import OverflowVariants
from rbuild.compiler.driver.program import Program
from rbuild.compiler.driver.providers import install_providers
from rbuild.compiler.driver.reachability import summarize_tests
from rbuild.compiler.driver.reporting import summarize_diagnostics
from rbuild.compiler.driver.result_cache import (
    SYSROOT_OWNER,
    attach_new_results,
    register_stored_segment,
    register_variant_segment,
    take_invalidated_results,
    take_written_segments,
)
from rbuild.compiler.driver.results import (
    AnalysisResult,
    CheckResult,
    CodegenResult,
    find_result_by_symbol,
    ingest_segment,
)
from rbuild.compiler.driver.roots import collect_roots, is_main_missing
from rbuild.compiler.driver.segments import SegmentKeys, SerializedSegment, has_analyses
from rbuild.compiler.driver.traced_task import has_errors
from rbuild.compiler.expand.proc_macro_protocol import (
    encode_import_frame,
    encode_range_frame,
    encode_start_frame,
    is_final_reply,
)
from rbuild.compiler.model.architecture import select_architecture
from rbuild.compiler.model.blob import Blob, MemoryBlob
from rbuild.compiler.model.crate import (
    CRATES,
    SYSROOT,
    WORKSPACE,
    Crate,
    CrateSpec,
    declare_crate,
    get_env_var,
    plan_eviction,
)
from rbuild.compiler.model.defs import Def, format_def_path
from rbuild.compiler.model.diagnostic import ERROR, UNSUPPORTED, WARNING, Diagnostic, UnsupportedError
from rbuild.compiler.model.spans import NO_SPAN, get_source_position
from rbuild.compiler.mono.instance import Instance
from rbuild.compiler.query.database import evict_crate
from rbuild.compiler.query.engine import disable_reverse_edges
from rbuild.compiler.query.stages import (
    ASSEMBLE,
    LINK,
    LOAD,
    REACHABILITY,
    REPORT,
    RESOLVE,
    SCHEDULE,
    STORE,
    VALIDATE,
    switch_stage,
    take_stage_durations,
)
from rbuild.compiler.query.verification import VERIFICATION
from rbuild.compiler.resolve.api import get_crate_items, get_link_libraries
from rbuild.compiler.resolve.documentation import collect_documentation
from rbuild.compiler.resolve.incremental.snapshot import encode_metadata, restore_metadata
from rbuild.compiler.resolve.incremental.update import CrateUpdate, get_external_inputs, get_pinned_inputs, update_crate
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA
from rbuild.compiler.resolve.proc_macros.server import (
    PROC_MACRO_SERVERS,
    WORKING_DIRECTORIES,
    ProcMacroError,
    ProcMacroServer,
    ProcMacroTimeoutError,
    get_proc_macro_fingerprints,
    register_proc_macro_server,
)
from rbuild.compiler.resolve.proc_macros.transcripts import get_transcript

__all__ = [
    # Crates and their metadata.
    "Crate",
    "CrateUpdate",
    "SYSROOT",
    "WORKSPACE",
    "collect_documentation",
    "count_external_inputs",
    "declare_crate",
    "encode_metadata",
    "evict_crate",
    "find_crate",
    "format_crate_mir",
    "get_crate",
    "get_crate_items",
    "get_env_var",
    "get_external_inputs",
    "get_pinned_inputs",
    "get_link_libraries",
    "has_metadata",
    "initialize_compiler",
    "plan_eviction",
    "restore_metadata",
    "select_architecture",
    "select_linked_crates",
    "set_ir_verification",
    "update_crate",
    # Procedural macros, whose processes the caller runs.
    "ProcMacroError",
    "ProcMacroServer",
    "ProcMacroTimeoutError",
    "encode_import_frame",
    "encode_range_frame",
    "encode_start_frame",
    "find_proc_macro_server",
    "get_macro_directory",
    "get_proc_macro_fingerprints",
    "get_transcript",
    "is_final_reply",
    "register_proc_macro_server",
    "set_macro_directories",
    # Finding and running the missing work.
    "CheckedCrate",
    "ClaimTable",
    "Def",
    "EncodedBatch",
    "Instance",
    "Program",
    "collect_roots",
    "disable_reverse_edges",
    "encode_batch",
    "format_def_path",
    "get_codegen_unit",
    "get_enclosing_module",
    "is_main_missing",
    "run_batch",
    # Cached results.
    "AnalysisResult",
    "CheckResult",
    "CodegenResult",
    "Blob",
    "MemoryBlob",
    "SegmentKeys",
    "SerializedSegment",
    "SYSROOT_OWNER",
    "attach_new_results",
    "has_analyses",
    "ingest_segment",
    "find_result_by_symbol",
    "get_other_variant",
    "is_test_variant",
    "register_stored_segment",
    "register_variant_segment",
    "take_invalidated_results",
    "take_written_segments",
    # Generated code.
    "AssemblyFragment",
    "FRAGMENT_UNOPTIMIZED_IR",
    "FRAGMENT_FUNCTION",
    "FRAGMENT_VERBATIM",
    "INCLUDES_FILES",
    "IS_LLVM_IR",
    "IS_UNOPTIMIZED_IR",
    "ModulePlan",
    "LOAD",
    "LOCATIONS_SUFFIX",
    "NOT_PATCHABLE",
    "OverflowVariants",
    "PatchPlanner",
    "RunningProgram",
    "SYSROOT_UNIT",
    "build_assembly_file",
    "collect_binary_data",
    "format_c_program",
    "get_source_position",
    "render_unoptimized_module",
    "summarize_tests",
    # Diagnostics and timings.
    "ASSEMBLE",
    "Diagnostic",
    "ERROR",
    "LINK",
    "NO_SPAN",
    "REACHABILITY",
    "REPORT",
    "RESOLVE",
    "SCHEDULE",
    "STORE",
    "UNSUPPORTED",
    "UnsupportedError",
    "VALIDATE",
    "WARNING",
    "convert_library_error",
    "has_errors",
    "summarize_diagnostics",
    "switch_stage",
    "take_stage_durations",
]


def initialize_compiler(sysroot_directory: str, cfg: frozenset[tuple[str, str | None]]) -> list[Crate]:
    """Fill the `Providers` table and declare the sysroot's crates.

    Return the crates that were not declared yet, in dependency order. The caller must update their metadata.
    """
    install_providers()
    specs = [
        CrateSpec(
            f"{name}_0",
            name,
            sysroot_directory,
            f"{name}/lib.rs",
            edition=2024,
            origin=SYSROOT,
            cfg=cfg,
            externs=tuple((dependency, f"{dependency}_0") for dependency in SYSROOT_CRATES[: min(index, 3)]),
            overflow_checks=False,
            debug_info=False,
            cap_lints="allow",
        )
        for index, name in enumerate(SYSROOT_CRATES)
    ]
    return [declare_crate(spec) for spec in specs if spec.identity not in CRATES]


def set_ir_verification(enabled: bool) -> None:
    """Enable or disable the verifiers of MIR and the low-level IR."""
    VERIFICATION.enabled = enabled


def find_crate(identity: str) -> Crate | None:
    return CRATES.get(identity)


def get_crate(identity: str) -> Crate:
    return CRATES[identity]


def has_metadata(crate: Crate) -> bool:
    return crate in CRATE_METADATA


def format_crate_mir(crate: Crate) -> str:
    return "".join([format_item_mir(item) for item in get_crate_items(crate) if has_mir(item)])


def find_proc_macro_server(identity: str) -> ProcMacroServer | None:
    return PROC_MACRO_SERVERS.get(identity)


def set_macro_directories(directories: Mapping[str, str]) -> None:
    """Set the working directories of procedural macros, by the identity of the calling crate."""
    WORKING_DIRECTORIES.clear()
    WORKING_DIRECTORIES.update(directories)


def get_macro_directory(caller: Crate) -> str:
    return WORKING_DIRECTORIES.get(caller.identity, caller.spec.directory)

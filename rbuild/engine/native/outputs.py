"""Produces a requested output from its program: an executable, a library, or a dump."""

from __future__ import annotations

import marshal
import time

from rbuild.compiler.api import (
    ASSEMBLE,
    FRAGMENT_VERBATIM,
    LINK,
    SYSROOT,
    AssemblyFragment,
    ModulePlan,
    OverflowVariants,
    Program,
    format_c_program,
    format_crate_mir,
    get_crate,
    get_link_libraries,
    render_unoptimized_module,
    select_linked_crates,
    summarize_tests,
    switch_stage,
)
from rbuild.engine.cache.files import has_changed_since
from rbuild.engine.context import BuildContext
from rbuild.engine.native.api import OutputRequest
from rbuild.engine.native.hot_reload import HotRecorder, start_recording
from rbuild.engine.native.llvm_objects import build_llvm_objects
from rbuild.engine.native.objects import (
    ObjectGroup,
    assemble_uncached,
    build_object_files,
    group_by_unit,
    partition_units,
)
from rbuild.engine.native.patching import ExecutablePatcher
from rbuild.engine.native.unoptimized_objects import build_unoptimized_objects
from rbuild.engine.scheduler.task import Task
from rbuild.link.full import NATIVE_LIBRARIES, Linker, UndefinedSymbolsError, link_object
from rbuild.link.image import SPARE_THREAD_LOCALS, SPARE_THREAD_LOCALS_ASSEMBLY, PatchError
from rbuild.link.libraries import NativeLibrary, merge_libraries
from rbuild.link.llvm import compile_module
from rbuild.store.atomic import write_atomically


class OutputBuilder:
    def __init__(self, request: OutputRequest) -> None:
        self.request = request
        self.program: Program | None = None
        self.moved_files: set[str] = set()  # whose lines may have moved since the output was produced
        self.unit_count = 0
        self.native_libraries: list[str] = []
        self.link_inputs: dict[str, str] = {}  # the digests of the files that the last link opened or searched for
        self.full_link_cause = "this process has not linked it before"  # why the next build cannot patch it
        self._patcher: ExecutablePatcher | None = None
        self._hot_recorder: HotRecorder | None = None
        self._link_key: object = None
        self._has_native_inputs = False

    def reset_program(self, program: Program) -> None:
        self.program = program
        self._discard_patcher("its entry point or exported symbols changed")

    def _discard_patcher(self, cause: str) -> None:
        if self._patcher is not None:
            self._patcher, self.full_link_cause = None, cause

    def record_positions(self) -> None:
        if self._patcher is not None:
            self._patcher.record_positions()

    def prepare_patcher(self) -> None:
        try:
            if self._patcher is not None:
                self._patcher.prepare_spare()
        except (PatchError, OSError) as error:
            self._discard_patcher(str(error))

    def try_patch(self, context: BuildContext) -> bool:
        """Try to update the output with a patch, and return whether that succeeded."""
        patcher, self._patcher = self._patcher, None
        if patcher is None or self.program is None:
            return False
        self.full_link_cause = self._find_link_change(context, self.program)
        if self.full_link_cause:
            return False
        previous_stage = switch_stage(LINK)
        try:
            context.run_tasks(
                [
                    Task(
                        f"patch {get_crate(self.request.crate).name}",
                        patcher.patch_executable,
                        (self.program, self.moved_files),
                    )
                ]
            )
        except (PatchError, OSError) as error:
            self.full_link_cause = str(error)
            return False
        finally:
            switch_stage(previous_stage)
        if self._hot_recorder is not None:
            self._hot_recorder.record_patch()
        self._patcher = patcher
        self.program.newly_live.clear()
        self.moved_files.clear()
        return True

    def _find_link_change(self, context: BuildContext, program: Program) -> str:
        """Describe a change to the linker's inputs since the last link, or return "" if there is none."""
        if self._link_key != (self.request, self._list_libraries()):
            return "its linker arguments or native libraries changed"
        for path, digest in self.link_inputs.items():
            if context.file_cache.get_input_digest(path) != digest:
                return f"`{path}` changed"
        if self._has_native_inputs and 0 in program.foreign_symbols.values():
            # An archive member or a shared library may drop out, and its constructors with it.
            return "the last reference to a foreign symbol was removed"
        return ""

    def _list_libraries(self) -> list[NativeLibrary]:
        options = dict(self.request.link.libraries)
        crates = select_linked_crates(
            get_crate(self.request.crate), lambda crate: crate.identity in options or len(get_link_libraries(crate)) > 0
        )
        return [
            library
            for crate in reversed(crates)
            if crate.origin != SYSROOT
            for library in merge_libraries(get_link_libraries(crate), options.get(crate.identity, ()))
        ]

    def write_output(self, context: BuildContext, may_patch: bool) -> None:
        program, request = self.program, self.request
        assert program is not None
        if request.kind == "reachability":
            program.newly_live.clear()
            write_atomically(request.output, marshal.dumps(summarize_tests(program)), 0o666)
            return
        link_cause, self._hot_recorder = self.full_link_cause, None
        root_crate = get_crate(request.crate)
        variants = OverflowVariants(program.live, root_crate.spec.overflow_checks)
        plan = ModulePlan(variants.results, program.roots.fragments + variants.codes, root_crate.spec)
        codes = plan.assembly_fragments
        units = group_by_unit(plan.assembly_results)
        self.unit_count = len({result.unit for result in variants.results.values()})
        libraries = self._list_libraries()
        external = [f"-l{library.name}" for library in libraries if not library.is_bundled]
        self.native_libraries = [*dict.fromkeys([*external, *NATIVE_LIBRARIES])]
        self._patcher, self.full_link_cause = None, "the previous link failed"
        program.newly_live.clear()
        self.moved_files.clear()
        if request.kind == "mir":
            text = format_crate_mir(root_crate)
            write_atomically(request.output, text.encode(), 0o666)
        elif request.kind == "c":
            text = format_c_program(program, root_crate, [f"-l{library.name}" for library in libraries])
            write_atomically(request.output, text.encode(), 0o666)
        elif request.kind == "asm":
            single_group = ObjectGroup("", [result for name in sorted(units) for result in units[name]], codes)
            optimized = compile_module(plan.render_single_module(), True) if plan.exported_names else b""
            unoptimized_ir = render_unoptimized_module(single_group.decode_fragments(), plan.overflow_checks)
            unoptimized = compile_module(unoptimized_ir, True, is_optimized=False) if unoptimized_ir else b""
            write_atomically(request.output, single_group.generate_assembly().encode() + unoptimized + optimized, 0o666)
        else:
            linker = Linker(request.link, libraries)
            # Code that nothing references yet is kept, so that a patch can start to call it.
            linker.retained_symbols = program.roots.used + program.roots.exports + variants.copied_symbols
            is_patchable = request.kind == "bin" and may_patch and request.link.allows_patching()
            if is_patchable and root_crate.spec.crate_type != "proc-macro":
                codes = [*codes, AssemblyFragment(SPARE_THREAD_LOCALS, FRAGMENT_VERBATIM, SPARE_THREAD_LOCALS_ASSEMBLY)]
                linker.retained_symbols.append(SPARE_THREAD_LOCALS)
            try:
                self._assemble_and_link(context, linker, partition_units(units, codes), plan, set())
            except UndefinedSymbolsError:
                if request.kind != "bin" or not program.roots.optional:
                    raise
                linker.retained_symbols = program.roots.used
                linker.collects_sections = True
                optional_keys = _find_optional_keys(program)
                groups = _partition_by_reachability(plan, optional_keys)
                self._assemble_and_link(context, linker, groups, plan, optional_keys)
            self.full_link_cause = "its settings do not allow patching"
            if is_patchable:
                opened_paths = [path for path, digest in self.link_inputs.items() if digest]
                self._patcher = ExecutablePatcher(request, list(program.live.values()), variants, plan, opened_paths)
                self._link_key = (request, libraries)
                self._has_native_inputs = linker.has_native_inputs
            if request.hot_log is not None:
                self._hot_recorder = start_recording(
                    request.hot_log, request.output, program, self._patcher, link_cause
                )

    def _assemble_and_link(
        self,
        context: BuildContext,
        linker: Linker,
        groups: list[ObjectGroup],
        plan: ModulePlan,
        optional_keys: set[str],
    ) -> None:
        previous_stage = switch_stage(ASSEMBLE)
        start = time.time_ns()
        try:
            cacheable_groups = [group for group in groups if not group.includes_files()]
            objects = build_object_files(context, cacheable_groups, self.request.link.toolchain)
            objects += build_unoptimized_objects(context, groups, plan.overflow_checks)
            objects += build_llvm_objects(context, plan, optional_keys)
            for group in groups:
                if group.includes_files():
                    path, included = assemble_uncached(context.store, group, self.request.link)
                    objects.append(path)
                    linker.inputs.update(dict.fromkeys(included))
            switch_stage(LINK)
            context.run_tasks([Task(f"link {get_crate(self.request.crate).name}", self._run_linker, (linker, objects))])
        finally:
            digests = {
                path: context.file_cache.get_artifact_digest(path)
                for path in linker.inputs
                if path != self.request.output
            }
            # The linker may have read either version of a file that was written meanwhile.
            self.link_inputs = digests | {path: "?" for path in digests if has_changed_since(path, start)}
            switch_stage(previous_stage)

    def _run_linker(self, linker: Linker, objects: list[str]) -> None:
        request = self.request
        assert self.program is not None
        exports = self.program.roots.exports
        if request.kind == "bin":
            linker.link_executable(objects, request.output)
        elif request.kind == "cdylib":
            linker.link_cdylib(objects, request.output, exports)
        elif request.kind == "staticlib":
            linker.link_staticlib(objects, request.output, exports)
        else:
            link_object(objects, request.output, [*exports, "main"], request.link.toolchain)


def _find_optional_keys(program: Program) -> set[str]:
    """Return the keys of the code that is reachable only from exported items."""
    roots = program.roots
    required = program.find_reachable(
        [key for key in [*roots.instances, *roots.default_instances] if key not in roots.optional]
    )
    return set(program.live) - required


def _partition_by_reachability(plan: ModulePlan, optional_keys: set[str]) -> list[ObjectGroup]:
    """Return groups in which the code of `optional_keys` comes last, so the linker can drop it if it is unreferenced."""
    results = plan.assembly_results
    optional = [results[key] for key in sorted(results) if key in optional_keys]
    units = group_by_unit({key: result for key, result in results.items() if key not in optional_keys})
    return [*partition_units(units, plan.assembly_fragments), ObjectGroup("exported", optional, splits_sections=True)]

"""Runs successive native builds. Each updates crate metadata, compiles units and links."""

from __future__ import annotations

import os

from rbuild.compiler.api import (
    ERROR,
    LINK,
    LOAD,
    NO_SPAN,
    REPORT,
    RESOLVE,
    STORE,
    SYSROOT_OWNER,
    UNSUPPORTED,
    VALIDATE,
    WARNING,
    WORKSPACE,
    AnalysisResult,
    CheckedCrate,
    CheckResult,
    CodegenResult,
    Crate,
    Diagnostic,
    Program,
    UnsupportedError,
    attach_new_results,
    collect_roots,
    convert_library_error,
    declare_crate,
    evict_crate,
    format_def_path,
    get_crate,
    get_crate_items,
    get_other_variant,
    has_errors,
    is_main_missing,
    is_test_variant,
    plan_eviction,
    select_architecture,
    summarize_diagnostics,
    switch_stage,
    take_invalidated_results,
)
from rbuild.engine.context import BuildContext
from rbuild.engine.native.api import CompileReport, CompileRequest, CrateDiagnostic, OutputRequest
from rbuild.engine.native.crate_states import CrateStates
from rbuild.engine.native.documentation import write_documentation
from rbuild.engine.native.impure_macros import ImpureMacros
from rbuild.engine.native.macro_processes import register_macro_programs, stop_macro_processes
from rbuild.engine.native.metadata import SnapshotLoader, update_crate_metadata
from rbuild.engine.native.outputs import OutputBuilder
from rbuild.engine.native.pack_files import PackFiles
from rbuild.engine.native.units import BuildStats, UnitScheduler
from rbuild.engine.scheduler.task import Task
from rbuild.errors import CODE_HAS_ERRORS
from rbuild.errors import UNSUPPORTED as UNSUPPORTED_EXIT
from rbuild.link.tools import ToolError, ToolNotFoundError
from rbuild.store.local import Store

_MAX_CAUSES = 200


class NativeSession:
    def __init__(self) -> None:
        self.pack_files = PackFiles()
        self.loaded_crates: set[Crate] = set()  # whose stored results were loaded
        self.macro_run_crates: set[Crate] = set()  # whose saved macro runs were looked up
        self.crate_states = CrateStates()
        self.checked: dict[Crate, CheckedCrate] = {}
        self.outputs: dict[tuple[str, str, str], OutputBuilder] = {}
        self.invalidation_causes: dict[str, str] = {}  # by item path, until the item is analyzed again

    def build(self, request: CompileRequest, context: BuildContext) -> CompileReport:
        switch_stage(STORE)
        self._flush_deferred()
        switch_stage(RESOLVE)
        select_architecture(request.architecture)
        context.defer_work(lambda: self.pack_files.save_packs(context.store))
        return _NativeBuild(self, request, context).run()

    def _flush_deferred(self) -> None:
        """Finish the work that the last build deferred, while the compiler still has that build's sources."""
        attach_new_results()
        for output in self.outputs.values():
            output.record_positions()

    def prepare_next_build(self) -> None:
        self._flush_deferred()
        for output in self.outputs.values():
            output.prepare_patcher()

    def evict_crates(self, crates: list[Crate], store: Store) -> list[str]:
        """Release all state of `crates` and their dependents, and return their identities. No build may be running.

        Their results are saved in `store` first, so a later build loads them and analyzes nothing again.
        """
        eviction = plan_eviction(crates)
        self._flush_deferred()
        self.pack_files.save_packs(store)
        self.pack_files.unload_packs(eviction.identities)
        stop_macro_processes(eviction.identities)
        self.loaded_crates = {other for other in self.loaded_crates if not eviction.includes(other)}
        self.macro_run_crates = {other for other in self.macro_run_crates if not eviction.includes(other)}
        self.crate_states.remove_states(eviction.identities)
        eviction.remove_entries(self.checked)
        self.outputs = {key: output for key, output in self.outputs.items() if key[0] not in eviction.identities}
        evict_crate(eviction)
        self.remove_invalidated()
        eviction.remove_entries(self.invalidation_causes)
        return eviction.identities

    def get_output(self, output_request: OutputRequest) -> OutputBuilder:
        key = (output_request.crate, output_request.kind, output_request.output)
        if key not in self.outputs:
            self.outputs[key] = OutputBuilder(output_request)
        self.outputs[key].request = output_request
        return self.outputs[key]

    def remove_invalidated(self) -> None:
        for result, cause in take_invalidated_results():
            if isinstance(result, AnalysisResult):
                self.invalidation_causes[result.key] = cause
            elif isinstance(result, CheckResult):
                for checked in self.checked.values():
                    checked.remove_result(result)
            elif isinstance(result, CodegenResult):
                for output in self.outputs.values():
                    if output.program is not None:
                        output.program.remove_result(result)


class _NativeBuild:
    def __init__(self, session: NativeSession, request: CompileRequest, context: BuildContext) -> None:
        self._session = session
        self._request = request
        self._context = context
        self._crates = [declare_crate(spec) for spec in request.crates]
        self._updated_crates: set[Crate] = set()
        self._report = CompileReport()
        self._diagnostics: list[tuple[Crate, Diagnostic]] = []
        self._stats: list[BuildStats] = []
        self._impure_macros = ImpureMacros(request, context.file_cache, session.macro_run_crates)

    def run(self) -> CompileReport:
        try:
            self._context.run_tasks([Task("metadata", self._update_metadata)])
            if not self._has_errors():
                self._compile_outputs()
        except UnsupportedError as unsupported:
            self._diagnostics.append(
                (self._crates[-1], Diagnostic(UNSUPPORTED, "", unsupported.feature, unsupported.span))
            )
        except ToolNotFoundError as missing:
            self._report.status, self._report.failure = UNSUPPORTED_EXIT, str(missing)
            self._report.is_tool_missing = True
        except ToolError as failure:
            self._diagnostics.append((self._crates[-1], Diagnostic(ERROR, "", str(failure), NO_SPAN)))
        self._finish_report()
        self._impure_macros.save_runs(self._crates, self._report)
        return self._report

    def _has_errors(self) -> bool:
        return has_errors([diagnostic for _, diagnostic in self._diagnostics])

    def _update_metadata(self) -> None:
        request, files, states = self._request, self._context.file_cache, self._session.crate_states
        states.remove_states(register_macro_programs(request.macro_programs, request.working_directories, files))
        states.start_build(request.architecture)
        snapshots = SnapshotLoader(self._context, self._crates)
        for crate in snapshots.list_pending():
            self._impure_macros.load_transcript(crate)
        failed_crates = 0
        for crate in self._crates:
            if crate.visible_crates & failed_crates:
                continue
            diagnostics = states.find_current_diagnostics(crate, files)
            if diagnostics is None:
                snapshots.prepare_crate(crate, failed_crates)
                diagnostics = self._update_crate(crate)
            if not diagnostics:
                continue
            if crate.origin == WORKSPACE:
                self._diagnostics += [(crate, diagnostic) for diagnostic in diagnostics]
            else:
                self._diagnostics += [(crate, convert_library_error(d)) for d in diagnostics if d.level != WARNING]
            if has_errors(diagnostics):
                failed_crates |= crate.bit
        self._report.lines += snapshots.line_count
        switch_stage(VALIDATE)
        self._session.remove_invalidated()

    def _update_crate(self, crate: Crate) -> list[Diagnostic]:
        session = self._session
        self._context.report_progress(f"metadata {crate.name}")
        self._updated_crates.add(crate)
        session.crate_states.remove_states([crate.identity])
        self._impure_macros.load_transcript(crate)
        update = update_crate_metadata(crate, self._context.store, self._context.file_cache)
        session.crate_states.record_update(crate, update.diagnostics, self._context.file_cache)
        self._report.lines += update.line_count
        for output in session.outputs.values():
            output.moved_files.update(update.changed_files)
        if crate.origin == WORKSPACE and (crate not in session.checked or update.items_changed):
            session.checked.setdefault(crate, CheckedCrate(crate)).set_items(get_crate_items(crate))
        return update.diagnostics

    def _compile_outputs(self) -> None:
        if self._request.outputs[0].kind == "documentation":  # always the only output, and no body is checked for it
            self._diagnostics += write_documentation(self._request.outputs[0])
            return
        session = self._session
        # In a cross build, a procedural macro and its dependencies were checked when it was built for the host.
        crates = [crate for crate in self._crates if crate.spec.architecture == self._request.architecture]
        checked = [session.checked[crate] for crate in crates if crate.origin == WORKSPACE]
        outputs = [
            session.get_output(output_request)
            for output_request in self._request.outputs
            if output_request.kind != "check"
        ]
        # An edit seldom needs what other projects have stored about a dependency since the last build.
        is_edit = all(output.program is not None for output in outputs)
        crates_to_load = [
            crate
            for crate in crates
            if not is_edit
            or crate not in session.loaded_crates
            or (crate.origin == WORKSPACE and crate in self._updated_crates)
        ]
        session.loaded_crates.update(crates_to_load)
        switch_stage(LOAD)
        for owner_crate in (SYSROOT_OWNER, *[crate.identity for crate in crates_to_load]):
            session.pack_files.load_packs(self._context.store, owner_crate)
        switch_stage(VALIDATE)
        entry_errors = [diagnostic for output in outputs for diagnostic in self._set_roots(output)]
        programs = [] if entry_errors else [output.program for output in outputs if output.program]
        self._share_variant_results(checked, [] if entry_errors else outputs)
        self._run_units(checked, programs)
        switch_stage(REPORT)
        for checked_crate in checked:
            self._diagnostics += [
                (checked_crate.crate, diagnostic) for diagnostic in checked_crate.collect_diagnostics()
            ]
            if checked_crate.crate.spec.crate_type == "bin" and is_main_missing(checked_crate.crate):
                message = f"`main` function not found in crate `{checked_crate.crate.name}`"
                self._diagnostics.append((checked_crate.crate, Diagnostic(ERROR, "E0601", message, NO_SPAN)))
        if not self._has_errors():
            self._diagnostics += entry_errors
        if not self._has_errors():
            self._diagnostics += [
                (checked_crate.crate, diagnostic)
                for checked_crate in checked
                for diagnostic in checked_crate.run_crate_lints()
            ]
        for output in outputs:
            if not self._has_errors():
                self._produce_output(output)

    def _share_variant_results(self, checked: list[CheckedCrate], outputs: list[OutputBuilder]) -> None:
        """Load the results of each crate's other variant. If both lack results, compile the default one first."""
        for checked_crate in checked:
            self._load_variant_results(checked_crate)
        pack_files = self._session.pack_files
        uncompiled = {other.crate.identity: other for other in checked if other.missing}
        deferred = {
            identity: other
            for identity, other in uncompiled.items()
            if is_test_variant(identity) and get_other_variant(identity) in uncompiled
            if other.has_many_missing() or pack_files.has_variant_packs(identity)
        }
        if deferred:
            self._run_units(
                [other for other in checked if other.crate.identity not in deferred],
                [output.program for output in outputs if output.program and output.request.crate not in deferred],
            )
            switch_stage(VALIDATE)
            for checked_crate in deferred.values():
                self._load_variant_results(checked_crate)

    def _load_variant_results(self, checked: CheckedCrate) -> None:
        pack_files, identity = self._session.pack_files, checked.crate.identity
        if not checked.missing or not get_other_variant(identity):
            return
        checked.load_cached_results()
        # Reading all pack files of the other variant costs more than analyzing a few items.
        if checked.has_many_missing() or (checked.missing and pack_files.has_variant_packs(identity)):
            if pack_files.load_variant_packs(self._context.store, identity):
                checked.load_cached_results()

    def _set_roots(self, output: OutputBuilder) -> list[tuple[Crate, Diagnostic]]:
        crate = get_crate(output.request.crate)
        is_program = crate.spec.crate_type in ("bin", "proc-macro") or crate.spec.test
        roots = collect_roots(crate, is_program, output.request.kind == "c")
        if output.program is None or not output.program.roots.is_same_as(roots):
            output.reset_program(Program(roots))
        return [(crate, diagnostic) for diagnostic in roots.diagnostics]

    def _run_units(self, checked: list[CheckedCrate], programs: list[Program]) -> None:
        units = UnitScheduler(self._context, self._session.pack_files, checked, programs)
        self._stats.append(units.stats)
        units.run()

    def _produce_output(self, output: OutputBuilder) -> None:
        program = output.program
        assert program is not None
        switch_stage(LINK)
        if not program.failed and output.try_patch(self._context):
            self._report.patched.add(output.request.output)
            self._report.link_inputs[output.request.output] = output.link_inputs
        else:
            cause = "it contained code with errors" if program.failed else output.full_link_cause
            if not program.is_garbage_free:
                # Code that is no longer reachable must not be linked or reported.
                program = Program(program.roots)
                output.reset_program(program)
                self._run_units([], [program])
                switch_stage(LINK)
            crate = get_crate(output.request.crate)
            self._diagnostics += [
                (crate, diagnostic)
                for key in sorted(program.failed)
                for diagnostic in program.failed[key].decode_diagnostics()
            ]
            if program.failed:
                return
            if output.request.kind == "bin":
                self._report.causes.append((f"`{os.path.basename(output.request.output)}` was linked in full", cause))
            try:
                output.write_output(self._context, self._request.may_patch)
            finally:
                self._report.link_inputs[output.request.output] = output.link_inputs
        self._report.units_total += output.unit_count
        self._report.native_libraries = output.native_libraries

    def _finish_report(self) -> None:
        switch_stage(REPORT)
        report = self._report
        for crate in self._crates:
            inputs = self._session.crate_states.get_inputs(crate, self._context.file_cache)
            report.files[crate.identity], report.variables[crate.identity] = inputs.files.digests, inputs.names
            report.pinned_files |= inputs.pinned_paths
        if self._context.file_cache.has_torn_read:
            self._session.crate_states.remove_states([crate.identity for crate in self._crates])
        report.crates_updated = len(self._updated_crates)
        causes = self._session.invalidation_causes
        for stats in self._stats:
            report.functions_analyzed += len(stats.analyzed)
            report.units_compiled += len(stats.units)
            for key in sorted(stats.analyzed):
                cause = causes.pop(key, "no cached result matches the current source")
                if len(report.causes) < _MAX_CAUSES:
                    report.causes.append((f"`{format_def_path(key)}` was analyzed", cause))
        self._report_diagnostics()

    def _report_diagnostics(self) -> None:
        report = self._report
        summary = summarize_diagnostics(self._diagnostics)
        report.messages = [CrateDiagnostic(crate.identity, message) for crate, message in summary.messages]
        if summary.unsupported:
            report.status, report.failure = UNSUPPORTED_EXIT, summary.unsupported
        elif summary.has_error:
            report.status, report.exact_error_paths = CODE_HAS_ERRORS, summary.exact_error_paths

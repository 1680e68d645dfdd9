"""Builds whole targets with the native back end, unless they are in the action cache."""

from __future__ import annotations

import functools
import importlib
import os
import traceback
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import ModuleType

from rbuild.compiler.light_api import lookup_env_var, stages
from rbuild.engine.cache.actions import MACRO_RUN_VARIABLE, Action, ActionResult, PathPrefixMap
from rbuild.engine.cache.latest_results import LatestResult
from rbuild.engine.cache.macro_runs import MacroRuns
from rbuild.engine.compilation import Compilation
from rbuild.engine.context import Priority
from rbuild.engine.job import BuildJob
from rbuild.engine.native.api import CompileReport, CompileRequest, OutputRequest
from rbuild.engine.native.crate_specs import get_crate_specs
from rbuild.engine.observer import Diagnostic
from rbuild.engine.scheduler.task import TaskCrashedError
from rbuild.errors import CODE_HAS_ERRORS, INTERNAL_ERROR, UNSUPPORTED, Failure
from rbuild.link.settings import LINKER_VARIABLES
from rbuild.link.tools import ToolNotFoundError
from rbuild.store.digest import compute_key
from rbuild.store.local import Store
from rbuild.store.version import get_toolchain_version

_MAX_BACKTRACE_FRAMES = 30
_MAX_EDITED_FILES = 16  # up to this, a compiler that has the target loaded is faster than a search of the store


@dataclass(eq=False)
class Artifact:
    crate: Compilation
    kind: str  # as in `OutputRequest`
    output: str = ""
    # Filled in by `build_artifacts`:
    is_fresh: bool = False
    result: ActionResult = field(default_factory=lambda: ActionResult({}, []))
    editable_paths: Collection[str] = ()  # includes the inputs of `result` that are not downloaded


class NativeFailure(Failure):
    """Raised when the native back end fails. With `has_inputs`, the job's summary lists all that caused the failure."""

    def __init__(
        self, message: str, status: int, has_inputs: bool = False, exact_error_paths: Iterable[str] = ()
    ) -> None:
        super().__init__(message, status)
        self.has_inputs = has_inputs
        self.exact_error_paths = set(exact_error_paths)


class NativeCompiler:
    """The back end of this process. It is loaded only when something must be compiled."""

    def __init__(self) -> None:
        self.load_error = ""  # why it cannot be used
        self.keys_built: set[str] = set()
        self._backend: ModuleType | None = None
        self._has_deferred_work = False

    @property
    def is_loaded(self) -> bool:
        return self._backend is not None or bool(self.load_error)

    def preload(self, store: Store) -> None:
        if not self.is_loaded:
            try:
                backend = importlib.import_module("rbuild.engine.native.backend")
                backend.preload_sysroot(store)
                self._backend = backend
            except Exception as error:
                self.load_error = f"the standard library could not be loaded: {_format_internal_error(error)}"

    def load_new_results(self, store: Store) -> bool:
        """Load the library code that other processes have compiled, and return whether there was any."""
        previous_count = store.members_read
        if self._backend is not None:
            try:
                self._backend.preload_sysroot(store)
            except Exception as error:
                self.load_error = _format_internal_error(error)
        return store.members_read > previous_count

    def build(self, request: CompileRequest, job: BuildJob) -> CompileReport:
        job.cancellation.raise_if_requested()
        job.cancellation.is_in_compiler = True
        try:
            stages.switch_stage(stages.LOAD)
            self.preload(job.context.store)
            if self._backend is None or self.load_error:
                return CompileReport(INTERNAL_ERROR, self.load_error)
            self._has_deferred_work = True
            report: CompileReport = self._backend.compile_request(request, job.context)
            return report
        except ToolNotFoundError as missing:
            return CompileReport(UNSUPPORTED, str(missing))
        except (Failure, OSError):
            raise
        except Exception as error:
            return CompileReport(INTERNAL_ERROR, _format_internal_error(error))
        finally:
            job.cancellation.is_in_compiler = False
            stages.switch_stage(stages.REPORT)

    def prepare_next_build(self) -> None:
        if self._has_deferred_work and self._backend is not None:
            self._has_deferred_work = False
            self._backend.prepare_next_build()


NATIVE_COMPILER = NativeCompiler()


def build_artifacts(
    job: BuildJob,
    artifacts: Sequence[Artifact],
    state_directory: str,
    macros: Mapping[str, str],
    is_check: bool = False,
) -> None:
    """Build or restore `artifacts`, or raise NativeFailure. `macros` maps each procedural macro crate to its
    executable.

    `is_check` is set for the `check` command, for which cargo compiles crates, and so runs their macros, separately.
    """
    stages.switch_stage(stages.FRESHNESS)
    runs = MacroRuns(job, macros, is_check)
    cache_misses = {}
    for artifact in artifacts:
        action = _create_action(job, artifact, runs)
        # A restored executable would not extend the one that is running.
        if artifact.output not in job.hot_logs and _reuse_result(job, artifact, action):
            artifact.is_fresh, cached = True, artifact.result
            job.context.record_cache_hit(artifact.crate.label)
            job.summary.inputs |= cached.files
            job.summary.units_total += cached.details["units"]
            _report_messages(job, artifact.crate.dependency_closure, cached.details["messages"])
        else:
            cache_misses[artifact] = action
            job.report_rebuild(artifact.crate.label, action.miss_cause)
    for architecture in () if job.dry_run else dict.fromkeys(miss.crate.flags.architecture for miss in cache_misses):
        batch = {miss: action for miss, action in cache_misses.items() if miss.crate.flags.architecture == architecture}
        _compile_artifacts(job, batch, state_directory, runs)


def _reuse_result(job: BuildJob, artifact: Artifact, action: Action) -> bool:
    """Set the result of `artifact` and restore its output, or return False if it must be compiled."""
    if latest := job.context.latest_results.get((artifact.crate.identity, artifact.kind, artifact.output)):
        changes = latest.inputs.find_changes(job.context.file_cache) if latest.key == action.key else None
        if changes == [] and latest.is_current(action, artifact.output):
            artifact.result, artifact.editable_paths = latest.result, latest.inputs.editable
            job.cache.variables_read.update(latest.result.variables)
            return True
        if changes and len(changes) <= _MAX_EDITED_FILES and not action.is_shared:
            action.miss_cause = latest.describe_change(changes[0], action, job.cache.path_prefixes)
            return False
    cached = job.cache.find_result(action)
    if not cached or (
        artifact.output and not job.cache.restore_output(cached, "main", artifact.output, _is_executable(artifact))
    ):
        return False
    artifact.result = cached
    _remember_result(job, artifact, action)
    return True


def _remember_result(job: BuildJob, artifact: Artifact, action: Action) -> None:
    latest = LatestResult(action, artifact.result, artifact.output, job.context.file_cache)
    job.context.latest_results[artifact.crate.identity, artifact.kind, artifact.output] = latest
    artifact.editable_paths = latest.inputs.editable


def _create_action(job: BuildJob, artifact: Artifact, runs: MacroRuns) -> Action:
    crate = artifact.crate
    by_identity = _index_by_identity(crate)

    def get_variable(name: str) -> str | None:
        identity, _, name = name.partition(" ")
        if identity not in by_identity:
            return None
        owner = by_identity[identity]
        if name == MACRO_RUN_VARIABLE:
            return runs.get_current_token(owner, get_variable)
        if name.startswith("="):
            return lookup_env_var(owner.base_directory, owner.get_environment(job.env), name)
        return owner.variables.get(name, job.env.get(name))

    linker_variables = tuple(job.env.get(name, "") for name in LINKER_VARIABLES) if artifact.output else None
    key = _compute_action_key(crate, artifact.kind, linker_variables, job.cache.path_prefixes)
    # Once this process has compiled a target, recompiling it is faster than a remote cache lookup.
    is_shared = key not in NATIVE_COMPILER.keys_built or bool(job.cache.remote and job.cache.remote.writable)
    return Action(key, job.context.file_cache.get_input_digest, get_variable, is_shared)


@functools.lru_cache(maxsize=1024)
def _compute_action_key(
    crate: Compilation, kind: str, linker_variables: tuple[str, ...] | None, path_prefixes: PathPrefixMap
) -> str:
    """`linker_variables` has the values of `LINKER_VARIABLES`, or is None if nothing is linked."""
    link_key = "" if linker_variables is None else crate.get_link_key(dict(zip(LINKER_VARIABLES, linker_variables)))
    link_args = path_prefixes.remap_prefixes(link_key)
    return compute_key(
        "native", get_toolchain_version(), crate.configuration_key, kind, link_args, compute_macro_settings_key(crate)
    )


def _bind_to_macro_runs(action: Action, tokens: Mapping[str, str]) -> Action:
    """Return `action` as it is saved: private, and with the `tokens` of this build even if others follow first."""
    return replace(action, get_variable=lambda name: tokens.get(name) or action.get_variable(name), is_shared=False)


@functools.lru_cache(maxsize=256)
def _index_by_identity(crate: Compilation) -> dict[str, Compilation]:
    return {other.identity: other for other in crate.dependency_closure}


@functools.lru_cache(maxsize=1024)
def compute_macro_settings_key(crate: Compilation) -> str:
    """Return a key for the package variables of the editable crates that use procedural macros, which can read them
    unobserved.
    """
    users = (user for user in crate.dependency_closure if not user.is_immutable)
    return compute_key(
        [user.variables for user in users if any(other.flags.is_proc_macro for other in user.dependency_closure[:-1])]
    )


def _compile_artifacts(
    job: BuildJob, cache_misses: dict[Artifact, Action], state_directory: str, runs: MacroRuns
) -> None:
    crates = list(
        {crate.identity: crate for artifact in cache_misses for crate in artifact.crate.dependency_closure}.values()
    )
    for artifact in cache_misses:
        unit = artifact.crate.unit
        if unit and job.mark_announced(unit.package):
            job.observer.report_status("Checking" if artifact.kind == "check" else "Compiling", str(unit.package))
        if artifact.output:
            os.makedirs(os.path.dirname(artifact.output), exist_ok=True)
    file_cache, summary = job.context.file_cache, job.summary
    output_requests = tuple(
        OutputRequest(
            p.crate.identity, p.kind, p.output, p.crate.get_link_settings(job.env), job.hot_logs.get(p.output)
        )
        for p in cache_misses
    )

    def locate_macro_run(identity: str) -> tuple[str, str]:
        return runs.locate_run(next(crate for crate in crates if crate.identity == identity))

    specs = get_crate_specs(crates, job.env)
    directories = {c.identity: c.working_directory for c in crates if c.working_directory != c.base_directory}
    report = NATIVE_COMPILER.build(
        CompileRequest(
            specs, output_requests, bool(state_directory), dict(runs.programs), locate_macro_run, directories
        ),
        job,
    )
    summary.units_compiled += report.units_compiled
    summary.functions_analyzed += report.functions_analyzed
    summary.crates_updated += report.crates_updated
    summary.lines += report.lines
    summary.causes += report.causes
    for digests in (*report.files.values(), *report.link_inputs.values()):
        summary.inputs |= digests
    messages = [(message.crate, message.json) for message in report.messages]
    if report.status in (0, CODE_HAS_ERRORS):
        _report_messages(job, crates, messages)
    if report.status:
        summary.variables.update(*report.variables.values())
        raise _create_failure(report)
    summary.units_total += report.units_total
    for artifact, action in cache_misses.items():
        NATIVE_COMPILER.keys_built.add(action.key)
        identities = _index_by_identity(artifact.crate)
        link_inputs = report.link_inputs.get(artifact.output, {})
        files = dict(link_inputs)
        for identity in identities:
            files |= report.files.get(identity, {})
        variables = [f"{identity} {name}" for identity in identities for name in report.variables.get(identity, ())]
        run_tokens = {
            f"{identity} {MACRO_RUN_VARIABLE}": token
            for identity, token in report.macro_runs.items()
            if identity in identities
        }
        if run_tokens:
            action = _bind_to_macro_runs(action, run_tokens)
            variables += run_tokens
        details = {
            "messages": [message for message in messages if message[0] in identities],
            "units": report.units_total // len(cache_misses),
            "libraries": report.native_libraries,
        }
        artifact.result = ActionResult(
            files, variables, details=details, is_short_lived=artifact.output in report.patched
        )
        artifact.editable_paths = files
        artifact.result.link_inputs = frozenset(link_inputs)
        artifact.result.pinned_files = frozenset(path for path in report.pinned_files if path in files)
        if not file_cache.has_torn_read:
            _remember_result(job, artifact, action)
            # The next edit replaces a patched executable, often before copying it to the store has been of use.
            priority = Priority.IDLE if artifact.result.is_short_lived else Priority.NORMAL
            job.cache_result(action, artifact.result, {"main": artifact.output} if artifact.output else {}, priority)


def _is_executable(artifact: Artifact) -> bool:
    return artifact.kind in ("bin", "cdylib")


def _report_messages(job: BuildJob, crates: Sequence[Compilation], messages: Sequence[tuple[str, Diagnostic]]) -> None:
    """Report `messages` by crate. A message that names none of `crates`, such as the linker's, is attributed to the
    last.
    """
    by_crate: dict[str, list[Diagnostic]] = {}
    crates_by_identity = {crate.identity: crate for crate in crates} if messages else {}
    for identity, diagnostic in messages:
        by_crate.setdefault(identity if identity in crates_by_identity else crates[-1].identity, []).append(diagnostic)
    for identity, crate in crates_by_identity.items():
        if identity in by_crate:
            job.observer.report_diagnostics(crate, by_crate[identity])


def _create_failure(report: CompileReport) -> NativeFailure:
    message = report.failure
    if report.status != CODE_HAS_ERRORS:
        kind = "unsupported" if report.status == UNSUPPORTED else "internal error"
        message = f"{kind}: {message.removeprefix(f'{kind}: ')}"
    has_inputs = bool(report.files) and not report.is_tool_missing
    return NativeFailure(message, report.status, has_inputs, report.exact_error_paths)


def _format_internal_error(error: Exception) -> str:
    if os.environ.get("RBUILD_BACKTRACE"):
        return (
            f"{error}\n{error.traceback}"
            if isinstance(error, TaskCrashedError)
            else traceback.format_exc(-_MAX_BACKTRACE_FRAMES)
        )
    return str(error) if isinstance(error, TaskCrashedError) else f"{type(error).__name__}: {error}"

"""Fills a package's OUT_DIR: runs its rules, then its build script.

A script may probe the machine or write anywhere, so its result is not shared through the store. It is recorded
beside OUT_DIR, and is reused only where cargo would not rerun the script.
"""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable
from dataclasses import dataclass

from rbuild.engine.cache.files import Stamp, read_stamp
from rbuild.engine.cache.generations import create_token
from rbuild.engine.cache.state_files import read_state_file, write_state_file
from rbuild.engine.compilation import Compilation, Externs
from rbuild.engine.job import BuildJob, describe_exit
from rbuild.engine.planner import CompilationPlanner
from rbuild.engine.scripts.directives import Directives, check_directives, parse_directives
from rbuild.engine.scripts.environment import create_script_environment, get_script_variables
from rbuild.engine.scripts.inputs import ScriptInputs, ScriptRecord
from rbuild.engine.scripts.rules import run_rule
from rbuild.errors import Failure
from rbuild.project.manifest import to_variable_name
from rbuild.project.units import BuildScriptStep, Unit
from rbuild.store.atomic import update_log
from rbuild.store.digest import compute_key

_CURRENT_RECORDS: dict[str, tuple[Stamp, ScriptRecord]] = {}  # by path, with the stamp of the file


class BuildScriptError(Failure):
    pass


@dataclass(frozen=True)
class CompilerInfo:
    """The compiler in use, as a build script sees it."""

    backend: str
    version: str
    variables: dict[str, str]  # RUSTC, RUSTDOC and the wrappers
    find_library_directories: Callable[[], list[str]] = list  # of the shared standard library


@dataclass(frozen=True)
class CompiledScript:
    """A compiled build script."""

    path: str
    crate: Compilation
    version: str  # changes whenever cargo would recompile the script


class BuildScriptRunner:
    def __init__(self, job: BuildJob, planner: CompilationPlanner, compiler: CompilerInfo) -> None:
        self.results: dict[BuildScriptStep, Directives] = {}
        self._tokens: dict[BuildScriptStep, str] = {}
        self._job = job
        self._planner = planner
        self._compiler = compiler

    def create_compilation(self, unit: Unit, externs: Externs) -> Compilation:
        """Return the compilation of `unit`, whose build script step must have run."""
        crate = self._planner.get_compilation(
            unit, externs, self.results[unit.build_script] if unit.build_script else None
        )
        crate.output_directory = self._planner.get_output_directory(unit)
        crate.script_token = self._tokens.get(unit.build_script, "") if unit.build_script else ""
        return crate

    def run_step(self, step: BuildScriptStep, script: CompiledScript | None) -> None:
        job, package = self._job, step.package
        output_directory = self._planner.get_output_directory(step)
        name = f"{package.name}-{self._compiler.backend}-{self._planner.get_node_key(step)}"
        directory = f"{self._planner.get_build_directory(step)}/build/{name}"
        out_dir = f"{directory}/out"
        for rule in package.rules:
            generation = job.generations.get_token(output_directory, [package.name], not job.dry_run)
            run_rule(job, package, rule, out_dir, get_script_variables(step), generation)
        rule_outputs = [f"{out_dir}/{output}" for rule in package.rules for output in rule.outputs]
        if script:
            record = self._update_record(step, script, directory, rule_outputs)
            text, self._tokens[step] = record.stdout, record.token
        else:
            text = dict(step.platform.script_overrides).get(package.links, "")
            self._tokens[step] = text and compute_key(text)
        directives = parse_directives(
            out_dir, text, tuple(path for path in rule_outputs if path.endswith((".o", ".a")))
        )
        if script and job.mark_announced((package, text)):
            for warning in () if package.source else directives.get_values("warning"):
                job.observer.report_message("warning", f"{package.name}@{package.version}: {warning}")
            job.observer.report_script_output(package, directives)
        self.results[step] = directives

    def _update_record(
        self, step: BuildScriptStep, script: CompiledScript, directory: str, rule_outputs: list[str]
    ) -> ScriptRecord:
        """Return the record of the script's last run, after running it if cargo would."""
        job, package, record_path = self._job, step.package, f"{directory}/record"
        variables = get_script_variables(step) | self._compiler.variables | {"OUT_DIR": f"{directory}/out"}
        if not package.is_member:
            variables.pop("RUSTC_WORKSPACE_WRAPPER", None)
        for dependency in step.links_dependencies:
            for key, value in self.results[dependency].metadata.items():
                variables[to_variable_name(f"DEP_{dependency.package.links}_{key}")] = value
        digests = [job.context.file_cache.get_artifact_digest(path) for path in (script.path, *rule_outputs)]
        settings = compute_key(variables, self._compiler.version, digests, package.include, package.exclude)
        record = ScriptRecord(
            "", "", settings, script.version, [self._tokens[dependency] for dependency in step.links_dependencies]
        )
        inputs = ScriptInputs(job, self._planner.project, package)
        previous = _take_record(record_path)
        cause = (
            _compare_records(previous, record) or inputs.find_change(previous)
            if previous
            else "it has not run in this target directory"
        )
        if previous and not cause:
            inputs.report_inputs(previous, is_current=True)
            if inputs.has_new_stamps and not job.dry_run:
                write_state_file(record_path, previous)
            _CURRENT_RECORDS[record_path] = (read_stamp(record_path), previous)
            job.context.record_cache_hit(step.label)
            return previous
        job.report_rebuild(step.label, cause)
        record.token = create_token()
        if job.dry_run:
            record.stdout = previous.stdout if previous else ""
            return record
        os.makedirs(f"{directory}/out", exist_ok=True)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(record_path)
        start_time = time.time_ns()
        try:
            record.stdout = self._run_script(step, script, directory, variables)
        except Failure:
            if previous:
                inputs.report_inputs(previous, is_current=False)
            raise
        inputs.record_run(record, previous, parse_directives(f"{directory}/out", record.stdout), start_time)
        inputs.report_inputs(record, is_current=True)
        write_state_file(record_path, record)
        _CURRENT_RECORDS[record_path] = (read_stamp(record_path), record)
        return record

    def _run_script(
        self, step: BuildScriptStep, script: CompiledScript, directory: str, variables: dict[str, str]
    ) -> str:
        job, package, host_directory = self._job, step.package, script.crate.output_directory
        project = self._planner.project
        library_directories = [
            *(path for path in script.crate.library_directories if path.startswith(project.output_prefixes)),
            f"{project.get_build_directory(host_directory)}/deps",
            host_directory,
            *self._compiler.find_library_directories(),
        ]
        env = create_script_environment(
            job.env, variables | {"NUM_JOBS": str(job.context.job_count)}, library_directories
        )
        process = job.run_program([script.path], package.directory, env, with_jobserver=True)
        job.observer.forward_script_output(package, process.stdout + process.stderr)
        update_log(f"{directory}/output", process.stdout.encode())
        update_log(f"{directory}/stderr", process.stderr.encode())
        if process.returncode:
            problem = describe_exit(process.returncode)
        else:
            problem = "; ".join(check_directives(f"{directory}/out", process.stdout, package, job.env))
        if problem:
            streams = (("stdout", process.stdout), ("stderr", process.stderr))
            printed = "".join(f"\n--- {name}\n{text.rstrip()}" for name, text in streams if text)
            raise BuildScriptError(f"the build script of {package} failed: {problem}{printed}")
        return process.stdout


def _take_record(path: str) -> ScriptRecord | None:
    """Return the record in `path`. Checking a record modifies it, so it is removed from `_CURRENT_RECORDS`."""
    stamp, record = _CURRENT_RECORDS.pop(path, (None, None))
    return record if stamp == read_stamp(path) else read_state_file(path, ScriptRecord)


def _compare_records(previous: ScriptRecord, current: ScriptRecord) -> str:
    if previous.settings != current.settings:
        return "the script or its settings changed"
    if previous.program_version != current.program_version:
        return "a source or a dependency of the script was modified"
    return "" if previous.linked_tokens == current.linked_tokens else "the script of a `links` dependency ran"

"""The commands that operate on a project."""

from __future__ import annotations

import contextlib
import json
import os
import time
from dataclasses import replace
from typing import Any

from rbuild.cli.application import Invocation
from rbuild.cli.build_options import create_selection, find_cargo_only_option
from rbuild.cli.configuration import read_job_setting, read_terminal_settings
from rbuild.cli.delegation import delegate_to_cargo, find_cargo
from rbuild.cli.jobs import choose_backend, open_job, refresh_session
from rbuild.cli.programs import describe_doctest_programs, describe_run_program, describe_test_programs
from rbuild.cli.reporter import Reporter
from rbuild.compiler.light_api import stages
from rbuild.engine.backends import BackendDispatcher
from rbuild.engine.c_output import translate_targets
from rbuild.engine.cache.actions import MACRO_RUN_VARIABLE
from rbuild.engine.cache.files import PACKAGE_BOUNDARIES, list_paths_recursively
from rbuild.engine.dependency_artifacts import list_dependency_artifacts
from rbuild.engine.depfile import FORMAT_VARIABLE, ObservedInputs
from rbuild.engine.hot_log import get_hot_log
from rbuild.engine.job import BuildJob, BuildSummary
from rbuild.engine.observer import BuiltTarget
from rbuild.engine.session import LoadedProject
from rbuild.engine.target_directory import lock_directory
from rbuild.errors import CODE_HAS_ERRORS, UNSUPPORTED, Failure, UsageError
from rbuild.project.model import BIN, EXAMPLE
from rbuild.project.plan import BuildPlan, Project, normalize_triples
from rbuild.project.reader import read_file
from rbuild.project.selection import Selection
from rbuild.project.settings import NATIVE
from rbuild.project.units import Unit
from rbuild.store.atomic import update_log, write_atomically

_LAST_BUILD_FILE = "last-build.json"


def run_build(invocation: Invocation) -> None:
    """Handle the commands `build`, `check`, `run`, `test` and `rustc`."""
    start_time, options, summary = time.perf_counter(), invocation.options, BuildSummary()
    stages.take_stage_durations()
    stages.switch_stage(stages.PLAN)
    reporter = Reporter(invocation.terminal, ",".join(options.message_format) or "human")
    selection, session = create_selection(invocation), refresh_session(invocation)
    if (option := find_cargo_only_option(options)) and _should_delegate(invocation, selection, option):
        delegate_to_cargo(invocation)
        return
    loaded, success = None, False
    try:
        loaded = session.load_plan(selection, invocation.request.env, reporter)
        project = loaded.planner.project
        invocation.terminal.apply_settings(read_terminal_settings(project.config), options)
        triples = normalize_triples(options.target) or project.triples
        if len(triples) > 1 and (options.command == "run" or options.artifact or options.dep_info):
            raise UsageError(f"only one `--target` is supported here, not {', '.join(triples)}")
        other_platforms = [
            session.load_plan(replace(selection, triple=t), invocation.request.env, reporter) for t in triples[1:]
        ]
        env, job_setting = loaded.get_environment(invocation.request.env), read_job_setting(project.config)
        for current in (loaded, *other_platforms):
            with open_job(
                invocation, reporter, current.path_prefixes, env, project.settings, summary, job_setting
            ) as job:
                job.dry_run, job.context.collects_timings = options.dry_run, options.timings
                with lock_directory(project.output_root, reporter):
                    _build_for_platform(invocation, current, job, reporter)
        _report_success(invocation, project, job, start_time)
        success = True
    finally:
        reporter.report_finished(success, summary)
        if loaded and not options.dry_run:
            build_log = {"command": options.command, "success": success, "causes": summary.causes}
            _save_build_log(f"{loaded.planner.project.output_root}/{_LAST_BUILD_FILE}", json.dumps(build_log).encode())
        if invocation.request.is_watching:
            invocation.reply["watched"] = _collect_watch_state(invocation, loaded, summary, success)


def _should_delegate(invocation: Invocation, selection: Selection, option: str) -> bool:
    """Return whether cargo is to run the command, which has the cargo-only `option`."""
    project = invocation.application.session.load_project(selection, invocation.request.env)
    is_native = choose_backend(invocation, invocation.options.backend, project.settings) == NATIVE
    if not is_native and find_cargo(invocation):
        invocation.terminal.print_message("note", f"`{option}` needs cargo; building with cargo")
        return True
    reason = "`--backend native` was chosen" if is_native else "it is not installed"
    raise Failure(f"unsupported: `{option}` needs cargo, but {reason}", UNSUPPORTED)


def _build_for_platform(invocation: Invocation, loaded: LoadedProject, job: BuildJob, reporter: Reporter) -> None:
    """Build for one platform, and add the programs to run to the reply."""
    options, plan, reply = invocation.options, loaded.planner.plan, invocation.reply
    if options.command == "run":
        _check_single_executable(plan)
        if options.hot and not invocation.request.is_watching:
            raise UsageError("`--hot` needs a running program to patch: use `rbuild watch run --hot`")
        if options.hot:
            executable = loaded.planner.get_artifact_path(plan.roots[0], "bin")
            job.hot_logs[executable] = get_hot_log(executable)
    backend_choice = choose_backend(invocation, options.backend, plan.project.settings)
    if options.emit:
        translated = translate_targets(job, loaded.planner, backend_choice)
        if not options.dry_run:
            for entry in translated:
                reporter.report_artifact(entry)
            _export_artifact(invocation, loaded, job, [entry.files[0] for entry in translated])
        return
    backends = BackendDispatcher(job, loaded.planner, backend_choice)
    built = _build_roots(backends, plan.roots, plan.project.selection.command == "check", options.keep_going)
    if options.dry_run:
        return
    if reporter.is_json:
        for entry in (*list_dependency_artifacts(backends, loaded.planner, built, job.summary), *built.values()):
            reporter.report_artifact(entry)
    if options.command == "test":
        tests = reply.setdefault("tests", [])
        tests += describe_test_programs(invocation, loaded, job, backends, built)
        if not options.no_run:
            tests += describe_doctest_programs(invocation, loaded, job, backends)
        reply["fail_fast"] = not options.no_fail_fast
    elif options.command == "run":
        reply["program"] = describe_run_program(invocation, loaded, job, backends, built[plan.roots[0]])
    elif options.artifact or options.dep_info:
        _export_artifact(invocation, loaded, job, [path for entry in built.values() for path in entry.files])


def _report_success(invocation: Invocation, project: Project, job: BuildJob, start_time: float) -> None:
    options, terminal, seconds = invocation.options, invocation.terminal, time.perf_counter() - start_time
    if options.dry_run:
        terminal.print_status("Finished", f"a dry run: {len(job.summary.causes) or 'no'} steps would be rebuilt")
        return
    if options.timings:
        from rbuild.cli.timings import report_timings

        report_timings(terminal, job, start_time, f"{project.output_root}/timings.html")
    if not invocation.request.is_watching:
        terminal.print_status("Finished", f"`{project.profile_name}` profile [{job.summary.backend}] in {seconds:.2f}s")
    if options.no_run:
        tests = invocation.reply.pop("tests")
        terminal.write_stderr("".join(test["banner"].replace("   Running", "Executable", 1) for test in tests))


def _save_build_log(path: str, build_log: bytes) -> None:
    with contextlib.suppress(OSError):  # only `rbuild explain` reads it
        update_log(path, build_log)


def _build_roots(
    backends: BackendDispatcher, roots: list[Unit], check: bool, keep_going: bool
) -> dict[Unit, BuiltTarget]:
    try:
        return backends.build(roots, check)
    except Failure as failure:
        for root in roots if keep_going and len(roots) > 1 and failure.status == CODE_HAS_ERRORS else ():
            try:
                backends.build([root], check)
            except Failure as root_failure:
                if root_failure.status != CODE_HAS_ERRORS:
                    raise
        raise


def _check_single_executable(plan: BuildPlan) -> None:
    if any(unit.test for unit in plan.roots):
        raise UsageError("`rbuild run` cannot run tests or benchmarks: use `rbuild test`")
    names = [unit.target.name for unit in plan.roots]
    if len(names) > 1:
        raise UsageError(f"choose a program with `--bin NAME`, or set `default-run`: there are {', '.join(names)}")
    if not names or plan.roots[0].target.kind not in (BIN, EXAMPLE) or plan.roots[0].target.crate_types != ("bin",):
        raise UsageError("there is no program to run")


def _export_artifact(invocation: Invocation, loaded: LoadedProject, job: BuildJob, files: list[str]) -> None:
    """Write the `--artifact` and `--dep-info` files for another build tool. Paths are relative to the client's working
    directory.
    """
    artifact, dep_info, directory = invocation.options.artifact, invocation.options.dep_info, invocation.request.cwd
    if artifact:
        candidates = (
            files if len(files) == 1 else [p for p in files if os.path.splitext(p)[1] == os.path.splitext(artifact)[1]]
        )
        if len(candidates) != 1:
            raise UsageError(
                "`--artifact` takes one file: choose a program with `--bin NAME`, or a C library with `--lib`"
            )
        _write_output(
            os.path.join(directory, artifact),
            read_file(candidates[0]) or b"",
            0o777 if os.access(candidates[0], os.X_OK) else 0o666,
        )
    if dep_info:
        summary, env = job.summary, invocation.request.env
        variables = summary.variables | job.cache.variables_read
        inputs = _collect_editable_inputs(invocation, loaded, summary)
        if any(name.endswith(MACRO_RUN_VARIABLE) for name in variables):  # a touch reruns an impure macro
            job.read_modification_times(path for path in inputs if path.endswith(".rs"))
        dependencies = ObservedInputs(inputs, variables, summary.modification_times, summary.is_always_dirty)
        # The Make and doit rules need paths that are relative to their own directory.
        configured_base = loaded.planner.project.config.get_path("build", "dep-info-basedir")
        base_directory = configured_base if configured_base and FORMAT_VARIABLE not in env else directory
        text = dependencies.format_file(dep_info, [artifact] if artifact else files, base_directory, env)
        _write_output(os.path.join(directory, dep_info), text, 0o666)
    if artifact:
        os.utime(os.path.join(directory, artifact))  # its directory, which the writes above modified, may be an input


def _write_output(path: str, data: bytes, mode: int) -> None:
    if os.path.exists(path) and not os.path.isfile(path):
        raise UsageError(f"{path} is not a regular file")
    os.makedirs(os.path.dirname(path), exist_ok=True)
    write_atomically(path, data, mode)


def _collect_watch_state(
    invocation: Invocation, loaded: LoadedProject | None, summary: BuildSummary, success: bool
) -> dict[str, Any]:
    counts = {"functions": summary.functions_analyzed, "units": summary.units_compiled}
    inputs = _collect_editable_inputs(invocation, loaded, summary)
    if loaded and not success:
        # After a failure, the compiler may not report the files that it read or failed to find.
        units = (node for node in loaded.planner.plan.nodes if isinstance(node, Unit) and not node.package.source)
        directories = {os.path.dirname(unit.target.path) for unit in units}
        sibling_paths = (
            path for directory in directories for path in list_paths_recursively(directory, PACKAGE_BOUNDARIES)
        )
        file_digest = invocation.application.session.files.get_source_digest
        inputs = {path: file_digest(path) for path in sibling_paths if path.endswith((".rs", "/"))} | inputs
    return {"inputs": inputs, "backend": summary.backend, "quiet": invocation.terminal.quiet, **counts}


def _collect_editable_inputs(
    invocation: Invocation, loaded: LoadedProject | None, summary: BuildSummary
) -> dict[str, str]:
    """Return the digest of each input that a user may edit, by path."""
    session = invocation.application.session
    inputs = {
        path: session.files.get_source_digest(path) for path in session.reader.list_accessed_paths()
    } | summary.inputs
    if loaded:
        plan = loaded.planner.plan
        inputs |= {
            path: session.files.get_source_digest(path)
            for unit in plan.roots
            if (path := unit.target.path) not in inputs
        }
        immutable_prefixes = loaded.path_prefixes.immutable_prefixes
        inputs = {
            path: content_digest for path, content_digest in inputs.items() if not path.startswith(immutable_prefixes)
        }
    return inputs


def run_explain(invocation: Invocation) -> None:
    options = invocation.options
    selection = Selection(
        invocation.cwd, "build", options.manifest_path, options.target_dir, config=tuple(options.config)
    )
    project = refresh_session(invocation).load_project(selection, invocation.request.env)
    try:
        with open(f"{project.output_root}/{_LAST_BUILD_FILE}", "rb") as file:
            build_log = json.load(file)
        lines = [f"  {step}: {cause}\n" for step, cause in build_log["causes"]]
        outcome = f"The last `rbuild {build_log['command']}` {'succeeded' if build_log['success'] else 'failed'}"
    except (FileNotFoundError, KeyError, TypeError, ValueError):
        raise UsageError("there is no record of a build here yet") from None
    invocation.terminal.write_stdout(f"{outcome}, and rebuilt{':' if lines else ' nothing.'}\n{''.join(lines)}")


def run_graph(invocation: Invocation) -> None:
    from rbuild.cli.graph import format_graph

    reporter = Reporter(invocation.terminal, "human")
    loaded = refresh_session(invocation).load_plan(create_selection(invocation), invocation.request.env, reporter)
    invocation.terminal.write_stdout(format_graph(loaded.planner.plan, invocation.options.format))

"""Describes the programs to run after a build. The client runs them, so that they inherit its terminal and signals."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from typing import Any

from rbuild.cli.application import Invocation
from rbuild.engine.affected.paths import get_records_path
from rbuild.engine.backends import BackendDispatcher
from rbuild.engine.compilation import Compilation
from rbuild.engine.job import BuildJob
from rbuild.engine.observer import BuiltTarget
from rbuild.engine.rustc.queries import find_library_directory
from rbuild.engine.session import LoadedProject
from rbuild.project.model import LIB
from rbuild.project.platform import HOST_TRIPLE
from rbuild.project.settings import NATIVE, RUSTC
from rbuild.project.units import Unit

Program = dict[str, Any]  # argv, cwd, env and banner; for tests also `failure`
_COMPILE_TIME_VARIABLES = ("CARGO_CRATE_NAME", "CARGO_BIN_NAME", "CARGO_PRIMARY_PACKAGE", "CARGO_TARGET_TMPDIR")


def describe_run_program(
    invocation: Invocation, loaded: LoadedProject, job: BuildJob, backends: BackendDispatcher, built: BuiltTarget
) -> Program:
    unit = built.compilation.unit
    assert unit
    command_line = shlex.join(
        [_format_relative_path(invocation, built.executable), *invocation.options.trailing_arguments]
    )
    program: Program = {
        "argv": [*unit.platform.runner, built.executable, *invocation.options.trailing_arguments],
        "cwd": invocation.cwd,
        "env": _create_runtime_environment(loaded, job, backends, built),
        "banner": invocation.terminal.format_status("Running", f"`{command_line}`"),
    }
    if invocation.options.hot:
        program["hot"] = _describe_hot_state(job, backends, built, unit)
    return program


def _describe_hot_state(job: BuildJob, backends: BackendDispatcher, built: BuiltTarget, unit: Unit) -> dict[str, Any]:
    """Return the fields of the executable's `HotLog`, and the path of the library that applies patches."""
    from rbuild.engine.preload import build_preload_library

    if built.backend != NATIVE:
        return {"link_token": "", "link_cause": "rustc built it"}
    if not _is_run_directly(unit):
        return {"link_token": "", "link_cause": "it has a runner or another target"}
    library = build_preload_library(job, backends.native.state_directory, "hot_reload")
    return vars(job.hot_logs[built.executable]) | {"library": library}


def _is_run_directly(unit: Unit) -> bool:
    return unit.platform.triple == HOST_TRIPLE and not unit.platform.runner


def _should_observe_tests(invocation: Invocation, unit: Unit) -> bool:
    options = invocation.options
    return (options.affected or invocation.request.is_watching) and not options.no_run and _is_run_directly(unit)


def describe_test_programs(
    invocation: Invocation,
    loaded: LoadedProject,
    job: BuildJob,
    backends: BackendDispatcher,
    built: dict[Unit, BuiltTarget],
) -> list[Program]:
    terminal, programs = invocation.terminal, []
    observed = [
        entry
        for unit, entry in built.items()
        if unit.test and unit.target.harness and entry.backend == NATIVE and _should_observe_tests(invocation, unit)
    ]
    plans = {}
    if observed:
        from rbuild.engine.affected.planning import plan_test_executables

        plans = plan_test_executables(job, backends.native, observed)
    for unit, entry in built.items():
        if unit.test:
            target = unit.target
            source = os.path.relpath(target.path, unit.package.directory)
            title = f"{'unittests ' * (target.kind not in ('test', 'bench'))}{source} ({_format_relative_path(invocation, entry.executable)})"
            quiet = ["--quiet"] * (terminal.quiet and target.harness)
            program: Program = {
                "argv": [*unit.platform.runner, entry.executable, *invocation.options.trailing_arguments, *quiet],
                "cwd": unit.package.directory,
                "env": _create_runtime_environment(loaded, job, backends, entry),
                "banner": terminal.format_status("Running", title),
                "failure": _format_test_failure(
                    invocation, loaded, unit, "--lib" if target.kind == LIB else f"--{target.kind} {target.name}"
                ),
                "records": get_records_path(backends.native.state_directory, os.path.basename(entry.executable)),
            }
            if entry.executable in plans:
                program |= {"plan": plans[entry.executable], "runs_unaffected": not invocation.options.affected}
            programs.append(program)
    return programs


def describe_doctest_programs(
    invocation: Invocation, loaded: LoadedProject, job: BuildJob, backends: BackendDispatcher
) -> list[Program]:
    from rbuild.cli.doctest_runner import DoctestFilter
    from rbuild.engine.doctests.prepare import prepare_doctests
    from rbuild.engine.doctests.rustdoc_flags import load_rustdoc_flags

    options, programs = invocation.options, []
    args = [*options.trailing_arguments, *["--quiet"] * invocation.terminal.quiet]
    # As in cargo, a filter before `--` names no doc test unless `--doc` is given.
    for documented in loaded.planner.plan.doctest_targets if options.doc or not options.words else ():
        unit = documented.library
        flags = load_rustdoc_flags(loaded.planner.project.config, unit.platform.triple)
        test_args = [*" ".join(args).split(), *flags.test_args]  # rustdoc splits them at white space
        records = get_records_path(backends.native.state_directory, f"doctests-{unit.target.crate_name}")
        planner = None
        if _should_observe_tests(invocation, unit):
            from rbuild.engine.affected.planning import DoctestPlanner

            planner = DoctestPlanner(job, backends.native, records, links_unaffected=not options.affected)
        doctests = prepare_doctests(job, backends, documented, flags, DoctestFilter(test_args).will_run, planner)
        program: Program = {
            "argv": doctests.rustdoc + [f"--test-args={arg}" for arg in args] if doctests.rustdoc else test_args,
            "runner": unit.platform.runner,
            "cwd": doctests.library.base_directory if doctests.rustdoc else unit.package.directory,
            "env": _create_base_environment(loaded, job, doctests.library),
            "banner": invocation.terminal.format_status("Doc-tests", unit.target.crate_name),
            "failure": _format_test_failure(invocation, loaded, unit, "--doc"),
            "records": records,
        }
        if planner and not doctests.rustdoc:
            program["runs_unaffected"] = not options.affected
        programs.append(
            program if doctests.rustdoc else program | {"doctests": [vars(test) for test in doctests.tests]}
        )
    return programs


def _format_test_failure(invocation: Invocation, loaded: LoadedProject, unit: Unit, flag: str) -> str:
    package = f"-p {unit.package.name} " if len(loaded.planner.project.workspace.members) > 1 else ""
    return invocation.terminal.format_message("error", f"test failed, to rerun pass `{package}{flag}`")


def _create_runtime_environment(
    loaded: LoadedProject, job: BuildJob, backends: BackendDispatcher, built: BuiltTarget
) -> dict[str, str]:
    crate, sysroot_directories = built.compilation, []
    if built.backend == RUSTC and crate.unit:
        sysroot_directories.append(find_library_directory(job, backends.rustc.toolchain, crate.unit.platform.triple))
    env = _create_base_environment(loaded, job, crate, sysroot_directories)
    return {name: value for name, value in env.items() if name not in _COMPILE_TIME_VARIABLES or name in job.env}


def _create_base_environment(
    loaded: LoadedProject, job: BuildJob, crate: Compilation, sysroot_directories: Sequence[str] = ()
) -> dict[str, str]:
    env = crate.get_environment(job.env)
    output_prefixes = loaded.planner.project.output_prefixes
    directories = [directory for directory in crate.library_directories if directory.startswith(output_prefixes)]
    if crate.unit:
        planner = loaded.planner
        directories += [planner.get_output_directory(crate.unit), f"{planner.get_build_directory(crate.unit)}/deps"]
    env["LD_LIBRARY_PATH"] = ":".join(filter(None, [*directories, *sysroot_directories, env.get("LD_LIBRARY_PATH")]))
    return env


def _format_relative_path(invocation: Invocation, path: str) -> str:
    return path.removeprefix(f"{invocation.cwd}/")

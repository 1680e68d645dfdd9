"""Prepares a library's doc tests to run, either as native executables or as a rustdoc command."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rbuild.engine.backends import BackendDispatcher, announce_fallback
from rbuild.engine.compilation import Compilation
from rbuild.engine.doctests.native import Doctest, NativeDoctests, TestFilter
from rbuild.engine.doctests.rustdoc_flags import RustdocFlags
from rbuild.engine.flags import parse_flags
from rbuild.engine.job import BuildJob
from rbuild.engine.native.artifacts import NativeFailure
from rbuild.engine.rustc.invoke import filter_crate_args, get_dependency_args
from rbuild.errors import UNSUPPORTED
from rbuild.project.plan import DoctestTarget
from rbuild.project.settings import NATIVE, RUSTC

if TYPE_CHECKING:
    from rbuild.engine.affected.planning import DoctestPlanner

_SHARED_OPTIONS = ("--crate-name", "--crate-type", "--edition", "--cfg", "--check-cfg", "--target", "--codegen=linker")


@dataclass
class Doctests:
    library: Compilation
    tests: list[Doctest]
    rustdoc: list[str]  # the command, if rustdoc is to find and run them


def prepare_doctests(
    job: BuildJob,
    backends: BackendDispatcher,
    doctest_target: DoctestTarget,
    flags: RustdocFlags,
    will_run: TestFilter,
    planner: DoctestPlanner | None,
) -> Doctests:
    units = [unit for _, unit in doctest_target.externs]
    platform = doctest_target.library.platform
    built = backends.build(units, check=False, install=False)
    if all(entry.backend == NATIVE for entry in built.values()):
        library = backends.native.compilations[doctest_target.library]
        try:
            if flags.unsupported:
                raise NativeFailure(f"unsupported: {flags.unsupported[0]} in rustdocflags needs rustdoc", UNSUPPORTED)
            args = [*_select_shared_args(library, platform.rustflags), *flags.compiler_args]
            return Doctests(
                library, NativeDoctests(job, backends, doctest_target, args, planner).build_tests(will_run), []
            )
        except NativeFailure as failure:
            if not backends.can_fall_back:
                raise
            announce_fallback(job, failure.message)
    job.summary.backends.add(RUSTC)
    rustc = backends.rustc
    rustc.build(units, check=False, install=False)
    library = rustc.compilations[doctest_target.library]
    argv = [rustc.toolchain.rustdoc, "--test", library.flags.inputs[0]]
    argv += filter_crate_args(rustc.toolchain, _select_shared_args(library, platform.rustflags))
    argv += get_dependency_args(library, {name: rustc.artifacts[unit, False] for name, unit in doctest_target.externs})
    argv += ["--extern=proc_macro"] * library.flags.is_proc_macro + flags.args
    argv += [f"--test-runtool{'-arg' * bool(index)}={word}" for index, word in enumerate(platform.runner)]
    argv += ["--test-run-directory", doctest_target.library.package.directory]
    return Doctests(library, [], argv)


def _select_shared_args(library: Compilation, rustflags: Sequence[str]) -> list[str]:
    """Return the arguments of `library` that cargo also gives rustdoc: not the profile's, and not `rustflags`."""
    args = [arg for arg in library.flags.crate_args if arg.startswith(_SHARED_OPTIONS)]
    link_args = list(library.flags.linker_args)
    excluded = parse_flags(tuple(rustflags))
    for values, removed_values in ((args, excluded.crate_args), (link_args, excluded.linker_args)):
        for value in removed_values:
            if value in values:
                values.remove(value)
    return args + [f"--codegen=link-arg={arg}" for arg in link_args]

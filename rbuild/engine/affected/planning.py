"""Turns the code that each test reaches into a *plan*, from which the client decides whether the test runs.

A plan has the path of the observer `library`, the `imports` that it must redirect, and the `tests` by name. Each has
a `fingerprint`, the mutable `statics` and the `inputs` that its code reaches, and whether it `always_runs`.
"""

from __future__ import annotations

import marshal
import os
import re
from collections.abc import Sequence
from typing import Any

from rbuild.compiler.light_api import code_effects
from rbuild.engine.affected.observation import RAISE_FUNCTION
from rbuild.engine.affected.records import ARGUMENTS_INPUT, ENVIRONMENT_INPUT, PassRecords
from rbuild.engine.compilation import Compilation
from rbuild.engine.job import BuildJob
from rbuild.engine.native.artifacts import Artifact, build_artifacts
from rbuild.engine.native.pipeline import NativePipeline
from rbuild.engine.observer import BuiltTarget
from rbuild.engine.preload import build_preload_library, create_silent_job
from rbuild.link.elf import ElfFile
from rbuild.link.import_slots import PURE_IMPORT, list_function_imports
from rbuild.store.digest import compute_key
from rbuild.store.version import get_toolchain_version

Plan = dict[str, Any]

# Inlining copies calls of the allocator from the sysroot into any crate.
_ALLOCATOR_FUNCTION = re.compile(r"malloc|calloc|realloc|memalign|free")
# What the sysroot does to threads, memory, open descriptors and the process itself. Hash seeds and the process ID vary
# between any two runs, like the schedule of threads.
_UNOBSERVED_IMPORT = re.compile(
    r"pthread_(?!create)\w+|sched_yield|nanosleep|mmap|getauxval|dlsym|getentropy|getpid|pause|_?exit"
    r"|signal|sigaction|sigaltstack|fcntl|close|pread|writev?|lseek|getdents64"
)
_INPUTS_BY_EFFECT = {code_effects.READS_ARGUMENTS: ARGUMENTS_INPUT, code_effects.READS_ENVIRONMENT: ENVIRONMENT_INPUT}


def plan_test_executables(job: BuildJob, native: NativePipeline, built: Sequence[BuiltTarget]) -> dict[str, Plan]:
    """Return the plan of each test executable of `built`, by path."""
    directory = f"{native.state_directory}/affected"
    artifacts = [
        Artifact(entry.compilation, "reachability", f"{directory}/{os.path.basename(entry.executable)}.reachability")
        for entry in built
    ]
    build_artifacts(create_silent_job(job), artifacts, native.state_directory, native.macros)
    library = build_preload_library(job, native.state_directory, "test_observer")
    return {
        entry.executable: _add_imports(_read_plan(job, artifact.crate, artifact.output), entry.executable, library)
        for entry, artifact in zip(built, artifacts)
    }


class DoctestPlanner:
    """Plans doc tests, each of which is a whole program. Unless `links_unaffected` is set, it also avoids linking."""

    def __init__(self, job: BuildJob, native: NativePipeline, records_path: str, links_unaffected: bool) -> None:
        self._job = job
        self._native = native
        self._records = None if links_unaffected else PassRecords(records_path, "", {}, [])
        self._library = build_preload_library(job, native.state_directory, "test_observer")

    def analyze_doctest(self, job: BuildJob, executable: Artifact, mode: str) -> bool:
        """Summarize the code of the doc test `executable`, and return whether it must be linked."""
        summary = Artifact(executable.crate, "reachability", f"{executable.output}.reachability")
        build_artifacts(job, [summary], "", self._native.macros)
        return not self._read_doctest_plan(executable, mode)["is_unaffected"]

    def plan_doctest(self, executable: Artifact, mode: str) -> Plan:
        plan = self._read_doctest_plan(executable, mode)
        return plan if plan["is_unaffected"] else _add_imports(plan, executable.output, self._library)

    def _read_doctest_plan(self, executable: Artifact, mode: str) -> Plan:
        plan = _read_plan(self._job, executable.crate, f"{executable.output}.reachability")
        test = plan["tests"][code_effects.WHOLE_PROGRAM]
        test["fingerprint"] += mode
        # The inputs of a test are compared only when it is about to run, since an earlier test may write them.
        plan["is_unaffected"] = self._records is not None and self._records.has_no_inputs([test])
        return plan


def _read_plan(job: BuildJob, crate: Compilation, path: str) -> Plan:
    with open(path, "rb") as file:
        summaries: dict[str, tuple[str, list[str]]] = marshal.loads(file.read())
    settings = compute_key(get_toolchain_version(), crate.configuration_key, crate.get_link_key(job.env))
    effects = set().union(*(effects for _, effects in summaries.values()))
    foreign = {effect for effect in effects if effect.startswith(code_effects.FOREIGN_PREFIX)}
    unobservable = {effect for effect in foreign if not _is_pure(effect.removeprefix(code_effects.FOREIGN_PREFIX))}
    unobservable.add(code_effects.USES_SYSTEM_INSTRUCTION)
    statics = {effect for effect in effects if effect.startswith(code_effects.STATIC_PREFIX)}
    tests = {
        name: {
            "fingerprint": compute_key(settings, name, fingerprint),
            "statics": list(statics.intersection(reached)),
            "inputs": [input_name for effect, input_name in _INPUTS_BY_EFFECT.items() if effect in reached],
            # Other tests call the hook that this one leaves behind.
            "always_runs": not unobservable.isdisjoint(reached)
            or bool(name and code_effects.SETS_PANIC_HOOK in reached),
        }
        for name, (fingerprint, reached) in summaries.items()
    }
    prefix = code_effects.IMPORT_PREFIX
    return {
        "tests": tests,
        "imports": [effect.removeprefix(prefix) for effect in effects if effect.startswith(prefix)],
        "has_panic_hook": code_effects.SETS_PANIC_HOOK in effects,
    }


def _add_imports(plan: Plan, executable: str, library: str) -> Plan:
    """Return `plan` with the slots of the imports to redirect: all that the sysroot calls, but for harmless ones."""
    observed = {name for name in plan["imports"] if not _is_pure(name) and not _UNOBSERVED_IMPORT.fullmatch(name)}
    observed |= {RAISE_FUNCTION, "_Unwind_Backtrace"}  # a backtrace depends on all code and its positions
    with open(executable, "rb") as file:
        imports = list_function_imports(ElfFile(file.read()))
    return plan | {"library": library, "imports": [(name, slot) for name, slot in imports if name in observed]}


def _is_pure(symbol: str) -> bool:
    return bool(PURE_IMPORT.fullmatch(symbol) or _ALLOCATOR_FUNCTION.fullmatch(symbol))

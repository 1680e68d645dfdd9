"""Builds a plan's targets with the native back end.

The back end compiles a whole crate graph at once. Only build scripts and procedural macros must be built first, so the
graph is built in rounds: each compiles the programs whose inputs are ready, then runs the build scripts among them.
"""

from __future__ import annotations

import functools
import time
from typing import NamedTuple

from rbuild.compiler.light_api import stages
from rbuild.engine.cache.files import is_link_input
from rbuild.engine.compilation import Compilation
from rbuild.engine.job import BuildJob
from rbuild.engine.native.artifacts import Artifact, build_artifacts
from rbuild.engine.observer import BuiltTarget
from rbuild.engine.planner import CompilationPlanner
from rbuild.engine.scheduler.task import Executor, Task
from rbuild.engine.scripts.launcher import install_launcher
from rbuild.engine.scripts.runner import BuildScriptRunner, CompiledScript, CompilerInfo
from rbuild.project.model import BUILD_SCRIPT
from rbuild.project.settings import NATIVE
from rbuild.project.units import BuildScriptStep, Unit
from rbuild.store.digest import compute_key
from rbuild.store.version import get_toolchain_version

_SCRIPTS_SEEN: set[str] = set()


def _choose_executor(step: BuildScriptStep, script: CompiledScript | None) -> Executor:
    """Return the executor for `step`. A script that this process has seen is nearly always up to date, so its check
    runs inline.
    """
    program = script.path if script else ""
    is_new = program not in _SCRIPTS_SEEN
    _SCRIPTS_SEEN.add(program)
    return Executor.THREAD if is_new or step.package.rules else Executor.INLINE


class _Round(NamedTuple):
    units: list[Unit]  # whose compilations can be created, dependencies first
    programs: list[Unit]  # the build scripts and procedural macros among `units`
    steps: list[BuildScriptStep]


@functools.lru_cache(maxsize=8)
def _split_into_rounds(planner: CompilationPlanner, roots: tuple[Unit, ...]) -> list[_Round]:
    rounds: list[_Round] = []
    ready_indices: dict[Unit | BuildScriptStep, int] = {}  # the first round in which a node's dependents can start
    for node in planner.get_build_order(roots):
        index = max((ready_indices[dependency] for dependency in node.dependencies), default=0)
        if index == len(rounds):
            rounds.append(_Round([], [], []))
        ready_indices[node] = index + 1
        if isinstance(node, BuildScriptStep):
            rounds[index].steps.append(node)
            continue
        rounds[index].units.append(node)
        if node.target.kind == BUILD_SCRIPT or (node.target.is_proc_macro and not node.test):
            rounds[index].programs.append(node)
        else:
            ready_indices[node] = index
    return rounds


class NativePipeline:
    def __init__(self, job: BuildJob, planner: CompilationPlanner) -> None:
        self.compilations: dict[Unit, Compilation] = {}
        self.macros: dict[str, str] = {}
        self.state_directory = f"{planner.project.output_root}/.state"
        self._job = job
        self._planner = planner
        self._compiler = CompilerInfo(NATIVE, get_toolchain_version(), {})
        self._script_runner = BuildScriptRunner(job, planner, self._compiler)
        self._scripts: dict[Unit, CompiledScript] = {}
        self._ready: set[Unit | BuildScriptStep] = set()

    def build(self, roots: list[Unit], check: bool) -> dict[Unit, BuiltTarget]:
        self.prepare_compilations(roots)
        artifacts = {root: self._list_artifacts(root, check) for root in roots}
        requested = [artifact for root_artifacts in artifacts.values() for artifact in root_artifacts]
        # Every crate of the workspace that a target depends on is checked with it.
        covered = {crate for artifact in requested for crate in artifact.crate.dependency_closure[:-1]}
        requested = [artifact for artifact in requested if artifact.kind != "check" or artifact.crate not in covered]
        build_artifacts(self._job, requested, self.state_directory, self.macros, is_check=check)
        fresh = all(artifact.is_fresh for artifact in requested)
        built = {}
        for root, root_artifacts in artifacts.items():
            files = [artifact.output for artifact in root_artifacts if artifact.output]
            executable = next((artifact.output for artifact in root_artifacts if artifact.kind == "bin"), "")
            is_fresh = all(artifact.is_fresh if artifact in requested else fresh for artifact in root_artifacts)
            built[root] = BuiltTarget(self.compilations[root], NATIVE, is_fresh, files, executable)
        return built

    def prepare_compilations(self, roots: list[Unit]) -> None:
        """Create the compilations of `roots`, which requires running the build scripts of all their dependencies."""
        job, planner = self._job, self._planner
        if roots:
            directory, names = planner.get_output_directory(roots[0]), (n.package.name for n in planner.plan.nodes)
            job.context.file_cache.set_generation(
                directory, job.generations.get_token(directory, names, not job.dry_run)
            )
        for units, programs, steps in _split_into_rounds(planner, tuple(roots)):
            stages.switch_stage(stages.PLAN)
            for unit in units:
                if unit not in self.compilations:
                    externs = tuple([(name, self.compilations[other]) for name, other in unit.externs])
                    self.compilations[unit] = self._script_runner.create_compilation(unit, externs)
            self._build_host_programs([unit for unit in programs if unit not in self._ready])
            self._run_script_steps([step for step in steps if step not in self._ready])

    def _build_host_programs(self, units: list[Unit]) -> None:
        artifacts = [Artifact(self.compilations[unit], "bin", self._planner.get_artifact_path(unit)) for unit in units]
        build_artifacts(self._job, artifacts, self.state_directory, self.macros)
        self.macros |= {p.crate.identity: p.output for p in artifacts if p.crate.flags.is_proc_macro}
        for unit, artifact in zip(units, artifacts):
            if unit.target.kind == BUILD_SCRIPT:
                self._scripts[unit] = CompiledScript(artifact.output, artifact.crate, self._get_version(artifact))
        self._ready.update(units)

    def _get_version(self, artifact: Artifact) -> str:
        """Return a key that changes whenever cargo would recompile `artifact`."""
        files = artifact.result.files
        paths = (path for path in artifact.editable_paths if not is_link_input(path))
        sources = (path for path in paths if files[path] and not path.endswith(("/", "/.")))
        tokens = [crate.script_token for crate in artifact.crate.dependency_closure]
        return compute_key(self._job.read_modification_times(sources), tokens, self._job.get_generation(artifact.crate))

    def _run_script_steps(self, steps: list[BuildScriptStep]) -> None:
        if not steps:
            return
        stages.switch_stage(stages.BUILD_SCRIPTS)
        context, summary = self._job.context, self._job.summary
        if "RUSTC" not in self._compiler.variables:
            self._compiler.variables["RUSTC"] = install_launcher(self.state_directory, context.file_cache)
            self._compiler.variables["RUSTDOC"] = self._job.env.get("RUSTDOC", "rustdoc")
        rebuild_count = len(summary.causes)
        scripts = [self._scripts[node.script] if node.script else None for node in steps]
        tasks = [
            Task(
                f"{node.label} #{index}",
                self._script_runner.run_step,
                (node, script),
                executor=_choose_executor(node, script),
            )
            for index, (node, script) in enumerate(zip(steps, scripts))
        ]
        if all(task.executor is Executor.INLINE for task in tasks):  # scheduling would cost more than the checks
            for task in tasks:
                start = time.perf_counter()
                context.report_progress(task.name)
                task.action(*task.args)
                context.record_task_interval(task.name, 0, start)
        else:
            context.run_tasks(tasks)
        rerun_labels = {label for label, _ in summary.causes[rebuild_count:]}
        if rerun_labels or any(node.package.rules for node in steps):
            context.file_cache.refresh()
            if any(node.package.source and node.label in rerun_labels for node in steps):
                context.file_cache.recheck_downloads()  # a script may write to its package's directory
        self._ready.update(steps)

    def _list_artifacts(self, unit: Unit, check: bool) -> list[Artifact]:
        crate = self.compilations[unit]
        kinds = [kind for kind in crate.flags.crate_types if kind in ("bin", "staticlib", "cdylib") and not check]
        return [Artifact(crate, kind, self._planner.get_artifact_path(unit, kind)) for kind in kinds] or [
            Artifact(crate, "check")
        ]

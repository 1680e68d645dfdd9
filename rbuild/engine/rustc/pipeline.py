"""Builds a plan's targets with rustc: one task for each crate, and one for each build script.

A library needs only the metadata of its dependencies, so it starts while rustc still generates their code.
"""

from __future__ import annotations

import contextlib
import os
import shutil
from dataclasses import dataclass

from rbuild.compiler.light_api import stages
from rbuild.engine.compilation import Compilation
from rbuild.engine.job import BuildJob
from rbuild.engine.observer import BuiltTarget
from rbuild.engine.planner import CompilationPlanner
from rbuild.engine.rustc.artifacts import RustcArtifacts
from rbuild.engine.rustc.invoke import RustcInvocation, compile_crate
from rbuild.engine.rustc.queries import find_library_directory
from rbuild.engine.rustc.toolchain import Toolchain
from rbuild.engine.scheduler.task import Executor, Milestone, Task
from rbuild.engine.scripts.runner import BuildScriptRunner, CompiledScript, CompilerInfo
from rbuild.project.model import BENCH, BUILD_SCRIPT, EXAMPLE, TEST
from rbuild.project.settings import RUSTC
from rbuild.project.units import BuildScriptStep, Unit
from rbuild.store.atomic import make_temporary_path

_Step = tuple[Unit | BuildScriptStep, bool]  # with whether only metadata is needed


@dataclass
class _StepTasks:
    metadata: Task
    compilation: Task
    link_dependencies: set[str]  # the tasks that linking it must wait for


class RustcPipeline:
    def __init__(self, job: BuildJob, planner: CompilationPlanner, toolchain: Toolchain) -> None:
        job.context.file_cache.recheck_downloads()  # rustc reads the files itself
        self.toolchain = toolchain
        self.compilations: dict[Unit, Compilation] = {}
        self.artifacts: dict[_Step, RustcArtifacts] = {}
        self._finished: set[_Step] = set()
        self._job = job
        self._planner = planner
        variables = {"RUSTC": toolchain.rustc, "RUSTDOC": toolchain.rustdoc}
        variables |= {"RUSTC_WRAPPER": toolchain.wrapper[0]} if toolchain.wrapper else {}
        variables |= {"RUSTC_WORKSPACE_WRAPPER": toolchain.workspace_wrapper[0]} if toolchain.workspace_wrapper else {}
        compiler = CompilerInfo(RUSTC, toolchain.version, variables, lambda: [find_library_directory(job, toolchain)])
        self._script_runner = BuildScriptRunner(job, planner, compiler)

    def build(self, roots: list[Unit], check: bool, install: bool = True) -> dict[Unit, BuiltTarget]:
        stages.switch_stage(stages.RUSTC)
        tasks: dict[_Step, _StepTasks] = {}
        steps = [self._make_step(root, check) for root in roots]
        for step in steps:
            self._add_tasks(step, tasks)
        self._job.context.run_tasks(
            task for step_tasks in tasks.values() for task in (step_tasks.metadata, step_tasks.compilation)
        )
        return {
            root: self._install_artifacts(root, step[1] or not install, self.artifacts[step])
            for root, step in zip(roots, steps)
        }

    def _make_step(self, node: Unit | BuildScriptStep, check: bool) -> _Step:
        if isinstance(node, BuildScriptStep):
            return node, False
        return node, check and node.target.kind != BUILD_SCRIPT and (node.test or not node.target.is_proc_macro)

    def _add_tasks(self, step: _Step, tasks: dict[_Step, _StepTasks]) -> None:
        node, check = step
        if step in tasks or step in self._finished:
            return
        steps = [self._make_step(dependency, check) for dependency in node.dependencies]
        for dependency in steps:
            self._add_tasks(dependency, tasks)
        dependency_tasks = [tasks[dependency] for dependency in steps if dependency in tasks]
        link_dependencies = {name for dependency in dependency_tasks for name in dependency.link_dependencies}
        is_library = isinstance(node, Unit) and not node.test and set(node.target.crate_types) <= {"lib", "rlib"}
        prerequisites = (
            [dependency.metadata.name for dependency in dependency_tasks] if is_library else sorted(link_dependencies)
        )
        name = f"{node.label} #{len(tasks)}"
        milestone = Milestone(name)
        compile_task = Task(
            name,
            self._run_step,
            (*step, milestone),
            prerequisites,
            lambda _: self._finish_step(step, milestone),
            Executor.THREAD,
        )
        tasks[step] = _StepTasks(
            Task(f"{name} metadata", milestone), compile_task, {name, *link_dependencies} if is_library else {name}
        )

    def _finish_step(self, step: _Step, metadata: Milestone) -> None:
        self._finished.add(step)
        metadata()

    def _run_step(self, node: Unit | BuildScriptStep, check: bool, metadata: Milestone) -> None:
        if isinstance(node, BuildScriptStep):
            self._script_runner.run_step(node, self._get_script(node.script) if node.script else None)
            return
        externs = tuple((name, self.compilations[unit]) for name, unit in node.externs)
        crate = self.compilations[node] = self._script_runner.create_compilation(node, externs)
        directory = self._planner.get_build_directory(node)
        libraries = {name: self.artifacts[self._make_step(unit, check)] for name, unit in node.externs}
        incremental = f"{directory}/incremental/{'check' if check else 'build'}" if node.profile.incremental else ""

        def on_metadata(artifacts: RustcArtifacts) -> None:
            self.artifacts[node, check] = artifacts
            metadata()

        invocation = RustcInvocation(crate, check, f"{directory}/deps", libraries, incremental, on_metadata=on_metadata)
        invocation.is_dependency = node.package not in self._planner.plan.packages
        self.artifacts[node, check] = compile_crate(self._job, self.toolchain, invocation)

    def _get_script(self, unit: Unit) -> CompiledScript:
        artifacts = self.artifacts[unit, False]
        path = artifacts.files[0] if artifacts.files else ""  # a dry run produces none
        return CompiledScript(path, self.compilations[unit], artifacts.get_version(self._job))

    def _install_artifacts(self, unit: Unit, is_internal: bool, artifacts: RustcArtifacts) -> BuiltTarget:
        """Link the artifacts of `unit` into the profile directory without their hash suffix, unless they are internal."""
        crate, target, files = self.compilations[unit], unit.target, artifacts.files
        if not (is_internal or unit.test or target.kind in (TEST, BENCH)):
            directory = self._planner.get_output_directory(unit) + ("/examples" if target.kind == EXAMPLE else "")
            files = []
            for path in (path for path in artifacts.files if not path.endswith(".rmeta")):
                stem, _, suffix = os.path.basename(path).rpartition("-")
                name = target.name if "bin" in target.crate_types else stem
                files.append(f"{directory}/{name}{''.join(suffix.partition('.')[1:])}")
                _hard_link_or_copy(path, files[-1])
        is_program = not is_internal and "bin" in crate.flags.crate_types and files
        return BuiltTarget(crate, RUSTC, artifacts.is_fresh, files, files[0] if is_program else "")


def _hard_link_or_copy(source: str, destination: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        if os.path.samefile(source, destination):
            return
    os.makedirs(os.path.dirname(destination), exist_ok=True)
    temporary = make_temporary_path(destination)
    try:
        os.link(source, temporary)
    except OSError:
        shutil.copy(source, temporary)
    os.replace(temporary, destination)

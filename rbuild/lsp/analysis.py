"""The analysis process: a fork of a project's process that checks the project with an editor's unsaved buffers.

It inherits all that builds have analyzed, and shares nothing that a build waits for or reads afterwards. It has its own
target directory, and so its own lock, and its store is private from the first unsaved buffer on. Build scripts and
procedural macros are always compiled from saved files.

Each line on its standard input is a JSON object that maps real paths to the texts of buffers. It answers with a line
that holds a `CheckReply`.
"""

from __future__ import annotations

import contextlib
import json
import os
import traceback
from dataclasses import replace

from rbuild.engine.cache.actions import ActionCache
from rbuild.engine.compilation import Compilation
from rbuild.engine.context import BuildContext, Priority
from rbuild.engine.job import BuildJob, BuildSummary
from rbuild.engine.memory import get_memory_budget
from rbuild.engine.native.artifacts import Artifact, build_artifacts
from rbuild.engine.native.pipeline import NativePipeline
from rbuild.engine.native.scratch import open_scratch_file
from rbuild.engine.observer import BuildObserver, Diagnostic
from rbuild.engine.session import LoadedProject, ProjectSession
from rbuild.engine.target_directory import lock_directory
from rbuild.errors import CODE_HAS_ERRORS, Failure
from rbuild.lsp.messages import TARGET_DIRECTORY_NAME, CheckReply
from rbuild.project.reader import read_file
from rbuild.project.selection import Selection
from rbuild.system import read_resident_bytes

_NICE_INCREMENT = 5
_MAX_MEMORY_GROWTH = 1 << 30  # since the first check; the language server then starts a new process


def fork_analysis_process(session: ProjectSession, selection: Selection, env: dict[str, str], job_count: int) -> None:
    """Start an analysis process on this process's standard streams. It exits when its standard input is closed."""
    scratch_descriptor = open_scratch_file(session.store)
    if child_pid := os.fork():
        os.waitpid(child_pid, 0)
        return
    try:
        os.setsid()  # cancelling a build signals the whole process group
        if os.fork() == 0:
            _release_descriptors(scratch_descriptor)
            os.nice(_NICE_INCREMENT)
            _Analyzer(session, selection, env, job_count).serve()
    except BrokenPipeError:
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(0)


def _release_descriptors(kept_descriptor: int) -> None:
    """Replace the inherited descriptors with /dev/null, since the objects that own them may still close them.

    An open copy would keep the project's `as` waiting for input, and would make its next executable busy.
    """
    descriptors = [int(name) for name in os.listdir("/dev/fd")]
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in descriptors:
        if descriptor > 2 and descriptor not in (kept_descriptor, null):
            os.dup2(null, descriptor, inheritable=False)


class _DiagnosticCollector(BuildObserver):
    def __init__(self) -> None:
        self.diagnostics: list[tuple[str, Diagnostic]] = []

    def report_diagnostics(self, crate: Compilation, diagnostics: list[Diagnostic]) -> None:
        self.diagnostics += [(crate.base_directory, diagnostic) for diagnostic in diagnostics]


class _Analyzer:
    def __init__(self, session: ProjectSession, selection: Selection, env: dict[str, str], job_count: int) -> None:
        self._session = session
        self._selection = selection
        self._env = env
        self._context = BuildContext(session.store, session.files, job_count)
        self._context.latest_results = session.latest_results
        self._context.memory_budget = get_memory_budget(env)
        self._output_root = ""  # that of builds
        self._macro_digests: dict[str, str] = {}  # of the executables, by identity

    def serve(self) -> None:
        store, memory_limit = self._session.store, 0
        store.renew_spill_directory()
        with open(os.dup(0), "rb") as requests, open(os.dup(1), "w") as replies, contextlib.closing(store):
            os.dup2(2, 1)
            for line in requests:
                print(json.dumps(vars(self._check_buffers(json.loads(line)))), file=replies, flush=True)
                self._run_deferred_work()
                memory = read_resident_bytes(os.getpid())
                memory_limit = memory_limit or memory + _MAX_MEMORY_GROWTH
                if memory > memory_limit:
                    break

    def _run_deferred_work(self) -> None:
        """Results of unsaved text are not worth storing, so a private store leaves only the workers to reap."""
        for work, priority in self._context.take_deferred_work():
            if priority is Priority.URGENT or not self._session.store.is_private:
                work()
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        self._context.events.clear()
        self._context.worker_seconds.clear()

    def _check_buffers(self, buffers: dict[str, str]) -> CheckReply:
        reply, files = CheckReply(), self._session.files
        contents = {path: text.encode(errors="replace") for path, text in buffers.items()}
        files.set_overlay({})
        files.refresh()
        try:
            loaded = self._load_plan()
            packages = (node.package for node in loaded.planner.plan.nodes)
            reply.package_directories = list({package.directory for package in packages if not package.source})
            with lock_directory(loaded.planner.project.output_root, BuildObserver()):
                self._check_crates(loaded, {p: data for p, data in contents.items() if data != read_file(p)}, reply)
        except Failure as failure:
            reply.failure = (
                reply.failure if failure.status == CODE_HAS_ERRORS and reply.diagnostics else failure.message
            )
        except OSError as error:
            reply.failure = str(error)
        return reply

    def _load_plan(self) -> LoadedProject:
        """Load the plan, with a target directory inside that of builds."""
        if not self._output_root:
            self._output_root = self._session.load_project(self._selection, self._env).output_root
        if not os.path.isdir(self._output_root):
            with lock_directory(self._output_root, BuildObserver()):  # tags it for `rbuild clean`
                pass
        directory = f"{self._output_root}/{TARGET_DIRECTORY_NAME}"
        config = (*self._selection.config, f"build.build-dir={json.dumps(directory, ensure_ascii=False)}")
        selection = replace(self._selection, target_dir=directory, config=config)
        return self._session.load_plan(selection, self._env, BuildObserver())

    def _check_crates(self, loaded: LoadedProject, overlay: dict[str, bytes], reply: CheckReply) -> None:
        session, collector = self._session, _DiagnosticCollector()
        cache = ActionCache(session.store, session.files, loaded.path_prefixes, None)
        env = loaded.get_environment(self._env)
        job = BuildJob(self._context, cache, BuildObserver(), env, session.cancellation, BuildSummary())
        pipeline = NativePipeline(job, loaded.planner)
        try:
            pipeline.prepare_compilations(loaded.planner.plan.roots)
        except Failure as failure:  # the crates that do not need the failed step are still checked
            reply.failure = failure.message or "a saved build script or procedural macro does not compile"
        self._discard_results_of_old_macros(pipeline.macros)
        if overlay and not session.store.is_private:
            self._context.run_deferred_work()
            session.store.is_private = True
        session.files.set_overlay(overlay)
        crates = [crate for unit, crate in pipeline.compilations.items() if not unit.package.source]
        covered = {dependency for crate in crates for dependency in crate.dependency_closure[:-1]}
        artifacts = [Artifact(crate, "check") for crate in crates if crate not in covered]
        job.observer, reply.diagnostics = collector, collector.diagnostics
        try:
            build_artifacts(job, artifacts, pipeline.state_directory, pipeline.macros, is_check=True)
        finally:
            reply.functions_analyzed = job.summary.functions_analyzed

    def _discard_results_of_old_macros(self, programs: dict[str, str]) -> None:
        """A result is keyed by the sources of its macros. Saving one changes its executable, but not that source."""
        digests = {identity: self._session.files.get_artifact_digest(path) for identity, path in programs.items()}
        if self._session.store.is_private and digests != self._macro_digests:
            for key in [key for key in self._context.latest_results if key[1] == "check"]:
                del self._context.latest_results[key]
        self._macro_digests = digests

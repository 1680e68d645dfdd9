"""Finds a library's doc tests in its expanded crate, and compiles them with the native back end."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from rbuild.engine.backends import BackendDispatcher
from rbuild.engine.compilation import Compilation
from rbuild.engine.context import BuildContext
from rbuild.engine.doctests.examples import Example, find_examples
from rbuild.engine.doctests.source import generate_source
from rbuild.engine.flags import parse_flags
from rbuild.engine.job import BuildJob, BuildSummary
from rbuild.engine.native.artifacts import Artifact, NativeFailure, build_artifacts
from rbuild.engine.observer import BuildObserver, Diagnostic
from rbuild.engine.scheduler.task import Executor, Task
from rbuild.errors import CODE_HAS_ERRORS, Failure
from rbuild.project.plan import DoctestTarget
from rbuild.store.atomic import write_atomically
from rbuild.store.digest import compute_key

if TYPE_CHECKING:
    from rbuild.engine.affected.planning import DoctestPlanner

TestFilter = Callable[[str, bool], bool]  # from a test's name and whether it is ignored, to whether it will run


@dataclass
class Doctest:
    name: str
    mode: str  # run, should_panic, no_run or compile_fail
    is_ignored: bool
    program: str = ""
    failure_message: str = ""  # set if it failed at compile time
    plan: dict[str, Any] | None = None  # set if it is observed, and so may be skipped


class _ErrorCollector(BuildObserver):
    def __init__(self) -> None:
        self.messages: list[str] = []

    def report_diagnostics(self, crate: Compilation, diagnostics: list[Diagnostic]) -> None:
        for entry in diagnostics:
            if entry["level"] == "error":
                spans: Any = entry.get("spans") or []
                locations = [f"\n --> {span['file_name']}:{span['line_start']}" for span in spans if span["is_primary"]]
                self.messages.append(f"error: {entry['message']}{''.join(locations[:1])}")


class NativeDoctests:
    def __init__(
        self,
        job: BuildJob,
        backends: BackendDispatcher,
        doctest_target: DoctestTarget,
        args: list[str],
        planner: DoctestPlanner | None,
    ) -> None:
        """Prepare to build the tests of `doctest_target`. `args` are the compiler arguments that rustdoc would receive."""
        self._job = job
        self._args = args
        self._planner = planner
        self._triple = doctest_target.library.platform.triple
        self._native = backends.native
        self._can_fall_back = backends.can_fall_back
        self._library = self._native.compilations[doctest_target.library]
        self._externs = tuple((name, self._native.compilations[unit]) for name, unit in doctest_target.externs)
        self._directory = f"{self._native.state_directory}/doctests/{self._library.identity}"

    def build_tests(self, will_run: TestFilter) -> list[Doctest]:
        os.makedirs(self._directory, exist_ok=True)
        documentation = self._load_documentation()
        injected_crate = self._library.flags.crate_name if documentation["injects_crate"] else ""
        tests: list[Doctest] = []
        tasks: list[Task] = []
        occurrences: Counter[str] = Counter()  # a macro can give many tests one name
        for item in documentation["items"]:
            for example in find_examples(item["text"]):
                line = item["line"] + example.line_offset
                name = " ".join(filter(None, [item["file"], "-", item["item_path"], f"(line {line})"]))
                mode = next((tag for tag in ("compile_fail", "no_run", "should_panic") if tag in example.tags), "run")
                test = Doctest(name, mode, example.is_ignored(self._triple))
                edition = int(example.edition or self._library.flags.get_last("--edition"))
                wrap = "test_harness" not in example.tags
                source = generate_source(example.code, line, edition, injected_crate, item["test_attributes"], wrap)
                occurrences[name] += 1
                test.program = f"{self._directory}/{compute_key(name, source, occurrences[name])[:16]}"
                tests.append(test)
                if will_run(name, test.is_ignored):
                    write_atomically(f"{test.program}.rs", source.encode())
                    tasks.append(self._create_task(test, example, edition, item["file"]))
        self._job.context.run_tasks(tasks)
        current_names = {os.path.basename(test.program) for test in tests}
        for name in os.listdir(self._directory):
            if name.partition(".")[0] not in current_names:
                os.unlink(f"{self._directory}/{name}")
        return sorted(tests, key=lambda test: test.name)

    def _load_documentation(self) -> Any:
        """Expand the library as rustdoc configures it, and return what `write_documentation` wrote."""
        root = self._library.flags.inputs[0]
        crate = self._create_compilation([root, "--cap-lints=allow", *self._args, "--cfg=doc", "--cfg=doctest"])
        crate.script_token = self._library.script_token
        artifact = Artifact(crate, "documentation", f"{self._directory}.json")
        job = replace(self._job, summary=BuildSummary())
        try:
            build_artifacts(job, [artifact], self._native.state_directory, self._native.macros)
        finally:
            self._job.summary.inputs |= job.summary.inputs
        with open(artifact.output, "rb") as file:
            return json.load(file)

    def _create_compilation(self, args: list[str]) -> Compilation:
        crate = Compilation(self._library.origin, self._library.base_directory, parse_flags(tuple(args)), self._externs)
        crate.variables = self._library.variables
        return crate

    def _create_task(self, test: Doctest, example: Example, edition: int, file: str) -> Task:
        args = [os.path.relpath(f"{test.program}.rs", self._library.base_directory)]
        args += [arg for arg in self._args if not arg.startswith("--crate-type")]
        args += ["--crate-name=rust_out", f"--edition={edition}", *["--test"] * ("test_harness" in example.tags)]
        crate = self._create_compilation(args)
        crate.root_alias = file
        artifact = Artifact(crate, "check") if test.mode == "no_run" else Artifact(crate, "bin", test.program)
        must_fail = test.mode == "compile_fail"

        def record_outcome(outcome: tuple[int, str]) -> None:
            status, errors = outcome
            if status not in (0, CODE_HAS_ERRORS):
                raise NativeFailure(f"{errors}, in the doc test {test.name}", status)
            if self._planner and not status and test.mode in ("run", "should_panic"):
                test.plan = self._planner.plan_doctest(artifact, test.mode)
            if bool(status) == must_fail:
                return
            if self._can_fall_back:
                raise NativeFailure(f"the doc test {test.name} must be verified with rustdoc", CODE_HAS_ERRORS)
            unexpected_success = "Test compiled successfully, but it's marked `compile_fail`."
            test.failure_message = unexpected_success if must_fail else f"{errors}\n\nCouldn't compile the test."

        task_name = f"{test.name} #{os.path.basename(test.program)}"
        return Task(
            task_name, self._compile_test, (artifact, test.mode), on_done=record_outcome, executor=Executor.WORKER
        )

    def _compile_test(self, artifact: Artifact, mode: str) -> tuple[int, str]:
        errors, context = _ErrorCollector(), BuildContext(self._job.context.store, self._job.context.file_cache, 1)
        job = replace(self._job, context=context, observer=errors, summary=BuildSummary())
        try:
            if not (self._planner and artifact.output) or self._planner.analyze_doctest(job, artifact, mode):
                build_artifacts(job, [artifact], "", self._native.macros)
        except Failure as failure:
            return failure.status, "\n".join(errors.messages) or failure.message
        finally:
            context.run_deferred_work()
        return 0, ""

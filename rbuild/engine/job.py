"""One build in progress: the state that its steps share, and the summary that they accumulate."""

from __future__ import annotations

import shlex
import subprocess
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from rbuild.engine.cache.actions import Action, ActionCache, ActionResult
from rbuild.engine.cache.files import Stamp, get_modification_time, read_stamp
from rbuild.engine.cache.generations import Generations
from rbuild.engine.compilation import Compilation
from rbuild.engine.context import BuildContext, Priority
from rbuild.engine.execution.command import CommandExecutor, LocalExecutor
from rbuild.engine.hot_log import HotLog
from rbuild.engine.observer import BuildObserver
from rbuild.engine.scheduler.workers import acquire_job_slot
from rbuild.errors import INTERRUPTED, Failure, UsageError

# A child gets none of the client's descriptors, so make's jobserver must not be announced to it under their numbers.
_JOBSERVER_VARIABLES = ("MAKEFLAGS", "MFLAGS", "CARGO_MAKEFLAGS")


@dataclass
class BuildSummary:
    backends: set[str] = field(default_factory=set)
    units_total: int = 0
    units_compiled: int = 0
    functions_analyzed: int = 0
    crates_updated: int = 0
    lines: int = 0
    stage_seconds: dict[str, float] = field(default_factory=dict)
    causes: list[tuple[str, str]] = field(default_factory=list)  # (rebuilt step, cause)
    inputs: dict[str, str] = field(default_factory=dict)  # path -> its digest as this build saw it
    modification_times: dict[str, int] = field(default_factory=dict)  # of the inputs for which a touch is a change
    variables: set[str] = field(default_factory=set)  # the environment variables that build scripts and rules read
    is_always_dirty: bool = False  # the next build reruns a step even if no input changes

    @property
    def backend(self) -> str:
        return "+".join(sorted(self.backends))


@dataclass
class CancellationToken:
    """A flag that a signal handler sets, and that the build checks between steps."""

    is_requested: bool = False
    is_in_compiler: bool = False  # its state would be invalid if its subprocesses were interrupted
    interrupt_subprocesses: Callable[[], None] = lambda: None  # set where the build has a process group of its own

    def cancel(self) -> None:
        self.is_requested = True
        self.interrupt_subprocesses()

    def raise_if_requested(self) -> None:
        if self.is_requested:
            raise Failure("", INTERRUPTED)


@dataclass
class BuildJob:
    context: BuildContext
    cache: ActionCache
    observer: BuildObserver
    env: dict[str, str]
    cancellation: CancellationToken
    summary: BuildSummary
    dry_run: bool = False
    announced: set[object] = field(default_factory=set)
    generations: Generations = field(default_factory=Generations)
    executor: CommandExecutor = field(default_factory=LocalExecutor)  # of rustc and rules
    hot_logs: dict[str, HotLog] = field(default_factory=dict)  # by executable, for `watch run --hot`

    def get_generation(self, crate: Compilation) -> str:
        """Return a token that is new after `crate` or a dependency was cleaned.

        Without an output directory (`rbuild compile`, a doc test) it is new in every job, as rustc would run each time.
        """
        names = (other.unit.package.name for other in crate.dependency_closure if other.unit)
        return self.generations.get_token(crate.output_directory, names, persist=not self.dry_run)

    def read_modification_times(self, paths: Iterable[str]) -> list[tuple[str, int]]:
        """Return the times of the editable sources among `paths`. cargo recompiles a crate when one of them changes."""
        immutable_prefixes = self.cache.path_prefixes.immutable_prefixes
        times = {path: get_modification_time(path) for path in paths if not path.startswith(immutable_prefixes)}
        self.summary.modification_times |= times
        return sorted(times.items())

    def mark_announced(self, subject: object) -> bool:
        """Record that `subject` has been announced, and return whether this is the first time."""
        is_new = subject not in self.announced
        self.announced.add(subject)
        return is_new

    def report_rebuild(self, label: str, cause: str) -> None:
        self.summary.causes.append((label, cause))
        if self.dry_run:
            self.observer.report_message("would rebuild", f"{label}: {cause}")
        else:
            self.observer.report_verbose_status("Dirty", f"{label}: {cause}")

    def run_program(
        self,
        argv: Sequence[str],
        cwd: str,
        env: Mapping[str, str],
        on_error_line: Callable[[str], None] | None = None,
        with_jobserver: bool = False,
    ) -> subprocess.CompletedProcess[str]:
        acquire_job_slot()
        self.cancellation.raise_if_requested()
        self.observer.report_verbose_status("Running", f"`{shlex.join(argv)}`")
        child_env = {name: value for name, value in env.items() if name not in _JOBSERVER_VARIABLES}
        descriptors = self.context.get_child_jobserver() if with_jobserver else ()
        if descriptors:
            pair = ",".join(map(str, descriptors))
            child_env["CARGO_MAKEFLAGS"] = f"-j --jobserver-fds={pair} --jobserver-auth={pair}"
        try:
            process = subprocess.Popen(
                argv,
                cwd=cwd,
                env=child_env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=descriptors,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise UsageError(f"cannot run `{argv[0]}`: {error.strerror}") from None
        stdout_lines: list[str] = []
        stderr_lines = []
        with process:
            reader = threading.Thread(target=stdout_lines.extend, args=(process.stdout,), daemon=True)
            reader.start()
            for line in process.stderr or ():
                stderr_lines.append(line)
                if on_error_line:
                    on_error_line(line)
            reader.join()
        self.cancellation.raise_if_requested()
        return subprocess.CompletedProcess(argv, process.returncode, "".join(stdout_lines), "".join(stderr_lines))

    def cache_result(
        self, action: Action, result: ActionResult, outputs: Mapping[str, str], priority: Priority = Priority.URGENT
    ) -> None:
        """Cache the files in `outputs` after the client has its reply, unless they have been modified by then."""
        self.cache.variables_read.update(result.variables)
        stamps = {path: _strip_ctime(read_stamp(path)) for path in outputs.values()}

        def is_unchanged() -> bool:
            return all(_strip_ctime(read_stamp(path)) == stamp for path, stamp in stamps.items())

        def save_if_unchanged() -> None:
            try:
                contents = {name: _read_bytes(path) for name, path in outputs.items()} if is_unchanged() else None
            except OSError:
                return
            if contents is not None and is_unchanged():
                self.cache.save_result(action, result, contents)

        if self.cache.remote and self.cache.remote.writable:
            save_if_unchanged()  # a CI machine may shut down right after the reply
        else:
            self.context.defer_work(save_if_unchanged, priority)


def describe_exit(code: int) -> str:
    return f"signal {-code}" if code < 0 else f"exit status {code}"


def _strip_ctime(stamp: Stamp) -> Stamp:
    """Return `stamp` without its ctime, which changes when a hard link is created."""
    return stamp[:1] + stamp[2:]


def _read_bytes(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read()

"""The services that one build provides to a back end."""

from __future__ import annotations

import contextlib
import functools
import os
import select
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import TYPE_CHECKING

from rbuild.engine.cache.files import FileCache
from rbuild.engine.cache.latest_results import LatestResults
from rbuild.engine.memory import get_memory_budget
from rbuild.engine.scheduler.jobserver import Jobserver
from rbuild.engine.scheduler.runner import run_task_graph
from rbuild.engine.scheduler.task import Task
from rbuild.store.local import Store
from rbuild.system import count_processors

if TYPE_CHECKING:
    from rbuild.store.reapi.requests import TransferStats


@dataclass(frozen=True)
class TimelineEvent:
    """An interval on the timeline. Times are values of `time.perf_counter`."""

    name: str
    kind: str  # task, stage or hit
    job_slot: int  # 0 is the project's own process
    start: float
    end: float


@dataclass(frozen=True)
class RemoteStep:
    """A command that was sent to the remote executor."""

    label: str
    task_name: str
    slot: int
    start: float
    end: float
    worker_seconds: float  # without queueing and transfers; 0 if unknown
    is_cached: bool
    stats: TransferStats


class Priority(Enum):
    """When work that is deferred until after the reply runs."""

    URGENT = "urgent"  # before the next build
    NORMAL = "normal"  # when no build is waiting
    IDLE = "idle"  # when no build has been requested for a while


DeferredWork = tuple[Callable[[], object], Priority]


class BuildContext:
    def __init__(self, store: Store, file_cache: FileCache | None = None, job_count: int = 0) -> None:
        self.store = store
        self.file_cache = file_cache or FileCache()  # outlives the build
        self.latest_results: LatestResults = {}  # a project's process replaces it with one that outlives the build
        self.job_count = job_count or count_processors()
        self.memory_budget = get_memory_budget({})
        self.jobserver: Jobserver | None = None
        self.collects_timings = False  # set by `--timings`
        self.events: list[TimelineEvent] = []
        self.worker_seconds: list[list[float]] = []  # of each task that ran in a worker, by stage
        self.remote_steps: list[RemoteStep] = []
        self.task_dependencies: dict[str, Sequence[str]] = {}  # recorded only for `--timings`
        self.on_progress: Callable[[str, int, int], None] | None = None  # activity, finished tasks, total tasks
        self._child_jobserver: tuple[int, ...] = ()
        self._child_jobserver_lock = threading.Lock()
        self._total_task_count = 0
        self._finished_task_count = 0
        self._deferred_work: list[DeferredWork] = []

    def run_tasks(self, tasks: Iterable[Task]) -> None:
        """Run `tasks` and those that they add. The first exception aborts the run; a worker's is raised as
        `TaskCrashedError`.
        """
        run_task_graph(self, tasks)

    def get_child_jobserver(self) -> tuple[int, ...]:
        """Return the read and write descriptors of the jobserver for build scripts: make's, or else a new one."""
        with self._child_jobserver_lock:
            if not self._child_jobserver:
                if self.jobserver:
                    path = self.jobserver.path  # opened again, since children expect blocking
                    self._child_jobserver = (os.open(path, os.O_RDWR), os.open(path, os.O_WRONLY))
                else:
                    self._child_jobserver = os.pipe()
                    os.write(self._child_jobserver[1], b"+" * min(self.job_count - 1, select.PIPE_BUF))
                for descriptor in self._child_jobserver:
                    self.defer_work(functools.partial(os.close, descriptor), Priority.URGENT)
            return self._child_jobserver

    def report_progress(self, activity: str) -> None:
        """Report `activity` to the progress bar. The scheduler does this for tasks."""
        if self.on_progress:
            self.on_progress(activity, self._finished_task_count, self._total_task_count)

    @contextlib.contextmanager
    def time_stage(self, name: str) -> Iterator[None]:
        """Report work that is not a task in the progress bar and on the timeline."""
        self.report_progress(name)
        start = time.perf_counter()
        try:
            yield
        finally:
            self.events.append(TimelineEvent(name, "stage", 0, start, time.perf_counter()))

    def record_cache_hit(self, name: str) -> None:
        now = time.perf_counter()
        self.events.append(TimelineEvent(name, "hit", 0, now, now))

    def defer_work(self, work: Callable[[], object], priority: Priority = Priority.NORMAL) -> None:
        """Defer `work`, such as writing to the cache, until the client has its reply."""
        self._deferred_work.append((work, priority))

    def take_deferred_work(self) -> list[DeferredWork]:
        deferred, self._deferred_work = self._deferred_work, []
        return deferred

    def run_deferred_work(self) -> None:
        for work, _ in self.take_deferred_work():
            work()

    def on_tasks_added(self, count: int) -> None:
        self._total_task_count += count

    def on_task_started(self, name: str) -> None:
        self.report_progress(name)

    def on_task_finished(self) -> None:
        self._finished_task_count += 1

    def record_task_interval(self, name: str, job_slot: int, start: float) -> None:
        self.events.append(TimelineEvent(name, "task", job_slot, start, time.perf_counter()))

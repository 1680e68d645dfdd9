"""Runs tasks in dependency order, with doit.

rbuild's cache keys determine what is dirty, so doit only receives tasks that must run, and keeps no state between
builds. Its own parallel runner hangs when a worker dies and cannot accept new tasks; this subclass handles both.
"""

from __future__ import annotations

import os
import select
import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from doit.control import ExecNode, TaskDispatcher
from doit.dependency import Dependency
from doit.reporter import ZeroReporter
from doit.runner import Runner
from doit.task import Task as DoitTask

from rbuild.compiler.light_api import stages
from rbuild.engine.scheduler.task import Executor, Milestone, Task
from rbuild.engine.scheduler.workers import WorkerProcess, WorkerThread, compute_worker_limit
from rbuild.system import Event, read_resident_bytes

if TYPE_CHECKING:
    from rbuild.engine.context import BuildContext
    from rbuild.engine.scheduler.jobserver import Jobserver

_REDRAW_SECONDS = 0.06
_MAX_SUSPENDED_THREADS = 512  # each has a descriptor, and `select` accepts only those below 1024


def run_task_graph(context: BuildContext, tasks: Iterable[Task]) -> None:
    graph = _DynamicDispatcher()
    runner = _ParallelRunner(context, graph)
    runner.add_tasks(tasks)
    runner.run_all(graph)


class _NullBackend:
    """A doit dependency back end that stores nothing."""

    def __init__(self, name: str, **_: object) -> None:
        self.name = name

    def _do_nothing(self, *_: object) -> None:
        return None

    get = set = in_ = remove = remove_all = dump = _do_nothing


class _DynamicDispatcher(TaskDispatcher):  # type: ignore[misc]
    """A doit dispatcher that accepts new tasks. They are named by index, since doit interprets `*` and `=` in names."""

    generator: Iterator[object]

    def __init__(self) -> None:
        super().__init__({}, {}, [])

    def add_tasks(self, tasks: list[DoitTask]) -> None:
        self.tasks.update((task.name, task) for task in tasks)
        self.ready.extend(self._gen_node(None, task.name) for task in tasks)

    def pop_ready_node(self) -> ExecNode | None:
        node = next(self.generator, None)
        if node is None:
            self.generator = self._dispatcher_generator([])
            node = next(self.generator, None)
        return node if isinstance(node, ExecNode) else None

    def mark_finished(self, node: ExecNode) -> None:
        self._update_waiting(node)


class _ParallelRunner(Runner):  # type: ignore[misc]
    def __init__(self, context: BuildContext, graph: _DynamicDispatcher) -> None:
        super().__init__(Dependency(_NullBackend, ""), ZeroReporter(None, {}))
        self._context = context
        self._graph = graph
        self._tasks: list[Task] = []
        self._task_ids: dict[str, str] = {}
        self._queue: deque[ExecNode] = deque()
        self._milestones: dict[Milestone, ExecNode] = {}
        self._wakeup = Event()
        self._workers: list[WorkerProcess] = []
        self._running: dict[
            WorkerProcess | WorkerThread, tuple[ExecNode, int, float]
        ] = {}  # with its job slot and start time
        self._suspended: dict[WorkerThread, ExecNode] = {}  # running without a job slot

    def add_tasks(self, tasks: Iterable[Task]) -> None:
        batch = list(tasks)
        for task in batch:
            assert task.name not in self._task_ids, f"two tasks are named {task.name}"
            self._task_ids[task.name] = str(len(self._tasks))
            self._tasks.append(task)
        task_ids = self._task_ids
        self._graph.add_tasks(
            [DoitTask(task_ids[t.name], None, task_dep=[task_ids[name] for name in t.dependencies]) for t in batch]
        )
        if self._context.collects_timings:
            self._context.task_dependencies |= {
                task.name: [task.action.task_name] if isinstance(task.action, Milestone) else task.dependencies
                for task in batch
            }
        self._context.on_tasks_added(sum(not isinstance(task.action, Milestone) for task in batch))

    def run_tasks(self, task_dispatcher: _DynamicDispatcher) -> None:
        try:
            while self._run_iteration():
                pass
            assert not self._graph.waiting, "tasks depend on each other in a cycle"
        finally:
            threads = [thread for thread in (*self._running, *self._suspended) if isinstance(thread, WorkerThread)]
            for thread in threads:
                thread.abort()
            for thread in threads:
                thread.stop()
            for worker in list(self._workers):
                self._stop_worker(worker)
            self._wakeup.close()
            if self._context.jobserver:
                self._context.jobserver.set_token_count(0)

    def _run_iteration(self) -> bool:
        while (node := self._graph.pop_ready_node()) is not None:
            self.select_task(node, self._graph.tasks)
            task = self._get_task(node)
            if isinstance(task.action, Milestone):
                self._milestones[task.action] = node
                task.action.on_reached = self._wake_up
            elif task.executor is Executor.INLINE or (
                task.executor is Executor.WORKER and self._context.job_count == 1
            ):
                self._fill_job_slots()
                start = time.perf_counter()
                self._context.on_task_started(task.name)
                self._finish_task(node, task.action(*task.args), 0, start)
            else:
                self._queue.append(node)
        if reached := [milestone for milestone in self._milestones if milestone.is_reached]:
            for milestone in reached:
                self._release_dependents(self._milestones.pop(milestone))
            return True
        self._fill_job_slots()
        if not self._running and not self._suspended:
            return False
        self._collect_results()
        return True

    def _wake_up(self) -> None:
        self._wakeup.set()

    def _find_resuming_thread(self) -> WorkerThread | None:
        return next((thread for thread in self._suspended if thread.needs_job_slot), None)

    def _can_start_task(self) -> bool:
        """Return whether the first queued task fits in the job count and, if it needs a new worker, in memory."""
        if not self._queue or len(self._running) >= self._context.job_count:
            return False
        if self._get_task(self._queue[0]).executor is Executor.THREAD:
            return True
        if any(worker not in self._running for worker in self._workers):
            return True
        return len(self._workers) < compute_worker_limit(self._context.memory_budget, read_resident_bytes(os.getpid()))

    def _can_fill_job_slot(self) -> bool:
        if self._find_resuming_thread():
            return len(self._running) < self._context.job_count
        return len(self._suspended) < _MAX_SUSPENDED_THREADS and self._can_start_task()

    def _fill_job_slots(self) -> None:
        jobserver = self._context.jobserver
        for thread in list(self._running):
            if isinstance(thread, WorkerThread) and thread.revoke_unused_job_slot():
                self._suspended[thread], job_slot, start = self._running.pop(thread)
                self._context.record_task_interval(thread.task_name, job_slot, start)
        while self._can_fill_job_slot():
            if jobserver and not jobserver.set_token_count(len(self._running)):
                break
            job_slot = min(
                set(range(1, len(self._running) + 2)) - {job_slot for _, job_slot, _ in self._running.values()}
            )
            start = time.perf_counter()
            if resuming_thread := self._find_resuming_thread():
                self._running[resuming_thread] = (self._suspended.pop(resuming_thread), job_slot, start)
                resuming_thread.grant_job_slot()
                continue
            node = self._queue.popleft()
            task = self._get_task(node)
            self._context.on_task_started(task.name)
            executor = (
                WorkerThread(task, self._wake_up)
                if task.executor is Executor.THREAD
                else self._send_to_worker(int(node.task.name), task)
            )
            self._running[executor] = (node, job_slot, start)
        if jobserver:
            jobserver.set_token_count(max(0, len(self._running) - 1))

    def _send_to_worker(self, task_index: int, task: Task) -> WorkerProcess:
        idle = [worker for worker in self._workers if worker not in self._running]
        reusable = idle if task.executor is Executor.WORKER else []
        worker = next((worker for worker in reusable if worker.can_run(task_index, task)), None)
        if worker is None:
            if idle:
                self._stop_worker(idle[0])
            worker = WorkerProcess(self._tasks, self._context.file_cache, self._workers)
            self._workers.append(worker)
        worker.start_task(task_index, task)
        return worker

    def _stop_worker(self, worker: WorkerProcess) -> None:
        self._workers.remove(worker)
        worker.stop()
        self._context.defer_work(worker.reap)

    def _collect_results(self) -> None:
        sources: list[int | Jobserver | WorkerProcess | WorkerThread] = [
            self._wakeup.fileno(),
            *self._running,
            *self._suspended,
        ]
        if self._context.jobserver and self._can_fill_job_slot():
            sources.append(self._context.jobserver)
        has_workers = any(isinstance(executor, WorkerProcess) for executor in self._running)
        previous_stage = stages.switch_stage(stages.WAIT) if has_workers else None
        while not (ready := select.select(sources, [], [], _REDRAW_SECONDS if self._context.on_progress else None)[0]):
            nodes = [*(node for node, _, _ in self._running.values()), *self._suspended.values()]
            self._context.report_progress(self._get_task(nodes[0]).name)
        if previous_stage is not None:
            stages.switch_stage(previous_stage)
        for source in ready:
            if source == self._wakeup.fileno():
                self._wakeup.clear()
            elif isinstance(source, WorkerThread) and source in self._suspended:
                self._finish_task(self._suspended.pop(source), source.receive_result())
            elif isinstance(source, (WorkerProcess, WorkerThread)) and source in self._running:
                node, job_slot, start = self._running.pop(source)
                result = source.receive_result()
                if isinstance(source, WorkerProcess):
                    if source.exceeds_memory_limit or self._get_task(node).executor is Executor.PROCESS:
                        self._stop_worker(source)
                    self._fill_job_slots()  # the worker starts its next task while its result is processed
                self._finish_task(node, result, job_slot, start)

    def _finish_task(self, node: ExecNode, result: object, job_slot: int = 0, start: float | None = None) -> None:
        task = self._get_task(node)
        self._context.on_task_finished()
        if start is not None:
            self._context.record_task_interval(task.name, job_slot, start)
        new_tasks = task.on_done(result) if task.on_done else None
        self._release_dependents(node)
        if new_tasks:
            self.add_tasks(new_tasks)

    def _release_dependents(self, node: ExecNode) -> None:
        self.process_task_result(node, None)
        self._graph.mark_finished(node)

    def _get_task(self, node: ExecNode) -> Task:
        return self._tasks[int(node.task.name)]

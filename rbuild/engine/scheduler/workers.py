"""The parallel executors: forked processes and threads. Each has a descriptor that becomes readable when its task
completes.
"""

from __future__ import annotations

import marshal
import os
import signal
import threading
import traceback
from collections.abc import Callable
from contextvars import ContextVar
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn

from rbuild.engine.cache.files import FileCache
from rbuild.engine.scheduler.task import Task, TaskCrashedError
from rbuild.errors import INTERRUPTED, Failure
from rbuild.system import Event, read_resident_bytes

_MIN_GROWTH_LIMIT = 280 << 20
_CURRENT_THREAD: ContextVar[WorkerThread | None] = ContextVar("worker thread", default=None)


class WorkerProcess:
    """A forked copy of this process. It gets marshalled jobs over a pipe, and exits when the pipe closes."""

    def __init__(self, tasks: list[Task], files: FileCache, siblings: list[WorkerProcess]) -> None:
        files.revalidate_all()
        self._files = files
        self._known_task_count = len(tasks)
        self._known_actions: dict[Callable[..., Any], int] = {task.action: n for n, task in enumerate(tasks)}
        self._task_name = ""
        self.exceeds_memory_limit = False  # if set, the scheduler replaces this worker
        self._pipe: Connection[Any, Any]
        self._pipe, child_end = Pipe()
        self._pid = os.fork()
        if self._pid == 0:
            for worker in (self, *siblings):
                worker._pipe.close()
            _run_worker_loop(child_end, tasks, files)
        child_end.close()

    def fileno(self) -> int:
        return self._pipe.fileno()

    def can_run(self, task_index: int, task: Task) -> bool:
        return task_index < self._known_task_count or task.action in self._known_actions

    def start_task(self, task_index: int, task: Task) -> None:
        self._task_name = task.name
        job = (
            (task_index, None) if task_index < self._known_task_count else (self._known_actions[task.action], task.args)
        )
        try:
            self._pipe.send_bytes(marshal.dumps(job))
        except OSError:
            raise self._make_crash_error() from None

    def receive_result(self) -> Any:
        try:
            cause, value, loaded, self.exceeds_memory_limit = marshal.loads(self._pipe.recv_bytes())
        except (EOFError, OSError):
            raise self._make_crash_error() from None
        self._files.merge_loaded_files(loaded)
        if cause:
            raise TaskCrashedError(self._task_name, cause, value)
        return value

    def stop(self) -> None:
        self._pipe.close()
        if self._pid:
            os.kill(self._pid, signal.SIGKILL)

    def reap(self) -> None:
        """Wait for the process to exit. Freeing a large process takes milliseconds, so this is deferred until after the
        reply.
        """
        if self._pid:
            os.waitpid(self._pid, 0)
            self._pid = 0

    def _make_crash_error(self) -> TaskCrashedError:
        exit_code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        self._pid = 0
        termination = (
            f"was terminated by {signal.Signals(-exit_code).name}"
            if exit_code < 0
            else f"exited with status {exit_code}"
        )
        return TaskCrashedError(self._task_name, f"its worker process {termination}")


def compute_worker_limit(memory_budget: int, resident_bytes: int) -> int:
    """Return how many workers fit in `memory_budget` beside a parent of `resident_bytes`, and at least one.

    A worker grows until it is replaced, and copies the pages of its parent whose reference counts it changes.
    """
    return max(1, (memory_budget - resident_bytes) // (_compute_growth_limit(resident_bytes) + resident_bytes // 4))


def _compute_growth_limit(resident_bytes: int) -> int:
    """Return how much a worker may grow. Its replacement must reload the working set, which is larger in a large project."""
    return max(_MIN_GROWTH_LIMIT, resident_bytes // 2)


def _run_worker_loop(pipe: Connection[Any, Any], tasks: list[Task], files: FileCache) -> NoReturn:
    try:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        files.take_loaded_files()
        initial_bytes = read_resident_bytes(os.getpid())
        memory_limit = initial_bytes + _compute_growth_limit(initial_bytes)
        while True:
            task_index, args = marshal.loads(pipe.recv_bytes())
            task = tasks[task_index]
            try:
                value = task.action(*(task.args if args is None else args))
                reply = marshal.dumps(
                    ("", value, files.take_loaded_files(), read_resident_bytes(os.getpid()) > memory_limit)
                )
            except Exception as error:
                reply = marshal.dumps((f"{type(error).__name__}: {error}", traceback.format_exc(), [], True))
            pipe.send_bytes(reply)
    finally:
        os._exit(0)


class WorkerThread:
    """A thread that runs one task. It may release its job slot while another machine works for it."""

    def __init__(self, task: Task, wake_scheduler: Callable[[], None]) -> None:
        self.task_name = task.name
        self.needs_job_slot = True
        self._has_job_slot = True
        self._is_aborted = False
        self._slot_changed = threading.Condition()
        self._wake_scheduler = wake_scheduler
        self._done = Event()
        self._value: Any = None
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._run_task, args=(task,), daemon=True)
        self._thread.start()

    def request_job_slot(self, is_needed: bool) -> None:
        """Release the job slot, or wait for one. Runs in this thread."""
        with self._slot_changed:
            if is_needed != self.needs_job_slot:
                self.needs_job_slot = is_needed
                self._wake_scheduler()
            self._slot_changed.wait_for(lambda: self._has_job_slot or not is_needed or self._is_aborted)
            if self._is_aborted and not (is_needed and self._has_job_slot):
                raise Failure("", INTERRUPTED)

    def revoke_unused_job_slot(self) -> bool:
        """Take back the job slot if the thread has released it, and return whether it had."""
        with self._slot_changed:
            self._has_job_slot = self.needs_job_slot
            return not self._has_job_slot

    def grant_job_slot(self) -> None:
        with self._slot_changed:
            self._has_job_slot = True
            self._slot_changed.notify()

    def abort(self) -> None:
        """Make the task fail where it would start remote work or wait for a job slot."""
        with self._slot_changed:
            self._is_aborted = True
            self._slot_changed.notify()

    def fileno(self) -> int:
        return self._done.fileno()

    def receive_result(self) -> Any:
        self.stop()
        if self._error is not None:
            raise self._error
        return self._value

    def stop(self) -> None:
        self._thread.join()
        self._done.close()

    def _run_task(self, task: Task) -> None:
        _CURRENT_THREAD.set(self)
        try:
            self._value = task.action(*task.args)
        except BaseException as error:
            self._error = error
        self._done.set()


def release_job_slot() -> None:
    """Stop counting the calling task against `-j`, until it calls `acquire_job_slot`."""
    if thread := _CURRENT_THREAD.get():
        thread.request_job_slot(False)


def acquire_job_slot() -> None:
    if thread := _CURRENT_THREAD.get():
        thread.request_job_slot(True)


def get_current_task_name() -> str:
    thread = _CURRENT_THREAD.get()
    return thread.task_name if thread else ""

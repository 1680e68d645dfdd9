"""The scheduler's unit of work."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any


class Executor(Enum):
    INLINE = "inline"  # in the calling thread
    THREAD = "thread"  # for an action that waits for another program
    WORKER = "worker"  # in a forked process; the result must be marshal-able
    PROCESS = "process"  # like WORKER, but the process is forked for this task alone, even with one job


class Milestone:
    """An event within a running task. A task with this as its action completes when the running task calls it."""

    def __init__(self, task_name: str = "") -> None:
        self.task_name = task_name  # of the task that reaches it
        self.is_reached = False
        self.on_reached: Callable[[], None] = lambda: None

    def __call__(self) -> None:
        self.is_reached = True
        self.on_reached()


@dataclass
class Task:
    """Calls `action(*args)` after the tasks named in `dependencies` complete, then `on_done(result)` in the calling
    thread.

    `on_done` may return more tasks. A worker sees this process as it was at the fork, and keeps its own state between
    tasks. A task added later goes to a running worker if that worker knows its `action` from another task, and then its
    `args` must be marshallable. For a new `action`, a new worker is forked.
    """

    name: str  # unique within one run
    action: Callable[..., Any]
    args: tuple[Any, ...] = ()
    dependencies: Sequence[str] = ()
    on_done: Callable[[Any], Iterable[Task] | None] | None = None
    executor: Executor = Executor.INLINE


class TaskCrashedError(Exception):
    """Raised when a worker process dies, or an action raises an exception in it."""

    def __init__(self, task: str, cause: str, traceback: str = "") -> None:
        super().__init__(f"{task}: {cause}")
        self.traceback = traceback

"""Task ordering, worker processes and the jobserver."""

import os
import random
import signal
import threading
import time

import pytest

from rbuild.engine.context import BuildContext
from rbuild.engine.scheduler.jobserver import Jobserver
from rbuild.engine.scheduler.task import Executor, Milestone, Task, TaskCrashedError
from rbuild.store.local import Store


@pytest.fixture
def context(tmp_path):
    context = BuildContext(Store(str(tmp_path / "cache")), job_count=2)
    yield context
    context.run_deferred_work()


@pytest.mark.parametrize("seed", range(5))
def test_random_graphs_run_in_dependency_order(context, seed):
    rng = random.Random(seed)
    finished = []
    tasks = []
    for n in range(30):
        dependencies = [task.name for task in rng.sample(tasks, min(n, rng.randrange(3)))]
        tasks.append(Task(f"t={n}*", str, (f"t={n}*",), dependencies, finished.append, rng.choice(list(Executor))))
    rng.shuffle(tasks)
    context.run_tasks(tasks)
    assert sorted(finished) == sorted(task.name for task in tasks)
    assert all(finished.index(name) < finished.index(task.name) for task in tasks for name in task.dependencies)


def test_worker_reuse_for_added_tasks(context):
    pids = []

    def schedule_next(pid):
        pids.append(pid)
        action = os.getpid if len(pids) < 2 else lambda: os.getpid()
        return [Task(str(len(pids)), action, (), ["first"], schedule_next, Executor.WORKER)] if len(pids) < 3 else None

    context.run_tasks([Task("first", os.getpid, on_done=schedule_next, executor=Executor.WORKER)])
    assert os.getpid() != pids[0] == pids[1] != pids[2]


@pytest.mark.parametrize(
    ("action", "cause"), [(lambda: os.kill(os.getpid(), signal.SIGKILL), "SIGKILL"), (lambda: 1 / 0, "ZeroDivision")]
)
def test_worker_failure_aborts_run(context, action, cause):
    with pytest.raises(TaskCrashedError, match=cause):
        context.run_tasks(
            [Task("slow", time.sleep, (60,), executor=Executor.WORKER), Task("bad", action, executor=Executor.WORKER)]
        )


def test_worker_file_reads_reach_parent_cache(context, tmp_path):
    source = tmp_path / "a.txt"
    source.write_text("compiled")
    context.run_tasks([Task("read", context.file_cache.read_file, (str(source),), executor=Executor.WORKER)])
    source.write_text("edited since")
    assert context.file_cache.read_file(str(source)) == b"compiled"


@pytest.mark.parametrize(("tokens", "job_slots"), [(b"", {1}), (b"+", {1, 2})])
def test_jobserver_limits_slots_and_recovers_tokens(context, tokens, job_slots):
    read_end, write_end = os.pipe()
    os.write(write_end, tokens)
    context.jobserver = Jobserver.connect(f"-j2 --jobserver-auth={read_end},{write_end}", os.getpid())
    context.run_tasks([Task(str(n), time.sleep, (0.01,), executor=Executor.THREAD) for n in range(3)])
    assert {event.job_slot for event in context.events} == job_slots
    os.write(write_end, b".")
    assert os.read(read_end, 9) == tokens + b"."


def test_dependency_on_milestone(context):
    milestone, dependent_finished = Milestone(), threading.Event()

    def run_long_task():
        milestone()
        assert dependent_finished.wait(30)

    context.run_tasks(
        [
            Task("long", run_long_task, executor=Executor.THREAD),
            Task("half", milestone),
            Task("next", dependent_finished.set, dependencies=["half"]),
        ]
    )
    assert [event.name for event in context.events] == ["next", "long"]

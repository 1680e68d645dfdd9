"""Tasks that release their job slot, and the prediction for other numbers of workers."""

import random
import threading
import time

import pytest

from rbuild.engine.context import BuildContext
from rbuild.engine.scheduler.prediction import TaskCost, predict_duration
from rbuild.engine.scheduler.task import Executor, Task
from rbuild.engine.scheduler.workers import acquire_job_slot, release_job_slot
from rbuild.store.local import Store


def test_job_count_limits_only_local_work(tmp_path):
    barrier, local_tasks, local_counts = threading.Barrier(6, timeout=60), set(), []

    def run_task(index):
        release_job_slot()
        barrier.wait()
        if index % 3:
            acquire_job_slot()
            local_tasks.add(index)
            time.sleep(0.01)
            local_counts.append(len(local_tasks))
            local_tasks.remove(index)

    tasks = [Task(str(index), run_task, (index,), executor=Executor.THREAD) for index in range(6)]
    BuildContext(Store(str(tmp_path)), job_count=1).run_tasks(tasks)
    assert local_counts == [1] * 4


def test_failure_aborts_task_that_waits_for_job_slot(tmp_path):
    is_failing, resumed = threading.Event(), []

    def resume_task():
        release_job_slot()
        is_failing.wait()
        acquire_job_slot()
        resumed.append(True)

    def fail_task():
        is_failing.set()
        raise ValueError

    tasks = [Task(action.__name__, action, executor=Executor.THREAD) for action in (resume_task, fail_task)]
    with pytest.raises(ValueError):
        BuildContext(Store(str(tmp_path)), job_count=1).run_tasks(tasks)
    assert resumed == []


@pytest.mark.parametrize("seed", range(5))
def test_prediction_matches_critical_path_and_total_work(seed):
    rng, tasks, end_times = random.Random(seed), {}, {}
    for name in map(str, range(30)):
        task = TaskCost(rng.sample(sorted(tasks), min(len(tasks), rng.randrange(3))), 0, rng.randrange(1, 9))
        end_times[name] = max(map(end_times.get, task.dependencies), default=0) + task.remote_seconds
        tasks[name] = task
    critical_path, total = max(end_times.values()), sum(task.remote_seconds for task in tasks.values())
    assert (predict_duration(tasks, 1, 30), predict_duration(tasks, 1, 1)) == (critical_path, total)
    assert max(critical_path, total / 4) <= predict_duration(tasks, 1, 4) <= critical_path + total / 4

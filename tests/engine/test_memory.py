"""The memory budget: its default, and how it limits workers and idle projects."""

import os
import time

import pytest

from rbuild.engine import memory
from rbuild.engine.context import BuildContext
from rbuild.engine.memory import read_cgroup_limits
from rbuild.engine.scheduler.task import Executor, Task
from rbuild.store.local import Store


def test_limits_of_ancestor_control_groups_apply(workspace):
    workspace.write("""
        //- user/memory.max
        4096
        //- user/job/memory.max
        max
        //- memory/job/memory.limit_in_bytes
        8192
    """)
    assert read_cgroup_limits("0::/user/job\n", str(workspace.path)) == [4096]
    assert read_cgroup_limits("3:cpu:/job\n4:memory:/job\n", str(workspace.path)) == [8192]


@pytest.mark.parametrize(("budget", "expected_count"), [(1, 1), (1 << 40, 4)])
def test_worker_count_follows_budget(tmp_path, budget, expected_count):
    context, worker_pids = BuildContext(Store(str(tmp_path)), job_count=4), set()
    context.memory_budget = budget
    context.run_tasks(
        Task(f"task {index}", os.getpid, executor=Executor.WORKER, on_done=worker_pids.add) for index in range(8)
    )
    assert len(worker_pids) == expected_count


def test_gradual_growth_is_collected_without_a_long_delay(monkeypatch):
    sizes = iter(megabytes << 20 for megabytes in (50, 400, 550, 690, 800))
    monkeypatch.setattr(memory, "read_resident_bytes", lambda pid: next(sizes))
    monkeypatch.setattr(memory.gc, "get_count", lambda: (1_000_000, 0, 0))
    collector = memory.IdleCollector()
    assert [collector.record_request() < 1 for _ in range(5)] == [False, False, False, False, True]


def test_least_recently_used_project_exits_above_budget(workspace):
    projects = [workspace.create_sibling(name) for name in ("older", "newer")]
    for project in projects:
        project.write("//- Cargo.toml\n#package app\n//- src/main.rs\nfn main() {}")
        project.run("rbuild check --backend native", env={"RBUILD_MEMORY_LIMIT": "1M"})
    deadline = time.monotonic() + 30
    while str(projects[0].path) in (status := workspace.run("rbuild server status").stdout):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    assert str(projects[1].path) in status

"""Predicts the duration of a build for another number of remote workers, by simulating its task graph."""

from __future__ import annotations

import heapq
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass
class TaskCost:
    """A task that runs locally, and then on a remote worker."""

    dependencies: list[str] = field(default_factory=list)
    local_seconds: float = 0
    remote_seconds: float = 0


def predict_duration(tasks: Mapping[str, TaskCost], job_count: int, worker_count: int) -> float:
    """Return the seconds that `tasks` take if each starts, in order of readiness, on the first free slot or worker."""
    dependents: dict[str, list[str]] = {name: [] for name in tasks}
    for name, task in tasks.items():
        for dependency in task.dependencies:
            dependents[dependency].append(name)
    pending_counts = {name: len(task.dependencies) for name, task in tasks.items()}
    free_times = ([0.0] * job_count, [0.0] * worker_count)  # heaps, for the local and the remote phase
    events = sorted((0.0, 0, name) for name, count in pending_counts.items() if not count)
    time = 0.0
    while events:
        time, phase, name = heapq.heappop(events)
        if phase < len(free_times):
            end = time
            if seconds := (tasks[name].local_seconds, tasks[name].remote_seconds)[phase]:
                end = max(time, free_times[phase][0]) + seconds
                heapq.heapreplace(free_times[phase], end)
            heapq.heappush(events, (end, phase + 1, name))
            continue
        for dependent in dependents[name]:
            pending_counts[dependent] -= 1
            if not pending_counts[dependent]:
                heapq.heappush(events, (time, 0, dependent))
    return time

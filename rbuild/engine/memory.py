"""The memory budget that the server, its projects and their workers share."""

from __future__ import annotations

import functools
import gc
import os
from collections.abc import Mapping

from rbuild.project.reader import list_ancestors, read_file
from rbuild.store.eviction import parse_size
from rbuild.system import read_control_groups, read_resident_bytes

BUDGET_VARIABLE = "RBUILD_MEMORY_LIMIT"
_GC_DELAY_SECONDS = 0.3
_LARGE_GC_DELAY_SECONDS = 20
_LARGE_GC_OBJECT_COUNT = 100_000
_MIN_GROWTH_BYTES = 100 << 20
_CGROUP_ROOT = "/sys/fs/cgroup"


def get_memory_budget(env: Mapping[str, str]) -> int:
    """Return the budget in bytes: the size in `env`, or half of the memory that this process may use."""
    return parse_size(env[BUDGET_VARIABLE]) if env.get(BUDGET_VARIABLE) else _get_machine_memory() // 2


def release_memory() -> None:
    """Collect all garbage, including objects that were frozen, and return free pages to the system."""
    import ctypes

    gc.unfreeze()
    gc.collect()
    gc.freeze()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # only glibc has it
        trim(0)


class IdleCollector:
    """Schedules garbage collection between the builds of a project. A collection cannot be interrupted, so a large one
    waits for a longer idle period, unless the process has grown by half since the last.
    """

    def __init__(self) -> None:
        self._last_bytes = 0  # the resident size after the last request
        self._baseline_bytes = 0  # the same after the last full collection, or after the project was loaded

    def _has_grown(self) -> bool:
        return self._last_bytes > self._baseline_bytes * 3 // 2 + _MIN_GROWTH_BYTES

    def record_request(self) -> float:
        """Record that a request has ended, and return the idle seconds after which to call `collect_garbage`."""
        resident_bytes = read_resident_bytes(os.getpid())
        if resident_bytes > self._last_bytes * 3 // 2:  # such a step is the working set, not garbage
            self._baseline_bytes = resident_bytes
        self._last_bytes = resident_bytes
        is_large = gc.get_count()[0] >= _LARGE_GC_OBJECT_COUNT
        return _GC_DELAY_SECONDS if self._has_grown() or not is_large else _LARGE_GC_DELAY_SECONDS

    def collect_garbage(self) -> None:
        if self._has_grown() or gc.get_count()[0] >= _LARGE_GC_OBJECT_COUNT:
            release_memory()
            self._baseline_bytes = self._last_bytes = read_resident_bytes(os.getpid())
        else:
            gc.collect()
            gc.freeze()


@functools.cache
def _get_machine_memory() -> int:
    memberships = read_control_groups()
    return min(
        [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *read_cgroup_limits(memberships, _CGROUP_ROOT)]
    )


def read_cgroup_limits(memberships: str, root: str) -> list[int]:
    """Return the memory limits of the control groups in `memberships`, and of their ancestors, below `root`."""
    paths = []
    for _, controllers, group in (line.split(":", 2) for line in memberships.splitlines()):
        if not controllers:
            paths += [f"{root}{ancestor}/memory.max" for ancestor in list_ancestors(group)]
        elif "memory" in controllers.split(","):
            paths += [f"{root}/memory{ancestor}/memory.limit_in_bytes" for ancestor in list_ancestors(group)]
    return [int(text) for path in paths if (text := (read_file(path) or b"").strip()).isdigit()]

"""Creates tasks for the missing results: checks of items and code for instances, grouped into units.

Code is requested as it becomes reachable, and a unit's first task also checks its items, so that their MIR is in
memory. Units that no code has reached fill idle job slots. Small workloads run in this process, which keeps its
memoized results; larger ones go to workers.
"""

from __future__ import annotations

import os
import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field

from rbuild.compiler.api import (
    LOAD,
    REACHABILITY,
    SCHEDULE,
    STORE,
    VALIDATE,
    WORKSPACE,
    CheckedCrate,
    Def,
    EncodedBatch,
    Instance,
    Program,
    SerializedSegment,
    disable_reverse_edges,
    encode_batch,
    find_crate,
    format_def_path,
    get_enclosing_module,
    has_analyses,
    ingest_segment,
    run_batch,
    switch_stage,
    take_stage_durations,
    take_written_segments,
)
from rbuild.engine.context import BuildContext
from rbuild.engine.native.exchange import WorkerExchange
from rbuild.engine.native.instance_queue import InstanceQueue
from rbuild.engine.native.pack_files import PackFiles
from rbuild.engine.scheduler.task import Executor, Task, TaskCrashedError

_MAX_INLINE_ITEMS = 150  # above this, workers are forked
_MAX_INLINE_SECONDS = 0.25
_SLICE_SECONDS = 0.15
_BATCH_SIZE = 64
_ITEMS_PER_TASK = 150
_TASKS_PER_JOB = 2

# What a worker marshals back: the processed instance count, the segments with their owner crates, the seconds per
# stage, its process ID, and the message and traceback of a crash.
_TaskResult = tuple[int, list[tuple[str, SerializedSegment]], list[float], int, tuple[str, str] | None]


@dataclass
class BuildStats:
    analyzed: set[str] = field(default_factory=set)
    units: set[str] = field(default_factory=set)


class UnitScheduler:
    def __init__(
        self, context: BuildContext, pack_files: PackFiles, crates: list[CheckedCrate], programs: list[Program]
    ) -> None:
        self.stats = BuildStats()
        self._context = context
        self._pack_files = pack_files
        self._crates = {checked.crate.identity: checked for checked in crates}
        self._programs = programs
        self._queue = InstanceQueue(programs)
        self._unchecked: dict[str, list[Def]] = {}  # by unit
        self._pending_task_count = 0
        self._serial = 0
        self._ingested_count = 0  # cached results
        self._start_time = time.perf_counter()
        self._exchange: WorkerExchange | None = None
        self._crash: TaskCrashedError | None = None

    def run(self) -> None:
        switch_stage(VALIDATE)
        for checked in self._crates.values():
            checked.load_cached_results()
            for item in checked.missing.values():
                self._unchecked.setdefault(get_enclosing_module(item).path, []).append(item)
        for program in self._programs:
            program.requeue_missing()
        self._ingest_results(take_written_segments(), os.getpid())
        switch_stage(SCHEDULE)
        # A claim can outlive a task that exceeded its time slice, so the remaining work runs in another round.
        while tasks := list(self._create_tasks()):
            ingested_count = self._ingested_count
            try:
                self._context.run_tasks(tasks)
            finally:
                if self._exchange is not None:
                    self._exchange.close()
            assert self._ingested_count > ingested_count or self._crash is not None, (
                f"{tasks[0].name} produced no result"
            )
            self._queue = InstanceQueue(self._programs)
            self._exchange = None
        # Items are checked in arbitrary order, so an ill-formed item may have caused the crash. Its error takes priority.
        if self._crash is not None and not self._has_errors():
            raise self._crash

    def _has_errors(self) -> bool:
        return any(checked.has_errors for checked in self._crates.values())

    def _create_tasks(self) -> Iterator[Task]:
        executor = self._choose_executor()
        is_generating = self._crash is None and not self._has_errors()
        if is_generating:
            self._queue_missing_instances()
        if executor is Executor.INLINE:
            if not self._pending_task_count:
                yield from self._create_inline_task(is_generating)
            return
        # Instances wait in the queue until a worker is nearly free, so that they form few large batches.
        job_count = self._context.job_count
        while is_generating and self._pending_task_count < _TASKS_PER_JOB * job_count:
            unit, batch = self._queue.take_batch(_BATCH_SIZE, job_count)
            if not batch:
                break
            items = self._take_unchecked_items(unit) if len(self._unchecked.get(unit, ())) <= _ITEMS_PER_TASK else []
            yield self._create_task(unit, batch, items, executor)
        while self._unchecked and self._pending_task_count < job_count:
            unit = next(iter(self._unchecked))
            yield self._create_task(unit, {}, self._take_unchecked_items(unit), executor)

    def _create_inline_task(self, is_generating: bool) -> list[Task]:
        # Check first, to report errors early. The MIR stays in this process for code generation.
        if self._unchecked:
            unit = next(iter(self._unchecked))
            return [self._create_task(unit, {}, self._unchecked.pop(unit), Executor.INLINE)]
        first_unit = ""
        instances: dict[str, Instance] = {}
        while is_generating and len(instances) < _BATCH_SIZE:
            unit, batch = self._queue.take_batch(_BATCH_SIZE - len(instances), 1)
            if not batch:
                break
            first_unit = first_unit or unit
            instances.update(batch)
        return [self._create_task(first_unit, instances, [], Executor.INLINE)] if instances else []

    def _take_unchecked_items(self, unit: str) -> list[Def]:
        items = self._unchecked.pop(unit, [])
        if len(items) > _ITEMS_PER_TASK:
            self._unchecked[unit] = items[_ITEMS_PER_TASK:]
        return items[:_ITEMS_PER_TASK]

    def _choose_executor(self) -> Executor:
        if self._exchange is None:
            is_small = sum(map(len, self._unchecked.values())) <= _MAX_INLINE_ITEMS
            if self._context.job_count == 1 or (
                is_small and time.perf_counter() - self._start_time < _MAX_INLINE_SECONDS
            ):
                return Executor.INLINE
            self._exchange = WorkerExchange(self._context.store)
        return Executor.WORKER

    def _queue_missing_instances(self) -> None:
        previous_stage = switch_stage(REACHABILITY)
        for program in self._programs:
            program.collect_reachable()
        switch_stage(previous_stage)
        self._queue.add_missing_instances()

    def _create_task(self, unit: str, batch: dict[str, Instance], items: list[Def], executor: Executor) -> Task:
        self._pending_task_count += 1
        self._serial += 1
        name = f"{'unit' if batch else 'check'} {format_def_path(unit)} #{self._serial}"
        args = (encode_batch(items, list(batch.values())),)

        def on_done(result: _TaskResult) -> list[Task]:
            processed_count, segments, seconds, producer_pid, crash = result
            if crash is not None and self._crash is None:
                self._crash = TaskCrashedError(name, *crash)
            self._pending_task_count -= 1
            for symbol in list(batch)[processed_count:]:
                self._queue.add_instance(symbol, batch[symbol])
            batch.clear()  # the runner keeps every task until the round ends
            if seconds:
                self._context.worker_seconds.append(seconds)
            self._ingest_results(segments, producer_pid)
            return list(self._create_tasks())

        return Task(name, self._run_task, args, on_done=on_done, executor=executor)

    def _run_task(self, batch: EncodedBatch) -> _TaskResult:
        exchange = self._exchange
        if exchange is not None:
            take_stage_durations()
            switch_stage(LOAD)
            disable_reverse_edges()
            exchange.load_new_results()
        exceptions: list[Exception] = []
        claims = None if exchange is None else exchange.claims
        switch_stage(REACHABILITY)
        processed_count = run_batch(batch, claims, _SLICE_SECONDS, exceptions.append)
        crash = _describe_exception(exceptions[-1]) if exceptions else None
        switch_stage(STORE)
        segments = take_written_segments()
        switch_stage(SCHEDULE)
        seconds = [] if exchange is None else take_stage_durations()
        return processed_count, segments, seconds, os.getpid(), crash

    def _ingest_results(self, segments: list[tuple[str, SerializedSegment]], producer_pid: int) -> None:
        previous_stage = switch_stage(STORE)
        for owner_crate, (keys, data) in segments:
            blob = self._pack_files.add_segment(self._context.store, owner_crate, keys, data)
            if self._exchange is not None and has_analyses(keys):
                self._exchange.publish_segment(producer_pid, keys, blob)
            results = ingest_segment(keys, blob, owner_crate)
            self._ingested_count += len(results.analyses) + len(results.checks) + len(results.code)
            crate = find_crate(owner_crate)
            if crate is not None and crate.origin == WORKSPACE:
                self.stats.analyzed.update([analysis.key for analysis in results.analyses])
            if owner_crate in self._crates:
                for check in results.checks:
                    self._crates[owner_crate].add_result(check)
            for code in results.code:
                if not code.failed:
                    self.stats.units.add(code.unit)
                for program in self._programs:
                    program.add_result(code)
        switch_stage(previous_stage)


def _describe_exception(exception: Exception) -> tuple[str, str]:
    text = ", ".join([f"{type(exception).__name__}: {exception}", *getattr(exception, "__notes__", [])[:1]])
    return text, "".join(traceback.format_exception(exception))

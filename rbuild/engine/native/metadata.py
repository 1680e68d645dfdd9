"""Updates the metadata of crates.

Crates outside the workspace are resolved in parallel, each by a process that writes a snapshot to the store and exits.
This process restores the snapshots, so it never holds their tokens. A crate without one, because it has errors or
calls an impure macro, is resolved here.
"""

from __future__ import annotations

import contextlib

from rbuild.compiler.api import (
    LOAD,
    STORE,
    SYSROOT,
    WORKSPACE,
    Crate,
    CrateUpdate,
    MemoryBlob,
    disable_reverse_edges,
    encode_metadata,
    get_transcript,
    has_errors,
    has_metadata,
    initialize_compiler,
    restore_metadata,
    switch_stage,
    take_stage_durations,
    update_crate,
)
from rbuild.compiler.light_api import FileLoader
from rbuild.engine.context import BuildContext
from rbuild.engine.native.macro_processes import forbid_impure_calls
from rbuild.engine.native.scratch import create_blob
from rbuild.engine.scheduler.task import Executor, Task
from rbuild.project.platform import HOST_CFG
from rbuild.store.local import Store
from rbuild.store.version import get_sysroot_directory, get_toolchain_version


def load_sysroot(store: Store, file_loader: FileLoader) -> None:
    """Load the sysroot's metadata. A crate without a snapshot is resolved in this process."""
    for crate in initialize_compiler(get_sysroot_directory(), frozenset(HOST_CFG)):
        update_crate_metadata(crate, store, file_loader)


def restore_sysroot(store: Store) -> None:
    """Like `load_sysroot`, but missing snapshots are written by other processes."""
    crates = initialize_compiler(get_sysroot_directory(), frozenset(HOST_CFG))
    if crates:
        context = BuildContext(store)
        SnapshotLoader(context, crates).prepare_crate(crates[0], 0)
        context.run_deferred_work()
        for crate in crates:
            update_crate_metadata(crate, store, context.file_cache)


def update_crate_metadata(crate: Crate, store: Store, file_loader: FileLoader) -> CrateUpdate:
    if crate.origin == WORKSPACE:
        return update_crate(crate, file_loader)
    if not has_metadata(crate):
        _try_restore(crate, store, file_loader)
    return _update_and_save(crate, store, file_loader)


def _update_and_save(crate: Crate, store: Store, file_loader: FileLoader) -> CrateUpdate:
    update = update_crate(crate, file_loader)
    if update.items_changed and not has_errors(update.diagnostics) and not get_transcript(crate).programs:
        previous_stage = switch_stage(STORE)
        store.write_entry(_get_snapshot_key(crate), encode_metadata(crate))
        switch_stage(previous_stage)
    return update


def _try_restore(crate: Crate, store: Store, file_loader: FileLoader) -> bool:
    data = None if get_transcript(crate).programs else store.read_entry(_get_snapshot_key(crate))
    if data is None:
        return False
    previous_stage = switch_stage(LOAD)
    # The server loads the sysroot, and its children inherit memory but no descriptors.
    blob = MemoryBlob(data) if crate.origin == SYSROOT else create_blob(store, data)
    is_restored = restore_metadata(crate, blob, file_loader)
    switch_stage(previous_stage)
    return is_restored


def _get_snapshot_key(crate: Crate) -> str:
    return f"metadata 2 {get_toolchain_version()} {crate.identity}"


class SnapshotLoader:
    """Restores those of `crates` that are outside the workspace and have no metadata yet, during one build."""

    def __init__(self, context: BuildContext, crates: list[Crate]) -> None:
        self.line_count = 0
        self._context = context
        self._crates = crates
        self._pending = [crate for crate in crates if crate.origin != WORKSPACE and not has_metadata(crate)]
        self._outdated = set(crates)

    def list_pending(self) -> list[Crate]:
        return self._pending

    def prepare_crate(self, crate: Crate, failed_crates: int) -> None:
        """If `crate` is pending, restore it and every other crate whose dependencies are up to date or can be restored.

        The crates before it must be up to date, except for the dependents of the bit set `failed_crates`.
        """
        if crate not in self._pending:
            return
        self._outdated.difference_update(self._crates[: self._crates.index(crate)])
        self._pending = [other for other in self._pending if not other.visible_crates & failed_crates]
        tasks = self._create_tasks()
        if tasks:
            self._context.run_tasks(tasks)

    def _create_tasks(self) -> list[Task]:
        tasks: list[Task] = []
        waiting: list[Crate] = []
        for crate in self._pending:
            if not self._outdated.isdisjoint(crate.externs.values()):
                waiting.append(crate)
            elif not self._restore_crate(crate) and not get_transcript(crate).programs:
                tasks.append(self._create_task(crate))
        self._pending = waiting
        return tasks

    def _restore_crate(self, crate: Crate) -> bool:
        is_restored = _try_restore(crate, self._context.store, self._context.file_cache)
        if is_restored:
            self._outdated.discard(crate)
        return is_restored

    def _create_task(self, crate: Crate) -> Task:
        def write_snapshot() -> tuple[int, list[float]]:
            take_stage_durations()
            disable_reverse_edges()
            forbid_impure_calls()
            files = self._context.file_cache
            line_count = 0
            with contextlib.suppress(Exception):  # the parent resolves the crate again, and reports the failure
                line_count = _update_and_save(crate, self._context.store, files).line_count
            files.take_loaded_files()  # the parent reads them itself, to validate the snapshot
            return line_count, take_stage_durations()

        def on_done(result: tuple[int, list[float]]) -> list[Task]:
            self._context.worker_seconds.append(result[1])
            if self._restore_crate(crate):
                self.line_count += result[0]
            return self._create_tasks()

        return Task(f"resolve {crate.identity}", write_snapshot, on_done=on_done, executor=Executor.PROCESS)

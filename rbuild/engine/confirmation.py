"""Decides whether rustc must confirm the native back end's errors, and cancels a confirmation that an edit outdates.

An error needs no confirmation if it is of a class that the compiler decides exactly, in a file that was edited after
the target's last successful native build. Repeating the command with no input changed confirms it all the same, so a
false error never blocks a valid program.
"""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Iterator
from dataclasses import replace

from rbuild.engine.cache.files import FileCache, get_modification_time, has_changed_since
from rbuild.engine.job import BuildJob, BuildSummary
from rbuild.engine.observer import BuildObserver
from rbuild.engine.planner import CompilationPlanner
from rbuild.engine.rustc.pipeline import RustcPipeline
from rbuild.engine.rustc.toolchain import Toolchain
from rbuild.errors import INTERRUPTED, Failure
from rbuild.project.reader import read_file
from rbuild.project.units import Unit
from rbuild.store.atomic import write_atomically
from rbuild.store.digest import compute_key

_POLL_SECONDS = 0.1


class ErrorConfirmation:
    def __init__(self, job: BuildJob, planner: CompilationPlanner) -> None:
        self._job = job
        self._planner = planner
        self._repeated_failures: dict[str, bool] = {}  # `--keep-going` meets one failure several times in a command

    def record_success(self, roots: list[Unit]) -> None:
        """Store the time of this successful native build of `roots`, as the modification time of a file for each."""
        for path in map(self._get_success_path, roots if not self._job.dry_run else ()):
            try:
                os.utime(path)
            except FileNotFoundError:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                write_atomically(path, b"")
            with contextlib.suppress(FileNotFoundError):
                os.unlink(f"{path}.failure")

    def is_required(self, roots: list[Unit], check: bool, exact_error_paths: set[str]) -> bool:
        """Return whether rustc must confirm the failure of `roots`, and record that failure for the next command."""
        success_times = {root: get_modification_time(self._get_success_path(root)) for root in roots}
        root = max(roots, key=success_times.__getitem__)
        if not success_times[root] or not any(has_changed_since(p, success_times[root]) for p in exact_error_paths):
            return True
        path = f"{self._get_success_path(root)}.failure"
        if path not in self._repeated_failures:
            failure_key = compute_key(check, sorted(self._get_editable_inputs().items())).encode()
            self._repeated_failures[path] = read_file(path) == failure_key
            write_atomically(path, failure_key)
        return self._repeated_failures[path]

    def is_accepted_by_rustc(self, roots: list[Unit], toolchain: Toolchain) -> bool:
        """Check `roots` with rustc. Return False if it rejects them, or if an input is edited before it finishes."""
        job = self._job
        job.observer.report_status("Confirming", "the errors with rustc")
        quiet_job = replace(job, observer=_StatusObserver(job.observer), summary=BuildSummary(), announced=set())
        with self._cancel_on_edit() as is_outdated:
            try:
                RustcPipeline(quiet_job, self._planner, toolchain).build(roots, True)
            except Failure as failure:
                if failure.status == INTERRUPTED and not is_outdated.is_set():
                    raise
                return False
        return not is_outdated.is_set()

    @contextlib.contextmanager
    def _cancel_on_edit(self) -> Iterator[threading.Event]:
        """Cancel the job when an input changes, so that the next build does not wait for it. The event is then set."""
        is_finished, is_outdated = threading.Event(), threading.Event()
        paths = [*self._get_editable_inputs(), *self._planner.project.reader.list_accessed_paths()]
        file_cache = FileCache()  # the job's own is not thread-safe
        digests = {path: file_cache.get_file_digest(path) for path in paths}

        def poll_inputs() -> None:
            while not is_finished.wait(_POLL_SECONDS):
                if is_outdated.is_set() or any(file_cache.get_file_digest(p) != d for p, d in digests.items()):
                    is_outdated.set()
                    self._job.cancellation.cancel()

        poller = threading.Thread(target=poll_inputs, daemon=True)
        poller.start()
        try:
            yield is_outdated
        finally:
            is_finished.set()
            poller.join()

    def _get_editable_inputs(self) -> dict[str, str]:
        prefixes = self._job.cache.path_prefixes.immutable_prefixes
        return {path: digest for path, digest in self._job.summary.inputs.items() if not path.startswith(prefixes)}

    def _get_success_path(self, root: Unit) -> str:
        return f"{self._planner.get_output_directory(root)}/.successes/{self._planner.get_node_key(root)}"


class _StatusObserver(BuildObserver):
    """Forwards only status lines: the user has already seen the diagnostics."""

    def __init__(self, observer: BuildObserver) -> None:
        self._observer = observer

    def report_status(self, verb: str, text: str) -> None:
        self._observer.report_status(verb, text)

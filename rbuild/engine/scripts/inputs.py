"""cargo's rules for rerunning a build script.

As under cargo, a new modification time is a change. So are new contents with the old time.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from rbuild.engine.cache.actions import describe_change
from rbuild.engine.cache.files import get_modification_time, get_trusted_stamp, has_changed_since, read_stamp, walk_tree
from rbuild.engine.job import BuildJob
from rbuild.engine.scripts.directives import Directives
from rbuild.engine.scripts.package_files import list_package_files
from rbuild.project.model import Package
from rbuild.project.plan import Project
from rbuild.store.digest import compute_key

FileState = tuple[list[int], int, str]  # stamp, modification time, digest


@dataclass
class ScriptRecord:
    """One run of a build script, and what must stay equal for its output to be reused."""

    token: str
    stdout: str
    settings: str
    program_version: str
    linked_tokens: list[str]
    rerun_cause: str = ""  # why the next build must rerun the script in any case
    files: dict[str, FileState] = field(default_factory=dict)
    listing_stamps: dict[str, list[int]] = field(default_factory=dict)  # of the paths that decide a package scan
    listings: dict[str, str] = field(default_factory=dict)  # the digests of the directories among those
    outputs: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)  # hashed values


class ScriptInputs:
    """Checks the inputs of a package's script before a run, and records them after it."""

    def __init__(self, job: BuildJob, project: Project, package: Package) -> None:
        self.has_new_stamps = False  # the record is still valid, but should be written again
        self._job = job
        self._project = project
        self._package = package
        self._is_listing_current = False

    def find_change(self, record: ScriptRecord) -> str:
        """Describe the first input or output of `record` that changed, or return an empty string."""
        job = self._job
        format_path, get_digest = job.cache.path_prefixes.format_path, job.context.file_cache.get_artifact_digest
        if change := self._find_listing_change(record):
            return change
        for path, (stamp, old_time, old_digest) in record.files.items():
            if list(read_stamp(path)) != stamp:
                _, new_time, new_digest = record.files[path] = self._read_state(path)
                if new_digest != old_digest:
                    return describe_change(format_path(path.removesuffix("/.")), old_digest, new_digest)
                if new_time != old_time:
                    return f"`{format_path(path.removesuffix('/.'))}` has a new modification time"
                self.has_new_stamps = True
        for name, old_value in record.variables.items():
            if compute_key(job.env.get(name)) != old_value:
                return f"the variable {name} changed"
        for path, old_digest in record.outputs.items():
            if (new_digest := get_digest(path)) != old_digest:
                return describe_change(format_path(path), old_digest, new_digest)
        return record.rerun_cause

    def record_run(
        self, record: ScriptRecord, previous: ScriptRecord | None, directives: Directives, start_time: int
    ) -> None:
        """Fill in `record` for a run that began at `start_time` and printed `directives`."""
        job, names = self._job, directives.get_values("rerun-if-env-changed")
        record.variables = {name: compute_key(job.env.get(name)) for name in names}
        outputs = walk_tree(directives.out_dir, lambda path, is_directory: not (is_directory and os.path.islink(path)))
        record.outputs = {path: job.context.file_cache.get_artifact_digest(path) for path in outputs[0]}
        paths: Iterable[str] = ()
        if names or directives.get_values("rerun-if-changed"):
            paths = self._expand_paths(record, directives.get_values("rerun-if-changed"))
        elif previous and previous.listing_stamps and self._is_listing_current and self._has_same_listings(previous):
            paths, record.listing_stamps, record.listings = previous.files, previous.listing_stamps, previous.listings
        elif not self._package.source:
            paths = self._scan_package(record)
            if previous and not previous.listing_stamps:  # cargo adopts the package scan only with the next run
                record.rerun_cause = "it no longer prints a `rerun-if` directive"
        previous_states = previous.files if previous else {}
        for path in paths:
            state = previous_states.get(path)
            if state and state[1] < start_time and list(read_stamp(path)) == state[0]:
                record.files[path] = state
                continue
            _, modified, content_digest = record.files[path] = self._read_state(path)
            # A script that only makes a hard link to an input changes its ctime in every run.
            is_known = state is not None and state[2] == content_digest
            is_future = modified >= start_time and not record.listing_stamps
            if is_future or (has_changed_since(path, start_time) and (modified >= start_time or not is_known)):
                record.rerun_cause = (
                    f"`{job.cache.path_prefixes.format_path(path)}` is newer than the script's last run"
                )

    def report_inputs(self, record: ScriptRecord, is_current: bool) -> None:
        """Add the inputs of `record` to the job's summary, for `watch` and dependency files."""
        summary, get_digest = self._job.summary, self._job.context.file_cache.get_artifact_digest
        summary.inputs |= {path: get_digest(path) for path in record.listing_stamps if path.endswith("/.")}
        if not is_current:
            summary.inputs |= {path: get_digest(path) for path in record.files}
            return
        summary.inputs |= {path: state[2] for path, state in record.files.items()}
        summary.modification_times |= {path: state[1] for path, state in record.files.items()}
        summary.variables.update(record.variables)
        summary.is_always_dirty |= bool(record.rerun_cause)

    def _find_listing_change(self, record: ScriptRecord) -> str:
        if not self._has_same_listings(record):
            files = set(self._scan_package(record))
            if path := min(files ^ record.files.keys(), default=""):
                return f"`{self._job.cache.path_prefixes.format_path(path)}` {'appeared' if path in files else 'was removed'}"
            self.has_new_stamps = True
        self._is_listing_current = True
        return ""

    def _has_same_listings(self, record: ScriptRecord) -> bool:
        """Return whether a scan would find the same files. Saving a file by a rename changes only a directory's stamp."""
        for path, stamp in record.listing_stamps.items():
            if list(read_stamp(path)) != stamp:
                new_stamp = list(get_trusted_stamp(path, time.time_ns()))
                if path not in record.listings or _digest_listing(path) != record.listings[path]:
                    return False
                record.listing_stamps[path], self.has_new_stamps = new_stamp, True
        return True

    def _scan_package(self, record: ScriptRecord) -> list[str]:
        start_time = time.time_ns()
        files, listing_paths = list_package_files(self._package, self._project.output_prefixes, self._job.env)
        listings = {path: _digest_listing(path) for path in listing_paths if path.endswith("/.")}
        record.listing_stamps = {path: list(get_trusted_stamp(path, start_time)) for path in listing_paths}
        record.listings = {path: digest for path, digest in listings.items() if not has_changed_since(path, start_time)}
        return files

    def _expand_paths(self, record: ScriptRecord, names: list[str]) -> list[str]:
        """Return all that the `rerun-if-changed` paths `names` cover."""
        project = self._project
        # cargo never checks the sources that it downloaded, not even for a missing path.
        downloads = tuple(os.path.join(project.config.cargo_home, name, "") for name in ("registry", "git"))
        target_directory = os.path.realpath(os.path.dirname(project.output_root))
        paths = []
        for name in names:
            path = os.path.join(self._package.directory, name).rstrip("/") or "/"
            if path.startswith(downloads):
                continue
            if not os.path.isdir(path):
                paths.append(path)
                if not os.path.exists(path):
                    record.rerun_cause = f"`{name}` does not exist"
                continue
            relative = os.path.relpath(target_directory, os.path.realpath(path))
            skipped = "" if relative.split("/")[0] == ".." else f"{path}/{relative}"
            paths += _list_tree(path, skipped)
            if skipped:
                record.rerun_cause = f"`{name}` contains the target directory"
        return paths

    def _read_state(self, path: str) -> FileState:
        stamp = list(get_trusted_stamp(path, time.time_ns()))
        return stamp, get_modification_time(path), self._job.context.file_cache.get_artifact_digest(path)


def _list_tree(root: str, skipped: str) -> list[str]:
    files, directories = walk_tree(root, lambda path, _: path != skipped)
    return [*files, *(f"{directory}/." for directory in directories)]


def _digest_listing(directory: str) -> str:
    try:
        return compute_key(sorted((entry.name, entry.is_dir(), entry.is_symlink()) for entry in os.scandir(directory)))
    except OSError:
        return ""

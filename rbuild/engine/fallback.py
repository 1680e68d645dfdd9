"""Records that the native back end cannot build a target.

The cause of a failure can be in any input, such as the caller of the function that an error points at. A fallback is
therefore valid only while every input is unchanged, and the native back end is retried after each edit.
"""

from __future__ import annotations

import contextlib
import os
from dataclasses import dataclass

from rbuild.engine.cache.files import get_modification_time
from rbuild.engine.cache.state_files import read_state_file, write_state_file
from rbuild.engine.job import BuildJob
from rbuild.engine.planner import CompilationPlanner
from rbuild.link.settings import LINKER_VARIABLES
from rbuild.project.units import Unit
from rbuild.store.digest import compute_key
from rbuild.store.version import get_toolchain_version


@dataclass
class Fallback:
    reason: str
    settings: str  # empty if it is never current
    files: dict[str, str]
    modification_times: dict[str, int]
    variables: dict[str, str]  # hashed values


class FallbackStore:
    def __init__(self, job: BuildJob, planner: CompilationPlanner) -> None:
        self._job = job
        self._planner = planner

    def read_fallback(self, root: Unit) -> Fallback | None:
        return read_state_file(self._get_path(root), Fallback)

    def is_current(self, root: Unit, fallback: Fallback) -> bool:
        job = self._job
        return (
            fallback.settings == self._compute_settings_key(root)
            and all(
                job.context.file_cache.get_file_digest(path) == expected for path, expected in fallback.files.items()
            )
            and all(get_modification_time(path) == expected for path, expected in fallback.modification_times.items())
            and all(compute_key(job.env.get(name)) == expected for name, expected in fallback.variables.items())
        )

    def create_fallback(self, root: Unit, reason: str) -> Fallback:
        """Describe a failure with all that the job has read so far."""
        job, summary = self._job, self._job.summary
        names = {name.rpartition(" ")[2] for name in (*summary.variables, *job.cache.variables_read, *LINKER_VARIABLES)}
        variables = {name: compute_key(job.env.get(name)) for name in names}
        settings = "" if summary.is_always_dirty else self._compute_settings_key(root)
        return Fallback(reason, settings, dict(summary.inputs), dict(summary.modification_times), variables)

    def save_fallback(self, root: Unit, fallback: Fallback) -> None:
        if not self._job.dry_run:
            os.makedirs(os.path.dirname(self._get_path(root)), exist_ok=True)
            write_state_file(self._get_path(root), fallback)

    def remove_fallback(self, root: Unit) -> None:
        if not self._job.dry_run:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(self._get_path(root))

    def _get_path(self, root: Unit) -> str:
        return f"{self._planner.get_output_directory(root)}/.fallbacks/{self._planner.get_node_key(root)}"

    def _compute_settings_key(self, root: Unit) -> str:
        job, nodes = self._job, self._planner.get_build_order([root])
        names = (node.package.name for node in nodes)
        generation = job.generations.get_token(self._planner.get_output_directory(root), names, not job.dry_run)
        manifests = [(node.package.variables, node.platform.script_overrides) for node in nodes]
        return compute_key(get_toolchain_version(), generation, manifests)

"""The files that rustc produced for a crate, and the conditions for reusing them.

A crate whose inputs are all observed is stored in the action cache. Any other has one result in the target directory,
which is reused only where cargo would not recompile the crate.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from rbuild.engine.cache.actions import describe_change
from rbuild.engine.compilation import Compilation
from rbuild.engine.job import BuildJob
from rbuild.project.platform import HOST_TRIPLE
from rbuild.store.digest import compute_key
from rbuild.system import SHARED_LIBRARY_SUFFIX

# These name files that rustc reads and does not list in its dependency file.
_UNOBSERVED_OPTIONS = ("--sysroot", "-Z")


@dataclass(eq=False)
class RustcArtifacts:
    """The outputs of one crate. A library's metadata file is listed as soon as rustc emits it."""

    dependencies: list[RustcArtifacts]  # transitive
    files: list[str] = field(default_factory=list)
    is_fresh: bool = False
    sources: list[str] = field(default_factory=list)
    settings: str = ""  # a key of its flags and variables, its script token and its generation
    _own_version: str = ""

    def get_library_path(self, to_link: bool = True) -> str:
        """Return the path to pass to `--extern`."""
        suffixes = (".rlib", SHARED_LIBRARY_SUFFIX, ".rmeta") if to_link else (".rmeta", ".rlib", SHARED_LIBRARY_SUFFIX)
        return next((path for suffix in suffixes for path in self.files if path.endswith(suffix)), "")

    def get_version(self, job: BuildJob) -> str:
        """Return a key that changes whenever cargo would recompile the crate or one of its dependencies."""
        for dependency in self.dependencies:
            dependency._own_version = dependency._own_version or dependency._compute_own_version(job)
        return compute_key(
            self._compute_own_version(job), [dependency._own_version for dependency in self.dependencies]
        )

    def _compute_own_version(self, job: BuildJob) -> str:
        return compute_key(self.settings, job.read_modification_times(self.sources))


@dataclass
class LocalResult:
    version: str  # from `RustcArtifacts.get_version`
    files: dict[str, str]
    variables: list[str]
    outputs: dict[str, str]
    details: dict[str, Any]

    def find_change(self, job: BuildJob, version: str) -> str:
        for path, old_digest in self.files.items():
            if (new_digest := job.context.file_cache.get_file_digest(path)) != old_digest:
                return describe_change(job.cache.path_prefixes.format_path(path), old_digest, new_digest)
        if version == self.version:
            return ""
        return "a modification time, a variable, a setting or a build script's run changed, here or in a dependency"


def has_observable_inputs(crate: Compilation, links: bool) -> bool:
    """Return whether rustc and the linker report every input of `crate`. A procedural macro inside rustc reports none."""
    flags = crate.flags
    target = flags.get_last("--target", HOST_TRIPLE)
    has_other_linker = "linker" in flags.codegen or target != HOST_TRIPLE or bool(flags.linker_args)
    return not (
        any(dependency.flags.is_proc_macro for dependency in crate.dependency_closure[:-1])
        or any(option in flags.options for option in _UNOBSERVED_OPTIONS)
        or target.endswith(".json")
        or (links and has_other_linker)
    )

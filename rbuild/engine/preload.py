"""Builds the libraries of `sysroot/preload`. They are loaded into ordinary executables, which need no support for them."""

from __future__ import annotations

from dataclasses import replace

from rbuild.engine.compilation import Compilation
from rbuild.engine.flags import parse_flags
from rbuild.engine.job import BuildJob, BuildSummary
from rbuild.engine.native.artifacts import Artifact, build_artifacts
from rbuild.engine.observer import BuildObserver
from rbuild.store.version import get_sysroot_directory


def build_preload_library(job: BuildJob, state_directory: str, name: str) -> str:
    """Return the path of the shared library that is built from `preload/NAME.rs`."""
    arguments = (f"preload/{name}.rs", f"--crate-name=rbuild_{name}", "--crate-type=cdylib", "--edition=2024")
    crate = Compilation("preload", get_sysroot_directory(), parse_flags((*arguments, "--cap-lints=allow")), ())
    artifact = Artifact(crate, "cdylib", f"{state_directory}/lib{name}.so")
    build_artifacts(create_silent_job(job), [artifact], "", {})
    return artifact.output


def create_silent_job(job: BuildJob) -> BuildJob:
    """Return a job for outputs that the user did not request, which adds nothing to the report of `job`."""
    return replace(job, observer=BuildObserver(), summary=BuildSummary())

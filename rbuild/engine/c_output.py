"""Translates targets to C, for `--emit c`. Only the native back end can do that, so nothing falls back to rustc."""

from __future__ import annotations

from rbuild.engine.flags import RustcRequirement
from rbuild.engine.job import BuildJob
from rbuild.engine.native.artifacts import Artifact, build_artifacts
from rbuild.engine.native.pipeline import NativePipeline
from rbuild.engine.observer import BuiltTarget
from rbuild.engine.planner import CompilationPlanner
from rbuild.errors import UNSUPPORTED, Failure, UsageError
from rbuild.project.settings import NATIVE, RUSTC


def translate_targets(job: BuildJob, planner: CompilationPlanner, backend_choice: str) -> list[BuiltTarget]:
    """Write a C file for each selected program and C library, or if there is none, for each selected Rust library."""
    candidates = [root for root in planner.plan.roots if root.test or not root.target.is_proc_macro]
    if not candidates:
        raise UsageError("`--emit c` needs a program or a library, and a procedural macro is neither")
    check_c_output(job, [item for root in candidates for item in planner.get_requirements(root)], backend_choice)
    job.summary.backends.add(NATIVE)
    pipeline = NativePipeline(job, planner)
    pipeline.prepare_compilations(candidates)
    crate_types = {root: set(pipeline.compilations[root].flags.crate_types) for root in candidates}
    roots = [root for root in candidates if crate_types[root] & {"bin", "staticlib", "cdylib"}] or candidates
    artifacts = []
    for root in roots:
        if "bin" in crate_types[root]:
            stem = planner.get_artifact_path(root)
        else:
            stem = planner.get_artifact_path(root, "staticlib").removesuffix(".a")
        artifacts.append(Artifact(pipeline.compilations[root], "c", f"{stem}.c"))
    build_artifacts(job, artifacts, pipeline.state_directory, pipeline.macros)
    return [BuiltTarget(artifact.crate, NATIVE, artifact.is_fresh, [artifact.output], "") for artifact in artifacts]


def check_c_output(job: BuildJob, requirements: list[RustcRequirement], backend_choice: str) -> None:
    """Raise Failure if `backend_choice` or one of `requirements` needs rustc, and warn about what C output omits."""
    if backend_choice == RUSTC:
        raise UsageError("`--emit c` needs the native back end, but the rustc back end was chosen")
    for requirement in requirements:
        if requirement.is_essential:
            raise Failure(f"unsupported: {requirement.description} needs rustc, which cannot emit C", UNSUPPORTED)
    if omitted := dict.fromkeys(item.description for item in requirements if not item.is_preference):
        job.observer.report_message(
            "warning", f"translating without {' and '.join(omitted)}, which only rustc supports"
        )

"""Describes the crates that were built only because the requested targets depend on them."""

from __future__ import annotations

from collections.abc import Iterator

from rbuild.engine.backends import BackendDispatcher
from rbuild.engine.job import BuildSummary
from rbuild.engine.observer import BuiltTarget
from rbuild.engine.planner import CompilationPlanner
from rbuild.project.model import BUILD_SCRIPT
from rbuild.project.settings import NATIVE, RUSTC
from rbuild.project.units import Unit


def list_dependency_artifacts(
    backends: BackendDispatcher, planner: CompilationPlanner, roots: dict[Unit, BuiltTarget], summary: BuildSummary
) -> Iterator[BuiltTarget]:
    """Yield the dependencies of `roots`. A native library has no file, and is fresh if all native `roots` are."""
    native_roots = [unit for unit, built in roots.items() if built.backend == NATIVE]
    are_roots_fresh = all(roots[unit].is_fresh for unit in native_roots)
    rebuilt_labels = {label for label, _ in summary.causes}
    native_units = [
        node for node in planner.get_build_order(native_roots) if isinstance(node, Unit) and node not in roots
    ]
    for unit in native_units:
        crate = backends.native.compilations[unit]
        if unit.target.kind == BUILD_SCRIPT or unit.target.is_proc_macro:
            yield BuiltTarget(crate, NATIVE, unit.label not in rebuilt_labels, [planner.get_artifact_path(unit)])
        else:
            yield BuiltTarget(crate, NATIVE, are_roots_fresh)
    if len(native_roots) < len(roots):
        for (node, _), artifacts in backends.rustc.artifacts.items():
            if isinstance(node, Unit) and node not in roots:
                yield BuiltTarget(backends.rustc.compilations[node], RUSTC, artifacts.is_fresh, artifacts.files)

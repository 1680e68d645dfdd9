"""Finds the packages outside the workspace that `-p` names."""

from __future__ import annotations

from collections.abc import Callable

from rbuild.errors import UsageError
from rbuild.project.features import FeatureResolver
from rbuild.project.model import BUILD, DEV, NORMAL, Package
from rbuild.project.reader import is_glob_pattern
from rbuild.project.selection import match_packages
from rbuild.project.table import format_suggestion


def select_dependencies(
    specs: list[str], roots: list[Package], resolve_features: Callable[[bool], FeatureResolver]
) -> tuple[list[Package], bool]:
    """Return the dependencies of `roots` that `specs` name, and whether dev-dependencies are needed to reach them."""
    for with_dev in (False, True):
        reachable = _list_reachable_packages(resolve_features(with_dev), roots, with_dev)
        matches = {
            spec: [] if is_glob_pattern(spec) and "://" not in spec else match_packages(reachable, spec)
            for spec in specs
        }
        if all(matches.values()):
            break
    for spec, packages in matches.items():
        if not packages:
            hint = format_suggestion(spec, (package.name for package in reachable))
            raise UsageError(f"the workspace has no package `{spec}`, nor such a dependency{hint}")
        if len(packages) > 1:
            raise UsageError(f"`-p {spec}` is ambiguous: choose from {', '.join(package.id for package in packages)}")
    return list(dict.fromkeys(packages[0] for packages in matches.values())), with_dev


def _list_reachable_packages(features: FeatureResolver, roots: list[Package], with_dev: bool) -> list[Package]:
    pending = [(package, package.is_proc_macro) for package in roots]
    visited = dict.fromkeys(pending)
    while pending:
        package, on_host = pending.pop()
        kinds = (NORMAL, BUILD, DEV) if with_dev and package in roots else (NORMAL, BUILD)
        for dependency, dependency_package in features.list_dependencies(package, on_host, kinds):
            node = (dependency_package, on_host or dependency.kind == BUILD or dependency_package.is_proc_macro)
            if node not in visited:
                visited[node] = None
                pending.append(node)
    return list(dict.fromkeys(package for package, _ in visited))

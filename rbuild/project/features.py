"""Resolves which features and optional dependencies are enabled.

Resolver 1 unifies the features of a package across all its dependents. Resolvers 2 and 3 resolve host and target
packages separately, ignore other platforms' dependencies, and include dev-dependencies only when those are built.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from rbuild.errors import UsageError
from rbuild.project.model import BUILD, DEV, Dependency, Package
from rbuild.project.platform import Platform
from rbuild.project.sources import CargoRequiredError, PackageSources
from rbuild.project.table import format_suggestion


@dataclass
class _FeatureState:
    features: set[str] = field(default_factory=set)
    optional_dependencies: set[str] = field(default_factory=set)  # the enabled ones
    deferred_features: dict[str, set[str]] = field(
        default_factory=lambda: defaultdict(set)
    )  # from `dependency?/feature`


class FeatureResolver:
    def __init__(
        self, sources: PackageSources, host: Platform, target: Platform, resolver: int, with_dev: list[Package]
    ) -> None:
        self._sources = sources
        self._host = host
        self._target = target
        self._is_unified = resolver == 1
        self._with_dev = with_dev
        self._states: dict[tuple[Package, bool], _FeatureState] = {}

    def request_features(self, package: Package, features: list[str], with_default: bool) -> None:
        for on_host in {False, package.is_proc_macro}:
            self._activate_package(package, on_host, features, with_default)

    def get_features(self, package: Package, on_host: bool) -> set[str]:
        return self._get_state(package, on_host).features

    def list_dependencies(
        self, package: Package, on_host: bool, kinds: tuple[str, ...]
    ) -> list[tuple[Dependency, Package]]:
        optional = self._get_state(package, on_host).optional_dependencies
        return [
            (dependency, self._sources.resolve_package(package, dependency))
            for dependency in package.dependencies
            if dependency.kind in kinds
            and (not dependency.optional or dependency.name in optional)
            and self._matches_platform(dependency, on_host)
        ]

    def _get_state(self, package: Package, on_host: bool) -> _FeatureState:
        return self._states[package, on_host and not self._is_unified]

    def _matches_platform(self, dependency: Dependency, on_host: bool) -> bool:
        return (self._host if on_host or dependency.kind == BUILD else self._target).matches_condition(
            dependency.condition
        )

    def _activate_package(self, package: Package, on_host: bool, features: list[str], with_default: bool) -> None:
        key = (package, on_host and not self._is_unified)
        if key not in self._states:
            self._states[key] = _FeatureState()
            for dependency in package.dependencies:
                if not dependency.optional:
                    self._activate_dependency(package, on_host, dependency, [])
        for feature in [*features, "default"] if with_default and "default" in package.features else features:
            self._enable_feature(package, on_host, feature)

    def _activate_dependency(
        self, package: Package, on_host: bool, dependency: Dependency, features: list[str]
    ) -> None:
        matches_platform = self._matches_platform(dependency, on_host)
        if (dependency.kind == DEV and package not in self._with_dev) or not (matches_platform or self._is_unified):
            return
        try:
            dependency_package = (self._sources.resolve_summary if self._is_unified else self._sources.resolve_package)(
                package, dependency
            )
        except CargoRequiredError as error:
            if not self._is_unified:
                raise
            self._sources.deferred_error = error  # `list_dependencies` raises it if the package is to be built
            return
        on_host = on_host or dependency.kind == BUILD or dependency_package.is_proc_macro
        self._activate_package(
            dependency_package, on_host, [*dependency.features, *features], dependency.default_features
        )

    def _enable_feature(self, package: Package, on_host: bool, value: str) -> None:
        state = self._get_state(package, on_host)
        name, slash, dependency_feature = value.removeprefix("dep:").partition("/")
        if not slash and not value.startswith("dep:"):
            if value not in package.features:
                if package.source:
                    raise CargoRequiredError(f"the locked `{package.name}` {package.version} has no feature `{value}`")
                raise UsageError(
                    f"`{package.name}` has no feature `{value}`{format_suggestion(value, package.features)}"
                )
            if value not in state.features:
                state.features.add(value)
                for implied in package.features[value]:
                    self._enable_feature(package, on_host, implied)
            return
        is_weak, name = name.endswith("?"), name.removesuffix("?")
        matching_dependencies = [dependency for dependency in package.dependencies if dependency.name == name]
        if not slash:
            if name not in state.optional_dependencies:
                state.optional_dependencies.add(name)
                for dependency in matching_dependencies:
                    self._activate_dependency(package, on_host, dependency, sorted(state.deferred_features[name]))
            return
        state.deferred_features[name].add(dependency_feature)
        for dependency in matching_dependencies:
            if (
                dependency.optional
                and not is_weak
                and (self._is_unified or self._matches_platform(dependency, on_host))
            ):
                self._enable_feature(package, on_host, f"dep:{name}")
                if name in package.features:
                    self._enable_feature(package, on_host, name)
            if not dependency.optional or name in state.optional_dependencies:
                self._activate_dependency(package, on_host, dependency, [dependency_feature])

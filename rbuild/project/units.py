"""The crate graph: each target with its features, profile, platform and dependencies resolved.

Units are interned, so a library that both a build script and the program use is compiled once. They are interned
across plans too, so a change to a manifest replaces only the units that it affects.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from weakref import WeakValueDictionary

from rbuild.errors import UsageError
from rbuild.project.features import FeatureResolver
from rbuild.project.model import BENCH, BUILD, BUILD_SCRIPT, DEV, EXAMPLE, LIB, NORMAL, TEST, Package, Target
from rbuild.project.platform import Platform
from rbuild.project.profiles import Profile, Profiles


@dataclass(frozen=True, eq=False)
class Unit:
    """One crate to compile."""

    package: Package
    target: Target
    test: bool
    platform: Platform
    profile: Profile
    features: tuple[str, ...]
    externs: tuple[tuple[str, Unit], ...]
    build_script: BuildScriptStep | None

    @property
    def dependencies(self) -> list[Unit | BuildScriptStep]:
        return [*(unit for _, unit in self.externs), *([self.build_script] if self.build_script else [])]

    @property
    def label(self) -> str:
        kind = "build script" if self.target.kind == BUILD_SCRIPT else self.target.kind
        name = "" if self.target.kind in (LIB, BUILD_SCRIPT) else f' "{self.target.name}"'
        return f"`{self.package.name}` ({kind}{name}{' test' if self.test and kind != TEST else ''})"


@dataclass(frozen=True, eq=False)
class BuildScriptStep:
    """The step that fills a package's OUT_DIR before it is compiled: its rules, then its build script."""

    package: Package
    platform: Platform
    profile: Profile
    features: tuple[str, ...]
    script: Unit | None
    links_dependencies: tuple[BuildScriptStep, ...]  # steps whose `links` metadata the script receives

    @property
    def dependencies(self) -> list[Unit | BuildScriptStep]:
        return [*([self.script] if self.script else []), *self.links_dependencies]

    @property
    def label(self) -> str:
        return f"`{self.package.name}` ({'run build script' if self.script else 'rules'})"


_UNITS: WeakValueDictionary[tuple[object, ...], Unit] = WeakValueDictionary()
_BUILD_SCRIPT_STEPS: WeakValueDictionary[tuple[object, ...], BuildScriptStep] = WeakValueDictionary()


def sort_topologically(roots: Iterable[Unit | BuildScriptStep]) -> list[Unit | BuildScriptStep]:
    """Return `roots` and their transitive dependencies, with each node after its dependencies."""
    order: dict[Unit | BuildScriptStep, None] = {}

    def visit(node: Unit | BuildScriptStep) -> None:
        if node not in order:
            for dependency in node.dependencies:
                visit(dependency)
            order[node] = None

    for root in roots:
        visit(root)
    return list(order)


class UnitGraph:
    def __init__(self, features: FeatureResolver, profiles: Profiles, host: Platform, target: Platform) -> None:
        self._features = features
        self._profiles = profiles
        self._platforms = {True: host, False: target}
        self._units_by_request: dict[tuple[object, ...], Unit | None] = {}

    def get_unit(
        self, package: Package, target: Target, test: bool = False, on_host: bool = False, unwind: bool = False
    ) -> Unit:
        """Return the interned unit for `target`. `unwind` is set for all dependencies of a test, since the harness
        catches panics.
        """
        on_host = on_host or target.is_proc_macro
        unwind = unwind or test
        request = (package, target, test, on_host, unwind)
        if request in self._units_by_request:
            unit = self._units_by_request[request]
            if unit is None:
                raise UsageError(f"{package.manifest}: the package `{package.name}` depends on itself")
            return unit
        self._units_by_request[request] = None
        with_dev = test or target.kind in (EXAMPLE, TEST, BENCH)
        externs = self.get_externs(
            package, on_host, (NORMAL, DEV) if with_dev else (NORMAL,), unwind, target.kind != LIB
        )
        profile = self._profiles.get_profile(
            package, on_host and not test
        )  # the tests of a macro crate are no build dependency
        profile = replace(profile, panic="unwind") if unwind else profile
        features = tuple(sorted(self._features.get_features(package, on_host)))
        unit = Unit(
            package,
            target,
            test,
            self._platforms[on_host],
            profile,
            features,
            externs,
            self._get_build_script_step(package, on_host),
        )
        unit = self._units_by_request[request] = self._intern_unit(unit)
        return unit

    def get_externs(
        self, package: Package, on_host: bool, kinds: tuple[str, ...], unwind: bool, include_own_library: bool
    ) -> tuple[tuple[str, Unit], ...]:
        externs = {}
        for dependency, dependency_package in self._features.list_dependencies(package, on_host, kinds):
            library = dependency_package.find_target(LIB)
            if library is not None and library.is_linkable:
                name = dependency.name.replace("-", "_") if dependency.renamed else library.crate_name
                externs[name] = self.get_unit(
                    dependency_package, library, False, on_host or dependency.kind == BUILD, unwind
                )
        library = package.find_target(LIB)
        if include_own_library and library is not None and library.is_linkable:
            externs[library.crate_name] = self.get_unit(package, library, False, on_host, unwind)
        return tuple(sorted(externs.items()))

    def _get_build_script_step(self, package: Package, on_host: bool) -> BuildScriptStep | None:
        target = package.find_target(BUILD_SCRIPT)
        if target is None and not package.rules:
            return None
        features = tuple(sorted(self._features.get_features(package, on_host)))
        script = None
        if target is not None and package.links not in dict(self._platforms[on_host].script_overrides):
            externs = self.get_externs(package, on_host, (BUILD,), False, False)
            profile = self._profiles.get_profile(package, True)
            script = self._intern_unit(
                Unit(package, target, False, self._platforms[True], profile, features, externs, None)
            )
        libraries = (unit for _, unit in self.get_externs(package, on_host, (NORMAL,), False, False))
        links_dependencies = tuple(unit.build_script for unit in libraries if unit.package.links and unit.build_script)
        step = BuildScriptStep(
            package,
            self._platforms[on_host],
            self._profiles.get_profile(package, on_host),
            features,
            script,
            links_dependencies,
        )
        return _BUILD_SCRIPT_STEPS.setdefault(tuple(vars(step).values()), step)

    def _intern_unit(self, unit: Unit) -> Unit:
        return _UNITS.setdefault(tuple(vars(unit).values()), unit)

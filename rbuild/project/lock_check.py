"""Computes the lock file that the manifests imply, keeping every locked version, to compare it with `Cargo.lock`.

A lock file covers all platforms, and all features and dev-dependencies of the workspace's members.
"""

from __future__ import annotations

from collections import defaultdict

from rbuild.errors import UsageError
from rbuild.project.lockfile import LATEST_FORMAT, Lockfile, PackageId
from rbuild.project.model import DEV, Dependency, Package
from rbuild.project.source_cache import split_source
from rbuild.project.sources import CargoRequiredError, PackageSources
from rbuild.project.table import format_suggestion

_FIRST_RUST_VERSION_OF_LATEST_FORMAT = (1, 83)


def compute_lockfile(sources: PackageSources, members: list[Package]) -> Lockfile:
    """Return the lock file implied by `members`. Raise CargoRequiredError if a version must be selected."""
    traversal = _LockfileTraversal(sources, members)
    for member in members:
        traversal.add_request(sources.register_package(member), [*member.features])
    traversal.run()
    expected, current = traversal.lockfile, sources.lockfile
    for url, patch in sources.patches:
        patch_id = sources.select_patch(patch)
        is_recorded = patch_id in current.dependencies or patch_id in current.unused_patches
        for other in current.by_name.get(patch_id.name, ()):
            if split_source(other.source)[0] == url and other != patch_id:
                if not is_recorded or other.version == patch_id.version:
                    raise CargoRequiredError(f"Cargo.lock does not resolve the patch of `{patch_id.name}`")
        if patch_id not in expected.dependencies:
            expected.unused_patches.add(patch_id)
    is_old = any((0,) < member.rust_version < _FIRST_RUST_VERSION_OF_LATEST_FORMAT for member in members)
    expected.format_version = current.format_version if current.dependencies else LATEST_FORMAT - is_old
    expected.checksums = current.checksums
    return expected


def describe_difference(current: Lockfile, expected: Lockfile) -> str:
    if not current.dependencies:
        return "Cargo.lock is missing"
    for package_id in (*expected.dependencies, *current.dependencies):
        if current.dependencies.get(package_id) != expected.dependencies.get(package_id):
            return f"Cargo.lock is outdated for `{package_id.name}` {package_id.version}"
    return "Cargo.lock is outdated for [patch] or [replace]"


class _LockfileTraversal:
    def __init__(self, sources: PackageSources, members: list[Package]) -> None:
        self.lockfile = Lockfile()
        self._sources = sources
        self._members = set(members)
        self._requests: list[tuple[PackageId, list[str], bool]] = []
        self._enabled: dict[PackageId, set[str]] = defaultdict(set)
        self._unavailable: set[PackageId] = set()

    def add_request(self, package_id: PackageId, features: list[str], with_default: bool = False) -> None:
        self._requests.append((package_id, features, with_default))

    def run(self) -> None:
        while self._requests:
            package_id, features, with_default = self._requests.pop()
            replacement = self._sources.get_replacement(package_id)
            if replacement != package_id:
                self.lockfile.dependencies[package_id] = set()
                self.lockfile.replacements[package_id] = replacement
                package_id = replacement
            is_new = package_id not in self.lockfile.dependencies
            self.lockfile.dependencies.setdefault(package_id, set())
            package = self._sources.load_summary(package_id)
            if package is None:
                self._unavailable.add(package_id)
                continue
            for dependency in package.dependencies if is_new else ():
                if not dependency.optional or package in self._members:
                    self._add_edge(package_id, package, dependency, [])
            for feature in [*features, "default"] if with_default and "default" in package.features else features:
                self._enable_feature(package_id, package, feature)
        self._keep_recorded_dependencies()

    def _enable_feature(self, package_id: PackageId, package: Package, value: str) -> None:
        if value in self._enabled[package_id]:
            return
        self._enabled[package_id].add(value)
        name, slash, dependency_feature = value.removeprefix("dep:").partition("/")
        if slash or value.startswith("dep:"):
            # Unlike a build, the lock file includes the dependency of a weak feature.
            for dependency in package.dependencies:
                if dependency.name == name.removesuffix("?"):
                    self._add_edge(package_id, package, dependency, [dependency_feature] if slash else [])
                    if slash and dependency.optional and name in package.features:
                        self._enable_feature(package_id, package, name)
        elif value in package.features:
            for implied in package.features[value]:
                self._enable_feature(package_id, package, implied)
        elif package.source:
            raise CargoRequiredError(f"the locked `{package.name}` {package.version} has no feature `{value}`")
        else:
            raise UsageError(f"`{package.name}` has no feature `{value}`{format_suggestion(value, package.features)}")

    def _add_edge(self, package_id: PackageId, package: Package, dependency: Dependency, features: list[str]) -> None:
        if dependency.kind != DEV or package in self._members:
            selected = self._sources.select_package(package, dependency)
            self.lockfile.dependencies[package_id].add(selected)
            self.add_request(selected, [*dependency.features, *features], dependency.default_features)

    def _keep_recorded_dependencies(self) -> None:
        """Keep all locked dependencies of packages with no manifest or index entry, since their features are unknown."""
        current, expected = self._sources.lockfile, self.lockfile
        pending, visited = list(self._unavailable), set(self._unavailable)
        while pending:
            package_id = pending.pop()
            recorded = current.dependencies.get(package_id, set())
            expected.dependencies.setdefault(package_id, set()).update(recorded)
            if package_id in current.replacements:
                expected.replacements[package_id] = current.replacements[package_id]
                recorded = {current.replacements[package_id]}
            pending += recorded - visited
            visited |= recorded

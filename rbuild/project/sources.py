"""Resolves a dependency to a package: by path, by `Cargo.lock`, or by `[patch]`, `[replace]` and `paths`.

Version resolution and downloads are left to cargo. When they are required, `CargoRequiredError` gives the reason.
"""

from __future__ import annotations

import functools
import os
import re
from dataclasses import replace

from rbuild.errors import UsageError
from rbuild.project.config import Config
from rbuild.project.lockfile import Lockfile, PackageId, parse_lockfile
from rbuild.project.manifest import read_dependency
from rbuild.project.model import Dependency, Package
from rbuild.project.reader import ProjectReader
from rbuild.project.source_cache import DEFAULT_INDEX, DEFAULT_REGISTRY, SourceCache, canonicalize_url, split_source
from rbuild.project.table import TomlTable, read_table
from rbuild.project.versions import satisfies_requirement
from rbuild.project.workspace import Workspace


class CargoRequiredError(Exception):
    """Raised when the lock file or a source is missing or outdated."""


class PackageSources:
    def __init__(self, reader: ProjectReader, workspace: Workspace, config: Config) -> None:
        self.cache = SourceCache(reader, workspace, config)
        self.directories = self.cache.directories
        self.lock_path = os.path.join(workspace.directory, "Cargo.lock")
        self.deferred_error: CargoRequiredError | None = None  # for a package that is not built, but may add features
        self._reader = reader
        self._workspace = workspace
        self._config = config
        self._selected: dict[tuple[Package, Dependency], PackageId] = {}
        self._packages: dict[PackageId, Package | None] = {}
        self._summaries: dict[PackageId, Package | None] = {}
        # Pairs of the patched source's canonical URL and the patch.
        self.patches: list[tuple[str, Dependency]] = self._read_patches()
        self._patches_by_package: dict[tuple[str, str], list[Dependency]] = {}  # by URL and name
        for url, patch in self.patches:
            self._patches_by_package.setdefault((url, patch.package), []).append(patch)
        self._replacements = _read_replacements(workspace.root.table.get_table("replace"), workspace.directory)
        self._overrides = {
            package.name: package
            for directory in reversed(config.get_paths("paths"))
            for package in workspace.find_packages_below(directory)
        }

    @functools.cached_property
    def lockfile(self) -> Lockfile:
        return parse_lockfile(read_table(self._reader, self.lock_path) or TomlTable({}))

    def resolve_package(self, parent: Package, dependency: Dependency) -> Package:
        """Return the package to compile for `dependency`."""
        if dependency.package in self._overrides:
            return self._overrides[dependency.package]
        package_id = self.get_replacement(self.select_package(parent, dependency))
        package = self._load_package(package_id)
        if package is None:
            raise CargoRequiredError(f"the source of `{package_id.name}` {package_id.version} is not on this machine")
        return package

    def resolve_summary(self, parent: Package, dependency: Dependency) -> Package:
        """Like `resolve_package`, for a package that contributes features but need not be downloaded."""
        try:
            return self.resolve_package(parent, dependency)
        except CargoRequiredError:
            summary = self.load_summary(self.get_replacement(self.select_package(parent, dependency)))
            if summary is None:
                raise
            return summary

    def load_summary(self, package_id: PackageId) -> Package | None:
        """Return the dependencies and features of `package_id` from the cheapest location that has them."""
        if package_id not in self._summaries:
            self._summaries[package_id] = (
                self._packages.get(package_id)
                or self.cache.find_summary(package_id, self.lockfile.checksums.get(package_id, ""))
                or self._load_package(package_id)
            )
        return self._summaries[package_id]

    def select_package(self, parent: Package, dependency: Dependency) -> PackageId:
        """Return the package that the lock file records, or would record, for `dependency`."""
        key = (parent, dependency)
        package_id = self._selected.get(key)
        if package_id is None:
            package_id = self._selected[key] = self._select_uncached(parent, dependency)
        return package_id

    def register_package(self, package: Package) -> PackageId:
        package_id = PackageId(package.name, package.version, package.source)
        registered = self._packages[package_id] = self._packages.get(package_id) or package
        if registered is not package:
            raise UsageError(
                f"`{package.name}` {package.version} is both in {registered.directory} and in {package.directory}"
            )
        return package_id

    def get_replacement(self, package_id: PackageId) -> PackageId:
        """Return `package_id` with the `[replace]` table applied."""
        url, replacement = self._replacements.get(package_id[:2], ("", None))
        if replacement is None or url != split_source(package_id.source)[0]:
            return package_id
        if replacement.path:
            package = self._load_path(self._workspace.root.table.file, replacement)
            if package.version != package_id.version:
                raise UsageError(f"{package.manifest}: replaces version {package_id.version}, but is {package.version}")
            return self.register_package(package)
        for candidate in self.lockfile.by_name[package_id.name]:
            if candidate.version == package_id.version and self._is_from(candidate, replacement):
                return candidate
        raise CargoRequiredError(f"Cargo.lock does not resolve what replaces `{package_id.name}`")

    def select_patch(self, patch: Dependency) -> PackageId:
        if patch.path:
            return self._select_path(self._workspace.root.table.file, patch)
        for candidate in self.lockfile.by_name.get(patch.package, []) + sorted(self.lockfile.unused_patches):
            is_match = candidate.name == patch.package and satisfies_requirement(candidate.version, patch.requirement)
            if is_match and self._is_from(candidate, patch):
                return candidate
        raise CargoRequiredError(f"Cargo.lock does not resolve the patch of `{patch.package}`")

    def _select_uncached(self, parent: Package, dependency: Dependency) -> PackageId:
        if dependency.path and not parent.source:
            return self._select_path(parent.manifest, dependency)
        is_sibling = bool(dependency.path) and parent.source.startswith("git+")
        url = split_source(parent.source)[0] if is_sibling else self._get_url(dependency)
        patched = [
            package_id
            for package_id in map(self.select_patch, self._patches_by_package.get((url, dependency.package), ()))
            if satisfies_requirement(package_id.version, dependency.requirement)
        ]
        locked = [
            candidate
            for candidate in self.lockfile.by_name.get(dependency.package, ())
            if satisfies_requirement(candidate.version, dependency.requirement)
            and (candidate.source == parent.source if is_sibling else self._is_from(candidate, dependency))
        ]
        recorded = self._get_recorded_dependencies(parent)
        if matches := [candidate for candidate in (*patched, *locked) if candidate in recorded]:
            return max(matches, key=PackageId.get_sort_key)
        # For a new edge, cargo prefers a package that is already locked or patched.
        if len(candidates := {*locked, *patched}) != 1:
            raise CargoRequiredError(f"Cargo.lock does not resolve `{dependency.package}` for `{parent.name}`")
        return candidates.pop()

    def _get_recorded_dependencies(self, parent: Package) -> set[PackageId]:
        lockfile = self.lockfile
        recorded = lockfile.dependencies.get(PackageId(parent.name, parent.version, parent.source))
        if recorded is None and not parent.source:  # its version changed, or it is one of the `paths` overrides
            return {
                package_id
                for other in lockfile.by_name.get(parent.name, ())
                for package_id in lockfile.dependencies[other]
            }
        return recorded or set()

    def _select_path(self, manifest: str, dependency: Dependency) -> PackageId:
        package = self._load_path(manifest, dependency)
        if not satisfies_requirement(package.version, dependency.requirement):
            expected = f"`{dependency.package}` {dependency.requirement}"
            raise UsageError(f"{manifest}: needs {expected}, but {package.manifest} is {package.version}")
        return self.register_package(package)

    def _load_path(self, manifest: str, dependency: Dependency) -> Package:
        package = self._workspace.load_package(dependency.path)
        if package is None or package.name != dependency.package:
            actual = "no Cargo.toml or build.toml" if package is None else f"the package `{package.name}`"
            raise UsageError(
                f"{manifest}: the dependency `{dependency.package}` is at {dependency.path}, which has {actual}"
            )
        return package

    def _load_package(self, package_id: PackageId) -> Package | None:
        if package_id not in self._packages:
            checksum = self.lockfile.checksums.get(package_id, "")
            self._packages[package_id] = self.cache.find_package(package_id, checksum)
        return self._packages[package_id]

    def _is_from(self, package_id: PackageId, dependency: Dependency) -> bool:
        return split_source(package_id.source) == (self._get_url(dependency), dependency.git_reference)

    def _get_url(self, dependency: Dependency) -> str:
        return canonicalize_url(dependency.git or dependency.registry_index or self._get_index(dependency.registry))

    def _get_index(self, registry: str) -> str:
        if registry in ("", DEFAULT_REGISTRY):
            return DEFAULT_INDEX
        if index := self._config.get_string("registries", registry, "index"):
            return index
        raise UsageError(f"the registry `{registry}` is not configured: set `registries.{registry}.index`")

    def _read_patches(self) -> list[tuple[str, Dependency]]:
        patches: dict[tuple[str, str], Dependency] = {}
        owners = [(table, self._config.get_base_directory(table)) for table in reversed(self._config.tables)]
        for table, directory in [(self._workspace.root.table, self._workspace.directory), *owners]:
            for origin in table.get_table("patch"):
                section = table.get_table("patch", origin)
                url = canonicalize_url(origin if ":" in origin else self._get_index(origin))
                patches |= {(url, name): read_dependency(section, name, directory) for name in section}
        if patches and self._workspace.root.table.get_table("replace").values:
            raise self._workspace.root.table.make_error("replace", "cannot be used together with [patch]")
        return [(url, patch) for (url, _), patch in patches.items()]


def _read_replacements(section: TomlTable, directory: str) -> dict[tuple[str, ...], tuple[str, Dependency]]:
    """Map the name and version of each replaced package to its source URL and its replacement."""
    replacements: dict[tuple[str, ...], tuple[str, Dependency]] = {}
    for key in section:
        spec = re.fullmatch(r"(?:(.*)#)?(?:([\w-]+)[:@])?(\d+\.\d+\.\d\S*)", key)
        if spec is None or not (spec[1] or spec[2]):
            raise section.make_error(key, "must name a package and its version, as in `name@1.0.0`")
        url = spec[1] or DEFAULT_INDEX
        name = spec[2] or url.partition("?")[0].rpartition("/")[2]
        replacement = replace(read_dependency(section, key, directory), package=name)
        replacements[name, spec[3]] = (split_source(url)[0], replacement)
    return replacements

"""Finds the workspace that contains a directory, and loads packages."""

from __future__ import annotations

import os

from rbuild.errors import UsageError
from rbuild.project.manifest import Manifest, collect_manifest_warnings, read_dependencies, read_manifest
from rbuild.project.model import Package
from rbuild.project.package_cache import get_package
from rbuild.project.reader import ProjectReader, is_glob_pattern, list_ancestors

_WORKSPACE_KEYS = ("members", "default-members", "exclude", "resolver", "package", "dependencies", "lints", "metadata")


class Workspace:
    def __init__(self, reader: ProjectReader, start: Manifest) -> None:
        self._reader = reader
        self._packages: dict[str, Package] = {}
        root = find_workspace_root(reader, start) or start
        manifests = _find_member_manifests(reader, root)
        if start.directory not in manifests and "package" in start.table:
            root, manifests = start, {start.directory: start}
        self.root = root
        self.directory = root.directory
        table = root.table.get_table("workspace")
        reader.warnings += table.check_unknown_keys(_WORKSPACE_KEYS)
        for manifest in {root.directory: root, **manifests}.values():
            reader.warnings += collect_manifest_warnings(manifest)
            if manifest.directory != root.directory:
                ignored = (key for key in ("profile", "patch", "replace") if key in manifest.table)
                reader.warnings += [
                    manifest.table.format_message(key, "only counts in the workspace's root") for key in ignored
                ]
        for directory, manifest in manifests.items():
            self._packages[directory] = get_package(
                reader, manifest, root if "workspace" in root.table else None, "", True
            )
        self.members = sorted(self._packages.values(), key=lambda package: package.name)
        for first, second in zip(self.members, self.members[1:]):
            if first.name == second.name:
                raise UsageError(f"two packages are named `{first.name}`: {first.manifest} and {second.manifest}")
        self.default_members = self._find_default_members(start)
        root_package = self._packages.get(root.directory)
        default_resolver = "2" if root_package is not None and root_package.edition >= "2021" else "1"
        defining_table = table if "resolver" in table else root.table.get_table("package")
        self.resolver = int(defining_table.get_choice("resolver", ("1", "2", "3"), default_resolver))

    def load_package(self, directory: str, source: str = "", is_published: bool = False) -> Package | None:
        """Return the package in `directory`, or None. If `is_published`, it comes from a registry or vendor directory
        and inherits nothing.
        """
        if directory not in self._packages:
            manifest = read_manifest(self._reader, directory, is_published)
            if manifest is None:
                return None
            root = None if is_published else find_workspace_root(self._reader, manifest)
            self._packages[directory] = get_package(self._reader, manifest, root, source, False)
        return self._packages[directory]

    def find_packages_below(self, directory: str) -> list[Package]:
        """Return the packages of one entry of the `paths` configuration."""
        candidates = (
            self.load_package(path) for path in self._reader.expand_glob(directory, "**") if self._has_package(path)
        )
        packages = list(filter(None, candidates))
        if not packages:
            raise UsageError(f"the configuration's `paths` names {directory}, which contains no package")
        return packages

    def load_path_packages(self, extra_directories: list[str]) -> list[Package]:
        """Return the members, the packages in `extra_directories`, and all that they reach by path."""
        packages: dict[str, Package] = {}
        pending = [*(member.directory for member in self.members), *extra_directories]
        while pending:
            directory = pending.pop()
            if directory and directory not in packages and (package := self.load_package(directory)):
                packages[directory] = package
                pending += [dependency.path for dependency in package.dependencies]
        return list(packages.values())

    def _has_package(self, directory: str) -> bool:
        manifest = read_manifest(self._reader, directory)
        return manifest is not None and "package" in manifest.table

    def _find_default_members(self, start: Manifest) -> list[Package]:
        table = self.root.table.get_table("workspace")
        if start.directory == self.directory and "default-members" in table:
            patterns = table.get_strings("default-members")
            directories = {
                member_directory
                for pattern in patterns
                for member_directory in self._reader.expand_glob(self.directory, pattern)
            }
            for pattern in patterns:
                directory = os.path.normpath(os.path.join(self.directory, pattern))
                if not (is_glob_pattern(pattern) or directory in self._packages or _is_excluded(self.root, directory)):
                    table.reject_in_cargo_file("default-members", f"names `{pattern}`, which is not a member")
            return [package for package in self.members if package.directory in directories]
        return [self._packages[start.directory]] if start.directory in self._packages else self.members


def find_manifest(reader: ProjectReader, directory: str, manifest_path: str = "") -> Manifest:
    if manifest_path:
        path = os.path.join(directory, manifest_path)
        manifest = read_manifest(reader, os.path.realpath(os.path.dirname(path))) if reader.is_file(path) else None
        if manifest is None:
            raise UsageError(f"`{manifest_path}` is not an existing Cargo.toml or build.toml")
    else:
        manifest = next(filter(None, (read_manifest(reader, ancestor) for ancestor in list_ancestors(directory))), None)
        if manifest is None:
            raise UsageError(
                f"there is no Cargo.toml or build.toml in {directory} or above it; `rbuild new NAME` makes one"
            )
    if "package" not in manifest.table and "workspace" not in manifest.table:
        raise UsageError(f"{manifest.table.file}:1: the manifest has neither [package] nor [workspace]")
    return manifest


def find_workspace_root(reader: ProjectReader, manifest: Manifest) -> Manifest | None:
    """Return the manifest whose `[workspace]` includes `manifest`, or None."""
    if "workspace" in manifest.table:
        return manifest
    explicit_root = manifest.table.get_table("package").get_optional("workspace", str)
    directories = (
        list_ancestors(manifest.directory)[1:]
        if explicit_root is None
        else [os.path.normpath(f"{manifest.directory}/{explicit_root}")]
    )
    for directory in directories:
        root = read_manifest(reader, directory)
        if root is not None and "workspace" in root.table and not _is_excluded(root, manifest.directory):
            return root
    return None


def _is_excluded(root: Manifest, directory: str) -> bool:
    def is_listed_under(key: str) -> bool:
        paths = (
            os.path.normpath(os.path.join(root.directory, path))
            for path in root.table.get_table("workspace").get_strings(key)
        )
        return any(path != root.directory and f"{directory}/".startswith(f"{path}/") for path in paths)

    return is_listed_under("exclude") and not is_listed_under("members")


def _is_implicit_member(root: Manifest, manifest: Manifest) -> bool:
    """Return whether a member's path dependency is a member too."""
    explicit_root = manifest.table.get_table("package").get_optional("workspace", str)
    if explicit_root is not None:
        return os.path.normpath(os.path.join(manifest.directory, explicit_root)) == root.directory
    return manifest.directory.startswith(root.directory + "/") and "workspace" not in manifest.table


def _find_member_manifests(reader: ProjectReader, root: Manifest) -> dict[str, Manifest]:
    """Return the manifests of the declared members and of the path dependencies inside the workspace's directory."""
    members = {root.directory: root} if "package" in root.table else {}
    if "workspace" not in root.table:
        return members
    table = root.table.get_table("workspace")
    for pattern in table.get_strings("members"):
        for directory in reader.expand_glob(root.directory, pattern):
            manifest = None if _is_excluded(root, directory) else read_manifest(reader, directory)
            if manifest is not None:
                members[directory] = manifest
            elif not is_glob_pattern(pattern):
                raise table.make_error("members", f"names `{pattern}`, which has no Cargo.toml or build.toml")
    pending = list(members.values())
    while pending:
        for dependency in read_dependencies(pending.pop(), root):
            directory = dependency.path
            if directory and directory not in members and not _is_excluded(root, directory):
                manifest = read_manifest(reader, directory)
                if manifest is not None and _is_implicit_member(root, manifest):
                    members[directory] = manifest
                    pending.append(manifest)
    return members

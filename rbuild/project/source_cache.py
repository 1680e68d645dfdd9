"""Finds locked packages in cargo's download cache, in a vendor directory, or in a registry's index."""

from __future__ import annotations

import functools
import glob
import hashlib
import json
import os
from urllib.parse import unquote

from rbuild.errors import UsageError
from rbuild.project.config import Config
from rbuild.project.lockfile import PackageId
from rbuild.project.manifest import add_implicit_features, read_git_reference
from rbuild.project.model import BUILD, DEV, NORMAL, Dependency, Package
from rbuild.project.reader import ProjectReader, read_file
from rbuild.project.table import TomlTable, parse_table
from rbuild.project.workspace import Workspace

DEFAULT_REGISTRY = "crates-io"
DEFAULT_INDEX = "https://github.com/rust-lang/crates.io-index"  # its identity in lock files; never contacted
CHECKSUM_FILE = ".cargo-checksum.json"

# A checksum fixes the contents of a package, so these hold for the life of the process.
_SUMMARIES: dict[tuple[PackageId, str, str], Package] = {}  # by checksum and index file
_VERIFIED_DIRECTORIES: dict[tuple[str, str, str], tuple[str, str]] = {}  # by registry root, package and checksum


class SourceCache:
    def __init__(self, reader: ProjectReader, workspace: Workspace, config: Config) -> None:
        self.directories: dict[str, str] = {}  # source -> the directory that holds its packages on this machine
        self.vendored: set[Package] = set()
        self._reader = reader
        self._workspace = workspace
        self._config = config
        self._replacement_names: dict[str, str] = {}

    def find_package(self, package_id: PackageId, checksum: str) -> Package | None:
        name, version, source = package_id
        vendor = self._config.get_path("source", self._get_replacement_name(source), "directory")
        if vendor:
            other_entries = sorted(glob.glob(glob.escape(name) + "*", root_dir=vendor))
            candidates = [(vendor, f"{vendor}/{entry}") for entry in (f"{name}-{version}", name, *other_entries)]
        elif source.startswith("git+"):
            candidates = self._find_git_directories(package_id)
        else:
            candidates = self._find_registry_directories(package_id, checksum)
        for parent, directory in candidates:
            package = self._workspace.load_package(directory, source, bool(vendor) or not source.startswith("git+"))
            if package is not None and (package.name, package.version) == (name, version):
                self.directories.setdefault(source, parent)
                if vendor:
                    self._check_vendored_checksum(package, checksum)
                    self.vendored.add(package)
                return package
        return None

    def find_summary(self, package_id: PackageId, checksum: str) -> Package | None:
        """Return a package with only dependencies and features, from the index; it need not be downloaded."""
        name = package_id.name.lower()
        prefix = {1: "1", 2: "2", 3: f"3/{name[:1]}"}.get(len(name), f"{name[:2]}/{name[2:4]}")
        paths = [f"{directory}/{prefix}/{name}" for directory in self._index_caches]
        if local := self._config.get_path("source", self._get_replacement_name(package_id.source), "local-registry"):
            paths.append(f"{local}/index/{prefix}/{name}")
        for path in paths if checksum else ():
            if summary := _SUMMARIES.get((package_id, checksum, path)):
                return summary
            before, separator, after = (read_file(path) or b"").replace(b"\n", b"\0").partition(checksum.encode())
            line = before.rpartition(b"\0")[2] + separator + after.partition(b"\0")[0]
            if separator and (summary := _parse_summary(package_id, line)):
                _SUMMARIES[package_id, checksum, path] = summary
                return summary
        return None

    @functools.cached_property
    def _index_caches(self) -> list[str]:
        return glob.glob(f"{glob.escape(self._config.cargo_home)}/registry/index/*/.cache")

    def _check_vendored_checksum(self, package: Package, expected: str) -> None:
        path = f"{package.directory}/{CHECKSUM_FILE}"
        actual = parse_checksum_file(path, self._reader.read(path)).get("package", "")
        if actual != expected:
            raise UsageError(
                f"{path}: the checksum of `{package}` is {actual or 'absent'}, "
                f"but Cargo.lock has {expected or 'none'}; run `cargo vendor` again"
            )

    def _get_replacement_name(self, source: str) -> str:
        """Return the `[source.NAME]` that finally serves `source`."""
        if source not in self._replacement_names:
            config = self._config
            url, reference = split_source(source)
            name = DEFAULT_REGISTRY if url == canonicalize_url(DEFAULT_INDEX) else ""
            for table in config.tables:
                for candidate in table.get_table("source"):
                    section = table.get_table("source", candidate)
                    location = canonicalize_url(section.get("git", "") or section.get("registry", ""))
                    if not name and location == url and read_git_reference(section) == reference:
                        name = candidate
            visited = [name]
            while name and (replacement := config.get_string("source", name, "replace-with")):
                is_defined = config.find_defining_table("source", replacement) or config.get_string(
                    "registries", replacement, "index"
                )
                if replacement in visited or not (is_defined or replacement == DEFAULT_REGISTRY):
                    problem = "forms a cycle" if replacement in visited else "is not defined"
                    raise UsageError(f"`source.{name}.replace-with` names `{replacement}`, which {problem}")
                visited.append(name := replacement)
            self._replacement_names[source] = name
        return self._replacement_names[source]

    def _find_registry_directories(self, package_id: PackageId, checksum: str) -> list[tuple[str, str]]:
        """Cargo names a registry's directory by a private hash, so the archive's checksum identifies it."""
        registry_root, stem = f"{self._config.cargo_home}/registry", f"{package_id.name}-{package_id.version}"
        known = _VERIFIED_DIRECTORIES.get((registry_root, stem, checksum))
        if known and os.path.exists(f"{known[1]}/.cargo-ok"):
            return [known]
        verified, unverified = [], []
        for marker in sorted(glob.glob(f"src/*/{glob.escape(stem)}/.cargo-ok", root_dir=registry_root)):
            registry = marker.split("/")[1]
            candidate = (f"{registry_root}/src/{registry}", f"{registry_root}/src/{registry}/{stem}")
            archive = read_file(f"{registry_root}/cache/{registry}/{stem}.crate")
            if archive is None:
                unverified.append(candidate)
            elif checksum in ("", hashlib.sha256(archive).hexdigest()):
                verified.append(candidate)
        if verified and checksum:
            _VERIFIED_DIRECTORIES[registry_root, stem, checksum] = verified[0]
        return verified + unverified

    def _find_git_directories(self, package_id: PackageId) -> list[tuple[str, str]]:
        checkouts_root, commit = f"{self._config.cargo_home}/git/checkouts", package_id.source.rpartition("#")[2]
        candidates = []
        for marker in sorted(glob.glob(f"*/{glob.escape(commit[:7])}*/.cargo-ok", root_dir=checkouts_root)):
            checkout = os.path.join(checkouts_root, os.path.dirname(marker))
            for relative in sorted(glob.glob("**/Cargo.toml", root_dir=checkout, recursive=True), key=len):
                path = os.path.join(checkout, relative)
                try:
                    if (
                        parse_table(read_file(path) or b"", path).get_table("package").get("name", "")
                        == package_id.name
                    ):
                        candidates.append((checkout, os.path.dirname(path)))
                except UsageError:
                    continue  # a template or a test's fixture
        return candidates


def verify_vendored_files(package: Package, checksums: TomlTable) -> None:
    files = checksums.get_table("files")
    for relative in files:
        path = os.path.join(package.directory, relative)
        contents = read_file(path)
        if contents is None or hashlib.sha256(contents).hexdigest() != files.get(relative, ""):
            raise UsageError(
                f"{path} does not match its checksum in {CHECKSUM_FILE}; to modify `{package.name}`, use [patch]"
            )


def parse_checksum_file(path: str, data: bytes | None) -> TomlTable:
    try:
        values = None if data is None else json.loads(data)
    except ValueError as error:
        raise UsageError(f"{path}: invalid JSON: {error}") from None
    if not isinstance(values, dict):
        raise UsageError(f"{path} is missing or contains no JSON object; run `cargo vendor` again")
    return TomlTable(values, path)


@functools.lru_cache(maxsize=1024)
def canonicalize_url(url: str) -> str:
    return url.removeprefix("registry+").removeprefix("git+").rstrip("/").removesuffix(".git").lower()


@functools.lru_cache(maxsize=1024)
def split_source(source: str) -> tuple[str, str]:
    """Return the canonical URL and the git reference of a lock file's `source`."""
    url, _, reference = source.partition("#")[0].partition("?")
    return canonicalize_url(url), unquote(reference)


def _parse_summary(package_id: PackageId, line: bytes) -> Package | None:
    try:
        entry = json.loads(line)
        package = Package(package_id.name, package_id.version, "", "", package_id.source, "")
        package.dependencies = [
            Dependency(
                entry_dependency["name"],
                entry_dependency.get("package") or entry_dependency["name"],
                {"dev": DEV, "build": BUILD}.get(entry_dependency.get("kind"), NORMAL),
                entry_dependency.get("target") or "",
                entry_dependency["req"],
                registry_index=entry_dependency.get("registry") or package_id.source,
                optional=entry_dependency.get("optional", False),
                default_features=entry_dependency.get("default_features", True),
                features=tuple(filter(None, entry_dependency.get("features", ()))),
            )
            for entry_dependency in entry["deps"]
        ]
        package.features = entry.get("features", {}) | (entry.get("features2") or {})
    except (ValueError, KeyError, TypeError):
        return None  # a corrupt cache entry; the caller reads the manifest instead
    add_implicit_features(package.features, package.dependencies)
    return package

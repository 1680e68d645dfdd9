"""Creates a plan with the packages that cargo would build, and runs cargo when versions must be resolved."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
from collections.abc import Callable

from rbuild.engine.observer import BuildObserver
from rbuild.errors import UsageError
from rbuild.project.lock_check import compute_lockfile, describe_difference
from rbuild.project.lockfile import Lockfile, PackageId, format_lockfile
from rbuild.project.plan import BuildPlan, Project
from rbuild.project.platform import HOST_TRIPLE
from rbuild.project.source_cache import CHECKSUM_FILE, parse_checksum_file, verify_vendored_files
from rbuild.project.sources import CargoRequiredError
from rbuild.store.atomic import write_atomically
from rbuild.store.digest import compute_key, digest_bytes
from rbuild.store.local import Store

_WRITABLE_FORMATS = (3, 4)


class DependencyResolver:
    def __init__(
        self,
        load_project: Callable[[], Project],
        create_plan: Callable[[Project], BuildPlan],
        refresh_files: Callable[[], None],
        store: Store,
        observer: BuildObserver,
    ) -> None:
        self._refresh_files = refresh_files
        self._load_project = load_project
        self._create_plan = create_plan
        self._store = store
        self._observer = observer

    def resolve(self, project: Project) -> BuildPlan:
        try:
            plan = self._create_plan(project)
            self._check_lockfile(plan)
        except CargoRequiredError as error:
            plan = self._resolve_with_cargo(project, str(error))
        self._verify_vendored_packages(plan)
        for patch in sorted(plan.sources.lockfile.unused_patches):
            warning = f"the patch `{patch.name}` {patch.version} is not used: its version is not required or not locked"
            plan.project.reader.warnings.append(warning)
        return plan

    def _resolve_with_cargo(self, project: Project, reason: str, all_targets: bool = False) -> BuildPlan:
        error_output = _run_cargo_fetch(project, reason, all_targets, self._observer)
        self._refresh_files()
        try:
            plan = self._create_plan(self._load_project())
            if plan.sources.deferred_error and not (error_output or all_targets):
                return self._resolve_with_cargo(project, str(plan.sources.deferred_error), all_targets=True)
            if error_output:  # the download that failed may be of a package that this command does not build
                self._check_lockfile(plan)
            else:
                self._store.write_entry(_get_approval_key(plan), b"")
        except CargoRequiredError as error:
            if error_output:
                raise UsageError(f"{reason}, and `cargo fetch` failed:\n{error_output}") from None
            raise UsageError(f"{error}, even after `cargo fetch`") from None
        return plan

    def _check_lockfile(self, plan: BuildPlan) -> None:
        """Raise `CargoRequiredError` unless Cargo.lock is current, or can be updated without choosing a version."""
        project, sources = plan.project, plan.sources
        if not _has_cargo_manifest(project):
            return
        is_locked, current = project.selection.locked, sources.lockfile
        is_path_only = not any(node.package.source for node in plan.nodes) and not sources.patches
        if sources.deferred_error and not is_path_only:
            raise sources.deferred_error
        # With only path packages, the check costs no more than its key.
        approval_key = _get_approval_key(plan) if _get_external_entries(current) or sources.patches else ""
        if approval_key and self._store.read_entry(approval_key) is not None:
            return
        try:
            expected = compute_lockfile(sources, project.workspace.members)
            if expected == current:
                if approval_key:
                    self._store.write_entry(approval_key, b"")
                return
            reason = describe_difference(current, expected)
            if is_locked and not any(package_id.source for package_id in current.dependencies):
                raise UsageError(f"{sources.lock_path}: {reason}, and `--locked` forbids updating it")
            if is_locked or expected.format_version not in _WRITABLE_FORMATS:
                raise CargoRequiredError(reason)
            # Entries of other sources are left to cargo, which reads the registry's current index.
            if _get_external_entries(expected) not in ({}, _get_external_entries(current)) and _find_cargo(project):
                raise CargoRequiredError(reason)
        except CargoRequiredError:
            if (is_path_only and not is_locked) or self._store.read_entry(_get_approval_key(plan)) is not None:
                return
            raise
        current.unused_patches = expected.unused_patches
        contents = format_lockfile(expected).encode()
        with contextlib.suppress(OSError):  # a read-only checkout builds the same packages
            write_atomically(os.path.realpath(sources.lock_path), contents)
            self._refresh_files()
            if project.reader.read(sources.lock_path) != contents:  # the read keeps the plan valid for the next build
                raise CargoRequiredError("Cargo.lock was modified concurrently")

    def _verify_vendored_packages(self, plan: BuildPlan) -> None:
        for package in plan.sources.cache.vendored.intersection(node.package for node in plan.nodes):
            path = f"{package.directory}/{CHECKSUM_FILE}"
            data = plan.project.reader.read(path)
            key = compute_key("verified vendored files 1", path, digest_bytes(data or b""))
            if self._store.read_entry(key) is None:
                verify_vendored_files(package, parse_checksum_file(path, data))
                self._store.write_entry(key, b"")


def _has_cargo_manifest(project: Project) -> bool:
    return os.path.basename(project.workspace.root.table.file) == "Cargo.toml"


def _find_cargo(project: Project) -> str | None:
    return shutil.which("cargo", path=project.config.env.get("PATH"))


def _get_external_entries(lockfile: Lockfile) -> dict[PackageId, set[PackageId]]:
    return {package_id: edges for package_id, edges in lockfile.dependencies.items() if package_id.source}


def _get_approval_key(plan: BuildPlan) -> str:
    """Return the key under which it is recorded that the lock file is current for these manifests."""
    project, sources = plan.project, plan.sources
    patch_paths = [patch.path for _, patch in sources.patches]
    packages = sorted(
        repr((package.name, package.version, package.is_member, package.dependencies, package.features))
        for package in project.workspace.load_path_packages(patch_paths)
    )
    tables = [project.workspace.root.table, *project.config.tables]
    settings = [table.values.get(key) for table in tables for key in ("patch", "replace", "source", "registries")]
    lock_digest = digest_bytes(project.reader.read(sources.lock_path) or b"")
    return compute_key("lock file approval 1", packages, repr(settings), lock_digest)


def _run_cargo_fetch(project: Project, reason: str, all_targets: bool, observer: BuildObserver) -> str:
    """Return cargo's error output, or an empty string on success."""
    selection, manifest, env = project.selection, project.workspace.root.table.file, project.config.env
    if not _has_cargo_manifest(project):
        raise UsageError(f"{reason}, and cargo, which fetches dependencies, reads only Cargo.toml: rename {manifest}")
    cargo = _find_cargo(project)
    if cargo is None:
        raise UsageError(f"{reason}. Choosing and fetching versions needs cargo, which is not installed")
    observer.report_status("Fetching", f"with cargo: {reason}")
    argv = [cargo, "fetch", "--manifest-path", manifest]
    argv += [] if all_targets else [f"--target={triple}" for triple in sorted({HOST_TRIPLE, project.triple}) if triple]
    argv += ["--offline"] * selection.offline + ["--locked"] * selection.locked
    argv += [f"--config={text}" for text in selection.config]
    process = subprocess.run(argv, cwd=selection.cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return (process.stderr.rstrip() or f"exit status {process.returncode}") if process.returncode else ""

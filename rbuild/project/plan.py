"""The complete project model for one command line."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from rbuild.errors import UsageError
from rbuild.project.config import CfgProbe, Config
from rbuild.project.dependency_selection import select_dependencies
from rbuild.project.features import FeatureResolver
from rbuild.project.model import BENCH, BIN, DEV, EXAMPLE, LIB, NORMAL, TEST, Package
from rbuild.project.platform import HOST_TRIPLE
from rbuild.project.profiles import Profiles
from rbuild.project.reader import ProjectReader
from rbuild.project.selection import (
    SelectedTarget,
    Selection,
    find_unmatched_specs,
    select_features,
    select_packages,
    select_rustc_target,
    select_targets,
)
from rbuild.project.settings import read_settings
from rbuild.project.sources import PackageSources
from rbuild.project.units import Unit, UnitGraph, sort_topologically
from rbuild.project.workspace import Workspace, find_manifest
from rbuild.store.digest import compute_key

_TEMPLATE_VARIABLE = re.compile(r"\{(.*?)\}")


@dataclass(frozen=True)
class DoctestTarget:
    """A library with doc tests, and the crates that those tests can refer to."""

    library: Unit
    externs: tuple[tuple[str, Unit], ...]


def normalize_triples(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(HOST_TRIPLE if name == "host-tuple" else name for name in names))


class Project:
    """A workspace and its configuration, before dependency resolution."""

    def __init__(self, reader: ProjectReader, selection: Selection, env: Mapping[str, str]) -> None:
        self.reader = reader
        self.selection = selection
        self.config = config = Config(reader, selection.cwd, env, selection.config)
        self.workspace = Workspace(reader, find_manifest(reader, selection.cwd, selection.manifest_path))
        self.directory = self.workspace.directory
        self.settings = read_settings(self.workspace.root.rbuild_table, reader.warnings)
        self.profile_name = selection.profile or ("test" if selection.command == "test" else "dev")
        self.profiles = Profiles(self.workspace, config, self.profile_name, reader.warnings)
        self.triples = normalize_triples(
            [selection.triple] if selection.triple else config.get_merged_list("build", "target")
        )
        self.triple = self.triples[0] if self.triples else ""  # each of the others has a plan of its own
        self.channel = config.get_toolchain_channel()
        self.variables = config.get_env_table()
        explicit_target_dir = (
            selection.target_dir or env.get("CARGO_TARGET_DIR") or config.get_path("build", "target-dir")
        )
        target_dir = (
            os.path.join(selection.cwd, explicit_target_dir)
            if explicit_target_dir
            else os.path.join(self.directory, "target")
        )
        self.output_root = os.path.join(os.path.normpath(target_dir), "rbuild")
        self.build_root = self._resolve_build_root()  # of intermediate files
        self.output_prefixes = (f"{self.output_root}/", f"{self.build_root}/")

    def _resolve_build_root(self) -> str:
        template = self.config.get_string("build", "build-dir")
        if not template:
            return self.output_root
        values = {
            "workspace-root": self.directory,
            "cargo-cache-home": self.config.cargo_home,
            "workspace-path-hash": compute_key(self.directory)[:16],
        }
        if unknown := [name for name in _TEMPLATE_VARIABLE.findall(template) if name not in values]:
            raise UsageError(f"`build.build-dir` has the variable `{unknown[0]}`, not one of {', '.join(values)}")
        path = _TEMPLATE_VARIABLE.sub(lambda variable: values[variable[1]], template)
        # Workspaces may share the directory, but each locks only its own target directory.
        return f"{self.config.resolve_path(path, 'build', 'build-dir')}/rbuild-{compute_key(self.output_root)[:16]}"

    def get_build_directory(self, output_directory: str) -> str:
        """Return the directory of the intermediate files that belong to `output_directory`."""
        return self.build_root + output_directory.removeprefix(self.output_root)

    def get_output_directory(self, triple: str) -> str:
        return os.path.join(
            self.output_root, os.path.basename(triple).removesuffix(".json"), self.profiles.directory_name
        )


class BuildPlan:
    """The graph of units for one command. The constructor raises CargoRequiredError if the lock file or a source is
    missing.
    """

    def __init__(self, project: Project, probe: CfgProbe) -> None:
        self.project = project
        selection, workspace = project.selection, project.workspace
        target = project.config.resolve_platform(project.triple, probe)
        host = project.config.get_host_platform(probe) if project.triple else target
        self.sources = PackageSources(project.reader, workspace, project.config)
        members = select_packages(workspace, selection)
        unmatched = find_unmatched_specs(workspace, selection.exclude)
        project.reader.warnings += [f"`--exclude {spec}` matches no package of the workspace" for spec in unmatched]
        requests = select_features(members, selection) if members else _request_default_features(project)

        def resolve_features(with_dev: bool) -> FeatureResolver:
            dev_packages = list(requests) if with_dev or workspace.resolver == 1 else []
            features = FeatureResolver(self.sources, host, target, workspace.resolver, dev_packages)
            for package, names in requests.items():
                features.request_features(package, names, not selection.no_default_features)
            return features

        specs = find_unmatched_specs(workspace, selection.packages)
        dependencies, needs_dev = select_dependencies(specs, list(requests), resolve_features) if specs else ([], False)
        self.packages = members if selection.workspace else [*members, *dependencies]
        selected_targets = select_targets(self.packages, selection)
        libraries = self._list_doctest_packages()
        for package in [*libraries, *(selected.package for selected in selected_targets if selected.test)]:
            if package in dependencies and any(dependency.kind == DEV for dependency in package.dependencies):
                raise UsageError(f"{package} cannot be tested: it has dev-dependencies and is not a workspace member")
        needs_dev = needs_dev or any(selected.test or selected.target.kind == EXAMPLE for selected in selected_targets)
        self._features = resolve_features(needs_dev or bool(libraries))
        for package in dependencies:
            self._features.request_features(package, [], False)
        graph = UnitGraph(self._features, project.profiles, host, target)
        selected_targets = list(filter(self._has_required_features, selected_targets))
        self.rustc_unit: Unit | None = None  # gets `selection.rustc_arguments`
        if selection.rustc_arguments or selection.crate_types:
            selected_targets = [select_rustc_target(selected_targets, selection)]
            self.rustc_unit = graph.get_unit(
                selected_targets[0].package, selected_targets[0].target, selected_targets[0].test
            )
        needs_binaries = dict.fromkeys(
            selected.package for selected in selected_targets if selected.target.kind in (TEST, BENCH)
        )
        binaries = (SelectedTarget(p, t, False) for p in needs_binaries for t in p.targets if t.kind == BIN)
        selected_targets += filter(self._has_required_features, binaries) if selection.command != "check" else ()
        unwinding_kind = EXAMPLE if selection.command == "test" else ""  # examples share the dependencies of tests
        roots = (
            graph.get_unit(c.package, c.target, c.test, unwind=c.target.kind == unwinding_kind)
            for c in selected_targets
        )
        self.roots = list(dict.fromkeys(roots))
        self.doctest_targets = []
        for package in libraries:
            externs = graph.get_externs(package, package.is_proc_macro, (NORMAL, DEV), True, True)
            library = next(unit for _, unit in externs if unit.package is package)
            self.doctest_targets.append(DoctestTarget(library, externs))
        self.nodes = sort_topologically(
            [*self.roots, *(unit for entry in self.doctest_targets for _, unit in entry.externs)]
        )
        self._check_links()

    def _list_doctest_packages(self) -> list[Package]:
        selection = self.project.selection
        if selection.command != "test" or selection.target_kinds or selection.named_targets:
            return []
        libraries = ((package, package.find_target(LIB)) for package in self.packages)
        return [package for package, lib in libraries if lib and lib.is_linkable and (lib.doctest or selection.doc)]

    def _has_required_features(self, selected: SelectedTarget) -> bool:
        package, on_host = selected.package, selected.package.is_proc_macro
        if not selected.target.required_features:
            return True
        enabled = set(self._features.get_features(package, on_host))
        kinds = (NORMAL, DEV) if selected.test or selected.target.kind == EXAMPLE else (NORMAL,)
        for dependency, dependency_package in self._features.list_dependencies(package, on_host, kinds):
            enabled |= {
                f"{dependency.name}/{name}"
                for name in self._features.get_features(dependency_package, on_host or dependency_package.is_proc_macro)
            }
        missing = [feature for feature in selected.target.required_features if feature not in enabled]
        if missing and selected.is_explicit:
            raise UsageError(f"the target `{selected.target.name}` needs `--features {','.join(missing)}`")
        return not missing

    def _check_links(self) -> None:
        owners: dict[str, Package] = {}
        for node in self.nodes:
            package = node.package
            if package.links and owners.setdefault(package.links, package) is not package:
                raise UsageError(
                    f"{owners[package.links]} and {package} both link the native library `{package.links}`"
                )


def _request_default_features(project: Project) -> dict[Package, list[str]]:
    """Return the feature requests when no member is selected, as when `-p` names only dependencies."""
    selection, workspace = project.selection, project.workspace
    if workspace.resolver == 1:
        return select_features(workspace.default_members, selection)
    if selection.features or selection.all_features or selection.no_default_features:
        raise UsageError("features can be selected only for packages of the workspace")
    return {package: [] for package in workspace.members}

"""The selection options of a command line, and their resolution to packages, features and targets."""

from __future__ import annotations

import fnmatch
from collections.abc import Iterable
from dataclasses import dataclass, replace

from rbuild.errors import UsageError
from rbuild.project.model import BENCH, BIN, BUILD_SCRIPT, EXAMPLE, LIB, TEST, Package, Target
from rbuild.project.package_spec import matches_spec
from rbuild.project.reader import is_glob_pattern
from rbuild.project.table import format_suggestion
from rbuild.project.workspace import Workspace


@dataclass(frozen=True)
class Selection:
    cwd: str  # the command's working directory
    command: str = "build"  # build, check, run or test
    manifest_path: str = ""
    target_dir: str = ""
    profile: str = ""
    triple: str = ""
    config: tuple[str, ...] = ()
    packages: tuple[str, ...] = ()
    workspace: bool = False
    exclude: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    all_features: bool = False
    no_default_features: bool = False
    target_kinds: tuple[str, ...] = ()  # from `--lib`, `--bins` and so on
    named_targets: tuple[tuple[str, str], ...] = ()  # (kind, name), from `--bin NAME` and so on
    doc: bool = False
    offline: bool = False
    locked: bool = False
    ignore_rust_version: bool = False
    as_tests: bool = False  # from `check --profile test`: every target is compiled as a test
    rustc_arguments: tuple[str, ...] = ()  # from `rbuild rustc`, for its one target
    crate_types: tuple[str, ...] = ()  # likewise


@dataclass(frozen=True)
class SelectedTarget:
    package: Package
    target: Target
    test: bool  # compiled as a test
    is_explicit: bool = False


def select_packages(workspace: Workspace, selection: Selection) -> list[Package]:
    """Return the selected members. `-p` may also name dependencies: see `find_unmatched_specs`."""
    if selection.exclude and not selection.workspace:
        raise UsageError("`--exclude` needs `--workspace`")
    if selection.workspace:
        excluded = {package for spec in selection.exclude for package in match_packages(workspace.members, spec)}
        return [package for package in workspace.members if package not in excluded]
    selected = (package for spec in selection.packages for package in match_packages(workspace.members, spec))
    return list(dict.fromkeys(selected)) if selection.packages else workspace.default_members


def match_packages(packages: Iterable[Package], spec: str) -> list[Package]:
    """Return the `packages` that match `spec`, a package ID specification or a glob pattern for names."""
    if is_glob_pattern(spec) and "://" not in spec:
        return [package for package in packages if fnmatch.fnmatchcase(package.name, spec)]
    return [package for package in packages if matches_spec(spec, package.name, package.version, package.source_url)]


def find_unmatched_specs(workspace: Workspace, specs: Iterable[str]) -> list[str]:
    return [spec for spec in specs if not match_packages(workspace.members, spec)]


def select_features(packages: list[Package], selection: Selection) -> dict[Package, list[str]]:
    """Return the requested features of each of `packages`. A feature applies to every package that defines it."""
    selected = {package: list(package.features) if selection.all_features else [] for package in packages}
    for feature in selection.features:
        owner, _, dependency_feature = feature.partition("/")
        is_matched = False
        for package in packages:
            if feature in package.features or (
                dependency_feature and any(d.name == owner.rstrip("?") for d in package.dependencies)
            ):
                selected[package].append(feature)
            elif dependency_feature and package.name == owner:
                selected[package].append(dependency_feature)
            else:
                continue
            is_matched = True
        if not is_matched:
            hint = format_suggestion(feature, (name for package in packages for name in package.features))
            raise UsageError(f"no selected package has the feature `{feature}`{hint}")
    return selected


def select_targets(packages: list[Package], selection: Selection) -> list[SelectedTarget]:
    all_targets = [
        (package, target) for package in packages for target in package.targets if target.kind != BUILD_SCRIPT
    ]
    is_test_command = selection.command == "test"
    as_tests = is_test_command or selection.as_tests
    selected_targets = []
    for kind, name in selection.named_targets:
        of_kind = [(package, target) for package, target in all_targets if target.kind == kind]
        matches = [(package, target) for package, target in of_kind if fnmatch.fnmatchcase(target.name, name)]
        if not matches:
            raise UsageError(
                f"there is no {kind} target `{name}`{format_suggestion(name, (t.name for _, t in of_kind))}"
            )
        selected_targets += [
            SelectedTarget(p, t, as_tests or kind in (TEST, BENCH), t.name == name) for p, t in matches
        ]
    if selection.target_kinds == (LIB,) and not any(target.kind == LIB for _, target in all_targets):
        raise UsageError("no selected package has a library")
    use_defaults = not (selection.target_kinds or selection.named_targets or selection.doc)
    has_default_run = any(package.default_run for package in packages)
    for package, target in all_targets:
        if target.kind in selection.target_kinds and target.kind not in (TEST, BENCH):
            selected_targets.append(SelectedTarget(package, target, as_tests))
        if target.bench and BENCH in selection.target_kinds:
            selected_targets.append(SelectedTarget(package, target, True))
        if target.test and (TEST in selection.target_kinds or (use_defaults and is_test_command)):
            selected_targets.append(SelectedTarget(package, target, True))
        elif use_defaults and target.kind in _get_default_kinds(selection.command):
            if selection.command != "run" or not has_default_run or package.default_run == target.name:
                selected_targets.append(SelectedTarget(package, target, selection.as_tests))
    order = (LIB, BIN, TEST, BENCH, EXAMPLE)
    return sorted(
        selected_targets, key=lambda c: (packages.index(c.package), order.index(c.target.kind), c.target.name)
    )


def select_rustc_target(selected_targets: list[SelectedTarget], selection: Selection) -> SelectedTarget:
    """Return the one target that the flags of `rbuild rustc` apply to, with `selection.crate_types`."""
    if len({(selected.target, selected.test) for selected in selected_targets}) != 1:
        raise UsageError("the flags of `rbuild rustc` apply to one target: select it with `--lib` or `--bin NAME`")
    selected = selected_targets[0]
    if not selection.crate_types:
        return selected
    if selected.target.kind not in (LIB, EXAMPLE) or selected.target.crate_types == ("bin",):
        raise UsageError(f"`--crate-type` applies to libraries, but the target `{selected.target.name}` is a program")
    return replace(selected, target=replace(selected.target, crate_types=selection.crate_types))


def _get_default_kinds(command: str) -> tuple[str, ...]:
    return {"test": (EXAMPLE,), "run": (BIN,)}.get(command, (LIB, BIN))

"""Turns a plan's units into compilations: the flags and variables that cargo would give rustc."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterable
from dataclasses import replace

from rbuild.engine.compilation import Compilation, Externs, select_identity_args
from rbuild.engine.flags import RustcRequirement, parse_flags
from rbuild.engine.requirements import get_linker_requirements, get_project_requirements, get_rust_version_requirements
from rbuild.engine.scripts.directives import Directives
from rbuild.project.model import BENCH, BIN, BUILD_SCRIPT, EXAMPLE, LIB, TEST, Package, Target
from rbuild.project.plan import BuildPlan
from rbuild.project.units import BuildScriptStep, Unit, sort_topologically
from rbuild.store.digest import compute_key

_SUFFIXES = {"staticlib": ".a", "cdylib": ".so"}


class CompilationPlanner:
    """Creates the compilations of one plan, and caches them for the lifetime of the plan."""

    def __init__(self, plan: BuildPlan, previous: CompilationPlanner | None = None) -> None:
        """Create a planner, which takes what it can from the `previous` one of the same command line."""
        self.plan = plan
        self.project = plan.project
        self._compilations: dict[tuple[Unit, Externs, Directives | None], Compilation] = {}
        self._orders: dict[tuple[Unit, ...], list[Unit | BuildScriptStep]] = {}
        self._requirements: dict[Unit, list[RustcRequirement]] = {}
        self._project_requirements = get_project_requirements(plan.project)
        self._keys: dict[Unit | BuildScriptStep, str] = {}
        self._args: dict[Unit, tuple[str, ...]] = {}
        self._unit_requirements: dict[Unit, list[RustcRequirement]] = {}
        self._output_directories: dict[str, str] = {}  # by triple
        if previous and previous._get_settings() == self._get_settings():
            self._inherit_results(previous)

    def _get_settings(self) -> tuple[object, ...]:
        """Return all that a compilation depends on apart from its unit, its role and whether its package is primary."""
        project = self.project
        directories = (project.directory, project.output_root, project.build_root, project.profiles.directory_name)
        return (*directories, project.profile_name, project.profiles.base.lto, self.plan.rustc_unit)

    def _inherit_results(self, previous: CompilationPlanner) -> None:
        nodes = set(self.plan.nodes)
        self._keys = {node: key for node, key in previous._keys.items() if node in nodes}
        self._args = {unit: args for unit, args in previous._args.items() if unit in nodes}
        self._unit_requirements = {unit: value for unit, value in previous._unit_requirements.items() if unit in nodes}
        reselected = set(self.plan.packages) ^ set(previous.plan.packages)
        inherited: set[Compilation] = set()
        for key, compilation in previous._compilations.items():  # dependencies come first
            unit, externs, _ = key
            is_unchanged = unit in nodes and inherited.issuperset(dependency for _, dependency in externs)
            if is_unchanged and unit.package not in reselected and self._format_role(unit) == compilation.role:
                self._compilations[key] = compilation
                inherited.add(compilation)

    def get_compilation(self, unit: Unit, externs: Externs, directives: Directives | None) -> Compilation:
        key = (unit, externs, directives)
        compilation = self._compilations.get(key)
        if compilation is None:
            directory = self._get_base_directory(unit.package)
            args = [os.path.relpath(unit.target.path, directory), *self._get_args(unit)]
            flags = parse_flags((*args, *(directives.get_rustc_args(unit) if directives else ())))
            compilation = self._compilations[key] = Compilation(
                self._format_origin(unit), directory, flags, externs, unit, self._format_role(unit)
            )
            if unit.package.source or not unit.target.path.startswith(f"{self.project.directory}/"):
                compilation.working_directory = unit.package.directory
            compilation.variables = self._build_variables(unit) | (directives.variables if directives else {})
            if directives and (unit.target.kind == LIB or unit.package.find_target(LIB) is None):
                compilation.objects = list(directives.objects)
        return compilation

    def get_build_order(self, roots: Iterable[Unit]) -> list[Unit | BuildScriptStep]:
        key = tuple(roots)
        if key not in self._orders:
            self._orders[key] = sort_topologically(key)
        return self._orders[key]

    def get_requirements(self, root: Unit) -> list[RustcRequirement]:
        """Return the features of `root` and its dependencies that only rustc supports."""
        if root not in self._requirements:
            units = (node for node in reversed(self.get_build_order([root])) if isinstance(node, Unit))
            requirements = [requirement for unit in units for requirement in self._get_unit_requirements(unit)]
            if not root.profile.release:
                requirements = [requirement for requirement in requirements if not requirement.is_preference]
            elif not requirements:
                requirements.append(
                    RustcRequirement(
                        "a release build", False, f"the profile `{self.project.profile_name}`", is_preference=True
                    )
                )
            requirements += get_linker_requirements(parse_flags(self._get_args(root)))
            requirements += self._project_requirements + get_rust_version_requirements(
                self.get_versioned_packages([root])
            )
            self._requirements[root] = list(dict.fromkeys(requirements))
        return self._requirements[root]

    def get_versioned_packages(self, roots: list[Unit]) -> list[Package]:
        """Return the packages whose `rust-version` must be met to build `roots`."""
        return (
            [] if self.project.selection.ignore_rust_version else [node.package for node in self.get_build_order(roots)]
        )

    def _get_unit_requirements(self, unit: Unit) -> list[RustcRequirement]:
        """Return the requirements of `unit`, each with the setting that causes it."""
        if unit in self._unit_requirements:
            return self._unit_requirements[unit]
        requirements = []
        profile_setting = f"the profile `{self.project.profile_name}`"
        for requirement in parse_flags(self._get_args(unit)).requirements:
            if requirement in parse_flags(unit.platform.rustflags).requirements:
                requirement = replace(requirement, setting="rustflags")
            elif not requirement.is_essential:
                requirement = replace(requirement, setting=profile_setting)
            requirements.append(requirement)
        self._unit_requirements[unit] = requirements
        return requirements

    def get_node_key(self, node: Unit | BuildScriptStep) -> str:
        """Return a key that identifies `node` before any build script has run."""
        if node not in self._keys:
            if isinstance(node, Unit):
                identity: object = (self._format_origin(node), list(self._get_args(node)))
            else:
                platform = node.platform
                identity = (
                    self._format_source(node.package),
                    node.features,
                    node.profile,
                    platform.triple,
                    platform.rustflags,
                )
            self._keys[node] = compute_key(
                identity, [self.get_node_key(dependency) for dependency in node.dependencies]
            )[:16]
        return self._keys[node]

    def get_output_directory(self, node: Unit | BuildScriptStep) -> str:
        triple = node.platform.triple if node.platform.is_explicit else ""
        if triple not in self._output_directories:
            self._output_directories[triple] = self.project.get_output_directory(triple)
        return self._output_directories[triple]

    def get_build_directory(self, node: Unit | BuildScriptStep) -> str:
        return self.project.get_build_directory(self.get_output_directory(node))

    def get_artifact_path(self, unit: Unit, crate_type: str = "bin") -> str:
        """Return the path at which the executable or C library of `unit` is installed."""
        target, directory = unit.target, self.get_output_directory(unit)
        if unit.test or target.kind in (TEST, BENCH, BUILD_SCRIPT) or target.is_proc_macro:
            return f"{self.get_build_directory(unit)}/deps/{target.crate_name}-{self.get_node_key(unit)}"
        name = target.name if crate_type == "bin" else f"lib{target.crate_name}{_SUFFIXES[crate_type]}"
        return f"{directory}/examples/{name}" if target.kind == EXAMPLE else f"{directory}/{name}"

    def _get_base_directory(self, package: Package) -> str:
        return os.path.dirname(package.directory) if package.source else self.project.directory

    def _format_source(self, package: Package) -> str:
        return f"{package.name} {package.version} {package.source or os.path.relpath(package.directory, self.project.directory)}"

    def _format_origin(self, unit: Unit) -> str:
        return f"{self._format_source(unit.package)} {unit.target.kind} {unit.target.name}"

    def _format_role(self, unit: Unit) -> str:
        """Return the role of `unit`, which is empty outside the workspace.

        Units of one target that differ only in features or dependencies, as for the host and the target, are numbered.
        """
        package, target = unit.package, unit.target
        if package.source:
            return ""
        peers = self._units_by_target[package, target, unit.test]
        predecessors = peers[: peers.index(unit)]
        index = sum(self._select_identity_args(other) == self._select_identity_args(unit) for other in predecessors)
        directory = os.path.relpath(package.directory, self.project.directory)
        return repr((package.name, directory, target.kind, target.name, unit.platform.rustflags, index))

    def _select_identity_args(self, unit: Unit) -> list[str]:
        return select_identity_args(parse_flags(self._get_args(unit)))

    @functools.cached_property
    def _units_by_target(self) -> dict[tuple[Package, Target, bool], list[Unit]]:
        units: dict[tuple[Package, Target, bool], list[Unit]] = {}
        for node in self.plan.nodes:
            if isinstance(node, Unit):
                units.setdefault((node.package, node.target, node.test), []).append(node)
        return units

    def _get_args(self, unit: Unit) -> tuple[str, ...]:
        if unit not in self._args:
            self._args[unit] = tuple(self._build_args(unit))
        return self._args[unit]

    def _build_args(self, unit: Unit) -> list[str]:
        target, profile, package = unit.target, unit.profile, unit.package
        args = [f"--crate-name={target.crate_name}", f"--edition={target.edition}"]
        if unit.test:
            args += ["--test"] if target.harness else ["--cfg=test"]
        if not unit.test or (target.is_proc_macro and target.harness):
            args.append(f"--crate-type={','.join(target.crate_types)}")
        codegen = {
            "opt-level": profile.opt_level,
            "debuginfo": profile.debug,
            "debug-assertions": _format_switch(profile.debug_assertions, profile.opt_level == "0"),
            "overflow-checks": _format_switch(profile.overflow_checks, profile.debug_assertions),
            "panic": "abort" if profile.panic == "abort" else "",
            "codegen-units": profile.codegen_units,
            "split-debuginfo": profile.split_debuginfo,
            "strip": _get_strip_level(unit),
            "rpath": "on" if profile.rpath else "",
            "linker": unit.platform.linker,
        }
        is_linked = unit.test or not (target.is_linkable or target.kind == BUILD_SCRIPT)
        if profile.lto == "off" or (is_linked and profile.lto != "false"):
            codegen["lto"] = "fat" if profile.lto == "true" else profile.lto
        if self.project.profiles.base.lto in ("false", "off") and not any("lto" in f for f in unit.platform.rustflags):
            codegen["embed-bitcode"] = "no"
        args += [f"-C{name}={value}" for name, value in codegen.items() if value]
        args += [f'--cfg=feature="{feature}"' for feature in unit.features]
        declared = ", ".join(f'"{feature}"' for feature in sorted(package.features))
        args += ["--check-cfg=cfg(docsrs,test)", f"--check-cfg=cfg(feature, values({declared}))"]
        args += [f"--target={unit.platform.triple}"] if unit.platform.is_explicit else []
        args += ["--cap-lints=allow"] if package.source else package.lint_flags
        args += self.project.selection.rustc_arguments if unit is self.plan.rustc_unit else ()
        return args + list(unit.platform.rustflags)

    def _build_variables(self, unit: Unit) -> dict[str, str]:
        target = unit.target
        variables = get_package_variables(unit.package) | {"CARGO_CRATE_NAME": target.crate_name}
        if target.kind in (BIN, EXAMPLE):
            variables["CARGO_BIN_NAME"] = target.name
        if unit.package in self.plan.packages:
            variables["CARGO_PRIMARY_PACKAGE"] = "1"
        if target.kind in (TEST, BENCH):
            variables["CARGO_TARGET_TMPDIR"] = f"{self.project.output_root}/tmp"
            binary_names = (other.name for other in unit.package.targets if other.kind == BIN)
            variables |= {f"CARGO_BIN_EXE_{name}": f"{self.get_output_directory(unit)}/{name}" for name in binary_names}
        return variables


def _format_switch(value: bool, default: bool) -> str:
    """Like cargo, omit rustc's `default`, so that rustflags such as `-O` can change it."""
    return "" if value == default else "on" if value else "off"


def _get_strip_level(unit: Unit) -> str:
    if unit.profile.strip:
        return {"true": "symbols", "false": "", "none": ""}.get(unit.profile.strip, unit.profile.strip)
    # Without this, a program that requests no debug information would still contain the standard library's.
    return "debuginfo" if all(node.profile.debug == "0" for node in (unit, *unit.dependencies)) else ""


def get_package_variables(package: Package) -> dict[str, str]:
    return package.variables | {"CARGO_MANIFEST_DIR": package.directory, "CARGO_MANIFEST_PATH": package.manifest}

"""The description of one crate's compilation, for either back end."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping

from rbuild.compiler.light_api import DEFAULT_VARIANT, TEST_VARIANT
from rbuild.engine.flags import RustcFlags, list_search_directories
from rbuild.link.settings import LINKER_VARIABLES, LinkSettings
from rbuild.link.toolchain import select_toolchain
from rbuild.project.units import Unit
from rbuild.store.digest import compute_key

Externs = tuple[tuple[str, "Compilation"], ...]


_CONFIGURATION_OPTIONS = ("--cfg=", "--check-cfg=", "--crate-type=", "--test")


def select_identity_args(flags: RustcFlags) -> list[str]:
    """Return the arguments that a workspace crate's identity covers. The compiler tracks the others as inputs."""
    return [arg for arg in flags.crate_args if not arg.startswith(_CONFIGURATION_OPTIONS)]


class Compilation:
    def __init__(
        self,
        origin: str,
        base_directory: str,
        flags: RustcFlags,
        externs: Externs,
        unit: Unit | None = None,
        role: str = "",
    ) -> None:
        """Create a compilation. `origin` distinguishes crates with the same name, and contains no absolute path.

        A workspace crate has a `role`, from which its `identity` derives: it then survives a change of version, features
        or dependencies. No two compilations of one plan have the same identity.
        """
        self.origin = origin
        self.base_directory = base_directory  # the base of relative paths
        self.working_directory = base_directory  # of the compiler, and so of procedural macros
        self.flags = flags
        self.externs = externs
        self.unit = unit
        self.role = role
        self.is_immutable = unit is not None and bool(unit.package.source)
        self.root_alias = ""  # as in `CrateSpec`
        self.variables: dict[str, str] = {}  # set while it is compiled
        self.objects: list[str] = []  # linked into every program that contains this crate
        self.output_directory = ""  # of its profile and platform; empty outside a project's build
        self.script_token = ""  # new whenever its package's build script runs; not part of `hash`
        # `target-cpu=native` enables different features on different machines.
        self._settings = [*flags.crate_args, *sorted(flags.target_features or ())]
        self.hash: str = compute_key(
            origin, flags.inputs, self._settings, [(name, dependency.hash) for name, dependency in externs]
        )[:16]
        self.identity: str = f"{flags.crate_name}_{self._compute_identity_hash(role)}"
        # Covers the settings and identities of the crate and its transitive dependencies.
        self.configuration_key: str = compute_key(
            self.identity, self.hash, [dependency.configuration_key for _, dependency in externs]
        )[:16]

    def _compute_identity_hash(self, role: str) -> str:
        if role:
            role_hash = compute_key(role, self.flags.inputs, select_identity_args(self.flags))[:16]
            if self.unit is None or not self.unit.test:
                return role_hash + DEFAULT_VARIANT
            # Through a cycle of dev-dependencies, a library's tests can link the library itself, with distinct types.
            library = f"{self.flags.crate_name}_{role_hash}{DEFAULT_VARIANT}"
            is_cyclic = any(
                crate.identity == library for _, other in self.externs for crate in other.dependency_closure
            )
            return role_hash if is_cyclic else role_hash + TEST_VARIANT
        dependencies = [(name, dependency.identity.rpartition("_")[2]) for name, dependency in self.externs]
        return compute_key(self.origin, self.flags.inputs, self._settings, dependencies)[:16]

    @property
    def label(self) -> str:
        return self.unit.label if self.unit else f"`{self.flags.crate_name}`"

    @functools.cached_property
    def dependency_closure(self) -> list[Compilation]:
        """The transitive dependencies in topological order, followed by this crate."""
        return [
            *{
                crate.identity: crate for _, dependency in self.externs for crate in dependency.dependency_closure
            }.values(),
            self,
        ]

    @functools.cached_property
    def linked_crates(self) -> list[Compilation]:
        """The crates of `dependency_closure` that are linked into the program, which excludes procedural macros."""
        libraries = (dependency for _, dependency in self.externs if not dependency.flags.is_proc_macro)
        return [
            *{crate.identity: crate for dependency in libraries for crate in dependency.linked_crates}.values(),
            self,
        ]

    @functools.cached_property
    def library_directories(self) -> list[str]:
        crates = reversed(self.linked_crates)
        directory_lists = (
            list_search_directories(crate.flags, crate.working_directory, ("native",)) for crate in crates
        )
        return list(dict.fromkeys(directory for directories in directory_lists for directory in directories))

    @functools.cached_property
    def linked_objects(self) -> list[str]:
        return [path for crate in reversed(self.linked_crates) for path in crate.objects]

    @functools.cached_property
    def _link_settings(self) -> LinkSettings:
        return LinkSettings(
            self.working_directory,
            tuple(self.linked_objects),
            tuple(self.library_directories),
            tuple(
                (crate.identity, tuple(crate.flags.get_all("-l")))
                for crate in self.linked_crates
                if crate.flags.get_all("-l")
            ),
            tuple(self.flags.linker_args),
            self.flags.codegen.get("strip", "none"),
            toolchain=select_toolchain(self.flags.architecture, self.flags.codegen.get("linker", "")),
        )

    def get_link_settings(self, base: Mapping[str, str]) -> LinkSettings:
        library_path, run_path = (self.variables.get(name, base.get(name, "")) for name in LINKER_VARIABLES)
        if not library_path and not run_path:
            return self._link_settings
        return dataclasses.replace(self._link_settings, library_path=library_path, run_path=run_path)

    def get_link_key(self, base: Mapping[str, str]) -> str:
        """Return a key for the link settings that `hash` does not cover."""
        settings = self.get_link_settings(base)
        libraries = [" ".join((identity, *values)) for identity, values in settings.libraries]
        variables = (settings.library_path, settings.run_path)
        groups = (settings.objects, settings.search_directories, libraries, settings.arguments, variables)
        return "\n".join(map("\0".join, groups))

    def get_environment(self, base: Mapping[str, str]) -> dict[str, str]:
        return {**base, **self.variables}

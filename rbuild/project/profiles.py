"""Profiles: the built-in ones, those of the manifest and the configuration, and their overrides."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from rbuild.errors import UsageError
from rbuild.project.config import Config
from rbuild.project.manifest import to_variable_name
from rbuild.project.model import Package
from rbuild.project.package_spec import matches_spec
from rbuild.project.table import TomlTable, format_suggestion
from rbuild.project.workspace import Workspace

_DEBUG_LEVELS = {"true": "2", "full": "2", "limited": "1", "false": "0", "none": "0"}
_BOOLEAN = ("true", "false")
_ALLOWED_VALUES: dict[str, tuple[str, ...]] = {
    "opt-level": ("0", "1", "2", "3", "s", "z"),
    "debug": (*_DEBUG_LEVELS, "0", "1", "2", "line-tables-only", "line-directives-only"),
    "debug-assertions": _BOOLEAN,
    "overflow-checks": _BOOLEAN,
    "incremental": _BOOLEAN,
    "rpath": _BOOLEAN,
    "panic": ("unwind", "abort"),
    "lto": (*_BOOLEAN, "fat", "thin", "off"),
    "strip": (*_BOOLEAN, "none", "debuginfo", "symbols"),
    "split-debuginfo": ("off", "packed", "unpacked"),
    "codegen-units": (),
}
_DEFAULT_PARENTS = {"test": "dev", "bench": "release"}


@dataclass(frozen=True)
class Profile:
    release: bool = False  # it inherits from `release`
    opt_level: str = "0"
    debug: str = "2"
    debug_assertions: bool = True
    overflow_checks: bool = True
    incremental: bool = True
    rpath: bool = False
    panic: str = "unwind"
    lto: str = "false"
    strip: str = ""  # if unset, it depends on whether any debug information is requested
    split_debuginfo: str = ""
    codegen_units: str = ""


_ROOT_PROFILES = {"dev": Profile(), "release": Profile(True, "3", "0", False, False, False)}


class Profiles:
    def __init__(self, workspace: Workspace, config: Config, name: str, warnings: list[str]) -> None:
        self.directory_name = {"dev": "debug", "test": "debug", "bench": "release"}.get(name, name)
        self._incremental = config.env.get(
            "CARGO_INCREMENTAL", {True: "1", False: "0", None: ""}[config.get_bool("build", "incremental")]
        )
        self._layers: list[TomlTable] = []  # by ascending precedence
        visited = []
        while True:
            visited.append(name)
            variables = _read_variables(config, name)
            if build_variables := _read_variables(config, f"{name}_build_override"):
                variables["build-override"] = build_variables
            tables = [workspace.root.table.get_table("profile", name)]
            tables += config.get_layers(TomlTable(variables, "CARGO_PROFILE_*"), "profile", name)
            self._layers[:0] = tables
            if name in _ROOT_PROFILES:
                if inheriting := next((table for table in tables if "inherits" in table), None):
                    inheriting.reject_in_cargo_file("inherits", "cannot be set for a root profile")
                break
            parent = next(
                (t.get("inherits", "") for t in reversed(tables) if "inherits" in t), _DEFAULT_PARENTS.get(name)
            )
            if parent is None or parent in visited or "/" in name or name.startswith("."):
                defined_names = [*_ROOT_PROFILES, *workspace.root.table.get_table("profile")]
                hint = "" if name in defined_names else format_suggestion(name, defined_names)
                raise UsageError(
                    f"the profile `{name}` is not defined, or does not inherit from `dev` or `release`{hint}"
                )
            name = parent
        for table in self._layers:
            warnings += table.check_unknown_keys([*_ALLOWED_VALUES, "inherits", "package", "build-override"])
            packages = table.get_table("package")
            for override in (table.get_table("build-override"), *map(packages.get_table, packages)):
                warnings += override.check_unknown_keys(_ALLOWED_VALUES)
                if key := next((key for key in ("panic", "lto", "rpath") if key in override), None):
                    override.reject_in_cargo_file(key, "cannot be overridden for part of a build")
        self.base = _apply_tables(_ROOT_PROFILES[name], self._layers)

    def get_profile(self, package: Package, on_host: bool) -> Profile:
        profile = self.base
        if on_host:
            host_defaults = replace(profile, opt_level="0", codegen_units="", lto="false")
            overrides = [table.get_table("build-override") for table in self._layers if "build-override" in table]
            profile = replace(_apply_override(host_defaults, overrides), panic="unwind")
        sections = [table.get_table("package") for table in self._layers if "package" in table]
        if not package.is_member:
            profile = _apply_override(profile, [section.get_table("*") for section in sections if "*" in section])
        identity = (package.name, package.version, package.source_url) if sections else ("", "", "")
        overrides = [
            section.get_table(spec) for section in sections for spec in section if matches_spec(spec, *identity)
        ]
        profile = _apply_override(profile, overrides)
        is_incremental = self._incremental == "1" if self._incremental else profile.incremental
        return replace(profile, incremental=is_incremental and not package.source)


def _read_variables(config: Config, prefix: str) -> dict[str, Any]:
    values = {
        key: config.env.get(to_variable_name(f"CARGO_PROFILE_{prefix}_{key}")) for key in (*_ALLOWED_VALUES, "inherits")
    }
    return {key: value for key, value in values.items() if value}


def _apply_override(profile: Profile, tables: list[TomlTable]) -> Profile:
    """Return `profile` with the override `tables` applied. As in cargo, an override does not inherit `strip`."""
    return _apply_tables(replace(profile, strip=""), tables) if tables else profile


def _apply_tables(profile: Profile, tables: list[TomlTable]) -> Profile:
    changes: dict[str, Any] = {}
    for table in tables:
        for key in filter(_ALLOWED_VALUES.__contains__, table):
            value, choices = str(table.values[key]).lower(), _ALLOWED_VALUES[key]
            if value not in choices and (choices or not value.isdecimal()):
                raise table.make_error(
                    key, f"must be {'one of ' + ', '.join(choices) if choices else 'a positive number'}"
                )
            if not choices and int(value) == 0:
                table.reject_in_cargo_file(key, "must be a positive number")
            value = _DEBUG_LEVELS.get(value, value) if key == "debug" else value
            changes[key.replace("-", "_")] = value == "true" if choices is _BOOLEAN else value
    return replace(profile, **changes) if changes else profile

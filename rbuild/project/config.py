"""Cargo's configuration: `.cargo/config.toml` in a directory and its ancestors, `--config`, and `CARGO_*` variables."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from rbuild.errors import UsageError
from rbuild.project.manifest import to_variable_name
from rbuild.project.platform import HOST_CFG, HOST_TRIPLE, NATIVE_CFGS, Cfg, Platform, get_profile_cfg, parse_cfg
from rbuild.project.reader import ProjectReader, list_ancestors
from rbuild.project.rustup import ToolchainChoice, find_toolchain_choice
from rbuild.project.script_overrides import read_script_overrides
from rbuild.project.table import TomlTable, parse_table, read_table
from rbuild.project.target_features import find_target_features

CfgProbe = Callable[
    [str, tuple[str, ...]], frozenset[Cfg] | None
]  # (triple, rustflags) -> the output of `rustc --print=cfg`


class Config:
    def __init__(self, reader: ProjectReader, cwd: str, env: Mapping[str, str], overrides: Sequence[str] = ()) -> None:
        self.cwd = cwd
        self.env = env
        self.cargo_home = os.path.join(cwd, env.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))
        self._reader = reader
        self._overrides = [
            table for text in reversed(overrides) for table in self._expand_includes(self._parse_override(text))
        ]
        self.tables = list(self._overrides)  # by descending precedence
        for config_directory in dict.fromkeys(
            [*(os.path.join(ancestor, ".cargo") for ancestor in list_ancestors(cwd)), self.cargo_home]
        ):
            table = read_table(reader, f"{config_directory}/config") or read_table(
                reader, f"{config_directory}/config.toml"
            )
            if table is not None:
                self.tables += self._expand_includes(table)

    def get_layers(self, variables: TomlTable, *keys: str) -> list[TomlTable]:
        """Return the tables under `keys` by ascending precedence: files, then `variables`, then `--config`."""
        tables = [table.get_table(*keys) for table in reversed(self.tables)]
        tables.insert(len(tables) - len(self._overrides), variables)
        return tables

    def get_paths(self, key: str) -> list[str]:
        paths = (
            os.path.join(self.get_base_directory(table), path)
            for table in self.tables
            for path in table.get_strings(key)
        )
        return list(map(os.path.normpath, paths))

    def find_defining_table(self, *keys: str) -> TomlTable | None:
        """Return the table with the highest precedence that defines `keys`, or None."""
        return next((section for table in self.tables if keys[-1] in (section := table.get_table(*keys[:-1]))), None)

    def get_string(self, *keys: str) -> str:
        defining_table = self.find_defining_table(*keys)
        return self.get_variable(keys) or ("" if defining_table is None else defining_table.get(keys[-1], ""))

    def get_bool(self, *keys: str) -> bool | None:
        defining_table, variable = self.find_defining_table(*keys), self.get_variable(keys)
        if variable not in ("", "true", "false"):
            raise UsageError(f"{_get_variable_name(keys)} must be `true` or `false`, not `{variable}`")
        return (
            variable == "true"
            if variable
            else None
            if defining_table is None
            else defining_table.get_optional(keys[-1], bool)
        )

    def get_path(self, *keys: str) -> str:
        return self.resolve_path(self.get_string(*keys), *keys)

    def resolve_path(self, value: str, *keys: str) -> str:
        """Return `value` as an absolute path, given that it is relative to the origin of the setting `keys`."""
        defining_table = None if self.get_variable(keys) else self.find_defining_table(*keys)
        return value and os.path.normpath(
            os.path.join(self.cwd if defining_table is None else self.get_base_directory(defining_table), value)
        )

    def get_executable(self, *keys: str) -> str:
        """Return the value of `keys` as an absolute path, or as a name to search for in PATH."""
        return self.get_path(*keys) if "/" in self.get_string(*keys) else self.get_string(*keys)

    def get_merged_list(self, *keys: str) -> list[str]:
        """Return the list under `keys`. Arrays are concatenated, while a string replaces the values of lower
        precedence.
        """
        variables = TomlTable({keys[-1]: self.env.get(_get_variable_name(keys), "").split()})
        words: list[str] = []
        for table in self.get_layers(variables, *keys[:-1]):
            words = ([] if isinstance(table.values.get(keys[-1]), str) else words) + table.get_words(keys[-1])
        return words

    def get_command(self, *keys: str) -> list[str]:
        """Return the list under `keys` from the source with the highest precedence, without merging."""
        defining_table = None if self.get_variable(keys) else self.find_defining_table(*keys)
        return self.get_variable(keys).split() if defining_table is None else defining_table.get_words(keys[-1])

    def get_base_directory(self, table: TomlTable) -> str:
        """Return the directory against which relative paths in `table` are resolved."""
        return os.path.dirname(os.path.dirname(table.file)) if os.path.isabs(table.file) else self.cwd

    def get_env_table(self) -> dict[str, tuple[str, bool]]:
        """Return the `[env]` table as a map from each name to its value and whether it overrides the environment."""
        variables = {}
        for table in reversed(self.tables):
            section = table.get_table("env")
            for name in section:
                if name in ("CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"):
                    raise section.make_error(name, "cannot be set in the configuration")
                entry = (
                    TomlTable({"value": value})
                    if isinstance(value := section.values[name], str)
                    else section.get_table(name)
                )
                text = entry.get_required("value", str)
                text = os.path.join(self.get_base_directory(table), text) if entry.get("relative", False) else text
                variables[name] = (text, entry.get("force", False))
        return variables

    def resolve_platform(self, triple: str, probe: CfgProbe) -> Platform:
        """Return the platform for `triple`, or for the host if `triple` is empty."""
        platform = Platform(triple or HOST_TRIPLE, is_explicit=bool(triple))
        # Flags can depend on cfg and vice versa; like cargo, start without cfg and stop after two rounds.
        for is_first_round in (True, False):
            flags = self._get_rustflags([platform.triple] if is_first_round else self._list_target_sections(platform))
            if not is_first_round and flags == platform.rustflags:
                break
            features = find_target_features(platform.triple, flags)
            cfg = None if platform.triple in NATIVE_CFGS and features is not None else probe(platform.triple, flags)
            explicit_cfgs = [b for a, b in zip(flags, flags[1:]) if a == "--cfg"] + [
                f[6:] for f in flags if f[:6] == "--cfg="
            ]
            feature_cfg = {("target_feature", feature) for feature in features or ()}
            cfg = cfg or NATIVE_CFGS.get(platform.triple, HOST_CFG) | get_profile_cfg(flags) | feature_cfg
            profile_cfg = frozenset(entry for entry in cfg if entry[0] in ("debug_assertions", "panic"))
            cfg = (cfg - profile_cfg) | set(map(parse_cfg, explicit_cfgs))
            platform = replace(platform, cfg=cfg, profile_cfg=profile_cfg, rustflags=flags)
        return self._add_target_settings(platform)

    def get_host_platform(self, probe: CfgProbe) -> Platform:
        """Return the platform of build scripts and procedural macros under `--target`, which get no rustflags."""
        return self._add_target_settings(Platform(cfg=HOST_CFG or probe(HOST_TRIPLE, ()) or HOST_CFG))

    def get_program(self, key: str) -> str:
        """Return `build.KEY`, or the variable that overrides it, such as RUSTC_WRAPPER."""
        value = self.env.get(to_variable_name(key))
        if value is None:
            return self.get_executable("build", key)
        return os.path.normpath(os.path.join(self.cwd, value)) if "/" in value else value

    def _add_target_settings(self, platform: Platform) -> Platform:
        sections = self._list_target_sections(platform)
        for key in ("linker", "runner"):
            defining = [section for section in sections if self.get_command("target", section, key)]
            if len(defining) > 1 and defining[0] != platform.triple:
                raise UsageError(f"both `target.'{defining[0]}'` and `target.'{defining[1]}'` match and set `{key}`")
        linker = next(filter(None, (self.get_executable("target", section, "linker") for section in sections)), "")
        runner = next(filter(None, (self._get_runner(section) for section in sections)), ())
        overrides = read_script_overrides(self.tables, platform.triple)
        return replace(platform, linker=linker, runner=runner, script_overrides=overrides)

    def get_toolchain_channel(self) -> str:
        return self.toolchain.channel

    @functools.cached_property
    def toolchain(self) -> ToolchainChoice:
        return find_toolchain_choice(self._reader, self.cwd, self.env)

    def _get_runner(self, section: str) -> tuple[str, ...]:
        keys = ("target", section, "runner")
        defining_table = None if self.get_variable(keys) else self.find_defining_table(*keys)
        words = self.get_command(*keys)
        if words and "/" in words[0]:
            return (
                os.path.join(self.cwd if defining_table is None else self.get_base_directory(defining_table), words[0]),
                *words[1:],
            )
        return tuple(words)

    def _get_rustflags(self, sections: list[str]) -> tuple[str, ...]:
        if "CARGO_ENCODED_RUSTFLAGS" in self.env:
            return tuple(filter(None, self.env["CARGO_ENCODED_RUSTFLAGS"].split("\x1f")))
        if "RUSTFLAGS" in self.env:
            return tuple(self.env["RUSTFLAGS"].split())
        flags = [flag for section in sections for flag in self.get_merged_list("target", section, "rustflags")]
        return tuple(flags or self.get_merged_list("build", "rustflags"))

    def _list_target_sections(self, platform: Platform) -> list[str]:
        conditions = sorted(
            {name for table in self.tables for name in table.get_table("target") if name.startswith("cfg(")}
        )
        return [platform.triple, *filter(platform.matches_condition, conditions)]

    def get_variable(self, keys: Sequence[str]) -> str:
        if any(keys[-1] in table.get_table(*keys[:-1]) for table in self._overrides):
            return ""
        return self.env.get(_get_variable_name(keys), "")

    def _expand_includes(self, table: TomlTable, includers: tuple[str, ...] = ()) -> list[TomlTable]:
        """Return `table` and the files of its `include`, by descending precedence."""
        tables, includers = [table], (*includers, table.file)
        for value in reversed(table.get_optional("include", list) or []):
            entry = TomlTable(value if isinstance(value, dict) else {"path": value}, table.file, keys=("include",))
            directory = os.path.dirname(table.file) or self.cwd
            path = os.path.normpath(os.path.join(directory, entry.get_required("path", str)))
            if not path.endswith(".toml"):
                raise table.make_error("include", f"names {path}, which does not end in `.toml`")
            if path in includers:
                raise table.make_error("include", f"names {path}, which forms a cycle")
            included = read_table(self._reader, path)
            if included is None and not entry.get("optional", False):
                raise table.make_error("include", f"names {path}, which does not exist")
            tables += [] if included is None else self._expand_includes(included, includers)
        return tables

    def _parse_override(self, text: str) -> TomlTable:
        table = parse_table(os.fsencode(text), "--config") if "=" in text else None
        table = table or read_table(self._reader, os.path.normpath(os.path.join(self.cwd, text)))
        if table is None:
            raise UsageError(f"`--config {text}` is neither KEY=VALUE nor a file")
        return table


def _get_variable_name(keys: Sequence[str]) -> str:
    return to_variable_name("_".join(("CARGO", *keys))).replace(".", "_")

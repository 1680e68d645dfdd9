"""Determines the toolchain that rustup would choose, without running it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass

from rbuild.project.reader import ProjectReader, list_ancestors
from rbuild.project.table import TomlTable, parse_table, read_table


@dataclass(frozen=True)
class ToolchainChoice:
    channel: str  # a toolchain name, an absolute path, or an empty string
    origin: str  # the variable or file that pins it; empty for rustup's default
    rustup_home: str

    def is_installed(self, reader: ProjectReader) -> bool:
        if os.path.isabs(self.channel):
            return reader.is_file(f"{self.channel}/bin/rustc")
        names = reader.list_directory(f"{self.rustup_home}/toolchains")
        return any(f"{name}-".startswith(f"{self.channel}-") for name in names)


def find_toolchain_choice(reader: ProjectReader, directory: str, env: Mapping[str, str]) -> ToolchainChoice:
    rustup_home = os.path.join(directory, env.get("RUSTUP_HOME") or os.path.expanduser("~/.rustup"))
    if channel := env.get("RUSTUP_TOOLCHAIN"):
        is_pinned = env.get("RUSTUP_TOOLCHAIN_SOURCE") != "default"  # rustup's proxies always set the variable
        return ToolchainChoice(
            channel.removeprefix(f"{rustup_home}/toolchains/"), "RUSTUP_TOOLCHAIN" * is_pinned, rustup_home
        )
    settings = read_table(reader, f"{rustup_home}/settings.toml") or TomlTable({})
    for ancestor in list_ancestors(directory):
        if ancestor in settings.get_table("overrides"):
            return ToolchainChoice(settings.get_table("overrides").get(ancestor, ""), "`rustup override`", rustup_home)
        for name in ("rust-toolchain", "rust-toolchain.toml"):
            data = reader.read(path := os.path.join(ancestor, name))
            if data is not None and b"[" not in data and b"=" not in data:
                return ToolchainChoice(os.fsdecode(data).strip(), name, rustup_home)
            if data is not None:
                table = parse_table(data, path).get_table("toolchain")
                channel = os.path.join(ancestor, table.get("path", "")) if "path" in table else table.get("channel", "")
                return ToolchainChoice(
                    channel or settings.get("default_toolchain", ""), name * bool(channel), rustup_home
                )
    return ToolchainChoice(settings.get("default_toolchain", ""), "", rustup_home)

"""The `[rbuild]` table of a workspace's root manifest."""

from __future__ import annotations

from dataclasses import dataclass

from rbuild.project.table import TomlTable

AUTO, NATIVE, RUSTC = BACKENDS = ("auto", "native", "rustc")


@dataclass(frozen=True)
class Settings:
    backend: str = AUTO
    remote_cache: str = ""


def read_settings(manifest: TomlTable, warnings: list[str]) -> Settings:
    table = manifest.get_table("rbuild")
    warnings += table.check_unknown_keys(("backend", "remote-cache"))
    return Settings(table.get_choice("backend", BACKENDS, AUTO), table.get("remote-cache", ""))

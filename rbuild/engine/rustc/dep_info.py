"""Reads rustc's dependency files."""

from __future__ import annotations

import os

_VARIABLE_PREFIX = "# env-dep:"


def read_dep_info(path: str, directory: str) -> tuple[list[str], list[str]]:
    """Return the files and variables in rustc's dependency file `path`, which lists each file on its own line before a
    colon.
    """
    try:
        with open(path, "rb") as file:
            data = file.read()
    except FileNotFoundError:
        return [], []
    lines = os.fsdecode(data).split("\n")
    files = (
        line[:-1].replace("\\ ", " ") for line in lines if line.endswith(":") and not line.startswith(_VARIABLE_PREFIX)
    )
    return [os.path.join(directory, name) for name in files], list(parse_variables(data))


def parse_variables(dep_info: bytes) -> dict[str, bool]:
    """Return whether each variable in `dep_info` was set."""
    lines = (line for line in os.fsdecode(dep_info).split("\n") if line.startswith(_VARIABLE_PREFIX))
    return {line.removeprefix(_VARIABLE_PREFIX).partition("=")[0]: "=" in line for line in lines}

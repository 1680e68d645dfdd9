"""Locates and runs binutils."""

from __future__ import annotations

import os
import shutil
import subprocess
from functools import cache
from typing import cast


class ToolError(Exception):
    """Raised when a tool is missing or fails. The first line of the message names the tool."""


class ToolNotFoundError(ToolError):
    pass


@cache
def find_tool(*names: str) -> str:
    """Return the path of the first of `names` that is installed. Raise ToolNotFoundError if none is."""
    for name in names:
        path = shutil.which(name)
        if path is not None:
            return path
    raise ToolNotFoundError(f"`{names[-1]}` was not found on PATH: the native back end needs binutils")


def run_tool(command: list[str], stdin: bytes = b"") -> None:
    wait_for_tool(spawn_tool(command), stdin)


def spawn_tool(
    command: list[str], descriptors: tuple[int, ...] = (), directory: str | None = None
) -> subprocess.Popen[bytes]:
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, pass_fds=descriptors, cwd=directory)


def wait_for_tool(process: subprocess.Popen[bytes], stdin: bytes) -> None:
    output = b"".join(process.communicate(stdin)).decode(errors="replace").rstrip()
    if process.returncode != 0:
        raise ToolError(f"`{os.path.basename(cast('list[str]', process.args)[0])}` failed:\n{output}")

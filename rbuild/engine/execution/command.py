"""The declarative description of a step, and the interface that executes one."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from subprocess import CompletedProcess
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from rbuild.engine.job import BuildJob

INPUT_ROOT = "\0"  # in an argument or a variable, stands for the absolute path of the input tree on the worker
PATH_VARIABLES = ("OUT_DIR", "CARGO_MANIFEST_DIR", "CARGO_MANIFEST_PATH")


class LocalOnlyError(Exception):
    """Raised, with the reason, for a step whose remote result could differ from its local one."""


@dataclass
class HermeticCommand:
    """A command with all that it reads and writes. Paths are relative to the input tree."""

    argv: list[str]
    env: dict[str, str]
    working_directory: str
    inputs: dict[str, str]  # path -> local file
    outputs: dict[str, str]  # path -> local file, or an empty string if only `process_result` needs it
    salt: str = ""  # distinguishes otherwise equal commands in the executor's cache
    # Receives the outputs and stderr, and returns stderr as a local run would print it. May raise `LocalOnlyError`.
    process_result: Callable[[Mapping[str, bytes], str], str] = lambda _, stderr: stderr


@dataclass
class Command:
    label: str
    argv: Sequence[str]
    working_directory: str
    env: Mapping[str, str] = field(repr=False)
    # Lazy, since listing the inputs has a cost. Receives the procedural macros that may run remotely.
    make_hermetic: Callable[[frozenset[str]], HermeticCommand]
    on_error_line: Callable[[str], None] | None = None  # called only during a local run


class CommandExecutor(Protocol):
    def execute_command(self, job: BuildJob, command: Command) -> CompletedProcess[str]:
        """Run `command`, and leave its outputs at their local paths."""

    def close(self) -> None: ...


class LocalExecutor:
    def execute_command(self, job: BuildJob, command: Command) -> CompletedProcess[str]:
        return job.run_program(command.argv, command.working_directory, command.env, command.on_error_line)

    def close(self) -> None:
        pass


class InputLayout:
    """Maps local paths into the input tree, which is the same for every checkout. No other file may be uploaded."""

    def __init__(self, build_root: str, workspace: str, package: str) -> None:
        self.roots = {"output": build_root, "workspace": workspace, "package": package}
        self._real_prefixes = tuple(f"{os.path.realpath(directory)}/" for directory in self.roots.values())

    def map_path(self, path: str) -> str:
        """Return the location of the absolute `path` in the input tree."""
        for name, directory in self.roots.items():
            if f"{path}/".startswith(f"{directory}/"):
                relative_path = path[len(directory) :]
                if os.path.normpath(f".{relative_path}").partition("/")[0] != "..":
                    return name + relative_path
        raise LocalOnlyError(f"{path} is outside the workspace and the package")

    def map_inputs(self, paths: Sequence[str]) -> dict[str, str]:
        for path in paths:
            real_path = os.path.realpath(path)
            if not real_path.startswith(self._real_prefixes):
                raise LocalOnlyError(f"{path} is outside the workspace and the package")
            if not os.path.isfile(real_path) or real_path != os.path.realpath(os.path.normpath(path)):
                raise LocalOnlyError(f"{path} is not a regular file, or has `..` after a symbolic link")
        return {self.map_path(path): path for path in paths}

    def map_variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        return {
            name: f"{INPUT_ROOT}/{self.map_path(value)}" if name in PATH_VARIABLES else value
            for name, value in variables.items()
        }

"""The `[alias]` table of cargo's configuration. An alias may refer to another alias, but cannot shadow a command."""

from __future__ import annotations

import itertools
import os
from collections.abc import Sequence

from rbuild.cli.arguments import CARGO_COMMANDS, COMMANDS, find_command_index
from rbuild.errors import UsageError
from rbuild.server.protocol import ClientRequest


def expand_aliases(request: ClientRequest, argv: Sequence[str]) -> tuple[str, ...]:
    arguments, seen = tuple(argv), list[str]()
    while (command_index := find_command_index(arguments)) is not None and (
        name := arguments[command_index]
    ) not in COMMANDS:
        if name in CARGO_COMMANDS:
            break
        global_options = arguments[:command_index]
        overrides = [value for option, value in itertools.pairwise(global_options) if option == "--config"]
        overrides += [argument.partition("=")[2] for argument in global_options if argument.startswith("--config=")]
        directory = global_options[global_options.index("-C") + 1] if "-C" in global_options else ""
        expansion = _lookup_alias(request, os.path.realpath(os.path.join(request.cwd, directory)), name, overrides)
        if not expansion:
            break
        if name in seen:
            raise UsageError(f"the alias `{name}` is recursive: {' -> '.join([*seen, name])}")
        seen.append(name)
        arguments = (*global_options, *expansion, *arguments[command_index + 1 :])
    return arguments


def _lookup_alias(request: ClientRequest, directory: str, name: str, overrides: list[str]) -> list[str]:
    from rbuild.project.config import Config
    from rbuild.project.reader import ProjectReader, read_file

    return Config(ProjectReader(read_file), directory, request.env, overrides).get_command("alias", name)

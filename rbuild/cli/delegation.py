"""Decides which command lines go to cargo, and builds cargo's command line for them."""

from __future__ import annotations

import os
import shutil
import subprocess

from rbuild.cli.application import Invocation
from rbuild.cli.arguments import CARGO_COMMANDS, COMMANDS
from rbuild.errors import UsageError


def run_cargo_command(invocation: Invocation) -> None:
    """Handle a subcommand that rbuild does not implement: one of cargo's own, or a plugin."""
    name = invocation.options.command
    if name not in CARGO_COMMANDS and name not in (installed := _list_cargo_commands(invocation)):
        from rbuild.project.table import format_suggestion

        raise UsageError(f"there is no command `{name}`{format_suggestion(name, [*COMMANDS, *installed])}")
    delegate_to_cargo(invocation)


def delegate_to_cargo(invocation: Invocation) -> None:
    """Make the client execute cargo with the same arguments, less those that only rbuild has."""
    options, env = invocation.options, invocation.request.env
    cargo = find_cargo(invocation)
    if not cargo:
        raise UsageError(f"`rbuild {options.command}` runs cargo, which is not installed")
    argv = [cargo, *options.cargo_arguments]
    invocation.reply["program"] = {
        "argv": argv,
        "cwd": invocation.cwd,
        "env": env | {"CARGO": cargo},
        "banner": "",
    }


def find_cargo(invocation: Invocation) -> str:
    """Return cargo's path, or an empty string. `$CARGO` is not used, since it may name rbuild."""
    path = shutil.which("cargo", path=invocation.request.env.get("PATH"))
    return os.path.abspath(path) if path else ""


def _list_cargo_commands(invocation: Invocation) -> list[str]:
    cargo = find_cargo(invocation)
    if not cargo:
        return []
    argv = [cargo, "--list", "--color=never"]
    listing = subprocess.run(argv, env=invocation.request.env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    return [line.split()[0] for line in listing.stdout.splitlines() if line.startswith(" ")]

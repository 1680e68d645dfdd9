"""The commands `watch`, `cache`, `server` and `rules`."""

from __future__ import annotations

import os

from rbuild.cli.aliases import expand_aliases
from rbuild.cli.application import Invocation
from rbuild.cli.arguments import parse_arguments
from rbuild.errors import UsageError
from rbuild.store.eviction import evict_to_limit, get_size_limit, iter_stored_files
from rbuild.store.local import AREAS
from rbuild.store.version import PACKAGE_DIRECTORY
from rbuild.system import IS_LINUX


def run_watch(invocation: Invocation) -> None:
    arguments = invocation.options.trailing_arguments
    own_count = arguments.index("--") if "--" in arguments else len(arguments)
    clears_screen = "--clear" in arguments[:own_count]
    arguments = (*(argument for argument in arguments[:own_count] if argument != "--clear"), *arguments[own_count:])
    action = parse_arguments(expand_aliases(invocation.request, arguments)).command
    if action not in ("build", "check", "run", "test"):
        raise UsageError("`rbuild watch` takes build, check, run or test")
    if not IS_LINUX and action in ("run", "test"):
        raise UsageError(f"`rbuild watch {action}` needs Linux")
    toolchain = invocation.options.toolchain
    invocation.reply["watch"] = [f"+{toolchain}"] * bool(toolchain) + list(arguments)
    invocation.reply["clears_screen"] = clears_screen


def run_cache(invocation: Invocation) -> None:
    store, size_limit = (
        invocation.application.store,
        get_size_limit(invocation.request.env, invocation.options.max_size),
    )
    if invocation.options.action == "gc":
        removed = evict_to_limit(store, size_limit)
        invocation.terminal.print_status(
            "Removed", f"{len(removed)} files, {_format_size(sum(file.size for file in removed))}"
        )
        return
    files = list(iter_stored_files(store))
    sizes_by_area = {area: [file.size for file in files if file.area == area] for area in AREAS}
    lines = (f"{area:8}{len(sizes):9} files {_format_size(sum(sizes)):>12}\n" for area, sizes in sizes_by_area.items())
    total = f"{'total':8}{len(files):9} files {_format_size(sum(file.size for file in files)):>12} of {_format_size(size_limit)}"
    invocation.terminal.write_stdout(f"{store.directory}\n{''.join(lines)}{total}\n")


def run_server(invocation: Invocation) -> None:
    """Handle `rbuild server` when no server is running or the arguments are invalid. A running server handles the rest."""
    if invocation.request.argv[0] != "server" or len(invocation.request.argv) > 2:
        raise UsageError("`rbuild server` takes no options")
    if invocation.options.action == "status":
        invocation.terminal.write_stdout("No server is running.\n")


def run_rules(invocation: Invocation) -> None:
    if invocation.options.action == "gdb":
        invocation.terminal.write_stdout(os.path.join(PACKAGE_DIRECTORY, "rules", "gdb_printers.py") + "\n")
        return
    # Escaped for make's `include`, which splits at spaces.
    invocation.terminal.write_stdout(os.path.join(PACKAGE_DIRECTORY, "rules", "rust.mk").replace(" ", "\\ ") + "\n")


def _format_size(byte_count: int) -> str:
    return f"{byte_count / (1 << 20):,.1f} MiB"

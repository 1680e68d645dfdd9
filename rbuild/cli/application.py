"""Dispatches a request to its command handler. Any exception is converted to one message and an exit code."""

from __future__ import annotations

import contextlib
import importlib
import os
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rbuild.cli.aliases import expand_aliases
from rbuild.cli.arguments import Options, get_command, parse_arguments
from rbuild.cli.terminal import Terminal
from rbuild.errors import BAD_USAGE, INTERNAL_ERROR, Failure, UsageError
from rbuild.server.protocol import ClientRequest
from rbuild.store.local import Store

if TYPE_CHECKING:
    from rbuild.engine.context import DeferredWork
    from rbuild.engine.session import ProjectSession

Reply = dict[str, Any]
_IDLE_SECONDS = 3.0


@dataclass
class Invocation:
    """The arguments of a command handler, and the reply that it fills in."""

    application: Application
    request: ClientRequest
    options: Options
    cwd: str  # after `-C`
    terminal: Terminal
    reply: Reply = field(default_factory=lambda: {"status": 0})


class Application:
    def __init__(self, cache_directory: str, interrupt_subprocesses: Callable[[], None] = lambda: None) -> None:
        self.cache_directory = cache_directory
        self._interrupt_subprocesses = interrupt_subprocesses
        self.deferred_work: list[DeferredWork] = []  # run after the reply is sent
        self._routes: dict[tuple[str, ...], tuple[str, str]] = {}

    @cached_property
    def store(self) -> Store:
        return Store(self.cache_directory)

    @cached_property
    def session(self) -> ProjectSession:
        from rbuild.engine.session import ProjectSession

        session = ProjectSession(Store(self.cache_directory))
        session.cancellation.interrupt_subprocesses = self._interrupt_subprocesses
        return session

    def handle_request(self, request: ClientRequest) -> Reply:
        terminal = Terminal(request.env)
        reply: Reply = {"status": 0}
        try:
            options = parse_arguments(expand_aliases(request, request.argv))
            terminal.configure(options)
            if options.toolchain:
                request.env["RUSTUP_TOOLCHAIN"] = os.environ["RUSTUP_TOOLCHAIN"] = options.toolchain
            cwd = _resolve_working_directory(request, options)
            os.chdir(cwd)
            module, _, function = get_command(options.command).handler.partition(".")
            handler = getattr(importlib.import_module(f"rbuild.cli.{module}"), function)
            handler(Invocation(self, request, options, cwd, terminal, reply))
            terminal.check_output()
        except Exception as error:
            failure = convert_to_failure(error)
            reply["status"] = failure.status
            for action in ("program", "tests"):
                reply.pop(action, None)
            if failure.message:
                terminal.print_message("error", failure.message)
        except SystemExit as help_exit:
            reply["status"] = help_exit.code
        terminal.close()
        return reply

    def cancel_request(self) -> bool:
        interrupt = self.session.cancellation
        interrupt.is_requested = True
        return not interrupt.is_in_compiler

    def run_deferred_work(self, wait_for_request: Callable[[float], bool] = lambda seconds: False) -> None:
        if not self.deferred_work:
            return
        from rbuild.engine.context import Priority

        pending, self.deferred_work = sorted(self.deferred_work, key=lambda entry: entry[1] is Priority.IDLE), []
        idle_seconds = _IDLE_SECONDS
        for work, priority in pending:
            timeout, idle_seconds = (idle_seconds, 0.0) if priority is Priority.IDLE else (0.0, idle_seconds)
            if priority is Priority.URGENT or not wait_for_request(timeout):
                with contextlib.suppress(OSError):  # an unwritable cache only affects speed
                    work()
            else:
                self.deferred_work.append((work, priority))

    def route_request(self, request: ClientRequest) -> str:
        return self._resolve_route(request)[0]

    def preload(self, request: ClientRequest, terminal_descriptor: int) -> bool:
        from rbuild.engine.native.artifacts import NATIVE_COMPILER
        from rbuild.store.version import get_toolchain_version

        if NATIVE_COMPILER.is_loaded:
            return False
        backend = self._resolve_route(request)[1] or request.env.get("RBUILD_BACKEND")
        if backend in ("rustc", "none"):
            return False
        key = f"warmed {get_toolchain_version()}"
        if self.store.read_entry(key) is None and os.isatty(terminal_descriptor):
            os.write(terminal_descriptor, b"   Preparing the standard library, once for this version of rbuild\n")
        NATIVE_COMPILER.preload(self.store)
        self.store.write_entry(key, b"")
        return True

    def load_new_results(self) -> bool:
        from rbuild.engine.native.artifacts import NATIVE_COMPILER

        return NATIVE_COMPILER.load_new_results(self.store)

    def _resolve_route(self, request: ClientRequest) -> tuple[str, str]:
        """Return the workspace directory of `request` and the back end that it selects. A stale result only affects
        speed.
        """
        if request.argv[:1] == ["compile"]:
            return "", "rustc" if "rustc" in request.argv or "--backend=rustc" in request.argv else ""
        key = (request.cwd, *request.argv)
        if key not in self._routes:
            from rbuild.project.reader import ProjectReader, read_file
            from rbuild.project.workspace import find_manifest, find_workspace_root

            try:
                options = parse_arguments(expand_aliases(request, request.argv), silent=True)
                if not get_command(options.command).has_build_options:
                    return "", "" if options.command in ("compile", "eval") else "none"
                reader = ProjectReader(read_file)
                manifest = find_manifest(reader, _resolve_working_directory(request, options), options.manifest_path)
            except (Failure, OSError):
                return "", "none"
            with contextlib.suppress(Failure):
                manifest = find_workspace_root(reader, manifest) or manifest
            if len(self._routes) > 1000:
                self._routes.clear()
            self._routes[key] = manifest.directory, options.backend
        return self._routes[key]


def convert_to_failure(error: Exception) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, OSError) and error.strerror:
        return Failure(f"{error.filename}: {error.strerror}" if error.filename else error.strerror, BAD_USAGE)
    if os.environ.get("RBUILD_BACKTRACE"):
        return Failure("internal error: " + "".join(traceback.format_exception(error)), INTERNAL_ERROR)
    return Failure(
        f"internal error: {type(error).__name__}: {error} (RBUILD_BACKTRACE=1 prints a backtrace)", INTERNAL_ERROR
    )


def _resolve_working_directory(request: ClientRequest, options: Options) -> str:
    if not options.directory:
        return request.cwd
    cwd = os.path.realpath(os.path.join(request.cwd, options.directory))
    if not os.path.isdir(cwd):
        raise UsageError(f"`-C {options.directory}` is not a directory")
    return cwd

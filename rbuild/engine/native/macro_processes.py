"""Runs the executables of procedural macro crates, each in a process that persists between calls."""

from __future__ import annotations

import os
import select
import subprocess
import time
from collections.abc import Mapping
from typing import Final

from rbuild.compiler.api import (
    Crate,
    ProcMacroError,
    ProcMacroServer,
    ProcMacroTimeoutError,
    encode_start_frame,
    find_proc_macro_server,
    get_macro_directory,
    is_final_reply,
    register_proc_macro_server,
    set_macro_directories,
)
from rbuild.engine.cache.files import FileCache
from rbuild.engine.native.macro_layout import encode_layout

TIMEOUT_VARIABLE = "RBUILD_MACRO_SECONDS"
_DEFAULT_TIMEOUT_SECONDS = 120.0


class _CallPolicy:
    def __init__(self) -> None:
        self.allows_impure_calls = True


_POLICY: Final = _CallPolicy()


def forbid_impure_calls() -> None:
    """Make this process raise an exception where it would run an impure macro."""
    _POLICY.allows_impure_calls = False


def register_macro_programs(
    paths: Mapping[str, str], working_directories: Mapping[str, str], files: FileCache
) -> list[str]:
    """Return the identities of the crates whose programs are new or have changed."""
    set_macro_directories(working_directories)
    changed = []
    for identity, path in paths.items():
        fingerprint = files.get_artifact_digest(path)
        previous = find_proc_macro_server(identity)
        if isinstance(previous, _MacroProcess):
            if (previous.path, previous.fingerprint) == (path, fingerprint):
                continue
            previous.stop()
        register_proc_macro_server(identity, _MacroProcess(path, fingerprint, True, b""))
        changed.append(identity)
    return changed


def stop_macro_processes(identities: list[str]) -> None:
    for identity in identities:
        server = find_proc_macro_server(identity)
        if isinstance(server, _MacroProcess):
            server.stop()


class _MacroProcess(ProcMacroServer):
    def __init__(self, path: str, fingerprint: str, must_be_pure: bool, layout: bytes) -> None:
        super().__init__(fingerprint)
        self.path = path
        self._must_be_pure = must_be_pure
        self._layout = layout  # empty until it is needed
        self._buffered_stderr = b""  # held back while the call may prove impure and be rerun
        self._process: subprocess.Popen[bytes] | None = None
        self._parent_pid = 0  # a forked worker must start a process of its own
        self._cwd_and_env: tuple[str, dict[str, str]] = ("", {})
        self._pipes = (-1, -1, -1)

    def create_unrestricted(self) -> ProcMacroServer:
        if not _POLICY.allows_impure_calls:
            raise RuntimeError("an impure procedural macro must run in the project's process, which saves its replies")
        return _MacroProcess(self.path, self.fingerprint, False, self._get_layout())

    def _get_layout(self) -> bytes:
        if not self._layout:
            with open(self.path, "rb") as file:
                self._layout = encode_layout(file.read())
        return self._layout

    def send(self, caller: Crate, message: bytes) -> None:
        cwd_and_env = (get_macro_directory(caller), caller.spec.env)
        if self._process is None or self._parent_pid != os.getpid() or self._cwd_and_env != cwd_and_env:
            self._spawn_process(cwd_and_env)
            self._write_message(self._get_layout() + encode_start_frame(self._must_be_pure))
        self._write_message(message)

    def _write_message(self, message: bytes) -> None:
        unsent = memoryview(len(message).to_bytes(4, "little") + message)
        try:
            while unsent:
                byte_count = os.write(self._pipes[0], unsent)  # not inside the slice, where mypyc would call it twice
                unsent = unsent[byte_count:]
        except BrokenPipeError:
            raise self._make_exit_error() from None

    def receive(self) -> bytes:
        message = self._read_exactly(int.from_bytes(self._read_exactly(4), "little"))
        if is_final_reply(message):
            self._flush_stderr()
        return message

    def _flush_stderr(self) -> None:
        buffered, self._buffered_stderr = self._buffered_stderr, b""
        if buffered:
            os.write(2, buffered)

    def stop(self) -> int:
        self._buffered_stderr = b""
        process, self._process = self._process, None
        if process is None or self._parent_pid != os.getpid():
            return 0
        with process:
            process.kill()
        return process.returncode

    def _spawn_process(self, cwd_and_env: tuple[str, dict[str, str]]) -> None:
        self.stop()
        cwd, env = self._cwd_and_env = cwd_and_env
        # Its stderr is relayed, because it outlives this command and must not hold the user's terminal or pipe open.
        pipe = subprocess.PIPE
        process = subprocess.Popen([self.path], stdin=pipe, stdout=pipe, stderr=pipe, cwd=cwd, env=env)
        assert process.stdin and process.stdout and process.stderr
        self._process, self._parent_pid = process, os.getpid()
        self._pipes = (process.stdin.fileno(), process.stdout.fileno(), process.stderr.fileno())

    def _read_exactly(self, size: int) -> bytes:
        timeout = float(self._cwd_and_env[1].get(TIMEOUT_VARIABLE, _DEFAULT_TIMEOUT_SECONDS))
        _, stdout, stderr = self._pipes
        poller = select.poll()
        poller.register(stdout, select.POLLIN)
        poller.register(stderr, select.POLLIN)
        deadline = time.monotonic() + timeout
        data = b""
        while len(data) < size:
            ready = dict(poller.poll(max(0.0, deadline - time.monotonic()) * 1000))
            if not ready or (stdout not in ready and time.monotonic() > deadline):
                self._flush_stderr()
                self.stop()
                raise ProcMacroTimeoutError(f"timed out after {timeout:g} seconds; {TIMEOUT_VARIABLE} sets that limit")
            if ready.get(stderr, 0) & select.POLLIN:
                self._buffered_stderr += os.read(stderr, 1 << 16)
                if not self._must_be_pure:
                    self._flush_stderr()
            if stdout in ready:
                chunk = os.read(stdout, size - len(data))
                if not chunk:
                    raise self._make_exit_error()
                data += chunk
        return data

    def _make_exit_error(self) -> ProcMacroError:
        status = self.stop()
        return ProcMacroError(f"was killed by signal {-status}" if status < 0 else f"exited with status {status}")

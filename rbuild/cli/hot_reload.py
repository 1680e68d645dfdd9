"""Applies patches to the program that `rbuild watch run --hot` runs. `sysroot/preload/hot_reload.rs` is the other end.

The server patches the executable's file and logs the conditions of each patch. This module stops all threads, checks
the conditions against their stacks, and copies the difference between the two files into the process.
"""

from __future__ import annotations

import contextlib
import os
import struct
import time
from array import array
from collections.abc import Iterator
from typing import Any

from rbuild.engine.cache.files import read_stamp
from rbuild.engine.preload_channel import MAX_MESSAGE_SIZE, PreloadChannel
from rbuild.link.image import PatchError
from rbuild.link.live_image import ExecutableVersion, MemoryWrite, find_memory_writes
from rbuild.link.relocations import get_instruction_set
from rbuild.link.symbol_file import SymbolFile
from rbuild.system import get_descriptor_path, get_executable_path

_STOP, _WRITE, _RESUME = b"S", b"W", b"R"
_REPLY_TIMEOUT_SECONDS = 5.0
_SAFE_POINT_TIMEOUT_SECONDS = 0.5
_RETURN_TIMEOUT_SECONDS = 1.0
_RETRY_SECONDS = 0.002
_MIN_ATTEMPTS = 20  # of a program that responds, however loaded the machine is
_SYMBOL_FILE_POINTER = b"_ZN3std3sys7symbols10EXECUTABLE17h"
_READ_WRITE = 3
_NO_RESPONSE = "its threads could not be stopped"

Frames = list[tuple[int, str, int]]  # the address at which each continues, and the name and start of its function


class HotProgram:
    """A program that is about to start. Its methods return the reason for a restart, or an empty string."""

    def __init__(self, program: dict[str, Any]) -> None:
        self.edited_count = 0  # by the last patch
        self._program = program
        self._process: _PatchableProcess | None = None
        self._restart_reason = f"it cannot be patched, since {program['hot']['link_cause']}"
        if program["hot"]["link_token"]:
            try:
                self._process = _PatchableProcess(_open_executable(program), program["hot"]["library"])
            except (OSError, PatchError) as error:
                self._restart_reason = str(error)
        self._old_functions: dict[int, str] = {}  # by start: edited code that was running when it was replaced
        self._return_deadline = 0.0

    def prepare_child(self) -> dict[str, str]:
        """Return the environment of the program. Call it in the forked child."""
        env: dict[str, str] = self._program["env"]
        return self._process.prepare_child(env) if self._process else env

    def attach(self, pid: int) -> None:
        try:
            if self._process:
                self._process.attach(pid)
        except (OSError, PatchError) as error:
            self._restart_reason = f"it cannot be patched: {error}"
            self.close()

    def close(self) -> None:
        if self._process:
            self._process.close()
            self._process = None

    def apply_build(self, program: dict[str, Any]) -> str:
        """Bring the process up to date with `program`, from the reply of a later build."""
        state, previous = program["hot"], self._program["hot"]
        if not state["link_token"]:
            return f"it cannot be patched, since {state['link_cause']}"
        if self._process is None:
            return self._restart_reason
        if state["link_token"] != previous["link_token"]:
            return f"it was linked in full, since {state['link_cause']}"
        if any(program[key] != self._program[key] for key in ("argv", "cwd", "env")):
            return "its environment changed"
        patches = state["patches"][len(previous["patches"]) :]
        if reasons := [patch["restart_reason"] for patch in patches if patch["restart_reason"]]:
            return str(reasons[0])
        self._program, self.edited_count = program, sum(patch["edited_count"] for patch in patches)
        if not patches:
            return ""
        inactive = {symbol: reason for patch in patches for symbol, reason in patch["inactive"].items()}
        returning = {symbol: reason for patch in patches for symbol, reason in patch["returning"].items()}
        try:
            frames = self._process.apply_version(_open_executable(program), inactive)
        except PatchError as error:
            return str(error)
        except OSError:
            return _NO_RESPONSE
        if running := {start: returning[name] for _, name, start in frames if name in returning}:
            self._old_functions |= running
            self._return_deadline = time.monotonic() + _RETURN_TIMEOUT_SECONDS
        return ""

    def limit_timeout(self, timeout: float) -> float:
        """Return `timeout`, or the time until `check_old_code` is due if that is shorter."""
        if not self._old_functions:
            return timeout
        return min(timeout, max(0.0, self._return_deadline - time.monotonic()))

    def check_old_code(self) -> str:
        """Check that the edited functions that were running during a patch have returned since."""
        if self._process is None or not self._old_functions or time.monotonic() < self._return_deadline:
            return ""
        old_functions, self._old_functions = self._old_functions, {}
        try:
            with self._process.stop_threads() as frames:
                reasons = [old_functions[start] for _, _, start in frames or () if start in old_functions]
        except (OSError, PatchError):
            return _NO_RESPONSE
        if frames is None:
            return _NO_RESPONSE
        return f"{reasons[0]} for {_RETURN_TIMEOUT_SECONDS:.0f} s" if reasons else ""


def _open_executable(program: dict[str, Any]) -> ExecutableVersion:
    executable = ExecutableVersion(program["argv"][0])
    if read_stamp(get_descriptor_path(executable.descriptor)) != tuple(program["hot"]["stamp"]):
        executable.close()
        raise PatchError("another command replaced its executable")
    return executable


class _PatchableProcess:
    def __init__(self, executable: ExecutableVersion, library: str) -> None:
        self._executable = executable  # the version that the process has in memory
        self._symbols = SymbolFile(executable)
        self._channel = PreloadChannel(library, struct.pack("<i", self._symbols.descriptor))
        self._channel.socket.settimeout(_REPLY_TIMEOUT_SECONDS)
        self._setup_writes: list[MemoryWrite] = []  # repeated with every patch

    def prepare_child(self, env: dict[str, str]) -> dict[str, str]:
        os.set_inheritable(self._symbols.descriptor, True)
        self._channel.child_socket.set_inheritable(True)
        return self._channel.create_environment(env)

    def attach(self, pid: int) -> None:
        self._channel.child_socket.close()
        mapping_address = self._receive_reply()
        if not os.path.samestat(os.stat(get_executable_path(pid)), os.fstat(self._executable.descriptor)):
            raise PatchError("another command replaced its executable")
        self._symbols.append_tables(None, self._executable)
        if pointer := self._symbols.find_address(_SYMBOL_FILE_POINTER):
            self._setup_writes = [MemoryWrite(pointer, mapping_address, _READ_WRITE)]

    def close(self) -> None:
        self._channel.close()
        self._symbols.close()
        self._executable.close()

    def apply_version(self, executable: ExecutableVersion, inactive: dict[str, str]) -> Frames:
        """Update the process to `executable` while no symbol of `inactive` runs, and return the frames at that time."""
        previous, self._executable = self._executable, executable
        with contextlib.closing(previous):
            writes = find_memory_writes(previous, executable) + self._setup_writes
            self._symbols.append_tables(previous, executable)
        deadline, attempt_count = time.monotonic() + _SAFE_POINT_TIMEOUT_SECONDS, 0
        while True:
            with self.stop_threads() as frames:
                obstacle = _NO_RESPONSE if frames is None else self._find_obstacle(frames, writes, inactive)
                if frames is not None and not obstacle:
                    for write in writes:
                        header = struct.pack("<cBI", _WRITE, write.protection, write.address)
                        self._channel.socket.send(header + write.data)
                    return frames
            attempt_count += 1 if frames is not None else _MIN_ATTEMPTS // 4
            if time.monotonic() > deadline and attempt_count >= _MIN_ATTEMPTS:
                raise PatchError(obstacle)
            time.sleep(_RETRY_SECONDS * attempt_count)

    def _find_obstacle(self, frames: Frames, writes: list[MemoryWrite], inactive: dict[str, str]) -> str:
        jump_size = len(get_instruction_set(self._executable.machine).encode_jump(0, 0))
        for address, name, start in frames:
            if name in inactive:
                return inactive[name]
            if address < start + jump_size:
                if any(
                    write.address < start + jump_size and start < write.address + len(write.data) for write in writes
                ):
                    return "a thread stays in the first instructions of a changed function"
        return ""

    @contextlib.contextmanager
    def stop_threads(self) -> Iterator[Frames | None]:
        """Yield the frames of all threads, or None if one of them did not stop."""
        self._channel.socket.send(_STOP)
        is_stopped, *addresses = array("I", self._receive_reply())
        functions = {address: self._symbols.find_function(address) for address in set(addresses)}
        yield [(address, *function) for address, function in functions.items() if function] if is_stopped else None
        self._channel.socket.send(_RESUME)
        if self._receive_reply() != b"\1":
            raise PatchError("its memory could not be written")

    def _receive_reply(self) -> bytes:
        reply = self._channel.socket.recv(MAX_MESSAGE_SIZE)
        if not reply:
            raise PatchError("it closed the channel for patches")
        return reply

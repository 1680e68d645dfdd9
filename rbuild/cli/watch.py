"""The client's loop for `rbuild watch`: build, run, and wait for an input to change."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import termios
import time
from typing import TYPE_CHECKING, Any

from rbuild.cli.client_actions import run_client_action
from rbuild.cli.main import should_use_server
from rbuild.cli.terminal import Terminal
from rbuild.errors import INTERNAL_ERROR
from rbuild.server.client import ServerUnavailableError, receive_reply, submit_request
from rbuild.server.protocol import ClientRequest
from rbuild.server.watcher import Watcher
from rbuild.system import open_process

if TYPE_CHECKING:
    from rbuild.cli.hot_reload import HotProgram

_DEBOUNCE_SECONDS = 0.004  # saving a file generates several events
_CLEAR_SCREEN = b"\x1b[H\x1b[2J\x1b[3J"
_TERMINATION_TIMEOUT_SECONDS = 1.0
_TERMINATION_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run_watch_loop(request: ClientRequest, argv: list[str], clears_screen: bool) -> int:
    request.argv, request.is_watching = argv, True
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # the foreground process group changes
    loop = _WatchLoop(request, clears_screen)
    for signal_number in _TERMINATION_SIGNALS:
        signal.signal(signal_number, loop.handle_signal)
    try:
        return loop.run()
    finally:
        loop.terminate_program()


class _WatchLoop:
    def __init__(self, request: ClientRequest, clears_screen: bool) -> None:
        self._request = request
        self._clears_screen = clears_screen and os.isatty(2)
        self._terminal_modes: list[Any] | None = None  # from before the program started
        self._terminal = Terminal(request.env)
        self._watcher = Watcher(lambda text: self._terminal.print_message("warning", text))
        self._inputs: dict[str, str] = {}
        self._changed_paths: list[str] = []
        self._program_pid = 0  # also its process group ID
        self._program_pidfd = -1  # readable once it has exited
        self._hot_program: HotProgram | None = None
        self._last_reply: dict[str, Any] = {}  # of a successful build
        self._is_forking = False
        self._pending_exit: BaseException | None = None

    def handle_signal(self, signal_number: int, _: object) -> None:
        self._pending_exit = KeyboardInterrupt() if signal_number == signal.SIGINT else SystemExit(128 + signal_number)
        if not self._is_forking:  # Python drops an exception raised in its fork hooks
            raise self._pending_exit

    def run(self) -> int:
        while True:
            if self._clears_screen:
                os.write(2, _CLEAR_SCREEN)
            start_time = time.perf_counter()
            reply = self._run_build()
            if reply is None:
                continue
            watch_state = reply.pop("watched", None)
            if watch_state is None and not self._inputs:
                return int(reply["status"])
            if watch_state is not None:
                self._report_build(watch_state, reply["status"], time.perf_counter() - start_time)
                # A failed build may have stopped before it read all of its inputs.
                previous_inputs = self._watcher.get_input_digests() if reply["status"] else {}
                self._inputs = previous_inputs | watch_state["inputs"]
                self._watcher.watch_inputs(self._inputs)
            if len(reply) > 1:
                self._last_reply = reply
                self._update_program(reply)
            self._changed_paths = self._watcher.take_changes()
            while not self._changed_paths:
                self._wait_for_event([])
                if self._hot_program and (reason := self._hot_program.check_old_code()):
                    self._restart_program(reason)
            # A program runs until a build succeeds, unless its terminal modes would garble the diagnostics.
            if "tests" in reply or (_read_terminal_modes() != self._terminal_modes and not self._hot_program):
                self.terminate_program()

    def _update_program(self, reply: dict[str, Any]) -> None:
        """Patch the running program if `reply` allows that, and otherwise restart it."""
        if self._hot_program is None:
            self._restart_program("")
            return
        start_time = time.perf_counter()
        if reason := self._hot_program.apply_build(reply["program"]):
            self._restart_program(reason)
        else:
            edited = _format_count(self._hot_program.edited_count, "function")
            self._terminal.print_status("Patched", f"{edited} in {(time.perf_counter() - start_time) * 1000:.0f} ms")

    def _restart_program(self, reason: str) -> None:
        self.terminate_program()
        if reason:
            self._terminal.print_status("Restarting", f"the program: {reason}")
        self._start_program(self._last_reply)

    def _run_build(self) -> dict[str, Any] | None:
        """Run one build and return its reply, or None if a change to an input cancelled it."""
        with contextlib.suppress(ServerUnavailableError):
            if should_use_server(self._request):
                connection, previous_changes = submit_request(self._request), self._changed_paths
                self._changed_paths = []
                while not self._wait_for_event([connection.fileno()]):
                    if self._changed_paths:
                        connection.close()
                        self._changed_paths = list(dict.fromkeys(previous_changes + self._changed_paths))
                        return None
                self._changed_paths = previous_changes
                return receive_reply(connection)
        from rbuild.cli.local import run_in_process

        return run_in_process(self._request)

    def _wait_for_event(self, descriptors: list[int]) -> bool:
        """Return True if one of `descriptors` is readable. Otherwise, rescan the inputs and return False."""
        program = [self._program_pidfd] if self._program_pidfd >= 0 else []
        timeout = self._watcher.interval
        if self._hot_program and not descriptors:
            timeout = self._hot_program.limit_timeout(timeout)
        ready = select.select([self._watcher.fileno(), *program, *descriptors], [], [], timeout)[0]
        if self._program_pidfd in ready:
            self._handle_program_exit()
        if not set(descriptors).isdisjoint(ready):
            return True
        time.sleep(_DEBOUNCE_SECONDS)
        self._changed_paths = self._watcher.take_changes()
        return False

    def _report_build(self, watch_state: dict[str, Any], status: int, seconds: float) -> None:
        self._terminal.quiet = watch_state["quiet"]
        names = [path.removeprefix(f"{self._request.cwd}/") for path in self._changed_paths]
        changed = f"{names[0]}{f' and {len(names) - 1} more' * (len(names) > 1)} changed: " if names else ""
        work_counts = [_format_count(watch_state["functions"], "function") + " analyzed"] * (
            "native" in watch_state["backend"]
        )
        work_counts.append(_format_count(watch_state["units"], "unit") + " compiled")
        outcome = f"[{watch_state['backend']}] {', '.join(work_counts)}" if status == 0 else "failed"
        self._terminal.print_status("Watching", f"{changed}{outcome} in {seconds * 1000:.0f} ms")

    def _start_program(self, reply: dict[str, Any]) -> None:
        """Start the program in its own foreground process group, so that it can read the terminal and receives Ctrl-C."""
        self._terminal_modes = _read_terminal_modes()
        if "hot" in reply.get("program", ()):
            from rbuild.cli.hot_reload import HotProgram

            self._hot_program = HotProgram(reply["program"])
        self._is_forking = True
        self._program_pid = os.fork()
        if self._program_pid == 0:
            try:
                os.setpgid(0, 0)
                _transfer_terminal(os.getpgid(os.getppid()), os.getpid())
                for signal_number in (*_TERMINATION_SIGNALS, signal.SIGTTOU):
                    signal.signal(signal_number, signal.SIG_DFL)
                if self._hot_program:
                    reply["program"]["env"] = self._hot_program.prepare_child()
                os._exit(run_client_action(self._request, reply))
            finally:
                os._exit(INTERNAL_ERROR)
        with contextlib.suppress(OSError):
            os.setpgid(self._program_pid, self._program_pid)
        self._program_pidfd = open_process(self._program_pid)
        self._is_forking = False
        if self._pending_exit:
            raise self._pending_exit
        if self._hot_program:
            self._hot_program.attach(self._program_pid)

    def _detach_hot_program(self) -> None:
        if self._hot_program:
            self._hot_program.close()
            self._hot_program = None

    def _handle_program_exit(self) -> None:
        self._detach_hot_program()
        # Left unreaped, so that its process group ID cannot be reused before `terminate_program`.
        wait_result = os.waitid(os.P_PID, self._program_pid, os.WEXITED | os.WNOWAIT)
        os.close(self._program_pidfd)
        self._program_pidfd = -1
        self._restore_terminal()
        assert wait_result is not None
        by_signal = wait_result.si_code != os.CLD_EXITED
        if by_signal and wait_result.si_status == signal.SIGINT:
            raise KeyboardInterrupt
        if wait_result.si_status:
            self._terminal.print_status(
                "Watching", f"the program exited with {'signal' if by_signal else 'status'} {wait_result.si_status}"
            )

    def terminate_program(self) -> None:
        self._detach_hot_program()
        if self._program_pid:
            os.killpg(self._program_pid, signal.SIGTERM)
            if self._program_pidfd >= 0:
                select.select([self._program_pidfd], [], [], _TERMINATION_TIMEOUT_SECONDS)
                os.close(self._program_pidfd)
            os.killpg(self._program_pid, signal.SIGKILL)
            os.waitpid(self._program_pid, 0)
            self._restore_terminal()
            self._program_pid, self._program_pidfd = 0, -1

    def _restore_terminal(self) -> None:
        """Take the terminal back from the program, with the modes that it had before."""
        _transfer_terminal(self._program_pid, os.getpgrp())
        with contextlib.suppress(OSError, termios.error):
            if self._terminal_modes is not None and os.tcgetpgrp(0) == os.getpgrp():
                termios.tcsetattr(0, termios.TCSANOW, self._terminal_modes)


def _read_terminal_modes() -> list[Any] | None:
    return termios.tcgetattr(0) if os.isatty(0) else None


def _transfer_terminal(from_group: int, to_group: int) -> None:
    with contextlib.suppress(OSError):
        if os.tcgetpgrp(0) == from_group:
            os.tcsetpgrp(0, to_group)


def _format_count(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"

"""The server. It holds the loaded sysroot, and forks one process per project and one per request outside a project.

It never builds, so projects cannot block or crash each other. One spare process is always forked in advance. When a
client disconnects, its build is cancelled, and its process group is killed after a grace period.
"""

from __future__ import annotations

import contextlib
import gc
import os
import select
import signal
import socket
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from rbuild.engine.memory import get_memory_budget
from rbuild.errors import UsageError
from rbuild.server.child import CANCEL_SIGNAL, STATUS_STORED, ChildProcess, RequestHandler
from rbuild.server.protocol import ACCEPTED, ClientRequest, receive_message, send_message
from rbuild.system import is_same_user, read_resident_bytes

CANCEL_GRACE_SECONDS = 0.4  # a cancelled build that stops in time keeps its process
IDLE_TIMEOUT_SECONDS = 3600
_TICK_SECONDS = 2.0
_DEBOUNCE_SECONDS = 0.02
_MAX_IDLE_PROJECTS = 6
_ACTIVE_SECONDS = 300
_MEMORY_LIMIT = 1400 << 20
_WORKING_SET_GROWTH = 100 << 20


@dataclass(eq=False)
class _PendingRequest:
    message: ClientRequest
    client: socket.socket
    streams: list[int]
    deadline: float = 0  # set once it is cancelled

    def close(self) -> None:
        for descriptor in self.streams:
            os.close(descriptor)
        self.client.close()


@dataclass(eq=False)
class _Process:
    pid: int
    control: socket.socket
    project: str = ""
    requests: deque[_PendingRequest] = field(default_factory=deque)  # the first is executing
    last_used: float = field(default_factory=time.monotonic)
    is_shutting_down: bool = False
    last_memory: int = 0
    working_set: int = 0

    def exceeds_memory_limit(self, memory: int) -> bool:
        """Return whether a new process would use much less than `memory` bytes.

        A sudden increase is treated as the project's working set, which a new process would allocate again.
        """
        if memory > self.last_memory + _WORKING_SET_GROWTH:
            self.working_set = memory
        self.last_memory = memory
        return memory > max(_MEMORY_LIMIT, self.working_set * 3 // 2)


class Server:
    def __init__(
        self, handler: RequestHandler, listener: socket.socket, path: str, compute_version: Callable[[], str]
    ) -> None:
        self._handler = handler
        self._listener: socket.socket | None = listener
        self._path = path
        self._inode = self._get_socket_inode()
        self._compute_version = compute_version
        self._startup_version = compute_version()
        self._processes: list[_Process] = []
        self._spare: _Process | None = None
        self._stop_requests: list[_PendingRequest] = []
        self._memory_budget = get_memory_budget({})  # then that of the latest build
        self._has_new_results = False  # a child has stored results since the last load
        self._last_used = self._last_eviction = time.monotonic()

    def serve(self) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, [CANCEL_SIGNAL])  # until a child installs its handler
        while self._listener or self._processes:
            self._poll_events()
            if time.monotonic() > self._last_eviction + _TICK_SECONDS:
                self._evict_idle()
        for request in self._stop_requests:
            self._send_reply(request, "", 0)

    def _poll_events(self) -> None:
        poll, now = select.poll(), time.monotonic()
        requests = [(process, request) for process in self._processes for request in process.requests]
        sockets = [
            self._listener,
            *(p.control for p in self._processes),
            *(r.client for _, r in requests if not r.deadline),
        ]
        for endpoint in filter(None, sockets):
            poll.register(endpoint, select.POLLIN)
        timeout = min([_TICK_SECONDS, *(request.deadline - now for _, request in requests if request.deadline)])
        timeout = min(timeout, _DEBOUNCE_SECONDS) if self._has_new_results and not requests else timeout
        ready = {descriptor for descriptor, _ in poll.poll(max(0, timeout * 1000))}
        if not ready and not requests:
            self._load_new_results()
        disconnected = [(process, request) for process, request in requests if request.client.fileno() in ready]
        for process in [process for process in self._processes if process.control.fileno() in ready]:
            self._read_status(process)
        for process, request in disconnected:
            self._cancel_request(process, request)
        for process in self._processes:
            if process.requests and 0 < process.requests[0].deadline < time.monotonic():
                _kill_process_group(process)
                process.requests[0].deadline = time.monotonic() + _TICK_SECONDS
        if self._listener and self._listener.fileno() in ready:
            self._accept_client(self._listener.accept()[0])

    def _accept_client(self, client: socket.socket) -> None:
        self._last_used = time.monotonic()
        try:
            if not is_same_user(client):
                raise PermissionError
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, (5).to_bytes(16, "little"))
            body, streams = receive_message(client)
        except (EOFError, OSError):
            return client.close()
        request = _PendingRequest(ClientRequest.from_bytes(body), client, streams)
        if request.message.argv[:1] != ["server"] and self._compute_version() != self._startup_version:
            self._stop_listening()  # the client starts the new version
            return request.close()
        with contextlib.suppress(OSError):
            client.send(ACCEPTED)
        if request.message.argv == ["server", "stop"]:
            self._stop_requests.append(request)
            self._stop_listening()
        elif request.message.argv == ["server", "status"]:
            projects = (
                f"  {p.project}: process {p.pid}, {read_resident_bytes(p.pid) >> 20} MB\n"
                for p in self._processes
                if p.project
            )
            self._send_reply(request, f"The server is running as process {os.getpid()}.\n{''.join(projects)}", 1)
        else:
            with contextlib.suppress(UsageError):  # the build reports an invalid size
                self._memory_budget = get_memory_budget(request.message.env)
            if self._handler.preload(request.message, streams[2]):
                self._discard_spare()
            self._dispatch_request(request, self._handler.route_request(request.message))

    def _dispatch_request(self, request: _PendingRequest, project: str) -> None:
        process = next(
            (p for p in self._processes if project and p.project == project and not p.is_shutting_down), None
        )
        if process is None:
            process, self._spare = self._spare or self._fork_child(), None
            process.project = project
        process.requests.append(request)
        if len(process.requests) == 1:
            _forward_request(process)
        if self._spare is None and self._listener:
            self._spare = self._fork_child()

    def _fork_child(self) -> _Process:
        control, child_end = socket.socketpair()
        pid = os.fork()
        if pid == 0:
            os.closerange(3, child_end.fileno())
            os.closerange(child_end.fileno() + 1, os.sysconf("SC_OPEN_MAX"))
            ChildProcess(self._handler, child_end).serve()
        child_end.close()
        with contextlib.suppress(OSError):
            os.setpgid(pid, pid)
        self._processes.append(_Process(pid, control))
        return self._processes[-1]

    def _read_status(self, process: _Process) -> None:
        try:
            status = process.control.recv(1)
        except ConnectionError:
            status = b""
        if not status:
            return self._reap_child(process)
        if status == STATUS_STORED:
            self._has_new_results = True
            return
        process.requests.popleft().close()
        process.last_used = self._last_used = time.monotonic()
        if process.requests:
            _forward_request(process)
        elif not process.project or not self._listener:
            _shut_down_child(process)

    def _reap_child(self, process: _Process) -> None:
        _kill_process_group(process)  # including orphaned subprocesses
        exit_code = os.waitstatus_to_exitcode(os.waitpid(process.pid, 0)[1])
        process.control.close()
        self._processes.remove(process)
        if process is self._spare:
            self._spare = None
        for index, request in enumerate(process.requests):
            if request.deadline:
                request.close()
            elif index:
                self._dispatch_request(request, process.project)
            elif request.message.crash_reason:
                self._send_reply(request, f"error: internal error: {request.message.crash_reason}\n", 2, 70)
            else:
                termination = (
                    f"was terminated by {signal.Signals(-exit_code).name}" if exit_code < 0 else "exited unexpectedly"
                )
                request.message.crash_reason = f"the compiler's process {termination}"
                self._dispatch_request(request, "")  # rustc may still be able to build it

    def _cancel_request(self, process: _Process, request: _PendingRequest) -> None:
        if process not in self._processes or request not in process.requests:
            return
        if request is process.requests[0]:
            request.deadline = time.monotonic() + CANCEL_GRACE_SECONDS
            os.kill(process.pid, CANCEL_SIGNAL)
        else:
            process.requests.remove(request)
            request.close()

    def _evict_idle(self) -> None:
        now = self._last_eviction = time.monotonic()
        self._load_new_results()
        idle_processes = [p for p in self._processes if p.project and not p.requests and not p.is_shutting_down]
        busy_pids = [os.getpid(), *(process.pid for process in self._processes if process.requests)]
        remaining_budget = self._memory_budget - sum(map(read_resident_bytes, busy_pids))
        for rank, process in enumerate(sorted(idle_processes, key=lambda process: -process.last_used)):
            memory = read_resident_bytes(process.pid)
            is_unused = now > process.last_used + IDLE_TIMEOUT_SECONDS or not os.path.isdir(process.project)
            # The project in use keeps its process for a while even above the budget: each edit would load it again.
            is_active = rank == 0 and now < process.last_used + _ACTIVE_SECONDS
            exceeds_budget = memory > remaining_budget and not is_active
            if is_unused or rank >= _MAX_IDLE_PROJECTS or exceeds_budget or process.exceeds_memory_limit(memory):
                _shut_down_child(process)
            else:
                remaining_budget -= memory
        is_busy = any(process.requests for process in self._processes)
        if self._get_socket_inode() != self._inode or (not is_busy and now > self._last_used + IDLE_TIMEOUT_SECONDS):
            self._stop_listening()

    def _stop_listening(self) -> None:
        """Close the listening socket and shut down idle processes. Builds in progress run to completion."""
        if self._listener:
            if self._get_socket_inode() == self._inode:
                with contextlib.suppress(OSError):
                    os.unlink(self._path)
            self._listener.close()
            self._listener = self._spare = None
            for process in self._processes:
                if not process.requests:
                    _shut_down_child(process)

    def _load_new_results(self) -> None:
        if self._has_new_results and self._listener and self._handler.load_new_results():
            self._discard_spare()
            self._spare = self._fork_child()
        self._has_new_results = False

    def _discard_spare(self) -> None:
        gc.freeze()
        if self._spare:
            _shut_down_child(self._spare)
            self._spare = None

    def _get_socket_inode(self) -> int:
        try:
            return os.stat(self._path).st_ino
        except OSError:
            return 0

    def _send_reply(self, request: _PendingRequest, text: str, stream: int, status: int = 0) -> None:
        with contextlib.suppress(OSError):
            os.write(request.streams[stream], os.fsencode(text))
        with contextlib.suppress(OSError):
            send_message(request.client, {"status": status})
        request.close()


def _forward_request(process: _Process) -> None:
    request = process.requests[0]
    with contextlib.suppress(OSError):  # the process has exited, which the next poll detects
        send_message(process.control, request.message.to_message(), [*request.streams, request.client.fileno()])


def _shut_down_child(process: _Process) -> None:
    """Request that `process` exit after it has written its results to the store."""
    process.is_shutting_down = True
    with contextlib.suppress(OSError):
        process.control.shutdown(socket.SHUT_WR)


def _kill_process_group(process: _Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)

"""A process forked by the server. It executes each request with the client's working directory, environment and
terminal.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from typing import NoReturn, Protocol

from rbuild.engine.memory import IdleCollector
from rbuild.server.protocol import ClientRequest, receive_message, send_message

STATUS_REPLIED = b"."
STATUS_STORED = b"!"  # the work deferred until after the reply is complete
CANCEL_SIGNAL = signal.SIGUSR1


class RequestHandler(Protocol):
    def route_request(self, request: ClientRequest) -> str:
        """Return the project whose process handles `request`, or "" for a dedicated process. Runs in the server."""

    def preload(self, request: ClientRequest, terminal_descriptor: int) -> bool:
        """Load the data that `request` will need, and return whether earlier forks lack it. Runs in the server."""

    def load_new_results(self) -> bool:
        """Load the results that child processes have stored, and return whether earlier forks lack them. Runs in the
        server.
        """

    def handle_request(self, request: ClientRequest) -> dict[str, object]:
        """Execute `request`, and return the reply."""

    def cancel_request(self) -> bool:
        """Stop at the next safe point, and return whether subprocesses may be interrupted. Runs in a signal handler."""

    def run_deferred_work(self, wait_for_request: Callable[[float], bool]) -> None:
        """Run the work deferred until after the reply. `wait_for_request` returns whether another request arrives within
        some seconds.
        """


class ChildProcess:
    def __init__(self, handler: RequestHandler, control: socket.socket) -> None:
        self._handler = handler
        self._control = control
        self._client: socket.socket | None = None
        self._env: dict[str, str] = {}
        self._original_streams = [os.dup(stream_number) for stream_number in (0, 1, 2)]

    def serve(self) -> NoReturn:
        try:
            os.setpgid(0, 0)
            signal.signal(signal.SIGINT, lambda *_: None)  # unlike SIG_IGN, not inherited across exec
            signal.signal(CANCEL_SIGNAL, lambda *_: self._cancel_if_disconnected())
            signal.pthread_sigmask(signal.SIG_SETMASK, [])
            collector = IdleCollector()
            while True:
                body, descriptors = receive_message(self._control)
                self._serve_request(ClientRequest.from_bytes(body), descriptors)
                self._handler.run_deferred_work(self._wait_for_request)
                self._control.send(STATUS_STORED)
                if not select.select([self._control], [], [], collector.record_request())[0]:
                    collector.collect_garbage()
        except (EOFError, ConnectionError):
            pass
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)

    def _wait_for_request(self, seconds: float) -> bool:
        """Return whether a request arrives within `seconds`. A hang-up is not one: the process must finish its deferred work and
        exit.
        """
        poll = select.poll()
        poll.register(self._control, select.POLLIN | select.POLLRDHUP)
        return [events for _, events in poll.poll(seconds * 1000)] == [select.POLLIN]

    def _serve_request(self, request: ClientRequest, descriptors: list[int]) -> None:
        client = socket.socket(fileno=descriptors.pop())
        _redirect_streams(descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
        if request.env != self._env:
            for name in os.environ.keys() - request.env.keys():
                del os.environ[name]
            os.environ.update(
                {name: value for name, value in request.env.items() if name and os.environ.get(name) != value}
            )
            self._env = dict(request.env)
        os.umask(request.umask)
        self._client = client
        reply = {"status": 130} if _is_disconnected(client) else self._handler.handle_request(request)
        self._client = None
        _redirect_streams(self._original_streams)
        os.chdir("/")
        # Notify the server first, so that it does not treat the client's exit as a cancellation.
        with contextlib.suppress(OSError):
            self._control.send(STATUS_REPLIED)
        with contextlib.suppress(OSError), client:
            send_message(client, reply)

    def _cancel_if_disconnected(self) -> None:
        if self._client is not None and _is_disconnected(self._client):
            for stream_number in (1, 2):
                os.dup2(self._original_streams[0], stream_number)
            if self._handler.cancel_request():
                interrupt_subprocesses()


def interrupt_subprocesses() -> None:
    """Send SIGINT to the process group of this child, whose own handler ignores it."""
    os.killpg(0, signal.SIGINT)


def _is_disconnected(client: socket.socket) -> bool:
    return bool(select.select([client], [], [], 0)[0])


def _redirect_streams(descriptors: list[int]) -> None:
    """Make `descriptors` the standard streams. The stream objects are recreated, so no buffered data reaches the next
    client.
    """
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            stream.close()
    for stream_number, descriptor in enumerate(descriptors):
        os.dup2(descriptor, stream_number)
    sys.stdin = open(0, encoding="utf-8", closefd=False)
    sys.stdout, sys.stderr = (open(n, "w", 1, "utf-8", "surrogateescape", closefd=False) for n in (1, 2))

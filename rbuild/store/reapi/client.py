"""Starts the helper process on demand, and sends it requests from any thread."""

from __future__ import annotations

import contextlib
import itertools
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import Future
from multiprocessing.connection import Connection
from typing import Any

from rbuild.store.reapi.endpoint import Endpoint
from rbuild.store.reapi.requests import RemoteError, Request


class HelperClient:
    def __init__(self, endpoint: Endpoint, cache_directory: str = "") -> None:
        self._arguments = (endpoint, cache_directory)
        self._locks: dict[int, threading.Lock] = {}
        self._helpers: dict[int, _HelperProcess] = {}  # by process ID: a forked worker cannot use its parent's

    def submit_request(self, request: Request) -> Future[Any]:
        """Return the future reply to `request`, which may be a `RemoteError`."""
        pid = os.getpid()
        with self._locks.setdefault(pid, threading.Lock()):
            if pid not in self._helpers:
                self._helpers[pid] = _HelperProcess(self._arguments)
            return self._helpers[pid].submit_request(request)

    def close(self) -> None:
        """Make the helper cancel its operations and exit. Pending requests fail."""
        if helper := self._helpers.pop(os.getpid(), None):
            helper.disconnect()


class _HelperProcess:
    def __init__(self, arguments: tuple[Endpoint, str]) -> None:
        self._socket, helper_socket = socket.socketpair()
        self._connection: Connection[Any, Any] = Connection(os.dup(self._socket.fileno()))
        self._request_ids = itertools.count()
        self._pending: dict[int, Future[Any]] = {}
        self._has_exited = False
        with helper_socket:
            # Its own session lets it cancel remote work after the build's process group is killed. It inherits no
            # variable and no directory, so a project cannot choose its modules, proxy or certificates.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "rbuild.store.reapi.helper"],
                stdin=helper_socket.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={"PYTHONPATH": os.pathsep.join(filter(os.path.isabs, sys.path))},
                start_new_session=True,
            )
        self._send_message(arguments)
        threading.Thread(target=self._receive_replies, daemon=True).start()

    def submit_request(self, request: Request) -> Future[Any]:
        request_id = next(self._request_ids)
        future = self._pending[request_id] = Future()
        self._send_message((request_id, request))
        if self._has_exited:
            self._fail_pending_requests()
        return future

    def disconnect(self) -> None:
        with self._socket, contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)  # unlike `close`, this also affects the copies in forked workers

    def _send_message(self, message: object) -> None:
        with contextlib.suppress(OSError):  # `_receive_replies` reports that the helper has exited
            self._connection.send(message)

    def _receive_replies(self) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                request_id, reply = self._connection.recv()
                future = self._pending.pop(request_id)
                if isinstance(reply, RemoteError):
                    future.set_exception(reply)
                else:
                    future.set_result(reply)
        self._has_exited = True
        self._fail_pending_requests()
        self._process.wait()

    def _fail_pending_requests(self) -> None:
        with contextlib.suppress(KeyError):
            while True:
                self._pending.popitem()[1].set_exception(RemoteError("the gRPC helper process exited"))

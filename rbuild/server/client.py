"""Connects to the server, and starts it if it is not running."""

import _socket
import marshal
import os
import sys

from rbuild.server.protocol import ACCEPTED, ClientRequest, get_socket_path, receive_message, send_message
from rbuild.system import get_descriptor_path, is_same_user, open_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LISTENER_DESCRIPTOR = 3  # the descriptor on which a new server inherits its socket
_MAX_ATTEMPTS = 3
_SERVER_BOOTSTRAP = (
    "import sys; sys.argv[1] in sys.path or sys.path.insert(0, sys.argv[1]); from rbuild.cli.daemon import main; main()"
)


class ServerUnavailableError(Exception):
    """Raised when no server is running or none can be started, for example because the cache directory is read-only."""


def submit_request(request: ClientRequest, may_start_server: bool = True) -> _socket.socket:
    """Send `request` to the server, and return the connection. Closing the connection cancels the request."""
    path = get_socket_path(request.env)
    for _ in range(_MAX_ATTEMPTS):
        try:
            connection = _try_connect(path) or (_start_server(path, request.env) if may_start_server else None)
        except OSError:
            connection = None
        if connection is None or not is_same_user(connection):
            break
        try:
            send_message(connection, request.to_message(), [0, 1, 2])
            if connection.recv(1) == ACCEPTED:
                return connection
        except ConnectionError:
            pass
        connection.close()  # the server is shutting down, or is an older version
    raise ServerUnavailableError


def receive_reply(connection: _socket.socket) -> "dict[str, Any]":
    try:
        reply: dict[str, Any] = marshal.loads(receive_message(connection)[0])
    except (EOFError, ConnectionError):
        os.write(2, b"error: the server was terminated during the build\n")
        reply = {"status": 70}
    connection.close()
    return reply


def _try_connect(path: str) -> _socket.socket | None:
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        _bind_or_connect(path, connection, False)
    except (FileNotFoundError, ConnectionRefusedError):
        connection.close()
        return None
    return connection


def _bind_or_connect(path: str, endpoint: _socket.socket, bind: bool) -> None:
    """Bind or connect `endpoint` to `path` through a directory descriptor, since a socket address is limited to 107
    bytes.
    """
    directory, name = os.path.split(path)
    descriptor = open_path(directory)
    try:
        (endpoint.bind if bind else endpoint.connect)(f"{get_descriptor_path(descriptor)}/{name}")
    finally:
        os.close(descriptor)


def _start_server(path: str, env: dict[str, str]) -> _socket.socket | None:
    """Start a server and connect to it. The client creates the listening socket, so it connects without polling."""
    import fcntl

    directory = os.path.dirname(path)
    os.makedirs(os.path.dirname(directory), 0o700, exist_ok=True)
    os.makedirs(directory, 0o700, exist_ok=True)
    lock = os.open(directory, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        stat_result = os.fstat(lock)
        if stat_result.st_uid != os.geteuid() or stat_result.st_mode & 0o077:
            return None
        fcntl.flock(lock, fcntl.LOCK_EX)
        if connection := _try_connect(path):
            return connection
        if os.path.lexists(path):
            os.unlink(path)
        listener = _socket.socket(_socket.AF_UNIX)
        _bind_or_connect(path, listener, True)
        listener.listen(512)
        _spawn_server(listener.fileno(), path, env)
        connection = _try_connect(path)
        listener.close()
        return connection
    finally:
        fcntl.flock(lock, fcntl.LOCK_UN)
        os.close(lock)


def _spawn_server(listener: int, path: str, env: dict[str, str]) -> None:
    """Spawn the server with a double fork, so that a program that the client later executes inherits no child process."""
    child_pid = os.fork()
    if child_pid:
        os.waitpid(child_pid, 0)
        return
    try:
        os.setsid()
        if os.fork() == 0:
            null = os.open(os.devnull, os.O_RDWR)
            log = os.open(f"{path}.log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
            for source, target in ((null, 0), (null, 1), (log, 2), (listener, LISTENER_DESCRIPTOR)):
                os.dup2(source, target)
            os.set_inheritable(LISTENER_DESCRIPTOR, True)
            os.closerange(LISTENER_DESCRIPTOR + 1, os.sysconf("SC_OPEN_MAX"))
            import_root = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
            os.execve(sys.executable, [sys.executable, "-P", "-Xutf8", "-c", _SERVER_BOOTSTRAP, import_root], env)
    finally:
        os._exit(0)

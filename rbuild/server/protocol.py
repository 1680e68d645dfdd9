"""The protocol between client and server: length-prefixed marshalled values, with file descriptors attached.

Only processes of one user can connect to the socket. The client imports this module at every start, so its imports are
minimal.
"""

import _socket
import marshal
import os
import sys

ACCEPTED = b"+"  # the server's first byte: after it, the request must not be retried
_INT_SIZE = 4
_MAX_DESCRIPTORS = 4


class ClientRequest:
    """A command line, with the client's working directory, environment, umask and process ID."""

    def __init__(
        self,
        argv: list[str],
        cwd: str,
        env: dict[str, str],
        umask: int,
        pid: int,
        is_watching: bool = False,
        crash_reason: str = "",
    ) -> None:
        self.argv = argv
        self.cwd = cwd
        self.env = env
        self.umask = umask
        self.pid = pid
        self.is_watching = is_watching
        self.crash_reason = crash_reason  # how the process of the first attempt terminated

    def to_message(self) -> dict[str, object]:
        """Return the wire format. Its keys must never change: after an upgrade, a running server of an earlier release
        decodes the request before it compares versions and exits.
        """
        return {
            "argv": self.argv,
            "folder": self.cwd,
            "env": self.env,
            "umask": self.umask,
            "pid": self.pid,
            "watching": self.is_watching,
            "crash": self.crash_reason,
        }

    @staticmethod
    def from_bytes(body: bytes) -> "ClientRequest":
        """Decode the marshalled result of `to_message`."""
        message = marshal.loads(body)
        return ClientRequest(*[message[key] for key in ("argv", "folder", "env", "umask", "pid", "watching", "crash")])


def send_message(connection: _socket.socket, value: object, descriptors: list[int] | None = None) -> None:
    body = marshal.dumps(value)  # type: ignore[arg-type]
    data = len(body).to_bytes(_INT_SIZE, "little") + body
    if descriptors:
        packed = b"".join(descriptor.to_bytes(_INT_SIZE, sys.byteorder) for descriptor in descriptors)
        data = data[connection.sendmsg([data], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)]) :]
    if data:
        connection.sendall(data)


def receive_message(connection: _socket.socket) -> tuple[bytes, list[int]]:
    """Return a marshalled value and its descriptors. Raise EOFError if the peer has disconnected."""
    ancillary_size = _socket.CMSG_SPACE(_MAX_DESCRIPTORS * _INT_SIZE)
    header, ancillary_data, _, _ = connection.recvmsg(_INT_SIZE, ancillary_size, _socket.MSG_CMSG_CLOEXEC)
    descriptors = [descriptor for _, _, packed in ancillary_data for descriptor in memoryview(packed).cast("i")]
    size, body = int.from_bytes(header, "little"), b""
    while len(body) < size and (chunk := connection.recv(size - len(body))):
        body += chunk
    if not header or len(body) < size:
        for descriptor in descriptors:
            os.close(descriptor)
        raise EOFError
    return body, descriptors


def get_cache_directory(env: dict[str, str]) -> str:
    cache_home = env.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.abspath(env.get("RBUILD_CACHE_DIR") or f"{cache_home}/rbuild")


def get_socket_path(env: dict[str, str]) -> str:
    """Return the server's socket path, which is unique to the user, cache directory, installation and sysroot."""
    sysroot = env.get("RBUILD_SYSROOT", "")
    installation = os.fsencode(f"{__file__}:{sys.prefix}:{sysroot and os.path.abspath(sysroot)}")
    return f"{get_cache_directory(env)}/server-{os.geteuid()}/{int.from_bytes(installation, 'big') % (10**18 + 9):x}"

"""The client's end of the socket to a preloaded library. `sysroot/preload/channel.rs` is the other end."""

from __future__ import annotations

import os
import socket
from collections.abc import Mapping

from rbuild.system import get_descriptor_path

MAX_MESSAGE_SIZE = 1 << 18


class PreloadChannel:
    def __init__(self, library: str, first_message: bytes) -> None:
        self.socket, self.child_socket = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.socket.send(first_message)
        self._library = open(library, "rb", buffering=0)
        # LD_PRELOAD cannot quote the spaces and colons that `library` may contain.
        self._library_path = get_descriptor_path(self._library.fileno(), os.getpid())

    def create_environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """Return `env` for a child that inherits `child_socket`. The library restores it before `main`."""
        libraries = [self._library_path, *([env["LD_PRELOAD"]] if "LD_PRELOAD" in env else [])]
        return {**env, "LD_PRELOAD": ":".join(libraries), "RBUILD_CHANNEL": str(self.child_socket.fileno())}

    def close(self) -> None:
        self.socket.close()
        self.child_socket.close()
        self._library.close()

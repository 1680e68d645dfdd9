"""GNU make's jobserver: a pipe of tokens, one for each job beyond the first."""

from __future__ import annotations

import os
import re
import stat

from rbuild.system import get_descriptor_path


class Jobserver:
    def __init__(self, path: str) -> None:
        self.path = path
        self._descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)  # again, since make's own must stay blocking
        self._tokens = bytearray()

    @staticmethod
    def connect(makeflags: str, client_pid: int) -> Jobserver | None:
        """Return the jobserver that `makeflags` passes to the client, or None."""
        matches = re.findall(r"--jobserver-(?:auth|fds)=(?:fifo:(\S+)|(\d+),\d+)", makeflags)
        if not matches:
            return None
        fifo, inherited = matches[-1]
        path = fifo or get_descriptor_path(int(inherited), client_pid)
        try:
            if not stat.S_ISFIFO(os.stat(path).st_mode):
                return None
            return Jobserver(path)
        except OSError:
            return None

    def fileno(self) -> int:
        return self._descriptor

    def set_token_count(self, count: int) -> bool:
        """Acquire or release tokens until exactly `count` are held. Return False if too few are available."""
        if len(self._tokens) > count:
            os.write(self._descriptor, self._tokens[count:])
            del self._tokens[count:]
        try:
            while len(self._tokens) < count:
                self._tokens += os.read(self._descriptor, 1)
        except BlockingIOError:
            return False
        return True

    def close(self) -> None:
        self.set_token_count(0)
        os.close(self._descriptor)

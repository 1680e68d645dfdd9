"""The language server's connection to the analysis process of one project."""

from __future__ import annotations

import asyncio
import json
import socket
import sys

from rbuild.lsp.messages import CheckReply

_MAX_REPLY_BYTES = 1 << 30


class AnalysisClient:
    def __init__(self, argv: list[str], env: dict[str, str]) -> None:
        """`argv` has the arguments of the rbuild command that forks the analysis process."""
        self._argv = argv
        self._env = env
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def check_buffers(self, buffers: dict[str, str]) -> CheckReply:
        """Check the project with `buffers`, by real path. An analysis process that has exited is replaced."""
        for _ in range(2):
            reader, writer = self._streams = self._streams or await self._start_process()
            try:
                writer.write(json.dumps(buffers).encode() + b"\n")
                return CheckReply(**json.loads(await reader.readuntil()))
            except (ConnectionError, asyncio.IncompleteReadError):
                self.close()
        return CheckReply(failure="the analysis process exited; the language server's standard error has the cause")

    def close(self) -> None:
        if self._streams:
            self._streams[1].close()
            self._streams = None

    async def _start_process(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        own_end, child_end = socket.socketpair()
        with child_end:
            command = (sys.executable, "-P", "-m", "rbuild", *self._argv)
            client = await asyncio.create_subprocess_exec(
                *command, stdin=child_end.fileno(), stdout=child_end.fileno(), env=self._env
            )
        await client.wait()
        return await asyncio.open_connection(sock=own_end, limit=_MAX_REPLY_BYTES)

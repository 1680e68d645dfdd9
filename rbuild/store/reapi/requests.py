"""The requests that the helper process serves, and its replies."""

from __future__ import annotations

from dataclasses import dataclass, field


class RemoteError(Exception):
    """Raised when the server is unreachable, times out, or violates the protocol."""


@dataclass
class TransferStats:
    """The calls made for one request, and the sizes of their messages."""

    request_count: int = 0
    bytes_sent: int = 0
    bytes_received: int = 0


@dataclass
class ExecutionRequest:
    """An action. Its paths are relative to `working_directory`, which is relative to the input root."""

    argv: list[str]
    env: dict[str, str]
    working_directory: str
    input_files: dict[str, str]  # path -> local file
    input_directories: list[str]
    output_files: list[str]
    platform: dict[str, str]
    timeout_seconds: int
    salt: str = ""


@dataclass
class FileContents:
    data: bytes
    is_executable: bool = False


@dataclass
class ExecutionReply:
    exit_code: int
    stdout: bytes
    stderr: bytes
    outputs: dict[str, FileContents]  # verified, and limited to the requested paths
    is_cached: bool
    worker_seconds: float  # 0 if the server does not report it
    stats: TransferStats = field(default_factory=TransferStats)


@dataclass
class CacheReadRequest:
    """Its reply is the files that are stored under `key`, or None."""

    key: str


@dataclass
class CacheWriteRequest:
    key: str
    files: dict[str, bytes]


Request = ExecutionRequest | CacheReadRequest | CacheWriteRequest

"""A remote cache that uses Bazel's HTTP protocol.

`/cas/SHA256` holds bytes. `/ac/SHA256` holds an `ActionResult` message that lists files by digest, so servers that
validate entries and their references accept them. Redirects are not followed, so credentials are sent to one host only.
"""

from __future__ import annotations

import base64
import hashlib
import time
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from rbuild.errors import UsageError
from rbuild.store.remote import RemoteCache

if TYPE_CHECKING:
    from http.client import HTTPConnection, HTTPResponse

TIMEOUT_SECONDS = 2.0  # for the first byte, and for each `_BYTES_PER_TIMEOUT` after it
_BYTES_PER_TIMEOUT = 1 << 20
_MAX_ENTRY_SIZE = 1 << 20
_MAX_BLOB_SIZE = 1 << 31
# Field numbers of the Remote Execution API: ActionResult.output_files, OutputFile and Digest.
_OUTPUT_FILES, _PATH, _DIGEST, _HASH, _SIZE = 2, 1, 2, 1, 2


class HttpCache(RemoteCache):
    def __init__(self, url: str, env: Mapping[str, str], warn: Callable[[str], None]) -> None:
        try:
            self._url = parts = urlsplit(url)
            self._port = parts.port
            if parts.scheme not in ("http", "https") or not parts.hostname:
                raise ValueError
        except ValueError:
            raise UsageError(
                "the remote cache's address must look like https://HOST[:PORT][/PATH] or grpcs://HOST:PORT"
            ) from None
        super().__init__(url, f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}", env, warn)
        self._headers = {}
        if self.is_user_configured and env.get("RBUILD_REMOTE_CACHE_TOKEN"):
            self._headers["Authorization"] = f"Bearer {env['RBUILD_REMOTE_CACHE_TOKEN'].strip()}"
        elif self.is_user_configured and parts.username:
            credentials = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self._headers["Authorization"] = f"Basic {base64.b64encode(credentials.encode()).decode()}"
        self._idle_connections: list[HTTPConnection] = []

    def get(self, key: str) -> dict[str, bytes] | None:
        entry = self._perform_request("GET", f"ac/{_compute_sha256(key.encode())}", None, _MAX_ENTRY_SIZE)
        if entry is None:
            return None
        try:
            checksums = _decode_entry(entry)
        except (IndexError, KeyError, ValueError):
            self.disable_temporarily("it sent a corrupt entry")
            return None
        files = {}
        for name, checksum in checksums.items():
            data = self._perform_request("GET", f"cas/{checksum}", None, _MAX_BLOB_SIZE)
            if data is not None and _compute_sha256(data) != checksum:
                self.disable_temporarily("it sent a corrupt file")
            if data is None or self._is_disabled():
                return None
            files[name] = data
        return files

    def put(self, key: str, files: Mapping[str, bytes]) -> None:
        entry = b""
        for name, data in files.items():
            self._perform_request("PUT", f"cas/{_compute_sha256(data)}", data, _MAX_ENTRY_SIZE)
            digest_message = (
                _encode_field(_HASH, _compute_sha256(data).encode())
                + _encode_varint(_SIZE << 3)
                + _encode_varint(len(data))
            )
            entry += _encode_field(
                _OUTPUT_FILES, _encode_field(_PATH, name.encode()) + _encode_field(_DIGEST, digest_message)
            )
        self._perform_request("PUT", f"ac/{_compute_sha256(key.encode())}", entry, _MAX_ENTRY_SIZE)

    def close(self) -> None:
        while self._idle_connections:
            self._idle_connections.pop().close()

    def _perform_request(self, method: str, path: str, body: bytes | None, max_size: int) -> bytes | None:
        import http.client  # slow to import, and most builds have no remote cache

        if self._is_disabled():
            return None
        with self._lock:
            is_reused = bool(self._idle_connections)
            connection = self._idle_connections.pop() if is_reused else self._create_connection()
        data = bytearray()
        try:
            try:
                response = self._send_request(connection, method, path, body)
                is_stale = is_reused and response.status == http.client.REQUEST_TIMEOUT
            except OSError:
                if not is_reused:
                    raise
                is_stale = True
            if is_stale:  # servers and proxies drop idle connections; GET and PUT are idempotent
                connection.close()
                connection = self._create_connection()
                response = self._send_request(connection, method, path, body)
            start = time.monotonic()
            while chunk := response.read1(_BYTES_PER_TIMEOUT):
                data += chunk
                if len(data) > max_size or time.monotonic() - start > TIMEOUT_SECONDS * (
                    1 + len(data) / _BYTES_PER_TIMEOUT
                ):
                    raise TimeoutError("the response timed out or is too large")
            response.close()
        except (OSError, ValueError, http.client.HTTPException) as error:
            connection.close()
            # Only OS error messages are safe to print: the others may quote a header.
            self.disable_temporarily(
                error.strerror or str(error) if isinstance(error, OSError) else type(error).__name__
            )
            return None
        self._idle_connections.append(connection)
        if response.status >= 300 and (method, response.status) != ("GET", 404):
            self.disable_temporarily(f"it responded to a {method} with status {response.status}")
        return bytes(data) if response.status < 300 else None

    def _create_connection(self) -> HTTPConnection:
        import http.client

        connection_class = http.client.HTTPSConnection if self._url.scheme == "https" else http.client.HTTPConnection
        return connection_class(self._url.hostname or "", self._port, timeout=TIMEOUT_SECONDS)

    def _send_request(self, connection: HTTPConnection, method: str, path: str, body: bytes | None) -> HTTPResponse:
        chunk_size = _BYTES_PER_TIMEOUT
        chunks = None if body is None else (body[n : n + chunk_size] for n in range(0, len(body), chunk_size))
        headers = self._headers if body is None else self._headers | {"Content-Length": str(len(body))}
        connection.request(method, f"{self._url.path.rstrip('/')}/{path}", chunks, headers)
        return connection.getresponse()


def _compute_sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _encode_varint(number: int) -> bytes:
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _encode_varint(number >> 7)


def _encode_field(number: int, payload: bytes) -> bytes:
    return _encode_varint(number << 3 | 2) + _encode_varint(len(payload)) + payload


def _decode_fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the length-delimited fields of the protocol buffer `message`, whose other fields must be varints."""
    offset = 0

    def read_varint() -> int:
        nonlocal offset
        value = 0
        for shift in range(0, 70, 7):
            offset += 1
            value |= (message[offset - 1] & 0x7F) << shift
            if message[offset - 1] < 0x80:
                return value
        raise ValueError("overlong varint")

    while offset < len(message):
        tag, value = read_varint(), read_varint()
        if tag & 7 == 2:
            yield tag >> 3, message[offset : offset + value]
            offset += value
        elif tag & 7:
            raise ValueError("unexpected wire type")


def _decode_entry(entry: bytes) -> dict[str, str]:
    files = (dict(_decode_fields(payload)) for number, payload in _decode_fields(entry) if number == _OUTPUT_FILES)
    return {
        file[_PATH].decode(): bytes.fromhex(dict(_decode_fields(file[_DIGEST]))[_HASH].decode()).hex() for file in files
    }

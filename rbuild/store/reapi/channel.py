"""A gRPC channel: credentials, deadlines, retries, and the server's capabilities."""

from __future__ import annotations

import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import grpc

from rbuild.store.reapi.endpoint import Endpoint
from rbuild.store.reapi.messages import SHA256, decode_message, encode_message, get_seconds
from rbuild.store.reapi.requests import RemoteError, TransferStats

T = TypeVar("T")
API_PREFIX = "/build.bazel.remote.execution.v2."
_MAX_ATTEMPTS = 4
_TIMEOUT_SECONDS = 10.0  # of a call, plus one second for each `_MIN_BYTES_PER_SECOND` that it transfers
_MIN_BYTES_PER_SECOND = 1 << 19
_FIRST_RETRY_SECONDS = 0.1
_MAX_RETRY_SECONDS = 5.0
_MAX_DETAIL_LENGTH = 200
_TRANSIENT_CODES = ("UNAVAILABLE", "RESOURCE_EXHAUSTED", "ABORTED", "INTERNAL")
_CODE_NAMES = {code.value[0]: code.name for code in grpc.StatusCode}
_CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", 64 << 20),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.primary_user_agent", "rbuild"),
)


class StatusError(RemoteError):
    """A gRPC status other than OK."""

    def __init__(self, message: str, code: str = "", retry_seconds: float = 0) -> None:
        super().__init__(message)
        self.code = code
        self.retry_seconds = retry_seconds

    def __reduce__(self) -> tuple[type[RemoteError], tuple[str]]:
        return RemoteError, (str(self),)  # unpickling this class would import grpc


class Channel:
    def __init__(self, endpoint: Endpoint) -> None:
        self.instance_name = endpoint.instance_name
        self._token = endpoint.token
        self._metadata = [("authorization", f"Bearer {endpoint.token}")] if endpoint.token else []
        target = f"dns:///{endpoint.target}"  # otherwise a host named `unix` would select another resolver
        if endpoint.uses_tls:
            credentials = grpc.ssl_channel_credentials(
                endpoint.root_certificates, endpoint.client_key, endpoint.client_certificate
            )
            self._channel = grpc.secure_channel(target, credentials, _CHANNEL_OPTIONS)
        else:
            self._channel = grpc.insecure_channel(target, _CHANNEL_OPTIONS)
        self._capabilities: Any = None
        self._capabilities_lock = threading.Lock()

    def get_capabilities(self, stats: TransferStats) -> Any:
        with self._capabilities_lock:
            if self._capabilities is None:
                capabilities = self.fetch_capabilities(stats)
                if SHA256 not in capabilities.cache_capabilities.digest_functions:
                    raise RemoteError("it does not support SHA-256")
                if capabilities.low_api_version.major > 2:
                    raise RemoteError("it does not support version 2 of the Remote Execution API")
                self._capabilities = capabilities
            return self._capabilities

    def fetch_capabilities(self, stats: TransferStats) -> Any:
        request = encode_message("GetCapabilitiesRequest", instance_name=self.instance_name)
        response = call_with_retries(
            lambda: self.call_unary(f"{API_PREFIX}Capabilities/GetCapabilities", request, stats)
        )
        return decode_message("ServerCapabilities", response)

    def call_unary(self, method: str, request: bytes, stats: TransferStats, response_size: int = 0) -> bytes:
        stats.request_count += 1
        stats.bytes_sent += len(request)
        timeout = compute_timeout(len(request) + response_size)
        try:
            response: bytes = self._channel.unary_unary(method)(request, timeout, self._metadata)
        except grpc.RpcError as error:
            raise self._convert_error(method, error) from None
        stats.bytes_received += len(response)
        return response

    def call_client_stream(self, method: str, requests: Iterable[bytes], stats: TransferStats, size: int) -> bytes:
        def count_requests() -> Iterator[bytes]:
            for request in requests:
                stats.bytes_sent += len(request)
                yield request

        stats.request_count += 1
        try:
            response: bytes = self._channel.stream_unary(method)(
                count_requests(), compute_timeout(size), self._metadata
            )
        except grpc.RpcError as error:
            raise self._convert_error(method, error) from None
        return response

    def call_server_stream(
        self,
        method: str,
        request: bytes,
        stats: TransferStats,
        timeout: float,
        on_started: Callable[[Callable[[], object]], None] = lambda _: None,
    ) -> Iterator[bytes]:
        """Yield the responses of `method`. `on_started` receives a function that cancels the call."""
        stats.request_count += 1
        stats.bytes_sent += len(request)
        call = self._channel.unary_stream(method)(request, timeout, self._metadata)
        on_started(call.cancel)
        try:
            for response in call:
                stats.bytes_received += len(response)
                yield response
        except grpc.RpcError as error:
            raise self._convert_error(method, error) from None
        finally:
            call.cancel()

    def check_status(self, method: str, status: Any) -> None:
        """Raise a `StatusError` unless `status`, a `Status` message in a response of `method`, is OK."""
        if status.code:
            raise self._create_error(method, _CODE_NAMES.get(status.code, "UNKNOWN"), status.message, status)

    def _convert_error(self, method: str, error: Any) -> StatusError:
        status = decode_message("Status", dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b""))
        return self._create_error(method, error.code().name, error.details() or "", status)

    def _create_error(self, method: str, code: str, detail: str, status: Any) -> StatusError:
        delays = [
            get_seconds(decode_message("RetryInfo", item.value).retry_delay)
            for item in status.details
            if item.type_url.endswith("/google.rpc.RetryInfo")
        ]
        # The server chooses `detail`, which must neither disclose the token nor control the terminal.
        detail = detail.replace(self._token, "TOKEN") if self._token else detail
        detail = "".join(filter(str.isprintable, detail))[:_MAX_DETAIL_LENGTH]
        message = f"{method.rpartition('/')[2]} failed with {code}{f' ({detail})' if detail else ''}"
        return StatusError(message, code, max(delays, default=0))


def compute_timeout(byte_count: int) -> float:
    return _TIMEOUT_SECONDS + byte_count / _MIN_BYTES_PER_SECOND


def call_with_retries(call: Callable[[], T]) -> T:
    """Return the result of `call`, which is repeated with exponential backoff after a transient `StatusError`."""
    for attempt in range(_MAX_ATTEMPTS - 1):
        try:
            return call()
        except StatusError as error:
            if error.code not in _TRANSIENT_CODES or error.retry_seconds > _MAX_RETRY_SECONDS:
                raise
            time.sleep(max(error.retry_seconds, _FIRST_RETRY_SECONDS * 2**attempt * random.uniform(1, 1.5)))
    return call()

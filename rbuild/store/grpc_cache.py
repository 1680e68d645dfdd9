"""A remote cache that uses the gRPC services of the Remote Execution API."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from rbuild.store.reapi.client import HelperClient
from rbuild.store.reapi.endpoint import parse_endpoint
from rbuild.store.reapi.requests import CacheReadRequest, CacheWriteRequest, RemoteError, Request
from rbuild.store.remote import RemoteCache


class GrpcCache(RemoteCache):
    def __init__(self, url: str, env: Mapping[str, str], warn: Callable[[str], None]) -> None:
        if url == env.get("RBUILD_REMOTE_CACHE"):
            endpoint = parse_endpoint(url, "RBUILD_REMOTE_CACHE", env)
        else:  # a manifest chose the server, so it receives no credentials
            endpoint = parse_endpoint(url, "`remote-cache`", {})
        super().__init__(url, endpoint.address, env, warn)
        self._helper = HelperClient(endpoint)

    def get(self, key: str) -> dict[str, bytes] | None:
        return self._perform_request(CacheReadRequest(key))

    def put(self, key: str, files: Mapping[str, bytes]) -> None:
        self._perform_request(CacheWriteRequest(key, dict(files)))

    def close(self) -> None:
        self._helper.close()

    def _perform_request(self, request: Request) -> dict[str, bytes] | None:
        if self._is_disabled():
            return None
        try:
            files: dict[str, bytes] | None = self._helper.submit_request(request).result()
        except RemoteError as error:
            self.disable_temporarily(str(error))
            return None
        return files

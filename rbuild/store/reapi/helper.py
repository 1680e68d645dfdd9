"""The helper process: serves the requests on its standard input concurrently, and cancels them when it closes."""

from __future__ import annotations

import contextlib
import os
import threading
from multiprocessing.connection import Connection
from typing import Any

from rbuild.store.reapi.endpoint import Endpoint
from rbuild.store.reapi.requests import CacheReadRequest, ExecutionRequest, RemoteError, Request


class _Services:
    def __init__(self, endpoint: Endpoint, cache_directory: str) -> None:
        from rbuild.store.reapi.action_cache import KeyValueCache
        from rbuild.store.reapi.cas import BlobStore
        from rbuild.store.reapi.channel import Channel
        from rbuild.store.reapi.execution import ExecutionService
        from rbuild.store.reapi.input_tree import FileHasher

        channel = Channel(endpoint)
        blob_store = BlobStore(channel)
        self.cache = KeyValueCache(channel, blob_store)
        self.execution = ExecutionService(channel, blob_store, FileHasher(cache_directory))

    def handle_request(self, request: Request) -> object:
        if isinstance(request, ExecutionRequest):
            return self.execution.execute_action(request)
        if isinstance(request, CacheReadRequest):
            return self.cache.read_files(request.key)
        self.cache.write_files(request.key, request.files)
        return None


def serve_requests(connection: Connection[Any, Any]) -> None:
    services, send_lock = None, threading.Lock()
    with contextlib.suppress(ImportError):
        services = _Services(*connection.recv())

    def serve_request(request_id: int, request: Request) -> None:
        try:
            if services is None:
                raise RemoteError("grpcio and protobuf are not installed; install `rbuild[remote]`")
            reply = services.handle_request(request)
        except RemoteError as error:
            reply = error
        except Exception as error:  # the build falls back to local execution, whatever the cause
            reply = RemoteError(f"{type(error).__name__}: {error}")
        with send_lock, contextlib.suppress(OSError):
            connection.send((request_id, reply))

    with contextlib.suppress(EOFError, OSError):
        while True:
            threading.Thread(target=serve_request, args=connection.recv(), daemon=True).start()
    if services:
        services.execution.cancel_operations()


if __name__ == "__main__":
    serve_requests(Connection(0))
    os._exit(0)  # without waiting for transfers

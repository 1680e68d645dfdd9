"""The execution service: uploads an action, waits for its operation, and downloads the outputs."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from rbuild.store.reapi.cas import BlobSource, BlobStore, Digest, add_blob
from rbuild.store.reapi.channel import API_PREFIX, Channel, StatusError, call_with_retries
from rbuild.store.reapi.input_tree import FileHasher, encode_input_tree
from rbuild.store.reapi.messages import SHA256, decode_message, encode_message, get_seconds
from rbuild.store.reapi.requests import ExecutionReply, ExecutionRequest, FileContents, RemoteError, TransferStats

_HEALTH_CHECK_SECONDS = 5.0
_CANCEL_TIMEOUT_SECONDS = 2.0
# A worker that uses the input root as `/` mounts its system directories on these.
_MOUNT_POINTS = ("bin", "dev", "lib", "lib64", "proc", "tmp", "usr")


@dataclass(eq=False)
class _Operation:
    deadline: float
    name: str = ""  # empty until the server has responded
    cancel_call: Callable[[], object] = lambda: None


class ExecutionService:
    def __init__(self, channel: Channel, blob_store: BlobStore, hasher: FileHasher) -> None:
        self._channel = channel
        self._blob_store = blob_store
        self._hasher = hasher
        self._operations: set[_Operation] = set()
        self._abort_cause = ""
        threading.Thread(target=self._monitor_server, daemon=True).start()

    def execute_action(self, request: ExecutionRequest) -> ExecutionReply:
        stats = TransferStats()
        capabilities = self._channel.get_capabilities(stats)
        execution = capabilities.execution_capabilities
        if not execution.exec_enabled or SHA256 not in (execution.digest_function, *execution.digest_functions):
            raise RemoteError("it does not execute actions with SHA-256 digests")
        blobs: dict[Digest, BlobSource] = {}
        action_digest = self._encode_action(request, capabilities.high_api_version, blobs)
        self._blob_store.upload_blobs(blobs, stats)
        try:
            reply = self._run_action(request, action_digest, stats, skip_cache_lookup=False)
            if not (reply.is_cached and reply.exit_code):  # a cached failure may be that of a worker since repaired
                return reply
        except StatusError as error:
            if error.code not in ("FAILED_PRECONDITION", "NOT_FOUND"):  # an input or an output was evicted
                raise
            self._blob_store.upload_blobs(blobs, stats, recheck=True)
        return self._run_action(request, action_digest, stats, skip_cache_lookup=True)

    def cancel_operations(self, cause: str = "the build was cancelled") -> None:
        """Cancel the running operations, and reject new ones."""
        self._abort_cause = self._abort_cause or cause
        threads = [
            threading.Thread(target=self._cancel_operation, args=(operation,), daemon=True)
            for operation in self._operations.copy()
        ]
        for thread in threads:
            thread.start()
        deadline = time.monotonic() + _CANCEL_TIMEOUT_SECONDS
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
        for operation in self._operations.copy():
            operation.cancel_call()

    def _encode_action(
        self, request: ExecutionRequest, version: Any, blobs: dict[Digest, BlobSource]
    ) -> dict[str, object]:
        base = request.working_directory
        files = {f"{base}/{path}": local_path for path, local_path in request.input_files.items()}
        directories = [*_MOUNT_POINTS, base, *(f"{base}/{path}" for path in request.input_directories)]
        platform = {"properties": _list_properties(request.platform)} if request.platform else None
        output_field = "output_paths" if (version.major, version.minor) >= (2, 1) else "output_files"
        command = encode_message(
            "Command",
            arguments=request.argv,
            environment_variables=_list_properties(request.env),
            working_directory=base,
            platform=platform,  # servers before version 2.2 read it here
            **{output_field: sorted(request.output_files)},
        )
        action = encode_message(
            "Action",
            command_digest=add_blob(blobs, command),
            input_root_digest=encode_input_tree(files, directories, self._hasher, blobs),
            timeout={"seconds": request.timeout_seconds},
            salt=request.salt.encode(),
            platform=platform,
        )
        return add_blob(blobs, action)

    def _run_action(
        self, request: ExecutionRequest, action_digest: dict[str, object], stats: TransferStats, skip_cache_lookup: bool
    ) -> ExecutionReply:
        execute_request = encode_message(
            "ExecuteRequest",
            instance_name=self._channel.instance_name,
            action_digest=action_digest,
            skip_cache_lookup=skip_cache_lookup,
        )
        operation = _Operation(time.monotonic() + request.timeout_seconds)
        self._operations.add(operation)
        try:
            response = call_with_retries(lambda: self._wait_for_operation(operation, execute_request, stats))
        except StatusError as error:
            if self._abort_cause:
                raise RemoteError(self._abort_cause) from None
            self._cancel_operation(operation)
            if error.code == "DEADLINE_EXCEEDED":
                raise RemoteError(f"a step timed out after {request.timeout_seconds} s") from None
            raise
        finally:
            self._operations.remove(operation)
        return self._download_result(request, response, stats)

    def _wait_for_operation(self, operation: _Operation, execute_request: bytes, stats: TransferStats) -> Any:
        """Start `operation`, or reconnect to it if it has a name, and return its `ExecuteResponse`."""
        if self._abort_cause:
            raise RemoteError(self._abort_cause)
        method = "WaitExecution" if operation.name else "Execute"
        request = encode_message("OperationRequest", name=operation.name) if operation.name else execute_request

        def on_started(cancel_call: Callable[[], object]) -> None:
            operation.cancel_call = cancel_call

        timeout = operation.deadline - time.monotonic()
        try:
            for data in self._channel.call_server_stream(
                f"{API_PREFIX}Execution/{method}", request, stats, timeout, on_started
            ):
                update = decode_message("Operation", data)
                operation.name = "" if update.done else update.name
                if update.done:
                    response = decode_message("ExecuteResponse", update.response.value)
                    self._channel.check_status(method, update.error)
                    self._channel.check_status(method, response.status)
                    if not response.HasField("result"):
                        raise RemoteError("it completed an operation without a result")
                    return response
        except StatusError as error:
            if (method, error.code) != ("WaitExecution", "NOT_FOUND"):
                raise
            operation.name = ""  # the server has restarted
        raise StatusError(f"{method} ended before the operation completed", "UNAVAILABLE")

    def _download_result(self, request: ExecutionRequest, response: Any, stats: TransferStats) -> ExecutionReply:
        result = response.result
        requested_paths = () if result.exit_code else request.output_files
        files = [file for file in result.output_files if file.path in requested_paths]
        streams = [Digest.from_message(digest) for digest in (result.stdout_digest, result.stderr_digest)]
        digests = [
            *(digest for digest in streams if digest.size_bytes),
            *(Digest.from_message(f.digest) for f in files),
        ]
        blobs = self._blob_store.download_blobs(digests, stats)
        metadata = result.execution_metadata
        start, end = get_seconds(metadata.worker_start_timestamp), get_seconds(metadata.worker_completed_timestamp)
        return ExecutionReply(
            result.exit_code,
            blobs.get(streams[0], result.stdout_raw),
            blobs.get(streams[1], result.stderr_raw),
            {file.path: FileContents(blobs[Digest.from_message(file.digest)], file.is_executable) for file in files},
            response.cached_result,
            end - start if 0 < start < end and not response.cached_result else 0,
            stats,
        )

    def _cancel_operation(self, operation: _Operation) -> None:
        if operation.name:
            request = encode_message("OperationRequest", name=operation.name)
            with contextlib.suppress(RemoteError):  # a server need not implement this method
                self._channel.call_unary("/google.longrunning.Operations/CancelOperation", request, TransferStats())

    def _monitor_server(self) -> None:
        """Detect an unresponsive server, which an idle operation stream cannot distinguish from a long action."""
        while not self._abort_cause:
            time.sleep(_HEALTH_CHECK_SECONDS)
            if self._operations:
                try:
                    self._channel.fetch_capabilities(TransferStats())
                except RemoteError as error:
                    self.cancel_operations(str(error))


def _list_properties(values: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in sorted(values.items())]

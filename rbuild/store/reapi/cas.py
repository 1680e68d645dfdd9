"""The content-addressable storage service. Small blobs are batched, and large ones go through ByteStream."""

from __future__ import annotations

import functools
import hashlib
import io
import threading
import uuid
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future
from typing import Any, BinaryIO, NamedTuple

from rbuild.store.reapi.channel import API_PREFIX, Channel, call_with_retries, compute_timeout
from rbuild.store.reapi.messages import decode_message, encode_message
from rbuild.store.reapi.requests import RemoteError, TransferStats

BlobSource = bytes | str  # the contents, or the path of a file
_SERVICE = f"{API_PREFIX}ContentAddressableStorage"
_MAX_MESSAGE_SIZE = 4 << 20  # gRPC's default limit
_BATCH_OVERHEAD = 1024
_ENTRY_OVERHEAD = 128  # of one digest and its framing
_CHUNK_SIZE = 1 << 20
_MAX_DOWNLOAD_SIZE = 1 << 31
_MAX_TRANSFERS = 8  # more would divide the bandwidth until each one times out


class Digest(NamedTuple):
    hash: str
    size_bytes: int

    @staticmethod
    def from_bytes(data: bytes) -> Digest:
        return Digest(hashlib.sha256(data).hexdigest(), len(data))

    @staticmethod
    def from_message(message: Any) -> Digest:
        return Digest(message.hash, message.size_bytes)

    def to_message(self) -> dict[str, object]:
        return {"hash": self.hash, "size_bytes": self.size_bytes}


def add_blob(blobs: dict[Digest, BlobSource], data: bytes) -> dict[str, object]:
    """Add `data` to `blobs`, and return its `Digest` message."""
    digest = Digest.from_bytes(data)
    blobs[digest] = data
    return digest.to_message()


class BlobStore:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._uploads: dict[Digest, Future[None]] = {}  # started or finished, so that concurrent actions share them
        self._lock = threading.Lock()
        self._transfer_slots = threading.Semaphore(_MAX_TRANSFERS)

    def upload_blobs(self, blobs: Mapping[Digest, BlobSource], stats: TransferStats, recheck: bool = False) -> None:
        """Upload the `blobs` that the server lacks. Unless `recheck` is set, earlier uploads are assumed to remain."""
        upload: Future[None] = Future()
        with self._lock:
            claimed = [digest for digest in blobs if digest.size_bytes and (recheck or digest not in self._uploads)]
            self._uploads.update(dict.fromkeys(claimed, upload))
            required_uploads = {self._uploads[digest] for digest in blobs if digest.size_bytes}
        try:
            batches, large_digests = self._split_batches(self._find_missing(claimed, stats), stats)
            with self._transfer_slots:
                for batch in batches:
                    call_with_retries(functools.partial(self._write_batch, batch, blobs, stats))
                for digest in large_digests:
                    call_with_retries(functools.partial(self._write_stream, digest, blobs[digest], stats))
        except Exception as error:
            upload.set_exception(error)
            raise
        upload.set_result(None)
        for required_upload in required_uploads:
            required_upload.result()

    def download_blobs(self, digests: Iterable[Digest], stats: TransferStats) -> dict[Digest, bytes]:
        """Return the verified contents of `digests`. A missing blob is a `StatusError` with the code NOT_FOUND."""
        unique_digests = list(dict.fromkeys(digests))
        sizes = [digest.size_bytes for digest in unique_digests]
        if min(sizes, default=0) < 0 or sum(sizes) > _MAX_DOWNLOAD_SIZE:
            raise RemoteError(f"it sent a result whose size is negative or exceeds {_MAX_DOWNLOAD_SIZE} bytes")
        blobs = {digest: b"" for digest in unique_digests if not digest.size_bytes}
        batches, large_digests = self._split_batches([digest for digest in unique_digests if digest.size_bytes], stats)
        with self._transfer_slots:
            for batch in batches:
                blobs |= call_with_retries(functools.partial(self._read_batch, batch, stats))
            for digest in large_digests:
                blobs[digest] = call_with_retries(functools.partial(self._read_stream, digest, stats))
        if any(digest not in blobs or Digest.from_bytes(blobs[digest]) != digest for digest in unique_digests):
            raise RemoteError("it sent a corrupt file")
        return blobs

    def _split_batches(self, digests: list[Digest], stats: TransferStats) -> tuple[list[list[Digest]], list[Digest]]:
        """Return `digests` as batches within the server's limit, and those that fit in no batch."""
        server_limit = self._channel.get_capabilities(stats).cache_capabilities.max_batch_total_size_bytes
        capacity = min(server_limit or _MAX_MESSAGE_SIZE, _MAX_MESSAGE_SIZE) - _BATCH_OVERHEAD
        batches: list[list[Digest]] = []
        large_digests, remaining_capacity = [], 0
        for digest in digests:
            size = digest.size_bytes + _ENTRY_OVERHEAD
            if size > capacity:
                large_digests.append(digest)
                continue
            if size > remaining_capacity:
                batches.append([])
                remaining_capacity = capacity
            batches[-1].append(digest)
            remaining_capacity -= size
        return batches, large_digests

    def _find_missing(self, digests: list[Digest], stats: TransferStats) -> list[Digest]:
        missing: set[Digest] = set()
        page_size = _MAX_MESSAGE_SIZE // _ENTRY_OVERHEAD
        for start in range(0, len(digests), page_size):
            page = [digest.to_message() for digest in digests[start : start + page_size]]
            response = call_with_retries(
                functools.partial(self._call_service, "FindMissingBlobs", stats, blob_digests=page)
            )
            missing.update(map(Digest.from_message, response.missing_blob_digests))
        return [digest for digest in digests if digest in missing]

    def _write_batch(self, batch: list[Digest], blobs: Mapping[Digest, BlobSource], stats: TransferStats) -> None:
        requests = []
        for digest in batch:
            with _open_source(blobs[digest]) as file:
                requests.append({"digest": digest.to_message(), "data": file.read(digest.size_bytes)})
        for response in self._call_service("BatchUpdateBlobs", stats, requests=requests).responses:
            self._channel.check_status("BatchUpdateBlobs", response.status)

    def _read_batch(self, batch: list[Digest], stats: TransferStats) -> dict[Digest, bytes]:
        size, digests = sum(digest.size_bytes for digest in batch), [digest.to_message() for digest in batch]
        responses = self._call_service("BatchReadBlobs", stats, size, digests=digests).responses
        for response in responses:
            self._channel.check_status("BatchReadBlobs", response.status)
        return {Digest.from_message(response.digest): response.data for response in responses}

    def _write_stream(self, digest: Digest, source: BlobSource, stats: TransferStats) -> None:
        resource_name = self._format_resource_name(f"uploads/{uuid.uuid4()}/blobs", digest)

        def generate_requests(file: BinaryIO) -> Iterator[bytes]:
            for offset in range(0, digest.size_bytes, _CHUNK_SIZE):
                yield encode_message(
                    "WriteRequest",
                    resource_name=resource_name,
                    write_offset=offset,
                    finish_write=offset + _CHUNK_SIZE >= digest.size_bytes,
                    data=file.read(min(_CHUNK_SIZE, digest.size_bytes - offset)),
                )

        with _open_source(source) as file:
            response = self._channel.call_client_stream(
                "/google.bytestream.ByteStream/Write", generate_requests(file), stats, digest.size_bytes
            )
        if (committed_size := decode_message("WriteResponse", response).committed_size) != digest.size_bytes:
            raise RemoteError(f"it stored {committed_size} bytes of a file of {digest.size_bytes}")

    def _read_stream(self, digest: Digest, stats: TransferStats) -> bytes:
        request = encode_message("ReadRequest", resource_name=self._format_resource_name("blobs", digest))
        data, timeout = bytearray(), compute_timeout(digest.size_bytes)
        for response in self._channel.call_server_stream("/google.bytestream.ByteStream/Read", request, stats, timeout):
            data += decode_message("ReadResponse", response).data
            if len(data) > digest.size_bytes:
                break
        return bytes(data)

    def _call_service(self, method: str, stats: TransferStats, response_size: int = 0, **fields: object) -> Any:
        request = encode_message(f"{method}Request", instance_name=self._channel.instance_name, **fields)
        response = self._channel.call_unary(f"{_SERVICE}/{method}", request, stats, response_size)
        return decode_message(f"{method}Response", response)

    def _format_resource_name(self, prefix: str, digest: Digest) -> str:
        return f"{self._channel.instance_name}/{prefix}/{digest.hash}/{digest.size_bytes}".lstrip("/")


def _open_source(source: BlobSource) -> BinaryIO:
    return io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb")

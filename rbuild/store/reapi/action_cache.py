"""Stores rbuild's own cache entries in the action cache service."""

from __future__ import annotations

from collections.abc import Mapping

from rbuild.store.reapi.cas import BlobSource, BlobStore, Digest, add_blob
from rbuild.store.reapi.channel import API_PREFIX, Channel, StatusError, call_with_retries
from rbuild.store.reapi.messages import decode_message, encode_message
from rbuild.store.reapi.requests import TransferStats


class KeyValueCache:
    def __init__(self, channel: Channel, blob_store: BlobStore) -> None:
        self._channel = channel
        self._blob_store = blob_store

    def read_files(self, key: str) -> dict[str, bytes] | None:
        try:
            result = decode_message("ActionResult", self._call_service("GetActionResult", _add_action(key, {})))
            digests = {file.path: Digest.from_message(file.digest) for file in result.output_files}
            blobs = self._blob_store.download_blobs(digests.values(), TransferStats())
        except StatusError as error:
            if error.code == "NOT_FOUND":
                return None
            raise
        return {name: blobs[digest] for name, digest in digests.items()}

    def write_files(self, key: str, files: Mapping[str, bytes]) -> None:
        blobs: dict[Digest, BlobSource] = {}
        action_digest = _add_action(key, blobs)
        output_files = [{"path": name, "digest": add_blob(blobs, data)} for name, data in sorted(files.items())]
        self._blob_store.upload_blobs(blobs, TransferStats())
        self._call_service("UpdateActionResult", action_digest, action_result={"output_files": output_files})

    def _call_service(self, method: str, action_digest: dict[str, object], **fields: object) -> bytes:
        request = encode_message(
            f"{method}Request", instance_name=self._channel.instance_name, action_digest=action_digest, **fields
        )
        return call_with_retries(
            lambda: self._channel.call_unary(f"{API_PREFIX}ActionCache/{method}", request, TransferStats())
        )


def _add_action(key: str, blobs: dict[Digest, BlobSource]) -> dict[str, object]:
    """Add an action that represents `key` to `blobs`. It is never executed, but a server may require it to exist."""
    command_digest = add_blob(blobs, encode_message("Command", arguments=["rbuild-cache-entry", key]))
    action = encode_message("Action", command_digest=command_digest, input_root_digest=add_blob(blobs, b""))
    return add_blob(blobs, action)

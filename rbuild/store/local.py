"""The local content-addressed store.

    blobs/ab/DIGEST        bytes, named by their hash
    entries/ab/KEY         the hash of key and value, then the value; a later write replaces it
    sets/NAMESPACE/DIGEST  blobs that can be listed

Every read is verified, so a corrupt file is treated as missing, and no operation needs `fsync` or a lock. A file's
modification time is the time of its last use. A write to a read-only or full cache does not fail: the data spills to a
temporary directory that exists until `close`.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
import time

from rbuild.store.atomic import write_atomically
from rbuild.store.digest import compute_key, digest_bytes

AREAS = ("blobs", "entries", "sets")
USE_RESOLUTION_SECONDS = 600
_DIGEST_LENGTH = 32


class Store:
    def __init__(self, directory: str) -> None:
        self.directory = directory
        self.write_error = ""  # the error of the last failed write to the cache directory
        self.bytes_written = 0
        self.members_read = 0
        self.is_private = False  # if set, only the spill directory is modified
        self._roots = [os.path.join(directory, "store")]
        self.renew_spill_directory()
        try:
            os.makedirs(directory, 0o700, exist_ok=True)
            os.makedirs(self.root, 0o700, exist_ok=True)
        except OSError as error:
            self.write_error = error.strerror or ""

    def renew_spill_directory(self) -> None:
        """Choose the spill directory, which the workers that are forked afterwards share."""
        self._spill_directory = os.path.join(tempfile.gettempdir(), f"rbuild-{os.urandom(12).hex()}")
        self._roots[1:] = [self._spill_directory]

    @property
    def root(self) -> str:
        return self._roots[0]

    def put_blob(self, data: bytes) -> str:
        """Store a blob, and return its digest."""
        content_digest = digest_bytes(data)
        if self._read_verified(_get_blob_path(content_digest), content_digest) is None:
            self._write_file(_get_blob_path(content_digest), data)
        return content_digest

    def get_blob(self, content_digest: str) -> bytes | None:
        path_and_data = self._read_verified(_get_blob_path(content_digest), content_digest)
        return None if path_and_data is None else path_and_data[1]

    def get_blob_path(self, content_digest: str) -> str | None:
        """Verify the blob `content_digest` and return its path, or None if it is missing or corrupt."""
        path_and_data = self._read_verified(_get_blob_path(content_digest), content_digest)
        return None if path_and_data is None else path_and_data[0]

    def remove_blob(self, content_digest: str) -> None:
        self._remove_file(_get_blob_path(content_digest))

    def write_entry(self, key: str, value: bytes) -> None:
        """Store `value` under `key`, which may be any string. Keys of compiled results include
        `get_toolchain_version()`.
        """
        key_digest = compute_key(key)
        self._write_file(_get_entry_path(key_digest), compute_key(key_digest, digest_bytes(value)).encode() + value)

    def read_entry(self, key: str) -> bytes | None:
        key_digest = compute_key(key)
        for root in reversed(self._roots):
            data = _read_and_touch(f"{root}/{_get_entry_path(key_digest)}")
            if data is not None:
                value = data[_DIGEST_LENGTH:]
                if data[:_DIGEST_LENGTH] == compute_key(key_digest, digest_bytes(value)).encode():
                    return value
        return None

    def remove_entry(self, key: str) -> None:
        self._remove_file(_get_entry_path(compute_key(key)))

    def list_members(self, namespace: str) -> list[str]:
        """Return the sorted digests in the set `namespace`, which may be any string."""
        digests: set[str] = set()
        for root in self._roots:
            with contextlib.suppress(OSError):
                digests.update(
                    name for name in os.listdir(f"{root}/{_get_set_path(namespace)}") if not name.startswith(".")
                )
        return sorted(digests)

    def add_member(self, namespace: str, data: bytes) -> str:
        content_digest = digest_bytes(data)
        self._write_file(f"{_get_set_path(namespace)}/{content_digest}", data)
        return content_digest

    def read_member(self, namespace: str, content_digest: str) -> bytes | None:
        path_and_data = self._read_verified(f"{_get_set_path(namespace)}/{content_digest}", content_digest)
        if path_and_data is None:
            self.remove_member(namespace, content_digest)
            return None
        self.members_read += 1
        return path_and_data[1]

    def remove_member(self, namespace: str, content_digest: str) -> None:
        self._remove_file(f"{_get_set_path(namespace)}/{content_digest}")

    def close(self) -> None:
        """Delete the spill directory. The store remains usable."""
        shutil.rmtree(self._spill_directory, ignore_errors=True)

    def _read_verified(self, relative_path: str, content_digest: str) -> tuple[str, bytes] | None:
        for root in self._roots:
            path = f"{root}/{relative_path}"
            data = _read_and_touch(path)
            if data is not None and digest_bytes(data) == content_digest:
                return path, data
        return None

    def _remove_file(self, relative_path: str) -> None:
        for root in [self._spill_directory] if self.is_private else self._roots:
            with contextlib.suppress(OSError):
                os.unlink(f"{root}/{relative_path}")

    def _write_file(self, relative_path: str, data: bytes) -> None:
        self.bytes_written += len(data)
        try:
            _write_under_root(self._spill_directory if self.is_private else self.root, relative_path, data)
        except OSError as error:
            self.write_error = error.strerror or ""
            _write_under_root(self._spill_directory, relative_path, data)


def _get_blob_path(content_digest: str) -> str:
    return f"blobs/{content_digest[:2]}/{content_digest}"


def _get_entry_path(key_digest: str) -> str:
    return f"entries/{key_digest[:2]}/{key_digest}"


def _get_set_path(namespace: str) -> str:
    return f"sets/{compute_key(namespace)}"


def _read_and_touch(path: str) -> bytes | None:
    try:
        with open(path, "rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_mtime < time.time() - USE_RESOLUTION_SECONDS:
                with contextlib.suppress(OSError):
                    os.utime(file.fileno())
            return file.read()
    except OSError:
        return None


def _write_under_root(root: str, relative_path: str, data: bytes) -> None:
    path = f"{root}/{relative_path}"
    try:
        write_atomically(path, data, 0o600)
    except FileNotFoundError:
        os.makedirs(root, 0o700, exist_ok=True)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        write_atomically(path, data, 0o600)

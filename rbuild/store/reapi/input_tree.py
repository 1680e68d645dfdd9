"""Encodes an action's input files as a Merkle tree of `Directory` messages."""

from __future__ import annotations

import hashlib
import os
import threading
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from rbuild.store.local import Store
from rbuild.store.reapi.cas import BlobSource, Digest, add_blob
from rbuild.store.reapi.messages import encode_message

_MIN_STORED_SIZE = 1 << 20  # hashing a smaller file is as fast as reading a store entry
_MIN_AGE_NS = 2_000_000_000  # a newer file could be written again without a change to its times


class FileHasher:
    """Computes SHA-256 digests. Those of large files, such as the toolchain's, persist in the local store."""

    def __init__(self, cache_directory: str) -> None:
        self._store = Store(cache_directory) if cache_directory else None
        self._hashes: dict[str, str] = {}
        self._locks: dict[str, threading.Lock] = {}

    def get_digest(self, path: str, status: os.stat_result) -> Digest:
        if time.time_ns() - status.st_ctime_ns < _MIN_AGE_NS:
            return Digest(_hash_file(path), status.st_size)
        key = f"sha256 1 {status.st_dev} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        store = self._store if status.st_size >= _MIN_STORED_SIZE else None
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._hashes:
                entry = store.read_entry(key) if store else None
                self._hashes[key] = entry.decode() if entry else _hash_file(path)
                if store and not entry and not store.write_error:
                    store.write_entry(key, self._hashes[key].encode())
            return Digest(self._hashes[key], status.st_size)


@dataclass
class _Directory:
    files: dict[str, str] = field(default_factory=dict)  # name -> local path
    directories: dict[str, _Directory] = field(default_factory=dict)

    def create_directories(self, path: str) -> _Directory:
        """Return the directory `path`. Each one that it passes through is created, since `a/../b` requires `a`."""
        ancestors = [self]
        for name in path.split("/"):
            if name == "..":
                ancestors.pop()
            elif name not in ("", "."):
                ancestors.append(ancestors[-1].directories.setdefault(name, _Directory()))
        return ancestors[-1]


def encode_input_tree(
    files: Mapping[str, str], directories: Iterable[str], hasher: FileHasher, blobs: dict[Digest, BlobSource]
) -> dict[str, object]:
    """Add the tree of `files` and `directories` to `blobs`, and return the `Digest` message of its root."""
    root = _Directory()
    for path in directories:
        root.create_directories(path)
    for path, local_path in files.items():
        parent, name = os.path.split(path)
        root.create_directories(parent).files[name] = local_path

    def encode_directory(directory: _Directory) -> dict[str, object]:
        file_nodes = []
        for name, local_path in sorted(directory.files.items()):
            status = os.stat(local_path)
            digest = hasher.get_digest(local_path, status)
            blobs[digest] = local_path
            file_nodes.append(
                {"name": name, "digest": digest.to_message(), "is_executable": bool(status.st_mode & 0o100)}
            )
        directory_nodes = [
            {"name": name, "digest": encode_directory(child)} for name, child in sorted(directory.directories.items())
        ]
        return add_blob(blobs, encode_message("Directory", files=file_nodes, directories=directory_nodes))

    return encode_directory(root)


def _hash_file(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

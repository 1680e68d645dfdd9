"""Keeps the store under its size limit by evicting the least recently used files.

A build recreates a missing file, so eviction takes no lock. Files used within the last `_GRACE_SECONDS` are kept, since
a linker may be about to read them. Only files that match the store's naming scheme are removed, and symbolic links are
not followed.
"""

from __future__ import annotations

import contextlib
import os
import random
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from rbuild.errors import UsageError
from rbuild.store.local import AREAS, USE_RESOLUTION_SECONDS, Store

DEFAULT_SIZE_LIMIT = "10G"
_GRACE_SECONDS = 2 * USE_RESOLUTION_SECONDS
_SCANS_PER_SIZE_LIMIT = 20
_STORE_FILE_NAME = re.compile(r"[0-9a-f]{32}|\.tmp-\d+-\d+")


@dataclass(frozen=True, order=True)
class StoredFile:
    last_used: float
    size: int
    area: str
    path: str


def get_size_limit(env: Mapping[str, str], explicit_size: str = "") -> int:
    return parse_size(explicit_size or env.get("RBUILD_CACHE_SIZE") or DEFAULT_SIZE_LIMIT)


def parse_size(text: str) -> int:
    size_match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([KMGT]?)(?:I?B)?", text.upper())
    if size_match is None:
        raise UsageError(f"`{text}` is not a size such as 500M or 10G")
    return int(float(size_match[1]) * (1 << 10 * " KMGT".index(size_match[2] or " ")))


def iter_stored_files(store: Store) -> Iterator[StoredFile]:
    for area in AREAS:
        area_directory = os.path.join(store.root, area)
        for directory, _, names in () if os.path.islink(area_directory) else os.walk(area_directory):
            for path in (os.path.join(directory, name) for name in names if _STORE_FILE_NAME.fullmatch(name)):
                with contextlib.suppress(FileNotFoundError):
                    stat_result = os.lstat(path)
                    yield StoredFile(stat_result.st_mtime, stat_result.st_blocks * 512, area, path)


def evict_to_limit(store: Store, size_limit: int) -> list[StoredFile]:
    """Remove the least recently used files until `store` fits in `size_limit` bytes, and return them."""
    files = sorted(iter_stored_files(store))
    excess_bytes, removed = sum(file.size for file in files) - size_limit, []
    for file in files:
        if file.last_used < time.time() - _GRACE_SECONDS and (excess_bytes > 0 or "/.tmp-" in file.path):
            with contextlib.suppress(OSError):
                os.unlink(file.path)
                excess_bytes -= file.size
                removed.append(file)
    return removed


def maybe_evict(store: Store, size_limit: int) -> None:
    """Evict with a probability proportional to the bytes just written, so that processes need no shared counter."""
    bytes_written, store.bytes_written = store.bytes_written, 0
    if random.random() * size_limit < bytes_written * _SCANS_PER_SIZE_LIMIT:
        evict_to_limit(store, size_limit)

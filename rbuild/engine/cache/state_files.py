"""JSON state files in the target directory. Each has a checksum, so a corrupt file is treated as missing."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import TypeVar

from rbuild.project.reader import read_file
from rbuild.store.atomic import write_atomically
from rbuild.store.digest import digest_bytes

T = TypeVar("T")


def read_state_file(path: str, state_type: Callable[..., T]) -> T | None:
    """Return the state in `path`, or None if the file is missing, is corrupt or has other fields than `state_type`."""
    try:
        checksum, _, body = (read_file(path) or b"").partition(b"\n")
        return state_type(**json.loads(body)) if checksum == digest_bytes(body).encode() else None
    except (OSError, TypeError, ValueError):
        return None


def write_state_file(path: str, state: object) -> None:
    body = json.dumps(vars(state)).encode()
    write_atomically(path, digest_bytes(body).encode() + b"\n" + body)

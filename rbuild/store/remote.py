"""The interface of a remote cache, whatever its protocol."""

from __future__ import annotations

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

_BACKOFF_SECONDS = 60.0

_disabled_until: dict[str, float] = {}


class RemoteCache(ABC):
    def __init__(self, url: str, address: str, env: Mapping[str, str], warn: Callable[[str], None]) -> None:
        self.address = address  # `url` without credentials
        self.is_user_configured = url == env.get("RBUILD_REMOTE_CACHE")
        self.writable = self.is_user_configured and env.get("RBUILD_REMOTE_CACHE_WRITE", "0") not in ("", "0")
        self._warn = warn
        self._lock = threading.Lock()

    @abstractmethod
    def get(self, key: str) -> dict[str, bytes] | None:
        """Return the verified files stored under `key`, or None on a miss or an error."""

    @abstractmethod
    def put(self, key: str, files: Mapping[str, bytes]) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def disable_temporarily(self, cause: str) -> None:
        with self._lock:
            if not self._is_disabled():
                _disabled_until[self.address] = time.monotonic() + _BACKOFF_SECONDS
                self._warn(f"building without the remote cache {self.address}: {cause}")

    def _is_disabled(self) -> bool:
        return time.monotonic() < _disabled_until.get(self.address, 0)

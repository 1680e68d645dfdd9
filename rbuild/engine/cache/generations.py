"""Generation tokens: random names for the time between two cleans of an output directory or of a package.

A result that depends on unobserved inputs has one in its key, so removing the token invalidates the result in memory,
on disk and in a remote cache at once.
"""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Iterable

from rbuild.project.reader import read_file
from rbuild.store.atomic import write_atomically
from rbuild.store.digest import compute_key

_FILE_NAME = ".generation"
_WHOLE_DIRECTORY = ""  # the other keys of the file are package names


def create_token() -> str:
    return os.urandom(12).hex()


class Generations:
    """The tokens as one build sees them. Each directory's file is read once."""

    def __init__(self) -> None:
        self._by_directory: dict[str, dict[str, str]] = {}
        self._lock = threading.Lock()

    def get_token(self, directory: str, package_names: Iterable[str], persist: bool) -> str:
        """Return a token that is new after `directory`, or one of `package_names` in it, was cleaned."""
        tokens = self._load_tokens(directory, persist)
        if len(tokens) == 1:
            return tokens[_WHOLE_DIRECTORY]
        names = set(package_names)
        cleaned = [token for name, token in sorted(tokens.items()) if name in names]
        return compute_key(tokens[_WHOLE_DIRECTORY], cleaned) if cleaned else tokens[_WHOLE_DIRECTORY]

    def _load_tokens(self, directory: str, persist: bool) -> dict[str, str]:
        with self._lock:
            if directory not in self._by_directory:
                tokens = _read_tokens(directory) if directory else {}
                if not tokens:
                    tokens = {_WHOLE_DIRECTORY: create_token()}
                    if directory and persist:
                        _write_tokens(directory, tokens)
                self._by_directory[directory] = tokens
            return self._by_directory[directory]


def renew_package_tokens(directory: str, package_names: list[str]) -> None:
    """Start a new generation of `package_names`, and so of their dependents, in the output directory `directory`."""
    if tokens := _read_tokens(directory):
        _write_tokens(directory, tokens | {name: create_token() for name in package_names})


def _read_tokens(directory: str) -> dict[str, str]:
    """Return the tokens of `directory`, which are empty if the file is missing or corrupt."""
    try:
        tokens = json.loads(read_file(f"{directory}/{_FILE_NAME}") or b"")
    except ValueError:
        return {}
    return tokens if isinstance(tokens, dict) and _WHOLE_DIRECTORY in tokens else {}


def _write_tokens(directory: str, tokens: dict[str, str]) -> None:
    os.makedirs(directory, exist_ok=True)
    write_atomically(f"{directory}/{_FILE_NAME}", json.dumps(tokens).encode())

"""The records of passed tests: for the code of a group of tests, the inputs that it read and their values.

The file is a JSON object from the key of a group to an object from input names to digests, least recently used first.
An input is a variable's name after VARIABLE_PREFIX, a path after FILE_PREFIX, or one of the constants below.
"""

from __future__ import annotations

import contextlib
import json
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rbuild.engine.cache.files import get_trusted_stamp, read_stamp
from rbuild.store.atomic import write_atomically
from rbuild.store.digest import compute_key

FILE_PREFIX = "f"
VARIABLE_PREFIX = "v"
HARNESS_VARIABLE_PREFIX = "h"  # read by the harness, not by the test
ARGUMENTS_INPUT = "=arguments"
ENVIRONMENT_INPUT = "=environment"
PANIC_INPUT = "=panic"  # stands for the panic hook
_VERSIONS_PER_TEST = 8

Group = Sequence[Mapping[str, Any]]  # tests of a plan


class PassRecords:
    def __init__(self, path: str, directory: str, env: Mapping[str, str], arguments: Sequence[str]) -> None:
        """Load the records at `path`, for a program that starts in `directory` with `env` and `arguments`."""
        self._path = path
        self._directory = directory
        self._env = env
        self._arguments = arguments
        self._start_time = time.time_ns()
        self._records: dict[str, dict[str, str]] = {}
        with contextlib.suppress(OSError, ValueError), open(path, "rb") as file:
            self._records = json.load(file)

    def has_no_inputs(self, group: Group) -> bool:
        return self._records.get(self._compute_group_key(group)) == {}

    def find_current_inputs(self, group: Group) -> Iterable[str] | None:
        """Return the names of the inputs with which `group` has passed, or None unless all have the same values now."""
        key = self._compute_group_key(group)
        inputs = self._records.get(key)
        if inputs is None or any(self._compute_digest(name) != digest for name, digest in inputs.items()):
            return None
        self._records[key] = self._records.pop(key)
        return inputs

    def remove_record(self, group: Group) -> None:
        self._records.pop(self._compute_group_key(group), None)

    def add_record(self, group: Group, inputs: Iterable[str]) -> None:
        """Record that `group` has passed, unless what it read from a file cannot be known any more."""
        digests = {name: self._compute_digest(name) for name in sorted(inputs)}
        paths = [os.path.join(self._directory, name[1:]) for name in digests if name.startswith(FILE_PREFIX)]
        if all(self._is_stable_file(path) for path in paths):
            self._records[self._compute_group_key(group)] = digests

    def save(self, test_count: int) -> None:
        recent = list(self._records.items())[-_VERSIONS_PER_TEST * test_count :]
        with contextlib.suppress(OSError):  # the tests then run again
            os.makedirs(os.path.dirname(self._path), exist_ok=True)
            write_atomically(self._path, json.dumps(dict(recent)).encode())

    def _is_stable_file(self, path: str) -> bool:
        if os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path):
            return False
        is_virtual = os.path.realpath(path).startswith(("/proc/", "/sys/"))
        return not is_virtual and get_trusted_stamp(path, self._start_time) == read_stamp(path)

    def _compute_group_key(self, group: Group) -> str:
        options = [argument for argument in self._arguments if argument.startswith("-") and argument != "--quiet"]
        return compute_key([test["fingerprint"] for test in group], options)

    def _compute_digest(self, name: str) -> str:
        """Return a digest of the value of the input `name`. A file's stamp also covers its metadata and its listing."""
        if name.startswith(FILE_PREFIX):
            return compute_key(read_stamp(os.path.join(self._directory, name[1:])))
        if name.startswith((VARIABLE_PREFIX, HARNESS_VARIABLE_PREFIX)):
            return compute_key(self._directory if name[1:] == "=directory" else self._env.get(name[1:]))
        return compute_key({ARGUMENTS_INPUT: self._arguments, ENVIRONMENT_INPUT: sorted(self._env.items())}.get(name))

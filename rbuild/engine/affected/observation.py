"""Follows one run of a test program: decides whether each test starts, and records those that pass.

`sysroot/preload/test_observer.rs` sends the events. A test's inputs are compared when it is about to start, so it sees
what earlier tests have written, as in a full run. Tests that reach one mutable static form a *group*, which is skipped
and recorded as a whole.
"""

from __future__ import annotations

import contextlib
import os
import socket
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from rbuild.compiler.light_api import code_effects
from rbuild.engine.affected.records import (
    FILE_PREFIX,
    HARNESS_VARIABLE_PREFIX,
    PANIC_INPUT,
    VARIABLE_PREFIX,
    Group,
    PassRecords,
)
from rbuild.engine.preload_channel import MAX_MESSAGE_SIZE, PreloadChannel

RAISE_FUNCTION = "_Unwind_RaiseException"
_STARTUP = 0xFFFFFFFF  # in place of a test's index: the code before the harness, or a program without one
_HARNESS = 0xFFFFFFFE
_READY, _SELECTED, _STARTING, _PASSED, _ENDED, _CALLED, _UNOBSERVABLE, _STATE_CHANGED = "RSBPEcus"


class ObservedRun:
    def __init__(self, plan: Mapping[str, Any], records: PassRecords) -> None:
        self.unaffected_names: list[str] = []
        self._plan = plan
        self._records = records
        self._is_whole_program = "is_unaffected" in plan
        self._names: dict[int, str] = {}  # of the selected tests, by index
        self._groups: dict[int, list[int]] = {}  # by the index of each member
        self._inputs: defaultdict[int, set[str]] = defaultdict(set)
        self._started: set[int] = set()
        self._passed: set[int] = set()
        self._unobservable = {_STARTUP}  # until the observer is ready
        self._is_state_changed = False  # a test has changed a variable or the working directory
        self._passed_after_change: set[int] = set()
        self._has_ended = False

    @contextlib.contextmanager
    def observe(self, env: Mapping[str, str]) -> Iterator[tuple[dict[str, str], list[int]]]:
        """Yield the environment and the descriptors with which to run the program."""
        imports = "".join(f"{slot} {name}\n" for name, slot in self._plan["imports"])
        channel = PreloadChannel(self._plan["library"], f"{imports}\n".encode())
        reader = threading.Thread(target=self._receive_events, args=(channel.socket,), daemon=True)
        reader.start()
        try:
            yield channel.create_environment(env), [channel.child_socket.fileno()]
        finally:
            channel.socket.shutdown(socket.SHUT_RD)  # the queued events are still received
            reader.join()
            channel.close()

    def _receive_events(self, connection: socket.socket) -> None:
        try:
            while message := connection.recv(MAX_MESSAGE_SIZE):
                kind, index = chr(message[0]), int.from_bytes(message[1:5], "little")
                if kind == _STARTING:
                    connection.send(bytes([self._start_test(index)]))
                else:
                    self._handle_event(kind, index, os.fsdecode(message[5:]))
        finally:
            connection.shutdown(socket.SHUT_RDWR)  # the harness then runs the remaining tests

    def _handle_event(self, kind: str, index: int, text: str) -> None:
        if kind == _READY:
            self._unobservable.discard(_STARTUP)
        elif kind == _SELECTED:
            self._names[index] = text
        elif kind == _PASSED:
            self._passed.add(index)
            self._passed_after_change.update([index] * self._is_state_changed)
        elif kind == _ENDED:
            self._has_ended = True
        elif kind == _STATE_CHANGED:
            self._is_state_changed = True
        elif index == _HARNESS:
            self._inputs[_HARNESS].update([HARNESS_VARIABLE_PREFIX + text] * (kind == VARIABLE_PREFIX))
        elif kind in (FILE_PREFIX, VARIABLE_PREFIX):
            self._inputs[index].add(kind + text)
        elif kind == _CALLED and text == RAISE_FUNCTION:
            self._inputs[index].add(PANIC_INPUT)
        elif kind in (_CALLED, _UNOBSERVABLE):
            self._unobservable.add(index)

    def _start_test(self, index: int) -> bool:
        """Return whether the test at `index` must run."""
        if not self._is_whole_program:
            self._groups = self._groups or group_by_statics({i: self._get_test(i)["statics"] for i in self._names})
            members = self._groups[index]
            if self._started.isdisjoint(members) and self._is_unaffected(members):
                self.unaffected_names.append(self._names[index])
                return False
        self._started.add(index)
        return True

    def _is_unaffected(self, members: list[int]) -> bool:
        inputs = self._records.find_current_inputs([self._get_test(index) for index in members])
        if inputs is None or _STARTUP in self._unobservable or (self._plan["has_panic_hook"] and PANIC_INPUT in inputs):
            return False
        return not (self._is_state_changed and _depends_on_process_state(set(inputs)))

    def _get_test(self, index: int) -> Mapping[str, Any]:
        test: Mapping[str, Any] = self._plan["tests"][self._names[index]]
        return test

    def record_tests(self, has_crashed: bool) -> None:
        """Update the records of the groups that ran. After a crash, no test is known to be innocent."""
        for members in {tuple(self._groups[index]) for index in self._started}:
            group = [self._get_test(index) for index in members]
            self._records.remove_record(group)
            if self._has_ended and not has_crashed and self._passed.issuperset(members):
                inputs = set().union(*(self._inputs[index] for index in (_STARTUP, _HARNESS, *members)))
                is_observed = self._unobservable.isdisjoint((_STARTUP, *members))
                self._add_record(group, inputs, is_observed, not self._passed_after_change.isdisjoint(members))

    def is_program_unaffected(self) -> bool:
        group = [self._plan["tests"][code_effects.WHOLE_PROGRAM]]
        return self._records.find_current_inputs(group) is not None or self._plan["is_unaffected"]

    def record_program(self, has_passed: bool) -> None:
        group = [self._plan["tests"][code_effects.WHOLE_PROGRAM]]
        self._records.remove_record(group)
        if has_passed:
            inputs = set().union(*self._inputs.values()) - {PANIC_INPUT}
            self._add_record(group, inputs, not self._unobservable, self._is_state_changed)

    def _add_record(self, group: Group, inputs: set[str], is_observed: bool, is_state_changed: bool) -> None:
        inputs = inputs.union(*(test["inputs"] for test in group))
        if is_observed and not any(test["always_runs"] for test in group):
            uses_hook = self._plan["has_panic_hook"] and PANIC_INPUT in inputs
            if not uses_hook and not (is_state_changed and _depends_on_process_state(inputs)):
                self._records.add_record(group, inputs)


def _depends_on_process_state(inputs: set[str]) -> bool:
    return any(not name.startswith(HARNESS_VARIABLE_PREFIX) for name in inputs)


def group_by_statics(statics_by_test: Mapping[int, list[str]]) -> dict[int, list[int]]:
    """Return for each test the sorted tests that share a static with it, directly or through other tests."""
    groups = {index: [index] for index in statics_by_test}
    first_users: dict[str, int] = {}
    for index, statics in statics_by_test.items():
        for static in statics:
            earlier, current = groups[first_users.setdefault(static, index)], groups[index]
            if earlier is not current:
                earlier += current
                groups.update(dict.fromkeys(current, earlier))
    for members in {id(members): members for members in groups.values()}.values():
        members.sort()
    return groups

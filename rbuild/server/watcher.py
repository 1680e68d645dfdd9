"""Detects changes to the inputs of a build. File events only trigger a scan, which compares content digests."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from rbuild.engine.cache.files import FileCache
from rbuild.project.manifest import MANIFEST_NAMES
from rbuild.project.reader import list_ancestors
from rbuild.system import Event

_RESCAN_SECONDS = 2.0  # covers lost events
_POLL_SECONDS = 0.25
_WRITE_EVENTS: list[type[events.FileSystemEvent]] = [
    events.FileClosedEvent,
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    events.EventsLostEvent,
]


class Watcher(events.FileSystemEventHandler):
    """A descriptor that becomes readable on a file event. Callers must also rescan every `interval` seconds."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self.interval = _RESCAN_SECONDS
        self._warn = warn
        self._files = FileCache()
        self._inputs: dict[str, str] = {}
        self._has_events = Event()
        self._watches: dict[tuple[str, bool, int], ObservedWatch] = {}
        self._observer = Observer()
        self._observer.daemon = True
        self._observer.start()

    def fileno(self) -> int:
        return self._has_events.fileno()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        self._has_events.set()

    def watch_inputs(self, inputs: dict[str, str]) -> None:
        """Watch `inputs`, which maps each path to its digest at the time of the build."""
        self._inputs = inputs
        if self.interval == _POLL_SECONDS:
            return
        try:
            required_watches = _select_watch_directories(inputs)
            for key in self._watches.keys() - required_watches:
                with contextlib.suppress(KeyError):
                    self._observer.unschedule(self._watches.pop(key))
            for key in required_watches - self._watches.keys():
                self._watches[key] = self._observer.schedule(self, key[0], recursive=key[1], event_filter=_WRITE_EVENTS)
        except (FileNotFoundError, PermissionError):
            pass  # the rescan covers it
        except OSError as error:
            self._warn(f"cannot watch for file events ({error.strerror}); polling instead")
            self.interval = _POLL_SECONDS

    def get_input_digests(self) -> dict[str, str]:
        """Return the digest of each input as of the last scan."""
        return self._inputs

    def take_changes(self) -> list[str]:
        """Rescan the inputs, and return the paths whose digests changed since the last scan."""
        self._has_events.clear()
        current_digests = {path: self._files.get_artifact_digest(path) for path in self._inputs}
        changed = [path for path, content_digest in current_digests.items() if content_digest != self._inputs[path]]
        self._inputs = current_digests
        return changed


def _select_watch_directories(inputs: dict[str, str]) -> set[tuple[str, bool, int]]:
    """Return (path, recursive, inode) for each directory to watch.

    Only source directories are watched recursively, so output directories need no watches.
    """
    paths = [
        *inputs,
        *(os.path.realpath(path) for path, content_digest in inputs.items() if content_digest and os.path.islink(path)),
    ]
    directories = {
        next(filter(os.path.isdir, list_ancestors(directory)))
        for directory in {os.path.dirname(path) for path in paths}
    }
    source_directories = {
        os.path.dirname(path) for path, content_digest in inputs.items() if content_digest and path.endswith(".rs")
    }
    manifest_ancestors = {
        ancestor
        for path in inputs
        if inputs[path] and path.endswith(MANIFEST_NAMES)
        for ancestor in list_ancestors(path)
    }
    recursive_roots = source_directories - manifest_ancestors
    outermost = (directory for directory in directories if recursive_roots.isdisjoint(list_ancestors(directory)[1:]))
    return {(directory, directory in recursive_roots, os.stat(directory).st_ino) for directory in outermost}

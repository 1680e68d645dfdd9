"""Finds a crate's calls of impure procedural macros, and runs them in source order in fresh processes."""

from __future__ import annotations

import posixpath
from typing import Final, final

from rbuild.compiler.expand import proc_macro_protocol
from rbuild.compiler.model.defs import ANON_CONST, CONST, FN, STATIC, Def, get_root_def
from rbuild.compiler.model.diagnostic import AlreadyReportedError
from rbuild.compiler.model.spans import get_call_site, locate_span
from rbuild.compiler.resolve.late.block_items import BLOCK_ITEMS_QUERY, has_call_in_header
from rbuild.compiler.resolve.late.signatures import SIGNATURE_QUERY
from rbuild.compiler.resolve.metadata.crate_files import CrateFiles, get_absolute_path, get_span_file_key
from rbuild.compiler.resolve.metadata.crate_metadata import CrateMetadata
from rbuild.compiler.resolve.metadata.model import MACRO_NAMESPACE, DefMap, ImpureCall
from rbuild.compiler.resolve.metadata.registry import get_scope
from rbuild.compiler.resolve.proc_macros.expansion import run_impure_call
from rbuild.compiler.resolve.proc_macros.server import PROC_MACRO_SERVERS, ProcMacroServer
from rbuild.compiler.resolve.proc_macros.transcripts import get_transcript

_MAX_PAUSES: Final = 8


def find_impure_calls(metadata: CrateMetadata) -> list[ImpureCall]:
    """Return the crate's impure calls in source order. Signatures that call a macro are resolved, so that no call is
    discovered later.
    """
    def_maps: list[DefMap | None] = []
    for item in [*metadata.scan_results.items_with_header_macros, *metadata.block_items.items_with_header_macros]:
        _resolve_header(item, def_maps)
    if not get_transcript(metadata.crate).programs:
        return []
    def_maps = [
        metadata.def_map,
        *def_maps,
        *[BLOCK_ITEMS_QUERY.get(body_owner) for body_owner in metadata.block_items.owners],
    ]
    calls = {
        (call.unit, call.key): call for def_map in def_maps if def_map is not None for call in def_map.impure_calls
    }
    # Macro-generated calls have the position of the outer call, and keep their discovery order.
    return sorted(calls.values(), key=lambda call: _get_source_order(metadata.files, call.codec.spans[0]))


def _resolve_header(item: Def, def_maps: list[DefMap | None]) -> None:
    """Append to `def_maps` the definitions in the signature of `item` and in its anonymous constants."""
    if item.kind == ANON_CONST:
        _resolve_nested_items(BLOCK_ITEMS_QUERY.get(item), def_maps)
        return
    try:
        _resolve_nested_items(SIGNATURE_QUERY.get(item).anon_consts, def_maps)
    except AlreadyReportedError:
        pass


def _resolve_nested_items(def_map: DefMap | None, def_maps: list[DefMap | None]) -> None:
    def_maps.append(def_map)
    if def_map is None:
        return
    for item, item_data in list(def_map.items.items()):
        if has_call_in_header(item_data):
            _resolve_header(item, def_maps)
        if item.kind == FN or item.kind == CONST or item.kind == STATIC:
            _resolve_nested_items(BLOCK_ITEMS_QUERY.get(item), def_maps)


def _get_source_order(files: CrateFiles, span: int) -> list[int]:
    """Return the offset of `span` in its file, after those of the `mod` and `include!` that lead to that file."""
    offsets: list[int] = []
    visited_keys: set[str] = set()
    while span:
        location = locate_span(span)
        key = get_span_file_key(get_call_site(span))
        if location is None or key in visited_keys:
            break
        visited_keys.add(key)
        offsets.insert(0, location[1])
        span = files.origins.get(key, 0)
    return offsets


@final
class ImpureCallRunner:
    """Runs a crate's impure calls in order. A reply can contain further calls; inserting one before the end restarts
    the run.
    """

    def __init__(self, files: CrateFiles) -> None:
        self._crate: Final = files.crate
        self._files: Final = files
        self._transcript: Final = get_transcript(files.crate)
        self._processes: Final[dict[str, ProcMacroServer]] = {}
        self._completed_calls: list[
            tuple[str, str]
        ] = []  # the unit and key of each call that these processes completed
        self._written_files: Final[set[str]] = set()
        self._restart_count = 0
        self._pause_count = 0
        self._has_started = False

    def is_complete(self, calls: list[ImpureCall]) -> bool:
        if not self._transcript.is_current:
            return self._has_started and self._completed_calls == [(call.unit, call.key) for call in calls]
        return False not in [call.key in self._transcript.replies.get(call.unit, {}) for call in calls]

    def run_calls(self, calls: list[ImpureCall]) -> None:
        """Run those of `calls` that have not run yet, stopping early if the crate must be resolved again."""
        transcript = self._transcript
        keys = [(call.unit, call.key) for call in calls]
        if not self._has_started or keys[: len(self._completed_calls)] != self._completed_calls:
            self.stop_processes()
            self._restart_count += int(self._has_started)
            self._has_started = True
            self._completed_calls = []
            transcript.is_current = False
            transcript.read_files = set()
            transcript.env_vars = set()
        predicted_replies = transcript.replies
        transcript.replies = {}
        for unit, key in keys:
            if key in predicted_replies.get(unit, {}):
                transcript.replies.setdefault(unit, {})[key] = predicted_replies[unit][key]
        for call in calls[len(self._completed_calls) :]:
            replies = transcript.replies.setdefault(call.unit, {})
            old_reply = replies.get(call.key, b"")
            reply = replies[call.key] = self._run_call(call)
            self._completed_calls.append((call.unit, call.key))
            if reply != old_reply and self._should_pause(call, old_reply + reply):
                self._pause_count += 1
                return

    def _should_pause(self, call: ImpureCall, replies: bytes) -> bool:
        """Return whether `replies` may contain calls that precede the next listed call.

        A pause costs a pass over the crate; a restart repeats side effects and may produce different replies.
        """
        if self._restart_count >= 2:
            return proc_macro_protocol.has_token(replies, "!") or proc_macro_protocol.has_token(replies, "#")
        names = get_scope(get_root_def(call.macro.crate)).names[MACRO_NAMESPACE]
        return self._pause_count < _MAX_PAUSES and True in [
            proc_macro_protocol.has_token(replies, name) for name in names
        ]

    def _run_call(self, call: ImpureCall) -> bytes:
        transcript = self._transcript
        if call.request in transcript.timeouts:
            return transcript.timeouts[call.request]
        identity = call.macro.crate.identity
        if identity not in self._processes:
            self._processes[identity] = PROC_MACRO_SERVERS[identity].create_unrestricted()
        result = run_impure_call(self._processes[identity], self._files, call.codec, call.request)
        for key in result.written_files:
            path = get_absolute_path(self._crate, key)
            self._files.loader.invalidate(path)
            self._written_files.update([path, path + "/.", posixpath.dirname(path) + "/."])
        transcript.read_files.update([get_absolute_path(self._crate, key) for key in result.read_files])
        transcript.read_files.difference_update(self._written_files)
        transcript.env_vars.update(result.env_vars)
        return result.reply

    def stop_processes(self) -> None:
        for process in self._processes.values():
            process.stop()
        self._processes.clear()

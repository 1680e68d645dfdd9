"""The cache of compiler results, looked up by key and validated by trace.

A `CachedResult` is the result of analyzing a body, checking an item or generating an instance, with its trace and its
diagnostics. Its key identifies only the subject, so a key can have several versions: the first whose inputs all have
their recorded fingerprints is *valid*.
"""

from __future__ import annotations

import marshal
from typing import Final, Generic, TypeVar, cast

from rbuild.compiler.driver.crate_variants import create_variant_segment, translate_keys
from rbuild.compiler.driver.segments import (
    ANALYSIS,
    KIND_COUNT,
    TRACE,
    EncodedDiagnostic,
    PackSegment,
    SegmentKeys,
    SegmentWriter,
    SerializedSegment,
    decode_diagnostic,
)
from rbuild.compiler.model.blob import Blob
from rbuild.compiler.model.crate import CRATE_LIST, SYSROOT
from rbuild.compiler.model.diagnostic import Diagnostic
from rbuild.compiler.query.database import Eviction, register_cache, register_table
from rbuild.compiler.query.engine import DerivedNode, InputNode, Node

SYSROOT_OWNER: Final = "sysroot"
MAX_VERSIONS_PER_KEY: Final = 6
_NO_DIAGNOSTICS: Final[list[Diagnostic]] = []
_NO_ENCODED_DIAGNOSTICS: Final[list[EncodedDiagnostic]] = []


class CachedResult(DerivedNode):
    def __init__(
        self,
        kind: int,
        key: str,
        segment: PackSegment,
        index: int,
        diagnostics: list[EncodedDiagnostic],
        failed: bool,
    ) -> None:
        super().__init__()
        self.kind: Final = kind
        self.key: Final = key
        self.segment: Final = segment
        self.failed: Final = failed
        self._index: Final = index
        self._diagnostics: Final = diagnostics or _NO_ENCODED_DIAGNOSTICS
        self.is_attached = False

    def read_part(self, part: int) -> bytes:
        return self.segment.read_part(self.kind, self._index, part)

    def try_attach(self) -> bool:
        """Add the result to the reverse dependency index if its trace is valid, and return whether it is."""
        if not self.is_attached:
            input_nodes: list[Node] = []
            trace: list[int] = marshal.loads(self.read_part(TRACE))
            for input_index in trace:
                input_node = self.segment.get_input_if_unchanged(input_index)
                if input_node is None:
                    return False
                input_nodes.append(input_node)
            self.dependencies = input_nodes
            self.add_reverse_edges()
            self.is_attached = True
        return True

    def invalidate(self, cause: InputNode) -> None:
        self.evict(cause.kind.describe(cause.key) + " changed")

    def evict(self, reason: str) -> None:
        if _VALID_RESULTS[self.kind].get(self.key) is self:
            del _VALID_RESULTS[self.kind][self.key]
            _INVALIDATED_RESULTS.append((self, reason))

    def has_diagnostics(self) -> bool:
        return len(self._diagnostics) > 0

    def decode_diagnostics(self) -> list[Diagnostic]:
        if not self._diagnostics:
            return _NO_DIAGNOSTICS
        return [decode_diagnostic(encoded, self.segment.get_decoder()) for encoded in self._diagnostics]


R = TypeVar("R", bound=CachedResult)


class ResultKind(Generic[R]):
    """The key space of the results of class `R`."""

    def __init__(self, index: int) -> None:
        self.index: Final = index

    def create_result(self, key: str, segment: PackSegment, index: int) -> R:
        raise NotImplementedError


def _evict_versions(eviction: Eviction) -> None:
    """Drop the segments that the evicted crates own. The others may mention those crates, but afterwards only by name."""
    segments = {segment for table in _VERSIONS for versions in table.values() for segment, _ in versions}
    segments.update([cached_result.segment for results in _VALID_RESULTS for cached_result in results.values()])
    for segment in segments:
        segment.clear_caches()
    for versions_by_key in _VERSIONS:
        for key, versions in list(versions_by_key.items()):
            versions[:] = [version for version in versions if version[0].owner_crate not in eviction.identities]
            if not versions:
                del versions_by_key[key]


def _evict_valid_results(eviction: Eviction) -> None:
    """Drop the results that the evicted crates own and whose traces have no input of those crates."""
    for valid_results in _VALID_RESULTS:
        for key, cached_result in list(valid_results.items()):
            if cached_result.segment.owner_crate in eviction.identities:
                cached_result.remove_reverse_edges()
                del valid_results[key]


def _list_version_tables() -> list[object]:
    return list(_VERSIONS)


def _list_valid_result_tables() -> list[object]:
    return list(_VALID_RESULTS)


# Both are indexed by kind. The versions of a key are ordered oldest first.
_VERSIONS: Final[list[dict[str, list[tuple[PackSegment, int]]]]] = register_table(
    "result versions", [{} for _ in range(KIND_COUNT)], _evict_versions, _list_version_tables
)
_VALID_RESULTS: Final[list[dict[str, CachedResult]]] = register_table(
    "valid results", [{} for _ in range(KIND_COUNT)], _evict_valid_results, _list_valid_result_tables
)
_INVALIDATED_RESULTS: Final[list[tuple[CachedResult, str]]] = register_table("invalidated results", [])
_UNATTACHED_RESULTS: Final[list[CachedResult]] = register_table("unattached results", [])
_UNCHANGED_SEGMENTS: Final[dict[PackSegment, None]] = register_cache("unchanged segments", {})  # in this build
_WRITERS: Final[dict[str, SegmentWriter]] = register_cache("segment writers", {})
_OWNER_CRATES: Final[dict[int, str]] = register_cache("owner crates", {})


def find_valid_result(kind: ResultKind[R], key: str) -> R | None:
    valid_result = _VALID_RESULTS[kind.index].get(key)
    if valid_result is not None:
        return cast(R, valid_result)
    versions = _VERSIONS[kind.index].get(key)
    if versions is not None:
        for position in range(len(versions) - 1, -1, -1):
            segment, index = versions[position]
            segment.unpack()
            cached_result = kind.create_result(key, segment, index)
            if kind.index != ANALYSIS and _is_segment_unchanged(segment):
                _UNATTACHED_RESULTS.append(cached_result)
            elif not cached_result.try_attach():
                continue
            _VALID_RESULTS[kind.index][key] = cached_result
            return cached_result
    return None


def _is_segment_unchanged(segment: PackSegment) -> bool:
    """Return whether all results of the stored `segment` are valid, so that a restart reads no trace before its reply."""
    if segment not in _UNCHANGED_SEGMENTS:
        if not segment.owner_crate or not segment.is_unused_and_unchanged():
            return False
        _UNCHANGED_SEGMENTS[segment] = None
    return True


def register_stored_segment(keys: SegmentKeys, blob: Blob, owner_crate: str = "", unpack: bool = False) -> None:
    """Register the results in `blob`, which another process produced. Segments must be registered oldest first."""
    segment = PackSegment(blob, owner_crate)
    if unpack:
        segment.unpack()
    _add_versions(keys, segment)


def register_variant_segment(keys: SegmentKeys, blob: Blob, identity: str) -> None:
    """Register the results in `blob`, which the other variant of the crate `identity` owns, for `identity`."""
    _add_versions(translate_keys(keys, identity), create_variant_segment(blob, identity))


def register_new_segment(keys: SegmentKeys, segment: PackSegment) -> None:
    segment.unpack()
    segment.register_external_inputs()
    _add_versions(keys, segment)


def _add_versions(keys_by_kind: SegmentKeys, segment: PackSegment) -> None:
    for kind, keys in enumerate(keys_by_kind):
        versions_by_key = _VERSIONS[kind]
        for index, key in enumerate(keys):
            versions = versions_by_key.get(key)
            if versions is None:
                versions_by_key[key] = [(segment, index)]
            else:
                if len(versions) == MAX_VERSIONS_PER_KEY:
                    del versions[0]
                versions.append((segment, index))


def add_new_results(kind: ResultKind[R], keys: SegmentKeys, segment: PackSegment) -> list[R]:
    """Add and return the results of `kind` in `segment` whose keys have no valid result.

    This build produced `segment`, so their traces are valid and attaching is deferred.
    """
    valid_results = _VALID_RESULTS[kind.index]
    added: list[R] = []
    for index, key in enumerate(keys[kind.index]):
        if key not in valid_results:
            cached_result = kind.create_result(key, segment, index)
            valid_results[key] = cached_result
            added.append(cached_result)
    _UNATTACHED_RESULTS.extend(added)
    return added


def attach_new_results() -> None:
    """Attach the results that this build produced or loaded. This must run before any source file is read again."""
    for cached_result in _UNATTACHED_RESULTS:
        if not cached_result.try_attach():
            cached_result.evict("a file changed during the build")
    _UNATTACHED_RESULTS.clear()
    _UNCHANGED_SEGMENTS.clear()
    _OWNER_CRATES.clear()  # the next build may have another crate graph


def take_invalidated_results() -> list[tuple[CachedResult, str]]:
    """Return and clear the results invalidated since the last call, each with the reason."""
    invalidated = list(_INVALIDATED_RESULTS)
    _INVALIDATED_RESULTS.clear()
    return invalidated


def get_segment_writer(crate_mask: int) -> SegmentWriter:
    """Return the writer for a result that mentions the crates in `crate_mask`.

    The *owner crate* is the one highest in the dependency graph, so every consumer of the result has that crate.
    """
    owner_crate = _OWNER_CRATES.get(crate_mask)
    if owner_crate is None:
        mentioned_crates = [crate for crate in CRATE_LIST if crate.bit & crate_mask and crate.origin != SYSROOT]
        maximal_crates = [
            crate
            for crate in mentioned_crates
            if not any(other is not crate and other.visible_crates & crate.bit for other in mentioned_crates)
        ]
        owner_crate = max([crate.identity for crate in maximal_crates], default=SYSROOT_OWNER)
        _OWNER_CRATES[crate_mask] = owner_crate
    writer = _WRITERS.get(owner_crate)
    if writer is None:
        writer = SegmentWriter()
        _WRITERS[owner_crate] = writer
    return writer


def take_written_segments() -> list[tuple[str, SerializedSegment]]:
    """Return and clear the segments written in this process since the last call, each with its owner crate."""
    segments = [(owner_crate, writer.pack()) for owner_crate, writer in _WRITERS.items()]
    _WRITERS.clear()
    return segments

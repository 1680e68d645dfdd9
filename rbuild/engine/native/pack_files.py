"""Persists cached results.

Each owner (a crate, or the sysroot) has a set of immutable *pack files* in the store, one or more for each build that
added results:

    pack = size of the index, marshal([(time of the build, segment name, keys, size), ...]), the segments' data

Nothing is modified in place, so builds need no lock. When an owner has many pack files they are merged, and its oldest
builds are evicted once its total size is several times that of its largest build.
"""

from __future__ import annotations

import marshal
import time
from collections import Counter
from typing import Final, final

from rbuild.compiler.api import (
    SYSROOT_OWNER,
    Blob,
    SegmentKeys,
    get_other_variant,
    register_stored_segment,
    register_variant_segment,
)
from rbuild.engine.native.scratch import create_blob, create_blobs, split_in_memory
from rbuild.store.digest import digest_bytes
from rbuild.store.local import Store
from rbuild.store.version import get_toolchain_version

_MAX_PACK_FILES = 16
_LARGE_PACK_SIZE = 4 << 20
_MAX_PACK_SIZE = 32 << 20  # a pack file is in the heap while it is written or verified
_SIZE_FACTOR = 4
_MIN_SIZE_LIMIT = 1 << 20
_MIN_SYSROOT_SIZE_LIMIT = 48 << 20


@final
class _PackEntry:
    def __init__(self, build_time: int, name: str, keys: SegmentKeys, blob: Blob, size: int) -> None:
        self.build_time = build_time
        self.name: Final = name
        self.keys: Final = keys
        self.blob: Final = blob
        self.size: Final = size


class PackFiles:
    def __init__(self) -> None:
        self._sizes: dict[tuple[str, str], int] = {}  # of the loaded pack files, by owner and name
        self._segments: dict[str, str] = {}  # the owner of each registered segment, by name
        self._translated: dict[str, set[str]] = {}  # by crate: the pack files and segments taken from its other variant
        self._unsaved: dict[str, list[_PackEntry]] = {}

    def load_packs(self, store: Store, owner_crate: str, is_inherited: bool = False) -> None:
        """Register the results of `owner_crate` that other processes have stored since the last call.

        `is_inherited` prepares them for the children of the server, which inherit memory but no descriptors.
        """
        entries: list[_PackEntry] = []
        for name in store.list_members(_get_namespace(owner_crate)):
            if (owner_crate, name) not in self._sizes:
                data = store.read_member(_get_namespace(owner_crate), name)
                if data is not None:
                    self._sizes[owner_crate, name] = len(data)
                    entries += _decode_pack(None if is_inherited else store, data)
        for entry in sorted(entries, key=lambda entry: entry.build_time):
            if entry.name not in self._segments:
                self._segments[entry.name] = owner_crate
                register_stored_segment(entry.keys, entry.blob, owner_crate, is_inherited)

    def load_variant_packs(self, store: Store, identity: str) -> bool:
        """Register for the crate `identity` the new results of its other variant. Return whether there were any."""
        namespace = _get_namespace(get_other_variant(identity))
        loaded_names = self._translated.get(identity, set())
        entries: list[_PackEntry] = []
        for name in store.list_members(namespace):
            data = None if name in loaded_names else store.read_member(namespace, name)
            if data is not None:
                loaded_names.add(name)
                entries += _decode_pack(store, data)
        entries = sorted(entries, key=lambda entry: entry.build_time) + self._unsaved.get(
            get_other_variant(identity), []
        )
        for entry in entries:
            if entry.name not in loaded_names:
                loaded_names.add(entry.name)
                register_variant_segment(entry.keys, entry.blob, identity)
        if entries:
            self._translated[identity] = loaded_names
        return len(entries) > 0

    def has_variant_packs(self, identity: str) -> bool:
        return identity in self._translated

    def unload_packs(self, owner_crates: list[str]) -> None:
        """Make `load_packs` register the stored results of the evicted `owner_crates` again."""
        self._sizes = {key: size for key, size in self._sizes.items() if key[0] not in owner_crates}
        self._segments = {name: owner for name, owner in self._segments.items() if owner not in owner_crates}
        self._translated = {owner: names for owner, names in self._translated.items() if owner not in owner_crates}

    def add_segment(self, store: Store, owner_crate: str, keys: SegmentKeys, data: bytes) -> Blob:
        """Queue a new segment for `save_packs`, and return the blob of its `data`."""
        entry = _PackEntry(0, digest_bytes(data), keys, create_blob(store, data), len(data))
        self._unsaved.setdefault(owner_crate, []).append(entry)
        return entry.blob

    def save_packs(self, store: Store) -> None:
        now = time.time_ns()
        while self._unsaved:
            owner_crate, entries = self._unsaved.popitem()
            for entry in entries:
                entry.build_time = now
                self._segments[entry.name] = owner_crate
            self._write_packs(store, owner_crate, entries)
            self._merge_packs(store, owner_crate)

    def _write_packs(self, store: Store, owner_crate: str, entries: list[_PackEntry]) -> list[str]:
        names: list[str] = []
        start = size = 0
        for end, entry in enumerate(entries, 1):
            size += entry.size
            if size >= _MAX_PACK_SIZE or end == len(entries):
                data = _encode_pack(entries[start:end])
                names.append(store.add_member(_get_namespace(owner_crate), data))
                self._sizes[owner_crate, names[-1]] = len(data)
                start, size = end, 0
        return names

    def _merge_packs(self, store: Store, owner_crate: str) -> None:
        names = store.list_members(_get_namespace(owner_crate))
        small = [name for name in names if self._sizes.get((owner_crate, name), 0) < _LARGE_PACK_SIZE]
        if len(small) <= _MAX_PACK_FILES:
            return
        min_size_limit = _MIN_SYSROOT_SIZE_LIMIT if owner_crate == SYSROOT_OWNER else _MIN_SIZE_LIMIT
        # A large build writes several full files and one that is not, so this counts builds.
        last_files = [name for name in names if self._sizes.get((owner_crate, name), 0) < _MAX_PACK_SIZE]
        merged = names if len(last_files) - len(small) > _MAX_PACK_FILES else small
        entries: dict[str, _PackEntry] = {}
        for name in merged:
            data = store.read_member(_get_namespace(owner_crate), name)
            entries.update((entry.name, entry) for entry in (_decode_pack(None, data) if data else []))
        kept = self._write_packs(store, owner_crate, _select_newest_entries(list(entries.values()), min_size_limit))
        for name in {*merged, *kept}:
            if name not in kept:
                store.remove_member(_get_namespace(owner_crate), name)
            # A new file may contain segments of other processes, still to be loaded.
            self._sizes.pop((owner_crate, name), None)


def _encode_pack(entries: list[_PackEntry]) -> bytes:
    index = marshal.dumps([(entry.build_time, entry.name, entry.keys, entry.size) for entry in entries])
    return b"".join([len(index).to_bytes(8, "little"), index, *[entry.blob.read(0, entry.size) for entry in entries]])


def _decode_pack(store: Store | None, data: bytes) -> list[_PackEntry]:
    """Return the entries of the pack file `data`. Without a `store`, their blobs stay in the heap."""
    offsets = [8 + int.from_bytes(data[:8], "little")]
    index: list[tuple[int, str, SegmentKeys, int]] = marshal.loads(data[8 : offsets[0]])
    for _, _, _, size in index:
        offsets.append(offsets[-1] + size)
    blobs = split_in_memory(data, offsets) if store is None else create_blobs(store, data, offsets)
    return [
        _PackEntry(build_time, name, keys, blob, size) for (build_time, name, keys, size), blob in zip(index, blobs)
    ]


def _select_newest_entries(entries: list[_PackEntry], min_size_limit: int) -> list[_PackEntry]:
    size_by_build: Counter[int] = Counter()
    for entry in entries:
        size_by_build[entry.build_time] += entry.size
    remaining_capacity = max(min_size_limit, _SIZE_FACTOR * max(size_by_build.values(), default=0))
    kept = set()
    for build_time in sorted(size_by_build, reverse=True):
        remaining_capacity -= size_by_build[build_time]
        if remaining_capacity >= 0:
            kept.add(build_time)
    return [entry for entry in entries if entry.build_time in kept]


def _get_namespace(owner_crate: str) -> str:
    return f"packs 2 {get_toolchain_version()} {owner_crate}"

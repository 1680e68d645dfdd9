"""Shares cached results between a crate and its *test variant*, the same source compiled with `--test`.

Both are loaded at once, as separate crates, so a build that alternates between them invalidates nothing. Their
identities differ only in a suffix that `fingerprint_text` ignores, so they have the same fingerprints and symbols. A
result of one, with the identity replaced, is therefore a result of the other, and its trace decides whether it is valid.

Invariant: no program contains both. A test that depends on its own library has an unrelated identity.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.driver.segments import CODEGEN, PackSegment, SegmentKeys
from rbuild.compiler.model.blob import Blob
from rbuild.compiler.query.fingerprint import DEFAULT_VARIANT, TEST_VARIANT
from rbuild.compiler.types.ty.codec import find_types_with_defs


def get_other_variant(identity: str) -> str:
    """Return the identity of the test variant of `identity`, or the reverse, or "" if it has no variants."""
    if identity.endswith(TEST_VARIANT):
        return identity.removesuffix(TEST_VARIANT) + DEFAULT_VARIANT
    return identity.removesuffix(DEFAULT_VARIANT) + TEST_VARIANT if identity.endswith(DEFAULT_VARIANT) else ""


def is_test_variant(identity: str) -> bool:
    return identity.endswith(TEST_VARIANT)


def translate_keys(keys: SegmentKeys, identity: str) -> SegmentKeys:
    """Return the `keys` of a segment that the other variant of the crate `identity` owns, as keys of `identity`."""
    source = get_other_variant(identity)
    translated_keys = [[key.replace(source, identity) for key in kind_keys] for kind_keys in keys]
    # Each instance that a crate owns mentions that crate.
    translated_keys[CODEGEN] = [_translate_code_key(key, identity) for key in keys[CODEGEN]]
    return translated_keys


def create_variant_segment(blob: Blob, identity: str) -> PackSegment:
    """Return the segment in `blob`, which the other variant of the crate `identity` owns, as a segment of `identity`."""
    return _TranslatedSegment(_TranslatedBlob(blob, identity), identity)


def _translate_code_key(key: str, identity: str) -> str:
    return key + TEST_VARIANT if is_test_variant(identity) else key.removesuffix(TEST_VARIANT)


@final
class _TranslatedBlob(Blob):
    def __init__(self, blob: Blob, identity: str) -> None:
        self._blob: Final = blob
        self._source: Final = get_other_variant(identity).encode()
        self._identity: Final = identity.encode()

    def read(self, offset: int, size: int) -> bytes:
        # The identities have the same length, so the lengths that `marshal` wrote remain correct.
        return self._blob.read(offset, size).replace(self._source, self._identity)


@final
class _TranslatedSegment(PackSegment):
    def load_root(self) -> None:
        super().load_root()
        if not self.reference_keys:
            return
        identity = self.owner_crate
        tables = self.get_type_tables()
        own_defs = {index for index, path in enumerate(tables.paths) if path.startswith(identity)}
        own_types = find_types_with_defs(tables.types, own_defs)
        for index, encoded in enumerate(tables.referenced_instances):
            if encoded[1] in own_defs or not own_types.isdisjoint(encoded[3:]):
                self.reference_keys[index] = _translate_code_key(self.reference_keys[index], identity)

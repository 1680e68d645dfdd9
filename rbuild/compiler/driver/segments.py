"""The serialized form of cached results. The results of one task form a *segment*, a blob whose tables they share:

    root  = (part offsets by kind, reference keys, anchors, location of the inputs, location of the types, ...)
    types = (types, paths, referenced instances)
    entry = its trace (indices into the inputs), header (diagnostics, summary), details and payload, as adjacent parts

The summary of a failed task is None. Only the root and the summaries of results in use stay in the heap. Strings that
many segments repeat are interned when written, so that `marshal` interns them when they are read.
"""

from __future__ import annotations

import marshal
from array import array
from sys import intern
from typing import Any, Final, final

from rbuild.compiler.model.blob import Blob, BlobWriter
from rbuild.compiler.model.diagnostic import Diagnostic, SubDiagnostic
from rbuild.compiler.model.edits import Edit
from rbuild.compiler.model.spans import ANCHOR_OFFSET_MASK, ANCHOR_SHIFT, intern_anchor
from rbuild.compiler.mono.instance import Instance, intern_instance
from rbuild.compiler.mono.symbols import get_code_cache_key
from rbuild.compiler.query.database import register_cache
from rbuild.compiler.query.engine import INPUT_KINDS, InputNode
from rbuild.compiler.types.ty.codec import TypeDecoder, TypeEncoder

# The kinds of result.
ANALYSIS: Final = 0
CHECK: Final = 1
CODEGEN: Final = 2
KIND_COUNT: Final = 3

# The parts of an entry.
TRACE: Final = 0
HEADER: Final = 1
DETAILS: Final = 2
PAYLOAD: Final = 3
_PART_COUNT: Final = 4

# These are tuples because `marshal` stores them and sends them between processes.
SegmentKeys = list[list[str]]  # by kind
SerializedSegment = tuple[SegmentKeys, bytes]
_EncodedChild = tuple[str, str, list[tuple[int, str]], list[tuple[int, int, str, str]], str]
EncodedDiagnostic = tuple[str, str, str, int, str, list[tuple[int, str]], list[_EncodedChild], bool]

_EXTERNAL_INPUT_TAGS: Final = ("file", "env")
_MAX_LOADED_TYPE_TABLES: Final = 128
_NO_OFFSETS: Final[list[array[int]]] = []


@final
class SegmentWriter:
    def __init__(self) -> None:
        self.encoder: Final = TypeEncoder()
        self._keys: Final[SegmentKeys] = [[] for _ in range(KIND_COUNT)]
        self._parts: Final[list[list[bytes]]] = [[] for _ in range(KIND_COUNT)]
        self._input_table: Final[list[str]] = []
        self._input_indices: Final[dict[InputNode, int]] = {}
        self._reference_keys: Final[list[str]] = []
        self._referenced_instances: Final[list[list[int]]] = []
        self._reference_indices: Final[dict[Instance, int]] = {}

    def add_entry(
        self,
        kind: int,
        key: str,
        trace: list[InputNode],
        diagnostics: list[Diagnostic],
        summary: Any,
        details: Any,
        payload: bytes,
    ) -> None:
        input_indices: list[int] = []
        for input_node in trace:
            input_index = self._input_indices.get(input_node, -1)
            if input_index < 0:
                input_index = len(self._input_indices)
                self._input_indices[input_node] = input_index
                self._input_table.extend([input_node.kind.tag, input_node.key, input_node.fingerprint])
            input_indices.append(input_index)
        header: Any = ([_encode_diagnostic(diagnostic, self.encoder) for diagnostic in diagnostics], summary)
        self._keys[kind].append(intern(key))
        self._parts[kind].extend([marshal.dumps(input_indices), marshal.dumps(header), marshal.dumps(details), payload])

    def add_failure(self, kind: int, key: str, trace: list[InputNode], diagnostics: list[Diagnostic]) -> None:
        self.add_entry(kind, key, trace, diagnostics, None, None, b"")

    def intern_reference(self, target: Instance) -> int:
        """Return the index of `target` in the reference table, adding it if it is absent."""
        index = self._reference_indices.get(target, -1)
        if index < 0:
            index = len(self._reference_keys)
            self._reference_indices[target] = index
            self._reference_keys.append(intern(get_code_cache_key(target)))
            self._referenced_instances.append(encode_instance(target, self.encoder))
        return index

    def pack(self) -> SerializedSegment:
        encoder = self.encoder
        writer = BlobWriter()
        offsets_by_kind: list[bytes] = []
        for parts in self._parts:
            offsets = [writer.size]
            for part in parts:
                writer.add_bytes(part)
                offsets.append(writer.size)
            offsets_by_kind.append(array("I", offsets).tobytes())
        inputs = writer.add_part(self._input_table)
        types = writer.add_part((encoder.types, encoder.paths, self._referenced_instances))
        has_external_inputs = any(node.kind.tag in _EXTERNAL_INPUT_TAGS for node in self._input_indices)
        anchors = intern_strings(encoder.anchors)
        root = (offsets_by_kind, self._reference_keys, anchors, inputs, types, has_external_inputs)
        return self._keys, writer.finish(root)


def intern_strings(strings: list[str]) -> list[str]:
    return [intern(string) for string in strings]


@final
class TypeTables:
    def __init__(self, types: list[int], paths: list[str], instances: list[list[int]], anchors: list[str]) -> None:
        self.types: Final = types
        self.paths: Final = paths
        self.referenced_instances: Final = instances
        self.decoder: Final = TypeDecoder(types, paths, anchors)


# Oldest first. They are needed only to decode MIR and missing instances, and are several times the size of the rest.
_TYPE_TABLES: Final[dict[PackSegment, TypeTables]] = register_cache("segment type tables", {})


class PackSegment:
    def __init__(self, blob: Blob, owner_crate: str) -> None:
        self.owner_crate: Final = owner_crate  # may be empty in a worker, which never evicts
        self.reference_keys: list[str] = []
        self._blob: Final = blob
        self._offsets = _NO_OFFSETS
        self._anchors: list[str] = []
        self._inputs_location = 0
        self._types_location = 0
        self._has_external_inputs = False
        self._input_table: list[str] = []
        self._input_nodes: list[InputNode | None] = []

    def unpack(self) -> None:
        if self._offsets is _NO_OFFSETS:
            self.load_root()

    def load_root(self) -> None:
        root = self._blob.load_root()
        self._offsets = [array("I", offsets) for offsets in root[0]]
        (
            _,
            self.reference_keys,
            self._anchors,
            self._inputs_location,
            self._types_location,
            self._has_external_inputs,
        ) = root

    def read_part(self, kind: int, index: int, part: int) -> bytes:
        offsets = self._offsets[kind]
        start = offsets[index * _PART_COUNT + part]
        return self._blob.read(start, offsets[index * _PART_COUNT + part + 1] - start)

    def get_type_tables(self) -> TypeTables:
        tables = _TYPE_TABLES.get(self)
        if tables is None:
            if len(_TYPE_TABLES) >= _MAX_LOADED_TYPE_TABLES:
                del _TYPE_TABLES[next(iter(_TYPE_TABLES))]
            types, paths, instances = self._blob.load_part(self._types_location)
            tables = _TYPE_TABLES[self] = TypeTables(types, paths, instances, self._anchors)
        return tables

    def get_decoder(self) -> TypeDecoder:
        return self.get_type_tables().decoder

    def clear_caches(self) -> None:
        self._input_table = []
        self._input_nodes = []

    def decode_reference(self, index: int) -> Instance:
        tables = self.get_type_tables()
        return decode_instance(tables.referenced_instances[index], tables.decoder)

    def decode_span(self, encoded_span: int) -> int:
        anchor = intern_anchor(self._anchors[encoded_span >> ANCHOR_SHIFT])
        return anchor.index << ANCHOR_SHIFT | encoded_span & ANCHOR_OFFSET_MASK

    def _load_inputs(self) -> None:
        if not self._input_nodes:
            self._input_table = self._blob.load_part(self._inputs_location)
            self._input_nodes = [None] * (len(self._input_table) // 3)

    def get_input_if_unchanged(self, input_index: int) -> InputNode | None:
        self._load_inputs()
        input_node = self._input_nodes[input_index]
        if input_node is None:
            input_node = INPUT_KINDS[self._input_table[input_index * 3]].get_node(
                self._input_table[input_index * 3 + 1]
            )
            self._input_nodes[input_index] = input_node
            # Sharing the node's strings saves as much memory as interning them, without the lookups.
            self._input_table[input_index * 3 + 1] = input_node.key
            if input_node.fingerprint == self._input_table[input_index * 3 + 2]:
                self._input_table[input_index * 3 + 2] = input_node.fingerprint
        return input_node if input_node.fingerprint == self._input_table[input_index * 3 + 2] else None

    def is_unused_and_unchanged(self) -> bool:
        """Return whether no trace of this segment has been validated yet, and all its inputs are unchanged.

        Files and variables are excluded, since reading one makes it an input of the build.
        """
        if self._input_nodes or self._has_external_inputs:
            return False
        self._load_inputs()
        for input_index in range(len(self._input_nodes)):
            if self.get_input_if_unchanged(input_index) is None:
                return False
        return True

    def register_external_inputs(self) -> None:
        """Create the input nodes of the files and environment variables that a worker read, so that the build tracks
        them immediately.
        """
        if self._has_external_inputs:
            self._load_inputs()
            for input_index in range(len(self._input_nodes)):
                if self._input_table[input_index * 3] in _EXTERNAL_INPUT_TAGS:
                    self.get_input_if_unchanged(input_index)


def has_analyses(keys: SegmentKeys) -> bool:
    return len(keys[ANALYSIS]) > 0


def _encode_diagnostic(diagnostic: Diagnostic, encoder: TypeEncoder) -> EncodedDiagnostic:
    labels = [(encoder.encode_span(span), label) for span, label in diagnostic.secondary_labels]
    span = encoder.encode_span(diagnostic.span)
    children = [_encode_child(child, encoder) for child in diagnostic.children]
    level, code, is_exact = diagnostic.level, diagnostic.code, diagnostic.is_exact
    return level, code, diagnostic.message, span, diagnostic.label, labels, children, is_exact


def _encode_child(child: SubDiagnostic, encoder: TypeEncoder) -> _EncodedChild:
    labels = [(encoder.encode_span(span), label) for span, label in child.labels]
    edits = [(edit.kind, encoder.encode_span(edit.span), edit.text, edit.expected_text) for edit in child.edits]
    return child.level, child.message, labels, edits, child.applicability


def _decode_child(encoded: _EncodedChild, decoder: TypeDecoder) -> SubDiagnostic:
    level, message, labels, edits, applicability = encoded
    child = SubDiagnostic(level, message)
    child.labels.extend([(decoder.decode_span(span), label) for span, label in labels])
    child.edits.extend([Edit(kind, decoder.decode_span(span), text, expected) for kind, span, text, expected in edits])
    child.applicability = applicability
    return child


def decode_diagnostic(encoded: EncodedDiagnostic, decoder: TypeDecoder) -> Diagnostic:
    level, code, message, span, label, labels, children, is_exact = encoded
    diagnostic = Diagnostic(level, code, message, decoder.decode_span(span), label)
    diagnostic.secondary_labels.extend([(decoder.decode_span(label_span), text) for label_span, text in labels])
    diagnostic.children.extend([_decode_child(child, decoder) for child in children])
    diagnostic.is_exact = is_exact
    return diagnostic


def encode_instance(target: Instance, encoder: TypeEncoder) -> list[int]:
    item = target.item
    header = [target.kind, -1 if item is None else encoder.encode_def(item), target.index]
    return header + [encoder.encode_type(arg) for arg in target.args]


def decode_instance(encoded: list[int], decoder: TypeDecoder) -> Instance:
    item = None if encoded[1] < 0 else decoder.decode_def(encoded[1])
    return intern_instance(
        encoded[0], item, tuple([decoder.decode_type(type_index) for type_index in encoded[3:]]), encoded[2]
    )

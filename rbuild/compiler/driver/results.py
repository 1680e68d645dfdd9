"""The three kinds of cached result. Each class decodes the summary that the function after it stores.

Types, spans and payloads stay in the blob until a `decode_` method is called, since most results are only validated.
"""

from __future__ import annotations

import marshal
from sys import intern
from typing import Any, Final, final

from rbuild.compiler.codegen.code import AssemblyFragment, fragment_from_tuple
from rbuild.compiler.driver.result_cache import CachedResult, ResultKind, add_new_results, register_new_segment
from rbuild.compiler.driver.segments import (
    ANALYSIS,
    CHECK,
    CODEGEN,
    DETAILS,
    HEADER,
    PAYLOAD,
    PackSegment,
    SegmentKeys,
    SegmentWriter,
    intern_strings,
)
from rbuild.compiler.mir.codec import decode_mir, encode_mir
from rbuild.compiler.mir.ir import Body
from rbuild.compiler.model.blob import Blob
from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.diagnostic import Diagnostic
from rbuild.compiler.query.engine import InputNode
from rbuild.compiler.query.fingerprint import TEST_VARIANT, fingerprint_bytes
from rbuild.compiler.types.ty.kinds import Ty

_NO_CODE: Final[Any] = ([], [], "", False, "", 0)
_NO_SYMBOLS: Final[list[str]] = []
_NO_SPANS: Final[list[int]] = []


@final
class AnalysisResult(CachedResult):
    """The analysis of a body. The key is the path of its item."""

    def __init__(self, key: str, segment: PackSegment, index: int) -> None:
        diagnostics, summary = marshal.loads(segment.read_part(ANALYSIS, index, HEADER))
        super().__init__(ANALYSIS, key, segment, index, diagnostics, summary is None)

    def decode_details(self) -> tuple[dict[Def, Ty], list[Ty], list[str]]:
        """Return the hidden types, the constants and the item references."""
        hidden_types, constants, item_references = marshal.loads(self.read_part(DETAILS))
        if not hidden_types and not constants:
            return {}, [], item_references
        decoder = self.segment.get_decoder()
        return (
            {decoder.decode_def(opaque): decoder.decode_type(ty) for opaque, ty in hidden_types},
            [decoder.decode_type(type_index) for type_index in constants],
            item_references,
        )

    def decode_bodies(self) -> list[Body]:
        decoder = self.segment.get_decoder()
        return [decode_mir(data, decoder) for data in marshal.loads(self.read_part(PAYLOAD))]


def write_analysis_result(
    writer: SegmentWriter,
    item: Def,
    trace: list[InputNode],
    diagnostics: list[Diagnostic],
    hidden_types: dict[Def, Ty],
    constants: list[Ty],
    item_references: list[str],
    bodies: list[Body],
) -> None:
    encoder = writer.encoder
    details = (
        [(encoder.encode_def(opaque), encoder.encode_type(ty)) for opaque, ty in hidden_types.items()],
        [encoder.encode_type(ty) for ty in constants],
        item_references,
    )
    encoded_bodies: Any = [encode_mir(body, encoder) for body in bodies]
    writer.add_entry(ANALYSIS, item.path, trace, diagnostics, (), details, marshal.dumps(encoded_bodies))


@final
class CheckResult(CachedResult):
    """The diagnostics of an item and the items that it references. The key is its path."""

    def __init__(self, key: str, segment: PackSegment, index: int) -> None:
        diagnostics, summary = marshal.loads(segment.read_part(CHECK, index, HEADER))
        super().__init__(CHECK, key, segment, index, diagnostics, summary is None)
        self.item_references: Final[list[str]] = [] if summary is None else summary


def write_check_result(
    writer: SegmentWriter, item: Def, trace: list[InputNode], diagnostics: list[Diagnostic], item_references: list[str]
) -> None:
    writer.add_entry(CHECK, item.path, trace, diagnostics, intern_strings(item_references), None, b"")


@final
class CodegenResult(CachedResult):
    """The code of an instance. The key is its mangled symbol."""

    def __init__(self, key: str, segment: PackSegment, index: int) -> None:
        diagnostics, summary = marshal.loads(segment.read_part(CODEGEN, index, HEADER))
        super().__init__(CODEGEN, key, segment, index, diagnostics, summary is None)
        reference_indices, external_symbols, unit, has_spans, code_hash, flags = summary or _NO_CODE
        self.reference_indices: Final[list[int]] = reference_indices  # into the segment's reference table
        self.external_symbols: Final[list[str]] = external_symbols or _NO_SYMBOLS
        self.unit: Final[str] = unit
        self.code_hash: Final[str] = code_hash
        self.flags: Final[int] = flags
        self._has_spans: Final[bool] = has_spans

    @property
    def symbol(self) -> str:
        """The mangled name. An item with an explicit symbol name is not linked under it."""
        return self.key.removesuffix(TEST_VARIANT)

    def list_referenced_keys(self) -> list[str]:
        keys = self.segment.reference_keys
        return [keys[index] for index in self.reference_indices]

    def list_referenced_symbols(self) -> list[str]:
        return [key.removesuffix(TEST_VARIANT) for key in self.list_referenced_keys()]

    def decode_spans(self) -> list[int]:
        if not self._has_spans:
            return _NO_SPANS
        spans: list[int] = marshal.loads(self.read_part(DETAILS))
        return [self.segment.decode_span(span) for span in spans]

    def decode_fragment(self) -> AssemblyFragment:
        return fragment_from_tuple(marshal.loads(self.read_part(PAYLOAD)), [], self.decode_spans())


def find_result_by_symbol(results: dict[str, CodegenResult], symbol: str) -> CodegenResult | None:
    """Return the result for `symbol` among the `results` of one program, which are indexed by key."""
    return results.get(symbol) or results.get(symbol + TEST_VARIANT)


def write_codegen_result(
    writer: SegmentWriter, key: str, trace: list[InputNode], fragment: AssemblyFragment, unit: str, flags: int
) -> None:
    serialized: Any = fragment.to_tuple()
    payload = marshal.dumps(serialized, 2)  # later versions encode object sharing, which would change the hash
    references = [writer.intern_reference(referenced) for referenced in fragment.referenced_instances]
    spans = [writer.encoder.encode_span(span) for span in fragment.spans]
    symbols = intern_strings(fragment.external_symbols)
    summary = (references, symbols, intern(unit), len(spans) > 0, fingerprint_bytes(payload), flags)
    writer.add_entry(CODEGEN, key, trace, [], summary, spans, payload)


@final
class _AnalysisKind(ResultKind[AnalysisResult]):
    def create_result(self, key: str, segment: PackSegment, index: int) -> AnalysisResult:
        return AnalysisResult(key, segment, index)


@final
class _CheckKind(ResultKind[CheckResult]):
    def create_result(self, key: str, segment: PackSegment, index: int) -> CheckResult:
        return CheckResult(key, segment, index)


@final
class _CodegenKind(ResultKind[CodegenResult]):
    def create_result(self, key: str, segment: PackSegment, index: int) -> CodegenResult:
        return CodegenResult(key, segment, index)


ANALYSIS_RESULTS: Final = _AnalysisKind(ANALYSIS)
CHECK_RESULTS: Final = _CheckKind(CHECK)
CODEGEN_RESULTS: Final = _CodegenKind(CODEGEN)


@final
class NewResults:
    """The results of a new segment whose keys had no valid result."""

    def __init__(self, keys: SegmentKeys, segment: PackSegment) -> None:
        self.analyses: Final = add_new_results(ANALYSIS_RESULTS, keys, segment)
        self.checks: Final = add_new_results(CHECK_RESULTS, keys, segment)
        self.code: Final = add_new_results(CODEGEN_RESULTS, keys, segment)


def ingest_segment(keys: SegmentKeys, blob: Blob, owner_crate: str) -> NewResults:
    """Register the segment in `blob`, which this build produced, and return its new results."""
    segment = PackSegment(blob, owner_crate)
    register_new_segment(keys, segment)
    return NewResults(keys, segment)

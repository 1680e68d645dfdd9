"""Selects, orders and formats the diagnostics that a build reports."""

from __future__ import annotations

import os
from typing import Final, final

from rbuild.compiler.diagnostics.to_json import to_json
from rbuild.compiler.model.crate import CRATES, Crate
from rbuild.compiler.model.diagnostic import CASCADING_ERROR, ERROR, UNSUPPORTED, Diagnostic
from rbuild.compiler.model.spans import EXPANDED, get_source_position, get_span_crate_identity

_EXACT_CODES: Final = frozenset(
    [
        *["E0405", "E0412", "E0422", "E0425", "E0426", "E0432", "E0433", "E0531", "E0583"],  # unresolved names
        *["E0026", "E0027", "E0063", "E0559", "E0560", "E0599", "E0609"],  # fields and methods
        *["E0023", "E0061"],  # argument counts
        *["E0382", "E0384", "E0507", "E0594", "E0596"],  # moves and mutability
        "E0004",  # a missing match arm
    ]
)

_RESOLUTION_CODES: Final = frozenset("E0106 E0261 E0405 E0422 E0423 E0424 E0425 E0432 E0433 E0531 E0532 E0573".split())
_BORROW_CODES: Final = frozenset(
    "E0373 E0381 E0382 E0384 E0499 E0502 E0503 E0505 E0506 E0507 E0515 E0594 E0596 E0597".split()
)


@final
class DiagnosticSummary:
    def __init__(
        self, messages: list[tuple[Crate, dict[str, object]]], has_error: bool, unsupported: str, paths: set[str]
    ) -> None:
        self.messages: Final = messages  # errors and warnings in rustc's JSON format, by phase and position
        self.has_error: Final = has_error
        self.unsupported: Final = unsupported  # the first unsupported feature and its position, or ""
        self.exact_error_paths: Final = paths  # the files that have an error of a class that rustc need not confirm


def summarize_diagnostics(diagnostics: list[tuple[Crate, Diagnostic]]) -> DiagnosticSummary:
    """Deduplicate `diagnostics`, attribute each to the crate that contains its span, and resolve their positions."""
    distinct = {
        (diagnostic.span, diagnostic.code, diagnostic.message): (crate, diagnostic) for crate, diagnostic in diagnostics
    }
    has_error = any(diagnostic.level == ERROR for _, diagnostic in distinct.values())
    unsupported = [
        diagnostic
        for _, diagnostic in distinct.values()
        if diagnostic.level == UNSUPPORTED and not (has_error and diagnostic.code == CASCADING_ERROR)
    ]
    # A body's errors are also among the diagnostics of its dependents, in any crate.
    reported = [
        (CRATES.get(get_span_crate_identity(diagnostic.span), crate), diagnostic)
        for crate, diagnostic in distinct.values()
        if diagnostic.level != UNSUPPORTED
    ]
    reported.sort(key=lambda pair: (pair[0].bit, _get_phase(pair[1]), get_source_position(pair[1].span)))
    messages = [(crate, to_json(diagnostic)) for crate, diagnostic in reported]
    exact_error_paths = {
        os.path.join(crate.spec.directory, get_source_position(diagnostic.span)[0])
        for crate, diagnostic in reported
        if _is_exact_error(diagnostic)
    }
    first_unsupported = _describe_unsupported(unsupported[0]) if unsupported else ""
    return DiagnosticSummary(messages, has_error, first_unsupported, exact_error_paths)


def _is_exact_error(diagnostic: Diagnostic) -> bool:
    """Return whether `diagnostic` is an error that this compiler decides as rustc does, in tokens that no macro wrote."""
    if diagnostic.level != ERROR or diagnostic.span & EXPANDED:
        return False
    return diagnostic.is_exact or diagnostic.code in _EXACT_CODES


def _get_phase(diagnostic: Diagnostic) -> int:
    """Return the rank of the phase that reports `diagnostic`. An error can be a consequence of one in an earlier phase."""
    if diagnostic.level == ERROR and not diagnostic.code:
        return -1  # mostly syntax and macro errors
    return 0 if diagnostic.code in _RESOLUTION_CODES else 2 if diagnostic.code in _BORROW_CODES else 1


def _describe_unsupported(diagnostic: Diagnostic) -> str:
    path, line, column = get_source_position(diagnostic.span)
    return f"unsupported: {diagnostic.message}" + (f" at {path}:{line}:{column}" if line else "")

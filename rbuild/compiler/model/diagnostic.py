"""Errors and warnings. They are side effects of the query that reports them, so a cached result replays them."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.edits import Edit
from rbuild.compiler.query.engine import record_error, record_side_effect

ERROR: Final = "error"
WARNING: Final = "warning"
UNSUPPORTED: Final = "unsupported"
CASCADING_ERROR: Final = "consequence"  # the code of an UNSUPPORTED diagnostic that any error suppresses

# The applicability of a suggestion. `rbuild fix` applies only those that are MACHINE_APPLICABLE.
MACHINE_APPLICABLE: Final = "MachineApplicable"
MAYBE_INCORRECT: Final = "MaybeIncorrect"
HAS_PLACEHOLDERS: Final = "HasPlaceholders"


@final
class SubDiagnostic:
    """A note or a help. With `edits` it is a suggestion, all of whose edits are applied together."""

    def __init__(self, level: str, message: str) -> None:
        self.level: Final = level
        self.message: Final = message
        self.labels: Final[list[tuple[int, str]]] = []  # the first is the primary span
        self.edits: Final[list[Edit]] = []
        self.applicability = ""


@final
class Diagnostic:
    def __init__(self, level: str, code: str, message: str, span: int, label: str = "") -> None:
        self.level = level
        self.code: Final = code  # rustc's, such as E0382, or a lint's name, or empty
        self.message: Final = message
        self.span: Final = span
        self.label: Final = label
        self.is_exact = False  # a syntax error or a mismatch of concrete types, which the code does not identify
        self.secondary_labels: Final[list[tuple[int, str]]] = []
        self.children: Final[list[SubDiagnostic]] = []

    def add_label(self, span: int, label: str) -> Diagnostic:
        self.secondary_labels.append((span, label))
        return self

    def add_note(self, text: str) -> Diagnostic:
        self.children.append(SubDiagnostic("note", text))
        return self

    def add_help(self, text: str) -> Diagnostic:
        self.children.append(SubDiagnostic("help", text))
        return self

    def add_span_note(self, text: str, labels: list[tuple[int, str]]) -> Diagnostic:
        """Add a note with a snippet of its own. The first of `labels` is its primary span."""
        self.add_note(text).children[-1].labels.extend(labels)
        return self

    def add_suggestion(self, text: str, edits: list[Edit], applicability: str = MAYBE_INCORRECT) -> Diagnostic:
        """Add a help with `edits`. It is printed without them if one is in a macro expansion or in a dependency."""
        child = self.add_help(text).children[-1]
        child.edits.extend(edits)
        child.applicability = applicability
        return self


class UnsupportedError(Exception):
    """Raised when the program may be valid but uses a feature that the native back end does not support."""

    def __init__(self, feature: str, span: int = 0) -> None:
        super().__init__(feature)
        self.feature = feature
        self.span = span


class AlreadyReportedError(Exception):
    """Raised to abort the analysis of an item after an error was reported, by this query or by a dependency."""


def emit_diagnostic(diagnostic: Diagnostic) -> Diagnostic:
    if diagnostic.level == ERROR:
        record_error(diagnostic)
    else:
        record_side_effect(diagnostic)
    return diagnostic


def report_error(code: str, message: str, span: int, label: str = "") -> Diagnostic:
    return emit_diagnostic(Diagnostic(ERROR, code, message, span, label))

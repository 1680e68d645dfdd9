"""Converts diagnostics in rustc's JSON format to the diagnostics and code actions of the Language Server Protocol."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from lsprotocol import types

from rbuild.project.reader import read_file

Span = dict[str, Any]
_LINE_ENDING = re.compile(rb"\r\n?|\n")
_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}
_TAGS = {
    "deprecated": types.DiagnosticTag.Deprecated,
    **dict.fromkeys(
        ("dead_code", "unreachable_code", "unused_imports", "unused_macros", "unused_variables"),
        types.DiagnosticTag.Unnecessary,
    ),
}


class Buffer(NamedTuple):
    uri: str
    version: int | None
    text: str


class ConvertedDiagnostic(NamedTuple):
    uri: str
    diagnostic: types.Diagnostic
    actions: list[types.CodeAction]


class _Source:
    def __init__(self, uri: str, data: bytes, first_offset: int) -> None:
        self.uri = uri
        self.data = data
        self.line_starts = [first_offset, *(match.end() for match in _LINE_ENDING.finditer(data))]
        self.newline = "\r\n" if data.partition(b"\n")[0].endswith(b"\r") else "\n"


class DiagnosticConverter:
    """Converts the diagnostics of one check. `buffers` are those that it saw, by real path. `count_units` returns the
    length of a string in the client's position encoding, and `is_editable` whether a real path is in a local package.
    """

    def __init__(
        self, buffers: Mapping[str, Buffer], count_units: Callable[[str], int], is_editable: Callable[[str], bool]
    ) -> None:
        self._buffers = buffers
        self._count_units = count_units
        self._is_editable = is_editable
        self._sources: dict[str, _Source] = {}

    def convert_diagnostic(self, message: dict[str, Any], directory: str, manifest: str) -> ConvertedDiagnostic:
        """Convert `message`, whose file names are relative to `directory`. Without a span, it is put on `manifest`."""
        primary = next((span for span in message["spans"] if span["is_primary"]), None)
        span = primary or {"file_name": manifest, "byte_start": 0, "byte_end": 0}
        while span.get("expansion") and not self._is_editable(_resolve_path(span, directory)):
            span = span["expansion"]["span"]
        location = self._locate_span(span, directory)
        lines = [message["message"], *([primary["label"]] if primary and primary["label"] else [])]
        labels = [(other, other["label"]) for other in message["spans"] if other is not primary and other["label"]]
        for child in message["children"]:
            text = f"{child['level']}: {child['message']}"
            if child["spans"]:
                labels.append((child["spans"][0], text))
            else:
                lines.append(text)
        code = message["code"]["code"] if message["code"] else None
        diagnostic = types.Diagnostic(
            location.range,
            "\n".join(lines),
            severity=_SEVERITIES.get(message["level"], types.DiagnosticSeverity.Information),
            code=code,
            source="rbuild",
            tags=[_TAGS[code]] if code in _TAGS else None,
            related_information=[
                types.DiagnosticRelatedInformation(self._locate_span(other, directory), text) for other, text in labels
            ],
        )
        actions = [
            self._create_action(title, spans, directory, diagnostic)
            for title, spans in _iter_suggestions(message)
            if all(self._is_editable(_resolve_path(span, directory)) for span in spans)
        ]
        return ConvertedDiagnostic(location.uri, diagnostic, actions)

    def _create_action(
        self, title: str, spans: list[Span], directory: str, diagnostic: types.Diagnostic
    ) -> types.CodeAction:
        changes: dict[str, list[types.TextEdit]] = {}
        for span in spans:
            source = self._get_source(span, directory)
            text = span["suggested_replacement"].replace("\r\n", "\n").replace("\n", source.newline)
            changes.setdefault(source.uri, []).append(types.TextEdit(self._locate_span(span, directory).range, text))
        return types.CodeAction(
            title,
            kind=types.CodeActionKind.QuickFix,
            diagnostics=[diagnostic],
            is_preferred=all(span["suggestion_applicability"] == "MachineApplicable" for span in spans),
            edit=types.WorkspaceEdit(changes=changes),
        )

    def _locate_span(self, span: Span, directory: str) -> types.Location:
        source = self._get_source(span, directory)
        start, end = (self._get_position(source, span[key]) for key in ("byte_start", "byte_end"))
        return types.Location(source.uri, types.Range(start, end))

    def _get_position(self, source: _Source, offset: int) -> types.Position:
        line = max(bisect_right(source.line_starts, offset) - 1, 0)
        prefix = source.data[source.line_starts[line] : offset].decode(errors="replace")
        return types.Position(line, self._count_units(prefix))

    def _get_source(self, span: Span, directory: str) -> _Source:
        path = _resolve_path(span, directory)
        if path not in self._sources:
            if buffer := self._buffers.get(path):
                self._sources[path] = _Source(buffer.uri, buffer.text.encode(errors="replace"), 0)
            else:
                data = read_file(path) or b""
                # An editor hides the byte order mark of a file that it opens.
                self._sources[path] = _Source(Path(path).as_uri(), data, len(data) - len(data.removeprefix(BOM_UTF8)))
        return self._sources[path]


def _resolve_path(span: Span, directory: str) -> str:
    return os.path.realpath(os.path.join(directory, span["file_name"]))


def _iter_suggestions(message: dict[str, Any]) -> Iterator[tuple[str, list[Span]]]:
    """Yield the title and the spans of each suggestion. Spans of one child that have the same range are alternatives."""
    for child in message["children"]:
        spans = [span for span in child["spans"] if span.get("suggested_replacement") is not None]
        ranges = {(span["file_name"], span["byte_start"], span["byte_end"]) for span in spans}
        if len(ranges) > 1:
            yield child["message"], spans
            continue
        for span in spans:
            replacement = span["suggested_replacement"].strip()
            is_quoted = replacement and "\n" not in replacement
            yield (f"{child['message']}: `{replacement}`" if is_quoted else child["message"]), [span]

"""Rendering of a diagnostic in rustc's JSON format as text with rustc's layout."""

from __future__ import annotations

import re
from typing import Any, Final, final
from unicodedata import east_asian_width

from rbuild.compiler.diagnostics.suggestion_diff import DiffRow, build_diff_rows

_COLORS: Final = {
    "error": "1;91",
    "warning": "1;33",
    "note": "1;92",
    "help": "1;96",
    "frame": "1;94",
    "bold": "1",
    "+": "92",
    "~": "92",
    "-": "91",
}
_ERROR_CODE: Final = re.compile(r"E\d{4}")
_CONTROL_ESCAPES: Final = {code: chr(0x2400 + code) for code in range(32)} | {9: "    ", 127: "\u2421"}
_MULTILINE_CONTROL_ESCAPES: Final = {**_CONTROL_ESCAPES, 10: "\n"}
_MAX_SPAN_LINES: Final = 4
_MAX_INLINE_WORDS: Final = 10


def render_diagnostic(message: dict[str, Any], style: str = "human", color: bool = False) -> str:
    """Return `message` as text that ends with a newline. `style` is "human" or "short"."""
    return _Renderer(message, color).render(style)


def _get_display_width(text: str) -> int:
    escaped = text.translate(_CONTROL_ESCAPES)
    return len(escaped) if escaped.isascii() else sum([2 if east_asian_width(char) in "WF" else 1 for char in escaped])


@final
class _Annotation:
    """The part of one span that is on one line."""

    def __init__(self, line: dict[str, Any], label: str, is_primary: bool) -> None:
        self.text: Final[str] = line["text"]
        indent = len(self.text) - len(self.text.lstrip())
        start = min(max(line["highlight_start"] - 1, indent), max(line["highlight_end"] - 2, 0))
        self.start: Final = _get_display_width(self.text[:start])
        self.end: Final = max(_get_display_width(self.text[: line["highlight_end"] - 1]), self.start + 1)
        self.label: Final = label.translate(_CONTROL_ESCAPES)
        self.is_primary: Final = is_primary


@final
class _Renderer:
    def __init__(self, message: dict[str, Any], color: bool) -> None:
        self._message: Final = message
        self._color: Final = color
        self._level: str = message["level"]  # of the snippet that is being rendered
        self._spans: Final[list[dict[str, Any]]] = sorted(message["spans"], key=lambda span: not span["is_primary"])
        expansion = self._spans[0].get("expansion") if self._spans else None
        if expansion and expansion["span"]:
            self._spans.append({**expansion["span"], "label": "in this macro invocation"})
        self._children: Final[list[dict[str, Any]]] = list(message["children"])
        line_numbers: list[int] = [span["line_end"] for span in self._spans]
        for child in self._children:
            line_numbers.extend([span["line_end"] for span in child["spans"]])
            line_numbers.extend([row.line_number for row in build_diff_rows(child["spans"])])
        self._gutter_width: Final = len(str(max(line_numbers, default=1)))
        self._lines: Final[list[str]] = []

    def render(self, style: str) -> str:
        code = (self._message["code"] or {}).get("code", "")
        header = self._colorize(self._level + (f"[{code}]" if _ERROR_CODE.fullmatch(code) else ""), self._level)
        message_text = self._message["message"].translate(_MULTILINE_CONTROL_ESCAPES)
        if style == "short":
            first = self._spans[0] if self._spans else None
            label = f": {first['label']}" if first and first["label"] else ""
            return f"{_format_location(first) + ': ' if first else ''}{header}: {message_text}{label}\n"
        self._lines.append(header + self._colorize(f": {message_text}", "bold"))
        self._inline_suggestion()
        self._render_snippets(self._spans, self._level)
        if self._children and self._spans:
            self._append_row("")
        previous_message = ""
        for child in sorted(self._children, key=_is_suggestion):
            if _is_suggestion(child) and child["message"] == previous_message:  # an alternative to the previous one
                self._render_diff(build_diff_rows(child["spans"]))
            else:
                self._render_child(child)
            previous_message = child["message"]
        return "\n".join(self._lines) + "\n\n"

    def _inline_suggestion(self) -> None:
        """Turn the only suggestion into the primary span's label, if it is short and replaces that unlabeled span."""
        suggestions = [child for child in self._children if _is_suggestion(child)]
        if len(suggestions) != 1 or len(suggestions[0]["spans"]) != 1 or not self._spans or self._spans[0]["label"]:
            return
        message, span = suggestions[0]["message"], suggestions[0]["spans"][0]
        replacement = span["suggested_replacement"]
        is_same_span = all(span[key] == self._spans[0][key] for key in ("file_name", "byte_start", "byte_end"))
        if is_same_span and len(message.split()) < _MAX_INLINE_WORDS and "\n" not in replacement:
            label = f"help: {message}: `{replacement}`" if replacement else f"help: {message}"
            self._spans[0] = {**self._spans[0], "label": label}
            self._children.remove(suggestions[0])

    def _render_child(self, child: dict[str, Any]) -> None:
        level, text = child["level"], child["message"].translate(_MULTILINE_CONTROL_ESCAPES)
        if not child["spans"]:
            body = text.replace("\n", "\n" + " " * (self._gutter_width + 9))
            marker = self._colorize("=", "frame")
            self._lines.append(f"{' ' * self._gutter_width} {marker} {self._colorize(level, 'bold')}: {body}")
            return
        self._lines.append(f"{self._colorize(level, level)}: {text}")
        if not _is_suggestion(child):
            self._render_snippets(sorted(child["spans"], key=lambda span: not span["is_primary"]), level)
            return
        if self._spans and child["spans"][0]["file_name"] != self._spans[0]["file_name"]:
            arrow = self._colorize("-->", "frame")
            self._lines.append(f"{' ' * self._gutter_width}{arrow} {_format_location(child['spans'][0])}")
        self._append_row("")
        self._render_diff(build_diff_rows(child["spans"]))

    def _render_diff(self, rows: list[DiffRow]) -> None:
        for index, row in enumerate(rows):
            if index and row.starts_hunk:
                self._lines.append(self._colorize("...", "frame"))
            text = row.text.translate(_CONTROL_ESCAPES)
            if row.marker == "|":
                self._append_row(text, str(row.line_number))
            else:
                number = self._colorize(f"{row.line_number:>{self._gutter_width}}", "frame")
                self._lines.append(f"{number} {self._colorize(row.marker, row.marker)} {text}".rstrip())
            underline = ""
            for start, end in row.insertions:
                underline = underline.ljust(_get_display_width(row.text[:start]))
                underline += "+" * _get_display_width(row.text[start:end])
            if underline or index == len(rows) - 1:
                self._append_row(self._colorize(underline, "+"))

    def _render_snippets(self, spans: list[dict[str, Any]], level: str) -> None:
        self._level = level
        for index, name in enumerate(dict.fromkeys([span["file_name"] for span in spans])):
            self._render_snippet([span for span in spans if span["file_name"] == name], ":::" if index else "-->")

    def _render_snippet(self, spans: list[dict[str, Any]], arrow: str) -> None:
        self._lines.append(f"{' ' * self._gutter_width}{self._colorize(arrow, 'frame')} {_format_location(spans[0])}")
        self._append_row("")
        annotations: dict[int, list[_Annotation]] = {}
        for span in spans:
            last = len(span["text"]) - 1
            for offset, line in enumerate(span["text"]):
                if offset in (0, last) or (last < _MAX_SPAN_LINES and line["text"].strip()):
                    annotation = _Annotation(line, span["label"] or "" if offset == last else "", span["is_primary"])
                    annotations.setdefault(span["line_start"] + offset, []).append(annotation)
        previous = 0
        for line_number in sorted(annotations):
            if previous and line_number > previous + 1:
                self._lines.append(self._colorize("...", "frame"))
            previous = line_number
            self._append_row(annotations[line_number][0].text.translate(_CONTROL_ESCAPES), str(line_number))
            self._render_annotations(sorted(annotations[line_number], key=lambda annotation: annotation.start))

    def _render_annotations(self, annotations: list[_Annotation]) -> None:
        cells = [" "] * max([annotation.end for annotation in annotations])
        for annotation in sorted(annotations, key=lambda annotation: annotation.is_primary):
            cells[annotation.start : annotation.end] = ["^" if annotation.is_primary else "-"] * (
                annotation.end - annotation.start
            )
        line = "".join(
            [
                self._colorize(run, self._get_annotation_style(run[0] == "^"))
                for run in re.findall(r"\^+|-+| +", "".join(cells))
            ]
        )
        pending_labels = [annotation for annotation in annotations if annotation.label]
        if pending_labels and pending_labels[-1].end == len(cells):
            last = pending_labels.pop()
            line += " " + self._colorize(last.label, self._get_annotation_style(last.is_primary))
        self._append_row(line)
        if pending_labels:
            self._append_row(self._format_connectors(pending_labels, 0))
        while pending_labels:
            annotation = pending_labels.pop()
            connectors = self._format_connectors(
                [other for other in pending_labels if other.start < annotation.start], annotation.start
            )
            self._append_row(
                connectors + self._colorize(annotation.label, self._get_annotation_style(annotation.is_primary))
            )

    def _format_connectors(self, annotations: list[_Annotation], width: int) -> str:
        text = ""
        column = 0
        for annotation in annotations:
            if annotation.start >= column:
                text += " " * (annotation.start - column) + self._colorize(
                    "|", self._get_annotation_style(annotation.is_primary)
                )
                column = annotation.start + 1
        return text + " " * (width - column)

    def _get_annotation_style(self, is_primary: bool) -> str:
        return self._level if is_primary else "frame"

    def _append_row(self, text: str, line_number: str = "") -> None:
        self._lines.append(
            self._colorize(f"{line_number:>{self._gutter_width}} |", "frame") + (f" {text}" if text else "")
        )

    def _colorize(self, text: str, style: str) -> str:
        return f"\x1b[{_COLORS.get(style, '1')}m{text}\x1b[0m" if self._color and text.strip() else text


def _format_location(span: dict[str, Any]) -> str:
    return f"{span['file_name']}:{span['line_start']}:{span['column_start']}"


def _is_suggestion(child: dict[str, Any]) -> bool:
    return any(span.get("suggested_replacement") is not None for span in child["spans"])

"""The lines that show the effect of a suggestion, computed from its spans in rustc's JSON format."""

from __future__ import annotations

from typing import Any, Final, final


@final
class DiffRow:
    def __init__(self, line_number: int, marker: str, text: str) -> None:
        self.line_number: Final = line_number
        self.marker: Final = marker  # "-" for a removed line, "+" for an added one, "|" for one with `insertions`
        self.text: Final = text
        self.insertions: Final[list[tuple[int, int]]] = []  # character ranges of `text`
        self.starts_hunk = False  # whether unchanged lines precede it


def build_diff_rows(spans: list[dict[str, Any]]) -> list[DiffRow]:
    """Return the rows for those of `spans` that have a replacement. Spans that share a line form one hunk."""
    hunks: list[list[dict[str, Any]]] = []
    for span in sorted(spans, key=lambda span: (span["file_name"], span["byte_start"])):
        if span.get("suggested_replacement") is None or not span["text"]:
            continue
        last = hunks[-1][-1] if hunks else None
        if last is not None and (last["file_name"], last["line_end"]) == (span["file_name"], span["line_start"]):
            hunks[-1].append(span)
        else:
            hunks.append([span])
    rows: list[DiffRow] = []
    for index, hunk in enumerate(hunks):
        hunk_rows = _build_hunk_rows(hunk)
        if hunk_rows and index > 0:
            hunk_rows[0].starts_hunk = hunk[0]["line_start"] != hunks[index - 1][-1]["line_end"] + 1
        rows.extend(hunk_rows)
    return rows


def _build_hunk_rows(spans: list[dict[str, Any]]) -> list[DiffRow]:
    first_line: int = spans[0]["line_start"]
    old_lines: list[str] = []
    for span in spans:
        old_lines[span["line_start"] - first_line :] = [line["text"] for line in span["text"]]
    old_text = "\n".join(old_lines)
    new_text = ""
    position = 0
    insertions: list[tuple[int, int]] = []
    for span in spans:
        new_text += old_text[position : _get_offset(old_lines, span["line_start"] - first_line, span["column_start"])]
        position = _get_offset(old_lines, span["line_end"] - first_line, span["column_end"])
        if span["byte_start"] == span["byte_end"]:
            insertions.append((len(new_text), len(new_text) + len(span["suggested_replacement"])))
        new_text += span["suggested_replacement"]
    new_lines = (new_text + old_text[position:]).split("\n")
    if len(insertions) == len(spans) and len(new_lines) == 1:
        row = DiffRow(first_line, "|", new_lines[0])
        row.insertions.extend(insertions)
        return [row]
    while old_lines and new_lines and old_lines[-1] == new_lines[-1]:
        old_lines.pop()
        new_lines.pop()
    while old_lines and new_lines and old_lines[0] == new_lines[0]:
        old_lines, new_lines, first_line = old_lines[1:], new_lines[1:], first_line + 1
    if new_lines and not new_lines[-1].strip():
        new_lines.pop()
    removed = [DiffRow(first_line + index, "-", line) for index, line in enumerate(old_lines)]
    return removed + [DiffRow(first_line + index, "+", line) for index, line in enumerate(new_lines)]


def _get_offset(lines: list[str], line_index: int, column: int) -> int:
    return sum([len(line) + 1 for line in lines[:line_index]]) + column - 1

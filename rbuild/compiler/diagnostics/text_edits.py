"""Resolution of a suggestion's edits to ranges and text in the current source."""

from __future__ import annotations

from bisect import bisect_left
from typing import Final, final

from rbuild.compiler.model.crate import CRATES, WORKSPACE
from rbuild.compiler.model.edits import APPEND_ELEMENTS, INSERT_AFTER, INSERT_BEFORE, INSERT_IMPORT, REMOVE, Edit
from rbuild.compiler.model.spans import EXPANDED, SourceFile, get_macro_body_span, get_span_crate_identity, locate_span

_DEPTH_CHANGES: Final = {"{": 1, "(": 1, "[": 1, "}": -1, ")": -1, "]": -1}
_INDENT: Final = "    "


@final
class TextEdit:
    """The replacement of the characters from `start` to `end` of `file` by `text`."""

    def __init__(self, file: SourceFile, start: int, end: int, text: str) -> None:
        self.file: Final = file
        self.start: Final = start
        self.end: Final = end
        self.text: Final = text


def resolve_edits(edits: list[Edit]) -> list[TextEdit]:
    """Return `edits` in source order, or none if one of them is not in the text of a workspace crate."""
    resolved: list[TextEdit] = []
    for edit in edits:
        crate = CRATES.get(get_span_crate_identity(edit.span))
        if crate is None or crate.origin != WORKSPACE or edit.span & EXPANDED or get_macro_body_span(edit.span):
            return []
        location = locate_span(edit.span)
        if location is None:
            return []
        file, start, end = location
        if edit.expected_text and file.text[start:end] != edit.expected_text:
            return []
        resolved.extend(_resolve_edit(edit, file, start, end))
    return sorted(resolved, key=lambda edit: (edit.file.path, edit.start, edit.end))


def _resolve_edit(edit: Edit, file: SourceFile, start: int, end: int) -> list[TextEdit]:
    if edit.kind == REMOVE:
        return [_resolve_removal(file, start, end)]
    if edit.kind == INSERT_IMPORT:
        return [_resolve_import(file, start, edit.text)]
    if edit.kind == APPEND_ELEMENTS:
        return _resolve_append(file, bisect_left(file.token_ends, end), edit.text.split("\n"))
    text = edit.text.replace("\n", "\n" + _get_indentation(file, start))
    return [
        TextEdit(file, end if edit.kind == INSERT_AFTER else start, start if edit.kind == INSERT_BEFORE else end, text)
    ]


def _get_line_prefix(file: SourceFile, offset: int) -> str:
    return file.text[file.text.rfind("\n", 0, offset) + 1 : offset]


def _get_indentation(file: SourceFile, offset: int) -> str:
    prefix = _get_line_prefix(file, offset)
    return prefix[: len(prefix) - len(prefix.lstrip(" \t"))]


def _resolve_removal(file: SourceFile, start: int, end: int) -> TextEdit:
    prefix = _get_line_prefix(file, start)
    line_end = file.text.find("\n", end)
    suffix = file.text[end:line_end] if line_end >= 0 else file.text[end:]
    if not suffix.strip():
        if prefix.strip():
            return TextEdit(file, start - len(prefix) + len(prefix.rstrip()), end, "")
        return TextEdit(file, start - len(prefix), min(end + len(suffix) + 1, len(file.text)), "")
    if not prefix or prefix[-1] in " \t([{&<|":
        end += len(suffix) - len(suffix.lstrip(" \t"))
    return TextEdit(file, start, end, "")


def _resolve_import(file: SourceFile, offset: int, declaration: str) -> TextEdit:
    index = bisect_left(file.token_starts, offset)
    depth = 0
    while index > 0:
        depth += _DEPTH_CHANGES.get(file.get_token_text(index - 1), 0)
        if depth > 0 and file.get_token_text(index - 3) == "mod":
            break
        depth = min(depth, 0)
        index -= 1
    index = _skip_inner_attributes(file, index)
    start = file.token_starts[index]
    if _get_line_prefix(file, start).strip():
        return TextEdit(file, start, start, declaration + " ")
    indentation = _get_indentation(file, start)
    separator = "\n" if file.get_token_text(index) == "use" else "\n\n"
    return TextEdit(file, start - len(indentation), start - len(indentation), indentation + declaration + separator)


def _skip_inner_attributes(file: SourceFile, index: int) -> int:
    while True:
        if file.get_token_text(index).startswith(("//!", "/*!")):
            index += 1
        elif file.get_token_text(index) == "#" and file.get_token_text(index + 1) == "!":
            index += 3
            depth = 1
            while depth > 0 and index < len(file.token_ends):
                depth += _DEPTH_CHANGES.get(file.get_token_text(index), 0)
                index += 1
        else:
            return index


def _resolve_append(file: SourceFile, close_index: int, elements: list[str]) -> list[TextEdit]:
    if file.get_token_text(close_index) == ")" and file.get_token_text(close_index - 1) == "}":
        close_index -= 1  # the span of a parenthesized expression includes the parentheses
    previous = file.get_token_text(close_index - 1)
    previous_end, close_start = file.token_ends[close_index - 1], file.token_starts[close_index]
    is_empty = _DEPTH_CHANGES.get(previous, 0) > 0
    comma = "" if is_empty or previous == "," else ","
    prefix = _get_line_prefix(file, close_start)
    if prefix.strip():
        padding = " " if previous == "{" and previous_end == close_start else ""
        separator = "" if is_empty and previous != "{" else " "
        return [TextEdit(file, previous_end, previous_end, comma + separator + ", ".join(elements) + padding)]
    indentation = prefix + ("\t" if prefix.startswith("\t") else _INDENT)
    line_start = close_start - len(prefix)
    lines = TextEdit(file, line_start, line_start, "".join([f"{indentation}{element},\n" for element in elements]))
    return [TextEdit(file, previous_end, previous_end, comma), lines] if comma else [lines]

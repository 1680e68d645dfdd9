"""Joins an item's doc comments and `doc` attributes into one Markdown text."""

from __future__ import annotations

from typing import Final, final


@final
class DocFragment:
    """One doc comment, or the value of one `doc` attribute."""

    def __init__(self, text: str, is_comment: bool, span: int) -> None:
        self.lines: Final = _split_lines(text, is_comment)
        self.is_comment: Final = is_comment
        self.span: Final = span


def join_fragments(fragments: list[DocFragment]) -> str:
    """Return the text of `fragments` without common indentation. The space after `///` counts as part of the marker."""
    attribute_offset = 1 if len({fragment.is_comment for fragment in fragments}) > 1 else 0
    indents = [
        _measure_indent(line) + (0 if fragment.is_comment else attribute_offset)
        for fragment in fragments
        for line in fragment.lines
        if line.strip()
    ]
    common_indent = min(indents) if indents else 0
    lines: list[str] = []
    for fragment in fragments:
        indent = common_indent if fragment.is_comment else max(common_indent - attribute_offset, 0)
        lines.extend([line[indent:] for line in fragment.lines])
    return "\n".join(lines)


def _measure_indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def _split_lines(text: str, is_comment: bool) -> list[str]:
    """Split `text` into lines, without the asterisks that decorate a block comment."""
    if "\n" not in text:
        return [text]
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    if not lines[0].strip("*"):
        del lines[0]
    if lines and lines[-1] and not lines[-1].strip("*"):
        del lines[-1]
    if not is_comment:
        return lines or [""]
    has_inline_start = bool(text.partition("\n")[0].strip("*")) and not lines[0].lstrip().startswith("*")
    first = 1 if has_inline_start else 0
    markers = {line[: _measure_indent(line) + 1] for line in lines[first:] if line.strip()}
    if len(markers) == 1:
        marker = markers.pop()
        if marker.endswith("*"):
            lines[first:] = [line.removeprefix(marker) for line in lines[first:]]
    return lines or [""]

"""The edits of a suggestion.

An edit is relative to a span, so a cached suggestion follows its tokens when they move. Whatever depends on white space
is computed when it is printed: each newline in `text` is followed by the indentation of the line on which `span` starts.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.spans import EXPANDED, get_call_site

REPLACE: Final = 0
INSERT_BEFORE: Final = 1
INSERT_AFTER: Final = 2
REMOVE: Final = 3
INSERT_IMPORT: Final = 4
APPEND_ELEMENTS: Final = 5


@final
class Edit:
    def __init__(self, kind: int, span: int, text: str, expected_text: str = "") -> None:
        self.kind: Final = kind
        self.span: Final = span
        self.text: Final = text
        self.expected_text: Final = expected_text  # if set, the edit applies only where `span` has this source text


def replace_span(span: int, text: str) -> Edit:
    return Edit(REPLACE, span, text)


def replace_token(span: int, old_text: str, new_text: str) -> Edit:
    """Replace the token at `span` if it is `old_text`. A macro can give a generated token the span of another one."""
    return Edit(REPLACE, span, new_text, old_text)


def insert_before(span: int, text: str) -> Edit:
    return Edit(INSERT_BEFORE, span, text)


def insert_after(span: int, text: str) -> Edit:
    return Edit(INSERT_AFTER, span, text)


def surround_span(span: int, prefix: str, suffix: str) -> list[Edit]:
    return ([insert_before(span, prefix)] if prefix else []) + ([insert_after(span, suffix)] if suffix else [])


def remove_span(span: int, expected_text: str = "") -> Edit:
    """Remove `span` and the spaces that would be left over, or its whole lines if they contain nothing else."""
    return Edit(REMOVE, span, "", expected_text)


def insert_import(span: int, path: str) -> Edit:
    """Import `path` at the start of the module that contains `span`."""
    return Edit(INSERT_IMPORT, get_call_site(span) & ~EXPANDED, f"use {path};")


def append_elements(span: int, elements: list[str]) -> Edit:
    """Append `elements` to the comma-separated list in the braces that end `span`."""
    return Edit(APPEND_ELEMENTS, span, "\n".join(elements))

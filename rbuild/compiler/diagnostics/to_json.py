"""Conversion of diagnostics to rustc's JSON format, with spans resolved to their current positions."""

from __future__ import annotations

from rbuild.compiler.diagnostics.text_edits import resolve_edits
from rbuild.compiler.model.crate import CRATES, SYSROOT
from rbuild.compiler.model.diagnostic import Diagnostic, SubDiagnostic
from rbuild.compiler.model.spans import (
    EXPANDED,
    SourceFile,
    get_call_site,
    get_macro_body_span,
    get_span_crate_identity,
    locate_span,
)


def to_json(diagnostic: Diagnostic) -> dict[str, object]:
    spans = [_encode_span(diagnostic.span, diagnostic.label, True)]
    spans.extend([_encode_span(span, label, False) for span, label in diagnostic.secondary_labels])
    children = [_encode_child(child) for child in diagnostic.children]
    if diagnostic.span & EXPANDED or get_macro_body_span(diagnostic.span):
        name = (
            f"`{_get_macro_name(diagnostic.span)}`" if get_macro_body_span(diagnostic.span) else "that is called here"
        )
        children.append(_build_message("note", "", f"this {diagnostic.level} originates in the macro {name}", [], []))
    message = _build_message(
        diagnostic.level, diagnostic.code, diagnostic.message, [span for span in spans if span], children
    )
    return {"$message_type": "diagnostic", **message}


def _encode_child(child: SubDiagnostic) -> dict[str, object]:
    labels = [(span, label) for span, label in child.labels if not _is_in_sysroot(span)]
    spans = [_encode_span(span, label, index == 0) for index, (span, label) in enumerate(labels)]
    edits = resolve_edits(child.edits)
    message = child.message
    if not edits and len(child.edits) == 1 and child.edits[0].text.strip():
        message += f": `{child.edits[0].text.strip()}`"
    for edit in edits:
        span = _encode_range(edit.file, edit.start, edit.end, "", True)
        spans.append(span | {"suggested_replacement": edit.text, "suggestion_applicability": child.applicability})
    return _build_message(child.level, "", message, [span for span in spans if span], [])


def _is_in_sysroot(span: int) -> bool:
    crate = CRATES.get(get_span_crate_identity(span))
    return crate is not None and crate.origin == SYSROOT


def _build_message(
    level: str, code: str, text: str, spans: list[dict[str, object]], children: list[dict[str, object]]
) -> dict[str, object]:
    code_object = {"code": code, "explanation": None} if code else None
    return {
        "message": text,
        "code": code_object,
        "level": level,
        "spans": spans,
        "children": children,
        "rendered": None,
    }


def _get_macro_name(span: int) -> str:
    """Return the name of the macro as it appears at the call site of `span`."""
    location = locate_span(span)
    return "" if location is None else location[0].text[location[1] : location[2]].partition("!")[0].strip()


def _encode_expansion(span: int) -> dict[str, object] | None:
    if not get_macro_body_span(span):
        return None
    call = _encode_span(get_call_site(span), "", False)
    return {"span": call, "macro_decl_name": f"{_get_macro_name(span)}!", "def_site_span": None}


def _encode_span(span: int, label: str, is_primary: bool) -> dict[str, object]:
    location = locate_span(get_macro_body_span(span) or span)
    if location is None:
        return {}
    file, start, end = location
    return _encode_range(file, start, end, label, is_primary) | {"expansion": _encode_expansion(span)}


def _encode_range(file: SourceFile, start: int, end: int, label: str, is_primary: bool) -> dict[str, object]:
    first_line, first_column = file.get_line_and_column(start)
    last_line, last_column = file.get_line_and_column(end)
    starts = file.get_line_starts()
    lines: list[dict[str, object]] = []
    for line_number in range(first_line, last_line + 1):
        text = file.text[
            starts[line_number - 1] : starts[line_number] - 1 if line_number < len(starts) else len(file.text)
        ]
        highlight_start = first_column if line_number == first_line else 1
        highlight_end = last_column if line_number == last_line else len(text) + 1
        lines.append({"text": text, "highlight_start": highlight_start, "highlight_end": highlight_end})
    return {
        "file_name": file.path,
        "byte_start": file.get_byte_offset(start),
        "byte_end": file.get_byte_offset(end),
        "line_start": first_line,
        "line_end": last_line,
        "column_start": first_column,
        "column_end": last_column,
        "is_primary": is_primary,
        "text": lines,
        "label": label or None,
        "suggested_replacement": None,
        "suggestion_applicability": None,
        "expansion": None,
    }

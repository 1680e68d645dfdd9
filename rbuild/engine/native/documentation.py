"""Produces the `documentation` output: a crate's documentation as JSON, for finding doc tests."""

from __future__ import annotations

import json

from rbuild.compiler.api import (
    Crate,
    Diagnostic,
    collect_documentation,
    get_crate,
)
from rbuild.engine.native.api import OutputRequest
from rbuild.store.atomic import write_atomically


def write_documentation(request: OutputRequest) -> list[tuple[Crate, Diagnostic]]:
    """Write `request.output`, and return the diagnostics from expanding the `doc` attributes."""
    crate = get_crate(request.crate)
    documentation = collect_documentation(crate)
    items = [
        {
            "item_path": item.item_path,
            "file": item.file,
            "line": item.line,
            "text": item.text,
            "test_attributes": item.test_attributes,
        }
        for item in documentation.items
    ]
    write_atomically(
        request.output, json.dumps({"items": items, "injects_crate": documentation.injects_crate}).encode()
    )
    return [(crate, diagnostic) for diagnostic in documentation.diagnostics]

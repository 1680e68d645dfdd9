"""Suggested replacements: rustc must accept the code that applying them produces."""

import json
from pathlib import Path

import pytest

MISTAKES = Path(__file__).with_name("mistakes.rs").read_bytes()
OPTIONS = "lib.rs --edition 2021 --crate-type lib --emit metadata --error-format json"


def list_errors(workspace, source):
    (workspace / "lib.rs").write_bytes(source)
    stderr = workspace.run(f"rbuild compile --backend native {OPTIONS}", status=1).stderr
    diagnostics = [json.loads(line) for line in stderr.splitlines() if line.startswith("{")]
    return [diagnostic for diagnostic in diagnostics if diagnostic["level"] == "error"]


def apply_first_suggestions(source, errors):
    edits = set()
    for error in errors:
        suggestions = [child["spans"] for child in error["children"] if child["spans"]]
        suggestions = [spans for spans in suggestions if spans[0]["suggested_replacement"] is not None]
        assert suggestions, error["rendered"]
        edits |= {(span["byte_start"], span["byte_end"], span["suggested_replacement"]) for span in suggestions[0]}
    for start, end, text in sorted(edits, reverse=True):
        source = source[:start] + text.encode() + source[end:]
    return source


@pytest.mark.rustc
def test_first_suggestions_repair_mistakes_after_lines_move(workspace):
    """The second source reuses the cached diagnostics, at other lines and byte offsets."""
    moved = "\ufeff// é\n\n".encode() + MISTAKES.replace(b"\n", b"\r\n")
    for source in (MISTAKES, moved):
        (workspace / "lib.rs").write_bytes(apply_first_suggestions(source, list_errors(workspace, source)))
        workspace.run(f"rustc {OPTIONS}")


@pytest.mark.parametrize("item", ["struct Meters(u8)", "use std::fmt", "const LIMIT: u8 = 1"])
def test_missing_semicolon_after_item(workspace, item):
    source = f"{item}\n\n/// Documented.\n#[derive(Debug)]\npub enum Next {{}}\npub use Next as Alias;\n".encode()
    assert apply_first_suggestions(source, list_errors(workspace, source)) == source.replace(b"\n", b";\n", 1)


def test_disabled_feature_of_dependency_is_named(workspace):
    workspace.write("""
        //- Cargo.toml
        #package app
        [dependencies]
        web = { path = "web" }
        //- src/main.rs
        use web::{Cors, gzip};
        fn main() {}
        //- web/Cargo.toml
        #package web
        [features]
        cors = []
        gzip = []
        //- web/src/lib.rs
        #[cfg(feature = "gzip")]
        pub mod gzip {}
        mod layers { pub struct Cors; }
        #[cfg(all(unix, feature = "cors"))]
        pub use layers::Cors;
    """)
    stderr = workspace.run("rbuild check --backend native", status=1).stderr
    assert "gated behind the `gzip` feature" in stderr
    assert "gated behind the `cors` feature" in stderr

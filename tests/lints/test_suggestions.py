"""Applying the suggestions of the unused-code lints leaves code that rustc accepts without a warning."""

import json

import pytest

SOURCE = """\
#[cfg(unix)]
use std::rc::Rc;
use std::collections::{BTreeMap, HashMap, HashSet};
pub struct Point { pub x: u8, pub y: u8 }
pub fn run(point: Point, result: Result<u8, u8>, unused: u8) -> HashMap<u8, u8> {
    use std::fmt::Write;
    let Point { ref x, y } = point;
    let (Ok(either) | Err(either)) = result;
    let mut count = (y + 1);
    if(count > 1) { std::hint::black_box({ 2 }); }
    HashMap::new()
}
"""
OPTIONS = "--edition 2021 --crate-type lib --emit metadata lib.rs"


@pytest.mark.rustc
def test_suggestions_remove_every_warning(workspace):
    (workspace / "lib.rs").write_text(SOURCE)
    stderr = workspace.run(f"rbuild compile --backend native --error-format json {OPTIONS}").stderr
    spans = [
        span
        for line in stderr.splitlines()
        for child in json.loads(line)["children"]
        for span in child["spans"]
        if span["suggestion_applicability"] == "MachineApplicable"
    ]
    source = SOURCE
    for span in sorted(spans, key=lambda span: -span["byte_start"]):
        source = source[: span["byte_start"]] + span["suggested_replacement"] + source[span["byte_end"] :]
    (workspace / "lib.rs").write_text(source)
    workspace.run(f"rustc -D warnings {OPTIONS}")

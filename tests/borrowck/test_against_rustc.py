"""The borrow checker must reject the same generated functions as rustc."""

import re

import pytest
from borrowck.random_borrows import generate_program


def find_rejected_lines(workspace, compiler):
    stderr = workspace.run(f"{compiler} --edition 2021 --error-format short borrows.rs -o out", status=1).stderr
    return {int(line) for line in re.findall(r"(?m)^borrows.rs:(\d+):\d+: error", stderr)}


@pytest.mark.rustc
def test_rejected_functions_match_rustc(workspace):
    (workspace / "borrows.rs").write_text(generate_program(seed=1, functions=80))
    rejected_lines = find_rejected_lines(workspace, "rustc")
    assert 20 < len(rejected_lines) < 60
    assert find_rejected_lines(workspace, "rbuild compile --backend native") == rejected_lines

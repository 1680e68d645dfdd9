"""Mutants of valid programs must be accepted or rejected as by rustc. RBUILD_MUTANTS sets their number."""

import os
import random
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAMS = sorted([*ROOT.glob("benchmarks/programs/*.rs"), ROOT / "tests/fixtures/run_pass/valid_borrows.rs"])
MUTANT_COUNT = int(os.environ.get("RBUILD_MUTANTS", "20"))
MUTATIONS = [
    (r"\bmut ", ""),
    (r"&(?![&\s])", ""),
    (r"&(?=\w)(?!mut)", "&mut "),
    (r"\.clone\(\)|\.to_string\(\)|\.iter\(\)", ""),
    (r"\.iter\(\)", ".into_iter()"),
    (r"\bmove ", ""),
    (r"\*(?=\w)", ""),
    (r"(?m)^( +[^\n{}]*;\n)( +[^\n{}]*;\n)", r"\2\1"),
    (r"(?m)^( +[^\n{}]*;\n)", r"\1\1"),
    (r"(?m)^ +[^\n{}]*(;|=>.*,)\n", ""),
    (r"\b(u64|usize|u32|f64)\b", "i16"),
    (r"'[a-z]\b(?!')", "'static"),
    (r"'[a-z]\b(?!')", "'_"),
]


def mutate_source(source, rng):
    while True:
        pattern, replacement = rng.choice(MUTATIONS)
        if matches := list(re.finditer(pattern, source)):
            match = rng.choice(matches)
            return source[: match.start()] + match.expand(replacement) + source[match.end() :], match


def check_program(workspace, compiler):
    process = workspace.start(f"{compiler} main.rs --edition 2024 --emit metadata -A warnings")
    stderr = process.communicate()[1]
    return process.returncode, re.findall(r"(?m)^error\[(E\d+)\]", stderr)


@pytest.mark.rustc
def test_mutant_rejection_matches_rustc(workspace):
    rng = random.Random(1)
    disagreements = []
    for _ in range(MUTANT_COUNT):
        program = rng.choice(PROGRAMS)
        mutant, match = mutate_source(program.read_text(), rng)
        (workspace / "main.rs").write_text(mutant)
        expected, actual = (
            check_program(workspace, "rustc"),
            check_program(workspace, "rbuild compile --backend native"),
        )
        if actual[0] != expected[0]:
            line = mutant.count("\n", 0, match.start())
            disagreements.append(f"{program.name}:{line + 1}: {mutant.splitlines()[line]}: {expected} but {actual}")
    assert not disagreements, "\n".join(disagreements)

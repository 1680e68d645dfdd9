"""Parser recovery: each malformed statement gives one error, on its own line."""

import random
import re

VALID = ["let a = 1;", "if a > 1 { f(a); }", "f([a, 2][0]);", "for i in 0..a { let b = i; }", "match a { _ => () };"]
MALFORMED = [
    "let = 1;",
    "f(1 2);",
    "let a = 1 +;",
    "if a { let b = ; }",
    "f(a).;",
    "let c: = 2;",
    "while { f(,); } {};",
]


def test_one_error_per_malformed_statement(workspace):
    rng = random.Random(0)
    for _ in range(10):
        lines = [rng.choice(MALFORMED if rng.random() < 0.3 else VALID) for _ in range(20)] + [MALFORMED[0]]
        (workspace / "main.rs").write_text("fn main() {\n" + "\n".join(lines) + "\n}\n")
        stderr = workspace.run("rbuild compile --backend native main.rs --error-format short", status=1).stderr
        error_lines = [int(line) for line in re.findall(r"(?m)^main.rs:(\d+):", stderr)]
        assert error_lines == [number for number, line in enumerate(lines, 2) if line in MALFORMED]

"""Type inference, tested through `rbuild compile`."""

import json
import random

import pytest

PRELUDE = "#![allow(warnings)] struct Is<T>(T); fn id<T>(value: T) -> T { value }\n"


def collect_errors(workspace, source, edition=2021, status=0):
    """Compile `source`, and return the line and code of each error."""
    (workspace / "lib.rs").write_text(source)
    options = f"--edition {edition} --crate-type lib --emit metadata --error-format json"
    output = workspace.run(f"rbuild compile --backend native lib.rs {options} -o out", status=status).stderr
    messages = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    return sorted(
        (span["line_start"], (message["code"] or {}).get("code"))
        for message in messages
        for span in message["spans"]
        if span["is_primary"] and message["level"] == "error"
    )


@pytest.mark.parametrize(
    ("body", "first_edition"),
    [
        ("for x in [1u8].into_iter() { let _: u8 = x; }", 2021),
        ("for x in Box::<[u8]>::from([1]).into_iter() { let _: u8 = x; }", 2024),
        ("let mut pair = (1, 2); let mut bump = || pair.0 += 1; let second = pair.1; bump();", 2021),
    ],
)
def test_edition_dependent_inference(workspace, body, first_edition):
    source = f"{PRELUDE}fn case() {{ {body} }}"
    assert collect_errors(workspace, source, first_edition) == []
    assert [line for line, _ in collect_errors(workspace, source, first_edition - 3, status=1)] == [2]


def generate_expression(rng, depth):
    """Return an expression without type annotations, and its expected type."""
    if depth == 0:
        return rng.choice([("1u8", "u8"), ('"text"', "&'static str"), ("true", "bool"), ("'c'.len_utf8()", "usize")])
    value, ty = generate_expression(rng, depth - 1)
    return rng.choice(
        [
            (f"Some({value})", f"Option<{ty}>"),
            (f"vec![{value}]", f"Vec<{ty}>"),
            (f"({value}, 0.5f32)", f"({ty}, f32)"),
            (f"[{value}]", f"[{ty}; 1]"),
            (f"id({value})", ty),
            (f"(*Box::new({value}))", ty),
            (f"(|| {value})()", ty),
            (f"(if false {{ panic!() }} else {{ {value} }})", ty),
            (f"(loop {{ break {value} }})", ty),
            (f"(match 0 {{ 1 => None, _ => Some({value}) }})", f"Option<{ty}>"),
            (f"({{ let mut all = Vec::new(); all.push({value}); all }})", f"Vec<{ty}>"),
            (f"std::iter::once({value}).map(|x| (x, 'c')).collect::<Vec<_>>()", f"Vec<({ty}, char)>"),
            (f"Some({value}).into_iter().fold(None, |_, x| Some(x)).unwrap()", ty),
        ]
    )


def test_random_expression_types(workspace):
    rng = random.Random(1)
    lines, expected_errors = [], []
    for number in range(80):
        value, ty = generate_expression(rng, rng.randrange(1, 6))
        if rng.random() < 0.5:
            ty = rng.choice([f"Option<{ty}>", f"({ty},)", "i64"])
            expected_errors.append((number + 2, "E0308"))
        lines.append(f"fn case_{number}() {{ let value = Is({value}); let _: Is<{ty}> = value; }}")
    assert collect_errors(workspace, PRELUDE + "\n".join(lines), status=1) == expected_errors


def test_long_iterator_chain_is_not_exponential(workspace):
    chain = ".filter(|x| *x > 0).map(|x| x + 1)" * 12
    assert collect_errors(workspace, f"pub fn case() -> u8 {{ (0..9u8){chain}.sum() }}") == []


def test_impls_distinguished_by_binders(workspace):
    workspace.write("""
        //- main.rs
        trait Which { fn which() -> u8; }
        impl Which for fn(&u8) { fn which() -> u8 { 1 } }
        impl Which for fn(&'static u8) { fn which() -> u8 { 2 } }
        fn main() { print!("{} {}", <fn(&'static u8)>::which(), <fn(&u8)>::which()); }
    """)
    workspace.run("rbuild compile --backend native main.rs -o out")
    assert workspace.run("./out").stdout == "2 1"

"""Lint levels that are set outside the source, and denied lints that only rustc implements."""

import re
import subprocess

import pytest

from rbuild.compiler.resolve.lint_registry import LEVEL_NAMES, LINT_GROUPS, get_default_level

COMPILE = "rbuild compile --backend native --edition 2021 --crate-type lib --emit metadata lib.rs"


@pytest.mark.rustc
def test_registry_matches_rustc():
    text = subprocess.run(["rustc", "-W", "help"], capture_output=True, text=True, check=True).stdout.replace("-", "_")
    lints, _, groups = text.partition("Lint groups provided")
    levels = dict(re.findall(r"(?m)^ +(\w+) +(allow|warn|deny) ", lints))
    del levels["warnings"]
    assert {name: LEVEL_NAMES[get_default_level(name, 2021)] for name in levels} == levels
    for name, members in re.findall(r"(?m)^ +(\w+)  (\w+(?:, \w+)+)$", groups):
        assert LINT_GROUPS[name] == members.split(", ")


def test_denied_lint_is_unsupported_only_where_it_can_apply(workspace):
    workspace.write("//- lib.rs\npub fn add_one(value: u8) -> u8 { value + 1 }")
    workspace.run(f"{COMPILE} -D warnings -D unused -D future-incompatible -D clippy::all")
    workspace.write("//- lib.rs\npub fn test_some(value: Option<u8>) { if let Some(_) = value {} }")
    workspace.run(f"{COMPILE} -D if-let-rescope --cap-lints warn")
    result = workspace.run(f"{COMPILE} -D if-let-rescope", status=3)
    assert "the denied lint `if_let_rescope`" in result.stderr


@pytest.mark.parametrize("compiler", [pytest.param("rustc", marks=[pytest.mark.rustc, pytest.mark.oracle]), "native"])
def test_text_direction_code_points_are_denied(workspace, compiler):
    command = COMPILE if compiler == "native" else COMPILE.replace("rbuild compile --backend native", "rustc")
    for source, lint in (("pub fn run() {} // a\u202eb", "comment"), ('pub const TEXT: &str = "a\u202eb";', "literal")):
        workspace.write(f"//- lib.rs\n{source}")
        assert f"deny(text_direction_codepoint_in_{lint})" in workspace.run(command, status=1).stderr


def test_builtin_cfg_in_flags_is_unsupported(workspace):
    workspace.write("//- lib.rs\n")
    assert "`--cfg windows`" in workspace.run(f"{COMPILE} --cfg windows", status=3).stderr


@pytest.mark.parametrize("compiler", [pytest.param("rustc", marks=[pytest.mark.rustc, pytest.mark.oracle]), "native"])
def test_lints_on_test_functions_and_crate_types(workspace, compiler):
    command = COMPILE if compiler == "native" else COMPILE.replace("rbuild compile --backend native", "rustc")
    workspace.write("""
        //- lib.rs
        #![warn(unknown_crate_types)]
        #![crate_type = "unknown"]
        #[test]
        fn outer() { #[test] fn inner() {} }
        #[test]
        #[test]
        fn repeated() {}
    """)
    stderr = workspace.run(f"{command} --test --error-format json").stderr
    expected = {"unknown_crate_types", "unnameable_test_items", "duplicate_macro_attributes"}
    assert set(re.findall(r'"code": ?"(\w+)"', stderr)) - {"dead_code"} == expected

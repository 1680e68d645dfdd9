"""Which native errors `auto` confirms with rustc, and when a confirmation is cancelled."""

import time

import pytest

pytestmark = pytest.mark.rustc
VALID_BODY = "let text = String::new(); drop(text);"


@pytest.fixture
def app(workspace):
    workspace.write("//- Cargo.toml\n#package app")
    write_body(workspace, VALID_BODY)
    return workspace


def write_body(workspace, body):
    workspace.write(f"//- src/main.rs\nfn main() {{ {body} }}")


def is_confirmed(workspace):
    return "Confirming" in workspace.run("rbuild check", status=1).stderr


def test_exact_errors_are_confirmed_only_on_first_build_or_repetition(app):
    write_body(app, "missing();")
    assert is_confirmed(app)
    write_body(app, VALID_BODY)
    app.run("rbuild check")
    for body in [
        "let = 1;",
        "missing();",
        'let _: u8 = "text";',
        "drop(1, 2);",
        "let text = String::new(); drop(text); drop(text);",
        "let count = 0; count += 1;",
        "match Some(1) { None => {} }",
    ]:
        write_body(app, body)
        assert not is_confirmed(app), body
    assert is_confirmed(app)


@pytest.mark.parametrize(
    "body",
    [
        "let reference; { let value = 1; reference = &value; } drop(reference);",
        "macro_rules! call { () => { missing() } } call!();",
    ],
)
def test_other_errors_are_confirmed(app, body):
    app.run("rbuild check")
    write_body(app, body)
    assert is_confirmed(app)


def test_edit_cancels_confirmation(app):
    app.write('//- slow-rustc\n#!/bin/sh\ncase "$*" in *main.rs*) touch started; sleep 250;; esac\nexec rustc "$@"')
    (app / "slow-rustc").chmod(0o755)
    app.env["RUSTC"] = str(app / "slow-rustc")
    write_body(app, "missing();")
    failing_check = app.start("rbuild check")
    while not (app / "started").exists():
        assert failing_check.poll() is None
        time.sleep(0.05)
    write_body(app, VALID_BODY)
    assert failing_check.wait(60) == 1
    assert "[native]" in app.run("rbuild check").stderr


def test_configured_rustc_of_another_release_is_used(app):
    app.write(
        '//- old-rustc\n#!/bin/sh\n[ "$1" = -vV ] && { rustc -vV | sed "s/release: .*/release: 1.90.0/"; exit; }\nexec rustc "$@"'
    )
    (app / "old-rustc").chmod(0o755)
    stderr = app.run("rbuild check", env={"RUSTC": str(app / "old-rustc")}).stderr
    assert "old-rustc` (RUSTC)" in stderr and "[rustc]" in stderr

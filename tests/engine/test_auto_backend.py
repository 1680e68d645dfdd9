"""Fallback decisions of the `auto` back end, with a mock of the native compiler."""

import os

import pytest

from rbuild.cli.application import Application
from rbuild.engine.native.api import CompileReport, CrateDiagnostic
from rbuild.engine.native.artifacts import NATIVE_COMPILER
from rbuild.server.protocol import ClientRequest
from rbuild.store.digest import digest_bytes

pytestmark = pytest.mark.rustc
SPAN = {"file_name": "src/word.rs", "line_start": 1, "line_end": 1, "column_start": 1, "is_primary": True, "label": ""}
ERROR = {"level": "error", "message": "native objects", "code": None, "spans": [SPAN], "children": []}


@pytest.fixture
def rbuild(workspace, tmp_path, monkeypatch, capfd):
    workspace.write("""
        //- Cargo.toml
        #package app
        //- src/main.rs
        mod word;
        fn main() { println!("{}", word::WORD); }
        //- src/word.rs
        pub const WORD: &str = "one";
    """)
    monkeypatch.chdir(workspace.path)
    application = Application(str(tmp_path / "cache"))

    def run_command(command, native_status, env=None, **report_fields):
        """Return the exit status, stderr, and the number of requests to the native compiler."""
        requests = []

        def build(request, job):
            requests.append(request)
            crate = request.outputs[0].crate
            files = {crate: {str(path): digest_bytes(path.read_bytes()) for path in (workspace / "src").glob("*.rs")}}
            failure = "" if native_status < 2 else "a rare thing at src/word.rs:1:1"
            return CompileReport(
                native_status, failure, [CrateDiagnostic(crate, ERROR)] * (native_status == 1), files, **report_fields
            )

        monkeypatch.setattr(NATIVE_COMPILER, "build", build)
        reply = application.handle_request(
            ClientRequest(command.split(), str(workspace.path), workspace.env | (env or {}), 0o22, os.getpid())
        )
        application.run_deferred_work()
        return reply["status"], capfd.readouterr().err, len(requests)

    return run_command


def test_unsupported_feature_falls_back_until_input_changes(rbuild, workspace):
    status, stderr, request_count = rbuild("build", native_status=3)
    assert (status, request_count) == (0, 1) and "[rustc]" in stderr
    assert "note: unsupported: a rare thing at src/word.rs:1:1; building with rustc\n" in stderr
    assert rbuild("build", native_status=3)[::2] == (0, 0)
    workspace.write('//- src/main.rs\nmod word;\nfn main() { println!("{}!", word::WORD); }')
    assert rbuild("build", native_status=3)[::2] == (0, 1)
    rbuild("clean -p app", native_status=3)
    assert rbuild("build", native_status=3)[::2] == (0, 1)
    assert workspace.run("target/rbuild/debug/app").stdout == "one!\n"
    workspace.write('//- src/word.rs\npub const WORD: &str = "two";')
    assert rbuild("check", native_status=0)[1].count("[native]") == 1


def test_internal_error_fallback_is_not_cached(rbuild):
    for _ in range(2):
        status, stderr, request_count = rbuild("check", native_status=70)
        assert (status, request_count) == (0, 1) and "internal error" in stderr


def test_missing_tool_is_not_cached(rbuild):
    assert "[rustc]" in rbuild("check", native_status=3, is_tool_missing=True)[1]
    assert "[native]" in rbuild("check", native_status=0)[1]


def test_native_errors_are_verified_with_rustc(rbuild, workspace):
    status, stderr, _ = rbuild("check --message-format short", native_status=1)
    assert status == 0 and stderr.index("native objects") < stderr.index("rustc accepts")
    workspace.write('//- src/word.rs\npub const WORD: &str = "two";')
    status, stderr, request_count = rbuild("check --message-format short", native_status=1)
    assert (status, request_count) == (0, 1) and "native objects" not in stderr
    workspace.write('//- src/word.rs\npub const WORD: &str = "three";')
    assert "[native]" in rbuild("check", native_status=0)[1]
    workspace.write("//- src/word.rs\npub const WORD: u8 = true;")
    status, stderr, _ = rbuild("check --message-format short", native_status=1)
    assert status == 1 and "native objects" in stderr and "E0308" not in stderr


@pytest.mark.parametrize("status", [1, 3, 70])
def test_native_backend_exit_status(rbuild, status):
    assert rbuild("check --message-format short --backend native", native_status=status)[0] == status
    code, stderr, _ = rbuild("check --message-format short", native_status=status, env={"PATH": "/nowhere"})
    assert code == status and ("not installed" in stderr) == (status != 1)


def test_rustc_only_settings(rbuild):
    status, stderr, request_count = rbuild("check --release", native_status=0)
    assert (status, request_count) == (0, 0) and "[rustc]" in stderr
    status, stderr, request_count = rbuild("check --release", native_status=0, env={"PATH": "/nowhere"})
    assert (status, request_count) == (0, 1) and "building without" not in stderr
    status, stderr, _ = rbuild("check --backend native", native_status=0, env={"RUSTFLAGS": "-Cinstrument-coverage"})
    assert status == 3 and "`-C instrument-coverage` needs rustc" in stderr


def test_fallback_crate_uses_native_libraries(rbuild, workspace):
    workspace.write("""
        //- src/word.rs
        pub fn word() -> &'static str { "carried" }
        //- middle.rs
        pub use word::word;
        //- top.rs
        fn main() { println!("{}", middle::word()); }
    """)
    assert rbuild("compile src/word.rs --crate-type lib", native_status=0)[0] == 0
    (workspace / "src/word.rs").unlink()
    assert (
        rbuild("compile middle.rs --edition 2021 --crate-type lib --extern word=libword.rlib", native_status=3)[0] == 0
    )
    assert rbuild("compile top.rs --extern middle=libmiddle.rlib -L .", native_status=0)[::2] == (0, 0)
    assert workspace.run("./top").stdout == "carried\n"


def test_error_during_code_generation_is_not_a_fallback(workspace):
    main = "//- src/main.rs\nmod length;\nfn main() {{ length::check::<{}>() }}"
    workspace.write(
        "//- Cargo.toml\n#package app\n//- src/length.rs\npub fn check<const N: u8>() { const { assert!(N > 0) } }"
    )
    assert "rustc accepts" not in workspace.write(main.format(0)).run("rbuild build", status=1).stderr
    assert "[native]" in workspace.write(main.format(1)).run("rbuild build").stderr

"""`tools/crater.py`, on a directory that replaces the registry."""

import runpy
import shlex
import sys
from pathlib import Path

import pytest

SCRIPT = str(Path(__file__).parents[2] / "tools/crater.py")
CRATER = runpy.run_path(SCRIPT)
COMMAND = shlex.join([sys.executable, SCRIPT])
UNSUPPORTED_SOURCE = "pub fn get_state() -> u8 { unsafe { std::mem::transmute(async {}) } }"
SOURCES = {
    "valid": "pub fn get_one() -> u8 { 1 }",
    "invalid": "pub fn get_one() -> u8 { true }",
    "first": UNSUPPORTED_SOURCE,
    "second": "\n" + UNSUPPORTED_SOURCE,
}


@pytest.mark.rustc
def test_failures_are_grouped_by_cause(workspace):
    for name, source in SOURCES.items():
        workspace.write(
            f"//- registry/{name}/Cargo.toml\n#package {name}\n//- registry/{name}/src/lib.rs\n{source}\n"
            f'//- registry/{name}/.cargo-checksum.json\n{{"files": {{}}}}'
        )
    workspace.write(f"""
        //- cargo-home/config.toml
        source.crates-io.replace-with = "local"
        source.local.directory = "{workspace / "registry"}"
        //- packages.lock
        package = [{{ name = "second", version = "0.1.0", source = "registry+x" }}, {{ name = "member", version = "1.0.0" }}]
    """)
    (workspace / "temporary").mkdir()
    env = {"CARGO_HOME": str(workspace / "cargo-home"), "TMPDIR": str(workspace / "temporary")}
    arguments = "valid invalid first@0.1.0 absent --lock-file packages.lock --log-directory logs"
    assert workspace.run(f"{COMMAND} {arguments}", status=1, env=env).stdout.splitlines() == [
        "1 passed, 2 failed, 2 skipped",
        "   2 failed: check: error: unsupported: `transmute` of an `async` block in the function that contains it",
        "     first@0.1.0 second@0.1.0",
        "   1 skipped: cannot be fetched as a library",
        "     absent",
        "   1 skipped: check: fails with cargo too",
        "     invalid",
    ]
    assert "E0308" in (workspace / "logs/invalid.log").read_text()
    assert list((workspace / "temporary").iterdir()) == []


def test_cause_omits_names_and_locations():
    stderr = "src/a.rs:1:1: warning: unused\nsrc/b.rs:2:3: error[E0599]: no method `len` on `Foo`\nerror: could not"
    assert CRATER["classify_failure"](1, stderr) == "error[E0599]: no method `_` on `_`"


def test_timeout_kills_the_process_group():
    result = CRATER["run_command"](["sh", "-c", "sleep 600 & wait"], Path.cwd(), 0.1)
    assert CRATER["classify_failure"](result.returncode, result.stderr) == "killed, or timed out"

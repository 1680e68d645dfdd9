"""The cost of an edit, counted in functions analyzed and units compiled."""

import shutil
import signal

import pytest

PROJECT = """
//- Cargo.toml
#package app
[dependencies]
shapes = { path = "shapes" }
[workspace]
//- src/main.rs
mod report;
fn main() { println!("{} {}", report::line(), shapes::area(&shapes::Square { side: 3 })); }
//- src/report.rs
pub fn line() -> u64 { here() + base() }
fn base() -> u64 { 100 }
fn here() -> u64 { std::panic::Location::caller().line() as u64 }
//- shapes/Cargo.toml
#package shapes
//- shapes/src/lib.rs
pub struct Square { pub side: u32 }
pub fn area(square: &Square) -> u32 { scale() * square.side * square.side }
fn scale() -> u32 { 1 }
"""


class EditSession:
    def __init__(self, workspace, name):
        # Flags of its own, so that no other test has stored its results.
        workspace.env["RUSTFLAGS"] = f"--cfg {name}"
        self.workspace = workspace.write(PROJECT)
        self.build()

    def replace(self, name, old, new):
        text = (self.workspace / name).read_text()
        assert old in text
        (self.workspace / name).write_text(text.replace(old, new))

    def build(self):
        summary = self.workspace.build("--backend native")
        return summary["functions_analyzed"], summary["units_compiled"]

    def run_program(self):
        return self.workspace.run("target/rbuild/debug/app").stdout.strip()


@pytest.fixture
def edits(workspace, request):
    return EditSession(workspace, request.node.name)


def test_second_checkout_rebuilds_only_its_edit(edits):
    other = edits.workspace.create_sibling("other")
    other.env["RUSTFLAGS"] = edits.workspace.env["RUSTFLAGS"]
    shutil.copytree(edits.workspace.path, other.path, ignore=shutil.ignore_patterns("target"), dirs_exist_ok=True)
    edits.workspace = other
    edits.replace("src/report.rs", "100", "400")
    assert edits.build() == (1, 1)
    assert edits.run_program() == "403 9"


def test_unwinding_and_running_process_after_many_patches(edits):
    edits.workspace.write("""
    //- src/main.rs
    struct Noisy(u32);
    impl Drop for Noisy { fn drop(&mut self) { print!("drop {} ", self.0); } }
    fn fails(salt: u32) { let _held = Noisy(salt + 0); panic!("on purpose"); }
    fn main() {
        std::io::stdin().read_line(&mut String::new()).unwrap();
        println!("{}", std::panic::catch_unwind(|| fails(1)).is_err());
    }
    """)
    edits.build()
    running = edits.workspace.start("target/rbuild/debug/app")
    try:
        for step in range(1, 101):
            edits.replace("src/main.rs", f"salt + {step - 1})", f"salt + {step})")
            edits.build()
        assert b".text.patches" in (edits.workspace / "target/rbuild/debug/app").read_bytes()
        assert edits.run_program() == "drop 101 true"
        assert running.communicate("\n")[0] == "drop 1 true\n"
    finally:
        running.send_signal(signal.SIGKILL)


def test_debugger_sees_latest_patch(edits):
    for step in range(3):
        edits.replace("src/report.rs", "fn base() -> u64 {", f"//\nfn base() -> u64 {{ let v{step} = {step}u8;\n")
        edits.build()
    assert edits.run_program() == "109 9"
    debugger = "gdb -q -batch -ex 'break report.rs:7' -ex run -ex 'print v1' -ex bt target/rbuild/debug/app"
    output = edits.workspace.run(debugger).stdout
    assert "locations" not in output and "$1 = 1" in output and "app::main" in output


def test_awaited_code_from_concurrent_build(edits):
    edits.workspace.write("//- src/bin/other.rs\nfn main() { shapes::area(&shapes::Square { side: 1 }); }")
    edits.build()
    edits.replace("shapes/src/lib.rs", "{ 1 }", "{ true }")
    edits.workspace.run("rbuild build --backend native", status=1)
    edits.replace("shapes/src/lib.rs", "{ true }", "{ 3 }")
    edits.workspace.build("--backend native --bin other")
    assert edits.build() == (0, 0)
    assert edits.run_program() == "103 27"


def test_no_project_writes_after_exit(edits):
    edits.replace("src/report.rs", "100", "200")
    edits.build()
    files = sorted(edits.workspace.path.rglob("*"))
    edits.workspace.run("rbuild server stop")
    assert sorted(edits.workspace.path.rglob("*")) == files


def test_patch_shared_output_with_two_profiles(edits):
    base = 100
    for flags in ("b", "a", "a", "b", "a", "a", "b", "b"):
        edits.replace("src/report.rs", f"{{ {base} }}", f"{{ {base + 1} }}")
        base += 1
        edits.workspace.env["RUSTFLAGS"] = f"--cfg {flags}"
        edits.build()
        assert edits.run_program() == f"{base + 3} 9"


def test_comment_edit_updates_source_dependent_warning(edits):
    def has_warning():
        return "unused macro" in edits.workspace.run("rbuild check --backend native").stderr

    edits.replace("src/report.rs", "fn base() -> u64 {", "macro_rules! spare { () => {} }\nfn base() -> u64 { /* */")
    assert has_warning()
    edits.replace("src/report.rs", "/* */", "/* spare!() */")
    assert not has_warning()
    edits.replace("src/report.rs", "/* spare!() */", "/* none */")
    assert has_warning()

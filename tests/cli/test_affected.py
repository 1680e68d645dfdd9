"""`rbuild test --affected`, and the order of tests under `rbuild watch test`."""

import os
import random
import re
import time

import pytest

from rbuild.engine.affected.observation import group_by_statics

LIBRARY = """
    //- Cargo.toml
    #package app
    //- data.txt
    good
    //- src/lib.rs
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
    /// ```
    /// assert!(app::one() > 0);
    /// ```
    pub fn one() -> u32 { 1 }
    /// ```
    /// assert_eq!(std::fs::read_to_string("data.txt").unwrap().len() as u32, 3 + app::two());
    /// ```
    pub fn two() -> u32 { std::hint::black_box(1) + 1 }
    pub static COUNTER: AtomicU32 = AtomicU32::new(0);
    pub fn count() -> u32 { COUNTER.fetch_add(1, SeqCst) }
    #[test] fn calls_one() { assert!(one() > 0) }
    #[test] fn calls_two() { assert_eq!(two(), 2) }
    #[test] fn shared_first() { count(); one(); }
    #[test] fn shared_second() { count(); }
    #[test] fn reads_file() { assert_eq!(std::fs::read_to_string("data.txt").unwrap(), "good\\n") }
    #[test] fn reads_variable() { assert!(std::env::var("RBUILD_CHANNEL").is_err() && std::env::var("MODE").is_err()) }
    #[test] fn starts_process() { std::process::Command::new("true").status().unwrap(); }
    #[test] fn uses_network() { std::os::unix::net::UnixDatagram::unbound().unwrap(); }
    #[test] fn calls_c() { extern "C" { fn abs(value: i32) -> i32; } assert_eq!(unsafe { abs(-1) }, 1) }
    #[test] #[should_panic] fn panics() { panic!() }
    #[test] #[ignore] fn ignored() {}
"""
ALWAYS_RUN = {"starts_process", "uses_network", "calls_c"}


def list_results(output, outcomes="ok|FAILED"):
    """Return the names of the tests with one of `outcomes`, in order. A doc test is named after its item."""
    return re.findall(rf"(?m)^test (?:\S+ - )?(\w+)(?: - should panic| \(line \d+\))? \.\.\. (?:{outcomes})$", output)


def replace_text(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def test_only_affected_tests_run(workspace):
    workspace.env |= {"RBUILD_BACKEND": "native", "RUST_BACKTRACE": "0"}
    workspace.write(LIBRARY)

    def run_affected(status=0, env=None):
        return set(list_results(workspace.run("rbuild test --affected --no-fail-fast", status, env).stdout))

    assert len(run_affected()) == 12
    output = workspace.run("rbuild test --affected").stdout
    assert set(list_results(output)) == ALWAYS_RUN
    assert "3 passed; 0 failed; 1 ignored; 0 measured; 0 filtered out; 7 unaffected; finished" in output
    assert "0 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; 2 unaffected; finished" in output

    replace_text(workspace / "src/lib.rs", "{ 1 }", "{ 7 }")
    assert run_affected() - ALWAYS_RUN == {"calls_one", "shared_first", "shared_second", "one"}
    replace_text(workspace / "src/lib.rs", "pub static", "\n\npub static")
    assert run_affected() - ALWAYS_RUN == {"panics"}  # its failure message has its line number

    (workspace / "data.txt").write_text("wrong\n")
    assert run_affected(101, {"MODE": "1"}) - ALWAYS_RUN == {"reads_file", "reads_variable", "two"}
    assert run_affected(101, {"MODE": "1"}) - ALWAYS_RUN == {"reads_file", "reads_variable", "two"}

    replace_text(workspace / "src/lib.rs", "```\n/// assert!(app", "```should_panic\n/// assert!(app")
    assert "one" in list_results(workspace.run("rbuild test --affected --doc", 101).stdout, "FAILED")

    # A failure in an ordinary run discards what was recorded for its executable.
    assert "unaffected" not in workspace.run("rbuild test --lib", 101).stdout
    assert "calls_two" in run_affected(101)


def test_watch_runs_affected_tests_first(workspace):
    workspace.env |= {"RBUILD_BACKEND": "native", "RUST_BACKTRACE": "0"}
    workspace.write("""
        //- Cargo.toml
        #package app
        //- src/lib.rs
        #[test] fn first() {}
        #[test] fn second() { std::hint::black_box(1); }
        #[test] fn second_omitted() {}
    """)
    log = workspace / "log"

    def wait_for_summaries(count):
        deadline = time.monotonic() + 120
        while log.read_text().count("test result") < count:
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.02)
        return list_results(log.read_text())

    with open(log, "w") as file:
        process = workspace.start(
            "rbuild watch test --lib -- --test-threads 1 --skip omitted", stdout=file, stderr=file
        )
    try:
        assert wait_for_summaries(1) == ["first", "second"]
        time.sleep(0.3)  # the records are saved after the summary
        replace_text(workspace / "src/lib.rs", "(1)", "(2)")
        assert wait_for_summaries(3)[2:] == ["second", "first"]
    finally:
        process.terminate()
        process.communicate()


@pytest.mark.rustc
def test_all_tests_run_with_rustc(workspace):
    workspace.write("//- Cargo.toml\n#package app\n//- src/lib.rs\n#[test] fn passes() {}")
    for _ in range(2):
        assert list_results(workspace.run("rbuild test --affected --lib --backend rustc").stdout) == ["passes"]


def test_statics_group_tests_transitively():
    groups = group_by_statics({0: ["a"], 1: ["b"], 2: [], 3: ["b", "a"], 4: ["c"]})
    assert groups == {0: [0, 1, 3], 1: [0, 1, 3], 2: [2], 3: [0, 1, 3], 4: [4]}


# Each channel carries a value to a test, which fails unless it is 0: the items, and an expression for the value. `@` is
# the value in the source, `source()` returns it from another crate, and a test `a_write` runs before `b_read`.
CHANNELS = {
    "call": ("", "source()"),
    "pointer": ("static TABLE: [fn() -> u32; 1] = [source];", "black_box(&TABLE)[0]()"),
    "vtable": (
        "trait Get { fn get(&self) -> u32; } impl Get for u8 { fn get(&self) -> u32 { source() } }",
        "black_box(&0u8 as &dyn Get).get()",
    ),
    "destructor": (
        "struct Guard<'a>(&'a mut u32); impl Drop for Guard<'_> { fn drop(&mut self) { *self.0 = source() } }",
        "{ let mut value = 9; drop(Box::new(Guard(&mut value))); value }",
    ),
    "constant": ("const VALUES: &[u32] = &[1, @];", "black_box(VALUES)[1]"),
    "layout": ("struct Padding([u8; @]);", "std::mem::size_of::<Padding>() as u32"),
    "recursion": (
        "fn even(n: u32) -> u32 { if n == 0 { 0 } else { odd(n - 1) } } fn odd(n: u32) -> u32 { even(n) + source() }",
        "even(2)",
    ),
    "exported": (
        '#[no_mangle] extern "C" fn exported() -> u32 { @ } mod c { extern "C" { pub fn exported() -> u32; } }',
        "unsafe { c::exported() }",
    ),
    "constructor": (
        'static mut VALUE: u32 = 9; extern "C" fn initialize() { unsafe { VALUE = @ } }'
        '#[used] #[link_section = ".init_array"] static INITIALIZER: extern "C" fn() = initialize;',
        "unsafe { VALUE }",
    ),
    "shared": (
        "static mut VALUE: u32 = 0; #[test] fn a_write() { unsafe { VALUE = source() } }",
        "unsafe { VALUE }",
    ),
    "position": (
        "#[track_caller] fn get_column() -> u32 { std::panic::Location::caller().column() }\nfn read() -> u32 {\n#get_column() }",
        "read() - 1",
    ),
    "file": ("", 'std::thread::spawn(|| std::fs::read("file").unwrap().len() as u32).join().unwrap()'),
    "missing": ("", 'std::path::Path::new("missing").exists() as u32'),
    "listing": ("", 'std::fs::read_dir("listing").unwrap().count() as u32'),
    "variable": ("", 'std::env::var("VARIABLE").unwrap().len() as u32'),
    "variables": ("", 'std::env::vars().filter(|(name, _)| name == "LISTED").count() as u32'),
    "process": ("", 'std::process::Command::new("cat").arg("process").output().unwrap().stdout.len() as u32'),
    "written_file": (
        '#[test] fn a_write() { if @ != 0 { std::fs::write("written", "").unwrap() } }'
        '#[test] fn c_remove() { let _ = std::fs::remove_file("written"); }',
        'std::path::Path::new("written").exists() as u32',
    ),
    "written_variable": (
        '#[test] fn a_write() { if @ != 0 { std::env::set_var("WRITTEN", "1") } }',
        'std::env::var("WRITTEN").is_ok() as u32',
    ),
}


def write_channels(workspace, broken, line_offset, has_constructor):
    """Write the project and its inputs, with the value 1 in the channels `broken`. Return its variables."""
    values = {name: int(name in broken) for name in CHANNELS}
    modules = [
        f"mod {name} {{ use std::hint::black_box; use sources::{name} as source; {items}\n"
        f"#[test] fn b_read() {{ assert!(0 == {expression}) }} }}\n".replace("@", str(values[name])).replace(
            "#get_column", " " * values[name] + "get_column"
        )
        for name, (items, expression) in CHANNELS.items()
        if has_constructor or name != "constructor"
    ]
    files = {
        "src/lib.rs": "#![allow(warnings)]\n" + "\n" * line_offset + "".join(modules),
        "sources/src/lib.rs": "".join(f"pub fn {name}() -> u32 {{ {value} }}\n" for name, value in values.items()),
        "file": "x" * values["file"],
        "process": "x" * values["process"],
        "missing": "" if values["missing"] else None,
        "listing/entry": "" if values["listing"] else None,
    }
    for name, text in files.items():
        path = workspace / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            path.unlink(missing_ok=True)
        elif not path.exists() or path.read_text() != text:
            path.write_text(text)
    return {"VARIABLE": "x" * values["variable"]} | ({"LISTED": ""} if values["variables"] else {})


@pytest.mark.rustc
@pytest.mark.parametrize("seed", range(int(os.environ.get("RBUILD_TEST_SEEDS", 1))))
def test_affected_run_fails_the_tests_that_cargo_fails(workspace, seed):
    generator = random.Random(seed)
    workspace.env["RUST_BACKTRACE"] = "0"
    workspace.write("""
        //- Cargo.toml
        #package app
        [dependencies]
        sources.path = "sources"
        //- sources/Cargo.toml
        #package sources
    """)
    # A constructor affects every test, so only the last two steps have one.
    names = generator.sample([name for name in CHANNELS if name != "constructor"], len(CHANNELS) - 1)
    steps = [[], *(names[start::4] for start in range(4)), [], ["constructor"]]
    for step, broken in enumerate(steps):
        env = write_channels(workspace, broken, generator.randrange(2), step >= len(steps) - 2)
        outputs = [
            workspace.run(f"{command} --lib -- --test-threads=1", 101 if broken else 0, env).stdout
            for command in ("rbuild test --affected --backend native", "cargo test --offline")
        ]
        actual, expected = (re.findall(r"(?m)^test (\w+)::b_read \.\.\. FAILED$", output) for output in outputs)
        assert actual == expected == sorted(broken)
        if 0 < step < len(steps) - 2:
            assert int(re.search(r"(\d+) unaffected", outputs[0])[1]) >= 4

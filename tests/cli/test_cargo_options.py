"""Command line options and JSON messages, against cargo."""

import json

import pytest

from rbuild.cli.arguments import parse_arguments

WORKSPACE = """
    //- Cargo.toml
    #package app
    [workspace]
    exclude = ["helper"]
    [dependencies]
    helper = { path = "helper" }
    [features]
    default = ["extra"]
    extra = []
    [[example]]
    name = "demo"
    required-features = ["extra"]
    //- build.rs
    fn main() { println!("cargo:rustc-env=JOBS={}", std::env::var("NUM_JOBS").unwrap()) }
    //- src/lib.rs
    pub fn NotSnakeCase() {}
    //- src/main.rs
    fn main() {
        let arguments: Vec<_> = std::env::args().skip(1).collect();
        let variables = ["LD_LIBRARY_PATH", "LC_CTYPE", "CARGO_CRATE_NAME"].map(|n| std::env::var(n).unwrap_or_default());
        println!("{}\\n{}\\n{}", env!("JOBS"), arguments.join(" "), variables.join("\\n"));
    }
    //- examples/demo.rs
    fn main() {}
    //- benches/speed.rs
    //- helper/Cargo.toml
    #package helper
    //- helper/src/lib.rs
"""


def normalize_messages(output):
    """Return the JSON messages in a fixed order, without output paths and the text of diagnostics."""
    messages = []
    for message in map(json.loads, output.splitlines()):
        if message["reason"] == "compiler-artifact":
            message |= {"filenames": None, "fresh": None, "executable": bool(message["executable"])}
            message["profile"]["debuginfo"] = None  # cargo lowers it for build scripts
        elif message["reason"] == "compiler-message":
            message["message"] = [sorted(message["message"]), message["message"]["code"]["code"]]
        elif message["reason"] == "build-script-executed":
            message["out_dir"] = None
        else:
            message = {"reason": message["reason"], "success": message["success"]}
        messages.append(json.dumps(message, sort_keys=True))
    return sorted(messages)


@pytest.mark.rustc
def test_json_messages_equal_cargo(project):
    project.write(WORKSPACE)
    for arguments in (
        "build",
        "check --all-targets",
        "check --benches",
        "check --profile test",
        "check -p helper@0.1",
        "check --workspace --exclude absent -j default",
        "rustc --lib --crate-type staticlib",
    ):
        expected = project.run(f"cargo {arguments} --message-format json").stdout
        actual = project.run(f"rbuild {arguments} --message-format json").stdout
        assert normalize_messages(actual) == normalize_messages(expected), arguments


def test_run_arguments_configuration_and_environment(workspace):
    workspace.write(WORKSPACE).write("//- .cargo/config.toml\nbuild.jobs = 37\nterm.quiet = true")
    workspace.write('//- src/lib.rs\n//- helper/Cargo.toml\n#package helper\ndescription = "é"')
    workspace.env = {
        name: value for name, value in workspace.env.items() if not name.startswith(("LC_", "LANG", "LD_"))
    }
    profile_directory = workspace / "target/rbuild/debug"
    expected = ["37", "remove -- -file", f"{profile_directory}:{profile_directory}/deps", "", ""]
    for env in ({}, {"LC_ALL": "C", "PYTHONUTF8": "0"}):
        result = workspace.run("rbuild run remove -- -file", env=env)
        assert (result.stdout.splitlines(), result.stderr) == (expected, "")
    assert "Finished" in workspace.run("rbuild check -v").stderr
    assert "nonzero integer" in workspace.run("rbuild check -j 0", status=2).stderr
    assert "standard output" in workspace.run("sh -c 'rbuild run --message-format json >/dev/full'", status=2).stderr


def test_rustc_flags_apply_to_one_target(project):
    project.write("""
        //- Cargo.toml
        #package app
        //- src/lib.rs
        pub const EXTRA: bool = cfg!(extra);
        //- src/main.rs
        fn main() { print!("{} {}", app::EXTRA, cfg!(extra)) }
    """)
    assert "one target" in project.run("rbuild rustc -- --cfg extra", status=2).stderr
    project.run("rbuild rustc --bin app -- --cfg extra")
    assert project.run("target/rbuild/debug/app").stdout == "false true"
    assert project.run("rbuild run").stdout == "false false"
    assert "needs cargo" in project.run("rbuild rustc --backend native --lib -- --emit asm", status=3).stderr


@pytest.mark.rustc
def test_every_target_is_built_and_cargo_only_flags_are_delegated(workspace):
    workspace.write("//- Cargo.toml\n#package app\n//- src/main.rs\nfn main() {}")
    for targets in ("--target absent-none --target host-tuple", "--target host-tuple --target absent-none"):
        assert "absent-none" in workspace.run(f"rbuild check {targets}", status=2).stderr
    workspace.run("rbuild rustc --backend auto -- --emit asm")
    assert list(workspace.path.glob("target/debug/deps/app-*.s"))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("run -q -- a -- b", "a -- b"),
        ("run a --release -- b", "a --release -- b"),
        ("run a --help", "a --help"),
        ("test name --lib -- --exact", "name --exact"),
    ],
)
def test_program_arguments(arguments, expected):
    assert parse_arguments(tuple(arguments.split()), silent=True).trailing_arguments == tuple(expected.split())

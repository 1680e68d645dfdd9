"""Reruns of build scripts and rustc, and the environment of a script. cargo is the oracle."""

import os
import random
import shutil
import subprocess
import time

import pytest

from rbuild.engine.scripts.package_files import GitignorePatterns

pytestmark = pytest.mark.rustc

DOCUMENTED = ("TARGET", "HOST", "NUM_JOBS", "DEBUG", "OPT_LEVEL", "PROFILE")

# Each run appends to a log outside the package, and prints the directives of a file that nothing tracks.
LOGGING_SCRIPT = """
    use std::io::Write;
    fn main() {
        let root = std::env::var("TEST_ROOT").unwrap();
        let mut log = std::fs::File::options().append(true).create(true).open(format!("{root}/log")).unwrap();
        writeln!(log, "{}", env!("CARGO_PKG_NAME")).unwrap();
        print!("{}", std::fs::read_to_string(format!("{root}/{}.txt", env!("CARGO_PKG_NAME"))).unwrap_or_default());
    }
"""


def assert_same_reruns(workspace, steps):
    """After each shell command of `steps`, rbuild and cargo must run the same scripts."""
    workspace.env["TEST_ROOT"] = str(workspace.path)
    for step in ("cargo generate-lockfile -q --offline --manifest-path app/Cargo.toml", *steps):
        time.sleep(0.02)
        workspace.run(f"sh -c '{step}'")
        time.sleep(0.02)
        logs = []
        for tool in ("cargo", "rbuild"):
            (workspace / "log").write_text("")
            workspace.run(f"sh -c '. ./variables; cd app; {tool} check'")
            logs.append(sorted((workspace / "log").read_text().split()))
        assert logs[1] == logs[0], step


def test_rerun_directives_match_cargo(project):
    project.write(f"""
    //- variables
    //- app/Cargo.toml
    #package app
    [dependencies]
    sys.path = "../sys"
    //- app/build.rs{LOGGING_SCRIPT}
    //- app/src/lib.rs
    //- app.txt
    cargo:rerun-if-changed=assets
    cargo:rerun-if-changed=link/../stamp
    cargo:rerun-if-env-changed=COLOR
    //- app/assets/.hidden/file
    //- shared/inner/file
    //- shared/stamp
    //- sys/Cargo.toml
    #package sys
    links = "native"
    //- sys/build.rs{LOGGING_SCRIPT}
    //- sys/src/lib.rs
    //- sys.txt
    cargo:rerun-if-changed=header.h
    //- sys/header.h
    """)
    for link in ("app/link", "app/assets/common"):
        os.symlink(project / "shared/inner", project / link)
    os.symlink(".", project / "app/assets/cycle")
    steps = """true
        touch app/assets/.hidden/file
        echo new > shared/inner/file
        touch app/assets/.new
        rm app/assets/.new
        touch shared/stamp
        touch app/src/lib.rs app/stamp
        chmod +x shared/stamp
        touch app/build.rs
        touch sys/header.h
        echo export COLOR= > variables
        echo export SHAPE=1 COLOR= > variables
        rm shared/stamp
        true
        touch shared/stamp
        true"""
    assert_same_reruns(project, steps.splitlines())


def test_removed_directives_rerun_as_under_cargo(workspace):
    workspace.write(f"""
    //- variables
    //- app/Cargo.toml
    #package app
    //- app/build.rs{LOGGING_SCRIPT}
    //- app/src/lib.rs
    //- app.txt
    cargo:rerun-if-changed=build.rs
    """)
    assert_same_reruns(workspace, ["true", ": > app.txt; touch app/build.rs", "true", "true"])


def test_default_package_scan_matches_cargo(workspace):
    workspace.write(f"""
    //- variables
    //- app/Cargo.toml
    #package app
    exclude = ["docs/", "*.bak"]
    //- app/build.rs{LOGGING_SCRIPT}
    //- app/src/lib.rs
    //- app/.env
    //- app/docs/page
    //- app/logs/first.log
    //- app/nested/Cargo.toml
    #package nested
    //- .gitignore
    target
    *.log
    """)
    steps = """touch app/.env app/docs/page app/src/lib.bak app/nested/file
        touch app/logs/first.log
        git init -q && git add -A && touch app/src/lib.rs
        touch app/.env
        touch app/logs/first.log app/logs/second.log
        touch app/logs/notes
        true
        sed -i "s/^exclude.*/include = [\\"src\\", \\"first.log\\"]/" app/Cargo.toml
        touch app/.env app/logs/notes
        touch app/logs/first.log"""
    assert_same_reruns(workspace, steps.splitlines())


def test_patterns_match_git(workspace):
    generator = random.Random(3)
    paths = [f"{directory}{name}" for directory in ("", "a/", "a/b/", "b/", ".c/") for name in ("x", "y.rs", ".z")]
    workspace.write("".join(f"//- {path}\n" for path in paths)).run("git init -q")
    parts = ["a", "b", "x", "*", "**", "?", "*.rs", "[ab]", "[!a]", "[w-y]*", ".*"]
    for _ in range(100):
        pattern = "/".join(generator.choices(parts, k=generator.randint(1, 3)))
        pattern = generator.choice(["", "/"]) + pattern + generator.choice(["", "", "/"])
        ignored = subprocess.check_output(["git", "ls-files", "-oi", "-x", pattern], cwd=workspace.path, text=True)
        assert set(filter(GitignorePatterns([pattern]).matches_path, paths)) == set(ignored.split()), pattern


def test_script_variables_match_cargo(project):
    project.write("""
        //- Cargo.toml
        #package app
        links = "native"
        [features]
        default = ["some-feature"]
        some-feature = []
        //- build.rs
        fn main() {
            let lines: Vec<_> = std::env::vars().map(|(name, value)| format!("{name}={value}")).collect();
            std::fs::write("../variables", lines.join("\\0")).unwrap();
            println!("cargo::rustc-env=ORIGIN=script");
            let mut make = std::process::Command::new("make");
            let output = make.env("MAKEFLAGS", std::env::var("CARGO_MAKEFLAGS").unwrap()).output().unwrap();
            assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
            std::process::Command::new("sh").args(["-c", "echo > /dev/stdout"]).status().unwrap();
        }
        //- Makefile
        all: ; @true
        //- src/main.rs
        fn main() { print!(env!("ORIGIN")); }
    """)
    environments = []
    for tool in ("cargo", "rbuild"):
        assert project.run(f"{tool} run", env={"RUSTFLAGS": "--cfg=extra"}).stdout == "script"
        environments.append(dict(line.split("=", 1) for line in (project / "../variables").read_text().split("\0")))
    expected, actual = (
        {
            name: value
            for name, value in variables.items()
            if name.startswith(("CARGO_", "RUSTF", "RUSTC")) or name in DOCUMENTED
        }
        for variables in environments
    )
    differing = {name for name, _ in expected.items() ^ actual.items()}
    assert differing <= {"CARGO_HOME", "CARGO_MAKEFLAGS", "RUSTC"}

    override = "//- .cargo/config.toml\ntarget.x86_64-unknown-linux-gnu.native.rustc-env.ORIGIN = 'override'"
    assert project.write(f"{override}\n//- build.rs\nnot Rust").run("rbuild run").stdout == "override"


def test_invalid_directives_fail_as_under_cargo(workspace):
    workspace.write(f"//- Cargo.toml\n#package app\n//- src/main.rs\nfn main() {{}}\n//- build.rs{LOGGING_SCRIPT}")
    workspace.env |= {"TEST_ROOT": str(workspace.path), "RBUILD_BACKEND": "native"}
    directives = (
        "rustc-link-arg-tests=x rustc-link-arg-bin=other=x rustc-env=NAME metadata=key rustc-env=RUSTC_BOOTSTRAP=1"
    )
    for directive in directives.split():
        workspace.write(f"//- app.txt\ncargo::{directive}")
        workspace.run("cargo check", status=101)
        assert "build script" in workspace.run("rbuild check", status=1).stderr


def test_rustc_reruns_macros_wherever_cargo_does(workspace):
    workspace.write("""
        //- Cargo.toml
        #package app
        [dependencies]
        macros.path = "macros"
        plain.path = "plain"
        //- build.rs
        fn main() { println!("cargo:rerun-if-changed=stamp"); }
        //- stamp
        //- src/main.rs
        fn main() { print!("{}", macros::read_variable!()); let _ = option_env!("TRACKED"); }
        //- plain/Cargo.toml
        #package plain
        //- plain/src/lib.rs
        //- macros/Cargo.toml
        #package macros
        [lib]
        proc-macro = true
        //- macros/src/lib.rs
        #[proc_macro]
        pub fn read_variable(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
            std::env::var("STEP").unwrap().parse().unwrap()
        }
    """)
    workspace.env["RBUILD_BACKEND"] = "rustc"
    steps = [
        "true",
        "true",
        "touch stamp",
        "touch src/main.rs",
        "touch plain/src/lib.rs",
        "export TRACKED=1",
        "true",
        "cargo clean -q --release --target-dir ../cargo; rbuild clean --release",
        "cargo clean -q -p plain --target-dir ../cargo; rbuild clean -p plain",
        "cargo clean -q --target-dir ../cargo; rbuild clean",
        "true",
    ]
    for index, step in enumerate(steps):
        script = f"{step}; cargo run -q --target-dir ../cargo; echo; rbuild run"
        completed = workspace.run(f"sh -c '{script}'", env={"STEP": str(index)})
        expected, actual = completed.stdout.split()
        assert actual == expected, step
        assert index == 0 or "Compiling plain" not in completed.stderr


def test_clean_reruns_rules(workspace):
    workspace.write("""
        //- Cargo.toml
        #package app
        //- build.toml
        [[rule]]
        name = "copy"
        command = "cp undeclared $OUT_DIR/text"
        inputs = ["Cargo.toml"]
        outputs = ["text"]
        //- src/main.rs
        fn main() { print!("{}", include_str!(concat!(env!("OUT_DIR"), "/text"))); }
    """)
    for text, command in (("one", "true"), ("two", "rbuild clean"), ("three", "rbuild clean -p app")):
        workspace.write(f"//- undeclared\n{text}").run(command)
        assert workspace.run("rbuild run").stdout == f"{text}\n"
    workspace.run("rbuild clean --dry-run")
    assert (workspace / "target/rbuild/debug/app").exists()
    assert "matches no package" in workspace.run("rbuild clean -p other", status=2).stderr


def test_dylib_dependency_and_native_cpu(workspace):
    rustc = shutil.which("rustc")
    workspace.write(f"""
        //- Cargo.toml
        #package app
        [dependencies]
        shared.path = "shared"
        //- src/main.rs
        fn main() {{ print!("{{}}", shared::describe()); }}
        //- shared/Cargo.toml
        #package shared
        [lib]
        crate-type = ["dylib"]
        //- shared/src/lib.rs
        pub fn describe() -> String {{ cfg!(target_feature = "sse3").to_string() }}
        //- mock-rustc
        #!/bin/bash
        exec {rustc} "${{@/=native/=$CPU}}"
    """)
    (workspace / "mock-rustc").chmod(0o755)
    workspace.env |= {"RUSTC": str(workspace / "mock-rustc"), "RUSTFLAGS": "-Ctarget-cpu=native"}
    assert [workspace.run("rbuild run", env={"CPU": cpu}).stdout for cpu in ("x86-64-v2", "x86-64")] == [
        "true",
        "false",
    ]

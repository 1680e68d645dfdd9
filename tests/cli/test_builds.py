"""End-to-end builds from the command line, with each back end."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

APP = """
    //- Cargo.toml
    #package app
    //- src/main.rs
    mod word;
    fn main() { println!("{}", word::word()); }
    //- src/word.rs
    pub fn word() -> &'static str { "one" }
"""


def write_greeting(project, word, name="src/word.rs"):
    (project / name).write_text(f'pub fn word() -> &\'static str {{ "{word}" }}\n')


def test_new_run_and_clean(project):
    project.run("rbuild new demo")
    completed = project.run("rbuild run -C demo")
    assert completed.stdout == "Hello, world!\n"
    assert f"Finished `dev` profile [{project.env['RBUILD_BACKEND']}]" in completed.stderr
    project.run("rbuild -C demo clean")
    assert not (project / "demo/target").exists()


def test_run_forwards_arguments_stdin_and_status(project):
    project.write("""
        //- build.toml
        #package app
        //- src/main.rs
        fn main() {
            let mut line = String::new();
            std::io::stdin().read_line(&mut line).unwrap();
            print!("{} {}", std::env::args().nth(1).unwrap(), line);
            std::process::exit(7);
        }
    """)
    assert project.run("rbuild run -q -- --help", status=7, stdin="typed\n").stdout == "--help typed\n"


@pytest.mark.parametrize("name", ["data.txt", "../data.txt"])
def test_absolute_path_into_another_checkout_is_tracked(project, name):
    files = f"""
        //- Cargo.toml
        #package app
        //- src/main.rs
        fn main() {{ print!("{{}}", include_str!("{(project / name).resolve()}")); }}
        //- {name}
        old
    """
    assert project.write(files).run("rbuild run").stdout == "old\n"
    project.write(f"//- {name}\nnew")
    second = type(project)(project.path.parent / "second/work", project.env)
    assert second.write(files).run("rbuild run").stdout == "new\n"


def test_touch_revert_and_second_checkout_hit_cache(project):
    project.write(APP).build()
    (project / "src/word.rs").touch()
    assert project.build()["units_compiled"] == 0
    original = (project / "src/word.rs").read_text()
    write_greeting(project, project.path.parent.name)
    assert project.build()["units_compiled"] > 0
    assert "`src/word.rs` changed" in project.run("rbuild explain").stdout
    (project / "src/word.rs").write_text(original)
    for checkout in (project, project.create_sibling("second").write(APP)):
        summary = checkout.build()
        assert (summary["units_compiled"], summary["functions_analyzed"]) == (0, 0)
        assert checkout.run("target/rbuild/debug/app").stdout == "one\n"


def test_changes_with_preserved_mtime(project):
    write_greeting(project.write(APP), "old", "older.rs")
    write_greeting(project, "far", "linked.rs")
    project.build()
    os.replace(project / "older.rs", project / "src/word.rs")
    assert project.run("rbuild run").stdout == "old\n"
    (project / "src/word.rs").unlink()
    (project / "src/word.rs").symlink_to("../linked.rs")
    assert project.run("rbuild run").stdout == "far\n"
    project.write("//- src/word/mod.rs")
    assert "E0761" in project.run("rbuild build", status=1).stderr


def test_warning_replay_and_error_status(project):
    project.write("//- Cargo.toml\n#package app\n//- src/main.rs\nfn main() { let unused = 1; }")
    for _ in range(2):
        assert "unused variable: `unused`" in project.run("rbuild build").stderr
    project.write('//- src/main.rs\nfn main() { let _: u8 = "text"; }')
    assert "src/main.rs:1:25: error[E0308]" in project.run("rbuild check --message-format short", status=1).stderr
    records = [json.loads(line) for line in project.run("rbuild check --message-format json", 1).stdout.splitlines()]
    assert (records[0]["message"]["code"]["code"], records[-1]["success"]) == ("E0308", False)


def test_variables_and_included_files_are_inputs(project):
    project.write("""
        //- Cargo.toml
        #package app
        //- src/main.rs
        fn main() { print!("{} {} {}", env!("CARGO_PKG_NAME"), env!("WHO"), include_str!("../../outside.txt")); }
    """)
    for who, text in (("a", "1"), ("b", "1"), ("b", "2")):
        project.write(f"//- ../outside.txt\n{text}")
        assert project.run("rbuild run", env={"WHO": who}).stdout == f"app {who} {text}\n"


def test_dependency_impls_load_on_first_reference(project):
    project.write("""
        //- Cargo.toml
        #package app
        [dependencies]
        json.path = "json"
        //- src/main.rs
        mod other;
        fn main() { println!("{}", [1u8][..0] == []) }
        //- src/other.rs
        #[cfg(test)] use json::Value;
        fn other() {}
        //- json/Cargo.toml
        #package json
        //- json/src/lib.rs
        pub struct Value;
        impl PartialEq<Value> for u8 { fn eq(&self, _: &Value) -> bool { false } }
    """)
    assert project.run("rbuild run").stdout == "true\n"
    other = project / "src/other.rs"
    other.write_text(other.read_text().replace("{}", "{ json::Value; }"))
    assert "type annotations needed" in project.run("rbuild run", status=1).stderr


def test_unusual_paths_and_encodings(project):
    unusual_workspace = project.create_sibling("a b#c$d é")
    unusual_workspace.write(APP)
    for name, start in (("Cargo.toml", ""), ("src/main.rs", "#!/usr/bin/env run\n")):
        (unusual_workspace / name).write_bytes(
            f"\ufeff{start}{(unusual_workspace / name).read_text()}".replace("\n", "\r\n").encode()
        )
    assert unusual_workspace.run("rbuild run").stdout == "one\n"
    write_greeting(unusual_workspace, "é")
    assert unusual_workspace.run("rbuild run").stdout == "é\n"


def test_build_scripts_and_links(project):
    project.write("""
        //- Cargo.toml
        #package app
        [dependencies]
        sys.path = "sys"
        //- build.rs
        use std::{env, fs, process::Command};
        fn main() {
            let version = Command::new(env::var("RUSTC").unwrap()).arg("--version").output().unwrap().stdout;
            env::var("RUSTDOC").unwrap();
            assert!(version.starts_with(b"rustc 1."));
            let text = fs::read_to_string("number.txt").unwrap();
            fs::write(format!("{}/number.rs", env::var("OUT_DIR").unwrap()), text).unwrap();
            println!("cargo::rerun-if-changed=number.txt\\ncargo::rustc-check-cfg=cfg(made)\\ncargo::rustc-cfg=made");
            println!("cargo:rustc-env=ROOT={}", env::var("DEP_Z_ROOT").unwrap());
        }
        //- number.txt
        1
        //- src/main.rs
        #[cfg(made)]
        fn main() { println!("{} {}", env!("ROOT"), include!(concat!(env!("OUT_DIR"), "/number.rs"))); }
        //- sys/Cargo.toml
        #package sys
        links = "z"
        //- sys/build.rs
        fn main() { println!("cargo:root=here\\ncargo:warning=careful"); }
        //- sys/src/lib.rs
    """)
    completed = project.run("rbuild run")
    assert completed.stdout == "here 1\n" and "sys@0.1.0: careful" in completed.stderr
    assert "no steps would be rebuilt" in project.run("rbuild build --dry-run").stderr
    (project / "number.txt").touch()
    assert "`number.txt` has a new modification time" in project.run("rbuild build --dry-run").stderr
    project.write("//- number.txt\n2")
    assert "`number.txt` changed" in project.run("rbuild build --dry-run").stderr
    assert project.run("rbuild run").stdout == "here 2\n"
    graph = json.loads(project.run("rbuild graph --format json").stdout)
    assert [node["kind"] for node in graph["nodes"]].count("generate") == 2


def test_all_test_target_kinds(project):
    project.write("""
        //- Cargo.toml
        #package app
        [[test]]
        name = "plain"
        harness = false
        //- src/lib.rs
        /// ```
        /// assert_eq!(app::two(), 2);
        /// ```
        /// ```compile_fail
        /// let _: () = app::two();
        /// ```
        pub fn two() -> u8 { 2 }
        #[test] fn unit() { assert!(std::env::var("FAIL").is_err()); }
        //- tests/plain.rs
        fn main() { println!("plain {}", app::two()); }
    """)
    out = project.run("rbuild test").stdout
    assert all(text in out for text in ("test unit ... ok", "plain 2", "src/lib.rs - two (line 1) ... ok", "2 passed"))
    failed = project.run("rbuild test", status=101, env={"FAIL": "1"})
    assert "to rerun pass `--lib`" in failed.stderr and "plain 2" not in failed.stdout


def test_examples(project):
    root = Path(__file__).parents[2]
    shutil.copytree(root / "examples", project / "examples")
    shutil.copy(root / "build.toml", project.path)
    assert project.run("rbuild run -p calc -- '6 * (3 + 4)'").stdout == "42\n"
    assert project.run("rbuild run -p wordfreq", stdin="b a B").stdout.split() == ["2", "b", "1", "a"]
    assert project.run("rbuild run -p generated").stdout.startswith("Mercury: 743\n")
    source = project / "examples/generated/checksum.c"
    source.write_text(source.read_text().replace("sum = 0", "sum = 1"))
    completed = project.run("rbuild run -p generated")
    assert completed.stdout.startswith("Mercury: 744\n") and "planets" not in completed.stderr


def test_eval(project):
    assert project.run("rbuild eval '[1, 2].len()'").stdout == "2\n"
    assert project.run("rbuild eval", stdin='fn main() { println!("whole"); }').stdout == "whole\n"


def test_timeline_escapes_names(project, tmp_path):
    project.write(APP).write("""
        //- build.toml
        [[rule]]
        name = '"><i>slanted</i>'
        outputs = ["x"]
        command = ':> "$OUT_DIR/x"'
    """)
    project.build()
    times = dict(re.findall(r"(?m)^ +([A-Za-z ]+?) +([\d.]+)\b", project.run("rbuild build --timings").stderr))
    assert float(times.pop("wall time")) == pytest.approx(sum(map(float, times.values())), abs=20)
    assert {"plan", "freshness"} <= times.keys() or "rustc" in times
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    offline = "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
    options = f"--headless --disable-gpu {offline} --user-data-dir={tmp_path}/browser" + " --no-sandbox" * (
        os.geteuid() == 0
    )
    page = project.run(f"chromium {options} --dump-dom {(project / 'target/rbuild/timings.html').as_uri()}").stdout
    assert '"&gt;&lt;i&gt;slanted&lt;/i&gt;` of `app`</div>' in page and "<b>cache hits</b>" in page


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("biuld", "did you mean `build`?"),
        ("build --relase", "unrecognized arguments"),
        ("build", "no Cargo.toml or build.toml"),
        ("-C nowhere", "is not a directory"),
        ("compile a.rs --edition 2020", "must be one of"),
        ("new 1st", "cannot name a package"),
        ("watch clean", "takes build, check, run or test"),
    ],
)
def test_usage_errors(workspace, command, message):
    assert message in workspace.run(f"rbuild {command}", status=2).stderr


def test_clean_preserves_foreign_files(workspace):
    workspace.write(APP + "    //- target/rbuild/thesis.txt")
    assert "leaves it alone" in workspace.run("rbuild clean", status=2).stderr
    assert (workspace / "target/rbuild/thesis.txt").exists()


def test_aliases(workspace):
    workspace.write("""
        //- Cargo.toml
        #package app
        //- src/main.rs
        fn main() { println!("{:?}", std::env::args().skip(1).collect::<Vec<_>>()) }
        //- .cargo/config.toml
        [alias]
        task = "run -q --"
        greet = ["task", "good day"]
        r = "task short"
        run = "check"
        ping = "pong"
        pong = "ping"
    """)
    assert workspace.run("rbuild greet you").stdout == '["good day", "you"]\n'
    assert workspace.create_sibling("elsewhere").run("rbuild -C ../work r").stdout == '["short"]\n'
    assert workspace.run("rbuild greet", env={"CARGO_ALIAS_GREET": "task hi"}).stdout == '["hi"]\n'
    assert "ping -> pong -> ping" in workspace.run("rbuild ping", status=2).stderr


def test_help_and_completions(workspace):
    assert "--features" in workspace.run("rbuild test --help").stdout
    assert "explain" in workspace.run("rbuild --help").stdout
    script = 'eval "$(rbuild completions bash)"; COMP_WORDS=(rbuild run --ba); COMP_CWORD=2; _rbuild; echo $COMPREPLY'
    assert workspace.run(f"bash -c '{script}'").stdout == "--backend\n"


@pytest.mark.rustc
def test_cargo_is_called_only_to_fetch(project, tmp_path):
    library = project.create_sibling("library").write("""
        //- Cargo.toml
        workspace = { members = ["outer", "inner"], package.version = "0.3.0" }
        //- outer/Cargo.toml
        package = { name = "outer", version.workspace = true, edition = "2021" }
        dependencies.inner.path = "../inner"
        //- outer/src/lib.rs
        pub use inner::N;
        //- inner/Cargo.toml
        #package inner
        //- inner/src/lib.rs
        pub const N: u8 = 5; fn unused() {}
    """)
    library.run("sh -c 'git init -q; git add .; git -c user.name=a -c user.email=a@example.invalid commit -qm a'")
    project.env["CARGO_HOME"] = str(tmp_path / "cargo")
    project.write(f"""
        //- Cargo.toml
        #package app
        [dependencies]
        outer.git = "{library.path.as_uri()}"
        //- src/main.rs
        fn main() {{ println!("{{}}", outer::N); }}
    """)
    assert "--locked" in project.run("rbuild build --locked", status=2).stderr
    first = project.run("rbuild run")
    assert first.stdout == "5\n" and "Fetching" in first.stderr and "warning" not in first.stderr
    assert "Fetching" not in project.run("rbuild build --no-server").stderr

"""rbuild inside make, ninja and doit."""

import os
import random
import shlex
import shutil
import sys
import time
from pathlib import Path

import pytest

from rbuild.engine.depfile import format_depfile

EXAMPLES = Path(__file__).parents[2] / "examples"
INCLUDE = "//- Makefile\ninclude $(shell rbuild rules make)\n"


def copy_examples(project, name):
    for part in ("make", "doit"):
        shutil.copytree(EXAMPLES / part, project / part)
    project.path = project / name


def edit_file(path, old, new):
    time.sleep(0.02)  # make compares times
    path.write_text(path.read_text().replace(old, new))


def test_make_example(project):
    copy_examples(project, "make")
    assert "jobserver" not in project.run("make -j2").stderr
    outputs = [project.run(f"./{name}").stdout for name in ("tool", "caller", "greeter")]
    assert outputs == ["42 square metres\n", "6765\n", "Hello from a package!\n"]
    project.run("make -q")
    edit_file(project / "shapes.rs", "width * height", "width * height * 2")
    edit_file(project / "pkg/src/main.rs", "Hello", "Bye")
    project.run("make -n")
    project.run("make -q greeter", status=1)
    project.run("make")
    assert project.run("./tool").stdout.startswith("84") and project.run("./greeter").stdout.startswith("Bye")
    edit_file(project / "units.rs", "", "")
    project.run("make")
    project.run("make -q")


def test_doit_example(project):
    copy_examples(project, "doit")
    doit = f"{shlex.quote(sys.executable)} -m doit"
    project.run(f"{doit} -n 2")
    edit_file(project / "../make/units.rs", "metres", "feet")
    assert [line for line in project.run(doit).stdout.splitlines() if not line.startswith("--")] == [".  tool"]
    assert project.run("./tool").stdout == "42 square feet\n"
    project.run(f"{doit} clean")
    assert not (project / "tool").exists()


@pytest.mark.skipif(not shutil.which("ninja"), reason="ninja is not installed")
def test_unusual_and_deleted_modules_with_make_and_ninja(project):
    project.write(
        f'{INCLUDE}//- tool.rs\n#[path = "a b#c$d:e.rs"] mod odd;\nfn main() {{ print!("{{}}", odd::N); }}\n'
        "//- a b#c$d:e.rs\npub const N: u8 = 1;\n"
        "//- build.ninja\nrule rust\n  command = rbuild compile $in -o $out --emit link,dep-info=$out.d\n"
        "  depfile = $out.d\nbuild by-ninja: rust tool.rs\n"
    )

    def list_outputs():
        project.run("sh -c 'make tool && make -q tool && ninja'")
        assert "no work to do" in project.run("ninja").stdout
        return project.run("sh -c './tool; ./by-ninja'").stdout

    assert list_outputs() == "11"
    edit_file(project / "a b#c$d:e.rs", "1", "2")
    assert list_outputs() == "22"
    (project / "a b#c$d:e.rs").unlink()
    edit_file(project / "tool.rs", '#[path = "a b#c$d:e.rs"] mod odd;', "mod odd { pub const N: u8 = 3; }")
    assert list_outputs() == "33"


def test_depfile_escapes_file_names(workspace):
    rng = random.Random(7)
    for _ in range(150):
        name = "".join(rng.choices("ab #$:;=%*()[]\\|&~'\"\n\té,{}!@+", k=rng.randrange(1, 4))) + rng.choice(["x", ""])
        text = format_depfile(["out"], [name])
        for path, age in ((workspace / name, 20), (workspace / "out", 10)):
            path.touch()
            os.utime(path, (0, time.time() - age))
        (workspace / "Makefile").write_text(f"out: ; @echo rebuilt\n{text}")
        assert (workspace.run("make -s").stdout == "") == ("rbuild-checks-the-remaining-inputs" not in text), name
        (workspace / name).touch()
        assert workspace.run("make -s").stdout == "rebuilt\n", name
        (workspace / name).unlink()


def test_compile_defaults_match_rustc(project):
    project.write("""
        //- my-lib.rs
        #![crate_type = "lib"]
        pub fn answer() -> u8 { let async = 42; async }
        //- my-app.rs
        extern crate my_lib;
        fn main() { #[cfg(loud)] println!("{}", my_lib::answer()); }
    """)
    project.run("rbuild-rustc my-lib.rs --out-dir out")
    (project / "my-lib.rs").unlink()
    project.run("rbuild-rustc my-app.rs -L out --cfg loud --emit link,asm")
    assert project.run("./my-app").stdout == "42\n" and (project / "my-app.s").exists()
    assert "would be overwritten" in project.run("rbuild compile my-app.rs -o my-app.rs", status=2).stderr
    project.run("rbuild compile - --emit metadata --crate-type lib", stdin="pub fn f() -> u8 { true }", status=1)
    assert 'target_os="linux"' in project.run("rbuild-rustc --print cfg").stdout
    assert "    sse4.2" in project.run("rbuild-rustc --backend native --print target-features").stdout.splitlines()
    assert "\nrelease: 1." in project.run("rbuild-rustc -vV").stdout


@pytest.mark.parametrize("name", ["a;b", "a\nb"])
def test_unrepresentable_depfile_output_is_rejected(name):
    with pytest.raises(Exception, match="cannot name the output"):
        format_depfile([name], [])


PACKAGE_WITH_INPUTS = """
    //- pkg/Cargo.toml
    #package app
    //- pkg/build.rs
    fn main() {
        let count = std::fs::read_dir("assets").unwrap().count();
        let color = std::env::var("COLOR").unwrap_or_default();
        println!("cargo:rustc-env=INPUTS={count} {color} {}", std::fs::read_to_string("untracked").unwrap().trim());
        println!("cargo:rerun-if-changed=assets\\ncargo:rerun-if-changed=stamp\\ncargo:rerun-if-env-changed=COLOR");
    }
    //- pkg/assets/first
    //- pkg/stamp
    //- pkg/untracked
    old
    //- pkg/src/main.rs
    fn main() { print!("{} {}", env!("INPUTS"), cfg!(debug_assertions)); }
    //- tool.rs
    fn main() { print!(" {:?} {}", option_env!("SHAPE"), cfg!(loud)); }
    //- dodo.py
    import os
    from rbuild.rules import rust_binary, rust_project
    def task_all():
        yield rust_project("app", "pkg")
        yield rust_binary("tool", "tool.rs", flags=os.environ.get("RUSTFLAGS", "").split())
"""


@pytest.mark.parametrize("tool", ["make", "doit"])
def test_rules_track_new_files_variables_and_flags(workspace, tool):
    workspace.write(PACKAGE_WITH_INPUTS).write(f"{INCLUDE}all: app tool\napp:\n\t$(call rbuild-package,pkg)")
    workspace.env["RBUILD_BACKEND"] = "native"
    command = "make" if tool == "make" else f"{shlex.quote(sys.executable)} -m doit"

    def build_and_run(**variables):
        workspace.env |= variables
        workspace.run(command)
        repeated = workspace.run(command).stdout
        assert "rbuild" not in repeated and ".  " not in repeated
        return workspace.run("sh -c './app; ./tool'").stdout

    assert build_and_run() == "1  old true None false"
    workspace.write("//- pkg/assets/.second\n")
    assert build_and_run(SHAPE="it's $round") == """2  old true Some("it's $round") false"""
    del workspace.env["SHAPE"]
    assert build_and_run(COLOR="red") == "2 red old true None false"
    workspace.write("//- pkg/untracked\nnew\n//- pkg/stamp\n")
    assert build_and_run() == "2 red new true None false"
    workspace.write("//- pkg/.cargo/config.toml\nprofile.dev.debug-assertions = false")
    assert build_and_run() == "2 red new false None false"
    assert (
        build_and_run(RUSTFLAGS="--cfg=loud", CARGO_PROFILE_DEV_DEBUG_ASSERTIONS="true") == "2 red new true None true"
    )


def test_make_tracks_target_specific_flags_and_ignores_unexported_variables(workspace):
    workspace.write(PACKAGE_WITH_INPUTS).write(f"{INCLUDE}SHAPE = unexported\ntool: RUSTFLAGS += $(EXTRA)")
    for arguments, expected in (("", " None false"), ("EXTRA=--cfg=loud", " None true"), ("", " None false")):
        workspace.run(f"make tool {arguments}")
        workspace.run(f"make -q tool {arguments}")
        assert workspace.run("./tool").stdout == expected

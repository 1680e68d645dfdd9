"""The settings that move intermediate files, and that change the paths in a dependency file."""

APP = """
//- Cargo.toml
#package app
//- .cargo/config.toml
build.build-dir = "{workspace-root}/intermediate"
build.dep-info-basedir = "src"
//- build.rs
fn main() { eprintln!("probing"); }
//- src/main.rs
fn main() { print!("{}", env!("OUT_DIR")); }
"""


def test_build_directory_holds_intermediate_files_until_clean(project):
    result = project.write(APP).run("rbuild run -vv")
    assert result.stdout.startswith(f"{project.path}/intermediate/") and "[app 0.1.0] probing\n" in result.stderr
    assert (project / "target/rbuild/debug/app").exists() and not (project / "target/rbuild/debug/deps").exists()
    assert project.build()["units_compiled"] == 0
    project.run("rbuild build --dep-info app.d")
    assert "main.rs" in (project / "app.d").read_text().split()
    project.run("rbuild clean")
    assert not list((project / "intermediate").iterdir())


def test_unknown_template_variable_is_an_error(workspace):
    stderr = workspace.write(APP).run("rbuild build", status=2, env={"CARGO_BUILD_BUILD_DIR": "{root}"}).stderr
    assert "`build.build-dir` has the variable `root`" in stderr

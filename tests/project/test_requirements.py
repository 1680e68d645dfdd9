"""The settings that select the rustc back end."""

import pytest

from rbuild.engine.planner import CompilationPlanner
from rbuild.project.plan import BuildPlan, Project
from rbuild.project.reader import ProjectReader, read_file
from rbuild.project.selection import Selection

APP = "//- src/main.rs\nfn main() {}\n//- Cargo.toml\n#package app\n"
LINKER = "CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER"


def describe_requirements(workspace, env, **options):
    project = Project(
        ProjectReader(read_file), Selection(str(workspace.path), **options), {"RUSTUP_HOME": "rustup"} | env
    )
    planner = CompilationPlanner(BuildPlan(project, lambda *_: None))
    return "; ".join(
        [requirement.description for requirement in planner.get_requirements(planner.plan.roots[0])]
        + project.reader.warnings
    )


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({"RUSTC_WRAPPER": "/usr/bin/sccache", LINKER: "clang-18", "RUSTC": "/usr/bin/rustc"}, ""),
        ({"RUSTUP_TOOLCHAIN": "1.95.0-x86_64-unknown-linux-gnu"}, ""),
        ({"RUSTUP_TOOLCHAIN": "stable"}, ""),
        ({"RUSTC_WRAPPER": "audit"}, "the wrapper `audit` (RUSTC_WRAPPER)"),
        ({"CARGO_BUILD_RUSTC_WORKSPACE_WRAPPER": "audit"}, "the wrapper `audit` (`build.rustc-workspace-wrapper`)"),
        ({"CARGO_BUILD_RUSTC_WRAPPER": "audit", "RUSTC_WRAPPER": ""}, ""),
        ({"RUSTC": "clippy-driver"}, "the compiler `clippy-driver` (RUSTC)"),
        ({LINKER: "musl-gcc"}, "the linker `musl-gcc`"),
    ],
)
def test_variables_that_need_rustc(workspace, env, expected):
    assert describe_requirements(workspace.write(APP), env) == expected


def test_pinned_toolchain_needs_rustc_or_is_reported(workspace):
    workspace.write(APP + '//- rust-toolchain.toml\ntoolchain.channel = "1.80.0"')
    assert "`1.80.0` (rust-toolchain.toml) is not installed; the native back end uses" in describe_requirements(
        workspace, {}
    )
    (workspace / "rustup/toolchains/1.80.0-x86_64-unknown-linux-gnu").mkdir(parents=True)
    assert describe_requirements(workspace, {}) == "the toolchain `1.80.0` (rust-toolchain.toml)"


@pytest.mark.rustc
def test_rust_version_above_the_compiler_is_an_error(workspace):
    workspace.write(APP + 'rust-version = "1.999"')
    assert describe_requirements(workspace, {}, ignore_rust_version=True) == ""
    assert "has `rust-version` 1.999, but rustc is" in workspace.run("rbuild check", status=2).stderr
    assert "`rust-version" in workspace.run("rbuild check --backend native", status=3).stderr


@pytest.mark.rustc
def test_workspace_wrapper_compiles_only_members(workspace):
    workspace.write("""
        //- Cargo.toml
        #package app
        [dependencies]
        outside.path = "../outside"
        //- src/main.rs
        fn main() { println!("{} {}", cfg!(first), outside::IS_WRAPPED); }
        //- ../outside/Cargo.toml
        #package outside
        //- ../outside/src/lib.rs
        pub const IS_WRAPPED: bool = cfg!(first);
    """)
    for name, expected in (("first", "true false\n"), ("second", "false false\n")):
        (workspace / "wrapper").write_text(f'#!/bin/sh\nexec "$@" --cfg {name}\n')
        (workspace / "wrapper").chmod(0o755)
        result = workspace.run("rbuild run", env={"RUSTC_WORKSPACE_WRAPPER": "./wrapper"})
        assert result.stdout == expected and result.stderr.count("(RUSTC_WORKSPACE_WRAPPER)") == 1

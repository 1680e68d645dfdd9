"""rbuild as a cargo plugin, and as the `$CARGO` of cargo-nextest and maturin."""

import json
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.rustc


def require_tool(name):
    if shutil.which(name) is None:
        pytest.skip(f"{name} is not installed")


def create_tool_environment(workspace):
    return {"CARGO": shutil.which("rbuild", path=workspace.env["PATH"]), "RBUILD_BACKEND": "native"}


def test_cargo_plugin(workspace, tmp_path):
    script = (Path(__file__).parents[2] / "bin/cargo-rbuild").read_text()
    plugin = tmp_path / "cargo-rbuild"
    plugin.write_text(script.replace("/usr/bin/env python3", sys.executable))
    plugin.chmod(0o755)
    workspace.write('//- Cargo.toml\n#package app\n//- src/main.rs\nfn main() { println!("plugin") }')
    result = workspace.run("cargo rbuild run", env={"PATH": f"{tmp_path}:{workspace.env['PATH']}"})
    assert result.stdout == "plugin\n"
    assert "[native]" in result.stderr


def test_other_subcommands_go_to_cargo(workspace, tmp_path):
    workspace.write("//- Cargo.toml\n[workspace]\nresolver = '2'\nmembers = []")
    workspace.run("rbuild new --vcs none member")
    metadata = workspace.create_sibling("other").run("rbuild -C ../work --offline metadata --format-version 1").stdout
    assert metadata == workspace.run("cargo metadata --format-version 1").stdout
    assert [package["name"] for package in json.loads(metadata)["packages"]] == ["member"]
    plugin = tmp_path / "cargo-echo"
    plugin.write_text('#!/bin/sh\necho "$@"\nexit 7\n')
    plugin.chmod(0o755)
    result = workspace.run("rbuild echo -C x -- --help", status=7, env={"PATH": f"{tmp_path}:{workspace.env['PATH']}"})
    assert result.stdout == "echo -C x -- --help\n"
    assert "`metadata`" in workspace.run("rbuild metadatta", status=2).stderr


def test_nextest(workspace):
    require_tool("cargo-nextest")
    workspace.write("""
        //- Cargo.toml
        #package app
        //- build.rs
        fn main() { println!("cargo:rustc-env=GREETING=hello") }
        //- src/main.rs
        fn main() { print!(env!("GREETING")) }
        #[test] fn sees_real_cargo() { assert!(env!("CARGO").ends_with("/cargo")) }
        #[test] #[ignore] fn fails() { panic!("expected failure") }
        //- tests/program.rs
        #[test] fn runs_program() {
            let output = std::process::Command::new(env!("CARGO_BIN_EXE_app")).output().unwrap();
            assert_eq!(output.stdout, b"hello");
        }
    """)
    env = create_tool_environment(workspace)
    report = workspace.run("cargo-nextest nextest run", env=env).stderr
    assert "[native]" in report
    assert "2 passed, 1 skipped" in report
    assert "expected failure" in workspace.run("cargo-nextest nextest run --run-ignored only", 100, env).stderr


def test_maturin(workspace):
    require_tool("maturin")
    workspace.write("""
        //- Cargo.toml
        #package answer
        [lib]
        crate-type = ["rlib", "cdylib"]
        [dependencies]
        pyo3-ffi = { path = "bindings", features = ["extension-module"] }
        //- bindings/Cargo.toml
        # maturin recognizes an extension module by the name of this dependency.
        [package]
        name = "pyo3-ffi"
        version = "0.25.0"
        edition = "2021"
        [features]
        extension-module = []
        //- bindings/src/lib.rs
        use std::ffi::{c_char, c_int, c_long, c_void};
        extern "C" {
            pub fn PyModule_Create2(definition: *mut usize, api_version: c_int) -> *mut c_void;
            pub fn PyModule_AddIntConstant(module: *mut c_void, name: *const c_char, value: c_long) -> c_int;
        }
        //- pyproject.toml
        [build-system]
        requires = ["maturin"]
        build-backend = "maturin"
        [project]
        name = "answer"
        version = "0.1.0"
        //- src/lib.rs
        use pyo3_ffi::*;
        #[no_mangle]
        pub unsafe extern "C" fn PyInit_answer() -> *mut std::ffi::c_void {
            // A PyModuleDef with a reference count, a name and no per-module state.
            let definition = Box::leak(Box::new([0usize; 13]));
            (definition[0], definition[5], definition[7]) = (1, c"answer".as_ptr() as usize, usize::MAX);
            let module = PyModule_Create2(definition.as_mut_ptr(), 3);
            PyModule_AddIntConstant(module, c"VALUE".as_ptr(), 42);
            module
        }
    """)
    result = workspace.run(
        f"maturin build --strip --out wheels -i {sys.executable}", env=create_tool_environment(workspace)
    )
    assert "[native]" in result.stderr
    (wheel,) = (workspace / "wheels").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(workspace / "installed")
    script = "import answer; print(answer.VALUE)"
    assert workspace.run(f"{sys.executable} -c '{script}'", env={"PYTHONPATH": "installed"}).stdout == "42\n"

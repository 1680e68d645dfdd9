"""Crates outside the workspace are resolved by other processes, and loaded from their snapshots."""

import os

import pytest

from rbuild.engine.context import BuildContext
from rbuild.engine.native import scratch
from rbuild.engine.scheduler.task import Executor, Task
from rbuild.store.local import Store

LIBRARIES = """
    //- Cargo.toml
    workspace.members = ["base", "macros", "impure", "outer"]
    //- base/Cargo.toml
    #package base
    //- base/src/lib.rs
    mod position;
    pub use position::get_line;
    //- base/src/position.rs
    // é
    pub fn get_line() -> u32 {
        std::panic::Location::caller().line()
    }
    //- macros/Cargo.toml
    #package macros
    [lib]
    proc-macro = true
    //- macros/src/lib.rs
    use proc_macro::TokenStream;
    #[proc_macro]
    pub fn define_counter(_: TokenStream) -> TokenStream {
        std::process::Command::new("sh").args(["-c", "echo run >> $CALL_LOG"]).status().unwrap();
        "pub const COUNTER: u32 = 10;".parse().unwrap()
    }
    //- impure/Cargo.toml
    #package impure
    [dependencies]
    macros.path = "../macros"
    //- impure/src/lib.rs
    macros::define_counter!();
    //- outer/Cargo.toml
    #package outer
    [dependencies]
    base.path = "../base"
    impure.path = "../impure"
    //- outer/src/lib.rs
    pub fn get_total() -> u32 { base::get_line() + impure::COUNTER }
"""


@pytest.mark.rustc
def test_dependent_of_impure_crate_is_restored_and_macro_runs_once(workspace, tmp_path):
    library = workspace.create_sibling("library").write(LIBRARIES)
    library.run("sh -c 'git init -q; git add .; git -c user.name=a -c user.email=a@example.invalid commit -qm a'")
    call_log = tmp_path / "calls"
    workspace.env |= {"CARGO_HOME": str(tmp_path / "cargo"), "RBUILD_BACKEND": "native", "CALL_LOG": str(call_log)}
    workspace.write(f"""
        //- Cargo.toml
        #package app
        [dependencies]
        outer.git = "{library.path.as_uri()}"
        //- src/main.rs
        fn main() {{ print!("{{}}", outer::get_total()); }}
    """)
    workspace.run("rbuild build --timings")
    assert workspace.run("target/rbuild/debug/app").stdout == "13"
    assert call_log.read_text() == "run\n"
    timeline = (workspace / "target/rbuild/timings.html").read_text()
    assert "resolve base" in timeline and "resolve outer" in timeline


def test_each_process_task_has_its_own_process(tmp_path):
    context, pids = BuildContext(Store(str(tmp_path)), job_count=1), {os.getpid()}
    context.run_tasks(Task(str(index), os.getpid, executor=Executor.PROCESS, on_done=pids.add) for index in range(3))
    context.run_deferred_work()
    assert len(pids) == 4


def test_blobs_outlive_the_store_and_are_inherited(tmp_path):
    store = Store(str(tmp_path / "cache"))
    first, second = scratch.create_blobs(store, b"..abcdef", [2, 5, 8])
    assert isinstance(first, scratch.FileBlob)
    os.rmdir(store.root)
    context, results = BuildContext(store), []

    def read_blobs():
        own = scratch.create_blob(store, b"xyz")  # stays in the heap, since its directory is gone
        return first.read(0, 3) + second.read(1, 2) + own.read(1, 2)

    context.run_tasks([Task("read", read_blobs, executor=Executor.PROCESS, on_done=results.append)])
    context.run_deferred_work()
    assert results == [b"abcefyz"]

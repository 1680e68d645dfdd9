"""Libraries that C programs use, panics that must abort, and missing tools."""

import signal

import pytest

from rbuild.link import tools

COMPILE = "rbuild compile --backend native --edition 2021"
LIBRARY = """
//- lib.rs
thread_local!(static CALLS: std::cell::Cell<u32> = std::cell::Cell::new(0));
#[no_mangle]
pub extern "C" fn tenth(n: i32) -> i32 {
    CALLS.set(CALLS.get() + 1);
    println!("call {}", CALLS.get());
    std::panic::catch_unwind(|| vec![100][0] / n).unwrap_or(-1)
}
//- main.c
int tenth(int);
int main(void) { return tenth(10) == 10 && tenth(0) == -1 ? 0 : 1; }
"""


@pytest.mark.parametrize(("kind", "name"), [("staticlib", "libtenth.a"), ("cdylib", "libtenth.so")])
def test_c_program_links_library(workspace, kind, name):
    workspace.write(LIBRARY).run(f"{COMPILE} --crate-type {kind} lib.rs -o {name}")
    workspace.run(f"gcc main.c ./{name} -lm -o main")
    assert workspace.run("./main").stdout == "call 1\ncall 2\n"


def test_non_unwinding_panics_abort(workspace):
    workspace.write("""
        //- main.rs
        struct Bomb;
        impl Drop for Bomb { fn drop(&mut self) { panic!("again") } }
        extern "C" fn boundary() { panic!("first") }
        fn main() {
            let in_cleanup = std::env::args().len() > 1;
            let _ = std::panic::catch_unwind(|| if in_cleanup { let _bomb = Bomb; panic!("first") } else { boundary() });
        }
    """).run(f"{COMPILE} main.rs -o main")
    assert "cannot unwind" in workspace.run("./main", -signal.SIGABRT).stderr
    assert "during cleanup" in workspace.run("./main x", -signal.SIGABRT).stderr


def test_missing_tool_error():
    with pytest.raises(tools.ToolNotFoundError, match=r"^`no-such-assembler` was not found[^\n]*$"):
        tools.find_tool("no-such-assembler")


def test_code_is_not_shared_by_symbol_name(workspace):
    workspace.write("""
        //- Cargo.toml
        #package symbols
        //- src/bin/plain.rs
        #[no_mangle] fn answer() -> u8 { 1 }
        fn main() { print!("{}", Box::new(answer())); }
        //- src/bin/counting.rs
        use std::alloc::{GlobalAlloc, Layout, System};
        static mut CALLS: u8 = 0;
        struct Counting;
        unsafe impl GlobalAlloc for Counting {
            unsafe fn alloc(&self, layout: Layout) -> *mut u8 { CALLS += 1; System.alloc(layout) }
            unsafe fn dealloc(&self, block: *mut u8, layout: Layout) { System.dealloc(block, layout) }
        }
        #[global_allocator] static ALLOCATOR: Counting = Counting;
        #[no_mangle] fn answer() -> u8 { 2 }
        fn main() {
            unsafe { CALLS = 0 };
            let boxed = Box::new(answer());
            print!("{boxed} {}", unsafe { CALLS });
        }
    """)
    assert workspace.run("rbuild run -q --backend native --bin plain").stdout == "1"
    assert workspace.run("rbuild run -q --backend native --bin counting").stdout == "2 1"
    assert workspace.run("rbuild run -q --backend native --bin plain").stdout == "1"

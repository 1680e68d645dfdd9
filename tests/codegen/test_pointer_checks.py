"""With debug assertions, using a null or misaligned raw pointer is a panic that does not unwind."""

import signal

PROGRAM = """
    //- main.rs
    #[repr(C, packed)] struct Packed(u8, u32);
    fn main() {
        let words = [0u32; 4];
        let misaligned = (words.as_ptr() as *const u8).wrapping_add(1);
        let null = std::ptr::null::<u32>();
        let _address = &raw const *null;
        unsafe {
            match std::env::args().nth(1).as_deref() {
                Some("null") => drop(std::panic::catch_unwind(|| *null)),
                Some("borrow") => drop(&*(null as *const ())),
                Some("misaligned") => print!("{}", *(misaligned as *const u32) + 1),
                _ => print!("{:?} {}", { *(null as *const ()) }, { (*(misaligned as *const Packed)).1 }),
            }
        }
    }
"""


def test_invalid_pointer_aborts_with_location(workspace):
    workspace.write(PROGRAM).run("rbuild compile --backend native main.rs --edition 2021 -o out")
    assert workspace.run("./out").stdout == "() 0"
    assert "main.rs:9:62:\nnull pointer dereference occurred" in workspace.run("./out null", -signal.SIGABRT).stderr
    assert "null pointer dereference occurred" in workspace.run("./out borrow", -signal.SIGABRT).stderr
    assert "address must be a multiple of 0x4 but is 0x" in workspace.run("./out misaligned", -signal.SIGABRT).stderr


def test_no_checks_without_debug_assertions(workspace):
    workspace.write(PROGRAM).run(
        "rbuild compile --backend native main.rs --edition 2021 -C debug-assertions=off -o out"
    )
    assert workspace.run("./out misaligned").stdout == "1"

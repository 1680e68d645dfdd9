"""Edits that a patch cannot express reach the executable, and ordinary ones remain patches."""

import os
import re
import stat

PROGRAM = r"""
//- Cargo.toml
#package app
//- value.bin
x
//- src/main.rs
use std::arch::{asm, global_asm, naked_asm};
global_asm!(".globl get_global", "get_global: mov eax, 10", "ret");
global_asm!(".pushsection .rodata", ".globl INCLUDED", "INCLUDED: .incbin \"value.bin\"", ".popsection");
extern "C" { fn get_global() -> i32; static INCLUDED: u8; static __start_registry: u8; static __stop_registry: u8; }
#[unsafe(naked)] extern "C" fn get_naked() -> i32 { naked_asm!("mov eax, 20", "ret") }
#[inline(never)] fn increment_counter() -> u32 {
    let value;
    unsafe { asm!(".pushsection .data", "2: .long 30", ".popsection", "inc dword ptr [rip+2b]", "mov {:e}, [rip+2b]", out(reg) value) };
    value
}
#[used] #[link_section = "registry"] static FIRST: u8 = 1;
#[link_section = "registry"] static SECOND: u8 = 2;
static mut STATE: u32 = 0;
extern "C" fn construct() { unsafe { STATE += 40 } }
#[link_section = ".init_array"] static CONSTRUCTOR: extern "C" fn() = construct;
fn main() { unsafe {
    assert!(format!("{:p}", &SECOND).starts_with("0x"));
    let size = &raw const __stop_registry as usize - &raw const __start_registry as usize;
    print!("{} {} {} {size} {} {} one", get_global(), get_naked(), increment_counter(), { STATE }, INCLUDED as char);
} }
"""
EDITS = [
    ("eax, 10", "eax, 11", "11 20 31 2 0 x one"),
    ("eax, 20", "eax, 21", "11 21 31 2 0 x one"),
    (".long 30", ".long 31", "11 21 32 2 0 x one"),
    ('#[link_section = "registry"] static SECOND', "static SECOND", "11 21 32 1 0 x one"),
    ('#[link_section = ".init_array"]', '#[used] #[link_section = ".init_array"]', "11 21 32 1 40 x one"),
    ("STATE: u32 = 0", "STATE: u32 = 2", "11 21 32 1 42 x one"),
    ('#[link_section = ".init_array"]', "", "11 21 32 1 2 x one"),
]


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def is_patched(workspace):
    return ".text.patches" in workspace.run("readelf -SW target/rbuild/debug/app").stdout


def test_assembly_and_named_sections(workspace):
    workspace.env["RBUILD_BACKEND"] = "native"
    workspace.write(PROGRAM)
    assert workspace.run("rbuild run -q").stdout == "10 20 31 2 0 x one"
    for old, new, expected in EDITS:
        replace_text(workspace / "src/main.rs", old, new)
        assert workspace.run("rbuild run -q").stdout == expected, new
    (workspace / "value.bin").write_text("y")
    assert workspace.run("rbuild run -q").stdout == "11 21 32 1 2 y one"
    replace_text(workspace / "src/main.rs", "{} one", "{} two")
    assert workspace.run("rbuild run -q").stdout == "11 21 32 1 2 y two"
    assert is_patched(workspace)


def test_new_and_resized_statics(workspace):
    workspace.env["RBUILD_BACKEND"] = "native"
    workspace.write("""
        //- Cargo.toml
        #package app
        //- src/main.rs
        use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        static TABLE: [u16; 2] = [7; 2];
        static FIRST: &u16 = &TABLE[0];
        static COUNTER: AtomicU32 = AtomicU32::new(0);
        fn get_address() -> *const u16 { &raw const TABLE as *const u16 }
        fn get_unused_address() -> *const u16 { &raw const TABLE as *const u16 }
        fn increment() -> u32 { COUNTER.fetch_add(1, SeqCst) }
        fn main() {
            assert!(get_address() == TABLE.as_ptr() && get_address() == FIRST);
            assert!(get_unused_address() == get_address());
            increment();
            print!("{} {} {}", TABLE.len(), FIRST, COUNTER.load(SeqCst));
        }
    """)
    assert workspace.run("rbuild run -q").stdout == "2 7 1"
    new_static = "increment(); static mut STEP: u32 = 4; unsafe { STEP += 1; COUNTER.fetch_add(STEP, SeqCst) };"
    for old, new, expected in [
        ("assert!(get_unused", "// assert!(get_unused", "2 7 1"),
        ("[u16; 2] = [7; 2]", "[u16; 40] = [8; 40]", "40 8 1"),
        ("// assert!", "assert!", "40 8 1"),
        ("new(0)", "new(10)", "40 8 11"),
        ("increment();", new_static, "40 8 16"),
        ("u32 = 4", "u32 = 5", "40 8 17"),
    ]:
        replace_text(workspace / "src/main.rs", old, new)
        assert workspace.run("rbuild run -q").stdout == expected, new
        assert "linked in full" not in workspace.run("rbuild explain").stdout
        assert is_patched(workspace)


def test_new_imports_and_thread_locals(workspace):
    def run_edit(old, new):
        replace_text(workspace / "src/main.rs", old, new)
        return workspace.run("rbuild run -q").stdout, workspace.run("rbuild explain").stdout

    workspace.env["RBUILD_BACKEND"] = "native"
    workspace.write("""
        //- Cargo.toml
        #package app
        //- src/main.rs
        #![allow(unused)]
        use std::cell::Cell;
        extern "C" {
            fn abs(value: i32) -> i32;
            fn cbrt(value: f64) -> f64;
            fn realpath(path: *const u8, buffer: *mut u8) -> *const u8;
            fn atexit(function: extern "C" fn()) -> i32;
            static opterr: i32;
        }
        extern "C" fn finish() {}
        thread_local!(static COUNT: Cell<u16> = const { Cell::new(7) });
        fn increment() -> u64 { COUNT.set(COUNT.get() + 1); COUNT.get().into() }
        fn main() { unsafe { print!("{:?}", (0, /* end */)) } }
    """)
    assert workspace.run("rbuild run -q").stdout == "(0,)"
    for old, new, expected in [
        ("0, ", "abs(-1), opterr, ", "(1, 1)"),
        ("abs(-1), opterr, ", "cbrt(8.0), ", "(2.0,)"),  # from a library that it did not need before
        # Only the default version of `realpath` allocates the buffer.
        ("/* end */", '*realpath(c"/".as_ptr().cast(), 0 as _), /* end */', "(2.0, 47)"),
        ("/* end */", "increment(), std::thread::spawn(increment).join(), increment()", "(2.0, 47, 8, Ok(8), 9)"),
        ("new(7)", "new(0)", "(2.0, 47, 1, Ok(1), 2)"),
        ("<u16> = const { Cell::new(0) }", "<u64> = Cell::new(20)", "(2.0, 47, 21, Ok(21), 22)"),
    ]:
        stdout, explanation = run_edit(old, new)
        assert (stdout, "linked in full" in explanation) == (expected, False), explanation
    stdout, explanation = run_edit("cbrt(8.0)", "atexit(finish)")
    assert stdout == "(0, 47, 21, Ok(21), 22)"
    assert "`app` was linked in full: it needs `atexit`, which" in explanation


def test_moved_functions_are_updated_in_place(workspace):
    def get_patch_size():
        return workspace.run("size -A target/rbuild/debug/app").stdout.partition(".text.patches")[2].split()[0]

    def check_lines(line):
        assert workspace.run("rbuild run -q").stdout == f"{line + 1} {line + 3}"
        debugger = "gdb -q -batch -ex 'break app::get_line' -ex run -ex bt target/rbuild/debug/app"
        frames = re.findall(r"(?m)^#\d .*main.rs:(\d+)$", workspace.run(debugger).stdout)
        assert int(frames[0]) in (line, line + 1) and int(frames[1]) == line + 3

    workspace.env["RBUILD_BACKEND"] = "native"
    workspace.write(
        "//- Cargo.toml\n#package app\n//- src/main.rs\n"
        + "// padding\n" * 40
        + "fn get_line() -> u32 {\n    std::panic::Location::caller().line()\n}\n"
        + 'fn main() { print!("{} {}", get_line(), std::panic::Location::caller().line()) }'
    )
    check_lines(line := 41)
    sizes = []
    for distance in (1, 3, 30, 2, -60):  # line 65 needs a second byte in the line table
        source = (workspace / "src/main.rs").read_text()
        (workspace / "src/main.rs").write_text(
            "// padding\n" * (line + distance - 1) + source.replace("// padding\n", "")
        )
        check_lines(line := line + distance)
        sizes.append(get_patch_size())
    assert sizes[0] == sizes[1] != sizes[2] == sizes[3] == sizes[4]


def test_patched_executable_follows_umask(workspace):
    workspace.env["RBUILD_BACKEND"] = "native"
    workspace.write("//- Cargo.toml\n#package app\n")
    for umask in (0o077, 0o022, 0o027):
        workspace.write(f'//- src/main.rs\nfn main() {{ print!("{umask} {workspace.path}"); }}')
        workspace.run(f"sh -c 'umask {umask:o}; rbuild build -q'")
        assert stat.S_IMODE(os.stat(workspace / "target/rbuild/debug/app").st_mode) == 0o777 & ~umask
    assert is_patched(workspace)


def test_wrapped_symbol_stays_wrapped_after_edit(workspace):
    workspace.env |= {"RBUILD_BACKEND": "native", "RUSTFLAGS": "-Clink-arg=-Wl,--wrap=get_value -Lnative=."}
    workspace.write("""
        //- Cargo.toml
        #package app
        //- value.c
        int get_value(void) { return 1; }
        int __wrap_get_value(void) { return get_value() + 1; }
        //- src/main.rs
        #[link(name = "value")] extern "C" { fn get_value() -> i32; }
        fn main() { print!("{} one", unsafe { get_value() }); }
    """).run("sh -c 'cc -c value.c && ar rcs libvalue.a value.o'")
    assert workspace.run("rbuild run -q").stdout == "2 one"
    replace_text(workspace / "src/main.rs", "one", "two")
    assert workspace.run("rbuild run -q").stdout == "2 two"


def test_constructor_leaves_with_its_archive_member(workspace):
    workspace.env |= {"RBUILD_BACKEND": "native", "RUSTFLAGS": "-Lnative=."}
    workspace.write("""
        //- Cargo.toml
        #package app
        //- member.c
        #include <unistd.h>
        __attribute__((constructor)) static void construct(void) { write(1, "constructor ", 12); }
        __attribute__((visibility("hidden"))) void touch(void) {}
        //- src/main.rs
        #[link(name = "member")] extern "C" { fn touch(); }
        fn main() { unsafe { touch(); } print!("one"); }
    """).run("sh -c 'cc -c member.c && ar rcs libmember.a member.o'")
    assert workspace.run("rbuild run -q").stdout == "constructor one"
    replace_text(workspace / "src/main.rs", "one", "two")
    assert workspace.run("rbuild run -q").stdout == "constructor two"
    assert is_patched(workspace)
    replace_text(workspace / "src/main.rs", "{ touch(); }", "{}")
    assert workspace.run("rbuild run -q").stdout == "two"

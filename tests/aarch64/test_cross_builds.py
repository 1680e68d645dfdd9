"""One process compiles for the host and for aarch64, and patches the executables of both."""

import json
import re
import shutil
import signal
from pathlib import Path

from aarch64.emulation import COMPILE, GCC, QEMU, TARGET

from rbuild.store.version import get_sysroot_directory

# `shared` is compiled for both architectures, and `c_char` shows which of them each use got.
PROJECT = f"""
//- .cargo/config.toml
[target.{TARGET}]
linker = "{GCC}"
runner = "{QEMU}"
//- Cargo.toml
#package app
[dependencies]
shared = {{ path = "shared" }}
macros = {{ path = "macros" }}
[build-dependencies]
shared = {{ path = "shared" }}
//- build.rs
fn main() {{
    let target = std::env::var("CARGO_CFG_TARGET_ARCH").unwrap();
    println!("cargo:rustc-env=SCRIPT={{target}}:{{}}", shared::get_minimum());
}}
//- shared/Cargo.toml
#package shared
//- shared/src/lib.rs
pub fn get_minimum() -> i32 {{ std::ffi::c_char::MIN as i32 }}
//- macros/Cargo.toml
#package macros
[lib]
proc-macro = true
[dependencies]
shared = {{ path = "../shared" }}
//- macros/src/lib.rs
use std::arch::x86_64::__m128i;
#[proc_macro]
pub fn minimum(_: proc_macro::TokenStream) -> proc_macro::TokenStream {{
    let _: (*const i8, Option<__m128i>) = (c"".as_ptr(), None);
    shared::get_minimum().to_string().parse().unwrap()
}}
//- src/main.rs
thread_local!(static LOCAL: std::cell::Cell<i32> = const {{ std::cell::Cell::new(5) }});
fn compute() -> i32 {{ LOCAL.get() }}
fn main() {{
    let value = std::panic::catch_unwind(compute).unwrap_or(-1);
    print!("{{}} {{}} {{}} {{value}}", env!("SCRIPT"), macros::minimum!(), shared::get_minimum());
}}
#[test]
fn is_unsigned() {{ assert_eq!(shared::get_minimum(), 0) }}
"""
EDITS = [
    ("LOCAL.get()", "LOCAL.get() + (std::hint::black_box(2.5f64) * 2.0) as i32", 10),
    ("{ LOCAL", "{ static mut NEW: i32 = 7; unsafe { NEW += 1; LOCAL.set(NEW) }; LOCAL", 13),
    ("NEW += 1", 'std::arch::asm!("mov {:w}, 3", out(reg) NEW)', 8),
    ("; LOCAL.get()", "; let _text = String::from('x'); i32::MAX + LOCAL.get()", -1),
]


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_project_alternates_between_targets_and_is_patched(workspace):
    workspace.env["RBUILD_BACKEND"] = "native"
    workspace.write(PROJECT)
    run = f"rbuild run -q --target {TARGET}"
    assert workspace.run(run).stdout == "aarch64:-128 -128 0 5"
    assert workspace.run("rbuild run -q").stdout == "x86_64:-128 -128 -128 5"
    for old, new, expected in EDITS:
        replace_text(workspace / "src/main.rs", old, new)
        assert workspace.run(run).stdout == f"aarch64:-128 -128 0 {expected}"
        assert "linked in full" not in workspace.run("rbuild explain").stdout, new
    replace_text(workspace / "shared/src/lib.rs", "as i32", "as i32 * 2")
    assert workspace.run(run).stdout == "aarch64:-256 -256 0 -1"
    assert ".text.patches" in workspace.run(f"readelf -SW target/rbuild/{TARGET}/debug/app").stdout
    assert "1 passed" in workspace.run(f"rbuild test --target {TARGET}").stdout


def test_platform_agrees_with_gcc(workspace):
    shutil.copy(Path(__file__).with_name("platform.rs"), workspace / "main.rs")
    workspace.run(f"{GCC} -c {Path(__file__).with_name('platform.c')}")
    workspace.run(f"{COMPILE} -g -C link-arg=platform.o")
    result = workspace.run(f"sh -c 'ulimit -c 0; exec {QEMU} native'", -signal.SIGABRT, {"RUST_BACKTRACE": "1"})
    actual, expected = result.stdout.splitlines()
    assert actual == expected
    assert re.search(
        r"(?s)add with overflow.*main::main\n +at ./main.rs:\d+.*dropped.*overflowed its stack", result.stderr
    )


def test_other_architecture_is_rejected(workspace):
    (workspace / "main.rs").write_text("use std::arch::x86_64::__m128i;\nfn main() {}")
    assert (
        json.loads(workspace.run(f"{COMPILE} --error-format json", 1).stderr.splitlines()[0])["code"]["code"] == "E0432"
    )
    (workspace / "main.rs").write_text(
        "use std::arch::aarch64::*;\nfn main() { unsafe { vrecpe_u32(vdup_n_u32(1)) }; }"
    )
    assert "unsupported: the intrinsic `vrecpe_u32`" in workspace.run(COMPILE, 3).stderr


def test_sysroot_metadata_does_not_depend_on_the_architecture():
    for path in Path(get_sysroot_directory()).rglob("*.rs"):
        assert not re.search(r"(?m)#!?\[cfg.*target_|^cfg_select!", path.read_text()), path


def test_atomics_have_barriers(workspace):
    """Emulation on a strongly ordered host cannot observe these, so the instructions are checked."""
    (workspace / "main.rs").write_text(
        """use std::sync::atomic::{fence, AtomicU32, Ordering::*};
        #[no_mangle] pub fn acquire(value: &AtomicU32) -> u32 { value.load(Acquire) }
        #[no_mangle] pub fn release(value: &AtomicU32) { value.store(1, Release) }
        #[no_mangle] pub fn update(value: &AtomicU32) -> u32 { value.fetch_add(1, AcqRel) }
        #[no_mangle] pub fn barrier() { fence(SeqCst) }"""
    )
    workspace.run(f"{COMPILE} -O --crate-type cdylib")
    for name, pattern in [
        ("acquire", "ldar"),
        ("release", "stlr"),
        ("update", "ldaxr.*stlxr"),
        ("barrier", "dmb\tish"),
    ]:
        code = workspace.run(f"aarch64-linux-gnu-objdump --disassemble={name} native").stdout
        assert re.search(pattern, code, re.DOTALL), code

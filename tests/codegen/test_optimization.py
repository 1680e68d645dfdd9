"""Programs in which LLVM optimizes some crates and the assembly emitter compiles the others."""

import re
from pathlib import Path

import pytest

LIBRARY = """
    use std::sync::atomic::{AtomicUsize, Ordering};
    pub static DROP_COUNT: AtomicUsize = AtomicUsize::new(0);
    thread_local!(pub static DEPTH: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });
    pub struct Guard;
    impl Drop for Guard {
        fn drop(&mut self) { DROP_COUNT.fetch_add(1, Ordering::SeqCst); }
    }
    #[inline(never)]
    pub fn call_guarded(callback: &dyn Fn(f32, u8) -> (f64, i16)) -> (f64, i16) {
        let _guard = Guard;
        DEPTH.set(DEPTH.get() + 1);
        callback(1.5, 200)
    }
    #[inline(never)]
    pub fn get_element(values: &[u8], index: usize) -> u8 {
        values[index]
    }
    pub fn sum_mapped<T>(items: &[T], map: impl Fn(&T) -> u64) -> u64 { items.iter().map(map).sum() }
    pub fn get_size<T>() -> usize { size_of::<T>() }
    pub fn get_double_size<T>() -> usize { 2 * get_size::<T>() }
    pub fn call_generic<T>(callback: impl Fn() -> T) -> T { let _guard = Guard; callback() }
    pub fn raise_to_power(base: u8) -> u8 { base.pow(9) }
    pub fn increment_with_assembly(mut value: u64) -> u64 {
        unsafe { std::arch::asm!("inc {}", inout(reg) value) };
        value
    }
"""
MAIN = """
    use std::panic::catch_unwind;
    struct Item(u8);
    fn main() {
        println!("{:?}", library::call_guarded(&|float, byte| (float as f64 * 2.0, -(byte as i16))));
        let result = catch_unwind(|| {
            library::call_guarded(&|_, byte| {
                let _guard = library::Guard;
                (0.0, library::get_element(&[1], byte as usize) as i16)
            })
        });
        println!("{} {:?} {}", result.is_err(), library::DROP_COUNT, library::DEPTH.get());
        println!("{} {}", library::sum_mapped(&[Item(2), Item(3)], |item| item.0 as u64), library::get_double_size::<Item>());
        println!("{:?} {:?}", catch_unwind(|| library::raise_to_power(3)).ok(), catch_unwind(|| 3u8.pow(9)).ok());
        println!("{}", library::increment_with_assembly(41));
    }
"""


def write_project(workspace, profile):
    workspace.write(f"""
        //- Cargo.toml
        #package app
        [dependencies]
        library = {{ path = "library" }}
        {profile}
        //- library/Cargo.toml
        #package library
    """)
    workspace.write(f"    //- src/main.rs{MAIN}    //- library/src/lib.rs{LIBRARY}")


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.rustc
@pytest.mark.parametrize(
    "profile",
    [
        "[profile.dev.package]\n        library = { opt-level = 3, overflow-checks = false }",
        '[profile.dev]\n        opt-level = "s"\n        package.library.opt-level = 0',
    ],
    ids=["library", "binary"],
)
def test_mixed_program_agrees_with_cargo(workspace, profile):
    write_project(workspace, profile)
    assert "[native]" in workspace.run("rbuild build").stderr
    actual = workspace.run("target/rbuild/debug/app", env={"RUST_BACKTRACE": "1"})
    assert actual.stdout == workspace.run("cargo run -q --target-dir reference").stdout
    assert "panicked at library/src/lib.rs:16:5" in actual.stderr
    assert re.search(r"library::get_element\n +at library/src/lib.rs:16\n", actual.stderr)
    assert re.search(r"app::main\S*\n +at src/main.rs:8\n", actual.stderr)


def test_edits_replace_inlined_code(workspace):
    write_project(workspace, "[profile.dev.package.library]\n        opt-level = 2")
    executable = workspace / "target/rbuild/debug/app"

    def run_program():
        return workspace.run("rbuild run -q --backend native").stdout.splitlines()

    assert run_program()[2] == "5 2"
    replace_text(workspace / "src/main.rs", "Item(u8)", "Item(u32)")
    assert run_program()[2] == "5 8"
    assert b".text.patches" in executable.read_bytes()
    new_instances = "call_generic(|| catch_unwind(|| library::call_generic(|| panic!())).is_err() as usize)"
    new_instances += (
        " * library::get_size::<[u16; 7]>() + library::DROP_COUNT.load(std::sync::atomic::Ordering::SeqCst)"
    )
    replace_text(workspace / "src/main.rs", "increment_with_assembly(41)", new_instances)
    assert run_program()[4] == "19"
    assert b".text.patches" in executable.read_bytes()
    replace_text(workspace / "library/src/lib.rs", "{ size_of::<T>() }", "{ size_of::<T>() + 1 }")
    assert run_program()[2::2] == ["5 10", "20"]


def test_black_box_is_a_barrier(workspace):
    workspace.write("""
        //- lib.rs
        #[no_mangle]
        pub fn folded() -> u32 { (1..4).map(|number| number * 1000).sum() }
        #[no_mangle]
        pub fn opaque() -> u32 { std::hint::black_box(1234) + 1 }
    """)
    process = workspace.run("rbuild compile --backend native -O --crate-type cdylib --emit asm lib.rs -o lib.s")
    assembly = (workspace / "lib.s").read_text()
    assert "building without" not in process.stderr
    assert "$6000" in assembly and "$1234" in assembly and "$1235" not in assembly


@pytest.mark.parametrize("name", ["aliasing", "patterns", "panic_payloads", "sort_properties"])
def test_optimized_fixture_prints_expected_output(workspace, name):
    source = Path(__file__).parents[1] / "fixtures" / "run_pass" / f"{name}.rs"
    (workspace / source.name).write_text(source.read_text())
    workspace.run(f"rbuild compile --backend native --edition 2021 -O -C debug-assertions {source.name} -o output")
    assert workspace.run("./output").stdout == source.with_suffix(".stdout").read_text()


@pytest.mark.rustc
def test_target_features_stay_native(workspace):
    workspace.write("""
        //- Cargo.toml
        #package app
        [target.'cfg(target_feature = "sse4.1")'.dependencies]
        library = { path = "library" }
        [profile.dev.package.library]
        opt-level = 3
        [profile.dev.build-override]
        opt-level = 2
        //- build.rs
        fn main() { println!("cargo::rustc-env=FEATURES={}", std::env::var("CARGO_CFG_TARGET_FEATURE").unwrap()); }
        //- src/main.rs
        fn main() { println!("{} {} {}", env!("FEATURES"), cfg!(target_feature = "ssse3"), library::count_ones(7)); }
        //- library/Cargo.toml
        #package library
        //- library/src/lib.rs
        pub fn count_ones(word: u64) -> u32 { word.count_ones() }
    """)
    workspace.env["RUSTFLAGS"] = "-Ctarget-cpu=x86-64-v2 -Ctarget-feature=+aes"
    process = workspace.run("rbuild run")
    assert "[native]" in process.stderr
    assert process.stdout == workspace.run("cargo run -q --target-dir reference").stdout
    assert "popcnt" in workspace.run("objdump -d target/rbuild/debug/app").stdout


def test_vectors_stay_in_registers(workspace):
    workspace.write("""
        //- lib.rs
        use std::arch::x86_64::*;
        #[inline(always)]
        unsafe fn compare(a: __m256i, b: __m256i) -> __m256i { _mm256_cmpeq_epi8(_mm256_shuffle_epi8(a, b), b) }
        #[no_mangle]
        #[target_feature(enable = "avx2")]
        pub unsafe fn find(a: &__m256i, b: &__m256i) -> i32 { _mm256_movemask_epi8(compare(*a, *b)) }
    """)
    workspace.run("rbuild compile --backend native -O --crate-type cdylib --emit asm lib.rs -o lib.s")
    body = (workspace / "lib.s").read_text().partition("\nfind:")[2].partition("ret")[0]
    assert re.findall(r"vp\w+|call|%rsp", body) == ["vpshufb", "vpcmpeqb", "vpmovmskb"]

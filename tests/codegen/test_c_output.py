"""`--emit c`: the file must behave as rustc's build does, with gcc and clang, and without undefined behavior."""

import os
import shutil
from pathlib import Path

import pytest
from codegen.c_signatures import SignatureSources
from codegen.random_programs import generate_program

SEEDS = range(int(os.environ.get("RBUILD_TEST_SEEDS", "1")))
TRANSLATE = "rbuild compile --edition 2021 --emit c"
SANITIZE = "-fsanitize=undefined -fno-sanitize-recover=all"
STRICT = "-std=c11 -Wall -Wextra -pedantic -Werror"


def build_and_run(workspace, compiler, sources="main.c"):
    workspace.run(f"{compiler} {sources} -o program -lm -lpthread")
    return workspace.run("./program").stdout


@pytest.mark.rustc
def test_translation_agrees_with_rustc(workspace):
    shutil.copy(Path(__file__).with_name("translated.rs"), workspace / "main.rs")
    workspace.run("rustc --edition 2021 main.rs -o reference")
    expected = workspace.run("./reference").stdout
    workspace.run(f"{TRANSLATE} main.rs")
    for compiler in (f"gcc {STRICT} -O2", f"gcc {SANITIZE}", f"clang {STRICT} -O2", f"clang {SANITIZE}"):
        assert build_and_run(workspace, compiler) == expected, compiler


@pytest.mark.rustc
@pytest.mark.parametrize("seed", SEEDS)
def test_random_program_agrees_with_rustc(workspace, seed):
    (workspace / "main.rs").write_text(generate_program(seed))
    workspace.run("rustc --edition 2021 main.rs -o reference")
    workspace.run(f"{TRANSLATE} main.rs")
    assert build_and_run(workspace, f"clang {SANITIZE}") == workspace.run("./reference").stdout


@pytest.mark.parametrize("seed", SEEDS)
def test_c_signatures_agree_with_gcc(workspace, seed):
    sources = SignatureSources(seed, 20)
    (workspace / "other.c").write_text("\n".join(sources.c))
    (workspace / "main.rs").write_text("\n".join(sources.rust))
    workspace.run("gcc -c other.c")
    workspace.run(f"{TRANSLATE} main.rs")
    for compiler in ("gcc", "clang"):
        assert build_and_run(workspace, compiler, "main.c other.o").split() == ["true"] * len(sources.main)


def test_aarch64_struct_results_in_both_directions(workspace):
    workspace.write("""
        //- library.rs
        #[repr(C)] pub struct Floats([f32; 3]);
        #[repr(C)] pub struct Words([u64; 5]);
        extern "C" { fn make_floats(first: f32) -> Floats; fn make_words(first: u64) -> Words; }
        #[no_mangle] pub unsafe extern "C" fn get_floats(last: Floats) -> Floats { make_floats(last.0[2]) }
        #[no_mangle] pub unsafe extern "C" fn get_words(last: Words) -> Words { make_words(last.0[4]) }
        //- main.c
        #include <stdio.h>
        typedef struct { float a[3]; } Floats;
        typedef struct { long a[5]; } Words;
        Floats get_floats(Floats);
        Floats make_floats(float first) { return (Floats){{first, 2, 3}}; }
        Words get_words(Words);
        Words make_words(long first) { return (Words){{first, 2, 3, 4, 5}}; }
        int main(void) {
            Floats floats = get_floats(make_floats(1));
            Words words = get_words(make_words(1));
            printf("%g %g %g %ld %ld", floats.a[0], floats.a[1], floats.a[2], words.a[0], words.a[4]);
        }
    """)
    workspace.run(f"{TRANSLATE} library.rs --crate-type staticlib --target aarch64-unknown-linux-gnu")
    assert "translated for aarch64" in workspace.run("gcc -E library.c", status=1).stderr
    workspace.run("aarch64-linux-gnu-gcc -static main.c library.c -o program -lm -lpthread")
    assert workspace.run("qemu-aarch64 program").stdout == "3 2 3 5 5"


def test_two_libraries_link_into_one_program(workspace):
    library = """
        #[no_mangle]
        pub extern "C" fn NAME(divisor: i32) -> i32 {
            std::panic::catch_unwind(|| vec![FACTOR / divisor][0]).unwrap_or(-1)
        }
    """
    workspace.write("""
        //- Cargo.toml
        #package second
        [lib]
        crate-type = ["staticlib"]
        [dependencies]
        factor = { path = "factor" }
        //- factor/Cargo.toml
        #package factor
        //- factor/src/lib.rs
        pub fn get_factor() -> i32 { 20 }
        //- main.c
        #include <stdio.h>
        int first(int), second(int);
        int main(void) { printf("%d %d %d %d", first(0), second(0), first(2), second(2)); }
        //- src/lib.rs
    """)
    (workspace / "first.rs").write_text(library.replace("NAME", "first").replace("FACTOR", "10"))
    (workspace / "src/lib.rs").write_text(library.replace("NAME", "second").replace("FACTOR", "factor::get_factor()"))
    workspace.run(f"{TRANSLATE} first.rs --crate-type staticlib")
    workspace.run("gcc -c first.c main.c")
    objects = "main.o first.o target/rbuild/debug/libsecond.c"
    workspace.build("--emit c")
    assert build_and_run(workspace, "gcc", objects) == "-1 -1 5 10"
    assert workspace.run("nm --extern-only --defined-only --format=just-symbols first.o").stdout == "first\n"

    (workspace / "factor/src/lib.rs").write_text("pub fn get_factor() -> i32 { 40 }")
    workspace.build("--emit c --artifact copy.c")
    assert build_and_run(workspace, "gcc", "main.o first.o copy.c") == "-1 -1 5 20"


def test_unsupported_input_does_not_fall_back(workspace):
    (workspace / "main.rs").write_text('std::arch::global_asm!("nop"); fn main() {}')
    assert "`global_asm!` in C output" in workspace.run(f"{TRANSLATE} main.rs", status=3).stderr
    assert "needs the native back end" in workspace.run(f"{TRANSLATE} main.rs --backend rustc", status=2).stderr
    assert not (workspace / "main.c").exists()


def test_example_archive_builds_without_rust(workspace):
    shutil.copytree(Path(__file__).parents[2] / "examples/c-project", workspace.path, dirs_exist_ok=True)
    workspace.run("make dist")
    unpacked = workspace.create_sibling("unpacked")
    unpacked.run(f"tar -xf {workspace / 'count.tar'}")
    assert "rbuild" not in unpacked.run("make CFLAGS=-O0").stdout
    assert unpacked.run("./count 'a B b' ''").stdout == "2\n0\n"

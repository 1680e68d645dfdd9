"""Large constant data reaches the assembler as bytes."""

import random

from rbuild.compiler.codegen.code import build_assembly_file
from rbuild.compiler.codegen.directives import define_data
from rbuild.compiler.lir.ir import SECTION_READ_ONLY, Data


def test_assembly_size_is_independent_of_data_size():
    content = random.Random(1).randbytes(1 << 20) + b"x"
    fragment = define_data("ASSET", Data(content, len(content), 1, [], SECTION_READ_ONLY))
    assert list(fragment.binary_data.values()) == [content]
    assert len(build_assembly_file([fragment], binary_directory="/data")) < 1000
    assert len(build_assembly_file([fragment])) > len(content)


def test_included_bytes_are_linked_and_patched(workspace):
    workspace.env["RBUILD_BACKEND"] = "native"
    workspace.write("""
        //- Cargo.toml
        #package app
        //- src/main.rs
        static COPY: ([u8; 20_000], &str) = (*include_bytes!("asset.bin"), "!");
        fn main() {
            let asset = include_bytes!("asset.bin");
            let sum: u32 = asset.iter().map(|byte| *byte as u32).sum();
            print!("{sum} {}{}", *asset == COPY.0, COPY.1);
        }
    """)
    for seed in (1, 2):
        content = random.Random(seed).randbytes(20_000)
        (workspace / "src/asset.bin").write_bytes(content)
        assert workspace.run("rbuild run -q").stdout == f"{sum(content)} true!"
    assert ".text.patches" in workspace.run("readelf -SW target/rbuild/debug/app").stdout

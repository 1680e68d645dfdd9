"""Debuggers and profilers see patched functions, with their lines and their callers."""

import re
import struct

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

PROGRAM = """
//- Cargo.toml
#package app
//- src/main.rs
#[inline(never)] fn read_byte() -> u8 { let buffer = vec![1; 4]; unsafe { buffer.as_ptr().add(INDEX).read_volatile() } }
#[inline(never)] fn call_inner() -> u8 { read_byte() & INDEX }
fn main() { std::hint::black_box(call_inner()); unsafe { COUNT += !environ.is_null() as u8 } }
static mut COUNT: u8 = 1;
extern "C" { static environ: *const u8; }
"""


def test_patched_functions_have_lines_and_callers(workspace):
    for index in ("0", "1", "4"):
        workspace.write(PROGRAM.replace("INDEX", index)).build("--backend native")
    program = "target/rbuild/debug/app"
    with (workspace / program).open("rb") as file:
        elf = ELFFile(file)
        patches = elf.get_section_by_name(".text.patches")
        symbols = [s for s in elf.get_section_by_name(".symtab").iter_symbols() if s["st_info"]["type"] == "STT_FUNC"]
        addresses = {symbol["st_value"] for symbol in symbols if re.search("read_byte|call_inner", symbol.name)}
        assert len(addresses) == 2
        assert all(0 <= address - patches["sh_addr"] < patches["sh_size"] for address in addresses)

        # perf unwinds with the search table that it finds through the section header.
        table = elf.get_section_by_name(".eh_frame_hdr")
        (segment,) = elf.iter_segments("PT_GNU_EH_FRAME")
        assert (table["sh_addr"], table["sh_offset"]) == (segment["p_vaddr"], segment["p_offset"])
        (count,) = struct.unpack_from("<I", table.data(), 8)
        starts = [table["sh_addr"] + start for start, _ in struct.iter_unpack("<ii", table.data()[12:][: 8 * count])]
        assert starts == sorted(starts) and addresses <= set(starts)

        loaded = [s for s in elf.iter_sections() if s["sh_flags"] & SH_FLAGS.SHF_ALLOC and s.name != ".tbss"]
        extents = sorted((section["sh_addr"], section["sh_addr"] + section["sh_size"]) for section in loaded)
        assert all(left[1] <= right[0] for left, right in zip(extents, extents[1:]))

    expected = [("read_byte", "1"), ("call_inner", "2"), ("main", "3")]
    report = workspace.run(f"valgrind -q {program}").stderr
    assert re.findall(r"app::(\w+) \(main.rs:(\d)\)", report)[:3] == expected
    assert "(below main)" in report
    session = workspace.run(f"gdb -nx -batch -ex 'break app::read_byte' -ex run -ex backtrace {program}")
    assert re.findall(r"#\d .*app::(\w+) .*main.rs:(\d)", session.stdout) == expected
    workspace.run(f"strip -o stripped {program}")
    workspace.run("./stripped")

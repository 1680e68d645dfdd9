"""NEON functions must match gcc's on seeded operands. Calls are generated from the sysroot's own signatures."""

import os
import random
import re
from pathlib import Path

from aarch64.emulation import COMPILE, GCC, QEMU

from rbuild.store.version import get_sysroot_directory

SAMPLE = int(os.environ.get("RBUILD_ARCH_SAMPLE", "40"))  # of about 2,100 functions
DEFINITION = re.compile(r"(?m)^#\[inline\].* fn (\w+)(<.*?>)?\((.*?)\)(?: -> (\w+))? \{")
ROUNDS = 6
# gcc 12 lacks these, or gives them other types.
NOT_COMPARABLE = re.compile(r"p128|^vreinterpret\w*f16")
C_SCALARS = {"f32": "float", "f64": "double"} | {
    f"{kind[0]}{bits}": f"{kind}{bits}_t" for kind in ("int", "uint") for bits in (8, 16, 32, 64)
}
# Each call has four 64-byte operands, of which the first may be memory that it writes.
RUST_PRELUDE = """#![allow(warnings)]
use std::arch::aarch64::*;
unsafe fn get<T>(operands: *mut u8, index: usize) -> T { (operands.add(64 * index) as *const T).read_unaligned() }
unsafe fn put<T>(operands: *mut u8, value: T) { (operands.add(192) as *mut T).write_unaligned(value) }
fn main() {
    let mut data = std::fs::read("operands").unwrap();
    for (operands, check) in data.chunks_mut(256).zip(CHECKS.iter().cycle()) { unsafe { check(operands.as_mut_ptr()) } }
    std::fs::write("actual", data).unwrap();
}
"""
C_MAIN = """
static char data[1 << 23] __attribute__((aligned(16)));
int main(void) {
    size_t size = fread(data, 1, sizeof data, fopen("operands", "r"));
    for (size_t call = 0; call < size / 256; call++) checks[call % (sizeof checks / sizeof *checks)](data + 256 * call);
    fwrite(data, 1, size, fopen("expected", "w"));
}
"""


def choose_constant(rng, name, parameter_types):
    vectors = [match for type_name in parameter_types if (match := re.search(r"(\d+)x(\d+)", type_name))]
    lane_bits, lane_count = map(int, vectors[-1].groups())
    if "_lane" in name or name.startswith("vext"):
        return rng.randrange(lane_count)
    if re.match(r"v(shl|sli)", name):
        return rng.randrange(lane_bits)
    return rng.randint(1, lane_bits // 2 if "shrn" in name else lane_bits)


def generate_calls(rng, name, generics, parameters, result):
    """Return a Rust expression and a C statement that call `name` on `operands`, and store the result there."""
    types = [parameter.partition(": ")[2] for parameter in parameters.split(", ")]
    constants = [str(choose_constant(rng, name, types))] if generics else []
    rust_arguments = ["operands as _" if ty[0] == "*" else f"get(operands, {index})" for index, ty in enumerate(types)]
    c_arguments = [
        "(void *)operands" if ty[0] == "*" else f"*({C_SCALARS.get(ty, ty)} *)(operands + {64 * index})"
        for index, ty in enumerate(types)
    ]
    c_store = f"*({C_SCALARS.get(result, result)} *)(operands + 192) = " if result else ""
    return (
        f"put(operands, {name}({', '.join(rust_arguments + constants)}))",
        f"{c_store}{name}({', '.join(c_arguments + constants)});",
    )


def generate_operands(rng, name):
    """Return 256 bytes. Some rounds have small or extreme lanes, and no float is a NaN, whose payload may differ."""
    alphabet = rng.choice([range(256), range(256), range(20), [0, 0, 1, 127, 128, 255, 255]])
    if re.search(r"_f\d", name):
        alphabet = rng.choice([range(0x30, 0x50), [0, 0x3F, 0x40, 0xC0]])
    return bytes(rng.choices(alphabet, k=256))


def test_intrinsics_agree_with_gcc(workspace):
    rng = random.Random(0)
    text = Path(get_sysroot_directory(), "core/arch/aarch64/generated.rs").read_text()
    definitions = [definition for definition in DEFINITION.findall(text) if not NOT_COMPARABLE.search(definition[0])]
    definitions = rng.sample(definitions, min(SAMPLE, len(definitions)))
    calls = [generate_calls(rng, *definition) for definition in definitions]
    names = [definition[0] for definition in definitions] * ROUNDS
    (workspace / "operands").write_bytes(b"".join(generate_operands(rng, name) for name in names))
    (workspace / "main.rs").write_text(
        RUST_PRELUDE
        + "".join(f"unsafe fn check_{index}(operands: *mut u8) {{ {call[0]} }}\n" for index, call in enumerate(calls))
        + f"const CHECKS: &[unsafe fn(*mut u8)] = &[{', '.join(f'check_{index}' for index in range(len(calls)))}];"
    )
    (workspace / "main.c").write_text(
        "#include <arm_acle.h>\n#include <arm_neon.h>\n#include <stdio.h>\n"
        + "".join(f"static void check_{index}(char *operands) {{ {call[1]} }}\n" for index, call in enumerate(calls))
        + f"static void (*checks[])(char *) = {{{', '.join(f'check_{index}' for index in range(len(calls)))}}};{C_MAIN}"
    )
    workspace.run(f"{GCC} -march=armv8-a+crypto+crc -ffp-contract=off main.c -o reference")
    workspace.run(COMPILE)
    workspace.run(f"{QEMU} reference")
    workspace.run(f"{QEMU} native")
    actual, expected = (workspace / "actual").read_bytes(), (workspace / "expected").read_bytes()
    assert len(actual) == len(expected) == 256 * len(names)
    offsets = range(0, len(actual), 256)
    assert {name for name, at in zip(names, offsets) if actual[at : at + 256] != expected[at : at + 256]} == set()

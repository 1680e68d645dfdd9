"""`core::arch` functions must match rustc's on seeded operands. Calls are generated from the documented signatures."""

import html
import os
import random
import re
from pathlib import Path

import pytest
from sysroot.api_checks import find_documentation, split_at_commas

from rbuild.project.target_features import HOST_FEATURES

SAMPLE = int(os.environ.get("RBUILD_ARCH_SAMPLE", "60"))  # of about 900 functions
# Each feature, and its name in /proc/cpuinfo.
FEATURES = {"sse3": "pni", "sse4.1": "sse4_1", "sse4.2": "sse4_2", "sha": "sha_ni", "lzcnt": "abm"} | {
    name: name for name in "sse sse2 ssse3 avx avx2 fma f16c aes vaes pclmulqdq vpclmulqdq bmi1 bmi2 adx popcnt".split()
}
UNREPEATABLE = re.compile(r"undefined|cast(si|ps|pd)128_\w\w256|csr|_MM_[GS]ET|prefetch")
ROUNDS = 12

# Floats are small, often equal and sometimes NaN. The payload of a NaN result is unspecified, so it is not printed.
PRELUDE = """
#![allow(warnings)]
use std::arch::x86_64::*;
#[repr(align(64))] struct Memory([u8; 128]);
static mut MEMORY: Memory = Memory([0; 128]);
static mut STATE: u64 = 1;
unsafe fn next() -> u64 { STATE ^= STATE << 13; STATE ^= STATE >> 7; STATE ^= STATE << 17; STATE }
unsafe fn float() -> f64 { if next() % 13 == 0 { f64::NAN } else { (next() % 11) as f64 * 0.75 - 3.0 } }
unsafe fn fill(kind: u8, to: *mut u8, size: usize) {
    let mask = [!0, !0, 0x0303_0303_0303_0303, 31][next() as usize % 4];
    for at in (0..size).step_by(8) {
        let word = match kind {
            b's' => (float() as f32).to_bits() as u64 | ((float() as f32).to_bits() as u64) << 32,
            b'd' => float().to_bits(),
            b'o' => next() % 8,
            _ => next() & mask,
        };
        std::ptr::copy(word.to_le_bytes().as_ptr(), to.add(at), (size - at).min(8));
    }
}
unsafe fn any<T>(kind: u8) -> T {
    let mut value = std::mem::zeroed();
    fill(kind, &raw mut value as _, size_of::<T>());
    value
}
unsafe fn memory<T>(kind: u8, offset: usize) -> *mut T {
    fill(kind, MEMORY.0.as_mut_ptr(), 128);
    MEMORY.0.as_mut_ptr().add(offset) as _
}
unsafe fn show(name: &str, kind: u8, result: *const u8, size: usize) {
    let mut bytes = std::slice::from_raw_parts(result, size).to_vec();
    for lane in bytes.chunks_mut(if kind == b's' { 4 } else { 8 }) {
        let is_nan = kind == b's' && f32::from_le_bytes(lane.try_into().unwrap()).is_nan()
            || kind == b'd' && f64::from_le_bytes(lane.try_into().unwrap()).is_nan();
        if is_nan { lane.fill(255) }
    }
    println!("{name} {bytes:x?} {:x}", MEMORY.0.iter().fold(0u32, |sum, &byte| sum.rotate_left(3) ^ byte as u32));
}
"""


def list_documented_functions(docs):
    flags = Path("/proc/cpuinfo").read_text().split()
    for page in sorted(docs.glob("fn._*.html")):
        head = page.read_text().split('class="toggle top-doc"')[0]
        features = re.findall(r"<code>(.*?)</code>", head.partition("stab portability")[2])
        usable = all(FEATURES.get(feature) in flags for feature in features) and (features or "carry" in page.name)
        if usable and "stab unstable" not in head and not UNREPEATABLE.search(page.name):
            declaration = re.search(r'item-decl"><code>(.*?)</code>', head, re.S)[1]
            text = " ".join(html.unescape(re.sub(r"<[^>]+>", "", declaration)).split())
            yield re.search(r"fn (\w+)\((.*)\)(?: -> (\w+))?", text).groups()


def classify_type(type_name):
    return "b's'" if re.search(r"f32|m128$|m256$", type_name) else "b'd'" if re.search(r"f64|d$", type_name) else "0"


def generate_argument(rng, function, position, parameter):
    name, type_name = parameter.removeprefix("const ").split(": ")
    if name == "SCALE":
        return str(rng.choice((4, 8)))
    if name.isupper():
        bits = (
            1
            if re.search("extract|insert", function)
            else 2
            if re.search("FUNC|ROUNDING|mpsadbw", name + function)
            else 8
        )
        return str(rng.randrange(1 << min(bits, int(name[3:]) if name[3:].isdigit() else 8)))
    if type_name[0] in "*&":
        pointer = f"memory({classify_type(type_name)}, {position % 4 * 32})"
        return f"&mut *{pointer}" if type_name[0] == "&" else pointer
    return "any(b'o')" if name == "offsets" else f"any({classify_type(type_name)})"


def generate_check(rng, function, parameters, result):
    arguments = ", ".join(
        generate_argument(rng, function, at, entry) for at, entry in enumerate(split_at_commas(parameters))
    )
    formatted = f'show("{function}", {classify_type(result or "")}, &raw const it as _, size_of_val(&it))'
    return f"|| unsafe {{ let it = {function}({arguments}); {formatted} }},"


@pytest.mark.rustc
def test_intrinsics_match_rustc(workspace):
    docs = find_documentation() / "core/arch/x86_64"
    if not docs.exists():
        pytest.skip("the rust-docs component is not installed")
    rng = random.Random(1)
    functions = list(list_documented_functions(docs))
    chosen = rng.sample(functions, min(SAMPLE, len(functions)))
    checks = "\n".join(generate_check(rng, *function) for function in chosen)
    main = f"fn main() {{ for check in CHECKS {{ for _ in 0..{ROUNDS} {{ check() }} }} }}"
    (workspace / "arch.rs").write_text(f"{PRELUDE}const CHECKS: &[fn()] = &[\n{checks}\n];\n{main}")
    workspace.run("rustc --edition 2021 arch.rs -o expected")
    expected = workspace.run("./expected").stdout.splitlines()
    for opt_level in (0, 3):
        workspace.run(f"rbuild compile --backend native --edition 2021 -C opt-level={opt_level} arch.rs -o actual")
        actual = workspace.run("./actual").stdout.splitlines()
        assert len(expected) == len(actual) == ROUNDS * len(chosen)
        assert {line.split()[0]: (line, other) for line, other in zip(expected, actual) if line != other} == {}


@pytest.mark.rustc
def test_feature_detection_matches_rustc(workspace):
    checks = "".join(f'println!("{name} {{}}", is_x86_feature_detected!("{name}"));' for name in HOST_FEATURES)
    (workspace / "detect.rs").write_text(f"fn main() {{ {checks} }}")
    workspace.run("rustc detect.rs -o expected")
    workspace.run("rbuild compile --backend native detect.rs -o actual")
    assert workspace.run("./actual").stdout == workspace.run("./expected").stdout

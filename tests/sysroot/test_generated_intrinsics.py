"""The generated `core::arch` intrinsics must match rustc's. The tests need none of their CPU features.

`RBUILD_ARCH_SAMPLE=10000` checks all of them.
"""

import os
import random
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from sysroot.instruction_trace import normalize_register, trace_instructions

ROOT = Path(__file__).parents[2]
GENERATED = (ROOT / "rbuild/sysroot/core/arch/x86_64/generated.rs").read_text()
SAMPLE = int(os.environ.get("RBUILD_ARCH_SAMPLE", "60"))
FUNCTION = re.compile(r'enable = "(.*?)".* fn (\w+)(?:<(.*?)>)?\((.*?)\)(?: -> (\S+))? \{ (.*) \}')
RUN = re.compile(r'run(\w*)!\((\w*) ?\[(.*?)\] \[(.*?)\] \[(.*?)\] "(.*?)"(?: "(.*)")?\)')
# LLVM compiles these to other instructions with the same result.
OTHER_INSTRUCTIONS = re.compile(
    r"abs_p|conj|broadcast(_[if]|m)|_permute_p|_ror_|shrdi|z_s[lr]lv|movepi|pbh|cvtepi(32|64)_epi(8|16)|_mm_\w*cvtepi16_epi8"
    r"|mask[3z]?_fn?m(add|sub)_(round_s.|sh)$|mask.?_(add|sub|mul|div|move)_sh|_mm_maskz_cvtpd_(ps|epi32)"
    r"|\d_(extract|insert|shuffle_|permute(x|x?var)_epi|broadcast[dq]|unpack)|_mm(256)?_(alignr|roundscale)"
    r"|256_mask.?_(extract|insert|shuffle_)[if]|getexp_s[sd]|512.*cvtph_ps"  # the last two only add `{sae}`
)


@dataclass
class Intrinsic:
    features: str
    name: str
    constants: dict
    parameters: dict
    result: str
    body: str

    def format_call(self, arguments):
        return f"{self.name}::<{', '.join(map(str, self.constants.values()))}>({', '.join(arguments)})"

    def format_wrapper(self, abi):
        parameters = ", ".join(f"{name}: {type_name}" for name, type_name in self.parameters.items())
        return (
            f'#[no_mangle] #[target_feature(enable = "{self.features}")] '
            f'pub unsafe extern "{abi}" fn call{self.name}({parameters}) -> {self.result or "()"} '
            f"{{ {self.format_call(self.parameters)} }}"
        )


def choose_constant(function, name):
    """Return a valid value for which LLVM has no cheaper instruction than the intrinsic's own."""
    if re.search(r"cvt(_round)?ps_ph", function):
        return 1
    if re.search("extract|insert|_permute_pd|_shuffle_pd", function):
        return 1
    if re.search(r"256_\w*shuffle_[if]", function):
        return 1
    if re.search("_permute|_shuffle", function):
        return 0x1B
    if re.search("ternarylogic|sm3", function):
        return 0x1A
    if "slli" in function:
        return 3
    return {"ROUNDING": 10, "SAE": 8, "SCALE": 4, "NORM": 3, "SIGN": 1}.get(name, 1)


def list_intrinsics(uses_assembly):
    intrinsics = []
    for features, name, generics, parameters, result, body in FUNCTION.findall(GENERATED):
        if body.startswith("run") == uses_assembly:
            constants = {entry: choose_constant(name, entry) for entry in re.findall(r"const (\w+)", generics)}
            types = dict(re.findall(r"(\w+): ([^,]+)", parameters))
            intrinsics.append(Intrinsic(features, name, constants, types, result, body))
    return intrinsics


def sample_intrinsics(intrinsics, count):
    return random.Random(1).sample(intrinsics, min(count, len(intrinsics)))


def write_crate(workspace, lines):
    (workspace / "arch.rs").write_text("#![allow(warnings)] use std::arch::x86_64::*;\n" + "\n".join(lines))


def compile_to_instructions(workspace, intrinsics):
    """Return a map from the name of each of `intrinsics` to rustc's instructions for a call of it."""
    write_crate(workspace, [intrinsic.format_wrapper("C") for intrinsic in intrinsics])
    workspace.run("rustc -O --edition 2021 --crate-type lib --emit asm -C llvm-args=-x86-asm-syntax=intel arch.rs")
    text = (workspace / "arch.s").read_text()
    bodies = dict(re.findall(r"^call(\w+):\n(.*?)^\.Lfunc_end", text, re.M | re.S))
    bodies |= {alias: bodies[name] for alias, name in re.findall(r"call(\w+)(?: =|,) call(\w+)", text)}
    return {name: re.findall(r"^\t([^.].*)", body, re.M) for name, body in bodies.items()}


def trace_rustc(intrinsic, instructions):
    vectors, integers = (f"xmm{index}" for index in range(8)), iter(["rdi", "rsi", "rdx", "rcx"])
    arguments = {
        next(vectors if re.match(r"__m\d", type_name) else integers): name
        for name, type_name in intrinsic.parameters.items()
    }
    result = "memory" if not intrinsic.result else "v0" if re.match(r"__m\d", intrinsic.result) else "a"
    return trace_instructions(instructions, arguments).get(result)


def trace_generated(intrinsic):
    variant, mode, loads, immediate, result, text, after = RUN.fullmatch(intrinsic.body).groups()
    if variant:
        rounding = {8: "rn-", 10: "ru-"}[intrinsic.constants[mode]] if variant == "_with_rounding" else ""
        text += ", {{" + rounding + "sae}}" + after
    text = re.sub(r"\.byte.*?(, \{\})? /\* (.*) \*/", r"\2\1", text)
    text = text.format(immediate and eval(immediate, dict(intrinsic.constants)))
    arguments = dict(re.sub(r"^k\d+", "k1", load).split() for load in loads.split(", "))
    state = trace_instructions(text.split(";"), arguments)
    return state[normalize_register(re.sub(r"k\d+", "k2", result)) or "memory"]


@pytest.mark.rustc
def test_generated_file_is_current():
    output = subprocess.check_output([sys.executable, "-m", "tools.x86_intrinsics"], cwd=ROOT, text=True)
    assert output.splitlines() == GENERATED.splitlines()


@pytest.mark.rustc
def test_instructions_match_rustc(workspace):
    comparable = [intrinsic for intrinsic in list_intrinsics(True) if not OTHER_INSTRUCTIONS.search(intrinsic.name)]
    intrinsics = sample_intrinsics(comparable, 5 * SAMPLE)
    instructions = compile_to_instructions(workspace, intrinsics)
    mismatches = {
        intrinsic.name: (intrinsic.body, instructions[intrinsic.name])
        for intrinsic in intrinsics
        if trace_generated(intrinsic) != trace_rustc(intrinsic, instructions[intrinsic.name])
    }
    assert mismatches == {}


def test_instructions_assemble(workspace):
    intrinsics = sample_intrinsics(list_intrinsics(True), SAMPLE)
    table = ", ".join(f"call{intrinsic.name} as *const ()" for intrinsic in intrinsics)
    main = f'fn main() {{ println!("{{}}", std::hint::black_box([{table}]).len()) }}'
    write_crate(workspace, [*(intrinsic.format_wrapper("Rust") for intrinsic in intrinsics), main])
    workspace.run("rbuild compile --backend native --edition 2021 arch.rs -o program")
    assert workspace.run("./program").stdout == f"{len(intrinsics)}\n"


@pytest.mark.rustc
def test_byte_encodings_match_rustc(workspace):
    encodings = re.findall(r'"\.byte (.*?)(, \{\})? /\* (.*?) \*/', GENERATED)
    assert len(encodings) > 20
    sections = {
        "expected": [text + ", 6" * bool(immediate) for _, immediate, text in encodings],
        "actual": [f".byte {values}" + ", 6" * bool(immediate) for values, immediate, _ in encodings],
    }
    for name, lines in sections.items():
        write_crate(workspace, [f'std::arch::global_asm!("{"; ".join(lines)}");'])
        workspace.run("rustc --edition 2021 --crate-type lib --emit obj arch.rs")
        workspace.run(f"objcopy -O binary -j .text arch.o {name}")
    assert (workspace / "expected").read_bytes() == (workspace / "actual").read_bytes() != b""


FOLDING_PRELUDE = """
#[inline(always)] unsafe fn digest<T>(value: T) -> u64 {
    let bytes = std::slice::from_raw_parts(&raw const value as *const u8, size_of::<T>());
    let (mut sum, mut index) = (0u64, 0);
    while index < bytes.len() { sum = sum.wrapping_mul(257).wrapping_add(bytes[index] as u64); index += 1 }
    sum
}
"""


def generate_literal(rng, function, type_name):
    if vector := re.fullmatch(r"__m(\d+)([a-z]*)", type_name):
        element = {"": "f32", "d": "f64"}.get(vector[2], "i8")
        lanes = (generate_literal(rng, function, element) for _ in range(int(vector[1]) // int(element[1:])))
        return f"std::mem::transmute([{', '.join(lanes)}])"
    if type_name[0] == "f":
        return f"{rng.uniform(-9, 9)}{type_name}"
    # Masks are often empty or full, for the tests of them. Products of odd numbers are not zero.
    bits = rng.choice([0, 2**64 - 1, rng.getrandbits(64)]) if "test" in function else rng.getrandbits(64)
    return f"{bits | ('mul' in function)}u64 as {type_name}"


@pytest.mark.rustc
def test_expressions_match_rustc(workspace):
    """rustc folds each call to a constant, so its program runs on a processor without AVX-512."""
    rng = random.Random(1)
    unfoldable = re.compile(
        r"load|store|stream|undefined|cast\w\w(128|256)_\w\w(256|512)|zextph|test_mask|reduce_m.._p[sd]"
    )
    intrinsics = sample_intrinsics([it for it in list_intrinsics(False) if not unfoldable.search(it.name)], SAMPLE)
    lines = [FOLDING_PRELUDE]
    for intrinsic in intrinsics:
        arguments = [generate_literal(rng, intrinsic.name, type_name) for type_name in intrinsic.parameters.values()]
        attributes = f'#[inline(never)] #[target_feature(enable = "{intrinsic.features}")]'
        call = intrinsic.format_call(arguments)
        lines.append(f"{attributes} unsafe fn call{intrinsic.name}() -> u64 {{ digest({call}) }}")
    checks = ", ".join(f'("{intrinsic.name}", call{intrinsic.name})' for intrinsic in intrinsics)
    lines.append(f"const CHECKS: &[(&str, unsafe fn() -> u64)] = &[{checks}];")
    lines.append('fn main() { for (name, check) in CHECKS { println!("{name} {}", unsafe { check() }) } }')
    write_crate(workspace, lines)
    workspace.run("rustc -O --edition 2021 arch.rs -o expected")
    workspace.run("rbuild compile --backend native --edition 2021 arch.rs -o actual")
    expected, actual = (workspace.run(f"./{name}").stdout.splitlines() for name in ("expected", "actual"))
    assert len(expected) == len(intrinsics)
    assert actual == expected

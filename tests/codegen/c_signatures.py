"""Seeded C signatures, with a C file and a Rust file that call each other through them and check every value."""

import random

# (C, Rust)
SCALARS = [
    ("signed char", "i8"),
    ("unsigned char", "u8"),
    ("short", "i16"),
    ("unsigned short", "u16"),
    ("int", "i32"),
    ("long", "i64"),
    ("__int128", "i128"),
    *[("float", "f32"), ("double", "f64")] * 3,
]
VECTORS = [("__m128", "__m128"), ("__m128d", "__m128d"), ("__m128i", "__m128i")]
SSE_RUST = "use std::arch::x86_64::*;"
# On aarch64, the names in VECTORS are aliases.
NEON_C = "#include <arm_neon.h>\ntypedef float32x4_t __m128; typedef float64x2_t __m128d; typedef int64x2_t __m128i;"
NEON_RUST = "use std::arch::aarch64::{float32x4_t as __m128, float64x2_t as __m128d, int64x2_t as __m128i};"
PROMOTED = [("int", "i32"), ("long", "i64"), ("double", "f64")]


class SignatureSources:
    def __init__(self, seed, functions, architecture="x86_64"):
        self.rng = random.Random(seed)
        self.is_aarch64 = architecture == "aarch64"
        self.c = ["#include <stdarg.h>", NEON_C if self.is_aarch64 else "#include <emmintrin.h>"]
        self.rust = ["#![allow(warnings)]", "use std::mem::transmute;", NEON_RUST if self.is_aarch64 else SSE_RUST]
        self.main = []
        self.fields = {}
        self.types = SCALARS + VECTORS
        for index in range(14):
            self.add_struct(f"S{index}")
        for index in range(14, 24 if self.is_aarch64 else 14):
            self.add_struct(f"S{index}", [self.rng.choice([*SCALARS[-2:], *SCALARS[-2:], VECTORS[0]])])
        for index in range(functions):
            self.add_function(index)
        self.add_variadic()
        self.rust.append("fn main() { unsafe {\n" + "\n".join(self.main) + "\n} }")

    def add_struct(self, name, choices=None):
        form = self.rng.choice(["struct"] * 6 + ["union", "struct" if choices else "packed"])
        choices = choices or (SCALARS if form == "packed" or self.rng.random() < 0.6 else self.types)
        fields = [
            (self.rng.choice(choices), self.rng.choice([0, 0, 0, 0, 2, 3])) for _ in range(self.rng.randint(1, 3))
        ]
        keyword = "union" if form == "union" else "struct"
        c_fields = " ".join(
            f"{ty[0]} f{position}{f'[{count}]' if count else ''};" for position, (ty, count) in enumerate(fields)
        )
        rust_fields = ", ".join(
            f"f{position}: {f'[{ty[1]}; {count}]' if count else ty[1]}" for position, (ty, count) in enumerate(fields)
        )
        self.c.append(f"typedef {keyword} {'__attribute__((packed))' * (form == 'packed')} {{ {c_fields} }} {name};")
        self.rust.append(
            f"#[repr(C{', packed' * (form == 'packed')})] #[derive(Clone, Copy)] {keyword} {name} {{ {rust_fields} }}"
        )
        self.fields[name] = fields[:1] if form == "union" else fields
        self.types += [(name, name)] * 2

    def generate_value(self, ty, path):
        """Return a value in C and in Rust, and a condition in each language that `path` equals it."""
        if ty in VECTORS:
            low, high = self.rng.getrandbits(62), self.rng.getrandbits(62)
            c_tests = [f"((__m128i){path})[0] == {low}", f"((__m128i){path})[1] == {high}"]
            rust_tests = [f"(transmute::<_, [u64; 2]>({path}) == [{low}, {high}])"]
            return f"({ty[0]})(__m128i){{{low}, {high}}}", f"transmute([{low}u64, {high}])", c_tests, rust_tests
        if ty[1] not in self.fields:
            number = self.rng.randint(0 if ty[1][0] == "u" else -120, 120) + (0.5 if ty[1][0] == "f" else 0)
            return str(number), f"{number}{ty[1]}", [f"{path} == {number}"], [f"({{ {path} }} == {number})"]
        c_parts, rust_parts, c_tests, rust_tests = [], [], [], []
        for position, (field, count) in enumerate(self.fields[ty[1]]):
            items = [
                self.generate_value(field, f"{path}.f{position}" + (f"[{index}]" if count else ""))
                for index in range(count or 1)
            ]
            c_text, rust_text = (", ".join(item[side] for item in items) for side in (0, 1))
            c_parts.append(f"{{{c_text}}}" if count else c_text)
            rust_parts.append(f"f{position}: [{rust_text}]" if count else f"f{position}: {rust_text}")
            c_tests += [test for item in items for test in item[2]]
            rust_tests += [test for item in items for test in item[3]]
        return f"{{{', '.join(c_parts)}}}", f"{ty[1]} {{ {', '.join(rust_parts)} }}", c_tests, rust_tests

    def add_function(self, index):
        """Rust calls `c_N`, which checks its arguments, forwards them to `rust_N`, and returns its result."""
        params = [self.rng.choice(self.types) for _ in range(self.rng.choice([1, 2, 4, 8, 14]))]
        result = self.rng.choice(self.types)
        values = [self.generate_value(ty, f"a{position}") for position, ty in enumerate(params)]
        returned = self.generate_value(result, "r")
        c_params = ", ".join(f"{ty[0]} a{position}" for position, ty in enumerate(params))
        rust_params = ", ".join(f"a{position}: {ty[1]}" for position, ty in enumerate(params))
        self.c.append(
            f"{result[0]} rust_{index}({c_params});\n{result[0]} c_{index}({c_params}) {{\n"
            f"  if (!({' && '.join(test for value in values for test in value[2])})) __builtin_abort();\n"
            f"  {result[0]} r = rust_{index}({', '.join(f'a{position}' for position in range(len(params)))});\n"
            f"  if (!({' && '.join(returned[2])})) __builtin_abort();\n  return r;\n}}"
        )
        self.rust.append(
            f'extern "C" {{ fn c_{index}({rust_params}) -> {result[1]}; }}\n'
            f'#[no_mangle] unsafe extern "C" fn rust_{index}({rust_params}) -> {result[1]} {{\n'
            f"    if !({' && '.join(test for value in values for test in value[3])}) {{ std::process::exit({index + 1}) }}\n"
            f"    {returned[1]}\n}}"
        )
        call = f"c_{index}({', '.join(value[1] for value in values)})"
        self.main.append(f'let r = {call}; println!("{{}}", {" && ".join(returned[3])});')

    def add_variadic(self):
        types = [self.rng.choice(PROMOTED) for _ in range(24)]
        values = [self.generate_value(ty, f"va_arg(rest, {ty[0]})") for ty in types]
        tests = " && ".join(value[2][0] for value in values)
        self.c.append(f"int c_variadic(int first, ...) {{ va_list rest; va_start(rest, first); return {tests}; }}")
        self.rust.append('extern "C" { fn c_variadic(first: i32, ...) -> i32; }')
        self.main.append(f'println!("{{}}", c_variadic(0, {", ".join(value[1] for value in values)}) == 1);')

"""Checks that build time is linear in program size, by building each kind of large program at full and one-tenth size."""

from __future__ import annotations

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

Program = tuple[dict[str, str], int]  # its files, and the number it prints


def generate_long_function(line_count: int) -> Program:
    steps = (
        f"    let v{n} = step(total, {n});\n    if v{n} % 3 == 0 {{ total += v{n}; }} else {{ total += 1; }}\n"
        for n in range(line_count // 2)
    )
    total = 0
    for n in range(line_count // 2):
        total += value if (value := (total + n) % 1000) % 3 == 0 else 1
    step = "fn step(a: u64, b: u64) -> u64 { (a + b) % 1000 }\n"
    return {
        "main.rs": f'{step}fn main() {{\n    let mut total = 0;\n{"".join(steps)}    println!("{{total}}");\n}}\n'
    }, total


def generate_wide_match(arm_count: int) -> Program:
    variants = "".join(f"    V{n}(u32),\n" for n in range(arm_count))
    cases = "".join(f"        E::V{n}(x) => x + {n},\n" for n in range(arm_count))
    function = f"pub fn value(e: E) -> u32 {{\n    match e {{\n{cases}    }}\n}}\n"
    main = f'fn main() {{ println!("{{}}", value(E::V{arm_count - 1}(1))); }}\n'
    return {"main.rs": f"pub enum E {{\n{variants}}}\n{function}{main}"}, arm_count


def generate_long_array(element_count: int) -> Program:
    table = f"static TABLE: [u64; {element_count}] = [{', '.join(map(str, range(element_count)))}];\n"
    return {"main.rs": table + 'fn main() { println!("{}", TABLE.iter().sum::<u64>()); }\n'}, sum(range(element_count))


def generate_many_modules(module_count: int) -> Program:
    files = {
        f"m{n}.rs": f"pub struct S{n}(u64);\npub fn f{n}() -> u64 {{ S{n}({n}).0 }}\n" for n in range(module_count)
    }
    declarations = "".join(f"mod m{n};\nuse m{n}::*;\n" for n in range(module_count))
    calls = "".join(f"    total += f{n}();\n" for n in range(module_count))
    main = f'{declarations}fn main() {{\n    let mut total = 0;\n{calls}    println!("{{total}}");\n}}\n'
    return files | {"main.rs": main}, sum(range(module_count))


GENERATORS: dict[str, tuple[Callable[[int], Program], int]] = {
    "function": (generate_long_function, 10_000),
    "match": (generate_wide_match, 5_000),
    "array": (generate_long_array, 100_000),
    "modules": (generate_many_modules, 2_000),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=GENERATORS, default=list(GENERATORS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    args = parser.parse_args()
    print("| Shape | Size | A tenth, s | Whole, s | Ratio |\n| --- | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as directory:
        env = {**os.environ, "RBUILD_CACHE_DIR": f"{directory}/cache"}
        try:
            for name in args.only:
                generate, size = GENERATORS[name][0], int(GENERATORS[name][1] * args.scale)
                _, tenth_seconds, full_seconds = (
                    _time_build(generate(n), Path(directory, f"{name}{n}"), env) for n in (2, size // 10, size)
                )
                print(
                    f"| {name} | {size:,} | {tenth_seconds:.2f} | {full_seconds:.2f} | {full_seconds / tenth_seconds:.1f} |",
                    flush=True,
                )
        finally:
            subprocess.run(["rbuild", "server", "stop"], env=env)


def _time_build(program: Program, directory: Path, env: dict[str, str]) -> float:
    files, expected = program
    directory.mkdir()
    for name, text in files.items():
        (directory / name).write_text(text)
    options = ["--backend=native", "--edition=2021", "--cap-lints=allow", f"--crate-name={directory.name}"]
    start = time.perf_counter()
    subprocess.run(["rbuild", "compile", "main.rs", "-o", "main", *options], cwd=directory, env=env, check=True)
    seconds = time.perf_counter() - start
    if int(subprocess.check_output([directory / "main"])) != expected:
        raise SystemExit(f"{directory.name} prints the wrong number")
    return seconds


if __name__ == "__main__":
    main()

"""The projects to measure. Each builds a program `app`, and has one line marked for editing."""

from __future__ import annotations

import random
import re
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from string import Template

EDIT_MARKER = "// benchmark edit"
_BENCHMARK_DIRECTORY = Path(__file__).parent
_MODULE_TEMPLATE = Template((_BENCHMARK_DIRECTORY / "module.rs.in").read_text())
_MODULE_LINES = _MODULE_TEMPLATE.template.count("\n")
_MODULES_PER_CRATE = 40
_MAIN_TEMPLATE = 'fn main() {\n    println!("{}", %s);\n}\n\n#[test]\nfn runs() {\n    main();\n}\n'

Workload = Callable[[Path], Path]  # writes a project into a directory, and returns the file to edit


def replace_marked_value(text: str, value: object) -> str:
    """Return `text` with `value` assigned on its marked line."""
    return re.sub(rf"= .*; {EDIT_MARKER}", f"= {value}; {EDIT_MARKER}", text)


def _generate_hello(root: Path) -> Path:
    _write_manifest(root, "app", "[workspace]\n")
    return _write_file(
        root / "src/main.rs",
        f"fn value() -> u64 {{\n    let salt: u64 = 1; {EDIT_MARKER}\n    salt\n}}\n\n{_MAIN_TEMPLATE % 'value()'}",
    )


def _generate_single_crate(root: Path, lines: int) -> Path:
    count = lines // _MODULE_LINES
    _write_manifest(root, "app", "[workspace]\n")
    _write_file(root / "src/main.rs", _generate_modules(root / "src", count, "seed") + _MAIN_TEMPLATE % "run(1)")
    return root / f"src/shop{count // 2}.rs"


def _generate_workspace(root: Path, lines: int) -> Path:
    """Generate a chain of libraries, and return a file of the one that all the others depend on."""
    count = lines // (_MODULE_LINES * _MODULES_PER_CRATE)
    for n in range(count):
        _write_manifest(
            root / f"layer{n}", f"layer{n}", f'[dependencies]\nlayer{n - 1}.path = "../layer{n - 1}"\n' * bool(n)
        )
        source_directory = root / f"layer{n}/src"
        _write_file(
            source_directory / "lib.rs",
            _generate_modules(source_directory, _MODULES_PER_CRATE, f"layer{n - 1}::run(seed)" if n else "seed"),
        )
    _write_manifest(root, "app", f'[dependencies]\nlayer{count - 1}.path = "layer{count - 1}"\n[workspace]\n')
    _write_file(root / "src/main.rs", _MAIN_TEMPLATE % f"layer{count - 1}::run(1)")
    return root / "layer0/src/shop0.rs"


def _copy_application(root: Path, name: str) -> Path:
    shutil.copytree(_BENCHMARK_DIRECTORY / "apps" / name, root, ignore=shutil.ignore_patterns("target"))
    return root / "src/main.rs"


def _generate_modules(source_directory: Path, count: int, initial_seed: str) -> str:
    rng = random.Random(f"{count} {initial_seed}")
    for n in range(count):
        numbers = {name: rng.randrange(3, 90) for name in ("items", "rate", "limit")}
        _write_file(
            source_directory / f"shop{n}.rs",
            _MODULE_TEMPLATE.substitute(numbers, n=n, mark=EDIT_MARKER, count=rng.choice(["u16", "u32", "u64"])),
        )
    declarations = "".join(f"pub mod shop{n};\n" for n in range(count))
    calls = "".join(f"    seed = shop{n}::run(seed);\n" for n in range(count))
    return (
        f"{declarations}\npub fn run(seed: u64) -> u64 {{\n    let mut seed = {initial_seed};\n{calls}    seed\n}}\n\n"
    )


def _write_manifest(directory: Path, name: str, extra_tables: str) -> None:
    _write_file(
        directory / "Cargo.toml", f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n{extra_tables}'
    )


def _write_file(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


WORKLOADS: dict[str, Workload] = {
    "hello": _generate_hello,
    "2k": partial(_generate_single_crate, lines=2_000),
    "20k": partial(_generate_single_crate, lines=20_000),
    "100k": partial(_generate_workspace, lines=100_000),
    "200k": partial(_generate_workspace, lines=200_000),
    "report": partial(_copy_application, name="report"),
    "echo": partial(_copy_application, name="echo"),
}

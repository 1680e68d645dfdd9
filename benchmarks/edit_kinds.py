"""The kinds of edit that `benchmarks.edits` makes to an application.

Each edit makes the program print a new random number, so no cache has its result, and a stale executable shows.
"""

from __future__ import annotations

import itertools
import random
import re
from pathlib import Path

from benchmarks.applications import Application

_ALLOW = "#[allow(warnings, missing_docs, unreachable_pub, unused)]"
_FUNCTION_START = re.compile(r"(?m)^ {0,4}pub(?:\(crate\))? fn .*\{$")
_SCATTERED_FILE_COUNT = 10


class Editor:
    """Each method `edit_NAME` is the kind NAME. It returns an expression that shows `number`, and its docstring is the
    description in the table.
    """

    def __init__(self, application: Application, root: Path) -> None:
        self._application = application
        self._root = root
        self._crate = root / application.edited_crate
        self._file = self._crate / application.edited_file

    def apply_edit(self, kind: str) -> int:
        """Make an edit of `kind`, and return the number that the program then prints to standard error."""
        number = random.randrange(1 << 29, 1 << 30)
        expression = getattr(self, f"edit_{kind}")(number)
        self._insert_after(self._application.function_anchor, f'{_ALLOW} {{ eprintln!("{{:?}}", {expression}); }}')
        return number

    def edit_statement(self, number: int) -> str:
        """A statement added to a function"""
        return f"{number}u32"

    def edit_generic(self, number: int) -> str:
        """A statement that needs new instances of library code"""
        return f"Some(Box::new(({number}u32, [0u8; {number % 251}])))"

    def edit_function(self, number: int) -> str:
        """A new function"""
        self._append_item(f"fn get_{number}() -> u32 {{ {number} }}")
        return f"get_{number}()"

    def edit_import(self, number: int) -> str:
        """A new `use`"""
        self._append_item(f"use std::cmp::Reverse as Reverse{number};")
        return f"Reverse{number}({number}u32)"

    def edit_type(self, number: int) -> str:
        """A new enum with derives"""
        self._append_item(f"#[derive(Clone, Debug, Hash)] enum Choice{number} {{ Count(u32), Text(String) }}")
        return f"Choice{number}::Count({number}).clone()"

    def edit_trait(self, number: int) -> str:
        """A new trait and an impl"""
        self._append_item(f"trait Scale{number} {{ fn scale_{number}(&self) -> u32; }}")
        self._append_item(f"impl Scale{number} for u32 {{ fn scale_{number}(&self) -> u32 {{ self * {number} }} }}")
        return f"1u32.scale_{number}()"

    def edit_macro(self, number: int) -> str:
        """A new `macro_rules!`"""
        self._append_item(f"macro_rules! add_{number} {{ ($value:expr) => {{ $value + {number}u32 }}; }}")
        self._append_item(f"fn call_{number}() -> u32 {{ add_{number}!(0) }}")
        return f"call_{number}()"

    def edit_module(self, number: int) -> str:
        """A new module in its own file"""
        _write_library(self._file.with_suffix("") / f"part_{number}.rs", number)
        self._append_item(f"mod part_{number};")
        return f"part_{number}::get_number()"

    def edit_field(self, number: int) -> str:
        """A new field in a widely used struct"""
        self._insert_after(self._application.struct_anchor, f"{_ALLOW} field_{number}: u64,")
        self._insert_after(self._application.literal_anchor, f"field_{number}: 0,")
        return f"{number}u32"

    def edit_files(self, number: int) -> str:
        """A statement added in each of ten large files"""
        sources = [*self._root.glob("src/**/*.rs"), *self._root.glob("libraries/*/src/**/*.rs")]
        paths = sorted(sources, key=lambda path: -path.stat().st_size)
        editable = (path for path in paths if path != self._file and _FUNCTION_START.search(path.read_text()))
        for path in itertools.islice(editable, _SCATTERED_FILE_COUNT - 1):
            path.write_text(_FUNCTION_START.sub(rf"\g<0>\n::std::hint::black_box({number}u32);", path.read_text(), 1))
        return f"{number}u32"

    def edit_version(self, number: int) -> str:
        """The crate's version changed"""
        manifest = self._crate / "Cargo.toml"
        manifest.write_text(
            re.sub(r'(?m)^(version = "\d+\.\d+\.)\d+', rf"\g<1>{number}", manifest.read_text(), count=1)
        )
        return 'env!("CARGO_PKG_VERSION")'

    def edit_dependency(self, number: int) -> str:
        """A new path dependency"""
        name = f"helper_{number}"
        _write_library(self._crate / name / "src/lib.rs", number)
        (self._crate / name / "Cargo.toml").write_text(f'[package]\nname = "{name}"\nedition = "2021"\n')
        with (self._crate / "Cargo.toml").open("a") as manifest:
            manifest.write(f'\n[dependencies.{name}]\npath = "{name}"\n')
        return f"{name}::get_number()"

    def _insert_after(self, anchor: str, line: str) -> None:
        text = self._file.read_text()
        if anchor not in text:
            raise SystemExit(f"{self._file} does not contain `{anchor}`")
        self._file.write_text(text.replace(anchor, f"{anchor}\n{line}"))

    def _append_item(self, item: str) -> None:
        with self._file.open("a") as file:
            file.write(f"{_ALLOW} {item}\n")


def _write_library(path: Path, number: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{_ALLOW} pub fn get_number() -> u32 {{ {number} }}\n")


EDIT_KINDS = {
    name.removeprefix("edit_"): method.__doc__ or ""
    for name, method in vars(Editor).items()
    if name.startswith("edit_")
}

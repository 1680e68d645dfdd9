"""Turns the code of an example into the source of a crate, by rustdoc's rules."""

from __future__ import annotations

from rbuild.compiler.light_api import split_doctest


def generate_source(code: str, line: int, edition: int, crate_name: str, attributes: list[str], wrap: bool) -> str:
    """Return a crate in which `code` starts after line number `line`, as it does in the documented file.

    `crate_name` is declared with `extern crate` if `code` mentions it. With `wrap`, code that has no `main` and
    is not `no_std` gets one.
    """
    parts = split_doctest(code, edition)
    items = parts.extern_crates
    if crate_name not in ("", "std", *parts.crate_names) and crate_name in code:
        items = [*items, f"#[allow(unused_extern_crates)] extern crate r#{crate_name};"]
    body = parts.body
    if wrap and not parts.has_main and "![no_std]" not in code:
        if body.rstrip().endswith("(())"):
            signature = "fn _doctest_main() -> core::result::Result<(), impl core::fmt::Debug>"
            body = f"fn main() {{ {signature} {{ {body}\n}} _doctest_main().unwrap() }}"
        else:
            body = f"fn main() {{ {body}\n}}"
    header = " ".join(f"#![{attribute}]" for attribute in attributes or ["allow(unused)"])
    return header + "\n" * line + parts.crate_attributes + " ".join([*items, body]) + "\n"

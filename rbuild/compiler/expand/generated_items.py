"""Compiler-generated items: the test harness, the proc-macro server, and the `#[global_allocator]` and
`#[panic_handler]` shims.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.expand.cfg import find_attribute
from rbuild.compiler.expand.quote import escape_identifier, quote_tokens
from rbuild.compiler.model.crate import Crate
from rbuild.compiler.model.defs import Def
from rbuild.compiler.syntax.ast import ATTR_VALUE, Attr
from rbuild.compiler.syntax.literals import quote_string
from rbuild.compiler.syntax.tokens import Token

GENERATED_MAIN: Final = "__main"
TEST_STATIC_PREFIX: Final = "__test_"


@final
class TestCase:
    def __init__(self, function: Def, attrs: list[Attr], span: int) -> None:
        self.path_segments: Final[list[str]] = []
        ancestor = function
        while ancestor.parent is not None:
            self.path_segments.insert(0, ancestor.name)
            ancestor = ancestor.parent
        self.attrs: Final = attrs
        self.span: Final = span


def generate_test_static(test: TestCase, test_crate: Crate) -> tuple[str, list[Token]]:
    """Return the name and the tokens of the descriptor of `test`. It is a separate item, so that adding a test
    invalidates no other.
    """
    name = quote_string("::".join(test.path_segments))
    static_name = TEST_STATIC_PREFIX + "".join([f"{len(part)}{part}" for part in test.path_segments])
    text = f"static {static_name}: $crate::Test = $crate::Test {{ name: {name}, {_format_test_fields(test)} }};"
    return static_name, quote_tokens(text, test_crate, test.span, [])


def generate_test_main(static_names: list[str], test_crate: Crate, span: int) -> list[Token]:
    entries = "".join([f"&{name}, " for name in static_names])
    return quote_tokens(f"fn {GENERATED_MAIN}() {{ $crate::main(&[{entries}]) }}", test_crate, span, [])


def decode_test_name(static_name: str) -> str:
    """Return the name of the test whose static is `static_name`."""
    remaining = static_name.removeprefix(TEST_STATIC_PREFIX)
    segments: list[str] = []
    while remaining[:1].isdecimal():
        start = len(remaining) - len(remaining.lstrip("0123456789"))
        end = start + int(remaining[:start])
        segments.append(remaining[start:end])
        remaining = remaining[end:]
    return "::".join(segments)


def _format_test_fields(test: TestCase) -> str:
    path = "::".join([escape_identifier(segment) for segment in test.path_segments])
    ignore = find_attribute(test.attrs, "ignore")
    reason = "None" if ignore is None or ignore.form != ATTR_VALUE else f"Some({quote_string(ignore.value)})"
    should_panic = find_attribute(test.attrs, "should_panic")
    expectation = "No"
    location_fields = 'file: "", line: 0, column: 0'  # a position is a dependency; only `should_panic` prints it
    if should_panic is not None:
        expected = should_panic if should_panic.form == ATTR_VALUE else find_attribute(should_panic.args, "expected")
        expectation = "Yes" if expected is None else f"WithMessage({quote_string(expected.value)})"
        location_fields = "file: ::core::file!(), line: ::core::line!(), column: ::core::column!()"
    return (
        f"run: || $crate::termination_to_result(crate::{path}()), "
        f"ignore: {'false' if ignore is None else 'true'}, "
        f"ignore_message: ::core::option::Option::{reason}, should_panic: $crate::ShouldPanic::{expectation}, {location_fields}"
    )


def generate_proc_macro_server(functions: dict[str, bool], proc_macro: Crate, span: int) -> list[Token]:
    """Generate the `main` of a procedural macro crate. `functions` maps each name to whether it is an attribute macro."""
    entries = ""
    for name, is_attribute in functions.items():
        kind = "Attribute" if is_attribute else "Function"
        entries += f"({quote_string(name)}, $crate::bridge::Macro::{kind}(crate::{escape_identifier(name)})), "
    return quote_tokens(f"fn {GENERATED_MAIN}() {{ $crate::bridge::main(&[{entries}]) }}", proc_macro, span, [])


def generate_allocator_shims(name: str, core: Crate, span: int) -> list[Token]:
    layout = "$crate::alloc::Layout::from_size_align_unchecked(__size, __align)"
    text = ""
    for method, pointer_argument, new_size_argument, return_type in (
        ("alloc", "", "", "*mut u8"),
        ("alloc_zeroed", "", "", "*mut u8"),
        ("dealloc", "__pointer", "", "()"),
        ("realloc", "__pointer", "__new_size", "*mut u8"),
    ):
        params = [
            "__pointer: *mut u8" if pointer_argument else "",
            "__size: usize, __align: usize",
            "__new_size: usize" if new_size_argument else "",
        ]
        args = ", ".join(
            [part for part in ("&" + escape_identifier(name), pointer_argument, layout, new_size_argument) if part]
        )
        text += f"#[no_mangle] unsafe fn __rbuild_{method}({', '.join([part for part in params if part])}) -> {return_type} "
        text += f"{{ $crate::alloc::GlobalAlloc::{method}({args}) }}"
    return quote_tokens(f"const _: () = {{ {text} }};", core, span, [])


def generate_panic_handler_shim(name: str, core: Crate, span: int) -> list[Token]:
    text = f"#[no_mangle] fn __rbuild_panic(__info: &$crate::panic::PanicInfo<'_>) -> ! {{ {escape_identifier(name)}(__info) }}"
    return quote_tokens(text, core, span, [])

"""Joins the fragments of a program or a library into one C file.

A symbol that the program chose is never a C identifier, since it may be a keyword or a name from the C library. It is
the assembler label of a generated identifier. Only exports have external linkage.
"""

from __future__ import annotations

import re
from typing import Final, final

from rbuild.compiler.codegen.c.prelude import PRELUDE
from rbuild.compiler.codegen.c.syntax import (
    LOCATION_MARKER,
    SYMBOL_MARKER,
    TYPE_PREFIX,
    USAGE_FUNCTION,
    USAGE_MARKER,
    USAGE_OBJECT,
    USAGE_THREAD_LOCAL,
    define_location,
    mark_symbol,
    normalize_symbol,
    quote_string,
)
from rbuild.compiler.codegen.code import AssemblyFragment
from rbuild.compiler.model.spans import get_source_position
from rbuild.compiler.query.fingerprint import fingerprint_text

_ADDRESS_USAGES: Final = ("", USAGE_FUNCTION, USAGE_OBJECT, USAGE_THREAD_LOCAL)
_GENERATED_SYMBOL: Final = re.compile(r"(?:_ZN|__rbuild_)[\w$]+", re.ASCII)
_PLAIN_SYMBOL: Final = re.compile(r"[A-Za-z_][\w.$]*", re.ASCII)
_NON_IDENTIFIER_CHARACTER: Final = re.compile(r"\W", re.ASCII)


def build_c_file(
    fragments: list[AssemblyFragment],
    runtime: list[AssemblyFragment],
    exports: list[str],
    used: list[str],
    libraries: list[str],
    architecture: str,
) -> str:
    """Return the file that defines `fragments` and `runtime`, which includes `main`.

    `exports` and `used` are the symbols that are visible to the linker and those that are kept without a reference.
    `libraries` are the linker options that the file requires, and `architecture` is the `target_arch` it was made for.
    """
    options = " ".join([quote_string(option.encode()) for option in libraries])
    header = (
        f"/* Translated from Rust by rbuild. Do not edit.\n   Link with: {options} */\n\n"
        f"#if !defined(__{architecture}__) || !defined(__linux__) || !defined(__LP64__)\n"
        f'#error "this file was translated for {architecture} Linux"\n#endif\n'
    )
    file = _CFileBuilder(fragments, runtime, exports, used)
    return header + PRELUDE + "\n" + file.render()


@final
class _CFileBuilder:
    def __init__(
        self, fragments: list[AssemblyFragment], runtime: list[AssemblyFragment], exports: list[str], used: list[str]
    ) -> None:
        self._fragments: Final = fragments
        self._runtime: Final = runtime
        self._exports: Final = {normalize_symbol(symbol) for symbol in exports}
        self._used: Final = {normalize_symbol(symbol) for symbol in used}
        self._defined: Final = {normalize_symbol(fragment.symbol): fragment for fragment in [*runtime, *fragments]}
        self._expressions: Final[dict[str, str]] = {}  # by the text between two SYMBOL_MARKERs
        self._declarations: Final[list[str]] = []
        self._definitions: Final[list[str]] = []

    def render(self) -> str:
        shared_data: dict[str, str] = {}
        for fragment in self._runtime:
            self._definitions.append(self._resolve_symbols(fragment.text))
        for fragment in self._fragments:
            shared_data.update(fragment.shared_data)
            pieces = fragment.text.split(LOCATION_MARKER)
            for index in range(1, len(pieces), 2):
                path, line, column = get_source_position(fragment.spans[int(pieces[index])])
                pieces[index] = define_location(path, line, column, shared_data)
            self._add_definition(normalize_symbol(fragment.symbol), "".join(pieces))
        types: list[str] = []
        for name, text in shared_data.items():
            if name.startswith(TYPE_PREFIX):
                types.append(text)
            elif "&" in text:
                self._add_definition("", text)
            else:  # it refers to nothing, so it needs no separate declaration
                self._declarations.append("static " + text.partition("\n")[2])
        return "".join([*types, *self._declarations, "\n", *self._definitions])

    def _add_definition(self, symbol: str, text: str) -> None:
        declaration, _, definition = self._resolve_symbols(text).partition("\n")
        suffix = " USED" if symbol in self._used else ""
        if symbol in self._exports:
            self._declarations.append(f"extern {declaration} {_format_label(symbol)}{suffix};\n")
            self._definitions.append(definition)
        else:
            label = " " + _format_label(symbol) if "$" in symbol else ""  # so that backtraces show the name
            self._declarations.append(f"static {declaration}{label}{suffix};\n")
            self._definitions.append("static " + definition)

    def _resolve_symbols(self, text: str) -> str:
        pieces = text.split(SYMBOL_MARKER)
        for index in range(1, len(pieces), 2):
            reference = pieces[index]
            if reference not in self._expressions:
                self._expressions[reference] = self._resolve_reference(reference)
            pieces[index] = self._expressions[reference]
        return "".join(pieces)

    def _resolve_reference(self, reference: str) -> str:
        symbol, _, usage = reference.partition(USAGE_MARKER)
        fragment = self._defined.get(symbol)
        if fragment is None:
            name = _create_identifier(symbol, usage)
            self._declarations.append(f"extern {usage} {name} {_format_label(symbol)};\n")
            return name
        is_generated = fragment in self._runtime or _GENERATED_SYMBOL.fullmatch(symbol) is not None
        name = symbol.replace("$", "_") if is_generated else _create_identifier(symbol, "")
        if usage in _ADDRESS_USAGES or fragment.text.partition("\n")[0].endswith(f"{usage} {mark_symbol(symbol)}"):
            return name
        return f"(({usage}*)__rbuild_hide((u64)&{name}))"


def _create_identifier(symbol: str, usage: str) -> str:
    return f"_X{fingerprint_text(f'{usage} {symbol}')[:10]}_{_NON_IDENTIFIER_CHARACTER.sub('_', symbol)}"


def _format_label(symbol: str) -> str:
    return f"{'__asm__' if _PLAIN_SYMBOL.fullmatch(symbol) else 'QUOTED_SYMBOL'}({quote_string(symbol.encode())})"

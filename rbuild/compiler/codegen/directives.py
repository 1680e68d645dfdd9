"""Data and symbols as directives of GNU `as`, for any back end that writes assembly for ELF."""

from __future__ import annotations

import re
from typing import Final

from rbuild.compiler.codegen.code import (
    BINARY_MARKER,
    FRAGMENT_VERBATIM,
    RELOCATED_DATA_SECTION,
    RELOCATED_LITERAL_PREFIX,
    AssemblyFragment,
    escape_symbol,
    quote_bytes,
)
from rbuild.compiler.codegen.traps import OVERFLOW_CHECKS_FLAG, PANIC_ABORTS_FLAG, RuntimeSpec
from rbuild.compiler.lir.ir import EXTERNAL, SECTION_THREAD_LOCAL, SECTION_WRITABLE, Data, Symbol, expect_symbol
from rbuild.compiler.mono.instance import Instance
from rbuild.compiler.query.fingerprint import fingerprint_bytes

_MAX_QUOTED_BYTES: Final = 4096
_MAX_EXPLICIT_ZEROS: Final = 16


def define_data(symbol: str, data: Data) -> AssemblyFragment:
    """Return the fragment that defines `symbol` as `data`."""
    fragment = AssemblyFragment(symbol, FRAGMENT_VERBATIM, "")
    fragment.is_patchable = not data.section_name
    name = escape_symbol(symbol)
    fragment.text = f"{_format_section(data)}.balign {data.align}\n.globl {name}\n.type {name},@object\n.size {name},{data.size}\n{name}:{_format_content(fragment, data)}\n.text\n"
    _record_relocations(fragment, data, set())
    return fragment


def define_runtime_routines(spec: RuntimeSpec, routines: dict[str, str]) -> AssemblyFragment:
    """Return the fragment that defines the flags of `spec`, and each of `routines` by its symbol."""
    parts = [
        f".globl {name}\n.type {name},@function\n{name}:\n.cfi_startproc\n{text}\n.cfi_endproc\n.size {name},.-{name}\n"
        for name, text in routines.items()
    ]
    parts.append(".section .rodata\n")
    for name, flag in [(PANIC_ABORTS_FLAG, spec.panic_aborts), (OVERFLOW_CHECKS_FLAG, spec.overflow_checks)]:
        parts.append(f".globl {name}\n.type {name},@object\n.size {name},1\n{name}: .byte {int(flag)}\n")
    normalized = re.sub(r"(?m)^ +|(?<=:) +|  # .*", "", "".join(parts))
    fragment = AssemblyFragment("__rbuild_runtime", FRAGMENT_VERBATIM, normalized + ".text\n")
    fragment.referenced_instances = [
        spec.panic_str,
        spec.panic_bounds_check,
        spec.panic_misaligned,
        spec.panic_nounwind,
    ]
    return fragment


def is_writable_data(fragment: AssemblyFragment) -> bool:
    """Return whether `fragment` may define data that all threads share and can modify."""
    directive = fragment.text[: fragment.text.find("\n")]
    return directive in (".data", ".bss") or (directive.startswith('.section "') and directive.endswith('"aw"'))


def format_symbol_name(symbol: Symbol) -> str:
    data = symbol.data
    if data is None:
        return escape_symbol(symbol.name)
    return (RELOCATED_LITERAL_PREFIX if len(data.relocations) > 0 else ".Ls") + symbol.name


def record_symbol_use(fragment: AssemblyFragment, symbol: Symbol, recorded: set[str]) -> None:
    """Record in `fragment` the definition or dependency that a reference to `symbol` requires."""
    if symbol.name in recorded:
        return
    recorded.add(symbol.name)
    target = symbol.target
    data = symbol.data
    if data is not None:
        label = format_symbol_name(symbol)
        alignment = f".balign {data.align}\n" if data.align > 1 else ""
        fragment.shared_data[label] = f"{alignment}{label}:{_format_content(fragment, data)}"
        _record_relocations(fragment, data, recorded)
    elif symbol.kind == EXTERNAL:
        fragment.external_symbols.append(symbol.name)
    elif isinstance(target, Instance):
        fragment.referenced_instances.append(target)


def _record_relocations(fragment: AssemblyFragment, data: Data, recorded: set[str]) -> None:
    for _, address in data.relocations:
        record_symbol_use(fragment, expect_symbol(address), recorded)


def format_named_section(name: str, is_code: bool) -> str:
    """Return the directive for the section `name` of a `#[link_section]` attribute."""
    flags = "ax" if is_code or name.startswith(".text") else "a" if name.startswith((".rodata", ".note")) else "aw"
    return f'.section {quote_bytes(name.encode())},"{flags}"\n'


def _format_section(data: Data) -> str:
    is_zero = len(data.content) == 0
    if data.section_kind == SECTION_THREAD_LOCAL:
        return '.section .tbss,"awT",@nobits\n' if is_zero else '.section .tdata,"awT",@progbits\n'
    if data.section_name:
        return format_named_section(data.section_name, False)
    if data.section_kind == SECTION_WRITABLE:
        return ".bss\n" if is_zero else ".data\n"
    return RELOCATED_DATA_SECTION if len(data.relocations) > 0 else ".section .rodata\n"


def _format_content(fragment: AssemblyFragment, data: Data) -> str:
    content = data.content
    output: list[str] = []
    position = 0
    for offset, address in data.relocations:
        output.append(_format_bytes(fragment, content[position:offset]))
        name = format_symbol_name(expect_symbol(address))
        output.append(f".quad {name}\n" if address.number == 0 else f".quad {name}{address.number:+}\n")
        position = offset + 8
    output.append(_format_bytes(fragment, content[position:]))
    if data.size > len(content):
        output.append(f".zero {data.size - len(content)}\n")
    return "".join(output)


def _format_bytes(fragment: AssemblyFragment, content: bytes) -> str:
    if len(content) == 0:
        return ""
    if len(content) == 8:
        return f".quad {int.from_bytes(content, 'little')}\n"
    nonzero_prefix = content.rstrip(b"\0")
    if len(content) - len(nonzero_prefix) > _MAX_EXPLICIT_ZEROS:
        return f"{_format_bytes(fragment, nonzero_prefix)}.zero {len(content) - len(nonzero_prefix)}\n"
    if len(content) > _MAX_QUOTED_BYTES:
        name = fingerprint_bytes(content)
        fragment.binary_data[name] = content
        return f"{BINARY_MARKER}{name}{BINARY_MARKER}"
    return f".ascii {quote_bytes(content)}\n"

"""References to symbols, and the definitions of data.

C code refers to the *C copy* of each instance, which is a separate instance with its own cached result.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.c.syntax import (
    LOCATION_MARKER,
    USAGE_FUNCTION,
    USAGE_OBJECT,
    USAGE_THREAD_LOCAL,
    define_location,
    format_section_attribute,
    mark_symbol,
    quote_string,
)
from rbuild.compiler.codegen.code import AssemblyFragment
from rbuild.compiler.codegen.data import is_thread_local
from rbuild.compiler.lir import ir
from rbuild.compiler.lir.ir import Data, Symbol, Value
from rbuild.compiler.model.crate import CRATES, WORKSPACE
from rbuild.compiler.model.defs import FN
from rbuild.compiler.model.spans import get_anchor, get_source_position
from rbuild.compiler.mono.instance import Instance, get_c_copy
from rbuild.compiler.mono.symbols import get_symbol_name

_READ_ONLY_SECTIONS: Final = (".rodata", ".note", ".text")


@final
class SymbolTable:
    """Formats the symbols that `fragment` uses, and records in it the definitions and dependencies that they require."""

    def __init__(self, fragment: AssemblyFragment) -> None:
        self._fragment: Final = fragment
        self._recorded: Final[set[str]] = set()

    def format_address(self, address: Value) -> str:
        """Return the SYMBOL value `address` as a constant expression of type `u64`."""
        base = "(u64)&" + self.format_symbol(ir.expect_symbol(address), "")
        return base if address.number == 0 else f"({base}+{address.number}ul)"

    def format_symbol(self, symbol: Symbol, call_type: str) -> str:
        """Return an expression that designates `symbol`. `call_type` is the type that it is called as, or empty."""
        if symbol.kind == ir.LOCATION:
            return self._format_location(symbol.span)
        is_new = symbol.name not in self._recorded
        self._recorded.add(symbol.name)
        target = symbol.target
        data = symbol.data
        if data is not None:
            name = "_L" + symbol.name
            if is_new:
                self._fragment.shared_data[name] = self.format_data(name, data)
            return name
        if symbol.kind == ir.EXTERNAL:
            if is_new:
                self._fragment.external_symbols.append(symbol.name)
            return mark_symbol(symbol.name, call_type or _get_usage(target))
        if not isinstance(target, Instance):
            return symbol.name  # a routine of the runtime
        return self.format_instance(target, is_new)

    def format_instance(self, target: Instance, is_new: bool = True) -> str:
        copy = get_c_copy(target)
        if is_new:
            self._fragment.referenced_instances.append(copy)
        return mark_symbol(get_symbol_name(copy))

    def format_data(self, name: str, data: Data) -> str:
        """Return the declaration and the definition of the object `name`, whose content is `data`."""
        qualifiers = format_section_attribute(data.section_name) + (f"ALIGNED({data.align}) " if data.align > 1 else "")
        # The objects of one section must all have the same qualifier.
        is_read_only = data.section_name.startswith(_READ_ONLY_SECTIONS) or not data.section_name
        if data.section_kind == ir.SECTION_THREAD_LOCAL:
            qualifiers = "_Thread_local " + qualifiers
        elif data.section_kind == ir.SECTION_READ_ONLY and is_read_only:
            qualifiers += "const "
        content = data.content
        if len(data.relocations) == 0:
            declaration = f"{qualifiers}u8 {name}[{max(data.size, 1)}]"
            return f"{declaration}\n{declaration}={_format_bytes(content)};\n"
        fields: list[str] = []
        values: list[str] = []
        position = 0
        for offset, address in [*data.relocations, (data.size, ir.NONE)]:
            if offset - position == 8:
                fields.append(f"u64 m{position};")
                values.append(f"{int.from_bytes(content[position:offset], 'little')}ul")
            elif offset > position:
                fields.append(f"u8 m{position}[{offset - position}];")
                values.append(_format_bytes(content[position:offset]))
            if address is not ir.NONE:
                fields.append(f"u64 m{offset};")
                values.append(self.format_address(address))
            position = offset + 8
        return (
            f"{qualifiers}struct PACKED {name}{{{''.join(fields)}}} {name}\n"
            f"{qualifiers}struct {name} {name}={{{','.join(values)}}};\n"
        )

    def _format_location(self, span: int) -> str:
        fragment = self._fragment
        crate = CRATES.get(get_anchor(span).name.partition("|")[0])
        if crate is None or crate.origin != WORKSPACE:
            path, line, column = get_source_position(span)
            return define_location(path, line, column, fragment.shared_data)
        fragment.spans.append(span)
        fragment.location_count += 1
        return f"{LOCATION_MARKER}{fragment.location_count - 1}{LOCATION_MARKER}"


def _get_usage(target: object) -> str:
    if not isinstance(target, Instance) or target.owner.kind == FN:
        return USAGE_FUNCTION
    return USAGE_THREAD_LOCAL if is_thread_local(target.owner) else USAGE_OBJECT


def _format_bytes(content: bytes) -> str:
    nonzero_prefix = content.rstrip(b"\0")
    return quote_string(nonzero_prefix) if len(nonzero_prefix) > 0 else "{0}"

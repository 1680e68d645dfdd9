"""Writes debug info entries as assembly."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.code import BYTE_ESCAPES, LOCAL_PREFIX, AssemblyFragment, quote_bytes
from rbuild.compiler.codegen.dwarf import (
    ABBREV_MEMBER,
    ABBREV_POINTER_TYPE,
    ABBREV_TYPEDEF,
)
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.mono.dispatch import is_box
from rbuild.compiler.mono.instance import DEBUG_TYPE, intern_instance
from rbuild.compiler.mono.layout import METADATA_NONE
from rbuild.compiler.mono.symbols import get_symbol_name
from rbuild.compiler.mono.type_layout import get_metadata_kind
from rbuild.compiler.mono.type_names import format_type_name
from rbuild.compiler.types.ty.kinds import (
    ADT,
    PTR,
    REF,
    SLICE,
    TY_UNIT,
    Ty,
    get_pointee,
)

_MAX_TYPE_DEPTH: Final = 32  # a type may point to ever larger ones


@final
class DebugEntryWriter:
    """Writes the debug info entries of one fragment. Bytes are batched into few directives, which assemble quickly."""

    def __init__(self, fragment: AssemblyFragment) -> None:
        self.fragment: Final = fragment
        self._output: Final[list[str]] = []
        self._in_string = False
        self._labels: Final[dict[Ty, str]] = {}
        self._pointers: Final[list[Ty]] = []

    def write_named_entry(self, kind: int, name: str) -> None:
        self._write_byte(kind)
        self._output.append(
            name if name.isascii() and '"' not in name and "\\" not in name else quote_bytes(name.encode())[1:-1]
        )
        self._write_byte(0)

    def _write_byte(self, byte: int) -> None:
        if not self._in_string:
            self._in_string = True
            self._output.append('.ascii "')
        self._output.append(BYTE_ESCAPES[byte])

    def write_uleb128(self, value: int) -> None:
        """Write `value` as ULEB128."""
        while value > 127:
            self._write_byte(value & 127 | 128)
            value >>= 7
        self._write_byte(value)

    def write_bytes(self, data: bytes) -> None:
        for byte in data:
            self._write_byte(byte)

    def write_directives(self, directives: str) -> None:
        if self._in_string:
            self._in_string = False
            self._output.append('"\n')
        self._output.append(directives)

    def write_type_reference(self, ty: Ty, is_top_level: bool = False) -> None:
        """Write a reference to the entry for `ty`. `is_top_level` is false for the type of a field or an element."""
        if ty.depth > _MAX_TYPE_DEPTH:
            ty = TY_UNIT
        is_pointer = ty.kind == REF or ty.kind == PTR or is_box(ty)
        if (
            is_pointer and get_metadata_kind(get_pointee(ty)) == METADATA_NONE
        ):  # an inline entry is shorter than a symbol
            label = self._labels.get(ty)
            if label is None:
                label = f"{LOCAL_PREFIX}d{len(self._pointers)}"
                self._labels[ty] = label
                self._pointers.append(ty)
        else:
            debug_type = intern_instance(DEBUG_TYPE, None, (ty,), 1 if is_top_level and _has_top_level_form(ty) else 0)
            if debug_type not in self.fragment.referenced_instances:
                self.fragment.referenced_instances.append(debug_type)
            label = get_symbol_name(debug_type)
        self.write_directives(f".long {label}\n")

    def write_sized_entry(self, kind: int, name: str, size: int) -> None:
        self.write_named_entry(kind, name)
        self.write_uleb128(size)

    def write_member(self, name: str, ty: Ty, offset: int) -> None:
        self.write_named_entry(ABBREV_MEMBER, name)
        self.write_type_reference(ty)
        self.write_uleb128(offset)

    def write_label(self, label: str) -> None:
        self.write_directives(f"{LOCAL_PREFIX}{label}:")

    def write_label_reference(self, label: str) -> None:
        self.write_directives(f".long {LOCAL_PREFIX}{label}\n")

    def render(self) -> str:
        index = 0
        while index < len(self._pointers):
            pointer = self._pointers[index]
            index += 1
            self.write_directives(self._labels[pointer] + ":")
            if is_box(pointer):  # gdb drops the name of a pointer type, and the pretty-printers need it
                self.write_named_entry(ABBREV_TYPEDEF, format_type_name(pointer))
                self.write_label_reference(f"box{index}")
                self.write_label(f"box{index}")
            self.write_named_entry(ABBREV_POINTER_TYPE, format_type_name(pointer))
            self.write_type_reference(get_pointee(pointer), True)
        self.write_directives("")
        return "".join(self._output)


def get_sequence_element(ty: Ty) -> Ty | None:
    """Return the element type of `ty` if it is a vector or a pointer to a slice, and otherwise None."""
    if ty.kind == REF or ty.kind == PTR or is_box(ty):
        return get_pointee(ty).args[0] if get_pointee(ty).kind == SLICE else None
    return ty.args[0] if get_library_name(ty) == "Vec" else None


def get_library_name(ty: Ty) -> str:
    """Return the name of `ty` without its path and arguments, or "" unless the standard library defines it."""
    return ty.owner.name if ty.kind == ADT and ty.owner.crate.origin == SYSROOT else ""


def _has_top_level_form(ty: Ty) -> bool:
    return get_sequence_element(ty) is not None or get_library_name(ty) in ("HashMap", "HashSet")

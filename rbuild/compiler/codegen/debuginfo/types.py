"""Debug info for types. Each type is an instance of its own, so it is described once, and only if needed."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.code import FRAGMENT_VERBATIM, LOCAL_PREFIX, AssemblyFragment
from rbuild.compiler.codegen.debuginfo.library_types import describe_library_type, describe_stored_element
from rbuild.compiler.codegen.debuginfo.writer import DebugEntryWriter
from rbuild.compiler.codegen.dwarf import (
    ABBREV_ARRAY_TYPE,
    ABBREV_BASE_TYPE,
    ABBREV_DEFAULT_VARIANT,
    ABBREV_FIXED_RANGE,
    ABBREV_MEMBER,
    ABBREV_POINTER_TYPE,
    ABBREV_STRUCT_TYPE,
    ABBREV_TAG_MEMBER,
    ABBREV_TAGGED_VARIANT,
    ABBREV_UNION_TYPE,
    ABBREV_VARIANT_PART,
    END_OF_CHILDREN,
)
from rbuild.compiler.mono.dispatch import is_box
from rbuild.compiler.mono.instance import Instance
from rbuild.compiler.mono.layout import NO_TAG, Layout
from rbuild.compiler.mono.symbols import get_symbol_name
from rbuild.compiler.mono.type_layout import get_layout
from rbuild.compiler.mono.type_names import format_type_name
from rbuild.compiler.types.lang_items import PHANTOM_DATA
from rbuild.compiler.types.lower.items import get_adt_def
from rbuild.compiler.types.ty.kinds import (
    ADT,
    BOOL,
    CHAR,
    FLOAT,
    FN_PTR,
    PTR,
    REF,
    TY_U8,
    TY_U16,
    TY_U32,
    TY_U64,
    TY_UNIT,
    TY_USIZE,
    is_signed,
    mk_ptr,
)

_ENCODINGS: Final = {BOOL: 2, FLOAT: 4, CHAR: 0x10}
_SIGNED: Final = 5
_UNSIGNED: Final = 7
_UNSIGNED_TYPES: Final = {1: TY_U8, 2: TY_U16, 4: TY_U32, 8: TY_U64}


def generate_debug_type(debug_type: Instance) -> AssemblyFragment:
    fragment = AssemblyFragment(get_symbol_name(debug_type), FRAGMENT_VERBATIM, "")
    writer = DebugEntryWriter(fragment)
    writer.write_directives(f".globl {fragment.symbol}\n{fragment.symbol}:")
    layout = get_layout(debug_type.args[0])
    if not describe_library_type(writer, layout, debug_type.index == 1):
        _TypeDescriber(writer, layout).describe_type()
    fragment.debug_info = writer.render()
    return fragment


@final
class _TypeDescriber:
    def __init__(self, writer: DebugEntryWriter, layout: Layout) -> None:
        self.writer: Final = writer
        self.layout: Final = layout
        self.name: Final = format_type_name(layout.ty)

    def describe_type(self) -> None:
        writer = self.writer
        layout = self.layout
        ty = layout.ty
        kind = ty.kind
        element = layout.element
        if kind <= FLOAT or ty is TY_UNIT:
            self.writer.write_sized_entry(ABBREV_BASE_TYPE, self.name, layout.size)
            writer.write_uleb128(_ENCODINGS.get(kind, _SIGNED if is_signed(ty) else _UNSIGNED))
        elif kind == REF or kind == PTR or is_box(ty):
            self._describe_wide_pointer()
        elif kind == FN_PTR:
            writer.write_named_entry(ABBREV_POINTER_TYPE, self.name)
            writer.write_type_reference(TY_UNIT)
        elif element is not None:
            writer.write_uleb128(ABBREV_ARRAY_TYPE)
            writer.write_type_reference(element.ty)
            writer.write_uleb128(ABBREV_FIXED_RANGE)
            writer.write_uleb128(layout.count)
            writer.write_uleb128(END_OF_CHILDREN)
        elif kind == ADT and get_adt_def(ty.owner).is_enum:
            self._describe_enum()
        else:
            self._describe_struct(
                ABBREV_UNION_TYPE if kind == ADT and get_adt_def(ty.owner).is_union else ABBREV_STRUCT_TYPE,
                self.name,
                0,
            )

    def _describe_wide_pointer(self) -> None:
        self.writer.write_sized_entry(ABBREV_STRUCT_TYPE, self.name, self.layout.size)
        self.writer.write_member("pointer", mk_ptr(TY_UNIT), 0)
        self.writer.write_member("metadata", TY_USIZE, 8)
        self.writer.write_uleb128(END_OF_CHILDREN)

    def _describe_struct(self, kind: int, name: str, variant: int) -> None:
        layout = self.layout
        self.writer.write_sized_entry(kind, name, layout.size)
        if variant < len(layout.variants):
            fields = layout.variants[variant]
            declared = get_adt_def(layout.ty.owner).variants[variant].fields if layout.ty.kind == ADT else []
            for index in range(len(fields.layouts)):
                field = declared[index].name if index < len(declared) else str(index)
                ty = fields.layouts[index].ty
                if field.isdigit() or not PHANTOM_DATA.is_adt_of(ty):
                    self.writer.write_member("__" + field if field.isdigit() else field, ty, fields.offsets[index])
        describe_stored_element(self.writer, layout.ty)
        self.writer.write_uleb128(END_OF_CHILDREN)

    def _describe_enum(self) -> None:
        layout = self.layout
        writer = self.writer
        variants = get_adt_def(layout.ty.owner).variants
        if layout.tag_kind == NO_TAG or layout.tag_size == 16:
            is_known = layout.tag_kind == NO_TAG and len(variants) > 0
            name = f"{self.name}::{variants[layout.untagged_variant].name}" if is_known else self.name
            self._describe_struct(ABBREV_STRUCT_TYPE, name, layout.untagged_variant if is_known else len(variants))
            return
        self.writer.write_sized_entry(ABBREV_STRUCT_TYPE, self.name, layout.size)
        writer.write_uleb128(ABBREV_VARIANT_PART)
        writer.write_directives(f".long {LOCAL_PREFIX}tag\n{LOCAL_PREFIX}tag:")
        writer.write_uleb128(ABBREV_TAG_MEMBER)
        writer.write_type_reference(_UNSIGNED_TYPES[layout.tag_size])
        writer.write_uleb128(layout.tag_offset)
        inhabited = [variant for variant in variants if not layout.variants[variant.index].is_uninhabited]
        for variant in inhabited:
            value = layout.get_tag_value(variant.index)
            writer.write_uleb128(ABBREV_TAGGED_VARIANT if value >= 0 else ABBREV_DEFAULT_VARIANT)
            if value >= 0:
                writer.write_uleb128(value)
            writer.write_named_entry(ABBREV_MEMBER, variant.name)
            writer.write_directives(f".long {LOCAL_PREFIX}{variant.index}\n")
            writer.write_bytes(bytes([0, END_OF_CHILDREN]))
        writer.write_uleb128(END_OF_CHILDREN)
        for variant in inhabited:
            writer.write_directives(f"{LOCAL_PREFIX}{variant.index}:")
            self._describe_struct(ABBREV_STRUCT_TYPE, variant.name, variant.index)
        writer.write_uleb128(END_OF_CHILDREN)

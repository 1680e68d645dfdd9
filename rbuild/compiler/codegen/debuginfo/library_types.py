"""Describes the standard library's strings and containers by their contents.

gdb prints a struct as a string or a slice, without scripts, if it has the name and the members that rustc gives those.
The other containers store their elements behind untyped pointers, so each gets a type parameter `Element` that has the
layout of one stored element. `rules/gdb_printers.py` reads it.
"""

from __future__ import annotations

import struct
from typing import Final

from rbuild.compiler.codegen.debuginfo.writer import DebugEntryWriter, get_library_name, get_sequence_element
from rbuild.compiler.codegen.dwarf import (
    ABBREV_COMPUTED_RANGE,
    ABBREV_DEFAULT_VARIANT,
    ABBREV_HEAP_ARRAY_TYPE,
    ABBREV_INDIRECT_STRUCT_TYPE,
    ABBREV_MEMBER,
    ABBREV_POINTER_TYPE,
    ABBREV_STRUCT_TYPE,
    ABBREV_TAG_MEMBER,
    ABBREV_TAGGED_VARIANT,
    ABBREV_TYPE_PARAMETER,
    ABBREV_TYPEDEF,
    ABBREV_VARIANT_PART,
    END_OF_CHILDREN,
)
from rbuild.compiler.mono.dispatch import is_box
from rbuild.compiler.mono.layout import METADATA_NONE, Layout
from rbuild.compiler.mono.type_layout import get_layout, get_metadata_kind
from rbuild.compiler.mono.type_names import format_type_name
from rbuild.compiler.types.lower.items import get_adt_def
from rbuild.compiler.types.ty.kinds import PTR, REF, SLICE, STR, TY_U8, TY_UNIT, TY_USIZE, Ty, get_pointee

# The fields that lead from each owned string to its vector or boxed slice of bytes.
_STRING_FIELDS: Final = {"String": "vec", "OsString": "bytes", "PathBuf": "inner.bytes", "CString": "inner"}
_UNSIZED_STRINGS: Final = ("Path", "OsStr", "CStr")
# The bytes that precede the value in a stored element: the reference counts, or the links.
_HEADER_SIZES: Final = {"VecDeque": 0, "LinkedList": 16, "Rc": 16, "Arc": 16, "Weak": 16}
_MAX_INLINE_ENTRIES: Final = 8  # DWARF has no sparse array, so each entry of a hash table takes a member


def describe_library_type(writer: DebugEntryWriter, layout: Layout, is_top_level: bool) -> bool:
    """Describe the type of `layout` by its contents, or return False if it has no such description. gdb can evaluate
    a computed address only in a top-level value, not in a field or an element.
    """
    ty = layout.ty
    name = get_library_name(ty)
    element = get_sequence_element(ty)
    if element is not None and is_top_level:
        address, length = _get_slice_offsets(layout)
        writer.write_named_entry(ABBREV_HEAP_ARRAY_TYPE, format_type_name(ty))
        writer.write_type_reference(element)
        # Each expression is DW_OP_push_object_address, DW_OP_plus_uconst, DW_OP_deref.
        writer.write_bytes(
            bytes([4, 0x97, 0x23, address, 6, ABBREV_COMPUTED_RANGE, 4, 0x97, 0x23, length, 6, END_OF_CHILDREN])
        )
    elif element is not None:
        _describe_slice(writer, ty, f"&[{format_type_name(element)}]", element, layout)
    elif name in _STRING_FIELDS:
        _describe_slice(writer, ty, "&str", TY_U8, _find_field(layout, _STRING_FIELDS[name])[0])
    elif (ty.kind == REF or ty.kind == PTR or is_box(ty)) and _is_unsized_string(get_pointee(ty)):
        _describe_slice(writer, ty, "&str", TY_U8, layout)
    elif is_top_level and (name == "HashMap" or name == "HashSet"):
        _describe_hash_table(writer, layout)
    else:
        return False
    return True


def describe_stored_element(writer: DebugEntryWriter, ty: Ty) -> None:
    """Write the type parameter `Element`, if `ty` is a container. Its struct's entry must be open."""
    name = get_library_name(ty)
    if name == "HashMap" or name == "BTreeMap":
        _begin_element(writer, "Entry", _get_entry_size(ty.args[0], ty.args[1]))
        writer.write_member("key", ty.args[0], 0)
        writer.write_member("value", ty.args[1], _get_value_offset(get_layout(ty.args[0]).size, ty.args[1]))
    elif name in _HEADER_SIZES:
        value, kind = ty.args[0], "Value"
        if _is_unsized_string(value):
            value, kind = TY_U8, "Bytes"
        elif value.kind == SLICE:
            value, kind = value.args[0], "Slice"
        elif get_metadata_kind(value) != METADATA_NONE:
            return
        offset = _get_value_offset(_HEADER_SIZES[name], value)
        _begin_element(writer, kind, offset + get_layout(value).size)
        writer.write_member("value", value, offset)
    else:
        return
    writer.write_uleb128(END_OF_CHILDREN)


def _begin_element(writer: DebugEntryWriter, kind: str, size: int) -> None:
    writer.write_named_entry(ABBREV_TYPE_PARAMETER, "Element")
    writer.write_label_reference("element")
    writer.write_label("element")
    writer.write_sized_entry(ABBREV_STRUCT_TYPE, f"Stored{kind}", size)


def _describe_slice(writer: DebugEntryWriter, ty: Ty, name: str, element: Ty, layout: Layout) -> None:
    """Describe `ty` as an alias of the slice `name`. `layout` is that of the vector or wide pointer at its start."""
    address, length = _get_slice_offsets(layout)
    writer.write_named_entry(ABBREV_TYPEDEF, format_type_name(ty))
    writer.write_label_reference("slice")
    writer.write_label("slice")
    writer.write_sized_entry(ABBREV_STRUCT_TYPE, name, layout.size)
    writer.write_named_entry(ABBREV_MEMBER, "data_ptr")
    writer.write_label_reference("pointer")
    writer.write_uleb128(address)
    writer.write_member("length", TY_USIZE, length)
    writer.write_uleb128(END_OF_CHILDREN)
    writer.write_label("pointer")  # unlike other pointers, to the form of `element` that has a constant size
    writer.write_named_entry(ABBREV_POINTER_TYPE, f"*const {format_type_name(element)}")
    writer.write_type_reference(element)


def _describe_hash_table(writer: DebugEntryWriter, layout: Layout) -> None:
    """Describe a hash table as an enum whose tag is its length, and whose variants list its first entries."""
    ty = layout.ty
    is_set = get_library_name(ty) == "HashSet"
    key, value = ty.args[0], TY_UNIT if is_set else ty.args[1]
    table, table_offset = _find_field(layout, "map.entries.table" if is_set else "entries.table")
    entry_size = _get_entry_size(key, value)
    writer.write_sized_entry(ABBREV_STRUCT_TYPE, format_type_name(ty), layout.size)
    writer.write_named_entry(ABBREV_TYPE_PARAMETER, "Fields")  # the form that the pretty-printers read
    writer.write_type_reference(ty)
    writer.write_uleb128(ABBREV_VARIANT_PART)
    writer.write_label_reference("tag")
    writer.write_label("tag")
    writer.write_uleb128(ABBREV_TAG_MEMBER)
    writer.write_type_reference(TY_USIZE)
    writer.write_uleb128(table_offset + _find_field(table, "len")[1])
    for count in range(_MAX_INLINE_ENTRIES + 2):
        writer.write_bytes(
            bytes([ABBREV_TAGGED_VARIANT, count] if count <= _MAX_INLINE_ENTRIES else [ABBREV_DEFAULT_VARIANT])
        )
        writer.write_named_entry(ABBREV_MEMBER, "Entries")
        writer.write_label_reference(f"variant{count}")
        writer.write_bytes(bytes([0, END_OF_CHILDREN]))
    writer.write_uleb128(END_OF_CHILDREN)
    for count in range(_MAX_INLINE_ENTRIES + 2):
        writer.write_label(f"variant{count}")
        writer.write_sized_entry(ABBREV_STRUCT_TYPE, "Entries" if count <= _MAX_INLINE_ENTRIES else "FirstEntries", 0)
        for index in range(min(count, _MAX_INLINE_ENTRIES)):
            writer.write_named_entry(ABBREV_MEMBER, f"__{index}")
            writer.write_label_reference(f"entry{index}")
            writer.write_uleb128(0)
        writer.write_uleb128(END_OF_CHILDREN)
    writer.write_uleb128(END_OF_CHILDREN)
    for index in range(_MAX_INLINE_ENTRIES):
        writer.write_label(f"entry{index}")
        writer.write_sized_entry(ABBREV_INDIRECT_STRUCT_TYPE, f"({format_type_name(key)}, ..)", entry_size)
        expression = _encode_entry_address(table, table_offset, index)
        writer.write_bytes(bytes([len(expression)]) + expression)
        writer.write_member("__0", key, 0)
        if not is_set:
            writer.write_member("__1", value, _get_value_offset(get_layout(key).size, value))
        writer.write_uleb128(END_OF_CHILDREN)


def _encode_entry_address(table: Layout, table_offset: int, index: int) -> bytes:
    """Return a DWARF expression for the address of the entry in the full bucket number `index` of `table`."""

    def load_field(name: str) -> bytes:  # push_object_address, const8u, plus, deref
        return b"\x97\x0e" + struct.pack("<Q", table_offset + _find_field(table, name)[1]) + b"\x22\x06"

    # The stack holds a bucket, and the number of full buckets that remain to be found.
    body = (
        b"\x16\x23\x01\x16"  # swap, plus_uconst 1, swap
        + (b"\x14\x34\x1e" + load_field("tags") + b"\x22\x94\x04")  # over, lit4, mul, tags, plus, deref_size 4
        + b"\x4f\x25\x1c"  # lit31, shr, minus: the top bit of a tag marks a full bucket
        # The bucket count bounds the search in a table that is not initialized yet.
        + (b"\x14\x23\x01" + load_field("buckets") + b"\x2d\x1e\x12")  # over, plus_uconst 1, buckets, lt, mul, dup
    )
    loop = body + b"\x28" + struct.pack("<h", -len(body) - 3)  # bra
    address = b"\x13" + load_field("entry_size") + b"\x1e" + load_field("entries") + b"\x22"  # drop, mul, plus
    return bytes([0x09, 0xFF, 0x08, index + 1]) + loop + address  # const1s -1, const1u


def _is_unsized_string(ty: Ty) -> bool:
    return ty.kind == STR or get_library_name(ty) in _UNSIZED_STRINGS


def _get_slice_offsets(layout: Layout) -> tuple[int, int]:
    """Return the offsets of the address and of the length in a vector or a wide pointer."""
    if get_library_name(layout.ty) == "Vec":
        return _find_field(layout, "ptr")[1], _find_field(layout, "len")[1]
    return 0, 8


def _get_value_offset(header_size: int, value: Ty) -> int:
    align = get_layout(value).align
    return (header_size + align - 1) // align * align


def _get_entry_size(key: Ty, value: Ty) -> int:
    end = _get_value_offset(get_layout(key).size, value) + get_layout(value).size
    return _get_value_offset(_get_value_offset(end, key), value)


def _find_field(layout: Layout, path: str) -> tuple[Layout, int]:
    """Return the layout and the offset of the nested field `path`, whose names are separated by dots."""
    offset = 0
    for name in path.split("."):
        index = [field.name for field in get_adt_def(layout.ty.owner).variants[0].fields].index(name)
        offset += layout.get_field_offset(index)
        layout = layout.get_field_layout(index)
    return layout, offset

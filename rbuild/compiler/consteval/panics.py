"""Panics and caller locations at compile time."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.consteval.access import Memory, MemPlace, dereference
from rbuild.compiler.consteval.memory import (
    Allocation,
    EvalError,
    Pointer,
    allocate_constant_bytes,
    to_allocation,
    to_bits,
)
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import Def
from rbuild.compiler.mono.type_layout import get_layout
from rbuild.compiler.resolve.api import find_lang_item, get_lang_item, get_tracked_position
from rbuild.compiler.types.lower.items import get_adt_def
from rbuild.compiler.types.ty.kinds import ERASED, TY_STR, get_pointee, mk_adt, mk_ref

_TEXT_PIECE: Final = 0
_PLAIN_PLACEHOLDER: Final = 1


def raise_if_panic(memory: Memory, function: Def, arguments: list[object]) -> None:
    name = function.name
    if function.crate.origin != SYSROOT or not name.startswith("panic_"):
        return
    if function is not find_lang_item("core::panicking::" + name):
        return
    if name == "panic_str":
        raise EvalError("evaluation panicked: " + _read_str(memory, arguments[0]).decode(errors="replace"))
    if name == "panic_fmt":
        raise EvalError("evaluation panicked: " + _format_panic_message(memory, arguments[0]).decode(errors="replace"))
    if name == "panic_bounds_check":
        raise EvalError(
            f"index out of bounds: the length is {to_bits(arguments[1])} but the index is {to_bits(arguments[0])}"
        )


def allocate_caller_location(span: int) -> Pointer:
    file, line, column = get_tracked_position(span)
    path = file.encode()
    location = Allocation(24, 8)
    location.store_value(0, 8, Pointer(allocate_constant_bytes(path + b"\0"), 0))
    location.store_value(8, 8, len(path))
    location.store_value(16, 4, line)
    location.store_value(20, 4, column)
    return Pointer(location, 0)


def _read_str(memory: Memory, reference: object) -> bytes:
    text = dereference(reference, get_layout(TY_STR))
    return memory.read_bytes(text.address, text.get_length())


def _project_field_by_name(value: MemPlace, name: str) -> MemPlace:
    return value.project_field(
        [field.name for field in get_adt_def(value.layout.ty.owner).variants[0].fields].index(name)
    )


def _format_panic_message(memory: Memory, value: object) -> bytes:
    """Return the message of `panic!("text")` or `panic!("{}", text)`. For any other `value`, return its template with
    `{}` for each placeholder.
    """
    layout = get_layout(mk_adt(get_lang_item("core::fmt::Arguments"), (ERASED,)))
    arguments = MemPlace(Pointer(to_allocation(value, layout.size, layout.align), 0), layout)
    field = _project_field_by_name(arguments, "template")
    template = _read_str(memory, memory.read_value(field.address, field.layout))
    field = _project_field_by_name(arguments, "args")
    slots = dereference(memory.read_value(field.address, field.layout), get_layout(get_pointee(field.layout.ty)))
    element = slots.layout.element
    if slots.get_length() == 0 or element is None:
        return template
    if len(template) == 3:
        field = _project_field_by_name(MemPlace(slots.address, element), "value")
        return _read_str(
            memory, memory.read_value(memory.read_value(field.address, field.layout), get_layout(mk_ref(TY_STR)))
        )
    message = b""
    offset = 0
    while offset < len(template):
        if template[offset] == _TEXT_PIECE:
            length = template[offset + 1] | template[offset + 2] << 8
            message += template[offset + 3 : offset + 3 + length]
            offset += 3 + length
        else:
            message += b"{}"
            offset += 3 if template[offset] == _PLAIN_PLACEHOLDER else 13
    return message

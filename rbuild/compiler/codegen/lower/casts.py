"""Lowering of `as` casts, unsizing and transmutes."""

from __future__ import annotations

import struct
from typing import Final

from rbuild.compiler.codegen.data import get_instance_address
from rbuild.compiler.codegen.lower.backend_repr import get_backend_repr
from rbuild.compiler.codegen.lower.constants import make_integer_words
from rbuild.compiler.codegen.lower.context import FunctionContext, PlaceRef
from rbuild.compiler.codegen.lower.int128 import TWO_WORDS, emit_library_call, emit_sign_word
from rbuild.compiler.lir.builder import LirBuilder
from rbuild.compiler.lir.ir import (
    BUILTIN_F64_TO_I64,
    BUILTIN_F64_TO_U64,
    BUILTIN_U64_TO_F32,
    BUILTIN_U64_TO_F64,
    FLOAT_AT_LEAST,
    FLOAT_NOT_EQUAL,
    FLOAT_RESIZE,
    GREATER,
    INT_TO_FLOAT,
    LESS,
    NONE,
    ZERO_WORD,
    Value,
    WordPart,
    make_immediate,
)
from rbuild.compiler.mir.ir import CAST_REIFY, CAST_TRANSMUTE, CAST_UNSIZE, Operand, Place
from rbuild.compiler.mono.dispatch import resolve_function_pointer
from rbuild.compiler.mono.layout import REPR_SCALAR_PAIR, Layout
from rbuild.compiler.mono.type_layout import get_coerced_tails
from rbuild.compiler.mono.vtable_layout import get_upcast_offset
from rbuild.compiler.mono.vtables import get_vtable_instance
from rbuild.compiler.types.ty.kinds import ARRAY, DYN, FLOAT, Ty, is_signed

_WIDE_POINTER_SIZE: Final = 16


def lower_cast(cx: FunctionContext, kind: int, dest: Place, operand: Operand) -> None:
    if kind == CAST_TRANSMUTE:
        lower_transmute(cx, dest, cx.lower_operand_place(operand))
        return
    if kind == CAST_REIFY:
        cx.assign_words(
            dest, [get_instance_address(resolve_function_pointer(cx.substitution.monomorphize_type(operand.ty)))]
        )
        return
    builder = cx.builder
    source = cx.substitution.get_layout(operand.ty)
    target = cx.substitution.get_layout(dest.ty)
    if kind == CAST_UNSIZE and target.size > _WIDE_POINTER_SIZE:
        value, place_ref = cx.get_address(cx.lower_operand_place(operand)), cx.lower_place(dest)
        _unsize_fields(cx, PlaceRef(source, value, 0), place_ref)
        return
    words = cx.lower_operand_words(operand)
    if kind == CAST_UNSIZE:
        words = [words[0], _compute_unsized_metadata(builder, source.ty, target.ty, words)]
    elif source.ty.kind == FLOAT:
        words = _cast_from_float(builder, words[0], source.size, target)
    elif target.ty.kind == FLOAT:
        words = [_cast_int_to_float(builder, words, source.size, is_signed(source.ty), target.size)]
    elif source.repr_kind == REPR_SCALAR_PAIR:
        words = words if target.repr_kind == REPR_SCALAR_PAIR else resize_integer(builder, words, 8, False, target.size)
    else:
        words = resize_integer(builder, words, source.size, is_signed(source.ty), target.size)
    cx.assign_words(dest, words)


def resize_integer(builder: LirBuilder, words: list[Value], size: int, has_sign: bool, new_size: int) -> list[Value]:
    if new_size <= size:
        return words if new_size == 16 or len(words) == 1 else [words[0]]
    low = builder.emit_extend(size, words[0], has_sign)
    return [low, emit_sign_word(builder, low) if has_sign else ZERO_WORD] if new_size == 16 else [low]


def _unsize_fields(cx: FunctionContext, source: PlaceRef, target: PlaceRef) -> None:
    """Unsize the struct `source` into `target` field by field. This handles a struct that has more fields than the
    pointer, such as `Ref`.
    """
    source_layout, target_layout = source.layout, target.layout
    if source_layout.size == target_layout.size and (source_layout.ty is target_layout.ty or target_layout.size == 0):
        cx.store_value(target.address, target.offset, source)
    elif target_layout.size == _WIDE_POINTER_SIZE:
        words = cx.read_words(source)
        cx.store_words(
            target.address,
            target.offset,
            target_layout,
            [words[0], _compute_unsized_metadata(cx.builder, source_layout.ty, target_layout.ty, words)],
        )
    else:
        for index, field in enumerate(target_layout.variants[0].layouts):
            part = PlaceRef(
                source_layout.get_field_layout(index),
                source.address,
                source.offset + source_layout.get_field_offset(index),
            )
            _unsize_fields(
                cx, part, PlaceRef(field, target.address, target.offset + target_layout.get_field_offset(index))
            )


def _compute_unsized_metadata(builder: LirBuilder, source: Ty, target: Ty, words: list[Value]) -> Value:
    tail, new_tail = get_coerced_tails(source, target)
    if new_tail.kind != DYN:
        return make_immediate(tail.args[1].value) if tail.kind == ARRAY else words[1]
    if tail.kind != DYN:
        return get_instance_address(get_vtable_instance(tail, new_tail))
    offset = get_upcast_offset(tail, new_tail)
    return words[1] if offset < 0 else builder.emit_load(words[1], offset, 8)


def lower_transmute(cx: FunctionContext, dest: Place, source: PlaceRef) -> None:
    """Transmute `source` into `dest`. Their sizes may differ; bytes of `dest` beyond the source are undefined."""
    target = cx.substitution.get_layout(dest.ty)
    target_repr = get_backend_repr(target)
    source_repr = get_backend_repr(source.layout)
    if (
        not target_repr.in_memory
        and not source_repr.in_memory
        and _have_same_parts(target_repr.words, source_repr.words)
    ):
        cx.assign_words(dest, cx.read_words(source))
    elif target_repr.in_memory and source.layout.size <= target.size:
        place_ref = cx.lower_place(dest)
        cx.store_value(place_ref.address, place_ref.offset, source)
    else:
        cx.assign_from(dest, PlaceRef(target, cx.get_address(source), 0))


def _have_same_parts(first: list[WordPart], second: list[WordPart]) -> bool:
    if len(first) != len(second):
        return False
    for index in range(len(first)):
        if first[index].offset != second[index].offset or first[index].size != second[index].size:
            return False
    return True


def _cast_int_to_float(builder: LirBuilder, words: list[Value], size: int, has_sign: bool, float_size: int) -> Value:
    if size == 16:
        name = ("__floatti" if has_sign else "__floatunti") + ("df" if float_size == 8 else "sf")
        return emit_library_call(builder, name, words, 0, [WordPart(0, float_size, True)])[0]
    if size == 8 and not has_sign:
        return builder.emit_builtin(BUILTIN_U64_TO_F64 if float_size == 8 else BUILTIN_U64_TO_F32, words[0])
    return builder.emit_op(INT_TO_FLOAT, float_size, builder.emit_extend(size, words[0], has_sign), NONE, True)


def _cast_from_float(builder: LirBuilder, value: Value, size: int, target: Layout) -> list[Value]:
    if target.ty.kind == FLOAT:
        return [value if size == target.size else builder.emit_op(FLOAT_RESIZE, target.size, value, NONE, True)]
    if size == 4:
        value = builder.emit_op(FLOAT_RESIZE, 8, value, NONE, True)
    has_sign = is_signed(target.ty)
    bits = target.size * 8
    min_value = -(1 << bits - 1) if has_sign else 0
    max_value = (1 << bits) - 1 + min_value
    if bits == 128:
        return _cast_float_to_int128(builder, value, min_value, max_value)
    word = builder.emit_builtin(BUILTIN_F64_TO_U64 if bits == 64 and not has_sign else BUILTIN_F64_TO_I64, value)
    if bits < 64:
        word = builder.emit_select(
            builder.emit_compare(LESS, 8, word, make_immediate(min_value)), make_immediate(min_value), word
        )
        word = builder.emit_select(
            builder.emit_compare(GREATER, 8, word, make_immediate(max_value)), make_immediate(max_value), word
        )
    return [word]


def _cast_float_to_int128(builder: LirBuilder, value: Value, min_value: int, max_value: int) -> list[Value]:
    words = emit_library_call(builder, "__fixdfti" if min_value < 0 else "__fixunsdfti", [value], 1, TWO_WORDS)
    for is_outside, result in [
        (builder.emit_compare(FLOAT_AT_LEAST, 8, value, _make_f64_immediate(max_value + 1)), max_value),
        (builder.emit_compare(FLOAT_AT_LEAST, 8, _make_f64_immediate(min_value), value), min_value),
        (builder.emit_compare(FLOAT_NOT_EQUAL, 8, value, value), 0),
    ]:
        bound = make_integer_words(result, 16)
        words = [
            builder.emit_select(is_outside, bound[0], words[0]),
            builder.emit_select(is_outside, bound[1], words[1]),
        ]
    return words


def _make_f64_immediate(number: int) -> Value:
    return make_immediate(int.from_bytes(struct.pack("<d", float(number)), "little"))

"""Lowering of struct, enum and array construction, and of reads of an enum's tag."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.codegen.lower.arithmetic import emit_word_comparison, emit_wrapping_op
from rbuild.compiler.codegen.lower.backend_repr import get_backend_repr
from rbuild.compiler.codegen.lower.casts import resize_integer
from rbuild.compiler.codegen.lower.constants import (
    init_aggregate_words,
    insert_field_words,
    lower_const_to_address,
    make_integer_words,
)
from rbuild.compiler.codegen.lower.context import FunctionContext, PlaceRef, make_word_place
from rbuild.compiler.codegen.lower.int128 import emit_library_call
from rbuild.compiler.lir.builder import LirBuilder
from rbuild.compiler.lir.ir import (
    IMMEDIATE,
    NOT_ABOVE,
    NOT_EQUAL,
    SUBTRACT,
    UNDEFINED,
    LirBlock,
    Value,
    make_immediate,
    to_unsigned,
)
from rbuild.compiler.mir.ir import C_AGGREGATE, C_STATIC, Const, Operand, Place, make_compound_const
from rbuild.compiler.model.defs import UNION
from rbuild.compiler.mono.layout import DIRECT_TAG, NO_TAG
from rbuild.compiler.types.ty.kinds import ADT, COROUTINE

_MAX_UNROLLED_ARRAY_LENGTH: Final = 8


def lower_aggregate(cx: FunctionContext, dest: Place, variant: int, operands: list[Operand]) -> None:
    layout = cx.substitution.get_layout(dest.ty)
    if layout.size == 0:
        return
    if layout.element is not None:
        _lower_array(cx, cx.lower_place(dest), operands)
        return
    first_field = 0
    if layout.ty.kind == ADT and layout.ty.owner.kind == UNION:
        first_field, variant = variant, 0
    fields = layout.variants[variant]
    if fields.is_uninhabited and layout.ty.kind != COROUTINE:
        cx.builder.emit_unreachable()
    elif get_backend_repr(layout).in_memory:
        place_ref = cx.lower_place(dest)
        for index in range(len(operands)):
            cx.store_value(
                place_ref.address,
                place_ref.offset + fields.offsets[first_field + index],
                cx.lower_operand_place(operands[index]),
            )
        tag = layout.get_tag_value(variant) if layout.tag_kind != NO_TAG else -1
        if tag >= 0:
            for word_offset in range(0, layout.tag_size, 8):
                offset = place_ref.offset + layout.tag_offset + word_offset
                cx.builder.emit_store(
                    place_ref.address, offset, min(layout.tag_size, 8), make_immediate(tag >> 8 * word_offset)
                )
    else:
        words = init_aggregate_words(layout, variant)
        for index in range(len(operands)):
            field = fields.layouts[first_field + index]
            insert_field_words(
                words, layout, fields.offsets[first_field + index], field, cx.lower_operand_words(operands[index])
            )
        cx.assign_words(dest, words)


def _lower_array(cx: FunctionContext, array: PlaceRef, operands: list[Operand]) -> None:
    element = array.layout.element
    assert element is not None
    constants = [operand for operand in operands if isinstance(operand, Const) and operand.kind != C_STATIC]
    if len(constants) == len(operands) and len(operands) > _MAX_UNROLLED_ARRAY_LENGTH:
        array_constant = make_compound_const(C_AGGREGATE, array.layout.ty, tuple(constants))
        cx.store_value(
            array.address,
            array.offset,
            PlaceRef(array.layout, lower_const_to_address(cx.substitution, array_constant, array.layout), 0),
        )
        return
    for index in range(len(operands)):
        cx.store_value(array.address, array.offset + index * element.size, cx.lower_operand_place(operands[index]))


def lower_repeat(cx: FunctionContext, dest: Place, operand: Operand) -> None:
    builder = cx.builder
    source = cx.lower_operand_place(operand)
    array = cx.lower_place(dest)
    size = array.layout.size
    if size == 0:
        return
    stride = source.layout.size
    if not get_backend_repr(source.layout).in_memory:
        source = make_word_place(source.layout, cx.read_words(source))
        if all([word is UNDEFINED for word in source.words]):
            return
        if stride == 1 or all([word.kind == IMMEDIATE and word.number == 0 for word in source.words]):
            emit_memset(builder, cx.get_address(array), source.words[0], make_immediate(size))
            return
    if array.layout.count <= _MAX_UNROLLED_ARRAY_LENGTH:
        for offset in range(0, size, stride):
            cx.store_value(array.address, array.offset + offset, source)
        return
    start = cx.get_address(array)
    end = builder.emit_offset(start, size)
    cursor = builder.function.new_variable()
    builder.emit_assign(cursor, start)
    loop = LirBlock(builder.block.loop_depth + 1, builder.block.is_cleanup)
    exit_block = builder.new_block()
    builder.emit_jump(loop)
    builder.block = loop
    builder.function.has_loops = True
    cx.store_value(cursor, 0, source)
    builder.emit_assign(cursor, builder.emit_offset(cursor, stride))
    builder.emit_branch(NOT_EQUAL, 8, cursor, end, loop, exit_block)
    builder.block = exit_block


def emit_memset(builder: LirBuilder, address: Value, byte: Value, size: Value) -> None:
    if byte.kind == IMMEDIATE and size.kind == IMMEDIATE and 0 <= size.number <= 64:
        pattern = make_immediate(to_unsigned(byte.number, 1) * 0x0101010101010101)
        offset = 0
        for chunk_size in (8, 4, 2, 1):
            while size.number - offset >= chunk_size:
                builder.emit_store(address, offset, chunk_size, pattern)
                offset += chunk_size
    else:
        emit_library_call(builder, "memset", [address, byte, size], 0, [])


def read_tag(cx: FunctionContext, place_ref: PlaceRef) -> list[Value]:
    layout = place_ref.layout
    if layout.tag_size == 16:
        return [cx.read_word(place_ref, layout.tag_offset, 8), cx.read_word(place_ref, layout.tag_offset + 8, 8)]
    return [cx.read_word(place_ref, layout.tag_offset, layout.tag_size)]


def read_discriminant(cx: FunctionContext, place_ref: PlaceRef, size: int) -> list[Value]:
    """Return the declared discriminant of `place_ref` as an integer of `size` bytes. It is 0 for a type that is not an
    enum.
    """
    builder = cx.builder
    layout = place_ref.layout
    if layout.tag_kind == NO_TAG:
        return make_integer_words(
            layout.discriminants[layout.untagged_variant] if len(layout.discriminants) > 0 else 0, size
        )
    tag = read_tag(cx, place_ref)
    tag_size = layout.tag_size
    if layout.tag_kind == DIRECT_TAG:
        return resize_integer(builder, tag, tag_size, layout.is_tag_signed, size)
    # An enum with a niche has no declared discriminants, so each is its variant's index.
    relative = emit_wrapping_op(
        builder, SUBTRACT, tag_size, False, tag, make_integer_words(layout.niche_start, tag_size)
    )
    last = make_integer_words(layout.niche_last - layout.niche_first, tag_size)
    is_tagged = emit_word_comparison(builder, NOT_ABOVE, tag_size, relative, last)
    variant = builder.emit_offset(builder.emit_extend(tag_size, relative[0], False), layout.niche_first)
    return resize_integer(
        builder, [builder.emit_select(is_tagged, variant, make_immediate(layout.untagged_variant))], 8, False, size
    )

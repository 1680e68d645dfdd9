"""Lowering of constant operands to words, or to addresses of read-only memory."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.data import const_word_to_value, get_instance_address, make_literal_address
from rbuild.compiler.codegen.lower.backend_repr import Substitution, get_backend_repr
from rbuild.compiler.consteval.constants import get_constant_words, get_instance_data
from rbuild.compiler.lir.ir import NO_VALUES, SYMBOL, UNDEFINED, Value, WordPart, make_immediate, to_unsigned
from rbuild.compiler.mir.ir import (
    C_AGGREGATE,
    C_BORROW,
    C_BYTES,
    C_FUNCTION,
    C_ITEM,
    C_PARAM,
    C_PROMOTED,
    C_SCALAR,
    C_STATIC,
    C_ZERO_SIZED,
    Const,
)
from rbuild.compiler.mono.dispatch import get_static_instance, resolve_function_pointer
from rbuild.compiler.mono.layout import NO_TAG, REPR_MEMORY, REPR_SCALAR_PAIR, Layout


def make_integer_words(value: int, size: int) -> list[Value]:
    return [make_immediate(value), make_immediate(value >> 64)] if size == 16 else [make_immediate(value)]


def lower_const_to_words(substitution: Substitution, const: Const, layout: Layout) -> list[Value]:
    """Return one word of `const` for each part of its backend representation. `layout` must not be REPR_MEMORY."""
    kind = const.kind
    if kind == C_SCALAR:
        return make_integer_words(const.value, layout.size)
    if kind == C_ZERO_SIZED:
        return NO_VALUES
    if kind == C_BYTES:
        address = make_literal_address(const.data, 1, [])
        return [address, make_immediate(len(const.data))] if layout.repr_kind == REPR_SCALAR_PAIR else [address]
    if kind == C_ITEM or kind == C_PROMOTED:
        return _lower_evaluated_const(substitution, const, layout)
    if kind == C_PARAM:
        return make_integer_words(substitution.monomorphize_type(const.args[0]).value, layout.size)
    if kind == C_FUNCTION:
        return [get_instance_address(resolve_function_pointer(substitution.monomorphize_type(const.args[0])))]
    if kind == C_STATIC:
        assert const.item is not None
        return [get_instance_address(get_static_instance(const.item))]
    if kind == C_BORROW:
        pointee = substitution.get_layout(const.parts[0].ty)
        address = lower_const_to_address(substitution, const.parts[0], pointee)
        return [address, make_immediate(pointee.count)] if layout.repr_kind == REPR_SCALAR_PAIR else [address]
    words = init_aggregate_words(layout, const.value)
    for index in range(len(const.parts)):
        field = layout.get_field_layout(index, const.value)
        insert_field_words(
            words,
            layout,
            layout.get_field_offset(index, const.value),
            field,
            lower_const_to_words(substitution, const.parts[index], field),
        )
    return words


def _lower_evaluated_const(substitution: Substitution, const: Const, layout: Layout) -> list[Value]:
    assert const.item is not None
    scalars = get_constant_words(
        const.item, substitution.monomorphize_types(const.args), const.value if const.kind == C_PROMOTED else -1
    )
    words: list[Value] = []
    for index in range(len(scalars)):
        if (layout.first_scalar if index == 0 else layout.second_scalar) == 16:
            words.extend(make_integer_words(scalars[index].bits, 16))
        else:
            words.append(const_word_to_value(scalars[index]))
    return words


def get_word_parts(layout: Layout) -> list[WordPart]:
    parts = get_backend_repr(layout).parts
    assert parts is not None
    return parts


def init_aggregate_words(layout: Layout, variant: int) -> list[Value]:
    """Return the words of a value of `layout` with only the tag of `variant` set."""
    parts = get_word_parts(layout)
    words = [UNDEFINED] * len(parts)
    tag = layout.get_tag_value(variant) if layout.tag_kind != NO_TAG else -1
    if tag >= 0:
        for index in range(len(parts)):
            distance = parts[index].offset - layout.tag_offset
            if 0 <= distance < layout.tag_size:
                words[index] = make_immediate(tag >> 8 * distance)
    return words


def insert_field_words(
    words: list[Value], layout: Layout, offset: int, field: Layout, field_words: list[Value]
) -> None:
    parts = get_word_parts(layout)
    field_parts = get_word_parts(field)
    for source in range(len(field_parts)):
        for index in range(len(parts)):
            if parts[index].offset == offset + field_parts[source].offset:
                words[index] = field_words[source]


def lower_const_to_address(substitution: Substitution, const: Const, layout: Layout) -> Value:
    if const.kind == C_ITEM and layout.repr_kind == REPR_MEMORY:
        assert const.item is not None
        return const_word_to_value(get_constant_words(const.item, substitution.monomorphize_types(const.args))[0])
    buffer = _ConstBuffer(substitution, layout.size)
    buffer.write_const(const, layout, 0)
    return make_literal_address(
        bytes(buffer.content),
        layout.align,
        [(relocation_offset, buffer.addresses[relocation_offset]) for relocation_offset in sorted(buffer.addresses)],
    )


@final
class _ConstBuffer:
    def __init__(self, substitution: Substitution, size: int) -> None:
        self.substitution: Final = substitution
        self.content: Final = bytearray(size)
        self.addresses: Final[dict[int, Value]] = {}

    def write_const(self, const: Const, layout: Layout, offset: int) -> None:
        element = layout.element
        if const.kind == C_AGGREGATE and element is not None:
            for index in range(len(const.parts)):
                self.write_const(const.parts[index], element, offset + index * element.size)
        elif layout.repr_kind != REPR_MEMORY:
            words = lower_const_to_words(self.substitution, const, layout)
            parts = get_word_parts(layout)
            for index in range(len(parts)):
                if words[index].kind == SYMBOL:
                    self.addresses[offset + parts[index].offset] = words[index]
                else:
                    self._write_integer(words[index].number, parts[index].size, offset + parts[index].offset)
        elif const.kind == C_AGGREGATE:
            variant = const.value
            for index in range(len(const.parts)):
                self.write_const(
                    const.parts[index],
                    layout.get_field_layout(index, variant),
                    offset + layout.get_field_offset(index, variant),
                )
            if layout.tag_kind != NO_TAG and layout.get_tag_value(variant) >= 0:
                self._write_integer(layout.get_tag_value(variant), layout.tag_size, offset + layout.tag_offset)
        else:
            self._write_evaluated(const, layout.size, offset)

    def _write_integer(self, value: int, size: int, offset: int) -> None:
        self.content[offset : offset + size] = to_unsigned(value, size).to_bytes(size, "little")

    def _write_evaluated(self, const: Const, size: int, offset: int) -> None:
        assert const.item is not None
        base = get_constant_words(const.item, self.substitution.monomorphize_types(const.args))[0]
        assert base.target is not None
        data = get_instance_data(base.target)
        self.content[offset : offset + size] = data.content[base.bits : base.bits + size]
        for relocation_offset, word in data.relocations:
            if base.bits <= relocation_offset < base.bits + size:
                self.addresses[offset + relocation_offset - base.bits] = const_word_to_value(word)

"""Lowering of the functions of `core::intrinsics`."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.codegen.data import make_literal_address
from rbuild.compiler.codegen.lower.aggregates import emit_memset, read_discriminant
from rbuild.compiler.codegen.lower.arithmetic import emit_overflowing_op, emit_shift, emit_wrapping_op
from rbuild.compiler.codegen.lower.backend_repr import get_backend_repr
from rbuild.compiler.codegen.lower.casts import lower_transmute
from rbuild.compiler.codegen.lower.constants import make_integer_words
from rbuild.compiler.codegen.lower.context import FunctionContext, PlaceRef
from rbuild.compiler.codegen.lower.int128 import emit_int128_binary, emit_library_call
from rbuild.compiler.codegen.lower.vectors import lower_vector_op
from rbuild.compiler.codegen.target.abi import get_rust_signature
from rbuild.compiler.codegen.traps import CATCH_UNWIND
from rbuild.compiler.lir.builder import LirBuilder
from rbuild.compiler.lir.ir import (
    ADD,
    ATOMIC_ADD,
    ATOMIC_COMPARE_EXCHANGE,
    ATOMIC_SWAP,
    BUILTIN_COUNT_ONES,
    DEFINED,
    DIVIDE,
    EQUAL,
    ESCAPE,
    FENCE,
    HIGHEST_BIT,
    IMMEDIATE,
    LOWEST_BIT,
    MULTIPLY,
    NO_VALUES,
    NONE,
    ONE_WORD,
    OR,
    ORDER_ATOMIC,
    ORDER_VOLATILE,
    REMAINDER,
    ROTATE_LEFT,
    ROTATE_RIGHT,
    SPIN_HINT,
    SQUARE_ROOT,
    SUBTRACT,
    SWAP_BYTES,
    UNDEFINED,
    VOLATILE_LOAD,
    ZERO_WORD,
    Symbol,
    Value,
    WordPart,
    make_immediate,
    make_symbol_address,
)
from rbuild.compiler.mir.ir import Operand, Place, Statement
from rbuild.compiler.model.diagnostic import UnsupportedError
from rbuild.compiler.mono.dispatch import is_clone_trivial, resolve_drop_glue
from rbuild.compiler.mono.instance import Instance
from rbuild.compiler.mono.layout import REPR_SCALAR_PAIR, Layout
from rbuild.compiler.mono.type_layout import get_layout
from rbuild.compiler.mono.type_names import compute_type_id, format_type_name
from rbuild.compiler.types.ty.kinds import TUPLE, Ty, get_pointee, is_signed

_ONE_WORD_RESULT: Final = [WordPart(0, 8, False)]
_MAX_FIXED_COPY_SIZE: Final = 128
_WRAPPING_OPS: Final = {
    "wrapping_add": ADD,
    "wrapping_sub": SUBTRACT,
    "wrapping_mul": MULTIPLY,
    "unchecked_div": DIVIDE,
    "unchecked_rem": REMAINDER,
}
_OVERFLOWING_OPS: Final = {"add_with_overflow": ADD, "sub_with_overflow": SUBTRACT, "mul_with_overflow": MULTIPLY}
_ATOMIC_UPDATES: Final = {
    "atomic_store": ATOMIC_SWAP,
    "atomic_swap": ATOMIC_SWAP,
    "atomic_add": ATOMIC_ADD,
    "atomic_compare_exchange": ATOMIC_COMPARE_EXCHANGE,
}

_GROUP_TYPES: Final = 0
_GROUP_VALUES: Final = 1
_GROUP_MEMORY: Final = 2
_GROUP_NUMBERS: Final = 3
_GROUP_ATOMICS: Final = 4
_GROUP_CONTROL: Final = 5
_INTRINSIC_GROUPS: Final = {
    name: group
    for group, names in enumerate(
        [
            "size_of align_of size_of_val align_of_val needs_drop clone_is_copy type_name type_id "
            "discriminant_value wide_discriminant_value data_byte_mask",
            "transmute transmute_unchecked forget uninit black_box read volatile_read write volatile_write",
            "offset byte_distance ptr_metadata ptr_from_parts copy copy_nonoverlapping write_bytes compare_bytes",
            "wrapping_shl wrapping_shr rotate_left rotate_right ctpop ctlz cttz bswap sqrt "
            + " ".join([*_WRAPPING_OPS, *_OVERFLOWING_OPS]),
            "atomic_load atomic_store_release " + " ".join(_ATOMIC_UPDATES),
            "abort unreachable caller_location in_const_eval is_optimized catch_unwind spin_hint atomic_fence",
        ]
    )
    for name in names.split()
}
_MASK_BITS: Final = 64


def lower_intrinsic(cx: FunctionContext, callee: Instance, statement: Statement, dest: Place) -> None:
    """Lower a call of the intrinsic `callee`. `drop_in_place` is not handled here, since it is lowered as a call."""
    name = callee.owner.name
    operands = statement.operands[1:]
    group = _INTRINSIC_GROUPS.get(name, -1)
    if group == _GROUP_TYPES:
        cx.assign_words(dest, _lower_type_intrinsic(cx, name, callee.args[0], operands))
    elif group == _GROUP_VALUES:
        _lower_value_intrinsic(cx, name, dest, operands)
    elif group == _GROUP_MEMORY:
        cx.assign_words(dest, _lower_pointer_intrinsic(cx, name, callee.args, operands, dest))
    elif group == _GROUP_NUMBERS:
        _lower_numeric_intrinsic(cx, name, get_layout(callee.args[0]), operands, dest)
    elif group == _GROUP_ATOMICS:
        _lower_atomic_intrinsic(cx, name, get_layout(callee.args[0]).size, operands, dest)
    elif group == _GROUP_CONTROL:
        cx.assign_words(dest, _lower_control_intrinsic(cx, name, operands, statement.span))
    elif name == "vector_op":
        lower_vector_op(cx, dest, operands)
    else:
        raise UnsupportedError(f"the intrinsic `{name}`", statement.span)


def _compute_data_mask(layout: Layout, offset: int) -> int:
    """Set bit `offset + N` unless byte N of `layout` is padding in a tuple. Bits from `_MASK_BITS` on are arbitrary."""
    mask = 0
    if offset >= _MASK_BITS or layout.size == 0:
        return mask
    element = layout.element
    if element is not None:
        for index in range(min(layout.count, _MASK_BITS)):
            mask |= _compute_data_mask(element, offset + index * element.size)
    elif layout.ty.kind == TUPLE:
        fields = layout.variants[0]
        for index, field in enumerate(fields.layouts):
            mask |= _compute_data_mask(field, offset + fields.offsets[index])
    else:
        mask = (1 << min(layout.size, _MASK_BITS)) - 1 << offset
    return mask


def _lower_type_intrinsic(cx: FunctionContext, name: str, ty: Ty, operands: list[Operand]) -> list[Value]:
    if name == "size_of":
        return [make_immediate(get_layout(ty).size)]
    if name == "align_of":
        return [make_immediate(get_layout(ty).align)]
    if name == "needs_drop":
        return [ZERO_WORD if resolve_drop_glue(ty) is None else ONE_WORD]
    if name == "clone_is_copy":
        return [ONE_WORD if is_clone_trivial(ty) else ZERO_WORD]
    if name == "data_byte_mask":
        return [make_immediate(_compute_data_mask(get_layout(ty), 0) & (1 << _MASK_BITS) - 1)]
    if name == "type_name":
        text = format_type_name(ty).encode()
        return [make_literal_address(text, 1, []), make_immediate(len(text))]
    if name == "type_id":
        return make_integer_words(compute_type_id(ty), 16)
    pointer = cx.lower_operand_words(operands[0])
    if name == "size_of_val":
        return [cx.emit_size_of(get_layout(ty), pointer[-1])]
    if name == "align_of_val":
        return [cx.emit_align_of(get_layout(ty), pointer[-1])]
    return read_discriminant(cx, PlaceRef(get_layout(ty), pointer[0], 0), 8 if name == "discriminant_value" else 16)


def _lower_value_intrinsic(cx: FunctionContext, name: str, dest: Place, operands: list[Operand]) -> None:
    layout = cx.substitution.get_layout(dest.ty)
    if name == "read":
        cx.assign_from(dest, PlaceRef(layout, cx.lower_operand_word(operands[0]), 0))
    elif name == "write" or name == "volatile_write":
        address = cx.lower_operand_word(operands[0])
        source = cx.lower_operand_place(operands[1])
        first_index = len(cx.builder.block.instrs)
        cx.store_value(address, 0, source)
        if name == "volatile_write":
            cx.builder.set_ordering(first_index, ORDER_VOLATILE)
    elif name == "uninit":
        cx.assign_words(dest, [UNDEFINED] * len(get_backend_repr(layout).words))
    elif name == "volatile_read":
        address = cx.lower_operand_word(operands[0])
        if get_backend_repr(layout).in_memory:
            first_index = len(cx.builder.block.instrs)
            cx.assign_from(dest, PlaceRef(layout, address, 0))
            cx.builder.set_ordering(first_index, ORDER_VOLATILE)
        else:
            cx.assign_words(
                dest,
                [
                    _emit_volatile_load(cx.builder, address, part.offset, part.size, ORDER_VOLATILE)
                    for part in get_backend_repr(layout).words
                ],
            )
    elif name == "black_box":
        address = cx.builder.allocate_temporary(layout.size, layout.align)
        cx.store_value(address, 0, cx.lower_operand_place(operands[0]))
        cx.builder.append_instr(ESCAPE, 8, address, NONE)
        cx.assign_from(dest, PlaceRef(layout, address, 0))
    elif name != "forget":
        lower_transmute(cx, dest, cx.lower_operand_place(operands[0]))


def _emit_volatile_load(builder: LirBuilder, address: Value, offset: int, size: int, ordering: int) -> Value:
    load = builder.append_instr(VOLATILE_LOAD, size, address, NONE, offset)
    load.ordering = ordering
    return builder.define_result(load)


def _lower_pointer_intrinsic(
    cx: FunctionContext, name: str, args: tuple[Ty, ...], operands: list[Operand], dest: Place
) -> list[Value]:
    builder = cx.builder
    if name == "ptr_metadata":
        pointer = cx.lower_operand_words(operands[0])
        return [pointer[1] if len(pointer) == 2 else ZERO_WORD]
    words = [cx.lower_operand_word(operand) for operand in operands]
    if name == "offset":
        return [builder.emit_index(words[0], words[1], get_layout(get_pointee(args[0])).size)]
    if name == "ptr_from_parts":
        return words if cx.substitution.get_layout(dest.ty).repr_kind == REPR_SCALAR_PAIR else words[:1]
    if name == "byte_distance":
        return [builder.emit_binary(SUBTRACT, 8, words[0], words[1])]
    if name == "compare_bytes":
        return emit_library_call(builder, "memcmp", words, 0, _ONE_WORD_RESULT)
    element = get_layout(args[0])
    size = builder.emit_binary(MULTIPLY, 8, words[2], make_immediate(element.size))
    if size is ZERO_WORD:
        return NO_VALUES
    if name == "write_bytes":
        emit_memset(builder, words[0], words[1], size)
    elif name == "copy_nonoverlapping" and size.kind == IMMEDIATE and 0 < size.number <= _MAX_FIXED_COPY_SIZE:
        builder.emit_copy(words[1], 0, words[0], 0, size.number, None)  # padding too: it may be read as bytes
    else:
        emit_library_call(builder, "memmove" if name == "copy" else "memcpy", [words[1], words[0], size], 0, [])
    return NO_VALUES


def _lower_numeric_intrinsic(
    cx: FunctionContext, name: str, layout: Layout, operands: list[Operand], dest: Place
) -> None:
    builder = cx.builder
    size = layout.size
    has_sign = is_signed(layout.ty)
    a = cx.lower_operand_words(operands[0])
    if name in _WRAPPING_OPS:
        words = emit_wrapping_op(builder, _WRAPPING_OPS[name], size, has_sign, a, cx.lower_operand_words(operands[1]))
    elif name in _OVERFLOWING_OPS:
        words = emit_overflowing_op(
            builder, _OVERFLOWING_OPS[name], size, has_sign, a, cx.lower_operand_words(operands[1])
        )
        if size == 16:
            place_ref = cx.lower_place(dest)
            cx.store_words(place_ref.address, place_ref.offset + place_ref.layout.get_field_offset(0), layout, words)
            builder.emit_store(place_ref.address, place_ref.offset + place_ref.layout.get_field_offset(1), 1, words[2])
            return
        if cx.substitution.get_layout(dest.ty).get_field_offset(0) != 0:
            words.reverse()
    elif name == "wrapping_shl" or name == "wrapping_shr":
        words = emit_shift(builder, name == "wrapping_shl", size, has_sign, a, cx.lower_operand_word(operands[1]))
    elif name == "rotate_left" or name == "rotate_right":
        words = _emit_rotate(builder, name == "rotate_left", size, a, cx.lower_operand_word(operands[1]))
    elif name == "sqrt":
        words = [builder.emit_op(SQUARE_ROOT, size, a[0], NONE, True)]
    elif name == "bswap":
        words = [_emit_byte_swap(builder, min(size, 8), word) for word in reversed(a)]
    else:
        words = [_emit_bit_count(builder, name, size, a)]
    cx.assign_words(dest, words)


def _emit_rotate(builder: LirBuilder, is_left: bool, size: int, a: list[Value], amount: Value) -> list[Value]:
    if size < 16:
        return [builder.emit_binary(ROTATE_LEFT if is_left else ROTATE_RIGHT, size, a[0], amount)]
    wrapped_bits = emit_shift(builder, not is_left, 16, False, a, builder.emit_binary(SUBTRACT, 4, ZERO_WORD, amount))
    return emit_int128_binary(builder, OR, emit_shift(builder, is_left, 16, False, a, amount), wrapped_bits)


def _emit_byte_swap(builder: LirBuilder, size: int, word: Value) -> Value:
    if size == 1:
        return word
    return (
        builder.emit_binary(ROTATE_LEFT, 2, word, make_immediate(8))
        if size == 2
        else builder.emit_op(SWAP_BYTES, size, word)
    )


def _emit_bit_count(builder: LirBuilder, name: str, size: int, a: list[Value]) -> Value:
    if size == 16:
        first_word, second_word = (a[1], a[0]) if name == "ctlz" else (a[0], a[1])
        count = _emit_bit_count(builder, name, 8, [first_word])
        total = builder.emit_binary(ADD, 4, count, _emit_bit_count(builder, name, 8, [second_word]))
        return (
            total
            if name == "ctpop"
            else builder.emit_select(builder.emit_compare(EQUAL, 8, first_word, ZERO_WORD), total, count)
        )
    word = builder.emit_extend(size, a[0], False)
    if name == "ctpop":
        return builder.emit_builtin(BUILTIN_COUNT_ONES, word)
    if name == "cttz":
        return builder.emit_op(LOWEST_BIT, 8, word, make_immediate(size * 8))
    return builder.emit_binary(
        SUBTRACT, 4, make_immediate(size * 8 - 1), builder.emit_op(HIGHEST_BIT, 8, word, make_immediate(-1))
    )


def _lower_atomic_intrinsic(cx: FunctionContext, name: str, size: int, operands: list[Operand], dest: Place) -> None:
    builder = cx.builder
    words = [cx.lower_operand_word(operand) for operand in operands]
    if name == "atomic_load":
        cx.assign_words(dest, [_emit_volatile_load(builder, words[0], 0, size, ORDER_ATOMIC)])
    elif name == "atomic_store_release":
        first_index = len(builder.block.instrs)
        builder.emit_store(words[0], 0, size, words[1])
        builder.set_ordering(first_index, ORDER_ATOMIC)
    else:
        update = builder.append_instr(_ATOMIC_UPDATES[name], size, words[0], words[-1])
        update.extra_operands = words[1:-1]
        previous_value = builder.define_result(update)
        if name != "atomic_store":
            cx.assign_words(dest, [previous_value])


def _lower_control_intrinsic(cx: FunctionContext, name: str, operands: list[Operand], span: int) -> list[Value]:
    builder = cx.builder
    if name == "in_const_eval":
        return [ZERO_WORD]
    if name == "is_optimized":
        return [ONE_WORD if builder.is_for_llvm else ZERO_WORD]
    if name == "caller_location":
        return [cx.get_panic_location(span)]
    if name == "catch_unwind":
        routine = make_symbol_address(Symbol(DEFINED, CATCH_UNWIND))
        arguments = [cx.lower_operand_word(operand) for operand in operands]
        return [
            builder.define_result(
                builder.emit_call(routine, arguments, get_rust_signature(2, 0, _ONE_WORD_RESULT), None)
            )
        ]
    if name == "abort":
        emit_library_call(builder, "abort", [], 0, [])
    elif name != "unreachable":
        builder.append_instr(FENCE if name == "atomic_fence" else SPIN_HINT, 0, NONE, NONE)
    return NO_VALUES

"""Evaluation of intrinsics at compile time."""

from __future__ import annotations

import math
from typing import Final

from rbuild.compiler.consteval.access import Memory, compute_size_and_align, dereference
from rbuild.compiler.consteval.arithmetic import (
    bits_to_float,
    bits_to_int,
    evaluate_binary,
    evaluate_exact,
    evaluate_fused_multiply_add,
    float_to_bits,
    get_bit_width,
    truncate_to_type,
)
from rbuild.compiler.consteval.memory import (
    ADDRESS_MASK,
    Allocation,
    EvalError,
    Pointer,
    allocate_constant_bytes,
    is_same_allocation,
    make_wide_pointer,
    offset_address,
    to_bits,
    to_scalar,
)
from rbuild.compiler.mir.ir import ADD, DIV, MUL, REM, SHL, SHR, SUB
from rbuild.compiler.mono.dispatch import is_clone_trivial, resolve_drop_glue
from rbuild.compiler.mono.layout import REPR_UNSIZED, Layout
from rbuild.compiler.mono.type_layout import get_layout
from rbuild.compiler.mono.type_names import compute_type_id, format_type_name
from rbuild.compiler.types.ty.kinds import TY_I32, TY_ISIZE, TY_U32, Ty, get_pointee

_WRAPPING_OPS: Final = {
    "wrapping_add": ADD, "wrapping_sub": SUB, "wrapping_mul": MUL, "unchecked_div": DIV, "unchecked_rem": REM,
    "wrapping_shl": SHL, "wrapping_shr": SHR,
}  # fmt: skip
_OVERFLOWING_OPS: Final = {"add_with_overflow": ADD, "sub_with_overflow": SUB, "mul_with_overflow": MUL}
_BIT_INTRINSICS: Final = frozenset(["rotate_left", "rotate_right", "ctpop", "ctlz", "cttz", "bswap"])
_TYPE_INTRINSICS: Final = frozenset(["size_of", "align_of", "needs_drop", "clone_is_copy", "type_name", "type_id"])


def evaluate_intrinsic(
    memory: Memory, name: str, types: tuple[Ty, ...], values: list[object], result_layout: Layout
) -> object:
    op = _WRAPPING_OPS.get(name, -1)
    if op >= 0:
        return evaluate_binary(
            op, to_bits(values[0]), to_bits(values[1]), types[0], TY_U32 if op >= SHL else types[0], False
        )
    if name in _OVERFLOWING_OPS:
        return _evaluate_overflowing(
            _OVERFLOWING_OPS[name], to_bits(values[0]), to_bits(values[1]), types[0], result_layout
        )
    if name in _BIT_INTRINSICS:
        return _evaluate_bit_intrinsic(name, to_bits(values[0]), to_bits(values[-1]), get_bit_width(types[0]))
    if name in _TYPE_INTRINSICS:
        return _evaluate_type_intrinsic(name, types[0])
    if name == "transmute" or name == "transmute_unchecked":
        return transmute_value(values[0], get_layout(types[0]), result_layout)
    if name == "black_box":
        return values[0]
    if name == "forget" or name == "spin_hint":
        return 0
    if name == "uninit":
        return Allocation(result_layout.size, result_layout.align)
    if name == "in_const_eval":
        return 1
    if name == "sqrt":
        number = bits_to_float(to_bits(values[0]), result_layout.size)
        return float_to_bits(math.sqrt(number) if number >= 0 else math.nan, result_layout.size)
    if name == "fused_multiply_add":
        left, right, addend = [bits_to_float(to_bits(value), result_layout.size) for value in values]
        return evaluate_fused_multiply_add(left, right, addend, result_layout.size)
    if name == "unreachable":
        raise EvalError("entering unreachable code")
    if name == "abort":
        raise EvalError("aborted execution")
    return _evaluate_pointer_intrinsic(memory, name, types, values, result_layout)


def transmute_value(value: object, source: Layout, target: Layout) -> object:
    if target.is_uninhabited:
        raise EvalError("a value of an uninhabited type was made")
    if source.size == target.size:
        return value
    resized = Allocation(max(source.size, target.size), target.align)
    resized.store_value(0, source.size, value)
    return resized.load_copy(0, target.size, target.align)


def _evaluate_overflowing(op: int, left: int, right: int, ty: Ty, result_layout: Layout) -> Allocation:
    exact = evaluate_exact(op, bits_to_int(left, ty), bits_to_int(right, ty), ty)
    bits = truncate_to_type(exact, ty)
    pair = Allocation(result_layout.size, result_layout.align)
    pair.store_value(result_layout.get_field_offset(0), result_layout.get_field_layout(0).size, bits)
    pair.store_value(result_layout.get_field_offset(1), 1, 0 if bits_to_int(bits, ty) == exact else 1)
    return pair


def _evaluate_bit_intrinsic(name: str, bits: int, amount: int, width: int) -> int:
    if name == "ctpop":
        return bits.bit_count()
    if name == "ctlz":
        return width - bits.bit_length()
    if name == "cttz":
        return width if bits == 0 else (bits & -bits).bit_length() - 1
    if name == "bswap":
        return int.from_bytes(bits.to_bytes(width // 8, "little"), "big")
    left = (amount if name == "rotate_left" else -amount) % width
    return (bits << left | bits >> (width - left)) & ((1 << width) - 1)


def _evaluate_type_intrinsic(name: str, ty: Ty) -> object:
    if name == "size_of":
        return get_layout(ty).size
    if name == "align_of":
        return get_layout(ty).align
    if name == "needs_drop":
        return 0 if resolve_drop_glue(ty) is None else 1
    if name == "clone_is_copy":
        return 1 if is_clone_trivial(ty) else 0
    if name == "type_id":
        return compute_type_id(ty)
    text = format_type_name(ty).encode()
    return make_wide_pointer(Pointer(allocate_constant_bytes(text), 0), len(text))


def _evaluate_pointer_intrinsic(
    memory: Memory, name: str, types: tuple[Ty, ...], values: list[object], result_layout: Layout
) -> object:
    if name == "offset":
        distance = bits_to_int(to_bits(values[1]), TY_ISIZE) * get_layout(get_pointee(types[0])).size
        return offset_address(to_scalar(values[0]), distance)
    if name == "byte_distance":
        return _compute_byte_distance(to_scalar(values[0]), to_scalar(values[1]))
    if name == "compare_bytes":
        left = memory.read_bytes(to_scalar(values[0]), to_bits(values[2]))
        right = memory.read_bytes(to_scalar(values[1]), to_bits(values[2]))
        return truncate_to_type(-1 if left < right else 1 if left > right else 0, TY_I32)
    if len(types) == 0 or len(values) == 0:
        raise EvalError(f"the intrinsic `{name}` is not supported at compile-time")
    layout = get_layout(types[0])
    if name == "ptr_from_parts":
        return make_wide_pointer(values[0], values[1]) if layout.repr_kind == REPR_UNSIZED else values[0]
    target = dereference(values[0], layout)
    if name == "read" or name == "volatile_read":
        return memory.read_value(target.address, layout)
    if name == "write" or name == "volatile_write":
        memory.write_value(target.address, layout, values[1])
    elif name == "copy" or name == "copy_nonoverlapping":
        _copy_bytes(memory, target.address, to_scalar(values[1]), to_bits(values[2]) * layout.size, name == "copy")
    elif name == "write_bytes":
        size = to_bits(values[2]) * layout.size
        if size != 0:
            pointer = memory.check_access(target.address, size, True)
            pointer.allocation.store_bytes(pointer.offset, bytes([to_bits(values[1])]) * size)
    elif name == "ptr_metadata":
        return target.metadata if layout.repr_kind == REPR_UNSIZED else 0
    elif name == "size_of_val" or name == "align_of_val":
        size, align = compute_size_and_align(layout, target.metadata)
        return size if name == "size_of_val" else align
    elif name == "discriminant_value" or name == "wide_discriminant_value":
        if layout.discriminants:
            return truncate_to_type(
                layout.discriminants[memory.read_variant_at(target.address, layout)], result_layout.ty
            )
    else:
        raise EvalError(f"the intrinsic `{name}` is not supported at compile-time")
    return 0


def _compute_byte_distance(address: object, origin: object) -> int:
    if isinstance(address, int) and isinstance(origin, int):
        return (address - origin) & ADDRESS_MASK
    if (
        isinstance(address, Pointer)
        and isinstance(origin, Pointer)
        and is_same_allocation(address.allocation, origin.allocation)
    ):
        return (address.offset - origin.offset) & ADDRESS_MASK
    raise EvalError("`offset_from` called on two different pointers that are not both derived from the same allocation")


def _copy_bytes(memory: Memory, source: object, target: object, size: int, may_overlap: bool) -> None:
    if size == 0:
        return
    start = memory.check_access(source, size)
    destination = memory.check_access(target, size, True)
    if not may_overlap and start.allocation is destination.allocation and abs(start.offset - destination.offset) < size:
        raise EvalError("`copy_nonoverlapping` called on overlapping ranges")
    destination.allocation.copy_from(destination.offset, start.allocation, start.offset, size)

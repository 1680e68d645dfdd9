"""Validation of the final value of a constant or static against the validity invariant of its type."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.consteval.access import MemPlace, compute_size_and_align, dereference, read_variant
from rbuild.compiler.consteval.memory import Allocation, EvalError, Pointer, offset_address, to_bits, to_scalar
from rbuild.compiler.model.defs import UNION
from rbuild.compiler.mono.instance import FOREIGN, LAST_WITH_BODY
from rbuild.compiler.mono.layout import REPR_SCALAR, REPR_UNSIZED, Layout
from rbuild.compiler.mono.type_layout import get_layout
from rbuild.compiler.types.ty.kinds import (
    ADT,
    BOOL,
    CHAR,
    CLOSURE,
    FLOAT,
    FN_PTR,
    INT,
    PTR,
    REF,
    STR,
    TUPLE,
    get_pointee,
)


def validate_value(value: Allocation, layout: Layout) -> None:
    try:
        _Validator().visit_place(MemPlace(Pointer(value, 0), layout))
    except EvalError as eval_error:
        raise EvalError("constructing invalid value: " + eval_error.message) from None


@final
class _Validator:
    def __init__(self) -> None:
        self.visited_references: Final[set[tuple[Allocation, int, Layout]]] = set()

    def visit_place(self, place: MemPlace) -> None:
        layout = place.layout
        pointer = place.address
        if layout.is_uninhabited:
            raise EvalError("encountered a value of an uninhabited type")
        if not isinstance(pointer, Pointer) or (layout.size == 0 and layout.repr_kind != REPR_UNSIZED):
            return
        allocation = pointer.allocation
        ty = layout.ty
        kind = ty.kind
        element = layout.element
        if kind == INT or kind == FLOAT or kind == BOOL or kind == CHAR:
            bits = to_bits(allocation.load_scalar(pointer.offset, layout.size))
            if kind == BOOL and bits > 1:
                raise EvalError(f"encountered {bits:#04x}, but expected a boolean")
            if kind == CHAR and (bits > 0x10FFFF or 0xD800 <= bits <= 0xDFFF):
                raise EvalError(f"encountered {bits:#010x}, but expected a valid unicode scalar value")
        elif kind == REF:
            self._validate_reference(
                dereference(allocation.load_copy(pointer.offset, layout.size, 8), get_layout(get_pointee(ty)))
            )
        elif kind == PTR:
            to_scalar(allocation.load_scalar(pointer.offset, 8))
        elif kind == FN_PTR:
            target = to_scalar(allocation.load_scalar(pointer.offset, 8))
            owner_instance = target.allocation.owner_instance if isinstance(target, Pointer) else None
            if owner_instance is None or (owner_instance.kind > LAST_WITH_BODY and owner_instance.kind != FOREIGN):
                raise EvalError("encountered something else, but expected a function pointer")
        elif element is not None:
            count = place.get_length()
            if kind == STR or element.ty.kind == INT or element.ty.kind == FLOAT:
                allocation.check_initialized_data(pointer.offset, count * element.size)
                return
            if element.size == 0 or allocation.is_repetition(pointer.offset, element.size, count):
                count = min(count, 1)
            for index in range(count):
                self.visit_place(MemPlace(offset_address(pointer, index * element.size), element))
        elif kind == TUPLE or kind == CLOSURE or (kind == ADT and ty.owner.kind != UNION):
            variant = read_variant(allocation, pointer.offset, layout)
            for index in range(len(layout.variants[variant].layouts)):
                self.visit_place(place.project_field(index, variant))
            niche = layout.niche
            if niche is not None and layout.repr_kind == REPR_SCALAR and layout.tag_size == 0:
                scalar = allocation.load_scalar(pointer.offset, layout.size)
                mask = (1 << niche.size * 8) - 1
                if isinstance(scalar, int) and (scalar - niche.start) & mask > (niche.end - niche.start) & mask:
                    raise EvalError(f"encountered {scalar}, which is outside the valid range")

    def _validate_reference(self, target: MemPlace) -> None:
        pointer = target.address
        size = compute_size_and_align(target.layout, target.metadata)[0]
        if target.is_misaligned:
            raise EvalError("encountered an unaligned reference")
        if not isinstance(pointer, Pointer):
            if to_bits(pointer) == 0:
                raise EvalError("encountered a null reference")
            if size != 0:
                raise EvalError("encountered a dangling reference (it has no provenance)")
            self.visit_place(target)
        elif not pointer.allocation.is_opaque and size != 0:
            pointer.allocation.check_range(pointer.offset, size)
            key = (pointer.allocation, pointer.offset, target.layout)
            if key not in self.visited_references:
                self.visited_references.add(key)
                self.visit_place(target)

"""Typed reads and writes through pointers, with checks for undefined behavior."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.consteval.memory import (
    Allocation,
    EvalError,
    Pointer,
    make_wide_pointer,
    offset_address,
    to_bits,
    to_scalar,
)
from rbuild.compiler.model.defs import Def
from rbuild.compiler.mono.instance import FOREIGN, STATIC_DATA, VTABLE
from rbuild.compiler.mono.layout import (
    METADATA_LENGTH,
    NO_TAG,
    REPR_SCALAR,
    REPR_UNSIZED,
    REPR_ZERO_SIZED,
    Layout,
    align_up,
)
from rbuild.compiler.mono.type_layout import get_layout
from rbuild.compiler.types.ty.kinds import DYN, Ty


class GlobalProvider:
    """Provides the values of other constants and statics. A request may trigger their evaluation."""

    def get_constant(self, item: Def, args: tuple[Ty, ...], promoted: int) -> Allocation:
        raise NotImplementedError

    def get_static(self, item: Def) -> Allocation:
        raise NotImplementedError

    def is_mutable_static(self, static: Def) -> bool:
        raise NotImplementedError


@final
class MemPlace:
    """An evaluated place: an address, a layout, and the metadata of an unsized value."""

    def __init__(self, address: object, layout: Layout, metadata: object = None) -> None:
        self.address = address
        self.layout = layout
        self.metadata = metadata
        self.is_misaligned = False  # derived from a misaligned pointer; an error only if accessed

    def to_reference(self) -> object:
        return make_wide_pointer(self.address, self.metadata) if self.layout.repr_kind == REPR_UNSIZED else self.address

    def get_length(self) -> int:
        return to_bits(self.metadata) if self.layout.repr_kind == REPR_UNSIZED else self.layout.count

    def project_field(self, index: int, variant: int = 0) -> MemPlace:
        fields = self.layout.variants[variant]
        field = fields.layouts[index]
        offset = fields.offsets[index]
        if field.repr_kind == REPR_UNSIZED:
            offset = _get_tail_offset(self.layout, compute_size_and_align(field, self.metadata)[1])
        return MemPlace(offset_address(self.address, offset), field, self.metadata)


def dereference(pointer: object, pointee: Layout) -> MemPlace:
    if pointee.repr_kind != REPR_UNSIZED:
        place = MemPlace(to_scalar(pointer), pointee)
    else:
        assert isinstance(pointer, Allocation)
        place = MemPlace(to_scalar(pointer.load_scalar(0, 8)), pointee, to_scalar(pointer.load_scalar(8, 8)))
    address = place.address
    if isinstance(address, Pointer):
        place.is_misaligned = (address.offset | address.allocation.align) & (pointee.align - 1) != 0
    else:
        place.is_misaligned = to_bits(address) & (pointee.align - 1) != 0
    return place


def get_vtable_type(vtable: object) -> Ty:
    """Return the concrete type of a trait object whose vtable pointer is `vtable`."""
    if isinstance(vtable, Pointer) and vtable.offset == 0:
        owner_instance = vtable.allocation.owner_instance
        if owner_instance is not None and owner_instance.kind == VTABLE:
            return owner_instance.args[0]
    raise EvalError("using a pointer as a vtable pointer, but it does not point to a vtable")


def compute_size_and_align(layout: Layout, metadata: object) -> tuple[int, int]:
    if layout.repr_kind != REPR_UNSIZED:
        return layout.size, layout.align
    if layout.ty.kind == DYN:
        concrete = get_layout(get_vtable_type(metadata))
        return concrete.size, concrete.align
    element = layout.element
    if element is not None:
        return element.size * to_bits(metadata), layout.align
    size, align = compute_size_and_align(layout.variants[0].layouts[-1], metadata)
    struct_align = max(layout.align, min(align, layout.pack or align))
    return align_up(_get_tail_offset(layout, align) + size, struct_align), struct_align


def _get_tail_offset(layout: Layout, align: int) -> int:
    return (
        layout.size if layout.metadata == METADATA_LENGTH else align_up(layout.size, min(align, layout.pack or align))
    )


@final
class Memory:
    def __init__(self, global_provider: GlobalProvider, is_static: bool = False) -> None:
        self.global_provider: Final = global_provider
        self._is_static: Final = is_static  # only a static may read the initial value of a mutable static

    def check_access(self, address: object, size: int, is_write: bool = False) -> Pointer:
        """Check that `size` bytes at `address` may be accessed, and return the address as a pointer."""
        if not isinstance(address, Pointer):
            if to_bits(address) == 0:
                raise EvalError("memory access failed: attempting to access memory through a null pointer")
            raise EvalError(f"memory access failed: {to_bits(address):#x} is a dangling pointer (it has no provenance)")
        allocation = address.allocation
        if allocation.is_opaque:
            owner_instance = allocation.owner_instance
            assert owner_instance is not None
            if owner_instance.kind == FOREIGN:
                raise EvalError(f"cannot access extern static `{owner_instance.owner.name}`")
            if owner_instance.kind != STATIC_DATA:
                raise EvalError("accessing memory that contains a function or a vtable")
            if is_write:
                raise EvalError("modifying a static's initial value from another static's initializer")
            if not self._is_static and self.global_provider.is_mutable_static(owner_instance.owner):
                raise EvalError("constant accesses mutable global memory")
            allocation = self.global_provider.get_static(owner_instance.owner)
            address = Pointer(allocation, address.offset)
        allocation.check_range(address.offset, size)
        if is_write and not allocation.is_writable:
            raise EvalError("writing to memory which is read-only")
        return address

    def read_value(self, address: object, layout: Layout) -> object:
        if layout.repr_kind == REPR_ZERO_SIZED:
            return 0
        pointer = self.check_access(address, layout.size)
        if layout.repr_kind == REPR_SCALAR:
            return pointer.allocation.load_scalar(pointer.offset, layout.size)
        return pointer.allocation.load_copy(pointer.offset, layout.size, layout.align)

    def write_value(self, address: object, layout: Layout, value: object) -> None:
        if layout.repr_kind != REPR_ZERO_SIZED:
            pointer = self.check_access(address, layout.size, True)
            pointer.allocation.store_value(pointer.offset, layout.size, value)

    def read_bytes(self, address: object, size: int) -> bytes:
        if size == 0:
            return b""
        pointer = self.check_access(address, size)
        return pointer.allocation.load_bytes(pointer.offset, size)

    def read_variant_at(self, address: object, layout: Layout) -> int:
        if layout.tag_kind == NO_TAG:
            return layout.untagged_variant
        pointer = self.check_access(address, layout.size)
        return read_variant(pointer.allocation, pointer.offset, layout)


def read_variant(allocation: Allocation, offset: int, layout: Layout) -> int:
    if layout.tag_kind == NO_TAG:
        return layout.untagged_variant
    tag = to_scalar(allocation.load_scalar(offset + layout.tag_offset, layout.tag_size))
    if isinstance(tag, Pointer) and layout.get_tag_value(layout.untagged_variant) < 0:
        return layout.untagged_variant
    variant = layout.find_variant_by_tag(to_bits(tag))
    if variant < 0:
        raise EvalError(f"enum value has invalid tag: {to_bits(tag):#x}")
    return variant


def write_variant(allocation: Allocation, offset: int, layout: Layout, variant: int) -> None:
    tag = layout.get_tag_value(variant)
    if tag >= 0:
        allocation.store_value(offset + layout.tag_offset, layout.tag_size, tag)

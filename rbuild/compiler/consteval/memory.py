"""Compile-time memory: allocations with an initialization mask, and pointers with provenance.

A *value* is an `int` (the unsigned bits of a scalar), a `Pointer`, or an `Allocation` that holds a copy of its bytes.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.mono.instance import Instance

ADDRESS_MASK: Final = (1 << 64) - 1
MAX_ALLOCATION_SIZE: Final = 1 << 30
_INIT_MASKS: Final = [b"\1" * size for size in range(17)]


class EvalError(Exception):
    """Raised when evaluation panics or has undefined behavior."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message
        self.span = 0


@final
class Allocation:
    def __init__(self, size: int, align: int) -> None:
        if size > MAX_ALLOCATION_SIZE:
            raise EvalError("tried to allocate more memory than available to compiler")
        self.size: Final = size
        self.align: Final = align
        self.content: Final = bytearray(size)
        self.init_mask: Final = bytearray(size)
        self.pointers: Final[dict[int, Pointer]] = {}  # by offset; `content` is zero there
        self.is_writable = True
        self.is_live = True
        self.owner_instance: Instance | None = None  # once interned, it is at `owner_offset` in this data
        self.owner_offset = 0
        self.is_opaque = False  # a reference to a function, a vtable, or an unevaluated static

    def check_range(self, offset: int, size: int) -> None:
        if not self.is_live:
            raise EvalError("memory access failed: the allocation has been freed, so this pointer is dangling")
        if offset + size > self.size:
            raise EvalError(
                f"memory access failed: attempting to access {size} bytes at offset {offset} "
                f"of an allocation of {self.size} bytes"
            )

    def load_scalar(self, offset: int, size: int) -> object:
        """Return the `size` bytes at `offset` as an int or a pointer if they are exactly one, and otherwise as a copy."""
        end = offset + size
        if self.pointers:
            if size == 8 and offset in self.pointers:
                return self.pointers[offset]
            if self._find_overlapping_pointers(offset, size):
                return self.load_copy(offset, size, size)
        if self.init_mask.find(0, offset, end) >= 0:
            return self.load_copy(offset, size, size)
        if size == 1:
            return self.content[offset]
        return int.from_bytes(self.content[offset:end], "little")

    def load_copy(self, offset: int, size: int, align: int) -> Allocation:
        copy = Allocation(size, align)
        copy.copy_from(0, self, offset, size)
        return copy

    def load_bytes(self, offset: int, size: int) -> bytes:
        self.check_initialized_data(offset, size)
        return bytes(self.content[offset : offset + size])

    def check_initialized_data(self, offset: int, size: int) -> None:
        """Raise EvalError unless the `size` bytes at `offset` are initialized and overlap no pointer."""
        if self.init_mask.find(0, offset, offset + size) >= 0:
            raise EvalError("reading memory that is uninitialized, but this operation requires initialized memory")
        if self.pointers and self._find_overlapping_pointers(offset, size):
            raise EvalError("unable to turn pointer into integer")

    def store_value(self, offset: int, size: int, value: object) -> None:
        if isinstance(value, Allocation):
            self.copy_from(offset, value, 0, size)
            return
        if self.pointers:
            self._clear_pointers(offset, size)
        end = offset + size
        if isinstance(value, int):
            if size == 1:
                self.content[offset] = value
                self.init_mask[offset] = 1
                return
            self.content[offset:end] = value.to_bytes(size, "little")
        else:
            assert isinstance(value, Pointer)
            self.content[offset:end] = bytes(size)
            self.pointers[offset] = value
        self.init_mask[offset:end] = _INIT_MASKS[size]

    def store_bytes(self, offset: int, data: bytes) -> None:
        if self.pointers:
            self._clear_pointers(offset, len(data))
        self.content[offset : offset + len(data)] = data
        self.init_mask[offset : offset + len(data)] = b"\1" * len(data)

    def copy_from(self, offset: int, source: Allocation, start: int, size: int) -> None:
        """Copy `size` bytes from `start` in `source` to `offset`. The ranges may overlap. A partially copied pointer
        becomes uninitialized bytes.
        """
        copied_pointers: list[tuple[int, Pointer]] = []
        if source.pointers:
            copied_pointers = [
                (pointer_offset - start, source.pointers[pointer_offset])
                for pointer_offset in source._find_overlapping_pointers(start, size)
            ]
        content = source.content[start : start + size]
        init_mask = source.init_mask[start : start + size]
        if self.pointers:
            self._clear_pointers(offset, size)
        self.content[offset : offset + size] = content
        self.init_mask[offset : offset + size] = init_mask
        for pointer_offset, pointer in copied_pointers:
            if pointer_offset >= 0 and pointer_offset + 8 <= size:
                self.pointers[offset + pointer_offset] = pointer
            else:
                for index in range(max(pointer_offset, 0), min(pointer_offset + 8, size)):
                    self.init_mask[offset + index] = 0

    def repeat_prefix(self, stride: int) -> None:
        """Fill the allocation with copies of its first `stride` bytes."""
        count = self.size // stride
        if self.content.count(0, 0, stride) != stride:
            self.content[:] = self.content[:stride] * count
        self.init_mask[:] = self.init_mask[:stride] * count
        for pointer_offset, pointer in list(self.pointers.items()):
            for index in range(1, count):
                self.pointers[pointer_offset + index * stride] = pointer

    def is_repetition(self, offset: int, stride: int, count: int) -> bool:
        """Return whether the `count` elements of size `stride` at `offset` are all equal, and the allocation has no
        pointers.
        """
        end = offset + stride * count
        return (
            not self.pointers
            and self.content[offset + stride : end] == self.content[offset : end - stride]
            and self.init_mask[offset + stride : end] == self.init_mask[offset : end - stride]
        )

    def _find_overlapping_pointers(self, offset: int, size: int) -> list[int]:
        pointers = self.pointers
        if size == 0:
            return []
        if len(pointers) <= size + 7:
            return [pointer_offset for pointer_offset in pointers if offset - 8 < pointer_offset < offset + size]
        return [pointer_offset for pointer_offset in range(offset - 7, offset + size) if pointer_offset in pointers]

    def _clear_pointers(self, offset: int, size: int) -> None:
        for pointer_offset in self._find_overlapping_pointers(offset, size):
            del self.pointers[pointer_offset]
            self.init_mask[pointer_offset : pointer_offset + 8] = bytes(8)


@final
class Pointer:
    def __init__(self, allocation: Allocation, offset: int) -> None:
        self.allocation: Final = allocation
        self.offset: Final = offset  # wraps around like an address


def make_instance_pointer(target: Instance, align: int = 1) -> Pointer:
    allocation = Allocation(0, align)
    allocation.owner_instance = target
    allocation.is_opaque = True
    allocation.is_writable = False
    return Pointer(allocation, 0)


def allocate_constant_bytes(data: bytes, align: int = 1) -> Allocation:
    allocation = Allocation(len(data), align)
    allocation.store_bytes(0, data)
    allocation.is_writable = False
    return allocation


def make_wide_pointer(address: object, metadata: object) -> Allocation:
    pair = Allocation(16, 8)
    pair.store_value(0, 8, address)
    pair.store_value(8, 8, metadata)
    return pair


def offset_address(address: object, distance: int) -> object:
    """Return `address`, a pointer or an integer, plus `distance`, with wrapping arithmetic."""
    if isinstance(address, Pointer):
        return address if distance == 0 else Pointer(address.allocation, (address.offset + distance) & ADDRESS_MASK)
    return (to_bits(address) + distance) & ADDRESS_MASK


def is_same_allocation(left: Allocation, right: Allocation) -> bool:
    return left is right or (left.is_opaque and right.is_opaque and left.owner_instance is right.owner_instance)


def to_scalar(value: object) -> object:
    """Return `value` as an int or a pointer."""
    if not isinstance(value, Allocation):
        return value
    scalar = value.load_scalar(0, value.size)
    if isinstance(scalar, Allocation):
        scalar.check_initialized_data(0, scalar.size)  # raises with the reason why the bytes are not a scalar
    return scalar


def to_bits(value: object) -> int:
    if isinstance(value, int):
        return value
    scalar = to_scalar(value)
    if scalar is None:
        raise EvalError("reading a local that is uninitialized")
    if isinstance(scalar, int):
        return scalar
    raise EvalError("unable to turn pointer into integer")


def to_allocation(value: object, size: int, align: int) -> Allocation:
    """Return an unaliased allocation that holds the bytes of `value`."""
    if isinstance(value, Allocation) and value.align == align and value.size == size:
        return value
    allocation = Allocation(size, align)
    if size != 0:
        allocation.store_value(0, size, value)
    return allocation

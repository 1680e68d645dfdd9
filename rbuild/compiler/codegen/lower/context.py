"""The state of lowering one instance: where its locals are stored, and how places are read and written.

A local that is assigned once and never borrowed is represented by the words computed for it. Any other gets a stack
slot, which the optimizer promotes to variables if its address does not escape after inlining.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.data import is_thread_local
from rbuild.compiler.codegen.lower.backend_repr import Substitution, get_backend_repr
from rbuild.compiler.codegen.lower.body_analysis import (
    USAGE_ADDRESS_TAKEN,
    USAGE_DROPPED,
    USAGE_REASSIGNED,
    analyze_body,
)
from rbuild.compiler.codegen.lower.constants import lower_const_to_address, lower_const_to_words
from rbuild.compiler.lir.builder import STACK_ALIGN, LirBuilder, Trap
from rbuild.compiler.lir.ir import (
    ABOVE,
    ADD,
    AND,
    BELOW,
    FRAME,
    LOCATION,
    MULTIPLY,
    NO_VALUES,
    NONE,
    ONE_WORD,
    SUBTRACT,
    THREAD_LOCAL,
    TRAP_INHERITED,
    UNDEFINED,
    ZERO_WORD,
    LirBlock,
    LirFunction,
    StackSlot,
    Symbol,
    Value,
    WordPart,
    make_frame_address,
    make_immediate,
    make_symbol_address,
)
from rbuild.compiler.mir.ir import (
    C_STATIC,
    CHECK_INHERITED,
    DEREF,
    ELEMENT,
    FIELD,
    Body,
    Const,
    Operand,
    Place,
    ProjectionElem,
    Statement,
)
from rbuild.compiler.mir.ir import INDEX as INDEX_STEP
from rbuild.compiler.mono.dispatch import resolve_drop_glue
from rbuild.compiler.mono.instance import Instance
from rbuild.compiler.mono.layout import METADATA_VTABLE, REPR_UNSIZED, Layout
from rbuild.compiler.types.ty.kinds import Ty

_VTABLE_SIZE_OFFSET: Final = 8
_VTABLE_ALIGN_OFFSET: Final = 16


@final
class PlaceRef:
    """A lowered place: `offset` bytes from `address`, or into `words`, which hold a value with the given `parts`."""

    def __init__(self, layout: Layout, address: Value, offset: int) -> None:
        self.layout = layout
        self.address = address
        self.offset = offset
        self.metadata = NONE
        self.words = NO_VALUES
        self.parts = _NO_PARTS
        self.is_packed = False


_NO_PARTS: Final[list[WordPart]] = []


def make_word_place(layout: Layout, words: list[Value]) -> PlaceRef:
    place_ref = PlaceRef(layout, NONE, 0)
    place_ref.words = words
    place_ref.parts = get_backend_repr(layout).words
    return place_ref


@final
class DebugVariable:
    """The location of a user variable for the debugger: in `slot`, or behind the pointer in it if `is_indirect`."""

    def __init__(self, local: int, layout: Layout, slot: StackSlot, is_indirect: bool) -> None:
        self.local: Final = local
        self.layout: Final = layout
        self.slot: Final = slot
        self.is_indirect: Final = is_indirect


class LoweringCallbacks:
    """The operations that statement lowering needs from the function-level traversal, which is in a higher layer."""

    def get_landing_pad(self, unwind: int) -> LirBlock | None:
        """Return the landing pad for a statement with the given `unwind`, or None if it needs none."""
        raise NotImplementedError

    def get_lir_block(self, index: int) -> LirBlock:
        """Return the LIR block for the MIR block `index`, and schedule it to be lowered."""
        raise NotImplementedError

    def find_inlinable_body(self, callee: Instance) -> LirFunction | None:
        """Return the body of `callee` if inlining it at the current position is profitable, and otherwise None."""
        raise NotImplementedError


@final
class FunctionContext:
    def __init__(
        self, body: Body, args: tuple[Ty, ...], has_debug_info: bool, is_for_llvm: bool, callbacks: LoweringCallbacks
    ) -> None:
        self.body: Final = body
        self.analysis: Final = analyze_body(body, len(args) > 0)
        self.substitution: Final = Substitution(args)
        self.builder: Final = LirBuilder(is_for_llvm)
        self.callbacks = callbacks
        self.has_debug_info: Final = has_debug_info
        self.debug_variables: Final[list[DebugVariable]] = []
        self.param_layouts: Final[dict[int, Layout]] = {}  # only for LLVM: by the index of the first word
        self.caller_location = NONE
        self.local_addresses: Final = [NONE] * len(body.locals)
        self.local_words: Final = [NO_VALUES] * len(body.locals)

    def get_panic_location(self, span: int) -> Value:
        if self.caller_location is not NONE:
            return self.caller_location
        symbol = Symbol(LOCATION, "")
        symbol.span = span if span != 0 else self.body.span
        return make_symbol_address(symbol)

    def make_trap(self, routine: str, statement: Statement, is_inheritable: bool = True) -> Trap:
        flags = TRAP_INHERITED if is_inheritable and statement.overflow_check == CHECK_INHERITED else 0
        return Trap(
            routine, flags, self.get_panic_location(statement.span), self.callbacks.get_landing_pad(statement.unwind)
        )

    # Locals

    def has_debug_variable(self, local: int) -> bool:
        return self.has_debug_info and self.body.locals[local].name != ""

    def get_local_address(self, local: int, layout: Layout) -> Value:
        address = self.local_addresses[local]
        if address is NONE:
            if layout.size == 0:
                return make_immediate(layout.align)
            slot = self.builder.allocate_slot(layout.size, layout.align)
            address = make_frame_address(slot)
            self.local_addresses[local] = address
            if self.has_debug_variable(local) and layout.align <= STACK_ALIGN:
                slot.is_pinned = True
                self.debug_variables.append(DebugVariable(local, layout, slot, False))
        return self.builder.align_slot_address(address, layout.align) if address.kind == FRAME else address

    def bind_local_to_address(self, local: int, layout: Layout, address: Value) -> None:
        """Store `local` at `address`, in memory that the caller provides."""
        self.local_addresses[local] = address
        if self.has_debug_variable(local):
            self.builder.emit_store(self._allocate_debug_slot(local, layout, True), 0, 8, address)

    def declare_debug_alias(self, local: int, place_ref: PlaceRef) -> None:
        """Describe `place_ref` to the debugger under the name of `local`."""
        if self.has_debug_variable(local) and place_ref.layout.repr_kind != REPR_UNSIZED and place_ref.layout.size != 0:
            self.builder.emit_store(
                self._allocate_debug_slot(local, place_ref.layout, True), 0, 8, self.get_address(place_ref)
            )

    def _allocate_debug_slot(self, local: int, layout: Layout, is_indirect: bool) -> Value:
        slot = StackSlot(8, 8) if is_indirect else StackSlot(layout.size, layout.align)
        slot.is_pinned = True
        self.debug_variables.append(DebugVariable(local, layout, slot, is_indirect))
        return make_frame_address(slot)

    def assign_local(self, local: int, layout: Layout, words: list[Value]) -> None:
        if len(words) == 0:
            return
        usage = self.analysis.usage[local]
        if usage & (USAGE_ADDRESS_TAKEN | USAGE_REASSIGNED) != 0 or (
            usage & USAGE_DROPPED != 0 and resolve_drop_glue(layout.ty) is not None
        ):
            self.store_words(self.get_local_address(local, layout), 0, layout, words)
            return
        self.local_words[local] = words
        if self.has_debug_variable(local):
            self.store_words(self._allocate_debug_slot(local, layout, False), 0, layout, words)

    # Places

    def lower_place(self, place: Place) -> PlaceRef:
        return self._lower_place_prefix(place, len(place.projection))

    def lower_borrowed_operand(self, operand: Operand) -> list[Value]:
        """Return a pointer to `operand`. A reborrow does not read the pointee's layout, and so does not depend on it."""
        if isinstance(operand, Place) and len(operand.projection) > 0 and operand.projection[-1].kind == DEREF:
            return self.read_words(self._lower_place_prefix(operand, len(operand.projection) - 1)).copy()
        return self.get_pointer(self.lower_operand_place(operand))

    def _lower_place_prefix(self, place: Place, elem_count: int) -> PlaceRef:
        local = place.local
        layout = self.substitution.get_layout(self.body.locals[local].ty)
        words = self.local_words[local]
        if words is NO_VALUES:
            place_ref = PlaceRef(layout, self.get_local_address(local, layout), 0)
        else:
            place_ref = make_word_place(layout, words)
        for index in range(elem_count):
            elem = place.projection[index]
            if elem.kind == FIELD:
                self._project_field(place_ref, elem)
            elif elem.kind == DEREF:
                pointer = self.read_words(place_ref)
                place_ref = PlaceRef(self.substitution.get_layout(elem.ty), pointer[0], 0)
                if len(pointer) == 2:
                    place_ref.metadata = pointer[1]
            else:
                self._project_elements(place_ref, elem)
        return place_ref

    def _project_field(self, place_ref: PlaceRef, elem: ProjectionElem) -> None:
        parent_layout = place_ref.layout
        if elem.extra >= len(parent_layout.variants):  # of an uninhabited value
            place_ref.layout = self.substitution.get_layout(elem.ty)
            return
        fields = parent_layout.variants[elem.extra]
        field = fields.layouts[elem.index]
        place_ref.layout = field
        if parent_layout.pack != 0:
            place_ref.is_packed = True
        if field.repr_kind == REPR_UNSIZED and field.metadata == METADATA_VTABLE:
            builder = self.builder
            offset = self._emit_align_up(
                make_immediate(fields.offsets[elem.index]),
                self._emit_field_align(parent_layout, field, place_ref.metadata),
            )
            place_ref.address = builder.emit_binary(ADD, 8, place_ref.address, offset)
        else:
            place_ref.offset += fields.offsets[elem.index]

    def _project_elements(self, place_ref: PlaceRef, elem: ProjectionElem) -> None:
        builder = self.builder
        element = place_ref.layout.element
        assert element is not None
        if elem.kind == INDEX_STEP:
            position = self.lower_operand_word(self.body.get_local_place(elem.index))
            place_ref.address = builder.emit_index(place_ref.address, position, element.size)
            place_ref.layout = element
            return
        if elem.index < 0:
            place_ref.address = builder.emit_index(place_ref.address, self.get_length(place_ref), element.size)
        place_ref.offset += elem.index * element.size
        if elem.kind == ELEMENT:
            place_ref.layout = element
        else:
            if place_ref.layout.repr_kind == REPR_UNSIZED:
                place_ref.metadata = builder.emit_offset(place_ref.metadata, -elem.index - elem.extra)
            place_ref.layout = self.substitution.get_layout(elem.ty)

    def get_length(self, place_ref: PlaceRef) -> Value:
        return (
            place_ref.metadata if place_ref.layout.repr_kind == REPR_UNSIZED else make_immediate(place_ref.layout.count)
        )

    def get_address(self, place_ref: PlaceRef) -> Value:
        """Return the address of `place_ref`, spilling it to a temporary if it is held in words."""
        if place_ref.address is not NONE:
            return self.builder.emit_offset(place_ref.address, place_ref.offset)
        layout = place_ref.layout
        if layout.size == 0:
            return make_immediate(layout.align)
        address = self.builder.allocate_temporary(layout.size, layout.align)
        self.store_words(address, 0, layout, self.read_words(place_ref))
        return address

    def get_pointer(self, place_ref: PlaceRef) -> list[Value]:
        address = self.get_address(place_ref)
        return [address, place_ref.metadata] if place_ref.layout.repr_kind == REPR_UNSIZED else [address]

    # Unsized values

    def emit_align_of(self, layout: Layout, metadata: Value) -> Value:
        if layout.repr_kind != REPR_UNSIZED or layout.metadata != METADATA_VTABLE:
            return make_immediate(layout.align)
        if len(layout.variants) == 0:
            return self.builder.emit_load(metadata, _VTABLE_ALIGN_OFFSET, 8)
        tail = self._emit_field_align(layout, layout.variants[0].layouts[-1], metadata)
        min_align = make_immediate(layout.align)
        return self.builder.emit_select(self.builder.emit_compare(ABOVE, 8, tail, min_align), tail, min_align)

    def emit_size_of(self, layout: Layout, metadata: Value) -> Value:
        builder = self.builder
        if layout.repr_kind != REPR_UNSIZED:
            return make_immediate(layout.size)
        element = layout.element
        if element is not None:
            return builder.emit_binary(MULTIPLY, 8, metadata, make_immediate(element.size))
        if len(layout.variants) == 0:
            return builder.emit_load(metadata, _VTABLE_SIZE_OFFSET, 8)
        tail = layout.variants[0].layouts[-1]
        start = self._emit_align_up(make_immediate(layout.size), self._emit_field_align(layout, tail, metadata))
        return self._emit_align_up(
            builder.emit_binary(ADD, 8, start, self.emit_size_of(tail, metadata)), self.emit_align_of(layout, metadata)
        )

    def _emit_field_align(self, parent_layout: Layout, field: Layout, metadata: Value) -> Value:
        align = self.emit_align_of(field, metadata)
        if parent_layout.pack == 0:
            return align
        return self.builder.emit_select(
            self.builder.emit_compare(BELOW, 8, align, make_immediate(parent_layout.pack)),
            align,
            make_immediate(parent_layout.pack),
        )

    def _emit_align_up(self, size: Value, align: Value) -> Value:
        builder = self.builder
        if size is ZERO_WORD or align is ONE_WORD:
            return size
        padded = builder.emit_binary(ADD, 8, builder.emit_offset(size, -1), align)
        return builder.emit_binary(AND, 8, padded, builder.emit_binary(SUBTRACT, 8, ZERO_WORD, align))

    # Reading

    def read_word(self, place_ref: PlaceRef, offset: int, size: int, is_float: bool = False) -> Value:
        offset += place_ref.offset
        if place_ref.address is not NONE:
            return self.builder.emit_load(place_ref.address, offset, size, is_float)
        parts = place_ref.parts
        for index in range(len(parts)):
            if parts[index].offset == offset:
                return place_ref.words[index]
        return UNDEFINED  # a field of an uninhabited variant

    def read_words(self, place_ref: PlaceRef) -> list[Value]:
        parts = get_backend_repr(place_ref.layout).words
        if parts is place_ref.parts:
            return place_ref.words
        return [self.read_word(place_ref, part.offset, part.size, part.is_float) for part in parts]

    def lower_operand_words(self, operand: Operand) -> list[Value]:
        """Return the words of `operand`, whose backend representation is not in memory."""
        if isinstance(operand, Place):
            if len(operand.projection) == 0:
                words = self.local_words[operand.local]
                if words is not NO_VALUES:
                    return words
            return self.read_words(self.lower_place(operand))
        assert isinstance(operand, Const)
        words = lower_const_to_words(self.substitution, operand, self.substitution.get_layout(operand.ty))
        item = operand.item
        if operand.kind == C_STATIC and item is not None and is_thread_local(item):
            return [self.builder.emit_op(THREAD_LOCAL, 8, words[0])]
        return words

    def lower_operand_word(self, operand: Operand) -> Value:
        return self.lower_operand_words(operand)[0]

    def lower_operand_place(self, operand: Operand) -> PlaceRef:
        if isinstance(operand, Place):
            return self.lower_place(operand)
        assert isinstance(operand, Const)
        layout = self.substitution.get_layout(operand.ty)
        if get_backend_repr(layout).in_memory:
            return PlaceRef(layout, lower_const_to_address(self.substitution, operand, layout), 0)
        return make_word_place(layout, self.lower_operand_words(operand))

    # Writing

    def store_words(self, address: Value, offset: int, layout: Layout, words: list[Value]) -> None:
        parts = get_backend_repr(layout).words
        for index in range(len(parts)):
            self.builder.emit_store(address, offset + parts[index].offset, parts[index].size, words[index])

    def store_value(self, address: Value, offset: int, source: PlaceRef) -> None:
        layout = source.layout
        backend_repr = get_backend_repr(layout)
        if backend_repr.in_memory:
            self.builder.emit_copy(address, offset, source.address, source.offset, layout.size, backend_repr.parts)
        else:
            self.store_words(address, offset, layout, self.read_words(source))

    def assign_words(self, dest: Place, words: list[Value]) -> None:
        if len(dest.projection) == 0:
            self.assign_local(dest.local, self.substitution.get_layout(dest.ty), words)
        elif len(words) > 0:
            place_ref = self.lower_place(dest)
            self.store_words(place_ref.address, place_ref.offset, place_ref.layout, words)

    def assign_from(self, dest: Place, source: PlaceRef) -> None:
        if get_backend_repr(source.layout).in_memory:
            place_ref = self.lower_place(dest)
            self.store_value(place_ref.address, place_ref.offset, source)
        else:
            self.assign_words(dest, self.read_words(source))

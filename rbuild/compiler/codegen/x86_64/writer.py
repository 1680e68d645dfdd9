"""The assembly writer: operand formatting, and moves between any two locations. No move changes the flags."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.code import (
    LOCAL_PREFIX,
    LOCATION_SIZE,
    AssemblyFragment,
    format_location_entry,
)
from rbuild.compiler.codegen.directives import format_symbol_name, record_symbol_use
from rbuild.compiler.codegen.x86_64.registers import (
    FIRST_ON_STACK,
    LONG_NAMES,
    NAMES_BY_SIZE,
    NO_REGISTER,
    QUAD_NAMES,
    R11,
    RAX,
    SIZE_SUFFIXES,
    XMM0,
    XMM14,
)
from rbuild.compiler.lir.ir import (
    EXTERNAL,
    FRAME,
    IMMEDIATE,
    LOCATION,
    SYMBOL,
    TEMP,
    UNDEFINED,
    StackSlot,
    Value,
    expect_symbol,
    to_signed,
)
from rbuild.compiler.model.crate import CRATES, WORKSPACE
from rbuild.compiler.model.spans import get_anchor, get_source_position

ZERO_EXTEND_MNEMONICS: Final = ["", "movzbl ", "movzwl ", "", "mov ", "", "", "", "mov "]
_WORD_MOVES: Final = ["mov "] * 16 + ["movq "] * 16  # by register; the assembler takes twice as long over `movq`


def fits_32_bits(number: int) -> bool:
    return -0x80000000 <= number <= 0x7FFFFFFF


def _get_staging_operand(upper_half: int) -> str:
    """The upper half of a vector register is moved through the red zone, since the lower half's move overwrites it."""
    return f"{8 * (upper_half + XMM0 - 1)}(%rsp)"


@final
class AssemblyWriter:
    def __init__(self, fragment: AssemblyFragment, frame_size: int) -> None:
        self.fragment: Final = fragment
        self.output: list[str] = []
        self.frame_size = frame_size  # grows, since a slot gets its offset on first use
        self.fixed_locations: Final[list[str]] = []
        self.lines: Final[list[int]] = []  # the span of each LINE_MARKER so far
        self._referenced_symbols: Final[set[str]] = set()
        self._locations: Final[dict[int, str]] = {}
        self._label_count = 0

    def new_label(self) -> str:
        self._label_count += 1
        return f"{LOCAL_PREFIX}x{self._label_count}"

    # Operands

    def get_slot_offset(self, slot: StackSlot | None) -> int:
        assert slot is not None
        if slot.offset < 0:
            slot.offset = (self.frame_size + slot.align - 1) & -slot.align
            self.frame_size = slot.offset + slot.size
            slot.first_line = len(self.lines)
        return slot.offset

    def format_spill_slot(self, value: Value) -> str:
        """Return the memory operand for the stack slot of the spilled `value`."""
        return f"{self.get_slot_offset(value.slot)}(%rsp)"

    def format_symbol(self, address: Value) -> str:
        symbol = expect_symbol(address)
        if symbol.kind == LOCATION:
            return self._format_location(symbol.span)
        record_symbol_use(self.fragment, symbol, self._referenced_symbols)
        return format_symbol_name(symbol)

    def _format_location(self, span: int) -> str:
        name = self._locations.get(span)
        if name is None:
            crate = CRATES.get(get_anchor(span).name.partition("|")[0])
            if crate is not None and crate.origin == WORKSPACE:
                name = f"{LOCAL_PREFIX}p+{self.fragment.location_count * LOCATION_SIZE}"
                self.fragment.spans.append(span)
                self.fragment.location_count += 1
            else:
                name = f"{LOCAL_PREFIX}q+{len(self.fixed_locations) * LOCATION_SIZE}"
                path, line, column = get_source_position(span)
                self.fixed_locations.append(format_location_entry(path, line, column, self.fragment.shared_data))
            self._locations[span] = name
        return name

    def format_memory(self, address: Value, offset: int, scratch: int = R11) -> str:
        """Return the memory operand for `offset` bytes from `address`. This may use `scratch`."""
        if address.kind == FRAME:
            return f"{self.get_slot_offset(address.slot) + address.number + offset}(%rsp)"
        if address.kind == SYMBOL and expect_symbol(address).kind != EXTERNAL:
            offset += address.number
            return (
                f"{self.format_symbol(address)}(%rip)"
                if offset == 0
                else f"{self.format_symbol(address)}+{offset}(%rip)"
            )
        base = QUAD_NAMES[self.ensure_integer_register(address, scratch)]
        return f"({base})" if offset == 0 else f"{offset}({base})"

    def format_indexed(self, address: Value, offset: int, index: Value, scale: int) -> str:
        """Return the memory operand for `address + offset + index * scale`. It does not depend on RAX."""
        position = self.ensure_integer_register(index, RAX)
        if address.kind == FRAME:
            text = (
                f"{self.get_slot_offset(address.slot) + address.number + offset}(%rsp,{QUAD_NAMES[position]},{scale})"
            )
        else:
            text = f"{offset}({QUAD_NAMES[self.ensure_integer_register(address, R11)]},{QUAD_NAMES[position]},{scale})"
        if position != RAX:
            return text
        self.output.append(f"lea {text},%r11\n")
        return "(%r11)"

    def format_operand(self, value: Value, size: int) -> str:
        """Return a register, memory or immediate operand for `value`. This may use R11."""
        if value.kind == IMMEDIATE:
            number = to_signed(value.number, size)
            if fits_32_bits(number):
                return f"${number}"
        return self.format_register_or_memory(value, size, R11)

    def format_register_or_memory(self, value: Value, size: int, scratch: int) -> str:
        if value.kind >= TEMP and value.register == NO_REGISTER:
            return self.format_spill_slot(value)
        return NAMES_BY_SIZE[size][self.ensure_integer_register(value, scratch)]

    def format_vector_operand(self, value: Value) -> str:
        """Return a vector register or memory operand for `value`. This may use XMM14 and R11."""
        if value.kind >= TEMP and value.register == NO_REGISTER:
            return self.format_spill_slot(value)
        return QUAD_NAMES[self.ensure_vector_register(value, XMM14)]

    def ensure_integer_register(self, value: Value, scratch: int) -> int:
        if 0 <= value.register < XMM0:
            return value.register
        self.emit_load(scratch, value)
        return scratch

    def ensure_vector_register(self, value: Value, scratch: int) -> int:
        if value.register >= XMM0:
            return value.register
        self.emit_load(scratch, value)
        return scratch

    # Moves

    def emit_move(self, dest_register: int, source: int) -> None:
        if dest_register != source:
            mnemonic = (
                "mov"
                if dest_register < XMM0 and source < XMM0
                else "movaps"
                if dest_register >= XMM0 and source >= XMM0
                else "movq"
            )
            self.output.append(f"{mnemonic} {QUAD_NAMES[source]},{QUAD_NAMES[dest_register]}\n")

    def emit_load(self, dest_register: int, value: Value) -> None:
        """Load `value` into `dest_register`. A constant is moved to a vector register through R11."""
        kind = value.kind
        if value.register >= 0:
            self.emit_move(dest_register, value.register)
        elif kind >= TEMP:
            self.output.append(
                f"{_WORD_MOVES[dest_register]}{self.format_spill_slot(value)},{QUAD_NAMES[dest_register]}\n"
            )
        elif dest_register >= XMM0:
            if kind == IMMEDIATE and value.number == 0:
                self.output.append(f"xorps {QUAD_NAMES[dest_register]},{QUAD_NAMES[dest_register]}\n")
            else:
                self.emit_move(dest_register, self.ensure_integer_register(value, R11))
        elif kind == IMMEDIATE:
            self.output.append(
                f"mov ${value.number},{LONG_NAMES[dest_register] if 0 <= value.number <= 0xFFFFFFFF else QUAD_NAMES[dest_register]}\n"
            )
        elif kind == SYMBOL and expect_symbol(value).kind == EXTERNAL:
            self.output.append(f"mov {self.format_symbol(value)}@GOTPCREL(%rip),{QUAD_NAMES[dest_register]}\n")
            if value.number != 0:
                self.output.append(f"lea {value.number}({QUAD_NAMES[dest_register]}),{QUAD_NAMES[dest_register]}\n")
        else:
            self.output.append(f"lea {self.format_memory(value, 0)},{QUAD_NAMES[dest_register]}\n")

    def emit_result_move(self, dest: Value, source: int) -> None:
        if dest.register >= 0:
            self.emit_move(dest.register, source)
        elif dest.use_count > 0:
            self.output.append(f"{_WORD_MOVES[source]}{QUAD_NAMES[source]},{self.format_spill_slot(dest)}\n")

    def emit_store(self, memory: str, size: int, value: Value) -> None:
        """Store `size` bytes of `value` to `memory`. This may use RAX."""
        if value.kind == IMMEDIATE and fits_32_bits(to_signed(value.number, size)):
            self.output.append(f"mov{SIZE_SUFFIXES[size]}${to_signed(value.number, size)},{memory}\n")
        elif value.register >= XMM0 and size >= 4:
            self.output.append(f"{'movq' if size == 8 else 'movd'} {QUAD_NAMES[value.register]},{memory}\n")
        else:
            source = NAMES_BY_SIZE[size][self.ensure_integer_register(value, RAX)]
            self.output.append(f"mov {source},{memory}\n")

    def pass_values(self, locations: list[int], values: list[Value]) -> None:
        """Move `values` to their `locations` as a parallel move. RAX is clobbered only if it is a location or some are
        on the stack.
        """
        targets: list[int] = []
        sources: list[int] = []
        for index in range(len(values)):
            value = values[index]
            if locations[index] >= FIRST_ON_STACK:
                self.emit_store(f"{locations[index] - FIRST_ON_STACK}(%rsp)", 8, value)
            elif locations[index] < 0:
                self.output.append(
                    f"movq {QUAD_NAMES[self.ensure_vector_register(value, XMM14)]},{_get_staging_operand(locations[index])}\n"
                )
            elif value.register >= 0 and value.register != locations[index]:
                targets.append(locations[index])
                sources.append(value.register)
        self._emit_parallel_moves(targets, sources)
        for index in range(len(values)):
            value = values[index]
            if locations[index] < 0:  # it follows the lower half, whose load clears it
                self.output.append(f"movhps {_get_staging_operand(locations[index])},{QUAD_NAMES[-locations[index]]}\n")
            elif value.register < 0 and locations[index] < FIRST_ON_STACK and value is not UNDEFINED:
                self.emit_load(locations[index], value)

    def receive_values(self, locations: list[int], values: list[Value]) -> None:
        """Move from those `locations` that are registers to `values`, as a parallel move."""
        targets: list[int] = []
        sources: list[int] = []
        for index in range(len(locations)):
            value = values[index]
            if locations[index] < 0:
                self.output.append(f"movhps {QUAD_NAMES[-locations[index]]},{_get_staging_operand(locations[index])}\n")
            elif locations[index] < FIRST_ON_STACK and value.register != locations[index]:
                if value.register < 0:
                    self.emit_result_move(value, locations[index])
                else:
                    targets.append(value.register)
                    sources.append(locations[index])
        self._emit_parallel_moves(targets, sources)
        for index in range(len(locations)):
            if locations[index] < 0:
                self.output.append(f"movq {_get_staging_operand(locations[index])},{QUAD_NAMES[XMM14]}\n")
                self.emit_result_move(values[index], XMM14)

    def _emit_parallel_moves(self, targets: list[int], sources: list[int]) -> None:
        while len(targets) > 0:
            index = len(targets) - 1
            while index >= 0 and targets[index] in sources:
                index -= 1
            if index >= 0:
                self.emit_move(targets.pop(index), sources.pop(index))
            else:  # only cycles are left
                saved = sources[0]
                self.emit_move(R11, saved)
                sources = [R11 if source == saved else source for source in sources]

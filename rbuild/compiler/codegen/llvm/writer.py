"""The IR writer: operands, results, and conversions between the types of words.

A value that is reassigned or used outside its block gets an `alloca`, from which LLVM builds SSA form.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.code import FRAGMENT_UNOPTIMIZED_IR, AssemblyFragment
from rbuild.compiler.codegen.llvm.syntax import LOCATION_MARKER, define_location, escape_bytes, escape_name
from rbuild.compiler.codegen.llvm.value_types import INTEGER_TYPES, POINTER, TYPE_SIZES, WORD, ValueTypes
from rbuild.compiler.codegen.optimized_instances import get_optimized_symbol
from rbuild.compiler.lir import ir
from rbuild.compiler.lir.ir import Data, LirBlock, LirFunction, StackSlot, Symbol, Value
from rbuild.compiler.model.crate import CRATES, WORKSPACE
from rbuild.compiler.model.defs import FN
from rbuild.compiler.model.spans import get_anchor, get_source_position
from rbuild.compiler.mono.instance import Instance


@final
class IrWriter:
    def __init__(self, fragment: AssemblyFragment, function: LirFunction) -> None:
        self.fragment: Final = fragment
        self.types: Final = ValueTypes(function)
        self.allocas: Final[list[str]] = []
        self.output: Final[list[str]] = []
        self.line_end = "\n"  # ends each instruction, with its line if it has one
        self._memory_values: Final = _find_memory_values(function)
        self._names: Final[dict[Value, str]] = {}  # of a memory value: the name of its `alloca`
        self._slot_names: Final[dict[StackSlot, str]] = {}
        self._symbol_names: Final[dict[str, str]] = {}
        self._name_count = 0

    def new_name(self) -> str:
        self._name_count += 1
        return f"%v{self._name_count}"

    def emit_statement(self, text: str) -> None:
        self.output.append(text + self.line_end)

    def emit_value(self, text: str) -> str:
        name = self.new_name()
        self.output.append(f"{name} = {text}{self.line_end}")
        return name

    def start_block(self, label: str) -> None:
        self.output.append(label[1:] + ":\n")

    def allocate(self, allocated_type: str, align: int) -> str:
        name = self.new_name()
        self.allocas.append(f"{name} = alloca {allocated_type}, align {align}\n")
        return name

    # Values

    def read(self, value: Value, expected_type: str) -> str:
        """Return an operand of `expected_type` with the low bits of `value`."""
        if value is ir.UNDEFINED:
            return "undef"
        if value.kind == ir.IMMEDIATE:
            size = TYPE_SIZES[expected_type]
            return self.convert(str(ir.to_signed(value.number, size)), INTEGER_TYPES[size], expected_type)
        if value.kind < ir.TEMP:
            return self.convert(self.read_address(value, 0), POINTER, expected_type)
        value_type = self.types.get_type(value)
        if value in self._memory_values:
            name = self.emit_value(f"load {value_type}, ptr {self._get_alloca(value)}")
        else:
            name = self._names[value]
        return self.convert(name, value_type, expected_type)

    def read_address(self, value: Value, offset: int) -> str:
        slot = value.slot
        symbol = value.symbol
        if value.kind == ir.FRAME and slot is not None:
            if slot not in self._slot_names:
                self._slot_names[slot] = self.allocate(f"[{slot.size} x i8]", slot.align)
            base = self._slot_names[slot]
            offset += value.number
        elif value.kind == ir.SYMBOL and symbol is not None:
            base = self.format_symbol(symbol)
            offset += value.number
        else:
            base = self.read(value, POINTER)
        return base if offset == 0 else self.emit_value(f"getelementptr i8, ptr {base}, i64 {offset}")

    def write(self, dest: Value, operand: str, operand_type: str) -> None:
        if dest is ir.NONE:
            return
        dest_type = self.types.get_type(dest)
        converted = self.convert(operand, operand_type, dest_type)
        if dest in self._memory_values:
            self.emit_statement(f"store {dest_type} {converted}, ptr {self._get_alloca(dest)}")
        else:
            self._names[dest] = converted

    def define(self, dest: Value, instruction: str, result_type: str) -> None:
        self.write(dest, self.emit_value(instruction), result_type)

    def convert(self, operand: str, source_type: str, target_type: str) -> str:
        if source_type == target_type:
            return operand
        source_size = TYPE_SIZES[source_type]
        target_size = TYPE_SIZES[target_type]
        source_integer = INTEGER_TYPES[source_size]
        target_integer = INTEGER_TYPES[target_size]
        if source_type != source_integer:
            cast = "ptrtoint" if source_type == POINTER else "bitcast"
            operand = self.emit_value(f"{cast} {source_type} {operand} to {source_integer}")
        if source_size != target_size:
            cast = "zext" if source_size < target_size else "trunc"
            operand = self.emit_value(f"{cast} {source_integer} {operand} to {target_integer}")
        if target_type != target_integer:
            cast = "inttoptr" if target_type == POINTER else "bitcast"
            operand = self.emit_value(f"{cast} {target_integer} {operand} to {target_type}")
        return operand

    def get_operand_type(self, value: Value) -> str:
        return self.types.get_type(value) if value.kind >= ir.TEMP else WORD if value.kind == ir.IMMEDIATE else POINTER

    def _get_alloca(self, value: Value) -> str:
        if value not in self._names:
            self._names[value] = self.allocate(self.types.get_type(value), 8)
        return self._names[value]

    # Symbols

    def format_symbol(self, symbol: Symbol) -> str:
        """Return the address of `symbol`, and record the definition or the dependency that it requires."""
        if symbol.kind == ir.LOCATION:
            return self._format_location(symbol.span)
        name = self._symbol_names.get(symbol.name)
        if name is None:
            is_optimized = self.fragment.kind != FRAGMENT_UNOPTIMIZED_IR
            name = self._record_symbol(get_optimized_symbol(symbol) if is_optimized else symbol)
            self._symbol_names[symbol.name] = name
        return f'@"{name}"'

    def format_thread_local(self, symbol: Symbol) -> str:
        address = self.format_symbol(symbol)
        self.fragment.shared_data[address[2:-1]] = "external thread_local(initialexec) global [0 x i8]"
        return address

    def _record_symbol(self, symbol: Symbol) -> str:
        name = escape_name(symbol.name)
        data = symbol.data
        target = symbol.target
        if data is not None:
            name = "literal." + name
            self.fragment.shared_data[name] = self._format_literal(data)
        elif symbol.kind == ir.EXTERNAL:
            self.fragment.external_symbols.append(symbol.name)
            # The prefix is not part of the symbol. It hides a definition in the same module, which a patch may replace.
            # A static keeps its name, since LLVM assumes that two globals do not overlap.
            if isinstance(target, Instance) and target.owner.kind == FN:
                name = "\\01" + name
            self.fragment.shared_data[name] = "external global [0 x i8]"
        elif isinstance(target, Instance):
            self.fragment.referenced_instances.append(target)
        return name

    def _format_literal(self, data: Data) -> str:
        content = data.content.ljust(data.size, b"\0")
        fields: list[tuple[str, str]] = []
        position = 0
        for offset, address in data.relocations:
            fields.append((f"[{offset - position} x i8]", f'c"{escape_bytes(content[position:offset])}"'))
            base = self.format_symbol(ir.expect_symbol(address))
            fields.append((POINTER, f"getelementptr (i8, ptr {base}, i64 {address.number})"))
            position = offset + 8
        fields.append((f"[{len(content) - position} x i8]", f'c"{escape_bytes(content[position:])}"'))
        field_types = ", ".join([field_type for field_type, _ in fields])
        values = ", ".join([f"{field_type} {value}" for field_type, value in fields])
        return f"private unnamed_addr constant <{{{field_types}}}> <{{{values}}}>, align {data.align}"

    def _format_location(self, span: int) -> str:
        fragment = self.fragment
        crate = CRATES.get(get_anchor(span).name.partition("|")[0])
        if crate is None or crate.origin != WORKSPACE:
            path, line, column = get_source_position(span)
            return define_location(path, line, column, fragment.shared_data)
        fragment.spans.append(span)
        fragment.location_count += 1
        return f"{LOCATION_MARKER}{fragment.location_count - 1}{LOCATION_MARKER}"


def _find_memory_values(function: LirFunction) -> set[Value]:
    """Return the values that need an `alloca`: all but the parameters and the TEMPs that only their own block reads."""
    params = set(function.params)
    memory_values: set[Value] = set()
    defining_blocks: dict[Value, LirBlock] = {}
    for block in function.blocks:
        for instr in block.instrs:
            for value in [instr.a, instr.b, *instr.extra_operands]:
                if value.kind >= ir.TEMP and defining_blocks.get(value) is not block and value not in params:
                    memory_values.add(value)
            for dest in [instr.dest, instr.dest2]:
                if dest.kind == ir.VARIABLE or dest in params:
                    memory_values.add(dest)
                defining_blocks[dest] = block
    return memory_values

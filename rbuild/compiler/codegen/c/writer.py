"""The C writer: the local variables of one function, and its statements.

Every value is a `u64`, pointers and floats included. TEMPs that only their own block reads share variables, which keeps
the frames of unoptimized code small.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.c.symbols import SymbolTable
from rbuild.compiler.codegen.code import AssemblyFragment
from rbuild.compiler.lir import ir
from rbuild.compiler.lir.ir import Instr, LirBlock, LirFunction, StackSlot, Value

_MAX_ZEROED_SLOT_SIZE: Final = 64


@final
class CWriter:
    def __init__(self, fragment: AssemblyFragment, function: LirFunction) -> None:
        self.fragment: Final = fragment
        self.symbols: Final = SymbolTable(fragment)
        self.output: Final[list[str]] = []
        self._last_uses: Final = _find_last_uses(function)
        self._names: Final[dict[Value, str]] = {}
        self._free_names: Final[list[str]] = []
        self._variables: Final[list[str]] = []
        self._slot_names: Final[dict[StackSlot, str]] = {}
        self._scratch_variables: Final[dict[str, str]] = {}
        self._declarations: Final[list[str]] = []

    def emit_statement(self, text: str) -> None:
        self.output.append(text + "\n")

    def read(self, value: Value) -> str:
        """Return `value` as a unary expression of type `u64`."""
        if value.kind == ir.IMMEDIATE:
            return f"{value.number}ul" if value.number >= 0 else f"({value.number}ul)"
        if value.kind == ir.SYMBOL:
            return self.symbols.format_address(value)
        if value.kind == ir.FRAME:
            address = self.read_address(value, 0)
            return f"({address})" if value.number != 0 else address
        return self._get_name(value)

    def read_address(self, value: Value, offset: int) -> str:
        slot = value.slot
        if value.kind == ir.FRAME and slot is not None:
            base = "(u64)" + self._slot_names.setdefault(slot, f"s{len(self._slot_names)}")
            offset += value.number
        else:
            base = self.read(value)
        return base if offset == 0 else f"{base}{offset:+}"

    def write(self, dest: Value, expression: str) -> None:
        self.emit_statement(f"(void)({expression});" if dest is ir.NONE else f"{self._get_name(dest)}={expression};")

    def bind_parameter(self, value: Value, name: str) -> None:
        self._names[value] = name

    def get_scratch_variable(self, type_name: str) -> str:
        """Return a variable of the type `type_name`, which holds a value only within one instruction."""
        return self._scratch_variables.setdefault(type_name, f"t{len(self._scratch_variables)}")

    def declare_variable(self, declaration: str) -> None:
        self._declarations.append(declaration + ";\n")

    def release_operands(self, instr: Instr) -> None:
        """Make the variables of the TEMPs that `instr` is the last to read available again."""
        for value in [instr.a, instr.b, *instr.extra_operands]:
            if self._last_uses.get(value) is instr and value in self._names:
                self._free_names.append(self._names.pop(value))

    def format_declarations(self) -> str:
        """Return the declarations of the locals. Rust copies uninitialized bytes freely, which C does not allow for
        scalars, so the C compiler must not see that any are.
        """
        lines = [f"u64 {','.join(self._variables)};\n"] if len(self._variables) > 0 else []
        lines.extend([f"{type_name} {name};\n" for type_name, name in self._scratch_variables.items()])
        lines.extend(self._declarations)
        for slot, name in self._slot_names.items():
            macro = "SLOT" if slot.size <= _MAX_ZEROED_SLOT_SIZE else "LARGE_SLOT"
            lines.append(f"{macro}({name},{max(slot.size, 1)},{slot.align});\n")
        return "".join(lines)

    def _get_name(self, value: Value) -> str:
        name = self._names.get(value)
        if name is None:
            if value in self._last_uses and len(self._free_names) > 0:
                name = self._free_names.pop()
            else:
                name = f"v{len(self._variables)}"
                self._variables.append(name + "=0" if value.kind == ir.VARIABLE else name)
            self._names[value] = name
        return name


def _find_last_uses(function: LirFunction) -> dict[Value, Instr]:
    """Return the last reader of each TEMP that is read only in the block that defines it."""
    last_uses: dict[Value, Instr] = {}
    shared_values: set[Value] = set()
    defining_blocks: dict[Value, LirBlock] = {}
    for block in function.blocks:
        for instr in block.instrs:
            for value in [instr.a, instr.b, *instr.extra_operands]:
                if value.kind == ir.TEMP and defining_blocks.get(value) is block:
                    last_uses[value] = instr
                else:
                    shared_values.add(value)
            defining_blocks[instr.dest] = block
            defining_blocks[instr.dest2] = block
    return {value: instr for value, instr in last_uses.items() if value not in shared_values}

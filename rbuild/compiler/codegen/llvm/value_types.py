"""Inference of an LLVM type for each value of a function, since LIR has only words.

A type is only a representation: the emitter converts at each use. It must hold every bit that is both defined and read.
Addresses get `ptr`, without which LLVM can neither split a stack slot nor tell two objects apart.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.lir import ir
from rbuild.compiler.lir.ir import Instr, LirFunction, Value
from rbuild.compiler.lir.signature import CLASS_FLOAT, CLASS_INTEGER, Parameter, Signature

POINTER: Final = "ptr"
WORD: Final = "i64"
INTEGER_TYPES: Final = {1: "i8", 2: "i16", 4: "i32", 8: WORD}
FLOAT_TYPES: Final = {4: "float", 8: "double"}
TYPE_SIZES: Final = {"i8": 1, "i16": 2, "i32": 4, WORD: 8, "float": 4, "double": 8, POINTER: 8}


def list_word_types(parameters: list[Parameter]) -> list[str]:
    """Return the type of each word of `parameters`. A caller cannot know which integer words its callee uses as
    addresses, so all are passed as `ptr`, and the conversions cancel once the call is inlined.
    """
    return [
        POINTER if parameter.word_class == CLASS_INTEGER else "double" if parameter.word_class == CLASS_FLOAT else WORD
        for parameter in parameters
        for _ in range(parameter.word_count)
    ]


def is_constant_offset(instr: Instr) -> bool:
    """Return whether `instr` adds a constant to a word. The sum of two variables may be an address in the object of
    either one, so it is never treated as pointer arithmetic.
    """
    return instr.op == ir.ADD and instr.size == 8 and instr.b.kind == ir.IMMEDIATE


def is_access(op: int) -> bool:
    return op == ir.LOAD or (ir.STORE <= op <= ir.ATOMIC_COMPARE_EXCHANGE and op != ir.CALL) or op == ir.ESCAPE


@final
class ValueTypes:
    def __init__(self, function: LirFunction) -> None:
        self._types: Final[dict[Value, str]] = {}
        self._addresses: Final[set[Value]] = set()
        self._read_sizes: Final[dict[Value, int]] = {}
        self._copies: Final[list[tuple[Value, Value]]] = []  # (destination, source)
        instrs = [instr for block in function.blocks for instr in block.instrs]
        offsets: list[tuple[Value, Value]] = []
        for instr in instrs:
            self._record_uses(instr, offsets)
        self._propagate_addresses(self._copies + offsets)
        self._propagate_read_sizes()
        for param, word_type in zip(function.params, list_word_types(function.signature.params)):
            self._join_type(param, word_type)
        for instr in instrs:
            self._record_definitions(instr)
        self._propagate_types()

    def get_type(self, value: Value) -> str:
        return self._types.get(value, WORD)

    def _record_uses(self, instr: Instr, offsets: list[tuple[Value, Value]]) -> None:
        op = instr.op
        if op == ir.MOVE:
            self._copies.append((instr.dest, instr.a))
            return
        if op == ir.SELECT:
            self._copies.extend([(instr.dest, instr.b), (instr.dest, instr.extra_operands[0])])
            self._record_read(instr.a, 1)
            return
        if is_access(op) or op == ir.INDEX:
            self._addresses.add(instr.a)
        if op == ir.COPY:
            self._addresses.add(instr.b)
        elif op == ir.VECTOR:
            self._addresses.update([instr.a, *instr.extra_operands])
        elif op == ir.INDEX or op == ir.THREAD_LOCAL:
            self._addresses.add(instr.dest)
        elif is_constant_offset(instr):
            offsets.append((instr.dest, instr.a))
        is_sized = op <= ir.COMPARE or ir.ADD_OVERFLOW <= op <= ir.STORE or op == ir.BRANCH or op == ir.SWITCH
        size = instr.size if is_sized or ir.FLOAT_ADD <= op <= ir.SQUARE_ROOT else 8
        self._record_read(instr.a, 8 if is_access(op) else size)
        self._record_read(instr.b, size)
        for value in instr.extra_operands:
            self._record_read(value, 8)

    def _record_read(self, value: Value, size: int) -> bool:
        if size <= self._read_sizes.get(value, 0):
            return False
        self._read_sizes[value] = size
        return True

    def _propagate_addresses(self, edges: list[tuple[Value, Value]]) -> None:
        neighbors: dict[Value, list[Value]] = {}
        for dest, source in edges:
            if source.kind >= ir.TEMP:
                neighbors.setdefault(dest, []).append(source)
                neighbors.setdefault(source, []).append(dest)
            elif source.kind != ir.IMMEDIATE:
                self._addresses.add(dest)
        pending = list(self._addresses)
        while pending:
            for neighbor in neighbors.pop(pending.pop(), ir.NO_VALUES):
                self._addresses.add(neighbor)
                pending.append(neighbor)

    def _propagate_read_sizes(self) -> None:
        has_changed = True
        while has_changed:
            has_changed = False
            for dest, source in reversed(self._copies):
                if self._record_read(source, self._read_sizes.get(dest, 0)):
                    has_changed = True

    def _record_definitions(self, instr: Instr) -> None:
        op = instr.op
        dest = instr.dest
        signature = instr.detail
        if isinstance(signature, Signature):
            for result, word_type in zip([dest, instr.dest2], list_word_types(signature.results)):
                self._join_type(result, word_type)
        elif dest is not ir.NONE and op != ir.MOVE and op != ir.SELECT:
            is_float = ir.FLOAT_ADD <= op <= ir.INT_TO_FLOAT or (op == ir.LOAD and dest.is_float and instr.size >= 4)
            if is_float:
                self._join_type(dest, FLOAT_TYPES[instr.size])
            elif op == ir.ZERO_EXTEND or op == ir.SIGN_EXTEND:
                self._join_type(dest, WORD)
            else:
                self._join_type(dest, INTEGER_TYPES.get(1 if op == ir.COMPARE else instr.size, WORD))
            self._join_type(instr.dest2, "i8")

    def _propagate_types(self) -> None:
        has_changed = True
        while has_changed:
            has_changed = False
            for dest, source in self._copies:
                if source.kind >= ir.TEMP:
                    source_type = self._types.get(source, "")
                elif source.kind == ir.IMMEDIATE:
                    source_type = _get_immediate_type(source.number, dest.is_float)
                else:
                    source_type = POINTER
                if source_type and self._join_type(dest, source_type):
                    has_changed = True

    def _join_type(self, value: Value, source_type: str) -> bool:
        """Widen the type of `value` to hold a definition of `source_type`, and return whether it changed."""
        if value.kind < ir.TEMP:
            return False
        previous_type = self._types.get(value, "")
        size = max(min(TYPE_SIZES[source_type], self._read_sizes.get(value, 1)), TYPE_SIZES.get(previous_type, 0))
        if size == 8 and value in self._addresses:
            joined_type = POINTER
        elif size >= 4 and value.is_float:
            joined_type = FLOAT_TYPES[size]
        else:
            joined_type = INTEGER_TYPES[size]
        self._types[value] = joined_type
        return joined_type != previous_type


def _get_immediate_type(number: int, is_float: bool) -> str:
    """Return the narrowest type from which zero extension restores `number`."""
    if number < 0 or number > 0xFFFFFFFF:
        return WORD
    return "i32" if number > 0xFFFF or is_float else "i16" if number > 0xFF else "i8"

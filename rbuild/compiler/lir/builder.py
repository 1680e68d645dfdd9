"""The LIR builder, which appends instructions to a function and folds constants as it does.

Invariant: no result is a VARIABLE, and no fold uses a definition that reads one, since it may be reassigned.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.lir.fold import (
    UNKNOWN,
    fold_binary,
    fold_checked,
    fold_condition,
    fold_extend,
    is_small_offset,
    swap_condition_operands,
)
from rbuild.compiler.lir.ir import (
    ADD,
    ADD_CHECKED,
    ADD_OVERFLOW,
    AND,
    ASSUME,
    BRANCH,
    BUILTIN,
    BUILTIN_U64_TO_F32,
    CALL,
    CHECK,
    COMPARE,
    COPY,
    DIVIDE,
    EQUAL,
    FLOAT_EQUAL,
    IMMEDIATE,
    INDEX,
    JUMP,
    LAST_COMMUTATIVE,
    LOAD,
    MOVE,
    MULTIPLY,
    MULTIPLY_HIGH,
    NONE,
    NOT_EQUAL,
    ONE_WORD,
    REMAINDER,
    SELECT,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    SIGN_EXTEND,
    STORE,
    SUBTRACT,
    SWITCH,
    TEMP,
    UNDEFINED,
    UNREACHABLE,
    VARIABLE,
    VOLATILE_LOAD,
    XOR,
    ZERO_EXTEND,
    ZERO_WORD,
    Instr,
    LirBlock,
    LirFunction,
    StackSlot,
    Value,
    make_frame_address,
    make_immediate,
    to_unsigned,
)
from rbuild.compiler.lir.signature import Signature

STACK_ALIGN: Final = 16  # the largest alignment of a StackSlot, except in code for LLVM


@final
class LirBuilder:
    def __init__(self, is_for_llvm: bool = False) -> None:
        self.is_for_llvm: Final = is_for_llvm  # LLVM needs pointer arithmetic and divisions as they were written
        self.function: Final = LirFunction()
        self.block = self.function.blocks[0]
        self.span = 0

    def new_block(self) -> LirBlock:
        return LirBlock(self.block.loop_depth, self.block.is_cleanup)

    def append_instr(self, op: int, size: int, a: Value, b: Value, number: int = 0) -> Instr:
        instr = Instr(op, size, NONE, a, b, number, self.span)
        self.block.instrs.append(instr)
        return instr

    def define_result(self, instr: Instr, is_float: bool = False) -> Value:
        dest = self.function.new_temp(is_float)
        if instr.op == COMPARE or instr.op == ADD:
            dest.definition = instr
        instr.dest = dest
        return dest

    def emit_op(self, op: int, size: int, a: Value, b: Value = NONE, is_float: bool = False) -> Value:
        return self.define_result(self.append_instr(op, size, a, b), is_float)

    def stabilize(self, value: Value) -> Value:
        """Return `value`, copied to a TEMP if it is a VARIABLE, so that later assignments do not affect it."""
        return self.emit_op(MOVE, 8, value, NONE, value.is_float) if value.kind == VARIABLE else value

    def emit_assign(self, variable: Value, value: Value) -> None:
        if value is not UNDEFINED:
            self.append_instr(MOVE, 8, value, NONE).dest = variable

    def set_landing_pad(self, instr: Instr, landing_pad: LirBlock | None) -> None:
        if landing_pad is not None:
            instr.landing_pad = landing_pad
            self.block.add_landing_pad(landing_pad)

    # Arithmetic

    def emit_binary(self, op: int, size: int, a: Value, b: Value) -> Value:
        if a.kind == IMMEDIATE and op <= LAST_COMMUTATIVE:
            a, b = b, a
        if b.kind == IMMEDIATE:
            folded = fold_binary(op, size, a, b)
            if folded is not NONE:
                return self.stabilize(folded)
            if op == MULTIPLY or op == DIVIDE or op == REMAINDER:
                return self._emit_binary_by_constant(op, size, a, to_unsigned(b.number, size))
            if op == XOR and b.number == 1 and size == 1:
                test = _get_stable_definition(a, COMPARE)
                if test is not None:
                    return self.emit_compare(test.number ^ 1, test.size, test.a, test.b)
        return self.emit_op(op, size, a, b)

    def _emit_binary_by_constant(self, op: int, size: int, a: Value, constant: int) -> Value:
        if constant != 0 and constant & (constant - 1) == 0:
            if op == REMAINDER:
                return self.emit_binary(AND, size, a, make_immediate(constant - 1))
            shift = make_immediate(constant.bit_length() - 1)
            return self.emit_binary(SHIFT_LEFT if op == MULTIPLY else SHIFT_RIGHT, max(size, 4), a, shift)
        if op == MULTIPLY or constant == 0 or self.block.loop_depth == 0 or self.is_for_llvm:
            return self.emit_op(op, size, a, make_immediate(constant))
        quotient = self._emit_reciprocal_division(size, a, constant)
        if op == DIVIDE:
            return quotient
        return self.emit_op(SUBTRACT, size, a, self.emit_op(MULTIPLY, size, quotient, make_immediate(constant)))

    def _emit_reciprocal_division(self, size: int, a: Value, divisor: int) -> Value:
        """Emit the unsigned division of `a` by `divisor` as a multiplication by its reciprocal, rounded up."""
        if size == 4:
            return self.emit_op(
                MULTIPLY_HIGH, 8, self.emit_extend(4, a, False), make_immediate((1 << 64) // divisor + 1)
            )
        bits = divisor.bit_length()
        reciprocal = (1 << 63 + bits) // divisor + 1
        if reciprocal * divisor - (1 << 63 + bits) <= 1 << bits - 1:
            high = self.emit_op(MULTIPLY_HIGH, 8, a, make_immediate(reciprocal))
        else:  # it needs 65 bits: the top one is added by averaging
            part = self.emit_op(MULTIPLY_HIGH, 8, a, make_immediate((1 << 64 + bits) // divisor + 1))
            half = self.emit_op(SHIFT_RIGHT, 8, self.emit_op(SUBTRACT, 8, a, part), ONE_WORD)
            high = self.emit_op(ADD, 8, half, part)
        return self.emit_op(SHIFT_RIGHT, 8, high, make_immediate(bits - 1))

    def emit_extend(self, size: int, a: Value, is_signed: bool) -> Value:
        if size >= 8:
            return self.stabilize(a)
        op = SIGN_EXTEND if is_signed else ZERO_EXTEND
        return fold_extend(op, size, a) if a.kind == IMMEDIATE else self.emit_op(op, size, a)

    def emit_compare(self, condition: int, size: int, a: Value, b: Value) -> Value:
        if a.kind == IMMEDIATE and condition < FLOAT_EQUAL:
            a, b, condition = b, a, swap_condition_operands(condition)
        folded_condition = fold_condition(condition, size, a, b)
        return (
            self.define_result(self.append_instr(COMPARE, size, a, b, condition))
            if folded_condition == UNKNOWN
            else make_immediate(folded_condition)
        )

    def emit_select(self, flag: Value, if_true: Value, if_false: Value) -> Value:
        if flag.kind == IMMEDIATE:
            return self.stabilize(if_true if flag.number & 255 != 0 else if_false)
        instr = self.append_instr(SELECT, 8, flag, if_true)
        instr.extra_operands = [if_false]
        return self.define_result(instr)

    def emit_builtin(self, builtin: int, a: Value) -> Value:
        return self.define_result(self.append_instr(BUILTIN, 8, a, NONE, builtin), builtin >= BUILTIN_U64_TO_F32)

    def emit_overflowing(self, op: int, size: int, is_signed: bool, a: Value, b: Value) -> list[Value]:
        """Emit `op`, which is ADD, SUBTRACT or MULTIPLY, and return the wrapped result and the overflow flag."""
        if a.kind == IMMEDIATE and op != SUBTRACT:
            a, b = b, a
        folded = fold_checked(op, size, is_signed, a, b)
        if folded is not NONE:
            return [self.stabilize(folded), ZERO_WORD]
        if op == MULTIPLY and not has_multiply_flag(size, is_signed):
            exact = self.emit_binary(
                MULTIPLY, 8, self.emit_extend(size, a, is_signed), self.emit_extend(size, b, is_signed)
            )
            return [exact, self.emit_compare(NOT_EQUAL, 8, exact, self.emit_extend(size, exact, is_signed))]
        instr = self.append_instr(ADD_OVERFLOW + min(op, 2), size, a, b, 1 if is_signed else 0)
        instr.dest2 = self.function.new_temp()
        return [self.define_result(instr), instr.dest2]

    def emit_checked(self, op: int, size: int, is_signed: bool, a: Value, b: Value, trap: Trap) -> Value:
        """Emit `op`, which is ADD, SUBTRACT or MULTIPLY, taking `trap` on overflow."""
        if op == MULTIPLY and not has_multiply_flag(size, is_signed):
            product = self.emit_overflowing(op, size, is_signed, a, b)
            self.emit_check(NOT_EQUAL, 1, product[1], ZERO_WORD, trap)
            return product[0]
        if a.kind == IMMEDIATE and op != SUBTRACT:
            a, b = b, a
        folded = fold_checked(op, size, is_signed, a, b)
        if folded is not NONE:
            return self.stabilize(folded)
        instr = self.append_instr(ADD_CHECKED + min(op, 2), size, a, b, 1 if is_signed else 0)
        self._attach_trap(instr, trap)
        return self.define_result(instr)

    def emit_check(self, condition: int, size: int, a: Value, b: Value, trap: Trap) -> None:
        if fold_condition(condition, size, a, b) != 0:
            instr = self.append_instr(CHECK, size, a, b, condition)
            _fuse_comparison(instr)
            self._attach_trap(instr, trap)

    def emit_assume(self, condition: int, a: Value, b: Value) -> None:
        if self.is_for_llvm and a.kind >= TEMP:
            self.append_instr(ASSUME, 8, a, b, condition)

    def _attach_trap(self, instr: Instr, trap: Trap) -> None:
        instr.detail = trap.routine
        instr.extra = trap.flags
        instr.extra_operands = [trap.location] if trap.argument is NONE else [trap.location, trap.argument]
        self.set_landing_pad(instr, trap.landing_pad)

    # Memory

    def allocate_slot(self, size: int, align: int) -> StackSlot:
        needs_padding = align > STACK_ALIGN and not self.is_for_llvm
        slot = StackSlot(size + align, STACK_ALIGN) if needs_padding else StackSlot(size, align)
        self.function.slots.append(slot)
        return slot

    def align_slot_address(self, address: Value, align: int) -> Value:
        """Return the address of the contents of the slot at `address`, which was allocated for the alignment `align`."""
        if align <= STACK_ALIGN or self.is_for_llvm:
            return address
        return self.emit_op(AND, 8, self.emit_offset(address, align - 1), make_immediate(-align))

    def allocate_temporary(self, size: int, align: int) -> Value:
        return self.align_slot_address(make_frame_address(self.allocate_slot(size, align)), align)

    def emit_offset(self, address: Value, distance: int) -> Value:
        return address if distance == 0 else self.emit_binary(ADD, 8, address, make_immediate(distance))

    def emit_index(self, address: Value, position: Value, stride: int) -> Value:
        if position.kind != IMMEDIATE and (stride == 2 or stride == 4 or stride == 8 or self.is_for_llvm):
            return self.define_result(self.append_instr(INDEX, 8, address, position, stride))
        return self.emit_binary(ADD, 8, address, self.emit_binary(MULTIPLY, 8, position, make_immediate(stride)))

    def _emit_access(self, op: int, size: int, address: Value, offset: int, value: Value) -> Instr:
        if not is_small_offset(offset):
            return self.append_instr(op, size, self.emit_offset(address, offset), value)
        addition = _get_stable_definition(address, ADD)
        if (
            addition is not None
            and addition.size == 8
            and addition.b.kind == IMMEDIATE
            and is_small_offset(addition.b.number)
        ):
            return self.append_instr(op, size, addition.a, value, offset + addition.b.number)
        return self.append_instr(op, size, address, value, offset)

    def emit_load(self, address: Value, offset: int, size: int, is_float: bool = False) -> Value:
        return self.define_result(self._emit_access(LOAD, size, address, offset, NONE), is_float)

    def emit_store(self, address: Value, offset: int, size: int, value: Value) -> None:
        if value is not UNDEFINED:
            self._emit_access(STORE, size, address, offset, value)

    def emit_copy(
        self, dest: Value, dest_offset: int, source: Value, source_offset: int, size: int, parts: object
    ) -> None:
        if not is_small_offset(source_offset):
            source, source_offset = self.emit_offset(source, source_offset), 0
        instr = self._emit_access(COPY, size, dest, dest_offset, source)
        instr.extra = source_offset
        instr.detail = parts

    def set_ordering(self, first_index: int, ordering: int) -> None:
        """Set the `ordering` of the accesses in the current block from the instruction `first_index` on."""
        for instr in self.block.instrs[first_index:]:
            if instr.op in (LOAD, VOLATILE_LOAD, STORE, COPY):
                instr.ordering = ordering

    # Control

    def emit_call(
        self, target: Value, arguments: list[Value], signature: Signature, landing_pad: LirBlock | None
    ) -> Instr:
        instr = self.append_instr(CALL, 8, target, NONE)
        instr.extra_operands = arguments
        instr.detail = signature
        self.set_landing_pad(instr, landing_pad)
        return instr

    def emit_jump(self, target: LirBlock) -> None:
        self.append_instr(JUMP, 0, NONE, NONE)
        self.block.targets = [target]

    def emit_branch(self, condition: int, size: int, a: Value, b: Value, if_true: LirBlock, if_false: LirBlock) -> None:
        folded_condition = fold_condition(condition, size, a, b)
        if folded_condition == UNKNOWN:
            _fuse_comparison(self.append_instr(BRANCH, size, a, b, condition))
            self.block.targets = [if_true, if_false]
        else:
            self.emit_jump(if_true if folded_condition == 1 else if_false)

    def emit_switch(self, size: int, a: Value, cases: list[int], targets: list[LirBlock]) -> None:
        if len(cases) == 0:
            self.emit_jump(targets[0])
        elif len(cases) == 1:
            self.emit_branch(EQUAL, size, a, make_immediate(cases[0]), targets[0], targets[1])
        else:
            self.append_instr(SWITCH, size, a, NONE).detail = cases
            self.block.targets = targets

    def emit_unreachable(self) -> None:
        """Terminate the current block. Subsequent instructions are appended to an unreachable block."""
        self.append_instr(UNREACHABLE, 0, NONE, NONE)
        self.block = self.new_block()


@final
class Trap:
    """The runtime call that a failed check makes."""

    def __init__(self, routine: str, flags: int, location: Value, landing_pad: LirBlock | None) -> None:
        self.routine: Final = routine
        self.flags: Final = flags
        self.location: Final = location
        self.landing_pad: Final = landing_pad
        self.argument = NONE  # an optional second argument for the routine


def has_multiply_flag(size: int, is_signed: bool) -> bool:
    return size == 8 or (size == 4 and is_signed)


def _get_stable_definition(value: Value, op: int) -> Instr | None:
    source = value.definition
    if source is None or source.op != op or source.a.kind == VARIABLE or source.b.kind == VARIABLE:
        return None
    return source


def _fuse_comparison(test: Instr) -> None:
    """If `test` checks the result of a comparison, rewrite it to compare that comparison's operands."""
    if test.b is ZERO_WORD and test.number <= NOT_EQUAL and test.size == 1:
        source = _get_stable_definition(test.a, COMPARE)
        if source is not None:
            test.number = source.number if test.number == NOT_EQUAL else source.number ^ 1
            test.size = source.size
            test.a = source.a
            test.b = source.b

"""Inlining of an optimized function into its caller. The copy goes through the builder, so constant arguments are
folded.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.lir.builder import LirBuilder, Trap
from rbuild.compiler.lir.fold import UNKNOWN, fold_branch_target, fold_condition
from rbuild.compiler.lir.ir import (
    ADD_CHECKED,
    ASSUME,
    BRANCH,
    CALL,
    CHECK,
    COMPARE,
    COPY,
    INDEX,
    JUMP,
    LOAD,
    MOVE,
    NONE,
    ORDER_NONE,
    RETURN,
    ROTATE_RIGHT,
    SIGN_EXTEND,
    STORE,
    SUBTRACT,
    SUBTRACT_CHECKED,
    SWITCH,
    TEMP,
    UNREACHABLE,
    VARIABLE,
    ZERO_EXTEND,
    Instr,
    LirBlock,
    LirFunction,
    Value,
    make_frame_address,
)
from rbuild.compiler.lir.signature import CLASS_FLOAT


def compute_inline_cost(function: LirFunction) -> int:
    """Return the approximate number of assembly lines in an inlined copy of `function`, and set its `may_unwind`."""
    cost = 0
    for block in function.blocks:
        cost += compute_block_cost(block)
        for instr in block.instrs:
            if instr.op == CALL or ADD_CHECKED <= instr.op <= CHECK:
                function.may_unwind = True
    return cost


def compute_block_cost(block: LirBlock) -> int:
    cost = 0
    for instr in block.instrs:
        op = instr.op
        if op == CALL:
            cost += 1 + len(instr.extra_operands)
        elif ADD_CHECKED <= op <= CHECK or op == COPY:
            cost += 4
        elif op == SWITCH:
            cost += 2 * len(block.targets)
        elif op == BRANCH:
            cost += 2
        elif op != RETURN and op != UNREACHABLE and op != ASSUME:
            cost += 1
    return cost


def inline_function(
    builder: LirBuilder, callee: LirFunction, arguments: list[Value], landing_pad: LirBlock | None
) -> list[Value]:
    """Inline `callee` and return its result words. It must have no landing pads; its instructions unwind to
    `landing_pad`.
    """
    for index in range(len(arguments)):
        callee.params[index].replacement = arguments[index]
    results = _Inliner(builder, callee, landing_pad).run()
    for value in callee.values:
        value.replacement = None
    for slot in callee.slots:
        slot.replacement = None
    for block in callee.blocks:
        block.replacement = None
    return results


@final
class _Inliner:
    def __init__(self, builder: LirBuilder, callee: LirFunction, landing_pad: LirBlock | None) -> None:
        self.builder: Final = builder
        self.callee: Final = callee
        self.landing_pad: Final = landing_pad
        self.call_block: Final = builder.block

    def run(self) -> list[Value]:
        builder = self.builder
        blocks = self.callee.blocks
        if len(blocks) == 1 and blocks[0].instrs[-1].op == RETURN:
            self._copy_instructions(blocks[0])
            return [builder.stabilize(self._map_value(value)) for value in blocks[0].instrs[-1].extra_operands]
        visit_serial = self.callee.new_visit_serial()
        blocks[0].replacement = builder.block
        return_blocks: list[LirBlock] = []
        return_values: list[list[Value]] = []
        needs_another_pass = True
        while needs_another_pass:  # more than once only if folding left a block that only a later one reaches
            needs_another_pass = False
            for block in blocks:
                replacement = block.replacement
                if replacement is None or block.visit_serial == visit_serial:
                    continue
                block.visit_serial = visit_serial
                needs_another_pass = self.callee.has_loops
                builder.block = replacement
                self._copy_instructions(block)
                if block.instrs[-1].op == RETURN:
                    return_blocks.append(replacement)
                    return_values.append([self._map_value(value) for value in block.instrs[-1].extra_operands])
                else:
                    self._copy_terminator(block)
        if self.callee.has_loops:
            builder.function.has_loops = True
        return self._merge_returns(return_blocks, return_values)

    def _merge_returns(self, return_blocks: list[LirBlock], return_values: list[list[Value]]) -> list[Value]:
        builder = self.builder
        if len(return_blocks) == 1:
            builder.block = return_blocks[0]
            return [builder.stabilize(value) for value in return_values[0]]
        continuation = LirBlock(self.call_block.loop_depth, self.call_block.is_cleanup)
        results = [
            builder.function.new_variable(result.word_class == CLASS_FLOAT)
            for result in self.callee.signature.results
            for _ in range(result.word_count)
        ]
        for index in range(len(return_blocks)):
            builder.block = return_blocks[index]
            for word in range(len(results)):
                builder.emit_assign(results[word], return_values[index][word])
            builder.emit_jump(continuation)
        builder.block = continuation
        return [builder.stabilize(value) for value in results]

    def _map_value(self, value: Value) -> Value:
        if value.kind >= TEMP:
            replacement = value.replacement
            if replacement is None:
                replacement = self.builder.function.new_variable(value.is_float)
                value.replacement = replacement
            return replacement
        slot = value.slot
        if slot is None:
            return value
        copy = slot.replacement
        if copy is None:
            copy = self.builder.allocate_slot(slot.size, slot.align)
            slot.replacement = copy
        return make_frame_address(copy, value.number)

    def _bind_result(self, dest: Value, result: Value) -> None:
        if dest.kind == VARIABLE or dest.replacement is not None:
            self.builder.emit_assign(self._map_value(dest), result)
        else:
            dest.replacement = self.builder.stabilize(result)

    def _copy_instructions(self, block: LirBlock) -> None:
        builder = self.builder
        for instr in block.instrs:
            op = instr.op
            if op >= JUMP:
                return
            a = self._map_value(instr.a)
            b = self._map_value(instr.b)
            if instr.ordering != ORDER_NONE:
                self._copy_ordered_access(instr, a, b)
            elif op == LOAD:
                self._bind_result(instr.dest, builder.emit_load(a, instr.number, instr.size, instr.dest.is_float))
            elif op == STORE:
                builder.emit_store(a, instr.number, instr.size, b)
            elif op == MOVE:
                self._bind_result(instr.dest, a)
            elif op <= ROTATE_RIGHT:
                self._bind_result(instr.dest, builder.emit_binary(op, instr.size, a, b))
            elif op == COMPARE:
                self._bind_result(instr.dest, builder.emit_compare(instr.number, instr.size, a, b))
            elif op == INDEX:
                self._bind_result(instr.dest, builder.emit_index(a, b, instr.number))
            elif op == ZERO_EXTEND or op == SIGN_EXTEND:
                self._bind_result(instr.dest, builder.emit_extend(instr.size, a, op == SIGN_EXTEND))
            elif ADD_CHECKED <= op <= CHECK:
                self._copy_check(instr, a, b)
            elif op == ASSUME:
                builder.emit_assume(instr.number, a, b)
            else:
                self._copy_without_folding(instr, a, b)

    def _copy_ordered_access(self, instr: Instr, a: Value, b: Value) -> None:
        builder = self.builder
        first_index = len(builder.block.instrs)
        if instr.op == STORE:
            builder.emit_store(a, instr.number, instr.size, b)
        else:
            self._copy_without_folding(instr, a, b)
        builder.set_ordering(first_index, instr.ordering)

    def _copy_check(self, instr: Instr, a: Value, b: Value) -> None:
        routine = instr.detail
        assert isinstance(routine, str)
        trap = Trap(routine, instr.extra, self._map_value(instr.extra_operands[0]), self.landing_pad)
        if len(instr.extra_operands) > 1:
            trap.argument = self._map_value(instr.extra_operands[1])
        if instr.op == CHECK:
            self.builder.emit_check(instr.number, instr.size, a, b, trap)
        else:
            op = SUBTRACT if instr.op == SUBTRACT_CHECKED else instr.op - ADD_CHECKED
            self._bind_result(instr.dest, self.builder.emit_checked(op, instr.size, instr.number == 1, a, b, trap))

    def _copy_without_folding(self, instr: Instr, a: Value, b: Value) -> None:
        builder = self.builder
        copy = builder.append_instr(instr.op, instr.size, a, b, instr.number)
        copy.extra = instr.extra
        copy.detail = instr.detail
        if len(instr.extra_operands) > 0:
            copy.extra_operands = [self._map_value(value) for value in instr.extra_operands]
        if instr.op == CALL:
            builder.set_landing_pad(copy, self.landing_pad)
        if instr.dest is not NONE:
            self._bind_result(instr.dest, builder.define_result(copy, instr.dest.is_float))
        if instr.dest2 is not NONE:
            copy.dest2 = builder.function.new_temp(instr.dest2.is_float)
            self._bind_result(instr.dest2, copy.dest2)

    def _copy_terminator(self, block: LirBlock) -> None:
        builder = self.builder
        terminator = block.instrs[-1]
        if terminator.op == UNREACHABLE:
            builder.append_instr(UNREACHABLE, 0, NONE, NONE)
            return
        a = self._map_value(terminator.a)
        b = self._map_value(terminator.b)
        taken = 0
        if terminator.op == BRANCH:
            folded_condition = fold_condition(terminator.number, terminator.size, a, b)
            taken = UNKNOWN if folded_condition == UNKNOWN else 1 - folded_condition
        elif terminator.op == SWITCH:
            taken = fold_branch_target(terminator, a)
        if taken != UNKNOWN:
            target = block.targets[taken]
            if target.predecessor_count == 1:
                target.replacement = builder.block
            else:
                builder.emit_jump(self._map_block(target))
        elif terminator.op == BRANCH:
            builder.emit_branch(
                terminator.number,
                terminator.size,
                a,
                b,
                self._map_block(block.targets[0]),
                self._map_block(block.targets[1]),
            )
        else:
            builder.append_instr(SWITCH, terminator.size, a, NONE).detail = terminator.detail
            builder.block.targets = [self._map_block(target) for target in block.targets]

    def _map_block(self, block: LirBlock) -> LirBlock:
        replacement = block.replacement
        if replacement is None:
            replacement = LirBlock(self.call_block.loop_depth + block.loop_depth, self.call_block.is_cleanup)
            block.replacement = replacement
        return replacement

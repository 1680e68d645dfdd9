"""Copy and constant propagation within each extended basic block: a tree of blocks with one predecessor each.

A value's `replacement` is what it equals at the current point. If that is a variable, it is valid only while the
variable's `version` equals the value's `replacement_version`.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.lir.fold import UNKNOWN, fold_binary, fold_branch_target, fold_checked, fold_condition, fold_extend
from rbuild.compiler.lir.ir import (
    ADD_CHECKED,
    BRANCH,
    COMPARE,
    FRAME,
    JUMP,
    MOVE,
    NONE,
    ROTATE_RIGHT,
    SIGN_EXTEND,
    SUBTRACT,
    SUBTRACT_CHECKED,
    SWITCH,
    TEMP,
    UNDEFINED,
    VARIABLE,
    ZERO_EXTEND,
    Instr,
    LirBlock,
    LirFunction,
    Value,
    make_immediate,
)

_MAX_DEPTH: Final = 200


def propagate_values(function: LirFunction) -> bool:
    """Propagate copies and constants in `function`. Return whether a slot's address was propagated, which may enable
    more promotion.
    """
    _find_constant_variables(function)
    propagator = _Propagator(function.new_visit_serial())
    for block in function.blocks:
        if block.visit_serial != propagator.visit_serial:
            propagator.visit_block(block, 0)
    return propagator.propagated_address


def _find_constant_variables(function: LirFunction) -> None:
    """Replace each variable whose only assignment is a constant with that constant, and each unassigned one with
    UNDEFINED.
    """
    for value in function.values:
        value.replacement = None
        value.version = 0
    for block in function.blocks:
        for instr in block.instrs:
            dest = instr.dest
            if dest.kind == VARIABLE:
                dest.replacement = instr.a if dest.version == 0 and instr.op == MOVE and instr.a.kind < TEMP else None
                dest.version = 1
    for value in function.values:
        if value.kind == VARIABLE and value.version == 0:
            value.replacement = UNDEFINED


@final
class _UndoEntry:
    def __init__(self, value: Value) -> None:
        self.value: Final = value
        self.replacement: Final = value.replacement
        self.version: Final = value.version
        self.replacement_version: Final = value.replacement_version


@final
class _Propagator:
    def __init__(self, visit_serial: int) -> None:
        self.visit_serial: Final = visit_serial
        self.undo_log: Final[list[_UndoEntry]] = []
        self.last_version = 1
        self.propagated_address = False

    def visit_block(self, block: LirBlock, depth: int) -> None:
        block.visit_serial = self.visit_serial
        undo_log = self.undo_log
        log_length = len(undo_log)
        for instr in block.instrs:
            self._rewrite_instr(instr)
        terminator = block.instrs[-1]
        if terminator.op == BRANCH or terminator.op == SWITCH:
            taken = fold_branch_target(terminator, terminator.a)
            if taken != UNKNOWN:
                block.instrs[-1] = Instr(JUMP, 0, NONE, NONE, NONE, 0, terminator.span)
                block.targets = [block.targets[taken]]
        if depth < _MAX_DEPTH:
            for target in block.targets:
                if target.predecessor_count == 1 and target.visit_serial != self.visit_serial:
                    self.visit_block(target, depth + 1)
        while len(undo_log) > log_length:
            undo = undo_log.pop()
            undo.value.replacement = undo.replacement
            undo.value.version = undo.version
            undo.value.replacement_version = undo.replacement_version

    def _get_current_value(self, value: Value) -> Value:
        replacement = value.replacement
        if replacement is None or (replacement.kind == VARIABLE and replacement.version != value.replacement_version):
            return value
        if replacement.kind == FRAME:
            self.propagated_address = True
        return replacement

    def _rewrite_instr(self, instr: Instr) -> None:
        a = self._get_current_value(instr.a)
        b = self._get_current_value(instr.b)
        op = instr.op
        if a is not instr.a or b is not instr.b:
            instr.a = a
            instr.b = b
            _fold_instr(instr)
            op = instr.op
        for value in instr.extra_operands:
            if value.replacement is not None:
                instr.extra_operands = [self._get_current_value(operand) for operand in instr.extra_operands]
                break
        dest = instr.dest
        if dest.kind == VARIABLE:
            self.undo_log.append(_UndoEntry(dest))
            self.last_version += 1
            dest.version = self.last_version
            dest.replacement = None
        if op == MOVE and instr.a is not dest:
            source = instr.a
            if source.kind == VARIABLE and dest.kind == TEMP:
                self.undo_log.append(_UndoEntry(dest))
            dest.replacement = source
            dest.replacement_version = source.version


def _fold_instr(instr: Instr) -> None:
    op = instr.op
    a = instr.a
    b = instr.b
    folded = NONE
    if op <= ROTATE_RIGHT:
        folded = fold_binary(op, instr.size, a, b)
    elif op == ZERO_EXTEND or op == SIGN_EXTEND:
        folded = fold_extend(op, instr.size, a)
    elif op == COMPARE:
        folded_condition = fold_condition(instr.number, instr.size, a, b)
        if folded_condition != UNKNOWN:
            folded = make_immediate(folded_condition)
    elif ADD_CHECKED <= op <= SUBTRACT_CHECKED:
        folded = fold_checked(
            SUBTRACT if op == SUBTRACT_CHECKED else op - ADD_CHECKED, instr.size, instr.number == 1, a, b
        )
    if folded is not NONE:
        instr.convert_to_move(folded)

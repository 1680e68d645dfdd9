"""Passes on the control-flow graph: block ordering, jump threading and dead code elimination."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.lir.fold import UNKNOWN, fold_branch_target, fold_condition
from rbuild.compiler.lir.ir import (
    BRANCH,
    CHECK,
    FIRST_EFFECT,
    IMMEDIATE,
    JUMP,
    MOVE,
    NONE,
    STORE,
    SWITCH,
    TEMP,
    UNDEFINED,
    UNREACHABLE,
    VARIABLE,
    Instr,
    LirBlock,
    LirFunction,
    Value,
)

_MAX_THREADED_MOVES: Final = 8
_MAX_JUMP_CHAIN: Final = 8


def order_blocks(function: LirFunction) -> None:
    """Remove the unreachable blocks of `function`, sort the rest in reverse postorder with cold ones last, and count
    predecessors.
    """
    entry = function.blocks[0]
    if len(entry.targets) == 0 and len(entry.landing_pads) == 0:
        function.blocks = [entry]
        return
    visit_serial = function.new_visit_serial()
    postorder: list[LirBlock] = []
    stack = [entry]
    _enter_block(entry, visit_serial)
    while len(stack) > 0:
        block = stack[-1]
        successor = _take_next_successor(block)
        if successor is None:
            postorder.append(stack.pop())
        elif successor.visit_serial == visit_serial:
            successor.predecessor_count += 1
        else:
            _enter_block(successor, visit_serial)
            successor.predecessor_count = 1
            stack.append(successor)
    hot: list[LirBlock] = []
    cold: list[LirBlock] = []
    cleanup: list[LirBlock] = []
    for index in range(len(postorder) - 1, -1, -1):
        block = postorder[index]
        if block.is_cleanup:
            cleanup.append(block)
        elif block is not entry and block.instrs[-1].op == UNREACHABLE:
            cold.append(block)
        else:
            hot.append(block)
    function.has_landing_pads = len(cleanup) > 0
    function.blocks = hot + cold + cleanup


def _enter_block(block: LirBlock, visit_serial: int) -> None:
    block.visit_serial = visit_serial
    block.index = 0
    targets = block.targets
    for index in range(len(targets)):
        targets[index] = _skip_jump_chain(targets[index])
    terminator = block.instrs[-1]
    if terminator.op == BRANCH:
        if targets[0] is targets[1] or targets[0].instrs[0].op == UNREACHABLE:
            _replace_terminator_with_jump(block, targets[1])
        elif targets[1].instrs[0].op == UNREACHABLE:
            _replace_terminator_with_jump(block, targets[0])
        elif targets[1].loop_depth > targets[0].loop_depth:  # the first target is placed next: stay in the loop
            terminator.number ^= 1
            targets.reverse()


def _take_next_successor(block: LirBlock) -> LirBlock | None:
    """Return the next unvisited successor of `block`: landing pads, then targets from last to first, so that the first
    follows it in reverse postorder.
    """
    index = block.index
    block.index = index + 1
    if index < len(block.landing_pads):
        return block.landing_pads[index]
    index = len(block.targets) + len(block.landing_pads) - 1 - index
    return block.targets[index] if index >= 0 else None


def _skip_jump_chain(block: LirBlock) -> LirBlock:
    for _ in range(_MAX_JUMP_CHAIN):
        if block.instrs[0].op != JUMP:
            break
        block = block.targets[0]
    return block


def _replace_terminator_with_jump(block: LirBlock, target: LirBlock) -> None:
    block.instrs[-1] = Instr(JUMP, 0, NONE, NONE, NONE, 0, block.instrs[-1].span)
    block.targets = [target]


def thread_jumps(function: LirFunction) -> bool:
    """Redirect each block that assigns a constant to a variable past a following test of it. Return whether any was
    redirected.
    """
    threaded = False
    for block in function.blocks:
        while block.instrs[-1].op == JUMP and len(block.instrs) > 1 and _try_thread_jump(block):
            threaded = True
            if block.targets[0].index <= block.index:
                break
    return threaded


def _try_thread_jump(block: LirBlock) -> bool:
    moves: list[Instr] = []
    test_block = block.targets[0]
    for _ in range(_MAX_JUMP_CHAIN):
        if len(moves) + len(test_block.instrs) > _MAX_THREADED_MOVES + 1:
            return False
        for instr in test_block.instrs:
            if instr.op == MOVE:
                moves.append(instr)
            elif instr.op < JUMP:
                return False
        if test_block.instrs[-1].op != JUMP:
            break
        test_block = test_block.targets[0]
    terminator = test_block.instrs[-1]
    if terminator.op != SWITCH and (terminator.op != BRANCH or terminator.b.kind != IMMEDIATE):
        return False
    tested = _trace_copy_source(block.instrs, _trace_copy_source(moves, terminator.a))
    taken = UNKNOWN if tested.kind >= TEMP else fold_branch_target(terminator, tested)
    if taken == UNKNOWN:
        return False
    jump = block.instrs.pop()
    for move in moves:
        move.dest.kind = VARIABLE
        block.instrs.append(Instr(MOVE, 8, move.dest, move.a, NONE, 0, jump.span))
    block.instrs.append(jump)
    block.targets = [test_block.targets[taken]]
    return True


def _trace_copy_source(instrs: list[Instr], value: Value) -> Value:
    """Return the value before `instrs` that `value` is a copy of after them, or `_COMPUTED` if they compute it."""
    index = len(instrs) - 1
    while index >= 0 and value.kind >= TEMP:
        instr = instrs[index]
        if instr.dest is value or instr.dest2 is value:
            if instr.op != MOVE:
                return _COMPUTED
            value = instr.a
        index -= 1
    return value


_COMPUTED: Final = Value(TEMP, 0)


def remove_dead_code(function: LirFunction) -> None:
    """Remove the dead instructions of `function`, and update each value's `use_count`."""
    for value in function.values:
        value.use_count = 0
    blocks = function.blocks
    for block in blocks:
        for instr in block.instrs:
            _count_uses(instr, 1)
    for index in range(len(blocks) - 1, -1, -1):
        block = blocks[index]
        block.index = index
        instrs = block.instrs
        removed = False
        for position in range(len(instrs) - 2, -1, -1):
            instr = instrs[position]
            if _is_dead(instr):
                _count_uses(instr, -1)
                instr.op = _REMOVED
                removed = True
        if removed:
            block.instrs = [instr for instr in instrs if instr.op != _REMOVED]


_REMOVED: Final = -1


def _is_dead(instr: Instr) -> bool:
    op = instr.op
    if op < FIRST_EFFECT:
        if op == MOVE and (instr.a is instr.dest or (instr.a is UNDEFINED and instr.dest.kind == VARIABLE)):
            return True
        return instr.dest.use_count == 0 and instr.dest2.use_count == 0
    if op == STORE:
        return instr.b is UNDEFINED
    return op == CHECK and fold_condition(instr.number, instr.size, instr.a, instr.b) == 0


def _count_uses(instr: Instr, delta: int) -> None:
    if instr.a.kind >= TEMP:
        instr.a.use_count += delta
    if instr.b.kind >= TEMP:
        instr.b.use_count += delta
    for value in instr.extra_operands:
        if value.kind >= TEMP:
            value.use_count += delta

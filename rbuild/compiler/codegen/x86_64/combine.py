"""Combines adjacent instructions that x86-64 has as one.

The result is private to this back end: a LOAD or a STORE may also add `extra_operands[0] * extra` to its address.
"""

from __future__ import annotations

from rbuild.compiler.lir.ir import (
    ADD,
    BRANCH,
    CHECK,
    COMPARE,
    INDEX,
    LOAD,
    MOVE,
    NOT_EQUAL,
    STORE,
    TEMP,
    VARIABLE,
    ZERO_EXTEND,
    ZERO_WORD,
    Instr,
    LirFunction,
)


def combine_instructions(function: LirFunction) -> None:
    if function.has_landing_pads and function.has_variables:
        _mark_cleanup_reads(function)
    for block in function.blocks:
        instrs = block.instrs
        kept_count = 1
        for index in range(1, len(instrs)):
            instr = instrs[index]
            previous = instrs[kept_count - 1]
            if previous.dest.use_count == 1 and previous.dest is instr.a and previous.dest.kind == TEMP:
                combined = _try_combine(previous, instr)
                if combined is not None:
                    instrs[kept_count - 1] = combined
                    continue
            instrs[kept_count] = instr
            kept_count += 1
        if kept_count < len(instrs):
            block.instrs = instrs[:kept_count]


def _mark_cleanup_reads(function: LirFunction) -> None:
    for block in function.blocks:
        if block.is_cleanup:
            for instr in block.instrs:
                for value in [instr.a, instr.b, *instr.extra_operands]:
                    if value.kind == VARIABLE:
                        value.is_read_in_cleanup = True


def _try_combine(first: Instr, second: Instr) -> Instr | None:
    """Return one instruction that replaces `first` and `second`, or None. `second.a` must be the only use of the result
    of `first`.
    """
    op = second.op
    if op == MOVE:
        # A check writes its result before it traps, and cleanup must see the old one.
        if (first.landing_pad is not None and second.dest.is_read_in_cleanup) or second.dest in first.extra_operands:
            return None
        first.dest = second.dest
        return first
    if (op == LOAD or op == STORE) and len(second.extra_operands) == 0:
        if first.op == INDEX or (first.op == ADD and first.size == 8 and first.b.kind >= TEMP):
            second.a = first.a
            second.extra_operands = [first.b]
            second.extra = first.number if first.op == INDEX else 1
            return second
    elif op == ZERO_EXTEND:
        if first.op == LOAD and first.size == second.size:  # every load is emitted so that it clears the higher bits
            first.dest = second.dest
            return first
    elif (op == BRANCH or op == CHECK) and first.op == COMPARE:
        if second.b is ZERO_WORD and second.number <= NOT_EQUAL and second.size == 1:
            second.number = first.number if second.number == NOT_EQUAL else first.number ^ 1
            second.size = first.size
            second.a = first.a
            second.b = first.b
            return second
    return None

"""Checks the invariants that `ir` states for a function whose blocks have been ordered."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.lir.ir import (
    BRANCH,
    FRAME,
    JUMP,
    LANDING_PAD,
    NONE,
    RETURN,
    SWITCH,
    SYMBOL,
    TEMP,
    UNREACHABLE,
    Instr,
    LirBlock,
    LirFunction,
    Value,
)
from rbuild.compiler.query.verification import InvalidIr

_TARGET_COUNTS: Final = {JUMP: 1, BRANCH: 2, RETURN: 0, UNREACHABLE: 0}


def verify_function(function: LirFunction) -> None:
    """Raise `InvalidIr` for the first invariant that `function` violates."""
    targets = set(function.blocks[1:])
    defined = set(function.params)
    for index, block in enumerate(function.blocks):
        try:
            _verify_edges(block, targets)
            for instr in block.instrs:
                _verify_values(instr, defined)
        except InvalidIr as error:
            raise InvalidIr(f"block {index} of the low-level IR: {error}") from None


def _verify_edges(block: LirBlock, targets: set[LirBlock]) -> None:
    if [instr for instr in block.instrs if instr.op >= JUMP] != block.instrs[-1:] or not block.instrs:
        raise InvalidIr("the last instruction must be its only terminator")
    terminator = block.instrs[-1]
    cases = terminator.detail
    expected_count = len(cases) + 1 if terminator.op == SWITCH and isinstance(cases, list) else -1
    if len(block.targets) != _TARGET_COUNTS.get(terminator.op, expected_count):
        raise InvalidIr(f"the terminator {terminator.op} has {len(block.targets)} targets")
    if not targets.issuperset(block.targets + block.landing_pads):
        raise InvalidIr("a target is the entry block or is not in the function")
    for instr in block.instrs:
        pad = instr.landing_pad
        if pad is not None and (pad not in block.landing_pads or not pad.is_cleanup or pad.instrs[0].op != LANDING_PAD):
            raise InvalidIr(f"operation {instr.op} unwinds to a block that is not one of its landing pads")


def _verify_values(instr: Instr, defined: set[Value]) -> None:
    """Check the operands of `instr` against the temporaries in `defined`, and add its results to them."""
    for value in [instr.a, instr.b, *instr.extra_operands]:
        if value.kind == TEMP and value not in defined:
            raise InvalidIr(f"operation {instr.op} uses a temporary before its definition")
        if (value.kind == FRAME and value.slot is None) or (value.kind == SYMBOL and value.symbol is None):
            raise InvalidIr(f"operation {instr.op} uses an address without a slot or a symbol")
    for value in [instr.dest, instr.dest2]:
        if value is not NONE and value.kind < TEMP:
            raise InvalidIr(f"operation {instr.op} assigns to a constant")
        if value.kind == TEMP and value in defined:
            raise InvalidIr(f"operation {instr.op} defines a temporary again")
        defined.add(value)

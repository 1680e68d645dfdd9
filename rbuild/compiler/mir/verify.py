"""Checks the invariants that `ir` states for the final form of a body."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.mir.ir import (
    AGGREGATE,
    ASM,
    BINARY,
    BORROW,
    BORROW_FAKE,
    BORROW_TWO_PHASE,
    CALL,
    CAST,
    CHECK,
    DISCRIMINANT,
    DROP,
    FALSE_EDGE,
    GOTO,
    IF,
    INDEX,
    LEN,
    REPEAT,
    RESUME,
    RETURN,
    STORAGE_DEAD,
    SWITCH,
    SWITCH_VARIANT,
    UNARY,
    UNREACHABLE,
    USE,
    BasicBlock,
    Body,
    Operand,
    Place,
    Statement,
)
from rbuild.compiler.query.verification import InvalidIr
from rbuild.compiler.types.ty.kinds import TY_UNIT

_OPERAND_COUNTS: Final = {USE: 1, BINARY: 2, UNARY: 1, CAST: 1, REPEAT: 1, CHECK: 2, BORROW: 1, LEN: 1, DISCRIMINANT: 1}
_TARGET_COUNTS: Final = {UNREACHABLE: 0, GOTO: 1, IF: 2, RETURN: 0, RESUME: 0}


def verify_body(body: Body) -> None:
    """Raise `InvalidIr` for the first invariant that `body`, which is in its final form, violates."""
    if len(body.locals) <= body.param_count:
        raise InvalidIr(f"the MIR of `{body.item.path}` has no local for its result or for a parameter")
    for index, block in enumerate(body.blocks):
        try:
            for statement in block.statements:
                _verify_statement(body, statement)
            _verify_terminator(body, block)
        except InvalidIr as error:
            raise InvalidIr(f"block {index} of the MIR of `{body.item.path}`: {error}") from None
    if unreachable := set(range(len(body.blocks))) - _find_reachable_blocks(body):
        raise InvalidIr(f"block {min(unreachable)} of the MIR of `{body.item.path}` is unreachable")
    if body.drop_body is not None:
        verify_body(body.drop_body)


def _verify_statement(body: Body, statement: Statement) -> None:
    kind, dest = statement.kind, statement.dest
    if kind >= STORAGE_DEAD or (kind == BORROW and statement.op in (BORROW_FAKE, BORROW_TWO_PHASE)):
        raise InvalidIr(f"a statement of kind {kind} belongs to the built form only")
    if len(statement.operands) != _OPERAND_COUNTS.get(kind, len(statement.operands)):
        raise InvalidIr(f"a statement of kind {kind} has {len(statement.operands)} operands")
    if (dest is None) != (kind in (CHECK, ASM, DROP)):
        raise InvalidIr(f"a statement of kind {kind} has {'no' if dest is None else 'a'} destination")
    if kind >= BORROW and not isinstance(statement.operands[0], Place):
        raise InvalidIr(f"the operand of a statement of kind {kind} is not a place")
    _verify_operand(body, dest)
    for operand in statement.operands:
        _verify_operand(body, operand)
        if kind in (CALL, AGGREGATE, REPEAT) and dest is not None and _is_aliased(dest, operand):
            raise InvalidIr(f"local {dest.local} is both the destination and an operand of a statement of kind {kind}")
    if statement.unwind >= 0 and not _get_target(body, statement.unwind).is_cleanup:
        raise InvalidIr(f"the unwind target {statement.unwind} is not a cleanup block")


def _is_aliased(dest: Place, operand: Operand) -> bool:
    """Return whether `dest` and `operand` are the same local. One local of type `()` serves all its uses."""
    if not isinstance(operand, Place) or dest.ty is TY_UNIT:
        return False
    return operand.local == dest.local and not operand.projection and not dest.projection


def _verify_operand(body: Body, operand: Operand | None) -> None:
    if isinstance(operand, Place):
        for local in [operand.local, *[step.index for step in operand.projection if step.kind == INDEX]]:
            if not 0 <= local < len(body.locals):
                raise InvalidIr(f"local {local} is not declared")


def _verify_terminator(body: Body, block: BasicBlock) -> None:
    kind, target_count = block.terminator, len(block.targets)
    if kind >= FALSE_EDGE:
        raise InvalidIr(f"a terminator of kind {kind} belongs to the built form only")
    expected_count = len(block.values) + 1 if kind == SWITCH else _TARGET_COUNTS.get(kind, target_count)
    if target_count != expected_count or (kind == SWITCH_VARIANT and target_count - len(block.values) not in (0, 1)):
        raise InvalidIr(f"a terminator of kind {kind} has {target_count} targets")
    if kind in (IF, SWITCH, SWITCH_VARIANT) and block.operand is None:
        raise InvalidIr(f"a terminator of kind {kind} has no operand")
    if kind == (RETURN if block.is_cleanup else RESUME):
        raise InvalidIr("a cleanup block returns" if block.is_cleanup else "a block outside cleanup resumes unwinding")
    _verify_operand(body, block.operand)
    for target in block.targets:
        if _get_target(body, target).is_cleanup != block.is_cleanup:
            raise InvalidIr(f"the jump to block {target} enters or leaves cleanup")


def _get_target(body: Body, index: int) -> BasicBlock:
    if not 0 < index < len(body.blocks):
        raise InvalidIr(f"the target {index} is the entry block or does not exist")
    return body.blocks[index]


def _find_reachable_blocks(body: Body) -> set[int]:
    reachable: set[int] = set()
    pending = [0]
    while pending:
        index = pending.pop()
        if index >= 0 and index not in reachable:
            reachable.add(index)
            pending += body.blocks[index].targets
            pending += [statement.unwind for statement in body.blocks[index].statements]
    return reachable

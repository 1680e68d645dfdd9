"""The analysis of a body that lowering needs. It is independent of the type arguments, so all instances share it."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.mir.cfg import compute_reverse_postorder
from rbuild.compiler.mir.ir import ASM, BORROW, C_ITEM, DEREF, DROP, BasicBlock, Body, Const, Place, Statement
from rbuild.compiler.model.defs import Def
from rbuild.compiler.query.database import register_cache

# How a local is used.
USAGE_DROPPED: Final = 1
USAGE_ADDRESS_TAKEN: Final = 2
USAGE_REASSIGNED: Final = 4  # written more than once or in part, or used where it may not have been written
_USAGE_ASSIGNED: Final = 8


@final
class LocalAnalysis:
    def __init__(self, body: Body) -> None:
        self.body: Final = body
        self.usage: Final = [0] * len(body.locals)
        self.predecessor_counts: Final = [0] * len(body.blocks)  # edges into each block; an unwinding one counts twice
        self.loop_depths: Final = [0] * len(body.blocks)  # of loops
        self.has_loops = False
        self.statement_count = 0  # statements outside cleanup
        self.required_consts: Final[
            list[Const]
        ] = []  # constants that must evaluate, even if no code is generated for them
        for local in range(1, body.param_count + 1):
            self.usage[local] = _USAGE_ASSIGNED
        for block in body.blocks:
            if not block.is_cleanup:
                self.statement_count += len(block.statements) + 1
            for statement in block.statements:
                self._visit_statement(statement)
            for target in block.targets:
                self.predecessor_counts[target] += 1
        if len(body.blocks) > 1:
            self._find_loops(body.blocks)

    def _visit_statement(self, statement: Statement) -> None:
        dest = statement.dest
        if dest is not None:
            self._record_write(dest)
        if statement.unwind >= 0:
            self.predecessor_counts[statement.unwind] += 2
        kind = statement.kind
        for operand in statement.operands:
            if isinstance(operand, Const):
                if operand.kind == C_ITEM:
                    self.required_consts.append(operand)
            elif isinstance(operand, Place) and kind == ASM:
                self.usage[operand.local] |= USAGE_REASSIGNED
        if kind == BORROW or kind == DROP:
            place = statement.operands[0]
            assert isinstance(place, Place)
            if kind == DROP:
                is_unconditional = len(place.projection) == 0 and len(statement.operands) == 1
                self.usage[place.local] |= USAGE_DROPPED if is_unconditional else USAGE_REASSIGNED
            elif not _is_indirect(place):
                self.usage[place.local] |= USAGE_ADDRESS_TAKEN

    def _record_write(self, place: Place) -> None:
        if len(place.projection) == 0:
            self.usage[place.local] |= (
                USAGE_REASSIGNED if self.usage[place.local] & _USAGE_ASSIGNED else _USAGE_ASSIGNED
            )
        elif not _is_indirect(place):
            self.usage[place.local] |= USAGE_REASSIGNED

    def _find_loops(self, blocks: list[BasicBlock]) -> None:
        order = compute_reverse_postorder(blocks)
        ranks = [0] * len(blocks)
        latches: dict[int, list[int]] = {}
        for rank in range(len(order)):
            ranks[order[rank]] = rank + 1
            for target in blocks[order[rank]].targets:
                if ranks[target] != 0:
                    latches.setdefault(target, []).append(order[rank])
        if len(latches) == 0:
            return
        self.has_loops = True
        predecessors: list[list[int]] = [[] for _ in blocks]
        for index in order:
            for target in blocks[index].targets:
                predecessors[target].append(index)
        loop_of = [-1] * len(blocks)
        for header, pending in latches.items():
            while len(pending) > 0:
                index = pending.pop()
                if loop_of[index] != header and ranks[index] >= ranks[header]:
                    loop_of[index] = header
                    self.loop_depths[index] += 1
                    if index != header:
                        pending.extend(predecessors[index])


def _is_indirect(place: Place) -> bool:
    for elem in place.projection:
        if elem.kind == DEREF:
            return True
    return False


_ANALYSES: Final[dict[Def, LocalAnalysis]] = register_cache("lowering analyses", {})


def analyze_body(body: Body, is_generic: bool) -> LocalAnalysis:
    if not is_generic:
        return LocalAnalysis(body)
    analysis = _ANALYSES.get(body.item)
    if analysis is None or analysis.body is not body:
        analysis = LocalAnalysis(body)
        _ANALYSES[body.item] = analysis
    return analysis

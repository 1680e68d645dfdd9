"""The reachable statements of a body in one list, whose indices are *points*. Each terminator is represented by a
statement too.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.mir.cfg import compute_reverse_postorder
from rbuild.compiler.mir.ir import (
    DISCRIMINANT,
    MENTION,
    MENTION_PLACE,
    RETURN,
    SWITCH_VARIANT,
    USE,
    YIELD,
    BasicBlock,
    Body,
    Statement,
)
from rbuild.compiler.mir.source_info import SourceInfo

RETURN_STATEMENT: Final = 31  # the kind of the statement that represents a RETURN
_NOP: Final = Statement(MENTION, MENTION_PLACE, None, [], 0)


@final
class PointMap:
    """The points of a body. Blocks are renumbered in reverse postorder: block i has the points from `block_starts[i]`
    to `block_starts[i + 1]`.
    """

    def __init__(self, body: Body) -> None:
        source_info = body.source_info
        assert isinstance(source_info, SourceInfo)
        self.body: Final = body
        self.source_info: Final = source_info
        self.statements: Final[list[Statement]] = []
        self.block_starts: Final[list[int]] = []
        self.block_of_point: Final[list[int]] = []
        self.order: Final = compute_reverse_postorder(body.blocks)
        positions = [0] * len(body.blocks)
        for position in range(len(self.order)):
            block = body.blocks[self.order[position]]
            positions[self.order[position]] = position
            self.block_starts.append(len(self.statements))
            self.statements.extend(block.statements)
            self.statements.append(_terminator_to_statement(body, block))
            self.block_of_point.extend([position] * (len(block.statements) + 1))
        self.block_starts.append(len(self.statements))
        self.successors: Final = [[positions[target] for target in body.blocks[index].targets] for index in self.order]
        self.has_loops = False
        for position in range(len(self.order)):
            for successor in self.successors[position]:
                if successor <= position:
                    self.has_loops = True

    def get_successors(self, point: int) -> list[int]:
        block = self.block_of_point[point]
        if point + 1 < self.block_starts[block + 1]:
            return [point + 1]
        return [self.block_starts[successor] for successor in self.successors[block]]

    def compute_predecessors(self) -> list[list[int]]:
        """Return the predecessors of every point. This is used only to report errors."""
        predecessors: list[list[int]] = [[] for _ in self.statements]
        for point in range(len(self.statements)):
            for successor in self.get_successors(point):
                predecessors[successor].append(point)
        return predecessors


def _terminator_to_statement(body: Body, block: BasicBlock) -> Statement:
    if block.terminator == RETURN:
        return Statement(RETURN_STATEMENT, 0, None, [body.get_local_place(0)], block.span)
    if block.terminator == YIELD:
        statement = Statement(MENTION, MENTION_PLACE, None, [], block.span)
        statement.unwind = block.values[0]
        return statement
    if block.operand is None:
        return _NOP
    return Statement(DISCRIMINANT if block.terminator == SWITCH_VARIANT else USE, 0, None, [block.operand], block.span)

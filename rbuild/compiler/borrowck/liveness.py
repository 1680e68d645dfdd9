"""The use-liveness and drop-liveness, at each point, of the locals that can hold a loan."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.borrowck.points import PointMap
from rbuild.compiler.mir.ir import DROP, DROP_SCOPE, STORAGE_DEAD, Place


@final
class Liveness:
    """The live locals at each point. `bits[local]` is 0 or the local's use-live bit; the next higher bit is its
    drop-live bit.
    """

    def __init__(self, points: PointMap, bits: list[int]) -> None:
        body, statements = points.body, points.statements
        unwind_drop_masks: list[int] = []
        for node in range(len(body.drop_locals)):
            parent = body.drop_parents[node]
            unwind_drop_masks.append(
                bits[body.drop_locals[node]] << 1 | (0 if parent < 0 else unwind_drop_masks[parent])
            )
        uses, defined = [0] * len(statements), [0] * len(statements)
        for point in range(len(statements)):
            statement = statements[point]
            used = 0
            for operand in statement.operands:
                if isinstance(operand, Place) and bits[operand.local]:
                    used |= bits[operand.local]
            dest = statement.dest
            if dest is not None:
                if dest.projection:
                    used |= bits[dest.local]
                elif bits[dest.local]:
                    defined[point] = bits[dest.local] * 3
            elif statement.kind == STORAGE_DEAD:
                defined[point], used = used * 3, 0
            elif statement.kind == DROP and (statement.op == DROP_SCOPE or not _has_projection(statement.operands[0])):
                used <<= 1
            uses[point] = used if statement.unwind < 0 else used | unwind_drop_masks[statement.unwind] & ~defined[point]
        self.live_in: Final = [0] * len(statements)  # on entry
        self.points: Final = points
        has_changed = True
        while has_changed:
            has_changed = False
            for block in range(len(points.order) - 1, -1, -1):
                first, last = points.block_starts[block], points.block_starts[block + 1] - 1
                live, previous_live_in = self.get_live_out(last), self.live_in[first]
                for point in range(last, first - 1, -1):
                    if defined[point]:
                        live &= ~defined[point]
                    if uses[point]:
                        live |= uses[point]
                    self.live_in[point] = live
                has_changed = has_changed or (points.has_loops and live != previous_live_in)

    def get_live_out(self, point: int) -> int:
        points = self.points
        block = points.block_of_point[point]
        if point + 1 < points.block_starts[block + 1]:
            return self.live_in[point + 1]
        live = 0
        for successor in points.successors[block]:
            live |= self.live_in[points.block_starts[successor]]
        return live


def _has_projection(operand: object) -> bool:
    return isinstance(operand, Place) and len(operand.projection) > 0

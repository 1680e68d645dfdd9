"""The maybe-initialized, maybe-uninitialized and ever-initialized analyses, at each point."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.borrowck.points import PointMap
from rbuild.compiler.mir.dataflow.init_states import get_asm_outputs
from rbuild.compiler.mir.dataflow.move_paths import MovePaths
from rbuild.compiler.mir.ir import ASM, DROP, LOCAL_OPERAND, STORAGE_DEAD, Place


@final
class InitAnalysis:
    """The initialization state at each point. A state has three sections with one bit per move path: maybe initialized,
    maybe uninitialized, and ever initialized.
    """

    def __init__(self, points: PointMap) -> None:
        self.points: Final = points
        self.move_paths: Final = _build_move_paths(points)
        self.path_count: Final = len(self.move_paths.paths)
        self.states: Final = [0] * len(points.statements)
        if self.path_count:
            self._iterate_to_fixpoint()

    def get_maybe_uninit(self, point: int) -> int:
        return self.states[point] >> self.path_count

    def is_maybe_init(self, point: int, local: int) -> bool:
        root = self.move_paths.roots[local]
        return root is None or self.states[point] & root.mask != 0

    def is_maybe_init_after_moves(self, point: int, local: int) -> bool:
        """Return whether a part of `local` may still be initialized after the statement at `point` has moved its
        operands.
        """
        root = self.move_paths.roots[local]
        return root is None or self.states[point] & root.mask & ~self.get_moved_mask(point) != 0

    def was_ever_init(self, point: int, local: int) -> bool:
        root = self.move_paths.roots[local]
        return root is None or self.states[point] >> 2 * self.path_count & root.bit != 0

    def get_moved_mask(self, point: int) -> int:
        mask = 0
        for operand in self.points.statements[point].operands:
            if isinstance(operand, Place) and operand.is_move and self.move_paths.roots[operand.local] is not None:
                mask |= self.move_paths.get_affected_mask(operand)
        return mask

    def get_assigned_mask(self, point: int) -> int:
        statement = self.points.statements[point]
        dest = statement.dest
        if dest is not None:
            return 0 if self.move_paths.roots[dest.local] is None else self.move_paths.get_affected_mask(dest)
        mask = 0
        if statement.kind == ASM:
            for place in get_asm_outputs(statement):
                mask |= self.move_paths.get_affected_mask(place)
        return mask

    def get_storage_dead_mask(self, point: int) -> int:
        statement = self.points.statements[point]
        mask = 0
        if statement.kind == STORAGE_DEAD:
            for operand in statement.operands:
                root = self.move_paths.roots[operand.local] if isinstance(operand, Place) else None
                if root is not None:
                    mask |= root.mask
        return mask

    def _iterate_to_fixpoint(self) -> None:
        points, path_count = self.points, self.path_count
        kills, gens = [0] * len(self.states), [0] * len(self.states)
        for point in range(len(self.states)):
            storage_dead = self.get_storage_dead_mask(point)
            deinitialized, initialized = self.get_moved_mask(point) | storage_dead, self.get_assigned_mask(point)
            if deinitialized or initialized:
                kills[point] = deinitialized | (initialized | storage_dead << path_count) << path_count
                gens[point] = initialized | (deinitialized & ~initialized | initialized << path_count) << path_count
        params = 0
        for local in range(1, points.body.param_count + 1):
            root = self.move_paths.roots[local]
            params |= 0 if root is None else root.mask
        entry_states = [0] * len(points.order)
        entry_states[0] = params | ((1 << path_count) - 1 ^ params | params << path_count) << path_count
        dirty = [True] * len(entry_states)
        has_changed = True
        while has_changed:
            has_changed = False
            for block in range(len(entry_states)):
                if not dirty[block]:
                    continue
                dirty[block] = False
                state = entry_states[block]
                for point in range(points.block_starts[block], points.block_starts[block + 1]):
                    self.states[point] = state
                    if kills[point]:
                        state = state & ~kills[point] | gens[point]
                for successor in points.successors[block]:
                    joined = entry_states[successor] | state
                    if joined != entry_states[successor]:
                        entry_states[successor] = joined
                        dirty[successor] = True
                        has_changed = has_changed or successor <= block


def _build_move_paths(points: PointMap) -> MovePaths:
    """Return the move paths to track. Most temporaries are assigned once and moved once, and need none."""
    body = points.body
    paths = MovePaths(body)
    dropped = [False] * len(body.locals)
    for local in body.drop_locals:
        dropped[local] = True
    moved: list[Place] = []
    for statement in points.statements:
        for operand in statement.operands:
            if isinstance(operand, Place):
                if operand.is_move:
                    moved.append(operand)
                elif statement.kind == DROP or statement.kind == STORAGE_DEAD:
                    dropped[operand.local] = True
    for place in moved:
        local = place.local
        if body.locals[local].name or local <= body.param_count or dropped[local]:
            if body.locals[local].flags & LOCAL_OPERAND == 0:
                paths.track_place(place)
    for local in points.source_info.deferred_locals:
        paths.track_local(local)
    return paths

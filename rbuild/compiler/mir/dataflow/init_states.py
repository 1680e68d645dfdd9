"""The maybe-initialized and maybe-uninitialized analyses for the locals that need dropping, at the entry of each block."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.mir.dataflow.move_paths import MovePaths
from rbuild.compiler.mir.ir import (
    ASM,
    BORROW,
    BORROW_FAKE,
    BORROW_SHARED,
    DROP,
    DROP_SCOPE,
    LOCAL_DEFERRED,
    LOCAL_OPERAND,
    SWITCH_VARIANT,
    Asm,
    BasicBlock,
    Body,
    Place,
    Statement,
)


def build_drop_move_paths(body: Body, order: list[int]) -> MovePaths:
    """Return move paths for the locals that are dropped somewhere, and are either moved from or declared without a
    value.
    """
    dropped = [False] * len(body.locals)
    for local in body.drop_locals:
        dropped[local] = True
    moved: list[Place] = []
    for index in order:
        for statement in body.blocks[index].statements:
            for operand in statement.operands:
                if isinstance(operand, Place):
                    if statement.kind == DROP:
                        dropped[operand.local] = True
                    elif operand.is_move:
                        moved.append(operand)
    paths = MovePaths(body)
    for place in moved:
        if dropped[place.local] and body.locals[place.local].flags & LOCAL_OPERAND == 0:
            paths.track_place(place)
    for local in range(len(dropped)):
        if dropped[local] and body.locals[local].flags & LOCAL_DEFERRED:
            paths.track_local(local)
    return paths


def get_deinitialized_mask(paths: MovePaths, statement: Statement) -> int:
    """Return the bits of the move paths that become uninitialized when `statement` starts."""
    mask = 0
    for operand in statement.operands:
        if isinstance(operand, Place) and paths.roots[operand.local] is not None:
            if operand.is_move or (statement.kind == DROP and statement.op == DROP_SCOPE):
                mask |= paths.get_affected_mask(operand)
    return mask


def get_initialized_mask(paths: MovePaths, statement: Statement) -> int:
    """Return the bits of the move paths that are initialized when `statement` completes."""
    dest = statement.dest
    mask = 0 if dest is None or paths.roots[dest.local] is None else paths.get_affected_mask(dest)
    if statement.kind == BORROW and statement.op != BORROW_SHARED and statement.op != BORROW_FAKE:
        # The borrower may change an enum's variant, so the fields of every variant count again.
        borrowed = statement.operands[0]
        if isinstance(borrowed, Place) and paths.roots[borrowed.local] is not None:
            path = paths.find_exact(borrowed)
            if path is not None and path.children is not None:
                mask |= path.mask
    elif statement.kind == ASM:
        for place in get_asm_outputs(statement):
            mask |= paths.get_affected_mask(place)
    return mask


def get_asm_outputs(statement: Statement) -> list[Place]:
    asm = statement.detail
    assert isinstance(asm, Asm)
    results = [statement.operands[operand.output_index] for operand in asm.operands if operand.output_index >= 0]
    return [result for result in results if isinstance(result, Place)]


@final
class InitStates:
    """The initialization state at each block's entry. The fields of a variant that a switch has excluded are in neither
    set.
    """

    def __init__(self, body: Body, order: list[int], paths: MovePaths) -> None:
        self.paths: Final = paths
        self.maybe_init: Final = [0] * len(body.blocks)
        self.maybe_uninit: Final = [0] * len(body.blocks)
        self.init_at_entry = 0
        if not paths.paths:
            return
        for local in range(1, body.param_count + 1):
            root = paths.roots[local]
            if root is not None:
                self.init_at_entry |= root.mask
        self.maybe_init[0] = self.init_at_entry
        self.maybe_uninit[0] = ((1 << len(paths.paths)) - 1) ^ self.init_at_entry
        self._iterate_to_fixpoint(body.blocks, order)

    def _iterate_to_fixpoint(self, blocks: list[BasicBlock], order: list[int]) -> None:
        changed_masks = [0] * len(blocks)
        gen_masks = [0] * len(blocks)
        for index in order:
            for statement in blocks[index].statements:
                deinitialized, initialized = (
                    get_deinitialized_mask(self.paths, statement),
                    get_initialized_mask(self.paths, statement),
                )
                if deinitialized or initialized:
                    changed_masks[index] |= deinitialized | initialized
                    gen_masks[index] = gen_masks[index] & ~deinitialized | initialized
        dirty = [True] * len(blocks)
        has_changed = True
        while has_changed:
            has_changed = False
            for index in order:
                if not dirty[index]:
                    continue
                dirty[index] = False
                block = blocks[index]
                maybe_init = self.maybe_init[index] & ~changed_masks[index] | gen_masks[index]
                maybe_uninit = (self.maybe_uninit[index] | changed_masks[index]) & ~gen_masks[index]
                for position in range(len(block.targets)):
                    target = block.targets[position]
                    active_mask = (
                        ~self._get_inactive_variant_mask(block, position) if block.terminator == SWITCH_VARIANT else -1
                    )
                    joined_init = self.maybe_init[target] | maybe_init & active_mask
                    joined_uninit = self.maybe_uninit[target] | maybe_uninit
                    if joined_init != self.maybe_init[target] or joined_uninit != self.maybe_uninit[target]:
                        self.maybe_init[target] = joined_init
                        self.maybe_uninit[target] = joined_uninit
                        has_changed = has_changed or not dirty[target]
                        dirty[target] = True

    def _get_inactive_variant_mask(self, block: BasicBlock, position: int) -> int:
        scrutinee = block.operand
        path = self.paths.find_exact(scrutinee) if isinstance(scrutinee, Place) else None
        if path is None or path.children is None:
            return 0
        mask = 0
        for key, child in path.children.items():
            variant = key >> 32
            if variant != block.values[position] if position < len(block.values) else variant in block.values:
                mask |= child.mask
        return mask

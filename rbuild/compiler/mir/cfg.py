"""The control-flow graph of a body: block ordering and simplification."""

from __future__ import annotations

from rbuild.compiler.mir.ir import GOTO, BasicBlock, Body


def compute_reverse_postorder(blocks: list[BasicBlock]) -> list[int]:
    """Return the indices of the `blocks` that are reachable without unwinding, each before its successors except on
    back edges.
    """
    if len(blocks) == 1:
        return [0]
    unvisited_counts = [-1] * len(blocks)  # per block: its unvisited targets, or -1 if it was not reached
    unvisited_counts[0] = len(blocks[0].targets)
    order: list[int] = []
    stack = [0]
    while stack:
        top = stack[-1]
        if unvisited_counts[top] == 0:
            order.append(stack.pop())
            continue
        unvisited_counts[top] -= 1
        target = blocks[top].targets[unvisited_counts[top]]
        if unvisited_counts[target] < 0:
            unvisited_counts[target] = len(blocks[target].targets)
            stack.append(target)
    order.reverse()
    return order


def simplify_cfg(body: Body) -> None:
    """Bypass empty blocks, merge linear chains of blocks, and remove unreachable ones. `body` must be in its final
    form.
    """
    blocks = body.blocks
    if len(blocks) == 1:
        return
    predecessor_counts = [0] * len(blocks)
    predecessor_counts[0] = 1
    pending = [0]
    while pending:
        block = blocks[pending.pop()]
        targets = block.targets
        for position in range(len(targets)):
            target = _skip_empty_blocks(blocks, targets[position])
            targets[position] = target
            predecessor_counts[target] += 1
            if predecessor_counts[target] == 1:
                pending.append(target)
        for statement in block.statements:
            if statement.unwind >= 0:
                if predecessor_counts[statement.unwind] == 0:
                    pending.append(statement.unwind)
                predecessor_counts[statement.unwind] += 2
    for index in range(len(blocks)):
        block = blocks[index]
        while (
            predecessor_counts[index] > 0
            and block.terminator == GOTO
            and predecessor_counts[block.targets[0]] == 1
            and block.targets[0] != index
        ):
            predecessor_counts[block.targets[0]] = 0
            _merge_successor(block, blocks[block.targets[0]])
    order = compute_reverse_postorder(blocks)
    order.extend(
        [index for index in range(len(blocks) - 1, 0, -1) if predecessor_counts[index] > 0 and blocks[index].is_cleanup]
    )
    _reorder_blocks(body, order)


def _skip_empty_blocks(blocks: list[BasicBlock], target: int) -> int:
    for _ in range(64):  # bounded, since empty blocks may form a cycle
        block = blocks[target]
        if block.terminator != GOTO or block.statements:
            break
        target = block.targets[0]
    return target


def _merge_successor(block: BasicBlock, successor: BasicBlock) -> None:
    block.statements.extend(successor.statements)
    block.terminator = successor.terminator
    block.operand = successor.operand
    block.values = successor.values
    block.targets = successor.targets
    block.span = successor.span


def _reorder_blocks(body: Body, order: list[int]) -> None:
    new_indices = [-1] * len(body.blocks)
    for position in range(len(order)):
        new_indices[order[position]] = position
    body.blocks = [body.blocks[index] for index in order]
    for block in body.blocks:
        if block.targets:
            block.targets = [new_indices[target] for target in block.targets]
        for statement in block.statements:
            if statement.unwind >= 0:
                statement.unwind = new_indices[statement.unwind]

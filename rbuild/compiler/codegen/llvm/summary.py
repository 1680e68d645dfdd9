"""Function summaries: what the inlining plan needs to know about an optimized function, without parsing its IR."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.lir.inline import compute_block_cost
from rbuild.compiler.lir.ir import ADD_CHECKED, CHECK, UNREACHABLE, LirBlock, LirFunction

# The flags of a summary.
HAS_INLINE_HINT: Final = 1
IS_ALWAYS_INLINED: Final = 2
NEEDS_FULL_PIPELINE: Final = 4  # only LLVM's own inliner handles its attributes
HAS_TARGET_FEATURES: Final = 8
HAS_CHECKS: Final = 16
IS_COLD: Final = 32

# How often a call runs.
FREQUENCY_CLEANUP: Final = 0  # only while unwinding
FREQUENCY_COLD: Final = 1  # only before a panic or an exit
FREQUENCY_NORMAL: Final = 2
FREQUENCY_LOOP: Final = 3

_COLD_COST_DIVISOR: Final = 4


@final
class CallSite:
    def __init__(self, callee: str, may_unwind: bool, frequency: int) -> None:
        self.callee: Final = callee  # empty for an indirect call
        self.may_unwind: Final = may_unwind  # false if the callee's declaration rules that out
        self.frequency = frequency


@final
class FunctionSummary:
    def __init__(self, cost: int, flags: int, calls: list[CallSite], loops: list[list[int]]) -> None:
        self.cost: Final = cost  # in the unit of `compute_inline_cost`
        self.flags: Final = flags
        self.calls: Final = calls
        self.loops: Final = loops  # for each loop, the indices in `calls` of those that it contains

    def encode(self) -> str:
        """Return text in which each callee's name appears verbatim, so that it is renamed with the IR."""
        loops = "".join([",".join([str(index) for index in loop]) + ";" for loop in self.loops])
        calls = [f"{call.frequency}{int(call.may_unwind)} {call.callee}" for call in self.calls]
        return "\t".join([str(self.cost), str(self.flags), loops, *calls])


def decode_summary(text: str) -> FunctionSummary:
    fields = text.split("\t")
    calls = [CallSite(field[3:], field[1] == "1", int(field[0])) for field in fields[3:]]
    loops = [[int(index) for index in loop.split(",") if index] for loop in fields[2].split(";")[:-1]]
    return FunctionSummary(int(fields[0]), int(fields[1]), calls, loops)


def summarize_function(
    function: LirFunction, flags: int, calls: list[CallSite], call_blocks: list[LirBlock]
) -> FunctionSummary:
    """Return the summary of `function`, and set the frequencies of its `calls`, which are in `call_blocks`."""
    cold_blocks = _find_cold_blocks(function)
    loops = _find_loops(function) if function.has_loops else []
    for index, call in enumerate(calls):
        block = call_blocks[index]
        if block in cold_blocks:
            call.frequency = FREQUENCY_CLEANUP if block.is_cleanup else FREQUENCY_COLD
        elif any([block in loop for loop in loops]):
            call.frequency = FREQUENCY_LOOP
    cost = 0
    for block in function.blocks:
        cost += compute_block_cost(block) // (_COLD_COST_DIVISOR if block in cold_blocks else 1)
        if any([ADD_CHECKED <= instr.op <= CHECK for instr in block.instrs]):
            flags |= HAS_CHECKS
    loop_calls = [[index for index in range(len(calls)) if call_blocks[index] in loop] for loop in loops]
    return FunctionSummary(cost, flags, calls, loop_calls)


def _find_cold_blocks(function: LirFunction) -> set[LirBlock]:
    """Return the cleanup blocks, and the blocks from which no path returns or loops."""
    cold_blocks: set[LirBlock] = set()
    for block in reversed(function.blocks):
        has_cold_targets = len(block.targets) > 0 and cold_blocks.issuperset(block.targets)
        if block.is_cleanup or block.instrs[-1].op == UNREACHABLE or has_cold_targets:
            cold_blocks.add(block)
    return cold_blocks


def _find_loops(function: LirFunction) -> list[set[LirBlock]]:
    """Return the blocks of each natural loop of `function`, outside cleanup."""
    predecessors: dict[LirBlock, list[LirBlock]] = {}
    latches: dict[LirBlock, list[LirBlock]] = {}
    ranks: dict[LirBlock, int] = {}
    for block in function.blocks:
        ranks[block] = len(ranks)
        for target in block.targets:
            predecessors.setdefault(target, []).append(block)
            if target in ranks and not block.is_cleanup:
                latches.setdefault(target, []).append(block)
    loops: list[set[LirBlock]] = []
    for header, pending in latches.items():
        loop = {header}
        while pending:
            block = pending.pop()
            if block not in loop and ranks[block] > ranks[header]:
                loop.add(block)
                pending.extend(predecessors[block])
        loops.append(loop)
    return loops

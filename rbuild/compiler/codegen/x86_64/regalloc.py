"""Register allocation: exact live ranges, and greedy assignment with the most used values first.

Instructions are numbered from 1. A value is live *at* a position if it is needed before that instruction runs, so a
segment starts one past its definition. A value has one location for its whole live range: a register, or a stack slot.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.x86_64.convention import get_calling_convention
from rbuild.compiler.codegen.x86_64.inline_asm import get_used_registers
from rbuild.compiler.codegen.x86_64.registers import (
    ALLOCATABLE_FLOATS,
    ALLOCATABLE_INTEGERS,
    CALLEE_SAVED,
    CALLER_SAVED,
    FIRST_ON_STACK,
    NO_REGISTER,
    RAX,
    RCX,
    RDI,
    RDX,
    RSI,
    XMM0,
)
from rbuild.compiler.lir.asm import InlineAssembly
from rbuild.compiler.lir.ir import (
    ADD_CHECKED,
    ASSEMBLY,
    BRANCH,
    CALL,
    CHECK,
    COMPARE,
    COPY,
    FLOAT_EQUAL,
    IMMEDIATE,
    LANDING_PAD,
    LOAD,
    MOVE,
    MULTIPLY_CHECKED,
    MULTIPLY_HIGH,
    MULTIPLY_OVERFLOW,
    NONE,
    RETURN,
    ROTATE_RIGHT,
    SHIFT_LEFT,
    SIGN_EXTEND,
    SIGNED_REMAINDER,
    STORE,
    SWITCH,
    TEMP,
    VARIABLE,
    ZERO_EXTEND,
    Instr,
    LirBlock,
    LirFunction,
    StackSlot,
    Value,
)
from rbuild.compiler.lir.signature import Signature

MAX_INLINE_COPY_SIZE: Final = 128
_MIN_CALLEE_SAVED_WEIGHT: Final = 4  # a callee-saved register costs a store and a load
_MAX_WEIGHTED_LOOP_DEPTH: Final = 6
# A value that is live across far more edges than it has uses is spilled without analysis, which keeps the cost linear.
_BASE_STEP_BUDGET: Final = 64
_STEPS_PER_USE: Final = 16
_INDEX_BITS: Final = 24


@final
class _LiveRange:
    def __init__(self, value: Value) -> None:
        self.value: Final = value
        self.segments: Final[
            list[int]
        ] = []  # first and last position of each; those of definitions come first, in order
        self.upward_exposed_uses: list[int] | None = (
            None  # uses with no definition before them in their block, as edges
        )
        self.weight = 0
        self.hint = NO_REGISTER
        self.coalesce_hint = NONE
        self.forbidden_registers = 0


@final
class RegisterAllocator:
    """Allocates registers for one function. An *edge* is a position times two, plus one if the value must stay live
    through that instruction.
    """

    def __init__(self, function: LirFunction) -> None:
        self.function: Final = function
        self.convention: Final = get_calling_convention(function.signature)
        self.used_registers = 0  # the mask of registers
        self.makes_calls = False
        self.outgoing_size = 0
        self._live_ranges: Final[list[_LiveRange]] = []
        self._occupied: Final = [0]  # by position: the registers that hold a value
        self._clobbered: Final = [0]  # by position: the registers that the instruction clobbers
        self._block_at: Final = [0]
        self._block_starts: Final[list[int]] = []
        self._edges: Final[list[list[int]]] = [[] for _ in function.blocks]
        self._block_start = 0
        self._weight = 1

    def run(self) -> None:
        function = self.function
        locations = self.convention.arguments
        for index in range(len(function.params)):
            param = function.params[index]
            if param.use_count > 0:
                live_range = self._record_definition(param, 1)
                live_range.hint = locations[index] if 0 <= locations[index] < FIRST_ON_STACK else NO_REGISTER
        for block in function.blocks:
            self._scan_block(block)
        live_ranges = self._live_ranges
        if len(function.blocks) > 1:
            reached = [-1] * len(function.blocks)
            for live_range in live_ranges:
                upward_exposed_uses = live_range.upward_exposed_uses
                if upward_exposed_uses is not None:
                    self._extend_live_range(live_range, upward_exposed_uses, reached)
        if function.has_loops:
            keys = [index - (live_ranges[index].weight << _INDEX_BITS) for index in range(len(live_ranges))]
            keys.sort()
            live_ranges = [live_ranges[key & (1 << _INDEX_BITS) - 1] for key in keys]
        for live_range in live_ranges:
            self._assign_register(live_range)
        function.clear_analysis_state()

    # Live ranges

    def _get_live_range(self, value: Value) -> _LiveRange:
        live_range = value.live_range
        if isinstance(live_range, _LiveRange):
            return live_range
        created = _LiveRange(value)
        value.live_range = created
        self._live_ranges.append(created)
        return created

    def _record_definition(self, value: Value, position: int) -> _LiveRange:
        live_range = self._get_live_range(value)
        live_range.segments.append(position)
        live_range.segments.append(position)
        live_range.weight += self._weight
        return live_range

    def _record_use(self, value: Value, position: int, is_live_through: int = 0) -> _LiveRange:
        live_range = self._get_live_range(value)
        live_range.weight += self._weight
        segments = live_range.segments
        count = len(segments)
        if count > 0 and segments[count - 2] > self._block_start:
            segments[count - 1] = max(segments[count - 1], position + is_live_through)
        elif live_range.upward_exposed_uses is None:
            live_range.upward_exposed_uses = [position * 2 + is_live_through]
        else:
            live_range.upward_exposed_uses.append(position * 2 + is_live_through)
        return live_range

    def _scan_block(self, block: LirBlock) -> None:
        position = len(self._occupied)
        self._block_start = position if block.index > 0 else 0
        self._block_starts.append(self._block_start)
        self._weight = 0 if block.is_cleanup else 1 << 3 * min(block.loop_depth, _MAX_WEIGHTED_LOOP_DEPTH)
        instrs = block.instrs
        first = position
        for instr in instrs:
            op = instr.op
            if instr.a.kind >= TEMP and instr.a.register != RAX:
                self._record_use(instr.a, position)
            if instr.b.kind >= TEMP and instr.b.register != RAX:
                self._record_use(instr.b, position)
            self._block_at.append(block.index)
            self._occupied.append(_get_fixed_registers(instr))
            self._clobbered.append(0)
            if op == CALL or op == RETURN:
                self._scan_call_operands(instr, position)
            else:
                for value in instr.extra_operands:
                    if value.kind >= TEMP:  # a trap reads its Location after the result is written
                        self._record_use(value, position, 1 if ADD_CHECKED <= op <= CHECK else 0)
                if op == ASSEMBLY or (op == COPY and instr.size > MAX_INLINE_COPY_SIZE):
                    self._scan_clobbers(instr, position)
            landing_pad = instr.landing_pad
            if landing_pad is not None:
                self._edges[landing_pad.index].append(position * 2 + 1)
            position += 1
            if (
                instr.dest.use_count == 1
                and instr.dest2 is NONE
                and _can_use_accumulator(instr.dest, instrs[position - first])
            ):
                instr.dest.register = RAX
            elif instr.dest.use_count > 0:
                self._scan_result(instr, position)
            if instr.dest2.use_count > 0:
                self._record_definition(instr.dest2, position).hint = RDX if op == CALL else NO_REGISTER
        for target in block.targets:
            self._edges[target.index].append(position * 2 - 2)

    def _scan_result(self, instr: Instr, position: int) -> None:
        live_range = self._record_definition(instr.dest, position)
        source = instr.a
        if instr.op == CALL:
            if instr.dest.is_float and live_range.hint == NO_REGISTER:
                live_range.hint = XMM0
        elif source.kind >= TEMP and instr.op != LOAD and source.register != RAX:
            if live_range.coalesce_hint is NONE:
                live_range.coalesce_hint = source
            source_range = self._get_live_range(source)
            if source_range.coalesce_hint is NONE or instr.op == MOVE:
                source_range.coalesce_hint = instr.dest

    def _scan_call_operands(self, instr: Instr, position: int) -> None:
        locations = self.convention.results
        signature = instr.detail
        if isinstance(signature, Signature):
            convention = get_calling_convention(signature)
            locations = convention.arguments
            self.outgoing_size = max(self.outgoing_size, convention.stack_size)
            self._scan_clobbers(instr, position)
        for index in range(len(instr.extra_operands)):
            value = instr.extra_operands[index]
            if value.kind >= TEMP and value.register != RAX:
                live_range = self._record_use(value, position)
                if live_range.hint == NO_REGISTER and RAX < locations[index] < FIRST_ON_STACK:
                    live_range.hint = locations[index]

    def _scan_clobbers(self, instr: Instr, position: int) -> None:
        self.makes_calls = True
        assembly = instr.detail
        explicit_registers = get_used_registers(assembly) if isinstance(assembly, InlineAssembly) else 0
        self._clobbered[position] = CALLER_SAVED | explicit_registers
        self.used_registers |= explicit_registers

    def _extend_live_range(self, live_range: _LiveRange, pending: list[int], reached: list[int]) -> None:
        """Extend `live_range` backward from each use in `pending` to the definitions. `reached` holds each block's
        segment, and is reset afterwards.
        """
        segments = live_range.segments
        definition_count = len(segments) // 2
        step_budget = _BASE_STEP_BUDGET + _STEPS_PER_USE * live_range.weight
        while len(pending) > 0:
            step_budget -= 1
            if step_budget < 0:
                live_range.forbidden_registers = CALLER_SAVED | CALLEE_SAVED
                break
            edge = pending.pop()
            position = edge >> 1
            index = self._block_at[position]
            start = self._block_starts[index]
            segment_index = _find_last_segment_before(segments, definition_count, position)
            if segment_index < 0 or segments[segment_index] <= start:
                segment_index = reached[index]
                if segment_index < 0:
                    segment_index = len(segments)
                    reached[index] = segment_index
                    segments.append(start)
                    segments.append(start)
                    pending.extend(self._edges[index][: step_budget + 1])
                    if self.function.blocks[index].instrs[0].op == LANDING_PAD:
                        live_range.forbidden_registers |= CALLER_SAVED  # unwinding restores only the others
            segments[segment_index + 1] = max(segments[segment_index + 1], position + (edge & 1))
        for segment_index in range(definition_count * 2, len(segments), 2):
            reached[self._block_at[segments[segment_index]]] = -1

    # Assignment

    def _assign_register(self, live_range: _LiveRange) -> None:
        value = live_range.value
        occupied = self._occupied
        clobbered = self._clobbered
        segments = live_range.segments
        free_registers = (
            ALLOCATABLE_FLOATS if value.is_float else ALLOCATABLE_INTEGERS
        ) & ~live_range.forbidden_registers
        if live_range.weight < _MIN_CALLEE_SAVED_WEIGHT:
            free_registers &= ~CALLEE_SAVED | self.used_registers
        for segment_index in range(0, len(segments), 2):
            last = segments[segment_index + 1]
            position = segments[segment_index]
            while position < last and free_registers != 0:
                free_registers &= ~(occupied[position] | clobbered[position])
                position += 1
            free_registers &= ~occupied[last]
        if free_registers == 0:
            value.slot = StackSlot(8, 8)
            return
        register = live_range.hint
        if live_range.coalesce_hint.register >= 0 and (
            register < 0 or value.kind == VARIABLE or free_registers >> register & 1 == 0
        ):
            register = live_range.coalesce_hint.register
        if register < 0 or free_registers >> register & 1 == 0:
            register = self._pick_free_register(free_registers)
        value.register = register
        bit = 1 << register
        self.used_registers |= bit
        for segment_index in range(0, len(segments), 2):
            for position in range(segments[segment_index], segments[segment_index + 1] + 1):
                occupied[position] |= bit

    def _pick_free_register(self, free_registers: int) -> int:
        """Return the least contended of `free_registers`: arguments use the first registers, and an unused callee-saved
        one must be saved.
        """
        if free_registers & ALLOCATABLE_FLOATS != 0:
            return free_registers.bit_length() - 1
        for register in _ALLOCATION_ORDER:
            if free_registers >> register & 1 != 0:
                return register
        if free_registers & self.used_registers != 0:
            free_registers &= self.used_registers
        return (free_registers & -free_registers).bit_length() - 1


_ALLOCATION_ORDER: Final = [10, 9, 8, RCX, RDX, RSI, RDI]


def _can_use_accumulator(value: Value, next_instr: Instr) -> bool:
    """Return whether `next_instr` is the use of `value`, and reads it before it needs RAX for anything else."""
    op = next_instr.op
    if value.kind != TEMP or value.is_float:
        return False
    if op == STORE:
        return next_instr.b is value and len(next_instr.extra_operands) == 0
    if op == LOAD:
        return next_instr.a is value and len(next_instr.extra_operands) == 0
    if op == BRANCH or op == CHECK or op == COMPARE or op == SWITCH or op == ZERO_EXTEND or op == SIGN_EXTEND:
        return next_instr.a is value and next_instr.number < FLOAT_EQUAL
    return op == RETURN and value in next_instr.extra_operands


def _get_fixed_registers(instr: Instr) -> int:
    """Return the mask of registers that the code for `instr` overwrites while it still needs its operands."""
    op = instr.op
    if MULTIPLY_HIGH <= op <= SIGNED_REMAINDER or (
        (op == MULTIPLY_OVERFLOW or op == MULTIPLY_CHECKED) and instr.number == 0
    ):
        return 1 << RDX
    return 1 << RCX if SHIFT_LEFT <= op <= ROTATE_RIGHT and instr.b.kind != IMMEDIATE else 0


def _find_last_segment_before(segments: list[int], count: int, position: int) -> int:
    """Return the index of the last of the first `count` `segments` that starts at or before `position`, or -2."""
    low = 0
    while low < count:
        middle = (low + count) >> 1
        if segments[middle * 2] <= position:
            low = middle + 1
        else:
            count = middle
    return low * 2 - 2

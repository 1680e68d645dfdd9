"""Promotion of stack slots to variables, one per word, when their address is used only by loads, stores and copies."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.lir.ir import (
    COPY,
    LOAD,
    MOVE,
    NONE,
    STORE,
    Instr,
    LirBlock,
    LirFunction,
    StackSlot,
    Value,
    WordPart,
)

_MAX_SLOT_WORDS: Final = 12


def promote_slots(function: LirFunction) -> bool:
    """Promote the slots of `function` whose address does not escape, and return whether there were any."""
    _find_accesses(function)
    kept_slots: list[StackSlot] = []
    needs_splitting = False
    for slot in function.slots:
        accesses = slot.accesses
        slot.accesses = None
        if accesses is None or not _try_split_slot(function, slot, accesses):
            kept_slots.append(slot)
            continue
        for access in accesses:
            if access.op == COPY or slot.is_pinned:
                needs_splitting = True
            elif access.op == LOAD:
                access.convert_to_move(_get_promoted_variable(access.a, access.number))
            else:
                access.dest = _get_promoted_variable(access.a, access.number)
                access.convert_to_move(access.b)
    if needs_splitting:
        for block in function.blocks:
            _split_accesses(function, block)
        for slot in function.slots:
            slot.variables_by_offset = None  # a later round must not rewrite the stores that a pinned slot keeps
    promoted = len(kept_slots) < len(function.slots)
    function.slots = kept_slots
    return promoted


def _find_accesses(function: LirFunction) -> None:
    """Set `accesses` for each slot of `function`, or leave it None if the slot's address escapes."""
    for slot in function.slots:
        if function.has_loops or not slot.is_pinned:
            slot.accesses = []
    for block in function.blocks:
        for instr in block.instrs:
            op = instr.op
            is_splittable = op == COPY and instr.detail is not None
            a_slot = instr.a.slot
            if a_slot is not None and a_slot.accesses is not None:
                if op == LOAD or op == STORE or (is_splittable and not a_slot.is_pinned):
                    a_slot.accesses.append(instr)
                else:
                    a_slot.accesses = None
            b_slot = instr.b.slot
            if b_slot is not None and b_slot.accesses is not None:
                if is_splittable and b_slot is not a_slot:
                    b_slot.accesses.append(instr)
                else:
                    b_slot.accesses = None
            for value in instr.extra_operands:
                operand_slot = value.slot
                if operand_slot is not None:
                    operand_slot.accesses = None


@final
class _WordAccesses:
    def __init__(self) -> None:
        self.size = 0
        self.widest_load = 0
        self.narrowest_store = 8
        self.is_float = False


def _record_access(words: dict[int, _WordAccesses], offset: int, size: int, is_store: bool, is_float: bool) -> None:
    word = words.get(offset)
    if word is None:
        word = _WordAccesses()
        words[offset] = word
    word.size = max(word.size, size)
    if is_store:
        word.narrowest_store = min(word.narrowest_store, size)
    else:
        word.widest_load = max(word.widest_load, size)
    if is_float:
        word.is_float = True


def _try_split_slot(function: LirFunction, slot: StackSlot, accesses: list[Instr]) -> bool:
    """Create a variable for each accessed offset of `slot`. Return False if `accesses` overlap, or a load would read
    part of an older store.
    """
    words: dict[int, _WordAccesses] = {}
    for access in accesses:
        if access.op == COPY:
            is_store = access.a.slot is slot
            start = access.a.number + access.number if is_store else access.b.number + access.extra
            for part in _get_copy_parts(access):
                _record_access(words, start + part.offset, part.size, is_store, part.is_float)
        else:
            is_float = access.dest.is_float or access.b.is_float
            _record_access(words, access.a.number + access.number, access.size, access.op == STORE, is_float)
    if len(words) > _MAX_SLOT_WORDS:
        return False
    end = 0
    for offset in sorted(words):
        word = words[offset]
        if offset < end or word.widest_load > word.narrowest_store:
            return False
        end = offset + word.size
    slot.variables_by_offset = {offset: function.new_variable(word.is_float) for offset, word in words.items()}
    return True


def _get_copy_parts(copy: Instr) -> list[WordPart]:
    parts = copy.detail
    assert isinstance(parts, list)
    return parts


def _get_promoted_variable(address: Value, offset: int) -> Value:
    """Return the variable for `address` plus `offset`, or NONE if the address is not in a promoted slot."""
    slot = address.slot
    if slot is None:
        return NONE
    variables = slot.variables_by_offset
    return NONE if variables is None else variables.get(address.number + offset, NONE)


def _is_promoted(address: Value) -> bool:
    slot = address.slot
    return slot is not None and slot.variables_by_offset is not None


def _split_accesses(function: LirFunction, block: LirBlock) -> None:
    """Rewrite the accesses in `block` that become more than one instruction."""
    output: list[Instr] = []
    for instr in block.instrs:
        op = instr.op
        if op == COPY and (_is_promoted(instr.a) or _is_promoted(instr.b)):
            _split_copy(function, instr, output)
            continue
        if (op == LOAD or op == STORE) and _is_promoted(instr.a):
            variable = _get_promoted_variable(instr.a, instr.number)
            if op == LOAD:
                instr.convert_to_move(variable)
            else:
                output.append(Instr(MOVE, 8, variable, instr.b, NONE, 0, instr.span))
        output.append(instr)
    block.instrs = output


def _split_copy(function: LirFunction, copy: Instr, output: list[Instr]) -> None:
    for part in _get_copy_parts(copy):
        word = function.new_temp(part.is_float)
        source = _get_promoted_variable(copy.b, copy.extra + part.offset)
        if source is NONE:
            output.append(Instr(LOAD, part.size, word, copy.b, NONE, copy.extra + part.offset, copy.span))
            output[-1].ordering = copy.ordering
        else:
            output.append(Instr(MOVE, 8, word, source, NONE, 0, copy.span))
        dest = _get_promoted_variable(copy.a, copy.number + part.offset)
        if dest is NONE:
            output.append(Instr(STORE, part.size, NONE, copy.a, word, copy.number + part.offset, copy.span))
            output[-1].ordering = copy.ordering
        else:
            output.append(Instr(MOVE, 8, dest, word, NONE, 0, copy.span))

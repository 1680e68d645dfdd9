"""The coroutine transform: a body with elaborated drops becomes `poll` and drop glue over a state machine.

Before the transform, local 1 is the coroutine by value and local 2 is the context. Afterwards, the locals that are live
across a suspension point are fields of the coroutine.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.mir.cfg import simplify_cfg
from rbuild.compiler.mir.debug_vars import (
    DebugVar,
    collect_capture_debug_vars,
    has_debug_info,
    make_debug_var_statement,
)
from rbuild.compiler.mir.ir import (
    AGGREGATE,
    BORROW,
    C_ZERO_SIZED,
    CALL,
    DROP,
    INDEX,
    NO_INTS,
    NO_PROJECTION,
    RESUME,
    RETURN,
    SWITCH,
    UNWIND_ABORT,
    UNWIND_CONTINUE,
    USE,
    YIELD,
    BasicBlock,
    Body,
    Const,
    LocalDecl,
    Operand,
    Place,
    ProjectionElem,
    Statement,
    make_bytes_const,
    make_scalar_const,
)
from rbuild.compiler.mir.places import is_indirect
from rbuild.compiler.mir.type_queries import TypeQueries, get_variant_index
from rbuild.compiler.model.crate import WORKSPACE
from rbuild.compiler.resolve.api import get_lang_item
from rbuild.compiler.types.ty.kinds import (
    FN_DEF,
    NO_ARGS,
    TY_NEVER,
    TY_STR,
    TY_U8,
    TY_U32,
    TY_UNIT,
    TY_USIZE,
    mk_adt,
    mk_ptr,
    mk_ref,
    mk_ty,
)

STATE_UNRESUMED: Final = 0
_STATE_RETURNED: Final = 1
_STATE_POISONED: Final = 2  # also the state while it runs, so that a panic needs no code to set it
_FIRST_SUSPEND_STATE: Final = 3
_STATE_EXTENDED: Final = 255  # the state does not fit in its byte, and is in the last saved local


def transform_coroutine(body: Body, type_queries: TypeQueries) -> None:
    scope_ends = body.scope_ends
    state_masks: list[int] = []
    await_spans = _compute_saved_locals(body, state_masks)
    live_across_suspend = sorted(await_spans)
    saved = [local for local in live_across_suspend if local not in scope_ends] + [
        local for local in live_across_suspend if local in scope_ends
    ]
    if body.item.crate.origin == WORKSPACE:
        names = [f"{position}{body.locals[local].name}" for position, local in enumerate(saved)]
        for mask in state_masks:
            body.state_signature += str([names[position] for position, local in enumerate(saved) if mask >> local & 1])
    if _FIRST_SUSPEND_STATE + len(state_masks) > _STATE_EXTENDED:
        saved.append(body.new_local(TY_U32).local)
    body.saved_types = [body.locals[local].ty for local in saved]
    for local in saved:
        if body.item.crate.origin == WORKSPACE:
            body.saved_spans.extend([body.locals[local].span, await_spans.get(local, body.span)])
        body.saved_scopes.extend([local, scope_ends[local]] if local in scope_ends else [0, len(body.locals)])
    glue = _StateMachineBuilder(body, saved).build_drop_glue(type_queries)
    debug_vars = collect_capture_debug_vars(body)
    if has_debug_info(body):
        debug_vars.extend(
            [
                DebugVar(body.locals[local], body.get_local_place(local))
                for local in live_across_suspend
                if body.locals[local].name
            ]
        )
    poll = _StateMachineBuilder(body, saved).build_poll(debug_vars)
    body.locals, body.blocks, body.drop_body = poll.locals, poll.blocks, glue


def _compute_saved_locals(body: Body, state_masks: list[int]) -> dict[int, int]:
    """Map each local that is live at a suspension point, or borrowed and in scope there, to the span of such a point.
    Append the mask of each point's locals to `state_masks`.
    """
    blocks = body.blocks
    borrowed = 0
    live_in = [0] * len(blocks)
    changed = True
    while changed:
        changed = False
        for index in range(len(blocks) - 1, -1, -1):
            block = blocks[index]
            live = _get_used_locals(block.operand) | (1 if block.terminator == RETURN else 0)
            for target in block.targets:
                live |= live_in[target]
            for statement in reversed(block.statements):
                dest = statement.dest
                if dest is not None:
                    live = live | _get_used_locals(dest) if dest.projection else live & ~(1 << dest.local)
                if statement.unwind >= 0:
                    live |= live_in[statement.unwind]
                for operand in statement.operands:
                    live |= _get_used_locals(operand)
                    if statement.kind == BORROW and isinstance(operand, Place) and not is_indirect(operand):
                        borrowed |= 1 << operand.local
            if live != live_in[index]:
                live_in[index] = live
                changed = True
    await_spans: dict[int, int] = {}
    seen = 0b110  # the coroutine and the context
    for block in blocks:
        if block.terminator == YIELD and block.targets:
            saved = live_in[block.targets[0]] | live_in[block.targets[1]]
            for local in block.values[1:]:
                saved |= borrowed & 1 << local
            state_masks.append(saved)
            saved &= ~seen
            seen |= saved
            while saved:
                local = saved.bit_length() - 1
                saved ^= 1 << local
                if body.locals[local].ty is not TY_UNIT:
                    await_spans[local] = block.span
    return await_spans


def _get_used_locals(operand: Operand | None) -> int:
    if not isinstance(operand, Place):
        return 0
    used = 1 << operand.local
    for elem in operand.projection:
        if elem.kind == INDEX:
            used |= 1 << elem.index
    return used


@final
class _StateMachineBuilder:
    """Builds a copy of the body that accesses its saved locals through a pointer. Block i of the original becomes block
    i + 1.
    """

    def __init__(self, original: Body, saved: list[int]) -> None:
        self.original: Final = original
        self.body: Final = Body(original.item, original.span)
        self.body.locals = list(original.locals)
        self.ty: Final = original.locals[1].ty
        self.pointer: Final = self.body.new_local(mk_ptr(self.ty, True))
        coroutine_place = self.pointer.project_deref(self.ty)
        capture_count = len(self.ty.args[-1].args)
        self.state: Final = coroutine_place.project_field(capture_count, TY_U8)
        self.extended_state: Final = coroutine_place.project_field(capture_count + len(saved), TY_U32)
        self.remapped_locals: Final = {0: self.body.new_local(original.locals[0].ty), 1: coroutine_place}
        for position in range(len(saved)):
            local = saved[position]
            self.remapped_locals[local] = coroutine_place.project_field(
                capture_count + 1 + position, original.locals[local].ty
            )
            self.body.locals[local] = LocalDecl(TY_UNIT)
        self.body.new_block()
        for block in original.blocks:
            self.body.blocks.append(self._copy_block(block))
        self.suspend_blocks: Final = [
            block for block in self.body.blocks if block.terminator == YIELD and block.targets
        ]

    def _copy_block(self, block: BasicBlock) -> BasicBlock:
        copy = BasicBlock(block.is_cleanup)
        statements = copy.statements
        for statement in block.statements:
            dest = None if statement.dest is None else self._remap_place(statement.dest, statements)
            operands = [self._remap_operand(operand, statements) for operand in statement.operands]
            copied = Statement(statement.kind, statement.op, dest, operands, statement.span)
            copied.overflow_check, copied.detail = statement.overflow_check, statement.detail
            copied.unwind = statement.unwind + 1 if statement.unwind >= 0 else statement.unwind
            statements.append(copied)
        copy.terminator, copy.values, copy.span = block.terminator, block.values, block.span
        copy.operand = None if block.operand is None else self._remap_operand(block.operand, statements)
        copy.targets = [target + 1 for target in block.targets]
        return copy

    def _remap_operand(self, operand: Operand, statements: list[Statement]) -> Operand:
        return self._remap_place(operand, statements) if isinstance(operand, Place) else operand

    def _remap_place(self, place: Place, statements: list[Statement]) -> Place:
        remapped = self.remapped_locals.get(place.local)
        projection = [] if remapped is None else list(remapped.projection)
        for elem in place.projection:
            if elem.kind == INDEX and elem.index in self.remapped_locals:
                position = self.body.new_local(TY_USIZE)
                statements.append(Statement(USE, 0, position, [self.remapped_locals[elem.index]], self.body.span))
                elem = ProjectionElem(INDEX, elem.ty, position.local)
            projection.append(elem)
        return Place(place.local if remapped is None else remapped.local, tuple(projection), place.ty, place.is_move)

    def _set_state(self, state: int, span: int) -> Statement:
        return Statement(USE, 0, self.state, [make_scalar_const(TY_U8, state)], span)

    def _emit_state_dispatch(self, source: Place, states: list[int], targets: list[int]) -> None:
        body = self.body
        entry = body.blocks[0]
        state = body.new_local(TY_U8)
        entry.statements = [
            Statement(USE, 0, self.pointer, [source], body.span),
            Statement(USE, 0, state, [self.state], body.span),
            self._set_state(_STATE_POISONED, body.span),
        ]
        states.extend(range(_FIRST_SUSPEND_STATE, _FIRST_SUSPEND_STATE + len(self.suspend_blocks)))
        if states[-1] >= _STATE_EXTENDED:
            count = states.index(_STATE_EXTENDED)
            index = body.new_block()
            extended = body.blocks[index]
            extended.terminator, extended.operand, extended.span = SWITCH, self.extended_state, body.span
            extended.values, extended.targets = states[count:], targets[count:]
            states, targets = states[: count + 1], [*targets[:count], index, targets[-1]]
        entry.terminator, entry.operand, entry.values, entry.targets, entry.span = (
            SWITCH,
            state,
            states,
            targets,
            body.span,
        )

    def build_poll(self, debug_vars: list[DebugVar]) -> Body:
        body = self.body
        result = Place(0, NO_PROJECTION, mk_adt(get_lang_item("core::task::Poll"), (self.remapped_locals[0].ty,)))
        reference = mk_ref(self.ty, True)
        body.locals[0] = LocalDecl(result.ty)
        body.locals[1] = LocalDecl(mk_adt(get_lang_item("core::pin::Pin"), (reference,)))
        for block in body.blocks:
            if block.terminator == RETURN:
                ready = get_variant_index(result.ty, "Ready")
                block.statements.append(
                    Statement(AGGREGATE, ready, result, [self.remapped_locals[0].to_move()], block.span)
                )
                block.statements.append(self._set_state(_STATE_RETURNED, block.span))
        targets = [1, self._build_panic_block(b"`async fn` resumed after completion")]
        for position, block in enumerate(self.suspend_blocks):
            targets.append(block.targets[0])
            block.statements.append(
                Statement(AGGREGATE, get_variant_index(result.ty, "Pending"), result, [], block.span)
            )
            state = _FIRST_SUSPEND_STATE + position
            if state >= _STATE_EXTENDED:
                block.statements.append(
                    Statement(USE, 0, self.extended_state, [make_scalar_const(TY_U32, state)], block.span)
                )
            block.statements.append(self._set_state(min(state, _STATE_EXTENDED), block.span))
            block.terminator, block.values, block.targets = RETURN, NO_INTS, NO_INTS
        targets.append(self._build_panic_block(b"`async fn` resumed after panicking"))
        self._emit_state_dispatch(
            body.get_local_place(1).project_field(0, reference), [STATE_UNRESUMED, _STATE_RETURNED], targets
        )
        entry = body.blocks[0].statements
        entry.extend(
            [
                make_debug_var_statement(body, debug_var.variable, self._remap_place(debug_var.place, entry))
                for debug_var in debug_vars
            ]
        )
        return body

    def _build_panic_block(self, message: bytes) -> int:
        body = self.body
        callee = Const(C_ZERO_SIZED, mk_ty(FN_DEF, get_lang_item("core::panicking::panic_str"), NO_ARGS))
        call = Statement(
            CALL, 0, body.new_local(TY_NEVER), [callee, make_bytes_const(mk_ref(TY_STR), message)], body.span
        )
        index = body.new_block()
        body.blocks[index].statements.append(call)
        return index

    def build_drop_glue(self, type_queries: TypeQueries) -> Body:
        body = self.body
        body.param_count = 1
        body.locals[0] = LocalDecl(TY_UNIT)
        body.locals[1] = LocalDecl(self.pointer.ty)
        for block in body.blocks:
            if block.terminator == YIELD and not block.targets:
                block.terminator = RETURN
        return_block = body.new_block()
        body.blocks[return_block].terminator = RETURN
        targets = [
            self._build_capture_drops(type_queries),
            *[block.targets[1] for block in self.suspend_blocks],
            return_block,
        ]
        self._emit_state_dispatch(body.get_local_place(1), [STATE_UNRESUMED], targets)
        simplify_cfg(body)
        return body

    def _build_capture_drops(self, type_queries: TypeQueries) -> int:
        body = self.body
        start = body.new_block()
        block = body.blocks[start]
        block.terminator = RETURN
        captures = self.ty.args[-1].args
        dropped = [
            self.remapped_locals[1].project_field(index, ty)
            for index, ty in enumerate(captures)
            if type_queries.needs_drop(ty)
        ]
        unwind = UNWIND_CONTINUE
        for place in reversed(dropped):
            drop = Statement(DROP, 0, None, [place], body.span)
            drop.unwind = unwind
            block.statements.insert(0, drop)
            cleanup = BasicBlock(True)
            cleanup.statements.append(Statement(DROP, 0, None, [place], body.span))
            cleanup.statements[0].unwind = UNWIND_ABORT
            if unwind >= 0:
                cleanup.set_goto(unwind)
            else:
                cleanup.terminator = RESUME
            unwind = len(body.blocks)
            body.blocks.append(cleanup)
        return start

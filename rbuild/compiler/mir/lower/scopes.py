"""The base class of the MIR builder: statement emission, and the scope stack that determines what each exit drops.

A scope is identified by its depth. The locals of all open scopes are in one list, outermost first, so exiting several
scopes is one reverse traversal of that list.
"""

from __future__ import annotations

from typing import Final

from rbuild.compiler.infer.results import DEREF_PROJECTION
from rbuild.compiler.mir.ir import (
    ASCRIBE,
    ASCRIBE_SUBTYPE,
    BORROW,
    BORROW_FAKE,
    C_ZERO_SIZED,
    CALL,
    DEREF,
    DROP,
    DROP_SCOPE,
    FIELD,
    GOTO,
    IF,
    LOCAL_DEFERRED,
    LOCAL_OPERAND,
    MENTION,
    NO_INTS,
    NO_PROJECTION,
    STORAGE_DEAD,
    UNWIND_CONTINUE,
    USE,
    BasicBlock,
    Const,
    LocalDecl,
    Operand,
    Place,
    Statement,
)
from rbuild.compiler.mir.lower.builder import (
    STATIC_SCOPE,
    Builder,
    JumpTarget,
    ScheduledDrop,
)
from rbuild.compiler.mir.source_info import SelfTypeAnnotation
from rbuild.compiler.model.defs import COROUTINE
from rbuild.compiler.model.diagnostic import UnsupportedError
from rbuild.compiler.model.spans import get_call_site, get_first_token_index, get_last_token_index, get_last_token_span
from rbuild.compiler.syntax import ast
from rbuild.compiler.types.ty.kinds import HAS_FREE_REGION, TY_NEVER, TY_UNIT, Ty

_MAX_INLINE_DROPS: Final = 3  # an exit with more drops shares them with other exits


def new_temp(builder: Builder, ty: Ty, span: int) -> Place:
    locals_ = builder.body.locals
    if ty is TY_UNIT:
        if builder.unit_local < 0:
            builder.unit_local = len(locals_)
            locals_.append(LocalDecl(ty))
        return Place(builder.unit_local, NO_PROJECTION, ty, False, span)
    if ty is TY_NEVER:
        if builder.never_local < 0:
            builder.never_local = len(locals_)
            locals_.append(LocalDecl(ty))
        return Place(builder.never_local, NO_PROJECTION, ty, False, span)
    locals_.append(LocalDecl(ty, "", span))
    return Place(len(locals_) - 1, NO_PROJECTION, ty, False, span)


def emit_statement(
    builder: Builder, kind: int, op: int, dest: Place | None, operands: list[Operand], span: int
) -> Statement:
    statement = Statement(kind, op, dest, operands, span)
    if not builder.is_nested or _resolve_captures(builder, statement):
        builder.block.statements.append(statement)
    return statement


def emit_assign(builder: Builder, dest: Place, value: Operand, span: int) -> Statement:
    return emit_statement(builder, USE, 0, dest, [value], span)


def spill_to_temp(builder: Builder, value: Operand, span: int) -> Place:
    temp = new_temp(builder, value.ty, span)
    emit_statement(builder, USE, 0, temp, [value], span)
    return temp


def emit_call(builder: Builder, dest: Place, callee: Ty, args: list[Operand], span: int) -> Statement:
    args.insert(0, Const(C_ZERO_SIZED, callee))
    return emit_call_with_operands(builder, dest, args, span)


def emit_call_with_operands(builder: Builder, dest: Place, operands: list[Operand], span: int) -> Statement:
    statement = emit_statement(builder, CALL, 0, dest, operands, span)
    statement.unwind = get_unwind_node(builder)
    if dest.ty is TY_NEVER:
        start_unreachable_block(builder)
    return statement


def consume_place(builder: Builder, place: Place) -> Place:
    return place if builder.type_queries.is_copy(place.ty) else place.to_move()


def get_annotation(builder: Builder, node_id: int) -> Ty | None:
    """Return the user's type annotation at `node_id` if it has a free region for the borrow checker, and otherwise
    None.
    """
    annotation = builder.inference.annotations.get(node_id) if builder.for_borrowck else None
    return annotation if annotation is not None and annotation.flags & HAS_FREE_REGION else None


def get_path_annotation(builder: Builder, node_id: int) -> Ty | SelfTypeAnnotation | None:
    annotation = builder.inference.self_annotations.get(node_id) if builder.for_borrowck else None
    return SelfTypeAnnotation(annotation) if annotation is not None else get_annotation(builder, node_id)


def emit_pattern_ascription(builder: Builder, pat: ast.Pat, place: Place) -> None:
    """Require the type of `place` to be a subtype of the one that the path of `pat` names, if that has a region."""
    annotation = get_path_annotation(builder, pat.id)
    if annotation is not None and (place.local >= 0 or _find_capture(builder, place) >= 0):
        emit_statement(builder, ASCRIBE, ASCRIBE_SUBTYPE, None, [place], pat.span).detail = annotation


def _resolve_captures(builder: Builder, statement: Statement) -> bool:
    """Rewrite the upvars in `statement` to their capture places. Return False if it only mentions a place that is
    not captured.
    """
    operands = statement.operands
    for position in range(len(operands)):
        operand = operands[position]
        if isinstance(operand, Place) and operand.local < 0:
            is_optional = statement.kind >= MENTION or (statement.kind == BORROW and statement.op == BORROW_FAKE)
            if is_optional and _find_capture(builder, operand) < 0:
                builder.uncaptured_places.append(operand)
                return False
            operands[position] = resolve_captured_place(builder, operand)
    if statement.dest is not None:
        statement.dest = resolve_captured_place(builder, statement.dest)
    return True


def resolve_captured_place(builder: Builder, place: Place) -> Place:
    if place.local >= 0:
        return place
    index = _find_capture(builder, place)
    if index < 0:
        raise UnsupportedError("this use of a variable in a closure", place.span)
    capture_place = builder.capture_places[index]
    projection = capture_place.projection + place.projection[len(builder.captures[index].projections) :]
    return Place(capture_place.local, projection, place.ty, place.is_move, place.span)


def _find_capture(builder: Builder, place: Place) -> int:
    for index in range(len(builder.captures)):
        capture = builder.captures[index]
        if capture.local == -1 - place.local and _is_capture_prefix(capture.projections, place):
            return index
    return -1


def new_block(builder: Builder) -> int:
    blocks = builder.body.blocks
    blocks.append(BasicBlock())
    return len(blocks) - 1


def switch_to_block(builder: Builder, block: int) -> None:
    builder.block = builder.body.blocks[block]


def emit_goto(builder: Builder, target: int) -> None:
    builder.block.terminator = GOTO
    builder.block.targets = [target]


def terminate_block(
    builder: Builder, terminator: int, operand: Operand | None, values: list[int], targets: list[int], span: int
) -> None:
    block = builder.block
    block.terminator = terminator
    block.operand = resolve_captured_place(builder, operand) if isinstance(operand, Place) else operand
    block.values = values
    block.targets = targets
    block.span = span


def continue_if(builder: Builder, test: Operand, else_target: int, span: int) -> None:
    then_block = new_block(builder)
    terminate_block(builder, IF, test, NO_INTS, [then_block, else_target], span)
    switch_to_block(builder, then_block)


def start_unreachable_block(builder: Builder) -> None:
    """Continue in an unreachable block. Unreachable code is still lowered, for the closures in it."""
    builder.block = BasicBlock()
    if builder.for_borrowck:  # a `mut` that only dead code needs is not unused
        builder.body.blocks.append(builder.block)


def push_scope(builder: Builder) -> int:
    builder.scope_starts.append(len(builder.scheduled_drops))
    return len(builder.scope_starts) - 1


def pop_scope(builder: Builder, span: int) -> None:
    start = builder.scope_starts[-1]
    if start < len(builder.scheduled_drops):
        for position in range(start, len(builder.scheduled_drops)):
            local = builder.body.locals[builder.scheduled_drops[position].local]
            if local.name:
                local.scope_length = get_last_token_index(get_call_site(span)) - get_first_token_index(
                    get_call_site(local.span)
                )
        _emit_drops(builder, start, len(builder.scheduled_drops), get_last_token_span(span))
    discard_scope(builder)


def discard_scope(builder: Builder) -> None:
    """Pop the innermost scope without emitting drops, where control does not fall through its end."""
    truncate_scheduled_drops(builder, builder.scope_starts.pop())


def truncate_scheduled_drops(builder: Builder, count: int) -> None:
    if count < len(builder.scheduled_drops):
        if builder.body.item.kind == COROUTINE:
            for entry in builder.scheduled_drops[count:]:
                builder.body.scope_ends[entry.local] = len(builder.body.locals)
        del builder.scheduled_drops[count:]
        builder.cached_node_count = min(builder.cached_node_count, count)


def push_temp_scope(builder: Builder) -> int:
    """Push a scope for temporaries, and return the previous one, to be passed to `pop_temp_scope`."""
    outer_scope = builder.temp_scope
    builder.temp_scope = push_scope(builder)
    return outer_scope


def pop_temp_scope(builder: Builder, outer_scope: int, span: int) -> None:
    pop_scope(builder, span)
    builder.temp_scope = outer_scope


def lower_into_with_temp_scope(builder: Builder, dest: Place, expr: ast.Expr) -> None:
    outer_scope = push_temp_scope(builder)
    builder.dispatcher.lower_into(builder, dest, expr)
    pop_temp_scope(builder, outer_scope, expr.span)


def schedule_drop(builder: Builder, local: int, scope: int) -> None:
    """Schedule `local` to be dropped at the end of `scope`. It must be initialized already, unless it is
    LOCAL_DEFERRED.
    """
    declared = builder.body.locals[local]
    needs_drop = builder.type_queries.needs_drop(declared.ty)
    if scope == STATIC_SCOPE or not (needs_drop or builder.marks_storage):
        return
    scope_starts = builder.scope_starts
    if scope == len(scope_starts) - 1:
        builder.scheduled_drops.append(ScheduledDrop(local, needs_drop))
        return
    declared.flags |= LOCAL_DEFERRED  # the inner scopes may be conditional
    position = scope_starts[scope + 1]
    builder.scheduled_drops.insert(position, ScheduledDrop(local, needs_drop))
    builder.cached_node_count = min(builder.cached_node_count, position)
    for inner in range(scope + 1, len(scope_starts)):
        scope_starts[inner] += 1


def schedule_drop_in_current_scope(builder: Builder, local: int) -> None:
    schedule_drop(builder, local, len(builder.scope_starts) - 1)


def schedule_operand_drop(builder: Builder, temp: Place) -> None:
    """Schedule the evaluated operand `temp` to be dropped, before any temporary, if control exits early."""
    builder.body.locals[temp.local].flags |= LOCAL_OPERAND
    push_scope(builder)
    builder.scheduled_drops.append(ScheduledDrop(temp.local, True))


def unschedule_operand_drops(builder: Builder, scope_count: int) -> None:
    """Unschedule the operand drops added since `scope_count` scopes were open. The next statement consumes the
    operands.
    """
    while len(builder.scope_starts) > scope_count:
        builder.scope_starts.pop()
        builder.scheduled_drops.pop()
    builder.cached_node_count = min(builder.cached_node_count, len(builder.scheduled_drops))


def get_unwind_node(builder: Builder) -> int:
    return _get_unwind_node_at(builder, len(builder.scheduled_drops))


def _get_unwind_node_at(builder: Builder, count: int) -> int:
    if count == 0:
        return UNWIND_CONTINUE
    scheduled_drops, body = builder.scheduled_drops, builder.body
    while builder.cached_node_count < count:
        cached_count = builder.cached_node_count
        entry = scheduled_drops[cached_count]
        node = scheduled_drops[cached_count - 1].drop_node if cached_count > 0 else UNWIND_CONTINUE
        if entry.needs_drop:
            parent = node
            key = entry.local << 28 | parent + 1
            node = builder.drop_nodes.get(key, -1)
            if node < 0:
                node = len(body.drop_locals)
                body.drop_locals.append(entry.local)
                body.drop_parents.append(parent)
                builder.drop_nodes[key] = node
        entry.drop_node = node
        builder.cached_node_count = cached_count + 1
    return scheduled_drops[count - 1].drop_node


def _emit_drops(builder: Builder, start: int, stop: int, span: int) -> None:
    dead: list[Operand] = []
    for position in range(stop - 1, start - 1, -1):
        entry = builder.scheduled_drops[position]
        if not (entry.needs_drop or builder.for_borrowck):
            continue
        place = Place(entry.local, NO_PROJECTION, builder.body.locals[entry.local].ty, False, span)
        if entry.needs_drop:
            if dead:
                builder.block.statements.append(Statement(STORAGE_DEAD, 0, None, dead, span))
                dead = []
            drop = Statement(DROP, DROP_SCOPE, None, [place], span)
            drop.unwind = _get_unwind_node_at(builder, position)
            builder.block.statements.append(drop)
        if builder.for_borrowck:
            dead.append(place)
    if dead:
        builder.block.statements.append(Statement(STORAGE_DEAD, 0, None, dead, span))


def build_exit_block(builder: Builder, target: JumpTarget, span: int) -> int:
    """Return a block that exits the scopes up to `target` and then goes to it."""
    if target.scope >= len(builder.scope_starts) or builder.scope_starts[target.scope] == len(builder.scheduled_drops):
        return target.block
    saved_block = builder.block
    block = new_block(builder)
    switch_to_block(builder, block)
    emit_jump(builder, target, span)
    builder.block = saved_block
    return block


def emit_jump(builder: Builder, target: JumpTarget, span: int) -> None:
    scheduled_drops = builder.scheduled_drops
    stop = len(scheduled_drops)
    start = builder.scope_starts[target.scope] if target.scope < len(builder.scope_starts) else stop
    if target.scope == 0:  # returning ends every local anyway
        while start < stop and not scheduled_drops[start].needs_drop:
            start += 1
    drop_count, top = 0, stop
    while top > start and not scheduled_drops[top - 1].needs_drop:
        top -= 1
    for position in range(top - 1, start - 1, -1):
        drop_count += 1 if scheduled_drops[position].needs_drop else 0
        if drop_count > _MAX_INLINE_DROPS:
            break
    next_block = target.block
    if drop_count > _MAX_INLINE_DROPS:
        next_block = _build_shared_drop_chain(builder, start, top, next_block, span)
        start = top
    _emit_drops(builder, start, stop, span)
    emit_goto(builder, next_block)
    start_unreachable_block(builder)


def _build_shared_drop_chain(builder: Builder, start: int, stop: int, target: int, span: int) -> int:
    """Return a chain of blocks with one drop each that ends at `target`, reusing the suffix built for an earlier
    exit.
    """
    next_block = target
    missing: list[int] = []
    for position in range(stop - 1, start - 1, -1):
        if builder.scheduled_drops[position].needs_drop:
            cached_block = builder.exit_blocks.get((target, _get_unwind_node_at(builder, position + 1)), -1)
            if cached_block >= 0:
                next_block, start = cached_block, position + 1
                break
            missing.append(position)
    saved_block = builder.block
    for position in reversed(missing):
        block = new_block(builder)
        builder.exit_blocks[target, _get_unwind_node_at(builder, position + 1)] = block
        switch_to_block(builder, block)
        _emit_drops(builder, start, position + 1, span)
        emit_goto(builder, next_block)
        next_block, start = block, position + 1
    builder.block = saved_block
    return next_block


def _is_capture_prefix(captured: list[int], place: Place) -> bool:
    if len(captured) > len(place.projection):
        return False
    for position in range(len(captured)):
        elem = place.projection[position]
        if captured[position] == DEREF_PROJECTION:
            if elem.kind != DEREF:
                return False
        elif elem.kind != FIELD or elem.index != captured[position]:
            return False
    return True

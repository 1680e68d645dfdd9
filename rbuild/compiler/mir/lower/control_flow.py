"""Lowering of blocks, statements, conditions, loops and other control flow."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.mir.ir import (
    ADD,
    AGGREGATE,
    ASCRIBE,
    ASCRIBE_EQUAL,
    ASCRIBE_SUBTYPE,
    BINARY,
    BORROW,
    BORROW_MUTABLE,
    IF,
    LE,
    LOCAL_DEFERRED,
    LOCAL_MUTABLE,
    LT,
    MENTION,
    MENTION_READ,
    NE,
    NO_INTS,
    NO_PROJECTION,
    RETURN,
    SWITCH_VARIANT,
    UNIT,
    YIELD,
    Operand,
    Place,
    make_scalar_const,
)
from rbuild.compiler.mir.lower.builder import (
    BreakableScope,
    Builder,
    JumpTarget,
)
from rbuild.compiler.mir.lower.deferred_bindings import annotate_deferred_bindings
from rbuild.compiler.mir.lower.matches import (
    bind_irrefutable_pattern,
    bind_pattern_unscheduled,
    lower_refutable_match,
    lower_scrutinee,
)
from rbuild.compiler.mir.lower.patterns import declare_binding, declare_bindings, is_simple_binding
from rbuild.compiler.mir.lower.place_exprs import lower_operand, lower_operands, stabilize_operand
from rbuild.compiler.mir.lower.scopes import (
    build_exit_block,
    continue_if,
    emit_assign,
    emit_call,
    emit_goto,
    emit_jump,
    emit_statement,
    get_annotation,
    get_unwind_node,
    lower_into_with_temp_scope,
    new_block,
    new_temp,
    pop_scope,
    pop_temp_scope,
    push_scope,
    push_temp_scope,
    schedule_drop_in_current_scope,
    spill_to_temp,
    switch_to_block,
    terminate_block,
)
from rbuild.compiler.mir.lower.temporary_extension import (
    extend_expr_temporaries,
    extend_place_temporaries,
    is_extending_pattern,
)
from rbuild.compiler.mir.type_queries import get_variant_index, make_lang_method
from rbuild.compiler.model.spans import get_last_token_span
from rbuild.compiler.syntax import ast
from rbuild.compiler.types.lang_items import LangItem
from rbuild.compiler.types.ty.kinds import HAS_ERASED_REGION, INT, TY_BOOL, TY_UNIT, Ty, mk_ref

_OPTION: Final = LangItem("core::option::Option")
_RESULT: Final = LangItem("core::result::Result")
CONTEXT_LOCAL: Final = 2


def lower_block_into(builder: Builder, dest: Place, block: ast.Block) -> None:
    break_target = JumpTarget(len(builder.scope_starts), -1 if block.label is None else new_block(builder))
    if block.label is not None:
        builder.breakables[block.id] = BreakableScope(dest, break_target, break_target)
    scope = push_scope(builder)
    for stmt in block.stmts:
        if isinstance(stmt, ast.LetStmt):
            _lower_let_statement(builder, stmt, scope)
        elif isinstance(stmt, ast.ExprStmt):
            lower_and_discard(builder, stmt.value, stmt.span)
    tail = block.tail
    if tail is not None:
        if block.edition >= 2024:
            lower_into_with_temp_scope(builder, dest, tail)
        else:
            builder.dispatcher.lower_into(builder, dest, tail)
    pop_scope(builder, block.span)
    if block.label is not None:
        emit_goto(builder, break_target.block)
        switch_to_block(builder, break_target.block)


def lower_and_discard(builder: Builder, expr: ast.Expr, span: int) -> None:
    outer_scope = push_temp_scope(builder)
    temp = new_temp(builder, builder.inference.get_adjusted_type(expr.id), expr.span)
    builder.dispatcher.lower_into(builder, temp, expr)
    if builder.type_queries.needs_drop(temp.ty):
        schedule_drop_in_current_scope(builder, temp.local)
    pop_temp_scope(builder, outer_scope, span)


def _lower_let_statement(builder: Builder, stmt: ast.LetStmt, scope: int) -> None:
    pat, value, annotation = stmt.pat, stmt.value, get_annotation(builder, stmt.pat.id) if stmt.ty is not None else None
    if value is None:
        for local in declare_bindings(builder, pat, []):
            builder.body.locals[local].flags |= LOCAL_DEFERRED
            builder.source_info.deferred_locals.append(local)
            schedule_drop_in_current_scope(builder, local)
        if annotation is not None:
            annotate_deferred_bindings(builder, pat, annotation)
        return
    extend_expr_temporaries(builder, value, scope)
    if is_extending_pattern(pat):
        extend_place_temporaries(builder, value, scope)
    failure_block = -1 if stmt.else_block is None else new_block(builder)
    outer_scope = push_temp_scope(builder)
    if isinstance(pat, ast.BindingPat) and is_simple_binding(builder, pat) and failure_block < 0:
        variable = declare_binding(builder, pat)
        declared_locals = [variable.local]
        builder.dispatcher.lower_into(builder, variable, value)
        if builder.for_borrowck:
            if variable.ty is TY_UNIT:
                emit_assign(builder, variable, UNIT, pat.span)
            elif variable.ty.flags & HAS_ERASED_REGION and isinstance(value, ast.Block | ast.If | ast.Match | ast.Loop):
                emit_statement(
                    builder, MENTION, MENTION_READ, None, [variable], pat.span
                )  # it must not dangle, even if unused
            if annotation is not None:
                builder.source_info.annotations[variable.local] = annotation
    else:
        scrutinee = lower_scrutinee(builder, value, [pat])
        if annotation is not None and stmt.ty is not None:
            emit_statement(builder, ASCRIBE, ASCRIBE_SUBTYPE, None, [scrutinee], stmt.ty.span).detail = annotation
        else_target = (
            -1 if failure_block < 0 else build_exit_block(builder, JumpTarget(scope + 1, failure_block), stmt.span)
        )
        declared_locals = bind_pattern_unscheduled(builder, pat, scrutinee, else_target)
    pop_temp_scope(builder, outer_scope, stmt.span)
    if stmt.else_block is not None:
        matched_block = builder.block
        switch_to_block(builder, failure_block)
        lower_and_discard(builder, stmt.else_block, stmt.span)
        builder.block = matched_block
    for local in declared_locals:
        schedule_drop_in_current_scope(builder, local)


def emit_ascription(builder: Builder, place: Place, node_id: int, span: int) -> None:
    annotation = get_annotation(builder, node_id)
    if annotation is not None:
        emit_statement(builder, ASCRIBE, ASCRIBE_EQUAL, None, [place], span).detail = annotation


def lower_condition(builder: Builder, expr: ast.Expr, else_target: JumpTarget) -> None:
    if builder.adjustments[expr.id] is None:
        if isinstance(expr, ast.Let):
            scrutinee = lower_scrutinee(builder, expr.value, [expr.pat])
            lower_refutable_match(builder, expr.pat, scrutinee, build_exit_block(builder, else_target, expr.span))
            return
        if isinstance(expr, ast.Binary) and expr.op == ast.AND:
            lower_condition(builder, expr.left, else_target)
            lower_condition(builder, expr.right, else_target)
            return
    then_block = new_block(builder)
    lower_branch(builder, expr, then_block, build_exit_block(builder, else_target, expr.span))
    switch_to_block(builder, then_block)


def lower_branch(builder: Builder, expr: ast.Expr, then_block: int, else_target: int) -> None:
    """Branch to `then_block` or `else_target` on the condition `expr`, which binds no variables."""
    if builder.adjustments[expr.id] is None:
        if isinstance(expr, ast.Binary) and expr.op >= ast.AND:
            lower_short_circuit_branch(builder, expr, then_block, else_target)
            return
        if isinstance(expr, ast.Unary) and expr.op == ast.NOT and builder.inference.targets[expr.id] is None:
            lower_branch(builder, expr.operand, else_target, then_block)
            return
    outer_scope = push_temp_scope(builder)
    test = lower_operand(builder, expr)
    if isinstance(test, Place) and builder.scope_starts[-1] < len(builder.scheduled_drops):
        test = stabilize_operand(builder, test)
    pop_temp_scope(builder, outer_scope, expr.span)
    terminate_block(builder, IF, test, NO_INTS, [then_block, else_target], expr.span)


def lower_short_circuit_branch(builder: Builder, expr: ast.Binary, then_block: int, else_target: int) -> None:
    rhs_block = new_block(builder)
    lower_branch(
        builder,
        expr.left,
        rhs_block if expr.op == ast.AND else then_block,
        else_target if expr.op == ast.AND else rhs_block,
    )
    switch_to_block(builder, rhs_block)
    lower_branch(builder, expr.right, then_block, else_target)


def lower_if_into(builder: Builder, dest: Place, expr: ast.If) -> None:
    join_block = new_block(builder)
    else_target = join_block if expr.else_branch is None else new_block(builder)
    outer_scope = builder.temp_scope
    scope = push_scope(builder)
    if expr.edition >= 2024:
        builder.temp_scope = scope
    lower_condition(builder, expr.condition, JumpTarget(scope, else_target))
    lower_into_with_temp_scope(builder, dest, expr.then_branch)
    pop_temp_scope(builder, outer_scope, expr.then_branch.span)
    emit_goto(builder, join_block)
    if expr.else_branch is not None:
        switch_to_block(builder, else_target)
        lower_into_with_temp_scope(builder, dest, expr.else_branch)
        emit_goto(builder, join_block)
    switch_to_block(builder, join_block)


def _begin_loop(builder: Builder, dest: Place, node_id: int) -> BreakableScope:
    """Start the header block of a loop. The scope that is pushed next is that of one iteration."""
    scope = len(builder.scope_starts)
    loop = BreakableScope(dest, JumpTarget(scope, new_block(builder)), JumpTarget(scope, new_block(builder)))
    builder.breakables[node_id] = loop
    emit_goto(builder, loop.continue_target.block)
    switch_to_block(builder, loop.continue_target.block)
    return loop


def _finish_loop(builder: Builder, loop: BreakableScope, body: ast.Block, outer_scope: int) -> None:
    lower_into_with_temp_scope(builder, new_temp(builder, TY_UNIT, body.span), body)
    pop_temp_scope(builder, outer_scope, body.span)
    emit_goto(builder, loop.continue_target.block)
    switch_to_block(builder, loop.break_target.block)


def lower_loop_into(builder: Builder, dest: Place, expr: ast.Loop) -> None:
    loop = _begin_loop(builder, dest, expr.id)
    if builder.for_borrowck and get_unwind_node(builder) >= 0:  # keeps later drops live, even if the loop is infinite
        emit_statement(builder, MENTION, MENTION_READ, None, [], expr.span).unwind = get_unwind_node(builder)
    _finish_loop(builder, loop, expr.body, push_temp_scope(builder))


def lower_while_into(builder: Builder, dest: Place, expr: ast.While) -> None:
    loop = _begin_loop(builder, dest, expr.id)
    outer_scope = push_temp_scope(builder)
    lower_condition(builder, expr.condition, loop.break_target)
    _finish_loop(builder, loop, expr.body, outer_scope)


def lower_for_into(builder: Builder, dest: Place, expr: ast.For) -> None:
    outer_scope = push_temp_scope(builder)
    iterable = expr.iterable
    ty = builder.inference.get_adjusted_type(iterable.id)
    if isinstance(iterable, ast.Range) and iterable.low and iterable.high and ty.args[0].kind == INT:
        _lower_for_over_range(
            builder, dest, expr, lower_operands(builder, [iterable.low, iterable.high]), iterable.inclusive
        )
    else:
        _lower_for_over_iterator(builder, dest, expr)
    pop_temp_scope(builder, outer_scope, expr.span)


def _lower_for_over_range(builder: Builder, dest: Place, expr: ast.For, bounds: list[Operand], inclusive: bool) -> None:
    span, ty = expr.iterable.span, bounds[0].ty
    counter, high = spill_to_temp(builder, bounds[0], span), bounds[1]
    if isinstance(high, Place):
        high = stabilize_operand(builder, high)
        high = Place(high.local, NO_PROJECTION, ty, False, span)
    has_next = new_temp(builder, TY_BOOL, span)
    if inclusive:
        emit_statement(builder, BINARY, LE, has_next, [counter, high], span)
    loop = _begin_loop(builder, dest, expr.id)
    if not inclusive:
        emit_statement(builder, BINARY, LT, has_next, [counter, high], span)
    continue_if(builder, has_next, loop.break_target.block, span)
    if inclusive:
        emit_statement(builder, BINARY, NE, has_next, [counter, high], span)
    outer_scope = push_temp_scope(builder)
    bind_irrefutable_pattern(
        builder, expr.pat, counter if is_simple_binding(builder, expr.pat) else spill_to_temp(builder, counter, span)
    )
    emit_statement(builder, BINARY, ADD, counter, [counter, make_scalar_const(ty, 1)], span)
    _finish_loop(builder, loop, expr.body, outer_scope)


def _lower_with_conversion(builder: Builder, expr: ast.Expr, conversion: Ty, ty: Ty) -> Place:
    """Return a place that holds the iterator or future for `expr`. The call to `conversion` is omitted if `expr`
    already has type `ty`.
    """
    place = builder.body.new_local(ty, expr.span)
    builder.body.locals[place.local].flags |= LOCAL_MUTABLE
    if builder.inference.get_adjusted_type(expr.id) is ty:
        builder.dispatcher.lower_into(builder, place, expr)
    else:
        emit_call(builder, place, conversion, [lower_operand(builder, expr)], expr.span)
    return place


def _lower_for_over_iterator(builder: Builder, dest: Place, expr: ast.For) -> None:
    span, desugaring = expr.iterable.span, builder.inference.desugarings[expr.id]
    iterator = _lower_with_conversion(builder, expr.iterable, desugaring.calls[0], desugaring.types[0])
    schedule_drop_in_current_scope(builder, iterator.local)
    loop = _begin_loop(builder, dest, expr.id)
    reference, item = new_temp(builder, mk_ref(iterator.ty, True), span), new_temp(builder, desugaring.types[1], span)
    emit_statement(builder, BORROW, BORROW_MUTABLE, reference, [iterator], span)
    emit_call(builder, item, desugaring.calls[1], [reference.to_move()], span)
    some = _continue_if_variant(builder, item, "Some", loop.break_target.block, span)
    outer_scope = push_temp_scope(builder)
    if not is_simple_binding(builder, expr.pat):
        schedule_drop_in_current_scope(builder, item.local)
    bind_irrefutable_pattern(builder, expr.pat, item.project_field(0, item.ty.args[0], some))
    _finish_loop(builder, loop, expr.body, outer_scope)


def _continue_if_variant(builder: Builder, scrutinee: Place, name: str, else_target: int, span: int) -> int:
    """Continue if the two-variant enum `scrutinee` is the variant `name`, and otherwise go to `else_target`. Return
    the variant's index.
    """
    variant, then_block = get_variant_index(scrutinee.ty, name), new_block(builder)
    terminate_block(builder, SWITCH_VARIANT, scrutinee, [variant, 1 - variant], [then_block, else_target], span)
    switch_to_block(builder, then_block)
    return variant


def lower_break(builder: Builder, expr: ast.Break) -> None:
    target = builder.breakables[expr.target]
    if expr.value is not None:
        builder.dispatcher.lower_into(builder, target.dest, expr.value)
    emit_jump(builder, target.break_target, expr.span)


def lower_continue(builder: Builder, expr: ast.Continue) -> None:
    emit_jump(builder, builder.breakables[expr.target].continue_target, expr.span)


def get_return_place(builder: Builder, span: int) -> Place:
    return Place(0, NO_PROJECTION, builder.body.locals[0].ty, False, span)


def lower_return(builder: Builder, expr: ast.Return) -> None:
    if expr.value is not None:
        builder.dispatcher.lower_into(builder, get_return_place(builder, expr.value.span), expr.value)
    emit_return(builder, expr.span)


def emit_return(builder: Builder, span: int) -> None:
    if builder.return_block < 0:
        builder.return_block = new_block(builder)
        block = builder.body.blocks[builder.return_block]
        block.terminator, block.span = RETURN, get_last_token_span(builder.body.span)
    emit_jump(builder, JumpTarget(0, builder.return_block), span)


def finish_body(builder: Builder) -> None:
    """Emit the implicit return at the end of the body."""
    span = get_last_token_span(builder.body.span)
    if builder.return_block >= 0 or builder.scheduled_drops:
        emit_return(builder, span)
    else:
        terminate_block(builder, RETURN, None, NO_INTS, NO_INTS, span)


def lower_try_into(builder: Builder, dest: Place, expr: ast.Try) -> None:
    span, desugaring = expr.span, builder.inference.desugarings[expr.id]
    ty, result = builder.inference.get_adjusted_type(expr.operand.id), get_return_place(builder, expr.span)
    is_option = _OPTION.is_adt_of(ty)
    is_same_adt = ty.item is result.ty.item and (is_option or _RESULT.is_adt_of(ty))
    scrutinee = new_temp(builder, ty if is_same_adt else desugaring.types[0], span)
    if is_same_adt:
        builder.dispatcher.lower_into(builder, scrutinee, expr.operand)
    else:
        emit_call(builder, scrutinee, desugaring.calls[0], [lower_operand(builder, expr.operand)], span)
    failure_block = new_block(builder)
    success_variant = _continue_if_variant(
        builder, scrutinee, ("Some" if is_option else "Ok") if is_same_adt else "Continue", failure_block, span
    )
    success_block = builder.block
    switch_to_block(builder, failure_block)
    if not is_same_adt:
        emit_call(
            builder,
            result,
            desugaring.calls[1],
            [scrutinee.project_field(0, scrutinee.ty.args[0], 1 - success_variant).to_move()],
            span,
        )
    elif is_option:
        emit_statement(builder, AGGREGATE, 1 - success_variant, result, [], span)
    else:
        error, target_error_ty = (
            scrutinee.project_field(0, ty.args[1], 1 - success_variant).to_move(),
            result.ty.args[1],
        )
        if error.ty is not target_error_ty:
            converted = new_temp(builder, target_error_ty, span)
            emit_call(
                builder,
                converted,
                make_lang_method("core::convert::From", "from", (target_error_ty, error.ty)),
                [error],
                span,
            )
            error = converted.to_move()
        emit_statement(builder, AGGREGATE, 1 - success_variant, result, [error], span)
    emit_return(builder, span)
    builder.block = success_block
    if dest.ty is not TY_UNIT:
        emit_assign(builder, dest, scrutinee.project_field(0, builder.types[expr.id], success_variant).to_move(), span)


def lower_await_into(builder: Builder, dest: Place, expr: ast.Await) -> None:
    span, desugaring = expr.span, builder.inference.desugarings[expr.id]
    future = _lower_with_conversion(builder, expr.operand, desugaring.calls[0], desugaring.types[0])
    push_scope(builder)
    schedule_drop_in_current_scope(builder, future.local)
    poll_block, pending_block = new_block(builder), new_block(builder)
    emit_goto(builder, poll_block)
    switch_to_block(builder, pending_block)
    terminate_block(
        builder,
        YIELD,
        None,
        [get_unwind_node(builder), *[entry.local for entry in builder.scheduled_drops]],
        [poll_block],
        span,
    )
    switch_to_block(builder, poll_block)
    reference = new_temp(builder, mk_ref(future.ty, True), span)
    pinned, polled = new_temp(builder, desugaring.types[2], span), new_temp(builder, desugaring.types[1], span)
    emit_statement(builder, BORROW, BORROW_MUTABLE, reference, [future], span)
    emit_statement(builder, AGGREGATE, 0, pinned, [reference.to_move()], span)
    emit_call(
        builder, polled, desugaring.calls[1], [pinned.to_move(), builder.body.get_local_place(CONTEXT_LOCAL)], span
    )
    ready = _continue_if_variant(builder, polled, "Ready", pending_block, span)
    emit_assign(builder, dest, polled.project_field(0, builder.types[expr.id], ready).to_move(), span)
    pop_scope(builder, span)

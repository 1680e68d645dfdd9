"""Lowering of expressions to values: operators, calls, aggregates, casts and adjustments."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.infer import results
from rbuild.compiler.mir.ir import (
    ADD,
    AGGREGATE,
    BINARY,
    BORROW,
    BORROW_MUTABLE,
    BORROW_RAW_CONST,
    BORROW_RAW_MUT,
    BORROW_SHARED,
    BORROW_TWO_PHASE,
    C_AGGREGATE,
    C_BORROW,
    C_FUNCTION,
    C_ITEM,
    C_SCALAR,
    CAST,
    CAST_NUMERIC,
    CAST_POINTER,
    CAST_REIFY,
    CAST_UNSIZE,
    CHECKED,
    DISCRIMINANT,
    DIV,
    DROP,
    DROP_REPLACE,
    FALSE,
    MENTION,
    MENTION_PLACE,
    MUL,
    NEG,
    NOT,
    REM,
    REPEAT,
    SHL,
    SHR,
    TRUE,
    UNARY,
    UNCHECKED,
    Const,
    Operand,
    Place,
    Statement,
    make_bytes_const,
    make_compound_const,
    make_scalar_const,
)
from rbuild.compiler.mir.lower.builder import (
    Builder,
)
from rbuild.compiler.mir.lower.constants import (
    count_adjustments,
    get_referenced_static,
    get_type_after_adjustments,
    is_constructor_call,
    is_promotable,
    try_lower_constant,
    try_lower_leaf_constant,
    try_promote,
)
from rbuild.compiler.mir.lower.control_flow import (
    emit_ascription,
    lower_await_into,
    lower_block_into,
    lower_branch,
    lower_break,
    lower_continue,
    lower_for_into,
    lower_if_into,
    lower_loop_into,
    lower_return,
    lower_try_into,
    lower_while_into,
)
from rbuild.compiler.mir.lower.matches import lower_match_into
from rbuild.compiler.mir.lower.place_exprs import (
    has_effects,
    is_adjusted_place,
    is_redundant_reborrow,
    is_syntactic_place,
    lower_adjusted_operand,
    lower_adjusted_place,
    lower_operand,
    lower_operands,
    lower_place,
    stabilize_operand,
)
from rbuild.compiler.mir.lower.scopes import (
    consume_place,
    emit_assign,
    emit_call,
    emit_call_with_operands,
    emit_goto,
    emit_statement,
    get_annotation,
    get_path_annotation,
    get_unwind_node,
    lower_into_with_temp_scope,
    new_block,
    new_temp,
    pop_scope,
    push_scope,
    schedule_drop,
    schedule_drop_in_current_scope,
    schedule_operand_drop,
    spill_to_temp,
    start_unreachable_block,
    switch_to_block,
    unschedule_operand_drops,
)
from rbuild.compiler.mir.source_info import DETAIL_ARRAY_TO_ELEMENT, DETAIL_ASSIGNMENT, LifetimeArgsAnnotation
from rbuild.compiler.mir.type_queries import count_fields, get_variant_index
from rbuild.compiler.model.defs import UNION
from rbuild.compiler.model.diagnostic import AlreadyReportedError
from rbuild.compiler.syntax import ast
from rbuild.compiler.types.lower.items import get_adt_def
from rbuild.compiler.types.ty.kinds import (
    ARRAY,
    CONST,
    INT,
    REF,
    TY_UNIT,
    Ty,
    get_int_size,
    get_pointee,
    mk_array,
    mk_const,
    mk_ref,
    mk_tuple,
)

_MIN_CONSTANT_ARRAY_LENGTH: Final = 8  # an array of at least this many constants is one constant


def lower_into(builder: Builder, dest: Place, expr: ast.Expr) -> None:
    adjustments = builder.adjustments[expr.id]
    if adjustments is None:
        _lower_unadjusted_into(builder, dest, expr)
    else:
        lower_adjusted_into(builder, dest, expr, len(adjustments))


def lower_adjusted_into(builder: Builder, dest: Place, expr: ast.Expr, adjustment_count: int) -> None:
    adjustments = builder.adjustments[expr.id]
    if adjustments is None or adjustment_count == 0:
        _lower_unadjusted_into(builder, dest, expr)
        return
    adjustment, span = adjustments[adjustment_count - 1], expr.span
    kind = adjustment.kind
    if kind == results.BORROW:
        if not is_redundant_reborrow(builder, expr, adjustments, adjustment_count):
            mutable = BORROW_TWO_PHASE if adjustment.is_two_phase else BORROW_MUTABLE
            lower_borrow_into(
                builder, dest, expr, adjustment_count - 1, mutable if adjustment.mutable else BORROW_SHARED, span
            )
        elif is_adjusted_place(builder, expr, adjustment_count - 2):
            emit_assign(builder, dest, lower_adjusted_place(builder, expr, adjustment_count - 2, False), span)
        else:
            lower_adjusted_into(builder, dest, expr, adjustment_count - 2)
    elif kind == results.NEVER_TO_ANY:
        lower_adjusted_into(
            builder,
            new_temp(builder, get_type_after_adjustments(builder, expr, adjustment_count - 1), span),
            expr,
            adjustment_count - 1,
        )
        start_unreachable_block(builder)
    elif kind == results.DEREF or kind == results.OVERLOADED_DEREF:
        emit_assign(
            builder, dest, consume_place(builder, lower_adjusted_place(builder, expr, adjustment_count, False)), span
        )
    elif kind == results.RAW_BORROW:
        lower_borrow_into(
            builder, dest, expr, adjustment_count - 1, BORROW_RAW_MUT if adjustment.mutable else BORROW_RAW_CONST, span
        )
    elif kind == results.RETYPE or kind == results.OPAQUE_CAST:
        emit_assign(builder, dest, lower_adjusted_operand(builder, expr, adjustment_count - 1), span)
    else:
        cast = CAST_UNSIZE if kind == results.UNSIZE else CAST_REIFY
        emit_statement(builder, CAST, cast, dest, [lower_adjusted_operand(builder, expr, adjustment_count - 1)], span)


def lower_borrow_into(
    builder: Builder, dest: Place, expr: ast.Expr, adjustment_count: int, kind: int, span: int
) -> None:
    ty = get_type_after_adjustments(builder, expr, adjustment_count)
    if not is_adjusted_place(builder, expr, adjustment_count):
        promoted = try_promote(builder, expr, adjustment_count) if kind == BORROW_SHARED else None
        if kind == BORROW_MUTABLE or kind == BORROW_TWO_PHASE:
            if ty.kind == ARRAY and ty.args[1] is mk_const(0) and is_promotable(builder, expr, adjustment_count):
                promoted = make_compound_const(C_BORROW, dest.ty, (make_compound_const(C_AGGREGATE, ty, ()),))
        if promoted is not None:
            emit_assign(builder, dest, promoted, span)
            return
    is_shared_borrow = kind == BORROW_SHARED and is_adjusted_place(builder, expr, adjustment_count)
    emit_statement(
        builder, BORROW, kind, dest, [lower_adjusted_place(builder, expr, adjustment_count, is_shared_borrow)], span
    )


def _lower_unadjusted_into(builder: Builder, dest: Place, expr: ast.Expr) -> None:
    span = expr.span
    if isinstance(expr, ast.PathExpr):
        _lower_path_into(builder, dest, expr)
    elif isinstance(expr, ast.MethodCall):
        method = builder.inference.targets[expr.id]
        assert method is not None
        call = emit_call(builder, dest, method, lower_operands(builder, [expr.receiver, *expr.args]), expr.method.span)
        if builder.for_borrowck:
            call.detail = _attach_lifetime_args(expr.method, get_annotation(builder, expr.id))
    elif isinstance(expr, ast.Call):
        _lower_call_into(builder, dest, expr)
    elif isinstance(expr, ast.Block):
        lower_block_into(builder, dest, expr)
    elif isinstance(expr, ast.Binary):
        _lower_binary_into(builder, dest, expr)
    elif is_syntactic_place(expr):
        emit_assign(builder, dest, consume_place(builder, lower_adjusted_place(builder, expr, 0, False)), span)
    elif isinstance(expr, ast.Literal | ast.Unary):
        constant = try_lower_leaf_constant(builder, expr)
        if constant is not None:
            emit_assign(builder, dest, constant, span)
        elif isinstance(expr, ast.Unary):
            _lower_unary_into(builder, dest, expr)
    elif isinstance(expr, ast.Borrow):
        if expr.is_raw:
            kind = BORROW_RAW_MUT if expr.mutable else BORROW_RAW_CONST
        else:
            kind = BORROW_MUTABLE if expr.mutable else BORROW_SHARED
        lower_borrow_into(builder, dest, expr.operand, count_adjustments(builder, expr.operand), kind, span)
    elif isinstance(expr, ast.If):
        lower_if_into(builder, dest, expr)
    elif isinstance(expr, ast.Assign):
        _lower_assign(builder, expr)
    elif isinstance(expr, ast.AssignOp):
        _lower_assign_op(builder, expr)
    elif isinstance(expr, ast.Match):
        lower_match_into(builder, dest, expr)
    elif isinstance(expr, ast.Cast):
        _lower_cast_into(builder, dest, expr)
    elif isinstance(expr, ast.StructExpr):
        _lower_struct_into(builder, dest, expr)
    elif isinstance(expr, ast.TupleExpr):
        if expr.elements:
            emit_statement(builder, AGGREGATE, 0, dest, lower_operands(builder, expr.elements), span)
    else:
        _lower_uncommon_into(builder, dest, expr)


def _lower_uncommon_into(builder: Builder, dest: Place, expr: ast.Expr) -> None:
    if isinstance(expr, ast.Return):
        lower_return(builder, expr)
    elif isinstance(expr, ast.Try):
        lower_try_into(builder, dest, expr)
    elif isinstance(expr, ast.For):
        lower_for_into(builder, dest, expr)
    elif isinstance(expr, ast.While):
        lower_while_into(builder, dest, expr)
    elif isinstance(expr, ast.Loop):
        lower_loop_into(builder, dest, expr)
    elif isinstance(expr, ast.Break):
        lower_break(builder, expr)
    elif isinstance(expr, ast.Continue):
        lower_continue(builder, expr)
    elif isinstance(expr, ast.ArrayExpr):
        array_constant = (
            try_lower_constant(builder, expr, 0) if len(expr.elements) >= _MIN_CONSTANT_ARRAY_LENGTH else None
        )
        if array_constant is None:
            emit_statement(builder, AGGREGATE, 0, dest, lower_operands(builder, expr.elements), expr.span)
        else:
            emit_assign(builder, dest, array_constant, expr.span)
    elif isinstance(expr, ast.Repeat):
        _lower_repeat_into(builder, dest, expr)
    elif isinstance(expr, ast.Range):
        bounds = lower_operands(builder, [bound for bound in (expr.low, expr.high) if bound is not None])
        emit_statement(
            builder, AGGREGATE, 0, dest, [*bounds, FALSE] if expr.inclusive and expr.low else bounds, expr.span
        )
    elif isinstance(expr, ast.Await):
        lower_await_into(builder, dest, expr)
    elif isinstance(expr, ast.FormatArgs):
        _lower_format_args_into(builder, dest, expr)
    elif isinstance(expr, ast.ErrorExpr | ast.Let):
        raise AlreadyReportedError
    else:
        builder.dispatcher.lower_nested_or_builtin_into(builder, dest, expr)


def _lower_path_into(builder: Builder, dest: Place, expr: ast.PathExpr) -> None:
    if expr.path.res == ast.RES_LOCAL or get_referenced_static(expr) is not None:
        emit_assign(builder, dest, consume_place(builder, lower_adjusted_place(builder, expr, 0, False)), expr.span)
        return
    constant = try_lower_leaf_constant(builder, expr)
    if constant is None:
        statement = emit_statement(builder, AGGREGATE, builder.inference.indices[expr.id], dest, [], expr.span)
    else:
        statement = emit_assign(builder, dest, constant, expr.span)
    statement.detail = get_annotation(builder, expr.id)


def _lower_call_into(builder: Builder, dest: Place, expr: ast.Call) -> None:
    callee, span = expr.callee, expr.span
    method = builder.inference.targets[expr.id]
    if method is not None:
        values = lower_operands(builder, [callee, *expr.args])
        args_tuple = new_temp(
            builder, mk_tuple(tuple([builder.inference.get_adjusted_type(arg.id) for arg in expr.args])), span
        )
        if expr.args:
            emit_statement(builder, AGGREGATE, 0, args_tuple, values[1:], span)
        emit_call(builder, dest, method, [values[0], args_tuple.to_move()], span)
        return
    function = try_lower_leaf_constant(builder, callee) if builder.adjustments[callee.id] is None else None
    if function is None:
        emit_call_with_operands(builder, dest, lower_operands(builder, [callee, *expr.args]), span)
    elif is_constructor_call(builder, expr):
        statement = emit_statement(
            builder, AGGREGATE, builder.inference.indices[callee.id], dest, lower_operands(builder, expr.args), span
        )
        statement.detail = get_path_annotation(builder, callee.id)
    else:
        statement = emit_call_with_operands(builder, dest, [function, *lower_operands(builder, expr.args)], span)
        if builder.for_borrowck and isinstance(callee, ast.PathExpr):
            statement.detail = _attach_lifetime_args(callee.path.segments[-1], get_path_annotation(builder, callee.id))


def _lower_unary_into(builder: Builder, dest: Place, expr: ast.Unary) -> None:
    method, value = builder.inference.targets[expr.id], lower_operand(builder, expr.operand)
    if method is not None:
        emit_call(builder, dest, method, [value], expr.span)
        return
    statement = emit_statement(builder, UNARY, NEG if expr.op == ast.NEG else NOT, dest, [value], expr.span)
    if expr.op == ast.NEG and value.ty.kind == INT and builder.overflow_mode != UNCHECKED:
        statement.overflow_check, statement.unwind = builder.overflow_mode, get_unwind_node(builder)


def _lower_binary_into(builder: Builder, dest: Place, expr: ast.Binary) -> None:
    if expr.op >= ast.AND:
        then_block, else_block, join_block = new_block(builder), new_block(builder), new_block(builder)
        lower_branch(builder, expr.left, then_block, else_block)
        switch_to_block(builder, else_block if expr.op == ast.AND else then_block)
        emit_assign(builder, dest, FALSE if expr.op == ast.AND else TRUE, expr.span)
        emit_goto(builder, join_block)
        switch_to_block(builder, then_block if expr.op == ast.AND else else_block)
        lower_into_with_temp_scope(builder, dest, expr.right)
        emit_goto(builder, join_block)
        switch_to_block(builder, join_block)
        return
    method, values = builder.inference.targets[expr.id], lower_operands(builder, [expr.left, expr.right])
    if method is None:
        _emit_arithmetic(builder, dest, expr.op, values, expr.span)
    else:
        emit_call(builder, dest, method, values, expr.span)


def _emit_arithmetic(builder: Builder, dest: Place, op: int, values: list[Operand], span: int) -> Statement:
    """Emit the binary operation `op`, with its overflow check. The syntax tree and MIR use the same operator codes."""
    statement = emit_statement(builder, BINARY, op, dest, values, span)
    ty, right = values[0].ty, values[1]
    if ty.kind != INT:
        return statement
    rhs_value = right.value if isinstance(right, Const) and right.kind == C_SCALAR else -1
    if op == DIV or op == REM:
        statement.overflow_check = UNCHECKED if rhs_value > 0 else CHECKED
    elif op <= MUL or ((op == SHL or op == SHR) and not 0 <= rhs_value < get_int_size(ty) * 8):
        statement.overflow_check = builder.overflow_mode
    if statement.overflow_check != UNCHECKED:
        statement.unwind = get_unwind_node(builder)
    return statement


def _lower_assigned_value(builder: Builder, value: ast.Expr, target: ast.Expr) -> Operand:
    """Lower `value`, the right side of an assignment, which is evaluated before `target`."""
    operand = lower_operand(builder, value)
    return (
        stabilize_operand(builder, operand) if isinstance(operand, Place) and has_effects(builder, target) else operand
    )


def _lower_assign(builder: Builder, expr: ast.Assign) -> None:
    target, value, span = expr.target, expr.value, expr.span
    if not builder.type_queries.needs_drop(builder.inference.get_adjusted_type(target.id)):
        is_arithmetic = (
            isinstance(value, ast.Binary) and value.op < ast.AND and builder.inference.targets[value.id] is None
        )
        if (
            is_arithmetic
            and builder.adjustments[value.id] is None
            and not builder.for_borrowck
            and not has_effects(builder, target)
        ):
            lower_into(builder, lower_place(builder, target), value)
        else:
            operand = _lower_assigned_value(builder, value, target)
            emit_assign(builder, lower_place(builder, target), operand, span).detail = DETAIL_ASSIGNMENT
        return
    new_value = new_temp(builder, builder.inference.get_adjusted_type(value.id), value.span)
    lower_into(builder, new_value, value)
    schedule_operand_drop(builder, new_value)
    place = lower_place(builder, target)
    unschedule_operand_drops(builder, len(builder.scope_starts) - 1)
    emit_statement(builder, DROP, DROP_REPLACE, None, [place], target.span).unwind = get_unwind_node(builder)
    emit_assign(builder, place, new_value.to_move(), target.span).detail = DETAIL_ASSIGNMENT


def _lower_assign_op(builder: Builder, expr: ast.AssignOp) -> None:
    method = builder.inference.targets[expr.id]
    if method is not None:
        emit_call(
            builder,
            new_temp(builder, TY_UNIT, expr.span),
            method,
            lower_operands(builder, [expr.target, expr.value]),
            expr.span,
        )
        return
    value = _lower_assigned_value(builder, expr.value, expr.target)
    place = lower_place(builder, expr.target)
    _emit_arithmetic(builder, place, expr.op, [place, value], expr.span).detail = DETAIL_ASSIGNMENT


def _lower_cast_into(builder: Builder, dest: Place, expr: ast.Cast) -> None:
    kind, span = builder.inference.indices[expr.id], expr.span
    if get_annotation(builder, expr.id) is not None:
        inner = new_temp(builder, builder.types[expr.id], span)
        _lower_unannotated_cast_into(builder, inner, expr, kind)
        emit_ascription(builder, inner, expr.id, span)
        emit_assign(builder, dest, inner.to_move(), span)
    else:
        _lower_unannotated_cast_into(builder, dest, expr, kind)


def _lower_unannotated_cast_into(builder: Builder, dest: Place, expr: ast.Cast, kind: int) -> None:
    if kind == results.CAST_COERCION:
        lower_into(builder, dest, expr.operand)
        return
    if kind == results.CAST_ENUM and _try_lower_variant_cast_into(builder, dest, expr):
        return
    value = lower_operand(builder, expr.operand)
    if kind != results.CAST_ENUM:
        cast = emit_statement(
            builder, CAST, CAST_NUMERIC if kind == results.CAST_NUMERIC else CAST_POINTER, dest, [value], expr.span
        )
        if builder.types[expr.operand.id].kind == REF and value.ty.args[0].kind == ARRAY:
            cast.detail = DETAIL_ARRAY_TO_ELEMENT
        return
    enum_place = (
        value if isinstance(value, Place) and not value.is_move else spill_to_temp(builder, value, expr.operand.span)
    )
    emit_statement(builder, DISCRIMINANT, 0, dest, [enum_place], expr.span)


def _try_lower_variant_cast_into(builder: Builder, dest: Place, expr: ast.Cast) -> bool:
    """Lower `Enum::A as T` without the enum's layout, so that one discriminant can be defined in terms of another.
    Return whether `expr` has that form.
    """
    operand = expr.operand
    if not isinstance(operand, ast.PathExpr) or operand.path.res == ast.RES_LOCAL:
        return False
    if builder.inference.targets[operand.id] is not None or get_referenced_static(operand) is not None:
        return False
    adt_def = get_adt_def(builder.types[operand.id].owner)
    index = start = builder.inference.indices[operand.id]
    while start > 0 and adt_def.variants[start].discriminant is None:
        start -= 1
    ty = adt_def.discriminant_type
    discriminant = adt_def.variants[start].discriminant
    if discriminant is None or discriminant.item is None:
        value: Operand = make_scalar_const(ty, index - start + (0 if discriminant is None else discriminant.value))
    else:
        value = total = new_temp(builder, ty, expr.span)
        emit_statement(
            builder,
            BINARY,
            ADD,
            total,
            [Const(C_ITEM, ty, 0, discriminant.item), make_scalar_const(ty, index - start)],
            expr.span,
        )
    emit_statement(builder, CAST, CAST_NUMERIC, dest, [value], expr.span)
    return True


def _lower_struct_into(builder: Builder, dest: Place, expr: ast.StructExpr) -> None:
    ty, variant, base = builder.types[expr.id], builder.inference.indices[expr.id], expr.base
    indices = builder.inference.field_indices[expr.id] if expr.fields else []
    exprs = [field.value for field in expr.fields]
    if ty.owner.kind == UNION:
        emit_statement(
            builder, AGGREGATE, indices[0], dest, lower_operands(builder, exprs), expr.span
        ).detail = get_path_annotation(builder, expr.id)
        return
    values: list[Operand] = [FALSE] * count_fields(ty, variant)
    if base is None:
        field_values = lower_operands(builder, exprs)
        if indices != sorted(indices):  # the statement reads them in the order of the declaration
            field_values = [
                stabilize_operand(builder, value) if isinstance(value, Place) else value for value in field_values
            ]
    else:
        scope_count = len(builder.scope_starts)
        field_values = _lower_operands_with_drops(builder, exprs)
        source = lower_place(builder, base)
        unschedule_operand_drops(builder, scope_count)
        for index in range(len(values)):
            if index not in indices:
                values[index] = consume_place(
                    builder,
                    source.project_field(index, builder.type_queries.get_field_type(ty, variant, index), variant),
                )
    for position in range(len(indices)):
        values[indices[position]] = field_values[position]
    emit_statement(builder, AGGREGATE, variant, dest, values, expr.span).detail = get_path_annotation(builder, expr.id)


def _lower_operands_with_drops(builder: Builder, exprs: list[ast.Expr]) -> list[Operand]:
    values: list[Operand] = []
    for expr in exprs:
        value = lower_operand(builder, expr)
        if isinstance(value, Place):
            value = stabilize_operand(builder, value)
            if builder.type_queries.needs_drop(value.ty):
                schedule_operand_drop(builder, value)
        values.append(value)
    return values


def _lower_repeat_into(builder: Builder, dest: Place, expr: ast.Repeat) -> None:
    element, count = expr.element, builder.types[expr.id].args[1]
    is_inline = isinstance(element, ast.ConstBlock) and builder.adjustments[element.id] is None
    value = (
        builder.dispatcher.lower_inline_constant(builder, element)
        if isinstance(element, ast.ConstBlock) and is_inline
        else lower_operand(builder, element)
    )
    if count.kind != CONST or count.value > 0:
        emit_statement(builder, REPEAT, 0, dest, [value], expr.span)
        return
    if isinstance(value, Place):
        push_scope(builder)
        schedule_drop_in_current_scope(builder, spill_to_temp(builder, value, expr.span).local)
        pop_scope(builder, expr.span)
    emit_statement(builder, AGGREGATE, 0, dest, [], expr.span)


def _lower_format_args_into(builder: Builder, dest: Place, expr: ast.FormatArgs) -> None:
    span, ty = expr.span, builder.types[expr.id]
    template = make_bytes_const(builder.type_queries.get_field_type(ty, 0, 0), expr.template)
    slice_ty = builder.type_queries.get_field_type(ty, 0, 1)
    entry_ty = get_pointee(slice_ty).args[0]
    array_ty = mk_array(entry_ty, mk_const(len(expr.slots)))
    functions = builder.inference.desugarings[expr.id].calls if expr.slots else []
    literals = [try_lower_leaf_constant(builder, arg) for arg in expr.args if isinstance(arg, ast.Literal)]
    if len(literals) == len(expr.args) and not [slot for slot in expr.slots if slot[1] != "Display"]:
        values = [
            make_compound_const(C_BORROW, mk_ref(literal.ty), (literal,)) for literal in literals if literal is not None
        ]
        constants = [
            make_compound_const(
                C_AGGREGATE, entry_ty, (values[slot[0]], _make_formatter_constant(builder, entry_ty, function))
            )
            for slot, function in zip(expr.slots, functions)
        ]
        table = make_compound_const(C_AGGREGATE, array_ty, tuple(constants))
        emit_statement(builder, AGGREGATE, 0, dest, [template, make_compound_const(C_BORROW, slice_ty, (table,))], span)
        return
    references: list[Place] = []
    for arg in expr.args:
        reference = new_temp(builder, mk_ref(builder.inference.get_adjusted_type(arg.id)), arg.span)
        lower_borrow_into(builder, reference, arg, count_adjustments(builder, arg), BORROW_SHARED, arg.span)
        references.append(reference)
    entries: list[Operand] = []
    for position, function in enumerate(functions):
        entry = new_temp(builder, entry_ty, span)
        emit_statement(
            builder,
            AGGREGATE,
            0,
            entry,
            [references[expr.slots[position][0]], _make_formatter_constant(builder, entry_ty, function)],
            span,
        )
        entries.append(entry.to_move())
    array, pointer, slice_ref = (
        new_temp(builder, array_ty, span),
        new_temp(builder, mk_ref(array_ty), span),
        new_temp(builder, slice_ty, span),
    )
    emit_statement(builder, AGGREGATE, 0, array, entries, span)
    schedule_drop(builder, array.local, builder.extended_scopes.get(expr.id, builder.temp_scope))
    emit_statement(builder, BORROW, BORROW_SHARED, pointer, [array], span)
    emit_statement(builder, CAST, CAST_UNSIZE, slice_ref, [pointer.to_move()], span)
    # The entries hold raw pointers, so only this tells the borrow checker what the result borrows.
    emit_statement(builder, AGGREGATE, 0, dest, [template, slice_ref.to_move()], span).detail = references
    if builder.for_borrowck:
        emit_statement(builder, MENTION, MENTION_PLACE, None, list(references), span)


def _make_formatter_constant(builder: Builder, entry_ty: Ty, function: Ty) -> Const:
    option = builder.type_queries.get_field_type(entry_ty, 0, 1)
    if function is TY_UNIT:
        return make_compound_const(C_AGGREGATE, option, (), get_variant_index(option, "None"))
    return Const(C_FUNCTION, option, 0, None, (function,))


def _attach_lifetime_args(segment: ast.Segment, annotation: object) -> object:
    args = segment.args
    return annotation if args is None or not args.lifetimes else LifetimeArgsAnnotation(args.lifetimes, annotation)

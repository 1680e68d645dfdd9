"""Lowering of expressions to places and operands, with the temporaries that this requires."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.infer import results
from rbuild.compiler.mir.ir import (
    BORROW,
    BORROW_FAKE,
    BORROW_MUTABLE,
    BORROW_SHARED,
    C_PARAM,
    C_SCALAR,
    C_STATIC,
    CHECK,
    CHECK_BOUNDS,
    ELEMENT,
    EXPLICIT_INDEX,
    FIELD,
    INDEX,
    LEN,
    LOCAL_DEFERRED,
    LOCAL_DEREF_TEMP,
    LOCAL_INDEX_TEMP,
    LOCAL_MUTABLE,
    LOCAL_STATIC_REF,
    MENTION,
    MENTION_READ,
    NO_PROJECTION,
    UNIT,
    Const,
    Operand,
    Place,
    ProjectionElem,
    make_scalar_const,
)
from rbuild.compiler.mir.ir import DEREF as DEREF_STEP
from rbuild.compiler.mir.lower.builder import (
    Builder,
)
from rbuild.compiler.mir.lower.constants import (
    count_adjustments,
    get_referenced_static,
    get_type_after_adjustments,
    try_lower_leaf_constant,
    try_promote,
)
from rbuild.compiler.mir.lower.scopes import (
    consume_place,
    emit_call,
    emit_statement,
    get_annotation,
    get_unwind_node,
    new_temp,
    schedule_drop,
    schedule_operand_drop,
    spill_to_temp,
    unschedule_operand_drops,
)
from rbuild.compiler.model.defs import Def
from rbuild.compiler.resolve.api import get_signature
from rbuild.compiler.syntax import ast
from rbuild.compiler.types.ty.kinds import ARRAY, CONST, PTR, REF, TY_UNIT, TY_USIZE, Ty, mk_ptr, mk_ref

# The effect that evaluating an expression can have on earlier operands.
_EFFECT_READS: Final = 0
_EFFECT_BORROWS: Final = 1
_EFFECT_ARBITRARY: Final = 2


def is_syntactic_place(expr: ast.Expr) -> bool:
    if isinstance(expr, ast.PathExpr):
        return expr.path.res == ast.RES_LOCAL or get_referenced_static(expr) is not None
    return isinstance(expr, ast.FieldAccess | ast.Index) or (isinstance(expr, ast.Unary) and expr.op == ast.DEREF)


def make_static_address(item: Def, ty: Ty) -> Const:
    declared = get_signature(item)
    is_raw = declared.is_mutable or declared.is_foreign
    return Const(C_STATIC, mk_ptr(ty, declared.is_mutable) if is_raw else mk_ref(ty), 0, item)


def lower_place(builder: Builder, expr: ast.Expr, is_shared_borrow: bool = False) -> Place:
    """Lower `expr` to a place. If `is_shared_borrow`, it will only be borrowed with `&`, so a temporary at its root
    may be promoted.
    """
    adjustments = builder.adjustments[expr.id]
    return (
        _lower_unadjusted_place(builder, expr, is_shared_borrow)
        if adjustments is None
        else lower_adjusted_place(builder, expr, len(adjustments), is_shared_borrow)
    )


def lower_adjusted_place(builder: Builder, expr: ast.Expr, adjustment_count: int, is_shared_borrow: bool) -> Place:
    adjustments = builder.adjustments[expr.id]
    if adjustments is None or adjustment_count == 0:
        return _lower_unadjusted_place(builder, expr, is_shared_borrow)
    adjustment = adjustments[adjustment_count - 1]
    if adjustment.kind == results.DEREF:
        return _lower_deref_base(builder, expr, adjustment_count - 1).project_deref(adjustment.target)
    if adjustment.kind != results.OVERLOADED_DEREF:
        return _materialize_temporary(builder, expr, adjustment_count, is_shared_borrow)
    assert adjustment.method is not None
    base = lower_adjusted_place(builder, expr, adjustment_count - 1, not adjustment.mutable)
    reference = new_temp(builder, mk_ref(base.ty, adjustment.mutable), expr.span)
    emit_statement(
        builder, BORROW, BORROW_MUTABLE if adjustment.mutable else BORROW_SHARED, reference, [base], expr.span
    )
    return _lower_overloaded_place(
        builder, adjustment.method, [reference.to_move()], adjustment.target, LOCAL_DEREF_TEMP, expr.span
    )


def is_adjusted_place(builder: Builder, expr: ast.Expr, adjustment_count: int) -> bool:
    adjustments = builder.adjustments[expr.id]
    if adjustments is None or adjustment_count == 0:
        return is_syntactic_place(expr)
    kind = adjustments[adjustment_count - 1].kind
    return kind == results.DEREF or kind == results.OVERLOADED_DEREF


def _lower_deref_base(builder: Builder, expr: ast.Expr, adjustment_count: int) -> Place:
    """Lower `expr` to a place that is about to be dereferenced. A temporary reference needs no drop scope."""
    ty = get_type_after_adjustments(builder, expr, adjustment_count)
    if ty.kind != REF or is_adjusted_place(builder, expr, adjustment_count):
        return lower_adjusted_place(builder, expr, adjustment_count, False)
    temp = new_temp(builder, ty, expr.span)
    builder.dispatcher.lower_adjusted_into(builder, temp, expr, adjustment_count)
    return temp


def _lower_unadjusted_place(builder: Builder, expr: ast.Expr, is_shared_borrow: bool) -> Place:
    span, ty = expr.span, builder.types[expr.id]
    if isinstance(expr, ast.PathExpr):
        if expr.path.res == ast.RES_LOCAL:
            return get_variable_place(builder, expr.path.index, span)
        item = get_referenced_static(expr)
        if item is not None:
            address = spill_to_temp(builder, make_static_address(item, ty), span)
            builder.body.locals[address.local].flags |= LOCAL_STATIC_REF
            return address.project_deref(ty)
    elif isinstance(expr, ast.FieldAccess):
        return _project_place(
            lower_place(builder, expr.operand, is_shared_borrow),
            ProjectionElem(FIELD, ty, builder.inference.indices[expr.id]),
            span,
        )
    elif isinstance(expr, ast.Unary):
        if expr.op == ast.DEREF:
            method = builder.inference.targets[expr.id]
            if method is not None:
                return _lower_overloaded_place(
                    builder, method, [lower_operand(builder, expr.operand)], ty, LOCAL_DEREF_TEMP, span
                )
            pointer = _lower_deref_base(builder, expr.operand, count_adjustments(builder, expr.operand))
            if pointer.ty.kind == PTR:
                builder.body.has_raw_derefs = True
            return _project_place(pointer, ProjectionElem(DEREF_STEP, ty), span)
    elif isinstance(expr, ast.Index):
        method = builder.inference.targets[expr.id]
        if method is None:
            return _lower_builtin_index(builder, expr, is_shared_borrow)
        args = lower_operands(builder, [expr.operand, expr.index])
        return _lower_overloaded_place(builder, method, args, ty, LOCAL_INDEX_TEMP, span, expr.brackets_span)
    return _materialize_temporary(builder, expr, 0, is_shared_borrow)


def get_variable_place(builder: Builder, variable_index: int, span: int) -> Place:
    variable_place = builder.variables.get(variable_index)
    if variable_place is None:
        return Place(-1 - variable_index, NO_PROJECTION, builder.inference.local_types[variable_index], False, span)
    return Place(variable_place.local, variable_place.projection, variable_place.ty, False, span)


def _lower_overloaded_place(
    builder: Builder, method: Ty, args: list[Operand], ty: Ty, flag: int, span: int, location: int | None = None
) -> Place:
    result = new_temp(builder, mk_ref(ty, args[0].ty.value == 1), span)
    builder.body.locals[result.local].flags |= flag
    emit_call(builder, result, method, args, span if location is None else location)
    return result.project_deref(ty)


def _lower_builtin_index(builder: Builder, expr: ast.Index, is_shared_borrow: bool) -> Place:
    span, ty = expr.span, builder.types[expr.id]
    base = lower_place(builder, expr.operand, is_shared_borrow)
    fake_borrow = (
        _fake_borrow_index_base(builder, base, span)
        if builder.for_borrowck and has_effects(builder, expr.index)
        else None
    )
    index = lower_operand(builder, expr.index)
    if fake_borrow is not None:
        emit_statement(builder, MENTION, MENTION_READ, None, [fake_borrow], span)
    if isinstance(index, Const) and index.kind == C_SCALAR and base.ty.kind == ARRAY:
        if base.ty.args[1].kind == CONST and index.value < base.ty.args[1].value:
            return _project_place(base, ProjectionElem(ELEMENT, ty, index.value, EXPLICIT_INDEX), span)
    position = (
        index
        if isinstance(index, Place) and _is_immutable_local(builder, index)
        else spill_to_temp(builder, index, expr.index.span)
    )
    position = Place(position.local, NO_PROJECTION, TY_USIZE, False, expr.index.span)
    emit_statement(
        builder, CHECK, CHECK_BOUNDS, None, [position, emit_length(builder, base, span)], span
    ).unwind = get_unwind_node(builder)
    return _project_place(base, ProjectionElem(INDEX, ty, position.local), span)


def _fake_borrow_index_base(builder: Builder, base: Place, span: int) -> Place | None:
    """Emit a fake borrow of the pointer in `base`. In `a[i][j]`, evaluating `j` must not reassign `a`, since `i`
    was checked against its length.
    """
    projection = base.projection
    for position in range(1, len(projection)):
        if projection[position].kind == INDEX and projection[position - 1].kind == DEREF_STEP and base.local >= 0:
            ty = projection[position - 2].ty if position > 1 else builder.body.locals[base.local].ty
            fake_borrow, pointer = (
                new_temp(builder, mk_ref(ty), span),
                Place(base.local, projection[: position - 1], ty, False, span),
            )
            emit_statement(builder, BORROW, BORROW_FAKE, fake_borrow, [pointer], span).detail = base
            return fake_borrow
    return None


def emit_length(builder: Builder, sequence: Place, span: int) -> Operand:
    if sequence.ty.kind == ARRAY:
        count = sequence.ty.args[1]
        return (
            make_scalar_const(TY_USIZE, count.value)
            if count.kind == CONST
            else Const(C_PARAM, TY_USIZE, 0, None, (count,))
        )
    length = new_temp(builder, TY_USIZE, span)
    emit_statement(builder, LEN, 0, length, [sequence], span)
    return length


def _materialize_temporary(builder: Builder, expr: ast.Expr, adjustment_count: int, is_shared_borrow: bool) -> Place:
    ty = get_type_after_adjustments(builder, expr, adjustment_count)
    if is_shared_borrow:
        promoted = try_promote(builder, expr, adjustment_count)
        if promoted is not None:
            return spill_to_temp(builder, promoted, expr.span).project_deref(ty)
    temp = builder.body.new_local(ty, expr.span)
    builder.dispatcher.lower_adjusted_into(builder, temp, expr, adjustment_count)
    schedule_drop(builder, temp.local, builder.extended_scopes.get(expr.id, builder.temp_scope))
    return temp


def lower_operand(builder: Builder, expr: ast.Expr) -> Operand:
    return lower_adjusted_operand(builder, expr, count_adjustments(builder, expr))


def lower_adjusted_operand(builder: Builder, expr: ast.Expr, adjustment_count: int) -> Operand:
    adjustments = builder.adjustments[expr.id]
    if adjustments is not None and is_redundant_reborrow(builder, expr, adjustments, adjustment_count):
        value = lower_adjusted_operand(builder, expr, adjustment_count - 2)
        if isinstance(value, Place) and is_adjusted_place(builder, expr, adjustment_count - 2):
            return Place(value.local, value.projection, value.ty, False, value.span)
        return value
    if is_adjusted_place(builder, expr, adjustment_count):
        return consume_place(builder, lower_adjusted_place(builder, expr, adjustment_count, False))
    if adjustment_count == 0:
        constant = try_lower_leaf_constant(builder, expr)
        if constant is not None and get_annotation(builder, expr.id) is None:
            return constant
    ty = get_type_after_adjustments(builder, expr, adjustment_count)
    temp = new_temp(builder, ty, expr.span)
    builder.dispatcher.lower_adjusted_into(builder, temp, expr, adjustment_count)
    return UNIT if ty is TY_UNIT else Place(temp.local, NO_PROJECTION, ty, True, expr.span)


def is_redundant_reborrow(
    builder: Builder, expr: ast.Expr, adjustments: list[results.Adjustment], adjustment_count: int
) -> bool:
    """Return whether the last two applied adjustments are a `&*` that yields the same reference and does not affect
    any analysis.
    """
    if (
        adjustment_count < 2
        or adjustments[adjustment_count - 1].kind != results.BORROW
        or adjustments[adjustment_count - 2].kind != results.DEREF
    ):
        return False
    ty = adjustments[adjustment_count - 1].target
    if ty is not get_type_after_adjustments(builder, expr, adjustment_count - 2):
        return False
    if builder.is_nested and is_adjusted_place(builder, expr, adjustment_count - 2):
        if not (isinstance(expr, ast.PathExpr) and expr.path.index in builder.variables):
            return False  # the closure may capture only the referent
    if not builder.for_borrowck or not is_adjusted_place(builder, expr, adjustment_count - 2):
        return not builder.for_borrowck or ty.value == 0 or isinstance(expr, ast.Borrow)
    return ty.value == 0 and adjustment_count == 2 and isinstance(expr, ast.PathExpr) and _is_immutable(builder, expr)


def _is_immutable(builder: Builder, expr: ast.PathExpr) -> bool:
    return expr.path.res == ast.RES_LOCAL and not builder.shared.tree.locals[expr.path.index].mutable


def lower_operands(builder: Builder, exprs: list[ast.Expr]) -> list[Operand]:
    """Evaluate `exprs` in order. A place is read by the statement that uses it, unless a later expression could
    observe the delay.
    """
    last_borrow = last_effect = -1
    for position in range(len(exprs) - 1, 0, -1):
        effect = classify_effect(builder, exprs[position])
        if effect == _EFFECT_ARBITRARY:
            last_effect = position
            break
        if effect == _EFFECT_BORROWS and last_borrow < 0:
            last_borrow = position
    values: list[Operand] = []
    scope_count = len(builder.scope_starts)
    for position in range(len(exprs)):
        value = lower_operand(builder, exprs[position])
        if isinstance(value, Place) and (position < last_effect or (position < last_borrow and value.is_move)):
            value = stabilize_operand(builder, value)
            if position < last_effect and builder.type_queries.needs_drop(value.ty):
                schedule_operand_drop(builder, value)
        values.append(value)
    unschedule_operand_drops(builder, scope_count)
    return values


def stabilize_operand(builder: Builder, value: Place) -> Place:
    """Return an operand that keeps the current contents of `value`, regardless of what is evaluated next."""
    if _is_immutable_local(builder, value) and not (value.is_move and builder.body.locals[value.local].name):
        return value
    return spill_to_temp(builder, value, value.span).to_move()


def _is_immutable_local(builder: Builder, place: Place) -> bool:
    if place.projection or place.local < 0:
        return False
    local = builder.body.locals[place.local]
    return local.flags & (LOCAL_MUTABLE | LOCAL_DEFERRED) == 0


def has_effects(builder: Builder, expr: ast.Expr) -> bool:
    return classify_effect(builder, expr) == _EFFECT_ARBITRARY


def classify_effect(builder: Builder, expr: ast.Expr) -> int:
    effect = _EFFECT_READS
    adjustments = builder.adjustments[expr.id]
    if adjustments is not None:
        for adjustment in adjustments:
            if adjustment.kind == results.BORROW and not adjustment.mutable:
                effect = _EFFECT_BORROWS
            elif adjustment.kind != results.DEREF:
                return _EFFECT_ARBITRARY
    if isinstance(expr, ast.Literal | ast.PathExpr):
        return effect
    if isinstance(expr, ast.FieldAccess):
        return (
            max(effect, classify_effect(builder, expr.operand))
            if is_syntactic_place(expr.operand)
            else _EFFECT_ARBITRARY
        )
    if isinstance(expr, ast.Unary):
        if expr.op == ast.DEREF and builder.inference.targets[expr.id] is None and is_syntactic_place(expr.operand):
            return max(effect, classify_effect(builder, expr.operand))
    elif isinstance(expr, ast.Borrow) and not expr.mutable and is_syntactic_place(expr.operand):
        return max(_EFFECT_BORROWS, classify_effect(builder, expr.operand))
    return _EFFECT_ARBITRARY


def _project_place(base: Place, elem: ProjectionElem, span: int) -> Place:
    return Place(base.local, (*base.projection, elem), elem.ty, False, span)

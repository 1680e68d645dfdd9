"""Lowering of constant expressions, and promotion of borrowed constant expressions to static memory."""

from __future__ import annotations

from rbuild.compiler.infer import results
from rbuild.compiler.mir.ir import (
    AGGREGATE,
    C_AGGREGATE,
    C_BORROW,
    C_FUNCTION,
    C_ITEM,
    C_PARAM,
    C_ZERO_SIZED,
    UNCHECKED,
    UNIT,
    USE,
    Const,
    Operand,
    Place,
    make_compound_const,
)
from rbuild.compiler.mir.lower.builder import (
    Builder,
)
from rbuild.compiler.mir.lower.literals import lower_literal
from rbuild.compiler.mir.lower.scopes import get_annotation, new_temp
from rbuild.compiler.model.defs import FN, STATIC, TRAIT, UNION, Def
from rbuild.compiler.model.providers import get_providers
from rbuild.compiler.resolve.api import get_attribute, get_signature
from rbuild.compiler.syntax import ast
from rbuild.compiler.types.lang_items import UNSAFE_CELL
from rbuild.compiler.types.lower.items import get_generics
from rbuild.compiler.types.traits.solver import find_drop_impl
from rbuild.compiler.types.ty.fold import erase_regions_in_all
from rbuild.compiler.types.ty.kinds import ADT, ARRAY, FLOAT, FN_DEF, HAS_PARAM, INT, UNEVALUATED, Ty, mk_ref


def get_referenced_static(expr: ast.Expr) -> Def | None:
    if isinstance(expr, ast.PathExpr) and expr.path.res == ast.RES_DEF:
        item = expr.path.item
        if item is not None and item.kind == STATIC:
            return item
    return None


def is_constructor(callee: Ty) -> bool:
    return callee.kind == FN_DEF and callee.owner.kind != FN


def count_adjustments(builder: Builder, expr: ast.Expr) -> int:
    adjustments = builder.adjustments[expr.id]
    return 0 if adjustments is None else len(adjustments)


def get_type_after_adjustments(builder: Builder, expr: ast.Expr, adjustment_count: int) -> Ty:
    adjustments = builder.adjustments[expr.id]
    return (
        builder.types[expr.id]
        if adjustments is None or adjustment_count == 0
        else adjustments[adjustment_count - 1].target
    )


def get_identity_args(builder: Builder) -> tuple[Ty, ...]:
    return erase_regions_in_all(get_generics(builder.shared.tree.item).identity_args)


def try_lower_leaf_constant(builder: Builder, expr: ast.Expr) -> Const | None:
    """Return the unadjusted value of `expr` if it is a literal or a path to a function or a constant, and otherwise
    None.
    """
    ty = builder.types[expr.id]
    if isinstance(expr, ast.Literal):
        return lower_literal(expr, ty)
    if isinstance(expr, ast.PathExpr):
        if expr.path.res == ast.RES_LOCAL:
            return None
        constant = try_lower_named_constant(builder, expr.id)
        if constant is None and ty.kind == FN_DEF:
            constant = Const(C_ZERO_SIZED, ty)
            if ty.owner.kind == FN:
                _record_self_type(builder, constant, expr.id)
        return constant
    if isinstance(expr, ast.Unary):
        operand = expr.operand
        if expr.op == ast.NEG and isinstance(operand, ast.Literal) and builder.inference.targets[expr.id] is None:
            return lower_literal(operand, ty, True)
    elif isinstance(expr, ast.TupleExpr) and not expr.elements:
        return UNIT
    return None


def try_lower_named_constant(builder: Builder, node_id: int) -> Const | None:
    target = builder.inference.targets[node_id]
    if target is None or target.kind == FN_DEF:
        return None
    if target.kind == UNEVALUATED:
        constant = Const(C_ITEM, builder.types[node_id], 0, target.item, target.args)
        _record_self_type(builder, constant, node_id)
        return constant
    return Const(C_PARAM, builder.types[node_id], 0, None, (target,))


def _record_self_type(builder: Builder, constant: Const, node_id: int) -> None:
    if builder.for_borrowck and node_id in builder.inference.self_annotations:
        builder.source_info.constant_self_types[constant] = builder.inference.self_annotations[node_id]


def try_lower_constant(builder: Builder, expr: ast.Expr, adjustment_count: int) -> Const | None:
    """Return `expr` as a single operand if it consists of literals, constants, constructors and borrows of those,
    and otherwise None.
    """
    value = _try_lower_unadjusted_constant(builder, expr) if get_annotation(builder, expr.id) is None else None
    adjustments = builder.adjustments[expr.id]
    position = 0
    while adjustments is not None and position < adjustment_count and value is not None:
        adjustment = adjustments[position]
        position += 1
        if (
            adjustment.kind == results.DEREF
            and position < adjustment_count
            and adjustments[position].kind == results.BORROW
        ):
            value = value if adjustments[position].target is value.ty else None
            position += 1
        elif adjustment.kind == results.UNSIZE and value.kind == C_BORROW and value.parts[0].ty.kind == ARRAY:
            pointee_args = adjustment.target.args[1].args
            is_slice = len(pointee_args) == 1 and pointee_args[0] is value.parts[0].ty.args[0]
            value = make_compound_const(C_BORROW, adjustment.target, value.parts) if is_slice else None
        elif adjustment.kind == results.REIFY and not builder.for_borrowck:
            value = Const(C_FUNCTION, adjustment.target, 0, None, (value.ty,))
        else:
            value = None
    return value


def _try_lower_unadjusted_constant(builder: Builder, expr: ast.Expr) -> Const | None:
    leaf = try_lower_leaf_constant(builder, expr)
    if leaf is not None:
        return leaf
    ty = builder.types[expr.id]
    if isinstance(expr, ast.TupleExpr | ast.ArrayExpr):
        return _try_lower_constant_aggregate(builder, ty, 0, expr.elements)
    if isinstance(expr, ast.PathExpr):
        if expr.path.res != ast.RES_LOCAL and get_referenced_static(expr) is None:
            return make_compound_const(C_AGGREGATE, ty, (), builder.inference.indices[expr.id])
    elif isinstance(expr, ast.Call):
        if is_constructor_call(builder, expr) and get_annotation(builder, expr.callee.id) is None:
            return _try_lower_constant_aggregate(builder, ty, builder.inference.indices[expr.callee.id], expr.args)
    elif isinstance(expr, ast.StructExpr):
        if expr.base is None and ty.owner.kind != UNION:
            fields_by_index = dict(zip(builder.inference.field_indices[expr.id], expr.fields))
            values = [fields_by_index[index].value for index in range(len(fields_by_index))]
            return _try_lower_constant_aggregate(builder, ty, builder.inference.indices[expr.id], values)
    elif isinstance(expr, ast.Borrow) and not expr.mutable and not expr.is_raw:
        adjustment_count = count_adjustments(builder, expr.operand)
        target = (
            try_lower_constant(builder, expr.operand, adjustment_count)
            if is_promotable(builder, expr.operand, adjustment_count)
            else None
        )
        if target is not None:
            return make_compound_const(C_BORROW, ty, (target,))
    return None


def _try_lower_constant_aggregate(builder: Builder, ty: Ty, variant: int, exprs: list[ast.Expr]) -> Const | None:
    parts: list[Const] = []
    for expr in exprs:
        part = try_lower_constant(builder, expr, count_adjustments(builder, expr))
        if part is None:
            return None
        parts.append(part)
    return make_compound_const(C_AGGREGATE, ty, tuple(parts), variant)


def is_constructor_call(builder: Builder, call: ast.Call) -> bool:
    callee = call.callee
    return (
        isinstance(callee, ast.PathExpr)
        and callee.path.res != ast.RES_LOCAL
        and is_constructor(builder.types[callee.id])
        and builder.inference.targets[call.id] is None
    )


def try_promote(builder: Builder, expr: ast.Expr, adjustment_count: int) -> Const | None:
    """Return a `&'static` reference to the value of `expr` if the language guarantees its promotion, and otherwise
    None.
    """
    builder.may_overflow = False
    if not is_promotable(builder, expr, adjustment_count):
        return None
    ty = get_type_after_adjustments(builder, expr, adjustment_count)
    if builder.may_overflow and not builder.is_constant and builder.overflow_mode != UNCHECKED:
        builder.dispatcher.lower_adjusted_into(
            builder, new_temp(builder, ty, expr.span), expr, adjustment_count
        )  # an overflow must panic at run time
    value = try_lower_constant(builder, expr, adjustment_count)
    return (
        builder.dispatcher.lower_promoted(builder, expr, adjustment_count)
        if value is None
        else make_compound_const(C_BORROW, mk_ref(ty), (value,))
    )


def is_promotable(builder: Builder, expr: ast.Expr, adjustment_count: int) -> bool:
    adjustments = builder.adjustments[expr.id]
    if adjustments is not None:
        for position in range(adjustment_count):
            adjustment = adjustments[position]
            if adjustment.kind == results.DEREF:
                if position + 1 == adjustment_count or adjustments[position + 1].kind != results.BORROW:
                    return False
            elif adjustment.kind == results.BORROW:
                if adjustment.mutable and not _is_empty_array(builder, adjustment.target.args[1]):
                    return False
            elif adjustment.kind == results.NEVER_TO_ANY or adjustment.kind == results.OVERLOADED_DEREF:
                return False
    return _is_promotable_value(builder, expr)


def _is_empty_array(builder: Builder, ty: Ty) -> bool:
    return ty.kind == ARRAY and ty.args[1].item is None and ty.args[1].value == 0


def _are_all_promotable(builder: Builder, exprs: list[ast.Expr]) -> bool:
    for expr in exprs:
        if not _is_promotable_operand(builder, expr):
            return False
    return True


def _is_promotable_operand(builder: Builder, expr: ast.Expr | None) -> bool:
    return expr is None or is_promotable(builder, expr, count_adjustments(builder, expr))


def _is_promotable_value(builder: Builder, expr: ast.Expr) -> bool:
    if isinstance(expr, ast.Literal):
        return True
    ty, target = builder.types[expr.id], builder.inference.targets[expr.id]
    if isinstance(expr, ast.PathExpr):
        if expr.path.res == ast.RES_LOCAL or get_referenced_static(expr) is not None:
            return False
        if target is not None and target.kind == UNEVALUATED:
            return _is_freeze_without_drop(builder, ty) or _is_promotable_const_item(builder, target.owner)
        return _is_promotable_constructor(ty)
    if isinstance(expr, ast.Call):
        if is_constructor_call(builder, expr):
            return _is_promotable_constructor(ty) and _are_all_promotable(builder, expr.args)
        return _is_const_call(builder, builder.types[expr.callee.id], ty) and _are_all_promotable(
            builder, [expr.callee, *expr.args]
        )
    if isinstance(expr, ast.MethodCall):
        return (
            target is not None
            and _is_const_call(builder, target, ty)
            and _are_all_promotable(builder, [expr.receiver, *expr.args])
        )
    if isinstance(expr, ast.TupleExpr | ast.ArrayExpr):
        return _are_all_promotable(builder, expr.elements)
    if isinstance(expr, ast.Borrow):
        return _is_promotable_borrow(builder, expr)
    if isinstance(expr, ast.Unary | ast.Binary):
        return target is None and _is_promotable_operation(builder, expr)
    if isinstance(expr, ast.FieldAccess):
        base = builder.inference.get_adjusted_type(expr.operand.id)
        return not (base.kind == ADT and base.owner.kind == UNION) and _is_promotable_operand(builder, expr.operand)
    if isinstance(expr, ast.StructExpr):
        values = [field.value for field in expr.fields]
        return (
            _is_promotable_constructor(ty)
            and _are_all_promotable(builder, values)
            and _is_promotable_operand(builder, expr.base)
        )
    if isinstance(expr, ast.Cast):
        return builder.inference.indices[expr.id] != results.CAST_POINTER_TO_ADDRESS and _is_promotable_operand(
            builder, expr.operand
        )
    if isinstance(expr, ast.Repeat):
        return _is_promotable_operand(builder, expr.element)
    if isinstance(expr, ast.Range):
        return _is_promotable_operand(builder, expr.low) and _is_promotable_operand(builder, expr.high)
    if isinstance(expr, ast.Block):
        return not expr.stmts and expr.label is None and _is_promotable_operand(builder, expr.tail)
    if isinstance(expr, ast.Closure):
        return expr.item is not None and not builder.inference.closures[expr.item].captures
    if isinstance(expr, ast.Index):
        base, index = builder.inference.get_adjusted_type(expr.operand.id), expr.index
        is_in_bounds = base.kind == ARRAY and isinstance(index, ast.Literal) and index.int_value < base.args[1].value
        return target is None and is_in_bounds and _is_promotable_operand(builder, expr.operand)
    return isinstance(expr, ast.OffsetOf) or (isinstance(expr, ast.ConstBlock) and _is_freeze_without_drop(builder, ty))


def _is_promotable_borrow(builder: Builder, borrow: ast.Borrow) -> bool:
    operand = borrow.operand
    if borrow.is_raw or (borrow.mutable and not _is_empty_array(builder, builder.types[operand.id])):
        return False
    if get_referenced_static(operand) is not None:
        return builder.body.item.kind == STATIC
    if isinstance(operand, ast.Unary) and operand.op == ast.DEREF and builder.inference.targets[operand.id] is None:
        return builder.types[operand.operand.id] is builder.types[borrow.id] and _is_promotable_operand(
            builder, operand.operand
        )
    return _is_promotable_operand(builder, operand)


def _is_promotable_operation(builder: Builder, expr: ast.Unary | ast.Binary) -> bool:
    if isinstance(expr, ast.Unary):
        return expr.op != ast.DEREF and _is_promotable_operand(builder, expr.operand)
    if expr.op >= ast.AND or builder.types[expr.left.id].kind > FLOAT:
        return False
    if builder.types[expr.id].kind == INT:
        if expr.op == ast.DIV or expr.op == ast.REM:
            divisor = try_lower_leaf_constant(builder, expr.right)
            if divisor is None or divisor.kind == C_PARAM or (divisor.kind != C_ITEM and -1 <= divisor.value <= 0):
                return False
        elif expr.op <= ast.MUL or expr.op >= ast.SHL:
            builder.may_overflow = True
    return _is_promotable_operand(builder, expr.right) and _is_promotable_operand(builder, expr.left)


def _is_const_call(builder: Builder, callee: Ty, result: Ty) -> bool:
    return (
        callee.kind == FN_DEF
        and callee.owner.kind == FN
        and (builder.is_constant or get_attribute(callee.owner, "promotable") is not None)
        and get_signature(callee.owner).is_const
        and _is_freeze_without_drop(builder, result)
    )


def _is_freeze_without_drop(builder: Builder, ty: Ty) -> bool:
    return builder.type_queries.is_freeze(ty) and not builder.type_queries.needs_drop(ty)


def _is_promotable_const_item(builder: Builder, item: Def) -> bool:
    """Return whether the value of the constant `item` needs no drop and has no interior mutability even if its type
    does, as with `None`.
    """
    if item.parent is not None and item.parent.kind == TRAIT:
        return False
    for block in get_providers().get_final_mir(item).blocks:
        for statement in block.statements:
            dest = statement.dest
            if dest is None or _is_concrete_freeze_without_drop(builder, dest.ty):
                continue
            if statement.kind != USE and (statement.kind != AGGREGATE or not _is_promotable_constructor(dest.ty)):
                return False
            for operand in statement.operands:
                if not _is_promotable_mir_operand(builder, operand):
                    return False
    return True


def _is_promotable_mir_operand(builder: Builder, operand: Operand) -> bool:
    if (isinstance(operand, Place) and operand.is_move) or _is_concrete_freeze_without_drop(builder, operand.ty):
        return True
    const_item = operand.item if isinstance(operand, Const) and operand.kind == C_ITEM else None
    return const_item is not None and _is_promotable_const_item(builder, const_item)


def _is_concrete_freeze_without_drop(builder: Builder, ty: Ty) -> bool:
    return ty.flags & HAS_PARAM == 0 and _is_freeze_without_drop(builder, ty)


def _is_promotable_constructor(ty: Ty) -> bool:
    return ty.kind != ADT or (find_drop_impl(ty.owner) is None and not UNSAFE_CELL.is_adt_of(ty))

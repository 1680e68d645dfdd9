"""Type checking of unary and binary operators. On scalars they are built in; otherwise they call their trait's method."""

from __future__ import annotations

from rbuild.compiler.infer.context import InferenceContext
from rbuild.compiler.infer.diagnostics.derived_fields import list_derived_field_spans
from rbuild.compiler.infer.diagnostics.operand_suggestions import explain_operator_error
from rbuild.compiler.infer.expr.autoderef import convert_place_to_mutable
from rbuild.compiler.infer.expr.coercion import check_coercible_to, check_value_expr, coerce_expr
from rbuild.compiler.infer.expr.places import is_place_expr
from rbuild.compiler.infer.instantiate import (
    expect_parent,
    infer_trait_argument,
    instantiate_signature,
    instantiate_trait_method,
)
from rbuild.compiler.infer.lang_items import ASSIGN_METHODS, BINARY_METHODS, UNARY_METHODS
from rbuild.compiler.infer.results import BORROW, Adjustment
from rbuild.compiler.model.spans import EXPANDED, NEXT_TOKEN, get_last_token_index, get_last_token_span
from rbuild.compiler.query.engine import get_error_count
from rbuild.compiler.syntax.ast import (
    AND,
    BIT_AND,
    EQ,
    NEG,
    NOT,
    OPERATORS,
    SHL,
    Assign,
    AssignOp,
    Binary,
    Expr,
    Unary,
)
from rbuild.compiler.types.ty.fold import resolve_vars
from rbuild.compiler.types.ty.kinds import (
    ADT,
    BOOL,
    CHAR,
    FLOAT,
    FLOAT_VAR,
    INT,
    INT_VAR,
    PTR,
    REF,
    TRAIT_REF,
    TY_BOOL,
    TY_ERROR,
    TY_UNIT,
    Ty,
    is_signed,
    mk_ref,
    mk_ty,
    shallow_resolve,
)
from rbuild.compiler.types.ty.unify import bind_variables_to_error, unify


def is_integral(ty: Ty) -> bool:
    return ty.kind == INT or ty.kind == INT_VAR


def is_floating(ty: Ty) -> bool:
    return ty.kind == FLOAT or ty.kind == FLOAT_VAR


def _is_builtin_binary_op(op: int, left: Ty, right: Ty) -> bool:
    """Return whether `left` and `right` are scalars of the same kind, for which `op` is built in."""
    if is_integral(left):
        return is_integral(right)
    if is_floating(left):
        return is_floating(right) and (op < BIT_AND or op >= EQ)
    if left.kind == BOOL:
        return right.kind == BOOL and (op >= EQ or BIT_AND <= op < SHL)
    return op >= EQ and left.kind == right.kind and (left.kind == CHAR or left.kind == PTR)


def _is_shift(op: int) -> bool:
    return SHL <= op < EQ


def check_binary(cx: InferenceContext, expr: Binary) -> Ty:
    if expr.op >= AND:
        check_coercible_to(cx, expr.left, TY_BOOL)
        diverges = cx.diverges
        check_coercible_to(cx, expr.right, TY_BOOL)
        cx.diverges = diverges
        return TY_BOOL
    left = cx.try_structurally_resolve(check_value_expr(cx, expr.left, None))
    return _check_operands(cx, expr, expr.op, expr.left, left, expr.right, False)


def check_assign(cx: InferenceContext, expr: Assign) -> Ty:
    ty = cx.check_expr(expr.target, None)
    convert_place_to_mutable(cx, expr.target)
    check_coercible_to(cx, expr.value, ty)
    cx.require_sized(ty, expr.target.span)
    _check_assignable(cx, expr.target, "E0070")
    return TY_UNIT


def check_assign_op(cx: InferenceContext, expr: AssignOp) -> Ty:
    left = cx.try_structurally_resolve(cx.check_expr(expr.target, None))
    error_count = get_error_count()
    _check_operands(cx, expr, expr.op, expr.target, left, expr.value, True)
    convert_place_to_mutable(cx, expr.target)
    if get_error_count() == error_count or left.kind != REF:  # otherwise both errors are for a missing `*`
        _check_assignable(cx, expr.target, "E0067")
    return TY_UNIT


def _check_assignable(cx: InferenceContext, target: Expr, code: str) -> None:
    if not is_place_expr(target) and not cx.references_error(cx.results.types[target.id]):
        cx.report_error(code, "invalid left-hand side of assignment", target.span, "cannot assign to this expression")


def _check_operands(
    cx: InferenceContext, expr: Expr, op: int, lhs: Expr, left: Ty, rhs: Expr, is_assignment: bool
) -> Ty:
    right: Ty | None = None
    if left.kind <= FLOAT or left.kind == INT_VAR or left.kind == FLOAT_VAR:
        # For a scalar the method does not constrain the right operand, so that is checked first.
        right = cx.try_structurally_resolve(cx.check_expr(rhs, None))
        if _is_builtin_binary_op(op, left, right) and (_is_shift(op) or unify(left, right)):
            return TY_BOOL if op >= EQ else left
    method = (ASSIGN_METHODS if is_assignment else BINARY_METHODS)[op].item
    left = resolve_vars(left)
    if right is not None and right.kind == ADT and cx.may_hold(mk_ty(TRAIT_REF, method.parent, (left, right))):
        rhs_param_ty: Ty | None = right
    else:
        rhs_param_ty = infer_trait_argument(cx, expect_parent(method), left)
    if rhs_param_ty is None:
        return _report_binary_operator_error(
            cx,
            _get_operator_span(expr, lhs),
            op,
            left,
            cx.check_expr(rhs, None) if right is None else right,
            is_assignment,
        )
    target = instantiate_trait_method(cx, method, (left, rhs_param_ty), _get_operator_span(expr, lhs))
    cx.solver.solve_pending()
    if right is None:
        right = cx.check_expr(rhs, rhs_param_ty)
    coerce_expr(cx, rhs, right, rhs_param_ty)
    cx.results.targets[expr.id] = target
    cx.deferred_operators.append(expr)
    if is_assignment or op >= EQ:
        borrow = Adjustment(BORROW, mk_ref(left, is_assignment), is_assignment)
        borrow.is_two_phase = is_assignment
        cx.apply_adjustments(lhs, [borrow])
    if op >= EQ:
        _append_autoref(cx, rhs, rhs_param_ty)
    result = (
        TY_UNIT
        if is_assignment
        else TY_BOOL
        if op >= EQ
        else instantiate_signature(cx, target, _get_operator_span(expr, lhs)).args[-1]
    )
    _enforce_builtin_operand_types(
        cx, op, _peel_shared_reference(cx, left), _peel_shared_reference(cx, rhs_param_ty), result, rhs, is_assignment
    )
    return result


def _get_operator_span(expr: Expr, left: Expr) -> int:
    """Return the span of the token after the operand `left`, or that of `expr` if the operator may not be adjacent to
    it.
    """
    if (
        left.parenthesized
        or (expr.span | left.span) & EXPANDED
        or get_last_token_index(left.span) >= get_last_token_index(expr.span)
    ):
        return expr.span
    return get_last_token_span(left.span) + NEXT_TOKEN


def _append_autoref(cx: InferenceContext, operand: Expr, ty: Ty) -> None:
    borrow = Adjustment(BORROW, mk_ref(ty))
    adjustments = cx.results.adjustments[operand.id]
    cx.results.adjustments[operand.id] = [borrow] if adjustments is None else [*adjustments, borrow]


def _peel_shared_reference(cx: InferenceContext, ty: Ty) -> Ty:
    ty = cx.try_structurally_resolve(ty)
    return shallow_resolve(ty.args[1]) if ty.kind == REF and ty.value == 0 else ty


def _enforce_builtin_operand_types(
    cx: InferenceContext, op: int, left: Ty, right: Ty, result: Ty, rhs: Expr, is_assignment: bool
) -> None:
    """Unify the operand and result types as for a built-in operator. `&x + 1` has several candidate impls, but all of
    them agree on this.
    """
    if _is_builtin_binary_op(op, left, right) and left.kind != PTR:
        if not _is_shift(op):
            cx.demand_equal(left, right, rhs.span)
        if op < EQ and not is_assignment:
            unify(result, left)


def _report_binary_operator_error(
    cx: InferenceContext, span: int, op: int, left: Ty, right: Ty, is_assignment: bool
) -> Ty:
    if not cx.references_error(left) and not cx.references_error(right):
        if is_assignment:
            message = (
                f"binary assignment operation `{OPERATORS[op]}=` cannot be applied to type `{cx.format_type(left)}`"
            )
            diagnostic = cx.report_error("E0368", message, span)
        else:
            message = f"binary operation `{OPERATORS[op]}` cannot be applied to type `{cx.format_type(left)}`"
            diagnostic = cx.report_error("E0369", message, (list_derived_field_spans(cx.item, left) or [span])[0])
        trait = expect_parent((ASSIGN_METHODS if is_assignment else BINARY_METHODS)[op].item)
        explain_operator_error(cx, diagnostic, resolve_vars(mk_ty(TRAIT_REF, trait, (left, right))))
    bind_variables_to_error(right)
    return TY_ERROR


def check_unary(cx: InferenceContext, expr: Unary, expected: Ty | None) -> Ty:
    """Check a `-` or `!` expression."""
    ty = cx.structurally_resolve(cx.check_expr(expr.operand, expected), expr.span)
    if expr.op == NOT:
        if is_integral(ty) or ty.kind == BOOL:
            return ty
    elif is_signed(ty) or is_floating(ty):
        return ty
    elif ty.kind == INT_VAR:
        cx.deferred_negations.append(expr)
        return ty
    method = UNARY_METHODS[expr.op].item
    if cx.references_error(ty):
        return TY_ERROR
    if not cx.may_hold(mk_ty(TRAIT_REF, method.parent, (ty,))):
        sign = "-" if expr.op == NEG else "!"
        message = f"cannot apply unary operator `{sign}` to type `{cx.format_type(ty)}`"
        cx.report_error("E0600", message, expr.span, f"cannot apply unary operator `{sign}`")
        return TY_ERROR
    target = instantiate_trait_method(cx, method, (ty,), expr.span)
    cx.results.targets[expr.id] = target
    return instantiate_signature(cx, target, expr.span).args[-1]


def finalize_builtin_operators(cx: InferenceContext) -> None:
    """After fallback, replace the overloaded operators whose operands resolved to scalars with built-in ones."""
    for negation in cx.deferred_negations:
        ty = shallow_resolve(cx.results.types[negation.id])
        if not is_signed(ty):
            cx.register_predicate(mk_ty(TRAIT_REF, UNARY_METHODS[NEG].item.parent, (ty,)), negation.span)
    for expr in cx.deferred_operators:
        target = cx.results.targets[expr.id]
        assert target is not None
        left = shallow_resolve(target.args[0])
        right = shallow_resolve(target.args[1])
        if isinstance(expr, Binary):
            if _is_builtin_binary_op(expr.op, left, right):
                cx.results.targets[expr.id] = None
                if expr.op >= EQ:
                    cx.pop_adjustment(expr.left)
                    cx.pop_adjustment(expr.right)
        elif isinstance(expr, AssignOp) and _is_builtin_binary_op(expr.op, left, right):
            cx.results.targets[expr.id] = None
            cx.pop_adjustment(expr.target)

"""Type checking of place expressions (fields, indexing and `*`) and of borrows."""

from __future__ import annotations

from rbuild.compiler.infer.annotations import lower_type_annotation
from rbuild.compiler.infer.context import InferenceContext, get_required_type, make_rvalue_expectation
from rbuild.compiler.infer.diagnostics.conversions import remove_prefix_operator
from rbuild.compiler.infer.diagnostics.member_suggestions import suggest_for_missing_field
from rbuild.compiler.infer.expr.autoderef import (
    build_deref_adjustments,
    convert_place_to_mutable,
    deref_once,
    is_builtin_pointer,
    push_autoderef_step,
)
from rbuild.compiler.infer.expr.coercion import coerce_expr
from rbuild.compiler.infer.instantiate import infer_trait_argument, instantiate_field_type, instantiate_trait_method
from rbuild.compiler.infer.lang_items import DEREF_METHOD, INDEX_METHOD, INDEX_OUTPUT, INDEX_TRAIT
from rbuild.compiler.infer.method.probe import probe_method
from rbuild.compiler.infer.results import BORROW, UNSIZE, Adjustment
from rbuild.compiler.model.defs import ENUM, STATIC
from rbuild.compiler.model.edits import insert_after
from rbuild.compiler.resolve.api import get_traits_in_scope, is_within_module
from rbuild.compiler.syntax.ast import (
    DEREF,
    NEG,
    RES_DEF,
    RES_ERROR,
    RES_LOCAL,
    Borrow,
    Expr,
    FieldAccess,
    Index,
    Literal,
    OffsetOf,
    PathExpr,
    Unary,
)
from rbuild.compiler.types.lower.adt_views import find_field
from rbuild.compiler.types.lower.items import get_adt_def
from rbuild.compiler.types.ty.fold import resolve_vars
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    ERROR,
    FLOAT,
    FLOAT_VAR,
    INT_VAR,
    PTR,
    REF,
    SLICE,
    TRAIT_REF,
    TUPLE,
    TY_ERROR,
    TY_USIZE,
    Ty,
    get_pointee,
    mk_ptr,
    mk_ref,
    mk_slice,
    mk_ty,
    shallow_resolve,
)
from rbuild.compiler.types.ty.unify import unify


def is_place_expr(expr: Expr) -> bool:
    if isinstance(expr, PathExpr):
        path = expr.path
        item = path.item
        return path.res in (RES_LOCAL, RES_ERROR) or (path.res == RES_DEF and item is not None and item.kind == STATIC)
    return isinstance(expr, (FieldAccess, Index)) or (isinstance(expr, Unary) and expr.op == DEREF)


def check_borrow(cx: InferenceContext, expr: Borrow, expected: Ty | None) -> Ty:
    expected_ty = get_required_type(expected)
    operand_expectation: Ty | None = None
    if expected_ty is not None and (expected_ty.kind == REF or expected_ty.kind == PTR):
        operand_expectation = make_rvalue_expectation(get_pointee(expected_ty))
    diverges = cx.diverges
    ty = cx.check_expr(expr.operand, operand_expectation)
    if expr.mutable:
        convert_place_to_mutable(cx, expr.operand)
    if ty.kind == ERROR:
        return ty
    if not expr.is_raw:
        return mk_ref(ty, expr.mutable)
    cx.diverges = diverges
    if not _is_non_temporary_place(cx, expr.operand):
        cx.report_error("E0745", "cannot take address of a temporary", expr.operand.span, "temporary value")
    return mk_ptr(ty, expr.mutable)


def _is_non_temporary_place(cx: InferenceContext, expr: Expr) -> bool:
    if isinstance(expr, FieldAccess):
        return cx.results.adjustments[expr.operand.id] is not None or _is_non_temporary_place(cx, expr.operand)
    if isinstance(expr, Index):
        return cx.results.adjustments[expr.operand.id] is not None or _is_non_temporary_place(cx, expr.operand)
    return is_place_expr(expr)


def check_deref(cx: InferenceContext, expr: Unary) -> Ty:
    ty = cx.structurally_resolve(cx.check_expr(expr.operand, None), expr.span)
    if ty.kind == PTR or is_builtin_pointer(ty):
        return get_pointee(ty)
    target = deref_once(cx.env, ty)
    if target is None:
        if not cx.references_error(ty):
            diagnostic = cx.report_error(
                "E0614", f"type `{cx.format_type(ty)}` cannot be dereferenced", expr.span, "can't be dereferenced"
            )
            diagnostic.add_suggestion("consider removing the dereference", remove_prefix_operator(expr))
        return TY_ERROR
    cx.apply_adjustments(expr.operand, [Adjustment(BORROW, mk_ref(ty))])
    cx.results.targets[expr.id] = instantiate_trait_method(cx, DEREF_METHOD.item, (ty,), expr.span)
    return target


def check_field(cx: InferenceContext, expr: FieldAccess) -> Ty:
    base = cx.check_expr(expr.operand, None)
    steps = [base]
    private_owner: Ty | None = None
    while True:
        ty = cx.structurally_resolve(steps[-1], expr.operand.span)
        steps[-1] = ty
        field_ty: Ty | None = None
        if ty.kind == ADT:
            if ty.owner.kind != ENUM:
                field = find_field(ty.owner, expr.name)
                if field is not None and (
                    field.visibility_scope is None or is_within_module(cx.scope, field.visibility_scope)
                ):
                    cx.results.indices[expr.id] = field.index
                    field_ty = instantiate_field_type(cx, field, ty.args, expr.span)
                elif field is not None and private_owner is None:
                    private_owner = ty
        elif ty.kind == TUPLE:
            index = _parse_tuple_index(expr.name, ty)
            if index >= 0:
                cx.results.indices[expr.id] = index
                field_ty = ty.args[index]
        elif ty.kind == ERROR:
            return ty
        if field_ty is not None:
            if len(steps) > 1:
                cx.apply_adjustments(expr.operand, build_deref_adjustments(cx, steps, len(steps) - 1, expr.span))
            return field_ty
        if not push_autoderef_step(cx, steps, expr.span):
            _report_field_error(cx, expr, steps, private_owner)
            return TY_ERROR


def _parse_tuple_index(name: str, ty: Ty) -> int:
    return int(name) if name.isdecimal() and str(int(name)) == name and int(name) < len(ty.args) else -1


def _report_field_error(cx: InferenceContext, expr: FieldAccess, steps: list[Ty], private_owner: Ty | None) -> None:
    base = steps[0]
    name = expr.name
    span = expr.name_span
    traits = tuple(get_traits_in_scope(cx.scope, name))
    if private_owner is not None:
        cx.report_error(
            "E0616", f"field `{name}` of struct `{private_owner.owner.name}` is private", span, "private field"
        )
    elif cx.references_error(base):
        return
    elif probe_method(cx.env, resolve_vars(base), name, traits, cx.body.edition, cx.scope).item is not None:
        message = f"attempted to take value of method `{name}` on type `{cx.format_type(base)}`"
        diagnostic = cx.report_error("E0615", message, span, "method, not a field")
        diagnostic.add_suggestion("use parentheses to call the method", [insert_after(span, "()")])
    elif base.kind <= FLOAT or base.kind == INT_VAR or base.kind == FLOAT_VAR:
        cx.report_error(
            "E0610", f"`{cx.format_type(base)}` is a primitive type and therefore doesn't have fields", span
        )
    else:
        diagnostic = cx.report_error(
            "E0609", f"no field `{name}` on type `{cx.format_type(base)}`", span, "unknown field"
        )
        suggest_for_missing_field(cx, diagnostic, expr, resolve_vars(base))


def check_index(cx: InferenceContext, expr: Index) -> Ty:
    base = cx.check_expr(expr.operand, None)
    index = cx.check_expr(expr.index, None)
    steps = [base]
    while True:
        ty = cx.structurally_resolve(steps[-1], expr.operand.span)
        steps[-1] = ty
        if ty.kind == ERROR or index.kind == ERROR:
            return TY_ERROR
        if ty.kind == ARRAY or ty.kind == SLICE:
            index = cx.try_structurally_resolve(index)
            if index is TY_USIZE or index.kind == INT_VAR:
                _reject_negative_index(cx, expr.index, ty)
                unify(index, TY_USIZE)
                cx.apply_adjustments(expr.operand, build_deref_adjustments(cx, steps, len(steps) - 1, expr.span))
                return ty.args[0]
        if ty.kind != REF:
            # An array is indexed as a slice: that is what its own impl does, and it saves a call.
            is_sliced = ty.kind == ARRAY and not _requires_array_index_impl(cx, ty, index)
            container_ty = mk_slice(ty.args[0]) if is_sliced else ty
            container_ty = resolve_vars(container_ty)
            index_param_ty = infer_trait_argument(cx, INDEX_TRAIT.item, container_ty)
            if index_param_ty is not None:
                adjustments = build_deref_adjustments(cx, steps, len(steps) - 1, expr.span)
                adjustments.append(Adjustment(BORROW, mk_ref(ty)))
                if is_sliced:
                    adjustments.append(Adjustment(UNSIZE, mk_ref(container_ty)))
                cx.apply_adjustments(expr.operand, adjustments)
                return _check_overloaded_index(cx, expr, container_ty, shallow_resolve(index), index_param_ty)
        if not push_autoderef_step(cx, steps, expr.span):
            if not cx.references_error(base):
                cx.report_error("E0608", f"cannot index into a value of type `{cx.format_type(base)}`", expr.span)
            return TY_ERROR


def _requires_array_index_impl(cx: InferenceContext, array: Ty, index: Ty) -> bool:
    return not cx.may_hold(mk_ty(TRAIT_REF, INDEX_TRAIT.item, (mk_slice(array.args[0]), index)))


def _reject_negative_index(cx: InferenceContext, index: Expr, ty: Ty) -> None:
    if isinstance(index, Unary) and index.op == NEG and isinstance(index.operand, Literal):
        cx.report_error("", f"negative integers cannot be used to index on a `{cx.format_type(ty)}`", index.span)


def _check_overloaded_index(cx: InferenceContext, expr: Index, container_ty: Ty, index: Ty, index_param_ty: Ty) -> Ty:
    if index is TY_USIZE and cx.may_hold(mk_ty(TRAIT_REF, INDEX_TRAIT.item, (container_ty, index))):
        index_param_ty = index
    cx.results.targets[expr.id] = instantiate_trait_method(
        cx, INDEX_METHOD.item, (container_ty, index_param_ty), expr.index.span
    )
    if index_param_ty is not index:
        cx.solver.solve_pending()
        coerce_expr(cx, expr.index, index, index_param_ty)
        cx.solver.solve_pending()
        if container_ty.kind == SLICE:
            cx.deferred_index_exprs.append(expr)
    return cx.normalize_projection(INDEX_OUTPUT.item, (container_ty, index_param_ty), expr.index.span)


def finalize_builtin_indexing(cx: InferenceContext) -> None:
    """Replace overloaded slice indexing with built-in indexing where the index resolved to `usize`."""
    for expr in cx.deferred_index_exprs:
        if shallow_resolve(cx.results.get_adjusted_type(expr.index.id)) is TY_USIZE:
            cx.results.targets[expr.id] = None
            adjustments = cx.results.adjustments[expr.operand.id]
            if adjustments is not None and adjustments[-1].kind == UNSIZE:
                cx.pop_adjustment(expr.operand)
            cx.pop_adjustment(expr.operand)


def check_offset_of(cx: InferenceContext, expr: OffsetOf) -> Ty:
    """Check an `offset_of!` expression. The container type is recorded as the node's target."""
    ty = lower_type_annotation(cx, expr.ty, -1)
    cx.results.targets[expr.id] = ty
    indices: list[int] = []
    cx.results.field_indices[expr.id] = indices
    for name in expr.fields:
        ty = cx.structurally_resolve(ty, expr.span)
        if ty.kind == ADT and ty.owner.kind == ENUM:
            cx.report_error("E0658", "using enums in offset_of is experimental", expr.span)
            break
        field = get_adt_def(ty.owner).variants[0].fields_by_name.get(name) if ty.kind == ADT else None
        if field is not None:
            if not is_within_module(cx.scope, field.visibility_scope):
                cx.report_error(
                    "E0616", f"field `{name}` of struct `{ty.owner.name}` is private", expr.span, "private field"
                )
            indices.append(field.index)
            ty = instantiate_field_type(cx, field, ty.args, expr.span)
        elif ty.kind == TUPLE and _parse_tuple_index(name, ty) >= 0:
            indices.append(int(name))
            ty = ty.args[int(name)]
        else:
            if not cx.references_error(ty):
                cx.report_error("E0609", f"no field `{name}` on type `{cx.format_type(ty)}`", expr.span)
            break
        cx.require_sized(ty, expr.span)
    return TY_USIZE

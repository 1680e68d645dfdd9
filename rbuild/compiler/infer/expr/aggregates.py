"""Type checking of aggregate expressions: tuples, arrays, structs, ranges and `format_args!`."""

from __future__ import annotations

from rbuild.compiler.infer import lang_items
from rbuild.compiler.infer.annotations import BodyTypeLowering
from rbuild.compiler.infer.context import (
    CoerceMany,
    InferenceContext,
    get_expected_or_hinted_type,
    get_required_type,
    has_unsized_tail,
)
from rbuild.compiler.infer.diagnostics.similar_names import suggest_similar_name
from rbuild.compiler.infer.expr.autoderef import build_deref_adjustments, push_autoderef_step
from rbuild.compiler.infer.expr.calls import check_after_error
from rbuild.compiler.infer.expr.coercion import check_coercible_to, coerce_branch, get_merged_type, try_coerce
from rbuild.compiler.infer.expr.paths import describe_variant, resolve_struct_path
from rbuild.compiler.infer.instantiate import instantiate_field_type
from rbuild.compiler.infer.results import Desugaring
from rbuild.compiler.model.defs import STRUCT, UNION, VARIANT
from rbuild.compiler.model.diagnostic import HAS_PLACEHOLDERS
from rbuild.compiler.model.edits import append_elements
from rbuild.compiler.resolve.api import is_within_module
from rbuild.compiler.syntax.ast import ArrayExpr, ConstBlock, Expr, FormatArgs, Range, Repeat, StructExpr, TupleExpr
from rbuild.compiler.types.lower.items import VariantDef, get_variant_def
from rbuild.compiler.types.ty.fold import resolve_vars
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    ERASED,
    FN_DEF,
    NO_ARGS,
    SLICE,
    TRAIT_REF,
    TUPLE,
    TY_UNIT,
    TY_USIZE,
    Ty,
    is_infer_var,
    mk_adt,
    mk_array,
    mk_const,
    mk_tuple,
    mk_ty,
    new_infer_var,
    shallow_resolve,
)
from rbuild.compiler.types.ty.unify import unify


def check_tuple(cx: InferenceContext, expr: TupleExpr, expected: Ty | None) -> Ty:
    expected_ty = get_required_type(expected)
    if expected_ty is not None:
        expected_ty = cx.try_structurally_resolve(expected_ty)
    fields = expected_ty.args if expected_ty is not None and expected_ty.kind == TUPLE else NO_ARGS
    types: list[Ty] = []
    for element in expr.elements:
        if len(fields) == len(expr.elements):
            field = fields[len(types)]
            ty = cx.check_expr(element, field)
            types.append(field if try_coerce(cx, element, ty, field) else ty)
        else:
            types.append(cx.check_expr(element, None))
        cx.require_sized(types[-1], element.span)
    return mk_tuple(tuple(types))


def _get_expected_element_type(cx: InferenceContext, expected: Ty | None) -> Ty | None:
    expected_ty = get_expected_or_hinted_type(expected)
    if expected_ty is not None:
        expected_ty = cx.try_structurally_resolve(expected_ty)
    return (
        expected_ty.args[0]
        if expected_ty is not None and (expected_ty.kind == ARRAY or expected_ty.kind == SLICE)
        else None
    )


def check_array(cx: InferenceContext, expr: ArrayExpr, expected: Ty | None) -> Ty:
    element = _get_expected_element_type(cx, expected)
    if element is None or is_infer_var(shallow_resolve(element)):
        element = new_infer_var()
    coerce_many = CoerceMany(element)
    for value in expr.elements:
        coerce_branch(cx, coerce_many, value, cx.check_expr(value, element))
    if coerce_many.has_branches:
        element = get_merged_type(coerce_many)
    cx.require_sized(element, expr.span)
    return mk_array(element, mk_const(len(expr.elements)))


def check_repeat(cx: InferenceContext, expr: Repeat, expected: Ty | None) -> Ty:
    length = cx.normalize(BodyTypeLowering(cx).lower_const_arg(expr.length, TY_USIZE), expr.span)
    element = _get_expected_element_type(cx, expected)
    if element is None:
        element = new_infer_var()
    check_coercible_to(cx, expr.element, element)
    cx.require_sized(element, expr.span)
    if not isinstance(expr.element, ConstBlock):
        cx.deferred_repeat_exprs.append(expr)
    return mk_array(shallow_resolve(element), length)


def check_range(cx: InferenceContext, expr: Range, expected: Ty | None) -> Ty:
    low = expr.low
    high = expr.high
    if low is None and high is None:
        return mk_adt(lang_items.RANGE_FULL.item, NO_ARGS)
    if low is None:
        range_item = lang_items.RANGE_TO_INCLUSIVE if expr.inclusive else lang_items.RANGE_TO
    else:
        range_item = (
            lang_items.RANGE_FROM
            if high is None
            else lang_items.RANGE_INCLUSIVE
            if expr.inclusive
            else lang_items.RANGE
        )
    expected_ty = get_required_type(expected)
    element = (
        expected_ty.args[0]
        if expected_ty is not None and expected_ty.kind == ADT and expected_ty.item is range_item.item
        else new_infer_var()
    )
    if low is not None:
        check_coercible_to(cx, low, element)
    if high is not None:
        check_coercible_to(cx, high, element)
    cx.require_sized(element, expr.span)
    return mk_adt(range_item.item, (shallow_resolve(element),))


def check_struct(cx: InferenceContext, expr: StructExpr, expected: Ty | None) -> Ty:
    resolved = resolve_struct_path(cx, expr.path, expr.id)
    base = expr.base
    if resolved is None:
        return check_after_error(cx, [field.value for field in expr.fields] + ([] if base is None else [base]))
    variant = get_variant_def(resolved.item)
    ty = resolved.get_adt_type()
    cx.results.indices[expr.id] = variant.index
    _infer_args_from_expectation(ty, get_required_type(expected))
    indices: list[int] = []
    cx.results.field_indices[expr.id] = indices
    is_initialized = [False] * len(variant.fields)
    for field_init in expr.fields:
        field = variant.fields_by_name.get(field_init.name)
        if field is None:
            code = "E0559" if resolved.item.kind == VARIANT else "E0560"
            message = f"{describe_variant(variant)} has no field named `{field_init.name}`"
            unused_names = [name for name in variant.fields_by_name if name not in [init.name for init in expr.fields]]
            diagnostic = cx.report_error(code, message, field_init.span)
            suggest_similar_name(diagnostic, "field", field_init.name, unused_names, field_init.is_shorthand)
            check_after_error(cx, [field_init.value])
            continue
        if is_initialized[field.index]:
            cx.report_error(
                "E0062", f"field `{field.name}` specified more than once", field_init.span, "used more than once"
            )
        elif field.visibility_scope is not None and not is_within_module(cx.scope, field.visibility_scope):
            _report_private_field(cx, variant, field.name, field_init.span)
        is_initialized[field.index] = True
        indices.append(field.index)
        check_coercible_to(
            cx,
            field_init.value,
            cx.resolve_with_obligations(instantiate_field_type(cx, field, resolved.args, field_init.span)),
        )
    if base is not None:
        check_coercible_to(cx, base, ty)
    if len(indices) == len(expr.fields):
        _check_missing_fields(cx, expr, variant, is_initialized)
    cx.require_sized(ty, expr.span)
    return resolve_vars(ty)


def _infer_args_from_expectation(ty: Ty, expected: Ty | None) -> None:
    """Unify the generic arguments of `ty` with those of `expected`, unless the struct is to be unsized to it."""
    if expected is not None and expected.item is ty.item and not has_unsized_tail(expected):
        unify(ty, expected)


def _report_private_field(cx: InferenceContext, variant: VariantDef, name: str, span: int) -> None:
    cx.report_error("E0451", f"field `{name}` of {describe_variant(variant)} is private", span, "private field")


def _check_missing_fields(
    cx: InferenceContext, expr: StructExpr, variant: VariantDef, is_initialized: list[bool]
) -> None:
    item = variant.item
    missing = [field for field in variant.fields if not is_initialized[field.index]]
    if variant.is_non_exhaustive and item.crate is not cx.item.crate:
        cx.report_error(
            "E0639", f"cannot create non-exhaustive {describe_variant(variant)} using struct expression", expr.span
        )
    elif expr.has_rest:
        cx.report_error("E0797", "base expression required after `..`", expr.span)
    elif expr.base is not None:
        if item.kind != STRUCT:
            cx.report_error("E0436", "functional record update syntax requires a struct", expr.base.span)
        for field in missing:
            if not is_within_module(cx.scope, field.visibility_scope):
                _report_private_field(cx, variant, field.name, expr.base.span)
    elif item.kind == UNION:
        if len(expr.fields) != 1:
            cx.report_error("E0784", "union expressions should have exactly one field", expr.path.span)
    elif len(missing) > 0:
        names = ", ".join([f"`{field.name}`" for field in missing])
        noun = "field" if len(missing) == 1 else "fields"
        diagnostic = cx.report_error(
            "E0063", f"missing {noun} {names} in initializer of `{item.name}`", expr.path.span, f"missing {names}"
        )
        edit = append_elements(expr.span, [f"{field.name}: todo!()" for field in missing])
        diagnostic.add_suggestion(f"add the missing {noun}", [edit], HAS_PLACEHOLDERS)


def check_format_args(cx: InferenceContext, expr: FormatArgs) -> Ty:
    types = [cx.check_expr(arg, None) for arg in expr.args]
    calls: list[Ty] = []
    for index, trait in expr.slots:
        ty = resolve_vars(types[index])
        arg = expr.args[index]
        if not trait:
            _check_format_count(cx, arg, ty)
            calls.append(TY_UNIT)
            continue
        method = lang_items.FORMAT_METHODS[trait].item
        cx.require_sized(ty, arg.span)
        # Deferred, to keep the number of pending obligations in a long function small.
        cx.deferred_predicates.append((mk_ty(TRAIT_REF, method.parent, (ty,)), arg.span))
        calls.append(mk_ty(FN_DEF, method, (ty,)))
    cx.results.desugarings[expr.id] = Desugaring(calls, [])
    return mk_adt(lang_items.FORMAT_ARGUMENTS.item, (ERASED,))


def _check_format_count(cx: InferenceContext, arg: Expr, ty: Ty) -> None:
    """Check that `arg`, a width or precision, is a `usize` or dereferences to one."""
    autoderef_steps = [cx.try_structurally_resolve(ty)]
    while not unify(autoderef_steps[-1], TY_USIZE):
        if not push_autoderef_step(cx, autoderef_steps, arg.span):
            cx.report_mismatch(TY_USIZE, ty, arg.span)
            return
    if len(autoderef_steps) > 1 and cx.results.adjustments[arg.id] is None:
        cx.apply_adjustments(arg, build_deref_adjustments(cx, autoderef_steps, len(autoderef_steps) - 1, arg.span))

"""Type checking of `as` casts. A cast is classified at the end of the body, so it does not constrain the type of its
operand.
"""

from __future__ import annotations

from typing import Final

from rbuild.compiler.infer.annotations import lower_type_annotation
from rbuild.compiler.infer.context import InferenceContext, make_expectation_hint
from rbuild.compiler.infer.expr.coercion import try_coerce
from rbuild.compiler.infer.instantiate import instantiate_field_type, instantiate_signature
from rbuild.compiler.infer.results import (
    CAST_ADDRESS_TO_POINTER,
    CAST_COERCION,
    CAST_ENUM,
    CAST_NUMERIC,
    CAST_POINTER,
    CAST_POINTER_TO_ADDRESS,
    DEREF,
    RAW_BORROW,
    REIFY,
    Adjustment,
)
from rbuild.compiler.syntax.ast import FORM_UNIT, Cast
from rbuild.compiler.types.lang_items import SIZED
from rbuild.compiler.types.lower.items import get_adt_def
from rbuild.compiler.types.traits.builtin import YES
from rbuild.compiler.types.traits.elaborate import elaborate_predicates
from rbuild.compiler.types.traits.solver import find_drop_impl
from rbuild.compiler.types.ty.fold import resolve_vars
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    BOOL,
    CHAR,
    DYN,
    FLOAT,
    FN_DEF,
    FN_PTR,
    HAS_ERASED_REGION,
    INT,
    PTR,
    REF,
    SLICE,
    STR,
    TUPLE,
    TY_ERROR,
    TY_STR,
    TY_U8,
    TY_UNIT,
    VAR,
    Ty,
    mk_ptr,
    shallow_resolve,
)
from rbuild.compiler.types.ty.unify import bind_variables_to_error, unify

_INVALID_CAST: Final = -1


def check_cast(cx: InferenceContext, expr: Cast) -> Ty:
    target = lower_type_annotation(cx, expr.ty, expr.id)
    source = cx.check_expr(expr.operand, make_expectation_hint(target))
    if target.kind == DYN or target.kind == SLICE or target.kind == STR:
        cx.report_error(
            "E0620", f"cast to unsized type: `{cx.format_type(source)}` as `{cx.format_type(target)}`", expr.span
        )
        return TY_ERROR
    cx.deferred_casts.append(expr)
    return target


def check_deferred_casts(cx: InferenceContext) -> None:
    for expr in cx.deferred_casts:
        source = cx.structurally_resolve(cx.results.types[expr.operand.id], expr.operand.span)
        target = cx.structurally_resolve(cx.results.types[expr.id], expr.ty.span)
        if cx.references_error(source) or cx.references_error(target):
            bind_variables_to_error(target)
        elif try_coerce(cx, expr.operand, source, target):
            cx.results.indices[expr.id] = CAST_POINTER if _may_change_regions(cx, source, target) else CAST_COERCION
        else:
            cx.results.indices[expr.id] = _classify_cast(cx, expr, source, target)


def _may_change_regions(cx: InferenceContext, source: Ty, target: Ty) -> bool:
    """Return whether the cast may change regions, as one between raw pointers may unless they point to trait objects."""
    if source.kind != PTR or target.kind != PTR or resolve_vars(target).flags & HAS_ERASED_REGION == 0:
        return False
    return _get_pointer_metadata(cx, target).kind != DYN


def _classify_cast(cx: InferenceContext, expr: Cast, source: Ty, target: Ty) -> int:
    source_kind = source.kind
    target_kind = target.kind
    is_enum = source_kind == ADT and _is_fieldless_enum(cx, source)
    if not (target_kind <= FLOAT or target_kind == PTR) or not (
        source_kind <= FLOAT or is_enum or source_kind in (PTR, REF, FN_DEF, FN_PTR)
    ):
        return _report_invalid_cast(
            cx, "E0605", f"non-primitive cast: `{cx.format_type(source)}` as `{cx.format_type(target)}`", expr
        )
    if target_kind == BOOL and (source_kind <= FLOAT or is_enum):
        return _report_invalid_cast(cx, "E0054", f"cannot cast `{cx.format_type(source)}` as `bool`", expr)
    if target_kind == CHAR and source is not TY_U8 and source_kind != REF:
        return _report_invalid_cast(
            cx, "E0604", f"only `u8` can be cast as `char`, not `{cx.format_type(source)}`", expr
        )
    if source_kind <= FLOAT and target_kind != PTR and (target_kind != FLOAT or source_kind >= INT):
        return CAST_NUMERIC
    if is_enum and target_kind == INT:
        if find_drop_impl(source.owner) is not None:
            return _report_invalid_cast(
                cx, "", f"cannot cast enum `{cx.format_type(source)}` because it implements `Drop`", expr
            )
        return CAST_ENUM
    if source_kind == FN_DEF:
        cx.apply_adjustments(expr.operand, [Adjustment(REIFY, instantiate_signature(cx, source, expr.span))])
    if target_kind == INT and (
        source_kind == FN_DEF
        or source_kind == FN_PTR
        or (source_kind == PTR and _get_pointer_metadata(cx, source) is TY_UNIT)
    ):
        return CAST_POINTER_TO_ADDRESS
    cast_kind = _classify_cast_to_pointer(cx, expr, source, target) if target_kind == PTR else _INVALID_CAST
    if cast_kind == _INVALID_CAST:
        return _report_invalid_cast(
            cx, "E0606", f"casting `{cx.format_type(source)}` as `{cx.format_type(target)}` is invalid", expr
        )
    return cast_kind


def _classify_cast_to_pointer(cx: InferenceContext, expr: Cast, source: Ty, target: Ty) -> int:
    if source.kind == REF:
        array = shallow_resolve(source.args[1])
        if array.kind != ARRAY or target.value > source.value or not unify(array.args[0], target.args[0]):
            return _INVALID_CAST
        mutable = target.value == 1
        cx.apply_adjustments(
            expr.operand, [Adjustment(DEREF, array), Adjustment(RAW_BORROW, mk_ptr(array, mutable), mutable)]
        )
        return CAST_POINTER
    target_metadata = _get_pointer_metadata(cx, target)
    if target_metadata.kind == VAR:
        return _report_invalid_cast(cx, "E0641", "cannot cast to a pointer of an unknown kind", expr)
    if source.kind != PTR:
        if target_metadata is not TY_UNIT or source.kind not in (INT, FN_DEF, FN_PTR):
            return _INVALID_CAST
        return CAST_ADDRESS_TO_POINTER if source.kind == INT else CAST_POINTER
    source_metadata = _get_pointer_metadata(cx, source)
    if target_metadata is TY_UNIT:
        return CAST_POINTER
    if source_metadata is TY_UNIT:
        return _report_invalid_cast(
            cx, "E0607", f"cannot cast thin pointer `{cx.format_type(source)}` to wide `{cx.format_type(target)}`", expr
        )
    if source_metadata.kind == DYN and target_metadata.kind == DYN:
        return _classify_dyn_pointer_cast(cx, expr, source_metadata, target_metadata)
    return CAST_POINTER if unify(source_metadata, target_metadata) else _INVALID_CAST


def _classify_dyn_pointer_cast(cx: InferenceContext, expr: Cast, source_metadata: Ty, target_metadata: Ty) -> int:
    if source_metadata.value != target_metadata.value or (
        source_metadata.value == 1 and not unify(source_metadata.args[1], target_metadata.args[1])
    ):
        return _INVALID_CAST
    traits = [bound.item for bound in elaborate_predicates(list(source_metadata.args[1:]))]
    for bound in target_metadata.args[1:]:
        if source_metadata.value == 1 and bound.item not in traits:
            return _report_invalid_cast(
                cx, "E0804", f"cannot add auto trait `{bound.owner.name}` to dyn bound via pointer cast", expr
            )
    return CAST_POINTER


def _get_pointer_metadata(cx: InferenceContext, pointer: Ty) -> Ty:
    """Return a type that identifies the metadata of `pointer`: `()` for none, `str` for a length, and otherwise its
    unsized tail.
    """
    ty = cx.try_structurally_resolve(pointer.args[0])
    while True:
        if ty.kind == SLICE or ty.kind == STR:
            return TY_STR
        if cx.solver.evaluate_predicate(SIZED.make_trait_ref(ty)) == YES or (ty.kind == VAR and cx.must_be_sized(ty)):
            return TY_UNIT
        if ty.kind == ADT:
            ty = cx.try_structurally_resolve(
                instantiate_field_type(cx, get_adt_def(ty.owner).variants[0].fields[-1], ty.args, 0)
            )
        elif ty.kind == TUPLE:
            ty = shallow_resolve(ty.args[-1])
        else:
            return ty


def _is_fieldless_enum(cx: InferenceContext, ty: Ty) -> bool:
    definition = get_adt_def(ty.owner)
    for variant in definition.variants:
        if len(variant.fields) > 0 or (variant.form != FORM_UNIT and variant.discriminant is not None):
            return False
        if variant.is_non_exhaustive and ty.owner.crate is not cx.item.crate:
            return False
    return definition.is_enum


def _report_invalid_cast(cx: InferenceContext, code: str, message: str, expr: Cast) -> int:
    cx.report_error(code, message, expr.span)
    bind_variables_to_error(cx.results.types[expr.id])
    return CAST_COERCION

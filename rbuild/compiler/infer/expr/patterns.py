"""Type checking of patterns, with default binding modes: a non-reference pattern peels references, and then binds by
reference.
"""

from __future__ import annotations

from rbuild.compiler.infer.context import InferenceContext
from rbuild.compiler.infer.diagnostics.similar_names import suggest_similar_name
from rbuild.compiler.infer.expr.calls import format_count
from rbuild.compiler.infer.expr.paths import (
    describe_variant,
    format_path,
    instantiate_constant_type,
    resolve_struct_path,
    resolve_value_path,
)
from rbuild.compiler.infer.instantiate import instantiate_field_type
from rbuild.compiler.infer.results import BIND_REF, BIND_REF_MUT, BIND_VALUE
from rbuild.compiler.model.defs import CONST, FN, STATIC, STRUCT, UNION, VARIANT
from rbuild.compiler.model.edits import append_elements
from rbuild.compiler.model.spans import EXPANDED
from rbuild.compiler.resolve.api import is_within_module
from rbuild.compiler.syntax.ast import (
    FORM_TUPLE,
    FORM_UNIT,
    LIT_BYTE_STR,
    RES_PARAM,
    BindingPat,
    Expr,
    Literal,
    LiteralPat,
    OrPat,
    Pat,
    PathPat,
    RangePat,
    RefPat,
    SlicePat,
    StructPat,
    TuplePat,
    TupleStructPat,
)
from rbuild.compiler.types.lower.items import VariantDef, get_variant_def
from rbuild.compiler.types.ty.fold import resolve_vars_in_all
from rbuild.compiler.types.ty.kinds import (
    ARRAY,
    CHAR,
    DYN,
    ERROR,
    FLOAT,
    FLOAT_VAR,
    INT,
    INT_VAR,
    REF,
    SLICE,
    TUPLE,
    TY_ERROR,
    TY_U8,
    VAR,
    Ty,
    mk_array,
    mk_const,
    mk_ref,
    mk_slice,
    mk_tuple,
    new_infer_var,
    shallow_resolve,
)
from rbuild.compiler.types.ty.kinds import CONST as CONST_TYPE
from rbuild.compiler.types.ty.unify import unify


def check_pattern(cx: InferenceContext, pat: Pat, expected: Ty, mode: int = BIND_VALUE) -> None:
    """Check `pat` against the type `expected`. `mode` is the default binding mode."""
    cx.spans[pat.id] = pat.span
    if isinstance(pat, BindingPat):
        cx.results.types[pat.id] = expected
        _check_binding_pattern(cx, pat, expected, mode)
    elif isinstance(pat, TupleStructPat):
        _check_tuple_struct_pattern(
            cx, pat, _peel_references(cx, pat, expected), _get_default_binding_mode(cx, pat, mode)
        )
    elif isinstance(pat, PathPat):
        _check_path_pattern(cx, pat, expected)
    elif isinstance(pat, TuplePat):
        _check_tuple_pattern(cx, pat, _peel_references(cx, pat, expected), _get_default_binding_mode(cx, pat, mode))
    elif isinstance(pat, LiteralPat):
        _check_literal_pattern(cx, pat, expected)
    elif isinstance(pat, StructPat):
        _check_struct_pattern(cx, pat, _peel_references(cx, pat, expected), _get_default_binding_mode(cx, pat, mode))
    elif isinstance(pat, SlicePat):
        _check_slice_pattern(cx, pat, _peel_references(cx, pat, expected), _get_default_binding_mode(cx, pat, mode))
    elif isinstance(pat, RangePat):
        _check_range_pattern(cx, pat, _peel_references(cx, pat, expected))
    else:
        cx.results.types[pat.id] = expected
        if isinstance(pat, RefPat):
            _check_ref_pattern(cx, pat, expected, mode)
        elif isinstance(pat, OrPat):
            for alternative in pat.alternatives:
                check_pattern(cx, alternative, expected, mode)


def _peel_references(cx: InferenceContext, pat: Pat, expected: Ty) -> Ty:
    ty = cx.try_structurally_resolve(expected)
    if ty.kind == REF:
        peeled: list[Ty] = []
        while ty.kind == REF:
            peeled.append(ty)
            ty = cx.try_structurally_resolve(ty.args[1])
        cx.results.pattern_adjustments[pat.id] = peeled
    cx.results.types[pat.id] = ty
    return ty


def _get_default_binding_mode(cx: InferenceContext, pat: Pat, mode: int) -> int:
    peeled = cx.results.pattern_adjustments.get(pat.id)
    if peeled is not None:
        for reference in peeled:
            mode = BIND_REF if reference.value == 0 or mode == BIND_REF else BIND_REF_MUT
    return mode


def _check_binding_pattern(cx: InferenceContext, pat: BindingPat, expected: Ty, default_mode: int) -> None:
    mode = default_mode
    if pat.by_ref or pat.mutable:
        mode = BIND_VALUE if not pat.by_ref else BIND_REF_MUT if pat.mutable else BIND_REF
        if default_mode != BIND_VALUE and pat.context.edition >= 2024:
            action = "explicitly borrow" if pat.by_ref else "mutably bind by value"
            cx.report_error("", f"cannot {action} within an implicitly-borrowing pattern", pat.span)
    cx.results.indices[pat.id] = mode
    ty = expected if mode == BIND_VALUE else mk_ref(expected, mode == BIND_REF_MUT)
    if cx.local_depths[pat.local] < 0:
        cx.local_depths[pat.local] = cx.closure_depth
        cx.results.local_types[pat.local] = ty
        cx.require_sized(ty, pat.span)
    else:
        cx.demand_equal(cx.results.local_types[pat.local], ty, pat.span)
    if pat.subpattern is not None:
        check_pattern(cx, pat.subpattern, expected, default_mode)


def _check_ref_pattern(cx: InferenceContext, pat: RefPat, expected: Ty, mode: int) -> None:
    ty = cx.try_structurally_resolve(expected)
    if mode != BIND_VALUE and cx.body.edition >= 2024 and pat.span & EXPANDED == 0 and ty.kind == REF:
        cx.report_error("", "cannot explicitly dereference within an implicitly-borrowing pattern", pat.span)
    inner = shallow_resolve(ty.args[1]) if ty.kind == REF else new_infer_var()
    if not unify(ty, mk_ref(inner, pat.mutable)):
        cx.report_mismatch(ty, mk_ref(new_infer_var(), pat.mutable), pat.span)
        inner = TY_ERROR
    elif inner.kind == DYN and isinstance(pat.pat, BindingPat) and not pat.pat.by_ref:
        cx.report_error("E0033", f"type `{cx.format_type(ty)}` cannot be dereferenced", pat.span)
        inner = TY_ERROR
    check_pattern(cx, pat.pat, inner, BIND_VALUE)


def _check_literal_pattern(cx: InferenceContext, pat: LiteralPat, expected: Ty) -> None:
    value = pat.value
    ty = cx.check_expr(value, None)
    if ty.kind != REF:
        expected = _peel_references(cx, pat, expected)
    else:
        expected = cx.try_structurally_resolve(expected)
        cx.results.types[pat.id] = expected
        is_bytes = isinstance(value, Literal) and value.kind == LIT_BYTE_STR
        if is_bytes and expected.kind == REF and cx.try_structurally_resolve(expected.args[1]).kind == SLICE:
            ty = mk_ref(mk_slice(TY_U8))
    cx.demand_equal(expected, ty, pat.span)


def _check_range_pattern(cx: InferenceContext, pat: RangePat, expected: Ty) -> None:
    endpoints: list[Expr] = [endpoint for endpoint in (pat.low, pat.high) if endpoint is not None]
    for endpoint in endpoints:
        ty = cx.check_expr(endpoint, None)
        if ty.kind not in (INT, INT_VAR, FLOAT, FLOAT_VAR, CHAR, VAR, ERROR):
            cx.report_error("E0029", "only `char` and numeric types are allowed in range patterns", endpoint.span)
            return
        cx.demand_equal(expected, ty, endpoint.span)


def _check_path_pattern(cx: InferenceContext, pat: PathPat, expected: Ty) -> None:
    path = pat.path
    if path.res == RES_PARAM and len(path.segments) == 1:
        cx.report_error("E0158", "constant parameters cannot be used in patterns", pat.span)
        return
    resolved = resolve_value_path(cx, path, pat.id)
    if resolved is None:
        return
    item = resolved.item
    if item.kind == CONST:
        ty = instantiate_constant_type(cx, resolved, pat.id, pat.span)
        cx.results.types[pat.id] = expected
        cx.demand_equal(
            expected if cx.try_structurally_resolve(ty).kind == REF else _peel_references(cx, pat, expected),
            ty,
            pat.span,
        )
    elif item.kind == FN or item.kind == STATIC or get_variant_def(item).form != FORM_UNIT:
        code = (
            "E0533" if item.kind == FN or path.resolved_count < len(path.segments) or item.kind == VARIANT else "E0532"
        )
        cx.report_error(code, f"expected unit struct, unit variant or constant, found `{format_path(path)}`", pat.span)
    else:
        cx.results.indices[pat.id] = get_variant_def(item).index
        cx.demand_equal(_peel_references(cx, pat, expected), resolved.get_adt_type(), pat.span)


def _check_patterns_after_error(cx: InferenceContext, pats: list[Pat]) -> None:
    for pat in pats:
        check_pattern(cx, pat, TY_ERROR)


def _check_tuple_pattern(cx: InferenceContext, pat: TuplePat, expected: Ty, mode: int) -> None:
    count = len(pat.elements)
    if pat.rest >= 0:
        expected = cx.structurally_resolve(expected, pat.span)
        if expected.kind == TUPLE:
            count = max(count, len(expected.args))
    if expected.kind != TUPLE or len(expected.args) != count:
        tuple_ty = mk_tuple(tuple([new_infer_var() for _ in range(count)]))
        if not unify(expected, tuple_ty):
            cx.report_mismatch(expected, tuple_ty, pat.span)
            _check_patterns_after_error(cx, pat.elements)
            return
        expected = tuple_ty
    rest_length = count - len(pat.elements)
    for index in range(len(pat.elements)):
        check_pattern(cx, pat.elements[index], expected.args[index + rest_length if index >= pat.rest else index], mode)


def _check_tuple_struct_pattern(cx: InferenceContext, pat: TupleStructPat, expected: Ty, mode: int) -> None:
    resolved = resolve_value_path(cx, pat.path, pat.id)
    if resolved is not None and (
        resolved.item.kind not in (STRUCT, VARIANT) or get_variant_def(resolved.item).form != FORM_TUPLE
    ):
        is_resolved = pat.path.resolved_count == len(pat.path.segments)
        code = "E0164" if not is_resolved else "E0769" if resolved.item.kind == VARIANT else "E0532"
        cx.report_error(code, f"expected tuple struct or tuple variant, found `{format_path(pat.path)}`", pat.path.span)
        resolved = None
    if resolved is None:
        _check_patterns_after_error(cx, pat.elements)
        return
    variant = get_variant_def(resolved.item)
    cx.results.indices[pat.id] = variant.index
    cx.demand_equal(expected, resolved.get_adt_type(), pat.span)
    rest_length = len(variant.fields) - len(pat.elements)
    if rest_length < 0 or (rest_length > 0 and pat.rest < 0):
        item_kind = "tuple variant" if resolved.item.kind == VARIANT else "tuple struct"
        detail = f"the corresponding {item_kind} has {format_count(len(variant.fields), 'field')}"
        cx.report_error("E0023", f"this pattern has {format_count(len(pat.elements), 'field')}, but {detail}", pat.span)
        _check_patterns_after_error(cx, pat.elements)
        return
    args = resolve_vars_in_all(resolved.args)
    for index in range(len(pat.elements)):
        field = variant.fields[index + rest_length if index >= pat.rest else index]
        check_pattern(cx, pat.elements[index], instantiate_field_type(cx, field, args, pat.span), mode)


def _check_struct_pattern(cx: InferenceContext, pat: StructPat, expected: Ty, mode: int) -> None:
    resolved = resolve_struct_path(cx, pat.path, pat.id)
    if resolved is None:
        _check_patterns_after_error(cx, [field.pat for field in pat.fields])
        return
    variant = get_variant_def(resolved.item)
    cx.results.indices[pat.id] = variant.index
    cx.demand_equal(expected, resolved.get_adt_type(), pat.span)
    args = resolve_vars_in_all(resolved.args)
    indices: list[int] = []
    cx.results.field_indices[pat.id] = indices
    has_unknown = False
    for field_pat in pat.fields:
        field = variant.fields_by_name.get(field_pat.name)
        ty = TY_ERROR
        if field is None:
            has_unknown = True
            code = "E0769" if variant.form == FORM_TUPLE and not field_pat.name.isdecimal() else "E0026"
            diagnostic = cx.report_error(
                code, f"{describe_variant(variant)} does not have a field named `{field_pat.name}`", field_pat.span
            )
            suggest_similar_name(
                diagnostic, "field", field_pat.name, list(variant.fields_by_name), field_pat.is_shorthand
            )
        elif field.index in indices:
            cx.report_error("E0025", f"field `{field.name}` bound multiple times in the pattern", field_pat.span)
        else:
            if not is_within_module(cx.scope, field.visibility_scope):
                message = f"field `{field.name}` of {describe_variant(variant)} is private"
                cx.report_error("E0451", message, field_pat.span, "private field")
            indices.append(field.index)
            ty = instantiate_field_type(cx, field, args, field_pat.span)
        check_pattern(cx, field_pat.pat, ty, mode)
    if not has_unknown:
        _check_unmentioned_fields(cx, pat, variant, indices)


def _check_unmentioned_fields(cx: InferenceContext, pat: StructPat, variant: VariantDef, indices: list[int]) -> None:
    if variant.item.kind == UNION:
        if len(indices) != 1 or pat.has_rest:
            cx.report_error("E0784", "union patterns should have exactly one field", pat.span)
    elif pat.has_rest:
        return
    elif variant.is_non_exhaustive and variant.item.crate is not cx.item.crate:
        cx.report_error("E0638", f"`..` required with {describe_variant(variant)} marked as non-exhaustive", pat.span)
    elif len(indices) < len(variant.fields):
        names = ", ".join([f"`{field.name}`" for field in variant.fields if field.index not in indices])
        noun = "field" if len(variant.fields) - len(indices) == 1 else "fields"
        message = f"pattern does not mention {noun} {names}"
        diagnostic = cx.report_error("E0027", message, pat.span, f"missing {noun} {names}")
        ignored = [f"{field.name}: _" for field in variant.fields if field.index not in indices]
        diagnostic.add_suggestion(f"include the missing {noun} in the pattern", [append_elements(pat.span, ignored)])


def _check_slice_pattern(cx: InferenceContext, pat: SlicePat, expected: Ty, mode: int) -> None:
    count = len(pat.prefix) + len(pat.suffix)
    if expected.kind == VAR and pat.rest is None:
        unify(expected, mk_array(new_infer_var(), mk_const(count)))
    expected = cx.structurally_resolve(expected, pat.span)
    element_ty = TY_ERROR
    rest_ty = TY_ERROR
    if expected.kind == SLICE:
        element_ty = expected.args[0]
        rest_ty = expected
    elif expected.kind == ARRAY:
        element_ty = expected.args[0]
        rest_ty = _check_array_pattern_length(cx, pat, expected, count)
    elif not cx.references_error(expected):
        cx.report_error("E0529", f"expected an array or slice, found `{cx.format_type(expected)}`", pat.span)
    for prefix_pat in pat.prefix:
        check_pattern(cx, prefix_pat, element_ty, mode)
    if pat.rest is not None:
        check_pattern(cx, pat.rest, rest_ty, mode)
    for suffix_pat in pat.suffix:
        check_pattern(cx, suffix_pat, element_ty, mode)


def _check_array_pattern_length(cx: InferenceContext, pat: SlicePat, array: Ty, count: int) -> Ty:
    length = cx.try_structurally_resolve(array.args[1])
    if length.kind == VAR and pat.rest is None:
        unify(length, mk_const(count))
    elif length.kind != CONST_TYPE:
        if not cx.references_error(length):
            cx.report_error("E0730", "cannot pattern-match on an array without a fixed length", pat.span)
    elif pat.rest is None and length.value != count:
        cx.report_error(
            "E0527", f"pattern requires {format_count(count, 'element')} but array has {length.value}", pat.span
        )
    elif length.value < count:
        cx.report_error(
            "E0528",
            f"pattern requires at least {format_count(count, 'element')} but array has {length.value}",
            pat.span,
        )
    else:
        return mk_array(array.args[0], mk_const(length.value - count))
    return TY_ERROR


def get_subpatterns(pat: Pat) -> list[Pat]:
    if isinstance(pat, BindingPat):
        return [] if pat.subpattern is None else [pat.subpattern]
    if isinstance(pat, TupleStructPat):
        return pat.elements
    if isinstance(pat, TuplePat):
        return pat.elements
    if isinstance(pat, StructPat):
        return [field.pat for field in pat.fields]
    if isinstance(pat, RefPat):
        return [pat.pat]
    if isinstance(pat, OrPat):
        return pat.alternatives
    if isinstance(pat, SlicePat):
        return pat.prefix + pat.suffix if pat.rest is None else [*pat.prefix, pat.rest, *pat.suffix]
    return []


def get_explicit_ref_mode(pat: Pat) -> int:
    """Return the strongest mode of an explicit `ref` binding in `pat`, or BIND_VALUE if there is none."""
    strongest_mode = BIND_VALUE
    if isinstance(pat, BindingPat):
        if pat.by_ref:
            strongest_mode = BIND_REF_MUT if pat.mutable else BIND_REF
        if pat.subpattern is None:
            return strongest_mode
    for inner in get_subpatterns(pat):
        strongest_mode = max(strongest_mode, get_explicit_ref_mode(inner))
    return strongest_mode

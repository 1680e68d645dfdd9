"""The declared types of the bindings of a `let` that has a type annotation and no initializer."""

from __future__ import annotations

from rbuild.compiler.infer.results import BIND_REF, BIND_VALUE
from rbuild.compiler.mir.lower.builder import Builder
from rbuild.compiler.mir.type_queries import count_fields
from rbuild.compiler.syntax import ast
from rbuild.compiler.types.lower.adt_views import get_field
from rbuild.compiler.types.ty.fold import subst
from rbuild.compiler.types.ty.kinds import ADT, ARRAY, ERASED, HAS_FREE_REGION, REF, SLICE, TUPLE, Ty, mk_ref


def annotate_deferred_bindings(builder: Builder, pat: ast.Pat, annotation: Ty) -> None:
    """Give each binding of `pat` the part of `annotation` that it matches."""
    for _ in builder.inference.pattern_adjustments.get(pat.id, []):
        if annotation.kind != REF:
            return
        annotation = annotation.args[1]
    if annotation.flags & HAS_FREE_REGION == 0:
        return
    if isinstance(pat, ast.BindingPat):
        mode = builder.inference.indices[pat.id]
        declared = annotation if mode == BIND_VALUE else mk_ref(annotation, mode != BIND_REF, ERASED)
        builder.source_info.annotations[builder.source_info.variables[pat.local]] = declared
        if pat.subpattern is not None:
            annotate_deferred_bindings(builder, pat.subpattern, annotation)
    elif isinstance(pat, ast.TuplePat) and annotation.kind == TUPLE:
        _annotate_elements(builder, pat.elements, pat.rest, list(annotation.args))
    elif isinstance(pat, ast.TupleStructPat) and annotation.kind == ADT:
        _annotate_elements(builder, pat.elements, pat.rest, _get_field_types(builder, pat, annotation))
    elif isinstance(pat, ast.StructPat) and annotation.kind == ADT:
        field_types = _get_field_types(builder, pat, annotation)
        for position, field in enumerate(pat.fields):
            index = builder.inference.field_indices[pat.id][position]
            annotate_deferred_bindings(builder, field.pat, field_types[index])
    elif isinstance(pat, ast.RefPat) and annotation.kind == REF:
        annotate_deferred_bindings(builder, pat.pat, annotation.args[1])
    elif isinstance(pat, ast.SlicePat) and (annotation.kind == ARRAY or annotation.kind == SLICE):
        for element in [*pat.prefix, *pat.suffix]:
            annotate_deferred_bindings(builder, element, annotation.args[0])
        if pat.rest is not None:
            annotate_deferred_bindings(builder, pat.rest, annotation)  # the length has no regions
    elif isinstance(pat, ast.OrPat):
        annotate_deferred_bindings(builder, pat.alternatives[0], annotation)


def _annotate_elements(builder: Builder, elements: list[ast.Pat], rest: int, types: list[Ty]) -> None:
    for position, element in enumerate(elements):
        index = position + len(types) - len(elements) if 0 <= rest <= position else position
        annotate_deferred_bindings(builder, element, types[index])


def _get_field_types(builder: Builder, pat: ast.Pat, adt: Ty) -> list[Ty]:
    variant = builder.inference.indices[pat.id]
    return [subst(get_field(adt.owner, variant, index).ty, adt.args) for index in range(count_fields(adt, variant))]

"""Lints on the representation of a type or a static."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.checks.context import emit_lint_unless_expanded
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import Def
from rbuild.compiler.mono.layout import DIRECT_TAG, Layout, VariantLayout, align_up
from rbuild.compiler.mono.representation import compute_discriminants
from rbuild.compiler.mono.type_layout import TooGenericError, get_generic_layout
from rbuild.compiler.resolve.api import get_item_span, get_name_span
from rbuild.compiler.resolve.lint_levels import LintLevels
from rbuild.compiler.types.lower.items import AdtDef, get_adt_def, get_type_of
from rbuild.compiler.types.traits.param_env import get_param_env
from rbuild.compiler.types.ty.fold import subst
from rbuild.compiler.types.ty.kinds import ADT, ARRAY, HAS_PARAM, NEVER, TUPLE, Ty

_C_INT_RANGE: Final = range(-(1 << 31), 1 << 31)
_C_UNSIGNED_RANGE: Final = range(1 << 32)


def lint_adt_layout(adt_def: AdtDef, levels: LintLevels) -> None:
    if adt_def.repr.is_transparent:
        _lint_transparent_fields(adt_def)
    elif adt_def.is_enum:
        if adt_def.repr.is_c and adt_def.repr.int_type is None:
            _lint_c_discriminants(adt_def)
        if levels.is_enabled("variant_size_differences"):
            _lint_variant_sizes(adt_def)


def lint_uninhabited_static(item: Def) -> None:
    """Lint the foreign static `item`. Any other static of an uninhabited type fails to evaluate."""
    ty = get_type_of(item)
    layout = _find_layout(item, ty) if ty.kind in (ADT, TUPLE, ARRAY, NEVER) else None
    if layout is not None and layout.is_uninhabited:
        emit_lint_unless_expanded("uninhabited_static", item, "static of uninhabited type", get_item_span(item))


def _find_layout(item: Def, ty: Ty) -> Layout | None:
    try:
        return get_generic_layout(get_param_env(item), ty)
    except TooGenericError:
        return None


def _lint_c_discriminants(adt_def: AdtDef) -> None:
    fits_int = fits_unsigned = True
    for variant, value in zip(adt_def.variants, compute_discriminants(adt_def.item), strict=True):
        fits_int = fits_int and value in _C_INT_RANGE
        fits_unsigned = fits_unsigned and value in _C_UNSIGNED_RANGE
        if not fits_int and not fits_unsigned:
            message = "the discriminants of this `repr(C)` enum fit neither C's `int` nor its `unsigned int`"
            span = get_name_span(variant.item)
            emit_lint_unless_expanded("repr_c_enums_larger_than_int", variant.item, message, span)


def _lint_variant_sizes(adt_def: AdtDef) -> None:
    item = adt_def.item
    ty = get_type_of(item)
    layout = None if ty.flags & HAS_PARAM else _find_layout(item, ty)
    if layout is None or layout.tag_kind != DIRECT_TAG:
        return
    sizes = [_compute_variant_size(variant, layout.tag_size) - layout.tag_size for variant in layout.variants]
    second, largest = sorted([0, *sizes])[-2:]
    if 0 < second * 3 < largest:
        message = f"enum variant is more than three times larger ({largest} bytes) than the next largest"
        span = get_name_span(adt_def.variants[sizes.index(largest)].item)
        emit_lint_unless_expanded("variant_size_differences", item, message, span)


def _compute_variant_size(variant: VariantLayout, tag_size: int) -> int:
    ends = [offset + field.size for offset, field in zip(variant.offsets, variant.layouts, strict=True)]
    return align_up(max([tag_size, *ends]), max([1, *[field.align for field in variant.layouts]]))


def _lint_transparent_fields(adt_def: AdtDef) -> None:
    """Lint a zero-sized field that may stop being one, unless it is the only field that can have a size."""
    item = adt_def.item
    fields = [field for variant in adt_def.variants for field in variant.fields]
    if len(fields) < 2:
        return
    layouts = [_find_layout(item, field.ty) for field in fields]
    trivial = [
        field for field, layout in zip(fields, layouts) if layout is not None and layout.size == 0 and layout.align == 1
    ]
    fragile = [field for field in trivial if _may_gain_size(item, field.ty)]
    for field in fragile if len(trivial) < len(fields) else fragile[1:]:
        message = "a zero-sized field of a `repr(transparent)` type has a type that may not remain zero-sized"
        emit_lint_unless_expanded("repr_transparent_non_zst_fields", item, message, field.span)


def _may_gain_size(user: Def, ty: Ty) -> bool:
    if ty.kind == TUPLE or ty.kind == ARRAY:
        return any(_may_gain_size(user, part) for part in ty.args)
    if ty.kind != ADT or ty.owner.crate.origin == SYSROOT:
        return False
    adt_def = get_adt_def(ty.owner)
    fields = [field for variant in adt_def.variants for field in variant.fields]
    is_open = adt_def.is_non_exhaustive or any(variant.is_non_exhaustive for variant in adt_def.variants)
    is_open = is_open or any(field.visibility_scope is not None for field in fields)
    if adt_def.repr.is_c or (is_open and ty.owner.crate is not user.crate):
        return True
    return any(_may_gain_size(user, subst(field.ty, ty.args)) for field in fields)

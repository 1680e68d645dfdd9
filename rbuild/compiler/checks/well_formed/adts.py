"""Well-formedness of structs, enums and unions."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.checks.context import emit_lint_unless_expanded
from rbuild.compiler.checks.well_formed.checker import WellFormedChecker
from rbuild.compiler.checks.well_formed.generic_params import check_parameters_used
from rbuild.compiler.checks.well_formed.outlives import OutlivesChecker
from rbuild.compiler.consteval.arithmetic import get_integer_range
from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.mono.layout import REPR_UNSIZED
from rbuild.compiler.mono.representation import compute_discriminants
from rbuild.compiler.mono.type_layout import TooGenericError, get_generic_layout
from rbuild.compiler.query.engine import Query
from rbuild.compiler.resolve.api import get_attributes, get_item_span, get_name_span, get_signature
from rbuild.compiler.syntax.ast import FORM_UNIT, ConstArg, Literal
from rbuild.compiler.types.lang_items import MANUALLY_DROP, PHANTOM_DATA
from rbuild.compiler.types.lower.items import AdtDef, FieldDef, get_adt_def, get_generics, get_predicates
from rbuild.compiler.types.traits.elaborate import elaborate_predicates
from rbuild.compiler.types.traits.impls import get_candidate_impls
from rbuild.compiler.types.traits.param_env import get_param_env
from rbuild.compiler.types.traits.solver import is_copy, normalize_type
from rbuild.compiler.types.ty.display import format_type
from rbuild.compiler.types.ty.fold import erase_all_regions, subst
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    DYN,
    HAS_FREE_REGION,
    HAS_PARAM,
    OUTLIVES,
    PARAM,
    PRIMITIVES,
    PROJECTION,
    REF,
    TUPLE,
    Ty,
)


def check_adt(item: Def, wf_checker: WellFormedChecker) -> None:
    adt_def = get_adt_def(item)
    fields = [field for variant in adt_def.variants for field in variant.fields]
    if item is not PHANTOM_DATA.item:
        check_parameters_used(item, [field.ty for field in fields])
    for field in fields:
        if _contains_by_value(field.ty, item, set()):
            diagnostic = report_error("E0072", f"recursive type `{item.name}` has infinite size", get_item_span(item))
            diagnostic.add_label(field.span, "recursive without indirection")
            diagnostic.add_help("insert some indirection (e.g., a `Box`, `Rc`, or `&`) to break the cycle")
            return
    env = get_param_env(item)
    for field in fields:
        wf_checker.check_type(field.ty, field.span)
        is_moved_to_drop = adt_def.repr.packed != 0 and field.ty.kind in (PARAM, DYN)
        if not adt_def.is_struct or field is not fields[-1] or is_moved_to_drop and not is_copy(env, field.ty):
            wf_checker.require_sized(field.ty, field.span)
    _check_static_bounds(item, fields)
    _check_repr(adt_def, fields)
    if adt_def.is_enum:
        _check_discriminants(adt_def)
    elif adt_def.is_union:
        _check_union(item, fields)


def _contains_by_value(ty: Ty, target: Def, visited: set[Def]) -> bool:
    """Return whether a value of `ty` contains a value of the ADT `target` without indirection."""
    if ty.crate_bits & target.crate.bit == 0:
        return False
    if ty.kind == TUPLE or ty.kind == ARRAY:
        return any(_contains_by_value(arg, target, visited) for arg in ty.args)
    if ty.kind != ADT:
        return False
    item = ty.owner
    if item is target or any(
        _contains_by_value(ty.args[index], target, visited) for index in _BY_VALUE_PARAMS.get(item)
    ):
        return True
    if item.crate is not target.crate or item in visited:
        return False
    visited.add(item)
    return any(
        _contains_by_value(field.ty, target, visited)
        for variant in get_adt_def(item).variants
        for field in variant.fields
    )


@final
class _ByValueParamsQuery(Query[Def, list[int]]):
    """Computes the indices of the parameters that an ADT contains by value."""

    def compute(self, key: Def) -> list[int]:
        indices: list[int] = []
        pending = [field.ty for variant in get_adt_def(key).variants for field in variant.fields]
        for ty in pending:
            if ty.kind == PARAM:
                indices.append(ty.value)
            elif ty.kind == TUPLE or ty.kind == ARRAY:
                pending.extend(ty.args)
            elif ty.kind == ADT and ty.flags & HAS_PARAM:
                pending.extend([ty.args[index] for index in self.get(ty.owner)])
        return sorted(set(indices))

    def recover_from_cycle(self, key: Def) -> list[int]:
        return []


def _check_static_bounds(item: Def, fields: list[FieldDef]) -> None:
    """Check the `'static` bounds that `fields` require. All other outlives bounds are inferred from the fields."""
    if any(field.ty.flags & (HAS_FREE_REGION | HAS_PARAM) for field in fields):
        outlives_checker = OutlivesChecker(item, get_predicates(item))
        for field in fields:
            outlives_checker.add_implied_bounds(field.ty, False)
        for field in fields:
            outlives_checker.check_type(field.ty, field.span)
    if any(field.ty.kind == PROJECTION for field in fields):
        _check_projected_fields(item, fields)


def _check_projected_fields(item: Def, fields: list[FieldDef]) -> None:
    """Check the outlives bounds of fields such as `<T as Trait<'a>>::Output`, which imply those of the trait but not
    those of its impl.
    """
    projected = [field for field in fields if field.ty.kind == PROJECTION]
    trait_predicates = [
        subst(predicate, field.ty.args) for field in projected for predicate in get_predicates(field.ty.owner)
    ]
    outlives_checker = OutlivesChecker(item, get_predicates(item) + trait_predicates)
    for field in fields:
        for ty in field.ty.args if field.ty.kind == PROJECTION else (field.ty,):
            outlives_checker.add_implied_bounds(ty)
    for field in projected:
        for bound in _get_blanket_impl_bounds(item, field.ty):
            outlives_checker.require_outlives(bound.args[0], bound.args[1], field.span, "")


def _get_blanket_impl_bounds(item: Def, projection: Ty) -> list[Ty]:
    trait = projection.owner.parent
    if (
        trait is None
        or projection.args[0].kind != PARAM
        or any(predicate.item is trait for predicate in elaborate_predicates(get_predicates(item)))
    ):
        return []
    impls = get_candidate_impls(trait, projection.args, item.crate.visible_crates)
    if len(impls) != 1:
        return []
    header = impls[0].trait_ref.args
    params = get_generics(impls[0].item).identity_args
    if len(header) != len(params) or set(header) != set(params):
        return []
    args = tuple([projection.args[header.index(param)] for param in params])
    return [subst(bound, args) for bound in get_predicates(impls[0].item) if bound.kind == OUTLIVES]


def _check_repr(adt_def: AdtDef, fields: list[FieldDef]) -> None:
    item = adt_def.item
    hints = [hint for attr in get_attributes(item) if attr.name == "repr" for hint in attr.args]
    if not hints:
        return
    span = hints[-1].span
    repr_options = adt_def.repr
    is_fieldless = all(variant.form == FORM_UNIT for variant in adt_def.variants)
    if len({hint.name for hint in hints if hint.name in PRIMITIVES}) > 1 or (
        repr_options.is_c and repr_options.int_type and is_fieldless
    ):
        report_error("E0566", "conflicting representation hints", span)
    if len({hint.args[0].value if hint.args else "1" for hint in hints if hint.name == "packed"}) > 1:
        report_error("E0634", "type has conflicting packed representation hints", get_item_span(item))
    if repr_options.packed and repr_options.align:
        report_error("E0587", "type has conflicting packed and align representation hints", get_item_span(item))
    elif repr_options.packed and any(_is_over_aligned(field.ty) for field in fields):
        report_error("E0588", "packed type cannot transitively contain a `#[repr(align)]` type", get_item_span(item))
    if adt_def.is_enum and not adt_def.variants and (repr_options.is_c or repr_options.int_type or repr_options.align):
        report_error("E0084", "unsupported representation for zero-variant enum", span)
    if not repr_options.is_transparent:
        return
    if len(hints) > 1:
        report_error("E0692", "a transparent type cannot have other repr hints", span)
    if len(adt_def.variants) != 1:
        count = len(adt_def.variants)
        report_error("E0731", f"transparent enum needs exactly one variant, but has {count}", get_item_span(item))
    elif len(fields) > 1 and sum([0 if _is_one_aligned_zst(item, field.ty) else 1 for field in fields]) > 1:
        message = "a transparent type needs at most one field with non-trivial size or alignment"
        report_error("E0690", message, get_item_span(item))


def _is_over_aligned(ty: Ty) -> bool:
    if ty.kind != ADT or get_adt_def(ty.owner).is_enum:
        return False
    adt_def = get_adt_def(ty.owner)
    return adt_def.repr.align != 0 or any(_is_over_aligned(field.ty) for field in adt_def.variants[0].fields)


def _is_one_aligned_zst(item: Def, ty: Ty) -> bool:
    try:
        layout = get_generic_layout(get_param_env(item), ty)
    except TooGenericError:
        return False
    return layout.size == 0 and layout.align == 1 and layout.repr_kind != REPR_UNSIZED


def _check_discriminants(adt_def: AdtDef) -> None:
    item = adt_def.item
    variants = adt_def.variants
    is_explicit = any(variant.discriminant is not None for variant in variants)
    if not is_explicit and len(variants) <= 128:
        return
    has_fields = any(variant.fields or (variant.form != FORM_UNIT and variant.discriminant) for variant in variants)
    if is_explicit and has_fields and adt_def.repr.int_type is None:
        message = "`#[repr(inttype)]` must be specified for enums with explicit discriminants and non-unit variants"
        report_error("E0732", message, get_item_span(item))
    max_value = get_integer_range(adt_def.discriminant_type)[1]
    variant_by_value: dict[int, Def] = {}
    for variant, value in zip(variants, compute_discriminants(item), strict=True):
        span = get_name_span(variant.item)
        declaration = get_signature(variant.item).ty
        if (
            isinstance(declaration, ConstArg)
            and isinstance(declaration.value, Literal)
            and declaration.value.int_value > max_value
        ):
            message = f"literal out of range for `{format_type(adt_def.discriminant_type)}`"
            emit_lint_unless_expanded("overflowing_literals", variant.item, message, declaration.span)
        if value == max_value + 1:
            report_error("E0370", "enum discriminant overflowed", span, f"overflowed on value after {max_value}")
        first = variant_by_value.setdefault(value, variant.item)
        if first is not variant.item:
            diagnostic = report_error(
                "E0081", f"discriminant value `{value}` assigned more than once", get_item_span(item)
            )
            diagnostic.add_label(get_name_span(first), f"`{value}` assigned here").add_label(
                span, f"`{value}` assigned here"
            )


def _check_union(item: Def, fields: list[FieldDef]) -> None:
    if not fields:
        report_error("", "unions cannot have zero fields", get_item_span(item))
    for field in fields:
        if not _is_valid_union_field(item, normalize_type(get_param_env(item), erase_all_regions(field.ty))):
            message = "field must implement `Copy` or be wrapped in `ManuallyDrop<...>` to be used in a union"
            report_error("E0740", message, field.span)


def _is_valid_union_field(item: Def, ty: Ty) -> bool:
    if ty.kind == TUPLE or ty.kind == ARRAY:
        return all(
            _is_valid_union_field(item, component) for component in (ty.args if ty.kind == TUPLE else ty.args[:1])
        )
    return ty.kind == REF or MANUALLY_DROP.is_adt_of(ty) or is_copy(get_param_env(item), ty)


_BY_VALUE_PARAMS: Final = _ByValueParamsQuery()

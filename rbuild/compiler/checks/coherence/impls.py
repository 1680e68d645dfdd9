"""Checks of an impl as a whole, including the special rules for built-in traits."""

from __future__ import annotations

from rbuild.compiler.borrowck.region_infer.item_bounds import find_region_error
from rbuild.compiler.checks.coherence.overlap import (
    check_inherent_impl_type,
    check_inherent_overlap,
    check_orphan_rule,
    check_trait_overlap,
)
from rbuild.compiler.checks.well_formed.checker import WellFormedChecker
from rbuild.compiler.checks.well_formed.generic_params import check_parameters_constrained
from rbuild.compiler.checks.well_formed.outlives import OutlivesChecker
from rbuild.compiler.infer.diagnostics.cause_chain import complete_cause_chain
from rbuild.compiler.infer.diagnostics.unimplemented_trait import report_unimplemented_trait
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import ASSOC_TYPE, Def
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.resolve.api import (
    find_member,
    get_attribute,
    get_item_span,
    get_lang_item,
    get_members,
    get_signature,
    has_body,
)
from rbuild.compiler.types.lang_items import COPY, DROP, FN, FN_MUT, FN_ONCE, SIZED
from rbuild.compiler.types.lower.items import (
    get_adt_def,
    get_impl_trait_ref,
    get_own_predicates,
    get_predicates,
    get_super_predicates,
    get_type_of,
)
from rbuild.compiler.types.traits.dyn_compat import find_dyn_violation, requires_sized_self
from rbuild.compiler.types.traits.elaborate import get_supertraits
from rbuild.compiler.types.traits.param_env import build_param_env, get_param_env
from rbuild.compiler.types.traits.solver import find_drop_impl, is_copy, is_sized, normalize_type, predicate_holds
from rbuild.compiler.types.ty.display import format_type
from rbuild.compiler.types.ty.fold import erase_regions, subst, with_self_type
from rbuild.compiler.types.ty.kinds import (
    ADT,
    DYN,
    HAS_ERROR,
    HAS_FREE_REGION,
    OUTLIVES,
    PARAM,
    RE_PARAM,
    Ty,
    mk_trait_ref,
)


def check_impl(impl: Def, wf_checker: WellFormedChecker) -> None:
    declaration = get_signature(impl)
    trait_ref = get_impl_trait_ref(impl)
    self_ty = get_type_of(impl)
    if (trait_ref or self_ty).flags & HAS_ERROR or (trait_ref is None and declaration.trait is not None):
        return
    if not check_parameters_constrained(impl):
        return
    span = declaration.span if declaration.ty is None else declaration.ty.span
    if trait_ref is None:
        wf_checker.check_type(self_ty, span)
        if check_inherent_impl_type(impl):
            check_inherent_overlap(impl)
        return
    if not _check_builtin_trait_impl(impl, trait_ref) or not check_orphan_rule(impl, trait_ref):
        return
    check_trait_overlap(impl, trait_ref)
    if declaration.is_negative:
        return
    _check_unsafety(impl, trait_ref.owner)
    _check_missing_items(impl, trait_ref)
    if trait_ref.args[0].kind == PARAM:
        _check_recursive_blanket_impl(impl, trait_ref.owner)
    wf_checker.check_type(trait_ref, span)
    wf_checker.require_predicates(get_super_predicates(trait_ref.owner), trait_ref.args, span)
    for predicate in get_predicates(trait_ref.owner) + get_super_predicates(trait_ref.owner):
        if predicate.kind == OUTLIVES:
            required = subst(predicate, trait_ref.args)
            create_impl_outlives_checker(impl, impl, get_predicates(impl)).require_outlives(
                required.args[0], required.args[1], span, "E0478"
            )


def create_impl_outlives_checker(impl: Def, item: Def, assumptions: list[Ty]) -> OutlivesChecker:
    """Return the outlives checker for `item`, which is `impl` or one of its items, with the bounds that the header
    implies.
    """
    outlives_checker = OutlivesChecker(item, assumptions)
    outlives_checker.add_implied_bounds(get_impl_trait_ref(impl) or get_type_of(impl))
    return outlives_checker


def _check_unsafety(impl: Def, trait: Def) -> None:
    if get_signature(trait).is_unsafe and not get_signature(impl).is_unsafe:
        report_error("E0200", f"the trait `{trait.name}` requires an `unsafe impl` declaration", get_item_span(impl))
    elif get_signature(impl).is_unsafe and not get_signature(trait).is_unsafe and impl.crate.origin != SYSROOT:
        report_error("E0199", f"implementing the trait `{trait.name}` is not unsafe", get_item_span(impl))


def _check_missing_items(impl: Def, trait_ref: Ty) -> None:
    missing = [
        member
        for member in get_members(trait_ref.owner)
        if not has_body(member) and find_member(impl, member.name, member.kind == ASSOC_TYPE) is None
    ]
    if missing and not is_sized(get_param_env(impl), trait_ref.args[0]):
        missing = [member for member in missing if not requires_sized_self(member)]
    if missing:
        names = ", ".join([f"`{member.name}`" for member in missing])
        message = f"not all trait items implemented, missing: {names}"
        diagnostic = report_error("E0046", message, get_item_span(impl), f"missing {names} in implementation")
        for member in missing:
            if member.crate is impl.crate:
                diagnostic.add_label(get_item_span(member), f"`{member.name}` from trait")


def _check_builtin_trait_impl(impl: Def, trait_ref: Ty) -> bool:
    trait = trait_ref.owner
    self_ty = trait_ref.args[0]
    span = get_item_span(impl)
    if impl.crate.origin == SYSROOT:
        return True
    is_local = self_ty.kind == ADT and self_ty.owner.crate is impl.crate
    if trait is SIZED.item:
        report_error(
            "E0322", "explicit impls for the `Sized` trait are not permitted", span, "impl of `Sized` not allowed"
        )
    elif trait is FN.item or trait is FN_MUT.item or trait is FN_ONCE.item:
        report_error("E0183", f"manual implementations of `{trait.name}` are experimental", span)
    elif trait is DROP.item and not is_local:
        report_error("E0120", "the `Drop` trait may only be implemented for local structs, enums, and unions", span)
    elif self_ty.kind == DYN and self_ty.value == 1 and _is_implied_by_object(trait, self_ty):
        message = f"the object type `{format_type(self_ty, impl)}` automatically implements the trait `{trait.name}`"
        report_error("E0371", message, span)
    elif (trait is COPY.item or get_signature(trait).is_auto) and not is_local:
        if not check_orphan_rule(impl, trait_ref):
            return False
        if trait is COPY.item:
            report_error(
                "E0206", "the trait `Copy` cannot be implemented for this type", span, "not a structure or enumeration"
            )
        else:
            report_error(
                "E0321", f"`{trait.name}` can only be implemented for a struct or enum of the current crate", span
            )
    else:
        if trait is DROP.item:
            _check_drop_impl(impl, self_ty)
        elif trait is COPY.item:
            _check_copy_impl(impl, self_ty)
        elif (
            is_local
            and get_attribute(impl, "automatically_derived") is not None
            and trait is get_lang_item("core::cmp::Eq")
        ):
            _check_derived_eq(impl, trait, self_ty)
        return True
    return False


def _is_implied_by_object(trait: Def, object_ty: Ty) -> bool:
    implied = get_supertraits(with_self_type(object_ty.args[1], object_ty))
    return any(supertrait.item is trait for supertrait in implied) and not find_dyn_violation(trait)


def _check_derived_eq(impl: Def, trait: Def, ty: Ty) -> None:
    """Check that the fields of `ty` implement `Eq`. The derived impl has no method whose body would require that."""
    env = get_param_env(impl)
    for field in [field for variant in get_adt_def(ty.owner).variants for field in variant.fields]:
        field_ty = normalize_type(env, erase_regions(subst(field.ty, ty.args)))
        if not field_ty.flags & HAS_ERROR and not predicate_holds(env, mk_trait_ref(trait, (field_ty,))):
            chain = complete_cause_chain(env, [mk_trait_ref(trait, (field_ty,))])
            report_unimplemented_trait(env, impl, chain, field.span)


def _check_recursive_blanket_impl(impl: Def, trait: Def) -> None:
    """Report overflow in a blanket `impl` that requires its own `trait` of a larger type, and hence of ever larger
    ones.
    """
    for predicate, span in get_own_predicates(impl):
        if predicate.item is trait and predicate.args[0].kind == ADT:
            other_predicates = [other for other in get_predicates(impl) if other is not predicate]
            probe = WellFormedChecker(impl, build_param_env(other_predicates, impl.crate.visible_crates))
            probe.require_predicate(predicate, span)
            if [obligation for obligation in probe.get_failed_obligations() if obligation.has_overflowed]:
                probe.report_errors()


def _is_always_copy(impl: Def, ty: Ty) -> bool:
    env = get_param_env(impl)
    if not is_copy(env, normalize_type(env, erase_regions(ty))):
        return False
    return ty.flags & HAS_FREE_REGION == 0 or find_region_error(impl, COPY.make_trait_ref(ty)) is None


def _check_copy_impl(impl: Def, ty: Ty) -> None:
    fields = [field for variant in get_adt_def(ty.owner).variants for field in variant.fields]
    non_copy_fields = [field for field in fields if not _is_always_copy(impl, subst(field.ty, ty.args))]
    if non_copy_fields:
        diagnostic = report_error("E0204", "the trait `Copy` cannot be implemented for this type", get_item_span(impl))
        for field in non_copy_fields:
            diagnostic.add_label(field.span, "this field does not implement `Copy`")
    elif find_drop_impl(ty.owner) is not None:
        message = "the trait `Copy` cannot be implemented for this type; the type has a destructor"
        report_error("E0184", message, get_item_span(impl), "`Copy` not allowed on types with destructors")


def _check_drop_impl(impl: Def, ty: Ty) -> None:
    """Check that the `Drop` `impl` requires no more than `ty` does, since a destructor runs for every instance of the
    type.
    """
    if len(set(ty.args)) != len(ty.args) or any(arg.kind != PARAM and arg.kind != RE_PARAM for arg in ty.args):
        report_error("E0366", "`Drop` impls cannot be specialized", get_item_span(impl))
        return
    assumptions = [subst(predicate, ty.args) for predicate in get_predicates(ty.owner)]
    env = build_param_env(assumptions, impl.crate.visible_crates)
    for predicate, span in get_own_predicates(impl):
        if predicate.kind == OUTLIVES:
            outlives_checker = OutlivesChecker(impl, assumptions)
            for variant in get_adt_def(ty.owner).variants:
                for field in variant.fields:
                    outlives_checker.add_implied_bounds(subst(field.ty, ty.args))
            is_satisfied = outlives_checker.find_violating_component(predicate.args[0], predicate.args[1]) is None
        else:
            is_satisfied = predicate_holds(env, predicate)
        if not is_satisfied:
            message = (
                f"`Drop` impl requires `{format_type(predicate, impl)}` but the type it is implemented for does not"
            )
            report_error("E0367", message, span)

"""Comparison of an impl item with the trait item: it must be usable wherever the trait's declaration is."""

from __future__ import annotations

from rbuild.compiler.borrowck.region_infer.adt_properties import (
    CONTRAVARIANT,
    COVARIANT,
    compose_variance,
    get_argument_variance,
    get_declared_outlives,
    get_early_bound_lifetimes,
    get_variances,
)
from rbuild.compiler.checks.coherence.impls import create_impl_outlives_checker
from rbuild.compiler.checks.well_formed.checker import WellFormedChecker
from rbuild.compiler.model.defs import ASSOC_TYPE, CONST, FN, Def
from rbuild.compiler.model.diagnostic import Diagnostic, report_error
from rbuild.compiler.model.edits import replace_span
from rbuild.compiler.model.spans import get_last_token_span, get_token_text
from rbuild.compiler.resolve.api import (
    find_member,
    get_item_span,
    get_name_span,
    get_signature,
    get_visibility_scope,
    is_within_module,
)
from rbuild.compiler.syntax.ast import PARAM_LIFETIME, RES_SELF_TYPE, PathType, RefType, Type
from rbuild.compiler.types.lower.generics import get_defining_function
from rbuild.compiler.types.lower.items import (
    get_fn_sig,
    get_generics,
    get_item_bounds,
    get_own_predicates,
    get_predicates,
    get_type_of,
)
from rbuild.compiler.types.traits.param_env import build_param_env, get_region_env
from rbuild.compiler.types.ty.display import format_type
from rbuild.compiler.types.ty.fold import erase_regions, subst
from rbuild.compiler.types.ty.kinds import (
    ADT,
    FN_UNSAFE,
    HAS_ERROR,
    HAS_FREE_REGION,
    HAS_OPAQUE,
    HAS_PROJECTION,
    OPAQUE,
    OUTLIVES,
    PROJECTION,
    RE_FN,
    STATIC,
    TRAIT_REF,
    Ty,
    is_region,
    mk_leaf,
    mk_ty,
)
from rbuild.compiler.types.ty.regions import replace_fn_regions
from rbuild.compiler.types.ty.unify import can_unify


def compare_impl_item(member: Def, impl: Def, trait_ref: Ty) -> None:
    trait_item = find_member(trait_ref.owner, member.name, member.kind == ASSOC_TYPE)
    if trait_item is None or trait_item.kind != member.kind or trait_ref.flags & HAS_ERROR:
        return
    if (member.kind == FN and not _check_parameter_counts(member, trait_item)) or not _check_generic_params(
        member, trait_item
    ):
        return
    args = trait_ref.args + get_generics(member).identity_args[get_generics(member).parent_count :]
    assumptions = get_predicates(impl) + [subst(predicate, args) for predicate, _ in get_own_predicates(trait_item)]
    env = build_param_env(assumptions, impl.crate.visible_crates)
    for predicate, span in get_own_predicates(member):
        probe = WellFormedChecker(member, env)
        probe.require_predicate(predicate, span)
        if probe.get_failed_obligations() or (
            predicate.kind == OUTLIVES and _is_stricter_bound(member, trait_item, args, assumptions, predicate)
        ):
            label = f"impl has extra requirement `{format_type(predicate, member)}`"
            diagnostic = report_error("E0276", "impl has stricter requirements than trait", span, label)
            diagnostic.add_label(get_item_span(trait_item), f"definition of `{member.name}` from trait")
            return
    wf_checker = WellFormedChecker(member, env)
    wf_checker.checks_regions = member.kind == ASSOC_TYPE
    if member.kind == FN:
        _compare_signatures(wf_checker, member, trait_item, args, assumptions)
    elif member.kind == CONST:
        expected = wf_checker.normalize(subst(get_type_of(trait_item), args), get_item_span(member))
        actual = wf_checker.normalize(get_type_of(member), get_item_span(member))
        if _are_incompatible(expected, actual):
            label = f"expected `{format_type(expected, member)}`, found `{format_type(actual, member)}`"
            report_error(
                "E0326",
                f"implemented const `{member.name}` has an incompatible type for trait",
                _get_type_span(member),
                label,
            )
        elif not _is_subtype(member, get_type_of(member), subst(get_type_of(trait_item), args), assumptions):
            report_error("E0308", "const not compatible with trait", get_item_span(member), "lifetime mismatch")
    else:
        _check_associated_type(wf_checker, member, trait_item, args, assumptions)
    wf_checker.report_errors()


def _get_parent_impl(member: Def) -> Def:
    assert member.parent is not None
    return member.parent


def _get_type_span(member: Def) -> int:
    declaration = get_signature(member)
    return declaration.span if declaration.ty is None else declaration.ty.span or declaration.span


def _are_incompatible(expected: Ty, actual: Ty) -> bool:
    return (expected.flags | actual.flags) & HAS_ERROR == 0 and not can_unify(expected, actual)


def _check_parameter_counts(member: Def, trait_item: Def) -> bool:
    impl_signature = get_signature(member)
    trait_signature = get_signature(trait_item)
    name = member.name
    if impl_signature.has_self and not trait_signature.has_self:
        report_error(
            "E0185", f"method `{name}` has a `self` declaration in the impl, but not in the trait", impl_signature.span
        )
    elif trait_signature.has_self and not impl_signature.has_self:
        report_error(
            "E0186", f"method `{name}` has a `self` declaration in the trait, but not in the impl", impl_signature.span
        )
    elif len(impl_signature.inputs) != len(trait_signature.inputs):
        count = f"{len(impl_signature.inputs)} parameter{'' if len(impl_signature.inputs) == 1 else 's'}"
        message = f"method `{name}` has {count} but the declaration in trait `{_get_parent_impl(trait_item).name}` has"
        report_error("E0050", f"{message} {len(trait_signature.inputs)}", impl_signature.span)
    else:
        return True
    return False


def _check_generic_params(member: Def, trait_item: Def) -> bool:
    impl_params = [param for param in get_generics(member).own_params if param.kind != PARAM_LIFETIME]
    trait_params = [param for param in get_generics(trait_item).own_params if param.kind != PARAM_LIFETIME]
    description = f"{'method' if member.kind == FN else 'type'} `{member.name}`"
    span = get_name_span(member)
    if sorted([param.kind for param in impl_params]) != sorted([param.kind for param in trait_params]):
        report_error(
            "E0049",
            f"{description} has {len(impl_params)} generic parameters but its trait declaration has {len(trait_params)}",
            span,
        )
    elif [param.is_synthetic for param in impl_params] != [param.is_synthetic for param in trait_params]:
        report_error(
            "E0643",
            f"{description} has incompatible signature for trait",
            span,
            "`impl Trait` and generics do not match",
        )
    elif [param.kind for param in impl_params] != [param.kind for param in trait_params]:
        report_error("E0053", f"{description} has an incompatible generic parameter for trait", span)
    elif (
        get_fn_sig(member).flags | get_fn_sig(trait_item).flags if member.kind == FN else 0
    ) & HAS_OPAQUE == 0 and len(get_early_bound_lifetimes(member)) != len(get_early_bound_lifetimes(trait_item)):
        report_error(
            "E0195", f"lifetime parameters or bounds on {description} do not match the trait declaration", span
        )
    else:
        return True
    return False


def _is_stricter_bound(member: Def, trait_item: Def, args: tuple[Ty, ...], assumptions: list[Ty], bound: Ty) -> bool:
    outlives_checker = create_impl_outlives_checker(_get_parent_impl(member), member, assumptions)
    if member.kind == FN:
        outlives_checker.add_implied_bounds(subst(get_fn_sig(trait_item), args))
        early_pairs = zip(get_early_bound_lifetimes(member), get_early_bound_lifetimes(trait_item), strict=False)
        bound = replace_fn_regions(
            bound, {impl_index: mk_leaf(RE_FN, trait_index) for impl_index, trait_index in early_pairs}
        )
    return outlives_checker.find_violating_component(bound.args[0], bound.args[1]) is not None


def _compare_signatures(
    wf_checker: WellFormedChecker, member: Def, trait_item: Def, args: tuple[Ty, ...], assumptions: list[Ty]
) -> None:
    declaration = get_signature(member)
    trait_sig = subst(get_fn_sig(trait_item), args)
    impl_sig = get_fn_sig(member)
    message = f"method `{member.name}` has an incompatible type for trait"
    if impl_sig.value | FN_UNSAFE != trait_sig.value | FN_UNSAFE or impl_sig.value > trait_sig.value:
        report_error("E0053", message, declaration.span, "its `unsafe` or its ABI differs from the trait's")
        return
    spans = [*[ty.span for ty in declaration.inputs], _get_type_span(member)]
    for index, span in enumerate(spans):
        expected = wf_checker.normalize(trait_sig.args[index], span)
        actual = wf_checker.normalize(impl_sig.args[index], span)
        if _are_incompatible(expected, actual):
            diagnostic = report_error(
                "E0053",
                message,
                span,
                f"expected `{format_type(expected, member)}`, found `{format_type(actual, member)}`",
            )
            diagnostic.add_note(f"expected signature `{format_type(trait_sig, member)}`")
            if index == 0 and declaration.has_self:
                _suggest_receiver(diagnostic, get_signature(trait_item).inputs[0], declaration.inputs[0])
            elif index < len(declaration.inputs):
                edit = replace_span(span, format_type(erase_regions(expected), member))
                diagnostic.add_suggestion("change the parameter type to match the trait", [edit])
            return
    _require_opaque_bounds(wf_checker, erase_regions(trait_sig.args[-1]), spans[-1], trait_item)
    if impl_sig.flags & HAS_FREE_REGION:
        _compare_lifetimes(member, trait_sig, assumptions)
    if trait_sig.args[-1].kind == OPAQUE and impl_sig.args[-1].flags & HAS_FREE_REGION:
        _check_static_return_type(member, trait_sig.args[-1], assumptions, spans[-1])


def _suggest_receiver(diagnostic: Diagnostic, expected: Type, actual: Type) -> None:
    """Suggest the trait's receiver `expected` in place of `actual`, if that is a shorthand such as `&self`."""
    if get_token_text(get_last_token_span(actual.span)) != "self":
        return
    pointee = expected.pointee if isinstance(expected, RefType) else expected
    if isinstance(pointee, PathType) and pointee.path.res == RES_SELF_TYPE:
        prefix = "" if not isinstance(expected, RefType) else "&mut " if expected.mutable else "&"
        diagnostic.add_suggestion(
            "change the receiver to match the trait", [replace_span(actual.span, f"{prefix}self")]
        )


def _check_static_return_type(member: Def, opaque: Ty, assumptions: list[Ty], span: int) -> None:
    return_ty = get_fn_sig(member).args[-1]
    if STATIC in get_declared_outlives(opaque) and not (return_ty.kind == OPAQUE and get_declared_outlives(return_ty)):
        outlives_checker = create_impl_outlives_checker(
            _get_parent_impl(member), member, assumptions + get_predicates(member)
        )
        outlives_checker.add_implied_bounds(get_fn_sig(member))
        outlives_checker.require_outlives(return_ty, STATIC, span, "")


def _require_opaque_bounds(wf_checker: WellFormedChecker, ty: Ty, span: int, trait_item: Def) -> None:
    if ty.kind == OPAQUE and get_defining_function(ty.owner) is trait_item:
        wf_checker.require_predicates(get_item_bounds(ty.owner), ty.args, span)
    elif ty.flags & HAS_OPAQUE:
        for arg in ty.args:
            _require_opaque_bounds(wf_checker, arg, span, trait_item)


def _compare_lifetimes(member: Def, trait_sig: Ty, assumptions: list[Ty]) -> None:
    """Compare the regions of `member` with `trait_sig`, instantiating its own lifetimes from the parameters. A return
    type with `impl Trait` is skipped.
    """
    compared_count = len(trait_sig.args) - (1 if (get_fn_sig(member).flags | trait_sig.flags) & HAS_OPAQUE else 0)
    env = get_region_env(member)
    outlives_checker = create_impl_outlives_checker(_get_parent_impl(member), member, assumptions)
    outlives_checker.add_implied_bounds(trait_sig)
    trait_sig = env.normalize_ground(trait_sig)
    outlives_checker.add_implied_bounds(trait_sig)
    impl_sig = env.normalize_ground(get_fn_sig(member))
    if (impl_sig.flags | trait_sig.flags) & HAS_ERROR:
        return
    instantiations: dict[Ty, list[Ty]] = {}
    is_valid = True
    for index in range(compared_count):
        is_return_type = index == len(impl_sig.args) - 1
        pairs: list[tuple[Ty, Ty, int]] = []
        _pair_regions(
            impl_sig.args[index], trait_sig.args[index], COVARIANT if is_return_type else CONTRAVARIANT, pairs
        )
        for impl_region, trait_region, variance in pairs:
            if impl_region.kind == RE_FN and not is_return_type:
                instantiations.setdefault(impl_region, []).append(trait_region)
                continue
            for actual in instantiations.get(impl_region, []) if impl_region.kind == RE_FN else [impl_region]:
                if variance & COVARIANT and outlives_checker.find_violating_component(actual, trait_region) is not None:
                    is_valid = False
                if (
                    variance & CONTRAVARIANT
                    and impl_region.kind != RE_FN
                    and outlives_checker.find_violating_component(trait_region, actual) is not None
                ):
                    is_valid = False
    if not is_valid:
        diagnostic = report_error(
            "E0308", "method not compatible with trait", get_item_span(member), "lifetime mismatch"
        )
        diagnostic.add_note(f"expected signature `{format_type(trait_sig, member)}`")


def _is_subtype(member: Def, impl_ty: Ty, trait_ty: Ty, assumptions: list[Ty]) -> bool:
    outlives_checker = create_impl_outlives_checker(_get_parent_impl(member), member, assumptions)
    pairs: list[tuple[Ty, Ty, int]] = []
    _pair_regions(impl_ty, trait_ty, COVARIANT, pairs)
    for impl_region, trait_region, variance in pairs:
        if variance & COVARIANT and outlives_checker.find_violating_component(impl_region, trait_region) is not None:
            return False
        if (
            variance & CONTRAVARIANT
            and outlives_checker.find_violating_component(trait_region, impl_region) is not None
        ):
            return False
    return True


def _pair_regions(impl_ty: Ty, trait_ty: Ty, variance: int, pairs: list[tuple[Ty, Ty, int]]) -> None:
    if is_region(impl_ty) and is_region(trait_ty):
        pairs.append((impl_ty, trait_ty, variance))
    elif impl_ty.kind == trait_ty.kind and impl_ty.item is trait_ty.item and len(impl_ty.args) == len(trait_ty.args):
        for index in range(len(impl_ty.args)):
            arg_variance = (
                get_variances(impl_ty.owner)[index] if impl_ty.kind == ADT else get_argument_variance(impl_ty, index)
            )
            _pair_regions(impl_ty.args[index], trait_ty.args[index], compose_variance(variance, arg_variance), pairs)


def _check_associated_type(
    wf_checker: WellFormedChecker, member: Def, trait_item: Def, args: tuple[Ty, ...], assumptions: list[Ty]
) -> None:
    span = _get_type_span(member)
    value = get_type_of(member)
    if value.flags & HAS_ERROR:
        return
    alias = mk_ty(PROJECTION, trait_item, args)
    outlives_checker = create_impl_outlives_checker(
        _get_parent_impl(member), member, assumptions + get_predicates(member)
    )
    outlives_checker.check_type(value, span)
    for bound in get_item_bounds(trait_item):
        required = _replace_type(subst(bound, args), alias, value)
        if required.kind == OUTLIVES:
            outlives_checker.require_outlives(required.args[0], required.args[1], span, "")
        else:
            wf_checker.require_predicate(required, span)
    _check_private_types(member, value, mk_ty(TRAIT_REF, trait_item.parent, args), span)


def _replace_type(ty: Ty, old: Ty, new: Ty) -> Ty:
    if ty is old:
        return new
    if ty.flags & HAS_PROJECTION == 0:
        return ty
    return mk_ty(ty.kind, ty.item, tuple([_replace_type(arg, old, new) for arg in ty.args]), ty.value)


def _check_private_types(member: Def, value: Ty, header: Ty, span: int) -> None:
    """Check that the associated type's `value` is at least as visible as the impl's `header`, since it can be named
    wherever the header can.
    """
    for item in _collect_referenced_items(value):
        visibility_scope = get_visibility_scope(item)
        if visibility_scope is None:
            continue
        header_scopes = [get_visibility_scope(header_item) for header_item in _collect_referenced_items(header)]
        if not any(scope is not None and is_within_module(scope, visibility_scope) for scope in header_scopes):
            diagnostic = report_error(
                "E0446", f"private type `{item.name}` in public interface", span, "can't leak private type"
            )
            diagnostic.add_label(get_item_span(item), f"`{item.name}` declared as private")
            return


def _collect_referenced_items(ty: Ty) -> list[Def]:
    items = [ty.owner] if ty.kind == ADT or ty.kind == TRAIT_REF else []
    if ty.kind != PROJECTION:
        for arg in ty.args:
            items.extend(_collect_referenced_items(arg))
    return items

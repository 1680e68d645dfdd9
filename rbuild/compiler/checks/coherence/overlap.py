"""The orphan rule, and the check that no two impls apply to the same types."""

from __future__ import annotations

from rbuild.compiler.model.crate import SYSROOT, Crate
from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.resolve.api import get_attribute, get_inherent_members, get_item_span, get_members
from rbuild.compiler.syntax.ast import PARAM_LIFETIME, PARAM_TYPE
from rbuild.compiler.types.lang_items import FN_PTR_TRAIT, SIZED, TUPLE_TRAIT
from rbuild.compiler.types.lower.items import get_generics, get_impl_trait_ref, get_type_of
from rbuild.compiler.types.traits.builtin import NO
from rbuild.compiler.types.traits.impls import (
    ANY_HEAD,
    get_candidate_impls,
    get_impl_conditions,
    get_type_head,
    get_visible_impls,
)
from rbuild.compiler.types.traits.param_env import build_param_env
from rbuild.compiler.types.traits.select import HAS_ALIAS
from rbuild.compiler.types.traits.solver import FulfillmentContext
from rbuild.compiler.types.ty.display import format_trait_ref, format_type
from rbuild.compiler.types.ty.fold import erase_binder_regions, erase_regions, resolve_vars, subst
from rbuild.compiler.types.ty.kinds import (
    ADT,
    DYN,
    ERASED,
    FN_PTR,
    HAS_BOUND_REGION,
    HAS_ERROR,
    PARAM,
    PROJECTION,
    REF,
    TRAIT_REF,
    VAR,
    Ty,
    new_infer_var,
)
from rbuild.compiler.types.ty.unify import rollback_to, take_snapshot, unify


def check_orphan_rule(impl: Def, trait_ref: Ty) -> bool:
    crate = impl.crate
    if trait_ref.owner.crate is crate or crate.origin == SYSROOT:
        return True
    params = get_generics(impl).params
    for arg in trait_ref.args:
        inner = _peel_fundamental_types(arg)
        if _is_local(inner, crate):
            return True
        if inner.kind == PARAM and params[inner.value].kind == PARAM_TYPE:
            name = params[inner.value].name
            message = f"type parameter `{name}` must be used as the type parameter for some local type"
            diagnostic = report_error("E0210", message, get_item_span(impl), f"`{name}` is not covered by a local type")
            diagnostic.add_note(
                "a foreign trait needs a local type in the impl's header, before any uncovered parameter"
            )
            return False
    message = "only traits defined in the current crate can be implemented for types defined outside of the crate"
    report_error("E0117", message, get_item_span(impl)).add_note("define and implement a trait or new type instead")
    return False


def check_inherent_impl_type(impl: Def) -> bool:
    ty = get_type_of(impl)
    span = get_item_span(impl)
    if impl.crate.origin == SYSROOT or _is_local(ty, impl.crate):
        return True
    if ty.kind == DYN and ty.value == 0:
        report_error("E0785", "cannot define inherent `impl` for a dyn auto trait", span)
    elif ty.kind == ADT or ty.kind == DYN:
        message = "cannot define inherent `impl` for a type outside of the crate where the type is defined"
        report_error("E0116", message, span, "impl for type defined outside of crate")
    elif ty.kind == PARAM or ty.kind == PROJECTION:
        report_error("E0118", "no nominal type found for inherent implementation", span, "impl requires a nominal type")
    else:
        report_error("E0390", "cannot define inherent `impl` for primitive types", span).add_help(
            "use an extension trait instead"
        )
    return False


def check_trait_overlap(impl: Def, trait_ref: Ty) -> None:
    """Report an impl that overlaps `impl`. Each pair is reported once: at the non-blanket impl, or else at the later
    one.
    """
    trait = trait_ref.owner
    visible_crates = impl.crate.visible_crates
    is_blanket = get_type_head(trait_ref.args[0]) == ANY_HEAD
    is_later = False
    for other in (
        get_visible_impls(trait, visible_crates)
        if is_blanket
        else get_candidate_impls(trait, trait_ref.args, visible_crates)
    ):
        if other.item is impl:
            is_later = True
        elif other.item.crate.bit & visible_crates:
            other_is_blanket = get_type_head(other.trait_ref.args[0]) == ANY_HEAD
            is_reported_by_other = is_later if is_blanket == other_is_blanket else is_blanket
            if not (is_reported_by_other and other.item.crate is impl.crate) and _may_overlap(impl, other.item):
                _report_conflict(impl, other.item, trait_ref)
                return


def _report_conflict(impl: Def, other: Def, trait_ref: Ty) -> None:
    self_ty_text = format_type(trait_ref.args[0], impl)
    message = f"conflicting implementations of trait `{format_trait_ref(trait_ref, impl)}` for type `{self_ty_text}`"
    diagnostic = report_error("E0119", message, get_item_span(impl), f"conflicting implementation for `{self_ty_text}`")
    if other.crate is impl.crate:
        diagnostic.add_label(get_item_span(other), "first implementation here")
    else:
        diagnostic.add_note(f"conflicting implementation in crate `{other.crate.name}`")


def check_inherent_overlap(impl: Def) -> None:
    head = get_type_head(get_type_of(impl))
    for member in get_members(impl):
        for other in get_inherent_members(impl.crate, head, member.name):
            if other is member:
                break
            parent = other.parent
            if parent is not None and (parent is impl or _may_overlap(impl, parent)):
                message = f"duplicate definitions with name `{member.name}`"
                report_error("E0592", message, get_item_span(member)).add_label(
                    get_item_span(other), f"other definition for `{member.name}`"
                )
                break


def _peel_fundamental_types(ty: Ty) -> Ty:
    while ty.kind == REF or (ty.kind == ADT and ty.owner.crate.origin == SYSROOT and _is_fundamental(ty.owner)):
        ty = ty.args[-1]
    return ty


def _is_fundamental(item: Def) -> bool:
    return get_attribute(item, "fundamental") is not None


def _is_local(ty: Ty, crate: Crate) -> bool:
    if ty.kind == DYN:
        return ty.value == 1 and ty.args[1].owner.crate is crate
    return ty.kind == ADT and ty.owner.crate is crate


def _get_impl_header(impl: Def) -> Ty:
    return get_impl_trait_ref(impl) or get_type_of(impl)


def _may_equal(left: Ty, right: Ty) -> bool:
    if (
        left is right
        or left.kind >= PARAM
        and left.kind != TRAIT_REF
        or right.kind >= PARAM
        and right.kind != TRAIT_REF
    ):
        return True
    if left.kind != right.kind or left.item is not right.item or left.value != right.value:
        return False
    if len(left.args) != len(right.args):
        return False
    for index in range(len(left.args)):
        if not _may_equal(left.args[index], right.args[index]):
            return False
    return True


def _may_overlap(first: Def, second: Def) -> bool:
    left = _get_impl_header(first)
    right = _get_impl_header(second)
    flags = left.flags | right.flags
    if not _may_equal(left, right) or flags & HAS_ERROR:
        return False
    if _have_different_binders(left, right):
        return False
    snapshot_index = take_snapshot()
    try:
        solver = FulfillmentContext(build_param_env([], first.crate.visible_crates))
        conditions: list[Ty] = []
        if not unify(
            _instantiate_impl_header(solver, first, conditions), _instantiate_impl_header(solver, second, conditions)
        ):
            return False
        pending = conditions
        while True:  # a projection determines variables, which can make another condition knowable
            unknowable: list[Ty] = []
            for condition in pending:
                resolved = resolve_vars(condition)
                if not _is_knowable(resolved, first.crate):
                    unknowable.append(condition)
                elif resolved.flags & HAS_ALIAS == 0 and solver.evaluate_predicate(resolved) == NO:
                    return False  # before the headers' projections are solved, which may not terminate
                else:
                    solver.register_predicate(condition, 0)
            solver.solve_pending()
            if len(unknowable) == len(pending):
                break
            pending = unknowable
        if any(resolve_vars(condition).flags & HAS_ERROR for condition in conditions):
            return False  # a projection in a header has no impl, and became an error
        return all(
            not _is_knowable(resolve_vars(obligation.predicate), first.crate)
            for obligation in solver.failed_obligations
        )
    finally:
        rollback_to(snapshot_index)


def _have_different_binders(left: Ty, right: Ty) -> bool:
    """Return whether `left` and `right` differ in their binders. `fn(T)` does not overlap `for<'a> fn(&'a u8)`."""
    if left.kind != right.kind or (left.flags | right.flags) & HAS_BOUND_REGION == 0:
        return False
    if left.kind == FN_PTR or left.kind == DYN:
        return erase_regions(left) is not erase_regions(right)
    return any(
        _have_different_binders(left_arg, right_arg) for left_arg, right_arg in zip(left.args, right.args, strict=False)
    )


def _instantiate_impl_header(solver: FulfillmentContext, impl: Def, conditions: list[Ty]) -> Ty:
    args = tuple([ERASED if param.kind == PARAM_LIFETIME else new_infer_var() for param in get_generics(impl).params])
    conditions.extend(
        [subst(erase_regions(erase_binder_regions(condition)), args) for condition in get_impl_conditions(impl)]
    )
    return solver.normalize(subst(erase_regions(_get_impl_header(impl)), args), 0)


def _is_knowable(predicate: Ty, crate: Crate) -> bool:
    """Return whether no downstream crate, and no later version of an upstream one, could make `predicate` hold."""
    if predicate.kind != TRAIT_REF:
        return True
    trait = predicate.owner
    if crate.origin == SYSROOT or trait is SIZED.item or trait is FN_PTR_TRAIT.item or trait is TUPLE_TRAIT.item:
        return True
    if any(_peel_fundamental_types(arg).kind == VAR for arg in predicate.args):
        return False  # a downstream crate may implement it for a type of its own
    if trait.crate is crate or _is_fundamental(trait):
        return True
    return any(_is_local(_peel_fundamental_types(arg), crate) for arg in predicate.args)

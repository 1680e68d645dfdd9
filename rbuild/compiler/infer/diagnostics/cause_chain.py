"""Explains a trait goal that does not hold, as the chain of goals from it to the innermost one that a user can act on."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.spans import NO_SPAN
from rbuild.compiler.resolve.api import get_attribute, get_visibility_scope
from rbuild.compiler.types.lang_items import FN_PTR_TRAIT, SIZED
from rbuild.compiler.types.traits.builtin import MAYBE, NO, ROLE_AUTO, ROLE_CALL, get_trait_role
from rbuild.compiler.types.traits.impls import (
    ImplCandidate,
    get_candidate_impls,
    get_impl_conditions,
    match_impl_header,
)
from rbuild.compiler.types.traits.select import ParamEnv, SolverOverflowError
from rbuild.compiler.types.traits.solver import FulfillmentContext, Obligation
from rbuild.compiler.types.ty.fold import contains_type, erase_binder_regions, erase_regions, resolve_vars, subst
from rbuild.compiler.types.ty.kinds import ADT, HAS_ERROR, PARAM, PROJECTION_EQ, TRAIT_REF, Ty, mk_ty, with_args
from rbuild.compiler.types.ty.unify import rollback_to, take_snapshot

_MAX_CHAIN_LENGTH: Final = 32


def build_cause_chain(env: ParamEnv, obligation: Obligation) -> list[Ty]:
    """Return the trait goals from the root of the failed `obligation` to the one to report."""
    goals: list[Ty] = []
    ancestor: Obligation | None = obligation
    while ancestor is not None:
        if ancestor.predicate.kind == TRAIT_REF:
            goals.insert(0, _normalize_goal(env, ancestor.predicate))
        ancestor = ancestor.parent
    return complete_cause_chain(env, goals)


def complete_cause_chain(env: ParamEnv, goals: list[Ty]) -> list[Ty]:
    """Extend `goals` through the impls that alone could prove them, and drop the goals that users should not see."""
    chain: list[Ty] = []
    for goal in goals:
        if not chain or goal is not chain[-1]:
            chain.append(goal)
    for index in range(len(chain) - 1):
        impls = _list_matching_impls(env, chain[index])
        if len(impls) == 1 and _is_not_recommended(impls[0]):
            return _hide_sysroot_details(chain[: index + 1])
    while len(chain) < _MAX_CHAIN_LENGTH:
        impls = _list_matching_impls(env, chain[-1])
        if len(impls) != 1 or _is_not_recommended(impls[0]):
            break
        condition = find_failing_condition(env, impls[0], chain[-1])
        if condition is None or condition in chain:
            break
        chain.append(condition)
    return _hide_sysroot_details(chain)


def guess_deeper_causes(env: ParamEnv, goal: Ty) -> list[Ty]:
    """Continue the chain that ends with `goal`, which several impls could prove, if only one is plausibly intended.

    An impl is not intended if it fails on the self type itself, or on the number of a function's parameters.
    `do_not_recommend` does not apply: it keeps an impl from being blamed for any type, and this one fits `goal`.
    """
    causes: list[Ty] = []
    while len(causes) < _MAX_CHAIN_LENGTH:
        impls = _list_matching_impls(env, goal)
        conditions: list[Ty] = []
        for impl in impls if len(impls) > 1 else []:
            condition = find_failing_condition(env, impl, goal)
            if condition is not None and condition.args[0] is not goal.args[0] and condition not in conditions:
                if get_trait_role(condition.owner) < ROLE_CALL:
                    conditions.append(condition)
        if not conditions or any(other.args[0] is not conditions[0].args[0] for other in conditions):
            break
        causes.extend(_explain_goal(env, conditions[0]))
        goal = causes[-1]
    return causes


def _explain_goal(env: ParamEnv, goal: Ty) -> list[Ty]:
    """Return the cause chain of `goal`, which does not hold. The solver also follows the built-in impls."""
    snapshot_index = take_snapshot()
    solver = FulfillmentContext(env)
    solver.register_predicate(goal, NO_SPAN)
    solver.solve_pending()
    chain = build_cause_chain(env, solver.failed_obligations[0]) if solver.failed_obligations else [goal]
    rollback_to(snapshot_index)
    return chain


def _normalize_goal(env: ParamEnv, goal: Ty) -> Ty:
    goal = resolve_vars(goal)
    normalized = with_args(goal, tuple([resolve_vars(env.normalize(arg, [])) for arg in goal.args]))
    return goal if normalized.flags & HAS_ERROR else normalized


def _list_matching_impls(env: ParamEnv, goal: Ty) -> list[ImplCandidate]:
    """Return the impls whose headers match `goal`, except those that stand for every function pointer type."""
    impls: list[ImplCandidate] = []
    for impl in get_candidate_impls(goal.owner, goal.args, env.visible_crates):
        snapshot_index = take_snapshot()
        is_match = not impl.is_negative and match_impl_header(impl, goal.args, []) is not None
        rollback_to(snapshot_index)
        if is_match and FN_PTR_TRAIT.item not in [condition.item for condition in get_impl_conditions(impl.item)]:
            impls.append(impl)
    return impls


def _is_not_recommended(impl: ImplCandidate) -> bool:
    return get_attribute(impl.item, "diagnostic::do_not_recommend") is not None


def find_failing_condition(env: ParamEnv, impl: ImplCandidate, goal: Ty) -> Ty | None:
    """Return the first trait goal that keeps `impl` from proving `goal`, or None if it fails for another reason."""
    snapshot_index = take_snapshot()
    try:
        args = match_impl_header(impl, goal.args, [])
        return None if args is None else find_unsatisfied_bound(env, impl.item, args)
    finally:
        rollback_to(snapshot_index)


def find_unsatisfied_bound(env: ParamEnv, impl: Def, args: tuple[Ty, ...]) -> Ty | None:
    """Return the first trait bound of `impl` that fails for `args`. Variables are bound, and the caller rolls back."""
    pending = [subst(erase_regions(erase_binder_regions(bound)), args) for bound in get_impl_conditions(impl)]
    while pending:
        ambiguous: list[Ty] = []
        for bound in pending:
            bound = resolve_vars(bound)
            snapshot_index = take_snapshot()
            try:
                result = env.solve_goals([bound])
            except SolverOverflowError:
                return None
            if result == NO:
                rollback_to(snapshot_index)
                if bound.kind == PROJECTION_EQ and get_trait_role(bound.owner.parent or impl) >= ROLE_CALL:
                    return mk_ty(TRAIT_REF, bound.owner.parent, bound.args[:-1])
                return _normalize_goal(env, bound) if bound.kind == TRAIT_REF else None
            if result == MAYBE:
                ambiguous.append(bound)
        pending = ambiguous if len(ambiguous) < len(pending) else []
    return None


def _is_internal_trait(trait: Def) -> bool:
    if trait.crate.origin != SYSROOT:
        return False
    return get_attribute(trait, "unstable") is not None or get_visibility_scope(trait) is not None


def _hide_sysroot_details(chain: list[Ty]) -> list[Ty]:
    """Drop the goals about the sysroot's internal traits, and about the private fields of its types."""
    visible: list[Ty] = []
    for goal in chain:
        parent = visible[-1] if visible else None
        if parent is not None and (get_trait_role(parent.owner) == ROLE_AUTO or parent.item is SIZED.item):
            container = parent.args[0]
            if container.kind == ADT and container.owner.crate.origin == SYSROOT:
                if not contains_type(container, goal.args[0]) and goal.args[0].kind != PARAM:
                    continue
        if not _is_internal_trait(goal.owner):
            visible.append(goal)
    return visible or chain[:1]

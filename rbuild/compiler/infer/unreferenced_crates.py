"""A retry for goals that are ambiguous only because of impls in a dependency that the crate never references."""

from __future__ import annotations

from rbuild.compiler.infer.context import InferenceContext
from rbuild.compiler.model.configuration import get_externs
from rbuild.compiler.model.crate import CRATE_LIST, SYSROOT, WORKSPACE, Crate
from rbuild.compiler.resolve.metadata.named_crates import is_crate_referenced
from rbuild.compiler.types.traits.builtin import ROLE_ORDINARY, get_trait_role
from rbuild.compiler.types.traits.select import intern_env
from rbuild.compiler.types.traits.solver import FulfillmentContext
from rbuild.compiler.types.ty.kinds import TRAIT_REF, VAR, Ty, shallow_resolve
from rbuild.compiler.types.ty.unify import rollback_to, take_snapshot


def solve_without_unreferenced_crates(cx: InferenceContext) -> None:
    crate = cx.item.crate
    ambiguous = [obligation for obligation in cx.solver.pending if _is_ambiguous_between_impls(obligation.predicate)]
    if not ambiguous or cx.has_errors() or not get_externs(crate):
        return
    env = cx.env
    solver = FulfillmentContext(
        intern_env(env.predicates, _get_referenced_crates(crate), env.reveals_opaques, env.keeps_regions)
    )
    snapshot_index = take_snapshot()
    for obligation in ambiguous:
        solver.register_predicate(obligation.predicate, obligation.span)
    solver.solve_pending()
    if solver.failed_obligations:
        rollback_to(snapshot_index)
    cx.solver.solve_pending()


def _is_ambiguous_between_impls(goal: Ty) -> bool:
    if goal.kind != TRAIT_REF or len(goal.args) < 2 or get_trait_role(goal.owner) != ROLE_ORDINARY:
        return False
    return shallow_resolve(goal.args[0]).kind != VAR


def _get_referenced_crates(crate: Crate) -> int:
    """Return the bit set of the crates that `crate` references. A published crate is known to be valid, so an ambiguity
    in it is caused by a dependency, and all are excluded.
    """
    visible_crates = crate.bit
    for other in CRATE_LIST:
        if other.origin == SYSROOT:
            visible_crates |= other.bit
    for name, dependency in crate.externs.items():
        if crate.origin == WORKSPACE and is_crate_referenced(crate, name):
            visible_crates |= dependency.visible_crates
    return visible_crates

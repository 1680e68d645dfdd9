"""Well-formedness: a declared type or bound must satisfy the predicates of the items that it references."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.borrowck.region_infer.constraints import HAS_OUTLIVES_COMPONENTS
from rbuild.compiler.borrowck.region_infer.item_bounds import find_region_error, report_region_error
from rbuild.compiler.infer.diagnostics.cause_chain import build_cause_chain
from rbuild.compiler.infer.diagnostics.unimplemented_trait import report_unimplemented_trait
from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.types.lang_items import SIZED
from rbuild.compiler.types.lower.items import get_predicates
from rbuild.compiler.types.traits.dyn_compat import find_dyn_violation
from rbuild.compiler.types.traits.param_env import ParamEnv, get_param_env, get_region_env
from rbuild.compiler.types.traits.solver import FulfillmentContext, Obligation
from rbuild.compiler.types.ty.display import format_type
from rbuild.compiler.types.ty.fold import erase_regions, resolve_vars, subst
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    DYN,
    HAS_BOUND_REGION,
    HAS_DYN_SELF,
    HAS_ERROR,
    OUTLIVES,
    PROJECTION,
    PROJECTION_EQ,
    SLICE,
    TRAIT_REF,
    TUPLE,
    UNEVALUATED,
    Ty,
)


@final
class WellFormedChecker:
    """Collects the obligations of one item. `report_errors` reports those that fail."""

    def __init__(self, item: Def, env: ParamEnv | None = None) -> None:
        self._item: Final = item
        self._solver: Final = FulfillmentContext(get_param_env(item) if env is None else env)
        self._visited: Final[set[Ty]] = set()
        self._region_obligations: Final[dict[Ty, int]] = {}  # those that may constrain regions
        self.checks_regions = env is None

    def check_type(self, ty: Ty, span: int) -> None:
        """Register the obligations for the type or predicate `ty` to be well formed."""
        if ty in self._visited:
            return
        self._visited.add(ty)
        kind = ty.kind
        args = ty.args
        if kind == DYN:
            self._check_dyn_compatible(ty, span)
        elif kind == UNEVALUATED:
            self._solver.normalize(ty, span)
        elif ty.flags & (HAS_BOUND_REGION | HAS_DYN_SELF | HAS_ERROR):
            pass  # checked where the binder is instantiated
        elif kind == ADT or kind == PROJECTION:
            self.require_predicates(get_predicates(ty.owner), args, span)
        elif kind == TRAIT_REF:
            self.require_predicates(get_predicates(ty.owner)[1:], args, span)
        elif kind == SLICE or kind == ARRAY:
            self.require_sized(args[0], span)
        elif kind == TUPLE:
            for field in args[:-1]:
                self.require_sized(field, span)
        for arg in args:
            self.check_type(arg, span)

    def check_trait_objects(self, ty: Ty, span: int) -> None:
        if ty.kind == DYN:
            self._check_dyn_compatible(ty, span)
        for arg in ty.args:
            self.check_trait_objects(arg, span)

    def _check_dyn_compatible(self, ty: Ty, span: int) -> None:
        reason = find_dyn_violation(ty.args[1].owner) if ty.value == 1 else ""
        if reason:
            name = ty.args[1].owner.name
            diagnostic = report_error(
                "E0038", f"the trait `{name}` is not dyn compatible", span, f"`{name}` is not dyn compatible"
            )
            diagnostic.add_note(f"no vtable can be built for it, because {reason}")

    def require_predicate(self, predicate: Ty, span: int) -> None:
        self._solver.register_predicate(predicate, span)
        if self.checks_regions and predicate.flags & HAS_OUTLIVES_COMPONENTS and predicate.kind != OUTLIVES:
            if predicate.item is not SIZED.item:
                self._region_obligations.setdefault(predicate, span)

    def require_sized(self, ty: Ty, span: int) -> None:
        self._solver.register_predicate(SIZED.make_trait_ref(ty), span)

    def require_predicates(self, declared: list[Ty], args: tuple[Ty, ...], span: int) -> None:
        for predicate in declared:
            if predicate.kind != OUTLIVES:
                self.require_predicate(subst(predicate, args), span)

    def normalize(self, ty: Ty, span: int) -> Ty:
        normalized = self._solver.normalize(erase_regions(ty), span)
        self._solver.solve_pending()
        return resolve_vars(normalized)

    def get_failed_obligations(self) -> list[Obligation]:
        self._solver.solve_pending()
        return self._solver.failed_obligations

    def report_errors(self) -> None:
        reported: set[Ty] = set()
        for obligation in self.get_failed_obligations():
            predicate = resolve_vars(obligation.predicate)
            if predicate not in reported and predicate.flags & HAS_ERROR == 0:
                reported.add(predicate)
                self._report_obligation(obligation, predicate)
        if self._region_obligations and not self._solver.failed_obligations:
            self._check_regions()

    def _check_regions(self) -> None:
        assumptions = get_region_env(self._item).predicates
        for predicate, span in self._region_obligations.items():
            region_error = None if predicate in assumptions else find_region_error(self._item, predicate)
            if region_error is not None:
                report_region_error(self._item, region_error, span)
                return

    def _report_obligation(self, obligation: Obligation, predicate: Ty) -> None:
        item = self._item
        span = obligation.span
        if obligation.has_overflowed:
            report_error("E0275", f"overflow evaluating the requirement `{format_type(predicate, item)}`", span)
            return
        if predicate.kind == PROJECTION_EQ:
            report_error("E0271", f"type mismatch resolving `{format_type(predicate, item)}`", span)
            return
        env = self._solver.env
        report_unimplemented_trait(env, item, build_cause_chain(env, obligation), span)

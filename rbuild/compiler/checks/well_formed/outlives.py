"""Outlives relations among the lifetimes and parameters that an item declares.

The bounds that a struct's fields imply are not computed: a struct is assumed to imply that each of its arguments
outlives each of its lifetimes. That approximation can only accept more programs.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.syntax.ast import PARAM_CONST
from rbuild.compiler.types.lower.items import get_generics, get_predicates
from rbuild.compiler.types.traits.elaborate import elaborate_predicates, get_elaborated_bounds
from rbuild.compiler.types.traits.param_env import get_region_env
from rbuild.compiler.types.ty.display import format_type
from rbuild.compiler.types.ty.fold import subst
from rbuild.compiler.types.ty.kinds import (
    ADT,
    DYN,
    HAS_BOUND_REGION,
    OPAQUE,
    OUTLIVES,
    PARAM,
    PROJECTION,
    RE_BOUND,
    RE_ERASED,
    REF,
    STATIC,
    Ty,
    is_region,
)


@final
class OutlivesChecker:
    def __init__(self, item: Def, assumptions: list[Ty]) -> None:
        self._item: Final = item
        self._assumed_bounds: Final[dict[Ty, list[Ty]]] = {}
        for predicate in elaborate_predicates(assumptions):
            if predicate.kind == OUTLIVES:
                self._assume_outlives(predicate.args[0], predicate.args[1])

    def add_implied_bounds(self, ty: Ty, include_static: bool = True) -> None:
        """Assume the outlives bounds that must hold for `ty` to be well formed."""
        regions = [arg for arg in ty.args if is_region(arg)] if ty.kind in (REF, ADT, DYN, PROJECTION) else []
        for region in regions:
            if include_static or region is not STATIC:
                self._assume_all(ty.args, region)
        if ty.kind == ADT and include_static:
            for predicate in get_predicates(ty.owner):
                if predicate.kind == OUTLIVES:
                    self._assume_outlives(subst(predicate.args[0], ty.args), subst(predicate.args[1], ty.args))
        for arg in ty.args:
            self.add_implied_bounds(arg, include_static)

    def _assume_all(self, types: tuple[Ty, ...], region: Ty) -> None:
        for ty in types:
            self._assume_outlives(ty, region)

    def _assume_outlives(self, ty: Ty, region: Ty) -> None:
        if ty.kind == PARAM or ty.kind == PROJECTION or ty.kind == OPAQUE or is_region(ty):
            self._assumed_bounds.setdefault(ty, []).append(STATIC if region.kind == RE_BOUND else region)
            if ty.kind != PROJECTION:
                return
            normalized = get_region_env(self._item).normalize_ground(ty) if ty.flags & HAS_BOUND_REGION == 0 else ty
            if normalized is not ty:
                self._assume_outlives(normalized, region)
        else:
            self._assume_all(ty.args, region)

    def find_violating_component(self, ty: Ty, region: Ty) -> Ty | None:
        """Return a lifetime or parameter in `ty` that is not known to outlive `region`, or None."""
        if region.kind == RE_BOUND or region.kind == RE_ERASED or ty.kind == RE_BOUND or ty.kind == RE_ERASED:
            return None
        if ty.kind == PARAM or is_region(ty):
            return None if self._is_known_to_outlive(ty, region) else ty
        if ty.kind == PROJECTION or ty.kind == OPAQUE:
            if self._is_known_to_outlive(ty, region) or any(
                bound.kind == OUTLIVES for bound in get_elaborated_bounds(ty.owner)
            ):
                return None
        for arg in ty.args:
            component = None if self._is_const_param(arg) else self.find_violating_component(arg, region)
            if component is not None:
                return component
        return None

    def _is_const_param(self, ty: Ty) -> bool:
        params = get_generics(self._item).params
        return ty.kind == PARAM and ty.value < len(params) and params[ty.value].kind == PARAM_CONST

    def _is_known_to_outlive(self, start: Ty, region: Ty) -> bool:
        reachable = [start]
        for current in reachable:
            if current is region or current is STATIC:
                return True
            for shorter in self._assumed_bounds.get(current, []):
                if shorter not in reachable:
                    reachable.append(shorter)
        return False

    def require_outlives(self, ty: Ty, region: Ty, span: int, region_code: str) -> None:
        component = self.find_violating_component(get_region_env(self._item).normalize_ground(ty), region)
        if component is None:
            return
        name = format_type(component, self._item)
        bound = format_type(region, self._item)
        if component.kind == PARAM:
            code = "E0310" if region is STATIC else "E0309"
            diagnostic = report_error(code, f"the parameter type `{name}` may not live long enough", span)
        elif region_code == "E0491":
            diagnostic = report_error(
                region_code, "a reference has a longer lifetime than the data it references", span
            )
        else:
            diagnostic = report_error(
                region_code or ("E0478" if is_region(ty) else "E0477"), "lifetime bound not satisfied", span
            )
        diagnostic.add_help(f"consider adding an explicit lifetime bound: `{name}: {bound}`")

    def check_type(self, ty: Ty, span: int) -> None:
        if ty.kind == REF:
            self.require_outlives(ty.args[1], ty.args[0], span, "E0491")
        elif ty.kind == ADT:
            for predicate in get_predicates(ty.owner):
                if predicate.kind == OUTLIVES:
                    self.require_outlives(
                        subst(predicate.args[0], ty.args), subst(predicate.args[1], ty.args), span, ""
                    )
        for arg in ty.args:
            if arg.flags & HAS_BOUND_REGION == 0:
                self.check_type(arg, span)

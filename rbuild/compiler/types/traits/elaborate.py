"""Elaboration: the predicates that are implied through supertraits."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import Def
from rbuild.compiler.query.engine import Query
from rbuild.compiler.types.lower.items import get_item_bounds, get_super_predicates
from rbuild.compiler.types.ty.fold import subst
from rbuild.compiler.types.ty.kinds import TRAIT_REF, Ty


def elaborate_predicates(predicates: list[Ty]) -> list[Ty]:
    """Return `predicates` and all predicates that their supertraits imply, without duplicates."""
    elaborated: dict[Ty, None] = {}
    for predicate in predicates:
        elaborated[predicate] = None
        if predicate.kind == TRAIT_REF:
            for implied in _IMPLIED_PREDICATES.get(predicate.owner):
                elaborated[subst(implied, predicate.args)] = None
    return list(elaborated)


def get_supertraits(trait_ref: Ty) -> list[Ty]:
    """Return `trait_ref` followed by its supertraits, in depth-first order."""
    return [
        predicate
        for predicate in elaborate_predicates([trait_ref])
        if predicate.kind == TRAIT_REF and predicate.args[0] is trait_ref.args[0]
    ]


def get_elaborated_bounds(alias: Def) -> list[Ty]:
    """Return the elaborated bounds of the associated or opaque type `alias`, in terms of its own parameters."""
    return _ELABORATED_BOUNDS.get(alias)


@final
class _ImpliedPredicatesQuery(Query[Def, list[Ty]]):
    def compute(self, key: Def) -> list[Ty]:
        return elaborate_predicates(list(get_super_predicates(key)))

    def recover_from_cycle(self, key: Def) -> list[Ty]:
        return []  # `get_super_predicates` reports the cycle


@final
class _ElaboratedBoundsQuery(Query[Def, list[Ty]]):
    def compute(self, key: Def) -> list[Ty]:
        return elaborate_predicates(list(get_item_bounds(key)))


_IMPLIED_PREDICATES: Final = _ImpliedPredicatesQuery()
_ELABORATED_BOUNDS: Final = _ElaboratedBoundsQuery()

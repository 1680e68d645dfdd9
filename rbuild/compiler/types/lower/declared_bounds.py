"""Syntactic lookup of bounds and associated types by name. Nothing is lowered, so bounds may reference each other."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import (
    ASSOC_TYPE,
    IMPL,
    TRAIT,
    Def,
)
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.query.engine import Query
from rbuild.compiler.resolve.api import get_header, get_members, get_signature
from rbuild.compiler.syntax.ast import (
    LT_PARAM,
    LT_STATIC,
    PARAM_TYPE,
    RES_PARAM,
    RES_SELF_TYPE,
    Bound,
    GenericArgs,
    GenericParam,
    PathType,
    Type,
)
from rbuild.compiler.types.lang_items import SIZED
from rbuild.compiler.types.lower.generics import get_param_index
from rbuild.compiler.types.ty.kinds import PARAM, Ty, mk_leaf

NO_ARGUMENTS: Final = GenericArgs(0)


def _is_path_to_param(node: Type | None, param: Ty) -> bool:
    if not isinstance(node, PathType) or len(node.path.segments) != 1 or node.path.qself is not None:
        return False
    item = node.path.item
    if item is None:
        return False
    if node.path.res == RES_SELF_TYPE:
        return (
            param.value == 0
            if item.kind == TRAIT
            else item.kind == IMPL and _is_path_to_param(get_signature(item).ty, param)
        )
    return node.path.res == RES_PARAM and get_param_index(item, node.path.index) == param.value


def get_declared_param_bounds(item: Def, param: Ty) -> list[tuple[Bound, list[GenericParam]]]:
    """Return the bounds that `item` itself declares on the type parameter `param`, each with the binder of its
    where-clause.
    """
    declaration = get_header(item)
    bounds: list[tuple[Bound, list[GenericParam]]] = []
    if item.kind == TRAIT and param.value == 0:
        bounds.extend([(bound, []) for bound in declaration.bounds])
    for position, declared in enumerate(declaration.generics):
        if declared.kind == PARAM_TYPE and declared.bounds and get_param_index(item, position) == param.value:
            bounds.extend([(bound, []) for bound in declared.bounds])
    for predicate in declaration.predicates:
        if _is_path_to_param(predicate.ty, param):
            bounds.extend([(bound, predicate.binder) for bound in predicate.bounds])
    return bounds


@final
class TraitSummary:
    def __init__(self) -> None:
        self.assoc_type_names: Final[set[str]] = set()  # including those of supertraits
        self.inherited_names: Final[set[str]] = set()  # those of supertraits alone
        self.required_assoc_types: Final[list[Def]] = []  # those that a trait object must specify
        self.is_static = False
        self.outlived_params: Final[list[int]] = []  # the positions of the lifetime parameters that `Self` outlives


@final
class _TraitSummaryQuery(Query[Def, TraitSummary]):
    """Summarizes a trait from names alone, since its own bounds may reference its trait object type."""

    def compute(self, key: Def) -> TraitSummary:
        summary = TraitSummary()
        for member in get_members(key):
            if member.kind == ASSOC_TYPE:
                summary.assoc_type_names.add(member.name)
                traits = [
                    bound.path.item for bound, _ in get_declared_param_bounds(member, mk_leaf(PARAM, 0)) if bound.path
                ]
                if SIZED.item not in traits and not get_signature(member).generics:
                    summary.required_assoc_types.append(member)
        constrained_names: list[str] = []
        for bound, _ in get_declared_param_bounds(key, mk_leaf(PARAM, 0)):
            path = bound.path
            if bound.lifetime is not None and bound.lifetime.res == LT_STATIC:
                summary.is_static = True
            elif bound.lifetime is not None and bound.lifetime.res == LT_PARAM:
                summary.outlived_params.append(bound.lifetime.index)
            if path is not None and path.item is not None and path.item.kind == TRAIT:
                super_summary = self.get(path.item)
                summary.assoc_type_names.update(super_summary.assoc_type_names)
                summary.inherited_names.update(super_summary.assoc_type_names)
                summary.is_static = summary.is_static or super_summary.is_static
                summary.required_assoc_types.extend(
                    [item for item in super_summary.required_assoc_types if item not in summary.required_assoc_types]
                )
                explicit_args = path.segments[-1].args or NO_ARGUMENTS
                for position, lifetime in enumerate(explicit_args.lifetimes):
                    if position in super_summary.outlived_params and lifetime.res == LT_PARAM:
                        summary.outlived_params.append(lifetime.index)
                constrained_names.extend(
                    [constraint.segment.name for constraint in explicit_args.constraints if constraint.ty is not None]
                )
        summary.required_assoc_types[:] = [
            item for item in summary.required_assoc_types if item.name not in constrained_names or item.parent is key
        ]
        return summary

    def recover_from_cycle(self, key: Def) -> TraitSummary:
        report_error("E0391", f"cycle detected when computing the supertraits of `{key.name}`", get_signature(key).span)
        return TraitSummary()


def get_trait_summary(trait: Def) -> TraitSummary:
    return _TRAIT_SUMMARY.get(trait)


def check_supertrait_cycle(trait: Def) -> None:
    _TRAIT_SUMMARY.get(trait)


_TRAIT_SUMMARY: Final = _TraitSummaryQuery()

"""Dyn compatibility: whether a trait can be used as a trait object."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import ASSOC_TYPE, CONST, Def
from rbuild.compiler.query.engine import Query
from rbuild.compiler.resolve.api import get_members, get_signature
from rbuild.compiler.types.lang_items import SIZED
from rbuild.compiler.types.lower.items import (
    get_fn_sig,
    get_generics,
    get_item_bounds,
    get_own_predicates,
    get_predicates,
    get_super_predicates,
)
from rbuild.compiler.types.traits.elaborate import elaborate_predicates, get_supertraits
from rbuild.compiler.types.ty.fold import contains_type
from rbuild.compiler.types.ty.kinds import (
    ADT,
    HAS_OPAQUE,
    PARAM,
    PROJECTION,
    PROJECTION_EQ,
    REF,
    TRAIT_REF,
    Ty,
    mk_leaf,
    mk_trait_ref,
)

_SELF_PARAM: Final = mk_leaf(PARAM, 0)


def find_dyn_violation(trait: Def) -> str:
    """Return why `trait` is not dyn compatible, as a clause that follows "because", or "" if it is."""
    return _DYN_VIOLATION.get(trait)


def requires_sized_self(item: Def) -> bool:
    """Return whether `item`, a trait or an associated item, requires `Self: Sized`."""
    return SIZED.make_trait_ref(_SELF_PARAM) in elaborate_predicates(get_predicates(item))


@final
class _DynViolationQuery(Query[Def, str]):
    def compute(self, key: Def) -> str:
        if key is SIZED.item or requires_sized_self(key):
            return "it requires `Self: Sized`"
        for trait_ref in get_supertraits(mk_trait_ref(key, get_generics(key).identity_args)):
            violation = _find_own_violation(trait_ref.owner)
            if violation:
                return violation
        return ""

    def recover_from_cycle(self, key: Def) -> str:
        return ""


def _find_own_violation(trait: Def) -> str:
    for predicate in get_super_predicates(trait):
        if predicate.kind == TRAIT_REF and _references_self(predicate.args[1:]):
            return "it uses `Self` as a type parameter"
    for member in get_members(trait):
        if member.kind == CONST:
            return f"it contains the associated `const` `{member.name}`"
        if requires_sized_self(member):
            continue
        violation = _find_assoc_type_violation(member) if member.kind == ASSOC_TYPE else _find_method_violation(member)
        if violation:
            return violation
    return ""


def _find_assoc_type_violation(member: Def) -> str:
    if len(get_generics(member).own_params) > 0:
        return f"it contains the generic associated type `{member.name}`"
    for bound in get_item_bounds(member):
        if (bound.kind == TRAIT_REF or bound.kind == PROJECTION_EQ) and _references_self(bound.args[1:]):
            return "it uses `Self` as a type parameter"
    return ""


def _find_method_violation(method: Def) -> str:
    name = method.name
    if not get_signature(method).has_self:
        return f"associated function `{name}` has no `self` parameter"
    if len(get_generics(method).own_params) > 0:
        return f"method `{name}` has generic type parameters"
    types = get_fn_sig(method).args
    if types[0].kind == REF and types[0].args[1].kind in (ADT, REF):
        return f"the `self` parameter of method `{name}` cannot be dispatched on"
    if _references_self(types[1:-1]):
        return f"method `{name}` references the `Self` type in a parameter"
    if types[-1].flags & HAS_OPAQUE:
        return f"method `{name}` is `async`, or has `impl Trait` in its return type"
    if _references_self(types[-1:]):
        return f"method `{name}` references the `Self` type in its return type"
    for predicate, _ in get_own_predicates(method):
        is_marker = (
            predicate.kind == TRAIT_REF and predicate.args[0] is _SELF_PARAM and get_signature(predicate.owner).is_auto
        )
        if predicate.kind == TRAIT_REF and not is_marker and _references_self(predicate.args):
            return f"method `{name}` references the `Self` type in its `where` clause"
    return ""


def _references_self(types: tuple[Ty, ...]) -> bool:
    """Return whether `types` reference `Self` other than as the self type of a projection, whose value the trait object
    specifies.
    """
    for ty in types:
        if ty is _SELF_PARAM:
            return True
        if (
            contains_type(ty, _SELF_PARAM)
            and not (ty.kind == PROJECTION and ty.args[0] is _SELF_PARAM)
            and _references_self(ty.args)
        ):
            return True
    return False


_DYN_VIOLATION: Final = _DynViolationQuery()

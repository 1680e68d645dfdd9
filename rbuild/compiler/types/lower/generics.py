"""The generic parameters of an item, and their indices in its generic arguments."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import (
    ASSOC_TYPE,
    CLOSURE,
    CONST,
    COROUTINE,
    FN,
    IMPL,
    INLINE_CONST,
    OPAQUE,
    TRAIT,
    VARIANT,
    Def,
)
from rbuild.compiler.model.providers import get_providers
from rbuild.compiler.query.database import CrateScoped
from rbuild.compiler.resolve.api import get_header
from rbuild.compiler.syntax.ast import PARAM_LIFETIME, GenericParam
from rbuild.compiler.types.ty.kinds import PARAM, RE_PARAM, Ty, mk_leaf


@final
class GenericParamDef(CrateScoped):
    def __init__(self, name: str, kind: int, index: int, owner: Def, declaration: GenericParam | None) -> None:
        self.name: Final = name
        self.kind: Final = kind  # PARAM_LIFETIME, PARAM_TYPE or PARAM_CONST
        self.index: Final = index
        self.owner: Final = owner
        self.declaration: Final = declaration  # None for `Self` and for lifetimes that have no name
        self.has_default: Final = declaration is not None and declaration.default is not None
        self.is_synthetic: Final = declaration is not None and declaration.is_synthetic

    def get_crate_bits(self) -> int:
        return self.owner.crate.bit


@final
class Generics:
    def __init__(self, params: list[GenericParamDef], parent_count: int) -> None:
        self.params: Final = params  # including the parent's
        self.parent_count: Final = parent_count
        self.count: Final = len(params)
        self.own_params: Final = params[parent_count:]
        self.identity_args: Final[tuple[Ty, ...]] = tuple(
            [mk_leaf(RE_PARAM if param.kind == PARAM_LIFETIME else PARAM, param.index) for param in params]
        )
        self.requires_monomorphization = False  # whether it has a type or const parameter
        for param in params:
            if param.kind != PARAM_LIFETIME:
                self.requires_monomorphization = True


NO_GENERICS: Final = Generics([], 0)


def get_generic_parent(item: Def) -> Def | None:
    """Return the item whose parameters and predicates `item` inherits, if any."""
    parent = item.parent
    kind = item.kind
    if kind == FN or kind == CONST or kind == ASSOC_TYPE:
        return parent if parent is not None and (parent.kind == IMPL or parent.kind == TRAIT) else None
    return parent if kind in (VARIANT, CLOSURE, COROUTINE, INLINE_CONST, OPAQUE) else None


def get_defining_function(opaque: Def) -> Def:
    """Return the function whose return type contains the opaque type `opaque`."""
    item = opaque
    while item.kind != FN:
        parent = item.parent
        assert parent is not None
        item = parent
    return item


def count_lifetime_params(params: list[GenericParam]) -> int:
    count = 0
    while count < len(params) and params[count].kind == PARAM_LIFETIME:
        count += 1
    return count


def get_param_index(owner: Def, position: int) -> int:
    """Return the generic argument index of the parameter at `position` in the signature of `owner`."""
    parent = get_generic_parent(owner)
    if parent is not None:
        position += get_providers().get_generics(parent).count
    if owner.kind == FN:
        return position - count_lifetime_params(get_header(owner).generics)
    return position + 1 if owner.kind == TRAIT else position

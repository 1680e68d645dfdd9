"""The queries on types that MIR construction needs, in the environment of one body."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import CLOSURE as CLOSURE_ITEM
from rbuild.compiler.model.defs import COROUTINE as COROUTINE_ITEM
from rbuild.compiler.model.defs import INLINE_CONST, Def
from rbuild.compiler.resolve.api import get_lang_item
from rbuild.compiler.types.lower.adt_views import get_field
from rbuild.compiler.types.lower.items import get_adt_def
from rbuild.compiler.types.traits.param_env import get_param_env
from rbuild.compiler.types.traits.solver import is_copy, is_freeze, needs_drop, normalize_type
from rbuild.compiler.types.ty.fold import erase_regions, subst
from rbuild.compiler.types.ty.kinds import (
    ADT,
    FN_DEF,
    FN_PTR,
    HAS_PROJECTION,
    NEVER,
    PTR,
    REF,
    STR,
    TUPLE,
    TY_UNIT,
    Ty,
    mk_ty,
)


def get_typeck_root(item: Def) -> Def:
    """Return the function or constant whose body contains `item`, or `item` itself if it is not nested in a body."""
    while item.kind == CLOSURE_ITEM or item.kind == COROUTINE_ITEM or item.kind == INLINE_CONST:
        assert item.parent is not None
        item = item.parent
    return item


def make_lang_method(trait: str, name: str, args: tuple[Ty, ...]) -> Ty:
    return mk_ty(FN_DEF, get_lang_item(trait + "::" + name), args)


def count_variants(ty: Ty) -> int:
    return len(get_adt_def(ty.owner).variants)


def get_variant_index(ty: Ty, name: str) -> int:
    return [variant.name for variant in get_adt_def(ty.owner).variants].index(name)


def count_fields(ty: Ty, variant: int) -> int:
    if ty.kind == ADT:
        return len(get_adt_def(ty.owner).variants[variant].fields)
    return len(ty.args if ty.kind == TUPLE else ty.args[-1].args)


@final
class TypeQueries:
    def __init__(self, item: Def) -> None:
        self.env: Final = get_param_env(get_typeck_root(item))
        self._needs_drop_cache: Final[dict[Ty, bool]] = {}
        self._is_copy_cache: Final[dict[Ty, bool]] = {}

    def needs_drop(self, ty: Ty) -> bool:
        kind = ty.kind
        if kind <= NEVER or kind == REF or kind == PTR or kind == FN_DEF or kind == FN_PTR or ty is TY_UNIT:
            return False
        cached = self._needs_drop_cache.get(ty)
        if cached is None:
            cached = needs_drop(self.env, ty)
            self._needs_drop_cache[ty] = cached
        return cached

    def is_copy(self, ty: Ty) -> bool:
        kind = ty.kind
        if kind == REF:
            return ty.value == 0
        if kind < STR or kind == NEVER or kind == PTR or kind == FN_DEF or kind == FN_PTR or ty is TY_UNIT:
            return True
        cached = self._is_copy_cache.get(ty)
        if cached is None:
            cached = is_copy(self.env, ty)
            self._is_copy_cache[ty] = cached
        return cached

    def is_freeze(self, ty: Ty) -> bool:
        return ty.kind <= NEVER or ty.kind == REF or is_freeze(self.env, ty)

    def normalize(self, ty: Ty) -> Ty:
        ty = erase_regions(ty)
        return erase_regions(normalize_type(self.env, ty)) if ty.flags & HAS_PROJECTION else ty

    def get_field_type(self, ty: Ty, variant: int, index: int) -> Ty:
        if ty.kind == ADT:
            return self.normalize(subst(get_field(ty.owner, variant, index).ty, ty.args))
        return ty.args[index] if ty.kind == TUPLE else ty.args[-1].args[index]

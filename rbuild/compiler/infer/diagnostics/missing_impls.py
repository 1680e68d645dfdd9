"""Suggestions that make a type implement a trait: a derive, or a bound on a type parameter."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.model.crate import SYSROOT, WORKSPACE
from rbuild.compiler.model.defs import ENUM, UNION, Def
from rbuild.compiler.model.diagnostic import Diagnostic
from rbuild.compiler.model.edits import insert_after, insert_before
from rbuild.compiler.resolve.api import format_item_path, get_item_span, has_derive_macro
from rbuild.compiler.types.lang_items import SIZED
from rbuild.compiler.types.lower.items import get_generics
from rbuild.compiler.types.traits.builtin import ROLE_CALL, get_trait_role
from rbuild.compiler.types.traits.elaborate import get_supertraits
from rbuild.compiler.types.traits.impls import get_candidate_impls
from rbuild.compiler.types.traits.select import ParamEnv
from rbuild.compiler.types.ty.display import format_trait_ref, format_type
from rbuild.compiler.types.ty.kinds import ADT, PARAM, Ty

_BUILTIN_DERIVES: Final = ("Debug", "Default", "Clone", "Copy", "PartialEq", "Eq", "PartialOrd", "Ord", "Hash")


def suggest_impl(diagnostic: Diagnostic, env: ParamEnv, owner: Def, goal: Ty) -> None:
    """Suggest a change that would make the trait `goal` hold in the item `owner`."""
    self_ty = goal.args[0]
    if self_ty.kind == PARAM and goal.item is not SIZED.item:
        _suggest_bound(diagnostic, owner, goal)
    elif self_ty.kind == ADT and self_ty.owner.crate.origin == WORKSPACE and self_ty.owner.kind != UNION:
        derives = _list_missing_derives(env, goal)
        if derives:
            attribute = f"#[derive({', '.join(derives)})]"
            edit = insert_before(get_item_span(self_ty.owner), attribute + "\n")
            diagnostic.add_suggestion(f"consider annotating `{self_ty.owner.name}` with `{attribute}`", [edit])


def _list_missing_derives(env: ParamEnv, goal: Ty) -> list[str]:
    trait, adt = goal.owner, goal.args[0].owner
    if _has_impl(env, goal):
        return []
    if trait.crate.origin != SYSROOT:
        return [format_item_path(trait, adt)] if has_derive_macro(trait, adt) else []
    if trait.name not in _BUILTIN_DERIVES or (trait.name == "Default" and adt.kind == ENUM):
        return []
    if len(goal.args) > 1 and goal.args[1].item is not adt and goal.args[1].kind <= PARAM:
        return []  # a derive only compares a type with itself
    missing = [bound.owner.name for bound in get_supertraits(goal) if not _has_impl(env, bound)]
    return [name for name in _BUILTIN_DERIVES if name in missing]


def _has_impl(env: ParamEnv, goal: Ty) -> bool:
    impls = get_candidate_impls(goal.owner, goal.args, env.visible_crates)
    return goal.args[0].item in [impl.trait_ref.args[0].item for impl in impls]


def _suggest_bound(diagnostic: Diagnostic, owner: Def, goal: Ty) -> None:
    params = get_generics(owner).params
    index = goal.args[0].value
    declaration = params[index].declaration if index < len(params) else None
    bound = format_trait_ref(goal, owner)
    if declaration is None or "{" in bound:
        return
    if get_trait_role(goal.owner) < ROLE_CALL:
        bound = format_item_path(goal.owner, params[index].owner) + bound.removeprefix(goal.owner.name).removesuffix(
            "<_>"
        )
    if declaration.bounds:
        edit = insert_before(declaration.bounds[0].span, f"{bound} + ")
    else:
        edit = insert_after(declaration.span, f": {bound}")
    name = format_type(goal.args[0], owner)
    diagnostic.add_suggestion(f"consider restricting type parameter `{name}` with trait `{goal.owner.name}`", [edit])

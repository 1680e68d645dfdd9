"""Suggestions for a misspelled field, method, variant or associated item."""

from __future__ import annotations

from rbuild.compiler.model.crate import CRATE_LIST
from rbuild.compiler.model.defs import ENUM, FN, Def
from rbuild.compiler.model.diagnostic import Diagnostic
from rbuild.compiler.model.edits import replace_token
from rbuild.compiler.model.spans import get_first_token_span
from rbuild.compiler.resolve.api import get_inherent_impls, get_members, is_accessible
from rbuild.compiler.resolve.def_map.suggestions import rank_similar_names
from rbuild.compiler.types.traits.impls import STANDARD_CRATE_BITS, get_type_head
from rbuild.compiler.types.ty.kinds import ADT, ARRAY, DYN, TUPLE, Ty, mk_slice


def suggest_similar_name(
    diagnostic: Diagnostic, item_kind: str, name: str, candidates: list[str], is_shorthand: bool = False
) -> None:
    """Suggest the candidate closest to `name`, which is the first token of the span of `diagnostic`."""
    for similar in rank_similar_names(name, candidates)[:1]:
        text = f"{similar}: {name}" if is_shorthand else similar
        edit = replace_token(get_first_token_span(diagnostic.span), name, text)
        diagnostic.add_suggestion(f"there is a {item_kind} with a similar name", [edit])


def collect_member_names(types: list[Ty], scope: Def, functions_only: bool) -> list[str]:
    """Return the names of the inherent items of `types` that are accessible from `scope`."""
    items: list[Def] = []
    for ty in types + [mk_slice(array.args[0]) for array in types if array.kind == ARRAY]:
        crates = (
            [ty.owner.crate] if ty.kind == ADT else [crate for crate in CRATE_LIST if crate.bit & STANDARD_CRATE_BITS]
        )
        for crate in crates if ty.kind < TUPLE else []:
            for impl in get_inherent_impls(crate, get_type_head(ty)):
                items.extend([item for item in get_members(impl) if is_accessible(item, scope)])
        if ty.kind == ADT and ty.owner.kind == ENUM:
            items.extend(get_members(ty.owner))
        elif ty.kind == DYN and ty.value == 1:
            items.extend(get_members(ty.args[1].owner))
    return [item.name for item in items if item.kind == FN or not functions_only]

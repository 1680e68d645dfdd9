"""The `dead_code` lint: items that are unreachable from the roots. It reads only cached item references until it finds
one.
"""

from __future__ import annotations

from typing import Final

from rbuild.compiler.checks.context import emit_lint_unless_expanded, is_generated_item
from rbuild.compiler.lints.effective_visibility import EffectiveVisibilities
from rbuild.compiler.lints.liveness import Liveness
from rbuild.compiler.model.defs import (
    CONST,
    ENUM,
    FN,
    STATIC,
    STRUCT,
    TRAIT,
    TYPE_ALIAS,
    UNION,
    VARIANT,
    Def,
    get_def_by_path,
)
from rbuild.compiler.resolve.api import get_name_span, get_signature
from rbuild.compiler.types.lower.generics import get_generic_parent
from rbuild.compiler.types.lower.items import get_variant_def

_ITEM_KIND_NAMES: Final = {
    FN: "function", CONST: "constant", STATIC: "static", STRUCT: "struct", ENUM: "enum", UNION: "union", TRAIT: "trait",
    TYPE_ALIAS: "type alias",
}  # fmt: skip


def lint_dead_code(liveness: Liveness, visibilities: EffectiveVisibilities) -> None:
    """Report the dead code of a crate without errors."""
    if not liveness.find_dead() and not liveness.roots:
        return
    reachable = visibilities.get_reachable_paths()
    liveness.set_roots(reachable)
    live = liveness.live
    for entry, item in liveness.find_dead().items():
        if _is_inside_dead_item(item, live) or is_generated_item(item):
            continue
        if entry == item.path:
            _report_dead_item(item)
        elif item.path in live and not (item.kind == ENUM and item.path in reachable):
            _report_dead_member(entry, live, item.path in reachable)


def _is_inside_dead_item(item: Def, live: dict[str, str]) -> bool:
    ancestor = item.parent
    while ancestor is not None and (
        ancestor.kind not in _ITEM_KIND_NAMES or (ancestor.path in live and not ancestor.name.startswith("_"))
    ):
        ancestor = ancestor.parent
    return ancestor is not None


def _report_dead_item(item: Def) -> None:
    kind_name = _ITEM_KIND_NAMES[item.kind]
    if get_generic_parent(item) is not None:
        kind_name = "method" if get_signature(item).has_self else "associated " + kind_name
    verb = "constructed" if item.kind == STRUCT else "used"
    emit_lint_unless_expanded("dead_code", item, f"{kind_name} `{item.name}` is never {verb}", get_name_span(item))


def _report_dead_member(member: str, live: dict[str, str], is_reachable: bool) -> None:
    if member.endswith("!"):
        variant = get_def_by_path(member[:-1])
        emit_lint_unless_expanded(
            "dead_code", variant, f"variant `{variant.name}` is never constructed", get_name_span(variant)
        )
        return
    path, _, index = member.rpartition(".")
    owner = get_def_by_path(path)
    if owner.kind != VARIANT or path + "!" in live:
        field = get_variant_def(owner).fields[int(index)]
        if field.visibility_scope is not None or not is_reachable:
            emit_lint_unless_expanded("dead_code", owner, f"field `{field.name}` is never read", field.span)

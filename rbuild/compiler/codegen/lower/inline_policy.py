"""The policy for which instances may be inlined, and which get debug info."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.codegen.target.abi import is_c_abi
from rbuild.compiler.model.crate import SYSROOT, WORKSPACE
from rbuild.compiler.model.defs import CLOSURE, FN, IMPL, Def
from rbuild.compiler.model.spans import NO_SPAN
from rbuild.compiler.mono.dispatch import get_instance_fn_flags
from rbuild.compiler.mono.instance import DROP_GLUE, FUNCTION, LAST_WITH_BODY, Instance
from rbuild.compiler.query.database import register_table
from rbuild.compiler.resolve.api import get_attribute

_DERIVED_METHODS: Final = frozenset(["clone", "eq", "cmp", "partial_cmp", "hash", "default", "fmt"])
_INLINE_HINT_CACHE: Final[dict[Def, bool]] = register_table(
    "inline hints", {}
)  # of the sysroot's items, which never change


def may_inline(instance: Instance) -> bool:
    """Return whether `instance` may be inlined. A user-written workspace function never is, so that its edits stay
    local and its breakpoints work.
    """
    if instance.kind != FUNCTION:
        return instance.kind <= LAST_WITH_BODY and instance.kind != DROP_GLUE
    item = instance.owner
    origin = item.crate.origin
    if origin == WORKSPACE:
        return item.name != "fmt" and _is_derived(item)
    has_inline_hint = _INLINE_HINT_CACHE.get(item)
    if has_inline_hint is None:
        hint = get_attribute(item, "inline") if item.kind == FN else None
        has_inline_hint = item.kind == CLOSURE or (
            hint is not None and (len(hint.args) == 0 or hint.args[0].name != "never")
        )
        has_inline_hint = (has_inline_hint and not is_c_abi(get_instance_fn_flags(instance))) or (
            item.name != "fmt" and _is_derived(item)
        )
        if origin == SYSROOT:
            _INLINE_HINT_CACHE[item] = has_inline_hint
    return has_inline_hint


def has_debug_info(instance: Instance) -> bool:
    if instance.kind != FUNCTION:
        return False
    crate = instance.owner.crate
    return crate.origin == WORKSPACE and crate.spec.debug_info and not _is_derived(instance.owner)


def _is_derived(item: Def) -> bool:
    """Return whether a built-in derive generated `item`. Other code may have `#[automatically_derived]` too, but has
    its own spans.
    """
    parent = item.parent
    if parent is None or parent.kind != IMPL or item.name not in _DERIVED_METHODS:
        return False
    attr = get_attribute(parent, "automatically_derived")
    return attr is not None and attr.span == NO_SPAN

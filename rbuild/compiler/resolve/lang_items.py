"""Lang items: the sysroot items that the compiler refers to by their public paths."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.model.defs import ENUM, MODULE, Def, get_root_def
from rbuild.compiler.model.diagnostic import UnsupportedError
from rbuild.compiler.query.database import register_table
from rbuild.compiler.resolve.def_map.impl_index import get_inherent_members
from rbuild.compiler.resolve.def_map.path_resolution import lookup_name
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA
from rbuild.compiler.resolve.metadata.model import TYPE_NAMESPACE, VALUE_NAMESPACE
from rbuild.compiler.resolve.metadata.registry import find_sysroot_crate, get_item_data, get_members_by_name, get_scope

_LANG_ITEM_CACHE: Final[dict[str, Def]] = register_table("lang items", {})


def get_lang_item(path: str) -> Def:
    """Return the item at `path`, such as `core::ops::Add` or `core::ops::Add::add`. Raise `UnsupportedError` if there
    is none.
    """
    item = find_lang_item(path)
    if item is None:
        raise UnsupportedError(f"the sysroot has no `{path}`")
    return item


def find_lang_item(path: str) -> Def | None:
    item = _LANG_ITEM_CACHE.get(path)
    if item is not None:
        return item
    crate_name, *names = path.split("::")
    crate = find_sysroot_crate(crate_name)
    if crate is None or crate not in CRATE_METADATA:
        return None
    item = get_root_def(crate)
    for name in names:
        item = _find_child(item, name)
        if item is None:
            return None
    _LANG_ITEM_CACHE[path] = item
    return item


def _find_child(owner: Def, name: str) -> Def | None:
    if owner.kind == MODULE or owner.kind == ENUM:
        scope = get_scope(owner)
        binding = lookup_name(scope, name, TYPE_NAMESPACE) or lookup_name(scope, name, VALUE_NAMESPACE)
        if binding is not None:
            return binding.item
    members = get_members_by_name(get_item_data(owner), name) or get_inherent_members(owner.crate, owner.path, name)
    return members[0] if members else None

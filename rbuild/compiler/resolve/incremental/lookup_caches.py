"""Discards the cached lookups that `NameChanges` may affect, and revalidates their inputs.

Invariant: each name or traits input of a workspace crate has an entry in a cache of its scope, or is in
`uncached_inputs`. The caches therefore serve as the index of those inputs.
"""

from __future__ import annotations

from rbuild.compiler.model.defs import Def
from rbuild.compiler.query.engine import DerivedNode, begin_tracking, end_tracking
from rbuild.compiler.resolve.def_map.path_resolution import (
    NAME_INPUT,
    is_trait_binding,
    lookup_name,
    serialize_binding,
)
from rbuild.compiler.resolve.def_map.traits_in_scope import TRAITS_IN_SCOPE_INPUT, compute_module_traits
from rbuild.compiler.resolve.incremental.changed_names import NameChanges
from rbuild.compiler.resolve.metadata.crate_inputs import revalidate_keys
from rbuild.compiler.resolve.metadata.model import TYPE_NAMESPACE, Binding, DefMap, Scope
from rbuild.compiler.resolve.metadata.registry import (
    find_item_untracked,
    get_members_by_name,
    record_members_dependency,
)


def update_lookup_caches(def_map: DefMap, changes: NameChanges, defining_scopes: list[Scope]) -> None:
    """Apply `changes` to the finalized `def_map`. Any new meaning of a name originates in one of `defining_scopes`."""
    if changes.is_empty():
        return
    name_keys: list[str] = []
    trait_keys: list[str] = []
    old_types: dict[Scope, dict[str, Binding | None]] = {}
    for scope in changes.removed_scopes:
        _discard_lookups(scope, None, name_keys)
        trait_keys.extend([f"{scope.item.path}|{member}" for member in scope.traits_by_member])
    prelude_names = {"|" + name for name in changes.names}
    scopes = list(def_map.scopes.values())
    for scope in scopes:
        names = changes.names | prelude_names if scope.item.parent is None else changes.names
        old_types[scope] = _discard_lookups(scope, None if scope.item in changes.scopes else names, name_keys)
    node = DerivedNode()
    previous_node = begin_tracking(node)
    try:
        trait_names = _find_trait_names(defining_scopes, changes.names)
        for scope in scopes:
            if scope.traits is not None:
                is_stale = changes.has_changed_external_traits or scope.item in changes.scopes
                is_stale = is_stale or _has_changed_traits(scope, old_types[scope], trait_names)
                _update_traits(scope, is_stale, changes.members, trait_keys)
    finally:
        end_tracking(previous_node)
    crate_data = def_map.crate_data
    crate_data.dependencies.add_external_inputs(node)
    for kind, key in crate_data.uncached_inputs:
        (name_keys if kind is NAME_INPUT else trait_keys).append(key)
    crate_data.uncached_inputs = set()
    revalidate_keys(NAME_INPUT, name_keys)
    revalidate_keys(TRAITS_IN_SCOPE_INPUT, trait_keys)


def _discard_lookups(scope: Scope, names: set[str] | None, keys: list[str]) -> dict[str, Binding | None]:
    """Discard the lookups of `names`, or all if it is None, and append their input keys to `keys`. Return the discarded
    results in the type namespace.
    """
    types: dict[str, Binding | None] = {}
    for namespace, cache in enumerate(scope.lookup_cache):
        if not cache:
            continue
        if names is None:
            discarded = list(cache)
        elif len(cache) < len(names):
            discarded = [name for name in cache if name in names]
        else:
            discarded = [name for name in names if name in cache]
        for name in discarded:
            entry = cache.pop(name)
            keys.append(f"{scope.item.path}|{name}|{namespace}")
            if namespace == TYPE_NAMESPACE:
                types[name] = entry.binding
    return types


def _find_trait_names(scopes: list[Scope], names: set[str]) -> set[str]:
    """Return those of `names` that one of `scopes` defines or imports as a trait."""
    return {
        name
        for scope in scopes
        for name in names
        if (name in scope.imports or name in scope.names[TYPE_NAMESPACE])
        and is_trait_binding(lookup_name(scope, name, TYPE_NAMESPACE))
    }


def _has_changed_traits(scope: Scope, old_types: dict[str, Binding | None], trait_names: set[str]) -> bool:
    """Computing `scope.traits` looked up every name that could be a trait, so the others are in `trait_names`."""
    for name in [*old_types, *trait_names]:
        old, new = old_types.get(name), lookup_name(scope, name, TYPE_NAMESPACE)
        if (is_trait_binding(old) or is_trait_binding(new)) and serialize_binding(old) != serialize_binding(new):
            return True
    return False


def _update_traits(scope: Scope, is_stale: bool, changed_members: dict[Def, set[str]], keys: list[str]) -> None:
    """Recompute `scope.traits` if it `is_stale`. Discard the affected lookups by member, and append their keys to `keys`."""
    old_traits = scope.traits
    assert old_traits is not None
    members = {member for trait, names in changed_members.items() if trait in old_traits for member in names}
    if is_stale:
        traits = scope.traits = compute_module_traits(scope)
        for trait in old_traits | traits:
            if old_traits.get(trait) != traits.get(trait):
                trait_data = find_item_untracked(trait) if trait in traits else None
                for member, matching in scope.traits_by_member.items():
                    if trait in matching or not member or (trait_data and get_members_by_name(trait_data, member)):
                        members.add(member)
                    elif trait_data is not None and trait.crate is not scope.item.crate:
                        record_members_dependency(trait_data, member)
    for member in members:
        if scope.traits_by_member.pop(member, None) is not None:
            keys.append(f"{scope.item.path}|{member}")

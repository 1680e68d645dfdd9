"""Suggestions for an unresolved name: a similar name, or a `use` declaration that would import it.

Suggestions record no dependencies, so one can be stale until the item with the error is analyzed again.
"""

from __future__ import annotations

from difflib import get_close_matches

from rbuild.compiler.model.crate import SYSROOT, Crate
from rbuild.compiler.model.defs import BLOCK, ENUM, MODULE, TRAIT, VARIANT, Def, get_root_def
from rbuild.compiler.query.engine import begin_tracking, end_tracking
from rbuild.compiler.resolve.def_map.path_resolution import lookup_lexical, lookup_name, resolve_import_source
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA
from rbuild.compiler.resolve.metadata.model import MACRO_NAMESPACE, TYPE_NAMESPACE, VALUE_NAMESPACE, Binding, Scope
from rbuild.compiler.resolve.metadata.registry import (
    find_item_untracked,
    find_scope,
    get_members_by_name,
    get_parent_module,
    is_within_module,
)


def collect_scope_names(scope: Scope, namespace: int) -> list[str]:
    """Return every name that may be bound in `scope` itself."""
    names: dict[str, bool] = {}
    scopes = [scope]
    for current in scopes:
        names.update(dict.fromkeys(current.names[namespace], True))
        names.update(dict.fromkeys(current.imports, True))
        for glob in current.globs:
            source = resolve_import_source(current, glob)
            if source is not None and source not in scopes:
                scopes.append(source)
    return [name for name in names if name != "_"]


def rank_similar_names(name: str, candidates: list[str]) -> list[str]:
    """Return those of `candidates` that `name` may be a misspelling of, closest first."""
    others = [candidate for candidate in dict.fromkeys(candidates) if candidate != name]
    same_letters = [other for other in others if other.lower() == name.lower() or sorted(other) == sorted(name)]
    return same_letters + (get_close_matches(name, others, 8, 0.7) if len(name) > 2 else [])


def find_similar_name(name: str, candidates: list[str]) -> str:
    similar = rank_similar_names(name, candidates)
    return similar[0] if similar else ""


def find_similar_name_in_scope(scope: Scope, name: str, namespace: int, is_lexical: bool) -> str:
    previous_node = begin_tracking(None)
    try:
        scopes = [scope]
        while is_lexical and scopes[-1].parent is not None:
            parent_scope = find_scope(scopes[-1].parent)
            if parent_scope is None:
                break
            scopes.append(parent_scope)
        crate_data = scope.def_map.crate_data
        if is_lexical:
            for module in [crate_data.prelude, *(crate_data.macro_sources if namespace == MACRO_NAMESPACE else [])]:
                prelude = None if module is None else find_scope(module)
                if prelude is not None:
                    scopes.append(prelude)
        names = [
            candidate_name
            for candidate_scope in scopes
            for candidate_name in collect_scope_names(candidate_scope, namespace)
            if lookup_name(candidate_scope, candidate_name, namespace)
        ]
        return find_similar_name(name, names)
    finally:
        end_tracking(previous_node)


def _collect_reachable_scopes(origin: Def) -> list[tuple[str, Scope]]:
    """Return the modules and enums accessible from `origin`, with their paths, shortest first."""
    crate_data = CRATE_METADATA[origin.crate].def_map.crate_data
    roots = [("crate", crate_data.root), *crate_data.extern_prelude.items()]
    if "std" in crate_data.extern_prelude:
        roots = [root for root in roots if root[0] != "core"]
    pending = list(roots)
    seen = {root[1] for root in roots}
    reachable: list[tuple[str, Scope]] = []
    for path, module in pending:
        scope = find_scope(module)
        if scope is None:
            continue
        reachable.append((path, scope))
        for name in collect_scope_names(scope, TYPE_NAMESPACE) if module.kind == MODULE else []:
            item = _find_importable_item(scope, name, TYPE_NAMESPACE, origin)
            if item is None or item in seen or name == "prelude" or name.startswith("__"):
                continue
            if item.kind == MODULE or (item.kind == ENUM and item.crate.origin != SYSROOT):
                seen.add(item)
                pending.append((f"{path}::{name}", item))
    return reachable


def _find_importable_item(scope: Scope, name: str, namespace: int, origin: Def) -> Def | None:
    binding = lookup_name(scope, name, namespace)
    if binding is None or binding.is_unstable or not is_within_module(origin, binding.visibility_scope):
        return None
    return binding.item


def find_import_candidates(origin: Def, name: str, namespace: int) -> list[tuple[str, Def]]:
    previous_node = begin_tracking(None)
    try:
        paths_by_item: dict[Def, str] = {}
        for path, scope in _collect_reachable_scopes(get_parent_module(origin)):
            item = _find_importable_item(scope, name, namespace, origin)
            if item is not None and item not in paths_by_item:
                paths_by_item[item] = f"{path}::{name}"
        return [(path, item) for item, path in paths_by_item.items()]
    finally:
        end_tracking(previous_node)


def may_have_child(item: Def, name: str) -> bool:
    """Return whether `item::name` may resolve. Only the names of a module are known without types."""
    previous_node = begin_tracking(None)
    try:
        scope = find_scope(item) if item.kind == MODULE else None
        return scope is None or any(lookup_name(scope, name, space) for space in (TYPE_NAMESPACE, VALUE_NAMESPACE))
    finally:
        end_tracking(previous_node)


def find_import_path(item: Def, scope: Def) -> str:
    """Return the shortest path by which `scope` can import `item`, or ""."""
    for namespace in (TYPE_NAMESPACE, VALUE_NAMESPACE):
        for path, candidate in find_import_candidates(scope, item.name, namespace):
            if candidate is item:
                return path
    return ""


def _find_lexical_binding(name: str, origin: Def) -> Binding | None:
    """Return what the type or value `name` means in the module or block that is or contains `origin`."""
    previous_node = begin_tracking(None)
    try:
        scope = find_scope(origin if origin.kind == BLOCK else get_parent_module(origin))
        if scope is None:
            return None
        return lookup_lexical(scope, name, TYPE_NAMESPACE) or lookup_lexical(scope, name, VALUE_NAMESPACE)
    finally:
        end_tracking(previous_node)


def is_name_in_scope(name: str, origin: Def) -> bool:
    return _find_lexical_binding(name, origin) is not None


def format_item_path(item: Def, origin: Def) -> str:
    """Return a path that names `item` in `origin`, without an import."""
    binding = _find_lexical_binding(item.name, origin)
    if binding is not None and binding.item is item:
        return item.name
    if item.kind == VARIANT and item.parent is not None:
        return f"{format_item_path(item.parent, origin)}::{item.name}"
    return find_import_path(item, origin) or item.name


def has_derive_macro(trait: Def, origin: Def) -> bool:
    """Return whether the path that names `trait` in `origin` is likely to name a derive macro too."""
    trait_path = find_import_path(trait, origin)
    return trait_path in [path for path, _ in find_import_candidates(origin, trait.name, MACRO_NAMESPACE)]


def find_traits_with_member(crate: Crate, name: str) -> list[Def]:
    """Return every trait with a member `name` that `crate` can import, whether or not it is in scope."""
    previous_node = begin_tracking(None)
    try:
        traits: list[Def] = []
        for _, scope in _collect_reachable_scopes(get_root_def(crate)):
            for candidate_name in collect_scope_names(scope, TYPE_NAMESPACE):
                binding = lookup_name(scope, candidate_name, TYPE_NAMESPACE)
                item = None if binding is None else binding.item
                trait_data = find_item_untracked(item) if item is not None and item.kind == TRAIT else None
                if trait_data is not None and get_members_by_name(trait_data, name) and trait_data.item not in traits:
                    traits.append(trait_data.item)
        return traits
    finally:
        end_tracking(previous_node)

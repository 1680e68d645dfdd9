"""Effective visibility: the items that other crates can name (exported), or use through an interface (reachable)."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.lints.item_references import IMPL_HEADER_PREFIX, INTERFACE_PREFIX
from rbuild.compiler.model.crate import Crate
from rbuild.compiler.model.defs import ENUM, IMPL, MODULE, TRAIT, VARIANT, Def, get_def_by_path, get_root_def
from rbuild.compiler.resolve.api import get_members, get_visibility_scope
from rbuild.compiler.resolve.def_map.path_resolution import lookup_without_recording_use, resolve_import_source
from rbuild.compiler.resolve.metadata.model import MACRO_NAMESPACE, TYPE_NAMESPACE, VALUE_NAMESPACE, Scope
from rbuild.compiler.resolve.metadata.registry import get_scope


@final
class EffectiveVisibilities:
    """Computed on first use, from the crate's scopes and the item `references` of each item."""

    def __init__(self, crate: Crate, references: dict[Def, list[str]]) -> None:
        self._crate: Final = crate
        self._references: Final = references
        self._exported: set[str] = set()
        self._reachable: set[str] = set()

    def is_exported(self, path: str) -> bool:
        self.get_reachable_paths()
        return path in self._exported

    def is_reachable(self, path: str) -> bool:
        return path in self.get_reachable_paths()

    def get_reachable_paths(self) -> set[str]:
        if not self._reachable:
            nameable = _collect_nameable_items(self._crate)
            self._exported = self._compute_closure(nameable, False)
            self._reachable = self._compute_closure(nameable, True)
        return self._reachable

    def _compute_closure(self, roots: list[Def], follows_interfaces: bool) -> set[str]:
        """Return `roots` with their members, and the impls whose self type and trait are in the result."""
        pending = roots.copy()
        impls_by_condition: dict[str, list[tuple[Def, list[str]]]] = {}
        for item, references in self._references.items():
            for reference in references if item.kind == IMPL else []:
                if reference.startswith(IMPL_HEADER_PREFIX):
                    conditions = reference[1:].split()
                    pending.extend([] if conditions else [item])
                    for condition in conditions:
                        impls_by_condition.setdefault(condition, []).append((item, conditions))
        paths: set[str] = set()
        while pending:
            item = pending.pop()
            if item.path in paths:
                continue
            paths.add(item.path)
            if item.kind == ENUM or item.kind == TRAIT:
                pending.extend(get_members(item))
            elif item.kind == IMPL:
                pending.extend([member for member in get_members(item) if get_visibility_scope(member) is None])
            for impl, conditions in impls_by_condition.get(item.path, []):
                if paths.issuperset(conditions):
                    pending.append(impl)
            for reference in self._references.get(item, []) if follows_interfaces else []:
                if reference.startswith(INTERFACE_PREFIX):
                    pending.append(get_def_by_path(reference[1:]))
        return paths


def _collect_nameable_items(crate: Crate) -> list[Def]:
    items = {get_root_def(crate): None}
    modules = list(items)
    for module in modules:
        scope = get_scope(module)
        for name in collect_scope_names(scope, set()):
            for namespace in (TYPE_NAMESPACE, VALUE_NAMESPACE, MACRO_NAMESPACE):
                binding = lookup_without_recording_use(scope, name, namespace)
                item = None if binding is None or binding.visibility_scope is not None else binding.item
                if item is not None and item.kind == VARIANT:
                    item = item.parent
                if item is not None and item.crate is crate and item not in items:
                    items[item] = None
                    modules.extend([item] if item.kind == MODULE else [])
        for imported in scope.imports.get("_", []):
            source = resolve_import_source(scope, imported) if imported.visibility_scope is None else None
            if source is not None and imported.leaf.path.segments:
                binding = lookup_without_recording_use(source, imported.leaf.path.segments[-1].name, TYPE_NAMESPACE)
                if binding is not None and binding.item is not None and binding.item.crate is crate:
                    items[binding.item] = None
    return list(items)


def collect_scope_names(scope: Scope, visited: set[Def]) -> list[str]:
    """Return the names that `scope` defines or imports, following the public globs within its crate."""
    visited.add(scope.item)
    names = [*[name for namespace in scope.names for name in namespace], *scope.imports]
    for glob in scope.globs:
        source = resolve_import_source(scope, glob) if glob.visibility_scope is None else None
        if source is not None and source.item not in visited and source.item.crate is scope.item.crate:
            names.extend(collect_scope_names(source, visited))
    return names

"""Finds the names whose meaning an edit may have changed, and resolves the imports that depend on them again.

A lookup of a name depends only on what scopes define or import under that name, on globs, and on the paths of those
imports. Changes are therefore tracked by name, for the whole crate, and by scope for globs.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import Def
from rbuild.compiler.resolve.def_map.declared_imports import check_declared_imports, resolve_declared_imports
from rbuild.compiler.resolve.def_map.glob_index import invalidate_glob_index_entry
from rbuild.compiler.resolve.def_map.imports import get_all_imports
from rbuild.compiler.resolve.metadata.declarations import DeclarationTree, DeclaredImport
from rbuild.compiler.resolve.metadata.model import DefMap, Scope
from rbuild.compiler.resolve.metadata.registry import is_within_module


@final
class NameChanges:
    def __init__(self) -> None:
        self.names: Final[set[str]] = set()  # may have another meaning in any scope
        self.scopes: Final[set[Def]] = set()  # any name may have another meaning in them
        self.removed_scopes: Final[list[Scope]] = []
        self.members: Final[dict[Def, set[str]]] = {}  # the names that each trait has gained or lost
        self.has_changed_external_traits = False  # those that a glob imports from another crate

    def add_import(self, declared: DeclaredImport) -> None:
        name = declared.imported.leaf.name
        if name and name != "_":
            self.names.add(name)
        else:
            self.scopes.add(declared.scope.item)

    def is_empty(self) -> bool:
        return not (
            self.names or self.scopes or self.removed_scopes or self.members or self.has_changed_external_traits
        )


def update_imports(
    def_map: DefMap, tree: DeclarationTree, changes: NameChanges, new_imports: dict[DeclaredImport, Def | None]
) -> list[DeclaredImport]:
    """Finalize `new_imports`, which map to the source that an equal import had, and the imports that `changes` may
    affect. Add those whose meaning changed to `changes`, and return all of them.
    """
    if changes.names:
        for scope in def_map.scopes.values():
            for name in changes.names if scope.glob_index is not None else ():
                invalidate_glob_index_entry(scope, name)
    previous_sources = {declared: declared.imported.source for declared in _find_dependents(def_map, tree, changes)}
    previous_sources.update(new_imports)
    imports = list(previous_sources)
    resolve_declared_imports(tree, imports)
    check_declared_imports(tree, imports)
    unchanged = imports
    while True:
        remaining: list[DeclaredImport] = []
        for declared in unchanged:
            if _has_changed(declared, previous_sources[declared], changes):
                changes.add_import(declared)
            else:
                remaining.append(declared)
        if len(remaining) == len(unchanged):
            return imports
        unchanged = remaining


def _find_dependents(def_map: DefMap, tree: DeclarationTree, changes: NameChanges) -> dict[DeclaredImport, None]:
    """Return every import whose path can lead through a changed name or scope, directly or through another import."""
    dependents: dict[DeclaredImport, None] = {}
    visited_names = changes.names.copy()
    visited_scopes = changes.scopes.copy()
    searched_scopes: set[Def] = set()
    pending_names = list(visited_names)
    pending_scopes = list(visited_scopes)
    while pending_names or pending_scopes:
        if pending_names:
            imports = list(tree.imports_by_name.get(pending_names.pop(), {}))
        else:
            module = pending_scopes.pop()
            # A path reaches a module by its name or, from inside it, by a keyword.
            imports = list(tree.imports_by_name.get(module.name, {}))
            if module not in searched_scopes:
                for scope in def_map.scopes.values():
                    if scope.item not in searched_scopes and is_within_module(scope.item, module):
                        searched_scopes.add(scope.item)
                        imports.extend([tree.imports[imported] for imported in get_all_imports(scope)])
        for declared in imports:
            dependents[declared] = None
            name = declared.imported.leaf.name
            if name and name != "_":
                if name not in visited_names:
                    visited_names.add(name)
                    pending_names.append(name)
            elif declared.scope.item not in visited_scopes:
                visited_scopes.add(declared.scope.item)
                pending_scopes.append(declared.scope.item)
    return dependents


def _has_changed(declared: DeclaredImport, previous_source: Def | None, changes: NameChanges) -> bool:
    imported = declared.imported
    source = imported.source
    if source is not previous_source or source is None or source in changes.scopes:
        return True  # an import without a source has one segment, which is looked up lexically
    return imported.leaf.name != "" and imported.leaf.path.segments[-1].name in changes.names

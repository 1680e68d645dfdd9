"""Finalizes any subset of the module-level imports of a workspace crate."""

from __future__ import annotations

from rbuild.compiler.query.engine import DerivedNode, begin_tracking, end_tracking
from rbuild.compiler.resolve.def_map.glob_index import index_globs
from rbuild.compiler.resolve.def_map.imports import check_glob, check_import, resolve_import_sources
from rbuild.compiler.resolve.metadata.declarations import DeclarationTree, DeclaredImport
from rbuild.compiler.resolve.metadata.model import Import, Scope


def resolve_declared_imports(tree: DeclarationTree, imports: list[DeclaredImport]) -> None:
    """Resolve the sources of `imports`, and put them in source order in their scopes."""
    if not imports:
        return
    groups = _group_by_name(imports)
    for (scope, name), group in groups.items():
        if len(group) > 1:
            group.sort(key=tree.get_import_position)
        if not name:
            scope.glob_index = None
    node = DerivedNode()  # `check_declared_imports` reports the errors
    previous_node = begin_tracking(node)
    try:
        resolve_import_sources([(declared.scope, declared.imported) for declared in imports])
        for scope, name in groups:
            if not name:
                index_globs(scope)
    finally:
        end_tracking(previous_node)
    imports[0].scope.def_map.crate_data.dependencies.add_external_inputs(node)


def check_declared_imports(tree: DeclarationTree, imports: list[DeclaredImport]) -> None:
    """Check `imports` and the others with their names, and replace their diagnostics and references in `tree`."""
    node = DerivedNode()
    previous_node = begin_tracking(node)
    try:
        for (scope, name), group in _group_by_name(imports).items():
            is_defined = [name in names for names in scope.names]
            for imported in group:
                if name:
                    check_import(scope, imported, is_defined)
                else:
                    check_glob(scope, imported)
                tree.remove_side_effects(tree.imports[imported])
                tree.add_side_effects(tree.imports[imported], node)
    finally:
        end_tracking(previous_node)
    if imports:
        imports[0].scope.def_map.crate_data.dependencies.add_external_inputs(node)


def _group_by_name(imports: list[DeclaredImport]) -> dict[tuple[Scope, str], list[Import]]:
    """Return the lists of their scopes that contain `imports`. Globs have an empty name."""
    groups: dict[tuple[Scope, str], list[Import]] = {}
    for declared in imports:
        scope, name = declared.scope, declared.imported.leaf.name
        groups[scope, name] = scope.imports[name] if name else scope.globs
    return groups

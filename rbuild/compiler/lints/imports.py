"""Lints on what the imports of a module resolve to."""

from __future__ import annotations

from rbuild.compiler.lints.deferred import IF_EXPORTED, IF_UNREACHABLE, defer_lint
from rbuild.compiler.lints.deprecated import lint_deprecated_use
from rbuild.compiler.lints.effective_visibility import collect_scope_names
from rbuild.compiler.lints.paths import lint_import_path
from rbuild.compiler.model.defs import MODULE, Def
from rbuild.compiler.model.spans import EXPANDED
from rbuild.compiler.resolve.api import get_item_span
from rbuild.compiler.resolve.def_map.imports import get_all_imports
from rbuild.compiler.resolve.def_map.path_resolution import (
    lookup_without_recording_use,
    resolve_import_source,
    resolve_import_target,
)
from rbuild.compiler.resolve.metadata.model import TYPE_NAMESPACE, VALUE_NAMESPACE, Binding, Import, Scope


def lint_import_targets(scope: Scope) -> None:
    for imports in scope.imports.values():
        for imported in imports:
            if not imported.leaf.span & EXPANDED and not imported.leaf.is_empty:
                _lint_single_import(scope, imported)
    for imported in get_all_imports(scope):
        if not imported.leaf.span & EXPANDED:
            lint_import_path(scope.item, imported.leaf.path, imported.attrs)


def _lint_single_import(scope: Scope, imported: Import) -> None:
    type_binding = resolve_import_target(scope, imported, TYPE_NAMESPACE)
    value_binding = resolve_import_target(scope, imported, VALUE_NAMESPACE)
    binding = type_binding or value_binding
    # A function may have the name of a private module, which the import does not export.
    target = _get_public_item(type_binding) or _get_public_item(value_binding)
    if target is None and binding is not None:
        target = binding.item
    if target is None:
        return
    lint_deprecated_use(scope.item, target, imported.leaf.path.segments[-1].span, None, imported.attrs)
    if imported.visibility_scope is None and target.crate is scope.item.crate and imported.leaf.name != "_":
        # The import of an unreachable item is unreachable.
        message = "unreachable `pub` item"
        defer_lint(IF_UNREACHABLE, "unreachable_pub", scope.item, message, imported.leaf.span, [imported.attrs], target)


def lint_glob_reexports(scope: Scope) -> None:
    """Lint the names that a public glob fails to re-export, since another glob or a private item has them too."""
    first_providers: dict[tuple[str, int], tuple[Import, Def]] = {}
    for glob in scope.globs:
        source = resolve_import_source(scope, glob) if glob.visibility_scope is None else None
        if source is None or source.item.crate is not scope.item.crate:
            continue
        for name in sorted(set(collect_scope_names(source, {scope.item}))):
            for namespace in (TYPE_NAMESPACE, VALUE_NAMESPACE):
                target = _get_public_item(lookup_without_recording_use(source, name, namespace))
                if target is None:
                    continue
                first_glob, first_target = first_providers.setdefault((name, namespace), (glob, target))
                own = scope.names[namespace].get(name)
                if own is not None and own.item is not None and own.item.kind != MODULE:
                    if (
                        own.visibility_scope is not None
                        and own.item.parent is scope.item
                        and namespace == TYPE_NAMESPACE
                    ):
                        message = f"private item `{name}` shadows a public glob re-export"
                        span = get_item_span(own.item)
                        defer_lint(IF_EXPORTED, "hidden_glob_reexports", own.item, message, span, None, scope.item)
                elif own is None and name not in scope.imports and first_target is not target:
                    message = f"ambiguous glob re-exports of `{name}`"
                    span = first_glob.leaf.span
                    defer_lint(IF_EXPORTED, "ambiguous_glob_reexports", scope.item, message, span, [first_glob.attrs])


def _get_public_item(binding: Binding | None) -> Def | None:
    return None if binding is None or binding.visibility_scope is not None or binding.is_ambiguous else binding.item

"""Finalizes and validates the imports of a scope, once every name is defined."""

from __future__ import annotations

from rbuild.compiler.model.crate import WORKSPACE
from rbuild.compiler.model.defs import ENUM, MODULE, TRAIT
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.resolve.builtin_attributes import is_builtin_attribute_name
from rbuild.compiler.resolve.def_map.ambiguity import check_first_segment_ambiguity
from rbuild.compiler.resolve.def_map.errors import (
    add_suggestions,
    describe_binding,
    format_path_prefix,
    report_restricted_segment,
    report_unresolved_prefix,
)
from rbuild.compiler.resolve.def_map.glob_index import index_globs
from rbuild.compiler.resolve.def_map.path_resolution import (
    is_extern_crate_reexport,
    resolve_import_source,
    resolve_import_target,
    resolve_module_path,
)
from rbuild.compiler.resolve.lint_levels import emit_lint_in_scopes
from rbuild.compiler.resolve.metadata.model import (
    MACRO_NAMESPACE,
    TYPE_NAMESPACE,
    VALUE_NAMESPACE,
    Binding,
    Import,
    Scope,
)
from rbuild.compiler.resolve.metadata.registry import is_within_module, restrict_visibility

NAMESPACE_NAMES = ("type", "value", "macro")


def get_all_imports(scope: Scope) -> list[Import]:
    return scope.globs + [imported for imports in scope.imports.values() for imported in imports]


def finalize_imports(scopes: list[Scope]) -> None:
    """Resolve and check every import of `scopes` again, since a source resolved during expansion may have been
    shadowed.
    """
    resolve_import_sources([(scope, imported) for scope in scopes for imported in get_all_imports(scope)])
    for scope in scopes:
        index_globs(scope)
    for scope in scopes:
        for glob in scope.globs:
            check_glob(scope, glob)
        for name, imports in scope.imports.items():
            is_defined = [name in names for names in scope.names]
            for imported in imports:
                check_import(scope, imported, is_defined)


def resolve_import_sources(imports: list[tuple[Scope, Import]]) -> None:
    """Discard the sources of all `imports` first, so that none is derived from another's outdated source."""
    for _, imported in imports:
        imported.source = None
    for scope, imported in imports:
        if not imported.leaf.name or len(imported.leaf.path.segments) > 1:
            resolve_import_source(scope, imported)


def check_glob(scope: Scope, glob: Import) -> None:
    _check_import_source(scope, glob, len(glob.leaf.path.segments))
    if glob.source is scope.item:
        report_error("E0432", "unresolved import `*`", glob.leaf.span, "cannot glob-import a module into itself")


def _check_import_source(scope: Scope, imported: Import, segment_count: int) -> bool:
    path = imported.leaf.path
    if imported.source is not None and scope.item.crate.origin != WORKSPACE:
        return True
    imported.is_resolving = True
    resolution = resolve_module_path(scope, path, segment_count, TYPE_NAMESPACE, True)
    imported.is_resolving = False
    binding = resolution.binding
    if binding is None:
        if segment_count > 0:
            report_unresolved_prefix(
                scope, path, resolution, "E0432" if resolution.resolved_count == segment_count - 1 else "E0433"
            )
        else:
            report_error("E0432", "unresolved import `*`", imported.leaf.span, "cannot glob-import all possible crates")
        return False
    item = binding.item
    if item is not None and (item.kind == MODULE or item.kind == ENUM):
        report_restricted_segment(scope, path, resolution)
        if segment_count > 0:
            check_first_segment_ambiguity(scope, path, TYPE_NAMESPACE)
        return True
    if item is not None and item.kind == TRAIT:
        report_error("E0658", "`use` associated items of traits is unstable", imported.leaf.span)
    elif not binding.is_error():
        segment = path.segments[resolution.resolved_count - 1]
        label = f"`{segment.name}` is a {describe_binding(binding)}, not a module"
        report_error(
            "E0432", f"unresolved import `{format_path_prefix(path, resolution.resolved_count)}`", segment.span, label
        )
    return False


def check_import(scope: Scope, imported: Import, is_defined: list[bool]) -> None:
    """Validate `imported`. `is_defined` says, for each namespace, whether `scope` already defines the name."""
    leaf = imported.leaf
    segments = leaf.path.segments
    if len(segments) > 1 and not _check_import_source(scope, imported, len(segments) - 1):
        imported.has_error = True
        return
    inaccessible: Binding | None = None
    # The import also names the built-in attribute, which is public, and one public namespace is enough.
    is_reexportable = len(segments) == 1 and is_builtin_attribute_name(segments[0].name)
    accessible: Binding | None = None
    for namespace in (TYPE_NAMESPACE, VALUE_NAMESPACE, MACRO_NAMESPACE):
        binding = resolve_import_target(scope, imported, namespace)
        if binding is None:
            continue
        if binding.is_error():
            return
        if not is_within_module(scope.item, binding.visibility_scope):
            inaccessible = binding
            continue
        accessible = binding
        is_reexportable = (
            is_reexportable
            or restrict_visibility(imported.visibility_scope, binding.visibility_scope) is imported.visibility_scope
        )
        if is_defined[namespace] and leaf.name != "_":
            _report_name_conflict(scope, imported, namespace)
            return
        is_defined[namespace] = True
    last = segments[-1]
    if accessible is None:
        imported.has_error = True
        if inaccessible is not None:
            report_error(
                "E0603",
                f"{describe_binding(inaccessible)} `{last.name}` is private",
                last.span,
                f"private {describe_binding(inaccessible)}",
            )
            return
        location = "the root" if imported.source is None else f"`{format_path_prefix(leaf.path, len(segments) - 1)}`"
        message = f"unresolved import `{format_path_prefix(leaf.path, len(segments))}`"
        diagnostic = report_error("E0432", message, leaf.span, f"no `{last.name}` in {location}")
        namespace = TYPE_NAMESPACE if last.name[0].isupper() else VALUE_NAMESPACE
        add_suggestions(diagnostic, scope, leaf.path, len(segments) - 1, namespace, imported.source)
    elif scope.item.crate.origin != WORKSPACE:
        return
    elif accessible.is_unstable and leaf.path.context.crate is None:
        report_error("E0658", f"use of unstable library feature `{last.name}`", last.span)
    elif is_reexportable or leaf.is_empty:
        return
    elif is_extern_crate_reexport(imported, accessible):
        message = f"extern crate `{last.name}` is private and cannot be re-exported"
        emit_lint_in_scopes(
            "pub_use_of_private_extern_crate", scope.item, [imported.attrs], message, leaf.span, "", "E0365"
        )
    else:
        code = "E0365" if resolve_import_target(scope, imported, TYPE_NAMESPACE) is not None else "E0364"
        report_error(
            code,
            f"`{last.name}` is private, and cannot be re-exported",
            leaf.span,
            f"re-export of private `{last.name}`",
        )


def _report_name_conflict(scope: Scope, imported: Import, namespace: int) -> None:
    name = imported.leaf.name
    defined = scope.names[namespace].get(name)
    item = None if defined is None else defined.item
    code = "E0252" if item is None else "E0254" if item.parent is None else "E0255"
    diagnostic = report_error(
        code, f"the name `{name}` is defined multiple times", imported.leaf.span, f"`{name}` reimported here"
    )
    if defined is not None and defined.span:
        diagnostic.add_label(defined.span, f"previous definition of `{name}` here")
    diagnostic.add_note(
        f"`{name}` must be defined only once in the {NAMESPACE_NAMES[namespace]} namespace of this module"
    )

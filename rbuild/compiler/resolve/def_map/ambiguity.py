"""Detects names in imports and macro calls whose resolution would depend on the expansion order (E0659).

These names are resolved during expansion, so a glob import or a macro-expanded item must not shadow an outer name.
"""

from __future__ import annotations

from rbuild.compiler.model.crate import SYSROOT, WORKSPACE
from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.model.spans import EXPANDED
from rbuild.compiler.resolve.def_map.path_resolution import find_textual_macro, lookup_lexical, lookup_name
from rbuild.compiler.resolve.lint_levels import emit_lint
from rbuild.compiler.resolve.metadata.model import MACRO_NAMESPACE, WITH_PRELUDES, Binding, Scope
from rbuild.compiler.resolve.metadata.registry import find_item_untracked, get_item_syntax, get_scope, is_within_module
from rbuild.compiler.syntax.ast import Path


def check_first_segment_ambiguity(scope: Scope, path: Path, namespace: int) -> None:
    segment = path.segments[0]
    name = segment.name
    if scope.item.crate.origin != WORKSPACE or path.is_global or path.context.edition == 2015:
        return
    inner_binding = lookup_name(scope, name, namespace)
    while inner_binding is None and scope.parent is not None:
        scope = get_scope(scope.parent)
        inner_binding = lookup_name(scope, name, namespace)
    if inner_binding is None or inner_binding.item is None or name in scope.imports:
        return
    is_glob = name not in scope.names[namespace]
    if not is_glob and (not inner_binding.span & EXPANDED or segment.span & EXPANDED):
        return
    outer_binding = _lookup_in_outer_scope(scope, name, namespace)
    if outer_binding is None or outer_binding.item is None or outer_binding.item is inner_binding.item:
        return
    if inner_binding.item.crate.origin != SYSROOT or outer_binding.item.crate.origin != SYSROOT:
        source = "a name from a glob import" if is_glob else "a macro-expanded name"
        _report_ambiguity(path, f"{source} and a name from an outer scope")
    elif name == "panic" and namespace == MACRO_NAMESPACE:
        message = "`panic` is ambiguous: both a glob import and the prelude define it"
        emit_lint("ambiguous_panic_imports", scope.item, message, segment.span)


def _lookup_in_outer_scope(scope: Scope, name: str, namespace: int) -> Binding | None:
    if scope.parent is not None:
        return lookup_lexical(get_scope(scope.parent), name, namespace)
    return lookup_name(scope, "|" + name, namespace + WITH_PRELUDES)


def check_textual_macro_ambiguity(scope: Scope, path: Path, macro: Def) -> None:
    """Report an ambiguity between `macro`, the latest `macro_rules!` named by the single-segment `path`, and another
    candidate.
    """
    item_data = find_item_untracked(macro) if macro.crate.origin == WORKSPACE else None
    if item_data is None:
        return
    span = get_item_syntax(item_data).get_name_span()
    if span & EXPANDED and not path.span & EXPANDED:
        shadowed = find_textual_macro(item_data.macros, macro.name)
        shadowed_data = None if shadowed is None else find_item_untracked(shadowed)
        if shadowed_data is not None and get_item_syntax(shadowed_data).get_name_span() != span:
            _report_ambiguity(path, "a macro-expanded name and a less macro-expanded name")
    while scope.parent is not None and not is_within_module(macro, scope.item):
        imported = lookup_name(scope, macro.name, MACRO_NAMESPACE) if macro.name in scope.imports else None
        if imported is not None and imported.item is not None and imported.item is not macro:
            _report_ambiguity(path, "a `macro_rules` name and a non-`macro_rules` name from another module")
        scope = get_scope(scope.parent)


def _report_ambiguity(path: Path, conflict: str) -> None:
    segment = path.segments[0]
    diagnostic = report_error("E0659", f"`{segment.name}` is ambiguous", segment.span, "ambiguous name")
    diagnostic.add_note(f"ambiguous because of a conflict between {conflict}")

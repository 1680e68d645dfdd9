"""The `unused_macros` lint. Each lookup that resolves to a macro of the crate records its path as an item reference."""

from __future__ import annotations

from rbuild.compiler.expand.transcriber import make_rule_reference
from rbuild.compiler.lints.macro_call_search import MacroCallSearch
from rbuild.compiler.lints.macro_definitions import list_matchers
from rbuild.compiler.lints.reference_index import ReferenceIndex
from rbuild.compiler.lints.unused_imports import collect_all_scopes
from rbuild.compiler.model.crate import Crate
from rbuild.compiler.model.defs import MACRO, Def
from rbuild.compiler.model.spans import EXPANDED, join_spans
from rbuild.compiler.resolve.api import get_attribute, get_item_span, get_name_span
from rbuild.compiler.resolve.def_map.imports import get_all_imports
from rbuild.compiler.resolve.def_map.macros import get_macro_rules
from rbuild.compiler.resolve.lint_levels import emit_lint, get_lint_levels
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA
from rbuild.compiler.resolve.metadata.registry import get_item_data, get_item_syntax


def lint_unused_macros(
    crate: Crate, items: list[Def], references: ReferenceIndex, macro_calls: MacroCallSearch
) -> None:
    """Lint the macros of the error-free `crate`. A macro whose name occurs in any import counts as used."""
    macros = [item for item in items if item.kind == MACRO and not item.name.startswith("_")]
    _lint_unused_rules(macros, references)
    unused = [macro for macro in macros if not references.is_used(macro.path)]
    if not unused:
        return
    metadata = CRATE_METADATA[crate]
    imports = [imported for scope in collect_all_scopes(metadata) for imported in get_all_imports(scope)]
    imported_names = {segment.name for imported in imports for segment in imported.leaf.path.segments}
    for macro in unused:
        if (
            macro.name not in imported_names
            and get_attribute(macro, "macro_export") is None
            and not get_item_span(macro) & EXPANDED
        ):
            if not macro_calls.has_call(macro.name):
                emit_lint("unused_macros", macro, f"unused macro definition: `{macro.name}`", get_name_span(macro))


def _lint_unused_rules(macros: list[Def], references: ReferenceIndex) -> None:
    """Lint the rules that never matched, of those `macros` that are called and not exported."""
    macros = [macro for macro in macros if get_lint_levels(macro).is_enabled("unused_macro_rules")]
    for macro in macros:
        if get_attribute(macro, "macro_export") is not None or get_item_span(macro) & EXPANDED:
            continue
        macro_data = get_item_data(macro)
        matchers = list_matchers(get_item_syntax(macro_data))
        unused = [index for index in range(len(matchers)) if not references.is_used(make_rule_reference(macro, index))]
        for index in unused if len(unused) < len(matchers) else []:
            if not any(token.text == "compile_error" for token in get_macro_rules(macro_data)[index].body):
                message = f"rule #{index + 1} of macro `{macro.name}` is never used"
                span = join_spans(matchers[index][0].span, matchers[index][-1].span)
                emit_lint("unused_macro_rules", macro, message, span)

"""The `unused_imports` lint.

Each lookup through an import records a reference to that import in the caller's trace. A trait counts as used once the
name of one of its members is looked up where it is in scope, so the lint has false negatives but no false positives.
"""

from __future__ import annotations

from rbuild.compiler.lints.macro_call_search import MacroCallSearch
from rbuild.compiler.lints.reference_index import ReferenceIndex
from rbuild.compiler.model.crate import Crate
from rbuild.compiler.model.defs import MODULE, Def
from rbuild.compiler.model.diagnostic import MACHINE_APPLICABLE
from rbuild.compiler.model.edits import remove_span
from rbuild.compiler.model.spans import (
    EXPANDED,
    NEXT_TOKEN,
    get_anchor,
    get_first_token_span,
    get_last_token_span,
    get_token_text,
    join_spans,
    locate_span,
    make_token_span,
)
from rbuild.compiler.resolve.def_map.imports import get_all_imports
from rbuild.compiler.resolve.def_map.path_resolution import make_import_reference
from rbuild.compiler.resolve.late.block_items import BLOCK_ITEMS_QUERY
from rbuild.compiler.resolve.lint_levels import emit_lint_in_scopes
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA, CrateMetadata
from rbuild.compiler.resolve.metadata.model import Import, Scope
from rbuild.compiler.syntax.items import USE


def lint_unused_imports(crate: Crate, references: ReferenceIndex, macro_calls: MacroCallSearch) -> None:
    """Lint the imports of the error-free `crate`."""
    metadata = CRATE_METADATA[crate]
    for scope in collect_all_scopes(metadata):
        by_statement: dict[int, list[Import]] = {}
        for imported in get_all_imports(scope):
            leaf = imported.leaf
            if imported.visibility_scope is None or (leaf.span | imported.statement_span) & EXPANDED or leaf.is_empty:
                continue
            if (
                leaf.name == "_"
                and len(leaf.path.segments) == 1
                and leaf.path.segments[0].name in metadata.def_map.crate_data.extern_prelude
            ):
                continue  # the usual way to link a crate
            if not references.is_used(make_import_reference(scope, imported)) and not macro_calls.has_call(leaf.name):
                by_statement.setdefault(imported.statement_span, []).append(imported)
        for statement_span, unused in by_statement.items():
            import_count = len([other for other in get_all_imports(scope) if other.statement_span == statement_span])
            _emit_unused_imports(scope.item, unused, import_count == len(unused))


def collect_all_scopes(metadata: CrateMetadata) -> list[Scope]:
    """Return every scope of `metadata`, including those inside bodies."""
    scopes = list(metadata.def_map.scopes.values())
    for body_owner in metadata.block_items.owners:
        def_map = BLOCK_ITEMS_QUERY.get(body_owner)
        scopes.extend([] if def_map is None else def_map.scopes.values())
    return scopes


def _emit_unused_imports(module: Def, unused: list[Import], is_whole_statement: bool) -> None:
    spans = sorted([imported.leaf.span for imported in unused])
    names = sorted([f"`{_get_source_text(span)}`" for span in spans])
    name_list = " and ".join(names) if len(names) < 3 else f"{', '.join(names[:-1])}, and {names[-1]}"
    message = f"unused import{'s' if len(names) > 1 else ''}: {name_list}"
    diagnostic = emit_lint_in_scopes("unused_imports", module, [unused[0].attrs], message, spans[0], "")
    for span in spans[1:]:
        diagnostic.add_label(span, "")
    if not is_whole_statement:
        edits = [remove_span(span) for span in _extend_over_commas(spans)]
        diagnostic.add_suggestion("remove the unused import", edits, MACHINE_APPLICABLE)
    elif module.kind == MODULE or get_token_text(unused[0].statement_span, -1) in ("{", "}", ";"):
        edit = remove_span(_get_statement_span(unused[0].statement_span, module.kind == MODULE))
        diagnostic.add_suggestion("remove the whole `use` item", [edit], MACHINE_APPLICABLE)


def _extend_over_commas(spans: list[int]) -> list[int]:
    """Extend each of the sorted `spans` over its comma: the following one, or at the end of a group, the preceding one."""
    extended: list[int] = []
    final_run_start = 0  # the first token of the removed imports that end a group
    for span in reversed(spans):
        following = get_last_token_span(span) + NEXT_TOKEN
        if get_token_text(following) == "," and following + NEXT_TOKEN != final_run_start:
            extended.append(join_spans(span, following))
        else:
            final_run_start = get_first_token_span(span)
            extended.append(join_spans(final_run_start - NEXT_TOKEN, span) if get_token_text(span, -1) == "," else span)
    return extended


def _get_statement_span(keyword_span: int, is_in_module: bool) -> int:
    """Return the span of the `use` item at `keyword_span`. In a module it is an anchor, which includes attributes."""
    last = keyword_span
    while get_token_text(last) not in (";", ""):
        last += NEXT_TOKEN
    is_anchor = is_in_module and get_anchor(keyword_span).name.rpartition("/")[2].startswith(str(USE))
    return join_spans(make_token_span(get_anchor(keyword_span), 0) if is_anchor else keyword_span, last)


def _get_source_text(span: int) -> str:
    location = locate_span(span)
    return "" if location is None else location[0].text[location[1] : location[2]]

"""The last step of collection, once every name is defined: indexes the impls and the exported symbols."""

from __future__ import annotations

from rbuild.compiler.model.defs import FN, GLOBAL_ASM, IMPL, STATIC
from rbuild.compiler.model.diagnostic import AlreadyReportedError
from rbuild.compiler.query.engine import begin_tracking, end_tracking, get_error_count
from rbuild.compiler.resolve.def_map.impl_index import compute_impl_entry
from rbuild.compiler.resolve.def_map.macros import MacroExpander
from rbuild.compiler.resolve.def_map.path_resolution import IMPORT_REFERENCE_PREFIX
from rbuild.compiler.resolve.metadata.crate_metadata import CrateMetadata
from rbuild.compiler.resolve.metadata.declarations import Declaration, DeclarationTree, MacroUse
from rbuild.compiler.resolve.metadata.model import ItemData


def index_items(metadata: CrateMetadata, items: list[ItemData]) -> None:
    for item_data in items:
        entry = compute_impl_entry(item_data) if item_data.item.kind == IMPL else None
        if entry is not None:
            metadata.impls.add_entry(entry)
        elif is_exported_symbol(item_data):
            metadata.exported.append(item_data.item)


def is_exported_symbol(item_data: ItemData) -> bool:
    """Return whether `item_data` must be kept in the executable."""
    kind = item_data.item.kind
    if item_data.attrs and (kind == FN or kind == STATIC) and not item_data.foreign_abi:
        return True in [attr.name in ("no_mangle", "export_name", "used") for attr in item_data.attrs]
    return kind == GLOBAL_ASM


def index_new_tree(metadata: CrateMetadata, tree: DeclarationTree) -> None:
    declarations = tree.list_declarations()
    deferred = [declaration for declaration in declarations if declaration.is_deferred]
    for declaration in deferred:
        parent = None if declaration.parent is None else declaration.parent.container.parent
        if parent is not None:
            parent.members.sort(key=tree.get_item_position)
            parent.members_by_name = None
    for declaration in [declaration for declaration in declarations if not declaration.is_deferred] + deferred:
        index_declaration(metadata, declaration)  # in the order of `get_impl_position`
    metadata.exported.sort(key=tree.get_item_position)


def index_declaration(metadata: CrateMetadata, declaration: Declaration) -> bool:
    """Index the items of `declaration`, and record the names that it depends on, which were not final when it was
    collected. Return whether each of its macro paths still has the same meaning.
    """
    tree = declaration.tree
    if declaration.side_effects is not None:  # a lookup may have resolved the path of any import
        declaration.side_effects = [
            side_effect
            for side_effect in declaration.side_effects
            if not (isinstance(side_effect, str) and side_effect.startswith(IMPORT_REFERENCE_PREFIX))
        ]
        tree.add_side_effects(declaration, declaration)
    is_consistent = True
    items: list[ItemData] = []
    previous_node = begin_tracking(declaration)
    try:
        for output in declaration.outputs:
            if isinstance(output, ItemData):
                items.append(output)
            elif isinstance(output, MacroUse):
                is_consistent = _resolve_macro_again(output) and is_consistent
        side_effects = declaration.side_effects
        if side_effects is not None:  # the diagnostics are duplicates
            declaration.side_effects = [side_effect for side_effect in side_effects if isinstance(side_effect, str)]
        index_items(metadata, items)
    finally:
        end_tracking(previous_node)
    tree.add_side_effects(declaration, declaration)
    return is_consistent


def _resolve_macro_again(use: MacroUse) -> bool:
    initial_error_count = get_error_count()
    try:
        macro_data = MacroExpander(use.scope, use.macros).resolve_macro(use.path, use.macro_kind, False)
    except AlreadyReportedError:
        return False
    return macro_data is not None and macro_data.item is use.macro and get_error_count() == initial_error_count

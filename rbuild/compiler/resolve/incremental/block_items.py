"""Collects the items declared inside the bodies of a crate."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import WORKSPACE, Crate
from rbuild.compiler.model.defs import IMPL, Def
from rbuild.compiler.query.engine import (
    DerivedNode,
    InputNode,
    Query,
    begin_tracking,
    end_tracking,
    record_dependency,
)
from rbuild.compiler.resolve.def_map.impl_index import compute_impl_entry
from rbuild.compiler.resolve.def_map.indexing import is_exported_symbol
from rbuild.compiler.resolve.incremental.impl_changes import publish_changed_impls
from rbuild.compiler.resolve.late.block_items import BLOCK_ITEMS_QUERY, BlockItemScanner, has_call_in_header
from rbuild.compiler.resolve.metadata.crate_metadata import BlockItems, BodyItems, CrateMetadata
from rbuild.compiler.resolve.metadata.declarations import DeclarationTree
from rbuild.compiler.resolve.metadata.dependencies import has_changed_fingerprint
from rbuild.compiler.resolve.metadata.impls import ImplEntry
from rbuild.compiler.resolve.metadata.model import ItemData
from rbuild.compiler.resolve.proc_macros.server import get_proc_macro_fingerprints
from rbuild.compiler.resolve.proc_macros.transcripts import get_transcript


def collect_block_items(metadata: CrateMetadata) -> None:
    """Collect the block items of metadata that was just built. In the workspace, unchanged bodies are not resolved again."""
    _scan_all_items(metadata)
    bodies = list(metadata.scan_results.bodies_with_items)
    tree = metadata.declarations
    if tree is None:
        _merge_body_items(metadata, {body: _collect_body_items(body) for body in bodies})
    else:
        bodies.sort(key=tree.get_item_position)
        _merge_body_items(metadata, {body: _BODY_ITEMS_QUERY.get(body) for body in bodies})


def update_block_items(
    metadata: CrateMetadata, tree: DeclarationTree, items: list[Def], macro_names: set[str], may_have_moved: bool
) -> bool:
    """Update the block items after the module-level `items` and the macros called `macro_names` were retracted or
    collected. Return whether they changed.
    """
    results = metadata.scan_results
    if has_changed_fingerprint(results.inputs) or not results.macro_names.isdisjoint(macro_names):
        _scan_all_items(metadata)
    elif items:
        for item in items:
            results.bodies_with_items.pop(item, False)
            results.items_with_header_macros.pop(item, False)
        module_items = metadata.def_map.items
        _scan_items(metadata, [module_items[item] for item in items if item in module_items])
    old = metadata.block_items.by_body
    changed_impls: list[ImplEntry] = []
    changed: dict[Def, BodyItems] = {}
    for body in results.bodies_with_items:
        previous = old.get(body)
        if previous is None or not _BODY_ITEMS_QUERY.has_memo(body):
            body_items = _BODY_ITEMS_QUERY.get(body)
            if previous is None or not previous.is_same_as(body_items):
                changed[body] = body_items
    is_changed = len(changed) > 0 or len(old) != len(results.bodies_with_items)
    moved = [item for item in items if item in old] if may_have_moved else []
    if not is_changed and not moved:
        return False
    for body in [*changed, *moved, *[body for body in old if body not in results.bodies_with_items]]:
        changed_impls.extend(old[body].impls if body in old else [])
        changed_impls.extend(changed[body].impls if body in changed else [])
    bodies = sorted(results.bodies_with_items, key=tree.get_item_position)
    _merge_body_items(metadata, {body: changed.get(body) or old[body] for body in bodies})
    publish_changed_impls(metadata, changed_impls)
    return is_changed


def _create_item_scanner(crate: Crate) -> BlockItemScanner:
    """Return a scanner that finds every block item in a workspace crate, and only externally observable ones elsewhere.

    Any item may call an impure macro.
    """
    return BlockItemScanner(crate.origin == WORKSPACE or len(get_transcript(crate).programs) > 0)


def _scan_all_items(metadata: CrateMetadata) -> None:
    results = metadata.scan_results
    results.bodies_with_items = {}
    results.items_with_header_macros = {}
    results.inputs = {}
    results.macro_names = set()
    _scan_items(metadata, list(metadata.def_map.items.values()))


def _scan_items(metadata: CrateMetadata, items: list[ItemData]) -> None:
    results = metadata.scan_results
    scanner = _create_item_scanner(metadata.crate)
    has_proc_macros = len(get_proc_macro_fingerprints(metadata.crate)) > 0
    node = DerivedNode()
    previous_node = begin_tracking(node)
    try:
        for item_data in items:
            if scanner.may_declare_items(item_data):
                results.bodies_with_items[item_data.item] = True
            if has_proc_macros and has_call_in_header(item_data):
                results.items_with_header_macros[item_data.item] = True
    finally:
        end_tracking(previous_node)
    results.macro_names.update(scanner.macro_names)
    for dependency in node.dependencies:
        if metadata.declarations is None:
            record_dependency(dependency)
        elif isinstance(dependency, InputNode):
            results.inputs[dependency] = dependency.fingerprint


def _collect_body_items(body: Def) -> BodyItems:
    scanner = _create_item_scanner(body.crate)
    body_items = BodyItems()
    body_items.owners.append(body)
    for owner in body_items.owners:
        def_map = BLOCK_ITEMS_QUERY.get(owner)
        if def_map is None:
            continue
        body_items.libraries.extend(def_map.libraries)
        for item, item_data in list(def_map.items.items()):
            body_items.items.append(item)
            entry = compute_impl_entry(item_data) if item.kind == IMPL else None
            if entry is not None:
                body_items.impls.append(entry)
            elif is_exported_symbol(item_data):
                body_items.exported.append(item)
            if has_call_in_header(item_data):
                body_items.items_with_header_macros.append(item)
            if scanner.may_declare_items(item_data):
                body_items.owners.append(item)
    return body_items


def _merge_body_items(metadata: CrateMetadata, by_body: dict[Def, BodyItems]) -> None:
    merged = metadata.block_items = BlockItems()
    merged.by_body.update(by_body)
    metadata.libraries = metadata.def_map.libraries.copy()
    has_proc_macros = len(get_proc_macro_fingerprints(metadata.crate)) > 0
    for body_items in by_body.values():
        merged.owners.extend(body_items.owners)
        merged.items.extend(body_items.items)
        merged.exported.extend(body_items.exported)
        metadata.libraries.extend(body_items.libraries)
        if has_proc_macros:
            merged.items_with_header_macros.extend(body_items.items_with_header_macros)
        for entry in body_items.impls:
            merged.impls.add_entry(entry)


@final
class _BodyItemsQuery(Query[Def, BodyItems]):
    def compute(self, key: Def) -> BodyItems:
        return _collect_body_items(key)


_BODY_ITEMS_QUERY: Final = _BodyItemsQuery()

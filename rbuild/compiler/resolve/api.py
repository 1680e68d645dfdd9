"""The name and item queries used by later stages. Every function records the inputs that its result depends on."""

from __future__ import annotations

from rbuild.compiler.expand.cfg import find_attribute
from rbuild.compiler.expand.generated_items import GENERATED_MAIN
from rbuild.compiler.model.crate import Crate
from rbuild.compiler.model.defs import (
    ANON_CONST,
    ASSOC_TYPE,
    FN,
    IMPL,
    MODULE,
    OPAQUE,
    TRAIT,
    TYPE_ALIAS,
    VARIANT,
    Def,
    get_root_def,
)
from rbuild.compiler.model.spans import NO_SPAN
from rbuild.compiler.resolve.def_map.impl_index import (
    get_all_trait_impls,
    get_inherent_impls,
    get_inherent_members,
    get_trait_impls,
    get_trait_impls_untracked,
    record_dependency_impls,
)
from rbuild.compiler.resolve.def_map.path_resolution import lookup_name
from rbuild.compiler.resolve.def_map.suggestions import (
    find_import_path,
    find_traits_with_member,
    format_item_path,
    has_derive_macro,
    is_name_in_scope,
)
from rbuild.compiler.resolve.def_map.traits_in_scope import get_traits_in_scope
from rbuild.compiler.resolve.incremental.update import update_crate
from rbuild.compiler.resolve.lang_items import find_lang_item, get_lang_item
from rbuild.compiler.resolve.late.bodies import resolve_body
from rbuild.compiler.resolve.late.signatures import get_header, get_signature
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA
from rbuild.compiler.resolve.metadata.external_inputs import get_tracked_position
from rbuild.compiler.resolve.metadata.model import VALUE_NAMESPACE
from rbuild.compiler.resolve.metadata.registry import (
    find_item_data,
    find_item_untracked,
    get_item_data,
    get_item_syntax,
    get_members_by_name,
    get_scope,
    is_within_module,
    record_members_dependency,
)
from rbuild.compiler.syntax.ast import NO_ATTRS, RES_ERROR, Attr
from rbuild.compiler.syntax.signatures import get_header_span

__all__ = [
    "get_all_trait_impls", "get_attribute", "get_attributes", "get_crate_items", "item_exists", "get_exported_items", "find_lang_item", "has_body",
    "has_unresolved_bound", "format_item_path", "has_derive_macro", "is_name_in_scope",
    "find_import_path", "get_inherent_impls", "get_inherent_members", "is_accessible", "is_within_module", "get_item_span", "get_lang_item",
    "get_link_libraries", "find_main_function", "find_member", "get_members", "get_name_span", "resolve_body", "get_header", "get_signature",
    "get_tracked_position", "get_trait_impls", "get_traits_in_scope", "find_traits_with_member", "update_crate", "get_visibility_scope",
    "get_trait_impls_untracked", "record_dependency_impls",
]  # fmt: skip


def has_body(item: Def) -> bool:
    """Return whether the function or constant `item` has a body, or the associated type `item` has a value."""
    if item.kind == ASSOC_TYPE or item.kind == TYPE_ALIAS:
        return get_signature(item).ty is not None
    item_data = find_item_data(item)
    return item_data is not None and (item_data.derive is not None or get_item_syntax(item_data).has_body())


def has_unresolved_bound(item: Def) -> bool:
    """Return whether a bound on the generics of `item` or its parent failed to resolve, which leaves their capabilities
    unknown.
    """
    parent = item.parent
    if parent is not None and (parent.kind == IMPL or parent.kind == TRAIT) and has_unresolved_bound(parent):
        return True
    declared = get_signature(item)
    for bounds in [param.bounds for param in declared.generics] + [clause.bounds for clause in declared.predicates]:
        for bound in bounds:
            if bound.path is not None and bound.path.res == RES_ERROR:
                return True
    return False


def item_exists(item: Def) -> bool:
    return find_item_data(item) is not None


def get_attributes(item: Def) -> list[Attr]:
    """Return the outer and inner attributes of `item`, without doc comments. A crate's attributes are on its root
    module.
    """
    item_data = find_item_data(item)
    return NO_ATTRS if item_data is None else item_data.attrs


def get_attribute(item: Def, name: str) -> Attr | None:
    return find_attribute(get_attributes(item), name)


def get_item_span(item: Def) -> int:
    """Return the span of the header of `item`. A closure or a block has the span of its enclosing item."""
    if item.kind == OPAQUE or item.kind == ANON_CONST:
        return get_signature(item).span
    item_data = find_item_data(item)
    if item_data is None:
        return NO_SPAN if item.parent is None else get_item_span(item.parent)
    return get_header_span(get_item_syntax(item_data)) if item_data.derive is None else item_data.derive.span


def get_last_token_span(item: Def) -> int:
    item_data = find_item_data(item)
    if item_data is None or item_data.derive is not None or item.kind in (MODULE, OPAQUE, ANON_CONST):
        return get_item_span(item)
    syntax = get_item_syntax(item_data)
    return syntax.tokens[syntax.end - 1].span


def get_name_span(item: Def) -> int:
    item_data = find_item_data(item)
    if item_data is None or item_data.derive is not None or item.parent is None:
        return get_item_span(item)
    return get_item_syntax(item_data).get_name_span()


def get_visibility_scope(item: Def) -> Def | None:
    """Return the module within which `item` is visible, or None if it is public."""
    item_data = find_item_data(item)
    return None if item_data is None else item_data.visibility_scope


def is_accessible(item: Def, scope: Def) -> bool:
    return is_within_module(scope, get_visibility_scope(item))


def get_members(item: Def) -> list[Def]:
    """Return the associated items of the trait or impl `item`, or the variants of the enum `item`, in source order."""
    item_data = find_item_untracked(item) or get_item_data(item)
    record_members_dependency(item_data, "")
    return item_data.members


def find_member(item: Def, name: str, is_type: bool = False) -> Def | None:
    """Return the function, constant or variant `name` of `item`; if `is_type` is true, the associated type or variant."""
    item_data = find_item_untracked(item) or get_item_data(item)
    record_members_dependency(item_data, name)
    for member in get_members_by_name(item_data, name):
        if member.kind == VARIANT or (member.kind == ASSOC_TYPE) == is_type:
            return member
    return None


def get_crate_items(crate: Crate) -> list[Def]:
    """Return the items of `crate` except variants and anonymous constants. Outside the workspace, nested items may be
    omitted.
    """
    metadata = CRATE_METADATA[crate]
    module_items = list(metadata.def_map.items) if metadata.snapshot is None else metadata.snapshot.list_items()
    return [
        item for item in module_items + metadata.block_items.items if item.kind != VARIANT and item.kind != ANON_CONST
    ]


def find_main_function(crate: Crate) -> Def | None:
    root = get_scope(get_root_def(crate))
    binding = lookup_name(root, GENERATED_MAIN, VALUE_NAMESPACE) or lookup_name(root, "main", VALUE_NAMESPACE)
    item = None if binding is None else binding.item
    return item if item is not None and item.kind == FN else None


def get_exported_items(crate: Crate) -> list[Def]:
    """Return the items of `crate` with `#[no_mangle]`, `#[export_name]` or `#[used]`, and its `global_asm!` items."""
    metadata = CRATE_METADATA[crate]
    return metadata.exported + metadata.block_items.exported


def get_link_libraries(crate: Crate) -> list[tuple[str, str]]:
    """Return `KIND:MODIFIERS` and the name of each `#[link]` attribute in `crate`."""
    return CRATE_METADATA[crate].libraries

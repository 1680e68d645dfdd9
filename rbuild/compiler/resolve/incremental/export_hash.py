"""The export hash of a crate, which decides whether a dependent outside the workspace must be rebuilt."""

from __future__ import annotations

from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import (
    MACRO,
    TRAIT,
    TYPE_ALIAS,
    VARIANT,
)
from rbuild.compiler.query.fingerprint import fingerprint_text
from rbuild.compiler.resolve.def_map.imports import get_all_imports
from rbuild.compiler.resolve.def_map.path_resolution import serialize_binding
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA, CrateMetadata
from rbuild.compiler.resolve.metadata.registry import (
    get_item_syntax,
)


def get_export_hash(metadata: CrateMetadata) -> str:
    """Return a hash of everything that the names, macros and impl heads of a dependent crate can depend on."""
    if not metadata.export_hash:
        metadata.export_hash = _compute_export_hash(metadata)
    return metadata.export_hash


def _compute_export_hash(metadata: CrateMetadata) -> str:
    parts = [
        get_export_hash(CRATE_METADATA[other]) for other in metadata.crate.externs.values() if other.origin != SYSROOT
    ]
    for scope in metadata.def_map.scopes.values():
        parts.append(scope.item.path)
        for names in scope.names:
            parts.extend(
                [
                    name + serialize_binding(binding)
                    for name, binding in names.items()
                    if binding.visibility_scope is None
                ]
            )
        for imported in get_all_imports(scope):
            parts.extend([segment.name for segment in imported.leaf.path.segments])
            parts.append(f"{imported.leaf.name} {imported.visibility_scope is None} {imported.source}")
    for item, item_data in metadata.def_map.items.items():
        if item.kind == MACRO or item.kind == TYPE_ALIAS or item.kind == VARIANT:
            syntax = get_item_syntax(item_data)
            parts.append(item.path)
            parts.extend([token.text for token in syntax.tokens[syntax.start : syntax.end]])
        elif item.kind == TRAIT:
            parts.extend([member.path for member in item_data.members])
    return fingerprint_text("\0".join(parts))

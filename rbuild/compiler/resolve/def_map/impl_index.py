"""Indexes the impls of a crate by trait and by the *head* of their self type, which name resolution alone determines.

A head is the path of an ADT or of a trait object's principal trait, a primitive's name, `&`, `&mut`, `*const`, `*mut`,
`[]`, `[;]`, `(N)`, `fn`, `!`, `dyn`, `_` for a type parameter, or `?` if name resolution cannot determine it.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.expand.derive import BUILTIN_DERIVES
from rbuild.compiler.model.crate import CRATE_LIST, CRATES, SYSROOT, Crate
from rbuild.compiler.model.defs import ENUM, STRUCT, TRAIT, TYPE_ALIAS, UNION, Def, get_root_def
from rbuild.compiler.model.diagnostic import AlreadyReportedError
from rbuild.compiler.query.engine import InputKind, record_dependency
from rbuild.compiler.query.fingerprint import fingerprint_text
from rbuild.compiler.resolve.def_map.macros import MacroExpander
from rbuild.compiler.resolve.def_map.path_resolution import (
    is_trait_binding,
    lookup_name,
    resolve_module_path,
    resolve_path_with_primitive_fallback,
)
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA, CrateMetadata
from rbuild.compiler.resolve.metadata.impls import ImplEntry
from rbuild.compiler.resolve.metadata.model import NO_DEFS, TYPE_NAMESPACE, DefMap, ItemData, MacroScope
from rbuild.compiler.resolve.metadata.registry import (
    find_def_by_path,
    find_item_data,
    format_input_key,
    get_item_syntax,
    get_scope,
    require_sysroot_crate,
)
from rbuild.compiler.syntax.ast import (
    ArrayType,
    DynType,
    FnType,
    MacroType,
    NeverType,
    Path,
    PathType,
    PtrType,
    RefType,
    Signature,
    SliceType,
    TupleType,
    Type,
)
from rbuild.compiler.syntax.signatures import create_header_parser
from rbuild.compiler.syntax.tokens import ParseError
from rbuild.compiler.syntax.types import TypeParser

_UNKNOWN_HEAD: Final = "?"
_MAX_ALIAS_DEPTH: Final = 32


def compute_impl_entry(item_data: ItemData) -> ImplEntry | None:
    """Return the index entry of the impl `item_data`, or None if its header is invalid, which its signature reports."""
    derive = item_data.derive
    trait: Def | None = None
    if derive is not None:
        trait = _find_derived_trait(derive.name)
        head = derive.target.item.path
    else:
        try:
            header = _parse_header(item_data)
            head = _compute_type_head(header.ty, header, item_data, 0)
            if header.trait is not None:
                trait = _resolve_trait(header.trait, item_data)
                if trait is None:
                    return None
        except (ParseError, AlreadyReportedError):
            return None
    return item_data.item, trait, head, item_data.members if trait is None else NO_DEFS


def _find_derived_trait(name: str) -> Def:
    item = get_root_def(require_sysroot_crate("core"))
    for segment in BUILTIN_DERIVES[name][0].split("::"):
        binding = lookup_name(get_scope(item), segment, TYPE_NAMESPACE)
        assert binding is not None and binding.item is not None
        item = binding.item
    return item


def _parse_header(item_data: ItemData) -> Signature:
    syntax = get_item_syntax(item_data)
    return create_header_parser(syntax).parse_signature(syntax, [])


def _resolve_trait(path: Path, item_data: ItemData) -> Def | None:
    resolution = resolve_module_path(get_scope(item_data.scope), path, len(path.segments), TYPE_NAMESPACE, False)
    return (
        resolution.binding.item
        if resolution.binding is not None and resolution.is_complete and is_trait_binding(resolution.binding)
        else None
    )


def _compute_type_head(ty: Type | None, header: Signature, item_data: ItemData, depth: int) -> str:
    if isinstance(ty, PathType):
        return _compute_path_head(ty.path, header, item_data, depth)
    if isinstance(ty, RefType):
        return "&mut" if ty.mutable else "&"
    if isinstance(ty, PtrType):
        return "*mut" if ty.mutable else "*const"
    if isinstance(ty, TupleType):
        return f"({len(ty.elements)})"
    if isinstance(ty, SliceType):
        return "[]"
    if isinstance(ty, ArrayType):
        return "[;]"
    if isinstance(ty, FnType):
        return "fn"
    if isinstance(ty, DynType):
        return _compute_trait_object_head(
            [_resolve_trait(bound.path, item_data) for bound in ty.bounds if bound.path is not None]
        )
    if isinstance(ty, MacroType) and depth < _MAX_ALIAS_DEPTH:
        scope = get_scope(item_data.scope)
        unit = DefMap(scope.def_map.crate_data, item_data.item)  # an impure call gets the signature's reply
        unit.is_signature = True
        macros = MacroScope(None, None)
        macros.owner = item_data.item  # records the lookups in textual scope
        tokens = MacroExpander(scope, macros, unit).expand(ty.call)
        if tokens is not None:
            return _compute_type_head(
                TypeParser(tokens, 0, len(tokens), ty.span).parse_type(), header, item_data, depth + 1
            )
    return "!" if isinstance(ty, NeverType) else _UNKNOWN_HEAD


def _compute_trait_object_head(traits: list[Def | None]) -> str:
    for trait in traits:
        item_data = None if trait is None else find_item_data(trait)
        if item_data is None:
            return _UNKNOWN_HEAD
        syntax = get_item_syntax(item_data)
        if syntax.tokens[syntax.name_index - 2].text != "auto" or syntax.name_index - 2 < syntax.header_start:
            return item_data.item.path
    return "dyn"


def _compute_path_head(path: Path, header: Signature, item_data: ItemData, depth: int) -> str:
    if path.qself is not None:
        return _UNKNOWN_HEAD
    for param in header.generics:
        if param.name == path.segments[0].name and not path.is_global:
            return "_" if len(path.segments) == 1 and depth == 0 else _UNKNOWN_HEAD
    resolution = resolve_path_with_primitive_fallback(
        get_scope(item_data.scope), path, len(path.segments), TYPE_NAMESPACE
    )
    if resolution.binding is None or not resolution.is_complete:
        return _UNKNOWN_HEAD
    item = resolution.binding.item
    if item is None:
        return resolution.binding.primitive or _UNKNOWN_HEAD
    if item.kind == TRAIT:
        return _compute_trait_object_head([item])
    alias = find_item_data(item) if item.kind == TYPE_ALIAS and depth < _MAX_ALIAS_DEPTH else None
    if alias is not None:
        aliased = _parse_header(alias)
        if item.crate.origin == SYSROOT and isinstance(aliased.ty, MacroType):
            return _UNKNOWN_HEAD  # it depends on the architecture, and the index must not
        return _compute_type_head(aliased.ty, aliased, alias, depth + 1)
    return item.path if item.kind == STRUCT or item.kind == ENUM or item.kind == UNION else _UNKNOWN_HEAD


def _lookup_trait_impls(metadata: CrateMetadata, trait: Def, head: str) -> list[Def]:
    """Return the impls of `trait` with the self type head `head`, or all of them if `head` is empty."""
    impls = NO_DEFS
    for buckets in (
        metadata.impls.by_trait.get(trait) if metadata.snapshot is None else metadata.snapshot.load_trait_impls(trait),
        metadata.block_items.impls.by_trait.get(trait),
    ):
        if buckets is not None and head:
            impls = impls + buckets.get(head, NO_DEFS)
        elif buckets is not None:
            heads = list(buckets) if metadata.declarations is None else sorted(buckets)  # edits reorder the buckets
            impls = impls + [impl for other_head in heads for impl in buckets[other_head]]
    return impls


def _lookup_inherent(metadata: CrateMetadata, head: str, name: str) -> list[Def]:
    """Return the inherent members called `name` for `head`, or the impls themselves if `name` is empty."""
    snapshot = metadata.snapshot
    nested = metadata.block_items.impls
    if not name:
        module_impls = (
            metadata.impls.inherent.get(head, NO_DEFS) if snapshot is None else snapshot.load_inherent_impls(head)
        )
        return module_impls + nested.inherent.get(head, NO_DEFS)
    members = metadata.impls.inherent_members.get(head) if snapshot is None else snapshot.load_inherent_members(head)
    module_members = NO_DEFS if members is None else members.get(name, NO_DEFS).copy()
    members = nested.inherent_members.get(head)
    return module_members if members is None else module_members + members.get(name, NO_DEFS)


def get_trait_impls(crate: Crate, trait: Def, head: str) -> list[Def]:
    """Return the impls of `trait` in `crate` whose self type has exactly `head`. The heads "_" and "?" must be queried
    separately.
    """
    if crate.origin != SYSROOT:
        record_dependency(crate.get_input(TRAIT_IMPLS_INPUT, f"{crate.identity}|{trait.path}|{head}"))
    return get_trait_impls_untracked(crate, trait, head)


def get_trait_impls_untracked(crate: Crate, trait: Def, head: str) -> list[Def]:
    metadata = CRATE_METADATA.get(crate)
    return NO_DEFS if metadata is None else _lookup_trait_impls(metadata, trait, head)


def record_dependency_impls(crate: Crate, trait: Def, head: str) -> None:
    """Record that the running query depends on which impls of `trait` for `head` the transitive dependencies of `crate`
    have. A new dependency without such an impl does not change this input.
    """
    record_dependency(DEPENDENCY_IMPLS_INPUT.get_node(f"{crate.identity}|{trait.path}|{head}"))


def get_all_trait_impls(crate: Crate, trait: Def) -> list[Def]:
    return get_trait_impls(crate, trait, "")


def get_inherent_members(crate: Crate, head: str, name: str) -> list[Def]:
    """Return the functions and constants called `name` in the inherent impls for `head`. The parent of each is its
    impl.
    """
    if crate.origin != SYSROOT:
        record_dependency(crate.get_input(INHERENT_IMPLS_INPUT, f"{crate.identity}|{head}|{name}"))
    metadata = CRATE_METADATA.get(crate)
    return NO_DEFS if metadata is None else _lookup_inherent(metadata, head, name)


def get_inherent_impls(crate: Crate, head: str) -> list[Def]:
    return get_inherent_members(crate, head, "")


@final
class _ImplsInput(InputKind):
    def compute_fingerprint(self, key: str) -> str:
        identity, first, second = key.split("|")
        crate = CRATES.get(identity)
        metadata = None if crate is None else CRATE_METADATA.get(crate)
        items = NO_DEFS
        if metadata is not None and self is INHERENT_IMPLS_INPUT:
            items = _lookup_inherent(metadata, first, second)
        elif metadata is not None:
            trait = find_def_by_path(first)
            items = NO_DEFS if trait is None else _lookup_trait_impls(metadata, trait, second)
        return fingerprint_text(" ".join([item.path for item in items])) if items else ""

    def describe(self, key: str) -> str:
        _, first, second = key.split("|")
        if self is not INHERENT_IMPLS_INPUT:
            return f"the impls of `{format_input_key(first)}`"
        return f"the {f'member `{second}`' if second else 'impls'} of `{format_input_key(first) if '/' in first else first}`"


@final
class _DependencyImplsInput(InputKind):
    def compute_fingerprint(self, key: str) -> str:
        identity, trait_path, head = key.split("|")
        crate = CRATES.get(identity)
        trait = find_def_by_path(trait_path)
        if crate is None or trait is None:
            return ""
        paths: list[str] = []
        for other in CRATE_LIST:
            if other.bit & crate.visible_crates and other.visible_crates & trait.crate.bit:
                if other is not crate and other.origin != SYSROOT:
                    paths.extend([impl.path for impl in get_trait_impls_untracked(other, trait, head)])
        return fingerprint_text(" ".join(sorted(paths))) if paths else ""

    def describe(self, key: str) -> str:
        return f"the impls of `{format_input_key(key.split('|')[1])}` in the dependencies of `{format_input_key(key)}`"


DEPENDENCY_IMPLS_INPUT: Final = _DependencyImplsInput("dependency impls")
TRAIT_IMPLS_INPUT: Final = _ImplsInput("impls")
INHERENT_IMPLS_INPUT: Final = _ImplsInput("inherent")

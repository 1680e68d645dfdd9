"""Serializes the metadata of a crate that is not being edited.

A build uses a small part of the sysroot, so the snapshot is a blob of parts: the names of each module, each item, the
impls of each trait and of each head, and the token positions of each file. A part is decoded on first use.
Imports are stored resolved, and the impls inside bodies are merged with the others.
"""

from __future__ import annotations

from typing import Any, Final, final

from rbuild.compiler.model.blob import Blob, BlobWriter
from rbuild.compiler.model.crate import HIGH_DURABILITY, Crate, FileLoader, get_env_var
from rbuild.compiler.model.defs import ENUM, IMPL, MODULE, TRAIT, Def, get_def_by_path
from rbuild.compiler.model.spans import get_anchor
from rbuild.compiler.query.fingerprint import fingerprint_bytes
from rbuild.compiler.resolve.def_map.disabled_items import collect_disabled_names
from rbuild.compiler.resolve.def_map.path_resolution import lookup_name
from rbuild.compiler.resolve.def_map.traits_in_scope import get_underscore_imported_traits
from rbuild.compiler.resolve.incremental.token_codec import TokenDecoder, TokenEncoder, decode_span, encode_span
from rbuild.compiler.resolve.incremental.update import (
    compute_dependency_hash,
    get_or_create_metadata,
    set_content_fingerprint,
)
from rbuild.compiler.resolve.metadata.crate_files import get_absolute_path, get_display_path
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA, BlockItems, CrateMetadata, MetadataSnapshot
from rbuild.compiler.resolve.metadata.model import (
    MACRO_NAMESPACE,
    NO_DEFS,
    TYPE_NAMESPACE,
    VALUE_NAMESPACE,
    Binding,
    BuiltinDerive,
    DefMap,
    Import,
    ItemData,
    MacroScope,
    Scope,
)
from rbuild.compiler.resolve.metadata.registry import get_item_syntax
from rbuild.compiler.syntax.ast import ATTR_WORD, NO_ATTRS, Attr, Path
from rbuild.compiler.syntax.cursor import parse_attribute
from rbuild.compiler.syntax.item_tree import parse_item_list
from rbuild.compiler.syntax.items import ItemSyntax
from rbuild.compiler.syntax.signatures import UseLeaf
from rbuild.compiler.syntax.source import restore_positions

_GLOB_LEAF: Final = UseLeaf(Path([], 0), "", 0)
_LAZY_PARTS: Final = ("items", "scopes", "by_trait", "inherent", "positions", "macro_scopes", "order")
_NO_BUCKETS: Final[dict[str, list[Def]]] = {}


def encode_metadata(crate: Crate) -> bytes:
    """Return the snapshot of a `SYSROOT` or `HIGH_DURABILITY` crate that `update_crate` has just built without errors."""
    return _SnapshotEncoder(CRATE_METADATA[crate]).encode()


def restore_metadata(crate: Crate, snapshot: Blob, file_loader: FileLoader) -> bool:
    """Load the metadata of `crate` from `snapshot`. Its dependencies must be loaded first; `update_crate` may follow.

    Return False and change nothing if the files, environment variables or dependencies of a high-durability crate
    differ from the snapshot's. Those of the sysroot are not checked.
    """
    parts: dict[str, Any] = snapshot.load_root()
    inputs: dict[str, bytes | None] = {}
    if crate.origin == HIGH_DURABILITY:
        for key, expected in parts["inputs"].items():
            data = inputs[key] = file_loader.read_file(get_absolute_path(crate, key))
            if _fingerprint_contents(data) != expected:
                return False
        variables = {name: get_env_var(crate.spec, name) for name in parts["env_vars"]}
        if variables != parts["env_vars"] or compute_dependency_hash(crate) != parts["dependency_hash"]:
            return False
    metadata = get_or_create_metadata(crate, file_loader)
    crate_data = metadata.def_map.crate_data
    metadata.def_map = DefMap(crate_data, None)
    metadata.def_map.is_finalized = True
    metadata.snapshot = _SnapshotDecoder(metadata.def_map, snapshot, parts)
    metadata.files.is_collecting = False
    metadata.files.contents = inputs
    metadata.files.env_vars = parts["env_vars"]
    metadata.dependencies.dependency_hash = parts["dependency_hash"]
    crate_data.extern_prelude = {name: get_def_by_path(path) for name, path in parts["extern_prelude"].items()}
    crate_data.macro_prelude = {name: get_def_by_path(path) for name, path in parts["macro_prelude"].items()}
    crate_data.macro_sources = _decode_defs(parts["macro_sources"])
    crate_data.prelude = _decode_def(parts["prelude"])
    crate_data.recursion_limit = parts["recursion_limit"]
    metadata.exported = _decode_defs(parts["exported"])
    metadata.libraries = parts["libraries"]
    metadata.block_items = BlockItems()
    metadata.diagnostics = []
    metadata.is_built = True
    if crate.origin == HIGH_DURABILITY:
        set_content_fingerprint(metadata, parts["content_fingerprint"])
    return True


def _fingerprint_contents(data: bytes | None) -> str:
    return "" if data is None else fingerprint_bytes(data)


def _encode_def(item: Def | None) -> str:
    return "" if item is None else item.path


def _encode_defs(items: list[Def]) -> list[str]:
    return [item.path for item in items]


def _decode_def(path: str) -> Def | None:
    return get_def_by_path(path) if path else None


def _decode_defs(paths: list[str]) -> list[Def]:
    return [get_def_by_path(path) for path in paths]


def _add_table(writer: BlobWriter, table: dict[str, Any]) -> int:
    """Add each value of `table` as a part, and return the location of the table of their locations."""
    return writer.add_part({key: writer.add_part(value) for key, value in table.items()})


@final
class _SnapshotEncoder:
    def __init__(self, metadata: CrateMetadata) -> None:
        self.metadata: Final = metadata
        self.macro_scope_indices: Final[dict[MacroScope, int]] = {}
        self.macro_scopes: Final[list[tuple[int, str]]] = []

    def encode(self) -> bytes:
        metadata = self.metadata
        crate_data = metadata.def_map.crate_data
        writer = BlobWriter()
        items: dict[str, dict[str, int]] = {}
        for item, item_data in metadata.def_map.items.items():
            items.setdefault(_encode_def(item.parent), {})[item.path] = writer.add_part(self._encode_item(item_data))
        modules = [scope for scope in metadata.def_map.scopes.values() if scope.item.kind == MODULE]
        by_trait: dict[str, dict[str, list[str]]] = {}
        inherent: dict[str, dict[str, list[str]]] = {}  # by head, then by member; the impls themselves are under ""
        for impl, trait, head, members in (metadata.impls.entries | metadata.block_items.impls.entries).values():
            if trait is not None:
                by_trait.setdefault(trait.path, {}).setdefault(head, []).append(impl.path)
                continue
            inherent.setdefault(head, {}).setdefault("", []).append(impl.path)
            for member in members:
                inherent[head].setdefault(member.name, []).append(member.path)
        positions = {get_anchor(file.span).name: file.encode_positions() for file in metadata.files.parsed.values()}
        parts: Any = {
            "items": _add_table(writer, items),
            "scopes": _add_table(writer, {scope.item.path: _encode_scope(scope) for scope in modules}),
            "by_trait": _add_table(writer, by_trait),
            "inherent": _add_table(writer, inherent),
            "positions": _add_table(writer, positions),
            "macro_scopes": self.macro_scopes,
            "order": writer.add_part(_encode_defs([*metadata.def_map.items, *metadata.block_items.items])),
            "inputs": {key: _fingerprint_contents(data) for key, data in metadata.files.contents.items()},
            "env_vars": metadata.files.env_vars,
            "dependency_hash": metadata.dependencies.dependency_hash,
            "content_fingerprint": metadata.crate.content_fingerprint,
            "extern_prelude": {name: item.path for name, item in crate_data.extern_prelude.items()},
            "macro_prelude": {name: item.path for name, item in crate_data.macro_prelude.items()},
            "macro_sources": _encode_defs(crate_data.macro_sources),
            "prelude": _encode_def(crate_data.prelude),
            "recursion_limit": crate_data.recursion_limit,
            "exported": _encode_defs(metadata.exported + metadata.block_items.exported),
            "libraries": metadata.libraries,
        }
        return writer.finish(parts)

    def _encode_item(self, item_data: ItemData) -> Any:
        encoder = TokenEncoder()
        derive = item_data.derive
        syntax: object = None
        derived: object = None
        if derive is None:
            syntax = _encode_syntax(get_item_syntax(item_data), encoder)
        else:
            derived = derive.name, derive.target.item.path, encode_span(derive.span), derive.is_copy
        attrs = [
            (attr.name, encode_span(attr.span), None if attr.form == ATTR_WORD else encoder.encode_tokens(attr.tokens))
            for attr in item_data.attrs
        ]
        context = (
            item_data.scope.path,
            self._encode_macro_scope(item_data.macros),
            _encode_def(item_data.visibility_scope),
            item_data.foreign_abi,
        )
        return syntax, derived, attrs, context, _encode_defs(item_data.members)

    def _encode_macro_scope(self, macro_scope: MacroScope | None) -> int:
        unencoded: list[MacroScope] = []
        while macro_scope is not None and macro_scope not in self.macro_scope_indices:
            unencoded.append(macro_scope)
            macro_scope = macro_scope.parent
        index = -1 if macro_scope is None else self.macro_scope_indices[macro_scope]
        for entry in reversed(unencoded):
            if entry.macro is not None:
                self.macro_scopes.append((index, entry.macro.path))
                index = len(self.macro_scopes) - 1
            self.macro_scope_indices[entry] = index
        return index


def _encode_syntax(syntax: ItemSyntax, encoder: TokenEncoder) -> object:
    """Encode `syntax` from its visibility onward. Attributes and the members of a container are stored separately."""
    start = syntax.visibility_start
    end = syntax.body_start if syntax.kind == MODULE or syntax.kind == IMPL or syntax.kind == TRAIT else syntax.end
    indices = syntax.name_index - start, syntax.header_start - start, syntax.body_start - start
    return syntax.kind, syntax.name, indices, encoder.encode_tokens(syntax.tokens[start:end])


def _encode_binding(binding: Binding) -> object:
    return (
        _encode_def(binding.item),
        _encode_def(binding.visibility_scope),
        binding.primitive,
        binding.form,
        binding.is_unstable,
    )


def _encode_scope(scope: Scope) -> object:
    tables: list[dict[str, object]] = []
    for namespace in (TYPE_NAMESPACE, VALUE_NAMESPACE, MACRO_NAMESPACE):
        bindings = {
            name: lookup_name(scope, name, namespace)
            for name in [*scope.names[namespace], *scope.imports]
            if name != "_"
        }
        tables.append({name: _encode_binding(binding) for name, binding in bindings.items() if binding is not None})
    globs = [(glob.source.path, _encode_def(glob.visibility_scope)) for glob in scope.globs if glob.source is not None]
    return (
        tables,
        globs,
        [_encode_binding(binding) for binding in get_underscore_imported_traits(scope)],
        scope.has_prelude,
        scope.on_demand_file,
        collect_disabled_names(scope) if scope.item.crate.origin == HIGH_DURABILITY else {},
    )


def _decode_binding(serialized: Any) -> Binding:
    binding = Binding(_decode_def(serialized[0]), _decode_def(serialized[1]))
    binding.primitive = serialized[2]
    binding.form = serialized[3]
    binding.is_unstable = serialized[4]
    return binding


@final
class _SnapshotDecoder(MetadataSnapshot):
    def __init__(self, def_map: DefMap, blob: Blob, parts: dict[str, Any]) -> None:
        self.def_map: Final = def_map
        self.blob: Final = blob
        self.parts: Final = {name: parts[name] for name in _LAZY_PARTS}
        self.tables: Final[dict[str, dict[str, int]]] = {}
        self.children: Final[dict[str, dict[str, int]]] = {}
        self.macro_scopes: Final[dict[int, MacroScope]] = {}
        self.by_trait: Final[dict[str, dict[str, list[Def]]]] = {}
        self.inherent: Final[dict[str, dict[str, list[Def]]]] = {}

    def _load_value(self, table_name: str, key: str) -> Any:
        """Return the value for `key` in a table that `_add_table` wrote, or None."""
        table = self.tables.get(table_name)
        if table is None:
            table = self.tables[table_name] = self.blob.load_part(self.parts[table_name])
        location = table.get(key)
        return None if location is None else self.blob.load_part(location)

    def load_positions(self, key: str, data: bytes) -> bool:
        crate = self.def_map.crate_data.crate
        anchor_name = f"{crate.identity}|{key}|"
        encoded = self._load_value("positions", anchor_name)
        if encoded is not None:
            restore_positions(anchor_name, get_display_path(crate, key), data, encoded)
        return encoded is not None

    def load_item(self, item: Def) -> ItemData | None:
        parent = _encode_def(item.parent)
        children = self.children.get(parent)
        if children is None:
            children = self._load_value("items", parent)
            if children is None:
                return None
            self.children[parent] = children
        location = children.get(item.path)
        if location is None:
            return None
        syntax, derived, attrs, context, members = self.blob.load_part(location)
        decoder = TokenDecoder()
        item_data = ItemData(
            item,
            None if syntax is None else _decode_syntax(syntax, decoder),
            get_def_by_path(context[0]),
            self._decode_macro_scope(context[1]),
        )
        item_data.visibility_scope = _decode_def(context[2])
        item_data.foreign_abi = context[3]
        item_data.members = _decode_defs(members) if members else NO_DEFS
        item_data.attrs = [_decode_attribute(attr, decoder) for attr in attrs] if attrs else NO_ATTRS
        if derived is not None:
            item_data.derive = self._decode_derive(item, derived)
        self.def_map.items[item] = item_data
        return item_data

    def _require_item(self, item: Def | None) -> ItemData:
        assert item is not None
        item_data = self.def_map.items.get(item) or self.load_item(item)
        assert item_data is not None
        return item_data

    def _decode_derive(self, item: Def, serialized: Any) -> BuiltinDerive | None:
        if item.kind != IMPL:
            return self._require_item(item.parent).derive
        derive = BuiltinDerive(
            serialized[0], self._require_item(get_def_by_path(serialized[1])), decode_span(serialized[2])
        )
        derive.is_copy = serialized[3]
        return derive

    def _decode_macro_scope(self, index: int) -> MacroScope | None:
        serialized: list[tuple[int, str]] = self.parts["macro_scopes"]
        missing: list[int] = []
        while index >= 0 and index not in self.macro_scopes:
            missing.append(index)
            index = serialized[index][0]
        macro_scope = self.macro_scopes.get(index)
        for entry in reversed(missing):
            macro_scope = self.macro_scopes[entry] = MacroScope(macro_scope, get_def_by_path(serialized[entry][1]))
        return macro_scope

    def load_scope(self, item: Def) -> Scope | None:
        encoded = self._load_value("scopes", item.path)
        if encoded is None:
            return None
        tables, globs, unnamed, has_prelude, on_demand_file, disabled_names = encoded
        scope = self.def_map.scopes[item] = Scope(item, self.def_map, None)
        scope.has_prelude = has_prelude
        scope.on_demand_file = on_demand_file
        scope.restored_disabled_names.update(disabled_names)
        for namespace, table in enumerate(tables):
            scope.names[namespace].update({name: _decode_binding(serialized) for name, serialized in table.items()})
        for source, visibility_scope in globs:
            scope.globs.append(Import(_GLOB_LEAF, _decode_def(visibility_scope), None, NO_ATTRS))
            scope.globs[-1].source = get_def_by_path(source)
        scope.unnamed_traits.extend([_decode_binding(serialized) for serialized in unnamed])
        return scope

    def _load_buckets(self, part: str, decoded: dict[str, dict[str, list[Def]]], key: str) -> dict[str, list[Def]]:
        buckets = decoded.get(key)
        if buckets is None:
            encoded = self._load_value(part, key)
            if encoded is None:
                return _NO_BUCKETS
            buckets = decoded[key] = {name: _decode_defs(paths) for name, paths in encoded.items()}
        return buckets

    def load_trait_impls(self, trait: Def) -> dict[str, list[Def]]:
        return self._load_buckets("by_trait", self.by_trait, trait.path)

    def load_inherent_impls(self, head: str) -> list[Def]:
        return self.load_inherent_members(head).get("", NO_DEFS)

    def load_inherent_members(self, head: str) -> dict[str, list[Def]]:
        return self._load_buckets("inherent", self.inherent, head)

    def list_items(self) -> list[Def]:
        return _decode_defs(self.blob.load_part(self.parts["order"]))


def _decode_syntax(serialized: Any, decoder: TokenDecoder) -> ItemSyntax:
    kind, name, indices, encoded = serialized
    tokens = decoder.decode_tokens(encoded)
    if kind == ENUM:
        return parse_item_list(tokens, 0)[0]  # a derive needs the variants
    syntax = ItemSyntax(tokens, 0)
    syntax.kind = kind
    syntax.name = name
    syntax.name_index, syntax.header_start, syntax.body_start = indices
    syntax.end = len(tokens)
    return syntax


def _decode_attribute(serialized: Any, decoder: TokenDecoder) -> Attr:
    span = decode_span(serialized[1])
    return (
        Attr(ATTR_WORD, serialized[0], span)
        if serialized[2] is None
        else parse_attribute(decoder.decode_tokens(serialized[2]), span)
    )

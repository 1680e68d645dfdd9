"""The definition map of a crate or a body: its items, its scopes and their name bindings.

These objects are replaced when their declaration is collected again. Longer-lived data refers to them by `Def`.
"""

from __future__ import annotations

import posixpath
from typing import Final, final

from rbuild.compiler.expand.proc_macro_protocol import TokenStreamCodec
from rbuild.compiler.expand.rules import MacroRule
from rbuild.compiler.model.defs import Def
from rbuild.compiler.query.engine import InputKind, InputNode
from rbuild.compiler.resolve.metadata.crate_files import CrateFiles
from rbuild.compiler.resolve.metadata.dependencies import MetadataDependencies
from rbuild.compiler.syntax.ast import FORM_NAMED, NO_ATTRS, Attr
from rbuild.compiler.syntax.items import ItemSyntax
from rbuild.compiler.syntax.signatures import UseLeaf

TYPE_NAMESPACE: Final = 0
VALUE_NAMESPACE: Final = 1
MACRO_NAMESPACE: Final = 2
WITH_PRELUDES: Final = 3  # added to a namespace to also search the preludes, as for a first path segment

SIGNATURE_UNIT: Final = "signature "

NO_DEFS: Final[list[Def]] = []


@final
class Binding:
    """The resolution of a name in one namespace. If `item` is None, it is a primitive type or a failed import."""

    def __init__(self, item: Def | None, visibility_scope: Def | None) -> None:
        self.item: Final = item
        self.visibility_scope: Final = visibility_scope
        self.primitive = ""
        self.form = FORM_NAMED  # the constructor form of a struct or a variant
        self.is_unstable = False
        self.is_ambiguous = False  # two glob imports conflict
        self.import_chain = ""  # references to the private workspace imports that lead to it
        self.span = 0  # the span of the definition; only for errors while building the metadata

    def is_error(self) -> bool:
        return self.item is None and not self.primitive

    def with_visibility(self, visibility_scope: Def | None) -> Binding:
        if visibility_scope is self.visibility_scope:
            return self
        return self.copy(visibility_scope)

    def copy(self, visibility_scope: Def | None) -> Binding:
        other = Binding(self.item, visibility_scope)
        other.primitive = self.primitive
        other.form = self.form
        other.is_unstable = self.is_unstable
        other.is_ambiguous = self.is_ambiguous
        other.import_chain = self.import_chain
        return other


@final
class MacroScope:
    """The `macro_rules!` definitions in textual scope, as a linked list that starts at the latest.

    A node without a macro is a placeholder whose `parent` can change, or has an `owner`: the list then continues in the
    scope of that item, through a tracked input.
    """

    def __init__(self, parent: MacroScope | None, macro: Def | None) -> None:
        self.parent = parent
        self.macro: Final = macro
        self.owner: Def | None = None


@final
class Import:
    def __init__(
        self, leaf: UseLeaf, visibility_scope: Def | None, macros: MacroScope | None, attrs: list[Attr]
    ) -> None:
        self.leaf: Final = leaf
        self.visibility_scope: Final = visibility_scope
        self.macros: Final = macros
        self.attrs: Final = attrs
        self.statement_span = 0  # the span of its `use`
        self.source: Def | None = None  # the module or enum that it imports from, once that is known
        self.is_resolving = False
        self.failed_search_id = -1  # the search in which the source was not found
        self.has_error = False  # already reported, so uses of its name are not


@final
class LookupCacheEntry:
    def __init__(self, binding: Binding | None) -> None:
        self.binding: Final = binding
        self.input_node: InputNode | None = None


@final
class GlobIndex:
    """Maps a name to the indices of the glob imports of a scope that can provide it."""

    def __init__(self) -> None:
        self.by_name: Final[dict[str, list[int]]] = {}
        self.unindexed: Final[list[int]] = []  # globs that may provide any name


@final
class Scope:
    """A module, an enum, or a block that declares items."""

    def __init__(self, item: Def, def_map: DefMap, parent: Def | None) -> None:
        self.item: Final = item
        self.def_map: Final = def_map
        self.parent: Final = parent  # the enclosing scope of a block
        self.has_prelude = True
        self.enclosing_attrs: list[list[Attr]] = []  # the attributes around a block in its body, outermost first
        self.names: Final[list[dict[str, Binding]]] = [{}, {}, {}]
        self.imports: Final[dict[str, list[Import]]] = {}  # those renamed to `_` are under that name
        self.globs: Final[list[Import]] = []
        self.disabled_items: Final[list[tuple[ItemSyntax, list[Attr]]]] = []  # removed by `cfg`; for diagnostics
        self.restored_disabled_names: Final[dict[str, str]] = {}  # in a restored scope, with their conditions
        self.glob_index: GlobIndex | None = None
        self.on_demand_file = ""  # the key of the file that `#[on_demand_items]` names
        self.on_demand_lines: dict[str, str] | None = None  # that file's lines by item name, once it has been read
        self.unnamed_traits: Final[list[Binding]] = []  # in a restored scope, whose imports are resolved already
        self.lookup_cache: Final[list[dict[str, LookupCacheEntry]]] = [{}, {}, {}, {}, {}, {}]
        self.search_results: Final[list[dict[str, Binding | None]]] = [{}, {}, {}]
        self.search_id = -1
        self.traits: dict[Def, str] | None = None  # maps each trait in scope to its import chain
        self.traits_by_member: Final[dict[str, list[Def]]] = {}


@final
class ItemData:
    def __init__(self, item: Def, syntax: ItemSyntax | None, scope: Def, macros: MacroScope | None) -> None:
        self.item: Final = item
        self.syntax = syntax  # None until a derived impl is generated; use `get_item_syntax`
        self.scope: Final = scope  # the enclosing module or block
        self.macros = macros
        self.attrs = NO_ATTRS
        self.visibility_scope: Def | None = None
        self.members = NO_DEFS
        self.members_by_name: dict[str, list[Def]] | None = None
        self.foreign_abi = ""
        self.derive: BuiltinDerive | None = None
        self.rules: list[MacroRule] | None = None  # the rules of a macro, parsed on its first call
        self.input_node: InputNode | None = None


@final
class ItemContainer:
    """The context in which items are declared: a scope, and optionally a trait, an impl or an `extern` block in it."""

    def __init__(self, scope: Scope, directory: str, path_attribute_directory: str) -> None:
        self.scope: Final = scope
        self.directory: Final = directory  # searched by `mod name;`
        self.path_attribute_directory: Final = path_attribute_directory  # the base of `#[path]`
        self.requires_path_attribute = False  # true in a block, which has no directory
        self.parent: ItemData | None = None
        self.is_trait_impl = False
        self.foreign_abi = ""
        self.inherited_attrs: list[Attr] = []  # from the `extern` block
        self.expansion_depth = 0  # nested macro calls

    def copy(self) -> ItemContainer:
        return self.with_directories(self.directory, self.path_attribute_directory)

    def with_directories(self, directory: str, path_attribute_directory: str) -> ItemContainer:
        other = ItemContainer(self.scope, directory, path_attribute_directory)
        other.requires_path_attribute = self.requires_path_attribute
        other.parent = self.parent
        other.is_trait_impl = self.is_trait_impl
        other.foreign_abi = self.foreign_abi
        other.inherited_attrs = self.inherited_attrs
        other.expansion_depth = self.expansion_depth
        return other

    def create_file_container(self, key: str) -> ItemContainer:
        return self.with_directories(posixpath.dirname(key), posixpath.dirname(key))


@final
class BuiltinDerive:
    """A built-in derive, shared by the impl and its method."""

    def __init__(self, name: str, target: ItemData, span: int) -> None:
        self.name: Final = name
        self.target: Final = target
        self.span: Final = span
        self.is_copy = False
        self.syntax: ItemSyntax | None = None


@final
class ImpureCall:
    def __init__(self, unit: str, key: str, macro: Def, codec: TokenStreamCodec, request: bytes) -> None:
        self.unit: Final = unit
        self.key: Final = key  # unique in the unit, also among calls with equal input
        self.macro: Final = macro
        self.codec: Final = codec
        self.request: Final = request


@final
class DefMapCrateData:
    """The data that all `DefMap`s of one crate share: what a name lookup or a macro call needs besides its scope."""

    def __init__(self, root: Def, files: CrateFiles, dependencies: MetadataDependencies) -> None:
        self.crate: Final = root.crate
        self.root: Final = root
        self.files: Final = files
        self.dependencies: Final = dependencies
        self.extern_prelude: dict[str, Def] = {}
        self.requested_extern_names: set[str] = set()  # looked up in `extern_prelude`, successfully or not
        self.macro_sources: list[Def] = []  # roots of the `#[macro_use]` crates, latest first
        self.macro_prelude: dict[str, Def] = {}  # `#[macro_use(..)]`
        self.prelude: Def | None = None
        self.imported_names: set[str] = set()  # the names in module-level imports, before and after renaming
        self.recursion_limit = 128
        self.uncached_inputs: set[tuple[InputKind, str]] = set()  # lookups that no scope has cached


@final
class DefMap:
    """The items and scopes of a crate's modules or, if `owner` is set, of one body."""

    def __init__(self, crate_data: DefMapCrateData, owner: Def | None) -> None:
        self.crate_data: Final = crate_data
        self.owner: Final = owner
        self.items: Final[dict[Def, ItemData]] = {}
        self.scopes: Final[dict[Def, Scope]] = {}
        self.is_finalized = False  # all names are defined, so lookups can be cached; never true in a body
        self.search_id = 0  # incremented when intermediate search results may be stale
        self.search_depth = 0
        self.libraries: Final[list[tuple[str, str]]] = []
        # With `cfg(doctest)`: the items that have documentation but no `Def` (imports, `extern` blocks and modules' files).
        self.auxiliary_items: Final[list[ItemData]] = []
        self.local_names: Final[set[str]] = set()  # the owner's variables, to explain why an item cannot use them
        self.is_signature = False  # the definitions are in the owner's signature, not its body
        self.impure_calls: Final[list[ImpureCall]] = []
        self.impure_call_counts: Final[dict[str, int]] = {}  # keyed by macro crate and request

    def get_unit_name(self) -> str:
        """Return the name under which a transcript has the replies to `impure_calls`."""
        owner = self.owner
        return "" if owner is None else (SIGNATURE_UNIT if self.is_signature else "") + owner.path

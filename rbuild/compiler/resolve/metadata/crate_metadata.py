"""Composes the parts of a crate's metadata, and holds the metadata of every loaded crate."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import Crate, FileLoader
from rbuild.compiler.model.defs import Def, get_root_def
from rbuild.compiler.model.diagnostic import Diagnostic
from rbuild.compiler.query.database import Eviction, register_table
from rbuild.compiler.query.engine import InputNode
from rbuild.compiler.resolve.metadata.crate_files import CrateFiles
from rbuild.compiler.resolve.metadata.declarations import DeclarationTree
from rbuild.compiler.resolve.metadata.dependencies import MetadataDependencies
from rbuild.compiler.resolve.metadata.impls import ImplEntry, ImplIndex
from rbuild.compiler.resolve.metadata.model import DefMap, DefMapCrateData, ItemData, Scope


class MetadataSnapshot:
    """Serialized crate metadata, whose parts are decoded on demand."""

    def load_item(self, item: Def) -> ItemData | None:
        raise NotImplementedError

    def load_scope(self, item: Def) -> Scope | None:
        raise NotImplementedError

    def load_trait_impls(self, trait: Def) -> dict[str, list[Def]]:
        raise NotImplementedError

    def load_inherent_impls(self, head: str) -> list[Def]:
        raise NotImplementedError

    def load_inherent_members(self, head: str) -> dict[str, list[Def]]:
        raise NotImplementedError

    def load_positions(self, key: str, data: bytes) -> bool:
        """Locate the anchors of the module file `key`, whose contents are `data`. Return False if it is not one."""
        raise NotImplementedError

    def list_items(self) -> list[Def]:
        raise NotImplementedError


@final
class BodyItems:
    """The items declared inside one module-level body, at any depth."""

    def __init__(self) -> None:
        self.owners: Final[list[Def]] = []  # the bodies that were searched
        self.items: Final[list[Def]] = []
        self.items_with_header_macros: Final[list[Def]] = []
        self.impls: Final[list[ImplEntry]] = []
        self.exported: Final[list[Def]] = []
        self.libraries: Final[list[tuple[str, str]]] = []

    def is_same_as(self, other: BodyItems) -> bool:
        return (
            self.owners == other.owners
            and self.items == other.items
            and self.items_with_header_macros == other.items_with_header_macros
            and self.impls == other.impls
            and self.exported == other.exported
            and self.libraries == other.libraries
        )


@final
class BlockItems:
    """The items declared inside the bodies of a crate: the concatenation of `by_body`."""

    def __init__(self) -> None:
        self.by_body: Final[dict[Def, BodyItems]] = {}  # in source order
        self.owners: Final[list[Def]] = []  # the bodies that were searched
        self.items: Final[list[Def]] = []
        self.items_with_header_macros: Final[list[Def]] = []
        self.impls: Final = ImplIndex()
        self.exported: Final[list[Def]] = []


@final
class ItemScanResults:
    """The module-level items that a token scan has selected for resolution while the metadata is built."""

    def __init__(self) -> None:
        self.bodies_with_items: dict[Def, bool] = {}  # the bodies that may declare items
        self.items_with_header_macros: dict[Def, bool] = {}  # the items that may call a procedural macro outside a body
        self.inputs: dict[InputNode, str] = {}  # the macros that the scan read, with their fingerprints
        self.macro_names: set[str] = set()  # the names that it looked up in textual scope


@final
class CrateMetadata:
    """The files, names and impls of one crate. Each process has one instance per crate."""

    def __init__(self, crate: Crate, file_loader: FileLoader) -> None:
        self.crate: Final = crate
        self.spec = crate.spec  # as of the last update that changed its settings
        self.files: Final = CrateFiles(crate, file_loader)
        self.dependencies: Final = MetadataDependencies(crate)
        self.def_map = DefMap(DefMapCrateData(get_root_def(crate), self.files, self.dependencies), None)
        self.declarations: DeclarationTree | None = None  # only in the workspace
        self.impls = ImplIndex()  # the module-level impls
        self.published_trait_impls: set[tuple[Def, Def, str]] = set()  # impl, trait and head, as dependents know them
        self.scan_results: Final = ItemScanResults()
        self.block_items = BlockItems()
        self.snapshot: MetadataSnapshot | None = None
        self.is_built = False
        self.diagnostics: list[Diagnostic] = []
        self.exported: list[Def] = []
        self.libraries: list[tuple[str, str]] = []
        self.export_hash = ""  # covers all that a high-durability dependent can use; computed lazily

    @property
    def import_references(self) -> list[str]:
        """The imports and macros that imports, item macros and impl headers use."""
        tree = self.declarations
        return [] if tree is None else [reference for group in tree.references.values() for reference in group]


def _evict_metadata(eviction: Eviction) -> None:
    for crate, metadata in CRATE_METADATA.items():
        if metadata.declarations is not None and eviction.includes(crate):
            metadata.declarations.remove_reverse_edges()
    eviction.remove_entries(CRATE_METADATA)


CRATE_METADATA: Final[dict[Crate, CrateMetadata]] = register_table("crate metadata", {}, _evict_metadata)

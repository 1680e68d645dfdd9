"""What each written item contributes to the `DefMap` of a workspace crate, so that it can be retracted after an edit.

A *declaration* is an item as it is written in a file, with everything that macros expand it to. The items of a file, an
inline module, an impl or a trait form a *declaration list*, which belongs to the declaration that contains or loads it.
A declaration is a node of the dependency graph: it is invalidated when a macro, a name or a `cfg` option that it used
changes.

Invariant: every order that is visible outside `resolve` derives from `get_position`, never from the order of collection,
so that the metadata does not depend on the history of edits.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.diagnostic import Diagnostic
from rbuild.compiler.query.engine import DerivedNode, InputNode
from rbuild.compiler.resolve.metadata.model import Import, ItemContainer, ItemData, MacroScope, Scope
from rbuild.compiler.syntax.ast import Path
from rbuild.compiler.syntax.items import ItemSyntax

ENV_VAR_PREFIX: Final = "\0"  # distinguishes a variable from a file in `DeclarationTree.readers`


@final
class Declaration(DerivedNode):
    """`outputs` holds its `ItemData`, `Scope`, `DeclarationList` and the output classes of this module."""

    def __init__(self, tree: DeclarationTree, parent: DeclarationList | None, syntax: ItemSyntax, index: int) -> None:
        super().__init__()
        self.tree: Final = tree
        self.parent: Final = parent
        self.syntax: Final = syntax
        self.index = index
        self.outputs: Final[list[object]] = []
        self.macros: Final = MacroScope(None, None)  # an indirection, so that a macro can be inserted before it
        self.macros_after: MacroScope | None = None  # None if it adds nothing to the textual scope
        self.is_deferred = False  # part of it was expanded after the traversal
        self.is_crate_wide = False  # it has an effect that cannot be retracted
        self.is_retracted = False

    def invalidate(self, cause: InputNode) -> None:
        self.tree.invalidated.append(self)

    def get_position(self) -> list[int]:
        """Return a sort key for source order."""
        parent = self.parent
        return [self.index] if parent is None else [*parent.owner.get_position(), parent.index, self.index]

    def append_subtree(self, declarations: list[Declaration]) -> None:
        """Append this declaration and its descendants to `declarations`, in source order."""
        declarations.append(self)
        for output in self.outputs:
            if isinstance(output, DeclarationList):
                for child in output.declarations:
                    child.append_subtree(declarations)


@final
class DeclarationList:
    """The declarations for the children of `syntax`, with the state that collecting another one needs."""

    def __init__(
        self, owner: Declaration, syntax: ItemSyntax, container: ItemContainer, macros: MacroScope | None
    ) -> None:
        self.owner: Final = owner
        self.index: Final = len(owner.outputs)
        self.syntax: Final = syntax
        self.container: Final = container
        self.macros: Final = macros
        self.macros_after: Final = MacroScope(macros, None)
        self.exports_macros = False  # its macros remain in textual scope after `owner`
        self.module_files: list[str] = []  # the keys of the enclosing modules' files
        self.declarations: list[Declaration] = []

    def link_macro_scopes(self) -> None:
        macros = self.macros
        for declaration in self.declarations:
            declaration.macros.parent = macros
            macros = declaration.macros_after or macros
        self.macros_after.parent = macros


@final
class DefinedName:
    def __init__(self, scope: Scope, namespace: int, name: str) -> None:
        self.scope: Final = scope
        self.namespace: Final = namespace
        self.name: Final = name


@final
class DeclaredImport:
    def __init__(self, declaration: Declaration, scope: Scope, imported: Import) -> None:
        self.declaration: Final = declaration
        self.scope: Final = scope
        self.imported: Final = imported

    def list_mentioned_names(self) -> list[str]:
        leaf = self.imported.leaf
        return [leaf.name, *[segment.name for segment in leaf.path.segments]]


@final
class InputRead:
    """A read of a file, by key, or of an environment variable, by `ENV_VAR_PREFIX` and name."""

    def __init__(self, key: str) -> None:
        self.key: Final = key


@final
class MacroUse:
    def __init__(self, scope: Scope, macros: MacroScope | None, path: Path, macro_kind: str, macro: Def) -> None:
        self.scope: Final = scope
        self.macros: Final = macros
        self.path: Final = path
        self.macro_kind: Final = macro_kind
        self.macro: Final = macro


@final
class DisabledItem:
    def __init__(self, scope: Scope, syntax: ItemSyntax) -> None:
        self.scope: Final = scope
        self.syntax: Final = syntax


@final
class EntryPoint:
    """A test's static or a procedural macro, which the generated `main` lists."""

    def __init__(self, name: str, is_test: bool, is_attribute: bool, path: str) -> None:
        self.name: Final = name
        self.is_test: Final = is_test
        self.is_attribute: Final = is_attribute
        self.path: Final = path  # of the function


@final
class DeclarationTree:
    """The declarations of a workspace crate, and indexes over their outputs."""

    def __init__(self, root_syntax: ItemSyntax) -> None:
        self.root: Final = Declaration(self, None, root_syntax, 0)  # the crate's attributes and root file
        self.root.is_crate_wide = True
        self.main = Declaration(self, None, root_syntax, 1)  # the generated `main`, if the crate has one
        self.invalidated: list[Declaration] = []
        self.owners: Final[dict[Def, Declaration]] = {}
        self.readers: Final[dict[str, list[Declaration]]] = {}  # by the key of an `InputRead`
        self.imports: Final[dict[Import, DeclaredImport]] = {}
        self.imports_by_name: Final[dict[str, dict[DeclaredImport, None]]] = {}  # by each name that they mention
        self.entry_points: Final[dict[EntryPoint, None]] = {}
        # These two are keyed by `Declaration` or `DeclaredImport`.
        self.diagnostics: Final[dict[object, list[Diagnostic]]] = {}
        self.references: Final[dict[object, list[str]]] = {}  # the imports and macros that it uses

    def add_item(self, declaration: Declaration, item_data: ItemData) -> None:
        declaration.outputs.append(item_data)
        self.owners[item_data.item] = declaration

    def add_import(self, declaration: Declaration, scope: Scope, imported: Import) -> None:
        declared = self.imports[imported] = DeclaredImport(declaration, scope, imported)
        declaration.outputs.append(declared)
        for name in declared.list_mentioned_names():
            self.imports_by_name.setdefault(name, {})[declared] = None

    def remove_import(self, declared: DeclaredImport) -> None:
        del self.imports[declared.imported]
        for name in declared.list_mentioned_names():
            self.imports_by_name[name].pop(declared, None)
        self.remove_side_effects(declared)

    def add_side_effects(self, subject: object, node: DerivedNode) -> None:
        """Move the diagnostics and the item references of `node` to `subject`."""
        for side_effect in node.side_effects or []:
            if isinstance(side_effect, Diagnostic):
                self.diagnostics.setdefault(subject, []).append(side_effect)
            elif isinstance(side_effect, str):
                self.references.setdefault(subject, []).append(side_effect)
        node.side_effects = None

    def remove_side_effects(self, subject: object) -> None:
        self.diagnostics.pop(subject, None)
        self.references.pop(subject, None)

    def list_declarations(self) -> list[Declaration]:
        declarations: list[Declaration] = []
        self.root.append_subtree(declarations)
        self.main.append_subtree(declarations)
        return declarations

    def get_item_position(self, item: Def) -> list[int]:
        return self.owners[item].get_position()

    def get_impl_position(self, impl: Def) -> list[int]:
        """Return a sort key that puts derived impls last, where rustc reports their conflicts."""
        declaration = self.owners[impl]
        return [int(declaration.is_deferred), *declaration.get_position()]

    def get_import_position(self, imported: Import) -> list[int]:
        return self.imports[imported].declaration.get_position()

    def remove_reverse_edges(self) -> None:
        for declaration in self.list_declarations():
            declaration.remove_reverse_edges()

"""Removes the outputs of declarations from a `DefMap`, and compares them with the outputs that replace them."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import ENUM, IMPL, MACRO, MODULE, TRAIT, VARIANT, Def
from rbuild.compiler.model.spans import EXPANDED
from rbuild.compiler.resolve.def_map.path_resolution import serialize_binding
from rbuild.compiler.resolve.incremental.changed_names import NameChanges
from rbuild.compiler.resolve.metadata.crate_metadata import CrateMetadata
from rbuild.compiler.resolve.metadata.declarations import (
    Declaration,
    DeclaredImport,
    DefinedName,
    DisabledItem,
    EntryPoint,
    InputRead,
)
from rbuild.compiler.resolve.metadata.impls import ImplEntry
from rbuild.compiler.resolve.metadata.model import NO_DEFS, ItemData, MacroScope, Scope
from rbuild.compiler.resolve.metadata.registry import get_item_syntax, get_variant_form, has_attribute


class RebuildRequiredError(Exception):
    """Raised when an edit cannot be applied declaration by declaration. The metadata is then inconsistent."""


@final
class OutputChanges:
    """The outputs of the retracted and the new declarations. A definition or import that is in both is not a change."""

    def __init__(self, metadata: CrateMetadata, names: NameChanges) -> None:
        self.metadata: Final = metadata
        self.names: Final = names
        self.removed_items: Final[set[Def]] = set()
        self.added_items: Final[set[Def]] = set()
        self.macro_names: Final[set[str]] = set()  # of the macros among those items
        self.visible_macro_names: Final[set[str]] = set()  # in textual scope at any of those items
        self.previous_members: Final[dict[Def, list[Def]]] = {}  # of the impls, traits and enums that may have changed
        self.removed_impls: Final[list[ImplEntry]] = []
        self.new_imports: Final[dict[DeclaredImport, Def | None]] = {}  # with the source of an equal removed one
        self.defining_scopes: Final[dict[Scope, None]] = {}
        self.released_inputs: Final[list[str]] = []  # keys of `readers`
        self.entry_points: Final[set[str]] = set()  # those that were only added or only removed
        self._removed_definitions: Final[dict[str, str]] = {}  # maps a signature to its name
        self._removed_imports: Final[dict[str, DeclaredImport]] = {}
        self._visited_macro_scopes: Final[set[MacroScope]] = set()

    def retract(self, root: Declaration) -> None:
        """Remove the outputs of `root` and its descendants."""
        if root.is_retracted:
            return
        self.detach_members(root)
        declarations: list[Declaration] = []
        root.append_subtree(declarations)
        for declaration in declarations:
            if declaration.is_crate_wide:
                raise RebuildRequiredError
            if not declaration.is_retracted:
                declaration.is_retracted = True
                declaration.is_valid = False
                declaration.remove_reverse_edges()
                declaration.tree.remove_side_effects(declaration)
                for output in declaration.outputs:
                    self._remove_output(declaration, output)

    def detach_members(self, declaration: Declaration) -> None:
        """Prepare for a change to the members of the impl or trait that contains `declaration`, if there is one."""
        parent = None if declaration.parent is None else declaration.parent.container.parent
        if parent is not None and parent.item not in self.previous_members:
            self.previous_members[parent.item] = parent.members
            parent.members = parent.members.copy()  # query results alias the old list

    def _remove_output(self, declaration: Declaration, output: object) -> None:
        tree = declaration.tree
        if isinstance(output, ItemData):
            del tree.owners[output.item]
            self._remove_item(output)
        elif isinstance(output, DefinedName):
            self._removed_definitions[_get_definition_signature(output)] = output.name
            del output.scope.names[output.namespace][output.name]
        elif isinstance(output, DeclaredImport):
            tree.remove_import(output)
            self._remove_import(output)
        elif isinstance(output, Scope):
            self._remove_scope(output.item)
        elif isinstance(output, InputRead):
            tree.readers[output.key].remove(declaration)
            self.released_inputs.append(output.key)
        elif isinstance(output, DisabledItem):
            disabled_items = output.scope.disabled_items
            disabled_items[:] = [entry for entry in disabled_items if entry[0] is not output.syntax]
        elif isinstance(output, EntryPoint):
            del tree.entry_points[output]
            self._toggle_entry_point(output)

    def _remove_item(self, item_data: ItemData) -> None:
        metadata = self.metadata
        item = item_data.item
        del metadata.def_map.items[item]
        self.removed_items.add(item)
        self._note_macros(item_data)
        if item_data.syntax is not None:
            item_data.syntax.resolver_data = None
        if item in metadata.exported:
            metadata.exported.remove(item)
        parent = None if item.parent is None else metadata.def_map.items.get(item.parent)
        if parent is not None and parent.item.kind != MODULE:
            parent.members.remove(item)
        if item.kind == IMPL or item.kind == TRAIT or item.kind == ENUM:
            self.previous_members.setdefault(item, item_data.members)
        if item.kind == ENUM:
            self._remove_scope(item)
        elif item.kind == VARIANT:
            self._removed_definitions[_get_variant_signature(item_data)] = item.name
        elif item in metadata.impls.entries:
            self.removed_impls.append(metadata.impls.entries[item])
            metadata.impls.remove_entry(metadata.impls.entries[item])

    def _remove_import(self, declared: DeclaredImport) -> None:
        scope, imported = declared.scope, declared.imported
        name = imported.leaf.name
        if not name:
            scope.globs.remove(imported)
            scope.glob_index = None
            self.names.add_import(declared)  # the order of globs matters too, so they are not compared
            return
        scope.imports[name].remove(imported)
        if not scope.imports[name]:
            del scope.imports[name]
        if self._removed_imports.setdefault(_get_import_signature(declared), declared) is not declared:
            self.names.add_import(declared)

    def _remove_scope(self, item: Def) -> None:
        scope = self.metadata.def_map.scopes.pop(item, None)
        if scope is not None:
            self.names.removed_scopes.append(scope)

    def add_outputs(self, declarations: list[Declaration]) -> None:
        """Compare the outputs of the new `declarations` with those that were retracted, and complete `names`."""
        for declaration in declarations:
            if declaration.is_crate_wide:
                raise RebuildRequiredError
            for output in declaration.outputs:
                self._add_output(output)
        self.names.names.update(self._removed_definitions.values())
        self.names.names.update(self.macro_names)  # `use` can import a macro from textual scope
        for declared in self._removed_imports.values():
            self.names.add_import(declared)

    def _add_output(self, output: object) -> None:
        if isinstance(output, ItemData):
            item = output.item
            self.added_items.add(item)
            self._note_macros(output)
            if item.kind == IMPL or item.kind == TRAIT or item.kind == ENUM:
                self.previous_members.setdefault(item, NO_DEFS)
            elif item.kind == VARIANT and self._removed_definitions.pop(_get_variant_signature(output), None) is None:
                self.names.names.add(item.name)
        elif isinstance(output, DefinedName):
            self.defining_scopes[output.scope] = None
            if self._removed_definitions.pop(_get_definition_signature(output), None) is None:
                self.names.names.add(output.name)
        elif isinstance(output, DeclaredImport):
            previous = self._removed_imports.pop(_get_import_signature(output), None)
            self.new_imports[output] = None if previous is None else previous.imported.source
            if previous is None:
                self.names.add_import(output)
        elif isinstance(output, Scope):
            self.names.scopes.add(output.item)

    def has_changed_entry_points(self, added: list[EntryPoint]) -> bool:
        for entry_point in added:
            self._toggle_entry_point(entry_point)
        return len(self.entry_points) > 0

    def _toggle_entry_point(self, entry_point: EntryPoint) -> None:
        self.entry_points.symmetric_difference_update([f"{entry_point.name} {entry_point.is_attribute}"])

    def _note_macros(self, item_data: ItemData) -> None:
        if item_data.item.kind == MACRO:
            self.macro_names.add(item_data.item.name)
        macro_scope = item_data.macros
        while macro_scope is not None and macro_scope not in self._visited_macro_scopes:
            self._visited_macro_scopes.add(macro_scope)
            if macro_scope.macro is not None:
                self.visible_macro_names.add(macro_scope.macro.name)
            macro_scope = macro_scope.parent


def _get_definition_signature(defined: DefinedName) -> str:
    binding = defined.scope.names[defined.namespace][defined.name]
    is_expanded = binding.span & EXPANDED  # the ambiguity rules depend on it
    return f"{defined.scope.item.path} {defined.namespace} {defined.name} {is_expanded} {serialize_binding(binding)}"


def _get_variant_signature(variant: ItemData) -> str:
    form = get_variant_form(get_item_syntax(variant))
    return f"{variant.item.path} {form} {variant.visibility_scope} {has_attribute(variant.attrs, 'non_exhaustive')}"


def _get_import_signature(declared: DeclaredImport) -> str:
    leaf = declared.imported.leaf
    flags = f"{leaf.is_self} {leaf.is_empty} {leaf.path.is_global} {declared.imported.visibility_scope}"
    return f"{declared.scope.item.path} {flags} {' '.join(declared.list_mentioned_names())}"

"""Updates the metadata of a workspace crate declaration by declaration, at a cost that depends on the edit.

Each round retracts the changed and the invalidated declarations, collects their replacements, resolves the imports that
mention a changed name, and revalidates the inputs that can differ. That may invalidate further declarations, such as an
impl whose self type now names another type, which start the next round.

`RebuildRequiredError` ends the update if a declaration has a crate-wide effect, or if there is an error, whose exact
diagnostics depend on the order of collection.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import get_env_var
from rbuild.compiler.model.defs import TRAIT, Def, get_def_by_path
from rbuild.compiler.model.diagnostic import AlreadyReportedError, Diagnostic
from rbuild.compiler.query.engine import get_error_count
from rbuild.compiler.resolve.def_map.build import collect_main, collect_test_statics
from rbuild.compiler.resolve.def_map.collector import DefCollector
from rbuild.compiler.resolve.def_map.indexing import index_declaration
from rbuild.compiler.resolve.def_map.path_resolution import NAME_INPUT, TEXTUAL_MACRO_INPUT
from rbuild.compiler.resolve.def_map.traits_in_scope import TRAITS_IN_SCOPE_INPUT
from rbuild.compiler.resolve.incremental.block_items import update_block_items
from rbuild.compiler.resolve.incremental.changed_names import NameChanges, update_imports
from rbuild.compiler.resolve.incremental.file_diff import (
    DeclarationDiff,
    find_declaration_list,
    have_same_inner_attributes,
)
from rbuild.compiler.resolve.incremental.impl_changes import publish_changed_impls
from rbuild.compiler.resolve.incremental.lookup_caches import update_lookup_caches
from rbuild.compiler.resolve.incremental.retraction import OutputChanges, RebuildRequiredError
from rbuild.compiler.resolve.metadata.crate_files import parse_file
from rbuild.compiler.resolve.metadata.crate_inputs import revalidate_keys
from rbuild.compiler.resolve.metadata.crate_metadata import CrateMetadata
from rbuild.compiler.resolve.metadata.declarations import (
    ENV_VAR_PREFIX,
    Declaration,
    DeclarationList,
    DeclarationTree,
    MacroUse,
)
from rbuild.compiler.resolve.metadata.external_inputs import revalidate_external_inputs, revalidate_positions
from rbuild.compiler.resolve.metadata.impls import ImplEntry
from rbuild.compiler.resolve.metadata.model import NO_DEFS, ItemData
from rbuild.compiler.resolve.metadata.registry import BODY_INPUT, ITEM_INPUT, MEMBERS_INPUT
from rbuild.compiler.syntax.source import TEXT_DIRECTION_CODE_POINT, ParsedFile
from rbuild.compiler.syntax.tokens import ParseError

_MAX_ROUNDS: Final = 16


@final
class Recollection:
    def __init__(self, metadata: CrateMetadata, tree: DeclarationTree) -> None:
        self.metadata: Final = metadata
        self.tree: Final = tree
        self.syntax_errors: Final[list[Diagnostic]] = []  # the last valid version of these files is retained
        self.items_changed = False  # more than the signatures and bodies of functions, constants and statics
        self.collected_count = 0
        self._items: Final[dict[Def, None]] = {}  # retracted or collected
        self._macro_names: Final[set[str]] = set()

    def run(self) -> None:
        metadata = self.metadata
        diff = self._compare_inputs()
        revalidate_external_inputs(metadata.files)
        names = self._take_external_changes()
        for _ in range(_MAX_ROUNDS):
            self._replace_invalidated(diff)
            if not diff.added and not diff.removed and names.is_empty():
                break
            self._run_round(diff, names)
            diff, names = DeclarationDiff(), NameChanges()
        else:
            raise RebuildRequiredError
        if update_block_items(metadata, self.tree, list(self._items), self._macro_names, self.items_changed):
            self.items_changed = True
        if self.items_changed:
            metadata.export_hash = ""

    def _compare_inputs(self) -> DeclarationDiff:
        files = self.metadata.files
        diff = DeclarationDiff()
        for name, value in files.env_vars.items():
            if get_env_var(files.crate.spec, name) != value:
                self._invalidate_readers(ENV_VAR_PREFIX + name)
        for key, old_data in files.contents.items():
            data = files.read_untracked(key)
            if data is not old_data and data != old_data and (data is None or not self._merge_file(diff, key, data)):
                self._invalidate_readers(key)
        return diff

    def _invalidate_readers(self, key: str) -> None:
        if not self.tree.readers.get(key):
            raise RebuildRequiredError
        self.tree.invalidated.extend(self.tree.readers[key])

    def _merge_file(self, diff: DeclarationDiff, key: str, data: bytes) -> bool:
        """Add the differences in the file `key` to `diff`. Return False if its readers must be collected again instead."""
        files = self.metadata.files
        old = files.parsed.get(key)
        readers = self.tree.readers.get(key, [])
        if old is None or len(readers) != 1 or key in files.data_inputs:
            return False
        children = find_declaration_list(readers[0], old.module)
        if children is None:
            return False
        new = parse_file(files, key, data, True)
        if new.parse_error is not None:
            self.syntax_errors.extend(new.parse_error.to_diagnostics())
            return True
        files.parsed[key] = new
        if not have_same_inner_attributes(old.module, new.module):
            return False
        self.items_changed = self.items_changed or _has_linted_comments(old, new)
        diff.merge_list(children, new.module)
        new.module = old.module
        files.contents[key] = data
        return True

    def _take_external_changes(self) -> NameChanges:
        """Return the names that have changed in the crates from which this one imports."""
        names = NameChanges()
        inputs = self.metadata.dependencies.external_inputs
        for node in [node for node, fingerprint in inputs.items() if node.fingerprint != fingerprint]:
            inputs[node] = node.fingerprint
            path, _, rest = node.key.partition("|")
            if node.kind is NAME_INPUT:
                names.names.add(rest.rpartition("|")[0])
            elif node.kind is MEMBERS_INPUT:
                names.members.setdefault(get_def_by_path(path), set()).add(rest)
            elif node.kind is TRAITS_IN_SCOPE_INPUT:
                names.has_changed_external_traits = True
            else:
                raise RebuildRequiredError
        return names

    def _replace_invalidated(self, diff: DeclarationDiff) -> None:
        invalidated, self.tree.invalidated = self.tree.invalidated, []
        for declaration in invalidated:
            if declaration.is_retracted:
                continue
            siblings = declaration.parent
            if siblings is None:
                raise RebuildRequiredError
            index = declaration.index
            if index < len(siblings.declarations) and siblings.declarations[index] is declaration:
                diff.replace_declaration(declaration)

    def _run_round(self, diff: DeclarationDiff, names: NameChanges) -> None:
        metadata = self.metadata
        def_map = metadata.def_map
        changes = OutputChanges(metadata, names)
        initial_error_count = get_error_count()
        lexed_count = len(metadata.files.lexed_anchors)
        def_map.is_finalized = False
        metadata.files.is_collecting = True
        try:
            declarations = self._collect(diff, changes)
            if get_error_count() != initial_error_count:
                raise RebuildRequiredError
            changes.add_outputs(declarations)
            imports = update_imports(def_map, self.tree, names, changes.new_imports)
        except (AlreadyReportedError, ParseError):
            raise RebuildRequiredError from None
        finally:
            def_map.is_finalized = True
            metadata.files.is_collecting = False
        if get_error_count() != initial_error_count:
            raise RebuildRequiredError
        self._release_inputs(changes.released_inputs)
        revalidate_positions(metadata.files, lexed_count)
        changed_impls = changes.removed_impls + self._update_members(changes)
        changes.defining_scopes.update({declared.scope: None for declared in imports})
        update_lookup_caches(def_map, names, list(changes.defining_scopes))
        self._revalidate_items(diff, changes, declarations)
        changed_impls += self._index_declarations(declarations)
        if get_error_count() != initial_error_count:
            raise RebuildRequiredError
        self._sort_impls(changed_impls)
        publish_changed_impls(metadata, changed_impls)
        self._items.update(dict.fromkeys(changes.removed_items | changes.added_items))
        self._macro_names.update(changes.macro_names)
        self.collected_count += len(declarations)
        is_in_place = diff.edited_in_place.issuperset(diff.added) and diff.edited_in_place.issuperset(diff.removed)
        if not is_in_place or not names.is_empty() or changes.removed_items != changes.added_items:
            self.items_changed = True

    def _collect(self, diff: DeclarationDiff, changes: OutputChanges) -> list[Declaration]:
        """Apply `diff` to the `DefMap`, and return the new declarations with their descendants."""
        tree = self.tree
        for declaration in diff.removed:
            changes.retract(declaration)
        for siblings in {declaration.parent: None for declaration in diff.removed + diff.added}:
            if siblings is not None:
                siblings.link_macro_scopes()
        added = [declaration for declaration in diff.added if not declaration.is_retracted]
        added.sort(key=Declaration.get_position)
        collector = DefCollector(self.metadata.def_map)
        for declaration in added:
            siblings = declaration.parent
            assert siblings is not None
            changes.detach_members(declaration)
            collector.module_files = siblings.module_files
            collector.collect_declaration(declaration, siblings.container)
            if declaration.macros_after is not None:
                siblings.link_macro_scopes()
        collector.expand_pending_invocations()
        collect_test_statics(collector)
        if changes.has_changed_entry_points(collector.entry_points):
            changes.retract(tree.main)
            tree.main = Declaration(tree, None, tree.main.syntax, tree.main.index)
            collect_main(collector, tree)
            added.append(tree.main)
        declarations: list[Declaration] = []
        for declaration in added:
            declaration.append_subtree(declarations)
        return declarations

    def _release_inputs(self, keys: list[str]) -> None:
        """Forget those of the files and variables `keys` that no declaration reads any more."""
        files = self.metadata.files
        for key in keys:
            if self.tree.readers.get(key) == []:
                del self.tree.readers[key]
                if key.startswith(ENV_VAR_PREFIX):
                    del files.env_vars[key.removeprefix(ENV_VAR_PREFIX)]
                else:
                    del files.contents[key]
                    files.parsed.pop(key, None)
                    files.data_inputs.discard(key)

    def _update_members(self, changes: OutputChanges) -> list[ImplEntry]:
        """Revalidate the members of impls, traits and enums. Return the old and new entries of retained impls."""
        metadata = self.metadata
        keys: list[str] = []
        entries: list[ImplEntry] = []
        for owner, previous in changes.previous_members.items():
            owner_data = metadata.def_map.items.get(owner)
            members = NO_DEFS
            if owner_data is not None:
                members = owner_data.members = sorted(owner_data.members, key=self.tree.get_item_position)
                owner_data.members_by_name = None
            keys.append(owner.path + "|")
            if members == previous:
                continue
            old_names, new_names = {member.name for member in previous}, {member.name for member in members}
            keys.extend([f"{owner.path}|{name}" for name in old_names | new_names])
            if owner.kind == TRAIT and old_names != new_names:
                changes.names.members[owner] = old_names ^ new_names
            entry = metadata.impls.entries.get(owner)
            if entry is not None and entry[1] is None:
                metadata.impls.remove_entry(entry)
                metadata.impls.add_entry((owner, None, entry[2], members))
                entries += [entry, metadata.impls.entries[owner]]
        revalidate_keys(MEMBERS_INPUT, keys)
        return entries

    def _revalidate_items(self, diff: DeclarationDiff, changes: OutputChanges, collected: list[Declaration]) -> None:
        paths = [item.path for item in changes.removed_items | changes.added_items]
        revalidate_keys(ITEM_INPUT, paths)
        revalidate_keys(BODY_INPUT, paths + [container.item.path for container in diff.containers])
        macro_names = changes.visible_macro_names | changes.macro_names
        keys = [f"{path}|{name}" for path in paths for name in macro_names]
        if changes.macro_names:
            is_collected = set(collected)
            for declaration in _list_textual_scope(diff.removed + diff.added):
                for output in declaration.outputs if declaration not in is_collected else []:
                    if isinstance(output, ItemData):
                        keys.extend([f"{output.item.path}|{name}" for name in changes.macro_names])
                    elif isinstance(output, MacroUse) and output.path.segments[0].name in changes.macro_names:
                        self.tree.invalidated.append(declaration)
        revalidate_keys(TEXTUAL_MACRO_INPUT, keys)

    def _index_declarations(self, declarations: list[Declaration]) -> list[ImplEntry]:
        metadata = self.metadata
        entries: list[ImplEntry] = []
        for declaration in declarations:
            if not index_declaration(metadata, declaration):
                raise RebuildRequiredError
            declaration.add_reverse_edges()
            for output in declaration.outputs:
                if isinstance(output, ItemData) and output.item in metadata.impls.entries:
                    entries.append(metadata.impls.entries[output.item])
        metadata.exported.sort(key=self.tree.get_item_position)
        return entries

    def _sort_impls(self, entries: list[ImplEntry]) -> None:
        """Restore source order in the buckets that `entries` were added to."""
        impls = self.metadata.impls
        for trait, head in {(entry[1], entry[2]) for entry in entries}:
            bucket = impls.inherent[head] if trait is None else impls.by_trait[trait][head]
            if len(bucket) > 1:
                bucket.sort(key=self.tree.get_impl_position)
                if trait is None:
                    impls.rebuild_inherent_members(head)


def _has_linted_comments(old: ParsedFile, new: ParsedFile) -> bool:
    """Return whether a lint on comments may differ between the versions `old` and `new` of a file."""
    if len(old.module.inner_attributes) != len(new.module.inner_attributes):
        return True
    return any(TEXT_DIRECTION_CODE_POINT.search(file.source.text) for file in (old, new))


def _list_textual_scope(declarations: list[Declaration]) -> list[Declaration]:
    """Return the current declarations that may see a macro that one of `declarations` defines."""
    lists: dict[DeclarationList, None] = {}
    for declaration in declarations:
        siblings = declaration.parent
        while siblings is not None and siblings.exports_macros:
            siblings = siblings.owner.parent
        if siblings is not None and not siblings.owner.is_retracted:
            lists[siblings] = None
    visible: list[Declaration] = []
    for siblings in lists:
        for declaration in siblings.declarations:
            declaration.append_subtree(visible)
    return visible

"""Determines the traits whose methods can be called in a scope."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import SYSROOT, WORKSPACE
from rbuild.compiler.model.defs import MODULE, Def
from rbuild.compiler.query.engine import (
    DerivedNode,
    InputKind,
    begin_tracking,
    end_tracking,
    record_dependency,
    record_side_effect,
)
from rbuild.compiler.query.fingerprint import fingerprint_text
from rbuild.compiler.resolve.def_map.path_resolution import (
    import_binding,
    is_trait_binding,
    lookup_without_recording_use,
    make_import_reference,
    resolve_import_source,
    resolve_import_target,
)
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA
from rbuild.compiler.resolve.metadata.model import TYPE_NAMESPACE, Binding, Scope
from rbuild.compiler.resolve.metadata.registry import (
    find_def_by_path,
    find_item_untracked,
    find_module_level_item,
    find_scope,
    format_input_key,
    get_members_by_name,
    get_scope,
    is_within_module,
    record_members_dependency,
)


def get_traits_in_scope(scope: Def, name: str) -> list[Def]:
    """Return the traits in scope in the module or block `scope` that have a member called `name`.

    The trait of an enclosing trait or impl is not included.
    """
    current_scope = get_scope(scope)
    if current_scope.def_map.owner is None:
        return _get_module_traits(current_scope, name)
    scope_traits = _collect_scope_traits(current_scope, name)
    matching = _filter_by_member(scope_traits, name)
    _record_import_uses(matching, scope_traits)
    outer_traits = (
        get_traits_in_scope(current_scope.parent, name)
        if current_scope.parent is not None
        else _filter_by_member(_get_prelude_traits(current_scope), name)
    )
    return matching + [trait for trait in outer_traits if trait not in matching]


def _get_module_traits(scope: Scope, name: str) -> list[Def]:
    crate = scope.item.crate
    if crate.origin != SYSROOT:
        record_dependency(crate.get_input(TRAITS_IN_SCOPE_INPUT, f"{scope.item.path}|{name}"))
    matching = _get_module_traits_cached(scope, name)
    _record_import_uses(matching, scope.traits or {})
    return matching


def _record_import_uses(traits: list[Def], import_chains: dict[Def, str]) -> None:
    for trait in traits:
        if import_chains[trait]:
            record_side_effect(import_chains[trait])


def _get_module_traits_cached(scope: Scope, name: str) -> list[Def]:
    matching = scope.traits_by_member.get(name)
    if matching is None:
        node = DerivedNode()
        previous_node = begin_tracking(node)  # one input node represents all of these dependencies
        try:
            if scope.traits is None:
                scope.traits = compute_module_traits(scope)
            matching = scope.traits_by_member[name] = _filter_by_member(scope.traits, name)
        finally:
            end_tracking(previous_node)
        scope.def_map.crate_data.dependencies.add_external_inputs(node)
    return matching


def compute_module_traits(scope: Scope) -> dict[Def, str]:
    return {**_get_prelude_traits(scope), **_collect_scope_traits(scope, "")}


def _filter_by_member(traits: dict[Def, str], name: str) -> list[Def]:
    """Return those of `traits` that have a member called `name`, or all of them if `name` is empty."""
    matching: list[Def] = []
    for trait in traits:
        trait_data = find_item_untracked(trait)
        if trait_data is not None:
            record_members_dependency(trait_data, name)
            if not name or get_members_by_name(trait_data, name):
                matching.append(trait)
    if len(matching) > 1:
        matching.sort(key=_get_sort_key)  # edits change the order of `traits`
    return matching


def _get_sort_key(trait: Def) -> str:
    return trait.path


def _get_prelude_traits(scope: Scope) -> dict[Def, str]:
    module = scope.def_map.crate_data.prelude
    prelude = None if module is None or not scope.has_prelude else find_scope(module)
    if prelude is None:
        return {}
    if prelude.traits is None:
        prelude.traits = _collect_scope_traits(prelude, "")
    return prelude.traits


def _collect_scope_traits(scope: Scope, member: str) -> dict[Def, str]:
    """Return the traits that `scope` defines, imports or glob-imports. For a scope in a body, `member` is the name
    being looked up.
    """
    traits: dict[Def, str] = {}
    sources = [scope]
    seen = {scope}
    glob_chain = ""  # the globs followed so far
    for source in sources:
        if source.def_map.owner is None and (member or source.item.crate is not scope.item.crate):
            _get_module_traits(source, member)  # invalidated when a trait with that member is added or removed
        defined = [name for name, binding in source.names[TYPE_NAMESPACE].items() if is_trait_binding(binding)]
        for name in defined + list(source.imports):
            binding = None if name == "_" else lookup_without_recording_use(scope, name, TYPE_NAMESPACE)
            if binding is not None and binding.item is not None and is_trait_binding(binding):
                traits[binding.item] = traits.get(binding.item, "") + binding.import_chain
        for unnamed in get_underscore_imported_traits(source):
            if unnamed.item is not None and is_within_module(scope.item, unnamed.visibility_scope):
                traits[unnamed.item] = (
                    traits.get(unnamed.item, "") + unnamed.import_chain + ("" if source is scope else glob_chain)
                )
        for glob in source.globs:
            target = resolve_import_source(source, glob)
            if target is not None and target.item.kind == MODULE and target not in seen:
                if is_within_module(scope.item, glob.visibility_scope):
                    seen.add(target)
                    sources.append(target)
                    glob_chain += make_import_reference(source, glob) if source.item.crate.origin == WORKSPACE else ""
    return traits


def get_underscore_imported_traits(scope: Scope) -> list[Binding]:
    """Return the traits that `scope` imports with `use Trait as _`."""
    bindings = scope.unnamed_traits.copy()
    for imported in scope.imports.get("_", []):
        binding = None if imported.leaf.is_empty else resolve_import_target(scope, imported, TYPE_NAMESPACE)
        if binding is not None and is_trait_binding(binding):
            bindings.append(import_binding(scope, imported, binding))
    return bindings


@final
class _TraitsInScopeInput(InputKind):
    def compute_fingerprint(self, key: str) -> str:
        path, _, name = key.partition("|")
        module = find_def_by_path(path)
        scope = None if module is None or find_module_level_item(path) is None else find_scope(module)
        if scope is None:
            if module is not None:
                CRATE_METADATA[module.crate].def_map.crate_data.uncached_inputs.add((self, key))
            return ""
        matching = _get_module_traits_cached(scope, name)
        import_chains = scope.traits or {}
        return fingerprint_text(" ".join([trait.path + import_chains[trait] for trait in matching]))

    def describe(self, key: str) -> str:
        return f"the traits with `{key.partition('|')[2]}` in `{format_input_key(key)}`"


TRAITS_IN_SCOPE_INPUT: Final = _TraitsInScopeInput("traits")

"""Resolves a name in a scope, and a path through modules.

Imports and globs are followed on demand. One *search* visits each scope once per name, which terminates glob cycles.
Intermediate results may be incomplete because of a cycle, so only the top-level result is cached.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.architecture import AARCH64, X86_64
from rbuild.compiler.model.crate import SYSROOT, WORKSPACE
from rbuild.compiler.model.defs import ENUM, MODULE, TRAIT, Def, get_root_def
from rbuild.compiler.query.engine import (
    DerivedNode,
    InputKind,
    begin_tracking,
    end_tracking,
    record_dependency,
    record_side_effect,
)
from rbuild.compiler.resolve.def_map.glob_index import get_candidate_globs
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA
from rbuild.compiler.resolve.metadata.model import (
    MACRO_NAMESPACE,
    TYPE_NAMESPACE,
    VALUE_NAMESPACE,
    WITH_PRELUDES,
    Binding,
    Import,
    LookupCacheEntry,
    MacroScope,
    Scope,
)
from rbuild.compiler.resolve.metadata.registry import (
    find_def_by_path,
    find_item_untracked,
    find_module_level_item,
    find_on_demand_binding,
    find_scope,
    format_input_key,
    get_parent_module,
    get_scope,
    is_within_module,
    restrict_visibility,
)
from rbuild.compiler.syntax.ast import Path
from rbuild.compiler.syntax.tokens import DOLLAR_CRATE


def _make_primitive_binding(name: str) -> Binding:
    binding = Binding(None, None)
    binding.primitive = name
    return binding


_ARCHITECTURES: Final = (X86_64, AARCH64)
PRIMITIVE_BINDINGS: Final = {
    name: _make_primitive_binding(name)
    for name in "bool char str f32 f64 u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize".split()
}
ERROR_BINDING: Final = Binding(None, None)
IMPORT_REFERENCE_PREFIX: Final = " use "


def lookup_name(scope: Scope, name: str, namespace: int) -> Binding | None:
    """Return the binding of `name` in `scope` itself, regardless of accessibility."""
    if not scope.def_map.is_finalized:
        return _record_import_use(_lookup_uncached(scope, name, namespace))
    entry = _lookup_cached(scope, name, namespace)
    crate = scope.item.crate
    if crate.origin != SYSROOT:
        if entry.input_node is None:
            entry.input_node = crate.get_input(NAME_INPUT, f"{scope.item.path}|{name}|{namespace}")
        record_dependency(entry.input_node)
    return _record_import_use(entry.binding)


def _record_import_use(binding: Binding | None) -> Binding | None:
    if binding is not None and binding.import_chain:
        record_side_effect(binding.import_chain)
    return binding


def make_import_reference(scope: Scope, imported: Import) -> str:
    return f"{IMPORT_REFERENCE_PREFIX}{scope.item.path}|{imported.leaf.name or imported.source}"


def is_extern_crate_reexport(imported: Import, source_binding: Binding) -> bool:
    """Return whether `imported` is a `pub use` of an `extern crate` item, which is public even if that item is not."""
    item = source_binding.item
    return (
        imported.visibility_scope is None
        and item is not None
        and item.parent is None
        and imported.leaf.name != ""
        and not source_binding.import_chain
    )


def import_binding(scope: Scope, imported: Import, source_binding: Binding) -> Binding:
    """Return `source_binding` as `scope` sees it through its import `imported`."""
    if is_extern_crate_reexport(imported, source_binding):
        return source_binding.with_visibility(None)
    visibility_scope = restrict_visibility(imported.visibility_scope, source_binding.visibility_scope)
    if imported.visibility_scope is None or scope.item.crate.origin != WORKSPACE:
        return source_binding.with_visibility(visibility_scope)
    binding = source_binding.copy(visibility_scope)
    binding.import_chain += make_import_reference(scope, imported)
    return binding


def lookup_without_recording_use(scope: Scope, name: str, namespace: int) -> Binding | None:
    """Look up `name` without recording a use of an import inside a body."""
    return lookup_name(scope, name, namespace) if scope.def_map.is_finalized else _search_scope(scope, name, namespace)


def lookup_lexical(scope: Scope, name: str, namespace: int) -> Binding | None:
    """Look up `name` in the enclosing blocks, the module and the preludes."""
    while scope.parent is not None:
        binding = _search_scope(scope, name, namespace)
        if binding is not None:
            return _record_import_use(binding)
        scope = get_scope(scope.parent)
    return lookup_name(scope, name, namespace + WITH_PRELUDES)


def _lookup_cached(scope: Scope, name: str, namespace: int) -> LookupCacheEntry:
    entry = scope.lookup_cache[namespace].get(name)
    if entry is None:
        node = DerivedNode()
        previous_node = begin_tracking(node)
        try:
            entry = LookupCacheEntry(_lookup_uncached(scope, name, namespace))
        finally:
            end_tracking(previous_node)
        scope.def_map.crate_data.dependencies.add_external_inputs(node)
        if scope.def_map.search_depth == 0:
            scope.lookup_cache[namespace][name] = entry
    return entry


def _lookup_uncached(scope: Scope, name: str, namespace: int) -> Binding | None:
    if namespace < WITH_PRELUDES:
        return _search_scope(scope, name, namespace)
    namespace -= WITH_PRELUDES
    if name.startswith("::"):  # an extern crate; `no_implicit_prelude` does not affect `::name`
        scope.def_map.crate_data.requested_extern_names.add(name[2:])
        root = scope.def_map.crate_data.extern_prelude.get(name[2:])
        return None if root is None else Binding(root, None)
    binding = _search_scope(scope, name, namespace)
    if binding is not None:
        return binding
    crate_data = scope.def_map.crate_data
    if scope.def_map.owner is not None and scope.has_prelude:
        return lookup_name(get_scope(crate_data.root), "|" + name, namespace + WITH_PRELUDES)
    return _lookup_in_preludes(scope, name.removeprefix("|"), namespace)  # `|` bypasses the module's own names


def _lookup_in_preludes(scope: Scope, name: str, namespace: int) -> Binding | None:
    crate_data = scope.def_map.crate_data
    if namespace == TYPE_NAMESPACE and scope.has_prelude:
        crate_data.requested_extern_names.add(name)
        if name in crate_data.extern_prelude:
            return Binding(crate_data.extern_prelude[name], None)
    if namespace == MACRO_NAMESPACE:
        if name in crate_data.macro_prelude:
            return Binding(crate_data.macro_prelude[name], None)
        for root in crate_data.macro_sources:
            binding = _lookup_from(scope, get_scope(root), name, MACRO_NAMESPACE)
            if binding is not None and binding.visibility_scope is None:
                return binding
    if crate_data.prelude is not None and (scope.has_prelude or namespace == MACRO_NAMESPACE):
        prelude = find_scope(crate_data.prelude)
        binding = None if prelude is None else _lookup_from(scope, prelude, name, namespace)
        if binding is not None:
            return binding
    return PRIMITIVE_BINDINGS.get(name) if namespace == TYPE_NAMESPACE else None


def _lookup_from(origin: Scope, scope: Scope, name: str, namespace: int) -> Binding | None:
    """Look up `name` in `scope` as a step of the active search. A scope of another crate or outside the body has a
    final result.
    """
    if scope.def_map is origin.def_map and scope.def_map.search_depth > 0:
        return _search_scope(scope, name, namespace)
    return lookup_name(scope, name, namespace)


def _search_scope(scope: Scope, name: str, namespace: int) -> Binding | None:
    binding = scope.names[namespace].get(name)
    if binding is not None:
        return binding
    if scope.on_demand_file and namespace == VALUE_NAMESPACE:
        binding = find_on_demand_binding(scope, name)
        if binding is not None:
            return binding
    imports = scope.imports.get(name)
    if imports is None and not scope.globs:
        return None
    def_map = scope.def_map
    if def_map.search_depth == 0:
        def_map.search_id += 1
    if scope.search_id != def_map.search_id:
        scope.search_id = def_map.search_id
        for table in scope.search_results:
            table.clear()
    visited = scope.search_results[namespace]
    if name in visited:
        return visited[name]
    visited[name] = None
    def_map.search_depth += 1
    try:
        if imports is not None:
            binding = _search_imports(scope, imports, namespace)
        if binding is None:
            binding = _search_globs(scope, name, namespace)
    finally:
        def_map.search_depth -= 1
    visited[name] = binding
    return binding


def _search_imports(scope: Scope, imports: list[Import], namespace: int) -> Binding | None:
    for imported in imports:
        if imported.has_error:
            return ERROR_BINDING
        binding = resolve_import_target(scope, imported, namespace)
        if binding is not None and is_within_module(scope.item, binding.visibility_scope):
            return import_binding(scope, imported, binding)
    return None


def _search_globs(scope: Scope, name: str, namespace: int) -> Binding | None:
    best: Binding | None = None
    for glob in get_candidate_globs(scope, name):
        source = resolve_import_source(scope, glob)
        if source is None:
            continue
        binding = _lookup_from(scope, source, name, namespace)
        if binding is None or not is_within_module(scope.item, binding.visibility_scope):
            continue
        binding = import_binding(scope, glob, binding)
        if best is None or best.is_error():
            best = binding
        elif best.item is binding.item:
            is_wider = restrict_visibility(best.visibility_scope, binding.visibility_scope) is best.visibility_scope
            best = best.copy(binding.visibility_scope if is_wider else best.visibility_scope)
            best.import_chain += binding.import_chain
        elif not binding.is_error():
            best = best.copy(best.visibility_scope)
            best.is_ambiguous = True
    return best


def resolve_import_source(scope: Scope, imported: Import) -> Scope | None:
    """Return the scope of the module or enum that the glob or multi-segment import `imported` imports from."""
    if imported.source is not None:
        return find_scope(imported.source)
    def_map = scope.def_map
    if imported.is_resolving or (def_map.search_depth > 0 and imported.failed_search_id == def_map.search_id):
        return None
    path = imported.leaf.path
    imported.is_resolving = True
    try:
        resolution = resolve_module_path(
            scope, path, len(path.segments) - (1 if imported.leaf.name else 0), TYPE_NAMESPACE, True
        )
    finally:
        imported.is_resolving = False
    item = None if resolution.binding is None else resolution.binding.item
    if item is None or not resolution.is_complete or (item.kind != MODULE and item.kind != ENUM):
        imported.failed_search_id = def_map.search_id
        return None
    imported.source = item
    def_map.search_id += 1
    return find_scope(item)


def resolve_import_target(scope: Scope, imported: Import, namespace: int) -> Binding | None:
    """Return the binding that the named import `imported` refers to, regardless of accessibility."""
    leaf = imported.leaf
    if leaf.is_self and namespace != TYPE_NAMESPACE:
        return None
    segments = leaf.path.segments
    name = segments[-1].name
    if len(segments) > 1 and name != "super":
        source = resolve_import_source(scope, imported)
        return None if source is None else _lookup_from(scope, source, name, namespace)
    if imported.is_resolving:
        return None
    if namespace == MACRO_NAMESPACE and not leaf.path.is_global:
        macro = find_textual_macro(imported.macros, name)
        item_data = None if macro is None else find_item_untracked(macro)
        if item_data is not None:
            return Binding(macro, item_data.visibility_scope)
    imported.is_resolving = True
    try:
        return resolve_module_path(scope, leaf.path, len(segments), namespace, True).binding
    finally:
        imported.is_resolving = False


@final
class PathResolution:
    """The result of resolving a path prefix. If `binding` is None, segment `resolved_count` was not found in
    `container`.
    """

    def __init__(self) -> None:
        self.binding: Binding | None = None
        self.resolved_count = 0
        self.is_complete = False
        self.container: Def | None = None
        self.restricted_index = -1  # the first segment that is private, ambiguous or unstable
        self.restricted_binding: Binding | None = None


def resolve_module_path(
    scope: Scope, path: Path, segment_count: int, namespace: int, is_import: bool
) -> PathResolution:
    """Resolve `segment_count` segments of `path` through modules and enums. The last is looked up in `namespace`."""
    result = PathResolution()
    segments = path.segments
    crate_data = scope.def_map.crate_data
    first_name = segments[0].name if segment_count > 0 else ""
    container: Def | None = None
    index = 0
    if first_name == "self" or first_name == "super" or first_name == "crate" or first_name == DOLLAR_CRATE:
        container = get_parent_module(scope.item)
        if first_name == "crate" or first_name == DOLLAR_CRATE:
            macro_crate = path.context.crate if first_name == DOLLAR_CRATE else None
            container = crate_data.root if macro_crate is None else get_root_def(macro_crate)
        index = 0 if first_name == "super" else 1
        while index < segment_count and segments[index].name == "super":
            if container.parent is None:
                result.resolved_count = index
                return result
            container = get_parent_module(container.parent)
            index += 1
    elif path.context.edition == 2015 and (is_import or path.is_global):
        container = crate_data.root
    elif segment_count == 0:
        return result
    binding = None if container is None else Binding(container, None)
    if index == segment_count and namespace != TYPE_NAMESPACE:
        return result
    while index < segment_count:
        name = segments[index].name
        segment_namespace = namespace if index == segment_count - 1 else TYPE_NAMESPACE
        segment_binding: Binding | None
        if container is not None:
            segment_binding = _lookup_from(scope, get_scope(container), name, segment_namespace)
            if segment_binding is None and index == 0 and crate_data.crate.edition > 2015:
                segment_binding = _lookup_extern_crate(scope, name, segment_namespace)
        elif path.is_global:
            segment_binding = _lookup_extern_crate(scope, name, segment_namespace)
        else:
            segment_binding = lookup_lexical(scope, name, segment_namespace)
        if segment_binding is None or (name in _ARCHITECTURES and _is_for_other_architecture(scope, segment_binding)):
            if container is not None and container.kind == ENUM and not is_import:
                break
            result.resolved_count = index
            result.container = container
            return result
        if result.restricted_binding is None and (
            segment_binding.is_ambiguous
            or segment_binding.is_unstable
            or not is_within_module(scope.item, segment_binding.visibility_scope)
        ):
            result.restricted_binding = segment_binding
            result.restricted_index = index
        binding = segment_binding
        index += 1
        container = segment_binding.item
        if container is None or (container.kind != MODULE and container.kind != ENUM):
            break
    result.binding = binding
    result.resolved_count = index
    result.is_complete = index == segment_count
    return result


def _is_for_other_architecture(scope: Scope, binding: Binding) -> bool:
    """Return whether `binding` is a module of `core::arch` that does not exist for the crate of `scope`."""
    item = binding.item
    crate = scope.item.crate
    if item is None or item.crate.origin != SYSROOT or crate.origin == SYSROOT:
        return False
    return item.name in _ARCHITECTURES and item.name != crate.spec.architecture


def _lookup_extern_crate(scope: Scope, name: str, namespace: int) -> Binding | None:
    if namespace != TYPE_NAMESPACE:
        return None
    return lookup_name(get_scope(scope.def_map.crate_data.root), "::" + name, TYPE_NAMESPACE + WITH_PRELUDES)


def resolve_path_with_primitive_fallback(
    scope: Scope, path: Path, segment_count: int, namespace: int
) -> PathResolution:
    """Like `resolve_module_path`, but fall back to the primitive type that a module such as `std::str` shadows."""
    result = resolve_module_path(scope, path, segment_count, namespace, False)
    binding = result.binding
    is_module = binding is not None and binding.item is not None and binding.item.kind == MODULE
    if (is_module or (binding is None and result.resolved_count == 1)) and not path.is_global:
        primitive = PRIMITIVE_BINDINGS.get(path.segments[0].name)
        if primitive is not None:
            result = PathResolution()
            result.binding = primitive
            result.resolved_count = 1
            result.is_complete = segment_count == 1
    return result


def is_trait_binding(binding: Binding | None) -> bool:
    return binding is not None and binding.item is not None and binding.item.kind == TRAIT


def find_textual_macro(macro_scope: MacroScope | None, name: str) -> Def | None:
    while macro_scope is not None:
        macro = macro_scope.macro
        if macro is not None:
            if macro.name == name:
                return macro
        elif macro_scope.owner is not None:
            owner = macro_scope.owner
            item_data = find_item_untracked(owner)
            if item_data is None:
                return None
            if owner.crate.origin != SYSROOT and owner in CRATE_METADATA[owner.crate].def_map.items:
                record_dependency(owner.crate.get_input(TEXTUAL_MACRO_INPUT, f"{owner.path}|{name}"))
            macro_scope = item_data.macros
            continue
        macro_scope = macro_scope.parent
    return None


def serialize_binding(binding: Binding | None) -> str:
    if binding is None:
        return ""
    item = binding.item
    visibility_scope = binding.visibility_scope
    flags = f"{binding.form}{'u' if binding.is_unstable else ''}{'a' if binding.is_ambiguous else ''}"
    return f"{binding.primitive if item is None else item.path} {'' if visibility_scope is None else visibility_scope.path} {flags}{binding.import_chain}"


@final
class _NameInput(InputKind):
    def compute_fingerprint(self, key: str) -> str:
        path, _, rest = key.partition("|")
        name, _, namespace = rest.rpartition("|")
        item = find_def_by_path(path)
        scope = None if item is None or find_module_level_item(path) is None else find_scope(item)
        binding = None if scope is None else _lookup_cached(scope, name, int(namespace)).binding
        if item is not None and (scope is None or name not in scope.lookup_cache[int(namespace)]):
            CRATE_METADATA[item.crate].def_map.crate_data.uncached_inputs.add((self, key))
        return serialize_binding(binding)

    def describe(self, key: str) -> str:
        return f"the meaning of `{key.split('|')[-2]}` in `{format_input_key(key)}`"


@final
class _TextualMacroInput(InputKind):
    def compute_fingerprint(self, key: str) -> str:
        path, _, name = key.partition("|")
        item_data = find_module_level_item(path)
        macro = None if item_data is None else find_textual_macro(item_data.macros, name)
        return "" if macro is None else macro.path

    def describe(self, key: str) -> str:
        return f"the meaning of `{key.partition('|')[2]}!` at `{format_input_key(key)}`"


NAME_INPUT: Final = _NameInput("name")
TEXTUAL_MACRO_INPUT: Final = _TextualMacroInput("macro")

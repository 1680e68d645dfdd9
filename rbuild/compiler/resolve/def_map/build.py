"""Builds the definition map of a crate from its files, whose item trees are retained across builds."""

from __future__ import annotations

import posixpath

from rbuild.compiler.expand.cfg import configure_attributes, find_attribute
from rbuild.compiler.expand.generated_items import generate_proc_macro_server, generate_test_main, generate_test_static
from rbuild.compiler.model.crate import SYSROOT, WORKSPACE
from rbuild.compiler.model.defs import MODULE, get_child_def, get_root_def
from rbuild.compiler.model.diagnostic import AlreadyReportedError, report_error
from rbuild.compiler.resolve.def_map.collector import DefCollector
from rbuild.compiler.resolve.def_map.declared_imports import check_declared_imports, resolve_declared_imports
from rbuild.compiler.resolve.def_map.definer import parse_item_attributes
from rbuild.compiler.resolve.def_map.indexing import index_items, index_new_tree
from rbuild.compiler.resolve.metadata.crate_metadata import CrateMetadata
from rbuild.compiler.resolve.metadata.declarations import DeclarationTree, EntryPoint
from rbuild.compiler.resolve.metadata.external_inputs import load_module_file
from rbuild.compiler.resolve.metadata.impls import ImplIndex
from rbuild.compiler.resolve.metadata.model import (
    TYPE_NAMESPACE,
    Binding,
    DefMap,
    DefMapCrateData,
    ItemContainer,
    ItemData,
    Scope,
)
from rbuild.compiler.resolve.metadata.registry import (
    find_sysroot_crate,
    has_attribute,
    report_parse_error,
    require_sysroot_crate,
)
from rbuild.compiler.resolve.validation.attributes import check_attributes
from rbuild.compiler.syntax.ast import Attr
from rbuild.compiler.syntax.items import ItemSyntax
from rbuild.compiler.syntax.tokens import NO_TOKENS, ParseError


def build_def_map(metadata: CrateMetadata) -> None:
    """Collect every module-level item of the crate into `metadata`. Items inside bodies are not collected."""
    crate = metadata.crate
    crate_data = metadata.def_map.crate_data
    def_map = metadata.def_map = DefMap(crate_data, None)
    metadata.files.begin_collection()
    metadata.dependencies.external_inputs = {}
    crate_data.imported_names = set()
    crate_data.requested_extern_names = set()
    crate_data.uncached_inputs = set()
    metadata.export_hash = ""
    metadata.snapshot = None
    if metadata.declarations is not None:
        metadata.declarations.remove_reverse_edges()
    root_syntax = ItemSyntax(NO_TOKENS, 0)
    tree = metadata.declarations = DeclarationTree(root_syntax) if crate.origin == WORKSPACE else None
    collector = DefCollector(def_map)
    state = collector.enter_declaration(None if tree is None else tree.root)
    try:
        _collect_crate(collector, collector.add_item(ItemData(crate_data.root, root_syntax, crate_data.root, None)))
        if tree is None:
            collector.finish()
        elif not collector.has_missing_file:
            imports = list(tree.imports.values())
            resolve_declared_imports(tree, imports)
            check_declared_imports(tree, imports)
    except ParseError as parse_error:
        report_parse_error(parse_error)
    except AlreadyReportedError:
        pass
    finally:
        collector.leave_declaration(state)
    def_map.is_finalized = True
    metadata.files.end_collection()
    metadata.impls = ImplIndex()
    metadata.exported = []
    if tree is None:
        index_items(metadata, list(def_map.items.values()))
    else:
        index_new_tree(metadata, tree)


def _collect_crate(collector: DefCollector, root: ItemData) -> None:
    crate = collector.crate
    crate_data = collector.crate_data
    scope = collector.add_scope(Scope(root.item, collector.definitions, None))
    key = crate.spec.root_file
    parsed = load_module_file(crate_data.files, key)
    if parsed is None:
        raise ParseError(f"couldn't read `{key}`: No such file or directory (os error 2)", 0)
    if parsed.parse_error is not None:
        raise parsed.parse_error
    attrs = configure_attributes(parse_item_attributes(parsed.module), crate)
    root.attrs = attrs or []
    parsed.module.resolver_data = None if attrs is None else root
    _set_preludes(crate_data, scope, root.attrs)
    if crate.origin == WORKSPACE:
        check_attributes(root.attrs, MODULE)
    collector.module_files = [key]
    if attrs is not None:
        collector.collect_children(parsed.module, True, _create_root_container(collector), None)
    collector.expand_pending_invocations()
    collect_test_statics(collector)
    collect_main(collector, None if collector.declaration is None else collector.declaration.tree)


def _create_root_container(collector: DefCollector) -> ItemContainer:
    directory = posixpath.dirname(collector.crate.spec.root_file)
    return ItemContainer(collector.definitions.scopes[collector.crate_data.root], directory, directory)


def _has_test_harness(collector: DefCollector) -> bool:
    root = collector.definitions.items[collector.crate_data.root]
    return collector.crate.spec.test and not has_attribute(root.attrs, "no_main")


def collect_test_statics(collector: DefCollector) -> None:
    """Collect the descriptor of each test that `collector` has found, as a part of the test's declaration."""
    for test, declaration in collector.tests if _has_test_harness(collector) else []:
        state = collector.enter_declaration(declaration)
        try:
            name, tokens = generate_test_static(test, require_sysroot_crate("test"))
            collector.add_entry_point(EntryPoint(name, True, False, "::".join(test.path_segments)))
            collector.collect_tokens(tokens, test.span, _create_root_container(collector), None)
        finally:
            collector.leave_declaration(state)


def collect_main(collector: DefCollector, tree: DeclarationTree | None) -> None:
    """Collect the generated `main` of a test harness or a procedural macro crate."""
    crate = collector.crate
    span = collector.crate_data.files.parsed[crate.spec.root_file].span
    entry_points = sorted(collector.entry_points if tree is None else tree.entry_points, key=lambda entry: entry.path)
    if _has_test_harness(collector):
        names = [entry.name for entry in entry_points if entry.is_test]
        tokens = generate_test_main(names, require_sysroot_crate("test"), span)
    elif crate.spec.crate_type == "proc-macro":
        functions = {entry.name: entry.is_attribute for entry in entry_points}
        tokens = generate_proc_macro_server(functions, require_sysroot_crate("proc_macro"), span)
    else:
        return
    state = collector.enter_declaration(None if tree is None else tree.main)
    try:
        collector.collect_tokens(tokens, span, _create_root_container(collector), None)
    finally:
        collector.leave_declaration(state)


def _set_preludes(crate_data: DefMapCrateData, scope: Scope, attrs: list[Attr]) -> None:
    crate = crate_data.crate
    library = "core" if has_attribute(attrs, "no_std") or has_attribute(attrs, "no_core") else "std"
    names = ["core", library]
    if crate.origin == SYSROOT:
        names = ["core", "alloc", "std"]
        library = "core" if crate.name == "alloc" else crate.name if crate.name in names else "std"
    elif crate.spec.crate_type == "proc-macro":
        names.append("proc_macro")
    crate_data.extern_prelude = {}
    for name in names:
        library_crate = find_sysroot_crate(name)
        if library_crate is not None and library_crate.bit & crate.visible_crates:
            crate_data.extern_prelude[name] = get_root_def(library_crate)
    for name, dependency in crate.externs.items():
        crate_data.extern_prelude[name] = get_root_def(dependency)
    crate_data.macro_prelude = {}
    crate_data.macro_sources = []
    crate_data.prelude = None
    prelude_crate = find_sysroot_crate(library)
    if prelude_crate is not None:
        crate_data.macro_sources.append(get_root_def(prelude_crate))
        crate_data.prelude = get_child_def(
            get_child_def(get_root_def(prelude_crate), MODULE, "prelude"), MODULE, f"rust_{crate.edition}"
        )
        if crate.edition == 2015:
            scope.names[TYPE_NAMESPACE][library] = Binding(get_root_def(prelude_crate), crate_data.root)
    if crate.origin == SYSROOT:
        crate_data.macro_sources = [crate_data.root, *reversed(crate_data.extern_prelude.values())]
    scope.has_prelude = not has_attribute(attrs, "no_implicit_prelude")
    limit = find_attribute(attrs, "recursion_limit")
    crate_data.recursion_limit = (
        min(int(limit.value[:9]), 4096) if limit is not None and limit.value.isdecimal() else 128
    )
    feature = find_attribute(attrs, "feature")
    if feature is not None and feature.args and crate.origin != SYSROOT:
        report_error("E0554", "`#![feature]` may not be used on the stable release channel", feature.span)

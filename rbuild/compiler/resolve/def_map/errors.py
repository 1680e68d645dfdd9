"""Reports paths that are unresolved, or that resolve to a private, ambiguous or unstable item."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import (
    ASSOC_TYPE,
    CONST,
    ENUM,
    FN,
    IMPL,
    MACRO,
    MODULE,
    STATIC,
    STRUCT,
    TRAIT,
    TYPE_ALIAS,
    UNION,
    VARIANT,
    Def,
)
from rbuild.compiler.model.diagnostic import Diagnostic, report_error
from rbuild.compiler.model.edits import Edit, insert_import, replace_token
from rbuild.compiler.model.spans import join_spans
from rbuild.compiler.resolve.def_map.disabled_items import add_disabled_item_note
from rbuild.compiler.resolve.def_map.path_resolution import PathResolution
from rbuild.compiler.resolve.def_map.suggestions import (
    find_import_candidates,
    find_similar_name_in_scope,
    may_have_child,
)
from rbuild.compiler.resolve.metadata.model import MACRO_NAMESPACE, TYPE_NAMESPACE, Binding, Scope
from rbuild.compiler.resolve.metadata.registry import find_scope, is_within_module
from rbuild.compiler.syntax.ast import FORM_NAMED, FORM_TUPLE, Path

KIND_NAMES: Final = {
    MODULE: "module", STRUCT: "struct", UNION: "union", ENUM: "enum", VARIANT: "variant", TRAIT: "trait",
    IMPL: "implementation", TYPE_ALIAS: "type alias", ASSOC_TYPE: "associated type", FN: "function",
    CONST: "constant", STATIC: "static", MACRO: "macro",
}  # fmt: skip


_MAX_IMPORT_CANDIDATES: Final = 4
_STABLE_INTRINSICS: Final = ("transmute", "copy", "copy_nonoverlapping", "write_bytes", "drop_in_place")
_UNSTABLE_ATTRIBUTES: Final = frozenset(
    "bench coverage fundamental lang linkage marker may_dangle no_core optimize test_case thread_local".split()
)


def describe_def(item: Def) -> str:
    return "crate" if item.parent is None else KIND_NAMES.get(item.kind, "item")


def describe_binding(binding: Binding) -> str:
    item = binding.item
    if item is None:
        return "builtin type"
    if item.kind == VARIANT or (item.kind == STRUCT and binding.form != FORM_NAMED):
        form = "struct" if binding.form == FORM_NAMED else "tuple" if binding.form == FORM_TUPLE else "unit"
        return f"{form} {KIND_NAMES[item.kind]}"
    return describe_def(item)


def format_path_prefix(path: Path, segment_count: int) -> str:
    return "::".join([segment.name for segment in path.segments[:segment_count]])


def report_restricted_segment(scope: Scope, path: Path, resolution: PathResolution) -> None:
    """Report the first segment of `path` that is private, ambiguous or unstable, if there is one."""
    binding = resolution.restricted_binding
    if binding is None:
        return
    segment = path.segments[resolution.restricted_index]
    macro_crate = path.context.crate
    allows_unstable = scope.item.crate.origin == SYSROOT or (macro_crate is not None and macro_crate.origin == SYSROOT)
    if binding.is_ambiguous:
        report_error("E0659", f"`{segment.name}` is ambiguous", segment.span, "ambiguous name").add_note(
            "ambiguous because of multiple glob imports of a name in the same module"
        )
    elif not is_within_module(scope.item, binding.visibility_scope):
        if (
            macro_crate is None or macro_crate.origin != SYSROOT or macro_crate.name != "test"
        ):  # the harness may call private tests
            kind = describe_binding(binding)
            report_error("E0603", f"{kind} `{segment.name}` is private", segment.span, f"private {kind}")
    elif not allows_unstable and not _is_stable_intrinsic_path(path, resolution.restricted_index):
        report_error("E0658", f"use of unstable library feature `{segment.name}`", segment.span)


def _is_stable_intrinsic_path(path: Path, index: int) -> bool:
    """Return whether `path` names, from segment `index`, one of the functions that remain stable through `intrinsics`."""
    names = [segment.name for segment in path.segments[index:]]
    return len(names) > 1 and names[0] == "intrinsics" and names[1] in _STABLE_INTRINSICS


def report_unresolved_prefix(scope: Scope, path: Path, resolution: PathResolution, code: str) -> None:
    """Report that a segment of `path` before the last is unresolved."""
    segment = path.segments[resolution.resolved_count]
    name = segment.name
    if name == "super":
        report_error(
            "E0433", "too many leading `super` keywords", segment.span, "there are too many leading `super` keywords"
        )
        return
    if resolution.resolved_count > 0:
        label = f"could not find `{name}` in `{path.segments[resolution.resolved_count - 1].name}`"
    elif name == "Self":
        label = "`Self` is only available in impls, traits, and type definitions"
    elif name[0].isupper():
        label = f"use of undeclared type `{name}`"
    else:
        label = f"use of unresolved module or unlinked crate `{name}`"
    if code == "E0432":
        message = f"unresolved import `{format_path_prefix(path, resolution.resolved_count + 1)}`"
    elif resolution.resolved_count > 0:
        message = f"cannot find `{name}` in `{path.segments[resolution.resolved_count - 1].name}`"
    else:
        message = f"cannot find {'type' if name[0].isupper() else 'module or crate'} `{name}` in this scope"
    diagnostic = report_error(code, message, segment.span, label)
    add_suggestions(diagnostic, scope, path, resolution.resolved_count, TYPE_NAMESPACE, resolution.container)


def report_unresolved_name(
    scope: Scope, path: Path, resolution: PathResolution, code: str, expected: str, namespace: int
) -> Diagnostic:
    segment = path.segments[resolution.resolved_count]
    container = resolution.container
    location = (
        "this scope"
        if container is None
        else f"{describe_def(container)} `{format_path_prefix(path, resolution.resolved_count)}`"
    )
    if container is scope.def_map.crate_data.root:
        location = "the crate root"
    label = "not found in " + location
    diagnostic = report_error(code, f"cannot find {expected} `{segment.name}` in {location}", segment.span, label)
    add_suggestions(diagnostic, scope, path, resolution.resolved_count, namespace, container)
    return diagnostic


def report_unresolved_macro(scope: Scope, path: Path, resolution: PathResolution, macro_kind: str) -> None:
    if resolution.binding is not None:
        report_error(
            "",
            f"expected {macro_kind}, found {describe_binding(resolution.binding)} `{format_path_prefix(path, resolution.resolved_count)}`",
            path.span,
        )
    elif len(path.segments) > 1:
        report_unresolved_prefix(scope, path, resolution, "E0433")
    elif macro_kind == "attribute" and path.segments[0].name in ("stable", "unstable"):
        report_error("E0734", "stability attributes may not be used outside of the standard library", path.span)
    elif macro_kind == "attribute" and (
        path.segments[0].name in _UNSTABLE_ATTRIBUTES or path.segments[0].name.startswith("rustc_")
    ):
        report_error("E0658", f"the `#[{path.segments[0].name}]` attribute is an experimental feature", path.span)
    else:
        report_unresolved_name(scope, path, resolution, "", macro_kind, MACRO_NAMESPACE)


def add_suggestions(
    diagnostic: Diagnostic, scope: Scope, path: Path, index: int, namespace: int, container: Def | None
) -> None:
    """Add suggestions for segment `index` of `path`, which was not found in `container`, or lexically if that is None."""
    if scope.item.crate.origin == SYSROOT:
        return
    segment = path.segments[index]
    name = segment.name
    searched_scope = scope if container is None else find_scope(container)
    if searched_scope is not None and add_disabled_item_note(diagnostic, searched_scope, name):
        return
    candidates = find_import_candidates(scope.item, name, namespace)
    if index + 1 < len(path.segments):
        next_name = path.segments[index + 1].name
        candidates = [pair for pair in candidates if may_have_child(pair[1], next_name)] or candidates
    elif diagnostic.code == "E0405":
        candidates = [pair for pair in candidates if pair[1].kind == TRAIT]
    for import_path, item in candidates[:_MAX_IMPORT_CANDIDATES]:
        description = f"this {describe_def(item)}" if len(candidates) == 1 else "one of these items"
        if container is None and diagnostic.code != "E0432":
            diagnostic.add_suggestion(f"consider importing {description}", [insert_import(segment.span, import_path)])
        else:
            edit = _replace_path(path, index, import_path)
            diagnostic.add_suggestion(f"consider using {description} instead", [edit])
    similar = (
        "" if searched_scope is None else find_similar_name_in_scope(searched_scope, name, namespace, container is None)
    )
    if similar:
        diagnostic.add_suggestion("a similar name exists", [replace_token(segment.span, name, similar)])


def _replace_path(path: Path, last_index: int, text: str) -> Edit:
    """Replace the segments of `path` up to `last_index`, if they are adjacent. In a `use` group they are not."""
    span = join_spans(path.segments[0].span, path.segments[last_index].span)
    return replace_token(span, format_path_prefix(path, last_index + 1), text)

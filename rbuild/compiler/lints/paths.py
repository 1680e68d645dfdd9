"""Lints on the resolved paths of a signature or a body."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.checks.context import is_external_expansion, is_generated_item
from rbuild.compiler.lints.deprecated import checks_deprecation, lint_deprecated_use
from rbuild.compiler.model.defs import ANON_CONST, ENUM, STRUCT, TRAIT, TYPE_ALIAS, UNION, Def, get_root_def
from rbuild.compiler.model.diagnostic import MACHINE_APPLICABLE, Diagnostic
from rbuild.compiler.model.edits import insert_after, insert_before, replace_span
from rbuild.compiler.model.spans import EXPANDED, NEXT_TOKEN, get_first_token_span, get_token_text, join_spans
from rbuild.compiler.resolve.api import find_member, get_header, resolve_body
from rbuild.compiler.resolve.def_map.path_resolution import (
    lookup_lexical,
    lookup_without_recording_use,
    resolve_module_path,
)
from rbuild.compiler.resolve.late.paths import SOURCE_TRAIT, SOURCE_TYPE, SOURCE_VALUE
from rbuild.compiler.resolve.late.signatures import get_item_ribs
from rbuild.compiler.resolve.lint_levels import LintLevels, emit_lint_in_scopes, get_body_scopes, get_lint_levels
from rbuild.compiler.resolve.metadata.model import TYPE_NAMESPACE, VALUE_NAMESPACE
from rbuild.compiler.resolve.metadata.registry import get_scope
from rbuild.compiler.syntax.ast import PARAM_LIFETIME, RES_DEF, RES_SELF_TYPE, Attr, Path, ResolvedBody
from rbuild.compiler.types.lang_items import DROP, SIZED
from rbuild.compiler.types.lower.items import get_own_predicates
from rbuild.compiler.types.ty.kinds import PARAM

_ABSOLUTE_PATHS: Final = "absolute_paths_not_starting_with_crate"
_ABSOLUTE_PATH_MESSAGE: Final = "from edition 2018, this path must start with `crate`"


def lint_paths(
    item: Def, levels: LintLevels, paths: list[Path], body: ResolvedBody | None, attrs: list[Attr] | None = None
) -> None:
    """Lint `paths`, which are in `body` or under `attrs` in `item`."""
    lints_deprecation = checks_deprecation(levels)
    checks_lifetimes = levels.is_enabled("elided_lifetimes_in_paths") and not is_generated_item(item)
    checks_qualification = levels.is_enabled("unused_qualifications")
    for path in paths:
        target = path.item
        if path.res == RES_SELF_TYPE and path.source >= SOURCE_VALUE and len(path.segments) == 1:
            if body is not None and target is not item.parent and item.kind != ANON_CONST:
                message = "can't reference `Self` constructor from outer item"
                _emit_path_lint("self_constructor_from_outer_item", item, body, attrs, message, path.span)
        if path.res != RES_DEF or target is None or is_external_expansion(path.span):
            continue
        is_complete = path.resolved_count == len(path.segments)
        if lints_deprecation and path.context.crate is None:
            lint_deprecated_use(item, target, path.segments[path.resolved_count - 1].span, body, attrs)
        if path.source == SOURCE_TYPE and target.kind == TRAIT and is_complete and path.context.edition < 2021:
            message = "trait objects without an explicit `dyn` are deprecated"
            _emit_path_lint("bare_trait_objects", item, body, attrs, message, path.span).add_suggestion(
                "use `dyn`", [insert_before(path.span, "dyn ")], MACHINE_APPLICABLE
            )
        if path.source == SOURCE_TRAIT and target.kind == TRAIT and get_token_text(path.span, -1) == "dyn":
            _lint_trait_object(item, path, target, body, attrs)
        if path.is_global and _is_implicitly_crate_relative(item, path):
            _emit_path_lint(_ABSOLUTE_PATHS, item, body, attrs, _ABSOLUTE_PATH_MESSAGE, path.span)
        if checks_lifetimes and path.source <= SOURCE_TRAIT and is_complete:
            _lint_hidden_lifetimes(item, path, target, body, attrs)
        if checks_qualification and path.resolved_count > 1 and not path.is_global and not path.span & EXPANDED:
            _lint_qualification(item, path, body, attrs)


def list_constant_paths(referenced_items: list[Def]) -> list[Path]:
    """Return the paths in the anonymous constants among `referenced_items`, which are not linted on their own."""
    return [path for item in referenced_items if item.kind == ANON_CONST for path in resolve_body(item).paths]


def _emit_path_lint(
    name: str, item: Def, body: ResolvedBody | None, attrs: list[Attr] | None, message: str, span: int
) -> Diagnostic:
    return emit_lint_in_scopes(name, item, [attrs] if attrs else get_body_scopes(body, span), message, span)


def lint_import_path(module: Def, path: Path, attrs: list[Attr]) -> None:
    if _is_implicitly_crate_relative(module, path):
        _emit_path_lint(_ABSOLUTE_PATHS, module, None, attrs, _ABSOLUTE_PATH_MESSAGE, path.segments[0].span)


def _is_implicitly_crate_relative(item: Def, path: Path) -> bool:
    """Return whether the absolute `path` starts at an item of the crate's root, as only edition 2015 allows."""
    if path.context.edition > 2015 or not path.segments or not get_lint_levels(item).is_enabled(_ABSOLUTE_PATHS):
        return False
    root = get_scope(get_root_def(item.crate))
    namespace = TYPE_NAMESPACE if len(path.segments) > 1 or path.source < SOURCE_VALUE else VALUE_NAMESPACE
    binding = lookup_without_recording_use(root, path.segments[0].name, namespace)
    return binding is not None and binding.item is not None and binding.item.parent is not None


def _lint_trait_object(item: Def, path: Path, trait: Def, body: ResolvedBody | None, attrs: list[Attr] | None) -> None:
    if trait is DROP.item:
        message = "`dyn Drop` does not cover every type that needs to be dropped"
        _emit_path_lint("dyn_drop", item, body, attrs, message, path.span)
    args = path.segments[-1].args
    for constraint in [] if args is None or args.parenthesized else args.constraints:
        member = find_member(trait, constraint.segment.name, True)
        for predicate, _ in [] if member is None else get_own_predicates(member):
            if predicate.item is SIZED.item and predicate.args[0].kind == PARAM and predicate.args[0].value == 0:
                message = f"`{constraint.segment.name}` requires `Self: Sized`, so a trait object need not specify it"
                _emit_path_lint("unused_associated_type_bounds", item, body, attrs, message, constraint.segment.span)


def _lint_hidden_lifetimes(
    item: Def, path: Path, target: Def, body: ResolvedBody | None, attrs: list[Attr] | None
) -> None:
    segment = path.segments[-1]
    args = segment.args
    if target.kind not in (STRUCT, ENUM, UNION, TYPE_ALIAS, TRAIT) or (args is not None and args.lifetimes):
        return
    lifetimes = ", ".join(["'_" for param in get_header(target).generics if param.kind == PARAM_LIFETIME])
    if lifetimes:
        message = "hidden lifetime parameters in types are deprecated"
        diagnostic = _emit_path_lint("elided_lifetimes_in_paths", item, body, attrs, message, segment.span)
        if args is None:
            edit = insert_after(segment.span, f"<{lifetimes}>")
            diagnostic.add_suggestion("indicate the anonymous lifetime", [edit], MACHINE_APPLICABLE)
        elif args.types:
            edit = insert_before(args.types[0].span, f"{lifetimes}, ")
            diagnostic.add_suggestion("indicate the anonymous lifetime", [edit], MACHINE_APPLICABLE)


def _lint_qualification(item: Def, path: Path, body: ResolvedBody | None, attrs: list[Attr] | None) -> None:
    """Lint `path` if one of its later segments is in scope with the same meaning."""
    if path.scope is None or path.qself is not None or any(segment.span & EXPANDED for segment in path.segments):
        return
    scope = get_scope(path.scope)
    shadowing_names = [param.name for rib in get_item_ribs(item) for param in rib.params]
    shadowing_names += [] if body is None else [local.name for local in body.locals]
    for index in range(path.resolved_count - 1, 0, -1):
        segment = path.segments[index]
        if segment.name in shadowing_names or any(other.args is not None for other in path.segments[:index]):
            continue
        is_value = path.source >= SOURCE_VALUE and index == len(path.segments) - 1
        namespace = VALUE_NAMESPACE if is_value else TYPE_NAMESPACE
        qualified = resolve_module_path(scope, path, index + 1, namespace, False).binding
        unqualified = lookup_lexical(scope, segment.name, namespace)
        if qualified is not None and unqualified is not None and qualified.item is unqualified.item is not None:
            prefix = join_spans(get_first_token_span(path.span), segment.span - NEXT_TOKEN)
            diagnostic = _emit_path_lint(
                "unused_qualifications", item, body, attrs, "unnecessary qualification", path.span
            )
            diagnostic.add_suggestion(
                "remove the unnecessary path segments", [replace_span(prefix, "")], MACHINE_APPLICABLE
            )
            return

"""Lints on what a crate exposes: documentation, common traits, and visibility."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.checks.context import emit_lint_unless_expanded, is_generated_item
from rbuild.compiler.lints.deferred import IF_EXPORTED, IF_REACHABLE, IF_UNNAMEABLE, IF_UNREACHABLE, defer_lint
from rbuild.compiler.lints.item_references import collect_local_items
from rbuild.compiler.model.configuration import is_test_crate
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
from rbuild.compiler.mono.type_layout import TooGenericError, get_generic_layout
from rbuild.compiler.resolve.api import (
    get_attribute,
    get_attributes,
    get_item_span,
    get_members,
    get_signature,
    get_trait_impls,
    get_visibility_scope,
    is_within_module,
)
from rbuild.compiler.resolve.def_map.errors import describe_def
from rbuild.compiler.resolve.lint_levels import LintLevels
from rbuild.compiler.resolve.metadata.registry import get_item_data, get_item_syntax, restrict_visibility
from rbuild.compiler.syntax.ast import FORM_NAMED, Attr
from rbuild.compiler.syntax.items import ItemSyntax
from rbuild.compiler.syntax.tokens import DOC, IDENT, Token, split_at_commas
from rbuild.compiler.types.lang_items import COPY, LangItem
from rbuild.compiler.types.lower.items import (
    get_adt_def,
    get_fn_sig,
    get_generics,
    get_own_predicates,
    get_super_predicates,
    get_type_of,
)
from rbuild.compiler.types.traits.param_env import get_param_env
from rbuild.compiler.types.traits.solver import find_drop_impl, is_copy, predicate_holds
from rbuild.compiler.types.ty.kinds import PTR, Ty

_DEBUG: Final = LangItem("core::fmt::Debug")
_ITERATOR: Final = LangItem("core::iter::Iterator")
_MAX_COPY_SIZE: Final = 256  # larger types are not expected to be `Copy`


def lint_public_item(item: Def, levels: LintLevels) -> None:
    """Lint `item`, which is not an impl or a member of a trait impl."""
    kind = item.kind
    is_public = get_attribute(item, "macro_export") is not None if kind == MACRO else get_visibility_scope(item) is None
    if kind != MACRO and kind != MODULE:
        _lint_private_interface(item)
    if not is_public:
        return
    syntax = get_item_syntax(get_item_data(item))
    span = get_item_span(item)
    in_trait = item.parent is not None and item.parent.kind == TRAIT
    if kind != MODULE and levels.is_enabled("missing_docs"):
        _lint_missing_docs(item, syntax)
    if kind != MACRO and not in_trait and levels.is_enabled("unreachable_pub") and not is_generated_item(item):
        defer_lint(IF_UNREACHABLE, "unreachable_pub", item, "unreachable `pub` item", span)
    if kind in (STRUCT, ENUM, UNION, TRAIT, TYPE_ALIAS) and levels.is_enabled("unnameable_types"):
        message = f"{describe_def(item)} `{item.name}` is reachable but cannot be named"
        defer_lint(IF_UNNAMEABLE, "unnameable_types", item, message, span)
    if kind == STRUCT or kind == ENUM or kind == UNION:
        if levels.is_enabled("missing_debug_implementations") and not get_trait_impls(
            item.crate, _DEBUG.item, item.path
        ):
            defer_lint(IF_REACHABLE, "missing_debug_implementations", item, "type does not implement `Debug`", span)
        if levels.is_enabled("missing_copy_implementations") and _should_implement_copy(item):
            defer_lint(IF_REACHABLE, "missing_copy_implementations", item, "type could implement `Copy`", span)
    elif kind == FN and in_trait and get_signature(item).is_async:
        message = "callers of an `async fn` in a public trait cannot require its future to be `Send`"
        defer_lint(IF_REACHABLE, "async_fn_in_trait", item, message, span)


def has_documentation(tokens: list[Token]) -> bool:
    """Return whether the attribute `tokens` include a doc comment or a `doc` value."""
    for index, token in enumerate(tokens):
        if token.kind == DOC or (token.text == "doc" and index + 1 < len(tokens) and tokens[index + 1].word == "="):
            return True
    return False


def is_exempt_from_docs(item: Def | None) -> bool:
    while item is not None:
        if is_test_crate(item.crate) or _is_doc_hidden(get_attributes(item)):
            return True
        owner = get_type_of(item).item if item.kind == IMPL else None
        if owner is not None and _is_doc_hidden(get_attributes(owner)):
            return True
        item = item.parent
    return False


def _is_doc_hidden(attrs: list[Attr]) -> bool:
    return any(attr.name == "doc" and argument.name == "hidden" for attr in attrs for argument in attr.args)


def _lint_missing_docs(item: Def, syntax: ItemSyntax) -> None:
    if is_exempt_from_docs(item):
        return
    if not has_documentation(syntax.tokens[syntax.start : syntax.visibility_start] + syntax.inner_attributes):
        # An inner doc comment of a function is among the tokens of its body.
        if item.kind != FN or not syntax.has_body() or syntax.tokens[syntax.body_start + 1].kind != DOC:
            message = f"missing documentation for {describe_def(item)} `{item.name}`"
            defer_lint(IF_EXPORTED, "missing_docs", item, message, get_item_span(item))
    if item.kind == ENUM:
        for variant in get_members(item):
            _lint_missing_docs(variant, get_item_syntax(get_item_data(variant)))
    elif item.kind in (STRUCT, UNION, VARIANT) and get_signature(item).form == FORM_NAMED:
        documented = _collect_documented_fields(syntax)
        for field in get_signature(item).fields:
            if field.visibility_scope is None and field.name not in documented and not _is_doc_hidden(field.attrs):
                message = f"missing documentation for field `{field.name}`"
                defer_lint(IF_EXPORTED, "missing_docs", item, message, field.span, [field.attrs])


def _collect_documented_fields(syntax: ItemSyntax) -> set[str]:
    tokens = syntax.tokens
    names: set[str] = set()
    for index in range(syntax.name_index, syntax.end):
        if tokens[index].word == "{":
            for part in split_at_commas(tokens[index + 1 : index + tokens[index].extent]):
                if has_documentation(part):
                    names.update(
                        [
                            token.text
                            for position, token in enumerate(part[:-1])
                            if token.kind == IDENT and part[position + 1].word in (":", "$end")
                        ]
                    )
    return names


def _should_implement_copy(item: Def) -> bool:
    adt_def = get_adt_def(item)
    if get_generics(item).own_params or adt_def.is_non_exhaustive or find_drop_impl(item) is not None:
        return False
    if get_trait_impls(item.crate, COPY.item, item.path) or any(v.is_non_exhaustive for v in adt_def.variants):
        return False
    env, ty = get_param_env(item), get_type_of(item)
    fields = [field.ty for variant in adt_def.variants for field in variant.fields]
    if any(field.kind == PTR or not is_copy(env, field) for field in fields):
        return False
    try:
        size = get_generic_layout(env, ty).size
    except TooGenericError:
        return False
    return size <= _MAX_COPY_SIZE and not predicate_holds(env, _ITERATOR.make_trait_ref(ty))


def _lint_private_interface(item: Def) -> None:
    """Lint the types and traits in the interface of `item` that are less visible than it is."""
    kind = item.kind
    visibility = get_visibility_scope(item)
    if visibility is item.parent and visibility is not None:
        return
    span = get_item_span(item)
    bounds = [predicate for predicate, _ in get_own_predicates(item)]
    _lint_private_components(
        "private_bounds", item, bounds + (get_super_predicates(item) if kind == TRAIT else []), span
    )
    if kind == FN:
        _lint_private_components("private_interfaces", item, [get_fn_sig(item)], span)
    elif kind == CONST or kind == STATIC or kind == TYPE_ALIAS:
        _lint_private_components("private_interfaces", item, [get_type_of(item)], span)
    elif kind != TRAIT and kind != ASSOC_TYPE:
        for variant in get_adt_def(item).variants:
            for field, declaration in zip(variant.fields, get_signature(variant.item).fields, strict=True):
                if field.visibility_scope is None and not declaration.attrs:
                    _lint_private_components("private_interfaces", variant.item, [field.ty], field.span)


def _lint_private_components(name: str, item: Def, types: list[Ty], span: int) -> None:
    for component in collect_local_items(types, item.crate):
        visibility = get_visibility_scope(component)
        if visibility is None:
            continue
        message = f"{describe_def(component)} `{component.name}` is more private than the item `{item.name}`"
        minimum = _get_minimum_visibility(item)
        if minimum is None or not is_within_module(minimum, visibility):
            emit_lint_unless_expanded(name, item, message, span)
        elif get_visibility_scope(item) is None:
            defer_lint(IF_REACHABLE, name, item, message, span)


def _get_minimum_visibility(item: Def) -> Def | None:
    """Return the effective visibility that `item` has without any re-export."""
    parent = item.parent
    if parent is None:
        return None
    if parent.kind == IMPL:
        parent = get_type_of(parent).item
    if parent is None or parent.kind not in (MODULE, TRAIT, ENUM, STRUCT, UNION):
        return item
    return restrict_visibility(get_visibility_scope(item), _get_minimum_visibility(parent))

"""Lints on lifetime parameters that an item does not need."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.checks.context import emit_lint_unless_expanded
from rbuild.compiler.lints.syntax_walk import list_lifetimes, list_nested_types
from rbuild.compiler.model.defs import FN, IMPL, Def
from rbuild.compiler.resolve.lint_levels import LintLevels
from rbuild.compiler.resolve.metadata.model import ItemData
from rbuild.compiler.resolve.metadata.registry import (
    get_item_data,
    get_item_syntax,
    record_body_dependency,
    record_members_dependency,
)
from rbuild.compiler.syntax import ast
from rbuild.compiler.syntax.ast import PARAM_LIFETIME, GenericParam, Signature
from rbuild.compiler.syntax.tokens import LIFETIME

_STATIC: Final = "'static"


def lint_lifetime_params(item: Def, declaration: Signature, levels: LintLevels, in_trait_impl: bool) -> None:
    if levels.is_enabled("single_use_lifetimes"):
        _lint_single_use_binders(item, declaration)
    params = [param for param in declaration.generics if param.kind == PARAM_LIFETIME]
    if not params:
        return
    if levels.is_enabled("redundant_lifetimes") and not in_trait_impl:
        _lint_redundant_lifetimes(item, declaration, params)
    if item.kind == FN or item.kind == IMPL:
        if levels.is_enabled("unused_lifetimes") or levels.is_enabled("single_use_lifetimes"):
            _lint_use_counts(item, declaration, params)


def _lint_use_counts(item: Def, declaration: Signature, params: list[GenericParam]) -> None:
    names = _list_lifetime_tokens(item)
    elidable = [lifetime.name for lifetime in list_lifetimes(_list_input_types(item, declaration), False)]
    for param in params:
        count = 0 if param.attrs else names.count(param.name)
        if count == 1 and not param.bounds:
            message = f"lifetime parameter `{param.name}` never used"
            emit_lint_unless_expanded("unused_lifetimes", item, message, param.span)
        elif count == 2 and param.name in elidable:
            _emit_single_use(item, param)


def _emit_single_use(item: Def, param: GenericParam) -> None:
    message = f"lifetime parameter `{param.name}` only used once"
    emit_lint_unless_expanded("single_use_lifetimes", item, message, param.span).add_help("elide it")


def _list_lifetime_tokens(item: Def) -> list[str]:
    """Return each lifetime in `item` and its members, or none if a macro generates a member."""
    item_data = get_item_data(item)
    record_body_dependency(item_data)
    syntax = get_item_syntax(item_data)
    tokens = syntax.tokens[syntax.start : syntax.body_start if item.kind == IMPL else syntax.end]
    if item.kind == IMPL:
        record_members_dependency(item_data, "")
    for child in syntax.children:
        member_data = child.resolver_data
        if not isinstance(member_data, ItemData):
            return []
        record_body_dependency(member_data)
        tokens += child.tokens[child.start : child.end]
    return [token.text for token in tokens if token.kind == LIFETIME]


def _list_input_types(item: Def, declaration: Signature) -> list[ast.Type]:
    """Return the types of `item` whose lifetimes can be elided, and whose implied bounds hold."""
    if item.kind == IMPL:
        trait = declaration.trait
        return [ty for ty in (declaration.ty, None if trait is None else ast.PathType(trait)) if ty is not None]
    synthetic = [ast.DynType(param.bounds, param.span) for param in declaration.generics if param.is_synthetic]
    return [*declaration.inputs, *synthetic]


def _lint_single_use_binders(item: Def, declaration: Signature) -> None:
    types = [*declaration.inputs, *[field.ty for field in declaration.fields]]
    for ty in list_nested_types(types if declaration.ty is None else [*types, declaration.ty], True):
        if isinstance(ty, ast.FnType) and ty.binder:
            names = [lifetime.name for lifetime in list_lifetimes([ty], True)]
            elidable = [lifetime.name for lifetime in list_lifetimes(ty.inputs, False)]
            for param in ty.binder:
                if names.count(param.name) == 1 and param.name in elidable:
                    _emit_single_use(item, param)


def _lint_redundant_lifetimes(item: Def, declaration: Signature, params: list[GenericParam]) -> None:
    """Lint each of `params` that the bounds make equal to `'static` or to an earlier parameter."""
    edges = [(_STATIC, param.name) for param in params]  # the first outlives the second
    bounded = [(param.name, param.bounds) for param in params]
    bounded += [(clause.lifetime.name, clause.bounds) for clause in declaration.predicates if clause.lifetime]
    edges += [(name, bound.lifetime.name) for name, bounds in bounded for bound in bounds if bound.lifetime]
    for ty in list_nested_types(_list_input_types(item, declaration), False):
        if isinstance(ty, ast.RefType) and ty.lifetime.res != ast.LT_ELIDED:
            edges += [(inner.name, ty.lifetime.name) for inner in list_lifetimes([ty.pointee], False)]
    earlier = [_STATIC]
    for param in params:
        outlived = _find_outlived(param.name, edges)
        for other in earlier:
            if other in outlived and param.name in _find_outlived(other, edges):
                message = f"unnecessary lifetime parameter `{param.name}`: it equals `{other}`"
                emit_lint_unless_expanded("redundant_lifetimes", item, message, param.span)
                break
        earlier.append(param.name)


def _find_outlived(name: str, edges: list[tuple[str, str]]) -> list[str]:
    outlived = [name]
    for current in outlived:
        outlived.extend({shorter for longer, shorter in edges if longer == current and shorter not in outlived})
    return outlived

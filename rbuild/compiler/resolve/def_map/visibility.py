"""Resolves the module that a `pub(..)` visibility names."""

from __future__ import annotations

from rbuild.compiler.model.defs import MODULE, Def, get_child_def, get_root_def
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.resolve.metadata.registry import find_scope, get_parent_module, is_within_module
from rbuild.compiler.syntax.tokens import KEYWORD, Token


def resolve_visibility(tokens: list[Token], start: int, end: int, scope: Def) -> Def | None:
    """Return the module that the visibility in `tokens[start:end]` restricts to, or None if it is public.

    The module must be an ancestor of `scope`, so no name lookup is needed.
    """
    module = get_parent_module(scope)
    if start == end:
        return module
    path_tokens = [token for token in tokens[start:end] if token.kind <= KEYWORD and token.word != "in"]
    if len(path_tokens) <= 1:
        return None if path_tokens else module
    root = get_root_def(scope.crate)
    target = module if path_tokens[1].word == "self" or path_tokens[1].word == "super" else root
    if not path_tokens[1].word and path_tokens[1].context.edition > 2015:
        report_error(
            "", "relative paths are not supported in visibilities in 2018 edition or later", path_tokens[1].span
        )
        return module
    for token in path_tokens[1:]:
        if token.word == "super":
            if target.parent is None:
                report_error("E0433", "too many leading `super` keywords", token.span)
                return module
            target = get_parent_module(target.parent)
        elif not token.word:
            owner = target
            target = get_child_def(owner, MODULE, token.text)
            if not is_within_module(module, target):
                _report_non_ancestor(owner, target, token)
                return module
    return target


def _report_non_ancestor(owner: Def, target: Def, token: Token) -> None:
    owner_scope = find_scope(owner)
    if find_scope(target) is not None:
        report_error("E0742", "visibilities can only be restricted to ancestor modules", token.span)
    elif owner_scope is not None and token.text in owner_scope.names[0]:
        report_error("E0577", f"expected module, found `{token.text}`", token.span, "not a module")
    else:
        report_error("E0433", f"cannot find module `{token.text}`", token.span)

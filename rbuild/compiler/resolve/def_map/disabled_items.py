"""Names the features that would enable an item that `cfg` removed from a module."""

from __future__ import annotations

from rbuild.compiler.expand.cfg import evaluate_cfg
from rbuild.compiler.model.crate import Crate
from rbuild.compiler.model.diagnostic import Diagnostic
from rbuild.compiler.resolve.def_map.path_resolution import resolve_import_source
from rbuild.compiler.resolve.metadata.model import Scope
from rbuild.compiler.syntax.ast import ATTR_VALUE, Attr
from rbuild.compiler.syntax.items import USE, ItemSyntax
from rbuild.compiler.syntax.tokens import IDENT


def collect_disabled_names(scope: Scope) -> dict[str, str]:
    """Return the condition of each name that `cfg` removed from `scope`, as a phrase that follows "gated behind"."""
    conditions = dict(scope.restored_disabled_names)
    for syntax, attrs in scope.disabled_items:
        for attr in attrs:
            if attr.name == "cfg" and len(attr.args) == 1 and not evaluate_cfg(attr.args[0], scope.item.crate):
                condition = _describe_predicate(attr.args[0], scope.item.crate)
                for name in _list_declared_names(syntax):
                    conditions.setdefault(name, condition)
                break
    return conditions


def add_disabled_item_note(diagnostic: Diagnostic, scope: Scope, name: str) -> bool:
    """Add a note if `cfg` removed `name` from `scope` or from a module that it glob-imports. Return whether it did."""
    scopes = [scope]
    for current in scopes:
        condition = collect_disabled_names(current).get(name)
        if condition is not None:
            crate = current.item.crate
            diagnostic.add_note(f"found an item `{name}` in `{crate.name}` that was configured out")
            diagnostic.add_note(f"the item is gated behind {condition}")
            return True
        for glob in current.globs:
            source = resolve_import_source(current, glob)
            if source is not None and source not in scopes:
                scopes.append(source)
    return False


def _list_declared_names(syntax: ItemSyntax) -> list[str]:
    if syntax.kind != USE:
        return [syntax.name] if syntax.name else []
    tokens = syntax.tokens
    return [
        tokens[index].text
        for index in range(syntax.header_start, syntax.end - 1)
        if tokens[index].kind == IDENT and tokens[index + 1].word in (",", "}", ";")
    ]


def _describe_predicate(predicate: Attr, crate: Crate) -> str:
    """Describe the part of the false `predicate` that does not hold in `crate`."""
    if predicate.name == "feature" and predicate.form == ATTR_VALUE:
        return f"the `{predicate.value}` feature"
    if predicate.name in ("all", "any") and predicate.args:
        parts = [_describe_predicate(part, crate) for part in predicate.args if not evaluate_cfg(part, crate)]
        return (" and " if predicate.name == "all" else " or ").join(parts)
    text = "".join([{",": ", ", "=": " = "}.get(token.word, token.text) for token in predicate.tokens])
    return f"`cfg({text})`"

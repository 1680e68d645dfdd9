"""The functions and constants of a sysroot module with `#[on_demand_items = "FILE"]`.

The file has one public item on each line. An item is parsed and defined when it is first named, so the thousands of
`core::arch` intrinsics cost nothing in a build that does not use them.
"""

from __future__ import annotations

import re

from rbuild.compiler.model.defs import get_child_def
from rbuild.compiler.resolve.metadata.model import VALUE_NAMESPACE, Binding, ItemData, Scope
from rbuild.compiler.syntax.cursor import parse_attribute_range
from rbuild.compiler.syntax.item_tree import parse_item_list
from rbuild.compiler.syntax.lexer import lex_fragment
from rbuild.compiler.syntax.tokens import ROOT_CONTEXTS


def define_on_demand_item(scope: Scope, module_data: ItemData, name: str) -> Binding | None:
    """Define the item `name` in `scope`, the scope of `module_data`. Return None if its file has no such item."""
    line = _get_lines_by_name(scope).get(name)
    if line is None:
        return None
    module_syntax = module_data.syntax
    assert module_syntax is not None
    span = module_syntax.get_name_span()
    syntax = parse_item_list(lex_fragment(line, span, ROOT_CONTEXTS[scope.item.crate.edition]), span)[0]
    item = get_child_def(scope.item, syntax.kind, name)
    item_data = scope.def_map.items[item] = ItemData(item, syntax, scope.item, module_data.macros)
    item_data.attrs = parse_attribute_range(syntax.tokens, syntax.start, syntax.visibility_start)
    binding = scope.names[VALUE_NAMESPACE][name] = Binding(item, None)
    return binding


def _get_lines_by_name(scope: Scope) -> dict[str, str]:
    lines = scope.on_demand_lines
    if lines is None:
        data = scope.def_map.crate_data.files.read_untracked(scope.on_demand_file)
        assert data is not None, scope.on_demand_file
        entries = re.findall(r"(?m)^(.*?pub (?:unsafe fn|fn|const) (\w+).*)", data.decode())
        lines = scope.on_demand_lines = {name: line for line, name in entries}
    return lines

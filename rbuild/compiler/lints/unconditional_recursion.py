"""The `unconditional_recursion` lint: every path through a function calls the function."""

from __future__ import annotations

from rbuild.compiler.borrowck.points import PointMap
from rbuild.compiler.checks.context import is_external_expansion
from rbuild.compiler.mir.ir import CALL
from rbuild.compiler.model.defs import FN, IMPL, Def
from rbuild.compiler.resolve.api import get_item_span
from rbuild.compiler.resolve.lint_levels import emit_lint
from rbuild.compiler.types.lower.items import get_generics, get_impl_trait_ref
from rbuild.compiler.types.ty.fold import erase_regions
from rbuild.compiler.types.ty.kinds import FN_DEF, Ty


def lint_unconditional_recursion(points: PointMap) -> None:
    item = points.body.item
    if item.kind != FN:
        return
    call_spans: list[int] = []
    pending = [0]
    visited: set[int] = set()
    while pending:
        block = pending.pop()
        call_span = _find_recursive_call(points, item, block)
        if call_span != 0:
            call_spans.append(call_span)
            continue
        successors = points.successors[block]
        if not successors or min(successors) <= block:
            return
        pending.extend([successor for successor in successors if successor not in visited])
        visited.update(successors)
    span = get_item_span(item)
    if not is_external_expansion(span):
        diagnostic = emit_lint("unconditional_recursion", item, "function cannot return without recursing", span)
        for call_span in call_spans:
            diagnostic.add_label(call_span, "recursive call site")


def _find_recursive_call(points: PointMap, item: Def, block: int) -> int:
    for point in range(points.block_starts[block], points.block_starts[block + 1]):
        statement = points.statements[point]
        if statement.kind == CALL:
            callee = statement.operands[0].ty
            if callee.kind == FN_DEF and callee.owner.name == item.name and _is_same_function(callee, item):
                return statement.span
    return 0


def _is_same_function(callee: Ty, item: Def) -> bool:
    if callee.item is item:
        return callee.args == tuple([erase_regions(arg) for arg in get_generics(item).identity_args])
    impl = item.parent
    trait_ref = get_impl_trait_ref(impl) if impl is not None and impl.kind == IMPL else None
    if trait_ref is None or callee.owner.parent is not trait_ref.item:
        return False
    return callee.args[: len(trait_ref.args)] == erase_regions(trait_ref).args

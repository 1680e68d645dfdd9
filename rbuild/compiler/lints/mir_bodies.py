"""The lints on MIR bodies that passed borrow checking."""

from __future__ import annotations

from rbuild.compiler.borrowck.check import BorrowCheckResult
from rbuild.compiler.checks.context import is_external_expansion
from rbuild.compiler.lints.unconditional_recursion import lint_unconditional_recursion
from rbuild.compiler.lints.unused_assignments import lint_unused_assignments
from rbuild.compiler.mir.ir import LOCAL_MUTABLE, Body
from rbuild.compiler.mir.source_info import SourceInfo
from rbuild.compiler.model.diagnostic import MACHINE_APPLICABLE
from rbuild.compiler.model.edits import remove_span
from rbuild.compiler.model.spans import get_first_token_span
from rbuild.compiler.resolve.lint_levels import emit_lint


def lint_mir_bodies(result: BorrowCheckResult) -> None:
    for points in result.point_maps:
        _lint_unused_mut(points.body, result.mutated_spans)
        lint_unused_assignments(points)
        lint_unconditional_recursion(points)


def _lint_unused_mut(body: Body, mutated_spans: set[int]) -> None:
    source_info = body.source_info
    assert isinstance(source_info, SourceInfo)
    for variable_index, index in source_info.variables.items():
        local = body.locals[index]
        if (
            local.flags & LOCAL_MUTABLE
            and local.span not in mutated_spans
            and source_info.tree.locals[variable_index].span not in mutated_spans
        ):
            if not is_external_expansion(local.span) and not local.name.startswith("_"):
                message = "variable does not need to be mutable"
                diagnostic = emit_lint("unused_mut", source_info.tree.item, message, local.span, "", source_info.tree)
                edit = remove_span(get_first_token_span(local.span), "mut")
                diagnostic.add_suggestion("remove this `mut`", [edit], MACHINE_APPLICABLE)

"""The `unused_assignments` lint. It searches forward from each write of a variable for a read, which is usually nearby."""

from __future__ import annotations

from rbuild.compiler.borrowck.points import PointMap
from rbuild.compiler.checks.context import is_external_expansion
from rbuild.compiler.mir.ir import DROP, INDEX, LOCAL_DEFERRED, LOCAL_MUTABLE, STORAGE_DEAD, Place, Statement
from rbuild.compiler.mir.source_info import DETAIL_ASSIGNMENT
from rbuild.compiler.model.spans import EXPANDED
from rbuild.compiler.resolve.lint_levels import emit_lint
from rbuild.compiler.types.ty.kinds import TY_UNIT


def lint_unused_assignments(points: PointMap) -> None:
    writes: dict[int, list[int]] = {}
    local_decls = points.body.locals
    for point in range(len(points.statements)):
        dest = points.statements[point].dest
        if (
            dest is not None
            and local_decls[dest.local].flags & (LOCAL_MUTABLE | LOCAL_DEFERRED)
            and not dest.projection
        ):
            writes.setdefault(dest.local, []).append(point)
    for local, write_points in writes.items():
        variable = local_decls[local]
        is_assigned = True in [points.statements[point].detail is DETAIL_ASSIGNMENT for point in write_points]
        is_named = (
            variable.name != "" and not variable.name.startswith("_") and not is_external_expansion(variable.span)
        )
        if is_assigned and is_named and variable.ty is not TY_UNIT:
            _check_variable(points, local, write_points)


def _check_variable(points: PointMap, local: int, write_points: list[int]) -> None:
    variable, tree = points.body.locals[local], points.source_info.tree
    dead_stores = [points.statements[point] for point in write_points if not _is_read_from(points, local, point + 1)]
    is_overwritten = 0 < local <= points.body.param_count and not _is_read_from(points, local, 0)
    if not dead_stores and not is_overwritten:
        return
    is_read = any(_reads_local(statement, local) for statement in points.statements)
    if not is_read and variable.ty.args:
        return  # it may be kept for its destructor
    initializers = [
        points.statements[point] for point in write_points if points.statements[point].detail is not DETAIL_ASSIGNMENT
    ]
    spans = [statement.span for statement in dead_stores if statement.detail is DETAIL_ASSIGNMENT]
    if is_read and all(statement in dead_stores for statement in initializers):
        if variable.name not in points.source_info.guard_names.values():
            spans.extend(
                [variable.span if initializer.span & EXPANDED else initializer.span for initializer in initializers[:1]]
            )
    if is_read and is_overwritten:
        emit_lint(
            "unused_assignments", tree.item, f"value passed to `{variable.name}` is never read", variable.span, "", tree
        )
    for span in spans:
        if not is_external_expansion(span):
            message = f"value assigned to `{variable.name}` is never read"
            emit_lint("unused_assignments", tree.item, message, span, "", tree).add_help(
                "maybe it is overwritten first?"
            )


def _is_read_from(points: PointMap, local: int, start: int) -> bool:
    pending = [start]
    seen: set[int] = set()
    while pending:
        point = pending.pop()
        block = points.block_of_point[point]
        end = points.block_starts[block + 1]
        while point < end:
            statement = points.statements[point]
            if _reads_local(statement, local):
                return True
            if statement.dest is not None and statement.dest.local == local:
                break
            point += 1
        if point == end:
            for successor in reversed(points.successors[block]):
                if successor not in seen:
                    seen.add(successor)
                    pending.append(points.block_starts[successor])
    return False


def _reads_local(statement: Statement, local: int) -> bool:
    """Return whether `statement` reads `local`. A write to a part of it counts as a read, and a drop does not."""
    dest = statement.dest
    if dest is not None and dest.projection and _uses_local(dest, local):
        return True
    for operand in statement.operands:
        if isinstance(operand, Place) and _uses_local(operand, local):
            if operand.projection or (statement.kind != DROP and statement.kind != STORAGE_DEAD):
                return True
    return False


def _uses_local(place: Place, local: int) -> bool:
    if place.local == local:
        return True
    for elem in place.projection:
        if elem.kind == INDEX and elem.index == local:
            return True
    return False

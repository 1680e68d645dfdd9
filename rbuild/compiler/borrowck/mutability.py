"""Checking for assignments to and mutable borrows of immutable places, and tracking of which variables need `mut`."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.borrowck.diagnostics.describe_place import (
    describe_place,
    find_overloaded_base_type,
    find_place_capture,
    format_place,
    get_place_prefix,
    get_prefix_type,
)
from rbuild.compiler.borrowck.diagnostics.suggestions import suggest_mutable_binding, suggest_mutable_reference
from rbuild.compiler.borrowck.initialization import InitAnalysis
from rbuild.compiler.borrowck.points import PointMap
from rbuild.compiler.infer.results import DEREF_PROJECTION, Capture
from rbuild.compiler.mir.dataflow.init_states import get_asm_outputs
from rbuild.compiler.mir.ir import (
    ASM,
    BORROW,
    BORROW_FAKE,
    BORROW_RAW_CONST,
    BORROW_SHARED,
    DEREF,
    LOCAL_DEREF_TEMP,
    LOCAL_GUARD_REF,
    LOCAL_INDEX_TEMP,
    LOCAL_MUTABLE,
    LOCAL_STATIC_REF,
    Place,
    Statement,
)
from rbuild.compiler.mir.source_info import DETAIL_ASSIGNMENT, CaptureInfo
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.types.ty.display import format_type
from rbuild.compiler.types.ty.kinds import PTR, REF

_MUTABLE: Final = -1
_NOT_DECLARED_MUTABLE: Final = -2


def is_mutable_borrow(op: int) -> bool:
    return op != BORROW_SHARED and op != BORROW_RAW_CONST and op != BORROW_FAKE


@final
class MutabilityChecker:
    def __init__(self, points: PointMap, initialization: InitAnalysis, mutated_spans: set[int]) -> None:
        self.points: Final = points
        self.initialization: Final = initialization
        self.mutated_spans: Final = mutated_spans  # the spans of the variables' declarations
        self.reported_spans: Final[set[int]] = set()
        self._immutable_borrows: Final[dict[int, list[tuple[Statement, Place]]]] = {}  # by the local that lacks `mut`

    def run(self) -> None:
        statements = self.points.statements
        for point in range(len(statements)):
            self._check_statement(statements[point], point)
        blocks = self.points.body.blocks
        if len(self.points.order) < len(blocks):
            reachable = set(self.points.order)
            for index in range(len(blocks)):
                if index not in reachable:
                    for statement in blocks[index].statements:
                        self._check_statement(statement, -1)
        for borrows in self._immutable_borrows.values():
            self._report_immutable_borrows(borrows)

    def _check_statement(self, statement: Statement, point: int) -> None:
        if statement.detail is DETAIL_ASSIGNMENT and statement.dest is not None:
            self._check_assignment(statement, statement.dest, point)
        elif statement.kind == BORROW and is_mutable_borrow(statement.op):
            place = statement.operands[0]
            assert isinstance(place, Place)
            cause = self._find_immutability_cause(place)
            if point < 0 or cause == _MUTABLE:
                return
            # A mutation of an upvar that is not `mut` is reported in the closure's body.
            is_capture = isinstance(statement.detail, CaptureInfo)
            if cause < 0 and (is_capture or not self.initialization.was_ever_init(point, place.local)):
                return
            if cause >= 0 or find_place_capture(self.points, place)[0] is not None:
                self._report_mutability_error("E0596", statement, place, cause)
            else:
                self._immutable_borrows.setdefault(place.local, []).append((statement, place))
        elif statement.kind == ASM:
            for place in get_asm_outputs(statement):
                self._check_assignment(statement, place, point)

    def _check_assignment(self, statement: Statement, dest: Place, point: int) -> None:
        if not dest.projection and point >= 0 and dest.local in self.points.source_info.deferred_locals:
            if not self.initialization.was_ever_init(point, dest.local):
                return
        cause = self._find_immutability_cause(dest)
        if cause == _MUTABLE or point < 0:
            return
        if not dest.projection:
            self._report_reassignment(statement, dest)
        elif cause >= 0 or self.initialization.was_ever_init(point, dest.local):
            self._report_mutability_error("E0594", statement, dest, cause)

    def _find_immutability_cause(self, place: Place) -> int:
        """Return the index of the projection of `place` that dereferences a shared pointer, or else _MUTABLE or
        _NOT_DECLARED_MUTABLE.
        """
        capture, start = find_place_capture(self.points, place)
        is_owned = True
        for position in range(len(place.projection) - 1, -1, -1):
            if place.projection[position].kind == DEREF:
                pointer = get_prefix_type(self.points, place, position)
                if pointer.kind == PTR or pointer.kind == REF:
                    if pointer.value == 0:
                        return position
                    if pointer.kind == PTR:
                        return _MUTABLE
                    is_owned = is_owned and position < start
        if not is_owned or (capture is not None and _is_behind_pointer(capture)):
            return _MUTABLE
        if capture is not None:
            variable = self.points.source_info.tree.locals[capture.local]
            self.mutated_spans.add(variable.span)
            return _MUTABLE if variable.mutable and not variable.by_ref else _NOT_DECLARED_MUTABLE
        local = self.points.body.locals[place.local]
        self.mutated_spans.add(local.span)
        return _MUTABLE if local.flags & LOCAL_MUTABLE or not local.name else _NOT_DECLARED_MUTABLE

    def _report_immutable_borrows(self, borrows: list[tuple[Statement, Place]]) -> None:
        """Report the mutable `borrows` of one variable that is not `mut`. Several are one error, at its declaration."""
        statement, place = borrows[0]
        spans = sorted({borrow.span for borrow, _ in borrows})
        if len(spans) == 1:
            self._report_mutability_error("E0596", statement, place, _NOT_DECLARED_MUTABLE)
            return
        local = self.points.body.locals[place.local]
        message = f"cannot borrow `{local.name}` as mutable, as it is not declared as mutable"
        diagnostic = report_error("E0596", message, local.span, "not mutable")
        for span in spans:
            diagnostic.add_label(span, "cannot borrow as mutable")
        suggest_mutable_binding(diagnostic, local.name, local.span)

    def _report_reassignment(self, statement: Statement, dest: Place) -> None:
        points = self.points
        local = points.body.locals[dest.local]
        if dest.local <= points.body.param_count or dest.local in points.source_info.parameters:
            diagnostic = report_error(
                "E0384",
                f"cannot assign to immutable argument `{local.name}`",
                statement.span,
                "cannot assign to immutable argument",
            )
        else:
            message = f"cannot assign twice to immutable variable `{local.name}`"
            diagnostic = report_error("E0384", message, statement.span, "cannot assign twice to immutable variable")
            writes = [
                candidate for candidate in points.statements if candidate.dest and candidate.dest.local == dest.local
            ]
            first = writes[0].span if writes and writes[0].detail is DETAIL_ASSIGNMENT else local.span
            if first != statement.span:
                diagnostic.add_label(first, f"first assignment to `{local.name}`")
        suggest_mutable_binding(diagnostic, local.name, local.span)

    def _report_mutability_error(self, code: str, statement: Statement, place: Place, cause: int) -> None:
        points = self.points
        if statement.span in self.reported_spans:
            return
        self.reported_spans.add(statement.span)
        name = describe_place(points, place, "data")
        local = points.body.locals[place.local]
        capture, start = find_place_capture(points, place)
        variable = None if capture is None else points.source_info.tree.locals[capture.local]
        root, root_span = (local.name, local.span) if variable is None else (variable.name, variable.span)
        reason = suggestion = ""
        label = "cannot assign" if code == "E0594" else "cannot borrow as mutable"
        if cause == _NOT_DECLARED_MUTABLE:
            reason = f", as {'it' if format_place(points, place) == root else f'`{root}`'} is not declared as mutable"
        elif cause < start:
            reason = (
                ", as it is a captured variable in a `Fn` closure"
                if cause == 0
                else ", as it is behind a `&` reference"
            )
        elif local.flags & LOCAL_STATIC_REF and cause == 0:
            name = "immutable static item " + name
        elif local.flags & LOCAL_GUARD_REF and cause == 0:
            reason = ", as it is immutable for the pattern guard"
        elif local.flags & (LOCAL_DEREF_TEMP | LOCAL_INDEX_TEMP) and cause == 0:
            is_index = local.flags & LOCAL_INDEX_TEMP != 0
            base = format_type(find_overloaded_base_type(points, place.local) or local.ty, points.source_info.tree.item)
            name = f"data in {'an index' if is_index else 'dereference'} of `{base}`"
            suggestion = f"trait `{'IndexMut' if is_index else 'DerefMut'}` is required to modify it, but it is not implemented for `{base}`"
        else:
            pointer = get_place_prefix(points, place, cause)
            pointer_kind = "`&` reference" if pointer.ty.kind == REF else "`*const` pointer"
            if name == "data":
                name = f"data in a {pointer_kind}"
            else:
                reason = f", {'which' if code == 'E0594' else 'as it'} is behind a {pointer_kind}"
                participle = "written" if code == "E0594" else "borrowed as mutable"
                label = f"{describe_place(points, pointer, 'this')} is a {pointer_kind}, so the data it refers to cannot be {participle}"
        message = f"cannot assign to {name}{reason}" if code == "E0594" else f"cannot borrow {name} as mutable{reason}"
        diagnostic = report_error(code, message, statement.span, label)
        if suggestion:
            diagnostic.add_help(suggestion)
        elif cause == _NOT_DECLARED_MUTABLE:
            suggest_mutable_binding(diagnostic, root, root_span)
        elif root and (cause == start or 0 < cause < start):
            suggest_mutable_reference(diagnostic, points, root_span)


def _is_behind_pointer(capture: Capture) -> bool:
    for position in range(len(capture.projections)):
        if capture.projections[position] == DEREF_PROJECTION and capture.projection_types[position].kind in (REF, PTR):
            return True
    return False

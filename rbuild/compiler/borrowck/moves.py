"""Checking for uses of moved or uninitialized places, and for moves out of places that cannot be left uninitialized."""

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
from rbuild.compiler.borrowck.diagnostics.suggestions import suggest_initial_value, suggest_instead_of_move
from rbuild.compiler.borrowck.initialization import InitAnalysis
from rbuild.compiler.borrowck.points import RETURN_STATEMENT, PointMap
from rbuild.compiler.infer.results import CAPTURE_VALUE
from rbuild.compiler.mir.dataflow.init_states import get_asm_outputs
from rbuild.compiler.mir.dataflow.move_paths import MovePath, is_union
from rbuild.compiler.mir.ir import (
    ASCRIBE,
    ASM,
    BORROW,
    BORROW_FAKE,
    DEREF,
    DISCRIMINANT,
    DROP,
    ELEMENT,
    EXPLICIT_INDEX,
    FIELD,
    INDEX,
    LEN,
    LOCAL_DEREF_TEMP,
    LOCAL_GUARD_REF,
    LOCAL_INDEX_TEMP,
    LOCAL_STATIC_REF,
    MENTION,
    MENTION_PLACE,
    STORAGE_DEAD,
    SUBSLICE,
    Place,
    Statement,
)
from rbuild.compiler.mir.source_info import DETAIL_BINDING, CaptureInfo
from rbuild.compiler.model.diagnostic import Diagnostic, report_error
from rbuild.compiler.types.traits.solver import find_drop_impl
from rbuild.compiler.types.ty.display import format_type
from rbuild.compiler.types.ty.kinds import ADT, ARRAY, PTR, REF, SLICE, Ty


@final
class _UseAfterMove:
    def __init__(self, point: int, place: Place, span: int, action: str, moves: list[tuple[int, Place]]) -> None:
        self.point: Final = point
        self.place: Final = place
        self.span: Final = span
        self.action: Final = action
        self.moves: Final = moves


@final
class MoveChecker:
    def __init__(self, points: PointMap, initialization: InitAnalysis) -> None:
        self.points: Final = points
        self.initialization: Final = initialization
        self.move_paths: Final = initialization.move_paths
        self.reported_spans: Final[set[int]] = set()  # of moves and declarations
        self._uses_after_move: Final[dict[int, _UseAfterMove]] = {}  # by the span of the move

    def run(self) -> None:
        self._check_statements()
        for use in self._uses_after_move.values():
            self._report_use_after_move(use.point, use.place, use.span, use.action, use.moves)

    def _check_statements(self) -> None:
        statements, roots = self.points.statements, self.move_paths.roots
        for point in range(len(statements)):
            statement = statements[point]
            kind = statement.kind
            if kind == DROP or kind == STORAGE_DEAD or kind == RETURN_STATEMENT or kind == ASCRIBE:
                continue
            if (kind == MENTION and statement.op == MENTION_PLACE) or (kind == BORROW and statement.op == BORROW_FAKE):
                continue
            moved = 0
            for operand in statement.operands:
                if not isinstance(operand, Place):
                    continue
                if operand.is_move and operand.projection and not self._check_move_out(statement, operand):
                    continue
                if roots[operand.local] is not None and not (kind == ASM and _is_output_only(statement, operand)):
                    self._check_use(point, operand, moved)
                    if operand.is_move:
                        moved |= self.move_paths.get_affected_mask(operand)
                self._check_indices(point, operand)
            dest = statement.dest
            if dest is not None and dest.projection:
                self._check_indices(point, dest)
                if roots[dest.local] is not None:
                    self._check_partial_write(point, dest, moved)

    def _check_indices(self, point: int, place: Place) -> None:
        for elem in place.projection:
            if elem.kind == INDEX and self.move_paths.roots[elem.index] is not None:
                self._check_use(point, self.points.body.get_local_place(elem.index), 0)

    def _check_use(self, point: int, place: Place, moved: int) -> None:
        path = self.move_paths.find_closest(place)
        assert path is not None
        kind, depth = self.points.statements[point].kind, len(path.place.projection)
        required_mask = path.bit
        if depth == len(place.projection):
            required_mask = path.bit if kind == DISCRIMINANT or kind == LEN else path.mask
        elif place.projection[depth].kind == SUBSLICE:
            required_mask |= self.move_paths.get_affected_mask(get_place_prefix(self.points, place, depth + 1))
        elif place.projection[depth].kind == INDEX or (
            place.projection[depth].kind == ELEMENT and place.projection[depth].extra
        ):
            required_mask = path.mask
        uninit_mask = (self.initialization.get_maybe_uninit(point) | moved) & required_mask
        if uninit_mask:
            self._record_invalid_use(point, place, path, uninit_mask, "borrow" if kind == BORROW else "use")

    def _check_partial_write(self, point: int, dest: Place, moved: int) -> None:
        base = get_place_prefix(self.points, dest, len(dest.projection) - 1)
        path = self.move_paths.find_closest(base)
        assert path is not None
        is_base = len(path.place.projection) == len(base.projection)
        last = dest.projection[-1].kind
        required_mask = path.mask if is_base and (last == INDEX or last == ELEMENT) else path.bit
        uninit_mask = (self.initialization.get_maybe_uninit(point) | moved) & required_mask
        if uninit_mask and not (is_base and is_union(base.ty)):
            self._record_invalid_use(point, dest, path, uninit_mask, "assign" if last == FIELD else "use")

    def _record_invalid_use(self, point: int, place: Place, path: MovePath, uninit_mask: int, action: str) -> None:
        points = self.points
        statement = points.statements[point]
        span = place.span or statement.span
        if isinstance(statement.detail, CaptureInfo):
            span = statement.detail.header_span
        elif statement.kind == BORROW or statement.detail is DETAIL_BINDING or action == "assign":
            span = statement.span
        moves = self._find_reaching_moves(point, place, uninit_mask)
        if not moves:
            self._report_uninitialized(point, place, span, action)
            return
        # One use is reported for each move. As in rustc, a later one replaces it unless its place contains the earlier one's.
        move_span = self._get_move_span(moves[0][0], moves[0][1])
        earlier = self._uses_after_move.get(move_span)
        if move_span not in self.reported_spans and (earlier is None or not _is_prefix(place, earlier.place)):
            self._uses_after_move[move_span] = _UseAfterMove(point, place, span, action, moves)

    def _report_use_after_move(
        self, point: int, place: Place, span: int, action: str, moves: list[tuple[int, Place]]
    ) -> None:
        points = self.points
        move_point, moved = moves[0]
        move_span = self._get_move_span(move_point, moved)
        partial_prefix = "partially " if len(moved.projection) > len(place.projection) else ""
        name = format_place(points, place if len(moved.projection) >= len(place.projection) else moved)
        verb = "assign to part of" if action == "assign" else action + " of"
        participle = {"use": "used", "borrow": "borrowed", "assign": "partially assigned"}[action]
        label = f"value {participle} here after {'partial ' if partial_prefix else ''}move"
        loop_label = f"value {partial_prefix}moved here, in previous iteration of loop"
        diagnostic = report_error(
            "E0382",
            f"{verb} {partial_prefix}moved value" + (f": `{name}`" if name else ""),
            span,
            loop_label if move_span == span else label,
        )
        for move_point, moved in moves:
            if self._get_move_span(move_point, moved) != span:
                diagnostic.add_label(
                    self._get_move_span(move_point, moved),
                    self._format_move_label(move_point, moved, partial_prefix, move_point > point),
                )
        self._add_not_copy_note(diagnostic, moves[0][1])
        suggest_instead_of_move(diagnostic, points, move_span, moves[0][1].ty)

    def _get_move_span(self, point: int, moved: Place) -> int:
        statement = self.points.statements[point]
        if isinstance(statement.detail, CaptureInfo):
            return statement.detail.header_span
        return statement.span if statement.detail is DETAIL_BINDING else moved.span or statement.span

    def _format_move_label(self, point: int, moved: Place, partial_prefix: str, is_previous_iteration: bool) -> str:
        location = "into closure here" if isinstance(self.points.statements[point].detail, CaptureInfo) else "here"
        return f"value {partial_prefix}moved {location}" + (
            ", in previous iteration of loop" if is_previous_iteration else ""
        )

    def _add_not_copy_note(self, diagnostic: Diagnostic, moved: Place) -> None:
        local = self.points.body.locals[moved.local]
        reason = self._format_not_copy_reason(moved)
        if local.name and not moved.projection:
            diagnostic.add_label(local.span, reason)
        else:
            diagnostic.add_note(reason)

    def _format_not_copy_reason(self, place: Place) -> str:
        name = describe_place(self.points, place)
        return f"move occurs because {name} has type `{self._format_type(place.ty)}`, which does not implement the `Copy` trait"

    def _format_type(self, ty: Ty) -> str:
        return format_type(ty, self.points.source_info.tree.item)

    def _find_reaching_moves(self, point: int, used: Place, uninit_mask: int) -> list[tuple[int, Place]]:
        """Return the moves that may have deinitialized the move paths in `uninit_mask` before `point`, nearest first."""
        matching_moves = self._find_moves_at(point, uninit_mask, used)
        predecessors, seen = self.points.compute_predecessors(), set[int]()
        pending = list(predecessors[point])
        for current in pending:
            if current in seen:
                continue
            seen.add(current)
            if (
                self.initialization.get_assigned_mask(current) | self.initialization.get_storage_dead_mask(current)
            ) & uninit_mask == uninit_mask:
                continue
            moves = self._find_moves_at(current, uninit_mask, None)
            matching_moves.extend(moves)
            if not moves:
                pending.extend(predecessors[current])
        return matching_moves

    def _find_moves_at(self, point: int, uninit_mask: int, until: Place | None) -> list[tuple[int, Place]]:
        matching_moves: list[tuple[int, Place]] = []
        for operand in self.points.statements[point].operands:
            if operand is until:
                break
            if (
                isinstance(operand, Place)
                and operand.is_move
                and self.move_paths.get_affected_mask(operand) & uninit_mask
            ):
                matching_moves.append((point, operand))
        return matching_moves

    def _report_uninitialized(self, point: int, place: Place, span: int, action: str) -> None:
        local = self.points.body.locals[place.local]
        if local.span in self.reported_spans or not local.name:
            return
        self.reported_spans.add(local.span)
        state = (
            "is possibly-uninitialized"
            if self.initialization.is_maybe_init(point, place.local)
            else "isn't initialized"
        )
        if action == "assign":
            message = f"partially assigned binding `{local.name}` isn't fully initialized"
        else:
            message = f"used binding `{local.name}` {state}"
        diagnostic = report_error(
            "E0381", message, span, f"{describe_place(self.points, place)} used here but it {state}"
        )
        diagnostic.add_label(local.span, "binding declared here but left uninitialized")
        suggest_initial_value(diagnostic, self.points, local.span)

    def _check_move_out(self, statement: Statement, place: Place) -> bool:
        for position in range(len(place.projection)):
            elem, base = place.projection[position], get_prefix_type(self.points, place, position)
            if elem.kind == DEREF:
                if base.kind != REF and base.kind != PTR:
                    continue
                code, description = "E0507", self._describe_borrowed_content(place, position)
                if elem.ty.kind == SLICE or (elem.ty.kind == ARRAY and position + 1 < len(place.projection)):
                    kind_name = "slice" if elem.ty.kind == SLICE else "array"
                    code, description = "E0508", f"type `{self._format_type(elem.ty)}`, a non-copy {kind_name}"
            elif elem.kind == FIELD:
                if base.kind != ADT or find_drop_impl(base.owner) is None:
                    continue
                code, description = "E0509", f"type `{self._format_type(base)}`, which implements the `Drop` trait"
            elif base.kind == SLICE or elem.kind == INDEX or (elem.kind == ELEMENT and elem.extra == EXPLICIT_INDEX):
                code, description = (
                    "E0508",
                    f"type `{self._format_type(base)}`, a non-copy {'array' if base.kind == ARRAY else 'slice'}",
                )
            else:
                continue
            span = place.span or statement.span
            if span not in self.reported_spans:
                self.reported_spans.add(span)
                if statement.detail is DETAIL_BINDING:
                    diagnostic = report_error(code, f"cannot move out of {description}", span).add_label(
                        statement.span, "data moved here"
                    )
                    diagnostic.add_note(self._format_not_copy_reason(place))
                else:
                    label = self._format_not_copy_reason(place)
                    diagnostic = report_error(code, f"cannot move out of {description}", span, label)
                suggest_instead_of_move(diagnostic, self.points, span, place.ty)
            return False
        return True

    def _describe_borrowed_content(self, place: Place, position: int) -> str:
        points = self.points
        flags, name = points.body.locals[place.local].flags, describe_place(points, place, "")
        pointer = get_prefix_type(points, place, position)
        if flags & LOCAL_STATIC_REF:
            return f"static item {name}"
        if flags & LOCAL_GUARD_REF:
            return f"{name} in pattern guard"
        base = find_overloaded_base_type(points, place.local) if flags & (LOCAL_DEREF_TEMP | LOCAL_INDEX_TEMP) else None
        if base is not None:
            return f"{'index' if flags & LOCAL_INDEX_TEMP else 'dereference'} of `{self._format_type(base)}`"
        capture, _ = find_place_capture(points, place)
        if capture is not None and position == 0 and capture.mode == CAPTURE_VALUE:
            return f"{name}, a captured variable in an `{'FnMut' if pointer.value else 'Fn'}` closure"
        kind = "raw pointer" if pointer.kind == PTR else "mutable reference" if pointer.value else "shared reference"
        return f"{name} which is behind a {kind}" if name else f"a {kind}"


def _is_output_only(statement: Statement, operand: Place) -> bool:
    return operand in get_asm_outputs(statement) and statement.operands.count(operand) == 1


def _is_prefix(prefix: Place, place: Place) -> bool:
    prefix_elems = [(elem.kind, elem.index) for elem in prefix.projection]
    return prefix_elems == [(elem.kind, elem.index) for elem in place.projection[: len(prefix_elems)]]

"""Loans, access kinds, and whether an access conflicts with the place of a loan."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.borrowck.diagnostics.describe_place import get_prefix_type
from rbuild.compiler.borrowck.points import PointMap
from rbuild.compiler.mir.dataflow.move_paths import is_union
from rbuild.compiler.mir.ir import (
    BORROW_FAKE,
    BORROW_SHARED,
    DEREF,
    ELEMENT,
    EXPLICIT_INDEX,
    FIELD,
    INDEX,
    SUBSLICE,
    Place,
    ProjectionElem,
    Statement,
)
from rbuild.compiler.types.lang_items import BOX
from rbuild.compiler.types.traits.solver import find_drop_impl
from rbuild.compiler.types.ty.kinds import ADT, REF

ACCESS_COPY: Final = 0
ACCESS_SHALLOW_READ: Final = 1  # reads a discriminant or a length
ACCESS_SHARED_BORROW: Final = 2
ACCESS_RESERVATION: Final = 3  # begins a two-phase borrow
ACCESS_MUTABLE_BORROW: Final = 4
ACCESS_MOVE: Final = 5
ACCESS_ASSIGN: Final = 6
ACCESS_REPLACE: Final = 7  # drops the old value, in an assignment
ACCESS_DROP: Final = 8
ACCESS_STORAGE_DEAD: Final = 9  # the local goes out of scope


@final
class Loan:
    def __init__(self, bit: int, point: int, statement: Statement, place: Place, region: int) -> None:
        self.bit: Final = bit
        self.point: Final = point
        self.statement: Final = statement
        self.place: Final = place
        self.region: Final = region
        self.is_shared: Final = statement.op == BORROW_SHARED or statement.op == BORROW_FAKE


def access_conflicts_with_loan(points: PointMap, loan: Loan, access: int, place: Place) -> bool:
    """Return whether `access` to `place` overlaps the place that `loan` borrows. Both must be in the same local."""
    borrowed_place = loan.place
    for position in range(min(len(borrowed_place.projection), len(place.projection))):
        left, right = borrowed_place.projection[position], place.projection[position]
        if left.kind == FIELD:
            if left.index != right.index or left.extra != right.extra:
                return is_union(get_prefix_type(points, borrowed_place, position))
        elif left.kind != DEREF and _are_disjoint_elements(left, right):
            return False
    if loan.statement.op == BORROW_FAKE:
        return len(place.projection) <= len(borrowed_place.projection)
    for position in range(len(place.projection), len(borrowed_place.projection)):
        elem, base = borrowed_place.projection[position], get_prefix_type(points, borrowed_place, position)
        if access == ACCESS_SHALLOW_READ and elem.kind != FIELD:
            return False
        if elem.kind == DEREF and (access == ACCESS_ASSIGN or access == ACCESS_STORAGE_DEAD):
            return False
        if access == ACCESS_DROP or access == ACCESS_REPLACE:
            if elem.kind == DEREF and base.kind == REF:
                return False
            if base.kind == ADT and not BOX.is_adt_of(base) and find_drop_impl(base.owner) is not None:
                return True
    return True


def _are_disjoint_elements(left: ProjectionElem, right: ProjectionElem) -> bool:
    """Return whether the projections `left` and `right` of one array or slice are disjoint. Only those from patterns
    can be.
    """
    if _is_index_expression(left) or _is_index_expression(right):
        return False
    if left.kind == ELEMENT and right.kind == ELEMENT:
        return left.index != right.index
    if left.kind == SUBSLICE and right.kind == SUBSLICE:
        return False
    element, subslice = (left, right) if left.kind == ELEMENT else (right, left)
    if element.index < 0:
        return -element.index <= subslice.extra
    return element.index < subslice.index or (
        len(subslice.ty.args) == 2 and element.index >= subslice.index + subslice.ty.args[1].value
    )


def _is_index_expression(elem: ProjectionElem) -> bool:
    return elem.kind == INDEX or (elem.kind == ELEMENT and elem.extra == EXPLICIT_INDEX)

"""Comparison of places."""

from __future__ import annotations

from rbuild.compiler.mir.ir import DEREF, Place


def is_same_place(left: Place, right: Place) -> bool:
    if left is right:
        return True
    return len(left.projection) == len(right.projection) and is_prefix(left, right)


def is_prefix(prefix: Place, place: Place) -> bool:
    if prefix.local != place.local or len(prefix.projection) > len(place.projection):
        return False
    for position in range(len(prefix.projection)):
        prefix_elem, place_elem = prefix.projection[position], place.projection[position]
        if (
            prefix_elem.kind != place_elem.kind
            or prefix_elem.index != place_elem.index
            or prefix_elem.extra != place_elem.extra
        ):
            return False
    return True


def is_indirect(place: Place) -> bool:
    """Return whether `place` contains a dereference, and so is outside the memory of its local."""
    for elem in place.projection:
        if elem.kind == DEREF:
            return True
    return False

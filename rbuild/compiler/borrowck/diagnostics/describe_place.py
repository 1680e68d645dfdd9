"""Formatting of places in source syntax."""

from __future__ import annotations

from rbuild.compiler.borrowck.points import PointMap
from rbuild.compiler.infer.results import CAPTURE_VALUE, DEREF_PROJECTION, Capture
from rbuild.compiler.mir.ir import (
    C_STATIC,
    CALL,
    DEREF,
    FIELD,
    INDEX,
    LOCAL_GUARD_REF,
    LOCAL_STATIC_REF,
    Const,
    Place,
    Statement,
)
from rbuild.compiler.types.lower.items import get_adt_def
from rbuild.compiler.types.ty.kinds import ADT, REF, Ty


def find_place_capture(points: PointMap, place: Place) -> tuple[Capture | None, int]:
    """Return the capture that contains `place`, if any, and the number of projections that lead to the captured value."""
    closure = points.source_info.closure
    if closure is None or place.local != 1:
        return None, 0
    depth = 1 if points.body.locals[1].ty.kind == REF else 0
    if len(place.projection) <= depth:
        return None, 0
    capture = closure.captures[place.projection[depth].index]
    return capture, depth + (1 if capture.mode == CAPTURE_VALUE else 2)


def find_defining_statement(points: PointMap, local: int) -> Statement | None:
    for statement in points.statements:
        if statement.dest is not None and statement.dest.local == local and not statement.dest.projection:
            return statement
    return None


def format_place(points: PointMap, place: Place) -> str:
    """Return `place` in source syntax, or "" if it is in a temporary."""
    local = points.body.locals[place.local]
    capture, start = find_place_capture(points, place)
    text = local.name
    deref_count = 0
    if capture is not None:
        text = points.source_info.tree.locals[capture.local].name
        for position, index in enumerate(capture.projections):
            deref_count = deref_count + 1 if index == DEREF_PROJECTION else 0
            if index != DEREF_PROJECTION:
                text += "." + _get_field_name(capture.projection_types[position], 0, index)
    elif local.flags & LOCAL_GUARD_REF:
        text, start = points.source_info.guard_names[place.local], 1
    elif local.flags & LOCAL_STATIC_REF:
        defining = find_defining_statement(points, place.local)
        address = None if defining is None else defining.operands[0]
        if isinstance(address, Const) and address.kind == C_STATIC and address.item is not None:
            text, start = address.item.name, 1
    if not text:
        return ""
    for position in range(start, len(place.projection)):
        elem = place.projection[position]
        deref_count = deref_count + 1 if elem.kind == DEREF else 0
        if elem.kind == FIELD:
            text += "." + _get_field_name(get_prefix_type(points, place, position), elem.extra, elem.index)
        elif elem.kind != DEREF:
            text += "[_]" if elem.kind == INDEX or elem.extra else "[..]"
    return "*" * deref_count + text


def describe_place(points: PointMap, place: Place, fallback: str = "value") -> str:
    path = format_place(points, place)
    return f"`{path}`" if path else fallback


def get_prefix_type(points: PointMap, place: Place, position: int) -> Ty:
    return place.projection[position - 1].ty if position > 0 else points.body.locals[place.local].ty


def get_place_prefix(points: PointMap, place: Place, length: int) -> Place:
    return Place(place.local, place.projection[:length], get_prefix_type(points, place, length), False, place.span)


def find_overloaded_base_type(points: PointMap, local: int) -> Ty | None:
    """Return the type whose `Deref` or `Index` impl produced the reference in `local`, if any."""
    defining = find_defining_statement(points, local)
    return (
        defining.operands[0].ty.args[0]
        if defining is not None and defining.kind == CALL and defining.operands[0].ty.args
        else None
    )


def _get_field_name(ty: Ty, variant: int, index: int) -> str:
    return get_adt_def(ty.owner).variants[variant].fields[index].name if ty.kind == ADT else str(index)

"""Debug variables for the places that a body accesses through its environment, so that a debugger displays them as
variables.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.infer.results import CAPTURE_REF, CAPTURE_VALUE, DEREF_PROJECTION, Capture
from rbuild.compiler.mir.ir import BORROW, BORROW_DEBUG_VAR, Body, LocalDecl, Place, Statement
from rbuild.compiler.mir.source_info import SourceInfo
from rbuild.compiler.model.crate import WORKSPACE
from rbuild.compiler.syntax.ast import ASYNC_FN, AsyncBlock
from rbuild.compiler.types.lower.adt_views import get_field
from rbuild.compiler.types.ty.kinds import ADT, REF, mk_ptr, mk_ref


@final
class DebugVar:
    def __init__(self, variable: LocalDecl, place: Place) -> None:
        self.variable: Final = variable
        self.place: Final = place


def has_debug_info(body: Body) -> bool:
    return body.item.crate.origin == WORKSPACE and body.item.crate.spec.debug_info


def collect_capture_debug_vars(body: Body) -> list[DebugVar]:
    """Return a debug variable for each capture of `body`. An `async fn` has none, since it first moves its parameters
    into variables.
    """
    source_info = body.source_info
    if (
        not isinstance(source_info, SourceInfo)
        or source_info.closure is None
        or body.param_count == 0
        or not has_debug_info(body)
    ):
        return []
    if isinstance(source_info.closure_expr, AsyncBlock) and source_info.closure_expr.origin == ASYNC_FN:
        return []
    environment = body.get_local_place(1)
    if environment.ty.kind == REF:
        environment = environment.project_deref(environment.ty.args[1])
    debug_vars: list[DebugVar] = []
    for index, capture in enumerate(source_info.closure.captures):
        ty = capture.projection_types[-1]
        is_by_value = capture.mode == CAPTURE_VALUE
        place = environment.project_field(index, ty if is_by_value else mk_ref(ty, capture.mode != CAPTURE_REF))
        if not is_by_value and capture.projections[-1:] != [
            DEREF_PROJECTION
        ]:  # otherwise the variable is a pointer too
            place = place.project_deref(ty)
        debug_vars.append(DebugVar(LocalDecl(place.ty, _format_capture_name(source_info, capture), body.span), place))
    return debug_vars


def format_capture_names(body: Body) -> str:
    source_info = body.source_info
    if not isinstance(source_info, SourceInfo) or source_info.closure is None or body.param_count == 0:
        return ""
    return " ".join([_format_capture_name(source_info, capture) for capture in source_info.closure.captures])


def _format_capture_name(source_info: SourceInfo, capture: Capture) -> str:
    """Return the debugger name of `capture`. As in rustc, `point.x` becomes `point__x`."""
    name = source_info.tree.locals[capture.local].name
    for ty, index in zip(capture.projection_types, capture.projections, strict=False):
        if index != DEREF_PROJECTION:
            name += "__" + (get_field(ty.owner, 0, index).name if ty.kind == ADT else str(index))
    return name


def make_debug_var_statement(body: Body, variable: LocalDecl, place: Place) -> Statement:
    pointer = body.new_local(mk_ptr(place.ty), variable.span)
    body.locals[pointer.local].name = variable.name
    body.locals[pointer.local].scope_length = variable.scope_length
    return Statement(BORROW, BORROW_DEBUG_VAR, pointer, [place], body.span)

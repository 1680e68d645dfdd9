"""Writeback: replacing the inference variables in a body's side tables with their values."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.infer.context import InferenceContext
from rbuild.compiler.model.defs import Def
from rbuild.compiler.resolve.api import get_item_span
from rbuild.compiler.types.ty.fold import erase_binder_regions, resolve_vars
from rbuild.compiler.types.ty.kinds import (
    CLOSURE,
    COROUTINE,
    HAS_BOUND_REGION,
    HAS_ERROR,
    HAS_OPAQUE,
    HAS_VAR,
    OPAQUE,
    VAR,
    Ty,
    mk_tuple,
    mk_ty,
    shallow_resolve,
)

_NEEDS_WRITEBACK: Final = HAS_VAR | HAS_BOUND_REGION | HAS_ERROR


def write_back(cx: InferenceContext) -> None:
    _WritebackContext(cx).run()


@final
class _WritebackContext:
    def __init__(self, cx: InferenceContext) -> None:
        self.cx: Final = cx
        self.resolved_types: Final[dict[Ty, Ty]] = {}  # closure types are large, and recur all along a method chain

    def run(self) -> None:
        cx = self.cx
        results = cx.results
        span = cx.body.value.span
        for index in range(len(results.local_types)):
            if cx.local_depths[index] >= 0:
                results.local_types[index] = self.finalize_type(results.local_types[index], cx.body.locals[index].span)
        for node_id in range(len(results.types)):
            self._write_back_node(node_id, cx.spans[node_id])
        for peeled in results.pattern_adjustments.values():
            peeled[:] = self._finalize_types(peeled, span)
        for node_id, desugaring in results.desugarings.items():
            desugaring.calls = self._finalize_types(desugaring.calls, cx.spans[node_id])
            desugaring.types = self._finalize_types(desugaring.types, cx.spans[node_id])
        for closure in results.closures.values():
            closure.ty = self.finalize_type(closure.ty, span)
            closure.inputs = self._finalize_types(closure.inputs, span)
            closure.output = self.finalize_type(closure.output, span)
            for capture in closure.captures:
                capture.projection_types = self._finalize_types(capture.projection_types, span)
        for annotation_table in (results.annotations, results.self_annotations):
            for node_id in annotation_table:
                annotation_table[node_id] = resolve_vars(annotation_table[node_id])
        results.param_types = self._finalize_types(results.param_types, span)
        results.return_type = self.finalize_type(results.return_type, span)
        for item, variable in cx.hidden_type_vars.items():
            hidden = self.finalize_type(variable, get_item_span(item))
            results.hidden_types[item] = hidden
            if _contains_opaque_by_value(hidden, item):
                cx.report_error("E0720", "cannot resolve opaque type", get_item_span(item), "recursive opaque type")

    def _write_back_node(self, node_id: int, span: int) -> None:
        results = self.cx.results
        ty = results.types[node_id]
        if ty.flags & _NEEDS_WRITEBACK:
            results.types[node_id] = self.finalize_type(ty, span)
        target = results.targets[node_id]
        if target is not None:
            results.targets[node_id] = self.finalize_type(target, span)
        adjustments = results.adjustments[node_id]
        if adjustments is not None:
            for adjustment in adjustments:
                adjustment.target = self.finalize_type(adjustment.target, span)
                if adjustment.method is not None:
                    adjustment.method = self.finalize_type(adjustment.method, span)

    def _finalize_types(self, types: list[Ty], span: int) -> list[Ty]:
        return [self.finalize_type(ty, span) for ty in types]

    def finalize_type(self, ty: Ty, span: int) -> Ty:
        if ty.flags & _NEEDS_WRITEBACK == 0:
            return ty
        ty = self._resolve_cached(ty)
        if ty.flags & HAS_BOUND_REGION:
            # A variable that was unified inside a binder may contain escaping bound regions.
            ty = erase_binder_regions(mk_tuple((ty,))).args[0]
        if ty.flags & HAS_ERROR:
            self.cx.results.is_tainted = True
        elif ty.flags & HAS_VAR and not self.cx.results.is_tainted:
            suffix = "" if ty.kind == VAR else f" for `{self.cx.format_type(ty)}`"
            self.cx.report_error("E0282", "type annotations needed" + suffix, span, "cannot infer type")
        return ty

    def _resolve_cached(self, ty: Ty) -> Ty:
        ty = shallow_resolve(ty)
        if ty.flags & HAS_VAR == 0 or len(ty.args) == 0:
            return ty
        resolved = self.resolved_types.get(ty)
        if resolved is None:
            resolved = mk_ty(ty.kind, ty.item, tuple([self._resolve_cached(arg) for arg in ty.args]), ty.value)
            self.resolved_types[ty] = resolved
        return resolved


def _contains_opaque_by_value(ty: Ty, opaque: Def) -> bool:
    """Return whether a value of `ty` contains one of `opaque`. A closure or a coroutine may reference the type without
    containing it.
    """
    if ty.kind == OPAQUE and ty.item is opaque:
        return True
    if ty.flags & HAS_OPAQUE == 0:
        return False
    for arg in ty.args[-1:] if ty.kind == CLOSURE or ty.kind == COROUTINE else ty.args:
        if _contains_opaque_by_value(arg, opaque):
            return True
    return False

"""Type annotations in a body, in which `_` and omitted arguments become inference variables."""

from __future__ import annotations

from typing import final

from rbuild.compiler.infer.context import InferenceContext
from rbuild.compiler.infer.instantiate import get_type_scheme, register_item_bounds
from rbuild.compiler.syntax.ast import ImplType, Type
from rbuild.compiler.types.lower.type_lowering import TypeLowering
from rbuild.compiler.types.traits.dyn_compat import find_dyn_violation
from rbuild.compiler.types.ty.fold import erase_regions
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    DYN,
    ERASED,
    FN_PTR,
    HAS_BOUND_REGION,
    HAS_ERROR,
    PROJECTION,
    SLICE,
    TRAIT_REF,
    TUPLE,
    TY_ERROR,
    Ty,
    mk_ty,
    new_infer_var,
)


@final
class BodyTypeLowering(TypeLowering):
    def __init__(self, cx: InferenceContext) -> None:
        super().__init__(cx.item, ERASED)
        self.cx = cx

    def lower_placeholder(self, span: int) -> Ty:
        return new_infer_var()

    def lower_opaque(self, node_id: ImplType) -> Ty:
        self.cx.report_error("E0562", "`impl Trait` is not allowed here", node_id.span)
        return TY_ERROR


def lower_type_annotation(cx: InferenceContext, annotation: Type, node_id: int) -> Ty:
    """Lower `annotation` for inference. Its type with regions is recorded for `node_id`, unless that is -1."""
    ty = BodyTypeLowering(cx).lower_type(annotation)
    if node_id >= 0:
        cx.results.annotations[node_id] = ty
    return register_lowered_type(cx, ty, annotation.span)


def register_lowered_type(cx: InferenceContext, lowered: Ty, span: int) -> Ty:
    """Return `lowered` with regions erased and normalized, and register the obligations for it to be well formed."""
    ty = erase_regions(lowered)
    if ty.flags & HAS_ERROR:
        cx.results.is_tainted = True
    elif len(ty.args) > 0:
        _require_well_formed(cx, ty, span)
    return cx.normalize(ty, span)


def _require_well_formed(cx: InferenceContext, ty: Ty, span: int) -> None:
    kind = ty.kind
    if kind == ADT:
        register_item_bounds(cx, ty.owner, tuple([cx.normalize(arg, span) for arg in ty.args]), span)
    elif kind == SLICE or kind == ARRAY:
        cx.require_sized(cx.normalize(ty.args[0], span), span)
    elif kind == TUPLE:
        for field in ty.args[:-1]:
            cx.require_sized(cx.normalize(field, span), span)
    elif kind == PROJECTION and ty.flags & HAS_BOUND_REGION == 0:
        trait = ty.owner.parent
        assert trait is not None
        cx.register_predicate(mk_ty(TRAIT_REF, trait, ty.args[: get_type_scheme(trait).count]), span)
    elif kind == DYN:
        require_dyn_compatible(cx, ty, span)
        return
    elif kind == FN_PTR and ty.flags & HAS_BOUND_REGION:
        return
    for arg in ty.args:
        if len(arg.args) > 0:
            _require_well_formed(cx, arg, span)


def require_dyn_compatible(cx: InferenceContext, ty: Ty, span: int) -> None:
    if ty.value == 1:
        trait = ty.args[1].owner
        reason = find_dyn_violation(trait)
        if reason:
            cx.report_error("E0038", f"the trait `{trait.name}` is not dyn compatible", span, reason)

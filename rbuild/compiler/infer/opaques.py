"""The opaque types that a body defines. Inside the body, each is a variable that must satisfy the declared bounds."""

from __future__ import annotations

from rbuild.compiler.infer.context import InferenceContext
from rbuild.compiler.resolve.api import get_item_span
from rbuild.compiler.types.lang_items import SIZED
from rbuild.compiler.types.lower.items import get_defining_function, get_item_bounds
from rbuild.compiler.types.ty.fold import erase_regions, resolve_vars
from rbuild.compiler.types.ty.kinds import HAS_OPAQUE, OPAQUE, OUTLIVES, PARAM, RE_ERASED, Ty, new_infer_var, with_args


def replace_opaques_with_vars(cx: InferenceContext, declared: Ty) -> Ty:
    """Replace the function's own opaque types in its return type `declared` with their hidden type variables."""
    if declared.flags & HAS_OPAQUE == 0:
        return declared
    if declared.kind != OPAQUE or get_defining_function(declared.owner) is not cx.item:
        return with_args(declared, tuple([replace_opaques_with_vars(cx, arg) for arg in declared.args]))
    item = declared.owner
    variable = cx.hidden_type_vars.get(item)
    if variable is None:
        variable = new_infer_var()
        cx.hidden_type_vars[item] = variable
        span = get_item_span(item)
        for bound in get_item_bounds(item):
            if bound.item is SIZED.item and bound.args[0].item is item:
                cx.require_sized(variable, span)
            if bound.kind != OUTLIVES:
                cx.register_predicate(replace_opaques_with_vars(cx, erase_regions(bound)), span)
    return variable


def reveal_defined_opaques(cx: InferenceContext, ty: Ty) -> Ty:
    """Replace the function's own opaque types in any `ty`, such as the result of a recursive call with the same generic
    arguments.
    """
    ty = resolve_vars(ty)
    if ty.flags & HAS_OPAQUE == 0:
        return ty
    if ty.kind == OPAQUE and ty.owner in cx.hidden_type_vars and _are_identity_args(ty.args):
        return cx.hidden_type_vars[ty.owner]
    return with_args(ty, tuple([reveal_defined_opaques(cx, arg) for arg in ty.args]))


def _are_identity_args(args: tuple[Ty, ...]) -> bool:
    for index in range(len(args)):
        if args[index].kind < RE_ERASED and (args[index].kind != PARAM or args[index].value != index):
            return False
    return True

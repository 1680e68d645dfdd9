"""Type privacy: a body must not have a value of a type that is private to another module, even if it never names the
type.
"""

from __future__ import annotations

from rbuild.compiler.infer.context import InferenceContext
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.resolve.api import is_accessible
from rbuild.compiler.types.traits.impls import STANDARD_CRATE_BITS
from rbuild.compiler.types.ty.kinds import ADT, CLOSURE, COROUTINE, OPAQUE, Ty


def check_type_privacy(cx: InferenceContext) -> None:
    visited: set[Ty] = set()
    types = cx.results.types
    for node_id in range(len(types)):
        private_ty = _find_private_type(cx, types[node_id], visited)
        if private_ty is not None:
            cx.report_error("", f"type `{cx.format_type(private_ty)}` is private", cx.spans[node_id], "private type")
            return


def _find_private_type(cx: InferenceContext, ty: Ty, visited: set[Ty]) -> Ty | None:
    if ty.crate_bits & ~STANDARD_CRATE_BITS == 0 or ty in visited:
        return None
    visited.add(ty)
    kind = ty.kind
    if kind == CLOSURE or kind == COROUTINE or kind == OPAQUE:
        return None
    if kind == ADT and ty.owner.crate.origin != SYSROOT and not is_accessible(ty.owner, cx.scope):
        return ty
    for arg in ty.args:
        private_ty = _find_private_type(cx, arg, visited)
        if private_ty is not None:
            return private_ty
    return None

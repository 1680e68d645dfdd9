"""Type checking of the operands of `asm!`."""

from __future__ import annotations

import re
from typing import Final

from rbuild.compiler.infer.context import InferenceContext
from rbuild.compiler.infer.expr.autoderef import convert_place_to_mutable
from rbuild.compiler.infer.expr.coercion import check_coercible_to, coerce_expr
from rbuild.compiler.infer.expr.places import is_place_expr
from rbuild.compiler.infer.instantiate import instantiate_signature
from rbuild.compiler.model.architecture import X86_64, get_architecture
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import STATIC
from rbuild.compiler.syntax.ast import Expr, InlineAsm, InlineAsmOperand, PathExpr
from rbuild.compiler.types.lang_items import SIZED
from rbuild.compiler.types.traits.builtin import YES
from rbuild.compiler.types.ty.kinds import (
    ADT,
    FLOAT,
    FN_DEF,
    FN_PTR,
    INT,
    NEVER,
    PTR,
    REF,
    TY_NEVER,
    TY_UNIT,
    Ty,
    get_int_size,
    mk_ptr,
    shallow_resolve,
)


def check_inline_asm(cx: InferenceContext, expr: InlineAsm) -> Ty:
    cx.deferred_asm_exprs.append(expr)
    diverges = "noreturn" in expr.options or expr.macro == "naked_asm"
    for operand in expr.operands:
        value = operand.value
        if value is not None and operand.kind == "label":
            outer_diverges = cx.diverges
            check_coercible_to(cx, value, TY_UNIT)
            diverges = diverges and cx.diverges
            cx.diverges = outer_diverges
        elif value is not None and operand.kind in ("const", "sym"):
            cx.check_expr(value, None)
        elif value is not None and (operand.kind == "in" or operand.is_split):
            _check_input_operand(cx, value)
        elif value is not None:
            _check_output_operand(cx, value)
        if operand.place is not None:
            _check_output_operand(cx, operand.place)
    return TY_NEVER if diverges else TY_UNIT


def _check_input_operand(cx: InferenceContext, value: Expr) -> None:
    ty = cx.try_structurally_resolve(cx.check_expr(value, None))
    if ty.kind == FN_DEF:
        coerce_expr(cx, value, ty, instantiate_signature(cx, ty, value.span))
    elif ty.kind == REF:
        coerce_expr(cx, value, ty, mk_ptr(ty.args[1], ty.value == 1))


def _check_output_operand(cx: InferenceContext, place: Expr) -> None:
    cx.check_expr(place, None)
    convert_place_to_mutable(cx, place)
    if not is_place_expr(place):
        cx.report_error("", "invalid asm output", place.span, "cannot assign to this expression")


def finalize_inline_asm(cx: InferenceContext) -> None:
    for expr in cx.deferred_asm_exprs:
        for operand in expr.operands:
            value = operand.value
            if value is not None and operand.kind == "const":
                if cx.resolve_with_obligations(cx.results.types[value.id]).kind != INT:
                    cx.report_error("", "invalid type for `const` operand", value.span, "must be of an integer type")
            elif isinstance(value, PathExpr) and operand.kind == "sym":
                item = value.path.item
                if cx.results.types[value.id].kind != FN_DEF and (item is None or item.kind != STATIC):
                    cx.report_error("", "invalid `sym` operand", value.span, "must refer to a function or a static")
            elif operand.kind != "label":
                _check_register_operand(cx, operand)


def _check_register_operand(cx: InferenceContext, operand: InlineAsmOperand) -> None:
    sizes = [_get_operand_size(cx, expr) for expr in (operand.value, operand.place) if expr is not None]
    if len(sizes) == 2 and sizes[0] != sizes[1] and min(sizes) > 0:
        cx.report_error("", "incompatible types for asm inout argument", operand.span)
    class_sizes = _REGISTER_CLASS_SIZES if get_architecture() == X86_64 else {}
    for size in sizes:
        if size > 0 and size not in class_sizes.get(operand.register, (size,)):
            cx.report_error("", f"this type cannot be used with the register class `{operand.register}`", operand.span)


def _get_operand_size(cx: InferenceContext, expr: Expr) -> int:
    """Return the size in bytes of the operand `expr`, or 0 if its size is not checked or it has an error."""
    ty = cx.resolve_with_obligations(cx.results.get_adjusted_type(expr.id))
    if ty.kind == ADT and ty.owner.name == "MaybeUninit" and ty.owner.crate.origin == SYSROOT:
        ty = shallow_resolve(ty.args[0])
    if ty.kind == INT or ty.kind == FLOAT:
        return get_int_size(ty)
    if ty.kind == FN_PTR or (ty.kind == PTR and cx.solver.evaluate_predicate(SIZED.make_trait_ref(ty.args[0])) == YES):
        return 8
    is_vector = ty.kind == ADT and ty.owner.crate.origin == SYSROOT and _VECTOR_NAME.match(ty.owner.name) is not None
    if ty.kind != NEVER and not is_vector and not cx.references_error(ty):
        cx.report_error("", f"cannot use value of type `{cx.format_type(ty)}` for inline assembly", expr.span)
    return 0


_VECTOR_NAME: Final = re.compile(r"__m|[a-z]+\d+x\d+_t")
_REGISTER_CLASS_SIZES: Final[dict[str, tuple[int, ...]]] = {
    "reg": (2, 4, 8),
    "reg_abcd": (2, 4, 8),
    "reg_byte": (1,),
    "xmm_reg": (4, 8),
    "ymm_reg": (4, 8),
    "zmm_reg": (4, 8),
}

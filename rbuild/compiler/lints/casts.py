"""Lints on casts, transmutes and raw pointers."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.checks.bodies import is_value_expr
from rbuild.compiler.checks.context import BodyCheckContext
from rbuild.compiler.infer.results import CAST_COERCION
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import CONST, FN, Def
from rbuild.compiler.resolve.api import get_signature
from rbuild.compiler.resolve.lint_levels import span_contains
from rbuild.compiler.syntax import ast
from rbuild.compiler.types.lang_items import BOX
from rbuild.compiler.types.lower.generics import get_generic_parent
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    BOOL,
    CHAR,
    DYN,
    FLOAT,
    FN_DEF,
    FN_PTR,
    INT,
    NEVER,
    PTR,
    REF,
    SIGNED,
    SLICE,
    STR,
    TUPLE,
    TY_U8,
    Ty,
)

_OWNING_TYPES: Final = frozenset("CString String Vec Box MaybeUninit UnsafeCell Cell".split())
_NON_NULL_TYPES: Final = frozenset("Box NonNull NonZero Vec String Rc Arc".split())


def lint_cast(context: BodyCheckContext, cast: ast.Cast) -> None:
    source, target = context.inference.types[cast.operand.id], context.inference.types[cast.id]
    if source.kind == FN_DEF and target.kind == INT:
        message = "direct cast of function item into an integer"
        context.emit_lint("function_casts_as_integer", message, cast.ty.span).add_help("first cast to `*const ()`")
    elif context.inference.indices[cast.id] == CAST_COERCION and not (source.kind == PTR and target.kind == PTR):
        is_numeric = source.kind == INT or source.kind == FLOAT
        name = "trivial_numeric_casts" if is_numeric else "trivial_casts"
        if context.levels.is_enabled(name):
            types = f"`{context.format_type(source)}` as `{context.format_type(target)}`"
            context.emit_lint(name, f"trivial {'numeric ' if is_numeric else ''}cast: {types}", cast.span)


def lint_pointer_comparison(context: BodyCheckContext, expr: ast.Binary) -> None:
    left, right = context.inference.types[expr.left.id], context.inference.types[expr.right.id]
    if left.kind == PTR and right.kind == PTR and left.args[0].kind in (DYN, SLICE, STR):
        message = "ambiguous wide pointer comparison: it includes the metadata"
        context.emit_lint("ambiguous_wide_pointer_comparisons", message, expr.span).add_help("use `std::ptr::addr_eq`")
    elif left.kind == FN_PTR and (right.kind == FN_PTR or right.kind == FN_DEF):
        message = "the addresses of functions are not guaranteed to be unique"
        context.emit_lint("unpredictable_function_pointer_comparisons", message, expr.span)


def lint_pointer_method(context: BodyCheckContext, call: ast.MethodCall, method: Def) -> None:
    """Lint `call` of the sysroot's `method`."""
    receiver = call.receiver
    ty = context.inference.types[receiver.id]
    if method.name == "as_ptr" or method.name == "as_mut_ptr":
        is_owner = ty.kind == ADT and ty.owner.crate.origin == SYSROOT and ty.owner.name in _OWNING_TYPES
        is_owner = is_owner and (not BOX.is_adt_of(ty) or ty.args[0].kind in (SLICE, STR))
        if is_owner and is_value_expr(receiver) and call in context.let_initializers.values():
            message = f"this pointer dangles once the temporary `{ty.owner.name}` is dropped"
            context.emit_lint("dangling_pointers_from_temporaries", message, call.method.span)
    elif method.name == "is_null" and isinstance(receiver, ast.Cast):
        while isinstance(receiver, ast.Cast):
            receiver = receiver.operand
        if context.inference.types[receiver.id].kind in (REF, FN_DEF, FN_PTR):
            context.emit_lint("useless_ptr_null_checks", "this pointer cannot be null", call.span)
    elif method.name == "assume_init" and isinstance(receiver, ast.Call):
        constructor = context.inference.types[receiver.callee.id].item
        if constructor is not None and constructor.crate.origin == SYSROOT and constructor.name in ("uninit", "zeroed"):
            lint_invalid_value(context, call, constructor.name == "zeroed")


def lint_transmute(context: BodyCheckContext, call: ast.Call, source: Ty, target: Ty) -> None:
    if source.kind == INT and target.kind == PTR and not isinstance(call.args[0], ast.Literal):
        message = "transmuting an integer to a pointer creates a pointer without provenance"
        context.emit_lint("integer_to_ptr_transmutes", message, call.span)
    elif source.kind == PTR and target.kind == INT and _may_run_at_compile_time(context.item):
        message = "pointers cannot be transmuted to integers during const eval"
        context.emit_lint("ptr_to_integer_transmute_in_consts", message, call.span)
    elif source is not target and _has_safe_conversion(source, target):
        context.emit_lint("unnecessary_transmutes", "unnecessary transmute: a safe conversion exists", call.span)


def _may_run_at_compile_time(item: Def) -> bool:
    """Return whether `item` is a `const fn` or an associated constant. Other constants are always evaluated."""
    return get_signature(item).is_const if item.kind == FN else item.kind == CONST and bool(get_generic_parent(item))


def lint_returned_pointer(context: BodyCheckContext, value: ast.Expr, closure: ast.Closure | None) -> None:
    """Lint `value`, which the function or its `closure` returns, if it is a raw pointer to one of its variables."""
    if context.get_adjusted_type(value).kind != PTR:
        return
    while isinstance(value, ast.Block) and value.tail is not None:
        value = value.tail
    origin = value
    while isinstance(origin, ast.Cast) or _get_local(origin) in context.let_initializers:
        origin = origin.operand if isinstance(origin, ast.Cast) else context.let_initializers[_get_local(origin)]
    index = _get_local(origin.operand) if isinstance(origin, ast.Borrow) else -1
    if index >= 0 and (closure is None or span_contains(closure.span, context.body.locals[index].span)):
        message = f"this returns a dangling pointer to the local variable `{context.body.locals[index].name}`"
        context.emit_lint("dangling_pointers_from_locals", message, value.span)


def _get_local(expr: ast.Expr) -> int:
    return expr.path.index if isinstance(expr, ast.PathExpr) and expr.path.res == ast.RES_LOCAL else -1


def _has_safe_conversion(source: Ty, target: Ty) -> bool:
    if source.kind == ARRAY or target.kind == ARRAY:
        array, number = (source, target) if source.kind == ARRAY else (target, source)
        return array.args[0] is TY_U8 and number.kind in (INT, FLOAT)
    if source.kind == INT and target.kind == INT:
        return source.value ^ target.value == SIGNED
    return (source.kind, target.kind) in ((INT, FLOAT), (FLOAT, INT), (CHAR, INT), (INT, CHAR), (BOOL, INT))


def lint_invalid_value(context: BodyCheckContext, call: ast.Expr, is_zeroed: bool) -> None:
    ty = context.inference.types[call.id]
    if _rejects_value(ty, is_zeroed):
        state = "zero-initialization" if is_zeroed else "being left uninitialized"
        context.emit_lint("invalid_value", f"the type `{context.format_type(ty)}` does not permit {state}", call.span)


def _rejects_value(ty: Ty, is_zeroed: bool) -> bool:
    if ty.kind == TUPLE:
        return any(_rejects_value(field, is_zeroed) for field in ty.args)
    if ty.kind == ARRAY:
        return ty.args[1].value > 0 and ty.args[1].item is None and _rejects_value(ty.args[0], is_zeroed)
    if ty.kind == ADT:
        return ty.owner.crate.origin == SYSROOT and ty.owner.name in _NON_NULL_TYPES
    return ty.kind in (REF, FN_PTR, NEVER) or (not is_zeroed and ty.kind in (BOOL, CHAR, INT, FLOAT, PTR))

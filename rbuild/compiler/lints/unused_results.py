"""Lints on values that a statement computes and discards."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.checks.context import BodyCheckContext, is_external_expansion
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import FN
from rbuild.compiler.model.edits import insert_before
from rbuild.compiler.model.spans import EXPANDED, get_call_site
from rbuild.compiler.resolve.api import get_attribute
from rbuild.compiler.syntax.ast import (
    AND,
    BIT_AND,
    EQ,
    Attr,
    Binary,
    Block,
    Borrow,
    Call,
    Expr,
    LetStmt,
    MethodCall,
    PathExpr,
    TupleExpr,
    TuplePat,
    Unary,
)
from rbuild.compiler.types.lang_items import BOX, PIN
from rbuild.compiler.types.lower.adt_views import count_variants
from rbuild.compiler.types.lower.items import get_item_bounds
from rbuild.compiler.types.traits.solver import needs_drop
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    BOOL,
    CLOSURE,
    COROUTINE,
    DYN,
    FN_DEF,
    NEVER,
    OPAQUE,
    TRAIT_REF,
    TUPLE,
    TY_UNIT,
    Ty,
)

_LOCK_GUARDS: Final = frozenset(["MutexGuard", "RwLockReadGuard", "RwLockWriteGuard"])


def lint_unused_result(context: BodyCheckContext, value: Expr, is_macro_value: bool) -> None:
    """Lint the discarded `value`. If `is_macro_value`, it is the whole result of a macro that the user called."""
    inference = context.inference
    ty = inference.types[value.id]
    if ty is TY_UNIT:
        return
    if isinstance(value, PathExpr):
        context.emit_lint("path_statements", "path statement with no effect", value.span)
        return
    call = value
    while isinstance(call, Block) and call.tail is not None:
        call = call.tail
    callee = inference.types[call.callee.id] if isinstance(call, Call) else None
    if isinstance(call, MethodCall):
        callee = inference.targets[call.id]
    if isinstance(value, MethodCall) and callee is not None and _is_unit_map(callee):
        message = "`Iterator::map` is lazy, and this closure returns `()`; use `for_each`"
        context.emit_lint("map_unit_fn", message, value.method.span)
    description, attr = _find_must_use(context, ty)
    if not description and callee is not None and callee.kind == FN_DEF and callee.owner.kind == FN:
        attr = get_attribute(callee.owner, "must_use")
        description = "" if attr is None else f"return value of `{callee.owner.name}`"
    description = description or _describe_operation(value)
    if description:
        # The caller of a macro such as `write!` is the one who discards its value.
        span = (
            get_call_site(value.span) & ~EXPANDED
            if is_macro_value or not is_external_expansion(call.span)
            else call.span
        )
        diagnostic = context.emit_lint("unused_must_use", f"unused {description} that must be used", span)
        if attr is not None and attr.value:
            diagnostic.add_note(attr.value)
        diagnostic.add_suggestion("use `let _ = ...` to ignore the resulting value", [insert_before(span, "let _ = ")])
    elif ty.kind != BOOL and ty.kind != NEVER and context.levels.is_enabled("unused_results"):
        context.emit_lint("unused_results", f"unused result of type `{context.format_type(ty)}`", value.span)


def lint_let_underscore(context: BodyCheckContext, value: Expr, span: int) -> None:
    """Lint `let _ = value` if `value` is a lock guard or has a destructor."""
    item = context.inference.types[value.id].item
    if item is not None and item.crate.origin == SYSROOT and item.name in _LOCK_GUARDS:
        label = "this lock is not assigned to a binding and is immediately dropped"
        context.emit_lint("let_underscore_lock", "non-binding let on a synchronization lock", span, label)
    elif context.levels.is_enabled("let_underscore_drop") and needs_drop(
        context.env, context.inference.types[value.id]
    ):
        context.emit_lint("let_underscore_drop", "non-binding let on a type that has a destructor", span)


def lint_unit_binding(context: BodyCheckContext, statement: LetStmt) -> None:
    value = statement.value
    if value is None or statement.ty is not None or context.inference.types[value.id] is not TY_UNIT:
        return
    if not (isinstance(value, TupleExpr) or isinstance(statement.pat, TuplePat) or value.span & EXPANDED):
        context.emit_lint("unit_bindings", "binding has unit type `()`", statement.span)


def _is_unit_map(method: Ty) -> bool:
    trait = method.owner.parent
    is_map = method.owner.name == "map" and trait is not None and trait.name == "Iterator"
    return is_map and method.owner.crate.origin == SYSROOT and method.args[1] is TY_UNIT


def _describe_operation(value: Expr) -> str:
    if isinstance(value, Binary):
        if value.op >= AND:
            return "logical operation"
        return (
            "comparison" if value.op >= EQ else "bitwise operation" if value.op >= BIT_AND else "arithmetic operation"
        )
    return "unary operation" if isinstance(value, Unary) else "borrow" if isinstance(value, Borrow) else ""


def _find_must_use(context: BodyCheckContext, ty: Ty) -> tuple[str, Attr | None]:
    kind = ty.kind
    if kind == CLOSURE or kind == COROUTINE:
        return "closure" if kind == CLOSURE else "future", None
    if BOX.is_adt_of(ty) or PIN.is_adt_of(ty) or (kind == ARRAY and ty.args[1].value > 0):
        return _find_must_use(context, ty.args[0])
    if kind == TUPLE:
        for field in ty.args:
            field_result = _find_must_use(context, field)
            if field_result[0]:
                return field_result
    if kind == ADT:
        attr = get_attribute(ty.owner, "must_use")
        if attr is not None and not _is_infallible_result(ty):
            return f"`{ty.owner.name}`", attr
    if kind == OPAQUE or kind == DYN:
        for bound in list(get_item_bounds(ty.owner)) if kind == OPAQUE else list(ty.args[1:]):
            attr = get_attribute(bound.owner, "must_use") if bound.kind == TRAIT_REF else None
            if attr is not None:
                return f"implementer of `{bound.owner.name}`", attr
    return "", None


def _is_infallible_result(ty: Ty) -> bool:
    """Return whether `ty` is a `Result<(), E>` with an uninhabited `E`, which need not be used."""
    return ty.owner.name == "Result" and len(ty.args) == 2 and ty.args[0] is TY_UNIT and _is_uninhabited(ty.args[1])


def _is_uninhabited(ty: Ty) -> bool:
    return ty.kind == NEVER or (ty.kind == ADT and count_variants(ty.owner) == 0)

"""The restrictions on constants, statics and `const fn`, which apply whether or not they are evaluated."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.checks.context import BodyCheckContext
from rbuild.compiler.mir import ir
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import CLOSURE, COROUTINE, ENUM, FN, STATIC, UNION, Def
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.model.providers import get_providers
from rbuild.compiler.resolve.api import get_signature
from rbuild.compiler.syntax.ast import (
    DEREF,
    ArrayExpr,
    Block,
    Borrow,
    Call,
    Cast,
    Expr,
    FieldAccess,
    If,
    Index,
    Match,
    PathExpr,
    Repeat,
    StructExpr,
    TupleExpr,
    Unary,
)
from rbuild.compiler.types.lang_items import UNSAFE_CELL
from rbuild.compiler.types.traits.param_env import ParamEnv, get_param_env
from rbuild.compiler.types.traits.solver import find_drop_impl, get_component_types, is_freeze, needs_drop
from rbuild.compiler.types.ty.display import format_type
from rbuild.compiler.types.ty.kinds import ADT, FN_DEF, TUPLE, Ty

_WRITABLE_BORROWS: Final = (ir.BORROW_MUTABLE, ir.BORROW_TWO_PHASE, ir.BORROW_RAW_MUT)


def describe_const_context(item: Def) -> str:
    """Return the name of the kind of const context that `item` is, for messages, or "" if it is not one.

    The sysroot is exempt: its `const fn`s call trait methods, which the interpreter can evaluate.
    """
    if item.crate.origin == SYSROOT:
        return ""
    if item.kind == FN:
        return "constant functions" if get_signature(item).is_const else ""
    if item.kind == CLOSURE or item.kind == COROUTINE:
        return ""
    return "statics" if item.kind == STATIC else "constants"


def check_const_call(callee: Ty, context_name: str, span: int) -> None:
    if callee.kind != FN_DEF:
        report_non_const_operation("function pointer calls are not allowed", context_name, span)
    elif callee.owner.kind == FN and not get_signature(callee.owner).is_const:
        description = "method" if get_signature(callee.owner).has_self else "function"
        report_non_const_operation(f"cannot call non-const {description} `{callee.owner.name}`", context_name, span)


def report_non_const_operation(description: str, context_name: str, span: int) -> None:
    diagnostic = report_error("E0015", f"{description} in {context_name}", span)
    diagnostic.add_note(f"calls in {context_name} are limited to constant functions, tuple structs and tuple variants")


def is_const_panic(callee: Ty) -> bool:
    return callee.kind == FN_DEF and callee.owner.crate.origin == SYSROOT and callee.owner.name == "panic_fmt"


def check_final_value(context: BodyCheckContext, value: Expr) -> None:
    """Reject mutable temporaries that the final `value` of a constant keeps alive, since every use would share them."""
    if isinstance(value, Borrow):
        base = value.operand
        while isinstance(base, FieldAccess) or isinstance(base, Index):
            base = base.operand
            if context.inference.adjustments[base.id] is not None:
                return
        if _is_temporary(context, base):
            if value.mutable:
                message = (
                    "mutable borrows of temporaries that have their lifetime extended until the end of the program"
                )
                report_error("E0764", message + " are not allowed", value.span, "this borrows a temporary")
            elif _may_contain_cell(context, base) and not is_freeze(
                context.env, context.get_adjusted_type(value.operand)
            ):
                message = "interior mutable shared borrows of temporaries that have their lifetime extended until"
                report_error("E0492", message + " the end of the program are not allowed", value.span)
        check_final_value(context, value.operand)
    elif isinstance(value, Cast):
        check_final_value(context, value.operand)
    elif isinstance(value, Block):
        if value.tail is not None:
            check_final_value(context, value.tail)
    elif isinstance(value, If):
        check_final_value(context, value.then_branch)
        if value.else_branch is not None:
            check_final_value(context, value.else_branch)
    elif isinstance(value, Match):
        for arm in value.arms:
            check_final_value(context, arm.body)
    else:
        for part in _get_constructor_operands(context, value) or []:
            check_final_value(context, part)


def _is_temporary(context: BodyCheckContext, value: Expr) -> bool:
    if isinstance(value, PathExpr):
        item = value.path.item
        return item is not None and item.kind != STATIC
    return not (isinstance(value, Unary) and value.op == DEREF)


def _get_constructor_operands(context: BodyCheckContext, value: Expr) -> list[Expr] | None:
    if isinstance(value, TupleExpr) or isinstance(value, ArrayExpr):
        return value.elements
    if isinstance(value, StructExpr):
        return [field.value for field in value.fields]
    if isinstance(value, Call):
        callee = context.get_adjusted_type(value.callee)
        if callee.kind == FN_DEF and callee.owner.kind != FN:
            return value.args
    return None


def _may_contain_cell(context: BodyCheckContext, value: Expr) -> bool:
    ty = context.inference.types[value.id]
    if is_freeze(context.env, ty):
        return False
    parts = [value.element] if isinstance(value, Repeat) else _get_constructor_operands(context, value)
    if parts is not None:
        return any(_may_contain_cell(context, part) for part in parts)
    return isinstance(value, Call) or _always_contains_cell(context.env, ty)


def _always_contains_cell(env: ParamEnv, ty: Ty) -> bool:
    if UNSAFE_CELL.is_adt_of(ty):
        return True
    if ty.kind == TUPLE or (ty.kind == ADT and ty.owner.kind not in (ENUM, UNION)):
        return any(_always_contains_cell(env, part) for part in get_component_types(env, ty))
    return False


def check_const_drops(item: Def, owner: Def) -> None:
    """Report the drops in the const body `item` that may run a destructor. A drop is allowed if the local can only hold
    values without one at that point.
    """
    context_name = describe_const_context(item)
    if not context_name:
        return
    body = get_providers().get_final_mir(item)
    env = get_param_env(owner)
    if not any(statement.kind == ir.DROP for block in body.blocks for statement in block.statements):
        return
    entry_states = {0: set(range(1, body.param_count + 1))}
    pending = [0]
    live_drops: dict[int, ir.Statement] = {}
    while pending:
        index = pending.pop()
        may_drop = set(entry_states[index])
        for statement in body.blocks[index].statements:
            _apply_drop_transfer(env, statement, may_drop, live_drops)
        for target in body.blocks[index].targets:
            if target not in entry_states or not may_drop <= entry_states[target]:
                entry_states.setdefault(target, set()).update(may_drop)
                pending.append(target)
    for local, statement in live_drops.items():
        message = f"destructor of `{format_type(statement.operands[0].ty, owner)}` cannot be evaluated at compile-time"
        span = body.locals[local].span or statement.span
        report_error("E0493", message, span, f"the destructor for this type cannot be evaluated in {context_name}")


def _apply_drop_transfer(
    env: ParamEnv, statement: ir.Statement, may_drop: set[int], live_drops: dict[int, ir.Statement]
) -> None:
    dest = statement.dest
    place = statement.operands[0] if statement.operands else None
    if isinstance(place, ir.Place) and needs_drop(env, place.ty):
        if statement.kind == ir.DROP and place.local in may_drop:
            live_drops.setdefault(place.local, statement)
        elif statement.kind == ir.BORROW and statement.op in _WRITABLE_BORROWS:
            may_drop.add(place.local)
    if dest is not None and _may_assign_drop_value(env, statement, dest, may_drop):
        may_drop.add(dest.local)
    elif dest is not None and len(dest.projection) == 0:
        may_drop.discard(dest.local)


def _may_assign_drop_value(env: ParamEnv, statement: ir.Statement, dest: ir.Place, may_drop: set[int]) -> bool:
    if not needs_drop(env, dest.ty):
        return False
    if statement.kind == ir.CALL or (dest.ty.kind == ADT and find_drop_impl(dest.ty.owner) is not None):
        return True
    for operand in statement.operands:
        if isinstance(operand, ir.Place) and operand.local in may_drop and needs_drop(env, operand.ty):
            return True
        if isinstance(operand, ir.Const) and _needs_drop_const(operand):
            return True
    return False


def _needs_drop_const(const: ir.Const) -> bool:
    if const.ty.kind == ADT and find_drop_impl(const.ty.owner) is not None:
        return True
    return any(_needs_drop_const(part) for part in const.parts)

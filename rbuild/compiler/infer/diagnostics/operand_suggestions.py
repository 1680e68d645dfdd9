"""Suggestions that change an argument or an operand so that its type implements the required trait."""

from __future__ import annotations

from rbuild.compiler.infer.context import InferenceContext
from rbuild.compiler.infer.diagnostics.cause_chain import complete_cause_chain
from rbuild.compiler.infer.diagnostics.conversions import remove_prefix_operator, suggest_unwrapping
from rbuild.compiler.infer.diagnostics.missing_impls import suggest_impl
from rbuild.compiler.infer.diagnostics.type_probes import (
    can_propagate,
    find_future_output,
    find_method_output,
    is_option_or_result,
    is_sysroot_adt,
    list_deref_steps,
)
from rbuild.compiler.model.diagnostic import HAS_PLACEHOLDERS, Diagnostic
from rbuild.compiler.model.edits import insert_before, replace_token
from rbuild.compiler.model.spans import NEXT_TOKEN, get_last_token_span
from rbuild.compiler.syntax import ast
from rbuild.compiler.syntax.expr_site import ExprSite, find_expr_site, list_subexpressions
from rbuild.compiler.types.lang_items import COPY
from rbuild.compiler.types.ty.fold import resolve_vars
from rbuild.compiler.types.ty.kinds import FLOAT, INT, REF, TY_UNIT, TY_USIZE, VAR, Ty, mk_ref, with_args
from rbuild.compiler.types.ty.unify import can_unify


def suggest_operand_change(cx: InferenceContext, diagnostic: Diagnostic, goal: Ty) -> None:
    """Suggest a change to the expression at the span of `diagnostic`, or to an operand of it, that makes `goal` hold."""
    body = cx.body.value
    if diagnostic.span == cx.return_type_span and goal.args[0] is TY_UNIT and isinstance(body, ast.Block):
        last = body.stmts[-1] if body.stmts and body.tail is None else None
        if isinstance(last, ast.ExprStmt) and _holds_with(cx, goal, 0, resolve_vars(cx.results.types[last.value.id])):
            edit = replace_token(get_last_token_span(body.span) - NEXT_TOKEN, ";", "")
            diagnostic.add_suggestion("remove this semicolon to return this value", [edit])
    site = find_expr_site(body, diagnostic.span)
    if site is None:
        return
    expr = site.expr
    if isinstance(expr, ast.Try) and expr.span != diagnostic.span:
        _suggest_for_try(cx, diagnostic, ExprSite(expr.operand, site), goal)
    elif isinstance(expr, (ast.Binary, ast.AssignOp)) and len(goal.args) == 2 and goal.owner.name != "SliceIndex":
        left, right = [ExprSite(operand, site) for operand in list_subexpressions(expr)]
        for index in (0, 1) if goal.args[0].kind == REF and goal.args[1].kind != REF else (1, 0):
            if _try_change(cx, diagnostic, right if index else left, goal, index):
                return
    elif expr.span == diagnostic.span:
        ty = resolve_vars(cx.results.types[expr.id])
        for index, arg in enumerate(goal.args):
            if arg.kind != VAR and can_unify(arg, ty) and _try_change(cx, diagnostic, site, goal, index):
                return


def explain_operator_error(cx: InferenceContext, diagnostic: Diagnostic, goal: Ty) -> None:
    """Add suggestions to `diagnostic`, the error for a binary operator whose trait `goal` does not hold."""
    suggest_operand_change(cx, diagnostic, goal)
    if not diagnostic.children:
        cause = complete_cause_chain(cx.env, [goal])[-1]
        diagnostic.add_note(f"the trait `{cause.owner.name}` is not implemented for `{cx.format_type(cause.args[0])}`")
        suggest_impl(diagnostic, cx.env, cx.item, cause)


def _holds_with(cx: InferenceContext, goal: Ty, index: int, ty: Ty) -> bool:
    return ty.kind != VAR and cx.may_hold(with_args(goal, (*goal.args[:index], ty, *goal.args[index + 1 :])))


def _try_change(cx: InferenceContext, diagnostic: Diagnostic, site: ExprSite, goal: Ty, index: int) -> bool:
    """Suggest a change to `site`, whose type is argument `index` of `goal`. Return whether there is one."""
    ty, expr = goal.args[index], site.expr
    if ty.kind == VAR:
        return False
    output = find_future_output(cx, ty)
    if output is not None and _holds_with(cx, goal, index, output):
        diagnostic.add_suggestion("consider `await`ing on the `Future`", site.add_postfix(".await"))
        return True
    if is_option_or_result(ty) and _holds_with(cx, goal, index, ty.args[0]):
        suggest_unwrapping(cx, diagnostic, site, ty, can_propagate(cx, ty))
        return True
    if isinstance(expr, ast.Borrow) and ty.kind == REF and _holds_with(cx, goal, index, ty.args[1]):
        diagnostic.add_suggestion("consider removing the borrow", remove_prefix_operator(expr))
        return True
    for count, step in enumerate(list_deref_steps(cx, ty), 1):
        is_usable = step.kind == REF or goal.owner.name in ("PartialEq", "PartialOrd")  # a comparison only borrows
        if (is_usable or cx.may_hold(COPY.make_trait_ref(step))) and _holds_with(cx, goal, index, step):
            if step.kind != REF or not step.value:
                diagnostic.add_suggestion("consider dereferencing here", site.add_prefix_operator("*" * count))
                return True
    for operator in ("&", "&mut "):
        if _holds_with(cx, goal, index, mk_ref(ty, operator != "&")):
            diagnostic.add_suggestion("consider borrowing here", site.add_prefix_operator(operator))
            return True
    if ty.kind in (INT, FLOAT):
        target = goal.args[1 - index] if len(goal.args) == 2 and goal.args[1 - index].kind in (INT, FLOAT) else TY_USIZE
        if len(goal.args) == 2 and _holds_with(cx, goal, index, target):
            name = cx.format_type(target)
            diagnostic.add_suggestion(f"you can cast the value to `{name}`", site.add_cast(name))
            return True
    is_numeric = ty.kind <= FLOAT or ty.kind > VAR
    for method in [] if is_numeric else ["as_str", "iter", "chars", "display", "to_owned"]:
        converted = find_method_output(cx, ty, method)
        if converted is not None and _holds_with(cx, goal, index, converted):
            diagnostic.add_suggestion(f"consider calling `{method}`", site.add_postfix(f".{method}()"))
            return True
    return False


def _suggest_for_try(cx: InferenceContext, diagnostic: Diagnostic, operand: ExprSite, goal: Ty) -> None:
    """Suggest a fix for `operand?`. `goal` is its `Try` goal, or the `FromResidual` goal of the return type."""
    ty = resolve_vars(cx.results.types[operand.expr.id])
    if goal.owner.name == "Try":
        if find_future_output(cx, ty) is not None:
            diagnostic.add_suggestion("consider `await`ing on the `Future`", operand.add_postfix(".await"))
        else:
            diagnostic.add_suggestion("consider removing the `?`", [replace_token(diagnostic.span, "?", "")])
    elif is_sysroot_adt(ty, "Option") and is_sysroot_adt(goal.args[0], "Result"):
        edit = insert_before(diagnostic.span, ".ok_or(/* error */)")
        diagnostic.add_suggestion("use `ok_or` to provide an error", [edit], HAS_PLACEHOLDERS)
    elif is_sysroot_adt(ty, "Result") and is_sysroot_adt(goal.args[0], "Option"):
        diagnostic.add_suggestion("use `ok` to discard the error", [insert_before(diagnostic.span, ".ok()")])
    elif is_option_or_result(ty) and not is_option_or_result(goal.args[0]):
        edit = replace_token(diagnostic.span, "?", '.expect("REASON")')
        diagnostic.add_help(f"to propagate the failure, make the function return `{ty.owner.name}`")
        diagnostic.add_suggestion("to panic instead, use `expect`", [edit], HAS_PLACEHOLDERS)

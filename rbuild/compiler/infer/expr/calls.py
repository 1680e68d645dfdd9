"""Type checking of calls of functions, function pointers and closures, and the argument checking shared with method
calls.
"""

from __future__ import annotations

from rbuild.compiler.infer.context import EXPECTATION_HINT, InferenceContext, get_required_type, make_rvalue_expectation
from rbuild.compiler.infer.expr.autoderef import build_deref_adjustments, convert_place_to_mutable, push_autoderef_step
from rbuild.compiler.infer.expr.coercion import check_value_expr, coerce_expr, try_coerce
from rbuild.compiler.infer.instantiate import instantiate_signature, instantiate_trait_method
from rbuild.compiler.infer.lang_items import CALL_METHODS
from rbuild.compiler.infer.results import BORROW, Adjustment
from rbuild.compiler.model.defs import FN, VARIANT
from rbuild.compiler.syntax.ast import Call, Closure, Expr
from rbuild.compiler.types.ty.fold import erase_binder_regions, resolve_vars_in_all
from rbuild.compiler.types.ty.kinds import (
    BOOL,
    CLOSURE,
    CLOSURE_FN_MUT,
    CLOSURE_FN_ONCE,
    CONST,
    ERROR,
    FN_DEF,
    FN_PTR,
    FN_VARIADIC,
    HAS_VAR,
    INT,
    REF,
    TRAIT_REF,
    TY_ERROR,
    TY_F32,
    VAR,
    Ty,
    get_int_size,
    mk_ref,
    mk_tuple,
    mk_ty,
    new_infer_var,
    shallow_resolve,
)
from rbuild.compiler.types.ty.unify import bind_variables_to_error, can_unify, rollback_to, take_snapshot, unify


def check_call(cx: InferenceContext, call: Call, expected: Ty | None) -> Ty:
    callee = call.callee
    ty = cx.structurally_resolve(cx.check_expr(callee, None), callee.span)
    signature = instantiate_signature(cx, ty, callee.span) if ty.kind == FN_DEF else _resolve_callee(cx, call, ty)
    if signature is None:
        return check_after_error(cx, call.args)
    if not _accepts_argument_count(signature, len(call.args)):
        is_constructor = ty.kind == FN_DEF and ty.owner.kind != FN
        callee_kind = ("enum variant" if ty.owner.kind == VARIANT else "struct") if is_constructor else "function"
        code = "E0061" if cx.results.targets[call.id] is None and ty.kind != CLOSURE else "E0057"
        return report_argument_count_mismatch(cx, code, callee_kind, signature, 0, call.args, callee.span)
    if ty.kind == FN_DEF and len(ty.args) > 0:
        cx.generic_calls.append((callee.span, ty.owner, call.args))
    return check_arguments(cx, signature, 0, call.args, expected, call.span)


def _accepts_argument_count(signature: Ty, count: int) -> bool:
    param_count = len(signature.args) - 1
    return count == param_count or (count > param_count and signature.value & FN_VARIADIC != 0)


def _resolve_callee(cx: InferenceContext, call: Call, callee: Ty) -> Ty | None:
    """Return the signature of the first callable type in the autoderef sequence of `callee`, or None after an error."""
    span = call.callee.span
    steps = [callee]
    while True:
        ty = cx.structurally_resolve(steps[-1], span)
        if ty.kind == ERROR:
            return None
        if ty.kind == FN_DEF or ty.kind == FN_PTR or ty.kind == CLOSURE:
            cx.apply_adjustments(call.callee, build_deref_adjustments(cx, steps, len(steps) - 1, span))
            if ty.kind != CLOSURE:
                return instantiate_signature(cx, ty, span) if ty.kind == FN_DEF else erase_binder_regions(ty)
            if shallow_resolve(ty.args[-3]).kind == CONST:
                resolve_deferred_closure_call(cx, call)
            else:
                cx.deferred_closure_calls.setdefault(ty.owner, []).append(call)
            return erase_binder_regions(shallow_resolve(ty.args[-2]))
        # `f()` with `f: &mut impl FnMut()` calls `*f`, so that `f` need not be declared `mut`.
        if ty.kind != REF or len(steps) > 1:
            signature = _try_overloaded_call(cx, call, steps)
            if signature is not None:
                return signature
        if not push_autoderef_step(cx, steps, span):
            break
    if not cx.references_error(callee):
        cx.report_error(
            "E0618", f"expected function, found `{cx.format_type(callee)}`", span, "call expression requires function"
        )
    return None


def _try_overloaded_call(cx: InferenceContext, call: Call, steps: list[Ty]) -> Ty | None:
    span = call.callee.span
    ty = steps[-1]
    for inputs in (mk_tuple(tuple([new_infer_var() for _ in call.args])), new_infer_var()):
        for index in range(len(CALL_METHODS)):
            method = CALL_METHODS[index].item
            if not cx.may_hold(mk_ty(TRAIT_REF, method.parent, (ty, inputs))):
                continue
            cx.apply_adjustments(call.callee, build_deref_adjustments(cx, steps, len(steps) - 1, span))
            _borrow_callee(cx, call.callee, ty, index % 3)
            target = instantiate_trait_method(cx, method, (ty, inputs), span)
            cx.results.targets[call.id] = target
            cx.solver.solve_pending()
            output = instantiate_signature(cx, target, span).args[-1]
            return mk_ty(FN_PTR, None, (*shallow_resolve(inputs).args, output))
    return None


def _borrow_callee(cx: InferenceContext, callee: Expr, ty: Ty, kind: int) -> None:
    if kind != CLOSURE_FN_ONCE:
        cx.apply_adjustments(callee, [Adjustment(BORROW, mk_ref(ty, kind == CLOSURE_FN_MUT), kind == CLOSURE_FN_MUT)])
        if kind == CLOSURE_FN_MUT:
            convert_place_to_mutable(cx, callee)


def resolve_deferred_closure_call(cx: InferenceContext, call: Call) -> None:
    """Select the `Fn` trait for `call`, once the kind of the called closure is known."""
    ty = shallow_resolve(cx.results.get_adjusted_type(call.callee.id))
    kind = shallow_resolve(ty.args[-3]).value
    inputs = mk_tuple(erase_binder_regions(shallow_resolve(ty.args[-2])).args[:-1])
    _borrow_callee(cx, call.callee, ty, kind)
    cx.results.targets[call.id] = mk_ty(FN_DEF, CALL_METHODS[kind].item, (ty, inputs))


def check_arguments(
    cx: InferenceContext, signature: Ty, skipped_count: int, args: list[Expr], expected: Ty | None, span: int
) -> Ty:
    """Check `args` against the inputs of `signature` after the first `skipped_count`, and return the output type.

    Closures are checked last, so that their signatures can be deduced from the other arguments.
    """
    formal_types = signature.args
    output = formal_types[-1]
    param_count = len(formal_types) - 1 - skipped_count
    expected_inputs = (
        _infer_expected_inputs(cx, formal_types, get_required_type(expected)) if param_count > 0 else formal_types
    )
    has_closures = False
    for index in range(param_count):
        if isinstance(args[index], Closure):
            has_closures = True
        else:
            _check_argument(
                cx, args[index], formal_types[index + skipped_count], expected_inputs[index + skipped_count]
            )
    if has_closures:
        for index in range(param_count):
            if isinstance(args[index], Closure):
                cx.solver.solve_pending()
                _check_argument(
                    cx, args[index], formal_types[index + skipped_count], expected_inputs[index + skipped_count]
                )
    for index in range(param_count, len(args)):
        _check_variadic_argument(cx, args[index])
    cx.require_sized(output, span)
    return output


def _infer_expected_inputs(cx: InferenceContext, formal_types: tuple[Ty, ...], expected: Ty | None) -> tuple[Ty, ...]:
    """Return the input types that follow from unifying the output with `expected`. The unification is rolled back,
    since the result may be coerced.
    """
    if expected is None or expected.kind == VAR or formal_types[-1].flags & HAS_VAR == 0:
        return formal_types
    cx.solver.solve_pending()
    snapshot_index = take_snapshot()
    expected_inputs = resolve_vars_in_all(formal_types) if unify(formal_types[-1], expected) else formal_types
    rollback_to(snapshot_index)
    # Prefer the formal variable to a bare one: it has the bounds that determine a closure's signature.
    return tuple(
        [
            formal_types[index] if expected_input.kind == VAR else expected_input
            for index, expected_input in enumerate(expected_inputs)
        ]
    )


def _check_argument(cx: InferenceContext, arg: Expr, formal_ty: Ty, expected_input: Ty) -> None:
    if formal_ty.flags & HAS_VAR == 0:
        coerce_expr(cx, arg, cx.check_expr(arg, formal_ty), formal_ty, True)
    else:
        expected = make_rvalue_expectation(cx.try_structurally_resolve(expected_input))
        ty = cx.check_expr(arg, expected)
        cx.solver.solve_pending()
        has_expectation = (
            expected_input is not formal_ty
            and expected.kind != EXPECTATION_HINT
            and can_unify(formal_ty, expected_input)
        )
        if has_expectation and try_coerce(cx, arg, ty, expected_input, True):
            cx.demand_equal(formal_ty, expected_input, arg.span)
        else:
            coerce_expr(cx, arg, ty, formal_ty, True)
    cx.require_sized(formal_ty, arg.span)


def _check_variadic_argument(cx: InferenceContext, arg: Expr) -> None:
    ty = cx.structurally_resolve(check_value_expr(cx, arg, None), arg.span)
    if ty is TY_F32 or ty.kind == BOOL or ty.kind == FN_DEF or (ty.kind == INT and get_int_size(ty) < 4):
        cx.report_error("E0617", f"can't pass `{cx.format_type(ty)}` to a variadic function", arg.span)


def report_argument_count_mismatch(
    cx: InferenceContext, code: str, callee_kind: str, signature: Ty, skipped_count: int, args: list[Expr], span: int
) -> Ty:
    param_count = len(signature.args) - 1 - skipped_count
    is_variadic = signature.value & FN_VARIADIC != 0
    expected_text = ("at least " if is_variadic else "") + format_count(param_count, "argument")
    supplied_text = format_count(len(args), "argument") + (" was" if len(args) == 1 else " were")
    cx.report_error(
        "E0060" if is_variadic else code, f"this {callee_kind} takes {expected_text} but {supplied_text} supplied", span
    )
    check_after_error(cx, args)
    bind_variables_to_error(signature)
    return signature.args[-1]


def format_count(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def check_after_error(cx: InferenceContext, exprs: list[Expr]) -> Ty:
    """Check `exprs` after an error, to report independent errors in them. Return the error type."""
    cx.results.is_tainted = True
    for expr in exprs:
        bind_variables_to_error(cx.check_expr(expr, TY_ERROR))
    return TY_ERROR

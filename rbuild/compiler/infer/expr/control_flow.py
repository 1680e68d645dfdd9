"""Type checking of blocks, statements and control flow, including the traits behind `for`, `?` and `.await`."""

from __future__ import annotations

from rbuild.compiler.infer import lang_items
from rbuild.compiler.infer.annotations import lower_type_annotation
from rbuild.compiler.infer.context import (
    EXPECTATION_HINT,
    BreakableContext,
    CoerceMany,
    InferenceContext,
    get_required_type,
    has_unsized_tail,
)
from rbuild.compiler.infer.diagnostics.conversions import suggest_tail_expression
from rbuild.compiler.infer.expr.autoderef import convert_place_to_mutable
from rbuild.compiler.infer.expr.calls import check_after_error
from rbuild.compiler.infer.expr.coercion import (
    check_coercible_to,
    check_value_expr,
    coerce_branch,
    coerce_unit_branch,
    get_merged_type,
    get_value_span,
    try_coerce,
)
from rbuild.compiler.infer.expr.patterns import check_pattern, get_explicit_ref_mode
from rbuild.compiler.infer.expr.places import is_place_expr
from rbuild.compiler.infer.instantiate import instantiate_trait_method
from rbuild.compiler.infer.results import BIND_REF_MUT, BIND_VALUE, Desugaring
from rbuild.compiler.model.spans import NO_SPAN, get_last_token_span
from rbuild.compiler.syntax.ast import (
    Await,
    Block,
    Break,
    ConstBlock,
    Expr,
    ExprStmt,
    For,
    If,
    Let,
    LetStmt,
    Loop,
    Match,
    Return,
    Try,
    While,
    WildPat,
)
from rbuild.compiler.types.lang_items import PIN
from rbuild.compiler.types.ty.kinds import (
    ADT,
    FN_DEF,
    INT,
    INT_VAR,
    TY_BOOL,
    TY_ERROR,
    TY_NEVER,
    TY_UNIT,
    VAR,
    Ty,
    mk_adt,
    mk_ref,
    mk_ty,
    new_infer_var,
    shallow_resolve,
)
from rbuild.compiler.types.ty.unify import unify


def check_block(cx: InferenceContext, block: Block, expected: Ty | None) -> Ty:
    coerce_many = CoerceMany(get_required_type(expected))
    if block is cx.body.value:
        coerce_many.expectation_span = cx.return_type_span
    breakable: BreakableContext | None = None
    if block.label is not None:
        breakable = BreakableContext(coerce_many)
        cx.breakables[block.id] = breakable
    for stmt in block.stmts:
        if isinstance(stmt, LetStmt):
            _check_let_statement(cx, stmt)
        elif isinstance(stmt, ExprStmt):
            if stmt.has_semicolon:
                cx.check_expr(stmt.value, None)
            else:
                check_coercible_to(cx, stmt.value, TY_UNIT)
    tail = block.tail
    if tail is not None:
        coerce_branch(cx, coerce_many, tail, cx.check_expr(tail, expected))
    elif not cx.diverges and not coerce_unit_branch(coerce_many):
        _report_missing_tail(cx, block, get_merged_type(coerce_many), coerce_many.expectation_span or block.span)
    if breakable is not None and breakable.may_break:
        cx.diverges = False
    return get_merged_type(coerce_many)


def _report_missing_tail(cx: InferenceContext, block: Block, expected_ty: Ty, span: int) -> None:
    if cx.references_error(expected_ty):
        return
    diagnostic = cx.report_error(
        "E0308", "mismatched types", span, f"expected {cx.describe_type(expected_ty)}, found `()`"
    )
    diagnostic.is_exact = True
    suggest_tail_expression(cx, diagnostic, block, expected_ty)


def _check_let_statement(cx: InferenceContext, stmt: LetStmt) -> None:
    pat = stmt.pat
    value = stmt.value
    declared = None if stmt.ty is None else lower_type_annotation(cx, stmt.ty, pat.id)
    if value is None:
        ty = new_infer_var() if declared is None else declared
    elif isinstance(pat, WildPat) and declared is None and is_place_expr(value):
        diverges = cx.diverges
        ty = cx.check_expr(value, None)
        cx.diverges = diverges
    else:
        ty = _check_scrutinee(
            cx, value, get_explicit_ref_mode(pat), declared, NO_SPAN if stmt.ty is None else stmt.ty.span
        )
    check_pattern(cx, pat, ty)
    else_branch = stmt.else_block
    if else_branch is not None:
        diverges = cx.diverges
        else_ty = cx.check_expr(else_branch, None)
        if else_ty is not TY_NEVER and not unify(else_ty, TY_NEVER):
            cx.report_mismatch(TY_NEVER, else_ty, else_branch.span, "`else` clause of `let...else` does not diverge")
        cx.diverges = diverges


def _check_scrutinee(
    cx: InferenceContext, value: Expr, binding_mode: int, declared: Ty | None, expectation_span: int = NO_SPAN
) -> Ty:
    if binding_mode != BIND_VALUE:
        # A coercion would make the `ref` bindings borrow a temporary.
        ty = cx.check_expr(value, None)
        if binding_mode == BIND_REF_MUT:
            convert_place_to_mutable(cx, value)
        if declared is not None:
            cx.demand_equal(declared, ty, value.span)
        return ty
    if declared is None:
        return check_value_expr(cx, value, None)
    ty = cx.check_expr(value, declared)
    if not try_coerce(cx, value, ty, declared):
        cx.report_mismatch(declared, ty, get_value_span(value), "mismatched types", expectation_span)
    return declared


def check_let_condition(cx: InferenceContext, expr: Let) -> Ty:
    check_pattern(cx, expr.pat, _check_scrutinee(cx, expr.value, get_explicit_ref_mode(expr.pat), None))
    return TY_BOOL


def _adjust_expectation_for_branches(cx: InferenceContext, expected: Ty | None) -> Ty | None:
    """Return `expected` unless it is a variable, which the first branch would bind, so that the others could not coerce
    it.
    """
    if expected is None:
        return None
    if expected.kind == EXPECTATION_HINT:
        return (
            expected if has_unsized_tail(shallow_resolve(expected.args[0])) else None
        )  # a cast's target must not constrain one branch
    ty = cx.try_structurally_resolve(expected)
    return None if ty.kind == VAR else ty


def check_if(cx: InferenceContext, expr: If, expected: Ty | None) -> Ty:
    check_coercible_to(cx, expr.condition, TY_BOOL)
    condition_diverges = cx.diverges
    cx.diverges = False
    expected = _adjust_expectation_for_branches(cx, expected)
    coerce_many = CoerceMany(get_required_type(expected))
    coerce_branch(cx, coerce_many, expr.then_branch, cx.check_expr(expr.then_branch, expected))
    then_diverges = cx.diverges
    cx.diverges = False
    else_branch = expr.else_branch
    if else_branch is not None:
        coerce_branch(
            cx,
            coerce_many,
            else_branch,
            cx.check_expr(else_branch, expected),
            "`if` and `else` have incompatible types",
        )
    elif not coerce_unit_branch(coerce_many) and not cx.references_error(get_merged_type(coerce_many)):
        label = f"expected {cx.describe_type(get_merged_type(coerce_many))}, found `()`"
        cx.report_error("E0317", "`if` may be missing an `else` clause", expr.span, label)
    cx.diverges = condition_diverges or (then_diverges and cx.diverges)
    return get_merged_type(coerce_many)


def check_match(cx: InferenceContext, expr: Match, expected: Ty | None) -> Ty:
    if len(expr.arms) == 0:
        cx.check_expr(expr.scrutinee, None)
        return TY_NEVER
    binding_mode = BIND_VALUE
    for arm in expr.arms:
        binding_mode = max(binding_mode, get_explicit_ref_mode(arm.pat))
    scrutinee = _check_scrutinee(cx, expr.scrutinee, binding_mode, None)
    scrutinee_diverges = cx.diverges
    for arm in expr.arms:
        check_pattern(cx, arm.pat, scrutinee)
    expected = _adjust_expectation_for_branches(cx, expected)
    coerce_many = CoerceMany(None if expected is TY_UNIT else get_required_type(expected))
    all_diverge = True
    for arm in expr.arms:
        if arm.guard is not None:
            check_coercible_to(cx, arm.guard, TY_BOOL)
        cx.diverges = False
        coerce_branch(
            cx, coerce_many, arm.body, cx.check_expr(arm.body, expected), "`match` arms have incompatible types"
        )
        all_diverge = all_diverge and cx.diverges
    cx.diverges = scrutinee_diverges or all_diverge
    return get_merged_type(coerce_many)


def check_loop(cx: InferenceContext, expr: Loop, expected: Ty | None) -> Ty:
    coerce_many = CoerceMany(get_required_type(expected))
    breakable = BreakableContext(coerce_many)
    cx.breakables[expr.id] = breakable
    check_coercible_to(cx, expr.body, TY_UNIT)
    cx.diverges = not breakable.may_break
    return get_merged_type(coerce_many)


def check_while(cx: InferenceContext, expr: While) -> Ty:
    cx.breakables[expr.id] = BreakableContext(None)
    check_coercible_to(cx, expr.condition, TY_BOOL)
    check_coercible_to(cx, expr.body, TY_UNIT)
    cx.diverges = False
    return TY_UNIT


def check_for(cx: InferenceContext, expr: For) -> Ty:
    span = expr.iterable.span
    iterable = cx.resolve_with_obligations(check_value_expr(cx, expr.iterable, None))
    diverges = cx.diverges
    into_iter = mk_ty(FN_DEF, lang_items.INTO_ITER.item, (iterable,))
    if _is_integer_range(iterable):
        iterator = iterable
        item = iterable.args[0]
    else:
        cx.register_predicate(lang_items.INTO_ITERATOR.make_trait_ref(iterable), span)
        iterator = cx.normalize_projection(lang_items.INTO_ITER_TYPE.item, (iterable,), span)
        item = cx.normalize_projection(lang_items.ITERATOR_ITEM.item, (iterator,), span)
    calls = [into_iter, mk_ty(FN_DEF, lang_items.ITERATOR_NEXT.item, (iterator,))]
    cx.results.desugarings[expr.id] = Desugaring(calls, [iterator, mk_adt(lang_items.OPTION.item, (item,))])
    check_pattern(cx, expr.pat, item)
    cx.breakables[expr.id] = BreakableContext(None)
    check_coercible_to(cx, expr.body, TY_UNIT)
    cx.diverges = diverges
    return TY_UNIT


def _is_integer_range(ty: Ty) -> bool:
    if ty.kind != ADT or (ty.item is not lang_items.RANGE.item and ty.item is not lang_items.RANGE_INCLUSIVE.item):
        return False
    return ty.args[0].kind == INT or ty.args[0].kind == INT_VAR


def check_break(cx: InferenceContext, expr: Break) -> Ty:
    breakable = cx.breakables.get(expr.target)
    coerce_many = None if breakable is None else breakable.coerce_many
    value = expr.value
    if value is not None and coerce_many is not None:
        coerce_branch(cx, coerce_many, value, cx.check_expr(value, coerce_many.merged_ty))
    elif value is not None:
        if breakable is not None:
            cx.report_error("E0571", "`break` with value from a `while` or `for` loop", expr.span)
        check_after_error(cx, [value])
    elif coerce_many is not None and not coerce_unit_branch(coerce_many):
        cx.report_mismatch(get_merged_type(coerce_many), TY_UNIT, expr.span)
    if breakable is not None:
        breakable.may_break = True
    return TY_NEVER


def check_return(cx: InferenceContext, expr: Return) -> Ty:
    return_coercion = cx.return_coercion
    value = expr.value
    if return_coercion is None:
        cx.report_error("E0572", "return statement outside of function body", expr.span)
        check_after_error(cx, [] if value is None else [value])
    elif value is not None:
        coerce_branch(cx, return_coercion, value, cx.check_expr(value, return_coercion.merged_ty))
    elif not coerce_unit_branch(return_coercion) and not cx.references_error(get_merged_type(return_coercion)):
        cx.report_error(
            "E0069", "`return;` in a function whose return type is not `()`", expr.span, "return type is not `()`"
        )
    return TY_NEVER


def check_returning_body(cx: InferenceContext, body: Expr, output: Ty, is_async: bool) -> None:
    """Check `body` against `output`. It is the body of a function, closure or coroutine, and so the target of `return`."""
    outer_return_coercion = cx.return_coercion
    outer_async = cx.in_async
    diverges = cx.diverges
    return_coercion = CoerceMany(output)
    if cx.closure_depth == 0:
        return_coercion.expectation_span = cx.return_type_span
    cx.return_coercion = return_coercion
    cx.in_async = is_async
    cx.diverges = False
    coerce_branch(cx, return_coercion, body, cx.check_expr(body, output))
    cx.demand_equal(output, get_merged_type(return_coercion), get_value_span(body))
    cx.return_coercion = outer_return_coercion
    cx.in_async = outer_async
    cx.diverges = diverges


def check_const_block(cx: InferenceContext, expr: ConstBlock, expected: Ty | None) -> Ty:
    return_coercion = cx.return_coercion
    in_async = cx.in_async
    cx.return_coercion = None
    cx.in_async = False
    ty = cx.check_expr(expr.body, expected)
    cx.require_sized(ty, expr.span)
    cx.return_coercion = return_coercion
    cx.in_async = in_async
    return ty


def check_try(cx: InferenceContext, expr: Try, expected: Ty | None) -> Ty:
    span = get_last_token_span(expr.span)
    operand = cx.resolve_with_obligations(check_value_expr(cx, expr.operand, None))
    return_coercion = cx.return_coercion
    return_ty = None if return_coercion is None else return_coercion.merged_ty
    if return_ty is None:
        cx.report_error("E0572", "the `?` operator can only be used in a function body", span)
        return TY_ERROR
    branch = instantiate_trait_method(cx, lang_items.TRY_BRANCH.item, (operand,), span)
    residual = cx.normalize_projection(lang_items.TRY_RESIDUAL.item, (operand,), span)
    output = cx.normalize_projection(lang_items.TRY_OUTPUT.item, (operand,), span)
    if output.kind == VAR:
        cx.diverging_vars.append(output)  # the other branch returns
        expected_ty = get_required_type(_adjust_expectation_for_branches(cx, expected))
        if expected_ty is not None and expected_ty is not TY_UNIT and cx.try_structurally_resolve(output).kind == VAR:
            cx.demand_equal(expected_ty, output, span)  # as an arm of a `match` would be: `-text.parse()?` relies on it
    from_residual = instantiate_trait_method(cx, lang_items.FROM_RESIDUAL.item, (return_ty, residual), span)
    control_flow_ty = mk_adt(lang_items.CONTROL_FLOW.item, (residual, output))
    cx.results.desugarings[expr.id] = Desugaring([branch, from_residual], [control_flow_ty, return_ty])
    return output


def check_await(cx: InferenceContext, expr: Await) -> Ty:
    span = expr.span
    operand = cx.resolve_with_obligations(check_value_expr(cx, expr.operand, None))
    if not cx.in_async:
        cx.report_error("E0728", "`await` is only allowed inside `async` functions and blocks", span)
        return TY_ERROR
    into_future = instantiate_trait_method(cx, lang_items.INTO_FUTURE.item, (operand,), span)
    future = cx.normalize_projection(lang_items.INTO_FUTURE_TYPE.item, (operand,), span)
    output = cx.normalize_projection(lang_items.FUTURE_OUTPUT.item, (future,), span)
    types = [future, mk_adt(lang_items.POLL.item, (output,)), mk_adt(PIN.item, (mk_ref(future, True),))]
    cx.results.desugarings[expr.id] = Desugaring(
        [into_future, mk_ty(FN_DEF, lang_items.FUTURE_POLL.item, (future,))], types
    )
    return output

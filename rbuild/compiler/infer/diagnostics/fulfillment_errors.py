"""Reporting of obligations that do not hold or that remain ambiguous."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.infer.context import InferenceContext
from rbuild.compiler.infer.diagnostics.cause_chain import build_cause_chain
from rbuild.compiler.infer.diagnostics.derived_fields import list_derived_field_spans
from rbuild.compiler.infer.diagnostics.operand_suggestions import suggest_operand_change
from rbuild.compiler.infer.diagnostics.type_probes import is_option_or_result
from rbuild.compiler.infer.diagnostics.unimplemented_trait import report_unimplemented_trait
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import IMPL, Def
from rbuild.compiler.model.diagnostic import Diagnostic
from rbuild.compiler.model.spans import EXPANDED
from rbuild.compiler.types import lang_items
from rbuild.compiler.types.lower.items import get_own_predicates
from rbuild.compiler.types.traits.builtin import ROLE_CALL, get_callable_signature, get_trait_role
from rbuild.compiler.types.traits.solver import Obligation
from rbuild.compiler.types.ty.fold import contains_type, resolve_vars
from rbuild.compiler.types.ty.kinds import (
    CLOSURE,
    CONST,
    HAS_ERROR,
    PROJECTION,
    PROJECTION_EQ,
    TRAIT_REF,
    TUPLE,
    Ty,
    mk_tuple,
    mk_ty,
    with_args,
)
from rbuild.compiler.types.ty.unify import bind_variables_to_error, can_unify, collect_unresolved_variables

_CLOSURE_TRAIT_NAMES: Final = ("Fn", "FnMut", "FnOnce")


def report_fulfillment_errors(cx: InferenceContext) -> None:
    """Report one failed obligation per span, since further failures there usually follow from the first."""
    reported: set[int] = set()
    for obligation in cx.solver.failed_obligations:
        cx.results.is_tainted = True
        goal = resolve_vars(obligation.predicate)
        field_spans = list_derived_field_spans(cx.item, obligation.get_root().predicate.args[0])
        for span in field_spans or [obligation.span]:
            if span not in reported and (goal.flags & HAS_ERROR == 0 or obligation.has_overflowed):
                reported.add(span)
                _report_fulfillment_error(
                    cx, obligation, goal, span if field_spans else _find_error_span(cx, obligation)
                )
    for obligation in cx.solver.failed_obligations:
        bind_variables_to_error(obligation.get_root().predicate)
    cx.solver.failed_obligations.clear()


def _report_fulfillment_error(cx: InferenceContext, obligation: Obligation, goal: Ty, span: int) -> None:
    if obligation.has_overflowed:
        cx.report_error("E0275", f"overflow evaluating the requirement `{cx.format_type(goal)}`", span)
        return
    parent = obligation.parent
    if goal.item is None and parent is not None and parent.predicate.item is not None:
        goal = resolve_vars(parent.predicate)
    if goal.item is None:
        cx.report_error(
            "E0271",
            "type mismatch",
            span,
            f"expected `{cx.format_type(goal.args[1])}`, found `{cx.format_type(goal.args[0])}`",
        )
        return
    goal = with_args(goal, tuple([resolve_vars(cx.env.normalize(arg, [])) for arg in goal.args]))
    trait = goal.owner if goal.kind == TRAIT_REF else goal.owner.parent
    if trait is not None and get_trait_role(trait) >= ROLE_CALL and _try_report_callable_mismatch(cx, goal, span):
        return
    if goal.kind == PROJECTION_EQ:
        alias = mk_ty(PROJECTION, goal.item, goal.args[:-1])
        label = f"expected `{cx.format_type(goal.args[-1])}`, found `{cx.format_type(cx.normalize(alias, span))}`"
        cx.report_error(
            "E0271",
            f"type mismatch resolving `{cx.format_type(alias)} == {cx.format_type(goal.args[-1])}`",
            span,
            label,
        )
        return
    _report_unimplemented_trait(cx, obligation, goal, span)


def _find_error_span(cx: InferenceContext, obligation: Obligation) -> int:
    """Return the span of the single argument whose type `obligation` constrains, or else the span of `obligation`."""
    self_ty = resolve_vars(obligation.get_root().predicate.args[0])
    for span, _, args in cx.generic_calls:
        if span == obligation.span:
            matching_args = [
                arg for arg in args if _contains_unifiable(resolve_vars(cx.results.types[arg.id]), self_ty)
            ]
            if len(matching_args) == 1:
                return matching_args[0].span
    return obligation.span


def _contains_unifiable(ty: Ty, needle: Ty) -> bool:
    if ty.kind == needle.kind and can_unify(ty, needle):
        return True
    return ty.kind != CLOSURE and len([arg for arg in ty.args if _contains_unifiable(arg, needle)]) > 0


def _report_unimplemented_trait(cx: InferenceContext, obligation: Obligation, goal: Ty, span: int) -> None:
    chain = build_cause_chain(cx.env, obligation) or [goal]
    root = chain[0]
    message = ""
    if root.owner.name == "FromResidual" and root.owner.crate.origin == SYSROOT:
        if chain[-1].owner.name == "From":
            message = f"`?` couldn't convert the error to `{cx.format_type(chain[-1].args[0])}`"
        elif len(chain) > 1:
            message = f"`?` couldn't convert the error: `{cx.format_type(chain[-1])}` is not satisfied"
        elif not is_option_or_result(root.args[0]):
            message = "the `?` operator can only be used in a function that returns `Result` or `Option`"
    diagnostic = report_unimplemented_trait(cx.env, cx.item, chain, span, message)
    for call_span, function, _ in cx.generic_calls:
        if call_span == obligation.span and not (call_span & EXPANDED and function.crate.origin == SYSROOT):
            _add_required_bound_note(diagnostic, function, root)
            break
    if diagnostic.code and not any(child.edits for child in diagnostic.children):
        suggest_operand_change(cx, diagnostic, root)


def _add_required_bound_note(diagnostic: Diagnostic, function: Def, goal: Ty) -> None:
    """Point at the bound of `function` or of its impl that requires `goal`, if only one has that trait."""
    owners = [function] + ([function.parent] if function.parent is not None and function.parent.kind == IMPL else [])
    spans = [span for owner in owners for bound, span in get_own_predicates(owner) if bound.item is goal.item]
    labels = [(spans[0], "required by this bound")] if len(spans) == 1 else []
    diagnostic.add_span_note(f"required by a bound in `{function.name}`", labels)


def _try_report_callable_mismatch(cx: InferenceContext, goal: Ty, span: int) -> bool:
    callee = goal.args[0]
    arguments = goal.args[1]
    signature = get_callable_signature(callee, arguments, False)
    if signature is None or arguments.kind != TUPLE:
        return False
    callee_kind = "closure" if callee.kind == CLOSURE else "function"
    inputs = cx.normalize(mk_tuple(signature.args[:-1]), span)
    if len(inputs.args) != len(arguments.args):
        message = f"{callee_kind} is expected to take {len(arguments.args)} arguments, but it takes {len(inputs.args)}"
        cx.report_error("E0593", message, span)
    elif not can_unify(inputs, arguments):
        label = f"expected parameters `{cx.format_type(arguments)}`, found `{cx.format_type(inputs)}`"
        cx.report_error("E0631", f"type mismatch in {callee_kind} arguments", span, label)
    elif goal.kind == TRAIT_REF and callee.kind == CLOSURE and callee.args[-3].kind == CONST:
        message = f"expected a closure that implements the `{goal.owner.name}` trait, but this closure only implements"
        cx.report_error("E0525", f"{message} `{_CLOSURE_TRAIT_NAMES[callee.args[-3].value]}`", span)
    else:
        return False
    return True


def _find_uninferred_local(cx: InferenceContext, goal: Ty) -> int:
    """Return the index of the first local whose type contains a variable that `goal` is stalled on, or -1."""
    variables: list[Ty] = []
    collect_unresolved_variables(goal, variables)
    for local in range(len(cx.results.local_types)):
        for variable in variables:
            if contains_type(cx.results.local_types[local], variable):
                return local
    return -1


def report_ambiguity(cx: InferenceContext, obligation: Obligation) -> None:
    goal = resolve_vars(obligation.predicate)
    if goal.item is None or goal.item is lang_items.SIZED.item:
        code = "E0282"
    else:
        code = "E0283" if goal.kind == TRAIT_REF else "E0284"
    local = _find_uninferred_local(cx, goal)
    if local < 0:
        diagnostic = cx.report_error(code, "type annotations needed", obligation.span, "cannot infer type")
    else:
        diagnostic = cx.report_error(code, "type annotations needed", cx.body.locals[local].span)
        diagnostic.add_label(obligation.span, "type must be known at this point")
        diagnostic.add_help(f"consider giving `{cx.body.locals[local].name}` an explicit type")
    if code != "E0282":
        diagnostic.add_note(f"cannot satisfy `{cx.format_type(goal)}`")

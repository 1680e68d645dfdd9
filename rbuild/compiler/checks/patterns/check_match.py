"""Checks that matches are exhaustive, and that the patterns of bindings are irrefutable."""

from __future__ import annotations

import re
from typing import Final

from rbuild.compiler.checks.context import BodyCheckContext
from rbuild.compiler.checks.patterns.deconstruct import DeconstructedPat, lower_pattern
from rbuild.compiler.checks.patterns.usefulness import UsefulnessChecker
from rbuild.compiler.infer.results import BIND_REF, BIND_VALUE
from rbuild.compiler.infer.results import DEREF as DEREF_ADJUSTMENT
from rbuild.compiler.mir.lower.temporary_extension import collect_bindings
from rbuild.compiler.model.defs import ENUM, UNION
from rbuild.compiler.model.diagnostic import HAS_PLACEHOLDERS, AlreadyReportedError, report_error
from rbuild.compiler.model.edits import append_elements, insert_after, insert_before
from rbuild.compiler.resolve.api import is_name_in_scope
from rbuild.compiler.syntax.ast import (
    DEREF,
    FORM_UNIT,
    BindingPat,
    Expr,
    FieldAccess,
    Index,
    Match,
    Pat,
    RefPat,
    TuplePat,
    Unary,
    WildPat,
)
from rbuild.compiler.types.lower.items import get_adt_def
from rbuild.compiler.types.traits.solver import is_copy
from rbuild.compiler.types.ty.kinds import ADT, REF, Ty

_PATH_HEAD: Final = re.compile(r"(?<![\w:'])[A-Z]\w*")
_MAX_SUGGESTED_PATTERNS: Final = 3


def check_match(context: BodyCheckContext, match: Match) -> None:
    try:
        patterns = [lower_pattern(context.inference, arm.pat) for arm in match.arms]
    except AlreadyReportedError:
        return
    ty = _get_scrutinee_type(context, match.arms[0].pat) if match.arms else context.get_adjusted_type(match.scrutinee)
    usefulness = UsefulnessChecker(context.env, context.body.scope, [arm.guard is not None for arm in match.arms])
    witnesses = usefulness.compute_witnesses(patterns, ty, _is_known_valid(context, match.scrutinee))
    for index in range(len(patterns)):
        if not usefulness.is_arm_useful[index]:
            span = match.arms[index].pat.span
            context.emit_lint("unreachable_patterns", "unreachable pattern", span, "no value can reach this")
    if len(witnesses) == 0:
        return
    span = match.scrutinee.span
    if len(patterns) == 0 and (ty.kind != ADT or witnesses == ["_"]):
        diagnostic = report_error(
            "E0004", f"non-exhaustive patterns: type `{context.format_type(ty)}` is non-empty", span
        )
    else:
        diagnostic = report_error(
            "E0004",
            f"non-exhaustive patterns: {_format_witnesses(witnesses)} not covered",
            span,
            _format_uncovered_label(witnesses),
        )
    diagnostic.add_note(f"the matched value is of type `{context.format_type(ty)}`")
    if match.arms and all(arm.guard is not None for arm in match.arms):
        diagnostic.add_note("match arms with guards don't count towards exhaustivity")
    is_nameable = all(is_name_in_scope(name, context.body.scope) for name in _PATH_HEAD.findall(" ".join(witnesses)))
    pattern = " | ".join(witnesses) if is_nameable and len(witnesses) <= _MAX_SUGGESTED_PATTERNS else "_"
    message = "ensure that all possible cases are being handled by adding a match arm"
    diagnostic.add_suggestion(message, [append_elements(match.span, [f"{pattern} => todo!()"])], HAS_PLACEHOLDERS)


def check_irrefutable(context: BodyCheckContext, pat: Pat, value: Expr | None, construct: str) -> None:
    witnesses = _find_uncovered_patterns(context, pat, value)
    if witnesses:
        diagnostic = report_error(
            "E0005", f"refutable pattern in {construct}", pat.span, _format_uncovered_label(witnesses)
        )
        diagnostic.add_note(f"the matched value is of type `{context.format_type(_get_scrutinee_type(context, pat))}`")
        if construct == "local binding" and value is not None:
            message = "you might want to use `let ... else` to handle the values that aren't matched"
            diagnostic.add_suggestion(message, [insert_after(value.span, " else { todo!() }")], HAS_PLACEHOLDERS)


def check_binding_name(context: BodyCheckContext, pat: BindingPat) -> None:
    """Lint a binding `pat` that has the name of a variant. A variant that is not imported is a binding, and matches
    everything.
    """
    ty = context.inference.types[pat.id]
    while ty.kind == REF:
        ty = ty.args[1]
    if ty.kind != ADT or ty.owner.kind != ENUM or pat.subpattern is not None or pat.mutable or pat.by_ref:
        return
    if any(variant.name == pat.name and variant.form == FORM_UNIT for variant in get_adt_def(ty.owner).variants):
        name = ty.owner.name
        message = f"pattern binding `{pat.name}` is named the same as one of the variants of the type `{name}`"
        diagnostic = context.emit_lint("bindings_with_variant_name", message, pat.span, "")
        diagnostic.add_suggestion("to match on the variant, qualify the path", [insert_before(pat.span, f"{name}::")])


def check_at_binding_conflicts(context: BodyCheckContext, outer: BindingPat, subpattern: Pat) -> None:
    """Check the bindings in `outer @ subpattern` for conflicting borrows. They alias one value, whether or not they are
    used.
    """
    inference = context.inference
    mode = inference.indices[outer.id]
    if mode == BIND_VALUE and is_copy(context.env, inference.types[outer.id]):
        return
    for inner in collect_bindings(subpattern):
        inner_mode = inference.indices[inner.id]
        if inner_mode == BIND_VALUE or (mode == BIND_REF and inner_mode == BIND_REF):
            continue  # the borrow checker finds a move out of what is borrowed or moved
        if mode == BIND_VALUE:
            message, label = "borrow of moved value", f"value moved into `{outer.name}` here"
        elif mode == inner_mode:
            message, label = "cannot borrow value as mutable more than once at a time", "first borrowed here"
        else:
            later, earlier = ("immutable", "mutable") if inner_mode == BIND_REF else ("mutable", "immutable")
            message = f"cannot borrow value as {later} because it is also borrowed as {earlier}"
            label = f"value is borrowed by `{outer.name}` here"
        report_error("", message, outer.span, label).add_label(inner.span, f"value is borrowed by `{inner.name}` here")
        return


def check_refutable_pattern(context: BodyCheckContext, pat: Pat) -> DeconstructedPat | None:
    """Lower `pat`, reporting errors in its ranges and constants. Return None if there are any."""
    try:
        return lower_pattern(context.inference, pat)
    except AlreadyReportedError:
        return None


def _find_uncovered_patterns(context: BodyCheckContext, pat: Pat, value: Expr | None) -> list[str]:
    pattern = None if is_trivially_irrefutable(pat) else check_refutable_pattern(context, pat)
    if pattern is None:
        return []
    is_valid = value is None or _is_known_valid(context, value)
    return UsefulnessChecker(context.env, context.body.scope, [False]).compute_witnesses(
        [pattern], _get_scrutinee_type(context, pat), is_valid
    )


def is_trivially_irrefutable(pat: Pat) -> bool:
    if isinstance(pat, TuplePat):
        for element in pat.elements:
            if not is_trivially_irrefutable(element):
                return False
        return True
    if isinstance(pat, RefPat):
        return is_trivially_irrefutable(pat.pat)
    return isinstance(pat, WildPat) or (isinstance(pat, BindingPat) and pat.subpattern is None)


def _get_scrutinee_type(context: BodyCheckContext, pat: Pat) -> Ty:
    peeled = context.inference.pattern_adjustments.get(pat.id)
    return peeled[0] if peeled else context.inference.types[pat.id]


def _is_known_valid(context: BodyCheckContext, value: Expr) -> bool:
    while isinstance(value, FieldAccess) or isinstance(value, Index):
        value = value.operand
        ty = context.get_adjusted_type(value)
        adjustments = context.inference.adjustments[value.id]
        if (adjustments and adjustments[-1].kind == DEREF_ADJUSTMENT) or (ty.kind == ADT and ty.owner.kind == UNION):
            return False
    return not (isinstance(value, Unary) and value.op == DEREF)


def _format_witnesses(patterns: list[str]) -> str:
    quoted = [f"`{pattern}`" for pattern in patterns[:3]]
    if len(patterns) > 3:
        quoted.append(f"{len(patterns) - 3} more")
    return quoted[0] if len(quoted) == 1 else ", ".join(quoted[:-1]) + " and " + quoted[-1]


def _format_uncovered_label(witnesses: list[str]) -> str:
    return f"pattern{'s' if len(witnesses) > 1 else ''} {_format_witnesses(witnesses)} not covered"

"""Method calls: confirming the result of probing, or reporting why it failed."""

from __future__ import annotations

from rbuild.compiler.infer.annotations import BodyTypeLowering, register_lowered_type
from rbuild.compiler.infer.context import InferenceContext
from rbuild.compiler.infer.diagnostics.member_suggestions import suggest_for_missing_item, suggest_numeric_type
from rbuild.compiler.infer.expr.autoderef import (
    build_deref_adjustments,
    convert_place_to_mutable,
    exceeds_deref_limit,
    get_recursion_limit,
    report_autoderef_limit,
)
from rbuild.compiler.infer.expr.calls import (
    check_after_error,
    check_arguments,
    format_count,
    report_argument_count_mismatch,
)
from rbuild.compiler.infer.instantiate import (
    expect_parent,
    get_erased_signature,
    get_type_scheme,
    instantiate_signature,
    register_item_bounds,
)
from rbuild.compiler.infer.method.probe import (
    BY_CONST_POINTER,
    BY_MUT,
    BY_VALUE,
    ProbeResult,
    get_adjusted_receiver_type,
    probe_inherent_by_value,
    probe_method,
)
from rbuild.compiler.infer.results import BORROW, DEREF, RETYPE, UNSIZE, Adjustment
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import CONST, ENUM, FN, IMPL, STRUCT, TRAIT, UNION, Def
from rbuild.compiler.resolve.api import (
    find_member,
    find_traits_with_member,
    get_attribute,
    get_traits_in_scope,
)
from rbuild.compiler.resolve.lint_levels import emit_lint
from rbuild.compiler.syntax.ast import MethodCall, Segment
from rbuild.compiler.types.lang_items import DROP
from rbuild.compiler.types.lower.items import get_fn_region_count, get_fn_sig, get_impl_trait_ref, get_own_predicates
from rbuild.compiler.types.ty.fold import resolve_vars_in_all, subst
from rbuild.compiler.types.ty.kinds import (
    ADT,
    DYN,
    FLOAT_VAR,
    FN_DEF,
    HAS_FREE_REGION,
    HAS_VAR,
    INT_VAR,
    NO_ARGS,
    PARAM,
    RE_FN,
    REF,
    TY_F64,
    TY_I32,
    UNEVALUATED,
    VAR,
    Ty,
    mk_ref,
    mk_tuple,
    mk_ty,
    shallow_resolve,
)
from rbuild.compiler.types.ty.regions import collect_regions
from rbuild.compiler.types.ty.unify import unify


def check_method_call(cx: InferenceContext, call: MethodCall, expected: Ty | None) -> Ty:
    segment = call.method
    span = segment.span
    receiver = cx.resolve_with_obligations(
        cx.structurally_resolve(cx.check_expr(call.receiver, None), call.receiver.span)
    )
    probe_result = (
        None if receiver.flags & HAS_VAR else probe_inherent_by_value(cx.env, receiver, segment.name, cx.scope)
    )
    if probe_result is None:
        traits = get_candidate_traits(cx, call.scope, segment.name)
        probe_result = probe_method(cx.env, receiver, segment.name, traits, call.edition, cx.scope)
    elif _is_hidden_inherent_method(probe_result.item):
        get_candidate_traits(cx, call.scope, segment.name)  # so that the trait's import counts as used
    item = probe_result.item
    if item is None:
        _report_method_error(cx, call, receiver, probe_result)
        return check_after_error(cx, call.args)
    record_item_use(cx, probe_result, item, span)
    self_ty = _adjust_receiver(cx, call, probe_result)
    type_scheme = get_type_scheme(item)
    parent_args = probe_result.parent_args
    if parent_args is None:
        parent_args = type_scheme.make_fresh_args(0, type_scheme.parent_count)
    args = instantiate_segment_args(cx, item, segment, parent_args, call.id, True)
    if probe_result.parent_args is None:
        unify(cx.normalize(subst(get_erased_signature(item).args[0], args), span), self_ty)
        args = resolve_vars_in_all(args)
    target = mk_ty(FN_DEF, item, args)
    signature = instantiate_signature(cx, target, span)
    unify(signature.args[0], self_ty)
    cx.results.targets[call.id] = target
    if _has_illegal_sized_bound(item, args):
        cx.report_error("", f"the `{item.name}` method cannot be invoked on a trait object", span)
        return check_after_error(cx, call.args)
    register_item_bounds(cx, item, args, span)
    if len(signature.args) - 2 != len(call.args):
        return report_argument_count_mismatch(cx, "E0061", "method", signature, 1, call.args, span)
    if self_ty.kind != REF:
        cx.require_movable(self_ty, call.receiver.span)
    if type_scheme.count > 0:
        cx.generic_calls.append((span, item, call.args))
    return check_arguments(cx, signature, 1, call.args, expected, span)


def _is_hidden_inherent_method(method: Def | None) -> bool:
    """Return whether `method` is one of the sysroot's hidden inherent methods, such as `str::to_string`, which shadow a
    trait's.
    """
    return method is not None and method.crate.origin == SYSROOT and get_attribute(method, "doc") is not None


def _has_illegal_sized_bound(item: Def, args: tuple[Ty, ...]) -> bool:
    return (
        len(args) > 0
        and args[0].kind == DYN
        and expect_parent(item).kind == TRAIT
        and 0 in get_type_scheme(item).sized_params
    )


def get_candidate_traits(cx: InferenceContext, scope: Def | None, name: str) -> tuple[Def, ...]:
    """Return the traits with an item called `name` that are in scope, or that the enclosing impl implements."""
    traits = get_traits_in_scope(cx.scope if scope is None else scope, name)
    parent = cx.item.parent
    if parent is not None and parent.kind == IMPL:
        trait_ref = get_impl_trait_ref(parent)
        if trait_ref is not None and trait_ref.owner not in traits and find_member(trait_ref.owner, name) is not None:
            return (*traits, trait_ref.owner)
    return tuple(traits)


def record_item_use(cx: InferenceContext, probe_result: ProbeResult, item: Def, span: int) -> None:
    if item.crate.origin != SYSROOT:
        cx.results.used_items.append(item)
    if probe_result.is_extension_method:
        cx.results.used_traits.append(expect_parent(item))
    reject_explicit_drop_call(cx, item, span)


def reject_explicit_drop_call(cx: InferenceContext, item: Def, span: int) -> None:
    if item.name == "drop" and item.parent is DROP.item:
        cx.report_error("E0040", "explicit use of destructor method", span, "explicit destructor calls not allowed")


def instantiate_segment_args(
    cx: InferenceContext,
    item: Def,
    segment: Segment,
    parent_args: tuple[Ty, ...],
    node_id: int,
    is_method: bool = False,
) -> tuple[Ty, ...]:
    """Return `parent_args` followed by the arguments of `item` itself: explicit in `segment`, or new variables."""
    if segment.args is None:
        type_scheme = get_type_scheme(item)
        own_args = (
            NO_ARGS
            if type_scheme.count == len(parent_args)
            else type_scheme.make_fresh_args(len(parent_args), type_scheme.count)
        )
        return parent_args + own_args
    if item.kind == FN and len(segment.args.lifetimes) > 0:
        _check_lifetime_arguments(cx, item, segment, len(segment.args.lifetimes), is_method)
    explicit_args = BodyTypeLowering(cx).lower_segment_args(item, segment, parent_args)
    annotation = mk_ty(FN_DEF if item.kind == FN else UNEVALUATED if item.kind == CONST else ADT, item, explicit_args)
    if annotation.flags & HAS_FREE_REGION:
        cx.results.annotations[node_id] = annotation
    return parent_args + tuple(
        [register_lowered_type(cx, arg, segment.span) for arg in explicit_args[len(parent_args) :]]
    )


def _check_lifetime_arguments(
    cx: InferenceContext, function: Def, segment: Segment, supplied_count: int, is_method: bool
) -> None:
    """Check the number of lifetime arguments. Only early-bound lifetimes can be specified: those in a where-clause, or
    only in the return type.
    """
    early_bound: list[Ty] = []
    input_regions: list[Ty] = []
    declared = get_fn_sig(function).args
    collect_regions(mk_tuple(declared[:-1]), input_regions)
    collect_regions(declared[-1], early_bound)
    early_bound = [region for region in early_bound if region not in input_regions]
    for predicate, _ in get_own_predicates(function):
        collect_regions(predicate, early_bound)
    count = len([region for region in early_bound if region.kind == RE_FN])
    if supplied_count > 0 and count < get_fn_region_count(function):
        message = "cannot specify lifetime arguments explicitly if late bound lifetime parameters are present"
        if is_method or supplied_count == count:
            emit_lint("late_bound_lifetime_arguments", cx.item, message, segment.span, "", cx.body)
        else:
            cx.report_error("E0794", message, segment.span)
    elif supplied_count < count:
        count_message = f"function takes {format_count(count, 'lifetime argument')} but {supplied_count} supplied"
        cx.report_error("E0107", count_message, segment.span)


def _adjust_receiver(cx: InferenceContext, call: MethodCall, probe_result: ProbeResult) -> Ty:
    step = probe_result.autoderef_steps[probe_result.deref_count]
    self_ty = get_adjusted_receiver_type(probe_result)
    adjustments = build_deref_adjustments(cx, probe_result.autoderef_steps, probe_result.deref_count, call.method.span)
    if step.kind == REF and probe_result.deref_count > 1 and probe_result.deref_count == get_recursion_limit(cx.item):
        report_autoderef_limit(
            cx, probe_result.autoderef_steps[0], call.method.span
        )  # autoderef continues past the selected step
    mutable = probe_result.autoref_mode == BY_MUT
    if probe_result.autoref_mode == BY_CONST_POINTER:
        adjustments.append(Adjustment(RETYPE, self_ty))
    elif probe_result.autoref_mode != BY_VALUE:
        adjustments.append(_make_autoref(mk_ref(step, mutable) if probe_result.unsizes else self_ty, mutable))
        if probe_result.unsizes:
            adjustments.append(Adjustment(UNSIZE, self_ty))
    elif step.kind == REF and (step.value == 1 or cx.closure_depth > 0):
        mutable = step.value == 1
        adjustments.append(Adjustment(DEREF, step.args[1]))
        adjustments.append(_make_autoref(step, mutable))
    cx.apply_adjustments(call.receiver, adjustments)
    if mutable:
        convert_place_to_mutable(cx, call.receiver)
    return self_ty


def _make_autoref(target: Ty, mutable: bool) -> Adjustment:
    borrow = Adjustment(BORROW, target, mutable)
    borrow.is_two_phase = mutable
    return borrow


def _report_method_error(cx: InferenceContext, call: MethodCall, receiver: Ty, probe_result: ProbeResult) -> None:
    name = call.method.name
    span = call.method.span
    if cx.references_error(receiver) or cx.references_error(probe_result.autoderef_steps[-1]):
        return
    if exceeds_deref_limit(len(probe_result.autoderef_steps), cx.item):
        report_autoderef_limit(cx, receiver, span)
        return
    last = shallow_resolve(probe_result.autoderef_steps[-1])
    if last.kind == VAR:
        cx.structurally_resolve(last, call.receiver.span)
        return
    if last.kind == INT_VAR or last.kind == FLOAT_VAR:
        concrete = TY_I32 if last.kind == INT_VAR else TY_F64
        traits = tuple(find_traits_with_member(cx.item.crate, name))
        if traits or probe_method(cx.env, concrete, name, traits, call.edition, cx.scope).item is not None:
            diagnostic = cx.report_error(
                "E0689", f"can't call method `{name}` on ambiguous numeric type `{cx.format_type(receiver)}`", span
            )
            suggest_numeric_type(cx, diagnostic, call.receiver, cx.format_type(concrete))
            return
    report_probe_error(cx, probe_result, receiver, name, span, call.edition)


def report_probe_error(
    cx: InferenceContext, probe_result: ProbeResult, ty: Ty, name: str, span: int, edition: int
) -> None:
    """Report why probing for `name` on `ty` failed. `edition` is 0 for a path, as opposed to a method call."""
    item_kind = "method" if edition else "function or associated item"
    if len(probe_result.ambiguous_items) > 0:
        diagnostic = cx.report_error("E0034", "multiple applicable items in scope", span, f"multiple `{name}` found")
        for candidate_number, candidate in enumerate(probe_result.ambiguous_items, 1):
            parent = expect_parent(candidate)
            origin = f"the trait `{parent.name}`" if parent.kind == TRAIT else "an inherent impl"
            diagnostic.add_note(f"candidate #{candidate_number} is defined in {origin}")
        return
    if probe_result.private_item is not None:
        item_kind = "method" if edition else "associated item"
        cx.report_error("E0624", f"{item_kind} `{name}` is private", span, f"private {item_kind}")
        return
    subject = f"{_describe_type_kind(ty)} `{cx.format_type(ty)}`"
    if probe_result.has_unsatisfied_bounds:
        message = f"the {item_kind} `{name}` exists for {subject}, but its trait bounds were not satisfied"
        diagnostic = cx.report_error("E0599", message, span, "cannot be called due to unsatisfied trait bounds")
        suggest_for_missing_item(cx, diagnostic, ty, name, edition)
        return
    if not edition and ty.kind == ADT and ty.owner.kind == ENUM:
        item_kind = "variant or associated item"
    message = f"no {item_kind} named `{name}` found for {subject} in the current scope"
    diagnostic = cx.report_error("E0599", message, span, f"{item_kind} not found in `{cx.format_type(ty)}`")
    if probe_result.static_candidate is not None:
        diagnostic.add_note("this is an associated function, not a method")
    suggest_for_missing_item(cx, diagnostic, ty, name, edition)


def _describe_type_kind(ty: Ty) -> str:
    if ty.kind == ADT:
        return {STRUCT: "struct", ENUM: "enum", UNION: "union"}[ty.owner.kind]
    return {REF: "reference", PARAM: "type parameter"}.get(ty.kind, "type")

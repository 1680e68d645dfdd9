"""Suggestions for a method, an associated item or a field that was not found."""

from __future__ import annotations

from rbuild.compiler.infer.context import InferenceContext
from rbuild.compiler.infer.diagnostics.cause_chain import complete_cause_chain, find_unsatisfied_bound
from rbuild.compiler.infer.diagnostics.conversions import suggest_unwrapping
from rbuild.compiler.infer.diagnostics.missing_impls import suggest_impl
from rbuild.compiler.infer.diagnostics.similar_names import collect_member_names, suggest_similar_name
from rbuild.compiler.infer.diagnostics.type_probes import (
    can_propagate,
    find_future_output,
    find_method_output,
    is_option_or_result,
    list_deref_steps,
)
from rbuild.compiler.infer.diagnostics.unimplemented_trait import add_chain_notes
from rbuild.compiler.infer.instantiate import expect_parent, make_fresh_args
from rbuild.compiler.infer.method.probe import probe_method, probe_path
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import ENUM, Def
from rbuild.compiler.model.diagnostic import Diagnostic
from rbuild.compiler.model.edits import insert_after, insert_import, remove_span
from rbuild.compiler.model.spans import NEXT_TOKEN, get_last_token_span, get_token_text, join_spans
from rbuild.compiler.resolve.api import (
    find_import_path,
    find_traits_with_member,
    get_inherent_members,
    get_members,
    get_traits_in_scope,
    is_within_module,
)
from rbuild.compiler.resolve.def_map.suggestions import rank_similar_names
from rbuild.compiler.syntax import ast
from rbuild.compiler.syntax.expr_site import ExprSite, find_expr_site
from rbuild.compiler.types.lower.items import get_adt_def, get_type_of
from rbuild.compiler.types.traits.impls import get_type_head
from rbuild.compiler.types.ty.fold import erase_regions, resolve_vars, subst
from rbuild.compiler.types.ty.kinds import ADT, PARAM, REF, TRAIT_REF, TUPLE, VAR, Ty, mk_ty
from rbuild.compiler.types.ty.unify import rollback_to, take_snapshot, unify


def suggest_for_missing_item(cx: InferenceContext, diagnostic: Diagnostic, ty: Ty, name: str, edition: int) -> None:
    """Explain why `ty` has no method or associated item `name`. `edition` is 0 for a path, as opposed to a method call."""
    traits = find_traits_with_member(cx.item.crate, name)
    importable = [trait for trait in traits if _has_item(cx, ty, name, (trait,), edition)]
    for trait in importable:
        path = find_import_path(trait, cx.scope)
        if path:
            message = f"trait `{trait.name}` provides `{name}` but is not in scope; consider importing it"
            diagnostic.add_suggestion(message, [insert_import(diagnostic.span, path)])
    site = find_expr_site(cx.body.value, diagnostic.span) if edition else None
    receiver = ExprSite(site.expr.receiver, site) if site and isinstance(site.expr, ast.MethodCall) else None
    steps = [ty, *list_deref_steps(cx, ty)] if edition else [ty]
    if importable or (receiver is not None and _try_field_or_wrapped_value(cx, diagnostic, receiver, ty, name)):
        return
    if _explain_unsatisfied_bounds(cx, diagnostic, steps, name, traits):
        return
    if receiver is not None and _try_iterator(cx, diagnostic, receiver, ty, name):
        return
    names = collect_member_names(steps, cx.scope, edition > 0)
    for trait in _list_usable_traits(cx):
        names.extend([member.name for member in get_members(trait)])
    candidates = [similar for similar in rank_similar_names(name, names) if _has_usable_item(cx, ty, similar, edition)]
    suggest_similar_name(diagnostic, "method" if edition else "member", name, candidates)


def _has_usable_item(cx: InferenceContext, ty: Ty, name: str, edition: int) -> bool:
    return _has_item(cx, ty, name, tuple(get_traits_in_scope(cx.scope, name)), edition)


def _list_usable_traits(cx: InferenceContext) -> list[Def]:
    bounds = [predicate.owner for predicate in cx.env.predicates if predicate.kind == TRAIT_REF]
    return get_traits_in_scope(cx.scope, "") + bounds


def _has_item(cx: InferenceContext, ty: Ty, name: str, traits: tuple[Def, ...], edition: int) -> bool:
    if edition:
        return probe_method(cx.env, ty, name, traits, edition, cx.scope).item is not None
    is_variant = ty.kind == ADT and ty.owner.kind == ENUM and name in [item.name for item in get_members(ty.owner)]
    return is_variant or probe_path(cx.env, ty, name, traits, cx.scope).item is not None


def _try_field_or_wrapped_value(
    cx: InferenceContext, diagnostic: Diagnostic, receiver: ExprSite, ty: Ty, name: str
) -> bool:
    if name in _list_field_names(cx, ty):
        parentheses = join_spans(diagnostic.span + NEXT_TOKEN, diagnostic.span + 2 * NEXT_TOKEN)
        diagnostic.add_suggestion("this is a field, not a method", [remove_span(parentheses, "()")])
        return True
    for inner in _list_wrapped_types(cx, ty):
        if _has_usable_item(cx, inner, name, cx.body.edition):
            _suggest_extraction(cx, diagnostic, receiver, ty)
            return True
    return False


def _try_iterator(cx: InferenceContext, diagnostic: Diagnostic, receiver: ExprSite, ty: Ty, name: str) -> bool:
    child_count = len(diagnostic.children)
    for method in ["iter", "chars"] if ty.kind == REF else ["iter", "into_iter", "chars"]:
        iterator = find_method_output(cx, ty, method)
        if iterator is not None and iterator.kind != VAR and _has_usable_item(cx, iterator, name, cx.body.edition):
            diagnostic.add_suggestion(f"call `.{method}()` first", receiver.add_postfix(f".{method}()"))
    return len(diagnostic.children) > child_count


def _list_wrapped_types(cx: InferenceContext, ty: Ty) -> list[Ty]:
    """Return the type that `.await` or `?` extracts from `ty`, if it is known."""
    inner = resolve_vars(ty.args[0]) if is_option_or_result(ty) else find_future_output(cx, ty)
    return [] if inner is None or inner.kind == VAR else [inner]


def _suggest_extraction(cx: InferenceContext, diagnostic: Diagnostic, site: ExprSite, ty: Ty) -> None:
    if is_option_or_result(ty):
        suggest_unwrapping(cx, diagnostic, site, ty, can_propagate(cx, ty))
    else:
        diagnostic.add_suggestion("consider `await`ing on the `Future`", site.add_postfix(".await"))


def _explain_unsatisfied_bounds(
    cx: InferenceContext, diagnostic: Diagnostic, steps: list[Ty], name: str, traits: list[Def]
) -> bool:
    """Name the bound that keeps one of the autoderef `steps` from having the item `name`. Return whether there is one.

    `traits` are those with such an item.
    """
    goals = [goal for step in steps for goal in _list_unsatisfied_impl_bounds(cx, step, name)]
    for trait in sorted(traits, key=lambda trait: trait.crate.origin == SYSROOT):
        for step in [step for step in steps if step.kind != REF and step.kind < VAR]:
            goal = mk_ty(TRAIT_REF, trait, (step, *make_fresh_args(trait)[1:]))
            is_derivable = step.kind == ADT and trait in get_traits_in_scope(cx.scope, name)
            if (step.kind == PARAM or is_derivable) and not cx.may_hold(goal):
                goals.append(goal)
    for goal in goals:
        chain = complete_cause_chain(cx.env, [goal])
        child_count = len(diagnostic.children)
        suggest_impl(diagnostic, cx.env, cx.item, chain[-1])
        if len(diagnostic.children) > child_count or len(chain) > 1 or goal.item not in traits:
            diagnostic.add_note(f"the trait bound `{cx.format_type(chain[-1])}` is not satisfied")
            add_chain_notes(diagnostic, cx.item, chain)
            return True
    return False


def _list_unsatisfied_impl_bounds(cx: InferenceContext, ty: Ty, name: str) -> list[Ty]:
    bounds: list[Ty] = []
    for member in get_inherent_members(ty.owner.crate, get_type_head(ty), name) if ty.kind == ADT else []:
        impl = expect_parent(member)
        args = make_fresh_args(impl)
        snapshot_index = take_snapshot()
        is_match = unify(subst(erase_regions(get_type_of(impl)), args), ty)
        bound = find_unsatisfied_bound(cx.env, impl, args) if is_match else None
        rollback_to(snapshot_index)
        if bound is not None:
            bounds.append(bound)
    return bounds


def suggest_numeric_type(cx: InferenceContext, diagnostic: Diagnostic, receiver: ast.Expr, type_name: str) -> None:
    """Suggest `type_name` as the type of `receiver`, a numeric literal or a variable that one initializes."""
    message = f"you must specify a concrete type for this value, like `{type_name}`"
    if isinstance(receiver, ast.Literal) and not receiver.has_parentheses:
        diagnostic.add_suggestion(message, [insert_after(receiver.span, f"_{type_name}")])
    elif isinstance(receiver, ast.PathExpr) and receiver.path.res == ast.RES_LOCAL:
        span = cx.body.locals[receiver.path.index].span
        if get_token_text(span, -1) == "let" and get_token_text(get_last_token_span(span), 1) == "=":
            diagnostic.add_suggestion(message, [insert_after(span, f": {type_name}")])


def suggest_for_missing_field(cx: InferenceContext, diagnostic: Diagnostic, access: ast.FieldAccess, ty: Ty) -> None:
    site = find_expr_site(cx.body.value, access.span)
    for inner in _list_wrapped_types(cx, ty):
        if site is not None and access.name in _list_field_names(cx, inner):
            _suggest_extraction(cx, diagnostic, ExprSite(access.operand, site), ty)
            return
    suggest_similar_name(diagnostic, "field", access.name, _list_field_names(cx, ty))


def _list_field_names(cx: InferenceContext, ty: Ty) -> list[str]:
    """Return the names of the accessible fields of `ty` and of the types that it dereferences to."""
    names: list[str] = []
    for step in [ty, *list_deref_steps(cx, ty)]:
        if step.kind == TUPLE:
            names.extend([str(index) for index in range(len(step.args))])
        elif step.kind == ADT and step.owner.kind != ENUM:
            fields = get_adt_def(step.owner).variants[0].fields
            names.extend([field.name for field in fields if is_within_module(cx.scope, field.visibility_scope)])
    return names

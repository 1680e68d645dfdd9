"""Suggestions for borrow check errors: adding `mut`, borrowing, and cloning."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.borrowck.points import PointMap
from rbuild.compiler.model.defs import IMPL
from rbuild.compiler.model.diagnostic import MACHINE_APPLICABLE, Diagnostic
from rbuild.compiler.model.edits import Edit, insert_after, insert_before, replace_token, surround_span
from rbuild.compiler.model.spans import NEXT_TOKEN, get_first_token_span, get_last_token_span, get_token_text
from rbuild.compiler.syntax import ast
from rbuild.compiler.syntax.expr_site import ExprSite, find_expr_site, find_matched_value
from rbuild.compiler.types.lang_items import CLONE
from rbuild.compiler.types.lower.items import get_fn_sig, get_impl_trait_ref, get_predicates
from rbuild.compiler.types.traits.param_env import get_param_env
from rbuild.compiler.types.traits.solver import predicate_holds
from rbuild.compiler.types.ty.fold import contains_type, erase_regions, subst
from rbuild.compiler.types.ty.kinds import ADT, FN_DEF, PARAM, Ty, mk_ref

_MUTABLE_VARIANTS: Final = {
    "iter": "iter_mut", "get": "get_mut", "values": "values_mut", "first": "first_mut", "last": "last_mut",
    "as_ref": "as_mut", "as_deref": "as_deref_mut", "as_slice": "as_mut_slice", "chunks": "chunks_mut",
}  # fmt: skip


def suggest_mutable_binding(diagnostic: Diagnostic, name: str, span: int) -> None:
    """Suggest `mut` for the variable `name` that is declared at `span`."""
    message = "consider changing this to be mutable"
    if get_token_text(span).removeprefix("r#") != name:
        diagnostic.add_help(f"{message}: `mut {name}`")
    elif get_token_text(span, -1) in ("&", "&&"):
        diagnostic.add_suggestion(message, surround_span(span, "(mut ", ")"), MACHINE_APPLICABLE)
    else:
        diagnostic.add_suggestion(message, [insert_before(span, "mut ")], MACHINE_APPLICABLE)


def suggest_mutable_reference(diagnostic: Diagnostic, points: PointMap, span: int) -> None:
    """Suggest making the variable that is declared at `span` a mutable reference instead of a shared one."""
    tree = points.source_info.tree
    site = find_expr_site(tree.value, span)
    parent = tree.item.parent
    is_parameter = site is None or site.expr.span == span
    if is_parameter and parent is not None and parent.kind == IMPL and get_impl_trait_ref(parent) is not None:
        diagnostic.add_help("the trait's declaration of this method determines the mutability of its parameters")
        return
    edits = _find_declaration_edits(span) + ([] if site is None else _find_initializer_edits(site.expr, span))
    if edits:
        diagnostic.add_suggestion("consider changing this to be a mutable reference", edits)


def _find_declaration_edits(span: int) -> list[Edit]:
    """Return the edit that adds `mut` to `&self`, `ref name` or `name: &T` at `span`."""
    name = get_last_token_span(span)
    if get_token_text(span) in ("&", "ref"):
        return [insert_before(name, "mut ")]
    if get_token_text(name, 1) != ":" or get_token_text(name, 2) != "&":
        return []
    return [insert_before(name + (4 if get_token_text(name, 3).startswith("'") else 3) * NEXT_TOKEN, "mut ")]


def _find_initializer_edits(parent: ast.Expr, span: int) -> list[Edit]:
    """Return the edit to the value that the pattern at `span`, which is part of `parent`, is matched against."""
    value = find_matched_value(parent, span)
    while isinstance(value, (ast.MethodCall, ast.Try)):
        if isinstance(value, ast.MethodCall) and value.method.name in _MUTABLE_VARIANTS:
            return [replace_token(value.method.span, value.method.name, _MUTABLE_VARIANTS[value.method.name])]
        value = value.receiver if isinstance(value, ast.MethodCall) else value.operand
    if isinstance(value, ast.Borrow) and not value.mutable and not value.is_raw:
        return [insert_before(value.operand.span, "mut ")]
    return []


def suggest_instead_of_move(diagnostic: Diagnostic, points: PointMap, span: int, ty: Ty) -> None:
    """Suggest borrowing or cloning the value of type `ty` that the expression at `span` moves."""
    tree = points.source_info.tree
    site = find_expr_site(tree.value, span)
    if site is None or site.expr.span != span:
        return
    parent = site.get_parent_expr()
    if (
        isinstance(parent, (ast.For, ast.Match, ast.Let))
        or (diagnostic.code != "E0382" and _is_initializer(site))
        or _accepts_reference(points, site, ty)
    ):
        diagnostic.add_suggestion("consider borrowing here", site.add_prefix_operator("&"))
    elif isinstance(parent, ast.MethodCall) and parent.receiver is site.expr and ty.kind == ADT:
        if ty.owner.name in ("Option", "Result") and parent.method.name in ("map", "and_then", "unwrap", "expect"):
            diagnostic.add_suggestion("consider calling `as_ref` to borrow the contents", site.add_postfix(".as_ref()"))
    if predicate_holds(get_param_env(tree.item), CLONE.make_trait_ref(erase_regions(ty))):
        message = "consider cloning the value if the performance cost is acceptable"
        diagnostic.add_suggestion(message, site.add_postfix(".clone()"))


def _accepts_reference(points: PointMap, site: ExprSite, ty: Ty) -> bool:
    """Return whether `site`, of type `ty`, is the argument for a generic parameter whose bounds `&ty` satisfies too."""
    call, inference = site.get_parent_expr(), points.source_info.inference
    if not isinstance(call, (ast.Call, ast.MethodCall)) or site.expr not in call.args:
        return False
    callee = inference.types[call.callee.id] if isinstance(call, ast.Call) else inference.targets[call.id]
    if callee is None or callee.kind != FN_DEF:
        return False
    signature = get_fn_sig(callee.owner).args
    param = signature[call.args.index(site.expr) - len(call.args) - 1]
    if param.kind != PARAM or len([part for part in signature if contains_type(part, param)]) > 1:
        return False
    args = (*callee.args[: param.value], mk_ref(erase_regions(ty)), *callee.args[param.value + 1 :])
    env = get_param_env(points.source_info.tree.item)
    return all(predicate_holds(env, subst(erase_regions(bound), args)) for bound in get_predicates(callee.owner))


def suggest_initial_value(diagnostic: Diagnostic, points: PointMap, span: int) -> None:
    """Suggest a value for the variable at `span`, which a `let` declares without one."""
    site = find_expr_site(points.source_info.tree.value, span)
    for stmt in site.expr.stmts if site is not None and isinstance(site.expr, ast.Block) else []:
        if isinstance(stmt, ast.LetStmt) and stmt.value is None and stmt.pat.span == span:
            edit = insert_after(stmt.span, " = Default::default()")
            diagnostic.add_suggestion("consider assigning a value", [edit])


def _is_initializer(site: ExprSite) -> bool:
    block = site.get_parent_expr()
    stmts = block.stmts if isinstance(block, ast.Block) else []
    return any(isinstance(stmt, ast.LetStmt) and stmt.value is site.expr for stmt in stmts)


def suggest_move_closure(diagnostic: Diagnostic, message: str, header_span: int) -> None:
    first = get_first_token_span(header_span)
    edit = insert_after(first, " move") if get_token_text(first) == "async" else insert_before(first, "move ")
    diagnostic.add_suggestion(message, [edit], MACHINE_APPLICABLE)

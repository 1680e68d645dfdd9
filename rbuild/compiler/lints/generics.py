"""Lints on the generic parameters and bounds of an item."""

from __future__ import annotations

from rbuild.compiler.checks.context import emit_lint_unless_expanded
from rbuild.compiler.model.defs import ASSOC_TYPE, ENUM, FN, STRUCT, TYPE_ALIAS, UNION, Def
from rbuild.compiler.model.spans import EXPANDED, NEXT_TOKEN, get_first_token_index, get_first_token_span
from rbuild.compiler.resolve.api import get_attribute, get_signature
from rbuild.compiler.resolve.lint_levels import LintLevels
from rbuild.compiler.syntax import ast
from rbuild.compiler.syntax.ast import PARAM_LIFETIME, RES_DEF, RES_PARAM, Bound, Signature
from rbuild.compiler.types.lang_items import DROP
from rbuild.compiler.types.lower.items import get_adt_def


def lint_generics(item: Def, declaration: Signature, levels: LintLevels) -> None:
    bounds = [bound for param in declaration.generics for bound in param.bounds]
    bounds += [bound for predicate in declaration.predicates for bound in predicate.bounds]
    for bound in bounds:
        if bound.path is not None and bound.path.res == RES_DEF and bound.path.item is DROP.item:
            if not any(param.is_synthetic and bound in param.bounds for param in declaration.generics):
                message = "bounds on `Drop` are most likely incorrect; consider `std::mem::needs_drop`"
                emit_lint_unless_expanded("drop_bounds", item, message, bound.span)
    if item.kind == TYPE_ALIAS and bounds and not _may_need_bounds(declaration):
        message = "bounds on generic parameters in type aliases are not enforced"
        emit_lint_unless_expanded("type_alias_bounds", item, message, bounds[0].span)
    if item.kind == FN and get_attribute(item, "no_mangle") is not None:
        if any(param.kind != PARAM_LIFETIME for param in declaration.generics):
            message = "functions generic over types or consts must be mangled"
            emit_lint_unless_expanded("no_mangle_generic_items", item, message, declaration.span)
    if item.kind == ASSOC_TYPE and declaration.ty is not None and declaration.predicates:
        first = declaration.predicates[0].span
        if (
            get_first_token_index(first) < get_first_token_index(declaration.ty.span)
            and not declaration.ty.span & EXPANDED
        ):
            message = "the `where` clause of an associated type belongs after its value"
            emit_lint_unless_expanded(
                "deprecated_where_clause_location", item, message, get_first_token_span(first) - NEXT_TOKEN
            )
    if item.kind in (STRUCT, ENUM, UNION) and levels.is_enabled("explicit_outlives_requirements"):
        _lint_inferable_outlives(item, declaration)


def _may_need_bounds(declaration: Signature) -> bool:
    """Return whether the bounds of a type alias may determine the default lifetime of a trait object."""
    return any(bound.lifetime is not None for param in declaration.generics for bound in param.bounds)


def _lint_inferable_outlives(item: Def, declaration: Signature) -> None:
    """Lint a bound `T: 'a` that a field of type `&'a T` implies."""
    implied: list[tuple[str, str]] = []
    for variant in get_adt_def(item).variants:
        for field in get_signature(variant.item).fields:
            if isinstance(field.ty, ast.RefType) and field.ty.lifetime.res != ast.LT_STATIC:
                implied += [(name, field.ty.lifetime.name) for name in _collect_param_names(field.ty.pointee)]
    declared: list[tuple[str, list[Bound]]] = [(param.name, param.bounds) for param in declaration.generics]
    for predicate in declaration.predicates:
        if isinstance(predicate.ty, ast.PathType) and len(predicate.ty.path.segments) == 1:
            declared.append((predicate.ty.path.segments[0].name, predicate.bounds))
    unsized = [name for name, bounds in declared if any(bound.is_maybe for bound in bounds)]
    for name, bounds in declared:
        for bound in bounds:
            if bound.lifetime is not None and name not in unsized and (name, bound.lifetime.name) in implied:
                message = "outlives requirements can be inferred"
                emit_lint_unless_expanded("explicit_outlives_requirements", item, message, bound.span)


def _collect_param_names(ty: ast.Type) -> list[str]:
    if isinstance(ty, ast.SliceType | ast.ArrayType):
        return _collect_param_names(ty.element)
    if not isinstance(ty, ast.PathType) or ty.path.resolved_count != len(ty.path.segments):
        return []
    segment = ty.path.segments[-1]
    if ty.path.res == RES_PARAM:
        return [segment.name]
    if segment.args is None or ty.path.item is None or ty.path.item.kind == TYPE_ALIAS:
        return []
    names = [name for argument in segment.args.types for name in _collect_param_names(argument)]
    return names + [lifetime.name for lifetime in segment.args.lifetimes]

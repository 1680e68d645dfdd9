"""Checks that generic parameters are used, and that those of an impl are constrained by its header."""

from __future__ import annotations

from rbuild.compiler.model.defs import ASSOC_TYPE, TYPE_ALIAS, Def
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.resolve.api import get_members
from rbuild.compiler.syntax.ast import PARAM_CONST, PARAM_LIFETIME
from rbuild.compiler.types.lower.items import get_generics, get_impl_trait_ref, get_predicates, get_type_of
from rbuild.compiler.types.ty.kinds import HAS_ERROR, PARAM, PROJECTION, PROJECTION_EQ, RE_PARAM, Ty


def check_parameters_used(item: Def, types: list[Ty]) -> None:
    """Report the parameters of the ADT or alias `item` that do not occur in its component `types`."""
    used: set[int] = set()
    for ty in types:
        if ty.flags & HAS_ERROR:
            return
        if item.kind == TYPE_ALIAS:
            _collect_params(ty, used, True)
        else:
            _collect_non_recursive_params(item, ty, used)
    _add_projection_constrained_params(item, used, None)
    for param in get_generics(item).params:
        declaration = param.declaration
        if declaration is None or param.index in used or param.kind == PARAM_CONST:
            continue
        kind_name = "lifetime parameter" if param.kind == PARAM_LIFETIME else "type parameter"
        if item.kind != TYPE_ALIAS:
            diagnostic = report_error(
                "E0392", f"{kind_name} `{param.name}` is never used", declaration.span, f"unused {kind_name}"
            )
            diagnostic.add_help(f"consider removing `{param.name}`, referring to it in a field, or using `PhantomData`")
        elif param.kind != PARAM_LIFETIME:
            report_error("E0091", f"{kind_name} `{param.name}` is never used", declaration.span, f"unused {kind_name}")


def check_parameters_constrained(impl: Def) -> bool:
    header = get_impl_trait_ref(impl) or get_type_of(impl)
    constrained: set[int] = set()
    _collect_params(header, constrained, False)
    _add_projection_constrained_params(impl, constrained, header)
    is_valid = True
    for param in get_generics(impl).params:
        if param.declaration is None or param.index in constrained:
            continue
        if param.kind == PARAM_LIFETIME and not _is_in_associated_type(impl, param.index):
            continue
        kind_name = "lifetime" if param.kind == PARAM_LIFETIME else "const" if param.kind == PARAM_CONST else "type"
        message = (
            f"the {kind_name} parameter `{param.name}` is not constrained by the impl trait, self type, or predicates"
        )
        report_error("E0207", message, param.declaration.span, f"unconstrained {kind_name} parameter")
        is_valid = False
    return is_valid


def _is_in_associated_type(impl: Def, index: int) -> bool:
    indices: set[int] = set()
    for member in get_members(impl):
        if member.kind == ASSOC_TYPE:
            _collect_params(get_type_of(member), indices, True)
    return index in indices


def _collect_params(ty: Ty, indices: set[int], in_projections: bool) -> None:
    if ty.kind == PARAM or ty.kind == RE_PARAM:
        indices.add(ty.value)
    elif in_projections or ty.kind != PROJECTION:
        for arg in ty.args:
            _collect_params(arg, indices, in_projections)


def _collect_non_recursive_params(item: Def, ty: Ty, indices: set[int]) -> None:
    """Add the parameters in `ty` to `indices`, except those that are only passed to `item` itself in their own
    position.
    """
    if ty.kind == PARAM or ty.kind == RE_PARAM:
        indices.add(ty.value)
    elif ty.kind == PROJECTION:
        _collect_params(ty, indices, True)
    elif ty is not get_type_of(item):
        for arg in ty.args:
            _collect_non_recursive_params(item, arg, indices)


def _add_projection_constrained_params(item: Def, constrained: set[int], header: Ty | None) -> None:
    """Add the parameters that projection predicates constrain: `I: Iterator<Item = T>` constrains `T` if `I` is
    constrained.
    """
    equalities = [predicate for predicate in get_predicates(item) if predicate.kind == PROJECTION_EQ]
    for _ in equalities:
        for equality in equalities:
            if header is not None and equality.owner.parent is header.item and equality.args[:-1] == header.args:
                continue
            inputs: set[int] = set()
            for arg in equality.args[:-1]:
                _collect_params(arg, inputs, True)
            if inputs <= constrained:
                _collect_params(equality.args[-1], constrained, False)

"""The `where Self: 'a` bound that a generic associated type must have if every method that uses it borrows `self` for
`'a`.
"""

from __future__ import annotations

from rbuild.compiler.checks.well_formed.outlives import OutlivesChecker
from rbuild.compiler.model.defs import ASSOC_TYPE, FN, Def
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.resolve.api import get_members, get_name_span, get_signature
from rbuild.compiler.types.lower.items import get_fn_sig, get_generics, get_item_bounds, get_predicates
from rbuild.compiler.types.ty.display import format_type
from rbuild.compiler.types.ty.kinds import PROJECTION, RE_FN, REF, Ty, is_region


def check_gat_required_bounds(alias: Def, trait: Def) -> None:
    identity = get_generics(alias).identity_args
    required = [index for index in range(get_generics(alias).parent_count, len(identity)) if is_region(identity[index])]
    if not required:
        return
    is_referenced = False
    for member in get_members(trait):
        if member is not alias and any(
            _collect_projections(bound, alias) for bound in _get_item_and_opaque_bounds(member)
        ):
            return
        for projection in _collect_projections(get_fn_sig(member), alias) if member.kind == FN else []:
            is_referenced = True
            borrowed = _get_input_borrow_regions(identity[0], member) if projection.args[0] is identity[0] else []
            required = [index for index in required if projection.args[index] in borrowed]
    outlives_checker = OutlivesChecker(alias, get_predicates(alias))
    missing = [
        identity[index]
        for index in required
        if outlives_checker.find_violating_component(identity[0], identity[index]) is not None
    ]
    if is_referenced and missing:
        bounds = ", ".join([f"Self: {format_type(region, alias)}" for region in missing])
        diagnostic = report_error("", f"missing required bound on `{alias.name}`", get_name_span(alias))
        diagnostic.add_help(f"add the required where clause: `where {bounds}`")


def _get_item_and_opaque_bounds(member: Def) -> list[Ty]:
    if member.kind == ASSOC_TYPE:
        return get_item_bounds(member)
    opaques = [opaque.item for opaque in get_signature(member).opaques]
    return [bound for opaque in opaques if opaque is not None for bound in get_item_bounds(opaque)]


def _get_input_borrow_regions(ty: Ty, function: Def) -> list[Ty]:
    inputs = get_fn_sig(function).args[:-1]
    return [
        input_ty.args[0]
        for input_ty in inputs
        if input_ty.kind == REF and input_ty.args[1] is ty and input_ty.args[0].kind == RE_FN
    ]


def _collect_projections(ty: Ty, alias: Def) -> list[Ty]:
    nested = [projection for arg in ty.args for projection in _collect_projections(arg, alias)]
    return [ty, *nested] if ty.kind == PROJECTION and ty.item is alias else nested

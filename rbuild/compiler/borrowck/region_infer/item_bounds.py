"""Region checking for predicates outside any body, such as those of a signature: what they require of named regions."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.borrowck.region_infer.constraints import ConstraintSet
from rbuild.compiler.borrowck.region_infer.numbering import BODY_REGION, STATIC_REGION, get_named_region
from rbuild.compiler.borrowck.region_infer.prover import RegionProver
from rbuild.compiler.borrowck.region_infer.universal_regions import build_outlives_env
from rbuild.compiler.model.defs import ENUM, STRUCT, UNION, Def
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.types.traits.param_env import get_param_env, get_region_env
from rbuild.compiler.types.ty.display import format_type
from rbuild.compiler.types.ty.kinds import PARAM, Ty


@final
class RegionError:
    """`longer`, or `ty` if it is set, is not known to outlive `shorter`. If `trait` is set, an impl is not general
    enough.
    """

    def __init__(self, longer: int, ty: Ty | None, shorter: int, trait: str = "") -> None:
        self.longer: Final = longer
        self.ty: Final = ty
        self.shorter: Final = shorter
        self.trait: Final = trait


def find_region_error(item: Def, predicate: Ty) -> RegionError | None:
    """Return the first unmet region requirement of `predicate`, which holds in `item` when regions are ignored, or
    None.
    """
    prover = RegionProver(get_region_env(item), get_param_env(item))
    prover.prove_predicate(predicate)
    for _, trait in prover.placeholder_errors:
        return RegionError(STATIC_REGION, None, STATIC_REGION, trait or predicate.owner.name)
    obligations = [
        RegionError(0, test.ty, named_region)
        for test in prover.type_tests
        if not test.declared_regions
        for named_region in _get_outlived_named_regions(prover, test.region)
    ]
    for longer in set(prover.longer):
        if longer < BODY_REGION:
            obligations.extend(
                [
                    RegionError(longer, None, named_region)
                    for named_region in _get_outlived_named_regions(prover, longer)
                    if named_region != longer
                ]
            )
    if item.kind in (STRUCT, ENUM, UNION):  # their fields imply the rest
        obligations = [obligation for obligation in obligations if obligation.shorter == STATIC_REGION]
    if not obligations:
        return None
    assumptions = build_outlives_env(item)
    for obligation in obligations:
        ty = obligation.ty
        if not (
            assumptions.is_known_to_outlive(obligation.longer, obligation.shorter)
            if ty is None
            else assumptions.is_type_known_to_outlive(ty, obligation.shorter)
        ):
            return obligation
    return None


def _get_outlived_named_regions(constraints: ConstraintSet, start: int) -> list[int]:
    return [region for region in constraints.get_outlived_regions(start) if region < 0]


def report_region_error(item: Def, region_error: RegionError, span: int) -> None:
    shorter = format_type(get_named_region(region_error.shorter), item)
    ty = region_error.ty
    if region_error.trait:
        report_error(
            "", f"implementation of `{region_error.trait}` is not general enough", span, "it must hold for any lifetime"
        )
    elif ty is not None:
        description = f"the {'parameter' if ty.kind == PARAM else 'associated'} type `{format_type(ty, item)}`"
        code = "E0310" if region_error.shorter == STATIC_REGION else "E0309"
        diagnostic = report_error(
            code, f"{description} may not live long enough", span, f"{description} must be valid for `{shorter}`"
        )
        diagnostic.add_help(f"consider adding an explicit lifetime bound: `{format_type(ty, item)}: {shorter}`")
    else:
        longer = format_type(get_named_region(region_error.longer), item)
        diagnostic = report_error(
            "E0477" if region_error.shorter == STATIC_REGION else "E0803", "lifetime bound not satisfied", span
        )
        diagnostic.add_note(f"a bound here holds only if the lifetime `{longer}` outlives `{shorter}`")

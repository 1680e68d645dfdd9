"""Outlives constraints, and their generation from subtyping and from the well-formedness of types."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.borrowck.region_infer.adt_properties import (
    CONTRAVARIANT,
    COVARIANT,
    INVARIANT,
    collect_outlives_regions,
    compose_variance,
    get_argument_variance,
    get_declared_outlives,
    get_object_region_bounds,
    get_outlives_bounds,
    get_variances,
)
from rbuild.compiler.borrowck.region_infer.numbering import (
    STATIC_REGION,
    WILDCARD_REGION,
    get_numbered_type,
    get_region_number,
    mk_region_var,
    rebase_regions,
)
from rbuild.compiler.model.defs import Def
from rbuild.compiler.types.traits.param_env import ParamEnv
from rbuild.compiler.types.ty.fold import erase_regions, subst
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    CLOSURE,
    COROUTINE,
    DEBRUIJN_STRIDE,
    DYN,
    FN_DEF,
    FN_PTR,
    HAS_BOUND_REGION,
    HAS_ERROR,
    HAS_FREE_REGION,
    HAS_OPAQUE,
    HAS_PARAM,
    HAS_PROJECTION,
    OPAQUE,
    OUTLIVES,
    PARAM,
    PROJECTION,
    PTR,
    RE_BOUND,
    RE_ERASED,
    REF,
    SLICE,
    TUPLE,
    Ty,
    is_binder,
)
from rbuild.compiler.types.ty.regions import replace_bound_regions

# Constraint categories. A *cause* is a category plus the point in the body times CAUSE_STRIDE.
CATEGORY_ASSIGNMENT: Final = 0
CATEGORY_RETURN: Final = 1
CATEGORY_ARGUMENT: Final = 2
CATEGORY_ANNOTATION: Final = 3
CAUSE_STRIDE: Final = 4
HAS_OUTLIVES_COMPONENTS: Final = HAS_FREE_REGION | HAS_PARAM  # a type without these outlives everything


@final
class TypeTest:
    """The requirement that `ty`, a parameter or an associated type with its regions erased, outlives `region`. It
    also holds if one of `declared_regions`, which the associated type is declared to outlive, does. `argument_regions`
    are the regions that were erased.
    """

    def __init__(
        self,
        ty: Ty,
        region: int,
        cause: int,
        declared_regions: tuple[int, ...] = (),
        argument_regions: tuple[int, ...] = (),
    ) -> None:
        self.argument_regions: Final = argument_regions
        self.declared_regions: Final = declared_regions
        self.ty: Final = ty
        self.region: Final = region
        self.cause: Final = cause

    def copy_with_base(self, base: int, cause: int) -> TypeTest:
        return TypeTest(
            self.ty,
            self.region + base if self.region >= 0 else self.region,
            cause,
            _rebase_numbers(self.declared_regions, base),
            _rebase_numbers(self.argument_regions, base),
        )


def _rebase_numbers(regions: tuple[int, ...], base: int) -> tuple[int, ...]:
    return tuple([region + base if region >= 0 else region for region in regions]) if regions else regions


def get_argument_regions(alias: Ty, base: int) -> tuple[int, ...]:
    """Return the regions in the arguments of `alias` if it is an associated type, apart from those of other aliases."""
    if alias.kind != PROJECTION:
        return ()
    components = list(alias.args)
    for component in components:
        if component.kind in (REF, PTR, ADT, TUPLE, SLICE, ARRAY):
            components.extend(component.args)
    return tuple([get_region_number(component, base) for component in components if component.kind >= RE_ERASED])


def collect_binder_indices(ty: Ty, depth: int, indices: list[int]) -> list[int]:
    """Append to `indices` those of the regions in `ty` that are bound by the binder `depth` levels outside it, and
    return the list.
    """
    if ty.flags & HAS_BOUND_REGION:
        if ty.kind == RE_BOUND and ty.value // DEBRUIJN_STRIDE == depth and ty.value % DEBRUIJN_STRIDE not in indices:
            indices.append(ty.value % DEBRUIJN_STRIDE)
        for arg in ty.args:
            collect_binder_indices(arg, depth + 1 if is_binder(ty) else depth, indices)
    return indices


class ConstraintSet:
    """A set of constraints in which `longer[i]` outlives `shorter[i]`. A type passed without a base has base 0."""

    def __init__(self, env: ParamEnv, erased_env: ParamEnv) -> None:
        self.env: Final = env
        self.erased_env: Final = erased_env
        self.region_count = 0
        self.longer: Final[list[int]] = []
        self.shorter: Final[list[int]] = []
        self.causes: Final[list[int]] = []
        self.type_tests: Final[list[TypeTest]] = []
        self.alias_constraints: Final[dict[tuple[int, int], Def]] = {}  # those derived from a bound on an alias
        self.placeholder_errors: Final[
            list[tuple[int, str]]
        ] = []  # where an impl of a trait, or a type, is not general enough
        self.generalized_regions: Final[
            list[tuple[int, int]]
        ] = []  # regions related to a bound region, with their causes
        self.cause = 0
        self.well_formed_flags = HAS_FREE_REGION  # `add_well_formed` skips types without these flags
        self.coercible_object: Ty | None = None  # a trait object whose region a coercion may shorten

    def allocate_regions(self, count: int) -> int:
        self.region_count += count
        return self.region_count - count

    def instantiate_erased_regions(self, erased: Ty) -> Ty:
        numbered_ty = get_numbered_type(erased)
        return rebase_regions(numbered_ty.ty, self.allocate_regions(numbered_ty.count))

    def instantiate_binder(self, binder: Ty) -> Ty:
        """Return `binder` with new region variables for the regions that it binds."""
        if binder.flags & HAS_BOUND_REGION == 0:
            return binder
        indices = collect_binder_indices(binder, -1, [])
        return replace_bound_regions(binder, {index: mk_region_var(self.allocate_regions(1)) for index in indices})

    def normalize(self, ty: Ty) -> Ty:
        if ty.flags & (HAS_PROJECTION | HAS_OPAQUE) == 0:
            return ty
        normalized = self.env.normalize_ground(ty)
        return self.erased_env.normalize_ground(erase_regions(ty)) if normalized.flags & HAS_ERROR else normalized

    def add_outlives(self, longer: int, shorter: int) -> None:
        if longer != shorter and longer != STATIC_REGION and longer != WILDCARD_REGION and shorter != WILDCARD_REGION:
            self.longer.append(longer)
            self.shorter.append(shorter)
            self.causes.append(self.cause)

    def relate_types(self, left: Ty, left_base: int, right: Ty, right_base: int, variance: int) -> None:
        """Add the constraints that relate `left` to `right` under `variance`. With COVARIANT, `left` is a subtype of
        `right`.
        """
        if left.flags & right.flags & HAS_FREE_REGION == 0 or variance == 0:
            if (left.flags | right.flags) & (HAS_OPAQUE | HAS_BOUND_REGION) == 0 or left is right or variance == 0:
                return
        kind = left.kind
        if kind >= RE_ERASED:
            left_region, right_region = get_region_number(left, left_base), get_region_number(right, right_base)
            if right.kind == RE_BOUND and left_region != WILDCARD_REGION:
                self.generalized_regions.append((left_region, self.cause))
            if variance & COVARIANT:
                self.add_outlives(left_region, right_region)
            if variance & CONTRAVARIANT:
                self.add_outlives(right_region, left_region)
        elif kind == FN_DEF and left.item is right.item:  # only the type of a local has the early-bound regions
            for index in range(min(len(left.args), len(right.args))):
                self.relate_types(left.args[index], left_base, right.args[index], right_base, INVARIANT)
        elif kind != right.kind or left.item is not right.item or len(left.args) != len(right.args):
            self.relate_mismatched_types(rebase_regions(left, left_base), rebase_regions(right, right_base), variance)
        elif kind == REF:
            self.relate_types(left.args[0], left_base, right.args[0], right_base, variance)
            self.relate_types(
                left.args[1], left_base, right.args[1], right_base, INVARIANT if right.value else variance
            )
        elif kind == DYN and variance == CONTRAVARIANT:
            self.relate_types(right, right_base, left, left_base, COVARIANT)
        elif (
            kind == FN_PTR
            and (left.flags | right.flags) & HAS_BOUND_REGION
            and erase_regions(left).args != erase_regions(right).args
        ):
            self._relate_binders(rebase_regions(left, left_base), rebase_regions(right, right_base), variance)
        else:
            declared = get_variances(left.owner) if kind == ADT else None
            for index in range(len(left.args)):
                arg_variance = compose_variance(
                    variance, get_argument_variance(right, index) if declared is None else declared[index]
                )
                if kind == DYN and index == 0 and left is self.coercible_object:
                    arg_variance = COVARIANT
                self.relate_types(left.args[index], left_base, right.args[index], right_base, arg_variance)

    def relate_mismatched_types(self, left: Ty, right: Ty, variance: int) -> None:
        if left.kind == REF and right.kind == PTR:
            self.relate_types(left.args[1], 0, right.args[0], 0, INVARIANT if right.value else variance)

    def _relate_binders(self, left: Ty, right: Ty, variance: int) -> None:
        """Relate the function pointer types `left` and `right`, which bind different regions."""
        if variance == CONTRAVARIANT:
            self._relate_binders(right, left, COVARIANT)
            return
        first_region, first_edge = self.region_count, len(self.longer)
        supertype = self.instantiate_binder(right) if variance == COVARIANT else right
        placeholder_count = self.region_count - first_region
        subtype = self.instantiate_binder(left) if variance == COVARIANT else left
        for index in range(len(left.args)):
            arg_variance = compose_variance(variance, get_argument_variance(right, index))
            self.relate_types(
                self.normalize(subtype.args[index]), 0, self.normalize(supertype.args[index]), 0, arg_variance
            )
        self.check_placeholders(first_region, placeholder_count, first_edge)

    def check_placeholders(self, first_region: int, count: int, first_edge: int, trait: str = "") -> None:
        """Check the `count` placeholder regions starting at `first_region` against the constraints from `first_edge`
        on.

        A placeholder must outlive no other placeholder and no named region. An older region that outlives one must be
        `'static`.
        """
        if count == 0:
            return
        end_edge = len(self.longer)
        self.type_tests[:] = [test for test in self.type_tests if test.region < first_region]
        for placeholder in range(first_region, first_region + count):
            outlived = self._collect_reachable(
                placeholder, self.longer, self.shorter, first_region + count, first_edge, end_edge
            )
            outliving = self._collect_reachable(
                placeholder, self.shorter, self.longer, first_region + count, first_edge, end_edge
            )
            for region in outlived:
                if region != placeholder and (
                    region < 0
                    or first_region <= region < first_region + count
                    or (region < first_region and region in outliving)
                ):
                    self.placeholder_errors.append((self.cause, trait))
                    return
            for region in outliving:
                if region < first_region:
                    self.add_outlives(region, STATIC_REGION)

    def _collect_reachable(
        self, start: int, sources: list[int], targets: list[int], first_traversed: int, first_edge: int, end_edge: int
    ) -> list[int]:
        reachable = [start]
        for region in reachable:
            if region == start or region >= first_traversed:
                for index in range(first_edge, end_edge):
                    if sources[index] == region and targets[index] not in reachable:
                        reachable.append(targets[index])
        return reachable

    def get_outlived_regions(self, start: int) -> list[int]:
        """Return `start` and the regions that it outlives, without following edges from named regions."""
        return self._collect_reachable(start, self.longer, self.shorter, 0, 0, len(self.longer))

    def add_type_outlives(self, ty: Ty, base: int, region: int) -> None:
        if ty.flags & HAS_OUTLIVES_COMPONENTS == 0 or region == WILDCARD_REGION:
            return
        kind = ty.kind
        if kind >= RE_ERASED:
            self.add_outlives(get_region_number(ty, base), region)
        elif kind == PARAM:
            self.type_tests.append(TypeTest(ty, region, self.cause))
        elif kind == CLOSURE or kind == COROUTINE:
            self.add_type_outlives(ty.args[-1], base, region)
        elif kind == PROJECTION or kind == OPAQUE:
            self.add_alias_outlives(ty, base, region)
        else:
            for arg in ty.args:
                if kind != FN_DEF or arg.kind < RE_ERASED:  # a function item outlives its own lifetime arguments
                    self.add_type_outlives(arg, base, region)

    def add_alias_outlives(self, alias: Ty, base: int, region: int) -> None:
        declared = get_declared_outlives(alias)
        if declared:
            if len(declared) == 1:
                self._add_alias_region_outlives(alias, get_region_number(declared[0], base), region)
            elif alias.kind == PROJECTION:
                numbers = tuple([get_region_number(bound, base) for bound in declared])
                if WILDCARD_REGION not in numbers:
                    self.type_tests.append(TypeTest(erase_regions(alias), region, self.cause, numbers))
        elif alias.flags & HAS_FREE_REGION and alias.kind == OPAQUE:
            for arg in alias.args:
                self.add_type_outlives(arg, base, region)
        else:
            for arg in alias.args:
                for arg_region in collect_outlives_regions(arg, base, []):
                    self._add_alias_region_outlives(alias, arg_region, region)
            arguments = get_argument_regions(alias, base)
            self.type_tests.append(TypeTest(erase_regions(alias), region, self.cause, (), arguments))

    def _add_alias_region_outlives(self, alias: Ty, longer: int, shorter: int) -> None:
        """Require the region `longer` of `alias` to outlive `shorter`, unless a where-clause gives an outlives bound
        for `alias` itself.
        """
        for predicate in self.env.predicates:
            if predicate.kind == OUTLIVES and predicate.args[0].item is alias.item:
                return
        self.add_outlives(longer, shorter)
        self.alias_constraints[longer, shorter] = alias.owner

    def discharge_alias_constraints(self, assumed: list[TypeTest]) -> None:
        """Remove the constraints on the regions of each alias for which the signature implies an outlives bound in
        `assumed`. A call template cannot know those.
        """
        for edge in range(len(self.longer)):
            alias = self.alias_constraints.get((self.longer[edge], self.shorter[edge]))
            if alias is not None and True in [test.ty.item is alias for test in assumed]:
                self.longer[edge] = self.shorter[edge]

    def add_well_formed(self, ty: Ty, base: int) -> None:
        if ty.flags & self.well_formed_flags == 0 or ty.kind == CLOSURE or ty.kind == COROUTINE:
            return
        if ty.kind == REF:
            self.add_type_outlives(ty.args[1], base, get_region_number(ty.args[0], base))
        elif ty.kind == ADT:
            for bound in get_outlives_bounds(ty.owner):
                bounded_ty = subst(bound.args[0], ty.args)
                if bounded_ty.flags & HAS_BOUND_REGION == 0 or bounded_ty.flags & HAS_PROJECTION == 0:
                    self.add_type_outlives(
                        self.normalize(bounded_ty), base, get_region_number(subst(bound.args[1], ty.args), base)
                    )
        elif ty.kind == DYN:
            for region in get_object_region_bounds(ty):
                self.add_outlives(get_region_number(ty.args[0], base), get_region_number(region, base))
        for arg in ty.args:
            self.add_well_formed(arg, base)

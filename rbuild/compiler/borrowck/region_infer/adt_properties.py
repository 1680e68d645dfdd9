"""The properties of an ADT's parameters that follow from its fields: variance, outlives bounds and drop-live regions."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.borrowck.region_infer.numbering import collect_region_numbers, get_region_number
from rbuild.compiler.model.defs import FN, UNION, Def
from rbuild.compiler.query.engine import Query
from rbuild.compiler.resolve.api import get_signature
from rbuild.compiler.types.lang_items import BOX, MANUALLY_DROP, PHANTOM_DATA, UNSAFE_CELL
from rbuild.compiler.types.lower.adt_views import get_generic_field_types
from rbuild.compiler.types.lower.declared_bounds import get_trait_summary
from rbuild.compiler.types.lower.generics import count_lifetime_params
from rbuild.compiler.types.lower.items import (
    get_fn_sig,
    get_generics,
    get_own_predicates,
    get_predicates,
    get_type_of,
)
from rbuild.compiler.types.traits.elaborate import get_elaborated_bounds
from rbuild.compiler.types.traits.param_env import ParamEnv
from rbuild.compiler.types.traits.solver import find_drop_impl
from rbuild.compiler.types.ty.fold import subst
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    CLOSURE,
    COROUTINE,
    DYN,
    FN_PTR,
    HAS_BOUND_REGION,
    HAS_FREE_REGION,
    HAS_PARAM,
    HAS_RE_PARAM,
    OPAQUE,
    OUTLIVES,
    PARAM,
    PROJECTION,
    PTR,
    RE_ERASED,
    RE_FN,
    RE_PARAM,
    REF,
    SLICE,
    STATIC,
    TUPLE,
    Ty,
    get_dyn_principal,
    mk_const,
    mk_leaf,
    mk_tuple,
    mk_ty,
)
from rbuild.compiler.types.ty.regions import collect_regions

COVARIANT: Final = 1
CONTRAVARIANT: Final = 2
INVARIANT: Final = 3  # both; 0 is neither
_GENERIC: Final = HAS_PARAM | HAS_RE_PARAM
_MAX_DEPTH: Final = 24


def compose_variance(outer: int, inner: int) -> int:
    if outer == COVARIANT or inner == 0:
        return inner
    if outer == CONTRAVARIANT:
        return inner if inner == INVARIANT else INVARIANT - inner
    return outer


def get_variances(item: Def) -> list[int]:
    return _VARIANCES.get(item)


def get_outlives_bounds(item: Def) -> list[Ty]:
    """Return the OUTLIVES predicates of the ADT `item`: the explicit ones, and those inferred from its fields."""
    return _OUTLIVES_BOUNDS.get(item)


def get_declared_outlives(alias: Ty) -> list[Ty]:
    """Return the regions that the associated or opaque type `alias` is declared to outlive."""
    bounds = get_elaborated_bounds(alias.owner)
    return [
        subst(bound.args[1], alias.args)
        for bound in bounds
        if bound.kind == OUTLIVES and bound.args[0].item is alias.item
    ]


def get_object_region_bounds(object_ty: Ty) -> list[Ty]:
    """Return the regions that the principal trait of `object_ty` requires `Self` to outlive."""
    principal = get_dyn_principal(object_ty)
    if principal is None:
        return []
    summary = get_trait_summary(principal.owner)
    return [STATIC] if summary.is_static else [principal.args[1 + position] for position in summary.outlived_params]


def is_declared_static(ty: Ty) -> bool:
    return (ty.kind == PROJECTION or ty.kind == OPAQUE) and STATIC in get_declared_outlives(ty)


def collect_outlives_regions(ty: Ty, base: int, regions: list[int]) -> list[int]:
    """Append the regions that limit how long `ty` is valid: all but those inside an alias that is declared `'static`."""
    if ty.flags & HAS_FREE_REGION and not is_declared_static(ty):
        if ty.kind >= RE_ERASED:
            regions.append(get_region_number(ty, base))
        for arg in ty.args:
            collect_outlives_regions(arg, base, regions)
    return regions


def get_live_components(alias: Ty) -> tuple[Ty, ...]:
    """Return the components of `alias` that are live while a value of it is. If it is declared to outlive exactly one
    region, only that region is, whatever it captures.
    """
    declared = get_declared_outlives(alias)
    if STATIC in declared:
        return ()
    return (declared[0],) if len(set(declared)) == 1 else alias.args


def collect_live_regions(ty: Ty, regions: list[int]) -> None:
    if ty.kind >= RE_ERASED:
        collect_region_numbers(ty, 0, regions)
    elif ty.flags & HAS_FREE_REGION:
        for component in get_live_components(ty) if ty.kind == OPAQUE or ty.kind == PROJECTION else ty.args:
            collect_live_regions(component, regions)


@final
class _VarianceSolver:
    """Computes variances as a fixed point over the ADTs that are reachable from one."""

    def __init__(self) -> None:
        self.variances: Final[dict[Def, list[int]]] = {}
        self.has_changed = False

    def get_item_variances(self, item: Def) -> list[int]:
        variances = self.variances.get(item)
        if variances is None:
            initial = COVARIANT if item is PHANTOM_DATA.item else INVARIANT if item is UNSAFE_CELL.item else 0
            variances = [initial] * get_generics(item).count
            self.variances[item] = variances
            self.has_changed = True
        return variances

    def visit_type(self, ty: Ty, variance: int, variances: list[int]) -> None:
        if ty.flags & _GENERIC == 0 or variance == 0:
            return
        kind, args = ty.kind, ty.args
        if kind == PARAM or kind == RE_PARAM:
            self.has_changed = self.has_changed or variances[ty.value] | variance != variances[ty.value]
            variances[ty.value] |= variance
            return
        declared = self.get_item_variances(ty.owner) if kind == ADT else None
        for index in range(len(args)):
            arg_variance = get_argument_variance(ty, index) if declared is None else declared[index]
            self.visit_type(args[index], compose_variance(variance, arg_variance), variances)


def get_argument_variance(ty: Ty, index: int) -> int:
    """Return the variance of argument `index` of `ty`, which is not an ADT."""
    kind = ty.kind
    if kind == REF:
        return INVARIANT if index == 1 and ty.value else COVARIANT
    if kind == PTR:
        return INVARIANT if ty.value else COVARIANT
    if kind == TUPLE or kind == SLICE or kind == ARRAY or (kind == DYN and index == 0):
        return COVARIANT
    if kind == FN_PTR:
        return COVARIANT if index == len(ty.args) - 1 else CONTRAVARIANT
    return INVARIANT


@final
class _VariancesQuery(Query[Def, list[int]]):
    def compute(self, key: Def) -> list[int]:
        solver = _VarianceSolver()
        result = solver.get_item_variances(key)
        while solver.has_changed:
            solver.has_changed = False
            for item in list(solver.variances):
                for field in get_generic_field_types(item):
                    solver.visit_type(field, COVARIANT, solver.variances[item])
        return result


def _collect_implied_bounds(ty: Ty, visited: set[Ty], implied: dict[Ty, None], depth: int) -> None:
    if ty.flags & HAS_RE_PARAM == 0 or ty in visited or depth > _MAX_DEPTH:
        return
    visited.add(ty)
    bounds: list[Ty] = []
    if ty.kind == REF:
        bounds.append(mk_ty(OUTLIVES, None, (ty.args[1], ty.args[0])))
    elif ty.kind == ADT:
        bounds = [subst(bound, ty.args) for bound in get_predicates(ty.owner) if bound.kind == OUTLIVES]
        for field in get_generic_field_types(ty.owner):
            _collect_implied_bounds(subst(field, ty.args), visited, implied, depth + 1)
    for bound in bounds:
        if bound.args[1].kind == RE_PARAM and bound.flags & HAS_BOUND_REGION == 0 and bound.args[0].flags & _GENERIC:
            implied[bound] = None
    for arg in ty.args:
        _collect_implied_bounds(arg, visited, implied, depth)


@final
class _OutlivesBoundsQuery(Query[Def, list[Ty]]):
    def compute(self, key: Def) -> list[Ty]:
        bounds: dict[Ty, None] = {bound: None for bound in get_predicates(key) if bound.kind == OUTLIVES}
        _collect_implied_bounds(get_type_of(key), set(), bounds, 0)
        return list(bounds)


@final
class _DropLiveRegionsQuery(Query[tuple[ParamEnv, Ty], list[int]]):
    def compute(self, key: tuple[ParamEnv, Ty]) -> list[int]:
        regions: list[int] = []
        _collect_drop_live_regions(key[0], key[1], set(), regions, 0)
        return regions


def get_drop_live_regions(env: ParamEnv, ty: Ty) -> list[int]:
    """Return the regions of the numbered type `ty` that must be live when a value of it is dropped."""
    return _DROP_LIVE_REGIONS.get((env, ty))


def _collect_drop_live_regions(env: ParamEnv, ty: Ty, visited: set[Ty], regions: list[int], depth: int) -> None:
    if ty.flags & HAS_FREE_REGION == 0 or ty in visited or depth > _MAX_DEPTH:
        return
    visited.add(ty)
    kind = ty.kind
    components: list[Ty] = []
    if kind == DYN or kind == PROJECTION or kind == OPAQUE:
        collect_live_regions(ty, regions)
    elif kind == COROUTINE:
        collect_live_regions(ty.args[-1], regions)
    elif kind == CLOSURE:
        components = [ty.args[-1]]
    elif kind == TUPLE or kind == SLICE or (kind == ARRAY and ty.args[1] is not mk_const(0)):
        components = list(ty.args)
    elif PHANTOM_DATA.is_adt_of(ty) or BOX.is_adt_of(ty):
        components = list(ty.args)
    elif kind == ADT and not MANUALLY_DROP.is_adt_of(ty):
        impl = find_drop_impl(ty.owner)
        if impl is not None:
            dangling = _get_may_dangle_flags(impl)
            for index in range(len(ty.args)):
                if dangling[index]:
                    components.append(ty.args[index])
                else:
                    collect_live_regions(ty.args[index], regions)
        if ty.owner.kind != UNION:
            components.extend(
                [env.normalize_ground(subst(field, ty.args)) for field in get_generic_field_types(ty.owner)]
            )
    for component in components:
        _collect_drop_live_regions(env, component, visited, regions, depth + 1)


def _get_may_dangle_flags(impl: Def) -> list[bool]:
    """Return, for each argument of the self type of the `Drop` `impl`, whether it is a `#[may_dangle]` parameter."""
    declared_params = get_signature(impl).generics
    marked = [
        index for index, param in enumerate(declared_params) if "may_dangle" in [attr.name for attr in param.attrs]
    ]
    return [(arg.kind == PARAM or arg.kind == RE_PARAM) and arg.value in marked for arg in get_type_of(impl).args]


_VARIANCES: Final = _VariancesQuery()
_OUTLIVES_BOUNDS: Final = _OutlivesBoundsQuery()
_DROP_LIVE_REGIONS: Final = _DropLiveRegionsQuery()


def get_early_bound_lifetimes(item: Def) -> list[int]:
    """Return the indices of the early-bound lifetimes of `item`: those in bounds, and those that only its return type
    constrains.
    """
    count = count_lifetime_params(get_signature(item).generics)
    if item.kind != FN or count == 0:
        return list(range(count))
    bounded_regions: list[Ty] = []
    collect_regions(mk_tuple(tuple([predicate for predicate, _ in get_own_predicates(item)])), bounded_regions)
    types = get_fn_sig(item).args
    output_regions: list[Ty] = []
    collect_regions(types[-1], output_regions)
    regions = [mk_leaf(RE_FN, index) for index in range(count)]
    return [
        region.value
        for region in regions
        if region in bounded_regions
        or (region in output_regions and not any(_constrains_region(ty, region) for ty in types[:-1]))
    ]


def _constrains_region(ty: Ty, region: Ty) -> bool:
    return ty is region or (ty.kind != PROJECTION and any(_constrains_region(arg, region) for arg in ty.args))

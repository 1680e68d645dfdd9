"""Lookup of the impls that may apply to a goal, and matching of their headers."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import CRATE_LIST, SYSROOT, Crate
from rbuild.compiler.model.defs import Def
from rbuild.compiler.query.engine import Query
from rbuild.compiler.resolve.api import get_trait_impls, get_trait_impls_untracked, record_dependency_impls
from rbuild.compiler.types.lang_items import BOX, PIN
from rbuild.compiler.types.lower.items import (
    LIFETIME,
    get_generics,
    get_impl_trait_ref,
    get_predicates,
    get_type_of,
    is_negative_impl,
)
from rbuild.compiler.types.ty.fold import subst
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    DYN,
    ERASED,
    ERROR,
    FLOAT,
    FLOAT_VAR,
    FN_PTR,
    HAS_PARAM,
    HAS_PROJECTION,
    HAS_RE_PARAM,
    INT,
    INT_VAR,
    NEVER,
    OUTLIVES,
    PARAM,
    PRIMITIVE_NAMES,
    PROJECTION,
    PTR,
    RE_ERASED,
    RE_PARAM,
    REF,
    SLICE,
    TUPLE,
    UNEVALUATED,
    VAR,
    Ty,
    get_pointee,
    new_infer_var,
    shallow_resolve,
)
from rbuild.compiler.types.ty.unify import unify

# The crates that are declared first. `core`, `alloc` and `std` extend each other's types. The impls of `test` and
# `proc_macro` count only for goals that name their items, or `char == _` would be ambiguous in every program.
STANDARD_CRATE_BITS: Final = 0b111
_SYSROOT_CRATE_BITS: Final = 0b11111
_ANY_CRATE: Final = -1
ANY_HEAD: Final = "_"
_UNKNOWN_HEAD: Final = "?"
_INTEGER_HEAD: Final = "{integer}"
_FLOAT_HEAD: Final = "{float}"
_HEADS_OF_VARIABLE: Final = {
    _INTEGER_HEAD: [name for ty, name in PRIMITIVE_NAMES.items() if ty.kind == INT],
    _FLOAT_HEAD: [name for ty, name in PRIMITIVE_NAMES.items() if ty.kind == FLOAT],
}


@final
class ImplCandidate:
    def __init__(self, item: Def, trait_ref: Ty) -> None:
        self.item: Final = item
        self.trait_ref: Final = trait_ref
        self.param_is_lifetime: Final = [param.kind == LIFETIME for param in get_generics(item).params]
        self.is_negative: Final = is_negative_impl(item)


def get_type_head(ty: Ty) -> str:
    """Return the key of the impl index bucket that holds the non-blanket impls for `ty`."""
    kind = ty.kind
    if kind == ADT:
        return ty.owner.path
    if kind == REF:
        return "&mut" if ty.value else "&"
    if kind <= FLOAT or len(ty.args) == 0 and kind < NEVER:
        return PRIMITIVE_NAMES[ty]
    if kind == PTR:
        return "*mut" if ty.value else "*const"
    if kind == SLICE:
        return "[]"
    if kind == ARRAY:
        return "[;]"
    if kind == TUPLE:
        return f"({len(ty.args)})"
    if kind == INT_VAR:
        return _INTEGER_HEAD
    if kind == FLOAT_VAR:
        return _FLOAT_HEAD
    if kind == DYN:
        return ty.args[1].owner.path if ty.value else "dyn"
    if kind == FN_PTR:
        return "fn"
    return "!" if kind == NEVER else ANY_HEAD


def get_candidate_impls(trait: Def, args: tuple[Ty, ...], visible_crates: int) -> list[ImplCandidate]:
    """Return the impls of `trait` that the type head of `args[0]` does not exclude.

    By the orphan rule an impl is in the crate of the trait or of an argument's type head, so only those crates are
    searched. A goal that involves only the sysroot therefore records no dependency.
    """
    crates = trait.crate.bit
    crate_graph = 0
    for arg in args:
        owner_crate = _get_owner_crate(arg)
        if owner_crate == _ANY_CRATE:
            crate_graph = visible_crates & ~_SYSROOT_CRATE_BITS
        else:
            crates |= owner_crate
    head = get_type_head(shallow_resolve(args[0]))
    return _CANDIDATE_IMPLS.get((trait, head, crates & ~STANDARD_CRATE_BITS, crate_graph))


def get_visible_impls(trait: Def, visible_crates: int) -> list[ImplCandidate]:
    return _CANDIDATE_IMPLS.get((trait, "", 0, visible_crates & ~STANDARD_CRATE_BITS))


def get_impl_conditions(impl: Def) -> list[Ty]:
    """Return the trait and projection predicates that must hold for `impl` to apply."""
    return _IMPL_CONDITIONS.get(impl)


def uses_param_absent_from_header(assoc_type: Def) -> bool:
    """Return whether the impl's `assoc_type` uses a parameter that only the where-clauses constrain, not the header."""
    return _USES_ABSENT_PARAM.get(assoc_type)


def _get_owner_crate(ty: Ty) -> int:
    while True:
        ty = shallow_resolve(ty)
        kind = ty.kind
        if kind == REF:
            ty = get_pointee(ty)
        elif kind == ADT:
            item = ty.owner
            if item.crate.origin != SYSROOT or (item is not BOX.item and item is not PIN.item):
                return item.crate.bit
            ty = ty.args[0]
        elif kind == DYN:
            return ty.args[1].owner.crate.bit if len(ty.args) > 1 else 0
        else:
            return _ANY_CRATE if kind == VAR else 0


def _record_crate_graph(crates: list[Crate], crate_graph: int, trait: Def, buckets: list[str]) -> int:
    """Record the impls in the dependencies of each root of `crate_graph` that can gain or lose dependencies. Return the
    bit set of those dependencies.
    """
    dependency_bits = 0
    for crate in crates:
        if crate.bit & crate_graph:
            dependency_bits |= crate.visible_crates & ~crate.bit
    covered_bits = 0
    for crate in crates:
        if crate.bit & crate_graph & ~dependency_bits and not crate.has_fixed_dependencies:
            covered_bits |= crate.visible_crates & ~crate.bit
            for bucket in buckets:
                record_dependency_impls(crate, trait, bucket)
    return covered_bits


@final
class _CandidateImplsQuery(Query[tuple[Def, str, int, int], list[ImplCandidate]]):
    """The key is a trait, a type head, the crates that the goal names, and a crate graph to search as a whole, or 0."""

    def compute(self, key: tuple[Def, str, int, int]) -> list[ImplCandidate]:
        trait, head, crates, crate_graph = key
        heads = [] if head == ANY_HEAD else _HEADS_OF_VARIABLE.get(head, [head])
        buckets = [*heads, ANY_HEAD, _UNKNOWN_HEAD] if head else [""]
        items: list[Def] = []
        searched_bits = crates | crate_graph | STANDARD_CRATE_BITS
        searched_crates = [crate for crate in CRATE_LIST if crate.bit & searched_bits]
        covered_bits = _record_crate_graph(searched_crates, crate_graph, trait, buckets)
        for crate in sorted(searched_crates, key=lambda crate: crate.identity):
            is_covered = crate.bit & covered_bits != 0
            if crate.visible_crates & trait.crate.bit == 0 and crate.origin != SYSROOT:
                if is_covered or crate.has_fixed_dependencies:  # otherwise it may gain the dependency and an impl
                    continue
            for bucket in buckets:
                if is_covered and crate.has_fixed_dependencies:
                    items.extend(get_trait_impls_untracked(crate, trait, bucket))
                else:
                    items.extend(get_trait_impls(crate, trait, bucket))
        impls: list[ImplCandidate] = []
        for item in items:
            trait_ref = get_impl_trait_ref(item)
            if trait_ref is not None and trait_ref.item is trait:
                impls.append(ImplCandidate(item, trait_ref))
        return impls

    def recover_from_cycle(self, key: tuple[Def, str, int, int]) -> list[ImplCandidate]:
        return []


@final
class _ImplConditionsQuery(Query[Def, list[Ty]]):
    def compute(self, key: Def) -> list[Ty]:
        return [predicate for predicate in get_predicates(key) if predicate.kind != OUTLIVES]


@final
class _UsesAbsentParamQuery(Query[Def, bool]):
    def compute(self, key: Def) -> bool:
        impl = key.parent
        trait_ref = None if impl is None else get_impl_trait_ref(impl)
        return trait_ref is None or not _collect_param_indices(get_type_of(key), True) <= _collect_param_indices(
            trait_ref, False
        )


def _collect_param_indices(ty: Ty, inside_projections: bool) -> set[int]:
    indices = {ty.value} if ty.kind == PARAM or ty.kind == RE_PARAM else set()
    if inside_projections or ty.kind != PROJECTION:
        for arg in ty.args:
            indices |= _collect_param_indices(arg, inside_projections)
    return indices


_USES_ABSENT_PARAM: Final = _UsesAbsentParamQuery()
_CANDIDATE_IMPLS: Final = _CandidateImplsQuery()
_IMPL_CONDITIONS: Final = _ImplConditionsQuery()


def may_match(pattern: Ty, ty: Ty) -> bool:
    """Return whether `pattern` may unify with `ty`, treating its parameters as wildcards. This fast check has no side
    effects.
    """
    kind = pattern.kind
    if pattern is ty or kind == PARAM or kind >= RE_ERASED or kind == PROJECTION or kind == UNEVALUATED:
        return True
    ty = shallow_resolve(ty)
    if ty.kind != kind:
        actual_kind = ty.kind
        if actual_kind == VAR or actual_kind == ERROR:
            return True
        return (actual_kind == INT_VAR and kind == INT) or (actual_kind == FLOAT_VAR and kind == FLOAT)
    if pattern.item is not ty.item or pattern.value != ty.value:
        return False
    return len(pattern.args) == len(ty.args) and may_match_all(pattern.args, ty.args)


def may_match_all(patterns: tuple[Ty, ...], types: tuple[Ty, ...]) -> bool:
    for index in range(len(patterns)):
        if not may_match(patterns[index], types[index]):
            return False
    return True


def match_impl_header(impl: ImplCandidate, args: tuple[Ty, ...], deferred_pairs: list[Ty]) -> tuple[Ty, ...] | None:
    """Return the arguments of `impl` for which its header equals `args`, or None. Variables are bound, and the caller
    rolls back on failure.

    Pairs whose first element must be normalized before comparison are appended to `deferred_pairs`.
    """
    slots: list[Ty | None] = [None] * len(impl.param_is_lifetime)
    postponed: list[Ty] = []
    patterns = impl.trait_ref.args
    for index in range(len(patterns)):
        if not _match_type(patterns[index], args[index], slots, postponed):
            return None
    inferred_args: list[Ty] = []
    for index in range(len(slots)):
        slot = slots[index]
        inferred_args.append(slot if slot is not None else ERASED if impl.param_is_lifetime[index] else new_infer_var())
    impl_args = tuple(inferred_args)
    for index in range(0, len(postponed), 2):
        pattern = subst(postponed[index], impl_args)
        if postponed[index].flags & HAS_PROJECTION:
            deferred_pairs.append(pattern)
            deferred_pairs.append(postponed[index + 1])
        elif not unify(pattern, postponed[index + 1]):
            return None
    return impl_args


def _match_type(pattern: Ty, ty: Ty, slots: list[Ty | None], postponed: list[Ty]) -> bool:
    kind = pattern.kind
    if kind == PARAM or kind == RE_PARAM:
        bound_arg = slots[pattern.value]
        if bound_arg is None:
            slots[pattern.value] = ty
            return True
        return unify(bound_arg, ty)
    if pattern.flags & (HAS_PARAM | HAS_RE_PARAM | HAS_PROJECTION) == 0:
        return unify(pattern, ty)
    ty = shallow_resolve(ty)
    if ty.kind != kind or kind == PROJECTION or kind == UNEVALUATED:
        postponed.append(pattern)
        postponed.append(ty)
        return True
    if pattern.item is not ty.item or pattern.value != ty.value or len(pattern.args) != len(ty.args):
        return False
    for index in range(len(pattern.args)):
        if not _match_type(pattern.args[index], ty.args[index], slots, postponed):
            return False
    return True

"""Probing: finding the item that `receiver.name` or `Type::name` refers to. It binds no existing inference variable.

The *steps* are the receiver's type and each type that it dereferences to. Each step is tried by value, then by shared
reference, then by mutable reference. Within each, inherent methods and those from where-clauses take precedence over
traits in scope.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.infer.expr.autoderef import deref_once, exceeds_deref_limit
from rbuild.compiler.infer.instantiate import expect_parent, get_erased_signature, get_type_scheme
from rbuild.compiler.model.crate import CRATE_LIST, SYSROOT, Crate
from rbuild.compiler.model.defs import FN, IMPL, Def
from rbuild.compiler.query.engine import Query
from rbuild.compiler.resolve.api import find_member, get_attribute, get_inherent_members, get_signature, is_accessible
from rbuild.compiler.types.lang_items import BOX
from rbuild.compiler.types.lower.items import get_type_of
from rbuild.compiler.types.traits.builtin import NO
from rbuild.compiler.types.traits.elaborate import get_supertraits
from rbuild.compiler.types.traits.impls import (
    STANDARD_CRATE_BITS,
    get_candidate_impls,
    get_impl_conditions,
    get_type_head,
    may_match,
)
from rbuild.compiler.types.traits.param_env import ParamEnv
from rbuild.compiler.types.ty.fold import (
    erase_binder_regions,
    erase_regions,
    resolve_vars,
    resolve_vars_in_all,
    subst,
    with_self_type,
)
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    DYN,
    ERROR,
    HAS_PROJECTION,
    HAS_VAR,
    PARAM,
    PROJECTION,
    PTR,
    REF,
    SLICE,
    TRAIT_REF,
    TUPLE,
    VAR,
    Ty,
    mk_ptr,
    mk_ref,
    mk_slice,
    mk_ty,
    shallow_resolve,
)
from rbuild.compiler.types.ty.unify import rollback_to, take_snapshot, unify

BY_VALUE: Final = 0
BY_REF: Final = 1
BY_MUT: Final = 2
BY_CONST_POINTER: Final = 3


@final
class MethodCandidate:
    def __init__(self, item: Def, assumption: Ty | None) -> None:
        self.item: Final = item
        self.assumption: Final = assumption  # the where-clause or the object's bound that supplies it


@final
class ProbeResult:
    """The result of probing. If `item` is None, the fields after it give the reason."""

    def __init__(self) -> None:
        self.autoderef_steps: list[Ty] = []
        self.deref_count = 0
        self.autoref_mode = BY_VALUE
        self.unsizes = False  # an array to a slice
        self.parent_args: tuple[Ty, ...] | None = None  # of the impl or trait, if the receiver determines them
        self.is_extension_method = False
        self.item: Def | None = None
        self.ambiguous_items: Final[list[Def]] = []
        self.private_item: Def | None = None
        self.has_unsatisfied_bounds = False
        self.static_candidate: Def | None = None


def probe_method(
    env: ParamEnv, receiver: Ty, name: str, traits: tuple[Def, ...], edition: int, scope: Def
) -> ProbeResult:
    """Probe for the method `name` on the resolved type `receiver`. Nothing is found if the last autoderef step is a
    variable.
    """
    if receiver.flags & HAS_VAR == 0:
        probe_result = _GROUND_PROBE.get((env, receiver, name, traits, edition, True))
        if probe_result.item is not None and _is_usable(probe_result.item, scope):
            return probe_result
    return _ProbeContext(env, name, traits, edition, scope).probe_method_call(receiver)


def probe_inherent_by_value(env: ParamEnv, receiver: Ty, name: str, scope: Def) -> ProbeResult | None:
    """Return the inherent method `name` that takes the ground `receiver` without adjustment, or None. No trait method
    has precedence over it, so the traits in scope are not read.
    """
    probe_result = _INHERENT_BY_VALUE.get((env, receiver, name))
    return (
        probe_result
        if probe_result is not None and probe_result.item is not None and _is_usable(probe_result.item, scope)
        else None
    )


def probe_path(env: ParamEnv, self_ty: Ty, name: str, traits: tuple[Def, ...], scope: Def) -> ProbeResult:
    if self_ty.flags & HAS_VAR == 0:
        probe_result = _GROUND_PROBE.get((env, self_ty, name, traits, 0, False))
        if (
            _is_usable(probe_result.item, scope)
            if probe_result.item is not None
            else not traits and not probe_result.ambiguous_items
        ):
            return probe_result
    return _ProbeContext(env, name, traits, 0, scope).probe_associated_item(self_ty)


def _is_usable(item: Def, scope: Def) -> bool:
    parent = expect_parent(item)
    if parent.kind == IMPL:
        if not is_accessible(item, scope):
            return False
    elif item.crate.origin != SYSROOT and not is_accessible(parent, scope):
        return False
    return item.crate.origin != SYSROOT or scope.crate.origin == SYSROOT or get_attribute(item, "unstable") is None


@final
class _GroundProbeQuery(Query[tuple[ParamEnv, Ty, str, tuple[Def, ...], int, bool], ProbeResult]):
    """Probes on a ground type. Privacy is ignored, so that all modules share the result."""

    def compute(self, key: tuple[ParamEnv, Ty, str, tuple[Def, ...], int, bool]) -> ProbeResult:
        env, ty, name, traits, edition, is_method = key
        probe_context = _ProbeContext(env, name, traits, edition, None)
        return probe_context.probe_method_call(ty) if is_method else probe_context.probe_associated_item(ty)


@final
class _InherentByValueQuery(Query[tuple[ParamEnv, Ty, str], ProbeResult | None]):
    def compute(self, key: tuple[ParamEnv, Ty, str]) -> ProbeResult | None:
        env, ty, name = key
        return _ProbeContext(env, name, (), 0, None).probe_by_value(ty)


@final
class _InherentCandidatesQuery(Query[tuple[Crate | None, str, str], list[MethodCandidate]]):
    """Computes the inherent candidates for a type's crate, its head and a name. The crate is None for the standard
    crates, which extend each other's types.
    """

    def compute(self, key: tuple[Crate | None, str, str]) -> list[MethodCandidate]:
        owner_crate, head, name = key
        crates = (
            [owner_crate]
            if owner_crate is not None
            else [crate for crate in CRATE_LIST if crate.bit & STANDARD_CRATE_BITS]
        )
        return [MethodCandidate(item, None) for crate in crates for item in get_inherent_members(crate, head, name)]


_INHERENT_BY_VALUE: Final = _InherentByValueQuery()
_GROUND_PROBE: Final = _GroundProbeQuery()
_INHERENT_CANDIDATES: Final = _InherentCandidatesQuery()


@final
class _ProbeContext:
    def __init__(self, env: ParamEnv, name: str, traits: tuple[Def, ...], edition: int, scope: Def | None) -> None:
        self.env: Final = env
        self.name: Final = name
        self.traits: Final = traits
        self.edition: Final = edition
        self.scope: Final = scope
        self.is_method = False
        self.inherent_candidates: Final[list[MethodCandidate]] = []
        self.extension_candidates: Final[list[MethodCandidate]] = []
        self.result: Final = ProbeResult()

    def probe_method_call(self, receiver: Ty) -> ProbeResult:
        result = self.result
        steps = result.autoderef_steps
        step: Ty | None = receiver
        while step is not None and not exceeds_deref_limit(len(steps), self.scope):
            steps.append(step)
            step = deref_once(self.env, step)
        last = steps[-1]
        if last.kind == VAR or last.kind == ERROR or step is not None:
            return result
        self.is_method = True
        for ty in steps:
            self._assemble_inherent_candidates(ty)
        as_slice = mk_slice(last.args[0]) if last.kind == ARRAY else None
        if as_slice is not None:
            self._assemble_inherent_candidates(as_slice)
        self._assemble_extension_candidates()
        for index in range(len(steps)):
            result.deref_count = index
            if self._pick_at_step(steps[index], True):
                return result
        if as_slice is not None:
            result.unsizes = True
            self._pick_at_step(as_slice, False)
        return result

    def probe_by_value(self, receiver: Ty) -> ProbeResult | None:
        self.is_method = True
        self.result.autoderef_steps.append(receiver)
        self._assemble_inherent_candidates(receiver)
        if receiver.kind == REF:
            self._assemble_inherent_candidates(receiver.args[1])
        return self.result if self._pick_from_candidates(self.inherent_candidates, receiver) else None

    def probe_associated_item(self, self_ty: Ty) -> ProbeResult:
        self._assemble_inherent_candidates(self_ty)
        self._assemble_extension_candidates()
        self._pick_candidate(self_ty, BY_VALUE)
        return self.result

    def _assemble_inherent_candidates(self, ty: Ty) -> None:
        kind = ty.kind
        if kind == PARAM:
            for predicate in self.env.predicates:
                if predicate.kind == TRAIT_REF and predicate.args[0] is ty:
                    self._add_assumption_candidate(predicate)
            return
        owner_crate: Crate | None = None
        if kind == ADT:
            owner_crate = ty.owner.crate
        elif kind == DYN:
            if ty.value == 1:
                owner_crate = ty.args[1].owner.crate
                for bound in get_supertraits(erase_binder_regions(with_self_type(ty.args[1], ty))):
                    self._add_assumption_candidate(erase_regions(erase_binder_regions(bound)))
        elif kind >= TUPLE or kind == REF:
            return
        if owner_crate is not None and owner_crate.bit & STANDARD_CRATE_BITS:
            owner_crate = None
        for candidate in _INHERENT_CANDIDATES.get((owner_crate, get_type_head(ty), self.name)):
            self._add_candidate(candidate, self.inherent_candidates)

    def _add_assumption_candidate(self, trait_ref: Ty) -> None:
        item = find_member(trait_ref.owner, self.name, False)
        if item is not None:
            self._add_candidate(MethodCandidate(item, trait_ref), self.inherent_candidates)

    def _assemble_extension_candidates(self) -> None:
        for trait in self.traits:
            item = find_member(trait, self.name, False)
            if item is not None:
                self._add_candidate(MethodCandidate(item, None), self.extension_candidates)

    def _add_candidate(self, candidate: MethodCandidate, candidates: list[MethodCandidate]) -> None:
        item = candidate.item
        scope = self.scope
        if self.is_method and (item.kind != FN or not get_signature(item).has_self):
            if candidates is self.inherent_candidates:
                self.result.static_candidate = item
        elif scope is not None and not _is_usable(item, scope):
            self.result.private_item = item
        elif candidate not in candidates:
            candidates.append(candidate)

    def _pick_at_step(self, ty: Ty, by_value: bool) -> bool:
        if by_value and self._pick_candidate(ty, BY_VALUE):
            return True
        if self._pick_candidate(mk_ref(ty, False), BY_REF) or self._pick_candidate(mk_ref(ty, True), BY_MUT):
            return True
        return ty.kind == PTR and ty.value == 1 and self._pick_candidate(mk_ptr(ty.args[0], False), BY_CONST_POINTER)

    def _pick_candidate(self, ty: Ty, mode: int) -> bool:
        """Try the candidates for `ty`, and return whether probing is finished, with an item or an ambiguity."""
        self.result.autoref_mode = mode
        if self._pick_from_candidates(self.inherent_candidates, ty):
            return True
        self.result.is_extension_method = self._pick_from_candidates(self.extension_candidates, ty)
        return self.result.is_extension_method

    def _pick_from_candidates(self, candidates: list[MethodCandidate], ty: Ty) -> bool:
        result = self.result
        chosen: Def | None = None
        for candidate in candidates:
            item = candidate.item
            if self.is_method and not may_match(get_erased_signature(item).args[0], ty):
                continue
            snapshot_index = take_snapshot()
            args = self._match_candidate(candidate, ty)
            rollback_to(snapshot_index)
            if args is None:
                continue
            if chosen is None:
                chosen = item
                is_complete = candidate.assumption is not None or mk_ty(TUPLE, None, args).flags & HAS_VAR == 0
                result.parent_args = args if is_complete else None
            elif chosen is item:
                if result.parent_args != args:
                    result.parent_args = None  # the same trait twice: the call's arguments disambiguate
            else:
                if len(result.ambiguous_items) == 0:
                    result.ambiguous_items.append(chosen)
                result.ambiguous_items.append(item)
        if len(result.ambiguous_items) == 0:
            result.item = chosen
        return chosen is not None

    def _match_candidate(self, candidate: MethodCandidate, ty: Ty) -> tuple[Ty, ...] | None:
        """Return the arguments of the impl or trait of `candidate`, as far as `ty` determines them, or None if it
        cannot apply.
        """
        item = candidate.item
        parent = expect_parent(item)
        assumption = candidate.assumption
        type_scheme = get_type_scheme(item)
        args = type_scheme.make_fresh_args(0, type_scheme.parent_count) if assumption is None else assumption.args
        if self.is_method:
            pattern = subst(
                get_erased_signature(item).args[0], args + type_scheme.make_fresh_args(len(args), type_scheme.count)
            )
        else:
            pattern = subst(erase_regions(get_type_of(parent)), args) if parent.kind == IMPL else args[0]
        goals: list[Ty] = []
        if not unify(self.env.normalize(pattern, goals), ty):
            return None
        if assumption is not None:
            return args
        args = resolve_vars_in_all(args)
        if parent.kind == IMPL:
            for condition in get_impl_conditions(parent):
                goals.append(subst(erase_regions(erase_binder_regions(condition)), args))
            if self.is_method and get_erased_signature(item).args[-1].flags & HAS_PROJECTION:
                own_args = type_scheme.make_fresh_args(len(args), type_scheme.count)
                _require_projections(subst(get_erased_signature(item).args[-1], args + own_args), goals)
        elif self.is_method and self.edition < 2024 and self._is_skipped_in_edition(parent, args[0]):
            return None
        else:
            goals.append(mk_ty(TRAIT_REF, parent, args))
        if len(goals) > 0 and self.env.solve_goals(goals) == NO:
            self.result.has_unsatisfied_bounds = self.result.has_unsatisfied_bounds or self._has_impl_for(parent, args)
            return None
        return args

    def _has_impl_for(self, parent: Def, args: tuple[Ty, ...]) -> bool:
        """Return whether an impl exists for this exact type, so that only its conditions fail. This is used for
        diagnostics.
        """
        if parent.kind == IMPL or self.scope is None or args[0].kind != ADT:
            return parent.kind == IMPL
        return args[0].item in [
            impl.trait_ref.args[0].item for impl in get_candidate_impls(parent, args, self.env.visible_crates)
        ]

    def _is_skipped_in_edition(self, trait: Def, self_ty: Ty) -> bool:
        """Return whether `trait` is skipped for `self_ty` in this edition. Arrays and boxed slices became iterable by
        value in later ones.
        """
        if self_ty.kind == ARRAY:
            return self.edition < 2021 and get_attribute(trait, "skip_array_before_2021") is not None
        is_boxed_slice = (
            self_ty.kind == ADT and self_ty.item is BOX.item and shallow_resolve(self_ty.args[0]).kind == SLICE
        )
        return is_boxed_slice and get_attribute(trait, "skip_boxed_slice_before_2024") is not None


def _require_projections(ty: Ty, goals: list[Ty]) -> None:
    """Append to `goals` the trait of each projection in `ty`. An inherent method is skipped if its return type cannot
    be normalized.
    """
    if ty.kind == PROJECTION:
        trait = expect_parent(ty.owner)
        goals.append(erase_binder_regions(mk_ty(TRAIT_REF, trait, ty.args[: get_type_scheme(trait).count])))
    for arg in ty.args:
        if arg.flags & HAS_PROJECTION:
            _require_projections(arg, goals)


def get_adjusted_receiver_type(probe_result: ProbeResult) -> Ty:
    """Return the type of the receiver after the adjustments in `probe_result`, which is that of the `self` parameter."""
    ty = probe_result.autoderef_steps[probe_result.deref_count]
    if probe_result.unsizes:
        ty = mk_slice(ty.args[0])
    if probe_result.autoref_mode == BY_CONST_POINTER:
        return mk_ptr(ty.args[0], False)
    return resolve_vars(
        ty if probe_result.autoref_mode == BY_VALUE else mk_ref(ty, probe_result.autoref_mode == BY_MUT)
    )

"""Trait selection and normalization, one step at a time.

A *goal* is a predicate to prove. A *step* selects the single impl or assumption that can prove it, unifies with it, and
returns its conditions as *nested* goals. A goal without inference variables is *ground*: it is evaluated completely,
and memoized. An alias is *rigid* when an assumption proves its trait and no predicate gives its value.

Invariant: a result that assumed a goal further up the stack is provisional, and is never memoized.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import CRATE_LIST
from rbuild.compiler.model.defs import FN, TRAIT, Def
from rbuild.compiler.model.diagnostic import UnsupportedError
from rbuild.compiler.model.providers import get_providers
from rbuild.compiler.query.database import CrateScoped, register_table
from rbuild.compiler.query.engine import Query, mark_provisional
from rbuild.compiler.resolve.api import find_member, get_item_span
from rbuild.compiler.types.lang_items import SIZED as SIZED_TRAIT
from rbuild.compiler.types.lower.items import (
    get_defining_function,
    get_fn_sig,
    get_generics,
    get_item_bounds,
    get_type_of,
)
from rbuild.compiler.types.traits.builtin import (
    MAYBE,
    NO,
    NOT_BUILT_IN,
    ROLE_AUTO,
    ROLE_ORDINARY,
    ROLE_SIZED,
    ROLE_UNSIZE,
    YES,
    confirm_auto_impl,
    confirm_builtin_impl,
    get_trait_role,
    is_trivially_sized,
    leaks_bound_region,
    mk_equality_goal,
    project_builtin,
)
from rbuild.compiler.types.traits.elaborate import elaborate_predicates, get_elaborated_bounds
from rbuild.compiler.types.traits.impls import (
    ImplCandidate,
    get_candidate_impls,
    get_impl_conditions,
    match_impl_header,
    may_match_all,
    uses_param_absent_from_header,
)
from rbuild.compiler.types.ty.fold import (
    canonicalize_regions,
    erase_binder_regions,
    erase_regions,
    resolve_vars,
    resolve_vars_in_all,
    subst,
    subst_shifting,
    with_self_type,
)
from rbuild.compiler.types.ty.kinds import (
    DYN,
    ERASED,
    ERROR,
    HAS_BOUND_REGION,
    HAS_ERROR,
    HAS_OPAQUE,
    HAS_PARAM,
    HAS_PROJECTION,
    HAS_VAR,
    NO_ARGS,
    OPAQUE,
    OUTLIVES,
    PROJECTION,
    PROJECTION_EQ,
    RE_BOUND,
    RE_FN,
    RE_PARAM,
    TRAIT_REF,
    TUPLE,
    TY_ERROR,
    UNEVALUATED,
    VAR,
    Ty,
    is_infer_var,
    mk_ty,
    new_infer_var,
    shallow_resolve,
    with_args,
)
from rbuild.compiler.types.ty.regions import (
    have_same_bound_regions,
    match_regions,
    replace_bound_regions,
    replace_fn_regions,
)
from rbuild.compiler.types.ty.unify import (
    bind_variables_to_error,
    get_binding_count,
    rollback_to,
    take_snapshot,
    unify,
    unify_all,
)

MAX_SELECTION_DEPTH: Final = 400
_MAX_GOAL_GROWTHS: Final = 2  # how often an ambiguous goal may grow while it recurses through one impl
HAS_ALIAS: Final = HAS_PROJECTION | HAS_OPAQUE
_NO_CYCLE_HEAD: Final = 1 << 30


class SolverOverflowError(Exception):
    def __init__(self, goal: Ty) -> None:
        super().__init__("overflow")
        self.goal = goal


@final
class ImplSource:
    """The candidate that selection chose. `impl` is None for an assumption or a built-in impl, whose associated types
    are found elsewhere.
    """

    def __init__(self) -> None:
        self.impl: ImplCandidate | None = None
        self.args = NO_ARGS


@final
class _EvaluationStack:
    def __init__(self) -> None:
        self.depth = 0
        self.visible_crates = 0  # of the innermost ground goal
        self.active_goals: dict[Ty, int] = {}  # ground goals being proved, with their depths
        self.provisional_goals: dict[Ty, None] = {}  # auto trait goals that hold if the active goals do
        self.min_cycle_depth = _NO_CYCLE_HEAD
        self.probed_impls: list[tuple[ImplCandidate, tuple[Ty, ...]]] = []  # with their goals' arguments


_STACK: Final = _EvaluationStack()


@final
class ParamEnv(CrateScoped):
    """A parameter environment, and the solver that works under its assumptions. It is interned so that its memos are
    shared.
    """

    def __init__(
        self, predicates: tuple[Ty, ...], visible_crates: int, reveals_opaques: bool, keeps_regions: bool
    ) -> None:
        self.predicates: Final = predicates
        self.visible_crates: Final = visible_crates
        self.reveals_opaques: Final = reveals_opaques
        self.keeps_regions: Final = keeps_regions
        self._predicates_by_item: Final[dict[Def, list[Ty]]] = {}
        self._has_global_predicates = False
        for predicate in predicates:
            if predicate.kind != OUTLIVES:
                self._predicates_by_item.setdefault(predicate.owner, []).append(predicate)
                if predicate.flags & HAS_PARAM == 0:
                    self._has_global_predicates = True
        self._empty_env: ParamEnv = (
            self if visible_crates == 0 and not predicates else intern_env((), 0, reveals_opaques, keeps_regions)
        )
        self._evaluation_results: Final = _EvaluationQuery(self)
        self._normal_forms: Final = _NormalFormQuery(self)

    def get_crate_bits(self) -> int:
        crate_bits = self.visible_crates
        for predicate in self.predicates:
            crate_bits |= predicate.crate_bits
        return crate_bits

    def _get_caching_env(self, ground: Ty) -> ParamEnv:
        return self if ground.flags & HAS_PARAM or self._has_global_predicates else self._empty_env

    def evaluate_goal(self, goal: Ty) -> int:
        """Return whether the ground `goal` holds: YES, NO or MAYBE."""
        stack = _STACK
        if stack.active_goals:
            depth = stack.active_goals.get(goal, -1)
            if depth >= 0 or goal in stack.provisional_goals:
                stack.min_cycle_depth = min(stack.min_cycle_depth, max(depth, 0))
                return YES if goal.kind != TRAIT_REF or get_trait_role(goal.owner) in (ROLE_AUTO, ROLE_SIZED) else NO
        results = self._get_caching_env(goal)._evaluation_results
        if results.is_running(goal):
            return NO
        return results.get(goal)

    def normalize_ground(self, ground: Ty) -> Ty:
        """Return the normal form of `ground`. It contains the error type where a trait is not implemented."""
        if ground.flags & HAS_ALIAS == 0:
            return ground
        return self._get_caching_env(ground)._normal_forms.get(ground)

    def solve_goals(self, goals: list[Ty]) -> int:
        """Process `goals` to a fixed point, binding inference variables. The caller rolls the bindings back if needed."""
        budget = MAX_SELECTION_DEPTH
        while True:
            binding_count = get_binding_count()
            stalled: list[Ty] = []
            nested: list[Ty] = []
            for goal in goals:
                goal = resolve_vars(goal)
                result = self.process_goal(goal, nested) if goal.flags & HAS_VAR else self.evaluate_goal(goal)
                if result == NO:
                    return NO
                if result == MAYBE:
                    stalled.append(goal)
            if not nested and (not stalled or get_binding_count() == binding_count):
                return MAYBE if stalled else YES
            budget -= 1
            if budget == 0 or len(nested) > 50_000:
                raise SolverOverflowError(goals[0])
            if not nested and not _has_new_bindings(stalled):
                return MAYBE
            goals = nested + stalled

    def process_goal(self, goal: Ty, nested: list[Ty]) -> int:
        """Process `goal` by one step. Return YES if it holds given the goals appended to `nested`, and MAYBE if it is
        still ambiguous.
        """
        kind = goal.kind
        if kind == OUTLIVES:
            return YES
        if goal.flags & HAS_ERROR:
            bind_variables_to_error(goal)
            return YES
        args = goal.args
        if kind == TRAIT_REF and args[0].proven_trait is goal.item:
            return YES
        if goal.flags & HAS_ALIAS:
            count = len(nested)
            args = self._normalize_all(args, nested)
            if len(nested) > count:
                nested.append(mk_ty(kind, goal.item, args))
                return YES
        item = goal.item
        if item is None:
            return YES if unify(args[0], args[1]) else NO
        if kind == TRAIT_REF:
            return self.select_candidate(item, args, nested, ImplSource())
        nested_count = len(nested)
        value = self.project_type(item, args[:-1], nested)
        if value is None:
            return MAYBE
        if value.kind == ERROR and len(nested) > nested_count and _has_variables(args[:-1]):
            return YES  # the trait's goal is about to fail, unless the error type reaches its variables first
        return YES if unify(value, args[-1]) else NO

    def select_candidate(self, trait: Def, args: tuple[Ty, ...], nested: list[Ty], impl_source: ImplSource) -> int:
        self_ty = shallow_resolve(args[0])
        if self_ty.kind == VAR:
            return MAYBE
        if self_ty.kind == ERROR:
            return YES
        role = get_trait_role(trait)
        if role == ROLE_SIZED and is_trivially_sized(self_ty):
            return YES
        result = self._select_assumption(trait, self_ty, False, args, nested)
        if result != NO:
            return result
        if role == ROLE_UNSIZE and self_ty.kind == DYN and shallow_resolve(args[1]).kind == DYN:
            return self._confirm_upcast(self_ty, shallow_resolve(args[1]), nested)
        if role > ROLE_AUTO:
            result = confirm_builtin_impl(role, trait, args, nested)
            if result != NOT_BUILT_IN:
                return result
        elif role == ROLE_AUTO and resolve_vars(self_ty).flags & HAS_VAR and len(self_ty.args) > 0:
            return MAYBE
        impls = get_candidate_impls(trait, args, self.visible_crates or _STACK.visible_crates)
        result = self._select_impl(impls, args, nested, impl_source)
        if result == NO and role == ROLE_AUTO and not _has_impl_for_type_head(impls, self_ty):
            return NO if self._is_impl_dependent_opaque(self_ty) else confirm_auto_impl(trait, self_ty, nested)
        if result == NO and self._has_global_predicates:
            return self._select_assumption(trait, self_ty, True, args, nested)
        return result

    def _is_impl_dependent_opaque(self, ty: Ty) -> bool:
        """Return whether `ty` is the opaque return type of a trait method whose impl is unknown. A default body does
        not determine such a type.
        """
        trait = get_defining_function(ty.owner).parent if ty.kind == OPAQUE else None
        if trait is None or trait.kind != TRAIT:
            return False
        impl_source = ImplSource()
        return (
            self.select_candidate(trait, ty.args[: get_generics(trait).count], [], impl_source) == YES
            and impl_source.impl is None
        )

    def _assemble_assumptions(self, item: Def, self_ty: Ty, include_global: bool, conditions: list[Ty]) -> list[Ty]:
        """Return the where-clauses on `item`, a trait or an associated type, followed by the declared bounds of
        `self_ty`.
        """
        assumptions = self._predicates_by_item.get(item, _NO_PREDICATES)
        if self._has_global_predicates and not include_global:
            assumptions = [predicate for predicate in assumptions if predicate.flags & HAS_PARAM]
        kind = self_ty.kind
        if kind == DYN:
            return assumptions + self.get_object_bounds(self_ty, item, conditions)
        alias = self_ty
        while alias.kind == PROJECTION or alias.kind == OPAQUE:
            for bound in get_elaborated_bounds(alias.owner):
                if bound.item is item:
                    assumptions = [*assumptions, self._instantiate_alias_bound(bound, alias, conditions)]
            if alias.kind == OPAQUE:
                break
            alias = shallow_resolve(alias.args[0])
        return assumptions

    def get_object_bounds(self, object_ty: Ty, item: Def, conditions: list[Ty]) -> list[Ty]:
        """Return the elaborated bounds of the trait object `object_ty` on `item`, a trait or an associated type. The
        trait arguments of a supertrait may contain aliases, and are normalized.
        """
        bounds: list[Ty] = []
        for bound in elaborate_predicates([with_self_type(bound, object_ty) for bound in object_ty.args[1:]]):
            if bound.item is not item:
                continue
            if bound.flags & HAS_PROJECTION:
                end = len(bound.args) - 1 if bound.kind == PROJECTION_EQ else len(bound.args)
                declared = tuple([self._erase_unless_keeping_regions(resolve_vars(arg)) for arg in bound.args[1:end]])
                bound = with_args(bound, (bound.args[0], *self._normalize_all(declared, conditions), *bound.args[end:]))
            bounds.append(bound)
        return bounds

    def _confirm_upcast(self, source: Ty, target: Ty, nested: list[Ty]) -> int:
        """Unify each bound of the trait object `target` with one that the trait object `source` implies."""
        for bound in target.args[1:]:
            required = with_self_type(bound, source)
            for implied in self.get_object_bounds(source, bound.owner, nested):
                if unify_all(implied.args, required.args[:-1] if bound.kind == PROJECTION_EQ else required.args):
                    if bound.kind == PROJECTION_EQ:
                        nested.append(mk_equality_goal(erase_regions(implied.args[-1]), required.args[-1]))
                    break
            else:
                return NO
        return YES

    def _instantiate_alias_bound(self, bound: Ty, alias: Ty, conditions: list[Ty]) -> Ty:
        """Instantiate `bound` for `alias`. Its self type is rigid, but its other arguments may contain aliases, and are
        normalized.
        """
        args = subst(self._erase_unless_keeping_regions(bound), alias.args).args
        normalized = [args[0]]
        for arg in args[1:]:
            if arg.flags & HAS_VAR:
                arg = arg if arg.item is alias.item else self.normalize(resolve_vars(arg), conditions)
            elif arg is not alias:
                arg = self.normalize_ground(arg)
            normalized.append(arg)
        return mk_ty(bound.kind, bound.item, tuple(normalized))

    def _select_assumption(
        self, trait: Def, self_ty: Ty, include_global: bool, args: tuple[Ty, ...], nested: list[Ty]
    ) -> int:
        conditions: list[Ty] = []
        assumptions = self._assemble_assumptions(trait, self_ty, include_global, conditions)
        if len(assumptions) == 0:
            return NO
        chosen = _find_unique_assumption(assumptions, args)
        if chosen is None:
            return NO
        if chosen is _AMBIGUOUS or (
            self._has_global_predicates and self._has_ambiguous_assumptions(trait, self_ty, args)
        ):
            return MAYBE
        unify_all(erase_binder_regions(chosen).args, args)
        nested.extend(conditions)
        return YES

    def _has_ambiguous_assumptions(self, trait: Def, self_ty: Ty, args: tuple[Ty, ...]) -> bool:
        """Return whether several assumptions match `args`, global ones included. If so, none of them may bind
        variables.
        """
        return (
            _has_variables(args)
            and _find_unique_assumption(self._assemble_assumptions(trait, self_ty, True, []), args) is _AMBIGUOUS
        )

    def _select_impl(
        self, impls: list[ImplCandidate], args: tuple[Ty, ...], nested: list[Ty], impl_source: ImplSource
    ) -> int:
        viable = [impl for impl in impls if may_match_all(impl.trait_ref.args, args)]
        if len(viable) > 1:
            applicable: list[ImplCandidate] = []
            for impl in viable:
                if self._can_apply_impl(impl, args):
                    applicable.append(impl)
                    if len(applicable) > 1 and _has_variables(args):
                        return MAYBE
            viable = applicable
            if len(viable) > 1 and (viable[0].trait_ref.flags | viable[1].trait_ref.flags) & HAS_BOUND_REGION:
                viable = [_select_by_bound_regions(viable, args)]
        if len(viable) == 0 or viable[0].is_negative:
            return NO
        snapshot_index = take_snapshot()
        impl_args = self._apply_impl(viable[0], args, nested)
        if impl_args is None:
            rollback_to(snapshot_index)
            return NO
        impl_source.impl = viable[0]
        impl_source.args = impl_args
        return YES

    def _can_apply_impl(self, impl: ImplCandidate, args: tuple[Ty, ...]) -> bool:
        probed_impls = _STACK.probed_impls
        args = resolve_vars_in_all(args)
        growth_count = 0
        for previous, previous_args in probed_impls:
            if previous.item is impl.item and _has_variables(args):
                growth_count += 1 if _compute_type_size(args) > _compute_type_size(previous_args) else 0
                if growth_count == _MAX_GOAL_GROWTHS or _is_at_least_as_general(args, previous_args):
                    return True  # it would recurse forever, with new variables each time
        probed_impls.append((impl, args))
        snapshot_index = take_snapshot()
        _STACK.depth += 1
        try:
            if _STACK.depth > MAX_SELECTION_DEPTH:
                raise SolverOverflowError(mk_ty(TRAIT_REF, impl.trait_ref.item, args))
            conditions: list[Ty] = []
            impl_args = self._apply_impl(impl, args, conditions)
            if impl_args is None:
                return False
            for condition in get_impl_conditions(impl.item):
                if condition.flags & HAS_BOUND_REGION and leaks_bound_region(condition, impl_args):
                    return False
            return self.solve_goals(conditions) != NO
        finally:
            probed_impls.pop()
            _STACK.depth -= 1
            rollback_to(snapshot_index)

    def _apply_impl(self, impl: ImplCandidate, args: tuple[Ty, ...], nested: list[Ty]) -> tuple[Ty, ...] | None:
        deferred_pairs: list[Ty] = []
        impl_args = match_impl_header(impl, args, deferred_pairs)
        if impl_args is None:
            return None
        for index in range(0, len(deferred_pairs), 2):
            nested.append(
                mk_equality_goal(self._erase_unless_keeping_regions(deferred_pairs[index]), deferred_pairs[index + 1])
            )
        sized = SIZED_TRAIT.item
        for condition in get_impl_conditions(impl.item):
            if condition.item is sized and is_trivially_sized(shallow_resolve(subst(condition.args[0], impl_args))):
                continue
            nested.append(subst(self._erase_unless_keeping_regions(erase_binder_regions(condition)), impl_args))
        return impl_args

    def _erase_unless_keeping_regions(self, declared: Ty) -> Ty:
        return declared if self.keeps_regions else erase_regions(declared)

    def normalize(self, ty: Ty, nested: list[Ty]) -> Ty:
        """Replace the non-rigid aliases in `ty`. An ambiguous alias becomes a new variable and a goal in `nested`."""
        if ty.flags & HAS_ALIAS == 0:
            return ty
        if ty.flags & HAS_VAR == 0:
            normalized = self.normalize_ground(ty)
            if normalized.flags & HAS_ERROR == 0 or ty.flags & HAS_ERROR:
                return normalized
        return self.normalize_structurally(ty, nested)

    def _normalize_all(self, types: tuple[Ty, ...], nested: list[Ty]) -> tuple[Ty, ...]:
        return tuple([self.normalize(ty, nested) for ty in types])

    def normalize_structurally(self, ty: Ty, nested: list[Ty]) -> Ty:
        args = self._normalize_all(ty.args, nested)
        kind = ty.kind
        if kind == PROJECTION:
            value = self.project_type(ty.owner, args, nested)
            if value is None:
                value = new_infer_var()
                nested.append(mk_ty(PROJECTION_EQ, ty.item, (*args, value)))
            return value
        if kind == OPAQUE:
            return self._reveal_opaque(ty.owner, args, nested)
        if kind == UNEVALUATED:
            args = resolve_vars_in_all(args)
            rigid = mk_ty(kind, ty.item, args)
            return rigid if rigid.flags & (HAS_PARAM | HAS_VAR) else get_providers().evaluate_const(ty.owner, args)
        return mk_ty(kind, ty.item, args, ty.value)

    def project_type(self, item: Def, args: tuple[Ty, ...], nested: list[Ty]) -> Ty | None:
        """Return the normalized value of the associated type `item` for `args`, or None if it is still ambiguous."""
        self_ty = shallow_resolve(args[0])
        if self_ty.kind == VAR:
            return None
        if self_ty.kind == ERROR:
            return TY_ERROR
        _STACK.depth += 1
        try:
            if _STACK.depth > MAX_SELECTION_DEPTH:
                raise SolverOverflowError(mk_ty(PROJECTION, item, args))
            return self._project_unchecked(item, args, self_ty, nested)
        finally:
            _STACK.depth -= 1

    def _project_unchecked(self, item: Def, args: tuple[Ty, ...], self_ty: Ty, nested: list[Ty]) -> Ty | None:
        conditions: list[Ty] = []
        assumed = _find_unique_assumption(self._assemble_assumptions(item, self_ty, False, conditions), args)
        if assumed is _AMBIGUOUS:
            return None
        trait = item.parent
        assert trait is not None
        count = get_generics(trait).count
        if assumed is not None:
            if self._has_ambiguous_assumptions(trait, self_ty, args[:count]) or _has_unresolved_argument(args[count:]):
                return None
            assumed = self._instantiate_assumption(assumed, args)
            unify_all(assumed.args, args)
            nested.extend(conditions)
            return self.normalize(assumed.args[-1], nested)
        role = get_trait_role(trait)
        if role != ROLE_ORDINARY:
            value = project_builtin(role, item, args, self.keeps_regions)
            if value is not None:
                return self.normalize(value, nested)
        impl_source = ImplSource()
        conditions = []
        result = self.select_candidate(trait, args[:count], conditions, impl_source)
        if result == MAYBE:
            return None
        if result == NO:
            nested.append(mk_ty(TRAIT_REF, trait, args[:count]))
            return TY_ERROR
        impl = impl_source.impl
        if impl is None:
            return mk_ty(PROJECTION, item, resolve_vars_in_all(args))
        member = find_member(impl.item, item.name, True)
        if member is None or get_generics(member).count != len(impl_source.args) + len(args) - count:
            return TY_ERROR
        # The trait is proved on its own. Proving it here too would double the work at each adapter of an iterator.
        needs_projections = uses_param_absent_from_header(member)
        for condition in conditions:
            if condition.item is None or (needs_projections and condition.kind == PROJECTION_EQ):
                nested.append(condition)
        member_args = impl_source.args + args[count:]
        for arg in member_args:
            if arg.flags & HAS_BOUND_REGION:  # the projection may be under a binder, whose regions its value keeps
                value = self._erase_unless_keeping_regions(subst_shifting(get_type_of(member), member_args))
                break
        else:
            value = subst(self._erase_unless_keeping_regions(get_type_of(member)), member_args)
        return self.normalize(resolve_vars(value), nested)

    def _instantiate_assumption(self, assumption: Ty, args: tuple[Ty, ...]) -> Ty:
        if assumption.flags & HAS_BOUND_REGION == 0:
            return assumption
        region_map: dict[int, Ty] = {}
        if self.keeps_regions:
            for index in range(len(args)):
                match_regions(assumption.args[index], args[index], RE_BOUND, region_map)
        return replace_bound_regions(assumption, region_map)

    def _reveal_opaque(self, item: Def, args: tuple[Ty, ...], nested: list[Ty]) -> Ty:
        function = get_defining_function(item)
        trait = function.parent
        if trait is not None and trait.kind == TRAIT:
            count = get_generics(trait).count
            impl_source = ImplSource()
            conditions: list[Ty] = []  # kept apart: an unchanged goal with nested goals would loop forever
            if self.select_candidate(trait, args[:count], conditions, impl_source) == MAYBE:
                return mk_ty(OPAQUE, item, args)
            impl = impl_source.impl
            if impl is None:
                return mk_ty(OPAQUE, item, args)
            method = find_member(impl.item, function.name, False)
            if method is not None and method.kind == FN:
                own_args = args[count : get_generics(function).count]
                if get_generics(method).count != len(impl_source.args) + len(own_args):
                    return TY_ERROR
                nested.extend(conditions)
                self.solve_goals(list(nested))
                impl_ty = resolve_vars(
                    subst(self._get_impl_return_type(method, function, args), impl_source.args + own_args)
                )
                revealed = self._find_corresponding_type(item, get_fn_sig(function).args[-1], impl_ty, args, nested)
                return TY_ERROR if revealed is None else self.normalize(revealed, nested)
        hidden = get_providers().get_hidden_type(item) if self.reveals_opaques else None
        return mk_ty(OPAQUE, item, args) if hidden is None else self.normalize(subst(hidden, args), nested)

    def _get_impl_return_type(self, method: Def, declared: Def, args: tuple[Ty, ...]) -> Ty:
        """Return the return type of the impl's `method`, with the regions that `args` assign to the trait's method
        `declared`.
        """
        signature = get_fn_sig(method)
        if not self.keeps_regions:
            return erase_regions(signature.args[-1])
        trait_regions: dict[int, Ty] = {}
        for index in range(min(len(signature.args), len(get_fn_sig(declared).args)) - 1):
            match_regions(signature.args[index], get_fn_sig(declared).args[index], RE_FN, trait_regions)
        first = get_generics(declared).count
        regions = {index: args[first + region.value] for index, region in trait_regions.items() if region.kind == RE_FN}
        return replace_fn_regions(
            signature.args[-1], {index: region for index, region in regions.items() if region.kind != RE_PARAM}
        )

    def _find_corresponding_type(
        self, item: Def, declared: Ty, impl_ty: Ty, args: tuple[Ty, ...], nested: list[Ty]
    ) -> Ty | None:
        """Return the component of `impl_ty` at the position where the trait method's return type `declared` has the
        opaque type `item`.
        """
        if declared.flags & HAS_OPAQUE == 0:
            return None
        if declared.item is item:
            return impl_ty
        if declared.kind == OPAQUE:
            for bound in get_item_bounds(declared.owner):
                if bound.kind == PROJECTION_EQ and bound.args[-1].flags & HAS_OPAQUE:
                    other_args = subst(erase_regions(erase_binder_regions(bound)), args).args[1:-1]
                    inner = mk_ty(PROJECTION, bound.item, (impl_ty, *other_args))
                    corresponding = self._find_corresponding_type(item, bound.args[-1], inner, args, nested)
                    if corresponding is not None:
                        return corresponding
            return None
        if impl_ty.kind == PROJECTION:
            impl_ty = resolve_vars(self.normalize(impl_ty, nested))
        for index in range(min(len(declared.args), len(impl_ty.args))):
            corresponding = self._find_corresponding_type(item, declared.args[index], impl_ty.args[index], args, nested)
            if corresponding is not None:
                return corresponding
        return None


_NO_PREDICATES: Final[list[Ty]] = []
_AMBIGUOUS: Final = mk_ty(TRAIT_REF, None, (ERASED,))


def _find_unique_assumption(assumptions: list[Ty], args: tuple[Ty, ...]) -> Ty | None:
    """Return the assumption whose leading arguments unify with `args`, or _AMBIGUOUS if several do with different
    bindings.
    """
    chosen: Ty | None = None
    chosen_args = NO_ARGS
    for assumption in assumptions:
        snapshot_index = take_snapshot()
        if not unify_all(assumption.args, args):
            continue
        if take_snapshot() == snapshot_index:
            return assumption
        result = resolve_vars_in_all(args)
        rollback_to(snapshot_index)
        if chosen is not None and result != chosen_args:
            return _AMBIGUOUS
        chosen = assumption
        chosen_args = result
    return chosen


def _select_by_bound_regions(impls: list[ImplCandidate], args: tuple[Ty, ...]) -> ImplCandidate:
    """Select among `impls` that differ only in their binders, such as for `fn(T)` and `fn(&T)`, which unification does
    not distinguish.
    """
    actual = canonicalize_regions(mk_ty(TUPLE, None, resolve_vars_in_all(args)))
    matching = [
        impl
        for impl in impls
        if have_same_bound_regions(canonicalize_regions(mk_ty(TUPLE, None, impl.trait_ref.args)), actual)
    ]
    if len(matching) != 1:
        feature = "a choice between impls that differ only in where a lifetime is bound"
        raise UnsupportedError(feature, get_item_span(impls[1].item))
    return matching[0]


def _has_variables(types: tuple[Ty, ...]) -> bool:
    for ty in types:
        if resolve_vars(ty).flags & HAS_VAR:
            return True
    return False


def _has_unresolved_argument(own_args: tuple[Ty, ...]) -> bool:
    """Return whether any of `own_args` is unresolved. A bound on `Item<u8>` must not infer `Item<_>` to be `Item<u8>`."""
    return True in [shallow_resolve(arg).kind == VAR for arg in own_args]


def _compute_type_size(types: tuple[Ty, ...]) -> int:
    return sum([1 + (_compute_type_size(ty.args) if ty.flags & HAS_VAR else ty.depth) for ty in types])


def _is_at_least_as_general(current: tuple[Ty, ...], previous: tuple[Ty, ...]) -> bool:
    """Return whether `current` equals `previous` except where it has variables. Bindings made since either was resolved
    are ignored.
    """
    for index in range(len(current)):
        new = current[index]
        old = previous[index]
        if new is old or is_infer_var(new):
            continue
        if new.kind != old.kind or new.item is not old.item or new.value != old.value:
            return False
        if len(new.args) != len(old.args) or not _is_at_least_as_general(new.args, old.args):
            return False
    return True


def _has_new_bindings(resolved: list[Ty]) -> bool:
    """Return whether a variable in the goals `resolved` has been bound since they were resolved."""
    for ty in resolved:
        if ty.flags & HAS_VAR and (ty.binding is not None or _has_new_bindings(list(ty.args))):
            return True
    return False


def _has_impl_for_type_head(impls: list[ImplCandidate], self_ty: Ty) -> bool:
    for impl in impls:
        impl_self_ty = impl.trait_ref.args[0]
        if (
            impl_self_ty.kind == self_ty.kind
            and impl_self_ty.item is self_ty.item
            and impl_self_ty.value == self_ty.value
        ):
            return True
    return False


def _get_visible_crates(ground: Ty) -> int:
    visible_crates = 0
    for crate in CRATE_LIST:
        if ground.crate_bits & crate.bit:
            visible_crates |= crate.visible_crates
    return visible_crates


@final
class _EvaluationQuery(Query[Ty, int]):
    """Evaluates a ground goal. The result is provisional if it assumed a goal further up the stack."""

    def __init__(self, env: ParamEnv) -> None:
        super().__init__(inherits_provisional=True, owner=env)
        self._env: Final = env

    def compute(self, key: Ty) -> int:
        stack = _STACK
        depth = len(stack.active_goals)
        outer_visible_crates = stack.visible_crates
        outer_min_depth = stack.min_cycle_depth
        stack.active_goals[key] = depth
        stack.visible_crates = _get_visible_crates(key)
        stack.min_cycle_depth = _NO_CYCLE_HEAD
        stack.depth += 1
        snapshot_index = take_snapshot()
        try:
            if stack.depth > MAX_SELECTION_DEPTH:
                raise SolverOverflowError(key)
            nested: list[Ty] = []
            result = self._env.process_goal(key, nested)
            if result == YES and nested:
                result = self._env.solve_goals(nested)
            if stack.min_cycle_depth >= depth:
                stack.min_cycle_depth = _NO_CYCLE_HEAD
                return result
            if result == YES and key.kind == TRAIT_REF and get_trait_role(key.owner) == ROLE_AUTO:
                stack.provisional_goals[key] = None
            mark_provisional()
            return result
        finally:
            rollback_to(snapshot_index)
            del stack.active_goals[key]
            stack.depth -= 1
            stack.visible_crates = outer_visible_crates
            stack.min_cycle_depth = min(outer_min_depth, stack.min_cycle_depth)
            if depth == 0:
                stack.provisional_goals.clear()


@final
class _NormalFormQuery(Query[Ty, Ty]):
    def __init__(self, env: ParamEnv) -> None:
        super().__init__(inherits_provisional=True, owner=env)
        self._env: Final = env

    def compute(self, key: Ty) -> Ty:
        outer_visible_crates = _STACK.visible_crates
        _STACK.visible_crates = _get_visible_crates(key)
        snapshot_index = take_snapshot()
        try:
            nested: list[Ty] = []
            normalized = resolve_vars(self._env.normalize_structurally(key, nested))
            if normalized.flags & HAS_VAR:
                self._env.solve_goals(nested)
                normalized = resolve_vars(normalized)
            return TY_ERROR if normalized.flags & HAS_VAR else normalized
        finally:
            rollback_to(snapshot_index)
            _STACK.visible_crates = outer_visible_crates

    def recover_from_cycle(self, key: Ty) -> Ty:
        return key


_ENVS: Final[dict[tuple[tuple[Ty, ...], int, bool, bool], ParamEnv]] = register_table("parameter environments", {})


def intern_env(predicates: tuple[Ty, ...], visible_crates: int, reveals_opaques: bool, keeps_regions: bool) -> ParamEnv:
    key = (predicates, visible_crates, reveals_opaques, keeps_regions)
    env = _ENVS.get(key)
    if env is None:
        env = ParamEnv(predicates, visible_crates, reveals_opaques, keeps_regions)
        _ENVS[key] = env
    return env


def select_ground_goal(env: ParamEnv, trait_ref: Ty) -> ImplSource | None:
    """Return the candidate that proves the ground `trait_ref`, which is known to hold. Its conditions are solved only
    to infer the impl's arguments.
    """
    outer_visible_crates = _STACK.visible_crates
    _STACK.visible_crates = _get_visible_crates(trait_ref)
    snapshot_index = take_snapshot()
    try:
        impl_source = ImplSource()
        nested: list[Ty] = []
        if env.select_candidate(trait_ref.owner, trait_ref.args, nested, impl_source) != YES:
            return None
        if _has_variables(impl_source.args):
            env.solve_goals(nested)
        impl_source.args = resolve_vars_in_all(impl_source.args)
        return None if _has_variables(impl_source.args) else impl_source
    finally:
        rollback_to(snapshot_index)
        _STACK.visible_crates = outer_visible_crates

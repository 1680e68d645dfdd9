"""The public interface of the trait solver: obligations that wait for inference, and memoized queries on ground types."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import WORKSPACE
from rbuild.compiler.model.defs import ASSOC_TYPE, UNION, Def
from rbuild.compiler.query.engine import Query
from rbuild.compiler.resolve.api import find_member
from rbuild.compiler.types.lang_items import COPY, DROP, MANUALLY_DROP, SIZED, UNSAFE_CELL
from rbuild.compiler.types.lower.adt_views import (
    get_nonscalar_field_types,
    list_field_types_untracked,
    record_field_type_dependency,
)
from rbuild.compiler.types.lower.items import get_adt_def, get_generics
from rbuild.compiler.types.traits.builtin import MAYBE, NO, ROLE_AUTO, YES, get_trait_role, is_trivially_sized
from rbuild.compiler.types.traits.elaborate import get_supertraits
from rbuild.compiler.types.traits.impls import get_candidate_impls
from rbuild.compiler.types.traits.param_env import MONO_ENV
from rbuild.compiler.types.traits.select import HAS_ALIAS, ParamEnv, SolverOverflowError, select_ground_goal
from rbuild.compiler.types.ty.fold import canonicalize_regions, erase_binder_regions, erase_regions, resolve_vars, subst
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    CLOSURE,
    CONST,
    COROUTINE,
    DYN,
    FN_DEF,
    FN_PTR,
    HAS_BOUND_REGION,
    HAS_FREE_REGION,
    HAS_PARAM,
    HAS_RE_PARAM,
    HAS_VAR,
    NEVER,
    OPAQUE,
    OUTLIVES,
    PARAM,
    PROJECTION,
    PROJECTION_EQ,
    PTR,
    REF,
    SLICE,
    STR,
    TRAIT_REF,
    TUPLE,
    TY_ERROR,
    VAR,
    Ty,
    mk_ty,
    shallow_resolve,
)
from rbuild.compiler.types.ty.unify import (
    bind_variables_to_error,
    collect_unresolved_variables,
    get_variable_bound_at,
    rollback_to,
    take_snapshot,
)

__all__ = ["MAYBE", "NO", "YES", "SolverOverflowError", "get_supertraits"]

_MAX_OBLIGATION_DEPTH: Final = 256


@final
class Obligation:
    def __init__(self, predicate: Ty, span: int, parent: Obligation | None) -> None:
        self.predicate: Final = predicate
        self.span: Final = span
        self.parent: Final = parent  # the obligation whose impl has this one as a condition
        self.depth: Final[int] = 0 if parent is None else parent.depth + 1
        self.has_overflowed = False

    def get_root(self) -> Obligation:
        return self if self.parent is None else self.parent.get_root()


@final
class FulfillmentContext:
    """The obligations of one body. A PROJECTION_EQ without an item represents the equality of its two arguments."""

    def __init__(self, env: ParamEnv) -> None:
        self.env: Final = env
        self.pending: Final[dict[Obligation, None]] = {}  # stalled on a variable, in order
        self.failed_obligations: Final[list[Obligation]] = []
        self._unprocessed: list[Obligation] = []
        self._stalled_on: Final[dict[Ty, list[Obligation]]] = {}
        self._trail_position = take_snapshot()  # earlier bindings have been processed

    def register_predicate(self, predicate: Ty, span: int) -> None:
        """Register `predicate` as an obligation. It need not be normalized."""
        if predicate.kind == OUTLIVES:
            return
        if predicate.item is SIZED.item and is_trivially_sized(shallow_resolve(predicate.args[0])):
            return
        self._unprocessed.append(Obligation(erase_regions(erase_binder_regions(predicate)), span, None))

    def normalize(self, ty: Ty, span: int) -> Ty:
        if ty.flags & HAS_ALIAS == 0:
            return ty
        nested: list[Ty] = []
        try:
            normalized = self.env.normalize(resolve_vars(ty), nested)
        except SolverOverflowError as overflow:
            self._record_failure(Obligation(overflow.goal, span, None), True)
            return TY_ERROR
        for goal in nested:
            if goal.kind == PROJECTION_EQ and goal.args[-1].kind == VAR:
                # The variable replaces an alias that may be under a binder of `ty`, so bound regions are kept.
                self._unprocessed.append(Obligation(erase_regions(goal), span, None))
            else:
                self.register_predicate(goal, span)
        return normalized

    def solve_pending(self) -> None:
        """Process obligations until none makes progress. Those that cannot hold are added to `failed_obligations`.

        No binding made before this call may be rolled back while this context is in use.
        """
        while True:
            if len(self.pending) == 0:
                self._trail_position = take_snapshot()
            if self._trail_position < take_snapshot():
                self._process_stalled(get_variable_bound_at(self._trail_position))
            elif len(self._unprocessed) > 0:
                batch = self._unprocessed
                self._unprocessed = []
                for obligation in batch:
                    self._process_obligation(obligation)
            else:
                return

    def _process_stalled(self, variable: Ty) -> None:
        self._trail_position += 1
        stalled = self._stalled_on.pop(variable, None)
        if stalled is not None:
            for obligation in stalled:
                if obligation in self.pending:
                    del self.pending[obligation]
                    self._process_obligation(obligation)

    def get_pending_bounds(self, variable: Ty) -> list[Ty]:
        """Return the pending predicates whose self type is the unresolved `variable`."""
        self.solve_pending()
        bounds: list[Ty] = []
        for obligation in self._stalled_on.get(variable, []):
            predicate = obligation.predicate
            if (
                predicate.item is not None
                and shallow_resolve(predicate.args[0]) is variable
                and predicate not in bounds
            ):
                bounds.append(predicate)
        return bounds

    def _process_obligation(self, obligation: Obligation) -> None:
        goal = resolve_vars(obligation.predicate)
        nested: list[Ty] = []
        try:
            if obligation.depth > _MAX_OBLIGATION_DEPTH:
                raise SolverOverflowError(goal)
            if goal.flags & HAS_VAR == 0 and self.env.evaluate_goal(goal) == YES:
                return
            # A ground goal that fails is also processed stepwise, to find the failing condition.
            result = NO if _is_cyclic(obligation, goal) else self.env.process_goal(goal, nested)
        except SolverOverflowError:
            self._record_failure(obligation.get_root(), True)
            return
        if result == NO:
            self._record_failure(obligation, False)
        elif result == MAYBE:
            blocking_variables: list[Ty] = []
            is_stalled_on_self = goal.item is not None and goal.args[0].kind == VAR
            collect_unresolved_variables(goal.args[0] if is_stalled_on_self else goal, blocking_variables)
            self.pending[obligation] = None
            for variable in blocking_variables:
                stalled = self._stalled_on.get(variable)
                if stalled is None:
                    self._stalled_on[variable] = [obligation]
                elif stalled[-1] is not obligation:
                    stalled.append(obligation)
        else:
            failure_count = len(self.failed_obligations)
            for condition in nested:
                if len(self.failed_obligations) == failure_count and not _is_coinductive_cycle(obligation, condition):
                    self._process_obligation(Obligation(condition, obligation.span, obligation))
            self_ty = goal.args[0]
            if (
                len(goal.args) == 1
                and self_ty.kind == ADT
                and self_ty.flags & HAS_VAR
                and len(self.failed_obligations) == failure_count
            ):
                self_ty.proven_trait = goal.item  # so that the next adapter of an iterator starts from here

    def _record_failure(self, obligation: Obligation, has_overflowed: bool) -> None:
        obligation.has_overflowed = has_overflowed
        self.failed_obligations.append(obligation)
        if has_overflowed:
            bind_variables_to_error(obligation.predicate)

    def evaluate_predicate(self, predicate: Ty) -> int:
        """Return YES, NO or MAYBE for `predicate`, without side effects."""
        if predicate.kind == OUTLIVES:
            return YES
        snapshot_index = take_snapshot()
        try:
            return self.env.solve_goals([erase_regions(erase_binder_regions(predicate))])
        except SolverOverflowError:
            return MAYBE
        finally:
            rollback_to(snapshot_index)

    def create_probe(self) -> FulfillmentContext:
        """Return a context for speculative solving. Its obligations are discarded with it, and `rollback_to` undoes its
        bindings.
        """
        return FulfillmentContext(self.env)


def _is_cyclic(obligation: Obligation, goal: Ty) -> bool:
    ancestor = obligation.parent
    while ancestor is not None and goal.flags & HAS_VAR == 0:
        if resolve_vars(ancestor.predicate) is goal:
            return True
        ancestor = ancestor.parent
    return False


def _is_coinductive_cycle(obligation: Obligation, condition: Ty) -> bool:
    """Return whether `condition` is an auto trait goal that repeats an ancestor. Such a cycle is coinductive, so it is
    not the cause of a failure.
    """
    if condition.kind != TRAIT_REF or condition.flags & HAS_VAR or get_trait_role(condition.owner) != ROLE_AUTO:
        return False
    return resolve_vars(obligation.predicate) is condition or _is_cyclic(obligation, condition)


def predicate_holds(env: ParamEnv, predicate: Ty) -> bool:
    return predicate.kind == OUTLIVES or env.evaluate_goal(erase_regions(erase_binder_regions(predicate))) == YES


def normalize_type(env: ParamEnv, ty: Ty) -> Ty:
    return env.normalize_ground(ty)


def monomorphize(ty: Ty, args: tuple[Ty, ...]) -> Ty:
    """Substitute `args` into `ty`, normalize it, reveal opaque types and erase the free regions."""
    if ty.flags & (HAS_PARAM | HAS_RE_PARAM):
        ty = subst(ty, args)
    if ty.flags & HAS_ALIAS:
        ty = MONO_ENV.normalize_ground(canonicalize_regions(ty))
    return canonicalize_regions(ty) if ty.flags & (HAS_BOUND_REGION | HAS_FREE_REGION) else ty


def _is_scalar(kind: int) -> bool:
    return kind < STR or kind == NEVER or kind == PTR or kind == FN_DEF or kind == FN_PTR


def is_copy(env: ParamEnv, ty: Ty) -> bool:
    if ty.kind == REF:
        return ty.value == 0
    return _is_scalar(ty.kind) or env.evaluate_goal(COPY.make_trait_ref(erase_regions(ty))) == YES


def is_sized(env: ParamEnv, ty: Ty) -> bool:
    return is_trivially_sized(ty) or env.evaluate_goal(SIZED.make_trait_ref(erase_regions(ty))) == YES


def is_freeze(env: ParamEnv, ty: Ty) -> bool:
    """Return whether `ty` contains no `UnsafeCell`, except behind pointers."""
    return (
        _is_scalar(ty.kind)
        or ty.kind == REF
        or _IS_FREEZE.get((env if ty.flags & (HAS_PARAM | HAS_ALIAS) else MONO_ENV, ty))
    )


def needs_drop(env: ParamEnv, ty: Ty) -> bool:
    if _is_scalar(ty.kind) or ty.kind == REF:
        return False
    return _NEEDS_DROP.get((env if ty.flags & (HAS_PARAM | HAS_ALIAS) else MONO_ENV, ty))


def find_drop_impl(item: Def) -> Def | None:
    """Return the `Drop` impl of the struct, enum or union `item`, if any."""
    for impl in get_candidate_impls(DROP.item, (mk_ty(ADT, item, get_generics(item).identity_args),), 0):
        if impl.trait_ref.args[0].item is item:
            return impl.item
    return None


def select_impl(env: ParamEnv, trait_ref: Ty) -> tuple[Def, tuple[Ty, ...]] | None:
    """Return the impl that proves `trait_ref` and its arguments, or None if a built-in impl or an assumption proves it."""
    return _SELECT_IMPL.get((env, trait_ref))


def resolve_trait_item(item: Def, args: tuple[Ty, ...], env: ParamEnv = MONO_ENV) -> tuple[Def, tuple[Ty, ...]] | None:
    """Return the definition of the trait item `item` for `args`, with its arguments: the impl's item, or else the
    trait's default.
    """
    trait = item.parent
    assert trait is not None
    count = get_generics(trait).count
    selected = select_impl(env, mk_ty(TRAIT_REF, trait, args[:count]))
    if selected is None:
        return None
    member = find_member(selected[0], item.name, item.kind == ASSOC_TYPE)
    return (item, args) if member is None else (member, selected[1] + args[count:])


def get_component_types(env: ParamEnv, ty: Ty) -> list[Ty]:
    """Return the types of the values that a value of `ty` contains directly."""
    if ty.kind == ADT:
        fields = [field.ty for variant in get_adt_def(ty.owner).variants for field in variant.fields]
        return [env.normalize_ground(subst(erase_regions(field), ty.args)) for field in fields]
    if ty.kind == TUPLE:
        return list(ty.args)
    if ty.kind == CLOSURE:
        return [ty.args[-1]]
    return [ty.args[0]] if ty.kind == ARRAY or ty.kind == SLICE else []


def _get_nonscalar_components(env: ParamEnv, ty: Ty) -> list[Ty]:
    if ty.kind != ADT:
        return get_component_types(env, ty)
    return [_instantiate_field(env, field_ty, ty) for field_ty in get_nonscalar_field_types(ty.owner)]


def _instantiate_field(env: ParamEnv, field_ty: Ty, owner: Ty) -> Ty:
    return env.normalize_ground(subst(erase_regions(field_ty), owner.args))


def _has_dropped_field(env: ParamEnv, ty: Ty) -> bool:
    """Return whether a field of the ADT `ty` needs drop. A true result does not depend on the other fields."""
    for field_ty in list_field_types_untracked(ty.owner):
        if needs_drop(env, _instantiate_field(env, field_ty, ty)):
            record_field_type_dependency(ty.owner, field_ty)
            return True
    return False


def _has_unknown_components(ty: Ty) -> bool:
    return ty.kind in (PARAM, PROJECTION, OPAQUE, DYN, COROUTINE)


@final
class _IsFreezeQuery(Query[tuple[ParamEnv, Ty], bool]):
    def compute(self, key: tuple[ParamEnv, Ty]) -> bool:
        env, ty = key
        if _has_unknown_components(ty) or UNSAFE_CELL.is_adt_of(ty):
            return False
        for component in _get_nonscalar_components(env, ty):
            if not is_freeze(env, component):
                return False
        return True

    def recover_from_cycle(self, key: tuple[ParamEnv, Ty]) -> bool:
        return True


@final
class _NeedsDropQuery(Query[tuple[ParamEnv, Ty], bool]):
    def compute(self, key: tuple[ParamEnv, Ty]) -> bool:
        env, ty = key
        if _has_unknown_components(ty):
            return not is_copy(env, ty)
        if ty.kind == ADT:
            if find_drop_impl(ty.owner) is not None:
                return True
            if MANUALLY_DROP.is_adt_of(ty) or ty.owner.kind == UNION:
                return False
            if ty.owner.crate.origin == WORKSPACE and _has_dropped_field(env, ty):
                return True
        if ty.kind == ARRAY and ty.args[1].kind == CONST and ty.args[1].value == 0:
            return False
        for component in _get_nonscalar_components(env, ty):
            if needs_drop(env, component):
                return True
        return False

    def recover_from_cycle(self, key: tuple[ParamEnv, Ty]) -> bool:
        return False  # a type of infinite size, which is reported elsewhere


@final
class _SelectImplQuery(Query[tuple[ParamEnv, Ty], tuple[Def, tuple[Ty, ...]] | None]):
    def compute(self, key: tuple[ParamEnv, Ty]) -> tuple[Def, tuple[Ty, ...]] | None:
        impl_source = select_ground_goal(key[0], key[1])
        if impl_source is None or impl_source.impl is None:
            return None
        return impl_source.impl.item, impl_source.args


_IS_FREEZE: Final = _IsFreezeQuery()
_NEEDS_DROP: Final = _NeedsDropQuery()
_SELECT_IMPL: Final = _SelectImplQuery()

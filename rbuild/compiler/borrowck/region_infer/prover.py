"""The region constraints that predicates require. Inference has already proved them with regions ignored."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.borrowck.region_infer.adt_properties import INVARIANT, get_early_bound_lifetimes
from rbuild.compiler.borrowck.region_infer.constraints import HAS_OUTLIVES_COMPONENTS, ConstraintSet
from rbuild.compiler.borrowck.region_infer.numbering import STATIC_REGION, get_region_number, mk_region_var
from rbuild.compiler.model.defs import FN, IMPL, Def
from rbuild.compiler.query.engine import Query
from rbuild.compiler.types.lang_items import COPY, PHANTOM_DATA
from rbuild.compiler.types.lower.adt_views import get_nonscalar_field_types
from rbuild.compiler.types.lower.items import (
    get_fn_region_count,
    get_fn_sig,
    get_impl_trait_ref,
    get_predicates,
    get_type_of,
)
from rbuild.compiler.types.traits.builtin import (
    ROLE_ASYNC_CALL,
    ROLE_AUTO,
    ROLE_CALL,
    ROLE_COPY_OR_CLONE,
    ROLE_ORDINARY,
    ROLE_SIZED,
    get_trait_role,
)
from rbuild.compiler.types.traits.elaborate import get_elaborated_bounds
from rbuild.compiler.types.traits.param_env import ParamEnv
from rbuild.compiler.types.traits.select import intern_env
from rbuild.compiler.types.traits.solver import select_impl
from rbuild.compiler.types.ty.fold import erase_regions, subst
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    CLOSURE,
    COROUTINE,
    DYN,
    FN_DEF,
    FN_PTR,
    HAS_BOUND_REGION,
    HAS_ERROR,
    HAS_PARAM,
    OPAQUE,
    OUTLIVES,
    PARAM,
    PROJECTION,
    PROJECTION_EQ,
    RE_BOUND,
    SLICE,
    TRAIT_REF,
    TUPLE,
    Ty,
    mk_ty,
    with_args,
)
from rbuild.compiler.types.ty.regions import replace_fn_regions
from rbuild.compiler.types.ty.unify import can_unify

_MAX_DEPTH: Final = 48
_EMPTY_ENV: Final = intern_env((), 0, False, False)
_EMPTY_REGION_ENV: Final = intern_env((), 0, False, True)


class RegionProver(ConstraintSet):
    def __init__(self, env: ParamEnv, erased_env: ParamEnv) -> None:
        super().__init__(env, erased_env)
        self._depth = 0
        self._proved: Final[set[Ty]] = set()
        self._visited_auto_goals: Final[set[Ty]] = set()  # erased auto trait goals: a type may be recursive

    def instantiate_fn_def(self, function: Ty) -> Ty:
        """Return the signature of the FN_DEF `function` with new variables for its own regions, and prove its
        predicates.
        """
        item = function.owner
        fn_regions = {
            index: mk_region_var(self.allocate_regions(1))
            for index in range(get_fn_region_count(item) if item.kind == FN else 0)
        }
        for predicate in get_predicates(item):
            self.prove_predicate(subst(replace_fn_regions(predicate, fn_regions), function.args))
        return self.normalize(subst(replace_fn_regions(get_fn_sig(item), fn_regions), function.args))

    def instantiate_callable(self, callee: Ty) -> Ty | None:
        if callee.kind == FN_DEF:
            return self.instantiate_fn_def(callee)
        if callee.kind == FN_PTR or callee.kind == CLOSURE:
            return self.normalize(self.instantiate_binder(callee if callee.kind == FN_PTR else callee.args[-2]))
        return None

    def prove_predicate(self, predicate: Ty) -> None:
        if predicate.flags & (HAS_OUTLIVES_COMPONENTS | HAS_BOUND_REGION) == 0 or predicate.flags & HAS_ERROR:
            return
        if predicate.kind != OUTLIVES and predicate.kind != PROJECTION_EQ:
            role = get_trait_role(predicate.owner)
            if role == ROLE_SIZED or (role == ROLE_AUTO and erase_regions(predicate) in self._visited_auto_goals):
                return
            if role == ROLE_AUTO:
                self._visited_auto_goals.add(erase_regions(predicate))
        if predicate in self._proved or self._depth > _MAX_DEPTH:
            return
        self._proved.add(predicate)
        self._depth += 1
        first_region, first_edge = self.region_count, len(self.longer)
        goal = self.instantiate_binder(predicate)
        placeholder_count = self.region_count - first_region
        goal = with_args(goal, tuple([self.normalize(arg) for arg in goal.args]))
        if goal.kind == OUTLIVES:
            self.add_type_outlives(goal.args[0], 0, get_region_number(goal.args[1], 0))
            is_universal = self._depth == 1 and predicate.args[0].kind == PARAM and predicate.args[1].kind == RE_BOUND
            if is_universal and predicate not in self.env.predicates:  # only `'static` outlives every lifetime
                self.add_type_outlives(goal.args[0], 0, STATIC_REGION)
        elif goal.kind == PROJECTION_EQ:
            self._prove_projection(goal)
        else:
            self._prove_trait(goal)
        self.check_placeholders(
            first_region, placeholder_count, first_edge, goal.owner.name if goal.kind == TRAIT_REF else ""
        )
        self._depth -= 1

    def _prove_projection(self, goal: Ty) -> None:
        trait = goal.owner.parent
        role = ROLE_ORDINARY if trait is None else get_trait_role(trait)
        if role >= ROLE_ASYNC_CALL and goal.args[0].kind == CLOSURE:
            signature = self._relate_call_arguments(goal.args[0], goal.args[1]) if goal.owner.name == "Output" else None
            if signature is not None and _is_async_closure(goal.args[0]):
                self.relate_types(signature.args[-1].args[-2], 0, goal.args[-1], 0, INVARIANT)
            return  # the type of its future cannot name the regions of a call
        if ROLE_CALL <= role < ROLE_ASYNC_CALL:
            signature = self._relate_call_arguments(goal.args[0], goal.args[1])
            if signature is not None:
                self.relate_types(signature.args[-1], 0, goal.args[-1], 0, INVARIANT)
                if _is_async_closure(goal.args[0]) and goal.args[-1].kind == COROUTINE:
                    self._relate_future_captures(goal.args[1], goal.args[-1])
                return
        self.relate_types(self.normalize(mk_ty(PROJECTION, goal.item, goal.args[:-1])), 0, goal.args[-1], 0, INVARIANT)

    def _relate_future_captures(self, arguments: Ty, future: Ty) -> None:
        """Relate `arguments` to the last captures of `future`, the future of an async closure."""
        captures = list(future.args[-1].args)
        for argument in reversed(arguments.args):
            matching = [capture for capture in captures if erase_regions(capture) is erase_regions(argument)]
            if matching:
                captures.remove(matching[-1])
                self.relate_types(argument, 0, matching[-1], 0, INVARIANT)

    def _relate_call_arguments(self, callee: Ty, arguments: Ty) -> Ty | None:
        signature = self.instantiate_callable(callee)
        if signature is not None and arguments.kind == TUPLE and len(arguments.args) == len(signature.args) - 1:
            for index in range(len(arguments.args)):
                self.relate_types(arguments.args[index], 0, signature.args[index], 0, INVARIANT)
        return signature

    def _prove_trait(self, goal: Ty) -> None:
        trait, self_ty = goal.owner, goal.args[0]
        role = get_trait_role(trait)
        if role >= ROLE_CALL and self._relate_call_arguments(self_ty, goal.args[1]) is not None:
            return
        if role == ROLE_COPY_OR_CLONE and self_ty.kind == TUPLE:
            for constituent in self_ty.args:
                self.prove_predicate(with_args(goal, (constituent,)))
            return
        matching = [assumption for assumption in self._get_assumptions(trait, self_ty) if can_unify(assumption, goal)]
        if matching:
            if len(matching) == 1:
                self.relate_types(self.instantiate_binder(matching[0]), 0, goal, 0, INVARIANT)
            return
        selected = select_impl(self.erased_env, erase_regions(goal))
        header = None if selected is None else get_impl_trait_ref(selected[0])
        if selected is None and role == ROLE_AUTO:
            for constituent in self._get_constituent_types(self_ty):
                self.prove_predicate(with_args(goal, (constituent,)))
        if selected is None or header is None:
            return
        args = tuple([self.instantiate_erased_regions(erase_regions(arg)) for arg in selected[1]])
        self.relate_types(self.normalize(subst(header, args)), 0, goal, 0, INVARIANT)
        for condition in get_predicates(selected[0]):
            self.prove_predicate(subst(condition, args))

    def _get_constituent_types(self, ty: Ty) -> list[Ty]:
        if ty.kind == CLOSURE or ty.kind == COROUTINE:
            return [ty.args[-1]]
        if ty.kind == TUPLE or ty.kind == SLICE or ty.kind == ARRAY or PHANTOM_DATA.is_adt_of(ty):
            return list(ty.args[:1] if ty.kind == ARRAY else ty.args)
        if ty.kind != ADT:
            return []
        return [subst(field_ty, ty.args) for field_ty in get_nonscalar_field_types(ty.owner)]

    def _get_assumptions(self, trait: Def, self_ty: Ty) -> list[Ty]:
        assumptions = [predicate for predicate in self.env.predicates if predicate.item is trait]
        if self_ty.kind == DYN:
            assumptions.extend(self.env.get_object_bounds(self_ty, trait, []))
        elif self_ty.kind == PROJECTION or self_ty.kind == OPAQUE:
            assumptions.extend([subst(bound, self_ty.args) for bound in get_elaborated_bounds(self_ty.owner)])
        return [predicate for predicate in assumptions if predicate.item is trait]


def _is_async_closure(ty: Ty) -> bool:
    return ty.kind == CLOSURE and ty.owner.name == "async"


@final
class CallTemplate(RegionProver):
    """The constraints of calling one function with one set of type arguments. They are copied with a new base at each
    call.
    """

    def __init__(self, env: ParamEnv, erased_env: ParamEnv, function: Ty) -> None:
        super().__init__(env, erased_env)
        self.function: Final = self.instantiate_erased_regions(function)
        self.first_fn_region: Final = self.region_count  # the function's own regions are numbered from here
        self.signature: Final = self.instantiate_fn_def(self.function)
        early_indices = get_early_bound_lifetimes(function.owner) if function.owner.kind == FN else []
        self.function_with_early_regions: Final = with_args(
            self.function,
            (*self.function.args, *[mk_region_var(self.first_fn_region + index) for index in early_indices]),
        )  # as in the type of a local
        for ty in self.signature.args:
            self.add_well_formed(ty, 0)
        if function.owner.kind == FN and function.owner.parent is not None and function.owner.parent.kind == IMPL:
            self.add_well_formed(self.normalize(subst(get_type_of(function.owner.parent), self.function.args)), 0)


@final
class _CallTemplateQuery(Query[tuple[ParamEnv, ParamEnv, Ty], CallTemplate]):
    def compute(self, key: tuple[ParamEnv, ParamEnv, Ty]) -> CallTemplate:
        return CallTemplate(key[0], key[1], key[2])


@final
class _CopyConstrainsRegionsQuery(Query[tuple[ParamEnv, ParamEnv, Ty], bool]):
    def compute(self, key: tuple[ParamEnv, ParamEnv, Ty]) -> bool:
        prover = RegionProver(key[0], key[1])
        ty = prover.instantiate_erased_regions(key[2])
        type_region_count = prover.region_count
        prover.prove_predicate(COPY.make_trait_ref(ty))
        for region in range(type_region_count):
            if [
                other for other in prover.get_outlived_regions(region) if other < type_region_count and other != region
            ]:
                return True
        return len(prover.type_tests) > 0


_CALL_TEMPLATE: Final = _CallTemplateQuery()
_COPY_CONSTRAINS_REGIONS: Final = _CopyConstrainsRegionsQuery()


def is_copy_region_dependent(env: ParamEnv, erased_env: ParamEnv, erased: Ty) -> bool:
    """Return whether the type `erased` is `Copy` only for some lifetimes."""
    if erased.flags & HAS_PARAM == 0:
        return _COPY_CONSTRAINS_REGIONS.get((_EMPTY_REGION_ENV, _EMPTY_ENV, erased))
    return _COPY_CONSTRAINS_REGIONS.get((env, erased_env, erased))


def get_call_template(env: ParamEnv, erased_env: ParamEnv, function: Ty) -> CallTemplate:
    if function.flags & HAS_PARAM == 0:
        return _CALL_TEMPLATE.get((_EMPTY_REGION_ENV, _EMPTY_ENV, function))
    return _CALL_TEMPLATE.get((env, erased_env, function))

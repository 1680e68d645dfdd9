"""Universal regions: those that a body's caller chooses, and the relations between them that the body may assume.

A closure has two kinds. The *external* ones occur in its type, and constraints on them can be propagated to its parent.
The others are instantiated at each call.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.borrowck.region_infer.adt_properties import COVARIANT, is_declared_static
from rbuild.compiler.borrowck.region_infer.constraints import (
    CATEGORY_RETURN,
    CAUSE_STRIDE,
    HAS_OUTLIVES_COMPONENTS,
    ConstraintSet,
    TypeTest,
    get_argument_regions,
)
from rbuild.compiler.borrowck.region_infer.numbering import (
    BODY_REGION,
    STATIC_REGION,
    WILDCARD_REGION,
    get_numbered_type,
    get_region_number,
    mk_region_var,
)
from rbuild.compiler.borrowck.region_infer.type_check import MirTypeChecker
from rbuild.compiler.model.defs import CONST, FN, IMPL, STATIC, Def
from rbuild.compiler.syntax import ast
from rbuild.compiler.syntax.ast import PARAM_CONST
from rbuild.compiler.types.lower.items import (
    get_fn_region_count,
    get_fn_sig,
    get_generics,
    get_impl_trait_ref,
    get_type_of,
)
from rbuild.compiler.types.traits.param_env import get_param_env, get_region_env
from rbuild.compiler.types.ty.fold import erase_all_regions, erase_regions
from rbuild.compiler.types.ty.kinds import (
    CLOSURE,
    HAS_OPAQUE,
    OPAQUE,
    OUTLIVES,
    PARAM,
    RE_BOUND,
    REF,
    Ty,
    mk_leaf,
    mk_ref,
    mk_tuple,
    with_args,
)

SIGNATURE_CAUSE: Final = CATEGORY_RETURN - CAUSE_STRIDE  # the cause of constraints from the declared return type


@final
class OutlivesEnv(ConstraintSet):
    def add_alias_outlives(self, alias: Ty, base: int, region: int) -> None:
        self.type_tests.append(TypeTest(erase_all_regions(alias), region, 0, (), get_argument_regions(alias, base)))
        if alias.kind == OPAQUE:  # the requirement on an opaque type is expressed on its arguments
            for arg in alias.args:
                self.add_type_outlives(arg, base, region)

    def add_implied_bounds(self, ty: Ty) -> None:
        self.add_well_formed(ty, 0)
        normalized = self.normalize(ty)
        if normalized is not ty:
            self.add_well_formed(normalized, 0)

    def is_known_to_outlive(self, longer: int, shorter: int) -> bool:
        if longer == shorter or longer == STATIC_REGION or shorter == BODY_REGION:
            return True
        outlived = [longer]
        for region in outlived:
            for index in range(len(self.longer)):
                if self.longer[index] == region and self.shorter[index] not in outlived:
                    outlived.append(self.shorter[index])
        return shorter in outlived or STATIC_REGION in outlived

    def is_type_known_to_outlive(self, ty: Ty, region: int) -> bool:
        if region == BODY_REGION:
            return True
        erased = erase_all_regions(ty)
        for test in self.type_tests:
            if test.ty is erased and self.is_known_to_outlive(test.region, region):
                return True
        if ty.kind == PARAM:
            return False
        if is_declared_static(ty):
            return True
        for arg in ty.args:
            if not self.is_type_known_to_outlive(arg, region):
                return False
        return True

    def find_alias_bounds(self, alias: Ty) -> list[TypeTest]:
        """Return the assumed outlives bounds on `alias`, for any lifetime arguments."""
        erased = erase_all_regions(alias)
        return [test for test in self.type_tests if test.ty is erased]

    def is_alias_known_to_outlive(self, alias: Ty, arguments: list[int], region: int) -> bool:
        """Return whether the associated type `alias` outlives `region`. Each of its lifetime `arguments` is a named
        region, or WILDCARD_REGION if it is undetermined.
        """
        for bound in self.find_alias_bounds(alias):
            pairs = list(zip(bound.argument_regions, arguments))
            if self.is_known_to_outlive(bound.region, region) and all(self._may_be_equal(a, b) for a, b in pairs):
                return True
        return all(self.is_type_known_to_outlive(arg, region) for arg in alias.args) and all(
            argument == WILDCARD_REGION or self.is_known_to_outlive(argument, region) for argument in arguments
        )

    def _may_be_equal(self, assumed: int, argument: int) -> bool:
        if assumed >= 0 or assumed == WILDCARD_REGION or argument == WILDCARD_REGION:
            return True
        return self.is_known_to_outlive(assumed, argument) and self.is_known_to_outlive(argument, assumed)


def build_outlives_env(item: Def) -> OutlivesEnv:
    outlives_env = OutlivesEnv(get_region_env(item), get_param_env(item))
    outlives_env.well_formed_flags = (
        HAS_OUTLIVES_COMPONENTS  # `Task<T>` implies the `T: 'static` that the struct declares
    )
    for predicate in outlives_env.env.predicates:
        if predicate.kind == OUTLIVES:
            region = STATIC_REGION if predicate.args[1].kind == RE_BOUND else get_region_number(predicate.args[1], 0)
            outlives_env.add_type_outlives(outlives_env.normalize(predicate.args[0]), 0, region)
    for param in get_generics(item).params:
        if param.kind == PARAM_CONST:
            outlives_env.add_type_outlives(mk_leaf(PARAM, param.index), 0, STATIC_REGION)
    if item.kind == FN:
        for ty in get_fn_sig(item).args:
            outlives_env.add_implied_bounds(ty)
    parent = item if item.kind == IMPL else item.parent
    if parent is not None and parent.kind == IMPL:
        outlives_env.add_implied_bounds(get_impl_trait_ref(parent) or get_type_of(parent))
    return outlives_env


@final
class UniversalRegions:
    def __init__(self, checker: MirTypeChecker) -> None:
        """Create the universal regions, and declare the types of the locals in `checker`."""
        self.checker: Final = checker
        owner, body, closure = checker.owner, checker.points.body, checker.points.source_info.closure
        self.named_count: Final = 2 + 2 * max(
            get_generics(owner).count, get_fn_region_count(owner) if owner.kind == FN else 0
        )
        self.external_count = 0  # the variables below this number
        self.environment_region = -1
        self.inputs: list[Ty] = []
        self._closure_output: Ty | None = None
        self._outlives_env: OutlivesEnv | None = None
        declared: dict[int, Ty] = {}
        return_ty: Ty | None = None
        if closure is not None:
            numbered_ty = get_numbered_type(closure.ty)
            self.external_count = numbered_ty.count
            checker.allocate_regions(numbered_ty.count)
            declared[1], return_ty = numbered_ty.ty, numbered_ty.ty.args[-2]
            if numbered_ty.ty.kind == CLOSURE:
                signature = checker.normalize(checker.instantiate_binder(numbered_ty.ty.args[-2]))
                self.inputs, return_ty = list(signature.args[:-1]), signature.args[-1]
                self._closure_output = return_ty
                declared[2] = mk_tuple(signature.args[:-1])
                environment = body.locals[1].ty
                if environment.kind == REF:
                    self.environment_region = checker.allocate_regions(1)
                    declared[1] = mk_ref(numbered_ty.ty, environment.value == 1, mk_region_var(self.environment_region))
                    self.inputs.append(declared[1])
        elif body.item.kind == FN:
            signature = checker.normalize(get_fn_sig(owner))
            declared = {index + 1: signature.args[index] for index in range(body.param_count)}
            return_ty = signature.args[-1]
        elif body.item.kind == CONST or body.item.kind == STATIC:
            return_ty = checker.normalize(get_type_of(owner))
        self.universal_count: Final = checker.region_count  # the variables below this number are universal
        closure_expr = checker.points.source_info.closure_expr
        if return_ty is not None and isinstance(closure_expr, ast.Closure) and closure_expr.is_async:
            return_ty = self._instantiate_future_captures(return_ty)
        if return_ty is not None and return_ty.flags & HAS_OPAQUE == 0:
            declared[0] = return_ty
        checker.declare_locals(declared)
        if return_ty is not None and return_ty.flags & HAS_OPAQUE:
            checker.cause = SIGNATURE_CAUSE
            checker.relate_types(checker.types[0], checker.bases[0], return_ty, 0, COVARIANT)

    def _instantiate_future_captures(self, future: Ty) -> Ty:
        """Return `future`, the future of an async closure, with new regions for its captures. They are instantiated at
        each call, which its type does not express.
        """
        first_region = self.checker.region_count
        captures = self.checker.instantiate_erased_regions(erase_regions(future.args[-1]))
        for region in range(first_region, self.checker.region_count):
            self.checker.add_outlives(region, BODY_REGION)
        return with_args(future, (*future.args[:-1], captures))

    def get_outlives_env(self) -> OutlivesEnv:
        if self._outlives_env is None:
            self._outlives_env = build_outlives_env(self.checker.owner)
            for ty in self.inputs:
                self._outlives_env.add_implied_bounds(ty)
            if self._closure_output is not None:
                self._outlives_env.add_implied_bounds(self._closure_output)
        return self._outlives_env

    def is_external(self, region: int) -> bool:
        return self.checker.points.source_info.closure is not None and region < self.external_count

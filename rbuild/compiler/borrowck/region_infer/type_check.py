"""The MIR type check, which generates the region constraints of a body."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.borrowck.points import PointMap
from rbuild.compiler.borrowck.region_infer.adt_properties import (
    COVARIANT,
    INVARIANT,
    compose_variance,
    get_early_bound_lifetimes,
    get_variances,
)
from rbuild.compiler.borrowck.region_infer.constraints import (
    CATEGORY_ANNOTATION,
    CATEGORY_ARGUMENT,
    CATEGORY_RETURN,
    CAUSE_STRIDE,
    TypeTest,
)
from rbuild.compiler.borrowck.region_infer.numbering import (
    BODY_REGION,
    collect_region_numbers,
    contains_fn_item,
    get_numbered_type,
    get_region_number,
    mk_region_var,
    rebase_regions,
)
from rbuild.compiler.borrowck.region_infer.prover import RegionProver, get_call_template, is_copy_region_dependent
from rbuild.compiler.mir.dataflow.move_paths import is_union
from rbuild.compiler.mir.ir import (
    AGGREGATE,
    ASCRIBE,
    ASCRIBE_EQUAL,
    BORROW,
    BORROW_FAKE,
    C_BORROW,
    C_ITEM,
    C_STATIC,
    CALL,
    CAST,
    CAST_REIFY,
    CAST_UNSIZE,
    DEREF,
    FIELD,
    REPEAT,
    SUBSLICE,
    USE,
    Const,
    Operand,
    Place,
    Statement,
)
from rbuild.compiler.mir.source_info import DETAIL_ARRAY_TO_ELEMENT, LifetimeArgsAnnotation, SelfTypeAnnotation
from rbuild.compiler.model.defs import CONST, FN, IMPL, Def
from rbuild.compiler.types.lang_items import COPY, PIN, SIZED
from rbuild.compiler.types.lower.adt_views import get_field
from rbuild.compiler.types.lower.items import (
    get_defining_function,
    get_fn_region_count,
    get_item_bounds,
    get_predicates,
    get_type_of,
)
from rbuild.compiler.types.lower.type_lowering import TypeLowering
from rbuild.compiler.types.traits.param_env import get_param_env, get_region_env
from rbuild.compiler.types.traits.solver import is_sized
from rbuild.compiler.types.ty.fold import erase_all_regions, erase_regions, subst, with_self_type
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    CLOSURE,
    COROUTINE,
    DYN,
    ERASED,
    FN_DEF,
    FN_PTR,
    HAS_BOUND_REGION,
    HAS_ERASED_REGION,
    HAS_FREE_REGION,
    HAS_OPAQUE,
    OPAQUE,
    OUTLIVES,
    PTR,
    REF,
    SLICE,
    TUPLE,
    UNEVALUATED,
    Ty,
    get_pointee,
    mk_ty,
    with_args,
)

_HAS_REGIONS: Final = HAS_ERASED_REGION | HAS_FREE_REGION | HAS_BOUND_REGION | HAS_OPAQUE


@final
class ClosureRequirement:
    """A constraint that a closure's body propagates to its parent, on the regions in its type (numbered from 0) and on
    named regions.
    """

    def __init__(self, longer: int, ty: Ty | None, shorter: int, category: int, span: int) -> None:
        self.longer: Final = longer
        self.ty: Final = ty  # if set, used instead of `longer`
        self.shorter: Final = shorter
        self.category: Final = category
        self.span: Final = span


@final
class MemberConstraint:
    """The constraint that `region`, in the hidden type of `opaque`, equals one of the regions that `opaque` captures."""

    def __init__(self, region: int, opaque: Ty, cause: int) -> None:
        self.region: Final = region
        self.opaque: Final = opaque
        self.cause: Final = cause


@final
class MirTypeChecker(RegionProver):
    """Generates the constraints of one body. `get_place_type` and `get_operand_type` store the base of the returned
    type in `base`.
    """

    def __init__(self, points: PointMap, requirements: dict[Def, list[ClosureRequirement]]) -> None:
        self.owner: Final = points.source_info.tree.item
        super().__init__(get_region_env(self.owner), get_param_env(self.owner))
        self.points: Final = points
        self.requirements: Final = requirements
        self.types: Final[list[Ty]] = []
        self.bases: Final = [0] * len(points.body.locals)
        self.base = 0
        self.member_constraints: Final[list[MemberConstraint]] = []
        self.hidden_types: Final[dict[Def, Ty]] = {}
        self.propagated_constraints: Final[dict[int, ClosureRequirement]] = {}  # by edge
        self.propagated_type_tests: Final[dict[TypeTest, ClosureRequirement]] = {}

    def declare_locals(self, declared: dict[int, Ty]) -> None:
        for local in self.points.body.locals:
            ty = declared.get(len(self.types), local.ty)
            if ty is local.ty and ty.flags & HAS_ERASED_REGION:
                numbered_ty = get_numbered_type(ty)
                self.bases[len(self.types)] = self.allocate_regions(numbered_ty.count)
                ty = numbered_ty.ty
            self.types.append(self._append_early_bound_regions(ty) if contains_fn_item(local.ty) else ty)

    def _append_early_bound_regions(self, ty: Ty) -> Ty:
        """Return `ty`, a part of the next local's type, in which each FN_DEF has one more argument for each early-bound
        lifetime. Those are instantiated where the function is named, so they are live while the local is.
        """
        if ty.kind != FN_DEF:
            if not contains_fn_item(ty):
                return ty
            return with_args(ty, tuple([self._append_early_bound_regions(arg) for arg in ty.args]))
        if ty.owner.kind != FN:
            return ty
        base = self.bases[len(self.types)]
        regions = [mk_region_var(self.allocate_regions(1) - base) for _ in get_early_bound_lifetimes(ty.owner)]
        return with_args(ty, (*ty.args, *regions))

    def run(self) -> None:
        statements, annotations = self.points.statements, self.points.source_info.annotations
        for point in range(len(statements)):
            statement = statements[point]
            dest, kind = statement.dest, statement.kind
            self.cause = point * CAUSE_STRIDE
            if dest is None:
                if kind == ASCRIBE:
                    self._relate_annotation(self.get_operand_type(statement.operands[0]), self.base, statement)
                continue
            if dest.local == 0:
                self.cause += CATEGORY_RETURN
            if kind == CALL:
                self._check_call(statement, dest)
            elif kind == BORROW:
                self._check_borrow(statement, dest)
            elif kind == CAST:
                self._check_cast(statement, dest)
            elif kind == AGGREGATE:
                self._check_aggregate(statement, dest)
            elif (kind == USE or kind == REPEAT) and (dest.ty.flags & _HAS_REGIONS or contains_fn_item(dest.ty)):
                ty = self.get_place_type(dest)
                base = self.base
                self._relate_operand(statement.operands[0], ty.args[0] if kind == REPEAT else ty, base)
                if statement.detail is not None:
                    self._relate_annotation(ty, base, statement)
                    if isinstance(statement.detail, Ty) and ty.kind == FN_DEF:
                        self.instantiate_fn_def(rebase_regions(ty, base))  # naming it requires its predicates
            if annotations and dest.local in annotations:
                self.cause = point * CAUSE_STRIDE + CATEGORY_ANNOTATION
                annotation = self.normalize(annotations[dest.local])
                self.relate_types(self.types[dest.local], self.bases[dest.local], annotation, 0, INVARIANT)
                self.add_well_formed(annotation, 0)

    def get_place_type(self, place: Place) -> Ty:
        ty = self.types[place.local]
        self.base = self.bases[place.local]
        for elem in place.projection:
            if ty.flags & HAS_FREE_REGION == 0:
                return place.ty
            ty = self._project_type(ty, elem.kind, elem.extra, elem.index, elem.ty)
        return ty

    def _project_type(self, ty: Ty, kind: int, variant: int, index: int, erased: Ty) -> Ty:
        if kind == FIELD:
            if ty.kind == ADT:
                return self.normalize(subst(get_field(ty.owner, variant, index).ty, ty.args))
            if ty.kind == CLOSURE or ty.kind == COROUTINE:
                return ty.args[-1].args[index]
            return ty.args[index] if ty.kind == TUPLE else erased
        if kind == DEREF:
            return get_pointee(ty) if ty.kind == REF or ty.kind == PTR or ty.kind == ADT else erased
        if ty.kind != ARRAY and ty.kind != SLICE:
            return erased
        return with_args(erased, (ty.args[0], *erased.args[1:])) if kind == SUBSLICE else ty.args[0]

    def get_operand_type(self, operand: Operand) -> Ty:
        if isinstance(operand, Place):
            return self.get_place_type(operand)
        assert isinstance(operand, Const)
        self.base = 0
        ty, item = operand.ty, operand.item
        if ty.flags & HAS_ERASED_REGION == 0:
            return ty
        if operand.kind == C_BORROW and ty.kind == REF and operand.parts[0].ty is ty.args[1]:
            return with_args(ty, (ty.args[0], self.get_operand_type(operand.parts[0])))
        if operand.kind == C_STATIC and item is not None:
            return with_args(ty, (*ty.args[:-1], self.normalize(get_type_of(item))))
        if operand.kind == C_ITEM and item is not None and item.kind == CONST:
            return self.normalize(subst(get_type_of(item), self._instantiate_path_args(operand, item, operand.args)))
        if ty.kind == FN_DEF and operand in self.points.source_info.constant_self_types:
            return with_args(ty, self._instantiate_path_args(operand, ty.owner, ty.args))
        return ty

    def _instantiate_path_args(self, constant: Const, item: Def, erased_args: tuple[Ty, ...]) -> tuple[Ty, ...]:
        """Return `erased_args` with new regions. `constant` is a path to `item`, a constant or an associated function."""
        args = tuple([self.instantiate_erased_regions(arg) for arg in erased_args])
        for predicate in [] if item.parent is None or not args else get_predicates(item.parent):
            self.prove_predicate(subst(predicate, args))
        annotation, parent = self.points.source_info.constant_self_types.get(constant), item.parent
        if annotation is not None and parent is not None:
            self_ty = self.normalize(subst(get_type_of(parent), args)) if parent.kind == IMPL else args[0]
            self.relate_types(self_ty, 0, self.normalize(annotation), 0, INVARIANT)
        return args

    def _relate_operand(self, operand: Operand, ty: Ty, base: int) -> None:
        """Require the type of `operand` to be a subtype of `ty`."""
        if (operand.ty.flags | ty.flags) & _HAS_REGIONS:
            source_ty = self.get_operand_type(operand)
            if (
                (source_ty.kind == ADT or source_ty.kind == TUPLE)
                and isinstance(operand, Place)
                and not operand.is_move
            ):
                if is_copy_region_dependent(self.env, self.erased_env, operand.ty):
                    self.prove_predicate(COPY.make_trait_ref(rebase_regions(source_ty, self.base)))
            self.coercible_object = self._find_trait_object_tail(source_ty)
            self.relate_types(source_ty, self.base, ty, base, COVARIANT)
            self.coercible_object = None

    def _find_trait_object_tail(self, pointer: Ty) -> Ty | None:
        """Return the trait object that `pointer` points to, possibly as the tail of a struct, or None."""
        tail, depth = pointer, 0
        while (tail.kind == ADT or tail.kind == REF or tail.kind == PTR) and len(tail.args) > 0:
            tail = tail.args[-1]
            depth += 1
        if tail.kind != DYN or depth == 0:
            return None
        target = (pointer.args[0] if PIN.is_adt_of(pointer) else pointer).args[-1]
        return tail if target is tail or not is_sized(self.erased_env, target) else None

    def _relate_annotation(self, ty: Ty, base: int, statement: Statement) -> None:
        annotation = (
            statement.detail.inner_detail if isinstance(statement.detail, LifetimeArgsAnnotation) else statement.detail
        )
        if isinstance(annotation, SelfTypeAnnotation):
            annotation, parent = annotation.ty, ty.owner.parent
            if ty.kind == FN_DEF and parent is not None:
                ty = self.normalize(subst(get_type_of(parent), ty.args)) if parent.kind == IMPL else ty.args[0]
        if not isinstance(annotation, Ty):
            return
        self.cause += CATEGORY_ANNOTATION - self.cause % CAUSE_STRIDE
        if annotation.kind == UNEVALUATED:
            self.relate_types(
                self.normalize(subst(get_type_of(annotation.owner), annotation.args)), 0, ty, base, COVARIANT
            )
            return
        if annotation.kind == FN_DEF and ty.kind == ADT:
            annotation = mk_ty(ADT, ty.item, annotation.args)
        is_exact = statement.kind != ASCRIBE or statement.op == ASCRIBE_EQUAL
        annotation = self.normalize(annotation)
        self.relate_types(ty, base, annotation, 0, INVARIANT if is_exact else COVARIANT)
        if statement.kind == ASCRIBE:
            self.add_well_formed(annotation, 0)

    def _check_call(self, statement: Statement, dest: Place) -> None:
        operands, callee = statement.operands, statement.operands[0]
        result_cause = self.cause
        self.cause += CATEGORY_ARGUMENT - self.cause % CAUSE_STRIDE
        if callee.ty.kind == FN_DEF:
            template = get_call_template(self.env, self.erased_env, callee.ty)
            base = self.allocate_regions(template.region_count)
            for index in range(len(template.longer)):
                longer, shorter = template.longer[index], template.shorter[index]
                self.add_outlives(longer + base if longer >= 0 else longer, shorter + base if shorter >= 0 else shorter)
            for (longer, shorter), alias in template.alias_constraints.items():
                self.alias_constraints[
                    longer + base if longer >= 0 else longer, shorter + base if shorter >= 0 else shorter
                ] = alias
            for test in template.type_tests:
                self.type_tests.append(test.copy_with_base(base, self.cause))
            for _, trait in template.placeholder_errors:
                self.placeholder_errors.append((self.cause, trait))
            for region, _ in template.generalized_regions:
                self.generalized_regions.append((region + base if region >= 0 else region, self.cause))
            signature = template.signature
            if isinstance(callee, Place):
                self._relate_operand(callee, template.function_with_early_regions, base)
        else:
            base = 0
            signature = self.normalize(
                self.instantiate_binder(rebase_regions(self.get_operand_type(callee), self.base))
            )
            if signature.kind != FN_PTR:
                return
            for ty in signature.args:
                self.add_well_formed(ty, 0)
        for index in range(min(len(operands), len(signature.args)) - 1):
            self._relate_operand(operands[index + 1], signature.args[index], base)
        if statement.detail is not None and callee.ty.kind == FN_DEF:
            self._relate_lifetime_args(statement, callee.ty.owner, base + template.first_fn_region)
            self._relate_annotation(template.function, base, statement)
        if dest.ty.flags & _HAS_REGIONS:
            self.cause = result_cause
            target_ty = self.get_place_type(dest)
            if (
                target_ty.kind == COROUTINE
                and callee.ty.args
                and callee.ty.args[0].item in self.points.source_info.async_closures
            ):
                self._relate_async_closure_future(signature, base, target_ty, self.base)
            else:
                self.coercible_object = self._find_trait_object_tail(signature.args[-1])
                self.relate_types(signature.args[-1], base, target_ty, self.base, COVARIANT)
                self.coercible_object = None

    def _relate_lifetime_args(self, statement: Statement, function: Def, first_region: int) -> None:
        annotation = statement.detail
        if isinstance(annotation, LifetimeArgsAnnotation) and len(annotation.lifetimes) <= get_fn_region_count(
            function
        ):
            for index, lifetime in enumerate(annotation.lifetimes):
                self.relate_types(
                    mk_region_var(first_region + index),
                    0,
                    TypeLowering(self.owner, ERASED).lower_region(lifetime),
                    0,
                    INVARIANT,
                )

    def _relate_async_closure_future(self, signature: Ty, base: int, future: Ty, future_base: int) -> None:
        """Relate the `future` returned by a call of an async closure, which captures the arguments and may borrow from
        the closure.
        """
        source_ty, receiver = signature.args[-1], signature.args[0]
        if source_ty.kind != COROUTINE:
            return
        self.relate_types(source_ty.args[-2], base, future.args[-2], future_base, COVARIANT)
        closure = receiver.args[1] if receiver.kind == REF else receiver
        captured_regions = collect_region_numbers(
            signature.args[1], base, collect_region_numbers(closure.args[-1], base, [])
        )
        if receiver.kind == REF and [
            candidate for candidate in closure.args[-1].args if candidate.kind != REF or candidate.value
        ]:
            captured_regions.append(get_region_number(receiver.args[0], base))
        for region in collect_region_numbers(future.args[-1], future_base, []):
            for longer in captured_regions:
                self.add_outlives(longer, region)

    def _check_borrow(self, statement: Statement, dest: Place) -> None:
        place = statement.operands[0]
        assert isinstance(place, Place)
        if statement.op == BORROW_FAKE:
            return
        target_ty = self.get_place_type(dest)
        target_base = self.base
        if target_ty.kind != REF and target_ty.kind != PTR:
            return
        ty, base = self.types[place.local], self.bases[place.local]
        reborrowed_regions: list[int] = []
        for elem in place.projection:
            if elem.kind == DEREF and (ty.kind == REF or ty.kind == PTR):
                if ty.kind == PTR or ty.value == 0:
                    reborrowed_regions = []  # the pointee of a `Copy` pointer is independent of earlier dereferences
                if ty.kind == REF:
                    reborrowed_regions.append(get_region_number(ty.args[0], base))
            ty = (
                self._project_type(ty, elem.kind, elem.extra, elem.index, elem.ty)
                if ty.flags & HAS_FREE_REGION
                else elem.ty
            )
        if target_ty.kind == REF:
            region = self.get_loan_region(dest)
            for longer in reborrowed_regions:
                self.add_outlives(longer, region)
        if ty.flags & (HAS_FREE_REGION | HAS_OPAQUE):
            self.coercible_object = self._find_trait_object_tail(with_args(target_ty, (*target_ty.args[:-1], ty)))
            self.relate_types(ty, base, target_ty.args[-1], target_base, INVARIANT if target_ty.value else COVARIANT)
            self.coercible_object = None

    def get_loan_region(self, reference: Place) -> int:
        ty = self.get_place_type(reference)
        return get_region_number(ty.args[0], self.base) if ty.kind == REF else BODY_REGION

    def _check_cast(self, statement: Statement, dest: Place) -> None:
        is_array_to_element = statement.detail is DETAIL_ARRAY_TO_ELEMENT
        if statement.op != CAST_UNSIZE and statement.op != CAST_REIFY and not is_array_to_element:
            return
        target_ty = rebase_regions(self.get_place_type(dest), self.base)
        source_ty = rebase_regions(self.get_operand_type(statement.operands[0]), self.base)
        if is_array_to_element:
            variance = INVARIANT if target_ty.value else COVARIANT
            self.relate_types(source_ty.args[0].args[0], 0, target_ty.args[0], 0, variance)
            return
        if statement.op == CAST_UNSIZE:
            self._check_unsize(source_ty, target_ty, COVARIANT)
            return
        if source_ty.flags & HAS_ERASED_REGION and isinstance(statement.operands[0], Const):
            source_ty = self.instantiate_erased_regions(source_ty)
        first_region, edge = self.region_count, len(self.longer)
        target_ty = self.normalize(self.instantiate_binder(target_ty))
        placeholder_count = self.region_count - first_region
        signature = self.instantiate_callable(source_ty)
        if signature is not None:
            self.relate_types(with_args(target_ty, signature.args), 0, target_ty, 0, COVARIANT)
        self.check_placeholders(first_region, placeholder_count, edge)

    def _check_unsize(self, source_ty: Ty, target_ty: Ty, variance: int) -> None:
        if target_ty.kind == DYN:
            self._check_object_cast(source_ty, target_ty)
        elif target_ty.kind == SLICE and source_ty.kind == ARRAY:
            self.relate_types(source_ty.args[0], 0, target_ty.args[0], 0, variance)
        elif (target_ty.kind == REF or target_ty.kind == PTR) and (source_ty.kind == REF or source_ty.kind == PTR):
            if target_ty.kind == REF:
                self.relate_types(source_ty.args[0], 0, target_ty.args[0], 0, variance)
            self._check_unsize(
                get_pointee(source_ty), get_pointee(target_ty), INVARIANT if target_ty.value else variance
            )
        elif target_ty.kind == ADT and source_ty.item is target_ty.item:
            for index, declared in enumerate(get_variances(target_ty.owner)):
                if index == len(target_ty.args) - 1 or erase_regions(source_ty.args[index]) is not erase_regions(
                    target_ty.args[index]
                ):
                    self._check_unsize(
                        source_ty.args[index], target_ty.args[index], compose_variance(variance, declared)
                    )
                else:
                    self.relate_types(
                        source_ty.args[index], 0, target_ty.args[index], 0, compose_variance(variance, declared)
                    )
        else:
            self.relate_types(source_ty, 0, target_ty, 0, variance)

    def _check_object_cast(self, source_ty: Ty, target_ty: Ty) -> None:
        if source_ty.kind == DYN:
            self.relate_types(source_ty.args[0], 0, target_ty.args[0], 0, COVARIANT)
            for bound in [with_self_type(bound, source_ty) for bound in target_ty.args[1:]]:
                matching = [
                    candidate
                    for candidate in self.env.get_object_bounds(source_ty, bound.owner, [])
                    if erase_all_regions(candidate) is erase_all_regions(bound)
                ]
                if len(matching) == 1:
                    self.relate_types(matching[0], 0, bound, 0, INVARIANT)
            return
        self.add_type_outlives(source_ty, 0, get_region_number(target_ty.args[0], 0))
        for bound in target_ty.args[1:]:
            self.prove_predicate(with_self_type(bound, source_ty))

    def _check_aggregate(self, statement: Statement, dest: Place) -> None:
        operands, erased = statement.operands, dest.ty
        if erased.flags & _HAS_REGIONS == 0 and (erased.kind == TUPLE or erased.kind == ARRAY):
            if not contains_fn_item(erased):
                return
        ty = self.get_place_type(dest)
        base = self.base
        if erased.kind == CLOSURE or erased.kind == COROUTINE:
            self._check_closure_aggregate(statement, ty, base)
            return
        if dest.local == 0 and ty.flags & HAS_FREE_REGION:  # the result may be a supertype of what is built
            numbered_ty, target_ty = get_numbered_type(erased), ty
            ty, base = numbered_ty.ty, self.allocate_regions(numbered_ty.count)
            self.relate_types(ty, base, target_ty, self.base, COVARIANT)
        if ty.kind != erased.kind:
            return
        for index in range(len(operands)):
            operand = operands[index]
            has_regions = operand.ty.flags & _HAS_REGIONS != 0 or contains_fn_item(operand.ty)
            if has_regions and not (isinstance(operand, Const) and operand.kind < C_ITEM):
                if ty.kind == ARRAY:
                    self._relate_operand(operand, ty.args[0], base)
                elif is_union(ty):
                    self._relate_operand(operand, self._project_type(ty, FIELD, 0, statement.op, operand.ty), base)
                else:
                    self._relate_operand(operand, self._project_type(ty, FIELD, statement.op, index, operand.ty), base)
        format_references = statement.detail
        if isinstance(format_references, list):
            for reference in format_references:
                self.add_type_outlives(self.get_place_type(reference), self.base, get_region_number(ty.args[0], base))
        elif ty.kind == ADT:
            self.add_well_formed(ty, base)
            if ty.flags & HAS_FREE_REGION:
                for predicate in get_predicates(ty.owner):
                    if predicate.kind != OUTLIVES and predicate.item is not SIZED.item:
                        self.prove_predicate(subst(predicate, rebase_regions(ty, base).args))
            self._relate_annotation(ty, base, statement)

    def _check_closure_aggregate(self, statement: Statement, target_ty: Ty, target_base: int) -> None:
        dest = statement.dest
        assert dest is not None
        numbered_ty = get_numbered_type(dest.ty)
        ty, base = numbered_ty.ty, self.allocate_regions(numbered_ty.count)
        self.relate_types(ty, base, target_ty, target_base, INVARIANT)
        for index, captured in enumerate(ty.args[-1].args):
            self._relate_operand(statement.operands[index], captured, base)
        for requirement in self.requirements.get(ty.owner, []):
            longer, shorter = requirement.longer, requirement.shorter
            shorter = shorter + base if shorter >= 0 else shorter
            if requirement.ty is None:
                edge = len(self.longer)
                self.add_outlives(longer + base if longer >= 0 else longer, shorter)
                if edge < len(self.longer):
                    self.propagated_constraints[edge] = requirement
            else:
                self.type_tests.append(TypeTest(requirement.ty, shorter, self.cause))
                self.propagated_type_tests[self.type_tests[-1]] = requirement

    def relate_mismatched_types(self, left: Ty, right: Ty, variance: int) -> None:
        if self._is_defined_here(right):
            self._register_hidden_type(left, right)
        elif not self._is_defined_here(left):
            super().relate_mismatched_types(left, right, variance)

    def _is_defined_here(self, ty: Ty) -> bool:
        return ty.kind == OPAQUE and get_defining_function(ty.owner) is self.owner

    def _register_hidden_type(self, hidden: Ty, opaque: Ty) -> None:
        """Record `hidden` as the hidden type of `opaque`. It must satisfy the opaque type's bounds and outlive the
        body.
        """
        if opaque.owner in self.hidden_types or self.cause >= 0:
            return
        self.hidden_types[opaque.owner] = hidden
        for region in _collect_captured_regions(hidden, []):
            self.add_outlives(region, BODY_REGION)
            self.member_constraints.append(MemberConstraint(region, opaque, self.cause))
        for bound in get_item_bounds(opaque.owner):
            self.prove_predicate(_replace_opaque(subst(bound, opaque.args), opaque.owner, hidden))


def _collect_captured_regions(ty: Ty, regions: list[int]) -> list[int]:
    if ty.kind == CLOSURE or ty.kind == COROUTINE:
        return _collect_captured_regions(ty.args[-1], _collect_captured_regions(ty.args[-2], regions))
    if ty.kind == FN_DEF or ty.flags & HAS_FREE_REGION == 0:
        return regions
    for arg in ty.args:
        _collect_captured_regions(arg, regions)
    return regions if ty.args else collect_region_numbers(ty, 0, regions)


def _replace_opaque(ty: Ty, opaque: Def, hidden: Ty) -> Ty:
    if ty.flags & HAS_OPAQUE == 0:
        return ty
    return (
        hidden if ty.item is opaque else with_args(ty, tuple([_replace_opaque(arg, opaque, hidden) for arg in ty.args]))
    )

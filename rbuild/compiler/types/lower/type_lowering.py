"""Lowering of type, path and bound syntax to `Ty`."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import WORKSPACE
from rbuild.compiler.model.defs import (
    ANON_CONST,
    ASSOC_TYPE,
    ENUM,
    FN,
    IMPL,
    STRUCT,
    TRAIT,
    TYPE_ALIAS,
    UNION,
    Def,
    get_child_def,
)
from rbuild.compiler.model.diagnostic import UnsupportedError, report_error
from rbuild.compiler.model.providers import get_providers
from rbuild.compiler.query.engine import Query
from rbuild.compiler.resolve.api import find_member, get_header, get_signature, is_accessible
from rbuild.compiler.resolve.lint_levels import emit_lint
from rbuild.compiler.syntax.ast import (
    LIT_BOOL,
    LIT_BYTE,
    LIT_CHAR,
    LIT_INT,
    LT_BOUND,
    LT_ELIDED,
    LT_PARAM,
    LT_STATIC,
    PARAM_CONST,
    PARAM_LIFETIME,
    RES_DEF,
    RES_PARAM,
    RES_PRIMITIVE,
    RES_QUALIFIED,
    RES_SELF_TYPE,
    ArrayType,
    Bound,
    ConstArg,
    Constraint,
    DynType,
    FnType,
    GenericArgs,
    ImplType,
    InferType,
    Lifetime,
    Literal,
    NeverType,
    Path,
    PathExpr,
    PathType,
    PtrType,
    RefType,
    Segment,
    SliceType,
    TupleType,
    Type,
    Unary,
)
from rbuild.compiler.types.lower.declared_bounds import NO_ARGUMENTS, get_declared_param_bounds, get_trait_summary
from rbuild.compiler.types.lower.generics import (
    GenericParamDef,
    count_lifetime_params,
    get_generic_parent,
    get_param_index,
)
from rbuild.compiler.types.lower.lifetimes import (
    ELISION_FIXED,
    ELISION_FRESH_BOUND,
    ELISION_MISSING,
    Elision,
    LifetimeScope,
)
from rbuild.compiler.types.ty.fold import erase_binder_regions, subst, subst_shifting
from rbuild.compiler.types.ty.kinds import (
    ABIS,
    ADT,
    ERASED,
    ERROR,
    FN_ABI_SHIFT,
    FN_PTR,
    FN_UNSAFE,
    FN_VARIADIC,
    HAS_BOUND_REGION,
    HAS_DYN_SELF,
    HAS_ERROR,
    INT,
    NO_ARGS,
    OUTLIVES,
    PARAM,
    PRIMITIVE_NAMES,
    PRIMITIVES,
    PROJECTION,
    PROJECTION_EQ,
    RE_BOUND,
    RE_FN,
    RE_PARAM,
    STATIC,
    TRAIT_REF,
    TY_BOOL,
    TY_CHAR,
    TY_DYN_SELF,
    TY_ERROR,
    TY_NEVER,
    TY_U8,
    TY_USIZE,
    UNEVALUATED,
    Ty,
    get_int_size,
    is_signed,
    mk_array,
    mk_const,
    mk_dyn,
    mk_leaf,
    mk_ptr,
    mk_ref,
    mk_slice,
    mk_tuple,
    mk_ty,
)
from rbuild.compiler.types.ty.regions import collect_bound_region_indices


def lower_const_param_type(param: GenericParamDef) -> Ty:
    declaration = param.declaration
    return (
        TY_ERROR
        if declaration is None or declaration.ty is None
        else TypeLowering(param.owner, STATIC).lower_type(declaration.ty)
    )


def encode_fn_flags(abi: str, is_unsafe: bool, is_variadic: bool, span: int) -> int:
    if abi not in ABIS:
        report_error("E0703", f"invalid ABI: found `{abi}`", span, "invalid ABI")
        abi = "C"
    return ABIS.index(abi) << FN_ABI_SHIFT | (FN_UNSAFE if is_unsafe else 0) | (FN_VARIADIC if is_variadic else 0)


class TypeLowering:
    """Lowers type syntax inside `owner`. Elided lifetimes become `elided_region`, or are errors if it is None."""

    def __init__(self, owner: Def, elided_region: Ty | None = None) -> None:
        self.owner: Final = owner
        self.lifetimes: Final = LifetimeScope(
            Elision(ELISION_MISSING) if elided_region is None else Elision(ELISION_FIXED, elided_region)
        )
        self.default_object_region = ERASED if elided_region is ERASED else STATIC  # for a `dyn` without a bound

    def lower_placeholder(self, span: int) -> Ty:
        """Return the type for `_`, or for a generic argument that a path in an expression omits."""
        report_error(
            "E0121", "the placeholder `_` is not allowed within types on item signatures", span, "not allowed here"
        )
        return TY_ERROR

    def lower_opaque(self, node: ImplType) -> Ty:
        raise UnsupportedError("`impl Trait` in this position", node.span)

    def lower_type(self, node: Type) -> Ty:
        if isinstance(node, PathType):
            return self.lower_path_type(node.path, len(node.path.segments), False)
        if isinstance(node, RefType):
            region = self.lower_region(node.lifetime)
            return mk_ref(self._lower_with_object_region(node.pointee, region), node.mutable, region)
        if isinstance(node, TupleType):
            return mk_tuple(tuple([self.lower_type(element) for element in node.elements]))
        if isinstance(node, PtrType):
            return mk_ptr(self.lower_type(node.pointee), node.mutable)
        if isinstance(node, SliceType):
            return mk_slice(self.lower_type(node.element))
        if isinstance(node, ArrayType):
            return mk_array(self.lower_type(node.element), self.lower_const_arg(node.length, TY_USIZE))
        if isinstance(node, InferType):
            return self.lower_placeholder(node.span)
        if isinstance(node, DynType):
            return self._lower_trait_object(node, self.default_object_region)
        if isinstance(node, FnType):
            return self._lower_fn_pointer(node)
        if isinstance(node, ImplType):
            return self.lower_opaque(node)
        if isinstance(node, ConstArg):
            report_error("E0747", "constant provided when a type was expected", node.span)
        return TY_NEVER if isinstance(node, NeverType) else TY_ERROR

    def _lower_with_object_region(self, node: Type, object_region: Ty) -> Ty:
        return self._lower_trait_object(node, object_region) if isinstance(node, DynType) else self.lower_type(node)

    def lower_region(self, lifetime: Lifetime) -> Ty:
        owner = lifetime.owner
        if lifetime.res == LT_ELIDED:
            region = self.lifetimes.resolve_elided(lifetime.span)
        elif lifetime.res == LT_PARAM and owner is not None:
            if owner.kind == FN:
                region = mk_leaf(RE_FN, lifetime.index)
            else:
                region = mk_leaf(RE_PARAM, get_param_index(owner, lifetime.index))
        elif lifetime.res == LT_BOUND:
            region = self.lifetimes.get_bound_region(lifetime.param)
        else:
            region = STATIC if lifetime.res == LT_STATIC else ERASED
        return self.lifetimes.record_reference(region)

    def lower_const_arg(self, node: Type, expected: Ty) -> Ty:
        if isinstance(node, InferType):
            return self.lower_placeholder(node.span)
        if not isinstance(node, ConstArg):
            if self.lower_type(node).kind != ERROR:
                report_error("E0747", "type provided when a constant was expected", node.span)
            return TY_ERROR
        name = PRIMITIVE_NAMES.get(expected)
        item = node.item
        value = node.value
        if name is None:
            return TY_ERROR
        if item is not None:
            # An anonymous constant's type is known only here, so it is encoded in its definition path.
            return mk_ty(UNEVALUATED, item if expected is TY_USIZE else get_child_def(item, ANON_CONST, name), NO_ARGS)
        if isinstance(value, PathExpr):
            return self._lower_const_path(value.path, expected)
        literal = value.operand if isinstance(value, Unary) else value
        if not isinstance(literal, Literal):
            return TY_ERROR
        if _get_literal_type(literal, expected) is not expected:
            report_error("E0308", "mismatched types", node.span, f"expected `{name}`")
            return TY_ERROR
        if literal is not value and not is_signed(expected):
            report_error("E0600", f"cannot apply unary operator `-` to type `{name}`", node.span)
            return TY_ERROR
        int_value = literal.int_value if literal is value else -literal.int_value
        if expected.kind == INT:
            half_range = 1 << get_int_size(expected) * 8 - 1
            int_value = (
                (int_value + half_range) % (2 * half_range) - half_range
                if is_signed(expected)
                else int_value % (2 * half_range)
            )
        return mk_const(int_value)

    def _lower_const_path(self, path: Path, expected: Ty) -> Ty:
        item = path.item
        if item is None:
            return TY_ERROR
        if path.res == RES_PARAM:
            declared_type = get_header(item).generics[path.index].ty
            actual = TY_ERROR if declared_type is None else TypeLowering(item, STATIC).lower_type(declared_type)
            value = mk_leaf(PARAM, get_param_index(item, path.index))
        else:
            actual = get_providers().get_type_of(item)
            value = mk_ty(UNEVALUATED, item, NO_ARGS)
        if actual is not expected and actual.kind != PROJECTION:
            if actual.kind != ERROR:
                report_error("E0308", "mismatched types", path.span, f"expected `{PRIMITIVE_NAMES[expected]}`")
            return TY_ERROR
        return value

    def lower_path_type(self, path: Path, count: int, infer_args: bool = True) -> Ty:
        """Lower the first `count` segments of `path`. With `infer_args`, a segment may omit all its generic arguments."""
        qself = path.qself
        resolved_count = path.resolved_count
        base: Path | None = path
        if qself is None:
            ty = self._lower_resolved_path(path, infer_args)
        elif path.res == RES_QUALIFIED:
            ty = self.lower_type(qself)
            base = qself.path if isinstance(qself, PathType) and len(qself.path.segments) == 1 else None
        else:
            ty = self._lower_qualified_path(path, self.lower_type(qself), infer_args and count == resolved_count + 1)
            base = None
            resolved_count += 1
        for index in range(resolved_count, count):
            ty = self._lower_associated_type(
                ty, base, path.segments[index], path.span, infer_args and index == count - 1
            )
            base = None
        return ty

    def _lower_resolved_path(self, path: Path, infer_args: bool) -> Ty:
        item = path.item
        if path.resolved_count == 0:
            return TY_ERROR
        segment = path.segments[path.resolved_count - 1]
        if path.resolved_count > 1:
            for prefix_segment in path.segments[: path.resolved_count - 1]:
                self.prohibit_generic_args(prefix_segment)
        if path.res == RES_DEF and item is not None:
            if item.kind == STRUCT or item.kind == ENUM or item.kind == UNION:
                args = self.lower_segment_args(item, segment, NO_ARGS, infer_args)
                has_excess_args = segment.args is not None and len(segment.args.types) > len(args)
                return TY_ERROR if has_excess_args else mk_ty(ADT, item, args)
            if item.kind == TYPE_ALIAS:
                return subst_shifting(
                    get_providers().get_type_of(item), self.lower_segment_args(item, segment, NO_ARGS, infer_args)
                )
            if item.kind == TRAIT and path.resolved_count == len(path.segments):
                report_error("E0782", "expected a type, found a trait", path.span).add_help(
                    "add `dyn` or `impl` before it"
                )
            elif item.kind == TRAIT:
                report_error("E0223", "ambiguous associated type", path.span).add_help("use fully-qualified syntax")
            else:
                report_error("E0573", f"expected type, found `{segment.name}`", path.span, "not a type")
            return TY_ERROR
        self.prohibit_generic_args(segment)
        if path.res == RES_PRIMITIVE:
            primitive = PRIMITIVES.get(segment.name)
            if primitive is None:
                report_error("E0658", f"the type `{segment.name}` is unstable", path.span)
                return TY_ERROR
            return primitive
        if item is None:
            return TY_ERROR
        if path.res == RES_PARAM:
            return mk_leaf(PARAM, get_param_index(item, path.index))
        if path.res == RES_SELF_TYPE:
            return mk_leaf(PARAM, 0) if item.kind == TRAIT else get_providers().get_type_of(item)
        return TY_ERROR

    def prohibit_generic_args(self, segment: Segment) -> None:
        args = segment.args
        if args is not None and (args.types or args.lifetimes):
            arg_kind = "type" if args.types else "lifetime"
            report_error("E0109", f"{arg_kind} arguments are not allowed on `{segment.name}`", args.span, "not allowed")
        elif args is not None and args.constraints:
            _report_misplaced_constraint(args)

    def _lower_qualified_path(self, path: Path, self_ty: Ty, infer_args: bool) -> Ty:
        trait = path.item
        if trait is None or trait.kind != TRAIT or path.resolved_count >= len(path.segments):
            return TY_ERROR
        args = self.lower_segment_args(trait, path.segments[path.resolved_count - 1], (self_ty,), False)
        segment = path.segments[path.resolved_count]
        item = find_member(trait, segment.name, True)
        if item is None:
            code = "E0576" if find_member(trait, segment.name) is None else "E0575"
            report_error(code, f"cannot find associated type `{segment.name}` in trait `{trait.name}`", segment.span)
            return TY_ERROR
        return mk_ty(PROJECTION, item, self.lower_segment_args(item, segment, args, infer_args))

    def _lower_associated_type(self, ty: Ty, base: Path | None, segment: Segment, span: int, infer_args: bool) -> Ty:
        if ty.kind == ERROR:
            return ty
        item = None if base is None else base.item
        candidates: list[Ty] = []
        if base is not None and item is not None and base.res == RES_SELF_TYPE and item.kind == IMPL:
            trait_ref = get_providers().get_impl_trait_ref(item)
            if trait_ref is None:
                report_error("E0223", "ambiguous associated type", span).add_help("use fully-qualified syntax")
                return TY_ERROR
            candidates = find_declaring_traits(trait_ref, segment.name)
            if candidates and ty.kind == ADT and ty.owner.kind == ENUM and find_member(ty.owner, segment.name):
                emit_lint("ambiguous_associated_items", self.owner, "ambiguous associated item", span).add_help(
                    f"it is also a variant: use `<Self as {trait_ref.owner.name}>::{segment.name}`"
                )
        elif base is not None and ty.kind == PARAM and (base.res == RES_PARAM or base.res == RES_SELF_TYPE):
            candidates = _PARAM_TRAITS.get((self.owner, ty, segment.name))
            if (
                len(candidates) == 1
                and candidates[0].item is item
                and segment.name in get_trait_summary(candidates[0].owner).inherited_names
            ):
                report_error(
                    "E0221", f"ambiguous associated type `{segment.name}`", segment.span, "a supertrait has one too"
                )
        else:
            variant = find_member(ty.owner, segment.name) if ty.kind == ADT and ty.owner.kind == ENUM else None
            if variant is not None:
                report_error("E0573", f"expected type, found variant `{segment.name}`", span, "not a type")
            else:
                report_error("E0223", "ambiguous associated type", span).add_help("use fully-qualified syntax")
            return TY_ERROR
        if not _check_unique_candidate(candidates, segment, "E0221"):
            return TY_ERROR
        if self.default_object_region is not ERASED and collect_bound_region_indices(candidates[0].args, False):
            report_error("E0212", "cannot use the associated type of a trait with uninferred generic parameters", span)
        member = find_member(candidates[0].owner, segment.name, True)
        assert member is not None
        if self.owner.crate.origin == WORKSPACE and not is_accessible(candidates[0].owner, self.owner):
            report_error("E0624", f"associated type `{segment.name}` is private", span, "private associated type")
        return mk_ty(
            PROJECTION,
            member,
            self.lower_segment_args(member, segment, erase_binder_regions(candidates[0]).args, infer_args),
        )

    def lower_segment_args(
        self,
        item: Def,
        segment: Segment | None,
        parent_args: tuple[Ty, ...],
        infer_args: bool = True,
        allows_constraints: bool = False,
    ) -> tuple[Ty, ...]:
        """Return all generic arguments of `item`. `parent_args` holds those of the parent, and `Self` for a trait."""
        params = get_providers().get_generics(item).params
        span = 0 if segment is None else segment.span
        explicit_args = NO_ARGUMENTS if segment is None or segment.args is None else segment.args
        if explicit_args is NO_ARGUMENTS and len(params) == len(parent_args):
            return parent_args
        if explicit_args.constraints and not allows_constraints:
            _report_misplaced_constraint(explicit_args)
        elif explicit_args.parenthesized and item.kind != TRAIT:
            report_error(
                "E0214", "parenthesized type parameters may only be used with a `Fn` trait", explicit_args.span
            )
        args = list(parent_args)
        infer_args = infer_args and len(explicit_args.types) == 0
        lifetime_index = 0
        type_index = 0
        is_complete = True
        for param in params[len(parent_args) :]:
            if param.kind == PARAM_LIFETIME:
                if lifetime_index < len(explicit_args.lifetimes):
                    args.append(self.lower_region(explicit_args.lifetimes[lifetime_index]))
                else:
                    is_complete = is_complete and not explicit_args.lifetimes
                    if item.kind == ASSOC_TYPE and not infer_args:
                        is_complete = False
                    args.append(self._lower_omitted_region(span) if is_complete else ERASED)
                lifetime_index += 1
            elif param.is_synthetic or (infer_args and type_index >= len(explicit_args.types)):
                args.append(self.lower_placeholder(span))
            elif type_index < len(explicit_args.types):
                args.append(self._lower_explicit_arg(param, explicit_args.types[type_index], args))
                type_index += 1
            elif param.has_default:
                args.append(self._lower_default_arg(param, args, span))
            else:
                is_complete = False
                args.append(TY_ERROR)
        if item.kind == FN:
            lifetime_index = count_lifetime_params(get_header(item).generics)
        if not is_complete or type_index < len(explicit_args.types) or lifetime_index < len(explicit_args.lifetimes):
            supplied_count = len(explicit_args.types) + len(explicit_args.lifetimes)
            report_error(
                "E0107", f"wrong number of generic arguments for `{item.name}`: {supplied_count} supplied", span
            )
        return tuple(args)

    def _lower_omitted_region(self, span: int) -> Ty:
        elision = self.lifetimes.elision
        if elision.kind == RE_PARAM or (elision.kind == RE_FN and get_signature(self.owner).is_async):
            report_error("E0726", "implicit elided lifetime not allowed here", span, "expected lifetime parameter")
        return self.lifetimes.record_reference(self.lifetimes.resolve_elided(span))

    def _lower_explicit_arg(self, param: GenericParamDef, node: Type, preceding_args: list[Ty]) -> Ty:
        if param.kind == PARAM_CONST:
            return self.lower_const_arg(node, lower_const_param_type(param))
        if isinstance(node, DynType):
            declared_lifetimes = [
                bound.lifetime for bound, _ in get_declared_param_bounds(param.owner, mk_leaf(PARAM, param.index))
            ]
            lifetimes = [
                lifetime for lifetime in declared_lifetimes if lifetime is not None and lifetime.res == LT_PARAM
            ]
            if lifetimes and param.owner.kind != FN:
                has_region_bound = self.default_object_region is ERASED or [
                    bound for bound in node.bounds if bound.lifetime
                ]
                if len({lifetime.name for lifetime in lifetimes}) > 1 and not has_region_bound:
                    report_error(
                        "E0228", "the lifetime bound for this object type cannot be deduced from context", node.span
                    )
                return self._lower_trait_object(
                    node, subst(TypeLowering(param.owner).lower_region(lifetimes[0]), tuple(preceding_args))
                )
        return self.lower_type(node)

    def _lower_default_arg(self, param: GenericParamDef, preceding_args: list[Ty], span: int) -> Ty:
        padded = (
            *preceding_args,
            *[TY_ERROR] * (get_providers().get_generics(param.owner).count - len(preceding_args)),
        )
        default = subst(get_providers().get_declared_default(param), padded)
        if default.flags & HAS_DYN_SELF:
            report_error("E0393", f"the type parameter `{param.name}` must be explicitly specified", span)
            return TY_ERROR
        return default

    def lower_inputs_and_output(self, inputs: list[Type], output: Type | None) -> list[Ty]:
        """Lower the signature of a function pointer or `Fn` bound, whose binder is the innermost. The return type's
        elision rule stays active.
        """
        scope = self.lifetimes
        scope.elision = Elision(ELISION_FRESH_BOUND, level=len(scope.binders))
        types = self.lower_parameters(inputs, False)
        if output is not None:
            types.append(self.lower_type(output))
        return types

    def lower_parameters(self, inputs: list[Type], has_self: bool) -> list[Ty]:
        """Lower the parameter types `inputs`, then set the elision rule for the return type."""
        scope = self.lifetimes
        elision = scope.elision
        types: list[Ty] = []
        input_regions: list[Ty] = []
        is_from_self = False
        for node in inputs:
            elision.referenced_regions = []
            types.append(self.lower_type(node))
            if has_self and len(types) == 1:
                is_from_self = len(elision.referenced_regions) > 0 and _is_self_reference(node)
                input_regions = elision.referenced_regions[:1] if is_from_self else []
            elif not is_from_self:
                input_regions.extend(elision.referenced_regions)
        scope.elision = (
            Elision(ELISION_FIXED, input_regions[0], elision.level)
            if len(input_regions) == 1
            else Elision(ELISION_MISSING)
        )
        return types

    def _lower_fn_pointer(self, node: FnType) -> Ty:
        outer_elision = self.lifetimes.elision
        self.lifetimes.push_binder(node.binder)
        types = self.lower_inputs_and_output(node.inputs, node.output)
        self.lifetimes.pop_binder()
        self.lifetimes.elision = outer_elision
        if _has_unconstrained_bound_region(tuple(types)):
            report_error(
                "E0581", "return type references a lifetime which does not appear in the fn input types", node.span
            )
        return mk_ty(FN_PTR, None, tuple(types), encode_fn_flags(node.abi, node.is_unsafe, node.is_variadic, node.span))

    def lower_bounds(self, self_ty: Ty, bounds: list[Bound], lowered: list[Ty]) -> None:
        """Append the predicates for `self_ty: bounds` to `lowered`."""
        for bound in bounds:
            self.lifetimes.push_binder([])
            self.lower_bound(self_ty, bound, lowered)
            self.lifetimes.pop_binder()

    def lower_bound(self, self_ty: Ty, bound: Bound, lowered: list[Ty], include_constraints: bool = True) -> None:
        """Append the predicates for `self_ty: bound` to `lowered`. The caller has pushed their binder."""
        path = bound.path
        if bound.lifetime is not None:
            lowered.append(mk_ty(OUTLIVES, None, (self_ty, self.lower_region(bound.lifetime))))
        trait = None if path is None else path.item
        if path is None or trait is None or trait.kind != TRAIT or bound.is_maybe:
            return
        self.lifetimes.extend_binder(bound.binder)
        segment = path.segments[-1]
        explicit_args = segment.args
        outer_elision = self.lifetimes.elision
        if explicit_args is not None and explicit_args.parenthesized and get_providers().get_generics(trait).count == 2:
            inputs = explicit_args.types[0]
            assert isinstance(inputs, TupleType)
            args: tuple[Ty, ...] = (self_ty, mk_tuple(tuple(self.lower_inputs_and_output(inputs.elements, None))))
        else:
            args = self.lower_segment_args(trait, segment, (self_ty,), False, True)
        trait_ref = mk_ty(TRAIT_REF, trait, args)
        lowered.append(trait_ref)
        if explicit_args is not None and include_constraints:
            for constraint in explicit_args.constraints:
                self._lower_constraint(trait_ref, constraint, lowered)
        self.lifetimes.elision = outer_elision

    def _lower_constraint(self, trait_ref: Ty, constraint: Constraint, lowered: list[Ty]) -> None:
        segment = constraint.segment
        declaring = find_declaring_traits(trait_ref, segment.name)
        if not _check_unique_candidate(declaring, segment, "E0222"):
            return
        item = find_member(declaring[0].owner, segment.name, True)
        assert item is not None
        args = self.lower_segment_args(item, segment, declaring[0].args, False)
        if constraint.ty is not None:
            equality = mk_ty(PROJECTION_EQ, item, (*args, self.lower_type(constraint.ty)))
            lowered.append(equality)
            if _has_unconstrained_bound_region(equality.args):
                message = f"binding for `{segment.name}` references a lifetime which the trait's input types do not"
                report_error("E0582", message, constraint.ty.span)
        for bound in constraint.bounds:
            self.lower_bound(mk_ty(PROJECTION, item, args), bound, lowered)

    def _lower_trait_object(self, node: DynType, region: Ty) -> Ty:
        principal: Ty | None = None
        other_bounds: list[Ty] = []
        has_explicit_region = False
        for bound in node.bounds:
            if bound.lifetime is not None:
                if has_explicit_region:
                    report_error("E0226", "only a single explicit lifetime bound is permitted", bound.span)
                region = self.lower_region(bound.lifetime)
                has_explicit_region = True
                continue
            lowered: list[Ty] = []
            self.lower_bounds(TY_DYN_SELF, [bound], lowered)
            if not lowered:
                return TY_ERROR
            if get_signature(lowered[0].owner).is_auto:
                other_bounds.append(lowered[0])
            elif principal is None:
                principal = lowered[0]
                other_bounds.extend([predicate for predicate in lowered[1:] if predicate.kind == PROJECTION_EQ])
            else:
                report_error("E0225", "only auto traits can be used as additional traits in a trait object", bound.span)
        if principal is None and not other_bounds:
            report_error("E0224", "at least one trait is required for an object type", node.span)
            return TY_ERROR
        if principal is not None:
            summary = get_trait_summary(principal.owner)
            specified_items = [other.item for other in other_bounds]
            assigned = [(other.item, other.args[:-1]) for other in other_bounds if other.kind == PROJECTION_EQ]
            if len(set(assigned)) < len(assigned):
                report_error("E0719", "the value of an associated type is already specified", node.span)
            missing = ", ".join(
                [f"`{item.name}`" for item in summary.required_assoc_types if item not in specified_items]
            )
            if missing:
                report_error("E0191", f"the value of the associated type {missing} must be specified", node.span)
                return TY_ERROR
            if summary.is_static and not has_explicit_region:
                region = STATIC
            elif summary.outlived_params and not has_explicit_region:
                regions = list(dict.fromkeys([principal.args[1 + position] for position in summary.outlived_params]))
                if len(regions) > 1:
                    report_error("E0227", "ambiguous lifetime bound, explicit lifetime bound required", node.span)
                elif regions[0].kind != RE_BOUND:
                    region = regions[0]
        return mk_dyn(region, principal, other_bounds)


def _has_unconstrained_bound_region(types: tuple[Ty, ...]) -> bool:
    """Return whether the last of `types` has a bound region that the others do not constrain."""
    if types[-1].flags & HAS_BOUND_REGION == 0 or mk_tuple(types).flags & HAS_ERROR:
        return False
    return not collect_bound_region_indices(types[-1:], False) <= collect_bound_region_indices(types[:-1], True)


def _get_literal_type(literal: Literal, expected: Ty) -> Ty:
    if literal.kind == LIT_INT:
        return PRIMITIVES.get(literal.suffix, expected if expected.kind == INT else TY_ERROR)
    return {LIT_BOOL: TY_BOOL, LIT_CHAR: TY_CHAR, LIT_BYTE: TY_U8}.get(literal.kind, TY_ERROR)


def _report_misplaced_constraint(args: GenericArgs) -> None:
    if args.parenthesized:
        report_error("E0214", "parenthesized type parameters may only be used with a `Fn` trait", args.span)
    else:
        report_error("E0229", "associated item constraints are not allowed here", args.constraints[0].segment.span)


def _check_unique_candidate(candidates: list[Ty], segment: Segment, ambiguous_code: str) -> bool:
    if not candidates:
        report_error("E0220", f"associated type `{segment.name}` not found", segment.span, "not found")
    elif len(candidates) > 1:
        report_error(ambiguous_code, f"ambiguous associated type `{segment.name}`", segment.span, "ambiguous")
    return len(candidates) == 1


def _is_self_reference(node: Type) -> bool:
    if isinstance(node, PathType):
        args = node.path.segments[-1].args
        return args is not None and len(args.types) > 0 and _is_self_reference(args.types[0])
    return isinstance(node, RefType)


def find_declaring_traits(trait_ref: Ty, name: str) -> list[Ty]:
    """Return the traits among `trait_ref` and its supertraits that declare the associated type `name`."""
    if find_member(trait_ref.owner, name, True) is not None:
        return [trait_ref]
    return [
        subst(supertrait, trait_ref.args)
        for supertrait in _PARAM_TRAITS.get((trait_ref.owner, mk_leaf(PARAM, 0), name))
    ]


@final
class _ParamTraitsQuery(Query[tuple[Def, Ty, str], list[Ty]]):
    """Computes the traits that `T::Name` can refer to inside an item. Only bounds that declare the name are lowered,
    since others may reference it.
    """

    def compute(self, key: tuple[Def, Ty, str]) -> list[Ty]:
        item, param, name = key
        candidates: list[Ty] = []
        if item.kind == TRAIT and param.value == 0 and find_member(item, name, True) is not None:
            return [mk_ty(TRAIT_REF, item, get_providers().get_generics(item).identity_args)]
        if item.kind in (FN, IMPL, TRAIT, STRUCT, ENUM, UNION, TYPE_ALIAS, ASSOC_TYPE):
            for bound, binder in get_declared_param_bounds(item, param):
                trait = None if bound.path is None else bound.path.item
                if trait is not None and trait.kind == TRAIT and name in get_trait_summary(trait).assoc_type_names:
                    lowering = TypeLowering(item, ERASED)
                    lowering.default_object_region = STATIC
                    lowering.lifetimes.push_binder(binder)
                    lowered: list[Ty] = []
                    lowering.lower_bound(param, bound, lowered, False)
                    for trait_ref in lowered:
                        candidates.extend(find_declaring_traits(trait_ref, name))
        parent = get_generic_parent(item)
        if parent is not None and (parent.kind == IMPL or param.value < get_providers().get_generics(parent).count):
            candidates.extend(self.get((parent, param, name)))
        return list(dict.fromkeys(candidates))

    def recover_from_cycle(self, key: tuple[Def, Ty, str]) -> list[Ty]:
        report_error(
            "E0391", f"cycle detected when looking for the associated type `{key[2]}`", get_signature(key[0]).span
        )
        return []


_PARAM_TRAITS: Final = _ParamTraitsQuery()

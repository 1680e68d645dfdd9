"""Item declarations lowered to types: generics, signatures, fields and predicates. No result is normalized."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import (
    ANON_CONST,
    ASSOC_TYPE,
    CLOSURE,
    COROUTINE,
    ENUM,
    FN,
    GLOBAL_ASM,
    IMPL,
    INLINE_CONST,
    OPAQUE,
    STRUCT,
    TRAIT,
    TYPE_ALIAS,
    UNION,
    VARIANT,
    Def,
)
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.query.engine import Query
from rbuild.compiler.resolve.api import get_attribute, get_attributes, get_header, get_members, get_signature
from rbuild.compiler.syntax.ast import (
    PARAM_CONST,
    PARAM_LIFETIME,
    PARAM_TYPE,
    Bound,
    FieldDecl,
    ImplType,
    PathType,
    WherePredicate,
)
from rbuild.compiler.types.lang_items import BOX, SIZED
from rbuild.compiler.types.lower.declared_bounds import check_supertrait_cycle, get_declared_param_bounds
from rbuild.compiler.types.lower.generics import (
    NO_GENERICS,
    GenericParamDef,
    Generics,
    count_lifetime_params,
    get_defining_function,
    get_generic_parent,
    get_param_index,
)
from rbuild.compiler.types.lower.lifetimes import ELISION_FORBIDDEN, ELISION_FRESH, ELISION_MISSING, Elision
from rbuild.compiler.types.lower.type_lowering import TypeLowering, encode_fn_flags, lower_const_param_type
from rbuild.compiler.types.ty.kinds import (
    ADT,
    FN_PTR,
    INT,
    PARAM,
    PRIMITIVES,
    PROJECTION,
    RE_FN,
    RE_PARAM,
    STATIC,
    TRAIT_REF,
    TY_DYN_SELF,
    TY_ERROR,
    TY_ISIZE,
    TY_UNIT,
    TY_USIZE,
    Ty,
    mk_leaf,
    mk_tuple,
    mk_ty,
)
from rbuild.compiler.types.ty.kinds import OPAQUE as OPAQUE_TYPE
from rbuild.compiler.types.ty.regions import collect_regions, replace_fn_regions

__all__ = ["Generics", "GenericParamDef", "get_defining_function"]

LIFETIME: Final = PARAM_LIFETIME
TYPE: Final = PARAM_TYPE
CONST: Final = PARAM_CONST


def get_generics(item: Def) -> Generics:
    return _GENERICS.get(item)


def get_param_default(item: Def, index: int) -> Ty:
    return _PARAM_DEFAULT.get(get_generics(item).params[index])


def get_const_param_type(item: Def, index: int) -> Ty:
    return lower_const_param_type(get_generics(item).params[index])


def get_type_of(item: Def) -> Ty:
    """Return the type of `item`: an ADT or its variant, an alias, a constant or a static. For an impl it is the self
    type, and for an associated type its value.
    """
    return _TYPE_OF.get(item)


def get_fn_sig(item: Def) -> Ty:
    """Return the signature of a function or of a tuple constructor, as a FN_PTR with RE_FN regions."""
    return _FN_SIG.get(item)


def get_fn_region_count(function: Def) -> int:
    """Return the number of lifetimes that `function` declares: the named ones, then those elided in its parameters."""
    return _FN_INPUTS.get(function).region_count


def get_adt_def(item: Def) -> AdtDef:
    return _ADT_DEF.get(item)


def get_predicates(item: Def) -> list[Ty]:
    """Return the predicates that must hold to use `item`, the parent's first. Those of a trait start with `Self:
    Trait`.
    """
    return _PREDICATES.get(item)


def get_own_predicates(item: Def) -> list[tuple[Ty, int]]:
    """Return the predicates that `item` itself declares, with their spans."""
    return _OWN_PREDICATES.get(item)


def get_super_predicates(trait: Def) -> list[Ty]:
    return _SUPER_PREDICATES.get(trait)


def get_item_bounds(alias: Def) -> list[Ty]:
    """Return the bounds of `alias`, a trait's associated type or an opaque type, as predicates on it with its identity
    arguments.
    """
    return _ITEM_BOUNDS.get(alias)


def get_impl_trait_ref(impl: Def) -> Ty | None:
    return _IMPL_HEADER.get(impl).trait_ref


def is_negative_impl(impl: Def) -> bool:
    return get_signature(impl).is_negative


def is_auto_trait(trait: Def) -> bool:
    return get_signature(trait).is_auto


@final
class _GenericsQuery(Query[Def, Generics]):
    def compute(self, key: Def) -> Generics:
        kind = key.kind
        parent = get_generic_parent(key)
        inherited = (
            NO_GENERICS if parent is None else get_generics(get_defining_function(key) if kind == OPAQUE else parent)
        )
        if kind in (VARIANT, CLOSURE, COROUTINE, INLINE_CONST, ANON_CONST, GLOBAL_ASM):
            return inherited
        params = list(inherited.params)
        if kind == TRAIT:
            params.append(GenericParamDef("Self", TYPE, 0, key, None))
        if kind == OPAQUE:
            anonymous_region_count = get_fn_region_count(get_defining_function(key))
        else:
            for declaration in get_header(key).generics:
                if kind != FN or declaration.kind != LIFETIME:
                    params.append(GenericParamDef(declaration.name, declaration.kind, len(params), key, declaration))
            anonymous_region_count = _IMPL_HEADER.get(key).param_count - len(params) if kind == IMPL else 0
        for _ in range(anonymous_region_count):
            params.append(GenericParamDef("'_", LIFETIME, len(params), key, None))
        return Generics(params, inherited.count) if params else NO_GENERICS

    def recover_from_cycle(self, key: Def) -> Generics:
        return NO_GENERICS


@final
class _ImplHeader:
    def __init__(self, trait_ref: Ty | None, param_count: int) -> None:
        self.trait_ref: Final = trait_ref
        self.param_count: Final = param_count  # including the lifetimes elided in the header


def _create_header_lowering(impl: Def, count: int) -> TypeLowering:
    lowering = TypeLowering(impl)
    lowering.lifetimes.elision = Elision(ELISION_FRESH, kind=RE_PARAM, count=count)
    return lowering


@final
class _ImplHeaderQuery(Query[Def, _ImplHeader]):
    def compute(self, key: Def) -> _ImplHeader:
        declaration = get_signature(key)
        self_ty = get_type_of(key)
        regions: list[Ty] = []
        collect_regions(self_ty, regions)
        count = max([len(declaration.generics), *[region.value + 1 for region in regions if region.kind == RE_PARAM]])
        path = declaration.trait
        trait = None if path is None else path.item
        if path is None or trait is None or trait.kind != TRAIT:
            return _ImplHeader(None, count)
        lowering = _create_header_lowering(key, count)
        args = lowering.lower_segment_args(trait, path.segments[-1], (self_ty,), False)
        return _ImplHeader(mk_ty(TRAIT_REF, trait, args), lowering.lifetimes.elision.count)

    def recover_from_cycle(self, key: Def) -> _ImplHeader:
        report_error(
            "E0391", "cycle detected when computing the trait that this impl implements", get_signature(key).span
        )
        return _ImplHeader(None, len(get_signature(key).generics))


@final
class _ParamDefaultQuery(Query[GenericParamDef, Ty]):
    def compute(self, key: GenericParamDef) -> Ty:
        default = None if key.declaration is None else key.declaration.default
        if default is None:
            return TY_ERROR
        lowering = TypeLowering(key.owner)
        return (
            lowering.lower_const_arg(default, lower_const_param_type(key))
            if key.kind == CONST
            else lowering.lower_type(default)
        )

    def recover_from_cycle(self, key: GenericParamDef) -> Ty:
        report_error(
            "E0391", f"cycle detected when computing the default of `{key.name}`", get_signature(key.owner).span
        )
        return TY_ERROR


@final
class _TypeOfQuery(Query[Def, Ty]):
    def compute(self, key: Def) -> Ty:
        kind = key.kind
        if kind == VARIANT and key.parent is not None:
            return get_type_of(key.parent)
        if kind == STRUCT or kind == ENUM or kind == UNION:
            return mk_ty(ADT, key, get_generics(key).identity_args)
        if kind == ANON_CONST:
            return PRIMITIVES.get(key.name, TY_USIZE)
        if kind == GLOBAL_ASM:
            return TY_UNIT
        declaration = get_signature(key)
        if declaration.ty is None:
            return TY_ERROR
        if kind == IMPL:
            return _create_header_lowering(key, len(declaration.generics)).lower_type(declaration.ty)
        lowering = TypeLowering(key, None if kind == TYPE_ALIAS or kind == ASSOC_TYPE else STATIC)
        if kind == ASSOC_TYPE:
            lowering.lifetimes.elision = Elision(ELISION_FORBIDDEN)
        return lowering.lower_type(declaration.ty)

    def recover_from_cycle(self, key: Def) -> Ty:
        report_error(
            "E0391", f"cycle detected when computing the type of `{key.name or 'Self'}`", get_signature(key).span
        )
        return TY_ERROR


@final
class _LoweredInputs:
    def __init__(self, types: list[Ty], region_count: int, return_elision: Elision) -> None:
        self.types: Final = types
        self.region_count: Final = region_count
        self.return_elision: Final = return_elision


@final
class _FnInputsQuery(Query[Def, _LoweredInputs]):
    def compute(self, key: Def) -> _LoweredInputs:
        declaration = get_signature(key)
        lowering = TypeLowering(key)
        fresh = Elision(ELISION_FRESH, kind=RE_FN, count=count_lifetime_params(declaration.generics))
        lowering.lifetimes.elision = fresh
        types = lowering.lower_parameters(declaration.inputs, declaration.has_self)
        return _LoweredInputs(types, fresh.count, lowering.lifetimes.elision)


@final
class _ReturnTypeLowering(TypeLowering):
    def __init__(self, function: Def) -> None:
        super().__init__(function)
        self.lifetimes.elision = _FN_INPUTS.get(function).return_elision

    def lower_opaque(self, node: ImplType) -> Ty:
        """Lower `node` to an opaque type. The argument for each lifetime that it does not capture is `'static`."""
        if node.item is None:
            return TY_ERROR
        function = self.owner
        args = [
            *get_generics(function).identity_args,
            *[mk_leaf(RE_FN, index) for index in range(get_fn_region_count(function))],
        ]
        captured: list[Ty] = []
        parent = function.parent
        in_trait = parent is not None and (
            parent.kind == TRAIT or (parent.kind == IMPL and get_signature(parent).trait is not None)
        )
        if node.captures is not None:
            captured = [self.lower_region(lifetime) for lifetime in node.captures.lifetimes]
        elif node.edition >= 2024 or in_trait:
            captured = args
        else:
            bounds: list[Ty] = []
            self.lower_bounds(TY_DYN_SELF, node.bounds, bounds)
            collect_regions(mk_tuple(tuple(bounds)), captured)
        return mk_ty(
            OPAQUE_TYPE, node.item, tuple([arg if arg.kind == PARAM or arg in captured else STATIC for arg in args])
        )


@final
class _FnSigQuery(Query[Def, Ty]):
    def compute(self, key: Def) -> Ty:
        if key.kind != FN:
            return mk_ty(FN_PTR, None, (*[field.ty for field in get_variant_def(key).fields], get_type_of(key)))
        declaration = get_signature(key)
        output = TY_UNIT if declaration.ty is None else _ReturnTypeLowering(key).lower_type(declaration.ty)
        flags = encode_fn_flags(declaration.abi, declaration.is_unsafe, declaration.is_variadic, declaration.span)
        return mk_ty(FN_PTR, None, (*_FN_INPUTS.get(key).types, output), flags)


def _has_maybe_sized_bound(bounds: list[Bound]) -> bool:
    for bound in bounds:
        if bound.is_maybe:
            return True
    return False


def _create_bounds_lowering(item: Def) -> TypeLowering:
    lowering = TypeLowering(item)
    lowering.lifetimes.elision = Elision(ELISION_FORBIDDEN)
    return lowering


def _lower_where_bound(lowering: TypeLowering, predicate: WherePredicate, bound: Bound, lowered: list[Ty]) -> None:
    lowering.lifetimes.push_binder(predicate.binder)
    if predicate.ty is not None:
        lowering.lower_bound(lowering.lower_type(predicate.ty), bound, lowered)
    elif predicate.lifetime is not None:
        lowering.lower_bound(lowering.lower_region(predicate.lifetime), bound, lowered)
    lowering.lifetimes.pop_binder()


@final
class _OwnPredicatesQuery(Query[Def, list[tuple[Ty, int]]]):
    def compute(self, key: Def) -> list[tuple[Ty, int]]:
        if key.kind in (VARIANT, CLOSURE, COROUTINE, INLINE_CONST, ANON_CONST, GLOBAL_ASM, OPAQUE):
            return []
        declaration = get_header(key)
        spanned: list[tuple[Ty, int]] = []
        if key.kind == TRAIT:
            spanned.append((mk_ty(TRAIT_REF, key, get_generics(key).identity_args), declaration.span))
        lowering = _create_bounds_lowering(key)
        for position, param in enumerate(declaration.generics):
            if param.kind == LIFETIME:
                bounded_ty = (
                    mk_leaf(RE_FN, position) if key.kind == FN else mk_leaf(RE_PARAM, get_param_index(key, position))
                )
            else:
                bounded_ty = mk_leaf(PARAM, get_param_index(key, position))
            if param.kind == TYPE and not _has_maybe_sized_bound(
                [bound for bound, _ in get_declared_param_bounds(key, bounded_ty)]
            ):
                spanned.append((SIZED.make_trait_ref(bounded_ty), param.span))
            for bound in param.bounds:
                lowered: list[Ty] = []
                lowering.lower_bounds(bounded_ty, [bound], lowered)
                spanned.extend([(predicate, bound.span) for predicate in lowered])
        for clause in declaration.predicates:
            for bound in clause.bounds:
                lowered = []
                _lower_where_bound(lowering, clause, bound, lowered)
                spanned.extend([(predicate, bound.span) for predicate in lowered])
        return spanned


@final
class _PredicatesQuery(Query[Def, list[Ty]]):
    def compute(self, key: Def) -> list[Ty]:
        parent = get_generic_parent(key)
        inherited = [] if parent is None else get_predicates(parent)
        return inherited + [predicate for predicate, _ in get_own_predicates(key)]


@final
class _SuperPredicatesQuery(Query[Def, list[Ty]]):
    def compute(self, key: Def) -> list[Ty]:
        check_supertrait_cycle(key)
        lowered: list[Ty] = []
        lowering = _create_bounds_lowering(key)
        for bound, binder in get_declared_param_bounds(key, mk_leaf(PARAM, 0)):
            lowering.lifetimes.push_binder(binder)
            lowering.lower_bound(mk_leaf(PARAM, 0), bound, lowered)
            lowering.lifetimes.pop_binder()
        return lowered


@final
class _ItemBoundsQuery(Query[Def, list[Ty]]):
    def compute(self, key: Def) -> list[Ty]:
        declaration = get_signature(key)
        alias = mk_ty(OPAQUE_TYPE if key.kind == OPAQUE else PROJECTION, key, get_generics(key).identity_args)
        lowered = [] if _has_maybe_sized_bound(declaration.bounds) else [SIZED.make_trait_ref(alias)]
        if key.kind == OPAQUE:
            function = get_defining_function(key)
            _ReturnTypeLowering(function).lower_bounds(alias, declaration.bounds, lowered)
            region_map = dict(enumerate(alias.args[get_generics(function).count :]))
            return [replace_fn_regions(bound, region_map) for bound in lowered]
        _create_bounds_lowering(key).lower_bounds(alias, declaration.bounds, lowered)
        trait = key.parent
        assert trait is not None
        for clause in get_signature(trait).predicates:
            bounded_ty = clause.ty
            if isinstance(bounded_ty, PathType) and bounded_ty.path.segments[-1].name == key.name:
                implied: list[Ty] = []
                for bound in clause.bounds:
                    _lower_where_bound(_create_bounds_lowering(trait), clause, bound, implied)
                lowered.extend([predicate for predicate in implied if predicate.args[0] is alias])
        return lowered


@final
class FieldDef:
    def __init__(self, index: int, ty: Ty, declaration: FieldDecl) -> None:
        self.name: Final = declaration.name
        self.index: Final = index
        self.ty: Final = ty
        self.span: Final = declaration.span
        self.attrs: Final = declaration.attrs
        self.visibility_scope: Final = declaration.visibility_scope


@final
class VariantDef:
    """A variant of an ADT. A struct or a union has exactly one."""

    def __init__(self, item: Def, index: int, form: int, fields: list[FieldDef], discriminant: Ty | None) -> None:
        self.item: Final = item
        self.name: Final = item.name
        self.index: Final = index
        self.form: Final = form  # FORM_NAMED, FORM_TUPLE or FORM_UNIT
        self.fields: Final = fields
        self.fields_by_name: Final = {field.name: field for field in fields}
        self.discriminant: Final = discriminant  # a CONST or an UNEVALUATED, if it is explicit
        self.is_non_exhaustive: Final = get_attribute(item, "non_exhaustive") is not None


@final
class ReprOptions:
    def __init__(self) -> None:
        self.is_c = False
        self.is_transparent = False
        self.int_type: Ty | None = None
        self.packed = 0  # the largest alignment, if it is packed
        self.align = 0


@final
class AdtDef:
    def __init__(self, item: Def, variants: list[VariantDef], representation: ReprOptions) -> None:
        self.item: Final = item
        self.variants: Final = variants
        self.variants_by_def: Final = {variant.item: variant for variant in variants}
        self.repr: Final = representation
        self.discriminant_type: Final = representation.int_type or TY_ISIZE
        self.is_struct: Final = item.kind == STRUCT
        self.is_enum: Final = item.kind == ENUM
        self.is_union: Final = item.kind == UNION
        self.is_box: Final = item.name == "Box" and item is BOX.item
        self.is_non_exhaustive: Final = get_attribute(item, "non_exhaustive") is not None


def get_variant_def(item: Def) -> VariantDef:
    """Return the variant definition of `item`, which is a struct, a union or an enum variant."""
    return get_adt_def(item.parent if item.kind == VARIANT and item.parent is not None else item).variants_by_def[item]


def get_repr_options(item: Def) -> ReprOptions:
    """Return the representation of the ADT `item`, without a dependency on its fields."""
    options = ReprOptions()
    for attr in get_attributes(item):
        for hint in attr.args if attr.name == "repr" else []:
            digits = hint.args[0].value.replace("_", "") if hint.args else ""
            alignment = int(digits) if digits.isdecimal() else 1
            if hint.name == "C":
                options.is_c = True
            elif hint.name == "transparent":
                options.is_transparent = True
            elif hint.name == "packed":
                options.packed = alignment
            elif hint.name == "align":
                options.align = max(options.align, alignment)
            elif hint.name in PRIMITIVES and PRIMITIVES[hint.name].kind == INT:
                options.int_type = PRIMITIVES[hint.name]
    return options


@final
class _AdtDefQuery(Query[Def, AdtDef]):
    def compute(self, key: Def) -> AdtDef:
        representation = get_repr_options(key)
        lowering = TypeLowering(key)
        lowering.lifetimes.elision = Elision(ELISION_MISSING)
        variants: list[VariantDef] = []
        for item in get_members(key) if key.kind == ENUM else [key]:
            declaration = get_signature(item)
            fields = [
                FieldDef(index, lowering.lower_type(field.ty), field) for index, field in enumerate(declaration.fields)
            ]
            discriminant = (
                None
                if declaration.ty is None
                else lowering.lower_const_arg(declaration.ty, representation.int_type or TY_ISIZE)
            )
            variants.append(VariantDef(item, len(variants), declaration.form, fields, discriminant))
        return AdtDef(key, variants, representation)


def get_declared_default(param: GenericParamDef) -> Ty:
    return _PARAM_DEFAULT.get(param)


_GENERICS: Final = _GenericsQuery()
_IMPL_HEADER: Final = _ImplHeaderQuery()
_PARAM_DEFAULT: Final = _ParamDefaultQuery()
_TYPE_OF: Final = _TypeOfQuery()
_FN_INPUTS: Final = _FnInputsQuery()
_FN_SIG: Final = _FnSigQuery()
_OWN_PREDICATES: Final = _OwnPredicatesQuery()
_PREDICATES: Final = _PredicatesQuery()
_SUPER_PREDICATES: Final = _SuperPredicatesQuery()
_ITEM_BOUNDS: Final = _ItemBoundsQuery()
_ADT_DEF: Final = _AdtDefQuery()

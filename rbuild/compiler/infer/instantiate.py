"""Instantiation of generic items: fresh arguments, where-clauses as obligations, signatures and field types."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.infer.context import InferenceContext
from rbuild.compiler.model.defs import VARIANT, Def
from rbuild.compiler.query.engine import Query
from rbuild.compiler.types.lang_items import SIZED
from rbuild.compiler.types.lower.items import LIFETIME, FieldDef, get_fn_sig, get_generics, get_predicates
from rbuild.compiler.types.traits.builtin import NO
from rbuild.compiler.types.traits.param_env import ParamEnv
from rbuild.compiler.types.ty.fold import erase_binder_regions, erase_regions, resolve_vars, resolve_vars_in_all, subst
from rbuild.compiler.types.ty.kinds import ERASED, FN_DEF, HAS_VAR, OUTLIVES, PARAM, TRAIT_REF, Ty, mk_ty, new_infer_var
from rbuild.compiler.types.ty.unify import rollback_to, take_snapshot


@final
class TypeScheme:
    """The generics and predicates of an item with regions erased, prepared for instantiation."""

    def __init__(self, item: Def) -> None:
        declared = get_generics(item)
        self.is_lifetime: Final = [param.kind == LIFETIME for param in declared.params]
        self.parent_count: Final = declared.parent_count
        self.count: Final = declared.count
        self.sized_params: Final[list[int]] = []  # the parameters that must be `Sized`
        self.bounds: Final[list[Ty]] = []  # the other predicates
        for predicate in get_predicates(item):
            if predicate.item is SIZED.item and predicate.args[0].kind == PARAM:
                self.sized_params.append(predicate.args[0].value)
            elif predicate.kind != OUTLIVES:
                self.bounds.append(erase_regions(predicate))

    def make_fresh_args(self, start: int, stop: int) -> tuple[Ty, ...]:
        return tuple([ERASED if self.is_lifetime[index] else new_infer_var() for index in range(start, stop)])


@final
class _TypeSchemeQuery(Query[Def, TypeScheme]):
    def compute(self, key: Def) -> TypeScheme:
        return TypeScheme(expect_parent(key) if key.kind == VARIANT else key)


@final
class _ErasedSignatureQuery(Query[Def, Ty]):
    def compute(self, key: Def) -> Ty:
        return erase_regions(erase_binder_regions(get_fn_sig(key)))


_TYPE_SCHEME: Final = _TypeSchemeQuery()
_ERASED_SIGNATURE: Final = _ErasedSignatureQuery()


def get_type_scheme(item: Def) -> TypeScheme:
    return _TYPE_SCHEME.get(item)


def get_erased_signature(item: Def) -> Ty:
    return _ERASED_SIGNATURE.get(item)


def expect_parent(item: Def) -> Def:
    parent = item.parent
    assert parent is not None
    return parent


def make_fresh_args(item: Def) -> tuple[Ty, ...]:
    type_scheme = _TYPE_SCHEME.get(item)
    return type_scheme.make_fresh_args(0, type_scheme.count)


def register_item_bounds(cx: InferenceContext, item: Def, args: tuple[Ty, ...], span: int) -> None:
    type_scheme = _TYPE_SCHEME.get(item)
    for index in type_scheme.sized_params:
        cx.require_sized(args[index], span)
    for bound in type_scheme.bounds:
        cx.register_predicate(subst(bound, args), span)


def instantiate_signature(cx: InferenceContext, function: Ty, span: int) -> Ty:
    """Return the normalized FN_PTR signature of the FN_DEF type `function`."""
    declared = _ERASED_SIGNATURE.get(function.owner)
    if len(function.args) > 0:
        declared = subst(declared, resolve_vars_in_all(function.args))
    return cx.normalize(declared, span)


def instantiate_trait_method(cx: InferenceContext, method: Def, args: tuple[Ty, ...], span: int) -> Ty:
    """Return the FN_DEF of `method`, which has no generics of its own, and register its trait as an obligation."""
    cx.register_predicate(mk_ty(TRAIT_REF, method.parent, args), span)
    return mk_ty(FN_DEF, method, args)


def infer_trait_argument(cx: InferenceContext, trait: Def, self_ty: Ty) -> Ty | None:
    """Return the `X` in `self_ty: Trait<X>`: a new variable if it is ambiguous, or None if no `X` satisfies it."""
    if self_ty.flags & HAS_VAR:
        argument = new_infer_var()
        return argument if cx.may_hold(mk_ty(TRAIT_REF, trait, (self_ty, argument))) else None
    unique_argument = _UNIQUE_TRAIT_ARGUMENT.get((cx.env, trait, self_ty))
    return new_infer_var() if unique_argument is not None and unique_argument.flags & HAS_VAR else unique_argument


@final
class _UniqueTraitArgumentQuery(Query[tuple[ParamEnv, Def, Ty], Ty | None]):
    def compute(self, key: tuple[ParamEnv, Def, Ty]) -> Ty | None:
        env, trait, self_ty = key
        snapshot_index = take_snapshot()
        argument = new_infer_var()
        result = env.solve_goals([mk_ty(TRAIT_REF, trait, (self_ty, argument))])
        argument = resolve_vars(argument)
        rollback_to(snapshot_index)
        return None if result == NO else argument


_UNIQUE_TRAIT_ARGUMENT: Final = _UniqueTraitArgumentQuery()


def instantiate_field_type(cx: InferenceContext, field: FieldDef, args: tuple[Ty, ...], span: int) -> Ty:
    return cx.normalize(subst(erase_regions(field.ty), args), span)

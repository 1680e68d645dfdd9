"""Formatting of types and predicates for diagnostics."""

from __future__ import annotations

from rbuild.compiler.model.defs import Def
from rbuild.compiler.types.lang_items import FN, FN_MUT, FN_ONCE, SIZED
from rbuild.compiler.types.lower.items import get_fn_sig, get_generics, get_item_bounds, get_param_default
from rbuild.compiler.types.ty.fold import erase_regions, resolve_vars, subst
from rbuild.compiler.types.ty.kinds import (
    ABIS,
    ADT,
    ARRAY,
    CLOSURE,
    CONST,
    COROUTINE,
    DYN,
    DYN_SELF,
    ERROR,
    FLOAT_VAR,
    FN_ABI_SHIFT,
    FN_DEF,
    FN_PTR,
    FN_UNSAFE,
    INT_VAR,
    NEVER,
    OPAQUE,
    OUTLIVES,
    PARAM,
    PRIMITIVE_NAMES,
    PROJECTION,
    PROJECTION_EQ,
    PTR,
    RE_PARAM,
    RE_STATIC,
    REF,
    SLICE,
    TRAIT_REF,
    TUPLE,
    UNEVALUATED,
    VAR,
    Ty,
    is_region,
    mk_ty,
    shallow_resolve,
)

_KIND_NAMES = {NEVER: "!", VAR: "_", INT_VAR: "{integer}", FLOAT_VAR: "{float}", ERROR: "{type error}", DYN_SELF: "Self",
          CLOSURE: "{closure}", COROUTINE: "{async block}", RE_STATIC: "'static"}  # fmt: skip


def format_type(ty: Ty, owner: Def | None = None) -> str:
    """Return `ty` in Rust syntax. `owner` is the item that declares the generic parameters in `ty`."""
    ty = shallow_resolve(ty)
    kind = ty.kind
    args = ty.args
    name = PRIMITIVE_NAMES.get(ty) or _KIND_NAMES.get(kind)
    if name is not None:
        return name
    if kind == PARAM or kind == RE_PARAM:
        params = [] if owner is None else get_generics(owner).params
        return params[ty.value].name if ty.value < len(params) else "_"
    if kind == ADT:
        return ty.owner.name + _format_generic_args(ty.owner, args, 0, [], owner)
    if kind == REF:
        region = format_type(args[0], owner) + " " if args[0].kind == RE_STATIC else ""
        return f"&{region}{'mut ' if ty.value else ''}{format_type(args[1], owner)}"
    if kind == PTR:
        return f"*{'mut' if ty.value else 'const'} {format_type(args[0], owner)}"
    if kind == SLICE:
        return f"[{format_type(args[0], owner)}]"
    if kind == ARRAY:
        return f"[{format_type(args[0], owner)}; {format_type(args[1], owner)}]"
    if kind == TUPLE:
        return f"({_format_type_list(args, owner)}{',' if len(args) == 1 else ''})"
    if kind == FN_DEF:
        return f"{format_type(subst(erase_regions(get_fn_sig(ty.owner)), args), owner)} {{{ty.owner.name}}}"
    if kind == FN_PTR:
        abi = f'extern "{ABIS[ty.value >> FN_ABI_SHIFT]}" ' if ty.value >> FN_ABI_SHIFT else ""
        return f"{'unsafe ' if ty.value & FN_UNSAFE else ''}{abi}fn({_format_type_list(args[:-1], owner)}){_format_return_type(args[-1], owner)}"
    if kind == DYN:
        return "dyn " + _format_bounds(list(args[1:]), owner)
    if kind == OPAQUE:
        return "impl " + (_format_bounds([subst(bound, args) for bound in get_item_bounds(ty.owner)], owner) or "Sized")
    if kind == CONST:
        return str(ty.value)
    if kind == UNEVALUATED:
        return ty.owner.name or "_"
    return _format_predicate(ty, owner)


def format_trait_ref(trait_ref: Ty, owner: Def | None = None) -> str:
    """Return the trait of `trait_ref` with its generic arguments, omitting `Self`."""
    return _format_bound(trait_ref, [], owner)


def _format_predicate(ty: Ty, owner: Def | None) -> str:
    args = ty.args
    if ty.kind == TRAIT_REF:
        return f"{format_type(args[0], owner)}: {format_trait_ref(ty, owner)}"
    if ty.kind == OUTLIVES:
        return f"{format_type(args[0], owner)}: {format_type(args[1], owner)}"
    if ty.kind == PROJECTION_EQ:
        left = args[0] if ty.item is None else mk_ty(PROJECTION, ty.item, args[:-1])
        return f"{format_type(left, owner)} == {format_type(args[-1], owner)}"
    trait = ty.owner.parent if ty.kind == PROJECTION else None
    if trait is None:
        return "'_"
    trait_ref = mk_ty(TRAIT_REF, trait, args[: get_generics(trait).count])
    return f"<{format_type(args[0], owner)} as {format_trait_ref(trait_ref, owner)}>::{ty.owner.name}"


def _format_type_list(types: tuple[Ty, ...], owner: Def | None) -> str:
    return ", ".join([format_type(ty, owner) for ty in types])


def _format_return_type(ty: Ty, owner: Def | None) -> str:
    text = format_type(ty, owner)
    return "" if text == "()" else f" -> {text}"


def _format_generic_args(item: Def, args: tuple[Ty, ...], start: int, constraints: list[str], owner: Def | None) -> str:
    params = get_generics(item).params
    stop = len(args)
    while stop > start and params[stop - 1].has_default:
        if erase_regions(resolve_vars(subst(get_param_default(item, stop - 1), args))) is not erase_regions(
            resolve_vars(args[stop - 1])
        ):
            break
        stop -= 1
    formatted = [
        "'_" if is_region(arg) and arg.kind != RE_STATIC else format_type(arg, owner) for arg in args[start:stop]
    ] + constraints
    return f"<{', '.join(formatted)}>" if formatted else ""


def _format_bound(trait_ref: Ty, projections: list[Ty], owner: Def | None) -> str:
    trait = trait_ref.owner
    if trait in (FN.item, FN_MUT.item, FN_ONCE.item) and shallow_resolve(trait_ref.args[1]).kind == TUPLE:
        result = _format_return_type(projections[0].args[-1], owner) if projections else ""
        return f"{trait.name}({_format_type_list(shallow_resolve(trait_ref.args[1]).args, owner)}){result}"
    constraints = [f"{projection.owner.name} = {format_type(projection.args[-1], owner)}" for projection in projections]
    return trait.name + _format_generic_args(trait, trait_ref.args, 1, constraints, owner)


def _format_bounds(bounds: list[Ty], owner: Def | None) -> str:
    projections = [bound for bound in bounds if bound.kind == PROJECTION_EQ]
    traits = [bound for bound in bounds if bound.kind == TRAIT_REF and bound.item is not SIZED.item]
    return " + ".join([_format_bound(bound, [] if index else projections, owner) for index, bound in enumerate(traits)])

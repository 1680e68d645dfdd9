"""The full paths of types and items, in the format of `core::any::type_name`."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.model import defs
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import Def
from rbuild.compiler.types.lower.items import (
    get_const_param_type,
    get_generics,
    get_impl_trait_ref,
    get_param_default,
    get_type_of,
)
from rbuild.compiler.types.traits.solver import monomorphize
from rbuild.compiler.types.ty.fold import get_stable_hash, subst
from rbuild.compiler.types.ty.kinds import (
    ABIS,
    ARRAY,
    CLOSURE,
    CONST,
    COROUTINE,
    DYN,
    FN_ABI_SHIFT,
    FN_PTR,
    FN_UNSAFE,
    FN_VARIADIC,
    NEVER,
    PRIMITIVE_NAMES,
    PROJECTION_EQ,
    PTR,
    RE_BOUND,
    REF,
    SLICE,
    TUPLE,
    TY_BOOL,
    TY_CHAR,
    TY_UNIT,
    Ty,
    is_region,
)

_NESTING_SEGMENTS: Final = {defs.IN_CLOSURE: "::{{closure}}", defs.IN_CONSTANT: "::{{constant}}"}


def compute_type_id(ty: Ty) -> int:
    return int(get_stable_hash(ty), 16)


def format_type_name(ty: Ty) -> str:
    kind = ty.kind
    args = ty.args
    if kind == REF:
        return ("&'_ " if args[0].kind == RE_BOUND else "&") + ("mut " if ty.value else "") + format_type_name(args[1])
    if kind == PTR:
        return ("*mut " if ty.value else "*const ") + format_type_name(args[0])
    if kind == SLICE:
        return f"[{format_type_name(args[0])}]"
    if kind == ARRAY:
        return f"[{format_type_name(args[0])}; {format_type_name(args[1])}]"
    if kind == TUPLE:
        return f"({_format_type_list(args)}{',' if len(args) == 1 else ''})"
    if kind == CONST:
        return str(ty.value)
    if kind == NEVER:
        return "!"
    if kind == FN_PTR:
        return _format_fn_pointer(ty)
    if kind == DYN:
        return _format_trait_object(ty)
    if ty.item is not None:
        return format_item_path(ty.owner, args[:-3] if kind == CLOSURE else args[:-2] if kind == COROUTINE else args)
    return "'_" if is_region(ty) else PRIMITIVE_NAMES.get(ty, "_")


def format_item_path(item: Def, args: tuple[Ty, ...]) -> str:
    """Return the path of `item`, with as many of its generic arguments as `args` provides."""
    parent = item.parent
    if parent is None:
        return item.name
    kind = item.kind
    if kind == defs.MODULE:
        return format_item_path(parent, ()) + "::" + item.name
    if kind == defs.BLOCK:
        return format_item_path(parent, ()) + _format_nesting(item)
    if kind == defs.CLOSURE or kind == defs.COROUTINE:
        return format_item_path(parent, args) + _format_nesting(item) + "::{{closure}}"
    if kind == defs.ANON_CONST and parent.kind == defs.IMPL and parent.parent is not None:
        return format_item_path(parent.parent, ()) + "::_::{{constant}}"  # the impl's path may contain this constant
    if kind == defs.ANON_CONST or kind == defs.INLINE_CONST:
        return format_item_path(parent, args) + "::{{constant}}"
    if kind == defs.VARIANT:
        return format_item_path(parent, args) + "::" + item.name
    if kind == defs.IMPL:
        return _format_impl_path(item, args)
    if parent.kind == defs.TRAIT and len(args) > 0:
        prefix = f"<{format_type_name(args[0])} as {format_item_path(parent, args)}>"
    else:
        prefix = format_item_path(parent, args if parent.kind == defs.IMPL else ())
    own_args = _format_own_arguments(item, args)
    return prefix + "::" + item.name + (f"<{', '.join(own_args)}>" if own_args else "")


def _format_nesting(item: Def) -> str:
    nesting_codes = item.disambiguator.lstrip("0123456789")
    return "".join([_NESTING_SEGMENTS.get(code, "") for code in nesting_codes])


def _format_impl_path(impl: Def, args: tuple[Ty, ...]) -> str:
    has_all_args = len(args) >= get_generics(impl).count
    self_name = format_type_name(subst(get_type_of(impl), args) if has_all_args else get_type_of(impl))
    trait = get_impl_trait_ref(impl)
    if trait is None:
        return self_name
    return f"<{self_name} as {format_type_name(subst(trait, args) if has_all_args else trait)}>"


def _format_own_arguments(item: Def, args: tuple[Ty, ...]) -> list[str]:
    if len(args) == 0:
        return []
    declared = get_generics(item)
    first = 1 if item.kind == defs.TRAIT else declared.parent_count
    last = min(declared.count, len(args))
    params = {param.index: param for param in declared.params}
    while last > first and params[last - 1].has_default:
        if monomorphize(get_param_default(item, last - 1), args) is not args[last - 1]:
            break
        last -= 1
    names: list[str] = []
    for index in range(first, last):
        arg = args[index]
        ty = get_const_param_type(item, index) if arg.kind == CONST else arg
        if arg.kind == CONST and ty is TY_BOOL:
            names.append("true" if arg.value else "false")
        elif arg.kind == CONST and ty is TY_CHAR:
            names.append(f"'{chr(arg.value)}'")
        else:
            names.append(format_type_name(arg))
    return names


def _format_type_list(types: tuple[Ty, ...]) -> str:
    return ", ".join([format_type_name(ty) for ty in types])


def _format_return_type(output: Ty) -> str:
    return "" if output is TY_UNIT else " -> " + format_type_name(output)


def _format_fn_pointer(ty: Ty) -> str:
    abi = ABIS[ty.value >> FN_ABI_SHIFT]
    prefix = ("unsafe " if ty.value & FN_UNSAFE else "") + ("" if abi == "Rust" else f'extern "{abi}" ')
    return f"{prefix}fn({_format_type_list(ty.args[:-1])}{', ...' if ty.value & FN_VARIADIC else ''}){_format_return_type(ty.args[-1])}"


def _format_trait_object(ty: Ty) -> str:
    bounds = ty.args[1 + ty.value :]
    projections = [bound for bound in bounds if bound.kind == PROJECTION_EQ]
    names: list[str] = []
    if ty.value == 1:
        principal = ty.args[1]
        trait = principal.owner
        if trait.crate.origin == SYSROOT and trait.name in ("Fn", "FnMut", "FnOnce") and projections:
            suffix = f"({_format_type_list(principal.args[1].args)}){_format_return_type(projections[0].args[-1])}"
        else:
            own_args = _format_own_arguments(trait, principal.args)
            own_args.extend([f"{bound.owner.name} = {format_type_name(bound.args[-1])}" for bound in projections])
            suffix = f"<{', '.join(own_args)}>" if own_args else ""
        names.append(format_item_path(trait, ()) + suffix)
    names.extend([format_item_path(bound.owner, ()) for bound in bounds if bound.kind != PROJECTION_EQ])
    return "dyn " + " + ".join(names)

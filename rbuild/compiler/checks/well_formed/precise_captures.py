"""Precise capturing: which parameters the `use<..>` bound of an `impl Trait` must and must not list."""

from __future__ import annotations

from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.syntax.ast import PARAM_LIFETIME, GenericArgs, ImplType, PathType, Signature
from rbuild.compiler.types.lower.items import get_generics


def check_precise_captures(function: Def, declaration: Signature) -> None:
    for opaque in declaration.opaques:
        if opaque.captures is not None:
            _check_capture_list(function, opaque, opaque.captures)


def _check_capture_list(function: Def, opaque: ImplType, captures: GenericArgs) -> None:
    names = [lifetime.name for lifetime in captures.lifetimes]
    names.extend([ty.path.segments[0].name for ty in captures.types if isinstance(ty, PathType)])
    for index, name in enumerate(names):
        if name == "'static":
            report_error("", "expected lifetime parameter in `use<...>`, found `'static`", captures.span)
        elif name in names[:index]:
            report_error("", f"cannot capture parameter `{name}` twice", captures.span)
    non_lifetime_params = [param for param in get_generics(function).params if param.kind != PARAM_LIFETIME]
    if len([param for param in non_lifetime_params if param.name != "Self"]) > len(captures.types):
        diagnostic = report_error(
            "", "`impl Trait` must mention all type and const parameters in scope in `use<...>`", opaque.span
        )
        diagnostic.add_note("an `impl Trait` among the parameters has to become a named parameter for that")
    for bound in opaque.bounds:
        lifetime = bound.lifetime
        if lifetime is not None and lifetime.name not in ("'static", "'_") and {lifetime.name, "'_"}.isdisjoint(names):
            report_error("", f"`impl Trait` captures `{lifetime.name}`, but `use<...>` does not mention it", bound.span)

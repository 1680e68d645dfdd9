"""The attributes built into the compiler. Any other attribute is a macro or a derive helper."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.model.crate import SYSROOT, Crate
from rbuild.compiler.syntax.ast import Attr, Path
from rbuild.compiler.syntax.types import PATH_STYLE_MODULE, TypeParser

INERT_ATTRIBUTES: Final = frozenset(
    "allow warn deny forbid expect deprecated must_use doc inline cold track_caller repr non_exhaustive path macro_use "
    "macro_export no_mangle export_name link link_name link_section link_ordinal no_link used target_feature "
    "instruction_set automatically_derived ignore should_panic no_std no_main no_implicit_prelude no_builtins "
    "crate_name crate_type recursion_limit type_length_limit feature windows_subsystem debugger_visualizer "
    "collapse_debuginfo naked proc_macro proc_macro_derive proc_macro_attribute".split()
)
# Stable code cannot apply these, but their names are in scope.
_UNSTABLE_ATTRIBUTES: Final = frozenset(
    "lang stable unstable optimize coverage marker linkage fundamental sanitize coroutine rustc_abi rustc_layout "
    "rustc_dummy rustc_main rustc_intrinsic rustc_symbol_name rustc_def_path".split()
)
_TOOL_PREFIXES: Final = ("rustfmt::", "clippy::", "diagnostic::", "rust_analyzer::", "miri::")
_ACTIVE_ATTRIBUTES: Final = ("derive", "test", "global_allocator", "panic_handler")


def get_active_builtin_name(attr: Attr) -> str:
    """Return the name of `attr` if it is an active built-in attribute, with or without a prelude path; otherwise ""."""
    name = attr.name
    if "::prelude::" in name:
        name = name.rpartition("::")[2]
    return name if name in _ACTIVE_ATTRIBUTES else ""


def is_builtin_attribute_name(name: str) -> bool:
    return name in INERT_ATTRIBUTES or name in _UNSTABLE_ATTRIBUTES


def is_inert_attribute(attr: Attr, crate: Crate) -> bool:
    if attr.name in INERT_ATTRIBUTES or attr.name.startswith(_TOOL_PREFIXES):
        return True
    defining_crate = (attr.tokens[0].context.crate if attr.tokens else None) or crate
    return (crate.origin == SYSROOT or defining_crate.origin == SYSROOT) and not get_active_builtin_name(attr)


def rename_attribute(attr: Attr, name: str) -> Attr:
    """Return a copy of `attr` called `name`, for a built-in attribute that was imported under an alias."""
    result = Attr(attr.form, name, attr.span)
    result.args = attr.args
    result.tokens = attr.tokens
    return result


def parse_attribute_path(attr: Attr) -> Path:
    return TypeParser(attr.tokens, 0, len(attr.tokens), attr.span).parse_path(PATH_STYLE_MODULE)

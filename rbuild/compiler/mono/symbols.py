"""The symbol names of instances in object files.

A mangled name depends only on the instance's identity, never on its contents, so an edit renames nothing. It has the
Itanium form, which debuggers display as a Rust path.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import SYSROOT, includes_test_variant
from rbuild.compiler.model.defs import ANON_CONST, BLOCK, CLOSURE, COROUTINE, FN, INLINE_CONST, STATIC, Def
from rbuild.compiler.mono.instance import C_COPY, DROP_GLUE, FOREIGN, FUNCTION, STATIC_DATA, Instance
from rbuild.compiler.mono.type_names import format_item_path, format_type_name
from rbuild.compiler.query.database import register_table
from rbuild.compiler.query.engine import Query
from rbuild.compiler.query.fingerprint import TEST_VARIANT, fingerprint_text
from rbuild.compiler.resolve.api import get_attributes
from rbuild.compiler.types.ty.fold import get_stable_hash
from rbuild.compiler.types.ty.kinds import is_region

_SUFFIXES: Final = [
    "", "drop_in_place", "clone", "", "shim", "as_pointer", "reified", "by_value", "", "", "", "", "vtable", "data",
    "type", "mention",
]  # fmt: skip
_MANGLED_PREFIXES: Final[dict[Def, str]] = register_table("mangled prefixes", {})


def get_symbol_name(instance: Instance) -> str:
    if _can_have_explicit_symbol(instance):
        explicit_name = _EXPLICIT_SYMBOL.get(instance.owner)
        if explicit_name:
            return explicit_name
        if instance.kind == FOREIGN:
            return instance.owner.name
    return _get_mangled_name(instance)


def get_code_cache_key(instance: Instance) -> str:
    """Return a name for `instance` that is unique across programs, unlike an explicit symbol name."""
    if includes_test_variant(instance.get_crate_bits()):
        return _get_mangled_name(instance) + TEST_VARIANT  # both variants of a crate have the same symbols
    item = instance.item
    is_symbol_unique = item is not None and item.crate.origin == SYSROOT and instance.index < C_COPY
    return get_symbol_name(instance) if is_symbol_unique else _get_mangled_name(instance)


def _get_mangled_name(instance: Instance) -> str:
    if not instance.mangled_name:
        instance.mangled_name = _mangle_instance(instance)
    return instance.mangled_name


def is_exported(instance: Instance) -> bool:
    """Return whether `instance` has an explicit symbol name, so that other code can link to it."""
    return (
        instance.kind != FOREIGN and _can_have_explicit_symbol(instance) and _EXPLICIT_SYMBOL.get(instance.owner) != ""
    )


def format_instance(instance: Instance) -> str:
    """Return a human-readable name for `instance`."""
    suffix = _SUFFIXES[instance.kind]
    item = instance.item
    if item is not None:
        return format_item_path(item, instance.args) + (f"::{{{{{suffix}}}}}" if suffix else "")
    return f"{'core::ptr::' if instance.kind == DROP_GLUE else ''}{suffix}<{format_type_name(instance.args[0])}>"


def _can_have_explicit_symbol(instance: Instance) -> bool:
    kind = instance.kind
    if kind != FUNCTION and kind != FOREIGN and kind != STATIC_DATA:
        return False
    for arg in instance.args:
        if not is_region(arg):
            return False
    return instance.owner.kind == FN or instance.owner.kind == STATIC


@final
class _ExplicitSymbolQuery(Query[Def, str]):
    def compute(self, key: Def) -> str:
        explicit_name = ""
        for attr in get_attributes(key):
            if attr.name == "export_name" or attr.name == "link_name":
                return attr.value
            if attr.name == "no_mangle":
                explicit_name = key.name
        return explicit_name


def _mangle_instance(instance: Instance) -> str:
    item = instance.item
    args = "".join([get_stable_hash(arg) for arg in instance.args])
    digest = fingerprint_text(f"{instance.kind} {'' if item is None else item.path} {args} {instance.index}")
    prefix = _mangle_path(item) if item is not None else "4core3ptr" if instance.kind == DROP_GLUE else "4core4shim"
    return "_ZN" + prefix + _mangle_segment(_SUFFIXES[instance.kind]) + "17h" + digest[:16] + "E"


def _mangle_path(item: Def) -> str:
    prefix = _MANGLED_PREFIXES.get(item)
    if prefix is None:
        kind = item.kind
        name = item.name
        if kind == CLOSURE or kind == COROUTINE:
            name = "{{closure}}"
        elif kind == ANON_CONST or kind == INLINE_CONST:
            name = "{{constant}}"
        parent = item.parent
        prefix = ("" if parent is None else _mangle_path(parent)) + ("" if kind == BLOCK else _mangle_segment(name))
        _MANGLED_PREFIXES[item] = prefix
    return prefix


def _mangle_segment(name: str) -> str:
    if not name:
        return ""
    if not (name.isascii() and name.isidentifier()):
        name = "".join(
            [char if char.isascii() and (char.isalnum() or char == "_") else f"$u{ord(char):x}$" for char in name]
        )
        if not name[0].isalpha() and name[0] != "_":
            name = "_" + name
    return str(len(name)) + name


_EXPLICIT_SYMBOL: Final = _ExplicitSymbolQuery()

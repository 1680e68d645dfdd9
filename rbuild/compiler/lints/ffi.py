"""The `improper_ctypes` and `improper_ctypes_definitions` lints: types without a C representation in a C signature."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.checks.context import emit_lint_unless_expanded
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import FN, Def
from rbuild.compiler.resolve.api import get_attribute, get_item_span
from rbuild.compiler.syntax.ast import Signature
from rbuild.compiler.types.lower.items import get_adt_def, get_fn_sig, get_type_of
from rbuild.compiler.types.ty.display import format_type
from rbuild.compiler.types.ty.fold import subst
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    CHAR,
    DYN,
    FLOAT,
    FN_ABI_SHIFT,
    FN_PTR,
    PTR,
    REF,
    SLICE,
    STR,
    TUPLE,
    Ty,
    get_pointee,
)

# The sysroot does not declare the representation of every type, so only these are known to have none.
_UNSPECIFIED_LIBRARY_TYPES: Final = frozenset("String Vec CString Rc Arc HashMap BTreeMap PathBuf Duration".split())
_PRIMITIVE_REASONS: Final = {
    CHAR: "`char` has no C equivalent",
    STR: "string slices have no C equivalent",
    SLICE: "slices have no C equivalent",
    DYN: "trait objects have no C equivalent",
}


def lint_foreign_signature(item: Def, declaration: Signature) -> None:
    """Lint the function or static `item`, whose ABI is not Rust's."""
    name = "improper_ctypes" if declaration.is_foreign else "improper_ctypes_definitions"
    types = list(get_fn_sig(item).args) if item.kind == FN else [get_type_of(item)]
    for ty, syntax in zip(types, [*declaration.inputs, declaration.ty], strict=False):
        reason = _find_unsafe_reason(ty, declaration.is_foreign, set())
        if ty.kind == ARRAY and item.kind == FN:
            reason = "C cannot pass an array by value"
        if reason and syntax is not None:
            subject = "block" if declaration.is_foreign else "fn"
            message = f"`extern` {subject} uses type `{format_type(ty, item)}`, which is not FFI-safe"
            emit_lint_unless_expanded(name, item, message, syntax.span, "not FFI-safe").add_note(reason)


def lint_clashing_declarations(foreign_items: list[Def]) -> None:
    """Lint each function among `foreign_items` that redeclares a symbol with a different signature."""
    first_declarations: dict[str, Def] = {}
    for item in foreign_items:
        link_name = get_attribute(item, "link_name")
        first = first_declarations.setdefault(item.name if link_name is None else link_name.value, item)
        if first is not item and first.kind == FN and item.kind == FN:
            left, right = get_fn_sig(first).args, get_fn_sig(item).args
            if len(left) != len(right) or any(_are_distinct_scalars(*pair) for pair in zip(left, right, strict=True)):
                message = f"`{item.name}` redeclared with a different signature"
                emit_lint_unless_expanded("clashing_extern_declarations", item, message, get_item_span(item))


def _are_distinct_scalars(left: Ty, right: Ty) -> bool:
    return left is not right and left.kind <= FLOAT and right.kind <= FLOAT


def _find_unsafe_reason(ty: Ty, is_foreign: bool, visited: set[Ty]) -> str:
    """Return why `ty` is not FFI-safe, or "". A definition, unlike a foreign item, may point to any sized type."""
    kind = ty.kind
    if ty in visited or len(visited) > 256:
        return ""
    visited.add(ty)
    if kind == REF or kind == PTR:
        pointee = get_pointee(ty)
        is_wide = pointee.kind == STR or pointee.kind == SLICE or pointee.kind == DYN
        return _find_unsafe_reason(pointee, is_foreign, visited) if is_foreign or is_wide else ""
    if kind == ARRAY:
        return _find_unsafe_reason(ty.args[0], is_foreign, visited)
    if kind == TUPLE:
        return "tuples have an unspecified layout" if ty.args else ""
    if kind == FN_PTR:
        return "" if ty.value >> FN_ABI_SHIFT else "this function pointer has Rust's calling convention"
    return _find_adt_unsafe_reason(ty, is_foreign, visited) if kind == ADT else _PRIMITIVE_REASONS.get(kind, "")


def _find_adt_unsafe_reason(ty: Ty, is_foreign: bool, visited: set[Ty]) -> str:
    adt_def = get_adt_def(ty.owner)
    unspecified = f"`{ty.owner.name}` has an unspecified layout"
    if ty.owner.crate.origin == SYSROOT:
        return unspecified if ty.owner.name in _UNSPECIFIED_LIBRARY_TYPES or (adt_def.is_box and is_foreign) else ""
    fields = [field for variant in adt_def.variants for field in variant.fields]
    if not (adt_def.repr.is_c or adt_def.repr.is_transparent or adt_def.repr.int_type is not None):
        may_have_niche = len(adt_def.variants) == 2 and len(fields) > 0
        return "" if may_have_niche or not adt_def.variants else unspecified
    if not fields and not adt_def.is_enum:
        return f"`{ty.owner.name}` has no fields"
    for field in fields if not adt_def.repr.is_transparent or len(fields) == 1 else []:
        reason = _find_unsafe_reason(subst(field.ty, ty.args), is_foreign, visited)
        if reason:
            return reason
    return ""

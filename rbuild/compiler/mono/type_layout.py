"""The layouts of concrete types. A type that is still generic has none."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import ENUM, STRUCT, UNION
from rbuild.compiler.model.diagnostic import AlreadyReportedError, report_error
from rbuild.compiler.model.providers import get_providers
from rbuild.compiler.model.spans import NO_SPAN
from rbuild.compiler.mono.field_layout import (
    LayoutOptions,
    compute_enum_layout,
    compute_overlapping_offsets,
    compute_struct_layout,
    compute_union_layout,
    make_scalar_layout,
)
from rbuild.compiler.mono.layout import (
    FLOAT_SCALAR,
    METADATA_LENGTH,
    METADATA_NONE,
    METADATA_VTABLE,
    REPR_MEMORY,
    REPR_SCALAR_PAIR,
    REPR_UNSIZED,
    REPR_ZERO_SIZED,
    SCALAR_SIZE_MASK,
    Layout,
    Niche,
    VariantLayout,
    align_up,
)
from rbuild.compiler.mono.representation import compute_discriminants, get_valid_range
from rbuild.compiler.query.engine import Query
from rbuild.compiler.resolve.api import get_item_span
from rbuild.compiler.types.lower.items import get_adt_def
from rbuild.compiler.types.traits.builtin import is_trivially_sized
from rbuild.compiler.types.traits.param_env import ParamEnv, with_opaques_revealed
from rbuild.compiler.types.traits.solver import monomorphize, normalize_type
from rbuild.compiler.types.ty.display import format_type
from rbuild.compiler.types.ty.fold import erase_all_regions, subst
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    BOOL,
    CHAR,
    CLOSURE,
    CONST,
    COROUTINE,
    DYN,
    FLOAT,
    FN_DEF,
    FN_PTR,
    HAS_ERROR,
    HAS_OPAQUE,
    HAS_PARAM,
    HAS_PROJECTION,
    INT,
    NEVER,
    OPAQUE,
    PARAM,
    PROJECTION,
    PTR,
    REF,
    SLICE,
    STR,
    TUPLE,
    TY_U8,
    UNEVALUATED,
    Ty,
    get_int_size,
    get_pointee,
    is_signed,
    mk_leaf,
    with_args,
)

MAX_OBJECT_SIZE: Final = (1 << 61) - 1
_MAX_NESTING: Final = 256
_NON_NULL_NICHE: Final = Niche(0, 8, 1, (1 << 64) - 1)


class TooGenericError(Exception):
    """Raised when a layout depends on a generic parameter."""


def get_layout(ty: Ty) -> Layout:
    """Return the layout of `ty`, which must be a result of `monomorphize`."""
    return _LAYOUTS.get(ty)


def get_generic_layout(env: ParamEnv, ty: Ty) -> Layout:
    """Return the layout of `ty`, whose parameters all occur behind pointers, which are assumed to be thin. This is only
    for checks.
    """
    return get_layout(_replace_aliases_with_param(erase_all_regions(normalize_type(with_opaques_revealed(env), ty))))


def _replace_aliases_with_param(ty: Ty) -> Ty:
    if ty.flags & (HAS_PROJECTION | HAS_OPAQUE) == 0:
        return ty
    if ty.kind == PROJECTION or ty.kind == OPAQUE or ty.kind == UNEVALUATED:
        return mk_leaf(PARAM)
    return with_args(ty, tuple([_replace_aliases_with_param(arg) for arg in ty.args]))


def _get_field_type(declared: Ty, owner: Ty) -> Ty:
    concrete = monomorphize(declared, owner.args)
    if owner.flags & HAS_PARAM and concrete.flags & HAS_ERROR:  # a projection from a parameter
        return _replace_aliases_with_param(erase_all_regions(subst(declared, owner.args)))
    return concrete


def get_metadata_kind(ty: Ty) -> int:
    """Return the kind of metadata in a pointer to `ty`. This needs no layout, so a type may point to itself."""
    kind = ty.kind
    if kind == SLICE or kind == STR:
        return METADATA_LENGTH
    if kind == DYN:
        return METADATA_VTABLE
    return _METADATA_KIND.get(ty) if kind == ADT or kind == TUPLE else METADATA_NONE


def get_last_field_type(ty: Ty) -> Ty | None:
    if ty.kind == TUPLE:
        return ty.args[-1] if len(ty.args) > 0 else None
    if ty.kind != ADT or ty.owner.kind != STRUCT:
        return None
    fields = get_adt_def(ty.owner).variants[0].fields
    return _get_field_type(fields[-1].ty, ty) if len(fields) > 0 else None


def get_lockstep_tails(source: Ty, target: Ty) -> tuple[Ty, Ty]:
    """Return the innermost last fields of the pointee types `source` and `target`, where `source` is unsized to
    `target`.
    """
    while source.kind == ADT and target.kind == ADT:
        source_tail = get_last_field_type(source)
        target_tail = get_last_field_type(target)
        assert source_tail is not None and target_tail is not None
        source, target = source_tail, target_tail
    return source, target


def get_coerced_tails(source: Ty, target: Ty) -> tuple[Ty, Ty]:
    """Return `get_lockstep_tails` of the pointers inside `source` and `target`, such as `Rc<[T; 2]>` and `Rc<[T]>`."""
    while source.kind == ADT:
        fields = get_layout(target).variants[0].layouts
        index = 0
        while fields[index].repr_kind == REPR_ZERO_SIZED:
            index += 1
        source, target = get_layout(source).get_field_layout(index).ty, fields[index].ty
    return get_lockstep_tails(get_pointee(source), get_pointee(target))


@final
class _MetadataKindQuery(Query[Ty, int]):
    def compute(self, key: Ty) -> int:
        tail: Ty | None = key
        for _ in range(_MAX_NESTING):
            if tail is None or is_trivially_sized(tail):
                return METADATA_NONE
            if tail.kind != ADT and tail.kind != TUPLE:
                return get_metadata_kind(tail)
            tail = get_last_field_type(tail)
        raise AlreadyReportedError  # reported as a recursive type


@final
class _LayoutQuery(Query[Ty, Layout]):
    def __init__(self) -> None:
        super().__init__()
        self.depth = 0

    def compute(self, key: Ty) -> Layout:
        if key.flags & HAS_ERROR:
            raise AlreadyReportedError
        if self.depth == _MAX_NESTING:
            return self.recover_from_cycle(key)
        self.depth += 1
        try:
            layout = _compute_layout(key)
        finally:
            self.depth -= 1
        if layout.size > MAX_OBJECT_SIZE:
            report_error(
                "E0080",
                f"values of the type `{format_type(key, None)}` are too big for the target architecture",
                _get_type_span(key),
            )
            raise AlreadyReportedError
        return layout

    def recover_from_cycle(self, key: Ty) -> Layout:
        if key.kind == COROUTINE:
            report_error("E0733", "recursion in an async fn requires boxing", _get_type_span(key))
        else:
            report_error(
                "E0391", f"cycle detected when computing layout of `{format_type(key, None)}`", _get_type_span(key)
            )
        raise AlreadyReportedError


def _get_type_span(ty: Ty) -> int:
    item = ty.item
    if item is not None and (ty.kind == CLOSURE or ty.kind == COROUTINE):
        item = item.parent
    return NO_SPAN if item is None else get_item_span(item)


def _compute_layout(ty: Ty) -> Layout:
    kind = ty.kind
    if kind == ADT:
        return _compute_adt_layout(ty)
    if kind == REF or kind == PTR:
        layout = make_scalar_layout(ty, 8, _NON_NULL_NICHE if kind == REF else None)
        if get_metadata_kind(get_pointee(ty)) != METADATA_NONE:
            layout.repr_kind = REPR_SCALAR_PAIR
            layout.size = 16
            layout.second_scalar = 8
            layout.second_offset = 8
        return layout
    if kind == INT:
        return make_scalar_layout(ty, get_int_size(ty), None)
    if kind == FLOAT:
        return make_scalar_layout(ty, ty.value | FLOAT_SCALAR, None)
    if kind == BOOL:
        return make_scalar_layout(ty, 1, Niche(0, 1, 0, 1))
    if kind == CHAR:
        return make_scalar_layout(ty, 4, Niche(0, 4, 0, 0x10FFFF))
    if kind == FN_PTR:
        return make_scalar_layout(ty, 8, _NON_NULL_NICHE)
    if kind == FN_DEF or kind == NEVER:
        layout = Layout(ty, 0, 1, REPR_ZERO_SIZED)
        layout.is_uninhabited = kind == NEVER
        return layout
    if kind == TUPLE or kind == CLOSURE:
        options = LayoutOptions()
        options.may_be_unsized = kind == TUPLE
        return compute_struct_layout(
            ty, [get_layout(field) for field in (ty if kind == TUPLE else ty.args[-1]).args], options
        )
    if kind == COROUTINE:
        return _compute_coroutine_layout(ty)
    if kind == ARRAY:
        return _compute_array_layout(ty)
    if kind == SLICE or kind == STR:
        element = get_layout(ty.args[0] if kind == SLICE else TY_U8)
        layout = Layout(ty, 0, element.align, REPR_UNSIZED)
        layout.element = element
        layout.metadata = METADATA_LENGTH
        return layout
    if kind == DYN:
        layout = Layout(ty, 0, 1, REPR_UNSIZED)
        layout.metadata = METADATA_VTABLE
        return layout
    raise TooGenericError


def _compute_array_layout(ty: Ty) -> Layout:
    if ty.args[1].kind != CONST:
        raise TooGenericError
    element = get_layout(ty.args[0])
    count = ty.args[1].value
    layout = Layout(
        ty, element.size * count, element.align, REPR_MEMORY if element.size * count != 0 else REPR_ZERO_SIZED
    )
    layout.element = element
    layout.count = count
    if count != 0:
        layout.niche = element.niche
        layout.is_uninhabited = element.is_uninhabited
    return layout


def _compute_coroutine_layout(ty: Ty) -> Layout:
    """Return the layout of the coroutine `ty`. Its saved locals may be uninitialized, so they provide no niche and
    cannot make it uninhabited.
    """
    fields = [get_layout(capture) for capture in ty.args[-1].args]
    fields.append(get_layout(TY_U8))
    prefix = compute_struct_layout(ty, list(fields), LayoutOptions())
    body = get_providers().get_final_mir(ty.owner)
    saved = [get_layout(monomorphize(local, ty.args[:-2])) for local in body.saved_types]
    offsets = compute_overlapping_offsets(saved, body.saved_scopes, prefix.size)
    align = max([prefix.align, *[field.align for field in saved]])
    end = max([prefix.size, *[offsets[index] + saved[index].size for index in range(len(saved))]])
    layout = Layout(ty, align_up(end, align), align, REPR_MEMORY)
    layout.variants = [VariantLayout(fields + saved, prefix.variants[0].offsets + offsets)]
    layout.variants[0].is_uninhabited = False
    return layout


def _compute_adt_layout(ty: Ty) -> Layout:
    item = ty.owner
    declared = get_adt_def(item).variants
    variants = [[get_layout(_get_field_type(field.ty, ty)) for field in variant.fields] for variant in declared]
    repr_options = get_adt_def(item).repr
    options = LayoutOptions()
    options.is_repr_c = repr_options.is_c
    options.align = max(repr_options.align, 1)
    options.pack = repr_options.packed
    if item.kind == ENUM:
        integer = repr_options.int_type
        if integer is not None:
            options.tag_size = get_int_size(integer)
            options.is_tag_signed = is_signed(integer)
        return compute_enum_layout(ty, variants, compute_discriminants(item), options)
    fields = variants[0]
    if item.kind == UNION:
        return compute_union_layout(ty, fields, options)
    if len(fields) > 1:
        options.may_be_unsized = (
            declared[0].fields[-1].ty.flags & HAS_PARAM != 0 or fields[-1].repr_kind == REPR_UNSIZED
        )
    if repr_options.is_transparent and len(fields) > 1 and fields[-1].repr_kind != REPR_UNSIZED:
        layout = compute_struct_layout(ty, fields, options)
        layout.variants[0].offsets[:] = [0] * len(fields)
        return layout
    layout = compute_struct_layout(ty, fields, options)
    value_range = get_valid_range(item)
    if value_range is not None and layout.size != 0:
        size = layout.first_scalar & SCALAR_SIZE_MASK if layout.first_scalar != 0 else 8
        layout.niche = Niche(value_range[2], size, value_range[0], value_range[1] & ((1 << size * 8) - 1))
    elif item.crate.origin == SYSROOT and item.name == "UnsafeCell":
        layout.niche = None  # another thread may be writing to it
    return layout


_LAYOUTS: Final = _LayoutQuery()
_METADATA_KIND: Final = _MetadataKindQuery()

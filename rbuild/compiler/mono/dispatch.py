"""Instance resolution: which instance a call, a drop or a function address refers to, once all types are concrete."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import FN, IMPL, STRUCT, TRAIT, Def
from rbuild.compiler.model.diagnostic import AlreadyReportedError, UnsupportedError, report_error
from rbuild.compiler.mono.instance import (
    BY_VALUE_SHIM,
    CALL_SHIM,
    CLONE_SHIM,
    CLOSURE_POINTER,
    CONSTRUCTOR,
    DROP_GLUE,
    FOREIGN,
    FUNCTION,
    INTRINSIC,
    REIFY_SHIM,
    STATIC_DATA,
    VIRTUAL,
    Instance,
    intern_instance,
)
from rbuild.compiler.mono.layout import REPR_UNSIZED
from rbuild.compiler.mono.type_layout import get_layout
from rbuild.compiler.mono.type_names import format_item_path
from rbuild.compiler.mono.vtable_layout import get_method_offset
from rbuild.compiler.query.engine import Query
from rbuild.compiler.resolve.api import (
    find_member,
    get_attribute,
    get_item_span,
    get_lang_item,
    get_signature,
    has_body,
)
from rbuild.compiler.types.lower.adt_views import get_generic_field_types
from rbuild.compiler.types.lower.items import get_fn_sig, get_impl_trait_ref
from rbuild.compiler.types.traits.param_env import MONO_ENV
from rbuild.compiler.types.traits.solver import find_drop_impl, monomorphize, needs_drop, resolve_trait_item
from rbuild.compiler.types.ty.kinds import (
    ADT,
    ARRAY,
    CLOSURE,
    CLOSURE_FN_ONCE,
    COROUTINE,
    DYN,
    FLOAT,
    FN_DEF,
    FN_PTR,
    HAS_ERROR,
    HAS_PARAM,
    NO_ARGS,
    PTR,
    REF,
    TUPLE,
    Ty,
    mk_ty,
)

_CALL_METHODS: Final = frozenset(["call", "call_mut", "call_once", "async_call", "async_call_mut", "async_call_once"])


def resolve_call(callee: Ty) -> Instance:
    """Return the instance that a call of the FN_DEF `callee` runs."""
    return _RESOLVE_CALL.get(callee)


def resolve_function_pointer(ty: Ty) -> Instance:
    """Return the instance that a function pointer made from the function item or closure `ty` points to."""
    if ty.kind == CLOSURE:
        return intern_instance(CLOSURE_POINTER, None, (ty,))
    callee = resolve_call(ty)
    if callee.kind == VIRTUAL or callee.kind == INTRINSIC or requires_caller_location(callee):
        return intern_instance(REIFY_SHIM, ty.item, ty.args)
    return callee


def resolve_drop_glue(ty: Ty) -> Instance | None:
    """Return the instance that drops the pointee of a `*mut ty`, or None if `ty` needs no drop."""
    return _DROP_GLUE.get(ty)


def get_destructor(ty: Ty) -> Ty | None:
    """Return the FN_DEF of the `Drop::drop` method of `ty` itself, if it has one."""
    if ty.kind == ADT and find_drop_impl(ty.owner) is not None:
        return mk_ty(FN_DEF, get_lang_item("core::ops::Drop::drop"), (ty,))
    return None


def is_box(ty: Ty) -> bool:
    return ty.kind == ADT and ty.owner.crate.origin == SYSROOT and ty.owner.name == "Box"


def get_static_instance(item: Def) -> Instance:
    return intern_instance(FOREIGN if get_signature(item).is_foreign else STATIC_DATA, item, NO_ARGS)


def requires_caller_location(callee: Instance) -> bool:
    """Return whether `callee` takes its caller's `&Location` after its other arguments."""
    kind = callee.kind
    may_track = kind == FUNCTION or kind == VIRTUAL or kind == BY_VALUE_SHIM or kind == FOREIGN
    return may_track and _TRACKS_CALLER.get(callee.owner)


def get_instance_fn_flags(callee: Instance) -> int:
    """Return the flags of the function pointer type of `callee`."""
    item = callee.item
    return get_fn_sig(item).value if item is not None and item.kind == FN else 0


def is_clone_trivial(ty: Ty) -> bool:
    """Return whether `clone` for `ty` is known to be a bitwise copy."""
    kind = ty.kind
    if kind == TUPLE or kind == CLOSURE:
        for field in (ty if kind == TUPLE else ty.args[-1]).args:
            if not is_clone_trivial(field):
                return False
        return True
    if kind == ARRAY:
        return is_clone_trivial(ty.args[0])
    return kind <= FLOAT or kind == PTR or kind == FN_DEF or kind == FN_PTR or (kind == REF and ty.value == 0)


@final
class _ResolveCallQuery(Query[Ty, Instance]):
    def compute(self, key: Ty) -> Instance:
        if key.flags & HAS_ERROR:
            raise AlreadyReportedError
        item = key.owner
        if item.kind != FN:
            return intern_instance(CONSTRUCTOR, item, key.args)
        parent = item.parent
        if parent is not None and parent.kind == TRAIT:
            return _resolve_trait_method(parent, item, key.args)
        if has_body(item):
            return intern_instance(FUNCTION, item, key.args)
        if item.crate.origin == SYSROOT and get_attribute(item, "intrinsic") is not None:
            return intern_instance(INTRINSIC, item, key.args)
        return intern_instance(FOREIGN, item, NO_ARGS)


def _resolve_trait_method(trait: Def, method: Def, args: tuple[Ty, ...]) -> Instance:
    receiver = args[0]
    kind = receiver.kind
    if kind == DYN:
        offset = get_method_offset(method, args)
        if offset >= 0:
            return intern_instance(VIRTUAL, method, args, offset)
    if trait.crate.origin == SYSROOT:
        name = method.name
        is_callable = kind == CLOSURE or kind == FN_DEF or kind == FN_PTR
        if is_callable and name in _CALL_METHODS:
            is_fn_once = kind == CLOSURE and receiver.args[-3].value == CLOSURE_FN_ONCE
            if name == "async_call_once" and kind == CLOSURE and receiver.owner.name == "async":
                helper = get_lang_item(
                    "core::ops::call_once_by_value" if is_fn_once else "core::ops::call_once_by_reference"
                )
                return intern_instance(FUNCTION, helper, args)
            if kind == CLOSURE and name.endswith("once") == is_fn_once:
                return intern_instance(FUNCTION, receiver.item, receiver.args[:-3])
            return intern_instance(CALL_SHIM, method, args)
        if trait.name == "Clone" and (is_callable or kind == TUPLE):
            return (
                intern_instance(CLONE_SHIM, None, args) if name == "clone" else intern_instance(FUNCTION, method, args)
            )
        if kind == COROUTINE and trait.name == "Future":
            return intern_instance(FUNCTION, receiver.item, receiver.args[:-2])
    resolved = resolve_trait_item(method, args)
    if resolved is None:
        raise UnsupportedError(
            f"a call of `{format_item_path(method, args)}`, for which no impl was found", get_item_span(method)
        )
    if not has_body(resolved[0]):
        raise AlreadyReportedError  # reported as a missing item of the impl
    return intern_instance(FUNCTION, resolved[0], tuple([monomorphize(arg, NO_ARGS) for arg in resolved[1]]))


@final
class _DropGlueQuery(Query[Ty, Instance | None]):
    """Resolves drop glue. A struct with one value to drop, at offset 0, shares that value's glue."""

    def compute(self, key: Ty) -> Instance | None:
        if not needs_drop(MONO_ENV, key):
            return None
        if key.kind == ADT and key.owner.crate.origin != SYSROOT and len(key.args) > 0:
            _reject_unbounded_drop_glue(key.owner)
        glue = intern_instance(DROP_GLUE, None, (key,))
        if key.kind != ADT or key.owner.kind != STRUCT or is_box(key):
            return glue
        layout = get_layout(key)
        fields = layout.variants[0]
        dropped = [index for index in range(len(fields.layouts)) if needs_drop(MONO_ENV, fields.layouts[index].ty)]
        method = get_destructor(key)
        if method is not None:
            return resolve_function_pointer(method) if len(dropped) == 0 else glue
        if len(dropped) == 1 and fields.offsets[dropped[0]] == 0 and layout.repr_kind != REPR_UNSIZED:
            return resolve_drop_glue(fields.layouts[dropped[0]].ty)
        return glue


def _reject_unbounded_drop_glue(item: Def) -> None:
    """Reject `item` if it needs drop glue for ever larger types, as `struct Nest<T>(Option<Box<Nest<(T, T)>>>)` does."""
    owned_types = get_generic_field_types(item).copy()
    for ty in owned_types:
        if ty.item is item and any(arg.kind in (ADT, TUPLE, ARRAY) and arg.flags & HAS_PARAM for arg in ty.args):
            report_error("E0320", f"overflow while adding drop-check rules for `{item.name}`", get_item_span(item))
            raise AlreadyReportedError
        if ty.kind in (TUPLE, ARRAY) or (ty.kind == ADT and ty.owner.name in ("Box", "Vec", "Option", "Rc", "Arc")):
            owned_types.extend(ty.args)


@final
class _TracksCallerQuery(Query[Def, bool]):
    def compute(self, key: Def) -> bool:
        if key.kind != FN:
            return False
        if get_attribute(key, "track_caller") is not None:
            return True
        parent = key.parent
        trait_ref = get_impl_trait_ref(parent) if parent is not None and parent.kind == IMPL else None
        trait_item = None if trait_ref is None or trait_ref.item is None else find_member(trait_ref.owner, key.name)
        return trait_item is not None and self.get(trait_item)


_RESOLVE_CALL: Final = _ResolveCallQuery()
_DROP_GLUE: Final = _DropGlueQuery()
_TRACKS_CALLER: Final = _TracksCallerQuery()

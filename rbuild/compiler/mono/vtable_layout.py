"""The layout of vtables.

After the header come the supertraits in depth-first order, each before its subtrait. The vtable of a first supertrait
is therefore a prefix, and upcasting to it is free. The methods of any other supertrait are followed by a pointer to its
own vtable.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import FN, Def
from rbuild.compiler.query.engine import Query
from rbuild.compiler.resolve.api import get_members, get_signature
from rbuild.compiler.syntax.ast import PARAM_LIFETIME
from rbuild.compiler.types.lower.items import get_super_predicates
from rbuild.compiler.types.traits.dyn_compat import requires_sized_self
from rbuild.compiler.types.traits.solver import monomorphize
from rbuild.compiler.types.ty.fold import erase_all_regions, erase_binder_regions, with_self_type
from rbuild.compiler.types.ty.kinds import ERASED, NO_ARGS, PARAM, TRAIT_REF, Ty, get_dyn_principal, mk_dyn

VTABLE_HEADER_SIZE: Final = 24  # the drop glue, the size and the alignment


@final
class VtableSlot:
    def __init__(self, trait_ref: Ty, method: Def | None) -> None:
        self.trait_ref: Final = trait_ref  # its self type is the trait object
        self.method: Final = method  # None: the slot points to the vtable for `trait_ref`


def remove_auto_traits(object_ty: Ty) -> Ty:
    bounds = object_ty.args[1 + object_ty.value :]
    return mk_dyn(ERASED, get_dyn_principal(object_ty), [bound for bound in bounds if bound.kind != TRAIT_REF])


def get_vtable_slots(object_ty: Ty) -> list[VtableSlot]:
    return _SLOTS.get(object_ty)


def get_method_offset(method: Def, args: tuple[Ty, ...]) -> int:
    """Return the offset of `method` in the vtable of `args[0]`, or -1 if it has no slot."""
    slots = get_vtable_slots(args[0])
    for index in range(len(slots)):
        slot = slots[index]
        if slot.method is method and _matches_trait_args(slot, args):
            return VTABLE_HEADER_SIZE + 8 * index
    return -1


def _matches_trait_args(slot: VtableSlot, args: tuple[Ty, ...]) -> bool:
    slot_args = slot.trait_ref.args
    for index in range(1, len(slot_args)):
        if erase_all_regions(slot_args[index]) is not erase_all_regions(args[index]):
            return False
    return True


def get_upcast_offset(source: Ty, target: Ty) -> int:
    """Return the offset in the vtable of `source` of the pointer to that of `target`, or -1 if the same vtable can be
    used.
    """
    principal = get_dyn_principal(target)
    if principal is None:
        return -1
    target_trait_ref = erase_all_regions(with_self_type(principal, source))
    slots = get_vtable_slots(source)
    for index in range(len(slots)):
        if slots[index].method is None and erase_all_regions(slots[index].trait_ref) is target_trait_ref:
            return VTABLE_HEADER_SIZE + 8 * index
    return -1


@final
class _DispatchedMethodsQuery(Query[Def, list[Def]]):
    def compute(self, key: Def) -> list[Def]:
        methods: list[Def] = []
        for member in get_members(key):
            if member.kind != FN:
                continue
            header = get_signature(member)
            is_generic = len(header.generics) > 0 and header.generics[-1].kind != PARAM_LIFETIME
            if header.has_self and not is_generic and not requires_sized_self(member):
                methods.append(member)
        return methods


@final
class _VtableSlotsQuery(Query[Ty, list[VtableSlot]]):
    def compute(self, key: Ty) -> list[VtableSlot]:
        slots: list[VtableSlot] = []
        principal = get_dyn_principal(key)
        if principal is not None:
            _add_trait_slots(
                monomorphize(erase_binder_regions(with_self_type(principal, key)), NO_ARGS), True, {}, slots
            )
        return slots


def _add_trait_slots(trait_ref: Ty, is_prefix: bool, visited: dict[Ty, bool], slots: list[VtableSlot]) -> bool:
    """Append the slots of `trait_ref` and its supertraits, and return whether any has methods. If none has, any vtable
    is valid for it.
    """
    key = erase_all_regions(trait_ref)
    if key in visited:
        return visited[key]
    visited[key] = False
    is_prefix = is_prefix or len(slots) == 0
    has_methods = False
    for predicate in get_super_predicates(trait_ref.owner):
        if predicate.kind == TRAIT_REF and predicate.args[0].kind == PARAM and predicate.args[0].value == 0:
            supertrait = monomorphize(erase_binder_regions(predicate), trait_ref.args)
            has_methods = _add_trait_slots(supertrait, False, visited, slots) or has_methods
    for method in _DISPATCHED_METHODS.get(trait_ref.owner):
        slots.append(VtableSlot(trait_ref, method))
        has_methods = True
    if has_methods and not is_prefix:
        slots.append(VtableSlot(trait_ref, None))
    visited[key] = has_methods
    return has_methods


_DISPATCHED_METHODS: Final = _DispatchedMethodsQuery()
_SLOTS: Final = _VtableSlotsQuery()

"""The layouts of the workspace's types in a running program, and the code that can hold values of each."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import WORKSPACE
from rbuild.compiler.model.providers import get_providers
from rbuild.compiler.mono.layout import Layout
from rbuild.compiler.mono.type_layout import get_layout
from rbuild.compiler.mono.vtable_layout import get_vtable_slots
from rbuild.compiler.types.lower.items import get_adt_def, get_fn_sig
from rbuild.compiler.types.ty.fold import canonicalize_regions, get_stable_hash
from rbuild.compiler.types.ty.kinds import ADT, CLOSURE, COROUTINE, DYN, HAS_PROJECTION, Ty

_MAX_TYPE_DEPTH: Final = 64  # a type may point to ever larger ones


@final
class LiveTypes:
    def __init__(self, workspace_bits: int) -> None:
        self.changed: list[Ty] = []  # since `begin_build`: the previous versions of the types whose layout changed
        self._workspace_bits: Final = workspace_bits
        self._descriptions: Final[dict[object, tuple[Ty, str]]] = {}
        self._containers: Final[dict[Ty, set[Ty]]] = {}  # the types that have each as a field or an argument
        self._visited: Final[set[Ty]] = set()

    def begin_build(self) -> None:
        self.changed = []
        self._visited.clear()

    def record_type(self, root: Ty) -> None:
        """Record the current layouts of `root` and of all types that it contains or points to."""
        pending = [root]
        while pending:
            ty = pending.pop()
            if ty.crate_bits & self._workspace_bits == 0 or ty.depth > _MAX_TYPE_DEPTH or ty in self._visited:
                continue
            self._visited.add(ty)
            parts = [canonicalize_regions(arg) for arg in ty.args]
            is_normalized = ty.flags & HAS_PROJECTION == 0  # a projection may remain under a binder
            if is_normalized and ty.kind in (ADT, CLOSURE, COROUTINE):
                layout = get_layout(ty)
                parts.extend([field.ty for variant in layout.variants for field in variant.layouts])
                self._record_description(ty, _describe_layout(layout))
            elif is_normalized and ty.kind == DYN and ty.value != 0:
                self._record_description(ty, _describe_vtable(ty))
            for part in parts:
                if part.crate_bits & self._workspace_bits != 0:
                    self._containers.setdefault(part, set()).add(ty)
                    pending.append(part)

    def _record_description(self, ty: Ty, description: str) -> None:
        # The last arguments of a closure or a future are its signature and captures, which its symbols do not cover.
        inferred_count = 3 if ty.kind == CLOSURE else 2 if ty.kind == COROUTINE else 0
        key: object = (ty.item, ty.args[:-inferred_count]) if inferred_count > 0 else ty
        previous = self._descriptions.get(key)
        if previous is not None and previous[1] != description:
            self.changed.append(previous[0])
        self._descriptions[key] = (ty, description)

    def find_containers(self, ty: Ty) -> set[Ty]:
        """Return `ty` and all types that have transitively contained or pointed to it."""
        reached = {ty}
        pending = [ty]
        while pending:
            for container in self._containers.get(pending.pop(), set()):
                if container not in reached:
                    reached.add(container)
                    pending.append(container)
        return reached


def _describe_layout(layout: Layout) -> str:
    """Describe `layout`. That of a library's type follows from its fields, whose changes are reported themselves."""
    ty = layout.ty
    description = str([[get_stable_hash(field.ty) for field in variant.layouts] for variant in layout.variants])
    if ty.owner.crate.origin != WORKSPACE:
        return description
    if ty.kind == ADT:
        variants = get_adt_def(ty.owner).variants
        names = str([(variant.name, [field.name for field in variant.fields]) for variant in variants])
    else:
        names = get_stable_hash(ty) + get_providers().get_final_mir(ty.owner).state_signature
    offsets = [variant.offsets for variant in layout.variants]
    tag = (layout.tag_kind, layout.tag_offset, layout.tag_size, layout.niche_start, layout.discriminants)
    return f"{description}{names}{layout.size} {layout.align} {layout.repr_kind}{offsets}{tag}"


def _describe_vtable(object_ty: Ty) -> str:
    parts: list[str] = []
    for slot in get_vtable_slots(object_ty):
        method = slot.method
        parts.append(get_stable_hash(slot.trait_ref))
        if method is not None:
            parts.append(method.name + get_stable_hash(get_fn_sig(method)))
    return " ".join(parts)

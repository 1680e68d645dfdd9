"""The backend representation of each layout: up to two machine words, or memory."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.target.spec import is_vector_type
from rbuild.compiler.lir.ir import WordPart
from rbuild.compiler.model.defs import UNION
from rbuild.compiler.mono.layout import (
    DIRECT_TAG,
    FLOAT_SCALAR,
    REPR_SCALAR,
    REPR_SCALAR_PAIR,
    REPR_UNSIZED,
    REPR_ZERO_SIZED,
    SCALAR_SIZE_MASK,
    Layout,
)
from rbuild.compiler.mono.type_layout import get_layout
from rbuild.compiler.types.traits.solver import monomorphize
from rbuild.compiler.types.ty.kinds import ADT, Ty

_MAX_PARTS: Final = 8
_MAX_ELEMENTS: Final = 3
_MAX_SPLIT_SIZE: Final = 64


@final
class BackendRepr:
    def __init__(self, words: list[WordPart], in_memory: bool, parts: list[WordPart] | None) -> None:
        self.words: Final = words
        self.in_memory: Final = in_memory
        self.parts: Final = parts  # the words that hold all but padding, if there are few and none overlap


def get_backend_repr(layout: Layout) -> BackendRepr:
    cached = layout.backend_repr
    if isinstance(cached, BackendRepr):
        return cached
    parts = _compute_parts(layout)
    if layout.repr_kind <= REPR_SCALAR_PAIR and parts is not None and len(parts) <= 2:
        backend_repr = BackendRepr(parts, False, parts)
    else:
        backend_repr = BackendRepr([], True, parts)
    layout.backend_repr = backend_repr
    return backend_repr


def split_scalar(scalar: int, offset: int) -> list[WordPart]:
    size = scalar & SCALAR_SIZE_MASK
    if size == 16:
        return [WordPart(offset, 8, False), WordPart(offset + 8, 8, False)]
    return [WordPart(offset, size, scalar & FLOAT_SCALAR != 0)]


def _compute_parts(layout: Layout) -> list[WordPart] | None:
    if layout.repr_kind == REPR_ZERO_SIZED:
        return []
    if layout.repr_kind == REPR_SCALAR:
        return split_scalar(layout.first_scalar, 0)
    if layout.repr_kind == REPR_SCALAR_PAIR:
        return split_scalar(layout.first_scalar, 0) + split_scalar(layout.second_scalar, layout.second_offset)
    is_union = layout.ty.kind == ADT and layout.ty.owner.kind == UNION
    if layout.repr_kind == REPR_UNSIZED or layout.size > _MAX_SPLIT_SIZE or layout.count > _MAX_ELEMENTS or is_union:
        return None
    if is_vector_type(layout):  # it is copied whole, so that it can stay in a vector register
        return None
    parts_by_offset: dict[int, WordPart] = {}
    element = layout.element
    if element is not None:
        inner_parts = get_backend_repr(element).parts
        if inner_parts is None:
            return None
        for index in range(layout.count):
            _merge_parts(parts_by_offset, inner_parts, index * element.size)
    if layout.tag_kind == DIRECT_TAG:
        _merge_parts(parts_by_offset, split_scalar(layout.tag_size, 0), layout.tag_offset)
    for fields in layout.variants:
        for index in range(len(fields.layouts)):
            inner_parts = get_backend_repr(fields.layouts[index]).parts
            if inner_parts is None:
                return None
            _merge_parts(parts_by_offset, inner_parts, fields.offsets[index])
    parts = [parts_by_offset[offset] for offset in sorted(parts_by_offset)]
    for index in range(1, len(parts)):
        if parts[index].offset < parts[index - 1].offset + parts[index - 1].size:
            return None
    return parts if len(parts) <= _MAX_PARTS else None


def _merge_parts(parts_by_offset: dict[int, WordPart], parts: list[WordPart], offset: int) -> None:
    for part in parts:
        existing = parts_by_offset.get(offset + part.offset)
        if existing is None or existing.size < part.size:
            parts_by_offset[offset + part.offset] = WordPart(offset + part.offset, part.size, part.is_float)


@final
class Substitution:
    """The generic arguments of the instance being lowered."""

    def __init__(self, args: tuple[Ty, ...]) -> None:
        self.args: Final = args
        self._layouts: Final[dict[Ty, Layout]] = {}

    def monomorphize_type(self, generic: Ty) -> Ty:
        return monomorphize(generic, self.args)

    def monomorphize_types(self, generic: tuple[Ty, ...]) -> tuple[Ty, ...]:
        return tuple([monomorphize(ty, self.args) for ty in generic])

    def get_layout(self, generic: Ty) -> Layout:
        layout = self._layouts.get(generic)
        if layout is None:
            layout = get_layout(monomorphize(generic, self.args))
            self._layouts[generic] = layout
        return layout

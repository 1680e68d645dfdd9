"""Encoding of types, definitions and spans as values that `marshal` can serialize.

A serialized value refers to each by an index into a table. The tables are shared by all values of one pack file, and
use names that are stable across processes: paths for definitions, and anchor names for spans.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import Def, get_def_by_path
from rbuild.compiler.model.spans import ANCHOR_OFFSET_MASK, ANCHOR_SHIFT, get_anchor, intern_anchor
from rbuild.compiler.types.ty.kinds import Ty, mk_ty


@final
class TypeEncoder:
    def __init__(self) -> None:
        self.types: Final[list[int]] = []  # per type: kind, item or -1, value, argument count, arguments
        self.paths: Final[list[str]] = []
        self.anchors: Final[list[str]] = [""]
        self._type_indices: Final[dict[Ty, int]] = {}
        self._def_indices: Final[dict[Def, int]] = {}
        self._anchor_indices: Final[dict[int, int]] = {0: 0}

    def encode_type(self, ty: Ty) -> int:
        table_index = self._type_indices.get(ty, -1)
        if table_index < 0:
            args = [self.encode_type(arg) for arg in ty.args]
            types = self.types
            table_index = len(types)
            item = ty.item
            types.append(ty.kind)
            types.append(-1 if item is None else self.encode_def(item))
            types.append(ty.value)
            types.append(len(args))
            types.extend(args)
            self._type_indices[ty] = table_index
        return table_index

    def encode_def(self, item: Def) -> int:
        table_index = self._def_indices.get(item, -1)
        if table_index < 0:
            table_index = len(self.paths)
            self.paths.append(item.path)
            self._def_indices[item] = table_index
        return table_index

    def encode_span(self, span: int) -> int:
        table_index = self._anchor_indices.get(span >> ANCHOR_SHIFT, -1)
        if table_index < 0:
            table_index = len(self.anchors)
            self.anchors.append(get_anchor(span).name)
            self._anchor_indices[span >> ANCHOR_SHIFT] = table_index
        return table_index << ANCHOR_SHIFT | span & ANCHOR_OFFSET_MASK


def find_types_with_defs(types: list[int], def_indices: set[int]) -> set[int]:
    """Return the indices of the types in the encoded table `types` that mention one of `def_indices`."""
    type_indices: set[int] = set()
    index = 0
    while index < len(types):
        end = index + 4 + types[index + 3]
        if types[index + 1] in def_indices or not type_indices.isdisjoint(types[index + 4 : end]):
            type_indices.add(index)
        index = end
    return type_indices


@final
class TypeDecoder:
    def __init__(self, types: list[int], paths: list[str], anchors: list[str]) -> None:
        self._table: Final = types
        self._paths: Final = paths
        self._anchor_names: Final = anchors
        self._types: Final[dict[int, Ty]] = {}
        self._anchor_indices: Final = [-1] * len(anchors)

    def clear_caches(self) -> None:
        """Drop the decoded types and anchor indices, which may belong to evicted crates."""
        self._types.clear()
        self._anchor_indices[:] = [-1] * len(self._anchor_names)

    def decode_type(self, table_index: int) -> Ty:
        ty = self._types.get(table_index)
        if ty is None:
            table = self._table
            item = table[table_index + 1]
            args = tuple([self.decode_type(table[table_index + 4 + index]) for index in range(table[table_index + 3])])
            ty = mk_ty(table[table_index], None if item < 0 else self.decode_def(item), args, table[table_index + 2])
            self._types[table_index] = ty
        return ty

    def decode_def(self, table_index: int) -> Def:
        return get_def_by_path(self._paths[table_index])

    def decode_span(self, encoded_span: int) -> int:
        index = encoded_span >> ANCHOR_SHIFT
        anchor_index = self._anchor_indices[index]
        if anchor_index < 0:
            anchor_index = intern_anchor(self._anchor_names[index]).index
            self._anchor_indices[index] = anchor_index
        return anchor_index << ANCHOR_SHIFT | encoded_span & ANCHOR_OFFSET_MASK

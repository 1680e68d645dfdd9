"""Move paths: the places whose initialization is tracked, as a tree under each local with one bit per node.

A node's own bit represents the parts of its place that have no node of their own.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.mir.ir import DEREF, ELEMENT, FIELD, SUBSLICE, Body, Place, ProjectionElem
from rbuild.compiler.model.defs import UNION
from rbuild.compiler.types.ty.kinds import ADT, ARRAY, CONST, Ty

_UNTRACKED: Final = -2
BOX_CONTENTS: Final = -1


@final
class MovePath:
    def __init__(self, place: Place, bit: int, parent: MovePath | None) -> None:
        self.place: Final = place
        self.bit: Final = bit
        self.parent: Final = parent
        self.mask = bit  # its own bit and those of its descendants
        self.children: dict[int, MovePath] | None = None

    def get_child(self, key: int) -> MovePath | None:
        children = self.children
        return None if children is None else children.get(key)


def make_field_key(variant: int, index: int) -> int:
    return variant << 32 | index


def is_union(ty: Ty) -> bool:
    return ty.kind == ADT and ty.owner.kind == UNION


def _get_child_key(base: Ty, elem: ProjectionElem) -> int:
    if elem.kind == FIELD:
        return _UNTRACKED if is_union(base) else make_field_key(elem.extra, elem.index)
    if elem.kind == DEREF:
        return BOX_CONTENTS if base.kind == ADT else _UNTRACKED
    return elem.index if elem.kind == ELEMENT and elem.extra == 0 and base.kind == ARRAY else _UNTRACKED


@final
class MovePaths:
    def __init__(self, body: Body) -> None:
        self.body: Final = body
        self.roots: Final[list[MovePath | None]] = [None] * len(body.locals)
        self.paths: Final[list[MovePath]] = []

    def track_local(self, local: int) -> MovePath:
        root = self.roots[local]
        if root is None:
            root = MovePath(self.body.get_local_place(local), 1 << len(self.paths), None)
            self.paths.append(root)
            self.roots[local] = root
        return root

    def track_place(self, place: Place) -> None:
        """Create a move path for `place`, or for its longest prefix that can be tracked."""
        path = self.track_local(place.local)
        for elem in place.projection:
            if elem.kind == SUBSLICE:
                for index in _get_subslice_indices(path.place.ty, elem):
                    self.add_child(path, index, ProjectionElem(ELEMENT, elem.ty.args[0], index))
                return
            key = _get_child_key(path.place.ty, elem)
            if key == _UNTRACKED:
                return
            path = self.add_child(path, key, elem)

    def add_child(self, parent: MovePath, key: int, elem: ProjectionElem) -> MovePath:
        children = parent.children
        if children is None:
            children = {}
            parent.children = children
        path = children.get(key)
        if path is None:
            path = MovePath(parent.place.project(elem), 1 << len(self.paths), parent)
            children[key] = path
            self.paths.append(path)
            ancestor: MovePath | None = parent
            while ancestor is not None:
                ancestor.mask |= path.bit
                ancestor = ancestor.parent
        return path

    def find_closest(self, place: Place) -> MovePath | None:
        """Return the move path of the longest tracked prefix of `place`, if any."""
        path = self.roots[place.local]
        if path is None:
            return None
        for elem in place.projection:
            child = None if path.children is None else path.get_child(_get_child_key(path.place.ty, elem))
            if child is None:
                break
            path = child
        return path

    def find_exact(self, place: Place) -> MovePath | None:
        path = self.find_closest(place)
        return path if path is not None and len(path.place.projection) == len(place.projection) else None

    def get_affected_mask(self, place: Place) -> int:
        """Return the bits that a move out of `place`, or a write to it, changes. A field of a union affects the whole
        union.
        """
        path = self.find_closest(place)
        if path is None:
            return 0
        depth = len(path.place.projection)
        if depth == len(place.projection):
            return path.mask
        if depth + 1 != len(place.projection):
            return 0
        elem = place.projection[depth]
        if elem.kind == SUBSLICE:
            mask = 0
            for index in _get_subslice_indices(path.place.ty, elem):
                child = path.get_child(index)
                if child is not None:
                    mask |= child.mask
            return mask
        return path.mask if is_union(path.place.ty) else 0


def _get_subslice_indices(array: Ty, subslice: ProjectionElem) -> range:
    if array.kind != ARRAY or array.args[1].kind != CONST:
        return range(0)
    return range(subslice.index, array.args[1].value - subslice.extra)

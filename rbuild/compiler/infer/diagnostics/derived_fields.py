"""Attributes an error in the method of a built-in derive to the field that causes it."""

from __future__ import annotations

from rbuild.compiler.model.defs import Def
from rbuild.compiler.resolve.metadata.registry import find_item_data
from rbuild.compiler.types.lower.items import get_adt_def
from rbuild.compiler.types.ty.fold import erase_regions, resolve_vars
from rbuild.compiler.types.ty.kinds import REF, Ty


def list_derived_field_spans(method: Def, ty: Ty) -> list[int]:
    """Return the spans of the fields of type `ty`, or that `ty` refers to, if a built-in derive generated `method`."""
    item_data = find_item_data(method)
    if item_data is None or item_data.derive is None:
        return []
    fields = [field for variant in get_adt_def(item_data.derive.target.item).variants for field in variant.fields]
    ty = resolve_vars(ty)
    while True:
        spans = [field.span for field in fields if erase_regions(field.ty) is ty]
        if spans or ty.kind != REF:
            return spans
        ty = ty.args[1]

"""The properties of a type's values that its declaration determines: discriminants and valid ranges."""

from __future__ import annotations

from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.diagnostic import AlreadyReportedError
from rbuild.compiler.model.providers import get_providers
from rbuild.compiler.resolve.api import get_attribute
from rbuild.compiler.types.lower.items import get_adt_def
from rbuild.compiler.types.ty.kinds import CONST


def compute_discriminants(enum: Def) -> list[int]:
    """Return the discriminant of each variant of `enum`. They are not checked against its integer type."""
    values: list[int] = []
    value = -1
    for variant in get_adt_def(enum).variants:
        explicit = variant.discriminant
        if explicit is None:
            value += 1
        else:
            evaluated = (
                explicit if explicit.item is None else get_providers().evaluate_const(explicit.owner, explicit.args)
            )
            if evaluated.kind != CONST:
                raise AlreadyReportedError
            value = evaluated.value
        values.append(value)
    return values


def get_valid_range(item: Def) -> list[int] | None:
    """Return the first and last valid value of a word of the sysroot struct `item`, and the word's offset, or None. -1
    is the maximum value.
    """
    if item.crate.origin != SYSROOT:
        return None
    if get_attribute(item, "nonzero") is not None:
        return [1, -1, 0]
    attr = get_attribute(item, "valid_range")
    return None if attr is None else [*[int(arg.value, 0) for arg in attr.args], 0][:3]

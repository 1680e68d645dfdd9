"""The processor features that `#[target_feature]` enables for an instance."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.model.defs import CLOSURE, FN
from rbuild.compiler.mono.instance import FUNCTION, Instance
from rbuild.compiler.resolve.api import get_attributes

_BASELINE_FEATURES: Final = ("fxsr", "sse", "sse2", "neon")


def list_target_features(instance: Instance) -> list[str]:
    """Return the features of `instance` that not every processor of its target has. A closure has its function's."""
    item = instance.item if instance.kind == FUNCTION else None
    while item is not None and item.kind == CLOSURE:
        item = item.parent
    if item is None or item.kind != FN:
        return []
    return [
        feature
        for attribute in get_attributes(item)
        if attribute.name == "target_feature"
        for argument in attribute.args
        for feature in argument.value.split(",")
        if feature not in _BASELINE_FEATURES
    ]

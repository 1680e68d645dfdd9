"""Indexes input nodes by crate, so that those of one crate are found without scanning the others."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import Crate
from rbuild.compiler.query.database import register_cache
from rbuild.compiler.query.engine import InputKind, InputNode, revalidate_inputs


@final
class _CrateInputIndex:
    """Input nodes are append-only between evictions, so those after the first `indexed_count` are not yet in `by_crate`."""

    def __init__(self) -> None:
        self.indexed_count = 0
        self.by_crate: Final[dict[str, list[InputNode]]] = {}


_INDEXES: Final[dict[InputKind, _CrateInputIndex]] = register_cache("input indexes", {})


def get_crate_inputs(crate: Crate, kind: InputKind) -> list[InputNode]:
    """Return the input nodes of `kind` for `crate`. Every key of a resolver input starts with a crate's identity."""
    index = _INDEXES.get(kind)
    if index is None:
        index = _INDEXES[kind] = _CrateInputIndex()
    for node in kind.get_nodes_since(index.indexed_count):
        index.indexed_count += 1
        index.by_crate.setdefault(node.key.partition("|")[0].partition("/")[0], []).append(node)
    return index.by_crate.get(crate.identity, []).copy()


def revalidate_keys(kind: InputKind, keys: list[str]) -> None:
    revalidate_inputs([node for key in keys if (node := kind.find_node(key)) is not None])

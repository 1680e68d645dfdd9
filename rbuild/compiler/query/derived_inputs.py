"""Inputs whose fingerprints are computed by queries, for early cutoff in the middle of the dependency graph.

A result that reads such an input does not depend on what the queries read. When one of those changes, the input is
marked stale, and `revalidate_derived_inputs` invalidates its dependents only if its fingerprint differs.

Invariant: these queries never analyze a body or evaluate a constant, since validating a trace can run them at any time.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.query.database import register_table
from rbuild.compiler.query.engine import (
    DerivedNode,
    InputKind,
    InputNode,
    begin_tracking,
    end_tracking,
    get_error_count,
    record_dependency,
    reset_error_count,
    revalidate_inputs,
)

_UNKNOWN: Final = "?"  # the fingerprint after an error; it is never part of a trace

_STALE_INPUTS: Final[dict[tuple[InputKind, str], None]] = register_table("stale derived inputs", {})


@final
class _InputWatcher(DerivedNode):
    def __init__(self, kind: InputKind, key: str) -> None:
        super().__init__()
        self.kind: Final = kind
        self.key: Final = key

    def invalidate(self, cause: InputNode) -> None:
        _STALE_INPUTS[self.kind, self.key] = None


class DerivedInputKind(InputKind):
    def derive_fingerprint(self, key: str) -> str | None:
        """Return the fingerprint for `key` by running queries, or None if one of them failed."""
        raise NotImplementedError

    def compute_fingerprint(self, key: str) -> str:
        watcher = _InputWatcher(self, key)
        initial_error_count = get_error_count()
        outer = begin_tracking(watcher)
        try:
            fingerprint = self.derive_fingerprint(key)
        finally:
            end_tracking(outer)
            reset_error_count(initial_error_count)  # the pass that is running did not ask for this
        if fingerprint is None or watcher.has_error:
            _STALE_INPUTS[self, key] = None
            return _UNKNOWN
        _STALE_INPUTS.pop((self, key), None)
        watcher.add_reverse_edges()
        return fingerprint

    def try_record_dependency(self, key: str) -> bool:
        """Record a dependency on the input `key`. If this returns False, the caller must depend on the queries instead."""
        node = self.get_node(key)
        if len(_STALE_INPUTS) > 0 and (self, key) in _STALE_INPUTS:
            return False
        record_dependency(node)
        return True


def revalidate_derived_inputs(prefix: str) -> None:
    """Revalidate the stale inputs whose keys start with `prefix`. The inputs that they derive from must be current."""
    nodes = _list_stale_nodes(prefix)
    while nodes:  # one may derive from another
        revalidate_inputs(nodes)
        nodes = [node for node in _list_stale_nodes(prefix) if node.fingerprint != _UNKNOWN]


def _list_stale_nodes(prefix: str) -> list[InputNode]:
    nodes = [kind.find_node(key) for kind, key in _STALE_INPUTS if key.startswith(prefix)]
    return [node for node in nodes if node is not None]

"""Demand-driven memoization with traces and early cutoff.

An *input* is a narrow property of the sources, with a fingerprint of its value: what a name resolves to in a module, or
which tokens a signature has. A *query* is a memoized function of inputs and other queries. The *trace* of a result is
the set of inputs that it transitively depends on.

After an edit, the fingerprints of the inputs that may have changed are recomputed. An unchanged fingerprint invalidates
nothing. A changed one invalidates its dependents through the reverse edges, and they are recomputed on demand.

Invariant: a query reads sources only through inputs, and its result is never mutated. A result that depends on no input
has no edges, so one that is derived from the sysroot alone costs one dictionary lookup.

A *provisional* result rests on an assumption that holds only while an enclosing computation runs. It is returned and
traced like any other, but not memoized.
"""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice
from typing import Any, Final, Generic, TypeVar, final

from rbuild.compiler.query.database import CrateScoped, Eviction, register_table

K = TypeVar("K")
V = TypeVar("V")

MAX_DEPTH: Final = 4000


class QueryDepthError(Exception):
    """Raised when queries are nested more deeply than the stack allows."""


class Node:
    """A node of the dependency graph."""

    def __init__(self) -> None:
        self.dependents: set[DerivedNode] | None = None
        self.visit_serial = 0


@final
class InputNode(Node):
    """One input, identified by `kind` and `key`, with the fingerprint of its current value."""

    def __init__(self, kind: InputKind, key: str, fingerprint: str) -> None:
        super().__init__()
        self.kind: Final = kind
        self.key: Final = key
        self.fingerprint = fingerprint


class InputKind:
    """A kind of input. Keys and fingerprints are persisted, so they contain no position, address or absolute path."""

    def __init__(self, tag: str) -> None:
        self.tag: Final = tag
        self._nodes: Final[dict[str, InputNode]] = {}
        INPUT_KINDS[tag] = self

    def compute_fingerprint(self, key: str) -> str:
        """Return the fingerprint of the current value for `key`, which may name an item that no longer exists."""
        raise NotImplementedError

    def describe(self, key: str) -> str:
        """Return a noun phrase for the input `key` that completes the sentence "... changed"."""
        return f"{self.tag} {key}"

    def get_node(self, key: str) -> InputNode:
        node = self._nodes.get(key)
        if node is None:
            outer = _STATE.active_node
            _STATE.active_node = None
            try:
                node = InputNode(self, key, self.compute_fingerprint(key))
            finally:
                _STATE.active_node = outer
            self._nodes[key] = node
        return node

    def find_node(self, key: str) -> InputNode | None:
        """Return the node for `key` if it has been read, without creating it."""
        return self._nodes.get(key)

    def get_nodes_since(self, index: int) -> list[InputNode]:
        """Return the nodes in creation order, without the first `index`. Only an eviction removes nodes."""
        nodes = list(islice(reversed(self._nodes.values()), len(self._nodes) - index))
        nodes.reverse()
        return nodes


class DerivedNode(Node):
    """A node whose value is computed from other nodes."""

    def __init__(self) -> None:
        super().__init__()
        self.dependencies: list[Node] = []
        self.side_effects: list[object] | None = None
        self.serial = 0
        self.is_valid = True
        self.has_error = False  # an error was recorded by this node or by a query that it read

    def invalidate(self, cause: InputNode) -> None:
        """Discard the value. This is called once, when the transitive dependency `cause` has changed."""

    def add_reverse_edges(self) -> None:
        if not _STATE.records_reverse_edges:
            return
        for node in self.dependencies:
            dependents = node.dependents
            if dependents is None:
                node.dependents = {self}
            else:
                dependents.add(self)

    def remove_reverse_edges(self) -> None:
        for node in self.dependencies:
            dependents = node.dependents
            if dependents is not None:
                dependents.discard(self)


@final
class Memo(DerivedNode):
    def __init__(self, table: dict[object, Memo], key: object) -> None:
        super().__init__()
        self._table: Final = table
        self.key: Final = key
        self.value: object = None
        self.is_complete = False
        self.is_tracked = False
        self.is_provisional = False

    def invalidate(self, cause: InputNode) -> None:
        if not self.is_provisional:  # otherwise the entry for the key, if any, is a later memo
            self._table.pop(self.key, None)


class Query(Generic[K, V]):
    """A memoized function. Subclass it, implement `compute`, and create one module-level instance. Keys are compared as
    in a dict.

    With `inherits_provisional`, a result is provisional if `record_provisional_read` was called while it was computed.
    A query that belongs to an object, its `owner`, is evicted with that object.
    """

    def __init__(self, inherits_provisional: bool = False, owner: CrateScoped | None = None) -> None:
        self._memos: Final[dict[object, Memo]] = {}
        self._inherits_provisional: Final = inherits_provisional
        self._owner: Final = owner
        _QUERIES.append(self)

    def compute(self, key: K) -> V:
        raise NotImplementedError

    def recover_from_cycle(self, key: K) -> V:
        """Return the result for a `key` that is requested while it is being computed."""
        raise QueryDepthError(type(self).__name__)

    def get(self, key: K) -> V:
        memo = self._memos.get(key)
        if memo is None:
            memo = Memo(self._memos, key)
            self._memos[key] = memo
            provisional_read_count = _STATE.provisional_read_count
            outer = begin_tracking(memo)
            try:
                if _STATE.depth > MAX_DEPTH:
                    raise QueryDepthError(type(self).__name__)
                memo.value = self.compute(key)
                memo.is_complete = True
            finally:
                end_tracking(outer)
                if not memo.is_complete:
                    self._memos.pop(key, None)
                    _propagate_dependencies(memo)
            if self._inherits_provisional and _STATE.provisional_read_count != provisional_read_count:
                memo.is_provisional = True
            if memo.is_provisional:
                self._memos.pop(key, None)
            if len(memo.dependencies) > 0 or memo.side_effects is not None:
                memo.is_tracked = True
                memo.add_reverse_edges()
        elif not memo.is_complete:
            return self.recover_from_cycle(key)
        if memo.is_tracked:
            record_dependency(memo)
            if memo.has_error:
                _set_error_flag()
        return memo.value  # type: ignore[return-value]

    def is_running(self, key: K) -> bool:
        memo = self._memos.get(key)
        return memo is not None and not memo.is_complete

    def has_memo(self, key: K) -> bool:
        """Return whether the result for `key` is memoized or being computed."""
        return key in self._memos


@final
class _EngineState:
    def __init__(self) -> None:
        self.active_node: DerivedNode | None = None
        self.serial = 0
        self.depth = 0
        self.records_reverse_edges = True
        self.error_count = 0
        self.provisional_read_count = 0


@final
class _EvictionInput(InputKind):
    """The cause that is reported for results that an eviction invalidates. No query reads it."""

    def describe(self, key: str) -> str:
        return "the set of crates in memory"


def _evict_nodes(eviction: Eviction) -> None:
    """Remove the inputs and memos whose keys reference an evicted crate, and invalidate their dependents."""
    assert _STATE.depth == 0, "a crate cannot be evicted while a query runs"
    evicted_queries = [query for query in _QUERIES if eviction.includes(query._owner)]
    evicted_tables = {id(query._memos) for query in evicted_queries}
    cause = InputNode(_EVICTION_INPUT, "", "")
    for node in _collect_nodes():
        if isinstance(node, InputNode):
            if eviction.includes(node.key):
                del node.kind._nodes[node.key]
                _invalidate_dependents(node, cause)
        elif isinstance(node, Memo) and (id(node._table) in evicted_tables or eviction.includes(node.key)):
            if node.is_valid:
                _invalidate_node(node, cause)
                _invalidate_dependents(node, cause)
    _QUERIES[:] = [query for query in _QUERIES if id(query._memos) not in evicted_tables]


def _collect_nodes() -> list[Node]:
    """Return every node of the graph. A provisional memo is in no table, and is reached through its reverse edges."""
    nodes: list[Node] = [node for kind in INPUT_KINDS.values() for node in kind._nodes.values()]
    nodes += [memo for query in _QUERIES for memo in query._memos.values()]
    visited = set(nodes)
    index = 0
    while index < len(nodes):
        dependents = nodes[index].dependents
        index += 1
        if dependents is not None:
            for dependent in dependents:
                if dependent not in visited:
                    visited.add(dependent)
                    nodes.append(dependent)
    return nodes


_STATE: Final = _EngineState()
_QUERIES: Final[list[Query[Any, Any]]] = register_table(
    "memos", [], _evict_nodes, lambda: [query._memos for query in _QUERIES]
)
INPUT_KINDS: Final[dict[str, InputKind]] = register_table(
    "input nodes", {}, lambda eviction: None, lambda: [kind._nodes for kind in INPUT_KINDS.values()]
)  # `_evict_nodes` removes the nodes
_EVICTION_INPUT: Final = _EvictionInput("eviction")


def disable_reverse_edges() -> None:
    """Stop recording reverse edges, which a process that never observes an edit does not need."""
    _STATE.records_reverse_edges = False


def record_dependency(node: Node | None) -> None:
    """Record that the active query depends on `node`. None represents an input that never changes."""
    derived = _STATE.active_node
    if node is not None and derived is not None and node.visit_serial != derived.serial:
        node.visit_serial = derived.serial
        derived.dependencies.append(node)


def record_side_effect(value: object) -> None:
    """Attach `value`, such as a diagnostic, to the active query. It becomes part of the trace of every dependent."""
    derived = _STATE.active_node
    if derived is not None:
        if derived.side_effects is None:
            derived.side_effects = []
        derived.side_effects.append(value)


def record_error(error: object) -> None:
    """Attach `error` to the active query as a side effect, and set the error flag of its result."""
    record_side_effect(error)
    _set_error_flag()


def _set_error_flag() -> None:
    _STATE.error_count += 1
    derived = _STATE.active_node
    if derived is not None:
        derived.has_error = True


def get_error_count() -> int:
    """Return a counter that increases when an error is recorded, or a result with the error flag is read.

    A pass compares two counts to detect errors in its own work and in the queries that it read, memoized or not.
    """
    return _STATE.error_count


def reset_error_count(count: int) -> None:
    _STATE.error_count = count


def mark_provisional() -> None:
    """Make the result of the active query provisional. Its callers are not affected."""
    memo = _STATE.active_node
    assert isinstance(memo, Memo)
    memo.is_provisional = True


def record_provisional_read() -> None:
    """Make the results of all running queries with `inherits_provisional` provisional."""
    _STATE.provisional_read_count += 1


def begin_tracking(derived: DerivedNode | None) -> DerivedNode | None:
    """Record dependencies and side effects in `derived`, or discard them if it is None.

    Return the previously active node, to be passed to `end_tracking`.
    """
    state = _STATE
    outer = state.active_node
    state.serial += 1
    state.depth += 1
    if derived is not None:
        derived.serial = state.serial
    state.active_node = derived
    return outer


def end_tracking(outer: DerivedNode | None) -> None:
    _STATE.active_node = outer
    _STATE.depth -= 1


def _propagate_dependencies(failed: DerivedNode) -> None:
    """Add the dependencies and side effects of `failed` to the active query, since the handler of an exception depends
    on its causes.
    """
    for node in failed.dependencies:
        record_dependency(node)
    if failed.side_effects is not None:
        for value in failed.side_effects:
            record_side_effect(value)
    if failed.has_error:
        _set_error_flag()


def collect_trace(root: DerivedNode, inputs: list[InputNode], side_effects: list[object]) -> None:
    """Append the transitive inputs and side effects of `root` to `inputs` and `side_effects`."""
    _STATE.serial += 1
    _collect_transitive_inputs(root, _STATE.serial, inputs, side_effects)


def _collect_transitive_inputs(
    derived: DerivedNode, visit_serial: int, inputs: list[InputNode], side_effects: list[object]
) -> None:
    for node in derived.dependencies:
        if node.visit_serial != visit_serial:
            node.visit_serial = visit_serial
            if isinstance(node, InputNode):
                inputs.append(node)
            elif isinstance(node, DerivedNode):
                _collect_transitive_inputs(node, visit_serial, inputs, side_effects)
    if derived.side_effects is not None:
        side_effects.extend(derived.side_effects)


def revalidate_inputs(inputs: Iterable[InputNode]) -> None:
    """Recompute the fingerprints of `inputs`, and invalidate the dependents of those that changed."""
    outer = begin_tracking(None)
    try:
        for input_node in inputs:
            fingerprint = input_node.kind.compute_fingerprint(input_node.key)
            if fingerprint != input_node.fingerprint:
                input_node.fingerprint = fingerprint
                _invalidate_dependents(input_node, input_node)
    finally:
        end_tracking(outer)


def _invalidate_node(node: DerivedNode, cause: InputNode) -> None:
    node.is_valid = False
    node.remove_reverse_edges()
    node.invalidate(cause)


def _invalidate_dependents(root: Node, cause: InputNode) -> None:
    pending: list[Node] = [root]
    while pending:
        node = pending.pop()
        dependents = node.dependents
        if dependents is None:
            continue
        node.dependents = None
        for dependent in dependents:
            if dependent.is_valid:
                _invalidate_node(dependent, cause)
                pending.append(dependent)

"""The inputs, other than module files, that a crate's metadata read outside any declaration."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import Crate
from rbuild.compiler.query.engine import DerivedNode, InputNode


@final
class MetadataDependencies:
    """Each table maps an input node to the fingerprint that it had when the metadata used it."""

    def __init__(self, crate: Crate) -> None:
        self.crate: Final = crate
        self.external_inputs: dict[InputNode, str] = {}  # inputs of other crates
        self.own_inputs: dict[InputNode, str] = {}  # the crate's spans, files and variables that macros read
        self.dependency_hash = ""  # covers proc macros, and dependencies' export hashes outside the workspace
        self.graph_serial = 0  # the crate's, when all inputs for its dependencies' impls were last revalidated
        self.changed_impl_keys: Final[set[str]] = set()  # the `trait|head` of those to revalidate next

    def add_external_inputs(self, node: DerivedNode) -> None:
        """Add the cross-crate inputs of `node`, because its result is stored in the metadata."""
        for dependency in node.dependencies:
            if isinstance(dependency, InputNode) and not dependency.key.startswith(self.crate.identity):
                self.external_inputs[dependency] = dependency.fingerprint

    def has_changed_external_inputs(self) -> bool:
        return has_changed_fingerprint(self.external_inputs)

    def has_changed_own_inputs(self) -> bool:
        return has_changed_fingerprint(self.own_inputs)


def has_changed_fingerprint(inputs: dict[InputNode, str]) -> bool:
    for input_node, fingerprint in inputs.items():
        if input_node.fingerprint != fingerprint:
            return True
    return False

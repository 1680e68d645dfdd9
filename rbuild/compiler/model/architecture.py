"""The architecture for which the compiler currently works, which is an input.

Macros and build scripts are compiled for the host, so one process may alternate between two architectures. They share
the sysroot's definitions, which read `target_arch` only in bodies, types and constants. Every memo and cached result that
depends on the architecture has this input in its trace, so a switch invalidates exactly those.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.query.engine import InputKind, record_dependency, revalidate_inputs

X86_64: Final = "x86_64"
AARCH64: Final = "aarch64"


@final
class _ArchitectureInput(InputKind):
    def __init__(self) -> None:
        super().__init__("architecture")
        self.architecture = X86_64

    def compute_fingerprint(self, key: str) -> str:
        return self.architecture

    def describe(self, key: str) -> str:
        return "the target"


_INPUT: Final = _ArchitectureInput()
_NODE: Final = _INPUT.get_node("")


def get_architecture() -> str:
    """Return the current value of `target_arch`, and record that the running query depends on it."""
    record_dependency(_NODE)
    return _INPUT.architecture


def select_architecture(architecture: str) -> None:
    """Compile for `architecture` from now on. No query may be running."""
    _INPUT.architecture = architecture
    revalidate_inputs([_NODE])

"""Lowering of a resolved syntax tree and its inference results to MIR.

The builder is one object. Its class hierarchy is a chain with one responsibility per class, from `scopes` up to `body`.
The few methods that a base class needs from a subclass are declared in `scopes`.
"""

from rbuild.compiler.mir.lower.body import build_mir

__all__ = ["build_mir"]

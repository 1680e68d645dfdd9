"""The part of the compiler's interface that does not load the compiler.

A no-op build describes crates, caches files and replays stored diagnostics, and must not pay for importing `api`.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from rbuild.compiler.diagnostics.render import render_diagnostic
from rbuild.compiler.model import code_effects
from rbuild.compiler.model.crate import HIGH_DURABILITY, WORKSPACE, CrateSpec, FileLoader, lookup_env_var
from rbuild.compiler.query import stages
from rbuild.compiler.query.fingerprint import DEFAULT_VARIANT, TEST_VARIANT

if TYPE_CHECKING:
    from rbuild.compiler.syntax.doctest_parts import DoctestParts

__all__ = [
    "DEFAULT_VARIANT",
    "HIGH_DURABILITY",
    "TEST_VARIANT",
    "WORKSPACE",
    "CrateSpec",
    "FileLoader",
    "code_effects",
    "lookup_env_var",
    "render_diagnostic",
    "split_doctest",
    "stages",
]


def split_doctest(code: str, edition: int) -> DoctestParts:
    """Split the doc test `code` into its parts. The parser is imported on the first call."""
    from rbuild.compiler.syntax import doctest_parts

    return doctest_parts.split_doctest(code, edition)

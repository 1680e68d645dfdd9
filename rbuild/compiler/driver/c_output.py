"""The translation of a whole program to C."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.codegen.c.file import build_c_file
from rbuild.compiler.codegen.code import FRAGMENT_C
from rbuild.compiler.driver.overflow_variants import OverflowVariants
from rbuild.compiler.driver.program import Program
from rbuild.compiler.model.architecture import get_architecture
from rbuild.compiler.model.crate import Crate

_C_LIBRARIES: Final = ["-lm", "-lpthread"]


def format_c_program(program: Program, crate: Crate, libraries: list[str]) -> str:
    """Return the C file for `program`, whose top crate is `crate` and which links the native `libraries`."""
    variants = OverflowVariants(program.live, crate.spec.overflow_checks)
    fragments = [variants.results[key].decode_fragment() for key in sorted(variants.results)] + variants.codes
    roots = program.roots
    return build_c_file(
        [fragment for fragment in fragments if fragment.kind == FRAGMENT_C],  # a mentioned item has no code
        roots.fragments,
        roots.exports,
        roots.used,
        [*libraries, *_C_LIBRARIES],
        get_architecture(),
    )

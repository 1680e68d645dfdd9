"""Lints whose report depends on an item's effective visibility, which is known only for the whole crate.

The check of the item records the diagnostic as an item reference, and the crate's lints emit it if its condition holds.
"""

from __future__ import annotations

from typing import Final

from rbuild.compiler.checks.context import is_external_expansion
from rbuild.compiler.lints.effective_visibility import EffectiveVisibilities
from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.diagnostic import ERROR, WARNING, Diagnostic, emit_diagnostic
from rbuild.compiler.query.engine import record_side_effect
from rbuild.compiler.resolve.lint_levels import decode_span, emit_lint_in_scopes, encode_span, get_lint_levels
from rbuild.compiler.resolve.lint_registry import DENY, WARN
from rbuild.compiler.syntax.ast import Attr

DEFERRED_PREFIX: Final = "@"
IF_EXPORTED: Final = "exported"
IF_REACHABLE: Final = "reachable"
IF_UNREACHABLE: Final = "unreachable"
IF_UNNAMEABLE: Final = "unnameable"


def defer_lint(
    condition: str,
    name: str,
    item: Def,
    message: str,
    span: int,
    scopes: list[list[Attr]] | None = None,
    subject: Def | None = None,
) -> None:
    """Emit the lint `name` once `condition` is known to hold for `subject`, which defaults to `item`."""
    if is_external_expansion(span):
        return
    level = get_lint_levels(item, scopes).get_level(name)
    if level < WARN:
        emit_lint_in_scopes(name, item, scopes or [], message, span)  # fulfills an expectation
        return
    fields = [condition, (subject or item).path, ERROR if level >= DENY else WARNING, name, message, encode_span(span)]
    record_side_effect(DEFERRED_PREFIX + "\n".join(fields))


def emit_deferred_lint(reference: str, visibilities: EffectiveVisibilities) -> None:
    condition, path, level, name, message, span = reference[1:].split("\n", 5)
    is_exported, is_reachable = visibilities.is_exported(path), visibilities.is_reachable(path)
    conditions = {
        IF_EXPORTED: is_exported,
        IF_REACHABLE: is_reachable,
        IF_UNREACHABLE: not is_reachable,
        IF_UNNAMEABLE: is_reachable and not is_exported,
    }
    if conditions[condition]:
        emit_diagnostic(Diagnostic(level, name, message, decode_span(span)))

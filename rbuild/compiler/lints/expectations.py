"""The `unfulfilled_lint_expectations` lint. Items record their `#[expect]` attributes, and lints record each use."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.checks.context import is_external_expansion
from rbuild.compiler.lints.unimplemented import report_unchecked_lint
from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.diagnostic import ERROR, WARNING, Diagnostic, emit_diagnostic
from rbuild.compiler.model.spans import EXPANDED
from rbuild.compiler.query.engine import record_side_effect
from rbuild.compiler.resolve.lint_levels import FULFILLED_PREFIX, decode_span, encode_span, get_lint_levels
from rbuild.compiler.resolve.lint_registry import DENY, WARN, is_known_lint
from rbuild.compiler.syntax.ast import Attr, ResolvedBody

EXPECTATION_PREFIX: Final = "%"
_LINT: Final = "unfulfilled_lint_expectations"
# The lints that miss nothing outside macro expansions. For any other, only rustc can tell that nothing was reported.
_COMPLETE_LINTS: Final = frozenset(
    "unused_variables unused_mut unused_unsafe unsafe_code unused_labels while_true missing_docs "
    "missing_debug_implementations unsafe_op_in_unsafe_fn".split()
)


def record_expectations(item: Def, attrs: list[Attr], may_miss_lints: bool) -> None:
    """Record the expectations among `attrs`, which are in `item`."""
    for attr in attrs:
        if attr.name == "expect" and not attr.span & EXPANDED:
            level = get_lint_levels(item, [attrs]).get_level(_LINT)
            for argument in attr.args:
                if level >= WARN and is_known_lint(argument.name):
                    is_exact = argument.name in _COMPLETE_LINTS and not may_miss_lints
                    record_side_effect(f"{EXPECTATION_PREFIX}{level}{int(is_exact)}{encode_span(argument.span)}")


def has_local_macro_call(body: ResolvedBody) -> bool:
    """Return whether a macro generated a variable of `body`, which most lints then skip."""
    return any(local.span & EXPANDED and not is_external_expansion(local.span) for local in body.locals)


def lint_unfulfilled_expectations(references: list[str]) -> None:
    """Report the expectations among `references` that none of the others fulfills."""
    fulfilled = {reference[1:] for reference in references if reference.startswith(FULFILLED_PREFIX)}
    for reference in references:
        if reference.startswith(EXPECTATION_PREFIX) and reference[3:] not in fulfilled:
            is_denied, span = int(reference[1]) >= DENY, decode_span(reference[3:])
            if reference[2] == "1":
                emit_diagnostic(
                    Diagnostic(ERROR if is_denied else WARNING, _LINT, "this expectation is unfulfilled", span)
                )
            elif is_denied:
                report_unchecked_lint(_LINT, span)

"""The state shared by all checks of one body."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.infer.results import InferenceResult
from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.diagnostic import WARNING, Diagnostic
from rbuild.compiler.model.spans import EXPANDED, NO_SPAN, get_macro_body_span, get_token_text
from rbuild.compiler.resolve.api import get_item_span, get_last_token_span
from rbuild.compiler.resolve.lint_levels import emit_lint, get_maximum_body_levels
from rbuild.compiler.syntax.ast import Expr, ResolvedBody
from rbuild.compiler.types.traits.param_env import get_param_env
from rbuild.compiler.types.ty.display import format_type
from rbuild.compiler.types.ty.kinds import Ty

# What these report may be needed by another call of the macro.
_LINTS_SKIPPED_IN_LOCAL_MACROS: Final = frozenset(
    "unused_parens unused_braces while_true non_shorthand_field_patterns double_negations ambiguous_negative_literals "
    "unit_bindings explicit_outlives_requirements unused_attributes unused_lifetimes single_use_lifetimes "
    "redundant_lifetimes non_local_definitions unused_allocation dangling_pointers_from_temporaries".split()
)


@final
class BodyCheckContext:
    def __init__(self, item: Def, body: ResolvedBody, inference: InferenceResult) -> None:
        self.item: Final = item
        self.body: Final = body
        self.inference: Final = inference
        self.env: Final = get_param_env(item)
        self.levels: Final = get_maximum_body_levels(item, body)
        self.let_initializers: Final[dict[int, Expr]] = {}  # of the immutable locals declared so far

    def get_adjusted_type(self, expr: Expr) -> Ty:
        return self.inference.get_adjusted_type(expr.id)

    def format_type(self, ty: Ty) -> str:
        return format_type(ty, self.item)

    def emit_lint(self, name: str, message: str, span: int, label: str = "") -> Diagnostic:
        return emit_lint_unless_expanded(name, self.item, message, span, label, self.body)


def is_external_expansion(span: int) -> bool:
    """Return whether `span` is from a procedural macro or from a macro of another crate."""
    if span & EXPANDED == 0:
        return False
    body_span = get_macro_body_span(span)
    return body_span == NO_SPAN or _is_macro_invocation(body_span)


def is_generated_item(item: Def) -> bool:
    """Return whether another crate's macro wrote the start or the end of `item`, whose other tokens may be the user's."""
    return is_external_expansion(get_item_span(item)) or is_external_expansion(get_last_token_span(item))


def _is_macro_invocation(body_span: int) -> bool:
    """Return whether `body_span`, in the body of a local macro, starts a macro call, an attribute or a derive. The
    output of an external macro that is invoked there has that span.
    """
    distance = 1 if get_token_text(body_span) == "::" else 0
    while get_token_text(body_span, distance + 1) == "::":
        distance += 2
    if get_token_text(body_span, distance + 1) == "!" or "#" in [get_token_text(body_span, -back) for back in range(3)]:
        return True
    distance = -1
    while get_token_text(body_span, distance) in (",", "::"):
        distance -= 2
    return get_token_text(body_span, distance) == "(" and get_token_text(body_span, distance - 1) == "derive"


def emit_lint_unless_expanded(
    name: str, item: Def, message: str, span: int, label: str = "", body: ResolvedBody | None = None
) -> Diagnostic:
    """Emit the lint `name`, unless `span` is from a macro that the user cannot change, or that the lint skips."""
    if span & EXPANDED and (name in _LINTS_SKIPPED_IN_LOCAL_MACROS or is_external_expansion(span)):
        return Diagnostic(WARNING, name, message, span, label)
    return emit_lint(name, item, message, span, label, body)

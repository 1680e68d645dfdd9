"""Reports a lint that is denied but not implemented as unsupported, so that it is never ignored.

Each such lint has a *trigger*: a pattern over an item's space-separated tokens that code must contain for the lint to
apply. An item without a match needs no check.
"""

from __future__ import annotations

import re
from typing import Final

from rbuild.compiler.model.diagnostic import UNSUPPORTED, Diagnostic, emit_diagnostic
from rbuild.compiler.query.database import register_cache
from rbuild.compiler.resolve.lint_levels import LintLevels
from rbuild.compiler.resolve.lint_registry import DENY
from rbuild.compiler.syntax.tokens import DOC, LITERAL, Token

_ANY: Final = ""
_NON_ASCII: Final = r"[^\x00-\x7f]"
_TRIGGERS: Final = {
    "coherence_leak_check": r"^(unsafe )?impl\b.* for .*\bfn \( [^)]*&",
    "confusable_idents": _NON_ASCII,
    "deref_into_dyn_supertrait": r"\bDeref for dyn\b",
    "if_let_rescope": r"\bif let\b",
    "impl_trait_overcaptures": r"-> .*\bimpl\b",
    "impl_trait_redundant_captures": r"\buse <",
    "linker_messages": _ANY,
    "mixed_script_confusables": _NON_ASCII,
    "opaque_hidden_inferred_bound": r"\bimpl (?!(\w+ :: )*(Iterator|Future|Stream)\b)[\w: ]+ < \w+ = impl\b",
    "redundant_imports": r"\buse\b",
    "rust_2021_incompatible_closure_captures": r"\|",
    "rust_2021_prefixes_incompatible_syntax": r" ! [({[]",
    "rust_2021_prelude_collisions": r"\b(try_into|try_from|from_iter)\b",
    "rust_2024_guarded_string_incompatible_syntax": r'# (#|")',
    "rust_2024_prelude_collisions": r"\b(poll|into_future)\b",
    "tail_expr_drop_order": r"\bfn\b",
    "tyvar_behind_raw_pointer": r"\bas \* (const|mut) _",
    "uncommon_codepoints": _NON_ASCII,
    "uncovered_param_in_projection": r"^impl <.* as .* > :: .* for ",
    "unused_crate_dependencies": _ANY,
}
# The first edition in which a migration lint has nothing to report.
_OBSOLETE_FROM_EDITION: Final = {
    "tyvar_behind_raw_pointer": 2018,
    **dict.fromkeys([name for name in _TRIGGERS if "2021" in name], 2021),
    **dict.fromkeys(["if_let_rescope", "impl_trait_overcaptures", "tail_expr_drop_order"], 2024),
    **dict.fromkeys([name for name in _TRIGGERS if "2024" in name], 2024),
}
_DENIED_TRIGGERS: Final[dict[LintLevels, list[tuple[str, re.Pattern[str]]]]] = register_cache("lint triggers", {})


def check_unimplemented_lints(levels: LintLevels, edition: int, tokens: list[Token], span: int) -> None:
    """Report the first lint that `levels` deny, that is not implemented, and whose trigger is in `tokens`."""
    if not levels.has_explicit_denial:
        return
    triggers = _DENIED_TRIGGERS.get(levels)
    if triggers is None:
        triggers = _DENIED_TRIGGERS[levels] = [
            (name, re.compile(trigger))
            for name, trigger in _TRIGGERS.items()
            if levels.get_level(name) >= DENY and edition < _OBSOLETE_FROM_EDITION.get(name, 9999)
        ]
    text = " ".join([_get_trigger_text(token) for token in tokens if token.kind != DOC]) if triggers else ""
    for name, pattern in triggers:
        if pattern.search(text):
            report_unchecked_lint(name, span)
            return


def report_unchecked_lint(name: str, span: int) -> None:
    emit_diagnostic(Diagnostic(UNSUPPORTED, "", f"the denied lint `{name}`, which only rustc can check", span))


def _get_trigger_text(token: Token) -> str:
    """Return the text of `token`. A literal becomes one ASCII word, so that its contents do not look like code."""
    return token.text if token.kind != LITERAL else "".join(token.text.encode("ascii", "ignore").decode().split())

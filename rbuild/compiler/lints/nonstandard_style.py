"""Lints on the letter case of names."""

from __future__ import annotations

import re
from typing import Final

from rbuild.compiler.checks.context import emit_lint_unless_expanded
from rbuild.compiler.model.defs import Def
from rbuild.compiler.syntax.ast import ResolvedBody

_WORD_START: Final = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_UNDERSCORE_BY_LETTER: Final = re.compile(r"[A-Za-z]_|_[A-Za-z_]")


def lint_snake_case(item: Def, kind_name: str, name: str, span: int, body: ResolvedBody | None = None) -> None:
    if name != name.lower() or "__" in name.strip("_"):
        suggestion = re.sub("(?<=[^_])__+", "_", _WORD_START.sub("_", name).lower())
        message = f"{kind_name} `{name}` should have a snake case name"
        emit_lint_unless_expanded(
            "non_snake_case", item, message, span, f"help: convert the identifier to snake case: `{suggestion}`", body
        )


def lint_camel_case(item: Def, kind_name: str, name: str, span: int) -> None:
    stripped = name.strip("_")
    if stripped[:1].islower() or _UNDERSCORE_BY_LETTER.search(stripped):
        suggestion = "".join([word.capitalize() for word in _WORD_START.sub("_", stripped).split("_")])
        message = f"{kind_name} `{name}` should have an upper camel case name"
        label = f"help: convert the identifier to upper camel case: `{suggestion}`"
        emit_lint_unless_expanded("non_camel_case_types", item, message, span, label)


def lint_upper_case(item: Def, kind_name: str, name: str, span: int) -> None:
    if name != name.upper():
        label = f"help: convert the identifier to upper case: `{_WORD_START.sub('_', name).upper()}`"
        emit_lint_unless_expanded(
            "non_upper_case_globals", item, f"{kind_name} `{name}` should have an upper case name", span, label
        )

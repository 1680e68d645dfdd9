"""Lint levels: determines whether a lint is allowed, a warning or an error at a given location."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import WORKSPACE
from rbuild.compiler.model.defs import BLOCK, Def
from rbuild.compiler.model.diagnostic import ERROR, WARNING, Diagnostic, emit_diagnostic, report_error
from rbuild.compiler.model.spans import (
    ANCHOR_OFFSET_MASK,
    ANCHOR_SHIFT,
    EXPANDED,
    get_anchor,
    get_call_site,
    get_first_token_index,
    get_last_token_index,
    intern_anchor,
)
from rbuild.compiler.query.database import register_cache
from rbuild.compiler.query.engine import record_side_effect
from rbuild.compiler.resolve.lint_registry import (
    ALLOW,
    DENY,
    EXPECT,
    FORBID,
    LEVEL_NAMES,
    LINT_GROUPS,
    WARN,
    expand_lint_name,
    get_default_level,
)
from rbuild.compiler.resolve.metadata.registry import find_item_data, find_scope, has_attribute
from rbuild.compiler.syntax.ast import Attr, ResolvedBody

LEVELS: Final = {name: level for level, name in enumerate(LEVEL_NAMES)}
_ERROR_CODES: Final = {"unsafe_op_in_unsafe_fn": "E0133"}  # shown instead of the name
FULFILLED_PREFIX: Final = "="  # of the item reference that records a fulfilled `#[expect]`


@final
class LintLevels:
    """The levels of all lints at one location."""

    def __init__(self, settings: list[tuple[str, str]], edition: int, max_level: int) -> None:
        self._edition: Final = edition
        self._max_level: Final = max_level
        self.explicit_levels: Final[dict[str, int]] = {}
        for name, setting in settings:
            level = LEVELS[setting]
            if level == FORBID and (name in LINT_GROUPS or name == "warnings"):
                level = DENY  # the members of a forbidden group can be overridden
            for lint in expand_lint_name(name):
                if self.explicit_levels.get(lint) != FORBID:
                    self.explicit_levels[lint] = level
        self.has_explicit_denial: Final = max_level >= DENY and max(self.explicit_levels.values(), default=0) >= DENY

    def get_level(self, name: str) -> int:
        level = self.explicit_levels.get(name, -1)
        if level < 0:
            level = get_default_level(name, self._edition)
        if level == WARN:
            level = self.explicit_levels.get("warnings", WARN)
        return min(level, self._max_level)

    def is_enabled(self, name: str) -> bool:
        return self.get_level(name) != ALLOW


ALL_ALLOWED: Final = LintLevels([], 2021, ALLOW)
_LEVELS_BY_SETTINGS: Final[dict[str, LintLevels]] = register_cache("lint levels", {})


def get_lint_levels(item: Def, scopes: list[list[Attr]] | None = None) -> LintLevels:
    """Return the levels in `item`. `scopes` are the applicable attribute lists inside it, outermost first."""
    spec = item.crate.spec
    if item.crate.origin != WORKSPACE or spec.cap_lints == "allow" or _is_automatically_derived(item):
        return ALL_ALLOWED
    settings = _collect_level_settings(item, scopes or [])
    key = " ".join([str(spec.edition), spec.cap_lints, *[f"{name}={level}" for name, level in settings]])
    levels = _LEVELS_BY_SETTINGS.get(key)
    if levels is None:
        levels = _LEVELS_BY_SETTINGS[key] = LintLevels(settings, spec.edition, LEVELS[spec.cap_lints])
    return levels


def get_maximum_body_levels(item: Def, body: ResolvedBody) -> LintLevels:
    """Return levels under which each lint that is enabled anywhere in `body` is enabled."""
    return get_lint_levels(item, [[attr for _, attrs in body.lint_scopes for attr in attrs if attr.name != "allow"]])


def emit_lint(
    name: str, item: Def, message: str, span: int, label: str = "", body: ResolvedBody | None = None
) -> Diagnostic:
    """Emit the lint `name` at the level in effect in `item`, or at `span` in `body` if given. An allowed lint is only
    returned.
    """
    return emit_lint_in_scopes(name, item, get_body_scopes(body, span), message, span, label)


def get_body_scopes(body: ResolvedBody | None, span: int) -> list[list[Attr]]:
    scopes = [] if body is None else get_enclosing_attributes(body.lint_scopes, span)
    if body is not None and body.value.span & EXPANDED:
        # The body is macro-generated around the caller's tokens, so spans do not determine attribute scopes.
        scopes += [
            [attr for attr in attrs if attr.name == "allow" and attr.span & EXPANDED] for _, attrs in body.lint_scopes
        ]
    return scopes


def emit_lint_in_scopes(
    name: str, item: Def, scopes: list[list[Attr]], message: str, span: int, label: str = "", code: str = ""
) -> Diagnostic:
    """Emit the lint `name`, with the error code `code` if it has one. `scopes` are the applicable attribute lists
    inside `item`, outermost first.
    """
    levels = get_lint_levels(item, scopes)
    level = levels.get_level(name)
    diagnostic = Diagnostic(
        ERROR if level >= DENY else WARNING, code or _ERROR_CODES.get(name, name), message, span, label
    )
    if level == EXPECT:
        _fulfill_expectation(name, item, scopes)
    if level < WARN:
        return diagnostic
    if name not in levels.explicit_levels and level == get_default_level(name, item.crate.edition):
        diagnostic.add_note(f"`#[{LEVEL_NAMES[level]}({name})]` on by default")
    return emit_diagnostic(diagnostic)


def _fulfill_expectation(name: str, item: Def, scopes: list[list[Attr]]) -> None:
    for attrs in _collect_enclosing_attributes(item, scopes):
        for attr in attrs:
            for argument in attr.args if attr.name == "expect" else []:
                if name in expand_lint_name(argument.name):
                    record_side_effect(FULFILLED_PREFIX + encode_span(argument.span))


def encode_span(span: int) -> str:
    """Return `span` in a form that is stable across processes."""
    return f"{span & ANCHOR_OFFSET_MASK} {get_anchor(span).name}"


def decode_span(text: str) -> int:
    offset, _, anchor_name = text.partition(" ")
    return intern_anchor(anchor_name).index << ANCHOR_SHIFT | int(offset)


def is_lint_allowed(name: str, item: Def) -> bool:
    return get_lint_levels(item).get_level(name) < WARN


def check_not_forbidden(item: Def, attrs: list[Attr], scopes: list[list[Attr]]) -> None:
    """Report each of `attrs` that overrides an outer `forbid` (E0453). Forbidding a group does not apply to its
    members.

    `attrs` belong to `item` or to one of the `scopes` inside it.
    """
    for attr in attrs:
        if LEVELS.get(attr.name, DENY) < DENY and not attr.span & EXPANDED:
            settings = _collect_level_settings(item, scopes)
            for lint_argument in attr.args:
                name = lint_argument.name
                is_group = name == "warnings" or name in LINT_GROUPS or "::" in name
                if not is_group and _is_forbidden_before(settings, name, attr.name):
                    message = f"{attr.name}({name}) incompatible with previous forbid"
                    report_error("E0453", message, lint_argument.span, "overruled by previous forbid")
                elif _overrides_forbidden_group(settings, name, attr.name):
                    message = f"{attr.name}({name}) incompatible with the previous forbid of its group"
                    emit_lint_in_scopes("forbidden_lint_groups", item, scopes, message, lint_argument.span)


def _overrides_forbidden_group(settings: list[tuple[str, str]], name: str, setting: str) -> bool:
    return any(
        level == "forbid"
        and (group == name or name in LINT_GROUPS.get(group, []))
        and (name, setting) in settings[index:]
        for index, (group, level) in enumerate(settings)
    )


def _is_forbidden_before(settings: list[tuple[str, str]], name: str, setting: str) -> bool:
    return (name, "forbid") in settings and (name, setting) in settings[settings.index((name, "forbid")) :]


def get_enclosing_attributes(scopes: list[tuple[int, list[Attr]]], span: int) -> list[list[Attr]]:
    return [attrs for outer, attrs in scopes if span_contains(get_call_site(outer), get_call_site(span))]


def span_contains(outer: int, inner: int) -> bool:
    return (outer ^ inner) >> ANCHOR_SHIFT == 0 and get_first_token_index(outer) <= get_first_token_index(
        inner
    ) <= get_last_token_index(outer)


def _collect_enclosing_attributes(item: Def, scopes: list[list[Attr]]) -> list[list[Attr]]:
    enclosing_attrs = scopes.copy()
    ancestor: Def | None = item
    while ancestor is not None:
        item_data = find_item_data(ancestor)
        if item_data is not None:
            enclosing_attrs.insert(0, item_data.attrs)
        block = find_scope(ancestor) if ancestor.kind == BLOCK else None
        if block is not None:
            enclosing_attrs = block.enclosing_attrs + enclosing_attrs
        ancestor = ancestor.parent
    return enclosing_attrs


def _collect_level_settings(item: Def, scopes: list[list[Attr]]) -> list[tuple[str, str]]:
    """Return each (lint, level) setting that applies to `item`, outermost first, except those of tools."""
    settings = [(lint.replace("-", "_"), level) for lint, level in item.crate.spec.lint_levels if "::" not in lint]
    settings += [
        (lint.name, attr.name)
        for attrs in _collect_enclosing_attributes(item, scopes)
        for attr in attrs
        if attr.name in LEVELS
        for lint in attr.args
        if "::" not in lint.name
    ]
    return settings


def _is_automatically_derived(item: Def | None) -> bool:
    while item is not None:
        item_data = find_item_data(item)
        if item_data is not None and (item_data.derive or has_attribute(item_data.attrs, "automatically_derived")):
            return True
        item = item.parent
    return False

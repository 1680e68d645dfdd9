"""The `deprecated` lint. An item inherits the attribute from its ancestors."""

from __future__ import annotations

from rbuild.compiler.checks.context import is_external_expansion
from rbuild.compiler.expand.cfg import find_attribute
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import CONST, FN, MODULE, Def
from rbuild.compiler.resolve.api import get_attribute
from rbuild.compiler.resolve.def_map.errors import describe_def
from rbuild.compiler.resolve.lint_levels import LintLevels, emit_lint_in_scopes, get_body_scopes
from rbuild.compiler.syntax.ast import Attr, ResolvedBody
from rbuild.compiler.types.lower.items import FieldDef
from rbuild.compiler.types.ty.kinds import FLOAT, INT, PRIMITIVES


def checks_deprecation(levels: LintLevels) -> bool:
    return levels.is_enabled("deprecated") or levels.is_enabled("deprecated_in_future")


def lint_deprecated_use(
    user: Def, referenced: Def, span: int, body: ResolvedBody | None, attrs: list[Attr] | None = None
) -> None:
    """Lint the use of `referenced` at `span`, which is in `body` or under `attrs` in the item `user`."""
    attr = _find_deprecation(user, referenced)
    if attr is not None:
        scopes = [attrs] if attrs else get_body_scopes(body, span)
        _emit_deprecated(user, scopes, f"{describe_def(referenced)} `{referenced.name}`", attr, span)
    elif referenced.crate.origin == SYSROOT and _is_legacy_numeric_item(referenced) and not is_external_expansion(span):
        message = f"use of {describe_def(referenced)} `{referenced.name}`, which a future version will deprecate"
        emit_lint_in_scopes(
            "deprecated_in_future", user, [attrs] if attrs else get_body_scopes(body, span), message, span
        )


def _is_legacy_numeric_item(item: Def) -> bool:
    """Return whether the sysroot's `item` is superseded by an associated constant, as `std::u8::MAX` is."""
    if item.kind == FN:
        return item.name == "min_value" or item.name == "max_value"
    module = item.parent if item.kind == CONST else item
    if module is None or module.kind != MODULE or module.name not in PRIMITIVES:
        return False
    kind = PRIMITIVES[module.name].kind
    return kind == INT or (kind == FLOAT and item.kind == CONST)


def lint_deprecated_field(body: ResolvedBody, owner: Def, field: FieldDef, span: int) -> None:
    attr = find_attribute(field.attrs, "deprecated") or _find_deprecation(body.item, owner)
    if attr is not None:
        _emit_deprecated(body.item, get_body_scopes(body, span), f"field `{field.name}`", attr, span)


def _emit_deprecated(user: Def, scopes: list[list[Attr]], description: str, attr: Attr, span: int) -> None:
    if not is_external_expansion(span):
        note = attr.value or "".join([argument.value for argument in attr.args if argument.name == "note"])
        message = f"use of deprecated {description}" + (f": {note}" if note else "")
        emit_lint_in_scopes("deprecated", user, scopes, message, span)


def _find_deprecation(user: Def, referenced: Def) -> Attr | None:
    """Return the attribute that deprecates `referenced`, unless `user` is inside the item that has it."""
    origin: Def | None = referenced
    while origin is not None:
        attr = get_attribute(origin, "deprecated")
        if attr is not None:
            return None if _is_within(user, origin) else attr
        origin = origin.parent
    return None


def _is_within(item: Def | None, ancestor: Def) -> bool:
    while item is not None and item is not ancestor:
        item = item.parent
    return item is not None

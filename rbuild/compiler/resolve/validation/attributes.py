"""Validates the syntax of built-in attributes and the kinds of item that they are applied to."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.model.defs import CONST, ENUM, FN, STATIC, STRUCT, UNION, VARIANT
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.resolve.builtin_attributes import INERT_ATTRIBUTES
from rbuild.compiler.syntax.ast import ATTR_LIST, ATTR_LITERAL, ATTR_VALUE, ATTR_WORD, Attr
from rbuild.compiler.syntax.items import MACRO_CALL
from rbuild.compiler.syntax.literals import INT_SUFFIXES

_LINT_LEVELS: Final = ("allow", "expect", "warn", "deny", "forbid")
_LINT_TOOLS: Final = ("clippy", "rustdoc", "rustfmt", "diagnostic", "miri", "rust_analyzer", "rustc")
_WORD_ATTRIBUTES: Final = ("cold", "track_caller", "non_exhaustive", "no_mangle", "no_std", "no_main", "naked")
_NAME_VALUE_ATTRIBUTES: Final = ("path", "export_name", "link_name", "link_section", "crate_name", "recursion_limit")
_LIST_ATTRIBUTES: Final = ("repr", "derive", "target_feature", *_LINT_LEVELS)
_UNSAFE_ATTRIBUTES: Final = ("no_mangle", "export_name", "link_section", "naked")
_UNSTABLE_DOC_ARGUMENTS: Final = ("cfg", "masked", "notable_trait", "keyword", "fake_variadic", "rust_logo")
_LINK_KINDS: Final = ("dylib", "static", "framework", "raw-dylib", "link-arg")
_ALLOWED_TARGETS: Final = {
    "inline": (FN,),
    "track_caller": (FN,),
    "target_feature": (FN,),
    "naked": (FN,),
    "used": (STATIC,),
    "non_exhaustive": (STRUCT, ENUM, VARIANT),
}
_PARAMETER_ATTRIBUTES: Final = ("cfg", "cfg_attr", *_LINT_LEVELS)
_MAX_ALIGNMENT: Final = 1 << 29
TARGET_FIELD: Final = -1  # attribute targets that are not item kinds
TARGET_STATEMENT: Final = -2


def check_attributes(attrs: list[Attr], kind: int) -> None:
    """Validate `attrs`, which are applied to an item of kind `kind`."""
    deprecated_count = 0
    for attr in attrs:
        name = attr.name
        expected_form = (
            ATTR_WORD
            if name in _WORD_ATTRIBUTES
            else ATTR_VALUE
            if name in _NAME_VALUE_ATTRIBUTES
            else ATTR_LIST
            if name in _LIST_ATTRIBUTES
            else attr.form
        )
        if attr.form != expected_form:
            _report_malformed(attr, "E0565" if expected_form == ATTR_WORD else "E0539")
        elif name in _LINT_LEVELS:
            _check_lint_attribute(attr)
        elif name == "derive":
            _check_derive(attr, kind)
        elif name == "repr":
            _check_repr(attr, kind)
        elif name == "inline" and attr.form == ATTR_LIST:
            if len(attr.args) != 1 or attr.args[0].name not in ("always", "never"):
                _report_malformed(attr, "E0539" if len(attr.args) == 1 else "E0805")
        elif name == "deprecated":
            deprecated_count += 1
            _check_deprecated(attr, deprecated_count)
        elif name == "link" and attr.form == ATTR_LIST:
            _check_link(attr)
        elif name == "doc":
            for argument in attr.args:
                if argument.name in _UNSTABLE_DOC_ARGUMENTS:
                    report_error("E0658", f"`#[doc({argument.name})]` is experimental", argument.span)
        elif name == "must_use" and attr.form == ATTR_LIST:
            _report_malformed(attr, "E0539")
        elif name == "no_mangle" and kind == CONST:
            report_error("", "const items should never be `#[no_mangle]`", attr.span).add_help("try a static value")
        elif name == "export_name" and "\0" in attr.value:
            report_error("E0648", "`export_name` may not contain null characters", attr.span)
        if kind != MACRO_CALL and kind != TARGET_FIELD and kind not in _ALLOWED_TARGETS.get(name, (kind,)):
            report_error("", f"`#[{name}]` attribute cannot be used on this kind of item", attr.span)
        if attr.is_unsafe and name not in _UNSAFE_ATTRIBUTES:
            report_error("", f"`{name}` is not an unsafe attribute", attr.span)
        elif (
            not attr.is_unsafe
            and name in _UNSAFE_ATTRIBUTES
            and (name == "naked" or attr.tokens[0].context.edition >= 2024)
        ):
            report_error("", "unsafe attribute used without unsafe", attr.span).add_help(f"write `#[unsafe({name})]`")
        elif name == "naked":
            for other in attrs:
                if other.name in ("inline", "track_caller", "test"):
                    report_error("E0736", "attribute incompatible with `#[unsafe(naked)]`", other.span)


def check_parameter_attributes(attrs: list[Attr]) -> None:
    for attr in attrs:
        if attr.name in INERT_ATTRIBUTES and attr.name not in _PARAMETER_ATTRIBUTES:
            report_error("", f"`#[{attr.name}]` cannot be applied to function parameters", attr.span)


def _report_malformed(attr: Attr, code: str) -> None:
    report_error(code, f"malformed `{attr.name}` attribute input", attr.span)


def _check_lint_attribute(attr: Attr) -> None:
    for lint in attr.args:
        tool, separator, _ = lint.name.partition("::")
        if lint.form != ATTR_WORD and not (lint.form == ATTR_VALUE and lint.name == "reason"):
            report_error("E0452", "malformed lint attribute input", lint.span, "bad attribute argument")
        elif separator and tool not in _LINT_TOOLS:
            report_error("E0710", f"unknown tool name `{tool}` found in scoped lint: `{lint.name}`", lint.span)


def _check_derive(attr: Attr, kind: int) -> None:
    if kind != STRUCT and kind != ENUM and kind != UNION:
        report_error(
            "E0774", "`derive` may only be applied to `struct`s, `enum`s and `union`s", attr.span, "not applicable here"
        )
    for argument in attr.args:
        if argument.form == ATTR_LITERAL:
            report_error("E0777", "malformed `derive` attribute input", argument.span, "not a trait")
        elif argument.form != ATTR_WORD:
            report_error("", "traits in `#[derive(...)]` don't accept arguments", argument.span)


def _check_repr(attr: Attr, kind: int) -> None:
    for hint in attr.args:
        name = hint.name
        allowed_kinds = (
            [ENUM] if name in INT_SUFFIXES else [STRUCT, UNION] if name == "packed" else [STRUCT, UNION, ENUM]
        )
        if hint.form == ATTR_LITERAL:
            report_error("E0565", "meta item in `repr` must be an identifier", hint.span)
        elif name == "simd":
            report_error("E0658", "SIMD types are experimental and possibly buggy", hint.span)
        elif name not in INT_SUFFIXES and name not in ("C", "Rust", "transparent", "packed", "align"):
            report_error("E0552", "unrecognized representation hint", hint.span)
        elif kind not in allowed_kinds and kind != MACRO_CALL:
            report_error("E0517", f"`repr({name})` cannot be applied to this kind of item", hint.span)
        elif name == "align" and hint.form == ATTR_WORD:
            report_error("E0589", "invalid `repr(align)` attribute: `align` needs an argument", hint.span)
        elif (name == "align" or name == "packed") and hint.form != ATTR_WORD:
            _check_alignment(hint)


def _check_alignment(hint: Attr) -> None:
    if len(hint.args) != 1 or hint.args[0].form != ATTR_LITERAL:
        report_error(
            "E0693", f"incorrect `repr({hint.name})` attribute format: it takes one literal integer", hint.span
        )
        return
    try:
        alignment = int(hint.args[0].tokens[0].text.replace("_", ""), 0)
    except ValueError:
        alignment = 0
    if alignment.bit_count() != 1 or alignment > _MAX_ALIGNMENT:
        report_error(
            "E0589", f"invalid `repr({hint.name})` attribute: not a power of two up to 2^29", hint.args[0].span
        )


def _check_deprecated(attr: Attr, count: int) -> None:
    if count > 1:
        report_error("", "multiple `deprecated` attributes", attr.span)
    seen: list[str] = []
    for argument in attr.args:
        if argument.name in seen:
            _report_malformed(attr, "E0538")
        elif argument.form != ATTR_VALUE or argument.name not in ("since", "note"):
            _report_malformed(attr, "E0565" if argument.form == ATTR_LITERAL else "E0539")
        seen.append(argument.name)


def _check_link(attr: Attr) -> None:
    values = {argument.name: argument.value for argument in attr.args}
    if "name" not in values and "wasm_import_module" not in values:
        report_error(
            "E0459", '`#[link]` attribute requires a `name = "string"` argument', attr.span, "missing `name` argument"
        )
    elif values.get("name") == "":
        report_error("E0454", "link name must not be empty", attr.span, "empty link name")
    kind = values.get("kind", "dylib")
    if kind not in _LINK_KINDS:
        _report_malformed(attr, "E0539")
    elif kind == "framework":
        report_error("E0455", "link kind `framework` is only supported on Apple targets", attr.span)

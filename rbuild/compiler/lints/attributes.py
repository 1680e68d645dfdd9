"""Lints on the attributes of an item: their arguments, their order, and the kind of item that they are applied to."""

from __future__ import annotations

import re
from typing import Final

from rbuild.compiler.checks.context import emit_lint_unless_expanded
from rbuild.compiler.model.defs import ENUM, FN, IMPL, MACRO, MODULE, STRUCT, TRAIT, UNION, Def
from rbuild.compiler.model.spans import EXPANDED
from rbuild.compiler.resolve.api import get_attributes, get_signature, has_body
from rbuild.compiler.resolve.builtin_attributes import (
    get_active_builtin_name,
    is_builtin_attribute_name,
    is_inert_attribute,
)
from rbuild.compiler.syntax.ast import ATTR_LIST, ATTR_VALUE, ATTR_WORD, Attr

_SINGLE_ATTRIBUTES: Final = ("inline", "cold", "must_use", "no_mangle", "non_exhaustive", "track_caller")
_CRATE_ATTRIBUTES: Final = (
    *("no_std", "no_main", "crate_name", "crate_type", "recursion_limit", "type_length_limit", "feature"),
    "windows_subsystem",
)
_BUILTIN_DERIVES: Final = frozenset("Clone Copy Debug Default Eq Hash Ord PartialEq PartialOrd".split())
_CRATE_TYPES: Final = ("bin", "lib", "rlib", "dylib", "cdylib", "staticlib", "proc-macro", "sdylib")
_CRATE_DOC_ARGUMENTS: Final = frozenset(
    "html_favicon_url html_logo_url html_no_source html_playground_url html_root_url issue_tracker_base_url".split()
)
_UNIMPLEMENTED_OPTIONS: Final = ("message", "label", "note")
_PLACEHOLDER: Final = re.compile(r"\{\{|\{([^{}]*)\}")


def lint_attributes(item: Def, in_trait_impl: bool) -> None:
    attrs = get_attributes(item)
    seen: list[str] = []
    for attr in attrs:
        name = attr.name
        if name in seen and name in _SINGLE_ATTRIBUTES:
            _emit("unused_attributes", item, "unused attribute: it is a duplicate", attr)
        elif _has_no_effect(item, attr, in_trait_impl):
            _emit("unused_attributes", item, f"`#[{name}]` has no effect here", attr)
        elif name == "doc":
            for argument in attr.args:
                _lint_doc_argument(item, argument)
        elif name.startswith("diagnostic::"):
            _lint_diagnostic_attribute(item, attr)
        elif name == "crate_type" and attr.value not in _CRATE_TYPES:
            _emit("unknown_crate_types", item, f"invalid `crate_type` value `{attr.value}`", attr)
        elif name == "proc_macro_derive":
            for helper in attr.args[-1].args if attr.args else []:
                if is_builtin_attribute_name(helper.name):
                    _emit("ambiguous_derive_helpers", item, f"`{helper.name}` is also a built-in attribute", helper)
        seen.extend([] if attr.span & EXPANDED else [name])
    if item.kind == STRUCT or item.kind == ENUM or item.kind == UNION:
        _lint_early_derive_helpers(item, attrs)


def _emit(name: str, item: Def, message: str, attr: Attr) -> None:
    emit_lint_unless_expanded(name, item, message, attr.span)


def _has_no_effect(item: Def, attr: Attr, in_trait_impl: bool) -> bool:
    name, kind = attr.name, item.kind
    if name in _CRATE_ATTRIBUTES:
        return item.parent is not None
    if name == "must_use":
        return in_trait_impl or kind not in (FN, STRUCT, ENUM, UNION, TRAIT)
    if name == "inline":
        return kind == FN and not has_body(item)
    if name == "cold" or name == "ignore" or name == "should_panic":
        return kind != FN
    if name == "macro_use" or name == "path":
        return kind != MODULE
    if name == "macro_export":
        return kind != MACRO
    return name == "automatically_derived" and (kind != IMPL or get_signature(item).trait is None)


def _lint_doc_argument(item: Def, argument: Attr) -> None:
    name, problem = argument.name, ""
    if name in _CRATE_DOC_ARGUMENTS:
        problem = "" if item.parent is None else "can only be applied to the crate"
    elif name == "inline" or name == "no_inline":
        problem = "can only be applied to a `use` item"
    elif name == "hidden":
        problem = "" if argument.form == ATTR_WORD else "takes no arguments"
    elif name == "test":
        options = ["attr", *(["no_crate_inject"] if item.parent is None else [])]
        is_valid = argument.form == ATTR_LIST and all(option.name in options for option in argument.args)
        problem = "" if is_valid else "has an unknown or misplaced option"
    elif name != "alias":
        problem = "is unknown"
    if problem:
        _emit("invalid_doc_attributes", item, f"`#[doc({name or argument.value})]` {problem}", argument)


def _lint_diagnostic_attribute(item: Def, attr: Attr) -> None:
    name = attr.name.removeprefix("diagnostic::")
    if name == "do_not_recommend":
        if item.kind != IMPL or get_signature(item).trait is None:
            _emit("misplaced_diagnostic_attributes", item, f"`#[{attr.name}]` applies only to a trait impl", attr)
        elif attr.form != ATTR_WORD:
            _emit("malformed_diagnostic_attributes", item, f"`#[{attr.name}]` takes no arguments", attr)
    elif name != "on_unimplemented":
        _emit("unknown_diagnostic_attributes", item, f"unknown diagnostic attribute `{name}`", attr)
    elif item.kind != TRAIT:
        _emit("misplaced_diagnostic_attributes", item, f"`#[{attr.name}]` applies only to a trait", attr)
    elif not attr.args:
        _emit("malformed_diagnostic_attributes", item, f"`#[{attr.name}]` needs a `message`, `label` or `note`", attr)
    else:
        _lint_unimplemented_options(item, attr.args)


def _lint_unimplemented_options(trait: Def, options: list[Attr]) -> None:
    params = ["Self", *[param.name for param in get_signature(trait).generics]]
    seen: list[str] = []
    for option in options:
        if option.form != ATTR_VALUE or option.name not in _UNIMPLEMENTED_OPTIONS:
            _emit("malformed_diagnostic_attributes", trait, "expected `message`, `label` or `note`", option)
        elif option.name in seen and option.name != "note":
            _emit("malformed_diagnostic_attributes", trait, f"the second `{option.name}` is ignored", option)
        seen.append(option.name)
        for placeholder in _PLACEHOLDER.finditer(option.value):
            if placeholder[1] is not None and placeholder[1].strip() not in params:
                message = f"`{placeholder[0]}` is not a parameter of the trait `{trait.name}`"
                _emit("malformed_diagnostic_format_literals", trait, message, option)


def _lint_early_derive_helpers(item: Def, attrs: list[Attr]) -> None:
    """Lint the helper attributes that precede every derive that could introduce them."""
    early: list[Attr] = []
    for attr in attrs:
        if get_active_builtin_name(attr) != "derive":
            early.extend([] if is_inert_attribute(attr, item.crate) else [attr])
        elif any(argument.name not in _BUILTIN_DERIVES for argument in attr.args):
            for helper in early:
                _emit("legacy_derive_helpers", item, "derive helper attribute is used before it is introduced", helper)
            return

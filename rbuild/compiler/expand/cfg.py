"""Conditional compilation: `cfg` and `cfg_attr`."""

from __future__ import annotations

from rbuild.compiler.model.configuration import is_cfg_enabled
from rbuild.compiler.model.crate import Crate
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.syntax.ast import ATTR_LIST, ATTR_LITERAL, ATTR_VALUE, ATTR_WORD, Attr
from rbuild.compiler.syntax.literals import decode_string_literal
from rbuild.compiler.syntax.tokens import unwrap_fragments


def configure_attributes(attrs: list[Attr], crate: Crate) -> list[Attr] | None:
    """Return `attrs` with `cfg_attr` expanded and `cfg` and `doc` removed, or None if a `cfg` disables the annotated
    node.
    """
    if not attrs:
        return attrs
    retained: list[Attr] = []
    return retained if _expand_cfg_attributes(attrs, crate, retained) else None


def _expand_cfg_attributes(attrs: list[Attr], crate: Crate, retained: list[Attr]) -> bool:
    for attr in attrs:
        if attr.name == "cfg":
            if len(attr.args) != 1:
                code = "E0805" if attr.form == ATTR_LIST else "E0539"
                report_error(code, "malformed `cfg` attribute input", attr.span, "expected a single predicate")
            elif not evaluate_cfg(attr.args[0], crate):
                return False
        elif attr.name == "cfg_attr":
            if not attr.args:
                report_error("E0539", "malformed `cfg_attr` attribute input", attr.span)
            elif evaluate_cfg(attr.args[0], crate):
                for inner in attr.args:
                    inner.is_inner = attr.is_inner
                if not _expand_cfg_attributes(attr.args[1:], crate, retained):
                    return False
        elif attr.name != "doc" or attr.form == ATTR_LIST:
            retained.append(attr)
    return True


def evaluate_cfg(predicate: Attr, crate: Crate) -> bool:
    form = predicate.form
    if form == ATTR_LITERAL:
        if predicate.tokens[0].word:
            return predicate.value == "true"
        report_error("E0565", "`cfg` predicate key cannot be a literal", predicate.span)
    elif not predicate.is_well_formed or "::" in predicate.name:
        report_error("E0539", "malformed `cfg` predicate", predicate.span)
    elif form == ATTR_WORD:
        return is_cfg_enabled(crate, predicate.name, None)
    elif form == ATTR_VALUE:
        if decode_string_literal(unwrap_fragments(predicate.tokens[2:])[0]) is None:
            report_error("E0565", "literal in `cfg` predicate value must be a string", predicate.span)
        return is_cfg_enabled(crate, predicate.name, predicate.value)
    else:
        results = [evaluate_cfg(operand, crate) for operand in predicate.args]
        if predicate.name == "all":
            return False not in results
        if predicate.name == "any":
            return True in results
        if predicate.name != "not":
            report_error("E0537", f"invalid predicate `{predicate.name}`", predicate.span)
        elif len(results) == 1:
            return not results[0]
        else:
            report_error("E0805", "expected 1 cfg-pattern", predicate.span)
    return False


def find_attribute(attrs: list[Attr], name: str) -> Attr | None:
    for attr in attrs:
        if attr.name == name:
            return attr
    return None

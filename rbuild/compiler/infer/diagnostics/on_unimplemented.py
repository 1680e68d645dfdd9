"""The text that a trait supplies for an error about a missing impl: `#[diagnostic::on_unimplemented]`, or for a trait
of the sysroot, a template from this module.
"""

from __future__ import annotations

import re
from typing import Final, final

from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import Def
from rbuild.compiler.resolve.api import get_attributes
from rbuild.compiler.types.lower.items import get_generics
from rbuild.compiler.types.ty.display import format_type
from rbuild.compiler.types.ty.kinds import Ty

_PLACEHOLDER: Final = re.compile(r"\{\{|\}\}|\{(\w+)\}")
_SYSROOT_MESSAGES: Final = {
    "Add": "cannot add `{1}` to `{0}`",
    "Sub": "cannot subtract `{1}` from `{0}`",
    "Mul": "cannot multiply `{0}` by `{1}`",
    "Div": "cannot divide `{0}` by `{1}`",
    "Rem": "cannot calculate the remainder of `{0}` divided by `{1}`",
    "AddAssign": "cannot add-assign `{1}` to `{0}`",
    "SubAssign": "cannot subtract-assign `{1}` from `{0}`",
    "PartialEq": "can't compare `{0}` with `{1}`",
    "PartialOrd": "can't compare `{0}` with `{1}`",
    "Index": "the type `{0}` cannot be indexed by `{1}`",
    "SliceIndex": "the type `{1}` cannot be indexed by `{0}`",
    "Sized": "the size for values of type `{0}` cannot be known at compilation time",
    "Send": "`{0}` cannot be sent between threads safely",
    "Sync": "`{0}` cannot be shared between threads safely",
    "Display": "`{0}` doesn't implement `std::fmt::Display`",
    "Debug": "`{0}` doesn't implement `Debug`",
    "Iterator": "`{0}` is not an iterator",
    "IntoIterator": "`{0}` is not an iterator",
    "Future": "`{0}` is not a future",
    "IntoFuture": "`{0}` is not a future",
    "FromIterator": "a value of type `{0}` cannot be built from an iterator over elements of type `{1}`",
    "Try": "the `?` operator can only be applied to values that implement `Try`",
    "FromResidual": "the `?` operator cannot be used on this value in a function that returns `{0}`",
    "Pattern": "`{0}` cannot be used as a string pattern",
    "Sum": "a value of type `{0}` cannot be made by summing an iterator over elements of type `{1}`",
    "Termination": "`{0}` cannot be returned from `main` or from a test",
    "Unpin": "`{0}` cannot be unpinned",
    "Fn": "expected a `Fn{1}` closure, found `{0}`",
    "FnMut": "expected a `FnMut{1}` closure, found `{0}`",
    "FnOnce": "expected a `FnOnce{1}` closure, found `{0}`",
}


@final
class UnimplementedText:
    """Each field is empty unless the trait supplies it."""

    def __init__(self) -> None:
        self.message = ""
        self.label = ""
        self.notes: Final[list[str]] = []


def get_unimplemented_text(goal: Ty, owner: Def) -> UnimplementedText:
    """Return the text for the trait of `goal`. `owner` declares the generic parameters in `goal`."""
    trait, text = goal.owner, UnimplementedText()
    formatted_args = [format_type(arg, owner) for arg in goal.args]
    if trait.crate.origin == SYSROOT:
        text.message = _SYSROOT_MESSAGES.get(trait.name, "").format(*formatted_args)
        return text
    values = {param.name: formatted_args[param.index] for param in get_generics(trait).params}
    values["Self"] = formatted_args[0]
    for attr in get_attributes(trait):
        for option in attr.args if attr.name == "diagnostic::on_unimplemented" else []:
            value = _fill_placeholders(option.value, values)
            if option.name == "message":
                text.message = text.message or value
            elif option.name == "label":
                text.label = text.label or value
            elif option.name == "note" and value:
                text.notes.append(value)
    return text


def _fill_placeholders(template: str, values: dict[str, str]) -> str:
    """Replace each `{Name}` that is in `values`, and unescape doubled braces."""
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]) if match[1] else match[0][0], template)

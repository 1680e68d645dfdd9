"""Validates a resolved signature without type information. Only workspace crates are validated."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.expand.cfg import find_attribute
from rbuild.compiler.model.defs import ASSOC_TYPE, CONST, FN, IMPL, TRAIT, TYPE_ALIAS, VARIANT, Def
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.resolve.lint_levels import emit_lint
from rbuild.compiler.resolve.metadata.model import ItemData
from rbuild.compiler.resolve.metadata.registry import (
    find_item_untracked,
    get_item_syntax,
    get_members_by_name,
    record_members_dependency,
)
from rbuild.compiler.resolve.validation.attributes import TARGET_FIELD, check_attributes, check_parameter_attributes
from rbuild.compiler.syntax.ast import (
    PARAM_LIFETIME,
    PARAM_TYPE,
    BindingPat,
    NeverType,
    Param,
    RefPat,
    Signature,
    WildPat,
)

_VARIADIC_ABIS: Final = ("C", "cdecl", "system", "sysv64", "win64", "efiapi")
_MEMBER_ERRORS: Final = {
    FN: ("method", "E0407", "E0324"),
    CONST: ("const", "E0438", "E0323"),
    ASSOC_TYPE: ("type", "E0437", "E0325"),
}


def validate_signature(item_data: ItemData, signature: Signature, params: list[Param], trait: Def | None) -> None:
    """Validate the `signature` of `item_data`. `trait` is the trait of the enclosing impl, if any."""
    item = item_data.item
    span = signature.span
    in_trait = item.parent is not None and item.parent.kind == TRAIT
    if trait is not None:
        _check_trait_membership(item_data, trait)
    _check_generics(item, signature)
    if item.kind == FN:
        _check_function(item_data, signature, in_trait or trait is not None)
        _check_parameters(item_data, signature, params, in_trait)
    elif item.kind == IMPL:
        if signature.is_unsafe and signature.trait is None:
            report_error("E0197", "inherent impls cannot be unsafe", span)
        elif signature.is_unsafe and signature.is_negative:
            report_error("E0198", "negative impls cannot be unsafe", span)
        if signature.is_negative:
            report_error("E0658", "negative trait bounds are not fully implemented; use marker types for now", span)
    elif item.kind == TRAIT and signature.is_auto:
        report_error("E0658", "auto traits are experimental and possibly buggy", span)
    elif item.kind == ASSOC_TYPE or item.kind == TYPE_ALIAS:
        if in_trait and signature.ty is not None:
            report_error("E0658", "associated type defaults are unstable", span)
        elif item.kind == ASSOC_TYPE and not in_trait and trait is None and _is_in_inherent_impl(item):
            report_error("E0658", "inherent associated types are unstable", span)
        elif not in_trait and signature.ty is None:
            report_error("", "a type alias needs a body", span)
        elif not in_trait and signature.bounds:
            report_error("", "bounds on `type`s in this context have no effect", signature.bounds[0].span)
    elif item.kind == VARIANT:
        check_attributes(item_data.attrs, VARIANT)
    for field in signature.fields:
        check_attributes(field.attrs, TARGET_FIELD)
        if isinstance(field.ty, NeverType):
            report_error("E0658", "the `!` type is experimental", field.ty.span)
        if item.kind == VARIANT and True in [token.word == "pub" for token in field.visibility]:
            report_error("E0449", "visibility qualifiers are not permitted here", field.visibility[0].span)


def _is_in_inherent_impl(member: Def) -> bool:
    impl = None if member.parent is None else find_item_untracked(member.parent)
    return impl is not None and " for " not in get_item_syntax(impl).get_header_text()


def _check_trait_membership(item_data: ItemData, trait: Def) -> None:
    item = item_data.item
    trait_data = find_item_untracked(trait)
    if trait_data is None:
        return
    record_members_dependency(trait_data, item.name)
    kinds = [member.kind for member in get_members_by_name(trait_data, item.name)]
    if item.kind in kinds:
        return
    description, missing_code, mismatch_code = _MEMBER_ERRORS[item.kind]
    span = get_item_syntax(item_data).get_name_span()
    if kinds:
        report_error(
            mismatch_code,
            f"item `{item.name}` is an associated {description}, which doesn't match its trait `{trait.name}`",
            span,
            "does not match trait",
        )
    else:
        report_error(
            missing_code,
            f"{description} `{item.name}` is not a member of trait `{trait.name}`",
            span,
            f"not a member of trait `{trait.name}`",
        )


def _check_generics(item: Def, signature: Signature) -> None:
    has_default = False
    for param in signature.generics:
        if len([bound for bound in param.bounds if bound.is_maybe]) > 1:
            report_error("E0203", "duplicate relaxed `Sized` bounds", param.span)
        if param.default is not None:
            has_default = True
            if item.kind == FN or item.kind == IMPL:
                message = "defaults for generic parameters are not allowed here"
                if param.kind == PARAM_TYPE:
                    emit_lint("invalid_type_param_default", item, message, param.span)
                else:
                    report_error("", message, param.span)
        elif has_default and not param.is_synthetic:
            report_error("", "generic parameters with a default must be trailing", param.span)
    if item.kind == TRAIT:
        for bound in signature.bounds:
            if bound.is_maybe:
                report_error("", "relaxed bounds are not permitted in supertrait bounds", bound.span)


def _check_function(item_data: ItemData, signature: Signature, belongs_to_trait: bool) -> None:
    span = signature.span
    if signature.is_const and belongs_to_trait:
        report_error("E0379", "functions in traits and their impls cannot be declared const", span)
    elif signature.is_const and signature.is_async:
        report_error("", "functions cannot be both `const` and `async`", span)
    if signature.is_foreign:
        if True in [param.kind != PARAM_LIFETIME for param in signature.generics]:
            report_error("E0044", "foreign items may not have type or const parameters", span)
        if signature.is_const or signature.is_async:
            report_error("", "functions in `extern` blocks cannot have qualifiers", span)
    if signature.is_variadic:
        if not signature.is_foreign:
            report_error("E0658", "C-variadic functions are unstable", span)
        elif signature.abi.removesuffix("-unwind") not in _VARIADIC_ABIS:
            report_error(
                "E0045", f'C-variadic functions with the "{signature.abi}" calling convention are not supported', span
            )
    track_caller = find_attribute(item_data.attrs, "track_caller")
    if track_caller is not None and signature.abi != "Rust":
        report_error("E0737", "`#[track_caller]` requires Rust ABI", track_caller.span)


def _check_parameters(item_data: ItemData, signature: Signature, params: list[Param], in_trait: bool) -> None:
    parent = item_data.item.parent
    if signature.has_self and parent is not None and parent.kind != IMPL and not in_trait:
        report_error("", "`self` parameter is only allowed in associated functions", params[0].span)
    for param in params:
        check_parameter_attributes(param.attrs)
    if get_item_syntax(item_data).has_body() and not (in_trait and signature.edition == 2015):
        return
    for param in params:
        pattern = param.pat
        if isinstance(pattern, BindingPat) and pattern.mutable and not get_item_syntax(item_data).has_body():
            message = "patterns aren't allowed in functions without bodies"
            emit_lint("patterns_in_fns_without_body", item_data.item, message, pattern.span, "help: remove `mut`")
        if isinstance(pattern, WildPat) or (
            isinstance(pattern, BindingPat) and not pattern.by_ref and pattern.subpattern is None
        ):
            continue
        if signature.is_foreign:
            report_error(
                "E0130",
                "patterns aren't allowed in foreign function declarations",
                pattern.span,
                "pattern not allowed in foreign function",
            )
        elif not (isinstance(pattern, RefPat) and get_item_syntax(item_data).has_body()):
            report_error(
                "E0642", "patterns aren't allowed in functions without bodies", pattern.span, "pattern not allowed"
            )

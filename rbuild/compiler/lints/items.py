"""The lints on an item's declaration."""

from __future__ import annotations

from rbuild.compiler.checks.context import emit_lint_unless_expanded, is_external_expansion
from rbuild.compiler.checks.well_formed.items import KINDS_WITH_SIGNATURE
from rbuild.compiler.lints.attributes import lint_attributes
from rbuild.compiler.lints.deferred import IF_REACHABLE, IF_UNREACHABLE, defer_lint
from rbuild.compiler.lints.expectations import record_expectations
from rbuild.compiler.lints.ffi import lint_foreign_signature
from rbuild.compiler.lints.generics import lint_generics
from rbuild.compiler.lints.item_references import LIVE_IF_PREFIX, collect_declaration_references
from rbuild.compiler.lints.layouts import lint_adt_layout, lint_uninhabited_static
from rbuild.compiler.lints.lifetime_params import lint_lifetime_params
from rbuild.compiler.lints.lifetime_syntax import lint_lifetime_syntax
from rbuild.compiler.lints.macro_definitions import lint_macro_definition
from rbuild.compiler.lints.nonstandard_style import lint_camel_case, lint_snake_case, lint_upper_case
from rbuild.compiler.lints.paths import lint_paths, list_constant_paths
from rbuild.compiler.lints.public_api import lint_public_item
from rbuild.compiler.lints.syntax_walk import list_nested_types
from rbuild.compiler.lints.tokens import lint_tokens
from rbuild.compiler.lints.unimplemented import check_unimplemented_lints
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import (
    ASSOC_TYPE,
    BLOCK,
    CONST,
    ENUM,
    FN,
    GLOBAL_ASM,
    IMPL,
    MACRO,
    MODULE,
    STATIC,
    STRUCT,
    TRAIT,
    TYPE_ALIAS,
    UNION,
    Def,
    get_root_def,
)
from rbuild.compiler.model.diagnostic import MACHINE_APPLICABLE, AlreadyReportedError
from rbuild.compiler.model.edits import insert_before
from rbuild.compiler.query.engine import record_side_effect
from rbuild.compiler.resolve.api import (
    find_member,
    get_attribute,
    get_item_span,
    get_members,
    get_name_span,
    get_signature,
    is_within_module,
)
from rbuild.compiler.resolve.lint_levels import ALL_ALLOWED, LintLevels, get_lint_levels
from rbuild.compiler.resolve.metadata.registry import (
    get_item_data,
    get_item_syntax,
    has_attribute,
    record_body_dependency,
)
from rbuild.compiler.syntax.ast import (
    FORM_NAMED,
    PARAM_CONST,
    PARAM_LIFETIME,
    PARAM_TYPE,
    RES_DEF,
    ConstArg,
    Param,
    RefType,
    Signature,
    WildPat,
)
from rbuild.compiler.syntax.signatures import create_header_parser
from rbuild.compiler.types.lower.generics import get_generic_parent
from rbuild.compiler.types.lower.items import (
    AdtDef,
    get_adt_def,
    get_fn_sig,
    get_generics,
)
from rbuild.compiler.types.ty.kinds import (
    HAS_FREE_REGION,
)


def lint_item(item: Def) -> None:
    """Lint the declaration of `item`, and record the items that it references for the `dead_code` lint."""
    if item.kind == MODULE and item.parent is not None:
        lint_snake_case(item, "module", item.name, get_name_span(item))
    try:
        levels = get_lint_levels(item)
        if levels is not ALL_ALLOWED and item.parent is not None:
            _lint_syntax(item, levels)
        if item.kind not in KINDS_WITH_SIGNATURE:
            record_side_effect(LIVE_IF_PREFIX)
            return
        if levels is not ALL_ALLOWED:
            _lint_declaration(item, levels)
        for reference in collect_declaration_references(item):
            record_side_effect(reference)
    except AlreadyReportedError:
        pass


def _lint_syntax(item: Def, levels: LintLevels) -> None:
    item_data = get_item_data(item)
    syntax = get_item_syntax(item_data)
    has_own_body = item.kind != MODULE and item.kind != IMPL and item.kind != TRAIT
    if has_own_body:
        record_body_dependency(item_data)
    tokens = syntax.tokens[syntax.start : syntax.end if has_own_body else syntax.body_start]
    span = get_item_span(item)
    lint_tokens(item, levels, tokens)
    if not is_external_expansion(span):
        check_unimplemented_lints(levels, item.crate.edition, tokens, span)
    if has_attribute(item_data.attrs, "expect"):
        has_macro_call = not has_own_body or any(token.word == "!" for token in tokens)
        record_expectations(item, item_data.attrs, has_macro_call)
    if item.kind == GLOBAL_ASM:
        emit_lint_unless_expanded("unsafe_code", item, "usage of `core::arch::global_asm`", span)
    elif item.kind == MODULE or item.kind == MACRO:
        lint_public_item(item, levels)
        lint_attributes(item, False)
        if item.kind == MACRO:
            lint_macro_definition(item_data, levels)
        elif item.name in ("lib", "main") and item.parent is get_root_def(item.crate):
            if not syntax.has_body() and not has_attribute(item_data.attrs, "path"):
                message = f"`{item.name}.rs` is the root of another crate, not a module"
                emit_lint_unless_expanded("special_module_name", item, message, span)


def _lint_declaration(item: Def, levels: LintLevels) -> None:
    for param in get_generics(item).own_params:
        if param.kind == PARAM_TYPE and not param.is_synthetic and param.declaration is not None:
            lint_camel_case(item, "type parameter", param.name, param.declaration.span)
    kind = item.kind
    declaration = get_signature(item)
    for declared in declaration.generics:
        if declared.kind == PARAM_LIFETIME:
            lint_snake_case(item, "lifetime", declared.name.removeprefix("'"), declared.span)
        elif declared.kind == PARAM_CONST:
            lint_upper_case(item, "const parameter", declared.name, declared.span)
    parent = get_generic_parent(item)
    in_trait_impl = parent is not None and parent.kind == IMPL and get_signature(parent).trait is not None
    _lint_signature_paths(item, levels)
    lint_generics(item, declaration, levels)
    if kind != IMPL and not in_trait_impl:
        lint_public_item(item, levels)
    elif in_trait_impl or declaration.trait is not None:
        deprecation = get_attribute(item, "deprecated")
        if deprecation is not None:
            message = "this `#[deprecated]` annotation has no effect"
            emit_lint_unless_expanded("useless_deprecated", item, message, deprecation.span)
    lint_attributes(item, in_trait_impl)
    lint_lifetime_params(item, declaration, levels, in_trait_impl)
    if parent is not None and parent.kind == IMPL:
        _lint_impl_member(item, declaration, parent)
    if kind == IMPL:
        _lint_non_local_impl(item, declaration)
    elif declaration.abi != "Rust" and (kind == FN or kind == STATIC):
        lint_foreign_signature(item, declaration)
    if not in_trait_impl and not declaration.is_foreign:
        _lint_item_name(item)
    if declaration.is_unsafe and (kind == IMPL or kind == TRAIT):
        description = "implementation" if kind == IMPL else "declaration"
        emit_lint_unless_expanded("unsafe_code", item, f"{description} of an `unsafe` trait", declaration.span)
    symbol = (
        get_attribute(item, "no_mangle") or get_attribute(item, "export_name") or get_attribute(item, "link_section")
    )
    if symbol is not None and not declaration.is_foreign:
        emit_lint_unless_expanded("unsafe_code", item, f"declaration of an item with `{symbol.name}`", symbol.span)
    if kind == FN:
        _lint_function(item, declaration)
    elif kind == STRUCT or kind == ENUM or kind == UNION:
        _lint_adt_names(get_adt_def(item))
        lint_adt_layout(get_adt_def(item), levels)
    elif kind == STATIC and declaration.is_foreign:
        lint_uninhabited_static(item)
    elif kind == CONST and item.name in ("", "_"):
        syntax = get_item_syntax(get_item_data(item))
        if syntax.tokens[syntax.visibility_start].word == "pub":
            message = "visibility qualifiers have no effect on `const _` declarations"
            emit_lint_unless_expanded("unused_visibilities", item, message, syntax.tokens[syntax.visibility_start].span)


def _lint_signature_paths(item: Def, levels: LintLevels) -> None:
    declaration = get_signature(item)
    # Paths are not associated with their fields, so the attributes of each field apply to all.
    attrs = [attr for field in declaration.fields for attr in field.attrs if attr.name in ("allow", "expect")]
    types = [
        *declaration.inputs,
        *[field.ty for field in declaration.fields],
        *([declaration.ty] if declaration.ty else []),
    ]
    constants = [ty.item for ty in list_nested_types(types, True) if isinstance(ty, ConstArg) and ty.item is not None]
    lint_paths(item, levels, declaration.paths + list_constant_paths(constants), None, attrs)
    for variant in get_members(item) if item.kind == ENUM else []:
        _lint_signature_paths(variant, levels)


def _lint_impl_member(item: Def, declaration: Signature, impl: Def) -> None:
    ty, header = declaration.ty, get_signature(impl)
    if item.kind == CONST and isinstance(ty, RefType) and not ty.lifetime.name:
        if any(param.kind == PARAM_LIFETIME for param in header.generics):
            message = "`&` without an explicit lifetime name cannot be used here"
            emit_lint_unless_expanded("elided_lifetimes_in_associated_constant", item, message, ty.span)
    trait = None if header.trait is None else header.trait.item
    if item.name == "assert_receiver_is_total_eq" and trait is not None and trait.crate.origin == SYSROOT:
        message = "`Eq::assert_receiver_is_total_eq` is internal, and should not be implemented"
        emit_lint_unless_expanded("internal_eq_trait_method_impls", item, message, declaration.span)
    if item.kind == FN and ty is not None and not declaration.opaques and trait is not None and trait.kind == TRAIT:
        member = find_member(trait, item.name)
        if member is not None and member.kind == FN and get_signature(member).opaques:
            message = "impl trait in impl method signature does not match trait method signature"
            defer_lint(IF_UNREACHABLE, "refining_impl_trait_internal", item, message, ty.span, None, impl)
            defer_lint(IF_REACHABLE, "refining_impl_trait_reachable", item, message, ty.span, None, impl)


def _lint_non_local_impl(impl: Def, declaration: Signature) -> None:
    """Lint `impl` if it is inside a function that declares nothing that its header names."""
    block = impl.parent
    function = None if block is None or block.kind != BLOCK else block.parent
    if function is None or function.kind != FN or impl.crate.spec.root_alias:  # a doc test is all in one function
        return
    if not any(
        path.res == RES_DEF and path.item is not None and is_within_module(path.item, function)
        for path in declaration.paths
    ):
        message = "non-local `impl` definition, `impl` blocks should be written at the same level as their item"
        emit_lint_unless_expanded("non_local_definitions", impl, message, declaration.span)


def _lint_function(item: Def, declaration: Signature) -> None:
    types = get_fn_sig(item).args
    if types[-1].flags & HAS_FREE_REGION:
        lint_lifetime_syntax(item, declaration)
    if declaration.edition == 2015 and item.parent is not None and item.parent.kind == TRAIT:
        _lint_anonymous_parameters(item)
    track_caller = get_attribute(item, "track_caller") if declaration.is_async else None
    if track_caller is not None:
        message = "`#[track_caller]` on async functions is a no-op"
        emit_lint_unless_expanded("ungated_async_fn_track_caller", item, message, track_caller.span)
    if declaration.is_unsafe and not declaration.is_foreign:
        emit_lint_unless_expanded("unsafe_code", item, "declaration of an `unsafe` function", declaration.span)


def _lint_anonymous_parameters(method: Def) -> None:
    syntax = get_item_syntax(get_item_data(method))
    params: list[Param] = []
    create_header_parser(syntax).parse_signature(syntax, params)
    for param in params:
        if isinstance(param.pat, WildPat) and param.ty is not None and param.span == param.ty.span:
            message = "anonymous parameters are deprecated, and edition 2018 rejects them"
            emit_lint_unless_expanded("anonymous_parameters", method, message, param.span).add_suggestion(
                "name the parameter", [insert_before(param.span, "_: ")], MACHINE_APPLICABLE
            )


def _lint_item_name(item: Def) -> None:
    kind = item.kind
    if kind == TRAIT or kind == TYPE_ALIAS or kind == ASSOC_TYPE:
        lint_camel_case(item, "trait" if kind == TRAIT else "type", item.name, get_name_span(item))
    elif (kind == FN or kind == CONST or kind == STATIC) and get_attribute(item, "no_mangle") is None:
        if kind == FN:
            lint_snake_case(item, "method" if get_generic_parent(item) else "function", item.name, get_name_span(item))
        else:
            lint_upper_case(item, "constant" if kind == CONST else "static variable", item.name, get_name_span(item))


def _lint_adt_names(adt_def: AdtDef) -> None:
    item = adt_def.item
    if not adt_def.repr.is_c:
        lint_camel_case(item, "type", item.name, get_name_span(item))
    for variant in adt_def.variants:
        if adt_def.is_enum and not adt_def.repr.is_c:
            lint_camel_case(variant.item, "variant", variant.name, get_name_span(variant.item))
        if variant.form == FORM_NAMED:
            for field, declaration in zip(variant.fields, get_signature(variant.item).fields, strict=True):
                if not declaration.attrs:
                    lint_snake_case(variant.item, "structure field", field.name, field.span)

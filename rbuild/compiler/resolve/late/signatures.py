"""Parses the signature of an item from its header and resolves its names."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.expand.cfg import configure_attributes
from rbuild.compiler.model.crate import SYSROOT, WORKSPACE
from rbuild.compiler.model.defs import ANON_CONST, ENUM, FN, IMPL, OPAQUE, STRUCT, TRAIT, VARIANT, Def, get_child_def
from rbuild.compiler.model.diagnostic import AlreadyReportedError
from rbuild.compiler.model.spans import join_spans
from rbuild.compiler.query.engine import Query
from rbuild.compiler.query.stages import RESOLVE, switch_stage
from rbuild.compiler.resolve.builtin_attributes import get_active_builtin_name, parse_attribute_path
from rbuild.compiler.resolve.def_map.macros import MACRO_KIND_DERIVE, check_attributes_resolve
from rbuild.compiler.resolve.def_map.visibility import resolve_visibility
from rbuild.compiler.resolve.lang_items import get_lang_item
from rbuild.compiler.resolve.late.paths import SOURCE_TRAIT, Rib
from rbuild.compiler.resolve.late.types import (
    IMPL_TRAIT_FORBIDDEN,
    IMPL_TRAIT_OPAQUE,
    IMPL_TRAIT_PARAMETER,
    TypeResolver,
)
from rbuild.compiler.resolve.metadata.model import DefMap
from rbuild.compiler.resolve.metadata.registry import (
    SIGNATURE_DISAMBIGUATOR_PREFIX,
    find_header_end,
    get_item_data,
    get_item_syntax,
    record_body_dependency,
    report_parse_error,
)
from rbuild.compiler.resolve.validation.signatures import validate_signature
from rbuild.compiler.syntax.ast import (
    FORM_TUPLE,
    RES_DEF,
    Bound,
    Constraint,
    FieldDecl,
    GenericArgs,
    ImplType,
    Param,
    Path,
    Segment,
    Signature,
)
from rbuild.compiler.syntax.signatures import create_header_parser
from rbuild.compiler.syntax.tokens import ParseError


@final
class ResolvedSignature:
    def __init__(self, signature: Signature, anon_consts: DefMap | None) -> None:
        self.signature: Final = signature
        self.anon_consts: Final = anon_consts


def get_signature(item: Def) -> Signature:
    """Return the memoized signature of `item`, which may be a variant or an opaque type.

    Raise `AlreadyReportedError` after a syntax error.
    """
    return SIGNATURE_QUERY.get(item).signature


def get_header(item: Def) -> Signature:
    """Return the signature of `item`, whose `fields` and `paths` must not be used. A struct's does not depend on them."""
    if item.kind == STRUCT and item.crate.origin == WORKSPACE:
        return _STRUCT_HEADER_QUERY.get(item)
    return SIGNATURE_QUERY.get(item).signature


def get_inherited_ribs(item: Def) -> list[Rib]:
    """Return the ribs of the generic parameters that `item` inherits."""
    parent = item.parent
    if parent is None or not (
        item.kind == ANON_CONST or parent.kind == IMPL or parent.kind == TRAIT or parent.kind == ENUM
    ):
        return []
    return get_item_ribs(parent)


def get_item_ribs(item: Def) -> list[Rib]:
    ribs = get_inherited_ribs(item)
    ribs.append(Rib(item, get_signature(item).generics))
    return ribs


@final
class _SignatureQuery(Query[Def, ResolvedSignature]):
    def compute(self, key: Def) -> ResolvedSignature:
        if key.kind == OPAQUE:
            return ResolvedSignature(_build_opaque_signature(key), None)
        item_data = get_item_data(key)
        syntax = get_item_syntax(item_data)
        if key.kind == STRUCT:
            record_body_dependency(item_data)
        if key.kind == ANON_CONST:
            return ResolvedSignature(Signature(join_spans(syntax.tokens[0].span, syntax.tokens[-1].span)), None)
        if not syntax.tokens or key.parent is None:
            return ResolvedSignature(Signature(0), None)
        previous_stage = switch_stage(RESOLVE)
        try:
            params: list[Param] = []
            parsed = create_header_parser(syntax).parse_signature(syntax, params)
            ribs = get_inherited_ribs(key)
            ribs.append(Rib(key, parsed.generics))
            resolver = _SignatureResolver(item_data, ribs, SIGNATURE_DISAMBIGUATOR_PREFIX)
            definitions = resolver.definitions
            definitions.is_signature = True
            resolver.resolve_signature(parsed, params)
            parsed.paths = resolver.paths
            if key.crate.origin == WORKSPACE and item_data.derive is None:
                validate_signature(item_data, parsed, params, _find_implemented_trait(key))
            return ResolvedSignature(
                parsed, definitions if resolver.anon_const_count or definitions.impure_calls else None
            )
        except ParseError as parse_error:
            report_parse_error(parse_error)
            raise AlreadyReportedError from None
        finally:
            switch_stage(previous_stage)


@final
class _StructHeaderQuery(Query[Def, Signature]):
    def compute(self, key: Def) -> Signature:
        item_data = get_item_data(key)
        syntax = get_item_syntax(item_data)
        header_end = find_header_end(syntax)
        # Only the full signature can own anonymous constants and macro calls.
        if True in [token.word in ("!", "{", "[") for token in syntax.tokens[syntax.name_index : header_end - 1]]:
            return get_signature(key)
        try:
            parsed = create_header_parser(syntax).parse_signature(syntax, [])
        except ParseError:
            return get_signature(key)
        parsed.fields = []
        resolver = _SignatureResolver(item_data, [Rib(key, parsed.generics)], SIGNATURE_DISAMBIGUATOR_PREFIX)
        resolver.resolve_signature(parsed, [])
        return get_signature(key) if resolver.anon_const_count else parsed


def _find_implemented_trait(member: Def) -> Def | None:
    impl = member.parent
    path = get_signature(impl).trait if impl is not None and impl.kind == IMPL else None
    return path.item if path is not None and path.res == RES_DEF else None


def _build_opaque_signature(item: Def) -> Signature:
    assert item.parent is not None
    for opaque in get_signature(item.parent).opaques:
        if opaque.item is item:
            result = Signature(opaque.span)
            result.bounds = opaque.bounds
            result.opaques = [opaque]
            result.edition = opaque.edition
            return result
    raise AlreadyReportedError


@final
class _SignatureResolver(TypeResolver):
    def resolve_signature(self, parsed: Signature, params: list[Param]) -> None:
        item_data = self.item_data
        self.resolve_generics(parsed.generics, parsed.predicates)
        self.resolve_bounds(parsed.bounds)
        if parsed.trait is not None:
            self.resolve_path_and_args(parsed.trait, SOURCE_TRAIT)
        if item_data.foreign_abi:
            syntax = get_item_syntax(item_data)
            parsed.abi = item_data.foreign_abi
            parsed.is_foreign = True
            parsed.is_unsafe = syntax.tokens[syntax.header_start].text != "safe"
        if self.item.kind == FN:
            self._resolve_function(parsed, params)
        elif parsed.ty is not None:
            parsed.ty = self.resolve_type(parsed.ty)
        if parsed.fields:
            self._resolve_fields(parsed)

    def _resolve_function(self, parsed: Signature, params: list[Param]) -> None:
        self.impl_trait_mode = IMPL_TRAIT_FORBIDDEN if parsed.is_foreign else IMPL_TRAIT_PARAMETER
        for param in params:
            if param.ty is not None and configure_attributes(param.attrs, self.crate) is not None:
                parsed.inputs.append(self.resolve_type(param.ty))
        output = parsed.ty
        assert output is not None
        self.impl_trait_mode = IMPL_TRAIT_FORBIDDEN if parsed.is_foreign else IMPL_TRAIT_OPAQUE
        parsed.opaques = self.opaques
        if not parsed.is_async:
            parsed.ty = self.resolve_type(output)
            return
        future = parsed.ty = ImplType([], output.span, 2024)
        future.item = get_child_def(self.item, OPAQUE, "", "0")
        self.opaques.append(future)
        args = GenericArgs(output.span)
        args.constraints.append(Constraint(Segment("Output", output.span), self.resolve_type(output), []))
        path = Path([Segment("Future", output.span, args)], output.span)
        path.res = RES_DEF
        path.item = get_lang_item("core::future::Future")
        path.resolved_count = 1
        path.scope = self.scope.item
        future.bounds.append(Bound(path, None, output.span))

    def _resolve_fields(self, parsed: Signature) -> None:
        enabled_fields: list[FieldDecl] = []
        spans: dict[str, int] = {}
        for field in parsed.fields:
            attrs = configure_attributes(field.attrs, self.crate)
            if attrs is None:
                continue
            if parsed.form == FORM_TUPLE:
                field.name = str(len(enabled_fields))
            if field.name in spans:
                diagnostic = self.report_error(
                    "E0124", f"field `{field.name}` is already declared", field.span, "field already declared"
                )
                diagnostic.add_label(spans[field.name], f"`{field.name}` first declared here")
                continue
            spans[field.name] = field.span
            if attrs and self.requires_stable_syntax(field.span) and not self._may_have_helper_attributes():
                check_attributes_resolve(attrs, self.expander)
            field.attrs = attrs
            field.ty = self.resolve_type(field.ty)
            if self.item.kind == VARIANT:
                field.visibility_scope = self.item_data.visibility_scope
            else:
                field.visibility_scope = resolve_visibility(field.visibility, 0, len(field.visibility), self.scope.item)
            enabled_fields.append(field)
        parsed.fields = enabled_fields

    def _may_have_helper_attributes(self) -> bool:
        """Return whether the type has a derive that is not built in."""
        owner = get_item_data(self.item.parent or self.item) if self.item.kind == VARIANT else self.item_data
        for attr in owner.attrs:
            for argument in attr.args if get_active_builtin_name(attr) == "derive" else []:
                macro = (
                    self.expander.resolve_macro(parse_attribute_path(argument), MACRO_KIND_DERIVE, False)
                    if argument.name
                    else None
                )
                if macro is None or macro.item.crate.origin != SYSROOT:
                    return True
        return False


SIGNATURE_QUERY: Final = _SignatureQuery()
_STRUCT_HEADER_QUERY: Final = _StructHeaderQuery()

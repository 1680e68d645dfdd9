"""Maps a `Def` to its current `ItemData`, and defines the inputs that represent an item's tokens."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.expand.derive import expand_builtin_derive
from rbuild.compiler.model.crate import CRATE_LIST, CRATES, SYSROOT, Crate
from rbuild.compiler.model.defs import (
    ANON_CONST,
    BLOCK,
    ENUM,
    IMPL,
    MACRO,
    MODULE,
    STRUCT,
    VARIANT,
    Def,
    get_def_by_path,
)
from rbuild.compiler.model.diagnostic import AlreadyReportedError, UnsupportedError, emit_diagnostic
from rbuild.compiler.model.providers import get_providers
from rbuild.compiler.model.spans import ANCHOR_OFFSET_MASK, ANCHOR_SHIFT, NEXT_TOKEN, get_anchor
from rbuild.compiler.query.database import register_table
from rbuild.compiler.query.engine import InputKind, record_dependency
from rbuild.compiler.query.fingerprint import fingerprint_text
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA
from rbuild.compiler.resolve.metadata.model import (
    NO_DEFS,
    TYPE_NAMESPACE,
    VALUE_NAMESPACE,
    Binding,
    BuiltinDerive,
    DefMap,
    ItemData,
    Scope,
)
from rbuild.compiler.resolve.metadata.on_demand_items import define_on_demand_item
from rbuild.compiler.syntax.ast import FORM_NAMED, FORM_TUPLE, FORM_UNIT, Attr
from rbuild.compiler.syntax.item_tree import parse_item_list
from rbuild.compiler.syntax.items import ItemSyntax
from rbuild.compiler.syntax.tokens import DOC, IDENT, OPEN, ParseError, SyntaxContext, Token

ACTIVE_BODY_DEF_MAPS: Final[dict[Def, DefMap]] = register_table(
    "active body def maps", {}
)  # keyed by the body being resolved
SIGNATURE_DISAMBIGUATOR_PREFIX: Final = "s"


def report_parse_error(parse_error: ParseError) -> None:
    for diagnostic in parse_error.to_diagnostics():
        emit_diagnostic(diagnostic)


def find_sysroot_crate(name: str) -> Crate | None:
    for crate in CRATE_LIST:
        if crate.origin == SYSROOT and crate.name == name:
            return crate
    return None


def require_sysroot_crate(name: str) -> Crate:
    crate = find_sysroot_crate(name)
    if crate is None:
        raise UnsupportedError(f"a sysroot without `{name}`")
    return crate


def find_def_by_path(path: str) -> Def | None:
    """Return the `Def` at `path`, or None if this process has no metadata for its crate."""
    crate = CRATES.get(path.partition("/")[0])
    return get_def_by_path(path) if crate is not None and crate in CRATE_METADATA else None


def get_parent_module(item: Def) -> Def:
    while item.kind != MODULE:
        parent = item.parent
        assert parent is not None
        item = parent
    return item


def is_within_module(scope: Def, module: Def | None) -> bool:
    """Return whether code in `scope`, which may be any `Def`, can access an item that is visible in `module`."""
    if module is None:
        return True
    ancestor: Def | None = scope
    while ancestor is not None:
        if ancestor is module:
            return True
        ancestor = ancestor.parent
    return False


def restrict_visibility(left: Def | None, right: Def | None) -> Def | None:
    """Return the more restrictive of the visibilities `left` and `right`."""
    return left if left is not None and is_within_module(left, right) else right


def find_nested_def_map(item: Def) -> DefMap | None:
    """Return the `DefMap` of the signature or body that declares `item`, or None."""
    ancestor = item
    while True:
        owner = ancestor.parent
        if owner is None:
            return None
        if ancestor.kind == BLOCK or (ancestor.kind == ANON_CONST and ancestor is item):
            if ancestor.disambiguator.startswith(SIGNATURE_DISAMBIGUATOR_PREFIX):
                return get_providers().find_signature_def_map(owner)
            active_def_map = ACTIVE_BODY_DEF_MAPS.get(owner)
            return active_def_map if active_def_map is not None else get_providers().find_body_def_map(owner)
        ancestor = owner


def find_item_untracked(item: Def) -> ItemData | None:
    """Return the data of `item` without recording a dependency on its input node."""
    metadata = CRATE_METADATA[item.crate]
    item_data = metadata.def_map.items.get(item)
    if item_data is None and metadata.snapshot is not None:
        item_data = metadata.snapshot.load_item(item)
    if item_data is not None:
        return item_data
    if item.kind == ANON_CONST and item.name and item.parent is not None:
        return find_item_untracked(item.parent)  # a typed variant shares the data of its constant
    if item.crate.origin == SYSROOT and item.parent is not None and item.parent.kind == MODULE:
        scope = find_scope(item.parent)
        if scope is not None and scope.on_demand_file:
            find_on_demand_binding(scope, item.name)
            return metadata.def_map.items.get(item)
    nested_def_map = find_nested_def_map(item)
    return None if nested_def_map is None else nested_def_map.items.get(item)


def find_on_demand_binding(scope: Scope, name: str) -> Binding | None:
    """Return the value `name` of `scope`, a module with `#[on_demand_items]`."""
    return scope.names[VALUE_NAMESPACE].get(name) or define_on_demand_item(scope, get_item_data(scope.item), name)


def find_item_data(item: Def) -> ItemData | None:
    item_data = find_item_untracked(item)
    crate = item.crate
    if crate.origin == SYSROOT:
        return item_data
    if item_data is not None and item_data.input_node is not None:
        record_dependency(item_data.input_node)
    elif CRATE_METADATA[crate].def_map.is_finalized:
        if item_data is None:
            record_dependency(crate.get_input(ITEM_INPUT, item.path))
        elif item_data.item in CRATE_METADATA[crate].def_map.items:
            item_data.input_node = crate.get_input(ITEM_INPUT, item.path)
            record_dependency(item_data.input_node)
    return item_data


def get_item_data(item: Def) -> ItemData:
    item_data = find_item_data(item)
    if item_data is None:
        raise AlreadyReportedError
    return item_data


def record_body_dependency(item_data: ItemData) -> None:
    crate = item_data.item.crate
    if crate.origin != SYSROOT and item_data.item in CRATE_METADATA[crate].def_map.items:
        record_dependency(crate.get_input(BODY_INPUT, item_data.item.path))


def find_scope(item: Def) -> Scope | None:
    metadata = CRATE_METADATA[item.crate]
    def_map: DefMap | None = metadata.def_map
    scope = metadata.def_map.scopes.get(item)
    if scope is not None:
        return scope
    if item.kind == MODULE and metadata.snapshot is not None:
        scope = metadata.snapshot.load_scope(item)
        if scope is not None:
            return scope
    item_data = find_item_untracked(item) if item.kind == ENUM else None
    if item not in metadata.def_map.items:
        def_map = find_nested_def_map(item)
    if def_map is None:
        return None
    scope = def_map.scopes.get(item)
    if scope is None and item_data is not None:
        scope = def_map.scopes[item] = _build_enum_scope(item_data, def_map)
    return scope


def get_scope(item: Def) -> Scope:
    scope = find_scope(item)
    if scope is None:
        raise AlreadyReportedError
    return scope


def _build_enum_scope(item_data: ItemData, def_map: DefMap) -> Scope:
    scope = Scope(item_data.item, def_map, None)
    for member in item_data.members:
        variant = find_item_untracked(member)
        assert variant is not None and member.kind == VARIANT
        binding = Binding(member, item_data.visibility_scope)
        binding.form = get_variant_form(get_item_syntax(variant))
        binding.is_unstable = member.crate.origin == SYSROOT and has_attribute(variant.attrs, "unstable")
        scope.names[TYPE_NAMESPACE][member.name] = binding
        if binding.form != FORM_NAMED:
            is_non_exhaustive = has_attribute(variant.attrs, "non_exhaustive")
            root = def_map.crate_data.root
            scope.names[VALUE_NAMESPACE][member.name] = (
                binding.with_visibility(restrict_visibility(root, item_data.visibility_scope))
                if is_non_exhaustive
                else binding
            )
    return scope


def get_variant_form(variant: ItemSyntax) -> int:
    word = variant.tokens[variant.name_index + 1].word if variant.name_index + 1 < variant.end else ""
    return FORM_TUPLE if word == "(" else FORM_NAMED if word == "{" else FORM_UNIT


def has_attribute(attrs: list[Attr], name: str) -> bool:
    for attr in attrs:
        if attr.name == name:
            return True
    return False


def get_members_by_name(item_data: ItemData, name: str) -> list[Def]:
    table = item_data.members_by_name
    if table is None:
        table = item_data.members_by_name = {}
        for member in item_data.members:
            table.setdefault(member.name, []).append(member)
    return table.get(name, NO_DEFS)


def get_item_syntax(item_data: ItemData) -> ItemSyntax:
    syntax = item_data.syntax
    if syntax is None:
        assert item_data.derive is not None
        impl = _expand_derived_impl(item_data.derive)
        syntax = item_data.syntax = impl if item_data.item.kind == IMPL else impl.children[0]
    return syntax


def _expand_derived_impl(derive: BuiltinDerive) -> ItemSyntax:
    if derive.syntax is None:
        target = derive.target
        try:
            tokens = expand_builtin_derive(
                derive.name,
                get_item_syntax(target),
                target.attrs,
                target.item.crate,
                require_sysroot_crate("core"),
                derive.span,
                derive.is_copy,
            )
            derive.syntax = parse_item_list(tokens, derive.span)[0]
        except ParseError as parse_error:
            record_body_dependency(target)  # the impl's own input may not cover the fields and variants
            report_parse_error(parse_error)
            raise AlreadyReportedError from None
    return derive.syntax


def serialize_tokens(tokens: list[Token], start: int, end: int, parts: list[str]) -> None:
    """Append to `parts` everything that a result can depend on: token text, anchor-relative spans and hygiene."""
    contexts: list[SyntaxContext] = []
    context: SyntaxContext | None = None
    span = 0
    for index in range(start, end):
        token = tokens[index]
        if token.span != span + NEXT_TOKEN:
            if token.span == span:
                parts.append("\1")
            else:
                name = get_anchor(token.span).name if (token.span ^ span) >> ANCHOR_SHIFT else ""
                parts.append(f"\2{name}:{token.span & ANCHOR_OFFSET_MASK}")
        span = token.span
        if token.context is not context:
            context = token.context
            if context not in contexts:
                contexts.append(context)
                crate = context.crate
                parts.append(f"\3{context.edition}{context.panic_edition}{'' if crate is None else crate.identity}")
            if context.get_hygiene_context() not in contexts:
                contexts.append(context.get_hygiene_context())
            parts.append(f"\4{contexts.index(context)},{contexts.index(context.get_hygiene_context())}")
        parts.append(token.text if token.kind != DOC else "///")
        if token.kind == IDENT and token.extent:
            parts.append("\5")
        if token.has_trailing_space:
            parts.append("")


def serialize_attributes(attrs: list[Attr], parts: list[str]) -> None:
    for attr in attrs:
        parts.extend([token.text for token in attr.tokens])
        parts.append(f"\6{attr.span & ANCHOR_OFFSET_MASK}")


def _serialize_item(item_data: ItemData, with_body: bool, parts: list[str]) -> None:
    derive = item_data.derive
    if derive is not None:
        parts.append(f"{derive.name} {derive.is_copy} {derive.span & ANCHOR_OFFSET_MASK}")
        reads_fields = with_body or _has_type_parameters(
            get_item_syntax(derive.target)
        )  # bounds such as `T::Item: Clone`
        _serialize_item(derive.target, reads_fields, parts)
        _serialize_cfg_options(derive.target, parts)
        return
    syntax = get_item_syntax(item_data)
    visibility_scope = item_data.visibility_scope
    parts.append(
        f"{item_data.foreign_abi} {syntax.has_body()} {'' if visibility_scope is None else visibility_scope.path}"
    )
    serialize_attributes(item_data.attrs, parts)
    parts.append(_fingerprint_item_tokens(syntax, with_body))


def find_header_end(syntax: ItemSyntax) -> int:
    """Return the end of the tokens that `ITEM_INPUT` covers. The named fields of a struct count as its body."""
    tokens = syntax.tokens
    if syntax.kind != STRUCT or tokens[syntax.end - 1].word != "}":
        return syntax.body_start
    index = syntax.name_index
    while tokens[index].kind != OPEN or index + tokens[index].extent != syntax.end - 1:
        index += 1
    return index + 1


def _has_type_parameters(syntax: ItemSyntax) -> bool:
    header_end = find_header_end(syntax)
    return True in [token.kind == IDENT for token in syntax.tokens[syntax.name_index + 1 : header_end]]


def has_cfg_attribute(syntax: ItemSyntax) -> bool:
    """Return whether `syntax` may contain `cfg` or `cfg_attr` after its outer attributes."""
    tokens = syntax.tokens
    for index in range(syntax.visibility_start, syntax.end):
        token = tokens[index]
        if token.kind == IDENT and (token.text == "cfg" or token.text == "cfg_attr"):
            return True
    return False


def _serialize_cfg_options(target: ItemData, parts: list[str]) -> None:
    """Append the options that a derive for `target` may read. Its expansion is cached outside any query."""
    syntax = get_item_syntax(target)
    if has_cfg_attribute(syntax):
        names = {token.text for token in syntax.tokens[syntax.visibility_start : syntax.end]}
        parts.extend(sorted([repr(option) for option in target.item.crate.spec.cfg if option[0] in names]))


def _fingerprint_item_tokens(syntax: ItemSyntax, with_body: bool) -> str:
    slot = 1 if with_body else 0
    if not syntax.fingerprints[slot]:
        parts: list[str] = []
        serialize_tokens(syntax.tokens, syntax.start, syntax.end if with_body else find_header_end(syntax), parts)
        if with_body:  # macros see doc comments
            parts.extend([token.text for token in syntax.tokens[syntax.body_start : syntax.end] if token.kind == DOC])
        syntax.fingerprints[slot] = fingerprint_text("\0".join(parts))
    return syntax.fingerprints[slot]


def is_module_level(item: Def) -> bool:
    """Return whether `item` exists outside any body. This records no dependency."""
    return item in CRATE_METADATA[item.crate].def_map.items


def find_module_level_item(path: str) -> ItemData | None:
    item = find_def_by_path(path)
    return None if item is None else CRATE_METADATA[item.crate].def_map.items.get(item)


def format_input_key(key: str) -> str:
    """Format an input key such as `name_1f/Ashape/Jsides|x` as `name::shape::sides`."""
    crate, *segments = key.partition("|")[0].split("/")
    names = [segment[1:].partition("#")[0] for segment in segments]
    return "::".join([crate.rpartition("_")[0], *[name for name in names if name]])


@final
class _ItemTokensInput(InputKind):
    def __init__(self, tag: str, with_body: bool) -> None:
        super().__init__(tag)
        self.with_body: Final = with_body

    def compute_fingerprint(self, key: str) -> str:
        item_data = find_module_level_item(key)
        if item_data is None:
            return ""
        parts: list[str] = []
        _serialize_item(item_data, self.with_body or item_data.item.kind == MACRO, parts)
        return fingerprint_text("\0".join(parts))

    def describe(self, key: str) -> str:
        return f"the {'body' if self.with_body else 'declaration'} of `{format_input_key(key)}`"


@final
class _MembersInput(InputKind):
    """The key is an item's path, followed by `|name` to select the members with that name."""

    def compute_fingerprint(self, key: str) -> str:
        path, _, name = key.partition("|")
        item_data = find_module_level_item(path)
        if item_data is None:
            return ""
        members = get_members_by_name(item_data, name) if name else item_data.members
        return fingerprint_text(" ".join([member.path for member in members])) if members else ""

    def describe(self, key: str) -> str:
        return f"the members of `{format_input_key(key)}`"


def record_members_dependency(item_data: ItemData, name: str) -> None:
    item = item_data.item
    if item.crate.origin != SYSROOT:
        def_map = CRATE_METADATA[item.crate].def_map
        if def_map.is_finalized and item in def_map.items:
            record_dependency(item.crate.get_input(MEMBERS_INPUT, f"{item.path}|{name}"))


ITEM_INPUT: Final = _ItemTokensInput("item", False)
BODY_INPUT: Final = _ItemTokensInput("body", True)
MEMBERS_INPUT: Final = _MembersInput("members")

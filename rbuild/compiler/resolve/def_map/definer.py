"""Creates the `Def`, the `ItemData` and the name bindings of each item."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.expand.cfg import configure_attributes, find_attribute
from rbuild.compiler.expand.derive import BUILTIN_DERIVES
from rbuild.compiler.model.configuration import find_extern, record_cfg_dependency
from rbuild.compiler.model.crate import SYSROOT, WORKSPACE
from rbuild.compiler.model.defs import (
    ASSOC_TYPE,
    CONST,
    ENUM,
    FN,
    IMPL,
    MACRO,
    STATIC,
    STRUCT,
    TRAIT,
    TYPE_ALIAS,
    VARIANT,
    Def,
    get_child_def,
    get_root_def,
)
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.model.spans import get_anchor
from rbuild.compiler.query.fingerprint import fingerprint_text
from rbuild.compiler.resolve.def_map.imports import NAMESPACE_NAMES
from rbuild.compiler.resolve.def_map.path_resolution import ERROR_BINDING, lookup_name
from rbuild.compiler.resolve.def_map.visibility import resolve_visibility
from rbuild.compiler.resolve.metadata.declarations import Declaration, DefinedName
from rbuild.compiler.resolve.metadata.model import (
    MACRO_NAMESPACE,
    TYPE_NAMESPACE,
    VALUE_NAMESPACE,
    Binding,
    BuiltinDerive,
    DefMap,
    Import,
    ItemContainer,
    ItemData,
    MacroScope,
    Scope,
)
from rbuild.compiler.resolve.metadata.registry import (
    find_sysroot_crate,
    get_item_syntax,
    get_scope,
    has_attribute,
    has_cfg_attribute,
    restrict_visibility,
)
from rbuild.compiler.syntax.ast import ATTR_WORD, FORM_NAMED, FORM_UNIT, Attr
from rbuild.compiler.syntax.cursor import parse_attribute_range
from rbuild.compiler.syntax.item_tree import get_angle_depth_delta
from rbuild.compiler.syntax.items import ItemSyntax
from rbuild.compiler.syntax.signatures import create_header_parser
from rbuild.compiler.syntax.tokens import IDENT, OPEN, ParseError

DOCTEST_OPTION: Final = ("doctest", None)
_DERIVED_IMPL_ATTRS: Final = [Attr(ATTR_WORD, "automatically_derived", 0)]
_DERIVED_METHOD_ATTRS: Final = [Attr(ATTR_WORD, "inline", 0)]


def parse_item_attributes(syntax: ItemSyntax) -> list[Attr]:
    attrs = parse_attribute_range(syntax.tokens, syntax.start, syntax.visibility_start)
    inner = syntax.inner_attributes
    return attrs + parse_attribute_range(inner, 0, len(inner)) if inner else attrs


def scan_impl_header(syntax: ItemSyntax) -> tuple[str, bool]:
    """Return the last identifier of the self type of the impl `syntax`, and whether it is a trait impl."""
    name = ""
    has_trait = False
    angle_depth = 0
    tokens = syntax.tokens
    index = syntax.header_start
    while index < syntax.body_start and tokens[index].word != "where":
        token = tokens[index]
        angle_depth += get_angle_depth_delta(token)
        if token.kind == OPEN and len(token.text) == 1:
            index += token.extent
        elif angle_depth == 0 and token.kind == IDENT:
            name = token.text
        elif angle_depth == 0 and token.word == "for" and name and not has_trait:
            name = ""
            has_trait = True
        index += 1
    return name, has_trait


class ItemDefiner:
    def __init__(self, def_map: DefMap) -> None:
        self.definitions: Final = def_map
        self.crate_data: Final = def_map.crate_data
        self.crate: Final = def_map.crate_data.crate
        self.duplicate_counts: Final[dict[Def, int]] = {}
        self.declaration: Declaration | None = None  # receives the outputs; None in a body or outside the workspace

    def add_output(self, output: object) -> None:
        if self.declaration is not None:
            self.declaration.outputs.append(output)

    def add_item(self, item_data: ItemData) -> ItemData:
        self.definitions.items[item_data.item] = item_data
        if self.declaration is not None:
            self.declaration.tree.add_item(self.declaration, item_data)
        return item_data

    def mark_crate_wide(self) -> None:
        if self.declaration is not None:
            self.declaration.is_crate_wide = True

    def get_declaration_hash(self) -> str:
        """Return a disambiguator for an unnamed item that does not depend on the other declarations of its module."""
        if self.declaration is None or self.declaration.parent is None:
            return ""
        syntax = self.declaration.syntax
        return fingerprint_text(get_anchor(syntax.tokens[syntax.start].span).name.partition("|")[2])[:8]

    def create_unique_def(self, parent: Def, kind: int, name: str, disambiguator: str) -> Def:
        item = get_child_def(parent, kind, name, disambiguator)
        if item not in self.definitions.items:
            return item
        declaration = self.declaration
        if declaration is not None and declaration.tree.owners[item] is not declaration:
            # The number depends on the order of collection.
            declaration.is_crate_wide = declaration.tree.owners[item].is_crate_wide = True
        count = self.duplicate_counts.get(item, 0) + 1
        self.duplicate_counts[item] = count
        return get_child_def(parent, kind, name, f"{disambiguator}.{count}")

    def register_item(
        self, item: Def, syntax: ItemSyntax, attrs: list[Attr], container: ItemContainer, macros: MacroScope | None
    ) -> ItemData:
        item_data = ItemData(item, syntax, container.scope.item, macros)
        item_data.attrs = attrs + container.inherited_attrs if container.inherited_attrs else attrs
        item_data.foreign_abi = container.foreign_abi
        parent = container.parent
        if parent is not None and (parent.item.kind != IMPL or container.is_trait_impl):
            item_data.visibility_scope = parent.visibility_scope
        elif item.kind != IMPL:
            item_data.visibility_scope = resolve_visibility(
                syntax.tokens, syntax.visibility_start, syntax.header_start, container.scope.item
            )
        syntax.resolver_data = item_data
        return self.add_item(item_data)

    def record_auxiliary_item(
        self, owner: Def, syntax: ItemSyntax, attrs: list[Attr], container: ItemContainer, macros: MacroScope | None
    ) -> None:
        """Keep `syntax`, which has no `Def` of its own, if doc tests are being collected."""
        if DOCTEST_OPTION in self.crate.spec.cfg:
            self.mark_crate_wide()
            item_data = ItemData(owner, syntax, container.scope.item, macros)
            item_data.attrs = attrs
            self.definitions.auxiliary_items.append(item_data)

    def define_name(self, scope: Scope, name: str, namespace: int, binding: Binding, span: int) -> None:
        if name == "_":
            return
        previous = scope.names[namespace].get(name)
        if previous is None:
            binding.span = span
            scope.names[namespace][name] = binding
            if self.declaration is not None:
                self.declaration.outputs.append(DefinedName(scope, namespace, name))
            return
        is_crate_root = [
            candidate.item is not None and candidate.item.parent is None for candidate in (previous, binding)
        ]
        code = "E0428" if True not in is_crate_root else "E0260" if False in is_crate_root else "E0259"
        if (
            namespace == VALUE_NAMESPACE
            and previous.item is not None
            and previous.item.kind == STRUCT
            and binding.form != FORM_NAMED
        ):
            return  # already reported in the type namespace
        diagnostic = report_error(
            code, f"the name `{name}` is defined multiple times", span, f"`{name}` redefined here"
        )
        if previous.span:
            diagnostic.add_label(previous.span, f"previous definition of `{name}` here")
        diagnostic.add_note(
            f"`{name}` must be defined only once in the {NAMESPACE_NAMES[namespace]} namespace of this module"
        )

    def define_named_item(
        self, syntax: ItemSyntax, attrs: list[Attr], container: ItemContainer, macros: MacroScope | None
    ) -> ItemData:
        """Define a named item of a module or a block, other than a macro."""
        kind = syntax.kind
        scope = container.scope
        item = self.create_unique_def(
            scope.item, kind, syntax.name, self.get_declaration_hash() if syntax.name == "_" else ""
        )
        item_data = self.register_item(item, syntax, attrs, container, macros)
        binding = self.make_binding(item_data)
        self.define_name(
            scope,
            syntax.name,
            VALUE_NAMESPACE if kind == FN or kind == CONST or kind == STATIC else TYPE_NAMESPACE,
            binding,
            syntax.get_name_span(),
        )
        if kind == STRUCT and syntax.tokens[syntax.end - 1].word == ";":
            self._define_constructor(item_data, syntax, binding, scope)
        elif kind == ENUM:
            self._define_variants(item_data, syntax, container)
        return item_data

    def make_binding(self, item_data: ItemData) -> Binding:
        binding = Binding(item_data.item, item_data.visibility_scope)
        binding.is_unstable = self.crate.origin == SYSROOT and has_attribute(item_data.attrs, "unstable")
        return binding

    def _define_constructor(self, item_data: ItemData, syntax: ItemSyntax, binding: Binding, scope: Scope) -> None:
        visibility_scope = item_data.visibility_scope
        try:
            signature = create_header_parser(syntax).parse_signature(syntax, [])
            binding.form = signature.form
            for field in signature.fields:
                if configure_attributes(field.attrs, self.crate) is not None:
                    tokens = field.visibility
                    visibility_scope = restrict_visibility(
                        visibility_scope, resolve_visibility(tokens, 0, len(tokens), scope.item)
                    )
        except ParseError:
            binding.form = FORM_UNIT  # the signature query reports the error
        if has_attribute(item_data.attrs, "non_exhaustive"):
            visibility_scope = restrict_visibility(visibility_scope, self.crate_data.root)
        self.define_name(scope, syntax.name, VALUE_NAMESPACE, binding.copy(visibility_scope), syntax.get_name_span())

    def _define_variants(self, item_data: ItemData, syntax: ItemSyntax, container: ItemContainer) -> None:
        item_data.members = []
        inner_container = container.copy()
        inner_container.parent = item_data
        for child in syntax.children:
            attrs = configure_attributes(parse_item_attributes(child), self.crate)
            if attrs is None:
                continue
            variant = self.create_unique_def(item_data.item, VARIANT, child.name, "")
            if variant.disambiguator:
                message = f"the name `{child.name}` is defined multiple times"
                report_error("E0428", message, child.get_name_span(), f"`{child.name}` redefined here")
            else:
                item_data.members.append(
                    self.register_item(variant, child, attrs, inner_container, item_data.macros).item
                )

    def define_impl(
        self, syntax: ItemSyntax, attrs: list[Attr], container: ItemContainer, macros: MacroScope | None
    ) -> tuple[ItemData, bool]:
        """Define the impl `syntax`, and return it and whether it is a trait impl."""
        name, has_trait = scan_impl_header(syntax)
        text = syntax.get_header_text()
        if not has_trait:  # a module can have several with one header
            text += self.get_declaration_hash()
        item = self.create_unique_def(container.scope.item, IMPL, name, fingerprint_text(text)[:8])
        return self.register_item(item, syntax, attrs, container, macros), has_trait

    def define_member(
        self, syntax: ItemSyntax, attrs: list[Attr], container: ItemContainer, macros: MacroScope | None
    ) -> ItemData | None:
        parent = container.parent
        assert parent is not None
        kind = ASSOC_TYPE if syntax.kind == TYPE_ALIAS else syntax.kind
        if kind != FN and kind != CONST and kind != ASSOC_TYPE:
            report_error(
                "", "this kind of item is not supported in `trait`s or `impl`s", syntax.tokens[syntax.header_start].span
            )
            return None
        member = self.create_unique_def(parent.item, kind, syntax.name, "")
        if member.disambiguator and (parent.item.kind == TRAIT or container.is_trait_impl):
            if container.is_trait_impl:
                report_error(
                    "E0201",
                    f"duplicate definitions with name `{syntax.name}`:",
                    syntax.get_name_span(),
                    "duplicate definition",
                )
            else:
                report_error("E0428", f"the name `{syntax.name}` is defined multiple times", syntax.get_name_span())
            return None
        parent.members.append(member)
        parent.members_by_name = None
        return self.register_item(member, syntax, attrs, container, macros)

    def define_derived_impl(self, derive: BuiltinDerive) -> None:
        derive_target = derive.target
        if self.crate.origin == WORKSPACE and has_cfg_attribute(get_item_syntax(derive_target)):
            record_cfg_dependency(self.crate)  # the expansion is cached in `derive`, outside any query
        item = self.create_unique_def(derive_target.scope, IMPL, derive_target.item.name, derive.name)
        impl = self.add_item(ItemData(item, None, derive_target.scope, derive_target.macros))
        impl.derive = derive
        impl.attrs = _DERIVED_IMPL_ATTRS
        name = BUILTIN_DERIVES[derive.name][1]
        if name:
            method = ItemData(get_child_def(item, FN, name), None, derive_target.scope, derive_target.macros)
            method.derive = derive
            if name == "clone" or name == "eq":
                method.attrs = _DERIVED_METHOD_ATTRS
            self.add_item(method)
            impl.members = [method.item]

    def define_macro(
        self, syntax: ItemSyntax, attrs: list[Attr], container: ItemContainer, macros: MacroScope | None
    ) -> ItemData:
        item_data = self.register_item(
            self.create_unique_def(container.scope.item, MACRO, syntax.name, ""), syntax, attrs, container, macros
        )
        is_exported = has_attribute(attrs, "macro_export")
        item_data.visibility_scope = None if is_exported or self.crate.origin == SYSROOT else self.crate_data.root
        if is_exported and self.definitions.owner is None:
            self.define_name(
                get_scope(self.crate_data.root),
                syntax.name,
                MACRO_NAMESPACE,
                self.make_binding(item_data),
                syntax.get_name_span(),
            )
        return item_data

    def define_imports(
        self, syntax: ItemSyntax, attrs: list[Attr], container: ItemContainer, macros: MacroScope | None
    ) -> None:
        scope = container.scope
        visibility_scope = resolve_visibility(syntax.tokens, syntax.visibility_start, syntax.header_start, scope.item)
        for leaf in create_header_parser(syntax).parse_use_item():
            imported = Import(leaf, visibility_scope, macros, attrs)
            imported.statement_span = syntax.get_name_span()
            if leaf.name:
                if self.definitions.owner is None:
                    self.crate_data.imported_names.update((leaf.name, leaf.path.segments[-1].name))
                scope.imports.setdefault(leaf.name, []).append(imported)
            else:
                scope.globs.append(imported)
                scope.glob_index = None
            if self.declaration is not None:
                self.declaration.tree.add_import(self.declaration, scope, imported)

    def define_extern_crate(self, syntax: ItemSyntax, attrs: list[Attr], container: ItemContainer) -> None:
        crate_data = self.crate_data
        scope = container.scope
        parser = create_header_parser(syntax)
        parser.seek(syntax.name_index)
        crate_token = parser.bump() if parser.word == "self" else parser.expect_identifier()
        name = parser.parse_import_alias().text if parser.eat("as") else crate_token.text
        parser.expect(";")
        if name == "self":
            raise ParseError("`extern crate self;` requires renaming", crate_token.span)
        self.mark_crate_wide()
        crate_data.requested_extern_names.add(crate_token.text)
        is_in_body = self.definitions.owner is not None
        extern = find_extern(self.crate, crate_token.text) if is_in_body else self.crate.externs.get(crate_token.text)
        crate = self.crate if crate_token.word == "self" else extern or find_sysroot_crate(crate_token.text)
        if crate is None:
            report_error("E0463", f"can't find crate for `{crate_token.text}`", crate_token.span, "can't find crate")
            scope.names[TYPE_NAMESPACE].setdefault(name, ERROR_BINDING)
            return
        if crate.origin == SYSROOT and crate.name == "test" and self.crate.origin != SYSROOT:
            report_error("E0658", "use of unstable library feature `test`", crate_token.span)
        root = get_root_def(crate)
        implicit = scope.names[TYPE_NAMESPACE].get(name)
        if implicit is not None and implicit.item is root and not implicit.span and self.crate.edition > 2015:
            del scope.names[TYPE_NAMESPACE][name]
        visibility_scope = resolve_visibility(syntax.tokens, syntax.visibility_start, syntax.header_start, scope.item)
        self.define_name(scope, name, TYPE_NAMESPACE, Binding(root, visibility_scope), crate_token.span)
        if scope.item is crate_data.root and name != "_":
            crate_data.extern_prelude[name] = root
        macro_use = find_attribute(attrs, "macro_use")
        if macro_use is None:
            return
        if scope.item is not crate_data.root:
            report_error("E0468", "an `extern crate` loading macros must be at the crate root", crate_token.span)
        elif macro_use.form == ATTR_WORD:
            crate_data.macro_sources.insert(0, root)
        for argument in macro_use.args:
            binding = lookup_name(get_scope(root), argument.name, MACRO_NAMESPACE)
            if argument.form != ATTR_WORD:
                report_error("E0565", "malformed `macro_use` attribute input", argument.span)
            elif binding is None or binding.item is None:
                report_error("E0469", "imported macro not found", argument.span)
            else:
                crate_data.macro_prelude[argument.name] = binding.item

"""Collects the items of a crate or a block: evaluates `cfg`, loads modules and expands item macros.

A call of a `macro_rules!` in textual scope is expanded immediately. Every other invocation is deferred until the
traversal ends and is then retried to a fixed point, since one expansion may define or import the next macro.
"""

from __future__ import annotations

import posixpath
from typing import Final, final

from rbuild.compiler.expand.builtin import make_file_not_found_error, parse_single_string_argument
from rbuild.compiler.expand.cfg import configure_attributes, find_attribute
from rbuild.compiler.expand.context import parse_expansion_as_expr
from rbuild.compiler.expand.generated_items import TestCase, generate_allocator_shims, generate_panic_handler_shim
from rbuild.compiler.expand.macro_input import build_attribute_input, build_derive_input
from rbuild.compiler.expand.rules import get_macro_body_tokens
from rbuild.compiler.model.configuration import get_crate_type, is_test_crate
from rbuild.compiler.model.crate import SYSROOT, WORKSPACE
from rbuild.compiler.model.defs import BLOCK, ENUM, FN, GLOBAL_ASM, IMPL, MACRO, MODULE, STATIC, STRUCT, TRAIT, UNION
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.model.spans import join_spans
from rbuild.compiler.query.engine import DerivedNode, begin_tracking, end_tracking
from rbuild.compiler.resolve.builtin_attributes import (
    INERT_ATTRIBUTES,
    get_active_builtin_name,
    is_inert_attribute,
    parse_attribute_path,
    rename_attribute,
)
from rbuild.compiler.resolve.def_map.definer import ItemDefiner, parse_item_attributes
from rbuild.compiler.resolve.def_map.imports import finalize_imports
from rbuild.compiler.resolve.def_map.macros import (
    MACRO_KIND_ATTRIBUTE,
    MACRO_KIND_BANG,
    MACRO_KIND_DERIVE,
    MacroExpander,
    is_builtin_macro,
    is_proc_macro,
)
from rbuild.compiler.resolve.def_map.path_resolution import find_textual_macro, lookup_name
from rbuild.compiler.resolve.metadata.crate_files import (
    get_display_path,
    make_file_key,
    make_relative_file_key,
)
from rbuild.compiler.resolve.metadata.declarations import (
    Declaration,
    DeclarationList,
    DisabledItem,
    EntryPoint,
    InputRead,
)
from rbuild.compiler.resolve.metadata.external_inputs import load_module_file
from rbuild.compiler.resolve.metadata.model import (
    MACRO_NAMESPACE,
    VALUE_NAMESPACE,
    Binding,
    BuiltinDerive,
    DefMap,
    ItemContainer,
    ItemData,
    MacroScope,
    Scope,
)
from rbuild.compiler.resolve.metadata.registry import (
    get_item_syntax,
    has_attribute,
    report_parse_error,
    require_sysroot_crate,
)
from rbuild.compiler.resolve.proc_macros.expansion import (
    expand_proc_macro,
    find_proc_macro_attribute,
    get_helper_attributes,
)
from rbuild.compiler.resolve.validation.disabled_code import check_disabled_item
from rbuild.compiler.resolve.validation.items import validate_item
from rbuild.compiler.syntax.ast import ATTR_LIST, ATTR_VALUE, Attr, MacroCall, Path
from rbuild.compiler.syntax.item_tree import ItemTreeParser, parse_item_list
from rbuild.compiler.syntax.items import EXTERN_CRATE, FOREIGN_BLOCK, MACRO_CALL, USE, ItemSyntax
from rbuild.compiler.syntax.literals import make_string_token
from rbuild.compiler.syntax.signatures import create_header_parser, get_header_span
from rbuild.compiler.syntax.source import ParsedFile
from rbuild.compiler.syntax.tokens import IDENT, OPEN, ParseError, Token
from rbuild.compiler.syntax.types import PATH_STYLE_MODULE

_MODE_DETERMINATE: Final = 0  # only macros that no unresolved import could shadow
_MODE_SPECULATIVE: Final = 1
_MODE_FINAL: Final = 2


@final
class _PendingInvocation:
    """An item that is a macro call or has a macro attribute. `placeholder_scope` represents its future definitions in
    textual scope.
    """

    def __init__(
        self, syntax: ItemSyntax, attrs: list[Attr], container: ItemContainer, placeholder_scope: MacroScope
    ) -> None:
        self.syntax: Final = syntax
        self.attrs: Final = attrs
        self.container: Final = container
        self.placeholder_scope: Final = placeholder_scope
        self.derive_target: ItemData | None = None  # the type to derive for, once it is defined
        self.declaration: Declaration | None = None


def parse_item_macro_call(syntax: ItemSyntax) -> MacroCall:
    path = create_header_parser(syntax).parse_path(PATH_STYLE_MODULE)
    opener = syntax.tokens[syntax.body_start]
    return MacroCall(
        path,
        get_macro_body_tokens(syntax),
        opener.word,
        join_spans(path.span, syntax.tokens[syntax.body_start + opener.extent].span),
    )


def _find_exported_macro_starts(function: ItemSyntax) -> list[int]:
    tokens = function.tokens
    starts: list[int] = []
    index = function.body_start
    while index < function.end:
        token = tokens[index]
        if token.kind == IDENT and token.text == "macro_export" and tokens[index - 2].word == "#":
            starts.append(index - 2)
        elif token.kind == OPEN and (tokens[index - 1].word == "!" or tokens[index - 2].word == "!"):
            index += token.extent  # a macro's input or rules
        index += 1
    return starts


@final
class DefCollector(ItemDefiner):
    def __init__(self, def_map: DefMap) -> None:
        super().__init__(def_map)
        self.pending_invocations: list[_PendingInvocation] = []
        self.new_scopes: list[Scope] = []
        self.has_missing_file = False  # suppresses the resulting unresolved-name errors
        self.module_files: list[str] = []  # the keys of the enclosing modules' files; never mutated
        self.tests: Final[list[tuple[TestCase, Declaration | None]]] = []
        self.entry_points: Final[list[EntryPoint]] = []
        self._impure_call_count = len(def_map.impure_calls)

    def enter_declaration(self, declaration: Declaration | None) -> tuple[Declaration | None, DerivedNode | None]:
        """Attribute outputs and dependencies to `declaration`. Pass the result to `leave_declaration`."""
        outer = self.declaration
        if declaration is None:
            return outer, None
        self._flush_reads()
        self.declaration = declaration
        return outer, begin_tracking(declaration)

    def leave_declaration(self, state: tuple[Declaration | None, DerivedNode | None]) -> None:
        if self.declaration is not None:
            self._flush_reads()
            self.declaration = state[0]
            end_tracking(state[1])

    def _flush_reads(self) -> None:
        declaration = self.declaration
        keys = self.crate_data.files.unattributed_reads
        if declaration is not None:
            for key in keys:
                declaration.outputs.append(InputRead(key))
                declaration.tree.readers.setdefault(key, []).append(declaration)
            if self._impure_call_count != len(self.definitions.impure_calls):
                self._impure_call_count = len(self.definitions.impure_calls)
                declaration.is_crate_wide = True
        keys.clear()

    def add_entry_point(self, entry_point: EntryPoint) -> None:
        self.entry_points.append(entry_point)
        if self.declaration is not None:
            self.declaration.outputs.append(entry_point)
            self.declaration.tree.entry_points[entry_point] = None

    def add_scope(self, scope: Scope) -> Scope:
        self.definitions.scopes[scope.item] = scope
        self.new_scopes.append(scope)
        self.add_output(scope)
        return scope

    def collect_items(
        self, items: list[ItemSyntax], container: ItemContainer, macros: MacroScope | None
    ) -> MacroScope | None:
        """Collect `items` into `container`, and return the textual macro scope after them."""
        for syntax in items:
            macros = self._configure_and_collect(syntax, container, macros)
        return macros

    def collect_children(
        self,
        syntax: ItemSyntax,
        is_file: bool,
        container: ItemContainer,
        macros: MacroScope | None,
        exports_macros: bool = False,
    ) -> MacroScope | None:
        """Collect the children of `syntax`, each as its own declaration unless a macro read or wrote them. Return the
        textual macro scope after `syntax`.
        """
        owner = self.declaration
        if owner is None or not (is_file or (owner.syntax is syntax and not owner.is_deferred)):
            macros_after = self.collect_items(syntax.children, container, macros)
            return macros_after if exports_macros else macros
        children = DeclarationList(owner, syntax, container, macros)
        children.exports_macros = exports_macros
        children.module_files = self.module_files
        owner.outputs.append(children)
        for index, child in enumerate(syntax.children):
            declaration = Declaration(owner.tree, children, child, index)
            children.declarations.append(declaration)
            declaration.macros.parent = children.macros_after.parent
            self.collect_declaration(declaration, container)
            children.macros_after.parent = declaration.macros_after or declaration.macros.parent
        return children.macros_after if exports_macros else macros

    def collect_declaration(self, declaration: Declaration, container: ItemContainer) -> None:
        state = self.enter_declaration(declaration)
        try:
            macros = self._configure_and_collect(declaration.syntax, container, declaration.macros)
            declaration.macros_after = None if macros is declaration.macros else macros
        finally:
            self.leave_declaration(state)

    def _configure_and_collect(
        self, syntax: ItemSyntax, container: ItemContainer, macros: MacroScope | None
    ) -> MacroScope | None:
        try:
            declared_attrs = parse_item_attributes(syntax)
            attrs = configure_attributes(declared_attrs, self.crate)
            syntax.is_disabled = attrs is None
            if attrs is None and self.crate.origin == WORKSPACE and container.expansion_depth == 0:
                check_disabled_item(syntax)
            if attrs is None and container.parent is None:
                container.scope.disabled_items.append((syntax, declared_attrs))
                self.add_output(DisabledItem(container.scope, syntax))
            if attrs is not None and syntax.unstable_feature:
                report_error("E0658", f"{syntax.unstable_feature} is experimental", syntax.get_name_span())
            elif attrs is not None:
                return self._collect_item(syntax, attrs, container, macros)
        except ParseError as parse_error:
            report_parse_error(parse_error)
        return macros

    def collect_tokens(
        self, tokens: list[Token], span: int, container: ItemContainer, macros: MacroScope | None
    ) -> MacroScope | None:
        inner_container = container.copy()
        inner_container.expansion_depth += 1
        return self.collect_items(parse_item_list(tokens, span), inner_container, macros)

    def expand_pending_invocations(self) -> None:
        mode = _MODE_DETERMINATE
        while self.pending_invocations and not self.has_missing_file:
            batch = self.pending_invocations
            self.pending_invocations = []
            made_progress = False
            for invocation in batch:
                state = self.enter_declaration(invocation.declaration)
                try:
                    if self._try_expand(invocation, mode):
                        made_progress = True
                    else:
                        self.pending_invocations.append(invocation)
                except ParseError as parse_error:
                    report_parse_error(parse_error)
                finally:
                    self.leave_declaration(state)
            mode = _MODE_DETERMINATE if made_progress else mode + 1

    def finish(self) -> None:
        self.expand_pending_invocations()
        if not self.has_missing_file:
            finalize_imports(self.new_scopes)
        self.new_scopes = []

    def _collect_item(
        self, syntax: ItemSyntax, attrs: list[Attr], container: ItemContainer, macros: MacroScope | None
    ) -> MacroScope | None:
        for attr in attrs:
            if not is_inert_attribute(attr, self.crate):
                if attr.name in ("test", "derive") and attr.name in container.scope.imports:
                    return self._defer_invocation(
                        syntax, attrs, container, macros
                    ).placeholder_scope  # an import may shadow the built-in
                if get_active_builtin_name(attr) == "test" and syntax.kind != FN and syntax.kind != MACRO_CALL:
                    report_error("", "the `#[test]` attribute may only be used on a free function", attr.span)
                if get_active_builtin_name(attr) == "test" and not is_test_crate(self.crate):
                    return macros
                if get_active_builtin_name(attr) == "":
                    return self._defer_invocation(syntax, attrs, container, macros).placeholder_scope
        return self._collect_expanded_item(syntax, attrs, container, macros)

    def _defer_invocation(
        self, syntax: ItemSyntax, attrs: list[Attr], container: ItemContainer, macros: MacroScope | None
    ) -> _PendingInvocation:
        invocation = _PendingInvocation(syntax, attrs, container, MacroScope(macros, None))
        invocation.declaration = self.declaration
        if self.declaration is not None:
            self.declaration.is_deferred = True
        self.pending_invocations.append(invocation)
        return invocation

    def _collect_expanded_item(
        self, syntax: ItemSyntax, attrs: list[Attr], container: ItemContainer, macros: MacroScope | None
    ) -> MacroScope | None:
        kind = syntax.kind
        if self.crate.origin == WORKSPACE:
            parent = None if container.parent is None else container.parent.item
            validate_item(syntax, attrs, parent, container.is_trait_impl, container.foreign_abi != "")
        for attr in attrs:
            if attr.form == ATTR_VALUE and not attr.is_well_formed and attr.name in INERT_ATTRIBUTES:
                self._expand_attribute_value(attr, container, macros)
        if kind == FN and self.crate.origin != SYSROOT and self.definitions.owner is None:
            self._export_nested_macros(syntax, container, macros)
        if kind == MACRO_CALL:
            call = parse_item_macro_call(syntax)
            if len(call.path.segments) == 1 and find_textual_macro(macros, syntax.name) is not None:
                item_data = self._create_expander(container, macros).resolve_macro(call.path, MACRO_KIND_BANG, False)
                if item_data is not None:
                    return self._expand_item_macro(item_data, syntax, call, container, macros)
            return self._defer_invocation(syntax, [], container, macros).placeholder_scope
        if kind == USE or kind == EXTERN_CRATE or kind == FOREIGN_BLOCK:
            self.record_auxiliary_item(container.scope.item, syntax, attrs, container, macros)
        if container.parent is not None:
            self.define_member(syntax, attrs, container, macros)
        elif kind == USE:
            self.define_imports(syntax, attrs, container, macros)
        elif kind == MACRO:
            return MacroScope(macros, self.define_macro(syntax, attrs, container, macros).item)
        elif kind == MODULE:
            return self._collect_module(syntax, attrs, container, macros)
        elif kind == IMPL:
            impl, has_trait = self.define_impl(syntax, attrs, container, macros)
            self._collect_members(impl, has_trait, container, macros)
        elif kind == FOREIGN_BLOCK:
            self._collect_foreign_block(syntax, attrs, container, macros)
        elif kind == EXTERN_CRATE:
            self.define_extern_crate(syntax, attrs, container)
        else:
            item_data = self.define_named_item(syntax, attrs, container, macros)
            if kind == TRAIT:
                self._collect_members(item_data, False, container, macros)
            elif attrs:
                return self._apply_builtin_attributes(item_data, syntax, container, macros)
        return macros

    def _expand_attribute_value(self, attr: Attr, container: ItemContainer, macros: MacroScope | None) -> None:
        """Expand a macro call in the value of `attr`, as in `#[link_name = concat!(..)]`."""
        value = parse_expansion_as_expr(attr.tokens[2:], attr.span)
        attr.value = self._create_expander(container, macros).expand_to_string(
            value, "attribute value must be a literal"
        )
        attr.tokens = [*attr.tokens[:2], make_string_token(attr.value, attr.span, attr.tokens[0].context)]
        attr.is_well_formed = True

    def _export_nested_macros(self, function: ItemSyntax, container: ItemContainer, macros: MacroScope | None) -> None:
        """Define the `#[macro_export]` macros in the body of `function`, which are visible at the crate root."""
        for start in _find_exported_macro_starts(function):
            syntax = ItemTreeParser(function.tokens, start, function.end).parse_item()
            attrs = configure_attributes(parse_item_attributes(syntax), self.crate)
            if syntax.kind == MACRO and attrs is not None:
                self.define_macro(syntax, attrs, container, macros)

    def _collect_members(
        self, item_data: ItemData, is_trait_impl: bool, container: ItemContainer, macros: MacroScope | None
    ) -> None:
        item_data.members = []
        inner_container = container.copy()
        inner_container.parent = item_data
        inner_container.is_trait_impl = is_trait_impl
        self.collect_children(get_item_syntax(item_data), False, inner_container, macros)

    def _collect_foreign_block(
        self, syntax: ItemSyntax, attrs: list[Attr], container: ItemContainer, macros: MacroScope | None
    ) -> None:
        parser = create_header_parser(syntax)
        parser.eat("unsafe")
        inner_container = container.copy()
        inner_container.foreign_abi = parser.parse_abi()
        inner_container.inherited_attrs = [attr for attr in attrs if attr.name in ("allow", "expect", "warn", "deny")]
        for attr in attrs:
            name = find_attribute(attr.args, "name") if attr.name == "link" else None
            if name is not None:
                kind = find_attribute(attr.args, "kind")
                modifiers = find_attribute(attr.args, "modifiers")
                prefix = f"{'' if kind is None else kind.value}:{'' if modifiers is None else modifiers.value}"
                self.definitions.libraries.append((prefix, name.value))
                self.mark_crate_wide()
        self.collect_items(syntax.children, inner_container, macros)

    def _apply_builtin_attributes(
        self, item_data: ItemData, syntax: ItemSyntax, container: ItemContainer, macros: MacroScope | None
    ) -> MacroScope | None:
        kind = syntax.kind
        has_derives = is_test = False
        for attr in item_data.attrs:
            name = get_active_builtin_name(attr)
            if name == "derive":
                has_derives = kind == STRUCT or kind == ENUM or kind == UNION
            elif name == "test" and kind == FN and self.definitions.owner is None and not is_test:
                is_test = True  # the attribute may be repeated
                self.tests.append((TestCase(item_data.item, item_data.attrs, syntax.get_name_span()), self.declaration))
            elif name == "global_allocator" and kind == STATIC:
                self.collect_tokens(
                    generate_allocator_shims(syntax.name, require_sysroot_crate("core"), attr.span),
                    attr.span,
                    container,
                    macros,
                )
            elif kind == FN and attr is find_proc_macro_attribute(item_data.attrs):
                self._export_macro(item_data, attr, container.scope)
            elif name == "panic_handler" and kind == FN:
                self.collect_tokens(
                    generate_panic_handler_shim(syntax.name, require_sysroot_crate("core"), attr.span),
                    attr.span,
                    container,
                    macros,
                )
        if not has_derives:
            return macros
        invocation = self._defer_invocation(syntax, item_data.attrs, container, macros)
        invocation.derive_target = item_data
        # A derive may define macros. In a module, a placeholder for each derive would lengthen every textual lookup.
        return invocation.placeholder_scope if container.scope.item.kind == BLOCK else macros

    def _collect_module(
        self, syntax: ItemSyntax, attrs: list[Attr], container: ItemContainer, macros: MacroScope | None
    ) -> MacroScope | None:
        path = find_attribute(attrs, "path")
        contents = syntax
        key = ""
        parsed: ParsedFile | None = None
        if syntax.has_body():
            directory = posixpath.join(container.directory, syntax.name)
            path_attribute_directory = directory = (
                directory if path is None else make_file_key(self.crate, container.path_attribute_directory, path.value)
            )
        else:
            key, parsed = self._load_module_file(syntax, path, container)
            self.crate_data.files.origins[key] = syntax.get_name_span()
            path_attribute_directory = posixpath.dirname(key)
            owns_directory = path is not None or key.endswith("/mod.rs")
            directory = (
                path_attribute_directory if owns_directory else posixpath.join(path_attribute_directory, syntax.name)
            )
            if parsed is not None:
                inner_attrs = configure_attributes(parse_item_attributes(parsed.module), self.crate)
                if inner_attrs is None:
                    return macros
                attrs = attrs + inner_attrs
                contents = parsed.module
        item_data = self.define_named_item(syntax, attrs, container, macros)
        if parsed is not None:
            parsed.module.resolver_data = item_data
            self.record_auxiliary_item(item_data.item, parsed.module, attrs, container, macros)
        scope = self.add_scope(Scope(item_data.item, self.definitions, None))
        scope.has_prelude = container.scope.has_prelude and not has_attribute(attrs, "no_implicit_prelude")
        item_file = find_attribute(attrs, "on_demand_items") if self.crate.origin == SYSROOT else None
        if item_file is not None:
            scope.on_demand_file = posixpath.join(container.path_attribute_directory, item_file.value)
        inner_container = ItemContainer(scope, directory, path_attribute_directory)
        inner_container.requires_path_attribute = container.requires_path_attribute and path is None
        inner_container.expansion_depth = container.expansion_depth
        enclosing_files = self.module_files
        self.module_files = [*enclosing_files, key]
        exports_macros = has_attribute(attrs, "macro_use")
        macros = self.collect_children(contents, parsed is not None, inner_container, macros, exports_macros)
        self.module_files = enclosing_files
        return macros

    def _load_module_file(
        self, syntax: ItemSyntax, path: Attr | None, container: ItemContainer
    ) -> tuple[str, ParsedFile | None]:
        span = get_header_span(syntax)
        name = syntax.name
        if path is not None:
            keys = [make_file_key(self.crate, container.path_attribute_directory, path.value)]
        elif container.requires_path_attribute:
            raise ParseError("cannot declare a file module inside a block unless it has a path attribute", span)
        elif not name.isascii():
            raise ParseError(f"trying to load file for module `{name}` with non-ascii identifier name", span, "E0754")
        else:
            keys = [
                posixpath.join(container.directory, name + ".rs"),
                posixpath.join(container.directory, name, "mod.rs"),
            ]
        display_paths = [get_display_path(self.crate, key) for key in keys]
        if self._is_on_module_stack(keys[0]):
            raise ParseError(f"circular modules: {display_paths[0]}", span)
        existing_files = [(key, load_module_file(self.crate_data.files, key)) for key in keys]
        existing_files = [pair for pair in existing_files if pair[1] is not None]
        if len(existing_files) > 1:
            report_error(
                "E0761", f'file for module `{name}` found at both "{display_paths[0]}" and "{display_paths[1]}"', span
            )
        if not existing_files and path is not None:
            report_parse_error(make_file_not_found_error(display_paths[0], span))
        elif not existing_files:
            hint = f'to create the module `{name}`, create file "{display_paths[0]}" or "{display_paths[1]}"'
            report_error("E0583", f"file not found for module `{name}`", span).add_help(hint)
        parsed = existing_files[0][1] if existing_files else None
        if parsed is not None and parsed.parse_error is not None:
            report_parse_error(parsed.parse_error)
        self.has_missing_file = self.has_missing_file or parsed is None or parsed.parse_error is not None
        return existing_files[0] if existing_files else (keys[0], None)

    def _is_on_module_stack(self, key: str) -> bool:
        """Return whether the file `key` is being collected. Contents are compared too, since `..` after a symbolic link
        may lead elsewhere.
        """
        files = self.crate_data.files
        name = posixpath.normpath(key)
        for other in self.module_files:
            if posixpath.normpath(other) == name:
                if files.read_untracked(key) == files.read_untracked(other):
                    return True
        return False

    def _create_expander(self, container: ItemContainer, macros: MacroScope | None) -> MacroExpander:
        expander = MacroExpander(container.scope, macros, self.definitions)
        expander.depth = container.expansion_depth
        expander.declaration = self.declaration
        return expander

    def _expand_item_macro(
        self, macro: ItemData, syntax: ItemSyntax, call: MacroCall, container: ItemContainer, macros: MacroScope | None
    ) -> MacroScope | None:
        expander = self._create_expander(container, macros)
        if is_builtin_macro(macro) and macro.item.name == "global_asm":
            item = self.create_unique_def(container.scope.item, GLOBAL_ASM, "", self.get_declaration_hash())
            self.register_item(item, syntax, [], container, macros)
            return macros
        if is_builtin_macro(macro) and macro.item.name == "include":
            return self._expand_include(call, expander, container, macros)
        tokens = expander.expand_resolved(macro, call)
        return macros if tokens is None else self.collect_tokens(tokens, call.span, container, macros)

    def _expand_include(
        self, call: MacroCall, expander: MacroExpander, container: ItemContainer, macros: MacroScope | None
    ) -> MacroScope | None:
        path = parse_single_string_argument(call, expander)
        key = make_relative_file_key(self.crate, call.span, path)
        parsed = load_module_file(self.crate_data.files, key)
        if parsed is None:
            raise make_file_not_found_error(path, call.span)
        if parsed.parse_error is not None:
            raise parsed.parse_error
        self.crate_data.files.origins[key] = call.span
        inner_container = container.create_file_container(key)
        inner_container.expansion_depth += 1
        if inner_container.expansion_depth > self.crate_data.recursion_limit:
            raise ParseError("recursion limit reached while expanding `include!`", call.span)
        return self.collect_children(parsed.module, True, inner_container, macros, True)

    def _resolve_macro(self, expander: MacroExpander, path: Path, macro_kind: str, mode: int) -> ItemData | None:
        name = path.segments[0].name
        scope = expander.scope
        if mode == _MODE_DETERMINATE and len(path.segments) == 1 and name in scope.imports:
            if lookup_name(scope, name, MACRO_NAMESPACE) is None and find_textual_macro(expander.macros, name) is None:
                return None
        return expander.resolve_macro(path, macro_kind, mode == _MODE_FINAL)

    def _try_expand(self, invocation: _PendingInvocation, mode: int) -> bool:
        """Try to expand `invocation`, and return whether it is no longer pending."""
        expander = self._create_expander(invocation.container, invocation.placeholder_scope.parent)
        syntax = invocation.syntax
        if invocation.derive_target is not None:
            return self._try_expand_derives(invocation, invocation.derive_target, expander, mode)
        if invocation.attrs:
            return self._try_expand_attribute(invocation, expander, mode)
        call = parse_item_macro_call(syntax)
        macro = self._resolve_macro(expander, call.path, MACRO_KIND_BANG, mode)
        if macro is not None:
            invocation.placeholder_scope.parent = self._expand_item_macro(
                macro, syntax, call, invocation.container, expander.macros
            )
        return macro is not None or mode == _MODE_FINAL

    def _resolve_derives(
        self, attrs: list[Attr], expander: MacroExpander, mode: int
    ) -> list[tuple[ItemData, Attr]] | None:
        """Return each derive macro in `attrs` with the argument that names it, or None while one is unresolved."""
        derives: list[tuple[ItemData, Attr]] = []
        for attr in attrs:
            if get_active_builtin_name(attr) != "derive" or attr.form != ATTR_LIST:
                continue
            for argument in attr.args:
                macro = (
                    self._resolve_macro(expander, parse_attribute_path(argument), MACRO_KIND_DERIVE, mode)
                    if argument.name
                    else None
                )
                if macro is not None:
                    derives.append((macro, argument))
                elif argument.name and mode != _MODE_FINAL:
                    return None
        return derives

    def _try_expand_derives(
        self, invocation: _PendingInvocation, derive_target: ItemData, expander: MacroExpander, mode: int
    ) -> bool:
        macros = self._resolve_derives(invocation.attrs, expander, mode)
        if macros is None:
            return False
        builtin = [macro.item.name for macro, _ in macros if macro.item.crate.origin == SYSROOT]
        for macro, argument in macros:
            if is_proc_macro(macro):
                inputs = [build_derive_input(invocation.syntax, self.crate)]
                expander.macros = self._expand_procedural(macro, inputs, argument, invocation, expander)
                invocation.placeholder_scope.parent = expander.macros
                continue
            derive = BuiltinDerive(macro.item.name, derive_target, argument.span)
            derive.is_copy = "Copy" in builtin
            self.define_derived_impl(derive)
        return True

    def _try_expand_attribute(self, invocation: _PendingInvocation, expander: MacroExpander, mode: int) -> bool:
        attrs = invocation.attrs
        for index, attr in enumerate(attrs):
            is_imported_derive = attr.name == "derive" and "derive" in invocation.container.scope.imports
            if is_inert_attribute(attr, self.crate) or (
                get_active_builtin_name(attr) and attr.name != "test" and not is_imported_derive
            ):
                continue
            derives = [] if is_imported_derive else self._resolve_derives(attrs, expander, mode)
            if derives is None:
                return False
            if True in [attr.name in get_helper_attributes(derive) for derive, _ in derives]:
                continue
            macro = self._resolve_macro(expander, parse_attribute_path(attr), MACRO_KIND_ATTRIBUTE, mode)
            if macro is not None and macro.item.crate.origin == SYSROOT:
                attrs[index] = rename_attribute(attr, macro.item.name)
                if macro.item.name == "test" and not is_test_crate(self.crate):
                    return True
                continue
            if macro is not None:
                inputs = list(build_attribute_input(invocation.syntax, attr, self.crate))
                invocation.placeholder_scope.parent = self._expand_procedural(macro, inputs, attr, invocation, expander)
                return True
            if mode != _MODE_FINAL:
                return False
        invocation.placeholder_scope.parent = self._collect_expanded_item(
            invocation.syntax, attrs, invocation.container, expander.macros
        )
        return True

    def _expand_procedural(
        self,
        macro: ItemData,
        inputs: list[list[Token]],
        attr: Attr,
        invocation: _PendingInvocation,
        expander: MacroExpander,
    ) -> MacroScope | None:
        """Expand the derive or attribute macro `macro`, which `attr` names, and collect its output."""
        span = attr.span
        if expander.depth >= self.crate_data.recursion_limit:
            raise ParseError(f"recursion limit reached while expanding `#[{macro.item.name}]`", span)
        call_site = attr.get_call_site()
        tokens = expand_proc_macro(self.crate_data.files, self.definitions, macro, inputs, span, call_site)
        return self.collect_tokens(tokens, span, invocation.container, expander.macros)

    def _export_macro(self, item_data: ItemData, attr: Attr, scope: Scope) -> None:
        """Bind the function `item_data` as a procedural macro, which is all that other crates can see of it."""
        if get_crate_type(self.crate) != "proc-macro" and not is_test_crate(self.crate):
            message = f"the `#[{attr.name}]` attribute is only usable with crates of the `proc-macro` crate type"
            raise ParseError(message, attr.span)
        if scope.item is not self.crate_data.root:
            message = f"functions tagged with `#[{attr.name}]` must currently reside in the root of the crate"
            raise ParseError(message, attr.span)
        function = item_data.item.name
        name = attr.args[0].name if attr.name == "proc_macro_derive" and attr.args else function
        self.define_name(scope, name, MACRO_NAMESPACE, Binding(item_data.item, None), attr.span)
        scope.names[VALUE_NAMESPACE][function] = Binding(item_data.item, scope.item)
        self.add_entry_point(EntryPoint(function, False, attr.name == "proc_macro_attribute", function))

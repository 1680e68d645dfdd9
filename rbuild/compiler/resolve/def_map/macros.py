"""Resolves the macro that a call refers to, and expands the call."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.expand.builtin import expand_builtin
from rbuild.compiler.expand.cfg import find_attribute
from rbuild.compiler.expand.context import ExpansionContext
from rbuild.compiler.expand.rules import MacroRule, get_macro_body_tokens, parse_macro_rules
from rbuild.compiler.expand.transcriber import expand_macro_rules
from rbuild.compiler.model.crate import SYSROOT, WORKSPACE
from rbuild.compiler.model.defs import MACRO, MODULE, Def, get_root_def
from rbuild.compiler.model.diagnostic import AlreadyReportedError, report_error
from rbuild.compiler.model.spans import EXPANDED
from rbuild.compiler.query.engine import record_side_effect
from rbuild.compiler.query.stages import EXPAND, switch_stage
from rbuild.compiler.resolve.builtin_attributes import get_active_builtin_name, is_inert_attribute, parse_attribute_path
from rbuild.compiler.resolve.def_map.ambiguity import check_first_segment_ambiguity, check_textual_macro_ambiguity
from rbuild.compiler.resolve.def_map.errors import report_restricted_segment, report_unresolved_macro
from rbuild.compiler.resolve.def_map.path_resolution import find_textual_macro, lookup_name, resolve_module_path
from rbuild.compiler.resolve.lint_levels import emit_lint
from rbuild.compiler.resolve.metadata.crate_files import make_relative_file_key, parse_file
from rbuild.compiler.resolve.metadata.declarations import Declaration, MacroUse
from rbuild.compiler.resolve.metadata.external_inputs import (
    get_tracked_position,
    read_tracked_env_var,
    read_tracked_file,
)
from rbuild.compiler.resolve.metadata.model import (
    MACRO_NAMESPACE,
    TYPE_NAMESPACE,
    WITH_PRELUDES,
    DefMap,
    ItemData,
    MacroScope,
    Scope,
)
from rbuild.compiler.resolve.metadata.registry import (
    find_item_data,
    get_item_data,
    get_item_syntax,
    get_scope,
    has_attribute,
    report_parse_error,
)
from rbuild.compiler.resolve.proc_macros.expansion import expand_proc_macro
from rbuild.compiler.syntax.ast import Attr, MacroCall, Path
from rbuild.compiler.syntax.tokens import ParseError, Token

MACRO_KIND_BANG: Final = "macro"
MACRO_KIND_DERIVE: Final = "derive macro"
MACRO_KIND_ATTRIBUTE: Final = "attribute"
_MACRO_KINDS: Final = {
    "builtin_derive": MACRO_KIND_DERIVE,
    "builtin_attribute": MACRO_KIND_ATTRIBUTE,
    "proc_macro_derive": MACRO_KIND_DERIVE,
    "proc_macro_attribute": MACRO_KIND_ATTRIBUTE,
    "proc_macro": MACRO_KIND_BANG,
}


def get_macro_kind(macro_data: ItemData) -> str:
    for attr in macro_data.attrs:
        macro_kind = _MACRO_KINDS.get(attr.name)
        if macro_kind is not None:
            return macro_kind
    return MACRO_KIND_BANG


def is_builtin_macro(macro_data: ItemData) -> bool:
    return macro_data.item.crate.origin == SYSROOT and has_attribute(macro_data.attrs, "builtin_macro")


def is_proc_macro(macro_data: ItemData) -> bool:
    return get_item_syntax(macro_data).kind != MACRO


def get_macro_rules(macro_data: ItemData) -> list[MacroRule]:
    if macro_data.rules is None:
        syntax = get_item_syntax(macro_data)
        macro_data.rules = parse_macro_rules(get_macro_body_tokens(syntax), syntax.get_name_span())
    return macro_data.rules


@final
class MacroExpander(ExpansionContext):
    def __init__(self, scope: Scope, macros: MacroScope | None, unit: DefMap | None = None) -> None:
        super().__init__(scope.item.crate)
        self.scope = scope
        self.macros = macros
        self.unit: Final = unit  # see `expand_proc_macro`
        self.crate_data: Final = scope.def_map.crate_data
        self.declaration: Declaration | None = None  # receives a `MacroUse` for each resolved path

    def resolve_macro(self, path: Path, macro_kind: str, report_errors: bool) -> ItemData | None:
        """Return the macro of `macro_kind` that `path` refers to, or None. If `report_errors` is true, report an
        unresolved path.
        """
        macro_data = self._find_macro(path, macro_kind, report_errors)
        if macro_data is not None and self.declaration is not None:
            self.declaration.outputs.append(MacroUse(self.scope, self.macros, path, macro_kind, macro_data.item))
        return macro_data

    def _find_macro(self, path: Path, macro_kind: str, report_errors: bool) -> ItemData | None:
        segments = path.segments
        name = segments[0].name
        if len(segments) == 1 and macro_kind == MACRO_KIND_BANG and not path.is_global:
            macro = _resolve_local_inner_macro(path)
            if macro is None:
                macro = find_textual_macro(self.macros, name)
            if macro is not None:
                macro_data = get_item_data(macro)
                if get_macro_kind(macro_data) == MACRO_KIND_BANG:
                    check_textual_macro_ambiguity(self.scope, path, macro)
                    if macro.crate.origin == WORKSPACE:
                        record_side_effect(macro.path)
                    return macro_data
        resolution = resolve_module_path(self.scope, path, len(segments), MACRO_NAMESPACE, False)
        binding = resolution.binding
        if binding is not None and binding.item is not None and resolution.is_complete:
            macro_data = get_item_data(binding.item)
            if get_macro_kind(macro_data) == macro_kind:
                report_restricted_segment(self.scope, path, resolution)
                if name == "crate" and len(segments) == 2 and self.crate.origin == WORKSPACE:
                    _lint_expanded_macro_export(macro_data, self.crate_data.root, path)
                check_first_segment_ambiguity(
                    self.scope, path, MACRO_NAMESPACE if len(segments) == 1 else TYPE_NAMESPACE
                )
                return macro_data
            if len(segments) == 1:  # macros of different kinds do not shadow each other
                binding = lookup_name(get_scope(self.crate_data.root), "|" + name, MACRO_NAMESPACE + WITH_PRELUDES)
                if (
                    binding is not None
                    and binding.item is not None
                    and get_macro_kind(get_item_data(binding.item)) == macro_kind
                ):
                    return get_item_data(binding.item)
        if report_errors and (binding is None or not binding.is_error()):
            report_unresolved_macro(self.scope, path, resolution, macro_kind)
        return None

    def expand(self, call: MacroCall) -> list[Token] | None:
        macro_data = self.resolve_macro(call.path, MACRO_KIND_BANG, True)
        return None if macro_data is None else self.expand_resolved(macro_data, call)

    def expand_resolved(self, macro_data: ItemData, call: MacroCall) -> list[Token] | None:
        if self.depth >= self.crate_data.recursion_limit:
            report_error("", f"recursion limit reached while expanding `{macro_data.item.name}!`", call.span)
            raise AlreadyReportedError
        if self.crate.origin == WORKSPACE and has_attribute(macro_data.attrs, "deprecated"):
            message = f"use of deprecated macro `{macro_data.item.name}`"
            self.buffered_lints.append(("deprecated", message, call.path.span))
        previous_stage = switch_stage(EXPAND)
        try:
            if is_builtin_macro(macro_data):
                return expand_builtin(macro_data.item, call, self)
            if is_proc_macro(macro_data):
                return expand_proc_macro(
                    self.crate_data.files, self.unit, macro_data, [call.tokens], call.span, call.path.context
                )
            is_local = macro_data.item.crate is self.crate and self.crate.origin == WORKSPACE
            return expand_macro_rules(macro_data.item, get_macro_rules(macro_data), call, is_local)
        except ParseError as parse_error:
            report_parse_error(parse_error)
            return None
        finally:
            switch_stage(previous_stage)

    def get_module_path(self) -> str:
        names: list[str] = []
        ancestor: Def | None = self.scope.item
        while ancestor is not None:
            if ancestor.kind == MODULE:
                names.insert(0, ancestor.name)
            ancestor = ancestor.parent
        return "::".join(names)

    def get_position(self, span: int) -> tuple[str, int, int]:
        return get_tracked_position(span)

    def read_env_var(self, name: str) -> str | None:
        return read_tracked_env_var(self.crate_data.files, name)

    def read_file_bytes(self, path: str, span: int) -> bytes | None:
        return read_tracked_file(self.crate_data.files, make_relative_file_key(self.crate, span, path))

    def read_file_tokens(self, path: str, span: int) -> list[Token] | None:
        key = make_relative_file_key(self.crate, span, path)
        data = read_tracked_file(self.crate_data.files, key)
        if data is None:
            return None
        self.crate_data.files.origins[key] = span
        parsed = parse_file(self.crate_data.files, key, data, False)
        if parsed.parse_error is not None:
            raise parsed.parse_error
        return parsed.tokens


def _lint_expanded_macro_export(macro_data: ItemData, root: Def, path: Path) -> None:
    if macro_data.item.crate is root.crate and has_attribute(macro_data.attrs, "macro_export"):
        syntax = get_item_syntax(macro_data)
        if syntax.tokens[syntax.header_start].span & EXPANDED:
            message = "a macro-expanded `macro_export` macro of this crate cannot be referred to by an absolute path"
            emit_lint("macro_expanded_macro_exports_accessed_by_absolute_paths", root, message, path.span)


def _resolve_local_inner_macro(path: Path) -> Def | None:
    """Resolve a single-segment `path` as `$crate::name` if it comes from a `#[macro_export(local_inner_macros)]` macro."""
    outer_macro = path.context.macro
    if not isinstance(outer_macro, Def) or outer_macro.crate.origin == SYSROOT:
        return None
    macro_data = find_item_data(outer_macro)
    export = None if macro_data is None else find_attribute(macro_data.attrs, "macro_export")
    if export is None or not export.args:
        return None
    binding = lookup_name(get_scope(get_root_def(outer_macro.crate)), path.segments[0].name, MACRO_NAMESPACE)
    return None if binding is None else binding.item


def check_attributes_resolve(attrs: list[Attr], expander: MacroExpander) -> None:
    """Report each of `attrs` that does not resolve. Use only where derive helper attributes are not allowed."""
    for attr in attrs:
        if not is_inert_attribute(attr, expander.crate) and not get_active_builtin_name(attr):
            expander.resolve_macro(parse_attribute_path(attr), MACRO_KIND_ATTRIBUTE, True)

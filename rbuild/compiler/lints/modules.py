"""Lints on the syntax that no item's check covers: imports, `extern crate` items, `extern` blocks, the inner attributes
of modules, and the attributes of disabled items and macro calls.
"""

from __future__ import annotations

from bisect import bisect_right

from rbuild.compiler.expand.cfg import configure_attributes
from rbuild.compiler.lints.attributes import lint_attributes
from rbuild.compiler.lints.deferred import IF_EXPORTED, defer_lint
from rbuild.compiler.lints.disabled_syntax import lint_disabled_item
from rbuild.compiler.lints.ffi import lint_clashing_declarations
from rbuild.compiler.lints.imports import lint_glob_reexports
from rbuild.compiler.lints.public_api import has_documentation, is_exempt_from_docs
from rbuild.compiler.lints.tokens import lint_tokens
from rbuild.compiler.lints.unimplemented import check_unimplemented_lints
from rbuild.compiler.model.configuration import find_extern
from rbuild.compiler.model.crate import Crate
from rbuild.compiler.model.defs import ENUM, MACRO, MODULE, Def
from rbuild.compiler.model.edits import remove_span
from rbuild.compiler.model.spans import join_spans
from rbuild.compiler.resolve.api import get_item_span
from rbuild.compiler.resolve.def_map.definer import parse_item_attributes
from rbuild.compiler.resolve.def_map.path_resolution import find_textual_macro, lookup_lexical
from rbuild.compiler.resolve.lint_levels import emit_lint_in_scopes, get_lint_levels
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA
from rbuild.compiler.resolve.metadata.model import MACRO_NAMESPACE, ItemData
from rbuild.compiler.resolve.metadata.registry import get_item_syntax, get_scope, has_attribute
from rbuild.compiler.syntax.ast import Attr
from rbuild.compiler.syntax.items import EXTERN_CRATE, FOREIGN_BLOCK, MACRO_CALL, USE, ItemSyntax
from rbuild.compiler.syntax.signatures import get_header_span
from rbuild.compiler.syntax.source import TEXT_DIRECTION_CODE_POINT, ParsedFile
from rbuild.compiler.syntax.tokens import DOC, IDENT, Token


def lint_file(item_data: ItemData, parsed: ParsedFile) -> None:
    """Lint `parsed`, which is the file of the module `item_data`."""
    _lint_module(item_data, parsed.module, parsed.span)
    _lint_comments(item_data.item, parsed)


def lint_across_modules(crate: Crate) -> None:
    def_map = CRATE_METADATA[crate].def_map
    for scope in list(def_map.scopes.values()):
        lint_glob_reexports(scope)
    lint_clashing_declarations([data.item for data in def_map.items.values() if data.foreign_abi])


def get_current_item_data(syntax: ItemSyntax, crate: Crate) -> ItemData | None:
    item_data = syntax.resolver_data
    if isinstance(item_data, ItemData) and CRATE_METADATA[crate].def_map.items.get(item_data.item) is item_data:
        return item_data
    return None


def _lint_comments(module: Def, parsed: ParsedFile) -> None:
    """Lint the comments that change the direction of displayed text. Each is reported at the token before it."""
    source = parsed.source
    for match in TEXT_DIRECTION_CODE_POINT.finditer(source.text) if parsed.tokens else ():
        index = max(bisect_right(source.token_starts, match.start()) - 1, 0)
        token = parsed.tokens[index]
        is_inside_token = source.token_starts[index] <= match.start() < source.token_ends[index]
        if not is_inside_token or token.kind == DOC:
            name = "text_direction_codepoint_in_literal" if is_inside_token else "text_direction_codepoint_in_comment"
            message = "a comment here contains a code point that changes the direction of displayed text"
            emit_lint_in_scopes(name, module, [], message, token.span)


def _lint_module(item_data: ItemData, contents: ItemSyntax, file_span: int) -> None:
    module = item_data.item
    levels = get_lint_levels(module)
    span = file_span if module.parent is None else get_item_span(module)
    lint_tokens(module, levels, contents.inner_attributes)
    check_unimplemented_lints(levels, module.crate.edition, contents.inner_attributes, span)
    declaration = get_item_syntax(item_data)
    attribute_tokens = declaration.tokens[declaration.start : declaration.visibility_start] + contents.inner_attributes
    if levels.is_enabled("missing_docs") and not has_documentation(attribute_tokens):
        if not is_exempt_from_docs(module):
            description = "the crate" if module.parent is None else f"module `{module.name}`"
            defer_lint(IF_EXPORTED, "missing_docs", module, f"missing documentation for {description}", span)
    if module.parent is None:
        lint_attributes(module, False)
    _lint_out_of_scope_macro_calls(item_data, contents, attribute_tokens)
    _lint_children(module, contents)


def _lint_out_of_scope_macro_calls(module_data: ItemData, contents: ItemSyntax, tokens: list[Token]) -> None:
    """Lint the calls among `tokens`, the attributes of a module, of a `macro_rules!` that only the module defines."""
    module = module_data.item
    for index in range(1, len(tokens) - 1):
        name = tokens[index].text
        if tokens[index - 1].word != "=" or tokens[index + 1].word != "!":
            continue
        if any(child.kind == MACRO and child.name == name for child in contents.children):
            binding = lookup_lexical(get_scope(module.parent or module), name, MACRO_NAMESPACE)
            if binding is None and find_textual_macro(module_data.macros, name) is None:
                message = f"cannot find macro `{name}` in the scope of this attribute"
                emit_lint_in_scopes("out_of_scope_macro_calls", module, [], message, tokens[index].span)


def _lint_children(parent: Def, container: ItemSyntax) -> None:
    crate = parent.crate
    for syntax in container.children:
        kind = syntax.kind
        if syntax.is_disabled or kind == MACRO_CALL:
            lint_tokens(parent, get_lint_levels(parent), syntax.tokens[syntax.start : syntax.visibility_start])
            lint_disabled_item(parent, syntax, container.kind == FOREIGN_BLOCK)
        elif kind == USE or kind == EXTERN_CRATE or kind == FOREIGN_BLOCK:
            _lint_unnamed_item(parent, syntax, configure_attributes(parse_item_attributes(syntax), crate) or [])
        elif kind == MODULE or (syntax.children and kind != ENUM):
            item_data = get_current_item_data(syntax, crate)
            if item_data is not None and kind != MODULE:
                _lint_children(item_data.item, syntax)
            elif item_data is not None and syntax.has_body():
                _lint_module(item_data, syntax, 0)


def _lint_unnamed_item(module: Def, syntax: ItemSyntax, attrs: list[Attr]) -> None:
    levels = get_lint_levels(module, [attrs])
    tokens = syntax.tokens[syntax.start : syntax.body_start + 1 if syntax.kind == FOREIGN_BLOCK else syntax.end]
    span = get_header_span(syntax)
    lint_tokens(module, levels, tokens)
    check_unimplemented_lints(levels, module.crate.edition, tokens, span)
    if syntax.kind == FOREIGN_BLOCK:
        if syntax.tokens[syntax.header_start].word == "unsafe":
            emit_lint_in_scopes("unsafe_code", module, [attrs], "usage of an `unsafe extern` block", span)
        else:
            emit_lint_in_scopes("missing_unsafe_on_extern", module, [attrs], "extern blocks should be unsafe", span)
        _lint_children(module, syntax)
    elif syntax.kind == EXTERN_CRATE:
        _lint_extern_crate(module, syntax, attrs)
    elif levels.is_enabled("unused_import_braces"):
        for index, token in enumerate(tokens):
            is_single = token.word == "{" and (
                token.extent == 2 or (token.extent == 3 and tokens[index + 2].word == ",")
            )
            if is_single and tokens[index + 1].kind == IDENT:
                message = f"braces around {tokens[index + 1].text} is unnecessary"
                emit_lint_in_scopes("unused_import_braces", module, [attrs], message, span)


def _lint_extern_crate(module: Def, syntax: ItemSyntax, attrs: list[Attr]) -> None:
    tokens = syntax.tokens
    span = join_spans(tokens[syntax.visibility_start].span, tokens[syntax.end - 1].span)
    if has_attribute(attrs, "macro_use"):
        message = "`#[macro_use]` on an `extern crate` item is deprecated: import the macros instead"
        attr = [attr for attr in attrs if attr.name == "macro_use"][0]
        emit_lint_in_scopes("macro_use_extern_crate", module, [attrs], message, attr.span)
    is_plain = syntax.start == syntax.header_start and syntax.end == syntax.name_index + 2
    name = tokens[syntax.name_index].text
    if is_plain and module.crate.edition >= 2018 and (find_extern(module.crate, name) is not None or name == "core"):
        message = "`extern crate` is not idiomatic in the new edition"
        emit_lint_in_scopes("unused_extern_crates", module, [], message, span).add_suggestion(
            "remove it", [remove_span(span)]
        )

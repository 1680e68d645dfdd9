"""Collects the documentation of an expanded crate, with the names and positions that rustdoc gives doc tests."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.expand.cfg import configure_attributes, evaluate_cfg
from rbuild.compiler.expand.context import parse_expansion_as_expr
from rbuild.compiler.model.crate import Crate
from rbuild.compiler.model.defs import IMPL, MACRO, STRUCT, UNION, VARIANT, Def, get_root_def
from rbuild.compiler.model.diagnostic import AlreadyReportedError, Diagnostic
from rbuild.compiler.model.spans import get_source_position
from rbuild.compiler.query.engine import DerivedNode, begin_tracking, end_tracking
from rbuild.compiler.resolve.def_map.macros import MacroExpander
from rbuild.compiler.resolve.late.block_items import BLOCK_ITEMS_QUERY
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA
from rbuild.compiler.resolve.metadata.model import DefMap, ItemData
from rbuild.compiler.resolve.metadata.registry import get_item_syntax, get_scope, report_parse_error
from rbuild.compiler.syntax.ast import ATTR_VALUE, Attr
from rbuild.compiler.syntax.cursor import parse_attribute, parse_attribute_range
from rbuild.compiler.syntax.doc_comments import DocFragment, join_fragments
from rbuild.compiler.syntax.items import EXTERN_CRATE, USE, ItemSyntax
from rbuild.compiler.syntax.printer import format_tokens
from rbuild.compiler.syntax.signatures import create_header_parser
from rbuild.compiler.syntax.tokens import DOC, IDENT, OPEN, ParseError, Token


@final
class Documentation:
    """The Markdown `text` of the item at `item_path`. `file` and `line` locate its first doc attribute."""

    def __init__(self, item_path: str, file: str, line: int, text: str, test_attributes: list[str]) -> None:
        self.item_path: Final = item_path
        self.file: Final = file
        self.line: Final = line
        self.text: Final = text
        self.test_attributes: Final = test_attributes  # from `doc(test(attr(..)))` on the item and its ancestors


@final
class CrateDocumentation:
    def __init__(self) -> None:
        self.items: Final[list[Documentation]] = []
        self.injects_crate = True  # false with `doc(test(no_crate_inject))`
        self.diagnostics: list[Diagnostic] = []


def collect_documentation(crate: Crate) -> CrateDocumentation:
    """Return the documentation of `crate`, which must have `cfg(doctest)` and newly built metadata."""
    collector = _DocumentationCollector(crate)
    tracker = DerivedNode()
    previous_node = begin_tracking(tracker)
    try:
        collector.collect()
    finally:
        end_tracking(previous_node)
    # Patching the metadata does not update `auxiliary_items`, so the next update must rebuild it.
    CRATE_METADATA[crate].is_built = False
    collector.result.diagnostics = [
        side_effect for side_effect in tracker.side_effects or [] if isinstance(side_effect, Diagnostic)
    ]
    return collector.result


@final
class _DocumentationCollector:
    def __init__(self, crate: Crate) -> None:
        self.result: Final = CrateDocumentation()
        self.crate: Final = crate
        self.metadata: Final = CRATE_METADATA[crate]
        self.items: Final[dict[Def, ItemData]] = {}
        self.file_attributes: Final[dict[Def, list[Token]]] = {}  # the inner attributes of each module's file

    def collect(self) -> None:
        metadata = self.metadata
        root = get_root_def(self.crate)
        self.file_attributes[root] = metadata.files.parsed[self.crate.spec.root_file].module.inner_attributes
        def_maps: list[DefMap] = [metadata.def_map]
        previous_node = begin_tracking(None)  # rustdoc ignores errors in bodies
        try:
            for owner in metadata.block_items.owners:
                block_def_map = BLOCK_ITEMS_QUERY.get(owner)
                if block_def_map is not None:
                    def_maps.append(block_def_map)
        finally:
            end_tracking(previous_node)
        items_without_def: list[ItemData] = []
        for def_map in def_maps:
            self.items.update(def_map.items)
            for item_data in def_map.auxiliary_items:
                if get_item_syntax(item_data).kind < USE:
                    self.file_attributes[item_data.item] = get_item_syntax(item_data).inner_attributes
                else:
                    items_without_def.append(item_data)
        for item_data in self._select_items() + items_without_def:
            try:
                self._visit_item(item_data)
            except ParseError as parse_error:
                report_parse_error(parse_error)
            except AlreadyReportedError:
                pass
        for argument in _get_test_arguments(self.items[root].attrs):
            if argument.name == "no_crate_inject":
                self.result.injects_crate = False

    def _select_items(self) -> list[ItemData]:
        """Return all items except built-in derives and the module-level copy of a `#[macro_export]` macro in a body."""
        module_items = self.metadata.def_map.items
        nested_macro_spans = {
            get_item_syntax(item_data).get_name_span()
            for item, item_data in self.items.items()
            if item.kind == MACRO and item not in module_items
        }
        return [
            item_data
            for item, item_data in self.items.items()
            if item_data.derive is None
            and not (
                item.kind == MACRO
                and item in module_items
                and get_item_syntax(item_data).get_name_span() in nested_macro_spans
            )
        ]

    def _visit_item(self, item_data: ItemData) -> None:
        syntax = get_item_syntax(item_data)
        tokens = syntax.tokens[syntax.start : syntax.visibility_start] + syntax.inner_attributes
        if syntax.kind >= USE:
            for name in _get_import_names(syntax):
                self._add_documentation(item_data, name, tokens, item_data.attrs)
            return
        self._add_documentation(item_data, "", tokens + self.file_attributes.get(item_data.item, []), [])
        if syntax.kind == STRUCT or syntax.kind == UNION or syntax.kind == VARIANT:
            self._visit_fields(item_data, syntax)

    def _visit_fields(self, item_data: ItemData, syntax: ItemSyntax) -> None:
        parser = create_header_parser(syntax)
        parser.seek(syntax.name_index + 1)
        parser.parse_generic_params()
        parser.parse_where_clause([])
        if parser.word != "(" and parser.word != "{":
            return
        close_delimiter = ")" if parser.bump().word == "(" else "}"
        index = 0
        while parser.word != close_delimiter:
            start = parser.position
            parser.skip_attributes()
            tokens = syntax.tokens[start : parser.position]
            parser.skip_visibility()
            name = str(index)
            if close_delimiter == "}":
                name = format_tokens([parser.expect_identifier()])
                parser.expect(":")
            parser.parse_type()
            attrs = configure_attributes(parse_attribute_range(tokens, 0, len(tokens)), self.crate)
            if attrs is not None:
                self._add_documentation(item_data, name, tokens, attrs)
                index += 1
            parser.eat_list_separator(close_delimiter)

    def _add_documentation(
        self, item_data: ItemData, child_name: str, tokens: list[Token], child_attrs: list[Attr]
    ) -> None:
        """Add the documentation in the attribute `tokens`, which belong to `item_data.item` or to a child of it."""
        fragments: list[DocFragment] = []
        index = 0
        while index < len(tokens):
            token = tokens[index]
            if token.kind == DOC:
                fragments.extend([DocFragment(text, True, token.span) for text in token.text[1:].split("\0")])
            elif token.kind == OPEN:
                attr = parse_attribute(tokens[index + 1 : index + token.extent], token.span)
                self._expand_attribute(item_data, attr, token.span, fragments)
                index += token.extent
            index += 1
        if not fragments:
            return
        names = [child_name]
        attrs = child_attrs
        ancestor: Def | None = item_data.item
        while ancestor is not None:
            ancestor_data = self.items.get(ancestor)
            if ancestor_data is not None:
                attrs = ancestor_data.attrs + attrs
                if ancestor.parent is not None and ancestor.name + ancestor.disambiguator:
                    names.insert(0, _format_name(get_item_syntax(ancestor_data)))
            ancestor = ancestor.parent
        test_attributes = [
            format_tokens(attr.tokens)
            for argument in _get_test_arguments(attrs)
            if argument.name == "attr"
            for attr in argument.args
        ]
        file, line, _ = get_source_position(fragments[0].span)
        path = "::".join([name for name in names if name])
        self.result.items.append(Documentation(path, file, line, join_fragments(fragments), test_attributes))

    def _expand_attribute(self, item_data: ItemData, attr: Attr, span: int, fragments: list[DocFragment]) -> None:
        if attr.name == "cfg_attr" and attr.args and evaluate_cfg(attr.args[0], self.crate):
            for argument in attr.args[1:]:
                self._expand_attribute(item_data, argument, argument.span, fragments)
        elif attr.name == "doc" and attr.form == ATTR_VALUE:
            text = attr.value
            if not attr.is_well_formed:
                expander = MacroExpander(get_scope(item_data.scope), item_data.macros)
                text = expander.expand_to_string(
                    parse_expansion_as_expr(attr.tokens[2:], span), "attribute value must be a literal"
                )
            fragments.append(DocFragment(text, False, span))


def _get_test_arguments(attrs: list[Attr]) -> list[Attr]:
    """Return the arguments of each `doc(test(..))` in `attrs`."""
    options = [option for attr in attrs if attr.name == "doc" for option in attr.args]
    return [argument for option in options if option.name == "test" for argument in option.args]


def _get_import_names(syntax: ItemSyntax) -> list[str]:
    """Return the names under which the documentation of a `use`, `extern crate` or `extern` block is tested."""
    last = syntax.tokens[syntax.end - 2]
    if syntax.kind == EXTERN_CRATE:
        return [last.text]
    if syntax.kind != USE:
        return [""]
    names = [leaf.name for leaf in create_header_parser(syntax).parse_use_item() if not leaf.is_empty]
    return ["", *names] if last.word == "}" else names


def _format_name(syntax: ItemSyntax) -> str:
    """Return the name of `syntax`. The name of an impl is its self type without white space."""
    if syntax.kind != IMPL:
        token = syntax.tokens[syntax.name_index]
        return format_tokens([token]) if token.kind == IDENT or token.word == "_" else ""
    parser = create_header_parser(syntax)
    parser.eat("unsafe")
    parser.expect("impl")
    parser.parse_generic_params()
    parser.eat("!")
    start = parser.position
    parser.parse_type()
    if parser.eat("for"):
        start = parser.position
        parser.parse_type()
    return format_tokens(syntax.tokens[start : parser.position]).replace(" ", "").replace(",>", ">")

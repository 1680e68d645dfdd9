"""Expands the macro statements of a block and collects its items, before any name in it is resolved."""

from __future__ import annotations

import posixpath
from typing import Final, final

from rbuild.compiler.expand.cfg import configure_attributes
from rbuild.compiler.model.defs import BLOCK, MACRO, Def, get_child_def
from rbuild.compiler.model.spans import EXPANDED
from rbuild.compiler.resolve.def_map.ambiguity import check_first_segment_ambiguity
from rbuild.compiler.resolve.def_map.collector import DefCollector
from rbuild.compiler.resolve.def_map.macros import MACRO_KIND_BANG, is_builtin_macro
from rbuild.compiler.resolve.late.paths import Rib
from rbuild.compiler.resolve.late.patterns import PatternResolver
from rbuild.compiler.resolve.metadata.crate_files import get_span_file_key
from rbuild.compiler.resolve.metadata.model import TYPE_NAMESPACE, ItemContainer, ItemData, MacroScope, Scope
from rbuild.compiler.resolve.metadata.registry import report_parse_error
from rbuild.compiler.syntax.ast import Block, ErrorExpr, ExprStmt, ItemStmt, LetStmt, MacroExpr, Stmt
from rbuild.compiler.syntax.expressions import ExpressionParser, attach_attributes
from rbuild.compiler.syntax.items import USE
from rbuild.compiler.syntax.tokens import ParseError

AST_NODE_MACROS: Final = frozenset(
    ("format_args", "format_args_nl", "format_args_after", "asm", "naked_asm", "global_asm", "offset_of")
)


@final
class ExpandedStatement:
    """A statement with the macros in textual scope at it. If `stmt` is None, it marks a macro definition."""

    def __init__(self, stmt: Stmt | None, macros: MacroScope | None, depth: int) -> None:
        self.stmt: Final = stmt
        self.macros: Final = macros
        self.depth: Final = depth


def is_expansion_free(block: Block) -> bool:
    for stmt in block.stmts:
        if isinstance(stmt, ExprStmt):
            if isinstance(stmt.value, MacroExpr) or stmt.value.attrs is not None:
                return False
        elif not isinstance(stmt, LetStmt) or stmt.attrs:
            return False
    return True


class BlockExpander(PatternResolver):
    def __init__(self, item_data: ItemData, ribs: list[Rib]) -> None:
        super().__init__(item_data, ribs)
        self.collector: DefCollector | None = None
        self.block_count = 0
        # The disambiguator suffix has one character per enclosing closure, async block or inline constant.
        self.nesting_suffix = ""
        self.collected_macros: Final[dict[ItemStmt, list[Def]]] = {}  # the macros that each item brings into scope

    def expand_block(self, block: Block) -> list[ExpandedStatement]:
        """Return the expanded statements of `block`. If it declares items, the resolver is left in the block's scope."""
        enclosing_scope = self.scope
        output: list[ExpandedStatement] = []
        last = block.stmts[-1]
        self._expand_statements(
            block.stmts,
            enclosing_scope,
            output,
            last if isinstance(last, ExprStmt) and not last.has_semicolon else None,
        )
        if self.scope is not enclosing_scope:
            assert self.collector is not None
            self.collector.finish()
            self.item_blocks.append((self.scope, len(self.binding_stack)))
        return output

    def _expand_statements(
        self, stmts: list[Stmt], enclosing_scope: Scope, output: list[ExpandedStatement], tail: Stmt | None
    ) -> None:
        """Append the expansion of `stmts` to `output`. A `tail` macro call expands to an expression unless it uses
        braces.
        """
        expander = self.expander
        for stmt in stmts:
            if isinstance(stmt, ItemStmt) and _is_multi_segment_import(stmt):  # it may shadow a prelude macro
                self._collect_item(stmt, enclosing_scope)
        for index, stmt in enumerate(stmts):
            if isinstance(stmt, ItemStmt):
                self._collect_item(stmt, enclosing_scope)
                if stmt.syntax.kind == MACRO:
                    output.append(ExpandedStatement(None, expander.macros, expander.depth))
            elif isinstance(stmt, LetStmt):
                attrs = configure_attributes(stmt.attrs, self.crate)
                if attrs is not None:
                    stmt.attrs = attrs
                    output.append(ExpandedStatement(stmt, expander.macros, expander.depth))
            elif isinstance(stmt, ExprStmt):
                value = stmt.value
                if value.attrs is not None:
                    value.attrs = configure_attributes(value.attrs, self.crate)
                    if value.attrs is None:
                        continue
                if isinstance(value, MacroExpr) and stmt is tail and value.call.delimiter != "{":
                    value.is_optional = True
                elif isinstance(value, MacroExpr):
                    macro = expander.resolve_macro(
                        value.call.path, MACRO_KIND_BANG, False
                    ) or self._resolve_macro_after_collecting(value, stmts[index:], enclosing_scope)
                    if self._expand_macro_statement(stmt, value, macro, enclosing_scope, output):
                        continue
                output.append(ExpandedStatement(stmt, expander.macros, expander.depth))

    def _resolve_macro_after_collecting(
        self, value: MacroExpr, stmts: list[Stmt], enclosing_scope: Scope
    ) -> ItemData | None:
        """Collect the items in `stmts`, then resolve the macro of `value`: a path may refer to an item declared later."""
        macros = self.expander.macros
        for stmt in stmts:
            if isinstance(stmt, ItemStmt):
                self._collect_item(stmt, enclosing_scope)
        if self.collector is not None:
            self.collector.expand_pending_invocations()
        self.expander.macros = macros
        return self.expander.resolve_macro(value.call.path, MACRO_KIND_BANG, True)

    def _collect_item(self, stmt: ItemStmt, enclosing_scope: Scope) -> None:
        if stmt in self.collected_macros:
            for macro in self.collected_macros[stmt]:
                self.expander.macros = MacroScope(self.expander.macros, macro)
            return
        if self.collector is None:
            self.collector = DefCollector(self.definitions)
        if self.scope is enclosing_scope:
            block = get_child_def(self.item, BLOCK, "", f"{self.block_count}{self.nesting_suffix}")
            scope = Scope(block, self.definitions, enclosing_scope.item)
            scope.has_prelude = enclosing_scope.has_prelude
            self.block_count += 1
            self.enter_scope(self.collector.add_scope(scope))
        directory = posixpath.dirname(get_span_file_key(stmt.span))
        container = ItemContainer(self.scope, directory, directory)
        container.requires_path_attribute = True
        container.expansion_depth = self.expander.depth
        previous_macros = self.expander.macros
        link = self.expander.macros = self.collector.collect_items([stmt.syntax], container, previous_macros)
        defined_macros: list[Def] = []
        self.collected_macros[stmt] = defined_macros
        while link is not None and link is not previous_macros:
            if link.macro is not None:
                defined_macros.insert(0, link.macro)
            link = link.parent

    def _expand_macro_statement(
        self,
        stmt: ExprStmt,
        value: MacroExpr,
        macro: ItemData | None,
        enclosing_scope: Scope,
        output: list[ExpandedStatement],
    ) -> bool:
        """Expand the macro statement `stmt` into `output`. Return False if it remains an expression statement."""
        expander = self.expander
        if macro is not None and macro.item.name in AST_NODE_MACROS and is_builtin_macro(macro):
            return False
        tokens = None if macro is None else expander.expand_resolved(macro, value.call)
        expanded: list[Stmt] = []
        try:
            if tokens is not None:
                parser = ExpressionParser(tokens, 0, len(tokens), value.span)
                parser.parse_statements(expanded)
                parser.expect_end()
        except ParseError as parse_error:
            report_parse_error(parse_error)
            tokens = None
        if tokens is None:
            self.failed = True
            stmt.value = ErrorExpr(value.span)
            return False
        first = len(output)
        expander.depth += 1
        self._expand_statements(expanded, enclosing_scope, output, None)
        expander.depth -= 1
        if self.scope is not enclosing_scope and len(value.call.path.segments) > 1:
            check_first_segment_ambiguity(
                self.scope, value.call.path, TYPE_NAMESPACE
            )  # the expansion may shadow the macro's path
        last = output[-1].stmt if len(output) > first else None
        if isinstance(last, ExprStmt):
            last.is_macro_value = not last.has_semicolon and not value.span & EXPANDED
            last.has_semicolon = last.has_semicolon or stmt.has_semicolon
            if value.attrs:
                attach_attributes(last.value, value.attrs)
        return True


def _is_multi_segment_import(stmt: ItemStmt) -> bool:
    syntax = stmt.syntax
    return syntax.kind == USE and True in [
        token.word == "::" for token in syntax.tokens[syntax.header_start : syntax.end]
    ]

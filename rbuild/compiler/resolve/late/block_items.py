"""Items declared inside bodies. Few bodies have any, and a token scan identifies those that may."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import ANON_CONST, CONST, FN, IMPL, MACRO, MODULE, STATIC, TRAIT, Def
from rbuild.compiler.model.diagnostic import AlreadyReportedError
from rbuild.compiler.query.engine import DerivedNode, Query, begin_tracking, end_tracking, record_dependency
from rbuild.compiler.resolve.def_map.macros import MACRO_KIND_BANG, MacroExpander, is_builtin_macro, is_proc_macro
from rbuild.compiler.resolve.late.bodies import create_body_resolver
from rbuild.compiler.resolve.late.signatures import SIGNATURE_QUERY
from rbuild.compiler.resolve.metadata.model import DefMap, ItemData
from rbuild.compiler.resolve.metadata.registry import find_item_data, get_item_syntax, get_scope
from rbuild.compiler.syntax.ast import Path, Segment
from rbuild.compiler.syntax.tokens import DOLLAR_CRATE, IDENT, KEYWORD, OPEN, SyntaxContext, Token

_ITEM_KEYWORDS: Final = frozenset("fn struct enum trait type mod impl const static extern use".split())
_GLOBAL_EFFECT_NAMES: Final = frozenset("derive no_mangle export_name used link global_allocator global_asm".split())


@final
class _BlockItemsQuery(Query[Def, DefMap | None]):
    """Computes the `DefMap` of a body. A query that uses a block item depends on the entire enclosing body."""

    def compute(self, key: Def) -> DefMap | None:
        item_data = find_item_data(key)
        if item_data is None or not (
            key.kind == FN or key.kind == CONST or key.kind == STATIC or key.kind == ANON_CONST
        ):
            return None
        isolated_node = DerivedNode()  # the body's errors are reported by its own analysis
        previous_node = begin_tracking(isolated_node)
        def_map: DefMap | None = None
        try:
            resolver = create_body_resolver(key)
            def_map = resolver.definitions
            if get_item_syntax(item_data).has_body():
                def_map.local_names.update([local.name for local in resolver.resolve_body().locals])
        except AlreadyReportedError:
            pass
        finally:
            end_tracking(previous_node)
            for node in isolated_node.dependencies:
                record_dependency(node)
        return def_map

    def recover_from_cycle(self, key: Def) -> DefMap | None:
        return None


BLOCK_ITEMS_QUERY: Final = _BlockItemsQuery()


def find_signature_def_map(owner: Def) -> DefMap | None:
    """Return the anonymous constants in the signature of `owner`, or None if it has none or has errors."""
    try:
        return SIGNATURE_QUERY.get(owner).anon_consts
    except AlreadyReportedError:
        return None


def has_call_in_header(item_data: ItemData) -> bool:
    """Return whether `item_data` calls a macro outside its body and its members. An anonymous constant counts as all
    header.
    """
    kind = item_data.item.kind
    if item_data.derive is not None or kind == MACRO or kind == MODULE:
        return False
    syntax = get_item_syntax(item_data)
    has_body = kind == FN or kind == CONST or kind == STATIC or kind == IMPL or kind == TRAIT
    tokens = syntax.tokens
    for index in range(syntax.header_start + 1, (syntax.body_start if has_body else syntax.end) - 1):
        if tokens[index].word == "!" and tokens[index - 1].kind == IDENT and tokens[index + 1].kind == OPEN:
            return True
    return False


@final
class BlockItemScanner:
    """Conservatively detects block items. Unless `includes_local_items` is true, only impls and exported symbols count."""

    def __init__(self, includes_local_items: bool) -> None:
        self.includes_local_items: Final = includes_local_items
        self.macro_results: Final[dict[tuple[Def, Def], bool]] = {}  # keyed by (macro, calling module)
        self.macro_names: Final[set[str]] = set()  # the first segments of the macro paths that it resolved

    def may_declare_items(self, item_data: ItemData) -> bool:
        kind = item_data.item.kind
        if item_data.derive is not None or not (kind == FN or kind == CONST or kind == STATIC):
            return False
        syntax = get_item_syntax(item_data)
        return self._scan_tokens(syntax.tokens, syntax.body_start, syntax.end, item_data, None)

    def _scan_tokens(self, tokens: list[Token], start: int, end: int, item_data: ItemData, macro: Def | None) -> bool:
        for index in range(start, end - 1):
            token = tokens[index]
            if token.kind == KEYWORD:
                if token.word == "impl" or token.word == "mod":
                    return True
                if self.includes_local_items and token.word in _ITEM_KEYWORDS and tokens[index - 1].word != "*":
                    return True
            elif token.kind == IDENT:
                next_token = tokens[index + 1]
                if next_token.word == "!" and index + 2 < end and tokens[index + 2].kind == OPEN:
                    if self._may_expand_to_items(tokens, index, item_data, macro):
                        return True
                elif next_token.word == "!" or next_token.kind == IDENT:
                    if token.text == "macro_rules" or token.text == "union":
                        return self.includes_local_items or self._scan_tokens(tokens, index + 1, end, item_data, macro)
                elif tokens[index - 1].word in ("[", "(") and token.text in _GLOBAL_EFFECT_NAMES:
                    return True
        return False

    def _may_expand_to_items(self, tokens: list[Token], index: int, item_data: ItemData, macro: Def | None) -> bool:
        segments = [Segment(tokens[index].text, 0)]
        while (
            tokens[index - 1].word == "::"
            and tokens[index - 2].kind <= KEYWORD
            and tokens[index - 2].word not in ("return", "in", "else", "if", "match")
        ):
            index -= 2
            segments.insert(0, Segment(tokens[index].text, 0))
        context = tokens[index].context
        if macro is not None:
            context = SyntaxContext(context.edition, macro.crate, None, macro)
            if tokens[index - 1].word == "$":
                if segments[0].name != "crate":
                    return True
                segments[0] = Segment(DOLLAR_CRATE, 0)
        path = Path(segments, 0, context)
        self.macro_names.add(segments[0].name)
        path.is_global = tokens[index - 1].word == "::"
        callee = MacroExpander(get_scope(item_data.scope), item_data.macros).resolve_macro(path, MACRO_KIND_BANG, False)
        if callee is None:
            return macro is None or macro.crate.origin != SYSROOT
        if is_builtin_macro(callee):
            return callee.item.name == "include"
        if is_proc_macro(callee):
            return True
        key = (callee.item, item_data.scope)
        result = self.macro_results.get(key)
        if result is None:
            self.macro_results[key] = False
            syntax = get_item_syntax(callee)
            result = self.macro_results[key] = self._scan_tokens(
                syntax.tokens, syntax.body_start, syntax.end, item_data, callee.item
            )
        return result

"""Lints that need only an item's tokens, including those of its attributes. The input of a macro call is skipped."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.expand.cfg import configure_attributes, evaluate_cfg
from rbuild.compiler.lints.parentheses import find_constant_type, find_let_type, is_arm_pattern, list_member_types
from rbuild.compiler.lints.style import remove_delimiters
from rbuild.compiler.lints.unexpected_cfgs import find_unexpected_cfgs
from rbuild.compiler.model.configuration import get_check_cfg, is_test_crate
from rbuild.compiler.model.defs import FN, Def
from rbuild.compiler.model.diagnostic import MACHINE_APPLICABLE, WARNING, Diagnostic
from rbuild.compiler.model.edits import insert_after, remove_span, replace_span
from rbuild.compiler.model.spans import EXPANDED, join_spans
from rbuild.compiler.resolve.lint_levels import LEVELS, LintLevels, emit_lint_in_scopes
from rbuild.compiler.resolve.lint_registry import REMOVED_LINTS, RENAMED_LINTS, is_known_lint
from rbuild.compiler.syntax.ast import ATTR_VALUE, ATTR_WORD, Attr
from rbuild.compiler.syntax.cursor import parse_attribute
from rbuild.compiler.syntax.source import TEXT_DIRECTION_CODE_POINT
from rbuild.compiler.syntax.tokens import CLOSE, DOC, IDENT, LITERAL, OPEN, Token, find_token_tree_end, is_fragment

_FUTURE_KEYWORDS: Final = {"async": 2018, "await": 2018, "try": 2018, "gen": 2024}
_UNDOCUMENTED_STATEMENTS: Final = frozenset("let if match for while loop return break continue".split())
_DECLARATION_KEYWORDS: Final = frozenset("let const static fn struct".split())
_NEEDS_PARENTHESES: Final = frozenset(", | .. ..= ... + dyn impl fn for".split())
_UNSAFE_ATTRIBUTES: Final = ("no_mangle", "export_name", "link_section")


def lint_tokens(item: Def, levels: LintLevels, tokens: list[Token]) -> None:
    """Lint the balanced `tokens`, which belong to `item`."""
    _TokenLinter(item, levels, tokens).run()


@final
class _TokenLinter:
    def __init__(self, item: Def, levels: LintLevels, tokens: list[Token]) -> None:
        self._item: Final = item
        self._levels: Final = levels
        self._tokens: Final = tokens
        # Tokens do not show where an attribute's scope ends, so a level attribute applies to all that follow.
        self._level_attrs: Final[list[Attr]] = []
        self._last_test_end = -1  # the index after the latest run of attributes that includes `#[test]`

    def run(self) -> None:
        tokens = self._tokens
        checks_keywords = self._levels.is_enabled("keyword_idents_2018") or self._levels.is_enabled(
            "keyword_idents_2024"
        )
        macro_input_end = 0
        index = 0
        while index + 1 < len(tokens):
            token, following = tokens[index], tokens[index + 1]
            index += 1
            if token.word in _DECLARATION_KEYWORDS and index > macro_input_end:
                self._lint_declared_types(index - 1)
            if token.kind == IDENT or token.kind == LITERAL:
                if not token.text.isascii():
                    self._lint_non_ascii_token(token)
                elif checks_keywords and token.text in _FUTURE_KEYWORDS and tokens[index - 2].word != "$":
                    self._lint_future_keyword(token)
                if following.word == "!" and index > macro_input_end:
                    macro_input_end = self._visit_macro_call(index - 1)
            elif index <= macro_input_end:
                continue
            elif token.word == "#":
                index = self._visit_attribute(index + 1 if following.word == "!" else index)
            elif token.word == ";" and following.word == ";":
                self._lint_semicolons(index)
            elif token.kind == DOC and token.text.startswith("/") and following.word in _UNDOCUMENTED_STATEMENTS:
                self._emit("unused_doc_comments", "unused doc comment", token.span).add_help(
                    "use `//` for a plain comment"
                )
            elif token.word == "extern" and (following.word == "fn" or following.word == "{"):
                self._emit("missing_abi", "`extern` without an explicit ABI is deprecated", token.span).add_suggestion(
                    'specify the "C" ABI', [insert_after(token.span, ' "C"')]
                )
            elif following.word == "(" and token.word in ("let", "for", "->"):
                self._lint_parentheses(index, "type" if token.word == "->" else "pattern")
            elif token.word == "(" and is_arm_pattern(tokens, index - 1):
                self._lint_parentheses(index - 1, "pattern")
            elif token.word == "extern" and following.text in ('"cdecl"', '"cdecl-unwind"'):
                message = f'{following.text} is not a supported ABI for the current target: use "C"'
                self._emit("unsupported_calling_conventions", message, token.span)
            elif token.word == "..." and following.kind != CLOSE and following.word != ",":
                message = "`...` range patterns are deprecated"
                self._emit("ellipsis_inclusive_range_patterns", message, token.span).add_suggestion(
                    "use `..=` for an inclusive range", [replace_span(token.span, "..=")], MACHINE_APPLICABLE
                )

    def _emit(self, name: str, message: str, span: int) -> Diagnostic:
        if span & EXPANDED:
            return Diagnostic(WARNING, name, message, span)
        return emit_lint_in_scopes(name, self._item, [self._level_attrs], message, span)

    def _lint_non_ascii_token(self, token: Token) -> None:
        if token.kind == IDENT:
            self._emit("non_ascii_idents", "identifier contains non-ASCII characters", token.span)
        elif TEXT_DIRECTION_CODE_POINT.search(token.text):
            message = "this literal contains a code point that changes the direction of displayed text"
            self._emit("text_direction_codepoint_in_literal", message, token.span).add_help("write it as `\\u{..}`")

    def _lint_future_keyword(self, token: Token) -> None:
        edition = _FUTURE_KEYWORDS[token.text]
        if token.extent == 0 and token.context.edition < edition:
            message = f"`{token.text}` is a keyword in the {edition} edition"
            self._emit(f"keyword_idents_{edition}", message, token.span).add_suggestion(
                "use a raw identifier", [replace_span(token.span, f"r#{token.text}")], MACHINE_APPLICABLE
            )

    def _lint_declared_types(self, keyword: int) -> None:
        tokens = self._tokens
        word = tokens[keyword].word
        if word == "fn" or word == "struct":
            openers = list_member_types(tokens, keyword, "(" if word == "fn" else "{")
        else:
            openers = [find_let_type(tokens, keyword) if word == "let" else find_constant_type(tokens, keyword)]
        for opener in openers:
            if opener >= 0:
                self._lint_parentheses(opener, "type")

    def _lint_parentheses(self, opener: int, description: str) -> None:
        """Lint the parentheses at `opener` if they enclose one pattern or type, and do not affect precedence."""
        tokens = self._tokens
        closer = opener + tokens[opener].extent
        is_impl_header = tokens[opener - 1].word == "for" and (
            closer + 1 == len(tokens) or tokens[closer + 1].word != "in"
        )
        if closer == opener + 1 or is_impl_header or tokens[opener].span & EXPANDED:
            return
        index = opener + 1
        while index < closer:
            if tokens[index].word in _NEEDS_PARENTHESES or tokens[index].span & EXPANDED or is_fragment(tokens[index]):
                return
            index = find_token_tree_end(tokens, index)
        span = join_spans(tokens[opener].span, tokens[closer].span)
        self._emit("unused_parens", f"unnecessary parentheses around {description}", span).add_suggestion(
            "remove these parentheses", remove_delimiters(span, "(", ")"), MACHINE_APPLICABLE
        )

    def _lint_semicolons(self, first: int) -> None:
        tokens = self._tokens
        if tokens[first - 2].word == ";" or tokens[first - 1].span & EXPANDED:
            return
        last = first
        while last + 1 < len(tokens) and tokens[last + 1].word == ";":
            last += 1
        span = join_spans(tokens[first].span, tokens[last].span)
        self._emit("redundant_semicolons", "unnecessary trailing semicolon", span).add_suggestion(
            "remove it", [remove_span(span)]
        )

    def _visit_macro_call(self, name_index: int) -> int:
        """Return the index after the macro call or definition at `name_index`."""
        tokens = self._tokens
        opener = name_index + (3 if tokens[name_index].text == "macro_rules" else 2)
        if opener >= len(tokens) or tokens[opener].kind != OPEN:
            return 0
        end = find_token_tree_end(tokens, opener)
        if tokens[name_index].text == "cfg" and end - opener > 2:
            self._lint_cfg(parse_attribute(tokens[opener + 1 : end - 1], tokens[opener + 1].span))
        elif tokens[name_index].text == "cfg_select":
            self._lint_cfg_select(opener + 1, end - 1)
        return end

    def _lint_cfg_select(self, index: int, end: int) -> None:
        """Lint the arms of `cfg_select!` between `index` and `end` that an earlier predicate makes unreachable."""
        tokens = self._tokens
        seen: list[str] = []
        start = index
        while index < end:
            word = tokens[index].word
            if word == "=>" and start < index:
                text = "".join([token.text for token in tokens[start:index]])
                is_exhausted = "_" in seen or "true" in seen or any(f"not({other})" in seen for other in seen)
                if is_exhausted or text in seen or text == "false":
                    message = "unreachable configuration predicate"
                    self._emit("unreachable_cfg_select_predicates", message, tokens[start].span)
                seen.append(text)
            following = find_token_tree_end(tokens, index)
            if word == "," or (word == "{" and tokens[index - 1].word == "=>"):
                start = following
            index = following

    def _lint_test_attribute(self, opener: int, attr: Attr) -> None:
        if self._last_test_end == opener - 1:
            self._emit("duplicate_macro_attributes", "duplicated attribute", attr.span)
        elif self._item.kind == FN and is_test_crate(self._item.crate):
            if any(
                token.word == "{" and opener < index + token.extent for index, token in enumerate(self._tokens[:opener])
            ):
                self._emit("unnameable_test_items", "cannot test inner items", attr.span)

    def _visit_attribute(self, opener: int) -> int:
        """Lint the attribute whose bracket is at `opener`. Return the index after it, and after what it disables."""
        tokens = self._tokens
        if opener >= len(tokens) or tokens[opener].word != "[":
            return opener
        index = find_token_tree_end(tokens, opener)
        attr = parse_attribute(tokens[opener + 1 : index - 1], tokens[opener].span)
        self._lint_attribute(attr)
        if attr.name == "test":
            self._lint_test_attribute(opener, attr)
        if attr.name == "test" or self._last_test_end == opener - 1:
            self._last_test_end = index
        if attr.name != "cfg" and attr.name != "cfg_attr" or configure_attributes([attr], self._item.crate) is not None:
            return index
        while index < len(tokens) and tokens[index].kind != CLOSE:
            word = tokens[index].word
            index = find_token_tree_end(tokens, index)
            if word == ";" or (word == "{" and (index == len(tokens) or tokens[index].word not in ("else", "=>"))):
                break
        return index

    def _lint_attribute(self, attr: Attr) -> None:
        if (attr.name == "cfg" or attr.name == "cfg_attr") and attr.args:
            self._lint_cfg(attr.args[0])
            if len(attr.args) > 1 and evaluate_cfg(attr.args[0], self._item.crate):
                for inner in attr.args[1:]:
                    self._lint_attribute(inner)
        elif attr.name in LEVELS:
            self._level_attrs.extend([attr] if attr.name == "allow" or attr.name == "expect" else [])
            for argument in attr.args:
                if argument.form == ATTR_WORD and "::" not in argument.name:
                    self._lint_lint_name(argument)
        elif attr.name in _UNSAFE_ATTRIBUTES and not attr.is_unsafe:
            self._emit("unsafe_attr_outside_unsafe", "unsafe attribute used without unsafe", attr.span)
        elif (attr.name == "inline" and attr.form == ATTR_VALUE) or (attr.name == "doc" and attr.form == ATTR_WORD):
            self._emit("ill_formed_attribute_input", f"malformed `{attr.name}` attribute input", attr.span)
        elif attr.name == "ignore" and attr.args:
            self._emit("ill_formed_attribute_input", "malformed `ignore` attribute input", attr.span)
        elif attr.name == "macro_export" and [argument.name for argument in attr.args] not in (
            [],
            ["local_inner_macros"],
        ):
            self._emit("invalid_macro_export_arguments", "invalid `#[macro_export]` argument", attr.span)

    def _lint_lint_name(self, argument: Attr) -> None:
        name = argument.name
        if name in RENAMED_LINTS:
            message = f"lint `{name}` has been renamed to `{RENAMED_LINTS[name]}`"
            self._emit("renamed_and_removed_lints", message, argument.span).add_suggestion(
                "use the new name", [replace_span(argument.span, RENAMED_LINTS[name])], MACHINE_APPLICABLE
            )
        elif name in REMOVED_LINTS:
            self._emit("renamed_and_removed_lints", f"lint `{name}` has been removed", argument.span)
        elif not is_known_lint(name):
            self._emit("unknown_lints", f"unknown lint: `{name}`", argument.span)

    def _lint_cfg(self, predicate: Attr) -> None:
        if self._levels.is_enabled("unexpected_cfgs"):
            for message, span in find_unexpected_cfgs(predicate, get_check_cfg(self._item.crate)):
                self._emit("unexpected_cfgs", message, span).add_help(
                    "declare it in `[features]`, in `check-cfg` of `[lints.rust.unexpected_cfgs]`, or with "
                    "`cargo::rustc-check-cfg`"
                )

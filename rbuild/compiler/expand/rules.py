"""Parses the rules of a `macro_rules!` definition into matchers and templates."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.syntax.items import ItemSyntax
from rbuild.compiler.syntax.tokens import (
    CLOSE,
    DOC,
    DOLLAR_CRATE,
    IDENT,
    KEYWORD,
    OPEN,
    ParseError,
    Token,
    find_token_tree_end,
    is_fragment,
)

FRAGMENT_SPECIFIERS: Final = frozenset(
    "tt ident lifetime literal expr expr_2021 ty path pat pat_param stmt block item meta vis".split()
)
_KLEENE_OPERATORS: Final = ("*", "+", "?")
_TYPE_FOLLOW_SET: Final = frozenset("{ [ => , > >> = : ; | as where $block".split())
_EXPRESSION_FOLLOW_SET: Final = frozenset(("=>", ",", ";"))
_FOLLOW_SETS: Final = {
    "expr": _EXPRESSION_FOLLOW_SET,
    "expr_2021": _EXPRESSION_FOLLOW_SET,
    "stmt": _EXPRESSION_FOLLOW_SET,
    "pat": frozenset("=> , = if in".split()),
    "pat_param": frozenset("=> , = | if in".split()),
    "ty": _TYPE_FOLLOW_SET,
    "path": _TYPE_FOLLOW_SET,
}


@final
class RuleElement:
    """A literal `token`, a metavariable (`slot` >= 0), or a repetition of `inner`. Delimiters are literal tokens."""

    def __init__(self, token: Token) -> None:
        self.token: Final = token
        self.slot = -1
        self.fragment = ""  # the specifier; DOLLAR_CRATE for a `$crate` not from another expansion
        self.inner: list[RuleElement] | None = None
        self.separator: Token | None = None
        self.kleene_operator = ""
        self.slots: list[int] = _NO_SLOTS  # the metavariables inside a repetition


_NO_SLOTS: Final[list[int]] = []


@final
class MacroRule:
    """One rule of a `macro_rules!`. The template is parsed lazily, when the rule first matches."""

    def __init__(self, pattern: list[Token], body: list[Token]) -> None:
        self.metavariables: Final[dict[str, list[RuleElement]]] = {}  # hygiene can distinguish equal names
        self.slot_count = 0
        self.matcher: Final = self._parse_elements(pattern, 0, len(pattern), True, [])
        self.body: Final = body
        self._template: list[RuleElement] | None = None

    def get_template(self) -> list[RuleElement]:
        if self._template is None:
            self._template = self._parse_elements(self.body, 0, len(self.body), False, [])
        return self._template

    def _parse_elements(
        self, tokens: list[Token], index: int, end: int, is_matcher: bool, slots: list[int]
    ) -> list[RuleElement]:
        elements: list[RuleElement] = []
        while index < end:
            token = tokens[index]
            index += 1
            if token.word != "$" or index == end or tokens[index].kind == CLOSE:
                if not (is_matcher and token.kind == DOC):
                    elements.append(RuleElement(token))
                continue
            next_token = tokens[index]
            if next_token.word == "(":
                element = RuleElement(next_token)
                element.slots = []
                element.inner = self._parse_elements(
                    tokens, index + 1, index + next_token.extent, is_matcher, element.slots
                )
                index = _parse_kleene_operator(element, tokens, index + next_token.extent + 1, end)
                slots.extend(element.slots)
                elements.append(element)
                if is_matcher and element.separator is None and _can_match_empty(element.inner):
                    raise ParseError("repetition matches empty token tree", next_token.span)
            elif next_token.word == "crate":
                context = next_token.context  # `$crate` is the crate of the first macro that supplied the keyword
                while context.parent is not None and context.parent.crate is not None:
                    context = context.parent
                elements.append(RuleElement(Token(KEYWORD, DOLLAR_CRATE, next_token.span, context)))
                elements[-1].fragment = DOLLAR_CRATE if context.crate is None else ""
                index += 1
            elif next_token.kind != IDENT and next_token.kind != KEYWORD:
                if next_token.word == "$" or next_token.word == "{":
                    raise ParseError("meta-variable expressions are unstable", next_token.span, "E0658")
                raise ParseError(f"expected identifier, found `{next_token.text}`", next_token.span)
            elif is_matcher:
                elements.append(self._declare_metavariable(tokens, index, end))
                slots.append(elements[-1].slot)
                index += 3
            else:
                metavariable = self._find_metavariable(next_token)
                if metavariable is None:
                    elements.append(RuleElement(token))  # a metavariable of a nested macro definition
                else:
                    elements.append(RuleElement(next_token))
                    elements[-1].slot = metavariable.slot
                    elements[-1].fragment = metavariable.fragment
                    slots.append(metavariable.slot)
                    index += 1
        return elements

    def _find_metavariable(self, name: Token) -> RuleElement | None:
        for element in self.metavariables.get(name.text, []):
            if element.token.context is name.context:
                return element
        return None

    def _declare_metavariable(self, tokens: list[Token], index: int, end: int) -> RuleElement:
        name = tokens[index]
        if index + 2 >= end or tokens[index + 1].word != ":":
            raise ParseError("missing fragment specifier", name.span)
        specifier = tokens[index + 2]
        if specifier.text not in FRAGMENT_SPECIFIERS:
            raise ParseError(f"invalid fragment specifier `{specifier.text}`", specifier.span)
        if self._find_metavariable(name) is not None:
            raise ParseError("duplicate matcher binding", name.span)
        element = RuleElement(name)
        element.fragment = specifier.text
        if element.fragment == "pat" and specifier.context.edition < 2021:
            element.fragment = "pat_param"
        elif element.fragment == "expr" and specifier.context.edition < 2024:
            element.fragment = "expr_2021"
        element.slot = self.slot_count
        self.slot_count += 1
        self.metavariables.setdefault(name.text, []).append(element)
        return element


def _parse_kleene_operator(element: RuleElement, tokens: list[Token], index: int, end: int) -> int:
    if index < end and tokens[index].word in _KLEENE_OPERATORS:
        element.kleene_operator = tokens[index].word
        return index + 1
    if index + 1 >= end or tokens[index + 1].word not in _KLEENE_OPERATORS or tokens[index].kind == OPEN:
        raise ParseError("expected one of: `*`, `+`, or `?`", tokens[index - 1].span)
    if tokens[index + 1].word == "?":
        raise ParseError("the `?` macro repetition operator does not take a separator", tokens[index].span)
    element.separator = tokens[index]
    element.kleene_operator = tokens[index + 1].word
    return index + 2


def _can_match_empty(elements: list[RuleElement]) -> bool:
    for element in elements:
        if element.fragment != "vis" and element.kleene_operator != "*" and element.kleene_operator != "?":
            return False
    return True


def get_macro_body_tokens(syntax: ItemSyntax) -> list[Token]:
    return syntax.tokens[syntax.body_start + 1 : syntax.body_start + syntax.tokens[syntax.body_start].extent]


def parse_macro_rules(tokens: list[Token], span: int) -> list[MacroRule]:
    """Parse the rules in `tokens`, the contents of the definition's delimiters."""
    rules: list[MacroRule] = []
    index = 0
    while index < len(tokens):
        arrow_index = _find_group_end(tokens, index, span)
        if arrow_index >= len(tokens) or tokens[arrow_index].word != "=>":
            raise ParseError("expected `=>` after the matcher of a macro rule", tokens[arrow_index - 1].span)
        end = _find_group_end(tokens, arrow_index + 1, span)
        rules.append(MacroRule(tokens[index + 1 : arrow_index - 1], tokens[arrow_index + 2 : end - 1]))
        if end < len(tokens) and tokens[end].word != ";":
            raise ParseError(f"expected `;`, found `{tokens[end].text}`", tokens[end].span)
        index = end + 1
    if not rules:
        raise ParseError("macros must contain at least one rule", span)
    return rules


def _find_group_end(tokens: list[Token], index: int, span: int) -> int:
    if index >= len(tokens) or tokens[index].kind != OPEN:
        raise ParseError(
            "a macro's matcher and body must be delimited", tokens[index].span if index < len(tokens) else span
        )
    return find_token_tree_end(tokens, index)


def check_follow_sets(elements: list[RuleElement], outer_followers: list[RuleElement]) -> None:
    """Raise `ParseError` if a fragment in `elements` is followed by a token outside its follow set."""
    for index, element in enumerate(elements):
        follow_set = _FOLLOW_SETS.get(element.fragment)
        if follow_set is None and element.inner is None:
            continue
        followers: list[RuleElement] = []
        if _collect_first_set(elements, index + 1, followers):
            followers.extend(outer_followers)
        if element.inner is not None:
            check_follow_sets(
                element.inner, followers if element.separator is None else [*followers, RuleElement(element.separator)]
            )
        elif follow_set is not None:
            for follower in followers:
                word = "$" + follower.fragment if follower.slot >= 0 else follower.token.word
                if word not in follow_set and follower.token.kind != CLOSE and not is_fragment(follower.token):
                    kind = element.fragment.removesuffix("_2021")
                    follower_text = (
                        f"${follower.token.text}:{follower.fragment}" if follower.slot >= 0 else follower.token.text
                    )
                    message = f"`${element.token.text}:{kind}` is followed by `{follower_text}`, which is not allowed for `{kind}` fragments"
                    raise ParseError(message, follower.token.span)


def _collect_first_set(elements: list[RuleElement], index: int, first_set: list[RuleElement]) -> bool:
    """Add the FIRST set of `elements[index:]` to `first_set`, and return whether that sequence can match empty input."""
    for element in elements[index:]:
        if element.inner is None:
            first_set.append(element)
            return False
        if not _collect_first_set(element.inner, 0, first_set) and element.kleene_operator == "+":
            return False
    return True

"""Finds the parentheses that begin a whole type or pattern in a declaration, from its tokens."""

from __future__ import annotations

from rbuild.compiler.syntax.tokens import CLOSE, IDENT, Token, find_token_tree_end


def find_let_type(tokens: list[Token], keyword: int) -> int:
    """Return the index of the `(` that begins the type of the `let` at `keyword`, or -1."""
    index = keyword + 1
    while index + 1 < len(tokens) and tokens[index].kind != CLOSE and tokens[index].word not in ("=", ";"):
        if tokens[index].word == ":":
            return index + 1 if tokens[index + 1].word == "(" else -1
        index = find_token_tree_end(tokens, index)
    return -1


def find_constant_type(tokens: list[Token], keyword: int) -> int:
    """Return the index of the `(` that begins the type of the `const` or `static` at `keyword`, or -1."""
    name = keyword + (2 if tokens[keyword + 1].word == "mut" else 1)
    if name + 2 < len(tokens) and tokens[name].kind == IDENT and tokens[name + 1].word == ":":
        return name + 2 if tokens[name + 2].word == "(" else -1
    return -1


def list_member_types(tokens: list[Token], keyword: int, delimiter: str) -> list[int]:
    """Return the indices of the `(` that begin the types of the parameters or fields of the item at `keyword`.

    `delimiter` opens their list. Members with attributes are skipped, since those can disable them or set a lint level.
    """
    if tokens[keyword + 1].kind != IDENT:
        return []
    index, depth = keyword + 2, 0
    while index < len(tokens) and (depth > 0 or tokens[index].word != delimiter):
        if tokens[index].kind == CLOSE or tokens[index].word == ";":
            return []
        depth += _count_opened_angles(tokens[index])
        index = find_token_tree_end(tokens, index)
    if index == len(tokens):
        return []
    end = index + tokens[index].extent
    openers: list[int] = []
    index, depth, has_attribute = index + 1, 0, False
    while index < end:
        word = tokens[index].word
        depth += _count_opened_angles(tokens[index])
        if depth == 0 and (word == "#" or word == ","):
            has_attribute = word == "#"
        elif depth == 0 and word == ":" and tokens[index + 1].word == "(" and not has_attribute:
            openers.append(index + 1)
        index = find_token_tree_end(tokens, index)
    return openers


def is_arm_pattern(tokens: list[Token], opener: int) -> bool:
    """Return whether the parentheses at `opener` are the whole pattern of a `match` arm without a guard."""
    following = opener + tokens[opener].extent + 1
    return following < len(tokens) and tokens[following].word == "=>" and tokens[opener - 1].word in ("{", ",", "}")


def _count_opened_angles(token: Token) -> int:
    word = token.word
    return 0 if word == "->" or word == "=>" else word.count("<") - word.count(">")

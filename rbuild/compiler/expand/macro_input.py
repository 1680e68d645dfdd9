"""Builds the token stream that a derive or attribute macro receives for an item."""

from __future__ import annotations

from rbuild.compiler.expand.cfg import evaluate_cfg
from rbuild.compiler.model.crate import Crate
from rbuild.compiler.syntax.ast import Attr
from rbuild.compiler.syntax.cursor import parse_attribute
from rbuild.compiler.syntax.item_tree import get_angle_depth_delta
from rbuild.compiler.syntax.items import ItemSyntax
from rbuild.compiler.syntax.tokens import CLOSE, DOC, IDENT, OPEN, Token, find_token_tree_end, recompute_group_extents


def build_derive_input(syntax: ItemSyntax, crate: Crate) -> list[Token]:
    """Return the tokens of `syntax` without `derive` attributes and without cfg-disabled fields and variants."""
    output: list[Token] = []
    _configure_tokens(syntax.tokens, syntax.start, syntax.end, crate, output)
    return recompute_group_extents(output)


def build_attribute_input(syntax: ItemSyntax, macro: Attr, crate: Crate) -> tuple[list[Token], list[Token]]:
    """Return the arguments of `macro` and the item's tokens without that attribute. Only outer attributes are
    configured.
    """
    item: list[Token] = []
    _configure_attribute_tokens(syntax.tokens, syntax.start, syntax.visibility_start, crate, [macro.name], item)
    item.extend(syntax.tokens[syntax.visibility_start : syntax.end])
    open_indices = [index for index, token in enumerate(macro.tokens) if token.kind == OPEN and len(token.text) == 1]
    return macro.tokens[open_indices[0] + 1 : -1] if open_indices else [], recompute_group_extents(item)


def _configure_tokens(tokens: list[Token], index: int, end: int, crate: Crate, output: list[Token]) -> None:
    while index < end:
        stop = index
        while stop < end and (tokens[stop].kind == DOC or _is_attribute(tokens, stop, end)):
            stop = stop + 1 if tokens[stop].kind == DOC else find_token_tree_end(tokens, stop + 1)
        attributes: list[Token] = []
        if stop == index:
            # The arguments of a macro call are not parsed, so they contain no attributes.
            stop = find_token_tree_end(tokens, index + 2) if _is_macro_call(tokens, index, end) else index + 1
            output.extend(tokens[index:stop])
            index = stop
        elif _configure_attribute_tokens(tokens, index, stop, crate, ["derive"] * (stop - index), attributes):
            output.extend(attributes)
            index = stop
        else:
            index = _skip_member(tokens, stop)


def _is_attribute(tokens: list[Token], index: int, end: int) -> bool:
    return tokens[index].word == "#" and index + 1 < end and tokens[index + 1].word == "["


def _is_macro_call(tokens: list[Token], index: int, end: int) -> bool:
    return (
        tokens[index].kind == IDENT
        and index + 2 < end
        and tokens[index + 1].word == "!"
        and tokens[index + 2].kind == OPEN
    )


def _skip_member(tokens: list[Token], index: int) -> int:
    """Return the index after the field, variant or parameter that starts at `index`, including its comma."""
    angle_depth = 0
    in_value = False
    while index < len(tokens) and tokens[index].kind != CLOSE:
        token = tokens[index]
        if token.word == "," and angle_depth == 0:
            return index + 1
        in_value = in_value or (token.word == "=" and angle_depth == 0)
        angle_depth += 0 if in_value else get_angle_depth_delta(token)
        if angle_depth < 0:
            break
        index = find_token_tree_end(tokens, index)
    return index


def _configure_attribute_tokens(
    tokens: list[Token], index: int, end: int, crate: Crate, excluded_names: list[str], output: list[Token]
) -> bool:
    """Append a sequence of attributes to `output` with `cfg_attr` expanded. Return False if a `cfg` is false.

    Each entry of `excluded_names` removes one attribute of that name.
    """
    is_enabled = True
    while index < end:
        if tokens[index].word != "#":
            output.append(tokens[index])
            index += 1
            continue
        stop = find_token_tree_end(tokens, index + 1)
        pending = [parse_attribute(tokens[index + 2 : stop - 1], tokens[index].span)]
        while pending:
            attr = pending.pop(0)
            if attr.name == "cfg":
                is_enabled = is_enabled and (len(attr.args) != 1 or evaluate_cfg(attr.args[0], crate))
            elif attr.name == "cfg_attr":
                pending[:0] = attr.args[1:] if attr.args and evaluate_cfg(attr.args[0], crate) else []
            elif attr.name in excluded_names:
                excluded_names.remove(attr.name)
            else:
                output.extend([tokens[index], tokens[index + 1], *attr.tokens, tokens[stop - 1]])
        index = stop
    return is_enabled

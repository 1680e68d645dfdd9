"""The item tree parser, which finds the token range of each item without parsing its signature or its body."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.model.defs import (
    CONST,
    ENUM,
    FN,
    IMPL,
    MACRO,
    MODULE,
    STATIC,
    STRUCT,
    TRAIT,
    TYPE_ALIAS,
    UNION,
    VARIANT,
)
from rbuild.compiler.syntax.cursor import Cursor
from rbuild.compiler.syntax.items import EXTERN_CRATE, FOREIGN_BLOCK, MACRO_CALL, USE, ItemSyntax
from rbuild.compiler.syntax.tokens import (
    CLOSE,
    DOC,
    EOF,
    IDENT,
    KEYWORD,
    LITERAL,
    OPEN,
    PUNCT,
    ParseError,
    Token,
    find_token_tree_end,
    is_fragment,
)

_ANGLE_DEPTH_DELTAS: Final = {"<": 1, "<<": 2, ">": -1, ">>": -2, ">=": -1, ">>=": -2}
_ITEM_KEYWORDS: Final = frozenset("fn struct enum impl trait mod use type extern pub macro $item".split())
PATH_KEYWORDS: Final = frozenset(("self", "Self", "super", "crate", "$crate"))
_ITEM_STARTS: Final = frozenset("# pub struct enum impl fn use mod trait type const static".split())


def get_angle_depth_delta(token: Token) -> int:
    return _ANGLE_DEPTH_DELTAS.get(token.word, 0) if token.kind == PUNCT else 0


def parse_item_list(tokens: list[Token], span: int) -> list[ItemSyntax]:
    """Parse the `tokens` of a macro expansion as a list of items."""
    parser = ItemTreeParser(tokens, 0, len(tokens), span)
    items = parser.parse_items()
    parser.expect_end()
    return items


def parse_item_tree(tokens: list[Token], span: int) -> ItemSyntax:
    """Parse the `tokens` of a whole file as a module without a header."""
    parser = ItemTreeParser(tokens, 0, len(tokens), span)
    module = ItemSyntax(tokens, 0)
    parser.skip_inner_attributes()
    module.inner_attributes = tokens[: parser.position]
    module.children = parser.parse_items()
    return module


class ItemTreeParser(Cursor):
    def parse_items(self) -> list[ItemSyntax]:
        items: list[ItemSyntax] = []
        while self.token.kind != CLOSE and self.token.kind != EOF:
            items.append(self.parse_item())
        return items

    def is_at_item(self) -> bool:
        """Return whether an item other than a macro call starts here, in a block and after any attributes."""
        word = self.word
        if word in _ITEM_KEYWORDS or word == "$vis":
            return True
        next_token = self.peek()
        if word == "const":
            return next_token.kind <= KEYWORD and next_token.word != "move"
        if word == "static":
            return next_token.kind == IDENT or next_token.word == "mut"
        if word == "unsafe":
            return next_token.kind <= KEYWORD
        if word == "async":
            return next_token.word == "fn" or next_token.word == "unsafe" or next_token.word == "extern"
        if self.token.kind != IDENT:
            return False
        if next_token.kind == IDENT:
            return self.is_at_contextual_keyword("union")
        if next_token.word == "!":
            return self.is_at_contextual_keyword("macro_rules") and self.peek(2).kind == IDENT
        return (next_token.word == "trait" and self.is_at_contextual_keyword("auto")) or (
            next_token.word == "fn" and self.is_at_contextual_keyword("async")
        )

    def parse_item(self) -> ItemSyntax:
        start = self.position
        self.skip_attributes()
        if self.word == "$item" or self.word == "$stmt":
            return self._parse_item_fragment(start)
        if self.position > start and (self.token.kind == CLOSE or self.token.kind == EOF):
            if self.tokens[self.position - 1].kind == DOC:
                raise ParseError(
                    "found a documentation comment that doesn't document anything", self.last_span, "E0584"
                )
            raise ParseError("expected item after attributes", self.last_span)
        item = ItemSyntax(self.tokens, start)
        item.visibility_start = self.position
        self.skip_visibility()
        if self.word == "(" and self.position == item.visibility_start + 1:
            raise ParseError("incorrect visibility restriction", self.peek().span, "E0704")
        item.header_start = item.name_index = self.position
        self.increase_depth()
        self._scan_header_and_body(item)
        self.depth -= 1
        item.end = self.position
        return item

    def _parse_item_fragment(self, start: int) -> ItemSyntax:
        """Parse an `$item` or `$stmt` fragment, merging the attributes from `start` with those inside it."""
        tokens = self.tokens[start : self.position] + self.take_group()
        return ItemTreeParser(tokens, 0, len(tokens), self.last_span).parse_item()

    def _scan_header_and_body(self, item: ItemSyntax) -> None:
        if self.is_at_contextual_keyword("default") and self.peek().kind == KEYWORD:
            item.unstable_feature = "specialization"
            self.bump()
            item.header_start = self.position
        self._skip_qualifiers()
        word = self.word
        if word == "fn":
            self._parse_keyword_and_name(item, FN)
            self._skip_header(False)
            self._skip_function_body(item)
        elif word == "impl" or word == "trait":
            if word == "impl":
                item.kind = IMPL
                self.bump()
            else:
                self._parse_keyword_and_name(item, TRAIT)
            self._skip_header(False)
            if (
                word == "trait"
                and self.word == ";"
                and any(token.word == "=" for token in self.tokens[item.name_index : self.position])
            ):
                item.unstable_feature = "a trait alias"
                self.bump()
                item.body_start = self.position
            else:
                self._parse_children(item)
        elif word == "const" or word == "static":
            self._scan_const_or_static(item)
        elif word == "mod":
            self._parse_keyword_and_name(item, MODULE)
            if self.eat(";"):
                item.body_start = self.position
            elif self.word == "{":
                self._parse_children(item)
            else:
                raise self.make_missing_semicolon_error()
        elif word == "{" and self.position > item.header_start:
            item.kind = FOREIGN_BLOCK
            self._parse_children(item)
        elif word == "crate" and self.position == item.header_start + 1:
            item.kind = EXTERN_CRATE
            item.name_index = self.position + 1
            self._skip_past_semicolon(item)
        elif self.position > item.header_start:
            raise self.make_unexpected_error("`fn`")
        elif word == "use":
            item.kind = USE
            self._skip_past_semicolon(item)
        elif word == "struct" or (self.is_at_contextual_keyword("union") and self.peek().kind == IDENT):
            self._parse_keyword_and_name(item, STRUCT if word == "struct" else UNION)
            self._skip_header(False)
            self._reject_item_in_header(item)
            self.skip_token_tree()
            item.body_start = self.position
        elif word == "enum":
            self._parse_keyword_and_name(item, ENUM)
            self._skip_header(False)
            self._parse_variants(item)
        elif word == "type":
            self._parse_keyword_and_name(item, TYPE_ALIAS)
            self._skip_past_semicolon(item)
        elif word == "macro":
            item.unstable_feature = "`macro`"
            self._parse_keyword_and_name(item, MACRO_CALL)
            self._skip_header(False)
            self._skip_function_body(item)
        else:
            self._scan_macro_item(item)

    def _reject_item_in_header(self, item: ItemSyntax) -> None:
        """Raise an error if the skipped header of the tuple struct `item` runs into the next item."""
        index = item.name_index
        while index < self.position:
            is_field_list = self.tokens[index].word == "("
            index = find_token_tree_end(self.tokens, index)
            if is_field_list and index < self.position:
                if self.tokens[index].kind == DOC or self.tokens[index].word in _ITEM_STARTS:
                    self.seek(index)
                    raise self.make_missing_semicolon_error()

    def _skip_qualifiers(self) -> None:
        while True:
            word = self.word
            if word == "unsafe" or word == "async":
                self.bump()
            elif word == "const" and self.peek().word in ("fn", "unsafe", "async", "extern"):
                self.bump()
            elif word == "extern":
                self.bump()
                if self.token.kind == LITERAL or self.word == "$literal" or self.word == "$expr":
                    self.skip_token_tree()
            elif self.token.kind == IDENT and self.peek().kind == KEYWORD:
                if self.is_at_contextual_keyword("async"):
                    raise ParseError("`async fn` is not permitted in Rust 2015", self.token.span, "E0670")
                if not (self.is_at_contextual_keyword("safe") or self.is_at_contextual_keyword("auto")):
                    return
                self.bump()
            else:
                return

    def _parse_keyword_and_name(self, item: ItemSyntax, kind: int) -> None:
        self.bump()
        item.kind = kind
        item.name_index = self.position
        item.name = self.expect_identifier().text

    def _skip_header(self, stops_at_equals: bool) -> None:
        """Advance to the braces or the semicolon, or past the `=` if `stops_at_equals`. Braces between angle brackets
        are const arguments.
        """
        tokens = self.tokens
        index = self.position
        angle_depth = 0
        while index < self.end:
            token = tokens[index]
            word = token.word
            if token.kind == OPEN:
                if (word == "{" or word == "$block") and angle_depth <= 0:
                    if tokens[index - 1].word != "!" or tokens[index - 2].kind != IDENT:
                        self.seek(index)
                        return
                index += token.extent
            elif token.kind == CLOSE:
                break
            elif token.kind == PUNCT:
                if word == ";":
                    self.seek(index)
                    return
                angle_depth += _ANGLE_DEPTH_DELTAS.get(word, 0)
                if stops_at_equals and angle_depth <= 0 and word.endswith("="):
                    self.seek(index + 1)
                    return
            index += 1
        self.seek(index)
        raise self.make_unexpected_error("one of `;` or `{`")

    def _skip_function_body(self, item: ItemSyntax) -> None:
        if self.eat(";"):
            item.body_start = self.position
            return
        item.body_start = self.position
        body_end = self.position + self.token.extent + 1
        self.bump()
        self._scan_inner_attributes(item)
        self.seek(body_end)

    def _scan_inner_attributes(self, item: ItemSyntax) -> None:
        start = self.position
        self.skip_inner_attributes()
        if self.position > start:
            item.inner_attributes = self.tokens[start : self.position]

    def _scan_const_or_static(self, item: ItemSyntax) -> None:
        item.kind = CONST if self.bump().word == "const" else STATIC
        if item.kind == STATIC:
            self.eat("mut")
        item.name_index = self.position
        item.name = (self.bump() if self.word == "_" and item.kind == CONST else self.expect_identifier()).text
        self._skip_header(True)
        has_value = self.tokens[self.position - 1].word.endswith("=")
        value_start = self.position
        self._skip_past_semicolon(item)
        if has_value:
            item.body_start = value_start

    def _rewind_attributes(self, start: int) -> None:
        """Move back to the first attribute or doc comment after `start` that is outside any group, if there is one."""
        end = self.position
        self.seek(start + 1)
        while self.position < end and self.word != "#" and self.token.kind != DOC:
            self.skip_token_tree()

    def _skip_past_semicolon(self, item: ItemSyntax) -> None:
        while self.word != ";":
            kind = self.token.kind
            if (
                kind == CLOSE
                or kind == EOF
                or (kind == KEYWORD and self.position > item.header_start and self._is_at_next_item())
            ):
                self._rewind_attributes(item.header_start)
                raise self.make_missing_semicolon_error()
            self.skip_token_tree()
        self.bump()
        item.body_start = self.position

    def _is_at_next_item(self) -> bool:
        """Return whether the current keyword cannot continue a type, a value or a `use` tree."""
        if self.word == "fn" or self.word == "static" or self.word == "use":
            return self.peek().kind == IDENT
        previous_token = self.tokens[self.position - 1]
        if self.word == "impl":
            return previous_token.kind != PUNCT and previous_token.word != "mut"
        if self.word == "const":
            return previous_token.kind != PUNCT and self.peek(2).word == ":"
        return self.word in ("pub", "struct", "enum", "trait", "mod", "type")

    def _parse_children(self, item: ItemSyntax) -> None:
        item.body_start = self.position
        self.expect("{")
        self._scan_inner_attributes(item)
        item.children = self.parse_items()
        self.expect("}")

    def _parse_variants(self, item: ItemSyntax) -> None:
        item.body_start = self.position
        item.children = []
        self.expect("{")
        while self.word != "}":
            variant = ItemSyntax(self.tokens, self.position)
            self.skip_attributes()
            variant.visibility_start = self.position
            self.skip_visibility()
            variant.kind = VARIANT
            variant.header_start = variant.name_index = self.position
            variant.name = self.expect_identifier().text
            if self.word == "{" or self.word == "(":
                self.skip_token_tree()
            if self.eat("="):
                self._skip_discriminant()
            variant.body_start = variant.end = self.position
            item.children.append(variant)
            if not self.eat_list_separator("}"):
                break
        self.bump()

    def _skip_discriminant(self) -> None:
        angle_depth = 0
        while self.token.kind != CLOSE and (self.word != "," or angle_depth > 0):
            if angle_depth > 0 or self.tokens[self.position - 1].word in ("::", "="):
                angle_depth += get_angle_depth_delta(self.token)
            self.skip_token_tree()

    def _scan_macro_item(self, item: ItemSyntax) -> None:
        start = self.position
        while self.token.kind == IDENT or self.word == "::" or self.word in PATH_KEYWORDS or self.word == "$path":
            item.name = self.token.text
            self.skip_token_tree()
            if self.word != "::" and self.tokens[self.position - 1].word != "::":
                break
        if self.position == start or self.word != "!":
            self.seek(start)
            raise self.make_unexpected_error("item")
        self.bump()
        item.kind = MACRO_CALL
        if item.name == "macro_rules" and self.token.kind == IDENT:
            item.kind = MACRO
            item.name_index = self.position
            item.name = self.bump().text
        if self.token.kind != OPEN or is_fragment(self.token):
            raise self.make_unexpected_error("one of `(`, `[`, or `{`")
        item.body_start = self.position
        is_braced = self.word == "{"
        self.skip_token_tree()
        if not is_braced and not self.eat(";"):
            message = "macros that expand to items must be delimited with braces or followed by a semicolon"
            raise ParseError(message, self.last_span)

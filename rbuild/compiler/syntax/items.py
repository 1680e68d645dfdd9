"""The nodes of an item tree: a kind, a name and token ranges."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.syntax.tokens import NO_TOKENS, Token

# In addition to the kinds of `model.defs`: items that define nothing themselves.
USE: Final = 32
EXTERN_CRATE: Final = 33
FOREIGN_BLOCK: Final = 34
MACRO_CALL: Final = 35


@final
class ItemSyntax:
    """An unparsed item. `start` <= `visibility_start` <= `header_start` <= `body_start` <= `end` are indices into
    `tokens`.

    Outer attributes come first, then the visibility, the header from its first keyword, and the body: the braces of a
    function, module, trait, impl or enum, the value of a constant, or the delimited input of a macro.
    """

    def __init__(self, tokens: list[Token], start: int) -> None:
        self.tokens = tokens
        self.kind = 0
        self.name = ""
        self.name_index = start
        self.start = start
        self.visibility_start = start
        self.header_start = start
        self.body_start = start
        self.end = start
        self.inner_attributes = NO_TOKENS
        self.children: list[ItemSyntax] = NO_ITEMS
        self.resolver_data: object = None  # owned by `resolve`
        self.is_disabled = False  # true if a `cfg` attribute is false
        self.has_valid_syntax = False  # set once a disabled item has been parsed
        self.unstable_feature = ""  # an error only if `cfg` keeps the item
        self.fingerprints = ["", ""]  # token fingerprints without and with the body; computed lazily

    def has_body(self) -> bool:
        return self.body_start < self.end

    def get_name_span(self) -> int:
        return self.tokens[self.name_index].span

    def get_edition(self) -> int:
        return self.tokens[self.header_start].context.edition

    def get_header_text(self) -> str:
        return " ".join([token.text for token in self.tokens[self.header_start : self.body_start]])

    def take_tokens_from(self, other: ItemSyntax) -> None:
        """Refer to the tokens of `other`, the same item in a later version of the file, so that the old ones are freed."""
        self.tokens = other.tokens
        self.name_index = other.name_index
        self.start = other.start
        self.visibility_start = other.visibility_start
        self.header_start = other.header_start
        self.body_start = other.body_start
        self.end = other.end
        self.inner_attributes = other.inner_attributes


NO_ITEMS: Final[list[ItemSyntax]] = []

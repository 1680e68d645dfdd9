"""`format_args!`: checks the format string and encodes it as `docs/internals/compiler-contract.md` specifies."""

from __future__ import annotations

import re
import struct
from typing import Final, final

from rbuild.compiler.expand.context import ExpansionContext, make_argument_parser
from rbuild.compiler.model.spans import EXPANDED
from rbuild.compiler.syntax.ast import LIT_INT, LIT_STR, Expr, FormatArgs, Literal, MacroCall, Path, PathExpr, Segment
from rbuild.compiler.syntax.tokens import KEYWORD, LITERAL, ParseError, Token, unwrap_fragments

_FORMAT_TRAITS: Final = {
    "": "Display", "?": "Debug", "x?": "Debug", "X?": "Debug", "x": "LowerHex", "X": "UpperHex", "o": "Octal",
    "b": "Binary", "e": "LowerExp", "E": "UpperExp", "p": "Pointer",
}  # fmt: skip
_BRACE_PATTERN: Final = re.compile(r"[{}]")
_PLACEHOLDER_PATTERN: Final = re.compile(
    r"\{(?P<argument>\w*)\s*(?::(?:(?P<fill>.)?(?P<align>[<^>]))?\s*?(?P<sign>[-+]?)(?P<alternate>#?)(?P<zero>0(?!\$))?"
    r"(?P<width>\w+\$|\d+)?(?:\.(?P<precision>\w+\$|\d+|\*)?)?(?P<kind>[xX]?\?|\w*))?\s*\}",
    re.DOTALL,
)
_FLAGS: Final = {"+": 1, "-": 2, "#": 4, "0": 8, "x?": 16, "X?": 32, "<": 1 << 10, "^": 2 << 10, ">": 3 << 10}
_HAS_WIDTH: Final = 64
_HAS_PRECISION: Final = 128
_WIDTH_IS_ARGUMENT: Final = 256
_PRECISION_IS_ARGUMENT: Final = 512
_MAX_TEXT_BYTES: Final = 0xFFFF


def parse_format_args(macro_name: str, call: MacroCall, site: ExpansionContext) -> FormatArgs:
    parser = make_argument_parser(call)
    prefix = ""
    if macro_name == "format_args_after":
        prefix = site.expand_to_string(parser.parse_expression(), "the prefix must be a string literal")
        parser.expect(",")
    start = parser.position
    if parser.is_at_end():
        raise ParseError("requires at least a format string argument", call.span)
    template = parser.parse_expression()
    template_tokens = unwrap_fragments(call.tokens[start : parser.position])
    text = site.expand_to_string(template, "format argument must be a string literal")
    encoder = _FormatStringEncoder(template_tokens[0] if template_tokens[0].kind == LITERAL else None, template.span)
    names: list[Token] = []
    while not parser.is_at_end():
        parser.expect(",")
        if parser.is_at_end():
            break
        if parser.token.kind <= KEYWORD and parser.peek().word == "=":
            name = parser.bump()
            parser.bump()
            if name.text in encoder.named_indices:
                raise ParseError(f"duplicate argument named `{name.text}`", name.span)
            encoder.named_indices[name.text] = len(encoder.args)
            names.append(name)
        elif encoder.named_indices:
            raise ParseError("positional arguments cannot follow named arguments", parser.token.span)
        encoder.args.append(parser.parse_expression())
    encoded = encoder.encode(text + "\n" if macro_name == "format_args_nl" else prefix + text)
    for name in names:
        if encoder.named_indices[name.text] in encoder.positional_indices:
            message = f"named argument `{name.text}` is not used by name"
            site.buffered_lints.append(("named_arguments_used_positionally", message, name.span))
    return FormatArgs(encoded, encoder.args, encoder.slots, call.span | EXPANDED)


@final
class _FormatStringEncoder:
    def __init__(self, literal: Token | None, span: int) -> None:
        self.literal: Final = literal  # implicit captures resolve in its syntax context
        self.span: Final = span
        self.args: Final[list[Expr]] = []
        self.named_indices: Final[dict[str, int]] = {}
        self.slots: Final[list[tuple[int, str]]] = []
        self.inlined_indices: Final[set[int]] = set()  # literal arguments inlined into the text
        self.positional_indices: Final[set[int]] = set()  # arguments that a placeholder refers to by position
        self.explicit_argument_count = 0
        self.next_argument = 0

    def encode(self, template: str) -> bytes:
        self.explicit_argument_count = len(self.args)
        pieces: list[bytes] = []
        text = ""
        offset = 0
        while True:
            brace = _BRACE_PATTERN.search(template, offset)
            if brace is None:
                break
            start = brace.start()
            text += template[offset:start]
            char = template[start]
            if template[start + 1 : start + 2] == char:
                text += char
                offset = start + 2
                continue
            is_plain = template[start : start + 2] == "{}"
            literal_text = self._inline_literal_argument() if is_plain else None
            if literal_text is not None:
                text += literal_text
                offset = start + 2
                continue
            _append_text_pieces(pieces, text)
            text = ""
            if is_plain:
                pieces.append(struct.pack("<BH", 1, self._intern_slot("", "Display")))
                offset = start + 2
                continue
            match = _PLACEHOLDER_PATTERN.match(template, start)
            if match is None:
                reason = "unmatched `}` found" if char == "}" else "expected `}`"
                raise ParseError(f"invalid format string: {reason}", self.span)
            pieces.append(self._encode_placeholder(match.groupdict("")))
            offset = match.end()
        text += template[offset:]
        used_indices = {slot[0] for slot in self.slots} | self.inlined_indices
        for index in range(self.explicit_argument_count):
            if index not in used_indices:
                named = "named " if index in self.named_indices.values() else ""
                raise ParseError(f"{named}argument never used", self.args[index].span)
        if not self.slots:
            return text.encode()
        _append_text_pieces(pieces, text)
        return b"".join(pieces)

    def _inline_literal_argument(self) -> str | None:
        """Consume the next argument and return its text if it is a string or integer literal.

        The inlining is observable through `Arguments::as_str` and a panic's payload.
        """
        argument = self.args[self.next_argument] if self.next_argument < self.explicit_argument_count else None
        if not isinstance(argument, Literal) or argument.error_message or argument.kind not in (LIT_STR, LIT_INT):
            return None
        if argument.int_value > (127 if argument.suffix else 0x7FFFFFFF):  # the literal may overflow its type
            return None
        self.inlined_indices.add(self.next_argument)
        self.positional_indices.add(self.next_argument)
        self.next_argument += 1
        return argument.text if argument.kind == LIT_STR else str(argument.int_value)

    def _encode_placeholder(self, parts: dict[str, str]) -> bytes:
        trait = _FORMAT_TRAITS.get(parts["kind"])
        if trait is None:
            raise ParseError(f"unknown format trait `{parts['kind']}`", self.span)
        flags = 0
        for part in ("sign", "alternate", "zero", "kind", "align"):
            flags |= _FLAGS.get(parts[part], 0)
        precision = self._intern_slot("", "") if parts["precision"] == "*" else 0  # its argument precedes the value
        slot = self._intern_slot(parts["argument"], trait)
        width = self._resolve_count(parts["width"])
        if parts["width"]:
            flags |= _HAS_WIDTH if parts["width"].isdecimal() else _HAS_WIDTH | _WIDTH_IS_ARGUMENT
        if parts["precision"]:
            flags |= _HAS_PRECISION if parts["precision"].isdecimal() else _HAS_PRECISION | _PRECISION_IS_ARGUMENT
            if parts["precision"] != "*":
                precision = self._resolve_count(parts["precision"])
        if flags == 0:
            return struct.pack("<BH", 1, slot)
        return struct.pack("<BHIHHH", 2, slot, ord(parts["fill"] or " "), flags, width, precision)

    def _resolve_count(self, count_text: str) -> int:
        if count_text.endswith("$"):
            return self._intern_slot(count_text[:-1], "")
        if len(count_text) > 20 or int(count_text or "0") > 0xFFFF:
            raise ParseError(
                f"invalid format string: integer `{count_text}` does not fit into the type `u16`", self.span
            )
        return int(count_text or "0")

    def _intern_slot(self, reference: str, trait: str) -> int:
        slot = (self._resolve_argument(reference), trait)
        if slot not in self.slots:
            self.slots.append(slot)
        return self.slots.index(slot)

    def _resolve_argument(self, reference: str) -> int:
        if not reference or reference.isdecimal():
            index = int(reference[:20]) if reference else self.next_argument
            if not reference:
                self.next_argument += 1
            if index >= self.explicit_argument_count:
                count_description = {0: "no arguments were given", 1: "there is 1 argument"}.get(
                    self.explicit_argument_count, f"there are {self.explicit_argument_count} arguments"
                )
                if reference:
                    raise ParseError(
                        f"invalid reference to positional argument {index} ({count_description})", self.span
                    )
                expected_description = f"{index + 1} positional argument{'s' if index else ''}"
                raise ParseError(f"{expected_description} in format string, but {count_description}", self.span)
            self.positional_indices.add(index)
            return index
        if reference not in self.named_indices:
            if self.literal is None:
                raise ParseError(f"there is no argument named `{reference}`", self.span)
            if reference == "_" or not reference.isidentifier():
                raise ParseError(f"invalid format string: invalid argument name `{reference}`", self.span)
            self.named_indices[reference] = len(self.args)
            path = Path([Segment(reference, self.span)], self.span, self.literal.context)
            self.args.append(PathExpr(path, self.span))
        return self.named_indices[reference]


def _append_text_pieces(pieces: list[bytes], text: str) -> None:
    chunk_length = _MAX_TEXT_BYTES // 4  # in characters, so that each piece is valid UTF-8
    for start in range(0, len(text), chunk_length):
        data = text[start : start + chunk_length].encode()
        pieces.append(struct.pack("<BH", 0, len(data)) + data)

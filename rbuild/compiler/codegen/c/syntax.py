"""The text of C fragments: string literals, data, and the placeholders that `file` resolves.

A fragment's `text` is a declaration on one line, then the definition. Neither has a storage class, and the declaration
ends with its declarator. Each entry of `shared_data` has the same form, or is a type if its key starts with TYPE_PREFIX.

Invariant: text from the program, such as a symbol, a path or a string, reaches the file only through `quote_string`.
"""

from __future__ import annotations

import re
from typing import Final

from rbuild.compiler.codegen.code import BYTE_ESCAPES
from rbuild.compiler.model.diagnostic import UnsupportedError
from rbuild.compiler.query.fingerprint import fingerprint_text

SYMBOL_MARKER: Final = "\x01"  # surrounds a symbol's name
USAGE_MARKER: Final = "\x02"  # follows the name of an external symbol: then a USAGE_, or the type that it is called as
LOCATION_MARKER: Final = "\x03"  # surrounds an index in `spans`: the name of that panic Location
TYPE_PREFIX: Final = "typedef "
OVERFLOW_SETTING_TEST: Final = "OVERFLOW_CHECKS==1"

USAGE_FUNCTION: Final = "Function"
USAGE_OBJECT: Final = "Object"
USAGE_THREAD_LOCAL: Final = "_Thread_local Object"

_MAX_LITERAL_LINE: Final = 2000  # in bytes
# An escaped `?` starts no trigraph, and an escaped `*` neither starts nor ends a comment.
_ESCAPES: Final = [
    {"?": "\\?", "*": "\\052", "\n": "\\n", '"': '\\"', "\\": "\\\\"}.get(chr(byte), BYTE_ESCAPES[byte])
    for byte in range(256)
]
_INVALID_SYMBOL_CHARACTER: Final = re.compile(r'[\x00-\x1f"\\]')
_SECTION_NAME: Final = re.compile(r"[\w.$]+", re.ASCII)


def quote_string(data: bytes) -> str:
    lines = [
        data[start : start + _MAX_LITERAL_LINE].decode("latin-1").translate(_ESCAPES)
        for start in range(0, len(data), _MAX_LITERAL_LINE)
    ]
    return '"' + '"\n"'.join(lines) + '"'


def normalize_symbol(name: str) -> str:
    """Return the symbol `name` without the prefix that disables mangling, which bindgen writes."""
    name = name.removeprefix("\x01")
    if _INVALID_SYMBOL_CHARACTER.search(name):  # GCC copies the name into its assembly unescaped
        raise UnsupportedError(f"the symbol name {name!r} in C output")
    return name


def mark_symbol(name: str, usage: str = "") -> str:
    return f"{SYMBOL_MARKER}{normalize_symbol(name)}{USAGE_MARKER if usage else ''}{usage}{SYMBOL_MARKER}"


def format_section_attribute(section_name: str) -> str:
    if not section_name:
        return ""
    if not _SECTION_NAME.fullmatch(section_name):
        raise UnsupportedError(f"the section name {section_name!r} in C output")
    return f"SECTION({quote_string(section_name.encode())}) "


def define_location(path: str, line: int, column: int, shared_data: dict[str, str]) -> str:
    """Add a panic `Location` to `shared_data`, and return its name."""
    name = f"_P{fingerprint_text(path)[:10]}_{line}_{column}"
    if name not in shared_data:
        encoded_path = path.encode()
        fields = f"{quote_string(encoded_path)},{len(encoded_path)},{line},{column}"
        shared_data[name] = f"const Location {name}\nconst Location {name}={{{fields}}};\n"
    return name

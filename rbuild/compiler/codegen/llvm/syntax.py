"""The text of LLVM IR fragments: names, constants, and the placeholders that `modules` resolves.

A fragment's `text` is a function definition without `define` and its linkage. Every symbol in it is quoted, and is
followed by `(` only where it is called. Its `shared_data` maps names to the globals that it needs, and any other symbol
is defined elsewhere in the program.
"""

from __future__ import annotations

from typing import Final

from rbuild.compiler.query.fingerprint import fingerprint_text

LOCATION_MARKER: Final = "\x01"  # surrounds an index in `spans`: the address of that panic Location
LINE_MARKER: Final = "\x02"  # surrounds an index in `spans`: the `!dbg` attachment of an instruction
SUBPROGRAM_MARKER: Final = "\x03"  # the `!dbg` attachment of the function, whose name is the fragment's `debug_info`
OVERFLOW_SETTING_MARKER: Final = "\x04"  # the value of OVERFLOW_CHECKS_FLAG
SUMMARY_MARKER: Final = "\x05"  # separates an optimized function from its encoded `FunctionSummary`
CALL_SITE_MARKER: Final = "\x06"  # the attributes of the next of the summary's `calls`
TARGET_FEATURES_PREFIX: Final = '"target-features"="'  # a module adds the features of the whole program after it
OVERFLOW_SETTING_TEST: Final = f"icmp ne i8 {OVERFLOW_SETTING_MARKER}, 0"

_ESCAPES: Final = [chr(byte) if 32 <= byte < 127 and byte not in b'"\\@' else f"\\{byte:02x}" for byte in range(256)]


def escape_bytes(data: bytes) -> str:
    return data.decode("latin-1").translate(_ESCAPES)


def escape_name(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else escape_bytes(name.encode())


def define_location(path: str, line: int, column: int, shared_data: dict[str, str]) -> str:
    """Add a panic `Location` and its file name to `shared_data`, and return its address."""
    encoded_path = path.encode()
    file_name = "file." + fingerprint_text(path)[:12]
    shared_data[file_name] = (
        f'private unnamed_addr constant [{len(encoded_path) + 1} x i8] c"{escape_bytes(encoded_path)}\\00"'
    )
    name = f"{file_name}.{line}.{column}"
    shared_data[name] = (
        "private unnamed_addr constant {ptr, i64, i32, i32} "
        f'{{ptr @"{file_name}", i64 {len(encoded_path)}, i32 {line}, i32 {column}}}, align 8'
    )
    return f'@"{name}"'

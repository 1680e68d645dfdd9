"""The assembly of one instance, and the concatenation of any set of such fragments into a file.

Invariant: an `AssemblyFragment` holds no position in a workspace file, so moving source code changes only the output of
`build_assembly_file`.

A function's panic `Location`s in workspace files are a table at the local symbol `symbol + LOCATIONS_SUFFIX`, in a
section that is read-only after relocation. Entry `i` corresponds to `spans[i]`, for `i < location_count`. It is
LOCATION_SIZE bytes: the address and length of the file name, then the line and the column, 32 bits each.
"""

from __future__ import annotations

from os import fsencode
from typing import TYPE_CHECKING, Any, Final, final

from rbuild.compiler.codegen.dwarf import format_compile_unit
from rbuild.compiler.model.spans import get_source_position
from rbuild.compiler.query.database import register_cache
from rbuild.compiler.query.fingerprint import fingerprint_text

if TYPE_CHECKING:
    from rbuild.compiler.mono.instance import Instance

FRAGMENT_FUNCTION: Final = 0  # `text` is what follows the label
FRAGMENT_VERBATIM: Final = 1  # `text` chooses its sections and declares its symbols, then returns to `.text`
FRAGMENT_C: Final = 2  # `text` is C, as `c.syntax` describes
FRAGMENT_IR: Final = 3  # `text` is a function in LLVM IR, as `llvm.syntax` describes, which goes into an LLVM module
FRAGMENT_INLINABLE_IR: Final = 4  # and each module that calls it gets a copy
FRAGMENT_UNOPTIMIZED_IR: Final = 5  # LLVM only selects its instructions, so it is patched like assembly

LOCAL_PREFIX: Final = "\x01"  # replaced with a prefix that makes a label private to one fragment
LINE_MARKER: Final = "\x02"  # the code from here on belongs to the next of the spans that are not Locations
BINARY_MARKER: Final = "\x03"  # two of them enclose a key of `binary_data`, whose bytes belong there
START_LABEL: Final = LOCAL_PREFIX + "s"  # of a function that has lines or landing pads
END_LABEL: Final = LOCAL_PREFIX + "e"  # of a function that has lines
INLINE_ASM_MARKER: Final = "#APP\n"  # precedes text that may have comments or extra whitespace

LOCATIONS_SUFFIX: Final = ".locations"
LOCATION_SIZE: Final = 24
RELOCATED_LITERAL_PREFIX: Final = ".Lr"  # starts the label of shared data that holds addresses
RELOCATED_DATA_SECTION: Final = '.section .data.rel.ro,"aw"\n'
_DATA_SECTIONS: Final = {".data": ".data\n", ".data.rel.ro": RELOCATED_DATA_SECTION}


@final
class AssemblyFragment:
    """The assembly of one instance. It is the result of a `Backend`."""

    def __init__(self, symbol: str, kind: int, text: str) -> None:
        self.symbol: Final = symbol
        self.kind: Final = kind
        self.text = text
        self.section = ""  # the directive for a function in a section other than `.text`
        self.referenced_instances: list[Instance] = []  # these must be generated too
        self.external_symbols: list[str] = []  # defined by an exported item, a sysroot default or a library
        self.spans: list[int] = []
        self.location_count = 0  # how many of `spans` are panic Locations
        self.shared_data: dict[str, str] = {}  # label -> read-only data that a file needs only once
        self.outlined_routines: dict[str, str] = {}  # of unoptimized IR: symbol -> assembly that defines it
        self.binary_data: dict[str, bytes] = {}  # large contents of `text` and `shared_data`, by their hash
        self.debug_info = ""  # its entries in `.debug_info`
        self.is_patchable = True  # False if it defines other symbols or adds to sections of its own choice
        self.reads_overflow_setting = False  # it has a check with TRAP_INHERITED

    def to_tuple(self) -> tuple[object, ...]:
        """Return the fields that `marshal` stores: all but `referenced_instances`, `spans` and the two flags."""
        return (
            self.symbol,
            self.kind,
            self.text,
            self.section,
            self.external_symbols,
            self.location_count,
            self.shared_data,
            self.debug_info,
            self.outlined_routines,
            self.binary_data,
        )


def fragment_from_tuple(
    fields: tuple[Any, ...], referenced_instances: list[Instance], spans: list[int]
) -> AssemblyFragment:
    fragment = AssemblyFragment(fields[0], fields[1], fields[2])
    fragment.section, fragment.external_symbols, fragment.location_count, fragment.shared_data, fragment.debug_info = (
        fields[3:8]
    )
    fragment.outlined_routines = fields[8]
    fragment.binary_data = fields[9]
    fragment.referenced_instances = referenced_instances
    fragment.spans = spans
    return fragment


BYTE_ESCAPES: Final = [chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in range(256)]


def quote_bytes(data: bytes) -> str:
    return '"' + data.decode("latin-1").translate(BYTE_ESCAPES) + '"'


def escape_symbol(symbol: str) -> str:
    """Return `symbol`, quoted if the assembler requires that. A program may specify any symbol name."""
    return symbol if symbol.startswith(("_ZN", ".L")) or (symbol.isascii() and symbol.isidentifier()) else f'"{symbol}"'


_FILE_NAMES: Final[dict[str, list[str]]] = register_cache(
    "debug file names", {}
)  # the label, its data, and the start of an entry


def format_location_entry(path: str, line: int, column: int, shared_data: dict[str, str]) -> str:
    """Return the directives for one `Location`, and add the file name `path` to `shared_data`."""
    cached = _FILE_NAMES.get(path)
    if cached is None:
        label = ".Lf" + fingerprint_text(path)[:10]
        cached = [label, f"{label}:.asciz {quote_bytes(path.encode())}\n", f".quad {label},{len(path.encode())},"]
        _FILE_NAMES[path] = cached
    shared_data[cached[0]] = cached[1]
    return f"{cached[2]}{column << 32 | line}\n"


def build_assembly_file(
    fragments: list[AssemblyFragment], directory: str = ".", splits_sections: bool = False, binary_directory: str = ""
) -> str:
    """Return the assembly file for `fragments`, with spans resolved to current positions. A debugger resolves relative
    source paths against `directory`.

    If `splits_sections` is true, everything that can reference a symbol gets its own section, so that the linker can
    drop it. Of a fragment of unoptimized IR, the file has only the outlined routines.

    With a `binary_directory`, the file includes the fragments' `binary_data` from there, where the caller must write it.
    """
    file = _AssemblyFileBuilder(splits_sections)
    routines: dict[str, str] = {}
    for index, fragment in enumerate(fragments):
        if fragment.kind == FRAGMENT_UNOPTIMIZED_IR:
            routines.update(fragment.outlined_routines)
        else:
            file.add_fragment(fragment, f".L{index}_")
    for symbol, text in routines.items():
        file.text.append(f'.section .text.{symbol},"ax"\n{text}' if splits_sections else f".text\n{text}")
    text = file.render(directory)
    binary_data = collect_binary_data(fragments)
    return _replace_binary_markers(text, binary_data, binary_directory) if binary_data else text


def collect_binary_data(fragments: list[AssemblyFragment]) -> dict[str, bytes]:
    return {name: data for fragment in fragments for name, data in fragment.binary_data.items()}


def _replace_binary_markers(text: str, binary_data: dict[str, bytes], directory: str) -> str:
    pieces = text.split(BINARY_MARKER)
    for index, name in enumerate(pieces):
        if name in binary_data:
            path = fsencode(f"{directory}/{name}")
            pieces[index] = (
                f".incbin {quote_bytes(path)}\n" if directory else f".ascii {quote_bytes(binary_data[name])}\n"
            )
    return "".join(pieces)


@final
class _AssemblyFileBuilder:
    def __init__(self, splits_sections: bool) -> None:
        self.splits_sections: Final = splits_sections
        self.text: Final[list[str]] = []
        self.tables: Final[list[str]] = []
        self.shared_data: Final[dict[str, str]] = {}
        self.debug_entries: Final[list[str]] = []
        self.first_debug_prefix = ""  # the prefixes of the first and the last function with lines
        self.last_debug_prefix = ""
        self.file_numbers: Final[dict[str, int]] = {}

    def add_fragment(self, fragment: AssemblyFragment, prefix: str) -> None:
        output = self.text
        symbol = escape_symbol(fragment.symbol)
        section = fragment.section
        if not section and fragment.kind == FRAGMENT_FUNCTION and fragment.debug_info:
            # A section has its own sequence in the line table, which a patch can then invalidate.
            name = fragment.symbol[-17:] if fragment.symbol.startswith("_ZN") else fingerprint_text(fragment.symbol)
            section = f'.section .text.{name},"ax"\n'
            self.first_debug_prefix = self.first_debug_prefix or prefix
            self.last_debug_prefix = prefix
        text = fragment.text.replace(LOCAL_PREFIX, prefix)
        if self.splits_sections and not section:
            section = f'.section .text{prefix},"ax"\n'
            for name, directive in _DATA_SECTIONS.items():
                if text.startswith(directive):
                    text = f'.section {name}{prefix},"aw"\n{text[len(directive) :]}'
        output.append(section)
        if fragment.kind == FRAGMENT_FUNCTION:
            output.append(f".globl {symbol}\n.type {symbol},@function\n{symbol}:\n")
        if len(fragment.spans) > fragment.location_count:
            self._add_with_lines(text, fragment)
        else:
            output.append(text)
        if fragment.kind == FRAGMENT_FUNCTION:
            output.append(f".size {symbol},.-{symbol}\n")
        if section:
            output.append(".text\n")
        if fragment.location_count > 0:
            self.tables.append(f"{escape_symbol(fragment.symbol + LOCATIONS_SUFFIX)}:{prefix}p:\n")
            for index in range(fragment.location_count):
                path, line, column = get_source_position(fragment.spans[index])
                self.tables.append(format_location_entry(path, line, column, self.shared_data))
        self.shared_data.update(fragment.shared_data)
        if fragment.debug_info:
            self.debug_entries.append(fragment.debug_info.replace(LOCAL_PREFIX, prefix))

    def _add_with_lines(self, text: str, fragment: AssemblyFragment) -> None:
        output = self.text
        pieces = text.split(LINE_MARKER)
        output.append(pieces[0])
        last_path = ""
        last_line = 0
        for index in range(1, len(pieces)):
            path, line, _ = get_source_position(fragment.spans[fragment.location_count + index - 1])
            # A debugger takes a function's second row for the end of its prologue, so that row is never omitted.
            if line != last_line or path != last_path or index == 2:
                file_number = self.file_numbers.get(path, 0)
                if file_number == 0:
                    file_number = len(self.file_numbers) + 1
                    self.file_numbers[path] = file_number
                    output.append(f".file {file_number} {quote_bytes(path.encode())}\n")
                output.append(f".loc {file_number} {line}\n")
                last_path = path
                last_line = line
            output.append(pieces[index])

    def render(self, directory: str) -> str:
        output = self.text
        output.append(RELOCATED_DATA_SECTION + ".balign 8\n")
        output.extend(self.tables)
        for label, data in self.shared_data.items():
            if label.startswith(RELOCATED_LITERAL_PREFIX):
                output.append(f'.section .data.rel.ro{label},"aw"\n{data}' if self.splits_sections else data)
        output.append(".section .rodata\n")
        output.extend(
            [data for label, data in self.shared_data.items() if not label.startswith(RELOCATED_LITERAL_PREFIX)]
        )
        if len(self.debug_entries) > 0:
            name = next(iter(self.file_numbers), "types")
            start, end = (
                START_LABEL.replace(LOCAL_PREFIX, self.first_debug_prefix),
                END_LABEL.replace(LOCAL_PREFIX, self.last_debug_prefix),
            )
            output.append(
                format_compile_unit(
                    self.debug_entries,
                    f"{start},{end}" if self.first_debug_prefix else "0,0",
                    quote_bytes(name.encode()),
                    quote_bytes(directory.encode()),
                )
            )
        output.append('.section .note.GNU-stack,"",@progbits\n')
        text = "".join(output)
        return text if INLINE_ASM_MARKER in text else "#NO_APP\n" + text  # skips the assembler's preprocessing

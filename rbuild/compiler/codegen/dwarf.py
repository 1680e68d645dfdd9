"""The DWARF 4 abbreviations that rbuild uses, and the compilation unit that wraps a file's entries."""

from __future__ import annotations

from typing import Final

ABBREV_UNIT: Final = 1
ABBREV_NAMESPACE: Final = 2
ABBREV_SUBPROGRAM: Final = 3
ABBREV_PARAMETER: Final = 4
ABBREV_LOCAL_VARIABLE: Final = 5
ABBREV_LEXICAL_BLOCK: Final = 6
ABBREV_BASE_TYPE: Final = 7
ABBREV_POINTER_TYPE: Final = 8
ABBREV_STRUCT_TYPE: Final = 9
ABBREV_UNION_TYPE: Final = 10
ABBREV_MEMBER: Final = 11
ABBREV_TAG_MEMBER: Final = 12
ABBREV_VARIANT_PART: Final = 13
ABBREV_TAGGED_VARIANT: Final = 14
ABBREV_DEFAULT_VARIANT: Final = 15
ABBREV_ARRAY_TYPE: Final = 16
ABBREV_FIXED_RANGE: Final = 17
ABBREV_HEAP_ARRAY_TYPE: Final = 18
ABBREV_COMPUTED_RANGE: Final = 19
ABBREV_TYPEDEF: Final = 20
ABBREV_TYPE_PARAMETER: Final = 21
ABBREV_INDIRECT_STRUCT_TYPE: Final = 22
END_OF_CHILDREN: Final = 0  # ends the children of an entry

# Attributes, each with its form.
_NAME: Final = "0x03,0x08,"
_TYPE: Final = "0x49,0x10,"  # an offset in the whole section, so a type is described once in a program
_CODE: Final = "0x11,0x01,0x12,0x06,"  # an address, and a length of 32 bits
_SIZE: Final = "0x0b,0x0f,"
_OFFSET: Final = "0x38,0x0f,"
_LOCATION: Final = "0x02,0x18,"

# The tag, whether it has children, and the attributes.
_ABBREVIATIONS: Final = {
    ABBREV_UNIT: f"0x11,1,0x25,0x08,0x13,0x0b,{_NAME}0x1b,0x08,0x10,0x17,0x11,0x01,0x12,0x01,",  # producer, language, directory, lines, range
    ABBREV_NAMESPACE: f"0x39,1,{_NAME}",
    ABBREV_SUBPROGRAM: f"0x2e,1,{_NAME}{_CODE}{_TYPE}0x40,0x18,0x3f,0x19,",  # frame base, external
    ABBREV_PARAMETER: f"0x05,0,{_NAME}{_TYPE}{_LOCATION}",
    ABBREV_LOCAL_VARIABLE: f"0x34,0,{_NAME}{_TYPE}{_LOCATION}",
    ABBREV_LEXICAL_BLOCK: f"0x0b,1,{_CODE}",
    ABBREV_BASE_TYPE: f"0x24,0,{_NAME}{_SIZE}0x3e,0x0f,",  # encoding
    ABBREV_POINTER_TYPE: f"0x0f,0,{_NAME}{_TYPE}",
    ABBREV_STRUCT_TYPE: f"0x13,1,{_NAME}{_SIZE}",
    ABBREV_UNION_TYPE: f"0x17,1,{_NAME}{_SIZE}",
    ABBREV_MEMBER: f"0x0d,0,{_NAME}{_TYPE}{_OFFSET}",
    ABBREV_TAG_MEMBER: f"0x0d,0,{_TYPE}{_OFFSET}0x34,0x19,",  # artificial
    ABBREV_VARIANT_PART: "0x33,1,0x15,0x10,",  # the tag's member
    ABBREV_TAGGED_VARIANT: "0x19,1,0x16,0x0f,",  # the tag's value
    ABBREV_DEFAULT_VARIANT: "0x19,1,",
    ABBREV_ARRAY_TYPE: f"0x01,1,{_TYPE}",
    ABBREV_FIXED_RANGE: "0x21,0,0x37,0x0f,",  # count
    ABBREV_HEAP_ARRAY_TYPE: f"0x01,1,{_NAME}{_TYPE}0x50,0x18,",  # where the elements are
    ABBREV_COMPUTED_RANGE: "0x21,0,0x37,0x18,",
    ABBREV_TYPEDEF: f"0x16,0,{_NAME}{_TYPE}",
    ABBREV_TYPE_PARAMETER: f"0x2f,0,{_NAME}{_TYPE}",
    ABBREV_INDIRECT_STRUCT_TYPE: f"0x13,1,{_NAME}{_SIZE}0x50,0x18,",  # where the members are
}
_DW_LANG_RUST: Final = 0x1C


def format_compile_unit(entries: list[str], bounds: str, quoted_name: str, quoted_directory: str) -> str:
    """Return the assembly of a compilation unit with `entries`. `bounds` are the start and end of its code. The
    assembler adds the line table.
    """
    abbreviations = "".join([f".uleb128 {number},{text}0,0\n" for number, text in _ABBREVIATIONS.items()])
    return (
        f'.section .debug_abbrev,"",@progbits\n.Labbreviations:\n{abbreviations}.byte 0\n'
        '.section .debug_line,"",@progbits\n.Llines:\n.section .debug_info,"",@progbits\n'
        ".long .Lunit_end-.Lunit\n.Lunit:.short 4\n.long .Labbreviations\n.byte 8\n"
        f'.byte {ABBREV_UNIT}\n.asciz "rbuild"\n.byte {_DW_LANG_RUST}\n.asciz {quoted_name},{quoted_directory}\n.long .Llines\n'
        f".quad {bounds}\n{''.join(entries)}.byte {END_OF_CHILDREN}\n.Lunit_end:\n"
    )

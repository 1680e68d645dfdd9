"""Adds imports from shared libraries to a patched executable.

The dynamic linker finds its tables through `.dynamic`, so extended copies of them are appended to the patches. The hash
table stays as it is, since it indexes only defined symbols.
"""

from __future__ import annotations

import os
import struct
from pathlib import Path
from typing import Final, final

from rbuild.link.archive import is_archive, list_defined_symbols
from rbuild.link.elf import RELOCATION, SHN_UNDEF, SHT_DYNSYM, SHT_SYMTAB, SYMBOL, ElfFile, Section
from rbuild.link.image import PatchableImage, PatchError, append_bytes, write_at
from rbuild.link.relocations import get_instruction_set

_DYNAMIC_ENTRY: Final = struct.Struct("<qQ")
_DT_NEEDED: Final = 1
_DT_RELASZ: Final = 8
_DT_STRSZ: Final = 10
_DT_SONAME: Final = 14
_DT_VERNEEDNUM: Final = 0x6FFFFFFF
_ADDRESS_TAGS: Final = {".dynstr": 5, ".dynsym": 6, ".rela.dyn": 7, ".gnu.version": 0x6FFFFFF0, ".gnu.version_r": 0x6FFFFFFE}  # fmt: skip
_VERSION_NEED: Final = struct.Struct("<HHIIIIHHII")  # an Elf64_Verneed with one Elf64_Vernaux
_VERSION_DEFINITION: Final = struct.Struct("<HHHHIII")
_HIDDEN_VERSION: Final = 0x8000
_UNVERSIONED: Final = 1
_STT_TLS: Final = 6
_STB_GLOBAL: Final = 1


@final
class _SharedSymbol:
    def __init__(self, library: str, version: str, version_hash: int) -> None:
        self.library: Final = library  # its soname
        self.version: Final = version  # empty if it has none
        self.version_hash: Final = version_hash


def add_imports(image: PatchableImage, descriptor: int, elf: ElfFile, link_inputs: list[str]) -> None:
    """Import the symbols that the object `elf` needs and `image` lacks, as a link of `link_inputs` would resolve them."""
    table = elf.find_section_by_kind(SHT_SYMTAB)
    names = [
        symbol.name
        for symbol in ([] if table is None else elf.read_symbols(table))
        if symbol.section == SHN_UNDEF and symbol.is_global and symbol.name != "_GLOBAL_OFFSET_TABLE_"
        if symbol.name not in image.definitions and symbol.name not in image.import_slots
    ]
    if not names:
        return
    tables = image.dynamic_tables
    if not tables.keys() >= _ADDRESS_TAGS.keys() or image.variables.capacity == 0:
        raise PatchError(f"it has no room to import `{names[0]}`")
    entries = [(tag, value) for tag, value in _DYNAMIC_ENTRY.iter_unpack(tables[".dynamic"]) if tag != 0]
    values = dict(entries)
    for name in names:
        symbol = _resolve_symbol(name, link_inputs)
        needed = [_read_string(tables[".dynstr"], value) for tag, value in entries if tag == _DT_NEEDED]
        if symbol.library not in needed:
            entries.append((_DT_NEEDED, _add_string(tables, symbol.library)))
        values[_DT_VERNEEDNUM] += 1 if symbol.version else 0
        image.import_slots[name] = append_bytes(descriptor, image.variables, bytes(8), 8)
        _add_symbol(tables, name, symbol, image.import_slots[name], get_instruction_set(elf.machine).slot_relocation)
    for section_name, tag in _ADDRESS_TAGS.items():
        values[tag] = append_bytes(descriptor, image.patches, tables[section_name], 8)
    values[_DT_STRSZ], values[_DT_RELASZ] = len(tables[".dynstr"]), len(tables[".rela.dyn"])
    changed_tags = {_DT_STRSZ, _DT_RELASZ, _DT_VERNEEDNUM, *_ADDRESS_TAGS.values()}
    dynamic = b"".join([_DYNAMIC_ENTRY.pack(tag, values[tag] if tag in changed_tags else old) for tag, old in entries])
    if len(dynamic) >= len(tables[".dynamic"]):
        raise PatchError("it has no room for another shared library")
    tables[".dynamic"] = dynamic.ljust(len(tables[".dynamic"]), b"\0")
    write_at(descriptor, image.get_section(".dynamic").offset, tables[".dynamic"])


def _add_symbol(tables: dict[str, bytes], name: str, symbol: _SharedSymbol, slot: int, relocation_kind: int) -> None:
    version_index = _UNVERSIONED
    if symbol.version:
        version_index = 2 + len(tables[".gnu.version_r"]) // 16  # above those in use, which take 16 bytes each
        library, version = _add_string(tables, symbol.library), _add_string(tables, symbol.version)
        need = _VERSION_NEED.pack(1, 1, library, 16, 32, symbol.version_hash, 0, version_index, version, 0)
        tables[".gnu.version_r"] = need + tables[".gnu.version_r"]
    tables[".rela.dyn"] += RELOCATION.pack(slot, relocation_kind, len(tables[".dynsym"]) // SYMBOL.size, 0)
    name_offset = _add_string(tables, name)
    tables[".dynsym"] += SYMBOL.pack(name_offset, _STB_GLOBAL << 4, 0, SHN_UNDEF, 0, 0)
    tables[".gnu.version"] += struct.pack("<H", version_index)


def _add_string(tables: dict[str, bytes], text: str) -> int:
    offset = len(tables[".dynstr"])
    tables[".dynstr"] += os.fsencode(text) + b"\0"
    return offset


def _read_string(table: bytes, offset: int) -> str:
    end = table.index(0, offset)
    return os.fsdecode(table[offset:end])


def _resolve_symbol(name: str, link_inputs: list[str]) -> _SharedSymbol:
    """Return the definition of `name` in a shared library. Raise PatchError if there is none, or if another input may
    define it too, since then their order decides.
    """
    encoded_name = os.fsencode(name)
    found: dict[str, _SharedSymbol] = {}  # by library
    for path in link_inputs:
        if is_archive(path):  # libgcc.a is searched after the shared libraries
            is_static = not path.endswith("/libgcc.a") and encoded_name in list_defined_symbols(path)
        else:
            data = Path(path).read_bytes()
            is_shared = data[:4] == b"\x7fELF" and data[16:18] == b"\3\0"
            is_static = not is_shared and encoded_name in data
            symbol = _find_definition(ElfFile(data), name) if is_shared and encoded_name in data else None
            if symbol is not None:
                found[symbol.library] = symbol
        if is_static:
            raise PatchError(f"it needs `{name}`, which `{path}` may define")
    if len(found) != 1:
        raise PatchError(f"it needs `{name}`, which {len(found)} shared libraries define")
    return found.popitem()[1]


def _find_definition(library: ElfFile, name: str) -> _SharedSymbol | None:
    """Return the default version of `name` in `library`."""
    table = library.find_section_by_kind(SHT_DYNSYM)
    if table is None:
        raise PatchError("a shared library has no section headers")
    sections = {section.name: section for section in library.sections}
    strings = library.sections[table.link]
    for index, symbol in enumerate(library.read_symbols(table)):
        if symbol.name != name or symbol.section == SHN_UNDEF or not symbol.is_global:
            continue
        version_index = _UNVERSIONED
        if ".gnu.version" in sections:
            version_index = struct.unpack_from("<H", library.data, sections[".gnu.version"].offset + 2 * index)[0]
        if version_index & _HIDDEN_VERSION:
            continue
        soname = dict(_DYNAMIC_ENTRY.iter_unpack(library.read_section(sections[".dynamic"]))).get(_DT_SONAME)
        if soname is None or symbol.info & 15 == _STT_TLS:
            raise PatchError(f"`{name}` is thread-local, or its library has no soname")
        version, version_hash = "", 0
        if version_index > _UNVERSIONED:
            version, version_hash = _read_version(library, sections[".gnu.version_d"], strings, version_index)
        return _SharedSymbol(library.read_string(strings, soname), version, version_hash)
    return None


def _read_version(library: ElfFile, definitions: Section, strings: Section, version_index: int) -> tuple[str, int]:
    """Return the name and the hash of a version that `library` defines."""
    offset = definitions.offset
    while True:
        _, _, index, _, name_hash, auxiliary, distance = _VERSION_DEFINITION.unpack_from(library.data, offset)
        if index == version_index:
            return library.read_string(
                strings, struct.unpack_from("<I", library.data, offset + auxiliary)[0]
            ), name_hash
        if distance == 0:
            raise PatchError("a shared library has a symbol of an undefined version")
        offset += distance

"""Links one small object file into an image.

A new function is appended. A changed function is appended too, and a jump to it overwrites the start of its old code,
so callers and function pointers stay valid. Changed data is overwritten in place if it fits, and is
otherwise appended, which requires that the object contains everything that references it. After `PatchError`, the image and its
file are in an undefined state, so the file must not be one that a program runs from.
"""

from __future__ import annotations

import struct
from typing import Final, final

from rbuild.link.debug_entries import find_debug_entries
from rbuild.link.elf import (
    RELOCATION,
    SHF_ALLOC,
    SHF_TLS,
    SHF_WRITE,
    SHN_UNDEF,
    SHT_NOBITS,
    SHT_RELA,
    SHT_SYMTAB,
    SYMBOL,
    ElfFile,
    ElfSymbol,
    Section,
)
from rbuild.link.image import (
    DEBUG_INFO,
    DEBUG_LINE,
    SEARCH_TABLE_HEADER_SIZE,
    THREAD_LOCAL_ALIGN,
    PatchableImage,
    PatchError,
    SymbolDefinition,
    append_bytes,
    reserve_space,
    write_at,
)
from rbuild.link.relocations import (
    TARGET_CALL,
    TARGET_GOT_SLOT,
    TARGET_TLS_OFFSET,
    TARGET_TLS_SLOT,
    get_instruction_set,
)

ASSEMBLY_PREFIX: Final = ".cfi_sections .eh_frame,.debug_frame\n"

_PATCHABLE_SECTIONS: Final = (".text", ".rodata", ".data", ".bss", ".eh_frame", ".gcc_except_table", ".tdata", ".tbss")


def find_moved_data(image: PatchableImage, elf: ElfFile, moves_all: bool = False) -> list[str]:
    """Return the data symbols of the object `elf` whose new contents do not fit at their addresses in `image`, or with
    `moves_all`, all that `image` defines.
    """
    table = elf.find_section_by_kind(SHT_SYMTAB)
    moved_symbols: list[str] = []
    for symbol in [] if table is None else elf.read_symbols(table):
        if symbol.is_global and not symbol.is_function and SHN_UNDEF < symbol.section < len(elf.sections):
            definition = image.definitions.get(symbol.name)
            section = elf.sections[symbol.section]
            if definition is not None and section.flags & SHF_ALLOC:
                if moves_all or not _fits(image, definition, symbol, section):
                    moved_symbols.append(symbol.name)
    return moved_symbols


def _fits(image: PatchableImage, definition: SymbolDefinition, symbol: ElfSymbol, section: Section) -> bool:
    original_section = image.sections[definition.section]
    return (
        definition.size == symbol.size
        and definition.address % max(section.align, 1) == 0
        and original_section.kind != SHT_NOBITS
        and not (original_section.flags | section.flags) & SHF_TLS
        and _is_mutable_data(original_section) == _is_mutable_data(section)
    )


def apply_patch(image: PatchableImage, descriptor: int, elf: ElfFile, moved_symbols: list[str]) -> None:
    """Link the object `elf` into `image`, whose file is `descriptor`. The data symbols `moved_symbols` get new addresses."""
    _Patcher(image, descriptor, elf, moved_symbols).apply()


@final
class _Patcher:
    def __init__(self, image: PatchableImage, descriptor: int, elf: ElfFile, moved_symbols: list[str]) -> None:
        self._image: Final = image
        self._moved_indices: Final = {
            name: image.definitions.pop(name).index for name in moved_symbols
        }  # in the symbol table
        self._descriptor: Final = descriptor
        self._elf: Final = elf
        self._instruction_set: Final = get_instruction_set(elf.machine)
        table = elf.find_section_by_kind(SHT_SYMTAB)
        self._symbols: Final = [] if table is None else elf.read_symbols(table)
        self._targets: Final[dict[int, Section]] = {}  # by section index in the object
        self._base_addresses: Final[dict[int, int]] = {}
        self._contents: Final[dict[int, bytearray]] = {}
        self._constant_addresses: Final[dict[bytes, int]] = {}

    def apply(self) -> None:
        sections = self._elf.sections
        for index, section in enumerate(sections):
            if section.size > 0 and (section.flags & SHF_ALLOC or section.name.startswith(".debug_")):
                self._allocate_section(index, section)
        for section in sections:
            if section.kind == SHT_RELA and section.info in self._targets:
                self._apply_relocations(section)
        for index, target in self._targets.items():
            write_at(
                self._descriptor,
                target.offset + self._base_addresses[index] - target.address,
                bytes(self._contents[index]),
            )
            if sections[index].name == ".eh_frame":
                self._register_unwind_entries(self._contents[index], self._base_addresses[index])
        for symbol in self._symbols:
            if symbol.is_global and symbol.section in self._base_addresses:
                self._define_symbol(symbol)
            elif symbol.name.endswith(".locations") and self._targets.get(symbol.section) is self._image.patches:
                address = self._base_addresses[symbol.section] + symbol.value
                section_index = self._image.sections.index(self._image.patches)
                self._image.definitions[symbol.name] = SymbolDefinition(address, 0, 0, section_index)
        self._record_debug_entries()
        write_at(self._descriptor, self._image.headers_offset, self._image.pack_section_headers())

    def _allocate_section(self, index: int, section: Section) -> None:
        if section.flags & SHF_ALLOC and not section.name.startswith(_PATCHABLE_SECTIONS):
            raise PatchError(f"the section {section.name} changed")
        target = self._image.patches if section.flags & SHF_ALLOC else self._image.get_section(section.name)
        if section.flags & SHF_TLS:
            if section.align > THREAD_LOCAL_ALIGN:
                raise PatchError("a thread-local static has a large alignment")
            target = self._image.thread_locals
        elif _is_mutable_data(section) and self._image.variables.capacity > 0:
            target = self._image.variables
        self._targets[index] = target
        self._base_addresses[index] = reserve_space(
            target, section.size, section.align if section.flags & SHF_ALLOC else 1
        )
        self._contents[index] = bytearray(self._elf.read_section(section))

    def _apply_relocations(self, relocations: Section) -> None:
        data = self._contents[relocations.info]
        base = self._base_addresses[relocations.info]
        describes_code = self._elf.sections[relocations.info].name.startswith((".debug_", ".eh_frame"))
        for offset, kind, symbol_index, addend in RELOCATION.iter_unpack(self._elf.read_section(relocations)):
            symbol = self._symbols[symbol_index]
            target = self._instruction_set.targets.get(kind, -1)
            if target == TARGET_GOT_SLOT:
                slot = self._image.import_slots.get(symbol.name) if symbol.section == SHN_UNDEF else None
                value = slot or self._intern_constant(struct.pack("<Q", self._resolve_address(symbol, False)))
            elif target == TARGET_TLS_OFFSET or target == TARGET_TLS_SLOT:
                value = self._resolve_address(symbol, False) + self._instruction_set.get_first_thread_local_offset(
                    self._image.thread_local_size, self._image.thread_local_align
                )
                if target == TARGET_TLS_SLOT:
                    value = self._intern_constant(struct.pack("<q", value))
            elif target >= 0:
                value = self._resolve_address(symbol, describes_code, target == TARGET_CALL)
            else:
                raise PatchError(f"relocation {kind} is needed")
            self._instruction_set.write_relocation(kind, data, offset, value + addend, base + offset)

    def _resolve_address(self, symbol: ElfSymbol, use_new_code: bool, is_call: bool = False) -> int:
        definition = self._image.definitions.get(symbol.name) if symbol.is_global else None
        if symbol.section in self._base_addresses and (
            definition is None or (use_new_code and symbol.is_function) or self._is_debug_entry(symbol)
        ):
            return self._base_addresses[symbol.section] + symbol.value
        if definition is not None:
            return definition.address
        slot = self._image.import_slots.get(symbol.name)
        if slot is None or not is_call:
            raise PatchError(f"it does not import `{symbol.name}` yet")
        return self._intern_constant(self._instruction_set.encode_import_stub(slot))

    def _is_debug_entry(self, symbol: ElfSymbol) -> bool:
        return self._targets[symbol.section].flags & SHF_ALLOC == 0

    def _intern_constant(self, data: bytes) -> int:
        address = self._constant_addresses.get(data)
        if address is None:
            address = append_bytes(self._descriptor, self._image.patches, data, 8)
            self._constant_addresses[data] = address
        return address

    def _register_unwind_entries(self, eh_frame: bytearray, base: int) -> None:
        image = self._image
        table_address = image.patches.address
        entries: list[tuple[int, int]] = []
        offset = 0
        while offset + 12 <= len(eh_frame):
            length, cie_pointer, start = struct.unpack_from("<IIi", eh_frame, offset)
            if cie_pointer != 0:
                entries.append((base + offset + 8 + start - table_address, base + offset - table_address))
            offset += 4 + length
        if image.unwind_entry_count + len(entries) > image.unwind_capacity:
            raise PatchError("its unwind table is full")
        table = b"".join([struct.pack("<ii", *entry) for entry in sorted(entries)])
        write_at(
            self._descriptor, image.patches.offset + SEARCH_TABLE_HEADER_SIZE + 8 * image.unwind_entry_count, table
        )
        image.unwind_entry_count += len(entries)
        write_at(self._descriptor, image.patches.offset + 8, struct.pack("<I", image.unwind_entry_count))

    def _define_symbol(self, symbol: ElfSymbol) -> None:
        image = self._image
        address = self._base_addresses[symbol.section] + symbol.value
        section = self._elf.sections[symbol.section]
        definition = image.definitions.get(symbol.name)
        target = self._targets[symbol.section]
        target_index = image.sections.index(image.get_section(".tdata") if target is image.thread_locals else target)
        entry = SYMBOL.pack(0, symbol.info, 0, target_index, address, symbol.size)[4:]
        if self._is_debug_entry(symbol):
            image.definitions[symbol.name] = SymbolDefinition(address, symbol.size, 0, 0)
        elif definition is None:
            if _is_mutable_data(section) and target is image.patches:
                raise PatchError(f"it has no writable segment for `{symbol.name}`")
            index = self._moved_indices.get(symbol.name, -1)
            if index < 0:
                name = append_bytes(
                    self._descriptor, image.sections[image.symbols.link], symbol.name.encode() + b"\0", 1
                )
                index = append_bytes(self._descriptor, image.symbols, struct.pack("<I", name) + entry, 1) // SYMBOL.size
            else:
                write_at(self._descriptor, image.symbols.offset + index * SYMBOL.size + 4, entry)
            image.definitions[symbol.name] = SymbolDefinition(address, symbol.size, index, target_index)
        elif symbol.is_function:
            jump = self._instruction_set.encode_jump(definition.address, address)
            if definition.size < len(jump):
                raise PatchError(f"`{symbol.name}` is too short for a jump")
            self._overwrite_bytes(image.sections[definition.section], definition.address, jump)
            if definition.current_address != definition.address:
                jump = self._instruction_set.encode_jump(definition.current_address, address)
                self._overwrite_bytes(image.patches, definition.current_address, jump)
            self._erase_debug_entries(definition.current_address)
            definition.current_address = address
            write_at(self._descriptor, image.symbols.offset + definition.index * SYMBOL.size + 4, entry)
        else:
            if not _fits(image, definition, symbol, section):
                raise PatchError(f"`{symbol.name}` no longer fits at its address")
            data = self._contents[symbol.section][symbol.value : symbol.value + symbol.size]
            self._overwrite_bytes(image.sections[definition.section], definition.address, bytes(data))

    def _record_debug_entries(self) -> None:
        indices = {target.name: index for index, target in self._targets.items()}
        if DEBUG_LINE in indices and DEBUG_INFO in indices:
            lines, entries = indices[DEBUG_LINE], indices[DEBUG_INFO]
            functions = [
                symbol for symbol in self._symbols if symbol.is_function and symbol.section in self._base_addresses
            ]
            sizes = {self._base_addresses[symbol.section] + symbol.value: symbol.size for symbol in functions}
            debug_offsets = find_debug_entries(bytes(self._contents[lines]), bytes(self._contents[entries]), sizes)
            for address, line, entry in debug_offsets:
                self._image.debug_entries[address] = (
                    self._base_addresses[lines] + line,
                    self._base_addresses[entries] + entry,
                )

    def _erase_debug_entries(self, address: int) -> None:
        offsets = self._image.debug_entries.pop(address, None)
        if offsets is not None:
            self._overwrite_bytes(self._image.get_section(DEBUG_LINE), offsets[0], bytes(8))
            self._overwrite_bytes(self._image.get_section(DEBUG_INFO), offsets[1], bytes(8))

    def _overwrite_bytes(self, section: Section, address: int, data: bytes) -> None:
        write_at(self._descriptor, section.offset + address - section.address, data)


def _is_mutable_data(section: Section) -> bool:
    return section.flags & SHF_WRITE != 0 and not section.name.startswith(".data.rel.ro")

"""Static memory: the symbols of instances and literals, and their contents."""

from __future__ import annotations

from rbuild.compiler.consteval.constants import get_instance_data
from rbuild.compiler.consteval.values import ConstWord
from rbuild.compiler.lir.ir import (
    DEFINED,
    EXTERNAL,
    LITERAL,
    SECTION_READ_ONLY,
    SECTION_THREAD_LOCAL,
    SECTION_WRITABLE,
    Data,
    Symbol,
    Value,
    expect_symbol,
    make_immediate,
    make_symbol_address,
    to_signed,
)
from rbuild.compiler.model.defs import Def
from rbuild.compiler.mono.instance import FOREIGN, STATIC_DATA, Instance
from rbuild.compiler.mono.symbols import get_symbol_name
from rbuild.compiler.query.fingerprint import fingerprint_bytes
from rbuild.compiler.resolve.api import get_attribute


def get_instance_address(target: Instance, offset: int = 0) -> Value:
    return make_symbol_address(
        Symbol(EXTERNAL if target.kind == FOREIGN else DEFINED, get_symbol_name(target), target), offset
    )


def get_library_function(name: str) -> Value:
    return make_symbol_address(Symbol(EXTERNAL, name))


def const_word_to_value(word: ConstWord) -> Value:
    target = word.target
    return make_immediate(word.bits) if target is None else get_instance_address(target, to_signed(word.bits, 8))


def make_literal_address(content: bytes, align: int, addresses: list[tuple[int, Value]]) -> Value:
    """Return the address of the read-only bytes `content`. `addresses` are relocations, in ascending order of offset."""
    if len(content) == 0:
        return make_immediate(align)
    relocations = [f"{offset} {expect_symbol(address).name} {address.number}" for offset, address in addresses]
    header = f"{align} {' '.join(relocations)}\0"
    symbol = Symbol(LITERAL, fingerprint_bytes(header.encode() + content)[:12])
    symbol.data = Data(content, len(content), align, addresses, SECTION_READ_ONLY)
    return make_symbol_address(symbol)


def lower_data(target: Instance) -> Data:
    """Return the contents of `target`: a static, a vtable, or the memory of a constant."""
    evaluated = get_instance_data(target)
    content = evaluated.content
    relocations = [(offset, const_word_to_value(word)) for offset, word in evaluated.relocations]
    is_zero = len(relocations) == 0 and not content.lstrip(b"\0")
    if target.kind == STATIC_DATA and is_thread_local(target.owner):
        section_kind = SECTION_THREAD_LOCAL
    else:
        section_kind = SECTION_WRITABLE if evaluated.is_writable else SECTION_READ_ONLY
    data = Data(b"" if is_zero else content, len(content), evaluated.align, relocations, section_kind)
    if target.kind == STATIC_DATA:
        data.section_name = get_link_section(target.owner)
    return data


def is_thread_local(item: Def) -> bool:
    return get_attribute(item, "thread_local") is not None


def get_link_section(item: Def) -> str:
    """Return the section name in the `#[link_section]` attribute of `item`, or "" if it has none."""
    attr = get_attribute(item, "link_section")
    return "" if attr is None else attr.value

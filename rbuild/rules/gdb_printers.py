"""gdb pretty-printers for the containers and smart pointers of rbuild's standard library. gdb runs this file.

Strings, vectors and slices need none. `compiler/codegen/debuginfo/library_types.py` gives each container a type parameter
with the layout of a stored element, and a type without one, such as rustc's, is left to other printers.
"""

from __future__ import annotations

import itertools
import re
import struct
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import gdb

Value = Any  # gdb.Value
Type = Any  # gdb.Type
_LIBRARY_TYPE = re.compile(r"(?:core|alloc|std)::(?:\w+::)*(\w+)<.*>")
_ELEMENT_TYPE = re.compile(r"\bStored(Entry|Value|Bytes|Slice)$")
_CONTAINERS = ("HashMap", "HashSet", "BTreeMap", "BTreeSet", "VecDeque", "LinkedList", "Rc", "Arc", "Weak")
_DANGLING_ADDRESS = (1 << 64) - 1
_FULL_BIT = 1 << 31
# The fields that lead from a cell, a lock or a guard to its value. `*` dereferences a pointer.
_WRAPPER_FIELDS = {
    "Box": "*",
    "Cell": "value.value",
    "OnceCell": "value.value",
    "RefCell": "value.value",
    "Ref": "value.pointer.*",
    "RefMut": "value.pointer.*",
    "OnceLock": "value.value",
    "Mutex": "data.value",
    "MutexGuard": "lock.*.data.value",
    "RwLock": "data.value",
    "RwLockReadGuard": "data.*",
    "RwLockWriteGuard": "lock.*.data.value",
}


class _Printer:
    def __init__(self, summary: str, children: Callable[[], Iterable[tuple[str, Value]]], hint: str | None) -> None:
        self.to_string = lambda: summary
        self.children = children
        self.display_hint = lambda: hint


def _create_sequence_printer(name: str, length: int, iter_values: Callable[[], Iterable[Value]], hint: str) -> _Printer:
    return _Printer(f"{name}(len={length})", lambda: ((f"[{i}]", value) for i, value in enumerate(iter_values())), hint)


def _read_value(address: int, value_type: Type) -> Value:
    return gdb.Value(address).cast(value_type.pointer()).dereference()


def _find_element_type(container: Value) -> Type | None:
    try:
        element = container.type.strip_typedefs().template_argument(0)
    except RuntimeError:
        return None
    return element if _ELEMENT_TYPE.search(element.name or "") else None


def _iter_hash_entries(table: Value, element: Type) -> Iterator[Value]:
    inferior = gdb.selected_inferior()
    for bucket in range(int(table["buckets"])):
        if struct.unpack("<I", inferior.read_memory(int(table["tags"]) + 4 * bucket, 4))[0] & _FULL_BIT:
            yield _read_value(int(table["entries"]) + bucket * element.sizeof, element)


def _iter_tree_entries(pointer: Value, element: Type) -> Iterator[Value]:
    if not int(pointer):
        return
    node = pointer.dereference()
    length, edges = int(node["len"]), node["edges"]
    for index in range(length + 1):
        if int(edges):
            yield from _iter_tree_entries((edges + index).dereference(), element)
        if index < length:
            yield _read_value(int(node["entries"]) + index * element.sizeof, element)


def _iter_list_values(links: Value, element: Type) -> Iterator[Value]:
    while int(links):
        yield _read_value(int(links), element)["value"]
        links = links.dereference()["next"]


def _iter_deque_values(deque: Value, element: Type) -> Iterator[Value]:
    for index in range(int(deque["len"])):
        slot = (int(deque["head"]) + index) % max(int(deque["cap"]), 1)
        yield _read_value(int(deque["ptr"]["__0"]) + slot * element.sizeof, element)["value"]


def _create_map_printer(name: str, value: Value, element: Type) -> _Printer:
    is_hash, is_map = name.startswith("Hash"), name.endswith("Map")
    storage = value["entries"]["table"] if is_hash else value["tree"]

    def iter_values() -> Iterator[Value]:
        entries = _iter_hash_entries(storage, element) if is_hash else _iter_tree_entries(storage["root"], element)
        for entry in itertools.islice(entries, int(storage["len"])):
            yield from (entry["key"], entry["value"]) if is_map else (entry["key"],)

    return _create_sequence_printer(name, int(storage["len"]), iter_values, "map" if is_map else "array")


def _create_counted_printer(name: str, value: Value, element: Type) -> _Printer:
    pointer = value["ptr"]["__0"]
    is_sized = element.name.endswith("StoredValue")
    address = int(pointer if is_sized else pointer["pointer"])
    if address == _DANGLING_ADDRESS:
        return _Printer(f"{name}(dangling)", list, None)
    strong, weak = struct.unpack("<QQ", gdb.selected_inferior().read_memory(address, 16))
    summary = f"{name}(strong={strong}, weak={weak - (strong > 0)})"  # the strong references share one weak count
    if name == "Weak":  # it usually closes a cycle
        return _Printer(summary, list, None)
    field = element.fields()[0]
    start = address + field.bitpos // 8
    if is_sized:
        return _Printer(summary, lambda: [("value", _read_value(start, field.type))], None)
    length = int(pointer["metadata"])
    if element.name.endswith("StoredBytes"):
        text = gdb.Value(start).cast(field.type.pointer()).lazy_string("utf-8", length) if length else '""'
        return _Printer(summary, lambda: [("value", text)], None)
    size = field.type.sizeof
    return _Printer(
        summary, lambda: ((f"[{i}]", _read_value(start + i * size, field.type)) for i in range(length)), "array"
    )


def _create_wrapper_printer(name: str, value: Value) -> _Printer | None:
    try:
        for field in _WRAPPER_FIELDS[name].split("."):
            value = value.dereference() if field == "*" else value[field]
    except gdb.error:  # the value is unsized, or the type is rustc's and has other fields
        return None
    return _Printer(name, lambda: [("value", value)], None)


def _get_field_form(table: Value) -> Value:
    """Return the hash table `table` with its fields. As a variable, it has a type that lists entries instead."""
    if not table.type.dynamic and any(field.name in ("map", "entries") for field in table.type.fields()):
        return table
    try:
        return _read_value(int(table.address), table.type.template_argument(0))
    except RuntimeError:
        return table


def find_printer(value: Value) -> _Printer | None:
    match = _LIBRARY_TYPE.fullmatch(value.type.name or "")
    if not match:
        return None
    name = match[1]
    if name in _WRAPPER_FIELDS:
        return _create_wrapper_printer(name, value)
    if name not in _CONTAINERS:
        return None
    if name in ("HashMap", "HashSet"):
        value = _get_field_form(value)
    if name in ("HashSet", "BTreeSet") and any(field.name == "map" for field in value.type.fields()):
        value = value["map"]
    element = _find_element_type(value)
    if element is None:
        return None
    if name in ("Rc", "Arc", "Weak"):
        return _create_counted_printer(name, value, element)
    if name == "VecDeque":
        return _create_sequence_printer(name, int(value["len"]), lambda: _iter_deque_values(value, element), "array")
    if name == "LinkedList":
        chain = value["chain"]
        return _create_sequence_printer(
            name, int(chain["len"]), lambda: _iter_list_values(chain["first"], element), "array"
        )
    return _create_map_printer(name, value, element)


gdb.pretty_printers.append(find_printer)

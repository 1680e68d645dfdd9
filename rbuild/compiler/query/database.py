"""The registry of the compiler's mutable module-level tables, for eviction and memory reports.

A table stays a `Final` global of the module that owns it. Registration returns the table itself, so a lookup costs
nothing extra:

    _MANGLED_PREFIXES: Final[dict[Def, str]] = register_table("mangled prefixes", {})

Invariant: after `evict_crate`, no registered table references an object of an evicted crate.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Final, TypeVar, final

T = TypeVar("T", bound="dict[Any, Any] | list[Any]")


class CrateScoped:
    """An object that must not outlive any of the crates that it references."""

    def get_crate_bits(self) -> int:
        """Return the bit set of the crates that this object references."""
        return 0


@final
class Eviction:
    """A crate and its transitive dependents, as a bit set and as identities."""

    def __init__(self, crate_bits: int, identities: list[str]) -> None:
        self.crate_bits: Final = crate_bits
        self.identities: Final = identities
        self._identity_pattern: Final = re.compile(rf"\b(?:{'|'.join([re.escape(name) for name in identities])})\b")

    def includes(self, value: object) -> bool:
        """Return whether `value` references an evicted crate.

        This recognizes a `CrateScoped` object, a string that contains a crate's identity, and tuples and lists of them.
        """
        if isinstance(value, CrateScoped):
            return value.get_crate_bits() & self.crate_bits != 0
        if isinstance(value, str):
            return self._identity_pattern.search(value) is not None
        if isinstance(value, (tuple, list)):
            return any(self.includes(element) for element in value)
        return False

    def remove_entries(self, table: dict[Any, Any] | list[Any]) -> None:
        """Remove the list elements, or the dict entries, that reference an evicted crate.

        A dict entry is judged by its value if that is `CrateScoped`, and otherwise by its key.
        """
        if isinstance(table, list):
            table[:] = [element for element in table if not self.includes(element)]
            return
        retained = {
            key: value
            for key, value in table.items()
            if not (self.includes(value) if isinstance(value, CrateScoped) else self.includes(key))
        }
        if len(retained) < len(table):
            table.clear()  # `del` would not shrink the hash table
            table.update(retained)


@dataclass(frozen=True)
class TableUsage:
    name: str
    entry_count: int
    shallow_bytes: int  # of the containers, without the keys and values


@dataclass(frozen=True)
class _Registration:
    name: str
    table: Any
    evict: Callable[[Eviction], None] | None
    list_containers: Callable[[], list[Any]] | None


_REGISTRATIONS: Final[list[_Registration]] = []


def register_table(
    name: str,
    table: T,
    evict: Callable[[Eviction], None] | None = None,
    list_containers: Callable[[], list[Any]] | None = None,
) -> T:
    """Register `table` under `name` and return it.

    `evict` replaces `Eviction.remove_entries`, for a table whose keys do not identify the crates of its values.
    `list_containers` returns the inner containers of a nested table, which `report_memory` then measures instead.
    """
    _REGISTRATIONS.append(_Registration(name, table, evict, list_containers))
    return table


def register_cache(name: str, table: T) -> T:
    """Register and return a `table` whose entries are cheap to recompute. Every eviction clears it."""
    return register_table(name, table, lambda eviction: table.clear())


def is_registered(table: object) -> bool:
    return any(registration.table is table for registration in _REGISTRATIONS)


def evict_crate(eviction: Eviction) -> None:
    """Remove the crates of `eviction` from every table. No query may be running.

    Tables are processed in registration order, so memos are invalidated before the tables of higher layers are swept.
    """
    for registration in _REGISTRATIONS:
        if registration.evict is None:
            eviction.remove_entries(registration.table)
        else:
            registration.evict(eviction)


def report_memory() -> list[TableUsage]:
    """Return the size of each registered table, in descending order of entry count."""
    usages: list[TableUsage] = []
    for registration in _REGISTRATIONS:
        containers = [registration.table] if registration.list_containers is None else registration.list_containers()
        usages.append(TableUsage(registration.name, sum(map(len, containers)), sum(map(sys.getsizeof, containers))))
    return sorted(usages, key=lambda usage: -usage.entry_count)

"""The impls of a crate, keyed by trait and by the head of their self type. `def_map.impl_index` computes the keys."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import Def

# An impl, its trait, its head, and its members if it is inherent.
ImplEntry = tuple[Def, Def | None, str, list[Def]]


@final
class ImplIndex:
    def __init__(self) -> None:
        self.by_trait: Final[dict[Def, dict[str, list[Def]]]] = {}
        self.inherent: Final[dict[str, list[Def]]] = {}
        self.inherent_members: Final[dict[str, dict[str, list[Def]]]] = {}
        self.entries: Final[dict[Def, ImplEntry]] = {}

    def add_entry(self, entry: ImplEntry) -> None:
        impl, trait, head, members = entry
        self.entries[impl] = entry
        if trait is not None:
            self.by_trait.setdefault(trait, {}).setdefault(head, []).append(impl)
            return
        self.inherent.setdefault(head, []).append(impl)
        members_by_name = self.inherent_members.setdefault(head, {})
        for member in members:
            members_by_name.setdefault(member.name, []).append(member)

    def remove_entry(self, entry: ImplEntry) -> None:
        impl, trait, head, members = entry
        del self.entries[impl]
        if trait is not None:
            self.by_trait[trait][head].remove(impl)
            return
        self.inherent[head].remove(impl)
        for member in members:
            self.inherent_members[head][member.name].remove(member)

    def rebuild_inherent_members(self, head: str) -> None:
        """Put the members for `head` in the order of their impls."""
        members_by_name: dict[str, list[Def]] = {}
        for impl in self.inherent[head]:
            for member in self.entries[impl][3]:
                members_by_name.setdefault(member.name, []).append(member)
        self.inherent_members[head] = members_by_name

"""The live items of a crate, maintained across edits.

Each live entry records the item whose reference made it live. Adding references only extends the set, and removing one
requires a new traversal only if it is such a recorded reference.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.lints.item_references import LIVE_IF_PREFIX, REPORTABLE_PREFIX
from rbuild.compiler.model.defs import Def


@final
class Liveness:
    def __init__(self) -> None:
        self.live: Final[dict[str, str]] = {}  # the value is the referencing item's path, or empty for a root
        self.roots: Final[set[str]] = set()  # those given to `set_roots`
        self.traversal_count = 0
        self._references: Final[dict[str, tuple[Def, list[str]]]] = {}  # by item path
        self._conditional: Final[dict[str, list[tuple[str, list[str]]]]] = {}  # by each of its conditions
        self._candidates: dict[str, Def] = {}  # includes each reportable entry that is not live, with its item
        self._is_valid = False

    def set_references(self, item: Def, references: list[str]) -> None:
        path = item.path
        previous = self._references.pop(path, None)
        if references:
            self._references[path] = (item, references)
        if not self._is_valid:
            return
        old_references: set[str] = set() if previous is None else set(previous[1])
        for reference in old_references.difference(references):
            if reference.startswith(REPORTABLE_PREFIX):
                self._candidates.pop(reference[1:], None)
            elif reference.startswith(LIVE_IF_PREFIX) or self.live.get(reference) == path:
                self._is_valid = False
        added = [reference for reference in references if reference not in old_references]
        self._add_declarations(item, added)
        if path in self.live:
            for reference in added:
                self._mark_live(reference, path)

    def set_roots(self, roots: set[str]) -> None:
        """Replace `self.roots`, which are live regardless of references."""
        if not self._is_valid or not roots.issuperset(self.roots):
            self._traverse()
        for root in roots - self.roots:
            self.roots.add(root)
            self._mark_live(root, "")

    def find_dead(self) -> dict[str, Def]:
        """Return the reportable entries that are not live, each with the item that declares it."""
        if not self._is_valid:
            self._traverse()
        self._candidates = {entry: item for entry, item in self._candidates.items() if entry not in self.live}
        return self._candidates

    def _traverse(self) -> None:
        self.live.clear()
        self.roots.clear()
        self._conditional.clear()
        self._candidates = {}
        for item, references in self._references.values():
            self._add_declarations(item, references)
        self._is_valid = True
        self.traversal_count += 1

    def _add_declarations(self, item: Def, references: list[str]) -> None:
        for reference in references:
            if reference.startswith(REPORTABLE_PREFIX):
                self._candidates[reference[1:]] = item
            elif reference.startswith(LIVE_IF_PREFIX):
                conditions = reference[1:].split(" ") if reference != LIVE_IF_PREFIX else []
                for condition in conditions:
                    self._conditional.setdefault(condition, []).append((item.path, conditions))
                if self._are_live(conditions):
                    self._mark_live(item.path, "")

    def _are_live(self, entries: list[str]) -> bool:
        for entry in entries:
            if entry not in self.live:
                return False
        return True

    def _mark_live(self, entry: str, referrer: str) -> None:
        live = self.live
        if entry in live or not _is_entry(entry):
            return
        live[entry] = referrer
        pending = [entry]
        for current in pending:
            declared = self._references.get(current)
            if declared is not None:
                for reference in declared[1]:
                    if reference not in live and _is_entry(reference):
                        live[reference] = current
                        pending.append(reference)
            if current in self._conditional:
                for path, conditions in self._conditional[current]:
                    if path not in live and self._are_live(conditions):
                        live[path] = ""
                        pending.append(path)


def _is_entry(reference: str) -> bool:
    """Return whether `reference` names an item or a member, and so has no prefix."""
    first = reference[:1]
    return first.isalnum() or first == "_" or first == ":" or not first.isascii()

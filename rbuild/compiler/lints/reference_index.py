"""The item references of a crate, indexed for the crate-level lints, at a cost proportional to the items that change."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.lints.deferred import DEFERRED_PREFIX
from rbuild.compiler.lints.effective_visibility import EffectiveVisibilities
from rbuild.compiler.lints.expectations import EXPECTATION_PREFIX
from rbuild.compiler.lints.item_references import IMPL_HEADER_PREFIX, INTERFACE_PREFIX
from rbuild.compiler.lints.liveness import Liveness
from rbuild.compiler.model.crate import Crate
from rbuild.compiler.model.defs import Def
from rbuild.compiler.resolve.def_map.path_resolution import IMPORT_REFERENCE_PREFIX
from rbuild.compiler.resolve.lint_levels import FULFILLED_PREFIX

_LINT_PREFIXES: Final = (DEFERRED_PREFIX, EXPECTATION_PREFIX, FULFILLED_PREFIX)
_VISIBILITY_PREFIXES: Final = (IMPL_HEADER_PREFIX, INTERFACE_PREFIX)


@final
class ReferenceIndex:
    def __init__(self, crate: Crate) -> None:
        self.liveness: Final = Liveness()
        self._crate: Final = crate
        self._by_item: Final[dict[Def, list[str]]] = {}
        self._unindexed: Final[dict[Def, list[str]]] = {}  # with the references under which each is still indexed
        self._use_counts: Final[dict[str, int]] = {}  # a chain of imports counts for each of its imports
        self._import_references: list[str] = []
        self._lint_references: Final[dict[Def, list[str]]] = {}
        self._visibility_references: Final[dict[Def, list[str]]] = {}
        self._visibilities: EffectiveVisibilities | None = None

    def set_references(self, item: Def, references: list[str]) -> bool:
        """Set the references of `item`, which are empty if it was removed, and return whether they changed."""
        previous = self._by_item.get(item, [])
        if previous == references:
            return False
        self._unindexed.setdefault(item, previous)
        _set_or_remove(self._by_item, item, references)
        return True

    def discard_visibilities(self) -> None:
        self._visibilities = None

    def update_index(self, import_references: list[str]) -> None:
        """Index the changes since the last call. `import_references` are those of the crate's metadata."""
        if import_references != self._import_references:
            self._count_uses(self._import_references, -1)
            self._import_references = import_references.copy()
            self._count_uses(import_references, 1)
        for item, previous in self._unindexed.items():
            references = self._by_item.get(item, [])
            self._count_uses(previous, -1)
            self._count_uses(references, 1)
            self.liveness.set_references(item, references)
            _set_or_remove(self._lint_references, item, [r for r in references if r.startswith(_LINT_PREFIXES)])
            selected = [reference for reference in references if reference.startswith(_VISIBILITY_PREFIXES)]
            if selected != self._visibility_references.get(item, []):
                _set_or_remove(self._visibility_references, item, selected)
                self._visibilities = None
        self._unindexed.clear()

    def _count_uses(self, references: list[str], step: int) -> None:
        counts = self._use_counts
        for reference in references:
            if reference.startswith(IMPORT_REFERENCE_PREFIX):
                for name in reference.split(IMPORT_REFERENCE_PREFIX)[1:]:
                    key = IMPORT_REFERENCE_PREFIX + name
                    counts[key] = counts.get(key, 0) + step
            else:
                counts[reference] = counts.get(reference, 0) + step

    def is_used(self, reference: str) -> bool:
        return self._use_counts.get(reference, 0) > 0

    def get_visibilities(self) -> EffectiveVisibilities:
        if self._visibilities is None:
            self._visibilities = EffectiveVisibilities(self._crate, self._visibility_references)
        return self._visibilities

    def list_lint_references(self, module_references: list[str]) -> list[str]:
        """Return the deferred lints and the expectations of the items and among `module_references`."""
        selected = [reference for reference in module_references if reference.startswith(_LINT_PREFIXES)]
        return selected + [reference for references in self._lint_references.values() for reference in references]


def _set_or_remove(table: dict[Def, list[str]], item: Def, references: list[str]) -> None:
    if references:
        table[item] = references
    elif item in table:
        del table[item]

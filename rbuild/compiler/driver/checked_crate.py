"""The check results of a workspace crate, retained across builds: one cached result for each item."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.driver.module_lints import ModuleLints
from rbuild.compiler.driver.result_cache import find_valid_result
from rbuild.compiler.driver.results import (
    CHECK_RESULTS,
    CheckResult,
)
from rbuild.compiler.driver.traced_task import TracedTask, has_errors
from rbuild.compiler.lints.dead_code import lint_dead_code
from rbuild.compiler.lints.deferred import DEFERRED_PREFIX, emit_deferred_lint
from rbuild.compiler.lints.expectations import lint_unfulfilled_expectations
from rbuild.compiler.lints.macro_call_search import MacroCallSearch
from rbuild.compiler.lints.reference_index import ReferenceIndex
from rbuild.compiler.lints.unused_imports import lint_unused_imports
from rbuild.compiler.lints.unused_macros import lint_unused_macros
from rbuild.compiler.model.crate import Crate
from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.diagnostic import Diagnostic
from rbuild.compiler.query.stages import LINTS, switch_stage
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA

_MISSING_FRACTION_DIVISOR: Final = 8


@final
class CheckedCrate:
    def __init__(self, crate: Crate) -> None:
        self.crate: Final = crate
        self.missing: Final[dict[str, Def]] = {}
        self.references: Final = ReferenceIndex(crate)
        self.has_errors = False
        self._lints_task: _CrateLintsTask | None = None  # None after the item references change
        self._module_lints: Final = ModuleLints(crate)
        self._has_new_items = True  # since the module lints ran
        self._items: dict[str, Def] = {}
        self._results_with_diagnostics: Final[dict[str, CheckResult]] = {}

    def set_items(self, items: list[Def]) -> None:
        previous_items = self._items
        self._items = {item.path: item for item in items}
        self._lints_task = None
        self._has_new_items = True
        for key in previous_items.keys() - self._items.keys():
            self.missing.pop(key, None)
            self._results_with_diagnostics.pop(key, None)
            self.references.set_references(previous_items[key], [])
        for key, item in self._items.items():
            if key not in previous_items:
                self.missing[key] = item

    def remove_result(self, cached_result: CheckResult) -> None:
        item = self._items.get(cached_result.key)
        if item is not None:
            self._results_with_diagnostics.pop(cached_result.key, None)
            self.missing[cached_result.key] = item

    def load_cached_results(self) -> None:
        self.has_errors = has_errors(self.collect_diagnostics())
        for key in list(self.missing):
            cached_result = find_valid_result(CHECK_RESULTS, key)
            if cached_result is not None:
                self.add_result(cached_result)

    def has_many_missing(self) -> bool:
        """Return whether more items are missing than a typical edit invalidates."""
        return len(self.missing) * _MISSING_FRACTION_DIVISOR > len(self._items)

    def add_result(self, cached_result: CheckResult) -> None:
        item = self.missing.pop(cached_result.key, None)
        if item is None:
            return
        if cached_result.has_diagnostics():
            self._results_with_diagnostics[cached_result.key] = cached_result
            self.has_errors = self.has_errors or cached_result.failed
        if not cached_result.failed and self.references.set_references(item, cached_result.item_references):
            self._lints_task = None

    def collect_diagnostics(self) -> list[Diagnostic]:
        return [
            diagnostic
            for key in sorted(self._results_with_diagnostics)
            for diagnostic in self._results_with_diagnostics[key].decode_diagnostics()
        ]

    def run_crate_lints(self) -> list[Diagnostic]:
        """Return the crate-level lints of an error-free crate.

        They are recomputed only if the items, their references or the macro calls searched for have changed.
        """
        if self.crate.spec.cap_lints == "allow":
            return []
        module_lints = self._module_lints
        if self._has_new_items or module_lints.spec != self.crate.spec:
            self._lints_task = None
            self.references.discard_visibilities()
            previous_stage = switch_stage(LINTS)
            module_lints.update_results()
            switch_stage(previous_stage)
            self._has_new_items = False
        task = self._lints_task
        if task is None or not task.macro_calls.are_results_valid():
            self._lints_task = None
            task = _CrateLintsTask(
                self.crate, list(self._items.values()), self.references, module_lints.item_references
            )
            task.run()
            self._lints_task = task
        return module_lints.diagnostics + task.diagnostics


@final
class _CrateLintsTask(TracedTask):
    def __init__(
        self, crate: Crate, items: list[Def], references: ReferenceIndex, module_references: list[str]
    ) -> None:
        super().__init__()
        self.crate: Final = crate
        self.items: Final = items
        self.references: Final = references
        self.module_references: Final = module_references
        self.macro_calls: Final = MacroCallSearch(crate)

    def describe_subject(self) -> str:
        return f"the crate `{self.crate.name}`"

    def get_span(self) -> int:
        return 0

    def execute(self) -> None:
        switch_stage(LINTS)
        self.references.update_index(CRATE_METADATA[self.crate].import_references)
        lint_unused_imports(self.crate, self.references, self.macro_calls)
        lint_unused_macros(self.crate, self.items, self.references, self.macro_calls)
        visibilities = self.references.get_visibilities()
        lint_dead_code(self.references.liveness, visibilities)
        references = self.references.list_lint_references(self.module_references)
        for reference in references:
            if reference.startswith(DEFERRED_PREFIX):
                emit_deferred_lint(reference, visibilities)
        lint_unfulfilled_expectations(references)

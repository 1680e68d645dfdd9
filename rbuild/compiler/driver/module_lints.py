"""Runs the lints of `lints/modules.py` file by file and module by module, and repeats only those that an edit affects."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final, final

from rbuild.compiler.driver.traced_task import TracedTask
from rbuild.compiler.lints.imports import lint_import_targets
from rbuild.compiler.lints.modules import get_current_item_data, lint_across_modules, lint_file
from rbuild.compiler.model.crate import Crate
from rbuild.compiler.model.defs import MODULE
from rbuild.compiler.model.diagnostic import Diagnostic
from rbuild.compiler.query.stages import LINTS, switch_stage
from rbuild.compiler.resolve.def_map.imports import get_all_imports
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA
from rbuild.compiler.resolve.metadata.registry import get_item_syntax


@final
class _LintTask(TracedTask):
    """`subjects` are the objects that `action` reads without recording a dependency."""

    def __init__(self, crate: Crate, action: Callable[[], None], subjects: list[object]) -> None:
        super().__init__()
        self._crate: Final = crate
        self._action: Final = action
        self._subjects: Final = subjects
        self.run()
        self._fingerprints: Final = [node.fingerprint for node in self.input_nodes]

    def describe_subject(self) -> str:
        return f"the modules of `{self._crate.name}`"

    def get_span(self) -> int:
        return 0

    def execute(self) -> None:
        switch_stage(LINTS)
        self._action()

    def is_current(self, subjects: list[object]) -> bool:
        if len(subjects) != len(self._subjects):
            return False
        for subject, previous in zip(subjects, self._subjects):
            if subject is not previous:
                return False
        return self._fingerprints == [node.fingerprint for node in self.input_nodes]


@final
class ModuleLints:
    def __init__(self, crate: Crate) -> None:
        self.diagnostics: list[Diagnostic] = []
        self.item_references: list[str] = []
        self.spec = crate.spec
        self._crate: Final = crate
        self._dependency_hash = ""
        self._tasks: dict[object, _LintTask] = {}  # by file key or module

    def update_results(self) -> None:
        crate, metadata = self._crate, CRATE_METADATA[self._crate]
        is_reconfigured = self.spec != crate.spec or self._dependency_hash != metadata.dependencies.dependency_hash
        previous_tasks = {} if is_reconfigured else self._tasks
        tasks: dict[object, _LintTask] = {}
        for key, parsed in list(metadata.files.parsed.items()):
            item_data = get_current_item_data(parsed.module, crate)
            if item_data is not None:
                subjects: list[object] = [parsed, parsed.data, item_data, get_item_syntax(item_data)]
                task = previous_tasks.get(key)
                if task is None or not task.is_current(subjects):
                    task = _LintTask(crate, partial(lint_file, item_data, parsed), subjects)
                tasks[key] = task
        for module, scope in list(metadata.def_map.scopes.items()):
            if module.kind == MODULE:
                imports = get_all_imports(scope)
                subjects = [scope, *imports, *[imported.source for imported in imports]]
                task = previous_tasks.get(module)
                if task is None or not task.is_current(subjects):
                    task = _LintTask(crate, partial(lint_import_targets, scope), subjects)
                tasks[module] = task
        finished = [*tasks.values(), _LintTask(crate, partial(lint_across_modules, crate), [])]
        self._tasks, self.spec, self._dependency_hash = tasks, crate.spec, metadata.dependencies.dependency_hash
        self.diagnostics = [diagnostic for task in finished for diagnostic in task.diagnostics]
        self.item_references = [reference for task in finished for reference in task.item_references]

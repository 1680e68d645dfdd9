"""The latest result of each target in this process. It is validated without the store, at one `stat` per editable input."""

from __future__ import annotations

from rbuild.engine.cache.actions import Action, ActionResult, PathPrefixMap, describe_change
from rbuild.engine.cache.files import FileCache, InputDigests, read_stamp


class LatestResult:
    def __init__(self, action: Action, result: ActionResult, output: str, files: FileCache) -> None:
        """Record `result`, whose file is at `output` now. `output` is empty if the action has none."""
        self.key = action.key
        self.result = result
        self.inputs = InputDigests(result.files, files)
        self._values = list(map(action.get_variable, result.variables))
        self._output_stamp = read_stamp(output)

    def is_current(self, action: Action, output: str) -> bool:
        """Return whether the output and the variables are unchanged. The caller checks `key` and `inputs`."""
        return (
            read_stamp(output) == self._output_stamp
            and list(map(action.get_variable, self.result.variables)) == self._values
        )

    def describe_change(self, path: str, action: Action, path_prefixes: PathPrefixMap) -> str:
        return describe_change(path_prefixes.format_path(path), self.result.files[path], action.get_file_digest(path))


LatestResults = dict[tuple[str, str, str], LatestResult]  # by crate identity, kind of output and output path

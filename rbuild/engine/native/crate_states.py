"""What each crate had read at its last update, so that a build updates only the crates that an edit can affect."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.api import (
    SYSROOT,
    WORKSPACE,
    Crate,
    Diagnostic,
    count_external_inputs,
    get_env_var,
    get_external_inputs,
    get_pinned_inputs,
    get_transcript,
)
from rbuild.engine.cache.files import FileCache, InputDigests


@final
class CrateInputs:
    """The files and variables that a crate has read so far."""

    def __init__(self, crate: Crate, files: FileCache) -> None:
        paths, names = get_external_inputs(crate)
        self.count: Final = count_external_inputs(crate)
        self.files: Final = InputDigests(files.get_source_digests(paths), files)
        self.names: Final = names
        self.values: Final = {name: get_env_var(crate.spec, name) for name in names}
        self.pinned_paths: Final[set[str]] = get_pinned_inputs(crate) if crate.origin == WORKSPACE else set()


@final
class _CrateState:
    def __init__(self, crate: Crate, diagnostics: list[Diagnostic], inputs: CrateInputs, serial: int) -> None:
        self.spec = crate.spec
        self.graph_serial: Final = crate.graph_serial
        self.diagnostics: Final = diagnostics
        self.inputs = inputs
        self.serial: Final = serial  # of the update


@final
class CrateStates:
    def __init__(self) -> None:
        self._states: Final[dict[str, _CrateState]] = {}  # by identity
        self._current: Final[set[str]] = set()  # validated or updated in this build
        self._serial = 0
        self._architecture = ""

    def find_current_diagnostics(self, crate: Crate, files: FileCache) -> list[Diagnostic] | None:
        """Return the diagnostics of the last update of `crate`, or None if it needs another. Its dependencies must be
        up to date.
        """
        state = self._states.get(crate.identity)
        if state is None or get_transcript(crate).programs or not self._is_current(crate, state, files):
            return None
        self._current.add(crate.identity)
        return state.diagnostics

    def _is_current(self, crate: Crate, state: _CrateState, files: FileCache) -> bool:
        if crate.graph_serial != state.graph_serial:
            return False
        for dependency in crate.externs.values():
            dependency_state = self._states.get(dependency.identity)
            if dependency.origin != SYSROOT and (dependency_state is None or dependency_state.serial > state.serial):
                return False
        inputs = state.inputs
        if crate.spec is not state.spec:  # `graph_serial` covers all but its variables
            for name, value in inputs.values.items():
                if get_env_var(crate.spec, name) != value:
                    return False
            if _get_directories(crate.spec.env) != _get_directories(state.spec.env):
                return False
            state.spec = crate.spec
        return inputs.count == count_external_inputs(crate) and not inputs.files.find_changes(files)

    def record_update(self, crate: Crate, diagnostics: list[Diagnostic], files: FileCache) -> None:
        self._serial += 1
        self._states[crate.identity] = _CrateState(crate, diagnostics, CrateInputs(crate, files), self._serial)
        self._current.add(crate.identity)

    def get_inputs(self, crate: Crate, files: FileCache) -> CrateInputs:
        """Return the inputs of `crate` at the end of a build, which includes those that its bodies have read."""
        state = self._states.get(crate.identity)
        if state is None or crate.identity not in self._current:  # a dependency has errors, so it was not validated
            return CrateInputs(crate, files)
        if state.inputs.count != count_external_inputs(crate) or get_transcript(crate).programs:
            state.inputs = CrateInputs(crate, files)
        return state.inputs

    def start_build(self, architecture: str) -> None:
        if architecture != self._architecture:  # any crate may have read it
            self._architecture = architecture
            self._states.clear()
        self._current.clear()

    def remove_states(self, identities: list[str]) -> None:
        for identity in identities:
            self._states.pop(identity, None)


def _get_directories(env: dict[str, str]) -> list[str]:
    """Return the variables that the paths of a crate's files can be relative to."""
    return [env.get("OUT_DIR", ""), env.get("CARGO_MANIFEST_DIR", "")]

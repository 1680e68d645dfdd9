"""Decides which crates must run their impure procedural macros in a build, and saves the runs that succeed."""

from __future__ import annotations

from rbuild.compiler.api import (
    WORKSPACE,
    Crate,
    find_crate,
    get_crate,
    get_env_var,
    get_proc_macro_fingerprints,
    get_transcript,
)
from rbuild.engine.cache.files import FileCache
from rbuild.engine.cache.generations import create_token
from rbuild.engine.cache.macro_runs import MacroRun, compute_file_state, load_run, remove_run, save_run
from rbuild.engine.native.api import CompileReport, CompileRequest
from rbuild.store.digest import compute_key


class ImpureMacros:
    """The macro runs of one build. `visited` holds the crates whose runs earlier builds in this process looked up."""

    def __init__(self, request: CompileRequest, files: FileCache, visited: set[Crate]) -> None:
        self._request = request
        self._files = files
        self._visited = visited
        self._updated_crates: set[Crate] = set()
        self._current_runs: dict[Crate, MacroRun] = {}

    def load_transcript(self, crate: Crate) -> None:
        """Load the saved macro run of `crate`. Call it before the crate's metadata is updated."""
        transcript = get_transcript(crate)
        self._updated_crates.add(crate)
        if crate in self._visited and not transcript.programs:
            return
        self._visited.add(crate)
        transcript.is_current = False
        programs = get_proc_macro_fingerprints(crate)
        if not programs:
            return
        path, context = self._request.locate_macro_run(crate.identity)
        run = load_run(path)
        if run is not None:
            transcript.programs, transcript.replies = dict(run.programs), run.replies
            transcript.is_current = run.is_current(context, self._files, _get_qualified_variable)
            if transcript.is_current:
                self._current_runs[crate] = run
            else:
                remove_run(path)
        transcript.programs = {key: reason for key, reason in transcript.programs.items() if key in programs}

    def save_runs(self, crates: list[Crate], report: CompileReport) -> None:
        """Save the macro runs of `crates`. `report` must already have its status, messages and inputs."""
        failed_crates = 0
        for message in report.messages:
            if message.json.get("level") == "error":
                failed_crates |= get_crate(message.crate).bit
        for crate in crates:
            transcript = get_transcript(crate)
            if not transcript.programs:
                continue
            path, context = self._request.locate_macro_run(crate.identity)
            run = self._current_runs.get(crate) if transcript.is_current else None
            if run is None and crate in self._updated_crates:
                reasons = ", or ".join(sorted(set(transcript.programs.values())))
                report.causes.append((f"the macros in `{crate.name}` were run", f"one {reasons}"))
            if report.status:
                # The crate may not have been checked, and cargo keeps nothing of a compilation that did not succeed.
                if run is None or not failed_crates or crate.visible_crates & failed_crates:
                    remove_run(path)
                continue
            run = run or MacroRun(create_token(), context, {}, {}, transcript.programs, transcript.replies)
            if self._add_inputs(run, crate, crates, report):
                save_run(path, run)
            report.macro_runs[crate.identity] = run.token
            report.files[crate.identity] = self._files.get_source_digests(run.files) | report.files[crate.identity]

    def _add_inputs(self, run: MacroRun, crate: Crate, crates: list[Crate], report: CompileReport) -> bool:
        """Add what `crate` and its dependencies read to `run`, and return whether any of it was new."""
        input_count = len(run.files) + len(run.variables)
        for other in crates:
            if other.bit & crate.visible_crates:
                paths = set(report.files[other.identity])
                if other.origin != WORKSPACE:  # cargo takes the sources of a published crate to be immutable
                    paths = {path for path in paths if not path.startswith(other.spec.directory + "/")}
                for path in paths - run.files.keys():
                    run.files[path] = compute_file_state(path, self._files)
                for name in report.variables[other.identity]:
                    run.variables[f"{other.identity} {name}"] = compute_key(get_env_var(other.spec, name))
        return len(run.files) + len(run.variables) > input_count or not input_count


def _get_qualified_variable(qualified_name: str) -> str | None:
    identity, _, name = qualified_name.partition(" ")
    crate = find_crate(identity)
    return None if crate is None else get_env_var(crate.spec, name)

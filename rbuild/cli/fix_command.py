"""`rbuild fix`: applies the compiler's machine-applicable suggestions, and keeps only those that leave a valid build."""

from __future__ import annotations

import os
from collections import Counter
from typing import NamedTuple

from rbuild.cli.application import Invocation
from rbuild.cli.build_options import create_selection
from rbuild.cli.configuration import read_job_setting
from rbuild.cli.delegation import delegate_to_cargo
from rbuild.cli.jobs import choose_backend, open_job, refresh_session
from rbuild.cli.project_commands import run_build
from rbuild.cli.reporter import Reporter
from rbuild.cli.source_fixes import Fix, SourceWriter, apply_fixes, drop_conflicting_fixes, extract_fix
from rbuild.cli.vcs import require_clean_checkout
from rbuild.engine.backends import BackendDispatcher
from rbuild.engine.compilation import Compilation
from rbuild.engine.job import BuildSummary
from rbuild.engine.observer import Diagnostic
from rbuild.engine.target_directory import lock_directory
from rbuild.errors import CODE_HAS_ERRORS, Failure, UsageError

_MAX_ROUNDS = 8  # a fix can expose another, and overlapping ones take a round each


class _CheckOutcome(NamedTuple):
    is_valid: bool
    fixes: list[Fix]


class _DiagnosticCollector(Reporter):
    """Collects the diagnostics of a check. The check that follows the fixes prints those that remain."""

    def __init__(self, invocation: Invocation) -> None:
        super().__init__(invocation.terminal, "human")
        self.diagnostics: list[tuple[Compilation, Diagnostic]] = []

    def report_status(self, verb: str, text: str) -> None:
        if verb == "Blocking":
            super().report_status(verb, text)

    def report_diagnostics(self, crate: Compilation, diagnostics: list[Diagnostic]) -> None:
        self.diagnostics += [(crate, diagnostic) for diagnostic in diagnostics]


def run_fix(invocation: Invocation) -> None:
    options, env = invocation.options, invocation.request.env
    if options.edition or options.edition_idioms:
        delegate_to_cargo(invocation)  # migrations need rustc's lints
        return
    if options.dry_run:
        raise UsageError("`rbuild fix` has no `--dry-run`; `rbuild check` prints the suggestions without applying them")
    project = refresh_session(invocation).load_project(create_selection(invocation), env)
    if not options.allow_no_vcs:
        require_clean_checkout(project.directory, env, options.allow_dirty, options.allow_staged)
    for path, count in sorted(_Fixer(invocation).run().items()):
        description = f"{os.path.relpath(path, project.directory)} ({count} {'fix' if count == 1 else 'fixes'})"
        invocation.terminal.print_status("Fixed", description)
    run_build(invocation)


class _Fixer:
    def __init__(self, invocation: Invocation) -> None:
        self._invocation = invocation
        self._writer = SourceWriter()
        self._kept_contents: dict[str, bytes] = {}  # what the files revert to unless later fixes are kept

    def run(self) -> Counter[str]:
        """Apply fixes until none remains, and return the number kept in each file."""
        kept_counts, counts = Counter[str](), Counter[str]()
        outcome = self._check_project()
        try:
            for _ in range(_MAX_ROUNDS):
                fixes, outcome = self._apply_round(outcome)
                if not fixes:
                    break
                counts.update(fix[0].path for fix in fixes)
                if outcome.is_valid or self._invocation.options.broken_code:
                    self._kept_contents, kept_counts = dict(self._writer.contents), counts.copy()
        finally:
            self._writer.write_files(self._kept_contents)
        if counts != kept_counts:
            message = (
                "the code has errors that no suggestion fixes, so no file was changed; `--broken-code` keeps the fixes"
            )
            self._invocation.terminal.print_message("warning", message)
        return kept_counts

    def _apply_round(self, before: _CheckOutcome) -> tuple[list[Fix], _CheckOutcome]:
        """Apply the fixes of `before`. If they break a valid build, bisect them and omit the ones that do."""
        base_contents = dict(self._writer.contents)
        applied: list[Fix] = []
        outcome = before
        batches = [before.fixes] if before.fixes else []
        while batches:
            batch = batches.pop()
            self._writer.write_files(apply_fixes(base_contents, applied + batch))
            trial = self._check_project()
            if trial.is_valid or not before.is_valid:
                applied, outcome = applied + batch, trial
            elif len(batch) > 1:
                batches += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
        self._writer.write_files(apply_fixes(base_contents, applied))
        return applied, outcome

    def _check_project(self) -> _CheckOutcome:
        invocation, collector = self._invocation, _DiagnosticCollector(self._invocation)
        session = invocation.application.session
        session.files.refresh()
        loaded = session.load_plan(create_selection(invocation), invocation.request.env, collector)
        plan, project, env = loaded.planner.plan, loaded.planner.project, loaded.get_environment(invocation.request.env)
        backend = choose_backend(invocation, invocation.options.backend, project.settings)
        job_setting = read_job_setting(project.config)
        is_valid = True
        with (
            open_job(
                invocation, collector, loaded.path_prefixes, env, project.settings, BuildSummary(), job_setting
            ) as job,
            lock_directory(project.output_root, collector),
        ):
            try:
                BackendDispatcher(job, loaded.planner, backend).build(plan.roots, True)
            except Failure as failure:
                if failure.status != CODE_HAS_ERRORS:
                    raise
                is_valid = False
        selected_ids = {unit.package.id for unit in plan.roots if not unit.package.source}
        directories = [project.directory, *(os.path.dirname(unit.package.manifest) for unit in plan.roots)]
        editable = tuple(os.path.realpath(directory) + "/" for directory in directories)
        generated = tuple(os.path.realpath(prefix) + "/" for prefix in loaded.path_prefixes.immutable_prefixes)
        fixes = [
            fix
            for crate, diagnostic in collector.diagnostics
            # Lints can be wrong about code that has errors.
            if crate.unit
            and crate.unit.package.id in selected_ids
            and (is_valid or diagnostic["level"] == "error")
            and (fix := extract_fix(diagnostic, crate.base_directory))
            and all(edit.path.startswith(editable) and not edit.path.startswith(generated) for edit in fix)
            and self._track_files(fix, diagnostic)
        ]
        return _CheckOutcome(is_valid, drop_conflicting_fixes(fixes))

    def _track_files(self, fix: Fix, diagnostic: Diagnostic) -> bool:
        """Read the files of `fix`. Return whether they are writable and still have the lines that `diagnostic` quotes."""
        spans = {span["byte_start"]: span for child in diagnostic["children"] for span in child["spans"]}
        for replacement in fix:
            if not os.access(replacement.path, os.W_OK):
                return False
            data = self._writer.track_file(replacement.path)
            self._kept_contents.setdefault(replacement.path, data)
            quoted = "\n".join(line["text"].removesuffix("\r") for line in spans[replacement.start]["text"])
            line_start = data.rfind(b"\n", 0, replacement.start) + 1
            current = data[line_start : replacement.end + len(quoted.encode()) + 1].decode(errors="replace")
            if not current.removeprefix("\ufeff").replace("\r\n", "\n").startswith(quoted):
                return False
        return True

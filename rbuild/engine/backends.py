"""Selects a back end for each target. Under `auto`, a target that the native back end cannot build falls back to rustc."""

from __future__ import annotations

import functools
from dataclasses import replace

from rbuild.engine.confirmation import ErrorConfirmation
from rbuild.engine.fallback import Fallback, FallbackStore
from rbuild.engine.flags import RustcRequirement
from rbuild.engine.job import BuildJob
from rbuild.engine.native.artifacts import NativeFailure
from rbuild.engine.native.pipeline import NativePipeline
from rbuild.engine.observer import BuildObserver, BuiltTarget
from rbuild.engine.planner import CompilationPlanner
from rbuild.engine.requirements import check_rust_versions, get_compiler_requirements
from rbuild.engine.rustc.pipeline import RustcPipeline
from rbuild.engine.rustc.toolchain import NOT_INSTALLED, Toolchain, find_rustc, load_toolchain
from rbuild.engine.scripts.runner import BuildScriptError
from rbuild.errors import CODE_HAS_ERRORS, INTERNAL_ERROR, UNSUPPORTED, Failure
from rbuild.project.plan import Project
from rbuild.project.settings import AUTO, NATIVE, RUSTC
from rbuild.project.units import Unit

FALSE_REJECTION_REASON = "rustc accepts code that the native back end rejected"


class BackendDispatcher:
    def __init__(self, job: BuildJob, planner: CompilationPlanner, backend_choice: str) -> None:
        self.native = NativePipeline(job, planner)
        self._job = job
        self._planner = planner
        self._backend_choice = backend_choice
        self._fallbacks = FallbackStore(job, planner)
        self._confirmation = ErrorConfirmation(job, planner)
        self._outdated_fallbacks: dict[Unit, Fallback] = {}  # the targets that fell back before their latest edit
        # Native errors that only a whole build by rustc can refute.
        self._unconfirmed_fallbacks: dict[Unit, Fallback] = {}

    @functools.cached_property
    def rustc(self) -> RustcPipeline:
        return RustcPipeline(self._job, self._planner, load_project_toolchain(self._planner.project, self._job.env))

    @property
    def can_fall_back(self) -> bool:
        return self._backend_choice == AUTO and self._has_rustc

    def build(self, roots: list[Unit], check: bool, install: bool = True) -> dict[Unit, BuiltTarget]:
        """Build `roots`. Unless `install` is set, libraries are built only for use by other crates."""
        rustc_roots = [root for root in roots if self._should_use_rustc(root)]
        built = self._build_natively([root for root in roots if root not in rustc_roots], check or not install)
        self._job.summary.backends |= {NATIVE} if built or not roots else set()
        if remaining_roots := [root for root in roots if root not in built]:
            self._job.summary.backends.add(RUSTC)
            check_rust_versions(self._planner.get_versioned_packages(remaining_roots), self.rustc.toolchain.release)
            built |= self.rustc.build(remaining_roots, check, install)
            for root in remaining_roots:
                if fallback := self._unconfirmed_fallbacks.pop(root, None):
                    announce_fallback(self._job, fallback.reason)
                    self._fallbacks.save_fallback(root, fallback)
        return {root: built[root] for root in roots}

    @functools.cached_property
    def _has_rustc(self) -> bool:
        return bool(find_rustc(self._job.env, self._planner.project.config.get_executable("build", "rustc")))

    @functools.cached_property
    def _compiler_requirements(self) -> list[RustcRequirement]:
        """The requirement for a configured rustc of another release. Only `auto` may run it to find out."""
        project = self._planner.project
        if not project.config.get_program("rustc") or not self.can_fall_back:
            return []
        return get_compiler_requirements(project, self.rustc.toolchain)

    def _should_use_rustc(self, root: Unit) -> bool:
        if self._backend_choice == RUSTC:
            return True
        if requirements := self._planner.get_requirements(root) or self._compiler_requirements:
            return check_rustc_requirements(self._job, requirements, self._backend_choice, self._has_rustc)
        if self._backend_choice == AUTO and (fallback := self._fallbacks.read_fallback(root)) and self._has_rustc:
            if self._fallbacks.is_current(root, fallback):
                self._job.summary.inputs |= fallback.files
                announce_fallback(self._job, fallback.reason)
                return True
            self._outdated_fallbacks[root] = fallback
        return False

    def _build_natively(self, roots: list[Unit], check: bool) -> dict[Unit, BuiltTarget]:
        """Build `roots` with the native back end. The result omits the targets that must fall back to rustc."""
        if not roots:
            return {}
        job = self._job
        had_false_errors = any(
            self._outdated_fallbacks[root].reason == FALSE_REJECTION_REASON
            for root in self._outdated_fallbacks.keys() & roots
        )
        try:
            if had_false_errors:
                self._retry_quietly(roots, check)
            built = self.native.build(roots, check)
        except (NativeFailure, BuildScriptError) as failure:
            job.cancellation.raise_if_requested()
            if not self.can_fall_back:
                job.summary.backends.add(NATIVE)
                raise explain_missing_fallback(failure, self._backend_choice) from None
            if failure.status == CODE_HAS_ERRORS and isinstance(failure, NativeFailure):
                if not had_false_errors:
                    self._confirm_errors(roots, check, failure)
                self._unconfirmed_fallbacks |= {
                    root: self._fallbacks.create_fallback(root, FALSE_REJECTION_REASON) for root in roots
                }
            elif failure.status == CODE_HAS_ERRORS:
                self._confirm_errors(roots, check, failure)
                announce_fallback(job, "a build script failed natively")
            elif len(roots) > 1:
                return {unit: built for root in roots for unit, built in self._build_natively([root], check).items()}
            else:
                announce_fallback(job, failure.message)
                if isinstance(failure, NativeFailure) and failure.status != INTERNAL_ERROR and failure.has_inputs:
                    self._fallbacks.save_fallback(roots[0], self._fallbacks.create_fallback(roots[0], failure.message))
            return {}
        self._confirmation.record_success(roots)
        for root in self._outdated_fallbacks.keys() & roots:
            self._fallbacks.remove_fallback(root)
            del self._outdated_fallbacks[root]
        return built

    def _retry_quietly(self, roots: list[Unit], check: bool) -> None:
        """Raise the native back end's failure without printing errors that were false the last time."""
        silent_job = replace(self._job, observer=BuildObserver(), announced=set())
        NativePipeline(silent_job, self._planner).build(roots, check)

    def _confirm_errors(self, roots: list[Unit], check: bool, failure: Failure) -> None:
        """Raise `failure` unless it must be confirmed and rustc accepts `roots`."""
        exact_error_paths = failure.exact_error_paths if isinstance(failure, NativeFailure) else set()
        is_required = self._confirmation.is_required(roots, check, exact_error_paths)
        if not (is_required and self._confirmation.is_accepted_by_rustc(roots, self.rustc.toolchain)):
            self._job.summary.backends.add(NATIVE)
            raise failure from None


def load_project_toolchain(project: Project, env: dict[str, str]) -> Toolchain:
    config = project.config
    rustc, workspace_wrapper = (
        find_rustc(env, config.get_program("rustc")),
        config.get_program("rustc-workspace-wrapper"),
    )
    return replace(
        load_toolchain(rustc, config.cwd, project.channel, config.get_program("rustc-wrapper")),
        workspace_wrapper=(workspace_wrapper,) if workspace_wrapper else (),
        configured_rustdoc=config.get_program("rustdoc"),
    )


def check_rustc_requirements(
    job: BuildJob, requirements: list[RustcRequirement], backend_choice: str, has_rustc: bool
) -> bool:
    """Return whether to use rustc to meet `requirements`.

    If rustc cannot be used, raise Failure for an essential requirement and warn about the others.
    """
    if backend_choice == AUTO and has_rustc:
        if requirements and job.mark_announced("needs"):
            causes = (
                f"{requirement.description} ({requirement.setting})" if requirement.setting else requirement.description
                for requirement in requirements
            )
            job.observer.report_status("Using", f"rustc for {' and '.join(causes)}")
        return bool(requirements)
    reason = "`--backend native` was chosen" if backend_choice == NATIVE else NOT_INSTALLED
    requirements = [requirement for requirement in requirements if not requirement.is_preference]
    for requirement in requirements:
        if requirement.is_essential:
            raise Failure(f"unsupported: {requirement.description} needs rustc, but {reason}", UNSUPPORTED)
    if requirements and job.mark_announced("needs"):
        features = " and ".join(dict.fromkeys(requirement.description for requirement in requirements))
        job.observer.report_message("warning", f"building without {features}, which only rustc supports: {reason}")
    return False


def announce_fallback(job: BuildJob, reason: str) -> None:
    if job.mark_announced(reason):
        job.observer.report_message("note", f"{reason}; building with rustc")


def explain_missing_fallback(failure: Failure, backend_choice: str) -> Failure:
    if backend_choice == AUTO and failure.status != CODE_HAS_ERRORS:
        return Failure(
            f"{failure.message}\nnote: rustc would build this instead, but it is not installed", failure.status
        )
    return failure

"""Sets up the build job of a command, and schedules its deferred work."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator

from rbuild.cli.application import Invocation
from rbuild.cli.configuration import parse_job_count
from rbuild.cli.reporter import Reporter
from rbuild.engine.cache.actions import ActionCache, PathPrefixMap
from rbuild.engine.context import BuildContext, Priority
from rbuild.engine.execution.command import CommandExecutor, LocalExecutor
from rbuild.engine.job import BuildJob, BuildSummary
from rbuild.engine.memory import get_memory_budget
from rbuild.engine.native.artifacts import NATIVE_COMPILER
from rbuild.engine.scheduler.jobserver import Jobserver
from rbuild.engine.session import ProjectSession
from rbuild.errors import UsageError
from rbuild.project.settings import BACKENDS, Settings
from rbuild.store.eviction import get_size_limit, maybe_evict
from rbuild.store.http_cache import HttpCache
from rbuild.store.remote import RemoteCache


def refresh_session(invocation: Invocation) -> ProjectSession:
    session = invocation.application.session
    session.files.refresh()
    session.cancellation.is_requested = False
    return session


def choose_backend(invocation: Invocation, requested: str, settings: Settings) -> str:
    backend = requested or invocation.request.env.get("RBUILD_BACKEND") or settings.backend
    if backend not in BACKENDS:
        raise UsageError(f"the back end must be one of {', '.join(BACKENDS)}, not `{backend}`")
    return backend


@contextlib.contextmanager
def open_job(
    invocation: Invocation,
    reporter: Reporter,
    path_prefixes: PathPrefixMap,
    env: dict[str, str],
    settings: Settings,
    summary: BuildSummary,
    job_setting: str = "",
) -> Iterator[BuildJob]:
    application, terminal, request = invocation.application, invocation.terminal, invocation.request
    session, size_limit = application.session, get_size_limit(request.env)
    job_count = parse_job_count(invocation.options.jobs or job_setting or request.env.get("CARGO_BUILD_JOBS", ""))
    context = BuildContext(session.store, session.files, job_count)
    context.latest_results = session.latest_results
    context.memory_budget = get_memory_budget(request.env)
    context.jobserver = Jobserver.connect(
        request.env.get("CARGO_MAKEFLAGS") or request.env.get("MAKEFLAGS", ""), request.pid
    )
    if terminal.is_progress_enabled and not terminal.quiet:
        context.on_progress = terminal.update_progress
    # Uses the client's environment: a project's configuration must not control where credentials are sent.
    remote = _open_remote_cache(
        request.env, settings.remote_cache, lambda text: terminal.print_message("warning", text)
    )
    executor = _create_executor(request.env, session.store.directory)
    NATIVE_COMPILER.load_error = NATIVE_COMPILER.load_error or request.crash_reason
    try:
        yield BuildJob(
            context,
            ActionCache(session.store, session.files, path_prefixes, remote),
            reporter,
            env,
            session.cancellation,
            summary,
            executor=executor,
        )
    finally:
        executor.close()
        for deferred in (
            NATIVE_COMPILER.prepare_next_build,
            lambda: maybe_evict(session.store, size_limit),
            session.store.close,
        ):
            context.defer_work(deferred)
        application.deferred_work += context.take_deferred_work()
        if any(priority is Priority.IDLE for _, priority in application.deferred_work):
            application.deferred_work.append((session.store.close, Priority.IDLE))
        context.on_progress = None
        if remote:
            remote.close()
        if context.jobserver:
            context.jobserver.close()
            context.jobserver = None
        if session.store.write_error:
            terminal.print_message(
                "warning", f"the cache in {session.store.directory} cannot be written: {session.store.write_error}"
            )
            session.store.write_error = ""


def _open_remote_cache(client_env: dict[str, str], project_url: str, warn: Callable[[str], None]) -> RemoteCache | None:
    url = client_env.get("RBUILD_REMOTE_CACHE", project_url)
    if url.startswith(("grpc://", "grpcs://")):
        from rbuild.store.grpc_cache import GrpcCache

        return GrpcCache(url, client_env, warn)
    return HttpCache(url, client_env, warn) if url else None


def _create_executor(client_env: dict[str, str], cache_directory: str) -> CommandExecutor:
    if not client_env.get("RBUILD_REMOTE_EXECUTOR"):
        return LocalExecutor()
    from rbuild.engine.execution.remote import RemoteExecutor
    from rbuild.engine.execution.settings import read_remote_settings

    return RemoteExecutor(read_remote_settings(client_env), cache_directory)

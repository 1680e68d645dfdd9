"""Executes commands remotely, and falls back to this machine for any command that does not succeed there."""

from __future__ import annotations

import concurrent.futures
import itertools
import os
import shlex
import threading
import time
from subprocess import CompletedProcess

from rbuild.engine.context import RemoteStep
from rbuild.engine.execution.command import INPUT_ROOT, Command, HermeticCommand, LocalExecutor, LocalOnlyError
from rbuild.engine.execution.settings import RemoteSettings
from rbuild.engine.job import BuildJob, describe_exit
from rbuild.engine.scheduler.workers import get_current_task_name, release_job_slot
from rbuild.store.atomic import write_atomically
from rbuild.store.reapi.client import HelperClient
from rbuild.store.reapi.requests import ExecutionReply, ExecutionRequest, RemoteError

# Distinctive, so that an output that contains the worker's absolute path is detected.
_ROOT_DIRECTORY_NAME = "rbuild-input-root.d"
_DEFAULT_PATH = "/usr/local/bin:/usr/bin:/bin"
_POLL_SECONDS = 0.05
_MAX_CONSECUTIVE_FAILURES = 3  # of steps that then succeed locally
_MAX_QUOTED_LENGTH = 200


class RemoteExecutor:
    def __init__(self, settings: RemoteSettings, cache_directory: str) -> None:
        self._settings = settings
        self._helper = HelperClient(settings.endpoint, cache_directory)
        self._free_slots = threading.Semaphore(settings.job_count)
        self._used_slots: set[int] = set()
        self._lock = threading.Lock()
        self._is_disabled = False
        self._has_warned = False
        self._failure_count = 0

    def execute_command(self, job: BuildJob, command: Command) -> CompletedProcess[str]:
        remote_failure = ""
        try:
            if not self._is_disabled:
                hermetic = command.make_hermetic(self._settings.hermetic_macros)
                reply = self._run_remotely(job, command.label, self._create_request(hermetic))
                if not (remote_failure := _describe_failure(hermetic, reply)):
                    self._failure_count = 0
                    return _accept_reply(command, hermetic, reply)
        except LocalOnlyError as error:
            job.observer.report_verbose_status("Local", f"{command.label}: {error}")
        except RemoteError as error:
            job.cancellation.raise_if_requested()
            self._warn_once(job, f"building without the remote executor {self._settings.endpoint.address}: {error}")
            self.close()
        # Only a local run distinguishes an error in the step from a defect of the worker.
        process = LocalExecutor().execute_command(job, command)
        if remote_failure and not process.returncode:
            self._warn_once(job, f"{command.label} ran locally, since on the remote executor it {remote_failure}")
            self._failure_count += 1
            self._is_disabled |= self._failure_count >= _MAX_CONSECUTIVE_FAILURES
        return process

    def close(self) -> None:
        """Cancel the remote work in progress, and run later commands locally."""
        with self._lock:
            self._is_disabled = True
            self._helper.close()

    def _create_request(self, command: HermeticCommand) -> ExecutionRequest:
        # The protocol has only relative paths, so a shell on the worker supplies the absolute one.
        path_variables = {name: value for name, value in command.env.items() if INPUT_ROOT in value}
        statements = [
            "rbuild_input_root=$(pwd -P)",
            *(f"export {_quote_word(f'{name}={value}')}" for name, value in sorted(path_variables.items())),
            f"cd {shlex.quote(f'./{command.working_directory}')}",
            f"exec {' '.join(map(_quote_word, command.argv))}",
        ]
        env = {"PATH": _DEFAULT_PATH} | {name: command.env[name] for name in command.env.keys() - path_variables}
        try:
            "".join([*statements, *env, *env.values(), *command.inputs, *command.outputs]).encode()
        except UnicodeEncodeError:
            raise LocalOnlyError("an argument, a variable or a file name is not UTF-8") from None
        return ExecutionRequest(
            ["/usr/bin/env", "sh", "-ec", "\n".join(statements)],
            env,
            _ROOT_DIRECTORY_NAME,
            command.inputs,
            [command.working_directory, *map(os.path.dirname, command.outputs)],
            list(command.outputs),
            self._settings.platform,
            self._settings.timeout_seconds,
            command.salt,
        )

    def _run_remotely(self, job: BuildJob, label: str, request: ExecutionRequest) -> ExecutionReply:
        release_job_slot()
        with self._free_slots:
            with self._lock:
                if self._is_disabled:
                    raise LocalOnlyError("the remote executor is disabled")
                start, future = time.perf_counter(), self._helper.submit_request(request)
                slot = next(index for index in itertools.count(1) if index not in self._used_slots)
                self._used_slots.add(slot)
            try:
                while not concurrent.futures.wait([future], _POLL_SECONDS).done:
                    if job.cancellation.is_requested:
                        self.close()
                reply: ExecutionReply = future.result()
                end = time.perf_counter()
            finally:
                self._used_slots.remove(slot)
        job.context.remote_steps.append(
            RemoteStep(
                label, get_current_task_name(), slot, start, end, reply.worker_seconds, reply.is_cached, reply.stats
            )
        )
        job.observer.report_verbose_status("Remote", f"{label}: {'cached' if reply.is_cached else 'executed'}")
        return reply

    def _warn_once(self, job: BuildJob, text: str) -> None:
        with self._lock:
            if not self._has_warned:
                self._has_warned = True
                job.observer.report_message("warning", text)


def _quote_word(word: str) -> str:
    return '"$rbuild_input_root"'.join(map(shlex.quote, word.split(INPUT_ROOT)))


def _describe_failure(command: HermeticCommand, reply: ExecutionReply) -> str:
    """Return how `command` failed, or an empty string if it succeeded."""
    if reply.exit_code:
        first_line = reply.stderr.decode(errors="replace").strip().partition("\n")[0]
        detail = "".join(filter(str.isprintable, first_line))[:_MAX_QUOTED_LENGTH]
        return f"failed with {describe_exit(reply.exit_code)}{f': {detail}' if detail else ''}"
    return next(
        (f"did not write {os.path.basename(path)}" for path in command.outputs if path not in reply.outputs), ""
    )


def _accept_reply(command: Command, hermetic: HermeticCommand, reply: ExecutionReply) -> CompletedProcess[str]:
    """Write the outputs in `reply` to their local paths, unless they are valid only on the worker."""
    local_files = {local_path: reply.outputs[path] for path, local_path in hermetic.outputs.items() if local_path}
    for local_path, file in local_files.items():
        if _ROOT_DIRECTORY_NAME.encode() in file.data:
            raise LocalOnlyError(f"{os.path.basename(local_path)} contains a path on the worker")
    outputs = {path: file.data for path, file in reply.outputs.items()}
    stderr = hermetic.process_result(outputs, reply.stderr.decode(errors="replace"))
    for local_path, file in local_files.items():
        write_atomically(local_path, file.data, 0o777 if file.is_executable else 0o666)
    return CompletedProcess(command.argv, 0, reply.stdout.decode(errors="replace"), stderr)

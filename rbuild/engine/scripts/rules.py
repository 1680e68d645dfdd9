"""Runs the `[[rule]]` steps of `build.toml`, cached by the contents of their inputs."""

from __future__ import annotations

import contextlib
import os
import time

from rbuild.engine.cache.actions import Action, ActionResult
from rbuild.engine.cache.files import MISSING_DIGEST, has_changed_since
from rbuild.engine.execution.command import Command, HermeticCommand, InputLayout, LocalOnlyError
from rbuild.engine.job import BuildJob, describe_exit
from rbuild.errors import Failure, UsageError
from rbuild.project.model import Package, Rule
from rbuild.store.digest import compute_key

_PLACEHOLDER = "$OUT_DIR"


def run_rule(
    job: BuildJob, package: Package, rule: Rule, out_dir: str, variables: dict[str, str], generation: str
) -> None:
    """Run `rule` unless its outputs are cached. `variables` are set for the command, and count as its inputs."""
    label, file_cache, path_prefixes = (
        f"rule `{rule.name}` of `{package.name}`",
        job.context.file_cache,
        job.cache.path_prefixes,
    )
    inputs = [path.replace(f"{package.directory}/{_PLACEHOLDER}", out_dir) for path in rule.inputs]
    outputs = {name: os.path.join(out_dir, name) for name in rule.outputs}
    env = job.env | variables | {"OUT_DIR": out_dir}
    settings = path_prefixes.remap_prefixes(str((variables, rule.command, rule.outputs, rule.variables)))
    salt = _get_salt(job, out_dir, generation)
    key = compute_key("rule 2", settings, [*map(path_prefixes.encode_path, inputs)], salt)
    action = Action(key, file_cache.get_artifact_digest, env.get, is_shared=not salt)
    start_time = time.time_ns()
    input_digests = {path: file_cache.get_artifact_digest(path) for path in inputs}
    job.summary.inputs |= input_digests
    cached = job.cache.find_result(action)
    if cached and all(
        job.cache.restore_output(cached, n, p, n in cached.details["executable"]) for n, p in outputs.items()
    ):
        job.context.record_cache_hit(label)
        return
    job.report_rebuild(label, action.miss_cause)
    if job.dry_run:
        return
    if missing := next(
        (path for path, content_digest in input_digests.items() if content_digest == MISSING_DIGEST), None
    ):
        raise UsageError(f"{label} needs {missing}, which is not a file")
    job.observer.report_status("Running", label)
    for path in outputs.values():
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)

    def make_hermetic(_: frozenset[str]) -> HermeticCommand:
        if secret := next((name for name in rule.variables if name.startswith("RBUILD_REMOTE_")), None):
            raise LocalOnlyError(f"it reads {secret}")
        layout = InputLayout(path_prefixes.build_root, path_prefixes.root, package.directory)
        declared_env = layout.map_variables(
            {name: env[name] for name in (*variables, *rule.variables, "OUT_DIR") if name in env}
        )
        return HermeticCommand(
            _expand_command(rule, declared_env["OUT_DIR"]),
            declared_env,
            layout.map_path(package.directory),
            layout.map_inputs(inputs),
            {layout.map_path(path): path for path in outputs.values()},
            salt,
        )

    command = Command(label, _expand_command(rule, out_dir), package.directory, env, make_hermetic)
    process = job.executor.execute_command(job, command)
    job.observer.forward_output(process.stdout + process.stderr)
    if process.returncode:
        raise Failure(f"{label} failed with {describe_exit(process.returncode)}")
    if missing := next((name for name, path in outputs.items() if not os.path.isfile(path)), None):
        raise Failure(f"{label} did not write $OUT_DIR/{missing}")
    if not any(
        has_changed_since(path, start_time) or file_cache.get_artifact_digest(path) != input_digests[path]
        for path in inputs
    ):
        executable = [name for name, path in outputs.items() if os.access(path, os.X_OK)]
        job.cache_result(
            action, ActionResult(input_digests, list(rule.variables), details={"executable": executable}), outputs
        )


def _expand_command(rule: Rule, out_dir: str) -> list[str]:
    # The shell expands the variable itself, so that no character of the path is read as syntax.
    uses_shell = rule.command[:2] == ("sh", "-ec")
    return [word if uses_shell else word.replace(_PLACEHOLDER, out_dir) for word in rule.command]


def _get_salt(job: BuildJob, out_dir: str, generation: str) -> str:
    """Return `generation` if `out_dir` was ever cleaned: a command may read more than its rule declares.

    Until then the salt is empty, and results are shared with other checkouts.
    """
    store, key = job.context.store, compute_key("first generation", out_dir)
    first_generation = store.read_entry(key)
    if first_generation is None and not job.dry_run:
        store.write_entry(key, generation.encode())
    return "" if first_generation in (None, generation.encode()) else generation

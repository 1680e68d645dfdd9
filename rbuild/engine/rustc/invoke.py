"""Runs rustc on one crate, unless an earlier result is still valid."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from rbuild.engine.cache.actions import Action, ActionResult
from rbuild.engine.cache.files import has_changed_since
from rbuild.engine.cache.state_files import read_state_file, write_state_file
from rbuild.engine.compilation import Compilation
from rbuild.engine.execution.command import Command, HermeticCommand, LocalOnlyError
from rbuild.engine.job import BuildJob, describe_exit
from rbuild.engine.observer import Diagnostic
from rbuild.engine.rustc.artifacts import LocalResult, RustcArtifacts, has_observable_inputs
from rbuild.engine.rustc.dep_info import read_dep_info
from rbuild.engine.rustc.hermetic import LibraryInvocation, make_hermetic_rustc
from rbuild.engine.rustc.link_inputs import LinkReport
from rbuild.engine.rustc.queries import describe_native_cpu
from rbuild.engine.rustc.toolchain import Toolchain, is_caching_wrapper
from rbuild.errors import Failure
from rbuild.store.digest import compute_key
from rbuild.system import SHARED_LIBRARY_SUFFIX

_FIRST_MINOR_WITH_CHECK_CFG = 80
_COMPILER_VARIABLES = ("RUSTC_BOOTSTRAP", "RUST_TARGET_PATH", "SOURCE_DATE_EPOCH")
_SUMMARY_MESSAGE = re.compile(r"aborting due to|\d+ warnings? emitted")


@dataclass
class RustcInvocation:
    crate: Compilation
    check: bool
    output_directory: str  # passed as `--out-dir`
    externs: Mapping[str, RustcArtifacts]
    incremental: str = ""
    salt: str = ""  # distinguishes the files of otherwise identical crates
    is_dependency: bool = False  # its package was not selected on the command line
    on_metadata: Callable[[RustcArtifacts], None] = lambda _: None

    @property
    def runs_linker(self) -> bool:
        """Whether this invocation links. If not, it reads only the metadata of its dependencies."""
        return not self.check and not set(self.crate.flags.crate_types) <= {"lib", "rlib"}


def compile_crate(job: BuildJob, toolchain: Toolchain, invocation: RustcInvocation) -> RustcArtifacts:
    return _RustcRun(job, toolchain, invocation).run()


class _RustcRun:
    def __init__(self, job: BuildJob, toolchain: Toolchain, invocation: RustcInvocation) -> None:
        self._job = job
        self._toolchain = toolchain
        self._invocation = invocation
        self._crate = crate = invocation.crate
        self._wrappers = toolchain.get_wrappers(crate.unit is None or crate.unit.package.is_member)
        wrapper_digests = [
            job.context.file_cache.get_artifact_digest(shutil.which(wrapper, path=job.env.get("PATH")) or "")
            for wrapper in self._wrappers
            if not is_caching_wrapper(wrapper)
        ]
        suffix = compute_key(crate.hash, invocation.check, toolchain.version, invocation.salt, *wrapper_digests)[:16]
        self._stem = f"{invocation.output_directory}/{crate.flags.crate_name}-{suffix}"
        self._argv = _build_arguments(toolchain, invocation, suffix, job.cache.path_prefixes.root)
        self._env = crate.get_environment(job.env)
        self._artifacts = RustcArtifacts(_collect_dependencies(invocation.externs))
        self._is_shared = has_observable_inputs(crate, invocation.runs_linker)
        settings = [
            job.cache.path_prefixes.remap_prefixes("\0".join(self._argv)),
            *map(self._env.get, _COMPILER_VARIABLES),
        ]
        key = compute_key("rustc 2", toolchain.version, settings, describe_native_cpu(job, toolchain, crate))
        self._action = Action(key, job.context.file_cache.get_file_digest, self._env.get)

    def run(self) -> RustcArtifacts:
        job, crate = self._job, self._crate
        job.summary.units_total += 1
        cached = self._find_shared() if self._is_shared else self._find_local()
        if cached and self._restore_outputs(cached):
            job.context.record_cache_hit(crate.label)
            job.summary.inputs |= cached.files
            job.observer.report_diagnostics(crate, cached.details["messages"])
            self._artifacts.is_fresh = True
            return self._artifacts
        job.report_rebuild(crate.label, "an output is missing or corrupt" if cached else self._action.miss_cause)
        if job.dry_run:
            return RustcArtifacts(self._artifacts.dependencies)
        if crate.unit and job.mark_announced(("rustc", crate.unit.package)):
            job.observer.report_status("Checking" if self._invocation.check else "Compiling", str(crate.unit.package))
        job.summary.units_compiled += 1
        if result := self._run_rustc():
            self._save_result(result)
        return self._artifacts

    def _find_shared(self) -> ActionResult | None:
        if result := self._job.cache.find_result(self._action):
            self._set_inputs(
                list(map(self._job.cache.path_prefixes.decode_path, result.details["sources"])), result.variables
            )
        return result

    def _find_local(self) -> ActionResult | None:
        job, record = self._job, read_state_file(f"{self._stem}.record", LocalResult)
        if record is None:
            return None
        self._set_inputs(list(map(job.cache.path_prefixes.decode_path, record.details["sources"])), record.variables)
        if cause := record.find_change(job, self._artifacts.get_version(job)):
            self._action.miss_cause = cause
            return None
        job.cache.variables_read.update(record.variables)
        return ActionResult(record.files, record.variables, record.outputs, record.details)

    def _restore_outputs(self, result: ActionResult) -> bool:
        self._artifacts.files = [
            f"{self._invocation.output_directory}/{os.path.basename(name)}" for name in result.outputs
        ]
        return all(
            self._job.cache.restore_output(result, name, path, name in result.details["executable"])
            for name, path in zip(result.outputs, self._artifacts.files)
        )

    def _run_rustc(self) -> ActionResult | None:
        """Run rustc and return the result to cache, or None if an input changed during the run."""
        job, crate, invocation = self._job, self._crate, self._invocation
        os.makedirs(invocation.output_directory, exist_ok=True)
        for path in (f"{self._stem}.d", f"{self._stem}.record"):
            with contextlib.suppress(FileNotFoundError):
                os.unlink(path)
        link_report = LinkReport(crate, job.env, f"{self._stem}.d.link", invocation.check)
        start_time = time.time_ns()
        process = link_report.run_rustc(lambda extra: job.executor.execute_command(job, self._create_command(extra)))
        messages, output_paths, text = parse_rustc_output(process.stderr)
        linked = link_report.list_inputs(output_paths)
        job.observer.forward_output(process.stdout + text)
        job.observer.report_diagnostics(crate, messages)
        sources, variables = self._read_inputs()
        alternate_paths = (
            []
            if crate.is_immutable
            else [*map(_get_alternate_module_path, (path for path in sources if path.endswith(".rs")))]
        )
        libraries = [other.get_library_path(invocation.runs_linker) for other in self._artifacts.dependencies]
        files = {
            path: job.context.file_cache.get_artifact_digest(path)
            for path in (*sources, *alternate_paths, *linked, *libraries)
        }
        modified_paths = [
            path
            for path in (*sources, *alternate_paths, *linked)
            if has_changed_since(path, start_time) or (not files[path] and path in sources)
        ]
        job.summary.inputs |= files | {path: "?" for path in modified_paths if files[path]}
        if process.returncode:
            if any(message["level"] == "error" for message in messages):
                raise Failure("")
            raise Failure(f"could not compile {crate.label}: rustc terminated with {describe_exit(process.returncode)}")
        self._artifacts.files = output_paths
        variables += link_report.variables
        self._set_inputs(sources, variables)
        details = {
            "messages": messages,
            "executable": [os.path.basename(path) for path in output_paths if os.access(path, os.X_OK)],
            "sources": list(map(job.cache.path_prefixes.encode_path, sources)),
        }
        if modified_paths:
            return None
        pinned_files = frozenset(filter(os.path.isabs, read_dep_info(f"{self._stem}.d", "")[0]))
        return ActionResult(files, variables, details=details, link_inputs=frozenset(linked), pinned_files=pinned_files)

    def _create_command(self, extra_args: list[str]) -> Command:
        crate, argv = self._crate, [*self._wrappers, self._toolchain.rustc, *self._argv, *extra_args]
        return Command(
            crate.label, argv, crate.working_directory, self._env, self._make_hermetic, self._handle_stderr_line
        )

    def _make_hermetic(self, macros: frozenset[str]) -> HermeticCommand:
        if self._invocation.runs_linker:
            raise LocalOnlyError("it runs the linker")
        if not all(map(is_caching_wrapper, self._wrappers)):
            raise LocalOnlyError("it runs in a wrapper of rustc")
        library_stem = "{}/lib{}".format(*os.path.split(self._stem))
        invocation = LibraryInvocation(
            self._crate,
            self._toolchain,
            self._argv,
            self._env,
            [other.get_library_path(to_link=False) for other in self._artifacts.dependencies],
            [f"{library_stem}.rmeta", *([] if self._invocation.check else [f"{library_stem}.rlib"])],
            f"{self._stem}.d",
        )
        return make_hermetic_rustc(self._job, invocation, macros)

    def _save_result(self, result: ActionResult) -> None:
        job, outputs = self._job, {os.path.basename(path): path for path in self._artifacts.files}
        if self._is_shared:
            job.cache_result(self._action, result, outputs)
            return
        digests = {name: job.context.file_cache.get_artifact_digest(path) for name, path in outputs.items()}
        record = LocalResult(self._artifacts.get_version(job), result.files, result.variables, digests, result.details)
        write_state_file(f"{self._stem}.record", record)
        job.cache.variables_read.update(result.variables)

    def _handle_stderr_line(self, line: str) -> None:
        if line.rstrip().endswith('"emit":"metadata"}') and not self._invocation.runs_linker:
            self._artifacts.files = parse_rustc_output(line)[1]
            self._set_inputs(*self._read_inputs())
            self._invocation.on_metadata(self._artifacts)

    def _read_inputs(self) -> tuple[list[str], list[str]]:
        crate = self._crate
        sources, variables = read_dep_info(f"{self._stem}.d", crate.base_directory)
        return list(dict.fromkeys([*sources, os.path.join(crate.base_directory, crate.flags.inputs[0])])), variables

    def _set_inputs(self, sources: list[str], variables: list[str]) -> None:
        crate = self._crate
        # A procedural macro can read the package's variables. cargo does not recompile for the one left out.
        names = sorted({*variables, *(crate.variables.keys() - {"CARGO_PRIMARY_PACKAGE"})})
        values = [(name, self._env.get(name)) for name in names]
        self._artifacts.sources = sources
        self._artifacts.settings = compute_key(
            self._action.key, values, crate.script_token, self._job.get_generation(crate)
        )


def _build_arguments(toolchain: Toolchain, invocation: RustcInvocation, suffix: str, root: str) -> list[str]:
    crate, flags = invocation.crate, invocation.crate.flags
    is_absolute = crate.is_immutable or crate.working_directory != crate.base_directory
    source = os.path.normpath(os.path.join(crate.base_directory, flags.inputs[0])) if is_absolute else flags.inputs[0]
    argv = [source, *filter_crate_args(toolchain, flags.crate_args), *flags.link_args]
    argv += ["--error-format=json", "--json=diagnostic-rendered-ansi,artifacts"]
    emit = "metadata" if invocation.check else "link" if invocation.runs_linker else "metadata,link"
    argv += [f"--emit=dep-info,{emit}", f"--out-dir={invocation.output_directory}"]
    argv += [f"-Cmetadata={crate.hash}", f"-Cextra-filename=-{suffix}"]
    argv += [] if crate.is_immutable else [f"--remap-path-prefix={crate.base_directory}=."]
    argv += [f"-Cincremental={invocation.incremental}"] if invocation.incremental else []
    argv += ["--extern=proc_macro"] if flags.is_proc_macro else []
    # A dependent cannot link a shared library that contains its own copy of the standard library.
    argv += ["-Cprefer-dynamic"] if invocation.is_dependency and "dylib" in flags.crate_types else []
    return argv + get_dependency_args(crate, invocation.externs, invocation.runs_linker)


def filter_crate_args(toolchain: Toolchain, args: list[str]) -> list[str]:
    """Return `args` without the options that `toolchain` is too old for, and with only the effective `--cap-lints`."""
    cap_lints = [arg for arg in args if arg.startswith("--cap-lints=")][:1]
    excluded_prefixes = (
        ("--cap-lints=",) if toolchain.minor >= _FIRST_MINOR_WITH_CHECK_CFG else ("--cap-lints=", "--check-cfg=")
    )
    return [arg for arg in args if not arg.startswith(excluded_prefixes)] + cap_lints


def get_dependency_args(crate: Compilation, externs: Mapping[str, RustcArtifacts], to_link: bool = True) -> list[str]:
    directories = sorted({os.path.dirname(other.get_library_path()) for other in _collect_dependencies(externs)})
    args = [f"-Ldependency={directory}" for directory in directories]
    args += [f"--extern={name}={other.get_library_path(to_link)}" for name, other in externs.items()]
    for name, other in crate.externs:
        if to_link and "dylib" in other.flags.crate_types and externs[name].get_library_path().endswith(".rlib"):
            args += [f"--extern={name}={path}" for path in externs[name].files if path.endswith(SHARED_LIBRARY_SUFFIX)]
    args += [f"-Lnative={directory}" for directory in crate.library_directories]
    return args + [f"-Clink-arg={path}" for path in crate.linked_objects]


def _collect_dependencies(externs: Mapping[str, RustcArtifacts]) -> list[RustcArtifacts]:
    return list(dict.fromkeys(transitive for other in externs.values() for transitive in (other, *other.dependencies)))


def parse_rustc_output(stderr: str) -> tuple[list[Diagnostic], list[str], str]:
    """Return the diagnostics, the artifact paths and the remaining text in rustc's `stderr`."""
    messages, artifacts, text = [], [], ""
    for line in filter(None, stderr.split("\n")):
        try:
            message = json.loads(line) if line.startswith("{") else {}
        except ValueError:
            message = {}
        if "artifact" in message:
            artifacts += [message["artifact"]] if message["emit"] in ("link", "metadata") else []
        elif "level" not in message:
            text += line + "\n"
        elif not _SUMMARY_MESSAGE.match(message["message"]):
            messages.append(message)
    return messages, artifacts, text


def _get_alternate_module_path(path: str) -> str:
    """Return the other file that could define the same module as `path`. If it is created, the crate has an error."""
    return path.removesuffix("/mod.rs") + ".rs" if path.endswith("/mod.rs") else path.removesuffix(".rs") + "/mod.rs"

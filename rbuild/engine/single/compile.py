"""Executes a rustc command line with the appropriate back end."""

from __future__ import annotations

import glob
import os
import time
from dataclasses import replace

from rbuild.engine.backends import (
    FALSE_REJECTION_REASON,
    announce_fallback,
    check_rustc_requirements,
    explain_missing_fallback,
)
from rbuild.engine.c_output import check_c_output
from rbuild.engine.cache.actions import ActionCache, PathPrefixMap
from rbuild.engine.cache.files import SYSTEM_LIBRARY_PREFIXES, has_changed_since
from rbuild.engine.compilation import Compilation
from rbuild.engine.depfile import ObservedInputs
from rbuild.engine.flags import RustcRequirement, join_option, list_search_directories, parse_flags, split_options
from rbuild.engine.job import BuildJob, describe_exit
from rbuild.engine.native.artifacts import Artifact, NativeFailure, build_artifacts
from rbuild.engine.observer import BuildObserver
from rbuild.engine.rustc.artifacts import RustcArtifacts
from rbuild.engine.rustc.dep_info import read_dep_info
from rbuild.engine.rustc.invoke import RustcInvocation, compile_crate
from rbuild.engine.rustc.toolchain import find_rustc, load_toolchain
from rbuild.engine.single.command import RustcCommand
from rbuild.engine.single.outputs import OutputFile
from rbuild.engine.single.rlib import NativeRlibs, is_native_rlib
from rbuild.errors import CODE_HAS_ERRORS, Failure
from rbuild.project.settings import AUTO, NATIVE, RUSTC
from rbuild.store.atomic import write_atomically

_NATIVE_OUTPUT_KINDS = ("bin", "staticlib", "cdylib", "asm", "c", "mir", "obj")
_LIBRARY_KINDS = ("lib", "rlib", "metadata", "proc-macro")


class CompileJob:
    def __init__(self, job: BuildJob, command: RustcCommand, color: bool) -> None:
        self._job = job
        self._command = command
        self._color = color
        self._native_externs = {name: path for name, path in command.externs.items() if is_native_rlib(path)}
        self._libraries = NativeRlibs(command.temporary_directory if command.externs else "")

    def run(self, backend_choice: str) -> None:
        job, requirements = self._job, self._list_requirements()
        if any(output.kind == "c" for output in self._command.outputs):
            check_c_output(job, requirements, backend_choice)
            return self._compile_natively()
        if backend_choice == RUSTC or (
            requirements and check_rustc_requirements(job, requirements, backend_choice, bool(find_rustc(job.env)))
        ):
            return self._compile_with_rustc()
        try:
            return self._compile_natively()
        except NativeFailure as failure:
            job.cancellation.raise_if_requested()
            if backend_choice != AUTO or not find_rustc(job.env):
                raise explain_missing_fallback(failure, backend_choice) from None
            has_errors = failure.status == CODE_HAS_ERRORS
            if has_errors and not self._is_accepted_by_rustc():
                raise
            if not has_errors:
                announce_fallback(job, failure.message)
        self._compile_with_rustc()
        if has_errors:  # only now, since rustc finds some errors while it generates code or links
            announce_fallback(job, FALSE_REJECTION_REASON)

    def _list_requirements(self) -> list[RustcRequirement]:
        command = self._command
        rustc_libraries = (path for name, path in command.externs.items() if name not in self._native_externs)
        requirements = [
            *command.flags.requirements,
            *(RustcRequirement(f"the library {path}, made by rustc,", True) for path in rustc_libraries),
        ]
        llvm = (output.kind for output in command.outputs if output.kind.startswith("llvm"))
        return requirements + [RustcRequirement(f"`--emit {kind}`", kind != "llvm-ir") for kind in llvm]

    def _compile_natively(self) -> None:
        command, flags, libraries = self._command, self._command.flags, self._libraries
        if any(output.kind in _LIBRARY_KINDS for output in command.outputs) and os.path.isabs(flags.inputs[0]):
            flags = replace(flags, inputs=[_make_relative(command.source, command.cwd)])  # so that it is relocatable
        externs = tuple((name, libraries.unpack_rlib(path)) for name, path in self._native_externs.items())
        crate = Compilation("", command.cwd, flags, externs)
        job = self._create_job(command.cwd)
        job.summary.backends.add(NATIVE)
        macros = [
            Artifact(c, "bin", f"{c.base_directory}/.macro")
            for c in crate.dependency_closure[:-1]
            if c.flags.is_proc_macro
        ]
        programs: dict[str, str] = {}
        for macro in macros:
            build_artifacts(job, [macro], "", programs)
            programs[macro.crate.identity] = macro.output
        artifacts = {
            o: Artifact(crate, o.kind, self._get_staging_path(o))
            for o in command.outputs
            if o.kind in _NATIVE_OUTPUT_KINDS
        }
        requested = list(artifacts.values()) or [Artifact(crate, "check")]
        build_artifacts(job, requested, "", programs)
        result = requested[0].result
        input_paths = [
            path
            for path, content_digest in result.files.items()
            if content_digest and not path.startswith(SYSTEM_LIBRARY_PREFIXES)
        ]
        crate_sources = [
            path for path in input_paths if not (externs and path.startswith(f"{command.temporary_directory}/"))
        ]
        for output in command.outputs:
            if output in artifacts and artifacts[output].output != command.resolve_path(output.path):
                with open(artifacts[output].output, "rb") as file:
                    self._write_output(output, file.read())
            elif output in artifacts and artifacts[output].is_fresh:
                os.utime(artifacts[output].output)  # make compares times
            elif output.kind in _LIBRARY_KINDS:
                sources = {path: job.context.file_cache.read_file(path) or b"" for path in crate_sources}
                names = (name.removeprefix(f"{crate.identity} ") for name in result.variables)
                self._write_output(
                    output, libraries.pack_rlib(crate, sources, {n: job.env[n] for n in names if n in job.env})
                )
        files = {path: value for artifact in (*macros, *requested) for path, value in artifact.result.files.items()}
        unpacked = (f"{command.temporary_directory}/",) if externs else ()
        self._write_depfile({path: files[path] for path in files if not path.startswith(unpacked)}, result.variables)
        if "native-static-libs" in flags.get_all("--print"):
            native_libraries = (name for artifact in requested for name in artifact.result.details["libraries"])
            listed = " ".join(name if name.startswith("-") else f"-l{name}" for name in dict.fromkeys(native_libraries))
            job.observer.report_message("note", f"native-static-libs: {listed}")

    def _compile_with_rustc(self) -> None:
        job, command = self._job, self._command
        job.summary.backends = {RUSTC}
        own_depfile = f"{command.temporary_directory}/rustc.d"
        emits = [f"{'link' if o.kind in command.flags.crate_types else o.kind}={o.path}" for o in command.outputs]
        if len(command.flags.crate_types) > 1:  # one path cannot name them all
            emits = [emit for emit in emits if not emit.startswith("link=")] + ["link"]
        emits = [f"dep-info={own_depfile}" if emit.startswith("dep-info=") else emit for emit in emits]
        args = self._build_rustc_args(("--emit", "-o")) + ["--emit=" + ",".join(emits)]
        if not command.flags.get_all("--emit"):
            args = self._build_rustc_args(())
            args += [] if command.flags.get_all("-o") or len(emits) != 1 else ["-o", command.outputs[0].path]
        if self._color and not command.flags.get_all("--color") and command.flags.get_last("--error-format") != "json":
            args.append("--color=always")
        for output in command.outputs:
            os.makedirs(os.path.dirname(command.resolve_path(output.path)), exist_ok=True)
        start_time = time.time_ns()
        process = job.run_program([find_rustc(job.env) or "rustc", *args], command.cwd, job.env)
        job.observer.write_stdout(process.stdout)
        job.observer.forward_output(process.stderr)
        if process.returncode:
            raise Failure(
                "" if process.returncode == 1 else f"rustc terminated with {describe_exit(process.returncode)}"
            )
        sources, variables = read_dep_info(own_depfile, command.cwd)
        get_digest = job.context.file_cache.get_artifact_digest
        self._write_depfile({p: "?" if has_changed_since(p, start_time) else get_digest(p) for p in sources}, variables)

    def _is_accepted_by_rustc(self) -> bool:
        job, command = self._job, self._command
        try:
            args = [
                *self._build_rustc_args(("--emit", "-o", "--out-dir")),
                "--emit=metadata",
                f"--out-dir={command.temporary_directory}",
            ]
        except Failure:
            job.cancellation.raise_if_requested()
            return False
        return job.run_program([find_rustc(job.env), *args], command.cwd, job.env).returncode == 0

    def _build_rustc_args(self, excluded_options: tuple[str, ...]) -> list[str]:
        """Return the user's arguments without `excluded_options`, and with native libraries replaced by rustc builds of
        them.
        """
        command = self._command
        args = [] if parse_flags(command.args).crate_name else [f"--crate-name={command.flags.crate_name}"]
        for option, value in split_options(command.args):
            if option not in excluded_options and not (
                option == "--extern" and value.partition("=")[0] in self._native_externs
            ):
                args += join_option(option, value)
        rebuilt: dict[Compilation, RustcArtifacts] = {}
        for name, path in self._native_externs.items():
            args.append(
                f"--extern={name}={self._rebuild_with_rustc(self._libraries.unpack_rlib(path), rebuilt).get_library_path()}"
            )
        if len(command.externs) > len(self._native_externs):
            self._rebuild_indirect(rebuilt)
        return args + [f"-Ldependency={command.temporary_directory}/rustc"] * bool(rebuilt)

    def _rebuild_indirect(self, rebuilt: dict[Compilation, RustcArtifacts]) -> None:
        """Rebuild every native library in the search directories, since a library that fell back to rustc may depend on
        any of them.
        """
        command = self._command
        outputs = {os.path.realpath(command.resolve_path(output.path)) for output in command.outputs}
        for directory in list_search_directories(command.flags, command.cwd, ("crate", "dependency")):
            for path in filter(
                is_native_rlib,
                sorted(set(map(os.path.realpath, glob.glob(f"{glob.escape(directory)}/lib*.rlib"))) - outputs),
            ):
                try:
                    self._rebuild_with_rustc(self._libraries.unpack_rlib(path), rebuilt)
                except Failure:
                    self._job.cancellation.raise_if_requested()  # if this crate needs it, rustc reports the error

    def _rebuild_with_rustc(self, crate: Compilation, rebuilt: dict[Compilation, RustcArtifacts]) -> RustcArtifacts:
        if crate not in rebuilt:
            externs = {name: self._rebuild_with_rustc(other, rebuilt) for name, other in crate.externs}
            job = replace(self._create_job(crate.base_directory), observer=BuildObserver())
            toolchain = load_toolchain(find_rustc(job.env), self._command.cwd, "")
            directory, salt = f"{self._command.temporary_directory}/rustc", self._libraries.compute_contents_key(crate)
            try:
                rebuilt[crate] = compile_crate(
                    job, toolchain, RustcInvocation(crate, False, directory, externs, salt=salt)
                )
            except Failure as failure:
                raise Failure(
                    failure.message or f"rustc cannot build the library {crate.label}", failure.status
                ) from None
        return rebuilt[crate]

    def _create_job(self, root: str) -> BuildJob:
        context = self._job.context
        directories = {
            identity: crate.base_directory
            for identity, crate in self._libraries.crates.items()
            if crate.base_directory != root
        }
        directories |= {"rustc": f"{self._command.temporary_directory}/rustc"} if self._command.externs else {}
        return replace(
            self._job,
            cache=ActionCache(
                context.store, context.file_cache, PathPrefixMap(root, directories), self._job.cache.remote
            ),
        )

    def _get_staging_path(self, output: OutputFile) -> str:
        return (
            f"{self._command.temporary_directory}/out.{output.kind}"
            if self._is_stream(output)
            else self._command.resolve_path(output.path)
        )

    def _is_stream(self, output: OutputFile) -> bool:
        """Return whether `output` is a stream or device, such as `/dev/null`, which must not be replaced by renaming."""
        destination = self._command.resolve_path(output.path)
        return (
            output.path == "-"
            or destination.startswith(("/dev/std", "/dev/fd/"))
            or (os.path.exists(destination) and not os.path.isfile(destination))
        )

    def _write_output(self, output: OutputFile, data: bytes) -> None:
        destination = self._command.resolve_path(output.path)
        if self._is_stream(output):
            with open(1, "wb", closefd=False) if output.path == "-" else open(destination, "ab") as stream:
                stream.write(data)
        else:
            os.makedirs(os.path.dirname(destination), exist_ok=True)
            write_atomically(destination, data)

    def _write_depfile(self, files: dict[str, str], variables: list[str]) -> None:
        command, job = self._command, self._job
        targets = [output.path for output in command.outputs if output.kind != "dep-info"]
        for output in command.outputs:
            if output.kind == "dep-info":
                libraries = {
                    path: job.context.file_cache.get_artifact_digest(path) for path in command.externs.values()
                }
                dependencies = ObservedInputs(files | libraries, variables)
                text = dependencies.format_file(output.path, targets or [output.path], command.cwd, job.env)
                self._write_output(output, text)


def _make_relative(path: str, directory: str) -> str:
    """Return `path` relative to `directory`. `relpath` alone would cancel a `..` against a symbolic link."""
    parent, name = os.path.split(path)
    return os.path.relpath(os.path.join(os.path.realpath(parent), name), os.path.realpath(directory))

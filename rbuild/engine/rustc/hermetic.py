"""Describes a rustc invocation for a remote executor.

A local `--emit=dep-info` run, which stops after macro expansion, lists the files and variables that the crate reads.
Nothing else of the project is uploaded. The toolchain is an input too, so the worker runs the local rustc.
"""

from __future__ import annotations

import functools
import glob
import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass

from rbuild.engine.compilation import Compilation
from rbuild.engine.execution.command import INPUT_ROOT, PATH_VARIABLES, HermeticCommand, InputLayout, LocalOnlyError
from rbuild.engine.flags import join_option, split_options
from rbuild.engine.job import BuildJob
from rbuild.engine.rustc.dep_info import parse_variables, read_dep_info
from rbuild.engine.rustc.toolchain import Toolchain
from rbuild.project.platform import HOST_TRIPLE

# `-C` options that name no input file, add no output file, and do not depend on the machine.
_HERMETIC_CODEGEN = """opt-level debuginfo debug-assertions overflow-checks panic codegen-units embed-bitcode lto strip
    rpath linker linker-flavor link-arg link-args link-self-contained link-dead-code linker-plugin-lto prefer-dynamic
    metadata extra-filename incremental target-cpu target-feature relocation-model code-model force-frame-pointers
    force-unwind-tables symbol-mangling-version dwarf-version no-redzone relro-level split-debuginfo""".split()
_LOCAL_OPTIONS = ("-Z", "--sysroot", "--remap-path-prefix", "--remap-path-scope")
_FORWARDED_VARIABLES = ("RUSTC_BOOTSTRAP", "SOURCE_DATE_EPOCH")
_INCLUDE_PREFIX = rb'\binclude(?:_str|_bytes)?!\s*\(\s*concat!\s*\(\s*env!\s*\(\s*"'


@dataclass
class LibraryInvocation:
    """A rustc invocation that does not link."""

    crate: Compilation
    toolchain: Toolchain
    argv: list[str]  # as it would run locally, without the program
    env: Mapping[str, str]
    libraries: list[str]  # of the transitive dependencies
    outputs: list[str]
    dep_info_path: str


def make_hermetic_rustc(job: BuildJob, invocation: LibraryInvocation, macros: frozenset[str]) -> HermeticCommand:
    """Return `invocation` with its inputs, or raise `LocalOnlyError`. `macros` are declared to read no others."""
    crate = invocation.crate
    if crate.unit is None:
        raise LocalOnlyError("it is not part of a package")
    _check_options(crate)
    used_macros = [other.flags.crate_name for other in crate.dependency_closure[:-1] if other.flags.is_proc_macro]
    if undeclared := next((name for name in used_macros if name not in macros), None):
        raise LocalOnlyError(f"rustc does not report what the macro `{undeclared}` reads (see RBUILD_REMOTE_MACROS)")
    toolchain_files = _list_toolchain_files(invocation.toolchain, crate.flags.get_last("--target", HOST_TRIPLE))
    layout = InputLayout(job.cache.path_prefixes.build_root, job.cache.path_prefixes.root, crate.unit.package.directory)
    sources, variables = _scan_inputs(job, invocation)
    # A macro may read the manifest and cargo's variables without rustc's knowledge.
    inputs = layout.map_inputs(
        [*sources, *invocation.libraries, *([crate.unit.package.manifest] if used_macros else [])]
    )
    _check_variables(invocation, variables, sources)
    names = [*variables, *_FORWARDED_VARIABLES, *(crate.variables if used_macros else ())]
    env = layout.map_variables({name: invocation.env[name] for name in names if name in invocation.env})
    dep_info_path = layout.map_path(invocation.dep_info_path)
    outputs = {layout.map_path(path): path for path in invocation.outputs}

    def process_result(contents: Mapping[str, bytes], stderr: str) -> str:
        if parse_variables(contents[dep_info_path]) != {name: name in env for name in variables}:
            raise LocalOnlyError("it reads a variable that is set only on the worker")
        # The artifact messages name the worker's files.
        lines = [line for line in stderr.split("\n") if not (line.startswith("{") and '"artifact":"' in line)]
        lines += (
            json.dumps({"artifact": path, "emit": "metadata" if path.endswith(".rmeta") else "link"})
            for path in invocation.outputs
        )
        return "\n".join(lines)

    return HermeticCommand(
        ["toolchain/bin/rustc", "--sysroot=toolchain", *_map_arguments(invocation.argv, layout)],
        env | {"LD_LIBRARY_PATH": f"{INPUT_ROOT}/toolchain/lib"},
        "",
        inputs | toolchain_files,
        outputs | {dep_info_path: ""},
        process_result=process_result,
    )


def _check_options(crate: Compilation) -> None:
    flags = crate.flags
    options = [option for option in _LOCAL_OPTIONS if option in flags.options]
    options += [f"-C{name}" for name in flags.codegen if name not in _HERMETIC_CODEGEN]
    options += ["-Ctarget-cpu=native"] if flags.codegen.get("target-cpu") == "native" else []
    options += ["-Csplit-debuginfo"] if flags.codegen.get("split-debuginfo", "off") != "off" else []
    options += [f"-l {library}" for library in flags.get_all("-l") if library.startswith("static")]
    if options:
        raise LocalOnlyError(f"`{options[0]}` depends on this machine or its files")


@functools.cache
def _list_toolchain_files(toolchain: Toolchain, triple: str) -> dict[str, str]:
    rustc = os.path.realpath(toolchain.rustc)
    sysroot = os.path.dirname(os.path.dirname(rustc))

    def find_files(*patterns: str) -> list[str]:
        return [path for pattern in patterns for path in glob.glob(pattern, root_dir=sysroot)]

    driver_files = find_files("lib/librustc_driver-*.so")
    standard_library = find_files(*(f"lib/rustlib/{glob.escape(triple)}/lib/*.{kind}" for kind in ("rlib", "rmeta")))
    if rustc != f"{sysroot}/bin/rustc" or not driver_files or not standard_library:
        raise LocalOnlyError(f"{toolchain.rustc} is not in a self-contained toolchain for {triple}")
    paths = ["bin/rustc", *driver_files, *find_files("lib/libLLVM*.so*", "lib/libstd-*.so"), *standard_library]
    return {f"toolchain/{path}": f"{sysroot}/{path}" for path in paths}


def _scan_inputs(job: BuildJob, invocation: LibraryInvocation) -> tuple[list[str], list[str]]:
    argv = [
        "--emit=dep-info" if arg.startswith("--emit=") else arg
        for arg in invocation.argv
        if not arg.startswith("-Cincremental=")
    ]
    directory = invocation.crate.working_directory
    if job.run_program([invocation.toolchain.rustc, *argv], directory, invocation.env).returncode:
        raise LocalOnlyError("it has errors")
    return read_dep_info(invocation.dep_info_path, directory)


def _check_variables(invocation: LibraryInvocation, variables: list[str], sources: list[str]) -> None:
    for name in variables:
        if name in invocation.env and name not in invocation.crate.variables:
            raise LocalOnlyError(f"it reads {name}, which neither cargo nor its build script sets")
        if name in PATH_VARIABLES and name in invocation.env and not _is_only_included(name, sources):
            raise LocalOnlyError(f"it uses {name} other than to include a file")


def _is_only_included(variable: str, sources: list[str]) -> bool:
    """Return whether `sources` use the path in `variable` only to include files, so that its value is irrelevant."""
    include_count = use_count = 0
    for path in sources:
        with open(path, "rb") as file:
            text = file.read()
        include_count += len(re.findall(_INCLUDE_PREFIX + variable.encode() + b'"', text))
        use_count += text.count(f'"{variable}"'.encode())
    return 0 < include_count == use_count


def _map_arguments(argv: list[str], layout: InputLayout) -> list[str]:
    mapped = []
    for option, value in split_options(tuple(argv)):
        name, separator, path = value.partition("=")
        if not option:
            workspace_path = layout.map_path(os.path.join(layout.roots["workspace"], value))
            value = f"{INPUT_ROOT}/{workspace_path}" if os.path.isabs(value) else workspace_path
        elif option == "--out-dir":
            value = layout.map_path(value)
        elif (option == "--extern" and separator) or (option, name) == ("-L", "dependency"):
            value = f"{name}={layout.map_path(path)}"
        elif option in ("-L", "--remap-path-prefix") or (
            option == "--codegen" and name in ("incremental", "link-arg", "link-args", "linker")
        ):
            continue  # these contain local paths, and only a local run or a link needs them
        mapped += join_option(option, value)
    # `file!`, diagnostics and debug information get the names of a local run. The last matching prefix applies.
    workspace, build_root, package = (layout.roots[name] for name in ("workspace", "output", "package"))
    output_name = build_root[len(workspace) :] if build_root.startswith(f"{workspace}/") else "/target/rbuild"
    prefixes = {
        INPUT_ROOT: ".",
        "workspace": "",
        f"{INPUT_ROOT}/workspace": ".",
        f"{INPUT_ROOT}/output": f".{output_name}",
    }
    if layout.map_path(package) == "package":
        prefixes[f"{INPUT_ROOT}/package"] = package
    return mapped + [f"--remap-path-prefix={prefix}={name}" for prefix, name in prefixes.items()]

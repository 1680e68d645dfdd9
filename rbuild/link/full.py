"""Full links, which invoke the system linker directly.

Outputs are replaced by renaming, so a running program keeps its file.
"""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Final, final

from rbuild.link.archive import list_members
from rbuild.link.inputs import (
    list_search_candidates,
    list_thin_members,
    parse_trace,
    read_dependency_file,
    remove_trace,
)
from rbuild.link.libraries import NativeLibrary
from rbuild.link.settings import LinkSettings
from rbuild.link.toolchain import CToolchain
from rbuild.link.tools import ToolError, run_tool

NATIVE_LIBRARIES = ("-lgcc_s", "-lm", "-lc")  # required by any program that links a static library
_STRIP_OPTIONS: Final = {"symbols": ["--strip-all"], "debuginfo": ["--strip-debug"]}


class UndefinedSymbolsError(ToolError):
    pass


@final
class Linker:
    """Runs the system linker. `inputs` collects the files that it opened or searched for, even if the link fails."""

    def __init__(self, settings: LinkSettings, libraries: Sequence[NativeLibrary] = ()) -> None:
        self.inputs: Final[dict[str, None]] = {}
        self.retained_symbols: list[str] = []  # kept even if nothing references them
        self._settings: Final = settings
        self._toolchain: Final = settings.toolchain
        self._libraries: Final = list(libraries)
        self.has_native_inputs: Final = bool(libraries or settings.objects or settings.arguments)
        # The Rust objects hold only reachable code, so without other inputs there is nothing to collect.
        self.collects_sections = self.has_native_inputs

    def link_executable(self, objects: Sequence[str], output: str) -> None:
        """Link `objects` into the executable `output`. It is not position-independent, so that it can be patched."""
        start_files = [
            f"{self._toolchain.find_libc_directory()}/crt1.o",
            f"{self._toolchain.find_libc_directory()}/crti.o",
            f"{self._toolchain.find_gcc_directory()}/crtbegin.o",
        ]
        end_files = [
            f"{self._toolchain.find_gcc_directory()}/crtend.o",
            f"{self._toolchain.find_libc_directory()}/crtn.o",
        ]
        if "-nostartfiles" in self._settings.arguments or "-nostdlib" in self._settings.arguments:
            start_files = end_files = []
        with _create_temporary_directory(output) as temporary_directory:
            self._link_objects(
                ["-dynamic-linker", self._toolchain.get_dynamic_linker(), *start_files],
                objects,
                end_files,
                temporary_directory,
            )
            os.replace(f"{temporary_directory}/out", output)

    def link_cdylib(self, objects: Sequence[str], output: str, exports: Sequence[str]) -> None:
        start_files = [
            f"{self._toolchain.find_libc_directory()}/crti.o",
            f"{self._toolchain.find_gcc_directory()}/crtbeginS.o",
        ]
        end_files = [
            f"{self._toolchain.find_gcc_directory()}/crtendS.o",
            f"{self._toolchain.find_libc_directory()}/crtn.o",
        ]
        with _create_temporary_directory(output) as temporary_directory:
            names = "".join(f'"{name}";' for name in exports)
            with open(f"{temporary_directory}/exports", "w") as script:
                script.write(f"{{ {'global:' if names else ''} {names} local: *; }};\n")
            options = ["-shared", "-Bsymbolic", f"--version-script={temporary_directory}/exports"]
            self._link_objects([*options, *start_files], objects, end_files, temporary_directory)
            os.replace(f"{temporary_directory}/out", output)

    def link_staticlib(self, objects: Sequence[str], output: str, exports: Sequence[str]) -> None:
        """Archive `objects` as one member in which only `exports` are global, so that a program can link several such
        libraries.
        """
        with _create_temporary_directory(output) as temporary_directory:
            members = [f"{temporary_directory}/{os.path.basename(output).removesuffix('.a')}.o"]
            link_object(objects, members[0], exports, self._toolchain)
            members += self._settings.objects
            self._add_inputs(self._settings.objects)
            names = dict.fromkeys([library.archive_name for library in self._libraries if library.is_bundled])
            for name in names:
                for member in list_members(self._find_archive(name)):
                    self._add_inputs([member.path])
                    os.mkdir(f"{temporary_directory}/{len(members)}")  # members may have equal names
                    members.append(f"{temporary_directory}/{len(members)}/{os.path.basename(member.name)}")
                    with open(members[-1], "wb") as file:
                        file.write(member.read_bytes())
            run_tool([self._toolchain.find_tool("ar"), "qcsD", f"{temporary_directory}/out", *members])
            os.replace(f"{temporary_directory}/out", output)

    def _find_archive(self, name: str) -> str:
        for directory in self._settings.search_directories:
            path = f"{directory}/{name}"
            self._add_inputs([path])
            if os.path.isfile(path):
                return path
        raise ToolError(f"could not find the native static library `{name}`: perhaps an -L option is missing")

    def _link_objects(
        self, leading_arguments: list[str], objects: Sequence[str], end_files: list[str], temporary_directory: str
    ) -> None:
        settings = self._settings
        arguments = [
            "--eh-frame-hdr",
            *self._toolchain.get_linker_options(),
            "--hash-style=gnu",
            "-z",
            "noexecstack",
            "--verbose",
        ]
        arguments += ["-o", f"{temporary_directory}/out", *_STRIP_OPTIONS.get(settings.strip, [])]
        if self.collects_sections:
            arguments += ["--gc-sections", *[f"--undefined={symbol}" for symbol in self.retained_symbols]]
        arguments += [*leading_arguments, *objects, *settings.objects, "--as-needed"]
        arguments += [f"-L{directory}" for directory in settings.search_directories]
        if self._libraries:
            # rustc's default linker resolves references to earlier archives too.
            options = dict.fromkeys([tuple(library.get_linker_arguments()) for library in self._libraries])
            arguments += ["--start-group", *[word for words in options for word in words], "--end-group"]
        arguments += settings.get_linker_arguments()
        arguments += [f"-L{directory}" for directory in self._toolchain.list_library_directories(settings.library_path)]
        arguments += ["--as-needed", *NATIVE_LIBRARIES, "-lgcc", *end_files]
        linker = self._toolchain.find_tool("ld.gold", "ld")
        try:
            self._run_linker(linker, arguments, objects, temporary_directory)
        except UndefinedSymbolsError:
            raise
        except ToolError:
            if not self.has_native_inputs or linker == self._toolchain.find_tool("ld.bfd", "ld"):
                raise
            # gold lacks some options and script commands, and crashes on INCLUDE in an implicit script.
            self._run_linker(self._toolchain.find_tool("ld.bfd", "ld"), arguments, objects, temporary_directory)

    def _run_linker(self, linker: str, arguments: list[str], objects: Sequence[str], temporary_directory: str) -> None:
        settings = self._settings
        directory = os.path.abspath(settings.working_directory)
        environment = {name: value for name, value in os.environ.items() if name != "LD_RUN_PATH"}
        environment["LC_ALL"] = "C"  # the trace is parsed
        if settings.run_path:
            environment["LD_RUN_PATH"] = settings.run_path
        # gold omits linker scripts from its trace.
        lists_scripts = self.has_native_inputs and linker.endswith("gold")
        command = [linker, *arguments, *([f"--dependency-file={temporary_directory}/inputs"] if lists_scripts else [])]
        process = subprocess.run(command, cwd=directory, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
        paths = parse_trace(os.fsdecode(process.stdout + process.stderr), directory)
        traced_paths = set(paths)
        scripts = [
            path
            for path in read_dependency_file(f"{temporary_directory}/inputs", directory)
            if path not in traced_paths
        ]
        paths += scripts + list_search_candidates(scripts, settings.get_user_directories(), directory)
        generated = set(objects)
        paths = [path for path in paths if path not in generated and not path.startswith(f"{temporary_directory}/")]
        self._add_inputs(paths + settings.get_response_files())
        self._add_inputs(list_thin_members(paths) if self.has_native_inputs else [])
        if process.returncode != 0:
            output = remove_trace(process.stderr.decode(errors="replace")).rstrip()
            message = f"`{os.path.basename(linker)}` failed:\n{output}"
            raise UndefinedSymbolsError(message) if "undefined reference" in output else ToolError(message)

    def _add_inputs(self, paths: Sequence[str]) -> None:
        self.inputs.update(dict.fromkeys(paths))


def link_object(objects: Sequence[str], output: str, exports: Sequence[str], toolchain: CToolchain) -> None:
    """Link `objects` into one relocatable object `output` in which only `exports` are global."""
    with _create_temporary_directory(output) as temporary_directory:
        with open(f"{temporary_directory}/exports", "w") as names:
            names.write("\n".join([*exports, "__rbuild_no_such_symbol\n"]))  # an empty list would keep them all
        run_tool([toolchain.find_tool("ld.gold", "ld"), "-r", "-o", f"{temporary_directory}/out", *objects])
        run_tool(
            [
                toolchain.find_tool("objcopy"),
                f"--keep-global-symbols={temporary_directory}/exports",
                f"{temporary_directory}/out",
            ]
        )
        os.replace(f"{temporary_directory}/out", output)


def merge_objects(objects: Sequence[bytes], toolchain: CToolchain) -> bytes:
    """Return one relocatable object with the contents of `objects`."""
    with tempfile.TemporaryDirectory(prefix="rbuild-") as directory:
        paths = [f"{directory}/{index}.o" for index in range(len(objects))]
        for path, contents in zip(paths, objects):
            Path(path).write_bytes(contents)
        run_tool([toolchain.find_tool("ld.gold", "ld"), "-r", "-o", f"{directory}/out", *paths])
        return Path(directory, "out").read_bytes()


@contextmanager
def _create_temporary_directory(output: str) -> Iterator[str]:
    with tempfile.TemporaryDirectory(
        prefix=".link-", dir=os.path.dirname(os.path.abspath(output))
    ) as temporary_directory:
        yield temporary_directory

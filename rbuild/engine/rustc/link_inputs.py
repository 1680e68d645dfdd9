"""The files outside Rust that one run of rustc read, or searched for, in order to link or bundle them."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Mapping
from subprocess import CompletedProcess

from rbuild.engine.compilation import Compilation
from rbuild.engine.flags import RustcFlags
from rbuild.link.archive import is_archive, list_members
from rbuild.link.inputs import list_search_candidates, list_thin_members, read_dependency_file
from rbuild.link.libraries import parse_library
from rbuild.link.settings import LINKER_VARIABLES, LinkSettings
from rbuild.link.tools import ToolError
from rbuild.project.platform import HOST_TRIPLE

_DEPENDENCY_OPTION = "--dependency-file"
_REJECTED_OPTION = re.compile(r"(?i)(unknown|unrecognized|unsupported) [a-z -]+\W+dependency-file")
_LINKED_TYPES = frozenset(("bin", "cdylib", "dylib", "proc-macro"))
_DIRECT_LINKER = re.compile(r"(^|[/-])(ld(\.\w+)?|lld|flip-link)$")
_BARE_METAL_TARGET = re.compile(r"-none(-|$)")
_NON_ELF_TARGET = re.compile(r"wasm|apple|windows|uefi|emscripten")
# Where a C compiler looks after the directories that the user names.
_DEFAULT_DIRECTORIES = (f"/usr/lib/{os.uname().machine}-linux-gnu", "/usr/lib64", "/usr/lib", "/usr/local/lib")
_STANDARD_LIBRARY = re.compile(r"(lib(gcc|gcc_s|util|rt|pthread|m|mvec|dl|c|c_nonshared)|ld-linux.*|S?crt\w+)\.\w+")


class LinkReport:
    def __init__(self, crate: Compilation, environment: Mapping[str, str], path: str, is_check: bool) -> None:
        """Prepare to collect link inputs. The linker writes its dependency file to `path`, in rustc's output directory."""
        self._flags = crate.flags
        self._settings = crate.get_link_settings(environment)
        self._path = path
        self._is_check = is_check
        self._runs_linker = not is_check and not _LINKED_TYPES.isdisjoint(crate.flags.crate_types)
        self.variables = list(LINKER_VARIABLES) if self._runs_linker else []

    def run_rustc(self, run: Callable[[list[str]], CompletedProcess[str]]) -> CompletedProcess[str]:
        """Call `run` with the additional rustc arguments that make the linker report its inputs."""
        if not self._runs_linker:
            return run([])
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._path)
        arguments = _get_reporting_arguments(self._flags, self._path)
        process = run(arguments)
        return run([]) if arguments and process.returncode and _REJECTED_OPTION.search(process.stderr) else process

    def list_inputs(self, outputs: list[str]) -> list[str]:
        if self._is_check:
            return []
        paths = _list_bundled_inputs(self._settings, self._flags, outputs)
        return paths + _list_linker_inputs(self._settings, self._path) if self._runs_linker else paths


def _get_reporting_arguments(flags: RustcFlags, dependency_file: str) -> list[str]:
    target = flags.get_last("--target", HOST_TRIPLE)
    if _NON_ELF_TARGET.search(target) or any(_DEPENDENCY_OPTION in argument for argument in flags.linker_args):
        return []
    linker = flags.codegen.get("linker", "lld" if _BARE_METAL_TARGET.search(target) else "cc")
    prefix = [] if _DIRECT_LINKER.search(linker) else ["-Clink-arg=-Xlinker"]
    return [*prefix, f"-Clink-arg={_DEPENDENCY_OPTION}={dependency_file}"]


def _list_linker_inputs(settings: LinkSettings, dependency_file: str) -> list[str]:
    """Return the linker's inputs, except Rust's own libraries and objects, which other keys cover."""
    directories = settings.get_user_directories()
    reported = read_dependency_file(dependency_file, settings.working_directory)
    # lld removes `..` lexically, which names another file after a symbolic link.
    prefixes = {f"{os.path.normpath(directory)}/": f"{directory}/" for directory in directories if ".." in directory}
    restored = [
        original_prefix + path[len(normalized_prefix) :]
        for path in reported
        for normalized_prefix, original_prefix in prefixes.items()
        if path.startswith(normalized_prefix)
    ]
    opened = [
        path
        for path in reported + restored
        if not path.endswith((".rlib", ".rcgu.o")) and "/lib/rustlib/" not in path
        if os.path.exists(path) and not os.path.samefile(os.path.dirname(path), os.path.dirname(dependency_file))
    ]
    if not opened:
        return _list_possible_inputs(settings)
    named = [path for path in opened if not _STANDARD_LIBRARY.match(os.path.basename(path))]
    return [
        *opened,
        *settings.get_response_files(),
        *(path for path in _list_argument_files(settings) if ".." in path),
        *list_thin_members(named),
        *list_search_candidates(opened, directories, settings.working_directory),
        *list_search_candidates(named, list(_DEFAULT_DIRECTORIES), settings.working_directory),
    ]


def _list_possible_inputs(settings: LinkSettings) -> list[str]:
    """Return all files in the user's search directories and those that arguments name, for a linker that reported
    nothing.
    """
    paths = list(settings.objects)
    for directory in settings.get_user_directories():
        if not directory.startswith(_DEFAULT_DIRECTORIES):
            paths += [f"{directory}/", *_list_files(directory)]
    paths += _list_argument_files(settings)
    return [*paths, *list_thin_members(paths)]


def _list_argument_files(settings: LinkSettings) -> list[str]:
    words = (word for argument in settings.arguments for word in re.split("[,=]|^-T|^@", argument) if word)
    return list(filter(os.path.isfile, (os.path.join(settings.working_directory, word) for word in words)))


def _list_bundled_inputs(settings: LinkSettings, flags: RustcFlags, outputs: list[str]) -> list[str]:
    """Return the archives that rustc copied into a library. It does not report them, so they are identified by their
    members.
    """
    directories = list(settings.search_directories)
    libraries = [parse_library(value)[0] for value in flags.get_all("-l")]
    names = {library.archive_name for library in libraries if library.is_bundled}
    archives = [path for path in outputs if directories and is_archive(path)]
    members = {
        name for path in archives for name in _list_member_names(path) if not name.endswith((".rcgu.o", ".rmeta"))
    }
    if members:
        candidates = (path for directory in directories for path in _list_files(directory) if is_archive(path))
        names.update(os.path.basename(path) for path in candidates if members.intersection(_list_member_names(path, 1)))
    paths = [f"{directory}/{name}" for name in sorted(names) for directory in directories]
    return [*paths, *list_thin_members(paths)]


def _list_member_names(path: str, max_count: int = -1) -> list[str]:
    with contextlib.suppress(ToolError):  # rustc has not bundled a malformed archive
        return [os.path.basename(member.name) for member in list_members(path, max_count)]
    return []


def _list_files(directory: str) -> list[str]:
    with contextlib.suppress(OSError):
        return sorted(f"{directory}/{entry.name}" for entry in os.scandir(directory) if entry.is_file())
    return []

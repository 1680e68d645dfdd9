"""The link options of a command line."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Final

from rbuild.link.toolchain import HOST_TOOLCHAIN, CToolchain

# The variables that change what the linker finds or writes.
LINKER_VARIABLES: Final = ("LIBRARY_PATH", "LD_RUN_PATH")
_COMPILER_OPTIONS: Final = ("-pthread", "-no-pie", "-fPIC", "-m64", "-nodefaultlibs", "-nostartfiles", "-nostdlib")
# Options that neither rename, fold nor reposition symbols, which a patch would not repeat.
_PATCHABLE_PREFIXES: Final = (
    "-l", "-L", "-z", "-rpath", "--rpath", "-Bstatic", "-Bdynamic", "--as-needed", "--no-as-needed", "--whole-archive",
    "--no-whole-archive", "--start-group", "--end-group", "--export-dynamic", "--enable-new-dtags", "--gc-sections",
    "--disable-new-dtags", "--no-gc-sections", "--no-undefined", "--push-state", "--pop-state", "--hash-style", "-O",
)  # fmt: skip


@dataclass(frozen=True)
class LinkSettings:
    working_directory: str = "."  # the base of relative paths in `arguments`
    objects: tuple[str, ...] = ()
    search_directories: tuple[str, ...] = ()
    libraries: tuple[tuple[str, tuple[str, ...]], ...] = ()  # a crate's identity, and the values of its `-l` options
    arguments: tuple[str, ...] = ()  # from `-C link-arg`, in a C compiler's syntax
    strip: str = "none"  # or debuginfo, or symbols
    library_path: str = ""
    run_path: str = ""  # the value of LD_RUN_PATH
    toolchain: CToolchain = HOST_TOOLCHAIN

    def get_linker_arguments(self) -> list[str]:
        """Return `arguments` as a C compiler would pass them to the linker."""
        translated: list[str] = []
        is_verbatim = False
        for argument in self.arguments:
            if is_verbatim:
                translated.append(argument)
            elif argument.startswith("-Wl,"):
                translated += argument.split(",")[1:]
            elif argument == "-rdynamic":
                translated.append("--export-dynamic")
            elif argument != "-Xlinker" and argument not in _COMPILER_OPTIONS and not argument.startswith("-fuse-ld="):
                translated.append(argument)
            is_verbatim = argument == "-Xlinker" and not is_verbatim
        return translated

    def get_user_directories(self) -> list[str]:
        """Return the absolute directories that the linker searches before the system directories."""
        directories = list(self.search_directories)
        previous = ""
        for argument in self.get_linker_arguments():
            if previous in ("-L", "--library-path"):
                directories.append(argument)
            elif argument.startswith(("-L", "--library-path=")) and argument != "-L":
                directories.append(argument.removeprefix("-L").removeprefix("--library-path="))
            previous = argument
        directories += [directory for directory in self.library_path.split(":") if directory]
        return [os.path.join(self.working_directory, directory).rstrip("/") or "/" for directory in directories]

    def get_response_files(self) -> list[str]:
        """Return the paths of the `@FILE` arguments, which no linker reports."""
        names = [argument[1:] for argument in self.get_linker_arguments() if argument.startswith("@")]
        return [os.path.join(self.working_directory, name) for name in names]

    def allows_patching(self) -> bool:
        options = [argument for argument in self.get_linker_arguments() if argument.startswith(("-", "@"))]
        return self.strip != "symbols" and all(option.startswith(_PATCHABLE_PREFIXES) for option in options)

"""A rustc command line, completed with the settings that rustc would infer from the crate's root file."""

from __future__ import annotations

import os
import re
import sys
import tempfile
from functools import cached_property

from rbuild.engine.cache.files import FileCache
from rbuild.engine.flags import list_search_directories, parse_flags
from rbuild.engine.single.outputs import list_output_files
from rbuild.errors import Failure, UsageError

_BUILT_IN_CRATES = ("core", "alloc", "std", "test", "proc_macro", "self")
# One element that can precede a crate's first item.
_PREAMBLE_ELEMENT = re.compile(
    rb'\s+|\xef\xbb\xbf|//[^\n]*|/\*.*?\*/|#!\s*\[((?:"(?:\\.|[^"\\])*"|[^]"])*)\]|#![^\n]*', re.DOTALL
)


def _read_crate_attributes(text: bytes) -> dict[bytes, list[bytes]]:
    """Return the values of the `crate_name` and `crate_type` attributes at the start of `text`."""
    declared: dict[bytes, list[bytes]] = {b"crate_name": [], b"crate_type": []}
    offset = 0
    while element := _PREAMBLE_ELEMENT.match(text, offset):
        offset = element.end()
        if setting := re.fullmatch(rb'\s*(crate_name|crate_type)\s*=\s*"([\w-]+)"\s*', element[1] or b""):
            declared[setting[1]].append(setting[2])
    return declared


class RustcCommand:
    def __init__(self, args: tuple[str, ...], cwd: str, files: FileCache) -> None:
        self.cwd = cwd
        explicit_flags = parse_flags(args)
        if len(explicit_flags.inputs) != 1:
            raise UsageError("give one input file, such as `rbuild compile main.rs`")
        source = explicit_flags.inputs[0]
        stem = "rust_out" if source == "-" else os.path.splitext(os.path.basename(source))[0]
        if source == "-":
            source = f"{self.temporary_directory}/stdin.rs"
            with open(source, "wb") as file:
                file.write(sys.stdin.buffer.read())
        self.source = os.path.join(cwd, source)
        text = files.read_file(self.source)
        if text is None:
            raise Failure(f"couldn't read `{source}`: it is not a readable file")
        declared = _read_crate_attributes(text)
        self.stem = explicit_flags.crate_name or next((name.decode() for name in declared[b"crate_name"]), stem)
        name = explicit_flags.crate_name or self.stem.replace("-", "_")
        if not re.fullmatch(r"\w+", name):
            raise UsageError(f"`{name}` cannot name a crate: choose a name with `--crate-name`")
        inferred_args = [] if explicit_flags.crate_name else [f"--crate-name={name}"]
        inferred_args += (
            []
            if explicit_flags.get_all("--crate-type")
            else [f"--crate-type={kind.decode()}" for kind in declared[b"crate_type"]]
        )
        self.args = tuple(
            source if arg == "-" and previous != "-o" else arg for previous, arg in zip(("", *args), args)
        )
        self.flags = parse_flags((*self.args, *inferred_args))
        self.outputs = list_output_files(self.flags, self.stem)
        if any(
            os.path.realpath(self.resolve_path(output.path)) == os.path.realpath(self.source) for output in self.outputs
        ):
            raise UsageError(f"the input file `{source}` would be overwritten by the output")
        self.externs = self._find_externs(re.findall(rb"\bextern\s+crate\s+(\w+)", text))

    @cached_property
    def temporary_directory(self) -> str:
        self._temporary = tempfile.TemporaryDirectory(prefix="rbuild-")
        return self._temporary.name

    def close(self) -> None:
        if "temporary_directory" in vars(self):
            self._temporary.cleanup()

    def resolve_path(self, path: str) -> str:
        return os.path.join(self.cwd, path)

    def _find_externs(self, declared: list[bytes]) -> dict[str, str]:
        """Return the library file of each crate named by `--extern`, or by `extern crate` and found in a `-L`
        directory.
        """
        externs = {}
        requested = dict.fromkeys((name.decode() for name in declared), "")
        requested |= {
            name.rpartition(":")[2]: path
            for name, _, path in (e.partition("=") for e in self.flags.get_all("--extern"))
        }
        for name, path in sorted(requested.items()):
            if path and not os.path.isfile(self.resolve_path(path)):
                raise Failure(f"the library for `--extern {name}` does not exist: {path}")
            directories = [] if name in _BUILT_IN_CRATES else list_search_directories(self.flags, self.cwd, ("crate",))
            pattern = re.compile(rf"lib{re.escape(name)}(\.so|(-\w+)?\.rlib)")
            candidates = (
                f"{f}/{file}"
                for f in directories
                if os.path.isdir(f)
                for file in sorted(os.listdir(f))
                if pattern.fullmatch(file)
            )
            if library := (self.resolve_path(path) if path else next(candidates, "")):
                externs[name] = library
        return externs

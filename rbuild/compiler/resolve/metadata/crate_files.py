"""The files and environment variables that a crate's modules were built from.

A file is identified by a *key* that contains neither the absolute path of the crate nor that of its build script's
output.
"""

from __future__ import annotations

import posixpath
from functools import cache
from typing import Final, final

from rbuild.compiler.model.crate import Crate, FileLoader
from rbuild.compiler.model.spans import (
    get_anchor,
)
from rbuild.compiler.syntax.source import ParsedFile

_DIRECTORY_VARIABLES: Final = ("OUT_DIR", "CARGO_MANIFEST_DIR")


@final
class CrateFiles:
    """The source files of one crate, by key, and the other inputs that were read while collecting its modules."""

    def __init__(self, crate: Crate, loader: FileLoader) -> None:
        self.crate: Final = crate
        self.loader = loader
        self.is_collecting = True  # reads are recorded here; afterwards they are dependencies of the running query
        self.parsed: dict[str, ParsedFile] = {}
        self.contents: dict[str, bytes | None] = {}  # None for a missing file
        self.data_inputs: set[str] = set()  # keys of `contents` that a macro read, even if they are modules too
        self.origins: dict[str, int] = {}  # the span of each file's `mod` or `include!`
        self.env_vars: dict[str, str | None] = {}
        self.proc_macro_env_vars: set[str] = set()  # keys of `env_vars` that a procedural macro read
        self.lexed_paths: list[str] = []  # the files lexed in the current update
        self.lexed_anchors: list[str] = []  # the names of their anchors
        self.lexed_line_count = 0
        self.unattributed_reads: Final[list[str]] = []  # keys for `InputRead`, until the collector takes them

    def begin_collection(self) -> None:
        """Discard the recorded inputs. Item trees are retained, so that an unchanged file is not parsed again."""
        self.is_collecting = True
        self.contents = {}
        self.data_inputs = set()
        self.origins = {}
        self.env_vars = {}
        self.proc_macro_env_vars = set()

    def end_collection(self) -> None:
        """Stop recording inputs, and discard the item trees of the files that were not read."""
        self.is_collecting = False
        self.unattributed_reads.clear()
        self.parsed = {key: file for key, file in self.parsed.items() if key in self.contents}

    def read_untracked(self, key: str) -> bytes | None:
        """Return the current contents of the file `key`, or None if it is missing, without recording a dependency."""
        return self.loader.read_file(get_absolute_path(self.crate, key))


def parse_file(crate_files: CrateFiles, key: str, data: bytes, has_items: bool) -> ParsedFile:
    crate = crate_files.crate
    if crate.spec.root_alias and key == crate.spec.root_file:
        key = crate.spec.root_alias
    name = f"{crate.identity}|{key}|{'' if has_items else 'tokens'}"
    parsed = ParsedFile(name, get_display_path(crate, key), data, crate.edition, has_items)
    crate_files.lexed_paths.append(parsed.source.path)
    crate_files.lexed_anchors.append(name)
    crate_files.lexed_line_count += parsed.line_count
    return parsed


def make_file_key(crate: Crate, directory: str, path: str) -> str:
    """Return the key of `path`, which is absolute or relative to the key `directory`."""
    for variable in _DIRECTORY_VARIABLES:
        prefix = crate.spec.env.get(variable)
        if prefix and path.startswith(prefix + "/"):
            return "$" + variable + path[len(prefix) :]
    return posixpath.join(directory, path)


def get_directory_variable(key: str) -> str:
    """Return the environment variable whose value `key` is relative to, or an empty string."""
    variable = key[1:].partition("/")[0] if key.startswith("$") else ""
    return variable if variable in _DIRECTORY_VARIABLES else ""


def get_display_path(crate: Crate, key: str) -> str:
    variable = get_directory_variable(key)
    return crate.spec.env.get(variable, "") + "/" + key.partition("/")[2] if variable else key


def get_absolute_path(crate: Crate, key: str) -> str:
    """Return the absolute path of `key`. A trailing "/" or "/.", which denotes a directory listing, is preserved."""
    return _join_normalized(crate.spec.directory, get_display_path(crate, key))


@cache
def _join_normalized(directory: str, path: str) -> str:
    """Join `directory` and `path`. Each `..` is preserved, since its target after a symbolic link depends on the file
    system.
    """
    components = [name for name in posixpath.join(directory, path).split("/") if name and name != "."]
    return "/" + "/".join(components) + ("/" if path.endswith("/") else "/." if path.endswith("/.") else "")


def make_relative_file_key(crate: Crate, span: int, path: str) -> str:
    """Return the key of `path`, which is relative to the file that contains `span`."""
    return make_file_key(crate, posixpath.dirname(get_span_file_key(span)), path)


def get_span_file_key(span: int) -> str:
    return get_anchor(span).name.partition("|")[2].partition("|")[0]

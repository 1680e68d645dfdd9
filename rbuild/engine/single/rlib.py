"""A native `.rlib`: the sources and flags of a library and its transitive dependencies, so either back end can build
it.

Compiled code is in the store, keyed by the crate's identity. The file is a magic line followed by JSON.
"""

from __future__ import annotations

import base64
import json
import os
from dataclasses import dataclass

from rbuild.engine.compilation import Compilation
from rbuild.engine.flags import parse_flags
from rbuild.engine.native.artifacts import NativeFailure
from rbuild.errors import UNSUPPORTED, UsageError
from rbuild.store.digest import compute_key

_MAGIC = b"rbuild library 1\n"


@dataclass
class PackedCrate:
    args: list[str]
    externs: dict[str, str]  # name -> identity
    variables: dict[str, str]
    sources: dict[str, str]  # path relative to the crate's base directory -> base64


def is_native_rlib(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(len(_MAGIC)) == _MAGIC
    except OSError:
        return False


def _get_source_name(path: str, directory: str) -> str:
    """Return `path` relative to `directory`, preserving the components that the source code uses."""
    return path.removeprefix(f"{directory}/") if path.startswith(f"{directory}/") else os.path.relpath(path, directory)


class NativeRlibs:
    """The native libraries of one command, unpacked into a temporary directory."""

    def __init__(self, temporary_directory: str) -> None:
        self.crates: dict[str, Compilation] = {}
        self._temporary_directory = temporary_directory
        self._packed: dict[str, PackedCrate] = {}

    def unpack_rlib(self, path: str) -> Compilation:
        try:
            with open(path, "rb") as file:
                entries = json.loads(file.read()[len(_MAGIC) :])
            return [self._unpack_crate(identity, PackedCrate(**entry), path) for identity, entry in entries.items()][-1]
        except (AttributeError, IndexError, KeyError, TypeError, ValueError):
            raise UsageError(f"{path} is corrupt: build it again") from None

    def pack_rlib(self, crate: Compilation, sources: dict[str, bytes], variables: dict[str, str]) -> bytes:
        flags = crate.flags
        files = {
            _get_source_name(path, crate.base_directory): base64.b64encode(data).decode()
            for path, data in sorted(sources.items())
        }
        unpacked = {os.path.normpath(name): text for name, text in files.items()}
        if name := next((name for name, text in files.items() if unpacked[os.path.normpath(name)] != text), None):
            problem = "a path with `..` after a symbolic link collides with another source"
            raise NativeFailure(f"unsupported: a library cannot contain `{name}`: {problem}", UNSUPPORTED)
        args = [*flags.inputs, *flags.crate_args, *(f"-l{library}" for library in flags.get_all("-l"))]
        args += [f"-Lnative={directory}" for directory in crate.library_directories if flags.get_all("-l")]
        own_entry = PackedCrate(args, {name: other.identity for name, other in crate.externs}, variables, files)
        entries = {other.identity: self._packed[other.identity] for other in crate.dependency_closure[:-1]} | {
            crate.identity: own_entry
        }
        return _MAGIC + json.dumps({identity: vars(entry) for identity, entry in entries.items()}).encode()

    def compute_contents_key(self, crate: Compilation) -> str:
        return compute_key([vars(self._packed[other.identity]) for other in crate.dependency_closure])

    def _unpack_crate(self, identity: str, packed: PackedCrate, path: str) -> Compilation:
        if identity in self.crates:
            if packed != self._packed[identity]:
                raise UsageError(
                    f"{path} was built with another version of `{self.crates[identity].flags.crate_name}`: build it again"
                )
            return self.crates[identity]
        root = f"{self._temporary_directory}/{compute_key(identity)}"
        directory = root + "/_" * max(name.split("/").count("..") for name in packed.sources)
        os.makedirs(directory)
        for name, text in packed.sources.items():
            destination = os.path.normpath(os.path.join(directory, name))
            if not destination.startswith(f"{root}/"):
                raise ValueError(name)
            os.makedirs(os.path.dirname(os.path.join(directory, name)), exist_ok=True)  # also those before a `..`
            with open(destination, "wb") as file:
                file.write(base64.b64decode(text))
        externs = tuple((name, self.crates[other]) for name, other in packed.externs.items())
        crate = self.crates[identity] = Compilation("", directory, parse_flags(tuple(packed.args)), externs)
        crate.variables = packed.variables
        self._packed[identity] = packed
        return crate

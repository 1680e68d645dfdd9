"""Records of the last run of a crate's impure procedural macros, which hold until cargo would recompile the crate.

They are kept in the output directory and never in the shared cache, so `clean` removes them and a restart does not.
"""

from __future__ import annotations

import contextlib
import json
import os
from base64 import b64decode, b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from rbuild.engine.cache.files import FileCache, read_stamp
from rbuild.engine.compilation import Compilation
from rbuild.engine.job import BuildJob
from rbuild.project.reader import read_file
from rbuild.store.atomic import write_atomically
from rbuild.store.digest import compute_key, digest_bytes
from rbuild.store.version import get_toolchain_version

_FORMAT_VERSION = 1  # part of the file's name
VariableLookup = Callable[[str], str | None]  # takes a crate's identity, a space and the variable's name


@dataclass
class MacroRun:
    token: str  # random
    context: str  # the hash of the inputs that are neither files nor variables
    files: dict[str, str]  # by absolute path, from `compute_file_state`
    variables: dict[str, str]  # hashed, since a value may be a secret
    programs: dict[str, str]  # this and `replies` are the transcript's
    replies: dict[str, dict[str, bytes]]

    def is_current(self, context: str, files: FileCache, get_variable: VariableLookup) -> bool:
        return (
            self.context == context
            and all(compute_file_state(path, files) == state for path, state in self.files.items())
            and all(compute_key(get_variable(name)) == value for name, value in self.variables.items())
        )


@dataclass
class MacroRuns:
    """The saved runs, as one job sees them."""

    job: BuildJob
    programs: Mapping[str, str]  # the executable of each procedural macro crate, by its identity
    is_check: bool

    def locate_run(self, crate: Compilation) -> tuple[str, str]:
        """Return the path of the run of `crate`, empty if it has no output directory, and the expected `context`."""
        executables = [
            self.programs[other.identity] for other in crate.dependency_closure[:-1] if other.identity in self.programs
        ]
        digests = [self.job.context.file_cache.get_artifact_digest(path) for path in executables]
        script_tokens = [other.script_token for other in crate.dependency_closure]
        name = f"{crate.flags.crate_name}_{crate.configuration_key}.{'check' if self.is_check else 'build'}.{_FORMAT_VERSION}"
        path = f"{crate.output_directory}/.macro-runs/{name}" if crate.output_directory else ""
        return path, compute_key(get_toolchain_version(), self.job.get_generation(crate), script_tokens, digests)

    def get_current_token(self, crate: Compilation, get_variable: VariableLookup) -> str | None:
        path, context = self.locate_run(crate)
        run = load_run(path)
        return run.token if run and run.is_current(context, self.job.context.file_cache, get_variable) else None


def compute_file_state(path: str, files: FileCache) -> str:
    """Return the digest and modification time of `path`. Touching a source file is how users make cargo rerun a macro."""
    is_listing = path.endswith(("/", "/."))
    return f"{files.get_source_digest(path)} {() if is_listing else read_stamp(path)[:1]}"


def load_run(path: str) -> MacroRun | None:
    """Return the run saved at `path`, or None if `path` is empty or the file is missing or corrupt."""
    checksum, _, data = ((read_file(path) if path else None) or b"").partition(b"\n")
    if not data or checksum != digest_bytes(data).encode():
        return None
    fields = json.loads(data)
    replies = {unit: {key: b64decode(text) for key, text in calls.items()} for unit, calls in fields["replies"].items()}
    return MacroRun(**fields | {"replies": replies})


def save_run(path: str, run: MacroRun) -> None:
    if path:
        data = json.dumps(vars(run), default=lambda reply: b64encode(reply).decode()).encode()
        os.makedirs(os.path.dirname(path), exist_ok=True)
        write_atomically(path, digest_bytes(data).encode() + b"\n" + data)


def remove_run(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)

"""Native libraries, as `-l` options and `#[link]` attributes declare them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from rbuild.link.tools import ToolError


@dataclass(frozen=True)
class NativeLibrary:
    kind: str  # empty if unspecified
    name: str
    modifiers: tuple[str, ...] = ()

    @property
    def is_bundled(self) -> bool:
        return self.kind == "static" and "-bundle" not in self.modifiers

    @property
    def archive_name(self) -> str:
        return self.name if "+verbatim" in self.modifiers else f"lib{self.name}.a"

    def get_linker_arguments(self) -> list[str]:
        if self.kind not in ("", "dylib", "static"):
            raise ToolError(f"the library `{self.name}` has the kind `{self.kind}`, which this target does not support")
        if self.kind != "static" and "+verbatim" not in self.modifiers:
            return [f"-l{self.name}"]
        option = f"-l:{self.archive_name}"
        return ["--whole-archive", option, "--no-whole-archive"] if "+whole-archive" in self.modifiers else [option]


def parse_library(value: str) -> tuple[NativeLibrary, str]:
    """Return the library in `[KIND[:MODIFIERS]=]NAME[:RENAME]`, and RENAME."""
    prefix, _, names = value.rpartition("=")
    name, _, rename = names.partition(":")
    return create_library(prefix, name), rename


def create_library(prefix: str, name: str) -> NativeLibrary:
    """Return the library `name` with the kind and modifiers in `prefix`, which is `KIND[:MODIFIERS]`."""
    kind, _, modifiers = prefix.partition(":")
    return NativeLibrary(kind, name, tuple([modifier for modifier in modifiers.split(",") if modifier]))


def merge_libraries(attributes: Sequence[tuple[str, str]], options: Sequence[str]) -> list[NativeLibrary]:
    """Return the libraries of one crate. Each of `options` overrides the kind and name of the `attributes` that it
    matches.
    """
    libraries = [create_library(prefix, name) for prefix, name in attributes]
    for option in options:
        library, rename = parse_library(option)
        matches = [other for other in libraries if other.name == library.name] or [library]
        libraries = [other for other in libraries if other.name != library.name] + [
            NativeLibrary(library.kind or other.kind, rename or other.name, library.modifiers or other.modifiers)
            for other in matches
        ]
    return libraries

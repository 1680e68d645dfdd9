"""The request and report types of the native back end."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from rbuild.compiler.light_api import CrateSpec
from rbuild.engine.hot_log import HotLog
from rbuild.link.settings import LinkSettings


@dataclass(frozen=True)
class OutputRequest:
    """One output to produce from one crate."""

    crate: str  # its identity
    # check, documentation, reachability, bin, staticlib, cdylib, asm, c, mir or obj; tests and macros are bin
    kind: str
    output: str = ""  # absolute
    link: LinkSettings = field(default_factory=LinkSettings)
    hot_log: HotLog | None = None  # set if a running program is to take the executable's patches


@dataclass(frozen=True)
class CompileRequest:
    crates: tuple[CrateSpec, ...]  # in topological order, without the sysroot
    outputs: tuple[OutputRequest, ...]
    may_patch: bool  # whether executables are kept ready for the next edit
    macro_programs: dict[str, str] = field(default_factory=dict)  # procedural macro crate -> its built executable
    # Returns a crate's file for its `MacroRun`, if it has one, and that run's expected `context`.
    locate_macro_run: Callable[[str], tuple[str, str]] = lambda identity: ("", "")
    working_directories: dict[str, str] = field(
        default_factory=dict
    )  # crate -> where its macros run, if not `directory`

    @property
    def architecture(self) -> str:
        """The architecture of every output."""
        return next(spec.architecture for spec in reversed(self.crates) if spec.identity == self.outputs[0].crate)


@dataclass(frozen=True)
class CrateDiagnostic:
    """A diagnostic with current source positions, in rustc's JSON format."""

    crate: str
    json: dict[str, object]


@dataclass
class CompileReport:
    status: int = 0  # 0 done, 1 errors, 3 unsupported, 70 internal error
    failure: str = ""  # for 3 and 70: one line with the cause and its location
    messages: list[CrateDiagnostic] = field(default_factory=list)
    # By crate: the digests of the absolute paths that it read or found missing. The values must not be modified.
    files: dict[str, dict[str, str]] = field(default_factory=dict)
    pinned_files: set[str] = field(default_factory=set)  # those of `files` that a source names by an absolute path
    variables: dict[str, set[str]] = field(default_factory=dict)  # crate -> environment variables it read
    native_libraries: list[str] = field(default_factory=list)  # required to link a static library
    link_inputs: dict[str, dict[str, str]] = field(default_factory=dict)  # output -> absolute path -> digest
    macro_runs: dict[str, str] = field(default_factory=dict)  # crate with impure macro calls -> its run's token
    patched: set[str] = field(default_factory=set)  # the outputs that were patched
    exact_error_paths: set[str] = field(default_factory=set)  # the files with errors that rustc need not confirm
    is_tool_missing: bool = False  # then the failure is caused by the machine, not by an input
    units_total: int = 0
    units_compiled: int = 0
    functions_analyzed: int = 0
    crates_updated: int = 0  # those whose metadata was brought up to date
    causes: list[tuple[str, str]] = field(default_factory=list)  # (rebuilt item, cause)
    lines: int = 0  # lexed in this build

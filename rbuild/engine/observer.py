"""The interface through which a build reports events to the user."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from rbuild.engine.compilation import Compilation
from rbuild.engine.scripts.directives import Directives
from rbuild.project.model import Package

Diagnostic = dict[str, Any]  # in rustc's JSON format


@dataclass
class BuiltTarget:
    compilation: Compilation
    backend: str
    is_fresh: bool
    files: list[str] = field(default_factory=list)
    executable: str = ""


class BuildObserver:
    """Receives build events, from any thread. This base class ignores them."""

    def report_status(self, verb: str, text: str) -> None:
        """Report a status line such as `Compiling app`."""

    def report_verbose_status(self, verb: str, text: str) -> None:
        """Report a status line that is printed only with `--verbose`."""

    def report_message(self, level: str, text: str) -> None:
        """Report an error, warning or note from rbuild itself."""

    def forward_output(self, text: str) -> None:
        """Forward `text`, the output of a subprocess."""

    def forward_script_output(self, package: Package, text: str) -> None:
        """Forward `text`, which the build script of `package` has just printed, if the user passed `-vv`."""

    def write_stdout(self, text: str) -> None:
        """Write `text`, which the user requested, to standard output."""

    def report_diagnostics(self, crate: Compilation, diagnostics: list[Diagnostic]) -> None:
        """Report all of a compiler's `diagnostics` for `crate`."""

    def report_artifact(self, built: BuiltTarget) -> None:
        """Report that the files of the target `built` are up to date."""

    def report_script_output(self, package: Package, directives: Directives) -> None:
        """Report the output of the build script of `package`, which may be from an earlier run."""

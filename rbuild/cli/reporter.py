"""Prints build events in the human-readable or JSON formats of cargo and rustc."""

from __future__ import annotations

import functools
import json
import re
from typing import Any

from rbuild.cli.terminal import Terminal
from rbuild.compiler.light_api import render_diagnostic
from rbuild.engine.compilation import Compilation
from rbuild.engine.job import BuildSummary
from rbuild.engine.observer import BuildObserver, BuiltTarget, Diagnostic
from rbuild.engine.scripts.directives import Directives
from rbuild.errors import UsageError
from rbuild.project.model import LIB, Package
from rbuild.project.units import Unit

_FORMATS = (
    "human",
    "short",
    "json",
    "json-diagnostic-short",
    "json-diagnostic-rendered-ansi",
    "json-render-diagnostics",
)
_WORK_COUNTS = ("units_total", "units_compiled", "functions_analyzed", "crates_updated")
_ANSI_ESCAPE = re.compile(r"\x1b\[[0-9;]*m")


class Reporter(BuildObserver):
    def __init__(self, terminal: Terminal, message_format: str) -> None:
        self._formats = message_format.lower().split(",")
        if not set(self._formats) <= set(_FORMATS):
            raise UsageError(f"`--message-format` must be one of {', '.join(_FORMATS)}")
        if len({name.partition("-")[0] for name in self._formats}) > 1:
            raise UsageError(f"`--message-format {message_format}` names more than one of human, short and json")
        self._terminal = terminal
        self.is_json = self._formats[0].startswith("json")
        self._prints_json_diagnostics = self.is_json and "json-render-diagnostics" not in self._formats
        self._style = "short" if any("short" in name for name in self._formats) else "human"
        self._emitted_keys: set[str] = set()

    def report_status(self, verb: str, text: str) -> None:
        self._terminal.print_status(verb, text)

    def report_verbose_status(self, verb: str, text: str) -> None:
        if self._terminal.verbose:
            self._terminal.print_status(verb, text)

    def forward_script_output(self, package: Package, text: str) -> None:
        if self._terminal.verbose > 1:
            self.forward_output("".join(f"[{package.name} {package.version}] {line}\n" for line in text.splitlines()))

    def report_message(self, level: str, text: str) -> None:
        self._terminal.print_message(level, text)

    def forward_output(self, text: str) -> None:
        self._terminal.write_stderr(text)

    def write_stdout(self, text: str) -> None:
        self._terminal.write_stdout(text)

    def report_diagnostics(self, crate: Compilation, diagnostics: list[Diagnostic]) -> None:
        counts = {"error": 0, "warning": 0}
        for diagnostic in diagnostics:
            # A library and its tests have the same diagnostics, which only JSON repeats for each target.
            owner = crate.label if self._prints_json_diagnostics else ""
            key = json.dumps([owner, diagnostic["message"], diagnostic["spans"]])
            if key not in self._emitted_keys:
                self._emitted_keys.add(key)
                counts[diagnostic["level"]] = counts.get(diagnostic["level"], 0) + 1
                self._emit_diagnostic(crate.unit, diagnostic)
        if self.is_json and (crate.unit is None or "json-render-diagnostics" not in self._formats):
            return
        errors, warnings = _format_count(counts["error"], "previous error"), _format_count(counts["warning"], "warning")
        if errors:
            self.report_message(
                "error", f"{f'could not compile {crate.label}' if crate.unit else 'aborting'} due to {errors}"
            )
        elif warnings and not self._terminal.quiet:
            self.report_message(
                "warning", f"{crate.label} generated {warnings}" if crate.unit else f"{warnings} emitted"
            )

    def report_artifact(self, built: BuiltTarget) -> None:
        unit = built.compilation.unit
        if self.is_json and unit:
            self._terminal.write_stdout(_format_artifact(unit, tuple(built.files), built.executable, built.is_fresh))

    def report_script_output(self, package: Package, directives: Directives) -> None:
        if self.is_json:
            names = {"linked_libs": "rustc-link-lib", "linked_paths": "rustc-link-search", "cfgs": "rustc-cfg"}
            fields: dict[str, Any] = {field: directives.get_values(name) for field, name in names.items()}
            fields["env"] = [value.split("=", 1) for value in directives.get_values("rustc-env")]
            self._emit_message(
                "build-script-executed", {"package_id": package.id, **fields, "out_dir": directives.out_dir}
            )

    def report_finished(self, success: bool, summary: BuildSummary) -> None:
        if self.is_json:
            counts = {name: getattr(summary, name) for name in _WORK_COUNTS}
            stages = {"stage_seconds": summary.stage_seconds} if summary.stage_seconds else {}
            self._emit_message("build-finished", {"success": success, "backend": summary.backend, **counts, **stages})

    def _emit_diagnostic(self, unit: Unit | None, diagnostic: Diagnostic) -> None:
        if not self._prints_json_diagnostics:
            self._terminal.write_stderr(self._render_diagnostic(diagnostic, self._terminal.color))
            return
        message = diagnostic | {
            "rendered": self._render_diagnostic(diagnostic, "json-diagnostic-rendered-ansi" in self._formats)
        }
        if unit is None:
            self._terminal.write_stderr(json.dumps(message) + "\n")
        else:
            self._emit_message("compiler-message", _describe_unit(unit) | {"message": message})

    def _render_diagnostic(self, diagnostic: Diagnostic, color: bool) -> str:
        rustc_rendering = diagnostic.get("rendered") or ""
        if self._style == "human" and "\x1b" in rustc_rendering:
            return rustc_rendering if color else _ANSI_ESCAPE.sub("", rustc_rendering)
        return render_diagnostic(diagnostic, self._style, color)

    def _emit_message(self, reason: str, fields: dict[str, Any]) -> None:
        self._terminal.write_stdout(_format_message(reason, fields))


def _format_message(reason: str, fields: dict[str, Any]) -> str:
    return json.dumps({"reason": reason, **fields}, separators=(",", ":")) + "\n"


@functools.lru_cache(maxsize=4096)
def _format_artifact(unit: Unit, filenames: tuple[str, ...], executable: str, fresh: bool) -> str:
    profile = {
        "opt_level": unit.profile.opt_level,
        "debuginfo": int(unit.profile.debug) if unit.profile.debug.isdigit() else unit.profile.debug,
        "debug_assertions": unit.profile.debug_assertions,
        "overflow_checks": unit.profile.overflow_checks,
        "test": unit.test,
    }
    outputs = {"filenames": filenames, "executable": executable or None, "fresh": fresh}
    fields = _describe_unit(unit) | {"profile": profile, "features": unit.features} | outputs
    return _format_message("compiler-artifact", fields)


def _describe_unit(unit: Unit) -> dict[str, Any]:
    target = unit.target
    target_fields = {
        "kind": target.crate_types if target.kind == LIB else [target.kind],
        "crate_types": target.crate_types,
        "name": target.name,
        "src_path": target.path,
        "edition": target.edition,
        **({"required-features": target.required_features} if target.required_features else {}),
        "doc": target.doc,
        "doctest": target.doctest and not {"lib", "rlib", "proc-macro"}.isdisjoint(target.crate_types),
        "test": target.test,
    }
    return {"package_id": unit.package.id, "manifest_path": unit.package.manifest, "target": target_fields}


def _format_count(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' if count > 1 else ''}" if count else ""

"""Interprets the options of the commands that build a project."""

from __future__ import annotations

import re

from rbuild.cli.application import Invocation
from rbuild.cli.arguments import TARGET_KINDS, Options
from rbuild.engine.flags import split_options
from rbuild.errors import UsageError
from rbuild.project.model import LIB
from rbuild.project.selection import Selection

# These replace or add to rustc's outputs, which both back ends choose themselves.
_CARGO_ONLY_RUSTC_OPTIONS = frozenset(
    """-o --out-dir --emit --extern --print --error-format --json --color --diagnostic-width --explain --version --help
    --verbose --crate-type --crate-name --target""".split()
)


def create_selection(invocation: Invocation) -> Selection:
    """Return the selection for the first `--target`."""
    options = invocation.options
    command, profile = options.command, "release" if options.release else options.profile
    as_tests = (command, profile) in (("check", "test"), ("rustc", "test"), ("rustc", "bench"))
    if command == "rustc":
        command, profile = ("check", "") if profile == "check" else ("build", profile)
    plurals = {LIB: "lib", **TARGET_KINDS}
    kinds = tuple(kind for kind, plural in plurals.items() if options.all_targets or getattr(options, plural))
    named = tuple((kind, name) for kind in TARGET_KINDS for name in getattr(options, kind))
    if command in ("fix", "lsp"):
        command, kinds = "check", kinds if kinds or named else tuple(plurals)
    if options.doc and (kinds or named or options.no_run):
        raise UsageError("`--doc` cannot be combined with `--no-run` or with options that select targets")
    return Selection(
        invocation.cwd,
        command,
        options.manifest_path,
        options.target_dir,
        profile,
        options.target[0] if options.target else "",
        tuple(options.config),
        tuple(options.package),
        options.workspace,
        tuple(options.exclude),
        _split_lists(options.features),
        options.all_features,
        options.no_default_features,
        target_kinds=kinds,
        named_targets=named,
        doc=options.doc,
        offline=options.offline or options.frozen,
        locked=options.locked or options.frozen,
        ignore_rust_version=options.ignore_rust_version,
        as_tests=as_tests,
        rustc_arguments=options.trailing_arguments if options.command == "rustc" else (),
        crate_types=_split_lists(getattr(options, "crate_type", [])),
    )


def find_cargo_only_option(options: Options) -> str:
    """Return an option that neither back end can honour, or an empty string."""
    for name, value in split_options(options.trailing_arguments) if options.command == "rustc" else ():
        if not name or name in _CARGO_ONLY_RUSTC_OPTIONS:
            return name or value
    return "--future-incompat-report" if options.future_incompat_report else ""


def _split_lists(lists: list[str]) -> tuple[str, ...]:
    return tuple(item for text in lists for item in re.findall(r"[^,\s]+", text))

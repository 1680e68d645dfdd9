"""The flags that cargo would give rustdoc, and which of them the native back end honours."""

from __future__ import annotations

from dataclasses import dataclass, field

from rbuild.engine.flags import parse_flags
from rbuild.project.config import Config

_SHORT_OPTIONS = ("-C", "-L", "-A", "-W", "-D", "-F", "-Z")
_COMPILER_OPTIONS = ("--cfg", "--codegen", "-C", "-L")
# These configure rustdoc's own lints or its HTML output, and do not affect doc tests.
_INERT_OPTIONS = """-A -W -D -F --allow --warn --force-warn --deny --forbid --cap-lints --check-cfg --html-in-header
    --html-before-content --html-after-content --extend-css --theme --default-theme --default-setting
    --crate-version""".split()
_INERT_SWITCHES = ("--document-private-items",)


@dataclass
class RustdocFlags:
    args: list[str]
    compiler_args: list[str] = field(default_factory=list)
    test_args: list[str] = field(default_factory=list)
    unsupported: list[str] = field(default_factory=list)  # descriptions of the flags that need rustdoc


def load_rustdoc_flags(config: Config, triple: str) -> RustdocFlags:
    flags = RustdocFlags(_read_args(config, triple))
    remaining = iter(flags.args)
    for arg in remaining:
        option, attached, value = (arg[:2], arg[2:], arg[2:]) if arg[:2] in _SHORT_OPTIONS else arg.partition("=")
        if option in (*_COMPILER_OPTIONS, *_INERT_OPTIONS, "--test-args"):
            value = value if attached else next(remaining, "")
            flags.compiler_args += [option, value] if option in _COMPILER_OPTIONS else []
            flags.test_args += value.split() if option == "--test-args" else []
        elif arg not in _INERT_SWITCHES:
            flags.unsupported.append(f"`{arg}`")
    flags.unsupported += [
        requirement.description
        for requirement in parse_flags(tuple(flags.compiler_args)).requirements
        if requirement.is_essential
    ]
    return flags


def _read_args(config: Config, triple: str) -> list[str]:
    if "CARGO_ENCODED_RUSTDOCFLAGS" in config.env:
        return list(filter(None, config.env["CARGO_ENCODED_RUSTDOCFLAGS"].split("\x1f")))
    if "RUSTDOCFLAGS" in config.env:
        return config.env["RUSTDOCFLAGS"].split()
    return config.get_merged_list("target", triple, "rustdocflags") or config.get_merged_list("build", "rustdocflags")

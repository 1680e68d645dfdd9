"""Parses rustc's command line, which describes a crate to both back ends, for a manifest or for `rbuild compile`."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import PurePath

from rbuild.errors import UsageError
from rbuild.project.model import EDITIONS
from rbuild.project.platform import HOST_CFG, HOST_TRIPLE, NATIVE_CFGS, Cfg, parse_cfg
from rbuild.project.table import format_suggestion
from rbuild.project.target_features import compute_target_features

_SHORT_OPTIONS = {"-C": "--codegen", "-A": "--allow", "-W": "--warn", "-D": "--deny", "-F": "--forbid"}
_SWITCHES = {
    "-O": [("--codegen", "opt-level=3")],
    "-g": [("--codegen", "debuginfo=2")],
    "-V": [("--version", "")],
    "-v": [("--verbose", "")],
    "-h": [("--help", "")],
    "-vV": [("--verbose", ""), ("--version", "")],
    "-Vv": [("--verbose", ""), ("--version", "")],
} | {name: [(name, "")] for name in ("--test", "--version", "--verbose", "--help")}
_LINT_OPTIONS = ("--allow", "--warn", "--force-warn", "--deny", "--forbid")
_CRATE_OPTIONS = (
    *_LINT_OPTIONS,
    *"""--crate-name --crate-type --edition --cfg --check-cfg --cap-lints --codegen --target --test --sysroot -Z
    --remap-path-prefix --remap-path-scope""".split(),
)
_LINK_OPTIONS = ("-L", "-l")
_OTHER_OPTIONS = (
    "-o --out-dir --emit --extern --print --error-format --json --color --diagnostic-width --explain".split()
)
_ALLOWED_VALUES = {
    "--edition": EDITIONS,
    "--crate-type": ("bin", "lib", "rlib", "dylib", "cdylib", "staticlib", "proc-macro"),
    "--cap-lints": ("allow", "warn", "deny", "forbid"),
    "--error-format": ("human", "short", "json"),
    "--color": ("auto", "always", "never"),
    "--emit": ("link", "asm", "c", "mir", "obj", "metadata", "dep-info", "llvm-ir", "llvm-bc"),
}
_BUILTIN_CFG_NAMES = frozenset(
    """debug_assertions overflow_checks panic proc_macro unix windows target_abi target_arch target_endian target_env
    target_family target_feature target_has_atomic target_os target_pointer_width target_vendor""".split()
)
_FALSE_VALUES = ("n", "no", "off", "false", "0", "none")
# `-C` options that the native back end honours, or that only affect rustc's internals.
_NATIVE_CODEGEN = """opt-level debuginfo debug-assertions overflow-checks panic link-arg link-args metadata
    extra-filename incremental codegen-units embed-bitcode split-debuginfo force-frame-pointers force-unwind-tables
    symbol-mangling-version save-temps linker relocation-model dwarf-version strip rpath""".split()
_PROCESSOR_CODEGEN = ("target-cpu", "target-feature")
# These do not change a program's behaviour.
_TUNING_CODEGEN = ("lto", "prefer-dynamic", *_PROCESSOR_CODEGEN)


@dataclass(frozen=True)
class RustcRequirement:
    """A feature that only the rustc back end supports."""

    description: str
    is_essential: bool  # otherwise the native back end can build an equivalent program
    setting: str = ""  # where it is requested, unless `description` includes that
    is_preference: bool = False  # the native back end meets it too, but `auto` prefers rustc


@dataclass(eq=False)
class RustcFlags:
    inputs: list[str] = field(default_factory=list)
    options: dict[str, list[str]] = field(default_factory=dict)
    codegen: dict[str, str] = field(default_factory=dict)
    lints: list[tuple[str, str]] = field(default_factory=list)
    crate_args: list[str] = field(default_factory=list)  # those that determine the crate's identity
    link_args: list[str] = field(default_factory=list)  # those that only affect linking
    linker_args: list[str] = field(default_factory=list)  # from `-C link-arg`

    def get_all(self, option: str) -> list[str]:
        return self.options.get(option, [])

    def get_last(self, option: str, default: str = "") -> str:
        return self.options.get(option, [default])[-1]

    def is_enabled(self, codegen_option: str, default: bool) -> bool:
        return self.codegen[codegen_option] not in _FALSE_VALUES if codegen_option in self.codegen else default

    @property
    def test(self) -> bool:
        return "--test" in self.options

    @property
    def crate_name(self) -> str:
        return self.get_last("--crate-name")

    @property
    def crate_types(self) -> list[str]:
        return ["bin"] if self.test else self.get_all("--crate-type") or ["bin"]

    @property
    def target(self) -> str:
        return self.get_last("--target", HOST_TRIPLE)

    @property
    def architecture(self) -> str:
        return self.target.partition("-")[0]

    @property
    def is_proc_macro(self) -> bool:
        return "proc-macro" in self.get_all("--crate-type")

    @property
    def debug_assertions(self) -> bool:
        return self.is_enabled("debug-assertions", self.codegen.get("opt-level", "0") == "0")

    def get_llvm_level(self, is_dependency: bool) -> str:
        """Return the level at which the native back end optimizes with LLVM, or "". Level 1 keeps edits fast."""
        level = self.codegen.get("opt-level", "0")
        if is_dependency and self.crate_name.startswith("build_script_"):
            return ""  # it runs once, and usually for less time than LLVM would take
        return "" if level == "0" or (level == "1" and not is_dependency) else level

    @functools.cached_property
    def target_features(self) -> frozenset[str] | None:
        """The processor features beyond the target's baseline, or None if only rustc supports the requested ones."""
        return compute_target_features(self.target, *(self.codegen.get(name, "") for name in _PROCESSOR_CODEGEN))

    @functools.cached_property
    def cfg(self) -> frozenset[Cfg]:
        """The configuration options for the native back end."""
        switches = {"test": self.test, "debug_assertions": self.debug_assertions, "proc_macro": self.is_proc_macro}
        explicit = [("panic", self.codegen.get("panic", "unwind")), *map(parse_cfg, self.get_all("--cfg"))]
        explicit += [("target_feature", feature) for feature in self.target_features or ()]
        return NATIVE_CFGS.get(self.target, HOST_CFG).union(
            explicit, [(name, None) for name, is_enabled in switches.items() if is_enabled]
        )

    @functools.cached_property
    def requirements(self) -> list[RustcRequirement]:
        requirements = [
            RustcRequirement(f"`{name} {self.get_last(name)}`", True)
            for name in ("-Z", "--sysroot")
            if name in self.options
        ]
        if self.target not in NATIVE_CFGS:
            requirements.append(RustcRequirement(f"the target {self.target}", True))
        if "dylib" in self.crate_types:
            requirements.append(RustcRequirement("the crate type `dylib`", True))
        if self.codegen.get("opt-level", "0") not in ("0", "1"):
            description = f"optimisation at level {self.codegen['opt-level']}"
            requirements.append(RustcRequirement(description, False, is_preference=True))
        if "--cap-lints" not in self.options:  # only rustc has the lint `explicit_builtin_cfgs_in_flags`
            builtin_cfgs = [cfg for cfg in self.get_all("--cfg") if parse_cfg(cfg)[0] in _BUILTIN_CFG_NAMES]
            requirements += [RustcRequirement(f"the built-in option `--cfg {cfg}`", True) for cfg in builtin_cfgs]
        if "--remap-path-prefix" in self.options:
            requirements.append(RustcRequirement("`--remap-path-prefix`", False))
        for name, value in self.codegen.items():
            is_supported = self.target_features is not None if name in _PROCESSOR_CODEGEN else name in _NATIVE_CODEGEN
            if not is_supported and value not in _FALSE_VALUES:
                requirements.append(
                    RustcRequirement(f"`-C {name}`", name not in _TUNING_CODEGEN or "crt-static" in value)
                )
        return requirements


@functools.lru_cache(maxsize=4096)
def parse_flags(args: tuple[str, ...]) -> RustcFlags:
    flags = RustcFlags()
    for option, value in split_options(args):
        if not option:
            flags.inputs.append(value)
            continue
        values = value.split(",") if option in ("--crate-type", "--emit") else [value]
        for item in values if option in _ALLOWED_VALUES else ():
            if item.partition("=")[0] not in _ALLOWED_VALUES[option]:
                raise UsageError(f"`{option}` must be one of {', '.join(_ALLOWED_VALUES[option])}, not `{item}`")
        flags.options.setdefault(option, []).extend(values)
        group = flags.crate_args if option in _CRATE_OPTIONS else flags.link_args if option in _LINK_OPTIONS else []
        if option in _LINT_OPTIONS:
            flags.lints.append((value.replace("-", "_"), option.removeprefix("--").removeprefix("force-")))
        elif option == "--codegen":
            name, _, setting = value.partition("=")
            name = name.replace("_", "-")
            if name == "target-feature" and name in flags.codegen:
                setting = f"{flags.codegen[name]},{setting}"
            flags.codegen[name] = setting or ("" if name in ("extra-filename", "target-feature") else "yes")
            if name in ("link-arg", "link-args"):
                flags.linker_args += [setting] if name == "link-arg" else setting.split()
                group = flags.link_args
            elif name in ("incremental", "extra-filename"):
                group = []
        group += join_option(option, value)
    return flags


def split_options(args: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Yield the long name and the value of each option in `args`. The name is empty for an input file."""
    known = (*_CRATE_OPTIONS, *_LINK_OPTIONS, *_OTHER_OPTIONS)
    remaining = iter(args)
    for arg in remaining:
        if arg in _SWITCHES:
            yield from _SWITCHES[arg]
        elif arg == "-" or not arg.startswith("-"):
            yield "", arg
        else:
            option, attached, value = arg.partition("=") if arg.startswith("--") else (arg[:2], arg[2:], arg[2:])
            option = _SHORT_OPTIONS.get(option, option)
            if option not in known:
                raise UsageError(f"unrecognized option `{option}`{format_suggestion(option, known)}")
            argument = value if attached else next(remaining, None)
            if argument is None:
                raise UsageError(f"`{arg}` needs a value")
            yield option, argument


def join_option(option: str, value: str) -> list[str]:
    if not option:
        return [value]
    return [option] if option in _SWITCHES else [f"{option}={value}"] if option.startswith("--") else [option, value]


def list_search_directories(flags: RustcFlags, base_directory: str, kinds: tuple[str, ...]) -> list[str]:
    """Return the `-L` directories of `flags` that apply to one of `kinds`."""
    directories = []
    for value in flags.get_all("-L"):
        kind, _, path = value.partition("=")
        if kind not in ("native", "crate", "dependency", "framework", "all"):
            kind, path = "all", value
        if kind == "all" or kind in kinds:
            directory = str(PurePath(base_directory, path))  # keeps `..`, which may follow a symbolic link
            directories.append(directory if "native" in kinds else os.path.normpath(directory))
    return directories

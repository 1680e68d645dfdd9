"""The commands and their options."""

from __future__ import annotations

import argparse
import functools
from dataclasses import dataclass
from typing import Any, NoReturn

from rbuild import __version__
from rbuild.errors import UsageError

BACKENDS = ("auto", "native", "rustc")
TARGET_KINDS = {"bin": "bins", "example": "examples", "test": "tests", "bench": "benches"}


@dataclass(frozen=True)
class Subcommand:
    summary: str
    handler: str  # module and function in this package
    has_build_options: bool = False  # it takes the options of `build`


COMMANDS = {
    "build": Subcommand(
        "Build the project that contains this directory (the default)", "project_commands.run_build", True
    ),
    "check": Subcommand("Check for errors, without generating code", "project_commands.run_build", True),
    "run": Subcommand("Build a program and run it", "project_commands.run_build", True),
    "test": Subcommand("Build the tests and run them", "project_commands.run_build", True),
    "rustc": Subcommand("Build one target with additional compiler flags", "project_commands.run_build", True),
    "fix": Subcommand("Apply the compiler's machine-applicable suggestions", "fix_command.run_fix", True),
    "watch": Subcommand("Repeat build, check, run or test whenever an input changes", "utility_commands.run_watch"),
    "lsp": Subcommand("Report errors in an editor's unsaved buffers", "lsp_command.run_lsp", True),
    "compile": Subcommand("Compile one crate with rustc's flags and no manifest", "compile_commands.run_compile"),
    "eval": Subcommand("Run an expression, or a program from standard input", "compile_commands.run_eval"),
    "new": Subcommand("Create a package", "scaffold.run_new"),
    "clean": Subcommand("Remove what rbuild built", "clean_command.run_clean"),
    "explain": Subcommand("Print what the last build rebuilt, and why", "project_commands.run_explain"),
    "graph": Subcommand("Print the graph of crates, build scripts and rules", "project_commands.run_graph", True),
    "cache": Subcommand("Show or trim the cache", "utility_commands.run_cache"),
    "server": Subcommand("Show or stop the resident server", "utility_commands.run_server"),
    "rules": Subcommand("Print the path of make's include file or gdb's pretty-printers", "utility_commands.run_rules"),
    "completions": Subcommand("Print a completion script for a shell", "completions.run_completions"),
}
_DELEGATED = Subcommand("Passed to cargo", "delegation.run_cargo_command")
# An alias cannot shadow these. Any other subcommand is looked up with `cargo --list`.
CARGO_COMMANDS = """--explain --list add bench clippy doc fetch fmt generate-lockfile info init install
    locate-project login logout metadata owner package pkgid publish remove report rustdoc search tree uninstall update
    vendor version yank""".split()
_ALIASES = {"b": "build", "c": "check", "r": "run", "t": "test"}
_HELP_OPTIONS = frozenset(("-h", "--help"))
_VERSION_OPTIONS = frozenset(("-V", "--version", "-Vv", "-vV"))


class Options(argparse.Namespace):
    """Parsed options. The class attributes are the defaults for options that a command does not define."""

    command = "build"
    toolchain = directory = manifest_path = target_dir = profile = backend = color = ""
    jobs = artifact = dep_info = emit = ""
    verbose = 0
    quiet = no_server = release = doc = no_run = affected = hot = False
    cargo_arguments: tuple[str, ...] = ()  # the equivalent command line for cargo
    trailing_arguments: tuple[str, ...] = ()  # for the program, the tests or another tool

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}\nSee `{self.prog} --help`.")


@functools.lru_cache(maxsize=64)
def parse_arguments(argv: tuple[str, ...], silent: bool = False) -> Options:
    """Parse `argv`. If `silent` is set, a request for help raises UsageError instead of printing."""
    options = Options()
    if argv[:1] and argv[0].startswith("+"):
        options.toolchain, argv = argv[0][1:], argv[1:]
    if argv[:1] == ("help",):
        argv = (*argv[1:2], "--help")
    command_index = find_command_index(argv)
    if command_index is None:
        before, command, after = argv[:0], "build", argv
    else:
        before, command, after = (
            argv[:command_index],
            _ALIASES.get(argv[command_index], argv[command_index]),
            argv[command_index + 1 :],
        )
    own_arguments, trailing = _split_arguments(command, before, after)
    if not (_HELP_OPTIONS | _VERSION_OPTIONS).isdisjoint(own_arguments) and command_index is None and not silent:
        print(format_overview() if _VERSION_OPTIONS.isdisjoint(own_arguments) else f"rbuild {__version__}")
        raise SystemExit(0)
    if own_arguments or command not in ("compile", "watch"):
        get_parser(command if command in COMMANDS else "", not silent).parse_args(own_arguments, options)
    if trailing and command in COMMANDS and command not in ("compile", "watch", "run", "test", "rustc", "eval"):
        raise UsageError(f"`rbuild {command}` takes nothing after `--`")
    positional = getattr(options, "words", ())
    if command == "run" and positional and "--" in after:
        trailing = ("--", *trailing)  # the program's arguments began before it
    options.command, options.trailing_arguments = command, (*positional, *trailing)
    if command in COMMANDS:
        options.cargo_arguments = (command, *_remove_rbuild_options((*before, *after)))
    else:
        options.cargo_arguments = (*_remove_rbuild_options(before), command, *after)
    return options


def get_command(name: str) -> Subcommand:
    return COMMANDS.get(name, _DELEGATED)


def _split_arguments(
    command: str, before: tuple[str, ...], after: tuple[str, ...]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the arguments to parse, and those to pass on. `before` and `after` surround `command`."""
    arguments = (*before, *after)
    if command == "compile" or command not in COMMANDS:
        return before, after
    if command == "watch" and (_HELP_OPTIONS.isdisjoint(arguments[-1:]) or "--" in arguments):
        return (), arguments
    return (
        (arguments[: arguments.index("--")], arguments[arguments.index("--") + 1 :])
        if "--" in arguments
        else (arguments, ())
    )


def _remove_rbuild_options(arguments: tuple[str, ...]) -> list[str]:
    kept, remaining = [], iter(arguments)
    for argument in remaining:
        if argument == "--":
            kept += [argument, *remaining]
        elif argument in ("-C", "--backend"):
            next(remaining, None)
        elif argument not in ("--no-server", "--affected", "--hot") and not argument.startswith(("-C", "--backend=")):
            kept.append(argument)
    return kept


def format_overview() -> str:
    commands = "".join(f"  {name:13}{command.summary}\n" for name, command in COMMANDS.items())
    head = "An incremental build tool for Rust, with its own compiler.\n\nusage: rbuild [COMMAND] [OPTIONS]"
    tail = "Any other command is passed to cargo. `rbuild COMMAND --help` lists a command's options."
    return f"{head}\n\ncommands:\n{commands}\n{tail}"


@functools.cache
def get_parser(command: str, add_help: bool = True) -> argparse.ArgumentParser:
    """Return the parser for `command`. For an empty `command`, it accepts the options that may precede a cargo
    subcommand.
    """
    definition = get_command(command)
    program = f"rbuild {command}".rstrip()
    parser = _Parser(program, description=definition.summary + ".", allow_abbrev=False, add_help=add_help)
    add = parser.add_argument
    add("-C", dest="directory", metavar="DIR", help="act as if started in DIR")
    add("-q", "--quiet", action="store_true", help="print no status lines")
    add(
        "-v",
        "--verbose",
        action="count",
        default=0,
        help="print why each step runs; twice, also what build scripts print",
    )
    add("--color", choices=("auto", "always", "never"), help="colour the output")
    add("--no-server", action="store_true", help="run in this process")
    if definition.has_build_options or command in ("clean", "explain", "new", ""):
        add("--config", action="append", default=[], metavar="KEY=VALUE", help="override cargo's configuration")
        add("--offline", action="store_true", help="do not let cargo use the network")
        add("--locked", action="store_true", help="do not let cargo change Cargo.lock")
        add("--frozen", action="store_true", help="--offline and --locked")
    if definition.has_build_options or command in ("clean", "explain"):
        add("--manifest-path", metavar="PATH", help="the Cargo.toml or build.toml to use")
        add("--target-dir", metavar="DIR", help="put `rbuild/` there instead of in `target`")
    if definition.has_build_options or command == "clean":
        profile = parser.add_mutually_exclusive_group()
        profile.add_argument("-r", "--release", action="store_true", help="use the release profile")
        profile.add_argument("--profile", metavar="NAME", help="use this profile")
        add("--target", action="append", default=[], metavar="TRIPLE", help="build for this platform")
    if definition.has_build_options or command in ("eval", "compile"):
        add("--backend", choices=BACKENDS, help="the compiler to use (default: auto)")
    if definition.has_build_options:
        _add_build_options(parser)
    if command == "build":
        add("--emit", choices=("c",), help="write each program or library as one C file, and link nothing")
        add("--artifact", metavar="FILE", help="copy the one program or library that was built to FILE")
        add("--dep-info", metavar="FILE", help="write the build's inputs to FILE, for make or ninja")
    elif command == "rustc":
        add("--crate-type", action="append", default=[], metavar="LIST", help="override the library's crate types")
    elif command == "fix":
        add("--allow-dirty", action="store_true", help="fix even if files have uncommitted changes")
        add("--allow-staged", action="store_true", help="fix even if files have staged changes")
        add("--allow-no-vcs", action="store_true", help="fix without checking version control")
        add("--broken-code", action="store_true", help="keep the fixes even if errors remain")
        add("--edition", action="store_true", help="have cargo migrate the code to the next edition")
        add("--edition-idioms", action="store_true", help="have cargo apply the idioms of the current edition")
    elif command == "lsp":
        add("--stdio", action="store_true", help="use standard input and output (the only transport)")
        add("--analysis-process", action="store_true", help=argparse.SUPPRESS)
    elif command == "clean":
        add("-p", "--package", action="append", default=[], metavar="SPEC", help="only this package")
        add("--workspace", action="store_true", help="only the packages of the workspace")
        add("--doc", action="store_true", help="only the documentation that cargo generated")
        add("-n", "--dry-run", action="store_true", help="list what would be removed, and remove nothing")
    elif command == "run":
        add("--hot", action="store_true", help="with `rbuild watch`: apply each edit to the running program")
        add("words", nargs=argparse.REMAINDER, metavar="ARGS", help="passed to the program")
    elif command == "test":
        add("--doc", action="store_true", help="test only the documentation")
        add("--affected", action="store_true", help="skip the tests that have passed with the same code and inputs")
        add("--no-run", action="store_true", help="build the tests, but do not run them")
        add("--no-fail-fast", action="store_true", help="run every test executable, even after a failure")
        add(
            "words",
            nargs="*",
            metavar="FILTER",
            help="run the tests whose names contain this; libtest's flags follow `--`",
        )
    elif command == "graph":
        add("--format", choices=("dot", "json"), default="dot", help="default: dot")
    elif command == "watch":
        add("action", nargs="?", choices=("build", "check", "run", "test"), help="followed by its own options")
        add("--clear", action="store_true", help="clear the terminal before each build")
    elif command == "eval":
        add("--edition", default="2024", help="default: 2024")
        add("code", nargs="?", default="-", help="an expression, statements or a program (default: standard input)")
    elif command == "new":
        add("path", help="the directory to create")
        add("--name", help="default: the directory's name")
        add("--edition", choices=("2015", "2018", "2021", "2024"), default="2024", help="default: 2024")
        add("--vcs", choices=("git", "hg", "pijul", "fossil", "none"), help="default: git, unless inside a repository")
        add("--registry", metavar="NAME", help="the only registry that the package may be published to")
        kind = parser.add_mutually_exclusive_group()
        kind.add_argument("--bin", action="store_true", help="a program (the default)")
        kind.add_argument("--lib", action="store_true", help="a library")
    elif command == "cache":
        add("action", choices=("stats", "gc"))
        add("--max-size", default="", metavar="SIZE", help="for gc; default: RBUILD_CACHE_SIZE, or 10G")
    elif command in ("server", "rules", "completions"):
        add(
            "action",
            choices={"server": ("status", "stop"), "rules": ("make", "gdb")}.get(command, ("bash", "zsh", "fish")),
        )
    return parser


def _add_build_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-j", "--jobs", metavar="N", help="parallel jobs (default: one for each core)")
    add("--message-format", action="append", default=[], metavar="FORMAT", help="human, short or json")
    add("--dry-run", action="store_true", help="print what would be rebuilt, and build nothing")
    add("--timings", action="store_true", help="print the time of each stage, and write a timeline")
    add("--future-incompat-report", action="store_true", help="have cargo build, and list future incompatibilities")
    add("--ignore-rust-version", action="store_true", help="do not check the `rust-version` of packages")
    add("--keep-going", action="store_true", help="after an error, build the other targets")
    add = parser.add_argument_group("packages and features").add_argument
    add("-p", "--package", action="append", default=[], metavar="NAME", help="this package")
    add("--workspace", "--all", action="store_true", help="all packages of the workspace")
    add("--exclude", action="append", default=[], metavar="NAME", help="with --workspace: not this package")
    add("-F", "--features", action="append", default=[], metavar="LIST", help="enable these features")
    add("--all-features", action="store_true", help="enable all features")
    add("--no-default-features", action="store_true", help="disable the default features")
    add = parser.add_argument_group("targets").add_argument
    add("--lib", action="store_true", help="the library")
    for kind, plural in TARGET_KINDS.items():
        add(f"--{kind}", action="append", default=[], metavar="NAME", help=f"this {kind}")
        add(f"--{plural}", action="store_true", help=f"all {plural}")
    add("--all-targets", action="store_true", help="all of these")


def find_command_index(argv: tuple[str, ...]) -> int | None:
    """Return the index of the first argument in `argv` that is not a toolchain, an option or an option's value."""
    command_index = 0
    while command_index < len(argv) and argv[command_index] != "--":
        if argv[command_index] in CARGO_COMMANDS or not argv[command_index].startswith(
            "-" if command_index else ("-", "+")
        ):
            return command_index
        action = get_parser("build", True)._option_string_actions.get(argv[command_index])
        command_index += 2 if action is not None and action.nargs != 0 else 1
    return None

"""The commands that need no project: `compile` and `eval`."""

from __future__ import annotations

import os
import re
import shutil
import sys
import tempfile

from rbuild import __version__
from rbuild.cli.application import Invocation
from rbuild.cli.jobs import choose_backend, open_job, refresh_session
from rbuild.cli.reporter import Reporter
from rbuild.engine.cache.actions import PathPrefixMap
from rbuild.engine.context import Priority
from rbuild.engine.flags import RustcFlags, parse_flags
from rbuild.engine.job import BuildSummary
from rbuild.engine.rustc.toolchain import NOT_INSTALLED, find_rustc
from rbuild.engine.single.command import RustcCommand
from rbuild.engine.single.compile import CompileJob
from rbuild.errors import UNSUPPORTED, Failure
from rbuild.project.platform import HOST_TRIPLE, NATIVE_CFGS, format_cfg
from rbuild.project.settings import NATIVE, RUSTC, Settings
from rbuild.project.target_features import HOST_FEATURES
from rbuild.store.version import get_sysroot_directory

RUST_RELEASE = "1.95.0"
_HELP = """\
Compile one crate with rustc's flags and no manifest. `rbuild-rustc` is the same command in one word.

usage: rbuild compile FILE.rs [OPTIONS]      (`-` reads standard input)

  -o FILE, --out-dir DIR        where the output goes
  --emit KIND[=FILE],...        link, asm, c, mir, obj, metadata, dep-info
  --edition YEAR                default: 2015, as in rustc
  --crate-type TYPE             bin, lib, staticlib, cdylib, proc-macro
  --crate-name NAME, --test     name the crate; build its tests
  --extern NAME=FILE            use a Rust library
  -L DIR, -l NAME               search a directory; link a C library
  --target TRIPLE               x86_64-unknown-linux-gnu or aarch64-unknown-linux-gnu
  --cfg SPEC                    set a configuration option
  -O, -g, -C OPTION[=VALUE]     optimise, add debug information, or set a code generation option
  -A, -W, -D, -F LINT           allow, warn of, deny or forbid a lint; see also --cap-lints
  --error-format FORMAT         human, short or json
  --color WHEN                  auto, always or never
  --print WHAT                  cfg, native-static-libs, crate-name, file-names, host-tuple, sysroot,
                                target-features
  --version [--verbose]         the Rust release that rbuild implements
  --backend auto|native|rustc   the compiler to use
  --no-server                   run in this process
"""


def run_compile(invocation: Invocation) -> None:
    args, backend = _extract_rbuild_options(invocation.options.trailing_arguments)
    flags = parse_flags(args)
    backend_choice = choose_backend(invocation, backend or invocation.options.backend, Settings())
    print_requests = [
        print_request for print_request in flags.get_all("--print") if print_request != "native-static-libs"
    ]
    if "--help" in flags.options:
        invocation.terminal.write_stdout(_HELP)
    elif print_requests or "--version" in flags.options or "--explain" in flags.options:
        _print_compiler_info(invocation, args, print_requests, backend_choice)
    else:
        _compile_crate(invocation, args, invocation.cwd, backend_choice)


def run_eval(invocation: Invocation) -> None:
    options = invocation.options
    code = sys.stdin.read() if options.code == "-" else options.code
    if not re.search(r"\bfn\s+main\s*\(", code):
        print_value = 'let text = format!("{:?}", value); if text != "()" { println!("{}", text); }'
        code = f"fn main() {{ match {{\n{code}\n}} {{ value => {{ {print_value} }} }} }}\n"
    directory = tempfile.mkdtemp(prefix="rbuild-")
    try:
        with open(f"{directory}/eval.rs", "w", encoding="utf-8") as file:
            file.write(code)
        args = ("eval.rs", f"--edition={options.edition}", "-Aunused")
        _compile_crate(invocation, args, directory, choose_backend(invocation, options.backend, Settings()))
        os.unlink(f"{directory}/eval.rs")
    except BaseException:
        shutil.rmtree(directory)
        raise
    program = {
        "argv": [f"{directory}/eval", *options.trailing_arguments],
        "cwd": invocation.cwd,
        "env": invocation.request.env,
    }
    invocation.reply["program"] = program | {"banner": "", "temporary": True}


def _compile_crate(invocation: Invocation, args: tuple[str, ...], directory: str, backend_choice: str) -> None:
    command = RustcCommand(args, directory, refresh_session(invocation).files)
    terminal = invocation.terminal
    terminal.set_color_mode(command.flags.get_last("--color"))
    reporter = Reporter(terminal, command.flags.get_last("--error-format", "human"))
    try:
        with open_job(
            invocation, reporter, PathPrefixMap(directory, {}), invocation.request.env, Settings(), BuildSummary()
        ) as job:
            CompileJob(job, command, terminal.color).run(backend_choice)
    finally:
        invocation.application.deferred_work.append((command.close, Priority.URGENT))


def _print_compiler_info(
    invocation: Invocation, args: tuple[str, ...], print_requests: list[str], backend_choice: str
) -> None:
    flags = parse_flags(args)
    needs_rustc = backend_choice == RUSTC or "--explain" in flags.options or flags.target not in NATIVE_CFGS
    outputs = (
        []
        if needs_rustc
        else [
            _get_native_info(invocation, args, flags, print_request) for print_request in print_requests or ["version"]
        ]
    )
    if outputs and all(outputs):
        invocation.terminal.write_stdout("".join(f"{text}\n" for text in outputs))
        return
    rustc = "" if backend_choice == NATIVE else find_rustc(invocation.request.env)
    if not rustc:
        reason = "`--backend native` was chosen" if backend_choice == NATIVE else NOT_INSTALLED
        raise Failure(f"unsupported: only rustc can print that, but {reason}", UNSUPPORTED)
    invocation.reply["program"] = {
        "argv": [rustc, *args],
        "cwd": invocation.cwd,
        "env": invocation.request.env,
        "banner": "",
    }


def _get_native_info(invocation: Invocation, args: tuple[str, ...], flags: RustcFlags, print_request: str) -> str:
    if print_request in ("crate-name", "file-names"):
        command = RustcCommand(args, invocation.cwd, refresh_session(invocation).files)
        command.close()
        names = (
            os.path.basename(output.path) for output in command.outputs if output.kind in command.flags.crate_types
        )
        return command.flags.crate_name if print_request == "crate-name" else "\n".join(names)
    version = f"rustc {RUST_RELEASE} (rbuild {__version__})"
    if "--verbose" in flags.options:
        version += f"\nbinary: rbuild-rustc\ncommit-hash: unknown\ncommit-date: unknown\nhost: {HOST_TRIPLE}\nrelease: {RUST_RELEASE}"
    outputs = {
        "version": version,
        "cfg": "\n".join(format_cfg(flags.cfg)),
        "host-tuple": HOST_TRIPLE,
        "sysroot": get_sysroot_directory(),
        "target-features": "\n    ".join(["Features that rbuild knows for this target:", *HOST_FEATURES])
        if flags.architecture == "x86_64"
        else "",
    }
    return outputs.get(print_request, "")


def _extract_rbuild_options(arguments: tuple[str, ...]) -> tuple[tuple[str, ...], str]:
    """Return the rustc arguments in `arguments` with `@FILE` expanded, and the value of `--backend`."""
    args: list[str] = []
    backend, remaining = "", iter(arguments)
    for arg in remaining:
        if arg == "--backend" or arg.startswith("--backend="):
            backend = arg.partition("=")[2] or next(remaining, "?")
        elif arg.startswith("@"):
            with open(arg[1:], encoding="utf-8") as file:
                args += file.read().splitlines()
        elif arg != "--no-server":
            args.append(arg)
    return tuple(args), backend

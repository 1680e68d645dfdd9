"""The project-wide settings that only the rustc back end honours."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from rbuild.engine.flags import RustcFlags, RustcRequirement
from rbuild.engine.rustc.toolchain import Toolchain, is_caching_wrapper
from rbuild.errors import UsageError
from rbuild.link.toolchain import is_c_compiler
from rbuild.project.manifest import to_variable_name
from rbuild.project.model import Package
from rbuild.project.plan import Project

NATIVE_RUST_VERSION = (1, 95, 0)
_NATIVE_RELEASE = "{}.{}".format(*NATIVE_RUST_VERSION)


def get_project_requirements(project: Project) -> list[RustcRequirement]:
    """Return the requirements of `project` that only rustc meets, and warn about a toolchain or settings that cannot be
    used.
    """
    config, choice, requirements = project.config, project.config.toolchain, []
    for key in ("rustc-wrapper", "rustc-workspace-wrapper"):
        if (wrapper := config.get_program(key)) and not is_caching_wrapper(wrapper):
            requirements.append(RustcRequirement(f"the wrapper `{wrapper}` ({_get_setting_name(project, key)})", False))
    program_name = os.path.basename(config.get_program("rustc"))
    if program_name and "rbuild" not in program_name and "rustc" not in program_name:  # a driver, such as clippy's
        requirements.append(_require_configured_compiler(project))
    if not _is_native_channel(choice.channel) and (choice.origin or choice.channel.startswith("nightly")):
        description = f"the toolchain `{choice.channel}` ({choice.origin or 'the default of rustup'})"
        if choice.is_installed(project.reader):
            requirements.append(RustcRequirement(description, False))
        else:
            substitute = f"the native back end uses Rust {_NATIVE_RELEASE}, and the rustc back end the rustc in PATH"
            project.reader.warnings.append(f"{description} is not installed; {substitute}")
    if choice.channel.startswith("nightly"):  # stable cargo ignores the table
        tables = (table for table in config.tables if "unstable" in table)
        project.reader.warnings += [
            table.format_message("unstable", "is not supported, and has no effect") for table in tables
        ]
    return requirements


def get_compiler_requirements(project: Project, toolchain: Toolchain) -> list[RustcRequirement]:
    """Return a requirement for the configured compiler `toolchain`, unless it is the release that rbuild implements."""
    release = re.search(r"release: (\S+)", toolchain.version)
    is_equivalent = release and re.fullmatch(rf"{re.escape(_NATIVE_RELEASE)}\.\d+", release[1])
    return [] if is_equivalent else [_require_configured_compiler(project)]


def _require_configured_compiler(project: Project) -> RustcRequirement:
    rustc = project.config.get_program("rustc")
    return RustcRequirement(f"the compiler `{rustc}` ({_get_setting_name(project, 'rustc')})", False)


def get_linker_requirements(flags: RustcFlags) -> list[RustcRequirement]:
    """Return a requirement for the linker of `flags`, unless it is a C compiler for the target, whose output matches
    the native linker's.
    """
    linker = flags.codegen.get("linker", "")
    is_equivalent = not linker or is_c_compiler(linker, flags.architecture)
    return [] if is_equivalent else [RustcRequirement(f"the linker `{linker}`", False)]


def get_rust_version_requirements(packages: Iterable[Package]) -> list[RustcRequirement]:
    newer = (package for package in packages if package.rust_version > NATIVE_RUST_VERSION)
    return [
        RustcRequirement(
            f'`rust-version = "{_format_version(newer_package.rust_version)}"` of `{newer_package.name}`', True
        )
        for newer_package in newer
    ]


def check_rust_versions(packages: Iterable[Package], compiler_version: tuple[int, ...]) -> None:
    for package in packages:
        if package.rust_version > compiler_version:
            raise UsageError(
                f"{package.manifest}: `{package.name}` {package.version} has `rust-version` "
                f"{_format_version(package.rust_version)}, but rustc is {_format_version(compiler_version)}; "
                "upgrade rustc, or pass `--ignore-rust-version`"
            )


def _is_native_channel(channel: str) -> bool:
    return not channel or bool(re.match(rf"(stable|{re.escape(_NATIVE_RELEASE)}(\.\d+)?)(-(?!beta)|$)", channel))


def _get_setting_name(project: Project, key: str) -> str:
    return to_variable_name(key) if to_variable_name(key) in project.config.env else f"`build.{key}`"


def _format_version(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))

"""The output files that a rustc command line requests, with the names that rustc gives them."""

from __future__ import annotations

import os
from dataclasses import dataclass

from rbuild.engine.flags import RustcFlags

_FILE_NAME_TEMPLATES = {
    "bin": "{stem}",
    "lib": "lib{crate}.rlib",
    "rlib": "lib{crate}.rlib",
    "staticlib": "lib{crate}.a",
    "cdylib": "lib{crate}.so",
    "dylib": "lib{crate}.so",
    "proc-macro": "lib{crate}.so",
    "metadata": "lib{crate}.rmeta",
    "asm": "{stem}.s",
    "c": "{stem}.c",
    "mir": "{stem}.mir",
    "obj": "{stem}.o",
    "llvm-ir": "{stem}.ll",
    "llvm-bc": "{stem}.bc",
    "dep-info": "{stem}.d",
}


@dataclass(frozen=True)
class OutputFile:
    kind: str  # a crate type, or another `--emit` kind
    path: str  # as the user would write it


def list_output_files(flags: RustcFlags, stem: str) -> list[OutputFile]:
    """Return the outputs that `flags` request. `stem` names executables; unlike the crate name, it may contain hyphens."""
    emits = {kind: path for kind, _, path in (text.partition("=") for text in flags.get_all("--emit") or ["link"])}
    directory, explicit_path = flags.get_last("--out-dir"), flags.get_last("-o")
    unnamed = [kind for kind, path in emits.items() if not path]
    if explicit_path and len(unnamed) == 1:
        emits[unnamed[0]] = explicit_path
    elif explicit_path:
        directory, stem = os.path.dirname(explicit_path), os.path.splitext(os.path.basename(explicit_path))[0]
    extra = flags.codegen.get("extra-filename", "")
    return [
        OutputFile(
            kind,
            path
            or os.path.join(
                directory, _FILE_NAME_TEMPLATES[kind].format(stem=stem + extra, crate=flags.crate_name + extra)
            ),
        )
        for emit, path in emits.items()
        for kind in (flags.crate_types if emit == "link" else [emit])
    ]

"""The command `rbuild new`."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from pathlib import Path

from rbuild.cli.application import Invocation
from rbuild.cli.delegation import delegate_to_cargo, find_cargo
from rbuild.errors import UsageError
from rbuild.project.config import Config
from rbuild.project.reader import ProjectReader, read_file
from rbuild.project.table import read_table

_BINARY_TEMPLATE = 'fn main() {\n    println!("Hello, world!");\n}\n'
_LIBRARY_TEMPLATE = """\
pub fn double(value: u64) -> u64 {
    value * 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles() {
        assert_eq!(double(21), 42);
    }
}
"""
_RESERVED_NAMES = "build deps examples incremental test self crate super".split()


def run_new(invocation: Invocation) -> None:
    """Create a package. Its manifest is a `Cargo.toml`, so that editors and cargo can load it too."""
    options = invocation.options
    directory = Path(os.path.normpath(os.path.join(invocation.cwd, options.path)))
    reader = ProjectReader(read_file)
    vcs = options.vcs or Config(reader, invocation.cwd, invocation.request.env, options.config).get_string(
        "cargo-new", "vcs"
    )
    if (
        options.registry
        or vcs not in ("", "git", "none")
        or (_is_in_workspace(reader, directory) and find_cargo(invocation))
    ):
        delegate_to_cargo(invocation)  # it also adds the package to `workspace.members`
        return
    name = options.name or directory.name
    if not re.fullmatch(r"[^\W\d][\w-]*", name) or name in _RESERVED_NAMES:
        raise UsageError(f"`{name}` cannot name a package; choose another with `--name`")
    if os.path.lexists(directory):
        raise UsageError(f"{directory} exists already")
    (directory / "src").mkdir(parents=True)
    manifest = f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "{options.edition}"\n\n[dependencies]\n'
    (directory / "Cargo.toml").write_text(manifest, "utf-8")
    (directory / ("src/lib.rs" if options.lib else "src/main.rs")).write_text(
        _LIBRARY_TEMPLATE if options.lib else _BINARY_TEMPLATE
    )
    if options.vcs == "git" or (
        vcs != "none" and not any((ancestor / ".git").exists() for ancestor in directory.parents)
    ):
        (directory / ".gitignore").write_text("/target\n")
        if shutil.which("git"):
            subprocess.run(["git", "init", "--quiet"], cwd=directory, capture_output=True)
    invocation.terminal.print_status("Created", f"the {'library' if options.lib else 'program'} `{name}`")


def _is_in_workspace(reader: ProjectReader, directory: Path) -> bool:
    manifests = (read_table(reader, str(parent / "Cargo.toml")) for parent in directory.parents)
    return any(manifest is not None and "workspace" in manifest for manifest in manifests)

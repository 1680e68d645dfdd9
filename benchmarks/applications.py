"""Published applications, laid out as their developers have them, and the places where the benchmark edits them."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Application:
    version: str
    binary: str
    own_crates: tuple[str, ...]  # the dependencies that are in its repository, and so become path dependencies
    edited_crate: str  # a directory
    edited_file: str  # in that directory; the three anchors are texts in this file
    function_anchor: str  # opens a function that runs with `arguments`
    struct_anchor: str  # opens a struct that much of the program contains or reads
    literal_anchor: str  # opens each literal of that struct
    arguments: tuple[str, ...]
    test_option: str  # selects the unit tests


_RIPGREP_CRATES = "globset grep grep-cli grep-matcher grep-printer grep-regex grep-searcher ignore"
APPLICATIONS = {
    "ripgrep": Application(
        "15.2.0",
        "rg",
        tuple(_RIPGREP_CRATES.split()),
        "libraries/ignore",
        "src/dir.rs",
        "fn new() -> IgnoreBuilder {",
        "struct IgnoreOptions {",
        "opts: IgnoreOptions {",
        ("--count", "^name", "Cargo.toml"),
        "--bins",
    ),
    "just": Application(
        "1.59.0",
        "just",
        (),
        ".",
        "src/config.rs",
        "fn from_arguments(arguments: Arguments) -> ConfigResult<Self> {",
        "struct Config {",
        "Ok(Self {",
        ("--summary",),
        "--lib",
    ),
}


def create_checkout(name: str, root: Path) -> None:
    """Copy the package `name` to `root`, with its own crates in `libraries`. cargo downloads what is missing."""
    application = APPLICATIONS[name]
    copy_package(name, application.version, root)
    metadata = json.loads(_run_cargo(root, "metadata", "--format-version=1", "--filter-platform=host-tuple"))
    with (root / "Cargo.toml").open("a") as manifest:
        for package in metadata["packages"]:
            if package["name"] in application.own_crates:
                shutil.copytree(Path(package["manifest_path"]).parent, root / "libraries" / package["name"])
                manifest.write(f'\n[patch.crates-io.{package["name"]}]\npath = "libraries/{package["name"]}"\n')
    _run_cargo(root, "fetch", "--target=host-tuple")


def copy_package(name: str, version: str, root: Path) -> None:
    _run_cargo(root.parent, "info", f"{name}@{version}")
    cargo_home = Path(os.environ.get("CARGO_HOME", "~/.cargo")).expanduser()
    shutil.copytree(next(cargo_home.glob(f"registry/src/*/{name}-{version}")), root)


def _run_cargo(directory: Path, *arguments: str) -> str:
    return subprocess.run(
        ["cargo", "-q", *arguments], cwd=directory, check=True, stdout=subprocess.PIPE, text=True
    ).stdout

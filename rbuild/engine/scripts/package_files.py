"""The files of a package as cargo lists them. They rerun a build script that prints no `rerun-if` directive."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Mapping

from rbuild.engine.cache.files import walk_tree
from rbuild.project.manifest import MANIFEST_NAMES
from rbuild.project.model import Package
from rbuild.project.reader import list_ancestors

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".+", "*": "[^/]*", "?": "[^/]"}
_PATTERN_PART = re.compile(r"(?<![^/])\*\*(?:/|$)|\[[!^]?\]?[^]]*\]|\\.|.")


class GitignorePatterns:
    """A list of patterns in gitignore syntax."""

    def __init__(self, lines: list[str]) -> None:
        self._rules = [
            (_compile_pattern(line.removeprefix("!")), not line.startswith("!"))
            for line in reversed(lines)
            if not line.startswith("#")
        ]

    def matches_path(self, path: str) -> bool:
        """Return whether the relative `path`, or else its nearest listed parent, is selected. A directory ends in a
        slash.
        """
        while path:
            for pattern, is_selected in self._rules:
                if pattern.fullmatch(path):
                    return is_selected
            path = path[: path.rfind("/", 0, -1) + 1]
        return False


def list_package_files(
    package: Package, output_prefixes: tuple[str, ...], env: Mapping[str, str]
) -> tuple[list[str], list[str]]:
    """Return the package's files, and the paths whose change can alter that list."""
    root = package.directory
    ignored, git_paths = (None, []) if package.include else _query_git(package, env)
    include = GitignorePatterns(package.include)
    exclude = GitignorePatterns(package.exclude if ignored is not None else [".*", *package.exclude])

    def is_listed(path: str, is_directory: bool) -> bool:
        relative = path[len(root) + 1 :] + "/" * is_directory
        if relative in ("target/", "Cargo.lock") or os.path.basename(path) == ".git" or f"{path}/" in output_prefixes:
            return False
        if is_directory:
            markers = (*MANIFEST_NAMES, "CACHEDIR.TAG", "rbuild/CACHEDIR.TAG")
            return relative not in (ignored or ()) and not any(os.path.exists(f"{path}/{name}") for name in markers)
        if package.include:
            return relative in MANIFEST_NAMES or include.matches_path(relative)
        return relative in MANIFEST_NAMES or not (relative in (ignored or ()) or exclude.matches_path(relative))

    files, directories = walk_tree(root, is_listed)
    ignore_files = (f"{directory}/.gitignore" for directory in directories if ignored is not None)
    return files, [*(f"{path}/." for path in directories), *filter(os.path.exists, ignore_files), *git_paths]


def _query_git(package: Package, env: Mapping[str, str]) -> tuple[set[str] | None, list[str]]:
    """Return the ignored paths (None unless git tracks the manifest), and the files that decide them."""
    parents = list_ancestors(os.path.realpath(package.directory))
    depth = next((index for index, parent in enumerate(parents) if os.path.exists(f"{parent}/.git")), None)
    if depth is None:
        return None, [f"{parent}/.git" for parent in parents]

    def run_git(*args: str) -> str | None:
        argv = ["git", "--no-optional-locks", *args]
        # A git hook sets these for its own repository.
        git_env = {name: value for name, value in env.items() if name not in ("GIT_DIR", "GIT_INDEX_FILE")}
        process = subprocess.run(
            argv, cwd=package.directory, env=git_env, stdin=subprocess.DEVNULL, capture_output=True
        )
        return None if process.returncode else os.fsdecode(process.stdout)

    has_git = shutil.which("git", path=env.get("PATH"))
    git_files = has_git and run_git("rev-parse", "--git-path", "index", "--git-path", "info/exclude")
    if not git_files:
        return set(), []  # every file counts, which can only rerun the script more often
    paths = [os.path.join(package.directory, path) for path in git_files.splitlines()]
    paths += [f"{parent}/.gitignore" for parent in parents[: depth + 1]]
    if not (manifest := run_git("ls-files", "-z", "--full-name", os.path.basename(package.manifest))):
        return None, paths
    prefix = "!! " + manifest[: manifest.rfind("/") + 1]
    status = run_git("status", "--porcelain", "-z", "--ignore-submodules", "--ignored=matching", "-unormal", ".")
    return {entry.removeprefix(prefix) for entry in (status or "").split("\0") if entry.startswith(prefix)}, paths


def _compile_pattern(line: str) -> re.Pattern[str]:
    body = line.removesuffix("/")
    parts = "".join(map(_translate_part, _PATTERN_PART.findall(body.removeprefix("/"))))
    return re.compile(("" if "/" in body else "(?:.*/)?") + parts + ("/" if line.endswith("/") else "/?"), re.DOTALL)


def _translate_part(part: str) -> str:
    if len(part) > 2 and part.startswith("["):
        is_negated = part[1] in "!^" and len(part) > 3
        members = re.findall(r"(.)(?:-(.))?", part[1 + is_negated : -1])
        ranges = "".join(f"{re.escape(low)}-{re.escape(max(low, high))}" for low, high in members)
        return f"[{'^/' * is_negated}{ranges}]"
    return _WILDCARDS.get(part) or re.escape(part[-1])

"""Checks that version control could restore the files that a command is about to rewrite."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path

from rbuild.errors import UsageError


def require_clean_checkout(directory: str, env: Mapping[str, str], allow_dirty: bool, allow_staged: bool) -> None:
    """Raise UsageError unless `directory` is under version control and, with git, has no uncommitted changes."""
    git = shutil.which("git", path=env.get("PATH"))

    def run_git(*arguments: str) -> subprocess.CompletedProcess[bytes]:
        argv = [git or "git", "--no-optional-locks", *arguments]
        return subprocess.run(argv, cwd=directory, env=env, stdin=subprocess.DEVNULL, capture_output=True)

    # `check-ignore` exits with 0 for an ignored path, with 1 for any other in a repository, and otherwise with 128.
    if not git or run_git("check-ignore", "-q", ".").returncode != 1:
        if any((parent / ".hg").is_dir() for parent in (Path(directory), *Path(directory).parents)):
            return
        raise UsageError(
            f"no VCS found for {directory}, and `rbuild fix` can make destructive changes; "
            "to suppress this error, pass `--allow-no-vcs`"
        )
    if allow_dirty:
        return
    status = run_git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
    if status.returncode:
        raise UsageError(f"`git status` failed in {directory}: {os.fsdecode(status.stderr).strip()}")
    entries = [entry for entry in os.fsdecode(status.stdout).split("\0") if entry]
    changes = [f"  * {entry[3:]} (dirty)" for entry in entries if entry[1] != " "]
    changes += [f"  * {entry[3:]} (staged)" for entry in entries if entry[1] == " " and not allow_staged]
    if changes:
        raise UsageError(
            "the working directory has uncommitted changes, and `rbuild fix` can make destructive changes; "
            "pass `--allow-dirty` or `--allow-staged`, or commit these files:\n\n" + "\n".join(changes)
        )

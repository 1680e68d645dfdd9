"""Decides which projects the open buffers belong to.

A check runs build scripts and procedural macros, so only the projects of the editor's workspace folders are checked.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from rbuild.errors import Failure
from rbuild.project.reader import ProjectReader, read_file
from rbuild.project.workspace import find_manifest, find_workspace_root


class ProjectLocation(NamedTuple):
    manifest: str  # of the workspace root
    package_directory: str


def list_projects(paths: Iterable[str], folders: list[str], env: Mapping[str, str]) -> list[ProjectLocation]:
    """Return the projects of those `folders` that contain one of `paths`, and then those of these paths."""
    cargo_home = os.path.realpath(env.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))
    local_paths = [path for path in paths if not is_inside(path, [f"{cargo_home}/registry", f"{cargo_home}/git"])]
    directories = [folder for folder in folders if any(is_inside(path, [folder]) for path in local_paths)]
    directories += [os.path.dirname(path) for path in local_paths if is_inside(path, folders)]
    reader, locations = ProjectReader(read_file), []
    for directory in dict.fromkeys(directories):
        if manifest := _find_nearest_manifest(directory):
            root = manifest
            with contextlib.suppress(Failure):  # the check reports an invalid manifest
                workspace_root = find_workspace_root(reader, find_manifest(reader, directory, manifest))
                root = _find_nearest_manifest(workspace_root.directory) if workspace_root else manifest
            locations.append(ProjectLocation(root, os.path.dirname(manifest)))
    return locations


def _find_nearest_manifest(directory: str) -> str:
    for name in ("build.toml", "Cargo.toml"):
        if os.path.isfile(path := os.path.join(directory, name)):
            return path
    return "" if directory == "/" else _find_nearest_manifest(os.path.dirname(directory))


def is_inside(path: str, directories: Iterable[str]) -> bool:
    return any(path.startswith(directory.rstrip("/") + "/") for directory in directories)

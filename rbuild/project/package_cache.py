"""Keeps packages across plans. An unchanged package is the identical object, so what derives from it stays cached."""

from __future__ import annotations

from typing import NamedTuple

from rbuild.project.manifest import Manifest, read_package
from rbuild.project.model import Package
from rbuild.project.reader import ProjectReader


class _CachedPackage(NamedTuple):
    manifests: tuple[Manifest, Manifest | None]
    reader: ProjectReader  # has the other accesses, such as those of target discovery
    package: Package


_PACKAGES: dict[tuple[str, str, bool], _CachedPackage] = {}


def get_package(
    reader: ProjectReader, manifest: Manifest, root: Manifest | None, source: str, is_member: bool
) -> Package:
    """Return the result of `read_package`, which must not be modified."""
    key = (manifest.directory, source, is_member)
    cached = _PACKAGES.get(key)
    if cached and cached.manifests == (manifest, root) and reader.confirms_accesses(cached.reader):
        reader.merge_accesses(cached.reader)
        return cached.package
    package_reader = reader.create_sibling()
    try:
        package = read_package(package_reader, manifest, root, source, is_member)
    finally:
        reader.merge_accesses(package_reader)
    if cached and vars(cached.package) == vars(package):
        package = cached.package
    _PACKAGES[key] = _CachedPackage((manifest, root), package_reader, package)
    return package

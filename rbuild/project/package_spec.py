"""Cargo's package ID specifications, from `name` to `git+https://host/path?tag=v1#name@1.2.3`."""

from __future__ import annotations

import os
import re
from urllib.parse import quote, urlsplit

from rbuild.errors import UsageError

_PARTIAL_VERSION = re.compile(r"(\d+(?:\.\d+){0,2})(-[^+]+)?(\+.+)?")
_SOURCE_KINDS = ("path+", "git+", "registry+", "sparse+")


def format_path_source(directory: str) -> str:
    return "path+file://" + quote(os.fsencode(directory), safe="/!$&'()*+,;=:@[]^|")


def format_package_id(name: str, version: str, source_url: str) -> str:
    """Return the fully qualified specification, which omits `name` if the path of `source_url` ends with it."""
    return f"{source_url}#{version}" if _get_last_segment(source_url) == name else f"{source_url}#{name}@{version}"


def matches_spec(spec: str, name: str, version: str, source_url: str) -> bool:
    """Return whether `spec` matches the package. `source_url` has its kind as a prefix, as in a lock file, and no
    commit.
    """
    url, _, fragment = spec.partition("#") if "://" in spec else ("", "", spec)
    if url and (not fragment or _PARTIAL_VERSION.fullmatch(fragment)):
        spec_name, spec_version = _get_last_segment(url), fragment
    else:
        spec_name, _, spec_version = fragment.replace(":", "@", 1).partition("@")
    if spec_version and not _PARTIAL_VERSION.fullmatch(spec_version):
        raise UsageError(f"the package ID specification `{spec}` has the invalid version `{spec_version}`")
    return spec_name == name and _matches_version(spec_version, version) and _matches_source(url, source_url)


def _get_last_segment(url: str) -> str:
    return urlsplit(url).path.rpartition("/")[2]


def _matches_version(partial_version: str, version: str) -> bool:
    requested, actual = _PARTIAL_VERSION.fullmatch(partial_version), _PARTIAL_VERSION.fullmatch(version)
    if requested is None or actual is None:
        return not partial_version
    has_prefix = f"{actual[1]}.".startswith(f"{requested[1]}.")
    return has_prefix and requested[2] == actual[2] and requested[3] in (None, actual[3])


def _matches_source(url: str, source_url: str) -> bool:
    if url.startswith(_SOURCE_KINDS):
        return url == source_url
    return url in ("", source_url.partition("+")[2].partition("?")[0])

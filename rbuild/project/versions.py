"""Semantic versions and cargo's version requirements. This module checks versions; cargo selects them."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple

_VERSION = re.compile(r"(\d+)\.(\d+)\.(\d+)(?:-([\w.-]+))?(?:\+[\w.-]+)?", re.ASCII)
_COMPARATOR = re.compile(
    r"\s*(>=|<=|[=<>^~])?\s*(\d+|[*xX])(?:\.(\d+|[*xX]))?(?:\.(\d+|[*xX]))?(?:-([\w.-]+))?(?:\+[\w.-]+)?\s*", re.ASCII
)


class Version(NamedTuple):
    numbers: tuple[int, ...]
    pre: str

    def get_sort_key(self) -> tuple[tuple[int, ...], bool, list[tuple[bool, int, str]]]:
        parts = [(False, int(part), "") if part.isdigit() else (True, 0, part) for part in self.pre.split(".")]
        return self.numbers, not self.pre, parts


@functools.lru_cache(maxsize=4096)
def parse_version(text: str) -> Version | None:
    parsed = _VERSION.fullmatch(text)
    return Version(tuple(map(int, parsed.groups()[:3])), parsed[4] or "") if parsed else None


def is_requirement(text: str) -> bool:
    return all(_COMPARATOR.fullmatch(part) for part in text.split(","))


@functools.lru_cache(maxsize=4096)
def satisfies_requirement(text: str, requirement: str) -> bool:
    """Return whether the version `text` satisfies `requirement`. An empty requirement matches every version."""
    version = parse_version(text)
    if version is None or not requirement:
        return version is not None
    pre_release_allowed = not version.pre
    for part in requirement.split(","):
        parsed = _COMPARATOR.fullmatch(part)
        assert parsed, "requirements are checked when the manifest is read"
        components = [number for number in parsed.groups()[1:4] if number]
        bound = Version(tuple(int(number) for number in components if number.isdigit()), parsed[5] or "")
        if not _matches_comparator(
            version, parsed[1] or ("^" if len(components) == len(bound.numbers) else "="), bound
        ):
            return False
        pre_release_allowed |= bool(bound.pre) and bound.numbers == version.numbers
    return pre_release_allowed


def _matches_comparator(version: Version, operator: str, bound: Version) -> bool:
    count = len(bound.numbers)
    version_key, bound_key = (
        Version(version.numbers[:count], version.pre if count == 3 else "").get_sort_key(),
        bound.get_sort_key(),
    )
    if operator in "^~":
        first_nonzero = next((n for n, number in enumerate(bound.numbers) if number), count - 1)
        prefix_length = first_nonzero + 1 if operator == "^" else min(count, 2)
        return version_key >= bound_key and version.numbers[:prefix_length] == bound.numbers[:prefix_length]
    return ("=" if version_key == bound_key else "<" if version_key < bound_key else ">") in operator

"""Determines which dependencies a crate's source references. rustc loads only those, so the impls of the others are
ignored.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import CRATES, WORKSPACE, Crate
from rbuild.compiler.query.database import register_cache
from rbuild.compiler.query.engine import InputKind, record_dependency
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA
from rbuild.compiler.syntax.items import ItemSyntax
from rbuild.compiler.syntax.source import ParsedFile

_LAST_MATCHING_FILES: Final[dict[str, str]] = register_cache("files that name a crate", {})  # by input key


def is_crate_referenced(crate: Crate, name: str) -> bool:
    """Return whether the workspace crate `crate` mentions `name`."""
    assert crate.origin == WORKSPACE
    node = CRATE_REFERENCE_INPUT.get_node(f"{crate.identity}|{name}")
    record_dependency(node)
    return node.fingerprint != ""


def _is_named_in_file(file: ParsedFile, name: str) -> bool:
    return name.encode() in file.data and any(_contains_identifier(item, name) for item in file.module.children)


def _contains_identifier(item: ItemSyntax, name: str) -> bool:
    if item.is_disabled:
        return False
    end = item.children[0].start if item.children else item.end
    for token in item.tokens[item.start : end]:
        if token.text == name:
            return True
    return any(_contains_identifier(child, name) for child in item.children)


@final
class _CrateReferenceInput(InputKind):
    def compute_fingerprint(self, key: str) -> str:
        identity, _, name = key.partition("|")
        crate = CRATES.get(identity)
        metadata = None if crate is None else CRATE_METADATA.get(crate)
        if metadata is None:
            return ""
        files = metadata.files.parsed
        last_match = files.get(_LAST_MATCHING_FILES.get(key, ""))
        if last_match is not None and _is_named_in_file(last_match, name):
            return "named"
        for file_key, file in files.items():
            if _is_named_in_file(file, name):
                _LAST_MATCHING_FILES[key] = file_key
                return "named"
        return ""

    def describe(self, key: str) -> str:
        return f"whether the crate `{key.partition('|')[2]}` is used"


CRATE_REFERENCE_INPUT: Final = _CrateReferenceInput("named")

"""Selects the crates that a program links: like rustc, only the dependencies that a linked crate's source references.

This matters only for crates with exported symbols, constructors or native libraries, so only those are searched for.
The search is lexical and conservative: in doubt, a dependency counts as referenced.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Final

from rbuild.compiler.model.crate import CRATE_LIST, HIGH_DURABILITY, SYSROOT, Crate
from rbuild.compiler.query.database import register_table
from rbuild.compiler.resolve.incremental.update import get_external_inputs
from rbuild.compiler.resolve.metadata.crate_files import get_absolute_path
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA
from rbuild.compiler.syntax.items import MACRO_CALL, ItemSyntax
from rbuild.compiler.syntax.source import ParsedFile
from rbuild.compiler.syntax.tokens import IDENT, LITERAL, OPEN, Token

# By crate and searched name: the last file that matched, which is searched first.
_LAST_MATCHING_FILES: Final[dict[tuple[Crate, str], str]] = register_table("last matching files", {})
# By crate, file and searched pattern: the contents that were searched, and the result.
_FILE_RESULTS: Final[dict[tuple[Crate, str, str], tuple[bytes, bool]]] = register_table("file searches", {})
# The same for a module's file and a name. The item tree is replaced when `cfg` changes which items are disabled.
_MODULE_RESULTS: Final[dict[tuple[Crate, str, str], tuple[ParsedFile, int, bool]]] = register_table(
    "module searches", {}
)
# The same for a whole high-durability crate, with the fingerprint of its contents.
_HIGH_DURABILITY_RESULTS: Final[dict[tuple[Crate, str], tuple[str, bool]]] = register_table("crate searches", {})


def select_linked_crates(root_crate: Crate, is_significant: Callable[[Crate], bool]) -> list[Crate]:
    """Return the linked crates for which `is_significant` holds, dependencies first."""
    visible = [crate for crate in CRATE_LIST if crate.bit & root_crate.visible_crates]
    linked = root_crate.bit
    significant = 0
    for crate in visible:
        linked |= crate.bit if crate.origin == SYSROOT else 0
        significant |= crate.bit if is_significant(crate) else 0
    for crate in reversed(visible):
        if crate.bit & linked and crate.visible_crates & significant & ~linked:
            for name, dependency in crate.externs.items():
                if dependency.visible_crates & significant & ~linked and not _is_proc_macro_crate(dependency):
                    if _is_referenced(crate, name) or _is_referenced_by_macros(crate, name, dependency):
                        linked |= dependency.bit
    return [crate for crate in visible if crate.bit & linked & significant]


def _is_proc_macro_crate(crate: Crate) -> bool:
    return crate.spec.crate_type == "proc-macro"


def _is_referenced(crate: Crate, name: str) -> bool:
    if crate.origin == HIGH_DURABILITY:  # its bodies, and the files that they include, may not have been read
        return _search_crate(crate, rf"\b{name}\b|\binclude!")
    files = CRATE_METADATA[crate].files.parsed
    last_matching_file = _LAST_MATCHING_FILES.get((crate, name), "")
    if last_matching_file in files and _search_module(crate, last_matching_file, name):
        return True
    for key in files:
        if _search_module(crate, key, name):
            _LAST_MATCHING_FILES[crate, name] = key
            return True
    modules = {get_absolute_path(crate, key) for key in files}
    return any(_search_file(crate, path, _get_path_pattern(name)) for path in get_external_inputs(crate)[0] - modules)


def _is_referenced_by_macros(crate: Crate, name: str, dependency: Crate) -> bool:
    """Return whether a macro of another dependency may expand to a path that starts with `name`."""
    providers = 0
    for other in crate.externs.values():
        providers |= 0 if other is dependency else other.visible_crates
    proc_macro_dependencies = 0
    for other in CRATE_LIST:
        proc_macro_dependencies |= other.visible_crates if other.bit & providers and _is_proc_macro_crate(other) else 0
    pattern = _get_path_pattern(name)
    for other in CRATE_LIST:
        if other.bit & providers and other.origin != SYSROOT:
            if other.bit & proc_macro_dependencies:
                if _search_crate(other, f'{pattern}|"(?:{name}|{dependency.name.replace("_", "[-_]")})"'):
                    return True
            elif _search_crate(other, rf"(?s)\A(?=.*?macro_export).*?(?:{pattern})"):
                return True
    return False


def _get_path_pattern(name: str) -> str:
    return rf"\b{name}\s*::|\b(?:crate|use)\s+(?:::)?{name}\b"


def _search_crate(crate: Crate, pattern: str) -> bool:
    cached = _HIGH_DURABILITY_RESULTS.get((crate, pattern))
    if cached is not None and cached[0] == crate.content_fingerprint:
        return cached[1]
    result = any(_search_file(crate, path, pattern) for path in get_external_inputs(crate)[0])
    if crate.origin == HIGH_DURABILITY:
        _HIGH_DURABILITY_RESULTS[crate, pattern] = (crate.content_fingerprint, result)
    return result


def _search_file(crate: Crate, path: str, pattern: str) -> bool:
    data = CRATE_METADATA[crate].files.loader.read_file(path)
    if data is None:
        return False
    cached = _FILE_RESULTS.get((crate, path, pattern))
    if cached is not None and cached[0] is data:
        return cached[1]
    result = re.search(pattern.encode(), data) is not None
    if crate.origin != HIGH_DURABILITY:
        _FILE_RESULTS[crate, path, pattern] = (data, result)
    return result


def _search_module(crate: Crate, key: str, name: str) -> bool:
    file = CRATE_METADATA[crate].files.parsed[key]
    cached = _MODULE_RESULTS.get((crate, key, name))
    if cached is not None and cached[0] is file and cached[1] == crate.graph_serial:
        return cached[2]
    result = name.encode() in file.data and _search_items(file.module.children, name)
    _MODULE_RESULTS[crate, key, name] = (file, crate.graph_serial, result)
    return result


def _search_items(items: list[ItemSyntax], name: str) -> bool:
    for item in items:
        if not item.is_disabled:
            has_members = len(item.children) > 0 and item.kind != MACRO_CALL
            if _search_tokens(item.tokens, item.start, item.body_start if has_members else item.end, name):
                return True
            if has_members and _search_items(item.children, name):
                return True
    return False


def _search_tokens(tokens: list[Token], start: int, end: int, name: str) -> bool:
    """Return whether `name` can be the first segment of a path in `tokens[start:end]`. In macro or attribute input, it
    always can.
    """
    is_import = False
    input_end = attribute_end = condition_end = start
    for index in range(start, end):
        token = tokens[index]
        previous = tokens[index - 1].word if index > start else ""
        if index < condition_end:
            continue
        if token.kind == OPEN and (previous == "!" or previous == "#"):
            if tokens[index + 1].text == "cfg" or (index > start + 1 and tokens[index - 2].text == "cfg"):
                condition_end = index + token.extent
            input_end = max(input_end, index + token.extent)
            attribute_end = index + token.extent if previous == "#" else attribute_end
        elif token.kind == IDENT and token.text == name:
            if index < input_end:
                return True
            is_first = previous != "::" or index < start + 2 or not _is_segment(tokens[index - 2])
            if is_first and (is_import or (index + 1 < end and tokens[index + 1].word == "::")):
                return True
        elif token.kind == LITERAL and index < input_end:
            if f"{name}::" in token.text or (index < attribute_end and token.text.strip('":') == name):
                return True
        elif token.word == "use" or token.word == ";" or (token.word == "crate" and previous == "extern"):
            is_import = token.word != ";"
    return False


def _is_segment(token: Token) -> bool:
    return token.kind == IDENT or token.word in ("crate", "self", "super")

"""Tracked reads of a crate's external inputs: files, environment variables, and the positions of its tokens."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import CRATES, SYSROOT, get_env_var
from rbuild.compiler.model.spans import (
    ANCHOR_OFFSET_MASK,
    ANCHOR_SHIFT,
    get_anchor,
    get_call_site,
    get_first_token_index,
    get_source_position,
    intern_anchor,
    locate_span,
    make_token_span,
)
from rbuild.compiler.query.engine import InputKind, record_dependency, revalidate_inputs
from rbuild.compiler.query.fingerprint import fingerprint_bytes, fingerprint_text
from rbuild.compiler.resolve.metadata.crate_files import (
    CrateFiles,
    get_directory_variable,
    get_display_path,
    parse_file,
)
from rbuild.compiler.resolve.metadata.crate_inputs import get_crate_inputs
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA
from rbuild.compiler.resolve.metadata.declarations import ENV_VAR_PREFIX
from rbuild.compiler.syntax.source import ParsedFile


def read_tracked_file(crate_files: CrateFiles, key: str) -> bytes | None:
    """Read the file `key` for a macro, whose output may depend on any byte of it."""
    if crate_files.is_collecting:
        crate_files.data_inputs.add(key)
    return _read_input(crate_files, key)


def _read_input(crate_files: CrateFiles, key: str) -> bytes | None:
    if variable := get_directory_variable(key):  # the source may spell the path out, without reading `variable`
        read_tracked_env_var(crate_files, variable)
    data = crate_files.read_untracked(key)
    if crate_files.is_collecting:
        crate_files.contents[key] = data
        crate_files.unattributed_reads.append(key)
    elif crate_files.crate.origin != SYSROOT:
        record_dependency(FILE_INPUT.get_node(f"{crate_files.crate.identity}|{key}"))
    return data


def load_module_file(crate_files: CrateFiles, key: str) -> ParsedFile | None:
    data = _read_input(crate_files, key)
    if data is None:
        return None
    parsed = crate_files.parsed.get(key)
    if parsed is None or parsed.data != data or (key.startswith("$") and _has_moved(crate_files, key, parsed)):
        parsed = crate_files.parsed[key] = parse_file(crate_files, key, data, True)
    return parsed


def _has_moved(crate_files: CrateFiles, key: str, parsed: ParsedFile) -> bool:
    """Return whether the directory variable in `key` has changed, as `OUT_DIR` does with the package's version."""
    return parsed.source.path != get_display_path(crate_files.crate, key)


def read_tracked_env_var(crate_files: CrateFiles, name: str) -> str | None:
    crate = crate_files.crate
    value = get_env_var(crate.spec, name)
    if crate_files.is_collecting:
        crate_files.env_vars[name] = value
        crate_files.unattributed_reads.append(ENV_VAR_PREFIX + name)
    elif crate.origin != SYSROOT:
        record_dependency(ENV_VAR_INPUT.get_node(f"{crate.identity}|{name}"))
    return value


def get_tracked_position(span: int) -> tuple[str, int, int]:
    """Return the file, line and column at which `span` starts. Unlike `get_source_position`, this records a dependency."""
    span = get_call_site(span)
    name = get_anchor(span).name
    crate = CRATES.get(name.partition("|")[0])
    if crate is not None and crate.origin != SYSROOT:
        record_dependency(crate.get_input(POSITION_INPUT, f"{name}|{get_first_token_index(span)}"))
    return get_source_position(span)


def record_source_text_dependency(span: int) -> None:
    """Record that the running query depends on the text of `span`, white space and comments included."""
    span = get_call_site(span)
    name = get_anchor(span).name
    crate = CRATES.get(name.partition("|")[0])
    if crate is not None and crate.origin != SYSROOT:
        record_dependency(crate.get_input(SOURCE_TEXT_INPUT, f"{name}|{span & ANCHOR_OFFSET_MASK}"))


def revalidate_external_inputs(crate_files: CrateFiles) -> None:
    crate = crate_files.crate
    revalidate_inputs(get_crate_inputs(crate, FILE_INPUT) + get_crate_inputs(crate, ENV_VAR_INPUT))
    revalidate_positions(crate_files, 0)


def revalidate_positions(crate_files: CrateFiles, start: int) -> None:
    """Revalidate the positions and the source text in the files `lexed_anchors[start:]`."""
    prefixes = tuple(crate_files.lexed_anchors[start:])
    for kind in (POSITION_INPUT, SOURCE_TEXT_INPUT) if prefixes else ():
        revalidate_inputs([node for node in get_crate_inputs(crate_files.crate, kind) if node.key.startswith(prefixes)])


def _find_crate_files(key: str) -> CrateFiles | None:
    crate = CRATES.get(key.partition("|")[0])
    metadata = None if crate is None else CRATE_METADATA.get(crate)
    return None if metadata is None else metadata.files


@final
class _FileInput(InputKind):
    def compute_fingerprint(self, key: str) -> str:
        crate_files = _find_crate_files(key)
        if crate_files is None:
            return ""
        data = crate_files.read_untracked(key.partition("|")[2])
        return "" if data is None else fingerprint_bytes(data)

    def describe(self, key: str) -> str:
        return f"the file `{key.partition('|')[2]}`"


@final
class _EnvVarInput(InputKind):
    def compute_fingerprint(self, key: str) -> str:
        crate_files = _find_crate_files(key)
        value = None if crate_files is None else get_env_var(crate_files.crate.spec, key.partition("|")[2])
        return "" if value is None else fingerprint_text(value)

    def describe(self, key: str) -> str:
        return f"the environment variable `{key.partition('|')[2]}`"


@final
class _PositionInput(InputKind):
    def compute_fingerprint(self, key: str) -> str:
        name, _, index = key.rpartition("|")
        file, line, column = get_source_position(make_token_span(intern_anchor(name), int(index)))
        return fingerprint_text(f"{file}:{line}:{column}")

    def describe(self, key: str) -> str:
        return f"a position in `{key.split('|')[1]}`"


@final
class _SourceTextInput(InputKind):
    def compute_fingerprint(self, key: str) -> str:
        name, _, relative_span = key.rpartition("|")
        location = locate_span(intern_anchor(name).index << ANCHOR_SHIFT | int(relative_span))
        return "" if location is None else fingerprint_text(location[0].text[location[1] : location[2]])

    def describe(self, key: str) -> str:
        return f"text in `{key.split('|')[1]}`"


SOURCE_TEXT_INPUT: Final = _SourceTextInput("source text")
FILE_INPUT: Final = _FileInput("file")
ENV_VAR_INPUT: Final = _EnvVarInput("env")
POSITION_INPUT: Final = _PositionInput("position")

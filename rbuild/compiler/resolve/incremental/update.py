"""Brings the metadata of a crate up to date.

A workspace crate is updated by `recollection`. If that is not possible, or the crate is not in the workspace and one of
its inputs has changed, the metadata is rebuilt from the retained item trees and every input node of the crate is
revalidated.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.crate import (
    CRATES,
    HIGH_DURABILITY,
    SYSROOT,
    WHOLE_CRATE_INPUT,
    WORKSPACE,
    Crate,
    FileLoader,
    get_env_var,
)
from rbuild.compiler.model.diagnostic import WARNING, Diagnostic, UnsupportedError
from rbuild.compiler.model.spans import Anchor
from rbuild.compiler.query.derived_inputs import revalidate_derived_inputs
from rbuild.compiler.query.engine import (
    DerivedNode,
    InputNode,
    begin_tracking,
    collect_trace,
    end_tracking,
    revalidate_inputs,
)
from rbuild.compiler.query.fingerprint import fingerprint_bytes, fingerprint_text
from rbuild.compiler.query.stages import RESOLVE, switch_stage
from rbuild.compiler.resolve.def_map.build import build_def_map
from rbuild.compiler.resolve.def_map.path_resolution import NAME_INPUT, TEXTUAL_MACRO_INPUT
from rbuild.compiler.resolve.def_map.traits_in_scope import TRAITS_IN_SCOPE_INPUT
from rbuild.compiler.resolve.incremental.block_items import collect_block_items
from rbuild.compiler.resolve.incremental.export_hash import get_export_hash
from rbuild.compiler.resolve.incremental.impl_changes import publish_all_impls
from rbuild.compiler.resolve.incremental.impure_calls import ImpureCallRunner, find_impure_calls
from rbuild.compiler.resolve.incremental.recollection import Recollection
from rbuild.compiler.resolve.incremental.reconfigure import apply_configuration
from rbuild.compiler.resolve.incremental.retraction import RebuildRequiredError
from rbuild.compiler.resolve.metadata.crate_files import get_absolute_path, parse_file
from rbuild.compiler.resolve.metadata.crate_inputs import get_crate_inputs
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA, CrateMetadata
from rbuild.compiler.resolve.metadata.declarations import DeclarationTree
from rbuild.compiler.resolve.metadata.dependencies import MetadataDependencies
from rbuild.compiler.resolve.metadata.external_inputs import (
    ENV_VAR_INPUT,
    FILE_INPUT,
    POSITION_INPUT,
    SOURCE_TEXT_INPUT,
    revalidate_external_inputs,
)
from rbuild.compiler.resolve.metadata.model import SIGNATURE_UNIT
from rbuild.compiler.resolve.metadata.named_crates import CRATE_REFERENCE_INPUT
from rbuild.compiler.resolve.metadata.registry import BODY_INPUT, ITEM_INPUT, MEMBERS_INPUT
from rbuild.compiler.resolve.proc_macros.server import get_proc_macro_fingerprints
from rbuild.compiler.resolve.proc_macros.transcripts import get_transcript

_MAX_PASSES: Final = 1000


@final
class CrateUpdate:
    def __init__(self) -> None:
        self.diagnostics: list[Diagnostic] = []  # all diagnostics of the metadata, not only new ones
        self.changed_files: list[str] = []  # lexed again, so their positions may have moved
        self.items_changed = False
        self.collected_count = 0  # declarations, or items after a rebuild
        self.line_count = 0


def get_or_create_metadata(crate: Crate, file_loader: FileLoader) -> CrateMetadata:
    metadata = CRATE_METADATA.get(crate)
    if metadata is None:
        metadata = CRATE_METADATA[crate] = CrateMetadata(crate, file_loader)
    metadata.files.loader = file_loader
    return metadata


def update_crate(crate: Crate, file_loader: FileLoader) -> CrateUpdate:
    """Update the metadata of `crate`, whose dependencies must already be up to date."""
    metadata = get_or_create_metadata(crate, file_loader)
    update = CrateUpdate()
    if crate.origin == SYSROOT and metadata.is_built:
        return update
    metadata.files.lexed_paths = []
    metadata.files.lexed_anchors = []
    metadata.files.lexed_line_count = 0
    previous_node = begin_tracking(None)
    previous_stage = switch_stage(RESOLVE)
    try:
        apply_configuration(metadata)
        _update_with_impure_calls(metadata, update)
        if crate.origin == WORKSPACE and all(diagnostic.level == WARNING for diagnostic in update.diagnostics):
            revalidate_derived_inputs(crate.identity)
    except BaseException:
        metadata.is_built = False
        raise
    finally:
        switch_stage(previous_stage)
        end_tracking(previous_node)
    update.changed_files = metadata.files.lexed_paths.copy()
    update.line_count = metadata.files.lexed_line_count
    return update


def get_external_inputs(crate: Crate) -> tuple[set[str], set[str]]:
    """Return the absolute file paths and the environment variables that `crate` has read, including missing ones.

    Analyzing bodies can add more.
    """
    metadata = CRATE_METADATA.get(crate)
    if metadata is None:
        return set(), set()
    variables = {
        *metadata.files.env_vars,
        *[input_node.key.partition("|")[2] for input_node in get_crate_inputs(crate, ENV_VAR_INPUT)],
    }
    transcript = get_transcript(crate)
    paths = {get_absolute_path(crate, key) for key in _list_file_keys(crate)}
    return paths | transcript.read_files, variables | transcript.env_vars


def get_pinned_inputs(crate: Crate) -> set[str]:
    """Return the files that `crate` has read by an absolute path, which is the same in every checkout."""
    return {get_absolute_path(crate, key) for key in _list_file_keys(crate) if key.startswith("/")}


def _list_file_keys(crate: Crate) -> list[str]:
    metadata = CRATE_METADATA.get(crate)
    if metadata is None:
        return []
    return [*metadata.files.contents, *[node.key.partition("|")[2] for node in get_crate_inputs(crate, FILE_INPUT)]]


def _update_with_impure_calls(metadata: CrateMetadata, update: CrateUpdate) -> None:
    """Alternate between resolving the crate and running its impure calls, until resolution has used every reply."""
    transcript = get_transcript(metadata.crate)
    runner = ImpureCallRunner(metadata.files)
    transcript.is_open = True
    try:
        _publish_replies(metadata)
        _update_metadata(metadata, update)
        if metadata.crate.origin != WORKSPACE and not update.items_changed and not transcript.programs:
            return
        for _ in range(_MAX_PASSES):
            calls = find_impure_calls(metadata)
            if not transcript.has_unpublished_programs():
                if not transcript.programs or runner.is_complete(calls):
                    return
                runner.run_calls(calls)
            if _publish_replies(metadata):
                _update_metadata(metadata, update)
        raise UnsupportedError(f"impure procedural macros that still produce new calls after {_MAX_PASSES} passes")
    finally:
        transcript.is_open = False
        transcript.timeouts.clear()
        runner.stop_processes()


def _publish_replies(metadata: CrateMetadata) -> bool:
    """Return whether any reply changed. Bodies track their own replies; any other change forces a rebuild of
    `metadata`.
    """
    units = get_transcript(metadata.crate).publish_replies(metadata.crate)
    for unit in units:
        if not unit or unit.startswith(SIGNATURE_UNIT) or metadata.crate.origin != WORKSPACE:
            metadata.is_built = False
    return len(units) > 0


def _update_metadata(metadata: CrateMetadata, update: CrateUpdate) -> None:
    crate = metadata.crate
    dependency_hash = compute_dependency_hash(crate)
    is_valid = metadata.is_built and dependency_hash == metadata.dependencies.dependency_hash
    tree = metadata.declarations
    if is_valid and tree is not None and _try_recollect(metadata, tree, update):
        update.diagnostics = update.diagnostics or metadata.diagnostics
    elif is_valid and tree is None and _are_inputs_unchanged(metadata):
        update.diagnostics = metadata.diagnostics
    else:
        metadata.dependencies.dependency_hash = dependency_hash
        _rebuild_metadata(metadata)
        update.diagnostics = metadata.diagnostics
        update.items_changed = True
        update.collected_count += 0 if metadata.declarations is None else len(metadata.declarations.owners)
    revalidate_inputs(get_crate_inputs(crate, CRATE_REFERENCE_INPUT))
    metadata.is_built = True


def _try_recollect(metadata: CrateMetadata, tree: DeclarationTree, update: CrateUpdate) -> bool:
    if any(diagnostic.level != WARNING for diagnostic in metadata.diagnostics):
        update.diagnostics = metadata.diagnostics
        return _are_inputs_unchanged(metadata) and not tree.invalidated
    recollection = Recollection(metadata, tree)
    try:
        recollection.run()
    except RebuildRequiredError:
        return False
    metadata.diagnostics = _list_diagnostics(tree)
    update.diagnostics = recollection.syntax_errors
    update.items_changed = update.items_changed or recollection.items_changed
    update.collected_count += recollection.collected_count
    return True


def _list_diagnostics(tree: DeclarationTree) -> list[Diagnostic]:
    return [diagnostic for diagnostics in tree.diagnostics.values() for diagnostic in diagnostics]


def _are_inputs_unchanged(metadata: CrateMetadata) -> bool:
    files = metadata.files
    for name, value in files.env_vars.items():
        if get_env_var(files.crate.spec, name) != value:
            return False
    for key, old_data in files.contents.items():
        data = files.read_untracked(key)
        if data is not old_data and data != old_data:
            return False
    revalidate_external_inputs(files)
    return (
        not metadata.dependencies.has_changed_external_inputs() and not metadata.dependencies.has_changed_own_inputs()
    )


def _record_own_inputs(dependencies: MetadataDependencies, tracker: DerivedNode) -> None:
    for node in tracker.dependencies:
        if isinstance(node, InputNode) and node.kind in (FILE_INPUT, ENV_VAR_INPUT, POSITION_INPUT, SOURCE_TEXT_INPUT):
            dependencies.own_inputs[node] = node.fingerprint


def _add_block_item_inputs(metadata: CrateMetadata, tracker: DerivedNode) -> None:
    """Add the inputs that bodies read to `metadata`, since a high-durability crate's metadata includes the impls in its
    bodies.
    """
    crate = metadata.crate
    input_nodes: list[InputNode] = []
    collect_trace(tracker, input_nodes, [])
    input_count = len(metadata.files.contents) + len(metadata.files.env_vars)
    for input_node in input_nodes + list(metadata.dependencies.own_inputs):
        identity, _, name = input_node.key.partition("|")
        if identity == crate.identity and input_node.kind is FILE_INPUT:
            metadata.files.contents[name] = metadata.files.read_untracked(name)
        elif identity == crate.identity and input_node.kind is ENV_VAR_INPUT:
            metadata.files.env_vars[name] = get_env_var(crate.spec, name)
    if len(metadata.files.contents) + len(metadata.files.env_vars) > input_count:
        set_content_fingerprint(metadata, _compute_content_fingerprint(metadata))


def compute_dependency_hash(crate: Crate) -> str:
    """Return a hash of the dependencies and procedural macros of `crate`. Workspace crates track dependencies per input
    instead.
    """
    export_hashes = (
        []
        if crate.origin == WORKSPACE
        else [get_export_hash(CRATE_METADATA[other]) for other in crate.externs.values() if other.origin != SYSROOT]
    )
    return " ".join(export_hashes + get_proc_macro_fingerprints(crate))


def _rebuild_metadata(metadata: CrateMetadata) -> None:
    crate = metadata.crate
    tracker = DerivedNode()
    previous_node = begin_tracking(tracker)
    try:
        build_def_map(metadata)
    finally:
        end_tracking(previous_node)
    metadata.dependencies.add_external_inputs(tracker)
    metadata.dependencies.own_inputs = {}
    revalidate_external_inputs(metadata.files)
    _record_own_inputs(metadata.dependencies, tracker)
    tree = metadata.declarations
    if tree is not None:
        metadata.diagnostics = _list_diagnostics(tree)
        for kind in (ITEM_INPUT, BODY_INPUT, MEMBERS_INPUT, NAME_INPUT, TEXTUAL_MACRO_INPUT, TRAITS_IN_SCOPE_INPUT):
            revalidate_inputs(get_crate_inputs(crate, kind))
        for declaration in tree.list_declarations():
            declaration.add_reverse_edges()
    else:
        metadata.diagnostics = [effect for effect in tracker.side_effects or [] if isinstance(effect, Diagnostic)]
    if crate.origin == HIGH_DURABILITY:
        set_content_fingerprint(metadata, _compute_content_fingerprint(metadata))
    _rebuild_block_items(metadata)


def _rebuild_block_items(metadata: CrateMetadata) -> None:
    tracker = DerivedNode()
    previous_node = begin_tracking(tracker)
    try:
        collect_block_items(metadata)
    finally:
        end_tracking(previous_node)
    publish_all_impls(metadata)
    metadata.dependencies.add_external_inputs(tracker)
    _record_own_inputs(metadata.dependencies, tracker)
    if metadata.crate.origin == HIGH_DURABILITY:
        _add_block_item_inputs(metadata, tracker)


def _compute_content_fingerprint(metadata: CrateMetadata) -> str:
    files = [
        f"{key} {'' if data is None else fingerprint_bytes(data)}" for key, data in metadata.files.contents.items()
    ]
    variables = [
        f"{name}={value}"
        for name, value in metadata.files.env_vars.items()
        if name not in ("OUT_DIR", "CARGO_MANIFEST_DIR") or name in metadata.files.proc_macro_env_vars
    ]
    replies = get_transcript(metadata.crate).get_digest()
    return fingerprint_text(
        "\0".join([metadata.dependencies.dependency_hash, replies, *sorted(files), *sorted(variables)])
    )


def set_content_fingerprint(metadata: CrateMetadata, content_fingerprint: str) -> None:
    metadata.crate.content_fingerprint = metadata.export_hash = content_fingerprint
    revalidate_inputs(get_crate_inputs(metadata.crate, WHOLE_CRATE_INPUT))


def load_anchor(anchor: Anchor) -> None:
    """Load the file of `anchor`, which so far only a snapshot or a cached result refers to."""
    identity, _, rest = anchor.name.partition("|")
    key, _, item = rest.partition("|")
    crate = CRATES.get(identity)
    metadata = None if crate is None else CRATE_METADATA.get(crate)
    if metadata is None or (key in metadata.files.parsed and item != "tokens"):
        return
    data = metadata.files.read_untracked(key)
    snapshot = metadata.snapshot
    if data is not None and (item == "tokens" or snapshot is None or not snapshot.load_positions(key, data)):
        parsed = parse_file(metadata.files, key, data, item != "tokens")
        if item != "tokens":
            metadata.files.parsed[key] = parsed

"""Revalidates the inputs for changed impls, and notifies the crate's dependents."""

from __future__ import annotations

from rbuild.compiler.model.crate import CRATE_LIST, WORKSPACE
from rbuild.compiler.model.defs import Def
from rbuild.compiler.query.engine import revalidate_inputs
from rbuild.compiler.resolve.def_map.impl_index import INHERENT_IMPLS_INPUT, TRAIT_IMPLS_INPUT
from rbuild.compiler.resolve.metadata.crate_inputs import get_crate_inputs, revalidate_keys
from rbuild.compiler.resolve.metadata.crate_metadata import CRATE_METADATA, CrateMetadata
from rbuild.compiler.resolve.metadata.impls import ImplEntry


def publish_changed_impls(metadata: CrateMetadata, entries: list[ImplEntry]) -> None:
    """Publish `entries`, each of which was added to or removed from an index of the workspace crate."""
    identity = metadata.crate.identity
    trait_keys: set[str] = set()
    inherent_keys: set[str] = set()
    changed: list[tuple[Def, Def, str]] = []
    for impl, trait, head, members in entries:
        if trait is None:
            inherent_keys.update([f"{identity}|{head}|{name}" for name in ["", *[member.name for member in members]]])
            continue
        trait_keys.update([f"{identity}|{trait.path}|{head}", f"{identity}|{trait.path}|"])
        current = metadata.impls.entries.get(impl) or metadata.block_items.impls.entries.get(impl)
        is_present = current is not None and current[1] is trait and current[2] == head
        if is_present != ((impl, trait, head) in metadata.published_trait_impls):
            metadata.published_trait_impls.symmetric_difference_update([(impl, trait, head)])
            changed.append((impl, trait, head))
    revalidate_keys(TRAIT_IMPLS_INPUT, list(trait_keys))
    revalidate_keys(INHERENT_IMPLS_INPUT, list(inherent_keys))
    if changed:
        _notify_dependents(metadata, changed)


def publish_all_impls(metadata: CrateMetadata) -> None:
    crate = metadata.crate
    revalidate_inputs(get_crate_inputs(crate, TRAIT_IMPLS_INPUT) + get_crate_inputs(crate, INHERENT_IMPLS_INPUT))
    previous_impls = metadata.published_trait_impls
    if crate.origin == WORKSPACE:
        entries = [*metadata.impls.entries.values(), *metadata.block_items.impls.entries.values()]
        metadata.published_trait_impls = {(impl, trait, head) for impl, trait, head, _ in entries if trait is not None}
    _notify_dependents(metadata, list(previous_impls ^ metadata.published_trait_impls))


def _notify_dependents(metadata: CrateMetadata, changed_impls: list[tuple[Def, Def, str]]) -> None:
    """Queue `changed_impls` in the crate's dependents, for their next `apply_configuration`."""
    crate = metadata.crate
    changed_keys = [f"{trait.path}|{suffix}" for _, trait, head in changed_impls for suffix in (head, "")]
    for other in CRATE_LIST:
        if other is not crate and not other.has_fixed_dependencies and other.visible_crates & crate.bit:
            dependent = CRATE_METADATA.get(other)
            if dependent is not None and crate.origin == WORKSPACE:
                dependent.dependencies.changed_impl_keys.update(changed_keys)
            elif dependent is not None:  # a snapshot does not list its impls, so there is nothing to compare with
                dependent.dependencies.graph_serial = 0

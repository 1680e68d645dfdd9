"""Applies a change to a crate's `cfg` options or dependencies, which its identity does not cover."""

from __future__ import annotations

from dataclasses import replace

from rbuild.compiler.model.configuration import CONFIGURATION_INPUT
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import get_root_def
from rbuild.compiler.query.engine import revalidate_inputs
from rbuild.compiler.resolve.def_map.definer import DOCTEST_OPTION
from rbuild.compiler.resolve.def_map.impl_index import DEPENDENCY_IMPLS_INPUT
from rbuild.compiler.resolve.metadata.crate_inputs import get_crate_inputs, revalidate_keys
from rbuild.compiler.resolve.metadata.crate_metadata import CrateMetadata


def apply_configuration(metadata: CrateMetadata) -> None:
    """Revalidate the inputs that represent the crate's `CrateSpec` and its dependencies' impls, and clear
    `metadata.is_built` if the change requires a rebuild. The dependencies must be up to date.
    """
    crate = metadata.crate
    dependencies = metadata.dependencies
    if crate.has_fixed_dependencies:
        return
    if dependencies.graph_serial != crate.graph_serial:
        revalidate_inputs(
            get_crate_inputs(crate, CONFIGURATION_INPUT) + get_crate_inputs(crate, DEPENDENCY_IMPLS_INPUT)
        )
        _apply_spec(metadata)
        dependencies.graph_serial = crate.graph_serial
    else:
        revalidate_keys(DEPENDENCY_IMPLS_INPUT, [f"{crate.identity}|{key}" for key in dependencies.changed_impl_keys])
    dependencies.changed_impl_keys.clear()


def _apply_spec(metadata: CrateMetadata) -> None:
    previous, spec = metadata.spec, metadata.crate.spec
    if replace(previous, externs=spec.externs, cfg=spec.cfg, check_cfg=spec.check_cfg) != spec:
        metadata.files.parsed = {}
        metadata.is_built = False
    elif previous.cfg != spec.cfg and (metadata.declarations is None or DOCTEST_OPTION in previous.cfg | spec.cfg):
        metadata.is_built = False
    elif previous.externs != spec.externs and not _try_add_externs(metadata):
        metadata.is_built = False
    metadata.spec = spec


def _try_add_externs(metadata: CrateMetadata) -> bool:
    """Add the new dependencies to the extern prelude, unless one was removed or a lookup has missed one's name."""
    crate = metadata.crate
    crate_data = metadata.def_map.crate_data
    previous_externs = set(metadata.spec.externs)
    if not metadata.is_built or metadata.diagnostics or not previous_externs.issubset(crate.spec.externs):
        return False
    prelude = crate_data.extern_prelude
    for name, _ in set(crate.spec.externs) - previous_externs:
        if name in prelude or name in crate_data.requested_extern_names or name in crate_data.imported_names:
            return False
    # In the order of a rebuild, which import suggestions follow.
    sysroot = {name: root for name, root in prelude.items() if root.crate.origin == SYSROOT}
    crate_data.extern_prelude = sysroot | {name: get_root_def(other) for name, other in crate.externs.items()} | prelude
    metadata.export_hash = ""
    return True

"""An index that keeps name lookup independent of the number of glob imports in a scope."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.resolve.metadata.model import GlobIndex, Import, Scope
from rbuild.compiler.resolve.metadata.registry import find_scope, is_within_module

_MAX_UNINDEXED_GLOBS: Final = 8


def get_candidate_globs(scope: Scope, name: str) -> list[Import]:
    """Return the glob imports of `scope` that may provide `name`, in source order."""
    index = scope.glob_index
    if index is None:
        return scope.globs
    return [scope.globs[position] for position in sorted({*index.unindexed, *index.by_name.get(name, [])})]


def index_globs(scope: Scope) -> None:
    """Build the glob index of `scope`. Every name must be defined and every glob's source resolved."""
    if len(scope.globs) <= _MAX_UNINDEXED_GLOBS or scope.def_map.owner is not None:
        return
    index = scope.glob_index = GlobIndex()
    for position, glob in enumerate(scope.globs):
        source = None if glob.source is None else find_scope(glob.source)
        if source is None or source.def_map is not scope.def_map or _has_unlisted_names(source, scope):
            index.unindexed.append(position)
            continue
        for name in [*[name for names in source.names for name in names], *source.imports]:
            index.by_name.setdefault(name, []).append(position)


def invalidate_glob_index_entry(scope: Scope, name: str) -> None:
    """Make every glob of `scope` a candidate for `name`, which an edit has defined somewhere in the crate."""
    if scope.glob_index is not None:
        scope.glob_index.by_name[name] = list(range(len(scope.globs)))


def _has_unlisted_names(source: Scope, scope: Scope) -> bool:
    if source.on_demand_file:
        return True
    return True in [is_within_module(scope.item, glob.visibility_scope) for glob in source.globs]

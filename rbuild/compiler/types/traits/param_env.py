"""Parameter environments: the where-clauses that are assumed inside an item."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import Def
from rbuild.compiler.query.engine import Query
from rbuild.compiler.types.lower.items import get_predicates
from rbuild.compiler.types.traits.elaborate import elaborate_predicates
from rbuild.compiler.types.traits.select import ParamEnv, intern_env
from rbuild.compiler.types.ty.fold import erase_binder_regions, erase_regions
from rbuild.compiler.types.ty.kinds import HAS_PROJECTION, OUTLIVES, PROJECTION_EQ, TRAIT_REF, Ty, with_args

__all__ = ["MONO_ENV", "ParamEnv", "build_param_env", "get_param_env", "get_region_env", "with_opaques_revealed"]

MONO_ENV: Final = intern_env((), 0, True, False)


def get_param_env(item: Def) -> ParamEnv:
    """Return the environment of `item` with regions erased, for type inference."""
    return _with_current_crates(_PARAM_ENV.get(item), item)


def get_region_env(item: Def) -> ParamEnv:
    """Return the environment of `item` with regions and outlives predicates. Normalization in it preserves the regions
    of its input.
    """
    return _with_current_crates(_REGION_ENV.get(item), item)


def _with_current_crates(env: ParamEnv, item: Def) -> ParamEnv:
    """Return `env` with the crates that `item` sees now. A new dependency does not invalidate the memoized `env`."""
    visible_crates = item.crate.visible_crates
    if env.visible_crates == visible_crates:
        return env
    return intern_env(env.predicates, visible_crates, env.reveals_opaques, env.keeps_regions)


def with_opaques_revealed(env: ParamEnv) -> ParamEnv:
    """Return `env` with the same assumptions, but with opaque types normalizing to their hidden types."""
    return intern_env(env.predicates, env.visible_crates, True, env.keeps_regions)


def build_param_env(assumptions: list[Ty], visible_crates: int, keeps_regions: bool = False) -> ParamEnv:
    """Return the environment of the elaborated `assumptions`, which uses the impls of `visible_crates`."""
    elaborated = elaborate_predicates(assumptions)
    if not keeps_regions:
        elaborated = [
            erase_regions(erase_binder_regions(predicate)) for predicate in elaborated if predicate.kind != OUTLIVES
        ]
    unnormalized_env = intern_env(tuple(dict.fromkeys(elaborated)), visible_crates, False, keeps_regions)
    normalized = [_normalize_predicate_args(unnormalized_env, predicate) for predicate in unnormalized_env.predicates]
    return intern_env(tuple(dict.fromkeys(normalized)), visible_crates, False, keeps_regions)


def _normalize_predicate_args(env: ParamEnv, predicate: Ty) -> Ty:
    if predicate.flags & HAS_PROJECTION == 0 or (predicate.kind != TRAIT_REF and predicate.kind != PROJECTION_EQ):
        return predicate
    return with_args(predicate, tuple([env.normalize_ground(arg) for arg in predicate.args]))


@final
class _ParamEnvQuery(Query[Def, ParamEnv]):
    def __init__(self, keeps_regions: bool) -> None:
        super().__init__()
        self._keeps_regions: Final = keeps_regions

    def compute(self, key: Def) -> ParamEnv:
        return build_param_env(list(get_predicates(key)), key.crate.visible_crates, self._keeps_regions)


_PARAM_ENV: Final = _ParamEnvQuery(False)
_REGION_ENV: Final = _ParamEnvQuery(True)

"""Fills the `Providers` table with the stages that implement it."""

from __future__ import annotations

from typing import final

from rbuild.compiler.consteval.constants import evaluate_type_level_const
from rbuild.compiler.driver.analysis import (
    get_body_analysis,
    get_coroutine_witness_types,
    get_hidden_type,
    list_suspended_values,
)
from rbuild.compiler.mir.ir import Body
from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.providers import Providers, set_providers
from rbuild.compiler.model.spans import Anchor
from rbuild.compiler.resolve.incremental.update import load_anchor
from rbuild.compiler.resolve.late.block_items import BLOCK_ITEMS_QUERY, find_signature_def_map
from rbuild.compiler.resolve.metadata.model import DefMap
from rbuild.compiler.types.lower.generics import GenericParamDef, Generics
from rbuild.compiler.types.lower.items import get_declared_default, get_generics, get_impl_trait_ref, get_type_of
from rbuild.compiler.types.ty.kinds import Ty


def install_providers() -> None:
    """Fill the `Providers` table. This must run before the first query."""
    set_providers(_StageProviders())


@final
class _StageProviders(Providers):
    def load_anchor(self, anchor: Anchor) -> None:
        load_anchor(anchor)

    def find_signature_def_map(self, owner: Def) -> DefMap | None:
        return find_signature_def_map(owner)

    def find_body_def_map(self, owner: Def) -> DefMap | None:
        return BLOCK_ITEMS_QUERY.get(owner)

    def get_generics(self, item: Def) -> Generics:
        return get_generics(item)

    def get_type_of(self, item: Def) -> Ty:
        return get_type_of(item)

    def get_impl_trait_ref(self, impl: Def) -> Ty | None:
        return get_impl_trait_ref(impl)

    def get_declared_default(self, param: GenericParamDef) -> Ty:
        return get_declared_default(param)

    def evaluate_const(self, item: Def, args: tuple[Ty, ...]) -> Ty:
        return evaluate_type_level_const(item, args)

    def get_hidden_type(self, opaque: Def) -> Ty | None:
        return get_hidden_type(opaque)

    def get_coroutine_witness_types(self, coroutine: Ty, trait: Def) -> list[Ty]:
        return get_coroutine_witness_types(coroutine, trait)

    def list_suspended_values(self, coroutine: Def) -> list[tuple[Ty, int, int]]:
        return list_suspended_values(coroutine)

    def get_final_mir(self, item: Def) -> Body:
        return get_body_analysis(item).get_body(item)

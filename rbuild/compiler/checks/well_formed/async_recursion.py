"""Detection of a generic `async fn` whose future contains itself. For a non-generic one, computing the layout detects
it.
"""

from __future__ import annotations

from rbuild.compiler.model.defs import FN, Def
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.model.providers import get_providers
from rbuild.compiler.resolve.api import get_item_span
from rbuild.compiler.types.lower.items import get_fn_sig
from rbuild.compiler.types.traits.param_env import get_param_env, with_opaques_revealed
from rbuild.compiler.types.traits.solver import normalize_type
from rbuild.compiler.types.ty.fold import erase_regions
from rbuild.compiler.types.ty.kinds import COROUTINE


def check_async_recursion(function: Def) -> None:
    future = normalize_type(
        with_opaques_revealed(get_param_env(function)), erase_regions(get_fn_sig(function).args[-1])
    )
    reachable = [future.owner] if future.kind == COROUTINE else []
    for coroutine in reachable:
        parent_function = coroutine.parent
        if parent_function is None or parent_function.kind != FN:
            continue
        for saved_ty in get_providers().get_final_mir(coroutine).saved_types:
            ty = normalize_type(with_opaques_revealed(get_param_env(parent_function)), erase_regions(saved_ty))
            if ty.kind == COROUTINE and ty.owner is reachable[0]:
                report_error("E0733", "recursion in an async fn requires boxing", get_item_span(function))
                return
            if ty.kind == COROUTINE and ty.owner.crate is function.crate and ty.owner not in reachable:
                reachable.append(ty.owner)

"""Drop-check overflow: a value cannot be dropped if its type owns ever larger instances of itself, as
`Nest<T>(Box<Nest<(T, T)>>)` does.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.mir.ir import Body
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.diagnostic import report_error
from rbuild.compiler.query.engine import Query
from rbuild.compiler.types.lower.adt_views import get_generic_field_types
from rbuild.compiler.types.lower.items import get_generics
from rbuild.compiler.types.ty.display import format_type
from rbuild.compiler.types.ty.kinds import ADT, TUPLE, Ty

_OWNING_CONTAINERS: Final = frozenset(["Box", "Option", "Vec"])


def check_drop_overflow(body: Body) -> None:
    for local in body.locals:
        ty = local.ty
        if ty.kind == ADT and ty.args and ty.owner.crate.origin != SYSROOT and _HAS_UNBOUNDED_DROP.get(ty.owner):
            report_error(
                "E0320", f"overflow while adding drop-check rules for `{format_type(ty, body.item)}`", local.span
            )
            return


@final
class _HasUnboundedDropQuery(Query[Def, bool]):
    def compute(self, key: Def) -> bool:
        params = get_generics(key).identity_args
        owned_types = get_generic_field_types(key).copy()
        for ty in owned_types:
            if ty.kind == ADT and ty.item is key:
                if [arg for arg, param in zip(ty.args, params, strict=True) if _strictly_contains(arg, param)]:
                    return True
            elif ty.kind == TUPLE or (
                ty.kind == ADT and ty.owner.crate.origin == SYSROOT and ty.owner.name in _OWNING_CONTAINERS
            ):
                owned_types.extend(ty.args)
        return False


def _strictly_contains(ty: Ty, param: Ty) -> bool:
    return (ty.kind == ADT or ty.kind == TUPLE) and any(
        arg is param or _strictly_contains(arg, param) for arg in ty.args
    )


_HAS_UNBOUNDED_DROP: Final = _HasUnboundedDropQuery()

"""The `Providers` table: every call from a lower layer of the compiler into a higher one.

Rust's stages are mutually recursive. For example, lowering an array type evaluates its length, which requires MIR.
Imports point down, so such calls go through this table, which `driver.providers.install_providers` fills.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from rbuild.compiler.query.database import register_table

if TYPE_CHECKING:
    from rbuild.compiler.mir.ir import Body
    from rbuild.compiler.model.defs import Def
    from rbuild.compiler.model.spans import Anchor
    from rbuild.compiler.resolve.metadata.model import DefMap
    from rbuild.compiler.types.lower.generics import GenericParamDef, Generics
    from rbuild.compiler.types.ty.kinds import Ty


class Providers:
    """The entries are methods, because mypyc calls those directly and boxes the arguments of a stored callable."""

    def load_anchor(self, anchor: Anchor) -> None:
        """Set the file and first token of `anchor`, whose file has not been lexed in this process, if it exists."""
        raise NotImplementedError

    def find_signature_def_map(self, owner: Def) -> DefMap | None:
        """Return the items declared in the signature of `owner`, or None if there are none."""
        raise NotImplementedError

    def find_body_def_map(self, owner: Def) -> DefMap | None:
        """Return the items declared in the body of `owner`, or None if there are none."""
        raise NotImplementedError

    def get_generics(self, item: Def) -> Generics:
        raise NotImplementedError

    def get_type_of(self, item: Def) -> Ty:
        raise NotImplementedError

    def get_impl_trait_ref(self, impl: Def) -> Ty | None:
        raise NotImplementedError

    def get_declared_default(self, param: GenericParamDef) -> Ty:
        raise NotImplementedError

    def evaluate_const(self, item: Def, args: tuple[Ty, ...]) -> Ty:
        """Return the value of the constant `item` with `args` as a CONST, or the error type."""
        raise NotImplementedError

    def get_hidden_type(self, opaque: Def) -> Ty | None:
        """Return the hidden type of `opaque` in terms of its own arguments, or None while its defining function is
        being analyzed.
        """
        raise NotImplementedError

    def get_coroutine_witness_types(self, coroutine: Ty, trait: Def) -> list[Ty]:
        """Return the types that `coroutine` holds across awaits, in terms of the parent's arguments.

        If they are not yet known, return an empty list and defer the check of `trait`.
        """
        raise NotImplementedError

    def list_suspended_values(self, coroutine: Def) -> list[tuple[Ty, int, int]]:
        """Return the type and span of each value that a workspace `coroutine` holds across an await, with that await's span."""
        raise NotImplementedError

    def get_final_mir(self, item: Def) -> Body:
        """Return the final MIR of `item`. It is shared, so copy it before mutating it. Raise AlreadyReportedError if
        the body has errors.
        """
        raise NotImplementedError


_PROVIDERS: Final[list[Providers]] = register_table("providers", [Providers()])


def set_providers(providers: Providers) -> None:
    _PROVIDERS[0] = providers


def get_providers() -> Providers:
    return _PROVIDERS[0]

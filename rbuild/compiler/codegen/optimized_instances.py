"""The policy for which instances LLVM optimizes.

A function is optimized if the crate that defines its body is. The sysroot and the compiler's shims have no level of
their own: optimized code refers to an *optimized copy* of such an instance, which is a separate instance with its own
symbol. A program can therefore contain both, and each is cached for every program.
"""

from __future__ import annotations

from typing import Final

from rbuild.compiler.lir.ir import DEFINED, Data, Symbol, expect_symbol, make_symbol_address
from rbuild.compiler.model.crate import SYSROOT
from rbuild.compiler.mono.instance import FUNCTION, LAST_WITH_BODY, VTABLE, Instance, intern_instance
from rbuild.compiler.mono.symbols import get_symbol_name, is_exported

_OPTIMIZED_COPY: Final = 1  # the `index` of the instance


def is_optimized(instance: Instance) -> bool:
    """Return whether `instance` is optimized or, for data, whether it refers to optimized copies."""
    if _can_have_copy(instance):
        return instance.index == _OPTIMIZED_COPY
    item = instance.item
    return item is not None and item.crate.spec.opt_level != ""


def get_original_instance(instance: Instance) -> Instance:
    """Return the instance of which `instance` is the optimized copy, or else `instance`."""
    if instance.index == _OPTIMIZED_COPY and _can_have_copy(instance):
        return intern_instance(instance.kind, instance.item, instance.args)
    return instance


def get_optimized_symbol(symbol: Symbol) -> Symbol:
    """Return the symbol that optimized code uses in place of `symbol`."""
    target = symbol.target
    if not isinstance(target, Instance) or not _can_have_copy(target) or is_exported(target):
        return symbol
    copy = intern_instance(target.kind, target.item, target.args, _OPTIMIZED_COPY)
    return Symbol(DEFINED, get_symbol_name(copy), copy)


def redirect_to_optimized_copies(data: Data) -> None:
    for index, (offset, address) in enumerate(data.relocations):
        symbol = get_optimized_symbol(expect_symbol(address))
        data.relocations[index] = (offset, make_symbol_address(symbol, address.number))


def _can_have_copy(instance: Instance) -> bool:
    if instance.kind == FUNCTION:
        return instance.owner.crate.origin == SYSROOT
    return instance.kind <= LAST_WITH_BODY or instance.kind == VTABLE

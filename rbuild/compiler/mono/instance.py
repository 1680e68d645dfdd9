"""Instances: the concrete functions and data that a program consists of.

Invariant: an instance is only an identifier. Like a `Def` it outlives edits and is compared with `is`, and
`intern_instance(kind, item, args, index)` recovers it from its four fields. Its current contents are a query.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import Def
from rbuild.compiler.query.database import CrateScoped, register_table
from rbuild.compiler.types.ty.kinds import Ty

# Functions whose MIR `shims.get_instance_body` returns.
FUNCTION: Final = 0  # item: a function, closure or coroutine; args: those that its MIR is generic over
DROP_GLUE: Final = 1  # args: T. Takes a `*mut T`, which is wide if T is unsized, a trait object included
CLONE_SHIM: Final = 2  # args: a tuple, closure, function item or function pointer
CONSTRUCTOR: Final = 3  # item: a struct or variant; args
CALL_SHIM: Final = 4  # item: a method of the `Fn` or `AsyncFn` traits; args: the callee's type, the tuple of arguments
CLOSURE_POINTER: Final = 5  # args: a closure without captures. Takes the arguments one by one
REIFY_SHIM: Final = 6  # item, args: a function that has no address, or takes its caller's location, as a plain one
BY_VALUE_SHIM: Final = 7  # item, args: a method that takes `self`, for a vtable. Takes a `*mut Self` instead
LAST_WITH_BODY: Final = BY_VALUE_SHIM
# Functions that are never generated.
VIRTUAL: Final = 8  # item, args: a method of a trait object; index: the offset of its address in the vtable, in bytes
INTRINSIC: Final = 9  # item, args
FOREIGN: Final = 10  # item: a function or a static of an `extern` block
# Data, whose bytes `consteval.constants.get_instance_data` returns.
STATIC_DATA: Final = 11  # item
VTABLE: Final = 12  # args: a type, and the trait object that it is unsized to
CONSTANT_DATA: Final = 13  # item, args: all the memory of a constant, or that a static points to; index: promoted + 1
DEBUG_TYPE: Final = 14  # args: a type. Its debug info, which is not loaded at run time
MENTION: Final = 15  # item, args: those of an instance that is checked but not generated; index: its kind

C_COPY: Final = (
    1 << 24
)  # in `index`: the instance is generated as C, and is otherwise the same as that without this bit


@final
class Instance(CrateScoped):
    def __init__(self, kind: int, item: Def | None, args: tuple[Ty, ...], index: int) -> None:
        self.kind: Final = kind
        self.item: Final = item
        self.args: Final = args
        self.index: Final = index
        self.mangled_name = ""  # cached by the `symbols` module

    @property
    def owner(self) -> Def:
        """The `item` of a kind that always has one."""
        item = self.item
        assert item is not None
        return item

    def get_crate_bits(self) -> int:
        crate_bits = 0 if self.item is None else self.item.crate.bit
        for arg in self.args:
            crate_bits |= arg.crate_bits
        return crate_bits

    def __repr__(self) -> str:
        return f"Instance({self.kind}, {self.item}, {self.args}, {self.index})"


_INSTANCES: Final[dict[object, Instance]] = register_table("instances", {})


def intern_instance(kind: int, item: Def | None, args: tuple[Ty, ...], index: int = 0) -> Instance:
    key: object = (kind, item, args, index)
    interned = _INSTANCES.get(key)
    if interned is None:
        interned = Instance(kind, item, args, index)
        _INSTANCES[key] = interned
    return interned


def get_c_copy(instance: Instance) -> Instance:
    return intern_instance(instance.kind, instance.item, instance.args, instance.index | C_COPY)


def strip_c_copy(instance: Instance) -> Instance:
    """Return the instance of which `instance` is the C copy, or else `instance`."""
    if instance.index < C_COPY:
        return instance
    return intern_instance(instance.kind, instance.item, instance.args, instance.index - C_COPY)

"""Types, and the other terms that can occur in one: constants, regions and predicates.

All are one class, so that substitution, unification and encoding are each implemented once. A `Ty` without inference
variables is interned, and is compared with `is`. The table below documents `item`, `args` and `value` for each kind.

Generic arguments list the parent's first. Those of a trait start with `Self`. Then come the item's lifetimes, then its
types and constants in declaration order, then one for each `impl Trait` parameter. A *function's* own lifetimes, named
or elided, are not arguments: they are `RE_FN` in its signature, and the borrow checker instantiates them with fresh
regions at each use.

Inference ignores regions. Its results have them erased, except for those bound inside the type.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import Def
from rbuild.compiler.query.database import CrateScoped, Eviction, register_table

BOOL: Final = 0
CHAR: Final = 1
INT: Final = 2  # value: the size in bytes, with SIGNED and POINTER_SIZED
FLOAT: Final = 3  # value: the size in bytes
STR: Final = 4
NEVER: Final = 5
ADT: Final = 6  # item, args
REF: Final = 7  # args: region, pointee; value: 1 if mutable
PTR: Final = 8  # args: pointee; value: 1 if mutable
SLICE: Final = 9  # args: element
ARRAY: Final = 10  # args: element, length
TUPLE: Final = 11
FN_DEF: Final = 12  # item: a function, or the struct or variant of a constructor; args
FN_PTR: Final = (
    13  # a binder. args: inputs, output; value: FN_UNSAFE, FN_VARIADIC, and an index in ABIS << FN_ABI_SHIFT
)
DYN: Final = 14  # args: region, then TRAIT_REFs and PROJECTION_EQs about DYN_SELF. See `mk_dyn`
CLOSURE: Final = 15  # item; args: the parent's, a CONST with the kind (CLOSURE_FN..), a FN_PTR, a TUPLE of captures
COROUTINE: Final = 16  # item; args: the parent's, the output, a TUPLE of captures
PARAM: Final = 17  # a type or const parameter; value: its index
PROJECTION: Final = 18  # item: a trait's associated type; args: the trait's, then its own
OPAQUE: Final = 19  # item; args: the function's, then the function's own regions
DYN_SELF: Final = 20
ERROR: Final = 21
CONST: Final = 22  # value: the signed integer; a char's code; 0 or 1
UNEVALUATED: Final = 23  # item: a constant; args
VAR: Final = 24  # an inference variable for a type or a constant; `binding` is its value
INT_VAR: Final = 25
FLOAT_VAR: Final = 26
TRAIT_REF: Final = 27  # a binder. item: the trait; args
PROJECTION_EQ: Final = 28  # a binder. item and args as for PROJECTION, then the type that it equals
OUTLIVES: Final = 29  # a binder. args: a type or a region, and the region that it outlives
RE_ERASED: Final = 30
RE_STATIC: Final = 31
RE_PARAM: Final = 32  # value: its index among the generic arguments
RE_FN: Final = 33  # value: its index among the function's own lifetimes
RE_BOUND: Final = 34  # value: De Bruijn index * DEBRUIJN_STRIDE + its index in that binder
RE_VAR: Final = 35  # value: the borrow checker's index for it

SIGNED: Final = 32
POINTER_SIZED: Final = 64
FN_UNSAFE: Final = 1
FN_VARIADIC: Final = 2
FN_ABI_SHIFT: Final = 2
ABIS: Final = [
    "Rust",
    "C",
    "C-unwind",
    "system",
    "system-unwind",
    "sysv64",
    "sysv64-unwind",
    "cdecl",
    "win64",
    "efiapi",
]
CLOSURE_FN: Final = 0
CLOSURE_FN_MUT: Final = 1
CLOSURE_FN_ONCE: Final = 2
DEBRUIJN_STRIDE: Final = 256

HAS_PARAM: Final = 1  # a type or const parameter
HAS_VAR: Final = 2
HAS_PROJECTION: Final = 4  # or an unevaluated constant
HAS_OPAQUE: Final = 8
HAS_ERROR: Final = 16
HAS_FREE_REGION: Final = 32  # a region that is neither erased nor bound
HAS_RE_PARAM: Final = 64
HAS_BOUND_REGION: Final = 128
HAS_ERASED_REGION: Final = 256
HAS_DYN_SELF: Final = 512

NO_ARGS: Final[tuple[Ty, ...]] = ()


@final
class Ty(CrateScoped):
    def __init__(
        self, kind: int, item: Def | None, args: tuple[Ty, ...], value: int, flags: int, crate_bits: int
    ) -> None:
        self.kind: Final = kind
        self.item: Final = item
        self.args: Final = args
        self.value: Final = value
        self.flags: Final = flags
        self.crate_bits: Final = crate_bits  # the crates whose items it references
        self.depth = 0  # the nesting depth; set only for an interned type
        self.binding: Ty | None = None  # set only for an inference variable
        self.rank = 0  # of an inference variable, for union by rank
        self.proven_trait: Def | None = None  # for a type with variables: a trait already required of it
        self.erased: Ty | None = None  # this and the following fields are caches for an interned type
        self.canonical: Ty | None = None
        self.stable_hash = ""

    @property
    def owner(self) -> Def:
        """The `item` of a kind that always has one."""
        item = self.item
        assert item is not None
        return item

    def get_crate_bits(self) -> int:
        return self.crate_bits

    def __repr__(self) -> str:
        return f"Ty({self.kind}, {self.item}, {self.args}, {self.value})"


def _build_kind_flags() -> list[int]:
    flags = [0] * (RE_VAR + 1)
    flags[PARAM] = HAS_PARAM
    flags[PROJECTION] = flags[UNEVALUATED] = HAS_PROJECTION
    flags[OPAQUE] = HAS_OPAQUE
    flags[ERROR] = HAS_ERROR
    flags[DYN_SELF] = HAS_DYN_SELF
    flags[RE_STATIC] = flags[RE_FN] = flags[RE_VAR] = HAS_FREE_REGION
    flags[RE_PARAM] = HAS_FREE_REGION | HAS_RE_PARAM
    flags[RE_BOUND] = HAS_BOUND_REGION
    flags[RE_ERASED] = HAS_ERASED_REGION
    return flags


def _evict_types(eviction: Eviction) -> None:
    for tables in _INTERN_TABLES:
        eviction.remove_entries(tables)
        for table in tables.values():
            eviction.remove_entries(table)


def _list_intern_tables() -> list[dict[tuple[Ty, ...], Ty]]:
    return [table for tables in _INTERN_TABLES for table in tables.values()]


_KIND_FLAGS: Final = _build_kind_flags()
_INTERN_TABLES: Final[list[dict[object, dict[tuple[Ty, ...], Ty]]]] = register_table(
    "types", [{} for _ in range(RE_VAR + 1)], _evict_types, _list_intern_tables
)


def mk_ty(kind: int, item: Def | None, args: tuple[Ty, ...], value: int = 0) -> Ty:
    flags = _KIND_FLAGS[kind]
    for arg in args:
        flags |= arg.flags
    if flags & HAS_VAR:
        return Ty(kind, item, args, value, flags, 0)
    tables = _INTERN_TABLES[kind]
    key: object = value if item is None else item  # no kind has both
    table = tables.get(key)
    if table is None:
        table = {}
        tables[key] = table
    interned = table.get(args)
    if interned is None:
        crate_bits = 0 if item is None else item.crate.bit
        depth = 0
        for arg in args:
            crate_bits |= arg.crate_bits
            if arg.depth >= depth:
                depth = arg.depth + 1
        interned = Ty(kind, item, args, value, flags & ~HAS_DYN_SELF if kind == DYN else flags, crate_bits)
        interned.depth = depth
        table[args] = interned
    return interned


def with_args(ty: Ty, args: tuple[Ty, ...]) -> Ty:
    return mk_ty(ty.kind, ty.item, args, ty.value)


def new_infer_var(kind: int = VAR) -> Ty:
    return Ty(kind, None, NO_ARGS, 0, HAS_VAR, 0)


def shallow_resolve(ty: Ty) -> Ty:
    """Follow the bindings of inference variables at the root of `ty`."""
    while True:
        bound = ty.binding
        if bound is None:
            return ty
        ty = bound


def mk_leaf(kind: int, value: int = 0) -> Ty:
    return mk_ty(kind, None, NO_ARGS, value)


TY_BOOL: Final = mk_leaf(BOOL)
TY_CHAR: Final = mk_leaf(CHAR)
TY_STR: Final = mk_leaf(STR)
TY_NEVER: Final = mk_leaf(NEVER)
TY_UNIT: Final = mk_leaf(TUPLE)
TY_ERROR: Final = mk_leaf(ERROR)
TY_DYN_SELF: Final = mk_leaf(DYN_SELF)
TY_U8: Final = mk_leaf(INT, 1)
TY_U16: Final = mk_leaf(INT, 2)
TY_U32: Final = mk_leaf(INT, 4)
TY_U64: Final = mk_leaf(INT, 8)
TY_U128: Final = mk_leaf(INT, 16)
TY_USIZE: Final = mk_leaf(INT, 8 | POINTER_SIZED)
TY_I8: Final = mk_leaf(INT, 1 | SIGNED)
TY_I16: Final = mk_leaf(INT, 2 | SIGNED)
TY_I32: Final = mk_leaf(INT, 4 | SIGNED)
TY_I64: Final = mk_leaf(INT, 8 | SIGNED)
TY_I128: Final = mk_leaf(INT, 16 | SIGNED)
TY_ISIZE: Final = mk_leaf(INT, 8 | SIGNED | POINTER_SIZED)
TY_F32: Final = mk_leaf(FLOAT, 4)
TY_F64: Final = mk_leaf(FLOAT, 8)
ERASED: Final = mk_leaf(RE_ERASED)
STATIC: Final = mk_leaf(RE_STATIC)

PRIMITIVES: Final = {
    "bool": TY_BOOL, "char": TY_CHAR, "str": TY_STR, "f32": TY_F32, "f64": TY_F64,
    "u8": TY_U8, "u16": TY_U16, "u32": TY_U32, "u64": TY_U64, "u128": TY_U128, "usize": TY_USIZE,
    "i8": TY_I8, "i16": TY_I16, "i32": TY_I32, "i64": TY_I64, "i128": TY_I128, "isize": TY_ISIZE,
}  # fmt: skip
PRIMITIVE_NAMES: Final = {ty: name for name, ty in PRIMITIVES.items()}


def mk_adt(item: Def, args: tuple[Ty, ...]) -> Ty:
    return mk_ty(ADT, item, args)


def mk_ref(pointee: Ty, mutable: bool = False, region: Ty = ERASED) -> Ty:
    return mk_ty(REF, None, (region, pointee), 1 if mutable else 0)


def mk_ptr(pointee: Ty, mutable: bool = False) -> Ty:
    return mk_ty(PTR, None, (pointee,), 1 if mutable else 0)


def mk_slice(element: Ty) -> Ty:
    return mk_ty(SLICE, None, (element,))


def mk_array(element: Ty, length: Ty) -> Ty:
    return mk_ty(ARRAY, None, (element, length))


def mk_tuple(fields: tuple[Ty, ...]) -> Ty:
    return mk_ty(TUPLE, None, fields)


def mk_const(value: int) -> Ty:
    return mk_ty(CONST, None, NO_ARGS, value)


def mk_trait_ref(trait: Def, args: tuple[Ty, ...]) -> Ty:
    return mk_ty(TRAIT_REF, trait, args)


def mk_dyn(region: Ty, principal: Ty | None, other_bounds: list[Ty]) -> Ty:
    """Return a trait object type. `value` is 1 if it has a `principal` trait, which comes first; projections and auto
    traits follow.
    """
    by_path = {(other.kind == TRAIT_REF, other.owner.path): other for other in other_bounds}
    bounds = [by_path[key] for key in sorted(by_path)]
    if principal is None:
        return mk_ty(DYN, None, (region, *bounds), 0)
    return mk_ty(DYN, None, (region, principal, *bounds), 1)


def get_dyn_principal(ty: Ty) -> Ty | None:
    return ty.args[1] if ty.value == 1 else None


def get_pointee(ty: Ty) -> Ty:
    """Return the pointee type of a REF, a PTR or a `Box`."""
    return ty.args[1] if ty.kind == REF else ty.args[0]


def get_int_size(ty: Ty) -> int:
    return ty.value & 31


def is_signed(ty: Ty) -> bool:
    return ty.kind == INT and ty.value & SIGNED != 0


def is_region(ty: Ty) -> bool:
    return ty.kind >= RE_ERASED


def is_infer_var(ty: Ty) -> bool:
    return VAR <= ty.kind <= FLOAT_VAR


def is_binder(ty: Ty) -> bool:
    return ty.kind == FN_PTR or TRAIT_REF <= ty.kind <= OUTLIVES

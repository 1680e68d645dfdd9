"""The results of type inference for a body, as side tables indexed by the `id` of expressions and patterns.

Invariant: unless `is_tainted`, every type here is normalized, has no variables and has its free regions erased.
The exceptions are the user-declared types in `annotations`. An opaque type stays opaque even in the body that defines
it: a value that flows into one gets an OPAQUE_CAST adjustment, or has a type that is the same once opaque types are revealed.

| Node | `targets` | `indices` |
| --- | --- | --- |
| path to a function or a tuple constructor | (its type is the FN_DEF) | the variant |
| path to a constant, also in a pattern | an UNEVALUATED: item and arguments; a PARAM for a const parameter | |
| path to a unit struct or variant; struct expression; patterns of those | None | the variant |
| method call | the FN_DEF; the receiver is adjusted to its first parameter | |
| call | None if the callee is a FN_DEF or FN_PTR once adjusted; else the FN_DEF of `call`, `call_mut`, ... | |
| unary, binary, compound assignment | None if built in; else the method, operands adjusted to its parameters | |
| `*e`, `e[i]` | None if built in; else `deref`, `index` or their `_mut` forms, operands adjusted, result to deref | |
| field | | the field |
| cast | | a CAST_ kind |
| binding pattern | | a BIND_ mode |
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import Def
from rbuild.compiler.types.ty.kinds import CLOSURE_FN, TY_ERROR, TY_UNIT, Ty

NEVER_TO_ANY: Final = 0
DEREF: Final = 1  # of a reference, a raw pointer or a `Box`
OVERLOADED_DEREF: Final = 2  # `*method(&place)`, or `*method(&mut place)` if `mutable`
BORROW: Final = 3
RAW_BORROW: Final = 4
UNSIZE: Final = 5  # of a pointer, or of a struct that implements `CoerceUnsized`; also trait upcasting
REIFY: Final = 6  # a function item to a pointer, which may be unsafe
CLOSURE_TO_POINTER: Final = 7
RETYPE: Final = 8  # the same bits: `*mut` to `*const`, a safe function pointer to an unsafe one
OPAQUE_CAST: Final = 9  # the same bits: between a hidden type and its opaque type, either way


@final
class Adjustment:
    """One implicit conversion of an expression, which yields a value or a place of type `target`."""

    def __init__(self, kind: int, target: Ty, mutable: bool = False, method: Ty | None = None) -> None:
        self.kind: Final = kind
        self.target = target
        self.mutable = mutable
        self.method = method  # the FN_DEF of `deref` or `deref_mut`
        self.is_two_phase = False


BIND_VALUE: Final = 0
BIND_REF: Final = 1
BIND_REF_MUT: Final = 2

CAST_COERCION: Final = 0  # performed entirely by the operand's adjustments
CAST_NUMERIC: Final = 1  # among integers and floats, from `bool` or `char`, from `u8` to `char`
CAST_ENUM: Final = 2
CAST_POINTER: Final = 3  # a raw or function pointer to a raw pointer, which may drop the metadata
CAST_POINTER_TO_ADDRESS: Final = 4  # from a function pointer too
CAST_ADDRESS_TO_POINTER: Final = 5

CAPTURE_REF: Final = 0
CAPTURE_UNIQUE: Final = 1  # a `&mut` borrow of a place that need not be declared `mut`
CAPTURE_MUT: Final = 2
CAPTURE_VALUE: Final = 3
DEREF_PROJECTION: Final = -1  # a built-in dereference in a captured place; other values are field indices


@final
class Capture:
    """A place that a closure captures. No capture's place is a prefix of another's."""

    def __init__(self, local: int, projections: list[int], projection_types: list[Ty], mode: int, span: int) -> None:
        self.local: Final = local
        self.projections = projections
        self.projection_types = projection_types  # the local's type, then the type after each projection
        self.mode = mode
        self.span = span  # of the use that decided the mode


@final
class ClosureInfo:
    """A closure or a coroutine. `captures` are in the order of the fields of `ty`."""

    def __init__(self, item: Def, ty: Ty) -> None:
        self.item: Final = item
        self.ty = ty
        self.kind = CLOSURE_FN  # a coroutine's is CLOSURE_FN_ONCE: it owns its captures
        self.inputs: list[Ty] = []
        self.output = TY_UNIT
        self.captures: list[Capture] = []


@final
class Desugaring:
    """The functions behind `for`, `?`, `.await` and `format_args!`, and the types of the values between them.

    | Node | `calls` | `types` |
    | --- | --- | --- |
    | `for` | `into_iter`, `next` | the iterator, `Option<Item>` |
    | `?` | `branch`, `from_residual` | `ControlFlow<Residual, Output>`, the type returned |
    | `.await` | `into_future`, `poll` | the future, `Poll<Output>`, `Pin<&mut future>` |
    | `format_args!` | a `fmt` for each entry of the argument array; TY_UNIT for a count | |
    """

    def __init__(self, calls: list[Ty], types: list[Ty]) -> None:
        self.calls = calls
        self.types = types


@final
class InferenceResult:
    def __init__(self, node_count: int, local_count: int) -> None:
        # An expression's type before its adjustments; the type that a pattern matches, after peeling references.
        self.types: list[Ty] = [TY_UNIT] * node_count
        self.adjustments: Final[list[list[Adjustment] | None]] = [None] * node_count
        self.targets: Final[list[Ty | None]] = [None] * node_count
        self.indices: Final[list[int]] = [0] * node_count
        self.local_types: list[Ty] = [TY_ERROR] * local_count
        self.pattern_adjustments: Final[
            dict[int, list[Ty]]
        ] = {}  # the reference types that a pattern peels, outermost first
        # Of a struct expression or pattern, the index of each field in source order; of `offset_of!`, of each step.
        self.field_indices: Final[dict[int, list[int]]] = {}
        self.desugarings: Final[dict[int, Desugaring]] = {}
        self.closures: Final[dict[Def, ClosureInfo]] = {}
        # User type annotations with their regions (RE_ERASED where inferred): of a `let` (by its pattern), a cast,
        # a closure's parameter (by its pattern) or result (by the closure), a path, a struct expression or a method call.
        self.annotations: Final[dict[int, Ty]] = {}
        self.self_annotations: Final[dict[int, Ty]] = {}  # the `T` of a path `T::name`, if it names a lifetime
        self.hidden_types: Final[dict[Def, Ty]] = {}  # in terms of the function's generic parameters
        self.param_types: list[Ty] = []
        self.return_type = TY_UNIT  # of the value: with hidden types revealed, and an `async fn`'s output
        self.used_items: Final[list[Def]] = []  # associated items and variants found through types
        self.used_traits: Final[list[Def]] = []  # those that had to be in scope
        self.is_tainted = False

    def get_adjusted_type(self, node_id: int) -> Ty:
        adjustments = self.adjustments[node_id]
        return self.types[node_id] if adjustments is None else adjustments[-1].target

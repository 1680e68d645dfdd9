"""The mid-level IR: a function as basic blocks of statements over places.

A body has two forms. The borrow checker reads the *built* form: it has the kinds marked "built only", and a DROP in it
drops only what is initialized. It has no cleanup blocks: `unwind` is a node of the body's drop tree. The *final* form,
which `finalize_mir` returns, has none of those kinds and no unreachable blocks, and its drops are elaborated. Both are
generic, with regions erased and types normalized.

All statements are one class with a `dest` and `operands`, so a pass needs no case per kind. Calls, drops and checks are
statements too: a block runs to its terminator unless a statement unwinds to the block in its `unwind`.

Invariants:
- Local 0 is the return place, the parameters follow, and block 0 is the entry, which has no predecessors.
- Operands and projection elements may be shared between statements, so a pass never mutates them.
- The `dest` of a CALL, AGGREGATE or REPEAT overlaps none of its operands. That of other kinds may be an operand.
- The types on both sides of a statement have the same layout once monomorphized, but need not be equal.
- A local of a zero-sized type may be read without having been written, such as a return value of type `()`.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import Def
from rbuild.compiler.types.ty.kinds import NO_ARGS, TY_BOOL, TY_UNIT, Ty

# Projection elements.
DEREF: Final = 0  # of a reference, a raw pointer or a Box
FIELD: Final = 1  # index: the field, or a closure's capture; extra: the variant, 0 unless of an enum
INDEX: Final = 2  # index: the local that holds the bounds-checked index
ELEMENT: Final = 3  # index: a constant index; if negative, it counts from the end, and the base is a slice
EXPLICIT_INDEX: Final = 1  # the `extra` of an ELEMENT that comes from `a[0]` and not from a pattern
SUBSLICE: Final = 4  # without the first `index` and the last `extra` elements; an array gives an array


@final
class ProjectionElem:
    """One projection of a place. `ty` is the resulting type."""

    def __init__(self, kind: int, ty: Ty, index: int = 0, extra: int = 0) -> None:
        self.kind: Final = kind
        self.ty: Final = ty
        self.index: Final = index
        self.extra: Final = extra


NO_PROJECTION: Final[tuple[ProjectionElem, ...]] = ()


class Operand:
    """A `Place` or a `Const`."""

    ty: Ty


@final
class Place(Operand):
    """A local and a sequence of projections.

    As an operand it is read. With `is_move` it is not read again until it is written, so a callee may overwrite it.
    Only a call argument can be unsized: the contents of a `Box<dyn FnOnce>`.
    """

    def __init__(
        self, local: int, projection: tuple[ProjectionElem, ...], ty: Ty, is_move: bool = False, span: int = 0
    ) -> None:
        self.ty = ty
        self.local: Final = local
        self.projection: Final = projection
        self.is_move: Final = is_move
        self.span: Final = span  # for the borrow checker; not stored

    def project(self, elem: ProjectionElem) -> Place:
        return Place(self.local, self.projection + (elem,), elem.ty, False, self.span)  # noqa: RUF005

    def project_field(self, index: int, ty: Ty, variant: int = 0) -> Place:
        return self.project(ProjectionElem(FIELD, ty, index, variant))

    def project_deref(self, ty: Ty) -> Place:
        return self.project(ProjectionElem(DEREF, ty))

    def to_move(self) -> Place:
        return Place(self.local, self.projection, self.ty, True, self.span)


# Constants.
C_SCALAR: Final = 0  # value: a signed integer; a char's code; 0 or 1; a float's bits
C_ZERO_SIZED: Final = 1  # `()`, or a function item, which `ty` names
C_BYTES: Final = 2  # a reference to `data`: &str, &[u8], &[u8; N], or &CStr with its NUL included
C_ITEM: Final = 3  # item, args: a constant, which may be a trait's or an inline one
C_PARAM: Final = 4  # args[0]: a type-level constant, such as a const parameter
C_STATIC: Final = 5  # item: the address of a static, which may be foreign or thread-local
C_PROMOTED: Final = 6  # a reference to the result of `promoted[value]` of item's body, with `args`
C_FUNCTION: Final = 7  # args[0]: a FN_DEF; its address, as CAST_REIFY gives it. `ty` may be an Option of a pointer
C_AGGREGATE: Final = 8  # parts: the fields or elements; value: the variant. Never a union
C_BORROW: Final = 9  # a reference to parts[0], in static memory; wide if `ty` is a slice and the part an array


@final
class Const(Operand):
    def __init__(
        self, kind: int, ty: Ty, value: int = 0, item: Def | None = None, args: tuple[Ty, ...] = NO_ARGS
    ) -> None:
        self.ty = ty
        self.kind: Final = kind
        self.value: Final = value
        self.item: Final = item
        self.args: Final = args
        self.data = b""
        self.parts: tuple[Const, ...] = ()


def make_scalar_const(ty: Ty, value: int) -> Const:
    return Const(C_SCALAR, ty, value)


def make_bytes_const(ty: Ty, data: bytes) -> Const:
    const = Const(C_BYTES, ty)
    const.data = data
    return const


def make_compound_const(kind: int, ty: Ty, parts: tuple[Const, ...], variant: int = 0) -> Const:
    const = Const(kind, ty, variant)
    const.parts = parts
    return const


UNIT: Final = Const(C_ZERO_SIZED, TY_UNIT)
FALSE: Final = make_scalar_const(TY_BOOL, 0)
TRUE: Final = make_scalar_const(TY_BOOL, 1)

# Statements. `a`, `b` are the operands. Those from BORROW to DROP use `a` as a place and do not read its value.
USE: Final = 0  # dest = a
BINARY: Final = (
    1  # dest = a op b, on primitives; see `overflow_check`. Comparisons take pointers too, wide ones included
)
UNARY: Final = 2  # dest = op a; see `overflow_check`
CAST: Final = 3  # dest = a as dest.ty; op: CAST_..
AGGREGATE: Final = 4  # dest = a tuple, array, ADT, closure or coroutine; op: the variant, or a union's one field
REPEAT: Final = 5  # dest = [a; the length of dest.ty]
CALL: Final = 6  # dest = a(b, ..); a.ty is a FN_DEF or a FN_PTR. `span` is the location for #[track_caller]
CHECK: Final = 7  # panics unless its operands pass; op: CHECK_..
ASM: Final = 8  # detail: an `Asm`. It has no dest: see `AsmOperand`
BORROW: Final = 9  # dest = the address of a; op: BORROW_..
LEN: Final = 10  # dest = the length of the slice a
DISCRIMINANT: Final = 11  # dest = the declared discriminant of the enum a, cast to the integer type dest.ty
DROP: Final = 12  # drops a in place; if there is a b, only when that bool is true. op, built only: DROP_..
STORAGE_DEAD: Final = 13  # built only: the operands, all whole locals, go out of scope
MENTION: Final = 14  # built only: a use of a that does nothing; op: MENTION_..
ASCRIBE: Final = 15  # built only: a has the user-declared type in `detail`; op: ASCRIBE_..

ADD: Final = 0
SUB: Final = 1
MUL: Final = 2
DIV: Final = 3
REM: Final = 4
BIT_AND: Final = 5
BIT_OR: Final = 6
BIT_XOR: Final = 7
SHL: Final = 8  # the operands of a shift may differ in type
SHR: Final = 9
EQ: Final = 10
NE: Final = 11
LT: Final = 12
LE: Final = 13
GT: Final = 14
GE: Final = 15
NEG: Final = 16
NOT: Final = 17

UNCHECKED: Final = 0  # wraps; a shift masks its amount; a division is known not to fail
CHECKED: Final = 1  # panics on overflow, and on division by zero
CHECK_INHERITED: Final = 2  # CHECKED if the program is built with overflow checks, else UNCHECKED

CAST_NUMERIC: Final = 0  # among integers, floats, bool and char
CAST_POINTER: Final = 1  # among raw and function pointers and integers; wide to thin drops the metadata
CAST_UNSIZE: Final = 2  # by CoerceUnsized: of references, raw pointers and structs such as Rc; upcasts too
CAST_REIFY: Final = 3  # a function item, or a closure that captures nothing, to a function pointer
CAST_TRANSMUTE: Final = 4  # the same bytes

BORROW_SHARED: Final = 0
BORROW_MUTABLE: Final = 1
BORROW_RAW_CONST: Final = 2
BORROW_RAW_MUT: Final = 3
BORROW_TWO_PHASE: Final = 4  # mutable, but only reserved until its first use
BORROW_UNIQUE: Final = 5  # a closure's capture of a `&mut` that it writes through
BORROW_FAKE: Final = 6  # built only: prevents a guard from mutating the scrutinee
BORROW_DEBUG_VAR: Final = 7  # final only: dest is never read; debug info describes a under its name

CHECK_BOUNDS: Final = 0  # a < b
CHECK_POINTER_ACCESS: Final = (
    1  # the raw pointer a is aligned for what b points to, and not null unless that has no size
)
CHECK_POINTER_BORROW: Final = 2  # the same, but it is never null

DROP_SCOPE: Final = 0
DROP_REPLACE: Final = 1  # of the old value, in an assignment

MENTION_PLACE: Final = 0  # `let _ = a`
MENTION_READ: Final = 1
MENTION_MATCH: Final = 2  # a is matched on

ASCRIBE_EQUAL: Final = 0
ASCRIBE_SUBTYPE: Final = 1

UNWIND_CONTINUE: Final = -1  # nothing to clean up in this body
UNWIND_ABORT: Final = -2  # a panic during cleanup: call `panic_in_cleanup`


@final
class Statement:
    def __init__(self, kind: int, op: int, dest: Place | None, operands: list[Operand], span: int) -> None:
        self.kind = kind
        self.op = op
        self.dest = dest
        self.operands = operands
        self.span = span
        self.overflow_check = UNCHECKED
        self.unwind = UNWIND_CONTINUE  # or a cleanup block, entered without `dest` written
        self.detail: object = None  # an `Asm`; in the built form, also data for the borrow checker


ASM_IN: Final = 0
ASM_OUT: Final = 1
ASM_LATE_OUT: Final = 2
ASM_IN_OUT: Final = 3
ASM_IN_LATE_OUT: Final = 4
ASM_CONST: Final = 5  # input: a constant
ASM_SYMBOL: Final = 6  # input: a function item or a C_STATIC
ASM_LABEL: Final = 7  # input: an index in the `targets` of this block, which ends here with ASM_GOTO


@final
class AsmOperand:
    """An operand of `asm!`. `input_index` and `output_index` index the statement's operands, or are -1. The output
    operand is a place that is written.
    """

    def __init__(self, kind: int, register: str, is_explicit: bool, input_index: int, output_index: int) -> None:
        self.kind: Final = kind
        self.register: Final = register  # a class such as `reg`, or a specific register such as `eax`
        self.is_explicit: Final = is_explicit
        self.input_index: Final = input_index
        self.output_index: Final = output_index


@final
class Asm:
    def __init__(
        self,
        template: list[tuple[str, int, str]],
        operands: list[AsmOperand],
        options: list[str],
        clobber_abis: list[str],
    ) -> None:
        self.template: Final = template  # text, then the placeholder after it: an index in `operands` or -1, a modifier
        self.operands: Final = operands
        self.options: Final = options
        self.clobber_abis: Final = clobber_abis


# Terminators.
UNREACHABLE: Final = 0  # also after a call that never returns
GOTO: Final = 1
IF: Final = 2  # to targets[0] if the bool `operand` is true, else to targets[1]
SWITCH: Final = 3  # to targets[i] if the integer or char `operand` is values[i], else to the last target
SWITCH_VARIANT: Final = 4  # `operand`: an enum's place; values: variant indices. A last target only if some are omitted
RETURN: Final = 5
RESUME: Final = 6  # ends cleanup: unwinding continues in the caller
ASM_GOTO: Final = 7  # to targets[0], unless the ASM before it jumped to another
FALSE_EDGE: Final = 8  # built only: to targets[0]; the borrow checker must assume the others possible too
YIELD: Final = 9  # built only: suspends, to resume at targets[0]. values: the unwind node, then the locals in scope

NO_INTS: Final[list[int]] = []  # shared: assign a new list instead of appending


@final
class BasicBlock:
    def __init__(self, is_cleanup: bool = False) -> None:
        self.statements: list[Statement] = []
        self.is_cleanup = (
            is_cleanup  # runs during unwinding; reached by unwind edges and from other cleanup blocks only
        )
        self.terminator = UNREACHABLE
        self.operand: Operand | None = None
        self.values = NO_INTS
        self.targets = NO_INTS
        self.span = 0

    def set_goto(self, target: int) -> None:
        self.terminator = GOTO
        self.operand = None
        self.values = NO_INTS
        self.targets = [target]


LOCAL_MUTABLE: Final = 1  # declared `mut`
LOCAL_DEFERRED: Final = 2  # declared without a value
LOCAL_GUARD_REF: Final = 4  # a reference that replaces a binding while its guard runs
LOCAL_STATIC_REF: Final = 8  # holds a C_STATIC
LOCAL_DEREF_TEMP: Final = 16  # the result of an overloaded `*`
LOCAL_INDEX_TEMP: Final = 32  # the result of an overloaded `[]`
LOCAL_OPERAND: Final = 64  # a temporary that is initialized wherever it is to be dropped


@final
class LocalDecl:
    def __init__(self, ty: Ty, name: str = "", span: int = 0, flags: int = 0) -> None:
        self.ty = ty
        self.name = name  # empty unless the user declared it
        self.span = span
        self.scope_length = 0  # if named: the number of tokens from its name to the end of its scope, if that is known
        self.flags = flags  # for the borrow checker; not stored


@final
class Body:
    """The MIR of a function, constant, static, closure or coroutine. The last two share their parent's generic
    parameters.

    A closure takes its environment (by `&`, `&mut` or value, according to its kind) and the tuple of its arguments. The
    final form of a coroutine is its `poll`: (Pin<&mut Self>, &mut Context) -> Poll<Output>. Its type is laid out like a
    struct of the captures, a u8 state and `saved_types`; an AGGREGATE initializes only the captures and the state. In
    a constant or a static, the locals that the value points to have static storage.
    """

    def __init__(self, item: Def, span: int) -> None:
        self.item: Final = item
        self.span = span
        self.param_count = 0
        self.locals: list[LocalDecl] = []
        self.blocks: list[BasicBlock] = []
        self.promoted: list[Body] = []  # without parameters; each gives the value that a C_PROMOTED points to
        self.saved_types: list[Ty] = []  # of a coroutine: the locals that it keeps while suspended
        self.saved_spans: list[int] = []  # in the workspace, for each: its span, and that of an await that it spans
        self.saved_scopes: list[int] = []  # a start and an end for each; two with disjoint ranges may share memory
        self.state_signature = ""  # of a workspace closure or coroutine: the variables in its fields, in each state
        self.drop_body: Body | None = None  # of a coroutine: its drop glue, (*mut Self) -> ()
        # Built only: node i of the drop tree drops `drop_locals[i]` and continues with `drop_parents[i]`, unless that is -1.
        self.drop_locals: list[int] = []
        self.drop_parents: list[int] = []
        self.scope_ends: dict[int, int] = {}  # built only, of a coroutine: the local count at each scope's end
        self.has_raw_derefs = False  # built only
        self.source_info: object = None  # built only: source information for the borrow checker

    def new_local(self, ty: Ty, span: int = 0) -> Place:
        self.locals.append(LocalDecl(ty, "", span))
        return Place(len(self.locals) - 1, NO_PROJECTION, ty, False, span)

    def new_block(self, is_cleanup: bool = False) -> int:
        self.blocks.append(BasicBlock(is_cleanup))
        return len(self.blocks) - 1

    def get_local_place(self, local: int) -> Place:
        return Place(local, NO_PROJECTION, self.locals[local].ty)

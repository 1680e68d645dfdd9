"""The syntax tree of signatures and bodies. The parser builds it, and `resolve` annotates it in place.

After resolution it contains no macro calls, no nodes disabled by `cfg`, and no item statements. Parentheses have no
node. Each `Expr` and `Pat` of a body then has a unique `id`, less than `ResolvedBody.node_count`, that indexes side tables.
`async fn`, async closures, `self` shorthands and destructuring assignment are desugared, as documented at their nodes.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.model.defs import Def
from rbuild.compiler.syntax.items import ItemSyntax
from rbuild.compiler.syntax.tokens import NO_TOKENS, ROOT_CONTEXTS, SyntaxContext, Token

_DEFAULT_CONTEXT: Final = ROOT_CONTEXTS[2021]

# Attributes

ATTR_WORD: Final = 0  # `name`
ATTR_LIST: Final = 1  # `name(args)`
ATTR_VALUE: Final = 2  # `name = value`
ATTR_LITERAL: Final = 3  # a literal among `args`


@final
class Attr:
    """An attribute, or one of its arguments. `cfg_attr` is already expanded, and `unsafe(..)` is unwrapped."""

    def __init__(self, form: int, name: str, span: int) -> None:
        self.form = form
        self.name: Final = name  # the path, joined by `::`
        self.span = span
        self.value = ""  # the contents of a string; the source text of any other literal
        self.args: list[Attr] = NO_ATTRS
        self.tokens: list[Token] = NO_TOKENS  # all tokens between the square brackets
        self.bracket_context: SyntaxContext | None = None  # None for an argument of another attribute
        self.is_well_formed = True  # whether `args` or `value` hold all that follows the name
        self.is_inner = False
        self.is_unsafe = False

    def get_call_site(self) -> SyntaxContext:
        """Return the context of `Span::call_site()` in the procedural macro that this attribute or argument names."""
        return self.bracket_context or self.tokens[0].context


NO_ATTRS: Final[list[Attr]] = []

# Paths

RES_ERROR: Final = 0  # already reported
RES_DEF: Final = 1  # item. In a value path, a STRUCT or VARIANT is its constructor
RES_LOCAL: Final = 2  # index: into `ResolvedBody.locals`
RES_PARAM: Final = 3  # a type or const parameter. item: its owner; index: into the owner's `Signature.generics`
RES_PRIMITIVE: Final = 4  # the name is that of segment `resolved_count - 1`
RES_SELF_TYPE: Final = 5  # `Self`, as a type or as a constructor. item: the IMPL, TRAIT, STRUCT, ENUM or UNION
RES_QUALIFIED: Final = 6  # `<T>::name`: nothing is resolved but `qself`


@final
class Segment:
    def __init__(self, name: str, span: int, args: GenericArgs | None = None) -> None:
        self.name: Final = name
        self.span: Final = span
        self.args = args


@final
class Path:
    """A path. `res` is the resolution of the first `resolved_count` segments; the rest are associated items, which the
    type checker resolves.

    `Vec::<T>::new`, `T::Item`, `Default::default` and `Self::Some` have one unresolved segment. `Option::Some` has
    none. `<T as a::Trait>::name` has `qself` and the segments `a`, `Trait`, `name`, of which the first two resolve to
    the trait.
    """

    def __init__(self, segments: list[Segment], span: int, context: SyntaxContext = _DEFAULT_CONTEXT) -> None:
        self.segments: Final = segments
        self.span = span
        self.context: Final = context  # the syntax context of the first segment
        self.is_global = False
        self.qself: Type | None = None
        self.res = RES_ERROR
        self.item: Def | None = None
        self.index = 0
        self.resolved_count = 0
        self.source = 0  # its syntactic position, a SOURCE_ constant of the resolver; set only in the workspace
        self.scope: Def | None = None  # the enclosing module or block, for trait lookup and privacy


LT_ERROR: Final = 0
LT_STATIC: Final = 1
LT_ELIDED: Final = 2  # `'_`, or nothing after `&`
LT_PARAM: Final = 3  # owner; index: into the owner's `Signature.generics`
LT_BOUND: Final = 4  # param: the declaring element of a `binder` list; index: its index in that list


@final
class Lifetime:
    def __init__(self, name: str, span: int) -> None:
        self.name: Final = name  # includes the quote; empty if omitted
        self.span: Final = span
        self.res = LT_ELIDED
        self.owner: Def | None = None
        self.index = 0
        self.param: GenericParam | None = None


@final
class Constraint:
    """An associated type constraint in generic arguments: `Item = T` (`ty`) or `Item: Bounds` (`bounds`)."""

    def __init__(self, segment: Segment, ty: Type | None, bounds: list[Bound]) -> None:
        self.segment: Final = segment
        self.ty = ty
        self.bounds: Final = bounds


@final
class GenericArgs:
    """The generic arguments of a segment. `Fn(A, B) -> C` is desugared to `Fn<(A, B), Output = C>` with `parenthesized`
    set.
    """

    def __init__(self, span: int) -> None:
        self.span = span
        self.lifetimes: Final[list[Lifetime]] = []
        self.types: Final[list[Type]] = []  # a constant is a ConstArg; `_` is an InferType for either
        self.constraints: Final[list[Constraint]] = []
        self.parenthesized = False


@final
class Bound:
    """A trait bound (`path`) or an outlives bound (`lifetime`)."""

    def __init__(self, path: Path | None, lifetime: Lifetime | None, span: int) -> None:
        self.path: Final = path
        self.lifetime: Final = lifetime
        self.span: Final = span
        self.binder: list[GenericParam] = NO_PARAMS  # `for<'a>`
        self.is_maybe = False  # `?Sized`


PARAM_LIFETIME: Final = 0
PARAM_TYPE: Final = 1
PARAM_CONST: Final = 2


@final
class GenericParam:
    def __init__(self, kind: int, name: str, span: int) -> None:
        self.kind: Final = kind
        self.name: Final = name
        self.span: Final = span
        self.bounds: list[Bound] = []
        self.ty: Type | None = None  # the type of a const parameter
        self.default: Type | None = None
        self.is_synthetic = False  # desugared from an `impl Trait` in a parameter's type
        self.attrs: list[Attr] = NO_ATTRS


NO_PARAMS: Final[list[GenericParam]] = []


@final
class WherePredicate:
    """A predicate of a `where` clause: `for<binder> ty: bounds` or `lifetime: bounds`."""

    def __init__(self, ty: Type | None, lifetime: Lifetime | None, bounds: list[Bound], span: int) -> None:
        self.ty = ty
        self.lifetime: Final = lifetime
        self.bounds: Final = bounds
        self.span: Final = span
        self.binder: list[GenericParam] = NO_PARAMS


@final
class MacroCall:
    def __init__(self, path: Path, tokens: list[Token], delimiter: str, span: int) -> None:
        self.path: Final = path
        self.tokens: Final = tokens  # between the delimiters
        self.delimiter: Final = delimiter
        self.span: Final = span


# Types


class Type:
    def __init__(self, span: int) -> None:
        self.span = span


@final
class PathType(Type):
    """A path in type position. Before edition 2021 a path that names a trait means `dyn Trait`, and becomes a DynType."""

    def __init__(self, path: Path) -> None:
        self.span = path.span
        self.path: Final = path


@final
class RefType(Type):
    def __init__(self, lifetime: Lifetime, mutable: bool, pointee: Type, span: int) -> None:
        self.span = span
        self.lifetime: Final = lifetime
        self.mutable: Final = mutable
        self.pointee = pointee


@final
class PtrType(Type):
    def __init__(self, mutable: bool, pointee: Type, span: int) -> None:
        self.span = span
        self.mutable: Final = mutable
        self.pointee = pointee


@final
class SliceType(Type):
    def __init__(self, element: Type, span: int) -> None:
        self.span = span
        self.element = element


@final
class ArrayType(Type):
    def __init__(self, element: Type, length: Type, span: int) -> None:
        self.span = span
        self.element = element
        self.length = length  # a ConstArg or an InferType


@final
class TupleType(Type):
    def __init__(self, elements: list[Type], span: int) -> None:
        self.span = span
        self.elements: Final = elements


@final
class FnType(Type):
    def __init__(self, inputs: list[Type], output: Type, span: int) -> None:
        self.span = span
        self.inputs: Final = inputs
        self.output = output
        self.binder: list[GenericParam] = NO_PARAMS
        self.abi = "Rust"
        self.is_unsafe = False
        self.is_variadic = False


@final
class DynType(Type):
    def __init__(self, bounds: list[Bound], span: int) -> None:
        self.span = span
        self.bounds: Final = bounds
        self.has_keyword = True


@final
class ImplType(Type):
    """An `impl Trait` return type. In a parameter it is desugared to a PathType of a synthetic GenericParam."""

    def __init__(self, bounds: list[Bound], span: int, edition: int) -> None:
        self.span = span
        self.bounds: Final = bounds
        self.edition: Final = edition  # from 2024 on it captures every lifetime in scope
        self.item: Def | None = None  # the OPAQUE, a child of the function
        self.captures: GenericArgs | None = None  # `use<..>`


@final
class ConstArg(Type):
    """A constant in type position: an array length, a const argument or default, or a discriminant.

    It has either `item`, an ANON_CONST, or `value`: a Literal, a negated Literal, or a PathExpr of a const parameter or
    of a free constant. An inline `value` has no `id`.
    """

    def __init__(self, value: Expr | None, tokens: list[Token], span: int) -> None:
        self.span = span
        self.value = value
        self.item: Def | None = None
        self.tokens: Final = tokens


@final
class NeverType(Type):
    pass


@final
class InferType(Type):
    pass


@final
class ErrorType(Type):
    pass


@final
class MacroType(Type):
    def __init__(self, call: MacroCall) -> None:
        self.span = call.span
        self.call: Final = call


# Signatures

FORM_NAMED: Final = 0
FORM_TUPLE: Final = 1
FORM_UNIT: Final = 2


@final
class FieldDecl:
    def __init__(self, name: str, ty: Type, span: int) -> None:
        self.name = name  # "0", "1", .. in a tuple
        self.ty = ty
        self.span: Final = span
        self.visibility_scope: Def | None = None  # the module inside which it can be named; None if public
        self.visibility: list[Token] = NO_TOKENS
        self.attrs: list[Attr] = NO_ATTRS


@final
class Signature:
    """An item without its body and its members. The comment on each field lists the item kinds that use it."""

    def __init__(self, span: int) -> None:
        self.span = span  # the header
        self.generics: list[GenericParam] = []  # lifetimes, the other declared ones, then synthetic ones
        self.predicates: list[WherePredicate] = []
        # FN: the return type, `()` if none is declared. CONST, STATIC: its type. IMPL: the self type.
        # TYPE_ALIAS, ASSOC_TYPE: the value, if any. VARIANT: the discriminant's ConstArg, if any.
        self.ty: Type | None = None
        self.bounds: list[Bound] = []  # TRAIT: supertraits. ASSOC_TYPE, OPAQUE: its bounds
        self.trait: Path | None = None  # IMPL
        self.fields: list[FieldDecl] = []  # STRUCT, UNION, VARIANT
        self.form = FORM_NAMED
        self.inputs: list[Type] = []  # FN; `&self` is `&Self`
        self.has_self = False
        self.opaques: list[ImplType] = []  # FN: every one in `ty`. OPAQUE: itself
        self.abi = "Rust"  # FN, and a foreign STATIC
        self.is_const = False
        self.is_async = False  # `ty` is then `impl Future<Output = ..>`, of edition 2024
        self.is_unsafe = False  # FN, TRAIT, IMPL; also a foreign FN or STATIC that is not marked `safe`
        self.is_variadic = False
        self.is_foreign = False
        self.is_mutable = False  # STATIC
        self.is_auto = False  # TRAIT
        self.is_negative = False  # IMPL
        self.paths: list[Path] = []  # all of them, for lints; set only in the workspace
        self.edition = 2021


# Patterns


class Pat:
    def __init__(self, span: int) -> None:
        self.span = span
        self.id = 0


@final
class WildPat(Pat):
    def __init__(self, span: int) -> None:
        super().__init__(span)


@final
class RestPat(Pat):
    """The rest pattern `..`. After resolution it occurs only as a SlicePat's `rest`, bare or after `name @`."""

    def __init__(self, span: int) -> None:
        super().__init__(span)


@final
class BindingPat(Pat):
    def __init__(
        self, name: str, context: SyntaxContext, by_ref: bool, mutable: bool, subpattern: Pat | None, span: int
    ) -> None:
        super().__init__(span)
        self.name = name
        self.context = context
        self.by_ref = by_ref
        self.mutable = mutable  # `mut x`, or with `by_ref`, `ref mut x`
        self.subpattern = subpattern  # after `@`
        self.local = 0  # the alternatives of an OrPat bind the same locals


@final
class LiteralPat(Pat):
    def __init__(self, value: Expr, span: int) -> None:
        super().__init__(span)
        self.value = value  # a Literal or a negated one


@final
class RangePat(Pat):
    def __init__(self, low: Expr | None, high: Expr | None, inclusive: bool, span: int) -> None:
        super().__init__(span)
        self.low = low  # a Literal, a negated one, or a PathExpr
        self.high = high
        self.inclusive = inclusive


@final
class PathPat(Pat):
    """A constant, a unit struct or a unit variant."""

    def __init__(self, path: Path, span: int) -> None:
        super().__init__(span)
        self.path = path


@final
class TupleStructPat(Pat):
    def __init__(self, path: Path, elements: list[Pat], span: int) -> None:
        super().__init__(span)
        self.path = path
        self.elements = elements
        self.rest = -1  # how many elements come before `..`; -1 without one


@final
class TuplePat(Pat):
    def __init__(self, elements: list[Pat], span: int) -> None:
        super().__init__(span)
        self.elements = elements
        self.rest = -1  # as in a TupleStructPat


@final
class FieldPat:
    def __init__(self, name: str, pat: Pat, is_shorthand: bool, span: int) -> None:
        self.span = span
        self.name = name
        self.pat = pat
        self.is_shorthand = is_shorthand
        self.attrs: list[Attr] = NO_ATTRS


@final
class StructPat(Pat):
    def __init__(self, path: Path, fields: list[FieldPat], has_rest: bool, span: int) -> None:
        super().__init__(span)
        self.path = path
        self.fields = fields
        self.has_rest = has_rest


@final
class RefPat(Pat):
    def __init__(self, pat: Pat, mutable: bool, span: int) -> None:
        super().__init__(span)
        self.pat = pat
        self.mutable = mutable


@final
class SlicePat(Pat):
    def __init__(self, prefix: list[Pat], span: int) -> None:
        super().__init__(span)
        self.prefix = prefix
        self.rest: Pat | None = None  # a RestPat, or a BindingPat whose `subpattern` is None
        self.suffix: list[Pat] = []


@final
class OrPat(Pat):
    def __init__(self, alternatives: list[Pat], span: int) -> None:
        super().__init__(span)
        self.alternatives = alternatives


@final
class ErrorPat(Pat):
    def __init__(self, span: int) -> None:
        super().__init__(span)


@final
class MacroPat(Pat):
    def __init__(self, call: MacroCall, span: int) -> None:
        super().__init__(span)
        self.call = call


# Expressions

LIT_INT: Final = 0  # int_value, suffix
LIT_FLOAT: Final = 1  # text, without underscores; suffix. `1f32` is one too
LIT_BOOL: Final = 2  # int_value
LIT_CHAR: Final = 3  # int_value
LIT_BYTE: Final = 4  # int_value
LIT_STR: Final = 5  # text
LIT_BYTE_STR: Final = 6  # data
LIT_C_STR: Final = 7  # data, with the final NUL

NEG: Final = 0
NOT: Final = 1
DEREF: Final = 2

ADD: Final = 0
SUB: Final = 1
MUL: Final = 2
DIV: Final = 3
REM: Final = 4
BIT_AND: Final = 5
BIT_OR: Final = 6
BIT_XOR: Final = 7
SHL: Final = 8
SHR: Final = 9
EQ: Final = 10
NE: Final = 11
LT: Final = 12
LE: Final = 13
GT: Final = 14
GE: Final = 15
AND: Final = 16
OR: Final = 17
OPERATORS: Final = ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "==", "!=", "<", "<=", ">", ">=", "&&", "||"]


class Expr:
    def __init__(self, span: int) -> None:
        self.span = span
        self.id = 0
        self.attrs: list[Attr] | None = None
        self.parenthesized = False  # also set if a macro captured it as one fragment
        self.has_parentheses = False  # set only for explicit parentheses


@final
class Literal(Expr):
    def __init__(self, kind: int, span: int) -> None:
        super().__init__(span)
        self.kind = kind
        self.int_value = 0
        self.text = ""
        self.data = b""
        self.suffix = ""
        self.error_message = ""  # reported during resolution, unless `cfg` removes the literal


@final
class PathExpr(Expr):
    def __init__(self, path: Path, span: int) -> None:
        super().__init__(span)
        self.path = path


@final
class Unary(Expr):
    def __init__(self, op: int, operand: Expr, span: int) -> None:
        super().__init__(span)
        self.op = op
        self.operand = operand


@final
class Binary(Expr):
    """A binary operation. A let chain is a tree of AND nodes with Let nodes among its leaves."""

    def __init__(self, op: int, left: Expr, right: Expr, span: int) -> None:
        super().__init__(span)
        self.op = op
        self.left = left
        self.right = right


@final
class Assign(Expr):
    """An assignment. `(a, b) = v` is desugared to `{ let (x, y) = v; a = x; b = y; }`."""

    def __init__(self, target: Expr, value: Expr, span: int) -> None:
        super().__init__(span)
        self.target = target
        self.value = value


@final
class AssignOp(Expr):
    def __init__(self, op: int, target: Expr, value: Expr, span: int) -> None:
        super().__init__(span)
        self.op = op
        self.target = target
        self.value = value


@final
class Borrow(Expr):
    def __init__(self, operand: Expr, mutable: bool, is_raw: bool, span: int) -> None:
        super().__init__(span)
        self.operand = operand
        self.mutable = mutable
        self.is_raw = is_raw


@final
class Cast(Expr):
    def __init__(self, operand: Expr, ty: Type, span: int) -> None:
        super().__init__(span)
        self.operand = operand
        self.ty = ty


@final
class Call(Expr):
    def __init__(self, callee: Expr, args: list[Expr], span: int) -> None:
        super().__init__(span)
        self.callee = callee
        self.args = args
        self.tokens = NO_TOKENS  # with `open_paren_index`, locates the tokens of the arguments
        self.open_paren_index = 0


@final
class MethodCall(Expr):
    def __init__(self, receiver: Expr, method: Segment, args: list[Expr], edition: int, span: int) -> None:
        super().__init__(span)
        self.receiver = receiver
        self.method = method
        self.args = args
        self.edition = edition
        self.scope: Def | None = None  # as in a Path


@final
class FieldAccess(Expr):
    def __init__(self, operand: Expr, name: str, name_span: int, span: int) -> None:
        super().__init__(span)
        self.operand = operand
        self.name = name  # digits for a tuple
        self.name_span = name_span


@final
class Index(Expr):
    def __init__(self, operand: Expr, index: Expr, brackets_span: int, span: int) -> None:
        super().__init__(span)
        self.operand = operand
        self.index = index
        self.brackets_span = brackets_span  # where a panic in an `Index` impl is reported


@final
class TupleExpr(Expr):
    def __init__(self, elements: list[Expr], span: int) -> None:
        super().__init__(span)
        self.elements = elements


@final
class ArrayExpr(Expr):
    def __init__(self, elements: list[Expr], span: int) -> None:
        super().__init__(span)
        self.elements = elements


@final
class Repeat(Expr):
    def __init__(self, element: Expr, length: Type, span: int) -> None:
        super().__init__(span)
        self.element = element
        self.length = length  # a ConstArg or an InferType


@final
class FieldInit:
    def __init__(self, name: str, value: Expr, is_shorthand: bool, span: int) -> None:
        self.span = span
        self.name = name
        self.value = value
        self.is_shorthand = is_shorthand
        self.attrs: list[Attr] = NO_ATTRS


@final
class StructExpr(Expr):
    def __init__(self, path: Path, fields: list[FieldInit], base: Expr | None, span: int) -> None:
        super().__init__(span)
        self.path = path
        self.fields = fields
        self.base = base
        self.has_rest = False  # a bare `..`, in a destructuring assignment


@final
class Range(Expr):
    def __init__(self, low: Expr | None, high: Expr | None, inclusive: bool, span: int) -> None:
        super().__init__(span)
        self.low = low
        self.high = high
        self.inclusive = inclusive


@final
class Label:
    def __init__(self, name: str, context: SyntaxContext, span: int) -> None:
        self.span = span
        self.name = name
        self.context = context


@final
class Block(Expr):
    def __init__(self, stmts: list[Stmt], tail: Expr | None, edition: int, span: int) -> None:
        super().__init__(span)
        self.stmts = stmts
        self.tail = tail
        self.edition = edition
        self.is_unsafe = False
        self.label: Label | None = None


@final
class Let(Expr):
    """A `let` expression in a condition or a guard."""

    def __init__(self, pat: Pat, value: Expr, span: int) -> None:
        super().__init__(span)
        self.pat = pat
        self.value = value


@final
class If(Expr):
    def __init__(self, condition: Expr, then_branch: Block, else_branch: Expr | None, edition: int, span: int) -> None:
        super().__init__(span)
        self.condition = condition
        self.then_branch = then_branch
        self.else_branch = else_branch
        self.edition = edition


@final
class Arm:
    def __init__(self, pat: Pat, guard: Expr | None, body: Expr, span: int) -> None:
        self.span = span
        self.pat = pat
        self.guard = guard
        self.body = body
        self.attrs: list[Attr] = NO_ATTRS


@final
class Match(Expr):
    def __init__(self, scrutinee: Expr, arms: list[Arm], span: int) -> None:
        super().__init__(span)
        self.scrutinee = scrutinee
        self.arms = arms


@final
class Loop(Expr):
    def __init__(self, body: Block, span: int) -> None:
        super().__init__(span)
        self.body = body
        self.label: Label | None = None


@final
class While(Expr):
    def __init__(self, condition: Expr, body: Block, span: int) -> None:
        super().__init__(span)
        self.condition = condition
        self.body = body
        self.label: Label | None = None


@final
class For(Expr):
    def __init__(self, pat: Pat, iterable: Expr, body: Block, span: int) -> None:
        super().__init__(span)
        self.pat = pat
        self.iterable = iterable
        self.body = body
        self.label: Label | None = None


@final
class Break(Expr):
    def __init__(self, label: Label | None, value: Expr | None, span: int) -> None:
        super().__init__(span)
        self.label = label
        self.value = value
        self.target = -1  # the `id` of the Loop, While, For or Block; a jump without one becomes an ErrorExpr


@final
class Continue(Expr):
    def __init__(self, label: Label | None, span: int) -> None:
        super().__init__(span)
        self.label = label
        self.target = -1


@final
class Return(Expr):
    def __init__(self, value: Expr | None, span: int) -> None:
        super().__init__(span)
        self.value = value


@final
class Try(Expr):
    def __init__(self, operand: Expr, span: int) -> None:
        super().__init__(span)
        self.operand = operand


@final
class Await(Expr):
    def __init__(self, operand: Expr, span: int) -> None:
        super().__init__(span)
        self.operand = operand


@final
class Param:
    def __init__(self, pat: Pat, ty: Type | None, span: int) -> None:
        self.span = span
        self.pat = pat
        self.ty = ty  # the declared type of a closure parameter
        self.attrs: list[Attr] = NO_ATTRS


@final
class Closure(Expr):
    """A closure. If `is_async`, its body is an AsyncBlock desugared as for an `async fn`, which holds the declared
    `output`.
    """

    def __init__(
        self, params: list[Param], output: Type | None, body: Expr, is_move: bool, edition: int, span: int
    ) -> None:
        super().__init__(span)
        self.params = params
        self.output = output
        self.body = body
        self.is_move = is_move
        self.edition = edition
        self.is_async = False
        self.item: Def | None = None  # like that of an AsyncBlock or a ConstBlock, a child of `ResolvedBody.item`


ASYNC_BLOCK: Final = 0
ASYNC_FN: Final = 1
ASYNC_CLOSURE: Final = 2


@final
class AsyncBlock(Expr):
    """An async block. `async fn f(pat: T)` is desugared to `f(p: T) { async move { let mut p = p; let pat = p; body }
    }`.
    """

    def __init__(self, body: Block, is_move: bool, edition: int, span: int) -> None:
        super().__init__(span)
        self.body = body
        self.is_move = is_move
        self.edition = edition
        self.origin = ASYNC_BLOCK
        self.output: Type | None = None
        self.item: Def | None = None


@final
class ConstBlock(Expr):
    def __init__(self, body: Block, span: int) -> None:
        super().__init__(span)
        self.body = body
        self.item: Def | None = None


@final
class FormatArgs(Expr):
    """A call of `format_args!`. Each of `args` is borrowed once, in order.

    `slots` are the elements of `Arguments.args`, which `template` refers to: an index into `args`, and the name of a
    trait in `core::fmt`, or "" for a width or precision, which is a `usize`. Without slots the template is plain text.
    """

    def __init__(self, template: bytes, args: list[Expr], slots: list[tuple[int, str]], span: int) -> None:
        super().__init__(span)
        self.template = template
        self.args = args
        self.slots = slots


@final
class OffsetOf(Expr):
    def __init__(self, ty: Type, fields: list[str], span: int) -> None:
        super().__init__(span)
        self.ty = ty
        self.fields = fields


@final
class InlineAsmOperand:
    def __init__(self, kind: str, register: str, is_explicit: bool, span: int) -> None:
        self.span = span
        self.kind = kind  # in, out, lateout, inout, inlateout, const, sym or label
        self.register = register  # a class such as `reg`, or the name of one register
        self.is_explicit = is_explicit
        self.value: Expr | None = None  # in, inout; const: a ConstBlock; sym: a PathExpr; label: a Block
        self.place: Expr | None = None  # out, and inout with `=>`; None for `_`
        self.is_split = False  # inout with `=>`; without it `value` is the place too


@final
class InlineAsm(Expr):
    def __init__(self, macro: str, span: int) -> None:
        super().__init__(span)
        self.macro = macro  # asm, global_asm or naked_asm
        self.pieces: list[tuple[str, int, str]] = []  # text, then an operand's index (or -1) and its modifier
        self.operands: list[InlineAsmOperand] = []
        self.options: list[str] = []
        self.clobber_abis: list[str] = []


@final
class Underscore(Expr):
    """The expression `_`. It exists only before resolution."""

    def __init__(self, span: int) -> None:
        super().__init__(span)


@final
class ErrorExpr(Expr):
    def __init__(self, span: int) -> None:
        super().__init__(span)


@final
class MacroExpr(Expr):
    def __init__(self, call: MacroCall, span: int) -> None:
        super().__init__(span)
        self.call = call
        self.is_optional = False  # in a list or at the end of a block, `cfg` may remove its expansion


# Statements and bodies


class Stmt:
    span: int


@final
class LetStmt(Stmt):
    def __init__(self, pat: Pat, ty: Type | None, value: Expr | None, else_block: Block | None, span: int) -> None:
        self.span = span
        self.pat = pat
        self.ty = ty
        self.value = value
        self.else_block = else_block
        self.attrs: list[Attr] = NO_ATTRS


@final
class ExprStmt(Stmt):
    def __init__(self, value: Expr, has_semicolon: bool, span: int) -> None:
        self.span = span
        self.value = value
        self.has_semicolon = has_semicolon  # without one, the value must be `()`
        self.is_macro_value = False  # it ends the expansion of a call in the source, whose `;` discards its value


@final
class ItemStmt(Stmt):
    """An item declared in a block. It exists only before resolution."""

    def __init__(self, syntax: ItemSyntax, span: int) -> None:
        self.span = span
        self.syntax = syntax


@final
class Local:
    def __init__(self, name: str, mutable: bool, by_ref: bool, span: int) -> None:
        self.span = span
        self.name = name
        self.mutable = mutable
        self.by_ref = by_ref
        self.is_used = False  # whether any path names it


@final
class ResolvedBody:
    """The body of a FN, CONST, STATIC, ANON_CONST or GLOBAL_ASM (whose value is an InlineAsm)."""

    def __init__(self, item: Def, scope: Def, params: list[Pat], value: Expr) -> None:
        self.item: Final = item
        self.scope: Final = scope  # the enclosing module or block, for the privacy of fields and methods
        self.params: Final = params  # their types are `Signature.inputs`
        self.value = value
        self.locals: list[Local] = []
        self.node_count = 0
        self.edition = 2021
        self.has_errors = False
        self.referenced_items: list[Def] = []  # the items that its paths resolve to
        self.paths: list[Path] = []  # those that name no local, for lints; set only in the workspace
        self.buffered_lints: list[tuple[str, str, int]] = []  # from built-in macros: the lint, its message, its span
        self.lint_scopes: list[tuple[int, list[Attr]]] = []  # the spans that have attributes, outermost first

"""The source information that the built form of a body retains for the borrow checker."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.infer.results import ClosureInfo, InferenceResult
from rbuild.compiler.mir.ir import Const
from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.spans import EXPANDED, NEXT_TOKEN
from rbuild.compiler.syntax import ast
from rbuild.compiler.types.ty.kinds import Ty


@final
class SourceInfo:
    def __init__(self, tree: ast.ResolvedBody, inference: InferenceResult, async_closures: set[Def]) -> None:
        self.async_closures: Final = async_closures  # of the whole item
        self.tree: Final = tree
        self.inference: Final = inference
        self.closure: ClosureInfo | None = None  # if the body is a closure's or a coroutine's
        self.closure_expr: ast.Expr | None = None  # the expression that creates it
        self.variables: Final[dict[int, int]] = {}  # a variable's local, by its index in `tree`
        self.annotations: Final[dict[int, Ty]] = {}  # the declared types of locals, if they contain regions
        self.constant_self_types: Final[dict[Const, Ty]] = {}  # the `T` of a path `T::NAME`, if it names a region
        self.parameters: Final[list[int]] = []  # of a closure: the locals that its tuple of arguments is unpacked into
        self.deferred_locals: Final[list[int]] = []  # the variables that are declared without a value
        self.guard_names: Final[dict[int, str]] = {}  # the variable behind each LOCAL_GUARD_REF


@final
class CaptureInfo:
    """The `detail` of a statement that borrows or moves a place for a closure."""

    def __init__(self, closure: ClosureInfo, header_span: int) -> None:
        self.closure: Final = closure
        self.header_span: Final = header_span  # the span of its parameters


@final
class SelfTypeAnnotation:
    """The `detail` of a call through a path `T::name`, where `T` names a region."""

    def __init__(self, ty: Ty) -> None:
        self.ty: Final = ty


@final
class LifetimeArgsAnnotation:
    """The `detail` of a call that names the function's own lifetimes."""

    def __init__(self, lifetimes: list[ast.Lifetime], inner_detail: object) -> None:
        self.lifetimes: Final = lifetimes
        self.inner_detail: Final = inner_detail  # what the detail would be without them


# The `detail` of a USE that moves a value into a binding of a pattern.
DETAIL_BINDING: Final = "binds"
# That of the write in an assignment expression, plain or compound.
DETAIL_ASSIGNMENT: Final = "assigns"
DETAIL_ARRAY_TO_ELEMENT: Final = "array to element"  # a cast from a reference to an array to a pointer to its element


def get_first_token_span(span: int) -> int:
    return span & -NEXT_TOKEN | span & EXPANDED

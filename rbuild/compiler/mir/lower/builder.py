"""The state of the MIR builder, which the lowering functions of this package take as their first argument."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.infer.results import (
    Capture,
    InferenceResult,
)
from rbuild.compiler.mir.ir import (
    UNWIND_CONTINUE,
    BasicBlock,
    Body,
    Const,
    Operand,
    Place,
)
from rbuild.compiler.mir.source_info import (
    SourceInfo,
)
from rbuild.compiler.mir.type_queries import (
    TypeQueries,
)
from rbuild.compiler.model.defs import CLOSURE, COROUTINE, FN, Def
from rbuild.compiler.syntax import ast

STATIC_SCOPE: Final = -1  # the scope of the temporaries that a constant's value borrows


@final
class SharedBuilderState:
    """The state shared by the builders of an item's body and of the closures inside it."""

    def __init__(
        self, tree: ast.ResolvedBody, inference: InferenceResult, for_borrowck: bool, overflow_mode: int
    ) -> None:
        self.tree: Final = tree
        self.inference: Final = inference
        self.for_borrowck: Final = for_borrowck  # whether the borrow checker will read the result
        self.overflow_mode: Final = overflow_mode
        self.type_queries: Final = TypeQueries(tree.item)
        self.bodies: Final[dict[Def, Body]] = {}
        self.async_closures: Final[set[Def]] = set()


@final
class ScheduledDrop:
    def __init__(self, local: int, needs_drop: bool) -> None:
        self.local: Final = local
        self.needs_drop: Final = needs_drop
        self.drop_node = UNWIND_CONTINUE  # in the drop tree: for this local and all before it


@final
class JumpTarget:
    """The target block of a jump, and the outermost scope that the jump exits."""

    def __init__(self, scope: int, block: int) -> None:
        self.scope: Final = scope
        self.block: Final = block


@final
class BreakableScope:
    def __init__(self, dest: Place, break_target: JumpTarget, continue_target: JumpTarget) -> None:
        self.dest: Final = dest
        self.break_target: Final = break_target
        self.continue_target: Final = continue_target


class Dispatcher:
    """The recursive entry points of lowering. A module calls those above it through this, to avoid import cycles."""

    def lower_into(self, builder: Builder, dest: Place, expr: ast.Expr) -> None:
        """Evaluate the adjusted `expr` into `dest`. A value of type `()` may be left unwritten."""
        raise NotImplementedError

    def lower_adjusted_into(self, builder: Builder, dest: Place, expr: ast.Expr, adjustment_count: int) -> None:
        """Like `lower_into`, but apply only the first `adjustment_count` adjustments."""
        raise NotImplementedError

    def lower_operand(self, builder: Builder, expr: ast.Expr) -> Operand:
        """Return the value of `expr` as an operand, which must be used before anything else is evaluated."""
        raise NotImplementedError

    def lower_operands(self, builder: Builder, exprs: list[ast.Expr]) -> list[Operand]:
        raise NotImplementedError

    def lower_condition(self, builder: Builder, expr: ast.Expr, else_target: JumpTarget) -> None:
        """Continue if `expr` is true, and otherwise go to `else_target`. Its bindings are added to the innermost scope."""
        raise NotImplementedError

    def lower_promoted(self, builder: Builder, expr: ast.Expr, adjustment_count: int) -> Const:
        """Return a reference to the value of `expr`, which a separate promoted body computes."""
        raise NotImplementedError

    def lower_nested_or_builtin_into(self, builder: Builder, dest: Place, expr: ast.Expr) -> None:
        """Lower a closure, an inline constant or a built-in macro into `dest`."""
        raise NotImplementedError

    def lower_inline_constant(self, builder: Builder, expr: ast.ConstBlock) -> Const:
        raise NotImplementedError


@final
class Builder:
    """The state of one MIR body under construction."""

    def __init__(self, dispatcher: Dispatcher, shared: SharedBuilderState, item: Def, span: int) -> None:
        self.dispatcher: Final = dispatcher
        self.shared: Final = shared
        self.inference: Final = shared.inference
        self.types: Final = shared.inference.types
        self.adjustments: Final = shared.inference.adjustments
        self.type_queries: Final = shared.type_queries
        self.for_borrowck: Final = shared.for_borrowck
        self.marks_storage: Final = shared.for_borrowck or item.kind == COROUTINE
        self.overflow_mode = shared.overflow_mode
        self.body: Final = Body(item, span)
        self.block = BasicBlock()
        self.body.blocks.append(self.block)
        self.scheduled_drops: Final[list[ScheduledDrop]] = []
        self.scope_starts: Final[list[int]] = []  # per open scope: where its locals start in `scheduled_drops`
        self.temp_scope = 0
        self.extended_scopes: Final[
            dict[int, int]
        ] = {}  # the scopes of temporaries that outlive `temp_scope`, by expression
        self.variables: Final[dict[int, Place]] = {}
        # A captured variable is the local -1 - its index until a statement is emitted, when its whole place is known.
        self.captures: list[Capture] = []
        self.capture_places: list[Place] = []
        self.uncaptured_places: Final[list[Place]] = []  # those that are only mentioned
        self.is_nested = False
        self.promoted_owner: Body | None = None
        self.drop_nodes: Final[dict[int, int]] = {}
        self.cached_node_count = 0
        self.exit_blocks: Final[dict[tuple[int, int], int]] = {}
        self.unit_local = -1
        self.never_local = -1
        self.is_constant = item.kind != FN and item.kind != CLOSURE and item.kind != COROUTINE
        self.may_overflow = False
        self.source_info: Final = SourceInfo(shared.tree, shared.inference, shared.async_closures)
        self.breakables: Final[dict[int, BreakableScope]] = {}
        self.return_block = -1

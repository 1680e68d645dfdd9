"""A builder for the monomorphic MIR of shims."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.mir.ir import (
    C_ZERO_SIZED,
    CALL,
    DROP,
    RESUME,
    RETURN,
    UNWIND_ABORT,
    UNWIND_CONTINUE,
    BasicBlock,
    Body,
    Const,
    Operand,
    Place,
    Statement,
)
from rbuild.compiler.model.defs import Def
from rbuild.compiler.model.spans import NO_SPAN
from rbuild.compiler.types.ty.kinds import Ty


@final
class ShimBuilder:
    def __init__(self, item: Def, inputs: list[Ty], output: Ty, span: int = NO_SPAN) -> None:
        self.body: Final = Body(item, span)
        self.return_place: Final = self.body.new_local(output)
        self.params: Final = [self.body.new_local(ty) for ty in inputs]
        self.body.param_count = len(inputs)
        self.current_index = self.body.new_block()

    def get_current_block(self) -> BasicBlock:
        return self.body.blocks[self.current_index]

    def emit_statement(self, kind: int, op: int, dest: Place | None, operands: list[Operand], unwind: int = -1) -> None:
        statement = Statement(kind, op, dest, operands, self.body.span)
        statement.unwind = unwind
        self.get_current_block().statements.append(statement)

    def emit_to_temp(self, kind: int, op: int, ty: Ty, operands: list[Operand]) -> Place:
        temporary = self.body.new_local(ty)
        self.emit_statement(kind, op, temporary, operands)
        return temporary

    def emit_call(self, dest: Place, callee: Ty, arguments: list[Operand], unwind: int = UNWIND_CONTINUE) -> None:
        self.emit_statement(CALL, 0, dest, [Const(C_ZERO_SIZED, callee), *arguments], unwind)

    def terminate_block(self, terminator: int, operand: Operand, values: list[int], targets: list[int]) -> None:
        block = self.get_current_block()
        block.terminator = terminator
        block.operand = operand
        block.values = values
        block.targets = targets

    def build_cleanup_block(self, statement: Statement, next_cleanup: int) -> int:
        """Return a new cleanup block that runs `statement` and continues with `next_cleanup`."""
        index = self.body.new_block(True)
        block = self.body.blocks[index]
        statement.unwind = UNWIND_ABORT
        block.statements.append(statement)
        if next_cleanup == UNWIND_CONTINUE:
            block.terminator = RESUME
        else:
            block.set_goto(next_cleanup)
        return index

    def build_drop_cleanup(self, place: Place, next_cleanup: int) -> int:
        return self.build_cleanup_block(Statement(DROP, 0, None, [place], self.body.span), next_cleanup)

    def finish_body(self) -> Body:
        self.get_current_block().terminator = RETURN
        return self.body

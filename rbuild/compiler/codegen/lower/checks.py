"""Lowering of MIR's bounds checks and raw pointer checks."""

from __future__ import annotations

from rbuild.compiler.codegen.lower.context import FunctionContext
from rbuild.compiler.codegen.traps import TRAP_BOUNDS, TRAP_MISALIGNED, TRAP_NULL
from rbuild.compiler.lir.builder import Trap
from rbuild.compiler.lir.ir import AND, EQUAL, NOT_BELOW, NOT_EQUAL, ZERO_WORD, make_immediate
from rbuild.compiler.mir.ir import CHECK_BOUNDS, CHECK_POINTER_BORROW, Statement
from rbuild.compiler.mono.layout import REPR_UNSIZED
from rbuild.compiler.types.ty.kinds import get_pointee


def lower_check(cx: FunctionContext, statement: Statement) -> None:
    operands = statement.operands
    if statement.op == CHECK_BOUNDS:
        cx.builder.emit_check(
            NOT_BELOW,
            8,
            cx.lower_operand_word(operands[0]),
            cx.lower_operand_word(operands[1]),
            cx.make_trap(TRAP_BOUNDS, statement),
        )
    else:
        _lower_pointer_check(cx, statement)


def _lower_pointer_check(cx: FunctionContext, statement: Statement) -> None:
    builder = cx.builder
    pointee_layout = cx.substitution.get_layout(get_pointee(statement.operands[1].ty))
    address = cx.lower_operand_word(statement.operands[0])
    if pointee_layout.repr_kind == REPR_UNSIZED or address.symbol is not None:
        return
    location = cx.get_panic_location(statement.span)
    if pointee_layout.align > 1:
        aligned = builder.emit_binary(AND, 8, address, make_immediate(-pointee_layout.align))
        trap = Trap(TRAP_MISALIGNED, 0, location, None)
        trap.argument = make_immediate(pointee_layout.align)
        builder.emit_check(NOT_EQUAL, 8, aligned, address, trap)
    if pointee_layout.size != 0 or statement.op == CHECK_POINTER_BORROW:
        builder.emit_check(EQUAL, 8, address, ZERO_WORD, Trap(TRAP_NULL, 0, location, None))

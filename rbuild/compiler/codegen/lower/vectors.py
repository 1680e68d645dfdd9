"""Lowering of the intrinsic `vector_op`."""

from __future__ import annotations

from rbuild.compiler.codegen.lower.backend_repr import get_backend_repr
from rbuild.compiler.codegen.lower.context import FunctionContext, PlaceRef
from rbuild.compiler.codegen.target.x86_vectors import assign_neutral_name
from rbuild.compiler.lir.ir import IMMEDIATE, NONE, VECTOR, expect_symbol
from rbuild.compiler.lir.vector import VectorOperation
from rbuild.compiler.mir.ir import Operand, Place


def lower_vector_op(cx: FunctionContext, dest: Place, operands: list[Operand]) -> None:
    """Lower `vector_op(text, immediate, a, b, c)`. The text is a machine instruction, or `NAME.LANE`."""
    text_data = expect_symbol(cx.lower_operand_word(operands[0])).data
    immediate = cx.lower_operand_word(operands[1])
    assert text_data is not None and immediate.kind == IMMEDIATE
    text = text_data.content.decode()
    places = [cx.lower_operand_place(operand) for operand in operands[2:]]
    sources = [place for place in places if place.layout.size > 0]
    layout = cx.substitution.get_layout(dest.ty)
    name, _, lane = text.partition(".")
    operation = VectorOperation(
        "" if lane else text, immediate.number & 255, [source.layout.size for source in sources], layout.size
    )
    if lane:
        operation.name = name
        operation.lane = lane
    else:
        assign_neutral_name(operation)
    addresses = [cx.get_address(source) for source in sources]
    in_memory = get_backend_repr(layout).in_memory
    result = cx.get_address(cx.lower_place(dest)) if in_memory else cx.builder.allocate_temporary(layout.size, 8)
    instr = cx.builder.append_instr(VECTOR, 8, result, NONE)
    instr.extra_operands = addresses
    instr.detail = operation
    if not in_memory:
        cx.assign_from(dest, PlaceRef(layout, result, 0))

"""LLVM instructions for vector operations. LLVM promotes the operands' memory to vector registers."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.codegen.llvm.value_types import POINTER
from rbuild.compiler.codegen.llvm.writer import IrWriter
from rbuild.compiler.codegen.llvm.x86_vectors import emit_machine_instruction, get_machine_lanes
from rbuild.compiler.lir.ir import Instr
from rbuild.compiler.lir.vector import ZERO_LANE, VectorOperation, get_lane_size

# The predicates for floats, for signed and for unsigned integers.
_PREDICATES: Final = {
    "eq": ("oeq", "eq", "eq"),
    "ne": ("une", "ne", "ne"),
    "lt": ("olt", "slt", "ult"),
    "le": ("ole", "sle", "ule"),
    "gt": ("ogt", "sgt", "ugt"),
    "not_lt": ("uge", "sge", "uge"),
    "not_le": ("ugt", "sgt", "ugt"),
    "ordered": ("ord", "", ""),
    "unordered": ("uno", "", ""),
}


def emit_vector_operation(writer: IrWriter, instr: Instr) -> None:
    operation = instr.detail
    assert isinstance(operation, VectorOperation)
    lane, result_lane = (operation.lane, operation.lane) if operation.name else get_machine_lanes(operation)
    lane_size = get_lane_size(lane)
    types = [_format_vector_type(lane, lane_size if operation.is_scalar else size) for size in operation.operand_sizes]
    addresses = [writer.read(address, POINTER) for address in instr.extra_operands]
    values = [writer.emit_value(f"load {types[index]}, ptr {addresses[index]}, align 1") for index in range(len(types))]
    size = operation.result_size
    if not operation.name:
        result_type = f"i{size * 8}" if size <= 8 else _format_vector_type(result_lane, size)
        operands = [f"{types[index]} {values[index]}" for index in range(len(types))]
        result = f"{result_type} {emit_machine_instruction(writer, operation, result_type, operands)}"
    elif operation.name == "shuffle":
        result = _emit_shuffle(writer, operation, types[0], values)
    elif operation.name == "sign_mask":
        result = _emit_sign_mask(writer, operation, types[0], values[0])
    elif operation.is_scalar:
        result = _emit_first_lane_operation(writer, operation, addresses[0], values)
    else:
        result = f"{types[0]} {_emit_lanewise_operation(writer, operation, size, values[0], values[-1])}"
    writer.emit_statement(f"store {result}, ptr {writer.read(instr.a, POINTER)}, align 1")


def _format_lane_type(lane: str) -> str:
    return "float" if lane == "f32" else "double" if lane == "f64" else "i" + lane[1:]


def _format_vector_type(lane: str, size: int) -> str:
    return f"<{size // get_lane_size(lane)} x {_format_lane_type(lane)}>"


def _emit_lanewise_operation(writer: IrWriter, operation: VectorOperation, size: int, a: str, b: str) -> str:
    """Return the result of `operation` on vectors of `size` bytes. For one operand, `a` and `b` are the same."""
    name = operation.name
    lane = operation.lane
    bits = lane[1:]
    lane_count = size // get_lane_size(lane)
    vector_type = _format_vector_type(lane, size)
    is_float = lane[0] == "f"
    overload = f"v{lane_count}{'f' if is_float else 'i'}{bits}"
    if name in _PREDICATES or name == "min" or name == "max":
        predicate = _PREDICATES["lt" if name == "min" else "gt" if name == "max" else name]["fiu".index(lane[0])]
        flags = writer.emit_value(f"{'fcmp' if is_float else 'icmp'} {predicate} {vector_type} {a}, {b}")
        if name not in _PREDICATES:
            return writer.emit_value(f"select <{lane_count} x i1> {flags}, {vector_type} {a}, {vector_type} {b}")
        mask = writer.emit_value(f"sext <{lane_count} x i1> {flags} to <{lane_count} x i{bits}>")
        return writer.emit_value(f"bitcast <{lane_count} x i{bits}> {mask} to {vector_type}")
    if name == "shl" or name == "shr":
        opcode = "shl" if name == "shl" else "ashr" if lane[0] == "i" else "lshr"
        if operation.immediate >= int(bits) and opcode != "ashr":
            return "zeroinitializer"
        text = f"{opcode} {vector_type} {a}, splat (i{bits} {min(operation.immediate, int(bits) - 1)})"
    elif name == "sqrt" or (name == "abs" and is_float):
        text = f"call {vector_type} @llvm.{'sqrt' if name == 'sqrt' else 'fabs'}.{overload}({vector_type} {b})"
    elif name == "abs":
        text = f"call {vector_type} @llvm.abs.{overload}({vector_type} {a}, i1 false)"
    elif name.endswith("_saturating"):
        intrinsic = f"llvm.{'s' if lane[0] == 'i' else 'u'}{name[:3]}.sat.{overload}"
        text = f"call {vector_type} @{intrinsic}({vector_type} {a}, {vector_type} {b})"
    elif name == "and_not":
        inverted = writer.emit_value(f"xor {vector_type} {a}, splat (i{bits} -1)")
        text = f"and {vector_type} {inverted}, {b}"
    else:
        text = f"{'f' if is_float else ''}{name} {vector_type} {a}, {b}"
    return writer.emit_value(text)


def _emit_first_lane_operation(writer: IrWriter, operation: VectorOperation, address: str, values: list[str]) -> str:
    """Return the vector at `address`, with its first lane replaced by the result for the one-lane vectors `values`."""
    lane = operation.lane
    lane_type = _format_lane_type(lane)
    vector_type = _format_vector_type(lane, operation.result_size)
    computed = _emit_lanewise_operation(writer, operation, get_lane_size(lane), values[0], values[-1])
    scalar = writer.emit_value(f"extractelement <1 x {lane_type}> {computed}, i32 0")
    vector = writer.emit_value(f"load {vector_type}, ptr {address}, align 1")
    return f"{vector_type} " + writer.emit_value(f"insertelement {vector_type} {vector}, {lane_type} {scalar}, i32 0")


def _emit_shuffle(writer: IrWriter, operation: VectorOperation, operand_type: str, values: list[str]) -> str:
    indices = operation.indices
    count = len(indices)
    result_type = _format_vector_type(operation.lane, operation.result_size)
    mask = _format_shuffle_mask([max(source, 0) for source in indices])
    result = writer.emit_value(f"shufflevector {operand_type} {values[0]}, {operand_type} {values[-1]}, {mask}")
    if ZERO_LANE in indices:
        mask = _format_shuffle_mask([count if indices[index] == ZERO_LANE else index for index in range(count)])
        result = writer.emit_value(f"shufflevector {result_type} {result}, {result_type} zeroinitializer, {mask}")
    return f"{result_type} {result}"


def _format_shuffle_mask(indices: list[int]) -> str:
    return f"<{len(indices)} x i32> <{', '.join([f'i32 {index}' for index in indices])}>"


def _emit_sign_mask(writer: IrWriter, operation: VectorOperation, operand_type: str, value: str) -> str:
    lane_count = operation.operand_sizes[0] // get_lane_size(operation.lane)
    integer_type = f"<{lane_count} x i{operation.lane[1:]}>"
    lanes = writer.emit_value(f"bitcast {operand_type} {value} to {integer_type}")
    flags = writer.emit_value(f"icmp slt {integer_type} {lanes}, zeroinitializer")
    mask = writer.emit_value(f"bitcast <{lane_count} x i1> {flags} to i{lane_count}")
    result_bits = operation.result_size * 8
    if lane_count < result_bits:
        mask = writer.emit_value(f"zext i{lane_count} {mask} to i{result_bits}")
    return f"i{result_bits} {mask}"

"""LLVM instructions for the operations that do not transfer control. None of them can produce poison."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.codegen.llvm.value_types import (
    FLOAT_TYPES,
    INTEGER_TYPES,
    POINTER,
    TYPE_SIZES,
    WORD,
    is_access,
    is_constant_offset,
)
from rbuild.compiler.codegen.llvm.writer import IrWriter
from rbuild.compiler.lir import ir
from rbuild.compiler.lir.ir import Instr, Value
from rbuild.compiler.model.architecture import AARCH64, X86_64, get_architecture

_PREDICATES: Final = "eq ne ult uge ugt ule slt sge sgt sle oeq une ogt ule oge ult".split()
_INTEGER_OPCODES: Final = "add mul and or xor sub mul udiv urem sdiv srem shl lshr ashr fshl fshr".split()
_FLOAT_OPCODES: Final = "fadd fmul fsub fdiv".split()
_OVERFLOW_OPCODES: Final = "add mul sub".split()
_SPIN_HINTS: Final = {X86_64: "call void @llvm.x86.sse2.pause()", AARCH64: "call void @llvm.aarch64.isb(i32 15)"}
# The operand type, the instruction and the result type.
_BUILTINS: Final = {
    ir.BUILTIN_COUNT_ONES: (WORD, "call i64 @llvm.ctpop.i64(i64 {})", WORD),
    ir.BUILTIN_F64_TO_I64: ("double", "call i64 @llvm.fptosi.sat.i64.f64(double {})", WORD),
    ir.BUILTIN_F64_TO_U64: ("double", "call i64 @llvm.fptoui.sat.i64.f64(double {})", WORD),
    ir.BUILTIN_U64_TO_F32: (WORD, "uitofp i64 {} to float", "float"),
    ir.BUILTIN_U64_TO_F64: (WORD, "uitofp i64 {} to double", "double"),
}


def emit_operation(writer: IrWriter, instr: Instr) -> None:
    op = instr.op
    dest = instr.dest
    if op == ir.MOVE:
        dest_type = writer.types.get_type(dest)
        writer.write(dest, writer.read(instr.a, dest_type), dest_type)
    elif is_access(op):
        _emit_access(writer, instr)
    elif op <= ir.ROTATE_RIGHT:
        _emit_integer_op(writer, instr)
    elif op == ir.INDEX:
        base = writer.read(instr.a, POINTER)
        writer.define(
            dest, f"getelementptr [{instr.number} x i8], ptr {base}, i64 {writer.read(instr.b, WORD)}", POINTER
        )
    elif op == ir.ZERO_EXTEND:
        writer.write(dest, writer.read(instr.a, INTEGER_TYPES[instr.size]), INTEGER_TYPES[instr.size])
    elif op == ir.SIGN_EXTEND:
        source_type = INTEGER_TYPES[instr.size]
        writer.define(dest, f"sext {source_type} {writer.read(instr.a, source_type)} to i64", WORD)
    elif op == ir.COMPARE:
        writer.define(dest, f"zext i1 {emit_condition(writer, instr)} to i8", "i8")
    elif ir.FLOAT_ADD <= op <= ir.INT_TO_FLOAT:
        _emit_float_op(writer, instr)
    elif ir.ADD_OVERFLOW <= op <= ir.SUBTRACT_OVERFLOW:
        result, has_overflowed = emit_overflowing_op(writer, instr, op - ir.ADD_OVERFLOW)
        writer.write(dest, result, INTEGER_TYPES[instr.size])
        writer.define(instr.dest2, f"zext i1 {has_overflowed} to i8", "i8")
    else:
        _emit_uncommon_op(writer, instr)


def emit_condition(writer: IrWriter, instr: Instr) -> str:
    """Return an `i1` that is true if the operands of `instr` meet its condition."""
    is_float = instr.number >= ir.FLOAT_EQUAL
    if is_float:
        operand_type = FLOAT_TYPES[instr.size]
    elif instr.size == 8 and POINTER in (writer.get_operand_type(instr.a), writer.get_operand_type(instr.b)):
        operand_type = POINTER
    else:
        operand_type = INTEGER_TYPES[instr.size]
    a = writer.read(instr.a, operand_type)
    b = writer.read(instr.b, operand_type)
    return writer.emit_value(f"{'fcmp' if is_float else 'icmp'} {_PREDICATES[instr.number]} {operand_type} {a}, {b}")


def emit_overflowing_op(writer: IrWriter, instr: Instr, op_index: int) -> tuple[str, str]:
    """Emit an addition, multiplication or subtraction, by `op_index`. Return the wrapped result and the overflow flag."""
    int_type = INTEGER_TYPES[instr.size]
    a = writer.read(instr.a, int_type)
    b = writer.read(instr.b, int_type)
    opcode = _OVERFLOW_OPCODES[op_index]
    if instr.number == 0 and opcode == "sub":  # LLVM reasons better about a comparison than about its intrinsic
        return writer.emit_value(f"sub {int_type} {a}, {b}"), writer.emit_value(f"icmp ult {int_type} {a}, {b}")
    name = f"llvm.{'s' if instr.number == 1 else 'u'}{opcode}.with.overflow.{int_type}"
    pair_type = f"{{{int_type}, i1}}"
    pair = writer.emit_value(f"call {pair_type} @{name}({int_type} {a}, {int_type} {b})")
    result = writer.emit_value(f"extractvalue {pair_type} {pair}, 0")
    return result, writer.emit_value(f"extractvalue {pair_type} {pair}, 1")


def _emit_integer_op(writer: IrWriter, instr: Instr) -> None:
    op = instr.op
    if is_constant_offset(instr) and writer.types.get_type(instr.dest) == POINTER:
        writer.write(instr.dest, writer.read_address(instr.a, instr.b.number), POINTER)
        return
    int_type = INTEGER_TYPES[instr.size]
    a = writer.read(instr.a, int_type)
    b = writer.read(instr.b, int_type)
    opcode = _INTEGER_OPCODES[op]
    if op == ir.MULTIPLY_HIGH:
        wide_a = writer.emit_value(f"zext i64 {a} to i128")
        wide_b = writer.emit_value(f"zext i64 {b} to i128")
        product = writer.emit_value(f"mul i128 {wide_a}, {wide_b}")
        high = writer.emit_value(f"lshr i128 {product}, 64")
        writer.define(instr.dest, f"trunc i128 {high} to i64", WORD)
    elif op >= ir.ROTATE_LEFT:
        operands = f"{int_type} {a}, {int_type} {a}, {int_type} {b}"
        writer.define(instr.dest, f"call {int_type} @llvm.{opcode}.{int_type}({operands})", int_type)
    else:
        if op >= ir.SHIFT_LEFT:
            b = writer.emit_value(f"and {int_type} {b}, {instr.size * 8 - 1}")
        writer.define(instr.dest, f"{opcode} {int_type} {a}, {b}", int_type)


def _emit_float_op(writer: IrWriter, instr: Instr) -> None:
    op = instr.op
    float_type = FLOAT_TYPES[instr.size]
    if op == ir.INT_TO_FLOAT:
        text = f"sitofp i64 {writer.read(instr.a, WORD)} to {float_type}"
    elif op == ir.FLOAT_RESIZE:
        opcode, source_type = ("fpext", "float") if instr.size == 8 else ("fptrunc", "double")
        text = f"{opcode} {source_type} {writer.read(instr.a, source_type)} to {float_type}"
    elif op == ir.SQUARE_ROOT:
        text = f"call {float_type} @llvm.sqrt.f{instr.size * 8}({float_type} {writer.read(instr.a, float_type)})"
    else:
        a = writer.read(instr.a, float_type)
        text = f"{_FLOAT_OPCODES[op - ir.FLOAT_ADD]} {float_type} {a}, {writer.read(instr.b, float_type)}"
    writer.define(instr.dest, text, float_type)


def _get_access_type(writer: IrWriter, value: Value, size: int) -> str:
    value_type = writer.get_operand_type(value)
    return value_type if TYPE_SIZES[value_type] == size else INTEGER_TYPES[size]


def _emit_access(writer: IrWriter, instr: Instr) -> None:
    op = instr.op
    size = instr.size
    address = writer.read_address(instr.a, instr.number)
    is_atomic = instr.ordering == ir.ORDER_ATOMIC
    qualifier = "atomic " if is_atomic else "volatile " if instr.ordering == ir.ORDER_VOLATILE else ""
    if op == ir.LOAD or op == ir.VOLATILE_LOAD:
        loaded_type = _get_access_type(writer, instr.dest, size)
        suffix = f" seq_cst, align {size}" if is_atomic else ", align 1"
        writer.define(instr.dest, f"load {qualifier}{loaded_type}, ptr {address}{suffix}", loaded_type)
    elif op == ir.STORE:
        stored_type = _get_access_type(writer, instr.b, size)
        stored = writer.read(instr.b, stored_type)
        suffix = f" release, align {size}" if is_atomic else ", align 1"
        writer.emit_statement(f"store {qualifier}{stored_type} {stored}, ptr {address}{suffix}")
    elif op == ir.COPY:
        source = writer.read_address(instr.b, instr.extra)
        is_volatile = "true" if qualifier else "false"
        writer.emit_statement(
            f"call void @llvm.memcpy.p0.p0.i64(ptr {address}, ptr {source}, i64 {size}, i1 {is_volatile})"
        )
    elif op == ir.ESCAPE:
        writer.emit_statement(f'call void asm sideeffect "", "r,~{{memory}}"(ptr {address}) nounwind')
    else:
        _emit_atomic_update(writer, instr, address)


def _emit_atomic_update(writer: IrWriter, instr: Instr, address: str) -> None:
    int_type = INTEGER_TYPES[instr.size]
    operand = f"{int_type} {writer.read(instr.b, int_type)}"
    if instr.op == ir.ATOMIC_COMPARE_EXCHANGE:
        expected = writer.read(instr.extra_operands[0], int_type)
        pair = writer.emit_value(f"cmpxchg ptr {address}, {int_type} {expected}, {operand} seq_cst seq_cst")
        writer.define(instr.dest, f"extractvalue {{{int_type}, i1}} {pair}, 0", int_type)
    else:
        opcode = "xchg" if instr.op == ir.ATOMIC_SWAP else "add"
        writer.define(instr.dest, f"atomicrmw {opcode} ptr {address}, {operand} seq_cst", int_type)


def _emit_uncommon_op(writer: IrWriter, instr: Instr) -> None:
    op = instr.op
    dest = instr.dest
    if op == ir.SELECT:
        dest_type = writer.types.get_type(dest)
        flag = writer.emit_value(f"icmp ne i8 {writer.read(instr.a, 'i8')}, 0")
        if_true = writer.read(instr.b, dest_type)
        if_false = writer.read(instr.extra_operands[0], dest_type)
        writer.define(dest, f"select i1 {flag}, {dest_type} {if_true}, {dest_type} {if_false}", dest_type)
    elif op == ir.SWAP_BYTES:
        int_type = INTEGER_TYPES[instr.size]
        operand = writer.read(instr.a, int_type)
        writer.define(dest, f"call {int_type} @llvm.bswap.{int_type}({int_type} {operand})", int_type)
    elif op == ir.HIGHEST_BIT or op == ir.LOWEST_BIT:
        word = writer.read(instr.a, WORD)
        name = "ctlz" if op == ir.HIGHEST_BIT else "cttz"
        position = writer.emit_value(f"call i64 @llvm.{name}.i64(i64 {word}, i1 false)")
        if op == ir.HIGHEST_BIT:
            position = writer.emit_value(f"sub i64 63, {position}")
        is_zero = writer.emit_value(f"icmp eq i64 {word}, 0")
        writer.define(dest, f"select i1 {is_zero}, i64 {writer.read(instr.b, WORD)}, i64 {position}", WORD)
    elif op == ir.BUILTIN:
        operand_type, template, result_type = _BUILTINS[instr.number]
        writer.define(dest, template.replace("{}", writer.read(instr.a, operand_type)), result_type)
    elif op == ir.THREAD_LOCAL:
        variable = writer.format_thread_local(ir.expect_symbol(instr.a))
        writer.define(dest, f"call ptr @llvm.threadlocal.address.p0(ptr {variable})", POINTER)
    else:
        assert op == ir.FENCE or op == ir.SPIN_HINT
        writer.emit_statement("fence seq_cst" if op == ir.FENCE else _SPIN_HINTS[get_architecture()])

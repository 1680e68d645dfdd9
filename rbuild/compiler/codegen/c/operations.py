"""C statements for the operations that do not transfer control. `prelude` defines the macros that they use.

Arithmetic is unsigned and shift amounts are masked, so only a division can be undefined, which lowering has checked.
"""

from __future__ import annotations

from typing import Final

from rbuild.compiler.codegen.c.writer import CWriter
from rbuild.compiler.lir import ir
from rbuild.compiler.lir.ir import Instr, Value
from rbuild.compiler.model.diagnostic import UnsupportedError

_COMPARISONS: Final = "== != < >= > <= < >= > <= == == > > >= >=".split()
_OPERATORS: Final = {
    ir.ADD: "+",
    ir.MULTIPLY: "*",
    ir.AND: "&",
    ir.OR: "|",
    ir.XOR: "^",
    ir.SUBTRACT: "-",
    ir.DIVIDE: "/",
    ir.REMAINDER: "%",
    ir.SIGNED_DIVIDE: "/",
    ir.SIGNED_REMAINDER: "%",
    ir.SHIFT_LEFT: "<<",
    ir.SHIFT_RIGHT: ">>",
    ir.SIGNED_SHIFT_RIGHT: ">>",
    ir.FLOAT_ADD: "+",
    ir.FLOAT_MULTIPLY: "*",
    ir.FLOAT_SUBTRACT: "-",
    ir.FLOAT_DIVIDE: "/",
}
_SIGNED_OPERATIONS: Final = (ir.SIGNED_DIVIDE, ir.SIGNED_REMAINDER, ir.SIGNED_SHIFT_RIGHT)
_OVERFLOW_NAMES: Final = ("add", "mul", "sub")
_BUILTINS: Final = {
    ir.BUILTIN_COUNT_ONES: "__builtin_popcountl({})",
    ir.BUILTIN_F64_TO_I64: "__rbuild_f64_to_i64(F64({}))",
    ir.BUILTIN_F64_TO_U64: "__rbuild_f64_to_u64(F64({}))",
    ir.BUILTIN_U64_TO_F32: "BITS32((float){})",
    ir.BUILTIN_U64_TO_F64: "BITS64((double){})",
}


def emit_operation(writer: CWriter, instr: Instr) -> None:
    op = instr.op
    if op == ir.STORE:
        address = writer.read_address(instr.a, instr.number)
        if instr.ordering == ir.ORDER_ATOMIC:
            writer.emit_statement(f"ATOMIC_STORE(u{instr.size * 8},{address},{writer.read(instr.b)});")
        else:
            writer.emit_statement(f"{_format_memory(instr, address)}={writer.read(instr.b)};")
    elif op == ir.COPY:
        addresses = f"{writer.read_address(instr.a, instr.number)},{writer.read_address(instr.b, instr.extra)}"
        if instr.size > 0:
            macro = "COPY" if instr.ordering == ir.ORDER_NONE else "VOLATILE_COPY"
            writer.emit_statement(f"{macro}({addresses},{instr.size});")
    elif ir.ADD_OVERFLOW <= op <= ir.SUBTRACT_OVERFLOW:
        has_overflowed, result = format_overflowing_op(writer, instr, op - ir.ADD_OVERFLOW)
        writer.write(instr.dest2, has_overflowed)
        writer.write(instr.dest, result)
    elif op == ir.FENCE:
        writer.emit_statement("__atomic_thread_fence(__ATOMIC_SEQ_CST);")
    elif op == ir.SPIN_HINT:
        writer.emit_statement("SPIN_HINT();")
    elif op == ir.ESCAPE:
        writer.emit_statement(f"ESCAPE({writer.read(instr.a)});")
    else:
        writer.write(instr.dest, _format_expression(writer, instr))


def format_condition(writer: CWriter, instr: Instr, condition: int) -> str:
    """Return an expression that is true if the operands of `instr` meet `condition`."""
    size = instr.size
    operator = _COMPARISONS[condition]
    if condition >= ir.FLOAT_EQUAL:
        comparison = _read_float(writer, instr.a, size) + operator + _read_float(writer, instr.b, size)
        return f"!({comparison})" if condition & 1 == 1 else comparison
    is_signed = condition >= ir.LESS
    return read_integer(writer, instr.a, size, is_signed) + operator + read_integer(writer, instr.b, size, is_signed)


def format_overflowing_op(writer: CWriter, instr: Instr, op_index: int) -> tuple[str, str]:
    """Return an expression that adds, multiplies or subtracts, by `op_index`, and is true on overflow; and the variable
    that then holds the wrapped result.
    """
    is_signed = instr.number == 1
    result = writer.get_scratch_variable(f"{'i' if is_signed else 'u'}{instr.size * 8}")
    a = read_integer(writer, instr.a, instr.size, is_signed)
    b = read_integer(writer, instr.b, instr.size, is_signed)
    return f"__builtin_{_OVERFLOW_NAMES[op_index]}_overflow({a},{b},&{result})", result


def read_integer(writer: CWriter, value: Value, size: int, is_signed: bool) -> str:
    if size == 8 and not is_signed:
        return writer.read(value)
    return f"({'i' if is_signed else 'u'}{size * 8}){writer.read(value)}"


def _read_float(writer: CWriter, value: Value, size: int) -> str:
    return f"F{size * 8}({writer.read(value)})"


def _format_memory(instr: Instr, address: str) -> str:
    is_volatile = instr.op == ir.VOLATILE_LOAD or instr.ordering == ir.ORDER_VOLATILE
    return f"{'V' if is_volatile else 'M'}{instr.size * 8}({address})"


def _format_expression(writer: CWriter, instr: Instr) -> str:
    op = instr.op
    size = instr.size
    if op == ir.MOVE or op == ir.THREAD_LOCAL:
        return writer.read(instr.a)
    if op == ir.LOAD or op == ir.VOLATILE_LOAD:
        address = writer.read_address(instr.a, instr.number)
        is_atomic = instr.ordering == ir.ORDER_ATOMIC
        return f"ATOMIC_LOAD(u{size * 8},{address})" if is_atomic else _format_memory(instr, address)
    if op <= ir.ROTATE_RIGHT:
        return _format_integer_op(writer, instr)
    if op == ir.ZERO_EXTEND or op == ir.SIGN_EXTEND:
        return read_integer(writer, instr.a, size, op == ir.SIGN_EXTEND)
    if op == ir.COMPARE:
        return format_condition(writer, instr, instr.number)
    if ir.FLOAT_ADD <= op <= ir.INT_TO_FLOAT:
        return f"BITS{size * 8}({_format_float_op(writer, instr)})"
    a = writer.read(instr.a)
    b = writer.read(instr.b)
    if op == ir.INDEX:
        return f"{a}+{b}*{instr.number}"
    if op == ir.SELECT:
        return f"(u8){a}?{b}:{writer.read(instr.extra_operands[0])}"
    if op == ir.SWAP_BYTES:
        return f"__builtin_bswap{size * 8}({a})"
    if op == ir.HIGHEST_BIT:
        return f"{a}?(u64)(63-__builtin_clzl({a})):{b}"
    if op == ir.LOWEST_BIT:
        return f"{a}?(u64)__builtin_ctzl({a}):{b}"
    if op == ir.BUILTIN:
        return _BUILTINS[instr.number].replace("{}", a)
    if op == ir.ATOMIC_SWAP or op == ir.ATOMIC_ADD:
        return f"ATOMIC_{'SWAP' if op == ir.ATOMIC_SWAP else 'ADD'}(u{size * 8},{a},{b})"
    if op == ir.ATOMIC_COMPARE_EXCHANGE:
        return f"COMPARE_EXCHANGE(u{size * 8},{a},{writer.read(instr.extra_operands[0])},{b})"
    raise UnsupportedError(f"the low-level operation {op} in C output")


def _format_integer_op(writer: CWriter, instr: Instr) -> str:
    op = instr.op
    if op <= ir.SUBTRACT:
        return writer.read(instr.a) + _OPERATORS[op] + writer.read(instr.b)
    if op == ir.MULTIPLY_HIGH:
        return f"(u128){writer.read(instr.a)}*{writer.read(instr.b)}>>64"
    bit_count = instr.size * 8
    is_signed = op in _SIGNED_OPERATIONS
    a = read_integer(writer, instr.a, instr.size, is_signed)
    if op < ir.SHIFT_LEFT:
        return a + _OPERATORS[op] + read_integer(writer, instr.b, instr.size, is_signed)
    if op >= ir.ROTATE_LEFT:
        return f"ROTATE_LEFT({a},{'' if op == ir.ROTATE_LEFT else '-'}{writer.read(instr.b)},{bit_count - 1})"
    if instr.b.kind == ir.IMMEDIATE:
        return f"{a}{_OPERATORS[op]}{instr.b.number & bit_count - 1}"
    return f"{a}{_OPERATORS[op]}({writer.read(instr.b)}&{bit_count - 1})"


def _format_float_op(writer: CWriter, instr: Instr) -> str:
    op = instr.op
    size = instr.size
    cast = "(double)" if size == 8 else "(float)"
    if op == ir.INT_TO_FLOAT:
        return cast + read_integer(writer, instr.a, 8, True)
    if op == ir.FLOAT_RESIZE:
        return cast + _read_float(writer, instr.a, 4 if size == 8 else 8)
    if op == ir.SQUARE_ROOT:
        return f"__builtin_sqrt{'' if size == 8 else 'f'}({_read_float(writer, instr.a, size)})"
    return _read_float(writer, instr.a, size) + _OPERATORS[op] + _read_float(writer, instr.b, size)

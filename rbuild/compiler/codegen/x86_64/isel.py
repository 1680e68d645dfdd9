"""Instruction selection for the operations that do not transfer control."""

from __future__ import annotations

from typing import Final

from rbuild.compiler.codegen.data import get_library_function
from rbuild.compiler.codegen.x86_64.regalloc import MAX_INLINE_COPY_SIZE
from rbuild.compiler.codegen.x86_64.registers import (
    BYTE_NAMES,
    LONG_NAMES,
    NAMES_BY_SIZE,
    NO_REGISTER,
    QUAD_NAMES,
    R11,
    RAX,
    RCX,
    RDI,
    RDX,
    RSI,
    SIZE_SUFFIXES,
    XMM0,
    XMM15,
)
from rbuild.compiler.codegen.x86_64.writer import ZERO_EXTEND_MNEMONICS, AssemblyWriter
from rbuild.compiler.lir.fold import swap_condition_operands
from rbuild.compiler.lir.ir import (
    ABOVE,
    ADD,
    ADD_OVERFLOW,
    ATOMIC_COMPARE_EXCHANGE,
    ATOMIC_SWAP,
    BUILTIN,
    BUILTIN_COUNT_ONES,
    BUILTIN_F64_TO_I64,
    BUILTIN_F64_TO_U64,
    BUILTIN_U64_TO_F32,
    BUILTIN_U64_TO_F64,
    COMPARE,
    COPY,
    DIVIDE,
    ESCAPE,
    EXTERNAL,
    FENCE,
    FLOAT_ADD,
    FLOAT_AT_LEAST,
    FLOAT_EQUAL,
    FLOAT_GREATER,
    FLOAT_MULTIPLY,
    FRAME,
    HIGHEST_BIT,
    IMMEDIATE,
    INDEX,
    INT_TO_FLOAT,
    LANDING_PAD,
    LAST_COMMUTATIVE,
    LOAD,
    LOWEST_BIT,
    MOVE,
    MULTIPLY_HIGH,
    NOT_BELOW,
    NOT_EQUAL,
    REMAINDER,
    ROTATE_RIGHT,
    SELECT,
    SIGN_EXTEND,
    SIGNED_DIVIDE,
    SIGNED_REMAINDER,
    SPIN_HINT,
    SQUARE_ROOT,
    STORE,
    SUBTRACT,
    SUBTRACT_OVERFLOW,
    SWAP_BYTES,
    SYMBOL,
    TEMP,
    THREAD_LOCAL,
    VOLATILE_LOAD,
    ZERO_EXTEND,
    Instr,
    Value,
    WordPart,
    expect_symbol,
)

CONDITION_CODES: Final = "e ne b ae a be l ge g le".split()
_MNEMONICS: Final = "add imul and or xor sub mul div div idiv idiv shl shr sar rol ror".split()
_FLOAT_MNEMONICS: Final = "adds muls subs divs".split()
_SIGN_EXTEND_MNEMONICS: Final = ["", "movsbq ", "movswq ", "", "movslq "]
_MAX_SEPARATE_PARTS: Final = 4
_MEMCPY_REGISTERS: Final = [RDI, RSI]
# The routine in `runtime`, with the registers of its argument and its result.
_BUILTIN_ROUTINES: Final = {
    BUILTIN_COUNT_ONES: ("__rbuild_count_ones", RAX, RAX),
    BUILTIN_F64_TO_I64: ("__rbuild_f64_to_i64", XMM15, RAX),
    BUILTIN_F64_TO_U64: ("__rbuild_f64_to_u64", XMM15, RAX),
    BUILTIN_U64_TO_F32: ("__rbuild_u64_to_f32", RAX, XMM15),
    BUILTIN_U64_TO_F64: ("__rbuild_u64_to_f64", RAX, XMM15),
}


def select_instruction(writer: AssemblyWriter, instr: Instr) -> None:
    op = instr.op
    if op == LOAD or op == VOLATILE_LOAD:
        _emit_load(writer, instr)
    elif op == STORE:
        writer.emit_store(_format_access_operand(writer, instr), instr.size, instr.b)
    elif op == MOVE:
        _emit_move(writer, instr.dest, instr.a)
    elif op <= SUBTRACT:
        writer.emit_result_move(instr.dest, _emit_arithmetic(writer, op, max(instr.size, 4), instr, False))
    elif op == COPY:
        _emit_copy(writer, instr)
    elif op <= SIGNED_REMAINDER:
        _emit_double_width_op(writer, instr)
    elif op <= ROTATE_RIGHT:
        _emit_shift(writer, instr)
    elif op == INDEX:
        result = _get_result_register(instr.dest)
        address = writer.format_indexed(instr.a, 0, instr.b, instr.number)
        writer.output.append(f"lea {address},{QUAD_NAMES[result]}\n")
        writer.emit_result_move(instr.dest, result)
    elif op == ZERO_EXTEND or op == SIGN_EXTEND:
        result = _get_result_register(instr.dest)
        source = writer.format_register_or_memory(instr.a, instr.size, RAX)
        if op == ZERO_EXTEND:
            writer.output.append(f"{ZERO_EXTEND_MNEMONICS[instr.size]}{source},{LONG_NAMES[result]}\n")
        else:
            writer.output.append(f"{_SIGN_EXTEND_MNEMONICS[instr.size]}{source},{QUAD_NAMES[result]}\n")
        writer.emit_result_move(instr.dest, result)
    elif op == COMPARE:
        _emit_setcc(writer, instr.dest, CONDITION_CODES[emit_condition_test(writer, instr)])
    elif FLOAT_ADD <= op <= INT_TO_FLOAT:
        _emit_float_op(writer, instr)
    elif ADD_OVERFLOW <= op <= SUBTRACT_OVERFLOW:
        writer.emit_result_move(instr.dest, emit_flag_setting_arithmetic(writer, instr, op - ADD_OVERFLOW))
        _emit_setcc(writer, instr.dest2, get_overflow_condition_code(instr))
    elif ATOMIC_SWAP <= op <= ATOMIC_COMPARE_EXCHANGE:
        _emit_atomic(writer, instr)
    else:
        _emit_uncommon_op(writer, instr)


def _get_result_register(dest: Value) -> int:
    return dest.register if 0 <= dest.register < XMM0 else RAX


def _emit_move(writer: AssemblyWriter, dest: Value, source: Value) -> None:
    if dest.register >= 0:
        writer.emit_load(dest.register, source)
    elif dest.use_count > 0:
        writer.emit_store(writer.format_spill_slot(dest), 8, source)


def _format_access_operand(writer: AssemblyWriter, instr: Instr) -> str:
    if len(instr.extra_operands) == 0:
        return writer.format_memory(instr.a, instr.number)
    return writer.format_indexed(instr.a, instr.number, instr.extra_operands[0], instr.extra)


def _emit_load(writer: AssemblyWriter, instr: Instr) -> None:
    memory = _format_access_operand(writer, instr)
    dest = instr.dest
    size = instr.size
    if dest.register >= XMM0 and size >= 4:
        writer.output.append(f"{'movq' if size == 8 else 'movd'} {memory},{QUAD_NAMES[dest.register]}\n")
    else:
        result = _get_result_register(dest)
        writer.output.append(
            f"{ZERO_EXTEND_MNEMONICS[size]}{memory},{QUAD_NAMES[result] if size == 8 else LONG_NAMES[result]}\n"
        )
        writer.emit_result_move(dest, result)


def _emit_copy(writer: AssemblyWriter, instr: Instr) -> None:
    size = instr.size
    output = writer.output
    if size > MAX_INLINE_COPY_SIZE:
        writer.pass_values(_MEMCPY_REGISTERS, [instr.a, instr.b])
        if instr.number != 0:
            output.append(f"add ${instr.number},%rdi\n")
        if instr.extra != 0:
            output.append(f"add ${instr.extra},%rsi\n")
        output.append(f"mov ${size},%rdx\ncall {writer.format_symbol(get_library_function('memcpy'))}\n")
        return
    dest = _make_addressable(writer, instr.a, R11)
    source = _make_addressable(writer, instr.b, RAX)
    scratch = RAX if source.register != RAX else R11 if dest.register != R11 else NO_REGISTER
    parts = instr.detail
    # Words that were just stored one by one would stall a wider load, so a small value is copied word by word.
    if isinstance(parts, list) and len(parts) <= _MAX_SEPARATE_PARTS and size <= 24:
        for part in parts:
            assert isinstance(part, WordPart)
            _emit_copy_chunk(
                writer,
                writer.format_memory(dest, instr.number + part.offset),
                writer.format_memory(source, instr.extra + part.offset),
                part.size,
                scratch,
            )
        return
    copied = 0
    while copied < size:
        remaining = size - copied
        chunk_size = (
            16
            if remaining >= 16 and (size > 24 or parts is None)
            else 8
            if remaining >= 8
            else 4
            if remaining >= 4
            else 2
            if remaining >= 2
            else 1
        )
        _emit_copy_chunk(
            writer,
            writer.format_memory(dest, instr.number + copied),
            writer.format_memory(source, instr.extra + copied),
            chunk_size,
            scratch,
        )
        copied += chunk_size


def _emit_copy_chunk(writer: AssemblyWriter, dest: str, source: str, size: int, scratch: int) -> None:
    if size <= 8 and scratch != NO_REGISTER:
        writer.output.append(
            f"mov {source},{NAMES_BY_SIZE[size][scratch]}\nmov {NAMES_BY_SIZE[size][scratch]},{dest}\n"
        )
    elif size >= 4:
        mnemonic = "movups" if size == 16 else "movq" if size == 8 else "movd"
        writer.output.append(f"{mnemonic} {source},%xmm15\n{mnemonic} %xmm15,{dest}\n")
    else:  # RAX holds the source's address
        name = NAMES_BY_SIZE[size][RAX]
        writer.output.append(f"movq %rax,%xmm15\nmov {source},{name}\nmov {name},{dest}\nmovq %xmm15,%rax\n")


def _make_addressable(writer: AssemblyWriter, address: Value, scratch: int) -> Value:
    """Return a value equal to `address` that can be a memory operand without a scratch register."""
    if address.kind == FRAME or (address.kind == SYMBOL and expect_symbol(address).kind != EXTERNAL):
        return address
    in_register = Value(TEMP, 0)
    in_register.register = writer.ensure_integer_register(address, scratch)
    return in_register


def _emit_arithmetic(writer: AssemblyWriter, op: int, size: int, instr: Instr, sets_flags: bool) -> int:
    """Emit the two-operand instruction for `op`, and return the register that holds the result."""
    a = instr.a
    b = instr.b
    result = _get_result_register(instr.dest)
    if op <= LAST_COMMUTATIVE and (b.register == result or a.kind == IMMEDIATE):
        a, b = b, a
    if b.register == result and a.register != result:
        result = RAX
    name = NAMES_BY_SIZE[size][result]
    source = writer.format_operand(b, size)
    if op == ADD and not sets_flags and a.register != result and 0 <= a.register < XMM0:
        if 0 <= b.register < XMM0:
            writer.output.append(f"lea ({QUAD_NAMES[a.register]},{QUAD_NAMES[b.register]}),{name}\n")
            return result
        if source[0] == "$":
            writer.output.append(f"lea {source[1:]}({QUAD_NAMES[a.register]}),{name}\n")
            return result
    writer.emit_load(result, a)
    writer.output.append(f"{_MNEMONICS[op]} {source},{name}\n")
    return result


def emit_flag_setting_arithmetic(writer: AssemblyWriter, instr: Instr, op_index: int) -> int:
    """Emit an addition, multiplication or subtraction, by `op_index`, so that `get_overflow_condition_code` holds on
    overflow. Return the result's register.
    """
    if op_index == 1 and instr.number == 0:
        _emit_accumulator_op(writer, "mul", 8, instr, "")
        return RAX
    return _emit_arithmetic(writer, SUBTRACT if op_index == 2 else op_index, instr.size, instr, True)


def get_overflow_condition_code(instr: Instr) -> str:
    return "o" if instr.number == 1 else "c"


def _emit_accumulator_op(writer: AssemblyWriter, mnemonic: str, size: int, instr: Instr, extension: str) -> None:
    source = writer.format_register_or_memory(instr.b, size, R11)
    writer.emit_load(RAX, instr.a)
    writer.output.append(f"{extension}{mnemonic}{SIZE_SUFFIXES[size]}{source}\n")


def _emit_double_width_op(writer: AssemblyWriter, instr: Instr) -> None:
    op = instr.op
    extension = (
        "" if op == MULTIPLY_HIGH else "xor %edx,%edx\n" if op <= REMAINDER else "cqo\n" if instr.size == 8 else "cdq\n"
    )
    _emit_accumulator_op(writer, _MNEMONICS[op], instr.size, instr, extension)
    writer.emit_result_move(instr.dest, RAX if op == DIVIDE or op == SIGNED_DIVIDE else RDX)


def _emit_shift(writer: AssemblyWriter, instr: Instr) -> None:
    result = _get_result_register(instr.dest)
    if instr.b.kind == IMMEDIATE:
        amount = f"${instr.b.number & instr.size * 8 - 1}"
    else:
        amount = "%cl"
        writer.emit_load(RCX, instr.b)
        result = RAX if result == RCX else result
    writer.emit_load(result, instr.a)
    writer.output.append(f"{_MNEMONICS[instr.op]} {amount},{NAMES_BY_SIZE[instr.size][result]}\n")
    writer.emit_result_move(instr.dest, result)


def emit_condition_test(writer: AssemblyWriter, instr: Instr) -> int:
    """Emit the comparison of `instr`. Return the integer condition that the flags then satisfy if the condition of
    `instr` holds.
    """
    condition = instr.number
    size = instr.size
    a = instr.a
    b = instr.b
    if condition >= FLOAT_EQUAL:
        precision = "d" if size == 8 else "s"
        source = writer.format_vector_operand(b)
        if condition >= FLOAT_GREATER:
            left = QUAD_NAMES[writer.ensure_vector_register(a, XMM15)]
            writer.output.append(f"ucomis{precision} {source},{left}\n")
            return (ABOVE if condition < FLOAT_AT_LEAST else NOT_BELOW) ^ (condition & 1)
        writer.emit_load(XMM15, a)
        writer.output.append(f"cmpeqs{precision} {source},%xmm15\nmovd %xmm15,%eax\ntest $1,%al\n")
        return NOT_EQUAL ^ (condition & 1)
    if a.kind == IMMEDIATE:
        a, b, condition = b, a, swap_condition_operands(condition)
    source = writer.format_operand(b, size)
    if b.kind >= TEMP and b.register == NO_REGISTER:
        left = NAMES_BY_SIZE[size][writer.ensure_integer_register(a, RAX)]
    else:
        left = writer.format_register_or_memory(a, size, RAX)
    writer.output.append(f"cmp{SIZE_SUFFIXES[size]}{source},{left}\n")
    return condition


def _emit_setcc(writer: AssemblyWriter, dest: Value, condition_code: str) -> None:
    result = _get_result_register(dest)
    writer.output.append(f"set{condition_code} {BYTE_NAMES[result]}\n")
    writer.emit_result_move(dest, result)


def _emit_float_op(writer: AssemblyWriter, instr: Instr) -> None:
    op = instr.op
    a = instr.a
    b = instr.b
    precision = "d" if instr.size == 8 else "s"
    result = instr.dest.register if instr.dest.register >= XMM0 else XMM15
    if op == INT_TO_FLOAT:
        name = QUAD_NAMES[result]
        source = writer.format_register_or_memory(a, 8, RAX)
        writer.output.append(f"xorps {name},{name}\ncvtsi2s{precision}q {source},{name}\n")
    elif op >= SQUARE_ROOT:
        writer.emit_load(result, a)
        mnemonic = "sqrts" if op == SQUARE_ROOT else "cvtss2s" if instr.size == 8 else "cvtsd2s"
        writer.output.append(f"{mnemonic}{precision} {QUAD_NAMES[result]},{QUAD_NAMES[result]}\n")
    else:
        if b.register == result and a.register != result:
            if op <= FLOAT_MULTIPLY:
                a, b = b, a
            else:
                result = XMM15
        source = writer.format_vector_operand(b)
        writer.emit_load(result, a)
        writer.output.append(f"{_FLOAT_MNEMONICS[op - FLOAT_ADD]}{precision} {source},{QUAD_NAMES[result]}\n")
    writer.emit_result_move(instr.dest, result)


def _emit_atomic(writer: AssemblyWriter, instr: Instr) -> None:
    memory = writer.format_memory(instr.a, 0)
    size = instr.size
    if instr.op == ATOMIC_COMPARE_EXCHANGE:
        writer.emit_load(RAX, instr.extra_operands[0])
        if 0 <= instr.b.register < XMM0:
            writer.output.append(f"lock cmpxchg {NAMES_BY_SIZE[size][instr.b.register]},{memory}\n")
        else:  # it needs a third register, so one is saved and restored
            borrowed = RCX if instr.a.register != RCX else RDX
            writer.emit_move(XMM15, borrowed)
            writer.emit_load(borrowed, instr.b)
            writer.output.append(f"lock cmpxchg {NAMES_BY_SIZE[size][borrowed]},{memory}\n")
            writer.emit_move(borrowed, XMM15)
    else:
        writer.emit_load(RAX, instr.b)
        writer.output.append(
            f"{'xchg' if instr.op == ATOMIC_SWAP else 'lock xadd'} {NAMES_BY_SIZE[size][RAX]},{memory}\n"
        )
    writer.emit_result_move(instr.dest, RAX)


def _emit_uncommon_op(writer: AssemblyWriter, instr: Instr) -> None:
    op = instr.op
    output = writer.output
    result = RAX
    if op == SELECT:
        flag = writer.format_register_or_memory(instr.a, 1, RAX)
        output.append(f"cmpb $0,{flag}\n")
        writer.emit_load(RAX, instr.extra_operands[0])
        source = writer.format_register_or_memory(instr.b, 8, R11)
        output.append(f"cmovne {source},%rax\n")
    elif op == SWAP_BYTES:
        writer.emit_load(RAX, instr.a)
        output.append(f"bswap {NAMES_BY_SIZE[instr.size][RAX]}\n")
    elif op == HIGHEST_BIT or op == LOWEST_BIT:
        source = writer.format_register_or_memory(instr.a, 8, RAX)
        writer.emit_load(R11, instr.b)
        output.append(f"{'bsr' if op == HIGHEST_BIT else 'bsf'} {source},%rax\ncmove %r11,%rax\n")
    elif op == BUILTIN:
        routine, argument, result = _BUILTIN_ROUTINES[instr.number]
        writer.emit_load(argument, instr.a)
        output.append(f"call {routine}\n")
    elif op == THREAD_LOCAL:
        output.append(f"mov {writer.format_symbol(instr.a)}@GOTTPOFF(%rip),%rax\nadd %fs:0,%rax\n")
    elif op != LANDING_PAD and op != ESCAPE:
        assert op == FENCE or op == SPIN_HINT
        output.append("mfence\n" if op == FENCE else "pause\n")
    writer.emit_result_move(instr.dest, result)

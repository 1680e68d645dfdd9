"""Emission of a whole function as LLVM IR: its signature, control flow, calls, checks and unwinding."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.code import AssemblyFragment
from rbuild.compiler.codegen.llvm.operations import emit_condition, emit_operation, emit_overflowing_op
from rbuild.compiler.codegen.llvm.summary import FREQUENCY_NORMAL, CallSite
from rbuild.compiler.codegen.llvm.syntax import (
    CALL_SITE_MARKER,
    LINE_MARKER,
    OVERFLOW_SETTING_TEST,
    SUBPROGRAM_MARKER,
    escape_name,
)
from rbuild.compiler.codegen.llvm.value_types import FLOAT_TYPES, INTEGER_TYPES, POINTER, WORD, list_word_types
from rbuild.compiler.codegen.llvm.vectors import emit_vector_operation
from rbuild.compiler.codegen.llvm.writer import IrWriter
from rbuild.compiler.codegen.traps import TRAP_BOUNDS, TRAP_MISALIGNED
from rbuild.compiler.lir import ir
from rbuild.compiler.lir.ir import Instr, LirBlock, LirFunction, Symbol, Value
from rbuild.compiler.lir.signature import CLASS_STACK, CLASS_VECTOR, CONVENTION_MICROSOFT, Parameter, Signature

_VECTOR: Final = "<2 x i64>"
_EXCEPTION_PAIR: Final = "{ptr, i32}"
_ALLOCATORS: Final = ("__rbuild_alloc", "__rbuild_alloc_zeroed")
_ALLOCATOR_FUNCTIONS: Final = (*_ALLOCATORS, "__rbuild_realloc", "__rbuild_dealloc")  # they must not unwind


@final
class IrFunctionEmitter:
    """Emits one function into `fragment`, with line info unless `first_span` is 0."""

    def __init__(self, fragment: AssemblyFragment, function: LirFunction, first_span: int) -> None:
        self._function: Final = function
        self._writer: Final = IrWriter(fragment, function)
        self._first_span: Final = first_span
        self._line_indices: Final[dict[int, int]] = {}
        self._labels: Final = {block: f"%b{index}" for index, block in enumerate(function.blocks)}
        self._landing_pads: Final[dict[LirBlock, str]] = {}
        self._testable_values: Final = _find_testable_values(function)
        self._exception_slot = ""
        self._needs_personality = False
        self.calls: Final[list[CallSite]] = []
        self.call_blocks: Final[list[LirBlock]] = []

    def run(self, attributes: str, param_attributes: dict[int, str]) -> None:
        """Emit the function with `attributes`. `param_attributes` is keyed by the index of a parameter's word."""
        writer = self._writer
        fragment = writer.fragment
        function = self._function
        self._set_line(self._first_span)
        params = self._receive_params(param_attributes)
        writer.emit_statement("br label %b0")
        for block in function.blocks:
            writer.start_block(self._labels[block])
            self._emit_block(block)
        for block, label in self._landing_pads.items():
            writer.start_block(label)
            pair = writer.emit_value(f"landingpad {_EXCEPTION_PAIR} cleanup")
            exception = writer.emit_value(f"extractvalue {_EXCEPTION_PAIR} {pair}, 0")
            writer.emit_statement(f"store ptr {exception}, ptr {self._get_exception_slot()}")
            writer.emit_statement(f"br label {self._labels[block]}")
        if self._needs_personality:
            attributes += ' personality ptr @"__rbuild_personality"'
        signature = function.signature
        fragment.text = (
            f'{_format_convention(signature)}{_format_result_type(signature)} @"{escape_name(fragment.symbol)}"'
            f"({params}) {attributes}{SUBPROGRAM_MARKER if self._first_span != 0 else ''} {{\n"
            f"{''.join(writer.allocas)}{''.join(writer.output)}}}\n"
        )
        fragment.spans.extend(self._line_indices)

    def _set_line(self, span: int) -> None:
        if self._first_span != 0 and span != 0:
            index = self._line_indices.setdefault(span, len(self._line_indices))
            self._writer.line_end = f"{LINE_MARKER}{index}{LINE_MARKER}\n"

    def _get_exception_slot(self) -> str:
        self._exception_slot = self._exception_slot or self._writer.allocate(POINTER, 8)
        return self._exception_slot

    def _emit_block(self, block: LirBlock) -> None:
        writer = self._writer
        for instr in block.instrs:
            op = instr.op
            self._set_line(instr.span)
            if op == ir.CALL and _get_library_function_name(instr) == "_Unwind_Resume":
                self._needs_personality = True
                exception = writer.read(instr.extra_operands[0], POINTER)
                pair = writer.emit_value(f"insertvalue {_EXCEPTION_PAIR} zeroinitializer, ptr {exception}, 0")
                writer.emit_statement(f"resume {_EXCEPTION_PAIR} {pair}")
                return
            if op == ir.CALL:
                self._emit_call(instr, block)
            elif ir.ADD_CHECKED <= op <= ir.CHECK:
                self._emit_check(instr)
            elif op == ir.ASSUME:
                if instr.a in self._testable_values:
                    writer.emit_statement(f"call void @llvm.assume(i1 {emit_condition(writer, instr)})")
            elif op == ir.LANDING_PAD:
                writer.define(instr.dest, f"load ptr, ptr {self._get_exception_slot()}", POINTER)
            elif op == ir.VECTOR:
                emit_vector_operation(writer, instr)
            elif op < ir.JUMP:
                emit_operation(writer, instr)
            else:
                self._emit_terminator(instr, [self._labels[target] for target in block.targets])

    def _emit_terminator(self, instr: Instr, targets: list[str]) -> None:
        writer = self._writer
        op = instr.op
        if op == ir.JUMP:
            writer.emit_statement(f"br label {targets[0]}")
        elif op == ir.BRANCH:
            writer.emit_statement(f"br i1 {emit_condition(writer, instr)}, label {targets[0]}, label {targets[1]}")
        elif op == ir.SWITCH:
            cases = instr.detail
            assert isinstance(cases, list)
            int_type = INTEGER_TYPES[instr.size]
            labels: dict[int, str] = {}
            for index in range(len(cases)):
                labels.setdefault(ir.to_signed(cases[index], instr.size), targets[index])
            arms = " ".join([f"{int_type} {case}, label {label}" for case, label in labels.items()])
            writer.emit_statement(f"switch {int_type} {writer.read(instr.a, int_type)}, label {targets[-1]} [{arms}]")
        elif op == ir.RETURN:
            self._emit_return(instr.extra_operands)
        else:
            writer.emit_statement("unreachable")

    # Parameters and results

    def _receive_params(self, param_attributes: dict[int, str]) -> str:
        writer = self._writer
        declarations: list[str] = []
        signature = self._function.signature
        start = 0
        for parameter in signature.params:
            if start == 0 and signature.result_member_size > 0:
                name = writer.allocate(_format_result_type(signature), 16)
            else:
                name = writer.new_name()
                attributes = param_attributes.get(start, "")
                attributes += _format_result_pointer_attribute(signature) if start == 0 else ""
                declarations.append(f"{_format_parameter_type(parameter)} {attributes}{name}")
            self._unpack_words(parameter, name, self._function.params[start : start + parameter.word_count])
            start += parameter.word_count
        return ", ".join(declarations)

    def _unpack_words(self, parameter: Parameter, operand: str, words: list[Value]) -> None:
        writer = self._writer
        for index, word in enumerate(words):
            if parameter.word_class == CLASS_STACK:
                address = writer.emit_value(f"getelementptr i64, ptr {operand}, i64 {index}")
                writer.define(word, f"load i64, ptr {address}", WORD)
            elif parameter.word_class == CLASS_VECTOR:
                writer.define(word, f"extractelement {_VECTOR} {operand}, i32 {index}", WORD)
            else:
                writer.write(word, operand, _format_parameter_type(parameter))

    def _pack_words(self, parameters: list[Parameter], words: list[Value]) -> list[str]:
        """Return a typed operand for each of `parameters`."""
        writer = self._writer
        operands: list[str] = []
        start = 0
        for parameter in parameters:
            parameter_type = _format_parameter_type(parameter)
            if parameter.word_class == CLASS_STACK:
                operand = writer.allocate(f"[{parameter.word_count} x i64]", max(parameter.align, 8))
                for index in range(parameter.word_count):
                    address = writer.emit_value(f"getelementptr i64, ptr {operand}, i64 {index}")
                    writer.emit_statement(f"store i64 {writer.read(words[start + index], WORD)}, ptr {address}")
            elif parameter.word_class == CLASS_VECTOR:
                operand = "undef"
                for index in range(parameter.word_count):
                    word = writer.read(words[start + index], WORD)
                    operand = writer.emit_value(f"insertelement {_VECTOR} {operand}, i64 {word}, i32 {index}")
            else:
                operand = writer.read(words[start], parameter_type)
            operands.append(f"{parameter_type} {operand}")
            start += parameter.word_count
        return operands

    def _emit_return(self, words: list[Value]) -> None:
        writer = self._writer
        signature = self._function.signature
        operands = self._pack_words(signature.results, words)
        if signature.result_member_size > 0:
            members_type = _format_result_type(signature)
            members = writer.emit_value(f"load {members_type}, ptr {writer.read(words[0], POINTER)}")
            operands = [f"{members_type} {members}"]
        if len(operands) < 2:
            writer.emit_statement(f"ret {operands[0] if operands else 'void'}")
            return
        result_type = _format_result_type(signature)
        aggregate = "undef"
        for index, operand in enumerate(operands):
            aggregate = writer.emit_value(f"insertvalue {result_type} {aggregate}, {operand}, {index}")
        writer.emit_statement(f"ret {result_type} {aggregate}")

    # Calls and checks

    def _emit_call(self, instr: Instr, block: LirBlock) -> None:
        writer = self._writer
        signature = instr.detail
        assert isinstance(signature, Signature)
        if self._try_emit_memory_function(instr):
            return
        callee = writer.read_address(instr.a, 0)
        operands = self._pack_words(signature.params, instr.extra_operands)
        members_pointer = operands.pop(0) if signature.result_member_size > 0 else ""
        if signature.indirect_result_size > 0 and not members_pointer:
            operands[0] = operands[0].replace(" ", " " + _format_result_pointer_attribute(signature), 1)
        arguments = ", ".join(operands)
        result_type = _format_result_type(signature)
        symbol = instr.a.symbol
        is_allocation = symbol is not None and symbol.name in _ALLOCATORS and result_type == POINTER
        # Linux passes fixed and variadic arguments alike, so the number of fixed ones does not matter.
        call_type = f"{'noalias ' if is_allocation else ''}{result_type}{' (...)' if signature.is_variadic else ''}"
        result = "" if result_type == "void" else writer.new_name()
        may_unwind = signature.may_unwind and (symbol is None or symbol.name not in _ALLOCATOR_FUNCTIONS)
        self.calls.append(CallSite(callee[2:-1] if callee[0] == "@" else "", may_unwind, FREQUENCY_NORMAL))
        self.call_blocks.append(block)
        call = f"{_format_convention(signature)}{call_type} {callee}({arguments}){CALL_SITE_MARKER}"
        self._emit_invocation(result, call, instr)
        words = [instr.dest, instr.dest2]
        if members_pointer:
            writer.emit_statement(f"store {result_type} {result}, {members_pointer}, align 1")
        elif len(signature.results) == 1:
            self._unpack_words(signature.results[0], result, words[: signature.results[0].word_count])
        else:
            for index, word_type in enumerate(list_word_types(signature.results)):
                writer.define(words[index], f"extractvalue {result_type} {result}, {index}", word_type)

    def _try_emit_memory_function(self, instr: Instr) -> bool:
        """Emit a call that lowering made to one of libc's memory functions in the form that LLVM understands."""
        writer = self._writer
        name = _get_library_function_name(instr)
        if name not in ("memcpy", "memmove", "memset", "memcmp"):
            return False
        first, second, size = instr.extra_operands
        second_type = "i8" if name == "memset" else POINTER
        arguments = (
            f"ptr {writer.read(first, POINTER)}, {second_type} {writer.read(second, second_type)}, "
            f"i64 {writer.read(size, WORD)}"
        )
        callee = writer.format_symbol(ir.expect_symbol(instr.a))
        if name == "memcmp":
            writer.define(instr.dest, f"call i32 {callee}({arguments})", "i32")
        else:
            overload = "p0.i64" if name == "memset" else "p0.p0.i64"
            writer.emit_statement(f"call void @llvm.{name}.{overload}({arguments}, i1 false)")
        return True

    def _emit_invocation(self, result: str, call: str, instr: Instr) -> None:
        """Emit `call` so that it unwinds to the landing pad of `instr`. `result` names its value, unless it is empty."""
        writer = self._writer
        assignment = f"{result} = " if result else ""
        landing_pad = instr.landing_pad
        if landing_pad is None:
            writer.emit_statement(f"{assignment}call {call}")
            return
        self._needs_personality = True
        unwind_label = self._landing_pads.setdefault(landing_pad, self._labels[landing_pad] + ".unwind")
        return_label = writer.new_name()
        writer.emit_statement(f"{assignment}invoke {call} to label {return_label} unwind label {unwind_label}")
        writer.start_block(return_label)

    def _emit_check(self, instr: Instr) -> None:
        writer = self._writer
        result = ""
        if instr.op == ir.CHECK:
            has_failed = emit_condition(writer, instr)
        else:
            result, has_failed = emit_overflowing_op(writer, instr, instr.op - ir.ADD_CHECKED)
        if instr.extra == ir.TRAP_INHERITED:
            writer.fragment.reads_overflow_setting = True
            has_failed = writer.emit_value(f"and i1 {has_failed}, {writer.emit_value(OVERFLOW_SETTING_TEST)}")
        trap_label = writer.new_name()
        success_label = writer.new_name()
        writer.emit_statement(f"br i1 {has_failed}, label {trap_label}, label {success_label}")
        writer.start_block(trap_label)
        routine = instr.detail
        assert isinstance(routine, str)
        words = [ir.UNDEFINED, ir.UNDEFINED]
        if routine == TRAP_BOUNDS or routine == TRAP_MISALIGNED:
            words = [instr.a if routine == TRAP_BOUNDS else instr.extra_operands[1], instr.b]
        arguments = "".join([f"i64 {writer.read(word, WORD)}, " for word in words])
        location = writer.read(instr.extra_operands[0], POINTER)
        callee = writer.format_symbol(Symbol(ir.DEFINED, routine))
        self._emit_invocation("", f"void {callee}({arguments}ptr {location}) cold noreturn", instr)
        writer.emit_statement("unreachable")
        writer.start_block(success_label)
        if result:
            writer.write(instr.dest, result, INTEGER_TYPES[instr.size])


def _find_testable_values(function: LirFunction) -> set[Value]:
    """Return the values that `function` compares, copies or returns. An assumption about any other only slows LLVM."""
    values: set[Value] = set()
    for block in function.blocks:
        for instr in block.instrs:
            op = instr.op
            if op == ir.STORE:
                values.add(instr.b)
            elif op in (ir.MOVE, ir.SELECT, ir.COMPARE, ir.BRANCH, ir.SWITCH, ir.RETURN):
                values.update([instr.a, instr.b, *instr.extra_operands])
    return values


def _get_library_function_name(call: Instr) -> str:
    """Return the name of the callee if lowering, not the program, declared it, and otherwise an empty string."""
    symbol = call.a.symbol
    return symbol.name if symbol is not None and symbol.kind == ir.EXTERNAL and symbol.target is None else ""


def _format_convention(signature: Signature) -> str:
    return "win64cc " if signature.convention == CONVENTION_MICROSOFT else ""


def _format_parameter_type(parameter: Parameter) -> str:
    if parameter.word_class == CLASS_STACK:
        return f"ptr byval([{parameter.word_count} x i64]) align {max(parameter.align, 8)}"
    return _VECTOR if parameter.word_class == CLASS_VECTOR else list_word_types([parameter])[0]


def _format_result_pointer_attribute(signature: Signature) -> str:
    return f"sret([{signature.indirect_result_size} x i8]) " if signature.indirect_result_size > 0 else ""


def _format_result_type(signature: Signature) -> str:
    member_size = signature.result_member_size
    if member_size > 0:
        return f"[{signature.indirect_result_size // member_size} x {FLOAT_TYPES.get(member_size, _VECTOR)}]"
    result_types = [_format_parameter_type(result) for result in signature.results]
    return f"{{{', '.join(result_types)}}}" if len(result_types) > 1 else result_types[0] if result_types else "void"

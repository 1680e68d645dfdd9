"""Emission of a whole function as C: its signature, control flow, calls, checks and unwinding.

C has no exceptions, so a panic is a thread-local variable: a function that unwinds sets it and returns, and each caller
tests it. Foreign frames do not test it, so unwinding crosses an `extern "C-unwind"` call with `longjmp`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from rbuild.compiler.codegen.c.operations import emit_operation, format_condition, format_overflowing_op, read_integer
from rbuild.compiler.codegen.c.signatures import (
    count_hidden_params,
    define_function_type,
    define_parameter_type,
    define_result_type,
    format_prototype,
    pack_words,
    unpack_words,
)
from rbuild.compiler.codegen.c.syntax import OVERFLOW_SETTING_TEST, mark_symbol, quote_string
from rbuild.compiler.codegen.c.writer import CWriter
from rbuild.compiler.codegen.code import AssemblyFragment
from rbuild.compiler.codegen.traps import TRAP_BOUNDS, TRAP_MISALIGNED
from rbuild.compiler.lir import ir
from rbuild.compiler.lir.asm import InlineAssembly
from rbuild.compiler.lir.ir import Instr, LirBlock, LirFunction, Value
from rbuild.compiler.lir.signature import CLASS_INTEGER, Signature
from rbuild.compiler.model.architecture import X86_64, get_architecture
from rbuild.compiler.model.diagnostic import UnsupportedError

# Returns the text of an ASSEMBLY or a VECTOR, the constraints for its `a` and `extra_operands`, and its clobbers.
AssemblyRenderer = Callable[[Instr], tuple[str, list[str], list[str]]]

_THROWING_FUNCTIONS: Final = ("_Unwind_RaiseException", "_Unwind_Resume")
_MEMORY_FUNCTIONS: Final = ("memcpy", "memmove", "memset", "memcmp")
_UNWIND_LABEL: Final = "unwind"


@final
class CFunctionEmitter:
    def __init__(self, fragment: AssemblyFragment, function: LirFunction, render_assembly: AssemblyRenderer) -> None:
        self._function: Final = function
        self._writer: Final = CWriter(fragment, function)
        self._render_assembly: Final = render_assembly
        self._labels: Final = {block: f"b{index}" for index, block in enumerate(function.blocks)}
        self._used_labels: Final[set[str]] = set()
        self._crosses_c_abi = function.signature.is_c_abi

    def run(self, attributes: str) -> None:
        writer = self._writer
        signature = self._function.signature
        blocks = self._function.blocks
        params = self._receive_params()
        if signature.is_c_abi:
            writer.emit_statement("ENTER_FROM_C();")
        label_indices: list[int] = []
        for index, block in enumerate(blocks):
            label_indices.append(len(writer.output))
            writer.output.append("")
            self._emit_block(block, blocks[index + 1] if index + 1 < len(blocks) else None)
        for block, index in zip(blocks, label_indices):
            if self._labels[block] in self._used_labels:
                writer.output[index] = self._labels[block] + ":;\n"
        if _UNWIND_LABEL in self._used_labels:
            writer.emit_statement(f"{_UNWIND_LABEL}:{self._format_unwinding_exit()}")
        name = mark_symbol(writer.fragment.symbol)
        attributes += "C_BOUNDARY " if self._crosses_c_abi else ""
        writer.fragment.text = (
            f"{attributes}{define_function_type(writer, signature)} {name}\n"
            f"{format_prototype(writer, signature, name, params)}{{\n"
            f"{writer.format_declarations()}{''.join(writer.output)}}}\n"
        )

    def _receive_params(self) -> list[str]:
        writer = self._writer
        signature = self._function.signature
        declarations: list[str] = []
        start = count_hidden_params(signature)
        if start > 0:
            writer.write(self._function.params[0], "(u64)&" + self._declare_result_struct(signature, "result"))
        for index, parameter in enumerate(signature.params[start:]):
            name = f"p{index}"
            declarations.append(f"{define_parameter_type(writer, parameter)} {name}")
            words = self._function.params[start : start + parameter.word_count]
            if parameter.word_class == CLASS_INTEGER:
                writer.bind_parameter(words[0], name)
            else:
                unpack_words(writer, [parameter], [name], words)
            start += parameter.word_count
        return declarations

    def _declare_result_struct(self, signature: Signature, name: str) -> str:
        """Declare the variable `name` for the struct that `signature` returns, and return `name`."""
        # The signature has no alignment, but a type's alignment divides its size.
        size = signature.indirect_result_size
        self._writer.declare_variable(f"ALIGNED({size & -size}) {define_result_type(self._writer, signature)} {name}")
        return name

    def _format_unwinding_exit(self) -> str:
        signature = self._function.signature
        if signature.is_c_abi:
            return "__rbuild_unwind_through_c();"
        if len(signature.results) < 2:
            return "return;" if len(signature.results) == 0 else "return 0;"
        return f"return ({define_result_type(self._writer, signature)}){{0}};"

    def _format_goto(self, target: LirBlock | None) -> str:
        """Return a jump to `target`, or if it is None to the code that unwinds into the caller."""
        label = _UNWIND_LABEL if target is None else self._labels[target]
        self._used_labels.add(label)
        return f"goto {label};"

    def _emit_block(self, block: LirBlock, next_block: LirBlock | None) -> None:
        writer = self._writer
        for index, instr in enumerate(block.instrs):
            op = instr.op
            if op == ir.CALL:
                if not self._emit_call(instr, block.instrs[index + 1].op == ir.UNREACHABLE):
                    return
            elif ir.ADD_CHECKED <= op <= ir.CHECK:
                self._emit_check(instr)
            elif op == ir.LANDING_PAD:
                writer.write(instr.dest, "__rbuild_take_exception()")
            elif op == ir.ASSEMBLY or op == ir.VECTOR:
                self._emit_assembly(instr)
            elif op >= ir.JUMP:
                self._emit_terminator(instr, block.targets, next_block)
            elif op != ir.ASSUME:
                emit_operation(writer, instr)
            writer.release_operands(instr)

    def _emit_terminator(self, instr: Instr, targets: list[LirBlock], next_block: LirBlock | None) -> None:
        writer = self._writer
        op = instr.op
        if op == ir.RETURN:
            self._emit_return(instr.extra_operands)
            return
        if op == ir.UNREACHABLE:
            writer.emit_statement("__builtin_unreachable();")
            return
        default = targets[-1]
        if op == ir.BRANCH:
            taken = 1 if targets[0] is next_block else 0
            condition = format_condition(writer, instr, instr.number ^ taken)
            writer.emit_statement(f"if({condition}){self._format_goto(targets[taken])}")
            default = targets[1 - taken]
        elif op == ir.SWITCH:
            cases = instr.detail
            assert isinstance(cases, list)
            arms: dict[int, LirBlock] = {}
            for index in range(len(cases)):
                arms.setdefault(ir.to_unsigned(cases[index], instr.size), targets[index])
            body = "".join([f"case {case}u:{self._format_goto(target)}\n" for case, target in arms.items()])
            writer.emit_statement(f"switch({read_integer(writer, instr.a, instr.size, False)}){{\n{body}}}")
        if default is not next_block:
            writer.emit_statement(self._format_goto(default))

    def _emit_return(self, words: list[Value]) -> None:
        writer = self._writer
        signature = self._function.signature
        if signature.is_c_abi:
            writer.emit_statement("RETURN_TO_C();")
        results = ",".join(pack_words(writer, signature.results, words))
        if signature.indirect_result_size > 0:
            results = "result"
        elif len(signature.results) > 1:
            results = f"({define_result_type(writer, signature)}){{{results}}}"
        writer.emit_statement(f"return {results};" if results else "return;")

    def _emit_call(self, instr: Instr, is_diverging: bool) -> bool:
        """Emit the call `instr`, and return whether the code after it is needed."""
        writer = self._writer
        signature = instr.detail
        assert isinstance(signature, Signature)
        symbol = instr.a.symbol if instr.a.kind == ir.SYMBOL else None
        if symbol is not None and symbol.kind == ir.EXTERNAL and symbol.name in _THROWING_FUNCTIONS:
            exception = writer.read(instr.extra_operands[0])
            writer.emit_statement(f"__rbuild_exception={exception};{self._format_goto(instr.landing_pad)}")
            return False
        may_unwind = signature.may_unwind and (symbol is None or symbol.target is not None)
        hidden_count = count_hidden_params(signature)
        arguments = ",".join(pack_words(writer, signature.params[hidden_count:], instr.extra_operands[hidden_count:]))
        call = f"{self._format_callee(instr.a, signature)}({arguments})"
        results = signature.results
        result = ""
        if hidden_count > 0:
            result = self._declare_result_struct(signature, f"result{len(writer.output)}")
            call = f"{result}={call}"
        elif len(results) == 1 and results[0].word_class == CLASS_INTEGER and instr.dest.kind == ir.TEMP:
            call = f"{writer.read(instr.dest)}={call}"
        elif instr.dest is not ir.NONE or instr.dest2 is not ir.NONE:
            # A landing pad must see the previous value of a VARIABLE.
            result = writer.get_scratch_variable(define_result_type(writer, signature))
            call = f"{result}={call}"
        writer.emit_statement(f"CALL_THROUGH_C({call});" if may_unwind and signature.is_c_abi else call + ";")
        if may_unwind:
            jump = self._format_goto(instr.landing_pad)
            writer.emit_statement(jump if is_diverging else "ON_UNWIND " + jump)
            if is_diverging:
                return False
        if hidden_count > 0:
            writer.emit_statement(f"COPY({writer.read(instr.extra_operands[0])},&{result},sizeof {result});")
        elif result:
            fields = [result] if len(results) == 1 else [f"{result}.m{index}" for index in range(len(results))]
            unpack_words(writer, results, fields, [instr.dest, instr.dest2])
        return True

    def _format_callee(self, callee: Value, signature: Signature) -> str:
        writer = self._writer
        symbol = callee.symbol if callee.kind == ir.SYMBOL and callee.number == 0 else None
        if symbol is not None and symbol.target is None and symbol.name in _MEMORY_FUNCTIONS:
            return "__rbuild_" + symbol.name
        call_type = define_function_type(writer, signature)
        if symbol is not None:
            return writer.symbols.format_symbol(symbol, call_type)
        self._crosses_c_abi = self._crosses_c_abi or signature.is_c_abi
        return f"(({call_type}*){writer.read(callee)})"

    def _emit_check(self, instr: Instr) -> None:
        writer = self._writer
        result = ""
        if instr.op == ir.CHECK:
            has_failed = format_condition(writer, instr, instr.number)
        else:
            has_failed, result = format_overflowing_op(writer, instr, instr.op - ir.ADD_CHECKED)
        if instr.extra == ir.TRAP_INHERITED:
            writer.fragment.reads_overflow_setting = True
            has_failed += "&&" + OVERFLOW_SETTING_TEST
        routine = instr.detail
        assert isinstance(routine, str)
        words = [instr.extra_operands[0]]
        if routine == TRAP_BOUNDS or routine == TRAP_MISALIGNED:
            words = [instr.a if routine == TRAP_BOUNDS else instr.extra_operands[1], instr.b, *words]
        arguments = ",".join([writer.read(word) for word in words])
        writer.emit_statement(f"if({has_failed}){{{routine}({arguments});{self._format_goto(instr.landing_pad)}}}")
        if result:
            writer.write(instr.dest, result)

    def _emit_assembly(self, instr: Instr) -> None:
        writer = self._writer
        if get_architecture() != X86_64:
            detail = instr.detail
            span = detail.span if isinstance(detail, InlineAssembly) else 0
            raise UnsupportedError(f"assembly in C output for {get_architecture()}", span)
        text, constraints, clobbers = self._render_assembly(instr)
        template = quote_string("".join(["%" + char if char in "%{|}" else char for char in text]).encode())
        operands = [writer.read(operand) for operand in [instr.a, *instr.extra_operands]]
        inputs = ",".join([f'"{constraint}"({operand})' for constraint, operand in zip(constraints, operands)])
        clobber_list = "".join([f'"{register}",' for register in clobbers])
        writer.emit_statement(f'__asm__ volatile({template}::{inputs}:{clobber_list}"cc","memory");')

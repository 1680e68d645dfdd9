"""Emission of a whole function: its frame, its control flow, the cold paths of its checks, and its unwind tables.

The frame has a fixed size and is addressed from RSP. From the lowest address, it holds outgoing stack arguments, slots,
and saved registers.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.code import END_LABEL, LINE_MARKER, LOCAL_PREFIX, START_LABEL, AssemblyFragment
from rbuild.compiler.codegen.debuginfo.functions import EmittedFunction
from rbuild.compiler.codegen.target.system_v import X86_64_LINUX
from rbuild.compiler.codegen.traps import OVERFLOW_CHECKS_FLAG, TRAP_BOUNDS, TRAP_MISALIGNED
from rbuild.compiler.codegen.x86_64.combine import combine_instructions
from rbuild.compiler.codegen.x86_64.convention import get_calling_convention
from rbuild.compiler.codegen.x86_64.inline_asm import emit_asm
from rbuild.compiler.codegen.x86_64.isel import (
    CONDITION_CODES,
    emit_condition_test,
    emit_flag_setting_arithmetic,
    get_overflow_condition_code,
    select_instruction,
)
from rbuild.compiler.codegen.x86_64.regalloc import RegisterAllocator
from rbuild.compiler.codegen.x86_64.registers import (
    CALLEE_SAVED_ORDER,
    DWARF_NUMBERS,
    FIRST_ON_STACK,
    MICROSOFT_EXTRA_CALLEE_SAVED,
    QUAD_NAMES,
    RAX,
    RBP,
    RDI,
    RDX,
    RSI,
    SIZE_SUFFIXES,
    XMM0,
)
from rbuild.compiler.codegen.x86_64.vectors import emit_vector_operation
from rbuild.compiler.codegen.x86_64.writer import ZERO_EXTEND_MNEMONICS, AssemblyWriter
from rbuild.compiler.lir.ir import (
    ADD_CHECKED,
    ASSEMBLY,
    BRANCH,
    CALL,
    CHECK,
    JUMP,
    NO_BLOCKS,
    RETURN,
    SWITCH,
    SYMBOL,
    TEMP,
    TRAP_INHERITED,
    VECTOR,
    Instr,
    LirBlock,
    LirFunction,
    StackSlot,
    make_frame_address,
    make_immediate,
)
from rbuild.compiler.lir.signature import Signature

OVERFLOW_SETTING_TEST: Final = f"cmpb $0,{OVERFLOW_CHECKS_FLAG}(%rip)"
PATCH_PADDING: Final = ".long 0xcccccccc\n"  # makes a short function long enough for the jump that a patch writes
_ENTRY_NOP: Final = ".byte 15,31,68,0,0\n"  # keeps a running loop from branching into that jump
_MAX_COMPARISON_CHAIN: Final = 3  # of comparisons, in a switch
_TRAP_ARGUMENT_REGISTERS: Final = [RDI, RSI, RDX]


@final
class FunctionEmitter(EmittedFunction):
    """Emits one function. `run` and then `finish_fragment` complete `fragment`, which gets line info unless
    `first_span` is 0.
    """

    def __init__(self, fragment: AssemblyFragment, function: LirFunction, first_span: int) -> None:
        combine_instructions(function)
        allocator = RegisterAllocator(function)
        self.needs_debug_prologue: Final = first_span != 0 and len(function.params) > 0
        if self.needs_debug_prologue:
            allocator.used_registers = 1 << RBP
        allocator.run()
        self.function: Final = function
        self.allocator: Final = allocator
        self.convention: Final = allocator.convention
        self.writer: Final = AssemblyWriter(fragment, allocator.outgoing_size)
        self.span = first_span
        self.lines: Final[list[int]] = self.writer.lines
        if first_span != 0:
            self.lines.append(first_span)
        self.line_marker_indices: Final = [-1]  # the output index of each LINE_MARKER
        self.body_line_count = 0  # the rows before the cold paths of checks
        self.frame_size = 0
        self.prologue: list[str] = []
        self.epilogue_indices: Final[list[int]] = []  # where in the output the epilogue goes
        self.traps: Final[list[Instr]] = []
        self.jump_tables: Final[list[str]] = []
        self.call_sites: Final[list[str]] = []
        self.landing_pad: LirBlock | None = None  # of the calls since `region_start`
        self.region_start = ""
        self.next_block: LirBlock | None = None
        self.fell_through = True

    def run(self) -> None:
        writer = self.writer
        blocks = self.function.blocks
        for index in range(len(blocks)):
            block = blocks[index]
            if not self.fell_through or block.predecessor_count > 1:
                writer.output.append(f"{LOCAL_PREFIX}{index}:")
            self.next_block = blocks[index + 1] if index + 1 < len(blocks) else None
            self.fell_through = False
            self._emit_block(block)
        self.body_line_count = len(self.lines)
        for index in range(len(self.traps)):
            self._emit_trap(index, self.traps[index])
        self._enter_unwind_region(None)
        self._build_frame()

    def get_body_row_count(self) -> int:
        return self.body_line_count

    def get_row_span(self, row: int) -> int:
        return self.lines[row]

    def get_first_row(self, slot: StackSlot) -> int:
        return slot.first_line if slot.offset >= 0 else -1

    def get_frame_offset(self, slot: StackSlot) -> int:
        return slot.offset - self.frame_size - 8

    def get_row_label(self, row: int) -> str:
        if row >= len(self.lines):
            return END_LABEL
        label = f"{LOCAL_PREFIX}l{row}"
        self.writer.output[self.line_marker_indices[row]] = f"{label}:{LINE_MARKER}"
        return label

    def _emit_block(self, block: LirBlock) -> None:
        writer = self.writer
        for instr in block.instrs:
            op = instr.op
            if instr.span != self.span and not block.is_cleanup and op != JUMP:
                self._mark_line(instr.span)
            if op < ADD_CHECKED:
                select_instruction(writer, instr)
            elif op == CALL:
                self._emit_call(instr)
            elif op <= CHECK:
                self._emit_check(instr)
            elif op == ASSEMBLY:
                emit_asm(writer, instr)
            elif op == VECTOR:
                emit_vector_operation(writer, instr)
            elif op < JUMP:
                select_instruction(writer, instr)
            elif op == JUMP:
                self._emit_jump(block.targets[0])
            elif op == BRANCH:
                self._emit_branch(emit_condition_test(writer, instr), block.targets[0], block.targets[1])
            elif op == RETURN:
                writer.pass_values(self.convention.results, instr.extra_operands)
                self.epilogue_indices.append(len(writer.output))
                writer.output.append("")
            elif op == SWITCH:
                self._emit_switch(instr, block.targets)
            elif len(block.instrs) == 1 or block.instrs[-2].op != CALL:
                writer.output.append("ud2\n")

    def _mark_line(self, span: int) -> None:
        self.span = span
        self.lines.append(span)
        self.line_marker_indices.append(len(self.writer.output))
        self.writer.output.append(LINE_MARKER)

    def _emit_jump(self, target: LirBlock) -> None:
        if target is self.next_block:
            self.fell_through = True
        else:
            self.writer.output.append(f"jmp {LOCAL_PREFIX}{target.index}\n")

    def _emit_branch(self, condition: int, if_true: LirBlock, if_false: LirBlock) -> None:
        if if_true is self.next_block:
            condition, if_true, if_false = condition ^ 1, if_false, if_true
        self.writer.output.append(f"j{CONDITION_CODES[condition]} {LOCAL_PREFIX}{if_true.index}\n")
        self._emit_jump(if_false)

    # Switches

    def _emit_switch(self, instr: Instr, targets: list[LirBlock]) -> None:
        writer = self.writer
        cases = instr.detail
        assert isinstance(cases, list)
        if len(cases) <= _MAX_COMPARISON_CHAIN and instr.a.kind >= TEMP:
            tested = writer.format_register_or_memory(instr.a, instr.size, RAX)
            for index in range(len(cases)):
                key = writer.format_operand(make_immediate(cases[index]), instr.size)
                writer.output.append(
                    f"cmp{SIZE_SUFFIXES[instr.size]}{key},{tested}\nje {LOCAL_PREFIX}{targets[index].index}\n"
                )
            self._emit_jump(targets[-1])
            return
        source = writer.format_register_or_memory(instr.a, instr.size, RAX)
        writer.output.append(f"{ZERO_EXTEND_MNEMONICS[instr.size]}{source},{'%rax' if instr.size == 8 else '%eax'}\n")
        labels: dict[int, str] = {}
        for index in range(len(cases) - 1, -1, -1):
            labels[cases[index]] = f"{LOCAL_PREFIX}{targets[index].index}"
        self._emit_switch_search(sorted(labels), labels, f"{LOCAL_PREFIX}{targets[-1].index}")

    def _emit_switch_search(self, keys: list[int], labels: dict[int, str], default: str) -> None:
        """Emit a jump to the label in `labels` for the value in RAX, or to `default`."""
        writer = self.writer
        if len(keys) <= _MAX_COMPARISON_CHAIN:
            for key in keys:
                self._emit_key_operation("cmp", key, f"je {labels[key]}")
            writer.output.append(f"jmp {default}\n")
        elif keys[-1] - keys[0] < 5 * len(keys):
            table = writer.new_label()
            if keys[0] != 0:
                self._emit_key_operation("sub", keys[0], "")
            self._emit_key_operation("cmp", keys[-1] - keys[0], f"ja {default}")
            writer.output.append(f"lea {table}(%rip),%r11\nmovslq (%r11,%rax,4),%rax\nadd %r11,%rax\njmp *%rax\n")
            entries = ",".join([f"{labels.get(key, default)}-{table}" for key in range(keys[0], keys[-1] + 1)])
            self.jump_tables.append(f"{table}:.long {entries}\n")
        else:
            middle = len(keys) // 2
            upper = writer.new_label()
            self._emit_key_operation("cmp", keys[middle], f"jae {upper}")
            self._emit_switch_search(keys[:middle], labels, default)
            writer.output.append(upper + ":")
            self._emit_switch_search(keys[middle:], labels, default)

    def _emit_key_operation(self, mnemonic: str, key: int, next_line: str) -> None:
        source = self.writer.format_operand(make_immediate(key), 8)
        self.writer.output.append(f"{mnemonic} {source},%rax\n{next_line}\n")

    # Calls and checks

    def _enter_unwind_region(self, landing_pad: LirBlock | None) -> None:
        """Start a call-site region in which calls unwind to `landing_pad`."""
        previous_pad = self.landing_pad
        if landing_pad is not previous_pad:
            label = self.writer.new_label()
            self.writer.output.append(label + ":")
            if previous_pad is not None:
                start = self.region_start
                self.call_sites.append(
                    f"{start}-{START_LABEL},{label}-{start},{LOCAL_PREFIX}{previous_pad.index}-{START_LABEL},0"
                )
            self.landing_pad = landing_pad
            self.region_start = label

    def _emit_call(self, instr: Instr) -> None:
        writer = self.writer
        signature = instr.detail
        assert isinstance(signature, Signature)
        convention = get_calling_convention(signature)
        self._enter_unwind_region(instr.landing_pad)
        if instr.a.kind == SYMBOL and instr.a.number == 0:
            target = writer.format_symbol(instr.a)
            writer.pass_values(convention.arguments, instr.extra_operands)
        else:
            target = "*%r10"
            writer.pass_values([*convention.arguments, 10], [*instr.extra_operands, instr.a])
        writer.output.append(
            f"mov ${convention.float_register_count},%eax\ncall {target}\n"
            if convention.is_variadic
            else f"call {target}\n"
        )
        if len(convention.results) == 1:
            writer.emit_result_move(instr.dest, convention.results[0])
        elif len(convention.results) == 2:
            writer.receive_values(convention.results, [instr.dest, instr.dest2])

    def _emit_check(self, instr: Instr) -> None:
        writer = self.writer
        label = f"{LOCAL_PREFIX}t{len(self.traps)}"
        self.traps.append(instr)
        resume_label = label + "b:" if instr.extra == TRAP_INHERITED else ""
        if instr.op == CHECK:
            condition_code = CONDITION_CODES[emit_condition_test(writer, instr)]
            writer.output.append(f"j{condition_code} {label}\n{resume_label}")
        else:
            result = emit_flag_setting_arithmetic(writer, instr, instr.op - ADD_CHECKED)
            writer.output.append(f"j{get_overflow_condition_code(instr)} {label}\n{resume_label}")
            writer.emit_result_move(instr.dest, result)

    def _emit_trap(self, index: int, instr: Instr) -> None:
        writer = self.writer
        if instr.span != self.span:
            self._mark_line(instr.span)
        self._enter_unwind_region(instr.landing_pad)
        writer.output.append(f"{LOCAL_PREFIX}t{index}:")
        if instr.extra == TRAP_INHERITED:
            writer.fragment.reads_overflow_setting = True
            writer.output.append(f"{OVERFLOW_SETTING_TEST}\nje {LOCAL_PREFIX}t{index}b\n")
        if instr.detail == TRAP_BOUNDS:
            writer.pass_values(_TRAP_ARGUMENT_REGISTERS, [instr.a, instr.b, instr.extra_operands[0]])
        elif instr.detail == TRAP_MISALIGNED:
            writer.pass_values(_TRAP_ARGUMENT_REGISTERS, [instr.extra_operands[1], instr.b, instr.extra_operands[0]])
        else:
            writer.emit_load(RDX, instr.extra_operands[0])
        writer.output.append(f"call {instr.detail}\n")

    # The frame

    def _build_frame(self) -> None:
        writer = self.writer
        function = self.function
        for param in function.params:
            if param.slot is not None:
                writer.get_slot_offset(param.slot)
        saved = [register for register in CALLEE_SAVED_ORDER if self.allocator.used_registers >> register & 1 != 0]
        extra_saved = MICROSOFT_EXTRA_CALLEE_SAVED if self.convention.is_microsoft else []
        save_slots = [
            (
                "mov" if register < XMM0 else "movups",
                QUAD_NAMES[register],
                writer.format_memory(make_frame_address(StackSlot(16, 8)), 0),
            )
            for register in extra_saved
        ]
        size = writer.frame_size + 8 * len(saved)
        if size > 0 or self.allocator.makes_calls:
            size = ((size + 7) & -16) + 8
        body = writer.output
        restores = [f"mov {size - 8 - 8 * index}(%rsp),{QUAD_NAMES[saved[index]]}\n" for index in range(len(saved))]
        restores.extend([f"{mnemonic} {save_slot},{name}\n" for mnemonic, name, save_slot in save_slots])
        epilogue = f"{''.join(restores)}add ${size},%rsp\nret\n" if size > 0 else "ret\n"
        for index in self.epilogue_indices:
            body[index] = epilogue
        self.frame_size = size
        writer.output = self.prologue
        self._emit_prologue(size, saved)
        self.prologue.extend([f"{mnemonic} {name},{save_slot}\n" for mnemonic, name, save_slot in save_slots])
        self._receive_params(size)
        writer.output = body

    def finish_fragment(self) -> None:
        writer = self.writer
        output = writer.output
        if self.frame_size == 0 and len(output) < 8:
            output.append(PATCH_PADDING)
        output.extend(self.jump_tables)
        output.append(f"{END_LABEL}:.cfi_endproc\n" if len(self.lines) > 0 else ".cfi_endproc\n")
        self._append_data()
        writer.fragment.text = "".join(self.prologue) + "".join(output)
        writer.fragment.spans.extend(self.lines)
        if self.function.has_loops:
            for block in self.function.blocks:
                block.targets = NO_BLOCKS  # breaks cycles: garbage collection is off during a build

    def _emit_prologue(self, size: int, saved: list[int]) -> None:
        writer = self.writer
        output = writer.output
        output.append(
            f"{START_LABEL}:.cfi_startproc\n" if len(self.call_sites) > 0 or len(self.lines) > 0 else ".cfi_startproc\n"
        )
        if len(self.call_sites) > 0:
            output.append(f".cfi_personality 0x1b,__rbuild_personality\n.cfi_lsda 0x1b,{LOCAL_PREFIX}u\n")
        pushed = 0
        if len(self.lines) > 0:
            output.append(LINE_MARKER)
            if self.needs_debug_prologue:  # the only prologue that gdb recognizes and skips
                output.append("push %rbp\n.cfi_def_cfa_offset 16\n.cfi_offset 6,-16\nmov %rsp,%rbp\n")
                pushed = 8
        if size >= X86_64_LINUX.page_size:
            output.append(f"mov ${size},%eax\ncall __rbuild_probe_stack\n")
        if size > pushed:
            output.append(f"sub ${size - pushed},%rsp\n.cfi_def_cfa_offset {size + 8}\n")
        if len(saved) > pushed // 8:
            rules: list[str] = []
            for index in range(pushed // 8, len(saved)):
                output.append(f"mov {QUAD_NAMES[saved[index]]},{size - 8 - 8 * index}(%rsp)\n")
                rules.append(f"{0x80 + DWARF_NUMBERS[saved[index]]},{index + 2}")  # DW_CFA_offset
            output.append(f".cfi_escape {','.join(rules)}\n")
        elif self.function.has_loops:
            output.append(_ENTRY_NOP)

    def _receive_params(self, size: int) -> None:
        writer = self.writer
        output = writer.output
        locations = self.convention.arguments
        params = self.function.params
        writer.receive_values(locations, params)
        if self.convention.stack_size > 0:
            for index in range(len(params)):
                if locations[index] >= FIRST_ON_STACK and params[index].use_count > 0:
                    output.append(f"mov {size + 8 + locations[index] - FIRST_ON_STACK}(%rsp),%rax\n")
                    writer.emit_result_move(params[index], RAX)

    def _append_data(self) -> None:
        output = self.writer.output
        locations = self.writer.fixed_locations
        if len(self.call_sites) > 0:
            # No landing-pad base and no types; then the call sites, as ULEB128.
            output.append(
                f'.pushsection .gcc_except_table,"a"\n{LOCAL_PREFIX}u:.byte 255,255,1\n.uleb128 {LOCAL_PREFIX}w-{LOCAL_PREFIX}v\n{LOCAL_PREFIX}v:'
            )
            output.append(f".uleb128 {','.join(self.call_sites)}\n")
            output.append(LOCAL_PREFIX + "w:.popsection\n")
        if len(locations) > 0:
            output.append(f'.pushsection .data.rel.ro,"aw"\n.balign 8\n{LOCAL_PREFIX}q:')
            output.extend(locations)
            output.append(".popsection\n")

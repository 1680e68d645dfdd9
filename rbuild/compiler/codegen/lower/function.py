"""Lowering of an instance's MIR to optimized low-level IR, with small library functions inlined.

Blocks are lowered as they are reached, so the untaken side of a branch that the type arguments decide costs nothing.
"""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.lower.aggregates import lower_aggregate, lower_repeat, read_discriminant, read_tag
from rbuild.compiler.codegen.lower.arithmetic import lower_binary, lower_unary
from rbuild.compiler.codegen.lower.backend_repr import get_backend_repr
from rbuild.compiler.codegen.lower.body_analysis import USAGE_REASSIGNED
from rbuild.compiler.codegen.lower.calls import (
    lower_c_return_value,
    lower_call,
    lower_drop,
    lower_rust_return_value,
    receive_c_params,
    receive_rust_params,
)
from rbuild.compiler.codegen.lower.casts import lower_cast
from rbuild.compiler.codegen.lower.checks import lower_check
from rbuild.compiler.codegen.lower.constants import make_integer_words
from rbuild.compiler.codegen.lower.context import DebugVariable, FunctionContext, LoweringCallbacks, PlaceRef
from rbuild.compiler.codegen.lower.inline_asm import lower_asm_statement
from rbuild.compiler.codegen.lower.inline_policy import has_debug_info, may_inline
from rbuild.compiler.codegen.lower.int128 import emit_int128_compare
from rbuild.compiler.codegen.lower.unwinding import LandingPadBuilder
from rbuild.compiler.codegen.target.abi import abi_may_unwind, is_c_abi
from rbuild.compiler.codegen.target.spec import CSignature
from rbuild.compiler.codegen.target_features import list_target_features
from rbuild.compiler.consteval.constants import get_constant_words
from rbuild.compiler.lir.builder import LirBuilder
from rbuild.compiler.lir.inline import compute_inline_cost
from rbuild.compiler.lir.ir import (
    EQUAL,
    IMMEDIATE,
    NONE,
    NOT_EQUAL,
    ZERO_WORD,
    LirBlock,
    LirFunction,
    Value,
    to_unsigned,
)
from rbuild.compiler.lir.ir import RETURN as RETURN_OP
from rbuild.compiler.lir.ir import UNREACHABLE as UNREACHABLE_OP
from rbuild.compiler.lir.pipeline import optimize_function
from rbuild.compiler.mir.ir import (
    AGGREGATE,
    ASM_GOTO,
    BINARY,
    BORROW,
    BORROW_DEBUG_VAR,
    CALL,
    CAST,
    CHECK,
    DISCRIMINANT,
    DROP,
    GOTO,
    IF,
    LEN,
    REPEAT,
    RESUME,
    RETURN,
    SWITCH,
    SWITCH_VARIANT,
    UNARY,
    UNREACHABLE,
    USE,
    Body,
    Operand,
    Place,
    Statement,
)
from rbuild.compiler.mir.ir import BasicBlock as MirBlock
from rbuild.compiler.model.crate import SYSROOT, WORKSPACE
from rbuild.compiler.mono.dispatch import get_instance_fn_flags, requires_caller_location
from rbuild.compiler.mono.instance import FUNCTION, Instance
from rbuild.compiler.mono.layout import DIRECT_TAG, NO_TAG, Layout
from rbuild.compiler.mono.shims import get_instance_body
from rbuild.compiler.query.engine import Query
from rbuild.compiler.types.ty.kinds import REF, Ty

# In lines of assembly.
_COLD_INLINE_THRESHOLD: Final = 2
_DEFAULT_INLINE_THRESHOLD: Final = 10
_LOOP_INLINE_THRESHOLD: Final = 70
_MAX_INLINE_CANDIDATE_SIZE: Final = 90  # in MIR statements


@final
class LoweredFunction:
    """The optimized LIR of `instance`, with the source information that debug info needs."""

    def __init__(
        self,
        instance: Instance,
        function: LirFunction,
        body: Body,
        return_type: Ty,
        has_debug_info: bool,
        debug_variables: list[DebugVariable],
        param_layouts: dict[int, Layout],
        has_inline_assembly: bool,
        omitted_blocks: list[MirBlock],
    ) -> None:
        self.instance: Final = instance
        self.has_debug_info: Final = has_debug_info
        self.function: Final = function
        self.body: Final = body
        self.return_type: Final = return_type
        self.debug_variables: Final = debug_variables
        self.param_layouts: Final = param_layouts
        self.has_inline_assembly: Final = has_inline_assembly
        self.omitted_blocks: Final = omitted_blocks  # those that no branch reaches with these type arguments


def lower_instance(instance: Instance, is_for_llvm: bool = False) -> LoweredFunction:
    """Return the optimized LIR of `instance`. The caller owns the result and may mutate it."""
    if may_inline(instance):
        candidate = _get_inline_candidate(instance, is_for_llvm)
        rejected_lowering = candidate.rejected_lowering
        if rejected_lowering is not None:
            candidate.rejected_lowering = None
            return rejected_lowering
    return _FunctionLowering(instance, may_inline(instance), is_for_llvm).run()


@final
class _InlineCandidate:
    """A function that is eligible for inlining. One that can reach a cycle of such functions is never inlined,
    regardless of query order.
    """

    def __init__(self, reaches_cycle: bool) -> None:
        self.reaches_cycle: Final = reaches_cycle
        self.function: LirFunction | None = None
        self.cost = 0
        self.rejected_lowering: LoweredFunction | None = None  # kept for `lower_instance` if it is not inlinable


@final
class _InlineCandidateQuery(Query[Instance, _InlineCandidate]):
    def __init__(self, is_for_llvm: bool) -> None:
        super().__init__()
        self.is_for_llvm: Final = is_for_llvm

    def compute(self, key: Instance) -> _InlineCandidate:
        lowering = _FunctionLowering(key, True, self.is_for_llvm)
        if lowering.cx.analysis.statement_count > _MAX_INLINE_CANDIDATE_SIZE:
            lowering.cx.callbacks = _NO_CALLBACKS
            return _InlineCandidate(False)
        lowered = lowering.run()
        candidate = _InlineCandidate(lowering.reaches_cycle)
        candidate.cost = compute_inline_cost(lowered.function)
        if (
            lowering.reaches_cycle
            or lowered.function.has_landing_pads
            or lowering.has_asm
            or candidate.cost > _LOOP_INLINE_THRESHOLD
        ):
            candidate.rejected_lowering = lowered
        else:
            candidate.function = lowered.function
        return candidate

    def recover_from_cycle(self, key: Instance) -> _InlineCandidate:
        return _InlineCandidate(True)


_NO_CALLBACKS: Final = LoweringCallbacks()
_INLINE_CANDIDATE: Final = _InlineCandidateQuery(False)
_LLVM_INLINE_CANDIDATE: Final = _InlineCandidateQuery(True)


def _get_inline_candidate(instance: Instance, is_for_llvm: bool) -> _InlineCandidate:
    return (_LLVM_INLINE_CANDIDATE if is_for_llvm else _INLINE_CANDIDATE).get(instance)


@final
class _FunctionLowering(LoweringCallbacks):
    def __init__(self, instance: Instance, is_candidate: bool, is_for_llvm: bool) -> None:
        body, args = get_instance_body(instance)
        self.instance: Final = instance
        # A candidate may end up in a loop, and the sysroot's non-generic functions are compiled once for all programs.
        is_non_generic = instance.kind == FUNCTION and len(args) == 0
        self.uses_loop_threshold: Final = is_candidate or (is_non_generic and instance.owner.crate.origin == SYSROOT)
        self.cx: FunctionContext = FunctionContext(body, args, has_debug_info(instance), is_for_llvm, self)
        self.builder: LirBuilder = self.cx.builder
        self.blocks: Final = body.blocks
        self.lir_blocks: Final[list[LirBlock | None]] = [None] * len(body.blocks)
        self.is_lowered: Final = [False] * len(body.blocks)
        self.pending: Final[list[int]] = []
        self.pending_cleanup: Final[list[int]] = []
        self.abi: Final = get_instance_fn_flags(instance)
        self.landing_pads: LandingPadBuilder = LandingPadBuilder(self.cx, not abi_may_unwind(self.abi))
        self.c_signature: CSignature | None = None
        self.is_cold = False
        self.reaches_cycle = False
        self.has_asm = False

    def run(self) -> LoweredFunction:
        cx = self.cx
        builder = self.builder
        if cx.has_debug_info:
            builder.span = cx.body.span
        if self.instance.kind == FUNCTION and self.instance.owner.crate.origin == WORKSPACE:
            for const in cx.analysis.required_consts:
                assert const.item is not None
                get_constant_words(const.item, cx.substitution.monomorphize_types(const.args))
        if is_c_abi(self.abi):
            self.c_signature = receive_c_params(cx, self.abi)
        else:
            receive_rust_params(cx, requires_caller_location(self.instance))
        self._lower_block_chain(0)
        while len(self.pending) > 0 or len(self.pending_cleanup) > 0:
            index = self.pending.pop() if len(self.pending) > 0 else self.pending_cleanup.pop()
            lir_block = self.lir_blocks[index]
            assert lir_block is not None
            builder.block = lir_block
            self._lower_block_chain(index)
        function = builder.function
        if cx.analysis.has_loops:
            function.has_loops = True
        cx.callbacks = _NO_CALLBACKS  # breaks a cycle: garbage collection is off during a build
        optimize_function(function)
        return LoweredFunction(
            self.instance,
            function,
            cx.body,
            cx.substitution.get_layout(cx.body.locals[0].ty).ty,
            cx.has_debug_info,
            cx.debug_variables,
            cx.param_layouts,
            self.has_asm,
            [block for index, block in enumerate(self.blocks) if not (self.is_lowered[index] or block.is_cleanup)],
        )

    def get_landing_pad(self, unwind: int) -> LirBlock | None:
        return self.landing_pads.get_landing_pad(unwind, self)

    def find_inlinable_body(self, callee: Instance) -> LirFunction | None:
        if not may_inline(callee):
            return None
        if self.builder.is_for_llvm and len(list_target_features(callee)) > 0:
            return None  # LLVM inlines it, into the callers that have its features
        candidate = _get_inline_candidate(callee, self.builder.is_for_llvm)
        if candidate.reaches_cycle:
            self.reaches_cycle = True
        if self.is_cold:
            limit = _COLD_INLINE_THRESHOLD
        else:
            limit = (
                _LOOP_INLINE_THRESHOLD
                if self.builder.block.loop_depth > 0 or self.uses_loop_threshold
                else _DEFAULT_INLINE_THRESHOLD
            )
        return candidate.function if candidate.cost <= limit else None

    # Statements

    def _lower_block_chain(self, index: int) -> None:
        """Lower the block `index`, and the chain of successors that have no other predecessor."""
        cx = self.cx
        while index >= 0:
            block = self.blocks[index]
            self.is_lowered[index] = True
            self.is_cold = block.is_cleanup or (block.terminator == UNREACHABLE and index != 0)
            for statement in block.statements:
                if cx.has_debug_info and statement.span != 0:
                    self.builder.span = statement.span
                self._lower_statement(statement, block)
            if cx.has_debug_info and block.span != 0:
                self.builder.span = block.span
            index = self._lower_terminator(block)

    def _lower_statement(self, statement: Statement, block: MirBlock) -> None:
        cx = self.cx
        kind = statement.kind
        operands = statement.operands
        dest = statement.dest
        if dest is None:
            if kind == DROP:
                lower_drop(cx, statement)
            elif kind == CHECK:
                lower_check(cx, statement)
            else:
                self.has_asm = True
                lower_asm_statement(
                    cx,
                    statement,
                    [self.get_lir_block(target) for target in block.targets]
                    if _is_asm_goto_statement(block, statement)
                    else [],
                )
        elif kind == USE:
            self._lower_use(dest, operands[0])
        elif kind == CALL:
            lower_call(cx, statement, dest)
        elif kind == BORROW and statement.op == BORROW_DEBUG_VAR:
            cx.declare_debug_alias(dest.local, cx.lower_operand_place(operands[0]))
        elif kind == BORROW:
            self._lower_borrow(dest, operands[0])
        elif kind == BINARY:
            cx.assign_words(dest, lower_binary(cx, statement))
        elif kind == AGGREGATE:
            lower_aggregate(cx, dest, statement.op, operands)
        elif kind == CAST:
            lower_cast(cx, statement.op, dest, operands[0])
        elif kind == UNARY:
            cx.assign_words(dest, lower_unary(cx, statement))
        elif kind == LEN:
            cx.assign_words(dest, [cx.get_length(cx.lower_operand_place(operands[0]))])
        elif kind == DISCRIMINANT:
            cx.assign_words(
                dest,
                read_discriminant(cx, cx.lower_operand_place(operands[0]), cx.substitution.get_layout(dest.ty).size),
            )
        else:
            assert kind == REPEAT
            lower_repeat(cx, dest, operands[0])

    def _lower_borrow(self, dest: Place, operand: Operand) -> None:
        cx = self.cx
        pointer = cx.lower_borrowed_operand(operand)
        if self.builder.is_for_llvm and dest.ty.kind == REF:
            self.builder.emit_assume(NOT_EQUAL, pointer[0], ZERO_WORD)  # removes the test of an `Option` that wraps it
        cx.assign_words(dest, pointer)

    def _lower_use(self, dest: Place, operand: Operand) -> None:
        cx = self.cx
        if not get_backend_repr(cx.substitution.get_layout(dest.ty)).in_memory:
            cx.assign_words(dest, cx.lower_operand_words(operand))
        elif isinstance(operand, Place) and self._can_share_memory(dest, operand):
            cx.local_addresses[dest.local] = cx.local_addresses[operand.local]
        else:
            cx.assign_from(dest, cx.lower_operand_place(operand))

    def _can_share_memory(self, dest: Place, source: Place) -> bool:
        """Return whether a move from `source` to `dest` can reuse the memory, because neither local is ever reassigned."""
        cx = self.cx
        if (
            not source.is_move
            or len(source.projection) > 0
            or len(dest.projection) > 0
            or cx.has_debug_variable(dest.local)
        ):
            return False
        is_assigned_once = (cx.analysis.usage[dest.local] | cx.analysis.usage[source.local]) & USAGE_REASSIGNED == 0
        return is_assigned_once and cx.local_addresses[dest.local] is NONE

    # Terminators

    def _lower_terminator(self, block: MirBlock) -> int:
        """Lower the terminator of `block`. Return the successor to lower into the same LIR block, or -1."""
        cx = self.cx
        builder = self.builder
        kind = block.terminator
        operand = block.operand
        if kind == GOTO:
            return self._lower_goto(block.targets[0])
        if operand is not None and kind == IF:
            flag = cx.lower_operand_word(operand)
            if flag.kind == IMMEDIATE:
                return self._lower_goto(block.targets[0 if flag.number & 255 != 0 else 1])
            builder.emit_branch(
                NOT_EQUAL,
                1,
                flag,
                ZERO_WORD,
                self.get_lir_block(block.targets[0]),
                self.get_lir_block(block.targets[1]),
            )
        elif operand is not None and kind == SWITCH:
            size = cx.substitution.get_layout(operand.ty).size
            return self._lower_switch(
                cx.lower_operand_words(operand),
                size,
                [to_unsigned(value, size) for value in block.values],
                block.targets,
            )
        elif operand is not None and kind == SWITCH_VARIANT:
            return self._lower_variant_switch(block, cx.lower_operand_place(operand))
        elif kind == RETURN:
            signature = self.c_signature
            words = lower_rust_return_value(cx) if signature is None else lower_c_return_value(cx, signature)
            builder.append_instr(RETURN_OP, 0, NONE, NONE).extra_operands = words
        elif kind == RESUME:
            self.landing_pads.emit_resume()
        elif kind == UNREACHABLE:
            builder.append_instr(UNREACHABLE_OP, 0, NONE, NONE)
        return -1

    def _lower_goto(self, target: int) -> int:
        analysis = self.cx.analysis
        if analysis.predecessor_counts[target] == 1 and analysis.loop_depths[target] == self.builder.block.loop_depth:
            return target
        self.builder.emit_jump(self.get_lir_block(target))
        return -1

    def get_lir_block(self, index: int) -> LirBlock:
        lir_block = self.lir_blocks[index]
        if lir_block is None:
            is_cleanup = self.blocks[index].is_cleanup
            lir_block = LirBlock(self.cx.analysis.loop_depths[index], is_cleanup)
            self.lir_blocks[index] = lir_block
            (self.pending_cleanup if is_cleanup else self.pending).append(index)
        return lir_block

    def _lower_switch(self, words: list[Value], size: int, cases: list[int], targets: list[int]) -> int:
        builder = self.builder
        if len(cases) == 0:
            return self._lower_goto(targets[0])
        if size == 16:
            for index in range(len(cases)):
                next_block = builder.new_block()
                matches = emit_int128_compare(builder, EQUAL, words, make_integer_words(cases[index], 16))
                builder.emit_branch(NOT_EQUAL, 1, matches, ZERO_WORD, self.get_lir_block(targets[index]), next_block)
                builder.block = next_block
            builder.emit_jump(self.get_lir_block(targets[-1]))
        elif words[0].kind == IMMEDIATE:
            key = to_unsigned(words[0].number, size)
            return self._lower_goto(targets[cases.index(key) if key in cases else -1])
        else:
            builder.emit_switch(size, words[0], cases, [self.get_lir_block(target) for target in targets])
        return -1

    def _lower_variant_switch(self, block: MirBlock, place_ref: PlaceRef) -> int:
        layout = place_ref.layout
        if layout.is_uninhabited:
            self.builder.append_instr(UNREACHABLE_OP, 0, NONE, NONE)
            return -1
        values = block.values
        default = block.targets[-1]
        if layout.tag_kind != DIRECT_TAG and layout.untagged_variant in values:
            default = block.targets[values.index(layout.untagged_variant)]
        if layout.tag_kind == NO_TAG:
            return self._lower_goto(default)
        variants = values
        targets = block.targets
        if default != targets[-1] and len(targets) > len(values):  # the omitted variants need their own cases
            listed = set(values)
            variants = values + [variant for variant in range(len(layout.variants)) if variant not in listed]
            targets = targets + [targets[-1]] * (len(variants) - len(targets))
        cases: list[int] = []
        case_targets: list[int] = []
        for index in range(len(variants)):
            if targets[index] != default and not layout.variants[variants[index]].is_uninhabited:
                cases.append(layout.get_tag_value(variants[index]))
                case_targets.append(targets[index])
        case_targets.append(default)
        return self._lower_switch(read_tag(self.cx, place_ref), layout.tag_size, cases, case_targets)


def _is_asm_goto_statement(block: MirBlock, statement: Statement) -> bool:
    return block.terminator == ASM_GOTO and block.statements[-1] is statement

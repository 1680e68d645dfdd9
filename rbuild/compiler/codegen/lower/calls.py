"""Lowering of both sides of a call: arguments and results in the caller, parameters and return values in the callee."""

from __future__ import annotations

from typing import Final, final

from rbuild.compiler.codegen.data import get_instance_address
from rbuild.compiler.codegen.lower.backend_repr import get_backend_repr
from rbuild.compiler.codegen.lower.context import FunctionContext, PlaceRef, make_word_place
from rbuild.compiler.codegen.lower.int128 import define_call_results
from rbuild.compiler.codegen.lower.intrinsics import lower_intrinsic
from rbuild.compiler.codegen.target.abi import (
    abi_may_unwind,
    classify_c_signature,
    get_rust_signature,
    get_target,
    is_c_abi,
)
from rbuild.compiler.codegen.target.spec import PADDING_PART, CSignature
from rbuild.compiler.lir.builder import LirBuilder
from rbuild.compiler.lir.inline import inline_function
from rbuild.compiler.lir.ir import NO_VALUES, NONE, NOT_EQUAL, UNDEFINED, ZERO_WORD, Value, WordPart
from rbuild.compiler.mir.ir import Operand, Place, Statement
from rbuild.compiler.mono.dispatch import (
    get_instance_fn_flags,
    requires_caller_location,
    resolve_call,
    resolve_drop_glue,
)
from rbuild.compiler.mono.instance import INTRINSIC, VIRTUAL, Instance
from rbuild.compiler.mono.layout import NO_TAG, REPR_SCALAR, REPR_UNSIZED, Layout, align_up
from rbuild.compiler.types.ty.kinds import FN_DEF, TY_USIZE, Ty, is_signed

_NO_RESULTS: Final[list[WordPart]] = []


@final
class _ArgumentWords:
    """The argument words of a call in the Rust convention."""

    def __init__(self) -> None:
        self.values: Final[list[Value]] = []
        self.float_mask = 0

    def append_word(self, value: Value, is_float: bool) -> None:
        if is_float:
            self.float_mask |= 1 << len(self.values)
        self.values.append(value)


def lower_call(cx: FunctionContext, statement: Statement, dest: Place) -> None:
    operands = statement.operands
    callee_ty = cx.substitution.monomorphize_type(operands[0].ty)
    callee = resolve_call(callee_ty) if callee_ty.kind == FN_DEF else None
    if callee is not None and callee.kind == INTRINSIC:
        if callee.owner.name == "drop_in_place":
            _emit_drop_glue_call(cx, callee.args[0], cx.lower_operand_words(operands[1]), statement.unwind)
        else:
            lower_intrinsic(cx, callee, statement, dest)
        return
    flags = callee_ty.value if callee is None else get_instance_fn_flags(callee)
    target = cx.lower_operand_word(operands[0]) if callee is None else NONE
    needs_location = callee is not None and requires_caller_location(callee)
    receiver = NONE  # of a virtual call: the data pointer, which replaces the first argument
    if callee is not None and callee.kind == VIRTUAL:
        place_ref = cx.lower_operand_place(operands[1])
        pointer = cx.get_pointer(place_ref) if place_ref.layout.repr_kind == REPR_UNSIZED else cx.read_words(place_ref)
        receiver = pointer[0]
        target = cx.builder.emit_load(pointer[1], callee.index, 8)
        callee = None
    if is_c_abi(flags):
        _lower_c_call(cx, statement, dest, target if callee is None else get_instance_address(callee), receiver, flags)
        return
    result_repr = get_backend_repr(cx.substitution.get_layout(dest.ty))
    words = _ArgumentWords()
    if result_repr.in_memory:
        words.append_word(cx.get_address(cx.lower_place(dest)), False)
    if receiver is not NONE:
        words.append_word(receiver, False)
    for index in range(1 if receiver is NONE else 2, len(operands)):
        _lower_rust_argument(cx, words, operands[index])
    if needs_location:
        words.append_word(cx.get_panic_location(statement.span), False)
    result_words = _emit_rust_call(cx, callee, target, words, result_repr.words, statement.unwind)
    if not result_repr.in_memory:
        cx.assign_words(dest, result_words)


def _lower_rust_argument(cx: FunctionContext, words: _ArgumentWords, operand: Operand) -> None:
    layout = cx.substitution.get_layout(operand.ty)
    backend_repr = get_backend_repr(layout)
    if not backend_repr.in_memory:
        values = cx.lower_operand_words(operand)
        for index in range(len(values)):
            words.append_word(values[index], backend_repr.words[index].is_float)
        return
    source = cx.lower_operand_place(operand)
    if isinstance(operand, Place) and operand.is_move and not source.is_packed:
        words.append_word(cx.get_address(source), False)
    else:
        copy = cx.builder.allocate_temporary(layout.size, layout.align)
        cx.store_value(copy, 0, source)
        words.append_word(copy, False)


def _emit_rust_call(
    cx: FunctionContext,
    callee: Instance | None,
    target: Value,
    words: _ArgumentWords,
    results: list[WordPart],
    unwind: int,
) -> list[Value]:
    if callee is not None:
        body = cx.callbacks.find_inlinable_body(callee)
        if body is not None:
            return inline_function(
                cx.builder, body, words.values, cx.callbacks.get_landing_pad(unwind) if body.may_unwind else None
            )
        target = get_instance_address(callee)
    signature = get_rust_signature(len(words.values), words.float_mask, results)
    return define_call_results(
        cx.builder,
        cx.builder.emit_call(target, words.values, signature, cx.callbacks.get_landing_pad(unwind)),
        results,
    )


def emit_nullary_call(builder: LirBuilder, callee: Instance) -> None:
    builder.emit_call(get_instance_address(callee), NO_VALUES, get_rust_signature(0, 0, _NO_RESULTS), None)


def lower_drop(cx: FunctionContext, statement: Statement) -> None:
    builder = cx.builder
    place = statement.operands[0]
    assert isinstance(place, Place)
    ty = cx.substitution.get_layout(place.ty).ty
    if resolve_drop_glue(ty) is None:
        return
    if len(statement.operands) == 1:
        _emit_drop_glue_call(cx, ty, _get_aligned_pointer(cx, place), statement.unwind)
        return
    drop_block = builder.new_block()
    join_block = builder.new_block()
    builder.emit_branch(NOT_EQUAL, 1, cx.lower_operand_word(statement.operands[1]), ZERO_WORD, drop_block, join_block)
    builder.block = drop_block
    _emit_drop_glue_call(cx, ty, _get_aligned_pointer(cx, place), statement.unwind)
    builder.emit_jump(join_block)
    builder.block = join_block


def _get_aligned_pointer(cx: FunctionContext, place: Place) -> list[Value]:
    """Return an aligned pointer to `place`. A destructor takes a reference, so a field of a packed struct is copied out
    first.
    """
    place_ref = cx.lower_place(place)
    if not place_ref.is_packed or place_ref.layout.repr_kind == REPR_UNSIZED:
        return cx.get_pointer(place_ref)
    copy = cx.builder.allocate_temporary(max(place_ref.layout.size, 1), place_ref.layout.align)
    cx.store_value(copy, 0, place_ref)
    return [copy]


def _emit_drop_glue_call(cx: FunctionContext, ty: Ty, pointer: list[Value], unwind: int) -> None:
    glue = resolve_drop_glue(ty)
    if glue is not None:
        words = _ArgumentWords()
        words.values.extend(pointer)
        _emit_rust_call(cx, glue, NONE, words, _NO_RESULTS, unwind)


def receive_rust_params(cx: FunctionContext, takes_location: bool) -> None:
    function = cx.builder.function
    words = _ArgumentWords()
    result = cx.substitution.get_layout(cx.body.locals[0].ty)
    if get_backend_repr(result).in_memory:
        words.append_word(function.new_temp(), False)
        cx.local_addresses[0] = words.values[0]
    for local in range(1, cx.body.param_count + 1):
        layout = cx.substitution.get_layout(cx.body.locals[local].ty)
        backend_repr = get_backend_repr(layout)
        start = len(words.values)
        if cx.builder.is_for_llvm and layout.size > 0:
            cx.param_layouts[start] = layout
        if backend_repr.in_memory:
            words.append_word(function.new_temp(), False)
            cx.bind_local_to_address(local, layout, words.values[start])
        else:
            for part in backend_repr.words:
                words.append_word(function.new_temp(part.is_float), part.is_float)
            cx.assign_local(local, layout, words.values[start:])
    if takes_location:
        cx.caller_location = function.new_temp()
        words.append_word(cx.caller_location, False)
    function.params.extend(words.values)
    function.signature = get_rust_signature(len(words.values), words.float_mask, get_backend_repr(result).words)


def lower_rust_return_value(cx: FunctionContext) -> list[Value]:
    in_memory = get_backend_repr(cx.substitution.get_layout(cx.body.locals[0].ty)).in_memory
    return NO_VALUES if in_memory else cx.lower_operand_words(cx.body.get_local_place(0))


def _lower_c_call(
    cx: FunctionContext, statement: Statement, dest: Place, target: Value, receiver: Value, flags: int
) -> None:
    arguments = [cx.lower_operand_place(operand) for operand in statement.operands[1:]]
    if receiver is not NONE:
        arguments[0] = make_word_place(cx.substitution.get_layout(TY_USIZE), [receiver])
    result = cx.substitution.get_layout(dest.ty)
    signature = classify_c_signature([argument.layout for argument in arguments], result, flags)
    words = [cx.builder.allocate_temporary(result.size, result.align)] if signature.has_indirect_result else []
    for index in range(len(arguments)):
        argument = arguments[index]
        parts = signature.arguments[index]
        words.extend([UNDEFINED] * parts.count(PADDING_PART))
        if index in signature.indirect_arguments:
            words.append(cx.builder.allocate_temporary(argument.layout.size, argument.layout.align))
            cx.store_value(words[-1], 0, argument)
        else:
            words.extend(_to_c_words(cx, argument, parts[parts.count(PADDING_PART) :]))
    call = cx.builder.emit_call(
        target,
        words,
        signature.signature,
        cx.callbacks.get_landing_pad(statement.unwind) if abi_may_unwind(flags) else None,
    )
    if signature.has_indirect_result:
        cx.assign_from(dest, PlaceRef(result, words[0], 0))
    else:
        cx.assign_from(
            dest,
            _from_c_words(cx, result, signature.result, define_call_results(cx.builder, call, signature.result)),
        )


def receive_c_params(cx: FunctionContext, flags: int) -> CSignature:
    function = cx.builder.function
    layouts = [cx.substitution.get_layout(cx.body.locals[local].ty) for local in range(cx.body.param_count + 1)]
    signature = classify_c_signature(layouts[1:], layouts[0], flags)
    function.signature = signature.signature
    if signature.has_indirect_result:
        function.params.append(function.new_temp())
    for index in range(len(signature.arguments)):
        parts = signature.arguments[index]
        words = [function.new_temp(part.is_float) for part in parts]
        function.params.extend(words)
        padding_count = parts.count(PADDING_PART)
        if index in signature.indirect_arguments:
            argument = PlaceRef(layouts[index + 1], words[-1], 0)
        else:
            argument = _from_c_words(cx, layouts[index + 1], parts[padding_count:], words[padding_count:])
        cx.assign_from(cx.body.get_local_place(index + 1), argument)
    return signature


def lower_c_return_value(cx: FunctionContext, signature: CSignature) -> list[Value]:
    result = cx.lower_place(cx.body.get_local_place(0))
    if not signature.has_indirect_result:
        return _to_c_words(cx, result, signature.result)
    pointer = cx.builder.function.params[0]
    cx.store_value(pointer, 0, result)
    return [pointer]


def _to_c_words(cx: FunctionContext, source: PlaceRef, parts: list[WordPart]) -> list[Value]:
    layout = source.layout
    if layout.repr_kind == REPR_SCALAR and layout.size <= 8:
        word = cx.read_words(source)[0]
        if layout.size < get_target().min_c_argument_size:
            word = cx.builder.emit_extend(layout.size, word, _has_sign(layout))
        return [word]
    padded = cx.builder.allocate_temporary(align_up(layout.size, 8), 8)
    cx.store_value(padded, 0, source)
    return [cx.builder.emit_load(padded, part.offset, part.size, part.is_float) for part in parts]


def _has_sign(layout: Layout) -> bool:
    if layout.tag_kind == NO_TAG and len(layout.variants) == 1:
        for field in layout.variants[0].layouts:
            if field.size != 0:
                return _has_sign(field)
    return is_signed(layout.ty) or layout.is_tag_signed


def _from_c_words(cx: FunctionContext, layout: Layout, parts: list[WordPart], words: list[Value]) -> PlaceRef:
    if layout.repr_kind <= REPR_SCALAR:
        return make_word_place(layout, words)
    padded = cx.builder.allocate_temporary(align_up(layout.size, 8), 8)
    for index in range(len(parts)):
        cx.builder.emit_store(padded, parts[index].offset, parts[index].size, words[index])
    return PlaceRef(layout, padded, 0)
